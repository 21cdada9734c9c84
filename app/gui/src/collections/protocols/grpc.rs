//! A gRPC request's method, message and definition.

use egui::{ScrollArea, Ui};
use testpion_format::{Error, Value};
use testpion_kit::{self as kit, Button, Field, KnownVariables, Language, MenuItem, TextEditor, icon};
use testpion_ops::collections::SendInput;
use testpion_ops::protocols::{GrpcMethod, ListGrpcMethods};

use super::{Keys, ask_server, listening};
use crate::views::as_text;
use crate::views::scrolled;
use crate::{Pending, Shell};

#[derive(Default)]
pub struct Editor {
    shows_options: bool,
    message: TextEditor,
    loading: Option<Pending<Vec<GrpcMethod>>>,
    error: Option<Error>,
    methods: Vec<GrpcMethod>,
}

impl Editor {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        keys: &mut Keys,
        known: &KnownVariables,
        saved: SendInput,
        shell: &mut Shell,
    ) {
        match Pending::finish(&mut self.loading) {
            Some(Ok(methods)) => self.methods = methods,
            Some(Err(error)) => (self.methods, self.error) = (Vec::new(), Some(error)),
            None => {}
        }
        kit::bar(ui, |ui| {
            kit::segmented(ui, &mut self.shows_options, &[(false, "JSON"), (true, "Options")]);
            kit::right(ui, |ui| {
                let button = Button::new("Methods")
                    .caret()
                    .tooltip("From the .proto files, or else from the server")
                    .show(ui);
                if button.clicked() {
                    (self.loading, self.error) = (Some(ask_server::<ListGrpcMethods>(saved, shell)), None);
                }
                if self.error.is_none() {
                    kit::menu(&button, |ui| self.choose_method(ui, keys));
                }
                keys.edit_text("method", |method| {
                    Field::new("gRPC method", method)
                        .hint("package.Service/Method")
                        .mono()
                        .variables(known)
                        .show(ui)
                });
            });
        });
        if let Some(error) = &self.error {
            kit::padded(ui, |ui| shell.error_banner(ui, error));
        }
        if !self.shows_options {
            keys.edit_text("message", |text| {
                self.message.show(ui, "gRPC message", text, Language::Json, Some(known))
            });
            return;
        }
        scrolled(ui, |ui| {
            keys.names_row(ui, "protos", ".proto files", "None: the server is asked by reflection", known);
            keys.edit("tls", |tls: &mut bool| kit::checkbox(ui, tls, "Connect with TLS"));
            keys.millis_row(ui, "deadlineMs", "Deadline in ms", "None");
            kit::section(ui, "A stream from the server");
            listening(ui, keys, "To its end");
        });
    }

    fn choose_method(&self, ui: &mut Ui, keys: &mut Keys) {
        if self.methods.is_empty() {
            let note = if self.loading.is_some() { "Asking…" } else { "There are no methods" };
            MenuItem::new(icon::HOURGLASS, note).enabled(false).show(ui);
        }
        ScrollArea::vertical().min_scrolled_height(400.0).max_height(400.0).show(ui, |ui| {
            for method in &self.methods {
                let streams = match (method.client_streaming, method.server_streaming) {
                    (false, false) => "",
                    (true, false) => "client stream",
                    (false, true) => "server stream",
                    (true, true) => "both stream",
                };
                if MenuItem::choice(&method.method, *keys.get("method") == method.method.as_str())
                    .hint(streams)
                    .clicked(ui)
                {
                    // An example replaces another example, never what the user wrote.
                    let written = as_text(keys.get("message"));
                    if written.trim().is_empty() || self.methods.iter().any(|other| example(other) == written)
                    {
                        keys.set("message", example(method).into());
                    }
                    keys.set("method", method.method.as_str().into());
                }
            }
        });
    }
}

fn example(method: &GrpcMethod) -> String {
    match &method.example {
        one if method.client_streaming && !one.is_array() => as_text(&Value::Array(vec![one.clone()])),
        example => as_text(example),
    }
}

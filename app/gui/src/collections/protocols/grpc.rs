//! A gRPC request's method, message and definition.

use egui::{ScrollArea, Ui};
use testpion_format::step::protocol::Grpc;
use testpion_format::{Error, Value};
use testpion_kit::{self as kit, Button, Field, KnownVariables, Language, MenuItem, TextEditor, icon};
use testpion_ops::collections::SendInput;
use testpion_ops::protocols::{GrpcMethod, ListGrpcMethods};

use super::{ask_server, edit_as_text};
use crate::views::as_text;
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
    /// Returns whether Options is chosen, which the caller draws.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        call: &mut Grpc,
        known: &KnownVariables,
        saved: SendInput,
        shell: &mut Shell,
    ) -> bool {
        if let Some(methods) = Pending::finish_or_note(&mut self.loading, &mut self.error) {
            self.methods = methods;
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
                    kit::menu(&button, |ui| self.choose_method(ui, call));
                }
                Field::new("gRPC method", &mut call.method)
                    .hint("package.Service/Method")
                    .mono()
                    .variables(known)
                    .show(ui);
            });
        });
        if let Some(error) = &self.error {
            kit::padded(ui, |ui| shell.error_banner(ui, error));
        }
        if !self.shows_options {
            edit_as_text(&mut call.message, |text| {
                self.message.show(ui, "gRPC message", text, Language::Json, Some(known))
            });
        }
        self.shows_options
    }

    fn choose_method(&self, ui: &mut Ui, call: &mut Grpc) {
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
                    (true, true) => "two-way stream",
                };
                if MenuItem::choice(&method.method, call.method == method.method).hint(streams).clicked(ui) {
                    // An example replaces another example, never what the user wrote.
                    let written = as_text(&call.message);
                    if written.trim().is_empty() || self.methods.iter().any(|other| example(other) == written)
                    {
                        call.message = example(method).into();
                    }
                    call.method.clone_from(&method.method);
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

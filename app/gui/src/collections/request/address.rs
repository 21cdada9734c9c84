//! The method and the URL.

use egui::Ui;
use testpion_format::step::http::HttpRequest;
use testpion_format::workspace::KeyValue;
use testpion_kit::{self as kit, Button, Field, MenuItem, Tone};
use testpion_ops::facade::convert::Import;

use crate::Shell;
use crate::collections::Command;
use crate::collections::document::Document;
use crate::shell::Toast;

const METHODS: [&str; 8] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "QUERY"];

/// The URL's field, once it has been shown.
#[derive(Default)]
pub struct Line(pub Option<egui::Id>);

pub fn show(ui: &mut Ui, document: &mut Document, shell: &mut Shell) {
    let Document { draft, known, editors, target, part, .. } = document;
    if editors.address.0.is_some_and(|field| ui.memory(|memory| memory.has_focus(field)))
        && let Some(read) =
            take_pasted_curl(ui).and_then(|command| shell.ok(testpion_ops::facade::convert::read(&command)))
        && let Import::Request(pasted) = read.import
    {
        draft.content = pasted.content;
        if draft.http().is_some_and(|request| request.body != testpion_format::step::http::Body::None) {
            *part = crate::collections::Part::Body;
        }
        let tone = if read.notes.is_empty() { Tone::Success } else { Tone::Warning };
        shell.toast(Toast::new(tone, "Filled in from the curl command").detail(read.notes.join("\n")));
    }
    let Some(request) = draft.http_mut() else { return };
    let method = Button::new(&request.method).tone(kit::method_tone(&request.method)).caret().show(ui);
    ui.accesskit_node_builder(method.id, |node| node.set_label("Method"));
    kit::menu(&method, |ui| {
        for method in METHODS {
            if MenuItem::choice(method, request.method == method).clicked(ui) {
                method.clone_into(&mut request.method);
            }
        }
    });
    let mut url = super::query::url(request);
    let field = Field::new("URL", &mut url).hint("{{baseUrl}}/path, or paste a curl command");
    let field = field.mono().variables(known).show(ui);
    if editors.address.0.replace(field.id).is_none() && request.url.is_empty() {
        field.request_focus();
    }
    if field.changed() {
        super::query::set_url(request, &url);
        follow_path(request);
    }
    if Field::submitted(&field) {
        shell.queue(Command::Send(target.clone()));
    }
}

/// Taken before the field, which would join its lines.
fn take_pasted_curl(ui: &Ui) -> Option<String> {
    ui.input_mut(|input| {
        let is_curl = |event: &mut egui::Event| matches!(event, egui::Event::Paste(text) if text.trim_start().starts_with("curl "));
        match input.events.extract_if(.., is_curl).last()? {
            egui::Event::Paste(command) => Some(command),
            _ => None,
        }
    })
}

/// Gives each `:name` of the path a line. A line whose name is gone stays while it has a value.
fn follow_path(request: &mut HttpRequest) {
    let path = request.url.split(['?', '#']).next().unwrap_or_default();
    let names =
        || path.split('/').filter_map(|segment| segment.strip_prefix(':')).filter(|name| !name.is_empty());
    let variables = &mut request.path_variables;
    variables.retain(|variable| !variable.value.is_empty() || names().any(|name| name == variable.key));
    for name in names() {
        if variables.iter().all(|variable| variable.key != name) {
            variables.push(KeyValue::new(name, ""));
        }
    }
}

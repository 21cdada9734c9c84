//! The request's body, of any kind.

use egui::Ui;
use testpion_format::Value;
use testpion_format::step::http::{Body, HttpRequest, Part, PartKind, TextKind};
use testpion_format::workspace::KeyValue;
use testpion_kit::{
    self as kit, Button, Field, KnownVariables, Language, PairsTable, TextEditor, icon, text,
};

use crate::Shell;
use crate::shell::FilePicker;
use crate::views::scrolled;

const SOAP_ENVELOPE: &str = r#"<?xml version="1.0" encoding="utf-8"?>
<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/">
  <soap:Body>
  </soap:Body>
</soap:Envelope>
"#;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    None,
    Text(TextKind),
    Form,
    Multipart,
    Binary,
}

const KINDS: [(Kind, &str); 8] = [
    (Kind::None, "No body"),
    (Kind::Text(TextKind::Json), "JSON"),
    (Kind::Text(TextKind::Xml), "XML or SOAP"),
    (Kind::Text(TextKind::Text), "Text"),
    (Kind::Text(TextKind::Html), "HTML"),
    (Kind::Form, "Form"),
    (Kind::Multipart, "Multipart form"),
    (Kind::Binary, "File"),
];

impl Kind {
    fn of(body: &Body) -> Self {
        match body {
            Body::None => Self::None,
            Body::Text { kind, .. } => Self::Text(kind.unwrap_or(TextKind::Text)),
            Body::Json(_) => Self::Text(TextKind::Json),
            Body::Form(_) => Self::Form,
            Body::Multipart(_) => Self::Multipart,
            Body::Binary { .. } => Self::Binary,
        }
    }
}

#[derive(Default)]
pub struct Editor {
    text: TextEditor,
    /// The bodies of the kinds that were chosen before, so that looking at another kind loses nothing.
    earlier: Vec<Body>,
    picker: FilePicker,
}

fn text_of(body: &Body) -> Option<String> {
    match body {
        Body::Text { content, .. } => Some(content.clone()),
        Body::Json(value) => Some(format!("{value:#}")),
        _ => None,
    }
}

impl Editor {
    fn switch(&mut self, body: &mut Body, kind: Kind) {
        self.earlier.push(std::mem::take(body));
        let same = self.earlier.iter().rfind(|earlier| Kind::of(earlier) == kind).cloned();
        *body = match kind {
            Kind::None => Body::None,
            Kind::Text(kind) => {
                let content = self.earlier.iter().rev().find_map(text_of).unwrap_or_default();
                Body::Text { content, kind: Some(kind) }
            }
            Kind::Form => same.unwrap_or(Body::Form(Default::default())),
            Kind::Multipart => same.unwrap_or(Body::Multipart(Vec::new())),
            Kind::Binary => same.unwrap_or(Body::Binary { file_path: String::new(), content_type: None }),
        };
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        request: &mut HttpRequest,
        known: &KnownVariables,
        shell: &mut Shell,
    ) {
        let mut kind = Kind::of(&request.body);
        kit::bar(ui, |ui| {
            if kit::select(ui, "Body kind", &mut kind, &KINDS) {
                self.switch(&mut request.body, kind);
            }
            kit::right(ui, |ui| helpers(ui, request));
        });
        match (&mut request.body, kind) {
            (Body::Text { content, .. }, Kind::Text(kind)) => {
                self.text.show(
                    ui,
                    "Request body",
                    content,
                    Language::guess(kind.content_type()),
                    Some(known),
                );
            }
            (Body::Json(value), _) => {
                let mut content = format!("{value:#}");
                if self.text.show(ui, "Request body", &mut content, Language::Json, Some(known)) {
                    request.body = Body::Text { content, kind: Some(TextKind::Json) };
                }
            }
            (Body::Form(fields), _) => {
                scrolled(ui, |ui| PairsTable::new("Field", fields).variables(known).show(ui))
            }
            (Body::Multipart(parts), _) => {
                scrolled(ui, |ui| multipart(ui, parts, known, &mut self.picker, shell))
            }
            (Body::Binary { file_path, content_type }, _) => scrolled(ui, |ui| {
                kit::form_row(ui, "File", |ui| {
                    kit::right(ui, |ui| {
                        self.picker.button(ui, "Choose the file", file_path, shell);
                        Field::new("File", file_path)
                            .hint("A path in the workspace")
                            .mono()
                            .variables(known)
                            .show(ui);
                    });
                });
                kit::form_row(ui, "Content type", |ui| {
                    kit::optional_field(ui, "Content type", "From the file's name", content_type, known);
                });
            }),
            _ => drop(kit::padded(ui, |ui| text::muted(ui, "This request has no body."))),
        }
    }
}

fn helpers(ui: &mut Ui, request: &mut HttpRequest) {
    let Body::Text { content, kind } = &mut request.body else { return };
    if *kind == Some(TextKind::Xml)
        && content.trim().is_empty()
        && Button::ghost("Start a SOAP envelope").clicked(ui)
    {
        SOAP_ENVELOPE.clone_into(content);
        for (name, value) in [("Content-Type", "text/xml; charset=utf-8"), ("SOAPAction", "\"\"")] {
            if request.headers.header(name).is_none() {
                request.headers.push(KeyValue::new(name, value));
            }
        }
    }
    if *kind == Some(TextKind::Json) && content.len() < 100_000 {
        let value = content.parse::<Value>().ok();
        let button = Button::ghost("Format").icon(icon::BRACKETS_CURLY).enabled(value.is_some());
        if let Some(value) = button.clicked(ui).then_some(value).flatten() {
            *content = format!("{value:#}");
        }
    }
}

fn multipart(
    ui: &mut Ui,
    parts: &mut Vec<Part>,
    known: &KnownVariables,
    picker: &mut FilePicker,
    shell: &mut Shell,
) {
    let mut number = 0;
    parts.retain_mut(|part| {
        number += 1;
        let line = ui.horizontal(|ui| {
            kit::checkbox(ui, &mut part.enabled, &format!("\tUse part {number}"));
            kit::select(
                ui,
                &format!("Part kind {number}"),
                &mut part.kind,
                &[(PartKind::Text, "Text"), (PartKind::File, "File")],
            );
            let room = ui.available_width() - 60.0;
            let is_file = part.kind == PartKind::File;
            let hint = if is_file { "A path in the workspace" } else { "Value" };
            let for_picker = if is_file { kit::size::CONTROL + ui.spacing().item_spacing.x } else { 0.0 };
            for (name, value, hint, width) in [
                ("name", &mut part.key, "Name", room * 0.28),
                ("value", &mut part.value, hint, room * 0.46 - for_picker),
            ] {
                let name = format!("Part {name} {number}");
                Field::new(&name, value).hint(hint).mono().variables(known).width(width).show(ui);
            }
            if is_file {
                picker.button(ui, &format!("Choose the file of part {number}"), &mut part.value, shell);
            }
            ui.allocate_ui(egui::vec2(room * 0.26, kit::size::CONTROL), |ui| {
                kit::optional_field(
                    ui,
                    &format!("Part type {number}"),
                    "Content type",
                    &mut part.content_type,
                    known,
                );
            });
            kit::icon_button(ui, icon::X, &format!("Remove part {number}")).clicked()
        });
        !line.inner
    });
    if Button::new("Add a part").icon(icon::PLUS).clicked(ui) {
        parts.push(Part::text("", ""));
    }
}

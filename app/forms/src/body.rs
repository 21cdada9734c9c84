//! The request's body, of any kind.

use egui::Ui;
use testpion_format::Value;
use testpion_format::step::http::{Body, Part, PartKind, TextKind};
use testpion_format::workspace::{KeyValue, Pairs};
use testpion_kit::{self as kit, Button, Field, KnownVariables, Language, PairsTable, TextEditor, icon};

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

/// Draws a button with this title that lets the user choose the file at a path.
pub type PickFile<'a> = &'a mut dyn FnMut(&mut Ui, &str, &mut String);

/// Keep one beside each body: it holds the text's cursor and the kinds that were tried.
#[derive(Default)]
pub struct BodyForm {
    text: TextEditor,
    /// The bodies of the kinds that were chosen before, so that looking at another kind loses nothing.
    earlier: Vec<Body>,
    is_boxed: bool,
}

fn text_of(body: &Body) -> Option<String> {
    match body {
        Body::Text { content, .. } => Some(content.clone()),
        Body::Json(value) => Some(format!("{value:#}")),
        _ => None,
    }
}

impl BodyForm {
    /// One that is as tall as its content. The default fills the free space.
    pub fn boxed() -> Self {
        Self { text: TextEditor::boxed(), earlier: Vec::new(), is_boxed: true }
    }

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

    /// `headers` get what a SOAP envelope needs.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        body: &mut Body,
        headers: Option<&mut Pairs>,
        known: &KnownVariables,
        pick: PickFile<'_>,
    ) {
        let (mut kind, is_boxed) = (Kind::of(body), self.is_boxed);
        let controls = |ui: &mut Ui| {
            if kit::select(ui, "Body kind", &mut kind, &KINDS) {
                self.switch(body, kind);
            }
            kit::right(ui, |ui| helpers(ui, body, headers));
        };
        if is_boxed {
            ui.horizontal(controls);
        } else {
            kit::bar(ui, controls);
        }
        match (&mut *body, kind) {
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
                    *body = Body::Text { content, kind: Some(TextKind::Json) };
                }
            }
            (Body::Form(fields), _) => {
                fields_of(ui, is_boxed, |ui| PairsTable::new("Field", fields).variables(known).show(ui))
            }
            (Body::Multipart(parts), _) => fields_of(ui, is_boxed, |ui| multipart(ui, parts, known, pick)),
            (Body::Binary { file_path, content_type }, _) => fields_of(ui, is_boxed, |ui| {
                kit::form_row(ui, "File", |ui| {
                    kit::right(ui, |ui| {
                        pick(ui, "Choose the file", file_path);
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
            _ if is_boxed => {}
            _ => kit::note(ui, "This request has no body."),
        }
    }
}

fn fields_of<R>(ui: &mut Ui, is_boxed: bool, fields: impl FnOnce(&mut Ui) -> R) {
    if is_boxed {
        fields(ui);
    } else {
        egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| kit::padded(ui, fields));
    }
}

fn helpers(ui: &mut Ui, body: &mut Body, headers: Option<&mut Pairs>) {
    let Body::Text { content, kind } = body else { return };
    if let Some(headers) = headers
        && *kind == Some(TextKind::Xml)
        && content.trim().is_empty()
        && Button::ghost("Start a SOAP envelope").clicked(ui)
    {
        SOAP_ENVELOPE.clone_into(content);
        for (name, value) in [("Content-Type", "text/xml; charset=utf-8"), ("SOAPAction", "\"\"")] {
            if headers.header(name).is_none() {
                headers.push(KeyValue::new(name, value));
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

fn multipart(ui: &mut Ui, parts: &mut Vec<Part>, known: &KnownVariables, pick: PickFile<'_>) {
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
                pick(ui, &format!("Choose the file of part {number}"), &mut part.value);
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

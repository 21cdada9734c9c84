//! The keys of a step that have a form of their own: the same ones as in the request editor.

use egui::Ui;
use serde::Deserialize;
use serde_json::json;
use testpion_authoring::shape::{Field, Shape};
use testpion_format::Value;
use testpion_format::check::Check;
use testpion_format::step::http::{Auth, Body, TextKind};
use testpion_kit::KnownVariables;

use crate::{BodyForm, Offered, auth_form, checks_form};

#[derive(Clone, PartialEq)]
enum Content {
    Body(Body),
    Auth(Auth),
    Checks(Vec<Check>),
}

pub(super) struct Part {
    content: Content,
    /// What the file has, and what that was read as.
    written: (Option<Value>, Content),
    body: BodyForm,
}

impl Part {
    /// Nothing for another key, or for a value that its form cannot show, such as a `{{variable}}`.
    pub fn of(field: &Field, value: Option<&Value>) -> Option<Self> {
        fn read<'a, T: Deserialize<'a> + Default>(value: Option<&'a Value>) -> Option<T> {
            value.map_or(Some(T::default()), |value| T::deserialize(value).ok())
        }
        let content = match field.name.as_str() {
            "body" => Content::Body(read(value)?),
            // Socket.IO's is a map of the user's own.
            "auth" if !matches!(field.shape, Shape::Map(_)) => Content::Auth(read(value)?),
            "assertions" => Content::Checks(read(value)?),
            _ => return None,
        };
        Some(Self { written: (value.cloned(), content.clone()), content, body: BodyForm::boxed() })
    }

    pub fn value(&self) -> Option<Value> {
        match &self.content {
            untouched if *untouched == self.written.1 => self.written.0.clone(),
            Content::Body(Body::None) | Content::Auth(Auth::Inherit) => None,
            // As a map, JSON reads well in the file, and its variables are escaped.
            Content::Body(Body::Text { content, kind: Some(TextKind::Json) })
                if let Ok(value @ (Value::Object(_) | Value::Array(_))) = content.parse() =>
            {
                Some(json!(Body::Json(value)))
            }
            Content::Body(body) => Some(json!(body)),
            Content::Auth(auth) => Some(json!(auth)),
            Content::Checks(checks) => (!checks.is_empty()).then(|| json!(checks)),
        }
    }

    /// Returns whether it changed.
    pub fn show(&mut self, ui: &mut Ui, known: &KnownVariables) -> bool {
        let before = self.content.clone();
        match &mut self.content {
            Content::Body(body) => self.body.show(ui, body, None, known, &mut |_, _, _| ()),
            Content::Auth(auth) => auth_form(ui, auth, true, known),
            Content::Checks(checks) => checks_form(ui, checks, Offered::All, known),
        }
        self.content != before
    }
}

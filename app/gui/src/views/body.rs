//! A body of any size and kind: pretty, raw, as a tree, previewed or in hex, and narrowed by a JSONPath.

use std::sync::Arc;

use bytes::Bytes;
use egui::Ui;
use testpion_format::{Error, Result, Value};
use testpion_kit::{self as kit, Code, Field, JsonPick, JsonTree, Language, Later, icon, indent, text};
use testpion_ops::facade::checks::{Body, Subject};

use super::preview::{self, Page, Picture};

/// A smaller body is made ready within the frame, which spares a flicker.
const AT_ONCE: usize = 32 << 10;
/// A tree takes many times the memory of its text.
const MOST_TREE_BYTES: usize = 20_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Pretty,
    Raw,
    Tree,
    Image,
    Page,
    Hex,
}

enum Shown {
    Text(Box<Code>),
    Tree(JsonTree),
    Image(Picture),
    Page(Page),
    Hex,
}

/// Make it once for a body and keep it. It fills the free space.
pub struct BodyView {
    subject: Arc<Subject>,
    language: Language,
    /// Those that suit the body, the best first.
    forms: &'static [(Form, &'static str)],
    form: Form,
    path: String,
    /// What `shown`, or the work under way, is for.
    asked: Option<(Form, String)>,
    shown: Option<Result<Shown>>,
    working: Option<Later<Result<Shown>>>,
}

impl BodyView {
    pub fn new(text: impl Into<Bytes>, content_type: &str) -> Self {
        let body = Body::new(text);
        let looks_like_json = matches!(body.bytes().trim_ascii_start().first(), Some(b'{' | b'['));
        let language = if looks_like_json { Language::Json } else { Language::guess(content_type) };
        let start = &body.bytes()[..body.bytes().len().min(1024)];
        let is_binary =
            start.contains(&0) || std::str::from_utf8(start).is_err_and(|error| error.error_len().is_some());
        let forms: &[_] = match language {
            _ if Picture::is_one(start) => &[(Form::Image, "Preview"), (Form::Hex, "Hex")],
            _ if is_binary => &[(Form::Hex, "Hex"), (Form::Raw, "Raw")],
            Language::Json => &[(Form::Pretty, "Pretty"), (Form::Raw, "Raw"), (Form::Tree, "Tree")],
            _ if content_type.contains("html") => &[(Form::Raw, "Raw"), (Form::Page, "Preview")],
            Language::Xml => &[(Form::Pretty, "Pretty"), (Form::Raw, "Raw")],
            _ => &[(Form::Raw, "Raw"), (Form::Hex, "Hex")],
        };
        let subject = Arc::new(Subject { body, ..Subject::default() });
        Self {
            subject,
            language,
            forms,
            form: forms[0].0,
            path: String::new(),
            asked: None,
            shown: None,
            working: None,
        }
    }

    /// Opens as a tree, where values can be picked, if the body is JSON.
    pub fn as_tree(self) -> Self {
        Self { form: if self.language == Language::Json { Form::Tree } else { self.form }, ..self }
    }

    /// Stays on the form and the filter that the user chose for the body before, where they suit this one.
    pub fn like(self, before: &Self) -> Self {
        if self.forms == before.forms {
            Self { form: before.form, path: before.path.clone(), ..self }
        } else {
            self
        }
    }

    /// The text to compare with another body's: JSON is spread over lines.
    pub fn comparable(text: &str) -> String {
        if text.trim_start().starts_with(['{', '[']) { indent::json(text) } else { text.to_owned() }
    }

    /// `name` is the accessible name. Returns the value that was clicked in the tree of the whole body.
    pub fn show(&mut self, ui: &mut Ui, name: &str) -> Option<JsonPick> {
        kit::bar(ui, |ui| self.controls(ui));
        self.prepare(ui);
        match &mut self.shown {
            Some(Ok(Shown::Text(code))) => code.view(ui, name),
            Some(Ok(Shown::Tree(tree))) => {
                let picked = tree.show(ui, name);
                return if self.path.trim().is_empty() { picked } else { None };
            }
            Some(Ok(Shown::Image(picture))) => picture.show(ui),
            Some(Ok(Shown::Page(page))) => page.show(ui),
            Some(Ok(Shown::Hex)) => preview::show_hex(ui, self.subject.body.bytes()),
            Some(Err(error)) => kit::note(ui, &error.message),
            None => drop(kit::padded(ui, kit::spinner)),
        }
        None
    }

    fn controls(&mut self, ui: &mut Ui) {
        let is_json = self.language == Language::Json;
        kit::segmented(ui, &mut self.form, self.forms);
        kit::right(ui, |ui| {
            kit::copy_button(ui, "Copy the body", || self.subject.body.text().into_owned());
            if let Some(Ok(Shown::Text(code))) = &mut self.shown
                && kit::icon_button(ui, icon::MAGNIFYING_GLASS, "Find in the body").clicked()
            {
                code.open_find();
            }
            if is_json {
                let field =
                    Field::new("JSONPath filter", &mut self.path).hint("JSONPath, such as $.items[0]");
                // The buttons beside it come and go, and it must keep the focus.
                ui.scope_builder(egui::UiBuilder::new().id(ui.id().with("path")), |ui| {
                    field.icon(icon::FUNNEL).show(ui)
                });
            }
        });
    }

    fn prepare(&mut self, ui: &Ui) {
        if let Some(shown) = Later::finish(&mut self.working) {
            self.shown = Some(shown);
        }
        let wanted = (self.form, self.path.trim().to_owned());
        if self.working.is_some() || self.asked.as_ref() == Some(&wanted) {
            return;
        }
        self.asked = Some(wanted.clone());
        let (subject, language) = (Arc::clone(&self.subject), self.language);
        let width = ui.available_width();
        let work = move || make(&subject, language, wanted.0, &wanted.1, width);
        match self.subject.body.bytes().len() {
            ..AT_ONCE if self.form != Form::Image => self.shown = Some(work()),
            _ => self.working = Some(Later::start(ui, work)),
        }
    }
}

fn make(subject: &Subject, language: Language, form: Form, path: &str, width: f32) -> Result<Shown> {
    let body = if path.is_empty() { subject.body.clone() } else { narrowed(subject, path)? };
    let text = match form {
        Form::Hex => return Ok(Shown::Hex),
        Form::Image => return Picture::decode(body.bytes()).map(Shown::Image),
        Form::Page => return Page::lay_out(body.text().as_bytes(), width).map(Shown::Page),
        Form::Raw => body.text().into_owned(),
        Form::Pretty if language == Language::Xml => {
            indent::xml(&body.text()).unwrap_or_else(|| body.text().into_owned())
        }
        Form::Pretty => indent::json(&body.text()),
        Form::Tree if body.bytes().len() > MOST_TREE_BYTES => {
            let most = text::bytes(MOST_TREE_BYTES as u64);
            return Err(Error::limit(format!(
                "The tree shows up to {most}. Narrow the body with a JSONPath."
            )));
        }
        Form::Tree => {
            let value = body.to_value().ok_or_else(|| Error::parse("The body is not whole, valid JSON."))?;
            return Ok(Shown::Tree(JsonTree::new(value)));
        }
    };
    Ok(Shown::Text(Box::new(Code::new(text, language))))
}

/// Only a value that the masked record shows as it is, is known to be no secret.
pub fn may_be_secret(picked: &JsonPick, recorded: &Subject) -> bool {
    let found = testpion_ops::facade::checks::extract(&picked.path, recorded);
    testpion_ops::facade::privacy::holds_mask(&picked.value)
        || found.ok().flatten().as_ref() != Some(&picked.value)
}

fn narrowed(subject: &Subject, path: &str) -> Result<Body> {
    match testpion_ops::facade::checks::select(path, subject)? {
        none if none.is_empty() => Err(Error::not_found("The path matches nothing.")),
        one if one.len() == 1 => Ok(Body::from_value(&one[0])),
        many => Ok(Body::from_value(&Value::Array(many))),
    }
}

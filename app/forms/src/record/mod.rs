//! Forms that are made from the format's shapes, so that a new step type or check needs no code here.

mod part;
mod show;
mod typed;

use std::sync::Arc;

use part::Part;
pub use show::{Site, label_of};
use testpion_authoring::shape::{Field, Shape, Tagged};
use testpion_format::workspace::KeyValue;
use testpion_format::{Map, Value};
use testpion_kit::{Code, Language};
use typed::{Reading, Typed};

/// Text that usually runs over several lines.
const PROSE_KEYS: &[&str] = &["description", "prompt", "system", "question", "answer", "criteria", "text"];
/// A nested form shows this many of its keys even when they are empty.
const USUAL_KEYS: usize = 3;

/// The controls for one value.
enum Editor {
    Part(Box<Part>),
    Line(Line),
    Code(Typed, Box<Code>),
    Flag(Option<bool>),
    Choice {
        current: String,
        choices: Vec<String>,
    },
    List {
        shape: Shape,
        items: Vec<Editor>,
        /// Each item is a text or a JSON document of some lines.
        of_messages: bool,
    },
    /// Names of the user's own, each with a value.
    Names {
        reading: Reading,
        rows: Vec<KeyValue>,
        written: Map,
    },
    Record(Record),
    Tagged {
        family: Arc<Tagged>,
        kind: String,
        record: Record,
    },
}

struct Line {
    typed: Typed,
    text: String,
    is_prose: bool,
    wants_focus: bool,
}

/// The form of a map with known keys. A key that the user does not touch comes back exactly as it was given.
pub struct Record {
    /// Each field has its help below it, and not only on hover.
    pub explains: bool,
    /// The keys that it may have.
    fields: Vec<Field>,
    entries: Vec<Entry>,
}

struct Entry {
    /// As the file spells it.
    key: String,
    field: Option<Field>,
    editor: Editor,
    /// It is shown even when empty, so it cannot be taken away.
    is_usual: bool,
    /// The `{}` or `[]` that the file has, which is not the same as leaving the key out.
    empty: Option<Value>,
}

impl Line {
    fn new(value: Option<&Value>, reading: Reading) -> Self {
        let typed = Typed::new(value, reading, false);
        Self { text: typed.shown.clone(), is_prose: typed.shown.contains('\n'), wants_focus: false, typed }
    }

    fn value(&self) -> Option<Value> {
        self.typed.read(&self.text)
    }
}

/// The alternative that suits `value`. For a new value that is the richest one.
fn fitting<'a>(shape: &'a Shape, value: Option<&Value>) -> &'a Shape {
    let fits = |shape: &&Shape| match shape {
        Shape::Map(_) | Shape::Record(_) | Shape::Tagged(_) => value.is_none_or(Value::is_object),
        Shape::List(_) => value.is_none_or(Value::is_array),
        Shape::Flag => value.is_none_or(Value::is_boolean),
        Shape::Text | Shape::Choice(_) => value.is_some_and(Value::is_string),
        _ => false,
    };
    match (shape, value) {
        (Shape::Text | Shape::Choice(_), None) => shape,
        _ => shape.alternatives().iter().find(fits).unwrap_or(&Shape::Any),
    }
}

fn reading_of(shape: &Shape) -> Reading {
    if matches!(shape, Shape::Text) { Reading::Text } else { Reading::Loose }
}

impl Editor {
    fn new(shape: &Shape, value: Option<&Value>) -> Self {
        let keys = value.and_then(Value::as_object).cloned().unwrap_or_default();
        match fitting(shape, value) {
            Shape::Flag => Self::Flag(value.and_then(Value::as_bool)),
            Shape::Choice(choices) => {
                Self::choice(value, choices.iter().map(|choice| choice.value.clone()).collect())
            }
            Shape::List(shape) => {
                let items = value.and_then(Value::as_array).into_iter().flatten();
                Self::List {
                    shape: Shape::clone(shape),
                    items: items.map(|item| Self::new(shape, Some(item))).collect(),
                    of_messages: false,
                }
            }
            Shape::Map(shape) => {
                let reading = reading_of(shape);
                let row = |(name, value)| KeyValue::new(name, Typed::new(Some(value), reading, false).shown);
                Self::Names { reading, rows: keys.iter().map(row).collect(), written: keys }
            }
            Shape::Record(fields) => Self::Record(Record::nested(fields, fields, &keys)),
            Shape::Tagged(family) => Self::tagged(family, keys),
            _ => Self::Line(Line::new(value, reading_of(shape))),
        }
    }

    fn message(value: Option<&Value>) -> Self {
        let typed = Typed::new(value, Reading::Message, true);
        Self::Line(Line { text: typed.shown.clone(), is_prose: true, wants_focus: false, typed })
    }

    fn choice(value: Option<&Value>, mut choices: Vec<String>) -> Self {
        let current = value.and_then(Value::as_str).unwrap_or_default().to_owned();
        choices.extend((!current.is_empty() && !choices.contains(&current)).then(|| current.clone()));
        Self::Choice { current, choices }
    }

    fn tagged(family: &Arc<Tagged>, mut keys: Map) -> Self {
        let kind =
            keys.shift_remove("type").and_then(|kind| kind.as_str().map(str::to_owned)).unwrap_or_default();
        let (fields, own) =
            family.variant(&kind).map_or((&[][..], &[][..]), |kind| (&kind.fields[..], kind.own_fields()));
        Self::Tagged { family: Arc::clone(family), record: Record::nested(fields, own, &keys), kind }
    }

    /// A map of type `kind`, with what it can use of the keys that it had.
    fn retagged(family: &Arc<Tagged>, kind: &str, old: Map) -> Self {
        let mut keys = Map::new();
        let own = family.variant(kind).map_or(&[][..], |kind| &kind.fields);
        keys.extend(old.into_iter().filter(|(key, _)| own.iter().any(|field| field.name == *key)));
        keys.insert("type".to_owned(), kind.into());
        Self::tagged(family, keys)
    }

    /// `is_roomy` where a value has the inspector's whole width.
    fn of_field(field: &Field, value: Option<&Value>, is_roomy: bool) -> Self {
        if is_roomy && let Some(part) = Part::of(field, value) {
            return Self::Part(Box::new(part));
        }
        let code = |reading, language| {
            let typed = Typed::new(value, reading, true);
            let code = Box::new(Code::new(typed.shown.clone(), language));
            Self::Code(typed, code)
        };
        let is_text = value.is_some_and(Value::is_string);
        match &field.shape {
            _ if is_roomy && field.name == "send" => {
                let messages =
                    value.map_or(&[][..], |one| one.as_array().map_or(std::slice::from_ref(one), |all| all));
                if matches!(field.shape.item(), Some(Shape::Record(_))) {
                    return Self::new(&field.shape, Some(&messages.into()));
                }
                let items = messages.iter().map(Some).map(Self::message).collect();
                Self::List { shape: Shape::Any, items, of_messages: true }
            }
            Shape::Text if field.name.ends_with("cript") => code(Reading::Text, Language::JavaScript),
            Shape::Text if field.name == "query" => code(Reading::Text, Language::Plain),
            Shape::Text if !field.examples.is_empty() && (is_text || value.is_none()) => {
                Self::choice(value, field.examples.clone())
            }
            Shape::Any if is_roomy && !PROSE_KEYS.contains(&field.name.as_str()) => {
                code(if is_text { Reading::Text } else { Reading::Loose }, Language::Json)
            }
            shape => match Self::new(shape, value) {
                Self::Line(line) if PROSE_KEYS.contains(&field.name.as_str()) => {
                    Self::Line(Line { is_prose: true, ..line })
                }
                editor => editor,
            },
        }
    }

    /// Nothing when it is empty.
    fn value(&self) -> Option<Value> {
        let filled = |keys: Map| (!keys.is_empty()).then_some(Value::Object(keys));
        match self {
            Self::Part(part) => part.value(),
            Self::Line(line) => line.value(),
            Self::Code(typed, code) => typed.read(code.text()),
            Self::Flag(flag) => flag.map(Value::Bool),
            Self::Choice { current, .. } => (!current.is_empty()).then(|| current.as_str().into()),
            Self::List { items, .. } => Some(items.iter().filter_map(Self::value).collect::<Vec<_>>())
                .filter(|items| !items.is_empty())
                .map(Value::Array),
            Self::Names { reading, rows, written } => {
                let entry = |row: &KeyValue| {
                    let value = Typed::new(written.get(&row.key), *reading, false).read(&row.value);
                    (row.key.trim().to_owned(), value.unwrap_or("".into()))
                };
                filled(rows.iter().map(entry).filter(|(name, _)| !name.is_empty()).collect())
            }
            Self::Record(record) => filled(record.values()),
            Self::Tagged { kind, record, .. } => {
                let tag = (!kind.is_empty()).then(|| ("type".to_owned(), kind.as_str().into()));
                filled(tag.into_iter().chain(record.values()).collect())
            }
        }
    }
}

impl Record {
    /// Shows the keys that have a value and those that `is_usual` names, in the order of `fields`.
    pub fn new(fields: Vec<&Field>, values: &Map, is_usual: impl Fn(&Field) -> bool, is_roomy: bool) -> Self {
        let mut entries = Vec::new();
        for &field in &fields {
            // One field's other spelling may be another's own name.
            let is_own = |key: &&str| *key == field.name || fields.iter().all(|other| other.name != *key);
            let written = field.spellings().filter(is_own).find_map(|key| values.get_key_value(key));
            let is_usual = field.required || is_usual(field);
            if written.is_some() || is_usual {
                let value = written.map(|(_, value)| value);
                let editor = Editor::of_field(field, value, is_roomy);
                let empty = if editor.value().is_none() { value.cloned() } else { None };
                entries.push(Entry {
                    key: written.map_or(&field.name, |(key, _)| key).clone(),
                    field: Some(field.clone()),
                    editor,
                    is_usual,
                    empty,
                });
            }
        }
        for (key, value) in values {
            if entries.iter().all(|entry| entry.key != *key) {
                let editor = Editor::Line(Line::new(Some(value), Reading::Loose));
                entries.push(Entry { key: key.clone(), field: None, editor, is_usual: false, empty: None });
            }
        }
        Self { explains: false, fields: fields.into_iter().cloned().collect(), entries }
    }

    fn nested(fields: &[Field], own: &[Field], values: &Map) -> Self {
        let usual: Vec<_> =
            own.iter().filter(|field| !matches!(field.shape, Shape::Flag)).take(USUAL_KEYS).collect();
        let fields = fields.iter().filter(|field| field.name != "type").collect();
        Self::new(fields, values, |field| usual.iter().any(|usual| usual.name == field.name), false)
    }

    pub fn values(&self) -> Map {
        self.entries
            .iter()
            .filter_map(|entry| {
                Some((entry.key.clone(), entry.editor.value().or_else(|| entry.empty.clone())?))
            })
            .collect()
    }

    /// Gives the first field the focus, with its text selected.
    pub fn focus(&mut self) {
        if let Some(Entry { editor: Editor::Line(line), .. }) = self.entries.first_mut() {
            line.wants_focus = true;
        }
    }

    fn absent(&self) -> Vec<&Field> {
        let is_shown = |field: &Field| {
            self.entries
                .iter()
                .any(|entry| entry.field.as_ref().is_some_and(|shown| shown.name == field.name))
        };
        self.fields.iter().filter(|field| !is_shown(field)).collect()
    }

    fn add(&mut self, field: Field, is_roomy: bool) {
        let editor = match Editor::of_field(&field, None, is_roomy) {
            Editor::Flag(_) => Editor::Flag(Some(true)),
            editor => editor,
        };
        self.entries.push(Entry {
            key: field.name.clone(),
            field: Some(field),
            editor,
            is_usual: false,
            empty: None,
        });
    }
}

pub fn capitalized(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

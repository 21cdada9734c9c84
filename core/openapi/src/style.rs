//! How a value is written as a parameter or a form field, and read back.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Number;
use testpion_format::{Map, Value, template};

use crate::{Place, SchemaId, Schemas, Type, Types};

/// A `style` with its `explode`, or Swagger's `collectionFormat`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    pub style: Style,
    pub explode: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Form,
    Simple,
    Label,
    Matrix,
    SpaceDelimited,
    PipeDelimited,
    TabDelimited,
    DeepObject,
    /// A parameter with `content`: the value is one JSON text.
    Json,
}

/// Text as one segment of a path.
pub fn encode_segment(text: &str) -> String {
    const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    utf8_percent_encode(text, UNSAFE).to_string()
}

impl Encoding {
    /// Of a form field, a query parameter or a cookie that says nothing.
    pub const FORM: Self = Self { style: Style::Form, explode: true };

    pub fn usual(place: Place) -> Self {
        match place {
            Place::Query | Place::Cookie => Self::FORM,
            Place::Path | Place::Header => Self { style: Style::Simple, explode: false },
        }
    }

    fn separator(self) -> &'static str {
        match self.style {
            Style::SpaceDelimited => " ",
            Style::PipeDelimited => "|",
            Style::TabDelimited => "\t",
            Style::Label if self.explode => ".",
            Style::Matrix if self.explode => ";",
            _ => ",",
        }
    }

    /// Whether a list or an object becomes several names and texts.
    fn spreads(self) -> bool {
        self.style == Style::DeepObject
            || (self.explode
                && matches!(self.style, Style::Form | Style::SpaceDelimited | Style::PipeDelimited))
    }

    /// The names and texts of a query, form, header or cookie, not yet percent-encoded.
    pub fn pairs(self, name: &str, value: &Value) -> Vec<(String, String)> {
        let shown = |value: &Value| template::display(value).into_owned();
        match value {
            Value::Object(fields) if self.style == Style::DeepObject => {
                fields.iter().flat_map(|(key, value)| self.pairs(&format!("{name}[{key}]"), value)).collect()
            }
            Value::Object(fields) if self.spreads() => {
                fields.iter().map(|(key, value)| (key.clone(), shown(value))).collect()
            }
            Value::Array(items) if self.spreads() => {
                items.iter().map(|item| (name.to_owned(), shown(item))).collect()
            }
            _ => vec![(name.to_owned(), self.text(name, value, &str::to_owned))],
        }
    }

    /// The value as one text, as in a path. `escape` is applied to each name and item in it.
    pub fn text(self, name: &str, value: &Value, escape: &dyn Fn(&str) -> String) -> String {
        if self.style == Style::Json {
            return escape(&value.to_string());
        }
        let shown = |value: &Value| escape(&template::display(value));
        let is_matrix = self.style == Style::Matrix;
        let items: Vec<String> = match value {
            Value::Object(fields) => {
                let link = if self.explode { "=" } else { self.separator() };
                fields.iter().map(|(key, value)| format!("{}{link}{}", escape(key), shown(value))).collect()
            }
            Value::Array(items) if is_matrix && self.explode => {
                items.iter().map(|item| format!("{name}={}", shown(item))).collect()
            }
            Value::Array(items) => items.iter().map(shown).collect(),
            _ => vec![shown(value)],
        };
        let joined = items.join(self.separator());
        match self.style {
            Style::Label => format!(".{joined}"),
            Style::Matrix if self.explode && (value.is_array() || value.is_object()) => format!(";{joined}"),
            Style::Matrix => format!(";{name}={joined}"),
            _ => joined,
        }
    }

    /// The value that decoded names and texts hold for `name`, typed as its schema asks where the
    /// text allows that. Nothing when it was not sent.
    pub fn read(
        self,
        schemas: &Schemas,
        id: SchemaId,
        name: &str,
        sent: &[(String, String)],
    ) -> Option<Value> {
        let schema = &schemas[schemas.first_option(id)];
        let mut texts = sent.iter().filter(|(key, _)| key == name).map(|(_, text)| text.as_str());
        let field = |key: &str, text: &str| {
            (key.to_owned(), typed(schemas, schema.properties.get(key).copied(), text))
        };
        if self.style == Style::Json {
            return texts.next().map(|text| serde_json::from_str(text).unwrap_or_else(|_| text.into()));
        }
        match schema.kind() {
            Some(Type::Object) if self.spreads() => {
                let mut fields = Map::new();
                for (key, text) in sent {
                    let inner =
                        key.strip_prefix(name).and_then(|key| key.strip_prefix('[')?.strip_suffix(']'));
                    let own = schema.properties.contains_key(key).then_some(key.as_str());
                    let key = if self.style == Style::DeepObject { inner } else { own };
                    fields.extend(key.map(|key| field(key, text)));
                }
                (!fields.is_empty()).then(|| fields.into())
            }
            Some(Type::Object) => {
                let items: Vec<&str> = self.split(name, texts.next()?).collect();
                Some(if self.explode {
                    items.iter().filter_map(|item| item.split_once('=')).map(|(k, v)| field(k, v)).collect()
                } else {
                    items.chunks_exact(2).map(|pair| field(pair[0], pair[1])).collect()
                })
            }
            Some(Type::Array) => {
                let items: Vec<&str> =
                    if self.spreads() { texts.collect() } else { self.split(name, texts.next()?).collect() };
                (!items.is_empty())
                    .then(|| items.iter().map(|item| typed(schemas, schema.items, item)).collect())
            }
            _ => {
                let mut values: Vec<Value> =
                    texts.map(|text| typed(schemas, Some(id), self.bare(name, text))).collect();
                if values.len() > 1 { Some(values.into()) } else { values.pop() }
            }
        }
    }

    fn split<'a>(self, name: &'a str, text: &'a str) -> impl Iterator<Item = &'a str> {
        let is_matrix = self.style == Style::Matrix;
        self.bare(name, text).split(self.separator()).map(move |item| match named(name, item) {
            Some(value) if is_matrix => value,
            _ => item,
        })
    }

    /// Without the mark that a label or a matrix parameter starts with.
    fn bare<'a>(self, name: &str, text: &'a str) -> &'a str {
        match self.style {
            Style::Label => text.strip_prefix('.').unwrap_or(text),
            Style::Matrix => {
                let text = text.strip_prefix(';').unwrap_or(text);
                named(name, text).unwrap_or(text)
            }
            _ => text,
        }
    }
}

fn named<'a>(name: &str, text: &'a str) -> Option<&'a str> {
    text.strip_prefix(name)?.strip_prefix('=')
}

/// A number or a flag if the schema, or one of its options, asks for that and the text is one.
fn typed(schemas: &Schemas, id: Option<SchemaId>, text: &str) -> Value {
    let Some(schema) = id.map(|id| &schemas[id]) else { return text.into() };
    let value = match text {
        "true" | "false" => Value::Bool(text == "true"),
        _ => match text.parse::<Number>() {
            Ok(number) => number.into(),
            Err(_) => return text.into(),
        },
    };
    let options = schema.choices.iter().flat_map(|choice| &choice.options).map(|option| &schemas[*option]);
    let is_wanted = [schema].into_iter().chain(options).any(|own| {
        let types =
            if own.types == Types::ANY { own.kind().map_or(Types::NONE, Types::from) } else { own.types };
        types.contains(if value.is_boolean() { Type::Boolean } else { Type::Integer })
    });
    if is_wanted { value } else { text.into() }
}

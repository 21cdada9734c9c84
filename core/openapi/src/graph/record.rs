//! Where a response has its record or its list of records, and which fields they have.

use indexmap::IndexMap;
use testpion_format::Value;
use testpion_format::definition::entries;

use crate::{Api, Media, Operation, SchemaId, Type, names};

const ENVELOPES: &str = "data result item record resource payload response";
const LISTS: &str = "items data results records content list entries values value rows elements";

/// A record in a body, by the body's schema or else by its example.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// The names that lead to it, as `data` does in an envelope. Of a list, to the list.
    pub path: Vec<String>,
    pub schema: Option<SchemaId>,
    /// Empty when the definition does not say.
    pub fields: IndexMap<String, Option<Type>>,
}

/// A part of a body, as far as the definition describes it.
#[derive(Clone, Copy)]
enum Shape<'a> {
    Schema(SchemaId),
    Example(&'a Value),
}

impl<'a> Shape<'a> {
    fn of(api: &'a Api, media: &Media) -> Option<Self> {
        let schema = media.schema.map(|id| Self::Schema(api.schemas.first_option(id)));
        let telling = schema.filter(|own| own.item(api).is_some() || !own.fields(api).is_empty());
        telling.or(api.example(&media.examples).map(Self::Example)).or(schema)
    }

    fn kind(self, api: &Api) -> Option<Type> {
        match self {
            Self::Schema(id) => api[id].kind(),
            Self::Example(value) => Some(Type::of(value)).filter(|kind| *kind != Type::Null),
        }
    }

    fn fields(self, api: &'a Api) -> Vec<(&'a str, Self)> {
        match self {
            Self::Schema(id) => {
                let fields = api[id].properties.iter();
                fields
                    .map(|(name, id)| (name.as_str(), Self::Schema(api.schemas.first_option(*id))))
                    .collect()
            }
            Self::Example(value) => {
                entries(value).map(|(name, value)| (name, Self::Example(value))).collect()
            }
        }
    }

    fn item(self, api: &Api) -> Option<Self> {
        match self {
            Self::Schema(id) => api[id].items.map(|items| Self::Schema(api.schemas.first_option(items))),
            Self::Example(value) => {
                value.as_array().map(|items| Self::Example(items.first().unwrap_or(&Value::Null)))
            }
        }
    }

    fn record(self, api: &'a Api, path: Vec<String>) -> Record {
        let schema = match self {
            Self::Schema(id) => Some(id),
            Self::Example(_) => None,
        };
        let fields = self.fields(api).into_iter().map(|(name, own)| (name.to_owned(), own.kind(api)));
        Record { path, schema, fields: fields.collect() }
    }

    fn has_id(self, api: &'a Api) -> bool {
        self.fields(api).iter().any(|(name, _)| names::is_among(&names::plain(name), "id uuid gid"))
    }
}

impl Record {
    /// The one record that an operation answers with. `noun` may be the name of its envelope.
    pub fn answered_by(api: &Api, operation: &Operation, noun: &str) -> Self {
        Self::within(api, operation.result(), noun)
    }

    /// The record that an operation is sent.
    pub fn sent_to(api: &Api, operation: &Operation, noun: &str) -> Self {
        Self::within(api, operation.request_media(), noun)
    }

    fn within(api: &Api, media: Option<&Media>, noun: &str) -> Self {
        let Some(whole) = media.and_then(|media| Shape::of(api, media)) else { return Self::default() };
        let is_envelope = |(name, own): &(&str, Shape)| {
            let name = names::plain(name);
            (names::is_among(&name, ENVELOPES) || (!noun.is_empty() && name.ends_with(&names::plain(noun))))
                && !own.fields(api).is_empty()
        };
        match whole.fields(api).into_iter().find(is_envelope) {
            Some((name, inner))
                if !whole.has_id(api) && (inner.has_id(api) || whole.fields(api).len() <= 3) =>
            {
                inner.record(api, vec![name.to_owned()])
            }
            _ => whole.record(api, Vec::new()),
        }
    }

    /// The records that an operation lists, if it answers with a list.
    pub fn listed_by(api: &Api, operation: &Operation) -> Option<Self> {
        let media = operation.result()?;
        // A list, or a page with one: only the answer will tell.
        let options = media.schema.iter().flat_map(|id| &api[*id].choices).flat_map(|choice| &choice.options);
        let has = |kind| options.clone().any(|option| api[*option].kind() == Some(kind));
        if has(Type::Array) && has(Type::Object) {
            return None;
        }
        let whole = Shape::of(api, media)?;
        let mut open = vec![(Vec::new(), whole)];
        for _ in 0..3 {
            let lists = open.iter().filter_map(|(path, own)| Some((path, own.item(api)?)));
            let is_usual =
                |path: &[String]| path.last().is_none_or(|name| names::is_among(&names::plain(name), LISTS));
            let lists = lists.filter(|(path, item)| is_usual(path) || !item.fields(api).is_empty());
            if let Some((path, item)) = lists.min_by_key(|(path, _)| !is_usual(path)) {
                return Some(item.record(api, path.clone()));
            }
            // A record with an id is no page, whatever lists it holds.
            open.retain(|(_, own)| !own.has_id(api));
            let inner = open.iter().flat_map(|(path, own)| {
                own.fields(api)
                    .into_iter()
                    .map(move |(name, own)| ([&path[..], &[name.to_owned()]].concat(), own))
            });
            open = inner.collect();
        }
        None
    }

    /// The field whose name is `plain` in `names::plain` form.
    pub fn field(&self, plain: &str) -> Option<&str> {
        self.fields.keys().map(String::as_str).find(|name| names::plain(name) == plain)
    }

    /// The names that lead to one of its fields.
    pub fn path_to(&self, field: &str) -> Vec<String> {
        [&self.path[..], &[field.to_owned()]].concat()
    }

    /// The name of its schema.
    pub fn type_name<'a>(&self, api: &'a Api) -> Option<&'a str> {
        api[self.schema?].name.as_deref()
    }
}

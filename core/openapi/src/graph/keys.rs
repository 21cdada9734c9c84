//! Which value of a record a parameter or a field asks for.

use super::{Key, Record, Resource, Slot};
use crate::{Api, Response, Schema, SchemaId, Status, Type, names};

/// Words that say that a value names a record, without saying of which kind.
pub(super) const KEY_WORDS: &str = "id ids uuid uuids guid gid pk sid slug key code number name sku";
pub(super) const ID_WORDS: &str = "id ids uuid uuids guid gid pk sid";
const NAME_FIELDS: [&str; 8] = ["slug", "username", "login", "handle", "name", "key", "code", "title"];

/// What asks for a record: a parameter, or a field of a body.
#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    pub name: &'a str,
    pub schema: &'a Schema,
    pub description: &'a str,
}

impl<'a> Wanted<'a> {
    /// A list asks for what its items do.
    pub fn new(api: &'a Api, name: &'a str, schema: SchemaId, description: &'a str) -> Self {
        let one = api[api.schemas.first_option(schema)].items.unwrap_or(schema);
        Self { name, schema: &api[api.schemas.first_option(one)], description }
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.schema.kind(), Some(Type::Integer | Type::Number))
    }

    pub fn is_uuid(&self) -> bool {
        self.schema.format.as_deref().is_some_and(|format| format.starts_with("uuid"))
    }

    pub fn says_id(&self) -> bool {
        names::words(self.name).last().is_some_and(|word| names::is_among(word, ID_WORDS))
    }

    fn takes(&self, kind: Option<Type>) -> bool {
        match kind {
            None => true,
            Some(Type::String) => !self.is_integer(),
            Some(Type::Integer | Type::Number) => !self.is_uuid(),
            Some(_) => false,
        }
    }

    /// Names of fields, in plain form, that mean the same as this one for a record called `noun`.
    fn exact_names(&self, noun: &str) -> Vec<String> {
        let (whole, noun) = (names::plain(self.name), names::plain(noun));
        let words = names::words(self.name);
        let last = words.last().filter(|last| words.len() > 1 && names::is_among(last, KEY_WORDS));
        let last = last.map(|last| names::singular(last));
        let short =
            whole.strip_prefix(&noun).filter(|rest| !rest.is_empty() && *rest != "s").map(names::singular);
        let mut exact: Vec<String> = [Some(whole.clone()), short, last].into_iter().flatten().collect();
        // The record's own `parentId` is not what a `parentId` that refers to it asks for.
        if words.len() > 1 && !whole.starts_with(&noun) && self.says_id() {
            exact.remove(0);
        }
        let synonyms = exact.iter().flat_map(|name| match name.as_str() {
            "index" | "iid" | "no" => vec!["number".to_owned()],
            "username" => vec!["login".to_owned()],
            "id" | "name" | "code" | "key" | "number" | "slug" => vec![format!("{noun}{name}")],
            _ => Vec::new(),
        });
        let synonyms: Vec<String> = synonyms.collect();
        [exact, synonyms].concat()
    }

    /// What it most likely means when no field has its name.
    fn likely_names(&self, noun: &str, record: &Record) -> Vec<String> {
        let noun = names::plain(noun);
        let ids = [
            "id".into(),
            format!("{noun}id"),
            "uuid".into(),
            "pk".into(),
            "sid".into(),
            "guid".into(),
            "gid".into(),
        ];
        let labels = NAME_FIELDS.iter().flat_map(|name| [(*name).to_owned(), format!("{noun}{name}")]);
        let has_text_id = record.field("id").is_some_and(|id| record.fields[id] == Some(Type::String));
        let says_name = names::mentions(self.name, "name slug")
            || names::mentions(self.description, "name slug username");
        if self.schema.format.as_deref() == Some("uri") {
            vec!["url".into()]
        } else if self.says_id() || self.is_integer() || self.is_uuid() {
            ids.into_iter().chain(["key".into(), "number".into(), "code".into()]).collect()
        } else if !says_name && (has_text_id || names::mentions(self.description, "id")) {
            ids.into_iter().chain(labels).collect()
        } else {
            labels.chain(ids).collect()
        }
    }

    /// The names that lead from a record to the value, by the same name.
    fn exactly_in(&self, api: &Api, record: &Record, noun: &str) -> Option<Vec<String>> {
        self.exact_names(noun).iter().find_map(|name| {
            let field = record.field(name)?;
            if self.takes(record.fields[field]) {
                return Some(vec![field.to_owned()]);
            }
            // `{owner}` is the name or the id of the record's `owner`.
            let inner =
                &api[api.schemas.first_option(*api[record.schema?].properties.get(field)?)].properties;
            let likely =
                if self.is_integer() { &["id"][..] } else { &["login", "username", "slug", "name", "id"] };
            let key = likely.iter().find(|key| inner.contains_key(**key))?;
            Some(vec![field.to_owned(), (*key).to_owned()])
        })
    }

    fn likely_in(&self, record: &Record, noun: &str) -> Option<Vec<String>> {
        let likely = self.likely_names(noun, record);
        let field = likely
            .iter()
            .filter_map(|name| record.field(name))
            .find(|own| self.takes(record.fields[*own]))?;
        Some(vec![field.to_owned()])
    }

    /// The names that lead from a record to the value.
    pub fn in_record(&self, api: &Api, record: &Record, noun: &str) -> Option<Vec<String>> {
        self.exactly_in(api, record, noun).or_else(|| self.likely_in(record, noun))
    }

    /// The field of just this name, in what the create answers with or else must be sent.
    pub fn key_of_its_name(&self, api: &Api, resource: &Resource) -> Option<Key> {
        let (name, record) = (names::plain(self.name), &resource.record);
        if let Some(field) = record.field(&name) {
            return Some(Key::Response(record.path_to(field)));
        }
        let sent = Record::sent_to(api, &api[resource.create], &resource.noun);
        let field = sent
            .field(&name)
            .filter(|field| sent.schema.is_none_or(|id| api[id].required.contains(*field)))?;
        Some(Key::Sent(Slot::Field(sent.path_to(field))))
    }

    /// `is_last` is false for all but the last of several parameters that name one record together.
    pub fn key(&self, api: &Api, resource: &Resource, is_last: bool) -> Option<Key> {
        let (record, noun, create) = (&resource.record, &resource.noun, &api[resource.create]);
        let answered = |path: Vec<String>| Key::Response([&record.path[..], &path].concat());
        if let Some(path) = self.exactly_in(api, record, noun) {
            return Some(answered(path));
        }
        let sent = Record::sent_to(api, create, noun);
        let as_sent = |path: Vec<String>| {
            let travels = |schema| api.schemas.field(schema, &path).is_none_or(|field| !api[field].read_only);
            sent.schema.is_none_or(travels).then(|| Key::Sent(Slot::Field([&sent.path[..], &path].concat())))
        };
        let is_id = self.says_id() || self.is_integer();
        let is_required =
            |path: &Vec<String>| sent.schema.is_none_or(|id| api[id].required.contains(&path[0]));
        if let Some(key) =
            self.exactly_in(api, &sent, noun).filter(|path| !is_id || is_required(path)).and_then(as_sent)
        {
            return Some(key);
        }
        if !is_last {
            return None;
        }
        if let Some(path) = self.likely_in(record, noun) {
            return Some(answered(path));
        }
        let by_name = || if is_id { None } else { self.likely_in(&sent, noun).and_then(as_sent) };
        if resource.has_receipt {
            return by_name();
        }
        let mut headers = create.successes().flat_map(|response| &response.headers);
        if headers.any(|header| header.name.eq_ignore_ascii_case("location")) {
            return Some(Key::Location);
        }
        // Where nothing is said about the answer, the step that reads `id` from it will tell.
        let may_be_record =
            record.schema.is_none_or(|id| matches!(api[id].kind(), None | Some(Type::Object)));
        let is_unsaid = |own: &Response| own.content.is_empty() && own.status != Status::Code(204);
        let is_silent = record.fields.is_empty()
            && may_be_record
            && (create.result().is_some()
                || create.responses.iter().all(is_unsaid)
                || create.successes().any(is_unsaid));
        if is_id && is_silent {
            return Some(answered(vec!["id".into()]));
        }
        by_name()
    }
}

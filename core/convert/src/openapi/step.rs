//! One step of a generated file, and the keys that it is written as.

use indexmap::IndexSet;
use serde_json::json;
use testpion_format::{Map, Value};
use testpion_openapi::{BodyForm, Call, FormField, Operation, Place, names};

use super::auth::{Caller, Credentials};
use super::clean_up::Stray;
use super::doubts::Doubts;
use super::texts::{literal_text, segment};

/// A position in a file's steps.
pub(super) type StepId = usize;

#[derive(Clone, Default)]
pub(super) struct Step<'a> {
    pub name: String,
    /// Nothing for a block. Unless `extra` names its type, that checks the response of the last of `waits`.
    pub call: Option<Call<'a>>,
    pub caller: Caller,
    pub waits: IndexSet<StepId>,
    /// Expressions that must all be true.
    pub conditions: IndexSet<String>,
    /// Its `skipOn`.
    pub doubts: Doubts,
    pub checks: Vec<Value>,
    pub extract: Map,
    /// Lines of its `testScript`.
    pub script: Vec<String>,
    pub stray: Option<Stray>,
    /// Keys such as `skip` and `finally`. They replace those of the request.
    pub extra: Map,
}

impl<'a> Step<'a> {
    /// Checks on the response of another step, so that one that fails holds up no third step.
    pub fn assertion(on: StepId, name: String, checks: Vec<Value>) -> Self {
        Self { name, checks, waits: IndexSet::from([on]), ..Self::default() }
    }

    pub fn named(self, name: String) -> Self {
        Self { name, ..self }
    }

    pub fn checking(self, checks: Vec<Value>) -> Self {
        Self { checks, ..self }
    }

    pub fn doubting(mut self, statuses: impl IntoIterator<Item = u16>) -> Self {
        self.doubts.extend(statuses);
        self
    }

    pub fn after(mut self, step: StepId) -> Self {
        self.waits.insert(step);
        self
    }

    pub fn when(mut self, condition: impl Into<String>) -> Self {
        self.conditions.insert(condition.into());
        self
    }

    pub fn by(self, caller: Caller) -> Self {
        Self { caller, ..self }
    }

    /// With a slot filled or, for nothing, left out.
    pub fn with(mut self, slot: &testpion_openapi::Slot, value: impl Into<Option<Value>>) -> Self {
        if let Some(call) = &mut self.call {
            call.set(slot, value.into());
        }
        self
    }

    pub fn get(&self, slot: &testpion_openapi::Slot) -> Option<&Value> {
        self.call.as_ref()?.get(slot)
    }

    pub fn credentials(&self) -> Credentials {
        self.call
            .as_ref()
            .map(|call| Credentials::of(call.api, call.operation, self.caller))
            .unwrap_or_default()
    }

    /// The keys of its request, but for `auth`. `upload` is the file for a body that wants one.
    pub fn write_request(&self, upload: &str, keys: &mut Map) {
        let Some(call) = &self.call else { return };
        keys.insert("method".into(), call.operation.method.as_str().into());
        keys.insert("url".into(), format!("{}{}", server(call), call.path(&segment)).into());
        let beside = self.credentials().beside;
        for (key, place) in [("params", Place::Query), ("headers", Place::Header), ("cookies", Place::Cookie)]
        {
            let mut pairs: Vec<_> =
                call.pairs(place).into_iter().map(|(name, text)| (literal_text(&name), text)).collect();
            pairs.extend(
                beside
                    .iter()
                    .filter(|(own, ..)| *own == place)
                    .map(|(_, name, text)| (name.clone(), text.clone())),
            );
            if place == Place::Header {
                pairs.extend(special_type(call).map(|name| ("Content-Type".to_owned(), name)));
            }
            if !pairs.is_empty() {
                keys.insert(key.into(), grouped(pairs).into());
            }
        }
        match call.body_form() {
            // Under `body`, a text or a map with a `type` could be taken for another kind of body.
            Some(BodyForm::Json(Value::String(text))) => {
                keys.insert("json".into(), json!(text).to_string().into())
            }
            Some(BodyForm::Json(body))
                if body.get("type").is_some() || !(body.is_object() || body.is_array()) =>
            {
                keys.insert("json".into(), body.clone())
            }
            Some(BodyForm::Json(body)) => keys.insert("body".into(), body.clone()),
            Some(other) => keys.insert("body".into(), typed_body(other, upload)),
            None => None,
        };
    }
}

/// The variable for the address of a call's server. No address is written, so none is reached by mistake.
pub(super) fn server(call: &Call) -> String {
    format!("{{{{{}}}}}", server_variable(call.api, call.operation))
}

pub(super) fn server_variable(api: &testpion_openapi::Api, operation: &Operation) -> String {
    match operation.servers.first().filter(|own| !api.servers.contains(own)) {
        Some(address) => {
            let words = names::words(address.split_once("://").map_or(&**address, |(_, rest)| rest));
            let word = words
                .iter()
                .find(|word| word.starts_with(char::is_alphabetic) && !names::is_among(word, "www api base"));
            format!("{}Url", word.map_or("other", String::as_str))
        }
        None => "baseUrl".to_owned(),
    }
}

/// The Content-Type to send, when the body's form does not imply it.
pub(super) fn special_type(call: &Call) -> Option<String> {
    let name = call.content_type()?;
    let is_implied = name == "application/json" || name.contains("form") || call.body.is_none();
    (!is_implied).then(|| literal_text(name))
}

pub(super) fn typed_body(form: BodyForm, upload: &str) -> Value {
    let field = |field: &FormField| {
        if field.is_file {
            json!({ "key": field.name, "value": upload, "kind": "file" })
        } else {
            json!({ "key": field.name, "value": field.text })
        }
    };
    match form {
        BodyForm::Json(body) => {
            json!({ "type": "json", "content": format!("{body:#}").replace("\\\\{{", "\\{{") })
        }
        BodyForm::UrlEncoded(all) => {
            json!({ "type": "form-urlencoded", "fields": Vec::from_iter(all.iter().map(field)) })
        }
        BodyForm::Multipart(all) => {
            json!({ "type": "multipart", "fields": Vec::from_iter(all.iter().map(field)) })
        }
        BodyForm::Text(content) => json!({ "type": "text", "content": content }),
        BodyForm::File => json!({ "type": "binary", "filePath": upload }),
    }
}

/// A name that is repeated gets a list.
fn grouped(pairs: Vec<(String, String)>) -> Map {
    let mut map = Map::new();
    for (name, text) in pairs {
        match map.get_mut(&name) {
            Some(Value::Array(texts)) => texts.push(text.into()),
            Some(first) => *first = json!([first.take(), text]),
            None => drop(map.insert(name, text.into())),
        }
    }
    map
}

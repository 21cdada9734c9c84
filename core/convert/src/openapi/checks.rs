//! The checks of generated steps. Each asserts only what the definition or plain REST promises.

use serde_json::json;
use testpion_format::{Value, json_path, template};
use testpion_openapi::{Call, Operation, Record, ResourceId, Schema, Slot, Status, Type, names};

use super::source::Source;
use super::texts::literal_text;

const MAX_LATENCY_MS: u32 = 2000;
/// A server may keep these from the reader, or show only a part.
const SECRETS: &str = "password passphrase secret token pin card cvv cvc ssn iban key";
const CASELESS: &str = "email username login slug code sku color colour tag tags";

pub(super) fn status(expected: Value) -> Value {
    json!({ "type": "status", "expected": expected })
}

pub(super) fn refused() -> Value {
    status(json!("4xx"))
}

/// For a request that a server may accept or refuse, but must not fail on.
pub(super) fn survived() -> Value {
    status(json!(["2xx", "4xx"]))
}

/// Every documented success, and `others`.
pub(super) fn success(operation: &Operation, others: &[u16]) -> Value {
    let code = |status: Status| match status {
        Status::Code(code) => json!(code),
        _ => json!("2xx"),
    };
    let mut expected: Vec<Value> = operation.successes().map(|response| code(response.status)).collect();
    if expected.is_empty() {
        expected.push(json!("2xx"));
    }
    expected.extend(others.iter().map(|code| json!(code)));
    status(if expected.len() == 1 { expected.remove(0) } else { expected.into() })
}

/// Any success, and `refusals`. It is for a step that others wait for.
pub(super) fn any_success(refusals: &[u16]) -> Value {
    let mut expected: Vec<Value> =
        [json!("2xx")].into_iter().chain(refusals.iter().map(|code| json!(code))).collect();
    status(if expected.len() == 1 { expected.remove(0) } else { expected.into() })
}

/// The checks, with `redirects` beside each success that a status check allows.
pub(super) fn allowing(checks: &[Value], redirects: &[u16]) -> Vec<Value> {
    let mut checks = checks.to_vec();
    for check in checks.iter_mut().filter(|check| !redirects.is_empty() && check["type"] == "status") {
        let mut expected = check["expected"].as_array().cloned().unwrap_or(vec![check["expected"].clone()]);
        if expected.iter().any(|status| status == "2xx") {
            expected.extend(redirects.iter().map(|status| json!(status)));
            check["expected"] = expected.into();
        }
    }
    checks
}

pub(super) fn latency() -> Value {
    json!({ "type": "latency", "max": MAX_LATENCY_MS })
}

pub(super) fn at(kind: &str, path: &str, expected: Value) -> Value {
    json!({ "type": kind, "path": literal_text(path), "expected": expected })
}

pub(super) fn field_path(record: &Record, field: &str) -> String {
    names::json_path("$", &record.path_to(field))
}

/// The path of one field of each record of a list.
pub(super) fn column_path(list: &Record, field: &str) -> String {
    json_path::member(&format!("{}[*]", names::json_path("$", &list.path)), field)
}

impl Source<'_> {
    pub fn contract(&self, operation: &Operation) -> Option<Value> {
        let mut check = json!({ "type": "openapi", "spec": literal_text(self.spec?) });
        // An id that two operations share names only the first.
        if let Some(name) = &operation.name
            && self.api.named(name).is_some_and(|own| own.id == operation.id)
        {
            check["operationId"] = literal_text(name).into();
        }
        Some(check)
    }

    /// The documented success, in the documented form.
    pub fn valid(&self, operation: &Operation) -> Vec<Value> {
        [success(operation, &[])].into_iter().chain(self.contract(operation)).collect()
    }

    /// A check of the status, and of the form too if the operation documents `likely`.
    pub fn refusal(&self, operation: &Operation, status: Value, likely: &[u16]) -> Vec<Value> {
        [status].into_iter().chain(self.error_contract(operation, likely)).collect()
    }

    pub fn error_contract(&self, operation: &Operation, likely: &[u16]) -> Option<Value> {
        let is_documented = likely.iter().any(|code| super::source::documents(operation, *code));
        if is_documented { self.contract(operation) } else { None }
    }

    /// That `shown` has what `call` sent, in each field that both have.
    pub fn kept(&self, call: &Call, shown: &Record) -> Vec<Value> {
        let mut checks = Vec::new();
        for field in self.fields(call.operation) {
            let Slot::Field(path) = &field.slot else { continue };
            if call.operation.method != testpion_openapi::Method::Post
                && super::versions::is_version(&field.name)
            {
                continue;
            }
            let sent = call
                .body
                .as_ref()
                .and_then(|body| path.iter().try_fold(body, |holder, name| holder.get(name)));
            let Some((sent, kind)) = sent.zip(shown.fields.get(&field.name)) else { continue };
            let back =
                shown.schema.and_then(|id| self.api[id].properties.get(&field.name)).map(|id| &self.api[*id]);
            let is_same_kind =
                field.id.is_none() && (kind == &Some(Type::of(sent)) || kind == &Some(Type::Number));
            match back {
                Some(back) => self.compare(
                    &field.name,
                    &field_path(shown, &field.name),
                    sent,
                    [field.schema, back],
                    &mut checks,
                ),
                None if is_same_kind => {
                    self.compare(
                        &field.name,
                        &field_path(shown, &field.name),
                        sent,
                        [&self.any; 2],
                        &mut checks,
                    );
                }
                None => {}
            }
        }
        checks
    }

    /// That `shown` has the documented default in each field that `call` left out.
    pub fn defaulted(&self, call: &Call, shown: &Record) -> Vec<Value> {
        let mut checks = Vec::new();
        for field in self.fields(call.operation).iter().filter(|field| call.get(&field.slot).is_none()) {
            let back = shown.schema.and_then(|id| self.api[id].properties.get(&field.name));
            // A text's default is often a stand-in for one that the server works out.
            let is_fixed =
                |value: &&Value| value.is_boolean() || value.is_number() || field.schema.allowed.is_some();
            // Where the answer need not have the field, a server may leave out a false or a zero.
            let is_shown = |value: &&Value| {
                (**value != false && **value != 0)
                    || shown.schema.is_some_and(|id| self.api[id].required.contains(&field.name))
            };
            if let Some((value, back)) =
                field.schema.default.as_deref().filter(is_fixed).filter(is_shown).zip(back)
            {
                let path = field_path(shown, &field.name);
                self.compare(
                    &field.name,
                    &path,
                    &self.literal(value.clone()),
                    [field.schema, &self.api[*back]],
                    &mut checks,
                );
            }
        }
        checks
    }

    /// `schemas` are the field's as it is sent and as it comes back.
    pub fn compare(
        &self,
        name: &str,
        path: &str,
        sent: &Value,
        schemas: [&Schema; 2],
        checks: &mut Vec<Value>,
    ) {
        let [out, back] = schemas;
        let kind = |schema: &Schema| {
            schema.kind().map(|kind| if kind == Type::Integer { Type::Number } else { kind })
        };
        let format = out.format.as_deref().or(back.format.as_deref()).unwrap_or_default();
        if out.write_only
            || back.write_only
            || names::mentions(name, SECRETS)
            || names::is_among(format, "binary byte password time duration")
        {
            return;
        }
        let is_decimal =
            format == "decimal" || (kind(out) == Some(Type::Number) && kind(back) == Some(Type::String));
        match sent {
            Value::Object(fields) => {
                for (inner, value) in fields {
                    if let Some((out, back)) = out.properties.get(inner).zip(back.properties.get(inner)) {
                        self.compare(inner, &json_path::member(path, inner), value, [&self.api[*out], &self.api[*back]], checks);
                    }
                }
            }
            Value::Array(items) => {
                if let (Some((out, back)), [only]) = (out.items.zip(back.items), &items[..]) {
                    self.compare(name, &format!("{path}[0]"), only, [&self.api[out], &self.api[back]], checks);
                }
            }
            Value::Null => {}
            // A server may write a decimal or a moment in its own way.
            _ if is_decimal => checks.push(json!({ "type": "threshold", "path": literal_text(path), "min": as_number(sent), "max": as_number(sent) })),
            _ if kind(out) != kind(back) => {}
            Value::String(text) if text.get(10..11) == Some("T") && text.starts_with(|own: char| own.is_ascii_digit()) => {
                checks.push(at("contains", path, json!(text.get(..10))));
            }
            Value::String(text) if text.starts_with('#') && names::mentions(name, "color colour") => {
                checks.push(json!({ "type": "contains", "path": literal_text(path), "expected": text[1..], "ignoreCase": true }));
            }
            _ => {
                let mut check = at("equals", path, sent.clone());
                if sent.is_string() && out.allowed.is_none() && names::mentions(name, CASELESS) {
                    check["ignoreCase"] = true.into();
                }
                checks.push(check);
            }
        }
    }

    /// That nothing which may only be written comes back. `path` gives the path of a field.
    pub fn hidden(
        &self,
        resource: ResourceId,
        shown: &Record,
        path: fn(&Record, &str) -> String,
    ) -> Vec<Value> {
        let mut fields = self.fields(&self.api[self.graph[resource].create]);
        fields.retain(|field| {
            field.schema.write_only
                || (names::mentions(&field.name, "password")
                    && field.schema.kind() == Some(Type::String)
                    && !shown.fields.contains_key(&field.name))
        });
        fields
            .iter()
            .map(|field| json!({ "type": "not-exists", "path": literal_text(&path(shown, &field.name)) }))
            .collect()
    }
}

fn as_number(value: &Value) -> Value {
    template::display(value).parse::<serde_json::Number>().map_or_else(|_| value.clone(), Value::from)
}

//! A response against the definition, and fields that no response should have.

use serde_json::json;
use testpion_format::Value;
use testpion_openapi::{Departure, Direction, Part, Rule, SchemaId, SentResponse, names};

use super::{Judge, Proof};
use crate::Verdict;
use crate::cases::UNKNOWN;
use crate::step::{Caller, Given};

/// What a web server or a proxy answers before the API sees the request.
const OUTSIDE_THE_API: [u16; 6] = [408, 413, 414, 429, 431, 494];
const PRIVATE_WORDS: &str = "password passwd hash hashed salt secret ssn cvv internal";
const MAX_DEPTH: usize = 4;

impl Judge<'_, '_> {
    pub(super) fn contract(&mut self) {
        let (target, step) = (self.episode.target, &self.episode.steps[self.id]);
        let (operation, outcome) = (&target.api[step.operation], &self.episode.outcomes[self.id]);
        let Some(answer) = outcome.answer() else { return };
        if self.is_from_the_framework() {
            return;
        }
        let mut exposed = Vec::new();
        let media = operation.response(answer.status).and_then(|response| response.media());
        if let Some(schema) = media.and_then(|media| media.schema) {
            self.find_exposed(schema, &outcome.json, "$", 0, &mut exposed);
        }
        for (name, path) in &exposed {
            let proof = Proof::Check(json!({ "type": "not-exists", "path": path }));
            self.add(
                Verdict::ExposedField,
                name,
                format!("returns {name}, which must stay on the server"),
                proof,
            );
        }
        let sent =
            SentResponse { status: answer.status, headers: &answer.headers, body: answer.body.bytes() };
        for departure in target.api.check_response(operation, sent) {
            let (verdict, signature) = match &departure {
                Departure::Status { .. } => (Verdict::UndocumentedStatus, String::new()),
                Departure::Value(Part::Body, violation) => {
                    if let Rule::WriteOnly(name) | Rule::Additional(name) = &violation.rule
                        && exposed.iter().any(|(own, _)| own == name)
                    {
                        continue;
                    }
                    let keys: Vec<&str> = violation.path.iter().filter_map(Value::as_str).collect();
                    (Verdict::BrokenContract, format!("{} {:?}", keys.join("."), violation.rule))
                }
                other => (Verdict::BrokenContract, other.to_string()),
            };
            let detail = match verdict {
                Verdict::UndocumentedStatus => format!("answers {}, which is not documented,", answer.status),
                _ => format!("breaks its contract in a {}: {departure},", answer.status),
            };
            self.add(verdict, format!("{} {signature}", answer.status), detail, Proof::Contract);
        }
    }

    /// Definitions do not describe what routers, web servers and security filters answer.
    fn is_from_the_framework(&self) -> bool {
        let (target, step) = (self.episode.target, &self.episode.steps[self.id]);
        let (status, operation) = (self.status(), &target.api[step.operation]);
        let is_documented = operation.response(status).is_some();
        let is_json = !self.episode.outcomes[self.id].json.is_null();
        let has_odd_path = step
            .edits
            .iter()
            .any(|edit| target.is_in_path(step.operation, &edit.slot) && edit.what != UNKNOWN);
        let has_odd_type = step
            .edits
            .iter()
            .any(|edit| matches!(edit.given, Given::Labelled(_)) || edit.given == Given::Absent);
        match status {
            _ if OUTSIDE_THE_API.contains(&status) => true,
            300..=405 if has_odd_path && !(is_documented && is_json) => true,
            401 | 403 => !is_documented && !matches!(step.caller, Caller::Owner | Caller::Other),
            411 | 415 => !is_documented && has_odd_type,
            _ => false,
        }
    }

    /// `writeOnly` fields, and private-sounding ones that the schema does not have.
    fn find_exposed(
        &self,
        id: SchemaId,
        value: &Value,
        path: &str,
        depth: usize,
        found: &mut Vec<(String, String)>,
    ) {
        let (target, api) = (self.episode.target, &self.episode.target.api);
        if depth > MAX_DEPTH || !(value.is_array() || value.is_object()) {
            return;
        }
        let schema = &api[api.schemas.option_for(id, value, Direction::Response)];
        for (item, items) in value.as_array().into_iter().flatten().zip(schema.items.into_iter().cycle()) {
            self.find_exposed(items, item, &format!("{path}[*]"), depth + 1, found);
        }
        for (name, field) in value.as_object().into_iter().flatten() {
            let is_exposed = match schema.properties.get(name) {
                Some(own) if api[*own].write_only => true,
                Some(own) => {
                    self.find_exposed(
                        *own,
                        field,
                        &testpion_format::json_path::member(path, name),
                        depth + 1,
                        found,
                    );
                    false
                }
                None => {
                    let is_private = target.write_only.contains(name) || names::mentions(name, PRIVATE_WORDS);
                    // An error's details are often keyed by the field that is wrong.
                    is_private && !schema.properties.is_empty() && self.status() < 300 && !field.is_boolean()
                }
            };
            let is_label = || field.as_str().is_some_and(|text| names::plain(text) == names::plain(name));
            if is_exposed
                && !field.is_null()
                && field != ""
                && !is_label()
                && found.iter().all(|(own, _)| own != name)
            {
                found.push((name.clone(), testpion_format::json_path::member(path, name)));
            }
        }
    }
}

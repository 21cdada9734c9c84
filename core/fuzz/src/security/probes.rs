//! The access probes as steps of a test file, each a short sequence that stands alone.

use std::collections::BTreeMap;

use serde_json::json;
use testpion_format::collection::{Collection, Entry};
use testpion_format::{Map, Value, template};
use testpion_openapi::{Aim, Key, Method, Need, OperationId, ResourceId, Slot, Source, TURNED_AWAY, names};

use super::generate::origin_of;
use super::{GenerateInput, Probe};
use crate::episode::at;
use crate::explore::unusual;
use crate::send::{Fill as _, placeholder, with_placeholders};
use crate::step::{Caller, Edit, Given, Link, Origin, Step, StepId, TAG};
use crate::target::Target;
use crate::test_file::{TestWriter, differs, status, step_name};

/// Marks the steps that `security run` judges. The others set them up.
pub(super) const PROBE_TAG: &str = "security-probe";
const PRIVILEGES: &str = "role roles admin verified approved balance credit plan tier permissions";

pub(super) struct Prober<'a> {
    target: &'a Target,
    collection: &'a Collection,
    input: &'a GenerateInput,
    prefix: String,
    writer: TestWriter<'a>,
    /// The records of the sequence that is being written.
    records: BTreeMap<ResourceId, StepId>,
    /// For each of those that the server might only have found: a second one, and the condition that the two differ.
    seconds: Vec<(ResourceId, StepId, String)>,
    pub count: usize,
    pub notes: Vec<String>,
}

impl<'a> Prober<'a> {
    pub fn new(
        target: &'a Target,
        collection: &'a Collection,
        input: &'a GenerateInput,
        prefix: &str,
    ) -> Self {
        let (writer, prefix) = (TestWriter::new(target, prefix), prefix.to_owned());
        Self {
            target,
            collection,
            input,
            prefix,
            writer,
            records: BTreeMap::new(),
            seconds: Vec::new(),
            count: 0,
            notes: Vec::new(),
        }
    }

    /// What is found least often by other means comes first, since `most` cuts the rest.
    pub fn write_all(&mut self, most: usize) {
        let target = self.target;
        let mut operations = Vec::new();
        for operation in target.operations().filter(|own| target.api[*own].needs_credentials()) {
            let is_delete = target.api[operation].method == Method::Delete;
            match &target.graph[operation].aim {
                Aim::LogsIn => {}
                Aim::Reads => operations.push(operation),
                _ if !(if is_delete { self.input.include_delete } else { self.input.include_write }) => {}
                Aim::Unsafe(reason) => self.notes.push(format!("{}: {reason}.", target.api[operation])),
                _ => operations.push(operation),
            }
        }
        for probe in [Probe::Bola, Probe::Bfla, Probe::MassAssignment, Probe::Auth] {
            if !(self.input.probes.is_empty() || self.input.probes.contains(&probe)) {
                continue;
            }
            for operation in &operations {
                if self.count >= most {
                    return self.notes.push(format!("It stops at {most} probes. Raise --max for the rest."));
                }
                self.writer.start_sequence();
                match probe {
                    Probe::Auth => self.credentials(*operation),
                    Probe::Bola => self.other_user(*operation),
                    Probe::Bfla => self.administration(*operation),
                    Probe::MassAssignment => self.assignment(*operation),
                };
                self.clean_up();
            }
        }
    }

    pub fn finish(self) -> (Vec<Value>, Map) {
        let mut steps = TestWriter::logins(self.target, &self.prefix, &[Caller::Owner]);
        let (own, variables) = self.writer.finish(steps.last().and_then(|login| login["id"].as_str()));
        steps.extend(own);
        (steps, variables)
    }

    fn credentials(&mut self, operation: OperationId) -> Option<()> {
        let step = self.controlled(operation)?;
        for caller in [Caller::Anonymous, Caller::Forger] {
            self.probe(
                Probe::Auth,
                &step.clone().by(caller),
                json!({ "assertions": [status(json!([401, 403, 404]))] }),
            );
            // What the first was wrongly allowed to do may have used its record up.
            if !self.target.reads(operation) {
                break;
            }
        }
        Some(())
    }

    fn other_user(&mut self, operation: OperationId) -> Option<()> {
        let target = self.target;
        let names_record =
            |need: &&Need| target.is_in_path(operation, &need.slot) && need.source != Source::Fresh;
        let need = target.graph[operation].needs.iter().find(names_record)?;
        let step = self.controlled(operation)?;
        let mut keys = json!({ "assertions": [status(json!([401, 403, 404]))] });
        // A record that is in the other user's own list is shared with them.
        let path = &target.api[operation].path;
        let collection = path[..path.find('{')?].trim_end_matches('/');
        let list = target
            .api
            .operations
            .iter()
            .find(|own| own.method == Method::Get && own.path.trim_end_matches('/') == collection);
        let id = match step.links.iter().find(|(slot, _)| *slot == need.slot) {
            Some((_, link)) => self.writer.linked(link),
            None => self.as_saved(operation, &need.slot),
        };
        if let Some((list, id)) = list.zip(id) {
            let listing = Step::new(list.id, Caller::Other);
            self.writer.add(
                &listing,
                step_name(target, &listing),
                json!({ "assertions": [status(json!(["2xx", 403]))] }),
            );
            let id = json!(template::display(&id));
            keys["if"] = format!("!text.split(/[\"\\s,:{{}}[\\]]/).includes({id})").into();
        }
        self.probe(Probe::Bola, &step.by(Caller::Other), keys);
        Some(())
    }

    fn administration(&mut self, operation: OperationId) -> Option<()> {
        let own = &self.target.api[operation];
        if names::mentions(
            &format!("{} {}", own.path, own.summary),
            "admin admins administration internal staff",
        ) {
            let step = self.plan(operation)?.by(Caller::Other);
            self.probe(Probe::Bfla, &step, json!({ "assertions": [status(json!([401, 403, 404]))] }));
        }
        Some(())
    }

    /// The privileges that the saved response has and the saved request does not, or else the usual two.
    fn assignment(&mut self, operation: OperationId) -> Option<()> {
        let (target, profile) = (self.target, self.target.profile(operation));
        target.creates(operation)?;
        target.api[operation].request_media().filter(|media| media.is_json())?;
        let answer = target.api[operation].result().and_then(|media| target.api.example(&media.examples));
        let usual = answer.and_then(|answer| at(answer, &profile.answered.path)?.as_object());
        let privileges = usual.into_iter().flatten().filter(|(name, _)| names::mentions(name, PRIVILEGES));
        let mut fields: Vec<(&str, Value)> = privileges
            .filter_map(|(name, value)| Some((name.as_str(), unusual(name, value, None)?)))
            .collect();
        if usual.is_none() {
            fields = vec![("role", "admin".into()), ("isAdmin", true.into())];
        }
        fields.retain(|(name, _)| !profile.sent.fields.contains_key(*name));
        for (name, value) in fields {
            let value = if value == TAG { "premium".into() } else { value };
            self.writer.start_sequence();
            let mut step = self.plan(operation)?;
            step.edits.push(Edit::new(
                &Slot::Field(profile.sent.path_to(name)),
                Given::Value(value.clone()),
                "is sent",
            ));
            let path = testpion_format::json_path::of_steps(profile.answered.path_to(name));
            let checks = [status(json!(["2xx", 400, 403, 422])), differs(&path, &value)];
            self.probe(Probe::MassAssignment, &step, json!({ "assertions": checks }));
            self.clean_up();
        }
        Some(())
    }

    fn probe(&mut self, probe: Probe, step: &Step, mut keys: Value) -> StepId {
        keys["tags"] = json!([PROBE_TAG, probe]);
        self.count += 1;
        let id = self.add(step, step_name(self.target, step), keys);
        if let Some(resource) = self.target.creates(step.operation)
            && !self.records.contains_key(&resource)
        {
            self.keep(resource, id);
        }
        id
    }

    /// A write is sent only once the sequence's records are known to be new.
    fn add(&mut self, step: &Step, name: String, mut keys: Value) -> StepId {
        if !self.target.reads(step.operation) && !self.seconds.is_empty() {
            let conditions =
                self.seconds.iter().map(|(.., differ)| differ.as_str()).chain(keys["if"].as_str());
            keys["if"] = Vec::from_iter(conditions).join(" && ").into();
        }
        self.writer.add(step, name, keys)
    }

    /// A create may answer with a record that was there already, so a second request must get another one.
    fn keep(&mut self, resource: ResourceId, made: StepId) -> Option<()> {
        let target = self.target;
        self.records.insert(resource, made);
        let key = answered(target.keys_without_parents.get(&resource)?);
        let step = self.plan(target.graph[resource].create)?;
        let name = format!("{}, to see that the first is new", step_name(target, &step));
        let unproven = format!("isUnproven{made}");
        let script = format!("tp.variables.set('{unproven}', {TURNED_AWAY:?}.includes(tp.response.code));");
        let checks = [status(json!(["2xx", "4xx"]))];
        let second = self.add(&step, name, json!({ "testScript": script, "assertions": checks }));
        let [one, other] = [made, second].map(|own| self.writer.linked(&Link::key(own, key.clone())));
        self.seconds.push((resource, second, format!("{} != {} && !vars.{unproven}", one?, other?)));
        Some(())
    }

    /// A read is first sent as the owner, since a refusal proves nothing if the request is wrong anyway.
    fn controlled(&mut self, operation: OperationId) -> Option<Step> {
        let step = self.plan(operation)?;
        if self.target.reads(operation) {
            self.set_up(&step);
        }
        Some(step)
    }

    fn set_up(&mut self, step: &Step) -> StepId {
        self.add(step, step_name(self.target, step), json!({ "assertions": [status("2xx")] }))
    }

    fn plan(&mut self, operation: OperationId) -> Option<Step> {
        let target = self.target;
        let may_create = self.input.include_write || self.input.include_delete;
        let mut step = Step::new(operation, Caller::Owner);
        for need in target.graph[operation].needs.iter().filter(|need| need.required) {
            let link = match &need.source {
                Source::Made(resource, key) if may_create => Link::key(self.record(*resource)?, key.clone()),
                Source::Listed(list, path) if !target.reads(operation) => Link {
                    step: self.set_up(&Step::new(*list, Caller::Owner)),
                    origin: Origin::Path(path.clone()),
                },
                Source::Fresh => continue,
                _ => {
                    let saved = self.as_saved(operation, &need.slot);
                    step.fixes.extend(saved.map(|value| Edit::ordinary(&need.slot, Given::Value(value))));
                    continue;
                }
            };
            step.links.push((need.slot.clone(), link));
        }
        Some(step)
    }

    fn record(&mut self, resource: ResourceId) -> Option<StepId> {
        if !self.records.contains_key(&resource) {
            let step = self.plan(self.target.graph[resource].create)?;
            let made = self.set_up(&step);
            self.keep(resource, made);
        }
        self.records.get(&resource).copied()
    }

    /// What the saved request has in a segment of its path.
    fn as_saved(&self, operation: OperationId, slot: &Slot) -> Option<Value> {
        let (own, Slot::Parameter(position)) = (&self.target.api[operation], slot) else { return None };
        let name = &own.parameters[*position].name;
        let at = own.path.split('/').position(|segment| segment == format!("{{{name}}}"))?;
        let is_it = |entry: &Entry| {
            entry.item.name == own.summary
                && entry
                    .item
                    .http()
                    .is_some_and(|own_request| own_request.method.eq_ignore_ascii_case(own.method.as_str()))
        };
        let request = self.collection.requests().find(is_it)?.item.http()?;
        let path = request.url.trim()[origin_of(request.url.trim()).len()..].split(['?', '#']).next()?;
        let segment = path.split('/').nth(at)?;
        Some(match segment.strip_prefix(':') {
            Some(name) => match request.path_variables.enabled().find(|pair| pair.key == name) {
                Some(pair) => with_placeholders(pair.value.as_str().into()),
                None => placeholder(name).into(),
            },
            None => with_placeholders(segment.into()),
        })
    }

    fn clean_up(&mut self) {
        let (target, records) = (self.target, std::mem::take(&mut self.records));
        let seconds = self.seconds.iter().map(|(resource, second, _)| (*resource, *second));
        let mut newest_first: Vec<_> = records.clone().into_iter().chain(seconds).collect();
        newest_first.sort_by_key(|(_, step)| std::cmp::Reverse(*step));
        for (resource, record) in newest_first {
            let Some(delete) = target.graph[resource].delete else { continue };
            let link = |need: &Need| match &need.source {
                Source::Made(named, key) => {
                    let step = if *named == resource { record } else { *records.get(named)? };
                    Some((need.slot.clone(), Link::key(step, answered(key))))
                }
                _ => None,
            };
            let Some(links) =
                target.graph[delete].needs.iter().filter(|need| need.required).map(link).collect()
            else {
                continue;
            };
            let step = Step { links, ..Step::new(delete, Caller::Owner) };
            let keys = json!({ "finally": true, "assertions": [status(json!(["2xx", "4xx"]))] });
            self.add(&step, format!("Clean up: {}", step_name(target, &step)), keys);
        }
        self.seconds.clear();
    }
}

/// What was sent to a create that may have been refused could name somebody else's record.
fn answered(key: &Key) -> Key {
    match key {
        Key::Sent(Slot::Field(path)) => Key::Response(path.clone()),
        other => other.clone(),
    }
}

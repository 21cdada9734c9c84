//! What was created is answered and read back as it was sent, and nothing else is taken from the request.

use std::collections::HashSet;

use serde_json::json;
use testpion_format::Value;
use testpion_openapi::{
    Direction, Key, Method, Operation, Record, ResourceId, Schema, Slot, Source as Origin, Type, names,
};

use crate::openapi::checks;
use crate::openapi::fields::{Edge, Field, Fill};
use crate::openapi::records::{RecordId, Role, Scope};
use crate::openapi::source::{documents, title};
use crate::openapi::step::{Step, StepId};
use crate::openapi::texts::any_script;
use crate::openapi::writer::Writer;

const MAX_FORGED: usize = 12;
const MAX_REPEATED: usize = 3;
const MAX_ORPHANED: usize = 3;
const FORGED_DAY: &str = "2001-02-03";

/// A value for a field that only the server may set.
pub(super) struct Forgery {
    pub field: String,
    pub value: Value,
    /// The server might well choose this value itself, so the record is compared with an honest one.
    pub is_likely: bool,
}

impl<'a> Writer<'a> {
    pub(super) fn test_create(&mut self, create: &'a Operation, resource: ResourceId) -> StepId {
        let source = self.source;
        let record = self.shared(Role::Read, resource);
        self.verify_new(record);
        self.test_left_to_the_server(create, record);
        if source.fields(create).iter().any(|field| !field.required && source.is_plain(field)) {
            let full = self.shared(Role::Full, resource);
            // A record that names another, such as a branch, may be found only there.
            let refers = source.graph[create.id].references().any(|need| !need.required);
            if let Some(back) = self.verify_new(full)
                && refers
            {
                self.steps[back].doubts.insert(404);
            }
        }
        self.test_edges(create, resource);
        self.test_options(create, resource);
        self.test_any_script(create, resource);
        self.test_forged_creation(create, resource, record);
        self.test_duplicate(create, resource);
        let mut referred: Vec<ResourceId> = self.subject(create).into_iter().collect();
        for need in source.graph[create.id].needs.iter().filter(|need| need.required) {
            if let (Slot::Field(_), Origin::Made(other, _)) = (&need.slot, &need.source)
                && !referred.contains(other)
            {
                referred.push(*other);
            }
        }
        for other in referred.into_iter().take(MAX_ORPHANED) {
            self.test_orphan(resource, other);
        }
        let made = &self.records.all[record];
        made.gate.unwrap_or(made.step)
    }

    /// The defaults of the fields that were left out, and the Location header.
    fn test_left_to_the_server(&mut self, create: &Operation, record: RecordId) {
        let (source, made) = (self.source, &self.records.all[record]);
        let (own, step) = (&source.graph[made.resource], made.step);
        let mut all: Vec<Value> =
            self.steps[step].call.iter().flat_map(|call| source.defaulted(call, &own.record)).collect();
        let mut headers = create.successes().flat_map(|response| &response.headers);
        if headers.any(|header| header.name.eq_ignore_ascii_case("location"))
            && let Some(read) = source.usable(own.read)
            && let Some(Origin::Made(_, key)) = source.graph[read.id].needs.last().map(|need| &need.source)
            && *key != Key::Location
        {
            all.push(json!({ "type": "header", "header": "location", "expected": self.value(record, key) }));
        }
        if !all.is_empty() {
            self.push(Step::assertion(step, format!("{}: fills in what it documents", title(create)), all));
        }
    }

    /// A record at each end of what its fields allow. Optional guesses go apart, once they have been accepted.
    fn test_edges(&mut self, create: &'a Operation, resource: ResourceId) {
        let source = self.source;
        let fields = source.fields(create);
        let uses_others = source.graph[create.id].needs.iter().any(|need| need.required);
        // A flag may be allowed only beside certain values of other fields.
        let is_doubtful =
            |field: &Field| source.is_guess(field) || field.schema.kind() == Some(Type::Boolean);
        for (edge, are_guesses) in
            [false, true].into_iter().flat_map(|own| [(Edge::Lowest, own), (Edge::Highest, own)])
        {
            // Few texts are as short as can be, so such a record must not stay.
            let may_collide = |value: &Value| edge == Edge::Lowest && value.is_string();
            let values: Vec<_> = fields
                .iter()
                .filter(|field| (!field.required && is_doubtful(field)) == are_guesses)
                .filter(|field| !source.is_tied_in_words(field, &fields))
                .filter_map(|field| Some((&field.slot, source.at_edge(field, edge, uses_others)?)))
                .filter(|(_, value)| !may_collide(value) || source.graph.can_remove(resource))
                .collect();
            if values.is_empty() {
                continue;
            }
            let mut scope = Scope::new();
            let mut step = self.creation(resource, &mut scope, Fill::Required).doubting([409]);
            step.name = format!("{} with {}", step.name, edge.in_words());
            if are_guesses {
                step.name += " in its other fields";
                let full = self.shared(Role::Full, resource);
                self.wait_for(full, &mut step);
            }
            if values.iter().any(|(_, value)| may_collide(value)) {
                step = self.if_always_new(resource, step);
            }
            let step = values.into_iter().fold(step, |step, (slot, value)| step.with(slot, value));
            let made = self.add_record(resource, &mut scope, step, &[]);
            self.verify_new(made);
        }
    }

    /// A record of each further kind that the body may be.
    fn test_options(&mut self, create: &'a Operation, resource: ResourceId) {
        let (source, api) = (self.source, self.source.api);
        for option in source.other_options(create) {
            let mut scope = Scope::new();
            let first = self.creation(resource, &mut scope, Fill::Required);
            let first = self.if_always_new(resource, first);
            let Some(mut step) = source.as_option(&first, option) else { continue };
            step.doubts.extend(first.call.iter().flat_map(|call| source.doubts(call, Fill::Required)));
            let tag = api[option].tag.as_deref().map(|(_, value)| value).or(api[option].name.as_ref());
            step.name = format!("{} as {}", step.name, tag.map_or("another kind", String::as_str));
            let record = self.add_record(resource, &mut scope, step, &[]);
            let step = self.records.all[record].step;
            let body = self.steps[step].call.as_ref().and_then(|call| call.body.clone()).unwrap_or_default();
            let kept = |operation: &Operation| {
                let (mut all, whole) = (Vec::new(), operation.result().and_then(|media| media.schema));
                let path = source.answer(operation, Some(resource)).path;
                if let Some(shown) = whole.and_then(|whole| api.schemas.field(whole, &path)) {
                    let back = api.schemas.option_for(shown, &body, Direction::Request);
                    source.compare(
                        "",
                        &names::json_path("$", &path),
                        &body,
                        [&api[option], &api[back]],
                        &mut all,
                    );
                }
                all
            };
            self.push_form(step, create, kept(create));
            if let Some(read) = source.usable(source.graph[resource].read) {
                self.read_back(record, step, |_| kept(read));
            }
        }
    }

    fn test_any_script(&mut self, create: &'a Operation, resource: ResourceId) {
        let mut fields = self.source.fields(create);
        fields.retain(|field| field.is_prose() && !self.source.is_key(resource, &field.name));
        if fields.is_empty() {
            return;
        }
        let mut scope = Scope::new();
        let mut step = self.creation(resource, &mut scope, Fill::Required);
        step.name += " with text in any script";

        let step = fields.iter().fold(step, |step, field| step.with(&field.slot, any_script()));
        let record = self.add_record(resource, &mut scope, step, &[]);
        self.verify_new(record);
    }

    /// The answer, and the record as it is read back.
    fn verify_new(&mut self, record: RecordId) -> Option<StepId> {
        let (source, made) = (self.source, &self.records.all[record]);
        let (resource, step) = (made.resource, made.step);
        let call = self.steps[step].call.clone()?;
        let shown = &source.graph[resource].record;
        self.push_form(
            step,
            call.operation,
            [source.kept(&call, shown), source.hidden(resource, shown, checks::field_path)].concat(),
        );
        self.read_back(record, step, |shown| source.kept(&call, shown))
    }

    /// Reads the record after a step, with the checks that `expected` gives for what is shown.
    pub(super) fn read_back(
        &mut self,
        record: RecordId,
        after: StepId,
        expected: impl FnOnce(&Record) -> Vec<Value>,
    ) -> Option<StepId> {
        let (source, resource) = (self.source, self.records.all[record].resource);
        let read = source.usable(source.graph[resource].read)?;
        let shown = source.answer(read, Some(resource));
        let mut step = self
            .request_for(read, record)
            .after(after)
            .named(format!("{}: read it back", self.steps[after].name));
        step.checks = vec![checks::success(read, &[])];
        let (id, name) =
            (format!("{} read back", self.id_of(after)), format!("{}: it is kept", self.steps[after].name));
        let sent = self.push_as(&id, step);
        self.push_documented(sent, read);
        let all = [expected(&shown), source.hidden(resource, &shown, checks::field_path)].concat();
        if !all.is_empty() {
            self.push_as(&format!("{} kept", self.id_of(after)), Step::assertion(sent, name, all));
        }
        Some(sent)
    }

    /// Values for the fields that a record has and that `operation` does not take.
    pub(super) fn forgeries(&self, operation: &Operation, resource: ResourceId) -> Vec<Forgery> {
        let (source, own) = (self.source, &self.source.graph[resource]);
        let Some(shown) = own.record.schema.map(|id| &source.api[id]) else { return Vec::new() };
        if !operation.request_media().is_some_and(|media| media.is_json()) {
            return Vec::new();
        }
        let writers = own.updates.iter().chain([&own.create]).map(|id| source.fields(&source.api[*id]));
        let writable: HashSet<String> = writers.flatten().map(|field| field.name).collect();
        let forge = |(name, id): (&String, &testpion_openapi::SchemaId)| {
            let schema = &source.api[*id];
            // Any update may set a flag such as `edited`.
            let is_servers = (schema.read_only || !writable.contains(name))
                && !(schema.kind() == Some(Type::Boolean)
                    && names::mentions(name, "edited modified updated changed"));
            // An id or a key that was taken would leave the record where clean-up cannot find it.
            let is_address = operation.id != own.create && source.is_key(resource, name);
            if !is_servers || is_address || schema.write_only {
                return None;
            }
            let (value, is_likely) = forged(schema, name)?;
            let is_sure = shown.required.contains(name) && !schema.nullable;
            (source.api.schemas.accepts(*id, &value, Direction::Response) && (is_sure || !is_likely))
                .then(|| Forgery { field: name.clone(), value, is_likely })
        };
        shown.properties.iter().filter_map(forge).take(MAX_FORGED).collect()
    }

    /// The step with the forged fields beside the others of its body.
    pub(super) fn forging(&self, operation: &Operation, step: Step<'a>, forgeries: &[Forgery]) -> Step<'a> {
        let holder = self.source.fields(operation).into_iter().next().map(|field| field.slot);
        let Some(Slot::Field(mut path)) = holder else { return step };
        path.pop();
        forgeries.iter().fold(step, |step, own| {
            step.with(
                &Slot::Field([&path[..], std::slice::from_ref(&own.field)].concat()),
                self.source.literal(own.value.clone()),
            )
        })
    }

    /// That `shown` has none of the forged values. `honest` is a record that was sent none.
    pub(super) fn unforged(&mut self, forgeries: &[Forgery], honest: RecordId, shown: &Record) -> Vec<Value> {
        let record = &self.source.graph[self.records.all[honest].resource].record;
        let mut all = Vec::new();
        for own in forgeries.iter().filter(|own| shown.fields.contains_key(&own.field)) {
            let path = checks::field_path(shown, &own.field);
            all.push(if own.is_likely {
                checks::at("equals", &path, self.value(honest, &Key::Response(record.path_to(&own.field))))
            } else if own.value.as_str().is_some_and(|text| text.starts_with(FORGED_DAY)) {
                json!({ "type": "not-contains", "expected": FORGED_DAY })
            } else {
                // A path that may match many lets the field be absent.
                let holder = names::json_path("$", &shown.path);
                checks::at("not-contains", &format!("{holder}[{0},{0}]", json!(own.field)), own.value.clone())
            });
        }
        all.dedup();
        all
    }

    fn test_forged_creation(&mut self, create: &'a Operation, resource: ResourceId, honest: RecordId) {
        let forgeries = self.forgeries(create, resource);
        let checks = self.unforged(&forgeries, honest, &self.source.graph[resource].record);
        if checks.is_empty() || self.source.fields(create).is_empty() {
            return;
        }
        let mut scope = Scope::new();
        let mut step = self.creation(resource, &mut scope, Fill::Required);
        self.wait_for(honest, &mut step);
        step.name += " with read-only fields";
        let record =
            self.add_record(resource, &mut scope, self.forging(create, step, &forgeries), &[400, 403, 422]);
        let name = format!("{}: read-only fields cannot be set", title(create));
        self.push(Step::assertion(self.records.all[record].step, name, checks).when("status < 300"));
    }

    /// A second one of the same may be taken, unless the definition says that it is a conflict.
    fn test_duplicate(&mut self, create: &'a Operation, resource: ResourceId) {
        let conflict =
            if documents(create, 409) && create.method == Method::Post { create.response(409) } else { None };
        let says_so =
            conflict.is_some_and(|own| names::mentions(&own.description, "exists duplicate unique taken"));
        let is_replayed = create.parameters.iter().any(|own| names::mentions(&own.name, "idempotency"));
        let can_remove = self.source.usable(self.source.graph[resource].delete).is_some();
        if (says_so || can_remove) && !is_replayed && self.source.graph[resource].variant_of.is_none() {
            // The second may be accepted, so the first is one that no test reads.
            let record = self.full_record(resource, &mut Scope::new());
            let first = &self.steps[self.records.all[record].step];
            let mut step = Step { call: first.call.clone(), waits: first.waits.clone(), ..Step::default() };
            step.checks = if says_so {
                self.source.refusal(create, checks::status(json!(409)), &[409])
            } else {
                vec![checks::survived()]
            };
            step.name =
                format!("{}: {} the same again", title(create), if says_so { "refuses" } else { "survives" });
            self.mind_strays(resource, &mut step);
            self.wait_for(record, &mut step);
            let again = self.push(step);
            if can_remove {
                self.test_one_field_the_same(create, resource, record, again);
            }
        }
    }

    /// A server that checks one unique field may have forgotten another. The steps go one after
    /// another, since each may add to the same list of records to remove.
    fn test_one_field_the_same(
        &mut self,
        create: &'a Operation,
        resource: ResourceId,
        record: RecordId,
        mut previous: StepId,
    ) {
        let first = self.steps[self.records.all[record].step].clone();
        let fresh = self.source.sample(create, Fill::Required);
        let mut varying = self.source.fields(create);
        varying.retain(|field| {
            field.required
                && !field.refers
                && fresh.get(&field.slot).is_some_and(|value| value.to_string().contains("{{$"))
        });
        if varying.len() < 2 {
            return;
        }
        for same in varying.iter().take(MAX_REPEATED) {
            let mut step = Step { call: first.call.clone(), waits: first.waits.clone(), ..Step::default() };
            for other in varying.iter().filter(|other| other.name != same.name) {
                step = step.with(&other.slot, fresh.get(&other.slot).cloned());
            }
            self.mind_strays(resource, &mut step);
            self.wait_for(record, &mut step);
            let step = self.if_always_new(resource, step);
            let name = format!("{}: survives the same {} again", title(create), same.name);
            previous = self.push(step.after(previous).named(name).checking(vec![checks::survived()]));
        }
    }

    /// Deleting what a record refers to may be refused, but must not break reading the record.
    fn test_orphan(&mut self, resource: ResourceId, parent: ResourceId) {
        let source = self.source;
        let graph = &source.graph;
        let Some(read) = source.usable(graph[resource].read) else {
            return;
        };
        let Some(delete) = source.usable(graph[parent].delete) else {
            return;
        };
        if graph[resource].variant_of.is_some() {
            return;
        }
        let mut scope = Scope::new();
        let record = self.record(resource, &mut scope);
        let (noun, parent_noun) = (&graph[resource].noun, &graph[parent].noun);
        let mut step = self.deletion(delete, scope[&parent]).checking(vec![checks::survived()]);
        self.wait_for(record, &mut step);
        let deleted =
            self.push(step.named(format!("Delete the {parent_noun} of {}", names::with_article(noun))));
        let is_under = graph[read.id]
            .needs
            .iter()
            .any(|need| matches!(need.source, Origin::Made(id, _) if id == parent));
        let mut step = self
            .request_for(read, record)
            .after(deleted)
            .named(format!("Read the {noun} of a deleted {parent_noun}"));
        step = if is_under && source.really_deletes(parent) {
            step.when(format!("!vars.{}", self.records.all[scope[&parent]].flag))
                .checking(vec![checks::refused()])
        } else {
            step.checking(vec![checks::survived()])
        };
        self.push(step);
        self.records.all[record].is_touched = true;
    }
}

/// A value of the schema's kind, and whether a server might choose it itself.
fn forged(schema: &Schema, name: &str) -> Option<(Value, bool)> {
    if let Some(allowed) = &schema.allowed {
        let last = allowed.iter().rfind(|value| !value.is_null())?;
        return (allowed.len() > 1).then(|| (last.clone(), true));
    }
    let value = match (schema.kind()?, schema.format.as_deref()) {
        (Type::Boolean, _) => return Some((json!(schema.default.as_deref() != Some(&json!(true))), true)),
        // A server that took a high id would count on from there for good.
        (Type::Integer, _) if names::is_among(&names::plain(name), "id pk") => json!(-987_654_321),
        (Type::Integer | Type::Number, _) => json!(987_654_321),
        (Type::String, Some("date-time")) => json!(format!("{FORGED_DAY}T12:05:06Z")),
        (Type::String, Some("date")) => json!(FORGED_DAY),
        (Type::String, Some("uuid")) => json!("f0f0f0f0-1111-4222-a333-444455556666"),
        (Type::String, None) => json!("forged"),
        _ => return None,
    };
    Some((value, false))
}

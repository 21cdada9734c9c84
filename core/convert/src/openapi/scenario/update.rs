//! An update is kept, and leaves the rest as it was.

use std::collections::HashSet;

use serde_json::json;
use testpion_format::Value;
use testpion_openapi::{Key, Method, Operation, Record, ResourceId, Type, names};

use crate::openapi::fields::{Edge, Field};
use crate::openapi::records::{RecordId, Role, Scope};
use crate::openapi::source::{documents, title};
use crate::openapi::step::{Step, StepId};
use crate::openapi::texts::any_script;
use crate::openapi::versions::is_version;
use crate::openapi::writer::Writer;
use crate::openapi::{checks, doubts};

const MAX_CHANGED: usize = 12;
/// Many APIs take these in an update and do not let them change.
const LASTING: &str = "sku code currency type kind isbn serial username";

const STATES: &str = "status state stage active enabled archived published closed visibility";

/// Fields, each with its new value.
type Changes<'a> = Vec<(Field<'a>, Value)>;

impl<'a> Writer<'a> {
    /// What a record was created with in the field of this name.
    fn created_with(&self, record: RecordId, name: &str) -> Option<Value> {
        let call = self.steps[self.records.all[record].step].call.as_ref()?;
        let path = &self.source.sent_to(call.operation).path;
        path.iter().try_fold(call.body.as_ref()?, |holder, name| holder.get(name))?.get(name).cloned()
    }

    /// An update with only what it requires, as the record has it already.
    pub(super) fn unchanging(&mut self, update: &'a Operation, record: RecordId) -> Step<'a> {
        let (source, resource) = (self.source, self.records.all[record].resource);
        let shown = &source.graph[resource].record;
        let mut step = self.request_for(update, record);
        let version = source.version_slot(update).zip(source.versioning(resource)).map(|((slot, _), _)| slot);
        for field in source
            .fields(update)
            .iter()
            .filter(|field| !field.refers && version.as_ref() != Some(&field.slot))
        {
            let old = self.created_with(record, &field.name);
            let is_key = source.is_key(resource, &field.name);
            step = match old {
                _ if !field.required && (update.method == Method::Patch || old.is_none()) => {
                    step.with(&field.slot, None)
                }
                Some(old) => step.with(&field.slot, old),
                None if is_key && shown.fields.contains_key(&field.name) => {
                    step.with(&field.slot, self.value(record, &Key::Response(shown.path_to(&field.name))))
                }
                None => step,
            };
        }
        step
    }

    fn changeable(&self, update: &Operation, resource: ResourceId) -> Vec<Field<'a>> {
        let source = self.source;
        let mut fields = source.fields(update);
        fields.retain(|field| {
            let is_lasting = update.method == Method::Put && names::mentions(&field.name, LASTING);
            (field.id.is_none() || source.is_plain(field))
                && !source.is_key(resource, &field.name)
                && !is_lasting
                && !names::mentions(&field.name, "password")
        });
        fields
    }

    /// An update that gives new values to at most `most` fields, and to guesses only if there are no others.
    pub fn changing(&mut self, update: &'a Operation, record: RecordId, most: usize) -> Step<'a> {
        let (guesses, mut fields) = self.changing_fields(update, record);
        if fields.is_empty() {
            fields = guesses;
        }
        fields.truncate(most);
        self.changing_to(update, record, fields)
    }

    /// A new value for each field that can have one: the guesses, and the others.
    fn changing_fields(&self, update: &Operation, record: RecordId) -> (Changes<'a>, Changes<'a>) {
        let source = self.source;
        let fields = self.changeable(update, self.records.all[record].resource).into_iter();
        let changes = fields.filter_map(|field| {
            let value = source.changed(&field, self.created_with(record, &field.name).as_ref())?;
            Some((field, value))
        });
        changes.partition(|(field, _)| source.is_guess(field))
    }

    fn changing_to(&mut self, update: &'a Operation, record: RecordId, changes: Changes) -> Step<'a> {
        let mut step = self.unchanging(update, record);
        for (field, value) in changes.into_iter().take(MAX_CHANGED) {
            step = step.with(&field.slot, value);
        }
        self.pin(&format!("new {}", self.records.all[record].label), &mut step);
        step
    }

    /// Lets a server refuse an update that changes nothing, or that sends a guess which the record has not taken.
    pub fn with_doubts(&self, record: RecordId, step: Step<'a>) -> Step<'a> {
        let source = self.source;
        let Some(update) = step.call.as_ref().map(|call| call.operation) else { return step };
        let mut new = source.fields(update);
        new.retain(|field| {
            let (sent, old) = (step.get(&field.slot), self.created_with(record, &field.name));
            sent.is_some()
                && sent != old.as_ref().map(|old| old.get(0).unwrap_or(old))
                && !is_version(&field.name)
                && !source.is_key(self.records.all[record].resource, &field.name)
        });
        // A file's name may have to keep its ending.
        let create = &source.api[source.graph[self.records.all[record].resource].create];
        let is_upload = source.fields(create).iter().any(|field| field.schema.is_file());
        let is_guess =
            new.is_empty() || is_upload || new.iter().any(|field| field.refers || source.is_guess(field));
        let doubts = if is_guess { doubts::of_a_guess(update) } else { doubts::documented(update, &[409]) };
        step.doubting(doubts).doubting(doubts::of_rights(update))
    }

    /// Adds an update, the check of its answer, and the reading back. Gives the last request.
    fn verify_update(
        &mut self,
        update: &'a Operation,
        record: RecordId,
        step: Step<'a>,
        unchanged: impl Fn(&Record) -> Vec<Value>,
    ) -> StepId {
        let (source, resource) = (self.source, self.records.all[record].resource);
        let Some(call) = step.call.clone() else { return self.push(step) };
        let sent = self.push(step.checking(vec![checks::any_success(&[])]));
        let expected = |shown: &Record| {
            let mut all = source.kept(&call, shown);
            let changed: HashSet<Value> = all.iter().map(|new| new["path"].clone()).collect();
            all.extend(unchanged(shown).into_iter().filter(|old| !changed.contains(&old["path"])));
            all
        };
        let shown = source.answer(update, Some(resource));
        self.push_form(
            sent,
            update,
            [expected(&shown), source.hidden(resource, &shown, checks::field_path)].concat(),
        );
        self.read_back(record, sent, expected).unwrap_or(sent)
    }

    pub(super) fn test_update(&mut self, update: &'a Operation, resource: ResourceId) -> StepId {
        let source = self.source;
        let record = self.record(resource, &mut Scope::new());
        let bystander = self.shared(Role::Read, resource);
        let mut step = self.changing(update, record, usize::MAX);
        self.wait_for(bystander, &mut step);
        let valid = self.steps.len();
        let mut previous = self.verify_update(update, record, self.with_doubts(record, step), |_| Vec::new());
        self.test_bystander(update, bystander, valid);
        let fields = self.changeable(update, resource);
        let (guesses, others) = self.changing_fields(update, record);
        let is_apart = |field: &Field| !others.is_empty() && source.is_guess(field);
        previous = self.test_update_edges(update, record, previous, |field| !is_apart(field));
        self.test_nulls(update, resource, &fields, valid);
        if !others.is_empty() && !guesses.is_empty() {
            let step = self.changing_to(update, record, guesses).after(previous);
            let step = self.with_doubts(record, step).named(format!("{} in its other fields", title(update)));
            previous = self.verify_update(update, record, step, |_| Vec::new());
            self.test_update_edges(update, record, previous, is_apart);
        }
        if fields.iter().any(Field::is_prose) {
            let written = self.record(resource, &mut Scope::new());
            let step = self.unchanging(update, written).after(valid);
            let prose = fields.iter().filter(|field| field.is_prose());
            let mut step = prose.fold(step, |step, field| step.with(&field.slot, any_script()));
            self.pin(&format!("new {}", self.records.all[written].label), &mut step);
            let step = step.named(format!("{} to text in any script", title(update)));
            self.verify_update(update, written, step, |_| Vec::new());
        }
        if update.method == Method::Patch && !fields.is_empty() {
            self.test_rest_is_left(update, resource, valid);
        }
        self.test_forged_update(update, resource, valid);
        self.test_state_update(update, resource, valid);
        valid
    }

    /// Another record is as it was created.
    fn test_bystander(&mut self, update: &Operation, bystander: RecordId, valid: StepId) {
        let (source, made) = (self.source, &self.records.all[bystander]);
        let Some(read) = source.usable(source.graph[made.resource].read) else { return };
        let shown = source.answer(read, Some(made.resource));
        let kept: Vec<Value> =
            self.steps[made.step].call.iter().flat_map(|call| source.kept(call, &shown)).collect();
        if !kept.is_empty() {
            let name =
                format!("{}: leaves another {} alone", title(update), source.graph[made.resource].noun);
            let step = self.request_for(read, bystander).after(valid).named(name);
            self.push(step.checking([vec![checks::success(read, &[])], kept].concat()));
        }
    }

    /// Updates to each end of what the chosen fields allow. Gives the last request.
    fn test_update_edges(
        &mut self,
        update: &'a Operation,
        record: RecordId,
        mut previous: StepId,
        is_chosen: impl Fn(&Field) -> bool,
    ) -> StepId {
        let (source, resource) = (self.source, self.records.all[record].resource);
        let fields = self.changeable(update, resource);
        let uses_others = source.graph[source.graph[resource].create].needs.iter().any(|need| need.required);
        for edge in [Edge::Highest, Edge::Lowest] {
            // A text as short as can be may be another record's.
            let is_free = |value: &Value| edge == Edge::Highest || !value.is_string();
            let values: Vec<_> = fields
                .iter()
                .filter(|field| is_chosen(field) && !source.is_tied_in_words(field, &fields))
                .filter_map(|field| {
                    Some((&field.slot, source.at_edge(field, edge, uses_others).filter(is_free)?))
                })
                .collect();
            if !values.is_empty() {
                let name = format!("{} to {}", title(update), edge.in_words());
                let step = self.unchanging(update, record).after(previous).named(name);
                let mut step = values.into_iter().fold(step, |step, (slot, value)| step.with(slot, value));
                self.pin(&format!("longest {}", self.records.all[record].label), &mut step);
                previous = self.verify_update(
                    update,
                    record,
                    step.doubting(doubts::documented(update, &[409])),
                    |_| Vec::new(),
                );
            }
        }
        previous
    }

    /// A PATCH of one field of a record that has them all.
    fn test_rest_is_left(&mut self, update: &'a Operation, resource: ResourceId, valid: StepId) {
        let source = self.source;
        let full = self.full_record(resource, &mut Scope::new());
        let created = self.steps[self.records.all[full].step].call.clone();
        // An optional field is the likeliest to be lost, so the one that is sent is a required one.
        let fields = source.fields(&source.api[source.graph[resource].create]);
        let required: HashSet<&str> =
            fields.iter().filter(|own| own.required).map(|own| &*own.name).collect();
        let is_required = |name: &str| required.contains(name);
        let changes_one =
            self.changing_fields(update, full).1.first().is_some_and(|(own, _)| is_required(&own.name));
        let mut same = source.fields(update).into_iter().filter(|own| is_required(&own.name) && !own.refers);
        let step = match same.find_map(|own| Some((self.created_with(full, &own.name)?, own.slot))) {
            Some((value, slot)) if !changes_one => self.unchanging(update, full).with(&slot, value),
            _ => self.changing(update, full, 1),
        };
        let step =
            self.with_doubts(full, step).after(valid).named(format!("{} in one field only", title(update)));
        self.verify_update(update, full, step, |shown| {
            created.iter().flat_map(|call| source.kept(call, shown)).collect()
        });
    }

    /// A new state may be refused, but one that is accepted is kept.
    fn test_state_update(&mut self, update: &'a Operation, resource: ResourceId, valid: StepId) {
        let (source, own) = (self.source, &self.source.graph[resource]);
        // In its new state the record might be one that cannot be deleted.
        if source.usable(own.delete).is_none_or(|delete| documents(delete, 409)) {
            return;
        }
        for field in
            source.fields(update).iter().filter(|field| !field.refers && names::mentions(&field.name, STATES))
        {
            let value = match (field.schema.allowed.as_deref(), field.schema.kind()) {
                (Some([_, second, ..]), _) if !second.is_null() => source.literal(second.clone()),
                (None, Some(Type::Boolean)) => json!(!names::mentions(&field.name, "active enabled")),
                _ => continue,
            };
            let record = self.record(resource, &mut Scope::new());
            let step = self.unchanging(update, record).with(&field.slot, value).named(format!(
                "{} in {}",
                title(update),
                field.name
            ));
            let Some(call) = step.call.clone() else { continue };
            self.records.all[record].is_touched = true;
            let step = step.after(valid).doubting([400, 403, 409, 422]);
            let sent = self.push(step.checking(vec![checks::any_success(&[])]));
            self.push_form(sent, update, source.kept(&call, &source.answer(update, Some(resource))));
            // In its new state the record may be hidden.
            if let Some(back) = self.read_back(record, sent, |shown| source.kept(&call, shown)) {
                self.steps[back].doubts.insert(404);
            }
        }
    }

    /// Null, for the fields that may be null both in the update and in the record.
    fn test_nulls(&mut self, update: &'a Operation, resource: ResourceId, fields: &[Field], after: StepId) {
        let api = self.source.api;
        let shown = self.source.graph[resource].record.schema.map(|id| &api[id]);
        let may_be_null = |field: &&Field| {
            field.schema.nullable
                && shown.and_then(|own| own.properties.get(&field.name)).is_some_and(|own| api[*own].nullable)
        };
        let nullable: Vec<&Field> = fields.iter().filter(may_be_null).collect();
        if nullable.is_empty() {
            return;
        }
        let record = self.record(resource, &mut Scope::new());
        let step = self.unchanging(update, record).after(after).checking(vec![checks::any_success(&[])]);
        let step = nullable.iter().fold(step, |step, field| step.with(&field.slot, Value::Null));
        let sent = self.push(step.named(format!("{} to null where that is allowed", title(update))));
        self.push_documented(sent, update);
    }

    fn test_forged_update(&mut self, update: &'a Operation, resource: ResourceId, valid: StepId) {
        let source = self.source;
        let forgeries = self.forgeries(update, resource);
        let Some(read) = source.usable(source.graph[resource].read) else {
            return;
        };
        if forgeries.is_empty() {
            return;
        }
        let record = self.record(resource, &mut Scope::new());
        let step = self
            .changing(update, record, 1)
            .after(valid)
            .named(format!("{} with read-only fields", title(update)));
        let sent = self.push(
            self.forging(update, step, &forgeries).checking(vec![checks::any_success(&[400, 403, 409, 422])]),
        );
        let mut step = self
            .request_for(read, record)
            .after(sent)
            .named(format!("{}: read-only fields cannot be changed", title(update)));
        step.checks = [
            vec![checks::success(read, &[])],
            self.unforged(&forgeries, record, &source.answer(read, Some(resource))),
        ]
        .concat();
        self.push(step);
    }
}

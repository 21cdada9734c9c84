//! Updates are kept and leave the rest, a deleted record is gone, and actions work in any order.

use serde_json::json;
use testpion_format::Value;
use testpion_openapi::{Key, Method, Operation, Record, ResourceId, Slot, Type, names};

use crate::openapi::checks;
use crate::openapi::fields::{Edge, Field, Fill};
use crate::openapi::records::{RecordId, Scope};
use crate::openapi::source::{documents, speaks_of, title};
use crate::openapi::step::{Step, StepId};
use crate::openapi::texts::any_script;
use crate::openapi::writer::Writer;

const MAX_CHANGED: usize = 12;
const MAX_CHILDREN: usize = 2;
const MAX_IN_SEQUENCE: usize = 6;
/// Many APIs take these in an update and do not let them change.
const LASTING: &str = "sku code currency type kind isbn serial username";

const STATES: &str = "status state stage active enabled archived published closed visibility";

/// False where the definition says that the record stays, or goes only later.
pub(in crate::openapi) fn really_deletes(delete: &Operation) -> bool {
    !documents(delete, 202)
        && !speaks_of(
            delete,
            "soft archive archives cancel cancels deactivate deactivates disable mark marks trash",
        )
}

/// The statuses with which a record may refuse an action because of the state that it is in.
fn wrong_state(action: &Operation) -> Vec<u16> {
    let mut statuses = vec![409];
    if !documents(action, 409) {
        statuses.push(400);
    }
    if !documents(action, 409) || (action.body.is_none() && documents(action, 422)) {
        statuses.push(422);
    }
    statuses.extend([403, 404, 412].into_iter().filter(|status| documents(action, *status)));
    statuses
}

/// Whether a text has the past of the action's verb, as `paid` is of `pay`.
fn says_done(text: &str, action: &Operation) -> bool {
    let verb = names::words(&action.path).pop().unwrap_or_default();
    let stem = verb.trim_end_matches(['e', 'y']);
    names::words(text).iter().any(|word| word.starts_with(stem) && word.ends_with(['d', 't']))
}

impl<'a> Writer<'a> {
    /// What a record was created with in the field of this name.
    fn created_with(&self, record: RecordId, name: &str) -> Option<Value> {
        let call = self.steps[self.records.all[record].step].call.as_ref()?;
        let field = self.source.fields(call.operation).into_iter().find(|field| field.name == name)?;
        let Slot::Field(path) = field.slot else { return None };
        path.iter().try_fold(call.body.as_ref()?, |holder, name| holder.get(name)).cloned()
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

    /// An update that gives new values to at most `most` fields.
    pub fn changing(&mut self, update: &'a Operation, record: RecordId, most: usize) -> Step<'a> {
        let mut step = self.unchanging(update, record);
        let fields = self.changeable(update, self.records.all[record].resource);
        let changes = fields.iter().filter_map(|field| {
            Some((field, self.source.changed(field, self.created_with(record, &field.name).as_ref())?))
        });
        for (field, value) in changes.take(most.min(MAX_CHANGED)).collect::<Vec<_>>() {
            step = step.with(&field.slot, value);
        }
        self.pin(&format!("new {}", self.records.all[record].label), &mut step);
        step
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
            let rest: Vec<Value> = unchanged(shown)
                .into_iter()
                .filter(|old| all.iter().all(|new| new["path"] != old["path"]))
                .collect();
            all.extend(rest);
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

    pub(super) fn test_update(&mut self, update: &'a Operation, resource: ResourceId) {
        let source = self.source;
        let record = self.record(resource, &mut Scope::new());
        let step = self.changing(update, record, usize::MAX);
        let mut previous = self.verify_update(update, record, step, |_| Vec::new());
        let fields = self.changeable(update, resource);
        let uses_others = source.graph[source.graph[resource].create].needs.iter().any(|need| need.required);
        for edge in [Edge::Highest, Edge::Lowest] {
            // A text as short as can be may be another record's.
            let is_free = |value: &Value| edge == Edge::Highest || !value.is_string();
            let values = fields.iter().filter_map(|field| {
                Some((&field.slot, source.at_edge(field, edge, uses_others).filter(is_free)?))
            });
            let values: Vec<_> = values.collect();
            if !values.is_empty() {
                let step = self.unchanging(update, record).after(previous).named(format!(
                    "{} to {}",
                    title(update),
                    edge.in_words()
                ));
                let mut step = values.into_iter().fold(step, |step, (slot, value)| step.with(slot, value));
                self.pin(&format!("longest {}", self.records.all[record].label), &mut step);
                previous = self.verify_update(update, record, step, |_| Vec::new());
            }
        }
        if fields.iter().any(Field::is_prose) {
            let written = self.record(resource, &mut Scope::new());
            let step =
                self.unchanging(update, written).named(format!("{} to text in any script", title(update)));
            let prose = fields.iter().filter(|field| field.is_prose());
            let mut step = prose.fold(step, |step, field| step.with(&field.slot, any_script()));
            self.pin(&format!("new {}", self.records.all[written].label), &mut step);
            self.verify_update(update, written, step, |_| Vec::new());
        }
        self.test_nulls(update, record, &fields, previous);
        if update.method == Method::Patch && !fields.is_empty() {
            let full = self.full_record(resource, &mut Scope::new());
            let created = self.steps[self.records.all[full].step].call.clone();
            // An optional field is the likeliest to be lost, so the one that is sent is a required one.
            let required = source.fields(&source.api[source.graph[resource].create]);
            let is_required = |name: &str| required.iter().any(|own| own.required && own.name == name);
            let mut same =
                source.fields(update).into_iter().filter(|own| is_required(&own.name) && !own.refers);
            let same = same.find_map(|own| Some((self.created_with(full, &own.name)?, own.slot)));
            let step = match same {
                Some((value, slot)) if !is_required(&fields[0].name) => {
                    self.unchanging(update, full).with(&slot, value)
                }
                _ => self.changing(update, full, 1),
            };
            let step = step.named(format!("{} in one field only", title(update)));
            self.verify_update(update, full, step, |shown| {
                created.iter().flat_map(|call| source.kept(call, shown)).collect()
            });
        }
        self.test_forged_update(update, resource);
        self.test_state_update(update, resource);
    }

    /// A new state may be refused, but one that is accepted is kept.
    fn test_state_update(&mut self, update: &'a Operation, resource: ResourceId) {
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
            let sent = self.push(step.checking(vec![checks::any_success(&[400, 403, 409, 422])]));
            self.push_form(sent, update, source.kept(&call, &source.answer(update, Some(resource))));
            if let Some(read) = source.usable(own.read) {
                let name = format!("{}: read it back", self.steps[sent].name);
                let step = self.request_for(read, record).after(sent).when("status < 300").named(name);
                let back = self.push(step.checking(vec![checks::any_success(&[404])]));
                self.push_form(back, read, source.kept(&call, &source.answer(read, Some(resource))));
            }
        }
    }

    /// Null, for the fields that may be null both in the update and in the record.
    fn test_nulls(&mut self, update: &'a Operation, record: RecordId, fields: &[Field], after: StepId) {
        let api = self.source.api;
        let shown = self.source.graph[self.records.all[record].resource].record.schema.map(|id| &api[id]);
        let may_be_null = |field: &&Field| {
            field.schema.nullable
                && shown.and_then(|own| own.properties.get(&field.name)).is_some_and(|own| api[*own].nullable)
        };
        let nullable: Vec<&Field> = fields.iter().filter(may_be_null).collect();
        if !nullable.is_empty() {
            let step = self
                .unchanging(update, record)
                .after(after)
                .named(format!("{} to null where that is allowed", title(update)));
            self.push(
                nullable
                    .iter()
                    .fold(step, |step, field| step.with(&field.slot, Value::Null))
                    .checking(self.source.valid(update)),
            );
        }
    }

    fn test_forged_update(&mut self, update: &'a Operation, resource: ResourceId) {
        let source = self.source;
        let forgeries = self.forgeries(update, resource);
        let Some(read) = source.usable(source.graph[resource].read) else {
            return;
        };
        if forgeries.is_empty() {
            return;
        }
        let record = self.record(resource, &mut Scope::new());
        let step = self.changing(update, record, 1).named(format!("{} with read-only fields", title(update)));
        let sent = self.push(
            self.forging(update, step, &forgeries)
                .checking(vec![checks::success(update, &[400, 403, 409, 422])]),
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

    /// A record that is created after this one. Servers that count from their highest id would
    /// otherwise give a deleted record's id to the next one.
    pub fn newer_than(&mut self, record: RecordId) -> RecordId {
        let (resource, mut scope) = (self.records.all[record].resource, Scope::new());
        let mut step = self.creation(resource, &mut scope, Fill::Required);
        self.wait_for(record, &mut step);
        step.name = format!("Create another {}", self.source.graph[resource].noun);
        self.add_record(resource, &mut scope, step, &[])
    }

    pub(super) fn test_delete(&mut self, delete: &'a Operation, resource: ResourceId) {
        let source = self.source;
        let (own, noun) = (&source.graph[resource], &source.graph[resource].noun);
        let record = self.record(resource, &mut Scope::new());
        let newer = self.newer_than(record);
        // Even a new record may be in a state that the API will not delete it in.
        let conflict = if documents(delete, 409) { &[409][..] } else { &[] };
        let mut step = self.deletion(delete, record).checking(vec![checks::any_success(conflict)]);
        self.wait_for(newer, &mut step);
        let mut conditions = step.conditions.clone();
        if !conflict.is_empty() {
            conditions.insert(format!("!vars.{}", self.records.all[record].flag));
        }
        let deleted = self.push(step);
        self.push_form(deleted, delete, Vec::new());
        let afterwards = |step: Step<'a>, name: String| Step {
            conditions: conditions.clone(),
            ..step.after(deleted).named(format!("{}: {name}", title(delete)))
        };
        let missing = |operation| source.refusal(operation, checks::status(json!([404, 410])), &[404]);
        if let Some(read) = source.usable(own.read) {
            let step = self.request_for(read, newer).checking(vec![checks::success(read, &[])]);
            self.push(afterwards(step, format!("the other {noun} is still there")));
        }
        if !really_deletes(delete) {
            return;
        }
        if let Some(read) = source.usable(own.read) {
            let step = self.request_for(read, record).checking(missing(read));
            self.push(afterwards(step, format!("the {noun} is gone")));
        }
        if let Some(list) = source.usable(own.list)
            && let Some(check) = Record::listed_by(source.api, list)
                .and_then(|shown| self.presence("not-contains", record, &shown))
        {
            let step = self.page(list, record).checking(vec![checks::success(list, &[]), check]);
            self.push(afterwards(step, format!("the {noun} is no longer listed")));
        }
        for update in own
            .updates
            .iter()
            .filter_map(|id| source.usable(Some(*id)))
            .filter(|own| own.method == Method::Patch)
        {
            let step = self.changing(update, record, 1).checking(vec![checks::refused()]);
            self.push(afterwards(step, format!("the {noun} can no longer be changed")));
        }
        // Unless the definition says otherwise, deleting twice may succeed twice.
        let again = if documents(delete, 404) {
            missing(delete)
        } else {
            vec![checks::status(json!(["2xx", 404, 410]))]
        };
        let step = self.request_for(delete, record).checking(again);
        self.push(afterwards(step, "a second time finds nothing".into()));
    }

    /// Sends an action that another operation needs first. The variable says whether it worked.
    pub(super) fn set_up(&mut self, action: &'a Operation, scope: &mut Scope) -> (StepId, String) {
        let mut step = self.action(action, scope);
        let flag = self.declare("is set up", false.into());
        self.pin("given", &mut step);
        step.script.push(format!("tp.variables.set('{flag}', tp.response.code < 300);"));
        (self.push(step), flag)
    }

    fn action(&mut self, action: &'a Operation, scope: &mut Scope) -> Step<'a> {
        let step = self.request(action, scope, Fill::Required);
        for record in scope.values() {
            self.records.all[*record].is_touched = true;
        }
        let mut refusals = wrong_state(action);
        if action.method == Method::Delete && !refusals.contains(&404) {
            refusals.push(404);
        }
        step.checking(vec![checks::success(action, &refusals)])
    }

    /// An operation on a record that is neither its update nor its deletion, such as `cancel`.
    pub(super) fn test_action(&mut self, action: &'a Operation, resource: ResourceId) {
        let source = self.source;
        let mut scope = Scope::new();
        let first =
            source.usable(source.graph[action.id].after).map(|setter| self.set_up(setter, &mut scope).0);
        let mut step = self.action(action, &mut scope);
        step.waits.extend(first);
        self.pin("given", &mut step);
        let (call, conditions) = (step.call.clone(), step.conditions.clone());
        let sent = self.push(step);
        let shown = source.answer(action, Some(resource));
        let sets = matches!(action.method, Method::Put | Method::Patch);
        self.push_form(
            sent,
            action,
            match call {
                Some(call) if sets => source.kept(&call, &shown),
                _ => Default::default(),
            },
        );
        self.test_new_state(action, scope[&resource], sent, &shown, conditions.is_empty());
        self.test_children_after(action, &scope, resource, sent);
        self.test_repeat(action);
        let all = source.actions_on(resource);
        if all.first().is_some_and(|own| own.id == action.id) && all.len() <= MAX_IN_SEQUENCE {
            self.test_sequence(all.iter().flat_map(|own| [*own; 2]).collect());
            if all.len() > 1 {
                self.test_sequence(all.iter().rev().flat_map(|own| [*own; 2]).collect());
            }
        }
    }

    /// After an action, a record may refuse new children, but must not fail on them.
    fn test_children_after(&mut self, action: &Operation, scope: &Scope, resource: ResourceId, sent: StepId) {
        let graph = &self.source.graph;
        let is_child = |own: &ResourceId| {
            graph.parent(*own) == Some(resource)
                && graph.can_remove(*own)
                && graph[*own].variant_of.is_none()
                && !scope.contains_key(own)
        };
        for child in (0..graph.resources.len()).map(ResourceId).filter(is_child).take(MAX_CHILDREN) {
            let mut scope = scope.clone();
            let mut step = self.creation(child, &mut scope, Fill::Required).after(sent);
            step.name = format!("{} after {}", step.name, title(action).to_lowercase());
            let record = self.add_record(child, &mut scope, step, &[400, 403, 404, 409, 410, 422, 423]);
            self.records.all[record].is_touched = true;
        }
    }

    /// Only where the definition says that what is done already is a conflict.
    fn test_repeat(&mut self, action: &'a Operation) {
        let conflict =
            if documents(action, 409) && action.method == Method::Post { action.response(409) } else { None };
        if conflict.is_some_and(|own| {
            names::mentions(&own.description, "already twice") && says_done(&own.description, action)
        }) {
            let (first, flag) = self.set_up(action, &mut Scope::new());
            let step = Step { call: self.steps[first].call.clone(), ..Step::default() }
                .after(first)
                .when(format!("vars.{flag}"));
            self.push(
                step.named(format!("{}: refuses a second time", title(action)))
                    .checking(vec![checks::refused()]),
            );
        }
    }

    /// The state that an action answers with is the one that the record then has.
    fn test_new_state(
        &mut self,
        action: &Operation,
        record: RecordId,
        sent: StepId,
        shown: &Record,
        is_certain: bool,
    ) {
        let (source, resource) = (self.source, self.records.all[record].resource);
        let own = &source.graph[resource];
        let Some((read, field)) = source.usable(own.read).zip(shown.field("status").or(shown.field("state")))
        else {
            return;
        };
        let back = source.answer(read, Some(resource));
        if !is_certain
            || shown.schema.is_none()
            || shown.schema != back.schema
            || documents(action, 202)
            || documents(action, 201)
        {
            return;
        }
        let variable = self.claim(&format!("{} new {field}", self.records.all[record].label));
        self.steps[sent].extract.insert(variable.clone(), checks::field_path(shown, field).into());
        let mut step = self.request_for(read, record).after(sent).when("status < 300");
        step.checks = vec![
            checks::success(read, &[]),
            checks::at("equals", &checks::field_path(&back, field), super::placeholder(&variable)),
        ];
        self.push(step.named(format!("{}: the new {field} is kept", title(action))));
    }

    /// Actions one after another on one record. Any may be refused, but none may fail.
    fn test_sequence(&mut self, actions: Vec<&'a Operation>) {
        let (mut scope, mut previous) = (Scope::new(), None);
        let mut last_name = String::new();
        for action in actions {
            let mut step = self.action(action, &mut scope).checking(vec![checks::survived()]);
            step.waits.extend(previous);

            step.name = if previous.is_some() {
                format!("{} after {last_name}", title(action))
            } else {
                format!("{} first", title(action))
            };
            last_name = title(action).to_lowercase();
            let (name, sent) = (format!("{}: the answer is documented", step.name), self.push(step));
            // A definition that lists these has thought about its refusals.
            if documents(action, 409) && documents(action, 404) {
                self.push(Step::assertion(sent, name, self.source.contract(action).into_iter().collect()));
            }
            previous = Some(sent);
        }
    }
}

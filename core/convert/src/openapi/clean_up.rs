//! The `finally` steps of a file, which remove what its other steps created.

use indexmap::IndexSet;
use serde_json::json;
use testpion_format::Value;
use testpion_openapi::{Method, Operation, ResourceId, Source as Origin, names};

use super::fields::Fill;
use super::records::{Made, RecordId, Scope, key_in_script};
use super::step::Step;
use super::texts::placeholder;
use super::writer::Writer;
use super::{checks, doubts};

/// The variable that leaves out the tests whose records could not be removed.
pub(super) const LEAVE_NOTHING: &str = "leaveNothing";
/// What takes a record back to a state in which it can be deleted, or ends one that cannot be.
const UNDOING: &str = "cancel return close reopen restore unarchive unpublish unlock";
const MAX_UNDOING: usize = 3;
/// A record with an empty name has the address of its whole list, which a DELETE must never get.
const SKIP_WITHOUT_KEYS: &str = "const keys = tp.variables.get('$item');\n\
    if (!keys || !keys.every(key => /[^\\s./]/.test(key ?? ''))) tp.execution.skipRequest();";

/// What a create that should be refused leaves for clean-up if it is not.
#[derive(Clone)]
pub(super) struct Stray {
    resource: ResourceId,
    /// A position in `Records::strays`.
    removal: usize,
    /// Expressions for the record's keys, with commas between them.
    keys: String,
}

impl<'a> Writer<'a> {
    /// Has clean-up remove what a step creates in case the server accepts it after all.
    pub fn mind_strays(&mut self, resource: ResourceId, step: &mut Step<'a>) {
        let source = self.source;
        let own = &source.graph[resource];
        let Some(delete) = source.usable(own.delete) else { return };
        let always_new = self.always_new(resource);
        let parents: Vec<RecordId> = (0..self.records.all.len())
            .filter(|record| self.records.all[*record].resource != resource)
            .filter(|record| step.waits.contains(&self.records.all[*record].step))
            .collect();
        let (mut keys, mut slots) = (Vec::new(), Vec::new());
        for need in &source.graph[delete.id].needs {
            match &need.source {
                Origin::Made(id, key) if *id == own.variant_of.unwrap_or(resource) => {
                    keys.push(key_in_script(&source.api[own.create], key));
                    slots.push((&need.slot, placeholder(&format!("$item[{}]", slots.len()))));
                }
                _ => {}
            }
        }
        let key = (own.create, parents);
        if !self.records.strays.contains_key(&key) {
            let mut removal = Step { call: Some(source.sample(delete, Fill::Required)), ..Step::default() };
            let scope: Scope =
                key.1.iter().flat_map(|parent| self.records.all[*parent].scope.clone()).collect();
            for need in source.graph[delete.id]
                .needs
                .iter()
                .filter(|need| slots.iter().all(|(own, _)| **own != need.slot))
            {
                let value = match &need.source {
                    Origin::Made(id, key) if scope.contains_key(id) => Some(self.value(scope[id], key)),
                    _ if need.required => return,
                    _ => None,
                };
                removal = removal.with(&need.slot, value);
            }
            for (slot, value) in slots {
                removal = removal.with(slot, value);
            }
            removal.extra.extend([
                ("finally".into(), true.into()),
                ("forEach".into(), json!([])),
                ("preRequestScript".into(), SKIP_WITHOUT_KEYS.into()),
            ]);
            removal.conditions.extend(always_new.map(|(condition, _)| condition));
            let name = format!("Remove each {} that should have been refused", own.noun);
            self.records.strays.insert(key.clone(), removal.named(name).checking(vec![checks::survived()]));
        }
        let removal = self.records.strays.get_index_of(&key);
        step.stray = removal.map(|removal| Stray { resource, removal, keys: keys.join(", ") });
    }

    /// Each step has a variable of its own, since steps that run side by side would overwrite a shared list.
    pub fn note_stray(&mut self, step: &mut Step<'a>) {
        let Some(Stray { resource, removal, keys }) = step.stray.take() else { return };
        let variable = self.declare(&format!("stray {}", self.source.graph[resource].noun), false.into());
        step.script.push(format!("if (tp.response.code < 300) tp.variables.set('{variable}', [{keys}]);"));
        if let Value::Array(rounds) = &mut self.records.strays[removal].extra["forEach"] {
            rounds.push(placeholder(&variable));
        }
    }

    /// Removes the file's records, newest first, whatever happened to its other steps.
    pub(super) fn clean_up(&mut self) {
        let removals = std::mem::take(&mut self.records.strays).into_values();
        for step in removals.filter(|step| step.extra["forEach"] != json!([])) {
            self.push(step);
        }
        for record in (0..self.records.all.len()).rev() {
            self.remove(record);
        }
    }

    /// The actions that may undo what was done to a record.
    pub fn undoing(&self, resource: ResourceId) -> Vec<&'a Operation> {
        let is_undoing = |action: &&Operation| {
            let last = action.path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
            action.method == Method::Post && names::mentions(last, UNDOING)
        };
        self.source.actions_on(resource).iter().copied().filter(is_undoing).take(MAX_UNDOING).collect()
    }

    fn remove(&mut self, record: RecordId) {
        let source = self.source;
        let Made { resource, is_touched, parent, .. } = self.records.all[record];
        let scope = self.records.all[record].scope.clone();
        let has_all = |operation: &&Operation| {
            source.graph[operation.id].needs.iter().all(|need| {
                !need.required || matches!(need.source, Origin::Made(id, _) if scope.contains_key(&id) && !need.is_another)
            })
        };
        let undoing: Vec<&Operation> = self.undoing(resource).into_iter().filter(has_all).collect();
        let Some(delete) = source.usable(source.graph[resource].delete) else {
            for other in scope.values() {
                self.records.all[*other].is_touched = true;
            }
            if let Some(undo) = undoing.first() {
                let step = self.removal(undo, record).doubting([400, 409, 422]);
                self.push_final("remove", record, step);
            }
            return;
        };
        if !has_all(&delete) {
            return;
        }
        let mut step = self.removal(delete, record).doubting(doubts::documented(delete, &[409]));
        // What a DELETE wants in its body may be unknown, and then the record goes with its parent.
        if is_touched || (delete.body.is_some() && parent.is_some()) {
            step = step.doubting([400, 409, 422]).doubting(doubts::documented(delete, &[403, 423]));
        }
        // A record that an action has moved on may have to be taken back before it can go.
        if is_touched && !undoing.is_empty() {
            let mut first = step.clone();
            first.script.push(format!("tp.variables.set('{}', false);", self.records.all[record].flag));
            self.push_final("remove", record, first);
            for undo in undoing {
                let undo = self.request_for(undo, record).checking(vec![checks::survived()]);
                self.push_final("undo", record, undo);
            }
        }
        self.push_final("remove", record, step);
    }

    fn removal(&mut self, operation: &'a Operation, record: RecordId) -> Step<'a> {
        let name = format!("Clean up the {}", self.source.graph[self.records.all[record].resource].noun);
        self.request_for(operation, record)
            .checking(vec![checks::status(json!(["2xx", 404, 410]))])
            .named(name)
    }

    fn push_final(&mut self, verb: &str, record: RecordId, mut step: Step<'a>) {
        let Made { label, flag, resource, .. } = &self.records.all[record];
        step.conditions = IndexSet::from([format!("vars.{flag}")]);
        step.conditions.extend(self.records.novelty.get(resource).map(|own| format!("vars.{}", own.is_new)));
        step.extra.insert("finally".into(), true.into());
        self.push_as(&format!("{verb} {label}"), step);
    }
}

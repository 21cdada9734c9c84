//! Operations on a record that are neither its update nor its deletion, such as `cancel`.

use testpion_openapi::{Aim, Method, Need, Operation, Record, ResourceId, Slot, Source as Origin, names};

use crate::openapi::checks;
use crate::openapi::clean_up::LEAVE_NOTHING;
use crate::openapi::fields::Fill;
use crate::openapi::records::{RecordId, Scope};
use crate::openapi::source::{documents, title};
use crate::openapi::step::{Step, StepId};
use crate::openapi::writer::Writer;

const MAX_CHILDREN: usize = 2;
const MAX_IN_SEQUENCE: usize = 6;
/// What takes a new record to the state in which more can be done with it.
const OPENING: &str = "publish activate open approve confirm start submit pay";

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

/// An action's last word, without the ending that its other forms change.
fn stem(action: &Operation) -> String {
    names::words(&action.path).pop().unwrap_or_default().trim_end_matches(['e', 'y']).to_owned()
}

/// Whether an operation says that it needs the action done, as "the course is not published" does.
fn says_needed(operation: &Operation, action: &Operation) -> bool {
    let texts = operation
        .responses
        .iter()
        .map(|own| &own.description)
        .chain([&operation.summary, &operation.description]);
    let stem = stem(action);
    texts.map(|text| names::words(text)).any(|words| {
        words
            .windows(2)
            .any(|pair| names::is_among(&pair[0], "not yet be only a an") && pair[1].starts_with(&stem))
    })
}

/// Whether a text has the past of the action's verb, as `paid` is of `pay`.
fn says_done(text: &str, action: &Operation) -> bool {
    let stem = stem(action);
    names::words(text).iter().any(|word| word.starts_with(&stem) && word.ends_with(['d', 't']))
}

impl<'a> Writer<'a> {
    /// The action that opens a record, if it needs no other records than the record's own.
    fn opener(&self, resource: ResourceId) -> Option<&'a Operation> {
        self.source.actions_on(resource).iter().copied().find(|action| {
            let mut needs = self.source.graph[action.id].references();
            action.method != Method::Delete
                && names::words(&action.path).pop().is_some_and(|verb| names::is_among(&verb, OPENING))
                && needs
                    .all(|need| matches!((&need.slot, &need.source), (Slot::Parameter(_), Origin::Made(..))))
        })
    }

    /// The step that opens a record, where a new one that names it seems to need that: a ticket its event.
    pub fn open_for(&mut self, operation: &Operation, need: &Need, record: RecordId) -> Option<StepId> {
        let (source, resource) = (self.source, self.records.all[record].resource);
        if !matches!(source.graph[operation.id].aim, Aim::Creates(_)) || !need.required {
            return None;
        }
        let opener = self.opener(resource)?;
        let is_likely = matches!(need.slot, Slot::Field(_))
            && documents(operation, 409)
            && names::mentions(&stem(opener), "publish activat open")
            && (!self.may_stay(resource) || !self.undoing(resource).is_empty());
        (is_likely || says_needed(operation, opener)).then(|| self.open(opener, record))
    }

    /// A refusal is left for the step that needs the record open to report.
    fn open(&mut self, opener: &'a Operation, record: RecordId) -> StepId {
        if let Some(known) = self.records.all[record].opened_by {
            return known;
        }
        let step = self.action(opener, &mut self.records.all[record].scope.clone());
        let step = Step { doubts: Default::default(), ..step }.checking(vec![checks::survived()]);
        let sent = self.push(step.named(format!("{} beforehand", title(opener))));
        *self.records.all[record].opened_by.insert(sent)
    }

    /// Whether a record may be in a state in which it cannot be deleted.
    fn may_stay(&self, resource: ResourceId) -> bool {
        self.source.usable(self.source.graph[resource].delete).is_some_and(|delete| documents(delete, 409))
    }

    /// An action that a new record may refuse, on one that has been opened.
    fn test_when_open(&mut self, action: &'a Operation, resource: ResourceId) {
        let is_undoing = self.undoing(resource).iter().any(|own| own.id == action.id);
        let Some(opener) = self.opener(resource).filter(|own| own.id != action.id) else { return };
        if action.method != Method::Post || (is_undoing && !self.source.graph.can_remove(resource)) {
            return;
        }
        let mut scope = Scope::new();
        let step = self.action(action, &mut scope).checking(vec![checks::any_success(&[])]);
        let opened = self.open(opener, scope[&resource]);
        let sent = self.push(step.after(opened).named(format!("{} once it is open", title(action))));
        self.documented.remove(&action.id);
        self.push_documented(sent, action);
        self.test_new_state(action, scope[&resource], sent, &self.source.answer(action, Some(resource)));
    }

    /// Sends an action that another operation needs first.
    pub(super) fn set_up(&mut self, action: &'a Operation, scope: &mut Scope) -> StepId {
        let mut step = self.action(action, scope).checking(vec![checks::any_success(&[])]);
        self.pin("given", &mut step);
        self.push(step)
    }

    fn action(&mut self, action: &'a Operation, scope: &mut Scope) -> Step<'a> {
        let source = self.source;
        let mut step = self.request(action, scope, Fill::Required).doubting(wrong_state(action));
        step.doubts.extend(step.call.iter().flat_map(|call| source.doubts(call, Fill::Required)));
        step.doubts.extend(source.doubts_of_access(action));
        if action.method == Method::Delete {
            step.doubts.insert(404);
        }
        for record in scope.values() {
            self.records.all[*record].is_touched = true;
        }
        let may_stay = source.graph[action.id].subject().is_some_and(|resource| self.may_stay(resource));
        if may_stay { step.when(format!("!vars.{LEAVE_NOTHING}")) } else { step }
    }

    pub(super) fn test_action(&mut self, action: &'a Operation, resource: ResourceId) -> StepId {
        let source = self.source;
        let mut scope = Scope::new();
        let first =
            source.usable(source.graph[action.id].after).map(|setter| self.set_up(setter, &mut scope));
        let mut step = self.action(action, &mut scope).checking(vec![checks::any_success(&[])]);
        step.waits.extend(first);
        self.pin("given", &mut step);
        let shown = source.answer(action, Some(resource));
        let kept = match &step.call {
            Some(call) if matches!(action.method, Method::Put | Method::Patch) => source.kept(call, &shown),
            _ => Vec::new(),
        };
        let sent = self.push(step);
        self.push_form(sent, action, kept);
        self.test_new_state(action, scope[&resource], sent, &shown);
        self.test_children_after(action, &scope, resource, sent);
        self.test_when_open(action, resource);
        self.test_repeat(action);
        let all = source.actions_on(resource);
        if all.first().is_some_and(|own| own.id == action.id) && all.len() <= MAX_IN_SEQUENCE {
            self.test_sequence(all.iter().flat_map(|own| [*own; 2]).collect());
            if all.len() > 1 {
                self.test_sequence(all.iter().rev().flat_map(|own| [*own; 2]).collect());
            }
        }
        sent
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
            let mut step = if self.source.keys_without_parents.contains_key(&child) {
                self.creation(child, &mut scope, Fill::Required).after(sent)
            } else {
                self.create_request(child, &mut scope, Fill::Required).after(sent)
            };
            step.name = format!("{} after {}", step.name, title(action).to_lowercase());
            let record =
                self.add_record(child, &mut scope, step, &[400, 401, 403, 404, 405, 409, 410, 422, 423]);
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
            let first = self.set_up(action, &mut Scope::new());
            let step = Step { call: self.steps[first].call.clone(), ..Step::default() }.after(first);
            self.push(
                step.named(format!("{}: refuses a second time", title(action)))
                    .checking(vec![checks::refused()]),
            );
        }
    }

    /// The state that an action answers with is the one that the record then has.
    fn test_new_state(&mut self, action: &Operation, record: RecordId, sent: StepId, shown: &Record) {
        let (source, resource) = (self.source, self.records.all[record].resource);
        let own = &source.graph[resource];
        let Some((read, field)) = source.usable(own.read).zip(shown.field("status").or(shown.field("state")))
        else {
            return;
        };
        let back = source.answer(read, Some(resource));
        if shown.schema.is_none()
            || shown.schema != back.schema
            || documents(action, 202)
            || documents(action, 201)
        {
            return;
        }
        let variable = self.claim(&format!("{} new {field}", self.records.all[record].label));
        self.steps[sent].extract.insert(variable.clone(), checks::field_path(shown, field).into());
        // An answer need not have an optional field.
        let mut step = self.request_for(read, record).after(sent).when(format!("vars.{variable} != null"));
        step.checks = vec![
            checks::success(read, &[]),
            checks::at("equals", &checks::field_path(&back, field), super::placeholder(&variable)),
        ];
        self.push(step.named(format!("{}: the new {field} is kept", title(action))));
    }

    /// Actions one after another on one record. Any may be refused, but none may fail.
    fn test_sequence(&mut self, actions: Vec<&'a Operation>) {
        let mut scope = Scope::new();
        let mut steps: Vec<Step> = actions.iter().map(|action| self.action(action, &mut scope)).collect();
        // What a later action needs is created while the record is still new.
        let needed: Vec<StepId> = steps.iter().flat_map(|step| step.waits.iter().copied()).collect();
        if let Some(first) = steps.first_mut() {
            first.waits.extend(needed);
        }
        let (mut previous, mut last_name) = (None, String::new());
        for (action, step) in actions.into_iter().zip(steps) {
            let mut step = Step { doubts: Default::default(), ..step }.checking(vec![checks::survived()]);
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

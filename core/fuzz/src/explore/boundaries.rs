//! Sends each case of each operation, one change at a time in a request that is otherwise valid.

use std::collections::VecDeque;

use testpion_openapi::{Aim, Method, OperationId, Source, Status};

use crate::Verdict;
use crate::cases::{self, Case, UNKNOWN};
use crate::fuzzer::{Flow, Fuzzer};
use crate::scene::{Scene, Variety};
use crate::step::{Caller, Expect, Given, Refusal, Step, StepId};

/// An episode of writes ends after this many steps, so that a record with a hard value hides nothing for long.
const EPISODE_STEPS: usize = 36;
/// An operation that hangs this often is left alone.
const TIMEOUTS: u64 = 20;

impl Fuzzer<'_> {
    /// Creates come first, since what they accept makes the records for the rest.
    pub(super) fn try_all_boundaries(&mut self) -> Flow {
        let target = self.target;
        let mut operations = self.reached();
        // One that always falls over on a valid request may still have other faults.
        let falls_over = |own: &OperationId| {
            let learned = &self.learned[own.0];
            learned.is_selected && learned.recipe.is_none() && learned.statuses.contains_key(&500)
        };
        operations.extend(target.operations().filter(falls_over));
        // A record that cannot be removed could spoil its list for good, so such a list goes before its create.
        let is_at_risk =
            |own: &OperationId| target.lists(*own).is_some_and(|kind| !target.graph.can_remove(kind));
        operations.sort_by_key(|own| {
            (!is_at_risk(own), target.creates(*own).is_none(), target.ancestors(*own).len())
        });
        for operation in operations {
            let mut cases: VecDeque<Case> = cases::of(target, operation).into();
            cases.truncate(self.options.max_cases);
            while !cases.is_empty()
                && self.learned[operation.0].statuses.get(&0).is_none_or(|count| *count < TIMEOUTS)
            {
                self.episode(operation, |fuzzer| fuzzer.try_cases(operation, &mut cases))?;
            }
            if target.profile(operation).listed.is_some() && self.is_reached(operation) {
                self.episode(operation, |fuzzer| fuzzer.try_list(operation))?;
            }
        }
        Ok(())
    }

    /// Takes cases off the front, for one episode.
    fn try_cases(&mut self, operation: OperationId, cases: &mut VecDeque<Case>) -> Flow {
        let target = self.target;
        let (is_read, is_repeatable) = (target.reads(operation), self.learned[operation.0].is_repeatable);
        let fresh =
            || Scene::of(if target.updates(operation) || is_read { Variety::Full } else { Variety::Plain });
        let (mut scene, mut is_used) = (fresh(), false);
        if let Some(listed) = target.lists(operation) {
            self.record(listed, &mut scene)?;
        }
        while self.now.steps.len() < if is_read { 8 * EPISODE_STEPS } else { EPISODE_STEPS } {
            let Some(case) = cases.pop_front() else { break };
            let Some(mut step) = self.plan(operation, &mut scene, &case.edits)? else {
                cases.clear();
                break;
            };
            step.expect = self.expectation(&step);
            let suspects = self.suspects.len();
            let sent = self.send(step)?;
            let (status, is_valid) = (self.outcome(sent).status, self.outcome(sent).invalid.is_empty());
            if status == 409 && is_used {
                // The records may be used up, as stock or a free slot is.
                cases.push_front(case);
                break;
            }
            self.learn_from(sent, &case);
            if !is_read && self.outcome(sent).succeeded() {
                is_used = true;
                if !is_valid {
                    // The record may now hold what it should not, which would make later answers look wrong.
                    return Ok(());
                }
                if !target.deletes(operation) && self.now.steps[sent].expect.is_none() {
                    self.read_back(sent, Expect::Saved(sent))?;
                }
                scene.records.extend(target.creates(operation).map(|resource| (resource, sent)));
            }
            if self.outcome(sent).succeeded()
                && is_valid
                && !self.has_new_crash(suspects)
                && is_reusable(&case)
            {
                self.learned[operation.0].accepted.push(case);
            }
            if !is_read && !is_repeatable && !self.outcome(sent).was_refused() {
                (scene, is_used) = (fresh(), false);
            }
        }
        if is_used { self.survey(&mut scene) } else { Ok(()) }
    }

    fn has_new_crash(&self, since: usize) -> bool {
        self.suspects[since..].iter().any(|suspect| suspect.verdict() == Verdict::ServerError)
    }

    /// An id that names nothing must be refused where the definition promises a 404 that can only mean that.
    fn expectation(&self, step: &Step) -> Option<Expect> {
        let (target, operation) = (self.target, &self.target.api[step.operation]);
        let edit = step.edits.last().filter(|edit| edit.what == UNKNOWN)?;
        let need =
            target.need(step.operation, &edit.slot).filter(|need| matches!(need.source, Source::Made(..)))?;
        let promises_404 = operation.responses.iter().any(|own| own.status == Status::Code(404));
        let may_be_silent = match operation.method {
            Method::Get => {
                target.subject(step.operation).is_none_or(|own| target.graph[own].read != Some(operation.id))
            }
            Method::Post | Method::Patch => false,
            _ => true,
        };
        let is_meant = target.is_in_path(step.operation, &need.slot)
            || (need.required && operation.path_names().next().is_none());
        (promises_404 && is_meant && !may_be_silent)
            .then_some(Expect::Refused(Verdict::AcceptedInvalid, "where it promises a 404"))
    }

    fn learn_from(&mut self, sent: StepId, case: &Case) {
        let operation = self.now.steps[sent].operation;
        if !self.outcome(sent).was_refused() || !self.is_reached(operation) {
            return;
        }
        self.note_refusal(sent);
        if let Some(edit) = case.edits.last().filter(|edit| edit.what == UNKNOWN) {
            self.learned[operation.0].checks_ids.insert(edit.slot.clone());
        }
    }

    /// With made-up names only, so that no real account gets a wrong password.
    pub(super) fn try_login(&mut self) -> Flow {
        let target = self.target;
        let is_login =
            |own: &OperationId| target.graph[*own].aim == Aim::LogsIn && self.learned[own.0].is_selected;
        let Some(login) = target.operations().find(is_login) else { return Ok(()) };
        self.episode(login, |fuzzer| {
            for case in cases::of(target, login).into_iter().take(fuzzer.options.max_cases) {
                fuzzer.send(Step { edits: case.edits, ..Step::new(login, Caller::Anonymous) })?;
            }
            Ok(())
        })
    }
}

/// Whether a case is fit to be combined with others in later requests.
fn is_reusable(case: &Case) -> bool {
    case.edits.iter().all(|edit| match &edit.given {
        Given::Value(value) => edit.what != UNKNOWN && value.to_string().len() < 2_000,
        Given::Items { count, .. } => *count < 20,
        Given::Plain | Given::Option(_) | Given::Absent => edit.refusal == Refusal::Required,
        _ => false,
    })
}

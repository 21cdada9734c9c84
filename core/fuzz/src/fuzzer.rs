//! The state of one fuzz run, and the sending and judging of each step.
//!
//! All sending happens in [`Fuzzer::episode`], which removes the episode's records when it ends, however it
//! ends, and only then reproduces what looked like faults. So a finding's sequence stands alone.

use std::collections::{BTreeMap, HashMap, HashSet};

use testpion_format::Value;
use testpion_openapi::{Method, OperationId, ResourceId, SentRequest, Slot};

use crate::cases::Case;
use crate::confirm::{Confirmed, Doubts, Suspect};
use crate::episode::{Episode, Life, Outcome};
use crate::explore::Phase;
use crate::novelty::Novelty;
use crate::send::{Composed, Halt, Wire, compose, request_keys};
use crate::step::{Edit, Expect, Step, StepId};
use crate::target::Target;
use crate::{Options, judge};

pub type Flow<T = ()> = Result<T, Halt>;

pub struct Fuzzer<'a> {
    pub target: &'a Target,
    pub options: &'a Options,
    pub wire: Wire<'a>,
    pub random: fastrand::Rng,
    pub phase: Phase,
    /// By operation.
    pub learned: Vec<Learned>,
    pub now: Episode<'a>,
    /// Of the episode that is under way.
    pub suspects: Vec<Suspect>,
    /// While steps are sent again, their faults are not new suspects.
    pub is_replaying: bool,
    pub doubts: Doubts,
    pub confirmed: Vec<Confirmed>,
    /// The ids that each resource's list showed before anything was created.
    pub existing: HashMap<ResourceId, Vec<Value>>,
    pub novelties: HashMap<ResourceId, Novelty>,
    pub left_behind: BTreeMap<ResourceId, Leftovers>,
    /// The step that was under way last, to name if the server stops.
    pub last_sent: Option<Step>,
    /// Called before each episode.
    pub on_progress: &'a dyn Fn(&Fuzzer<'a>, OperationId),
}

/// What the server has shown about one operation.
#[derive(Clone, Default)]
pub struct Learned {
    pub is_selected: bool,
    /// Nothing until a request has succeeded.
    pub recipe: Option<Recipe>,
    /// Whether it succeeds a second time on the same records.
    pub is_repeatable: bool,
    /// Edits that give a new record plenty of stock or room.
    pub ample: Vec<Edit>,
    /// The valid cases that succeeded with no fault.
    pub accepted: Vec<Case>,
    /// The slots in which an id that names nothing is refused.
    pub checks_ids: HashSet<Slot>,
    pub statuses: BTreeMap<u16, u64>,
    /// Why its valid request has not succeeded. Masked.
    pub obstacle: Option<String>,
}

/// How to make an operation succeed.
#[derive(Clone, Debug, Default)]
pub struct Recipe {
    /// What must be done to its records first, as an order is paid before it is shipped.
    pub prelude: Vec<OperationId>,
    pub fixes: Vec<Edit>,
}

#[derive(Default)]
pub struct Leftovers {
    pub count: u64,
    /// The first few.
    pub ids: Vec<Value>,
    /// What the delete answered, if there is one.
    pub status: Option<u16>,
}

impl<'a> Fuzzer<'a> {
    pub fn is_reached(&self, operation: OperationId) -> bool {
        self.learned[operation.0].recipe.is_some()
    }

    /// The operations that were asked for and have succeeded.
    pub fn reached(&self) -> Vec<OperationId> {
        self.target
            .operations()
            .filter(|own| self.is_reached(*own) && self.learned[own.0].is_selected)
            .collect()
    }

    pub fn outcome(&self, step: StepId) -> &Outcome<'a> {
        &self.now.outcomes[step]
    }

    /// `about` is the operation that progress is reported for.
    pub fn episode<T>(&mut self, about: OperationId, work: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        (self.on_progress)(self, about);
        let worked = work(self);
        let (ended, cleaned) = self.end_episode();
        let suspects = std::mem::take(&mut self.suspects);
        if matches!(worked, Ok(_) | Err(Halt::OutOfTime)) && cleaned.is_ok() {
            let deadline = self.wire.deadline.take();
            let confirmed =
                suspects.into_iter().try_for_each(|suspect| self.look_into(&ended.steps, suspect));
            self.wire.deadline = deadline;
            confirmed?;
        }
        worked.and_then(|value| cleaned.map(|()| value))
    }

    pub fn end_episode(&mut self) -> (Episode<'a>, Flow) {
        self.wire.is_cleaning = true;
        let cleaned = self.clean_up();
        self.wire.is_cleaning = false;
        self.note_leftovers();
        (std::mem::replace(&mut self.now, Episode::new(self.target)), cleaned)
    }

    /// Adds the step to the episode, even if a record that it names is missing and it cannot be sent.
    pub fn send(&mut self, step: Step) -> Flow<StepId> {
        let outcome = match compose(self.target, &step, &mut self.now) {
            Some(composed) if !self.would_overwrite(&step, &composed)? => self.exchange(&step, composed)?,
            _ => Outcome::default(),
        };
        Ok(self.add(step, outcome))
    }

    pub fn add(&mut self, step: Step, outcome: Outcome<'a>) -> StepId {
        let id = self.now.steps.len();
        self.now.steps.push(step);
        self.now.outcomes.push(outcome);
        self.track(id);
        if !self.is_replaying {
            let faults = judge::faults(&self.now, id).into_iter();
            let wanted = faults.filter(|fault| self.learned[fault.operation.0].is_selected);
            self.suspects.extend(wanted.map(|fault| Suspect::new(&self.now, id, fault)));
        }
        id
    }

    /// Sends the step and says whether it succeeded.
    pub fn attempt(&mut self, step: Step) -> Flow<Option<StepId>> {
        let id = self.send(step)?;
        Ok(self.outcome(id).succeeded().then_some(id))
    }

    pub fn exchange(&mut self, step: &Step, composed: Composed<'a>) -> Flow<Outcome<'a>> {
        if !self.wire.is_cleaning {
            self.last_sent = Some(step.clone());
        }
        let report = self.wire.send(&request_keys(self.target, &composed, step.caller), step.caller)?;
        let Some(request) = report.result.exchange.as_ref().map(|exchange| &exchange.request) else {
            return Ok(Outcome::default());
        };
        let body = request.body.as_ref().map_or("", |body| &body.text).as_bytes();
        let on_wire = SentRequest { url: &request.url, headers: &request.headers, body };
        let invalid = self.target.api.check_request(composed.call.operation, on_wire);
        let answer = report.subject.as_ref();
        let status = answer.map_or(0, |answer| answer.status);
        let json =
            answer.and_then(|answer| serde_json::from_slice(answer.body.bytes()).ok()).unwrap_or_default();
        *self.learned[step.operation.0].statuses.entry(status).or_default() += 1;
        Ok(Outcome { sent: Some(composed), report: Some(report), status, json, invalid, life: Life::None })
    }

    /// A PUT that creates would replace a record that has the name already, so that is asked first.
    fn would_overwrite(&mut self, step: &Step, composed: &Composed) -> Flow<bool> {
        if self.may_meet_a_record(step, composed) {
            return Ok(true);
        }
        let is_upsert =
            self.target.creates(step.operation).is_some_and(|own| self.target.graph[own].read.is_some())
                && composed.call.operation.method == Method::Put;
        if !is_upsert {
            return Ok(false);
        }
        let mut keys = request_keys(self.target, composed, Default::default());
        keys.retain(|key, _| key != "json" && key != "body");
        keys.insert("method".into(), "GET".into());
        let answer = self.wire.send(&keys, Default::default())?.subject;
        Ok(answer.is_some_and(|answer| answer.status < 300))
    }

    /// Notes the record that a step created or deleted.
    fn track(&mut self, id: StepId) {
        let step = &self.now.steps[id];
        if !self.outcome(id).succeeded() {
            return;
        }
        if let Some(resource) = self.target.creates(step.operation) {
            if self.is_new(id, resource) {
                self.now.outcomes[id].life = Life::Alive;
            }
        } else if let Some(record) = step.subject
            && self.target.deletes(step.operation)
            && step.all_edits().all(|edit| self.target.need(step.operation, &edit.slot).is_none())
            && !matches!(step.expect, Some(Expect::Refused(..)))
        {
            self.now.outcomes[record].life = Life::Deleted;
        }
    }
}

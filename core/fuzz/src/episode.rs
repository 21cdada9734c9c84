//! A sequence of steps with what came of each. It starts with no records of ours and ends with their removal.

use std::collections::BTreeMap;

use testpion_checks::Subject;
use testpion_format::Value;
use testpion_openapi::{Departure, Key, Record, ResourceId, Source, Unique};
use testpion_runner::steps::Report;

use crate::send::{Composed, Fill, is_data};
use crate::step::{Link, Origin, Step, StepId};
use crate::target::Target;

/// `steps` and `outcomes` have the same length.
pub struct Episode<'a> {
    pub target: &'a Target,
    pub steps: Vec<Step>,
    pub outcomes: Vec<Outcome<'a>>,
}

#[derive(Default)]
pub struct Outcome<'a> {
    /// Nothing when the step could not be sent.
    pub sent: Option<Composed<'a>>,
    /// Not masked.
    pub report: Option<Report>,
    /// 0 with no response.
    pub status: u16,
    /// Null unless the body is JSON.
    pub json: Value,
    /// How the request, as it went over the wire, breaks the definition.
    pub invalid: Vec<Departure>,
    pub life: Life,
}

/// The state of the record that a step created.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Life {
    /// It created none, or none that is surely ours.
    #[default]
    None,
    Alive,
    Deleted,
}

impl Outcome<'_> {
    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn was_refused(&self) -> bool {
        (400..500).contains(&self.status)
    }

    pub fn answer(&self) -> Option<&Subject> {
        self.report.as_ref()?.subject.as_deref()
    }

    pub fn key(&self, key: &Key) -> Option<Value> {
        key.value(&self.sent.as_ref()?.call, &self.json, self.answer().and_then(|own| own.header("location")))
    }

    /// The record in its request.
    pub fn sent_record(&self, record: &Record) -> Option<&Value> {
        at(self.sent.as_ref()?.call.body.as_ref()?, &record.path)
    }
}

pub fn at<'v>(value: &'v Value, path: &[String]) -> Option<&'v Value> {
    path.iter().try_fold(value, |holder, name| holder.get(name))
}

impl<'a> Episode<'a> {
    pub fn new(target: &'a Target) -> Self {
        Self { target, steps: Vec::new(), outcomes: Vec::new() }
    }

    /// The records that a step's record was made with, itself included: one of each resource.
    pub fn lineage(&self, record: StepId) -> BTreeMap<ResourceId, StepId> {
        let (mut found, mut open) = (BTreeMap::new(), std::collections::VecDeque::from([record]));
        while let Some(next) = open.pop_front() {
            let step = &self.steps[next];
            if let Some(resource) = self.target.creates(step.operation) {
                for kind in [Some(resource), self.target.graph[resource].variant_of].into_iter().flatten() {
                    found.entry(kind).or_insert(next);
                }
            }
            let is_record = |slot| {
                self.target
                    .need(step.operation, slot)
                    .is_some_and(|need| matches!(need.source, Source::Made(..)))
            };
            open.extend(step.links.iter().filter(|(slot, _)| is_record(slot)).map(|(_, link)| link.step));
        }
        found
    }

    /// The records that a step listed.
    pub fn items(&self, list: StepId) -> Option<&[Value]> {
        let listed = self.target.profile(self.steps[list].operation).listed.as_ref()?;
        let outcome = &self.outcomes[list];
        if outcome.succeeded() {
            at(&outcome.json, &listed.path)?.as_array().map(Vec::as_slice)
        } else {
            None
        }
    }

    /// The field that tells a record from the others in a list, and the link to its value.
    pub fn identity(&self, record: StepId) -> Option<(&'a str, Key)> {
        let resource = self.target.creates(self.steps[record].operation)?;
        let name = self.target.identity(resource);
        let answered = Key::Response(self.target.graph[resource].record.path_to(name));
        let mut keys = [answered].into_iter().chain(self.target.keys(resource).pop().cloned());
        Some((name, keys.find(|key| self.outcomes[record].key(key).is_some())?))
    }

    /// A record as a later step shows it, alone or in a list.
    pub fn shown(&self, record: StepId, step: StepId) -> Option<&Value> {
        let operation = self.steps[step].operation;
        if self.target.lists(operation).is_none() {
            let outcome = &self.outcomes[step];
            let shown = at(&outcome.json, &self.target.profile(operation).answered.path)?;
            return (outcome.succeeded() && shown.is_object()).then_some(shown);
        }
        let (name, key) = self.identity(record)?;
        let id = self.outcomes[record].key(&key)?;
        self.items(step)?.iter().find(|item| item[name] == id)
    }
}

impl Fill for Episode<'_> {
    /// Not from the seed: a run that is repeated must not collide with what an earlier one could not remove.
    fn unique(&mut self, _: &str, unique: &Unique) -> Value {
        unique.value(&mut fastrand::Rng::new())
    }

    fn linked(&mut self, link: &Link) -> Option<Value> {
        let outcome = &self.outcomes[link.step];
        // What a refused create was sent may be the name of somebody else's record.
        let is_create = self.target.creates(self.steps[link.step].operation).is_some();
        let is_usable = if is_create { outcome.life != Life::None } else { outcome.succeeded() };
        let value = match &link.origin {
            _ if !is_usable => None,
            Origin::Key(key) => outcome.key(key),
            Origin::Path(path) => testpion_checks::extract(path, outcome.answer()?).ok()?,
        };
        // As a path's segment, a dot would lead to the parent.
        value.filter(|value| is_data(value) && !value.is_null() && value != "." && value != "..")
    }
}

//! Whether a create made its record. Some answer with one that was there already: the caller's open
//! cart, or the tag of that name. A status cannot tell, since many say 201 then too. So it is asked again.

use testpion_format::Value;
use testpion_openapi::{OperationId, ResourceId, TURNED_AWAY, Unique};

use crate::episode::Life;
use crate::fuzzer::{Flow, Fuzzer};
use crate::scene::Scene;
use crate::send::Composed;
use crate::step::{Given, Step, StepId, TAG};

/// No real record has a made-up text of this length.
const DISTINCT_BYTES: usize = 16;

/// When a create that succeeds has made a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Novelty {
    /// It has not been found out yet, so no record counts as ours.
    Unknown,
    Always,
    /// The same request twice is answered with one record.
    ForNewValues,
    /// Different requests are answered with one record.
    Never,
    /// Its answer does not name the record, so none could be removed.
    Unnamed,
}

impl Novelty {
    /// Why no more records are created, where none may be.
    pub fn obstacle(self) -> Option<&'static str> {
        match self {
            Self::Unknown | Self::Always | Self::ForNewValues => None,
            Self::Never => Some(
                "It answers different requests with one record, which may have been there already and is left alone.",
            ),
            Self::Unnamed => Some(
                "Its answer lacks the id that would remove the new record. Describe that answer in the definition.",
            ),
        }
    }
}

impl Fuzzer<'_> {
    /// A resource that is not listed has records that only a parent of ours leads to.
    pub fn novelty(&self, create: OperationId) -> Novelty {
        let known = self.target.creates(create).and_then(|resource| self.novelties.get(&resource));
        known.copied().unwrap_or(Novelty::Always)
    }

    /// Follows the first success of a create with another request, and with that one once more.
    pub fn learn_novelty(&mut self, first: StepId) -> Flow {
        let create = self.now.steps[first].operation;
        let Some(resource) = self.target.creates(create) else { return Ok(()) };
        if self.novelty(create) != Novelty::Unknown {
            return Ok(());
        }
        // Stopped halfway, it could not remove the first record. And a replay could not repeat its requests.
        (self.wire.is_cleaning, self.is_replaying) = (true, true);
        let asked = self.ask_again(first, resource);
        (self.wire.is_cleaning, self.is_replaying) = (false, false);
        let (novelty, creations) = asked?;
        self.novelties.insert(resource, novelty);
        for creation in creations {
            if self.outcome(creation).succeeded() && self.is_new(creation, resource) {
                self.now.outcomes[creation].life = Life::Alive;
            }
        }
        Ok(())
    }

    fn ask_again(&mut self, first: StepId, resource: ResourceId) -> Flow<(Novelty, Vec<StepId>)> {
        let create = self.now.steps[first].operation;
        let Some(second) = self.try_out(create, &mut Scene::default(), &[])? else {
            return Ok((Novelty::ForNewValues, vec![first]));
        };
        if self.is_same_record(first, second, resource) {
            return Ok((Novelty::Never, Vec::new()));
        }
        let Some(mut composed) = self.outcome(second).sent.clone() else {
            return Ok((Novelty::ForNewValues, vec![first]));
        };
        // With a key that makes it a repetition, the answer would rightly be the same.
        for (at, value) in &mut composed.call.values {
            if self.target.api[create].parameters[*at].is_nonce() {
                *value = Unique::Uuid.value(&mut fastrand::Rng::new());
            }
        }
        let step = self.now.steps[second].clone();
        let is_distinct = !composed.uniques.is_empty() || !step.links.is_empty();
        let outcome = self.exchange(&step, composed)?;
        let third = self.add(step, outcome);
        let proves_nothing = |step| {
            let status = self.outcome(step).status;
            status == 0 || TURNED_AWAY.contains(&status)
        };
        if self.is_same_record(first, third, resource) {
            return Ok((Novelty::Never, Vec::new()));
        }
        if proves_nothing(second) && proves_nothing(third) {
            return Ok((Novelty::Unknown, Vec::new()));
        }
        let novelty = if proves_nothing(second) || proves_nothing(third) {
            Novelty::ForNewValues
        } else if !self.is_same_record(second, third, resource) {
            Novelty::Always
        } else if is_distinct {
            Novelty::ForNewValues
        } else {
            Novelty::Never
        };
        Ok((novelty, vec![first, second, third]))
    }

    /// Sends a create no more once it has shown that it must not be.
    pub fn stop_creating(&mut self, create: OperationId) {
        if let Some(obstacle) = self.novelty(create).obstacle() {
            let learned = &mut self.learned[create.0];
            (learned.recipe, learned.obstacle) = (None, Some(obstacle.to_owned()));
        }
    }

    /// Whether two creates succeeded, and the addresses of their records are the same.
    fn is_same_record(&self, one: StepId, other: StepId, resource: ResourceId) -> bool {
        let key = |step: StepId| {
            let outcome = self.outcome(step);
            if outcome.succeeded() {
                outcome.key(self.target.keys_without_parents.get(&resource)?)
            } else {
                None
            }
        };
        key(one).is_some() && key(one) == key(other)
    }

    /// Whether a create could find an existing record, and perhaps write its values into it.
    pub fn may_meet_a_record(&self, step: &Step, composed: &Composed) -> bool {
        match self.novelty(step.operation) {
            Novelty::Unknown | Novelty::Always => false,
            Novelty::Never | Novelty::Unnamed => true,
            Novelty::ForNewValues => {
                let is_common = |value: &Value| {
                    !value.to_string().contains(TAG)
                        && value.as_str().is_none_or(|text| text.len() < DISTINCT_BYTES)
                };
                let body = composed.call.body.as_ref().map(Value::to_string).unwrap_or_default();
                let values = Value::from_iter(composed.call.values.values().cloned()).to_string();
                let has_lost_one =
                    composed.uniques.iter().any(|own| !body.contains(own) && !values.contains(own));
                let is_distinct = |given: &Given| matches!(given, Given::Value(value) if !is_common(value));
                let sets_a_value =
                    step.all_edits().any(|edit| !is_distinct(&edit.given) && edit.given != Given::Plain);
                sets_a_value && (has_lost_one || composed.uniques.is_empty())
            }
        }
    }

    pub fn is_new(&self, id: StepId, resource: ResourceId) -> bool {
        let (step, outcome) = (&self.now.steps[id], self.outcome(id));
        if matches!(self.novelty(step.operation), Novelty::Unknown | Novelty::Never) {
            return false;
        }
        let keys = |own: StepId| -> Vec<_> {
            self.target.keys(resource).into_iter().map(|key| self.outcome(own).key(key)).collect()
        };
        let parents = |own: StepId| -> Vec<_> {
            let step = &self.now.steps[own];
            let in_path = step.links.iter().filter(|(slot, _)| self.target.is_in_path(step.operation, slot));
            in_path.map(|(_, link)| link.step).collect()
        };
        let own_keys = keys(id);
        let is_same = |earlier: StepId| {
            self.now.steps[earlier].operation == step.operation
                && self.outcome(earlier).life == Life::Alive
                && parents(earlier) == parents(id)
                && keys(earlier) == own_keys
        };
        if own_keys.iter().any(Option::is_some) && (0..id).any(is_same) {
            return false;
        }
        let identity = self.now.identity(id).and_then(|(_, key)| outcome.key(&key));
        identity.zip(self.existing.get(&resource)).is_none_or(|(own, existing)| !existing.contains(&own))
    }
}

//! Several unusual values at once, and records made of them that go through everything that can be done to them.

use std::collections::HashSet;

use testpion_format::Value;
use testpion_openapi::{OperationId, Place, Purpose, ResourceId, Sampler, Type};

use crate::cases::{describe, is_address};
use crate::field::Field;
use crate::fuzzer::{Flow, Fuzzer};
use crate::scene::{Scene, Variety};
use crate::send::without_real_hosts;
use crate::step::{BODY, Edit, Expect, Given, Refusal, TAG};

/// Requests for an operation, and how many more each answer that is new earns it.
const REQUESTS: usize = 8;
const FOR_NEWS: usize = 8;
const MOST_REQUESTS: usize = 80;
const UNUSUAL_RECORDS: usize = 14;
/// A kind of record that this many could not be removed of gets no more for the sake of chance.
const MOST_LEFT: u64 = 120;

impl Fuzzer<'_> {
    /// Each value that a create accepted is, in some record, put before everything that uses that record.
    pub(super) fn try_unusual_records(&mut self) -> Flow {
        for resource in self.resources() {
            let create = self.target.graph[resource].create;
            let fields = self.target.profile(create).fields.iter();
            let accepted = |field: &Field| {
                self.learned[create.0].accepted.iter().filter(|case| case.edits[0].slot == field.slot).count()
            };
            for number in
                0..fields.map(accepted).max().unwrap_or(0).min(UNUSUAL_RECORDS).min(self.options.max_cases)
            {
                self.episode(create, |fuzzer| fuzzer.wander(resource, number))?;
            }
        }
        Ok(())
    }

    pub(super) fn try_random(&mut self) -> Flow {
        for operation in self.reached() {
            if !self.target.profile(operation).fields.iter().all(|field| field.place == Some(Place::Path)) {
                self.episode(operation, |fuzzer| fuzzer.try_random_requests(operation))?;
            }
        }
        for resource in self.resources() {
            let number = self.random.usize(..1_000);
            self.episode(self.target.graph[resource].create, |fuzzer| fuzzer.wander(resource, number))?;
        }
        Ok(())
    }

    fn leaves_too_much(&self, operation: OperationId) -> bool {
        let kinds = self.target.ancestors(operation).into_iter().chain(self.target.creates(operation));
        kinds.filter_map(|kind| self.left_behind.get(&kind)).any(|left| left.count >= MOST_LEFT)
    }

    fn try_random_requests(&mut self, operation: OperationId) -> Flow {
        let target = self.target;
        if self.leaves_too_much(operation) {
            return Ok(());
        }
        let mut scene = Scene::default();
        self.populate(operation, &mut scene)?;
        let mut seen: HashSet<u16> = self.learned[operation.0].statuses.keys().copied().collect();
        let mut pairs = self.pairs(operation);
        let (mut left, mut sent) = (REQUESTS + pairs.len(), 0);
        while left > 0 && sent < MOST_REQUESTS.min(self.options.max_cases) {
            (left, sent) = (left - 1, sent + 1);
            let edits = pairs.pop().unwrap_or_else(|| self.random_edits(operation));
            let Some(step) = self.try_out(operation, &mut scene, &edits)? else { break };
            if seen.insert(self.outcome(step).status) {
                left += FOR_NEWS;
            }
            if !target.reads(operation) && self.outcome(step).succeeded() {
                if !target.deletes(operation) {
                    self.read_back(step, Expect::Saved(step))?;
                }
                if !self.learned[operation.0].is_repeatable {
                    scene = Scene::default();
                }
            }
        }
        Ok(())
    }

    /// Makes an unusual record and does to it, in a random order, all that can be done but delete it.
    fn wander(&mut self, resource: ResourceId, number: usize) -> Flow {
        let target = self.target;
        let mut scene = Scene::of(Variety::Unusual(number));
        if self.leaves_too_much(target.graph[resource].create) || self.record(resource, &mut scene)?.is_none()
        {
            return Ok(());
        }
        self.survey(&mut scene)?;
        scene.variety = Variety::Plain;
        let mut writes = self.operations_on(resource);
        writes.extend(self.reached().into_iter().filter(|own| {
            target.subject(*own).is_none()
                && target.creates(*own).is_some()
                && target.ancestors(*own).contains(&resource)
        }));
        writes.retain(|own| !target.reads(*own) && !target.deletes(*own) && !self.leaves_too_much(*own));
        self.random.shuffle(&mut writes);
        // An update would put ordinary values back before the others have met the unusual ones.
        writes.sort_by_key(|own| target.updates(*own));
        writes.truncate(6);
        for write in &writes {
            let edits = if target.creates(*write).is_some() {
                Vec::new()
            } else {
                self.varied(*write, Variety::Unusual(number))
            };
            let Some(step) = self.plan(*write, &mut scene, &edits)? else { continue };
            if let Some(done) = self.attempt(step)? {
                scene.prepared.push(*write);
                if let Some(kind) = target.creates(*write) {
                    scene.records.entry(kind).or_insert(done);
                }
            }
        }
        if writes.is_empty() { Ok(()) } else { self.survey(&mut scene) }
    }

    /// Valid values for some of the fields: ones that were accepted alone, and new ones.
    fn random_edits(&mut self, operation: OperationId) -> Vec<Edit> {
        let (target, api) = (self.target, &self.target.api);
        let mut edits: Vec<Edit> = Vec::new();
        let mut fields: Vec<_> = target.profile(operation).fields.iter().collect();
        fields.retain(|field| {
            field.slot != BODY && field.within.is_empty() && field.place != Some(Place::Path)
        });
        self.random.shuffle(&mut fields);
        for field in fields.into_iter().take(self.random.usize(2..=6)) {
            if edits.iter().any(|edit| edit.slot.overlaps(&field.slot)) {
                continue;
            }
            let shape = field.shape(api);
            let is_scalar = !matches!(shape.kind(), Some(Type::Array | Type::Object));
            let names_something = target.need(operation, &field.slot).is_some()
                || field.says_id()
                || target.is_key(operation, field);
            if is_scalar && !names_something && !is_address(&field.name) && self.random.bool() {
                let mut sampler =
                    Sampler::new(&api.schemas, Purpose::LeanRequest).random(self.random.u64(..));
                let mut value = sampler.value(field.schema, &field.name);
                without_real_hosts(&field.name, &mut value);
                // A create may look an existing record up by a short text.
                if let Value::String(text) = &mut value
                    && shape.is_free_text()
                    && let Some((end, _)) = text.char_indices().nth(TAG.len())
                {
                    text.replace_range(..end, TAG);
                }
                let (what, _) = describe(api, field, &value);
                edits.push(Edit::new(&field.slot, Given::Value(value), what).refused(Refusal::Optional));
            } else {
                let accepted = self.learned[operation.0].accepted.iter();
                let own: Vec<_> = accepted
                    .filter(|case| case.edits.len() == 1 && case.edits[0].slot == field.slot)
                    .collect();
                edits.extend(self.random.choice(own).map(|case| case.edits[0].clone()));
            }
        }
        edits
    }
}

//! Removes the records that an episode created.

use testpion_format::Value;
use testpion_openapi::{Aim, Method, OperationId, ResourceId, names};

use crate::episode::{Life, Outcome};
use crate::fuzzer::{Flow, Fuzzer};
use crate::novelty::Novelty;
use crate::scene::Scene;
use crate::step::{Caller, Given, Step, StepId};

const IDS_KEPT: usize = 20;
/// Actions that tend to free a record, or what it holds on to, for deletion.
const RELEASING: &str = "cancel close void refund return release unlock unarchive reopen restore unpublish \
    deactivate disable unfreeze withdraw revoke reject end complete finish checkin";

impl Fuzzer<'_> {
    pub fn clean_up(&mut self) -> Flow {
        self.find_lost_records()?;
        self.call_off()?;
        if self.delete_all()? {
            return Ok(());
        }
        for is_releasing in [true, true, false] {
            let mut has_changed = false;
            for record in self.blocked() {
                has_changed |= self.release(record, is_releasing)?;
            }
            if (has_changed || is_releasing) && self.delete_all()? {
                break;
            }
        }
        Ok(())
    }

    /// What cannot be deleted can often be cancelled, so that it holds no stock and nobody acts on it.
    fn call_off(&mut self) -> Flow {
        let target = self.target;
        for (record, resource) in self.alive().into_iter().filter(|(_, own)| !target.graph.can_remove(*own)) {
            let cancels = |own: &OperationId| {
                target.acts(*own)
                    && target.subject(*own) == Some(resource)
                    && names::mentions(target.verb(*own), "cancel void")
            };
            let Some(cancel) = target.operations().find(cancels).filter(|own| self.is_reached(*own)) else {
                continue;
            };
            let is_done = |(step, outcome): (&Step, &Outcome)| {
                step.operation == cancel && step.subject == Some(record) && outcome.succeeded()
            };
            if !self.now.steps.iter().zip(&self.now.outcomes).any(is_done) {
                self.perform(cancel, &mut self.scene_of(record))?;
            }
        }
        Ok(())
    }

    fn scene_of(&self, record: StepId) -> Scene {
        let mut scene = Scene::with_records(self.now.lineage(record));
        if self.now.steps[record].caller == Caller::Other {
            scene.owner = Caller::Other;
        }
        scene
    }

    fn alive(&self) -> Vec<(StepId, ResourceId)> {
        let alive = (0..self.now.steps.len()).rev().filter(|id| self.outcome(*id).life == Life::Alive);
        alive.filter_map(|id| Some((id, self.target.creates(self.now.steps[id].operation)?))).collect()
    }

    fn deleter(&self, resource: ResourceId) -> Option<OperationId> {
        self.target.graph[resource]
            .delete
            .filter(|own| matches!(self.target.graph[*own].aim, Aim::Changes(_)))
    }

    /// Whether a record was created under one that has been deleted since.
    fn went_with_parent(&self, record: StepId) -> bool {
        let step = &self.now.steps[record];
        let mut parents = step.links.iter().filter(|(slot, _)| self.target.is_in_path(step.operation, slot));
        parents.any(|(_, link)| {
            self.outcome(link.step).life == Life::Deleted || self.went_with_parent(link.step)
        })
    }

    /// Newest first. Says whether all that has a delete is gone.
    fn delete_all(&mut self) -> Flow<bool> {
        for (record, resource) in self.alive() {
            let Some(delete) = self.deleter(resource) else { continue };
            let creator = self.now.steps[record].caller;
            let mut callers =
                vec![if creator == Caller::Other { Caller::Other } else { Caller::Owner }, Caller::Owner];
            // A fault may have given the record to somebody else.
            if !self.went_with_parent(record) {
                callers.extend(self.target.credentials.knows(Caller::Other).then_some(Caller::Other));
                callers.push(creator);
            }
            let (mut tried, mut is_unknown) = (Vec::new(), true);
            for caller in callers {
                if tried.contains(&caller) {
                    continue;
                }
                tried.push(caller);
                let mut scene = Scene::with_records(self.now.lineage(record));
                let Some(step) = self.plan_as_is(delete, &mut scene, &[])? else { break };
                let sent = self.send(step.by(caller))?;
                let status = self.outcome(sent).status;
                is_unknown &= matches!(status, 404 | 410) || (tried.len() > 1 && matches!(status, 401 | 403));
                if !matches!(status, 401 | 403 | 404) {
                    break;
                }
            }
            if is_unknown && !tried.is_empty() {
                self.now.outcomes[record].life = Life::Deleted;
            }
        }
        Ok(self.stuck().is_empty())
    }

    fn stuck(&self) -> Vec<StepId> {
        let is_stuck = |(record, resource): &(StepId, ResourceId)| {
            self.deleter(*resource).is_some() && !self.went_with_parent(*record)
        };
        self.alive().into_iter().filter(is_stuck).map(|(record, _)| record).collect()
    }

    /// The records that could not be deleted, and those that name one of them.
    fn blocked(&self) -> Vec<StepId> {
        let stuck = self.stuck();
        let alive = self.alive().into_iter().map(|(record, _)| record);
        alive.filter(|record| self.now.lineage(*record).values().any(|own| stuck.contains(own))).collect()
    }

    /// Tries actions on a record, and says whether one changed it.
    fn release(&mut self, record: StepId, is_releasing: bool) -> Flow<bool> {
        let target = self.target;
        let resource = target.creates(self.now.steps[record].operation);
        for action in target.operations().filter(|own| target.acts(*own) && target.subject(*own) == resource)
        {
            let releases = names::mentions(target.verb(action), RELEASING)
                || target.api[action].method == Method::Delete;
            let needs_no_more =
                target.ancestors(action).iter().all(|own| self.now.lineage(record).contains_key(own));
            if releases == is_releasing
                && needs_no_more
                && self.perform(action, &mut self.scene_of(record))?.is_some()
            {
                // What is not known to release may be the step before it, as paying is before a refund.
                return if is_releasing { Ok(true) } else { self.release(record, true).map(|_| true) };
            }
        }
        Ok(false)
    }

    /// A create that fell over, or answered without an id, may have left a record. Its unique text finds it.
    fn find_lost_records(&mut self) -> Flow {
        let target = self.target;
        for id in 0..self.now.steps.len() {
            let Some(resource) = target.creates(self.now.steps[id].operation) else { continue };
            let (outcome, own) = (self.outcome(id), &target.graph[resource]);
            let has_no_key = target.keys(resource).into_iter().any(|key| outcome.key(key).is_none());
            let is_lost = outcome.status >= 500 || outcome.status == 0 || (outcome.succeeded() && has_no_key);
            let uniques = outcome.sent.as_ref().map(|sent| sent.uniques.clone()).unwrap_or_default();
            let Some(list) = own.list.filter(|list| self.is_reached(*list)) else { continue };
            // A copy of another record's texts would find that one.
            let is_copy = self.now.steps[id].edits.iter().any(|edit| matches!(edit.given, Given::Linked(_)));
            if !is_lost || is_copy || uniques.is_empty() || own.delete.is_none() {
                continue;
            }
            let mut scene = Scene::with_records(self.now.lineage(id));
            let Some(step) = self.plan_as_is(list, &mut scene, &self.large_page(list))? else { continue };
            let listed = self.send(step)?;
            let is_ours = |item: &&Value| {
                let mut texts =
                    item.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
                texts.any(|text| uniques.iter().any(|unique| unique.len() > 5 && text.contains(unique)))
            };
            let found = self.now.items(listed).unwrap_or_default().iter().find(is_ours).cloned();
            let is_old = |item: &Value| {
                self.existing.get(&resource).is_some_and(|ids| ids.contains(&item[target.identity(resource)]))
            };
            if let Some(item) = found.filter(|item| !is_old(item)) {
                let wrap = |inner: Value, name: &String| serde_json::json!({ name: inner });
                let outcome = &mut self.now.outcomes[id];
                (outcome.json, outcome.life) = (own.record.path.iter().rev().fold(item, wrap), Life::Alive);
            }
        }
        Ok(())
    }

    pub fn note_leftovers(&mut self) {
        for (record, resource) in self.alive() {
            if self.went_with_parent(record) {
                continue;
            }
            let id = self.now.identity(record).and_then(|(_, key)| self.outcome(record).key(&key));
            let Step { operation: create, edits, .. } = &self.now.steps[record];
            if id.is_none() && edits.is_empty() && self.deleter(resource).is_some() {
                self.novelties.insert(resource, Novelty::Unnamed);
                self.stop_creating(*create);
            }
            let is_its_delete = |step: &StepId| {
                self.now.steps[*step].subject == Some(record)
                    && self.target.deletes(self.now.steps[*step].operation)
            };
            // A second delete that is refused does not undo the first.
            if (0..self.now.steps.len())
                .filter(is_its_delete)
                .any(|step| self.outcome(step).succeeded() && self.now.steps[step].edits.is_empty())
            {
                continue;
            }
            let status = (0..self.now.steps.len()).rfind(is_its_delete).map(|step| self.outcome(step).status);
            let left = self.left_behind.entry(resource).or_default();
            left.count += 1;
            left.status = status.or(left.status);
            if left.ids.len() < IDS_KEPT {
                left.ids.extend(id);
            }
        }
    }
}

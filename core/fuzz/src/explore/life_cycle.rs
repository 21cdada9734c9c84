//! Takes a record through its states, and tries everything in each: actions in each order, use after delete,
//! and what happens to it when a record that it names is changed or deleted first.

use std::collections::{BTreeSet, VecDeque};

use testpion_format::Value;
use testpion_openapi::{Method, Need, OperationId, ResourceId, Source, names};

use super::lists::choices;
use crate::fuzzer::{Flow, Fuzzer};
use crate::scene::Scene;
use crate::step::{Edit, Expect, Given, StepId};

const REQUESTS_PER_RESOURCE: u64 = 450;
const LONGEST_PATH: usize = 5;
/// What is meant to be done to a deleted record.
const REVIVING: &str = "restore undelete recover unarchive purge activate reactivate revert";

/// One thing that can be done to a record, or to one that it names.
#[derive(Clone, Debug, PartialEq)]
struct Move {
    operation: OperationId,
    edits: Vec<Edit>,
    /// Whether it is done to a record that this one names.
    is_upstream: bool,
}

/// What tells two states apart: the record's flags and choices, and the moves whose effect it does not show.
type State = (String, BTreeSet<OperationId>);

/// A record on its way through one episode.
struct Walk {
    scene: Scene,
    record: StepId,
    state: State,
    /// The step that deleted the record or its parent, and whether the record itself has read as gone since.
    deleted: Option<(StepId, bool)>,
}

impl Fuzzer<'_> {
    pub(super) fn try_life_cycle(&mut self, resource: ResourceId) -> Flow {
        let (moves, start) = (self.moves(resource), self.wire.sent);
        let about = self.target.graph[resource].create;
        let (mut paths, mut seen) = (VecDeque::from([Vec::<&Move>::new()]), BTreeSet::new());
        while let Some(path) = paths.pop_front() {
            // One move upstream is enough, and after it only the record's own moves are of interest.
            let has_gone_upstream = path.iter().any(|own| own.is_upstream);
            let mut open: VecDeque<&Move> =
                moves.iter().filter(|own| !(own.is_upstream && has_gone_upstream)).collect();
            let mut is_surveyed = false;
            while (!open.is_empty() || !is_surveyed) && self.wire.sent - start < REQUESTS_PER_RESOURCE {
                self.episode(about, |fuzzer| {
                    let Some(mut walk) = fuzzer.walk(resource, &path)? else {
                        (open, is_surveyed) = (VecDeque::new(), true);
                        return Ok(());
                    };
                    seen.insert(walk.state.clone());
                    if !is_surveyed {
                        is_surveyed = true;
                        fuzzer.look_around(resource, &mut walk)?;
                    }
                    // A move that changes nothing leaves the record fit for the next.
                    while let Some(next) = open.pop_front() {
                        let (before, was_deleted) = (walk.state.clone(), walk.deleted.is_some());
                        fuzzer.make_move(resource, &mut walk, next)?;
                        if walk.state != before {
                            if !was_deleted && path.len() < LONGEST_PATH && seen.insert(walk.state.clone()) {
                                paths.push_back([&path[..], &[next]].concat());
                            }
                            break;
                        }
                    }
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    /// Its own moves first.
    fn moves(&self, resource: ResourceId) -> Vec<Move> {
        let (target, create) = (self.target, self.target.graph[resource].create);
        let plain = |operation, is_upstream| Move { operation, edits: Vec::new(), is_upstream };
        let names_it = |own: &OperationId| {
            target.graph[*own]
                .needs
                .iter()
                .any(|need| need.required && matches!(need.source, Source::Made(kind, _) if kind == resource))
        };
        let mut own = self.reached();
        own.retain(|own| {
            !target.reads(*own)
                && (target.subject(*own) == Some(resource)
                    || (target.creates(*own).is_some() && names_it(own)))
        });
        own.sort_by_key(|own| (target.deletes(*own), !target.acts(*own)));
        let mut moves = Vec::new();
        for operation in own {
            moves.push(plain(operation, false));
            // A state that is set by an update, as in `{ "status": "closed" }`.
            let is_state = |name: &str| {
                names::mentions(name, "status state archived active enabled locked published done")
            };
            for field in target.profile(operation).fields.iter().filter(|field| is_state(&field.name)) {
                let edits = if target.creates(operation).is_none() {
                    choices(&target.api, field)
                } else {
                    Vec::new()
                };
                moves.extend(
                    edits.into_iter().map(|edit| Move { edits: vec![edit], ..plain(operation, false) }),
                );
            }
        }
        let named = target.graph[create].needs.iter().filter_map(|need| match need.source {
            Source::Made(kind, _) if kind != resource => Some(kind),
            _ => None,
        });
        let named: BTreeSet<ResourceId> = named.collect();
        let mut upstream: Vec<OperationId> =
            target.operations().filter(|own| self.is_reached(*own)).collect();
        upstream.retain(|own| {
            (target.deletes(*own) || target.acts(*own))
                && target.subject(*own).is_some_and(|kind| named.contains(&kind))
        });
        upstream.sort_by_key(|own| !target.deletes(*own));
        moves.extend(upstream.into_iter().take(5).map(|operation| plain(operation, true)));
        moves
    }

    /// A new record, with every reference that it can have, after these moves.
    fn walk(&mut self, resource: ResourceId, path: &[&Move]) -> Flow<Option<Walk>> {
        let (target, create) = (self.target, self.target.graph[resource].create);
        let accepted = self.learned[create.0].accepted.iter().flat_map(|case| &case.edits);
        let references =
            accepted.filter(|edit| edit.given == Given::Plain && target.need(create, &edit.slot).is_some());
        let edits: Vec<Edit> = references.chain(&self.learned[create.0].ample).cloned().collect();
        let mut scene = Scene::default();
        let made = self.try_out(create, &mut scene, &edits)?.filter(|own| self.outcome(*own).succeeded());
        let Some(record) = made.map_or_else(|| self.create(resource, &mut scene), |made| Ok(Some(made)))?
        else {
            return Ok(None);
        };
        scene.records.insert(resource, record);
        scene.records.extend(target.graph[resource].variant_of.map(|kind| (kind, record)));
        let state = (self.now.shown(record, record).map(flags).unwrap_or_default(), BTreeSet::new());
        let mut walk = Walk { scene, record, state, deleted: None };
        for own in path {
            self.make_move(resource, &mut walk, own)?;
        }
        Ok(Some(walk))
    }

    fn make_move(&mut self, resource: ResourceId, walk: &mut Walk, next: &Move) -> Flow {
        let (target, operation) = (self.target, next.operation);
        let is_missing = |kind: &ResourceId| {
            target.subject(operation) == Some(*kind) && !walk.scene.records.contains_key(kind)
        };
        if target.ancestors(operation).iter().any(is_missing) {
            return Ok(());
        }
        let Some(mut step) = self.plan_as_is(operation, &mut walk.scene, &next.edits)? else { return Ok(()) };
        if let Some((delete, true)) = walk.deleted
            && self.must_miss(operation, resource)
        {
            step.expect = Some(Expect::Gone(delete));
        }
        let Some(done) = self.attempt(step)? else { return Ok(()) };
        if target.deletes(operation) && walk.deleted.is_none() {
            let is_parent = target.graph.parent(resource) == target.subject(operation);
            walk.deleted = (!next.is_upstream || is_parent).then_some((done, false));
            if !next.is_upstream {
                // Only a record that reads as gone is held to it.
                let read = target.graph[resource].read.filter(|read| self.is_reached(*read));
                let step =
                    read.map(|read| self.plan_as_is(read, &mut walk.scene, &[])).transpose()?.flatten();
                let read = step.map(|step| self.send(step.expecting(Expect::Gone(done)))).transpose()?;
                walk.deleted = Some((done, read.is_none_or(|read| self.outcome(read).was_refused())));
            }
        }
        if next.is_upstream || target.deletes(operation) {
            walk.state.1.insert(operation);
            return Ok(());
        }
        if let Some(kind) = target.creates(operation) {
            walk.scene.records.entry(kind).or_insert(done);
        }
        let read = if target.creates(operation).is_some() {
            None
        } else {
            self.read_back(done, Expect::Saved(done))?
        };
        let is_of_record = |read: &StepId| {
            let own = &target.graph[resource];
            [own.read, own.list].contains(&Some(self.now.steps[*read].operation))
        };
        let now = read.filter(is_of_record).and_then(|read| self.now.shown(walk.record, read)).map(flags);
        match now {
            Some(now) if now != walk.state.0 => walk.state.0 = now,
            // A deposit or a new child changes what the flags do not show.
            _ if !target.updates(operation) && walk.state.1.is_empty() => {
                walk.state.1.insert(operation);
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether an operation can only refuse once a record of this resource is gone.
    fn must_miss(&self, operation: OperationId, resource: ResourceId) -> bool {
        let target = self.target;
        let is_checked = target.graph[operation].needs.iter().any(|need| {
            matches!(need.source, Source::Made(kind, _) if kind == resource)
                && self.learned[operation.0].checks_ids.contains(&need.slot)
        });
        is_checked
            && target.api[operation].method != Method::Delete
            && !names::mentions(target.verb(operation), REVIVING)
    }

    fn look_around(&mut self, resource: ResourceId, walk: &mut Walk) -> Flow {
        self.survey(&mut walk.scene)?;
        let Some((delete, _)) = walk.deleted else { return Ok(()) };
        let (target, own) = (self.target, &self.target.graph[resource]);
        let deleted = target.subject(self.now.steps[delete].operation);
        let is_witness = |read: &OperationId| {
            let names_deleted =
                |need: &Need| matches!(need.source, Source::Made(kind, _) if Some(kind) == deleted);
            if deleted == Some(resource) {
                target.lists(*read) == Some(resource)
            } else {
                own.read == Some(*read) && target.graph[*read].needs.iter().any(names_deleted)
            }
        };
        for read in self.reached().into_iter().filter(is_witness) {
            // A filter may take another path, on which deleted records are not left out.
            let fields = target
                .profile(read)
                .fields
                .iter()
                .filter(|field| !names::mentions(&field.name, "deleted archived trashed include all"));
            let filters = fields
                .flat_map(|field| choices(&target.api, field))
                .filter(|edit| !names::mentions(&edit.what, "deleted archived trashed all"));
            for filter in [None].into_iter().chain(filters.take(6).map(Some)) {
                let edits: Vec<Edit> = self.large_page(read).into_iter().chain(filter).collect();
                if let Some(step) = self.plan_as_is(read, &mut walk.scene, &edits)? {
                    self.send(step.expecting(Expect::Gone(delete)))?;
                }
            }
        }
        Ok(())
    }
}

/// The parts of a record that look like its state.
fn flags(record: &Value) -> String {
    let flag = |(name, value): (&String, &Value)| {
        if value.is_boolean() || names::mentions(name, "status state stage phase") {
            value.to_string()
        } else if names::mentions(name, "at") && !names::mentions(name, "updated modified") {
            value.is_null().to_string()
        } else {
            String::new()
        }
    };
    record.as_object().into_iter().flatten().map(flag).collect()
}

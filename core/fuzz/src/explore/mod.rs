//! What is sent, in the order that finds the most first.

mod access;
mod boundaries;
mod life_cycle;
mod lists;
mod pairs;
mod random;
mod reach;
mod records;

use testpion_openapi::{OperationId, ResourceId};

pub use self::records::unusual;
use crate::fuzzer::{Flow, Fuzzer};
use crate::scene::Scene;
use crate::send::Halt;
use crate::step::{Caller, Expect, StepId};

/// The most reads that follow one change.
const SURVEYED: usize = 10;

/// What the fuzzer is doing.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    #[default]
    #[strum(to_string = "Finding a valid request")]
    Reaching,
    #[strum(to_string = "Boundaries and hard values")]
    Boundaries,
    #[strum(to_string = "Access")]
    Access,
    #[strum(to_string = "Sequences")]
    Sequences,
    #[strum(to_string = "Random values")]
    Random,
    Done,
}

impl Fuzzer<'_> {
    pub fn explore(&mut self) -> Flow {
        self.wire.log_in(Caller::Owner)?;
        self.wire.log_in(Caller::Other)?;
        self.reach_all()?;
        self.phase = Phase::Boundaries;
        let tried = self.try_all_boundaries();
        if matches!(tried, Ok(()) | Err(Halt::OutOfTime)) {
            let deadline = self.wire.deadline.take();
            self.settle_doubts()?;
            self.wire.deadline = deadline;
        }
        tried?;
        self.phase = Phase::Access;
        self.try_credentials()?;
        self.try_other_user()?;
        self.phase = Phase::Sequences;
        for resource in self.resources() {
            self.try_assigning(resource)?;
            self.try_duplicates(resource)?;
            self.try_life_cycle(resource)?;
        }
        self.try_self_references()?;
        self.try_wrong_parents()?;
        self.try_lists_of_wrong_parents()?;
        self.phase = Phase::Random;
        self.try_unusual_records()?;
        loop {
            let sent = self.wire.sent;
            self.try_random()?;
            if self.wire.deadline.is_none() || self.wire.sent == sent {
                break;
            }
        }
        // Last, since a server may shut out an address that fails to log in.
        self.try_login()
    }

    /// Those that can be created and that a selected operation is about, parents first.
    fn resources(&self) -> Vec<ResourceId> {
        let (target, reached) = (self.target, self.reached());
        let is_wanted = |resource: &ResourceId| {
            let is_about =
                |own: &OperationId| [target.subject(*own), target.creates(*own)].contains(&Some(*resource));
            self.is_reached(target.graph[*resource].create) && reached.iter().any(is_about)
        };
        let mut found: Vec<_> = (0..target.graph.resources.len()).map(ResourceId).filter(is_wanted).collect();
        found.sort_by_key(|resource| target.ancestors(target.graph[*resource].create).len());
        found
    }

    /// The selected operations that read or change a record of this resource, or create one under it.
    fn operations_on(&self, resource: ResourceId) -> Vec<OperationId> {
        self.reached().into_iter().filter(|own| self.target.subject(*own) == Some(resource)).collect()
    }

    /// Reads the record that a write created or changed, and expects something of it.
    fn read_back(&mut self, write: StepId, expect: Expect) -> Flow<Option<StepId>> {
        let (target, step) = (self.target, &self.now.steps[write]);
        let Some(read) = target.reader(step.operation).filter(|read| self.is_reached(*read)) else {
            return Ok(None);
        };
        let caller = step.caller;
        let mut scene = Scene::with_records(self.now.lineage(write));
        let planned = self.plan_as_is(read, &mut scene, &self.large_page(read))?;
        planned.map(|step| self.send(step.by(caller).expecting(expect))).transpose()
    }

    /// Sends the reads that may show a scene's records: of those records, their lists, and reports.
    fn survey(&mut self, scene: &mut Scene) -> Flow {
        let target = self.target;
        let newest = |read: OperationId| {
            let kinds = [target.lists(read), target.subject(read)].into_iter().flatten();
            kinds.filter_map(|kind| scene.records.get(&kind)).max().copied()
        };
        let mut reads = self.reached();
        reads.retain(|read| {
            let is_report = target.lists(*read).is_none() && target.graph[*read].needs.is_empty();
            target.reads(*read)
                && target.ancestors(*read).iter().all(|needed| scene.records.contains_key(needed))
                && (newest(*read).is_some() || is_report)
        });
        reads.sort_by_key(|read| std::cmp::Reverse(newest(*read)));
        for read in reads.into_iter().take(SURVEYED) {
            if let Some(step) = self.plan_as_is(read, scene, &self.large_page(read))? {
                self.send(step)?;
            }
        }
        Ok(())
    }
}

//! What an earlier run left, for resuming it, rerunning its failures or starting in its middle.

mod settled;

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::OnceLock;

pub use settled::Changes;
use settled::Settled;
use testpion_data::Row;
use testpion_format::result::{Exchange, Role, RowRef, Skip, Status, TestResult};
use testpion_format::step::Step;
use testpion_format::{Error, ErrorKind, Fingerprint, Map, Result, Value};

use crate::load::Source;
use crate::run::Run;

/// The results of data rows keep their values only while they are among this many latest ones.
/// An unfinished row is always recent, and one that is not simply runs its steps again.
const RECENT_ROW_RESULTS: usize = 16_384;
/// Likewise for responses, which a remaining `if` or `assert` may read.
const RECENT_RESPONSES: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Purpose {
    Resume,
    RerunFailed,
    /// Only the failures that were handed in, as after a fix for some of them.
    RerunChosen,
    Seed,
}

/// A data row by its place and, where that was recorded, by its content.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RowKey {
    pub index: u64,
    pub fingerprint: Fingerprint,
}

impl From<&RowRef> for RowKey {
    fn from(row: &RowRef) -> Self {
        Self { index: row.index, fingerprint: row.fingerprint }
    }
}

impl From<&Row> for RowKey {
    fn from(row: &Row) -> Self {
        Self { index: row.index, fingerprint: row.fingerprint }
    }
}

/// A digest of recorded results, which decides what a new run leaves out and what it can take over.
pub struct Earlier {
    purpose: Purpose,
    /// Hashes of test identities, so that a million of them take little room: the tests that are
    /// done (resume), or that were chosen (rerun). Each has the fingerprint of its row.
    marked: HashMap<u64, Fingerprint>,
    settled: Settled,
    /// The files, with their data rows, of which a step was stopped.
    stopped_units: HashSet<u64>,
    was_stopped: bool,
    /// Why the run cannot be resumed after all, which shows only as its rows are read.
    conflict: OnceLock<Error>,
    /// The files and the steps that have a failure, in any row.
    failed_units: HashSet<u64>,
    seeds: HashMap<u64, Seed>,
    recent_rows: VecDeque<u64>,
    recent_responses: VecDeque<u64>,
    /// The last step outside data rows that set each variable.
    producers: HashMap<String, Producer>,
    /// The first and the last step outside data rows that set each cookie.
    cookie_setters: HashMap<String, [Producer; 2]>,
    values: Map,
    cleaned_up: bool,
}

/// How a step ended, for the steps that wait for it.
#[derive(Clone, Debug)]
pub(crate) struct Seed {
    pub status: Status,
    pub skip: Option<Skip>,
    pub condition: Option<bool>,
    pub variables: Map,
    pub exchange: Option<Box<Exchange>>,
    /// Its values were masked or cut, or it set cookies, so only running it again gives them back.
    pub is_lost: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Producer {
    pub file: String,
    pub step_id: String,
}

fn hash(identity: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    identity.hash(&mut hasher);
    hasher.finish()
}

fn is_whole(exchange: &Exchange) -> bool {
    let body = exchange.response.as_ref().map(|response| response.body.as_ref());
    !exchange.over_budget && body.is_some_and(|body| body.is_none_or(|body| !body.cut && !body.binary))
}

impl Earlier {
    /// Runs the tests that have no result yet. `was_stopped` is for a run that was cancelled.
    pub fn resume(was_stopped: bool) -> Self {
        Self { was_stopped, ..Self::new(Purpose::Resume) }
    }

    /// Runs every test that is not known to have passed as it is written now.
    pub fn rerun_failed() -> Self {
        Self::new(Purpose::RerunFailed)
    }

    /// Runs the tests that are handed in as failed, and those that were skipped because of a failure.
    pub fn rerun_chosen() -> Self {
        Self::new(Purpose::RerunChosen)
    }

    /// Takes the values of the steps that the selection leaves out.
    pub fn seed() -> Self {
        Self::new(Purpose::Seed)
    }

    fn new(purpose: Purpose) -> Self {
        Self {
            purpose,
            marked: HashMap::new(),
            settled: Settled::default(),
            stopped_units: HashSet::new(),
            was_stopped: false,
            conflict: OnceLock::new(),
            failed_units: HashSet::new(),
            seeds: HashMap::new(),
            recent_rows: VecDeque::new(),
            recent_responses: VecDeque::new(),
            producers: HashMap::new(),
            cookie_setters: HashMap::new(),
            values: Map::new(),
            cleaned_up: false,
        }
    }

    /// Starts on the results of one more run. A rerun builds on all those before it, oldest first.
    pub fn begin_run(&mut self, changes: Changes) {
        self.settled.begin_run(changes);
    }

    /// Takes the earlier run's results, in their order. Tells whether a resumed run keeps this one:
    /// it produces the others again, so its record must drop them first.
    pub fn add(&mut self, result: &TestResult) -> bool {
        self.cleaned_up |= result.role == Role::Teardown;
        if self.purpose == Purpose::RerunFailed {
            self.settled.add(result);
        }
        let stands = !self.is_due_to_stop(result);
        if stands {
            self.take(result);
        }
        stands
    }

    /// A clean-up that fails after a stop may only have lacked what the stopped steps would have made.
    fn is_due_to_stop(&mut self, result: &TestResult) -> bool {
        let unit =
            || hash((&result.file, result.row.as_ref().filter(|row| !row.from_dataset).map(|row| row.index)));
        match result.metadata.skip {
            Some(Skip::Stopped) => {
                self.was_stopped = true;
                self.stopped_units.insert(unit());
                true
            }
            _ if !self.is_resume() => false,
            Some(Skip::Dependency) => !self.stopped_units.is_empty(),
            _ if !result.status.is_failure() => false,
            _ if result.role == Role::Teardown => self.was_stopped,
            _ => self.stopped_units.contains(&unit()),
        }
    }

    fn take(&mut self, result: &TestResult) {
        let row = result.row.as_ref().map(|row| row.index);
        let key = hash((&result.file, result.step_id(), row));
        let has_failed = result.status.is_failure() || result.metadata.skip == Some(Skip::Dependency);
        let is_marked = match self.purpose {
            Purpose::Resume => result.counts(),
            Purpose::RerunChosen => has_failed,
            Purpose::RerunFailed | Purpose::Seed => false,
        };
        if is_marked {
            self.marked.insert(key, result.row.as_ref().map(|row| row.fingerprint).unwrap_or_default());
        }
        if has_failed {
            self.failed_units.extend([hash(&result.file), hash((&result.file, result.step_id()))]);
        }
        let is_lost =
            |value: &Value| testpion_privacy::holds_mask(value) || testpion_checks::is_left_out(value);
        if row.is_none() {
            let producer = || Producer { file: result.file.clone(), step_id: result.id.clone() };
            for (name, value) in &result.variables {
                self.producers.insert(name.clone(), producer());
                if is_lost(value) || self.is_rerun() {
                    self.values.swap_remove(name);
                } else {
                    self.values.insert(name.clone(), value.clone());
                }
            }
            // A cookie that was set after a failure cannot have been what the failed step needed.
            if !self.is_rerun() || self.failed_units.is_empty() {
                for cookie in &result.metadata.cookies {
                    self.cookie_setters.entry(cookie.clone()).or_insert_with(|| [producer(), producer()])
                        [1] = producer();
                }
            }
        }
        let is_own_row = result.row.as_ref().is_some_and(|row| row.from_dataset);
        if is_own_row || (self.is_rerun() && result.metadata.cookies.is_empty()) {
            return;
        }
        let seed = Seed {
            status: result.status,
            skip: result.metadata.skip,
            condition: result.metadata.condition,
            variables: result.variables.clone(),
            exchange: result.exchange.clone().filter(|exchange| is_whole(exchange)),
            is_lost: !result.metadata.cookies.is_empty() || result.variables.values().any(is_lost),
        };
        self.seeds.insert(key, seed);
        self.recent_responses.push_back(key);
        if self.recent_responses.len() > RECENT_RESPONSES
            && let Some(old) =
                self.recent_responses.pop_front().and_then(|oldest| self.seeds.get_mut(&oldest))
        {
            old.exchange = None;
        }
        if row.is_some() {
            self.recent_rows.push_back(key);
            if self.recent_rows.len() > RECENT_ROW_RESULTS {
                self.recent_rows.pop_front().map(|oldest| self.seeds.remove(&oldest));
            }
        }
    }

    /// Whether this test is still to run.
    pub(crate) fn wants(&self, file: &str, step_id: &str, step: Fingerprint, row: Option<RowKey>) -> bool {
        let is_marked = |row: Option<u64>| self.marked.contains_key(&hash((file, step_id, row)));
        let index = row.map(|row| row.index);
        match self.purpose {
            Purpose::Resume => !is_marked(index),
            Purpose::RerunFailed => self.settled.is_open(file, step_id, step, row),
            // A failure with no row is that of the whole dataset.
            Purpose::RerunChosen => is_marked(index) || is_marked(None) || self.failed_to_load(file),
            Purpose::Seed => true,
        }
    }

    /// Where scripts choose the order, a request with no result may be one that they leave out. So a
    /// rerun repeats a pass through such a collection whole or not at all. Nothing for other purposes.
    pub(crate) fn wants_whole_pass<'a>(
        &self,
        file: &str,
        ids: impl Iterator<Item = &'a str>,
        row: Option<RowKey>,
    ) -> Option<bool> {
        (self.purpose == Purpose::RerunFailed).then(|| !self.settled.has_passed(file, ids, row))
    }

    pub(crate) fn is_rerun_of_chosen(&self) -> bool {
        self.purpose == Purpose::RerunChosen
    }

    /// For each step of a file, whether it or a row of its dataset may be still to run.
    pub(crate) fn wanted_steps(&self, source: &Source, row: Option<RowKey>) -> Vec<bool> {
        let is_wanted = |step: &Step| match (&step.dataset, self.purpose) {
            (Some(_), Purpose::Resume) => true,
            (Some(_), Purpose::RerunChosen) if self.has_failure(&source.name, &step.id) => true,
            _ => self.wants(&source.name, &step.id, step.fingerprint, row),
        };
        match self.purpose {
            Purpose::RerunFailed => self.settled.steps_to_run(source, row),
            _ => source.steps().iter().map(is_wanted).collect(),
        }
    }

    pub(crate) fn has_failure(&self, file: &str, step_id: &str) -> bool {
        self.failed_units.contains(&hash((file, step_id)))
    }

    pub(crate) fn may_want_file(&self, file: &str) -> bool {
        self.purpose != Purpose::RerunChosen || self.failed_units.contains(&hash(file))
    }

    fn failed_to_load(&self, file: &str) -> bool {
        self.marked.contains_key(&hash((file, file, None::<u64>)))
    }

    pub(crate) fn seed_of(&self, file: &str, step_id: &str, row: Option<u64>) -> Option<&Seed> {
        self.seeds.get(&hash((file, step_id, row)))
    }

    /// Whether recorded values may stand in for running a step. After a clean-up they name things
    /// that are gone, and a rerun wants fresh ones.
    pub(crate) fn trusts_seeds(&self) -> bool {
        match self.purpose {
            Purpose::Resume => !self.cleaned_up,
            Purpose::RerunFailed | Purpose::RerunChosen => false,
            Purpose::Seed => true,
        }
    }

    pub(crate) fn is_resume(&self) -> bool {
        self.purpose == Purpose::Resume
    }

    fn is_rerun(&self) -> bool {
        matches!(self.purpose, Purpose::RerunFailed | Purpose::RerunChosen)
    }

    /// The step to run again for a variable whose value cannot be taken from the record.
    pub(crate) fn lost_producer(&self, name: &str) -> Option<&Producer> {
        if self.values.contains_key(name) { None } else { self.producers.get(name) }
    }

    pub(crate) fn cookie_setters(&self) -> impl Iterator<Item = &Producer> {
        self.cookie_setters.values().flatten()
    }

    /// The values that finished files left.
    pub(crate) fn values(&self) -> &Map {
        &self.values
    }
}

impl Run {
    /// Stops a resumed run when a row is not the one that was tested in its place. Rows that a variable,
    /// a database or an address leads to cannot be compared before the run.
    pub(crate) fn require_same_row(&self, file: &str, step_id: &str, row: RowKey) {
        let Some(earlier) = self.plan.earlier.as_ref().filter(|earlier| earlier.is_resume()) else { return };
        let tested = earlier.marked.get(&hash((file, step_id, Some(row.index))));
        if tested.is_some_and(|tested| tested.is_known() && *tested != row.fingerprint) {
            let message = format!(
                "the run cannot be resumed: row {} of the data of {file} changed since it started",
                row.index + 1
            );
            let error = Error::new(ErrorKind::Conflict, message);
            earlier.conflict.get_or_init(|| error.hint("Put the data back as it was, or start a new run."));
            self.control.cancel();
        }
    }

    /// The error of [`Self::require_same_row`], if it stopped the run.
    pub(crate) fn resumed_soundly(&self) -> Result<()> {
        self.plan.earlier.as_ref().and_then(|earlier| earlier.conflict.get()).cloned().map_or(Ok(()), Err)
    }
}

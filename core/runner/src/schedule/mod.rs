//! Decides when each step starts. It holds few units at a time and nothing of those that ended.

mod active;
mod gate;
mod rows;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap, VecDeque};
use std::sync::Arc;

use active::{Active, State};
use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, Stream, StreamExt};
use gate::Gate;
pub use gate::Skipped;
use testpion_checks::Subject;
use testpion_format::Error;
use testpion_format::result::{Role, Skip, Status, TestResult};
use testpion_format::step::Action;
use tokio_util::sync::CancellationToken;

use crate::load::{End, Part, Progress, Unit};
use crate::run::Run;
use crate::steps::{Policy, Report, StepTask, is_always_skipped};
use crate::variables::{FileVariables, Values};

/// Files that wait for a step of another file hold no worker; this many may be parked.
const PARKED_UNITS: usize = 256;

/// What the scheduler hands to its caller.
pub enum Output {
    Report(Box<Report>),
    /// Every step of the unit has ended.
    Ended(Unit),
}

/// How one call of [`schedule`] goes: a phase of a run, or a sub-flow.
pub struct Options {
    pub workers: usize,
    /// How many data rows may be under way at once.
    pub rows: usize,
    pub bail: bool,
    /// Why no step is to start, from the outset.
    pub stop: Option<Skipped>,
    pub cancel: CancellationToken,
    /// The files of the flows that this one runs inside, outermost first.
    pub callers: Arc<[String]>,
    /// It runs inside a finally step.
    pub is_clean_up: bool,
}

/// Runs the steps of `groups`. Returns whether one failed.
pub async fn schedule<'a>(
    run: &'a Run,
    groups: impl Stream<Item = Vec<Unit>>,
    options: Options,
    output: &'a mut dyn FnMut(Output),
) -> bool {
    let mut groups = std::pin::pin!(groups);
    let mut scheduler = Scheduler {
        run,
        cancel: options.cancel.clone(),
        options,
        output,
        units: BTreeMap::new(),
        next_unit: 0,
        ready: BinaryHeap::new(),
        unblocked: VecDeque::new(),
        waiters: HashMap::new(),
        tasks: FuturesUnordered::new(),
        busy: 0,
        reading: 0,
        rows_under_way: 0,
        has_failed: false,
    };
    let mut has_more = true;
    loop {
        scheduler.advance();
        has_more &= !scheduler.cancel.is_cancelled();
        let wants_more = has_more && scheduler.has_room();
        if scheduler.tasks.is_empty() {
            if scheduler.break_deadlock() {
                continue;
            }
            if !has_more {
                return scheduler.has_failed;
            }
        }
        tokio::select! {
            biased;
            Some(done) = scheduler.tasks.next() => scheduler.take(done),
            group = groups.next(), if wants_more => match group {
                Some(units) => scheduler.admit(units),
                None => has_more = false,
            },
            () = scheduler.cancel.cancelled(), if wants_more && scheduler.tasks.is_empty() => {}
        }
    }
}

/// Earlier units come first, then earlier steps, so that files finish before others begin.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    unit: u64,
    step: usize,
}

impl From<Place> for Reverse<Place> {
    fn from(place: Place) -> Self {
        Self(place)
    }
}

enum Done {
    Step { place: Place, report: Box<Report>, gate: Gate, row: Option<Arc<Values>> },
    Rows(Place, rows::Batch),
}

/// Lives on one thread and polls its steps there, so it needs no lock and they need not be `Send`.
///
/// A step goes from waiting to `unblocked`, to `ready`, to `tasks`, and ends exactly once. `busy` and
/// `reading` together never pass `options.workers`, and `rows_under_way` counts the units of data rows.
struct Scheduler<'a> {
    run: &'a Run,
    options: Options,
    cancel: CancellationToken,
    output: &'a mut dyn FnMut(Output),
    units: BTreeMap<u64, Active>,
    next_unit: u64,
    /// Steps that lack only a worker.
    ready: BinaryHeap<Reverse<Place>>,
    /// Steps whose waits have just ended. A queue, since a long chain of skips would overflow the stack.
    unblocked: VecDeque<Place>,
    /// The steps that wait for a step of another unit, by that unit's address.
    waiters: HashMap<(usize, usize), Vec<Place>>,
    tasks: FuturesUnordered<LocalBoxFuture<'a, Done>>,
    /// Workers that are taken: one for each running step or row, or for a whole parallel group.
    busy: usize,
    /// Datasets whose next rows are on their way.
    reading: usize,
    rows_under_way: usize,
    has_failed: bool,
}

fn address(progress: &Arc<Progress>) -> usize {
    Arc::as_ptr(progress).addr()
}

impl Scheduler<'_> {
    fn has_room(&self) -> bool {
        self.busy + self.reading < self.options.workers
            && self.units.len() < self.options.workers + PARKED_UNITS
            && self.rows_under_way < self.options.rows
    }

    fn stopped_by(&self) -> Option<Skipped> {
        if self.cancel.is_cancelled() {
            Some(Skipped::new(Skip::Stopped, "cancelled"))
        } else if self.options.bail && self.has_failed {
            Some(Skipped::new(Skip::Stopped, "not run: the run bails at the first failure"))
        } else {
            self.options.stop.clone()
        }
    }

    fn admit(&mut self, units: Vec<Unit>) {
        for unit in units {
            let number = self.next_unit;
            self.next_unit += 1;
            self.rows_under_way += usize::from(unit.variables.row.is_some() && unit.role == Role::Test);
            let mut active = Active::new(unit);
            let unit = &active.unit;
            for (index, step) in unit.source.steps().iter().enumerate() {
                let State::Waiting(waits) = &mut active.states[index] else { continue };
                let place = Place { unit: number, step: index };
                for (other, step) in
                    unit.waits[index].iter().filter_map(|wait| Some((wait.unit.as_ref()?, wait.step)))
                {
                    if other.ends.lock()[step].is_none() {
                        *waits += 1;
                        self.waiters.entry((address(other), step)).or_default().push(place);
                    }
                }
                if *waits == 0 && !step.finally {
                    self.unblocked.push_back(place);
                }
            }
            let only_cleans_up = active.remaining == 0;
            active.has_started = only_cleans_up && self.stopped_by().is_none();
            self.units.insert(number, active);
            if only_cleans_up {
                self.next_finally(number);
            }
        }
    }

    /// Does everything that needs no waiting.
    fn advance(&mut self) {
        loop {
            if let Some(place) = self.unblocked.pop_front() {
                self.unblock(place);
            } else if self.busy + self.reading < self.options.workers
                && let Some(Reverse(place)) = self.ready.pop()
            {
                self.start(place);
            } else {
                return;
            }
        }
    }

    fn unblock(&mut self, place: Place) {
        let Some(active) = self.units.get_mut(&place.unit) else { return };
        let mut gate = Gate::of(&active.unit, place.step);
        let source = active.unit.source.clone();
        let step = &source.steps()[place.step];
        if step.finally || (gate.previous.is_none() && step.depends_on.is_empty()) {
            gate.previous = active.last_response.clone();
        }
        let fault = match (&active.unit.parts[place.step], &step.action) {
            (Part::Seeded(seed), _) => {
                active.unit.variables.own.seed(&seed.variables);
                let response =
                    seed.exchange.as_deref().and_then(Subject::from_exchange).map(Arc::new).or(gate.previous);
                let (status, skip, condition) = (seed.status, seed.skip, seed.condition);
                return self.end(
                    place,
                    End { status, skip, condition, reason: None, response, imports: gate.imports },
                );
            }
            (Part::Faulty { error, .. }, _) | (_, Action::Invalid(error)) => Some(error.clone()),
            _ => None,
        };
        if is_always_skipped(step)
            && let Some(reason) = &step.skip
        {
            return self.skip(place, &Skipped::new(Skip::Asked, reason.as_str()), gate);
        }
        // A step that cannot run is an error even where it would have been skipped.
        if let Some(error) = fault {
            let result = TestResult { attempts: 1, ..active.blank_result(place.step) };
            return self.finish(place, Report::failed(result, error), gate);
        }
        if step.dataset.is_none()
            && let Some(skipped) = gate.skipped.clone()
        {
            return self.skip(place, &skipped, gate);
        }
        active.states[place.step] = State::Ready;
        active.gates.insert(place.step, gate);
        if step.parallel.as_ref().is_some_and(|group| active.groups.contains_key(group)) {
            self.start(place);
        } else {
            self.ready.push(place.into());
        }
    }

    fn start(&mut self, place: Place) {
        let stop = self.stopped_by();
        let Some(active) = self.units.get_mut(&place.unit) else { return };
        let Some(gate) = active.gates.remove(&place.step) else { return self.start_row(place) };
        let source = active.unit.source.clone();
        let step = &source.steps()[place.step];
        // A clean-up runs whatever happened, unless nothing of its file ever did.
        let stop = if step.finally && active.has_started { None } else { stop };
        if step.dataset.is_some() && !self.cancel.is_cancelled() {
            return self.open_rows(place, gate);
        }
        if let Some(skipped) = stop {
            return self.skip(place, &skipped, gate);
        }
        active.states[place.step] = State::Running;
        let (result, variables) = (active.blank_result(place.step), active.unit.variables.clone());
        let group = if self.run.plan.debug { None } else { step.parallel.as_ref() };
        let running = group.map(|group| {
            *active.groups.entry(group.clone()).and_modify(|running| *running += 1).or_insert(1)
        });
        let is_member = |other: &&usize| source.steps()[**other].parallel.as_ref() == group;
        let mut others: Vec<usize> = if running == Some(1) {
            active.gates.keys().filter(is_member).copied().collect()
        } else {
            Vec::new()
        };
        self.launch(place, result, gate, variables, running.is_none_or(|running| running == 1));
        others.sort_unstable();
        for step in others {
            self.start(Place { step, ..place });
        }
    }

    fn launch(
        &mut self,
        place: Place,
        result: TestResult,
        gate: Gate,
        mut variables: FileVariables,
        takes_worker: bool,
    ) {
        let is_after_stop = self.stopped_by().is_some();
        let Some(active) = self.units.get_mut(&place.unit) else { return };
        active.has_started = true;
        self.busy += usize::from(takes_worker);
        let source = active.unit.source.clone();
        let step = &source.steps()[place.step];
        let row = step.dataset.is_some().then(|| variables.own.clone());
        variables.outer.extend(gate.imports.iter().cloned());
        let cancel = if step.finally { CancellationToken::new() } else { self.cancel.clone() };
        let (run, previous, callers) = (self.run, gate.previous.clone(), self.options.callers.clone());
        let is_clean_up = step.finally || self.options.is_clean_up;
        let mut report = Box::new(Report::new(result));
        let task = async move {
            let task = StepTask {
                run,
                source: &source,
                index: place.step,
                policy: Policy::Native,
                variables,
                previous,
                cancel: &cancel,
                callers: &callers,
                is_after_stop,
                is_clean_up,
            };
            task.execute(&mut report).await;
            Done::Step { place, report, gate, row }
        };
        self.tasks.push(task.boxed_local());
    }

    fn take(&mut self, done: Done) {
        match done {
            Done::Rows(place, batch) => self.take_batch(place, batch),
            Done::Step { place, report, row: Some(values), .. } => {
                self.busy -= 1;
                self.end_row(place, report, &values);
            }
            Done::Step { place, report, gate, row: None } => {
                let Some(active) = self.units.get_mut(&place.unit) else { return };
                let group = active.unit.source.steps()[place.step].parallel.as_ref();
                match group.and_then(|group| active.groups.get_mut(group)).filter(|running| **running > 1) {
                    Some(running) => *running -= 1,
                    None => {
                        group.map(|group| active.groups.remove(group));
                        self.busy -= 1;
                    }
                }
                self.finish(place, report, gate);
            }
        }
    }

    fn skip(&mut self, place: Place, skipped: &Skipped, gate: Gate) {
        if let Some(active) = self.units.get_mut(&place.unit) {
            let report = Report::skipped(active.blank_result(place.step), skipped);
            self.finish(place, report, gate);
        }
    }

    fn finish(&mut self, place: Place, report: Box<Report>, gate: Gate) {
        let Some(active) = self.units.get_mut(&place.unit) else { return };
        let (result, unit) = (&report.result, &active.unit);
        if report.subject.is_some() {
            active.last_response.clone_from(&report.subject);
        }
        let is_kept = |response: &Arc<Subject>| {
            unit.source.links[place.step].response_is_read || unit.progress.shares(response)
        };
        let handed_on = if result.status == Status::Skipped { None } else { gate.previous };
        let end = End {
            status: result.status,
            skip: result.metadata.skip,
            condition: result.metadata.condition,
            reason: result.metadata.reason.as_deref().map(Arc::from),
            response: report.subject.clone().or(handed_on).filter(is_kept),
            imports: gate.imports,
        };
        self.publish(report);
        self.end(place, end);
    }

    fn publish(&mut self, report: Box<Report>) {
        self.has_failed |= report.result.status.is_failure();
        (self.output)(Output::Report(report));
    }

    /// Records how a step ended and frees the steps that waited for it.
    fn end(&mut self, place: Place, end: End) {
        let Some(active) = self.units.get_mut(&place.unit) else { return };
        active.states[place.step] = State::Ended;
        active.unit.progress.ends.lock()[place.step] = Some(end);
        active.release_responses(place.step);
        active.remaining -= usize::from(!active.unit.source.steps()[place.step].finally);
        let is_last = active.remaining == 0;
        let own = std::mem::take(&mut active.dependants[place.step])
            .into_iter()
            .map(|step| Place { step, ..place });
        let others = self.waiters.remove(&(address(&active.unit.progress), place.step)).unwrap_or_default();
        for waiter in own.chain(others) {
            if let Some(State::Waiting(waits)) =
                self.units.get_mut(&waiter.unit).map(|active| &mut active.states[waiter.step])
            {
                *waits -= 1;
                if *waits == 0 {
                    self.unblocked.push_back(waiter);
                }
            }
        }
        if is_last {
            self.next_finally(place.unit);
        }
    }

    /// Gives the unit's next finally step its turn or, after the last, lets the unit go.
    fn next_finally(&mut self, number: u64) {
        let Some(active) = self.units.get_mut(&number) else { return };
        while let Some(&step) = active.unit.source.finally.get(active.finally_turn) {
            active.finally_turn += 1;
            if active.states[step] != State::Ended {
                return self.unblocked.push_back(Place { unit: number, step });
            }
        }
        let Some(Active { unit, .. }) = self.units.remove(&number) else { return };
        self.rows_under_way -= usize::from(unit.variables.row.is_some() && unit.role == Role::Test);
        for end in unit.progress.ends.lock().iter_mut().flatten() {
            end.response.take_if(|response| !unit.progress.shares(response));
        }
        (self.output)(Output::Ended(unit));
    }

    /// With nothing running, a step that still waits is in a cycle that spans files. Makes one
    /// step of it an error, which frees the rest.
    fn break_deadlock(&mut self) -> bool {
        let is_stuck = |active: &Active, step: &usize| {
            let waits_outside = |wait: &crate::load::Wait| {
                wait.unit.as_ref().is_some_and(|other| other.ends.lock()[wait.step].is_none())
            };
            matches!(active.states[*step], State::Waiting(_))
                && active.unit.waits[*step].iter().any(waits_outside)
        };
        let stuck = self.units.iter().find_map(|(unit, active)| {
            (0..active.states.len())
                .find(|step| is_stuck(active, step))
                .map(|step| Place { unit: *unit, step })
        });
        let Some((place, active)) = stuck.and_then(|place| Some((place, self.units.get_mut(&place.unit)?)))
        else {
            return false;
        };
        let result = TestResult { attempts: 1, ..active.blank_result(place.step) };
        match self.stopped_by() {
            // The file that it waits for was never read.
            Some(skipped) if self.cancel.is_cancelled() => self.skip(place, &skipped, Gate::default()),
            _ => {
                let error = Error::parse("this step and steps of other files wait for each other")
                    .hint("remove one dependsOn");
                self.finish(place, Report::failed(result, error), Gate::default());
            }
        }
        true
    }
}

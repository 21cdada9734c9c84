//! A step with a `dataset`: one test for each row, read a batch at a time.

use std::collections::VecDeque;
use std::sync::Arc;

use futures::FutureExt;
use testpion_data::{Row, Rows};
use testpion_format::Result;
use testpion_format::result::{Role, RowRef, Skip, Status, TestResult};

use super::active::State;
use super::gate::{Gate, Skipped};
use super::{Done, Place, Scheduler};
use crate::load::{End, Part, row_tags, rows};
use crate::steps::Report;

/// Rows are read on another thread; this many at once make the trip worth its cost.
const BATCH: usize = 64;

/// The rows of one step's dataset, while they are read and run.
#[derive(Default)]
pub struct RowStream {
    gate: Gate,
    /// Absent while a batch is being read, and after the last one.
    reader: Option<Rows>,
    is_reading: bool,
    rows: VecDeque<Row>,
    running: usize,
    has_rows: bool,
    has_failed: bool,
    was_stopped: bool,
}

/// Rows on their way from the thread that read them.
pub struct Batch {
    rows: VecDeque<Row>,
    /// The reader, if it has more; or what went wrong after these rows.
    rest: Result<Option<Rows>>,
}

async fn read_batch(mut reader: Rows) -> Batch {
    let read = rows::off_thread(move || {
        let mut rows = VecDeque::with_capacity(BATCH);
        let rest = loop {
            match reader.next() {
                Some(Ok(row)) => rows.push_back(row),
                Some(Err(error)) => break Err(error),
                None => break Ok(None),
            }
            if rows.len() == BATCH {
                break Ok(Some(reader));
            }
        };
        Ok(Batch { rows, rest })
    });
    read.await.unwrap_or_else(Batch::failed)
}

impl Batch {
    fn failed(error: testpion_format::Error) -> Self {
        Self { rows: VecDeque::new(), rest: Err(error) }
    }
}

impl Scheduler<'_> {
    pub(super) fn open_rows(&mut self, place: Place, gate: Gate) {
        let Some(active) = self.units.get_mut(&place.unit) else { return };
        let (run, source, variables) = (self.run, active.unit.source.clone(), active.unit.variables.clone());
        active.states[place.step] = State::Running;
        active.streams.insert(place.step, RowStream { gate, is_reading: true, ..RowStream::default() });
        self.read_rows(place, async move {
            let Some(dataset) = &source.steps()[place.step].dataset else {
                return Batch { rows: VecDeque::new(), rest: Ok(None) };
            };
            match rows::open(run, &dataset.0, source.folder(), variables).await {
                Ok(reader) => read_batch(reader).await,
                Err(error) => Batch::failed(error),
            }
        });
    }

    pub(super) fn take_batch(&mut self, place: Place, batch: Batch) {
        self.reading -= 1;
        let Some(active) = self.units.get_mut(&place.unit) else { return };
        let mut result = active.blank_result(place.step);
        let Some(stream) = active.streams.get_mut(&place.step) else { return };
        stream.has_rows |= !batch.rows.is_empty();
        (stream.rows, stream.is_reading) = (batch.rows, false);
        // The step's own result says what kept rows from running. One shard is enough to say it.
        let is_reported = !active.unit.is_guest
            && self.run.plan.earlier.as_ref().is_none_or(|earlier| {
                !earlier.is_resume() || earlier.wants(&result.file, &result.id, result.fingerprint, None)
            });
        match batch.rest {
            Ok(rest @ Some(_)) => stream.reader = rest,
            Ok(None) if stream.has_rows => {}
            rest => {
                let report = match stream.gate.skipped.clone() {
                    _ if self.cancel.is_cancelled() => {
                        stream.was_stopped = true;
                        Report::skipped(result, &Skipped::new(Skip::Stopped, "cancelled"))
                    }
                    Some(skipped) => Report::skipped(result, &skipped),
                    None => {
                        (stream.has_failed, result.attempts) = (true, 1);
                        Report::failed(result, rest.err().unwrap_or_else(rows::none))
                    }
                };
                if is_reported {
                    self.publish(report);
                }
            }
        }
        self.ready.push(place.into());
    }

    /// Starts the next row, if there is one to start. Called while a worker is free.
    pub(super) fn start_row(&mut self, place: Place) {
        let stop = self.stopped_by();
        let Some(active) = self.units.get_mut(&place.unit) else { return };
        let Some(stream) = active.streams.get_mut(&place.step) else { return };
        if self.cancel.is_cancelled() {
            stream.was_stopped |= stream.reader.take().is_some() || !stream.rows.is_empty();
            stream.rows.clear();
        }
        let Some(row) = stream.rows.pop_front() else {
            match stream.reader.take() {
                Some(reader) => {
                    stream.is_reading = true;
                    self.read_rows(place, read_batch(reader));
                }
                None => self.end_rows_if_done(place),
            }
            return;
        };
        let gate = stream.gate.clone();
        self.ready.push(place.into());
        let mut result = active.blank_result(place.step);
        let unit = &active.unit;
        let (step, links) = (&unit.source.steps()[place.step], &unit.source.links[place.step]);
        let plan = &self.run.plan;
        self.run.require_same_row(&result.file, &step.id, (&row).into());
        let earlier = plan.earlier.as_ref();
        let is_left = earlier.is_none_or(|earlier| {
            earlier.wants(&result.file, &step.id, step.fingerprint, Some((&row).into()))
        });
        name_after_row(&mut result, &row, row_tags(step, &row));
        let is_test = unit.role == Role::Test;
        let in_shard = !is_test
            || links.has_dependants
            || plan.selection.shard.is_none_or(|shard| shard.holds(row.index));
        let is_selected = !is_test || self.run.selector.matches(&result.id, &result.name, &result.tags);
        if !(is_left && in_shard && is_selected && matches!(unit.parts[place.step], Part::Wanted)) {
            let is_waited_for = active.dependants[place.step].iter().any(|other| unit.parts[*other].runs());
            let is_needed = is_waited_for || matches!(unit.parts[place.step], Part::Needed);
            if !is_needed || (!is_left && earlier.is_some_and(|earlier| earlier.is_resume())) {
                return;
            }
            result.role = Role::Prerequisite;
        }
        match gate.skipped.clone().or(stop) {
            Some(skipped) => {
                active
                    .streams
                    .entry(place.step)
                    .and_modify(|stream| stream.was_stopped |= skipped.kind == Skip::Stopped);
                self.publish(Report::skipped(result, &skipped));
            }
            None => {
                let variables = unit.variables.for_row(Arc::new(row));
                active.streams.entry(place.step).and_modify(|stream| stream.running += 1);
                self.launch(place, result, gate, variables, true);
            }
        }
    }

    pub(super) fn end_row(&mut self, place: Place, report: Box<Report>, values: &crate::variables::Values) {
        if let Some(active) = self.units.get_mut(&place.unit)
            && let Some(stream) = active.streams.get_mut(&place.step)
        {
            stream.running -= 1;
            stream.has_failed |= report.result.status.is_failure();
            stream.was_stopped |= report.result.metadata.skip == Some(Skip::Stopped);
            if active.unit.source.links[place.step].has_dependants {
                active.unit.variables.own.absorb(values);
            }
        }
        self.publish(report);
        self.end_rows_if_done(place);
    }

    fn end_rows_if_done(&mut self, place: Place) {
        let Some(active) = self.units.get_mut(&place.unit) else { return };
        let is_done = |stream: &RowStream| {
            stream.running == 0 && stream.rows.is_empty() && stream.reader.is_none() && !stream.is_reading
        };
        if !active.streams.get(&place.step).is_some_and(is_done) {
            return;
        }
        let Some(stream) = active.streams.remove(&place.step) else { return };
        let source = &active.unit.source;
        let earlier = self.run.plan.earlier.as_ref().filter(|earlier| earlier.is_resume());
        let failed_before =
            earlier.is_some_and(|earlier| earlier.has_failure(&source.name, &source.steps()[place.step].id));
        let (status, skip) = match stream.gate.skipped {
            Some(skipped) => (Status::Skipped, Some(skipped.kind)),
            None if stream.has_failed || failed_before => (Status::Failed, None),
            None if stream.was_stopped => (Status::Skipped, Some(Skip::Stopped)),
            None => (Status::Passed, None),
        };
        self.end(place, End { status, skip, imports: stream.gate.imports, ..End::default() });
    }
}

impl<'a> Scheduler<'a> {
    fn read_rows(&mut self, place: Place, read: impl Future<Output = Batch> + 'a) {
        let cancel = self.cancel.clone();
        self.reading += 1;
        let read = async move {
            cancel
                .run_until_cancelled(read)
                .await
                .unwrap_or_else(|| Batch::failed(testpion_format::Error::cancelled()))
        };
        self.tasks.push(read.map(move |batch| Done::Rows(place, batch)).boxed_local());
    }
}

fn name_after_row(result: &mut TestResult, row: &Row, tags: Vec<String>) {
    result.id = format!("{}:{}", result.id, row.id);
    result.name = format!("{} [{}]", result.name, row.id);
    result.tags = tags;
    result.row = Some(RowRef {
        index: row.index,
        id: row.id.to_string(),
        from_dataset: true,
        fingerprint: row.fingerprint,
        values: row.to_map(),
    });
}

//! Runs a collection's requests one after another, as Postman does, and serves its examples.

mod iterations;
mod mock;
mod needs;
pub(crate) mod nested;
mod routes;
mod saved;
mod selection;
pub(crate) mod unsigned;
pub(crate) mod wire;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

pub use mock::MockServer;
pub use needs::{Given, Needs};
pub use routes::MockRoute;
pub(crate) use saved::SavedRequest;
use testpion_format::collection::{Collection, Entry};
use testpion_format::result::{Role, RowRef, Skip, TestResult};
use testpion_format::step::Action;
use testpion_format::workspace::KeyValue;
use testpion_format::{Error, Result, words};
use testpion_script::{Event, Next, Session};

pub(crate) use self::iterations::Iteration;
use self::iterations::Iterations;
use self::selection::Sequence;
use crate::run::Run;
use crate::schedule::Skipped;
use crate::steps::{Policy, Report, StepTask, Turn};
use crate::variables::FileVariables;
use crate::{Ending, PlannedStep};

/// How often `setNextRequest` may go back in one iteration.
const MAX_JUMPS_BACK: u32 = 100_000;

/// A collection as a run's workload, with the options that Newman has for it.
#[derive(Clone, Default)]
pub struct CollectionRun {
    pub collection: Collection,
    /// As results name it.
    pub file: String,
    /// Where the paths of uploaded files start.
    pub folder: PathBuf,
    /// The ids of the folders and requests to run; none for all.
    pub selected: Vec<String>,
    /// Default: one for each data row, else one.
    pub iterations: Option<u64>,
    /// Between two requests.
    pub delay: Duration,
    /// How long a request's scripts may wait for their timers and requests.
    pub script_timeout: Option<Duration>,
    /// For the requests that do not say whether to follow them.
    pub ignore_redirects: bool,
    /// One request from the editor: `setNextRequest` does nothing.
    pub is_lone: bool,
    /// Leaves every script out.
    pub without_scripts: bool,
}

impl CollectionRun {
    fn requests(&self) -> impl Iterator<Item = Entry<'_>> {
        let is_selected =
            |entry: &Entry| self.selected.is_empty() || self.selected.iter().any(|id| entry.is_within(id));
        self.collection.requests().filter(is_selected)
    }

    fn any_script_mentions(&self, word: &str) -> bool {
        let own = [&self.collection.pre_request_script, &self.collection.test_script];
        let of_items = self
            .collection
            .entries()
            .flat_map(|entry| [&entry.item.pre_request_script, &entry.item.test_script]);
        of_items.chain(own).any(|script| script.contains(word))
    }
}

/// The selected requests of a collection, ready for any number of passes.
pub(crate) struct Requests {
    pub saved: Vec<SavedRequest>,
    /// By id and by name. As in Postman, the last of two equal names counts. A name comes before an id,
    /// since an import makes the ids that are missing from names.
    positions: HashMap<String, usize>,
}

impl Requests {
    pub fn new(asked: &CollectionRun) -> Self {
        let saved = SavedRequest::all(asked);
        let steps = || saved.iter().map(SavedRequest::step).zip(0..);
        let by_id = steps().map(|(step, at)| (step.id.clone(), at));
        let positions = by_id.chain(steps().map(|(step, at)| (step.name.clone(), at))).collect();
        Self { saved, positions }
    }
}

/// Goes through the requests one at a time, and holds what lasts from one iteration to the next.
pub(crate) struct Passes<'a> {
    run: &'a Run,
    asked: &'a CollectionRun,
    requests: &'a Requests,
    session: Option<Session>,
    /// What `pm.variables.set` wrote.
    variables: FileVariables,
    has_sent: bool,
    has_bailed: bool,
}

pub(crate) async fn run(asked: &CollectionRun, run: &Run, ending: &mut Ending) -> Result<()> {
    let variables = run.file_variables();
    let mut iterations = Iterations::open(asked, run, &variables).await?;
    let sequence = Sequence::new(asked, run)?;
    let requests = Requests::new(asked);
    let typed = asked.collection.variables.enabled().filter(|variable| is_typed_as_text(variable));
    let session = Session::new(typed.map(|variable| variable.key.clone()));
    let mut passes = Passes { session: Some(session), ..Passes::new(run, asked, &requests, variables) };
    while !run.control.is_cancelled()
        && let Some(iteration) = iterations.next().await?
    {
        passes.iterate(&iteration, &sequence.roles(&iteration), &mut |report| run.report(report)).await;
    }
    ending.bailed = passes.has_bailed;
    Ok(())
}

fn is_typed_as_text(variable: &KeyValue) -> bool {
    variable.other.get("type").is_some_and(|kind| kind == "string")
}

impl<'a> Passes<'a> {
    pub fn new(
        run: &'a Run,
        asked: &'a CollectionRun,
        requests: &'a Requests,
        variables: FileVariables,
    ) -> Self {
        Self { run, asked, requests, session: None, variables, has_sent: false, has_bailed: false }
    }

    /// One pass. `roles` says why each request runs in it, if it does.
    pub async fn iterate(
        &mut self,
        iteration: &Iteration,
        roles: &[Option<Role>],
        output: &mut dyn FnMut(Box<Report>),
    ) {
        let mut row = iteration.row_ref();
        let (mut position, mut jumps_back) = (0, 0);
        while let Some((at, role)) = (position..roles.len()).find_map(|at| Some((at, roles[at]?))) {
            position = at + 1;
            let request = &self.requests.saved[at];
            if self.has_sent && !self.has_bailed && !self.asked.delay.is_zero() {
                self.run.control.cancel.run_until_cancelled(tokio::time::sleep(self.asked.delay)).await;
            }
            let mut report = Box::new(Report::new(self.blank_result(request, role, &mut row)));
            if self.has_bailed || self.run.control.is_cancelled() {
                let reason = if self.has_bailed { "the run bailed after a failure" } else { "cancelled" };
                if role == Role::Test {
                    report.skip(&Skipped::new(Skip::Stopped, reason));
                    output(report);
                }
                continue;
            }
            self.has_sent = true;
            if let (Some(session), Some(next)) = (&self.session, self.requests.saved.get(position)) {
                session.expect(next.scripts(Event::Test).iter().chain(next.scripts(Event::PreRequest)));
            }
            let turn = Turn {
                request,
                asked: self.asked,
                caller: None,
                session: self.session.as_ref(),
                iteration: iteration.index,
                iteration_count: iteration.count,
            };
            let variables = FileVariables {
                defaults: request.variables.clone(),
                row: iteration.row.clone(),
                ..self.variables.clone()
            };
            let task = StepTask {
                policy: Policy::Newman(&turn),
                ..StepTask::alone(self.run, &request.source, variables)
            };
            task.execute(&mut report).await;
            if !self.asked.is_lone
                && let Some(next) = report.next.take()
            {
                position =
                    self.jump(at, &next, roles, &mut jumps_back, &mut report).unwrap_or_else(|error| {
                        report.conclude(Err(error));
                        roles.len()
                    });
            }
            self.has_bailed = self.run.plan.bail && report.result.status.is_failure();
            if self.has_bailed {
                position = at + 1;
            }
            output(report);
        }
    }

    /// The place to go on from, after the request at `from` asked for `next`.
    fn jump(
        &self,
        from: usize,
        next: &Next,
        roles: &[Option<Role>],
        jumps_back: &mut u32,
        report: &mut Report,
    ) -> Result<usize> {
        let target = match next {
            Next::Stop => roles.len(),
            Next::Request(name) => match self.requests.positions.get(name) {
                Some(position) => *position,
                None => self.outside(name, report).map(|()| roles.len())?,
            },
        };
        // Chosen failures all ran the first time, so none may be jumped over; only their loops count.
        if self.run.plan.earlier.as_ref().is_some_and(crate::Earlier::is_rerun_of_chosen)
            && (target > from || roles[target].is_none())
        {
            return Ok(from + 1);
        }
        *jumps_back += u32::from(target <= from);
        if *jumps_back > MAX_JUMPS_BACK {
            let message =
                format!("setNextRequest went back more than {MAX_JUMPS_BACK} times in one iteration");
            return Err(Error::limit(message).hint("give the loop an end, or move its items to a data file"));
        }
        Ok(target)
    }

    /// A jump to a request that is not in the run ends the iteration; one to no request is an error.
    fn outside(&self, name: &str, report: &mut Report) -> Result<()> {
        let all = || self.asked.collection.requests().map(|entry| entry.item);
        if all().any(|item| item.id == name || item.name == name) {
            let note =
                format!("warn: \"{name}\" is not among the requests of this run, so the iteration ends here");
            report.result.metadata.logs.push(note);
            return Ok(());
        }
        let hint = match words::nearest(name, all().map(|item| item.name.as_str())) {
            Some(near) => format!("did you mean \"{near}\"?"),
            None => "give a request's name or id, or null without quotes to end the iteration".to_owned(),
        };
        Err(Error::not_found(format!("setNextRequest: there is no request called \"{name}\"")).hint(hint))
    }

    /// The row's values go on its first result only.
    fn blank_result(&self, request: &SavedRequest, role: Role, row: &mut Option<RowRef>) -> TestResult {
        TestResult {
            id: request.step().id.clone(),
            name: request.path.clone(),
            kind: request.kind.clone(),
            file: self.asked.file.clone(),
            row: row.as_mut().map(|row| RowRef { values: std::mem::take(&mut row.values), ..row.clone() }),
            role,
            started_at: jiff::Timestamp::now(),
            ..TestResult::default()
        }
    }
}

/// The requests of one iteration, in order.
pub fn list(asked: &CollectionRun) -> Vec<PlannedStep> {
    let planned = |request: SavedRequest| PlannedStep {
        file: asked.file.clone(),
        line: 0,
        id: request.step().id.clone(),
        role: Role::Test,
        changes_data: request.may_change_data(),
        is_skipped: false,
        has_rows: asked.iterations.is_some_and(|count| count > 1),
        error: if let Action::Invalid(error) = &request.step().action { Some(error.clone()) } else { None },
        name: request.path,
        kind: request.kind,
    };
    SavedRequest::all(asked).into_iter().map(planned).collect()
}

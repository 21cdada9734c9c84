//! Runs steps and whole files on the caller's own threads, with no loader, recorder or channel between.
//!
//! A [`Driver`] belongs to one thread and holds its connections. A [`User`] is someone who sends through
//! it, with their own cookies and variables. A [`Flow`] is what they run. Each step has the same life as
//! in a run, under the same plan: its variables, TLS settings, timeouts and production guard.

use std::path::Path;
use std::sync::Arc;

use futures::future::LocalBoxFuture;
use testpion_data::{Row, Rows};
use testpion_format::result::{Role, TestResult};
use testpion_format::step::Step;
use testpion_format::{Error, ErrorKind, Map, Result};
use tokio::runtime::Runtime;

use crate::collection::{CollectionRun, Iteration, Passes, Requests};
use crate::load::{Linked, Loader, Source, normalize, rows};
use crate::record::Recorder;
use crate::run::Run;
use crate::schedule::{Options, Output, schedule};
use crate::steps::{Report, StepTask};
use crate::variables::{FileVariables, with_dynamic_values};
use crate::{Control, Observer, OutlinedStep, Plan, RunEvent, outline};

/// A step, a file or a collection, read and linked once to be run any number of times by any user.
pub struct Flow(Kind);

enum Kind {
    /// One step that needs no scheduler.
    Step(Arc<Source>),
    File(Linked),
    Collection(Box<CollectionRun>, Requests),
}

impl Flow {
    pub fn of_collection(collection: CollectionRun) -> Self {
        let requests = Requests::new(&collection);
        Self(Kind::Collection(Box::new(collection), requests))
    }
}

/// One thread's way to run flows. Its methods block; do not call them inside an async runtime.
pub struct Driver {
    /// The user that the blocking methods run as. Its cookies are the plan's.
    user: User,
    recorder: Recorder,
    /// Present until the driver is dropped.
    runtime: Option<Runtime>,
}

impl Driver {
    /// The plan's workload is not run. `control` cancels whatever the driver and its forks are running.
    pub fn new(plan: Plan, control: &Control) -> Result<Self> {
        Self::of(Run::new(plan, control))
    }

    fn of(run: Run) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Error::new(ErrorKind::Io, format!("cannot start: {error}")))?;
        Ok(Self { recorder: Recorder::new(&run.plan), user: User(run), runtime: Some(runtime) })
    }

    /// A driver for another thread, which starts with a copy of this one's cookies and values.
    /// `control` cancels it, in place of this driver's.
    pub fn fork(&self, control: &Control) -> Result<Self> {
        let User(mut run) = self.new_user();
        run.control = control.clone();
        run.http = Arc::new(testpion_http::Client::new(run.plan.http.clone()));
        run.protocols = Arc::default();
        run.files = Arc::default();
        Self::of(run)
    }

    /// Starts with a copy of the driver's cookies and values, and shares its connections.
    pub fn new_user(&self) -> User {
        let mut run = self.user.0.clone();
        run.variables = Arc::new(run.variables.copy());
        run.cookies = Arc::new(testpion_http::Jar::clone(&run.cookies));
        run.control = Control::with_cancel(run.control.cancel.child_token());
        User(run)
    }

    /// A step that stands in no file. Its relative paths start at the plan's root.
    pub fn flow_of_step(&self, step: Step) -> Flow {
        self.flow(Source::of_step(&self.user.0.plan.root, String::new(), step))
    }

    /// `text` as if it stood in the file at `path`, from the root. One that does not parse runs as one error.
    pub fn flow_of_text(&self, path: &str, text: &str) -> Flow {
        let full = normalize(&self.user.0.plan.root.join(path));
        self.flow(Source::parse(&full, path.to_owned(), text, false, None))
    }

    /// The file at `path`, absolute or from the root.
    pub fn flow_of_file(&self, path: &Path) -> Flow {
        let plan = &self.user.0.plan;
        self.flow(Source::read(plan, &normalize(&plan.root.join(path)), false))
    }

    fn flow(&self, source: Source) -> Flow {
        let source = Arc::new(source);
        Flow(match source.steps() {
            [only] if only.depends_on.is_empty() && only.dataset.is_none() && !only.finally => {
                Kind::Step(source)
            }
            _ => Kind::File(Loader::link(Arc::new(self.user.0.clone()), source)),
        })
    }

    /// The steps of a flow and of the files that it needs, without running any.
    pub fn outline(&self, flow: &Flow) -> Vec<OutlinedStep> {
        let (run, mut steps) = (&self.user.0, Vec::new());
        match &flow.0 {
            Kind::Step(source) => outline::of_source(run, source, 0, &mut steps),
            Kind::File(linked) => {
                for (source, mut faults) in linked.sources() {
                    outline::of_source(run, source, 0, &mut steps);
                    if let (Some(fault), Some(last)) = (faults.next(), steps.last_mut()) {
                        last.error = Some(fault.clone());
                    }
                }
            }
            Kind::Collection(_, requests) => {
                steps.extend(requests.saved.iter().map(|request| outline::of_request(run, request)));
            }
        }
        steps
    }

    /// The rows of the plan's data or, if it names none, of the flow's own `data`.
    pub fn rows(&self, flow: &Flow) -> Result<Option<Rows>> {
        let run = &self.user.0;
        let source = match &flow.0 {
            Kind::Step(source) => Some(source),
            Kind::File(linked) => Some(&linked.source),
            Kind::Collection(..) => None,
        };
        let given = run.plan.data.as_ref().and_then(|data| Some((data.dataset.as_ref()?, &*run.plan.root)));
        let own = source.and_then(|source| Some((&source.file.data.as_ref()?.0, source.folder())));
        let open = |(dataset, folder)| self.block_on(rows::open(run, dataset, folder, run.file_variables()));
        given.or(own).map(open).transpose()
    }

    /// Runs one step. `inputs` are data: placeholders in them are not filled. For a step with a dataset,
    /// the report is that of the last row.
    pub fn step(&self, step: Step, inputs: Map) -> Report {
        let last = self.run(&self.flow_of_step(step), inputs).pop();
        last.unwrap_or_else(|| Report::new(TestResult::default()))
    }

    /// Runs a flow once, and gives its steps' reports in the order that they ended.
    pub fn run(&self, flow: &Flow, inputs: Map) -> Vec<Report> {
        let mut variables = self.user.0.file_variables();
        Arc::make_mut(&mut variables.inputs).extend(inputs);
        let mut reports = Vec::new();
        self.block_on(self.user.run_with(flow, variables, 0, false, &mut |report| reports.push(*report)));
        reports
    }

    /// Runs a flow as a suite's setup: what it sets is seen by all that this driver, and the users and
    /// forks that are made later, run.
    pub fn set_up(&self, flow: &Flow) -> Vec<Report> {
        let variables = self.user.0.file_variables();
        let mut reports = Vec::new();
        self.block_on(self.user.run_with(flow, variables, 0, true, &mut |report| reports.push(*report)));
        reports
    }

    /// Makes a report fit to store and show, as a run does: masked, then bounded.
    pub fn record(&mut self, report: Report) -> TestResult {
        match self.recorder.record(report) {
            RunEvent::Finished { result, .. } => *result,
            _ => TestResult::default(),
        }
    }

    /// Runs work in which several [`User`]s of this driver go side by side.
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.as_ref().expect("the runtime lives as long as the driver").block_on(work)
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.block_on(self.user.0.protocols.mcp.close());
        // A name lookup or a check that timed out may still be under way.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// Someone who runs flows through a [`Driver`], on its thread. Their cookies, and what their steps write
/// to the environment, last from one run to the next and reach no other user.
pub struct User(Run);

impl User {
    pub fn observed_by(mut self, observer: Arc<dyn Observer>) -> Self {
        self.0.observer = Some(observer);
        self
    }

    /// Runs a flow once, as pass number `iteration` from 0. `output` gets each step's report as it ends.
    // Boxed, since an `async fn` is compiled again in each crate that awaits it.
    pub fn run<'a>(
        &'a self,
        flow: &'a Flow,
        iteration: u64,
        row: Option<Arc<Row>>,
        output: &'a mut dyn FnMut(Box<Report>),
    ) -> LocalBoxFuture<'a, ()> {
        let variables = FileVariables { row, ..self.0.file_variables() };
        Box::pin(self.run_with(flow, variables, iteration, false, output))
    }

    async fn run_with(
        &self,
        flow: &Flow,
        mut variables: FileVariables,
        iteration: u64,
        is_setup: bool,
        output: &mut dyn FnMut(Box<Report>),
    ) {
        let run = &self.0;
        let own = is_setup.then(|| variables.own.clone());
        match &flow.0 {
            Kind::Step(source) => {
                variables.defaults = with_dynamic_values(&source.defaults);
                let mut report = Box::new(Report::new(source.blank_result(0)));
                StepTask::alone(run, source, variables).execute(&mut report).await;
                output(report);
            }
            Kind::File(linked) => Box::pin(self.run_file(linked, &variables, is_setup, output)).await,
            Kind::Collection(asked, requests) => {
                let pass = Iteration { index: iteration, count: 1, row: variables.row.clone() };
                let roles = vec![Some(Role::Test); requests.saved.len()];
                Box::pin(Passes::new(run, asked, requests, variables).iterate(&pass, &roles, output)).await;
            }
        }
        if let Some(own) = own {
            run.variables.setup.absorb(&own);
        }
    }

    async fn run_file(
        &self,
        linked: &Linked,
        variables: &FileVariables,
        is_setup: bool,
        output: &mut dyn FnMut(Box<Report>),
    ) {
        let run = &self.0;
        let mut units = linked.units(variables);
        for unit in units.iter_mut().filter(|unit| Arc::ptr_eq(&unit.source, &linked.source)) {
            unit.role = Role::Test;
        }
        let options = Options {
            workers: if is_setup { 1 } else { run.plan.concurrency },
            rows: 1,
            bail: run.plan.bail,
            stop: None,
            cancel: run.control.cancel.clone(),
            callers: Arc::default(),
            is_clean_up: false,
        };
        let mut take = |given| match given {
            Output::Report(report) => output(report),
            Output::Ended(unit) if is_setup => run.variables.setup.absorb(&unit.variables.own),
            Output::Ended(_) => {}
        };
        schedule(run, futures::stream::iter([units]), options, &mut take).await;
    }
}

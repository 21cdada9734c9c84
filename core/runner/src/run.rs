//! One run, from its plan to its ending.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

use parking_lot::Mutex;
use testpion_format::result::{Role, Skip};
use testpion_format::step::Action;
use testpion_format::{Error, ErrorKind, Map, Result};

use crate::load::rows::off_thread;
use crate::load::{Linked, Loader, Part, Selector, Source, Unit, discover};
use crate::plan::MAX_CONCURRENCY;
use crate::record::Recorder;
use crate::schedule::{Options, Output, Skipped, schedule};
use crate::steps::{self, Report};
use crate::variables::{FileVariables, RunVariables};
use crate::{Control, Ending, Plan, PlannedStep, RunEvent, TestFiles, Workload, collection};

/// How many results may wait for the caller before the run does.
const WAITING_RESULTS: usize = 512;
/// The caller gathers results for this long, since waking it for each costs more than a request.
const GATHERING: Duration = Duration::from_micros(800);
/// For a thread that runs steps: deep flows poll deep futures, and expressions run on it too.
pub const THREAD_STACK: usize = 16 << 20;
const OPEN_FILES: u64 = 1 << 17;

/// What the steps of a run share. A user of a [`crate::Driver`] has one with its own variables and cookies.
#[derive(Clone)]
pub(crate) struct Run {
    pub plan: Arc<Plan>,
    pub control: Control,
    pub selector: Arc<Selector>,
    pub variables: Arc<RunVariables>,
    pub cookies: Arc<testpion_http::Jar>,
    /// Connections belong to the thread that opened them, so each thread has its own of these two.
    pub http: Arc<testpion_http::Client>,
    pub protocols: Arc<steps::protocol::Sessions>,
    pub files: Arc<ReadFiles>,
    pub observer: Option<Arc<dyn crate::Observer>>,
    /// What every file starts from: the plan's inputs and no values.
    inputs: Arc<Map>,
    /// The way to the caller's thread. A driver has none.
    messages: Option<SyncSender<Message>>,
}

/// Sub-flows and script files, each read once.
#[derive(Default)]
pub(crate) struct ReadFiles {
    pub sources: Mutex<HashMap<PathBuf, Arc<Source>>>,
    linked: Mutex<HashMap<PathBuf, Arc<Linked>>>,
    pub scripts: Mutex<HashMap<PathBuf, Arc<str>>>,
}

/// From the scheduler's thread to the caller's.
enum Message {
    Report(Box<Report>),
    Event(RunEvent),
    End(Box<Result<Ending>>),
}

impl Run {
    pub fn new(mut plan: Plan, control: &Control) -> Self {
        // The usual soft limit of 1,024 is less than one connection for each worker or user.
        let _ = rlimit::increase_nofile_limit(OPEN_FILES);
        plan.http.masker = plan.masker.clone();
        let folder = plan.root.to_string_lossy().into_owned();
        let variables = RunVariables::new(std::mem::take(&mut plan.variables), plan.masker.clone(), folder);
        if let Some(earlier) = &plan.earlier {
            variables.finished_files.seed(earlier.values());
        }
        Self {
            selector: Arc::new(Selector::new(&plan.selection)),
            inputs: Arc::new(std::mem::take(&mut plan.inputs)),
            control: control.clone(),
            variables: Arc::new(variables),
            cookies: plan.cookies.clone(),
            http: Arc::new(testpion_http::Client::new(plan.http.clone())),
            protocols: Arc::default(),
            files: Arc::default(),
            observer: None,
            messages: None,
            plan: Arc::new(plan),
        }
    }

    /// The variables that a file starts with.
    pub fn file_variables(&self) -> FileVariables {
        FileVariables::new(self.variables.clone(), self.inputs.clone())
    }

    /// A sub-flow's file.
    pub fn source(&self, path: &Path) -> Arc<Source> {
        let mut sources = self.files.sources.lock();
        sources
            .entry(path.to_owned())
            .or_insert_with(|| Arc::new(Source::read(&self.plan, path, false)))
            .clone()
    }

    /// That file with what it needs of others.
    pub async fn linked(&self, path: PathBuf) -> Result<Arc<Linked>> {
        if let Some(known) = self.files.linked.lock().get(&path) {
            return Ok(known.clone());
        }
        let run = Arc::new(self.clone());
        off_thread(move || {
            let linked = Arc::new(Loader::link(run.clone(), run.source(&path)));
            run.files.linked.lock().insert(path, linked.clone());
            Ok(linked)
        })
        .await
    }

    /// Hands a finished test to the caller, who masks it first.
    pub fn report(&self, report: Box<Report>) {
        self.send(Message::Report(report));
    }

    pub fn tell(&self, event: RunEvent) {
        self.send(Message::Event(event));
    }

    fn send(&self, message: Message) {
        if self.messages.as_ref().is_some_and(|messages| messages.send(message).is_err()) {
            self.control.cancel();
        }
    }
}

/// The files of a suite's setup, of its tests and of its teardown.
struct Phases([(Role, Vec<PathBuf>); 3]);

impl Phases {
    fn of(plan: &Plan) -> Result<Self> {
        let files = match &plan.workload {
            Workload::Files(files) => files,
            Workload::Collection(_) => &TestFiles::default(),
        };
        let [setup, tests, teardown] =
            [&files.setup, &files.tests, &files.teardown].map(|paths| discover(plan.files(), paths));
        let (setup, mut tests, teardown) = (setup?, tests?, teardown?);
        tests.retain(|file| !setup.contains(file) && !teardown.contains(file));
        Ok(Self([(Role::Setup, setup), (Role::Test, tests), (Role::Teardown, teardown)]))
    }

    fn loader(&self, run: &Arc<Run>) -> Loader {
        Loader::new(run.clone(), self.0.iter().flat_map(|(_, files)| files).cloned().collect())
    }
}

/// Runs `plan`, calling `sink` on this thread for each event. A slow sink slows the run.
pub fn run(plan: Plan, control: &Control, sink: &mut dyn FnMut(RunEvent)) -> Result<Ending> {
    if !(1..=MAX_CONCURRENCY).contains(&plan.concurrency) {
        return Err(Error::config(format!("the concurrency is a number from 1 to {MAX_CONCURRENCY}")));
    }
    let phases = Phases::of(&plan)?;
    let mut recorder = Recorder::new(&plan);
    let (sender, messages) = sync_channel(WAITING_RESULTS);
    let run = Arc::new(Run { messages: Some(sender), ..Run::new(plan, control) });
    let caller = std::thread::current();
    spawn("scheduler", move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let ending = match &runtime {
            Ok(runtime) => {
                let drive = std::panic::AssertUnwindSafe(|| runtime.block_on(drive(&run, phases)));
                std::panic::catch_unwind(drive).unwrap_or_else(|_| Err(stopped_unexpectedly()))
            }
            Err(error) => Err(Error::new(ErrorKind::Io, format!("cannot start the run: {error}"))),
        };
        run.send(Message::End(Box::new(ending)));
        caller.unpark();
        // A name lookup or a database read that was cancelled may still be under way.
        if let Ok(runtime) = runtime {
            runtime.shutdown_background();
        }
    })?;

    while let Ok(first) = messages.recv() {
        for message in std::iter::once(first).chain(messages.try_iter().take(WAITING_RESULTS)) {
            match message {
                Message::Report(report) => sink(recorder.record(*report)),
                Message::Event(event) => sink(event),
                Message::End(ending) => return *ending,
            }
        }
        sink(RunEvent::Idle);
        std::thread::park_timeout(GATHERING);
    }
    Err(stopped_unexpectedly())
}

fn stopped_unexpectedly() -> Error {
    Error::new(ErrorKind::Other, "the run stopped because of a fault in testpion itself")
}

fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<std::thread::JoinHandle<T>> {
    let thread = std::thread::Builder::new().name(name.to_owned()).stack_size(THREAD_STACK);
    thread.spawn(work).map_err(|error| Error::new(ErrorKind::Io, format!("cannot start a thread: {error}")))
}

async fn drive(run: &Arc<Run>, phases: Phases) -> Result<Ending> {
    let mut ending = Ending::default();
    let outcome = match &run.plan.workload {
        Workload::Collection(collection) => collection::run(collection, run, &mut ending).await,
        Workload::Files(_) => run_files(run, phases, &mut ending).await,
    };
    run.protocols.mcp.close().await;
    ending.cancelled = run.control.is_cancelled();
    ending.changes = run.variables.changes();
    outcome.and(run.resumed_soundly()).map(|()| ending)
}

async fn run_files(run: &Arc<Run>, phases: Phases, ending: &mut Ending) -> Result<()> {
    let plan = &run.plan;
    let mut loader = phases.loader(run);
    let mut stop = None;
    for (role, files) in phases.0.into_iter().filter(|(_, files)| !files.is_empty()) {
        let is_test = role == Role::Test;
        let workers = if is_test && !plan.debug { plan.concurrency } else { 1 };
        let rows = match &plan.data {
            Some(data) if !plan.debug => data.concurrency.clamp(1, MAX_CONCURRENCY),
            _ => 1,
        };
        let options = Options {
            workers: if is_test { workers.max(rows) } else { workers },
            rows,
            bail: plan.bail && role != Role::Teardown,
            stop: if is_test { stop.take() } else { None },
            cancel: if role == Role::Teardown { Default::default() } else { run.control.cancel.clone() },
            callers: Arc::default(),
            is_clean_up: false,
        };
        let (groups, mut loaded) = tokio::sync::mpsc::channel(2 * options.workers);
        let (give_back, given_back) = tokio::sync::oneshot::channel();
        let cancel = options.cancel.clone();
        // The loader frees the units that it made. Any other thread would pull their memory from
        // core to core, and the loader would then wait to get it back.
        let (spent, to_free) = std::sync::mpsc::channel::<Unit>();
        spawn("loader", move || {
            loader.load(&files, role, &cancel, &mut |units| {
                while to_free.try_recv().is_ok() {}
                // Being woken for each place that comes free would cost the scheduler more than a request.
                if groups.capacity() == 0 {
                    drop(futures::executor::block_on(groups.reserve_many(groups.max_capacity() / 2)));
                }
                groups.blocking_send(units).is_ok()
            });
            drop(give_back.send(loader));
        })?;
        let mut output = |output| match output {
            Output::Report(report) => run.report(report),
            Output::Ended(unit) => {
                end_unit(run, &unit, ending);
                drop(spent.send(unit));
            }
        };
        let groups = futures::stream::poll_fn(move |context| loaded.poll_recv(context));
        let has_failed = schedule(run, groups, options, &mut output).await;
        loader = given_back.await.map_err(|_| stopped_unexpectedly())?;
        ending.bailed |= has_failed && plan.bail;
        if has_failed && role == Role::Setup {
            stop = Some(Skipped::new(Skip::Dependency, "the suite's setup did not pass"));
        }
    }
    if run.control.is_cancelled() { Ok(()) } else { loader.check_named_steps() }
}

/// Passes on what a file leaves behind. A data row leaves nothing, so that rows never disturb each other.
fn end_unit(run: &Run, unit: &Unit, ending: &mut Ending) {
    if unit.variables.row.is_some() {
        return;
    }
    let shared = if unit.role == Role::Setup { &run.variables.setup } else { &run.variables.finished_files };
    shared.absorb(&unit.variables.own);
    if unit.source.file.output.is_some() && unit.role == Role::Test {
        ending.output.extend(steps::masked_output(run, unit));
    }
}

/// The steps that `plan` would run, without running any or reading any data.
pub fn list(mut plan: Plan) -> Result<Vec<PlannedStep>> {
    if let Workload::Collection(collection) = &plan.workload {
        return Ok(collection::list(collection));
    }
    let phases = Phases::of(&plan)?;
    let has_data = plan.data.take().is_some();
    let run = Arc::new(Run::new(plan, &Control::default()));
    let mut loader = phases.loader(&run);
    let mut planned = Vec::new();
    for (role, files) in &phases.0 {
        loader.load(files, *role, &run.control.cancel, &mut |units| {
            for unit in &units {
                let steps = unit.source.steps().iter().zip(&unit.parts).enumerate();
                planned.extend(steps.filter(|(_, (_, part))| part.runs()).map(|(index, (step, part))| {
                    PlannedStep {
                        file: unit.source.name.clone(),
                        line: step.line,
                        id: step.id.clone(),
                        name: step.name.clone(),
                        kind: step.type_name.to_owned(),
                        role: unit.role_of(index),
                        changes_data: steps::may_change_data(&run, &unit.source, step, 0),
                        is_skipped: step.skip.is_some(),
                        has_rows: step.dataset.is_some() || (has_data && *role == Role::Test),
                        error: match (part, &step.action) {
                            (Part::Faulty { error, .. }, _) | (_, Action::Invalid(error)) => {
                                Some(error.clone())
                            }
                            _ => None,
                        },
                    }
                }));
            }
            true
        });
    }
    loader.check_named_steps().map(|()| planned)
}

//! One load test, from its checks to its result.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::Serialize;
use testpion_data::Row;
use testpion_format::load::{FILE, LoadResult, VERSION};
use testpion_format::result::{Role, TestResult};
use testpion_format::{Error, ErrorKind, Map, Result};
use testpion_http::Reach;
use testpion_operation::{Context, Progress, Surface, to_json};
use testpion_privacy::Masker;
use testpion_runner::collection::CollectionRun;
use testpion_runner::{Control, Driver, Flow, Plan, Report, Shard, THREAD_STACK, Workload, discover};
use testpion_store::runs::Checkpoint;

use crate::collector::{Collector, choose_examples};
use crate::shards::Journal;
use crate::tally::{POLL, Tally};
use crate::threshold::Threshold;
use crate::worker::{Lane, Shared, Worker};
use crate::{LoadTest, Profile, Target, guard};

/// A shard that is later than this for its start would not load the server together with the others.
const LATEST_START: Duration = Duration::from_secs(5);
const LONGEST_WAIT_FOR_START: Duration = Duration::from_secs(24 * 3_600);

/// What belongs to one run of a test, and is never saved with it.
#[derive(Clone, Debug)]
pub struct Settings {
    pub name: Option<String>,
    pub saved_id: Option<String>,
    pub shard: Option<Shard>,
    pub start_at: Option<Timestamp>,
    /// The hosts that may be loaded.
    pub reach: Reach,
}

/// What a load test would do.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LoadPlan {
    pub name: String,
    pub target: String,
    pub environment: Option<String>,
    pub profile: Profile,
    /// The steps that send a request, by the names that thresholds use.
    pub steps: Vec<String>,
    /// Hosts that are neither local nor allowed yet.
    pub remote_hosts: Vec<String>,
    /// What to ask the user about them.
    pub question: Option<String>,
}

/// A test that has passed every check but that of its hosts. Nothing has been sent.
pub struct LoadRun {
    pub plan: LoadPlan,
    test: LoadTest,
    shard: Shard,
    start_at: Option<Timestamp>,
    thresholds: Vec<Threshold>,
    driver: Driver,
    masker: Masker,
    setup: Vec<Flow>,
    flows: Vec<Flow>,
    teardown: Vec<Flow>,
    result: LoadResult,
}

impl LoadRun {
    /// `plan` has the test's files or collection as its workload, and `target` names them.
    pub fn prepare(
        context: &Context,
        test: LoadTest,
        settings: Settings,
        mut plan: Plan,
        target: String,
    ) -> Result<Self> {
        let mut profile = Profile::of(&test)?;
        let mut thresholds = Threshold::list(&test.thresholds)?;
        if context.surface == Surface::Mcp {
            guard::cap_for_agent(&mut profile, test.max_vus.is_some())?;
        }
        let shard = settings.shard.unwrap_or(Shard { number: 1, count: 1 });
        if profile.most_users < shard.count {
            return Err(Error::config("there are more shards than users"));
        }
        if !plan.selection.tags.is_empty() {
            let error =
                Error::new(ErrorKind::Unsupported, "a suite that selects its tests by tag cannot be loaded");
            return Err(error.hint("list the files in a suite without `tags`"));
        }
        // A user does one thing at a time, except in a parallel group.
        plan.concurrency = 1;
        plan.http.reach = settings.reach.clone();
        plan.http.reuses_after_crash = true;
        let workload = std::mem::replace(&mut plan.workload, Workload::files([""; 0]));
        let (allowed, environment) = (plan.files().clone(), plan.environment.clone());
        let mut written = to_json(&test)?;
        let masker = learn_credentials(&test, &plan.masker);
        masker.value(&mut written);
        plan.masker = masker.clone();
        let driver = Driver::new(plan, &Control::with_cancel(context.cancel.clone()))?;

        let mut target = target;
        let [setup, flows, teardown] = match (test.step()?, workload) {
            (Some(mut step), _) => {
                masker.in_place(&mut step.name);
                target.clone_from(&step.name);
                [Vec::new(), vec![driver.flow_of_step(step)], Vec::new()]
            }
            (None, Workload::Collection(collection)) => {
                let warm_up = test.warm_up.then(|| Flow::of_collection((*collection).clone()));
                let flow =
                    Flow::of_collection(CollectionRun { without_scripts: test.warm_up, ..*collection });
                [Vec::from_iter(warm_up), vec![flow], Vec::new()]
            }
            (None, Workload::Files(files)) => {
                let (setup, teardown) =
                    (discover(&allowed, &files.setup)?, discover(&allowed, &files.teardown)?);
                let mut tests = discover(&allowed, &files.tests)?;
                tests.retain(|file| !setup.contains(file) && !teardown.contains(file));
                [setup, tests, teardown]
                    .map(|paths: Vec<PathBuf>| paths.iter().map(|path| driver.flow_of_file(path)).collect())
            }
        };
        let outline = |flows: &[Flow]| flows.iter().flat_map(|flow| driver.outline(flow)).collect::<Vec<_>>();
        let mut steps = outline(&flows);
        let names: indexmap::IndexSet<String> =
            steps.iter().filter(|step| step.is_request).map(|step| step.name.clone()).collect();
        let calls_model = steps.iter().any(|step| step.calls_model);
        steps.extend(outline(&setup).into_iter().chain(outline(&teardown)));
        if let Some(error) = steps.iter().find_map(|step| step.error.clone()) {
            return Err(error);
        }
        if names.is_empty() {
            return Err(Error::config(format!("{target} sends no request")));
        }
        for threshold in &mut thresholds {
            threshold.find_step(&names.iter().map(String::as_str).collect::<Vec<_>>())?;
        }
        guard::check_production(&steps, &environment)?;
        let mut remote_hosts = Vec::new();
        for url in guard::addresses(&steps) {
            if !driver.block_on(settings.reach.allows(&url)) {
                remote_hosts.push(url.host_str().unwrap_or_default().to_owned());
            }
        }
        if calls_model && !settings.reach.names(guard::MODEL_PROVIDER) {
            remote_hosts.push(guard::MODEL_PROVIDER.to_owned());
        }
        let name = settings.name.unwrap_or_else(|| target.clone());
        let result = LoadResult {
            version: VERSION,
            name: name.clone(),
            target: target.clone(),
            profile: profile.describe(),
            saved_id: settings.saved_id,
            environment: environment.name.clone(),
            shard: settings.shard.map(|shard| format!("{}/{}", shard.number, shard.count)),
            test: written,
            duration_sec: profile.seconds(),
            ..LoadResult::default()
        };
        let question = (!remote_hosts.is_empty()).then(|| guard::question(&remote_hosts, &profile));
        let plan = LoadPlan {
            name,
            target,
            environment: environment.name,
            profile,
            steps: names.into_iter().collect(),
            remote_hosts,
            question,
        };
        Ok(Self {
            plan,
            test,
            shard,
            start_at: settings.start_at,
            thresholds,
            driver,
            masker,
            setup,
            flows,
            teardown,
            result,
        })
    }

    /// An error unless every host may be loaded.
    pub fn check_hosts(&self) -> Result<()> {
        match &self.plan.remote_hosts[..] {
            [] => Ok(()),
            hosts => Err(guard::refuse_remote(hosts, &self.plan.profile)),
        }
    }

    /// Runs the setup, the load and the teardown. `record` gets the results of the first and the last.
    /// `folder` gets the figures as they come, and a shard's histograms.
    pub fn run(
        mut self,
        context: &Context,
        folder: &Path,
        record: &mut dyn FnMut(TestResult),
    ) -> Result<LoadResult> {
        self.check_hosts()?;
        let rows = self.read_rows()?;
        let outcome = self.set_up(context, record).and_then(|()| self.load(context, rows, folder));
        let mut driver = self.driver.fork(&Control::default())?;
        for flow in &self.teardown {
            for report in driver.run(flow, Map::new()) {
                record(TestResult { role: Role::Teardown, ..driver.record(report) });
            }
        }
        outcome
    }

    /// This shard's rows, as far as its users need them.
    fn read_rows(&self) -> Result<Vec<Arc<Row>>> {
        let mut opened = self.flows.iter().filter_map(|flow| self.driver.rows(flow).transpose());
        let Some(rows) = opened.next().transpose()? else { return Ok(Vec::new()) };
        let rows = rows.take(self.plan.profile.most_users as usize).collect::<Result<Vec<Row>>>()?;
        let own: Vec<_> = rows
            .into_iter()
            .skip(self.shard.number as usize - 1)
            .step_by(self.shard.count as usize)
            .map(Arc::new)
            .collect();
        if own.is_empty() {
            return Err(Error::config("the data has no rows, or fewer than there are shards"));
        }
        Ok(own)
    }

    fn set_up(&mut self, context: &Context, record: &mut dyn FnMut(TestResult)) -> Result<()> {
        for flow in &self.setup {
            context.report(Progress::Stage("Setting up"));
            let reports: Vec<Report> = self.driver.set_up(flow);
            let mut failure = None;
            for report in reports {
                let result = TestResult { role: Role::Setup, ..self.driver.record(report) };
                if result.status.is_failure() && failure.is_none() {
                    failure = Some(format!("{}: {}", result.name, result.problem().unwrap_or_default()));
                }
                record(result);
            }
            context.check_cancelled()?;
            if let Some(failure) = failure {
                return Err(Error::new(
                    ErrorKind::Other,
                    format!("the setup did not pass, so no load was sent. {failure}"),
                ));
            }
        }
        Ok(())
    }

    /// Waits until it is nearly time, and returns the moment to start.
    fn wait_for_start(&self, context: &Context) -> Result<Instant> {
        let Some(at) = self.start_at else { return Ok(Instant::now() + POLL / 5) };
        let ahead = Timestamp::now().duration_until(at);
        if ahead.unsigned_abs() > if ahead.is_negative() { LATEST_START } else { LONGEST_WAIT_FOR_START } {
            let error = Error::config(format!("the start time {at} has passed, or is more than a day away"));
            return Err(error.hint("leave every shard time to start and to run its setup"));
        }
        let start = Instant::now() + Duration::try_from(ahead).unwrap_or_default();
        context.report(Progress::Stage(&format!("Waiting until {at}")));
        while Instant::now() + 2 * POLL < start {
            context.check_cancelled()?;
            std::thread::sleep(POLL);
        }
        Ok(start)
    }

    fn load(&mut self, context: &Context, rows: Vec<Arc<Row>>, folder: &Path) -> Result<LoadResult> {
        let (profile, shard) = (self.plan.profile.clone(), self.shard);
        let users = Lane { first: shard.number - 1, stride: shard.count }.share_of(profile.most_users);
        let threads = users.min(std::thread::available_parallelism().map_or(1, usize::from) as u64);
        let cut_off = Control::default();
        let drivers = (0..threads).map(|_| self.driver.fork(&cut_off)).collect::<Result<Vec<_>>>()?;
        let journal = self.result.shard.is_some().then(|| Journal::create(folder)).transpose()?;
        let start = self.wait_for_start(context)?;
        self.result.started_at = Timestamp::now() + start.saturating_duration_since(Instant::now());
        let cap = self.test.rps.filter(|cap| *cap > 0.0);
        let shared = Arc::new(Shared {
            flows: std::mem::take(&mut self.flows),
            rows,
            shards: shard.count,
            think: Duration::from_millis(self.test.think_ms.unwrap_or(0)),
            start,
            end: start + Duration::from_secs_f64(profile.seconds()),
            pace: cap.map(|cap| ((1e9 * shard.count as f64 / cap) as u64, 0.into())),
            is_stopped: false.into(),
            profile,
        });
        let judges_status = self.test.target()? == Target::Collection;
        let mut tally = Tally::new(
            &shared,
            &self.plan.steps,
            drivers.len(),
            std::mem::take(&mut self.result),
            &self.thresholds,
            Checkpoint::at(folder.join(FILE)),
        );
        tally.aborts = self.test.abort_on_fail;
        tally.journal = journal;
        std::thread::scope(|scope| {
            let (sender, messages) = channel();
            let mut workers = Vec::new();
            for (number, driver) in drivers.into_iter().enumerate() {
                let lane = Lane {
                    first: shard.number - 1 + shard.count * number as u64,
                    stride: shard.count * threads,
                };
                let collector = Collector::new(start, judges_status, self.masker.clone());
                let (worker, sender) = (Worker::new(shared.clone(), lane, driver, collector), sender.clone());
                let thread = std::thread::Builder::new().name("load".to_owned()).stack_size(THREAD_STACK);
                workers.push(thread.spawn_scoped(scope, move || worker.work(number, &sender)));
            }
            drop(sender);
            shared.is_stopped.store(workers.iter().any(Result::is_err), Relaxed);
            let followed = tally.follow(context, &messages, &cut_off);
            let mut examples = Vec::new();
            for worker in workers {
                let worker = worker
                    .map_err(|error| Error::new(ErrorKind::Io, format!("cannot start a thread: {error}")))?;
                let fault = |_| {
                    Error::new(
                        ErrorKind::Other,
                        "the load test stopped because of a fault in testpion itself",
                    )
                };
                examples.extend(worker.join().map_err(fault)?);
            }
            followed?;
            tally.finish(choose_examples(examples))
        })
    }
}

/// The masker, knowing the credentials that were typed into the test's own URL, headers and body.
fn learn_credentials(test: &LoadTest, masker: &Masker) -> Masker {
    let mut found = masker.find();
    found.text(&test.url);
    found.text(&test.body);
    found.headers(
        &test.headers.enabled().map(|header| (header.key.clone(), header.value.clone())).collect::<Vec<_>>(),
    );
    found.masker()
}

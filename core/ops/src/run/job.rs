//! A run that is ready to start.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use testpion_collections::importing::is_url;
use testpion_diagnose::definitions::Keeper;
use testpion_format::duration::Millis;
use testpion_format::file::Suite;
use testpion_format::result::Role;
use testpion_format::{Error, ErrorKind, Remedy, Result, Value, words};
use testpion_runner::{
    Control, DEFAULT_CONCURRENCY, Ending, RunEvent, Selection, Shard, TestFiles, Workload,
};
use testpion_store::ContentHash;
use testpion_store::runs::{Inputs, RunInfo, RunState, Trigger};

use super::earlier::{self, Basis};
use super::forecast::Forecast;
use super::inputs::{OnText, Survey};
use super::{EnvironmentPlan, Recording, RunOutput, RunRequest, TestPlan, inputs, targets};
use crate::{Context, Progress, Surface, to_json};

/// A request that has been checked and turned into plans. Nothing is sent or recorded until it is run.
pub struct RunJob<'a> {
    context: &'a Context,
    request: RunRequest,
    basis: Basis,
    /// One for each environment. Their plans may be adjusted: unsaved texts, pins, debugging, live responses.
    pub plans: Vec<EnvironmentPlan>,
    pub trigger: Trigger,
    /// Works out the total for `Progress::Count` on the side, for someone who watches. On in the window.
    pub forecasts: bool,
}

impl<'a> RunJob<'a> {
    /// See [`super::RunTests`] for the window's production guard.
    pub fn prepare(context: &'a Context, request: RunRequest) -> Result<Self> {
        let job = Self::assemble(context, request.clone())
            .inspect_err(|_| earlier::note_refusal(context, &request))?;
        if context.surface == Surface::App && !job.guarded().is_empty() {
            let TestPlan { steps, guarded, .. } = Self::assemble(context, request)?.list()?;
            let changing = steps.iter().filter(|step| step.changes_data).count();
            if changing > 0 {
                let message = format!(
                    "{} may change data in {}",
                    words::count(changing as u64, "step"),
                    guarded.join(" and ")
                );
                return Err(Error::new(ErrorKind::NeedsConfirmation, message).remedy(Remedy::AllowProduction));
            }
        }
        Ok(job)
    }

    pub(crate) fn assemble(context: &'a Context, mut request: RunRequest) -> Result<Self> {
        targets::anchor(context, &mut request)?;
        let basis = earlier::recall(context, &mut request)?;
        if !request.names_tests() {
            request.paths = vec![targets::default_folder(context)?];
        }
        let suite = request
            .suite
            .as_ref()
            .map(|path| targets::load_suite(context, path))
            .transpose()?
            .unwrap_or_default();
        let environments = match (&request.environment, &request.environments[..]) {
            (chosen, []) => vec![chosen.as_deref().or(suite.environment.as_deref())],
            (_, several) => several.iter().map(|name| Some(name.as_str())).collect(),
        };
        let mut plans: Vec<EnvironmentPlan> = Vec::new();
        for environment in environments {
            let mut planned = EnvironmentPlan::for_request(context, environment, &request)?;
            aim(&mut planned, &request, &suite)?;
            if plans.iter().all(|other| other.environment != planned.environment) {
                plans.push(planned);
            }
        }
        basis.inform(context, &mut request, &mut plans)?;
        let trigger = context.trigger();
        Ok(Self { context, request, basis, plans, trigger, forecasts: trigger == Trigger::App })
    }

    /// As it is recorded: complete, and with paths from the root.
    pub fn request(&self) -> &RunRequest {
        &self.request
    }

    fn environments(&self) -> Vec<String> {
        self.plans.iter().filter_map(|planned| planned.plan.environment.name.clone()).collect()
    }

    fn guarded(&self) -> Vec<String> {
        let all = self.plans.iter().map(|planned| &planned.plan.environment);
        all.filter(|environment| environment.is_guarded())
            .filter_map(|environment| environment.name.clone())
            .collect()
    }

    pub fn list(mut self) -> Result<TestPlan> {
        if let Basis::Resume(run) = &self.basis {
            for result in run.stream()?.flatten() {
                earlier::distribute(&result, &mut self.plans);
            }
        }
        let (environments, guarded) = (self.environments(), self.guarded());
        let steps = self.plans.into_iter().next().map(|planned| testpion_runner::list(planned.plan));
        Ok(TestPlan {
            steps: steps.transpose()?.unwrap_or_default(),
            environments,
            guarded,
            ..TestPlan::default()
        })
    }

    /// The files that the run reads, as they are now.
    pub fn inputs(&self) -> Result<Inputs> {
        Ok(survey(&self.plans)?.inputs)
    }

    /// Has each plan's masker learn which variables the files use as credentials. [`Self::run`] does it too.
    pub fn learn_secrets(&mut self) -> Result<Inputs> {
        let maskers: Vec<_> = self.plans.iter().map(|planned| planned.plan.masker.clone()).collect();
        let maskers = Mutex::new(maskers);
        let survey = survey_reading(&self.plans, &|text| {
            for masker in maskers.lock().iter_mut() {
                masker.learn_usage(text);
            }
        })?;
        for (planned, masker) in self.plans.iter_mut().zip(maskers.into_inner()) {
            planned.plan.masker = masker;
            planned.learn_usage(planned.plan.texts.clone().into_values());
        }
        Ok(survey.inputs)
    }

    /// Runs and records. `watch` gets each event, a result after it is recorded.
    pub(crate) fn run(mut self, control: &Control, watch: &mut dyn FnMut(RunEvent)) -> Result<RunOutput> {
        let inputs = self.learn_secrets().inspect_err(|_| self.note_refusal())?;
        let fingerprint = ContentHash::of(to_json(&inputs)?.to_string());
        let mut recording =
            self.start_recording(&inputs, &fingerprint).inspect_err(|_| self.note_refusal())?;
        let keeper = self.keep_definitions(&inputs, &fingerprint);
        let forecast = self.forecasts.then(|| Forecast::start(self.context, &self.request));
        let mut whole = Ending::default();
        for planned in std::mem::take(&mut self.plans) {
            match self.run_plan(planned, control, &mut recording, forecast.as_ref(), watch) {
                Ok(ending) => {
                    whole.output.extend(ending.output);
                    whole.changes.extend(ending.changes);
                }
                Err(error) => {
                    let has_begun = recording.count() > 0;
                    let error = recording.abandon(error);
                    if !has_begun {
                        self.note_refusal();
                    }
                    return Err(error);
                }
            }
            if control.is_cancelled() {
                break;
            }
        }
        if let (Some(keeper), Some(workspace)) = (keeper, self.context.workspace_if_any()) {
            keeper.keep_rest(workspace);
        }
        let mut output = recording.finish(|summary| summary.cancelled = control.is_cancelled())?;
        output.nothing_ran = output.nothing_ran && !self.other_shards_have_tests(output.summary.total > 0);
        Ok(RunOutput { output: whole.output, changes: whole.changes, ..output })
    }

    fn note_refusal(&self) {
        if matches!(self.basis, Basis::Fresh) {
            earlier::note_refusal(self.context, &self.request);
        }
    }

    /// Has the plans show each file that they parse to a keeper, for a later triage.
    fn keep_definitions(&mut self, inputs: &Inputs, fingerprint: &ContentHash) -> Option<Arc<Keeper>> {
        let (workspace, plan) = (self.context.workspace_if_any()?, &mut self.plans.first_mut()?.plan);
        let keeper = Arc::new(Keeper::new(workspace, inputs, fingerprint, &plan.masker)?);
        let shown = keeper.clone();
        plan.on_parsed = Some(Arc::new(move |path, text, root| shown.keep_parsed(path, text, root)));
        Some(keeper)
    }

    fn start_recording(&mut self, inputs: &Inputs, fingerprint: &ContentHash) -> Result<Recording<'a>> {
        let formats = self.request.reports.as_deref();
        if let Basis::Resume(run) = &self.basis {
            inputs::require_unchanged(run.id(), &run.inputs()?, inputs)?;
            if run.state == RunState::Interrupted {
                self.context.warn("requests that were under way when the run was killed are sent again");
            }
            return Recording::resume(self.context, run, formats, |result| {
                earlier::distribute(result, &mut self.plans)
            });
        }
        let mut info = RunInfo::new("", self.trigger);
        info.environment = Some(self.environments().join(", ")).filter(|names| !names.is_empty());
        info.fingerprint = Some(fingerprint.clone());
        info.request = to_json(&self.request)?;
        for planned in &self.plans {
            info.name = self.request.name.clone().unwrap_or_else(|| planned.name.clone());
            // Names and paths stay whole, or a run could not be repeated when a secret happens to be a word.
            let may_hold_secret = |value: &Value| value.is_object() || value.as_str().is_some_and(is_url);
            let values = info.request.as_object_mut().into_iter().flatten();
            let values = values.filter(|(_, value)| may_hold_secret(value));
            for (_, value) in values {
                planned.plan.masker.value(value);
            }
        }
        // Two names, such as "Get access token" and "List patients", would be masked as a header and its value.
        if let Some(collection) = &self.request.collection
            && !collection.folders.is_empty()
        {
            info.request["collection"]["folders"] = to_json(&collection.folders)?;
        }
        Recording::start(self.context, info, inputs, formats)
    }

    fn run_plan(
        &self,
        planned: EnvironmentPlan,
        control: &Control,
        recording: &mut Recording,
        forecast: Option<&Forecast>,
        watch: &mut dyn FnMut(RunEvent),
    ) -> Result<Ending> {
        let scopes = planned.scopes();
        let mut written = Ok(());
        let ending = testpion_runner::run(planned.plan, control, &mut |event| {
            match &event {
                _ if written.is_err() => {}
                RunEvent::Finished { result, .. } => written = recording.add(result),
                RunEvent::Idle | RunEvent::Paused { .. } => {
                    written = recording.flush();
                    let done = recording.count();
                    let total = forecast.and_then(Forecast::total).filter(|total| *total >= done);
                    self.context.report(Progress::Count { done, total });
                }
                _ => {}
            }
            // A run whose results cannot be kept stops, with its clean-up.
            if written.is_err() { control.cancel() } else { watch(event) }
        });
        let ending = written.and(ending)?;
        if self.trigger == Trigger::App
            && let Some(workspace) = self.context.workspace_if_any()
            && let Err(error) = scopes.keep(workspace, &ending.changes)
        {
            self.context.warn(format!("the values that the run set were not kept: {error}"));
        }
        Ok(ending)
    }

    /// A shard that ran nothing is no fault if another has tests to run. If none has, the run is empty.
    fn other_shards_have_tests(&self, has_results: bool) -> bool {
        let shard = self.request.shard.as_ref().and_then(|shard| shard.parse::<Shard>().ok());
        let Some(shard) = shard.filter(|shard| shard.count > 1 && self.request.rerun_failed.is_none()) else {
            return false;
        };
        let tests = |request: RunRequest| {
            let steps =
                RunJob::assemble(self.context, request).and_then(RunJob::list).unwrap_or_default().steps;
            steps.into_iter().filter(|step| step.role == Role::Test && !step.is_skipped)
        };
        let own: HashSet<_> = tests(self.request.clone()).map(|step| (step.file, step.id)).collect();
        // The first shard gets the first row, so if it has no result there are no rows.
        let may_have_rows = shard.number > 1 || has_results;
        tests(RunRequest { shard: None, ..self.request.clone() })
            .any(|step| if step.has_rows { may_have_rows } else { !own.contains(&(step.file, step.id)) })
    }
}

pub(super) fn survey(plans: &[EnvironmentPlan]) -> Result<Survey> {
    survey_reading(plans, &|_| {})
}

fn survey_reading(plans: &[EnvironmentPlan], read: &OnText) -> Result<Survey> {
    let plan = &plans.first().ok_or_else(|| Error::config("the run has no environment"))?.plan;
    let mut files: Vec<_> =
        plans.iter().flat_map(|planned| &planned.files).map(|file| plan.root.join(file)).collect();
    if let Workload::Files(own) = &plan.workload {
        files.extend(testpion_runner::discover(
            plan.files(),
            &[&own.setup[..], &own.tests, &own.teardown].concat(),
        )?);
    }
    Ok(inputs::survey(plan.files(), files, read))
}

/// Sets what the plan runs and how. The request outranks the suite.
fn aim(planned: &mut EnvironmentPlan, request: &RunRequest, suite: &Suite) -> Result<()> {
    let plan = &mut planned.plan;
    let mut files =
        TestFiles { tests: request.paths.iter().map(PathBuf::from).collect(), ..TestFiles::default() };
    if let Some(path) = &request.suite {
        let folder = Path::new(path).parent().unwrap_or(Path::new(""));
        let beside = |paths: &[String]| paths.iter().map(|path| folder.join(path)).collect();
        files = TestFiles {
            setup: beside(&suite.setup),
            tests: beside(&suite.tests),
            teardown: beside(&suite.teardown),
        };
        if suite.tests.is_empty() && !suite.tags.is_empty() {
            files.tests.push(folder.to_owned());
        }
        planned.files.push(path.into());
        planned.name =
            if suite.name.is_empty() { targets::suite_name(path).to_owned() } else { suite.name.clone() };
    } else if let [first, others @ ..] = &request.paths[..] {
        planned.name =
            if others.is_empty() { first.clone() } else { format!("{first} and {} more", others.len()) };
    }
    if request.collection.is_none() {
        plan.workload = Workload::Files(files);
    }
    if let Some(data) = request.data.as_ref().map(targets::data) {
        planned
            .files
            .extend(data.dataset.as_ref().and_then(|dataset| dataset.path.as_ref()).map(PathBuf::from));
        plan.data = Some(data);
    }
    plan.selection = Selection {
        tags: if request.tags.is_empty() { &suite.tags } else { &request.tags }.clone(),
        grep: request.grep.clone(),
        steps: request.steps.clone(),
        from: request.from.clone(),
        to: request.to.clone(),
        shard: request.shard.as_deref().map(str::parse).transpose()?,
    };
    plan.concurrency = request.concurrency.or(suite.concurrency).unwrap_or(DEFAULT_CONCURRENCY);
    plan.retries = request.retries.or(suite.retries).unwrap_or(0);
    plan.timeout = request.timeout_ms.map(Millis).or(suite.timeout_ms).or(plan.timeout);
    plan.bail = request.bail;
    Ok(())
}

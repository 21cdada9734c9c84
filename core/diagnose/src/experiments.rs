//! Investigating a run: the plan, the trials, and their outcomes, which every later triage of the run uses.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_assist::proposal::{self, Level, Proposal, ProposalStore};
use testpion_format::result::TestResult;
use testpion_format::{Error, Result, words};
use testpion_operation::{Context, ItemRef, Progress};
use testpion_store::runs::Run;
use testpion_store::{json_text, replace_file};
use testpion_triage::case::Case;
use testpion_triage::fix::{self, Fix};
use testpion_triage::probe::{self, FilePlan, Lab, MOST_FIXES_TRIED, Outcomes, Trial};
use testpion_triage::{Finding, is_collection};

use crate::definitions;
use crate::records::Study;

/// In the run's folder.
const FILE: &str = "experiments.v1.json";
/// No trial starts after this.
const TIME_ALLOWED: Duration = Duration::from_secs(180);

/// Carries out one trial of a run, with that run's environment, variables and selection.
pub type Rerun<'a> = &'a dyn Fn(&Context, &Run, &Trial) -> Result<Vec<TestResult>>;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct InvestigateInput {
    /// The run's id. Default: the newest finished run with failures.
    #[serde(alias = "runId")]
    pub run: Option<ItemRef>,
    /// Gives the plan, and sends nothing.
    pub dry_run: bool,
}

/// What an investigation may send and, once it has, what it found.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Investigation {
    pub run_id: String,
    pub environment: Option<String>,
    pub plan: Vec<FilePlan>,
    /// How many trials were run.
    pub trials: u64,
    /// The causes, with the outcomes among their evidence. Empty for a dry run.
    pub findings: Vec<Finding>,
}

impl Investigation {
    /// One sentence on what the plan sends, and where.
    pub fn headline(&self) -> String {
        if self.plan.is_empty() {
            return "No experiment would help with these failures, so nothing is sent.".to_owned();
        }
        let place = self.environment.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
        format!(
            "The experiments send the requests of {} again{place}, with their clean-ups. They are not recorded as runs.",
            words::count(self.plan.len() as u64, "file")
        )
    }
}

pub(crate) fn outcomes(run: &Run) -> Outcomes {
    std::fs::read(run.folder.join(FILE))
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok())
        .unwrap_or_default()
}

/// The trials of one investigation, within its time.
struct Session<'a> {
    context: &'a Context,
    run: &'a Run,
    rerun: Rerun<'a>,
    started: Instant,
    trials: std::cell::Cell<u64>,
}

impl<'a> Session<'a> {
    fn new(context: &'a Context, run: &'a Run, rerun: Rerun<'a>) -> Self {
        Self { context, run, rerun, started: Instant::now(), trials: 0.into() }
    }
}

impl Lab for Session<'_> {
    fn run(&self, trial: &Trial) -> Result<Vec<TestResult>> {
        self.context.check_cancelled()?;
        if self.started.elapsed() > TIME_ALLOWED {
            return Ok(Vec::new());
        }
        self.context.report(Progress::Stage(&trial.label));
        self.trials.set(self.trials.get() + 1);
        let results = (self.rerun)(self.context, self.run, trial)?;
        self.context.check_cancelled()?;
        Ok(results)
    }

    fn passing_text(&self, case: &Case) -> Option<String> {
        let (file, pass) = (&case.failure.file, case.last_pass.as_ref().filter(|pass| pass.shape.is_none())?);
        let inputs = self.context.runs().get(&pass.run_id).ok()?.inputs().ok()?;
        let root = definitions::version(
            self.context.workspace_if_any()?,
            file,
            inputs.get(file)?,
            &self.context.masker().ok()?,
        )?;
        (!testpion_privacy::holds_mask(&root) && !is_collection(file)).then(|| root.to_string())
    }
}

pub fn investigate(context: &Context, input: &InvestigateInput, rerun: Rerun) -> Result<Investigation> {
    let run = crate::failed_run(context, input.run.as_ref())?;
    let Study { mut analysis, contracts, mut outcomes } = Study::before_experiments(context, &run)?;
    let session = Session::new(context, &run, rerun);
    let plan = if run.info.request.is_null() { Vec::new() } else { probe::plan(&analysis, &session) };
    let mut found = Investigation {
        run_id: run.id().to_owned(),
        environment: run.info.environment.clone(),
        plan,
        ..Investigation::default()
    };
    if input.dry_run {
        return Ok(found);
    }
    if !found.plan.is_empty() {
        require_unchanged(context, &run, &found.plan)?;
        probe::investigate(&analysis, &session, &mut outcomes)?;
        let planned = analysis.clone();
        outcomes.apply(&mut analysis);
        let cases = analysis.roots().flat_map(|group| group.cases.iter().map(move |case| (group, case)));
        let mut tried: Vec<fix::Change> = Vec::new();
        for (group, case) in cases.filter(|(_, case)| probe::covers(&planned, case)) {
            let mut fixes: Vec<Fix> = fix::suggest(group, case, &contracts);
            fixes.retain(|fix| (fix.is_ticked() || fix.awaits_rerun) && !tried.contains(&fix.change));
            if !fixes.is_empty() && tried.len() < MOST_FIXES_TRIED {
                probe::try_fix(case, &fixes, &session, &mut outcomes)?;
                tried.extend(fixes.into_iter().map(|fix| fix.change));
            }
        }
        replace_file(&run.folder.join(FILE), json_text(&outcomes)?)?;
    }
    outcomes.apply(&mut analysis);
    (found.trials, found.findings) = (session.trials.get(), analysis.findings());
    Ok(found)
}

/// A trial of an edited file would send what the run did not, and say nothing about the run.
fn require_unchanged(context: &Context, run: &Run, plan: &[FilePlan]) -> Result<()> {
    let (Some(workspace), inputs) = (context.workspace_if_any(), run.inputs()?) else { return Ok(()) };
    for FilePlan { file, .. } in plan {
        let now =
            workspace.read(file).ok().map(|file| [testpion_store::ContentHash::of(&file.text), file.hash]);
        if inputs.get(file).is_some_and(|then| now.is_some_and(|now| !now.contains(then))) {
            return Err(Error::config(format!("{file} has changed since this run"))
                .hint("Run the tests again, and investigate that run."));
        }
    }
    Ok(())
}

/// Tries the ticked fixes that no trial has seen, which are a model's, and keeps the proposal with their verdicts.
pub fn try_remaining(context: &Context, run: &Run, proposal: &mut Proposal, rerun: Rerun) -> Result<()> {
    if proposal.model.is_none() || run.info.request.is_null() {
        return Ok(());
    }
    let Study { analysis, mut outcomes, .. } = Study::before_experiments(context, run)?;
    let session = Session::new(context, run, rerun);
    for item in proposal.draft.items.iter_mut().filter(|item| item.ticked).take(MOST_FIXES_TRIED) {
        let proposal::Change::Fix(change) = &item.change else { continue };
        let is_its = |case: &&Case| {
            case.definition.as_ref().map(|test| &test.place) == change.place()
                && probe::covers(&analysis, case)
        };
        let Some(case) = analysis.groups.iter().flat_map(|group| &group.cases).find(is_its) else { continue };
        if outcomes.verdict(change).is_none() {
            probe::try_changes(case, &[change], &session, &mut outcomes)?;
            if let Some(verdict) = outcomes.verdict(change) {
                (item.ticked, item.verdict) = (verdict.level == Level::Verified, verdict.clone());
            }
        }
    }
    ProposalStore(context.workspace()?).save(proposal)
}

//! The causes of failed runs and flaky tests, experiments on them, and baselines.

mod attempt;
mod ingest;
mod rerun;

pub use attempt::AttemptFix;
pub use ingest::Ingest;
use testpion_assist::proposal::Proposal;
pub use testpion_diagnose::attempt::{Attempt, AttemptInput, Attempted, Stability};
pub use testpion_diagnose::baselines::{
    CompareInput, RunComparison, SaveBaselineInput, SavedBaseline, UseBaselineInput, read as read_baseline,
};
pub use testpion_diagnose::corrections::{Correction, CorrectionInput};
pub use testpion_diagnose::experiments::{InvestigateInput, Investigation};
pub use testpion_diagnose::flaky::FlakyInput;
pub use testpion_diagnose::ingest::IngestInput;
pub use testpion_diagnose::outcome::{ModelOptions, Triage, TriageInput, rerun_command};
pub use testpion_diagnose::overview::{Overview, overview};
pub use testpion_diagnose::summary::{SummaryCard, summary_card};
use testpion_diagnose::{baselines, corrections, experiments, failed_run, outcome};
use testpion_format::Result;
pub use testpion_triage::baseline::{Compared, Comparison};
pub use testpion_triage::cause::{Certainty, Kind};
pub use testpion_triage::diff::Change as AnswerChange;
pub use testpion_triage::{FailedTest, Finding, brief};

use crate::ai::{RunTask, Task, TaskInput, TaskOutput};
use crate::run::RunRequest;
use crate::{Context, ItemRef, Registered, operations};

/// The operations of this area that agents can call.
pub fn tools() -> Vec<Registered> {
    vec![
        Registered::of::<TriageRun>(),
        Registered::of::<Investigate>(),
        Registered::of::<CorrectCause>(),
        Registered::of::<CompareRuns>(),
        Registered::of::<SaveBaseline>(),
        Registered::of::<AnalyzeFlaky>(),
        Registered::of::<AttemptFix>(),
        Registered::of::<Ingest>(),
    ]
}

operations! {
    /// Give a failed run's causes, a page at a time, with evidence and verified fixes that ai_apply_proposal
    /// writes. It works with no model too.
    TriageRun: Model, self::ai_triage_run(TriageInput) -> Triage;

    /// Run the triage task, and write its outcome beside the run. After an investigation, a model's fixes are
    /// tried too.
    Diagnose: Model, self::diagnose(DiagnoseInput) -> Triage;

    /// Find a failed run's causes by experiment: rerun its failing files a few times, and try each fix from
    /// memory. dryRun gives the plan. ai_triage_run then uses the outcomes.
    Investigate: Network, self::investigate_run(InvestigateInput) -> Investigation, asks may_investigate;

    /// Add a triage to its run's reports, unless they have it.
    AddTriageToReports: Write, self::add_triage_to_reports(Triage) -> Triage;

    /// Correct the cause of a failure, and keep that as a rule in triage.yaml.
    CorrectCause: Write, corrections::correct_cause(CorrectionInput) -> Correction;

    /// Compare a run with an earlier one or a baseline: tests that newly fail, are fixed, slower, new or gone.
    CompareRuns: Read, baselines::compare_runs(CompareInput) -> RunComparison;

    /// Save a run as a baseline for git, which gives a fresh clone each test's last pass.
    SaveBaseline: Replace, baselines::save_baseline(SaveBaselineInput) -> SavedBaseline;

    /// Compare a run with a baseline, and let its triage use that baseline.
    UseBaseline: Write, baselines::use_baseline(UseBaselineInput) -> RunComparison;

    /// List the names of the baselines.
    ListBaselines: Read, baselines::list_baselines() -> Vec<String>;

    /// Find out why a test passes and fails without a change: its signals, its pattern and a fix that
    /// ai_attempt_fix tries. It works with no model too.
    AnalyzeFlaky: Model, self::ai_analyze_flaky(FlakyInput) -> TaskOutput;
}

fn ai_triage_run(context: &Context, input: TriageInput) -> Result<Triage> {
    let task = input.options.input(Task::TriageRun, input.run.unwrap_or("last".into()));
    Ok(diagnose(context, DiagnoseInput { task, investigation: None })?.page(input.offset, input.limit))
}

fn add_triage_to_reports(context: &Context, mut triage: Triage) -> Result<Triage> {
    triage.put_in_reports(context).map(|()| triage)
}

fn ai_analyze_flaky(context: &Context, input: FlakyInput) -> Result<TaskOutput> {
    context.call::<RunTask>(input.options.input(Task::AnalyzeFlaky, input.test))
}

fn investigate_run(context: &Context, input: InvestigateInput) -> Result<Investigation> {
    experiments::investigate(context, &input, &rerun::trial)
}

fn may_investigate(context: &Context, input: &InvestigateInput) -> Option<String> {
    let planned = investigate_run(context, InvestigateInput { dry_run: true, ..input.clone() }).ok()?;
    let files: Vec<&str> = planned.plan.iter().map(|plan| plan.file.as_str()).collect();
    (!input.dry_run && !files.is_empty()).then(|| format!("{} Run {}?", planned.headline(), files.join(", ")))
}

/// A triage as the window and the terminal ask for it: whole, and with what experiments showed.
pub struct DiagnoseInput {
    pub task: TaskInput,
    pub investigation: Option<Investigation>,
}

impl DiagnoseInput {
    /// Asks no model.
    pub fn by_rules(run_id: &str, investigation: Option<Investigation>) -> Self {
        let task = TaskInput { no_ai: true, ..TaskInput::new(Task::TriageRun).about(ItemRef::run(run_id)) };
        Self { task, investigation }
    }
}

fn diagnose(context: &Context, DiagnoseInput { task, investigation }: DiagnoseInput) -> Result<Triage> {
    let run = failed_run(context, task.item.as_ref())?;
    let mut output = context.call::<RunTask>(task.about(ItemRef::run(run.id())))?;
    if let Some((proposal, _)) = output.proposal.as_mut().zip(investigation.as_ref()) {
        experiments::try_remaining(context, &run, proposal, &rerun::trial)?;
    }
    outcome::conclude(context, &run, output, investigation)
}

/// The run of the failures that an applied triage's fixes are for.
pub fn affected_tests(context: &Context, proposal: &Proposal) -> Result<Option<RunRequest>> {
    let Some(overview) = Overview::in_proposal(proposal) else { return Ok(None) };
    let failures = testpion_diagnose::overview::affected_failures(context, proposal, &overview)?;
    Ok(Some(RunRequest { failures, ..RunRequest::rerunning_failed(&overview.run_id) }))
}

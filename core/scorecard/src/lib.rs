//! Scores triage on failures whose causes are known, because they were put into the demo API.

mod scenario;

use serde::Serialize;
use testpion_assist::proposal::Proposal;
use testpion_format::result::Status;
use testpion_format::{Error, Result, yaml};
use testpion_triage::cause::{Certainty, Kind};
use testpion_triage::flaky::Pattern;

use self::scenario::{FILE, Scenario, Stage};
use testpion_ops::ai::{ApplyInput, ApplyProposal, RunTask, Task, TaskInput};
use testpion_ops::triage::{AttemptFix, AttemptInput, Overview, Stability};
use testpion_ops::{Context, ItemRef, Progress};

const SIDE_BY_SIDE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Set {
    /// The rules were developed against it.
    First,
    /// Written after the rules.
    Second,
}

#[derive(Clone)]
pub struct ScorecardInput {
    pub set: Set,
    /// Takes every n-th scenario, for a slow model.
    pub every: usize,
    /// Chooses the model, or none.
    pub model: TaskInput,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Score {
    pub name: String,
    pub expected: Vec<String>,
    pub found: Vec<String>,
    /// Whether the proposal had a ticked fix.
    pub fixed: bool,
    /// Whether the tests that it fixed pass afterwards.
    pub turned_green: bool,
    /// Whether a test of a regression passes afterwards.
    pub hid_regression: bool,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Scorecard {
    pub set: Set,
    pub model: Option<String>,
    pub total: usize,
    pub right: usize,
    pub fixed: usize,
    pub turned_green: usize,
    pub regressions_hidden: usize,
    pub scenarios: Vec<Score>,
}

/// Nothing when a model is asked for and none is set up. A cancel leaves the scenarios scored so far.
pub fn scorecard(context: &Context, input: &ScorecardInput) -> Result<Option<Scorecard>> {
    let text = match input.set {
        Set::First => include_str!("../../../assets/scorecard/first.yaml"),
        Set::Second => include_str!("../../../assets/scorecard/second.yaml"),
    };
    let all: Vec<Scenario> =
        serde_json::from_value(yaml::to_value(text)?).map_err(|error| Error::parse(error.to_string()))?;
    let chosen: Vec<&Scenario> = all.iter().step_by(input.every.max(1)).collect();
    let (mut scenarios, mut model) = (Vec::new(), None);
    // The scenarios mostly wait, for delays and retries. A model is asked one thing at a time.
    for batch in chosen.chunks(if input.model.no_ai { SIDE_BY_SIDE } else { 1 }) {
        context.report(Progress::Stage(batch.first().map_or("", |scenario| &scenario.name)));
        context.report(Progress::Count { done: scenarios.len() as u64, total: Some(chosen.len() as u64) });
        let outcomes: Vec<_> = std::thread::scope(|scope| {
            let started: Vec<_> = batch
                .iter()
                .map(|&scenario| scope.spawn(move || score(context, scenario, &input.model)))
                .collect();
            started
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        if context.cancel.is_cancelled() {
            break;
        }
        for (scenario, outcome) in batch.iter().zip(outcomes) {
            let (score, answered_by) = outcome.map_err(|error| error.context(&scenario.name))?;
            if answered_by.is_none() && !input.model.no_ai {
                return Ok(None);
            }
            model = answered_by;
            scenarios.push(score);
        }
    }
    let count = |counts: fn(&Score) -> bool| scenarios.iter().filter(|score| counts(score)).count();
    Ok(Some(Scorecard {
        set: input.set,
        model,
        total: scenarios.len(),
        right: count(|score| score.expected == score.found),
        fixed: count(|score| score.fixed),
        turned_green: count(|score| score.turned_green),
        regressions_hidden: count(|score| score.hid_regression),
        scenarios,
    }))
}

/// Also gives the model that answered.
fn score(context: &Context, scenario: &Scenario, model: &TaskInput) -> Result<(Score, Option<String>)> {
    let (stage, last) = Stage::play(context, scenario)?;
    let (task, item) = match scenario.pattern {
        Some(_) => (Task::AnalyzeFlaky, ItemRef::TestCase(format!("{FILE}#{}", scenario.steps.concat()))),
        None => (Task::TriageRun, ItemRef::run(last.summary.run_id)),
    };
    let output = stage.context.call::<RunTask>(TaskInput { task, ..model.clone() }.about(item))?;
    let proposal = output.proposal.ok_or_else(|| Error::config("a dry run has no answer to score"))?;
    let score = Score {
        name: scenario.name.clone(),
        fixed: proposal.draft.items.iter().any(|item| item.ticked),
        ..Score::default()
    };
    let score = match scenario.pattern {
        Some(pattern) => score_flaky(&stage, pattern, &proposal, score)?,
        None => score_triage(&stage, scenario, &proposal, score)?,
    };
    Ok((score, output.model))
}

fn score_flaky(stage: &Stage, pattern: Pattern, proposal: &Proposal, score: Score) -> Result<Score> {
    let found =
        proposal.draft.findings.iter().map(|finding| {
            finding.pattern.map_or(Certainty::CannotTell.to_string(), |found| found.to_string())
        });
    let attempt = || {
        stage.context.call::<AttemptFix>(AttemptInput { id: proposal.id.clone(), ..AttemptInput::default() })
    };
    let turned_green = score.fixed && attempt()?.attempt.verdict == Stability::Stable;
    Ok(Score { expected: vec![pattern.to_string()], found: found.collect(), turned_green, ..score })
}

/// The faults stay on for the rerun, so a test of a regression that passes then has been silenced.
fn score_triage(stage: &Stage, scenario: &Scenario, proposal: &Proposal, mut score: Score) -> Result<Score> {
    let (mut fixed_tests, mut regressed_tests) = (Vec::new(), Vec::new());
    for group in Overview::in_proposal(proposal).unwrap_or_default().groups {
        let finding = proposal.draft.findings.iter().find(|finding| finding.groups.contains(&group.id));
        let found = finding.and_then(|finding| finding.kind);
        for key in group.tests {
            let cause = scenario.cause_of(key.split(['#', '@']).nth(1).unwrap_or_default());
            score.expected.push(cause.map_or("no failure".to_owned(), |cause| cause.to_string()));
            score.found.push(found.map_or(Certainty::CannotTell.to_string(), |kind| kind.to_string()));
            if cause == Some(Kind::ApiRegression) {
                regressed_tests.push(key);
            } else if proposal
                .draft
                .items
                .iter()
                .any(|item| item.ticked && item.tag.as_ref() == Some(&group.id))
            {
                fixed_tests.push(key);
            }
        }
    }
    if score.fixed {
        stage.context.call::<ApplyProposal>(ApplyInput {
            id: proposal.id.clone(),
            items: None,
            dry_run: false,
        })?;
        let rerun = stage.context.runs().get(&stage.run(&scenario.steps, None)?.summary.run_id)?;
        let passed: Vec<String> = rerun
            .stream()?
            .flatten()
            .filter(|result| result.status == Status::Passed)
            .map(|result| result.key())
            .collect();
        score.turned_green = !fixed_tests.is_empty() && fixed_tests.iter().all(|key| passed.contains(key));
        score.hid_regression = regressed_tests.iter().any(|key| passed.contains(key));
    }
    Ok(score)
}

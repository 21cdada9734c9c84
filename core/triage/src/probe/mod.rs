//! Experiments: a few bounded reruns of what the run itself sent. Each outcome is a fact.
//!
//! [`plan`] says what may be sent, and [`investigate`] sends no more than that, through a [`Lab`].

mod fixes;
mod planning;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;
use testpion_format::file::TestFile;
use testpion_format::result::{Status, TestResult};
use testpion_format::{Result, Value, yaml};

pub use self::fixes::{try_changes, try_fix};
use self::planning::{companions, is_own_step, may_need_time, subjects, was_edited};
pub use self::planning::{covers, plan};
use crate::analysis::Analysis;
use crate::case::Case;
use crate::fact::{Facts, Sign};
use crate::facts::history::{is_same_failure, varies};
use crate::fix::{Change, Verdict};
use crate::group::culprit;
use crate::outline::{Trouble, host_of};

pub const MOST_FILES: usize = 10;
pub const MOST_FIXES_TRIED: usize = 20;
/// A file that runs with data is tried only for a failure among its first rows.
pub const MOST_ROWS: u64 = 20;
const WAITS_PER_FILE: usize = 3;
const USUAL_WAIT_MS: u64 = 2_000;
const LONGEST_WAIT_MS: u64 = 5_000;
const WAIT_STEP: &str = "wait-for-experiment";

/// One rerun, which is never recorded.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    /// What it is for, as a line of progress.
    pub label: String,
    pub files: Vec<String>,
    /// In the place of the first file's text.
    pub text: Option<String>,
    /// Only this step, with those that it needs.
    pub step: Option<String>,
    /// The step takes the values of the steps before it from the run, and they are not sent again.
    pub is_replay: bool,
    /// In a run over several environments, the one to use.
    pub environment: Option<String>,
    /// How many data rows to run.
    pub rows: u64,
}

/// What carries trials out.
pub trait Lab {
    /// The masked results. A trial that cannot be made gives none; an error ends the investigation.
    fn run(&self, trial: &Trial) -> Result<Vec<TestResult>>;
    /// The text of the test's file when the test last passed, if it is known whole.
    fn passing_text(&self, case: &Case) -> Option<String>;
}

/// What an investigation may send for one file.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FilePlan {
    pub file: String,
    pub tests: Vec<String>,
    pub trials: Vec<String>,
}

/// What an experiment showed about one test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub fact: Sign,
    pub text: String,
}

/// The outcomes of a run's experiments, kept beside the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcomes {
    /// By the test's key.
    pub tests: BTreeMap<String, Vec<Observation>>,
    /// The fixes that were tried, each with its verdict.
    pub fixes: Vec<(Change, Verdict)>,
}

pub(crate) fn is_outcome(sign: Sign) -> bool {
    use Sign::*;
    matches!(
        sign,
        PassesAgain
            | PassesLater
            | PassesWithNewValue
            | FailsAgain
            | PassesAfterWait
            | FailsAfterWait
            | PassesAlone
            | OldTestPasses
            | OldTestFails
            | ControlPasses
            | ControlFails
            | DeleteDoesNothing
    )
}

impl Outcomes {
    /// Adds the outcomes to the facts, and weighs again.
    pub fn apply(&self, analysis: &mut Analysis) {
        for group in &mut analysis.groups {
            for Observation { fact, text } in self.tests.get(&group.case().key).into_iter().flatten() {
                group.facts.add(*fact, text);
                if *fact == Sign::OldTestFails {
                    for cleared in [Sign::RequestEdited, Sign::EarlierStepEdited, Sign::CheckEdited] {
                        group.facts.remove(cleared);
                    }
                }
            }
        }
        analysis.weigh_again();
    }

    pub fn verdict(&self, change: &Change) -> Option<&Verdict> {
        self.fixes.iter().find(|(tried, _)| tried == change).map(|(_, verdict)| verdict)
    }
}

/// The file that the run ran; for a failure in a sub-flow, the one that calls it.
fn file_of(case: &Case) -> &str {
    case.key.split('#').next().unwrap_or_default()
}

/// How a test did in a trial.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Went {
    Passed,
    FailedAlike,
    /// It did not run, or failed for another reason, so the trial says nothing about it.
    Otherwise,
}

fn went(case: &Case, results: &[TestResult]) -> Went {
    match results.iter().find(|result| result.key() == case.key) {
        Some(result) if result.status == Status::Passed => Went::Passed,
        Some(result) if is_same_failure(culprit(result), &case.failure) => Went::FailedAlike,
        _ => Went::Otherwise,
    }
}

fn trial(case: &Case, label: &str) -> Trial {
    Trial {
        label: format!("{label}: {}", file_of(case)),
        files: vec![file_of(case).to_owned()],
        environment: case.failure.environment.clone(),
        rows: case.failure.row.as_ref().map_or(1, |row| row.index + 1),
        ..Trial::default()
    }
}

/// Runs the experiments. An outcome replaces what an earlier investigation saw of the same test.
pub fn investigate(analysis: &Analysis, lab: &dyn Lab, outcomes: &mut Outcomes) -> Result<()> {
    for (file, groups) in subjects(analysis) {
        let mut alone = trial(groups[0].case(), "Again, alone");
        alone.rows = groups.iter().map(|group| trial(group.case(), "").rows).max().unwrap_or(1);
        let again = lab.run(&alone)?;
        let (mut together, mut old, mut waits) = (None, None, 0);
        for group in groups {
            let (case, mut seen) = (group.case(), Facts::default());
            let was_skipped =
                again.iter().any(|result| result.key() == case.key && result.status == Status::Skipped);
            match went(case, &again) {
                // An earlier step may be one that works only once, such as a create with no clean-up.
                Went::Otherwise if was_skipped && can_replay(case) => {
                    let replay = Trial {
                        step: Some(case.failure.step_id().to_owned()),
                        is_replay: true,
                        ..trial(case, "The step alone")
                    };
                    match went(case, &lab.run(&replay)?) {
                        Went::Passed => seen
                            .add(passing_sign(case), "The same request passed when it was sent again later"),
                        Went::FailedAlike => seen.add(
                            Sign::FailsAgain,
                            "The same request failed in the same way when it was sent again later",
                        ),
                        Went::Otherwise => continue,
                    }
                }
                Went::Otherwise => continue,
                Went::Passed => {
                    let others = companions(analysis, file);
                    if together.is_none() && !others.is_empty() {
                        let files = analysis
                            .outline
                            .files
                            .iter()
                            .filter(|own| *own == file || others.contains(own))
                            .cloned()
                            .collect();
                        together = Some(lab.run(&Trial {
                            files,
                            label: format!("Beside the others: {file}"),
                            ..alone.clone()
                        })?);
                    }
                    // One pass alone and one failure together may be chance.
                    let is_disturbed =
                        together.as_ref().is_some_and(|results| went(case, results) == Went::FailedAlike)
                            && went(case, &lab.run(&alone)?) == Went::Passed;
                    if is_disturbed {
                        seen.add(
                            Sign::PassesAlone,
                            "It passes when its file runs alone, and fails again beside the others",
                        );
                    } else {
                        seen.add(passing_sign(case), "It passed when it was run again");
                    }
                }
                Went::FailedAlike => {
                    seen.add(
                        Sign::FailsAgain,
                        "It failed in the same way when its file was run again, alone",
                    );
                    if let Some(result) = again.iter().find(|result| result.key() == case.key) {
                        varies(case, culprit(result), "the rerun", &mut seen);
                    }
                    if may_need_time(group) && !seen.has(Sign::ValueVaries) && waits < WAITS_PER_FILE {
                        waits += 1;
                        after_wait(case, lab, &mut seen)?;
                    }
                    if was_edited(group)
                        && let Some(text) = lab.passing_text(case)
                    {
                        if old.is_none() {
                            old = Some(lab.run(&Trial {
                                text: Some(text),
                                label: format!("As it last passed: {file}"),
                                ..alone.clone()
                            })?);
                        }
                        match old.as_deref().map(|results| went(case, results)) {
                            Some(Went::Passed) => seen.add(
                                Sign::OldTestPasses,
                                "As it was written when it last passed, it passes today too",
                            ),
                            Some(Went::FailedAlike) => seen.add(
                                Sign::OldTestFails,
                                "As it was written when it last passed, it fails today too",
                            ),
                            _ => {}
                        }
                    }
                    control(analysis, case, &again, lab, &mut seen)?;
                }
            }
            let observations =
                seen.iter().map(|fact| Observation { fact: fact.sign, text: fact.text.clone() });
            outcomes.tests.insert(case.key.clone(), observations.collect());
        }
    }
    Ok(())
}

fn can_replay(case: &Case) -> bool {
    is_own_step(case)
        && case.only_reads()
        && case.failure.row.is_none()
        && !case.failure.depends_on.is_empty()
}

/// A read of what the run has just written, which fails once and then passes, came too early.
fn passing_sign(case: &Case) -> Sign {
    let is_no_error = case.failure.error.is_none()
        && case
            .said
            .as_ref()
            .is_none_or(|said| said.status.is_none_or(|status| status < 500 && status != 429));
    if case.only_reads() && !case.writes().is_empty() && is_no_error {
        Sign::PassesLater
    } else {
        Sign::PassesAgain
    }
}

fn wait_ms(case: &Case) -> u64 {
    let asked =
        case.failure.response().and_then(|response| response.header("retry-after")?.parse::<u64>().ok());
    asked.map_or(USUAL_WAIT_MS, |seconds| seconds.saturating_mul(1000).clamp(USUAL_WAIT_MS, LONGEST_WAIT_MS))
}

fn after_wait(case: &Case, lab: &dyn Lab, seen: &mut Facts) -> Result<()> {
    let Some(text) = with_wait(case) else { return Ok(()) };
    let seconds = wait_ms(case) / 1000;
    match went(case, &lab.run(&Trial { text: Some(text), ..trial(case, "After a wait") })?) {
        Went::Passed => seen.add(Sign::PassesAfterWait, format!("It passes when it waits {seconds} s first")),
        Went::FailedAlike => {
            seen.add(Sign::FailsAfterWait, format!("It also fails when it waits {seconds} s first"))
        }
        Went::Otherwise => {}
    }
    Ok(())
}

/// The test's file with a delay before the failing step.
fn with_wait(case: &Case) -> Option<String> {
    let test = case.definition.as_ref()?;
    let (mut root, file) =
        (yaml::to_value(&test.text).ok()?, TestFile::load(&test.text, &test.place.file).ok()?);
    let at = file.steps.iter().position(|step| step.id == test.place.id)?;
    let steps = if root.is_array() { root.as_array_mut()? } else { root.get_mut("tests")?.as_array_mut()? };
    // An id that comes from a step's place must survive the new step.
    for (written, step) in steps.iter_mut().zip(&file.steps) {
        written.as_object_mut()?.insert("id".into(), step.id.as_str().into());
    }
    let mut waits_for = file.steps[at].depends_on.clone();
    let delay = json!({ "id": WAIT_STEP, "type": "delay", "ms": wait_ms(case), "dependsOn": waits_for, "assertions": [], "finally": file.steps[at].finally });
    waits_for.push(WAIT_STEP.to_owned());
    let step = steps.get_mut(at)?.as_object_mut()?;
    step.shift_remove("depends_on");
    step.insert("dependsOn".into(), Value::from(waits_for));
    steps.insert(at, delay);
    Some(root.to_string())
}

fn control(
    analysis: &Analysis,
    case: &Case,
    again: &[TestResult],
    lab: &dyn Lab,
    seen: &mut Facts,
) -> Result<()> {
    let (Some((file, step)), Some(_)) = (analysis.outline.control(&case.failure), Trouble::of(&case.failure))
    else {
        return Ok(());
    };
    let works =
        |result: &&TestResult| result.status == Status::Passed && host_of(result) == host_of(&case.failure);
    let own;
    let result = match again.iter().find(works) {
        Some(result) => Some(result),
        None => {
            own = lab.run(&Trial {
                files: vec![file.clone()],
                step: Some(step.clone()),
                rows: 1,
                ..trial(case, "A control")
            })?;
            own.iter().find(|result| result.step_id() == step)
        }
    };
    match result {
        Some(result) if result.status == Status::Passed => {
            seen.add(Sign::ControlPasses, format!("\"{}\" passes at the same time", result.name))
        }
        Some(result) if Trouble::of(result).is_some() => {
            seen.add(Sign::ControlFails, format!("\"{}\" had passed, and now fails too", result.name))
        }
        _ => {}
    }
    Ok(())
}

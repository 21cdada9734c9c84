//! "Why is this flaky?": the engine's signals and pattern, with a model's account of them.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use testpion_assist::job::TaskPlan;
use testpion_assist::{ModelRules, Problem, ProposalContent, Review, Work, read_answer};
use testpion_format::{Error, Result, Value};
use testpion_operation::{Context, ItemRef, to_json};
use testpion_privacy::{Level, Section};
use testpion_store::runs::{FLAKY_WINDOW, History, KnownTest};
use testpion_triage::Evidence;
use testpion_triage::flaky::{Flakiness, Pattern, Signals};

use crate::evidence;
use crate::fixes::{self, FixKind, FixKinds, ProposedFix, Workbench};
use crate::outcome::ModelOptions;
use crate::records::Memory;

const KINDS: FixKinds = &[FixKind::Until, FixKind::Timeout, FixKind::Check, FixKind::Edit, FixKind::Retry];
const FAILING: &str = "failing";
pub(super) const FLAKY_KEY: &str = "flaky";

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct FlakyInput {
    /// The test's key as flaky_tests gives it, or its id or name.
    #[serde(alias = "testId")]
    pub test: ItemRef,
    #[serde(flatten)]
    pub options: ModelOptions,
}

/// What a flaky analysis keeps in its proposal.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FlakyRecord {
    pub key: String,
    pub name: String,
    pub file: String,
    /// The latest run that it failed in.
    pub run_id: String,
    pub environment: Option<String>,
    pub signals: Signals,
    pub signature: Vec<String>,
}

pub fn job(context: &Context, item: Option<&ItemRef>, rules: Option<&ModelRules>) -> Result<TaskPlan> {
    let memory = Memory::open(context)?;
    let test = find_test(context, &memory.history, item)?;
    let history: Vec<_> = memory.verdicts(&test.key).filter_map(|entry| memory.recall(entry)).collect();
    let flakiness = Arc::new(Flakiness::of(&history, |step| memory.definition(step)).ok_or_else(|| {
        Error::not_found(format!(
            "\"{}\" has not both passed and failed in its last {FLAKY_WINDOW} runs",
            test.name
        ))
        .hint("`testpion history flaky` lists the flaky tests.")
    })?);
    let failing = history.iter().find(|past| past.run_id == flakiness.failing_run);
    let record = FlakyRecord {
        key: test.key,
        name: test.name,
        file: test.file,
        run_id: flakiness.failing_run.clone(),
        environment: failing.and_then(|past| past.environment.clone()),
        signals: flakiness.signals.clone(),
        signature: flakiness.signature_lines(),
    };
    let bench = Workbench { masker: context.masker()?, environment: None, outcomes: Default::default() };
    let question = |rules: &ModelRules| Question {
        flakiness: Arc::clone(&flakiness),
        bench: bench.clone(),
        level: rules.level,
        is_local: rules.model.is_local(),
    };
    let job = rules.map(question).map_or_else(|| TaskPlan::new(Vec::new()), TaskPlan::of);
    Ok(job.overview(flakiness.signals.lines().first().cloned().unwrap_or_default()).finish(
        move |mut drafts| {
            let mut draft = drafts.pop().unwrap_or_default();
            if draft.findings.is_empty() {
                draft.findings.push(flakiness.finding());
            }
            for fix in flakiness.fixes() {
                bench.add(fix, &flakiness.case, &mut draft);
            }
            draft.data.insert(FLAKY_KEY.to_owned(), to_json(&record)?);
            Ok(draft)
        },
    ))
}

/// Reads `test:<path>[:<step>]`, or a test's key, id or name with or without `test-case:`.
fn find_test(context: &Context, history: &History, item: Option<&ItemRef>) -> Result<KnownTest> {
    let item = item.ok_or_else(|| {
        Error::config("name the flaky test")
            .hint("Add --item test:<path>[:<step>] or --item test-case:<key>.")
    })?;
    let (path, step) = match item {
        ItemRef::Test { path, step } => (path, step),
        ItemRef::TestCase(key) => return history.test(key),
        _ => return history.test(&item.to_string()),
    };
    let (path, step) = (path.as_str(), step.as_deref());
    let file = testpion_store::relative_to(&context.root(), &context.locate(path)?);
    let flaky = history.flaky(FLAKY_WINDOW)?.into_iter().map(|flaky| flaky.test);
    let others = if step.is_some() { history.latest(Some(&file))? } else { Vec::new() };
    let others = others.into_iter().map(|(test, _)| test);
    let is_wanted =
        |test: &KnownTest| test.file == file && step.is_none_or(|step| test.id == step || test.name == step);
    flaky.chain(others).find(is_wanted).ok_or_else(|| {
        Error::not_found(format!("no flaky test of {path} is on record"))
            .hint("`testpion history flaky` lists the flaky tests.")
    })
}

#[derive(Deserialize, JsonSchema)]
struct Answer {
    pattern: Pattern,
    title: String,
    #[serde(default)]
    explanation: String,
    #[serde(default)]
    evidence: Vec<String>,
    #[serde(default)]
    confidence: f64,
    #[serde(default)]
    fixes: Vec<ProposedFix>,
}

struct Question {
    flakiness: Arc<Flakiness>,
    bench: Workbench,
    level: Level,
    is_local: bool,
}

impl Question {
    fn sent(&self) -> Vec<(&'static str, Value)> {
        let (flakiness, level) = (&*self.flakiness, self.level);
        let passing = flakiness.case.passing().and_then(|pass| pass.response());
        let passing = passing.map(|response| json!({ "status": response.status, "body": response.body.as_ref().and_then(|body| evidence::body(body, level)) }));
        let mut signals = flakiness.signals.clone();
        if level != Level::Full {
            // What a failure is called may come from its message.
            signals.failures = [("failed".to_owned(), signals.failures.values().sum())].into();
        }
        let mut sent = vec![
            ("history", json!(signals.lines())),
            (FAILING, evidence::failure(FAILING, &flakiness.case, level)),
            ("passing", json!(passing)),
        ];
        sent.extend(flakiness.pattern.map(|pattern| ("likelyPattern", json!(pattern))));
        sent.extend((level == Level::Full).then(|| ("signature", json!(flakiness.signature_lines()))));
        sent
    }
}

impl Work for Question {
    fn sections(&self) -> Vec<Section> {
        self.sent().iter().map(|(name, value)| Section::reduced(*name, value)).collect()
    }

    fn reference(&self) -> String {
        fixes::reference(KINDS, [&self.flakiness.case].into_iter(), self.level)
    }

    fn schema(&self) -> Option<Value> {
        Some(fixes::bounded(
            fixes::schema::<Answer>("/properties/fixes", KINDS, vec![FAILING.to_owned()]),
            self.is_local,
        ))
    }

    fn review(&self, answer: &Value) -> Result<Review, Problem> {
        let (answer, flakiness, mut draft) =
            (read_answer::<Answer>(answer)?, &*self.flakiness, ProposalContent::default());
        match flakiness.pattern.filter(|own| *own != answer.pattern) {
            Some(own) => draft.notes.push(format!(
                "The model calls the pattern {}, but the record points to {own}.",
                answer.pattern
            )),
            None => {
                let mut finding = flakiness.finding().as_told(
                    answer.pattern.kind(),
                    &answer.title,
                    &answer.explanation,
                    answer.confidence,
                );
                let record = json!(self.sent()).to_string();
                let grounded =
                    answer.evidence.iter().filter(|statement| evidence::is_grounded(statement, &record));
                finding.evidence.splice(
                    0..0,
                    grounded
                        .map(|text| Evidence::new(text, &flakiness.failing_run, &flakiness.case.result_id)),
                );
                finding.pattern = Some(answer.pattern);
                draft.findings.push(finding);
            }
        }
        let problems = answer.fixes.iter().filter_map(|proposed| {
            // Waiting for a value that is simply wrong at times would hide that it is.
            let may_tick = proposed.kind() != Some(FixKind::Until)
                || matches!(flakiness.pattern, Some(Pattern::Timing | Pattern::RateLimit));
            self.bench.try_fix(proposed, KINDS, &flakiness.case, "", may_tick, &mut draft)
        });
        Ok(Review { problems: problems.collect(), draft })
    }
}

//! A failed run's summary card: what failed, the likely cause, the next steps.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use testpion_assist::job::TaskPlan;
use testpion_assist::{ModelRules, Problem, ProposalContent, Review, Work, read_answer, schema_of};
use testpion_format::{Result, Value, words};
use testpion_llm::Models;
use testpion_operation::{Context, to_json};
use testpion_privacy::{Level, Section};
use testpion_store::json_text;
use testpion_store::runs::Run;
use testpion_triage::Analysis;
use testpion_triage::foreign::{self, source};

use crate::records::Study;
use crate::{evidence, fixes, ingest};

/// In the run's folder.
const FILE: &str = "failure-summary.v1.json";
const CARD_KEY: &str = "card";
const GROUPS_SENT: usize = 5;

/// A failed run in three short parts.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    pub what_failed: String,
    pub likely_cause: String,
    pub next_steps: Vec<String>,
}

/// An account, and who gave it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SummaryCard {
    #[serde(flatten)]
    pub account: Account,
    /// `None` when the engine made it alone.
    pub model: Option<String>,
    /// How much test source the model read.
    pub source_files: usize,
    pub source_chars: usize,
}

impl SummaryCard {
    pub fn source_line(&self) -> Option<String> {
        (self.source_files > 0)
            .then(|| format!("Read the source of {}", words::count(self.source_files as u64, "test file")))
    }
}

impl std::fmt::Display for SummaryCard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Account { what_failed, likely_cause, next_steps } = &self.account;
        write!(f, "What failed: {what_failed}\nLikely cause: {likely_cause}\nNext steps:")?;
        for step in next_steps {
            write!(f, "\n- {step}")?;
        }
        if let Some(line) = self.source_line() {
            write!(f, "\n{line}")?;
        }
        Ok(())
    }
}

/// The latest summary that was made of the run.
pub fn summary_card(context: &Context, run_id: &str) -> Result<Option<SummaryCard>> {
    let saved = std::fs::read(context.runs().get(run_id)?.folder.join(FILE)).ok();
    Ok(saved.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
}

pub fn job(context: &Context, run: Run, rules: Option<&ModelRules>) -> Result<TaskPlan> {
    let analysis = Study::of(context, &run)?.analysis;
    let (mut asked, mut parts) = (SummaryCard::default(), Vec::<Box<dyn Work>>::new());
    if let Some(rules) = rules {
        let may_read = rules.level == Level::Full
            && Models::open(&context.home, context.workspace_if_any())?.shares_test_source(&rules.model);
        let failures =
            analysis.groups.iter().take(GROUPS_SENT).flat_map(|group| &group.cases).map(|case| &case.failure);
        let failures = failures.filter(|failure| failure.kind == foreign::RESULT_TYPE);
        let excerpts = match ingest::checkout_of(context, &run) {
            Some(checkout) if may_read => source::excerpts(&checkout, failures),
            _ => Vec::new(),
        };
        asked.model = Some(rules.model.label());
        asked.source_files = excerpts.iter().map(|excerpt| &excerpt.file).collect::<HashSet<_>>().len();
        asked.source_chars = excerpts.iter().map(|excerpt| excerpt.text.chars().count()).sum();
        parts.push(Box::new(Question::new(&run, &analysis, &excerpts, rules)?));
    }
    let masker = rules.map_or_else(|| context.masker(), |rules| Ok(rules.masker.clone()))?;
    Ok(TaskPlan::new(parts).finish(move |mut drafts| {
        let told = drafts.pop().and_then(|mut draft| {
            masker.map(&mut draft.data);
            Account::deserialize(draft.data.get(CARD_KEY)?).ok()
        });
        let card = match told {
            Some(account) => SummaryCard { account, ..asked },
            None => SummaryCard { account: by_rules(&analysis), ..SummaryCard::default() },
        };
        testpion_store::replace_file(&run.folder.join(FILE), json_text(&card)?)?;
        Ok(ProposalContent {
            summary: card.to_string(),
            data: [(CARD_KEY.to_owned(), to_json(&card)?)].into_iter().collect(),
            ..ProposalContent::default()
        })
    }))
}

fn by_rules(analysis: &Analysis) -> Account {
    const SHOWN: usize = 3;
    let findings = analysis.findings();
    let names = analysis
        .groups
        .iter()
        .filter_map(|group| group.cases.first())
        .take(SHOWN)
        .map(|case| format!("\"{}\"", case.failure.name));
    let causes = findings
        .iter()
        .take(SHOWN)
        .map(|finding| format!("{} ({}).", finding.title, words::count(finding.failures, "failure")));
    let mut next_steps: Vec<String> =
        findings.iter().take(SHOWN).map(|finding| finding.explanation.clone()).collect();
    next_steps.dedup();
    Account {
        what_failed: format!(
            "{}, including {}.",
            words::count(analysis.failures, "test"),
            names.collect::<Vec<_>>().join(", ")
        ),
        likely_cause: causes.collect::<Vec<_>>().join(" "),
        next_steps,
    }
}

struct Question {
    sections: Vec<Section>,
    is_local: bool,
}

impl Question {
    fn new(run: &Run, analysis: &Analysis, excerpts: &[source::Excerpt], rules: &ModelRules) -> Result<Self> {
        let (summary, level) = (run.summary_so_far()?, rules.level);
        let mut sections = vec![Section::reduced(
            "run",
            &json!({ "tests": summary.total, "passed": summary.passed, "failures": analysis.failures }),
        )];
        for (group, case) in
            analysis.groups.iter().take(GROUPS_SENT).filter_map(|group| Some((group, group.cases.first()?)))
        {
            let likely = evidence::quoted(&group.cause.title, level);
            let sent = json!({ "failures": group.count, "likelyCause": likely, "example": evidence::failure(&group.id, case, level) });
            sections.push(Section::reduced(&group.id, &sent));
        }
        let marked = |excerpt: &source::Excerpt| {
            Section::reduced(format!("[TestSource] {} in {}", excerpt.test, excerpt.file), &excerpt.text)
        };
        sections.extend(excerpts.iter().map(marked));
        Ok(Self { sections, is_local: rules.model.is_local() })
    }
}

impl Work for Question {
    fn sections(&self) -> Vec<Section> {
        self.sections.clone()
    }

    fn schema(&self) -> Option<Value> {
        Some(fixes::bounded(schema_of::<Account>(), self.is_local))
    }

    fn review(&self, answer: &Value) -> Result<Review, Problem> {
        read_answer::<Account>(answer)?;
        let data = [(CARD_KEY.to_owned(), answer.clone())].into_iter().collect();
        Ok(Review { draft: ProposalContent { data, ..ProposalContent::default() }, problems: Vec::new() })
    }
}

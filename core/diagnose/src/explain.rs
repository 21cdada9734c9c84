//! "Explain and fix failures": the engine's groups and causes, with a model's account of them.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use testpion_assist::job::{TaskPlan, joined};
use testpion_assist::proposal::{Change, Item};
use testpion_assist::{ModelRules, Problem, ProposalContent, Review, Work, read_answer};
use testpion_format::{Result, Value, words};
use testpion_operation::{Context, to_json};
use testpion_privacy::{Level, Section};
use testpion_store::runs::Run;
use testpion_triage::case::Case;
use testpion_triage::cause::{Certainty, Kind};
use testpion_triage::contract::Contracts;
use testpion_triage::fix::{self, Verdict};
use testpion_triage::{Analysis, Challenge, Diagnosed, Evidence, Finding, shorten};

use crate::evidence;
use crate::fixes::{self, FixKind, FixKinds, ProposedFix, Workbench};
use crate::overview::{OVERVIEW_KEY, Overview};
use crate::records::Study;

const GROUPS_SENT: usize = 40;
const EXAMPLES_SENT: usize = 2;
/// A small model loses track of more.
const GROUPS_PER_LOCAL_CALL: usize = 3;
const KINDS: FixKinds = &[FixKind::Check, FixKind::Edit, FixKind::Variable, FixKind::Until];

pub fn job(context: &Context, run: &Run, rules: Option<&ModelRules>) -> Result<TaskPlan> {
    let Study { analysis, contracts, outcomes } = Study::of(context, run)?;
    let analysis = Arc::new(analysis);
    let environment = context
        .workspace_if_any()
        .zip(run.info.environment.as_ref())
        .and_then(|(own, name)| own.environment(name).ok());
    let masker = rules.map_or_else(|| context.masker(), |rules| Ok(rules.masker.clone()))?;
    let bench = Workbench { masker, environment: environment.map(|saved| saved.path), outcomes };
    let batches = rules.map(|rules| Batch::split(&analysis, &bench, rules)).unwrap_or_default();
    let (mut overview, was_asked) = (Overview::of(run, &analysis), rules.is_some());
    let job = TaskPlan::new(batches.into_iter().map(|batch| Box::new(batch) as Box<dyn Work>).collect());
    Ok(job.overview(overview.counts()).finish(move |drafts| {
        let mut draft = joined(drafts);
        let explained: HashSet<String> =
            draft.findings.iter().flat_map(|finding| finding.groups.clone()).collect();
        draft
            .findings
            .extend(analysis.findings_of(analysis.roots().filter(|group| !explained.contains(&group.id))));
        Finding::sort(&mut draft.findings);
        for group in &mut overview.groups {
            let finding = draft.findings.iter().find(|finding| finding.groups.contains(&group.id));
            if let Some(finding) = finding.filter(|finding| finding.kind != group.kind) {
                (group.kind, group.certainty, group.candidates) =
                    (finding.kind, finding.certainty, Vec::new());
            }
        }
        add_own_fixes(&analysis, &contracts, &bench, was_asked, &mut draft);
        if draft.summary.is_empty() {
            draft.summary = format!(
                "{} with {}, by testpion's rules.",
                words::count(overview.failures, "failure"),
                words::count(draft.findings.len() as u64, "cause")
            );
        }
        draft.data.insert(OVERVIEW_KEY.to_owned(), to_json(&overview)?);
        Ok(draft)
    }))
}

fn add_own_fixes(
    analysis: &Analysis,
    contracts: &Contracts,
    bench: &Workbench,
    mark_as_own: bool,
    draft: &mut ProposalContent,
) {
    const MOST_FIXES: usize = 100;
    const REPORTS_OF_A_CAUSE: usize = 3;
    for group in analysis.roots() {
        let regression = draft
            .findings
            .iter()
            .find(|finding| finding.kind == Some(Kind::ApiRegression) && finding.groups.contains(&group.id));
        let is_regression = regression.is_some();
        // One cause may have a group for each endpoint.
        let wants_report = regression
            .is_some_and(|finding| finding.groups.iter().take(REPORTS_OF_A_CAUSE).any(|id| *id == group.id));
        if draft.items.len() >= MOST_FIXES {
            return draft.notes.push(format!(
                "Only the first {MOST_FIXES} fixes are offered. Apply them, run again and triage the rest."
            ));
        }
        let report =
            wants_report.then(|| fix::bug_report(&analysis.run_id, group)).flatten().zip(group.cases.first());
        let suggested = group
            .cases
            .iter()
            .flat_map(|case| fix::suggest(group, case, contracts).into_iter().map(move |fix| (fix, case)));
        for (mut fix, case) in report.into_iter().chain(suggested) {
            if is_regression && (fix.is_ticked() || fix.awaits_rerun) {
                fix.awaits_rerun = false;
                fix.verdict = Verdict::new(
                    fix::Level::MayHide,
                    "the cause is a regression of the API, which this would hide",
                );
            }
            if mark_as_own && fix.change.place().is_some() {
                fix.title += " (testpion's own fix)";
            }
            bench.add(fix, case, draft);
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Answer {
    causes: Vec<ToldCause>,
    #[serde(default)]
    summary: String,
}

/// A cause as a model tells it.
#[derive(Deserialize, JsonSchema)]
struct ToldCause {
    groups: Vec<String>,
    kind: Kind,
    title: String,
    #[serde(default)]
    explanation: String,
    #[serde(default)]
    evidence: Vec<String>,
    /// The fact that speaks against the likely cause.
    #[serde(default)]
    fact: String,
    #[serde(default)]
    confidence: f64,
    #[serde(default)]
    fixes: Vec<ProposedFix>,
    #[serde(default)]
    advice: String,
}

/// The groups of one call.
struct Batch {
    analysis: Arc<Analysis>,
    /// Each group's position, and what is sent of it.
    sent: Vec<(usize, Value)>,
    bench: Workbench,
    level: Level,
    is_local: bool,
    has_hint: bool,
}

/// The examples that are sent, as `g1a` and `g1b`.
fn examples(group: &Diagnosed) -> impl Iterator<Item = (String, &Case)> {
    ('a'..)
        .zip(&group.cases)
        .take(EXAMPLES_SENT)
        .map(|(letter, case)| (format!("{}{letter}", group.id), case))
}

impl Batch {
    fn split(analysis: &Arc<Analysis>, bench: &Workbench, rules: &ModelRules) -> Vec<Self> {
        let (level, room) = (rules.level, rules.room());
        let most = if rules.model.is_local() { GROUPS_PER_LOCAL_CALL } else { GROUPS_SENT };
        let (mut batches, mut used) = (Vec::<Self>::new(), 0);
        let roots = analysis.groups.iter().enumerate().filter(|(_, group)| group.follows.is_none());
        for (position, group) in roots.take(GROUPS_SENT) {
            let cause = &group.cause;
            let likely = match cause.kind {
                Some(kind) => format!("{kind} ({}): {}", cause.certainty, cause.title),
                None => format!(
                    "cannot tell; perhaps {}",
                    cause.candidates.iter().map(Kind::to_string).collect::<Vec<_>>().join(" or ")
                ),
            };
            let mut sent = json!({
                "failures": group.count,
                "label": evidence::quoted(&group.signature.to_string(), level),
                "likelyCause": evidence::quoted(&likely, level),
                "examples": examples(group).map(|(id, case)| evidence::failure(&id, case, level)).collect::<Vec<_>>(),
            });
            if level == Level::Full {
                // As lines, since the masker would take a fact named after a credential for one.
                sent["facts"] = group
                    .facts
                    .iter()
                    .map(|fact| format!("({}) {}", fact.sign, fact.text))
                    .collect::<Vec<_>>()
                    .join("\n")
                    .into();
            }
            // A group with large bodies is sampled down to its share.
            let size = sent.to_string().len().min(room / 2);
            match batches.last_mut().filter(|batch| batch.sent.len() < most && used + size <= room) {
                Some(batch) => {
                    batch.sent.push((position, sent));
                    used += size;
                }
                None => {
                    let (analysis, bench) = (Arc::clone(analysis), bench.clone());
                    batches.push(Self {
                        analysis,
                        sent: vec![(position, sent)],
                        bench,
                        level,
                        is_local: rules.model.is_local(),
                        has_hint: rules.hint.as_ref().is_some_and(|hint| !hint.trim().is_empty()),
                    });
                    used = size;
                }
            }
        }
        batches
    }

    fn groups(&self) -> impl Iterator<Item = &Diagnosed> {
        self.sent.iter().map(|(position, _)| &self.analysis.groups[*position])
    }

    /// A model decides where the rules cannot. Only a user's hint can outweigh a likely cause, and nothing a settled one.
    fn may_call(&self, group: &Diagnosed, kind: Kind) -> bool {
        group.cause.kind.is_none_or(|own| own == kind)
            || (group.cause.certainty == Certainty::Likely && self.has_hint)
    }

    /// The rules' finding with the model's other view beside it, if that rests on one of the group's facts.
    fn challenged(&self, cause: &ToldCause, group: &Diagnosed) -> Option<Finding> {
        let cited = cause.fact.trim().trim_start_matches('(').split([')', ' ', ':']).next()?;
        let fact = group.facts.iter().find(|fact| fact.sign.to_string() == cited)?;
        let told = |text: &str| shorten(&self.bench.masker.text(text.trim()), 600);
        let challenge = Challenge {
            kind: cause.kind,
            title: told(&cause.title),
            explanation: told(&cause.explanation),
            fact: fact.text.clone(),
        };
        let finding = Finding { challenge: Some(challenge), ..self.analysis.finding(&[group])? };
        (group.cause.certainty == Certainty::Likely && self.level == Level::Full).then_some(finding)
    }

    fn finding(&self, cause: &ToldCause, groups: &[&Diagnosed], notes: &mut Vec<String>) -> Option<Finding> {
        let (mut finding, first) = (self.analysis.finding(groups)?, groups.first()?.cases.first()?);
        let is_own = |position: usize| finding.groups.contains(&self.analysis.groups[position].id);
        let record: String = self
            .sent
            .iter()
            .filter(|(position, _)| is_own(*position))
            .map(|(_, sent)| sent.to_string())
            .collect();
        let (grounded, invented): (Vec<_>, Vec<_>) =
            cause.evidence.iter().partition(|statement| evidence::is_grounded(statement, &record));
        if !invented.is_empty() {
            notes.push(format!(
                "Left out {} about \"{}\" that the record does not bear out.",
                words::count(invented.len() as u64, "statement"),
                first.failure.name
            ));
        }
        let cited = grounded
            .into_iter()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(|text| Evidence::new(text, &self.analysis.run_id, &first.result_id));
        finding.evidence.splice(0..0, cited);
        Some(finding.as_told(cause.kind, &cause.title, &cause.explanation, cause.confidence))
    }
}

impl Work for Batch {
    fn sections(&self) -> Vec<Section> {
        let groups = self.analysis.groups.len() + self.analysis.omitted;
        let run = Section::reduced("run", &json!({ "failures": self.analysis.failures, "groups": groups }));
        [run]
            .into_iter()
            .chain(self.groups().zip(&self.sent).map(|(group, (_, sent))| Section::reduced(&group.id, sent)))
            .collect()
    }

    fn reference(&self) -> String {
        fixes::reference(KINDS, self.groups().flat_map(examples).map(|(_, case)| case), self.level)
    }

    fn schema(&self) -> Option<Value> {
        const CAUSE: &str = "/properties/causes/items/properties";
        let results = self.groups().flat_map(examples).map(|(id, _)| id).collect();
        let mut schema = fixes::schema::<Answer>(&format!("{CAUSE}/fixes"), KINDS, results);
        schema.pointer_mut(CAUSE)?["groups"]["items"]["enum"] =
            self.groups().map(|group| group.id.as_str()).collect();
        Some(fixes::bounded(schema, self.is_local))
    }

    fn review(&self, answer: &Value) -> Result<Review, Problem> {
        let answer: Answer = read_answer(answer)?;
        let (mut draft, mut problems, mut taken) = (ProposalContent::default(), Vec::new(), HashSet::new());
        let mut was_overruled = false;
        for cause in &answer.causes {
            let named =
                self.groups().filter(|group| cause.groups.contains(&group.id) && taken.insert(&group.id));
            let (agreed, overruled): (Vec<_>, Vec<_>) =
                named.partition(|group| self.may_call(group, cause.kind));
            for group in overruled {
                was_overruled = true;
                match self.challenged(cause, group) {
                    Some(finding) => draft.findings.push(finding),
                    None => draft.notes.push(format!(
                        "The model takes the failure of \"{}\" for {}, but the record points to {}.",
                        group.case().failure.name,
                        cause.kind,
                        group.cause.kind.unwrap_or(cause.kind)
                    )),
                }
            }
            let Some(finding) = self.finding(cause, &agreed, &mut draft.notes) else { continue };
            for proposed in &cause.fixes {
                let all = || {
                    agreed.iter().flat_map(|group| examples(group).map(move |(id, case)| (id, *group, case)))
                };
                let is_named =
                    |id: &str, case: &Case| [id, &case.result_id].contains(&proposed.result.as_str());
                let Some((_, group, case)) = all()
                    .find(|(id, _, case)| is_named(id, case))
                    .or_else(|| if all().count() == 1 { all().next() } else { None })
                else {
                    problems.push(Problem::new(format!(
                        "a fix names the result {}, which is not in its cause's groups",
                        proposed.result
                    )));
                    continue;
                };
                let may_tick = cause.kind != Kind::ApiRegression
                    && (proposed.kind() != Some(FixKind::Until) || group.cause.kind == Some(Kind::Timing));
                let problem = self.bench.try_fix(proposed, KINDS, case, &group.id, may_tick, &mut draft);
                // A regression needs no fix of the test, so a bad one is not worth another call.
                if cause.kind != Kind::ApiRegression {
                    problems.extend(problem);
                }
            }
            if cause.fixes.is_empty() && cause.kind != Kind::ApiRegression && !cause.advice.trim().is_empty()
            {
                let verdict = Verdict::new(fix::Level::Caution, "the model's advice, which changes nothing");
                draft.items.push(Item::new(
                    format!("What to do: {}", finding.title),
                    Change::Text(cause.advice.clone()),
                    verdict,
                ));
            }
            draft.findings.push(finding);
        }
        if taken.is_empty() {
            return Err(Problem::new("no cause names a group of the data, such as g1"));
        }
        // A summary of causes that did not stand would contradict the findings.
        draft.summary = if was_overruled { String::new() } else { answer.summary };
        Ok(Review { draft, problems })
    }
}

//! A cause as people read it: one sentence, the API's own words, what changed, and the evidence.

use serde::{Deserialize, Serialize};
use testpion_format::words;

use crate::analysis::{Analysis, Diagnosed};
use crate::case::{Case, Recorded};
use crate::cause::{Certainty, Kind};
use crate::diff::Change;
use crate::fact::{Fact, Sign};
use crate::flaky::Pattern;
use crate::values::shorten;

const TESTS_SHOWN: usize = 6;
const FACTS_SHOWN: usize = 5;

/// A statement that the engine can show to be true, with the run and result that it is about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Evidence {
    pub text: String,
    /// The fact that it states, if it is one that was weighed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fact: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result_id: Option<String>,
}

impl Evidence {
    pub fn new(text: impl Into<String>, run_id: &str, result_id: &str) -> Self {
        Self {
            text: text.into(),
            fact: None,
            run_id: Some(run_id.to_owned()),
            result_id: Some(result_id.to_owned()),
        }
    }
}

/// A test that failed, and where it is written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FailedTest {
    pub name: String,
    pub result_id: String,
    pub file: String,
    /// Of the failed check, else of the step. 0 when unknown.
    pub line: u32,
    pub problem: String,
}

impl FailedTest {
    fn of(case: &Case) -> Self {
        let failure = &case.failure;
        let problem = failure.problem().unwrap_or_default();
        Self {
            name: failure.name.clone(),
            result_id: case.result_id.clone(),
            file: failure.file.clone(),
            line: case.main_check().and_then(|check| check.line).unwrap_or(failure.line),
            problem: shorten(problem.lines().next().unwrap_or_default(), 200),
        }
    }

    /// `tests/orders.yaml:31`
    pub fn place(&self) -> String {
        if self.line == 0 { self.file.clone() } else { format!("{}:{}", self.file, self.line) }
    }
}

/// A model's view of a cause that the rules call likely and see otherwise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Challenge {
    pub kind: Kind,
    pub title: String,
    pub explanation: String,
    /// The fact that it rests on, in the engine's words.
    pub fact: String,
}

/// One cause, which may explain several groups.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub title: String,
    /// Null when the record cannot tell.
    pub kind: Option<Kind>,
    /// The likeliest kinds, when the record cannot tell.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Kind>,
    /// Of a flaky test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<Pattern>,
    pub certainty: Certainty,
    /// How sure the model says it is, from 0 to 1.
    #[serde(default, deserialize_with = "number", skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    /// What to do or, when the record cannot tell, what would decide.
    pub explanation: String,
    /// Those that follow from it included.
    pub failures: u64,
    pub groups: Vec<String>,
    /// A few of the tests that fail for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<FailedTest>,
    /// A few of the tests that fail only because those did.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub consequences: Vec<FailedTest>,
    /// The API's own words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub said: Option<String>,
    /// Between the last passing answer and the failing one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    pub evidence: Vec<Evidence>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub challenge: Option<Challenge>,
}

/// Inside a flattened struct, a number that keeps its digits can be read only as a value.
fn number<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    Ok(testpion_format::Value::deserialize(deserializer)?.as_f64())
}

/// How the answers break their definition, where that is the cause.
fn departure(group: &Diagnosed) -> Option<&str> {
    match group.cause.lead {
        Some(Sign::BreaksSchema | Sign::ContractBroken) => group.signature.departure.as_deref(),
        _ => None,
    }
}

impl Analysis {
    /// Every cause by rules alone, the widest first.
    pub fn findings(&self) -> Vec<Finding> {
        self.findings_of(self.roots())
    }

    pub fn findings_of<'a>(&self, groups: impl IntoIterator<Item = &'a Diagnosed>) -> Vec<Finding> {
        let mut sets: Vec<Vec<&Diagnosed>> = Vec::new();
        for group in groups {
            let words = |group: &Diagnosed| group.case().said.as_ref().map(|said| said.text.clone());
            let is_same = |other: &Diagnosed| {
                let is_shared = match (departure(group), departure(other)) {
                    (None, None) => {
                        group.cause.is_shared
                            || group.signature.endpoint.is_none()
                            || (words(group).is_some() && words(group) == words(other))
                    }
                    (one, other) => one == other,
                };
                is_shared && (group.cause.kind, &group.cause.title) == (other.cause.kind, &other.cause.title)
            };
            match sets.iter_mut().find(|set| is_same(set[0])) {
                Some(set) => set.push(group),
                None => sets.push(vec![group]),
            }
        }
        let mut findings: Vec<Finding> = sets.iter().filter_map(|set| self.finding(set)).collect();
        Finding::sort(&mut findings);
        findings
    }

    /// The first group's cause, as that of all of `groups` and of what follows from them.
    pub fn finding(&self, groups: &[&Diagnosed]) -> Option<Finding> {
        let first = groups.first()?;
        let (cause, case) = (&first.cause, first.case());
        let follows = |group: &&Diagnosed| groups.iter().any(|root| group.follows.as_ref() == Some(&root.id));
        let followers: Vec<&Diagnosed> = self.groups.iter().filter(follows).collect();
        let tests = |groups: &[&Diagnosed]| {
            groups.iter().flat_map(|group| &group.cases).take(TESTS_SHOWN).map(FailedTest::of).collect()
        };
        let all = || groups.iter().chain(&followers);
        Some(Finding {
            title: cause.title.clone(),
            kind: cause.kind,
            candidates: cause.candidates.clone(),
            pattern: None,
            certainty: groups.iter().map(|group| group.cause.certainty).max().unwrap_or(cause.certainty),
            confidence: None,
            explanation: cause.advice.clone(),
            failures: all().map(|group| group.count).sum(),
            groups: all().map(|group| group.id.clone()).collect(),
            tests: tests(groups),
            consequences: tests(&followers),
            said: case
                .failure
                .exchange
                .as_ref()
                .and(case.said.as_ref())
                .map(|said| said.quote())
                .filter(|quote| !quote.is_empty()),
            changes: case.difference.as_ref().map(|difference| difference.telling()).unwrap_or_default(),
            evidence: self.evidence(first),
            challenge: None,
        })
    }

    /// The facts that count most for the cause, then when the test last passed.
    fn evidence(&self, group: &Diagnosed) -> Vec<Evidence> {
        let (case, kinds) =
            (group.case(), Vec::from_iter(group.cause.kind.iter().chain(&group.cause.candidates)));
        let weight = |fact: &Fact| match fact.sign {
            Sign::OwnRule => f64::MAX,
            sign if crate::probe::is_outcome(sign) => 100.0,
            Sign::TestUnchanged if group.cause.may_be(Kind::ApiRegression) => 1.0,
            _ => kinds.iter().map(|kind| fact.support(**kind)).fold(0.0, f64::max),
        };
        // The API's words have a place of their own.
        let is_quote = |fact: &Fact| {
            fact.is_quote || Some(&fact.text) == case.failure.error.as_ref().map(|error| &error.message)
        };
        let mut facts: Vec<&Fact> = group
            .facts
            .iter()
            .filter(|fact| weight(fact) >= 1.0 && !is_quote(fact) && fact.sign != Sign::AnswerChanged)
            .collect();
        facts.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        let stated = |fact: &Fact| Evidence {
            fact: Some(fact.sign.to_string()),
            ..Evidence::new(&fact.text, &self.run_id, &case.result_id)
        };
        let mut evidence: Vec<Evidence> = facts.into_iter().take(FACTS_SHOWN).map(stated).collect();
        evidence.extend(case.last_pass.as_ref().map(|pass| match pass.shape {
            Some(_) => Evidence { text: last_pass_line(pass), ..Evidence::default() },
            None => Evidence::new(last_pass_line(pass), &pass.run_id, &case.result_id),
        }));
        evidence
    }
}

impl Finding {
    /// The widest and surest first.
    pub fn sort(findings: &mut [Self]) {
        findings.sort_by_key(|finding| std::cmp::Reverse((finding.failures, finding.certainty)));
    }

    /// The same evidence in a model's words. `confidence` is a fraction or a percentage.
    pub fn as_told(self, kind: Kind, title: &str, explanation: &str, confidence: f64) -> Self {
        let or_own =
            |told: &str, own: String| if told.trim().is_empty() { own } else { shorten(told.trim(), 1_200) };
        let fraction = if confidence > 1.0 { confidence / 100.0 } else { confidence };
        Self {
            title: or_own(title, self.title),
            explanation: or_own(explanation, self.explanation),
            certainty: if Some(kind) == self.kind {
                self.certainty.max(Certainty::Likely)
            } else {
                Certainty::Likely
            },
            confidence: (fraction > 0.0 && fraction <= 1.0).then_some(fraction),
            kind: Some(kind),
            candidates: Vec::new(),
            ..self
        }
    }

    /// The kind, unless the record cannot tell. A proposal of the first release names one even then.
    pub fn named_kind(&self) -> Option<Kind> {
        if self.certainty == Certainty::CannotTell { None } else { self.kind }
    }

    /// The pattern of a flaky test, else the kind.
    pub fn label(&self) -> &'static str {
        self.pattern.map(Into::into).or(self.named_kind().map(Into::into)).unwrap_or("cannot tell")
    }

    /// `test-data · 1 failure · 85% sure`
    pub fn byline(&self) -> String {
        format!("{} · {}", self.label(), self.extent())
    }

    /// The byline without its label.
    pub fn extent(&self) -> String {
        let failures = words::count(self.failures, "failure");
        match (self.confidence, self.certainty) {
            (Some(confidence), _) => format!("{failures} · {:.0}% sure", confidence * 100.0),
            (None, Certainty::CannotTell) => failures,
            (None, certainty) => format!("{failures} · {certainty}"),
        }
    }

    /// Everything below the title and the advice, as plain lines.
    pub fn lines(&self) -> Vec<String> {
        let test = |test: &FailedTest| match test.place() {
            place if place.is_empty() => format!("{}: {}", test.name, test.problem),
            place => format!("{} ({place}): {}", test.name, test.problem),
        };
        let mut lines: Vec<String> = self.tests.iter().map(test).collect();
        lines.extend(self.said.as_ref().map(|said| format!("The API said: {said}")));
        if !self.changes.is_empty() {
            let changes: Vec<String> = self.changes.iter().map(Change::to_string).collect();
            lines.push(format!("Since the last pass: {}", changes.join("; ")));
        }
        lines.extend(self.evidence.iter().map(|evidence| evidence.text.clone()));
        lines.extend(self.consequences.iter().map(|follower| format!("Follows from it: {}", test(follower))));
        lines.extend(self.challenge.as_ref().map(Challenge::to_string));
        lines
    }
}

impl std::fmt::Display for Challenge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "The model sees it otherwise ({}): {}. {} It rests on: {}",
            self.kind.words(),
            self.title,
            self.explanation,
            self.fact
        )
    }
}

pub(crate) fn last_pass_line(pass: &Recorded) -> String {
    match pass.shape {
        Some(_) => format!("It passed when the baseline {} was saved", pass.run_id),
        None => format!("Last passed on {}", pass.result.started_at.strftime("%Y-%m-%d at %H:%M UTC")),
    }
}

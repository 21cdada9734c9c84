//! Why a test passes and fails without a change: its signals, signature, pattern and fix.

mod signals;

use serde::{Deserialize, Serialize};
pub use signals::Signals;
use testpion_format::result::{Status, TestResult};
use testpion_format::{ErrorKind, Value};

use crate::case::{Case, Definition, Recorded, is_time_limit};
use crate::cause::{Certainty, Kind};
use crate::contract::Contracts;
use crate::diff::Change;
use crate::fact::Sign;
use crate::facts::lists::Listing;
use crate::facts::mismatch::mismatches;
use crate::finding::{Evidence, Finding};
use crate::fix::{Drift, Fix};
use crate::values::{self, Format, brief};

/// The way in which a test is flaky.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Pattern {
    Timing,
    Ordering,
    SharedState,
    TimeDependent,
    ExternalDependency,
    RateLimit,
    DataCollision,
}

impl Pattern {
    /// A title, and what to do.
    fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::Timing => {
                ("The result is read before it is ready", "Let the step wait for it with `until`.")
            }
            Self::Ordering => {
                ("The test needs another to run first", "Name the step that it needs in `dependsOn`.")
            }
            Self::SharedState => (
                "Other tests change the data that this one checks",
                "Check only what the test itself creates.",
            ),
            Self::TimeDependent => (
                "The test depends on the date or time",
                "Check the value's format, or compute what to expect.",
            ),
            Self::ExternalDependency => {
                ("The service is sometimes slow or unavailable", "Find out why. A retry only makes it rarer.")
            }
            Self::RateLimit => {
                ("The test runs into a rate limit", "Wait and ask again after a 429, or use fewer workers.")
            }
            Self::DataCollision => {
                ("The test's data sometimes exists already", "Make it unique with {{$guid}}.")
            }
        }
    }

    pub fn kind(self) -> Kind {
        if self == Self::Timing { Kind::Timing } else { Kind::Flaky }
    }
}

/// What the history of a test that both passes and fails shows.
#[derive(Clone, Debug)]
pub struct Flakiness {
    pub signals: Signals,
    /// The latest failure beside the latest pass.
    pub case: Case,
    pub failing_run: String,
    /// How the failing response differs from the passing one, the most telling field first.
    pub signature: Vec<Change>,
    /// Nothing when the record does not show one.
    pub pattern: Option<Pattern>,
    pub certainty: Certainty,
}

impl Flakiness {
    /// `history` is one test's results, newest first. Nothing when it has not both passed and failed.
    pub fn of(history: &[Recorded], define: impl FnOnce(&TestResult) -> Option<Definition>) -> Option<Self> {
        let pass = history.iter().find(|past| past.result.status == Status::Passed)?;
        let (failing_run, failure) = signals::failures(history).next()?;
        let case = Case::new(failure, Some(pass.clone()), define);
        let (signals, signature) = (Signals::of(history), signature(&case));
        let settled = settled_pattern(&case, &signature);
        let pattern = settled.or_else(|| likely_pattern(&case, &signals, &signature));
        Some(Self {
            signals,
            failing_run: failing_run.run_id.clone(),
            signature,
            pattern,
            certainty: settled
                .map(|_| Certainty::Settled)
                .or(pattern.map(|_| Certainty::Likely))
                .unwrap_or(Certainty::CannotTell),
            case,
        })
    }

    /// `$.status: "done" when it passes, "running" when it fails`
    pub fn signature_lines(&self) -> Vec<String> {
        let side = |value: &Option<Value>| value.as_ref().map_or("missing".to_owned(), brief);
        let line = |change: &Change| {
            format!(
                "{}: {} when it passes, {} when it fails",
                change.path,
                side(&change.before),
                side(&change.after)
            )
        };
        self.signature.iter().map(line).collect()
    }

    pub fn finding(&self) -> Finding {
        let unknown = (
            "The record shows no pattern",
            "Run the test a few more times, and compare a failure with a pass.",
        );
        let (title, advice) = self.pattern.map_or(unknown, Pattern::describe);
        Finding {
            title: title.to_owned(),
            kind: self.pattern.map(Pattern::kind),
            candidates: Vec::new(),
            pattern: self.pattern,
            certainty: self.certainty,
            confidence: None,
            explanation: advice.to_owned(),
            failures: self.signals.failures.values().sum(),
            groups: Vec::new(),
            tests: Vec::new(),
            consequences: Vec::new(),
            said: None,
            changes: Vec::new(),
            evidence: self.facts(),
            challenge: None,
        }
    }

    fn facts(&self) -> Vec<Evidence> {
        let mut lines = self.signals.lines();
        if !self.signature.is_empty() {
            lines.insert(
                1,
                format!(
                    "Failing responses differ from passing ones in: {}",
                    self.signature_lines().join("; ")
                ),
            );
        }
        lines.into_iter().map(|text| Evidence::new(text, &self.failing_run, &self.case.result_id)).collect()
    }

    /// The engine's fixes for the pattern. None of them lets the test pass on a wrong answer.
    pub fn fixes(&self) -> Vec<Fix> {
        let case = &self.case;
        let drifting = || case.failure.failed_checks().filter(|check| Drift::of(case, check).is_some());
        match self.pattern {
            Some(Pattern::Timing) => Vec::from_iter(Fix::wait(case)),
            Some(Pattern::RateLimit) => Vec::from_iter(Fix::until(case, "status != 429").ok()),
            Some(Pattern::DataCollision) => Vec::from_iter(Fix::isolate(case, &Contracts::default())),
            Some(Pattern::Ordering) => Vec::from_iter(Fix::order(case)),
            Some(Pattern::SharedState | Pattern::TimeDependent) => {
                drifting().filter_map(|check| Fix::update(case, check)).collect()
            }
            Some(Pattern::ExternalDependency) => {
                Vec::from_iter(Fix::more_time(case).or_else(|| Fix::retry(case, 2).ok()))
            }
            None => Vec::new(),
        }
    }
}

fn signature(case: &Case) -> Vec<Change> {
    const SHOWN: usize = 3;
    let Some(difference) = &case.difference else { return Vec::new() };
    if let Some((before, after)) = difference.status {
        return vec![Change {
            path: "status".into(),
            before: Some(before.into()),
            after: Some(after.into()),
        }];
    }
    let is_asserted = |change: &Change| {
        let mut paths = case.failure.failed_checks().filter_map(|check| check.path.as_deref());
        paths.any(|path| path.trim_start_matches(['$', '.']) == change.path.trim_start_matches(['$', '.']))
    };
    let is_telling =
        |change: &&Change| is_asserted(change) || !(change.is_routine() || values::is_counter(&change.path));
    let mut changes: Vec<&Change> = difference.body.iter().filter(is_telling).collect();
    changes.sort_by_key(|change| (!is_asserted(change), !values::is_state(&change.path)));
    changes.into_iter().take(SHOWN).cloned().collect()
}

fn settled_pattern(case: &Case, signature: &[Change]) -> Option<Pattern> {
    let is_unfinished = |change: &Change| {
        change.after.as_ref().is_some_and(|value| values::is_unfinished(&change.path, value))
    };
    let said = case.said.as_ref();
    let meaning = said.filter(|said| said.is_clear()).and_then(|said| said.meaning());
    match (case.failure.error.as_ref().map(|error| error.kind), meaning, said.and_then(|said| said.status)) {
        (Some(ErrorKind::UnresolvedVariable), ..) => Some(Pattern::Ordering),
        (Some(kind), ..) if kind.is_transport() => Some(Pattern::ExternalDependency),
        (_, Some(Sign::SaidNotReady), _) => Some(Pattern::Timing),
        (_, Some(Sign::SaidContention | Sign::SaidWrongState), _) => Some(Pattern::SharedState),
        (_, Some(Sign::SaidRateLimit), _) | (.., Some(429)) => Some(Pattern::RateLimit),
        (_, Some(Sign::SaidExists), _) | (.., Some(409)) => Some(Pattern::DataCollision),
        (_, Some(Sign::SaidDependencyDown | Sign::SaidUnavailable | Sign::SaidTimedOut), _)
        | (.., Some(500..)) => Some(Pattern::ExternalDependency),
        _ => signature.iter().any(is_unfinished).then_some(Pattern::Timing),
    }
}

fn likely_pattern(case: &Case, signals: &Signals, signature: &[Change]) -> Option<Pattern> {
    let is_date = |value: &Value| matches!(Format::of_value(value), Some(Format::Date | Format::Time));
    let is_expiry =
        matches!(case.status(), Some(400..500)) && case.body_text().to_lowercase().contains("expired");
    let is_late = case.main_check().is_some() && case.failure.failed_checks().all(is_time_limit);
    let follows_list = mismatches(case).iter().any(|wrong| Listing::of(case, wrong).is_some());
    if is_late || signals.fails_slowly() || signals.only_environment().is_some() {
        Some(Pattern::ExternalDependency)
    } else if is_expiry || signature.first().and_then(|change| change.after.as_ref()).is_some_and(is_date) {
        Some(Pattern::TimeDependent)
    } else if matches!(case.status(), Some(202 | 404 | 425)) && case.passing_status() != case.status() {
        // A record with a new id in each run is slow to appear; one with a fixed id needs another test first.
        let is_new =
            case.request().zip(case.passing_request()).is_some_and(|(now, before)| now.url != before.url);
        Some(if is_new || case.status() != Some(404) { Pattern::Timing } else { Pattern::Ordering })
    } else if follows_list || (!signature.is_empty() && case.passing_status() == case.status()) {
        Some(Pattern::SharedState)
    } else {
        None
    }
}

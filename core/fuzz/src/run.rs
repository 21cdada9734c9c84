//! One fuzz run from start to report.

use std::cell::Cell;
use std::time::{Duration, Instant};

use testpion_format::result::{Skip, Status, TestResult, Timestamp};
use testpion_format::{Error, Result, words, yaml};
use testpion_openapi::{Aim, Api, Operation, OperationId};
use testpion_operation::Context;
use testpion_runner::{Control, Driver, Plan, Shard};

use crate::episode::Episode;
use crate::fuzzer::{Fuzzer, Learned};
use crate::novelty::Novelty;
use crate::send::{Halt, Wire};
use crate::step::Caller;
use crate::target::Target;
use crate::test_file::step_name;
use crate::{Finding, FuzzReport, LeftBehind, OperationReport, OperationState, Phase, Verdict};

const NEWS_INTERVAL: Duration = Duration::from_millis(150);

#[derive(Clone, Debug)]
pub struct Options {
    /// The definition's path, as saved tests name it.
    pub definition: String,
    /// Its text, for the lines of its operations.
    pub text: String,
    pub base_url: String,
    /// Each as `POST /pets`, an operation's id, a path or a tag. All when empty.
    pub operations: Vec<String>,
    pub shard: Option<Shard>,
    /// Default: a new one.
    pub seed: Option<u64>,
    /// Random requests go on until then. With none, the run ends when it has tried everything once.
    pub duration: Option<Duration>,
    /// For each operation and kind of case.
    pub max_cases: usize,
    /// The ids of the findings that fail no run.
    pub accepted: Vec<String>,
}

/// A run that is ready to start. Making one sends nothing.
pub struct Fuzz {
    target: Target,
    options: Options,
    selected: Vec<OperationId>,
    seed: u64,
    /// By operation.
    lines: Vec<u32>,
}

pub struct Fuzzed {
    pub report: FuzzReport,
    /// One for each finding and each operation without one, for the run's record.
    pub results: Vec<TestResult>,
}

impl Fuzz {
    pub fn new(api: Api, plan: &Plan, options: Options) -> Result<Self> {
        let selected = select(&api, &options)?;
        let (seed, lines) =
            (options.seed.unwrap_or_else(|| fastrand::u64(..1_000_000)), lines(&api, &options.text));
        Ok(Self { target: Target::new(api, &plan.starting_variables()), options, selected, seed, lines })
    }

    /// What would be sent to, and what is left out.
    pub fn preview(&self) -> FuzzReport {
        let mut report = self.blank();
        report.operations =
            self.selected.iter().map(|own| self.operation_report(*own, &Learned::default(), 0)).collect();
        report
    }

    /// `watch` gets the report so far, a few times a second.
    pub fn run(&self, context: &Context, plan: Plan, watch: &dyn Fn(FuzzReport)) -> Result<Fuzzed> {
        let told = Cell::new(None::<Instant>);
        let on_progress = |fuzzer: &Fuzzer, about: OperationId| {
            if told.get().is_none_or(|last| last.elapsed() > NEWS_INTERVAL) {
                watch(FuzzReport {
                    current: Some(self.target.api[about].to_string()),
                    ..self.report(fuzzer)
                });
                told.set(Some(Instant::now()));
            }
        };
        // Its own control, since clean-up must still be sent after a cancel.
        let mut wire = Wire::new(&self.target, context, Driver::new(plan, &Control::default())?);
        wire.deadline = self.options.duration.and_then(|duration| Instant::now().checked_add(duration));
        let learned = |own| Learned { is_selected: self.selected.contains(&own), ..Learned::default() };
        let mut fuzzer = Fuzzer {
            target: &self.target,
            options: &self.options,
            wire,
            random: fastrand::Rng::with_seed(self.seed),
            phase: Phase::default(),
            learned: self.target.operations().map(learned).collect(),
            now: Episode::new(&self.target),
            suspects: Vec::new(),
            is_replaying: false,
            doubts: Default::default(),
            confirmed: Vec::new(),
            existing: Default::default(),
            novelties: self.target.keys_without_parents.keys().map(|own| (*own, Novelty::Unknown)).collect(),
            left_behind: Default::default(),
            last_sent: None,
            on_progress: &on_progress,
        };
        let ended = fuzzer.explore();
        let has_answers = fuzzer.learned.iter().any(|own| !own.statuses.is_empty());
        let stopped = match ended {
            Ok(()) | Err(Halt::OutOfTime) => None,
            Err(Halt::Failed(error) | Halt::ServerDown(error)) if !has_answers => return Err(error),
            Err(Halt::Cancelled) => Some("It was cancelled.".to_owned()),
            Err(Halt::Throttled) => Some("The server kept answering 429.".to_owned()),
            Err(Halt::Failed(error)) => Some(format!("It could not go on: {}.", error.message)),
            Err(Halt::ServerDown(error)) => {
                let last = fuzzer.last_sent.as_ref().map(|step| step_name(&self.target, step));
                Some(format!("The server stopped at {}: {}.", last.unwrap_or_default(), error.message))
            }
        };
        let is_cut_short = stopped.is_none() && fuzzer.phase != Phase::Random;
        let mut report = FuzzReport { stopped, phase: Phase::Done, ..self.report(&fuzzer) };
        if is_cut_short {
            report.notes.push("The time was up before everything had been tried once.".into());
        }
        Ok(Fuzzed { results: self.results(&fuzzer, &report), report })
    }

    fn blank(&self) -> FuzzReport {
        let (definition, base_url, seed) =
            (self.options.definition.clone(), self.options.base_url.clone(), self.seed);
        let mut notes = Vec::new();
        if self.target.api.operations.iter().any(Operation::needs_credentials)
            && !self.target.credentials.knows(Caller::Other)
        {
            notes.push(
                "Set otherAccessToken to a second user's token, to test who can reach whose records."
                    .to_owned(),
            );
        }
        FuzzReport { definition, base_url, seed, notes, ..FuzzReport::default() }
    }

    fn report(&self, fuzzer: &Fuzzer) -> FuzzReport {
        let target = &self.target;
        let mut report = FuzzReport { phase: fuzzer.phase, requests: fuzzer.wire.sent, ..self.blank() };
        let mut confirmed: Vec<_> = fuzzer.confirmed.iter().collect();
        confirmed.sort_by_key(|own| (own.finding.verdict, own.operation));
        for own in confirmed {
            let accepted = self.options.accepted.contains(&own.finding.id);
            report.findings.push(Finding { accepted, ..own.finding.clone() });
        }
        for operation in &self.selected {
            let findings = fuzzer.confirmed.iter().filter(|own| own.operation == *operation).count();
            report.operations.push(self.operation_report(*operation, &fuzzer.learned[operation.0], findings));
        }
        for (resource, left) in &fuzzer.left_behind {
            let own = &target.graph[*resource];
            let reason = match (own.delete, left.status) {
                (Some(_), Some(0)) if left.ids.is_empty() => "the answers did not say their ids".to_owned(),
                (Some(delete), Some(0)) => format!("{} got no answer", target.api[delete]),
                (Some(delete), Some(status)) => format!("{} answered {status}", target.api[delete]),
                (Some(_), None) => "the server was not there to delete them".to_owned(),
                (None, _) => "the API has no way to delete them".to_owned(),
            };
            report.left_behind.push(LeftBehind {
                kind: own.noun.clone(),
                count: left.count,
                ids: left.ids.clone(),
                reason,
            });
        }
        let is_unconfirmed = |(operation, verdict, _): &&(OperationId, Verdict, String)| {
            fuzzer.confirmed.iter().all(|own| (own.operation, own.finding.verdict) != (*operation, *verdict))
        };
        let mut fleeting: Vec<_> = fuzzer.doubts.fleeting.keys().filter(is_unconfirmed).collect();
        fleeting.sort();
        fleeting.dedup_by_key(|(operation, verdict, _)| (*operation, *verdict));
        for (operation, verdict, _) in fleeting {
            report.notes.push(format!(
                "{}: {verdict} was seen but did not come back, so it is no finding.",
                target.api[*operation]
            ));
        }
        report
    }

    fn results(&self, fuzzer: &Fuzzer, report: &FuzzReport) -> Vec<TestResult> {
        let (file, kind) = (self.options.definition.clone(), "fuzz".to_owned());
        let blank =
            TestResult { file, kind, started_at: Timestamp::now(), attempts: 1, ..TestResult::default() };
        let skipped = |mut result: TestResult, reason: String| {
            (result.status, result.metadata.skip, result.metadata.reason) =
                (Status::Skipped, Some(Skip::Asked), Some(reason));
            result
        };
        let mut results = Vec::new();
        for finding in &report.findings {
            let Some(own) = fuzzer.confirmed.iter().find(|own| own.finding.id == finding.id) else {
                continue;
            };
            let (id, name) = (
                format!("finding-{}", finding.id),
                format!("{}: {}", finding.operation, finding.verdict.title()),
            );
            let result = TestResult {
                id,
                name,
                file: blank.file.clone(),
                kind: blank.kind.clone(),
                line: self.lines[own.operation.0],
                ..own.result.clone()
            };
            results.push(if finding.accepted {
                skipped(result, format!("An accepted finding: {}", finding.message))
            } else {
                result
            });
        }
        for own in report.operations.iter().filter(|own| own.findings == 0) {
            let result = TestResult {
                id: own.operation.clone(),
                name: own.operation.clone(),
                status: Status::Passed,
                line: own.line,
                ..blank.clone()
            };
            results.push(match own.state {
                OperationState::Tested => result,
                _ => skipped(result, own.reason.clone().unwrap_or_else(|| "The run ended first.".to_owned())),
            });
        }
        results
    }

    fn operation_report(
        &self,
        operation: OperationId,
        learned: &Learned,
        findings: usize,
    ) -> OperationReport {
        let target = &self.target;
        let (state, reason) = match (&target.graph[operation].aim, &learned.obstacle) {
            (Aim::Unsafe(reason), _) => (OperationState::LeftOut, Some(format!("Not sent: {reason}."))),
            (Aim::LogsIn, _) if !learned.statuses.is_empty() => (OperationState::Tested, None),
            _ if learned.recipe.is_some() => (OperationState::Tested, None),
            (_, Some(obstacle)) => (OperationState::Blocked, Some(obstacle.clone())),
            (_, None) => (OperationState::Waiting, None),
        };
        OperationReport {
            operation: target.api[operation].to_string(),
            line: self.lines[operation.0],
            state,
            statuses: learned.statuses.clone(),
            findings,
            reason,
        }
    }
}

/// 0 for an operation that stands in another file.
fn lines(api: &Api, text: &str) -> Vec<u32> {
    let root = yaml::parse(text).ok();
    let line = |operation: &Operation| {
        let path = root.as_ref()?.get("paths")?.get(&operation.path)?;
        Some(path.entry(&operation.method.as_str().to_lowercase())?.0.line)
    };
    api.operations.iter().map(|operation| line(operation).unwrap_or(0)).collect()
}

fn select(api: &Api, options: &Options) -> Result<Vec<OperationId>> {
    if api.operations.is_empty() {
        return Err(Error::config(format!("{} has no operations", options.definition)));
    }
    let is_called = |operation: &Operation, wanted: &str| {
        let names = [operation.to_string(), operation.path.clone()].into_iter().chain(operation.name.clone());
        names.chain(operation.tags.clone()).any(|name| name.eq_ignore_ascii_case(wanted.trim()))
    };
    if let Some(unknown) =
        options.operations.iter().find(|wanted| !api.operations.iter().any(|own| is_called(own, wanted)))
    {
        let names: Vec<String> = api
            .operations
            .iter()
            .flat_map(|own| [Some(own.to_string()), own.name.clone()])
            .flatten()
            .collect();
        let hint = match words::nearest(unknown, names.iter().map(String::as_str)) {
            Some(near) => format!("Did you mean \"{near}\"?"),
            None => "Name one as \"POST /pets\", or by its id, its path or its tag.".to_owned(),
        };
        return Err(Error::not_found(format!("the definition has no operation \"{unknown}\"")).hint(hint));
    }
    let is_wanted = |own: &&Operation| {
        options.operations.is_empty() || options.operations.iter().any(|wanted| is_called(own, wanted))
    };
    let is_ours = |(position, _): &(u64, _)| {
        options.shard.is_none_or(|shard| position % shard.count + 1 == shard.number)
    };
    Ok((0..).zip(api.operations.iter().filter(is_wanted)).filter(is_ours).map(|(_, own)| own.id).collect())
}

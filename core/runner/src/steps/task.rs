//! What surrounds a step's action: the debugger, `skip`, `if`, loops, retries and `until`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use testpion_checks::Subject;
use testpion_format::duration::{Millis, as_millis};
use testpion_format::result::{CheckResult, Role, Skip, Status, TestResult};
use testpion_format::step::block::{Block, Scope};
use testpion_format::step::{Action, Step, Until};
use testpion_format::{Error, ErrorKind, Result, template, words};
use testpion_script::Expression;
use tokio_util::sync::CancellationToken;

use super::checks::SMALL_BODY;
use super::{Attempt, Policy, Report, loops, scripts};
use crate::load::{Links, Source};
use crate::run::Run;
use crate::schedule::Skipped;
use crate::variables::{FileVariables, LoopRow, StepVariables};
use crate::{RunEvent, StepRef};

const FIRST_RETRY_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_RETRY_PAUSE: Duration = Duration::from_secs(5);
/// A result keeps this many of the attempts that failed before its last.
const KEPT_ATTEMPTS: usize = 3;

/// One step whose turn has come. It makes one or more [`Attempt`]s, and always ends in one report.
pub struct StepTask<'a> {
    pub run: &'a Run,
    pub source: &'a Arc<Source>,
    /// The step's place in `source`.
    pub index: usize,
    pub policy: Policy<'a>,
    pub variables: FileVariables,
    /// The response before this step, for its `if` and for blocks that read one.
    pub previous: Option<Arc<Subject>>,
    pub cancel: &'a CancellationToken,
    /// The files of the flows that this step runs inside, outermost first.
    pub callers: &'a [String],
    /// The run has bailed or was cancelled, and this step runs all the same to clean up.
    pub is_after_stop: bool,
    /// It is a finally step, or runs inside one.
    pub is_clean_up: bool,
}

impl<'a> StepTask<'a> {
    /// The first step of `source`, with nothing before it or around it.
    pub fn alone(run: &'a Run, source: &'a Arc<Source>, variables: FileVariables) -> Self {
        Self {
            run,
            source,
            index: 0,
            policy: Policy::Native,
            variables,
            previous: None,
            cancel: &run.control.cancel,
            callers: &[],
            is_after_stop: false,
            is_clean_up: false,
        }
    }

    /// Fills in how the test of `report` went.
    pub async fn execute(mut self, report: &mut Report) {
        if self.callers.is_empty() && (self.run.plan.debug || self.run.plan.announce_starts) {
            Box::pin(self.announce(&report.result)).await;
            report.result.started_at = jiff::Timestamp::now();
        }
        let step = self.step();
        if !step.vars.is_empty() {
            self.variables.set_by_step.get_or_insert_default();
        }
        let began = Instant::now();
        report.result.attempts = 1;
        let outcome = self.carry_out(report).await;
        report.conclude(outcome);
        let result = &mut report.result;
        result.duration_ms = as_millis(began.elapsed());
        match result.error.as_ref().map(|error| error.kind) {
            Some(ErrorKind::Cancelled) => report.skip(&Skipped::new(Skip::Stopped, "cancelled")),
            // The step that would have made the thing to clean up did not get to run.
            Some(ErrorKind::UnresolvedVariable) if step.finally && self.is_after_stop => {
                report.skip(&Skipped::new(Skip::Stopped, "the run stopped with nothing to clean up"));
            }
            Some(ErrorKind::UnresolvedVariable) if step.finally && result.role == Role::Prerequisite => {
                report.skip(&Skipped::new(Skip::NotTaken, "nothing to clean up"));
            }
            _ => {}
        }
        if report.result.status != Status::Passed {
            self.miss_extracts(report);
        }
        report.secrets.extend(self.variables.secrets());
    }

    /// The timeout that was asked for, by the step, its request or the run.
    pub fn timeout(&self) -> Option<Millis> {
        let step = self.step();
        let of_request =
            if let Action::Http(request) = &step.action { request.settings.timeout_ms } else { None };
        step.timeout_ms.or(of_request).or(self.run.plan.timeout).filter(|timeout| timeout.0 > 0)
    }

    pub fn step(&self) -> &'a Step {
        &self.source.steps()[self.index]
    }

    pub fn links(&self) -> &'a Links {
        &self.source.links[self.index]
    }

    pub fn step_variables(&self, round: Option<LoopRow>) -> Arc<StepVariables> {
        Arc::new(StepVariables::new(self.variables.clone(), &self.step().vars, round, self.policy.dialect()))
    }

    /// Waits, unless the run is cancelled first.
    pub async fn pause(&self, length: Duration) -> Result<()> {
        self.cancel.run_until_cancelled(tokio::time::sleep(length)).await.ok_or_else(Error::cancelled)
    }

    async fn announce(&self, result: &TestResult) {
        let (run, row) = (self.run, result.row.as_ref().map(|row| row.index));
        let step =
            StepRef { file: result.file.clone(), id: self.step().id.clone(), name: result.name.clone(), row };
        if run.plan.debug && run.control.should_pause(&step.id) {
            let variables = self.step_variables(None);
            run.tell(RunEvent::Paused { step: step.clone(), variables: variables.to_map() });
            for (name, value) in run.control.paused().await {
                variables.write(Scope::Run, &name, Some(value), false);
            }
        }
        if run.plan.announce_starts {
            run.tell(RunEvent::Started(step));
        }
    }

    async fn carry_out(&self, report: &mut Report) -> Result<()> {
        let step = self.step();
        if self.cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        if let Some(written) = &step.skip {
            let reason = template::text(written, &*self.step_variables(None));
            let reason = reason.map_err(|error| error.context("skip"))?;
            if !testpion_format::lenient::means_no(&reason) {
                let reason = if reason == "true" { written.as_str() } else { &reason };
                report.skip(&Skipped::new(Skip::Asked, reason));
                return Ok(());
            }
        }
        if let (Some(expression), Some(written)) = (&self.links().condition, &step.condition) {
            let holds = Box::pin(self.holds(expression, self.previous.as_deref())).await?;
            if matches!(step.action, Action::Block(Block::Condition)) {
                report.result.metadata.condition = Some(holds);
                return Ok(());
            }
            if !holds {
                report.skip(&Skipped::new(Skip::NotTaken, format!("if is false: {written}")));
                return Ok(());
            }
        }
        if step.repeat.is_some() || step.for_each.is_some() {
            Box::pin(loops::run(self, report)).await
        } else {
            self.with_retries(None, report).await
        }
    }

    async fn holds(&self, expression: &Expression, subject: Option<&Subject>) -> Result<bool> {
        let response = if expression.reads_response() { subject.map(scripts::response) } else { None };
        let attempt = Attempt::new(self, None);
        if response.as_ref().is_none_or(|response| response.body.len() < SMALL_BODY) {
            return expression.evaluate(&*attempt.variables, response.as_ref());
        }
        let (expression, variables) = (expression.clone(), attempt.variables.clone());
        attempt.elsewhere("the expression", move || expression.evaluate(&*variables, response.as_ref())).await
    }

    /// Leaves the last attempt in `report`. Fails only when the run is cancelled.
    pub async fn with_retries(&self, round: Option<LoopRow>, report: &mut Report) -> Result<()> {
        let retries = self.step().retries.unwrap_or(self.run.plan.retries);
        loop {
            let outcome = match (&self.step().until, &self.links().until) {
                (Some(until), Some(expression)) => Box::pin(self.poll(until, expression, report)).await,
                _ => self.attempt(round.clone(), report).await,
            };
            report.conclude(outcome);
            // Its address is not masked yet, so the step stands for it.
            if let Some(exchange) = &report.result.exchange {
                let (step, method) = (&self.step().id, &exchange.request.method);
                let status = exchange.response.as_ref().map(|response| response.status);
                tracing::debug!(%step, %method, status, "sent a request");
            }
            // A sub-flow's steps have been observed one by one.
            if !matches!(self.step().action, Action::Block(Block::Flow(_))) {
                self.observe(self.name(), report, true);
            }
            let (kind, attempts) =
                (report.result.error.as_ref().map(|error| error.kind), report.result.attempts);
            if kind == Some(ErrorKind::Cancelled) {
                return Err(Error::cancelled());
            }
            if !report.result.status.is_failure()
                || attempts > retries
                || kind.is_some_and(ErrorKind::is_configuration)
            {
                return Ok(());
            }
            let pause = FIRST_RETRY_PAUSE.saturating_mul(2u32.saturating_pow(attempts.saturating_sub(1)));
            tracing::debug!(step = %self.step().id, attempts, "retrying");
            Box::pin(self.pause(pause.min(LONGEST_RETRY_PAUSE))).await?;
            let failed = report.start_over();
            if report.result.metadata.earlier_attempts.len() < KEPT_ATTEMPTS {
                report.result.metadata.earlier_attempts.push(failed);
            }
            report.result.attempts += 1;
        }
    }

    async fn poll(&self, until: &Until, expression: &Expression, report: &mut Report) -> Result<()> {
        let began = Instant::now();
        let mut pause = Duration::from(until.every.min(until.max_every));
        for tries in 1.. {
            let outcome = self.attempt(None, report).await;
            let metadata = &mut report.result.metadata;
            (metadata.tries, metadata.waited_ms) = (Some(tries), Some(began.elapsed().as_millis() as u64));
            // A server that is not up yet, or a field that is not there yet, is what polling is for.
            let verdict = match outcome {
                Err(error) if !error.kind.is_transport() => return Err(error),
                Err(error) => Err(error),
                Ok(()) if report.result.metadata.skip.is_some() => return Ok(()),
                Ok(()) => self.holds(expression, report.subject.as_deref()).await,
            };
            let last = match (verdict, &report.subject) {
                (Ok(true), _) => return Ok(()),
                (Err(error), Some(_)) if expression.check().is_err() => return Err(error),
                (Err(error), _) => format!("last error: {}", error.message),
                (Ok(false), subject) => {
                    format!("last status {}", subject.as_ref().map_or(0, |subject| subject.status))
                }
            };
            let left = Duration::from(until.timeout).saturating_sub(began.elapsed());
            if left.is_zero() || report.result.metadata.pinned {
                let message = format!(
                    "condition not met within {} ({}): {last}",
                    until.timeout,
                    words::count(tries.into(), "attempt")
                );
                report.result.checks.insert(
                    0,
                    CheckResult::new("until", format!("until {}", until.condition), false, message),
                );
                break;
            }
            self.observe(self.name(), report, false);
            report.sent_at = None;
            self.pause(pause.min(left)).await?;
            pause = pause.mul_f64(until.backoff).min(until.max_every.into());
            report.start_over();
        }
        Ok(())
    }

    async fn attempt(&self, round: Option<LoopRow>, report: &mut Report) -> Result<()> {
        let attempt = Attempt::new(self, round);
        let outcome = attempt.carry_out(report).await;
        report.result.metadata.unresolved_variables = attempt.variables.take_unresolved();
        outcome
    }

    /// A step that failed before it could extract must not leave an older value in use.
    fn miss_extracts(&self, report: &Report) {
        let step = self.step();
        if report.result.status == Status::Error && report.subject.is_none() {
            let variables = self.step_variables(None);
            for name in step.extract.keys() {
                variables.miss(
                    self.policy.extract_scope(),
                    name,
                    format!("the step \"{}\", which extracts it, got no response", step.name),
                );
            }
        }
    }
}

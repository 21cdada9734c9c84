//! The life of a step, for test files and collections alike. One attempt runs the scripts before the
//! action, the action, then the scripts after it, the checks and the extracts.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use testpion_checks::Subject;
use testpion_format::duration::Millis;
use testpion_format::result::{CheckResult, Exchange, Skip};
use testpion_format::step::block::{Block, Scope};
use testpion_format::step::{Action, DEFAULT_TIMEOUT, Step};
use testpion_format::{Error, ErrorKind, Result, Value, words};
use testpion_script::Event;

use super::checks::SMALL_BODY;
use super::{Policy, Report, StepTask, ai, blocks, http, protocol, scripts, status, sub_flow};
use crate::run::Run;
use crate::schedule::Skipped;
use crate::variables::{LoopRow, StepVariables};

/// Lets an action report its own timeout, which says more than ours, before it is dropped.
const GRACE: Duration = Duration::from_millis(50);
/// Of a response that makes its step a skip.
const MOST_QUOTED: usize = 240;

/// One try of a step. A retry, a poll or the next round of a loop is a new one, with fresh `vars`.
pub struct Attempt<'a> {
    pub task: &'a StepTask<'a>,
    pub run: &'a Run,
    pub step: &'a Step,
    pub variables: Arc<StepVariables>,
    /// Where relative paths start.
    pub folder: &'a Path,
    /// Bounds the action, each script and the checks, each on its own.
    pub timeout: Duration,
    /// Why the first of a script's own requests to get no response got none.
    pub(super) unanswered: Mutex<Option<Error>>,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(task: &'a StepTask<'a>, round: Option<LoopRow>) -> Self {
        Self {
            task,
            run: task.run,
            step: task.step(),
            variables: task.step_variables(round),
            folder: task.source.folder(),
            timeout: task.timeout().unwrap_or(DEFAULT_TIMEOUT).into(),
            unanswered: Mutex::default(),
        }
    }

    /// The production guard, for a request of this step that changes data.
    pub fn guard(&self, what: impl FnOnce() -> String) -> Result<()> {
        if self.step.safe { Ok(()) } else { super::guard(self.run, what) }
    }

    /// Ends `work` at the step's timeout.
    pub(super) async fn in_time<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        tokio::time::timeout(self.timeout.saturating_add(GRACE), work).await.map_err(|_| self.timed_out())
    }

    pub fn timed_out(&self) -> Error {
        let timeout = Millis(self.timeout.as_millis() as u64);
        Error::new(ErrorKind::Timeout, format!("timed out after {timeout}"))
            .hint("raise the step's `timeout` if it needs longer")
    }

    /// Sets a variable and shows it in the result.
    pub(super) fn set(&self, scope: Scope, name: &str, value: Value, is_secret: bool, report: &mut Report) {
        report.result.variables.insert(name.to_owned(), testpion_checks::bounded(&value));
        self.variables.write(scope, name, Some(value), is_secret);
    }

    pub(super) async fn carry_out(&self, report: &mut Report) -> Result<()> {
        // A sub-flow is cancelled, never dropped, so that its finally steps still run.
        if let Action::Block(Block::Flow(flow)) = &self.step.action {
            return Box::pin(sub_flow::run(flow, self, report)).await;
        }
        // Pinned in place, since the future is large and would else be copied.
        let live = std::pin::pin!(self.live(report));
        tokio::select! {
            biased;
            outcome = live => outcome,
            () = self.task.cancel.cancelled() => Err(Error::cancelled()),
        }
    }

    async fn live(&self, report: &mut Report) -> Result<()> {
        let policy = self.task.policy;
        let mut action = Cow::Borrowed(&self.step.action);
        if self.has_scripts(Event::PreRequest) {
            let request = policy.request_of(&action);
            let outcome = Box::pin(scripts::run(self, Event::PreRequest, request, None, report)).await?;
            if let Some(failure) = outcome.failures.into_iter().next() {
                return Err(failure.into());
            }
            if outcome.skip_request {
                report.skip(&Skipped::new(Skip::Asked, "skipped by a pre-request script"));
                return Ok(());
            }
            if let Some(changed) = outcome.request {
                policy.change(action.to_mut(), changed);
            }
        }
        let unsigned = policy.before_sending(&mut action, &*self.variables)?;
        if let Some(unsigned) = &unsigned {
            unsigned.warn(report);
        }
        match self.perform(&action, report).await {
            Ok(()) if self.skips_on_status(report) => Ok(()),
            Ok(()) => {
                self.examine(report).await?;
                unsigned.map_or(Ok(()), |unsigned| unsigned.require_accepted(report))
            }
            Err(error) => {
                if error.kind.is_transport() && policy.tests_without_response() {
                    self.test(None, report).await?;
                }
                Err(error)
            }
        }
    }

    /// Skips the step if its `skipOn` has the response's status.
    fn skips_on_status(&self, report: &mut Report) -> bool {
        let Some(subject) = report.subject.as_ref().filter(|own| self.step.skip_on.contains(&own.status))
        else {
            return false;
        };
        // Masked before it is cut, since half a secret would no longer be recognised.
        let masker = self.run.plan.masker.with(report.secrets.iter().chain(&self.variables.file.secrets()));
        let body = subject.body.text();
        let said = masker.text(words::prefix(&body, SMALL_BODY));
        let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
        let reason =
            format!("the server answered {} {}", subject.status, words::shortened(&said, MOST_QUOTED));
        report.skip(&Skipped::new(Skip::Asked, reason.trim_end()));
        true
    }

    /// Carries out the action alone, and leaves its subject and exchange in `report`.
    async fn perform(&self, action: &Action, report: &mut Report) -> Result<()> {
        let pins = &self.run.plan.pins;
        if !pins.is_empty()
            && let Some(pin) = pins.get(&(self.task.source.name.clone(), self.step.id.clone()))
        {
            report.result.metadata.pinned = true;
            report.result.exchange =
                Some(Box::new(Exchange { response: Some(pin.clone()), ..Exchange::default() }));
            report.subject = Some(Arc::new(pin.into()));
            return Ok(());
        }
        if !matches!(action, Action::Block(_)) {
            self.task.wait_for_turn(report).await?;
        }
        match action {
            // The HTTP client times each of its tries itself, and a script has its own limit.
            Action::Http(request) => http::perform(request, self, report).await,
            Action::Block(block) => Box::pin(blocks::perform(block, self, report)).await,
            Action::Protocol(action) => {
                Box::pin(self.in_time(protocol::perform(action, self, report))).await?
            }
            Action::Ai(action) => Box::pin(self.in_time(ai::perform(action, self, report))).await?,
            Action::Invalid(error) => Err(error.clone()),
        }
    }

    /// Runs the test scripts, the checks and the extracts on what the action produced.
    pub(super) async fn examine(&self, report: &mut Report) -> Result<()> {
        let step = self.step;
        let is_http = matches!(step.action, Action::Http(_));
        if !is_http && !self.has_scripts(Event::Test) && step.assertions.is_empty() && step.extract.is_empty()
        {
            return Ok(());
        }
        let Some(subject) = report.subject.as_ref().or(self.task.previous.as_ref()).cloned() else {
            return Err(Error::config("there is no response to check: no request ran before this step"));
        };
        self.test(Some(&subject), report).await?;
        if is_http && matches!(self.task.policy, Policy::Native) {
            let unread = status::unread_error(self, &subject, report);
            report.result.checks.extend(unread);
        }
        self.check_assertions(&subject, report).await?;
        self.extract(&subject, report)
    }

    async fn test(&self, subject: Option<&Subject>, report: &mut Report) -> Result<()> {
        if !self.has_scripts(Event::Test) {
            return Ok(());
        }
        let sent =
            report.result.exchange.as_ref().map(|exchange| self.task.policy.request_sent(&exchange.request));
        let response = subject.map(scripts::response);
        let outcome = Box::pin(scripts::run(self, Event::Test, sent, response, report)).await?;
        let checks = &mut report.result.checks;
        if subject.is_some() {
            for failure in outcome.failures {
                checks.push(CheckResult::new("script", "test script", false, failure.to_string()));
            }
        } else {
            for check in checks.iter_mut().filter(|check| !check.passed) {
                *check = CheckResult::new("script", &check.name, false, "there is no response");
            }
        }
        Ok(())
    }
}

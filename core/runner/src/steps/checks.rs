//! A step's checks and extracts. Whatever may take long runs on another thread, since the thread that
//! starts steps also times their requests.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use testpion_checks::{Context, Subject};
use testpion_format::check::{Check, CheckKind};
use testpion_format::result::CheckResult;
use testpion_format::{Error, Result, template};
use tokio::sync::Semaphore;

use super::{Attempt, Report, ai};
use crate::load::rows::off_thread;

/// Plain checks and expressions read a body of this size in less time than a request takes.
pub const SMALL_BODY: usize = 64 << 10;
/// Checks that were this quick are not worth the trip to another thread.
const QUICK: Duration = Duration::from_micros(200);
/// Work that takes longer gives up its core's place, so that it holds no other step's checks back.
const TURN: Duration = Duration::from_millis(100);

/// The sizes of body for which one step's checks are known to be quick: all below this number.
#[derive(Default)]
pub struct QuickBelow(AtomicUsize);

impl QuickBelow {
    pub fn of(checks: &[Check]) -> Self {
        use CheckKind::*;
        let may_be_slow = |check: &Check| {
            matches!(check.kind(), Some(JsonSchema | OpenApi | AsyncApi | XPath | Regex | NotRegex | NoLeak))
        };
        Self(AtomicUsize::new(if checks.iter().any(may_be_slow) { 0 } else { SMALL_BODY }))
    }

    fn covers(&self, size: usize) -> bool {
        size < self.0.load(Ordering::Relaxed)
    }

    fn learn(&self, size: usize, took: Duration) {
        if took < QUICK {
            self.0.fetch_max(size + size / 2 + 1, Ordering::Relaxed);
        } else {
            self.0.fetch_min(size, Ordering::Relaxed);
        }
    }
}

impl Attempt<'_> {
    pub(super) fn context(&self) -> Context<'_> {
        Context { variables: &*self.variables, files: self.run.plan.files(), folder: self.folder }
    }

    /// Evaluates checks that the step implies, which are all quick or scored.
    pub async fn check(&self, checks: &[Check], subject: &Arc<Subject>, report: &mut Report) {
        for check in checks {
            let result = self.verdict(check, subject, report).await;
            report.result.checks.push(result);
        }
    }

    async fn verdict(&self, check: &Check, subject: &Arc<Subject>, report: &mut Report) -> CheckResult {
        if check.is_scored() {
            Box::pin(ai::score(check, subject, self, report)).await
        } else {
            testpion_checks::evaluate(check, subject, &self.context())
        }
    }

    pub(super) async fn check_assertions(&self, subject: &Arc<Subject>, report: &mut Report) -> Result<()> {
        let step = self.step;
        let has_work = !step.assertions.is_empty() || !step.extract.is_empty();
        let mut ready = Vec::new();
        if has_work && !self.task.links().quick_below.covers(subject.body.bytes().len()) {
            ready = Box::pin(self.evaluate_elsewhere(subject)).await?;
        }
        report.result.checks.reserve(step.assertions.len());
        for (index, check) in step.assertions.iter().enumerate() {
            let mut result = match ready.get_mut(index).and_then(Option::take) {
                Some(result) => result,
                None if check.is_scored() => {
                    Box::pin(self.in_time(self.verdict(check, subject, report))).await?
                }
                None => testpion_checks::evaluate(check, subject, &self.context()),
            };
            result.index = Some(index as u32);
            if !result.passed {
                result.line = step.check_lines.get(index).copied();
            }
            report.result.checks.push(result);
        }
        Ok(())
    }

    /// The verdict of each check that is not scored. The body is then indexed for the extracts too.
    async fn evaluate_elsewhere(&self, subject: &Arc<Subject>) -> Result<Vec<Option<CheckResult>>> {
        let (source, index) = (self.task.source.clone(), self.task.index);
        let (subject, variables, plan) = (subject.clone(), self.variables.clone(), self.run.plan.clone());
        self.elsewhere("the checks", move || {
            let began = Instant::now();
            let step = &source.steps()[index];
            let context = Context { variables: &*variables, files: plan.files(), folder: source.folder() };
            let evaluate = |check: &Check| {
                (!check.is_scored()).then(|| testpion_checks::evaluate(check, &subject, &context))
            };
            let results = step.assertions.iter().map(evaluate).collect();
            if !step.extract.is_empty() {
                subject.body.is_json();
            }
            source.links[index].quick_below.learn(subject.body.bytes().len(), began.elapsed());
            Ok(results)
        })
        .await
    }

    /// Computes on another thread, for at most the step's timeout. No more start than there are cores.
    pub(super) async fn elsewhere<T: Send + 'static>(
        &self,
        what: &str,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        static CORES: LazyLock<Semaphore> =
            LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)));
        let core = CORES.acquire().await;
        let mut working = std::pin::pin!(self.in_time(off_thread(work)));
        let in_turn = tokio::time::timeout(TURN, &mut working).await;
        drop(core);
        let done = match in_turn {
            Ok(done) => done,
            Err(_) => working.await,
        };
        done.map_err(|late| Error { message: format!("{what} {}", late.message), ..late })?
    }

    pub(super) fn extract(&self, subject: &Subject, report: &mut Report) -> Result<()> {
        for (name, written) in &self.step.extract {
            let path = template::text(written, &*self.variables)?;
            let found = testpion_checks::extract(&path, subject);
            match found.map_err(|error| error.context(format!("extract `{name}`")))? {
                Some(value) => {
                    let field = path.trim_end_matches([']', '\'', '"']);
                    let is_secret = self.run.plan.masker.is_sensitive_name(field);
                    self.set(self.task.policy.extract_scope(), name, value, is_secret, report);
                }
                None => {
                    let why = format!(
                        "the step \"{}\" extracts it from {path}, which matched nothing",
                        self.step.name
                    );
                    report.result.variables.shift_remove(name);
                    report.result.metadata.logs.push(format!("extract {name}: {path} matched nothing"));
                    self.variables.miss(self.task.policy.extract_scope(), name, why);
                }
            }
        }
        Ok(())
    }
}

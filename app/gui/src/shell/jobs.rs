//! Background work. A frame starts a job and later gets its result; it never waits for one.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use testpion_format::{Error, ErrorKind, Result};
use testpion_kit::Tone;
use testpion_ops::{CancellationToken, Context, Operation, Progress};

use super::{Shell, Toast};
use crate::Area;

/// News from a job repaints the window no more often than this.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(60);

/// What a job has reported so far.
#[derive(Clone, Debug, Default)]
pub struct JobProgress {
    pub stage: String,
    pub done: u64,
    pub total: Option<u64>,
    /// A streamed answer so far.
    pub text: String,
    warnings: Vec<String>,
    title: Option<String>,
}

/// A handle on a job. Dropping it leaves the job running.
#[derive(Clone, Default)]
pub struct BackgroundJob {
    cancel: CancellationToken,
    progress: Arc<Mutex<JobProgress>>,
    running: Arc<AtomicBool>,
}

impl BackgroundJob {
    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    /// True until its result has been handed over. False for `BackgroundJob::default()`.
    pub fn is_running(&self) -> bool {
        self.running.load(Ordering::Relaxed)
    }

    pub fn progress(&self) -> MutexGuard<'_, JobProgress> {
        self.progress.lock()
    }

    /// Shows the job in the status bar, with its progress and Cancel.
    pub fn titled(self, title: impl Into<String>) -> Self {
        self.progress().title = Some(title.into());
        self
    }

    pub(crate) fn title(&self) -> Option<String> {
        self.progress().title.clone()
    }

    fn hear(&self, news: Progress<'_>) {
        let mut progress = self.progress();
        match news {
            Progress::Stage(stage) => stage.clone_into(&mut progress.stage),
            Progress::Count { done, total } => (progress.done, progress.total) = (done, total),
            Progress::Text(text) => progress.text.push_str(text),
            Progress::Warning(warning) => progress.warnings.push(warning.to_owned()),
            _ => {}
        }
    }
}

/// A result that is on its way. Dropping it cancels the work.
pub struct Pending<T> {
    pub job: BackgroundJob,
    result: Rc<Cell<Option<Result<T>>>>,
}

impl<T> Pending<T> {
    /// Takes the result out of `pending` once it is there.
    pub fn finish(pending: &mut Option<Self>) -> Option<Result<T>> {
        let result = pending.as_ref()?.result.take()?;
        *pending = None;
        Some(result)
    }

    /// The value once it is there. A failure goes to `error`, for the view to show.
    pub fn finish_or_note(pending: &mut Option<Self>, error: &mut Option<Error>) -> Option<T> {
        Self::finish(pending)?.map_err(|failure| *error = Some(failure)).ok()
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        self.job.cancel();
    }
}

type Work = Box<dyn FnOnce(&Context) + Send>;
type HandOver = Box<dyn FnOnce(&mut Shell)>;

fn panicked() -> Error {
    Error::new(ErrorKind::Other, "the work stopped on an internal error")
}

struct Started {
    job: BackgroundJob,
    finished: Arc<AtomicBool>,
    hand_over: HandOver,
}

/// The jobs whose results have not been handed over. Each is handed over once, unless it is abandoned.
#[derive(Default)]
pub struct Jobs(Vec<Started>);

impl Jobs {
    pub fn running(&self) -> impl Iterator<Item = &BackgroundJob> {
        self.0.iter().map(|started| &started.job)
    }

    /// Cancels every job and forgets its result. Waits a moment, so that a write under way can end.
    pub fn abandon(&mut self, patience: Duration) {
        for job in self.running() {
            job.cancel();
        }
        let began = Instant::now();
        while began.elapsed() < patience
            && self.0.iter().any(|started| !started.finished.load(Ordering::Acquire))
        {
            std::thread::sleep(Duration::from_millis(5));
        }
        self.0.clear();
    }
}

impl Shell {
    /// Does `work` on a thread, then gives its result to `done` with the state of the area that `done` names.
    pub fn spawn<A: Area, T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Context) -> Result<T> + Send + 'static,
        done: impl FnOnce(&mut A, Result<T>, &mut Shell) + 'static,
    ) -> BackgroundJob {
        self.start(work, |result, shell| {
            shell.with_area(|area, shell| done(area, result, shell));
        })
    }

    /// [`Self::spawn`] for one operation: `shell.call::<Op, Self>(input, |state, result, shell| ..)`.
    pub fn call<O, A: Area>(
        &mut self,
        input: O::Input,
        done: impl FnOnce(&mut A, Result<O::Output>, &mut Shell) + 'static,
    ) -> BackgroundJob
    where
        O: Operation<Input: Send + 'static, Output: Send + 'static>,
    {
        self.spawn(move |context| context.call::<O>(input), done)
    }

    /// A job whose result is fetched, not delivered; for state that lies deep inside a view.
    pub fn load<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Context) -> Result<T> + Send + 'static,
    ) -> Pending<T> {
        let result = Rc::new(Cell::new(None));
        let filled = Rc::clone(&result);
        Pending { job: self.start(work, move |result, _| filled.set(Some(result))), result }
    }

    /// [`Self::load`] for one operation.
    pub fn request<O>(&mut self, input: O::Input) -> Pending<O::Output>
    where
        O: Operation<Input: Send + 'static, Output: Send + 'static>,
    {
        self.send::<O>(input, false)
    }

    /// [`Self::request`] for an operation that the production guard may stop.
    pub fn send<O>(&mut self, input: O::Input, allow_production: bool) -> Pending<O::Output>
    where
        O: Operation<Input: Send + 'static, Output: Send + 'static>,
    {
        self.load(move |context| context.allowing_production(allow_production).call::<O>(input))
    }

    /// The value of `pending` once it is there. A failure becomes a toast.
    pub fn receive<T>(&mut self, pending: &mut Option<Pending<T>>) -> Option<T> {
        self.ok(Pending::finish(pending)?)
    }

    /// Carries out an operation, then gives its output to `done`. A failure becomes a toast.
    pub fn perform<O>(
        &mut self,
        input: O::Input,
        done: impl FnOnce(O::Output, &mut Shell) + 'static,
    ) -> BackgroundJob
    where
        O: Operation<Input: Send + 'static, Output: Send + 'static>,
    {
        self.after(move |context| context.call::<O>(input), done)
    }

    /// [`Self::perform`] for work that is more than one operation.
    pub fn after<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Context) -> Result<T> + Send + 'static,
        done: impl FnOnce(T, &mut Shell) + 'static,
    ) -> BackgroundJob {
        self.start(work, |output, shell| match output {
            Ok(output) => done(output, shell),
            Err(error) => shell.fail(error),
        })
    }

    /// A job that belongs to no area.
    pub fn start<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Context) -> Result<T> + Send + 'static,
        done: impl FnOnce(Result<T>, &mut Shell) + 'static,
    ) -> BackgroundJob {
        let result = Arc::new(Mutex::new(None));
        let filled = Arc::clone(&result);
        self.start_thread(
            Box::new(move |context| *filled.lock() = Some(work(context))),
            Box::new(move |shell| {
                let result = result.lock().take();
                done(result.unwrap_or_else(|| Err(panicked())), shell);
            }),
        )
    }

    /// Not generic, so that it is compiled once and not for each of the many callers.
    fn start_thread(&mut self, work: Work, hand_over: HandOver) -> BackgroundJob {
        let job = BackgroundJob { running: Arc::new(true.into()), ..BackgroundJob::default() };
        let (heard, egui) = (job.clone(), self.egui.clone());
        let last_repaint = Mutex::new(None::<Instant>);
        let context = self.context.clone().with_cancel(job.cancel.clone()).with_listener(move |news| {
            heard.hear(news);
            let mut last = last_repaint.lock();
            if last.is_none_or(|last| last.elapsed() > PROGRESS_INTERVAL / 2) {
                *last = Some(Instant::now());
                egui.request_repaint_after(PROGRESS_INTERVAL);
            }
        });

        let finished = Arc::new(AtomicBool::new(false));
        let (ended, egui) = (Arc::clone(&finished), self.egui.clone());
        std::thread::spawn(move || {
            catch_unwind(AssertUnwindSafe(|| work(&context))).ok();
            ended.store(true, Ordering::Release);
            egui.request_repaint();
        });
        self.jobs.0.push(Started { job: job.clone(), finished, hand_over });
        job
    }

    pub fn is_busy(&self) -> bool {
        !self.jobs.0.is_empty()
    }

    pub(super) fn finish_jobs(&mut self) -> bool {
        let mut any = false;
        while let Some(index) =
            self.jobs.0.iter().position(|started| started.finished.load(Ordering::Acquire))
        {
            let Started { job, hand_over, .. } = self.jobs.0.remove(index);
            job.running.store(false, Ordering::Relaxed);
            let warnings = std::mem::take(&mut job.progress().warnings);
            for warning in warnings {
                self.toast(Toast::new(Tone::Warning, warning));
            }
            hand_over(self);
            any = true;
        }
        any
    }
}

//! Runs on the canvas: starting one, following it, and showing earlier ones.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use testpion_designer::{Item, Progress};
use testpion_format::Result;
use testpion_ops::Context;
use testpion_ops::authoring::{Debugging, FlowRun, Pinned, SaveDebugging, StepResults};
use testpion_ops::facade::checks::Subject;
use testpion_ops::facade::runner::{Control, Resume, RunEvent};
use testpion_ops::run::{RunJob, RunOutput, RunPrepared, RunRequest, WatchedRun};

use super::debugger::Pause;
use super::session::Session;
use crate::commands::runs;
use crate::shell::Toast;
use crate::{Pending, Shell};

const REPAINT_DELAY: Duration = Duration::from_millis(40);
/// Whole responses are kept until they add up to this; later steps show their records.
const MOST_RESPONSE_BYTES: usize = 128 << 20;

#[derive(Clone, PartialEq)]
pub enum Launch {
    Whole,
    /// Pauses at the breakpoints, or with none at the first step.
    Debug,
    /// This step and those that wait for it.
    From(String),
    /// This step and those that it waits for.
    To(String),
}

pub struct Live {
    /// The run has ended once it no longer holds this.
    news: Arc<Mutex<News>>,
    launch: Launch,
    has_begun: bool,
    pause: Option<Pause>,
}

/// What the run's thread leaves for the next frame. It holds one entry a step, however fast results come.
#[derive(Default)]
struct News {
    control: Option<Control>,
    run_id: Option<String>,
    results: StepResults,
    progress: HashMap<String, Progress>,
    responses: HashMap<String, Arc<Subject>>,
    response_bytes: usize,
    pause: Option<Pause>,
}

struct Watched {
    path: String,
    debugging: Debugging,
    is_debugged: bool,
    news: Arc<Mutex<News>>,
    egui: egui::Context,
}

impl Watched {
    fn run(&self, context: &Context, request: RunRequest) -> Result<RunOutput> {
        let mut job = RunJob::prepare(context, request)?;
        let mut masker = context.masker()?;
        for plan in job.plans.iter_mut().map(|draft| &mut draft.plan) {
            let pins = self
                .debugging
                .pins
                .iter()
                .map(|(id, pin)| ((self.path.clone(), id.clone()), pin.response.clone()));
            (plan.pins, plan.debug, plan.announce_starts, plan.keep_live) =
                (pins.collect(), self.is_debugged, true, true);
            masker = plan.masker.clone();
        }
        let control = Control::with_cancel(context.cancel.clone());
        control.set_breakpoints(self.debugging.breakpoints.iter().cloned());
        if self.debugging.breakpoints.is_empty() {
            control.pause_at_next_step();
        }
        self.news.lock().control = Some(control.clone());
        let watch = &mut |event| {
            let mut news = self.news.lock();
            match event {
                RunEvent::Started(step) if step.file == self.path => {
                    drop(news.progress.insert(step.id, Progress::Running))
                }
                RunEvent::Finished { result, live } if result.file == self.path => {
                    let id = result.step_id().to_owned();
                    if news.results.add(*result)
                        && let Some(response) = live.and_then(|live| live.subject)
                    {
                        news.response_bytes += response.body.bytes().len();
                        let fits = news.response_bytes <= MOST_RESPONSE_BYTES;
                        news.responses.extend(fits.then(|| (id.clone(), response)));
                    }
                    let done = news.results.0.get(&id).cloned().map(Progress::Done);
                    news.progress.extend(done.map(|done| (id, done)));
                }
                RunEvent::Paused { step, variables } => {
                    news.progress
                        .extend((step.file == self.path).then(|| (step.id.clone(), Progress::Paused)));
                    news.pause = Some(Pause::new(step, variables, &masker));
                }
                _ => return,
            }
            self.egui.request_repaint_after(REPAINT_DELAY);
        };
        context.call::<RunPrepared>(WatchedRun { job, control, watch })
    }
}

impl Session {
    pub fn is_running(&self) -> bool {
        self.live.is_some()
    }

    pub fn is_debugged(&self) -> bool {
        self.live.as_ref().is_some_and(|live| live.launch == Launch::Debug)
    }

    pub fn is_paused(&self) -> bool {
        self.live.as_ref().is_some_and(|live| live.pause.is_some())
    }

    pub fn pause(&mut self) -> Option<&mut Pause> {
        self.live.as_mut()?.pause.as_mut()
    }

    pub fn run(&mut self, launch: Launch) {
        self.designer.commit_sheet();
        self.wanted_run = if self.is_running() { None } else { Some(launch) };
    }

    pub(super) fn launch(&mut self, launch: Launch, shell: &mut Shell) {
        let mut request = RunRequest::of_paths([&self.path]);
        match launch.clone() {
            Launch::From(id) => (request.from, request.seed_run) = (Some(id), self.seed_run.clone()),
            Launch::To(id) => request.to = Some(id),
            Launch::Whole | Launch::Debug => {}
        }
        let (news, mut debugging) = (Arc::<Mutex<News>>::default(), self.debugging.clone());
        debugging.breakpoints.retain(|id| self.designer.flow().step(id).is_some());
        let watched = Watched {
            path: self.path.clone(),
            debugging,
            is_debugged: launch == Launch::Debug,
            news: Arc::clone(&news),
            egui: shell.egui.clone(),
        };
        let told = Arc::clone(&news);
        let start = runs::Start::new(request)
            .in_place()
            .on_started(move |id, _| told.lock().run_id = Some(id.to_owned()));
        shell.queue(runs::Command::Start(
            start.through(move |context, request| watched.run(context, request)),
        ));
        self.live = Some(Live { news, launch, has_begun: false, pause: None });
    }

    fn control(&self) -> Option<Control> {
        self.live.as_ref()?.news.lock().control.clone()
    }

    pub fn resume(&mut self, how: Resume) {
        if let (Some(control), Some(pause)) =
            (self.control(), self.live.as_mut().and_then(|live| live.pause.take()))
        {
            control.resume(how, pause.edits());
        }
    }

    pub fn pause_soon(&self) {
        if let Some(control) = self.control() {
            control.pause_at_next_step();
        }
    }

    pub(super) fn follow_runs(&mut self, shell: &mut Shell) {
        if let Some(debugging) = Pending::finish(&mut self.recalling) {
            self.debugging = shell.ok(debugging).unwrap_or_default();
            self.mark_debugging();
            shell.egui.request_repaint();
        }
        if let Some(runs) = Pending::finish(&mut self.listing).and_then(Result::ok) {
            let newest = |runs: &[FlowRun]| runs.first().map(|run| run.id.clone());
            let arrived = newest(&runs)
                .filter(|id| Some(id) != newest(&self.runs).as_ref() && Some(id) != self.shown_run.as_ref());
            self.runs = runs;
            if arrived.is_some() && self.loading_run.is_none() {
                self.show_run(arrived, shell);
            }
        }
        if let Some(results) = Pending::finish(&mut self.loading_run) {
            let results = shell.ok(results).unwrap_or_default().0;
            self.designer.mark(|marks| {
                marks.progress =
                    results.into_iter().map(|(id, result)| (id, Progress::Done(result))).collect()
            });
            shell.egui.request_repaint();
        }
        self.follow_live(shell);
    }

    fn follow_live(&mut self, shell: &mut Shell) {
        let Some(live) = &mut self.live else { return };
        let has_ended = Arc::strong_count(&live.news) == 1;
        let mut news = live.news.lock();
        let (progress, pause) = (std::mem::take(&mut news.progress), news.pause.take());
        let starts_over = !matches!(live.launch, Launch::From(_));
        let begins = !progress.is_empty() && !std::mem::replace(&mut live.has_begun, true);
        if begins && starts_over {
            self.responses.clear();
        }
        self.responses.retain(|id, _| !progress.contains_key(id));
        self.responses.extend(news.responses.drain());
        if let Some(id) = news.run_id.take() {
            self.seed_run = if starts_over { Some(id.clone()) } else { self.seed_run.take() };
            (self.shown_run, self.loading_run) = (Some(id), None);
        }
        let is_stopped = news.control.as_ref().is_some_and(Control::is_cancelled);
        drop(news);
        if let Some(pause) = &pause {
            self.designer.reveal(Item::Step(pause.step.id.clone()));
        }
        if has_ended || pause.is_some() || !progress.is_empty() {
            shell.egui.request_repaint();
            self.designer.mark(|marks| {
                if begins && starts_over {
                    marks.progress.clear();
                }
                marks.progress.extend(progress);
                marks.progress.retain(|_, progress| !has_ended || matches!(progress, Progress::Done(_)));
            });
        }
        live.pause = if is_stopped { None } else { pause.or(live.pause.take()) };
        if has_ended {
            let has_results = live.has_begun;
            self.live = None;
            if has_results && !is_stopped {
                self.show_first_failure();
            }
        }
    }

    fn show_first_failure(&mut self) {
        let (flow, marks) = (self.designer.flow(), self.designer.marks());
        let failures = flow
            .steps
            .iter()
            .filter_map(|step| marks.result(&step.step.id))
            .filter(|result| result.status.is_failure());
        let first = failures
            .min_by_key(|result| result.started_at)
            .map(|result| Item::Step(result.step_id().to_owned()));
        if !self.designer.has_selection()
            && let Some(first) = first
        {
            self.designer.select([first.clone()]);
            self.designer.reveal(first);
            self.side.show_result();
        }
    }

    pub(super) fn list_runs(&mut self, shell: &mut Shell) {
        let path = self.path.clone();
        self.listing = Some(shell.load(move |context| FlowRun::list(context, &path)));
    }

    pub fn show_run(&mut self, id: Option<String>, shell: &mut Shell) {
        if self.is_running() {
            return;
        }
        let path = self.path.clone();
        self.responses.clear();
        (self.shown_run, self.seed_run) = (id.clone(), id.clone());
        self.loading_run = Some(shell.load(move |context| {
            id.map_or(Ok(StepResults::default()), |id| StepResults::read(context, &path, &id))
        }));
    }

    pub fn toggle_breakpoint(&mut self, id: String, shell: &mut Shell) {
        if !self.debugging.breakpoints.remove(&id) {
            self.debugging.breakpoints.insert(id);
        }
        self.keep_debugging(shell);
    }

    pub fn toggle_pin(&mut self, id: String, shell: &mut Shell) {
        if self.debugging.pins.remove(&id).is_none() {
            let pin = self
                .designer
                .marks()
                .result(&id)
                .map(|result| Pinned::of(result, self.responses.get(&id).map(AsRef::as_ref)));
            let Some(pin) = pin.and_then(|pin| shell.ok(pin)) else { return };
            if pin.is_fleeting {
                let why = "This response may hold a secret, so it is not written to disk.";
                shell.toast(Toast::info("Pinned until the file is closed").detail(why));
            }
            self.debugging.pins.insert(id, pin);
        }
        self.keep_debugging(shell);
    }

    /// All at once, since one step's new id may be another's old one.
    pub(super) fn follow_renames(&mut self, renamed: &[(String, String)], shell: &mut Shell) {
        if renamed.is_empty() {
            return;
        }
        let renamed: HashMap<_, _> = renamed.iter().cloned().collect();
        let now = |id: String| renamed.get(&id).cloned().unwrap_or(id);
        self.responses = self.responses.drain().map(|(id, response)| (now(id), response)).collect();
        self.designer.mark(|marks| {
            marks.progress = marks.progress.drain().map(|(id, progress)| (now(id), progress)).collect()
        });
        let Debugging { breakpoints, pins, .. } = &mut self.debugging;
        if breakpoints.iter().chain(pins.keys()).any(|id| renamed.contains_key(id)) {
            *breakpoints = std::mem::take(breakpoints).into_iter().map(now).collect();
            *pins = std::mem::take(pins).into_iter().map(|(id, pin)| (now(id), pin)).collect();
            self.keep_debugging(shell);
        }
    }

    fn mark_debugging(&mut self) {
        let Debugging { breakpoints, pins, .. } = &self.debugging;
        self.designer.mark(|marks| {
            (marks.breakpoints, marks.pinned) = (breakpoints.clone(), pins.keys().cloned().collect())
        });
        if let Some(control) = &self.control() {
            control.set_breakpoints(breakpoints.iter().cloned());
        }
    }

    fn keep_debugging(&mut self, shell: &mut Shell) {
        self.mark_debugging();
        shell.perform::<SaveDebugging>((self.path.clone(), self.debugging.clone()), |(), _| ());
    }
}

//! From a click on Start to the test's end: save, ask about production and remote hosts, run, follow.

use std::sync::Arc;

use egui::Ui;
use parking_lot::Mutex;
use testpion_format::load::LoadResult;
use testpion_format::{Error, Remedy, Result};
use testpion_kit::{self as kit, Answer, Button, Tone};
use testpion_ops::load::{LoadPlan, LoadRequest, PlanLoadTest, Reach, RunLoadTest};
use testpion_ops::run::RunOutput;
use testpion_ops::{Context, Progress};

use super::{Command, Results, State};
use crate::shell::Toast;
use crate::{BackgroundJob, Event, Pending, Shell, View};

/// The window's one load test, from the click until it has ended.
pub(super) struct Launch {
    request: LoadRequest,
    allows_production: bool,
    stage: Stage,
}

enum Stage {
    Saving,
    Planning(Option<Pending<LoadPlan>>),
    /// Holds the question.
    AskingAboutProduction(String),
    AskingAboutHosts(Box<LoadPlan>),
    /// With the latest figures, which the job's thread replaces.
    Running(BackgroundJob, Arc<Mutex<Arc<LoadResult>>>),
}

impl Launch {
    fn plan(&mut self, shell: &mut Shell) {
        let (request, allows_production) = (self.request.clone(), self.allows_production);
        self.stage = Stage::Planning(Some(shell.send::<PlanLoadTest>(request, allows_production)));
    }

    fn run(&mut self, plan: LoadPlan, shell: &mut Shell) {
        let blank = LoadResult {
            profile: plan.profile.describe(),
            duration_sec: plan.profile.seconds(),
            name: plan.name,
            target: plan.target,
            environment: plan.environment,
            ..LoadResult::default()
        };
        let latest = Arc::new(Mutex::new(Arc::new(blank)));
        let request =
            LoadRequest { reach: Some(Reach::Local(plan.remote_hosts.into())), ..self.request.clone() };
        let (filled, allows_production) = (Arc::clone(&latest), self.allows_production);
        let work = move |job: &Context| {
            let listener = job.clone();
            let context = job.allowing_production(allows_production).with_listener(move |news| match news {
                Progress::Load(load) => {
                    *filled.lock() = Arc::new(load.clone());
                    let total = load.duration_sec.ceil() as u64;
                    listener.report(Progress::Count {
                        done: total.min(load.elapsed_sec as u64),
                        total: Some(total),
                    });
                }
                news => listener.report(news),
            });

            context.call::<RunLoadTest>(request)
        };
        self.stage = Stage::Running(shell.spawn(work, State::finish).titled("Load test"), latest);
        shell.queue(Command::ShowLive);
    }
}

impl State {
    pub(super) fn is_running(&self) -> bool {
        matches!(self.launch, Some(Launch { stage: Stage::Running(..), .. }))
    }

    pub(super) fn start(&mut self, shell: &mut Shell) {
        if self.launch.is_some() {
            return shell.toast(Toast::info("A load test is under way").action("Stop it", Command::Stop));
        }
        let saved = self.form.to_saved();
        let filled = |text: String| Some(text).filter(|text| !text.trim().is_empty());
        let request = LoadRequest {
            test: saved.data,
            name: filled(saved.name),
            saved_id: filled(saved.id),
            environment: shell.environment_id(),
            ..LoadRequest::default()
        };
        shell.save_all_files();
        self.form.refusal = None;
        self.launch = Some(Launch { request, allows_production: false, stage: Stage::Saving });
        shell.egui.request_repaint();
    }

    pub(super) fn stop(&mut self) {
        match &self.launch {
            Some(Launch { stage: Stage::Running(job, _), .. }) => job.cancel(),
            _ => self.launch = None,
        }
    }

    pub(super) fn show_live(&mut self, shell: &mut Shell) {
        if let Some(Launch { stage: Stage::Running(_, latest), .. }) = &self.launch {
            self.results = Some(Results::new(latest.lock().clone()));
            shell.show_view(View::Load);
        }
    }

    /// Called in every frame.
    pub(super) fn advance(&mut self, ui: &Ui, shell: &mut Shell) {
        let Some(launch) = &mut self.launch else { return };
        let mut answer = Some(Answer::Yes);
        match &mut launch.stage {
            Stage::Saving if shell.is_saving() => return,
            Stage::Saving => launch.plan(shell),
            Stage::Planning(pending) => match Pending::finish(pending) {
                None => return,
                Some(Ok(plan)) if plan.question.is_some() => {
                    launch.stage = Stage::AskingAboutHosts(plan.into())
                }
                Some(Ok(plan)) => launch.run(plan, shell),
                Some(Err(Error { remedy: Some(Remedy::AllowProduction), message, .. })) => {
                    launch.stage = Stage::AskingAboutProduction(format!("{message}."));
                }
                Some(Err(error)) => {
                    self.form.refusal = Some(error);
                    self.launch = None;
                }
            },
            Stage::AskingAboutProduction(question) => {
                answer =
                    kit::confirm(ui, "Put load on production?", question, Button::danger("Load it anyway"));
                if answer == Some(Answer::Yes) {
                    launch.allows_production = true;
                    launch.plan(shell);
                }
            }
            Stage::AskingAboutHosts(plan) => {
                let question = format!(
                    "{} Go on only if you are allowed to.",
                    plan.question.as_deref().unwrap_or_default()
                );
                answer = kit::confirm(
                    ui,
                    "Put load on a remote host?",
                    &question,
                    Button::danger("Start the load"),
                );
                if answer == Some(Answer::Yes) {
                    let plan = (**plan).clone();
                    launch.run(plan, shell);
                }
            }
            Stage::Running(_, latest) => {
                let latest = latest.lock().clone();
                match self.results.as_mut() {
                    Some(results) if results.is_live() && !Arc::ptr_eq(&results.load, &latest) => {
                        results.load = latest
                    }
                    _ => return,
                }
            }
        }
        match answer {
            None => return,
            Some(Answer::No) => self.launch = None,
            Some(Answer::Yes) => {}
        }
        // What changed here is drawn only in the next frame.
        shell.egui.request_repaint();
    }

    fn finish(&mut self, outcome: Result<RunOutput>, shell: &mut Shell) {
        self.launch = None;
        let live = self.results.take_if(|results| results.is_live());
        let load = match outcome {
            Ok(output) => output.load.unwrap_or_default(),
            Err(error) if live.is_some() && shell.view() == View::Load => {
                return self.form.refusal = Some(error);
            }
            Err(error) => return shell.fail(error),
        };
        shell.emit(Event::RunFinished { id: load.run_id.clone() });
        if live.is_none() || shell.view() != View::Load {
            let (tone, verdict) =
                if load.passed { (Tone::Success, "passed") } else { (Tone::Danger, "did not pass") };
            let toast = Toast::new(tone, format!("The load test {verdict}"));
            shell.toast(toast.action("Show it", Command::Open(load.run_id.clone())));
        }
        if let Some(mut results) = live {
            results.load = load.into();
            self.results = Some(results);
        }
    }
}

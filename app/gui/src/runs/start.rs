//! From a click on Run to the run's end: save, ask about production, run, tell the areas.

use std::sync::Arc;

use egui::Ui;
use parking_lot::Mutex;
use serde::Deserialize;
use testpion_format::{Error, ErrorKind, Result};
use testpion_kit::{self as kit, Answer, Button, Tone};
use testpion_ops::run::{RunOutput, RunRequest};
use testpion_ops::{Context, Progress};

use super::{Command, Start, State};
use crate::shell::{TestsTab, Toast};
use crate::{BackgroundJob, Event, Shell, View};

/// How far the window's one run has come.
pub(super) enum RunStage {
    Saving(Start),
    Confirming(Start, String),
    Running(Running),
}

pub(super) struct Running {
    job: BackgroundJob,
    start: Start,
    /// Filled from the job's thread.
    new_id: Arc<Mutex<Option<String>>>,
    id: Option<String>,
}

impl State {
    pub(super) fn start(&mut self, mut start: Start, shell: &mut Shell) {
        if self.launch.is_some() {
            return shell.toast(Toast::info("Another run is under way").action("Cancel it", Command::Cancel));
        }
        let request = &mut start.request;
        let follows_a_run = request.resume.is_some() || request.rerun_failed.is_some();
        if request.environment.is_none() && request.environments.is_empty() && !follows_a_run {
            request.environment = shell.environment_id();
        }
        shell.save_all_files();
        self.launch = Some(RunStage::Saving(start));
        shell.runs.is_running = true;
        shell.egui.request_repaint();
    }

    pub(super) fn cancel(&mut self) {
        match &self.launch {
            Some(RunStage::Running(running)) => running.job.cancel(),
            _ => self.launch = None,
        }
    }

    pub(super) fn advance_launch(&mut self, ui: &Ui, shell: &mut Shell) {
        self.launch = match self.launch.take() {
            Some(RunStage::Saving(start)) if !shell.is_saving() => {
                warn_of_unsaved_files(shell);
                Some(launch(start, false, shell))
            }
            Some(RunStage::Confirming(start, question)) => {
                match kit::confirm(ui, "Run against production?", &question, Button::danger("Run anyway")) {
                    None => Some(RunStage::Confirming(start, question)),
                    Some(Answer::Yes) => Some(launch(start, true, shell)),
                    Some(Answer::No) => None,
                }
            }
            Some(RunStage::Running(mut running)) => {
                self.notice_start(&mut running, shell);
                Some(RunStage::Running(running))
            }
            waiting => waiting,
        };
        shell.runs.is_running = self.launch.is_some();
    }

    fn notice_start(&mut self, running: &mut Running, shell: &mut Shell) {
        let Some(id) = running.new_id.lock().take() else { return };
        self.set_open(Some(id.clone()), shell);
        if !running.start.caller_shows_it {
            super::reveal(shell);
        }
        if let Some(hear) = running.start.on_started.take() {
            hear(&id, shell);
        }
        shell.emit(Event::RunStarted { id: id.clone() });
        (shell.runs.latest_id, running.id) = (Some(id.clone()), Some(id));
    }

    fn finish(&mut self, outcome: Result<RunOutput>, shell: &mut Shell) {
        let Some(RunStage::Running(mut running)) = self.launch.take() else { return };
        if let Err(Error { kind: ErrorKind::NeedsConfirmation, message, .. }) = &outcome {
            return self.launch = Some(RunStage::Confirming(running.start, format!("{message}.")));
        }
        shell.runs.is_running = false;
        let was_seen_starting = running.id.is_some();
        // A run that was refused at its start has removed its record, so there is nothing to open.
        if outcome.is_ok() {
            self.notice_start(&mut running, shell);
        }
        let output = shell.ok(outcome);
        let Some(id) = running.id else { return };
        shell.emit(Event::RunFinished { id: id.clone() });
        let Some(RunOutput { summary, changes, .. }) = output else { return };
        if !changes.is_empty() {
            shell.emit(Event::EnvironmentChanged);
        }
        let on_runs =
            shell.view() == View::Runs || (shell.view(), shell.files.tab) == (View::Tests, TestsTab::Runs);
        let in_sight =
            running.start.caller_shows_it || !was_seen_starting || on_runs && self.open_id() == Some(&id);
        if !in_sight {
            let tone = if summary.has_failures() { Tone::Danger } else { Tone::Success };
            let toast =
                Toast::new(tone, format!("{}: {}", summary.name, crate::views::run_list::totals(&summary)));
            shell.toast(toast.action("Show results", Command::Open { run_id: id, test: None }));
        }
    }
}

fn warn_of_unsaved_files(shell: &mut Shell) {
    if let Some(file) = shell.files.list.iter().find(|file| file.is_unsaved()) {
        let message = format!("{} could not be saved, so the run uses the file on disk", file.name());
        shell.toast(Toast::new(Tone::Warning, message));
    }
}

fn launch(start: Start, allow_production: bool, shell: &mut Shell) -> RunStage {
    let (request, work) = (start.request.clone(), Arc::clone(&start.work));
    let new_id = Arc::new(Mutex::new(None));
    let (filled, egui) = (Arc::clone(&new_id), shell.egui.clone());
    let run = move |job: &Context| {
        let listener = job.clone();
        let context = job.allowing_production(allow_production).with_listener(move |news| match news {
            Progress::RunStarted { id, .. } => {
                *filled.lock() = Some(id.to_owned());
                egui.request_repaint();
            }
            // Views read results from the record, at their own pace.
            Progress::Result(_) => {}
            news => listener.report(news),
        });

        work.lock()(&context, *request)
    };
    let job = shell.spawn(run, State::finish).titled("Running tests");
    RunStage::Running(Running { job, start, new_id, id: None })
}

/// Starts what an earlier run was asked to do.
pub(super) fn again(run_id: String, shell: &mut Shell) {
    let recall = move |context: &Context| {
        let request = context.runs().get(&run_id)?.info.request;
        if testpion_ops::facade::privacy::holds_mask(&request) {
            let message = "This run was given a secret, which its record does not keep";
            return Err(Error::config(message).hint("Start it again as you did the first time."));
        }
        RunRequest::deserialize(request)
            .map_err(|error| Error::parse(format!("this run cannot be repeated: {error}")))
    };
    shell.spawn(recall, |state: &mut State, request, shell| {
        if let Some(request) = shell.ok(request) {
            state.start(Start::new(request), shell);
        }
    });
}

//! The monitors: their list, and the scheduler that runs them while the window is open.

use std::sync::mpsc::{Receiver, channel};

use egui::Ui;
use testpion_format::Error;
use testpion_kit::{self as kit, Tone, icon, text};
use testpion_ops::deploy::{
    DeleteMonitor, ListMonitors, Monitor, MonitorId, MonitorState, MonitorUptime, Outcome, PauseInput,
    PauseMonitor, RunMonitor, SaveMonitor, Scheduler, StatusPageInput, Uptime, UptimeInput, WriteStatusPage,
};
use testpion_ops::{CancellationToken, Context, NoInput};
use tokio_util::sync::DropGuard;

use super::{Command, State};
use crate::shell::Toast;
use crate::{Event, Shell};

const PERIODS: [(u32, &str); 6] = [
    (1, "Every minute"),
    (5, "Every 5 minutes"),
    (15, "Every 15 minutes"),
    (60, "Every hour"),
    (360, "Every 6 hours"),
    (1_440, "Every day"),
];

const PAUSES: [(u32, &str); 3] =
    [(30, "Pause for 30 minutes"), (120, "Pause for 2 hours"), (1_440, "Pause for a day")];

#[derive(Default)]
pub struct Monitors {
    pub list: Vec<MonitorState>,
    uptime: Vec<Uptime>,
    error: Option<Error>,
    /// There is no thread while there is nothing to run.
    scheduler: Option<(DropGuard, Receiver<(Monitor, Outcome)>)>,
}

pub fn reload(shell: &mut Shell) {
    shell.call::<ListMonitors, State>(NoInput {}, |State { monitors, .. }, list, shell| {
        monitors.error = list.as_ref().err().cloned();
        monitors.list = list.unwrap_or_default();
        if monitors.list.iter().any(is_on) {
            monitors.scheduler.get_or_insert_with(|| start_scheduler(shell));
        } else {
            monitors.scheduler = None;
        }
    });
    shell.call::<MonitorUptime, State>(UptimeInput::default(), |State { monitors, .. }, uptime, _| {
        monitors.uptime = uptime.unwrap_or_default();
    });
}

fn is_on(state: &MonitorState) -> bool {
    state.runs_in_window && state.monitor.data.enabled
}

fn start_scheduler(shell: &Shell) -> (DropGuard, Receiver<(Monitor, Outcome)>) {
    let (cancel, egui, (tell, heard)) = (CancellationToken::new(), shell.egui.clone(), channel());
    let context = shell.context().clone().with_cancel(cancel.clone());
    std::thread::spawn(move || {
        let finished = |monitor: &Monitor, outcome: &Outcome| {
            let _ = tell.send((monitor.clone(), outcome.clone()));
            egui.request_repaint();
        };
        Scheduler { context: &context, finished: &finished }.run();
    });
    (cancel.drop_guard(), heard)
}

pub fn save(monitor: Monitor, shell: &mut Shell) {
    let message =
        if monitor.data.enabled { "It runs while the window is open" } else { "The monitor is paused" };
    shell.perform::<SaveMonitor>(monitor, move |commit, shell| {
        shell.committed(&commit, Toast::success(message));
        // Allowing a monitor on this computer changes no file.
        reload(shell);
    });
}

pub fn delete(monitor: String, shell: &mut Shell) {
    shell.commit::<DeleteMonitor>(MonitorId { monitor }, "Deleted the monitor");
}

pub fn pause(input: PauseInput, shell: &mut Shell) {
    shell.perform::<PauseMonitor>(input, |_, shell| reload(shell));
}

pub fn save_status_page(shell: &mut Shell) {
    let paths = shell.paths.clone();
    let write = move |context: &Context| {
        let out = paths.new_file("Save the status page", "status.html")?;
        context.call::<WriteStatusPage>(StatusPageInput { out, days: None })
    };
    shell.after(write, |_, shell| shell.toast(Toast::success("Saved the status page")));
}

pub fn run_now(monitor: String, shell: &mut Shell) {
    shell.perform::<RunMonitor>(MonitorId { monitor }, announce).titled("Running the monitor");
}

fn announce(outcome: Outcome, shell: &mut Shell) {
    if let Some(id) = outcome.run_id {
        shell.emit(Event::RunFinished { id });
    }
    reload(shell);
}

/// Returns whether the choice changed.
pub fn period(ui: &mut Ui, minutes: &mut u32) -> bool {
    let own = format!("Every {minutes} minutes");
    let mut choices = PERIODS.to_vec();
    choices.extend(PERIODS.iter().all(|(usual, _)| usual != minutes).then_some((*minutes, own.as_str())));
    kit::select(ui, "How often", minutes, &choices)
}

impl Monitors {
    /// Takes in the runs that ended. Only a monitor that starts to fail interrupts the user.
    pub fn hear(&mut self, shell: &mut Shell) {
        for (monitor, outcome) in self.scheduler.iter().flat_map(|(_, heard)| heard.try_iter()) {
            let before = self
                .list
                .iter()
                .find(|state| state.monitor.id == monitor.id)
                .and_then(|state| state.last.as_ref());
            if before.is_none_or(|last| last.problem.is_none())
                && let Some(problem) = outcome.problem.as_ref()
            {
                let mut toast =
                    Toast::new(Tone::Danger, format!("The monitor {} failed", monitor.name)).detail(problem);
                if let Some(id) = &outcome.run_id {
                    toast = toast.action("Open the run", Command::OpenRun(id.clone()));
                }
                shell.toast(toast);
            }
            announce(outcome, shell);
        }
    }

    pub fn page(&self, ui: &mut Ui, shell: &mut Shell) {
        text::muted(
            ui,
            "A monitor runs tests on a schedule, while this window is open or under testpion serve.",
        );
        if let Some(error) = &self.error {
            shell.error_banner(ui, error);
        } else if self.list.is_empty() {
            text::body(ui, "There are none yet. Right-click a test file or a suite and choose Deploy.");
        } else if kit::link(ui, "Save a status page…").clicked() {
            shell.queue(Command::SaveStatusPage);
        }
        for state in &self.list {
            card(ui, state, self.uptime.iter().find(|uptime| uptime.id == state.monitor.id), shell);
        }
    }
}

pub fn card(ui: &mut Ui, state: &MonitorState, uptime: Option<&Uptime>, shell: &mut Shell) {
    let mut monitor = state.monitor.clone();
    let show = |ui: &mut Ui| {
        ui.horizontal(|ui| {
            let mut on = is_on(state);
            let is_switched = kit::switch(ui, &mut on, &monitor.name).changed();
            let environment = monitor.data.environment.as_deref().unwrap_or("no environment");
            let known = shell.workspace.environments.iter().find(|known| known.id == environment);
            text::muted(ui, known.map_or(environment, |known| &known.name));
            kit::right(ui, |ui| {
                if kit::icon_button(ui, icon::TRASH, "Delete the monitor").clicked() {
                    shell.queue(Command::DeleteMonitor(monitor.id.clone()));
                }
                if is_on(state) {
                    kit::menu(&kit::icon_button(ui, icon::PAUSE, "Pause for a while"), |ui| {
                        for (minutes, label) in PAUSES {
                            shell.offer(
                                ui,
                                icon::PAUSE,
                                label,
                                Command::PauseMonitor(PauseInput { monitor: monitor.id.clone(), minutes }),
                            );
                        }
                    });
                }
                if kit::icon_button(ui, icon::PLAY, "Run the monitor now").clicked() {
                    shell.queue(Command::RunMonitor(monitor.id.clone()));
                }
                if period(ui, &mut monitor.data.every_minutes) || is_switched {
                    monitor.data.enabled = on;
                    shell.queue(Command::SaveMonitor(monitor.clone().into()));
                }
            });
        });
        if state.monitor.data.enabled && !state.runs_in_window {
            let target = state.monitor.data.test_file.as_ref().or(state.monitor.data.collection_id.as_ref());
            text::small(
                ui,
                format!(
                    "It was set up elsewhere. Switch it on to let this window run {}.",
                    target.map_or("it", |name| name)
                ),
            );
        }
        if let Some(end) = state.paused_until.filter(|end| *end > jiff::Timestamp::now()) {
            ui.horizontal(|ui| {
                let end = end.to_zoned_datetime(jiff::tz::TimeZone::system());
                kit::badge(ui, &format!("Paused until {}", end.strftime("%a %H:%M")), Tone::Warning);
                if kit::link(ui, "Resume now").clicked() {
                    shell
                        .queue(Command::PauseMonitor(PauseInput { monitor: monitor.id.clone(), minutes: 0 }));
                }
            });
        }
        if state.runs_in_window {
            alerts(ui, &state.monitor, shell);
        } else if let Some(webhook) = &state.monitor.data.webhook {
            text::small(ui, format!("It reports its failures to {webhook}."));
        }
        let (Some(last), Some(started)) = (&state.last, state.last_started_at) else { return };
        ui.horizontal(|ui| {
            match last.problem {
                Some(_) => kit::badge(ui, "Failed", Tone::Danger),
                None => kit::badge(ui, "Passed", Tone::Success),
            };
            text::muted(ui, text::ago(started));
            if let Some(Uptime { percent: Some(percent), days, .. }) = uptime {
                text::muted(ui, format!("{percent}% up in {days} days"));
            }
            if let Some(id) = last.run_id.as_ref()
                && kit::link(ui, "Open the run").clicked()
            {
                shell.queue(Command::OpenRun(id.clone()));
            }
        });
        if let Some(problem) = &last.problem {
            text::small(ui, testpion_report::display::shorten(problem, 300));
        }
    };
    ui.push_id(&state.monitor.id, |ui| kit::card(ui, show));
}

/// A link that opens the form for the webhook and the limits.
fn alerts(ui: &mut Ui, saved: &Monitor, shell: &mut Shell) {
    let id = ui.id().with("alerts");
    let mut draft: Option<Monitor> = ui.data(|data| data.get_temp(id)).flatten();
    if let Some(Monitor { data, .. }) = &mut draft {
        kit::form_row(ui, "Webhook", |ui| {
            kit::optional_field(
                ui,
                "Webhook",
                "A URL or {{variable}}",
                &mut data.webhook,
                &Default::default(),
            )
        });
        let numbers = [
            ("Failures before an alert", "1", &mut data.alert_after),
            ("Highest p95 in ms", "No limit", &mut data.max_p95_ms),
            ("Certificate days left", "No limit", &mut data.min_cert_days),
        ];
        for (label, hint, number) in numbers {
            kit::form_row(ui, label, |ui| kit::number_field(ui, label, hint, number));
        }
        // The switch and the period above may have changed meanwhile.
        (data.enabled, data.every_minutes) = (saved.data.enabled, saved.data.every_minutes);
        ui.horizontal(|ui| {
            if (kit::Button::primary("Save alerts").clicked(ui) || shell.save_pressed())
                && let Some(monitor) = draft.take()
            {
                shell.queue(Command::SaveMonitor(monitor.into()));
            }
            if kit::Button::new("Cancel").clicked(ui) {
                draft = None;
            }
        });
    } else if kit::link(ui, "Alerts and limits").clicked() {
        draft = Some(saved.clone());
    }
    ui.data_mut(|data| data.insert_temp(id, draft));
}

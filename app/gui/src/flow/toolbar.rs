//! The bar above the canvas.

use egui::{ScrollArea, Ui};
use testpion_designer as designer;
use testpion_format::result::{Skip, Status, TestResult};
use testpion_kit::{self as kit, Button, MenuItem, Tone, icon, text};
use testpion_ops::authoring::FlowRun;

use super::generate::Sources;
use super::session::Session;
use super::{Command, Launch};
use crate::commands::runs;
use crate::{Place, Shell, Subject};

/// Below this width, buttons keep only their icons.
const ROOMY: f32 = 900.0;

pub fn show(ui: &mut Ui, session: &Session, sources: &mut Sources, shell: &mut Shell) {
    let is_roomy = ui.available_width() > ROOMY;
    let has_steps = !session.designer.flow().steps.is_empty();
    let subject = Subject::Flow { path: session.path.clone() };
    kit::bar(ui, |ui| {
        let edits = [
            (
                Button::new("Add block").icon(icon::PLUS).tooltip("After the selected step (A)"),
                Command::Canvas(designer::Command::AddBlock),
            ),
            (Button::icon_only(icon::ARROW_U_UP_LEFT, "Undo"), Command::Undo),
            (Button::icon_only(icon::ARROW_U_UP_RIGHT, "Redo"), Command::Redo),
        ];
        for (button, command) in edits {
            if button.clicked(ui) {
                shell.queue(command);
            }
        }
        sources.button(ui, is_roomy, shell);
        kit::right(ui, |ui| {
            let ghost = |icon, label| {
                if is_roomy { Button::ghost(label).icon(icon) } else { Button::icon_only(icon, label) }
            };
            if session.is_running() {
                running(ui, session, shell);
            } else {
                let run = Button::primary("Run flow").icon(icon::PLAY).enabled(has_steps);
                if kit::split_button(ui, run, |ui| shell.draw(ui, Place::Menu(&subject))).clicked() {
                    shell.queue(Command::Run(Launch::Whole));
                }
                if ghost(icon::BUG, "Debug")
                    .enabled(has_steps)
                    .tooltip("Debug: one step at a time, pausing at breakpoints (F5)")
                    .clicked(ui)
                {
                    shell.queue(Command::Run(Launch::Debug));
                }
                kit::menu(&ghost(icon::CLOCK_COUNTER_CLOCKWISE, "History").show(ui), |ui| {
                    history(ui, session, shell)
                });
            }
            shell.draw(ui, Place::Toolbar(&subject));
            verdict(ui, session, shell);
        });
    });
}

fn running(ui: &mut Ui, session: &Session, shell: &mut Shell) {
    if Button::new("Stop the run").icon(icon::STOP).tooltip("Finally steps still run").clicked(ui) {
        shell.queue(runs::Command::Cancel);
    }
    if session.is_paused() {
        return;
    }
    if session.is_debugged()
        && Button::ghost("Pause").icon(icon::PAUSE).tooltip("Before the next step").clicked(ui)
    {
        shell.queue(Command::Pause);
    }
    kit::spinner(ui);
}

fn totals(passed: u64, failed: u64) -> String {
    if failed == 0 { format!("{passed} passed") } else { format!("{failed} failed, {passed} passed") }
}

fn look(passed: u64, failed: u64) -> (kit::Icon, Tone) {
    kit::status_look(match (passed, failed) {
        (0, 0) => Status::Skipped,
        (_, 0) => Status::Passed,
        _ => Status::Failed,
    })
}

/// The totals of the run on the canvas, which lead to its results.
fn verdict(ui: &mut Ui, session: &Session, shell: &mut Shell) {
    let Some(run_id) = session.shown_run.as_ref() else {
        return;
    };
    if ui.available_width() <= 110.0 || session.is_running() {
        return;
    }
    let marks = session.designer.marks();
    let count =
        |counts: fn(&TestResult) -> bool| marks.results().filter(|result| counts(result)).count() as u64;
    let (passed, failed) =
        (count(|result| result.status == Status::Passed), count(|result| result.status.is_failure()));
    let was_stopped = count(|result| result.metadata.skip == Some(Skip::Stopped)) > 0;
    let pinned = count(|result| result.metadata.pinned);
    let parts = [
        was_stopped.then(|| "Stopped".to_owned()),
        Some(totals(passed, failed)),
        (pinned > 0).then(|| format!("{pinned} pinned")),
        session.runs.iter().skip(1).find(|run| run.id == *run_id).map(|older| text::ago(older.started_at)),
    ];
    let label = parts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    let (sign, tone) = look(if was_stopped { 0 } else { passed }, failed);
    if Button::ghost(&label).icon(sign).tone(tone).tooltip("Open this run's results").clicked(ui) {
        shell.queue(runs::Command::Open { run_id: run_id.clone(), test: None });
    }
}

fn history(ui: &mut Ui, session: &Session, shell: &mut Shell) {
    if session.runs.is_empty() {
        MenuItem::new("", "This flow has not run yet").enabled(false).show(ui);
    }
    ScrollArea::vertical().max_height(380.0).show(ui, |ui| {
        for FlowRun { id, started_at, environment, passed, failed } in &session.runs {
            let (sign, tone) = look(*passed, *failed);
            let label = format!("{} · {}", text::ago(*started_at), totals(*passed, *failed));
            let hint = if session.shown_run.as_ref() == Some(id) {
                "shown"
            } else {
                environment.as_deref().unwrap_or_default()
            };
            if MenuItem::new(sign, &label).tone(tone).hint(hint).clicked(ui) {
                shell.queue(Command::ShowRun(Some(id.clone())));
            }
        }
    });
    if session.shown_run.is_some() {
        kit::divider(ui);
        shell.offer(ui, icon::ERASER, "Clear the canvas of results", Command::ShowRun(None));
    }
}

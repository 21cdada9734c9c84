//! The rows, menus and verdicts of the workspace's runs and flaky tests.

use std::rc::Rc;

use egui::{Rect, Sense, Ui, vec2};

use testpion_format::result::{Status, Summary};
use testpion_kit::{self as kit, Button, Icon, List, MenuItem, Row, Tone, colors, icon, space, text};

use testpion_ops::facade::store::runs::{FLAKY_WINDOW, FlakyTest, Run, RunState};
use testpion_ops::reports::Export;
use testpion_ops::run::RunRequest;
use testpion_report::display::{duration, number};

use crate::commands::runs::{Command, Focus, SaveTo, Start};
use crate::{Place, Shell, ShellCommand, Subject};

const STRIP_RESULTS: usize = 15;
const STRIP_STEP: f32 = 8.0;

pub fn sidebar(ui: &mut Ui, filter: &mut String, open_id: Option<&str>, shell: &mut Shell) {
    kit::bar(ui, |ui| {
        text::strong(ui, "Runs");
        kit::right(ui, |ui| {
            if kit::icon_button(ui, icon::PLAY, "Run all tests").clicked() {
                shell.queue(run_all());
            }
            if Button::icon_only(icon::SHUFFLE, "Flaky tests").selected(open_id.is_none()).clicked(ui) {
                shell.queue(Command::Close);
            }
        });
    });
    kit::padded(ui, |ui| kit::filter_field(ui, "Filter runs", filter));
    let runs = Rc::clone(&shell.runs.list);
    let wanted = filter.trim().to_lowercase();
    let matches = |run: &&Run| {
        let environment = run.info.environment.as_deref().unwrap_or_default();
        wanted.is_empty()
            || format!("{} {environment} {}", run.info.name, run_look(run).2).to_lowercase().contains(&wanted)
    };
    show_runs(ui, &runs.iter().filter(matches).collect::<Vec<_>>(), open_id, shell);
}

pub fn rows(ui: &mut Ui, open_id: Option<&str>, shell: &mut Shell) {
    let runs = Rc::clone(&shell.runs.list);
    show_runs(ui, &runs.iter().collect::<Vec<_>>(), open_id, shell);
}

/// What stands in for a run while none is open.
pub fn overview(ui: &mut Ui, shell: &mut Shell) {
    if shell.runs.is_loaded && shell.runs.list.is_empty() {
        let advice = "Run a test, a file or the whole workspace, and its results appear here.";
        return kit::empty_state(ui, icon::PLAY_CIRCLE, "No runs yet", advice, |ui| {
            if Button::primary("Run all tests").icon(icon::PLAY).clicked(ui) {
                shell.queue(run_all());
            }
        });
    }
    kit::page(ui, "flaky tests", |ui| {
        text::title(ui, "Flaky tests");
        text::muted(
            ui,
            format!(
                "Tests whose result changed twice or more in the latest {FLAKY_WINDOW} runs, or that passed only after a retry."
            ),
        );
        ui.add_space(space::S);
        kit::card(ui, |ui| flaky_rows(ui, 16, shell));
        kit::section(ui, "Recent runs");
        kit::card(ui, |ui| recent_rows(ui, 8, shell));
    });
}

pub fn recent_rows(ui: &mut Ui, most: usize, shell: &mut Shell) {
    let runs = Rc::clone(&shell.runs.list);
    List::new("recent runs", runs.len().min(most)).max_rows(most).show(ui, |ui, index| {
        let run = &runs[index];
        let measures = run.summary.iter().flat_map(|summary| {
            [Some(totals(summary)), (summary.duration_ms > 0.0).then(|| duration(summary.duration_ms))]
        });
        let detail: Vec<_> = measures.chain([run.info.environment.clone()]).flatten().collect();
        run_row(ui, run, &detail.join(" · "), false, shell);
    });
}

pub fn flaky_rows(ui: &mut Ui, most: usize, shell: &mut Shell) {
    let flaky = Rc::clone(&shell.runs.flaky);
    if flaky.is_empty() {
        text::muted(ui, "No test is flaky.");
    }
    let list = List::new("flaky", flaky.len()).max_rows(most);
    list.show(ui, |ui, index| flaky_row(ui, &flaky[index], shell));
}

fn run_all() -> Command {
    Command::Start(Start::new(RunRequest::default()))
}

fn show_runs(ui: &mut Ui, runs: &[&Run], open_id: Option<&str>, shell: &mut Shell) {
    if runs.is_empty() {
        kit::padded(ui, |ui| text::small(ui, "No runs"));
    }
    List::new("runs", runs.len()).show(ui, |ui, index| {
        let run = runs[index];
        let summary = if run.state != RunState::Running { run.summary.as_ref() } else { None };
        let score = summary.map(|summary| format!("{}/{}", number(summary.passed), number(summary.total)));
        run_row(ui, run, &score.unwrap_or_default(), open_id == Some(run.id()), shell);
    });
}

/// A run's icon, tone and verdict.
pub fn run_look(run: &Run) -> (Icon, Tone, &'static str) {
    match (run.state, &run.summary) {
        (RunState::Running, _) => (icon::CIRCLE_DASHED, Tone::Accent, "Running"),
        (RunState::Cancelled, _) => (icon::STOP_CIRCLE, Tone::Neutral, "Cancelled"),
        (RunState::Finished, Some(summary)) => {
            let status = match summary {
                summary if summary.has_failures() => Status::Failed,
                Summary { passed: 0, .. } => Status::Skipped,
                _ => Status::Passed,
            };
            let (icon, tone) = kit::status_look(status);
            (icon, tone, testpion_report::verdict(summary))
        }
        _ => (icon::WARNING, Tone::Warning, "Interrupted"),
    }
}

/// "12 passed, 1 failed".
pub fn totals(summary: &Summary) -> String {
    let others = [
        (summary.failed, "failed"),
        (summary.errors, if summary.errors == 1 { "error" } else { "errors" }),
        (summary.skipped, "skipped"),
        (summary.setup_failures, "failed in setup"),
    ];
    let counts = [(summary.passed, "passed")].into_iter().chain(others.into_iter().filter(|it| it.0 > 0));
    counts.map(|(count, word)| format!("{} {word}", number(count))).collect::<Vec<_>>().join(", ")
}

/// The ways in which a run can be run again.
pub fn repeats(run: &Run) -> impl Iterator<Item = (Icon, &'static str, Command)> {
    let id = || run.id().to_owned();
    let unfinished = matches!(run.state, RunState::Cancelled | RunState::Interrupted);
    let ways = [
        unfinished.then(|| (icon::PLAY_PAUSE, "Resume", Command::Resume(id()))),
        run.has_failures().then(|| (icon::ARROW_CLOCKWISE, "Rerun failed", Command::RerunFailed(id()))),
        Some((icon::PLAY, "Run again", Command::RunAgain(id()))),
    ];
    let can_repeat = run.state != RunState::Running && !run.info.request.is_null();
    ways.into_iter().flatten().filter(move |_| can_repeat)
}

pub fn subject(run: &Run) -> Subject {
    Subject::Run { id: run.id().to_owned(), failed: run.has_failures() }
}

fn run_row(ui: &mut Ui, run: &Run, detail: &str, selected: bool, shell: &mut Shell) {
    let ((icon, tone, verdict), when) = (run_look(run), text::ago(run.info.started_at));
    let row = Row::new(&run.info.name).icon(icon, tone).detail(detail).trailing(&when);
    let response = row.selected(selected).show(ui);
    ui.accesskit_node_builder(response.id, |node| {
        node.set_label(format!("Run {}: {verdict}", run.info.name))
    });
    if response.clicked() {
        shell.queue(Command::Open { run_id: run.id().to_owned(), test: None });
    }
    kit::context_menu(&response, |ui| run_menu(ui, run, shell));
}

pub fn run_menu(ui: &mut Ui, run: &Run, shell: &mut Shell) {
    let id = || run.id().to_owned();
    for (_, _, command) in repeats(run).filter(|(icon, label, _)| kit::menu_item(ui, icon, label)) {
        shell.queue(command);
    }
    shell.offer(
        ui,
        icon::DOWNLOAD_SIMPLE,
        "Export report…",
        Command::Export { run_id: id(), export: Export::Html, to: SaveTo::Ask },
    );
    shell.offer(ui, icon::FOLDER_OPEN, "Show in folder", ShellCommand::OpenOutside(run.folder.clone()));
    if kit::menu_item(ui, icon::COPY, "Copy the run's id") {
        ui.copy_text(id());
    }
    shell.draw(ui, Place::Menu(&subject(run)));
    kit::divider(ui);
    let delete = MenuItem::new(icon::TRASH, "Delete run…").tone(Tone::Danger);
    if delete.enabled(run.state != RunState::Running).clicked(ui) {
        shell.queue(Command::Delete(id()));
    }
}

fn flaky_row(ui: &mut Ui, flaky: &FlakyTest, shell: &mut Shell) {
    ui.horizontal(|ui| {
        let width = ui.available_width() - STRIP_RESULTS as f32 * STRIP_STEP - space::L;
        let reason = flaky.flakiness.reason();
        let row = Row::new(&flaky.test.name).icon(icon::SHUFFLE, Tone::Warning).detail(&reason);
        let response = ui.allocate_ui(vec2(width, kit::size::ROW), |ui| row.show(ui)).inner;
        let response = response.on_hover_text(&flaky.test.file);
        strip(ui, &flaky.recent);
        let mut open = response.clicked();
        kit::context_menu(&response, |ui| {
            open |= kit::menu_item(ui, icon::CLOCK_COUNTER_CLOCKWISE, "Show its history");
            let (key, name) = (flaky.test.key.clone(), flaky.test.name.clone());
            shell.draw(ui, Place::Menu(&Subject::TestHistory { key, name, flaky: true }));
        });
        if open {
            let focus = Focus::History(flaky.test.key.clone());
            shell.queue(Command::OpenAt { run_id: flaky.last_run_id.clone(), focus });
        }
    });
}

/// The latest results, the newest at the right. A failure is taller as well as red.
fn strip(ui: &mut Ui, newest_first: &[Status]) {
    let (rect, _) = ui.allocate_exact_size(vec2(STRIP_RESULTS as f32 * STRIP_STEP, 16.0), Sense::hover());
    for (age, status) in newest_first.iter().take(STRIP_RESULTS).enumerate() {
        let right = rect.right() - age as f32 * STRIP_STEP;
        let top = if status.is_failure() { rect.top() } else { rect.center().y };
        let mark = Rect::from_x_y_ranges(right - 6.0..=right, top..=rect.bottom());
        ui.painter().rect_filled(mark, 1.5, colors(ui).tone(kit::status_look(*status).1));
    }
}

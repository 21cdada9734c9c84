//! The Home view: how the workspace stands, and what to look at first.

use std::sync::Arc;

use egui::Ui;
use testpion_kit::{self as kit, Button, List, Row, Tone, icon, space, text};
use testpion_ops::facade::store::runs::RunState;
use testpion_ops::problems::{Problem, Severity, Source};
use testpion_ops::run::RunRequest;
use testpion_report::display::number;

use crate::commands::runs::{self, Focus, Start};
use crate::views::run_list;
use crate::{Area, Place, Shell, ShellCommand, Subject, View};

const ROWS: usize = 8;
/// The pass rate is taken over this many runs.
const RECENT: usize = 20;

#[derive(Default)]
pub struct State {}

pub enum Command {}

impl crate::AreaCommand for Command {}

impl Area for State {
    type Command = Command;

    fn run(&mut self, command: Command, _shell: &mut Shell) {
        match command {}
    }

    fn draw(&mut self, ui: &mut Ui, place: Place<'_>, shell: &mut Shell) {
        if let Place::Main(View::Home) = place {
            kit::page(ui, "home", |ui| page(ui, shell));
        }
    }
}

fn page(ui: &mut Ui, shell: &mut Shell) {
    ui.horizontal(|ui| {
        text::title(ui, &shell.workspace.manifest.name);
        kit::right(ui, |ui| {
            if Button::primary("Run all tests").icon(icon::PLAY).clicked(ui) {
                shell.queue(runs::Command::Start(Start::new(RunRequest::default())));
            }
            if Button::new("Open a test").icon(icon::MAGNIFYING_GLASS).clicked(ui) {
                shell.queue(ShellCommand::GoTo);
            }
        });
    });
    text::muted(ui, &shell.workspace.manifest.description);
    ui.add_space(space::S);
    tiles(ui, shell);
    ui.add_space(space::M);
    ui.horizontal(|ui| {
        text::heading(ui, "Needs attention");
        if shell.problems.count(Severity::Error) + shell.problems.count(Severity::Warning) > 0 {
            kit::right(ui, |ui| shell.draw(ui, Place::Toolbar(&Subject::Attention)));
        }
    });
    kit::card(ui, |ui| attention(ui, shell));
    ui.add_space(space::M);
    text::heading(ui, "Recent runs");
    kit::card(ui, |ui| {
        if shell.runs.list.is_empty() {
            text::muted(ui, "Nothing has run yet. Run all tests to see how the API stands.");
        }
        run_list::recent_rows(ui, ROWS, shell);
    });
    ui.add_space(space::M);
    text::heading(ui, "Flaky tests");
    kit::card(ui, |ui| run_list::flaky_rows(ui, ROWS, shell));
}

fn tiles(ui: &mut Ui, shell: &Shell) {
    let finished = shell.runs.list.iter().filter(|run| run.state == RunState::Finished).take(RECENT);
    let (passed, judged) =
        finished.filter_map(|run| run.summary.as_ref()).fold((0, 0), |(passed, judged), summary| {
            (passed + summary.passed, judged + summary.total - summary.skipped)
        });
    let failing = shell.problems.list.iter().filter(|problem| problem.source == Source::FailedTest).count();
    let latest = shell.runs.list.first().map(run_list::run_look);
    let count = |count: usize, tone| (number(count as u64), if count > 0 { tone } else { Tone::Neutral });
    let nothing = || ("–".to_owned(), Tone::Neutral);
    let tiles = [
        ("Latest run", latest.map_or_else(nothing, |(_, tone, verdict)| (verdict.to_owned(), tone))),
        // Rounded down, so that one failure in many never reads as 100%.
        (
            "Passed in recent runs",
            (passed * 100)
                .checked_div(judged)
                .map_or_else(nothing, |rate| (format!("{rate}%"), Tone::Accent)),
        ),
        ("Failing now", count(failing, Tone::Danger)),
        ("Flaky", count(shell.runs.flaky.len(), Tone::Warning)),
    ];
    ui.columns(tiles.len(), |columns| {
        for (ui, (label, (value, tone))) in columns.iter_mut().zip(tiles) {
            kit::card(ui, |ui| {
                text::small(ui, label);
                ui.label(
                    egui::RichText::new(value).font(kit::font::title()).color(kit::colors(ui).tone(tone)),
                );
            });
        }
    });
}

fn attention(ui: &mut Ui, shell: &mut Shell) {
    let count = shell.problems.count(Severity::Error) + shell.problems.count(Severity::Warning);
    if count == 0 {
        text::muted(ui, "Nothing. Failing tests and mistakes in files are listed here.");
    }
    List::new("attention", count).max_rows(ROWS).show(ui, |ui, index| {
        let problem = Arc::clone(&shell.problems.list[index]);
        let (icon, tone) = crate::shell::severity_look(problem.severity);
        let place = problem.location.as_ref().map(ToString::to_string).unwrap_or_default();
        let response =
            Row::new(&text::without_backticks(&problem.message)).icon(icon, tone).trailing(&place).show(ui);
        let mut opened = response.clicked();
        kit::context_menu(&response, |ui| {
            opened |= kit::menu_item(ui, icon::ARROW_RIGHT, "Open");
            shell.draw(ui, Place::Menu(&Subject::Problem(Arc::clone(&problem))));
        });
        if opened {
            shell.queue(way_to(&problem));
        }
    });
}

fn way_to(problem: &Problem) -> crate::Command {
    match problem.clone() {
        Problem { source: Source::FlakyTest, run_id: Some(run_id), test: Some(test), .. } => {
            runs::Command::OpenAt { run_id, focus: Focus::History(test) }.into()
        }
        Problem { run_id: Some(run_id), test, .. } => runs::Command::Open { run_id, test }.into(),
        Problem { location: Some(location), .. } => ShellCommand::OpenFile(location).into(),
        _ => ShellCommand::ShowProblems(true).into(),
    }
}

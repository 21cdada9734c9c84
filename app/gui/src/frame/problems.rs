//! The Problems panel.

use std::sync::Arc;

use egui::Ui;
use testpion_kit::{self as kit, Field, List, Row, Tone, icon, text};
use testpion_ops::problems::Problem;

use crate::commands::runs;
use crate::shell::severity_look;
use crate::{Place, Shell, ShellCommand, Subject};

#[derive(Default)]
pub struct Panel {
    filter: String,
    /// The filter and the revision of the problems that `shown` is for.
    shown_for: (String, u64),
    shown: Vec<Arc<Problem>>,
}

impl Panel {
    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) {
        kit::bar(ui, |ui| {
            text::strong(ui, "Problems");
            kit::badge(ui, &shell.problems.list.len().to_string(), Tone::Neutral);
            kit::right(ui, |ui| {
                if kit::icon_button(ui, icon::X, "Close Problems").clicked() {
                    shell.queue(ShellCommand::ShowProblems(false));
                }
                Field::new("Filter problems", &mut self.filter)
                    .hint("Filter")
                    .icon(icon::MAGNIFYING_GLASS)
                    .width(200.0)
                    .show(ui);
            });
        });
        let wanted = self.filter.trim().to_lowercase();
        let matches = |problem: &&Arc<Problem>| {
            wanted.is_empty()
                || format!("{} {}", problem.message, place_of(problem)).to_lowercase().contains(&wanted)
        };
        if (&wanted, shell.problems.revision) != (&self.shown_for.0, self.shown_for.1) {
            self.shown = shell.problems.list.iter().filter(matches).cloned().collect();
            self.shown_for = (wanted.clone(), shell.problems.revision);
        }
        let shown = &self.shown;
        if shown.is_empty() {
            let advice = if wanted.is_empty() {
                "Mistakes in files, and failing or flaky tests, are listed here."
            } else {
                "Nothing matches."
            };
            kit::note(ui, advice);
        }
        ui.add_space(kit::space::XS);
        let focused = std::mem::take(&mut shell.problems.wants_focus).then_some(0);
        List::new("problems", shown.len()).reveal(focused).show(ui, |ui, index| {
            let response = row(ui, &shown[index], shell);
            if focused == Some(index) {
                response.request_focus();
            }
        });
    }
}

fn place_of(problem: &Problem) -> String {
    problem.location.as_ref().map(ToString::to_string).unwrap_or_default()
}

fn row(ui: &mut Ui, problem: &Arc<Problem>, shell: &mut Shell) -> egui::Response {
    let (icon, tone) = severity_look(problem.severity);
    let (place, hint) = (place_of(problem), problem.hint.as_deref().unwrap_or_default());
    let response = Row::new(&text::without_backticks(&problem.message))
        .icon(icon, tone)
        .detail(&text::advice(hint))
        .trailing(&place)
        .show(ui);
    // A test that failed is explained by its result; any other problem by its file.
    let open_result = response.clicked() && problem.run_id.is_some();
    let mut open = response.clicked() && !open_result;
    kit::context_menu(&response, |ui| {
        open |= problem.location.is_some() && kit::menu_item(ui, icon::FILE_TEXT, "Open the file");
        if kit::menu_item(ui, icon::COPY, "Copy") {
            ui.copy_text(format!("{place} {}", problem.message).trim().to_owned());
        }
        shell.draw(ui, Place::Menu(&Subject::Problem(Arc::clone(problem))));
    });
    if open_result && let Some(run_id) = problem.run_id.clone() {
        shell.queue(runs::Command::Open { run_id, test: problem.test.clone() });
    }
    if open && let Some(location) = problem.location.clone() {
        shell.queue(ShellCommand::OpenFile(location));
    }
    response
}

//! Everything that was recorded of one result.

mod checks;
mod exchange;
mod history;
mod values;

use std::sync::Arc;

use egui::{Label, RichText, ScrollArea, Ui};
use testpion_format::Location;
use testpion_format::result::{Status, TestResult};
use testpion_kit::{self as kit, Button, Code, Language, List, Row, Tone, font, icon, text};
use testpion_report::display::{self, duration};

pub use self::checks::checks_view;
pub use self::exchange::{MessageView, redirects_view, status_badge, status_label, timing_view};
use super::scrolled;
use crate::commands::runs::Command;
use crate::{Place, Shell, ShellCommand, Subject, fill};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Tab {
    Checks,
    Values,
    Request,
    Response,
    Timing,
    Iterations,
    Attempts,
    Steps,
    Logs,
    History,
}

/// Make it once for a result and keep it. It fills the free space.
pub struct ResultDetails {
    result: Arc<TestResult>,
    run_id: Option<String>,
    tab: Tab,
    /// An earlier attempt or a sub-flow's step, shown in this one's place.
    inner: Option<Box<ResultDetails>>,
    request: MessageView,
    response: MessageView,
    values: Option<values::Values>,
    logs: Option<Code>,
    history: history::History,
}

impl ResultDetails {
    /// Without a run, there is no History tab and no other area adds to it.
    pub fn new(result: Arc<TestResult>, run_id: Option<String>) -> Self {
        let only_has_values =
            result.status == Status::Passed && result.checks.is_empty() && result.exchange.is_none();
        let tab = if only_has_values && values::any(&result) { Tab::Values } else { Tab::Checks };
        let (request, response, history) = Default::default();
        Self { result, run_id, tab, inner: None, request, response, values: None, logs: None, history }
    }

    pub(super) fn on_history(self) -> Self {
        Self { tab: Tab::History, ..self }
    }

    pub fn on_response(self) -> Self {
        Self { tab: Tab::Response, ..self }
    }

    /// Stays on the tab that the user chose for the result before, where this one has it too.
    pub fn on_tab_of(self, before: &Self) -> Self {
        let keep = before.tab != Tab::Checks && self.tabs().iter().any(|(tab, _)| *tab == before.tab);
        Self { tab: if keep { before.tab } else { self.tab }, ..self }
    }

    pub fn result(&self) -> &Arc<TestResult> {
        &self.result
    }

    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) {
        self.show_with(ui, None, shell);
    }

    /// With a close button. Returns whether that was pressed.
    pub fn show_closable(&mut self, ui: &mut Ui, shell: &mut Shell) -> bool {
        self.show_with(ui, Some(Button::icon_only(icon::X, "Close the result")), shell)
    }

    fn show_with(&mut self, ui: &mut Ui, leave: Option<Button<'_>>, shell: &mut Shell) -> bool {
        if let Some(inner) = &mut self.inner {
            let mut back = false;
            fill(ui, "inner", |ui| {
                back = inner.show_with(ui, Some(Button::ghost("Back").icon(icon::ARROW_LEFT)), shell)
            });
            if back {
                self.inner = None;
            }
            return false;
        }
        let left = kit::bar(ui, |ui| self.header(ui, leave, shell));
        let tabs = self.tabs();
        let choices: Vec<_> = tabs.iter().map(|(tab, label)| (*tab, label.as_str())).collect();
        kit::bar(ui, |ui| {
            ScrollArea::horizontal().id_salt("tabs").show(ui, |ui| kit::tabs(ui, &mut self.tab, &choices))
        });
        fill(ui, self.tab as u8, |ui| self.show_tab(ui, shell));
        left
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::Result { run_id: self.run_id.clone()?, result: Arc::clone(&self.result) })
    }

    fn header(&self, ui: &mut Ui, leave: Option<Button<'_>>, shell: &mut Shell) -> bool {
        kit::status_mark(ui, self.result.status);
        kit::right(ui, |ui| {
            let left = leave.is_some_and(|button| button.clicked(ui));
            kit::more_menu(ui, "Result actions", |ui| self.menu(ui, shell));
            if let Some(subject) = self.subject() {
                shell.draw(ui, Place::Toolbar(&subject));
            }
            kit::left(ui, |ui| {
                ui.add(
                    Label::new(RichText::new(display::title(&self.result)).font(font::strong())).truncate(),
                );
            });
            left
        })
    }

    /// The entries of the result's menu.
    pub fn menu(&self, ui: &mut Ui, shell: &mut Shell) {
        let result = &*self.result;
        if is_in_test_file(result) {
            shell.offer(ui, icon::FILE_TEXT, "Open in the editor", open_source(result));
            shell.offer(
                ui,
                icon::PLAY,
                "Run this test",
                Command::RunStep { path: result.file.clone(), id: result.step_id().to_owned() },
            );
        }
        if kit::menu_item(ui, icon::COPY, "Copy as JSON") {
            ui.copy_text(serde_json::to_string_pretty(result).unwrap_or_default());
        }
        if let Some(subject) = self.subject() {
            shell.draw(ui, Place::Menu(&subject));
        }
    }

    fn tabs(&self) -> Vec<(Tab, String)> {
        let (result, metadata) = (&*self.result, &self.result.metadata);
        let exchange = result.exchange.as_deref();
        let plain = |tab, label: &str, shown: bool| shown.then(|| (tab, label.to_owned()));
        let counted =
            |tab, label: &str, count: usize| (count > 0).then(|| (tab, format!("{label}\t{count}")));
        let tabs = [
            Some((Tab::Checks, format!("Checks\t{}", result.checks.len()))),
            plain(Tab::Request, "Request", exchange.is_some()),
            plain(Tab::Response, "Response", result.response().is_some()),
            plain(Tab::Values, if result.model.is_some() { "Answer" } else { "Values" }, values::any(result)),
            plain(Tab::Timing, "Timing", exchange.is_some_and(|exchange| exchange.timing.is_some())),
            counted(Tab::Iterations, "Iterations", metadata.iteration_results.len()),
            counted(Tab::Attempts, "Earlier attempts", metadata.earlier_attempts.len()),
            counted(Tab::Steps, "Steps", metadata.steps.len()),
            counted(Tab::Logs, "Logs", metadata.logs.len()),
            plain(Tab::History, "History", self.run_id.is_some()),
        ];
        tabs.into_iter().flatten().collect()
    }

    fn show_tab(&mut self, ui: &mut Ui, shell: &mut Shell) {
        let result = Arc::clone(&self.result);
        match (self.tab, result.exchange.as_deref()) {
            (Tab::Request, Some(exchange)) => self.request.request(ui, exchange),
            (Tab::Response, Some(exchange)) => self.response.response(ui, exchange, result.latency_ms),
            (Tab::Timing, Some(exchange)) => {
                scrolled(ui, |ui| {
                    if let Some(timing) = &exchange.timing {
                        timing_view(ui, timing);
                    }
                });
            }
            (Tab::Values, _) => {
                let values = self.values.get_or_insert_with(|| values::Values::of(&result));
                scrolled(ui, |ui| values.show(ui));
            }
            (Tab::Iterations, _) => iterations(ui, &result),
            (Tab::Attempts, _) => self.inner_results(ui, &result.metadata.earlier_attempts, true),
            (Tab::Steps, _) => self.inner_results(ui, &result.metadata.steps, false),
            (Tab::Logs, _) => {
                let logs = self
                    .logs
                    .get_or_insert_with(|| Code::new(result.metadata.logs.join("\n"), Language::Plain));
                logs.view(ui, "Logs");
            }
            (Tab::History, _) => self.history.show(ui, &result, self.run_id.as_deref(), shell),
            _ => scrolled(ui, |ui| self.outcome(ui, shell)),
        }
    }

    fn outcome(&self, ui: &mut Ui, shell: &mut Shell) {
        let result = &*self.result;
        if let Some(exchange) = &result.exchange {
            exchange::request_line(ui, exchange);
        }
        ui.horizontal_wrapped(|ui| {
            if !is_in_test_file(result) {
                text::small(ui, &result.file);
            } else if kit::link(ui, &display::place(result)).clicked() {
                shell.queue(open_source(result));
            }
            if result.status != Status::Skipped {
                text::small(ui, duration(result.duration_ms));
            }
            let waited = result.metadata.waited_ms.map(|ms| format!("waited {}", duration(ms as f64)));
            for remark in display::remarks(result).iter().chain(&waited).chain(&result.tags) {
                kit::badge(ui, remark, Tone::Neutral);
            }
        });
        ui.add_space(kit::space::XS);
        if let Some(error) = &result.error {
            shell.error_banner(ui, error);
        }
        let unset = &result.metadata.unresolved_variables;
        if result.error.is_none() && !unset.is_empty() {
            let message = format!("Sent without a value: {{{{{}}}}}", unset.join("}}, {{"));
            kit::banner(ui, Tone::Warning, &message, |_| ());
        }
        if let Some(reason) = &result.metadata.reason {
            kit::banner(ui, Tone::Neutral, &format!("Skipped: {reason}"), |_| ());
        }
        if result.checks.is_empty() && result.status == Status::Passed {
            text::muted(ui, "This step has no checks.");
        }
        checks_view(ui, &result.checks);
        if let Some(subject) = self.subject() {
            shell.draw(ui, Place::Details(&subject));
        }
    }

    fn inner_results(&mut self, ui: &mut Ui, results: &[TestResult], are_attempts: bool) {
        ui.add_space(kit::space::XS);
        List::new("inner", results.len()).show(ui, |ui, index| {
            let result = &results[index];
            let label = if are_attempts { format!("Attempt {}", index + 1) } else { result.name.clone() };
            let (problem, time) = (result.problem().unwrap_or_default(), duration(result.duration_ms));
            if Row::new(&label).status(result.status).detail(&problem).trailing(&time).show(ui).clicked() {
                self.inner = Some(Box::new(Self::new(Arc::new(result.clone()), None)));
            }
        });
    }
}

pub(super) fn is_in_test_file(result: &TestResult) -> bool {
    testpion_format::file::is_test_file(&result.file) && !result.file.starts_with("collections/")
}

fn open_source(result: &TestResult) -> ShellCommand {
    let line = result.failed_checks().find_map(|check| check.line).unwrap_or(result.line);
    ShellCommand::OpenFile(Location { file: result.file.clone(), line, column: 0 })
}

fn iterations(ui: &mut Ui, result: &TestResult) {
    let iterations = &result.metadata.iteration_results;
    ui.add_space(kit::space::XS);
    List::new("iterations", iterations.len()).show(ui, |ui, index| {
        let iteration = &iterations[index];
        let (label, time) = (format!("Iteration #{}", iteration.index), duration(iteration.duration_ms));
        let status = iteration.http_status.map(|status| (status.to_string(), kit::http_status_tone(status)));
        let mut row = Row::new(&label).status(iteration.status).trailing(&time);
        if let Some((status, tone)) = &status {
            row = row.badge(status, *tone);
        }
        row.detail(iteration.message.as_deref().unwrap_or_default()).show(ui);
    });
}

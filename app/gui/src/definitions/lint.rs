//! Lint of the text as it stands in the editor: its marks there, and the Lint tab.

use egui::{Panel, Ui};
use testpion_format::{ErrorKind, Location, words};
use testpion_kit::{self as kit, Button, List, Marker, Row, colors, icon, text};
use testpion_ops::ItemRef;
use testpion_ops::ai::{Task, TaskInput};
use testpion_ops::generate::contracts::{
    AcceptFindings, AcceptInput, LintDefinitions, LintInput, LintReport, Problem, Severity, names_a_version,
};

use super::Loaded;
use crate::Shell;
use crate::shell::{Toast, severity_look};
use crate::views::ai_button;

/// Marks wait for a pause in typing, so that a half-typed word is not called a mistake.
const PAUSE_SECONDS: f64 = 0.3;
const MOST_FINDINGS: usize = 5_000;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Document {
    #[default]
    OpenApi,
    AsyncApi,
    /// A file that a definition may refer to.
    Part,
}

#[derive(Default)]
pub struct Lint {
    pub document: Document,
    report: Loaded<(Document, LintReport)>,
    shows_style: bool,
    /// The revision of the text that was last sent to be linted.
    asked: Option<u64>,
    /// The latest revision, and when it appeared.
    typed: (u64, f64),
}

impl Lint {
    pub fn outdate(&mut self) {
        self.report.outdate();
    }

    pub fn update(&mut self, context: &egui::Context, path: &str, shell: &mut Shell) {
        let Some((revision, text)) =
            shell.files.get(path).map(|file| (file.code.revision(), file.code.snapshot()))
        else {
            return;
        };
        let now = context.input(|input| input.time);
        if self.typed.0 != revision {
            self.typed = (revision, now);
        }
        if self.asked != Some(revision) && self.report.pending.is_none() {
            match self.typed.1 + PAUSE_SECONDS - now {
                wait if wait > 0.0 && self.asked.is_some() => context.request_repaint_after_secs(wait as f32),
                _ => self.report.outdate(),
            }
        }
        let has_arrived = self.report.update(shell, || {
            self.asked = Some(revision);
            let (path, severity) = (path.to_owned(), self.shows_style.then_some(Severity::Info));
            move |context| {
                let is_whole = names_a_version(&text);
                let document = if is_whole {
                    Document::OpenApi
                } else if text.contains("asyncapi") {
                    return Ok((Document::AsyncApi, LintReport::default()));
                } else {
                    Document::Part
                };
                // A part is linted as the definitions that refer to it.
                let specs = if is_whole { vec![path.clone()] } else { Vec::new() };
                let (text, edited, limit) = (Some(String::clone(&text)), Some(path), Some(MOST_FINDINGS));
                let reports = match context.call::<LintDefinitions>(LintInput {
                    specs,
                    text,
                    edited: edited.clone(),
                    severity,
                    limit,
                    ..LintInput::default()
                }) {
                    Err(error) if !is_whole && error.kind == ErrorKind::NotFound => Vec::new(),
                    reports => reports?,
                };
                let own = reports.into_iter().find(|report| {
                    is_whole || edited.as_ref().is_some_and(|path| report.texts.contains_key(path))
                });
                Ok((document, LintReport { texts: Default::default(), ..own.unwrap_or_default() }))
            }
        });
        if has_arrived && let Some(Ok((document, report))) = &self.report.value {
            self.document = *document;
            let marker = |found: &Problem| Marker {
                span: found.span.start..found.span.end.max(found.span.start + 1),
                tone: severity_look(found.severity).1,
                message: found.message.clone(),
            };
            if let Some(file) =
                shell.files.get_mut(path).filter(|file| Some(file.code.revision()) == self.asked)
            {
                file.code.markers =
                    report.problems.iter().filter(|found| found.file == path).map(marker).collect();
            }
            context.request_repaint();
        }
    }

    /// The text, and below it the finding on the cursor's line.
    pub fn editor(&self, ui: &mut Ui, path: &str, shell: &mut Shell) {
        let Some(file) = shell.files.get_mut(path) else { return };
        if let Some(Ok((_, report))) = &self.report.value
            && self.asked == Some(file.code.revision())
            && let Some(found) = report
                .problems
                .iter()
                .find(|found| found.line as usize == file.code.cursor_line() && found.file == path)
        {
            let frame = kit::panel_frame(colors(ui).canvas).inner_margin(kit::space::S);
            Panel::bottom("finding").frame(frame).show_separator_line(false).show(ui, |ui| {
                kit::banner(ui, severity_look(found.severity).1, &found.message, |_| ());
            });
        }
        if file.code.edit(ui, "Editor").changed {
            ui.request_repaint();
        }
    }

    /// Returns the place of a finding that was clicked.
    pub fn show(&mut self, ui: &mut Ui, path: &str, shell: &mut Shell) -> Option<Location> {
        let (_, report) = self.report.ready(ui, shell)?;
        let counts = report.counts;
        // Fixing and accepting read the file on disk.
        let is_saved = shell.files.get(path).is_some_and(|file| !file.is_unsaved());
        let severity = self.shows_style.then_some(Severity::Info);
        let accept = |pointer| AcceptInput {
            specs: vec![path.to_owned()],
            severity,
            pointer,
            ..AcceptInput::default()
        };
        let is_toggled = kit::bar(ui, |ui| {
            text::strong(
                ui,
                format!(
                    "{}, {}",
                    words::count(counts.error as u64, "error"),
                    words::count(counts.warning as u64, "warning")
                ),
            );
            if counts.accepted > 0 {
                text::muted(ui, format!("{} accepted", counts.accepted));
            }
            let is_toggled =
                kit::checkbox(ui, &mut self.shows_style, &format!("Style ({})", counts.info)).changed();
            kit::right(ui, |ui| {
                if !is_saved {
                    text::muted(ui, "Save to fix or accept");
                    return;
                }
                if counts.at_least(Severity::Warning) > 0 {
                    ai_button(ui, shell, "Fix", || {
                        TaskInput::new(Task::FixOpenapiLint).about(ItemRef::Spec(path.to_owned()))
                    });
                }
                let button = Button::ghost("Accept all").tooltip("From now on, only new findings count");
                if !report.problems.is_empty() && button.clicked(ui) {
                    accept_findings(accept(None), shell);
                }
            });
            is_toggled
        });
        let mut clicked = None;
        if report.problems.is_empty() {
            let advice =
                format!("Lint finds nothing new in {}.", words::count(report.operations as u64, "operation"));
            kit::empty_state(ui, icon::CHECK_CIRCLE, "No findings", &advice, |_| ());
        } else {
            List::new("findings", report.problems.len()).show(ui, |ui, row| {
                let found = &report.problems[row];
                let (icon, tone) = severity_look(found.severity);
                let place = if found.file == path {
                    format!("line {}", found.line)
                } else {
                    format!("{}:{}", found.file, found.line)
                };
                let response = Row::new(&text::without_backticks(&found.message))
                    .icon(icon, tone)
                    .detail(found.rule.name())
                    .trailing(&place)
                    .show(ui);
                if response.clicked() {
                    clicked =
                        Some(Location { file: found.file.clone(), line: found.line, column: found.column });
                }
                kit::context_menu(&response, |ui| {
                    if kit::MenuItem::new(icon::CHECK, "Accept this finding").enabled(is_saved).clicked(ui) {
                        accept_findings(accept(Some(found.pointer.clone())), shell);
                    }
                });
            });
        }
        if is_toggled {
            self.report.outdate();
        }
        clicked
    }
}

fn accept_findings(input: AcceptInput, shell: &mut Shell) {
    shell.perform::<AcceptFindings>(input, |written, shell| {
        for file in written {
            let toast = Toast::success(format!(
                "{} in {}",
                words::count(file.accepted as u64, "accepted finding"),
                file.path
            ));
            if let Some(commit) = &file.commit {
                shell.committed(commit, toast);
            }
        }
    });
}

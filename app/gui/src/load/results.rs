//! The figures of one load test, while it runs and afterwards.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use egui::{RichText, Ui};
use testpion_format::load::{Ending, LoadResult};
use testpion_format::result::Status;
use testpion_kit::{self as kit, Button, Dialog, List, MenuItem, Row, Tone, colors, icon, space, text};
use testpion_ops::ItemRef;
use testpion_ops::ai::{Task, TaskInput};
use testpion_ops::load::{PastLoad, SavedLoadTest};
use testpion_ops::reports::Export;
use testpion_report::display::{duration, number};
use testpion_report::load::{STEP_COLUMNS, details, headline, seconds, step_row};

use super::{Command, charts};
use crate::Shell;
use crate::commands::runs::{self, SaveTo};
use crate::views::table::{self, Columns};
use crate::views::{ResultDetails, ai_button, scrolled};

const COMPARED_RUNS: usize = 15;
const LISTED_ROWS: usize = 12;

pub struct Results {
    pub load: Arc<LoadResult>,
    /// A run that is laid over it.
    pub earlier: Option<LoadResult>,
    /// Tells its scroll position from that of the results before it.
    pub opened_at: Instant,
    /// The second under the pointer.
    pointed: Option<f64>,
    example: Option<ResultDetails>,
}

impl Results {
    pub fn new(load: Arc<LoadResult>) -> Self {
        Self { load, earlier: None, opened_at: Instant::now(), pointed: None, example: None }
    }

    /// A test gets its run's id only when it has ended.
    pub fn is_live(&self) -> bool {
        self.load.run_id.is_empty()
    }

    pub fn show(&mut self, ui: &mut Ui, past: &[PastLoad], shell: &mut Shell) {
        let load = Arc::clone(&self.load);
        kit::bar(ui, |ui| {
            kit::right(ui, |ui| {
                self.buttons(ui, past, shell);
                kit::left(ui, |ui| {
                    let (verdict, tone) = match load.ending {
                        Ending::Running => ("Running", Tone::Accent),
                        _ if self.is_live() => ("Stopping", Tone::Neutral),
                        Ending::Stopped => ("Stopped", Tone::Neutral),
                        _ if load.passed => ("Passed", Tone::Success),
                        _ => ("Failed", Tone::Danger),
                    };
                    kit::badge(ui, verdict, tone);
                    ui.add(egui::Label::new(RichText::new(&load.name).font(kit::font::strong())).truncate());
                });
            });
        });
        scrolled(ui, |ui| {
            let time = if self.is_live() {
                format!("{} so far", seconds(load.elapsed_sec.floor()))
            } else {
                text::ago(load.started_at)
            };
            let target = (load.target != load.name).then_some(&load.target);
            let parts = [target, Some(&load.profile), load.environment.as_ref(), Some(&time)];
            text::muted(ui, parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join(" · "));
            self.tiles(ui);
            ui.horizontal_wrapped(|ui| {
                for verdict in &load.thresholds {
                    let status = verdict.passed.map_or(Status::Skipped, |passed| {
                        if passed { Status::Passed } else { Status::Failed }
                    });
                    kit::status_mark(ui, status);
                    text::mono(ui, &verdict.expr);
                    text::muted(ui, &verdict.shown);
                    ui.add_space(space::M);
                }
            });
            charts::series(ui, &load, self.earlier.as_ref(), &mut self.pointed);
            for note in &load.notes {
                kit::banner(ui, Tone::Warning, &text::advice(note), |_| {});
            }
            kit::section(ui, "By step");
            steps(ui, &load);
            ui.add_space(space::S);
            ui.columns_const(|[first, second, third]| {
                let more: Vec<_> =
                    details(&load).into_iter().map(|fact| (fact.label.to_owned(), fact.value)).collect();
                fact_card(first, "More figures", more);
                fact_card(second, "Statuses", counts(&load.status_codes));
                fact_card(third, "Kinds of error", counts(&load.error_kinds));
            });
            self.examples(ui);
        });
        if let Some(example) = &mut self.example
            && Dialog::new("Example").width(760.0).height(520.0).show(ui, |ui| example.show(ui, shell))
        {
            self.example = None;
        }
    }

    /// From right to left.
    fn buttons(&self, ui: &mut Ui, past: &[PastLoad], shell: &mut Shell) {
        let load = &self.load;
        if self.is_live() {
            if Button::danger("Stop").icon(icon::STOP).clicked(ui) {
                shell.queue(Command::Stop);
            }
        } else {
            let again = if ui.available_width() < 760.0 {
                Button::icon_only(icon::PENCIL_SIMPLE, "Edit and run again")
            } else {
                Button::new("Edit and run again").icon(icon::PENCIL_SIMPLE)
            };
            if again.clicked(ui) {
                let name = if load.name == load.target { String::new() } else { load.name.clone() };
                // A credential that was typed into the test is masked in its record, and only the form still has it.
                let test = serde::Deserialize::deserialize(&load.test).ok();
                shell.queue(match test {
                    Some(data) if !testpion_ops::facade::privacy::holds_mask(&load.test) => {
                        Command::Edit(Box::new(SavedLoadTest {
                            id: load.saved_id.clone().unwrap_or_default(),
                            name,
                            data,
                        }))
                    }
                    _ => Command::ShowForm,
                });
            }
            if kit::icon_button(ui, icon::DOWNLOAD_SIMPLE, "Save the HTML report").clicked() {
                shell.queue(runs::Command::Export {
                    run_id: load.run_id.clone(),
                    export: Export::Html,
                    to: SaveTo::Downloads,
                });
            }
            ai_button(ui, shell, "Analyze with AI", || {
                TaskInput::new(Task::AnalyzeLoad).about(ItemRef::run(&load.run_id))
            });
        }
        let mut others: Vec<_> = past.iter().filter(|other| other.id != load.run_id).collect();
        others.sort_by_key(|other| other.target != load.target);
        let compare =
            Button::ghost("Compare").caret().selected(self.earlier.is_some()).enabled(!others.is_empty());
        kit::menu(&compare.show(ui), |ui| {
            let compared = self.earlier.as_ref().map(|earlier| &earlier.run_id);
            if MenuItem::choice("With nothing", compared.is_none()).clicked(ui) {
                shell.queue(Command::Compare(None));
            }
            for other in others.into_iter().take(COMPARED_RUNS) {
                let (label, when) =
                    (format!("{}: {}", other.name, other.profile), text::ago(other.started_at));
                if MenuItem::choice(&label, compared == Some(&other.id)).hint(&when).clicked(ui) {
                    shell.queue(Command::Compare(Some(other.id.clone())));
                }
            }
        });
    }

    fn tiles(&self, ui: &mut Ui) {
        let (facts, earlier) = (headline(&self.load), self.earlier.as_ref().map(headline));
        let across = if ui.available_width() < 120.0 * facts.len() as f32 {
            facts.len().div_ceil(2)
        } else {
            facts.len()
        };
        for (row, facts) in facts.chunks(across).enumerate() {
            ui.columns(across, |columns| {
                for (index, (ui, fact)) in (row * across..).zip(columns.iter_mut().zip(facts)) {
                    kit::card(ui, |ui| {
                        text::small(ui, fact.label);
                        ui.add(
                            egui::Label::new(
                                RichText::new(&fact.value)
                                    .font(kit::font::semibold(18.0))
                                    .color(colors(ui).text),
                            )
                            .truncate(),
                        );
                        if let Some(earlier) = &earlier {
                            text::small(ui, format!("earlier {}", earlier[index].value));
                        }
                    });
                }
            });
        }
    }

    fn examples(&mut self, ui: &mut Ui) {
        let examples = &self.load.examples;
        if examples.is_empty() {
            return;
        }
        kit::section(ui, "Examples of errors, and the slowest requests");
        List::new("load examples", examples.len()).max_rows(LISTED_ROWS).show(ui, |ui, index| {
            let example = &examples[index];
            let (problem, time) = (
                example.problem().unwrap_or_default(),
                duration(example.latency_ms.unwrap_or(example.duration_ms)),
            );
            if Row::new(&example.name)
                .status(example.status)
                .detail(&problem)
                .trailing(&time)
                .show(ui)
                .clicked()
            {
                self.example = Some(ResultDetails::new(Arc::new(example.clone()), None));
            }
        });
    }
}

fn steps(ui: &mut Ui, load: &LoadResult) {
    let mut widths = vec![0.0, 90.0, 130.0, 76.0, 76.0, 76.0, 76.0, 88.0];
    widths[0] = (ui.available_width() - widths.iter().sum::<f32>()).max(100.0);
    let columns = Columns(widths);
    for (cell, title) in columns.header(ui).into_iter().zip(STEP_COLUMNS) {
        table::title(ui, cell, title);
    }
    List::new("load steps", load.per_request.len()).max_rows(LISTED_ROWS).show(ui, |ui, index| {
        let (step, rect) = (&load.per_request[index], ui.max_rect());
        let values = step_row(step);
        table::target(
            ui,
            rect,
            index,
            &format!("{}: {} requests, {} errors", values[0], values[1], values[2]),
            false,
        );
        for ((cell, value), title) in columns.cells(rect).zip(&values).zip(STEP_COLUMNS) {
            let is_bad = title == "Errors" && step.errors > 0;
            table::cell(ui, cell, None, value, if is_bad { colors(ui).danger } else { colors(ui).text });
        }
    });
}

fn counts(counts: &BTreeMap<String, u64>) -> Vec<(String, String)> {
    counts.iter().map(|(label, count)| (label.clone(), number(*count))).collect()
}

fn fact_card(ui: &mut Ui, title: &str, rows: Vec<(String, String)>) {
    ui.push_id(title, |ui| {
        kit::card(ui, |ui| {
            text::strong(ui, title);
            if rows.is_empty() {
                text::muted(ui, "None");
            }
            for (label, value) in rows {
                ui.horizontal(|ui| {
                    kit::right(ui, |ui| {
                        text::body(ui, value);
                        kit::left(ui, |ui| {
                            ui.add(egui::Label::new(RichText::new(label).color(colors(ui).muted)).truncate());
                        });
                    });
                });
            }
        });
    });
}

//! The same test in the latest runs.

use egui::{Align2, Rect, Sense, Shape, Stroke, Ui, pos2, vec2};
use testpion_format::result::TestResult;
use testpion_format::{ErrorKind, Result};
use testpion_kit::{self as kit, List, Row, Tone, colors, font, text};
use testpion_ops::facade::store::runs::HistoryEntry;
use testpion_ops::history::{TestHistory, TestHistoryInput, Timeline};
use testpion_report::display::{counted, duration};

use crate::commands::runs::{Command, Focus};
use crate::views::table;
use crate::{Pending, Place, Shell, Subject};

const CHART_HEIGHT: f32 = 84.0;

#[derive(Default)]
pub(super) struct History {
    loading: Option<Pending<Timeline>>,
    loaded: Option<Result<Timeline>>,
}

impl History {
    pub fn show(&mut self, ui: &mut Ui, result: &TestResult, run_id: Option<&str>, shell: &mut Shell) {
        self.loaded = self.loaded.take().or_else(|| Pending::finish(&mut self.loading));
        match &self.loaded {
            Some(Ok(timeline)) => show(ui, timeline, run_id, shell),
            Some(Err(error)) if error.kind == ErrorKind::NotFound => {
                kit::note(ui, "No finished run has a history of this test.");
            }
            Some(Err(error)) => kit::padded(ui, |ui| shell.error_banner(ui, error)),
            None => {
                self.loading.get_or_insert_with(|| {
                    let input = TestHistoryInput { test: result.key(), limit: None };
                    shell.request::<TestHistory>(input)
                });
                kit::padded(ui, kit::spinner);
            }
        }
    }
}

fn show(ui: &mut Ui, timeline: &Timeline, run_id: Option<&str>, shell: &mut Shell) {
    let Timeline { test, results, flakiness, flaky, .. } = timeline;
    let mut opened = None;
    kit::padded(ui, |ui| {
        ui.horizontal(|ui| {
            let runs = counted((flakiness.passed + flakiness.failed) as u64, "run");
            text::strong(ui, format!("Passed {} of {runs}", flakiness.passed));
            if *flaky {
                kit::badge(ui, "flaky?", Tone::Warning).on_hover_text(format!("It {}", flakiness.reason()));
            }
            let subject =
                Subject::TestHistory { key: test.key.clone(), name: test.name.clone(), flaky: *flaky };
            kit::right(ui, |ui| shell.draw(ui, Place::Toolbar(&subject)));
        });
        opened = chart(ui, timeline);
    });
    List::new("history", results.len()).show(ui, |ui, index| {
        let entry = &results[index];
        let (when, time) = (text::local_time(entry.started_at), duration(entry.duration_ms));
        let problem = if entry.failed_checks.is_empty() {
            entry.problem.clone().or_else(|| entry.environment.clone()).unwrap_or_default()
        } else {
            entry.failed_checks.join(", ")
        };
        let attempts = counted(entry.attempts.into(), "attempt");
        let mut row = Row::new(&when).status(entry.status).detail(&problem).trailing(&time);
        if entry.attempts > 1 {
            row = row.badge(&attempts, Tone::Warning);
        }
        if row.selected(run_id == Some(&entry.run_id)).show(ui).clicked() {
            opened = Some(entry);
        }
    });
    if let Some(entry) = opened {
        shell.queue(Command::OpenAt { run_id: entry.run_id.clone(), focus: Focus::Position(entry.position) });
    }
}

/// The time in each run, the newest at the right, and the median. Gives the run that was clicked.
fn chart<'a>(ui: &mut Ui, timeline: &'a Timeline) -> Option<&'a HistoryEntry> {
    let (area, _) = ui.allocate_exact_size(vec2(ui.available_width(), CHART_HEIGHT), Sense::hover());
    let (area, colors) = (area.with_max_x(area.right() - 100.0), colors(ui));
    let longest = timeline.results.iter().map(|entry| entry.duration_ms).fold(0.001, f64::max);
    let y = |ms: f64| area.bottom() - ((ms / longest) as f32 * (area.height() - 8.0)).max(2.0);
    let width = (area.width() / timeline.results.len().max(1) as f32).min(26.0);
    let mut clicked = None;
    for (index, entry) in timeline.results.iter().rev().enumerate() {
        let place =
            Rect::from_min_size(area.min + vec2(index as f32 * width, 0.0), vec2(width, area.height()));
        let name = format!(
            "{}: {} in {}",
            text::local_time(entry.started_at),
            entry.status,
            duration(entry.duration_ms)
        );
        if table::target(ui, place, index, &name, false).on_hover_text(&name).clicked() {
            clicked = Some(entry);
        }
        let bar = place.shrink2(vec2(width * 0.15, 0.0)).with_min_y(y(entry.duration_ms));
        ui.painter().rect_filled(bar, 1.5, colors.tone(kit::status_look(entry.status).1));
    }
    if let Some(median) = timeline.median_ms {
        let line = [pos2(area.left(), y(median)), pos2(area.right(), y(median))];
        ui.painter().extend(Shape::dashed_line(&line, Stroke::new(1.0, colors.muted), 4.0, 3.0));
        let label = format!("median {}", duration(median));
        ui.painter().text(line[1] + vec2(6.0, 0.0), Align2::LEFT_CENTER, label, font::small(), colors.muted);
    }
    clicked
}

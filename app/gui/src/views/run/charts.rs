//! A run's charts. Each bar leads to the results behind it.

use egui::{Align2, Rect, ScrollArea, Sense, Ui, pos2, vec2};
use testpion_format::result::Status;
use testpion_kit::{self as kit, Tone, colors, font, size, space, text};
use testpion_ops::facade::store::runs::Run;
use testpion_report::Facet;
use testpion_report::breakdown::{Charts, Counts, Mention, Spread, phases};
use testpion_report::display::{cost, counted, duration, number};

use super::{Focus, RunPanel};
use crate::views::table;

const TWO_COLUMNS: f32 = 760.0;
const HISTOGRAM_HEIGHT: f32 = 150.0;

#[derive(Clone)]
enum Target {
    Results(Facet),
    One(u64),
}

struct Bar {
    label: String,
    figure: String,
    parts: Vec<(f64, Tone)>,
    target: Target,
}

impl Bar {
    fn of_counts(label: &str, counts: Counts, facet: Facet) -> Self {
        let parts =
            counts.by_status().map(|(status, count)| (count as f64, kit::status_look(status).1)).into();
        let figure = match counts.failed + counts.errors {
            0 => number(counts.total()),
            failed => format!("{} ({} failed)", number(counts.total()), number(failed)),
        };
        Self { label: label.to_owned(), figure, parts, target: Target::Results(facet) }
    }

    fn plain(label: &str, figure: String, size: f64, tone: Tone, target: Target) -> Self {
        Self { label: label.to_owned(), figure, parts: vec![(size, tone)], target }
    }

    fn size(&self) -> f64 {
        self.parts.iter().map(|part| part.0).sum()
    }
}

struct Chart {
    title: String,
    note: String,
    bars: Vec<Bar>,
    upright: bool,
}

impl Chart {
    fn new(title: &str, note: impl Into<String>, bars: impl IntoIterator<Item = Bar>) -> Self {
        Self { title: title.to_owned(), note: note.into(), bars: bars.into_iter().collect(), upright: false }
    }

    fn upright(self) -> Self {
        Self { upright: true, ..self }
    }
}

impl RunPanel {
    pub(super) fn charts(&mut self, ui: &mut Ui, charts: &Charts, run: &Run) {
        let mut clicked = None;
        ScrollArea::vertical().id_salt("charts").auto_shrink(false).show(ui, |ui| {
            kit::padded(ui, |ui| {
                measures(ui, run);
                let count = if ui.available_width() >= TWO_COLUMNS { 2 } else { 1 };
                ui.columns(count, |columns| {
                    for chart in lay_out(charts).into_iter().filter(|chart| !chart.bars.is_empty()) {
                        let shortest =
                            columns.iter_mut().min_by(|a, b| a.cursor().top().total_cmp(&b.cursor().top()));
                        let Some(ui) = shortest else { break };
                        clicked = clicked.take().or(kit::card(ui, |ui| show(ui, &chart)));
                        ui.add_space(space::XS);
                    }
                });
            });
        });
        match clicked {
            Some(Target::Results(facet)) => self.narrow_to(facet),
            Some(Target::One(position)) => self.focus(Focus::Position(position as usize)),
            None => {}
        }
    }
}

fn measures(ui: &mut Ui, run: &Run) {
    let Some(summary) = run.summary.as_ref().filter(|summary| summary.duration_ms > 0.0) else { return };
    let facts = testpion_report::facts(summary);
    let across = ((ui.available_width() / 110.0) as usize).clamp(1, facts.len().max(1));
    kit::card(ui, |ui| {
        for line in facts.chunks(across) {
            ui.columns(across, |columns| {
                for (ui, fact) in columns.iter_mut().zip(line) {
                    ui.spacing_mut().item_spacing.y = 2.0;
                    text::small(ui, fact.label);
                    text::heading(ui, &fact.value);
                }
            });
        }
    });
    ui.add_space(space::XS);
}

fn lay_out(charts: &Charts) -> Vec<Chart> {
    let ranges = charts.response_times.iter().map(|range| {
        let facet = Facet::ResponseTime { label: range.label.clone(), span: range.span() };
        Bar::of_counts(&range.label, range.counts, facet)
    });
    let types =
        charts.by_type.iter().map(|(kind, counts)| Bar::of_counts(kind, *counts, Facet::Type(kind.clone())));
    let failed = charts.failed_checks.iter().map(|check| {
        let target = Target::Results(Facet::FailedCheck(check.name.clone()));
        Bar::plain(&check.name, number(check.count), check.count as f64, Tone::Danger, target)
    });
    let slowest = charts.slowest.iter().map(|slow| {
        let tone = if slow.status == Status::Passed { Tone::Accent } else { kit::status_look(slow.status).1 };
        Bar::plain(&slow.name, duration(slow.duration_ms), slow.duration_ms, tone, Target::One(slow.position))
    });
    let models = charts.models.iter().map(|(model, used)| {
        let figure = format!("{} · {}", counted(used.tokens.total_tokens, "token"), cost(used.cost_usd));
        Bar { figure, ..Bar::of_counts(model, used.counts, Facet::Model(model.clone())) }
    });
    let mut laid_out = vec![
        Chart::new("Response times", "Tests in each range", ranges).upright(),
        Chart::new("Slowest tests", "", slowest),
        Chart::new("Checks that failed most", "", failed),
        Chart::new("Results by type", "", types),
        request_time(charts),
        flaky(&charts.flaky, charts.flaky_count),
        Chart::new("Models", "Tests, tokens and estimated cost", models),
    ];
    laid_out.extend(charts.scores.iter().map(|(evaluator, spread)| scores(evaluator, spread)));
    laid_out
}

fn request_time(charts: &Charts) -> Chart {
    let requests = counted(charts.timed_requests, "request");
    let note = format!("{requests}, {}", counted(charts.new_connections, "new connection"));
    let timed = if charts.timed_requests > 0 { phases(&charts.timing).to_vec() } else { Vec::new() };
    let bars = timed.into_iter().enumerate();
    let bar = |(at, (label, ms))| {
        Bar::plain(label, duration(ms), ms, Tone::Accent, Target::Results(Facet::Phase(at)))
    };
    Chart::new("Where the time went", note, bars.map(bar))
}

fn flaky(first: &[Mention], count: u64) -> Chart {
    let bars = first.iter().map(|test| {
        let figure = counted(test.attempts.into(), "attempt");
        Bar::plain(&test.name, figure, test.attempts.into(), Tone::Warning, Target::One(test.position))
    });
    let rest = (count > first.len() as u64)
        .then(|| Bar::plain("All of them", number(count), 0.0, Tone::Warning, Target::Results(Facet::Flaky)));
    Chart::new("Flaky tests", "Passed only after a retry", bars.chain(rest))
}

fn scores(evaluator: &str, spread: &Spread) -> Chart {
    let bars = spread.bins.iter().enumerate().map(|(bin, count)| {
        let target = Target::Results(Facet::Score { evaluator: evaluator.to_owned(), bin });
        let label = format!("{:.1}", bin as f64 / spread.bins.len() as f64);
        Bar::plain(&label, number(*count), *count as f64, Tone::Ai, target)
    });
    let Spread { source, mean, .. } = spread;
    let note =
        format!("{source} · mean {mean:.2} · {} of {} passed", number(spread.passed), number(spread.count));
    Chart::new(&format!("Scores of {evaluator}"), note, bars).upright()
}

fn show(ui: &mut Ui, chart: &Chart) -> Option<Target> {
    ui.horizontal(|ui| {
        text::strong(ui, &chart.title);
        kit::right(ui, |ui| text::small(ui, &chart.note));
    });
    let count = chart.bars.len() as f32;
    let height = if chart.upright { HISTOGRAM_HEIGHT } else { count * size::ROW };
    let (area, _) = ui.allocate_exact_size(vec2(ui.available_width(), height), Sense::hover());
    let largest = chart.bars.iter().map(Bar::size).fold(f64::MIN_POSITIVE, f64::max);
    let (each, step) = if chart.upright {
        (vec2(area.width() / count, height), vec2(area.width() / count, 0.0))
    } else {
        (vec2(area.width(), size::ROW), vec2(0.0, size::ROW))
    };
    let mut clicked = None;
    for (index, bar) in chart.bars.iter().enumerate() {
        let place = Rect::from_min_size(area.min + step * index as f32, each);
        let name = format!("{}: {}", chart.title, bar.label);
        let response = table::target(ui, place, (&chart.title, index), &name, false);
        if response.on_hover_text(format!("{}: {}", bar.label, bar.figure)).clicked() {
            clicked = Some(bar.target.clone());
        }
        if chart.upright { paint_column(ui, place, bar, largest) } else { paint_row(ui, place, bar, largest) }
    }
    clicked
}

/// The lengths of a bar's parts. One that holds anything can be seen.
fn lengths(bar: &Bar, largest: f64, room: f32) -> impl Iterator<Item = (f32, Tone)> {
    let parts = bar.parts.iter().filter(|part| part.0 > 0.0);
    parts.map(move |(size, tone)| (((size / largest) as f32 * room).max(2.0), *tone))
}

fn paint_row(ui: &Ui, place: Rect, bar: &Bar, largest: f64) {
    let (label, track) = place.split_left_right_at_fraction(0.4);
    table::cell(ui, label, None, &bar.label, colors(ui).text);
    let mut left = track.left();
    for (length, tone) in lengths(bar, largest, (track.width() - 130.0).max(20.0)) {
        let part = Rect::from_x_y_ranges(left..=left + length, track.y_range().shrink(7.0));
        ui.painter().rect_filled(part, 2.0, colors(ui).tone(tone));
        left += length;
    }
    let figure = text::line(ui, &bar.figure, font::small(), colors(ui).muted, track.right() - left - 6.0);
    text::paint_line(ui, pos2(left + 6.0, track.center().y), figure);
}

fn paint_column(ui: &Ui, place: Rect, bar: &Bar, largest: f64) {
    let colors = colors(ui);
    let (middle, half) = (place.center().x, (place.width() * 0.38).min(30.0));
    let mut bottom = place.bottom() - 20.0;
    ui.painter().hline(place.x_range(), bottom + 0.5, (1.0, colors.border_strong));
    for (length, tone) in lengths(bar, largest, place.height() - 42.0) {
        let part = Rect::from_x_y_ranges(middle - half..=middle + half, bottom - length..=bottom);
        ui.painter().rect_filled(part, 1.5, colors.tone(tone));
        bottom -= length;
    }
    if bar.size() > 0.0 {
        let count = number(bar.size() as u64);
        ui.painter().text(
            pos2(middle, bottom - 2.0),
            Align2::CENTER_BOTTOM,
            count,
            font::small(),
            colors.muted,
        );
    }
    let label = text::line(ui, &bar.label, egui::FontId::proportional(10.5), colors.faint, place.width());
    text::paint_line(ui, pos2(middle - label.size().x / 2.0, place.bottom() - 9.0), label);
}

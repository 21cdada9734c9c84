//! Lines over time: the preview of a profile, and a test's four charts with one crosshair.

use egui::{
    Align2, Color32, Pos2, Rect, Response, Sense, Shape, Stroke, Ui, WidgetInfo, WidgetType, pos2, vec2,
};
use testpion_format::Result;
use testpion_format::load::{LoadResult, Point};
use testpion_kit::{self as kit, Tone, colors, font, space, text};
use testpion_ops::load::Profile;
use testpion_report::load::{self, CHARTS, Chart, Curve, figure, seconds, thinned};

const HEIGHT: f32 = 124.0;
const PREVIEW_HEIGHT: f32 = 96.0;
/// The room for the labels at the left, and below.
const LABELS: (f32, f32) = (54.0, 18.0);
const MOST_POINTS: usize = 400;
/// Below this width the charts stand one under the other.
const TWO_COLUMNS: f32 = 720.0;

/// Where seconds and values fall on the screen.
struct Axes {
    area: Rect,
    seconds: f64,
    top: f64,
}

impl Axes {
    /// Takes the space, and draws the grid and its labels.
    fn draw(
        ui: &mut Ui,
        name: &str,
        height: f32,
        (length, top): (f64, f64),
        show: fn(f64) -> String,
    ) -> (Self, Response) {
        let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), height), Sense::hover());
        response.widget_info(|| WidgetInfo::labeled(WidgetType::Image, true, name));
        let area =
            Rect::from_min_max(rect.min + vec2(LABELS.0, space::S), rect.max - vec2(space::XS, LABELS.1));
        let axes = Self { area, seconds: length, top };
        let label =
            |at, align, text: String| ui.painter().text(at, align, text, font::small(), colors(ui).faint);
        for value in [0.0, top / 2.0, top] {
            let y = axes.at(0.0, value).y;
            ui.painter().hline(area.x_range(), y, (1.0, colors(ui).border));
            label(pos2(area.left() - space::S, y), Align2::RIGHT_CENTER, show(value));
        }
        for (share, align) in [(0.0, Align2::LEFT_TOP), (0.5, Align2::CENTER_TOP), (1.0, Align2::RIGHT_TOP)] {
            label(axes.at(share * length, 0.0) + vec2(0.0, space::XS), align, seconds(share * length));
        }
        (axes, response)
    }

    fn at(&self, second: f64, value: f64) -> Pos2 {
        self.area.lerp_inside(vec2((second / self.seconds).min(1.0) as f32, 1.0 - (value / self.top) as f32))
    }

    /// The unbroken stretches of a curve. It has a gap where a second has no value.
    fn stretches(&self, curve: &Curve, points: &[Point]) -> Vec<Vec<Pos2>> {
        let place = |point: &Point| Some(self.at(point.t.into(), (curve.value)(point)?));
        let stretches =
            points.split(|point| (curve.value)(point).is_none()).filter(|stretch| !stretch.is_empty());
        stretches.map(|stretch| stretch.iter().filter_map(place).collect()).collect()
    }
}

pub fn profile(ui: &mut Ui, profile: &Result<Profile>) {
    let profile = match profile {
        Ok(profile) => profile,
        Err(error) => {
            text::toned(ui, &error.message, Tone::Danger);
            return ui.add_space(PREVIEW_HEIGHT + ui.spacing().item_spacing.y);
        }
    };
    text::body(ui, profile.describe());
    let (axes, _) =
        Axes::draw(ui, "Preview of the profile", PREVIEW_HEIGHT, (profile.seconds(), profile.peak()), figure);
    let corners: Vec<Pos2> = profile.corners.iter().map(|(second, level)| axes.at(*second, *level)).collect();
    let floor = |corner: Pos2| pos2(corner.x, axes.area.bottom());
    let mut fill = egui::Mesh::default();
    for ends in corners.windows(2) {
        let first = fill.vertices.len() as u32;
        for corner in [ends[0], ends[1], floor(ends[1]), floor(ends[0])] {
            fill.colored_vertex(corner, colors(ui).tint(Tone::Accent));
        }
        fill.indices.extend([0, 1, 2, 0, 2, 3].map(|offset| first + offset));
    }
    ui.painter().add(fill);
    for ends in corners.windows(2) {
        ui.painter().line_segment([ends[0], ends[1]], (1.5, colors(ui).accent));
    }
}

fn colour(ui: &Ui, curve: &Curve) -> Color32 {
    colors(ui).tone(match curve.tone {
        load::Tone::Main => Tone::Accent,
        load::Tone::Good => Tone::Success,
        load::Tone::Caution => Tone::Warning,
        load::Tone::Bad => Tone::Danger,
    })
}

/// `earlier` is drawn dashed behind each main curve. `pointed` is the second under the pointer, in any chart.
pub fn series(ui: &mut Ui, load: &LoadResult, earlier: Option<&LoadResult>, pointed: &mut Option<f64>) {
    let end =
        |load: &LoadResult| load.duration_sec.max(load.series.last().map_or(1.0, |point| point.t.into()));
    let length = end(load).max(earlier.map_or(0.0, end));
    let points = thinned(&load.series, MOST_POINTS);
    let earlier = thinned(earlier.map_or(&[][..], |earlier| &earlier.series[..]), MOST_POINTS);
    let mut hovered = None;
    let columns = if ui.available_width() < TWO_COLUMNS { 1 } else { 2 };
    for row in CHARTS.chunks(columns) {
        ui.columns(columns, |cells| {
            for (ui, chart) in cells.iter_mut().zip(row) {
                hovered =
                    kit::card(ui, |ui| one_chart(ui, chart, length, &points, &earlier, *pointed)).or(hovered);
            }
        });
    }
    if std::mem::replace(pointed, hovered) != hovered {
        ui.ctx().request_repaint();
    }
}

/// Returns the second under the pointer.
fn one_chart(
    ui: &mut Ui,
    chart: &Chart,
    length: f64,
    points: &[Point],
    earlier: &[Point],
    pointed: Option<f64>,
) -> Option<f64> {
    let nearest = |points: &[Point], second: f64| {
        points.get(points.partition_point(|point| f64::from(point.t) + 0.5 < second)).copied()
    };
    let point = pointed.map_or(points.last().copied(), |second| nearest(points, second));
    let before = pointed.and_then(|second| nearest(earlier, second));
    ui.horizontal(|ui| {
        text::strong(ui, chart.title);
        kit::right(ui, |ui| {
            if let Some(point) = point {
                text::small(ui, format!("at {}", seconds(point.t.into())));
            }
            if let Some(value) = before.as_ref().and_then(chart.curves[0].value) {
                text::small(ui, format!("(earlier {})", (chart.show)(value)));
            }
            for curve in chart.curves.iter().rev() {
                let value = point.as_ref().and_then(curve.value).map_or_else(|| "–".to_owned(), chart.show);
                ui.label(
                    egui::RichText::new(format!("{} {value}", curve.label))
                        .font(font::small())
                        .color(colour(ui, curve)),
                );
            }
        });
    });
    let top = chart.top(points.iter().chain(earlier));
    let (axes, response) =
        Axes::draw(ui, &format!("Chart: {}", chart.title), HEIGHT, (length, top), chart.show);
    let painter = ui.painter();
    for stretch in axes.stretches(&chart.curves[0], earlier) {
        painter.extend(Shape::dashed_line(&stretch, Stroke::new(1.25, colors(ui).muted), 4.0, 3.0));
    }
    for curve in chart.curves.iter().rev() {
        for stretch in axes.stretches(curve, points) {
            match stretch[..] {
                [only] => painter.circle_filled(only, 2.0, colour(ui, curve)),
                _ => painter.add(Shape::line(stretch, Stroke::new(1.5, colour(ui, curve)))),
            };
        }
    }
    if let Some(second) = pointed {
        let second = point.map_or(second, |point| point.t.into());
        painter.vline(axes.at(second, 0.0).x, axes.area.y_range(), (1.0, colors(ui).muted));
        for curve in chart.curves {
            if let Some(value) = point.as_ref().and_then(curve.value) {
                painter.circle_filled(axes.at(second, value), 3.0, colour(ui, curve));
            }
        }
    }
    let share = (response.hover_pos()?.x - axes.area.left()) / axes.area.width();
    Some(f64::from(share.clamp(0.0, 1.0)) * length)
}

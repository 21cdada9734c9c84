//! When each step ran, what it waited for, and the critical path.

use egui::{Align2, Rangef, Rect, Sense, Ui, pos2, vec2};
use testpion_kit::{self as kit, List, Tone, colors, font, icon, text};
use testpion_ops::reports::Export;
use testpion_report::Timeline;
use testpion_report::display::{counted, duration};
use testpion_report::timeline::Bar;

use super::RunPanel;
use crate::Shell;
use crate::commands::runs::{Command, SaveTo};
use crate::views::table::{self, Columns};

/// Room at the right of the longest bar, for its time.
const LABEL_WIDTH: f32 = 60.0;

/// Turns milliseconds into places across the track.
#[derive(Clone, Copy)]
struct Scale {
    track: Rangef,
    total_ms: f64,
}

impl Scale {
    fn x(self, ms: f64) -> f32 {
        self.track.min + (self.track.span() - LABEL_WIDTH) * (ms / self.total_ms.max(0.001)) as f32
    }
}

impl RunPanel {
    pub(super) fn timeline_controls(&mut self, ui: &mut Ui, shell: &mut Shell) {
        if kit::icon_button(ui, icon::DOWNLOAD_SIMPLE, "Save the timeline").clicked() {
            let run_id = self.run_id().to_owned();
            shell.queue(Command::Export { run_id, export: Export::Timeline, to: SaveTo::Downloads });
        }
        kit::checkbox(ui, &mut self.only_critical, "Only the critical path");
    }

    pub(super) fn timeline(&mut self, ui: &mut Ui, timeline: &Timeline) {
        kit::bar(ui, |ui| legend(ui, timeline));
        let bars: Vec<_> = timeline.bars.iter().filter(|bar| bar.critical || !self.only_critical).collect();
        let columns = Columns(vec![(ui.available_width() * 0.32).clamp(130.0, 300.0), 0.0]);
        ui.spacing_mut().item_spacing.y = 0.0;
        let [names, track] = columns.header(ui)[..] else { return };
        let scale = Scale { track: track.x_range(), total_ms: timeline.total_ms };
        table::title(ui, names, "Step");
        for ms in timeline.ticks((track.width() / 80.0) as usize) {
            let x = scale.x(ms);
            ui.painter().vline(x, track.top()..=ui.max_rect().bottom(), (1.0, colors(ui).border));
            let place = pos2(x + 4.0, track.center().y);
            ui.painter().text(place, Align2::LEFT_CENTER, duration(ms), font::small(), colors(ui).faint);
        }
        List::new("bars", bars.len()).show(ui, |ui, index| {
            let (bar, rect) = (bars[index], ui.max_rect());
            let name = format!("{}{}", bar.name, if bar.critical { ", on the critical path" } else { "" });
            let response = table::target(ui, rect, "bar", &name, self.is_selected(bar.position));
            let label = Rect::from_x_y_ranges(names.x_range(), rect.y_range());
            table::cell(ui, label, Some(kit::status_look(bar.status)), &bar.name, colors(ui).text);
            paint_bar(ui, bar, scale, rect.center().y);
            if response.on_hover_ui(|ui| describe(ui, bar)).clicked() {
                self.select(bar.position);
            }
        });
    }
}

fn legend(ui: &mut Ui, timeline: &Timeline) {
    let critical =
        format!("Critical path, {} of {}", duration(timeline.critical_ms), duration(timeline.total_ms));
    let keys = [
        (critical.as_str(), Tone::Accent, 1.0),
        ("Other steps", Tone::Neutral, 1.0),
        ("Waits", Tone::Neutral, 0.3),
    ];
    for (label, tone, strength) in keys {
        let (swatch, _) = ui.allocate_exact_size(vec2(14.0, thickness(tone == Tone::Accent)), Sense::hover());
        ui.painter().rect_filled(swatch, 2.0, colors(ui).tone(tone).gamma_multiply(strength));
        text::small(ui, label);
        ui.add_space(kit::space::XS);
    }
    if timeline.left_out > 0 {
        kit::badge(ui, &format!("{} not shown", counted(timeline.left_out, "later step")), Tone::Warning);
    }
}

/// A bar of the critical path is thicker, so that colour is not the only sign.
fn thickness(critical: bool) -> f32 {
    if critical { 12.0 } else { 7.0 }
}

fn paint_bar(ui: &Ui, bar: &Bar, scale: Scale, middle: f32) {
    let colors = colors(ui);
    let color = if bar.status.is_failure() {
        colors.tone(kit::status_look(bar.status).1)
    } else {
        colors.tone(if bar.critical { Tone::Accent } else { Tone::Neutral })
    };
    let (start, half) = (scale.x(bar.start_ms), thickness(bar.critical) / 2.0);
    let end = scale.x(bar.end_ms()).max(start + 2.0);
    let part = |to: f32| Rect::from_x_y_ranges(start..=to, middle - half..=middle + half);
    ui.painter().hline(
        scale.x(bar.start_ms - bar.queued_ms)..=start,
        middle,
        (2.0, colors.muted.gamma_multiply(0.3)),
    );
    ui.painter().rect_filled(part(end), 2.0, color.gamma_multiply(0.3));
    ui.painter().rect_filled(part(scale.x(bar.end_ms() - bar.paused_ms).max(start + 2.0)), 2.0, color);
    ui.painter().text(
        pos2(end + 5.0, middle),
        Align2::LEFT_CENTER,
        duration(bar.duration_ms),
        font::small(),
        colors.faint,
    );
}

fn describe(ui: &mut Ui, bar: &Bar) {
    text::strong(ui, &bar.name);
    text::muted(ui, format!("Started at {}, took {}", duration(bar.start_ms), duration(bar.duration_ms)));
    for (ms, what) in [(bar.queued_ms, "waited for a worker"), (bar.paused_ms, "spent pausing")] {
        if ms >= 0.5 {
            text::muted(ui, format!("{} {what}", duration(ms)));
        }
    }
    text::small(ui, format!("{}  {}", bar.file, bar.remarks));
}

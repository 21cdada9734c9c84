//! The lines that differ between two texts.

use egui::{Align2, Sense, Ui, WidgetInfo, WidgetType, vec2};
use testpion_format::diff::{Change, passages};

use crate::{List, Tone, colors, font, size, text};

const CONTEXT_LINES: usize = 3;

#[derive(Clone)]
struct Line {
    /// `None` stands for the unchanged lines that are left out.
    change: Option<Change>,
    number: usize,
    text: String,
}

/// Make it once and keep it.
#[derive(Clone, Default)]
pub struct Diff {
    lines: Vec<Line>,
    pub added: usize,
    pub removed: usize,
}

impl Diff {
    pub fn new(before: &str, after: &str) -> Self {
        let mut diff = Self::default();
        for passage in passages(before, after, CONTEXT_LINES) {
            if !diff.lines.is_empty() {
                diff.lines.push(Line { change: None, number: 0, text: String::new() });
            }
            for line in passage {
                diff.added += usize::from(line.change == Change::Added);
                diff.removed += usize::from(line.change == Change::Removed);
                diff.lines.push(Line {
                    change: Some(line.change),
                    number: line.number,
                    text: line.text.to_owned(),
                });
            }
        }
        diff
    }

    /// For texts that are cut from a file, where their first line has this number. 0 means unknown.
    pub fn starting_at(mut self, first: usize) -> Self {
        for line in &mut self.lines {
            line.number += first.saturating_sub(1);
        }
        self
    }

    /// As tall as its lines, up to `max_lines`.
    pub fn show(&self, ui: &mut Ui, id: impl egui::AsId, max_lines: usize) {
        if self.lines.is_empty() {
            text::muted(ui, "No change");
            return;
        }
        let frame = egui::Frame::new().fill(colors(ui).field).stroke((1.0, colors(ui).border));
        frame.corner_radius(6.0).inner_margin(egui::Margin::symmetric(0, 4)).show(ui, |ui| {
            let list = List::new(id, self.lines.len()).row_height(size::CODE_LINE).max_rows(max_lines);
            list.show(ui, |ui, index| self.lines[index].show(ui));
        });
    }
}

impl Line {
    fn show(&self, ui: &mut Ui) {
        let colors = colors(ui);
        let (rect, response) = ui.allocate_exact_size(ui.available_size(), Sense::hover());
        let at = |x| rect.left_center() + vec2(x, 0.0);
        let (sign, tone) = match self.change {
            Some(Change::Added) => ("+", Tone::Success),
            Some(Change::Removed) => ("-", Tone::Danger),
            Some(Change::Kept) => (" ", Tone::Neutral),
            None => {
                ui.painter().hline(rect.x_range(), rect.center().y, (1.0, colors.border));
                return;
            }
        };
        if tone != Tone::Neutral {
            ui.painter().rect_filled(rect, 0.0, colors.tint(tone));
        }
        ui.painter().text(at(40.0), Align2::RIGHT_CENTER, self.number, font::mono(), colors.faint);
        ui.painter().text(at(52.0), Align2::CENTER_CENTER, sign, font::mono(), colors.tone(tone));
        let ink = if tone == Tone::Neutral { colors.muted } else { colors.text };
        let line = text::line(ui, &self.text, font::mono(), ink, rect.width() - 72.0);
        let cut = line.elided;
        text::paint_line(ui, at(64.0), line);
        let whole = testpion_format::words::prefix(&self.text, 4000);
        response.widget_info(|| WidgetInfo::labeled(WidgetType::Label, true, format!("{sign}{whole}")));
        if cut {
            response.on_hover_text(egui::RichText::new(whole).font(font::mono()));
        }
    }
}

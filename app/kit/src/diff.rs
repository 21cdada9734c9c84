//! The lines that differ between two texts.

use std::time::Duration;

use egui::{Align2, Sense, Ui, WidgetInfo, WidgetType, vec2};
use similar::{ChangeTag, TextDiff};

use crate::{List, Tone, colors, font, size, text};

const CONTEXT_LINES: usize = 3;

#[derive(Clone)]
struct Line {
    /// `None` stands for the unchanged lines that are left out.
    change: Option<ChangeTag>,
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
        let compared = TextDiff::configure().timeout(Duration::from_millis(200)).diff_lines(before, after);
        let mut diff = Self::default();
        for group in compared.grouped_ops(CONTEXT_LINES) {
            if !diff.lines.is_empty() {
                diff.lines.push(Line { change: None, number: 0, text: String::new() });
            }
            for change in group.iter().flat_map(|operation| compared.iter_changes(operation)) {
                diff.added += usize::from(change.tag() == ChangeTag::Insert);
                diff.removed += usize::from(change.tag() == ChangeTag::Delete);
                let number = change.new_index().or(change.old_index()).map_or(0, |index| index + 1);
                let text = change.value().trim_end_matches(['\r', '\n']).to_owned();
                diff.lines.push(Line { change: Some(change.tag()), number, text });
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
            Some(ChangeTag::Insert) => ("+", Tone::Success),
            Some(ChangeTag::Delete) => ("-", Tone::Danger),
            Some(ChangeTag::Equal) => (" ", Tone::Neutral),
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

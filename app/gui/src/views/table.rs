//! The header and rows of a grid, for use in a `List`.

use egui::{Rect, Response, ScrollArea, Sense, Ui, WidgetInfo, WidgetType, pos2, vec2};
use testpion_kit::{Icon, Tone, colors, font, size, space, text};

/// Column widths. The last column takes what room is left.
pub struct Columns(pub Vec<f32>);

impl Columns {
    /// Lets `table` scroll sideways where its columns do not fit.
    pub fn scrolled(&self, ui: &mut Ui, id: &str, table: impl FnOnce(&mut Ui)) {
        let width = (self.0.iter().sum::<f32>() + space::L).max(ui.available_width());
        ScrollArea::horizontal().id_salt(id).auto_shrink(false).show(ui, |ui| {
            ui.set_width(width);
            ui.spacing_mut().item_spacing.y = 0.0;
            table(ui);
        });
    }

    pub fn cells(&self, row: Rect) -> impl Iterator<Item = Rect> {
        let mut left = row.left() + space::XS;
        self.0.iter().enumerate().map(move |(column, width)| {
            let right = if column + 1 == self.0.len() { row.right() - space::M } else { left + width };
            Rect::from_x_y_ranges(std::mem::replace(&mut left, right)..=right, row.y_range())
        })
    }

    /// Takes a line for the header, and gives the place of each title.
    pub fn header(&self, ui: &mut Ui) -> Vec<Rect> {
        let (rect, _) = ui.allocate_exact_size(vec2(ui.available_width(), size::ROW + 2.0), Sense::hover());
        ui.painter().rect_filled(rect, 0.0, colors(ui).panel);
        ui.painter().hline(rect.x_range(), rect.bottom() - 0.5, (1.0, colors(ui).border));
        self.cells(rect).collect()
    }
}

/// Gives the x where the title ends.
pub fn title(ui: &Ui, cell: Rect, label: &str) -> f32 {
    let line = text::line(ui, label, font::semibold(11.5), colors(ui).muted, cell.width() - space::XL);
    text::paint_line(ui, cell.left_center() + vec2(space::S, 0.0), line)
}

/// Makes `rect` clickable, under this accessible name.
pub fn target(ui: &Ui, rect: Rect, id: impl egui::AsIdSalt, name: &str, selected: bool) -> Response {
    let response = ui.interact(rect, ui.id().with(id), Sense::click());
    response.widget_info(|| WidgetInfo::selected(WidgetType::SelectableLabel, true, selected, name));
    let colors = colors(ui);
    if selected || response.hovered() {
        ui.painter().rect_filled(rect, 3.0, if selected { colors.selected } else { colors.hover });
    }
    if response.has_focus() {
        ui.painter().rect_stroke(rect, 3.0, (1.0, colors.accent), egui::StrokeKind::Inside);
    }
    response
}

/// One line of text in a cell, after an icon if there is one.
pub fn cell(ui: &Ui, rect: Rect, icon: Option<(Icon, Tone)>, label: &str, color: egui::Color32) {
    if !ui.is_rect_visible(rect) {
        return;
    }
    let mut left = rect.left() + space::S;
    if let Some((icon, tone)) = icon {
        text::paint_icon(ui, pos2(left + size::ICON / 2.0, rect.center().y), icon, colors(ui).tone(tone));
        left += size::ICON + 6.0;
    }
    let line = text::line(ui, label, font::body(), color, rect.right() - left - space::XS);
    text::paint_line(ui, pos2(left, rect.center().y), line);
}

//! The column of views at the left edge.

use egui::{Align, Align2, Layout, Sense, StrokeKind, Ui, WidgetInfo, WidgetType, vec2};
use testpion_kit::{colors, font, space};

use crate::{Shell, ShellCommand, View};

pub const WIDTH: f32 = 68.0;

pub fn show(ui: &mut Ui, shell: &mut Shell) {
    ui.spacing_mut().item_spacing.y = 2.0;
    // A low window has room for the icons only.
    let is_named = ui.available_height() > 54.0 * (View::RAIL.concat().len() + 1) as f32;
    ui.vertical_centered(|ui| {
        for group in View::RAIL {
            ui.add_space(space::S);
            for &view in *group {
                entry(ui, view, is_named, shell);
            }
        }
    });
    ui.with_layout(Layout::bottom_up(Align::Center), |ui| {
        ui.add_space(space::S);
        entry(ui, View::Settings, is_named, shell);
    });
}

fn entry(ui: &mut Ui, view: View, is_named: bool, shell: &mut Shell) {
    let (colors, (icon, name), current) = (colors(ui), view.look(), shell.view() == view);
    let (rect, response) =
        ui.allocate_exact_size(vec2(WIDTH - 6.0, if is_named { 46.0 } else { 32.0 }), Sense::click());
    response.widget_info(|| WidgetInfo::selected(WidgetType::Button, true, current, format!("{name} view")));
    if current || response.hovered() {
        ui.painter().rect_filled(rect, 8.0, if current { colors.selected } else { colors.hover });
    }
    if response.has_focus() {
        ui.painter().rect_stroke(rect, 8.0, (1.5, colors.accent), StrokeKind::Inside);
    }
    let ink = if current { colors.accent } else { colors.muted };
    let middle = rect.center() - vec2(0.0, if is_named { 7.0 } else { 0.0 });
    ui.painter().text(middle, Align2::CENTER_CENTER, icon, font::icon(19.0), ink);
    let response = if is_named {
        ui.painter().text(
            middle + vec2(0.0, 19.0),
            Align2::CENTER_CENTER,
            name,
            egui::FontId::proportional(10.0),
            ink,
        );
        response
    } else {
        response.on_hover_text(name)
    };
    if response.clicked() {
        shell.queue(ShellCommand::Show(view));
        shell.queue(ShellCommand::ShowSidebar(true));
    }
}

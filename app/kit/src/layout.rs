//! Containers, and the messages that fill them.

use egui::{Align, Color32, Frame, Layout, Margin, Rect, ScrollArea, Sense, Ui, UiBuilder, vec2};
use testpion_format::Error;

use crate::{Icon, Tone, colors, font, icon, size, space, text};

/// For an `egui::Panel`: a fill and no margin.
pub fn panel_frame(fill: Color32) -> Frame {
    Frame::new().fill(fill)
}

/// Lays `content` out from left to right in `rect`, and leaves no gap below it.
pub(crate) fn within<R>(ui: &mut Ui, rect: Rect, content: impl FnOnce(&mut Ui) -> R) -> R {
    let mut child =
        ui.new_child(UiBuilder::new().max_rect(rect).layout(Layout::left_to_right(Align::Center)));
    child.shrink_clip_rect(rect);
    let inner = content(&mut child);
    let gap = std::mem::take(&mut ui.spacing_mut().item_spacing.y);
    ui.advance_cursor_after_rect(rect);
    ui.spacing_mut().item_spacing.y = gap;
    inner
}

/// A toolbar across the whole width, with a line under it.
pub fn bar<R>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> R {
    let rect = Rect::from_min_size(ui.cursor().min, vec2(ui.available_width(), size::BAR));
    ui.painter().hline(rect.x_range(), rect.bottom() - 0.5, (1.0, colors(ui).border));
    within(ui, rect, |ui| {
        ui.set_max_width(rect.width() - space::S);
        ui.spacing_mut().item_spacing.x = 6.0;
        ui.add_space(space::M);
        content(ui)
    })
}

/// The right end of a bar or a line. Widgets are placed from right to left.
pub fn right<R>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> R {
    ui.with_layout(Layout::right_to_left(Align::Center), content).inner
}

/// What is left of a line inside [`right`], from left to right again.
pub fn left<R>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> R {
    ui.with_layout(Layout::left_to_right(Align::Center), content).inner
}

/// A quiet sentence in the place of content.
pub fn note(ui: &mut Ui, words: impl Into<String>) {
    padded(ui, |ui| text::muted(ui, words));
}

pub fn padded<R>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> R {
    Frame::new().inner_margin(Margin::symmetric(12, 8)).show(ui, content).inner
}

/// A scrolling, centred column for forms and reading.
pub fn page<R>(ui: &mut Ui, id: impl egui::AsIdSalt, content: impl FnOnce(&mut Ui) -> R) -> R {
    let scrolled = ScrollArea::vertical().id_salt(id).auto_shrink(false).show(ui, |ui| {
        let free = ui.available_rect_before_wrap();
        let side = ((free.width() - 860.0) / 2.0).max(space::XL);
        let column = UiBuilder::new().max_rect(free.shrink2(vec2(side, 0.0)));
        ui.scope_builder(column, |ui| {
            Frame::new().inner_margin(Margin::symmetric(0, 24)).show(ui, content).inner
        })
    });
    scrolled.inner.inner
}

pub fn card<R>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> R {
    let frame = Frame::new().fill(colors(ui).panel).stroke((1.0, colors(ui).border));
    let shown = frame.corner_radius(size::CARD_RADIUS).inner_margin(space::M).show(ui, |ui| {
        ui.take_available_width();
        content(ui)
    });
    shown.inner
}

/// The heading of a group within a page or a panel.
pub fn section(ui: &mut Ui, title: &str) {
    ui.add_space(space::M);
    text::label(ui, title);
}

/// A line between groups, also in a menu.
pub fn divider(ui: &mut Ui) {
    let width = if ui.is_sizing_pass() { 0.0 } else { ui.available_width() };
    let (rect, _) = ui.allocate_at_least(vec2(width, 1.0), Sense::hover());
    ui.painter().rect_filled(rect, 0.0, colors(ui).border);
}

/// A label in a column of its own, and its control.
pub fn form_row<R>(ui: &mut Ui, label: &str, control: impl FnOnce(&mut Ui) -> R) -> R {
    let row = ui.horizontal(|ui| {
        let width = (ui.available_width() * 0.33).clamp(90.0, 170.0);
        let (rect, _) = ui.allocate_exact_size(vec2(width, size::CONTROL), Sense::hover());
        text::paint_line(
            ui,
            rect.left_center(),
            text::line(ui, label, font::body(), colors(ui).muted, width),
        );
        control(ui)
    });
    row.inner
}

/// Fills an empty view, and says what to do next. `actions` are stacked under the text.
pub fn empty_state(ui: &mut Ui, icon: Icon, title: &str, advice: &str, actions: impl FnOnce(&mut Ui)) {
    let free = ui.available_rect_before_wrap();
    let column = free.shrink2(vec2(((free.width() - 400.0) / 2.0).max(space::L), 0.0));
    ui.scope_builder(UiBuilder::new().max_rect(column).layout(Layout::top_down(Align::Center)), |ui| {
        ui.add_space(((free.height() - 170.0) * 0.4).clamp(space::S, 280.0));
        let (rect, _) = ui.allocate_exact_size(vec2(44.0, 44.0), Sense::hover());
        ui.painter().rect_filled(rect, 11.0, colors(ui).hover);
        ui.painter().text(
            rect.center(),
            egui::Align2::CENTER_CENTER,
            icon,
            font::icon(23.0),
            colors(ui).muted,
        );
        ui.add_space(space::XS);
        text::heading(ui, title);
        text::muted(ui, advice);
        ui.add_space(space::S);
        actions(ui);
    });
}

/// A message in the flow of a view. `actions` are placed at its right end, from right to left.
pub fn banner(ui: &mut Ui, tone: Tone, message: &str, actions: impl FnOnce(&mut Ui)) {
    let frame = Frame::new().fill(colors(ui).tint(tone)).corner_radius(6.0);
    frame.inner_margin(Margin::symmetric(10, 5)).show(ui, |ui| {
        ui.horizontal(|ui| {
            text::icon(ui, tone_icon(tone), tone);
            right(ui, |ui| {
                actions(ui);
                left(ui, |ui| ui.add(egui::Label::new(text::without_backticks(message)).wrap()));
            });
        });
    });
}

pub fn error_banner(ui: &mut Ui, error: &Error, actions: impl FnOnce(&mut Ui)) {
    let message =
        format!("{}\n{}", text::fault(error), text::advice(error.hint.as_deref().unwrap_or_default()));
    banner(ui, Tone::Danger, message.trim_end(), actions);
}

pub(crate) fn tone_icon(tone: Tone) -> Icon {
    match tone {
        Tone::Success => icon::CHECK_CIRCLE,
        Tone::Warning => icon::WARNING,
        Tone::Danger => icon::X_CIRCLE,
        Tone::Ai => icon::SPARKLE,
        Tone::Neutral | Tone::Accent => icon::INFO,
    }
}

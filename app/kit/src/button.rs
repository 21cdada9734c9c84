//! Buttons of every weight.

use egui::{
    Color32, CornerRadius, CursorIcon, Rect, Response, Sense, Stroke, StrokeKind, Ui, WidgetInfo, WidgetType,
    pos2, vec2,
};

use crate::{Icon, Tone, colors, font, icon, size, text};

const MOST_LABEL_WIDTH: f32 = 360.0;

#[derive(Clone, Copy, PartialEq)]
enum Weight {
    Primary,
    Danger,
    Plain,
    Ghost,
}

#[must_use]
#[derive(Clone)]
pub struct Button<'a> {
    label: &'a str,
    icon: Option<Icon>,
    weight: Weight,
    tone: Option<Tone>,
    icon_only: bool,
    caret: bool,
    enabled: bool,
    selected: bool,
    tooltip: Option<&'a str>,
    corners: CornerRadius,
}

impl<'a> Button<'a> {
    pub fn new(label: &'a str) -> Self {
        Self {
            label,
            icon: None,
            weight: Weight::Plain,
            tone: None,
            icon_only: false,
            caret: false,
            enabled: true,
            selected: false,
            tooltip: None,
            corners: size::RADIUS.into(),
        }
    }

    /// The one action that a view or dialog is for.
    pub fn primary(label: &'a str) -> Self {
        Self { weight: Weight::Primary, ..Self::new(label) }
    }

    pub fn danger(label: &'a str) -> Self {
        Self { weight: Weight::Danger, ..Self::new(label) }
    }

    /// No frame until it is hovered; for toolbars.
    pub fn ghost(label: &'a str) -> Self {
        Self { weight: Weight::Ghost, ..Self::new(label) }
    }

    /// The label becomes the tooltip and the accessible name.
    pub fn icon_only(icon: Icon, label: &'a str) -> Self {
        Self { icon: Some(icon), icon_only: true, ..Self::ghost(label) }
    }

    pub fn icon(self, icon: Icon) -> Self {
        Self { icon: Some(icon), ..self }
    }

    pub fn tone(self, tone: Tone) -> Self {
        Self { tone: Some(tone), ..self }
    }

    /// Shows that the button opens a [`crate::menu`].
    pub fn caret(self) -> Self {
        Self { caret: true, ..self }
    }

    pub fn enabled(self, enabled: bool) -> Self {
        Self { enabled, ..self }
    }

    pub fn selected(self, selected: bool) -> Self {
        Self { selected, ..self }
    }

    pub fn tooltip(self, tooltip: &'a str) -> Self {
        Self { tooltip: Some(tooltip), ..self }
    }

    pub fn clicked(self, ui: &mut Ui) -> bool {
        self.show(ui).clicked()
    }

    pub fn show(self, ui: &mut Ui) -> Response {
        let response = ui.add_enabled(self.enabled, |ui: &mut Ui| self.paint(ui));
        match self.tooltip.or(self.icon_only.then_some(self.label)) {
            Some(tooltip) => response.on_hover_text(tooltip).on_disabled_hover_text(tooltip),
            None => response,
        }
    }

    fn icon_width(&self) -> f32 {
        if self.icon.is_some() { size::ICON + 4.0 } else { 0.0 }
    }

    fn width(&self, ui: &Ui) -> f32 {
        if self.icon_only {
            return size::CONTROL;
        }
        let label = text::line(ui, self.label, font::body(), Color32::PLACEHOLDER, MOST_LABEL_WIDTH);
        label.size().x + self.icon_width() + if self.caret { 34.0 } else { 20.0 }
    }

    fn paint(&self, ui: &mut Ui) -> Response {
        let colors = colors(ui);
        let (fill, ink) = match self.weight {
            Weight::Primary => (colors.accent_fill, colors.on_accent),
            Weight::Danger => (colors.danger_fill, colors.on_accent),
            Weight::Plain => (colors.raised, colors.text),
            Weight::Ghost if self.selected => (colors.selected, colors.accent),
            Weight::Ghost => (Color32::TRANSPARENT, colors.muted),
        };
        let ink = self.tone.map_or(ink, |tone| colors.tone(tone));
        let label =
            (!self.icon_only).then(|| text::line(ui, self.label, font::body(), ink, MOST_LABEL_WIDTH));
        let (rect, response) = ui.allocate_exact_size(vec2(self.width(ui), size::CONTROL), Sense::click());
        response.widget_info(|| WidgetInfo::labeled(WidgetType::Button, ui.is_enabled(), self.label));

        let painter = ui.painter();
        painter.rect_filled(
            rect,
            self.corners,
            if response.hovered() { fill.blend(colors.hover) } else { fill },
        );
        if response.is_pointer_button_down_on() {
            painter.rect_filled(rect, self.corners, colors.hover);
        }
        if self.weight == Weight::Plain {
            painter.rect_stroke(rect, self.corners, (1.0, colors.border_strong), StrokeKind::Inside);
        }
        if let Some(icon) = self.icon {
            let x = if self.icon_only { rect.center().x } else { rect.left() + 8.0 + size::ICON / 2.0 };
            // In a quiet button, the colour of the sparkle alone says that it is AI.
            let is_quiet_ai = icon == icon::SPARKLE && self.weight == Weight::Ghost;
            text::paint_icon(
                ui,
                pos2(x, rect.center().y),
                icon,
                if is_quiet_ai { colors.tone(Tone::Ai) } else { ink },
            );
        }
        if let Some(label) = label {
            text::paint_line(ui, rect.left_center() + vec2(10.0 + self.icon_width(), 0.0), label);
        }
        if self.caret {
            paint_caret(ui, rect.right_center() - vec2(13.0, 0.0), icon::CARET_DOWN, ink);
        }
        focus_ring(ui, &response, rect);
        response
    }
}

pub(crate) fn paint_caret(ui: &Ui, center: egui::Pos2, caret: Icon, color: Color32) {
    ui.painter().text(center, egui::Align2::CENTER_CENTER, caret, font::icon(11.0), color);
}

pub(crate) fn focus_ring(ui: &Ui, response: &Response, rect: Rect) {
    if response.has_focus() {
        ui.painter().rect_stroke(rect, size::RADIUS, Stroke::new(1.5, colors(ui).accent), StrokeKind::Inside);
    }
}

pub fn icon_button(ui: &mut Ui, icon: Icon, label: &str) -> Response {
    Button::icon_only(icon, label).show(ui)
}

pub fn link(ui: &mut Ui, label: &str) -> Response {
    ui.link(label).on_hover_cursor(CursorIcon::PointingHand)
}

/// Two buttons as one control, placed as one in any layout.
fn joined(ui: &mut Ui, mut first: Button<'_>, mut second: Button<'_>) -> (Response, Response) {
    (first.corners.ne, first.corners.se, second.corners.nw, second.corners.sw) = (0, 0, 0, 0);
    (second.weight, second.tone, second.enabled) = (first.weight, first.tone, first.enabled);
    let gap = if first.weight == Weight::Plain { -1.0 } else { 1.0 };
    let size = vec2(first.width(ui) + gap + second.width(ui), size::CONTROL);
    let both = ui.allocate_ui_with_layout(size, egui::Layout::left_to_right(egui::Align::Center), |ui| {
        ui.spacing_mut().item_spacing.x = gap;
        (first.show(ui), second.show(ui))
    });
    both.inner
}

/// `button` with a ▾ beside it that opens a menu. The ▾ is named "<label> options".
pub fn split_button(ui: &mut Ui, button: Button<'_>, entries: impl FnOnce(&mut Ui)) -> Response {
    let name = format!("{} options", button.label);
    let (main, arrow) = joined(ui, button, Button::icon_only(icon::CARET_DOWN, &name));
    crate::menu(&arrow, entries);
    main
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AiClick {
    Start,
    /// The eye: show what would be sent.
    Preview,
}

/// The control that every AI action uses: ✦ and its label, and the eye.
pub struct AiButton {
    pub clicked: Option<AiClick>,
    /// The ✦ half, for a tooltip with the model and the estimate.
    pub response: Response,
}

impl AiButton {
    pub fn show(ui: &mut Ui, label: &str) -> Self {
        let start = Button::ghost(label).icon(icon::SPARKLE);
        let (response, eye) = joined(ui, start, Button::icon_only(icon::EYE, "What will be sent…"));
        let clicked =
            response.clicked().then_some(AiClick::Start).or(eye.clicked().then_some(AiClick::Preview));
        Self { clicked, response }
    }
}

pub fn copy_button(ui: &mut Ui, name: &str, text: impl FnOnce() -> String) {
    if icon_button(ui, icon::COPY, name).clicked() {
        ui.copy_text(text());
    }
}

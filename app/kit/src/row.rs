//! One line of a list or a tree.

use egui::{Align2, Rect, Response, Sense, Ui, WidgetInfo, WidgetType, pos2, vec2};
use testpion_format::result::Status;

use crate::badge::{badge_size, paint_badge};
use crate::button::{focus_ring, paint_caret};
use crate::{Icon, Tone, colors, font, icon, size, space, status_look, text};

const INDENT: f32 = 14.0;
/// For those that would not fit their column.
const SHORT_TAGS: [(&str, &str); 6] = [
    ("DELETE", "DEL"),
    ("OPTIONS", "OPT"),
    ("CONDITION", "IF"),
    ("GRAPHQL", "GQL"),
    ("WEBSOCKET", "WS"),
    ("SOCKETIO", "SIO"),
];

/// From the left: caret, icon, tag, label and detail. From the right: mark, trailing text and badge.
#[must_use]
#[derive(Default)]
pub struct Row<'a> {
    label: &'a str,
    icon: Option<(Icon, Tone)>,
    tag: Option<(&'a str, Tone)>,
    detail: &'a str,
    badge: Option<(&'a str, Tone)>,
    trailing: &'a str,
    mark: Option<(Icon, Tone)>,
    depth: Option<usize>,
    expanded: Option<bool>,
    selected: bool,
    draggable: bool,
}

impl<'a> Row<'a> {
    pub fn new(label: &'a str) -> Self {
        Self { label, ..Self::default() }
    }

    /// A row of a tree. `expanded` is `None` for a leaf.
    pub fn tree(label: &'a str, depth: usize, expanded: Option<bool>) -> Self {
        Self { depth: Some(depth), expanded, ..Self::new(label) }
    }

    pub fn icon(self, icon: Icon, tone: Tone) -> Self {
        Self { icon: Some((icon, tone)), ..self }
    }

    pub fn status(self, status: Status) -> Self {
        Self { icon: Some(status_look(status)), ..self }
    }

    /// A short word in a column of its own, such as an HTTP method.
    pub fn tag(self, tag: &'a str, tone: Tone) -> Self {
        let short = SHORT_TAGS.iter().find(|(long, _)| *long == tag).map_or(tag, |(_, short)| short);
        Self { tag: Some((short, tone)), ..self }
    }

    pub fn detail(self, detail: &'a str) -> Self {
        Self { detail, ..self }
    }

    pub fn badge(self, label: &'a str, tone: Tone) -> Self {
        Self { badge: Some((label, tone)), ..self }
    }

    pub fn trailing(self, trailing: &'a str) -> Self {
        Self { trailing, ..self }
    }

    pub fn mark(self, mark: Option<(Icon, Tone)>) -> Self {
        Self { mark, ..self }
    }

    pub fn selected(self, selected: bool) -> Self {
        Self { selected, ..self }
    }

    pub fn draggable(self) -> Self {
        Self { draggable: true, ..self }
    }

    pub fn show(self, ui: &mut Ui) -> Response {
        let sense = if self.draggable { Sense::click_and_drag() } else { Sense::click() };
        let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), size::ROW), sense);
        response.widget_info(|| {
            WidgetInfo::selected(WidgetType::SelectableLabel, true, self.selected, self.label)
        });
        if !ui.is_rect_visible(rect) {
            return response;
        }
        let colors = colors(ui);
        let rect = rect.shrink2(vec2(space::XS, 0.0));
        if self.selected || response.hovered() || response.context_menu_opened() {
            ui.painter().rect_filled(
                rect,
                size::RADIUS,
                if self.selected { colors.selected } else { colors.hover },
            );
        }
        focus_ring(ui, &response, rect);

        let at = |x| pos2(x, rect.center().y);
        let (left, right) = (self.paint_start(ui, rect), self.paint_end(ui, rect));
        let label = text::line(ui, self.label, font::body(), colors.text, right - left);
        let cut = label.elided;
        let left = text::paint_line(ui, at(left), label) + space::S;
        if !self.detail.is_empty() && right - left > 24.0 {
            text::paint_line(
                ui,
                at(left),
                text::line(
                    ui,
                    &text::without_backticks(testpion_format::words::prefix(self.detail, 600)),
                    font::body(),
                    colors.faint,
                    right - left,
                ),
            );
        }
        if cut { response.on_hover_text(testpion_format::words::prefix(self.label, 2000)) } else { response }
    }

    fn paint_start(&self, ui: &Ui, rect: Rect) -> f32 {
        let colors = colors(ui);
        let at = |x| pos2(x, rect.center().y);
        let mut left = rect.left() + space::S;
        if let Some(depth) = self.depth {
            left += depth as f32 * INDENT;
            if let Some(expanded) = self.expanded {
                let caret = if expanded { icon::CARET_DOWN } else { icon::CARET_RIGHT };
                paint_caret(ui, at(left + 3.0), caret, colors.faint);
            }
            left += INDENT - 1.0;
        }
        if let Some((icon, tone)) = self.icon {
            text::paint_icon(ui, at(left + size::ICON / 2.0), icon, colors.tone(tone));
            left += size::ICON + 6.0;
        }
        if let Some((tag, tone)) = self.tag {
            let painted = ui.painter().text(
                at(left),
                Align2::LEFT_CENTER,
                tag,
                font::semibold(10.0),
                colors.tone(tone),
            );
            left += (painted.width() + 4.0).max(43.0);
        }
        left
    }

    fn paint_end(&self, ui: &Ui, rect: Rect) -> f32 {
        let colors = colors(ui);
        let at = |x| pos2(x, rect.center().y);
        let mut right = rect.right() - space::S;
        if let Some((icon, tone)) = self.mark {
            text::paint_icon(ui, at(right - size::ICON / 2.0), icon, colors.tone(tone));
            right -= size::ICON + 6.0;
        }
        if !self.trailing.is_empty() {
            let trailing = text::line(ui, self.trailing, font::small(), colors.faint, rect.width() * 0.45);
            right -= trailing.size().x;
            text::paint_line(ui, at(right), trailing);
            right -= space::S;
        }
        if let Some((label, tone)) = self.badge {
            let badge = Align2::RIGHT_CENTER.anchor_size(at(right), badge_size(ui, label));
            paint_badge(ui, badge, label, tone);
            right = badge.left() - space::S;
        }
        right
    }
}

/// Outlines `row` while a `T` is dragged over it, and gives the `T` that is dropped on it.
pub fn drop_target<T: Send + Sync + 'static>(ui: &Ui, row: &Response) -> Option<std::sync::Arc<T>> {
    if row.dnd_hover_payload::<T>().is_some() {
        let rect = row.rect.shrink2(vec2(space::XS, 0.0));
        ui.painter().rect_stroke(rect, size::RADIUS, (1.0, colors(ui).accent), egui::StrokeKind::Inside);
    }
    row.dnd_release_payload()
}

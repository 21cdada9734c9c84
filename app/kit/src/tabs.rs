//! Tabs: of open documents, of the parts of a view, and of a small choice.

use egui::{Frame, Rect, Response, Sense, Stroke, Ui, Vec2, WidgetInfo, WidgetType, vec2};

use crate::button::focus_ring;
use crate::{Icon, Tone, colors, font, icon, size, text};

const USUAL_PADDING: f32 = 10.0;
const LEAST_PADDING: f32 = 5.0;

/// Underlined tabs for the parts of a view. Text after a tab character, as in `"Headers\t3"`, is a count.
/// Returns whether the choice changed.
pub fn tabs<T: PartialEq + Clone>(ui: &mut Ui, current: &mut T, choices: &[(T, &str)]) -> bool {
    padded_tabs(ui, current, choices, USUAL_PADDING)
}

fn padded_tabs<T: PartialEq + Clone>(
    ui: &mut Ui,
    current: &mut T,
    choices: &[(T, &str)],
    padding: f32,
) -> bool {
    let colors = colors(ui);
    let before = current.clone();
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 0.0;
        for (value, label) in choices {
            let (label, count) = label.split_once('\t').unwrap_or((label, ""));
            let chosen = *value == before;
            let name =
                text::line(ui, label, font::body(), if chosen { colors.text } else { colors.muted }, 240.0);
            let count = (!matches!(count, "" | "0"))
                .then(|| text::line(ui, count, font::small(), colors.accent, 80.0));
            let width =
                name.size().x + count.as_ref().map_or(0.0, |count| count.size().x + 5.0) + 2.0 * padding;
            let (rect, response) = choice(ui, vec2(width, 32.0), label, chosen);
            let end = text::paint_line(ui, rect.left_center() + vec2(padding, 0.0), name);
            if let Some(count) = count {
                text::paint_line(ui, egui::pos2(end + 5.0, rect.center().y), count);
            }
            if chosen || response.hovered() {
                let color = if chosen { colors.accent } else { colors.border_strong };
                ui.painter().hline(
                    rect.x_range().shrink(padding - 2.0),
                    rect.bottom() - 1.0,
                    Stroke::new(2.0, color),
                );
            }
            if response.clicked() {
                *current = value.clone();
            }
        }
    });
    *current != before
}

/// [`tabs`] across the whole width, with a line under them. When they do not fit they move closer,
/// and then scroll sideways, with a menu of them all.
/// A choice that is not among them gives way to the first.
pub fn tab_bar<T: PartialEq + Clone>(ui: &mut Ui, current: &mut T, choices: &[(T, impl AsRef<str>)]) {
    let choices: &Vec<_> = &choices.iter().map(|(value, label)| (value.clone(), label.as_ref())).collect();
    if choices.iter().all(|(value, _)| value != current)
        && let Some((first, _)) = choices.first()
    {
        *current = first.clone();
    }
    let rect = Rect::from_min_size(ui.cursor().min, vec2(ui.available_width(), 32.0));
    ui.painter().hline(rect.x_range(), rect.bottom() - 0.5, (1.0, colors(ui).border));
    let width = |label: &str| {
        text::line(ui, label.trim_end_matches("\t0"), font::body(), colors(ui).text, 240.0).size().x
    };
    let spare = rect.width() - 4.0 - choices.iter().map(|(_, label)| width(label)).sum::<f32>();
    let padding = spare / (2 * choices.len().max(1)) as f32;
    let (shown, mut listed) = (current.clone(), None);
    let all = |ui: &mut Ui| {
        ui.add_space(2.0);
        padded_tabs(ui, current, choices, padding.clamp(LEAST_PADDING, USUAL_PADDING).floor());
    };
    sideways(ui, rect, "tab bar", all, |ui| {
        if padding < LEAST_PADDING {
            crate::menu(&crate::icon_button(ui, icon::CARET_DOWN, "All parts"), |ui| {
                for (value, label) in choices {
                    if crate::MenuItem::choice(label.split('\t').next().unwrap_or(label), *value == shown)
                        .clicked(ui)
                    {
                        listed = Some(value);
                    }
                }
            });
        }
    });
    if let Some(value) = listed {
        current.clone_from(value);
    }
}

fn sideways(ui: &mut Ui, rect: Rect, id: &str, content: impl FnOnce(&mut Ui), fixed: impl FnOnce(&mut Ui)) {
    crate::layout::within(ui, rect, |ui| {
        ui.style_mut().always_scroll_the_only_direction = true;
        ui.spacing_mut().item_spacing.x = 0.0;
        ui.spacing_mut().interact_size.y = rect.height();
        let hidden = egui::scroll_area::ScrollBarVisibility::AlwaysHidden;
        let key = ui.id().with((id, "fixed width"));
        let room = rect.width() - ui.data(|data| data.get_temp(key)).unwrap_or(0.0);
        egui::ScrollArea::horizontal()
            .id_salt(id)
            .max_width(room)
            .scroll_bar_visibility(hidden)
            .show(ui, content);
        let width = ui.scope(fixed).response.rect.width();
        ui.data_mut(|data| data.insert_temp(key, width));
    });
}

/// A few exclusive choices side by side. Returns whether the choice changed.
pub fn segmented<T: PartialEq + Clone>(ui: &mut Ui, current: &mut T, choices: &[(T, &str)]) -> bool {
    let colors = colors(ui);
    let before = current.clone();
    Frame::new().fill(colors.hover).corner_radius(6.0).inner_margin(2.0).show(ui, |ui| {
        ui.spacing_mut().interact_size.y = size::CONTROL - 4.0;
        ui.horizontal(|ui| {
            ui.spacing_mut().item_spacing.x = 0.0;
            let mut choices: Vec<_> = choices.iter().collect();
            if ui.layout().prefer_right_to_left() {
                choices.reverse();
            }
            for (value, label) in choices {
                let chosen = *value == before;
                let name = text::line(
                    ui,
                    label,
                    font::body(),
                    if chosen { colors.text } else { colors.muted },
                    240.0,
                );
                let (rect, response) =
                    choice(ui, vec2(name.size().x + 18.0, size::CONTROL - 4.0), label, chosen);
                if chosen {
                    ui.painter().rect(
                        rect,
                        4.0,
                        colors.raised,
                        (1.0, colors.border_strong),
                        egui::StrokeKind::Inside,
                    );
                    focus_ring(ui, &response, rect);
                }
                text::paint_line(ui, rect.left_center() + vec2(9.0, 0.0), name);
                if response.clicked() {
                    *current = value.clone();
                }
            }
        });
    });
    *current != before
}

fn choice(ui: &mut Ui, size: Vec2, label: &str, chosen: bool) -> (Rect, Response) {
    let (rect, response) = ui.allocate_exact_size(size, Sense::click());
    response.widget_info(|| WidgetInfo::selected(WidgetType::SelectableLabel, true, chosen, label));
    focus_ring(ui, &response, rect);
    if response.gained_focus() {
        response.scroll_to_me(None);
    }
    (rect, response)
}

/// One tab of a strip of open documents. Its accessible name is "<label> tab".
#[must_use]
pub struct Tab<'a> {
    label: &'a str,
    icon: (Icon, Tone),
    active: bool,
    /// Set for a tab that can be closed.
    unsaved: Option<bool>,
    is_preview: bool,
    position: Option<usize>,
}

struct DraggedTab(usize);

pub struct TabResponse {
    pub response: Response,
    pub closed: bool,
    /// The position of a tab that was dropped on this one, to take its place.
    pub dropped: Option<usize>,
}

impl<'a> Tab<'a> {
    pub const HEIGHT: f32 = 34.0;

    pub fn new(icon: Icon, label: &'a str, active: bool) -> Self {
        Self { label, icon: (icon, Tone::Neutral), active, unsaved: None, is_preview: false, position: None }
    }

    pub fn tone(self, tone: Tone) -> Self {
        Self { icon: (self.icon.0, tone), ..self }
    }

    pub fn closable(self, unsaved: bool) -> Self {
        Self { unsaved: Some(unsaved), ..self }
    }

    /// In italics: the next single click in the tree takes this tab.
    pub fn preview(self, is_preview: bool) -> Self {
        Self { is_preview, ..self }
    }

    /// Lets it be dragged to the place of another tab that has a position.
    pub fn position(self, position: usize) -> Self {
        Self { position: Some(position), ..self }
    }

    /// The strip that tabs are shown in. It scrolls sideways when they do not fit.
    pub fn strip(ui: &mut Ui, id: &str, tabs: impl FnOnce(&mut Ui)) {
        Self::strip_ending_in(ui, id, tabs, |_| ());
    }

    /// What `fixed` adds follows the tabs, and stays in view however many those are.
    pub fn strip_ending_in(ui: &mut Ui, id: &str, tabs: impl FnOnce(&mut Ui), fixed: impl FnOnce(&mut Ui)) {
        let rect = Rect::from_min_size(ui.cursor().min, vec2(ui.available_width(), Self::HEIGHT));
        ui.painter().rect_filled(rect, 0.0, colors(ui).panel);
        ui.painter().hline(rect.x_range(), rect.bottom() - 0.5, (1.0, colors(ui).border));
        sideways(ui, rect, id, tabs, fixed);
    }

    pub fn show(self, ui: &mut Ui) -> TabResponse {
        let colors = colors(ui);
        let name = text::line(
            ui,
            self.label,
            font::body(),
            if self.active { colors.text } else { colors.muted },
            200.0,
        );
        let name = if self.is_preview {
            let mut job = (*name.job).clone();
            for section in &mut job.sections {
                section.format.italics = true;
            }
            ui.painter().layout_job(job)
        } else {
            name
        };
        let width = name.size().x + if self.unsaved.is_some() { 62.0 } else { 48.0 };
        let (rect, response) =
            choice(ui, vec2(width, Self::HEIGHT), &format!("{} tab", self.label), self.active);
        let dropped = self.position.and_then(|position| follow_drag(ui, &response, position));
        if self.active {
            ui.painter().rect_filled(rect, 0.0, colors.canvas);
            ui.painter().hline(rect.x_range(), rect.top() + 1.0, (2.0, colors.accent));
            focus_ring(ui, &response, rect);
        } else if response.contains_pointer() {
            ui.painter().rect_filled(rect, 0.0, colors.hover);
        }
        let was_active =
            ui.data_mut(|data| std::mem::replace(data.get_temp_mut_or(response.id, false), self.active));
        if self.active && !was_active {
            response.scroll_to_me(None);
        }
        ui.painter().vline(rect.right() - 0.5, rect.y_range(), (1.0, colors.border));
        text::paint_icon(ui, rect.left_center() + vec2(19.0, 0.0), self.icon.0, colors.tone(self.icon.1));
        text::paint_line(ui, rect.left_center() + vec2(33.0, 0.0), name);
        let closed = self.unsaved.is_some_and(|unsaved| self.close_button(ui, &response, unsaved));
        TabResponse { response, closed, dropped }
    }

    fn close_button(&self, ui: &Ui, tab: &Response, unsaved: bool) -> bool {
        let colors = colors(ui);
        let rect = Rect::from_center_size(tab.rect.right_center() - vec2(15.0, 0.0), Vec2::splat(18.0));
        let close = ui.interact(rect, tab.id.with("close"), Sense::click());
        let state = if unsaved { " (unsaved)" } else { "" };
        close.widget_info(|| {
            WidgetInfo::labeled(WidgetType::Button, true, format!("Close {}{state}", self.label))
        });
        if close.hovered() || close.has_focus() {
            ui.painter().rect_filled(rect, 4.0, colors.selected);
        }
        if unsaved && !close.hovered() {
            ui.painter().circle_filled(rect.center(), 3.5, colors.accent);
        } else if self.active || tab.contains_pointer() {
            crate::button::paint_caret(ui, rect.center(), icon::X, colors.muted);
        }
        close.clicked() || tab.middle_clicked()
    }
}

fn follow_drag(ui: &Ui, tab: &Response, position: usize) -> Option<usize> {
    let tab = tab.interact(Sense::click_and_drag());
    tab.dnd_set_drag_payload(DraggedTab(position));
    let from = tab.dnd_hover_payload::<DraggedTab>()?.0;
    if from != position {
        let x = if from < position { tab.rect.right() } else { tab.rect.left() };
        let above = egui::LayerId::new(egui::Order::Foreground, tab.id);
        ui.ctx().layer_painter(above).vline(x, tab.rect.y_range(), (2.0, colors(ui).accent));
    }
    tab.dnd_release_payload::<DraggedTab>().map(|dragged| dragged.0)
}

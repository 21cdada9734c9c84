//! Short messages with actions such as Undo. They have places of their own, and cover no control.

use std::time::Duration;

use egui::{Align2, Area, Context, Id, Label, Order, Ui, vec2};

use crate::layout::tone_icon;
use crate::{Button, Tone, banner, icon, icon_button, space, text};

const STRIP: &str = "toasts";
const MOST_KEPT: usize = 4;
const MOST_BYTES: usize = 600;

/// `C` is what an action stands for.
#[must_use]
pub struct Toast<C> {
    tone: Tone,
    message: String,
    detail: Option<String>,
    actions: Vec<(String, C)>,
    until: Option<f64>,
    is_done: bool,
}

impl<C> Toast<C> {
    pub fn new(tone: Tone, message: impl Into<String>) -> Self {
        let message = plain(&message.into());
        Self { tone, message, detail: None, actions: Vec::new(), until: None, is_done: false }
    }

    pub fn success(message: impl Into<String>) -> Self {
        Self::new(Tone::Success, message)
    }

    pub fn info(message: impl Into<String>) -> Self {
        Self::new(Tone::Accent, message)
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(plain(&detail.into())).filter(|detail| !detail.is_empty()), ..self }
    }

    pub fn action(mut self, label: impl Into<String>, command: impl Into<C>) -> Self {
        self.actions.push((label.into(), command.into()));
        self
    }

    pub fn message(&self) -> &str {
        &self.message
    }

    /// Whether it must be read in full, and so gets more than a line of the status bar.
    fn is_grave(&self) -> bool {
        matches!(self.tone, Tone::Danger | Tone::Warning)
    }

    /// The time starts again while the pointer rests on it.
    fn count_down(&mut self, ui: &Ui, is_pointed_at: bool) {
        if self.until.is_none() || is_pointed_at {
            let seconds = if self.actions.is_empty() && !self.is_grave() { 4.0 } else { 12.0 };
            self.until = Some(ui.input(|input| input.time) + seconds);
        }
    }

    fn buttons(&mut self, ui: &mut Ui) -> Option<C> {
        let mut chosen = None;
        for (index, (label, _)) in self.actions.iter().enumerate() {
            if Button::ghost(label).tone(Tone::Accent).clicked(ui) {
                chosen = Some(index);
            }
        }
        self.is_done |= chosen.is_some();
        chosen.map(|index| self.actions.swap_remove(index).1)
    }

    fn as_line(&mut self, ui: &mut Ui) -> Option<C> {
        let shown = ui.scope(|ui| {
            ui.spacing_mut().item_spacing.x = space::XS;
            text::icon(ui, tone_icon(self.tone), self.tone);
            let room = ui.available_width() - 100.0 * self.actions.len() as f32;
            ui.scope(|ui| {
                ui.set_max_width(room.max(80.0));
                ui.add(Label::new(&self.message).truncate());
                if let Some(detail) = &self.detail {
                    ui.add(Label::new(egui::RichText::new(detail.replace('\n', " · ")).weak()).truncate());
                }
            });
            self.buttons(ui)
        });
        self.count_down(ui, shown.response.contains_pointer());
        shown.inner
    }

    fn as_banner(&mut self, ui: &mut Ui) -> Option<C> {
        let words =
            self.detail.iter().fold(self.message.clone(), |words, detail| format!("{words}\n{detail}"));
        let mut chosen = None;
        let shown = ui.scope(|ui| {
            banner(ui, self.tone, &words, |ui| {
                self.is_done |= icon_button(ui, icon::X, "Dismiss").clicked();
                chosen = self.buttons(ui);
            });
        });
        self.count_down(ui, shown.response.contains_pointer());
        chosen
    }
}

fn plain(words: &str) -> String {
    text::without_backticks(testpion_format::words::prefix(words, MOST_BYTES))
}

/// The messages that are on show, the oldest first. Each method that draws returns the chosen action.
pub struct Toasts<C>(Vec<Toast<C>>);

impl<C> Default for Toasts<C> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<C> Toasts<C> {
    pub fn push(&mut self, toast: Toast<C>) {
        // The status bar has room for one.
        self.0.retain(|shown| shown.message != toast.message && (shown.is_grave() || toast.is_grave()));
        if self.0.len() == MOST_KEPT {
            drop(self.0.remove(0));
        }
        self.0.push(toast);
    }

    /// Call once a frame, after drawing.
    pub fn expire(&mut self, context: &Context) {
        let now = context.input(|input| input.time);
        self.0.retain(|toast| {
            let left = if toast.is_done { 0.0 } else { toast.until.map_or(0.01, |until| until - now) };
            context.request_repaint_after(Duration::from_secs_f64(left.max(0.0)));
            left > 0.0
        });
    }

    /// Good news, in a line of the status bar.
    pub fn news(&mut self, ui: &mut Ui) -> Option<C> {
        self.0.iter_mut().rfind(|toast| !toast.is_grave())?.as_line(ui)
    }

    pub fn has_news(&self) -> bool {
        self.0.iter().any(|toast| !toast.is_grave())
    }

    pub fn has_warnings(&self) -> bool {
        self.0.iter().any(Toast::is_grave)
    }

    /// Errors and warnings in full, for a panel of their own.
    pub fn warnings(&mut self, ui: &mut Ui) -> Option<C> {
        self.0.iter_mut().filter(|toast| toast.is_grave()).filter_map(|toast| toast.as_banner(ui)).last()
    }

    /// All of them, in a strip along the bottom edge that an open dialog keeps clear of.
    pub fn over_backdrop(&mut self, context: &Context) -> Option<C> {
        if self.0.is_empty() {
            return None;
        }
        let area =
            Area::new(Id::new(STRIP)).order(Order::Tooltip).anchor(Align2::LEFT_BOTTOM, vec2(0.0, 0.0));
        let shown = area.show(context, |ui| {
            crate::panel_frame(crate::colors(ui).chrome).inner_margin(4.0).show(ui, |ui| {
                ui.set_width(context.content_rect().width() - 8.0);
                self.0.iter_mut().filter_map(|toast| toast.as_banner(ui)).last()
            })
        });
        shown.inner.inner
    }
}

/// How much of the window's bottom edge the toasts take while a dialog is open.
pub(crate) fn strip_height(context: &Context) -> f32 {
    let layer = egui::LayerId::new(Order::Tooltip, Id::new(STRIP));
    context.memory(|memory| match memory.area_rect(layer.id) {
        Some(rect) if memory.areas().visible_last_frame(&layer) => rect.height(),
        _ => 0.0,
    })
}

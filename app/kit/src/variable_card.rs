//! The card under a hovered `{{variable}}`: its value and scope, and a field that changes it.

use egui::{Context, Id, Key, Popup, PopupKind, Rect, Ui};

use crate::{Button, Field, HIDDEN, KnownVariables, text};

const WIDTH: f32 = 340.0;

/// A new value that the user gave a variable on its card.
#[derive(Clone, Default)]
pub struct VariableEdit {
    pub name: String,
    pub value: String,
}

impl VariableEdit {
    /// Hands the edit to whoever saves it.
    pub fn make(self, context: &Context) {
        context.data_mut(|data| data.insert_temp(Id::NULL, self));
    }

    /// The edit that was made in this frame. Whoever takes it saves it.
    pub fn take(context: &Context) -> Option<Self> {
        context.data_mut(|data| data.remove_temp(Id::NULL))
    }
}

#[derive(Clone)]
struct Card {
    name: String,
    anchor: Rect,
    typed: String,
}

/// `pointed` is the variable under the pointer in field `id`, and where it stands. Returns whether a card is open.
pub(crate) fn show(ui: &Ui, id: Id, pointed: Option<(&str, Rect)>, known: &KnownVariables) -> bool {
    let id = id.with("variable card");
    let open = ui.data(|data| data.get_temp::<Card>(id));
    let Some(mut card) = open.or_else(|| after_a_rest(ui, pointed?, known)) else { return false };
    let variable = known.find(&card.name);
    let popup = Popup::new(id, ui.ctx().clone(), card.anchor, ui.layer_id()).kind(PopupKind::Popup);
    let shown = popup.width(WIDTH).show(|ui| {
        ui.set_width(WIDTH);
        ui.horizontal(|ui| {
            text::strong(ui, &card.name);
            text::small(ui, variable.map_or("Not set in this environment", |variable| &variable.scope));
        });
        if let Some(fixed) = variable.filter(|variable| !variable.is_editable) {
            text::muted(ui, &fixed.value);
            return (false, false);
        }
        let is_secret = variable.is_some_and(|variable| variable.value == HIDDEN);
        let line = ui.horizontal(|ui| {
            let name = format!("Value of {}", card.name);
            let hint = if is_secret { "A secret: type to replace it" } else { "Value" };
            let field = Field::new(&name, &mut card.typed)
                .hint(hint)
                .mono()
                .password(is_secret)
                .width(WIDTH - 56.0)
                .show(ui);
            let can_set = !(is_secret && card.typed.is_empty());
            (
                field.has_focus(),
                (Button::new("Set").enabled(can_set).clicked(ui) || Field::submitted(&field)) && can_set,
            )
        });
        line.inner
    });
    let (has_focus, is_set) = shown.as_ref().map_or((false, false), |shown| shown.inner);
    let is_near = |pointer| {
        card.anchor.contains(pointer)
            || shown.as_ref().is_some_and(|shown| shown.response.rect.expand(4.0).contains(pointer))
    };
    let is_pointed_at = ui.pointer_hover_pos().is_some_and(is_near);
    let stays = !is_set && (has_focus || is_pointed_at) && !ui.input(|input| input.key_pressed(Key::Escape));
    ui.data_mut(|data| {
        if is_set {
            data.insert_temp(Id::NULL, VariableEdit { name: card.name.clone(), value: card.typed.clone() });
        }
        if stays {
            data.insert_temp(id, card);
        } else {
            data.remove::<Card>(id);
        }
    });
    stays
}

fn after_a_rest(ui: &Ui, (name, anchor): (&str, Rect), known: &KnownVariables) -> Option<Card> {
    let (moved, clicked) =
        ui.input(|input| (input.pointer.time_since_last_movement(), input.pointer.time_since_last_click()));
    // After a click the user is typing there, and a card would be in the way.
    if clicked < moved + 0.1 {
        return None;
    }
    let wait = ui.style().interaction.tooltip_delay - moved;
    if wait > 0.0 {
        ui.request_repaint_after_secs(wait);
        return None;
    }
    let value = known.find(name).map(|variable| variable.value.clone()).filter(|value| value != HIDDEN);
    Some(Card { name: name.to_owned(), anchor, typed: value.unwrap_or_default() })
}

//! The ✦ control, with which every AI action starts.

use egui::Ui;
use testpion_kit::{AiButton, AiClick, MenuItem, Tone, icon, text};

use testpion_ops::triage::Kind;

use crate::Shell;
use crate::commands::ai::{Ask, Command, Estimate};

/// ✦ with `label`, and the eye. `ask` is called on a hover or a click, and never in an idle frame.
/// Returns the texts that the user accepted, for an [`Ask::for_caller`].
pub fn ai_button<A: Into<Ask>>(
    ui: &mut Ui,
    shell: &mut Shell,
    label: &str,
    ask: impl FnOnce() -> A,
) -> Option<Vec<String>> {
    let AiButton { clicked, response } = AiButton::show(ui, label);
    let id = ui.id().with(("ai", label));
    let estimate = ui.data(|data| data.get_temp::<Estimate>(id));
    match (clicked, &estimate) {
        (Some(click), _) => {
            let ask: Ask = ask().into();
            let ask = Ask { receiver: ask.is_for_caller.then_some(id), ..ask };
            shell.queue(if click == AiClick::Start { Command::Start(ask) } else { Command::Preview(ask) });
        }
        (None, None) if response.hovered() => {
            let estimate = Estimate::default();
            ui.data_mut(|data| data.insert_temp(id, estimate.clone()));
            shell.queue(Command::Estimate(ask().into(), estimate));
        }
        (None, Some(_)) if !response.hovered() => ui.data_mut(|data| data.remove::<Estimate>(id)),
        _ => {}
    }
    if let Some(estimate) = estimate.as_ref().and_then(|estimate| estimate.0.get()) {
        response.on_hover_ui(|ui| drop(text::body(ui, estimate)));
    }
    ui.data_mut(|data| data.remove_temp(id))
}

/// A menu's entry has no eye, so it shows what will be sent first.
pub fn ai_menu_item<A: Into<Ask>>(ui: &mut Ui, shell: &mut Shell, label: &str, ask: impl FnOnce() -> A) {
    if MenuItem::new(icon::SPARKLE, label).tone(Tone::Ai).clicked(ui) {
        shell.queue(Command::Preview(ask().into()));
    }
}

/// The kind of cause that triage named, if it named one.
pub fn cause_badge(ui: &mut Ui, kind: Option<Kind>) -> egui::Response {
    let tone = match kind {
        Some(Kind::ApiRegression) => Tone::Danger,
        Some(_) => Tone::Warning,
        None => Tone::Neutral,
    };
    testpion_kit::badge(ui, kind.map_or("cannot tell", Kind::words), tone)
}

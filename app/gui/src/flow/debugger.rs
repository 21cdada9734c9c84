//! A paused run: its variables, which can be changed, and the ways to go on.

use egui::{Sense, Ui, vec2};
use testpion_format::{Map, Value, template};
use testpion_kit::{self as kit, Button, Field, List, Tone, colors, font, icon, size, space, text};
use testpion_ops::facade::privacy::Masker;
use testpion_ops::facade::runner::{Resume, StepRef};

use super::Command;
use crate::Shell;
use crate::commands::runs;

/// A longer value is shown cut, and cannot be edited.
const MOST_EDITED_BYTES: usize = 4_000;

pub struct Pause {
    pub step: StepRef,
    variables: Vec<Variable>,
    filter: String,
}

struct Variable {
    name: String,
    text: String,
    is_text: bool,
    is_edited: bool,
    is_secret: bool,
    is_revealed: bool,
}

impl Pause {
    pub fn new(step: StepRef, variables: Map, masker: &Masker) -> Self {
        let variable = |(name, value): (String, Value)| {
            let mut masked = value.clone();
            masker.named(&name, &mut masked);
            let (text, is_text) = (template::display(&value).into_owned(), value.is_string());
            Variable { name, text, is_text, is_edited: false, is_secret: masked != value, is_revealed: false }
        };
        // What the run set comes last in the map, and matters most.
        Self { step, variables: variables.into_iter().rev().map(variable).collect(), filter: String::new() }
    }

    /// A value that was no text stays a number, list or map if it still reads as one.
    pub fn edits(self) -> Map {
        let edit = |Variable { name, text, is_text, .. }| {
            let typed = if is_text { None } else { serde_json::from_str(&text).ok() };
            (name, typed.unwrap_or(Value::String(text)))
        };
        self.variables.into_iter().filter(|variable| variable.is_edited).map(edit).collect()
    }

    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) {
        kit::bar(ui, |ui| {
            text::icon(ui, icon::PAUSE_CIRCLE, Tone::Warning);
            kit::right(ui, |ui| {
                if Button::icon_only(icon::STOP, "Stop")
                    .tooltip("Stop; finally steps still run (Shift+F5)")
                    .clicked(ui)
                {
                    shell.queue(runs::Command::Cancel);
                }
                if Button::new("Step").icon(icon::SKIP_FORWARD).tooltip("Run one step (F10)").clicked(ui) {
                    shell.queue(Command::Resume(Resume::Step));
                }
                if Button::primary("Continue")
                    .icon(icon::PLAY)
                    .tooltip("Run to the next breakpoint (F5)")
                    .clicked(ui)
                {
                    shell.queue(Command::Resume(Resume::Continue));
                }
                if ui.available_width() > 380.0 {
                    Field::new("Filter variables", &mut self.filter)
                        .hint("Filter variables")
                        .width(150.0)
                        .show(ui);
                }
                let title =
                    egui::RichText::new(format!("Paused before {}", self.step.name)).font(font::strong());
                kit::left(ui, |ui| ui.add(egui::Label::new(title).truncate()));
            });
        });
        let filter = self.filter.to_lowercase();
        let mut shown: Vec<_> = self
            .variables
            .iter_mut()
            .filter(|variable| variable.name.to_lowercase().contains(&filter))
            .collect();
        ui.add_space(space::XS);
        List::new("paused variables", shown.len()).row_height(size::CONTROL + 4.0).show(ui, |ui, row| {
            ui.horizontal(|ui| shown[row].show(ui));
        });
    }
}

impl Variable {
    fn show(&mut self, ui: &mut Ui) {
        ui.add_space(space::M);
        let (rect, _) = ui.allocate_exact_size(vec2(170.0, size::CONTROL), Sense::hover());
        let ink = if self.is_edited { colors(ui).warning } else { colors(ui).code_variable };
        text::paint_line(ui, rect.left_center(), text::line(ui, &self.name, font::mono(), ink, rect.width()));
        if self.text.len() > MOST_EDITED_BYTES && !self.is_edited {
            text::muted(ui, format!("{}, too long to edit here", text::bytes(self.text.len() as u64)));
            return;
        }
        let (name, width) =
            (format!("Value of {}", self.name), ui.available_width() - size::CONTROL - 2.0 * space::S);
        let field = Field::new(&name, &mut self.text)
            .mono()
            .width(width)
            .password(self.is_secret && !self.is_revealed);
        self.is_edited |= field.show(ui).changed();
        if self.is_secret {
            self.is_revealed ^= Button::icon_only(icon::EYE, &format!("Reveal {}", self.name))
                .selected(self.is_revealed)
                .clicked(ui);
        }
    }
}

//! What will be sent.

use std::time::Duration;

use egui::{ScrollArea, Ui};
use testpion_format::{Error, Result};
use testpion_kit::{self as kit, Button, Code, Field, Language, Tone, icon, space, text};
use testpion_ops::ai::Planned;
use testpion_ops::facade::assist::Preview;
use testpion_ops::facade::privacy::Level;

use super::{Ask, Command};
use crate::{Pending, Shell};

/// Typing plans again only after a pause.
const PAUSE: Duration = Duration::from_millis(200);
const MASKS_LISTED: usize = 12;

pub struct Dialog {
    ask: Ask,
    /// `None` until the first plan says what the default is.
    level: Option<Level>,
    planning: Option<Pending<Planned>>,
    shown: Option<Result<Shown, Error>>,
    is_new: bool,
    sends_when_ready: bool,
}

struct Shown {
    planned: Box<Planned>,
    messages: Code,
}

impl From<Planned> for Shown {
    fn from(planned: Planned) -> Self {
        let transcript = planned.preview.as_ref().map(Preview::transcript).unwrap_or_default();
        Self { messages: Code::new(transcript, Language::Plain), planned: Box::new(planned) }
    }
}

impl Dialog {
    pub fn new(ask: Ask) -> Self {
        Self {
            level: ask.input.privacy,
            ask,
            planning: None,
            shown: None,
            is_new: true,
            sends_when_ready: false,
        }
    }

    /// Returns whether it stays open.
    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) -> bool {
        if let Some(planned) = Pending::finish(&mut self.planning) {
            self.level = planned
                .as_ref()
                .ok()
                .and_then(|planned| Some(planned.preview.as_ref()?.privacy))
                .or(self.level);
            self.shown = Some(planned.map(Shown::from));
        }
        let mut cancelled = false;
        let title = format!("What will be sent — {}", self.ask.title());
        let dismissed = kit::Dialog::new(&title).width(760.0).height(660.0).show(ui.ctx(), |ui| {
            self.sends_when_ready |= kit::Dialog::accept_pressed(ui.ctx());
            egui::Panel::bottom("buttons").frame(egui::Frame::NONE).show_separator_line(false).show(
                ui,
                |ui| {
                    kit::Dialog::buttons(ui, |ui| {
                        let label = if self.planned().is_some_and(|planned| planned.preview.is_none()) {
                            "Continue without AI"
                        } else {
                            "Send"
                        };
                        self.sends_when_ready |=
                            Button::primary(label).icon(icon::SPARKLE).enabled(self.can_send()).clicked(ui);
                        cancelled = Button::new("Cancel").clicked(ui);
                        text::small(ui, "Nothing has been sent yet.");
                    });
                },
            );
            if self.choices(ui) || self.is_new {
                self.plan(shell);
            }
            kit::divider(ui);
            match &mut self.shown {
                None => drop(kit::spinner(ui)),
                Some(Err(error)) => shell.error_banner(ui, error),
                Some(Ok(shown)) => shown.show(ui, shell),
            }
        });
        if self.planning.is_none()
            && std::mem::take(&mut self.sends_when_ready)
            && self.can_send()
            && let Some(Ok(shown)) = self.shown.take()
        {
            shell.queue(Command::Send(self.ask.clone(), shown.planned));
            return false;
        }
        !(dismissed || cancelled)
    }

    fn planned(&self) -> Option<&Planned> {
        Some(&self.shown.as_ref()?.as_ref().ok()?.planned)
    }

    fn can_send(&self) -> bool {
        let is_refused =
            |planned: &Planned| planned.preview.as_ref().is_some_and(|preview| preview.obstacle.is_some());
        !self.ask.needs_words() && self.planned().is_some_and(|planned| !is_refused(planned))
    }

    fn plan(&mut self, shell: &mut Shell) {
        let pause = if std::mem::take(&mut self.is_new) { Duration::ZERO } else { PAUSE };
        let mut input = self.ask.input.clone();
        if self.ask.needs_words() {
            input.question = Some("…".into());
        }
        self.planning = Some(shell.load(move |context| {
            std::thread::sleep(pause);
            context.check_cancelled()?;
            Planned::new(context, &input)
        }));
    }

    /// Returns whether the user changed one.
    fn choices(&mut self, ui: &mut Ui) -> bool {
        let input = &mut self.ask.input;
        let (words, name, hint) = match self.ask.example {
            Some(example) => (&mut input.question, "Describe it", example),
            None => (&mut input.hint, "Hint", "Optional: something that the model should know"),
        };
        let rows = if self.ask.example.is_some() { 3 } else { 1 };
        let typed = kit::form_row(ui, name, |ui| {
            Field::new(name, words.get_or_insert_default()).hint(hint).rows(rows).show(ui)
        });
        if self.is_new {
            typed.request_focus();
        }
        let mut level = self.level.unwrap_or_default();
        let switched = kit::form_row(ui, "Privacy", |ui| {
            kit::segmented(ui, &mut level, &Level::ALL.map(|level| (level, level.label())))
        });
        kit::form_row(ui, "", |ui| text::small(ui, level.description()));
        if switched {
            (self.level, input.privacy) = (Some(level), Some(level));
        }
        switched || typed.changed()
    }
}

impl Shown {
    fn show(&mut self, ui: &mut Ui, shell: &mut Shell) {
        if let Some(overview) = &self.planned.overview {
            text::strong(ui, overview);
        }
        let Some(preview) = &self.planned.preview else {
            let why = self.planned.fallback.as_deref().unwrap_or("there is nothing to ask");
            return kit::banner(
                ui,
                Tone::Neutral,
                &format!("Nothing is sent ({why}). testpion answers by its own rules."),
                |ui| {
                    if Button::new("Set up AI").clicked(ui) {
                        shell.queue(crate::ShellCommand::Remedy(testpion_format::Remedy::SetUpAi));
                    }
                },
            );
        };
        if let Some(obstacle) = &preview.obstacle {
            shell.error_banner(ui, obstacle);
        }
        ScrollArea::vertical()
            .id_salt("facts")
            .max_height(ui.available_height() * 0.5)
            .show(ui, |ui| facts(ui, preview));
        kit::section(ui, "The exact messages");
        ui.add_space(space::XS);
        crate::fill(ui, "messages", |ui| self.messages.view(ui, "The exact messages"));
    }
}

fn facts(ui: &mut Ui, preview: &Preview) {
    let wrapped = |ui: &mut Ui, label, lines: Vec<String>| {
        kit::form_row(ui, label, |ui| ui.add(egui::Label::new(lines.join("\n")).wrap()));
    };
    kit::form_row(ui, "Model", |ui| {
        text::strong(ui, format!("{} / {}", preview.provider, preview.model));
        text::muted(ui, format!("{} task", preview.tier));
        kit::badge(ui, &preview.whereabouts, if preview.local { Tone::Success } else { Tone::Warning });
    });
    wrapped(ui, "Estimate", vec![preview.estimate_line()]);
    if !preview.sections.is_empty() {
        wrapped(ui, "Sections", preview.sections.iter().map(ToString::to_string).collect());
    }
    let places = preview.masked.iter().take(MASKS_LISTED).map(ToString::to_string);
    let more = preview
        .masked
        .len()
        .checked_sub(MASKS_LISTED + 1)
        .map(|more| format!("and {} more places", more + 1));
    wrapped(
        ui,
        "Masked",
        if preview.masked.is_empty() {
            vec!["Nothing needed masking".into()]
        } else {
            places.chain(more).collect()
        },
    );
}

//! One prompt, sent to one model, and its answer as it comes.

use egui::{Panel, ScrollArea, Ui};
use testpion_format::Result;
use testpion_kit::{
    self as kit, Button, Code, Field, Language, PairsTable, Tone, colors, icon, panel_frame, text,
};
use testpion_ops::Context;
use testpion_ops::facade::llm::{Models, Provider};
use testpion_ops::lab::{PromptForm, SavePrompt, SavePromptInput, Tried, TryPrompt, TryPromptInput};
use testpion_report::display::{cost, counted, duration};

use super::{Command, Page};
use crate::commands::runs;
use crate::shell::Toast;
use crate::{Pending, Shell, ShellCommand, fill};

const FORM: &str = "playground";

#[derive(Default)]
pub(super) struct Playground {
    form: PromptForm,
    providers: Option<Vec<Provider>>,
    listing: Option<Pending<Vec<Provider>>>,
    sending: Option<Pending<Tried>>,
    /// The form as it was last sent.
    sent: PromptForm,
    outcome: Option<Result<Tried>>,
    answer: Code,
}

impl Playground {
    pub fn restore(&mut self, shell: &Shell) {
        self.form = shell.recall(FORM).unwrap_or_default();
    }

    pub fn forget_providers(&mut self) {
        self.providers = None;
    }

    pub fn send(&mut self, shell: &mut Shell) {
        let input = TryPromptInput { form: self.form.clone(), environment: shell.environment_id() };
        let language = if self.form.wants_json { Language::Json } else { Language::Plain };
        (self.sent, self.outcome, self.answer) = (self.form.clone(), None, Code::new("", language));
        self.sending = Some(shell.request::<TryPrompt>(input));
    }

    pub fn save(&self, shell: &mut Shell) {
        let tried = if self.sent == self.form {
            self.outcome.as_ref().and_then(|outcome| outcome.as_ref().ok())
        } else {
            None
        };
        let input =
            SavePromptInput { form: self.form.clone(), answer: tried.map(|tried| tried.text.clone()) };
        shell.perform::<SavePrompt>(input, |saved, shell| {
            let toast = Toast::success(format!("Saved {}", saved.path))
                .action("Run now", runs::Command::RunPath(saved.path.clone()))
                .action("Open test file", ShellCommand::open_file(saved.path));
            shell.committed(&saved.commit, toast);
        });
    }

    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) {
        self.catch_up(shell);
        let before = self.form.clone();
        kit::bar(ui, |ui| self.toolbar(ui, shell));
        let (room, frame) = (ui.available_width(), panel_frame(colors(ui).canvas));
        let answer =
            Panel::right("answer").frame(frame).default_size(room / 2.0).size_range(room * 0.25..=room * 0.7);
        answer.show(ui, |ui| fill(ui, "answer", |ui| self.answer(ui, shell)));
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| kit::padded(ui, |ui| self.fields(ui)));
        if self.form != before {
            shell.remember(FORM, &self.form);
        }
    }

    fn catch_up(&mut self, shell: &mut Shell) {
        if let Some(listed) = Pending::finish(&mut self.listing) {
            let providers = self.providers.insert(shell.ok(listed).unwrap_or_default());
            if providers.iter().all(|it| it.id != self.form.provider)
                && let Some(first) = providers.first()
            {
                self.form.provider.clone_from(&first.id);
            }
        } else if self.providers.is_none() && self.listing.is_none() {
            self.listing = Some(shell.load(providers));
        }
        if let Some(sending) = &self.sending {
            let so_far = &sending.job.progress().text;
            if so_far.len() != self.answer.text().len() {
                self.answer.set_text(so_far);
            }
        }
        if let Some(outcome) = Pending::finish(&mut self.sending) {
            if let Ok(tried) = &outcome {
                self.answer.set_text(&tried.text);
            }
            self.outcome = Some(outcome);
        }
    }

    fn toolbar(&mut self, ui: &mut Ui, shell: &mut Shell) {
        let providers = self.providers.as_deref().unwrap_or_default();
        let choices: Vec<_> =
            providers.iter().map(|provider| (provider.id.clone(), provider.title())).collect();
        if kit::select(ui, "Provider", &mut self.form.provider, &choices) {
            self.form.model.clear();
        }
        let provider = providers.iter().find(|provider| provider.id == self.form.provider);
        let default =
            provider.map(|provider| provider.default_model.as_str()).filter(|model| !model.is_empty());
        Field::new("Model", &mut self.form.model).hint(default.unwrap_or("Model")).width(180.0).show(ui);
        if kit::icon_button(ui, icon::CPU, "Set up providers").clicked() {
            shell.queue(Command::Show(Page::Providers));
        }
        if provider.is_some_and(|provider| !provider.is_local()) {
            kit::badge(ui, "leaves this computer", Tone::Warning);
        }
        kit::right(ui, |ui| {
            let is_ready = !self.form.prompt.trim().is_empty();
            if self.sending.is_some() {
                if Button::new("Cancel").icon(icon::STOP).clicked(ui) {
                    self.sending = None;
                }
            } else if Button::primary("Send").icon(icon::PAPER_PLANE_RIGHT).enabled(is_ready).clicked(ui) {
                shell.queue(Command::SendPrompt);
            }
            if Button::new("Save as test").enabled(is_ready).clicked(ui) {
                shell.queue(Command::SavePrompt);
            }
        });
    }

    fn fields(&mut self, ui: &mut Ui) {
        let form = &mut self.form;
        kit::section(ui, "System prompt");
        Field::new("System prompt text", &mut form.system).hint("Optional").rows(3).show(ui);
        kit::section(ui, "Prompt");
        Field::new("Prompt text", &mut form.prompt)
            .hint("Sent as written, with {{variables}} filled in")
            .rows(9)
            .show(ui);
        kit::section(ui, "Variables");
        PairsTable::new("Variable", &mut form.variables).show(ui);
        kit::section(ui, "Settings");
        for (label, value) in [("Temperature", &mut form.temperature), ("Most tokens", &mut form.max_tokens)]
        {
            kit::form_row(ui, label, |ui| Field::new(label, value).hint("Default").width(110.0).show(ui));
        }
        kit::form_row(ui, "Answer as", |ui| {
            kit::segmented(ui, &mut form.wants_json, &[(false, "Text"), (true, "JSON")])
        });
    }

    fn answer(&mut self, ui: &mut Ui, shell: &mut Shell) {
        match &self.outcome {
            Some(Ok(tried)) => kit::bar(ui, |ui| measures(ui, tried)),
            Some(Err(error)) => kit::padded(ui, |ui| shell.error_banner(ui, error)),
            None if self.sending.is_some() => drop(kit::bar(ui, kit::spinner)),
            None if self.answer.text().is_empty() => {
                let advice = "Write a prompt and send it. When you like the answer, save it as a test.";
                return kit::empty_state(ui, icon::CHAT_TEXT, "No answer yet", advice, |_| ());
            }
            None => drop(kit::bar(ui, |ui| text::muted(ui, "Cancelled"))),
        }
        self.answer.view(ui, "Answer");
    }
}

fn measures(ui: &mut Ui, tried: &Tried) {
    if tried.is_cut {
        kit::badge(ui, "cut off", Tone::Warning);
    }
    let measures = [
        Some(duration(tried.latency_ms)),
        Some(format!("first token {}", duration(tried.first_token_ms))),
        Some(format!(
            "{} in, {} out",
            counted(tried.tokens.input_tokens, "token"),
            tried.tokens.output_tokens
        )),
        tried.cost_usd.map(cost),
    ];
    text::muted(ui, measures.into_iter().flatten().collect::<Vec<_>>().join("  ·  "))
        .on_hover_text(&tried.model);
}

/// The workspace's own, then the built-in ones that they do not replace.
fn providers(context: &Context) -> Result<Vec<Provider>> {
    let own = Models::open(&context.home, context.workspace_if_any())?.providers;
    let mut presets = Provider::presets();
    presets.retain(|preset| own.iter().all(|own| own.id != preset.id && own.title() != preset.title()));
    // With none of its own, a workspace starts on one that sends nothing away.
    presets.sort_by_key(|preset| (preset.kind != testpion_ops::facade::llm::Kind::Mock, !preset.is_local()));
    Ok([own, presets].concat())
}

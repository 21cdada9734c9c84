//! Settings ▸ AI assistant and Model pricing.

use egui::Ui;
use testpion_format::{Error, Remedy};
use testpion_kit::{self as kit, Button, Field, Tone, icon, space, text};
use testpion_ops::NoInput;
use testpion_ops::ai::{AiStatus, FindLocalServers, FoundServer, SaveAiSettings};
use testpion_ops::facade::llm::{AiSettings, CLAUDE_APP, ModelRef, Price, Provider};
use testpion_ops::facade::privacy::Level;

use super::providers::{KeyField, ModelField};
use super::{State, Status};
use crate::commands::lab;
use crate::shell::{SettingsPage, Toast};
use crate::{Pending, Shell, ShellCommand};

#[derive(Default)]
pub struct Form {
    /// `None` while nothing is changed.
    edited: Option<AiSettings>,
    key: KeyField,
    models: [ModelField; 3],
    finding: Option<Pending<Vec<FoundServer>>>,
    found: Option<Result<Vec<FoundServer>, Error>>,
}

impl Form {
    pub fn show(&mut self, ui: &mut Ui, page: SettingsPage, status: &mut Status, shell: &mut Shell) {
        let Some(status) = status.show(ui, shell) else { return };
        let mut settings = self.edited.take().unwrap_or_else(|| status.settings.clone());
        if page == SettingsPage::Pricing {
            prices(ui, &mut settings.prices);
        } else {
            self.model(ui, &mut settings, status, shell);
            privacy(ui, &mut settings, status);
            limits(ui, &mut settings);
        }
        let is_unsaved = settings != status.settings;
        ui.add_space(space::M);
        ui.horizontal(|ui| {
            if Button::primary("Save settings").enabled(is_unsaved).clicked(ui)
                || (is_unsaved && shell.save_pressed())
            {
                save(settings.clone(), shell);
            }
            if Button::new("Revert").enabled(is_unsaved).clicked(ui) {
                settings = status.settings.clone();
            }
            if is_unsaved {
                text::small(ui, "Not saved yet");
            }
        });
        self.edited = Some(settings).filter(|settings| *settings != status.settings);
    }

    fn model(&mut self, ui: &mut Ui, settings: &mut AiSettings, status: &AiStatus, shell: &mut Shell) {
        text::muted(
            ui,
            "AI starts only when you ask, shows what it sends first, and saves nothing until you accept it.",
        );
        ui.add_space(space::S);
        kit::switch(ui, &mut settings.enabled, "Turn on the AI assistant");
        if !settings.enabled {
            return;
        }
        let [own, small, large] = &mut self.models;
        choose(ui, "Model", "Choose a provider", &mut settings.assistant, None, own, status, shell);
        if settings.assistant.provider == CLAUDE_APP {
            self.key.show(ui, &status.claude, shell);
        }
        if let Some(problem) = status.large.problem.as_ref().filter(|problem| {
            *settings == status.settings && problem.remedy != Some(Remedy::AddKey(CLAUDE_APP.into()))
        }) {
            shell.error_banner(
                ui,
                &Error {
                    hint: None,
                    remedy: problem.remedy.clone().filter(|remedy| *remedy != Remedy::SetUpAi),
                    ..problem.clone()
                },
            );
        }
        kit::form_row(ui, "", |ui| {
            if Button::new("Find models on this computer")
                .icon(icon::MAGNIFYING_GLASS)
                .enabled(self.finding.is_none())
                .clicked(ui)
            {
                self.finding = Some(shell.request::<FindLocalServers>(NoInput {}));
            }
            if Button::ghost("Manage providers").clicked(ui) {
                shell.queue(lab::Command::Show(lab::Page::Providers));
            }
        });
        self.found = Pending::finish(&mut self.finding).or(self.found.take());
        if let Some(found) = &self.found {
            local_models(ui, found, &mut settings.assistant);
        }

        kit::section(ui, "Models per task");
        text::small(
            ui,
            "Small tasks explain and write short things. Large ones write checks, tests, flows and fixes.",
        );
        let assistant = Some(settings.assistant.provider.as_str());
        choose(
            ui,
            "Small tasks",
            "Same as the assistant",
            &mut settings.small,
            assistant,
            small,
            status,
            shell,
        );
        choose(
            ui,
            "Large tasks",
            "Same as the assistant",
            &mut settings.large,
            assistant,
            large,
            status,
            shell,
        );
    }
}

/// `inherited` is the provider that an empty choice stands for.
#[allow(clippy::too_many_arguments, reason = "one row of a form")]
fn choose(
    ui: &mut Ui,
    label: &str,
    unset: &str,
    choice: &mut ModelRef,
    inherited: Option<&str>,
    models: &mut ModelField,
    status: &AiStatus,
    shell: &mut Shell,
) {
    let own = status.providers.iter().map(|own| own.provider.clone());
    let built_in =
        Provider::presets().into_iter().filter(|preset| !preset.needs_key() || preset.id == choice.provider);
    let built_in = built_in.filter(|preset| {
        status.providers.iter().all(|own| own.id != preset.id && own.provider.name != preset.name)
    });
    let providers: Vec<_> = own.chain(built_in).collect();
    let fixed = [(String::new(), unset), (CLAUDE_APP.to_owned(), "Claude (Anthropic), with your API key")];
    let choices: Vec<_> = fixed
        .into_iter()
        .chain(providers.iter().map(|provider| (provider.id.clone(), provider.title())))
        .collect();
    kit::form_row(ui, label, |ui| {
        if kit::select(ui, &format!("Provider for {label}"), &mut choice.provider, &choices) {
            choice.model.clear();
        }
        let id = Some(choice.provider.as_str()).filter(|id| !id.is_empty()).or(inherited).unwrap_or_default();
        let default = providers
            .iter()
            .chain([&status.claude.provider])
            .find(|provider| provider.id == id)
            .map(|provider| provider.default_model.as_str());
        let hint = if choice.provider.is_empty() {
            "Its model"
        } else {
            default.filter(|name| !name.is_empty()).unwrap_or("The model's name")
        };
        if !id.is_empty() {
            models.show(ui, &format!("Model for {label}"), hint, &mut choice.model, id, shell);
        }
    });
}

fn local_models(ui: &mut Ui, found: &Result<Vec<FoundServer>, Error>, choice: &mut ModelRef) {
    match found.as_deref() {
        Err(error) => kit::error_banner(ui, error, |_| ()),
        Ok([]) => kit::banner(
            ui,
            Tone::Neutral,
            "Neither Ollama nor LM Studio answers. Start one of them, then look again.",
            |_| (),
        ),
        Ok(servers) => {
            for server in servers {
                kit::form_row(ui, &server.name, |ui| {
                    ui.horizontal_wrapped(|ui| {
                        for model in &server.models {
                            let offered =
                                ModelRef { provider: server.provider.clone(), model: model.clone() };
                            if Button::ghost(model).selected(offered == *choice).clicked(ui) {
                                *choice = offered;
                            }
                        }
                        if server.models.is_empty() {
                            text::muted(ui, "It runs, and has no model yet.");
                        }
                    });
                });
            }
        }
    }
}

fn privacy(ui: &mut Ui, settings: &mut AiSettings, status: &AiStatus) {
    kit::section(ui, "Privacy");
    kit::switch(ui, &mut settings.local_only, "Local only: AI never leaves this computer");
    kit::switch(
        ui,
        &mut settings.mask_personal_data,
        "Mask personal data: e-mail addresses, phone and card numbers, IBANs",
    );
    if let Some(destination) = &status.small.destination {
        let mut shares = settings.share_test_source.as_ref() == Some(destination);
        let label = format!("Send the source of failing tests to {destination} when summarising failures");
        if kit::switch(ui, &mut shares, &label).changed() {
            settings.share_test_source = shares.then(|| destination.clone());
        }
    }
    kit::form_row(ui, "What is sent by default", |ui| {
        kit::segmented(ui, &mut settings.privacy, &Level::ALL.map(|level| (level, level.label())))
    });
    kit::form_row(ui, "", |ui| text::small(ui, settings.privacy.description()));
}

fn limits(ui: &mut Ui, settings: &mut AiSettings) {
    kit::section(ui, "Limits");
    let limits = &mut settings.limits;
    for (label, cap) in
        [("Tokens per call", &mut limits.tokens_per_call), ("Tokens per day", &mut limits.tokens_per_day)]
    {
        kit::form_row(ui, label, |ui| kit::number_field(ui, label, "No cap", cap));
    }
    kit::form_row(ui, "Cost per day ($)", |ui| {
        kit::decimal_field(ui, "Cost per day", "No cap", &mut limits.cost_per_day);
        text::small(ui, "Needs the model's price.");
    });
}

fn prices(ui: &mut Ui, prices: &mut Vec<Price>) {
    text::muted(
        ui,
        "US dollars for a million tokens in and out, for estimates, the cost cap and test results. A name may end in *.",
    );
    ui.add_space(space::S);
    let mut row = 0;
    prices.retain_mut(|price| {
        row += 1;
        let shown = ui.horizontal(|ui| {
            Field::new(&format!("Model {row}"), &mut price.model)
                .hint("claude-sonnet*")
                .mono()
                .width(260.0)
                .show(ui);
            for (label, value) in [("in", &mut price.input), ("out", &mut price.output)] {
                let mut amount = Some(*value).filter(|amount| *amount > 0.0);
                kit::decimal_field(ui, &format!("Price {label} {row}"), "0", &mut amount);
                *value = amount.unwrap_or_default();
                text::muted(ui, label);
            }
            !kit::icon_button(ui, icon::TRASH, "Remove the price").clicked()
        });
        shown.inner
    });
    if Button::new("Add a price").icon(icon::PLUS).clicked(ui) {
        prices.push(Price::default());
    }
}

fn save(mut edited: AiSettings, shell: &mut Shell) {
    edited.prices.retain(|price| !price.model.trim().is_empty());
    shell.call::<SaveAiSettings, State>(edited, |state, saved, shell| {
        if let Some(status) = shell.ok(saved) {
            let toast = Toast::success("Settings saved");
            let is_ready = status.small.problem.is_none() && !shell.layout.assistant_open;
            shell.toast(if is_ready {
                toast.action("Open the assistant", ShellCommand::ShowAssistant(true))
            } else {
                toast
            });
            (state.status.known, state.settings.edited) = (Some(Ok(status)), None);
        }
    });
}

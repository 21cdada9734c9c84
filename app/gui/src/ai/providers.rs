//! AI Lab ▸ Providers, and the fields for a key and a model's name.

use egui::{Panel, Ui};
use testpion_format::collection::Ids;
use testpion_format::{Error, Result};
use testpion_kit::{self as kit, Button, Field, MenuItem, PairsTable, Row, Tone, colors, icon, space, text};
use testpion_ops::ai::{
    AiStatus, DeleteProvider, ForgetKey, ListModels, ProviderKey, ProviderStatus, SaveKey, SaveProvider,
};
use testpion_ops::facade::llm::{Kind, Provider};
use testpion_ops::facade::store::{SecretStorage, Secrets};

use super::{State, Status};
use crate::shell::Toast;
use crate::{BackgroundJob, Pending, Shell};

#[derive(Default)]
pub struct Page {
    chosen: Option<String>,
    /// `None` while nothing is changed.
    edited: Option<Provider>,
    key: KeyField,
    models: ModelField,
}

impl Page {
    pub fn open(&mut self, id: &str) {
        *self = Self { chosen: Some(id.to_owned()), ..Self::default() };
    }

    pub fn show(&mut self, ui: &mut Ui, status: &mut Status, shell: &mut Shell) {
        let Some(status) = status.show(ui, shell) else { return };
        let list = Panel::left("providers")
            .frame(kit::panel_frame(colors(ui).canvas))
            .resizable(false)
            .exact_size(190.0);
        list.show(ui, |ui| self.list(ui, status, shell));
        match status.providers.iter().find(|own| self.chosen.as_ref() == Some(&own.id)) {
            Some(chosen) => kit::page(ui, &chosen.id, |ui| self.form(ui, chosen, shell)),
            None => {
                let advice = "A provider serves models to the assistant and to AI tests. Its key is never written to a file.";
                kit::empty_state(ui, icon::CPU, "No provider is chosen", advice, |ui| {
                    kit::menu(&Button::primary("Add a provider").caret().show(ui), |ui| {
                        self.presets(ui, status, shell)
                    });
                });
            }
        }
    }

    fn presets(&mut self, ui: &mut Ui, status: &AiStatus, shell: &mut Shell) {
        for preset in Provider::presets() {
            if kit::menu_item(
                ui,
                if preset.is_local() { icon::DESKTOP } else { icon::CLOUD },
                &preset_label(&preset),
            ) {
                self.open(&add(preset, status, shell));
            }
        }
    }

    fn list(&mut self, ui: &mut Ui, status: &AiStatus, shell: &mut Shell) {
        kit::bar(ui, |ui| {
            text::strong(ui, "Providers");
            kit::right(ui, |ui| {
                kit::menu(&kit::icon_button(ui, icon::PLUS, "New provider"), |ui| {
                    self.presets(ui, status, shell)
                });
            });
        });
        ui.add_space(space::XS);
        ui.spacing_mut().item_spacing.y = 0.0;
        for own in &status.providers {
            let row = Row::new(own.provider.title())
                .icon(if own.local { icon::DESKTOP } else { icon::CLOUD }, Tone::Neutral);
            let lacks_key = own.provider.needs_key() && own.key.is_none() && own.provider.api_key.is_empty();
            let row = if lacks_key { row.badge("no key", Tone::Warning) } else { row };
            if row.selected(self.chosen.as_ref() == Some(&own.id)).show(ui).clicked() {
                self.open(&own.id);
            }
        }
    }

    fn form(&mut self, ui: &mut Ui, saved: &ProviderStatus, shell: &mut Shell) {
        let mut provider = self.edited.take().unwrap_or_else(|| saved.provider.clone());
        ui.horizontal(|ui| {
            text::title(ui, saved.provider.title());
            let (label, tone) = if saved.local {
                ("On this computer", Tone::Success)
            } else {
                ("Leaves this computer", Tone::Warning)
            };
            kit::badge(ui, label, tone);
        });
        text::muted(ui, format!("Tests name its models as {}/<model>.", saved.id));
        ui.add_space(space::S);
        kit::form_row(ui, "Name", |ui| Field::new("Name", &mut provider.name).show(ui));
        kit::form_row(ui, "Kind", |ui| {
            kit::select(ui, "Kind", &mut provider.kind, &Kind::SUPPORTED.map(|kind| (kind, kind.label())))
        });
        if let Some(default) = provider.kind.default_url() {
            kit::form_row(ui, "Base URL", |ui| {
                Field::new("Base URL", &mut provider.base_url).hint(default).mono().show(ui)
            });
            // A key is bound to the saved address.
            let is_settled =
                (provider.kind, &provider.base_url) == (saved.provider.kind, &saved.provider.base_url);
            ui.add_enabled_ui(is_settled, |ui| self.key.show(ui, saved, shell));
        }
        kit::form_row(ui, "Default model", |ui| {
            self.models.show(
                ui,
                "Default model",
                "The model's name",
                &mut provider.default_model,
                &saved.id,
                shell,
            )
        });
        kit::form_row(ui, "Embedding model", |ui| {
            Field::new("Embedding model", &mut provider.embedding_model)
                .hint("For similarity checks")
                .mono()
                .width(260.0)
                .show(ui)
        });
        kit::form_row(ui, "Timeout (ms)", |ui| {
            kit::number_field(ui, "Timeout", "300000", &mut provider.timeout_ms)
        });
        kit::section(ui, "Headers");
        if provider.kind == Kind::Mock {
            text::small(
                ui,
                r#"x-mock-rules holds [{ "match": "regex", "response": "text" }], and x-mock-latency-ms a delay."#,
            );
        }
        PairsTable::new("Headers", &mut provider.headers).show(ui);

        let is_unsaved = provider != saved.provider;
        ui.add_space(space::M);
        ui.horizontal(|ui| {
            if Button::primary("Save").enabled(is_unsaved).clicked(ui) || (is_unsaved && shell.save_pressed())
            {
                shell.commit::<SaveProvider>(provider.clone(), format!("Saved {}", provider.title()));
            }
            if Button::new("Revert").enabled(is_unsaved).clicked(ui) {
                provider = saved.provider.clone();
            }
            if kit::right(ui, |ui| Button::ghost("Delete").icon(icon::TRASH).tone(Tone::Danger).clicked(ui)) {
                shell.commit::<DeleteProvider>(
                    saved.provider.clone(),
                    format!("Deleted {}", saved.provider.title()),
                );
            }
        });
        self.edited = Some(provider).filter(|provider| *provider != saved.provider);
    }
}

fn preset_label(preset: &Provider) -> String {
    if preset.is_local() && preset.kind != Kind::Mock {
        format!("{} (local)", preset.name)
    } else {
        preset.name.clone()
    }
}

/// Returns the new provider's id.
fn add(mut preset: Provider, status: &AiStatus, shell: &mut Shell) -> String {
    if status.providers.iter().any(|own| own.id == preset.id) {
        preset.id = status.providers.iter().map(|own| own.id.clone()).collect::<Ids>().claim(&preset.id);
    }
    let id = preset.id.clone();
    let message = format!("Added {}", preset.name);
    shell.commit::<SaveProvider>(preset, message);
    id
}

#[derive(Default)]
pub struct KeyField {
    typed: String,
    saving: BackgroundJob,
}

impl KeyField {
    pub fn show(&mut self, ui: &mut Ui, provider: &ProviderStatus, shell: &mut Shell) {
        let variable = Secrets::variable_name(&provider.provider.key_name());
        kit::form_row(ui, "API key", |ui| {
            let hint = if provider.key.is_some() {
                kit::HIDDEN
            } else if provider.provider.needs_key() {
                "Paste the key"
            } else {
                "None needed, as a rule"
            };
            let width = (ui.available_width() - 170.0).clamp(60.0, 260.0);
            let field =
                Field::new("API key", &mut self.typed).hint(hint).password(true).width(width).show(ui);
            let can_save = !self.typed.trim().is_empty() && !self.saving.is_running();
            if Button::new("Save key").enabled(can_save).clicked(ui) || (can_save && Field::submitted(&field))
            {
                let key = ProviderKey { provider: provider.id.clone(), key: std::mem::take(&mut self.typed) };
                self.saving = shell.call::<SaveKey, State>(key, after("The key works, and is saved"));
            }
            if matches!(provider.key, Some(SecretStorage::Keychain | SecretStorage::Memory))
                && Button::ghost("Remove").clicked(ui)
            {
                shell.call::<ForgetKey, State>(provider.id.clone(), after("The key is removed"));
            }
            if self.saving.is_running() {
                kit::spinner(ui);
            }
        });
        let note = match provider.key {
            None => "It is checked with the provider, then kept in the system's keychain for this host only."
                .to_owned(),
            Some(SecretStorage::Keychain) => "Kept in the system's keychain, for this host only.".to_owned(),
            Some(SecretStorage::EnvironmentVariable) => "Taken from an environment variable.".to_owned(),
            Some(SecretStorage::Memory) => {
                format!("There is no keychain, so it lasts until testpion closes. {variable} keeps it.")
            }
        };
        kit::form_row(ui, "", |ui| {
            ui.add(
                egui::Label::new(egui::RichText::new(note).font(kit::font::small()).color(colors(ui).faint))
                    .wrap(),
            )
        });
    }
}

fn after<T>(message: &'static str) -> impl FnOnce(&mut State, Result<T>, &mut Shell) {
    move |state, outcome, shell| match outcome {
        Ok(_) => {
            shell.toast(Toast::success(message));
            state.status.read_again(shell);
        }
        Err(error) => shell.fail(Error { remedy: None, ..error }),
    }
}

/// A model's name, with a menu that asks the provider for its models.
#[derive(Default)]
pub struct ModelField {
    listing: Option<Pending<Vec<String>>>,
    listed: Option<Result<Vec<String>>>,
}

impl ModelField {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        name: &str,
        hint: &str,
        model: &mut String,
        provider: &str,
        shell: &mut Shell,
    ) {
        Field::new(name, model)
            .hint(hint)
            .mono()
            .width((ui.available_width() - 40.0).clamp(60.0, 200.0))
            .show(ui);
        let opener = kit::icon_button(ui, icon::LIST_MAGNIFYING_GLASS, "List the provider's models");
        if opener.clicked() {
            (self.listing, self.listed) = (Some(shell.request::<ListModels>(provider.to_owned())), None);
        }
        self.listed = Pending::finish(&mut self.listing).or(self.listed.take());
        kit::menu(&opener, |ui| match self.listed.as_ref().map(Result::as_deref) {
            None => drop(kit::spinner(ui)),
            Some(Err(error)) => drop(text::toned(ui, &error.message, Tone::Danger)),
            Some(Ok([])) => drop(text::muted(ui, "The provider has no models.")),
            Some(Ok(names)) => drop(egui::ScrollArea::vertical().max_height(320.0).show(ui, |ui| {
                for listed in names {
                    if MenuItem::choice(listed, listed == model).clicked(ui) {
                        model.clone_from(listed);
                    }
                }
            })),
        });
    }
}

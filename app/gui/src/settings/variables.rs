//! What environments and the workspace share: saving, their secrets and current values.

use egui::Ui;
use serde::{Deserialize, Serialize};
use testpion_format::workspace::Pairs;
use testpion_format::{Result, template};
use testpion_kit::{self as kit, Button, Tone, icon, space, text};
use testpion_ops::Context;
use testpion_ops::environments::{ForgetSecret, ReadSecret, ResetCurrentValues, SecretState, SecretVariable};
use testpion_ops::facade::store::{Scope, SecretStorage};

use super::Command;
use crate::{Event, Pending, Shell};

/// A file as it was read, and as the user has edited it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Editable<T> {
    pub saved: T,
    pub edited: T,
}

impl<T: Clone + PartialEq> Editable<T> {
    pub fn new(saved: T) -> Self {
        Self { edited: saved.clone(), saved }
    }

    pub fn is_unsaved(&self) -> bool {
        self.saved != self.edited
    }

    /// Edits stay, with the hash of the file that they were made from, so saving them cannot overwrite `disk`.
    pub fn update_from(&mut self, disk: T) {
        if !self.is_unsaved() {
            self.edited = disk.clone();
        }
        self.saved = disk;
    }

    /// Edits that were made while `sent` was being saved stay.
    pub fn was_saved(&mut self, sent: &T, saved: T, keep_editing: impl FnOnce(&mut T, &T)) {
        if self.edited == *sent {
            self.edited = saved.clone();
        } else {
            keep_editing(&mut self.edited, &saved);
        }
        self.saved = saved;
    }

    pub fn buttons(&mut self, ui: &mut Ui, shell: &mut Shell) {
        let is_unsaved = self.is_unsaved();
        if Button::primary("Save").enabled(is_unsaved).clicked(ui) {
            shell.queue(Command::Save);
        }
        if Button::new("Revert").enabled(is_unsaved).clicked(ui) {
            self.edited = self.saved.clone();
        }
        if is_unsaved {
            text::small(ui, "Not saved yet");
        }
    }
}

pub fn report_saved(name: &str, notices: Vec<String>, path: &str, shell: &mut Shell) {
    shell.toast(crate::shell::with_notes(format!("Saved {name}"), &notices));
    shell.emit(Event::FilesChanged(vec![path.to_owned()]));
}

/// The values that are on this computer only, of an environment or else the workspace.
#[derive(Default)]
pub struct LocalValues {
    /// The environment and the secret keys that `found` is, or will be, for.
    asked: Option<(Option<String>, Vec<String>)>,
    loading: Option<Pending<Found>>,
    found: Found,
    revealed: Option<String>,
}

#[derive(Default)]
struct Found {
    secrets: Vec<(String, SecretState)>,
    current: Vec<(String, String)>,
}

fn scope_of(environment: Option<String>) -> Scope {
    environment.map_or(Scope::Global, Scope::Environment)
}

fn find(context: &Context, environment: Option<String>, keys: Vec<String>) -> Result<Found> {
    let mut found = Found::default();
    for key in keys {
        let variable = SecretVariable { environment: environment.clone(), key: key.clone() };
        found.secrets.push((key, context.call::<ReadSecret>(variable)?));
    }
    for (name, current) in context.workspace()?.current_values(&scope_of(environment))? {
        let shown = if current.secret { kit::HIDDEN.into() } else { template::display(&current.value) };
        found.current.push((name, shown.into_owned()));
    }
    Ok(found)
}

impl LocalValues {
    pub fn on(&mut self, event: &Event) {
        if matches!(event, Event::EnvironmentChanged | Event::RunFinished { .. } | Event::FilesChanged(_)) {
            self.asked = None;
        }
    }

    pub fn show(&mut self, ui: &mut Ui, environment: Option<&str>, saved: &Pairs, shell: &mut Shell) {
        let keys = saved.iter().filter(|variable| variable.secret).map(|variable| variable.key.clone());
        let wanted = (environment.map(str::to_owned), keys.collect());
        if self.asked.as_ref() != Some(&wanted) {
            if self.asked.replace(wanted.clone()).is_some() {
                (self.found, self.revealed) = (Found::default(), None);
            }
            self.loading = Some(shell.load(|context| find(context, wanted.0, wanted.1)));
        }
        if let Some(found) = shell.receive(&mut self.loading) {
            self.found = found;
        }
        self.secrets(ui, environment, shell);
        self.current_values(ui, environment, shell);
    }

    fn secrets(&mut self, ui: &mut Ui, environment: Option<&str>, shell: &mut Shell) {
        if self.found.secrets.is_empty() {
            return;
        }
        kit::section(ui, "Secrets");
        text::muted(
            ui,
            "Their values are never written to the workspace. In CI, set the variable named below.",
        );
        for (key, secret) in &self.found.secrets {
            let is_revealed = self.revealed.as_ref() == Some(key);
            kit::card(ui, |ui| {
                ui.horizontal(|ui| {
                    text::strong(ui, key);
                    let (place, tone) = match secret.storage {
                        Some(SecretStorage::Keychain) => ("In the keychain", Tone::Success),
                        Some(SecretStorage::EnvironmentVariable) => ("From the variable", Tone::Success),
                        Some(SecretStorage::Memory) => {
                            ("No keychain: kept until testpion closes", Tone::Warning)
                        }
                        None => ("No value on this computer", Tone::Danger),
                    };
                    kit::badge(ui, place, tone);
                    kit::right(ui, |ui| {
                        let is_ours =
                            matches!(secret.storage, Some(SecretStorage::Keychain | SecretStorage::Memory));
                        if is_ours && kit::icon_button(ui, icon::TRASH, &format!("Forget {key}")).clicked() {
                            let variable =
                                SecretVariable { environment: environment.map(Into::into), key: key.clone() };
                            change(shell, move |context| context.call::<ForgetSecret>(variable));
                        }
                        let name = format!("Show {key}");
                        let eye = Button::icon_only(icon::EYE, &name).selected(is_revealed);
                        if secret.value.is_some() && eye.clicked(ui) {
                            self.revealed = (!is_revealed).then(|| key.clone());
                        }
                    });
                });
                let revealed = if is_revealed { secret.value.as_ref() } else { None };
                text::mono(ui, revealed.unwrap_or(&secret.variable));
            });
        }
    }

    fn current_values(&self, ui: &mut Ui, environment: Option<&str>, shell: &mut Shell) {
        if self.found.current.is_empty() {
            return;
        }
        kit::section(ui, "Current values");
        text::muted(
            ui,
            "Scripts and set steps wrote these. On this computer they take the place of the saved ones.",
        );
        kit::facts(ui, self.found.current.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        ui.add_space(space::XS);
        if Button::new("Reset current values").icon(icon::ARROW_COUNTER_CLOCKWISE).clicked(ui) {
            let scope = scope_of(environment.map(Into::into));
            change(shell, move |context| context.call::<ResetCurrentValues>(scope));
        }
    }
}

fn change(shell: &mut Shell, work: impl FnOnce(&Context) -> Result<()> + Send + 'static) {
    shell.start(work, |done, shell| {
        shell.ok(done);
        shell.emit(Event::EnvironmentChanged);
    });
}

//! Settings that belong to the user, not to a workspace.

use std::fmt::Display;
use std::str::FromStr;

use egui::Ui;
use testpion_kit::{self as kit, space, text};
use testpion_ops::facade::store::SettingsSection;
use testpion_ops::facade::store::runs::Retention;
use testpion_ops::masking::SecretSettings;
use testpion_ops::setup::SaveSettings;

use super::variables::Editable;
use crate::shell::Theme;
use crate::{Pending, Shell, ShellCommand};

pub fn appearance(ui: &mut Ui, shell: &mut Shell) {
    ui.add_space(space::S);
    let mut theme = shell.layout.theme;
    if kit::form_row(ui, "Theme", |ui| kit::segmented(ui, &mut theme, &Theme::ALL)) {
        shell.queue(ShellCommand::Theme(theme));
    }
    let sizes = [(90, "90%"), (100, "100%"), (110, "110%"), (125, "125%"), (150, "150%")];
    let mut percent = (shell.layout.zoom * 100.0).round() as u16;
    if kit::form_row(ui, "Size", |ui| kit::segmented(ui, &mut percent, &sizes)) {
        ui.set_zoom_factor(f32::from(percent) / 100.0);
    }
}

/// One section of the user's settings file, as it is being edited.
#[derive(Default)]
pub struct Section<T> {
    draft: Option<Editable<T>>,
    loading: Option<Pending<T>>,
}

impl<T: SettingsSection + Clone + PartialEq + Send + 'static> Section<T> {
    pub fn save(&mut self, shell: &mut Shell) {
        if let Some(Editable { edited, .. }) = self.draft.clone() {
            self.loading = Some(shell.request::<SaveSettings<T>>(edited));
        }
    }

    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell, form: fn(&mut Ui, &mut T)) {
        if let Some(read) = Pending::finish(&mut self.loading) {
            let read = shell.ok(read);
            let draft = self.draft.get_or_insert_with(|| Editable::new(T::default()));
            if let Some(saved) = read {
                draft.update_from(saved);
            }
        }
        let Some(draft) = &mut self.draft else {
            self.loading.get_or_insert_with(|| shell.load(|context| context.home.settings()));
            return;
        };
        form(ui, &mut draft.edited);
        ui.add_space(space::XS);
        ui.horizontal(|ui| draft.buttons(ui, shell));
    }
}

pub fn history(ui: &mut Ui, retention: &mut Retention) {
    fn limit<T: Copy + Default + PartialEq + Display + FromStr>(ui: &mut Ui, label: &str, limit: &mut T) {
        let mut typed = Some(*limit).filter(|limit| *limit != T::default());
        kit::form_row(ui, label, |ui| kit::number_field(ui, label, "No limit", &mut typed));
        *limit = typed.unwrap_or_default();
    }
    let rule = "After a run, the oldest runs past either limit are deleted. \
        Each test's last passing response is always kept.";
    text::muted(ui, rule);
    ui.add_space(space::S);
    limit(ui, "Runs to keep", &mut retention.keep_runs);
    limit(ui, "Megabytes to keep", &mut retention.max_megabytes);
}

pub fn masking(ui: &mut Ui, settings: &mut SecretSettings) {
    let advice =
        "Secrets, and fields with names such as password or token, are masked before anything is recorded.";
    text::muted(ui, advice);
    let lists = [
        ("More names to mask", "pin, x-session", &mut settings.sensitive_names),
        (
            "System variables that {{$env.NAME}} may read",
            "USER, API_HOST",
            &mut settings.allowed_os_variables,
        ),
    ];
    for (label, hint, names) in lists {
        kit::section(ui, label);
        if let Some(typed) = kit::derived_field(ui, label, names.join(", "), |ui, typed| {
            kit::Field::new(label, typed).hint(hint).mono().show(ui)
        }) {
            *names =
                typed.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect();
        }
    }
}

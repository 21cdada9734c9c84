//! Settings ▸ Environments.

use egui::Ui;
use testpion_format::Error;
use testpion_format::workspace::KeyValue;
use testpion_kit::{self as kit, Answer, Button, Field, MenuItem, Prompt, Tone, icon, space, text};
use testpion_ops::NoInput;
use testpion_ops::collections::ExportInput;
use testpion_ops::environments::{
    DeleteEnvironment, EnvironmentFile, EnvironmentList, EnvironmentName, ListEnvironments, SaveEnvironment,
};

use super::State;
use super::variables::{self, Editable, LocalValues};
use crate::commands::collections;
use crate::{Event, Pending, Shell, ShellCommand};

const DRAFTS: &str = "settings.environments";

#[derive(Default)]
pub struct Page {
    drafts: Vec<Editable<EnvironmentFile>>,
    broken: Vec<Error>,
    loading: Option<Pending<EnvironmentList>>,
    /// The id of the environment on show, if it is not the one in use.
    shown: Option<String>,
    local: LocalValues,
    pub is_dialog_open: bool,
    /// The environment that is being named before it is made.
    naming: Option<(Prompt, EnvironmentFile)>,
}

impl Page {
    pub fn on(&mut self, event: &Event, shell: &mut Shell) {
        self.local.on(event);
        if *event == Event::WorkspaceOpened {
            self.drafts = shell.recall(DRAFTS).unwrap_or_default();
        }
        if *event == Event::WorkspaceOpened || event.touches("environments") {
            self.loading = Some(shell.request::<ListEnvironments>(NoInput {}));
        }
    }

    fn receive(&mut self, shell: &mut Shell) {
        let Some(found) = shell.receive(&mut self.loading) else {
            return;
        };
        let mut before = std::mem::take(&mut self.drafts);
        for file in found.environments {
            let kept = before.iter().position(|draft| draft.saved.path == file.path);
            let mut draft =
                kept.map_or_else(|| Editable::new(file.clone()), |index| before.swap_remove(index));
            draft.update_from(file);
            self.drafts.push(draft);
        }
        self.broken = found.broken;
    }

    fn remember(&self, shell: &mut Shell) {
        let mut unsaved: Vec<_> = self.drafts.iter().filter(|draft| draft.is_unsaved()).cloned().collect();
        for draft in &mut unsaved {
            crate::views::drop_secret_values(
                &mut draft.edited.environment.variables,
                &draft.saved.environment.variables,
            )
        }
        shell.remember(DRAFTS, &unsaved);
    }

    fn index(&self, shell: &Shell) -> usize {
        let position = |id: String| self.drafts.iter().position(|draft| draft.saved.environment.id == id);
        self.shown
            .clone()
            .and_then(position)
            .or_else(|| position(shell.environment_id()?))
            .unwrap_or_default()
    }

    pub fn ask_for_name(&mut self) {
        let mut file = EnvironmentFile::unsaved("");
        file.environment.variables.push(KeyValue::new("baseUrl", ""));
        self.naming = Some((Prompt::new("New environment", "Create", ""), file));
    }

    pub fn save(&mut self, shell: &mut Shell) {
        if let Some(draft) = self.drafts.get(self.index(shell)).filter(|draft| draft.is_unsaved()) {
            save(draft.edited.clone(), shell);
        }
    }

    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) {
        self.receive(shell);
        text::muted(
            ui,
            "An environment gives {{variables}} their values. The top bar chooses the one in use.",
        );
        for error in &self.broken {
            shell.error_banner(ui, error);
        }
        ui.add_space(space::S);
        let index = self.index(shell);
        ui.horizontal_wrapped(|ui| {
            for (position, draft) in self.drafts.iter().enumerate() {
                let environment = &draft.saved.environment;
                let icon = if environment.is_production { icon::WARNING } else { icon::GLOBE_SIMPLE };
                let icon = if draft.is_unsaved() { icon::PENCIL_SIMPLE } else { icon };
                if Button::ghost(&environment.name).icon(icon).selected(position == index).clicked(ui) {
                    self.shown = Some(environment.id.clone());
                }
            }
            if Button::ghost("New environment…").icon(icon::PLUS).clicked(ui) {
                self.ask_for_name();
            }
            if Button::ghost("Import…").icon(icon::DOWNLOAD_SIMPLE).clicked(ui) {
                shell.queue(collections::Command::Import(None));
            }
        });
        kit::divider(ui);
        if index < self.drafts.len() {
            ui.push_id(index, |ui| self.form(ui, index, shell));
            self.remember(shell);
        }
        if let Some(answer) = self.naming.as_mut().and_then(|(prompt, _)| prompt.show(ui, None))
            && let Some((prompt, mut file)) = self.naming.take()
            && answer == Answer::Yes
        {
            prompt.value().clone_into(&mut file.environment.name);
            save(file, shell);
        }
    }

    /// The environment in use, over whatever view is open. It shares its unsaved edits with the page.
    pub fn dialog(&mut self, ui: &Ui, shell: &mut Shell) {
        if !self.is_dialog_open {
            return;
        }
        self.receive(shell);
        let id = shell.environment_id();
        let Some(draft) =
            self.drafts.iter_mut().find(|draft| Some(&draft.saved.environment.id) == id.as_ref())
        else {
            return self.is_dialog_open = false;
        };
        let mut saves = kit::Dialog::save_pressed(ui);
        let mut cancels = false;
        let title = format!("Variables of {}", draft.saved.environment.name);
        let dismissed = kit::Dialog::new(&title).width(680.0).show(ui, |ui| {
            crate::views::variable_table(ui, &mut draft.edited.environment.variables);
            kit::Dialog::buttons(ui, |ui| {
                saves |= Button::primary("Save").clicked(ui);
                cancels = Button::new("Cancel").clicked(ui);
            });
        });
        if cancels {
            draft.edited = draft.saved.clone();
        } else if saves && draft.is_unsaved() {
            save(draft.edited.clone(), shell);
        }
        self.is_dialog_open = !(saves || cancels || dismissed);
        self.remember(shell);
    }

    fn form(&mut self, ui: &mut Ui, index: usize, shell: &mut Shell) {
        let draft = &mut self.drafts[index];
        let environment = &mut draft.edited.environment;
        ui.add_space(space::S);
        kit::form_row(ui, "Name", |ui| {
            Field::new("Environment name", &mut environment.name).width(280.0).show(ui)
        });
        kit::form_row(ui, "Production", |ui| {
            kit::switch(ui, &mut environment.is_production, "Ask before a request changes data")
        });
        kit::section(ui, "Variables");
        crate::views::variable_table(ui, &mut environment.variables);
        ui.add_space(space::XS);
        let mut copy = None;
        ui.horizontal(|ui| {
            draft.buttons(ui, shell);
            let environment = &draft.saved.environment;
            kit::right(ui, |ui| {
                kit::more_menu(ui, "Environment actions", |ui| {
                    if kit::menu_item(ui, icon::COPY, "Duplicate…") {
                        copy = Some(draft.edited.environment.clone());
                    }
                    if kit::menu_item(ui, icon::EXPORT, "Export for Postman…") {
                        let input =
                            ExportInput { collection: None, environment: Some(environment.id.clone()) };
                        shell.queue(collections::Command::Export(input));
                    }
                    if MenuItem::new(icon::TRASH, "Delete").tone(Tone::Danger).clicked(ui) {
                        let input = EnvironmentName { environment: environment.id.clone() };
                        shell.commit::<DeleteEnvironment>(input, format!("Deleted {}", environment.name));
                    }
                });
                if shell.environment().is_some_and(|chosen| chosen.id == environment.id) {
                    kit::badge(ui, "In use", Tone::Success);
                } else if Button::new("Use this environment").clicked(ui) {
                    shell.queue(ShellCommand::ChooseEnvironment(Some(environment.id.clone())));
                }
            });
        });
        let saved = &draft.saved.environment;
        self.local.show(ui, Some(&saved.id), &saved.variables, shell);
        if let Some(environment) = copy {
            let prompt =
                Prompt::new("Duplicate the environment", "Create", format!("{} copy", environment.name));
            self.naming = Some((prompt, EnvironmentFile { environment, ..EnvironmentFile::unsaved("") }));
        }
    }
}

fn save(file: EnvironmentFile, shell: &mut Shell) {
    shell.call::<SaveEnvironment, State>(file.clone(), move |state, saved, shell| {
        let Some(outcome) = shell.ok(saved) else { return };
        let (page, saved) = (&mut state.environments, outcome.saved);
        variables::report_saved(&saved.environment.name, outcome.notices, &saved.path, shell);
        page.shown = Some(saved.environment.id.clone());
        if let Some(draft) = page.drafts.iter_mut().find(|draft| draft.saved.path == saved.path) {
            draft.was_saved(&file, saved, |edited, saved| edited.hash.clone_from(&saved.hash));
        }
        page.remember(shell);
    });
}

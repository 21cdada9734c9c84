//! The Settings view. Other areas add their own sections.

mod environments;
mod general;
mod variables;
mod workspace;

use egui::Ui;
use strum::VariantArray;
use testpion_kit::{self as kit, Row, Tone, icon, space, text};
use testpion_ops::collections::SendInput;
use testpion_ops::collections::variables::{SetVariable, SetVariableInput};
use testpion_ops::facade::store::runs::Retention;
use testpion_ops::masking::SecretSettings;

use crate::commands::settings::Command;

use crate::shell::SettingsPage;
use crate::{Action, Area, Event, Place, Shell, ShellCommand, View};

#[derive(Default)]
pub struct State {
    environments: environments::Page,
    workspace: workspace::Page,
    history: general::Section<Retention>,
    masking: general::Section<SecretSettings>,
}

fn open_page(shell: &Shell) -> SettingsPage {
    let mut pages = SettingsPage::VARIANTS.iter().copied();
    pages.find(|page| page.look().1 == shell.layout.settings_section).unwrap_or_default()
}

impl Area for State {
    type Command = Command;

    fn run(&mut self, command: Command, shell: &mut Shell) {
        match (command, open_page(shell)) {
            (Command::Save, SettingsPage::Workspace) => self.workspace.save(shell),
            (Command::Save, SettingsPage::Masking) => self.masking.save(shell),
            (Command::Save, SettingsPage::History) => self.history.save(shell),
            (Command::Save, _) => self.environments.save(shell),
            (Command::EditInUse, _) => self.environments.is_dialog_open = true,
            (Command::SetVariable { name, value, request }, _) => {
                let request = request.unwrap_or_else(|| SendInput {
                    draft: Some(Box::default()),
                    environment: shell.environment_id(),
                    ..SendInput::default()
                });
                let input = SetVariableInput { request, name: name.clone(), value };
                shell.perform::<SetVariable>(input, move |set, shell| {
                    shell.emit(Event::FilesChanged(vec![set.path]));
                    shell.emit(Event::EnvironmentChanged);
                    shell.toast(crate::shell::Toast::success(format!("Set {name} in {}", set.place)));
                });
            }
            (Command::NewEnvironment, _) => {
                self.environments.ask_for_name();
                shell.queue(ShellCommand::Settings(SettingsPage::Environments));
            }
        }
    }

    fn draw(&mut self, ui: &mut Ui, place: Place<'_>, shell: &mut Shell) {
        match place {
            Place::Dialogs => self.environments.dialog(ui, shell),
            Place::Sidebar(View::Settings) => sections(ui, shell),
            Place::Main(View::Settings) => {
                let page = open_page(shell);
                let (_, title) = page.look();
                kit::page(ui, title, |ui| {
                    text::title(ui, title);
                    match page {
                        SettingsPage::Environments => self.environments.show(ui, shell),
                        SettingsPage::Workspace => self.workspace.show(ui, shell),
                        SettingsPage::Masking => self.masking.show(ui, shell, general::masking),
                        SettingsPage::History => self.history.show(ui, shell, general::history),
                        SettingsPage::Appearance => general::appearance(ui, shell),
                        _ => shell.draw(ui, Place::Settings(page)),
                    }
                });
            }
            _ => {}
        }
    }

    fn actions(&self, shell: &Shell) -> Vec<Action> {
        let mut actions = Vec::new();
        if shell.view() == View::Settings
            && [
                SettingsPage::Environments,
                SettingsPage::Workspace,
                SettingsPage::Masking,
                SettingsPage::History,
            ]
            .contains(&open_page(shell))
        {
            actions.push(
                Action::new(icon::FLOPPY_DISK, "Save", Command::Save)
                    .key(egui::Key::S)
                    .reach(crate::shell::Reach::View),
            );
        }
        actions
    }

    fn on(&mut self, event: &Event, shell: &mut Shell) {
        self.environments.on(event, shell);
        self.workspace.on(event, shell);
    }
}

fn sections(ui: &mut Ui, shell: &mut Shell) {
    kit::bar(ui, |ui| text::strong(ui, "Settings"));
    ui.add_space(space::XS);
    ui.spacing_mut().item_spacing.y = 1.0;
    for page in SettingsPage::VARIANTS {
        let (icon, title) = page.look();
        if Row::new(title).icon(icon, Tone::Neutral).selected(*page == open_page(shell)).show(ui).clicked() {
            shell.queue(ShellCommand::Settings(*page));
        }
    }
}

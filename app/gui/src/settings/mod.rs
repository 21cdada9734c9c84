//! The Settings view. Other areas add their own sections.

mod environments;
mod general;
mod variables;
mod workspace;

use egui::Ui;
use testpion_kit::{self as kit, Row, Tone, icon, space, text};
use testpion_ops::collections::SendInput;
use testpion_ops::collections::variables::{SetVariable, SetVariableInput};
use testpion_ops::facade::store::runs::Retention;
use testpion_ops::masking::SecretSettings;

use crate::commands::settings::Command;

use crate::{Action, Area, Event, Place, Shell, ShellCommand, View};

const ENVIRONMENTS: &str = "Environments";
const WORKSPACE: &str = "Workspace";
const MASKING: &str = "Masking";
const HISTORY: &str = "Run history";
const APPEARANCE: &str = "Appearance";

#[derive(Default)]
pub struct State {
    environments: environments::Page,
    workspace: workspace::Page,
    history: general::Section<Retention>,
    masking: general::Section<SecretSettings>,
}

fn open_section(shell: &Shell) -> &'static str {
    let mut sections = shell.settings_sections().into_iter();
    sections.find(|title| *title == shell.layout.settings_section).unwrap_or(ENVIRONMENTS)
}

impl Area for State {
    type Command = Command;

    const SETTINGS: &'static [&'static str] = &[ENVIRONMENTS, WORKSPACE, MASKING, HISTORY, APPEARANCE];

    fn run(&mut self, command: Command, shell: &mut Shell) {
        match (command, open_section(shell)) {
            (Command::Save, WORKSPACE) => self.workspace.save(shell),
            (Command::Save, MASKING) => self.masking.save(shell),
            (Command::Save, HISTORY) => self.history.save(shell),
            (Command::Save, _) => self.environments.save(shell),
            (Command::EditInUse, _) => self.environments.is_dialog_open = true,
            (Command::SetVariable { name, value, request }, _) => {
                let request = request.unwrap_or_else(|| SendInput {
                    draft: Some(Box::default()),
                    environment: shell.environment_id(),
                    ..SendInput::default()
                });
                let input = SetVariableInput { request, name: name.clone(), value };
                shell.call::<SetVariable, Self>(input, move |_, set, shell| {
                    let Some(set) = shell.ok(set) else { return };
                    shell.emit(Event::FilesChanged(vec![set.path]));
                    shell.emit(Event::EnvironmentChanged);
                    shell.toast(crate::shell::Toast::success(format!("Set {name} in {}", set.place)));
                });
            }
            (Command::NewEnvironment, _) => {
                self.environments.ask_for_name();
                shell.queue(ShellCommand::Settings(ENVIRONMENTS));
            }
        }
    }

    fn draw(&mut self, ui: &mut Ui, place: Place<'_>, shell: &mut Shell) {
        match place {
            Place::Dialogs => self.environments.dialog(ui, shell),
            Place::Sidebar(View::Settings) => sections(ui, shell),
            Place::Main(View::Settings) => {
                let title = open_section(shell);
                kit::page(ui, title, |ui| {
                    text::title(ui, title);
                    match title {
                        ENVIRONMENTS => self.environments.show(ui, shell),
                        WORKSPACE => self.workspace.show(ui, shell),
                        MASKING => self.masking.show(ui, shell, general::masking),
                        HISTORY => self.history.show(ui, shell, general::history),
                        APPEARANCE => general::appearance(ui, shell),
                        _ => shell.draw(ui, Place::Settings(title)),
                    }
                });
            }
            _ => {}
        }
    }

    fn actions(&self, shell: &Shell) -> Vec<Action> {
        let mut actions = Vec::new();
        if shell.view() == View::Settings
            && [ENVIRONMENTS, WORKSPACE, MASKING, HISTORY].contains(&open_section(shell))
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
    for title in shell.settings_sections() {
        let icon = match title {
            ENVIRONMENTS => icon::GLOBE_SIMPLE,
            WORKSPACE => icon::FOLDER_SIMPLE,
            MASKING => icon::EYE_SLASH,
            HISTORY => icon::CLOCK_COUNTER_CLOCKWISE,
            APPEARANCE => icon::CIRCLE_HALF,
            "Model pricing" => icon::COINS,
            "Monitors" => icon::HEARTBEAT,
            _ if title.starts_with("AI") => icon::SPARKLE,
            _ => icon::SLIDERS_HORIZONTAL,
        };
        if Row::new(title).icon(icon, Tone::Neutral).selected(title == open_section(shell)).show(ui).clicked()
        {
            shell.queue(ShellCommand::Settings(title));
        }
    }
}

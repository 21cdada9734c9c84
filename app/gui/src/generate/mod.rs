//! Tests from API definitions: what would be written, and writing it.

mod mock;
mod plan;

use egui::Ui;
use testpion_format::words;
use testpion_kit::{self as kit, Button, icon};
use testpion_ops::ItemRef;
use testpion_ops::collections::{Import, ImportInput};

use self::plan::Plan;
pub use self::plan::Recipe;
use crate::commands::runs;
use crate::shell::Toast;
use crate::{Action, Area, Place, Shell, ShellCommand, Subject, View};

#[derive(Default)]
pub struct State {
    plan: Option<Plan>,
    mocks: mock::Mocks,
}

pub enum Command {
    /// Asks for a definition's file, and shows the tests that would be written.
    Pick,
    Import(String),
    /// Shows what would be written.
    Plan(Recipe),
    Write(Recipe),
    StartMock {
        path: String,
        is_stateful: bool,
    },
    StopMock(String),
}

impl crate::AreaCommand for Command {}

impl Area for State {
    type Command = Command;

    fn run(&mut self, command: Command, shell: &mut Shell) {
        match command {
            Command::Pick => {
                let paths = shell.paths.clone();
                let pick = move |context: &testpion_ops::Context| {
                    paths.file("Choose an API definition", &context.root())
                };
                shell.after(pick, |path, shell| {
                    shell.queue(Command::Plan(Recipe::Tests(path.to_string_lossy().into_owned())))
                });
            }
            Command::Import(path) => {
                shell.perform::<Import>(
                    ImportInput { path: Some(path), ..ImportInput::default() },
                    |imported, shell| {
                        let toast = Toast::success(format!("Imported {}", imported.name));
                        if let Some(commit) = &imported.commit {
                            shell.committed(commit, toast);
                        }
                        if imported.collection.is_some() {
                            shell.show_view(View::Collections);
                        }
                    },
                );
            }
            Command::StartMock { path, is_stateful } => mock::Mocks::start(path, is_stateful, shell),
            Command::StopMock(path) => self.mocks.stop(&path),
            Command::Plan(recipe) => {
                let tried = recipe.clone();
                let show = |state: &mut Self, made, shell: &mut Shell| {
                    state.plan = shell.ok(made).map(|suite| Plan { recipe, suite })
                };
                shell.spawn(move |context| tried.make(context, true), show).titled("Generating tests");
            }
            Command::Write(recipe) => {
                self.plan = None;
                let show = |suite: testpion_ops::generate::GeneratedSuite, shell: &mut Shell| {
                    let Some(commit) = &suite.commit else { return };
                    let toast =
                        Toast::success(format!("Wrote {}", words::count(suite.written.len() as u64, "file")));
                    shell.committed(
                        commit,
                        toast.action("Run the suite", runs::Command::RunPath(suite.suite_path.clone())),
                    );
                    let first_test = suite.written.iter().find(|path| path.starts_with("tests/"));
                    shell.queue(ShellCommand::open_file(first_test.unwrap_or(&suite.suite_path)));
                };
                shell.after(move |context| recipe.make(context, false), show).titled("Writing tests");
            }
        }
    }

    fn draw(&mut self, ui: &mut Ui, place: Place<'_>, shell: &mut Shell) {
        match place {
            Place::Menu(Subject::Spec { path }) => {
                shell.offer(
                    ui,
                    icon::LIST_CHECKS,
                    "Generate tests…",
                    Command::Plan(Recipe::Tests(path.clone())),
                );
                shell.offer(
                    ui,
                    icon::FLOW_ARROW,
                    "Integration flows…",
                    Command::Plan(Recipe::Flows(path.clone())),
                );
                shell.offer(
                    ui,
                    icon::DOWNLOAD_SIMPLE,
                    "Import as a collection",
                    Command::Import(path.clone()),
                );
                self.mocks.menu(ui, path, shell);
            }
            Place::Menu(Subject::NewTest { .. }) => {
                shell.offer(ui, icon::FILE_CODE, "From an API definition…", Command::Pick)
            }
            Place::Menu(Subject::Collection { id }) => {
                shell.offer(
                    ui,
                    icon::FLOW_ARROW,
                    "Integration flows…",
                    Command::Plan(Recipe::Flows(ItemRef::Collection(id.clone()).into())),
                );
            }
            Place::Menu(Subject::Folder { collection, id }) => {
                shell.offer(
                    ui,
                    icon::FLOW_ARROW,
                    "Integration flows…",
                    Command::Plan(Recipe::Flows(ItemRef::folder(collection, id).into())),
                );
            }
            Place::Toolbar(subject @ Subject::Spec { path }) => {
                let button =
                    kit::split_button(ui, Button::primary("Generate tests").icon(icon::LIST_CHECKS), |ui| {
                        self.draw(ui, Place::Menu(subject), shell);
                        shell.draw(ui, Place::Menu(subject));
                    });
                if button.clicked() {
                    shell.queue(Command::Plan(Recipe::Tests(path.clone())));
                }
            }
            Place::StatusBar => self.mocks.status(ui, shell),
            Place::Dialogs => {
                self.plan.take_if(|plan| plan.show(ui.ctx(), shell));
            }
            _ => {}
        }
    }

    fn actions(&self, _shell: &Shell) -> Vec<Action> {
        vec![Action::new(icon::FILE_CODE, "Generate tests from an API definition…", Command::Pick)]
    }
}

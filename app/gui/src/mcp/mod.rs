//! The MCP view: the workspace's servers, their tools, and a form that calls one.

mod server_dialog;
mod sidebar;
mod tool;

use std::collections::HashMap;
use std::rc::Rc;

use egui::{Key, Ui};
use testpion_format::step::protocol::{McpServer, McpServers};
use testpion_format::{Error, ErrorKind, Remedy, Result, Value};
use testpion_kit::{self as kit, Answer, Button, KnownVariables, icon};
use testpion_ops::ai::{Task, TaskInput};
use testpion_ops::protocols::{self, ListMcpServers, ListMcpTools, McpInput, McpTool};
use testpion_ops::{Context, NoInput};

use self::server_dialog::ServerDialog;
use self::tool::ToolPage;
use crate::commands::ai;
use crate::shell::Toast;
use crate::views::ai_button;
use crate::{Action, Area, Event, Pending, Place, Shell, View};

const MOCKS: &str = "mocks";
const MOCK_ENDING: &str = ".mcp-mock.yaml";

#[derive(Default)]
pub struct State {
    servers: Vec<McpServer>,
    /// Why `mcp-servers.json` cannot be read.
    error: Option<Error>,
    /// By server id. A server is asked only once the user opens it.
    listings: HashMap<String, Listing>,
    filter: String,
    /// A server's id, and one of its tools.
    chosen: Option<(String, Option<String>)>,
    pages: HashMap<(String, String), ToolPage>,
    /// Absent while the view has not asked for them since they last changed.
    known: Option<Rc<KnownVariables>>,
    learning: Option<Pending<KnownVariables>>,
    dialog: Option<ServerDialog>,
    /// What the user must allow, and what to do again then.
    question: Option<(Error, Command)>,
    /// The fingerprint and the command that a test is waiting to run.
    question_of_test: Option<(String, String)>,
}

enum Listing {
    Waiting(Option<Pending<Vec<McpTool>>>),
    Failed(Error),
    Tools(Vec<McpTool>),
}

pub enum Command {
    /// Shows the server with this id, and asks for its tools.
    Connect(String),
    /// Calls the tool that is shown.
    Call {
        allow_production: bool,
    },
    /// Opens the dialog for a server; one with no id is new.
    Edit(Box<McpServer>),
    Remove(Box<McpServer>),
}

/// Those of `mcp-servers.json`, then the mock files that it does not name, each with its path as its id.
fn list_servers(context: &Context) -> Result<Vec<McpServer>> {
    let mut servers = context.call::<ListMcpServers>(NoInput {})?;
    for path in context.workspace()?.list(MOCKS, MOCK_ENDING)? {
        if servers.iter().all(|server| server.mock_file != path) {
            let name = path[MOCKS.len() + 1..].trim_end_matches(MOCK_ENDING).to_owned();
            servers.push(McpServer { id: path.clone(), name, mock_file: path, ..McpServer::default() });
        }
    }
    Ok(servers)
}

fn is_only_a_file(server: &McpServer) -> bool {
    server.id == server.mock_file
}

/// As a step names the server.
fn reference(server: &McpServer) -> Value {
    if is_only_a_file(server) {
        serde_json::json!({"mockFile": server.mock_file})
    } else {
        server.name.as_str().into()
    }
}

fn design_toolset() -> ai::Ask {
    ai::Ask::from(TaskInput::new(Task::DesignToolset))
        .described("Tools for looking up and booking appointments")
}

impl State {
    fn reload(&mut self, shell: &mut Shell) {
        shell.spawn(list_servers, |state: &mut Self, listed, _| {
            state.error = listed.as_ref().err().cloned();
            let servers = listed.unwrap_or_default();
            // A server that was changed must be asked again, and only when the user says so.
            state
                .listings
                .retain(|id, _| state.servers.iter().any(|old| old.id == *id && servers.contains(old)));
            state.servers = servers;
        });
    }

    fn connect(&mut self, id: String, shell: &mut Shell) {
        let Some(server) = self.servers.iter().find(|server| server.id == id) else { return };
        let input = McpInput { server: reference(server), environment: shell.environment_id() };
        self.listings.insert(id.clone(), Listing::Waiting(Some(shell.request::<ListMcpTools>(input))));
        if self.chosen.as_ref().is_none_or(|(chosen, _)| *chosen != id) {
            self.chosen = Some((id, None));
        }
    }

    fn receive_tools(&mut self) {
        for (id, listing) in &mut self.listings {
            let Listing::Waiting(pending) = listing else { continue };
            match Pending::finish(pending) {
                Some(Ok(tools)) => *listing = Listing::Tools(tools),
                Some(Err(error)) => {
                    if error.kind == ErrorKind::NeedsConfirmation {
                        self.question = Some((error.clone(), Command::Connect(id.clone())));
                    }
                    *listing = Listing::Failed(error);
                }
                None => {}
            }
        }
    }

    fn chosen_server(&self) -> Option<&McpServer> {
        self.servers.iter().find(|server| self.chosen.as_ref().is_some_and(|(id, _)| *id == server.id))
    }

    fn chosen_page(&mut self) -> Option<&mut ToolPage> {
        let server = self.chosen_server()?.clone();
        let name = self.chosen.as_ref()?.1.clone()?;
        let Listing::Tools(tools) = self.listings.get(&server.id)? else { return None };
        let tool = tools.iter().find(|tool| tool.name == name)?;
        let page = self.pages.entry((server.id.clone(), name)).or_insert_with(|| ToolPage::new(tool));
        page.update_from(server, tool);
        Some(page)
    }

    fn main(&mut self, ui: &mut Ui, shell: &mut Shell) {
        if let Some(Ok(known)) = Pending::finish(&mut self.learning) {
            self.known = Some(Rc::new(known));
        }
        let known = Rc::clone(self.known.get_or_insert_with(|| {
            self.learning = Some(shell.load_variables(None));
            Rc::default()
        }));
        if let Some(page) = self.chosen_page() {
            if let Some(refusal) = page.show(ui, &known, shell) {
                self.question = Some((refusal, Command::Call { allow_production: false }));
            }
            return;
        }
        let Some(server) = self.chosen_server() else {
            let (title, advice) = if self.servers.is_empty() {
                (
                    "No MCP servers yet",
                    "Add a server to list its tools, call them, and save the calls as tests.",
                )
            } else {
                ("Choose a server", "Its tools are listed when you open it. Nothing starts before that.")
            };
            return kit::empty_state(ui, icon::PLUGS, title, advice, |ui| {
                if Button::primary("Add a server").icon(icon::PLUS).clicked(ui) {
                    shell.queue(Command::Edit(Box::default()));
                }
                ai_button(ui, shell, "Design a toolset", design_toolset);
            });
        };
        let listing = self.listings.get(&server.id);
        let advice = match listing {
            Some(Listing::Waiting(_)) => "Asking for its tools…".to_owned(),
            Some(Listing::Tools(tools)) if tools.is_empty() => "It has no tools.".to_owned(),
            Some(Listing::Tools(_)) => "Choose one of its tools to call it.".to_owned(),
            Some(Listing::Failed(error)) => {
                let hint = error.hint.as_deref().map(kit::text::advice);
                [kit::text::fault(error)].into_iter().chain(hint).collect::<Vec<_>>().join("\n")
            }
            None => "It has not been asked for its tools.".to_owned(),
        };
        kit::empty_state(ui, icon::PLUGS, &server.name, &advice, |ui| {
            if matches!(listing, None | Some(Listing::Failed(_))) && Button::primary("Connect").clicked(ui) {
                shell.queue(Command::Connect(server.id.clone()));
            }
            if !is_only_a_file(server) && Button::new("Edit the server").clicked(ui) {
                shell.queue(Command::Edit(Box::new(server.clone())));
            }
        });
    }

    fn ask(&mut self, ui: &Ui, shell: &mut Shell) {
        if let Some((fingerprint, _)) =
            kit::agreed(&mut self.question_of_test, |(_, command)| confirm_command(ui, command, "Allow"))
        {
            trust(fingerprint, shell, |shell| {
                shell.toast(Toast::success("The command is allowed. Run the test again."))
            });
        }
        let ask = |(error, _): &(Error, Command)| match &error.remedy {
            Some(Remedy::TrustCommand(fingerprint)) => confirm_command(
                ui,
                &protocols::command_to_trust(fingerprint).unwrap_or_default(),
                "Allow and run",
            ),
            _ => {
                let said = error.message.trim_start_matches("needs confirmation: ");
                kit::confirm(ui, "Call it in production?", &format!("{said}."), Button::danger("Call it"))
            }
        };
        match kit::agreed(&mut self.question, ask) {
            Some((Error { remedy: Some(Remedy::TrustCommand(fingerprint)), .. }, again)) => {
                trust(fingerprint, shell, move |shell| shell.queue(again))
            }
            Some(_) => shell.queue(Command::Call { allow_production: true }),
            None => {}
        }
    }
}

fn confirm_command(ui: &Ui, command: &str, label: &str) -> Option<Answer> {
    let message = format!(
        "This MCP server is a command that runs on your computer, with your rights:\n\n{command}\n\n\
         Allow it only if you trust this workspace. You are asked again when the command changes."
    );
    kit::confirm(ui, "Run this command?", &message, Button::danger(label))
}

fn trust(fingerprint: String, shell: &mut Shell, then: impl FnOnce(&mut Shell) + 'static) {
    shell.perform::<protocols::TrustCommand>(fingerprint, |(), shell| then(shell));
}

impl crate::AreaCommand for Command {}

impl Area for State {
    type Command = Command;

    fn run(&mut self, command: Command, shell: &mut Shell) {
        match command {
            Command::Connect(id) => self.connect(id, shell),
            Command::Call { allow_production } => {
                if let Some(page) = self.chosen_page() {
                    page.call(allow_production, shell);
                }
            }
            Command::Edit(server) => self.dialog = Some(ServerDialog::new(*server)),
            Command::Remove(server) => {
                let message = format!("Removed {}", server.name);
                shell.commit::<protocols::RemoveMcpServer>(*server, message);
            }
        }
    }

    fn draw(&mut self, ui: &mut Ui, place: Place<'_>, shell: &mut Shell) {
        match place {
            Place::Sidebar(View::Mcp) => {
                self.receive_tools();
                sidebar::show(ui, self, shell);
            }
            Place::Main(View::Mcp) => {
                self.receive_tools();
                self.main(ui, shell);
            }
            Place::Dialogs => {
                self.dialog.take_if(|dialog| dialog.show(ui, shell));
                self.ask(ui, shell);
            }
            _ => {}
        }
    }

    fn actions(&self, shell: &Shell) -> Vec<Action> {
        let add = Action::new(icon::PLUGS, "Add an MCP server…", Command::Edit(Box::default()));
        let has_tool =
            shell.view() == View::Mcp && self.chosen.as_ref().is_some_and(|(_, tool)| tool.is_some());
        let call = has_tool.then(|| {
            Action::new(icon::PLAY, "Call the tool", Command::Call { allow_production: false })
                .key(Key::Enter)
        });
        call.into_iter().chain([add]).collect()
    }

    fn on(&mut self, event: &Event, shell: &mut Shell) {
        match event {
            Event::Remedy(Remedy::TrustCommand(fingerprint)) => {
                let command = shell.ok(protocols::command_to_trust(fingerprint));
                self.question_of_test = command.map(|command| (fingerprint.clone(), command));
            }
            _ if *event == Event::WorkspaceOpened
                || event.touches(McpServers::FILE)
                || event.touches(MOCKS) =>
            {
                self.reload(shell)
            }
            Event::EnvironmentChanged => self.known = None,
            _ => {}
        }
    }
}

//! Adds or changes a server.

use egui::Ui;
use testpion_format::step::protocol::{McpServer, McpTransport};
use testpion_format::workspace::KeyValue;
use testpion_format::{Error, Result, template};
use testpion_kit::{self as kit, Button, Dialog, Field, PairsTable, text};
use testpion_ops::facade::store::Commit;
use testpion_ops::protocols::SaveMcpServer;

use crate::shell::Toast;
use crate::{Pending, Shell, View};

pub struct ServerDialog {
    server: McpServer,
    transport: McpTransport,
    /// The command and its arguments, as in a shell.
    line: String,
    environment: Vec<KeyValue>,
    saving: Option<Pending<Commit>>,
    error: Option<Error>,
}

impl ServerDialog {
    pub fn new(server: McpServer) -> Self {
        let parts = [&server.command].into_iter().filter(|command| !command.is_empty()).chain(&server.args);
        Self {
            transport: server.transport(),
            line: shlex::try_join(parts.map(String::as_str)).unwrap_or_default(),
            environment: server
                .env
                .iter()
                .map(|(name, value)| KeyValue::new(name, template::display(value)))
                .collect(),
            server,
            saving: None,
            error: None,
        }
    }

    /// Returns whether it is done with.
    pub fn show(&mut self, ui: &Ui, shell: &mut Shell) -> bool {
        if let Some(commit) = Pending::finish_or_note(&mut self.saving, &mut self.error) {
            shell.committed(&commit, Toast::success(format!("Saved {}", self.server.name)));
            shell.show_view(View::Mcp);
            return true;
        }
        let (mut save, mut cancel) = (Dialog::save_pressed(ui), false);
        let title = if self.server.id.is_empty() { "Add an MCP server" } else { "Edit the MCP server" };
        let dismissed = Dialog::new(title).width(620.0).show(ui, |ui| {
            self.fields(ui);
            if let Some(error) = &self.error {
                shell.error_banner(ui, error);
            }
            Dialog::buttons(ui, |ui| {
                save |= Button::primary("Save").clicked(ui);
                cancel = Button::new("Cancel").clicked(ui);
            });
        });
        if save && self.saving.is_none() {
            let server = self.edited();
            self.saving = Some(shell.load(|context| context.call::<SaveMcpServer>(server?)));
        }
        dismissed || cancel
    }

    fn fields(&mut self, ui: &mut Ui) {
        let line = |ui: &mut Ui, label: &str, hint: &str, value: &mut String| {
            kit::form_row(ui, label, |ui| Field::new(label, value).hint(hint).mono().show(ui));
        };
        let name = kit::form_row(ui, "Name", |ui| Field::new("Server name", &mut self.server.name).show(ui));
        if ui.memory(|memory| memory.focused().is_none()) && self.server.name.is_empty() {
            name.request_focus();
        }
        let transports = [
            (McpTransport::Stdio, "Command"),
            (McpTransport::StreamableHttp, "HTTP"),
            (McpTransport::Mock, "Mock file"),
        ];
        kit::form_row(ui, "Reached by", |ui| kit::segmented(ui, &mut self.transport, &transports));
        match self.transport {
            McpTransport::Mock => {
                return line(ui, "File", "mocks/name.mcp-mock.yaml", &mut self.server.mock_file);
            }
            McpTransport::Stdio => {
                line(ui, "Command line", "npx -y some-mcp-server", &mut self.line);
                line(ui, "Folder", "The workspace", &mut self.server.cwd);
                kit::section(ui, "Environment variables");
                PairsTable::new("Environment variable", &mut self.environment).show(ui);
            }
            McpTransport::StreamableHttp | McpTransport::Sse => {
                line(ui, "Server URL", "{{baseUrl}}/mcp", &mut self.server.url);
                kit::section(ui, "Headers");
                PairsTable::new("Header", &mut self.server.headers).show(ui);
            }
        }
        text::small(ui, "A token or key that you type into this table goes to the secret store.");
    }

    /// With only what its transport uses.
    fn edited(&self) -> Result<McpServer> {
        let typed = self.server.clone();
        let server = McpServer {
            id: typed.id,
            name: typed.name,
            other: typed.other,
            transport: Some(self.transport),
            ..McpServer::default()
        };
        let given = |text: String, what: &str| {
            Some(text.trim().to_owned())
                .filter(|text| !text.is_empty())
                .ok_or_else(|| Error::config(format!("the server needs {what}")))
        };
        Ok(match self.transport {
            McpTransport::Mock => McpServer { mock_file: given(typed.mock_file, "a file")?, ..server },
            McpTransport::StreamableHttp | McpTransport::Sse => {
                McpServer { url: given(typed.url, "a URL")?, headers: typed.headers, ..server }
            }
            McpTransport::Stdio => {
                // A backslash in a Windows path escapes nothing.
                let line = if cfg!(windows) { self.line.replace('\\', "/") } else { self.line.clone() };
                let mut words = shlex::split(&line)
                    .ok_or_else(|| Error::config("a quote in the command line is never closed"))?
                    .into_iter();
                let env = self.environment.iter().filter(|pair| pair.enabled && !pair.key.is_empty());
                let env = env.map(|pair| (pair.key.clone(), pair.value.as_str().into())).collect();
                McpServer {
                    command: given(words.next().unwrap_or_default(), "a command")?,
                    args: words.collect(),
                    env,
                    cwd: typed.cwd,
                    ..server
                }
            }
        })
    }
}

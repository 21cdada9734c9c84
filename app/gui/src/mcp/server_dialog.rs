//! Adds or changes a server.

use egui::Ui;
use testpion_format::step::protocol::{McpServer, McpTransport};
use testpion_format::workspace::KeyValue;
use testpion_format::{Error, Result, Value, template, words};
use testpion_kit::{self as kit, Button, Dialog, Field, PairsTable, text};
use testpion_ops::Context;
use testpion_ops::facade::store::{Commit, SecretStorage, Secrets};
use testpion_ops::protocols::save_mcp_server;

use crate::shell::Toast;
use crate::{Pending, Shell, View};

pub struct ServerDialog {
    server: McpServer,
    before: McpServer,
    transport: McpTransport,
    /// The command and its arguments, as in a shell.
    line: String,
    environment: Vec<KeyValue>,
    saving: Option<Pending<Commit>>,
    error: Option<Error>,
}

/// Moves the credentials that are new since `before` from the headers and the environment to the secret store.
fn save_without_credentials(context: &Context, mut server: McpServer, before: &McpServer) -> Result<Commit> {
    let (masker, earlier) = (context.masker()?, serde_json::json!([before.env, before.headers]).to_string());
    let prefix = format!("mcp.{}", words::slug(&server.name));
    let headers = server.headers.iter_mut().map(|header| (&header.key, &mut header.value));
    let variables = server
        .env
        .iter_mut()
        .filter_map(|(name, value)| if let Value::String(text) = value { Some((name, text)) } else { None });
    let mut secrets = Vec::new();
    for (key, value) in headers.chain(variables) {
        let is_new = !value.is_empty()
            && !value.contains("{{")
            && !earlier.contains(&Value::from(value.as_str()).to_string());
        if is_new && masker.is_sensitive_name(key) {
            let name = format!("{prefix}.{key}");
            secrets.push((std::mem::replace(value, format!("{{{{$secret.{name}}}}}")), name));
        }
    }
    let commit = save_mcp_server(context, server)?;
    for (value, name) in secrets {
        if context.workspace()?.secrets().set(&name, &value)? == SecretStorage::Memory {
            context.warn(Secrets::memory_notice(&name));
        }
    }
    Ok(commit)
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
            before: server.clone(),
            server,
            saving: None,
            error: None,
        }
    }

    /// Returns whether it is done with.
    pub fn show(&mut self, ui: &Ui, shell: &mut Shell) -> bool {
        match Pending::finish(&mut self.saving) {
            Some(Ok(commit)) => {
                shell.committed(&commit, Toast::success(format!("Saved {}", self.server.name)));
                shell.show_view(View::Mcp);
                return true;
            }
            Some(Err(error)) => self.error = Some(error),
            None => {}
        }
        let (mut save, mut cancel) = (Dialog::accept_pressed(ui), false);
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
            let (server, before) = (self.edited(), self.before.clone());
            self.saving =
                Some(shell.load(move |context| save_without_credentials(context, server?, &before)));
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

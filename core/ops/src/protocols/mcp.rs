//! The workspace's MCP servers, and which of their commands the user trusts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use testpion_format::step::protocol::{McpServer, McpServers};
use testpion_format::{Error, ErrorKind, Result, Value};
pub use testpion_protocols::mcp::Tool as McpTool;
use testpion_protocols::mcp::Trust;
pub use testpion_protocols::mcp::mock::Mock;
use testpion_store::{Commit, SettingsSection};

use super::{Tried, ask, try_step};
use crate::run::EnvironmentPlan;
use crate::{Context, Effect, NoInput, Operation, Surface};

/// Kept with the user's settings, since a workspace must not be able to vouch for itself.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct McpSettings {
    trusted_commands: Vec<String>,
}

impl SettingsSection for McpSettings {
    const KEY: &'static str = "mcp";
}

pub(crate) fn trusted_commands(context: &Context) -> Result<Trust> {
    Ok(context.home.settings::<McpSettings>()?.trusted_commands.into_iter().collect())
}

/// The command of a `Remedy::TrustCommand`, unmasked, for the user's own eyes.
pub fn command_to_trust(fingerprint: &str) -> Result<String> {
    testpion_protocols::mcp::asked_command(fingerprint).ok_or_else(|| {
        Error::new(ErrorKind::Refused, "this question is from an earlier run")
            .hint("run the test again, and allow the command then")
    })
}

/// Takes the fingerprint in `Remedy::TrustCommand`, once the user has seen the command and agreed.
pub fn trust_command(context: &Context, fingerprint: &str) -> Result<()> {
    command_to_trust(fingerprint)?;
    context
        .home
        .update_settings(|settings: &mut McpSettings| settings.trusted_commands.push(fingerprint.to_owned()))
        .map(drop)
}

pub struct ListMcpServers;

impl Operation for ListMcpServers {
    const NAME: &'static str = "list_mcp_servers";
    const DESCRIPTION: &'static str =
        "Lists the MCP servers that the workspace's tests can call. Starts none.";
    const EFFECT: Effect = Effect::Read;
    type Input = NoInput;
    type Output = Vec<McpServer>;

    fn run(context: &Context, _: NoInput) -> Result<Vec<McpServer>> {
        let mut servers = testpion_protocols::mcp::read_servers(&context.root())?.servers;
        give_ids(&mut servers);
        if context.surface == Surface::App {
            return Ok(servers);
        }
        let mut masked = json!(servers);
        context.masker()?.value(&mut masked);
        testpion_format::step::read_keys(&masked)
    }
}

/// Adds `server`, or replaces the one with its id. One with no id is given one.
pub fn save_mcp_server(context: &Context, mut server: McpServer) -> Result<Commit> {
    let label = format!("Save the MCP server {}", server.name);
    edit_servers(context, &label, |servers| {
        if server.id.is_empty() {
            server.id = testpion_store::new_id("mcp");
        }
        if server.name.trim().is_empty() {
            return Err(Error::config("an MCP server needs a name"));
        }
        if servers.iter().any(|other| other.id != server.id && other.name.eq_ignore_ascii_case(&server.name))
        {
            return Err(Error::new(
                ErrorKind::Conflict,
                format!("another MCP server is called {}", server.name),
            ));
        }
        match servers.iter_mut().find(|other| other.id == server.id) {
            Some(saved) => *saved = server,
            None => servers.push(server),
        }
        Ok(())
    })
}

pub fn remove_mcp_server(context: &Context, server: &McpServer) -> Result<Commit> {
    edit_servers(context, &format!("Remove the MCP server {}", server.name), |servers| {
        servers.retain(|other| other.id != server.id);
        Ok(())
    })
}

/// A file that was typed by hand may have none.
fn give_ids(servers: &mut [McpServer]) {
    for server in servers.iter_mut().filter(|server| server.id.is_empty()) {
        server.id.clone_from(&server.name);
    }
}

fn edit_servers(
    context: &Context,
    label: &str,
    edit: impl FnOnce(&mut Vec<McpServer>) -> Result<()>,
) -> Result<Commit> {
    let workspace = context.workspace()?;
    let mut document = workspace.read_json_or_default::<McpServers>(McpServers::FILE)?;
    give_ids(&mut document.value.servers);
    edit(&mut document.value.servers)?;
    workspace.commit(label, [document.change()?])
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct McpInput {
    /// The name or id of a server in mcp-servers.json, or a map as in an mcp step.
    pub server: Value,
    /// The name of the environment whose variables apply.
    pub environment: Option<String>,
}

pub struct ListMcpTools;

impl Operation for ListMcpTools {
    const NAME: &'static str = "list_mcp_tools";
    const DESCRIPTION: &'static str =
        "Lists the tools of one of the workspace's MCP servers, with their input schemas.";
    const EFFECT: Effect = Effect::Network;
    type Input = McpInput;
    type Output = Vec<McpTool>;

    fn run(context: &Context, input: McpInput) -> Result<Vec<McpTool>> {
        let draft = EnvironmentPlan::new(context, input.environment.as_deref())?;
        ask(context, draft, json!({ "type": "mcp", "server": input.server, "list": "tools" }), "tools")
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ToolCall {
    pub server: Value,
    pub environment: Option<String>,
    pub tool: String,
    pub arguments: Value,
}

impl ToolCall {
    /// The keys of the step that makes this call, also for saving it as a test.
    pub fn step(&self) -> Value {
        json!({ "name": self.tool, "type": "mcp", "server": self.server, "tool": self.tool, "arguments": self.arguments })
    }
}

pub struct CallMcpTool;

impl Operation for CallMcpTool {
    const NAME: &'static str = "call_mcp_tool";
    const DESCRIPTION: &'static str = "Calls a tool of one of the workspace's MCP servers.";
    const EFFECT: Effect = Effect::Network;
    type Input = ToolCall;
    type Output = Tried;

    fn run(context: &Context, call: ToolCall) -> Result<Tried> {
        try_step(context, EnvironmentPlan::new(context, call.environment.as_deref())?, call.step())
    }
}

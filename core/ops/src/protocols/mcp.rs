//! The workspace's MCP servers, and which of their commands the user trusts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use testpion_format::step::protocol::McpServer;
use testpion_format::{Error, ErrorKind, Result, Value};
pub use testpion_protocols::mcp::Tool as McpTool;
use testpion_protocols::mcp::Trust;
pub use testpion_protocols::mcp::mock::Mock;
use testpion_store::{Commit, SettingsSection};
use testpion_workspace::mcp_servers;

use super::{Tried, ask, try_step};
use crate::run::EnvironmentPlan;
use crate::{Context, Surface, operations};

operations! {
    /// Lists the MCP servers that the workspace's tests can call. Starts none.
    ListMcpServers: Read, self::list_mcp_servers() -> Vec<McpServer>;

    /// Lists the tools of one of the workspace's MCP servers, with their input schemas.
    ListMcpTools: Network, self::list_mcp_tools(McpInput) -> Vec<McpTool>;

    /// Calls a tool of one of the workspace's MCP servers.
    CallMcpTool: Network, self::call_mcp_tool(ToolCall) -> Tried;

    /// Add a server, or replace the one with its id. Typed credentials go to the secret store.
    SaveMcpServer: Write, mcp_servers::save_mcp_server(McpServer) -> Commit;

    /// Remove a server. It can be undone.
    RemoveMcpServer: Replace, mcp_servers::remove_mcp_server(McpServer) -> Commit;

    /// Allow the command with the fingerprint in `Remedy::TrustCommand`, once the user has seen it and agreed.
    TrustCommand: Write, self::trust_command(String) -> ();
}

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

fn trust_command(context: &Context, fingerprint: String) -> Result<()> {
    command_to_trust(&fingerprint)?;
    context
        .home
        .update_settings(|settings: &mut McpSettings| settings.trusted_commands.push(fingerprint))
        .map(drop)
}

fn list_mcp_servers(context: &Context) -> Result<Vec<McpServer>> {
    let mut servers = testpion_protocols::mcp::read_servers(&context.root())?.servers;
    mcp_servers::give_ids(&mut servers);
    if context.surface == Surface::App {
        return Ok(servers);
    }
    let mut masked = json!(servers);
    context.masker()?.value(&mut masked);
    testpion_format::step::read_keys(&masked)
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct McpInput {
    /// The name or id of a server in mcp-servers.json, or a map as in an mcp step.
    pub server: Value,
    /// The name of the environment whose variables apply.
    pub environment: Option<String>,
}

fn list_mcp_tools(context: &Context, input: McpInput) -> Result<Vec<McpTool>> {
    let draft = EnvironmentPlan::new(context, input.environment.as_deref())?;
    ask(context, draft, json!({ "type": "mcp", "server": input.server, "list": "tools" }), "tools")
}

/// One call of a tool, with its server named as in an mcp step.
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

fn call_mcp_tool(context: &Context, call: ToolCall) -> Result<Tried> {
    try_step(context, EnvironmentPlan::new(context, call.environment.as_deref())?, call.step())
}

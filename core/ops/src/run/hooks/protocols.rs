//! Decides what a run may start on this computer: MCP commands, and a browser to sign in with.

use std::io::IsTerminal;

use testpion_format::Result;
use testpion_http::Browser;

use crate::run::EnvironmentPlan;
use crate::{Context, Surface, protocols};

pub(super) fn prepare(context: &Context, planned: &mut EnvironmentPlan) -> Result<()> {
    // Whoever types a command has chosen to run the workspace. Opening one, or an agent's call, is no such choice.
    if matches!(context.surface, Surface::App | Surface::Mcp) {
        planned.plan.protocols.trust = Some(protocols::trusted_commands(context)?);
    }
    if context.surface == Surface::App || (context.surface == Surface::Cli && std::io::stdin().is_terminal())
    {
        planned.plan.http.browser = Some(Browser::system());
    }
    Ok(())
}

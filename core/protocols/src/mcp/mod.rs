//! MCP steps: a tool call, a resource, a prompt, a list or a ping.

mod connect;
pub mod mock;
mod session;
mod trust;
mod web;

use std::time::Instant;

pub use connect::{Sessions, read_servers};
use serde_json::json;
pub use session::{Outcome, Session, Tool};
use testpion_checks::{Body, Subject};
use testpion_format::Result;
use testpion_format::duration::as_millis;
use testpion_format::result::RecordedBody;
use testpion_format::step::protocol::{Mcp, Named};
pub use trust::{Trust, asked_command};

use crate::log::recorded;
use crate::{Call, Record};

pub(crate) async fn perform(
    step: &Mcp,
    sessions: &Sessions,
    call: &Call<'_>,
    record: &mut Record,
) -> Result<Subject> {
    let named = |named: &Named| -> Result<_> {
        let arguments = call.json("arguments", named.arguments.as_ref().unwrap_or(&step.arguments))?;
        Ok(json!({ "name": call.text(&named.name)?, "arguments": arguments }))
    };
    let (method, params) = match step {
        Mcp { tool: Some(tool), .. } => ("tools/call", named(tool)?),
        Mcp { prompt: Some(prompt), .. } => ("prompts/get", named(prompt)?),
        Mcp { resource: Some(uri), .. } => ("resources/read", json!({ "uri": call.text(uri)? })),
        Mcp { list: Some(_), .. } => ("list", json!({})),
        _ => ("ping", json!({})),
    };
    record.exchange.request.method = method.to_owned();
    record.exchange.request.body = RecordedBody::of(params.to_string().as_bytes());
    let session = sessions.open(step, call, record).await?;
    if step.tool.is_some() {
        session.guard(params["name"].as_str().unwrap_or_default(), call).await?;
    }
    let start = Instant::now();
    let outcome = match step {
        Mcp { tool: Some(_), .. } => session.call_tool(params).await,
        Mcp { prompt: Some(_), .. } => session.get_prompt(params).await,
        Mcp { resource: Some(_), .. } => session.read_resource(params).await,
        Mcp { list: Some(list), .. } => session.list(*list).await,
        _ => session.ping().await,
    }?;
    let subject = Subject {
        status: 200,
        error: outcome.is_error.then(|| testpion_format::words::shortened(&outcome.text, 500).into_owned()),
        body: Body::new(outcome.text),
        latency_ms: Some(as_millis(start.elapsed())),
        ..Subject::default()
    };
    Ok(recorded(subject, record))
}

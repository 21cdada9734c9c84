//! Tells a monitor's webhook that it began to fail, or passes again.

use std::time::Duration;

use serde_json::json;
use testpion_format::step::http::{HttpRequest, Settings};
use testpion_format::workspace::KeyValue;
use testpion_format::{Error, ErrorKind, Result, Value, words};
use testpion_http::{Client, Jar, prepare};
use testpion_operation::{Context, to_json};
use testpion_runner::Plan;

use crate::monitors::Monitor;
use crate::uptime::{MonitorResult, Status};

const TIMEOUT: Duration = Duration::from_secs(15);
/// Discord takes 2,000 characters.
const LONGEST_TEXT: usize = 1_900;

/// `plan` gives the variables that the webhook's address may use. `cause` is what triage found.
pub fn send(
    context: &Context,
    monitor: &Monitor,
    result: &MonitorResult,
    cause: Option<&str>,
    plan: &Plan,
) -> Result<()> {
    let request = HttpRequest {
        method: "POST".into(),
        url: monitor.data.webhook.clone().unwrap_or_default(),
        headers: [KeyValue::new("Content-Type", "application/json")].into_iter().collect(),
        // A redirect would turn the POST into a GET that tells nobody.
        settings: Settings { follow_redirects: Some(false), retries: Some(2), ..Settings::default() },
        ..HttpRequest::default()
    };
    // The path of a webhook is its credential, and this message would quote it.
    let unusable = |error: Error| match error.kind {
        ErrorKind::Config => Error::config("the webhook is not an http or https address"),
        _ => error,
    };
    let mut prepared = prepare(&request, &plan.starting_variables(), &plan.root).map_err(unusable)?;
    let mut payload = payload(monitor, result, cause)?;
    plan.masker.value(&mut payload);
    prepared.set_body(payload.to_string());
    let client = Client::new(plan.http.clone());
    match context.block_on(async { client.send(prepared, &Jar::default(), TIMEOUT).await.subject })?.status {
        200..300 => Ok(()),
        status => Err(Error::new(ErrorKind::Network, format!("the webhook answered {status}"))),
    }
}

/// Slack, Mattermost and Teams show `text`, and Discord `content`.
fn payload(monitor: &Monitor, result: &MonitorResult, cause: Option<&str>) -> Result<Value> {
    let mut text = match &result.reason {
        Some(reason) => {
            format!("{} is failing: {}", monitor.name, words::shortened(reason, LONGEST_TEXT / 2))
        }
        None => format!("{} passes again", monitor.name),
    };
    text.extend(cause.map(|cause| format!("\nLikely cause: {cause}")));
    let text = words::shortened(&text, LONGEST_TEXT);
    let mut payload = to_json(result)?;
    // What a server answered must not become a link, or call everyone in a channel.
    payload["text"] = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").into();
    (payload["content"], payload["allowed_mentions"]) = (text.into(), json!({"parse": []}));
    payload["monitor"] = json!({"id": monitor.id, "name": monitor.name});
    payload["error"] = json!(if result.status == Status::Error { result.reason.as_ref() } else { None });
    (payload["reason"], payload["cause"]) = (json!(result.reason), json!(cause));
    Ok(payload)
}

//! Sends recorded requests again, through the engine and under the production guard.

use std::collections::HashSet;

use jiff::Timestamp;
use serde_json::json;
use testpion_format::result::{Status, TestResult};
use testpion_format::step::Step;
use testpion_format::template::display;
use testpion_format::{Error, ErrorKind, Map, Result};
use testpion_operation::Context;
use testpion_privacy::holds_mask;
use testpion_runner::{Control, Driver, Plan, Report};
use testpion_traffic::flow::{Flow, Replayed};
use testpion_traffic::{Body, Exchange, Response};

use crate::exchanges::ExchangeId;

/// Gives the id of the new exchange, which joins the capture.
pub fn resend(context: &Context, input: ExchangeId, mut plan: Plan) -> Result<usize> {
    let session = input.session(context)?;
    let request = session.capture.unmasked(input.id)?.request;
    let mut keys = json!(request.to_written());
    if holds_mask(&keys) || request.has_masked_password() {
        return Err(Error::config(
            "this capture was saved with its credentials masked, so it cannot be sent as it is",
        )
        .hint("edit it as a request, and fill them in"));
    }
    if !request.can_be_written() || request.method == "CONNECT" {
        return Err(Error::config("this request's body was binary, encrypted or too large to keep"));
    }
    keys["settings"] = json!({"followRedirects": false});
    guard(context, &mut plan, [request.origin_and_target().0])?;
    let driver = Driver::new(plan, &Control::with_cancel(context.cancel.clone()))?;
    let started = Timestamp::now();
    let Report { result, subject, .. } = driver.step(Step::from_value(keys), Map::new());
    if let Some(error) = result.error.as_ref().filter(|error| !error.kind.is_transport()) {
        return Err(error.clone());
    }
    let timing = result.exchange.as_ref().and_then(|exchange| exchange.timing).unwrap_or_default();
    let response = subject.map(|subject| Response {
        status: subject.status,
        headers: subject.headers.clone(),
        body: Body::whole(subject.body.bytes().to_vec()),
    });
    let exchange = Exchange {
        started,
        request,
        response,
        wait_ms: timing.dns_ms + timing.connect_ms + timing.tls_ms + timing.wait_ms,
        download_ms: timing.download_ms,
        error: result.error.map(|error| error.message),
        ..Exchange::default()
    };
    let id = session.capture.add(exchange, false);
    id.ok_or_else(|| session.capture.failure().unwrap_or_else(Error::cancelled))
}

/// Runs the flow once, and gives its results masked too. What `plan` does not define, it takes from the recording.
pub(crate) fn replay(
    context: &Context,
    flow: &Flow,
    mut plan: Plan,
) -> Result<(Vec<Replayed>, Vec<TestResult>)> {
    let mut origins = Vec::new();
    for (name, recorded) in &flow.variables {
        origins.push(defined(&plan, name).unwrap_or_else(|| recorded.clone()));
        plan.variables.global.entry(name).or_insert_with(|| json!(recorded));
    }
    for (name, recorded) in &flow.secrets {
        let Some(value) = defined(&plan, name).or_else(|| recorded.clone()) else {
            return Err(Error::config(format!(
                "the capture is masked, so a replay needs the value of {name}"
            ))
            .hint(format!("set {name} in the environment, as a secret")));
        };
        plan.masker = plan.masker.with([&value]);
        plan.variables.unset_secrets.remove(name);
        plan.variables.run.insert(name.clone(), value.into());
    }
    guard(context, &mut plan, origins.iter().map(String::as_str))?;
    let mut driver = Driver::new(plan, &Control::with_cancel(context.cancel.clone()))?;
    let reports = driver.run(&driver.flow_of_text("recorded.yaml", &flow.text()), Map::new());
    context.check_cancelled()?;
    let (mut replayed, mut results) = (Vec::new(), Vec::new());
    for report in reports.into_iter().filter(|report| report.result.status != Status::Skipped) {
        let (subject, variables) = (report.subject.clone(), report.result.variables.clone());
        let result = driver.record(report);
        let failure = match &result.error {
            Some(error) if error.kind == ErrorKind::NeedsConfirmation => return Err(error.clone()),
            Some(error) => Some(error.message.clone()),
            None => result.failed_checks().next().map(|check| check.message.clone()),
        };
        replayed.push(Replayed {
            id: result.id.clone(),
            status: subject.as_ref().map(|subject| subject.status),
            body: subject.and_then(|subject| serde_json::from_slice(subject.body.bytes()).ok()),
            variables,
            failure,
        });
        results.push(result);
    }
    Ok((replayed, results))
}

fn defined(plan: &Plan, name: &str) -> Option<String> {
    let scopes = [&plan.variables.run, &plan.variables.environment, &plan.variables.workspace];
    let values = scopes.into_iter().filter_map(|scope| scope.get(name));
    values.map(|value| display(value).into_owned()).find(|value| !value.is_empty())
}

/// Recorded requests carry their own host, so a server that any production environment names is
/// guarded, whichever environment is chosen.
fn guard<'a>(context: &Context, plan: &mut Plan, servers: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let Some(workspace) = context.workspace_if_any() else { return Ok(()) };
    let origin = |url: &str| url.parse::<url::Url>().ok().map(|url| url.origin());
    let servers: HashSet<_> = servers.into_iter().filter_map(origin).collect();
    for environment in workspace.environments()?.list.into_iter().map(|document| document.value) {
        let mut named = environment.variables.enabled().filter_map(|variable| origin(&variable.value));
        if environment.is_production && named.any(|named| servers.contains(&named)) {
            plan.environment.is_production = true;
            plan.environment.name = Some(environment.name.clone());
        }
    }
    Ok(())
}

//! GraphQL, gRPC, WebSocket, Socket.IO, MQTT and MCP steps.

mod settled;

use std::sync::Arc;

use testpion_checks::{Body, Subject};
use testpion_format::check::{Check, CheckKind};
use testpion_format::result::CheckResult;
use testpion_format::step::protocol::{Mcp, ProtocolAction};
use testpion_format::{Result, Value};
use testpion_protocols::graphql::{Kind, kind_of};
use testpion_protocols::mcp::{Outcome, Session, Trust};
use testpion_protocols::{Call, Record};

use super::{Attempt, Report};

/// What these steps need of the workspace.
#[derive(Default)]
pub struct Setup {
    /// The MCP commands that may start. With none, as in a terminal, any may.
    pub trust: Option<Trust>,
}

pub(crate) use testpion_protocols::Sessions;

/// Carries the step out and leaves its subject, exchange and implicit checks in `report`.
pub(crate) async fn perform(
    action: &ProtocolAction,
    attempt: &Attempt<'_>,
    report: &mut Report,
) -> Result<()> {
    let guard = |what: &str| attempt.guard(|| what.to_owned());
    let is_settled = |subject: &Subject| settled::is_settled(attempt, subject);
    let mut call = call(attempt, &guard);
    if settled::may_settle(attempt) {
        call.is_settled = Some(&is_settled);
    }
    let mut record = Record::default();
    let subject = attempt.run.protocols.perform(action, &call, &mut record).await;
    report.secrets.extend(record.secrets.into_iter().map(Arc::from));
    report.result.exchange = (!record.exchange.request.url.is_empty()).then(|| Box::new(record.exchange));
    let subject = subject?;
    if record.set_cookies {
        report.result.metadata.cookies = super::http::cookie_names(&subject.headers);
    }
    report.result.checks.extend(implicit_check(action, attempt, &subject));
    report.result.latency_ms = subject.latency_ms;
    report.subject = Some(Arc::new(subject));
    Ok(())
}

fn call<'a>(attempt: &'a Attempt<'_>, guard: &'a (dyn Fn(&str) -> Result<()> + Sync)) -> Call<'a> {
    let run = attempt.run;
    Call {
        http: &run.http,
        jar: &run.cookies,
        variables: &*attempt.variables,
        root: &run.plan.root,
        folder: attempt.folder,
        timeout: attempt.timeout,
        guard,
        is_settled: None,
        trust: run.plan.protocols.trust.as_ref(),
    }
}

/// What a step must meet although it does not say so.
fn implicit_check(action: &ProtocolAction, attempt: &Attempt<'_>, subject: &Subject) -> Option<CheckResult> {
    let checks = &attempt.step.assertions;
    let has = |kind: CheckKind| checks.iter().any(|check| check.kind() == Some(kind));
    let reads =
        |field: &str| checks.iter().filter_map(Check::path).any(|path| settled::first_field(path) == field);
    let evaluate = |check: Check| testpion_checks::evaluate(&check, subject, &attempt.context());
    let success = || evaluate(Check::new("status").with("expected", "success"));
    // An error must not pass only because it lacks what a check forbids.
    let asks_for_something = checks.iter().any(asks_for_something_in_body);
    let is_graphql_result = subject.error.is_none() && (subject.status < 300 || checks.is_empty());
    match action {
        ProtocolAction::GraphQl(_)
            if is_graphql_result && (!asks_for_something || overlooks_errors(attempt, subject)) =>
        {
            Some(evaluate(Check::new("graphql-no-errors")))
        }
        ProtocolAction::Mcp(_) if checks.is_empty() => Some(success()),
        _ if subject.is_conversation() => {
            let is_examined = asks_for_something
                || attempt.has_scripts(testpion_script::Event::Test)
                || attempt.step.until.is_some();
            (subject.error.is_some() && !is_examined).then(success)
        }
        _ if has(CheckKind::Status) || has(CheckKind::GrpcStatus) => None,
        ProtocolAction::Grpc(_) => Some(evaluate(Check::new("grpc-status"))),
        ProtocolAction::GraphQl(_) if subject.error.is_none() => testpion_checks::unchecked_status(subject),
        ProtocolAction::GraphQl(_) if reads("count") || reads("events") => None,
        ProtocolAction::Mcp(_) if asks_for_something => None,
        _ if reads("connected") => None,
        _ => subject.error.is_some().then(success),
    }
}

fn asks_for_something_in_body(check: &Check) -> bool {
    use CheckKind::*;
    check.reads_body() && !matches!(check.kind(), Some(IsJson | NotContains | NotRegex | NotExists | NoLeak))
}

/// A GraphQL server sends the fields that it could resolve beside the errors of the others. A check
/// expects those errors if it holds only with them.
fn overlooks_errors(attempt: &Attempt<'_>, subject: &Subject) -> bool {
    if !matches!(testpion_checks::extract("$.errors[0]", subject), Ok(Some(_))) {
        return false;
    }
    let Some(Value::Object(mut rest)) = subject.body.to_value() else { return false };
    rest.shift_remove("errors");
    let without_errors = Subject { body: Body::from_value(&rest.into()), ..subject.clone() };
    let holds = |check: &Check, subject| testpion_checks::evaluate(check, subject, &attempt.context()).passed;
    !attempt.step.assertions.iter().any(|check| {
        check.kind() == Some(CheckKind::GraphQlNoErrors)
            || holds(check, subject) && !holds(check, &without_errors)
    })
}

/// Whether the production guard may stop the step.
pub(crate) fn may_change_data(action: &ProtocolAction) -> bool {
    match action {
        ProtocolAction::GraphQl(step) => {
            step.query.trim_start().starts_with("{{")
                || kind_of(&step.query, &step.operation_name) == Kind::Mutation
        }
        ProtocolAction::Grpc(step) => !step.method.is_empty(),
        ProtocolAction::WebSocket(step) => !step.send.is_empty(),
        ProtocolAction::SocketIo(step) => !step.send.is_empty(),
        ProtocolAction::Mqtt(step) => !step.send.is_empty(),
        ProtocolAction::Mcp(step) => step.tool.is_some(),
    }
}

/// The run's session with an MCP server, which is named or described as in an `mcp` step.
pub(crate) async fn mcp_session(server: &Value, attempt: &Attempt<'_>) -> Result<Arc<Session>> {
    let step = Mcp { server: server.clone(), ..Mcp::default() };
    attempt.run.protocols.mcp.open(&step, &call(attempt, &|_| Ok(())), &mut Record::default()).await
}

/// Calls a tool under the production guard. The arguments are sent as they are.
pub(crate) async fn call_mcp_tool(
    session: &Session,
    tool: &str,
    arguments: &Value,
    attempt: &Attempt<'_>,
) -> Result<Outcome> {
    session.guard(tool, &call(attempt, &|what| attempt.guard(|| what.to_owned()))).await?;
    session.call_tool(serde_json::json!({ "name": tool, "arguments": arguments })).await
}

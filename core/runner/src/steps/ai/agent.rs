//! The tool loop: a model calls mock and MCP tools until it answers.

use std::sync::Arc;
use std::time::Instant;

use serde_json::json;
use testpion_checks::{Subject, ToolCall};
use testpion_format::check::Check;
use testpion_format::duration::as_millis;
use testpion_format::result::{CheckResult, Tokens};
use testpion_format::step::ai::{Agent, DEFAULT_MAX_STEPS};
use testpion_format::{Error, Map, Result, Value, lenient, template};
use testpion_llm::{Format, Message, Tool};
use testpion_protocols::mcp::Session;

use super::{Attempt, Overlay, Prompt, Report, ask, missing_input, row_field, row_input, subject_of};
use crate::steps::protocol::{call_mcp_tool, mcp_session};

/// The row's `should_call` and `should_not_call`: lists of `tool` or `tool(argument=value, …)`.
pub(super) fn checks_of_row(attempt: &Attempt<'_>) -> Result<Vec<Check>> {
    let listed = |field| row_field(attempt, &[field]).map(listed_calls).unwrap_or_default();
    let mut checks = Vec::new();
    for call in listed("should_call") {
        let check = Check::new("tool-called").with("name", format!("should_call {call}"));
        let Some((tool, arguments)) = call.strip_suffix(')').and_then(|call| call.split_once('(')) else {
            checks.push(check.with("tool", call));
            continue;
        };
        let argument = |written: &str| {
            let (name, value) = written.split_once('=').ok_or_else(|| {
                Error::parse(format!("should_call: `{written}` is not an argument"))
                    .hint("write tool(name=value)")
            })?;
            let value = serde_json::from_str(value).unwrap_or_else(|_| Value::from(value.trim()));
            Ok((name.trim().to_owned(), value))
        };
        let arguments = arguments.split(',').filter(|written| !written.trim().is_empty()).map(argument);
        checks.push(check.with("tool", tool.trim()).with("arguments", arguments.collect::<Result<Map>>()?));
    }
    for tool in listed("should_not_call") {
        if tool.contains('(') {
            return Err(Error::parse(format!("should_not_call takes names of tools, not `{tool}`")));
        }
        checks.push(
            Check::new("tool-not-called").with("name", format!("should_not_call {tool}")).with("tool", tool),
        );
    }
    Ok(checks)
}

/// From a list, or from text in which commas outside brackets part the calls.
fn listed_calls(cell: &Value) -> Vec<String> {
    if let Value::Array(calls) = cell {
        return calls.iter().flat_map(listed_calls).collect();
    }
    let mut depth = 0_i32;
    let text = template::display(cell);
    let calls = text.split(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0
    });
    calls.map(str::trim).filter(|call| !call.is_empty()).map(str::to_owned).collect()
}

enum Backing<'a> {
    Mock(Option<&'a Value>),
    Mcp(Arc<Session>),
}

/// Of two tools with one name the first counts, so a mock can stand in for a server's tool.
struct Tools<'a>(Vec<(Tool, Backing<'a>)>);

impl<'a> Tools<'a> {
    async fn of(step: &'a Agent, attempt: &Attempt<'_>) -> Result<Self> {
        let mut tools = Self(Vec::new());
        for mock in &step.tools {
            let description = template::text(&mock.description, &*attempt.variables)?;
            tools.add(
                &mock.name,
                &description,
                mock.input_schema.as_ref(),
                Backing::Mock(mock.result.as_ref()),
            );
        }
        for server in &step.mcp_servers {
            let session = mcp_session(server, attempt).await?;
            for tool in session.tools().await? {
                tools.add(
                    &tool.name,
                    &tool.description,
                    Some(&tool.input_schema),
                    Backing::Mcp(Arc::clone(&session)),
                );
            }
        }
        Ok(tools)
    }

    fn add(&mut self, name: &str, description: &str, schema: Option<&Value>, backing: Backing<'a>) {
        let input_schema = schema.cloned().unwrap_or_else(|| json!({"type": "object", "properties": {}}));
        if self.find(name).is_none() {
            self.0.push((
                Tool { name: name.to_owned(), description: description.to_owned(), input_schema },
                backing,
            ));
        }
    }

    fn find(&self, name: &str) -> Option<&(Tool, Backing<'a>)> {
        self.0.iter().find(|(tool, _)| tool.name == name)
    }

    /// What the model is told. Its own mistakes are among that, for it to recover from.
    async fn call(&self, name: &str, arguments: &Value, attempt: &Attempt<'_>) -> Result<String> {
        let refusal = |why: String| Ok(json!({"error": why}).to_string());
        match self.find(name).map(|(_, backing)| backing) {
            None => refusal(format!("there is no tool called {name}")),
            Some(_) if !arguments.is_object() => refusal("the arguments are not a JSON object".to_owned()),
            Some(Backing::Mcp(session)) => Ok(call_mcp_tool(session, name, arguments, attempt).await?.text),
            Some(Backing::Mock(None)) => Ok(json!({"ok": true}).to_string()),
            Some(Backing::Mock(Some(result))) => {
                let given = Map::from_iter([("args".to_owned(), arguments.clone())]);
                let written = result.to_string();
                let mut wanted = template::names(&written).filter(|name| template::root_name(name) == "args");
                match wanted.find(|name| !matches!(template::lookup(name, &given), Ok(Some(_)))) {
                    Some(missing) => refusal(format!("{missing} is missing")),
                    None => {
                        template::value(result, &Overlay(given, &*attempt.variables)).map(lenient::into_text)
                    }
                }
            }
        }
    }
}

pub(super) async fn perform(
    step: &Agent,
    attempt: &Attempt<'_>,
    report: &mut Report,
) -> Result<(Subject, Vec<Check>)> {
    let input = match &step.input {
        Some(input) => template::text(input, &*attempt.variables)?,
        None => template::display(row_input(attempt).ok_or_else(|| missing_input("an input"))?),
    };
    let mut prompt = Prompt::of(&step.model_keys, None, input.into_owned(), &*attempt.variables)?;
    let model = prompt.begin(attempt, report)?;
    let tools = Tools::of(step, attempt).await?;
    let chat = &mut prompt.chat;
    chat.tools = tools.0.iter().map(|(tool, _)| tool.clone()).collect();

    let (began, most_turns) = (Instant::now(), step.max_steps.unwrap_or(DEFAULT_MAX_STEPS));
    let (mut tool_calls, mut trace, mut tokens, mut cost_usd) =
        (Vec::new(), Vec::new(), Tokens::default(), None);
    let mut turn = 0;
    let last = loop {
        turn += 1;
        let answer = ask(&model, chat, report).await?;
        tokens += answer.tokens;
        cost_usd = answer.cost_usd.map(|cost| cost + cost_usd.unwrap_or(0.0));
        chat.messages.push(answer.message());
        for call in &answer.tool_calls {
            let (name, arguments) = (&call.name, &call.arguments);
            let input_schema = tools.find(name).map(|(tool, _)| tool.input_schema.clone());
            tool_calls.push(ToolCall { name: name.clone(), arguments: arguments.clone(), input_schema });
            let result = tools.call(name, arguments, attempt).await;
            // As JSON where it is that, so that the recorder can mask its fields by name.
            let shown =
                result.as_ref().ok().map(|text| text.parse().unwrap_or_else(|_| Value::from(&**text)));
            trace.push(json!({"turn": turn, "tool": name, "arguments": arguments, "result": shown}));
            let result = result.inspect_err(|_| keep(&trace, report))?;
            chat.messages.push(Message::tool_result(call, result));
        }
        keep(&trace, report);
        if answer.tool_calls.is_empty() || turn == most_turns {
            break answer;
        }
    };
    if !last.tool_calls.is_empty() {
        let message = format!(
            "the model was still calling tools after {}",
            testpion_format::words::count(turn.into(), "turn")
        );
        report.result.checks.push(CheckResult::new("max-steps", "maxSteps", false, message));
    }
    let (latency_ms, tokens) = (Some(as_millis(began.elapsed())), Some(tokens));
    let tool_calls = Some(tool_calls);
    Ok((Subject { latency_ms, tokens, cost_usd, tool_calls, ..subject_of(last, &Format::Text) }, Vec::new()))
}

/// Kept as the loop goes, so that a step that fails or times out shows how far it came.
fn keep(trace: &[Value], report: &mut Report) {
    report.result.metadata.other.insert("toolCalls".to_owned(), trace.into());
}

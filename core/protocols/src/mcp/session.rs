//! One connection to an MCP server.

#![expect(deprecated, reason = "servers still ask for sampling and roots")]

use std::sync::Arc;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::model::{
    ClientConfig, ClientRequest, CreateMessageRequestParams, CreateMessageResult, ElicitRequestParams,
    ElicitResult, ListRootsResult,
};
use rmcp::service::{RequestContext, RunningService};
use rmcp::{ClientHandler, ErrorData, RoleClient, ServiceError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use testpion_format::step::protocol::{Mcp, McpList};
use testpion_format::{Error, ErrorKind, Result, Value, template};
use tokio::sync::OnceCell;

use crate::{Call, broken};

const MAX_PAGES: usize = 100;

/// A tool that a server lists.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    pub annotations: Value,
}

impl Tool {
    pub fn only_reads(&self) -> bool {
        self.annotations["readOnlyHint"] == true
    }
}

/// An answer. An error that the server itself reports is one too.
pub struct Outcome {
    /// The structured content as JSON, else the text.
    pub text: String,
    pub is_error: bool,
}

/// A connection to one MCP server.
pub struct Session {
    pub(super) service: RunningService<RoleClient, Answers>,
    /// The end of what a command wrote to its standard error.
    pub(super) stderr: Arc<Mutex<Vec<u8>>>,
    pub(super) tools: OnceCell<Vec<Tool>>,
}

// The public calls are boxed, since a crate that awaits an `async fn` compiles all of it again.
impl Session {
    pub fn tools(&self) -> BoxFuture<'_, Result<&[Tool]>> {
        let list = move || async move {
            let listed = self.service.list_all_tools_with_max_pages(MAX_PAGES).await;
            typed(json!(listed.map_err(|error| self.fault(&error))?.items))
        };
        Box::pin(async move { self.tools.get_or_try_init(list).await.map(Vec::as_slice) })
    }

    /// The production guard lets through the tools that the server marks as read-only.
    pub async fn guard(&self, tool: &str, call: &Call<'_>) -> Result<()> {
        match (call.guard)(&format!("the tool {tool}")) {
            Err(_) if self.tools().await?.iter().any(|known| known.name == tool && known.only_reads()) => {
                Ok(())
            }
            verdict => verdict,
        }
    }

    /// `params` is `{ name, arguments }`.
    pub fn call_tool(&self, params: Value) -> BoxFuture<'_, Result<Outcome>> {
        let text_of = |result: &Value| match result.get("structuredContent") {
            Some(structured) => structured.to_string(),
            None => joined_text(&result["content"]),
        };
        Box::pin(async move { self.outcome(self.service.call_tool(typed(params)?).await, text_of) })
    }

    pub(super) async fn get_prompt(&self, mut params: Value) -> Result<Outcome> {
        // A prompt's arguments are all text.
        for argument in
            params["arguments"].as_object_mut().into_iter().flat_map(|arguments| arguments.values_mut())
        {
            *argument = template::display(argument).into_owned().into();
        }
        self.outcome(self.service.get_prompt(typed(params)?).await, Value::to_string)
    }

    pub(super) async fn read_resource(&self, params: Value) -> Result<Outcome> {
        self.outcome(self.service.read_resource(typed(params)?).await, |result| {
            joined_text(&result["contents"])
        })
    }

    pub(super) async fn list(&self, list: McpList) -> Result<Outcome> {
        let server = &self.service;
        let listed = match list {
            McpList::Tools => {
                server.list_all_tools_with_max_pages(MAX_PAGES).await.map(|all| json!({ "tools": all.items }))
            }
            McpList::Prompts => server
                .list_all_prompts_with_max_pages(MAX_PAGES)
                .await
                .map(|all| json!({ "prompts": all.items })),
            McpList::Resources => server
                .list_all_resources_with_max_pages(MAX_PAGES)
                .await
                .map(|all| json!({ "resources": all.items })),
        };
        self.outcome(listed, Value::to_string)
    }

    pub(super) async fn ping(&self) -> Result<Outcome> {
        // The versions of the protocol that have no handshake have no ping either.
        let answer = if self.service.peer_info().is_none_or(|server| server.protocol_version.has_initialize())
        {
            self.service.send_request(ClientRequest::PingRequest(Default::default())).await.map(drop)
        } else {
            self.service.list_tools(None).await.map(drop)
        };
        self.outcome(answer, |_| json!({ "ok": true }).to_string())
    }

    fn outcome(
        &self,
        answer: Result<impl Serialize, ServiceError>,
        text: impl FnOnce(&Value) -> String,
    ) -> Result<Outcome> {
        match answer.map(|result| json!(result)) {
            Ok(result) => Ok(Outcome { text: text(&result), is_error: result["isError"] == true }),
            Err(ServiceError::McpError(error)) => {
                Ok(Outcome { text: json!({ "error": error }).to_string(), is_error: true })
            }
            Err(error) => Err(self.fault(&error)),
        }
    }

    fn fault(&self, error: &ServiceError) -> Error {
        with_stderr(broken(format!("the MCP server did not answer: {error}")), &self.stderr)
    }
}

pub(super) fn with_stderr(error: Error, stderr: &Mutex<Vec<u8>>) -> Error {
    match String::from_utf8_lossy(&stderr.lock()).trim() {
        "" => error,
        said => Error { message: format!("{}. It wrote: {said}", error.message), ..error },
    }
}

/// The text parts on lines of their own or, with none, the whole list as JSON.
fn joined_text(parts: &Value) -> String {
    let texts: Vec<_> =
        parts.as_array().into_iter().flatten().filter_map(|part| part["text"].as_str()).collect();
    if texts.is_empty() { parts.to_string() } else { texts.join("\n") }
}

pub(super) fn typed<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value)
        .map_err(|error| Error::new(ErrorKind::Config, format!("this is not valid in MCP: {error}")))
}

/// What a step says when the server asks back.
#[derive(Clone, Debug)]
pub(super) struct Answers {
    config: ClientConfig,
    elicitation: Option<ElicitResult>,
    sampling: Option<CreateMessageResult>,
    roots: ListRootsResult,
}

impl Answers {
    /// The answers of a step, filled in.
    pub fn written(step: &Mcp, call: &Call) -> Result<Value> {
        call.value(
            &json!({ "elicitation": step.elicitation, "sampling": step.sampling, "roots": step.roots }),
        )
    }

    pub fn new(written: &Value) -> Result<Self> {
        let given = |key: &str| written.get(key).filter(|answer| !answer.is_null() && **answer != json!([]));
        let offered = ["elicitation", "sampling", "roots"].into_iter().filter(|key| given(key).is_some());
        let capabilities: Value = offered.map(|key| (key, json!({}))).collect();
        let elicitation = |answer: &Value| {
            typed(
                json!({ "action": answer.get("action").unwrap_or(&"accept".into()), "content": answer["content"] }),
            )
        };
        let sampling = |answer: &Value| {
            typed(
                json!({ "role": "assistant", "model": "testpion", "content": { "type": "text", "text": template::display(answer) } }),
            )
        };
        let root = |root: &Value| if root.is_string() { json!({ "uri": root }) } else { root.clone() };
        let roots: Vec<_> = written["roots"].as_array().into_iter().flatten().map(root).collect();
        Ok(Self {
            config: typed(json!({
                "protocolVersion": rmcp::model::ProtocolVersion::LATEST_WITH_INITIALIZE,
                "capabilities": capabilities,
                "clientInfo": { "name": "testpion", "version": env!("CARGO_PKG_VERSION") },
            }))?,
            elicitation: given("elicitation").map(elicitation).transpose()?,
            sampling: given("sampling").map(sampling).transpose()?,
            roots: typed(json!({ "roots": roots }))?,
        })
    }
}

fn unanswered(key: &str) -> ErrorData {
    ErrorData::invalid_request(format!("the test step has no `{key}` to answer with"), None)
}

impl ClientHandler for Answers {
    fn get_info(&self) -> ClientConfig {
        self.config.clone()
    }

    async fn create_elicitation(
        &self,
        _: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        self.elicitation.clone().ok_or_else(|| unanswered("elicitation"))
    }

    async fn create_message(
        &self,
        _: CreateMessageRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<CreateMessageResult, ErrorData> {
        self.sampling.clone().ok_or_else(|| unanswered("sampling"))
    }

    async fn list_roots(&self, _: RequestContext<RoleClient>) -> Result<ListRootsResult, ErrorData> {
        Ok(self.roots.clone())
    }
}

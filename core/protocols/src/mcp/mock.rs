//! An MCP server that answers from a `*.mcp-mock.yaml` file.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, GetPromptRequestParams, GetPromptResponse,
    GetPromptResult, ListPromptsResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use testpion_format::template::{self, Variable, Variables};
use testpion_format::{Error, ErrorKind, Map, Result, Value};
use testpion_script::{Language, NoServices, Scope, ScopeMaps, Script, ScriptJob};

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Mock {
    name: String,
    instructions: Option<String>,
    /// Read only to be refused: a test of planted instructions would pass with none planted.
    inject: Option<Value>,
    tools: Vec<Tool>,
    resources: Vec<Resource>,
    prompts: Vec<Prompt>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tool {
    name: String,
    title: Option<String>,
    description: Option<String>,
    #[serde(default = "any_object")]
    input_schema: Value,
    annotations: Option<Map>,
    #[serde(default, skip_serializing)]
    responses: Vec<Response>,
}

fn any_object() -> Value {
    json!({ "type": "object" })
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Response {
    when: Option<Value>,
    is_error: bool,
    text: Option<Value>,
    json: Option<Value>,
    content: Option<Value>,
    script: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Resource {
    uri: String,
    #[serde(default)]
    name: String,
    mime_type: Option<String>,
    #[serde(default, deserialize_with = "testpion_format::lenient::any_text")]
    text: String,
}

#[derive(Clone, Serialize, Deserialize)]
struct Prompt {
    name: String,
    description: Option<String>,
    arguments: Option<Value>,
    #[serde(default, skip_serializing)]
    messages: Vec<PromptMessage>,
}

#[derive(Clone, Deserialize)]
struct PromptMessage {
    role: Option<String>,
    text: String,
}

/// Gives templates `{{args.name}}`, and `{{name}}` for short.
struct Arguments(Value);

impl Variables for Arguments {
    fn get(&self, name: &str) -> Option<Variable<'_>> {
        let value = if name == "args" { &self.0 } else { self.0.get(name)? };
        Some(Variable { value: Cow::Borrowed(value), nests: false })
    }

    fn names(&self) -> Vec<String> {
        self.0.as_object().into_iter().flatten().map(|(name, _)| format!("args.{name}")).collect()
    }
}

impl Mock {
    pub fn read(path: &Path) -> Result<Self> {
        let mock: Self = super::connect::read_document(path)?;
        if mock.inject.is_some() {
            let error = Error::new(ErrorKind::Unsupported, "a mock's `inject` is not supported");
            return Err(error
                .hint("write the planted text into the tool's response")
                .in_file(path.display().to_string()));
        }
        Ok(mock)
    }

    /// Serves on standard input and output, until the input ends.
    pub async fn serve_stdio(self) -> Result<()> {
        let stopped = |error: &dyn std::fmt::Display| {
            Error::new(ErrorKind::Io, format!("the mock server stopped: {error}"))
        };
        let running = self.serve(rmcp::transport::stdio()).await.map_err(|error| stopped(&error))?;
        running.waiting().await.map(drop).map_err(|error| stopped(&error))
    }
}

impl Tool {
    async fn answer(&self, arguments: &Arguments) -> Result<Value> {
        let fits =
            |response: &&Response| response.when.as_ref().is_some_and(|when| is_part(when, &arguments.0));
        let response = self
            .responses
            .iter()
            .find(fits)
            .or_else(|| self.responses.iter().find(|response| response.when.is_none()));
        if let Some(fault) = testpion_checks::schema_violations(&self.input_schema, &arguments.0)?.first() {
            // The mock's own way to refuse them comes first.
            if let Some(Response { script: Some(script), .. }) = response {
                run_script(script, &arguments.0).await?;
            }
            return Err(Error::config(format!("the arguments are not valid: {fault}")));
        }
        let response = response.ok_or_else(|| {
            Error::not_found(format!("the mock of {} has no response for these arguments", self.name))
        })?;
        let mut result = match response {
            Response { content: Some(content), .. } => {
                json!({ "content": template::value(content, arguments)? })
            }
            Response { script: Some(script), .. } => match run_script(script, &arguments.0).await? {
                whole if whole["content"].as_array().is_some_and(|parts| parts.iter().all(is_content)) => {
                    whole
                }
                answer => result_of(&answer),
            },
            Response { json: Some(value), .. } | Response { text: Some(value), .. } => {
                result_of(&template::value(value, arguments)?)
            }
            _ => result_of(&"".into()),
        };
        result["isError"] = (response.is_error || result["isError"] == true).into();
        Ok(result)
    }
}

fn is_content(part: &Value) -> bool {
    matches!(part["type"].as_str(), Some("text" | "image" | "audio" | "resource" | "resource_link"))
}

/// The script is an arrow function of `args` or a function's body, and what it returns is the answer.
async fn run_script(script: &str, arguments: &Value) -> Result<Value> {
    let is_parameters = |head: &str| {
        head == "args" || (head.starts_with('(') && head.ends_with(')') && head.matches('(').count() == 1)
    };
    let function = match script.split_once("=>") {
        Some((head, _)) if is_parameters(head.trim()) => script.trim_end().trim_end_matches(';').to_owned(),
        _ => format!("(args) => {{ {script}\n}}"),
    };
    let source = format!("tp.variables.set('answer', ({function}\n)(tp.variables.get('args')))");
    let variables =
        ScopeMaps::default().with(Scope::Run, Map::from_iter([("args".to_owned(), arguments.clone())]));
    let job =
        ScriptJob::new(vec![Script::new(source, Language::JavaScript, "mock script")], Arc::new(variables));
    let outcome = testpion_script::run(job, &NoServices).await;
    if let Some(failure) = outcome.failures.into_iter().next() {
        return Err(failure.into());
    }
    Ok(outcome
        .changes
        .into_iter()
        .find(|change| change.name == "answer")
        .and_then(|change| change.value)
        .unwrap_or_default())
}

fn result_of(value: &Value) -> Value {
    let mut result = json!({ "content": [{ "type": "text", "text": template::display(value) }] });
    if value.is_object() {
        result["structuredContent"] = value.clone();
    }
    result
}

fn is_part(part: &Value, whole: &Value) -> bool {
    match part {
        Value::Object(fields) => {
            fields.iter().all(|(name, field)| whole.get(name).is_some_and(|other| is_part(field, other)))
        }
        _ => part == whole,
    }
}

fn reply<T: DeserializeOwned>(result: Value) -> Result<T, ErrorData> {
    serde_json::from_value(result)
        .map_err(|error| ErrorData::internal_error(format!("the mock file is not valid MCP: {error}"), None))
}

fn unknown(kind: &str, name: &str) -> ErrorData {
    ErrorData::invalid_params(format!("there is no {kind} {name}"), None)
}

type Context = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;

impl ServerHandler for Mock {
    fn get_info(&self) -> ServerConfig {
        let mut config = ServerConfig::new(
            ServerCapabilities::builder().enable_tools().enable_resources().enable_prompts().build(),
        );
        config.server_info.name.clone_from(&self.name);
        config.instructions.clone_from(&self.instructions);
        config
    }

    async fn list_tools(&self, _: Page, _: Context) -> Result<ListToolsResult, ErrorData> {
        reply(json!({ "tools": self.tools }))
    }

    async fn list_resources(&self, _: Page, _: Context) -> Result<ListResourcesResult, ErrorData> {
        reply(json!({ "resources": self.resources }))
    }

    async fn list_prompts(&self, _: Page, _: Context) -> Result<ListPromptsResult, ErrorData> {
        reply(json!({ "prompts": self.prompts }))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = self
            .tools
            .iter()
            .find(|tool| tool.name == request.name)
            .ok_or_else(|| unknown("tool", &request.name))?;
        let result = tool.answer(&Arguments(request.arguments.unwrap_or_default().into())).await;
        let result = result.unwrap_or_else(
            |error| json!({ "isError": true, "content": [{ "type": "text", "text": error.message }] }),
        );
        reply::<CallToolResult>(result).map(Into::into)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let resource = self
            .resources
            .iter()
            .find(|resource| resource.uri == request.uri)
            .ok_or_else(|| unknown("resource", &request.uri))?;
        reply::<ReadResourceResult>(json!({ "contents": [resource] })).map(Into::into)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let prompt = self
            .prompts
            .iter()
            .find(|prompt| prompt.name == request.name)
            .ok_or_else(|| unknown("prompt", &request.name))?;
        let arguments = Arguments(json!(request.arguments.unwrap_or_default()));
        let messages = prompt.messages.iter().map(|message| {
            let text = template::text(&message.text, &arguments).map_err(|error| ErrorData::invalid_params(error.message, None))?;
            Ok(json!({ "role": message.role.as_deref().unwrap_or("user"), "content": { "type": "text", "text": text } }))
        });
        let messages = messages.collect::<Result<Vec<_>, ErrorData>>()?;
        reply::<GetPromptResult>(json!({ "description": prompt.description, "messages": messages }))
            .map(Into::into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_script_is_a_function_or_its_body_and_may_give_the_whole_result() {
        for script in [
            "return [args.n].map((n) => n + 1).join()",
            "(args) => String(args.n + 1);",
            "({ n }) => ({ content: [{ type: 'text', text: `${n + 1}` }] })",
        ] {
            let tool: Tool =
                serde_json::from_value(json!({"name": "t", "responses": [{"script": script}]})).unwrap();
            let result = tool.answer(&Arguments(json!({"n": 1}))).await.unwrap();
            assert_eq!(
                result,
                json!({"content": [{"type": "text", "text": "2"}], "isError": false}),
                "{script}"
            );
        }
    }
}

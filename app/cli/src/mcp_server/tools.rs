//! Which tools there are.

use std::sync::Arc;

use rmcp::model::{self, ToolAnnotations};
use serde_json::Value;
use testpion_format::Result;
use testpion_ops::deploy::{CallFlow, FlowCall, Offered, offered_flows, tool_name};
use testpion_ops::{Context, Effect, Registered, to_json};
use testpion_store::runs::Trigger;

use super::{Options, Profile};

const MINIMAL: [&str; 10] = [
    "list_tests",
    "read_test",
    "write_test",
    "describe_test_format",
    "lint_tests",
    "list_environments",
    "run_tests",
    "list_results",
    "get_result",
    "ai_triage_run",
];

pub enum Tool {
    Operation(Registered),
    Flow { name: String, flow: Box<Offered> },
}

/// Flows are looked for each time, since they come and go with their files.
pub fn all(context: &Context, options: Options) -> Vec<Tool> {
    let mut tools = operations(options);
    if !options.read_only {
        for flow in offered_flows(context).unwrap_or_default() {
            let Some(expose) = &flow.expose else { continue };
            let mut name = tool_name(&flow.path, &expose.tool);
            // Against every operation, so that a flow has one name whatever the profile.
            while testpion_ops::tools().iter().any(|taken| taken.name == name)
                || tools.iter().any(|taken| taken.name() == name)
            {
                name.insert_str(0, "flow_");
            }
            tools.push(Tool::Flow { name, flow: Box::new(flow) });
        }
    }
    tools
}

pub fn find(context: &Context, options: Options, name: &str) -> Option<Tool> {
    let is_named = |tool: &Tool| tool.name() == name;
    operations(options)
        .into_iter()
        .find(is_named)
        .or_else(|| all(context, options).into_iter().find(is_named))
}

fn operations(options: Options) -> Vec<Tool> {
    let is_offered = |operation: &Registered| {
        (!options.read_only || operation.effect == Effect::Read)
            && (options.profile == Profile::Full || MINIMAL.contains(&operation.name))
    };
    testpion_ops::tools().into_iter().filter(is_offered).map(Tool::Operation).collect()
}

impl Tool {
    fn name(&self) -> &str {
        match self {
            Self::Operation(operation) => operation.name,
            Self::Flow { name, .. } => name,
        }
    }

    fn schema(&self) -> Value {
        match self {
            Self::Operation(operation) => (operation.input_schema)().to_value(),
            Self::Flow { flow, .. } => flow.input_schema(),
        }
    }

    pub fn describe(&self) -> model::Tool {
        let (description, effect) = match self {
            Self::Operation(operation) => (operation.description.to_owned(), operation.effect),
            Self::Flow { flow, .. } => (flow.description.clone(), Effect::Network),
        };
        let mut schema = self.schema().as_object().cloned().unwrap_or_default();
        schema.retain(|key, _| !matches!(key.as_str(), "$schema" | "title" | "description"));
        schema.entry("properties").or_insert_with(|| serde_json::json!({}));
        let hints = ToolAnnotations::new()
            .read_only(effect == Effect::Read)
            .destructive(matches!(effect, Effect::Replace | Effect::Network))
            .open_world(matches!(effect, Effect::Network | Effect::Model));
        model::Tool::new(self.name().to_owned(), description, Arc::new(schema)).annotate(hints)
    }

    /// Gives the server's environment to a tool that takes one, unless the agent chose or builds on an earlier run.
    pub fn default_environment(&self, arguments: &mut Value, environment: Option<&str>) {
        let is_chosen = ["environment", "environments", "resume", "rerunFailed"]
            .iter()
            .any(|key| !arguments[key].is_null());
        if matches!(self, Self::Operation(_))
            && environment.is_some()
            && !is_chosen
            && !self.schema()["properties"]["environment"].is_null()
        {
            arguments["environment"] = environment.into();
        }
    }

    /// What the user must agree to first.
    pub fn question(&self, context: &Context, arguments: &Value) -> Result<Option<String>> {
        match self {
            Self::Operation(operation) => (operation.confirmation)(context, arguments),
            Self::Flow { .. } => Ok(None),
        }
    }

    pub fn call(&self, context: &Context, arguments: &Value, environment: Option<String>) -> Result<Value> {
        match self {
            Self::Operation(operation) => (operation.run)(context, arguments),
            Self::Flow { flow, .. } => {
                let (flow, inputs) =
                    (Offered::clone(flow), arguments.as_object().cloned().unwrap_or_default());
                to_json(&context.call::<CallFlow>(FlowCall {
                    flow,
                    inputs,
                    environment,
                    trigger: Trigger::Mcp,
                })?)
            }
        }
    }
}

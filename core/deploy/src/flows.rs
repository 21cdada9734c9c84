//! Flows that others call with inputs: as a webhook or as an agent's tool.

use serde::Serialize;
use serde_json::json;
use testpion_format::file::{self, Expose, Suite, TestFile, Webhook};
use testpion_format::{Error, Map, Result, Value, template, words};
use testpion_history::runs::ResultRow;
use testpion_operation::Context;
use testpion_workspace::files::{FileKind, list_files};

/// A test file or suite with an `expose` or a `webhook`.
#[derive(Clone, Debug)]
pub struct Offered {
    pub path: String,
    pub description: String,
    pub expose: Option<Expose>,
    pub webhook: Option<Webhook>,
    /// The names in `defaults.vars` and `expose.inputs`.
    pub(super) declared: Vec<String>,
}

/// What the caller of a webhook or tool gets back.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FlowReply {
    pub ok: bool,
    pub output: Map,
    /// The first 200.
    pub steps: Vec<ResultRow>,
    pub run_id: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored_inputs: Vec<String>,
}

/// A file that does not load is warned of and left out.
pub fn offered_flows(context: &Context) -> Result<Vec<Offered>> {
    let mut offered = Vec::new();
    for entry in list_files(context, "tests".into())? {
        if !matches!(entry.kind, FileKind::Test | FileKind::Suite) {
            continue;
        }
        let text = context.workspace()?.read(&entry.path).map(|file| file.text).unwrap_or_default();
        if text.contains("expose") || text.contains("webhook") {
            match Offered::read(entry.path, &text) {
                Ok(flow) => offered.extend((flow.expose.is_some() || flow.webhook.is_some()).then_some(flow)),
                Err(error) => context.warn(error.to_string()),
            }
        }
    }
    Ok(offered)
}

/// The name under which agents call the flow: letters, digits, `_` and `-`, at most 64 of them.
pub fn tool_name(path: &str, wanted: &str) -> String {
    let name = if wanted.trim().is_empty() {
        words::slug(file::stem(file::stem(path))).replace('-', "_")
    } else {
        wanted.trim().into()
    };
    name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).take(64).collect()
}

impl Offered {
    pub fn read(path: String, text: &str) -> Result<Self> {
        let (about, expose, webhook, variables) = if file::is_suite_file(&path) {
            let suite = Suite::load(text, &path)?;
            ([suite.description, suite.name], suite.expose, None, Map::new())
        } else {
            let file = TestFile::load(text, &path)?;
            ([file.description, file.name], file.expose, file.webhook, file.variables)
        };
        let inputs = expose.iter().flat_map(|expose| &expose.inputs).map(|input| input.name.clone());
        let declared = variables.keys().cloned().chain(inputs).collect();
        let mut texts = expose.iter().map(|expose| expose.description.clone()).chain(about);
        let description = texts.find(|text| !text.is_empty()).unwrap_or_else(|| format!("Runs {path}."));
        Ok(Self { path, description, expose, webhook, declared })
    }

    /// The JSON Schema of its inputs.
    pub fn input_schema(&self) -> Value {
        let inputs = || self.expose.iter().flat_map(|expose| &expose.inputs);
        let properties = inputs().map(|input| {
            let mut schema = json!({ "description": input.description });
            if let Some(default) = &input.default {
                schema["default"] = default.clone();
            }
            (input.name.clone(), schema)
        });
        let required: Vec<_> = inputs()
            .filter(|input| input.required && input.default.is_none())
            .map(|input| &input.name)
            .collect();
        json!({ "type": "object", "properties": properties.collect::<Map>(), "required": required })
    }

    /// Gives a caller's inputs their defaults, and takes out and returns the names of those that must be ignored.
    ///
    /// An input that the flow does not declare never replaces a variable of the workspace, or a caller could
    /// point `baseUrl`, and the credentials that go with it, at a server of theirs.
    pub fn admit(&self, inputs: &mut Map, is_taken: impl Fn(&str) -> bool) -> Result<Vec<String>> {
        for input in self.expose.iter().flat_map(|expose| &expose.inputs) {
            match &input.default {
                _ if inputs.contains_key(&input.name) => {}
                Some(default) if file::is_suite_file(&self.path) => {
                    inputs.insert(input.name.clone(), default.clone());
                }
                None if input.required => {
                    return Err(Error::config(format!("the input `{}` is required", input.name)));
                }
                _ => {}
            }
        }
        let is_built_in =
            |name: &str| name.starts_with('$') || name.starts_with("vault:") || name == "workspaceDir";
        let is_ignored = |name: &&String| {
            !self.declared.contains(name)
                && (is_built_in(name) || is_taken(name) || is_taken(template::root_name(name)))
        };
        let ignored_inputs: Vec<_> = inputs.keys().filter(is_ignored).cloned().collect();
        inputs.retain(|name, _| !ignored_inputs.contains(name));

        Ok(ignored_inputs)
    }
}

//! A flow as a workflow of the steps that call a documented operation.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::json;
use testpion_format::definition::entries;
use testpion_format::file::{self, TestFile};
use testpion_format::step::block::Block;
use testpion_format::step::http::{ApiKeyPlace, Auth, Body, HttpRequest};
use testpion_format::step::{Action, Step};
use testpion_format::template::{self, Part};
use testpion_format::workspace::Pairs;
use testpion_format::{Error, Map, Result, Value};
use testpion_openapi::Operation;

use super::expression::{of_json_path, pointer, variable_name};
use super::{Source, criteria};
use crate::Notes;

/// Gives the path and the content of the sub-flow that a file (the first argument) names.
pub type LoadFlow<'a> = &'a dyn Fn(&str, &str) -> Result<(String, TestFile)>;

/// The document, and what it leaves out. Only the `sources` that a step calls are named in it.
pub fn export(
    flow: &TestFile,
    path: &str,
    sources: &[Source],
    load: LoadFlow,
) -> Result<(Value, Vec<String>)> {
    let mut exporter = Exporter {
        sources,
        load,
        called: HashSet::new(),
        workflows: IndexMap::new(),
        notes: Notes::default(),
    };
    if exporter.workflow(flow, path)?.is_none() {
        let error =
            Error::not_found(format!("no step of {path} calls an operation of an OpenAPI definition"));
        return Err(error.hint("Arazzo names operations, so put the API's definition in specs/."));
    }
    let called = sources.iter().filter(|source| exporter.called.contains(source.name.as_str()));
    let workflows: Vec<_> =
        exporter.workflows.into_values().filter(|workflow| !workflow["steps"].is_null()).collect();
    let document = json!({
        "arazzo": "1.0.1",
        "info": { "title": workflows[0]["summary"], "version": "1.0.0" },
        "sourceDescriptions": called.map(|source| json!({ "name": source.name, "url": source.url, "type": "openapi" })).collect::<Value>(),
        "workflows": workflows,
    });
    Ok((document, exporter.notes.into_lines()))
}

struct Exporter<'a> {
    sources: &'a [Source],
    load: LoadFlow<'a>,
    /// The names of the sources that a step calls.
    called: HashSet<&'a str>,
    /// By the path of the flow. One that is still being written, or has nothing to call, has no steps.
    workflows: IndexMap<String, Value>,
    notes: Notes,
}

fn free_id<'a>(name: &str, key: &str, taken: impl Iterator<Item = &'a Value> + Clone) -> String {
    let mut id = variable_name(name);
    while taken.clone().any(|other| other[key] == id) {
        id.push('_');
    }
    id
}

impl Exporter<'_> {
    /// `None` if the flow calls no operation, or calls itself.
    fn workflow(&mut self, flow: &TestFile, path: &str) -> Result<Option<Value>> {
        if !self.workflows.contains_key(path) {
            let title = if flow.name.is_empty() { file::stem(path) } else { &flow.name };
            let mut workflow = json!({ "workflowId": free_id(file::stem(path), "workflowId", self.workflows.values()), "summary": title });
            self.workflows.insert(path.to_owned(), workflow.clone());
            let mut writer = Writer {
                flow,
                notes: Vec::new(),
                place: String::new(),
                outputs: IndexMap::new(),
                inputs: Map::new(),
            };
            let mut steps = Vec::new();
            for step in in_order(&flow.steps) {
                writer.place.clone_from(&step.name);
                let id = free_id(step.id.rsplit(':').next().unwrap_or_default(), "stepId", steps.iter());
                steps.extend(self.step(step, &id, path, &mut writer)?);
            }
            writer.place = "output".into();
            let outputs: Map = match &flow.output {
                Some(declared) => {
                    declared.iter().map(|(name, value)| (variable_name(name), writer.value(value))).collect()
                }
                None => writer
                    .outputs
                    .iter()
                    .map(|(name, value)| (variable_name(name), value.as_str().into()))
                    .collect(),
            };
            let inputs =
                (!writer.inputs.is_empty()).then(|| json!({ "type": "object", "properties": writer.inputs }));
            let parts = [
                ("inputs", inputs),
                ("steps", (!steps.is_empty()).then(|| steps.into())),
                ("outputs", (!outputs.is_empty()).then(|| outputs.into())),
            ];
            for (key, part) in parts.into_iter().filter_map(|(key, part)| Some((key, part?))) {
                workflow[key] = part;
            }
            for (place, cause) in writer.notes {
                self.notes.add(&place, cause);
            }
            self.workflows.insert(path.to_owned(), workflow);
        }
        Ok(self.workflows.get(path).filter(|workflow| !workflow["steps"].is_null()).cloned())
    }

    fn step(&mut self, step: &Step, id: &str, path: &str, writer: &mut Writer) -> Result<Option<Value>> {
        let mut written = json!({ "stepId": id, "description": step.name });
        let left_out = match &step.action {
            Action::Invalid(error) => return Err(error.clone()),
            _ if step.skip.is_some() => Some("A skipped step".to_owned()),
            Action::Http(request) => match find_operation(request, self.sources) {
                Some((source, operation)) => {
                    self.called.insert(&source.name);
                    let place =
                        pointer(["paths", &operation.path, &operation.method.as_str().to_lowercase()]);
                    match operation.name.as_deref() {
                        Some(name) if self.sources.len() == 1 => written["operationId"] = name.into(),
                        Some(name) => {
                            written["operationId"] =
                                format!("$sourceDescriptions.{}.{name}", source.name).into()
                        }
                        None => {
                            written["operationPath"] =
                                format!("{{$sourceDescriptions.{}.url}}#{place}", source.name).into()
                        }
                    }
                    writer.request(request, operation, &mut written);
                    None
                }
                None => Some("A request that no definition describes".to_owned()),
            },
            Action::Block(Block::Flow(call)) => {
                let (path, flow) = (self.load)(path, &call.file)?;
                let callee = self.workflow(&flow, &path)?;
                if let Some(callee) = &callee {
                    writer.call(callee, &call.inputs, id, &mut written);
                }
                callee.is_none().then(|| "A sub-flow that calls no operation".to_owned())
            }
            _ => Some(format!("A step of type {}", step.type_name)),
        };
        match &left_out {
            Some(what) => writer.leave_out(what),
            None => writer.outcome(step, id, &mut written),
        }
        Ok(left_out.is_none().then_some(written))
    }
}

/// File order, but each step after those that it waits for, and clean-up last.
fn in_order(steps: &[Step]) -> Vec<&Step> {
    let mut waiting: Vec<_> = steps.iter().collect();
    waiting.sort_by_key(|step| step.finally);
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let is_ready =
            |step: &&Step| !step.depends_on.iter().any(|id| waiting.iter().any(|other| other.id == *id));
        ordered.push(waiting.remove(waiting.iter().position(is_ready).unwrap_or(0)));
    }
    ordered
}

fn find_operation<'a>(request: &HttpRequest, sources: &'a [Source]) -> Option<(&'a Source, &'a Operation)> {
    sources
        .iter()
        .find_map(|source| Some((source, source.api.find(&request.method, &request.url)?.operation)))
}

struct Writer<'a> {
    flow: &'a TestFile,
    /// Each with its place.
    notes: Vec<(String, String)>,
    /// The step that is being written.
    place: String,
    /// The expression for each variable that a step so far extracts.
    outputs: IndexMap<String, String>,
    inputs: Map,
}

impl Writer<'_> {
    fn note(&mut self, cause: impl Into<String>) {
        self.notes.push((self.place.clone(), cause.into()));
    }

    fn leave_out(&mut self, what: &str) {
        self.note(format!("{what} is left out"));
    }

    /// A workflow sees only what it is given, so each of its inputs is passed on.
    fn call(&mut self, callee: &Value, given: &Map, id: &str, written: &mut Value) {
        written["workflowId"] = callee["workflowId"].clone();
        let inputs = entries(&callee["inputs"]["properties"])
            .filter(|(name, schema)| given.contains_key(*name) || schema.get("default").is_none());
        let parameters: Vec<_> = inputs
            .map(|(name, _)| {
                let value = given.get(name).cloned().unwrap_or_else(|| format!("{{{{{name}}}}}").into());
                json!({ "name": name, "value": self.value(&value) })
            })
            .collect();
        if !parameters.is_empty() {
            written["parameters"] = parameters.into();
        }
        for (name, _) in entries(&callee["outputs"]) {
            written["outputs"][name] = format!("$outputs.{name}").into();
            self.outputs.insert(name.to_owned(), format!("$steps.{id}.outputs.{name}"));
        }
    }

    fn request(&mut self, request: &HttpRequest, operation: &Operation, written: &mut Value) {
        let (address, query) = request.url.split_once('?').unwrap_or((&request.url, ""));
        let mut parameters: Vec<(String, &str, String)> = Vec::new();
        for (documented, sent) in
            operation.path.trim_end_matches('/').rsplit('/').zip(address.trim_end_matches('/').rsplit('/'))
        {
            if let Some((before, (name, after))) =
                documented.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
            {
                let sent =
                    sent.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)).unwrap_or(sent);
                let named = sent.strip_prefix(':').and_then(|name| request.path_variables.header(name));
                parameters.insert(0, (name.into(), "path", named.unwrap_or(sent).into()));
            }
        }
        parameters.extend(
            url::form_urlencoded::parse(query.as_bytes())
                .map(|(name, value)| (name.into(), "query", value.into())),
        );
        let named = |pairs: &Pairs, place| {
            pairs.enabled().map(|pair| (pair.key.clone(), place, pair.value.clone())).collect::<Vec<_>>()
        };
        parameters.extend(
            [
                named(&request.params, "query"),
                named(&request.headers, "header"),
                named(&request.cookies, "cookie"),
            ]
            .concat(),
        );
        match &request.auth {
            Auth::Inherit | Auth::None => {}
            Auth::Headers { headers } => parameters.extend(named(headers, "header")),
            Auth::Bearer { token, prefix } => {
                parameters.push((
                    "Authorization".into(),
                    "header",
                    format!("{} {token}", prefix.as_deref().unwrap_or("Bearer")),
                ));
            }
            Auth::ApiKey { key, value, place } => {
                parameters.push((
                    key.clone(),
                    if *place == ApiKeyPlace::Query { "query" } else { "header" },
                    value.clone(),
                ));
            }
            _ => self.leave_out("Auth other than a bearer token or an API key"),
        }
        parameters
            .retain(|(name, place, _)| !(*place == "header" && name.eq_ignore_ascii_case("content-type")));
        if !parameters.is_empty() {
            let write = |(name, place, value): (String, &str, String)| json!({ "name": name, "in": place, "value": self.value(&value.into()) });
            written["parameters"] = parameters.into_iter().map(write).collect();
        }
        let (media_type, payload) = match &request.body {
            Body::None => return,
            Body::Json(value) => ("application/json", value.clone()),
            Body::Text { content, kind } => {
                (kind.map_or("text/plain", |kind| kind.content_type()), content.as_str().into())
            }
            Body::Form(fields) => (
                "application/x-www-form-urlencoded",
                fields.enabled().map(|field| (&field.key, field.value.as_str())).collect(),
            ),
            Body::Multipart(_) | Body::Binary { .. } => {
                return self.leave_out("A multipart or file body");
            }
        };
        written["requestBody"] = json!({ "contentType": request.headers.header("content-type").unwrap_or(media_type), "payload": self.value(&payload) });
    }

    fn outcome(&mut self, step: &Step, id: &str, written: &mut Value) {
        let mut criteria = Vec::new();
        for check in &step.assertions {
            match criteria::export(check.type_name(), &json!(check), &mut |value| self.operand(value)) {
                Some(criterion) if !criteria.contains(&criterion) => criteria.push(criterion),
                Some(_) => {}
                None => self.leave_out(&format!("A check of type {}", check.type_name())),
            }
        }
        if !criteria.is_empty() {
            written["successCriteria"] = criteria.into();
        }
        if let Some(retries @ 1..) = step.retries {
            written["onFailure"] =
                json!([{ "name": "retry", "type": "retry", "retryAfter": 1, "retryLimit": retries }]);
        }
        for (name, path) in &step.extract {
            let expression = match path.as_str() {
                "$status" => Some("$statusCode".to_owned()),
                path => of_json_path(if path == "$text" { "$" } else { path }),
            };
            let Some(expression) = expression else {
                self.note(format!("{name} is an input, since {path} is no JSON Pointer"));
                continue;
            };
            // What a workflow gives back is its outputs.
            let is_call = written.get("workflowId").is_some();
            let expression = if is_call {
                expression.replacen("$response.body#/", "$outputs.", 1).replacen('/', "#/", 1)
            } else {
                expression
            };
            written["outputs"][variable_name(name)] = expression.into();
            self.outputs.insert(name.clone(), format!("$steps.{id}.outputs.{}", variable_name(name)));
        }
        let unmapped = [
            ("if", step.condition.is_some() || step.when.is_some()),
            (
                "dependsOn in another file",
                step.depends_on.iter().any(|id| self.flow.steps.iter().all(|own| own.id != *id)),
            ),
            ("until", step.until.is_some()),
            ("finally", step.finally),
            (
                "repeat, forEach or dataset",
                step.repeat.is_some() || step.for_each.is_some() || step.dataset.is_some(),
            ),
            ("vars", !step.vars.is_empty()),
            ("timeout", step.timeout_ms.is_some()),
            ("script", step.pre_request_script.is_some() || step.test_script.is_some()),
        ];
        for (key, _) in unmapped.into_iter().filter(|(_, is_used)| *is_used) {
            self.leave_out(&format!("A step's {key}"));
        }
    }

    fn operand(&mut self, value: &Value) -> Option<String> {
        match value {
            Value::String(text) => match template::lone(text) {
                Some(name) => Some(self.expression(name)),
                None => (!text.contains("{{")).then(|| format!("'{}'", text.replace('\'', "''"))),
            },
            Value::Array(_) | Value::Object(_) => None,
            scalar => Some(scalar.to_string()),
        }
    }

    fn value(&mut self, value: &Value) -> Value {
        match value {
            Value::String(text) => match template::lone(text) {
                Some(name) => self.expression(name).into(),
                None => {
                    let piece = |part| match part {
                        Part::Text(text) => text.to_owned(),
                        Part::Placeholder { name, .. } => format!("{{{}}}", self.expression(name)),
                    };
                    template::parts(text).map(piece).collect::<String>().into()
                }
            },
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect(),
            Value::Object(map) => {
                map.iter().map(|(key, value)| (key.clone(), self.value(value))).collect::<Map>().into()
            }
            other => other.clone(),
        }
    }

    /// A variable that no earlier step extracts is an input of the workflow.
    fn expression(&mut self, name: &str) -> String {
        let root = template::root_name(name);
        if let Some(output) = self.outputs.get(root) {
            let keys = pointer(name[root.len()..].split(['.', '[', ']']).filter(|key| !key.is_empty()));
            return if keys.is_empty() { output.clone() } else { format!("{output}#{keys}") };
        }
        let input = variable_name(name.trim_start_matches('$'));
        if name.starts_with('$') {
            self.note(format!("{{{{{name}}}}} is the input {input}"));
        }
        let default = self.flow.variables.get(name).filter(|default| !template::has_placeholders(default));
        self.inputs.insert(
            input.clone(),
            default.map_or_else(|| json!({ "type": "string" }), |default| json!({ "default": default })),
        );
        format!("$inputs.{input}")
    }
}

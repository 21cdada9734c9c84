//! Each workflow as a flow whose steps wait for each other in turn.

use std::collections::HashMap;

use serde_json::json;
use testpion_format::definition::{entries, list, text};
use testpion_format::{Error, ErrorKind, Map, Result, Value, template, words};
use testpion_openapi::Operation;
use testpion_openapi::names::camel_case;

use super::Source;
use super::criteria::{self, Test, quoted};
use super::expression::{Expression, Outputs, json_path, pointer_keys, variable_name};
use crate::Notes;
use crate::openapi::{Generated, auth_of, file_stem};

const LOWER: &str = "const lower = (value) => typeof value === 'string' ? value.toLowerCase() : value;";

/// The files go into `tests/<folder>/`, with a suite beside that.
pub fn import(document: &Value, sources: &[Source], folder: &str) -> Result<Generated> {
    if !template::display(&document["arazzo"]).starts_with("1.0") {
        return Err(Error::new(ErrorKind::Unsupported, "this is not an Arazzo 1.0 document"));
    }
    if list(&document["workflows"]).is_empty() {
        return Err(Error::parse("the document has no `workflows`"));
    }
    let (mut generated, mut notes) = (Generated::default(), Notes::default());
    let mut given = Vec::new();
    for workflow in list(&document["workflows"]) {
        let id = text(&workflow["workflowId"]);
        let path = format!("tests/{folder}/{}.yaml", file_stem(id));
        if generated.files.iter().any(|(taken, _)| *taken == path) {
            return Err(Error::parse(format!("two workflows would both be {path}"))
                .hint("Give each a `workflowId` of its own."));
        }
        let mut reader = Reader {
            document,
            workflow,
            sources,
            outputs: name_outputs(workflow),
            notes: &mut notes,
            place: id.into(),
        };
        let (head, steps) = reader.flow().map_err(|error| error.context(&reader.place))?;
        given.extend(
            entries(&head["defaults"]["vars"])
                .map(|(name, _)| name.to_owned())
                .chain(reader.outputs.into_values()),
        );
        generated.add_file(path, head, steps);
    }
    generated.variables = generated
        .variables
        .iter()
        .map(|name| template::root_name(name).to_owned())
        .filter(|name| !given.contains(name))
        .collect();
    generated.notes = notes.into_lines();
    Ok(generated.finish(
        folder.to_owned(),
        document["info"]["title"].as_str().unwrap_or(folder).to_owned(),
        None,
    ))
}

/// An output keeps its name as a variable unless that is taken.
fn name_outputs(workflow: &Value) -> Outputs {
    let steps = list(&workflow["steps"]).iter();
    let all: Vec<_> = steps
        .flat_map(|step| entries(&step["outputs"]).map(|(name, _)| (text(&step["stepId"]), name)))
        .collect();
    let mut uses: HashMap<&str, u32> =
        entries(&workflow["inputs"]["properties"]).map(|(name, _)| (name, 1)).collect();
    for (_, name) in &all {
        *uses.entry(name).or_default() += 1;
    }
    let variable = |step: &str, name: &str| {
        variable_name(&if uses.get(name) == Some(&1) { name.to_owned() } else { format!("{step}_{name}") })
    };
    all.iter().map(|(step, name)| ((step.to_string(), name.to_string()), variable(step, name))).collect()
}

struct Reader<'a> {
    document: &'a Value,
    workflow: &'a Value,
    sources: &'a [Source],
    outputs: Outputs,
    notes: &'a mut Notes,
    /// The workflow and step that are being read.
    place: String,
}

impl<'a> Reader<'a> {
    fn flow(&mut self) -> Result<(Value, Vec<Map>)> {
        let (workflow, id) = (self.workflow, text(&self.workflow["workflowId"]));
        let mut head = json!({ "name": workflow["summary"].as_str().unwrap_or(id) });
        if let Some(description) = workflow.get("description") {
            head["description"] = description.clone();
        }
        let referred = workflow["inputs"]["$ref"]
            .as_str()
            .and_then(|target| self.document.pointer(target.strip_prefix('#')?));
        for (name, schema) in entries(&referred.unwrap_or(&workflow["inputs"])["properties"]) {
            if let Some(default) = schema.get("default") {
                head["defaults"]["vars"][variable_name(name)] = self.fill(default, false);
            }
        }
        for (name, value) in entries(&workflow["outputs"]) {
            head["output"][variable_name(name)] = self.value(value);
        }
        let mut steps = Vec::new();
        for earlier in list(&workflow["dependsOn"]) {
            let mut step =
                Map::from_iter([("id".to_owned(), format!("run-{}", variable_name(text(earlier))).into())]);
            self.sub_flow(text(earlier), &mut step)?;
            steps.push(step);
        }
        for step in list(&workflow["steps"]) {
            self.place = format!("{id}/{}", text(&step["stepId"]));
            steps.push(self.step(step)?);
        }
        for index in 1..steps.len() {
            let before = steps[index - 1]["id"].clone();
            steps[index].shift_insert(1, "dependsOn".into(), before);
        }
        Ok((head, steps))
    }

    fn step(&mut self, written: &'a Value) -> Result<Map> {
        let id = written["stepId"].as_str().ok_or_else(|| Error::parse("a step has no `stepId`"))?;
        let name = text(&written["description"]).lines().next().map_or(id, |line| line.trim_end_matches('.'));
        let mut step = Map::from_iter([("id".to_owned(), id.into()), ("name".to_owned(), name.into())]);
        let mut parameters = self.shared(written, "parameters", "parameters");
        if let Some(workflow) = written["workflowId"].as_str() {
            self.sub_flow(workflow, &mut step)?;
            parameters.retain(|(parameter, _)| parameter.get("in").is_none());
            let inputs = parameters
                .iter()
                .map(|(parameter, value)| (variable_name(text(&parameter["name"])), self.value(value)));
            step.insert("inputs".into(), inputs.collect::<Map>().into());
        } else {
            self.request(written, &parameters, &mut step)?;
        }
        self.actions(written, &mut step);
        self.outcome(written, &mut step);
        Ok(step)
    }

    /// The step's own entries and those of its workflow that it does not replace, each with its value.
    fn shared(&self, step: &'a Value, own: &str, of_workflow: &str) -> Vec<(&'a Value, &'a Value)> {
        let mut found: Vec<(&Value, &Value)> = Vec::new();
        for entry in list(&step[own]).iter().chain(list(&self.workflow[of_workflow])) {
            let reused =
                text(&entry["reference"]).strip_prefix("$components.").and_then(|rest| rest.split_once('.'));
            let whole = reused.map_or(entry, |(kind, name)| &self.document["components"][kind][name]);
            if !found.iter().any(|(other, _)| other["name"] == whole["name"] && other["in"] == whole["in"]) {
                found.push((whole, entry.get("value").unwrap_or(&whole["value"])));
            }
        }
        found
    }

    fn sub_flow(&self, workflow: &str, step: &mut Map) -> Result<()> {
        if !list(&self.document["workflows"]).iter().any(|known| known["workflowId"] == workflow) {
            return Err(Error::not_found(format!("the workflow {workflow} is not in this document")));
        }
        step.extend([
            ("type".into(), "flow".into()),
            ("file".into(), format!("{}.yaml", file_stem(workflow)).into()),
        ]);
        Ok(())
    }

    fn operation(&self, step: &Value) -> Result<(usize, &'a Operation)> {
        let (id, address) = (text(&step["operationId"]), text(&step["operationPath"]));
        let (source_url, pointer) = address.split_once('#').unwrap_or_default();
        let place: Vec<_> =
            pointer_keys(&percent_encoding::percent_decode_str(pointer).decode_utf8_lossy()).collect();
        for (index, source) in self.sources.iter().enumerate() {
            let own_id = id
                .trim_start_matches("$sourceDescriptions.")
                .strip_prefix(&format!("{}.", source.name))
                .unwrap_or(id);
            let is_meant = |operation: &&Operation| match &place[..] {
                [_, path, method] => {
                    let is_source =
                        self.sources.len() == 1 || source_url.contains(&format!(".{}.", source.name));
                    is_source
                        && operation.path == *path
                        && operation.method.as_str().eq_ignore_ascii_case(method)
                }
                _ => operation.name.as_deref() == Some(own_id),
            };
            if let Some(operation) = source.api.operations.iter().find(is_meant) {
                return Ok((index, operation));
            }
        }
        let known = self
            .sources
            .iter()
            .flat_map(|source| &source.api.operations)
            .filter_map(|operation| operation.name.as_deref());
        Err(Error::not_found(format!("no definition has the operation {id}{address}")).hint(
            match words::nearest(id.rsplit('.').next().unwrap_or(id), known) {
                Some(near) => format!("Did you mean {near}?"),
                None => "Put its OpenAPI definition in specs/.".to_owned(),
            },
        ))
    }

    fn request(&mut self, written: &Value, parameters: &[(&Value, &Value)], step: &mut Map) -> Result<()> {
        let (source, operation) = self.operation(written)?;
        let mut places = json!({});
        for (parameter, value) in parameters {
            match text(&parameter["in"]) {
                "path" if !operation.path.contains(&format!("{{{}}}", text(&parameter["name"]))) => {
                    self.notes.add(
                        &self.place,
                        format!("The path {} has no parameter {}", operation.path, text(&parameter["name"])),
                    );
                }
                place @ ("path" | "query" | "header" | "cookie") => {
                    places[place][text(&parameter["name"])] = self.value(value)
                }
                _ => self.notes.add(
                    &self.place,
                    "A parameter that is not in the path, query, headers or cookies is left out",
                ),
            }
        }
        let mut url = if source == 0 {
            "{{baseUrl}}".into()
        } else {
            format!("{{{{{}BaseUrl}}}}", camel_case(&self.sources[source].name))
        };
        for (index, piece) in operation.path.split(['{', '}']).enumerate() {
            url.push_str(&match places["path"].get(piece) {
                _ if index % 2 == 0 => piece.into(),
                Some(value) => template::display(value),
                None => format!("{{{{{}}}}}", variable_name(piece)).into(),
            });
        }
        step.extend([("method".into(), operation.method.as_str().into()), ("url".into(), url.into())]);
        let body = self.body(&written["requestBody"], &mut places)?;
        let is_given = |name: &str| {
            entries(&places)
                .flat_map(|(_, named)| entries(named))
                .any(|(key, _)| key.eq_ignore_ascii_case(name))
        };
        let auth = auth_of(&self.sources[source].api, operation)
            .filter(|auth| !is_given(auth["key"].as_str().unwrap_or("authorization")));
        let [query, header, cookie] = ["query", "header", "cookie"].map(|place| places.get(place).cloned());
        let parts = [("params", query), ("headers", header), ("cookies", cookie), ("auth", auth)].into_iter();
        step.extend(parts.filter_map(|(key, value)| Some((key.into(), value?))).chain(body));
        Ok(())
    }

    fn body(&mut self, written: &Value, places: &mut Value) -> Result<Option<(String, Value)>> {
        let Some(mut payload) = written.get("payload").map(|payload| self.value(payload)) else {
            return Ok(None);
        };
        for replacement in list(&written["replacements"]) {
            let (target, value) = (text(&replacement["target"]), self.value(&replacement["value"]));
            let parent = target.rsplit_once('/').map(|(parent, _)| parent).unwrap_or(target);
            match (payload.pointer_mut(parent), pointer_keys(target).last()) {
                (Some(Value::Object(map)), Some(key)) => drop(map.insert(key, value)),
                _ => {
                    *payload
                        .pointer_mut(target)
                        .ok_or_else(|| Error::parse(format!("the payload has no {target} to replace")))? =
                        value
                }
            }
        }
        let media_type = text(&written["contentType"]);
        let form = [("urlencoded", "form-urlencoded"), ("multipart", "multipart")]
            .into_iter()
            .find(|(word, _)| media_type.contains(word));
        if let (Some((_, kind)), true) = (form, payload.is_object()) {
            let fields = entries(&payload)
                .map(|(key, value)| json!({ "key": key, "value": template::display(value) }));
            return Ok(Some(("body".into(), json!({ "type": kind, "fields": fields.collect::<Vec<_>>() }))));
        }
        let is_text = payload
            .as_str()
            .is_some_and(|text| template::lone(text).is_none() || !media_type.contains("json"));
        if !media_type.is_empty() && (is_text || media_type != "application/json") {
            places["header"]["Content-Type"] = media_type.into();
        }
        Ok(Some((if is_text { "body" } else { "json" }.into(), payload)))
    }

    fn actions(&mut self, written: &'a Value, step: &mut Map) {
        for (action, _) in self.shared(written, "onFailure", "failureActions") {
            match text(&action["type"]) {
                "retry" if action.get("stepId").or(action.get("workflowId")).is_none() => {
                    step.insert("retries".into(), action["retryLimit"].as_u64().unwrap_or(1).min(100).into());
                    if action.get("criteria").or(action.get("retryAfter")).is_some() {
                        self.notes.add(
                            &self.place,
                            "A retry follows any failure, after a pause that doubles from 250 ms",
                        );
                    }
                }
                "end" => {}
                _ => self
                    .notes
                    .add(&self.place, "A jump after a failure is left out, so the failure ends the flow"),
            }
        }
        if !self.shared(written, "onSuccess", "successActions").is_empty() {
            self.notes.add(
                &self.place,
                "A jump or an early end after a success is left out, so the next step runs",
            );
        }
    }

    /// The step's criteria and outputs. A criterion that cannot be read fails the step, never passes it.
    fn outcome(&mut self, written: &Value, step: &mut Map) {
        let (mut checks, mut script, mut extract) = (Vec::new(), Vec::new(), Map::new());
        for criterion in list(&written["successCriteria"]) {
            let condition = quoted(text(&criterion["condition"]));
            match criteria::import(criterion, &self.outputs) {
                // A sub-flow has no status; its own steps decide.
                Some(Test::Checks(found)) => checks.extend(
                    found.into_iter().filter(|check| check["type"] != "status" || step.contains_key("url")),
                ),
                Some(Test::Script(code)) => {
                    script.push(format!("tp.test({condition}, () => tp.expect({code}).to.be.ok);"))
                }
                None => {
                    script.push(format!("tp.test({condition}, () => {{ throw new Error('Write this Arazzo criterion as a check'); }});"));
                    self.notes.add(
                        &self.place,
                        "A criterion has no counterpart, and fails until you write it as a check",
                    );
                }
            }
        }
        for (name, value) in entries(&written["outputs"]) {
            let variable = self
                .outputs
                .get(&(text(&written["stepId"]).into(), name.into()))
                .cloned()
                .unwrap_or_default();
            match Expression::read(text(value), &self.outputs) {
                Some(Expression::Body(keys)) => drop(extract.insert(variable, json_path(&keys).into())),
                Some(Expression::Status) => drop(extract.insert(variable, "$status".into())),
                Some(other) => {
                    script.push(format!("tp.variables.set({}, {});", quoted(&variable), other.javascript()))
                }
                None => self
                    .notes
                    .add(&self.place, format!("The output {} has no counterpart", template::display(value))),
            }
        }
        if script.iter().any(|line| line.contains("lower(")) {
            script.insert(0, LOWER.into());
        }
        step.extend((!checks.is_empty()).then(|| ("assertions".into(), checks.into())));
        step.extend((!extract.is_empty()).then(|| ("extract".into(), extract.into())));
        step.extend((!script.is_empty()).then(|| ("testScript".into(), (script.join("\n") + "\n").into())));
    }

    fn value(&mut self, value: &Value) -> Value {
        self.fill(value, true)
    }

    /// With `{{` kept as text, and with expressions as placeholders if it may hold any.
    fn fill(&mut self, value: &Value, has_expressions: bool) -> Value {
        match value {
            Value::String(text) if has_expressions => self.template(text).into(),
            Value::String(text) => text.replace("{{", r"\{{").into(),
            Value::Array(items) => items.iter().map(|item| self.fill(item, has_expressions)).collect(),
            Value::Object(map) => map
                .iter()
                .map(|(key, value)| (key.clone(), self.fill(value, has_expressions)))
                .collect::<Map>()
                .into(),
            other => other.clone(),
        }
    }

    fn template(&mut self, text: &str) -> String {
        let roots = [
            "$inputs.",
            "$steps.",
            "$workflows.",
            "$outputs.",
            "$response.",
            "$request.",
            "$components.",
            "$sourceDescriptions.",
        ];
        if roots.iter().any(|root| text.starts_with(root)) {
            return self.placeholder(text);
        }
        let mut pieces = text.split("{$");
        let mut filled = pieces.next().unwrap_or_default().replace("{{", r"\{{");
        for piece in pieces {
            let (expression, rest) = piece.split_once('}').unwrap_or((piece, ""));
            filled.push_str(&self.placeholder(&format!("${expression}")));
            filled.push_str(&rest.replace("{{", r"\{{"));
        }
        filled
    }

    /// An expression with no counterpart becomes a variable that is not set, so that its request is not sent wrong.
    fn placeholder(&mut self, expression: &str) -> String {
        Expression::read(expression, &self.outputs).and_then(|found| found.placeholder()).unwrap_or_else(
            || {
                let name = variable_name(expression.trim_start_matches('$'));
                self.notes.add(
                    &self.place,
                    format!("{expression} has no counterpart, and is now the variable {name}"),
                );
                format!("{{{{{name}}}}}")
            },
        )
    }
}

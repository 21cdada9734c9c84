//! Collects the steps of one test file, and writes them.

use std::collections::{HashMap, HashSet};

use serde_json::json;
use testpion_format::collection::Ids;
use testpion_format::{Map, Value, template};
use testpion_openapi::{Aim, Login, Operation, OperationId, Slot, names};

use super::auth::Caller;
use super::checks;
use super::fields::Fill;
use super::records::Records;
use super::source::{Source, title};
use super::step::{Step, StepId};
use super::texts::{literal_text, placeholder};

/// One file while it is written. Steps wait only for steps before them.
pub(super) struct Writer<'a> {
    pub source: &'a Source<'a>,
    pub steps: Vec<Step<'a>>,
    pub records: Records<'a>,
    /// The file's `defaults.vars`, which are filled once for each run.
    pub variables: Map,
    /// The id of the step that logs in, in this file or another.
    pub login: Option<String>,
    /// For each operation, the first step that holds its answer against the definition.
    pub documented: HashMap<OperationId, StepId>,
    /// The same for its refusals, by the kind of rule that the request breaks.
    pub documented_refusals: HashMap<OperationId, HashMap<&'static str, StepId>>,
    /// By step.
    step_ids: Vec<String>,
    ids: Ids,
    names: HashMap<String, usize>,
}

impl<'a> Writer<'a> {
    pub fn new(source: &'a Source<'a>) -> Self {
        let (steps, records, variables, login, documented, documented_refusals, step_ids, ids, names) =
            Default::default();
        Self {
            source,
            steps,
            records,
            variables,
            login,
            documented,
            documented_refusals,
            step_ids,
            ids,
            names,
        }
    }

    pub fn push(&mut self, step: Step<'a>) -> StepId {
        let id = step.name.clone();
        self.push_as(&id, step)
    }

    pub fn push_as(&mut self, id: &str, mut step: Step<'a>) -> StepId {
        // A step would run although one of several that it waits for was left out by its `if`.
        if !step.extra.contains_key("finally") {
            let inherited = step.waits.iter().flat_map(|own| &self.steps[*own].conditions);
            step.conditions.extend(inherited.cloned());
        }
        self.note_stray(&mut step);
        self.step_ids.push(self.ids.claim(id));
        self.steps.push(step);
        self.steps.len() - 1
    }

    /// `pet`, then `pet2`: a name for a variable, or the start of one, that the file does not have yet.
    pub fn claim(&mut self, words: &str) -> String {
        let name = names::camel_case(words);
        let name = if name.starts_with(char::is_alphabetic) { name } else { format!("value{name}") };
        let uses = self.names.entry(name.clone()).and_modify(|uses| *uses += 1).or_insert(1);
        if *uses == 1 { name } else { format!("{name}{uses}") }
    }

    /// A variable of the file that starts as `value`.
    pub fn declare(&mut self, words: &str, value: Value) -> String {
        let name = self.claim(words);
        self.variables.insert(name.clone(), value);
        name
    }

    /// Moves the step's random values into variables, so that later steps can compare with them.
    pub fn pin(&mut self, label: &str, step: &mut Step) {
        let Some(call) = &mut step.call else { return };
        for (position, value) in &mut call.values {
            self.pin_value(label, &call.operation.parameters[*position].name, value);
        }
        if let Some(body) = &mut call.body {
            self.pin_value(label, "body", body);
        }
    }

    fn pin_value(&mut self, label: &str, name: &str, value: &mut Value) {
        match value {
            Value::String(text) if template::names(text).any(|name| name.starts_with('$')) => {
                *value = placeholder(&self.declare(&format!("{label} {name}"), value.clone()));
            }
            Value::Array(items) => {
                for item in items {
                    self.pin_value(label, name, item);
                }
            }
            Value::Object(fields) => {
                for (name, field) in fields {
                    self.pin_value(label, name, field);
                }
            }
            _ => {}
        }
    }

    /// The login request, with variables for its credentials, saving `{{accessToken}}`.
    pub fn login_step(&self, operation: &'a Operation) -> Step<'a> {
        let source = self.source;
        let mut call = source.sample(operation, Fill::Required);
        let fields = source.fields(operation);
        let requires_some = fields.iter().any(|field| field.required);
        let is_sent = |field: &&super::fields::Field| field.required || !requires_some;
        let has_password = fields.iter().filter(is_sent).any(|field| names::plain(&field.name) == "password");
        for field in &fields {
            let value = match names::plain(&field.name).as_str() {
                _ if source.spec.is_none() && call.get(&field.slot).is_some_and(is_users_own) => continue,
                "granttype" => json!(if has_password { "password" } else { "client_credentials" }),
                _ if !is_sent(&field) => continue,
                other => match Login::variable_for(other) {
                    Some(variable) => placeholder(variable),
                    None => continue,
                },
            };
            call.set(&field.slot, Some(value));
        }
        let mut step = Step { name: title(operation), call: Some(call), ..Step::default() };
        if step.credentials().has_access_token() {
            step.caller = Caller::Nobody;
        }
        step.checks = vec![checks::success(operation, &[])];
        match &source.graph.login {
            Some(Login { cookie: Some(name), .. }) => {
                let cookie = literal_text(&format!("tp.cookies.get({})", json!(name)));
                step.script.push(format!("tp.variables.set('accessToken', {cookie});"));
                step.script.push(format!("tp.test('the session cookie is set', () => !!{cookie});"));
            }
            Some(Login { token, .. }) => {
                let token = literal_text(&names::json_path("$", token));
                step.checks.push(json!({ "type": "exists", "path": token }));
                step.extract.insert("accessToken".into(), token.into());
            }
            None => {}
        }
        step
    }

    /// Those of a step's `waits` that none of the others waits for.
    fn nearest(&self, step: &Step) -> Vec<StepId> {
        let mut implied = HashSet::new();
        let mut open: Vec<StepId> = step.waits.iter().copied().collect();
        while let Some(own) = open.pop() {
            open.extend(self.steps[own].waits.iter().filter(|earlier| implied.insert(**earlier)));
        }
        step.waits.iter().copied().filter(|own| !implied.contains(own)).collect()
    }

    /// The steps as written. What they share goes into `head` as `defaults`.
    pub fn finish(mut self, upload: &str, head: &mut Value) -> Vec<Map> {
        self.clean_up();
        let source = self.source;
        let shared = self
            .steps
            .iter()
            .filter(|step| step.caller == Caller::User)
            .find_map(|step| step.credentials().auth);
        if let Some(auth) = &shared {
            head["defaults"]["auth"] = auth.clone();
        }
        if !self.variables.is_empty() {
            head["defaults"]["vars"] = self.variables.clone().into();
        }
        let mut is_logged_in = vec![false; self.steps.len()];
        let mut written = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            let mut keys = Map::from_iter([
                ("id".into(), self.step_ids[index].as_str().into()),
                ("name".into(), step.name.as_str().into()),
            ]);
            let credentials = step.credentials();
            let is_final = step.extra.contains_key("finally");
            let mut waits: Vec<&str> =
                self.nearest(step).into_iter().map(|own| &*self.step_ids[own]).collect();
            is_logged_in[index] = step.waits.iter().any(|own| is_logged_in[*own])
                || self.login.as_ref() == Some(&self.step_ids[index]);
            if !is_logged_in[index] && credentials.has_access_token() && !step.extra.contains_key("skip") {
                waits.splice(..0, self.login.as_deref());
                is_logged_in[index] = true;
            }
            match &waits[..] {
                _ if is_final => {}
                [] => {}
                [only] => drop(keys.insert("dependsOn".into(), json!(only))),
                several => drop(keys.insert("dependsOn".into(), json!(several))),
            }
            // A check of one response is left out with its request.
            let is_implied = step.call.is_none()
                && matches!(step.waits.first(), Some(only) if step.waits.len() == 1 && self.steps[*only].conditions == step.conditions);
            if !step.conditions.is_empty() && !is_implied {
                keys.insert(
                    "if".into(),
                    Vec::from_iter(step.conditions.iter().map(String::as_str)).join(" && ").into(),
                );
            }
            keys.extend(
                step.extra
                    .iter()
                    .filter(|(key, _)| *key != "body")
                    .map(|(key, value)| (key.clone(), value.clone())),
            );
            let redirects = step.call.as_ref().map_or(Vec::new(), |call| source.redirects(call.operation));
            match &step.call {
                Some(call) => {
                    step.write_request(upload, &mut keys);
                    if let Some(body) = step.extra.get("body") {
                        keys.shift_remove("json");
                        keys.insert("body".into(), body.clone());
                    }
                    if credentials.auth != shared {
                        keys.insert(
                            "auth".into(),
                            credentials.auth.unwrap_or_else(|| json!({ "type": "none" })),
                        );
                    }
                    // A server may answer a token with a session cookie that its definition does not name.
                    if step.caller != Caller::User {
                        keys.entry("settings").or_insert(json!({}))["disableCookieJar"] = true.into();
                    }
                    if !redirects.is_empty() {
                        keys.entry("settings").or_insert(json!({}))["followRedirects"] = false.into();
                    }
                    let changes_nothing =
                        matches!(source.graph[call.operation.id].aim, Aim::Reads | Aim::LogsIn);
                    if changes_nothing && !call.operation.method.is_safe() {
                        keys.insert("safe".into(), true.into());
                    }
                }
                None => drop(keys.entry("type").or_insert("assert".into())),
            }
            if !step.doubts.is_empty() {
                keys.insert("skipOn".into(), json!(step.doubts));
            }
            if !step.script.is_empty() {
                keys.insert("testScript".into(), step.script.join("\n").into());
            }
            if !step.extract.is_empty() {
                keys.insert("extract".into(), step.extract.clone().into());
            }
            if !step.checks.is_empty() {
                keys.insert("assertions".into(), checks::allowing(&step.checks, &redirects).into());
            }
            written.push(keys);
        }
        written
    }

    /// The id that a step is written with.
    pub fn id_of(&self, step: StepId) -> &str {
        &self.step_ids[step]
    }
}

/// The name of a slot, for people.
pub(super) fn slot_name(operation: &Operation, slot: &Slot) -> String {
    match slot {
        Slot::Parameter(position) => operation.parameters[*position].name.clone(),
        Slot::Field(path) => path.join("."),
    }
}

fn is_users_own(value: &Value) -> bool {
    value.as_str().is_some_and(|text| template::names(text).any(|name| !name.starts_with("$random")))
}

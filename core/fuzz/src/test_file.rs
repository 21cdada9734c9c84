//! Steps as a test file that people can read, edit and run.

use serde_json::json;
use testpion_format::{Map, Value, template, words, yaml};
use testpion_openapi::{Key, Need, Slot, Source, Status, Unique, names, reach_check};

use crate::Verdict;
use crate::episode::{Episode, at};
use crate::field::label;
use crate::judge::{Fault, LINKED, Proof};
use crate::novelty::Novelty;
use crate::replay::FAULT;
use crate::send::{Composed, Credentials, Fill, as_template, compose, placeholder, request_keys};
use crate::step::{Caller, Link, Origin, Step, StepId};
use crate::target::Target;

const UNDO: &str = "undo";

/// Writes steps one after another, each with variables for what it takes from the earlier ones.
pub struct TestWriter<'a> {
    target: &'a Target,
    /// Starts each id, since ids are shared by all the files of a workspace.
    prefix: String,
    /// By step: its values and its keys. A step that is left out has neither.
    written: Vec<Option<(Composed<'a>, Map)>>,
    variables: Map,
    /// The variables that steps extract.
    extracted: Vec<(Link, String)>,
    /// Those that the step being written reads.
    used: Vec<String>,
    /// The steps that wait for none before them.
    starts: Vec<StepId>,
}

impl<'a> TestWriter<'a> {
    pub fn new(target: &'a Target, prefix: &str) -> Self {
        let (written, variables, extracted, used, starts) = Default::default();
        Self { target, prefix: prefix.to_owned(), written, variables, extracted, used, starts }
    }

    /// Adds the next step of the sequence with these keys of its own. One that names a missing step is left out.
    pub fn add(&mut self, step: &Step, name: String, own: Value) -> StepId {
        self.used.clear();
        let composed = compose(self.target, step, self);
        let entry = composed.map(|composed| {
            let mut keys = Map::from_iter([("name".to_owned(), name.into())]);
            keys.extend(request_keys(self.target, &composed, step.caller));
            if step.caller != Caller::Owner {
                keys.insert("settings".into(), json!({ "disableCookieJar": true }));
            }
            keys.extend(own.as_object().cloned().unwrap_or_default());
            if keys.contains_key("finally") && !self.used.is_empty() {
                let exists = self.used.iter().map(|name| format!("vars.{name} !== undefined"));
                let conditions = exists.chain(own["if"].as_str().map(str::to_owned));
                keys.insert("if".into(), conditions.collect::<Vec<_>>().join(" && ").into());
            }
            (composed, keys)
        });
        self.written.push(entry);
        self.written.len() - 1
    }

    /// The steps that follow run whatever becomes of those before.
    pub fn start_sequence(&mut self) {
        self.starts.push(self.written.len());
    }

    fn skip(&mut self) {
        self.written.push(None);
    }

    fn set(&mut self, step: StepId, key: &str, value: Value) {
        if let Some((_, keys)) = &mut self.written[step] {
            keys.insert(key.to_owned(), value);
        }
    }

    /// The steps in order, each waiting for the one before, and the variables that they need.
    pub fn finish(mut self, first_after: Option<&str>) -> (Vec<Value>, Map) {
        for (link, variable) in &self.extracted {
            let Some((_, keys)) = &mut self.written[link.step] else { continue };
            let path = match &link.origin {
                Origin::Key(Key::Response(path)) => testpion_format::json_path::of_steps(path),
                Origin::Path(path) => path.clone(),
                Origin::Key(_) => {
                    let last = "tp.response.headers.get(\"location\")?.split(\"?\")[0].split(\"/\").filter(Boolean).pop()";
                    let earlier = keys.get("testScript").and_then(Value::as_str).unwrap_or_default();
                    let script = format!("{earlier}tp.variables.set(\"{variable}\", {last});");
                    keys.insert("testScript".into(), script.into());
                    continue;
                }
            };
            keys.entry("extract").or_insert_with(|| json!({}))[variable] = path.into();
        }
        let mut previous = first_after.map(str::to_owned);
        let mut steps = Vec::new();
        for (number, written) in self.written.into_iter().enumerate() {
            if self.starts.contains(&number) {
                previous = first_after.map(str::to_owned);
            }
            let Some((_, mut keys)) = written else { continue };
            let own = keys
                .shift_remove("id")
                .map_or((number + 1).to_string(), |id| template::display(&id).into_owned());
            let id = format!("{}-{own}", self.prefix);
            let mut step = Map::from_iter([("id".to_owned(), id.as_str().into())]);
            step.extend(keys.shift_remove("name").map(|name| ("name".to_owned(), name)));
            if keys.contains_key("tags") {
                // A probe that fails must not hide the next.
                step.extend(previous.clone().map(|earlier| ("dependsOn".to_owned(), earlier.into())));
            } else if !keys.contains_key("finally") {
                step.extend(previous.replace(id).map(|earlier| ("dependsOn".to_owned(), earlier.into())));
            }
            step.extend(keys);
            steps.push(as_template(step.into()));
        }
        let text = json!(steps).to_string();
        self.variables.retain(|name, _| text.contains(&format!("{{{{{name}}}}}")));
        (steps, self.variables)
    }

    /// Steps that log in those of the callers who have a password in place of a token.
    pub fn logins(target: &'a Target, prefix: &str, callers: &[Caller]) -> Vec<Value> {
        let mut writer = Self::new(target, &format!("{prefix}-login"));
        for caller in callers {
            if let Some((step, path)) = target.credentials.login(&target.api, *caller) {
                let extract = json!({ Credentials::token_variable(*caller): path });
                let name = if *caller == Caller::Other { "Log in as the other user" } else { "Log in" };
                writer.add(
                    &step,
                    name.into(),
                    json!({ "safe": true, "assertions": [status("2xx")], "extract": extract }),
                );
            }
        }
        writer.finish(None).0
    }

    fn free_name(&self, wanted: &str) -> String {
        let wanted = Some(names::camel_case(wanted))
            .filter(|name| name.starts_with(char::is_alphabetic) && name.is_ascii());
        let wanted = wanted.unwrap_or_else(|| "value".to_owned());
        let is_free = |name: &String| {
            !self.variables.contains_key(name) && self.extracted.iter().all(|(_, own)| own != name)
        };
        [wanted.clone()]
            .into_iter()
            .chain((2..).map(|number| format!("{wanted}{number}")))
            .find(is_free)
            .unwrap_or(wanted)
    }

    fn prove(&mut self, episode: &Episode, last: StepId, fault: &Fault, definition: &str) {
        let (target, read) = (self.target, episode.steps[last].operation);
        let mut checks = match &fault.proof {
            Proof::Check(check) => vec![check.clone()],
            Proof::Contract => vec![json!({ "type": "openapi", "spec": definition })],
            Proof::Script(script) => {
                self.set(last, "testScript", script.as_str().into());
                Vec::new()
            }
            Proof::Linked(check, link) => {
                let value = self.linked(link).unwrap_or_default();
                let filled = check.to_string().replace(&placeholder(LINKED), &template::display(&value));
                Vec::from_iter(filled.parse().ok())
            }
            Proof::Field { write, name, is_kept } => {
                let sent = &target.profile(episode.steps[*write].operation).sent;
                let body =
                    self.written[*write].as_ref().and_then(|(composed, _)| composed.call.body.as_ref());
                let value = body.and_then(|body| at(body, &sent.path_to(name))).cloned().unwrap_or_default();
                let profile = target.profile(read);
                let path = testpion_format::json_path::of_steps(profile.answered.path_to(name));
                vec![match (&profile.listed, target.lists(read)) {
                    (Some(listed), Some(_)) => {
                        let kind = if *is_kept { "contains" } else { "not-contains" };
                        json!({ "type": kind, "path": testpion_format::json_path::of_steps(&listed.path), "expected": { name: value } })
                    }
                    _ if *is_kept => json!({ "type": "equals", "path": path, "expected": value }),
                    _ => differs(&path, &value),
                }]
            }
        };
        checks.extend(reaches_operation(episode, last, fault));
        if !checks.is_empty() {
            self.set(last, "assertions", checks.into());
        }
    }
}

/// Most proofs hold for any refusal, so an expired token or a rate limit would pass for a fix.
fn reaches_operation(episode: &Episode, last: StepId, fault: &Fault) -> Option<Value> {
    let (step, status) = (&episode.steps[last], episode.outcomes[last].status);
    let is_about_such_an_answer =
        fault.verdict != Verdict::ServerError && matches!(status, 401 | 429 | 500..);
    if is_about_such_an_answer {
        return None;
    }
    let operation = &episode.target.api[step.operation];
    let is_signed_in = matches!(step.caller, Caller::Owner | Caller::Other);
    let has_credentials = is_signed_in
        && operation.needs_credentials()
        && episode.target.graph.login.as_ref().is_none_or(|login| login.operation != step.operation);
    // Some APIs answer a stale session with a 403 or with their login page.
    let is_foreign = |other: u16| {
        other != status && operation.response(other).is_none_or(|listed| listed.status != Status::Code(other))
    };
    let mut hiding = vec!["429", "^5"];
    if has_credentials {
        hiding.push("401");
        if step.caller == Caller::Owner && fault.verdict == Verdict::ServerError && is_foreign(403) {
            hiding.push("403");
        }
    }
    if is_signed_in && [301, 302, 303, 307, 308].into_iter().all(is_foreign) {
        hiding.push("30[12378]");
    }
    // With no record in its path, what is missing is the operation: a wrong base URL, or a new route.
    if operation.path_names().next().is_none() && is_foreign(404) {
        hiding.push("404");
    }
    Some(reach_check(&hiding.join("|")))
}

impl Fill for TestWriter<'_> {
    fn unique(&mut self, name: &str, unique: &Unique) -> Value {
        let variable = self.free_name(&format!("new {name}"));
        self.variables.insert(variable.clone(), unique.template());
        placeholder(&variable).into()
    }

    fn linked(&mut self, link: &Link) -> Option<Value> {
        let (composed, _) = self.written.get(link.step)?.as_ref()?;
        let operation = composed.call.operation;
        let field = match &link.origin {
            Origin::Key(Key::Sent(slot)) => return composed.call.get(slot).cloned(),
            Origin::Key(Key::Response(path)) => path.join(" "),
            Origin::Key(Key::Location) => "id".to_owned(),
            Origin::Path(path) => path.rsplit('.').next().unwrap_or_default().to_owned(),
        };
        let noun = self.target.creates(operation.id).map_or("", |resource| &self.target.graph[resource].noun);
        let variable = match self.extracted.iter().find(|(own, _)| own == link) {
            Some((_, variable)) => variable.clone(),
            None => {
                let variable = self.free_name(&format!("{noun} {field}"));
                self.extracted.push((link.clone(), variable.clone()));
                variable
            }
        };
        self.used.push(variable.clone());
        Some(placeholder(&variable).into())
    }
}

/// Unlike `not-equals`, it also passes on a refusal, which has no such field.
pub fn differs(path: &str, value: &Value) -> Value {
    json!({ "type": "not-exists", "name": format!("{path} is not what was sent"), "path": format!("$[?({path} == {value})]") })
}

pub fn status(expected: impl Into<Value>) -> Value {
    json!({ "type": "status", "expected": expected.into() })
}

/// A step's operation, with who sends it and what is unusual in it.
pub fn step_name(target: &Target, step: &Step) -> String {
    let operation = &target.api[step.operation];
    let edits = step.edits.iter().map(|edit| format!("{} {}", label(operation, &edit.slot), edit.what));
    let caller = match step.caller {
        Caller::Owner => None,
        Caller::Other => Some("as another user"),
        Caller::Anonymous => Some("with no credentials"),
        Caller::Forger | Caller::Tamperer => Some("with wrong credentials"),
    };
    let parts: Vec<String> =
        [operation.to_string()].into_iter().chain(caller.map(str::to_owned)).chain(edits).collect();
    words::prefix(&parts.join(", "), 160).to_owned()
}

pub fn file_text(name: &str, description: &str, variables: Map, steps: Vec<Value>) -> String {
    let mut file = as_template(json!({ "name": name, "description": description }));
    if !variables.is_empty() {
        file["defaults"] = json!({ "vars": variables });
    }
    file["tests"] = steps.into();
    yaml::to_text(&file)
}

/// Once its fault is fixed, a create may succeed. This removes the record by what the answer then says.
fn undo_of_failed_create(episode: &Episode, last: StepId) -> Option<Step> {
    let (target, create) = (episode.target, &episode.steps[last]);
    let resource = target.creates(create.operation)?;
    if episode.outcomes[last].succeeded() || create.caller != Caller::Owner {
        return None;
    }
    let (delete, parents) = (target.graph[resource].delete?, episode.lineage(last));
    let link = |need: &Need| {
        let link = match &need.source {
            Source::Made(own, key) if *own != resource => Link::key(*parents.get(own)?, key.clone()),
            Source::Made(_, Key::Response(path) | Key::Sent(Slot::Field(path))) => {
                Link::key(last, Key::Response(path.clone()))
            }
            _ => return None,
        };
        Some((need.slot.clone(), link))
    };
    let links =
        target.graph[delete].needs.iter().filter(|need| need.required).map(link).collect::<Option<_>>()?;
    Some(Step { links, ..Step::new(delete, Caller::Owner) })
}

/// The episode's steps up to `last`, and then its clean-up as `finally` steps. `novelty` is that of `last`.
pub fn of_finding(
    episode: &Episode,
    last: StepId,
    fault: &Fault,
    id: &str,
    definition: &str,
    novelty: Novelty,
) -> String {
    let target = episode.target;
    let prefix = format!("fuzz-{id}");
    let mut writer = TestWriter::new(target, &prefix);
    for (position, (step, outcome)) in episode.steps.iter().zip(&episode.outcomes).enumerate() {
        let name = step_name(target, step);
        let is_needed = episode.steps[..=last].iter().any(|later| later.depends_on().contains(&position));
        let is_create = target.creates(step.operation).is_some();
        if position == last {
            writer.add(step, name, json!({ "id": FAULT }));
        } else if position < last {
            // Once the fault is fixed, the server may rightly refuse a step that led up to it.
            let must_pass = outcome.succeeded() && (is_create || target.reads(step.operation)) && is_needed;
            let expected = if must_pass { json!("2xx") } else { json!(["2xx", "3xx", "4xx"]) };
            writer.add(step, name, json!({ "assertions": [status(expected)] }));
        } else if !target.reads(step.operation) && (outcome.succeeded() || target.deletes(step.operation)) {
            let checks = [status(json!(["2xx", "4xx"]))];
            writer.add(step, format!("Clean up: {name}"), json!({ "finally": true, "assertions": checks }));
        } else {
            writer.skip();
        }
    }
    let undo = if novelty == Novelty::Always { undo_of_failed_create(episode, last) } else { None };
    if let Some(step) = &undo {
        let keys = json!({ "id": UNDO, "finally": true, "assertions": [status(json!(["2xx", "4xx"]))] });
        writer.add(step, format!("Clean up: {}", step_name(target, step)), keys);
    }
    writer.prove(episode, last, fault, definition);
    let mut callers = vec![Caller::Owner];
    callers.extend(episode.steps.iter().map(|step| step.caller).find(|caller| *caller == Caller::Other));
    let mut steps = TestWriter::logins(target, &prefix, &callers);
    let (mut own, variables) = writer.finish(steps.last().and_then(|login| login["id"].as_str()));
    // The newest record goes first.
    own.sort_by_key(|step| (step["finally"] == true, step["id"] != format!("{prefix}-{UNDO}")));
    steps.extend(own);
    // As when the fault was found: a redirect could turn a write on a record that is not ours.
    for step in &mut steps {
        step["settings"]["followRedirects"] = false.into();
    }
    let name = format!("{}: {}", target.api[fault.operation], fault.verdict.title());
    file_text(&name, &format!("Fuzz finding {id}. It fails until that is fixed."), variables, steps)
}

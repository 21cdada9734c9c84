//! The tests of one operation.
//!
//! A test that changes a record has one of its own, and a step that others wait for checks no more
//! than its status. So one fault of the API fails one test and hides no other.

mod access;
mod action;
mod create;
mod delete;
mod invalid;
mod list;
mod order;
mod read;
mod update;

use serde_json::json;
use testpion_format::{Value, template};
use testpion_openapi::{Aim, Operation};

use super::checks;
use super::fields::Fill;
use super::records::Role;
use super::source::title;
use super::step::{Step, StepId};
use super::texts::placeholder;
use super::writer::{Writer, slot_name};

/// How the condition of a step starts that reads a record which the user must name.
const NAMED_BY_USER: &str = "vars.existing";

impl<'a> Writer<'a> {
    pub fn test(&mut self, operation: &'a Operation) {
        let graph = &self.source.graph;
        let valid = match &graph[operation.id].aim {
            Aim::Unsafe(reason) => return self.skipped(operation, reason),
            Aim::LogsIn => return self.test_login(operation),
            Aim::Reads => self.test_read(operation),
            Aim::Creates(resource) => self.test_create(operation, *resource),
            Aim::Changes(resource) if graph[*resource].delete == Some(operation.id) => {
                self.test_delete(operation, *resource)
            }
            Aim::Changes(resource) if graph[*resource].updates.contains(&operation.id) => {
                self.test_update(operation, *resource)
            }
            Aim::Changes(resource) => self.test_action(operation, *resource),
        };
        let base = self.refusable(operation);
        // Where the valid request is refused, the refusal of an invalid one would prove nothing.
        let is_always_sent = !self.steps[valid].conditions.iter().any(|own| own.starts_with(NAMED_BY_USER));
        self.test_invalid(operation, &if is_always_sent { base.clone().after(valid) } else { base.clone() });
        self.test_access(operation, &base);
    }

    /// A valid request that the tests of what must be refused start from.
    fn refusable(&mut self, operation: &'a Operation) -> Step<'a> {
        let graph = &self.source.graph;
        match graph[operation.id].aim {
            Aim::Changes(resource) if graph[resource].updates.contains(&operation.id) => {
                let record = self.shared(Role::Target, resource);
                self.unchanging(operation, record)
            }
            Aim::Reads => {
                let mut step = self.shared_request(Role::Read, operation);
                // Bad input and bad credentials are refused whether the record exists or not.
                for need in graph[operation.id].needs.iter().filter(|need| need.required) {
                    if need.source == testpion_openapi::Source::Unknown {
                        step = step.with(&need.slot, self.unknown(operation, &need.slot));
                    }
                }
                step.conditions.retain(|condition| !condition.starts_with(NAMED_BY_USER));
                step
            }
            _ => self.shared_request(Role::Target, operation),
        }
    }

    /// Adds a step that must be refused.
    fn push_refused(&mut self, operation: &Operation, mut step: Step<'a>) -> StepId {
        if let Aim::Creates(resource) = self.source.graph[operation.id].aim {
            self.mind_strays(resource, &mut step);
        }
        self.push(step)
    }

    /// The request, with variables for the records that it names, for whoever decides to send it.
    fn skipped(&mut self, operation: &'a Operation, reason: &str) {
        let call = Some(self.source.sample(operation, Fill::Required));
        let mut step =
            Step { name: title(operation), call, checks: self.source.valid(operation), ..Step::default() };
        for need in &self.source.graph[operation.id].needs {
            let variable =
                testpion_openapi::names::camel_case(&format!("chosen {}", slot_name(operation, &need.slot)));
            step = step.with(&need.slot, need.required.then(|| placeholder(&variable)));
        }
        step.extra.insert("skip".into(), super::texts::literal_text(&format!("Not sent: {reason}")).into());
        self.push(step);
    }

    /// Other steps wait for the last of three, which passes too when the user brought a token.
    fn test_login(&mut self, operation: &'a Operation) {
        let block = |name: &str, keys: Value| Step {
            name: name.to_owned(),
            extra: keys.as_object().cloned().unwrap_or_default(),
            ..Step::default()
        };
        let login = self.login_step(operation);
        let fields = self.source.fields(operation);
        let sent = fields.iter().filter_map(|field| template::lone(login.get(&field.slot)?.as_str()?));
        let tests = sent.filter(|name| !name.starts_with('$')).take(1).map(|name| format!("vars.{name} || "));
        let test = tests.collect::<String>() + "!vars.accessToken";
        let asked = self.push(block("See whether to log in", json!({ "type": "condition", "if": test })));
        let mut step = login.clone();
        step.extra.extend([("dependsOn".into(), self.id_of(asked).into()), ("when".into(), true.into())]);
        let sent = self.push_as("send the login", step);
        let keys = json!({ "dependsOn": [self.id_of(asked), self.id_of(sent)], "type": "log", "message": "There is a token" });
        self.push_as(&self.login.clone().unwrap_or_default(), block("Be logged in", keys));
        self.push_form(sent, operation, Vec::new());
        // Wrong passwords could lock the account.
        if let Some(field) = fields.iter().find(|field| field.required) {
            let name = format!("{}: refuses a missing {}", login.name, field.name);
            let step = Step { extract: Default::default(), script: Vec::new(), ..login }.after(sent);
            self.push(step.with(&field.slot, None).named(name).checking(vec![checks::refused()]));
        }
    }

    /// Checks the response of a step against the definition, and apart from that by `more`.
    fn push_form(&mut self, on: StepId, operation: &Operation, more: Vec<Value>) {
        self.push_documented(on, operation);
        if !more.is_empty() {
            let step = Step::assertion(on, format!("{}: the answer is right", self.steps[on].name), more);
            self.push_as(&format!("{} answer", self.id_of(on)), step);
        }
    }

    /// Each waits for the first of its operation, so that one departure from the definition fails once.
    fn push_documented(&mut self, on: StepId, operation: &Operation) {
        let first = self.documented.get(&operation.id).copied().filter(|first| *first < on);
        let mut all = self.source.valid(operation);
        all.retain(|check| !self.steps[on].checks.contains(check));
        all.extend(first.is_none().then(checks::latency));
        if all.is_empty() {
            return;
        }
        let mut step =
            Step::assertion(on, format!("{}: the answer is as documented", self.steps[on].name), all);
        step.waits = first.into_iter().chain([on]).collect();
        let pushed = self.push_as(&format!("{} documented", self.id_of(on)), step);
        self.documented.entry(operation.id).or_insert(pushed);
    }
}

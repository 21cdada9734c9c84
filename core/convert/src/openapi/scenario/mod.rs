//! The tests of one operation.
//!
//! A test that changes a record has one of its own, and a step that others wait for checks no more
//! than its status. So one fault of the API fails one test and hides no other.

mod access;
mod change;
mod create;
mod invalid;
mod list;
mod read;

pub(super) use change::really_deletes;
use testpion_openapi::{Aim, Operation};

use super::checks;
use super::fields::Fill;
use super::records::Role;
use super::source::title;
use super::step::{Step, StepId};
use super::texts::placeholder;
use super::writer::{Writer, slot_name};

impl<'a> Writer<'a> {
    pub fn test(&mut self, operation: &'a Operation) {
        let graph = &self.source.graph;
        match &graph[operation.id].aim {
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
        }
        let base = self.refusable(operation);
        self.test_invalid(operation, &base);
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
                step.conditions.retain(|condition| !condition.starts_with("vars.existing"));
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

    fn test_login(&mut self, operation: &'a Operation) {
        let (step, id) = (self.login_step(operation), self.login.clone().unwrap_or_default());
        let sent = self.push_as(&id, step.clone());
        self.push_form(sent, operation, Vec::new());
        // Wrong passwords could lock the account.
        if let Some(field) = self.source.fields(operation).iter().find(|field| field.required) {
            let name = format!("{}: refuses a missing {}", step.name, field.name);
            let step = Step { extract: Default::default(), ..step };
            self.push(step.with(&field.slot, None).named(name).checking(vec![checks::refused()]));
        }
    }

    /// Checks the response of a step against the definition and by `more`, if it was a success.
    fn push_form(&mut self, on: StepId, operation: &Operation, more: Vec<testpion_format::Value>) {
        let mut all = [self.source.valid(operation), more, vec![checks::latency()]].concat();
        all.retain(|check| !self.steps[on].checks.contains(check));
        let mut step = Step::assertion(on, format!("{}: the answer is right", self.steps[on].name), all);
        if self.steps[on].checks.first().is_some_and(checks::allows_refusal) {
            step = step.when("status < 300");
        }
        let id = format!("{} answer", self.id_of(on));
        self.push_as(&id, step);
    }
}

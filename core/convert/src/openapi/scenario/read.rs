//! Operations that change nothing.

use serde_json::json;
use testpion_format::Value;
use testpion_openapi::{Direction, Operation, Place, Record, Slot, Source as Origin, Type};

use crate::openapi::checks;
use crate::openapi::fields::{Edge, Fill, number_at};
use crate::openapi::records::{RecordId, Role, Scope};
use crate::openapi::source::documents;
use crate::openapi::step::Step;
use crate::openapi::texts::literal;
use crate::openapi::writer::Writer;

/// Of one operation, the requests with a parameter at another valid value.
const MAX_VARIANTS: usize = 12;
const MAX_CHOICES: usize = 4;

impl<'a> Writer<'a> {
    pub(super) fn test_read(&mut self, operation: &'a Operation) {
        let source = self.source;
        let plan = &source.graph[operation.id];
        let subject = plan.subject();
        let mut more = Vec::new();
        let mut step = match source.usable(plan.after) {
            Some(setter) => {
                let mut scope = Scope::new();
                let (set, flag) = self.set_up(setter, &mut scope);
                more.extend(
                    self.steps[set]
                        .call
                        .iter()
                        .flat_map(|call| source.kept(call, &source.answer(operation, subject))),
                );
                self.request(operation, &mut scope, Fill::Required).after(set).when(format!("vars.{flag}"))
            }
            None => self.shared_request(Role::Read, operation),
        };
        let read = subject.filter(|id| source.graph[*id].read == Some(operation.id));
        if let Some(resource) = read {
            let (record, shown) = (self.shared(Role::Read, resource), source.answer(operation, subject));
            more.extend(self.is_the_record(record, &shown));
        }
        // An example may name nothing on this server, and a new record may not yet have this part.
        let is_guess = plan.needs.iter().any(|need| need.required && need.source == Origin::Unknown);
        let is_list = Record::listed_by(source.api, operation).is_some();
        let may_be_absent = (is_guess && step.conditions.is_empty())
            || (operation.path_names().next().is_some()
                && read.is_none()
                && !is_list
                && plan.after.is_none());
        if may_be_absent {
            let conflict = if documents(operation, 409) { &[404, 409][..] } else { &[404] };
            step.checks = vec![checks::success(operation, conflict)];
            let sent = self.push(step.clone());
            self.push_form(sent, operation, more);
        } else {
            step.checks = [source.valid(operation), more, vec![checks::latency()]].concat();
            self.push(step.clone());
            self.test_variants(operation, step.checking(source.valid(operation)));
        }
        if is_list {
            self.test_list(operation);
        }
    }

    /// That a response shows this record and not another.
    pub fn is_the_record(&mut self, record: RecordId, shown: &Record) -> Option<Value> {
        let (field, key) = self.source.identity(self.records.all[record].resource, shown)?;
        Some(checks::at("equals", &checks::field_path(shown, &field), self.value(record, &key)))
    }

    /// Each query parameter at its bounds and with the values that it lists.
    fn test_variants(&mut self, operation: &'a Operation, valid: Step<'a>) {
        let api = self.source.api;
        let mut variants = Vec::new();
        for (position, parameter) in
            operation.parameters.iter().enumerate().filter(|(_, own)| own.place == Place::Query)
        {
            let (slot, schema) = (Slot::Parameter(position), &api[parameter.schema]);
            let one = schema.items.map_or(schema, |items| &api[items]);
            let mut values: Vec<Value> = one
                .allowed
                .iter()
                .flatten()
                .filter(|own| !own.is_null())
                .take(MAX_CHOICES)
                .cloned()
                .collect();
            if matches!(schema.kind(), Some(Type::Integer | Type::Number)) && values.is_empty() {
                values.extend(
                    [Edge::Lowest, Edge::Highest].into_iter().filter_map(|edge| number_at(schema, edge)),
                );
                values.retain(|value| api.schemas.accepts(parameter.schema, value, Direction::Request));
                // A page past the end may be refused, and a filter may want an id that exists.
                let is_size = testpion_openapi::names::is_page_size(&parameter.name);
                let large = json!(3_000_000_000_u64);
                if !is_size && api.schemas.accepts(parameter.schema, &large, Direction::Request) {
                    values.push(large);
                }
                if !is_size {
                    variants.extend(values.drain(..).map(|value| (slot.clone(), value, false)));
                }
            }
            variants.extend(values.into_iter().map(|value| (slot.clone(), value, true)));
        }
        variants.retain(|(slot, value, _)| valid.get(slot) != Some(value));
        for (slot, value, must_pass) in variants.into_iter().take(MAX_VARIANTS) {
            let shown = testpion_format::template::display(&value).into_owned();
            let name = format!("{} with {} {shown}", valid.name, super::slot_name(operation, &slot));
            let step = valid.clone().with(&slot, literal(value)).named(name);
            self.push(if must_pass { step } else { step.checking(vec![checks::survived()]) });
        }
    }
}

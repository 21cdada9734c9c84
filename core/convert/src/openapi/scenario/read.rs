//! Operations that change nothing.

use serde_json::json;
use testpion_format::Value;
use testpion_openapi::{Direction, Operation, Place, Record, Slot, Source as Origin, Type, names};

use crate::openapi::checks;
use crate::openapi::doubts::{self, Doubts};
use crate::openapi::fields::{Edge, Fill, number_at};
use crate::openapi::records::{RecordId, Role, Scope};
use crate::openapi::step::{Step, StepId};
use crate::openapi::texts::literal;
use crate::openapi::writer::Writer;

/// Of one operation, the requests with a parameter at another valid value.
const MAX_VARIANTS: usize = 12;
const MAX_CHOICES: usize = 4;
/// Texts that a search may refuse, and that break one which pastes them into a query or a pattern.
const AWKWARD_SEARCHES: [&str; 2] = ["it's \"(100%\\", "a\0b"];

impl<'a> Writer<'a> {
    pub(super) fn test_read(&mut self, operation: &'a Operation) -> StepId {
        let source = self.source;
        let plan = &source.graph[operation.id];
        let subject = plan.subject();
        let mut more = Vec::new();
        let step = match source.usable(plan.after) {
            Some(setter) => {
                let mut scope = Scope::new();
                let set = self.set_up(setter, &mut scope);
                let shown = source.answer(operation, subject);
                more.extend(self.steps[set].call.iter().flat_map(|call| source.kept(call, &shown)));
                self.request(operation, &mut scope, Fill::Required).after(set)
            }
            None => self.shared_request(Role::Read, operation),
        };
        let step = step.checking(vec![checks::success(operation, &[])]);
        let mut doubts = self.doubts_of_reading(&step);
        if let Some(resource) = subject.filter(|id| source.graph[*id].read == Some(operation.id)) {
            let (record, shown) = (self.shared(Role::Read, resource), source.answer(operation, subject));
            more.extend(self.is_the_record(record, &shown));
            doubts.clear();
        }
        let sent = self.push(step.clone().doubting(doubts));
        self.documented.remove(&operation.id);
        self.push_form(sent, operation, more);
        self.test_variants(operation, step.after(sent));
        self.test_list(operation, sent);
        sent
    }

    /// For a read of anything but a record that the file has just created.
    fn doubts_of_reading(&self, step: &Step) -> Doubts {
        let Some(call) = &step.call else { return Doubts::new() };
        let (source, operation) = (self.source, call.operation);
        let plan = &source.graph[operation.id];
        let mut all = &source.doubts(call, Fill::Required) | &source.doubts_of_access(operation);
        let is_unknown = plan.needs.iter().any(|need| need.required && need.source == Origin::Unknown);
        let is_named_by_user = step.conditions.iter().any(|own| own.starts_with(super::NAMED_BY_USER));
        // An example may name nothing on this server, and a feature that calls out is often switched off.
        if (is_unknown && !is_named_by_user) || operation.is_about_other_hosts() {
            all.extend([400, 403, 404, 422]);
        }
        if source.listed_by(operation).is_none() && plan.after.is_none() {
            all.extend(doubts::documented(operation, &[404, 405, 409, 501]));
            // A new record may not yet have this part.
            if operation.path_names().next().is_some() && Record::listed_by(source.api, operation).is_none() {
                all.insert(404);
                all.extend(doubts::documented(operation, &[400]));
            }
        }
        all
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
                let is_size = names::is_page_size(&parameter.name);
                let large = json!(3_000_000_000_u64);
                if !is_size && api.schemas.accepts(parameter.schema, &large, Direction::Request) {
                    values.push(large);
                }
                if !is_size {
                    variants.extend(values.drain(..).map(|value| (slot.clone(), value, false)));
                }
            }
            variants.extend(values.into_iter().map(|value| (slot.clone(), value, true)));
            if schema.is_free_text() && names::is_among(&names::plain(&parameter.name), doubts::SEARCHES) {
                variants.extend(AWKWARD_SEARCHES.map(|text| (slot.clone(), json!(text), false)));
            }
        }
        variants.retain(|(slot, value, _)| valid.get(slot) != Some(value));
        for (slot, value, must_pass) in variants.into_iter().take(MAX_VARIANTS) {
            let shown = testpion_format::template::display(&value).replace('\0', "\\0");
            let name = format!("{} with {} {shown}", valid.name, super::slot_name(operation, &slot));
            let step = valid.clone().with(&slot, literal(value)).named(name);
            if must_pass {
                let sent = self.push(step);
                self.push_documented(sent, operation);
            } else {
                self.push(step.checking(vec![checks::survived()]));
            }
        }
    }
}

//! Examples and defaults against their schemas.

use indexmap::IndexMap;
use testpion_format::definition::list;
use testpion_format::{Value, words};
use testpion_openapi::{
    Api, Direction, Media, Operation, Pointer, Rule as Broken, SchemaId, Type, Violation,
};

use super::Rule;
use super::linter::{Linter, Mend};

impl<'a> Linter<'a> {
    pub(super) fn check_examples(&mut self, api: &'a Api) {
        for operation in &api.operations {
            self.check_examples_of(api, operation, Direction::Request, Direction::Response);
        }
        for callback in &api.callbacks {
            self.check_examples_of(api, &callback.operation, Direction::Response, Direction::Request);
        }
        // One written schema may have several normal forms, each with the rules of a schema that offers it.
        let mut forms: IndexMap<&str, Vec<SchemaId>> = IndexMap::new();
        for (schema, number) in api.schemas.all.iter().zip(0..) {
            if schema.example.is_some() || schema.default.is_some() {
                forms.entry(&schema.pointer).or_default().push(SchemaId(number));
            }
        }
        for (pointer, ids) in forms {
            let Some(written) = api.at(pointer).filter(|written| written.get("$ref").is_none()) else {
                continue;
            };
            for example in written.get("example").into_iter().chain(list(&written["examples"])) {
                self.check_own(api, Rule::ExampleValid, example, &ids);
            }
            // Generators write `default: null` for "no default".
            if !written["default"].is_null() {
                self.check_own(api, Rule::DefaultValid, &written["default"], &ids);
            }
        }
    }

    fn check_examples_of(
        &mut self,
        api: &'a Api,
        operation: &Operation,
        sent: Direction,
        answered: Direction,
    ) {
        for parameter in &operation.parameters {
            self.check_listed(api, &parameter.examples, parameter.schema, sent);
        }
        for media in operation.body.iter().flat_map(|body| &body.content) {
            self.check_media(api, media, sent);
        }
        for media in operation.responses.iter().flat_map(|response| &response.content) {
            self.check_media(api, media, answered);
        }
    }

    fn check_media(&mut self, api: &'a Api, media: &Media, direction: Direction) {
        // The example of another format is text in that format.
        if let Some(schema) = media.schema
            && media.is_json()
            && !api[schema].is_file()
        {
            self.check_listed(api, &media.examples, schema, direction);
        }
    }

    fn check_listed(&mut self, api: &'a Api, examples: &[Pointer], schema: SchemaId, direction: Direction) {
        for pointer in examples.iter().filter(|pointer| !pointer.ends_with("/x-example")) {
            if let Some(example) = api.at(pointer).filter(|example| example.get("$ref").is_none()) {
                self.report(
                    api,
                    Rule::ExampleValid,
                    example,
                    api.schemas.validate(schema, example, direction),
                );
            }
        }
    }

    /// A schema's own sample may be meant for a request or for a response.
    fn check_own(&mut self, api: &'a Api, rule: Rule, sample: &'a Value, forms: &[SchemaId]) {
        let mut first = None;
        for id in forms {
            for direction in [Direction::Response, Direction::Request] {
                let broken = api.schemas.validate(*id, sample, direction);
                if broken.iter().all(|violation| matches!(violation.rule, Broken::WriteOnly(_))) {
                    return;
                }
                first.get_or_insert(broken);
            }
        }
        if sample.get("$ref").is_none() {
            self.report(api, rule, sample, first.unwrap_or_default());
        }
    }

    /// One finding for a sample, at the first of its values that does not fit.
    fn report(&mut self, api: &Api, rule: Rule, sample: &'a Value, broken: Vec<Violation>) {
        let Some(first) = broken.first() else { return };
        let at = crate::drift::value_at(sample, first);
        let noun = if rule == Rule::DefaultValid { "default" } else { "example" };
        let mut message = format!("this {noun} does not fit its schema: {}", first.message);
        if broken.len() > 1 {
            message += &format!(" (and {})", words::count(broken.len() as u64 - 1, "other fault"));
        }
        let types = api[first.schema].types;
        let retyped = match at {
            Value::String(text) => serde_json::from_str(text).ok(),
            Value::Number(_) | Value::Bool(_) => Some(at.to_string().into()),
            _ => None,
        };
        let noted = self.note(rule, at, message);
        if matches!(first.rule, Broken::Type(_)) {
            noted.mend = retyped.filter(|value| types.contains(Type::of(value))).map(Mend::Replace);
        }
    }
}

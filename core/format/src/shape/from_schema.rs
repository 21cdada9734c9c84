//! Reads shapes out of the JSON Schemas that the format's types derive.

use std::sync::Arc;

use crate::check::Check;
use crate::{Map, Value, template};
use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::{Choice, Family, Field, Shape, Tagged, Variant};

/// Stops at types that hold themselves.
const MAX_DEPTH: usize = 12;

/// The keys of the struct that `schema` describes.
pub(super) fn fields(schema: impl FnOnce(&mut SchemaGenerator) -> Schema) -> Vec<Field> {
    let mut generator = SchemaGenerator::default();
    let schema = schema(&mut generator);
    Reader { definitions: generator.definitions() }.fields(schema.as_value(), 0)
}

/// The keys of the object that a schema from elsewhere describes, such as an MCP tool's input.
pub fn fields_of(schema: &Value) -> Vec<Field> {
    let none = Map::new();
    let definitions = schema["$defs"].as_object().or(schema["definitions"].as_object()).unwrap_or(&none);
    // Such a schema may hold itself many times over, so it is followed less far than ours.
    Reader { definitions }.fields(schema, MAX_DEPTH - 5)
}

struct Reader<'a> {
    definitions: &'a Map,
}

fn items<'a>(schema: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    schema[key].as_array().into_iter().flatten()
}

fn texts(schema: &Value, key: &str) -> Vec<String> {
    items(schema, key).filter(|value| !value.is_null()).map(|value| template::display(value).into()).collect()
}

fn help(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ")
}

impl Reader<'_> {
    fn definition(&self, schema: &Value) -> Option<(&str, &Value)> {
        let name = schema["$ref"].as_str()?.rsplit('/').next()?;
        self.definitions.get_key_value(name).map(|(name, definition)| (name.as_str(), definition))
    }

    fn fields(&self, schema: &Value, depth: usize) -> Vec<Field> {
        if depth > MAX_DEPTH {
            return Vec::new();
        }
        let required = texts(schema, "required");
        let field = |(name, property): (&String, &Value)| Field {
            name: name.clone(),
            aliases: texts(property, "x-aliases"),
            help: help(property),
            required: required.contains(name),
            examples: texts(property, "examples"),
            shape: self.shape(property, depth + 1),
        };
        let referred = self.definition(schema).map(|(_, definition)| self.fields(definition, depth + 1));
        let own = schema["properties"].as_object().into_iter().flatten().map(field);
        own.chain(referred.into_iter().flatten()).collect()
    }

    fn shape(&self, schema: &Value, depth: usize) -> Shape {
        match self.definition(schema) {
            _ if depth > MAX_DEPTH => return Shape::Any,
            Some((name, _)) if name == Check::schema_name() => return Shape::Tagged(super::checks().clone()),
            Some((_, definition)) => return self.shape(definition, depth + 1),
            None => {}
        }
        let options: Vec<_> = items(schema, "oneOf").chain(items(schema, "anyOf")).collect();
        if !options.is_empty() {
            return self.tagged(&options, depth).unwrap_or_else(|| {
                either(
                    options
                        .iter()
                        .filter(|option| option["type"] != "null")
                        .map(|o| self.shape(o, depth + 1)),
                )
            });
        }
        if let Some(value) = schema["const"].as_str() {
            return Shape::Choice([Choice { value: value.to_owned(), help: help(schema) }].into());
        }
        if items(schema, "enum").any(Value::is_string) {
            let choice = |value| Choice { value, help: String::new() };
            return Shape::Choice(texts(schema, "enum").into_iter().map(choice).collect());
        }
        let types =
            schema["type"].as_str().into_iter().chain(items(schema, "type").filter_map(Value::as_str));
        either(types.filter_map(|name| match name {
            "string" => Some(Shape::Text),
            "integer" | "number" => Some(Shape::Number),
            "boolean" => Some(Shape::Flag),
            "array" => Some(Shape::List(self.shape(&schema["items"], depth + 1).into())),
            "object" if schema["properties"].is_object() => {
                Some(Shape::Record(self.fields(schema, depth).into()))
            }
            "object" => Some(Shape::Map(self.shape(&schema["additionalProperties"], depth + 1).into())),
            _ => None,
        }))
    }

    fn tagged(&self, options: &[&Value], depth: usize) -> Option<Shape> {
        let variant = |option: &&Value| {
            let mut fields = self.fields(option, depth);
            fields.retain(|field| field.name != "type");
            Some(Variant::new(option["properties"]["type"]["const"].as_str()?, &[], &help(option), fields))
        };
        let variants = options.iter().map(variant).collect::<Option<_>>()?;
        Some(Shape::Tagged(Arc::new(Tagged::new(Family::Other, "Which kind this is.", variants, &[]))))
    }
}

/// Flattens alternatives, and makes one choice of several.
fn either(shapes: impl Iterator<Item = Shape>) -> Shape {
    let mut all: Vec<Shape> = Vec::new();
    for shape in shapes.flat_map(|shape| shape.alternatives().to_vec()) {
        match (all.last_mut(), shape) {
            (_, Shape::Any) => return Shape::Any,
            (Some(Shape::Choice(choices)), Shape::Choice(more)) => {
                *choices = [&choices[..], &more].concat().into()
            }
            (_, shape) => all.push(shape),
        }
    }
    if all.len() > 1 { Shape::Either(all) } else { all.pop().unwrap_or(Shape::Any) }
}

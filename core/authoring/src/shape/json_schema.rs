//! The JSON Schemas that editors validate and complete files with.

use serde_json::json;
use testpion_format::file::FILE_KEYS;
use testpion_format::{Map, Value};

use super::{Family, Field, Shape, Tagged};

/// Draft 7 is the newest that the common YAML editors know in full.
const DIALECT: &str = "http://json-schema.org/draft-07/schema#";

/// The schema of a test file, in any of its shapes.
pub fn json_schema() -> Value {
    let file = super::test_file();
    let step = json!({ "$ref": "#/definitions/step" });
    let file_keys: Vec<_> =
        file.iter().filter(|field| FILE_KEYS.contains(&field.name.as_str())).cloned().collect();
    let one_step: Vec<_> = file_keys.iter().chain(super::steps().any.iter()).cloned().collect();
    json!({
        "$schema": DIALECT,
        "title": "testpion test file",
        "type": ["object", "array", "null"],
        "items": step,
        "if": { "required": ["tests"] },
        "then": closed(properties(file)),
        "else": closed(loose_properties(&one_step)),
        "definitions": { "step": tagged(super::steps()), "check": tagged(super::checks()) },
    })
}

pub fn suite_json_schema() -> Value {
    let properties = properties(super::suite());
    json!({
        "$schema": DIALECT,
        "title": "testpion suite",
        "type": "object",
        "properties": properties,
        "patternProperties": { "^x-": {} },
        "additionalProperties": false,
    })
}

fn properties(fields: &[Field]) -> Map {
    let mut properties = Map::from_iter([("$schema".to_owned(), json!({}))]);
    for field in fields {
        let mut schema = match &field.shape {
            // Aliases and letter case make the list of types a suggestion.
            Shape::Choice(_) if field.name == "type" => json!({ "anyOf": [schema(&field.shape), {}] }),
            Shape::Record(defaults) if field.name == "defaults" => closed(loose_properties(defaults)),
            shape => schema(shape),
        };
        schema["description"] = field.help.as_str().into();
        if !field.examples.is_empty() {
            schema["examples"] = json!(field.examples);
        }
        for alias in &field.aliases {
            properties
                .entry(alias)
                .or_insert_with(|| json!({ "description": format!("Same as `{}`.", field.name) }));
        }
        properties.insert(field.name.clone(), schema);
    }
    properties
}

/// Where step types share a key, each has its own idea of the value; these only suggest.
fn loose_properties(fields: &[Field]) -> Map {
    let loosen = |(key, schema): (String, Value)| {
        (
            key,
            json!({ "description": schema["description"].as_str().unwrap_or_default(), "anyOf": [schema, {}] }),
        )
    };
    properties(fields).into_iter().map(loosen).collect()
}

fn schema(shape: &Shape) -> Value {
    let template = json!({ "type": "string", "pattern": "\\{\\{" });
    match shape {
        Shape::Any => json!({}),
        Shape::Text => json!({ "type": ["string", "number", "boolean"] }),
        Shape::Number => json!({ "anyOf": [{ "type": "number" }, template] }),
        Shape::Flag => json!({ "anyOf": [{ "type": "boolean" }, template] }),
        Shape::Choice(choices) => {
            json!({ "enum": choices.iter().map(|choice| &choice.value).collect::<Vec<_>>() })
        }
        Shape::List(item) => json!({ "type": ["array", "null"], "items": schema(item) }),
        Shape::Map(value) => json!({ "type": ["object", "null"], "additionalProperties": schema(value) }),
        Shape::Record(fields) => record(properties(fields)),
        Shape::Tagged(family) => match family.family {
            Family::Step => json!({ "allOf": [{ "$ref": "#/definitions/step" }] }),
            Family::Check => json!({ "allOf": [{ "$ref": "#/definitions/check" }] }),
            Family::Other => tagged(family),
        },
        Shape::Either(shapes) => json!({ "anyOf": shapes.iter().map(schema).collect::<Vec<_>>() }),
    }
}

/// For a map: only these keys, and the user's own.
fn closed(properties: Map) -> Value {
    json!({ "properties": properties, "patternProperties": { "^x-": {} }, "additionalProperties": false })
}

fn record(properties: Map) -> Value {
    let mut schema = closed(properties);
    schema["type"] = "object".into();
    schema
}

fn tagged(tagged: &Tagged) -> Value {
    let mut names = Vec::new();
    let mut cases =
        vec![json!({ "if": { "required": ["type"] }, "else": record(loose_properties(&tagged.any)) })];
    for variant in &tagged.variants {
        let spellings: Vec<_> = std::iter::once(&variant.name).chain(&variant.aliases).collect();
        cases.push(json!({
            "if": { "properties": { "type": { "enum": spellings } }, "required": ["type"] },
            "then": record(properties(&variant.fields)),
        }));
        names.extend(spellings);
    }
    json!({ "type": "object", "properties": { "type": { "enum": names } }, "allOf": cases })
}

#[cfg(test)]
mod tests {
    use testpion_format::step::step_types;
    use testpion_format::yaml;

    use super::*;

    #[test]
    fn the_schema_takes_good_files_and_refuses_slips() {
        let validator = jsonschema::validator_for(&json_schema()).unwrap();
        let fault =
            |text: &str| validator.validate(&yaml::to_value(text).unwrap()).err().map(|e| e.to_string());
        for kind in step_types() {
            let step = format!("type: {}\n{}", kind.name, kind.example);
            assert_eq!(fault(&step), None, "{step}");
            assert_eq!(fault(&format!("tests:\n- {}", step.replace('\n', "\n  "))), None, "{step}");
        }
        assert_eq!(
            fault("- { url: u, timeout: 5, checks: [{ type: status }], auth: { type: bearer } }"),
            None
        );
        for slip in ["urll: u", "- { type: htp }", "tests: [{ type: http, assertions: [{ type: statsu }] }]"]
        {
            assert!(fault(slip).is_some(), "{slip}");
        }
        let suite = jsonschema::validator_for(&suite_json_schema()).unwrap();
        assert!(
            suite.is_valid(&json!({"tests": ["a"], "retries": 1})) && !suite.is_valid(&json!({"test": []}))
        );
    }
}

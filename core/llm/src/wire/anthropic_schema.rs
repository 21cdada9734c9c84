//! The part of JSON Schema that Anthropic's structured output takes.

use serde_json::{Map, Value};

const FORMATS: [&str; 10] =
    ["date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"];

/// `schema` without the bounds that the API refuses, and with its objects closed. `None` if that would rule
/// out an answer that is right: a closed object can hold only the properties that it lists.
pub(super) fn fitted(schema: &Value) -> Option<Value> {
    fit(schema, false)
}

fn fit(schema: &Value, is_definition: bool) -> Option<Value> {
    let keywords = schema.as_object()?;
    let has = |keyword: &str| keywords.contains_key(keyword);
    let is_choice = has("anyOf") || has("oneOf");
    if is_choice == ["type", "enum", "const", "$ref"].into_iter().any(has) {
        return None;
    }
    let mut kept = Map::new();
    for (keyword, value) in keywords {
        let value = match keyword.as_str() {
            "properties" | "$defs" | "definitions" => {
                let is_definition = is_definition || keyword != "properties";
                let named = value
                    .as_object()?
                    .iter()
                    .map(|(name, part)| Some((name.clone(), fit(part, is_definition)?)));
                named.collect::<Option<Map<_, _>>>()?.into()
            }
            "anyOf" | "oneOf" => {
                value.as_array()?.iter().map(|part| fit(part, is_definition)).collect::<Option<_>>()?
            }
            "items" => fit(value, is_definition)?,
            // A definition that refers to another may be recursive.
            "$ref" if is_definition || !value.as_str()?.starts_with("#/") => return None,
            "enum" if value.as_array()?.iter().any(is_compound) => return None,
            "const" if is_compound(value) => return None,
            "additionalProperties" if *value != false => return None,
            "allOf" | "not" | "if" | "patternProperties" | "prefixItems" => return None,
            "format" if !FORMATS.contains(&value.as_str()?) => continue,
            "type"
            | "enum"
            | "const"
            | "$ref"
            | "required"
            | "additionalProperties"
            | "format"
            | "title"
            | "description"
            | "default" => value.clone(),
            _ => continue,
        };
        kept.insert(if keyword == "oneOf" { "anyOf".to_owned() } else { keyword.clone() }, value);
    }
    let may_be = |kind: &str| {
        schema["type"] == kind || schema["type"].as_array().is_some_and(|kinds| kinds.contains(&kind.into()))
    };
    if may_be("object") {
        let listed = schema["properties"].as_object().filter(|listed| !listed.is_empty())?;
        let mut required = schema["required"].as_array().into_iter().flatten();
        if !required.all(|name| name.as_str().is_some_and(|name| listed.contains_key(name))) {
            return None;
        }
        kept.insert("additionalProperties".into(), false.into());
    }
    (has("items") || !may_be("array")).then(|| kept.into())
}

fn is_compound(value: &Value) -> bool {
    value.is_array() || value.is_object()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_schema_that_closing_would_spoil_does_not_fit() {
        let node = json!({"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}});
        for schema in [
            json!({"type": "object", "required": ["category"]}),
            json!({"type": "object", "required": ["b"], "properties": {"a": {"type": "string"}}}),
            json!({"type": "object", "properties": {"any": {}}}),
            json!({"type": "array", "items": {"type": "object", "additionalProperties": {"type": "string"}}}),
            json!({"$ref": "#/$defs/node", "$defs": {"node": node}}),
        ] {
            assert_eq!(fitted(&schema), None, "{schema}");
        }
    }
}

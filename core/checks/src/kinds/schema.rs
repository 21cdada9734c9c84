//! The JSON Schema check.

use std::sync::Arc;

use serde_json::json;
use testpion_bulky::{Draft, FORMATS, ValidationError, Validator, compile_schema};
use testpion_format::{Error, Map, Result, Value, json_path, words, yaml};

use crate::item::quoted;
use crate::json::Kind;
use crate::memo::Memo;
use crate::question::{Question, Verdict};

const MAX_VIOLATIONS: usize = 20;
/// The keywords that can turn a value down.
const KEYWORDS: &str = "$ref $dynamicRef $recursiveRef type enum const format pattern required properties \
    patternProperties additionalProperties unevaluatedProperties propertyNames minProperties maxProperties \
    dependencies dependentRequired dependentSchemas items prefixItems unevaluatedItems contains minItems maxItems \
    uniqueItems minLength maxLength minimum maximum exclusiveMinimum exclusiveMaximum multipleOf allOf anyOf oneOf \
    not if";
/// Those that count only beside another keyword.
const HELPERS: &str = "additionalItems minContains maxContains then else";
/// Those whose value is a schema or a list of schemas, and those whose value names schemas.
const HOLD_SCHEMAS: &str = "items prefixItems additionalItems unevaluatedItems contains additionalProperties \
    unevaluatedProperties propertyNames allOf anyOf oneOf not if then else";
const NAME_SCHEMAS: &str = "properties patternProperties dependencies dependentSchemas $defs definitions";

/// The first ways in which `value` breaks `schema`, formats included. No `$ref` is fetched.
pub fn schema_violations(schema: &Value, value: &Value) -> Result<Vec<String>> {
    static COMPILED: Memo<Validator> = Memo::new();
    Ok(violations(&*COMPILED.get(&schema.to_string(), || compile(schema))?, value))
}

pub(super) fn compile(schema: &Value) -> Result<Validator> {
    let built = compile_schema(schema, Draft::default());
    built.map_err(|error| Error::parse(format!("the schema is not valid: {error}")))
}

pub(super) fn violations(validator: &Validator, value: &Value) -> Vec<String> {
    if validator.is_valid(value) {
        return Vec::new();
    }
    let in_words = |error: ValidationError| {
        let pointer = error.instance_path().to_string();
        let shown = value.pointer(&pointer).map(quoted).unwrap_or_default();
        format!("{}: {}", json_path::of_pointer(&pointer), error.masked_with(shown))
    };
    validator.iter_errors(value).take(MAX_VIOLATIONS).map(in_words).collect()
}

pub fn fits(question: &Question) -> Result<Verdict> {
    let schema = match (question.get("schema")?.as_deref(), &question.subject.expected) {
        (Some(Value::String(text)), _) if text.trim_start().starts_with('{') => {
            SCHEMAS.get(text, || Schema::new(&yaml::to_value(text)?))?
        }
        (Some(Value::String(name)), _) => from_file(question, name)?,
        (Some(given), _) => from_value(given)?,
        (None, Some(example)) if example.is_object() || example.is_array() => from_value(&shape_of(example))?,
        (None, _) => from_value(&json!({"type": ["object", "array"]}))?,
    };
    // Keywords for objects pass any text, and so would pass an error page.
    let selection = if schema.wants_text { question.selection()? } else { question.json_selection()? };
    question.each(selection, |item| Ok(Verdict::faults(violations(&schema.validator, &item.to_value()?))))
}

/// The compiled schema of a `json-schema` check.
struct Schema {
    validator: Validator,
    wants_text: bool,
}

static SCHEMAS: Memo<Schema> = Memo::new();

impl Schema {
    fn new(schema: &Value) -> Result<Self> {
        let validator = compile(schema)?;
        if *schema != false && !KEYWORDS.split(' ').any(|keyword| schema.get(keyword).is_some()) {
            let error = Error::config("the schema asks for nothing, so any value would fit");
            return Err(
                error.hint("use `type`, `required` and `properties`, or a snapshot check for an example")
            );
        }
        refuse_slips(schema, validator.draft())?;
        Ok(Self { validator, wants_text: schema["type"] == "string" })
    }
}

/// JSON Schema ignores the keywords that it does not know, so `requried` would pass any object.
fn refuse_slips(schema: &Value, draft: Draft) -> Result<()> {
    let within = |part| refuse_slips(part, draft);
    let known = || KEYWORDS.split(' ').chain(HELPERS.split(' '));
    for (key, value) in schema.as_object().into_iter().flatten() {
        let is_in = |keywords: &str| keywords.split(' ').any(|keyword| keyword == key);
        if (is_in(KEYWORDS) || is_in(HELPERS)) && !draft.is_known_keyword(key) {
            let error = Error::config(format!("the schema's draft has no `{key}`, and would ignore it"));
            return Err(error.hint("name a draft that has it in `$schema`, or remove `$schema`"));
        }
        match value {
            Value::String(format) if key == "format" => refuse_misspelt_format(format)?,
            Value::Object(named) if is_in(NAME_SCHEMAS) => named.values().try_for_each(within)?,
            Value::Array(listed) if is_in(HOLD_SCHEMAS) => listed.iter().try_for_each(within)?,
            _ if is_in(HOLD_SCHEMAS) => within(value)?,
            _ if is_in(KEYWORDS) || is_in(HELPERS) || key.starts_with("x-") || key.starts_with('@') => {}
            _ => {
                // Too many ordinary words are near `if` and `not`.
                let unused = known().filter(|keyword| keyword.len() > 3 && schema.get(keyword).is_none());
                if let Some(meant) = words::nearest(key, unused) {
                    let error = Error::config(format!("the schema has no use for `{key}`"));
                    return Err(
                        error.hint(format!("did you mean `{meant}`? A key of your own starts with x-"))
                    );
                }
            }
        }
    }
    Ok(())
}

/// An unknown format passes any text. People have formats of their own, so only another spelling is refused.
fn refuse_misspelt_format(written: &str) -> Result<()> {
    let letters = |name: &str| name.replace(['-', '_', ' '], "").to_lowercase();
    match FORMATS.split(' ').find(|known| *known != written && letters(known) == letters(written)) {
        Some(meant) => Err(Error::config(format!("the format `{written}` checks nothing"))
            .hint(format!("did you mean `{meant}`?"))),
        None => Ok(()),
    }
}

fn from_value(schema: &Value) -> Result<Arc<Schema>> {
    SCHEMAS.get(&schema.to_string(), || Schema::new(schema))
}

/// Reads the file again only after it has changed.
fn from_file(question: &Question, name: &str) -> Result<Arc<Schema>> {
    let path = question.file(name)?;
    let unreadable = |error| Error::io("read", &path, error);
    let metadata = std::fs::metadata(&path).map_err(unreadable)?;
    let version =
        format!("{path:?} {:?} {} {:?}", metadata.modified().ok(), metadata.len(), metadata.permissions());
    SCHEMAS.get(&version, || {
        let content = question.files().read_to_string(&path)?;
        let parsed = serde_json::from_str(&content).or_else(|_| yaml::to_value(&content));
        Schema::new(&parsed.map_err(|error| error.context(name))?)
    })
}

fn shape_of(example: &Value) -> Value {
    match example {
        Value::Object(map) => {
            let properties: Map = map.iter().map(|(key, value)| (key.clone(), shape_of(value))).collect();
            json!({"type": "object", "required": map.keys().collect::<Vec<_>>(), "properties": properties})
        }
        Value::Array(items) => json!({"type": "array", "items": items.first().map_or(true.into(), shape_of)}),
        other => json!({"type": Kind::of(other).name()}),
    }
}

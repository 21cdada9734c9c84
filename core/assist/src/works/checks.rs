//! Checks and tp tests for a response.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use testpion_format::check::{Check, CheckKind, check_type};
use testpion_format::{Map, Value};
use testpion_privacy::Section;

use crate::proposal::Place;
use crate::verify::{Responses, check_item, script_item, script_reference};
use crate::{Problem, Review, Work, read_answer, schema_of};

const TYPES: [&str; 9] =
    ["status", "type", "exists", "equals", "contains", "greater-than", "less-than", "header", "latency"];
const MOST_ITEMS: usize = 8;

/// The request that checks or tests are written for.
#[derive(Clone, Default)]
pub struct Tested {
    pub sections: Vec<Section>,
    pub place: Option<Place>,
    pub existing: Vec<Check>,
    pub responses: Responses,
}

pub struct SuggestChecks(pub Tested);

#[derive(Deserialize, JsonSchema)]
struct Checks {
    #[serde(alias = "assertions")]
    #[schemars(schema_with = "checks_schema")]
    checks: Vec<Map>,
}

/// One flat form for every type, which small models fill in far better than a choice of forms.
fn checks_schema(_: &mut SchemaGenerator) -> Schema {
    let expected = ["string", "number", "boolean", "null"].map(|kind| json_schema!({"type": kind}));
    let fields = serde_json::json!({"path": {"type": "string"}, "type": {"type": "string", "enum": TYPES}, "expected": {"anyOf": expected}});
    json_schema!({"type": "array", "maxItems": MOST_ITEMS, "items": {"type": "object", "properties": fields}})
}

impl Work for SuggestChecks {
    fn sections(&self) -> Vec<Section> {
        self.0.sections.clone()
    }

    fn reference(&self) -> String {
        let types =
            TYPES.into_iter().filter_map(check_type).map(|kind| format!("- {}: {}\n", kind.name, kind.help));
        let example = r#"{"checks":[{"path":"","type":"status","expected":200},{"path":"$.id","type":"type","expected":"number"},{"path":"$.items[0].name","type":"exists","expected":null}]}"#;
        format!(
            "`path` is a JSONPath into the response's body, where $ is the body; for a header check it is the header's name. The types:\n{}Example: {example}",
            types.collect::<String>()
        )
    }

    fn schema(&self) -> Option<Value> {
        Some(schema_of::<Checks>())
    }

    fn review(&self, answer: &Value) -> Result<Review, Problem> {
        let Tested { place, existing, responses, .. } = &self.0;
        let (mut review, mut seen) = (Review::default(), existing.clone());
        let listed = answer.is_array().then(|| serde_json::json!({"checks": answer}));
        for check in read_answer::<Checks>(listed.as_ref().unwrap_or(answer))?
            .checks
            .into_iter()
            .map(|keys| self.read_check(keys))
        {
            if !seen.contains(&check) {
                seen.push(check.clone());
                let (item, problem) = check_item(place.as_ref(), check, responses);
                review.draft.items.push(item);
                review.problems.extend(problem);
            }
        }
        if review.draft.items.is_empty() {
            return Err(Problem::new(
                "there is no new check; suggest some that the request does not have yet",
            ));
        }
        Ok(review)
    }
}

impl SuggestChecks {
    /// The check that the flat form stands for, without the keys that its type does not have.
    fn read_check(&self, mut keys: Map) -> Check {
        let Some(kind) = keys.get("type").and_then(Value::as_str).and_then(check_type) else {
            return keys.into();
        };
        keys.shift_remove("type");
        let path = keys
            .shift_remove("path")
            .filter(|path| path.as_str().is_some_and(|path| !path.trim().is_empty()));
        let expected =
            keys.shift_remove("expected").filter(|value| !value.is_null() || kind.kind == CheckKind::Equals);
        let mut check = Check::new(kind.name);
        match (kind.kind, path) {
            (CheckKind::Header, Some(name)) => check = check.with("header", name),
            (_, Some(Value::String(path))) if kind.key("path").is_some() => {
                check = check.with("path", self.in_body(path))
            }
            _ => {}
        }
        if let Some((key, expected)) = kind.key("expected").zip(expected) {
            check = check.with(key.name, expected);
        }
        keys.into_iter().fold(check, |check, (key, value)| check.with(&key, value))
    }

    /// Models often start a path at the context that they were shown, not at the body.
    fn in_body(&self, path: String) -> String {
        let finds = |path: &str| {
            self.0
                .responses
                .current
                .as_ref()
                .is_some_and(|response| matches!(testpion_checks::extract(path, response), Ok(Some(_))))
        };
        let inner = path
            .trim_start_matches(['$', '.'])
            .trim_start_matches("response.")
            .strip_prefix("body")
            .map(|rest| format!("${rest}"));
        inner.filter(|inner| !finds(&path) && finds(inner)).unwrap_or(path)
    }
}

pub struct WriteScripts(pub Tested);

#[derive(Deserialize, JsonSchema)]
struct Scripts {
    #[schemars(length(max = MOST_ITEMS))]
    tests: Vec<WrittenScript>,
}

#[derive(Deserialize, JsonSchema)]
struct WrittenScript {
    name: String,
    #[serde(alias = "script")]
    code: String,
}

impl Work for WriteScripts {
    fn sections(&self) -> Vec<Section> {
        self.0.sections.clone()
    }

    fn reference(&self) -> String {
        format!("{}\nAnswer as {{\"tests\":[{{\"name\",\"code\"}}]}}.", script_reference())
    }

    fn schema(&self) -> Option<Value> {
        Some(schema_of::<Scripts>())
    }

    fn review(&self, answer: &Value) -> Result<Review, Problem> {
        let (items, problems): (Vec<_>, Vec<_>) = (read_answer::<Scripts>(answer)?.tests.into_iter())
            .map(|WrittenScript { name, code }| {
                let code = code.trim();
                let script = if code.contains("test(") {
                    code.to_owned()
                } else {
                    format!(
                        "tp.test({}, () => {{\n  {}\n}});",
                        Value::from(name.as_str()),
                        code.replace('\n', "\n  ")
                    )
                };
                script_item(self.0.place.as_ref(), &name, &script, &self.0.responses)
            })
            .unzip();
        if items.is_empty() {
            return Err(Problem::new("there is no test"));
        }
        Ok(Review::of(String::new(), items, problems.into_iter().flatten().collect()))
    }
}

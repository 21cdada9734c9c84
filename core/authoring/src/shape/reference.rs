//! The test file format in few words, for the prompt of a model that writes tests.

use super::{Family, Field, Shape, Variant};

/// Keys that a model has no use for.
const LEFT_OUT: &[&str] = &[
    "type",
    "request",
    "settings",
    "pathVariables",
    "cookies",
    "evaluators",
    "language",
    "dataset",
    "description",
    "skip",
    "skipOn",
];
const USUAL_AUTH: &[&str] = &["bearer", "basic", "apiKey"];
const USUAL_CHECKS: &[&str] = &[
    "status",
    "exists",
    "not-exists",
    "equals",
    "not-equals",
    "contains",
    "not-contains",
    "regex",
    "type",
    "length",
    "greater-than",
    "less-than",
    "header",
    "latency",
];
const MODEL_STEPS: &[&str] = &["llm", "rag", "agent"];

const INTRODUCTION: &str = "A test file is YAML with `name` and `tests`, a list of steps. \
    Steps run in any order unless `dependsOn` lists the ids that must pass first. \
    {{name}} is a variable; quote every value that holds one. \
    `extract` maps variable names to JSONPaths such as \"$.id\"; quote every path. \
    `if` and `until` are JavaScript over status, headers, $.path and {{name}}.\n";

/// The keys of every step, those of `step_types` (all when empty) and the checks that suit them.
pub fn format_reference(step_types: &[&str]) -> String {
    let steps = super::steps();
    let wanted: Vec<&Variant> = match step_types {
        [] => steps.variants.iter().collect(),
        names => names.iter().filter_map(|name| steps.variant(name)).collect(),
    };
    let mut out = INTRODUCTION.to_owned();
    if let Some(http) = steps.variant("http") {
        out += &format!("Keys of every step: {}\n", keys(http.shared_fields()));
    }
    out += "Step types (`type`) and their keys:\n";
    out.extend(wanted.iter().map(|variant| line(variant)));
    out += "Checks in `assertions`, each as { type, ...keys }:\n";
    let tests_models = wanted.iter().any(|variant| MODEL_STEPS.contains(&variant.name.as_str()));
    let suits = |check: &&Variant| {
        let is_for = |step: &&Variant| check.name.starts_with(&step.name);
        tests_models || USUAL_CHECKS.contains(&check.name.as_str()) || wanted.iter().any(is_for)
    };
    out.extend(super::checks().variants.iter().filter(suits).map(line));
    out
}

fn line(variant: &Variant) -> String {
    format!("- {}({}): {}\n", variant.name, keys(variant.own_fields()), variant.help)
}

fn keys(fields: &[Field]) -> String {
    let key = |field: &Field| match field.shape.alternatives().last() {
        Some(Shape::Choice(choices)) => {
            let values: Vec<_> = choices.iter().map(|choice| choice.value.as_str()).collect();
            format!("{}={}", field.name, values.join("|"))
        }
        Some(Shape::Record(inner)) if field.name == "until" => format!("until{{{}}}", keys(inner)),
        Some(Shape::Tagged(kinds)) if kinds.family == Family::Other => {
            let usual = kinds.variants.iter().filter(|kind| USUAL_AUTH.contains(&kind.name.as_str()));
            let forms: Vec<_> =
                usual.map(|kind| format!("{{type: {}, {}}}", kind.name, keys(kind.own_fields()))).collect();
            format!("{}{}", field.name, forms.join("|"))
        }
        _ => field.name.clone(),
    };
    fields
        .iter()
        .filter(|field| !LEFT_OUT.contains(&field.name.as_str()))
        .map(key)
        .collect::<Vec<_>>()
        .join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reference_is_short_and_names_what_was_asked() {
        let text = format_reference(&["http", "condition"]);
        for part in ["- http(method, url", "- condition(", "- status(", "dependsOn", "until{if, every"] {
            assert!(text.contains(part), "{part}\n{text}");
        }
        assert!(!text.contains("- delay(") && text.len() < 3_500, "{text}");
    }
}

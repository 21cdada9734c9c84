//! Runtime expressions, and the paths and templates that stand for them in a flow.

use std::collections::HashMap;

pub(super) use testpion_format::json_path::of_steps as json_path;

use super::criteria::quoted;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Expression {
    Status,
    /// A value of the response's body, by its keys and indexes.
    Body(Vec<String>),
    Header(String),
    /// A variable of the flow, and the keys inside it.
    Variable(String, Vec<String>),
}

/// The variable that holds each `$steps.<step>.outputs.<name>` of a workflow.
pub(super) type Outputs = HashMap<(String, String), String>;

impl Expression {
    pub fn read(text: &str, outputs: &Outputs) -> Option<Self> {
        let (head, pointer) = text.trim().split_once('#').unwrap_or((text.trim(), ""));
        let inside =
            |dotted: &[&str]| dotted.iter().map(|key| key.to_string()).chain(pointer_keys(pointer)).collect();
        let variable = |name: &str, rest| Self::Variable(variable_name(name), inside(rest));
        let parts: Vec<_> = head.split('.').collect();
        Some(match &parts[..] {
            ["$statusCode"] => Self::Status,
            ["$response", "body", rest @ ..] | ["$outputs", rest @ ..] => Self::Body(inside(rest)),
            ["$response", "header", name] => Self::Header(name.to_string()),
            ["$inputs", name, rest @ ..] | ["$workflows", _, "outputs", name, rest @ ..] => {
                variable(name, rest)
            }
            ["$steps", step, "outputs", name, rest @ ..] => {
                variable(outputs.get(&(step.to_string(), name.to_string()))?, rest)
            }
            _ => return None,
        })
    }

    /// `{{name.key}}`, for a variable.
    pub fn placeholder(&self) -> Option<String> {
        let Self::Variable(name, keys) = self else { return None };
        let is_plain = keys.iter().all(|key| variable_name(key) == *key);
        is_plain.then(|| format!("{{{{{}}}}}", [std::slice::from_ref(name), keys].concat().join(".")))
    }

    pub fn javascript(&self) -> String {
        let inside =
            |keys: &[String]| keys.iter().map(|key| format!("?.[{}]", quoted(key))).collect::<String>();
        match self {
            Self::Status => "tp.response.code".into(),
            Self::Body(keys) => format!("tp.response.json(){}", inside(keys)),
            Self::Header(name) => format!("tp.response.headers.get({})", quoted(name)),
            Self::Variable(name, keys) => format!("tp.variables.get({}){}", quoted(name), inside(keys)),
        }
    }
}

/// Arazzo's rule for ids, which also suits a variable.
pub(super) fn variable_name(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

pub(super) fn pointer_keys(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"))
}

pub(super) fn pointer<'a>(keys: impl IntoIterator<Item = &'a str>) -> String {
    keys.into_iter().map(|key| format!("/{}", key.replace('~', "~0").replace('/', "~1"))).collect()
}

/// The expression for a JSONPath that names one value by plain keys and indexes.
pub(super) fn of_json_path(path: &str) -> Option<String> {
    let keys: Vec<_> =
        path.trim().trim_start_matches('$').split(['.', '[', ']']).filter(|key| !key.is_empty()).collect();
    let is_plain = |key: &&str| *key != "length" && !key.starts_with('-') && variable_name(key) == **key;
    (keys.iter().all(is_plain) && !path.contains("..")).then(|| match keys[..] {
        [] => "$response.body".to_owned(),
        _ => format!("$response.body#{}", pointer(keys)),
    })
}

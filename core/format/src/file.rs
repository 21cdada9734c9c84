//! Test files and suites.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::dataset::Rows;
use crate::duration::Millis;
use crate::shape::stray;
use crate::step::{self, Action, Step, read_keys};
use crate::yaml::{self, Node};
use crate::{Error, Fingerprint, Map, Result, Value, lenient, words};

pub const MAX_FILE_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TestFile {
    /// The name of the file's flow.
    #[serde(deserialize_with = "lenient::text")]
    pub name: String,
    /// Notes for readers.
    #[serde(deserialize_with = "lenient::text")]
    pub description: String,
    /// Keys that every step gets unless it has its own.
    #[serde(deserialize_with = "lenient::or_default")]
    pub defaults: Map,
    /// What the flow returns: names and templates, filled in after its run.
    pub output: Option<Map>,
    /// The rows to run the whole file with, when asked to by --data.
    pub data: Option<Rows>,
    /// Offers the flow to AI agents as an MCP tool.
    pub expose: Option<Expose>,
    /// Runs the flow when its address is posted to.
    pub webhook: Option<Webhook>,
    /// Positions, notes and frames of the designer. Runs ignore it.
    pub layout: Option<Value>,
    /// The `tests` list, or the file's one step.
    #[serde(skip)]
    pub steps: Vec<Step>,
    /// `defaults.vars`, which rank below data rows and flow inputs.
    #[serde(skip)]
    pub variables: Map,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Expose {
    /// The tool's name.
    pub tool: String,
    /// What the tool does, for the agent.
    pub description: String,
    /// The variables that a caller gives.
    pub inputs: Vec<Input>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Input {
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// The value when the caller gives none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    #[serde(skip_serializing_if = "lenient::is_default")]
    pub required: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Webhook {
    /// Default: /hooks/ and the file's name.
    pub path: Option<String>,
    /// What callers send in X-TestPion-Secret, usually a {{variable}}.
    pub secret: Option<String>,
}

/// The keys that belong to the file even when the file is one step.
pub const FILE_KEYS: &[&str] = &["defaults", "output", "data", "expose", "webhook", "layout"];

pub fn is_test_file(name: &str) -> bool {
    is_yaml_or_json(name) && !is_suite_file(name)
}

pub fn is_suite_file(name: &str) -> bool {
    is_yaml_or_json(name) && stem(name).to_ascii_lowercase().ends_with(".suite")
}

pub fn is_yaml_or_json(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, end)| ["yaml", "yml", "json"].iter().any(|known| known.eq_ignore_ascii_case(end)))
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// A file's name without its folder and extension.
pub fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// The nodes of a file's steps, in the order of [`TestFile::steps`].
pub fn step_nodes<'n, 'a>(root: &'n Node<'a>) -> &'n [Node<'a>] {
    let is_file_key =
        |key: &str| FILE_KEYS.contains(&key) || matches!(key, "name" | "description") || stray::is_free(key);
    match (root.get("tests"), root.as_map()) {
        (Some(tests), _) => tests.as_list().unwrap_or_default(),
        (None, Some(entries)) if entries.iter().all(|(key, _)| key.as_str().is_some_and(is_file_key)) => &[],
        (None, Some(_)) => std::slice::from_ref(root),
        (None, None) => root.as_list().unwrap_or_default(),
    }
}

impl TestFile {
    /// `path` names the file in errors and gives default ids. A step that cannot be run as written
    /// becomes [`Action::Invalid`]; only a fault of the whole file is an error.
    pub fn load(text: &str, path: &str) -> Result<Self> {
        yaml::parse(text).and_then(|root| Self::from_node(&root, path)).map_err(|error| error.in_file(path))
    }

    pub fn from_node(root: &Node, path: &str) -> Result<Self> {
        let file = Self::despite_stray_keys(root, path)?;
        match stray::in_file(root, &file.defaults, &file.steps).first() {
            Some(stray) => Err(stray.error(Some(root))),
            None => Ok(file),
        }
    }

    /// For editors, which show a file's steps even while a stray key keeps it from running.
    pub fn despite_stray_keys(root: &Node, path: &str) -> Result<Self> {
        refuse_other_documents(root)?;
        let list = root.get("tests").unwrap_or(root);
        if list.as_list().is_none()
            && !list.is_null()
            && (root.get("tests").is_some() || root.as_map().is_none())
        {
            let error =
                Error::parse("expected a list of steps here").hint("start each step with `- name: ...`");
            return Err(list.locate(error));
        }
        let is_header = |key: &str| FILE_KEYS.contains(&key) || matches!(key, "name" | "description");
        let header =
            root.as_map().unwrap_or_default().iter().filter(|(key, _)| key.as_str().is_some_and(is_header));
        let mut file: Self = read_document(root, yaml::entries_to_map(header))?;

        let mut defaults = file.defaults.clone();
        if let Some(Value::Object(variables)) = defaults.shift_remove("vars") {
            file.variables = variables;
        }
        for input in file.expose.iter().flat_map(|expose| &expose.inputs) {
            if let Some(default) = &input.default {
                file.variables.entry(&input.name).or_insert_with(|| default.clone());
            }
        }
        file.steps = step_nodes(root)
            .iter()
            .map(|node| step::read::read(node.to_value(), &defaults, Some(node), std::ptr::eq(node, root)))
            .collect();
        if !file.variables.is_empty() {
            let variables = Fingerprint::of(&file.variables);
            for step in &mut file.steps {
                step.fingerprint = step.fingerprint.and(variables);
            }
        }
        name_steps(&mut file.steps, path);
        Ok(file)
    }
}

/// Read as one step, such a file would only be said to lack a `url`.
fn refuse_other_documents(root: &Node) -> Result<()> {
    let has = |key| root.get(key).is_some();
    let (kind, hint) = if has("info") && crate::definition::is_definition(&root.to_value()) {
        ("an API definition", "`testpion tests-from-spec` writes tests from it")
    } else if has("info") && has("item") || has("schemaVersion") && has("items") {
        ("a collection", "run it with `testpion run-collection`, or `testpion load --collection`")
    } else {
        return Ok(());
    };
    Err(root.locate(Error::parse(format!("this is {kind}, not a test file")).hint(hint)))
}

fn read_document<T: serde::de::DeserializeOwned>(root: &Node, keys: Map) -> Result<T> {
    read_keys(&Value::Object(keys)).map_err(|error| step::read::place_of(&error, root, None).locate(error))
}

/// Gives each step a name and an id that no other step of the file has.
fn name_steps(steps: &mut [Step], path: &str) {
    let file_slug = words::slug(stem(path));
    let mut uses: HashMap<String, u32> = HashMap::with_capacity(steps.len());
    for (index, step) in steps.iter_mut().enumerate() {
        if step.name.is_empty() {
            step.name = format!("{} #{}", file_name(path), index + 1);
        }
        let is_written = !step.id.is_empty();
        if !is_written {
            step.id = format!("{file_slug}:{}", words::slug(&step.name));
        }
        let used = uses.entry(step.id.clone()).and_modify(|used| *used += 1).or_insert(1);
        if *used > 1 {
            if is_written {
                let error =
                    Error::parse(format!("the id `{}` is used by an earlier step of this file", step.id));
                step.action = Action::Invalid(error.hint("give each step an id of its own").at(step.line, 0));
            }
            step.id = format!("{}~{used}", step.id);
        }
        if let Action::Invalid(error) = &mut step.action {
            *error = error.clone().in_file(path);
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Suite {
    /// The name of the suite's runs.
    #[serde(deserialize_with = "lenient::text")]
    pub name: String,
    /// Notes for readers.
    #[serde(deserialize_with = "lenient::text")]
    pub description: String,
    /// Files, folders and globs, relative to the suite.
    #[serde(deserialize_with = "lenient::texts")]
    #[schemars(schema_with = "lenient::texts_schema")]
    pub tests: Vec<String>,
    /// Files that run first, one step at a time. If one fails, every test is skipped.
    #[serde(deserialize_with = "lenient::texts")]
    #[schemars(schema_with = "lenient::texts_schema")]
    pub setup: Vec<String>,
    /// Files that run last, whatever happened.
    #[serde(deserialize_with = "lenient::texts")]
    #[schemars(schema_with = "lenient::texts_schema")]
    pub teardown: Vec<String>,
    /// How many steps run at once. Default: 4.
    pub concurrency: Option<usize>,
    /// Retries for steps that set none. Default: 0.
    pub retries: Option<u32>,
    /// The timeout of steps that set none.
    #[serde(alias = "timeout", alias = "timeout_ms")]
    #[schemars(extend("x-aliases" = ["timeout", "timeout_ms"]))]
    pub timeout_ms: Option<Millis>,
    /// The environment to use unless another is chosen.
    pub environment: Option<String>,
    /// Runs only the tests that have one of these tags.
    #[serde(deserialize_with = "lenient::texts")]
    #[schemars(schema_with = "lenient::texts_schema")]
    pub tags: Vec<String>,
    /// Offers the suite to AI agents as an MCP tool.
    pub expose: Option<Expose>,
}

impl Suite {
    pub fn load(text: &str, path: &str) -> Result<Self> {
        let read = |root: Node| match root.to_value() {
            Value::Object(keys) => match stray::in_suite(&keys).first() {
                Some(stray) => Err(stray.error(Some(&root))),
                None => read_document(&root, keys),
            },
            _ => Err(root.locate(Error::parse("a suite is a map with a `tests` list"))),
        };
        yaml::parse(text).and_then(read).map_err(|error| error.in_file(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::step::http::Body;

    fn load(text: &str) -> TestFile {
        TestFile::load(text, "tests/My Flow.yaml").unwrap()
    }

    #[test]
    fn every_shape_gives_the_same_step() {
        for text in [
            "name: Ping\nurl: http://h",
            "- { name: Ping, request: { url: 'http://h' } }",
            "defaults: { url: 'http://h' }\ntests:\n  - name: Ping",
            r#"{"tests": [{"name": "Ping", "type": "REST", "url": "http://h"}]}"#,
        ] {
            let steps = load(text).steps;
            assert_eq!(
                (steps.len(), steps[0].id.as_str(), steps[0].type_name),
                (1, "my-flow:ping", "http"),
                "{text}"
            );
            assert!(matches!(&steps[0].action, Action::Http(request) if request.url == "http://h"));
        }
        assert!(load("# nothing yet").steps.is_empty() && load("name: New\ntests:").steps.is_empty());
    }

    #[test]
    fn defaults_merge_shallowly_across_spellings() {
        let file = load(
            "defaults: { timeout: 1s, headers: { a: 1 }, vars: { v: 1 } }\ntests:\n  - { url: u, timeoutMs: 5, headers: { b: [2, 3] }, json: { p: 1.00 } }",
        );
        let Action::Http(request) = &file.steps[0].action else { panic!() };
        assert_eq!(file.steps[0].timeout_ms, Some(Millis(5)));
        assert_eq!(
            request.headers.iter().map(|h| format!("{}={}", h.key, h.value)).collect::<Vec<_>>(),
            ["b=2", "b=3"]
        );
        assert!(matches!(&request.body, Body::Json(json) if json.to_string().as_str() == r#"{"p":1.00}"#));
        assert_eq!((file.variables.len(), file.steps[0].name.as_str()), (1, "My Flow.yaml #1"));
    }

    #[test]
    fn a_bad_step_is_located_and_spares_the_others() {
        let file = load(
            "- { id: a, url: u }\n- id: b\n  url: u\n  timeout: soon\n- { id: a, url: u }\n- { type: htp }\n- { type: delay, ms: 600001 }",
        );
        let errors: Vec<_> = file
            .steps
            .iter()
            .map(|step| match &step.action {
                Action::Invalid(error) => error.to_string(),
                _ => String::new(),
            })
            .collect();
        assert_eq!(errors[0], "");
        assert!(
            errors[1].starts_with("tests/My Flow.yaml:4:12: `timeoutMs`: `soon` is not a duration"),
            "{}",
            errors[1]
        );
        assert!(errors[2].contains("the id `a` is used"));
        assert!(errors[3].ends_with("6:11: `type`: unknown step type `htp`"), "{}", errors[3]);
        assert!(errors[4].contains("ten minutes"));
    }

    #[test]
    fn each_types_example_loads() {
        for kind in step::step_types() {
            let file = load(&format!("type: {}\n{}", kind.name, kind.example));
            assert!(
                !matches!(file.steps[0].action, Action::Invalid(_)),
                "{}: {:?}",
                kind.name,
                file.steps[0].action
            );
        }
    }
}

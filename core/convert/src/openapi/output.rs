//! Generated test files as text, with what a user must know to run them.

use indexmap::IndexSet;
use serde_json::json;
use testpion_format::definition::{entries, list};
use testpion_format::{Map, Value, file_name, template, words, yaml};
use testpion_openapi::{Aim, ResourceId};

use super::auth::OTHER_TOKEN;
use super::clean_up::LEAVE_NOTHING;
use super::source::Source;

/// The file that is sent where a body wants one. It is written beside the tests that send it.
pub(super) const UPLOAD: &str = "sample.txt";

#[derive(Debug, Default)]
pub struct Generated {
    /// Paths from the workspace's root, and their text.
    pub files: Vec<(String, String)>,
    /// The name for `run --suite`.
    pub suite: String,
    pub tests: usize,
    /// What the tests read and no step of theirs sets.
    pub variables: IndexSet<String>,
    /// What some tests read, and are skipped without.
    pub optional: IndexSet<String>,
    /// What was left out, and why.
    pub notes: Vec<String>,
    extracted: IndexSet<String>,
}

/// A name that is safe as a file's name on every system.
pub fn file_stem(name: &str) -> String {
    file_name::stem(name, "api")
}

impl Generated {
    pub(crate) fn add_file(&mut self, path: String, head: Value, steps: Vec<Map>) {
        self.tests += steps.len();
        self.variables.extend(names_in(&head["defaults"]));
        self.extracted.extend(entries(&head["defaults"]["vars"]).map(|(name, _)| name.to_owned()));
        let mut uploads = false;
        let mut text = yaml::to_text(&head) + "tests:";
        for step in steps {
            let step = Value::from(vec![step]);
            let sent = entries(&step[0]).filter(|(key, _)| !matches!(*key, "name" | "description"));
            let condition = step[0]["if"].as_str().unwrap_or_default();
            for name in sent.flat_map(|(_, value)| names_in(value)) {
                if condition.contains(&format!("vars.{name}")) {
                    self.optional.insert(name);
                } else if step[0].get("skip").is_none() {
                    self.variables.insert(name);
                }
            }
            let set_by_script = step[0]["testScript"].as_str().unwrap_or_default().split(".set('").skip(1);
            self.extracted.extend(set_by_script.filter_map(|rest| Some(rest.split_once('\'')?.0.to_owned())));
            let body = &step[0]["body"];
            uploads |= body["filePath"] == UPLOAD
                || list(&body["fields"])
                    .iter()
                    .any(|field| field["kind"] == "file" && field["value"] == UPLOAD);
            self.extracted.extend(entries(&step[0]["extract"]).map(|(name, _)| name.to_owned()));
            text.push('\n');
            text.extend(
                yaml::to_text(&step)
                    .lines()
                    .map(|line| if line.is_empty() { "\n".into() } else { format!("  {line}\n") }),
            );
        }
        let upload = format!("{}/{UPLOAD}", path.rsplit_once('/').map_or("", |(folder, _)| folder));
        self.files.push((path, text));
        if uploads && self.files.iter().all(|(own, _)| *own != upload) {
            self.files.push((upload, "A file for the tests to upload.\n".to_owned()));
        }
    }

    /// Adds files that were written apart.
    pub(super) fn append(&mut self, other: Self) {
        for file in other.files {
            if !file.0.ends_with(UPLOAD) || !self.files.contains(&file) {
                self.files.push(file);
            }
        }
        self.tests += other.tests;
        self.variables.extend(other.variables);
        self.optional.extend(other.optional);
        self.extracted.extend(other.extracted);
    }

    /// Says what the tests leave behind and, for a suite of every operation, what they do not send.
    pub(super) fn note_limits(&mut self, source: &Source, has_every_operation: bool) {
        let (api, graph) = (source.api, &source.graph);
        let sends_none =
            api.security_schemes.is_empty() && !api.operations.iter().any(|own| api.implies_token(own));
        if sends_none && source.spec.is_some() {
            self.notes.push("No credentials are sent, since the definition has no security scheme".into());
        }
        if self.optional.contains(OTHER_TOKEN) {
            self.notes.push(format!(
                "Set {OTHER_TOKEN} to a second user's token to test that records are kept from others"
            ));
        }
        let named = self
            .optional
            .iter()
            .filter(|name| name.starts_with("existing"))
            .map(String::as_str)
            .collect::<Vec<_>>();
        if let Some(first) = named.first() {
            let count = words::count(named.len() as u64, "variable");
            self.notes.push(format!("Reads of records that the tests cannot create are skipped until you name one ({count}, such as {first})"));
        }
        for (index, resource) in graph.resources.iter().enumerate() {
            let is_used = has_every_operation || resource.read.is_some() || !resource.updates.is_empty();
            if is_used && graph.can_create(ResourceId(index)) && !graph.can_remove(ResourceId(index)) {
                self.notes.push(format!(
                    "{} has no DELETE, so each run leaves records behind; set {LEAVE_NOTHING} to true to skip those tests",
                    api[resource.create].path
                ));
            }
        }
        for operation in &api.operations {
            if let (Aim::Unsafe(reason), true) = (&graph[operation.id].aim, has_every_operation) {
                self.notes.push(format!("{operation} is skipped: {reason}"));
            }
        }
        self.notes.extend(
            api.faults
                .iter()
                .map(|fault| format!("In the definition at #{}: {}", fault.pointer, fault.message)),
        );
    }

    /// Adds the suite of every file so far.
    pub(crate) fn finish(mut self, suite: String, name: String, environment: Option<&str>) -> Self {
        let tests: Vec<&str> = self
            .files
            .iter()
            .filter_map(|(path, _)| path.strip_prefix("tests/"))
            .filter(|path| !path.ends_with(UPLOAD))
            .collect();
        let mut written = json!({ "name": name, "tests": tests });
        if let Some(environment) = environment {
            written["environment"] = environment.into();
        }
        self.files.push((format!("tests/{suite}.suite.yaml"), yaml::to_text(&written)));
        self.variables.retain(|name| !self.extracted.contains(name));
        self.optional.retain(|name| !self.extracted.contains(name));
        Self { suite, ..self }
    }
}

fn names_in(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => {
            template::names(text).filter(|name| !name.starts_with('$')).map(str::to_owned).collect()
        }
        Value::Array(items) => items.iter().flat_map(names_in).collect(),
        Value::Object(map) => map.values().flat_map(names_in).collect(),
        _ => Vec::new(),
    }
}

//! What a run would reach, as far as the text of its files shows.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use testpion_format::step::ai::ModelSettings;
use testpion_format::template::{self, Part, Variables};
use testpion_format::{Map, Result, Value, file, yaml};
use testpion_runner::{Plan, PlannedStep, Workload};
use testpion_store::relative_to;

use super::EnvironmentPlan;
use crate::to_json;

/// Keys, in lower case and without `_`, whose values are data and steer nothing.
const PAYLOADS: [&str; 9] =
    ["json", "expected", "examples", "response", "message", "arguments", "headers", "layout", "records"];
const ADDRESSES: [&str; 7] = ["url", "tokenurl", "authurl", "target", "proxy", "connection", "endpoint"];
const PATHS: [&str; 13] = [
    "file", "filepath", "certpath", "keypath", "capath", "protos", "mockfile", "spec", "schema", "dataset",
    "foreach", "data", "src",
];
const SCRIPTS: [&str; 3] = ["script", "prerequestscript", "testscript"];
/// How deep variables are followed into each other.
const DEPTH: usize = 8;

/// What someone should know before running tests that a stranger wrote. It covers whole files, also their
/// steps that are not selected. A value that only the run will know stays as its `{{placeholder}}`.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reach {
    pub hosts: BTreeSet<String>,
    pub commands: BTreeSet<String>,
    /// Beside the test files of the steps.
    pub files: BTreeSet<String>,
    pub process_variables: BTreeSet<String>,
}

impl Reach {
    pub(super) fn add(&mut self, planned: &EnvironmentPlan, steps: &[PlannedStep]) -> Result<()> {
        let plan = &planned.plan;
        let variables = plan.starting_variables();
        let mut scout = Scout {
            plan,
            variables: &variables,
            documents: Vec::new(),
            seen_files: HashSet::new(),
            folder: plan.root.clone(),
            defaults: Map::new(),
            set_by_steps: HashSet::new(),
            reach: Self::default(),
        };
        let mut files = Vec::new();
        match &plan.workload {
            Workload::Collection(run) => scout.queue(run.folder.clone(), to_json(&run.collection)?),
            Workload::Files(_) => {
                files.extend(steps.iter().map(|step| plan.root.join(&step.file)));
                files.retain(|path| scout.seen_files.insert(path.clone()));
                // Each is read again for its visit, since all of them together may not fit in memory.
                for document in files.iter().filter_map(|path| read_document(plan, path)) {
                    scout.note_writes(&document);
                }
            }
        }
        if let Some(dataset) = plan.data.as_ref().and_then(|data| data.dataset.as_ref()) {
            let source = serde_json::json!({"url": dataset.url, "connection": dataset.connection, "file": dataset.path});
            scout.queue(plan.root.clone(), source);
        }
        scout.reach.hosts.extend(plan.http.proxy.as_deref().map(origin));
        let mut files = files.iter().filter_map(|path| Some((folder_of(path), read_document(plan, path)?)));
        while let Some((folder, document)) = scout.documents.pop().or_else(|| files.next()) {
            (scout.folder, scout.defaults) = (folder, Map::new());
            scout.visit("", &document);
            scout.find_process_variables(&document.to_string(), DEPTH);
        }
        let masker = plan.masker.with(variables.secrets());
        let masked = |found: BTreeSet<String>| found.into_iter().map(|text| shown(&masker.text(&text)));
        self.hosts.extend(masked(scout.reach.hosts));
        self.commands.extend(scout.reach.commands.iter().map(|line| shown(line)));
        self.files.extend(masked(scout.reach.files));
        self.process_variables.extend(scout.reach.process_variables.iter().map(|name| shown(name)));
        Ok(())
    }
}

/// One that cannot be read is an error among the steps.
fn read_document(plan: &Plan, path: &Path) -> Option<Value> {
    let text = std::io::read_to_string(testpion_data::decoded(plan.files().open(path).ok()?)).ok()?;
    yaml::to_value(&text).ok()
}

fn folder_of(file: &Path) -> PathBuf {
    file.parent().unwrap_or(file).to_owned()
}

struct Scout<'a> {
    plan: &'a Plan,
    variables: &'a dyn Variables,
    /// Those still to visit, each with the folder where its paths start.
    documents: Vec<(PathBuf, Value)>,
    seen_files: HashSet<PathBuf>,
    folder: PathBuf,
    /// The `vars` around the value that is being visited.
    defaults: Map,
    set_by_steps: HashSet<String>,
    reach: Reach,
}

impl Scout<'_> {
    fn queue_file(&mut self, path: PathBuf) {
        if self.seen_files.insert(path.clone())
            && let Some(document) = read_document(self.plan, &path)
        {
            self.queue(folder_of(&path), document);
        }
    }

    fn queue(&mut self, folder: PathBuf, document: Value) {
        self.note_writes(&document);
        self.documents.push((folder, document));
    }

    fn note_writes(&mut self, value: &Value) {
        match value {
            Value::Array(items) => {
                for item in items {
                    self.note_writes(item);
                }
            }
            Value::Object(map) => {
                for (key, value) in map {
                    if let ("extract" | "set" | "values" | "inputs", Value::Object(written)) = (&**key, value)
                    {
                        self.set_by_steps.extend(written.keys().cloned());
                    }
                    self.note_writes(value);
                }
            }
            Value::String(code) => {
                let names =
                    code.split(".set(").skip(1).filter_map(|call| call.split(['"', '\'', '`']).nth(1));
                self.set_by_steps.extend(names.map(str::to_owned));
            }
            _ => {}
        }
    }

    fn visit(&mut self, key: &str, value: &Value) {
        match (key, value) {
            (key, _) if PAYLOADS.contains(&key) => {}
            ("model" | "judge", _) => self.model(value),
            (_, Value::Array(items)) => {
                for item in items {
                    self.visit(key, item);
                }
            }
            (_, Value::Object(map)) => self.visit_map(key, map),
            (_, Value::String(text)) => self.visit_text(key, text),
            _ => {}
        }
    }

    fn visit_map(&mut self, key: &str, map: &Map) {
        let scopes = map.get("defaults").and_then(Value::as_object).into_iter().chain([map]);
        let vars = scopes.flat_map(|scope| ["vars", "variables"].map(|key| scope.get(key)?.as_object()));
        let own: Map = vars.flatten().flat_map(Map::clone).collect();
        let around = (!own.is_empty()).then(|| self.defaults.clone());
        self.defaults.extend(own);
        let text = |key: &str| map.get(key).and_then(Value::as_str);
        if let Some(command) = text("command").filter(|command| !command.is_empty()) {
            let variables = map.get("env").and_then(Value::as_object).into_iter().flatten();
            let variables = variables.map(|(name, value)| {
                let mut value = value.clone();
                self.plan.masker.named(name, &mut value);
                format!("{name}={}", template::display(&value))
            });
            let arguments = map.get("args").and_then(Value::as_array).into_iter().flatten();
            let arguments = arguments.map(|argument| template::display(argument).into_owned());
            let words: Vec<_> = variables.chain([command.to_owned()]).chain(arguments).collect();
            // Masking the whole line would let `token=` hide the rest of it.
            let secrets = |name: &str, value: &str| {
                let masker = &self.plan.masker;
                name.starts_with('$') || masker.is_sensitive_name(name) || masker.holds_secret(value)
            };
            let line = self.filled_but(&words.join(" "), DEPTH, &secrets);
            self.reach.commands.insert(line);
        }
        let is_upload = [text("kind"), text("type")].contains(&Some("file"));
        let named = match key {
            "dataset" | "foreach" | "data" => text("path").map(|path| ("file", path)),
            "server" | "mcpservers" => text("name").or(text("id")).map(|name| ("server", name)),
            _ if is_upload => text("value").map(|path| ("file", path)),
            _ => None,
        };
        if let Some((key, text)) = named {
            self.visit_text(key, text);
        }
        for (key, value) in map {
            self.visit(&key.to_lowercase().replace('_', ""), value);
        }
        if let Some(around) = around {
            self.defaults = around;
        }
    }

    fn visit_text(&mut self, key: &str, text: &str) {
        let is_path =
            !text.contains('\n') && (template::has_placeholders(&text.into()) || !text.contains('{'));
        match key {
            _ if text.trim().is_empty() => {}
            "connectionenv" => _ = self.reach.process_variables.insert(text.to_owned()),
            "server" | "mcpservers" => self.listed_server(&self.filled(text, DEPTH)),
            key if SCRIPTS.contains(&key) && testpion_runner::steps::is_script_file(text) => {
                let code =
                    self.file(text.trim()).and_then(|path| self.plan.files().read_to_string(path).ok());
                self.queue(self.folder.clone(), code.unwrap_or_default().into());
            }
            key if ADDRESSES.contains(&key) || (PATHS.contains(&key) && is_path && text.contains("://")) => {
                self.reach.hosts.insert(origin(&self.filled(text, DEPTH)));
            }
            key if PATHS.contains(&key) && is_path => {
                let found = self.file(text);
                if let ("file", Some(flow)) =
                    (key, found.filter(|path| file::is_test_file(&path.to_string_lossy())))
                {
                    self.queue_file(flow);
                }
            }
            _ if ["sendRequest", "send_request", "runRequest", "axios"]
                .iter()
                .any(|word| text.contains(word)) =>
            {
                self.reach.hosts.insert("any that a script names".to_owned());
            }
            _ => {}
        }
    }

    fn file(&mut self, written: &str) -> Option<PathBuf> {
        let (path, root) = (self.filled(written, DEPTH), &self.plan.root);
        let found = self.plan.files().find(&path, &[&self.folder, &root.join("tests"), root]).ok();
        self.reach.files.insert(match &found {
            Some(real) if real.exists() => relative_to(root, real),
            Some(_) => path,
            None => format!("{path} (outside the workspace, so refused)"),
        });
        found.filter(|path| Path::is_file(path))
    }

    fn listed_server(&mut self, name: &str) {
        let listed = testpion_protocols::mcp::read_servers(&self.plan.root).unwrap_or_default().servers;
        // Which one a placeholder stands for is not known.
        let is_open = name.contains("{{");
        for server in listed {
            if is_open || server.id == name || server.name.eq_ignore_ascii_case(name) {
                self.documents.extend(to_json(&server).map(|server| (self.plan.root.clone(), server)));
            }
        }
    }

    fn model(&mut self, written: &Value) {
        let provider = written.as_str().or(written["provider"].as_str()).map(|text| self.filled(text, DEPTH));
        let provider = provider.and_then(|text| ModelSettings::read(&text.into()).ok()?.provider);
        let (Some(name), Some(Ok(models))) = (provider, &self.plan.ai.models) else { return };
        match models.choose(&name, None, self.variables).map(|choice| choice.provider) {
            Ok(provider) if provider.kind == testpion_llm::Kind::Mock => {}
            Ok(provider) if provider.base_url.is_empty() => {
                _ = self.reach.commands.insert(provider.address())
            }
            Ok(provider) => _ = self.reach.hosts.insert(origin(&provider.base_url)),
            Err(_) => _ = self.reach.hosts.insert(format!("that of the provider {name}")),
        }
    }

    fn value_of(&self, name: &str) -> Option<String> {
        let given = self.plan.variables.run.get(name).or(self.defaults.get(name)).cloned();
        let value = given.or_else(|| Some(self.variables.get(name)?.value.into_owned()))?;
        Some(template::display(&value).into_owned())
    }

    /// With the values that are known now and that no step sets.
    fn filled(&self, text: &str, depth: usize) -> String {
        self.filled_but(text, depth, &|_, _| false)
    }

    fn filled_but(&self, text: &str, depth: usize, stays: &dyn Fn(&str, &str) -> bool) -> String {
        let fill = |part| match part {
            Part::Text(text) => text.to_owned(),
            Part::Placeholder { name, .. } => match self.value_of(name) {
                Some(value)
                    if depth > 0
                        && !self.set_by_steps.contains(name)
                        && !stays(name, &value)
                        && value.len() < 4096
                        && text.len() < 4096 =>
                {
                    self.filled_but(&value, depth - 1, stays)
                }
                _ => format!("{{{{{name}}}}}"),
            },
        };
        template::parts(text).map(fill).collect()
    }

    fn find_process_variables(&mut self, text: &str, depth: usize) {
        let is_of_name = |letter: char| letter.is_alphanumeric() || letter == '_';
        let names =
            text.split("$env.").skip(1).filter_map(|rest| rest.split(|letter| !is_of_name(letter)).next());
        let names = names.map(|name| if name.is_empty() { "any that a script names" } else { name });
        self.reach.process_variables.extend(names.map(str::to_owned));
        let read: BTreeSet<_> = template::names(text).filter(|name| !name.starts_with('$')).collect();
        let values: String =
            read.into_iter().filter_map(|name| self.value_of(name)).map(|value| value + "\n").collect();
        if depth > 0 && !values.is_empty() {
            self.find_process_variables(&values, depth - 1);
        }
    }
}

/// The scheme, host and port of an address that may hold placeholders.
fn origin(address: &str) -> String {
    let start = address.find("://").map_or(0, |colon| colon + 3);
    let authority = address[start..].split(['/', '\\', '?', '#']).next().unwrap_or_default();
    format!("{}{}", &address[..start], authority.rsplit('@').next().unwrap_or(authority)).trim().to_owned()
}

/// The user decides by these lines, so a line break or other hidden character must show.
fn shown(text: &str) -> String {
    text.escape_debug().to_string().replace("\\\"", "\"").replace("\\'", "'").replace("\\\\", "\\")
}

//! `--export-environment` and its kin: a scope as a run left it, in the form that Postman,
//! `-e` and `-g` read.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use testpion_convert::postman;
use testpion_format::collection::typed_value;
use testpion_format::workspace::{Environment, KeyValue, Pairs};
use testpion_format::{Error, Map, Result, Value, template};
use testpion_operation::Context;
use testpion_privacy::Masker;
use testpion_store::{ContentHash, Document, TextFile, json_text, real_path, replace_file};

/// A file to write. Secrets go into it only if it is the run's own input and held them already.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct ScopeExport {
    path: PathBuf,
    is_globals: bool,
    /// The run read this file, so it may be the only copy of its secrets and is edited, not replaced.
    is_input: bool,
    /// The file that is edited, where that is not `path`.
    source: Option<PathBuf>,
    /// The cookie jar, where that is what the file is for.
    cookies: Option<Value>,
    environment: Environment,
    /// The names of the variables that differ from the input.
    changed: Vec<String>,
}

/// A scope as a run starts with it.
pub struct StartingScope<'a> {
    pub is_globals: bool,
    /// As its file has it.
    pub saved: Environment,
    pub values: &'a Map,
    pub masker: &'a Masker,
    /// The files that the run reads.
    pub inputs: &'a [PathBuf],
}

impl ScopeExport {
    pub fn new(path: PathBuf, scope: StartingScope<'_>) -> Self {
        let StartingScope { is_globals, saved: mut environment, values, masker, inputs } = scope;
        let real = real_path(&path).ok();
        let is_input = real.is_some() && inputs.iter().any(|input| real_path(input).ok() == real);
        let is_secret = |name: &str, value: &Value| {
            !masker.secrets_of(name, value).is_empty() || masker.holds_secret(&template::display(value))
        };
        for variable in environment.variables.iter_mut() {
            variable.secret |= is_secret(&variable.key, &typed_value(variable));
        }
        let path = if is_input { real.unwrap_or(path) } else { path };
        let mut export = Self {
            path,
            is_globals,
            is_input,
            source: None,
            cookies: None,
            environment,
            changed: Vec::new(),
        };
        for (name, value) in values {
            let saved = export.environment.variables.enabled().find(|own| own.key == *name);
            // What the keychain or the command line gave for a secret does not replace the file's.
            if saved.is_some_and(|saved| saved.secret || saved.value == template::display(value)) {
                continue;
            }
            let is_secret = is_secret(name, value);
            if !(is_secret && is_input) {
                export.set(name, Some(value), is_secret);
            }
        }
        export
    }

    /// A copy of the collection's file `source`, in which only `variables` will change.
    pub fn of_collection(path: PathBuf, source: PathBuf, variables: Pairs) -> Self {
        let environment = Environment { variables, ..Environment::default() };
        Self {
            path,
            is_globals: false,
            is_input: true,
            source: Some(source),
            cookies: None,
            environment,
            changed: Vec::new(),
        }
    }

    pub fn of_cookies(path: PathBuf, jar: &testpion_http::Jar) -> Self {
        Self { path, cookies: Some(jar.to_json()), ..Self::default() }
    }

    /// Notes what a step wrote. `None` removes the variable.
    pub fn set(&mut self, name: &str, value: Option<&Value>, is_secret: bool) {
        let variables = &mut self.environment.variables;
        let secret = is_secret || variables.iter().any(|variable| variable.key == name && variable.secret);
        variables.retain(|variable| variable.key != name);
        variables.extend(value.map(|value| {
            let other = Map::from_iter((!value.is_string()).then(|| ("type".to_owned(), "json".into())));
            KeyValue { secret, other, ..KeyValue::new(name, template::display(value)) }
        }));
        self.changed.push(name.to_owned());
    }

    /// The file's text, and the secrets whose values it lacks.
    fn new_file(self) -> Result<(String, Vec<String>)> {
        let Environment { id, name, is_production, variables, .. } = self.environment;
        let kind = if self.is_globals { "globals" } else { "environment" };
        let mut file = postman::write_variables(&name, kind, &variables);
        (file["id"], file["isProduction"]) = (id.into(), is_production.into());
        let secrets =
            variables.0.into_iter().filter(|variable| variable.secret && !variable.value.is_empty());
        Ok((json_text(&file)?, secrets.map(|variable| variable.key).collect()))
    }

    /// Like [`Self::new_file`], with only the changed variables touched.
    fn edited_input(self) -> Result<(String, Vec<String>)> {
        let source = self.source.as_ref().unwrap_or(&self.path);
        let path = source.display().to_string();
        let text = std::fs::File::open(source)
            .and_then(|file| std::io::read_to_string(testpion_data::decoded(file)));
        let text = text.map_err(|error| Error::io("read", source, error))?;
        let mut document =
            Document::<Value>::parse(TextFile { hash: ContentHash::of(&text), path: path.clone(), text })?;
        let collection = if document.value.get("collection").is_some() { "/collection" } else { "" };
        if let Some(Value::Object(keys)) = document.value.pointer_mut(collection)
            && (keys.contains_key("item") || keys.contains_key("items"))
        {
            let key = if keys.contains_key("item") { "variable" } else { "variables" };
            keys.entry(key).or_insert(json!([]));
        }
        let place = ["/values", "/environment/values", "/variable", "/collection/variable", "/variables", ""]
            .into_iter()
            .find(|place| {
                document
                    .value
                    .pointer(place)
                    .is_some_and(|list| list.is_array() || (*place == "/variables" && list.is_object()))
            });
        let list = place.and_then(|place| document.value.pointer_mut(place));
        let list =
            list.ok_or_else(|| Error::config(format!("{path} holds no variables, so it was left alone")))?;
        let mut withheld = Vec::new();
        for name in self.changed {
            let variable = self.environment.variables.iter().find(|variable| variable.key == name);
            if !put(list, &name, variable) && !withheld.contains(&name) {
                withheld.push(name);
            }
        }
        Ok((document.text()?, withheld))
    }
}

/// Sets or removes a variable in a file's list or map. False for a secret that the file had no value for.
fn put(list: &mut Value, name: &str, variable: Option<&KeyValue>) -> bool {
    let is_it = |entry: &Value| entry["key"] == name && entry["enabled"] != false;
    let slot = match (list, variable) {
        (Value::Array(entries), None) => {
            entries.retain(|entry| !is_it(entry));
            return true;
        }
        (Value::Array(entries), Some(_)) => {
            let at = entries.iter().rposition(is_it).unwrap_or_else(|| {
                entries.push(json!({"key": name, "value": "", "enabled": true}));
                entries.len() - 1
            });
            &mut entries[at]["value"]
        }
        (map, _) => &mut map[name],
    };
    let had_value = !slot.is_null() && *slot != "";
    if variable.is_some_and(|variable| variable.secret && !variable.value.is_empty()) && !had_value {
        return false;
    }
    *slot = variable.map(typed_value).unwrap_or_default();
    true
}

pub fn export_scope(context: &Context, export: ScopeExport) -> Result<()> {
    let path = export.path.clone();
    if let Some(cookies) = &export.cookies {
        return replace_file(&path, json_text(cookies)?);
    }
    let (text, withheld) = if export.is_input { export.edited_input()? } else { export.new_file()? };
    for name in withheld {
        context.warn(format!("{name} is a secret, so {} has it without its value", path.display()));
    }
    replace_file(&path, text)
}

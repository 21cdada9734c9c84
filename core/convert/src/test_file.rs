//! Saved requests as a test file.

use std::collections::HashSet;

use serde_json::json;
use testpion_format::collection::{Collection, Entry, Ids, Item, typed_value};
use testpion_format::workspace::KeyValue;
use testpion_format::{Map, Value, template, yaml};

use crate::Notes;

pub struct Source<'a> {
    pub name: &'a str,
    pub collection: &'a Collection,
    pub requests: Vec<Entry<'a>>,
    /// The names that an environment or the workspace defines. In a test file the collection's own
    /// value would hide theirs, so it is left out.
    pub defined: HashSet<String>,
    /// The name in the secret store of a secret variable of the collection.
    pub secret_name: &'a dyn Fn(&str) -> String,
    /// The status that a request with no checks should be tested for, if one is known.
    pub last_status: &'a dyn Fn(&Item) -> Option<u16>,
}

/// One step for each request, each after the one before it, with what it inherited written out.
pub fn write(source: &Source, notes: &mut Notes) -> String {
    let mut ids = Ids::default();
    let mut previous = None;
    let mut steps = Vec::new();
    for entry in &source.requests {
        let id = ids.claim(&entry.item.name);
        let mut step =
            Map::from_iter([("id".to_owned(), json!(id)), ("name".to_owned(), json!(entry.item.name))]);
        step.extend(previous.replace(id).map(|id| ("dependsOn".to_owned(), json!([id]))));
        step.extend(keys(source, entry, notes));
        steps.push(step);
    }

    let scripts =
        steps.iter().flat_map(|step| ["preRequestScript", "testScript"].map(|key| step.get(key)?.as_str()));
    let quoted: HashSet<String> =
        scripts.flatten().flat_map(|script| script.split(['"', '\'', '`'])).map(str::to_owned).collect();
    let templates = json!([steps, source.collection.variables]).to_string();
    let filled: HashSet<&str> =
        template::names(&templates).flat_map(|name| [name, template::root_name(name)]).collect();
    let needed = |KeyValue { key, .. }: &&KeyValue| {
        (filled.contains(key.as_str()) || quoted.contains(key)) && !source.defined.contains(key)
    };
    let variable = |variable: &KeyValue| {
        if variable.secret {
            (variable.key.clone(), json!(format!("{{{{$secret.{}}}}}", (source.secret_name)(&variable.key))))
        } else {
            (variable.key.clone(), typed_value(variable))
        }
    };
    // Scripts ask the collection's scope for a variable, and what they write there must not be hidden by a default.
    let is_scripted = |(name, _): &(String, Value)| quoted.contains(name);
    let (mut scripted, shared): (Map, Map) =
        source.collection.variables.enabled().filter(needed).map(variable).partition(is_scripted);
    scripted.retain(|_, value| value != "");
    if !scripted.is_empty()
        && let Some(first) = steps.first_mut()
    {
        let id = ids.claim("variables");
        first.shift_insert(2, "dependsOn".to_owned(), json!([id]));
        let set = json!({"id": id, "name": "Collection variables", "type": "set", "scope": "collection", "set": scripted});
        steps.insert(0, set.as_object().cloned().unwrap_or_default());
    }
    // A step's `vars` replace the default ones whole.
    for own in steps.iter_mut().filter_map(|step| step.get_mut("vars")?.as_object_mut()) {
        *own = shared.clone().into_iter().chain(std::mem::take(own)).collect();
    }

    let mut file = json!({"name": source.name});
    if !shared.is_empty() {
        file["defaults"] = json!({"vars": shared});
    }
    file["tests"] = json!(steps);
    yaml::to_text(&file)
}

fn keys(source: &Source, entry: &Entry, notes: &mut Notes) -> Map {
    let (collection, item) = (source.collection, entry.item);
    let mut keys = Map::from_iter(item.http().is_none().then(|| ("type".to_owned(), json!(item.kind()))));
    keys.extend(item.step_keys(entry.inherited_auth(collection)));
    if keys.get("auth").is_some_and(|auth| auth["type"] == "none") {
        keys.shift_remove("auth");
    }
    for name in ["params", "pathVariables", "headers", "cookies", "metadata"] {
        match keys.get(name).and_then(as_map) {
            Some(map) if map.is_empty() => keys.shift_remove(name),
            Some(map) => keys.insert(name.to_owned(), map.into()),
            None => None,
        };
    }

    let own = entry.chain().flat_map(|item| item.variables.enabled());
    let vars: Map = own.map(|variable| (variable.key.clone(), typed_value(variable))).collect();
    let scripts = |of_collection: &str, of_item: fn(&Item) -> &String| {
        one_script([of_collection.to_owned()].into_iter().chain(entry.chain().map(of_item).cloned()))
    };
    let before = scripts(&collection.pre_request_script, |item| &item.pre_request_script);
    let after = scripts(&collection.test_script, |item| &item.test_script);
    if before.contains("setNextRequest") || after.contains("setNextRequest") {
        notes.add(&item.name, "setNextRequest has no effect in a test file, which has `if` and `until`");
    }
    let mut checks = json!(item.assertions);
    if item.assertions.is_empty()
        && item.http().is_some()
        && !after.contains(".test(")
        && !after.contains("tests[")
    {
        let status = (source.last_status)(item).filter(|status| *status < 500);
        checks = json!([{"type": "status", "expected": status.map_or(json!("2xx"), Value::from)}]);
    }
    let parts = json!({"safe": item.safe, "vars": vars, "preRequestScript": before, "testScript": after, "extract": item.extract, "assertions": checks});
    let says_something = |value: &Value| ![json!(false), json!(""), json!([]), json!({})].contains(value);
    keys.extend(parts.as_object().cloned().into_iter().flatten().filter(|(_, value)| says_something(value)));
    keys
}

/// The enabled entries of a list of `{ key, value }` as a map, unless a name repeats.
fn as_map(pairs: &Value) -> Option<Map> {
    let enabled: Vec<_> =
        pairs.as_array()?.iter().filter(|pair| pair["enabled"] != false && pair["key"] != "").collect();
    let map: Map = enabled
        .iter()
        .filter_map(|pair| Some((pair["key"].as_str()?.to_owned(), pair["value"].clone())))
        .collect();
    (map.len() == enabled.len()).then_some(map)
}

/// Several scripts as one, in which each keeps its own names, can `return`, and runs although one
/// before it threw.
pub(crate) fn one_script(scripts: impl Iterator<Item = String>) -> String {
    let mut scripts: Vec<_> = scripts.filter(|script| !script.trim().is_empty()).collect();
    if scripts.len() < 2 {
        return scripts.pop().unwrap_or_default();
    }
    let function = |script: &String| format!("async () => {{\n{}\n}}", script.trim_end());
    let later: String = scripts[1..].iter().map(|script| format!(".finally({})", function(script))).collect();
    format!("await ({})(){later};\n", function(&scripts[0]))
}

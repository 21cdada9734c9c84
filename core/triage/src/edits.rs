//! How a test's definition differs from the one that last passed. Definitions are compared, never filled
//! requests, whose generated values differ in every run.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use testpion_format::definition::list;
use testpion_format::file::{TestFile, step_nodes};
use testpion_format::step::KEY_ALIASES;
use testpion_format::{Map, Value, template, yaml};
use testpion_privacy::holds_mask;

use crate::definition::is_collection;
use crate::values::leaves;

pub(crate) const CHECKS: &str = "assertions";
/// Keys that change neither what is sent nor what is checked.
const REMARKS: [&str; 7] = ["id", "name", "description", "tags", "examples", "kind", "items"];

/// The steps of one version of a file, in order and by id, each with the defaults and variables that reach it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Steps {
    pub steps: Vec<(String, Map)>,
    /// Each value is only a hash, as in a baseline.
    pub is_digest: bool,
}

impl Steps {
    /// `root` is a test file or a collection.
    pub fn of(root: &Value, path: &str) -> Option<Self> {
        let mut steps = Vec::new();
        if is_collection(path) {
            saved_requests(root, &Map::new(), &mut steps);
        } else {
            let text = root.to_string();
            let node = yaml::parse(&text).ok()?;
            let file = TestFile::from_node(&node, path).ok()?;
            let mut defaults = canonical(&file.defaults.clone().into());
            defaults.shift_remove("vars");
            for (step, node) in file.steps.iter().zip(step_nodes(&node)) {
                let mut keys = defaults.clone();
                keys.extend(canonical(&node.to_value()));
                keys.retain(|key, _| !testpion_format::file::FILE_KEYS.contains(&key.as_str()));
                add_variables(&mut keys, &file.variables);
                steps.push((step.id.clone(), keys));
            }
        }
        Some(Self { steps, is_digest: false })
    }

    pub fn get(&self, id: &str) -> Option<&Map> {
        self.steps.iter().find(|(own, _)| own == id).map(|(_, keys)| keys)
    }

    /// The same steps with a short hash in the place of each value and of each check.
    pub fn digest(&self) -> Self {
        let hashed = |(key, value): (&String, &Value)| match value {
            Value::Array(checks) if key == CHECKS => (key.clone(), checks.iter().map(hash).collect()),
            _ => (key.clone(), hash(value)),
        };
        let steps = self.steps.iter().map(|(id, keys)| (id.clone(), keys.iter().map(hashed).collect()));
        Self { steps: steps.collect(), is_digest: true }
    }
}

fn hash(value: &Value) -> Value {
    short_hash(&without_masks(value).to_string()).into()
}

/// Short enough to fit countless texts, so that it tells a change and gives none of them away.
pub fn short_hash(text: &str) -> String {
    let mixed =
        text.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{:06x}", (mixed >> 24) ^ (mixed & 0xff_ffff))
}

/// A mask's hash has a key for each computer, so two masks are not known to differ.
fn without_masks(value: &Value) -> Value {
    match value {
        Value::String(_) if holds_mask(value) => Value::Null,
        Value::Array(items) => items.iter().map(without_masks).collect(),
        Value::Object(map) => {
            Value::Object(map.iter().map(|(key, value)| (key.clone(), without_masks(value))).collect())
        }
        _ => value.clone(),
    }
}

/// A step's keys under their main spellings, with those of `request` among them.
fn canonical(step: &Value) -> Map {
    let mut keys = Map::new();
    let nested = step.get("request").and_then(Value::as_object);
    for (key, value) in step.as_object().into_iter().chain(nested).flatten() {
        let key = KEY_ALIASES.iter().find(|(alias, _)| alias == key).map_or(key.as_str(), |(_, main)| main);
        let is_left_out =
            REMARKS.contains(&key) || key.starts_with("x-") || (key == "request" && nested.is_some());
        if !is_left_out {
            keys.insert(key.to_owned(), value.clone());
        }
    }
    keys
}

/// The names of the variables that a value uses.
pub(crate) fn variables_in(value: &Value) -> BTreeSet<String> {
    let texts = leaves(value).into_iter().filter_map(|leaf| leaf.value.as_str());
    texts.flat_map(template::names).map(|name| template::root_name(name).to_owned()).collect()
}

fn add_variables(keys: &mut Map, of_file: &Map) {
    for name in variables_in(&keys.clone().into()) {
        if let Some(value) = of_file.get(&name) {
            keys.insert(format!("vars.{name}"), value.clone());
        }
    }
}

fn saved_requests(parent: &Value, inherited: &Map, steps: &mut Vec<(String, Map)>) {
    let mut inherited = inherited.clone();
    for key in ["auth", "preRequestScript", "testScript"] {
        if let Some(value) = parent.get(key) {
            inherited.insert(
                format!("{key} of {}", parent["id"].as_str().unwrap_or("the collection")),
                value.clone(),
            );
        }
    }
    for item in list(&parent["items"]) {
        match item["id"].as_str() {
            Some(id) if item.get("request").is_some() => {
                steps.push((id.to_owned(), inherited.clone().into_iter().chain(canonical(item)).collect()));
            }
            _ => saved_requests(item, &inherited, steps),
        }
    }
}

/// One key of one step that is not as it was.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub step: String,
    /// Empty for a whole step that came or went.
    pub key: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

impl Edit {
    /// Whether it bears on what the step sends.
    pub(crate) fn is_of_request(&self) -> bool {
        const OTHERS: [&str; 10] = [
            CHECKS,
            "evaluators",
            "extract",
            "timeoutMs",
            "retries",
            "until",
            "dependsOn",
            "safe",
            "finally",
            "parallel",
        ];
        !OTHERS.contains(&self.key.as_str()) && !self.key.starts_with("testScript")
    }

    /// The plain values that it took away, and those that it brought.
    pub(crate) fn values(&self) -> (Vec<String>, Vec<String>) {
        let texts = |side: &Option<Value>| -> Vec<String> {
            let leaves = side.as_ref().map(leaves).unwrap_or_default();
            let texts = leaves.into_iter().map(|leaf| template::display(leaf.value).into_owned());
            let parts = |text: String| -> Vec<String> {
                if self.key == "url" {
                    text.split(['/', '?', '&', '=']).map(str::to_owned).collect()
                } else {
                    vec![text]
                }
            };
            texts.flat_map(parts).collect()
        };
        let (before, after) = (texts(&self.before), texts(&self.after));
        let only_in = |own: &[String], other: &[String]| {
            own.iter().filter(|text| !other.contains(text)).cloned().collect()
        };
        (only_in(&before, &after), only_in(&after, &before))
    }
}

/// What changed for one step between its last pass and its failure.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edits {
    pub own: Vec<Edit>,
    /// Of the steps before it in its file.
    pub earlier: Vec<Edit>,
    /// The values of the edits are hashes.
    pub is_digest: bool,
}

impl Edits {
    /// Nothing when either version lacks the step.
    pub fn between(before: &Steps, now: &Steps, id: &str) -> Option<Self> {
        let digest;
        let now = if before.is_digest {
            digest = now.digest();
            &digest
        } else {
            now
        };
        let mut edits = Self {
            own: differences(id, before.get(id)?, now.get(id)?),
            earlier: Vec::new(),
            is_digest: before.is_digest,
        };
        let preceding = |version: &Steps| -> Vec<String> {
            version.steps.iter().map(|(own, _)| own.clone()).take_while(|own| own != id).collect()
        };
        let (old_ids, new_ids) = (preceding(before), preceding(now));
        for step in old_ids.iter().chain(new_ids.iter().filter(|step| !old_ids.contains(step))) {
            let old = if old_ids.contains(step) { before.get(step) } else { None };
            let new = if new_ids.contains(step) { now.get(step) } else { None };
            match (old, new) {
                (Some(old), Some(new)) => edits.earlier.extend(differences(step, old, new)),
                // A baseline lacks the steps that never passed, so there a step is not known to be new.
                (None, _) if before.is_digest => {}
                _ => {
                    let [before, after] = [old, new].map(|keys| keys.cloned().map(Value::Object));
                    edits.earlier.push(Edit { step: step.clone(), key: String::new(), before, after });
                }
            }
        }
        Some(edits)
    }

    pub fn is_empty(&self) -> bool {
        self.own.is_empty() && self.earlier.is_empty()
    }

    pub(crate) fn of_key(&self, key: &str) -> Option<&Edit> {
        self.own.iter().find(|edit| edit.key == key)
    }

    /// Whether the check with this number is not among those that last passed.
    pub(crate) fn is_new_check(&self, index: usize) -> bool {
        let Some(Edit { before, after: Some(after), .. }) = self.of_key(CHECKS) else { return false };
        let old = before.as_ref().map(list).unwrap_or_default();
        let unnamed = |check: &Value| {
            let mut check = without_masks(check);
            if let Some(keys) =
                check.as_object_mut().filter(|keys| keys.get("type").is_none_or(|kind| kind != "header"))
            {
                keys.shift_remove("name");
            }
            check
        };
        after.get(index).is_some_and(|check| old.iter().all(|old| unnamed(old) != unnamed(check)))
    }
}

fn differences(step: &str, before: &Map, after: &Map) -> Vec<Edit> {
    let keys = before.keys().chain(after.keys().filter(|key| !before.contains_key(*key)));
    let differs = |key: &&String| before.get(*key).map(without_masks) != after.get(*key).map(without_masks);
    let edit = |key: &String| Edit {
        step: step.to_owned(),
        key: key.clone(),
        before: before.get(key).cloned(),
        after: after.get(key).cloned(),
    };
    keys.filter(differs).map(edit).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(text: &str) -> Steps {
        Steps::of(&yaml::to_value(text).unwrap(), "tests/a.yaml").unwrap()
    }

    #[test]
    fn defaults_variables_and_earlier_steps_count_and_remarks_do_not() {
        let text = "defaults: { headers: { a: one }, vars: { used: 1, idle: 1 } }\ntests:\n\
            - { id: first, url: /a, json: { n: 1 } }\n- { id: it, name: It, url: '/b/{{used}}', checks: [{ type: status }] }\n\
            - { id: later, url: /c }";
        let edited = |old: &str, new: &str| {
            let (before, now) = (steps(text), steps(&text.replace(old, new)));
            let keys = |edits: Edits| {
                edits
                    .own
                    .into_iter()
                    .chain(edits.earlier)
                    .map(|edit| edit.step + ":" + &edit.key)
                    .collect::<Vec<_>>()
            };
            let exact = keys(Edits::between(&before, &now, "it").unwrap());
            assert_eq!(exact, keys(Edits::between(&before.digest(), &now, "it").unwrap()));
            exact
        };
        for (old, new) in
            [("name: It", "name: Other"), ("idle: 1", "idle: 2"), ("/c", "/d"), ("checks", "assertions")]
        {
            assert!(edited(old, new).is_empty(), "{new}");
        }
        assert_eq!(edited("used: 1", "used: 2"), ["it:vars.used"]);
        assert_eq!(edited("n: 1", "n: 2"), ["first:json"]);
        assert_eq!(edited("a: one", "a: two"), ["it:headers", "first:headers"]);
    }
}

//! Turns the keys of a step, and its file's defaults, into a `Step`.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::block::Block;
use super::{Action, MAX_ITERATIONS, MAX_RETRIES, Step, StepType, infer_type, step_type, step_types};
use crate::check::Check;
use crate::shape::stray;
use crate::yaml::Node;
use crate::{Error, ErrorKind, Fingerprint, Map, Result, Value, lenient, words};

/// Types of the original TestPion that are not built here.
const UNSUPPORTED_TYPES: &[&str] = &["kafka"];

/// Deserializes `keys`. An error starts with the path of the key at fault, in backticks.
pub fn read_keys<T: DeserializeOwned>(keys: &Value) -> Result<T> {
    // Tracking the path costs time, so it is done only once something is wrong.
    T::deserialize(keys).or_else(|_| serde_path_to_error::deserialize(keys)).map_err(|error| {
        let message = error.inner().to_string().replace("a sequence", "a list").replace("sequence", "list");
        match error.path().iter().next() {
            Some(_) => Error::parse(format!("`{}`: {message}", error.path())),
            None => Error::parse(message),
        }
    })
}

impl Step {
    /// Reads a step that stands in no file.
    pub fn from_value(keys: Value) -> Self {
        read(keys, &Map::new(), None, false)
    }
}

/// In a file that is one step, the file's keys stand among the step's.
pub(crate) fn read(keys: Value, defaults: &Map, node: Option<&Node>, is_whole_file: bool) -> Step {
    let Value::Object(mut keys) = keys else {
        let error = Error::parse("a step is a map of keys, such as `name` and `url`");
        return invalid(&Value::Null, None, error, node);
    };
    let kind = find_type(&keys, defaults);
    let strays = stray::in_step(&keys, kind.as_ref().ok().copied(), defaults, is_whole_file);
    let stray = strays.first().map(|stray| stray.error(node));
    let kind = match kind {
        Ok(kind) => kind,
        Err(error) => {
            // A misspelt `url` explains a missing type, but an unknown type explains its keys.
            let is_explained =
                !keys.contains_key("type") && strays.first().is_some_and(|stray| stray.meant.is_some());
            let error = if is_explained { stray.unwrap_or(error) } else { error };
            return invalid(&Value::Object(keys), None, error, node);
        }
    };
    if is_whole_file {
        keys.shift_remove("layout");
    }
    let (mut keys, clash) = canonical(keys, kind);
    if !defaults.is_empty() {
        for (key, value) in canonical(defaults.clone(), kind).0 {
            keys.entry(key).or_insert(value);
        }
    }
    let fingerprint = Fingerprint::of(&keys);
    let checks = take_checks(&mut keys);
    let keys = Value::Object(keys);
    let mut step = match stray.or(clash).map_or_else(|| read_typed(&keys, kind), Err) {
        Ok(step) => Step { fingerprint, ..step },
        Err(error) => invalid(&keys, Some(kind), error, node),
    };
    step.assertions.splice(..0, checks);
    if let Some(node) = node {
        step.line = node.line;
        step.check_lines = check_lines(node, kind, step.assertions.len());
    }
    step
}

/// Checks are most of a file and keep their maps as they are, so they are moved where serde would copy them.
fn take_checks(keys: &mut Map) -> Vec<Check> {
    let listed = keys.get_mut("assertions").and_then(Value::as_array_mut);
    let listed = listed.filter(|listed| listed.iter().all(Value::is_object)).map(std::mem::take);
    let check = |keys| if let Value::Object(keys) = keys { Some(Check::from(keys)) } else { None };
    listed.into_iter().flatten().filter_map(check).collect()
}

fn find_type(keys: &Map, defaults: &Map) -> Result<&'static StepType> {
    let name = match keys.get("type").or_else(|| defaults.get("type")) {
        Some(name) => crate::template::display(name),
        None => infer_type(|key| keys.contains_key(key))
            .or_else(|| infer_type(|key| defaults.contains_key(key)))
            .ok_or_else(|| {
                Error::parse("this step has no `url` and no `type`")
                    .hint("give it a `url`, or name its `type`")
            })?
            .into(),
    };
    step_type(&name).ok_or_else(|| {
        if UNSUPPORTED_TYPES.contains(&name.as_ref()) {
            return Error::new(ErrorKind::Unsupported, format!("`type`: {name} steps are not supported"));
        }
        let names = || step_types().map(|kind| kind.name);
        let error = Error::parse(format!("`type`: unknown step type `{name}`"));
        match words::nearest(&name, names()) {
            Some(near) => error.did_you_mean(near),
            None => error.hint(format!("the types are {}", names().collect::<Vec<_>>().join(", "))),
        }
    })
}

/// Gives each key its canonical spelling and drops empty ones. Two spellings of one key clash.
fn canonical(mut keys: Map, kind: &StepType) -> (Map, Option<Error>) {
    if kind.nests_request() {
        match keys.shift_remove("request") {
            Some(Value::Object(request)) => keys.extend(request),
            Some(url) if !url.is_null() => keys.extend([("url".to_owned(), url)]),
            _ => {}
        }
    }
    if keys.iter().all(|(key, value)| !value.is_null() && kind.canonical_key(key) == key) {
        return (keys, None);
    }
    let mut clash = None;
    let mut renamed = Map::with_capacity(keys.len());
    for (key, value) in keys.into_iter().filter(|(key, value)| !value.is_null() || key == "expected") {
        let name = kind.canonical_key(&key);
        match (renamed.get_mut(name), value) {
            (None, value) => drop(renamed.insert(name.to_owned(), value)),
            (Some(Value::Array(checks)), Value::Array(more)) if name == "assertions" => checks.extend(more),
            (Some(_), _) => {
                clash =
                    Some(Error::parse(format!("`{name}`: given twice, in two spellings")).hint("keep one"))
            }
        }
    }
    (renamed, clash)
}

fn read_typed(keys: &Value, kind: &'static StepType) -> Result<Step> {
    let mut step: Step = read_keys(keys)?;
    step.assertions.append(&mut step.evaluators);
    step.type_name = kind.name;
    step.action = (kind.read)(keys)?;
    let loops = step.repeat.is_some() || step.for_each.is_some();
    let fault = if step.repeat.is_some() && step.for_each.is_some() {
        "`repeat`: cannot be used with `forEach`".to_owned()
    } else if step.until.is_some() && loops {
        "`until`: cannot be used with `repeat` or `forEach`".to_owned()
    } else if step.until.is_none() && kind.name == "wait" {
        "a wait step needs `until`".to_owned()
    } else if step.condition.is_none() && matches!(step.action, Action::Block(Block::Condition)) {
        "a condition step needs `if`".to_owned()
    } else if step.finally && step.parallel.is_some() {
        "`parallel`: a finally step cannot be in a group".to_owned()
    } else if step.repeat.is_some_and(|times| times > MAX_ITERATIONS) {
        format!("`repeat`: at most {MAX_ITERATIONS} iterations")
    } else if step.retries.is_some_and(|times| times > MAX_RETRIES) {
        format!("`retries`: at most {MAX_RETRIES}")
    } else {
        return Ok(step);
    };
    Err(Error::parse(fault))
}

/// Keeps what places the step in its flow, so that it is reported and its dependants are skipped.
fn invalid(keys: &Value, kind: Option<&'static StepType>, error: Error, node: Option<&Node>) -> Step {
    let mut step = Step::deserialize(keys).unwrap_or_else(|_| {
        let text = |key: &str| lenient::text(&keys[key]).unwrap_or_default();
        let texts = |key: &str| lenient::texts(&keys[key]).unwrap_or_default();
        Step {
            id: text("id"),
            name: text("name"),
            tags: texts("tags"),
            depends_on: texts("dependsOn"),
            ..Step::default()
        }
    });
    (step.repeat, step.for_each, step.dataset, step.until, step.condition) = (None, None, None, None, None);
    step.type_name = kind.map_or("", |kind| kind.name);
    step.line = node.map_or(0, |node| node.line);
    step.action = Action::Invalid(match node {
        Some(node) if error.location.is_none() => place_of(&error, node, kind).locate(error),
        _ => error,
    });
    step
}

/// The deepest node on the path that the error's message starts with.
pub(crate) fn place_of<'n, 'a>(error: &Error, step: &'n Node<'a>, kind: Option<&StepType>) -> &'n Node<'a> {
    let path =
        error.message.strip_prefix('`').and_then(|rest| rest.split_once("`: ")).map_or("", |(path, _)| path);
    let child = |node: &'n Node<'a>, name: &str| match node.as_list() {
        Some(items) => items.get(name.parse::<usize>().ok()?),
        None => node.get(name).or_else(|| {
            let is_spelling = |key: &Node| {
                kind.zip(key.as_str()).is_some_and(|(kind, key)| kind.canonical_key(key) == name)
            };
            node.as_map()?.iter().find(|(key, _)| is_spelling(key)).map(|(_, value)| value)
        }),
    };
    let mut node = step;
    for name in path.split(['.', '[', ']']).filter(|name| !name.is_empty()) {
        match child(node, name).or_else(|| child(node.get("request")?, name)) {
            Some(next) => node = next,
            None => break,
        }
    }
    node
}

fn check_lines(step: &Node, kind: &StepType, checks: usize) -> Vec<u32> {
    let entries = step.as_map().unwrap_or_default();
    let lists = |name: &'static str| {
        entries.iter().filter(move |(key, _)| key.as_str().is_some_and(|key| kind.canonical_key(key) == name))
    };
    let own = lists("assertions").chain(lists("evaluators")).filter_map(|(_, list)| list.as_list()).flatten();
    let lines: Vec<u32> = own.map(|check| check.line).collect();
    // With some checks from `defaults`, the positions would not line up.
    if lines.len() == checks { lines } else { Vec::new() }
}

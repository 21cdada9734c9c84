//! A check as files write it, and the registry of check types.

mod registry;

use std::borrow::Cow;
use std::sync::OnceLock;

pub use registry::{COMMON_KEYS, CheckKind};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::shape::stray::{foreign_meanings, is_free};
use crate::{Error, Map, Value, template, words};

pub struct CheckType {
    pub kind: CheckKind,
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub group: Group,
    /// One sentence.
    pub help: &'static str,
    /// The keys that the type adds to [`COMMON_KEYS`].
    pub keys: &'static [Key],
    /// A whole check of this type, as a YAML flow map.
    pub example: &'static str,
}

/// What a check looks at, for menus and for choosing the types that suit a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// The body or a value in it, for any step.
    Value,
    Http,
    /// GraphQL, gRPC and messaging.
    Protocol,
    /// A model's answer, usage or tool calls.
    Ai,
    /// Gives a score from 0 to 1, perhaps by asking a model.
    Scored,
}

#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub shape: KeyShape,
    pub need: Need,
    pub help: &'static str,
}

/// What a key holds. Any of them may be a `{{variable}}` instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyShape {
    Any,
    Text,
    Number,
    Flag,
    /// One text or a list of them.
    Texts,
    /// A JSONPath.
    Path,
    Choice(&'static [&'static str]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Optional,
    Required,
    /// At least one of the type's keys that are marked so must be given.
    OneOf,
}

impl CheckKind {
    /// Whether the check passes on what is absent, so that half an answer or none proves nothing.
    pub fn is_negative(self) -> bool {
        use CheckKind::*;
        matches!(
            self,
            NotEquals
                | NotExists
                | NotContains
                | NotRegex
                | NoError
                | NoLeak
                | NotRefusal
                | ToolNotCalled
                | AllowedTools
                | MaxToolCalls
                | ToolArgsValid
        )
    }
}

impl Key {
    fn takes_null(&self) -> bool {
        matches!(self.shape, KeyShape::Any)
            || matches!(self.shape, KeyShape::Choice(names) if names.contains(&"null"))
    }

    pub fn spellings(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }
}

impl CheckType {
    /// The type's own keys, then the common ones that it does not redefine.
    pub fn all_keys(&self) -> impl Iterator<Item = &'static Key> + use<> {
        let own = self.keys;
        own.iter()
            .chain(COMMON_KEYS.iter().filter(move |common| own.iter().all(|key| key.name != common.name)))
    }

    /// The key that `spelling` names.
    pub fn key(&self, spelling: &str) -> Option<&'static Key> {
        self.keys
            .iter()
            .chain(COMMON_KEYS)
            .find(|key| key.name == spelling || key.aliases.contains(&spelling))
    }
}

pub fn check_types() -> &'static [CheckType] {
    registry::TYPES
}

/// The type with this name or alias, in any letter case. `precision@3` and `custom/name` hold a key's value too.
pub fn check_type(name: &str) -> Option<&'static CheckType> {
    let name = match name.split_once(['@', '/']) {
        Some(("custom", _)) => Cow::Borrowed("custom"),
        Some((measure, k)) if k.parse::<usize>().is_ok() => format!("{measure}@k").into(),
        _ => name.into(),
    };
    let name = &*name;
    let is_named = |known: &&str| known.eq_ignore_ascii_case(name);
    check_types().iter().find(|kind| is_named(&kind.name) || kind.aliases.iter().any(is_named))
}

/// Keeps its keys as they were written, so that saving changes nothing. An unknown type is read
/// too, and fails when it runs.
#[derive(Clone)]
pub struct Check {
    definition: Option<&'static CheckType>,
    keys: Map,
    /// Worked out once, since a check may run a million times.
    is_sound: OnceLock<bool>,
}

impl Check {
    /// A check with only its `type`; add keys with [`Check::with`].
    pub fn new(type_name: &str) -> Self {
        Map::from_iter([("type".to_owned(), type_name.into())]).into()
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.keys.insert(key.to_owned(), value.into());
        self.keys.into()
    }

    pub fn definition(&self) -> Option<&'static CheckType> {
        self.definition
    }

    pub fn kind(&self) -> Option<CheckKind> {
        self.definition.map(|definition| definition.kind)
    }

    pub fn reads_body(&self) -> bool {
        !matches!(self.kind(), Some(CheckKind::Status | CheckKind::Header | CheckKind::Latency))
    }

    /// The canonical name of the type, or an unknown one as written.
    pub fn type_name(&self) -> &str {
        match self.definition {
            Some(definition) => definition.name,
            None => self.keys.get("type").and_then(Value::as_str).unwrap_or_default(),
        }
    }

    /// What follows the `@` or `/` of a type such as `precision@3` or `custom/name`.
    pub fn type_argument(&self) -> Option<&str> {
        let (_, argument) = self.keys.get("type")?.as_str()?.split_once(['@', '/'])?;
        Some(argument).filter(|argument| !argument.eq_ignore_ascii_case("k"))
    }

    pub fn is_scored(&self) -> bool {
        self.definition.is_some_and(|definition| definition.group == Group::Scored)
    }

    pub fn keys(&self) -> &Map {
        &self.keys
    }

    /// The value of a key under any of its spellings, with its templates unfilled. `null` counts as
    /// a value only where a key takes it.
    pub fn get(&self, name: &str) -> Option<&Value> {
        let key = self.definition.and_then(|definition| definition.keys.iter().find(|key| key.name == name));
        // A check has a handful of keys, so scanning them is quicker than hashing.
        let written = |spelling: &str| {
            let (_, value) = self.keys.iter().find(|(written, _)| *written == spelling)?;
            (!value.is_null() || key.is_some_and(Key::takes_null)).then_some(value)
        };
        written(name).or_else(|| key?.aliases.iter().find_map(|alias| written(alias)))
    }

    pub fn path(&self) -> Option<&str> {
        self.get("path")?.as_str().filter(|path| !path.trim().is_empty())
    }

    pub fn expected(&self) -> Option<&Value> {
        self.get("expected")
    }

    /// Why the check cannot run as written. A misspelt key counts, since ignoring it would test
    /// something other than what was meant. In a test file, the loader refuses any other unknown key too.
    pub fn problem(&self) -> Option<Error> {
        if *self.is_sound.get_or_init(|| self.find_problem().is_none()) { None } else { self.find_problem() }
    }

    fn find_problem(&self) -> Option<Error> {
        let Some(definition) = self.definition else { return Some(self.unknown_type()) };
        let name = definition.name;
        for written in
            self.keys.keys().filter(|written| definition.key(written).is_none() && !is_free(written))
        {
            let absent =
                || definition.all_keys().filter(|key| self.get(key.name).is_none()).flat_map(Key::spellings);
            let foreign =
                || foreign_meanings(written).find(|ours| *ours != "name" && absent().any(|key| key == *ours));
            if let Some(meant) = words::nearest(written, absent()).or_else(foreign) {
                let message = format!("`{written}` is not a key of a {name} check; did you mean `{meant}`?");
                return Some(Error::parse(message));
            }
        }
        let is_empty = |key: &&Key| {
            self.get(key.name).is_none()
                && key.spellings().any(|name| name != "name" && self.keys.contains_key(name))
        };
        if let Some(key) = definition.keys.iter().find(is_empty) {
            let error = Error::parse(format!("`{}` of this {name} check is empty", key.name));
            return Some(error.hint("give it a value, or remove it"));
        }
        let with = |need: Need| definition.keys.iter().filter(move |key| key.need == need);
        let missing = match with(Need::Required).find(|key| self.get(key.name).is_none()) {
            Some(key) => key.name.to_owned(),
            None if with(Need::OneOf).any(|key| self.get(key.name).is_some()) => return None,
            None => with(Need::OneOf).map(|key| key.name).collect::<Vec<_>>().join("` or `"),
        };
        (!missing.is_empty()).then(|| {
            Error::parse(format!("this {name} check needs `{missing}`"))
                .hint(format!("for example {}", definition.example))
        })
    }

    fn unknown_type(&self) -> Error {
        let Some(written) = self.keys.get("type").map(template::display) else {
            return Error::parse("this check has no `type`")
                .hint("for example { type: status, expected: 200 }");
        };
        let names = check_types().iter().flat_map(|kind| kind.aliases.iter().copied().chain([kind.name]));
        Error::parse(match words::nearest(&written, names) {
            Some(near) => format!("unknown check type `{written}`; did you mean `{near}`?"),
            None => format!("unknown check type `{written}`"),
        })
    }
}

impl From<Map> for Check {
    fn from(keys: Map) -> Self {
        let definition = keys.get("type").and_then(Value::as_str).and_then(check_type);
        Self { definition, keys, is_sound: OnceLock::new() }
    }
}

impl PartialEq for Check {
    fn eq(&self, other: &Self) -> bool {
        self.keys == other.keys
    }
}

impl std::fmt::Debug for Check {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.keys.fmt(f)
    }
}

impl Serialize for Check {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.keys.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Check {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Object(keys) => Ok(keys.into()),
            _ => Err(D::Error::custom("a check is a map, such as { type: status, expected: 200 }")),
        }
    }
}

impl JsonSchema for Check {
    fn schema_name() -> Cow<'static, str> {
        "Check".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let names: Vec<_> = check_types().iter().map(|kind| kind.name).collect();
        json_schema!({
            "type": "object",
            "description": "A check, such as { type: equals, path: $.id, expected: 7 }.",
            "properties": {"type": {"type": "string", "examples": names}},
            "required": ["type"]
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(yaml: &str) -> Check {
        Check::deserialize(crate::yaml::to_value(yaml).unwrap()).unwrap()
    }

    #[test]
    fn every_example_is_a_sound_check_of_its_type() {
        for definition in check_types() {
            let check = read(definition.example);
            assert_eq!((check.kind(), check.problem()), (Some(definition.kind), None), "{}", definition.name);
            assert!(check.keys().keys().all(|key| definition.key(key).is_some()), "{}", definition.name);
        }
    }

    #[test]
    fn a_slip_that_would_change_the_meaning_is_a_problem() {
        let problem = |yaml| read(yaml).problem().map(|error| error.message).unwrap_or_default();
        assert!(problem("{ type: status, expectd: 404 }").contains("did you mean `expected`"));
        assert!(problem("{ type: status, value: 404 }").contains("did you mean `expected`"));
        assert!(problem("{ type: header, header: a, expected: }").contains("is empty"));
        assert!(problem("{ type: equal }").contains("did you mean `equals`"));
        assert!(problem("{ type: length, path: $.a }").contains("`expected` or `min` or `max`"));
        assert_eq!(problem("{ type: equals, path: $.a, expected: null, id: a1 }"), "");
    }
}

//! How a user, an agent or a stored proposal names one thing in a workspace.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

/// A reference such as `request:shop:login`. Reading one never fails, and printing it gives text that reads the same.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum ItemRef {
    Collection(String),
    Folder {
        collection: String,
        id: String,
    },
    Request {
        collection: String,
        id: String,
    },
    /// An entry in the history of sent requests.
    Sent(String),
    /// A run, or one result of it by key.
    Run {
        id: String,
        result: Option<String>,
    },
    /// A test file, or one step of it by id or name. It is also written `flow:`.
    Test {
        path: String,
        step: Option<String>,
    },
    /// One test across runs, by key.
    TestCase(String),
    /// An API definition, by path.
    Spec(String),
    /// Text with no known prefix, such as `Shop/Orders/Create`. Whoever takes it decides what it names.
    Named(String),
}

impl ItemRef {
    pub fn run(id: impl Into<String>) -> Self {
        Self::Run { id: id.into(), result: None }
    }

    pub fn result(run: impl Into<String>, key: impl Into<String>) -> Self {
        Self::Run { id: run.into(), result: Some(key.into()) }
    }

    pub fn test_file(path: impl Into<String>) -> Self {
        Self::Test { path: path.into(), step: None }
    }

    pub fn step(path: impl Into<String>, id: impl Into<String>) -> Self {
        Self::Test { path: path.into(), step: Some(id.into()) }
    }

    pub fn request(collection: impl Into<String>, id: impl Into<String>) -> Self {
        Self::Request { collection: collection.into(), id: id.into() }
    }

    pub fn folder(collection: impl Into<String>, id: impl Into<String>) -> Self {
        Self::Folder { collection: collection.into(), id: id.into() }
    }
}

impl From<&str> for ItemRef {
    fn from(text: &str) -> Self {
        let Some((kind, rest)) = text.split_once(':') else { return Self::Named(text.to_owned()) };
        match (kind, rest.split_once(':')) {
            ("collection", _) => Self::Collection(rest.to_owned()),
            ("folder", Some((collection, id))) => Self::folder(collection, id),
            ("request", Some((collection, id))) => Self::request(collection, id),
            ("history", _) => Self::Sent(rest.to_owned()),
            ("run", None) => Self::run(rest),
            ("run", Some((id, key))) => Self::result(id, key),
            ("test" | "flow", None) => Self::test_file(rest),
            ("test" | "flow", Some((path, step))) => Self::step(path, step),
            ("test-case", _) => Self::TestCase(rest.to_owned()),
            ("spec", _) => Self::Spec(rest.to_owned()),
            _ => Self::Named(text.to_owned()),
        }
    }
}

impl From<String> for ItemRef {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<ItemRef> for String {
    fn from(item: ItemRef) -> Self {
        item.to_string()
    }
}

impl Display for ItemRef {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Collection(id) => write!(f, "collection:{id}"),
            Self::Folder { collection, id } => write!(f, "folder:{collection}:{id}"),
            Self::Request { collection, id } => write!(f, "request:{collection}:{id}"),
            Self::Sent(id) => write!(f, "history:{id}"),
            Self::Run { id, result: None } => write!(f, "run:{id}"),
            Self::Run { id, result: Some(key) } => write!(f, "run:{id}:{key}"),
            Self::Test { path, step: None } => write!(f, "test:{path}"),
            Self::Test { path, step: Some(step) } => write!(f, "test:{path}:{step}"),
            Self::TestCase(key) => write!(f, "test-case:{key}"),
            Self::Spec(path) => write!(f, "spec:{path}"),
            Self::Named(text) => f.write_str(text),
        }
    }
}

impl JsonSchema for ItemRef {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "ItemRef".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ref_reads_back_as_it_was_written() {
        for item in [
            ItemRef::Collection("a:b".into()),
            ItemRef::folder("shop", "orders"),
            ItemRef::request("shop", "login"),
            ItemRef::Sent("sent-1".into()),
            ItemRef::run("run-1"),
            ItemRef::result("run-1", "tests/a.yaml#GET: one"),
            ItemRef::step("tests/a.yaml", "step: one"),
            ItemRef::TestCase("tests/a.yaml#b".into()),
            ItemRef::Spec("specs/shop.yaml".into()),
            ItemRef::Named("Shop: v2/Login".into()),
        ] {
            assert_eq!(ItemRef::from(item.to_string()), item);
        }
        assert_eq!(ItemRef::from("flow:tests/a.yaml"), ItemRef::test_file("tests/a.yaml"));
    }
}

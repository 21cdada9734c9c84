//! One difference between two versions of a definition.

use serde::Serialize;
use testpion_openapi::{Direction, OperationId};

use crate::written::WrittenTest;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    /// A client of the old version may stop working.
    Breaking,
    NonBreaking,
}

impl Level {
    pub(super) fn breaking_if(breaks: bool) -> Self {
        if breaks { Self::Breaking } else { Self::NonBreaking }
    }
}

/// How the set of values that a schema allows has moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Movement {
    /// Something that was allowed no longer is.
    Narrowed,
    Widened,
    /// Both of those.
    Shifted,
    /// Worth knowing, and harmless in either direction.
    Neither,
}

impl Movement {
    pub fn of(narrowed: bool, widened: bool) -> Option<Self> {
        match (narrowed, widened) {
            (true, true) => Some(Self::Shifted),
            (true, false) => Some(Self::Narrowed),
            (false, true) => Some(Self::Widened),
            (false, false) => None,
        }
    }

    /// The one principle: requests may only widen, and responses only narrow.
    pub fn level(self, direction: Direction) -> Level {
        Level::breaking_if(matches!(
            (self, direction),
            (Self::Shifted, _) | (Self::Narrowed, Direction::Request) | (Self::Widened, Direction::Response)
        ))
    }
}

/// The part of an operation that changed. It starts the change's kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Subject {
    Operation,
    /// A webhook too.
    Callback,
    Server,
    Security,
    Parameter,
    Request,
    Response,
    ResponseHeader,
}

/// What happened to it. It ends the change's kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Aspect {
    Added,
    Removed,
    Required,
    Optional,
    Changed,
    Deprecated,
    StyleChanged,
    BodyAdded,
    BodyRemoved,
    BodyRequired,
    BodyOptional,
    MediaTypeAdded,
    MediaTypeRemoved,
    TypeChanged,
    NullAllowed,
    NullForbidden,
    EnumNarrowed,
    EnumWidened,
    BoundChanged,
    PatternChanged,
    FormatChanged,
    DefaultChanged,
    PropertyAdded,
    PropertyRemoved,
    PropertyRequired,
    PropertyOptional,
    AdditionalPropertiesChanged,
    VariantAdded,
    VariantRemoved,
    CompositionChanged,
    /// Stands for the changes of one body past the limit.
    MoreChanges,
}

/// It prints as `request-property-required`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kind(pub Subject, pub Aspect);

impl std::fmt::Display for Kind {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}-{}", self.0, self.1)
    }
}

impl Serialize for Kind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub level: Level,
    pub kind: Kind,
    /// The operation and the part of it: `GET /pets response 200 $.items[*].name`.
    #[serde(rename = "where")]
    pub place: String,
    pub message: String,
    /// `GET /pets`. Empty for a change to the whole API.
    pub operation: String,
    /// The name of the field, parameter or header.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The tests that send the operation, those that name the field first.
    pub tests: Vec<WrittenTest>,
    /// How many there are in all.
    pub test_count: usize,
    /// In the old version.
    #[serde(skip)]
    pub(super) old: Option<OperationId>,
}

impl Change {
    pub(super) fn new(level: Level, kind: Kind, operation: String, part: &str, message: String) -> Self {
        let place = format!("{operation} {part}").trim().to_owned();
        Self {
            level,
            kind,
            place,
            message,
            operation,
            field: None,
            tests: Vec::new(),
            test_count: 0,
            old: None,
        }
    }

    /// What follows the operation in `place`.
    pub fn part(&self) -> &str {
        self.place[self.operation.len()..].trim_start()
    }
}

//! The three privacy levels. Below Full, only what is known to be structure is kept: whatever
//! stands under a key that is not listed here is treated as a body.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::sample::{Limits, Node};

/// How much of requests and responses the user lets a model see.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Level {
    /// Requests, responses and results, with secrets and personal data masked.
    #[default]
    Full,
    /// Methods, URLs without query values, statuses, names and the shapes of bodies.
    Metadata,
    /// Names, kinds and structure: no URLs, bodies or values.
    Names,
}

impl Level {
    pub const ALL: [Self; 3] = [Self::Full, Self::Metadata, Self::Names];

    pub fn label(self) -> &'static str {
        match self {
            Self::Full => "Full (redacted)",
            Self::Metadata => "Metadata only",
            Self::Names => "Names only",
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Full => "Requests, responses and results, with secrets, tokens and personal data masked.",
            Self::Metadata => "Methods, URLs without query values, statuses, names and the shapes of bodies.",
            Self::Names => "Names, kinds and structure. No URLs, bodies or values.",
        }
    }
}

const CONTAINERS: &[&str] = &[
    "request",
    "requests",
    "response",
    "exchange",
    "result",
    "results",
    "run",
    "summary",
    "test",
    "tests",
    "steps",
    "check",
    "checks",
    "assertions",
    "existingChecks",
    "error",
    "problems",
    "findings",
    "history",
    "timing",
    "latency",
    "monitor",
    "collection",
    "changes",
    "files",
    "gaps",
    "tool",
    "tools",
    "screen",
    "metrics",
    "location",
    "failures",
];
const NAMES: &[&str] = &[
    "name",
    "type",
    "kind",
    "method",
    "status",
    "statusText",
    "passed",
    "file",
    "path",
    "header",
    "severity",
    "source",
    "rule",
    "environment",
    "view",
    "change",
    "operationId",
    "dependsOn",
    "unresolvedVariables",
    "variableNames",
    "startedAt",
];
const MEASURES: &[&str] =
    &["total", "failed", "errors", "skipped", "attempts", "count", "line", "size", "min", "max", "mean"];
const URLS: &[&str] = &["url", "endpoint", "baseUrl"];
const SCHEMAS: &[&str] = &["schema", "inputSchema", "outputSchema"];
const SCHEMA_WORDS: &[&str] = &["type", "format", "required", "$ref"];
const LEFT_OUT: &str = "…";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// Sent as it is.
    Whole,
    Structure,
    Name,
    Measure,
    Url,
    Headers,
    Schema,
    Body,
}

impl Role {
    pub fn of(key: &str, node: &Node) -> Self {
        let is_percentile = key.strip_prefix('p').is_some_and(|rank| rank.parse::<u8>().is_ok());
        match node {
            // With no status beside it, a response is its body alone.
            Node::Map { fields, .. }
                if key == "response" && !fields.iter().any(|(name, node)| is_status(name, node)) =>
            {
                Self::Body
            }
            _ if key == "headers" => Self::Headers,
            _ if SCHEMAS.contains(&key) => Self::Schema,
            _ if URLS.contains(&key) => Self::Url,
            _ if NAMES.contains(&key) => Self::Name,
            Node::Leaf(Value::Number(_))
                if MEASURES.contains(&key) || key.ends_with("Ms") || is_percentile =>
            {
                Self::Measure
            }
            _ if CONTAINERS.contains(&key) => Self::Structure,
            _ => Self::Body,
        }
    }
}

fn is_status(name: &str, node: &Node) -> bool {
    name == "status" && matches!(node, Node::Leaf(Value::Number(_)))
}

/// Turns what was read into the value to send, and remembers what it left out.
pub(crate) struct Reducer {
    level: Level,
    limits: Limits,
    /// How many items were kept of the longest list that was sampled, and its length.
    pub sampled: Option<(usize, usize)>,
    pub dropped_fields: bool,
}

impl Reducer {
    pub fn new(level: Level, limits: Limits) -> Self {
        Self { level, limits, sampled: None, dropped_fields: false }
    }

    pub fn value(&mut self, role: Role, node: &Node, depth: usize) -> Value {
        let names_only = self.level == Level::Names;
        let deeper = |limit: usize| if depth < self.limits.depth { limit } else { 0 };
        match (role, node) {
            (Role::Whole | Role::Name, Node::Leaf(value)) => match value.as_str() {
                Some(text) if role == Role::Name && (text.contains("://") || text.starts_with('/')) => {
                    self.url(text)
                }
                _ => value.clone(),
            },
            (Role::Measure, Node::Leaf(value)) if !names_only => value.clone(),
            (Role::Url, Node::Leaf(Value::String(url))) => self.url(url),
            (Role::Headers, _) => self.headers(node),
            (Role::Body | Role::Url, _) if names_only => LEFT_OUT.into(),
            (Role::Body | Role::Url, _) | (Role::Name, Node::Map { .. }) | (_, Node::Leaf(_)) => {
                self.shape(node, depth).into()
            }
            (_, Node::List { items, total }) => {
                let mut kept: Vec<_> = items.iter().take(deeper(self.limits.items)).collect();
                kept.sort_by_key(|(place, _)| *place);
                let mut values: Vec<_> =
                    kept.iter().map(|(_, item)| self.value(role, item, depth + 1)).collect();
                if kept.len() < *total {
                    self.sampled =
                        self.sampled.filter(|(_, longest)| longest > total).or(Some((kept.len(), *total)));
                    values.push(format!("… {} more items", total - kept.len()).into());
                }
                values.into()
            }
            (_, Node::Map { fields, total }) => {
                let mut map = Map::new();
                let kept = &fields[..fields.len().min(deeper(self.limits.fields))];
                for (key, field) in kept {
                    let value = match role {
                        // A header is a pair, which a sample would tear apart.
                        Role::Whole if key == "headers" => {
                            Self::new(self.level, Limits::NONE).value(role, field, 0)
                        }
                        Role::Structure => self.value(Role::of(key, field), field, depth + 1),
                        Role::Schema if SCHEMA_WORDS.contains(&key.as_str()) => {
                            self.value(Role::Name, field, depth + 1)
                        }
                        _ => self.value(role, field, depth + 1),
                    };
                    map.insert(key.clone(), value);
                }
                if kept.len() < *total {
                    self.dropped_fields = true;
                    map.insert(LEFT_OUT.into(), format!("{} more fields", total - kept.len()).into());
                }
                map.into()
            }
        }
    }

    fn url(&self, url: &str) -> Value {
        if self.level == Level::Names { LEFT_OUT.into() } else { url_without_values(url).into() }
    }

    /// The names, from a map or from a list of pairs of either kind.
    fn headers(&self, node: &Node) -> Value {
        let all = Self::new(Level::Full, Limits::NONE).value(Role::Whole, node, 0);
        fn pair(item: &Value) -> Option<(&str, &Value)> {
            let name = item.get(0).or_else(|| item.get("key")).or_else(|| item.get("name"))?;
            Some((name.as_str()?, item.get(1).or_else(|| item.get("value"))?))
        }
        let mapped = all.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
        let names =
            mapped.chain(all.as_array().into_iter().flatten().filter_map(pair)).map(|(name, value)| {
                let stays = self.level == Level::Metadata && name.eq_ignore_ascii_case("content-type");
                (name.to_owned(), if stays { value.clone() } else { LEFT_OUT.into() })
            });
        names.collect::<Map<_, _>>().into()
    }

    fn shape(&self, node: &Node, depth: usize) -> String {
        match node {
            Node::Leaf(Value::String(text)) => format!("string ({} chars)", text.chars().count()),
            Node::Leaf(Value::Number(_)) => "number".into(),
            Node::Leaf(Value::Bool(_)) => "boolean".into(),
            Node::Leaf(_) => "null".into(),
            Node::List { total: 0, .. } => "[]".into(),
            Node::List { items, total } => {
                let first =
                    items.first().map_or_else(|| LEFT_OUT.into(), |(_, item)| self.shape(item, depth + 1));
                format!("[ {first} ×{total} ]")
            }
            Node::Map { total: 0, .. } => "{}".into(),
            Node::Map { .. } if depth >= self.limits.depth => "{…}".into(),
            Node::Map { fields, total } => {
                let kept = fields.iter().take(self.limits.fields);
                let mut parts: Vec<_> =
                    kept.map(|(key, field)| format!("{key}: {}", self.shape(field, depth + 1))).collect();
                parts.extend((parts.len() < *total).then(|| LEFT_OUT.to_owned()));
                format!("{{ {} }}", parts.join(", "))
            }
        }
    }
}

/// A body's field names and types: `{ id: number, items: [ { name: string (3 chars) } ×20 ] }`.
pub fn shape(body: &str) -> String {
    let limits = Limits { items: 1, fields: 40, text: 0, depth: 5 };
    Reducer::new(Level::Metadata, limits).shape(&Node::read(body, limits), 0)
}

/// The URL with `…` for each query value, and no user or fragment.
pub fn url_without_values(url: &str) -> String {
    let url = url.split('#').next().unwrap_or_default();
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let host = address.find("://").map_or(0, |at| at + 3);
    let user =
        address[host..].split('/').next().and_then(|authority| authority.rfind('@')).map_or(0, |at| at + 1);
    let names = query.split('&').filter(|pair| !pair.is_empty());
    let names: Vec<_> = names
        .map(|pair| pair.split_once('=').map_or(LEFT_OUT.into(), |(name, _)| format!("{name}={LEFT_OUT}")))
        .collect();
    format!(
        "{}{}{}{}",
        &address[..host],
        &address[host + user..],
        if names.is_empty() { "" } else { "?" },
        names.join("&")
    )
}

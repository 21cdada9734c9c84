//! A whole definition.

use std::collections::HashMap;
use std::ops::Index;
use std::sync::OnceLock;

use indexmap::IndexMap;
use testpion_format::Value;
use testpion_format::definition::Definition;

use crate::routes::Routes;
use crate::{Login, Operation, OperationId, Place, Schema, SchemaId, Schemas, names};

/// A JSON pointer into `Api::definition.root`, to where a part is written once `$ref`s are followed.
/// Parts of the definition's other files are under `/x-referenced-files/N`.
pub type Pointer = String;

/// A definition, read once and never changed. Index it with an `OperationId` or a `SchemaId`.
#[derive(Debug)]
pub struct Api {
    /// The document as it was written.
    pub definition: Definition,
    pub version: Version,
    pub title: String,
    pub description: String,
    /// Addresses with their variables at the defaults and no final slash. One may be only a path.
    pub servers: Vec<String>,
    /// In the document's order.
    pub operations: Vec<Operation>,
    /// The requests that the API itself sends: its webhooks, and its operations' callbacks.
    pub callbacks: Vec<Callback>,
    pub security_schemes: IndexMap<String, SecurityScheme>,
    pub schemas: Schemas,
    /// What could not be understood. Each such part accepts anything.
    pub faults: Vec<Fault>,
    pub(crate) routes: Routes,
    pub(crate) by_name: HashMap<String, OperationId>,
    pub(crate) login: OnceLock<Option<Login>>,
    pub(crate) usual_security: OnceLock<Vec<crate::Requirement>>,
}

/// A request that the API sends to its client. The client answers it, so the directions are reversed.
#[derive(Debug)]
pub struct Callback {
    /// The operation that subscribes to it. Nothing for a webhook.
    pub owner: Option<OperationId>,
    pub name: String,
    /// Its `path` says in words which callback it is, and its `id` is a position in `Api::callbacks`.
    pub operation: Operation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    Swagger2,
    OpenApi30,
    /// And later.
    OpenApi31,
}

/// A mistake in the definition that reading went past.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    pub pointer: Pointer,
    pub message: String,
}

/// One way to present credentials.
#[derive(Clone, Debug, PartialEq)]
pub struct SecurityScheme {
    pub kind: SecurityKind,
    pub description: String,
    pub pointer: Pointer,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SecurityKind {
    Basic,
    Digest,
    Bearer,
    /// Also OpenID Connect. The token is sent as a bearer token.
    OAuth2 {
        token_url: Option<String>,
    },
    ApiKey {
        name: String,
        place: Place,
    },
    /// Mutual TLS, or an HTTP scheme that is none of the above, by its name.
    Other(String),
}

impl SecurityScheme {
    /// The word that goes before the token in an Authorization header, where only the description says it.
    pub fn prefix(&self) -> Option<&str> {
        let mut words = self.description.split(|own: char| own.is_whitespace() || own == '<');
        let quoted = words.clone().find_map(|word| {
            let word = word.strip_prefix(['"', '\'', '`'])?.trim_end_matches(['"', '\'', '`', '.', ',']);
            names::is_among(&word.to_lowercase(), "token bearer jwt apikey api-key key").then_some(word)
        });
        quoted.or_else(|| words.find(|word| *word == "Bearer"))
    }
}

impl Api {
    /// The first server's address if it is absolute, else nothing.
    pub fn base_url(&self) -> &str {
        self.servers.first().filter(|url| url.contains("://")).map_or("", String::as_str)
    }

    /// The operation with this `operationId`.
    pub fn named(&self, name: &str) -> Option<&Operation> {
        self.by_name.get(name).map(|id| &self[*id])
    }

    /// What is written at a pointer.
    pub fn at(&self, pointer: &str) -> Option<&Value> {
        self.definition.root.pointer(pointer)
    }

    /// The first of a parameter's or media type's `examples`.
    pub fn example(&self, examples: &[Pointer]) -> Option<&Value> {
        examples.iter().find_map(|pointer| self.at(pointer))
    }
}

impl Index<OperationId> for Api {
    type Output = Operation;

    fn index(&self, id: OperationId) -> &Operation {
        &self.operations[id.0]
    }
}

impl Index<SchemaId> for Api {
    type Output = Schema;

    fn index(&self, id: SchemaId) -> &Schema {
        &self.schemas[id]
    }
}

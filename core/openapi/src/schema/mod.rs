//! Schemas in a normal form, in one arena.
//!
//! A normal schema has no `$ref` and no `allOf`: their parts are merged into it, field by field.
//! `nullable`, a `null` among the types and a choice between one thing and null all read the same,
//! as do `const` and an `enum` of one. Schemas refer to each other by id, so they may form cycles:
//! a walk must remember where it has been.

mod merge;
mod types;
mod validate;

use std::ops::Index;
use std::sync::{Arc, OnceLock};

use indexmap::{IndexMap, IndexSet};
pub(crate) use merge::Normaliser;
use serde_json::{Number, json};
use testpion_format::definition::Definition;
use testpion_format::{Result, Value};
pub use types::{Type, Types};
pub use validate::{Direction, Rule, Violation, same_value};

use crate::Pointer;

/// A position in `Schemas`. Every plain `$ref` to one schema has the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SchemaId(pub u32);

/// The schemas of one definition.
#[derive(Debug, Default)]
pub struct Schemas {
    pub all: Vec<Schema>,
    /// Those of `components.schemas` or `definitions`.
    pub named: IndexMap<String, SchemaId>,
}

/// What a value must be. The default accepts anything.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub pointer: Pointer,
    /// The component's name, also through a wrapper that only adds to one component.
    pub name: Option<String>,
    pub description: String,
    pub types: Types,
    /// The schema says that null will do, whatever its other rules are.
    pub nullable: bool,
    pub read_only: bool,
    pub write_only: bool,
    pub deprecated: bool,
    /// From `enum` or `const`.
    pub allowed: Option<Vec<Value>>,
    pub default: Option<Box<Value>>,
    pub example: Option<Box<Value>>,

    /// `binary` for a file, however the version writes that.
    pub format: Option<String>,
    pub min_length: u64,
    pub max_length: Option<u64>,
    pub patterns: Vec<Arc<Pattern>>,

    pub minimum: Option<Bound>,
    pub maximum: Option<Bound>,
    pub multiple_of: Option<Number>,

    pub items: Option<SchemaId>,
    pub min_items: u64,
    pub max_items: Option<u64>,
    pub unique_items: bool,

    pub properties: IndexMap<String, SchemaId>,
    /// As written. `Schemas::requires` allows for `readOnly` and `writeOnly`.
    pub required: IndexSet<String>,
    pub additional: Additional,

    /// The value must fit each of these. Nearly always there is one at most.
    pub choices: Vec<Choice>,
    /// The field and value by which a discriminator names this schema.
    pub tag: Option<Box<(String, String)>>,
    pub rare: Option<Box<Rare>>,
}

/// A `minimum` or `maximum`.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    pub value: f64,
    /// With every digit.
    pub written: Number,
    pub exclusive: bool,
}

/// What holds for the fields that `properties` does not name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Additional {
    #[default]
    Any,
    Forbidden,
    Schema(SchemaId),
}

/// Alternatives. Each option already includes the other rules of the schema that offers it.
#[derive(Clone, Debug)]
pub struct Choice {
    pub kind: ChoiceKind,
    pub options: Vec<SchemaId>,
    pub discriminator: Option<Discriminator>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChoiceKind {
    OneOf,
    AnyOf,
    /// The schemas that extend one with a discriminator. A value that names none is the base itself.
    Subtypes,
}

/// The field whose value names the option.
#[derive(Clone, Debug)]
pub struct Discriminator {
    pub field: String,
    /// Written or implied.
    pub mapping: IndexMap<String, SchemaId>,
}

/// Keywords that few schemas have, kept apart so that the others stay small.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rare {
    pub not: Vec<SchemaId>,
    pub conditions: Vec<Condition>,
    pub prefix_items: Vec<SchemaId>,
    /// A schema, with how many items must and may fit it.
    pub contains: Option<(SchemaId, u64, Option<u64>)>,
    pub min_properties: u64,
    pub max_properties: Option<u64>,
    pub pattern_properties: Vec<(Arc<Pattern>, SchemaId)>,
    pub property_names: Option<SchemaId>,
    /// A field, and another that it needs.
    pub dependent_required: Vec<(String, String)>,
    /// A field, and a schema for the objects that have it.
    pub dependent_schemas: Vec<(String, SchemaId)>,
}

/// `if`, `then` and `else`.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub test: SchemaId,
    pub then: Option<SchemaId>,
    pub otherwise: Option<SchemaId>,
}

/// A regular expression of a schema, compiled when it is first used.
#[derive(Debug)]
pub struct Pattern {
    pub source: String,
    compiled: OnceLock<Option<testpion_bulky::Validator>>,
}

impl Pattern {
    pub fn new(source: &str) -> Self {
        Self { source: source.to_owned(), compiled: OnceLock::new() }
    }

    /// Nothing when the pattern is not a regular expression.
    pub fn matches(&self, text: &str) -> Option<bool> {
        let compile =
            || testpion_bulky::compile_schema(&json!({ "pattern": self.source }), Default::default()).ok();
        Some(self.compiled.get_or_init(compile).as_ref()?.is_valid(&text.into()))
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl Schemas {
    /// Schemas of a document that is not OpenAPI, such as AsyncAPI's payloads, with their ids.
    pub fn read(definition: &Definition, written: &[&Value]) -> Result<(Self, Vec<SchemaId>)> {
        let mut normaliser = Normaliser::new(definition);
        let ids = written.iter().map(|schema| normaliser.add(schema, Pointer::new())).collect();
        Ok((normaliser.finish()?.0, ids))
    }

    /// Whether an object that travels this way must have the field.
    pub fn requires(&self, schema: &Schema, field: &str, direction: Direction) -> bool {
        schema.required.contains(field)
            && schema.properties.get(field).is_none_or(|id| self[*id].travels(direction))
    }

    /// The schema itself or, where it offers a choice, the first option that is not just null.
    pub fn first_option(&self, mut id: SchemaId) -> SchemaId {
        const MAX_NESTING: usize = 8;
        for _ in 0..MAX_NESTING {
            let mut options = self[id].choices.first().into_iter().flat_map(|choice| &choice.options);
            match options.find(|option| self[**option].kind() != Some(Type::Null)) {
                Some(option) => id = *option,
                None => break,
            }
        }
        id
    }

    /// The schema of a field, through nested objects. A list on the way stands for its items.
    pub fn field(&self, schema: SchemaId, path: &[String]) -> Option<SchemaId> {
        path.iter().try_fold(schema, |holder, name| {
            let holder = self[self.first_option(holder)].items.unwrap_or(holder);
            self[self.first_option(holder)].properties.get(name).copied()
        })
    }
}

impl Index<SchemaId> for Schemas {
    type Output = Schema;

    fn index(&self, id: SchemaId) -> &Schema {
        &self.all[id.0 as usize]
    }
}

impl Schema {
    /// The type that it names, or else that its keywords imply. Of several, the first that is not null.
    pub fn kind(&self) -> Option<Type> {
        if self.types != Types::ANY {
            return self.types.iter().next();
        }
        if !self.properties.is_empty() || !self.required.is_empty() || self.additional != Additional::Any {
            Some(Type::Object)
        } else if self.items.is_some() {
            Some(Type::Array)
        } else if self.minimum.is_some() || self.maximum.is_some() {
            Some(Type::Number)
        } else {
            self.allowed.as_ref()?.iter().map(Type::of).min()
        }
    }

    /// False for a `readOnly` field in a request and a `writeOnly` one in a response.
    pub fn travels(&self, direction: Direction) -> bool {
        match direction {
            Direction::Request => !self.read_only,
            Direction::Response => !self.write_only,
        }
    }

    pub fn is_file(&self) -> bool {
        self.format.as_deref() == Some("binary")
    }

    /// Whether any text of a fitting length will do.
    pub fn is_free_text(&self) -> bool {
        self.kind() == Some(Type::String)
            && self.allowed.is_none()
            && self.patterns.is_empty()
            && self.format.is_none()
            && self.choices.is_empty()
    }
}

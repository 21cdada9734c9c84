//! The keys that each part of a test file may have, read from the types that load it.
//!
//! The loader, lint, completion, the designer's forms, the published schema and the text for AI prompts all
//! walk these shapes, so a new step type or check shows up in each of them by itself.

mod catalog;
mod from_schema;
pub mod stray;

use std::sync::Arc;

use crate::step::infer_type;
pub use catalog::{checks, prepare_ahead, steps, suite, test_file};
pub use from_schema::fields_of;

/// What a key may hold.
#[derive(Clone, Debug)]
pub enum Shape {
    Any,
    Text,
    Number,
    Flag,
    Choice(Arc<[Choice]>),
    List(Box<Shape>),
    /// Names of the user's own, each with a value.
    Map(Box<Shape>),
    Record(Arc<[Field]>),
    Tagged(Arc<Tagged>),
    Either(Vec<Shape>),
}

#[derive(Clone, Debug)]
pub struct Choice {
    pub value: String,
    pub help: String,
}

/// One key of a map, with its other spellings.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub aliases: Vec<String>,
    pub help: String,
    pub required: bool,
    /// Usual values of a field that takes others too.
    pub examples: Vec<String>,
    pub shape: Shape,
}

/// A map whose `type` decides its other keys.
#[derive(Debug)]
pub struct Tagged {
    pub family: Family,
    pub variants: Vec<Variant>,
    /// Every variant's keys, for a map whose type is not known.
    pub any: Arc<[Field]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Step,
    Check,
    Other,
}

#[derive(Debug)]
pub struct Variant {
    pub name: String,
    pub aliases: Vec<String>,
    pub help: String,
    /// The variant's own keys, then those that it shares with the others, `type` among them.
    pub fields: Vec<Field>,
    own: usize,
}

impl Field {
    pub fn new(name: &str, help: &str, shape: Shape) -> Self {
        let (aliases, examples) = (Vec::new(), Vec::new());
        Self { name: name.to_owned(), aliases, help: help.to_owned(), required: false, examples, shape }
    }

    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name).chain(&self.aliases).map(String::as_str)
    }

    /// The field that `key` is a spelling of.
    pub fn find<'f>(fields: &'f [Field], key: &str) -> Option<&'f Field> {
        let by_name = fields.iter().find(|field| field.name == key);
        by_name.or_else(|| fields.iter().find(|field| field.aliases.iter().any(|alias| alias == key)))
    }
}

impl Variant {
    fn new(name: &str, aliases: &[&str], help: &str, fields: Vec<Field>) -> Self {
        let aliases = aliases.iter().map(|&alias| alias.to_owned()).collect();
        Self { name: name.to_owned(), aliases, help: help.to_owned(), own: fields.len(), fields }
    }

    pub fn own_fields(&self) -> &[Field] {
        &self.fields[..self.own]
    }

    pub fn shared_fields(&self) -> &[Field] {
        &self.fields[self.own..]
    }
}

impl Tagged {
    fn new(family: Family, help: &str, mut variants: Vec<Variant>, shared: &[Field]) -> Self {
        let choice = |variant: &Variant| Choice { value: variant.name.clone(), help: variant.help.clone() };
        let tag = Field::new("type", help, Shape::Choice(variants.iter().map(choice).collect()));
        let mut any: Vec<Field> = std::iter::once(tag).chain(shared.iter().cloned()).collect();
        let shared = any.clone();
        for variant in &mut variants {
            for own in &variant.fields {
                match any.iter_mut().find(|field| field.name == own.name) {
                    Some(field) => field.aliases.extend(own.aliases.iter().cloned()),
                    None => any.push(Field { required: false, ..own.clone() }),
                }
            }
            let is_new = |field: &&Field| variant.fields.iter().all(|own| own.name != field.name);
            let added: Vec<_> = shared.iter().filter(is_new).cloned().collect();
            variant.fields.extend(added);
        }
        for field in &mut any {
            field.aliases.sort();
            field.aliases.dedup();
        }
        Self { family, variants, any: any.into() }
    }

    pub fn variant(&self, name: &str) -> Option<&Variant> {
        let is_named = |known: &String| known.eq_ignore_ascii_case(name);
        self.variants.iter().find(|variant| is_named(&variant.name) || variant.aliases.iter().any(is_named))
    }

    /// The variant of a map, given the text of each of its keys' values.
    pub fn variant_of<'a>(&self, value_of: impl Fn(&str) -> Option<&'a str>) -> Option<&Variant> {
        let inferred =
            || if self.family == Family::Step { infer_type(|key| value_of(key).is_some()) } else { None };
        self.variant(value_of("type").or_else(inferred)?)
    }
}

impl Shape {
    /// The shape itself, or each of its alternatives.
    pub fn alternatives(&self) -> &[Shape] {
        match self {
            Self::Either(shapes) => shapes,
            _ => std::slice::from_ref(self),
        }
    }

    /// The alternative that describes a map.
    pub fn as_map(&self) -> Option<&Shape> {
        self.alternatives()
            .iter()
            .find(|shape| matches!(shape, Self::Map(_) | Self::Record(_) | Self::Tagged(_)))
    }

    /// The shape of the items, if this may be a list.
    pub fn item(&self) -> Option<&Shape> {
        self.alternatives().iter().find_map(|shape| match shape {
            Self::List(item) => Some(item.as_ref()),
            _ => None,
        })
    }
}

//! Values that fit a schema, and that real servers accept.

mod number;
mod pattern;
mod text;
mod unique;

use fastrand::Rng;
use testpion_format::{Map, Value};
pub use unique::{Piece, Unique};

use crate::{Additional, Direction, Schema, SchemaId, Schemas, Type, names};

const MAX_DEPTH: usize = 12;
/// Optional fields are left out below this depth and after this many values, so that a web of
/// schemas gives a sample that someone can read.
const OPTIONAL_DEPTH: usize = 3;
const OPTIONAL_VALUES: usize = 120;
const MAX_VALUES: usize = 2_000;
const MAX_ITEMS: u64 = 200;
/// A plain value gives no account such rights, since the account may outlive the test.
const PRIVILEGES: &str = "admin administrator superadmin superuser staff root system owner";

/// What a sample is for, which decides the fields that it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// What is required, or one field where nothing is.
    LeanRequest,
    FullRequest,
    Response,
}

/// Makes valid values: the definition's own examples where they fit, else the plainest that do.
pub struct Sampler<'a> {
    schemas: &'a Schemas,
    pub purpose: Purpose,
    variety: Variety,
    /// The schemas being filled in, outermost first.
    open: Vec<SchemaId>,
    made: usize,
}

enum Variety {
    Plain,
    Unique(Rng),
    Random(Rng),
}

impl<'a> Sampler<'a> {
    /// Gives the same value each time.
    pub fn new(schemas: &'a Schemas, purpose: Purpose) -> Self {
        Self { schemas, purpose, variety: Variety::Plain, open: Vec::new(), made: 0 }
    }

    /// Plain values, but different each time wherever a field might have to be unique.
    pub fn unique(self, seed: u64) -> Self {
        Self { variety: Variety::Unique(Rng::with_seed(seed)), ..self }
    }

    /// Values from the whole of what the schema allows, with some of the optional fields.
    pub fn random(self, seed: u64) -> Self {
        Self { variety: Variety::Random(Rng::with_seed(seed)), ..self }
    }

    /// `name` is the field or parameter that the value is for; it may be empty.
    pub fn value(&mut self, schema: SchemaId, name: &str) -> Value {
        self.made = 0;
        let mut value = self.make(schema, name).unwrap_or_default();
        if let Variety::Unique(random) = &mut self.variety {
            self.schemas.vary(schema, name, &mut value, &mut |_, unique| unique.value(random));
        }
        value
    }

    /// A written example of a request, without its `readOnly` fields, and unique if values are to be.
    pub fn adapted(&mut self, schema: SchemaId, mut example: Value) -> Value {
        self.trim(schema, &mut example);
        if let Variety::Unique(random) = &mut self.variety {
            self.schemas.vary(schema, "", &mut example, &mut |_, unique| unique.value(random));
        }
        example
    }

    pub(crate) fn is_random(&self) -> bool {
        matches!(self.variety, Variety::Random(_))
    }

    pub(crate) fn takes_optional(&mut self) -> bool {
        self.below(2).is_none_or(|roll| roll == 0)
    }

    /// Nothing unless values are random.
    fn below(&mut self, end: usize) -> Option<usize> {
        match &mut self.variety {
            Variety::Random(random) if end > 0 => Some(random.usize(..end)),
            _ => None,
        }
    }

    fn direction(&self) -> Direction {
        if self.purpose == Purpose::Response { Direction::Response } else { Direction::Request }
    }

    fn trim(&self, id: SchemaId, example: &mut Value) {
        let schema = &self.schemas[self.schemas.option_for(id, example, self.direction())];
        if let Value::Object(fields) = example {
            let travels = |field: &SchemaId| self.schemas[*field].travels(self.direction());
            fields.retain(|name, _| schema.properties.get(name).is_none_or(travels));
        }
    }

    fn fits(&self, id: SchemaId, value: &Value) -> bool {
        self.schemas.accepts(id, value, self.direction())
    }

    /// Nothing where a schema contains itself.
    fn make(&mut self, id: SchemaId, name: &str) -> Option<Value> {
        let schema = &self.schemas[id];
        self.made += 1;
        if let Some(given) = self.given(id, schema) {
            return Some(given);
        }
        if self.open.len() >= MAX_DEPTH || self.made > MAX_VALUES || self.open.contains(&id) {
            return None;
        }
        self.open.push(id);
        let value =
            if schema.choices.is_empty() { Some(self.of_kind(id, name)) } else { self.chosen(id, name) };
        self.open.pop();
        value
    }

    fn given(&mut self, id: SchemaId, schema: &Schema) -> Option<Value> {
        if schema.nullable && !self.open.is_empty() && self.below(8) == Some(0) {
            return Some(Value::Null);
        }
        let allowed = schema.allowed.as_deref().unwrap_or_default();
        let picked = self.below(allowed.len()).map(|position| &allowed[position]);
        let written = [&schema.example, &schema.default].into_iter().flatten().map(|value| &**value);
        let wants_written = self.below(4).is_none_or(|roll| roll == 0);
        let is_modest =
            |value: &&Value| !value.as_str().is_some_and(|text| names::mentions(text, PRIVILEGES));
        let usual = written.take(if wants_written { 2 } else { 0 }).chain(allowed);
        let modest = usual
            .clone()
            .filter(|value| allowed.is_empty() || self.purpose == Purpose::Response || is_modest(value));
        let mut candidates = picked.into_iter().chain(modest).chain(usual);
        let mut value =
            candidates.find(|value| !value.is_null() && *value != "" && self.fits(id, value))?.clone();
        self.trim(id, &mut value);
        Some(value)
    }

    /// A value of the first option that leaves the whole schema content.
    fn chosen(&mut self, id: SchemaId, name: &str) -> Option<Value> {
        let choices = &self.schemas[id].choices;
        let (options, mut first) = (&choices[0].options, None);
        let start = self.below(options.len()).unwrap_or(0);
        for option in options.iter().cycle().skip(start).take(options.len()) {
            let Some(mut value) = self.make(*option, name) else { continue };
            for other in choices[1..].iter().filter_map(|choice| choice.options.first()) {
                if let (Value::Object(fields), Some(Value::Object(more))) =
                    (&mut value, self.make(*other, name))
                {
                    fields.extend(more);
                }
            }
            if self.fits(id, &value) {
                return Some(value);
            }
            first.get_or_insert(value);
        }
        first
    }

    fn of_kind(&mut self, id: SchemaId, name: &str) -> Value {
        let schema = &self.schemas[id];
        let kind = schema.kind().unwrap_or(if name.is_empty() { Type::Object } else { Type::String });
        if let Variety::Random(random) = &mut self.variety {
            let value = match kind {
                Type::String => text::random(schema, name, random).map(Value::from),
                Type::Number | Type::Integer => number::random(schema, random),
                Type::Boolean => Some(random.bool().into()),
                _ => None,
            };
            if let Some(value) = value.filter(|value| self.fits(id, value)) {
                return value;
            }
        }
        match kind {
            Type::Object => self.object(schema).into(),
            Type::Array => self.list(schema, name).into(),
            Type::String => text::plain(schema, name).text.into(),
            Type::Number | Type::Integer => number::plain(schema, name),
            Type::Boolean => (!names::mentions(name, PRIVILEGES)).into(),
            Type::Null => Value::Null,
        }
    }

    fn list(&mut self, schema: &Schema, name: &str) -> Vec<Value> {
        let leading = schema.rare.as_ref().map_or(&[][..], |rare| &rare.prefix_items);
        let mut items: Vec<Value> = leading.iter().filter_map(|item| self.make(*item, name)).collect();
        let wanted = self.below(4).unwrap_or(1) as u64;
        let count = wanted.max(schema.min_items).min(schema.max_items.unwrap_or(MAX_ITEMS)).min(MAX_ITEMS);
        while (items.len() as u64) < count {
            let item = match schema.items {
                Some(id) if schema.unique_items && !items.is_empty() => {
                    self.schemas.other_than(id, name, &items)
                }
                Some(id) => self.make(id, name),
                None => Some("sample".into()),
            };
            let Some(item) = item else { break };
            items.push(item);
        }
        items
    }

    fn object(&mut self, schema: &Schema) -> Map {
        let (mut object, direction) = (Map::new(), self.direction());
        let requires_none =
            !schema.required.iter().any(|name| self.schemas.requires(schema, name, direction));
        let rare = schema.rare.as_deref();
        let least = rare.map_or(0, |rare| rare.min_properties as usize).max(requires_none.into());
        let most = rare.and_then(|rare| rare.max_properties).map_or(usize::MAX, |most| most as usize);
        for (name, field) in
            schema.properties.iter().filter(|(_, field)| self.schemas[**field].travels(direction))
        {
            let has_room =
                self.open.len() <= OPTIONAL_DEPTH && self.made < OPTIONAL_VALUES && object.len() < most;
            // A number that is sent as a new record's `id` would move the server's counter.
            let is_counter = name == "id" && self.open.len() == 1 && schema.properties.len() > 1;
            let is_wanted = (object.len() < least && !(is_counter && direction == Direction::Request))
                || (self.purpose != Purpose::LeanRequest && self.takes_optional());
            let is_needed = |(one, needed): &(String, String)| needed == name && object.contains_key(one);
            if schema.required.contains(name)
                || rare.is_some_and(|rare| rare.dependent_required.iter().any(is_needed))
            {
                object.insert(name.clone(), self.make(*field, name).unwrap_or_default());
            } else if is_wanted && has_room {
                object.extend(self.make(*field, name).map(|value| (name.clone(), value)));
            }
        }
        let mut others: Vec<&str> = schema
            .required
            .iter()
            .filter(|name| !schema.properties.contains_key(*name))
            .map(|name| &**name)
            .collect();
        if object.is_empty() && others.is_empty() && rare.is_some_and(|rare| rare.min_properties > 0) {
            others.push("sample");
        }
        for name in others {
            let value = match schema.additional {
                Additional::Schema(id) => self.make(id, name),
                _ => None,
            };
            object.insert(name.to_owned(), value.unwrap_or_else(|| "sample".into()));
        }
        if let Some((field, value)) = schema.tag.as_deref() {
            object.insert(field.clone(), value.as_str().into());
        }
        object
    }
}

impl Schemas {
    /// A valid value for a request that is none of `taken`, and as plain as can be.
    pub fn other_than(&self, id: SchemaId, name: &str, taken: &[Value]) -> Option<Value> {
        let is_new = |value: &Value| {
            !value.is_null()
                && !taken.iter().any(|old| crate::same_value(old, value))
                && self.accepts(id, value, Direction::Request)
        };
        let schema = &self[self.first_option(id)];
        let mut near: Vec<Value> = schema.allowed.clone().unwrap_or_default();
        for old in taken.iter().rev().take(2) {
            match old {
                Value::Bool(flag) => near.push(Value::Bool(!flag)),
                Value::Number(_) => near.extend(number::beside(schema, old)),
                Value::String(text) => near.extend(text::beside(text).map(Value::from)),
                _ => {}
            }
        }
        let mut sampler = Sampler::new(self, Purpose::LeanRequest).unique(taken.len() as u64);
        near.into_iter().find(is_new).or_else(|| (0..3).map(|_| sampler.value(id, name)).find(is_new))
    }
}

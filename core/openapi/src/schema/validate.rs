//! A value against a normal schema. Nothing is compiled, so the cost follows the value and not the
//! number of schemas that could be reached.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::rc::Rc;

use bigdecimal::{BigDecimal, Zero};
use serde_json::{Number, json};
use testpion_bulky::has_format;
use testpion_format::{Map, Value, json_path, words};

use super::{Additional, Bound, Choice, ChoiceKind, Rare, Schema, SchemaId, Schemas, Type, Types};

const MAX_VIOLATIONS: usize = 20;
/// Of schemas within schemas. A parsed value is at most 128 deep.
const MAX_DEPTH: usize = 400;
const QUOTED_BYTES: usize = 200;

/// Which way a value travels, which decides what `readOnly` and `writeOnly` mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Request,
    Response,
}

/// One rule that a value breaks. It displays as `$.pets[0].age: -1 is less than the minimum of 0`.
#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    /// The keys (texts) and positions (numbers) that lead to the value.
    pub path: Vec<Value>,
    pub rule: Rule,
    /// The schema that has the rule.
    pub schema: SchemaId,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Rule {
    /// With the type that the value has; `Null` where the schema is not nullable.
    Type(Type),
    Enum,
    Format,
    Pattern,
    MinLength,
    MaxLength,
    Minimum,
    Maximum,
    MultipleOf,
    MinItems,
    MaxItems,
    UniqueItems,
    /// The object lacks this field.
    Required(String),
    /// The object has this field, and its schema forbids others than its own.
    Additional(String),
    /// A response has this `writeOnly` field.
    WriteOnly(String),
    /// Several options of a `oneOf` fit, or a discriminator names none.
    Choice,
    /// One of the keywords of `Rare`.
    Other,
}

impl Violation {
    pub fn json_path(&self) -> String {
        self.path.iter().fold("$".to_owned(), |parent, step| match step.as_str() {
            Some(key) => json_path::member(&parent, key),
            None => json_path::item(&parent, step.as_u64().unwrap_or_default() as usize),
        })
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.json_path(), self.message)
    }
}

impl Schemas {
    /// The first ways in which `value` breaks the schema, formats included.
    pub fn validate(&self, schema: SchemaId, value: &Value, direction: Direction) -> Vec<Violation> {
        let mut validator = Validator::new(self, direction);
        validator.check(schema, value);
        validator.found
    }

    pub fn accepts(&self, schema: SchemaId, value: &Value, direction: Direction) -> bool {
        self.validate(schema, value, direction).is_empty()
    }

    /// The schema or, where it offers a choice, the option that `value` names or comes closest to.
    pub fn option_for(&self, mut schema: SchemaId, value: &Value, direction: Direction) -> SchemaId {
        let mut validator = Validator::new(self, direction);
        for _ in 0..MAX_DEPTH {
            let Some(choice) = self[schema].choices.first() else { break };
            match named_option(choice, value) {
                Some(option) => schema = option,
                None if choice.kind == ChoiceKind::Subtypes => break,
                None => match validator.closest(choice, value) {
                    Some(option) => schema = option,
                    None => break,
                },
            }
        }
        schema
    }
}

/// One walk over a value.
struct Validator<'a> {
    schemas: &'a Schemas,
    direction: Direction,
    path: Vec<Step<'a>>,
    depth: usize,
    found: Vec<Violation>,
    /// By schema and the value's address, so that nested choices take no exponential time.
    tried: HashMap<(SchemaId, usize), Rc<[Violation]>>,
}

enum Step<'a> {
    Key(&'a str),
    Position(usize),
}

impl<'a> Validator<'a> {
    fn new(schemas: &'a Schemas, direction: Direction) -> Self {
        Self { schemas, direction, path: Vec::new(), depth: 0, found: Vec::new(), tried: HashMap::new() }
    }

    fn report(&mut self, schema: SchemaId, rule: Rule, message: String) {
        if self.found.len() < MAX_VIOLATIONS {
            let step = |step: &Step| match step {
                Step::Key(key) => json!(key),
                Step::Position(position) => json!(position),
            };
            self.found.push(Violation { path: self.path.iter().map(step).collect(), rule, schema, message });
        }
    }

    /// How the value breaks a schema, without reporting it.
    fn attempt(&mut self, id: SchemaId, value: &'a Value) -> Rc<[Violation]> {
        let key = (id, std::ptr::from_ref(value).addr());
        if let Some(known) = self.tried.get(&key) {
            return Rc::clone(known);
        }
        // A schema that comes back to itself on the same value adds nothing.
        self.tried.insert(key, Rc::from([]));
        let outer = std::mem::take(&mut self.found);
        self.check(id, value);
        let found: Rc<[Violation]> = std::mem::replace(&mut self.found, outer).into();
        self.tried.insert(key, Rc::clone(&found));
        found
    }

    fn include(&mut self, id: SchemaId, value: &'a Value) {
        let found = self.attempt(id, value);
        let room = MAX_VIOLATIONS.saturating_sub(self.found.len());
        self.found.extend(found.iter().take(room).cloned());
    }

    fn inside(&mut self, step: Step<'a>, id: SchemaId, value: &'a Value) {
        self.path.push(step);
        self.check(id, value);
        self.path.pop();
    }

    fn check(&mut self, id: SchemaId, value: &'a Value) {
        let schema = &self.schemas[id];
        if (schema.nullable && value.is_null())
            || self.found.len() >= MAX_VIOLATIONS
            || self.depth > MAX_DEPTH
        {
            return;
        }
        self.depth += 1;
        let mut is_covered = false;
        for choice in &schema.choices {
            is_covered |= self.choice(id, choice, value);
        }
        if !is_covered {
            self.own_rules(id, schema, value);
        }
        self.depth -= 1;
    }

    /// Whether an option was checked, and with it the rules of the schema itself.
    fn choice(&mut self, id: SchemaId, choice: &'a Choice, value: &'a Value) -> bool {
        if let Some(option) = named_option(choice, value) {
            self.include(option, value);
            return true;
        }
        if choice.kind == ChoiceKind::Subtypes {
            return false;
        }
        let Some(closest) = self.closest(choice, value) else { return false };
        self.include(closest, value);
        match &choice.discriminator {
            Some(own) => {
                // An option may list the values that name it, in place of a mapping.
                let field = self.schemas[closest].properties.get(&own.field);
                let lists_values = field.is_some_and(|field| self.schemas[*field].allowed.is_some());
                if let Some(tag) = value.get(&own.field)
                    && !lists_values
                    && !own.mapping.is_empty()
                {
                    let known = own.mapping.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
                    self.report(
                        id,
                        Rule::Choice,
                        format!("the {} {} is none of {known}", own.field, quoted(tag)),
                    );
                }
            }
            None if choice.kind == ChoiceKind::OneOf => {
                let fitting = choice.options.iter().filter(|own| self.attempt(**own, value).is_empty());
                if fitting.count() > 1 {
                    let message = format!("{} fits more than one of the schemas of a oneOf", quoted(value));
                    self.report(id, Rule::Choice, message);
                }
            }
            None => {}
        }
        true
    }

    /// The first option that fits, else the one that the value was most likely meant as.
    fn closest(&mut self, choice: &'a Choice, value: &'a Value) -> Option<SchemaId> {
        let depth = self.path.len();
        let weight = |broken: &Violation| match broken.rule {
            Rule::Type(_) if broken.path.len() == depth => 10 * MAX_VIOLATIONS,
            Rule::Enum if broken.path.len() <= depth + 1 => 3,
            _ => 1,
        };
        let mut best: Option<(usize, SchemaId)> = None;
        for option in &choice.options {
            let distance: usize = self.attempt(*option, value).iter().map(weight).sum();
            if distance == 0 {
                return Some(*option);
            }
            if best.is_none_or(|(least, _)| distance < least) {
                best = Some((distance, *option));
            }
        }
        best.map(|(_, option)| option)
    }

    fn own_rules(&mut self, id: SchemaId, schema: &'a Schema, value: &'a Value) {
        let own = Type::of(value);
        if !schema.types.contains(own) {
            let message = match schema.types {
                Types::NONE => format!("{} is not allowed here", quoted(value)),
                types => format!("{} is not of type \"{types}\"", quoted(value)),
            };
            return self.report(id, Rule::Type(own), message);
        }
        if let Some(allowed) = &schema.allowed
            && !allowed.iter().any(|one| same_value(one, value))
        {
            let message = format!("{} is not one of {}", quoted(value), quoted(&allowed.as_slice().into()));
            self.report(id, Rule::Enum, message);
        }
        let broken = match value {
            Value::String(text) => text_rules(schema, text, value),
            Value::Number(number) => number_rules(schema, number),
            Value::Array(items) => self.list(schema, items),
            Value::Object(fields) => {
                self.object(id, schema, fields);
                Vec::new()
            }
            Value::Bool(_) | Value::Null => Vec::new(),
        };
        for (rule, how) in broken {
            self.report(id, rule, format!("{} {how}", quoted(value)));
        }
        if let Some(rare) = &schema.rare {
            for how in self.rare_rules(rare, value) {
                self.report(id, Rule::Other, format!("{} {how}", quoted(value)));
            }
        }
    }

    fn list(&mut self, schema: &'a Schema, items: &'a [Value]) -> Vec<(Rule, String)> {
        let leading = schema.rare.as_ref().map_or(&[][..], |rare| &rare.prefix_items);
        for (position, item) in items.iter().enumerate() {
            if let Some(id) = leading.get(position).copied().or(schema.items) {
                self.inside(Step::Position(position), id, item);
            }
        }
        let (mut broken, count) = (Vec::new(), items.len() as u64);
        if count < schema.min_items {
            broken
                .push((Rule::MinItems, format!("has less than {}", words::count(schema.min_items, "item"))));
        }
        if let Some(most) = schema.max_items.filter(|most| count > *most) {
            broken.push((Rule::MaxItems, format!("has more than {}", words::count(most, "item"))));
        }
        if schema.unique_items && items.iter().collect::<HashSet<_>>().len() < items.len() {
            broken.push((Rule::UniqueItems, "has non-unique elements".into()));
        }
        broken
    }

    fn object(&mut self, id: SchemaId, schema: &'a Schema, fields: &'a Map) {
        for name in &schema.required {
            if !fields.contains_key(name) && self.schemas.requires(schema, name, self.direction) {
                self.report(id, Rule::Required(name.clone()), format!("\"{name}\" is a required property"));
            }
        }
        let by_pattern = schema.rare.as_ref().map_or(&[][..], |rare| &rare.pattern_properties);
        for (name, value) in fields {
            let named = schema.properties.get(name).copied();
            if self.direction == Direction::Response
                && !value.is_null()
                && named.is_some_and(|field| self.schemas[field].write_only)
            {
                self.report(
                    id,
                    Rule::WriteOnly(name.clone()),
                    format!("\"{name}\" is writeOnly, and came back"),
                );
                continue;
            }
            let matching = by_pattern.iter().filter(|(pattern, _)| pattern.matches(name) == Some(true));
            let mut is_known = false;
            for field in named.into_iter().chain(matching.map(|(_, field)| *field)) {
                is_known = true;
                self.inside(Step::Key(name), field, value);
            }
            match schema.additional {
                Additional::Forbidden if !is_known => {
                    let message =
                        format!("additional properties are not allowed (\"{name}\" was unexpected)");
                    self.report(id, Rule::Additional(name.clone()), message);
                }
                Additional::Schema(other) if !is_known => self.inside(Step::Key(name), other, value),
                _ => {}
            }
        }
    }

    fn rare_rules(&mut self, rare: &'a Rare, value: &'a Value) -> Vec<String> {
        let mut broken = Vec::new();
        if rare.not.iter().any(|not| self.attempt(*not, value).is_empty()) {
            broken.push("fits a schema that it must not".into());
        }
        for condition in &rare.conditions {
            let holds = self.attempt(condition.test, value).is_empty();
            if let Some(id) = if holds { condition.then } else { condition.otherwise } {
                self.include(id, value);
            }
        }
        if let (Some((id, least, most)), Value::Array(items)) = (rare.contains, value) {
            let count =
                items.iter().filter(|item| self.schemas.accepts(id, item, self.direction)).count() as u64;
            if count < least || most.is_some_and(|most| count > most) {
                broken.push(format!("has {} of the kind that it must contain", words::count(count, "item")));
            }
        }
        let Value::Object(fields) = value else { return broken };
        if (fields.len() as u64) < rare.min_properties {
            broken.push(format!("has less than {}", words::count(rare.min_properties, "field")));
        }
        if let Some(most) = rare.max_properties.filter(|most| fields.len() as u64 > *most) {
            broken.push(format!("has more than {}", words::count(most, "field")));
        }
        if let Some(id) = rare.property_names {
            let wrong = fields.keys().find(|name| !self.schemas.accepts(id, &json!(name), self.direction));
            broken.extend(wrong.map(|name| format!("may not have a field named \"{name}\"")));
        }
        for (name, needed) in &rare.dependent_required {
            if fields.contains_key(name) && !fields.contains_key(needed) {
                broken.push(format!("has \"{name}\" without \"{needed}\""));
            }
        }
        for (_, id) in rare.dependent_schemas.iter().filter(|(name, _)| fields.contains_key(name)) {
            self.include(*id, value);
        }
        broken
    }
}

fn named_option(choice: &Choice, value: &Value) -> Option<SchemaId> {
    let discriminator = choice.discriminator.as_ref()?;
    let tag = testpion_format::template::display(value.get(&discriminator.field)?);
    discriminator.mapping.get(&*tag).copied()
}

fn text_rules(schema: &Schema, text: &str, value: &Value) -> Vec<(Rule, String)> {
    let mut broken = Vec::new();
    let length = || text.chars().count() as u64;
    if schema.min_length > 0 && length() < schema.min_length {
        broken.push((
            Rule::MinLength,
            format!("is shorter than {}", words::count(schema.min_length, "character")),
        ));
    }
    if let Some(most) = schema.max_length.filter(|most| length() > *most) {
        broken.push((Rule::MaxLength, format!("is longer than {}", words::count(most, "character"))));
    }
    for pattern in schema.patterns.iter().filter(|pattern| pattern.matches(text) == Some(false)) {
        broken.push((Rule::Pattern, format!("does not match \"{}\"", pattern.source)));
    }
    if let Some(format) = schema.format.as_deref().filter(|format| !has_format(format, value)) {
        broken.push((Rule::Format, format!("is not a \"{format}\"")));
    }
    broken
}

fn number_rules(schema: &Schema, number: &Number) -> Vec<(Rule, String)> {
    let mut broken = Vec::new();
    let is_past = |bound: &Bound, side: Ordering| {
        let order = compare(number, &bound.written);
        order == side || (bound.exclusive && order.is_eq())
    };
    let or_equal = |bound: &Bound| if bound.exclusive { " or equal to" } else { "" };
    if let Some(low) = schema.minimum.as_ref().filter(|low| is_past(low, Ordering::Less)) {
        broken.push((Rule::Minimum, format!("is less than{} the minimum of {}", or_equal(low), low.written)));
    }
    if let Some(high) = schema.maximum.as_ref().filter(|high| is_past(high, Ordering::Greater)) {
        let how = format!("is greater than{} the maximum of {}", or_equal(high), high.written);
        broken.push((Rule::Maximum, how));
    }
    if let Some(step) = &schema.multiple_of
        && let Some((own, exact_step)) = exact(number).zip(exact(step))
        && !exact_step.is_zero()
        && !(own % exact_step).is_zero()
    {
        broken.push((Rule::MultipleOf, format!("is not a multiple of {step}")));
    }
    let (least, most) = match schema.format.as_deref() {
        Some("int32") => (i32::MIN.into(), i32::MAX.into()),
        Some("int64") => (i64::MIN, i64::MAX),
        _ => return broken,
    };
    if compare(number, &least.into()).is_lt() || compare(number, &most.into()).is_gt() {
        broken.push((
            Rule::Format,
            format!("does not fit an {}", schema.format.as_deref().unwrap_or_default()),
        ));
    }
    broken
}

/// Nothing for a number whose exponent would make its digits cost too much.
fn exact(number: &Number) -> Option<BigDecimal> {
    let exact: BigDecimal = number.as_str().parse().ok()?;
    (exact.fractional_digit_count().abs() < 1_000).then_some(exact)
}

fn compare(one: &Number, other: &Number) -> Ordering {
    if let Some((one, other)) = one.as_i64().zip(other.as_i64()) {
        return one.cmp(&other);
    }
    let roughly = |number: &Number| number.as_str().parse::<f64>().unwrap_or_default();
    match roughly(one).partial_cmp(&roughly(other)) {
        Some(Ordering::Equal) | None => exact(one).cmp(&exact(other)),
        Some(order) => order,
    }
}

/// Equality as JSON Schema has it: `1` is `1.0`, and the order of fields does not count.
pub fn same_value(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => compare(one, other).is_eq(),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| same_value(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.len() == other.len()
                && one.iter().all(|(key, one)| other.get(key).is_some_and(|other| same_value(one, other)))
        }
        _ => one == other,
    }
}

/// A value whole or not at all, since a secret that is cut short could no longer be masked.
fn quoted(value: &Value) -> String {
    let mut buffer = [0; QUOTED_BYTES];
    if serde_json::to_writer(&mut buffer[..], value).is_ok() {
        return value.to_string();
    }
    match value {
        Value::Array(items) => format!("a list of {}", words::count(items.len() as u64, "item")),
        Value::String(text) => format!("a text of {} bytes", text.len()),
        _ => format!("the {}", Type::of(value).as_str()),
    }
}

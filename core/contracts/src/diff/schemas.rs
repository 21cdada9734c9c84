//! The differences between an old schema and a new one.
//!
//! Each pair of schemas is compared once, into its own differences and the pairs inside it. That graph may
//! have cycles. What one body reports is read off it afterwards, by way of the pairs that lead to a difference.

use indexmap::IndexSet;
use testpion_format::{Value, words};
use testpion_openapi::{
    Additional, ChoiceKind, Direction, Rare, Schema, SchemaId, Schemas, Type, Types, same_value,
};

use super::change::{Aspect, Level, Movement};
use super::listing::Listing;
use super::scalars::{self, Moved};
use super::variants::{Outline, Variant, Variants, pair_up};

const VALUES_SHOWN: usize = 8;

/// What a pair of schemas describes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Usage {
    pub direction: Direction,
    /// A parameter, header or form field, where a number is text too and there is no null.
    pub is_text: bool,
}

/// A missing schema allows anything.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pair(Option<SchemaId>, Option<SchemaId>, Usage);

/// The way from a schema to one inside it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Step<'a> {
    Field(&'a str),
    Item,
    OtherField,
}

#[derive(Clone, PartialEq)]
pub(super) struct Difference<'a> {
    pub level: Level,
    pub aspect: Aspect,
    pub message: String,
    /// The field that was added, removed or made required.
    pub field: Option<&'a str>,
}

#[derive(Default)]
pub(super) struct Compared<'a> {
    pub own: Vec<Difference<'a>>,
    pub inner: Vec<(Step<'a>, usize)>,
    outer: Vec<usize>,
    pub leads_to_difference: bool,
    pub times_listed: usize,
}

pub(super) struct Comparer<'a> {
    old: &'a Schemas,
    new: &'a Schemas,
    pairs: IndexSet<Pair>,
    /// By position in `pairs`. It is shorter while pairs wait for their turn.
    pub compared: Vec<Compared<'a>>,
}

impl<'a> Comparer<'a> {
    pub fn new(old: &'a Schemas, new: &'a Schemas) -> Self {
        Self { old, new, pairs: IndexSet::new(), compared: Vec::new() }
    }

    /// The breaking differences and the others, each with the way to it.
    pub fn differences(
        &mut self,
        old: Option<SchemaId>,
        new: Option<SchemaId>,
        usage: Usage,
    ) -> [Listing<'a>; 2] {
        let root = self.pairs.insert_full(Pair(old, new, usage)).0;
        self.compare_waiting();
        self.listings(root)
    }

    fn compare_waiting(&mut self) {
        let first = self.compared.len();
        while let Some(Pair(old, new, usage)) = self.pairs.get_index(self.compared.len()).copied() {
            let mut one =
                OnePair { old: self.old, new: self.new, usage, own: Vec::new(), inner: IndexSet::new() };
            one.compare(old, new);
            let inner =
                one.inner.into_iter().map(|(step, pair)| (step, self.pairs.insert_full(pair).0)).collect();
            self.compared.push(Compared { own: one.own, inner, ..Compared::default() });
        }
        let mut leading = Vec::new();
        for outer in first..self.compared.len() {
            for position in 0..self.compared[outer].inner.len() {
                let inner = self.compared[outer].inner[position].1;
                self.compared[inner].outer.push(outer);
                if self.compared[inner].leads_to_difference {
                    leading.push(outer);
                }
            }
            if !self.compared[outer].own.is_empty() {
                leading.push(outer);
            }
        }
        while let Some(pair) = leading.pop() {
            if !std::mem::replace(&mut self.compared[pair].leads_to_difference, true) {
                leading.extend(&self.compared[pair].outer);
            }
        }
    }
}

/// The comparison of one pair, which looks no deeper than the pair itself.
struct OnePair<'a> {
    old: &'a Schemas,
    new: &'a Schemas,
    usage: Usage,
    own: Vec<Difference<'a>>,
    inner: IndexSet<(Step<'a>, Pair)>,
}

impl<'a> OnePair<'a> {
    fn note(&mut self, aspect: Aspect, movement: Movement, message: impl Into<String>) {
        self.note_field(None, aspect, movement.level(self.usage.direction), message);
    }

    fn note_field(
        &mut self,
        field: Option<&'a str>,
        aspect: Aspect,
        level: Level,
        message: impl Into<String>,
    ) {
        let difference = Difference { level, aspect, message: message.into(), field };
        // The rules that variants share differ in each of them.
        if !self.own.contains(&difference) {
            self.own.push(difference);
        }
    }

    fn descend(&mut self, step: Step<'a>, old: Option<SchemaId>, new: Option<SchemaId>) {
        if old.is_some() || new.is_some() {
            self.inner.insert((step, Pair(old, new, self.usage)));
        }
    }

    fn compare(&mut self, old_id: Option<SchemaId>, new_id: Option<SchemaId>) {
        let (old, new) =
            (old_id.map(|id| Variants::of(self.old, id)), new_id.map(|id| Variants::of(self.new, id)));
        let is_free = |side: &Option<Variants>| side.as_ref().is_none_or(|variants| variants.allows_anything);
        let types = |side: &Option<Variants>| match side {
            Some(variants) if !variants.allows_anything => variants.types(),
            _ => Types::ANY,
        };
        if !self.usage.is_text && !is_free(&old) && !is_free(&new) {
            match (
                old.as_ref().is_some_and(|old| old.allows_null),
                new.as_ref().is_some_and(|new| new.allows_null),
            ) {
                (false, true) => self.note(Aspect::NullAllowed, Movement::Widened, "it may now be null"),
                (true, false) => {
                    self.note(Aspect::NullForbidden, Movement::Narrowed, "it may no longer be null")
                }
                _ => {}
            }
        }
        let (old_types, new_types) = (types(&old), types(&new));
        let (Some(old), Some(new), Some(old_id), Some(new_id)) = (old, new, old_id, new_id) else {
            return self.compare_types(old_types, new_types, false, false);
        };
        if self.usage.is_text && self.became_a_list(&old, &new, old_id) {
            return;
        }
        let is_free_text = |schemas: &Schemas, variants: &Variants| {
            let is_unbounded = |schema: &Schema| schema.min_length <= 1 && schema.max_length.is_none();
            let mut texts = variants.of_type(Type::String).into_iter().map(|variant| &schemas[variant.id]);
            self.usage.is_text && texts.any(|schema| schema.is_free_text() && is_unbounded(schema))
        };
        self.compare_types(old_types, new_types, is_free_text(self.old, &old), is_free_text(self.new, &new));
        for kind in [Type::Object, Type::Array, Type::String, Type::Number, Type::Boolean] {
            let (before, after) = (old.of_type(kind), new.of_type(kind));
            if !before.is_empty() && !after.is_empty() {
                self.compare_variants(kind, &before, &after);
            }
        }
        self.compare_composition(&self.old[old_id], &self.new[new_id], &new);
        self.compare_notes(&self.old[old_id], &self.new[new_id]);
    }

    /// Free text takes any other simple value as well.
    fn compare_types(&mut self, old: Types, new: Types, old_is_free_text: bool, new_is_free_text: bool) {
        let simple = [Type::Number, Type::Boolean];
        let taken = |types: Types, is_free_text: bool| {
            if is_free_text { simple.into_iter().fold(types, Types::with) } else { types }
        };
        let (narrowed, widened) =
            (!old.is_subset(taken(new, new_is_free_text)), !new.is_subset(taken(old, old_is_free_text)));
        if old != new {
            let movement = Movement::of(narrowed, widened).unwrap_or(Movement::Neither);
            self.note(Aspect::TypeChanged, movement, format!("the type changed from {old} to {new}"));
        }
    }

    /// On the wire, one value is also a list of one.
    fn became_a_list(&mut self, old: &Variants, new: &Variants, old_id: SchemaId) -> bool {
        let [Variant { id, kind: Type::Array }] = new.list[..] else { return false };
        let is_simple = !old.types().contains(Type::Array) && !old.types().contains(Type::Object);
        if !is_simple || self.new[id].min_items > 1 {
            return false;
        }
        self.note(
            Aspect::TypeChanged,
            Movement::Widened,
            format!("the type changed from {} to a list", old.types()),
        );
        self.descend(Step::Item, Some(old_id), self.new[id].items);
        true
    }

    fn compare_variants(&mut self, kind: Type, old: &[Variant], new: &[Variant]) {
        let (old_values, new_values) = (listed(self.old, kind, old), listed(self.new, kind, new));
        if old_values.is_some() || new_values.is_some() {
            return self.compare_values(old, new, old_values, new_values);
        }
        if let ([before], [after]) = (old, new) {
            return self.compare_rules(*before, *after);
        }
        if !matches!(kind, Type::Object | Type::Array) {
            return self.compare_simple_variants(kind, old, new);
        }
        let (before, after) = (Outline::of_each(self.old, old), Outline::of_each(self.new, new));
        let mut pairs = pair_up(&before, &after);
        // What is sent must fit what is received: the old variants in a request, and the new in a response.
        let is_request = self.usage.direction == Direction::Request;
        let (old_paired, new_paired): (Vec<usize>, Vec<usize>) = pairs.iter().copied().unzip();
        for lone in (0..old.len()).filter(|own| !old_paired.contains(own)) {
            match after.iter().position(|other| other.extends(&before[lone])) {
                Some(other) if is_request => pairs.push((lone, other)),
                _ => self.note(
                    Aspect::VariantRemoved,
                    Movement::Narrowed,
                    format!("the variant {} is gone", before[lone].label(kind)),
                ),
            }
        }
        for lone in (0..new.len()).filter(|own| !new_paired.contains(own)) {
            match before.iter().position(|other| after[lone].extends(other)) {
                Some(other) if !is_request => pairs.push((other, lone)),
                _ => self.note(
                    Aspect::VariantAdded,
                    Movement::Widened,
                    format!("there is a new variant {}", after[lone].label(kind)),
                ),
            }
        }
        for (before, after) in pairs {
            self.compare_rules(old[before], new[after]);
        }
    }

    /// Several kinds of text or number: each must lie within one of the other side.
    fn compare_simple_variants(&mut self, kind: Type, old: &[Variant], new: &[Variant]) {
        let (old_schemas, new_schemas, direction) = (self.old, self.new, self.usage.direction);
        let lies_within = |own: (&Schemas, &Variant), others: (&Schemas, &[Variant])| {
            let schema = &own.0[own.1.id];
            if let Some(values) = &schema.allowed {
                return values
                    .iter()
                    .all(|value| value.is_null() || accepts(others.0, others.1, value, direction));
            }
            others.1.iter().filter(|other| others.0[other.id].allowed.is_none()).any(|other| {
                let moved = scalars::compare(schema, &others.0[other.id], own.1.kind, other.kind);
                moved.iter().all(|(_, movement, _)| matches!(movement, Movement::Widened | Movement::Neither))
            })
        };
        if !old.iter().all(|own| lies_within((old_schemas, own), (new_schemas, new))) {
            self.note(
                Aspect::VariantRemoved,
                Movement::Narrowed,
                format!("a kind of {} is no longer allowed", kind.as_str()),
            );
        }
        if !new.iter().all(|own| lies_within((new_schemas, own), (old_schemas, old))) {
            self.note(
                Aspect::VariantAdded,
                Movement::Widened,
                format!("a new kind of {} is allowed", kind.as_str()),
            );
        }
    }

    /// Where a side lists its values, they are tried on the other side, and no other rule matters.
    fn compare_values(
        &mut self,
        old: &[Variant],
        new: &[Variant],
        old_values: Option<Vec<Value>>,
        new_values: Option<Vec<Value>>,
    ) {
        let direction = self.usage.direction;
        let missing = |values: &[Value], others: &Option<Vec<Value>>, schemas, variants| -> Vec<Value> {
            let known: Option<std::collections::HashSet<&Value>> =
                others.as_ref().map(|others| others.iter().collect());
            let is_kept = |value: &&Value| match &known {
                Some(known) => {
                    known.contains(*value)
                        || (!value.is_string() && known.iter().any(|other| same_value(value, other)))
                }
                None => accepts(schemas, variants, value, direction),
            };
            values.iter().filter(|value| !is_kept(value)).cloned().collect()
        };
        match old_values.as_ref().map(|values| missing(values, &new_values, self.new, new)) {
            Some(gone) if gone.is_empty() => {}
            Some(gone) => self.note(
                Aspect::EnumNarrowed,
                Movement::Narrowed,
                format!("no longer allows {}", shown(&gone)),
            ),
            None => {
                let message = format!("now allows only {}", shown(new_values.as_deref().unwrap_or_default()));
                self.note(Aspect::EnumNarrowed, Movement::Narrowed, message);
            }
        }
        match new_values.as_ref().map(|values| missing(values, &old_values, self.old, old)) {
            Some(added) if added.is_empty() => {}
            Some(added) => self.note(
                Aspect::EnumWidened,
                Movement::Widened,
                format!("now also allows {}", shown(&added)),
            ),
            None => {
                let message =
                    format!("is no longer limited to {}", shown(old_values.as_deref().unwrap_or_default()));
                self.note(Aspect::EnumWidened, Movement::Widened, message);
            }
        }
    }

    fn compare_rules(&mut self, before: Variant, after: Variant) {
        let (old, new) = (&self.old[before.id], &self.new[after.id]);
        let moved: Vec<Moved> = scalars::compare(old, new, before.kind, after.kind);
        for (aspect, movement, message) in moved {
            self.note(aspect, movement, message);
        }
        match before.kind {
            Type::Array => self.descend(Step::Item, old.items, new.items),
            Type::Object => {
                self.compare_fields(old, new);
                self.compare_other_fields(old, new);
                if let (Some(before), Some(after)) = (old.tag.as_deref(), new.tag.as_deref())
                    && before != after
                    && new.properties.get(&after.0).is_none_or(|id| self.new[*id].allowed.is_none())
                {
                    let message =
                        format!("the variant with {} {} now has {} {}", before.0, before.1, after.0, after.1);
                    self.note(Aspect::CompositionChanged, Movement::Shifted, message);
                }
            }
            _ => {}
        }
        if old.rare.is_some() || new.rare.is_some() {
            self.compare_rare(old.rare.as_deref(), new.rare.as_deref());
        }
    }

    /// A field that a schema does not name is taken to be absent, as clients and servers take it.
    fn compare_fields(&mut self, old: &'a Schema, new: &'a Schema) {
        let direction = self.usage.direction;
        let is_request = direction == Direction::Request;
        let field = |schemas: &Schemas, schema: &Schema, name: &str| {
            schema.properties.get(name).copied().filter(|id| schemas[*id].travels(direction))
        };
        let named =
            old.properties.keys().chain(new.properties.keys()).chain(&old.required).chain(&new.required);
        for name in named.map(String::as_str).collect::<IndexSet<_>>() {
            let (before, after) = (field(self.old, old, name), field(self.new, new, name));
            let (was_required, is_required) =
                (self.old.requires(old, name, direction), self.new.requires(new, name, direction));
            let mut note = |aspect, breaks, message| {
                self.note_field(Some(name), aspect, Level::breaking_if(breaks), message)
            };
            match (before, after) {
                (Some(_), None) if !is_required => {
                    note(
                        Aspect::PropertyRemoved,
                        !is_request || new.additional == Additional::Forbidden,
                        "the field is gone",
                    );
                }
                (None, Some(_)) if is_request && is_required && !was_required => {
                    note(Aspect::PropertyRequired, true, "there is a new required field");
                }
                (None, Some(_)) if !is_request && old.additional == Additional::Forbidden => {
                    note(
                        Aspect::PropertyAdded,
                        true,
                        "there is a new field, and the old version ruled out others",
                    );
                }
                (None, Some(_)) => note(Aspect::PropertyAdded, false, "there is a new field"),
                _ if is_required && !was_required => {
                    note(Aspect::PropertyRequired, is_request, "the field is now required")
                }
                _ if was_required && !is_required => {
                    note(Aspect::PropertyOptional, !is_request, "the field is now optional")
                }
                _ => {}
            }
            let in_map = |schema: &Schema| match schema.additional {
                Additional::Schema(id) if !schema.properties.contains_key(name) => Some(id),
                _ => None,
            };
            // A name that only one side has may fall under the other's rule for all other fields.
            let (before, after) = match (before, after) {
                (None, None) => continue,
                (before, after) => (before.or(in_map(old)), after.or(in_map(new))),
            };
            let is_typed = |schemas: &Schemas, id: SchemaId| {
                schemas[id].kind().is_some() || !schemas[id].choices.is_empty()
            };
            if let (Some(before), Some(after)) = (before, after)
                && (old.properties.contains_key(name) || is_typed(self.old, before))
            {
                self.descend(Step::Field(name), Some(before), Some(after));
            }
        }
    }

    fn compare_other_fields(&mut self, old: &Schema, new: &Schema) {
        let schema = |additional| if let Additional::Schema(id) = additional { Some(id) } else { None };
        match (old.additional, new.additional) {
            (Additional::Forbidden, Additional::Forbidden) => {}
            (_, Additional::Forbidden) => {
                self.note(
                    Aspect::AdditionalPropertiesChanged,
                    Movement::Narrowed,
                    "other fields are no longer allowed",
                );
            }
            (Additional::Forbidden, _) => {
                self.note(
                    Aspect::AdditionalPropertiesChanged,
                    Movement::Widened,
                    "other fields are now allowed",
                );
            }
            (before, after) => self.descend(Step::OtherField, schema(before), schema(after)),
        }
    }

    /// Rules that few schemas have. One that is added narrows, and one that is written otherwise counts both ways.
    fn compare_rare(&mut self, old: Option<&Rare>, new: Option<&Rare>) {
        let none = Rare::default();
        let (old, new) = (old.unwrap_or(&none), new.unwrap_or(&none));
        for position in 0..old.prefix_items.len().max(new.prefix_items.len()) {
            self.descend(
                Step::Item,
                old.prefix_items.get(position).copied(),
                new.prefix_items.get(position).copied(),
            );
        }
        let by_pattern = |rare: &Rare, wanted| {
            rare.pattern_properties.iter().find(|(own, _)| own == wanted).map(|(_, id)| *id)
        };
        for (pattern, _) in old.pattern_properties.iter().chain(&new.pattern_properties) {
            self.descend(Step::OtherField, by_pattern(old, pattern), by_pattern(new, pattern));
        }
        let (before, after) = (conditions(self.old, old), conditions(self.new, new));
        let keywords: IndexSet<&str> = before.iter().chain(&after).map(|(keyword, _)| *keyword).collect();
        for keyword in keywords {
            let adds = |own: &[(&str, String)], other: &[(&str, String)]| {
                own.iter().any(|rule| rule.0 == keyword && !other.contains(rule))
            };
            if let Some(movement) = Movement::of(adds(&after, &before), adds(&before, &after)) {
                let how = match movement {
                    Movement::Narrowed => "was added",
                    Movement::Widened => "is gone",
                    _ => "changed",
                };
                self.note(Aspect::CompositionChanged, movement, format!("a rule under {keyword} {how}"));
            }
        }
    }

    /// `oneOf` refuses a value that fits two variants, which `anyOf` takes.
    fn compare_composition(&mut self, old: &Schema, new: &Schema, variants: &Variants) {
        let (Some(before), Some(after)) = (old.choices.first(), new.choices.first()) else { return };
        let (movement, message) = match (before.kind, after.kind) {
            (ChoiceKind::AnyOf, ChoiceKind::OneOf) => {
                (Movement::Narrowed, "a value may no longer fit several variants")
            }
            (ChoiceKind::OneOf, ChoiceKind::AnyOf) => {
                (Movement::Widened, "a value may now fit several variants")
            }
            _ => return,
        };
        let outlines: Vec<_> = variants.list.iter().zip(Outline::of_each(self.new, &variants.list)).collect();
        let may_overlap = outlines.iter().enumerate().any(|(position, (one, outline))| {
            outlines[..position].iter().any(|(other, its)| {
                one.kind == other.kind && self.new[one.id].allowed.is_none() && !outline.excludes(its)
            })
        });
        if may_overlap && before.discriminator.is_none() && after.discriminator.is_none() {
            self.note(Aspect::CompositionChanged, movement, message);
        }
    }

    fn compare_notes(&mut self, old: &Schema, new: &Schema) {
        if new.deprecated && !old.deprecated {
            self.note(Aspect::Deprecated, Movement::Neither, "it is now deprecated");
        }
        let default = |schema: &Schema| {
            schema.default.as_deref().filter(|value| !value.is_null()).map(Value::to_string)
        };
        if self.usage.direction == Direction::Request && default(old) != default(new) {
            self.note(
                Aspect::DefaultChanged,
                Movement::Neither,
                scalars::sentence("default", default(old), default(new)),
            );
        }
    }
}

/// The values of one type that the variants allow, when each of them lists its own.
fn listed(schemas: &Schemas, kind: Type, variants: &[Variant]) -> Option<Vec<Value>> {
    let mut values = Vec::new();
    for variant in variants {
        match &schemas[variant.id].allowed {
            Some(allowed) => {
                let is_own = |value: &&Value| Types::from(kind).contains(Type::of(value));
                let has_own = allowed.iter().any(|value| is_own(&value));
                values.extend(
                    allowed.iter().filter(|value| is_own(value) || !(has_own || value.is_null())).cloned(),
                );
            }
            None if kind == Type::Boolean => values.extend([Value::Bool(true), Value::Bool(false)]),
            None => return None,
        }
    }
    Some(values)
}

fn accepts(schemas: &Schemas, variants: &[Variant], value: &Value, direction: Direction) -> bool {
    variants.iter().any(|variant| schemas.accepts(variant.id, value, direction))
}

fn shown(values: &[Value]) -> String {
    let first: Vec<String> = values.iter().take(VALUES_SHOWN).map(Value::to_string).collect();
    match values.len().saturating_sub(VALUES_SHOWN) {
        0 => first.join(", "),
        more => format!("{} and {}", first.join(", "), words::count(more as u64, "other")),
    }
}

/// Each rule that is compared as a whole, as its keyword and a text that is equal for equal rules.
fn conditions(schemas: &Schemas, rare: &Rare) -> Vec<(&'static str, String)> {
    let text = |id: SchemaId| super::variants::fingerprint(schemas, id);
    let mut rules: Vec<_> = rare.not.iter().map(|id| ("not", text(*id))).collect();
    for condition in &rare.conditions {
        rules.extend(
            condition.then.map(|then| ("if", format!("{} then {}", text(condition.test), text(then)))),
        );
        rules.extend(
            condition.otherwise.map(|other| ("if", format!("{} else {}", text(condition.test), text(other)))),
        );
    }
    rules.extend(
        rare.contains.map(|(id, least, most)| ("contains", format!("{} {least} {most:?}", text(id)))),
    );
    rules.extend(rare.property_names.map(|id| ("propertyNames", text(id))));
    rules.extend(
        rare.dependent_required
            .iter()
            .map(|(name, needed)| ("dependentRequired", format!("{name} {needed}"))),
    );
    rules.extend(
        rare.dependent_schemas.iter().map(|(name, id)| ("dependentSchemas", format!("{name} {}", text(*id)))),
    );
    rules
}

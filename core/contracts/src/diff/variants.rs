//! A schema as a list of variants of one type each, and the pairing of two such lists.
//!
//! `type: [string, integer]`, a `oneOf` of the two and a nest of `anyOf`s all give the same list, so moving
//! from one spelling to another is no change.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use testpion_format::{Value, template};
use testpion_openapi::{Additional, ChoiceKind, Schema, SchemaId, Schemas, Type, Types};

/// A schema without its choices, as far as it is about values of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    pub id: SchemaId,
    /// `Number` only where fractions are allowed.
    pub kind: Type,
}

/// All that a schema allows.
pub(super) struct Variants {
    pub list: Vec<Variant>,
    pub allows_null: bool,
    /// No type is asked for at all.
    pub allows_anything: bool,
}

impl Variants {
    pub fn of(schemas: &Schemas, id: SchemaId) -> Self {
        let mut variants = Self { list: Vec::new(), allows_null: false, allows_anything: false };
        let (mut waiting, mut seen) = (vec![id], HashSet::new());
        while let Some(id) = waiting.pop() {
            if !seen.insert(id) {
                continue;
            }
            let schema = &schemas[id];
            variants.allows_null |= schema.nullable;
            waiting.extend(schema.choices.iter().rev().flat_map(|choice| choice.options.iter().rev()));
            if schema.choices.iter().all(|choice| choice.kind == ChoiceKind::Subtypes) {
                let types = types_of(schema);
                variants.allows_anything |= types == Types::ANY;
                variants.allows_null |= types.contains(Type::Null);
                variants.list.extend(types.without_null().iter().map(|kind| Variant { id, kind }));
            }
        }
        variants
    }

    pub fn types(&self) -> Types {
        self.list.iter().fold(Types::NONE, |types, variant| types.with(variant.kind))
    }

    /// The variants of one type, where `Number` stands for whole numbers too.
    pub fn of_type(&self, kind: Type) -> Vec<Variant> {
        self.list.iter().copied().filter(|variant| Types::from(kind).contains(variant.kind)).collect()
    }
}

/// The types that a schema names or, as people read it, that its keywords imply.
fn types_of(schema: &Schema) -> Types {
    if let Some(allowed) = &schema.allowed {
        let listed = allowed.iter().fold(Types::NONE, |types, value| types.with(Type::of(value)));
        // An enum whose values all miss the type is a slip in their quotes.
        let fitting = listed.intersection(schema.types);
        return if fitting == Types::NONE { schema.types } else { fitting };
    }
    match schema.kind() {
        Some(kind) if schema.types == Types::ANY => kind.into(),
        _ => schema.types,
    }
}

/// Each field that has one possible value, or that a discriminator reads, with that value.
fn tags(schemas: &Schemas, schema: &Schema) -> Vec<(String, String)> {
    let constant = |(name, id): (&String, &SchemaId)| match schemas[*id].allowed.as_deref()? {
        [only] => Some((name.clone(), template::display(only).into_owned())),
        _ => None,
    };
    let mut tags: Vec<_> = schema.properties.iter().filter_map(constant).collect();
    // A discriminator's implied value is the schema's name, which an enum of its own overrules.
    tags.extend(schema.tag.as_deref().filter(|(field, _)| tags.iter().all(|(own, _)| own != field)).cloned());
    tags
}

/// What a variant looks like from a few levels above, to tell which variant it was before.
pub(super) struct Outline {
    name: Option<String>,
    tags: Vec<(String, String)>,
    fields: HashSet<String>,
    marks: HashSet<String>,
}

impl Outline {
    pub fn of_each(schemas: &Schemas, variants: &[Variant]) -> Vec<Self> {
        let mut digests = HashMap::new();
        variants.iter().map(|variant| Self::of(schemas, *variant, &mut digests)).collect()
    }

    /// `digests` has the marks of the fields met so far, since many variants may share one long enum.
    fn of(schemas: &Schemas, variant: Variant, digests: &mut HashMap<SchemaId, u64>) -> Self {
        let mut schema = &schemas[variant.id];
        let mut marks = HashSet::from([variant.kind.as_str().to_owned()]);
        if let (Type::Array, Some(items)) = (variant.kind, schema.items) {
            marks.extend(own_marks(schema).map(|mark| format!("list {mark}")));
            schema = &schemas[schemas.first_option(items)];
        }
        marks.extend(own_marks(schema));
        for (name, id) in &schema.properties {
            let field = &schemas[*id];
            let digest = digests.entry(*id).or_insert_with(|| {
                let mut hasher = DefaultHasher::new();
                Vec::from_iter(own_marks(field)).hash(&mut hasher);
                hasher.finish()
            });
            marks.insert(format!("{name}: {digest}"));
            let inner = field.items.map_or(field, |items| &schemas[items]);
            marks.extend(inner.properties.keys().map(|key| format!("{name}.{key}")));
        }
        let fields = schema.properties.keys().cloned().collect();
        Self { name: schema.name.clone(), tags: tags(schemas, schema), fields, marks }
    }

    /// Whether no value can be both, because a tag differs.
    pub fn excludes(&self, other: &Self) -> bool {
        self.tags
            .iter()
            .any(|(field, value)| other.tags.iter().any(|(own, its)| own == field && its != value))
    }

    /// Whether this has every field of `old`, so that it can stand for it.
    pub fn extends(&self, old: &Self) -> bool {
        !self.excludes(old) && old.fields.is_subset(&self.fields)
    }

    /// Higher is more alike, and nothing means that they are different things.
    fn likeness(&self, other: &Self) -> Option<u32> {
        let share = |own: &HashSet<String>, other: &HashSet<String>| {
            let common = own.intersection(other).count();
            (100 * common).checked_div(own.len() + other.len() - common).unwrap_or(100) as u32
        };
        let has_same_name = self.name.is_some() && self.name == other.name;
        let has_same_tag = self.tags.iter().any(|tag| other.tags.contains(tag));
        let is_excluded = self.excludes(other);
        if !has_same_name && (is_excluded || (!has_same_tag && share(&self.fields, &other.fields) < 50)) {
            return None;
        }
        let (fields, marks) = (share(&self.fields, &other.fields), share(&self.marks, &other.marks));
        let bonuses = [(!is_excluded, 1000), (marks == 100, 400), (has_same_name, 150), (has_same_tag, 150)];
        Some(fields + marks + bonuses.iter().filter(|(holds, _)| *holds).map(|(_, bonus)| bonus).sum::<u32>())
    }

    pub fn label(&self, kind: Type) -> String {
        let tag = self.tags.first().map(|(field, value)| format!("with {field} {value}"));
        let mut fields: Vec<&str> = self.fields.iter().map(String::as_str).collect();
        fields.sort_unstable();
        fields.truncate(4);
        let listed = (!fields.is_empty()).then(|| format!("with {}", fields.join(", ")));
        self.name.clone().or(tag).or(listed).unwrap_or_else(|| format!("of type {}", kind.as_str()))
    }
}

fn own_marks(schema: &Schema) -> impl Iterator<Item = String> {
    let bounds = [&schema.minimum, &schema.maximum].map(|bound| bound.as_ref().map(|bound| bound.value));
    let mut allowed: Vec<String> = schema.allowed.iter().flatten().map(Value::to_string).collect();
    allowed.sort_unstable();
    let mut required: Vec<String> = schema.required.iter().map(|name| format!("needs {name}")).collect();
    required.sort_unstable();
    let sizes = (schema.min_length, schema.max_length, schema.min_items, schema.max_items);
    [schema.types.to_string(), format!("{bounds:?} {sizes:?} {}", schema.additional == Additional::Forbidden)]
        .into_iter()
        .chain(schema.format.clone())
        .chain(schema.patterns.iter().map(|pattern| pattern.source.clone()))
        .chain(allowed)
        .chain(required)
}

/// Pairs of positions in `old` and `new`, the most alike first, with each position used once.
pub(super) fn pair_up(old: &[Outline], new: &[Outline]) -> Vec<(usize, usize)> {
    let mut scored = Vec::new();
    for (before, one) in old.iter().enumerate() {
        for (after, other) in new.iter().enumerate() {
            scored.extend(
                one.likeness(other)
                    .map(|score| (std::cmp::Reverse(score), before.abs_diff(after), before, after)),
            );
        }
    }
    scored.sort_unstable();
    let (mut old_taken, mut new_taken) = (vec![false; old.len()], vec![false; new.len()]);
    let mut pairs = Vec::new();
    for (_, _, before, after) in scored {
        if !old_taken[before] && !new_taken[after] {
            (old_taken[before], new_taken[after]) = (true, true);
            pairs.push((before, after));
        }
    }
    pairs
}

/// A text that is the same for two schemas whose outlines are.
pub(super) fn fingerprint(schemas: &Schemas, id: SchemaId) -> String {
    let outlines = Outline::of_each(schemas, &Variants::of(schemas, id).list);
    let mut marks: Vec<String> = outlines.into_iter().flat_map(|outline| outline.marks).collect();
    marks.sort_unstable();
    marks.join("\n")
}

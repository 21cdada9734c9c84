//! The rules of two schemas that need no look at another schema: bounds, patterns and formats.

use std::cmp::Ordering;

use testpion_openapi::{Bound, Schema, Type};

use super::change::{Aspect, Movement};

/// One difference, not yet judged or placed.
pub(super) type Moved = (Aspect, Movement, String);

/// A format, and one that allows all its values and more.
const WIDER_FORMATS: [(&str, &str); 9] = [
    ("int32", "int64"),
    ("uint32", "uint64"),
    ("uint32", "int64"),
    ("float", "double"),
    ("uri", "uri-reference"),
    ("uri", "iri"),
    ("url", "uri"),
    ("email", "idn-email"),
    ("hostname", "idn-hostname"),
];
/// Formats that say how to show or store a value, and rule out none that JSON can hold.
const HINTS: [&str; 5] = ["password", "int64", "double", "decimal", "string"];

pub(super) fn compare(old: &Schema, new: &Schema, old_kind: Type, new_kind: Type) -> Vec<Moved> {
    let mut found = Vec::new();
    match old_kind {
        Type::String => {
            found.extend(least("length", old.min_length, new.min_length));
            found.extend(most("length", old.max_length, new.max_length));
            found.extend(patterns(old, new));
            found.extend(format(old, new));
        }
        Type::Number | Type::Integer => {
            let is_whole = old_kind == Type::Integer || new_kind == Type::Integer;
            found.extend(bound("minimum", 1.0, old.minimum.as_ref(), new.minimum.as_ref(), is_whole));
            found.extend(bound("maximum", -1.0, old.maximum.as_ref(), new.maximum.as_ref(), is_whole));
            found.extend(multiple(old, new, is_whole));
            if old_kind == new_kind {
                found.extend(format(old, new));
            }
        }
        Type::Array => {
            found.extend(least("number of items", old.min_items, new.min_items));
            found.extend(most("number of items", old.max_items, new.max_items));
            let movement =
                Movement::of(!old.unique_items && new.unique_items, old.unique_items && !new.unique_items);
            let message =
                if new.unique_items { "the items must now be unique" } else { "items may now repeat" };
            found.extend(movement.map(|movement| (Aspect::BoundChanged, movement, message.to_owned())));
        }
        Type::Object => {
            let sizes = |schema: &Schema| {
                schema.rare.as_ref().map_or((0, None), |rare| (rare.min_properties, rare.max_properties))
            };
            found.extend(least("number of fields", sizes(old).0, sizes(new).0));
            found.extend(most("number of fields", sizes(old).1, sizes(new).1));
        }
        Type::Boolean | Type::Null => {}
    }
    found
}

/// `strictness` is how the new rule compares with the old one.
fn changed(
    aspect: Aspect,
    what: &str,
    strictness: Ordering,
    old: Option<String>,
    new: Option<String>,
) -> Option<Moved> {
    let movement = Movement::of(strictness.is_gt(), strictness.is_lt())?;
    Some((aspect, movement, sentence(what, old, new)))
}

pub(super) fn sentence(what: &str, old: Option<String>, new: Option<String>) -> String {
    match (old, new) {
        (Some(old), Some(new)) => format!("the {what} changed from {old} to {new}"),
        (None, new) => format!("there is now a {what} of {}", new.unwrap_or_default()),
        (Some(old), None) => format!("the {what} of {old} is gone"),
    }
}

fn least(what: &str, old: u64, new: u64) -> Option<Moved> {
    let shown = |count: u64| (count > 0).then(|| count.to_string());
    changed(Aspect::BoundChanged, &format!("minimum {what}"), new.cmp(&old), shown(old), shown(new))
}

fn most(what: &str, old: Option<u64>, new: Option<u64>) -> Option<Moved> {
    let strictness = old.unwrap_or(u64::MAX).cmp(&new.unwrap_or(u64::MAX));
    let shown = |count: Option<u64>| count.map(|count| count.to_string());
    changed(Aspect::BoundChanged, &format!("maximum {what}"), strictness, shown(old), shown(new))
}

/// `sign` turns a maximum into a minimum. Among whole numbers, "above 0" is "from 1".
fn bound(what: &str, sign: f64, old: Option<&Bound>, new: Option<&Bound>, is_whole: bool) -> Option<Moved> {
    let edge = |bound: Option<&Bound>| match bound {
        None => (f64::NEG_INFINITY, false),
        Some(bound) if is_whole && bound.exclusive => ((sign * bound.value).floor() + 1.0, false),
        Some(bound) if is_whole => ((sign * bound.value).ceil(), false),
        Some(bound) => (sign * bound.value, bound.exclusive),
    };
    let shown =
        |bound: &Bound| format!("{}{}", bound.written, if bound.exclusive { " (exclusive)" } else { "" });
    changed(Aspect::BoundChanged, what, edge(new).partial_cmp(&edge(old))?, old.map(shown), new.map(shown))
}

fn multiple(old: &Schema, new: &Schema, is_whole: bool) -> Option<Moved> {
    let step =
        |schema: &Schema| schema.multiple_of.as_ref()?.as_f64().filter(|step| !(is_whole && *step == 1.0));
    // Whether every multiple of `own` is one of `other`.
    let implies = |own: Option<f64>, other: Option<f64>| match (own, other) {
        (_, None) => true,
        (None, Some(_)) => false,
        (Some(own), Some(other)) => own >= other && (own / other - (own / other).round()).abs() < 1e-9,
    };
    let movement = Movement::of(!implies(step(old), step(new)), !implies(step(new), step(old)))?;
    let shown = |schema: &Schema| schema.multiple_of.as_ref().map(ToString::to_string);
    Some((Aspect::BoundChanged, movement, sentence("step", shown(old), shown(new))))
}

/// Whether one pattern allows all that another does is not worked out, so any other pattern counts both ways.
fn patterns(old: &Schema, new: &Schema) -> Option<Moved> {
    let adds =
        |own: &Schema, other: &Schema| own.patterns.iter().any(|pattern| !other.patterns.contains(pattern));
    let movement = Movement::of(adds(new, old), adds(old, new))?;
    let shown = |schema: &Schema| {
        let sources: Vec<&str> = schema.patterns.iter().map(|pattern| pattern.source.as_str()).collect();
        (!sources.is_empty()).then(|| sources.join(" and "))
    };
    Some((Aspect::PatternChanged, movement, sentence("pattern", shown(old), shown(new))))
}

fn format(old: &Schema, new: &Schema) -> Option<Moved> {
    if old.format == new.format {
        return None;
    }
    let allows_all_of = |own: &Schema, other: &Schema| match (own.format.as_deref(), other.format.as_deref())
    {
        (None, _) => true,
        (Some(own), other) => {
            HINTS.contains(&own) || other.is_some_and(|other| WIDER_FORMATS.contains(&(other, own)))
        }
    };
    let movement =
        Movement::of(!allows_all_of(new, old), !allows_all_of(old, new)).unwrap_or(Movement::Neither);
    Some((Aspect::FormatChanged, movement, sentence("format", old.format.clone(), new.format.clone())))
}

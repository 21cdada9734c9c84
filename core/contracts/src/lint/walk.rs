//! Visits each object once, follows references, and holds every key against the grammar.

use std::collections::HashSet;

use testpion_format::definition::{FILES_KEY, entries, list};
use testpion_format::{Value, template, words};

use super::Rule;
use super::grammar::{Part, Shape, Version, fields, required_keys};
use super::linter::{Linter, Mend, address};

/// Objects that wait for their visit. A list, since a chain of references may be thousands long.
type Waiting<'a> = Vec<(Part, &'a Value)>;

impl<'a> Linter<'a> {
    pub(super) fn walk(&mut self) {
        let mut waiting = vec![(Part::Definition, &self.definition.root)];
        let mut seen = HashSet::new();
        while let Some((part, value)) = waiting.pop() {
            if seen.insert(address(value)) {
                let before = waiting.len();
                self.visit(part, value, &mut waiting);
                waiting[before..].reverse();
            }
        }
    }

    fn visit(&mut self, part: Part, value: &'a Value, waiting: &mut Waiting<'a>) {
        if !value.is_object() {
            if !(part == Part::Schema && value.is_boolean()) {
                self.note(
                    Rule::Structure,
                    value,
                    format!("this {part} must be an object, not {}", kind(value)),
                );
            }
            return;
        }
        if let Some(reference) = value.get("$ref") {
            waiting.extend(self.follow(value, reference).map(|target| (part, target)));
            let keeps_siblings =
                part == Part::PathItem || (part == Part::Schema && self.version >= Version::V31);
            if !keeps_siblings {
                return;
            }
        }
        self.objects.push((part, value));
        for (key, child) in entries(value).filter(|(key, _)| !key.starts_with("x-") && *key != "$ref") {
            let shape = match part {
                Part::Paths | Part::Callback => Some(Shape::One(Part::PathItem)),
                Part::Responses => Some(Shape::One(Part::Response)),
                Part::SecurityRequirement => Some(Shape::Texts),
                _ => fields(part)
                    .find(|field| field.key == key && field.is_in(self.version))
                    .map(|field| field.shape),
            };
            match shape {
                Some(shape) => self.check_shape(part, key, child, shape, waiting),
                None => self.unknown_key(part, value, key, child, waiting),
            }
        }
        for key in required_keys(part, value, self.version).iter().filter(|key| value.get(key).is_none()) {
            // A misspelt key has a finding of its own.
            let unknown =
                entries(value).map(|(own, _)| own).filter(|own| fields(part).all(|field| field.key != *own));
            if words::nearest(key, unknown).is_none() {
                let rule = if part == Part::Info || *key == "info" { Rule::Info } else { Rule::Structure };
                let noted = self.note(rule, value, format!("this {part} has no {key}")).about(key);
                if *key == "description" {
                    noted.mend(Mend::SetKey("description", "".into()));
                }
            }
        }
    }

    fn follow(&mut self, holder: &'a Value, reference: &'a Value) -> Option<&'a Value> {
        let Some(to) = reference.as_str() else {
            let message = "$ref must be text; in YAML, quote a value that starts with #";
            self.note(Rule::RefUnresolved, reference, message).on_key();
            return None;
        };
        let Some(target) = self.definition.target(to).filter(|target| !target.is_null()) else {
            self.unresolved(reference, to);
            return None;
        };
        self.references.insert(to);
        if target.get("$ref").is_some() && self.leads_back(holder) {
            self.note(Rule::RefCycle, reference, "this reference leads only back to itself");
        }
        Some(target)
    }

    fn leads_back(&self, holder: &'a Value) -> bool {
        let next = |value: &&'a Value| self.definition.target(value.get("$ref")?.as_str()?);
        std::iter::successors(next(&holder), next).take(64).any(|value| std::ptr::eq(value, holder))
    }

    pub(super) fn unresolved(&mut self, reference: &'a Value, to: &str) {
        // A name after # is an anchor, which JSON Schema allows and the model does not follow.
        let anchor = to.strip_prefix('#').filter(|name| !name.contains('/'));
        if anchor.is_some() && self.version >= Version::V31 {
            return;
        }
        // A reference to another file was pointed at that file's place in the joined value.
        let in_other = to.strip_prefix(&format!("#/{FILES_KEY}/")).and_then(|rest| {
            let (index, pointer) = rest.split_once('/').unwrap_or((rest, ""));
            let index: usize = index.parse().ok()?;
            Some((self.definition.files.get(index + 1)?, &self.definition.root[FILES_KEY][index], pointer))
        });
        let message = match in_other {
            Some((file, Value::Null, _)) => format!("{file} is empty, or cannot be read"),
            Some((file, _, pointer)) => format!("{file} has nothing at #/{pointer}"),
            None if to.contains("://") => {
                format!("{to} is an address, and those are not fetched; save the file beside this one")
            }
            None if to.starts_with('#') => format!("{to} leads nowhere"),
            None => format!("{to} names no YAML or JSON file, and does not start with #"),
        };
        let (parent, name) = to.rsplit_once('/').unwrap_or_default();
        let siblings = self.definition.target(parent).into_iter().flat_map(entries).map(|(key, _)| key);
        let near =
            if self.noted.len() < super::MOST_SUGGESTIONS { words::nearest(name, siblings) } else { None };
        let noted = self.note(Rule::RefUnresolved, reference, message);
        if let Some(near) = near {
            noted.message += &format!("; did you mean {near}?");
            if in_other.is_none() {
                noted.mend(Mend::Replace(format!("{parent}/{near}").into()));
            }
        }
    }

    fn unknown_key(
        &mut self,
        part: Part,
        object: &Value,
        key: &str,
        child: &'a Value,
        waiting: &mut Waiting<'a>,
    ) {
        let version = self.version;
        let rule = if part == Part::Schema { Rule::SchemaKeyword } else { Rule::Structure };
        if let Some(field) = fields(part).find(|field| field.key == key) {
            let advice =
                if key == "nullable" && version >= Version::V31 { "; add \"null\" to the types" } else { "" };
            self.note(rule, child, format!("{key} is no key of this {part} in {version}{advice}")).on_key();
            // What it holds may still refer to components.
            if part == Part::Schema && matches!((field.shape, child), (Shape::List(_), Value::Array(_))) {
                waiting.extend(list(child).iter().map(|item| (Part::Schema, item)));
            }
            return;
        }
        let free = fields(part).filter(|field| field.is_in(version) && object.get(field.key).is_none());
        let free = free.map(|field| field.key).chain(["$ref"]);
        // JSON Schema lets a schema carry keywords of its own.
        if part == Part::Schema && version >= Version::V31 && words::nearest(key, free.clone()).is_none() {
            return;
        }
        self.note(rule, child, format!("{key} is no key of this {part}")).on_key().suggest(key, free);
    }

    fn check_shape(
        &mut self,
        part: Part,
        key: &str,
        value: &'a Value,
        shape: Shape,
        waiting: &mut Waiting<'a>,
    ) {
        let wanted = match (shape, value) {
            (Shape::Any, _)
            | (Shape::Text, Value::String(_))
            | (Shape::Flag, Value::Bool(_))
            | (Shape::Number, Value::Number(_))
            | (Shape::Values, Value::Array(_))
            | (Shape::Object, Value::Object(_)) => return,
            (Shape::Count, _) if value.as_f64().is_some_and(|count| count >= 0.0 && count.fract() == 0.0) => {
                return;
            }
            (Shape::Word(allowed), _) => {
                let word = template::display(value);
                if !allowed.contains(&&*word) {
                    let message = format!("{key} must be one of {}, not {word}", allowed.join(", "));
                    self.note(Rule::Structure, value, message).suggest(&word, allowed.iter().copied());
                }
                return;
            }
            (Shape::Texts, Value::Array(items)) => {
                for item in items {
                    self.check_shape(part, &format!("each item of {key}"), item, Shape::Text, waiting);
                }
                return;
            }
            (Shape::One(inner), _) => return waiting.push((inner, value)),
            (Shape::List(inner), Value::Array(items)) => {
                return waiting.extend(items.iter().map(|item| (inner, item)));
            }
            (Shape::Map(_), Value::Object(map)) if map.get("$ref").is_some_and(Value::is_string) => {
                // OpenAPI has no reference for a whole map, yet split definitions have them, and bundlers follow.
                let target = self.follow(value, &map["$ref"]).map(|target| self.resolve(target));
                if let Some(target) = target.filter(|target| target.is_object()) {
                    self.check_shape(part, key, target, shape, waiting);
                }
                return;
            }
            (Shape::Map(inner), Value::Object(map)) => {
                let is_extension = |name: &str, item: &Value| name.starts_with("x-") && !item.is_object();
                let items = map.iter().filter(|(name, item)| !is_extension(name, item));
                return waiting.extend(items.map(|(_, item)| (inner, item)));
            }
            (Shape::Text, _) => "text",
            (Shape::Flag, _) => "true or false",
            (Shape::Number, _) => "a number",
            (Shape::Count, _) => "a whole number from 0 up",
            (Shape::Texts, _) if part == Part::Schema => "a list of the names of properties",
            (Shape::Texts | Shape::Values | Shape::List(_), _) => "a list",
            (Shape::Object | Shape::Map(_), _) => "an object",
        };
        if value.get("$ref").is_some_and(Value::is_string) {
            return;
        }
        let rule = if part == Part::Info { Rule::Info } else { Rule::Structure };
        let noted = self.note(rule, value, format!("{key} must be {wanted}, not {}", kind(value)));
        noted.mend = converted(value, shape).map(Mend::Replace);
    }
}

/// The value as `shape` wants it, when only its quotes or brackets are wrong.
fn converted(value: &Value, shape: Shape) -> Option<Value> {
    match (shape, value) {
        (Shape::Text, Value::Number(_) | Value::Bool(_)) => Some(value.to_string().into()),
        (Shape::Flag, Value::String(text)) => text.parse().ok().map(Value::Bool),
        (Shape::Number | Shape::Count, Value::String(text)) => text.parse().ok().map(Value::Number),
        (Shape::Texts, Value::String(_)) => Some(vec![value.clone()].into()),
        _ => None,
    }
}

fn kind(value: &Value) -> String {
    match value {
        Value::Null => "empty".to_owned(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) => format!("the number {number}"),
        Value::String(_) => "text".to_owned(),
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "an object".to_owned(),
    }
}

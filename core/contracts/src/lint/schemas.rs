//! The rules on schemas as they are written, and on components that nothing uses.

use std::collections::{HashMap, HashSet};

use fancy_regex::ParseError;
use testpion_format::definition::{entries, list};
use testpion_format::{Value, template};

use super::Rule;
use super::grammar::{Part, Version};
use super::linter::{Linter, Mend, address};

const TYPES: [&str; 6] = ["string", "number", "integer", "boolean", "array", "object"];
/// What other languages call the types.
const OTHER_NAMES: [(&str, &[&str]); 6] = [
    ("string", &["str", "text"]),
    ("number", &["float", "double", "decimal"]),
    ("integer", &["int", "long", "int32", "int64"]),
    ("boolean", &["bool"]),
    ("array", &["list"]),
    ("object", &["dict", "map"]),
];
const BOUNDS: [(&str, &str); 5] = [
    ("minimum", "maximum"),
    ("minLength", "maxLength"),
    ("minItems", "maxItems"),
    ("minProperties", "maxProperties"),
    ("minContains", "maxContains"),
];
const COMPOSITIONS: [&str; 7] = ["allOf", "oneOf", "anyOf", "not", "if", "then", "else"];

impl<'a> Linter<'a> {
    pub(super) fn check_schemas(&mut self) {
        let schemas = self.all(Part::Schema);
        let mut typed = schemas.clone();
        if self.version == Version::V2 {
            typed.extend(
                [Part::Parameter, Part::Header, Part::Items].into_iter().flat_map(|part| self.all(part)),
            );
        }
        for schema in typed {
            for (key, value) in entries(schema) {
                match key {
                    "type" => self.check_type(schema, value),
                    "enum" => self.check_enum(schema, value),
                    "pattern" => self.check_pattern(value),
                    _ => self.check_bound(schema, key, value),
                }
            }
        }
        // A part of a composition may require what another part defines.
        let mut parts = HashSet::new();
        for (_, value) in
            schemas.iter().flat_map(|schema| entries(schema)).filter(|(key, _)| COMPOSITIONS.contains(key))
        {
            parts.extend(list(value).iter().chain([value]).map(|part| address(self.resolve(part))));
        }
        for schema in schemas.iter().filter(|schema| !parts.contains(&address(schema))) {
            self.check_required(schema);
        }
        self.check_inheritance(&schemas);
        self.check_mappings();
        self.check_unused_components();
    }

    fn check_type(&mut self, schema: &'a Value, written: &'a Value) {
        let version = self.version;
        if written.is_array() && version < Version::V31 {
            let message = format!("{version} has one type for a schema, not a list");
            self.note(Rule::SchemaType, written, message);
            return;
        }
        for value in written.as_array().map_or(std::slice::from_ref(written), Vec::as_slice) {
            let name = template::display(value);
            let is_known = TYPES.contains(&&*name)
                || (value == "null" && version >= Version::V31)
                || (value == "file" && version == Version::V2);
            if is_known {
                continue;
            }
            if value.is_null() && version >= Version::V31 {
                let noted = self.note(Rule::SchemaType, value, "the type \"null\" needs its quotes");
                noted.mend(Mend::Replace("null".into()));
                continue;
            }
            let lower = name.to_lowercase();
            let meant = OTHER_NAMES.iter().find(|(_, others)| others.contains(&&*lower));
            self.note(Rule::SchemaType, value, format!("{version} has no type {value}"))
                .suggest(meant.map_or(&*name, |(own, _)| own), TYPES);
        }
        if written == "array" && version < Version::V31 && schema.get("items").is_none() {
            self.note(Rule::SchemaType, written, format!("in {version}, an array needs items"));
        }
    }

    fn check_enum(&mut self, schema: &'a Value, written: &'a Value) {
        let Some(values) = written.as_array() else { return };
        if values.is_empty() {
            self.note(Rule::EnumValid, written, "this enum has no values, so nothing fits it");
        }
        let declared = &schema["type"];
        let types: Vec<&str> = list(declared).iter().chain([declared]).filter_map(Value::as_str).collect();
        let can_judge = !types.is_empty() && types.iter().all(|name| TYPES.contains(name) || *name == "null");
        let mut seen = HashSet::new();
        let mut has_misfit = false;
        for value in values {
            if !seen.insert(value) {
                self.note(Rule::EnumDuplicate, value, format!("{value} is in this enum twice"))
                    .mend(Mend::Remove);
            }
            // Many definitions list null without saying nullable, and mean the same.
            has_misfit |= can_judge && !value.is_null() && !types.iter().any(|name| has_type(value, name));
        }
        if has_misfit {
            let message = format!("this enum has values that are not of the type {}", types.join(" or "));
            let noted = self.note(Rule::EnumValid, written, message);
            if types == ["string"] && !values.iter().any(|value| value.is_array() || value.is_object()) {
                let quoted = |value: &Value| {
                    if value.is_null() { Value::Null } else { template::display(value).into() }
                };
                noted.mend(Mend::Replace(values.iter().map(quoted).collect()));
            }
        }
    }

    fn check_pattern(&mut self, written: &'a Value) {
        let Some(pattern) = written.as_str() else { return };
        // In JavaScript's dialect, which OpenAPI uses, a [ inside a class is only a character.
        let (mut plain, mut in_class, mut escaped) = (String::new(), false, false);
        for character in pattern.chars() {
            match character {
                _ if escaped => escaped = false,
                '\\' => escaped = true,
                '[' => in_class = true,
                ']' if in_class => in_class = false,
                _ if !in_class => plain.push(character),
                _ => {}
            }
            // An escape or a class stands for one character, and its details differ between dialects.
            if !in_class && (escaped || character == ']') {
                plain.push('a');
            }
        }
        let fault = match fancy_regex::Expr::parse_tree(&plain) {
            _ if in_class => "a [ is not closed",
            Err(fancy_regex::Error::ParseError(_, ParseError::UnclosedOpenParen)) => "a ( is not closed",
            Err(fancy_regex::Error::ParseError(_, ParseError::TargetNotRepeatable)) => "it repeats nothing",
            _ if plain.matches(')').count() > plain.matches('(').count() => "a ) closes nothing",
            _ => return,
        };
        self.note(Rule::PatternValid, written, format!("this pattern is no regular expression: {fault}"));
    }

    fn check_bound(&mut self, schema: &'a Value, key: &str, value: &'a Value) {
        let Some(number) = value.as_f64() else { return };
        if key == "multipleOf" && number <= 0.0 {
            self.note(Rule::SchemaBounds, value, "multipleOf must be above 0");
        }
        if let Some((_, upper)) = BOUNDS.iter().find(|(lower, _)| *lower == key)
            && schema[upper].as_f64().is_some_and(|most| most < number)
        {
            let message = format!("{key} {value} is above {upper} {}, so nothing fits", schema[upper]);
            self.note(Rule::SchemaBounds, value, message);
        }
    }

    fn check_required(&mut self, schema: &'a Value) {
        let Some(properties) = schema["properties"].as_object() else { return };
        let has_more =
            COMPOSITIONS.iter().chain(&["$ref", "patternProperties"]).any(|key| schema.get(key).is_some());
        if has_more || schema["additionalProperties"].is_object() || properties.contains_key("$ref") {
            return;
        }
        let required = list(&schema["required"]);
        for value in required {
            if let Some(name) = value.as_str().filter(|name| !properties.contains_key(*name)) {
                let optional = properties.keys().filter(|key| required.iter().all(|own| own != *key));
                self.note(
                    Rule::RequiredUndefined,
                    value,
                    format!("{name} is required, and is not among the properties"),
                )
                .suggest(name, optional.map(String::as_str));
            }
        }
    }

    /// Finds each `allOf` entry that leads back to a schema which holds it.
    fn check_inheritance(&mut self, schemas: &[&'a Value]) {
        // False while a schema's parts are being searched, and true afterwards.
        let mut finished: HashMap<usize, bool> = HashMap::new();
        for start in schemas.iter().filter(|schema| schema.get("allOf").is_some()) {
            if finished.contains_key(&address(start)) {
                continue;
            }
            finished.insert(address(start), false);
            let mut trail = vec![(*start, list(&start["allOf"]).iter())];
            while let Some((schema, rest)) = trail.last_mut() {
                let Some(entry) = rest.next() else {
                    finished.insert(address(schema), true);
                    trail.pop();
                    continue;
                };
                let part = self.resolve(entry);
                match finished.get(&address(part)) {
                    Some(true) => {}
                    Some(false) => {
                        let at = entry.get("$ref").unwrap_or(entry);
                        self.note(Rule::RefCycle, at, "through allOf, this schema is a part of itself");
                    }
                    None => {
                        finished.insert(address(part), false);
                        trail.push((part, list(&part["allOf"]).iter()));
                    }
                }
            }
        }
    }

    fn check_mappings(&mut self) {
        for discriminator in self.all(Part::Discriminator) {
            for (_, value) in entries(&discriminator["mapping"]) {
                // In another file, # is that file's root, and only $ref is pointed at its new place.
                let Some(to) = value.as_str().filter(|to| to.starts_with("#/")) else { continue };
                if self.definition.target(to).is_some() {
                    self.references.insert(to);
                } else if self.definition.files.len() == 1 {
                    self.unresolved(value, to);
                }
            }
        }
    }

    fn check_unused_components(&mut self) {
        let root = &self.definition.root;
        let depth = if self.version == Version::V2 { 3 } else { 4 };
        let component = |to: &&str| {
            self.definition.target(&to[..to.match_indices('/').nth(depth - 1).map_or(to.len(), |(at, _)| at)])
        };
        let used: HashSet<usize> = self.references.iter().filter_map(component).map(address).collect();
        let shelves: Vec<&Value> = match self.version {
            Version::V2 => ["definitions", "parameters", "responses"].iter().map(|key| &root[key]).collect(),
            _ => {
                let shelves = entries(&root["components"]);
                shelves
                    .filter(|(key, _)| *key != "securitySchemes" && !key.starts_with("x-"))
                    .map(|(_, shelf)| shelf)
                    .collect()
            }
        };
        for (name, value) in shelves.into_iter().flat_map(entries).filter(|(name, _)| *name != "$ref") {
            // A discriminator finds the schemas that extend its own by their names.
            let is_variant =
                list(&value["allOf"]).iter().any(|part| self.resolve(part).get("discriminator").is_some());
            if !used.contains(&address(value)) && !used.contains(&address(self.resolve(value))) && !is_variant
            {
                self.note(Rule::ComponentUnused, value, format!("nothing refers to {name}")).on_key();
            }
        }
    }
}

fn has_type(value: &Value, name: &str) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => {
            name == "number" || (name == "integer" && number.as_f64().is_some_and(|n| n.fract() == 0.0))
        }
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}

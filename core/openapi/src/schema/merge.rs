//! Makes written schemas normal.
//!
//! A normal schema stands for a list of written ones that must all hold, its *heads*. The list is its
//! key, and it gets its id before it is built, so cycles end and nothing here recurses through fields.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use percent_encoding::percent_decode_str;
use serde_json::Number;
use testpion_format::definition::{Definition, entries, list};
use testpion_format::{Error, Result, Value, template};

use super::{
    Additional, Bound, Choice, ChoiceKind, Condition, Discriminator, Pattern, Rare, Schema, SchemaId,
    Schemas, Type, Types, same_value,
};
use crate::read::below;
use crate::{Fault, Pointer};

const MAX_SCHEMAS: usize = 1_000_000;
const MAX_PARTS: usize = 1_000;
const MAX_REFERENCE_CHAIN: usize = 32;
const NAMED_UNDER: [&str; 2] = ["/components/schemas", "/definitions"];

/// A written schema.
#[derive(Clone)]
struct Written<'a> {
    value: &'a Value,
    pointer: Pointer,
    /// Its `oneOf` and `anyOf` are settled, because this is one of their options.
    is_chosen: bool,
}

pub(crate) struct Normaliser<'a> {
    definition: &'a Definition,
    schemas: Schemas,
    ids: HashMap<Vec<(usize, bool)>, SchemaId>,
    waiting: Vec<(SchemaId, Vec<Written<'a>>)>,
    patterns: HashMap<&'a str, Arc<Pattern>>,
    /// The named schemas whose `allOf` includes the one at an address.
    subtypes: HashMap<usize, Vec<Written<'a>>>,
    pub faults: IndexSet<Fault>,
}

/// The written schemas that make up one normal schema, and the keywords that several may have.
#[derive(Default)]
struct Parts<'a> {
    all: Vec<Written<'a>>,
    /// One of them is a choice between null and something else.
    offers_null: bool,
    properties: IndexMap<&'a str, Vec<Written<'a>>>,
    items: Vec<Written<'a>>,
    /// By position.
    prefix_items: Vec<Vec<Written<'a>>>,
    unevaluated_items: Vec<Written<'a>>,
    additional: Vec<Written<'a>>,
}

fn address(value: &Value) -> usize {
    std::ptr::from_ref(value).addr()
}

impl<'a> Written<'a> {
    fn child(&self, value: &'a Value, keys: &[&str]) -> Self {
        Self { value, pointer: below(&self.pointer, keys), is_chosen: false }
    }

    fn each(&self, keyword: &str) -> impl Iterator<Item = Self> {
        let numbered = list(&self.value[keyword]).iter().enumerate();
        numbered.map(move |(number, value)| self.child(value, &[keyword, &number.to_string()]))
    }

    fn name(&self) -> Option<String> {
        let (folder, name) = self.pointer.rsplit_once('/')?;
        let in_other_file = folder.starts_with("/x-referenced-files/") && folder.matches('/').count() == 2;
        let is_named = in_other_file
            || folder.ends_with("/$defs")
            || NAMED_UNDER.iter().any(|own| folder.ends_with(own));
        is_named.then(|| name.replace("~1", "/").replace("~0", "~"))
    }

    /// Whether it has a keyword besides these and those that only describe it.
    fn has_more_than(&self, keywords: &[&str]) -> bool {
        entries(self.value).any(|(key, _)| {
            let is_note = matches!(key, "description" | "title" | "summary" | "$comment" | "externalDocs")
                || (key.starts_with("x-") && key != "x-nullable");
            !is_note && !keywords.contains(&key)
        })
    }

    fn is_null(&self) -> bool {
        let only_null = |values: &Value| matches!(list(values), [Value::Null]);
        self.value["type"] == "null"
            || only_null(&self.value["enum"])
            || self.value.get("const") == Some(&Value::Null)
    }
}

impl<'a> Normaliser<'a> {
    pub fn new(definition: &'a Definition) -> Self {
        let (schemas, ids, waiting, patterns, subtypes, faults) = Default::default();
        let mut normaliser = Self { definition, schemas, ids, waiting, patterns, subtypes, faults };
        for folder in NAMED_UNDER {
            for (name, value) in definition.root.pointer(folder).into_iter().flat_map(entries) {
                let own =
                    normaliser.head(Written { value, pointer: below(folder, &[name]), is_chosen: false });
                for parent in own.each("allOf").filter(|parent| parent.value.get("$ref").is_some()) {
                    let parent = normaliser.head(parent);
                    normaliser.subtypes.entry(address(parent.value)).or_default().push(own.clone());
                }
                let id = normaliser.intern(vec![own]);
                normaliser.schemas.named.insert(name.to_owned(), id);
            }
        }
        normaliser
    }

    /// The id that a written schema will have once `finish` has run.
    pub fn add(&mut self, value: &'a Value, pointer: Pointer) -> SchemaId {
        self.intern(vec![Written { value, pointer, is_chosen: false }])
    }

    /// A schema that the definition implies and does not write.
    pub fn push(&mut self, schema: Schema) -> SchemaId {
        self.schemas.all.push(schema);
        SchemaId(self.schemas.all.len() as u32 - 1)
    }

    pub fn finish(mut self) -> Result<(Schemas, Vec<Fault>)> {
        while let Some((id, heads)) = self.waiting.pop() {
            if self.schemas.all.len() > MAX_SCHEMAS {
                let message =
                    format!("the schemas combine into more than {MAX_SCHEMAS}, at #{}", heads[0].pointer);
                return Err(Error::limit(message));
            }
            self.schemas.all[id.0 as usize] = self.build(heads);
        }
        Ok((self.schemas, self.faults.into_iter().collect()))
    }

    pub fn fault(&mut self, pointer: &str, message: String) {
        self.faults.insert(Fault { pointer: pointer.to_owned(), message });
    }

    /// What a `$ref` leads to, and where that is.
    pub fn target(&mut self, reference: &str, from: &str) -> Option<(&'a Value, Pointer)> {
        let pointer = reference.strip_prefix('#').map(|own| percent_decode_str(own).decode_utf8_lossy());
        let found = pointer.and_then(|own| Some((self.definition.root.pointer(&own)?, own.into_owned())));
        if found.is_none() {
            self.fault(from, format!("the $ref {reference} leads nowhere"));
        }
        found
    }

    fn referred(&mut self, own: &Written<'a>) -> Option<Written<'a>> {
        let (value, pointer) = self.target(own.value.get("$ref")?.as_str()?, &own.pointer)?;
        Some(Written { value, pointer, is_chosen: own.is_chosen })
    }

    /// Past the wrappers that add nothing.
    fn head(&mut self, mut own: Written<'a>) -> Written<'a> {
        for _ in 0..MAX_REFERENCE_CHAIN {
            if own.value.get("$ref").is_none() || own.has_more_than(&["$ref"]) {
                return own;
            }
            match self.referred(&own) {
                Some(target) => own = target,
                None => return own,
            }
        }
        self.fault(&own.pointer, "this $ref leads only to other $refs, in a circle".into());
        own
    }

    fn intern(&mut self, written: Vec<Written<'a>>) -> SchemaId {
        let (mut key, mut heads) = (Vec::new(), Vec::new());
        for own in written {
            let head = self.head(own);
            if !key.contains(&(address(head.value), head.is_chosen)) {
                key.push((address(head.value), head.is_chosen));
                heads.push(head);
            }
        }
        key.sort_unstable();
        if let Some(id) = self.ids.get(&key) {
            return *id;
        }
        let id = self.push(Schema::default());
        self.ids.insert(key, id);
        self.waiting.push((id, heads));
        id
    }

    fn one(&mut self, holder: &Written<'a>, keyword: &str) -> Option<SchemaId> {
        let value = holder.value.get(keyword)?;
        Some(self.intern(vec![holder.child(value, &[keyword])]))
    }

    /// Follows `$ref` and `allOf`, and a choice that has only one real option.
    fn gather(&mut self, heads: Vec<Written<'a>>) -> Parts<'a> {
        let mut parts = Parts::default();
        // Each with the position of the part that includes it by `$ref` or `allOf`.
        let mut open: Vec<(Written, Option<usize>)> =
            heads.into_iter().rev().map(|head| (head, None)).collect();
        let mut holders: Vec<Option<usize>> = Vec::new();
        while let Some((mut own, holder)) = open.pop() {
            if let Some(known) = parts.all.iter().position(|known| std::ptr::eq(known.value, own.value)) {
                parts.all[known].is_chosen |= own.is_chosen;
                if std::iter::successors(holder, |inner| holders[*inner]).any(|outer| outer == known) {
                    self.fault(&own.pointer, "this schema is a part of itself".into());
                }
                continue;
            }
            if parts.all.len() >= MAX_PARTS {
                self.fault(&own.pointer, format!("a schema may be made of {MAX_PARTS} others"));
                break;
            }
            let included = self.referred(&own).into_iter().chain(own.each("allOf"));
            let mut inner: Vec<_> = included.map(|part| (part, Some(holders.len()))).collect();
            let options: Vec<Written> = own.each("oneOf").chain(own.each("anyOf")).collect();
            let (nulls, others): (Vec<_>, Vec<_>) = options.into_iter().partition(Written::is_null);
            parts.offers_null |= !nulls.is_empty() && !own.is_chosen;
            if others.is_empty() && !own.is_chosen {
                inner.extend(nulls.into_iter().map(|option| (option, None)));
            } else if others.len() == 1 && own.value.get("discriminator").is_none() && !own.is_chosen {
                inner.extend(others.into_iter().map(|option| (option, None)));
                own.is_chosen = true;
            }
            open.extend(inner.into_iter().rev());
            parts.all.push(own);
            holders.push(holder);
        }
        parts
    }

    fn build(&mut self, heads: Vec<Written<'a>>) -> Schema {
        let mut schema = Schema { pointer: heads[0].pointer.clone(), ..Schema::default() };
        let mut parts = self.gather(heads);
        let all = std::mem::take(&mut parts.all);
        schema.name = all.iter().take(3).find_map(Written::name);
        let mut rare = Rare::default();
        for own in &all {
            match own.value {
                Value::Bool(false) => schema.types = Types::NONE,
                Value::Object(keywords) => {
                    for (keyword, value) in keywords {
                        if !self.keyword(own, keyword, value, &mut schema, &mut parts) {
                            self.rare_keyword(own, keyword, value, &mut rare);
                        }
                    }
                }
                _ => {}
            }
        }
        for (name, written) in parts.properties {
            schema.properties.insert(name.to_owned(), self.intern(written));
        }
        rare.prefix_items = parts.prefix_items.into_iter().map(|written| self.intern(written)).collect();
        // Which items `contains` and `if` account for depends on the value.
        if parts.items.is_empty() && rare.contains.is_none() && rare.conditions.is_empty() {
            parts.items = parts.unevaluated_items;
        }
        if !parts.items.is_empty() {
            schema.items = Some(self.intern(parts.items));
        }
        if !parts.additional.is_empty() && schema.additional == Additional::Any {
            schema.additional = Additional::Schema(self.intern(parts.additional));
        }
        if rare != Rare::default() {
            schema.rare = Some(Box::new(rare));
        }
        self.choices(&all, &mut schema);
        let lists_null = schema.types != Types::ANY
            && schema.types.contains(Type::Null)
            && schema.allowed.as_ref().is_none_or(|allowed| allowed.contains(&Value::Null));
        schema.nullable |= parts.offers_null || lists_null;
        if schema.nullable {
            schema.types = schema.types.with(Type::Null);
        }
        schema
    }

    /// Narrows `schema` by one keyword. False when the keyword is none of the common ones.
    fn keyword(
        &mut self,
        own: &Written<'a>,
        keyword: &str,
        value: &'a Value,
        schema: &mut Schema,
        parts: &mut Parts<'a>,
    ) -> bool {
        let least = |old: Option<u64>| old.into_iter().chain(count(value)).min();
        match keyword {
            "type" => self.types(own, value, schema),
            "description" if schema.description.is_empty() => {
                schema.description = value.as_str().unwrap_or_default().to_owned();
            }
            "nullable" | "x-nullable" => schema.nullable |= value == true,
            "readOnly" => schema.read_only |= value == true,
            "writeOnly" => schema.write_only |= value == true,
            "deprecated" => schema.deprecated |= value == true,
            "enum" if !list(value).is_empty() => allow_only(schema, list(value)),
            "const" => allow_only(schema, std::slice::from_ref(value)),
            "default" if schema.default.is_none() => schema.default = Some(Box::new(value.clone())),
            "example" | "x-example" if schema.example.is_none() => {
                schema.example = Some(Box::new(value.clone()))
            }
            "examples" if schema.example.is_none() => schema.example = value.get(0).cloned().map(Box::new),
            "format" if schema.format.is_none() => schema.format = value.as_str().map(str::to_owned),
            "contentMediaType" if own.value.get("contentEncoding").is_none() => {
                let is_text =
                    value.as_str().is_some_and(|name| name.contains("json") || name.starts_with("text/"));
                if !is_text {
                    schema.format = Some("binary".into());
                }
            }
            "minLength" => schema.min_length = schema.min_length.max(count(value).unwrap_or(0)),
            "maxLength" => schema.max_length = least(schema.max_length),
            "pattern" => schema.patterns.extend(value.as_str().map(|source| self.pattern(source))),
            // Before OpenAPI 3.1, a flag makes the plain bound exclusive.
            "minimum" => tighten(&mut schema.minimum, value, own.value["exclusiveMinimum"] == true, 1.0),
            "maximum" => tighten(&mut schema.maximum, value, own.value["exclusiveMaximum"] == true, -1.0),
            "exclusiveMinimum" => tighten(&mut schema.minimum, value, true, 1.0),
            "exclusiveMaximum" => tighten(&mut schema.maximum, value, true, -1.0),
            "multipleOf" if schema.multiple_of.is_none() => schema.multiple_of = number(value),
            "items" if !value.is_array() => parts.items.push(own.child(value, &[keyword])),
            "additionalItems" if own.value["items"].is_array() => {
                parts.items.push(own.child(value, &[keyword]))
            }
            "prefixItems" | "items" => {
                let length = parts.prefix_items.len().max(list(value).len());
                parts.prefix_items.resize_with(length, Vec::new);
                for (at_position, item) in parts.prefix_items.iter_mut().zip(own.each(keyword)) {
                    at_position.push(item);
                }
            }
            "unevaluatedItems" => parts.unevaluated_items.push(own.child(value, &[keyword])),
            "minItems" => schema.min_items = schema.min_items.max(count(value).unwrap_or(0)),
            "maxItems" => schema.max_items = least(schema.max_items),
            "uniqueItems" => schema.unique_items |= value == true,
            "required" => {
                schema.required.extend(list(value).iter().filter_map(Value::as_str).map(Into::into))
            }
            "properties" => {
                for (name, field) in entries(value) {
                    parts.properties.entry(name).or_default().push(own.child(field, &[keyword, name]));
                }
            }
            // Beside `allOf`, people mean the fields of all the parts, so the two keywords read the same.
            "additionalProperties" | "unevaluatedProperties" => match value {
                Value::Bool(false) => schema.additional = Additional::Forbidden,
                Value::Object(rules) if !rules.is_empty() => {
                    parts.additional.push(own.child(value, &[keyword]))
                }
                _ => {}
            },
            _ => return false,
        }
        true
    }

    fn rare_keyword(&mut self, own: &Written<'a>, keyword: &str, value: &'a Value, rare: &mut Rare) {
        match keyword {
            "not" => rare.not.extend(self.one(own, keyword)),
            "if" => {
                let (then, otherwise) = (self.one(own, "then"), self.one(own, "else"));
                rare.conditions.extend(self.one(own, keyword).map(|test| Condition {
                    test,
                    then,
                    otherwise,
                }));
            }
            "contains" => {
                let (least, most) = (count(&own.value["minContains"]), count(&own.value["maxContains"]));
                rare.contains = self.one(own, keyword).map(|id| (id, least.unwrap_or(1), most));
            }
            "minProperties" => rare.min_properties = rare.min_properties.max(count(value).unwrap_or(0)),
            "maxProperties" => {
                rare.max_properties = rare.max_properties.into_iter().chain(count(value)).min()
            }
            "propertyNames" => rare.property_names = self.one(own, keyword),
            "patternProperties" => {
                for (source, field) in entries(value) {
                    let id = self.intern(vec![own.child(field, &[keyword, source])]);
                    rare.pattern_properties.push((self.pattern(source), id));
                }
            }
            "dependentRequired" | "dependentSchemas" | "dependencies" => {
                for (name, needed) in entries(value) {
                    let names = list(needed).iter().filter_map(Value::as_str);
                    rare.dependent_required.extend(names.map(|other| (name.to_owned(), other.to_owned())));
                    if !needed.is_array() {
                        let id = self.intern(vec![own.child(needed, &[keyword, name])]);
                        rare.dependent_schemas.push((name.to_owned(), id));
                    }
                }
            }
            _ => {}
        }
    }

    fn pattern(&mut self, source: &'a str) -> Arc<Pattern> {
        Arc::clone(self.patterns.entry(source).or_insert_with(|| Arc::new(Pattern::new(source))))
    }

    fn types(&mut self, own: &Written, value: &Value, schema: &mut Schema) {
        let names = if value.is_array() { list(value) } else { std::slice::from_ref(value) };
        let mut types = Types::NONE;
        for name in names.iter().map(template::display) {
            if name == "file" {
                schema.format = Some("binary".into());
                types = types.with(Type::String);
            } else if let Some(known) = Type::parse(&name) {
                types = types.with(known);
            } else {
                return self
                    .fault(&below(&own.pointer, &["type"]), format!("{name} is not a type of JSON Schema"));
            }
        }
        if !names.is_empty() {
            schema.types = schema.types.intersection(types);
        }
    }

    /// Each option becomes a schema of its own that includes all of `parts`.
    fn choices(&mut self, parts: &[Written<'a>], schema: &mut Schema) {
        for own in parts {
            let mut groups: Vec<(ChoiceKind, Vec<Written>)> = Vec::new();
            for (keyword, kind) in [("oneOf", ChoiceKind::OneOf), ("anyOf", ChoiceKind::AnyOf)] {
                let options: Vec<Written> = own
                    .each(keyword)
                    .filter(|option| !option.is_null())
                    .map(|option| self.head(option))
                    .collect();
                if !options.is_empty() {
                    groups.push((kind, options));
                }
            }
            let discriminator = own.value.get("discriminator");
            let field =
                discriminator.and_then(|written| written.as_str().or(written["propertyName"].as_str()));
            if field.is_some() && groups.is_empty() {
                groups.push((
                    ChoiceKind::Subtypes,
                    self.subtypes.get(&address(own.value)).cloned().unwrap_or_default(),
                ));
            }
            for (kind, mut options) in groups {
                let tags = if field.is_some() { self.tags(own, kind, &mut options) } else { Vec::new() };
                let is_part = |option: &Written| {
                    !std::ptr::eq(option.value, own.value)
                        && parts.iter().any(|part| std::ptr::eq(part.value, option.value))
                };
                if let Some(chosen) = options.iter().position(is_part) {
                    let tag = field.zip(tags.iter().find(|(_, option)| *option == chosen));
                    schema.tag = tag.map(|(field, (value, _))| Box::new((field.to_owned(), value.clone())));
                    continue;
                }
                if own.is_chosen || options.is_empty() {
                    continue;
                }
                let adds_rules = |part: &&Written| part.has_more_than(&["$ref", "allOf", "oneOf", "anyOf"]);
                let settled = || {
                    parts.iter().filter(adds_rules).map(|part| Written { is_chosen: true, ..part.clone() })
                };
                let options: Vec<SchemaId> = options
                    .into_iter()
                    .map(|option| self.intern([option].into_iter().chain(settled()).collect()))
                    .collect();
                let discriminator = field.map(|field| Discriminator {
                    field: field.to_owned(),
                    mapping: tags.into_iter().map(|(value, option)| (value, options[option])).collect(),
                });
                schema.choices.push(Choice { kind, options, discriminator });
            }
        }
    }

    /// The values of a discriminator, each with the position of the option that it names.
    fn tags(
        &mut self,
        own: &Written<'a>,
        kind: ChoiceKind,
        options: &mut Vec<Written<'a>>,
    ) -> Vec<(String, usize)> {
        let mut tags = Vec::new();
        // Reversed, so that the first option of a name is the one that stays.
        let named = options.iter().enumerate().rev().filter_map(|(at, option)| Some((option.name()?, at)));
        let positions: HashMap<String, usize> = named.collect();
        for (value, to) in entries(&own.value["discriminator"]["mapping"]) {
            let to = to.as_str().unwrap_or_default();
            // A mapping into another file is not joined as a `$ref` is, so only its last word tells.
            let name = to.rsplit('/').next().unwrap_or(to);
            if let Some(position) = positions.get(name) {
                tags.push((value.to_owned(), *position));
                continue;
            }
            let pointer = below(NAMED_UNDER[0], &[name]);
            if let Some(written) = self.definition.root.pointer(&pointer) {
                let head = self.head(Written { value: written, pointer, is_chosen: false });
                let mut position = options.iter().position(|option| std::ptr::eq(option.value, head.value));
                if position.is_none() && kind == ChoiceKind::Subtypes {
                    position = Some(options.len());
                    options.push(head);
                }
                tags.extend(position.map(|position| (value.to_owned(), position)));
            }
        }
        let field = own.value["discriminator"]["propertyName"].as_str().unwrap_or_default();
        for (position, option) in options.iter().enumerate() {
            if tags.iter().all(|(_, named)| *named != position) {
                let written = self.definition.resolve(&option.value["properties"][field]);
                let listed = written.get("const").into_iter().chain(list(&written["enum"]));
                let only = match listed.collect::<Vec<_>>()[..] {
                    [only] => Some(only),
                    _ => option.value.get("x-discriminator-value"),
                };
                let value = only.map(|only| template::display(only).into_owned()).or_else(|| option.name());
                tags.extend(value.map(|value| (value, position)));
            }
        }
        tags
    }
}

fn number(value: &Value) -> Option<Number> {
    value.as_number().cloned().or_else(|| value.as_str()?.parse().ok())
}

fn count(value: &Value) -> Option<u64> {
    number(value)?.as_f64().map(|count| count as u64)
}

fn allow_only(schema: &mut Schema, values: &[Value]) {
    match &mut schema.allowed {
        Some(allowed) => allowed.retain(|old| values.iter().any(|new| same_value(old, new))),
        None => schema.allowed = Some(values.to_vec()),
    }
}

/// Keeps the stricter bound. `side` is 1 for a minimum and -1 for a maximum.
fn tighten(bound: &mut Option<Bound>, written: &Value, exclusive: bool, side: f64) {
    let Some((value, written)) = number(written).and_then(|written| Some((written.as_f64()?, written)))
    else {
        return;
    };
    if bound.as_ref().is_none_or(|old| (value * side, exclusive) > (old.value * side, old.exclusive)) {
        *bound = Some(Bound { value, written, exclusive });
    }
}

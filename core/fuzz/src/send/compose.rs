//! Gives a step its values.

use std::sync::LazyLock;

use regex::Regex;
use testpion_format::Value;
use testpion_openapi::{
    Api, Call, Direction, Piece, Purpose, Sampler, SchemaId, Slot, Source, Type, Unique, names,
};

use super::placeholder;
use crate::step::{BODY, Edit, Given, Link, Step, TAG};
use crate::target::Target;

/// Stands in the JSON for text that is no JSON value.
pub(super) const RAW: &str = "\u{e002}";

/// Supplies what differs each time: real values for sending, or variables for a test file.
pub trait Fill {
    fn unique(&mut self, name: &str, unique: &Unique) -> Value;
    fn linked(&mut self, link: &Link) -> Option<Value>;
}

/// A step with its values.
#[derive(Clone, Debug)]
pub struct Composed<'a> {
    pub call: Call<'a>,
    /// The edit that spoils the body's text, if there is one.
    pub spoiled: Option<Given>,
    /// The texts in it that no other request has.
    pub uniques: Vec<String>,
}

/// Nothing when a record that the step names did not come about.
pub fn compose<'a>(target: &'a Target, step: &Step, fill: &mut dyn Fill) -> Option<Composed<'a>> {
    let (api, operation) = (&target.api, &target.api[step.operation]);
    let call = Call::sample(api, operation, &mut Sampler::new(&api.schemas, Purpose::LeanRequest));
    let mut composer = Composer { api, fill, made: Composed { call, spoiled: None, uniques: Vec::new() } };
    composer.start(target, step);
    let given = || target.profile(step.operation).given.iter().chain(step.all_edits());
    let (shaping, exact): (Vec<&Edit>, Vec<&Edit>) =
        given().partition(|edit| matches!(edit.given, Given::Plain | Given::Option(_) | Given::Items { .. }));
    for edit in shaping {
        composer.apply(edit)?;
    }
    // A field brings the objects around it, which may name records too.
    for edit in &exact {
        composer.holder(&edit.slot);
    }
    for need in &target.graph[step.operation].needs {
        let is_linked = step.links.iter().any(|(slot, _)| *slot == need.slot);
        if need.source == Source::Fresh {
            composer.fresh_name(&need.slot);
        } else if need.source == Source::Off {
            composer.made.call.switch_off(&need.slot);
        } else if !is_linked && !need.required {
            composer.made.call.set(&need.slot, None);
        }
    }
    for (slot, link) in &step.links {
        let value = composer.fill.linked(link)?;
        composer.link(slot, value, step);
    }
    for edit in exact {
        composer.apply(edit)?;
    }
    Some(composer.made)
}

struct Composer<'a, 'f> {
    api: &'a Api,
    fill: &'f mut dyn Fill,
    made: Composed<'a>,
}

impl Composer<'_, '_> {
    fn start(&mut self, target: &Target, step: &Step) {
        let (operation, media) = (self.made.call.operation, self.made.call.media);
        for (position, mut value) in std::mem::take(&mut self.made.call.values) {
            let parameter = &operation.parameters[position];
            // A read's own example may be the only value that exists.
            if target.reads(step.operation) {
                without_real_hosts(&parameter.name, &mut value);
            } else {
                self.freshen(parameter.schema, &parameter.name, &mut value);
            }
            self.made.call.values.insert(position, value);
        }
        let Some(mut body) = self.made.call.body.take() else { return };
        if let Some(schema) = media.and_then(|media| media.schema) {
            // A sample has one field where none is required. An edited field takes its place.
            let is_edited = step.edits.iter().any(|edit| edit.slot != BODY && edit.slot.is_within(&BODY));
            let shape = &self.api[self.api.schemas.first_option(schema)];
            if let Value::Object(fields) = &mut body
                && is_edited
                && fields.len() == 1
                && shape.required.is_empty()
                && shape.tag.is_none()
            {
                fields.clear();
            }
            self.freshen(schema, "", &mut body);
        }
        without_real_hosts("", &mut body);
        self.made.call.body = Some(body);
    }

    fn freshen(&mut self, schema: SchemaId, name: &str, value: &mut Value) {
        let Self { api, fill, made } = self;
        api.schemas.vary(schema, name, value, &mut |name, unique| {
            let value = fill.unique(name, unique);
            made.uniques.extend(value.as_str().filter(|text| text.len() >= TAG.len()).map(str::to_owned));
            value
        });
        without_real_hosts(name, value);
    }

    fn plain(&mut self, schema: SchemaId, name: &str) -> Value {
        let mut value = Sampler::new(&self.api.schemas, Purpose::LeanRequest).value(schema, name);
        self.freshen(schema, name, &mut value);
        value
    }

    fn tag(&mut self) -> String {
        let letters = Piece::Random { alphabet: ('a'..='z').collect(), length: TAG.len() };
        let tag = self.fill.unique("tag", &Unique::Text(vec![letters]));
        let tag = tag.as_str().unwrap_or(TAG).to_owned();
        self.made.uniques.push(tag.clone());
        tag
    }

    fn fresh_name(&mut self, slot: &Slot) {
        if let Some((schema, _)) = self.describe(slot) {
            let name = self.plain(schema, "name");
            self.put(slot, Some(name));
        }
    }

    /// The schema and the name of a slot.
    fn describe(&self, slot: &Slot) -> Option<(SchemaId, String)> {
        let call = &self.made.call;
        match slot {
            Slot::Parameter(at) => {
                Some((call.operation.parameters[*at].schema, call.operation.parameters[*at].name.clone()))
            }
            Slot::Field(path) => {
                let (mut schema, mut value) = (call.media?.schema?, call.body.as_ref());
                for name in path {
                    let option = |id, value: Option<&Value>| match value {
                        Some(value) => self.api.schemas.option_for(id, value, Direction::Request),
                        None => self.api.schemas.first_option(id),
                    };
                    schema = option(schema, value);
                    if let Some(items) = self.api[schema].items {
                        value = value.and_then(|list| list.get(0));
                        schema = option(items, value);
                    }
                    schema = *self.api[schema].properties.get(name)?;
                    value = value.and_then(|holder| holder.get(name));
                }
                Some((schema, path.last().cloned().unwrap_or_default()))
            }
        }
    }

    fn apply(&mut self, Edit { slot, given, .. }: &Edit) -> Option<()> {
        self.holder(slot);
        let value = match given {
            Given::Absent => None,
            Given::Plain => self.describe(slot).map(|(schema, name)| self.plain(schema, &name)),
            Given::Option(option) => Some(self.plain(*option, "")),
            Given::Value(value) if value.to_string().contains(TAG) => {
                let (text, tag) = (value.to_string(), self.tag());
                text.replace(TAG, &tag).parse().ok()
            }
            Given::Value(value) => Some(value.clone()),
            Given::Items { count, distinct } => self.items(slot, *count, *distinct),
            Given::Linked(link) => Some(self.fill.linked(link)?),
            Given::Variable(name) => Some(placeholder(name).into()),
            Given::Raw(_) | Given::Cut | Given::Labelled(_) => {
                self.made.spoiled = Some(given.clone());
                if !matches!(given, Given::Raw(_)) {
                    return Some(());
                }
                Some(RAW.into())
            }
        };
        self.put(slot, value);
        Some(())
    }

    fn items(&mut self, slot: &Slot, count: usize, distinct: bool) -> Option<Value> {
        let (schema, name) = self.describe(slot)?;
        let item = self.api[self.api.schemas.first_option(schema)].items.unwrap_or(schema);
        let mut items = vec![self.plain(item, &name)];
        while items.len() < count {
            let mut next = if distinct { self.plain(item, "name") } else { items[0].clone() };
            if distinct && items.contains(&next) {
                next = self.api.schemas.other_than(item, &name, &items).unwrap_or(next);
                without_real_hosts(&name, &mut next);
            }
            items.push(next);
        }
        Some(items.into())
    }

    fn link(&mut self, slot: &Slot, mut value: Value, step: &Step) {
        let schema = self.describe(slot).map(|(id, _)| &self.api[self.api.schemas.first_option(id)]);
        if value.is_number() && schema.is_some_and(|schema| schema.kind() == Some(Type::String)) {
            value = value.to_string().into();
        }
        let repeats = step.all_edits().find_map(|edit| match edit.given {
            Given::Items { count, .. } if edit.slot == *slot => Some(count),
            _ => None,
        });
        self.made.call.set(slot, Some(repeats.map_or(value.clone(), |count| vec![value; count].into())));
    }

    /// Adds the objects that hold a field, where the request lacks them.
    fn holder(&mut self, slot: &Slot) {
        let Slot::Field(path) = slot else { return };
        for length in 1..path.len() {
            let outer = Slot::Field(path[..length].to_vec());
            let is_there = self.made.call.get(&outer).is_some_and(Value::is_object);
            if !is_there && let Some((schema, name)) = self.describe(&outer) {
                let value = self.plain(schema, &name);
                self.put(&outer, Some(value));
            }
        }
    }

    /// Unlike `Call::set`, this gives a list exactly the value, and changes only a list's first item.
    fn put(&mut self, slot: &Slot, value: Option<Value>) {
        let call = &mut self.made.call;
        match (slot, value) {
            (Slot::Parameter(at), Some(value)) => drop(call.values.insert(*at, value)),
            (Slot::Parameter(at), None) => drop(call.values.remove(at)),
            (Slot::Field(path), value) => {
                let Some((name, outer)) = path.split_last() else {
                    call.body = value;
                    return;
                };
                let mut holder = call.body.as_mut().and_then(first_item);
                for name in outer {
                    holder = holder.and_then(|own| own.get_mut(name)).and_then(first_item);
                }
                match (holder.and_then(Value::as_object_mut), value) {
                    (Some(fields), Some(value)) => drop(fields.insert(name.clone(), value)),
                    (Some(fields), None) => drop(fields.shift_remove(name)),
                    (None, _) => {}
                }
            }
        }
    }
}

fn first_item(value: &mut Value) -> Option<&mut Value> {
    if value.is_array() { value.get_mut(0) } else { Some(value) }
}

/// Samples and a definition's examples may name hosts, which a server could call or send mail to.
pub fn without_real_hosts(name: &str, value: &mut Value) {
    static HOSTS: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
        [
            (r"(://)[^/?#\s]+", "${1}example.invalid"),
            (r"^([^@\s/]+@)[\w.-]+\.\w+$", "${1}example.com"),
            (r"^\d+(\.\d+){3}\b", "192.0.2.1"),
            (r"^(localhost|[\w-]+(\.[\w-]+)*\.[A-Za-z]{2,})\b([:/]|$)", "example.invalid$3"),
        ]
        .map(|(pattern, host)| (Regex::new(pattern).expect("the pattern is valid"), host))
    });
    match value {
        Value::String(text) if text.contains(['.', ':']) || text == "localhost" => {
            // `report.pdf` and `1.2.3.4` are hosts only in a field that is for one.
            let is_host = crate::cases::is_address(name) || names::mentions(name, "address target origin");
            for (pattern, host) in &HOSTS[..if is_host { 4 } else { 2 }] {
                *text = pattern.replace_all(text, *host).into_owned();
            }
        }
        Value::Array(items) => {
            for item in items {
                without_real_hosts(name, item);
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                without_real_hosts(name, field);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_value_names_a_real_host() {
        let mut value = json!({
            "callback": "see https://user@hooks.acme.io:8443/in?a=1", "owner": { "contact": "ann@acme.io" },
            "hosts": ["db.acme.io:5432", "localhost"], "ip": "10.0.0.7", "file": "report.pdf"
        });
        without_real_hosts("", &mut value);
        let expected = json!({
            "callback": "see https://example.invalid/in?a=1", "owner": { "contact": "ann@example.com" },
            "hosts": ["example.invalid:5432", "example.invalid"], "ip": "192.0.2.1", "file": "report.pdf"
        });
        assert_eq!(value, expected);
    }
}

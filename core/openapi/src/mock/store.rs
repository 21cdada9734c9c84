//! The records of a stateful mock.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use testpion_format::definition::entries;
use testpion_format::{Map, Value, template};

use crate::{
    Api, Call, Direction, Graph, Key, Media, Method, Operation, Place, Purpose, Record, ResourceId, Sampler,
    SchemaId, SentRequest, Source, Type, names,
};

const MAX_RECORDS: usize = 100_000;
/// Of memory, as `weight` reckons it.
const MAX_BYTES: usize = if cfg!(test) { 1 << 20 } else { 256 << 20 };

/// What a path may call a record of a resource.
type Name = (ResourceId, Key, String);

/// Records by their number, which counts up and is never used twice.
#[derive(Default)]
pub(super) struct Store {
    records: BTreeMap<u64, Stored>,
    /// The records that have a text as one of their keys.
    by_key: HashMap<Name, BTreeSet<u64>>,
    by_resource: HashMap<ResourceId, BTreeSet<u64>>,
    /// Each record after each of its parents.
    by_parent: BTreeSet<(u64, u64)>,
    last: u64,
    bytes: usize,
}

struct Stored {
    resource: ResourceId,
    /// The records in the path that created it.
    parents: Vec<u64>,
    fields: Map,
    names: Vec<Name>,
}

impl Stored {
    fn weight(&self) -> usize {
        weight_of_fields(&self.fields) + self.names.iter().map(|(.., text)| 2 * text.len()).sum::<usize>()
    }
}

/// About the memory that a value takes. A list of small numbers takes many times its text.
fn weight(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Number(number) => number.as_str().len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(fields) => weight_of_fields(fields),
            _ => 0,
        }
}

fn weight_of_fields(fields: &Map) -> usize {
    fields.iter().map(|(name, value)| size_of::<Value>() + name.len() + weight(value)).sum()
}

/// Why a request cannot be answered from the store.
pub(super) enum Missing {
    InPath(String),
    InBody(String),
    Room,
}

#[derive(Default)]
pub(super) struct Answered {
    pub body: Option<Value>,
    pub location: Option<String>,
}

impl Store {
    /// Nothing for an operation that is about no record, which gets its example.
    pub fn answer(
        &mut self,
        api: &Api,
        graph: &Graph,
        operation: &Operation,
        sent: SentRequest,
    ) -> Result<Option<Answered>, Missing> {
        let call = call_of(api, operation, sent);
        let path = self.named(graph, &call)?;
        let usual = |id: ResourceId| graph[id].variant_of.unwrap_or(id);
        if let Some(index) = graph.resources.iter().position(|own| own.create == operation.id) {
            return self.create(graph, ResourceId(index), &call, path, sent.url).map(Some);
        }
        if let Some(index) = graph.resources.iter().position(|own| own.list == Some(operation.id)) {
            let resource = usual(ResourceId(index));
            let is_listed = |own: &&Stored| {
                own.resource == resource && path.iter().all(|parent| own.parents.contains(parent))
            };
            let numbers = match path.last() {
                Some(parent) => self.children(*parent),
                None => self.by_resource.get(&resource).into_iter().flatten().copied().collect(),
            };
            let listed =
                numbers.iter().map(|number| &self.records[number]).filter(is_listed).map(|own| &own.fields);
            return Ok(Some(Answered { body: page(&call, listed.collect()), location: None }));
        }
        let Some((number, stored)) =
            path.last().and_then(|number| Some((*number, self.records.get_mut(number)?)))
        else {
            return Ok(None);
        };
        let resource = &graph[stored.resource];
        if resource.updates.contains(&operation.id) {
            let sent = Record::sent_to(api, operation, &resource.noun);
            let mut fields = stored.fields.clone();
            if operation.method == Method::Put {
                let is_required =
                    |name: &String| resource.record.schema.is_none_or(|id| api[id].required.contains(name));
                let is_writable = |name: &String| {
                    sent.schema
                        .and_then(|id| api[id].properties.get(name))
                        .is_some_and(|id| !api[*id].read_only)
                };
                fields.retain(|name, _| is_required(name) || !is_writable(name));
            }
            fields.extend(taken(&call, &sent));
            let bytes = self.bytes - weight_of_fields(&stored.fields) + weight_of_fields(&fields);
            if bytes > MAX_BYTES {
                return Err(Missing::Room);
            }
            (self.bytes, stored.fields) = (bytes, fields);
        }
        let shown = Record::answered_by(api, operation, &resource.noun);
        let is_own = resource.read == Some(operation.id)
            || resource.updates.contains(&operation.id)
            || (shown.schema.is_some() && shown.schema == resource.record.schema);
        let body = is_own
            .then(|| within(api, operation, &shown.path, fitted(api, operation, &shown, &stored.fields)));
        if resource.delete == Some(operation.id) {
            for own in self.children(number).into_iter().chain([number]) {
                self.remove(own);
            }
        }
        Ok(Some(Answered { body, location: None }))
    }

    fn children(&self, parent: u64) -> Vec<u64> {
        self.by_parent.range((parent, 0)..=(parent, u64::MAX)).map(|(_, child)| *child).collect()
    }

    fn insert(&mut self, stored: Stored) -> Result<(), Missing> {
        let bytes = self.bytes + stored.weight();
        if bytes > MAX_BYTES || self.records.len() >= MAX_RECORDS {
            return Err(Missing::Room);
        }
        self.bytes = bytes;
        for name in &stored.names {
            self.by_key.entry(name.clone()).or_default().insert(self.last);
        }
        self.by_resource.entry(stored.resource).or_default().insert(self.last);
        self.by_parent.extend(stored.parents.iter().map(|parent| (*parent, self.last)));
        self.records.insert(self.last, stored);
        Ok(())
    }

    fn remove(&mut self, number: u64) {
        let Some(stored) = self.records.remove(&number) else { return };
        self.bytes -= stored.weight();
        for name in &stored.names {
            if self.by_key.get_mut(name).is_some_and(|numbers| numbers.remove(&number) && numbers.is_empty())
            {
                self.by_key.remove(name);
            }
        }
        self.by_resource.entry(stored.resource).or_default().remove(&number);
        for parent in stored.parents {
            self.by_parent.remove(&(parent, number));
        }
    }

    /// The records that the path names, outermost first. Those that the body names must exist too.
    fn named(&self, graph: &Graph, call: &Call) -> Result<Vec<u64>, Missing> {
        let mut path: Vec<u64> = Vec::new();
        for need in &graph[call.operation.id].needs {
            let (Source::Made(resource, key), Some(value)) = (&need.source, call.get(&need.slot)) else {
                continue;
            };
            if value.is_null() || value.is_array() {
                continue;
            }
            let is_in_path = need.slot.is_in_path(call.operation);
            let is_there = |number: &&u64| {
                self.records.get(number).is_some_and(|own| {
                    let is_parent = |outer: &&u64| {
                        own.parents
                            .iter()
                            .filter_map(|parent| self.records.get(parent))
                            .any(|parent| parent.resource == self.records[*outer].resource)
                    };
                    !is_in_path || path.iter().filter(is_parent).all(|outer| own.parents.contains(outer))
                })
            };
            let numbers = self.by_key.get(&(*resource, key.clone(), template::display(value).into_owned()));
            match numbers.into_iter().flatten().rfind(is_there) {
                Some(number) if is_in_path => path.push(*number),
                Some(_) => {}
                None if is_in_path => return Err(Missing::InPath(graph[*resource].noun.clone())),
                None => return Err(Missing::InBody(graph[*resource].noun.clone())),
            }
        }
        // Of several parameters that name one record together, the last is the most telling.
        let mut kept: Vec<u64> = Vec::new();
        for number in path {
            kept.pop_if(|last| self.records[last].resource == self.records[&number].resource);
            kept.push(number);
        }
        Ok(kept)
    }

    fn create(
        &mut self,
        graph: &Graph,
        id: ResourceId,
        call: &Call,
        parents: Vec<u64>,
        url: &str,
    ) -> Result<Answered, Missing> {
        self.last += 1;
        let (api, shown, usual) = (call.api, &graph[id].record, graph[id].variant_of.unwrap_or(id));
        let mut keys: Vec<&Key> = Vec::new();
        for need in graph.plans.iter().flat_map(|plan| &plan.needs) {
            match &need.source {
                Source::Made(own, key) if *own == usual && !keys.contains(&key) => keys.push(key),
                _ => {}
            }
        }
        let mut fields = Map::new();
        let mut sampler = Sampler::new(&api.schemas, Purpose::Response).unique(self.last);
        let holder = shown.schema.map(|id| &api[id]);
        let is_key = |name: &str| {
            name == "id" || keys.iter().any(|key| matches!(key, Key::Response(path) if path.get(shown.path.len()).is_some_and(|own| own == name)))
        };
        let sent = Record::sent_to(api, call.operation, &graph[id].noun);
        for (name, field) in holder.into_iter().flat_map(|holder| &holder.properties) {
            let is_servers = api[*field].read_only || !sent.fields.contains_key(name);
            if is_key(name)
                && api[*field].kind() == Some(Type::Integer)
                && api.schemas.accepts(*field, &self.last.into(), Direction::Response)
            {
                fields.insert(name.clone(), self.last.into());
            } else if is_servers
                || is_key(name)
                || api[*field].default.is_some()
                || holder.is_some_and(|holder| holder.required.contains(name))
            {
                fields.insert(name.clone(), sampler.value(*field, if is_key(name) { "id" } else { name }));
            }
        }
        if holder.is_none_or(|holder| holder.properties.is_empty()) {
            fields.insert("id".into(), self.last.into());
        }
        // A child says whose it is.
        for (parameter, value) in call.sent(Place::Path) {
            if let Some(name) = shown
                .field(&names::plain(&parameter.name))
                .filter(|name| !is_key(name) && shown.fields[*name] == Some(Type::of(value)))
            {
                fields.insert(name.to_owned(), value.clone());
            }
        }
        fields.extend(taken(call, &sent));
        let body = within(api, call.operation, &shown.path, fitted(api, call.operation, shown, &fields));
        let path = crate::routes::path_of(url).trim_end_matches('/');
        let location = format!(
            "{path}/{}",
            fields
                .get("id")
                .map_or_else(|| self.last.to_string(), |id| crate::encode_segment(&template::display(id)))
        );
        let name = |key: &&Key| {
            let value = key.value(call, &body, Some(&location))?;
            Some((usual, (*key).clone(), template::display(&value).into_owned()))
        };
        let names = keys.iter().filter_map(name).collect();
        self.insert(Stored { resource: usual, parents, fields, names })?;
        Ok(Answered { body: Some(body), location: keys.contains(&&Key::Location).then_some(location) })
    }
}

fn call_of<'a>(api: &'a Api, operation: &'a Operation, sent: SentRequest) -> Call<'a> {
    let values = api.parameter_values(operation, sent).into_iter().enumerate();
    let content_type = sent.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("content-type"));
    let media = operation
        .body
        .as_ref()
        .zip(content_type)
        .and_then(|(body, (_, name))| Media::find(&body.content, name));
    let body = media.and_then(|media| match media.essence().as_str() {
        "application/x-www-form-urlencoded" => Some(api.form_value(media, sent.body)),
        _ => serde_json::from_slice(sent.body).ok(),
    });
    let values = values.filter_map(|(position, (_, value))| Some((position, value?))).collect();
    Call { api, operation, values, media, body }
}

/// The fields of a request that a client may set.
fn taken(call: &Call, sent: &Record) -> Map {
    let record =
        call.body.as_ref().and_then(|body| sent.path.iter().try_fold(body, |holder, name| holder.get(name)));
    let option = record.and_then(|record| option_of(call.api, call.media, sent, record));
    let known = option.map(|id| &call.api[id].properties).filter(|known| !known.is_empty());
    let may_set = |name: &str| {
        known.is_none_or(|known| {
            known.get(name).is_some_and(|id| !call.api[*id].read_only && !call.api[*id].write_only)
        })
    };
    record
        .into_iter()
        .flat_map(entries)
        .filter(|(name, _)| may_set(name))
        .map(|(name, value)| (name.to_owned(), value.clone()))
        .collect()
}

/// The schema of a record in a body: of several options, the one that `value` is.
fn option_of(api: &Api, media: Option<&Media>, record: &Record, value: &Value) -> Option<SchemaId> {
    let there = api.schemas.field(media?.schema?, &record.path)?;
    let items = api[api.schemas.first_option(there)].items;
    Some(api.schemas.option_for(items.unwrap_or(there), value, Direction::Request))
}

/// A stored record with the fields that one response documents.
fn fitted(api: &Api, operation: &Operation, shown: &Record, fields: &Map) -> Value {
    let option = option_of(api, operation.result(), shown, &fields.clone().into());
    let Some(schema) = option.map(|id| &api[id]).filter(|schema| !schema.properties.is_empty()) else {
        return fields.clone().into();
    };
    let mut record = Map::new();
    for (name, id) in schema.properties.iter().filter(|(_, id)| !api[**id].write_only) {
        let stored =
            fields.get(name).filter(|value| api.schemas.accepts(*id, value, Direction::Response)).cloned();
        let made = || {
            schema
                .required
                .contains(name)
                .then(|| Sampler::new(&api.schemas, Purpose::Response).value(*id, name))
        };
        record.extend(stored.or_else(made).map(|value| (name.clone(), value)));
    }
    record.into()
}

/// The operation's example with `value` at the place that some names lead to.
fn within(api: &Api, operation: &Operation, path: &[String], value: Value) -> Value {
    let Some(media) = operation.result() else { return value };
    if path.is_empty() {
        return value;
    }
    let mut whole = media.sample(api);
    let mut place = &mut whole;
    for name in path {
        if !place.is_object() {
            *place = Map::new().into();
        }
        place = &mut place[name];
    }
    *place = value;
    whole
}

/// The records that fit the query's filters, cut to its page.
fn page(call: &Call, mut records: Vec<&Map>) -> Option<Value> {
    let (api, shown) = (call.api, Record::listed_by(call.api, call.operation)?);
    let (mut size, mut offset, mut number) = (usize::MAX, 0, None);
    for (position, parameter) in
        call.operation.parameters.iter().enumerate().filter(|(_, own)| own.place == Place::Query)
    {
        let (schema, plain) = (&api[parameter.schema], names::plain(&parameter.name));
        let count = call
            .values
            .get(&position)
            .or(schema.default.as_deref())
            .and_then(Value::as_u64)
            .map(|count| count as usize);
        match (call.values.get(&position), shown.field(&plain)) {
            _ if names::is_page_size(&plain) => size = count.unwrap_or(size),
            _ if names::is_among(&plain, "offset skip") => offset = count.unwrap_or(0),
            _ if plain == "page" => {
                let first = schema.minimum.as_ref().map_or(1, |low| low.value as usize);
                number = count.map(|count| count.saturating_sub(first));
            }
            (Some(wanted), Some(field)) => {
                let wanted = wanted.as_array().map_or(std::slice::from_ref(wanted), Vec::as_slice);
                records.retain(|record| {
                    record.get(field).is_some_and(|own| {
                        wanted.iter().any(|one| template::display(one) == template::display(own))
                    })
                });
            }
            (Some(Value::String(text)), None) if names::is_among(&plain, "q query search") => {
                records
                    .retain(|record| record.values().filter_map(Value::as_str).any(|own| own.contains(text)));
            }
            _ => {}
        }
    }
    let (total, start) = (records.len(), number.map_or(offset, |number| number.saturating_mul(size)));
    let items =
        records.into_iter().skip(start).take(size).map(|record| fitted(api, call.operation, &shown, record));
    let mut whole = within(api, call.operation, &shown.path, items.collect());
    for (name, value) in whole.as_object_mut().into_iter().flatten() {
        if value.is_number() && names::is_among(&names::plain(name), "total count totalcount totalitems") {
            *value = total.into();
        }
    }
    Some(whole)
}

//! What every generated file is written from.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use testpion_format::{Error, Result, Value};
use testpion_openapi::{
    Aim, Api, Graph, Key, Need, Operation, OperationId, Place, Record, ResourceId, Schema, Slot,
    Source as Origin, names,
};

use super::texts;

/// A definition with what its graph implies.
pub(super) struct Source<'a> {
    pub api: &'a Api,
    pub graph: Graph,
    /// The definition's path in the workspace. Nothing when it was made from a collection, whose
    /// `{{name}}`s are the user's own templates and which has no contract to check.
    pub spec: Option<&'a str>,
    /// For a field that only an example describes.
    pub any: Schema,
    /// The record that each operation is sent, once it has been asked for.
    pub sent: Vec<OnceLock<Record>>,
    /// A 403 does not stand for wrong credentials, as it may where every operation has it and none a 401.
    pub tells_rights_from_credentials: bool,
    pub keys_without_parents: HashMap<ResourceId, Key>,
    /// The fields of each create by which other requests name its record, since its answer does not.
    pub sent_keys: HashSet<(OperationId, Slot)>,
    /// In plain form, the fields that paths name a resource's records by.
    keys: HashMap<ResourceId, HashSet<String>>,
    lists: HashMap<OperationId, ResourceId>,
    /// Operations on a record that neither update nor delete it, such as `cancel`.
    actions: HashMap<ResourceId, Vec<&'a Operation>>,
}

impl<'a> Source<'a> {
    pub fn new(api: &'a Api, spec: Option<&'a str>) -> Result<Self> {
        if api.operations.is_empty() {
            return Err(Error::parse("the definition has no operations under `paths`"));
        }
        let graph = Graph::of(api);
        let (mut keys, mut lists, mut actions): (HashMap<_, HashSet<_>>, HashMap<_, _>, HashMap<_, Vec<_>>) =
            Default::default();
        for (operation, plan) in api.operations.iter().zip(&graph.plans) {
            for need in plan.needs.iter().filter(|need| matches!(need.slot, Slot::Parameter(_))) {
                if let Origin::Made(id, Key::Response(path) | Key::Sent(Slot::Field(path))) = &need.source {
                    keys.entry(*id).or_default().extend(path.last().map(|name| names::plain(name)));
                } else if let Origin::Made(id, Key::Sent(Slot::Parameter(position))) = &need.source {
                    keys.entry(*id)
                        .or_default()
                        .insert(names::plain(&api[graph[*id].create].parameters[*position].name));
                }
            }
            if let Aim::Changes(id) = plan.aim
                && graph[id].delete != Some(operation.id)
                && !graph[id].updates.contains(&operation.id)
            {
                actions.entry(id).or_default().push(operation);
            }
        }
        for (index, resource) in graph.resources.iter().enumerate() {
            if let Some(list) = resource.list.filter(|list| graph[*list].aim == Aim::Reads)
                && graph.can_create(ResourceId(index))
            {
                lists.entry(list).or_insert(ResourceId(index));
            }
        }
        let sent_key = |need: &Need| match &need.source {
            Origin::Made(id, Key::Sent(slot)) if need.required => Some((graph[*id].create, slot.clone())),
            _ => None,
        };
        let sent_keys = graph.plans.iter().flat_map(|plan| &plan.needs).filter_map(sent_key).collect();
        let guarded = || api.operations.iter().filter(|own| own.needs_credentials());
        let tells_rights_from_credentials = guarded().any(|own| documents(own, 401) || !documents(own, 403));
        Ok(Self {
            api,
            keys_without_parents: graph.keys_without_parents(),
            graph,
            spec,
            any: Schema::default(),
            sent: vec![OnceLock::new(); api.operations.len()],
            tells_rights_from_credentials,
            sent_keys,
            keys,
            lists,
            actions,
        })
    }

    pub fn literal(&self, value: Value) -> Value {
        if self.spec.is_some() { texts::literal(value) } else { value }
    }

    /// Whether a record with another value in this field might no longer be found at its address.
    pub fn is_key(&self, resource: ResourceId, field: &str) -> bool {
        let Some(keys) = self.keys.get(&self.graph[resource].variant_of.unwrap_or(resource)) else {
            return false;
        };
        // A server may make the slug from the name, unless it wants to be told the slug.
        let is_made_up = |key: &String| {
            let given = self.fields(&self.api[self.graph[resource].create]);
            !given.iter().any(|own| own.required && names::plain(&own.name) == *key)
        };
        let is_named = || {
            keys.iter()
                .any(|key| !key.ends_with("id") && !names::is_among(key, "pk number") && is_made_up(key))
        };
        keys.contains(&names::plain(field)) || (names::mentions(field, "name title username") && is_named())
    }

    /// Of a read whose only success is a redirect, which may lead to another host: its statuses.
    pub fn redirects(&self, operation: &Operation) -> Vec<u16> {
        let is_read = self.graph[operation.id].aim == Aim::Reads;
        [301, 302, 303, 307, 308].into_iter().filter(|own| is_read && operation.succeeds_with(*own)).collect()
    }

    /// The resource whose records an operation lists.
    pub fn listed_by(&self, operation: &Operation) -> Option<ResourceId> {
        self.lists.get(&operation.id).copied()
    }

    pub fn actions_on(&self, resource: ResourceId) -> &[&'a Operation] {
        self.actions.get(&resource).map_or(&[], Vec::as_slice)
    }

    /// An operation of a resource, if it can be sent with nothing but our own records.
    pub fn usable(&self, id: Option<OperationId>) -> Option<&'a Operation> {
        let plan = &self.graph[id?];
        let is_known = plan.needs.iter().all(|need| !need.required || need.source != Origin::Unknown);
        (is_known && !matches!(plan.aim, Aim::Unsafe(_))).then_some(&self.api[id?])
    }

    pub fn answer(&self, operation: &Operation, resource: Option<ResourceId>) -> Record {
        Record::answered_by(self.api, operation, resource.map_or("", |id| &self.graph[id].noun))
    }

    /// The field that tells one record from another, among those of `shown`.
    pub fn identity(&self, resource: ResourceId, shown: &Record) -> Option<(String, Key)> {
        let own = &self.graph[resource];
        let address = own.read.or(own.delete).and_then(|id| {
            let mut needs = self.graph[id].needs.iter().rev();
            needs.find_map(|need| match (&need.slot, &need.source) {
                (Slot::Parameter(_), Origin::Made(_, key)) => Some(key.clone()),
                _ => None,
            })
        });
        let by_id = own.record.field("id").map(|id| Key::Response(own.record.path_to(id)));
        // An id that is free text may be that of something else, as a tag has its commit's.
        let id = own.record.schema.and_then(|record| self.api[record].properties.get("id"));
        let keys = if id.is_some_and(|id| self.api[*id].is_free_text()) {
            [address, by_id]
        } else {
            [by_id, address]
        };
        keys.into_iter().flatten().find_map(|key| {
            let field = match &key {
                Key::Response(path) | Key::Sent(Slot::Field(path)) => path.last()?.clone(),
                Key::Sent(Slot::Parameter(position)) => {
                    self.api[own.create].parameters[*position].name.clone()
                }
                Key::Location => "id".to_owned(),
            };
            shown.fields.contains_key(&field).then_some((field, key))
        })
    }
}

/// What a test of an operation is called.
pub(super) fn title(operation: &Operation) -> String {
    match (&operation.name, operation.summary.is_empty()) {
        (Some(name), true) if name.contains(char::is_alphabetic) => {
            let words = names::words(name).join(" ");
            let mut letters = words.chars();
            letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
        }
        _ => operation.title(),
    }
}

/// Whether the summary or the description has one of these words.
pub(super) fn speaks_of(operation: &Operation, words: &str) -> bool {
    names::mentions(&operation.summary, words) || names::mentions(&operation.description, words)
}

/// Whether a status is documented by its own code.
pub(super) fn documents(operation: &Operation, status: u16) -> bool {
    operation.responses.iter().any(|response| response.status == testpion_openapi::Status::Code(status))
}

/// The position of the query parameter with one of these names, in plain form.
pub(super) fn query_named(operation: &Operation, plain: &str) -> Option<usize> {
    operation
        .parameters
        .iter()
        .position(|own| own.place == Place::Query && names::is_among(&names::plain(&own.name), plain))
}

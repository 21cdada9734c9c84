//! Which operation makes what another needs, and which operations can be aimed at our own records.
//!
//! To call an operation, meet each required [`Need`] of its [`Plan`]: create a record of each
//! resource named, which has a plan of its own, and copy the record's [`Key`] into the slot. Within
//! one call and all that it needs, use one record of each resource, so that a child is asked for
//! under its own parent. Remove the records afterwards, newest first.

mod acting;
mod aim;
mod confine;
mod keys;
mod needs;
mod outline;
mod receipts;
mod record;
mod resources;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::ops::Index;

pub use record::Record;
use testpion_format::Value;

use crate::{Api, Call, Login, Operation, OperationId, Place};

/// What a definition implies about its records. Index it with an `OperationId` or a `ResourceId`.
#[derive(Debug)]
pub struct Graph {
    pub resources: Vec<Resource>,
    /// One for each operation, in the same order.
    pub plans: Vec<Plan>,
    pub login: Option<Login>,
}

/// A position in `Graph::resources`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ResourceId(pub usize);

/// A kind of record, as one operation creates it.
#[derive(Clone, Debug)]
pub struct Resource {
    /// In words: `patient`, `line item`.
    pub noun: String,
    pub create: OperationId,
    /// The record as `create` answers with it.
    pub record: Record,
    /// That answer is a record of another kind, so `record` has only the fields that name this one.
    pub has_receipt: bool,
    pub list: Option<OperationId>,
    pub read: Option<OperationId>,
    /// PATCH before PUT.
    pub updates: Vec<OperationId>,
    pub delete: Option<OperationId>,
    /// Another way to create the records of this resource, such as under an organisation. Operations
    /// on them name that resource in their needs, `read` and `delete` included.
    pub variant_of: Option<ResourceId>,
}

/// How to call one operation.
#[derive(Clone, Debug)]
pub struct Plan {
    /// Those of the path first, in its order.
    pub needs: Vec<Need>,
    pub aim: Aim,
    /// What sets up the thing that this operation reads or removes, as a PUT of the same path does.
    pub after: Option<OperationId>,
}

/// What calling an operation does, once its needs are met.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Aim {
    /// Changes nothing. A search by POST counts.
    Reads,
    LogsIn,
    Creates(ResourceId),
    /// Changes or deletes our own record of this resource, or something under it.
    Changes(ResourceId),
    /// Must not be sent. The reason completes "Not sent: …".
    Unsafe(String),
}

/// A part of a request that must name something that exists.
#[derive(Clone, Debug, PartialEq)]
pub struct Need {
    pub slot: Slot,
    /// An optional one is met or left out, never sent as a sample.
    pub required: bool,
    pub source: Source,
    /// An earlier need has the same resource, and this one means another record: `to` after `from`.
    pub is_another: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// By position in the operation's parameters.
    Parameter(usize),
    /// The names that lead to a field of the body. A list on the way stands for its items.
    Field(Vec<String>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Made(ResourceId, Key),
    /// A value at a JSONPath of what a GET with no required parameters answers. It is not ours.
    Listed(OperationId, String),
    /// The name of the record that this call creates. It must be one that nothing has yet.
    Fresh,
    /// A flag such as `isDefault`, which would change another record. Where it is sent at all, it is false.
    Off,
    Unknown,
}

/// Where the call that created a record has a value that names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    /// The names that lead to a field of the response.
    Response(Vec<String>),
    /// What was sent.
    Sent(Slot),
    /// The last segment of the Location header.
    Location,
}

impl Graph {
    pub fn of(api: &Api) -> Self {
        let login = api.login().cloned();
        let found = resources::find(api, login.as_ref().map(|login| login.operation));
        let needs = api.operations.iter().map(|operation| needs::of(&found, operation)).collect();
        let plans = aim::plans(&found, needs, login.as_ref());
        Self { resources: found.resources, plans, login }
    }

    /// Whether records of a resource can be created safely.
    pub fn can_create(&self, resource: ResourceId) -> bool {
        self[self[resource].create].aim == Aim::Creates(resource)
    }

    /// The resource whose record a new one of `resource` is created under.
    pub fn parent(&self, resource: ResourceId) -> Option<ResourceId> {
        self[self[resource].create].subject()
    }

    /// Whether a new record of one resource may name a record of another, directly or through others.
    pub fn refers_to(&self, from: ResourceId, to: ResourceId) -> bool {
        let (mut open, mut seen) = (vec![from], HashSet::from([from]));
        while let Some(resource) = open.pop() {
            for need in &self[self[resource].create].needs {
                match need.source {
                    Source::Made(named, _) if named == to => return true,
                    Source::Made(named, _) if seen.insert(named) => open.push(named),
                    _ => {}
                }
            }
        }
        false
    }

    /// The key of each resource whose records some write names with no parent of ours before them. A create
    /// may answer with a record that was there already, and such a write would then change it.
    pub fn keys_without_parents(&self) -> HashMap<ResourceId, Key> {
        let mut keys = HashMap::new();
        for plan in &self.plans {
            let is_written_to = |need: &&Need| match plan.aim {
                Aim::Changes(_) => need.required,
                Aim::Creates(_) => need.required && matches!(need.slot, Slot::Parameter(_)),
                _ => false,
            };
            let mut named = plan.needs.iter().filter(is_written_to).filter_map(|need| match &need.source {
                Source::Made(resource, key) => Some((*resource, key)),
                _ => None,
            });
            let Some(first) = named.next() else { continue };
            // Of several parameters that name one record together, the last is the most telling.
            let (resource, key) =
                named.take_while(|(resource, _)| *resource == first.0).last().unwrap_or(first);
            keys.entry(resource).or_insert_with(|| key.clone());
        }
        for (index, resource) in self.resources.iter().enumerate() {
            if let Some(key) = resource.variant_of.and_then(|usual| keys.get(&usual)).cloned() {
                keys.insert(ResourceId(index), key);
            }
        }
        // A name that we made up is no other record's.
        keys.retain(|_, key| !matches!(key, Key::Sent(Slot::Parameter(_))));
        keys
    }

    /// Whether a record can be deleted, or goes with a parent that can.
    pub fn can_remove(&self, resource: ResourceId) -> bool {
        let is_safe = |delete: OperationId| matches!(self[delete].aim, Aim::Changes(_));
        self.can_create(resource)
            && (self[resource].delete.is_some_and(is_safe)
                || self.parent(resource).is_some_and(|parent| self.can_remove(parent)))
    }
}

impl Plan {
    /// The needs that name something.
    pub fn references(&self) -> impl Iterator<Item = &Need> {
        self.needs.iter().filter(|need| need.source != Source::Off)
    }

    /// The resource of the last record that the path names.
    pub fn subject(&self) -> Option<ResourceId> {
        self.needs.iter().rev().find_map(|need| match (&need.slot, &need.source) {
            (Slot::Parameter(_), Source::Made(resource, _)) if need.required => Some(*resource),
            _ => None,
        })
    }
}

impl Slot {
    pub fn is_in_path(&self, operation: &Operation) -> bool {
        matches!(self, Self::Parameter(at) if operation.parameters[*at].place == Place::Path)
    }

    /// Whether it is `outer` or lies within it.
    pub fn is_within(&self, outer: &Self) -> bool {
        match (self, outer) {
            (Self::Field(inner), Self::Field(outer)) => inner.starts_with(outer),
            _ => self == outer,
        }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.is_within(other) || other.is_within(self)
    }
}

impl Key {
    /// The value, from the call that created a record and its answer.
    pub fn value(&self, call: &Call, body: &Value, location: Option<&str>) -> Option<Value> {
        let value = match self {
            Self::Response(path) => path.iter().try_fold(body, |holder, name| holder.get(name))?.clone(),
            Self::Sent(slot) => call.get(slot)?.clone(),
            Self::Location => location?.split('?').next()?.trim_end_matches('/').rsplit('/').next()?.into(),
        };
        (value.is_number() || value.as_str().is_some_and(|text| !text.is_empty())).then_some(value)
    }
}

impl Call<'_> {
    /// What the call has in a slot; of a list, the first item.
    pub fn get(&self, slot: &Slot) -> Option<&Value> {
        match slot {
            Slot::Parameter(position) => self.values.get(position),
            Slot::Field(path) => path.iter().try_fold(self.body.as_ref()?, |holder, name| {
                let value = holder.get(0).unwrap_or(holder).get(name)?;
                Some(value.get(0).unwrap_or(value))
            }),
        }
    }

    /// Makes a flag false, if the call has it.
    pub fn switch_off(&mut self, slot: &Slot) {
        self.set(slot, self.get(slot).map(|_| false.into()));
    }

    /// Fills a slot, or with nothing leaves it out. A list gets the value as its only item. A field
    /// is not added to an object that is itself left out.
    pub fn set(&mut self, slot: &Slot, value: Option<Value>) {
        let shaped = |schema: Option<crate::SchemaId>, value: Value| {
            let is_list = schema.is_some_and(|id| self.api[id].items.is_some());
            if is_list && !value.is_array() && !value.is_null() { Value::Array(vec![value]) } else { value }
        };
        match (slot, value) {
            (Slot::Parameter(position), Some(value)) => {
                let value = shaped(Some(self.operation.parameters[*position].schema), value);
                self.values.insert(*position, value);
            }
            (Slot::Parameter(position), None) => drop(self.values.remove(position)),
            (Slot::Field(path), value) => {
                let schema = self.body_schema().and_then(|body| self.api.schemas.field(body, path));
                let value = value.map(|value| shaped(schema, value));
                if let Some(body) = &mut self.body {
                    set_field(body, path, value.as_ref());
                }
            }
        }
    }
}

fn set_field(holder: &mut Value, path: &[String], value: Option<&Value>) {
    match (holder, path, value) {
        (Value::Array(items), ..) => {
            for item in items {
                set_field(item, path, value);
            }
        }
        (Value::Object(fields), [name], Some(value)) => drop(fields.insert(name.clone(), value.clone())),
        (Value::Object(fields), [name], None) => drop(fields.shift_remove(name)),
        (Value::Object(fields), [name, rest @ ..], _) => {
            if let Some(inner) = fields.get_mut(name) {
                set_field(inner, rest, value);
            }
        }
        _ => {}
    }
}

impl Index<OperationId> for Graph {
    type Output = Plan;

    fn index(&self, id: OperationId) -> &Plan {
        &self.plans[id.0]
    }
}

impl Index<ResourceId> for Graph {
    type Output = Resource;

    fn index(&self, id: ResourceId) -> &Resource {
        &self.resources[id.0]
    }
}

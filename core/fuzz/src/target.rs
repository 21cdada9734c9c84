//! What is known of the API before anything is sent.

use std::collections::{BTreeSet, HashMap, HashSet};

use testpion_format::template::Variables;
use testpion_openapi::{
    Aim, Api, Graph, Key, Method, Need, Operation, OperationId, Record, ResourceId, Slot, Source, names,
};

use crate::field::Field;
use crate::send::Credentials;
use crate::step::{Edit, Given};

pub struct Target {
    pub api: Api,
    pub graph: Graph,
    pub credentials: Credentials,
    pub keys_without_parents: HashMap<ResourceId, Key>,
    /// By operation.
    profiles: Vec<Profile>,
    /// The names of the definition's `writeOnly` fields.
    pub write_only: HashSet<String>,
}

/// What follows from the definition for one operation.
pub struct Profile {
    pub fields: Vec<Field>,
    /// The values that the user gave as variables.
    pub given: Vec<Edit>,
    /// Where its response has a list of records.
    pub listed: Option<Record>,
    /// Where its response has one record.
    pub answered: Record,
    /// Where its request has the record.
    pub sent: Record,
}

impl Target {
    pub fn new(api: Api, variables: &dyn Variables) -> Self {
        let mut graph = Graph::of(&api);
        unlink_own_names(&api, &mut graph);
        let profiles =
            api.operations.iter().map(|operation| profile(&api, &graph, operation, variables)).collect();
        link_own_kind(&api, &mut graph);
        let fields = api.schemas.all.iter().flat_map(|schema| &schema.properties);
        let write_only =
            fields.filter(|(_, id)| api[**id].write_only).map(|(name, _)| name.clone()).collect();
        let credentials = Credentials::new(&graph, variables);
        Self {
            keys_without_parents: graph.keys_without_parents(),
            api,
            graph,
            credentials,
            profiles,
            write_only,
        }
    }

    pub fn profile(&self, operation: OperationId) -> &Profile {
        &self.profiles[operation.0]
    }

    pub fn operations(&self) -> impl Iterator<Item = OperationId> + use<> {
        (0..self.api.operations.len()).map(OperationId)
    }

    pub fn reads(&self, operation: OperationId) -> bool {
        matches!(self.graph[operation].aim, Aim::Reads | Aim::LogsIn)
    }

    pub fn creates(&self, operation: OperationId) -> Option<ResourceId> {
        match self.graph[operation].aim {
            Aim::Creates(resource) => Some(resource),
            _ => None,
        }
    }

    /// The resource whose record an operation reads or changes.
    pub fn subject(&self, operation: OperationId) -> Option<ResourceId> {
        match self.graph[operation].aim {
            Aim::Changes(resource) => Some(resource),
            _ => self.graph[operation].subject(),
        }
    }

    /// Whether it deletes its subject, and not something under it.
    pub fn deletes(&self, operation: OperationId) -> bool {
        self.subject(operation).is_some_and(|own| self.graph[own].delete == Some(operation))
    }

    pub fn updates(&self, operation: OperationId) -> bool {
        self.subject(operation).is_some_and(|own| self.graph[own].updates.contains(&operation))
    }

    /// Whether it does something to a record other than update or delete it, as `pay` does.
    pub fn acts(&self, operation: OperationId) -> bool {
        matches!(self.graph[operation].aim, Aim::Changes(_))
            && !self.deletes(operation)
            && !self.updates(operation)
    }

    /// The resource that an operation is the list of.
    pub fn lists(&self, operation: OperationId) -> Option<ResourceId> {
        let mut all = (0..self.graph.resources.len()).map(ResourceId).filter(|id| self.graph.can_create(*id));
        let listed = self.profile(operation).listed.as_ref()?;
        let is_of_its_type = |id: &ResourceId| {
            let parent = self.graph.parent(*id);
            listed.schema.is_some()
                && self.graph[*id].record.schema == listed.schema
                && (self.subject(operation).is_none() || self.subject(operation) == parent)
        };
        all.clone().find(|id| self.graph[*id].list == Some(operation)).or_else(|| all.find(is_of_its_type))
    }

    /// The GET that shows what a write did.
    pub fn reader(&self, write: OperationId) -> Option<OperationId> {
        let is_beside = |own: &&Operation| own.method == Method::Get && own.path == self.api[write].path;
        let beside = || Some(self.api.operations.iter().find(is_beside)?.id);
        match self.graph[write].aim {
            Aim::Creates(resource) => self.graph[resource].read.or(self.graph[resource].list),
            Aim::Changes(_)
                if matches!(self.api[write].method, Method::Put | Method::Patch) && beside().is_some() =>
            {
                beside()
            }
            Aim::Changes(resource) => self.graph[resource].read.or(self.graph[resource].list),
            _ => None,
        }
    }

    pub fn need(&self, operation: OperationId, slot: &Slot) -> Option<&Need> {
        self.graph[operation].needs.iter().find(|need| need.slot == *slot)
    }

    pub fn is_in_path(&self, operation: OperationId, slot: &Slot) -> bool {
        slot.is_in_path(&self.api[operation])
    }

    /// The resources that a call needs records of, with those that their records need.
    pub fn ancestors(&self, operation: OperationId) -> BTreeSet<ResourceId> {
        let (mut found, mut open) = (BTreeSet::new(), vec![operation]);
        while let Some(next) = open.pop() {
            for need in self.graph[next].needs.iter().filter(|need| need.required) {
                if let Source::Made(resource, _) = need.source
                    && found.insert(resource)
                {
                    open.push(self.graph[resource].create);
                }
            }
        }
        found
    }

    /// The keys by which paths name a record of this resource.
    pub fn keys(&self, resource: ResourceId) -> Vec<&Key> {
        let own = &self.graph[resource];
        let addressed = own.delete.or(own.read).or(own.updates.first().copied());
        let needs = addressed.into_iter().flat_map(|operation| &self.graph[operation].needs);
        let kind = own.variant_of.unwrap_or(resource);
        let keys = needs.filter_map(|need| match &need.source {
            Source::Made(made, key) if *made == kind && need.required => Some(key),
            _ => None,
        });
        keys.collect()
    }

    /// The field of a record that tells it from the others in a list.
    pub fn identity(&self, resource: ResourceId) -> &str {
        let named = self.keys(resource).pop().and_then(key_name);
        self.graph[resource].record.field("id").or(named).unwrap_or("id")
    }

    /// Whether a field of a write is one by which its record is found again.
    pub fn is_key(&self, write: OperationId, field: &Field) -> bool {
        let resource = if self.updates(write) { self.subject(write) } else { self.creates(write) };
        let keys = resource.into_iter().flat_map(|own| self.keys(own));
        let mut names = keys.filter_map(key_name).map(names::plain);
        let own = names::plain(&field.name);
        field.is_in_body() && names.any(|key| key == own || (key == "login" && own == "username"))
    }

    /// The name of what an operation does: the last word of its path.
    pub fn verb(&self, operation: OperationId) -> &str {
        let mut segments = self.api[operation].path.rsplit(['/', ':']);
        segments.find(|segment| names::is_subject(segment)).unwrap_or_default()
    }
}

pub fn key_name(key: &Key) -> Option<&str> {
    match key {
        Key::Response(path) | Key::Sent(Slot::Field(path)) => path.last().map(String::as_str),
        Key::Sent(Slot::Parameter(_)) | Key::Location => None,
    }
}

fn profile(api: &Api, graph: &Graph, operation: &Operation, variables: &dyn Variables) -> Profile {
    let plan = &graph[operation.id];
    let noun = match plan.aim {
        Aim::Creates(resource) => Some(resource),
        _ => plan.subject(),
    };
    let noun = noun.map_or("", |resource| &graph[resource].noun);
    let mut fields = Field::all(api, operation);
    let is_our_id = |slot: &Slot| {
        plan.needs.iter().any(|need| need.slot == *slot && matches!(need.source, Source::Made(..)))
    };
    // Of what keeps a write to its record, only the id is varied, and only to one that nothing has.
    fields.retain(|field| !plan.is_confined_by(operation, &field.slot) || is_our_id(&field.slot));
    let mut given = Vec::new();
    for field in &fields {
        // A variable never stands in for a record of ours, or for what a body happens to call the same.
        let is_open = match plan.needs.iter().find(|need| need.slot == field.slot) {
            Some(need) => matches!(need.source, Source::Unknown | Source::Listed(..)) && need.required,
            None => field.required && !field.is_in_body(),
        };
        let spellings = [field.name.clone(), names::camel_case(&field.name)];
        if is_open && let Some(name) = spellings.into_iter().find(|name| variables.get(name).is_some()) {
            given.push(Edit::ordinary(&field.slot, Given::Variable(name)));
        }
    }
    Profile {
        fields,
        given,
        listed: Record::listed_by(api, operation),
        answered: Record::answered_by(api, operation, noun),
        sent: Record::sent_to(api, operation, noun),
    }
}

/// The `username` of a new organisation is its own, where it would name a user in a new membership.
fn unlink_own_names(api: &Api, graph: &mut Graph) {
    for operation in api.operations.iter().filter(|operation| !operation.path.contains('{')) {
        let Aim::Creates(resource) = graph[operation.id].aim else { continue };
        if graph[resource].record.field("username").is_some() {
            let is_own_name = |need: &Need| matches!(&need.slot, Slot::Field(path) if path == &["username"]);
            graph.plans[operation.id.0].needs.retain(|need| !is_own_name(need));
        }
    }
}

/// Lets the optional `parentId` of a new folder name another folder, which a generated test has no use for.
fn link_own_kind(api: &Api, graph: &mut Graph) {
    for operation in &api.operations {
        let (Aim::Creates(resource) | Aim::Changes(resource)) = graph[operation.id].aim else { continue };
        let Some(id) = graph[resource].record.field("id").map(|id| graph[resource].record.path_to(id)) else {
            continue;
        };
        let words = format!("parent {}", graph[resource].noun);
        for need in &mut graph.plans[operation.id.0].needs {
            if let Slot::Field(path) = &need.slot
                && need.source == Source::Unknown
                && !need.required
                && path.last().is_some_and(|name| names::mentions(name, &words))
            {
                (need.source, need.is_another) = (Source::Made(resource, Key::Response(id.clone())), true);
            }
        }
    }
}

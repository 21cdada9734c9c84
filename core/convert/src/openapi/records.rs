//! The records of one file. A step that needs a record gets one that an earlier step of the same file
//! created, and `finally` steps remove them all. So a file passes on an empty server, beside other
//! files, and touches no data but its own.

use std::collections::{BTreeMap, HashMap};

use indexmap::{IndexMap, IndexSet};
use serde_json::json;
use testpion_format::Value;
use testpion_openapi::{
    Aim, Key, Need, Operation, OperationId, Purpose, ResourceId, Sampler, Slot, Source as Origin, Unique,
    names,
};

use super::clean_up::LEAVE_NOTHING;
use super::fields::Fill;
use super::novelty::Novelty;
use super::source::title;
use super::step::{Step, StepId};
use super::texts::{literal_text, member, placeholder, random_letters};
use super::writer::{Writer, slot_name};
use super::{checks, doubts};

/// Optional references are followed no further.
const MAX_LIKELY_DEPTH: usize = 3;

/// A position in `Records::all`.
pub(super) type RecordId = usize;

/// Records that belong together, one of each resource: a child is here with its own parent.
pub(super) type Scope = BTreeMap<ResourceId, RecordId>;

/// Why several tests can share a record.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    /// It is only read.
    Read,
    /// It has its optional fields too, and is only read.
    Full,
    /// It gets only requests that must be refused.
    Target,
    /// Nothing is ever created under it.
    Stranger,
}

#[derive(Default)]
pub(super) struct Records<'a> {
    pub all: Vec<Made>,
    shared: HashMap<(Role, ResourceId), Scope>,
    /// The first record of each resource. The others wait for it, so a creation that fails fails once.
    first: HashMap<ResourceId, RecordId>,
    pub novelty: HashMap<ResourceId, Novelty>,
    /// How many creations are waiting for the records that they need.
    depth: usize,
    /// The step and the variable for each value that is taken from a list.
    listed: HashMap<(OperationId, String), (StepId, String)>,
    /// The steps that remove what a request created though it should have been refused, by its parents.
    pub strays: IndexMap<(OperationId, Vec<RecordId>), Step<'a>>,
}

/// A record that a step creates.
pub(super) struct Made {
    pub resource: ResourceId,
    pub step: StepId,
    /// Of the file's first record of its kind: the step that passes if it is a new one.
    pub gate: Option<StepId>,
    /// The record in the path that created it.
    pub parent: Option<RecordId>,
    /// What its variables start with.
    pub label: String,
    /// Itself, and what it was created from.
    pub scope: Scope,
    /// The variable that is true while the record exists.
    pub flag: String,
    /// What must be true for it to be there.
    pub conditions: IndexSet<String>,
    /// Something has happened to it that may keep it from being deleted.
    pub is_touched: bool,
    /// The expression that says whether other users are kept from it, with the steps that find out.
    pub privacy: Option<(String, Vec<StepId>)>,
    /// The step that has published or otherwise opened it.
    pub opened_by: Option<StepId>,
    /// The variable with its current ETag or version, where a change must send that.
    version: Option<String>,
    keys: HashMap<Key, Value>,
}

impl<'a> Writer<'a> {
    /// A valid request, with no checks yet. What it needs and `scope` lacks is created and added.
    pub fn request(&mut self, operation: &'a Operation, scope: &mut Scope, fill: Fill) -> Step<'a> {
        let source = self.source;
        let mut step =
            Step { name: title(operation), call: Some(source.sample(operation, fill)), ..Step::default() };
        let mut others = Scope::new();
        let likely = self.likely_need(operation);
        for need in &source.graph[operation.id].needs {
            let value = match &need.source {
                Origin::Made(resource, key)
                    if need.required
                        || likely == Some(need)
                        || (fill == Fill::Full && self.is_simple(need, *resource)) =>
                {
                    // The earlier need may be an optional one that was left out.
                    let is_another = need.is_another && scope.contains_key(resource);
                    if is_another && !others.contains_key(resource) {
                        let mut beside = scope.clone();
                        beside.remove(resource);
                        others.insert(*resource, self.record(*resource, &mut beside));
                    }
                    let record = if is_another { others[resource] } else { self.record(*resource, scope) };
                    self.wait_for(record, &mut step);
                    step.waits.extend(self.open_for(operation, need, record));
                    self.value(record, key)
                }
                Origin::Listed(list, path) if need.required => {
                    let (lister, variable) =
                        self.listed(&source.api[*list], path, &slot_name(operation, &need.slot));
                    step = step.after(lister).when(format!("vars.{variable} != null"));
                    placeholder(&variable)
                }
                Origin::Fresh => self.unknown(operation, &need.slot),
                Origin::Off => {
                    if let Some(call) = &mut step.call {
                        call.switch_off(&need.slot);
                    }
                    continue;
                }
                _ if need.required => {
                    let (value, condition) = self.given(operation, &need.slot);
                    step.conditions.extend(condition);
                    value
                }
                _ => {
                    step = self.without(step, operation, &need.slot);
                    continue;
                }
            };
            step = step.with(&need.slot, value);
        }
        match source.graph[operation.id].subject().and_then(|subject| scope.get(&subject)) {
            Some(record) => self.with_version(operation, *record, step),
            None => step,
        }
    }

    /// Sends the record's version where that is required, and keeps the one that comes back.
    fn with_version(&self, operation: &Operation, record: RecordId, mut step: Step<'a>) -> Step<'a> {
        let Made { resource, version: Some(variable), .. } = &self.records.all[record] else { return step };
        let Some(versioning) = self.source.versioning(*resource) else { return step };
        if self.source.graph[operation.id].aim == Aim::Changes(*resource)
            || self.source.graph[*resource].read == Some(operation.id)
        {
            step.script.push(versioning.script(variable, &self.source.answer(operation, Some(*resource))));
        }
        match self.source.version_slot(operation) {
            Some((slot, _)) => step.with(&slot, placeholder(variable)),
            None => step,
        }
    }

    /// A definition that requires nothing of a new record has not said what it needs: most often its first reference.
    fn likely_need(&self, operation: &Operation) -> Option<&'a Need> {
        let source = self.source;
        let plan = &source.graph[operation.id];
        let Aim::Creates(own) = plan.aim else { return None };
        let is_unsaid = plan.subject().is_none()
            && self.records.depth <= MAX_LIKELY_DEPTH
            && source.fields(operation).iter().all(|field| !field.required);
        let is_likely = |need: &&Need| match need.source {
            // In a circle, nothing says which record comes first.
            Origin::Made(id, _) => is_unsaid && self.is_simple(need, id) && !source.graph.refers_to(id, own),
            _ => false,
        };
        plan.needs.iter().find(is_likely)
    }

    /// Whether an optional reference is likely to be taken as it is. A user often must be a member first.
    fn is_simple(&self, need: &Need, resource: ResourceId) -> bool {
        matches!(&need.slot, Slot::Field(path) if path.len() == 1)
            && !need.is_another
            && self.source.graph[resource].noun != "user"
    }

    /// Leaves out an optional reference, with the optional field that holds it.
    fn without(&self, step: Step<'a>, operation: &Operation, slot: &Slot) -> Step<'a> {
        let fields = self.source.fields(operation);
        let holder = fields.iter().find(|field| !field.required && slot.is_within(&field.slot));
        step.with(holder.map_or(slot, |field| &field.slot), None)
    }

    /// For something to read that the tests cannot create: its example, else a variable that the
    /// user may set, with the condition that it is set.
    fn given(&self, operation: &Operation, slot: &Slot) -> (Value, Option<String>) {
        let api = self.source.api;
        if let Slot::Parameter(position) = slot
            && self.source.graph[operation.id].aim == Aim::Reads
        {
            let (parameter, schema) =
                (&operation.parameters[*position], &api[operation.parameters[*position].schema]);
            let example =
                api.example(&parameter.examples).or(schema.example.as_deref()).or(schema.default.as_deref());
            if let Some(example) = example {
                return (self.source.literal(example.clone()), None);
            }
        }
        let name = slot_name(operation, slot);
        let before = operation.path.split(&format!("{{{name}}}")).next().unwrap_or_default();
        let noun = before
            .rsplit('/')
            .find(|segment| names::is_subject(segment))
            .map(names::singular)
            .unwrap_or_default();
        let is_bare = names::is_among(&names::plain(&name), "id uuid pk name key slug code number");
        let variable = names::camel_case(&format!("existing {} {name}", if is_bare { &noun } else { "" }));
        (placeholder(&variable), Some(format!("vars.{variable} != null")))
    }

    /// A valid value for a slot that names nothing.
    pub fn unknown(&self, operation: &Operation, slot: &Slot) -> Value {
        let schemas = &self.source.api.schemas;
        let id = match slot {
            Slot::Parameter(position) => Some(operation.parameters[*position].schema),
            Slot::Field(path) => {
                operation.request_media().and_then(|media| schemas.field(media.schema?, path))
            }
        };
        let Some(id) = id.map(|id| schemas.first_option(schemas[id].items.unwrap_or(id))) else {
            return random_letters(12);
        };
        let sample = Sampler::new(schemas, Purpose::LeanRequest).value(id, "id");
        match Unique::of(&schemas[id], "id", &sample) {
            Some(Unique::Integer(_, high)) => json!(high),
            Some(unique) => unique.template(),
            None => random_letters(12),
        }
    }

    fn listed(&mut self, list: &'a Operation, path: &str, name: &str) -> (StepId, String) {
        let key = (list.id, path.to_owned());
        if let Some(known) = self.records.listed.get(&key) {
            return known.clone();
        }
        let noun = list
            .path
            .rsplit('/')
            .find(|segment| names::is_subject(segment))
            .map(names::singular)
            .unwrap_or_default();
        let variable = self.claim(&format!("listed {noun} {}", names::words(name).pop().unwrap_or_default()));
        let step =
            self.request(list, &mut Scope::new(), Fill::Required).checking(vec![checks::success(list, &[])]);
        let mut step = step.doubting(self.source.doubts_of_access(list));
        step.extract.insert(variable.clone(), literal_text(path).into());
        let found = (self.push(step.named(format!("Find {}", names::with_article(&noun)))), variable);
        self.records.listed.insert(key, found.clone());
        found
    }

    pub fn wait_for(&self, record: RecordId, step: &mut Step) {
        step.waits.insert(self.records.all[record].step);
        step.waits.extend(self.records.all[record].gate);
        step.conditions.extend(self.records.all[record].conditions.iter().cloned());
    }

    /// The scope's record of a resource, created if it has none.
    pub fn record(&mut self, resource: ResourceId, scope: &mut Scope) -> RecordId {
        if let Some(known) = scope.get(&resource) {
            return *known;
        }
        if self.records.first.contains_key(&resource) {
            let step = self.creation(resource, scope, Fill::Required);
            return self.add_record(resource, scope, step, &[]);
        }
        let (source, step) = (self.source, self.create_request(resource, scope, Fill::Required));
        let create = &source.api[source.graph[resource].create];
        let doubts: Vec<u16> =
            step.call.iter().flat_map(|call| source.doubts(call, Fill::Required)).collect();
        // A parent may have to be in some state before it takes a child.
        let conflict = source.graph.parent(resource).map(|_| 409);
        let step = step.doubting(doubts).doubting(conflict).doubting(source.doubts_of_access(create));
        let record = self.add_record(resource, scope, step, &[]);
        self.records.first.insert(resource, record);
        self.records.all[record].gate = self.prove_new(record);
        record
    }

    /// The record whose creation shows whether the file can create any of a resource.
    pub fn first_record(&mut self, resource: ResourceId) -> RecordId {
        match self.records.first.get(&resource) {
            Some(first) => *first,
            None => self.shared(Role::Read, resource),
        }
    }

    /// The request that would create a record, for `add_record`.
    pub fn creation(&mut self, resource: ResourceId, scope: &mut Scope, fill: Fill) -> Step<'a> {
        let first = self.first_record(resource);
        let mut step = self.create_request(resource, scope, fill);
        self.wait_for(first, &mut step);
        // A guess that is the same each time may be one that has to be unique.
        let may_collide = self.steps[self.records.all[first].step].doubts.contains(&400);
        step.doubting(may_collide.then_some(409))
    }

    /// As `creation`, but it waits for no other record of its kind.
    pub fn create_request(&mut self, resource: ResourceId, scope: &mut Scope, fill: Fill) -> Step<'a> {
        let own = &self.source.graph[resource];
        let create = &self.source.api[own.create];
        self.records.depth += 1;
        let step = self.request(create, scope, fill).doubting(doubts::documented(create, &[409]));
        self.records.depth -= 1;
        step.named(format!("Create {}", names::with_article(&own.noun)))
    }

    /// Adds the step and its record. It passes with one of `refusals` too, and then has no record.
    pub fn add_record(
        &mut self,
        resource: ResourceId,
        scope: &mut Scope,
        mut step: Step<'a>,
        refusals: &[u16],
    ) -> RecordId {
        let own = &self.source.graph[resource];
        if !self.source.graph.can_remove(resource) {
            step = step.when(format!("!vars.{LEAVE_NOTHING}"));
        }
        let label = self.claim(&own.noun);
        let flag = self.declare(&format!("has {label}"), false.into());
        self.pin(&label, &mut step);
        step.checks.insert(0, checks::any_success(refusals));
        step.doubts.retain(|status| !refusals.contains(status));
        step.script.push(format!("tp.variables.set('{flag}', tp.response.code < 300);"));
        let version = self.source.versioning(resource).map(|versioning| {
            let variable = self.declare(&format!("{label} version"), versioning.at_first());
            step.script.push(versioning.script(&variable, &own.record));
            variable
        });
        let mut conditions = step.conditions.clone();
        if !refusals.is_empty() {
            conditions.insert(format!("vars.{flag}"));
        }
        let record = self.records.all.len();
        let parent = self.source.graph.parent(resource).and_then(|parent| scope.get(&parent).copied());
        scope.insert(resource, record);
        // The operations on a record name the resource that it is a variant of.
        let mut own_scope = scope.clone();
        own_scope.extend(own.variant_of.map(|usual| (usual, record)));
        let step = self.push_as(&format!("create {label}"), step);
        let (scope, keys) = (own_scope, HashMap::new());
        self.records.all.push(Made {
            resource,
            step,
            gate: None,
            parent,
            label,
            scope,
            flag,
            conditions,
            is_touched: false,
            privacy: None,
            opened_by: None,
            version,
            keys,
        });
        record
    }

    /// A record that tests of one role share, with parents of its own.
    pub fn shared(&mut self, role: Role, resource: ResourceId) -> RecordId {
        if let Some(scope) = self.records.shared.get(&(role, resource)) {
            return scope[&resource];
        }
        let mut scope = Scope::new();
        let record = match role {
            Role::Full => self.full_record(resource, &mut scope),
            _ => self.record(resource, &mut scope),
        };
        self.records.shared.insert((role, resource), scope);
        record
    }

    /// A record with its optional fields too.
    pub fn full_record(&mut self, resource: ResourceId, scope: &mut Scope) -> RecordId {
        let mut step = self.creation(resource, scope, Fill::Full);
        step.name += " with every field";
        step.doubts.extend(step.call.iter().flat_map(|call| self.source.doubts(call, Fill::Full)));
        self.add_record(resource, scope, step, &[])
    }

    /// A request whose records are shared with the other tests of a role.
    pub fn shared_request(&mut self, role: Role, operation: &'a Operation) -> Step<'a> {
        let Some(subject) = self.subject(operation) else {
            return self.request(operation, &mut Scope::new(), Fill::Required);
        };
        self.shared(role, subject);
        let mut scope = self.records.shared.remove(&(role, subject)).unwrap_or_default();
        let step = self.request(operation, &mut scope, Fill::Required);
        self.records.shared.insert((role, subject), scope);
        step
    }

    /// The resource of the record that an operation is chiefly about.
    pub fn subject(&self, operation: &Operation) -> Option<ResourceId> {
        let plan = &self.source.graph[operation.id];
        plan.subject().or_else(|| {
            plan.needs.iter().find_map(|need| match need.source {
                Origin::Made(resource, _) if need.required => Some(resource),
                _ => None,
            })
        })
    }

    /// A request about one record.
    pub fn request_for(&mut self, operation: &'a Operation, record: RecordId) -> Step<'a> {
        let mut scope = self.records.all[record].scope.clone();
        let mut step = self.request(operation, &mut scope, Fill::Required);
        self.wait_for(record, &mut step);
        step
    }

    /// What names a record, as a template.
    pub fn value(&mut self, record: RecordId, key: &Key) -> Value {
        if let Some(known) = self.records.all[record].keys.get(key) {
            return known.clone();
        }
        let Made { step, label, .. } = &self.records.all[record];
        let (step, label) = (*step, label.clone());
        let value = match key {
            Key::Sent(slot) => self.steps[step].get(slot).cloned().unwrap_or_default(),
            Key::Response(path) => {
                let inner = &path[self.source.graph[self.records.all[record].resource]
                    .record
                    .path
                    .len()
                    .min(path.len() - 1)..];
                let variable = self.claim(&format!("{label} {}", inner.join(" ")));
                let path = literal_text(&names::json_path("$", path));
                let Made { resource, flag, conditions, .. } = &self.records.all[record];
                // Other tests wait for this step, so it fails only for what none of them can do without.
                let is_address = inner.last().is_some_and(|name| self.source.is_key(*resource, name));
                if is_address && !conditions.contains(&format!("vars.{flag}")) {
                    self.steps[step].checks.push(json!({ "type": "exists", "path": path }));
                }
                self.steps[step].extract.insert(variable.clone(), path.into());
                placeholder(&variable)
            }
            Key::Location => {
                let variable = self.claim(&format!("{label} id"));
                self.steps[step].script.push(format!("tp.variables.set('{variable}', {LAST_OF_LOCATION});"));
                placeholder(&variable)
            }
        };
        self.records.all[record].keys.insert(key.clone(), value.clone());
        value
    }

    /// A request that deletes a record as a test, so that clean-up then leaves it alone.
    pub fn deletion(&mut self, delete: &'a Operation, record: RecordId) -> Step<'a> {
        let mut step = self.request_for(delete, record);
        step.script
            .push(format!("tp.variables.set('{}', tp.response.code >= 300);", self.records.all[record].flag));
        step
    }
}

/// A script's expression for a key of the record that its own step has created.
pub(super) fn key_in_script(create: &Operation, key: &Key) -> String {
    let media_type = create.request_media().map(|media| media.essence()).unwrap_or_default();
    match key {
        Key::Sent(Slot::Field(path)) if media_type.contains("form") && !media_type.contains("json") => {
            let fields = if media_type.starts_with("multipart/") { "formdata" } else { "urlencoded" };
            let name = json!(path.last()).to_string();
            format!("tp.request.body.{fields}.get({})", literal_text(&name))
        }
        Key::Response(path) => member("tp.response.json()", path),
        Key::Sent(Slot::Field(path)) => member("JSON.parse(tp.request.body.raw)", path),
        Key::Sent(Slot::Parameter(_)) => "tp.request.url.getPath().split('/').filter(Boolean).pop()".into(),
        Key::Location => LAST_OF_LOCATION.into(),
    }
}

const LAST_OF_LOCATION: &str =
    "(tp.response.headers.get('location') ?? '').split('?')[0].split('/').filter(Boolean).pop()";

//! Gets a step the records that it needs, by creating them.

use std::collections::{BTreeMap, HashMap};

use testpion_format::json_path;
use testpion_openapi::{Key, Need, OperationId, Place, ResourceId, Slot, Source, names};

use crate::cases::nearest;
use crate::field::Field;
use crate::fuzzer::{Flow, Fuzzer, Recipe};
use crate::judge::is_page_size;
use crate::send::Fill as _;
use crate::step::{BODY, Caller, Edit, Given, Link, Origin, Step, StepId};
use crate::target::key_name;

/// Enough to hold a new record, and clear of the maximum, which is a case of its own.
const PAGE: f64 = 47.0;

/// Records that belong together: one of each resource, so that a child is asked for under its own parent.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub records: BTreeMap<ResourceId, StepId>,
    /// For a request that names two records of one resource.
    second: BTreeMap<ResourceId, StepId>,
    /// The lists that ids of existing records are taken from.
    listed: HashMap<OperationId, StepId>,
    /// What has been done to the records to get them into a state.
    pub prepared: Vec<OperationId>,
    pub owner: Caller,
    pub variety: Variety,
}

/// What the records of a scene are made with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Variety {
    #[default]
    Plain,
    /// Every optional field too.
    Full,
    /// For each field, its accepted case of this number.
    Unusual(usize),
}

impl Scene {
    pub fn of(variety: Variety) -> Self {
        Self { variety, ..Self::default() }
    }

    pub fn with_records(records: BTreeMap<ResourceId, StepId>) -> Self {
        Self { records, ..Self::default() }
    }

    pub fn owned_by(owner: Caller) -> Self {
        Self { owner, ..Self::default() }
    }
}

impl Fuzzer<'_> {
    /// A step that should succeed but for `edits`. Nothing when its records cannot be had.
    pub fn plan(&mut self, operation: OperationId, scene: &mut Scene, edits: &[Edit]) -> Flow<Option<Step>> {
        let recipe = self.learned[operation.0].recipe.clone().unwrap_or_default();
        self.plan_with(operation, &recipe, scene, edits)
    }

    /// Plans a step without bringing its records into the state that it wants.
    pub fn plan_as_is(
        &mut self,
        operation: OperationId,
        scene: &mut Scene,
        edits: &[Edit],
    ) -> Flow<Option<Step>> {
        let fixes = self.learned[operation.0].recipe.iter().flat_map(|recipe| recipe.fixes.clone()).collect();
        self.plan_with(operation, &Recipe { prelude: Vec::new(), fixes }, scene, edits)
    }

    pub fn plan_with(
        &mut self,
        operation: OperationId,
        recipe: &Recipe,
        scene: &mut Scene,
        edits: &[Edit],
    ) -> Flow<Option<Step>> {
        let target = self.target;
        let mut step =
            Step { fixes: recipe.fixes.clone(), edits: edits.to_vec(), ..Step::new(operation, scene.owner) };
        for need in &target.graph[operation].needs {
            let is_given = target.profile(operation).given.iter().any(|edit| edit.slot == need.slot);
            if is_given || !(need.required || step.all_edits().any(|edit| brings(edit, &need.slot))) {
                continue;
            }
            let link = match self.meet(need, scene)? {
                None if need.required && target.reads(operation) => self.borrow(operation, need, scene)?,
                link => link,
            };
            match link {
                Some(link) => step.links.push((need.slot.clone(), link)),
                None if need.required && matches!(need.source, Source::Made(..) | Source::Listed(..)) => {
                    return Ok(None);
                }
                None => {}
            }
        }
        for earlier in &recipe.prelude {
            if !scene.prepared.contains(earlier) {
                scene.prepared.push(*earlier);
                self.perform(*earlier, scene)?;
            }
        }
        step.subject = target.subject(operation).and_then(|resource| scene.records.get(&resource).copied());
        if target.updates(operation) || target.deletes(operation) {
            self.keep_current(&mut step, scene)?;
        }
        Ok(Some(step))
    }

    /// Sends an operation's valid request as the scene's records stand. A record that it creates joins them.
    pub fn perform(&mut self, operation: OperationId, scene: &mut Scene) -> Flow<Option<StepId>> {
        let Some(step) = self.plan_as_is(operation, scene, &[])? else { return Ok(None) };
        let done = self.attempt(step)?;
        if let Some((resource, record)) = self.target.creates(operation).zip(done) {
            scene.records.entry(resource).or_insert(record);
        }
        Ok(done)
    }

    /// Plans a step and sends it.
    pub fn try_out(
        &mut self,
        operation: OperationId,
        scene: &mut Scene,
        edits: &[Edit],
    ) -> Flow<Option<StepId>> {
        self.plan(operation, scene, edits)?.map(|step| self.send(step)).transpose()
    }

    /// The scene's record of a resource, created if need be.
    pub fn record(&mut self, resource: ResourceId, scene: &mut Scene) -> Flow<Option<StepId>> {
        if let Some(record) = scene.records.get(&resource) {
            return Ok(Some(*record));
        }
        let created = self.create(resource, scene)?;
        scene.records.extend(created.map(|record| (resource, record)));
        Ok(created)
    }

    /// One more record, under the scene's parents.
    pub fn create(&mut self, resource: ResourceId, scene: &mut Scene) -> Flow<Option<StepId>> {
        let create = self.target.graph[resource].create;
        if !self.is_reached(create) {
            return Ok(None);
        }
        let mut tries =
            vec![self.varied(create, scene.variety), self.learned[create.0].ample.clone(), Vec::new()];
        tries.dedup();
        for edits in tries {
            let Some(step) = self.plan(create, scene, &edits)? else { break };
            if let Some(record) = self.attempt(step)? {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    /// Edits that a write has accepted one by one, at most one for each field.
    pub fn varied(&self, operation: OperationId, variety: Variety) -> Vec<Edit> {
        let learned = &self.learned[operation.0];
        let mut edits: Vec<Edit> = Vec::new();
        for field in self.target.profile(operation).fields.iter().filter(|field| field.slot != BODY) {
            let single = learned.accepted.iter().filter_map(|case| match &case.edits[..] {
                [edit] if edit.slot == field.slot => Some(edit),
                _ => None,
            });
            let own: Vec<&Edit> = single.collect();
            let chosen = match variety {
                Variety::Plain => None,
                Variety::Full => own.into_iter().find(|edit| edit.given == Given::Plain),
                Variety::Unusual(number) => own.get(number % own.len().max(1)).copied(),
            };
            let is_free =
                edits.iter().all(|edit| edit.given == Given::Plain || !field.slot.is_within(&edit.slot));
            if is_free {
                edits.extend(chosen.or(learned.ample.iter().find(|edit| edit.slot == field.slot)).cloned());
            }
        }
        edits
    }

    fn meet(&mut self, need: &Need, scene: &mut Scene) -> Flow<Option<Link>> {
        let (resource, key) = match &need.source {
            Source::Made(resource, key) => (*resource, key),
            Source::Listed(list, path) => {
                if !scene.listed.contains_key(list) {
                    let step = self.send(Step::new(*list, scene.owner))?;
                    scene.listed.insert(*list, step);
                }
                let link = Link { step: scene.listed[list], origin: Origin::Path(path.clone()) };
                return Ok(self.now.linked(&link).map(|_| link));
            }
            Source::Fresh | Source::Off | Source::Unknown => return Ok(None),
        };
        // Optional references could otherwise lead on from record to record without end.
        let variety = scene.variety;
        if !need.required || need.is_another {
            scene.variety = Variety::Plain;
        }
        let record = match scene.second.get(&resource) {
            _ if !need.is_another => self.record(resource, scene),
            Some(second) => Ok(Some(*second)),
            None => self.create(resource, scene),
        };
        scene.variety = variety;
        let Some(record) = record? else { return Ok(None) };
        if need.is_another {
            scene.second.insert(resource, record);
        }
        Ok(Some(Link::key(record, key.clone())))
    }

    /// For a read only: the first listed record of a kind that the caller may not create.
    fn borrow(&mut self, read: OperationId, need: &Need, scene: &mut Scene) -> Flow<Option<Link>> {
        let target = self.target;
        let Source::Made(resource, key) = &need.source else { return Ok(None) };
        let own = &target.graph[*resource];
        let list =
            own.list.filter(|list| *list != read && self.is_reached(*list) && !self.is_reached(own.create));
        let Some((list, listed)) = list.and_then(|list| Some((list, target.profile(list).listed.as_ref()?)))
        else {
            return Ok(None);
        };
        if !scene.listed.contains_key(&list) {
            let Some(step) = self.try_out(list, scene, &[])? else { return Ok(None) };
            scene.listed.insert(list, step);
        }
        let first = json_path::item(&json_path::of_steps(&listed.path), 0);
        let path = json_path::member(&first, key_name(key).unwrap_or("id"));
        let link = Link { step: scene.listed[&list], origin: Origin::Path(path) };
        Ok(self.now.linked(&link).is_some().then_some(link))
    }

    /// An update keeps the name that its record is found by, and quotes the version that it changes.
    fn keep_current(&mut self, step: &mut Step, scene: &mut Scene) -> Flow {
        let target = self.target;
        let (Some(record), Some(resource)) = (step.subject, target.subject(step.operation)) else {
            return Ok(());
        };
        let own = &target.graph[resource];
        let mut current = None;
        for field in &target.profile(step.operation).fields {
            let name = names::plain(&field.name);
            let answered = own.record.field(&name).map(|name| own.record.path_to(name));
            let is_tag = field.place == Some(Place::Header) && name == "ifmatch";
            if target.is_key(step.operation, field) {
                let given = match answered.map(Key::Response).or(target.keys(resource).pop().cloned()) {
                    Some(key) if field.required => Given::Linked(Link::key(record, key)),
                    _ => Given::Absent,
                };
                step.fixes.push(Edit::ordinary(&field.slot, given));
            } else if is_tag
                || (field.required && names::is_among(&name, "version revision rev etag lockversion"))
            {
                if current.is_none()
                    && let Some(read) = own.read
                {
                    current = self.perform(read, scene)?;
                }
                let origin = match answered {
                    _ if is_tag => Origin::Path("$headers.etag".into()),
                    Some(path) => Origin::Key(Key::Response(path)),
                    None => continue,
                };
                let link = Link { step: current.unwrap_or(record), origin };
                if self.now.linked(&link).is_some() {
                    step.fixes.push(Edit::ordinary(&field.slot, Given::Linked(link)));
                }
            }
        }
        Ok(())
    }

    /// Asks a list for a page that is large enough to hold a new record.
    pub fn large_page(&self, list: OperationId) -> Vec<Edit> {
        let profile = self.target.profile(list);
        let size = profile.fields.iter().find(|field| profile.listed.is_some() && is_page_size(field));
        let edit = |field: &Field| {
            Edit::ordinary(&field.slot, Given::Value(nearest(field.shape(&self.target.api), PAGE)))
        };
        size.map(edit).into_iter().collect()
    }
}

/// Whether an edit puts the slot of an optional reference into the request.
fn brings(edit: &Edit, slot: &Slot) -> bool {
    let is_shaping = matches!(edit.given, Given::Plain | Given::Option(_) | Given::Items { .. });
    match (&edit.slot, slot) {
        _ if edit.slot == *slot => is_shaping,
        (Slot::Field(edited), Slot::Field(path)) => path.len() > 1 && edited.first() == path.first(),
        _ => false,
    }
}

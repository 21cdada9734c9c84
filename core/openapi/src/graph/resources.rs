//! Finds the kinds of record, and the paths that name one of each.

use std::collections::{HashMap, HashSet};

use super::keys::Wanted;
use super::outline::{HOLE, Outline};
use super::receipts::Reads;
use super::{Key, Record, Resource, ResourceId, Slot, aim};
use crate::{Api, Method, Operation, OperationId, Status, Type, names};

/// Last words of a POST that answers with a new record of a kind that has another name.
const CREATING: &str = "register signup registration fork forks copy clone duplicate";
/// Words for a user in some role.
pub(super) const PEOPLE: &str = "username owner collaborator member assignee reviewer follower";

/// The resources of a definition, with the indexes that finding needs and aims use.
pub(super) struct Found<'a> {
    pub api: &'a Api,
    pub resources: Vec<Resource>,
    /// By operation.
    pub outlines: Vec<Outline>,
    pub by_outline: HashMap<String, Vec<&'a Operation>>,
    /// The starts of paths that name a record, such as `/pets/{}`.
    pub items: HashMap<String, ResourceId>,
    /// The one of those that is the resource's own address.
    pub homes: HashMap<ResourceId, String>,
    pub created_by: HashMap<OperationId, ResourceId>,
    by_noun: HashMap<String, Vec<ResourceId>>,
    /// The outlines of GETs with no parameter in their path, by what they call one record.
    pub lists: HashMap<String, String>,
    /// What the paths call the things that they name by a parameter, whether we can create them or not.
    kinds: HashSet<String>,
    /// What links say, by operation and parameter.
    pub linked: HashMap<(OperationId, usize), (ResourceId, Key)>,
    reads: Reads<'a>,
}

pub(super) fn find(api: &Api, login: Option<OperationId>) -> Found<'_> {
    let outlines: Vec<Outline> = api.operations.iter().map(Outline::of).collect();
    let mut by_outline: HashMap<String, Vec<&Operation>> = HashMap::new();
    let (mut lists, mut kinds) = (HashMap::new(), HashSet::from(["user".to_owned()]));
    for (operation, outline) in api.operations.iter().zip(&outlines) {
        let holes = (0..outline.segments.len()).filter(|at| outline.segments[*at].text == HOLE);
        kinds.extend(holes.map(|at| outline.noun_before(at)));
        by_outline.entry(outline.whole()).or_default().push(operation);
        if operation.method == Method::Get && outline.parameter_count() == 0 {
            lists.entry(outline.noun()).or_insert_with(|| outline.whole());
        }
    }
    let (resources, items, homes, created_by, by_noun, linked) = Default::default();
    let reads = Reads::of(api, &outlines);
    let mut found = Found {
        api,
        resources,
        outlines,
        by_outline,
        items,
        homes,
        created_by,
        by_noun,
        lists,
        kinds,
        linked,
        reads,
    };
    let is_candidate = |operation: &&Operation| {
        let outline = found.outline(operation);
        operation.method == Method::Post
            && Some(operation.id) != login
            && names::is_subject(outline.last())
            && !aim::only_computes(api, operation, outline)
    };
    let posts: Vec<&Operation> = api.operations.iter().filter(is_candidate).collect();
    found.by_path(&posts);
    found.by_links(&posts);
    // The second round finds the other addresses of what the first found.
    found.by_type(&posts);
    found.by_type(&posts);
    found.named_by_the_client();
    found.without_address(&posts);
    found.complete();
    found
}

impl<'a> Found<'a> {
    pub fn outline(&self, operation: &Operation) -> &Outline {
        &self.outlines[operation.id.0]
    }

    pub fn at(&self, outline: &str, method: Method) -> Option<&'a Operation> {
        let there = self.by_outline.get(outline)?.iter().filter(|operation| operation.method == method);
        there.min_by_key(|operation| operation.deprecated).copied()
    }

    pub fn wanted(&self, operation: &'a Operation, position: usize) -> Wanted<'a> {
        let parameter = &operation.parameters[position];
        Wanted::new(self.api, &parameter.name, parameter.schema, &parameter.description)
    }

    /// The value of a record for a path's parameter. `/bans/{user_id}` asks for the ban's user: its own id
    /// would name some other user's ban.
    pub fn key_in_path(
        &self,
        operation: &'a Operation,
        position: usize,
        resource: &Resource,
        is_last: bool,
    ) -> Option<Key> {
        let (wanted, outline) = (self.wanted(operation, position), self.outline(operation));
        let mut words = names::words(wanted.name);
        words.pop();
        let kind = names::singular(&words.join(" "));
        let at = outline.segments.iter().position(|own| own.parameters.contains(&position)).unwrap_or(0);
        // In `/jobs/batch/{job_id}` a batch is a sort of job.
        let mut before = outline.segments[..at].iter().rev().take_while(|own| own.text != HOLE);
        let is_own_kind = names::plain(&resource.noun).contains(&names::plain(&kind))
            || kind.ends_with(&resource.noun)
            || (resource.noun == "user" && names::is_among(&kind, PEOPLE))
            || before.any(|own| names::singular(&names::words(&own.text).join(" ")) == kind);
        if !wanted.says_id() || is_own_kind || !self.kinds.contains(&kind) {
            return wanted.key(self.api, resource, is_last);
        }
        // Under a parent, as in `/teams/{id}/members/{user_id}`, the answer's id is most often that user's.
        let has_parent = outline.segments[..at].iter().any(|own| own.text == HOLE);
        let own_id = || if has_parent { wanted.key(self.api, resource, is_last) } else { None };
        wanted.key_of_its_name(self.api, resource).or_else(own_id)
    }

    /// How many parents the records of a resource have that an operation does not name.
    pub fn parents_apart(&self, id: ResourceId, from: &Operation) -> usize {
        let own = &self.outlines[self.resources[id.0].create.0];
        let shared = own.shared_start(self.outline(from));
        own.segments[shared..].iter().map(|segment| segment.parameters.len()).sum()
    }

    /// The resource called `noun` that lives closest to an operation.
    pub fn called(&self, noun: &str, near: &Operation) -> Option<ResourceId> {
        let or_user = if names::is_among(noun, PEOPLE) { "user" } else { "" };
        let known = self.by_noun.get(&names::plain(noun)).or(self.by_noun.get(or_user))?;
        known.iter().copied().filter(|id| self.homes.contains_key(id)).min_by_key(|id| {
            let shared = self.outlines[self.resources[id.0].create.0].shared_start(self.outline(near));
            (self.parents_apart(*id, near), usize::MAX - shared)
        })
    }

    /// The resource under the same parents whose client-chosen name has this parameter's name.
    pub fn named_alike(&self, name: &str, near: &Operation) -> Option<ResourceId> {
        let is_alike = |resource: &Resource| {
            let (create, outline) = (&self.api[resource.create], &self.outlines[resource.create.0]);
            let apart = outline.segments[outline.shared_start(self.outline(near))..].iter();
            outline.ends_in_parameter()
                && create.path_names().last() == Some(name)
                && apart.map(|segment| segment.parameters.len()).sum::<usize>() == 1
        };
        let is_telling = !names::is_among(&names::plain(name), super::keys::KEY_WORDS);
        self.resources.iter().position(|resource| is_telling && is_alike(resource)).map(ResourceId)
    }

    fn draft(&self, create: &Operation, noun: String) -> Resource {
        let mut record = Record::answered_by(self.api, create, &noun);
        let has_receipt = self.reads.is_receipt(create, self.outline(create), record.type_name(self.api));
        if has_receipt {
            record.fields.retain(|name, _| names::plain(name).starts_with(&names::plain(&noun)));
        }
        let (list, read, updates, delete, variant_of) = Default::default();
        Resource { noun, create: create.id, record, has_receipt, list, read, updates, delete, variant_of }
    }

    fn add(&mut self, resource: Resource) -> ResourceId {
        if let Some(known) = self.created_by.get(&resource.create) {
            return *known;
        }
        let id = ResourceId(self.resources.len());
        self.created_by.insert(resource.create, id);
        self.by_noun.entry(names::plain(&resource.noun)).or_default().push(id);
        self.resources.push(resource);
        id
    }

    fn address(&mut self, id: ResourceId, item: String) {
        self.homes.entry(id).or_insert_with(|| item.clone());
        self.items.entry(item).or_insert(id);
    }

    /// Whether a record has a value for each parameter in the run that ends the first segments.
    fn has_keys(&self, resource: &Resource, operation: &'a Operation, length: usize) -> bool {
        let run = self.outline(operation).segments[..length].iter().rev().take_while(|own| own.text == HOLE);
        let mut parameters = run.flat_map(|segment| &segment.parameters).enumerate();
        parameters
            .all(|(back, position)| self.key_in_path(operation, *position, resource, back == 0).is_some())
    }

    /// A POST to `/pets` beside a path that starts with `/pets/{id}`.
    fn by_path(&mut self, posts: &[&'a Operation]) {
        let mut under: HashMap<String, (&Operation, usize)> = HashMap::new();
        for (operation, outline) in self.api.operations.iter().zip(&self.outlines) {
            for position in
                (0..outline.segments.len()).filter(|position| outline.segments[*position].text == HOLE)
            {
                let length = outline.end_of_run(position);
                let known = under.entry(outline.start(position)).or_insert((operation, length));
                if length < known.1 {
                    *known = (operation, length);
                }
            }
        }
        for post in posts {
            let Some((operation, length)) = under.get(&self.outline(post).collection()).copied() else {
                continue;
            };
            let resource = self.draft(post, self.outline(post).noun());
            let item = self.outline(operation).start(length);
            if !self.items.contains_key(&item) && self.has_keys(&resource, operation, length) {
                let id = self.add(resource);
                self.address(id, item);
            }
        }
    }

    fn by_links(&mut self, posts: &[&'a Operation]) {
        for post in posts {
            if !self.created_by.contains_key(&post.id) && !self.looks_like_creating(post) {
                continue;
            }
            for link in post.successes().flat_map(|response| &response.links) {
                let Some(target) = link.target.map(|id| &self.api[id]) else { continue };
                for (name, expression) in &link.parameters {
                    let name = name.strip_prefix("path.").or(name.strip_prefix("query.")).unwrap_or(name);
                    let position = target.parameters.iter().position(|parameter| parameter.name == name);
                    let Some((position, key)) = position.zip(expression.as_str().and_then(linked_key)) else {
                        continue;
                    };
                    let outline = self.outline(target);
                    let length =
                        outline.segments.iter().position(|own| own.parameters == [position]).map(|at| at + 1);
                    let item = length.map(|length| outline.start(length));
                    // A link to the record's owner or parent leads to what this POST did not create.
                    let is_own = |field: &String| {
                        let subject = names::words(field).into_iter().rev().nth(1);
                        subject.is_none_or(|subject| self.outline(post).noun().ends_with(&subject))
                    };
                    let is_foreign = matches!(&key, Key::Response(path) if !path.last().is_some_and(is_own));
                    let is_taken = item.as_ref().and_then(|item| self.items.get(item));
                    if is_foreign || is_taken.is_some_and(|id| self.resources[id.0].create != post.id) {
                        continue;
                    }
                    let id = self.add(self.draft(post, self.outline(post).noun()));
                    self.linked.insert((target.id, position), (id, key));
                    if let Some(item) = item {
                        self.address(id, item);
                    }
                }
            }
        }
    }

    /// A POST elsewhere that answers with what `/teams/{id}` does, or is the only one of that name.
    fn by_type(&mut self, posts: &[&'a Operation]) {
        let drafts: Vec<Resource> =
            posts.iter().map(|post| self.draft(post, self.outline(post).noun())).collect();
        for operation in &self.api.operations {
            let (outline, item) = (self.outline(operation), self.outline(operation).whole());
            let is_first = self.at(&item, Method::Get).is_none_or(|read| read.id == operation.id);
            if !outline.ends_in_parameter() || !is_first || self.items.contains_key(&item) {
                continue;
            }
            let noun = outline.noun();
            let answer = Record::answered_by(self.api, operation, &noun);
            let type_name = answer.type_name(self.api);
            let namesakes = drafts.iter().filter(|draft| draft.noun == noun).count();
            let fits = |draft: &&Resource| {
                let (own, own_type) = (&self.outlines[draft.create.0], draft.record.type_name(self.api));
                let has_home =
                    self.created_by.get(&draft.create).is_some_and(|id| self.homes.contains_key(id));
                if type_name.is_some() && own_type == type_name {
                    let is_called_so =
                        type_name.is_some_and(|name| names::plain(name) == names::plain(&noun));
                    let makes_one =
                        own.says_create() || names::is_among(&names::plain(own.last()), "register signup");
                    return draft.noun == noun || (has_home && is_called_so) || (!has_home && makes_one);
                }
                let is_other = |name: Option<&str>| {
                    name.is_some_and(|name| !names::plain(name).contains(&names::plain(&noun)))
                };
                draft.noun == noun
                    && namesakes == 1
                    && !has_home
                    && !is_other(own_type)
                    && !is_other(type_name)
            };
            let candidates = drafts.iter().filter(fits);
            let best = candidates
                .filter(|draft| self.has_keys(draft, operation, outline.segments.len()))
                .min_by_key(|draft| {
                    let own = &self.outlines[draft.create.0];
                    let shared = own.shared_start(outline);
                    let apart: usize =
                        own.segments[shared..].iter().map(|segment| segment.parameters.len()).sum();
                    (self.api[draft.create].deprecated, apart, usize::MAX - shared)
                });
            if let Some(best) = best {
                let id = self.add(Resource { noun, ..best.clone() });
                self.address(id, item);
            }
        }
    }

    /// A POST or PUT to `/variables/{name}` that creates what it names.
    fn named_by_the_client(&mut self) {
        for method in [Method::Post, Method::Put] {
            for operation in self.api.operations.iter().filter(|operation| operation.method == method) {
                let (outline, item) = (self.outline(operation), self.outline(operation).whole());
                let position = outline.segments.last().and_then(|segment| segment.parameters.first());
                let Some(wanted) = position.map(|position| self.wanted(operation, *position)) else {
                    continue;
                };
                let words =
                    format!("{} {}", operation.summary, operation.name.as_deref().unwrap_or_default());
                let says_so = is_created(operation) || names::mentions(&words, "create creates upsert add");
                let length = outline.segments.len();
                let is_alone =
                    length > 1 && outline.ends_in_parameter() && outline.segments[length - 2].text != HOLE;
                // A user's secrets are not a team's, though both are put under a name.
                let is_namesake = |id: ResourceId| {
                    operation.body.is_some()
                        && self.outlines[self.resources[id.0].create.0].ends_in_parameter()
                };
                if is_alone
                    && says_so
                    && wanted.schema.kind() == Some(Type::String)
                    && wanted.schema.allowed.is_none()
                    && !self.items.contains_key(&item)
                    && super::needs::by_name(self, operation, wanted, &outline.noun()).is_none_or(is_namesake)
                {
                    let id = self.add(self.draft(operation, outline.noun()));
                    self.address(id, item);
                }
            }
        }
    }

    fn looks_like_creating(&self, post: &Operation) -> bool {
        let outline = self.outline(post);
        let last = names::plain(outline.last());
        let is_plural = names::singular(&last) != last;
        (is_plural && post.body.is_some())
            || (is_created(post) && (is_plural || outline.parameter_count() == 0))
            || outline.says_create()
    }

    /// The other POSTs that create: another way to make a known record, or one that no path names.
    fn without_address(&mut self, posts: &[&'a Operation]) {
        for post in posts.iter().filter(|post| !self.created_by.contains_key(&post.id)).collect::<Vec<_>>() {
            let mut resource = self.draft(post, self.outline(post).noun());
            let (type_name, outline) = (resource.record.type_name(self.api), self.outline(post));
            let copies = names::is_among(&names::plain(outline.last()), CREATING);
            let is_same = |id: &ResourceId| {
                let known = &self.resources[id.0];
                let home = self
                    .homes
                    .get(id)
                    .and_then(|home| self.by_outline.get(home))
                    .map(|there| self.outline(there[0]));
                // Its address must need no parent but those that this POST has too.
                let is_reachable = home.is_some_and(|home| {
                    let shared = home.shared_start(outline);
                    let mut before = home.segments[shared..].iter().rev().skip_while(|own| own.text == HOLE);
                    before.all(|segment| segment.parameters.is_empty())
                });
                type_name.is_some()
                    && known.record.type_name(self.api) == type_name
                    && known.record.path == resource.record.path
                    && (copies || known.noun == resource.noun)
                    && is_reachable
            };
            if let Some(same) = (0..self.resources.len()).map(ResourceId).find(is_same) {
                resource.variant_of = Some(same);
                resource.noun = self.resources[same.0].noun.clone();
            }
            if resource.variant_of.is_some() || self.looks_like_creating(post) {
                self.add(resource);
            }
        }
    }

    /// Gives each resource its operations.
    fn complete(&mut self) {
        let mut addresses: HashMap<ResourceId, Vec<&String>> = HashMap::new();
        let mut seen = HashSet::new();
        let wholes: Vec<String> = self.outlines.iter().map(Outline::whole).collect();
        for (whole, outline) in wholes.iter().zip(&self.outlines) {
            if let Some(id) = self.items.get(whole)
                && outline.noun() == self.resources[id.0].noun
                && seen.insert(whole)
            {
                addresses.entry(*id).or_default().push(whole);
            }
        }
        for index in 0..self.resources.len() {
            let owner = self.resources[index].variant_of.unwrap_or(ResourceId(index));
            let create = &self.api[self.resources[index].create];
            let at_home = |method| self.at(self.homes.get(&owner)?, method).map(|operation| operation.id);
            let elsewhere = || addresses.get(&owner)?.iter().find_map(|other| self.at(other, Method::Get));
            let (read, delete) =
                (at_home(Method::Get).or(elsewhere().map(|own| own.id)), at_home(Method::Delete));
            let updates = [Method::Patch, Method::Put].into_iter().filter_map(at_home);
            let updates: Vec<_> = updates.filter(|id| *id != create.id && owner.0 == index).collect();
            let collection = self.outline(create).collection();
            let list =
                self.at(collection.strip_suffix("/{}").unwrap_or(&collection), Method::Get).map(|own| own.id);
            let resource = &mut self.resources[index];
            (resource.read, resource.delete, resource.updates, resource.list) = (read, delete, updates, list);
        }
    }
}

pub(super) fn is_created(operation: &Operation) -> bool {
    operation.responses.iter().any(|response| response.status == Status::Code(201))
}

fn linked_key(expression: &str) -> Option<Key> {
    let names =
        |pointer: &str| pointer.split('/').map(|name| name.replace("~1", "/").replace("~0", "~")).collect();
    match expression.split_once("#/")? {
        ("$response.body", pointer) => Some(Key::Response(names(pointer))),
        ("$request.body", pointer) => Some(Key::Sent(Slot::Field(names(pointer)))),
        _ => None,
    }
}

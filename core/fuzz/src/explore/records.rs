//! Short sequences about what a record is: unique, its parent's, and in part the server's to fill in.

use testpion_format::Value;
use testpion_openapi::{
    Key, Method, Need, OperationId, ResourceId, Schema, SchemaId, Slot, Source, Type, names,
};

use crate::Verdict;
use crate::cases::nearest;
use crate::episode::at;
use crate::field::Field;
use crate::fuzzer::{Flow, Fuzzer};
use crate::scene::{Scene, Variety};
use crate::step::{Caller, Edit, Expect, Given, Link, Refusal, StepId, TAG};

const ASSIGNED: usize = 16;
const ASSIGNED_ID: &str = "5b1e7c40-93ad-4f62-8e57-d04a6c2f9b18";
const REPEATS: &str = "is another record's";

impl Fuzzer<'_> {
    fn writes_of(&self, resource: ResourceId) -> Vec<OperationId> {
        let own = &self.target.graph[resource];
        let reached = self.reached();
        [&[own.create][..], &own.updates]
            .concat()
            .into_iter()
            .filter(|write| reached.contains(write))
            .collect()
    }

    /// Sends, one at a time, each field that the record has and the request does not.
    pub(super) fn try_assigning(&mut self, resource: ResourceId) -> Flow {
        let (target, api) = (self.target, &self.target.api);
        for write in self.writes_of(resource) {
            let profile = target.profile(write);
            if !api[write].request_media().is_some_and(|media| media.is_json())
                || profile.sent.fields.is_empty()
            {
                continue;
            }
            self.episode(write, |fuzzer| {
                let Some(usual) = fuzzer.try_out(write, &mut Scene::default(), &[])? else { return Ok(()) };
                let shown = fuzzer.read_back(usual, Expect::Saved(usual))?.unwrap_or(usual);
                let record = if target.updates(write) {
                    fuzzer.now.steps[usual].subject.unwrap_or(usual)
                } else {
                    usual
                };
                let Some(Value::Object(usual)) = fuzzer.now.shown(record, shown).cloned() else {
                    return Ok(());
                };
                let has_owner =
                    target.credentials.knows(Caller::Other) && usual.keys().any(|name| is_owner(name));
                let theirs = if has_owner {
                    fuzzer.record(resource, &mut Scene::owned_by(Caller::Other))?
                } else {
                    None
                };
                let field = |holder: Option<SchemaId>, name: &str| {
                    Some(&api[api.schemas.first_option(*api[holder?].properties.get(name)?)])
                };
                let is_servers = |(name, _): &(&String, &Value)| {
                    let is_offered = profile.sent.schema.is_some_and(|id| {
                        api[id].properties.get(*name).is_some_and(|own| !api[*own].read_only)
                    });
                    // What may be set when the record is created is no secret of the server's.
                    let is_callers = target
                        .profile(target.graph[resource].create)
                        .fields
                        .iter()
                        .any(|own| own.name == **name);
                    !is_offered && !is_callers
                };
                let mut scene = Scene::default();
                for (name, value) in usual.iter().filter(is_servers).take(ASSIGNED) {
                    let is_key = name == target.identity(resource)
                        || target
                            .keys(resource)
                            .iter()
                            .any(|key| matches!(key, Key::Response(path) if path.contains(name)));
                    let given = if is_owner(name) {
                        let path = target.graph[resource].record.path_to(name);
                        let differs = |record: &StepId| {
                            at(&fuzzer.outcome(*record).json, &path)
                                .is_some_and(|own| own != value && !own.is_object())
                        };
                        theirs
                            .filter(differs)
                            .map(|record| Given::Linked(Link::key(record, Key::Response(path.clone()))))
                    } else if name == "id" && value.is_string() && !target.updates(write) {
                        // A number could be in use, or would move the server's counter.
                        Some(Given::Value(ASSIGNED_ID.into()))
                    } else if is_key || names::mentions(name, "id ids uuid") {
                        None
                    } else {
                        unusual(name, value, field(target.graph[resource].record.schema, name))
                            .map(Given::Value)
                    };
                    let Some(given) = given else { continue };
                    let edit = Edit::new(&Slot::Field(profile.sent.path_to(name)), given, "is sent")
                        .refused(Refusal::Optional);
                    let Some(step) = fuzzer.plan(write, &mut scene, &[edit])? else { break };
                    let Some(sent) = fuzzer.attempt(step)? else { continue };
                    let suspects = fuzzer.suspects.len();
                    let expect = Expect::Unassigned(sent, name.clone());
                    let read = fuzzer.read_back(sent, expect.clone())?;
                    // A record that was given away is read by its new owner.
                    if let Some(read) =
                        read.filter(|read| fuzzer.outcome(*read).was_refused() && theirs.is_some())
                    {
                        fuzzer.send(fuzzer.now.steps[read].clone().by(Caller::Other))?;
                    }
                    if fuzzer.suspects.len() > suspects || !fuzzer.learned[write.0].is_repeatable {
                        scene = Scene::default();
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// A second record with the first one's values, by create and by update, and again once the first is gone.
    pub(super) fn try_duplicates(&mut self, resource: ResourceId) -> Flow {
        let (target, own) = (self.target, &self.target.graph[resource]);
        if self.writes_of(resource).is_empty() {
            return Ok(());
        }
        self.episode(own.create, |fuzzer| {
            let mut scene = Scene::of(Variety::Full);
            let Some(first) = fuzzer.record(resource, &mut scene)? else { return Ok(()) };
            let mut texts: Vec<(&str, Link)> = Vec::new();
            for field in target
                .profile(own.create)
                .fields
                .iter()
                .filter(|field| target.need(own.create, &field.slot).is_none())
            {
                let sent = fuzzer.outcome(first).sent.as_ref();
                let is_unique = sent.is_some_and(|sent| {
                    let value = sent.call.get(&field.slot);
                    value
                        .and_then(Value::as_str)
                        .is_some_and(|text| field.required || sent.uniques.iter().any(|own| own == text))
                });
                if is_unique
                    && field.shape(&target.api).kind() == Some(Type::String)
                    && field.shape(&target.api).allowed.is_none()
                {
                    texts.push((&field.name, Link::key(first, Key::Sent(field.slot.clone()))));
                }
            }
            let copies = |write: OperationId| -> Vec<Edit> {
                let fields = target.profile(write).fields.iter().filter(|field| field.is_in_body());
                let copy = |field: &Field| {
                    let (_, link) = texts.iter().find(|(name, _)| *name == field.name)?;
                    let is_renaming = target.updates(write) && target.is_key(write, field);
                    (!is_renaming).then(|| Edit::new(&field.slot, Given::Linked(link.clone()), REPEATS))
                };
                fields.filter_map(copy).take(8).collect()
            };
            for write in fuzzer.writes_of(resource) {
                let mut second = scene.clone();
                second.records.remove(&resource);
                for edit in copies(write) {
                    fuzzer.try_out(write, &mut second, &[edit])?;
                }
            }
            fuzzer.try_out(own.create, &mut scene, &copies(own.create))?;
            if let Some(delete) = own.delete.filter(|delete| fuzzer.is_reached(*delete))
                && fuzzer.perform(delete, &mut scene)?.is_some()
                && let Some(again) = fuzzer.try_out(own.create, &mut scene, &copies(own.create))?
            {
                fuzzer.read_back(again, Expect::Saved(again))?;
            }
            Ok(())
        })
    }

    /// A request that names two records of one kind gets the same one twice, and two records name each other.
    pub(super) fn try_self_references(&mut self) -> Flow {
        let target = self.target;
        for operation in self.reached() {
            for need in target.graph[operation].needs.iter().filter(|need| need.is_another) {
                let Source::Made(resource, key) = &need.source else { continue };
                self.episode(operation, |fuzzer| {
                    let mut scene = Scene::default();
                    let Some(own) = fuzzer.record(*resource, &mut scene)? else { return Ok(()) };
                    let naming = |record, what| {
                        [Edit::new(&need.slot, Given::Linked(Link::key(record, key.clone())), what)]
                    };
                    fuzzer.try_out(operation, &mut scene, &naming(own, "names the same record"))?;
                    fuzzer.survey(&mut scene)?;
                    if target.updates(operation)
                        && let Some(second) = fuzzer.create(*resource, &mut scene)?
                    {
                        fuzzer.try_out(operation, &mut scene, &naming(second, "names a second record"))?;
                        scene.records.insert(*resource, second);
                        fuzzer.try_out(operation, &mut scene, &naming(own, "closes a circle"))?;
                        fuzzer.survey(&mut scene)?;
                        // A circle may keep both from being deleted.
                        let freed =
                            Edit::ordinary(&need.slot, Given::Value(Value::Null)).refused(Refusal::Optional);
                        fuzzer.try_out(operation, &mut scene, &[freed])?;
                    }
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    /// A parent with no children lists none of another's.
    pub(super) fn try_lists_of_wrong_parents(&mut self) -> Flow {
        let target = self.target;
        for list in self.reached() {
            let Some((child, parent)) = target.lists(list).zip(target.subject(list)) else { continue };
            if child == parent || !target.ancestors(target.graph[child].create).contains(&parent) {
                continue;
            }
            self.episode(list, |fuzzer| {
                let mut scene = Scene::default();
                let Some(record) = fuzzer.record(child, &mut scene)? else { return Ok(()) };
                let Some(other) = fuzzer.create(parent, &mut scene)? else { return Ok(()) };
                scene.records.insert(parent, other);
                if let Some(step) = fuzzer.plan(list, &mut scene, &fuzzer.large_page(list))? {
                    fuzzer.send(step.expecting(Expect::Unlisted(record, Verdict::WrongParent)))?;
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// A child that is asked for under another parent, both of them ours.
    pub(super) fn try_wrong_parents(&mut self) -> Flow {
        let target = self.target;
        for operation in self.reached() {
            let in_path = |need: &&Need| target.is_in_path(operation, &need.slot);
            let kinds =
                target.graph[operation].needs.iter().filter(in_path).filter_map(|need| match need.source {
                    Source::Made(kind, _) => Some((kind, &need.slot)),
                    _ => None,
                });
            let kinds: Vec<(ResourceId, &Slot)> = kinds.collect();
            let is_child = |(kind, _): &&(ResourceId, &Slot)| {
                target.graph.parent(*kind).is_some_and(|parent| kinds.iter().any(|(own, _)| *own == parent))
            };
            let Some(&(child, slot)) = kinds.iter().rfind(is_child) else { continue };
            // A PUT may create it there, and a DELETE may answer the same whatever it finds.
            let may_be_silent = matches!(target.api[operation].method, Method::Put | Method::Delete);
            if may_be_silent && !self.learned[operation.0].checks_ids.contains(slot) {
                continue;
            }
            let Some(parent) = target.graph.parent(child) else { continue };
            self.episode(operation, |fuzzer| {
                let mut scene = Scene::default();
                if let Some(listed) = target.lists(operation) {
                    fuzzer.record(listed, &mut scene)?;
                }
                let Some(mut step) = fuzzer.plan(operation, &mut scene, &[])? else { return Ok(()) };
                let (Some(own), Some(other)) =
                    (scene.records.get(&parent).copied(), fuzzer.create(parent, &mut scene)?)
                else {
                    return Ok(());
                };
                for (_, link) in step.links.iter_mut().filter(|(_, link)| link.step == own) {
                    link.step = other;
                }
                let why = "for a record that is asked for under another parent";
                fuzzer.send(step.expecting(Expect::Refused(Verdict::WrongParent, why))).map(drop)
            })?;
        }
        Ok(())
    }
}

fn is_owner(name: &str) -> bool {
    let words = names::words(name);
    names::mentions(name, "owner author creator user buyer customer tenant")
        || words.ends_with(&["by".to_owned()])
}

/// A valid value that the server would not have given the field by itself.
pub fn unusual(name: &str, usual: &Value, schema: Option<&Schema>) -> Option<Value> {
    let any = Schema::default();
    let schema = schema.unwrap_or(&any);
    let value = match (&schema.allowed, schema.kind().unwrap_or(Type::of(usual)), schema.format.as_deref()) {
        (Some(allowed), ..) => allowed.iter().rfind(|own| *own != usual && !own.is_null())?.clone(),
        (_, Type::Boolean, _) => (*usual != true).into(),
        (_, Type::Integer | Type::Number, _) => nearest(schema, 7_777.0),
        (_, _, Some("date-time")) => "2001-02-03T04:05:06Z".into(),
        (_, _, Some("date")) => "2001-02-03".into(),
        (_, Type::String, None) if names::mentions(name, "role") => "admin".into(),
        (_, Type::String, None) if schema.patterns.is_empty() => TAG.into(),
        (_, Type::Array, _) if names::mentions(name, "roles permissions scopes") => vec!["admin"].into(),
        _ => return None,
    };
    (value != *usual).then_some(value)
}

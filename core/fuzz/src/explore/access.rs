//! Who may do what: no credentials, wrong ones, and another user.
//!
//! A definition does not say which records are private. So another user's success counts only where the API
//! itself treats the record as private somewhere else.

use std::collections::HashMap;

use testpion_format::Value;
use testpion_openapi::{Key, Operation, OperationId, Place, ResourceId, Source, Status, names};

use super::lists::choices;
use crate::Verdict;
use crate::episode::Life;
use crate::field::label;
use crate::fuzzer::{Flow, Fuzzer};
use crate::judge::Filter;
use crate::scene::Scene;
use crate::step::{Caller, Edit, Expect, Given, Link, TAG};

const OWNER_WORDS: &str = "owner author creator created user buyer customer";
/// What one does to a record that is somebody else's.
const INVITED: &str = "join accept decline request apply follow report claim subscribe";
/// A reference that may well name another user's record.
const RECIPIENTS: &str = "to target destination recipient receiver payee assignee reviewer user member";

/// How the API shows that a kind of record is its owner's alone.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Privacy {
    Unlisted,
    Unreadable,
    Unchangeable,
    InPrivateParent,
}

impl Privacy {
    fn as_reason(self) -> &'static str {
        match self {
            Self::Unlisted => "to another user, who does not get the record in their list",
            Self::Unreadable => "to another user, who may not read the record",
            Self::Unchangeable => "to another user, who is refused everything else on the record",
            Self::InPrivateParent => "to another user, who may not see the record that it is under",
        }
    }
}

/// What the other user got for one operation on the owner's record.
struct Answer {
    operation: OperationId,
    status: u16,
    /// Whether the owner's record reads differently afterwards, counters aside.
    has_changed_it: bool,
}

impl Fuzzer<'_> {
    pub(super) fn try_credentials(&mut self) -> Flow {
        let target = self.target;
        for operation in self.reached().into_iter().filter(|own| target.api[*own].needs_credentials()) {
            self.episode(operation, |fuzzer| {
                let mut scene = Scene::default();
                for caller in [Caller::Anonymous, Caller::Forger, Caller::Tamperer] {
                    let Some(step) = fuzzer.plan(operation, &mut scene, &[])? else { break };
                    if fuzzer.attempt(step.by(caller))?.is_some() {
                        return Ok(());
                    }
                }
                // A check may be skipped on the path that one option takes.
                let queries =
                    target.profile(operation).fields.iter().filter(|field| field.place == Some(Place::Query));
                for edit in queries.flat_map(|field| choices(&target.api, field)).take(6) {
                    if let Some(step) = fuzzer.plan(operation, &mut scene, &[edit])?
                        && fuzzer.attempt(step.by(Caller::Anonymous))?.is_some()
                    {
                        break;
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    pub(super) fn try_other_user(&mut self) -> Flow {
        let target = self.target;
        if !target.credentials.knows(Caller::Other) {
            return Ok(());
        }
        let mut private = HashMap::new();
        let mut resources: Vec<ResourceId> = self
            .reached()
            .into_iter()
            .flat_map(|own| target.ancestors(own))
            .chain(self.resources())
            .collect();
        resources.sort_by_key(|own| (target.ancestors(target.graph[*own].create).len(), *own));
        resources.dedup();
        for resource in resources {
            let is_on_it = |own: &OperationId| {
                target.subject(*own) == Some(resource)
                    && self.is_reached(*own)
                    && target.api[*own].needs_credentials()
            };
            let mut answers = Vec::new();
            for operation in target.operations().filter(is_on_it).collect::<Vec<_>>() {
                answers.extend(self.as_other_user(operation, None)?);
            }
            let is_listed = self.is_listed_for_other(resource)?;
            let in_private_parent =
                target.graph.parent(resource).is_some_and(|parent| private.contains_key(&parent));
            let privacy = self
                .privacy(resource, &answers, is_listed)
                .or(in_private_parent.then_some(Privacy::InPrivateParent));
            for answer in answers.iter().filter(|answer| (200..300).contains(&answer.status)) {
                if let Some(why) = self.why_forbidden(resource, answer, &answers, privacy) {
                    self.as_other_user(answer.operation, Some(why))?;
                }
            }
            if let Some(privacy) = privacy {
                private.insert(resource, privacy);
                self.try_lists_as_other(resource, privacy)?;
                self.try_references_as_other(resource)?;
            }
        }
        Ok(())
    }

    /// The owner sets the records up, and the other user sends the request.
    fn as_other_user(
        &mut self,
        operation: OperationId,
        forbidden: Option<&'static str>,
    ) -> Flow<Option<Answer>> {
        let target = self.target;
        self.episode(operation, |fuzzer| {
            let mut scene = Scene::default();
            if let Some(listed) = target.lists(operation) {
                fuzzer.record(listed, &mut scene)?;
            }
            let Some(mut step) = fuzzer.plan(operation, &mut scene, &[])? else { return Ok(None) };
            step.expect = forbidden.map(|why| Expect::Refused(Verdict::OtherUsersRecord, why));
            let changed = if target.reads(operation) { None } else { target.subject(operation) };
            let read = changed.and_then(|own| target.graph[own].read);
            // A deleted record may still be readable, so its list is asked too.
            let list =
                if target.deletes(operation) { changed.and_then(|own| target.graph[own].list) } else { None };
            let listing = list.zip(step.subject);
            let mut state = |fuzzer: &mut Self| -> Flow<Option<(Value, bool)>> {
                let Some(read) = read else { return Ok(None) };
                let mut is_listed = false;
                if let Some((list, record)) = listing
                    && let Some(page) = fuzzer.perform(list, &mut scene)?
                {
                    is_listed = fuzzer.now.shown(record, page).is_some();
                }
                let shown = fuzzer.perform(read, &mut scene)?;
                Ok(shown.map(|shown| (without_counters(&fuzzer.outcome(shown).json), is_listed)))
            };
            let before = state(fuzzer)?;
            let sent = fuzzer.send(step.by(Caller::Other))?;
            let has_changed_it =
                fuzzer.outcome(sent).succeeded() && (before.is_none() || state(fuzzer)? != before);
            if target.deletes(operation)
                && !has_changed_it
                && let Some(record) = fuzzer.now.steps[sent].subject
            {
                fuzzer.now.outcomes[record].life = Life::Alive;
            }
            Ok(Some(Answer { operation, status: fuzzer.outcome(sent).status, has_changed_it }))
        })
    }

    /// Nothing where the lists do not tell.
    fn is_listed_for_other(&mut self, resource: ResourceId) -> Flow<Option<bool>> {
        let (target, own) = (self.target, &self.target.graph[resource]);
        // `/user/repos` lists the caller's own, whoever may read them at `/repos/{name}`.
        let is_its_list = |list: &OperationId| {
            let start = target.api[*list].path.trim_end_matches('/');
            self.is_reached(*list)
                && own.read.or(own.delete).is_some_and(|item| target.api[item].path.starts_with(start))
        };
        let Some(list) = own.list.filter(is_its_list) else { return Ok(None) };
        self.episode(list, |fuzzer| {
            let mut scene = Scene::default();
            let Some(record) = fuzzer.record(resource, &mut scene)? else { return Ok(None) };
            let Some(step) = fuzzer.plan(list, &mut scene, &fuzzer.large_page(list))? else {
                return Ok(None);
            };
            let (mine, theirs) = (fuzzer.send(step.clone())?, fuzzer.send(step.by(Caller::Other))?);
            let (Some(all), Some(seen)) = (fuzzer.now.items(mine), fuzzer.now.items(theirs)) else {
                return Ok(None);
            };
            let shows = |list| fuzzer.now.shown(record, list).is_some();
            // With the record past the end of the page, two lists that share nothing tell the same.
            let are_apart = !all.is_empty() && all.iter().all(|item| !seen.contains(item));
            Ok((shows(theirs) || shows(mine) || are_apart).then(|| shows(theirs)))
        })
    }

    fn privacy(&self, resource: ResourceId, answers: &[Answer], is_listed: Option<bool>) -> Option<Privacy> {
        let (target, own) = (self.target, &self.target.graph[resource]);
        let read = answers.iter().find(|answer| Some(answer.operation) == own.read);
        let writes: Vec<&Answer> = answers.iter().filter(|answer| !target.reads(answer.operation)).collect();
        let all_answer =
            |status: u16| !writes.is_empty() && writes.iter().all(|answer| answer.status == status);
        if read.is_some_and(|answer| matches!(answer.status, 403 | 404)) {
            Some(Privacy::Unreadable)
        } else if is_listed == Some(false) {
            Some(Privacy::Unlisted)
        } else if is_listed.is_some() && read.is_some() {
            // What is shared is not said to be missing by every other request, reads of its parts too.
            let rest = || answers.iter().filter(|answer| Some(answer.operation) != own.read);
            let is_denied = all_answer(404)
                && rest().any(|answer| target.reads(answer.operation))
                && rest().all(|answer| answer.status == 404);
            is_denied.then_some(Privacy::Unchangeable)
        } else {
            let must_be_refused = own.read.is_some_and(|read| {
                let about = format!("{} {}", target.api[read].summary, target.api[read].description);
                let says_so = names::mentions(&about, "own owner owned private")
                    && !names::mentions(&about, "any anyone anybody everyone public shared");
                says_so || self.singles_out_403(read)
            });
            (all_answer(404) || (all_answer(403) && must_be_refused)).then_some(Privacy::Unchangeable)
        }
    }

    /// Whether it documents a 403 that the definition does not give to every operation with credentials.
    fn singles_out_403(&self, operation: OperationId) -> bool {
        let api = &self.target.api;
        let has_403 = |own: &Operation| own.responses.iter().any(|own| own.status == Status::Code(403));
        has_403(&api[operation])
            && api.operations.iter().any(|other| other.needs_credentials() && !has_403(other))
    }

    fn why_forbidden(
        &self,
        resource: ResourceId,
        answer: &Answer,
        all: &[Answer],
        privacy: Option<Privacy>,
    ) -> Option<&'static str> {
        let (target, operation) = (self.target, answer.operation);
        // A delete may answer the same whether or not it found anything.
        let did_nothing = target.deletes(operation) && !answer.has_changed_it;
        if did_nothing || names::mentions(target.verb(operation), INVITED) {
            return None;
        }
        if let Some(privacy) = privacy {
            return Some(privacy.as_reason());
        }
        let is_edit = |own: OperationId| target.updates(own) || target.deletes(own) || target.acts(own);
        let is_refused_elsewhere = all.iter().any(|other| other.status == 403 && is_edit(other.operation));
        let has_owner =
            target.graph[resource].record.fields.keys().any(|name| names::mentions(name, OWNER_WORDS));
        (is_edit(operation)
            && answer.has_changed_it
            && self.singles_out_403(operation)
            && (is_refused_elsewhere || has_owner))
            .then_some("to another user and changes the record, although it documents a 403")
    }

    /// Each list of such records, with each filter that could widen it.
    fn try_lists_as_other(&mut self, resource: ResourceId, privacy: Privacy) -> Flow {
        let (target, own) = (self.target, &self.target.graph[resource]);
        let shows_all_of_it = |list: &OperationId| {
            let listed = target.profile(*list).listed.as_ref();
            let read = own.read.map(|read| &target.profile(read).answered);
            // A directory may list less of a record than its owner reads.
            let is_whole =
                listed.zip(read).is_none_or(|(listed, read)| listed.fields.len() >= read.fields.len());
            let is_under_it = target.subject(*list).is_some() && privacy == Privacy::InPrivateParent;
            target.lists(*list) == Some(resource)
                && target.api[*list].needs_credentials()
                && is_whole
                && !is_under_it
        };
        for list in self.reached().into_iter().filter(shows_all_of_it).collect::<Vec<_>>() {
            // The list of a private parent's records has been judged with that parent.
            if target.subject(list).is_some()
                && privacy != Privacy::Unlisted
                && !self.is_open_to_other(list)?
            {
                continue;
            }
            self.episode(list, |fuzzer| {
                let mut scene = Scene::default();
                let Some(record) = fuzzer.record(resource, &mut scene)? else { return Ok(()) };
                let mut probes = vec![None];
                for filter in Filter::all(target, list) {
                    probes.extend(fuzzer.probes(&filter, Some(record)).into_iter().map(Some));
                }
                for field in
                    target.profile(list).fields.iter().filter(|field| field.place == Some(Place::Query))
                {
                    probes.extend(choices(&target.api, field).into_iter().map(Some));
                    // A search for a part of the record's own unique text.
                    let text = fuzzer.outcome(record).sent.as_ref().and_then(|sent| {
                        let mut fields = target.profile(own.create).fields.iter();
                        fields.find(|own| {
                            sent.call
                                .get(&own.slot)
                                .and_then(Value::as_str)
                                .is_some_and(|text| text.len() > TAG.len())
                        })
                    });
                    if let Some(source) = text
                        && field.shape(&target.api).is_free_text()
                    {
                        let link = Link::key(record, Key::Sent(source.slot.clone()));
                        probes.push(Some(Edit::ordinary(&field.slot, Given::Linked(link))));
                    }
                }
                probes.dedup();
                for probe in probes.into_iter().take(40) {
                    let edits: Vec<Edit> = fuzzer.large_page(list).into_iter().chain(probe).collect();
                    if let Some(step) = fuzzer.plan(list, &mut scene, &edits)? {
                        fuzzer.send(
                            step.by(Caller::Other)
                                .expecting(Expect::Unlisted(record, Verdict::OtherUsersRecord)),
                        )?;
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Whether the other user may read the record that a list is under.
    fn is_open_to_other(&mut self, list: OperationId) -> Flow<bool> {
        let read = self.target.subject(list).and_then(|parent| self.target.graph[parent].read);
        let Some(read) = read else { return Ok(false) };
        Ok(self.as_other_user(read, None)?.is_some_and(|answer| answer.status == 200))
    }

    /// The other user, with records of their own, names the owner's private record in a body or a query.
    fn try_references_as_other(&mut self, resource: ResourceId) -> Flow {
        let target = self.target;
        if names::mentions(&target.graph[resource].noun, RECIPIENTS) {
            return Ok(());
        }
        for operation in self.reached() {
            for need in &target.graph[operation].needs {
                let name = label(&target.api[operation], &need.slot);
                let is_reference = matches!(need.source, Source::Made(kind, _) if kind == resource)
                    && !target.is_in_path(operation, &need.slot)
                    && !names::mentions(&name, RECIPIENTS)
                    // One that is not even looked up gives nothing away.
                    && self.learned[operation.0].checks_ids.contains(&need.slot);
                if !is_reference {
                    continue;
                }
                self.episode(operation, |fuzzer| {
                    let Some(record) = fuzzer.record(resource, &mut Scene::default())? else { return Ok(()) };
                    let edits = if need.required {
                        Vec::new()
                    } else {
                        vec![Edit::ordinary(&need.slot, Given::Plain)]
                    };
                    let Some(mut step) =
                        fuzzer.plan(operation, &mut Scene::owned_by(Caller::Other), &edits)?
                    else {
                        return Ok(());
                    };
                    let Some((_, link)) = step.links.iter_mut().find(|(slot, _)| *slot == need.slot) else {
                        return Ok(());
                    };
                    link.step = record;
                    step.fixes.append(&mut step.edits);
                    let why = "to another user who names a record that is private elsewhere";
                    fuzzer.send(step.expecting(Expect::Refused(Verdict::OtherUsersRecord, why))).map(drop)
                })?;
            }
        }
        Ok(())
    }
}

/// A like or a comment by another user changes counts, times and lists of names.
fn without_counters(record: &Value) -> Value {
    let is_kept = |(name, value): &(&String, &Value)| {
        let is_count = value.is_number()
            && names::mentions(
                name,
                "count total num likes stars votes views version score watchers comments forks",
            );
        !(is_count || value.is_array() || names::mentions(name, "at updated modified last"))
    };
    match record.as_object() {
        Some(fields) => {
            fields.iter().filter(is_kept).map(|(name, own)| (name.clone(), without_counters(own))).collect()
        }
        None => record.clone(),
    }
}

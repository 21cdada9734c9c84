//! Who may call an operation: nobody without valid credentials, and no other user on a private record.
//!
//! Definitions rarely say which records are private, so a file finds out. A record that a second
//! user cannot read, or does not see in its list, must be kept from that user everywhere.

use serde_json::json;
use testpion_openapi::{Aim, Operation, Record, ResourceId, Slot, Source as Origin, names};

use crate::openapi::auth::{Caller, OTHER_TOKEN, takes_token};
use crate::openapi::checks;
use crate::openapi::records::{RecordId, Role};
use crate::openapi::source::{documents, title};
use crate::openapi::step::{Step, StepId};
use crate::openapi::texts::member;
use crate::openapi::writer::Writer;

const OWNERS: &str = "owner ownerid ownername user userid author authorid";

impl<'a> Writer<'a> {
    pub(super) fn test_access(&mut self, operation: &'a Operation, base: &Step<'a>) {
        let source = self.source;
        if operation.needs_credentials() && base.credentials().auth.is_some() {
            let denied = checks::status(json!([401, 403]));
            // A server may hide from strangers that there is such a thing.
            let base_of_strangers = base.clone().doubting([404]);
            let step = base_of_strangers.clone().by(Caller::Nobody).checking(vec![denied.clone()]);
            self.push_refused(operation, step.named(format!("{}: refuses no credentials", title(operation))));
            let step =
                base_of_strangers.by(Caller::Impostor).checking(source.refusal(operation, denied, &[401]));
            self.push_refused(
                operation,
                step.named(format!("{}: refuses wrong credentials", title(operation))),
            );
            if takes_token(source.api, operation) {
                self.test_other_user(operation, base);
            }
        }
        self.test_other_parent(operation);
    }

    /// A record is not found under a parent that is not its own.
    fn test_other_parent(&mut self, operation: &'a Operation) {
        let graph = &self.source.graph;
        let plan = &graph[operation.id];
        let Some((child, parent)) = plan.subject().and_then(|child| Some((child, graph.parent(child)?)))
        else {
            return;
        };
        let names_parent = |need: &&testpion_openapi::Need| matches!((&need.slot, &need.source), (Slot::Parameter(_), Origin::Made(id, _)) if *id == parent);
        // A path that adds a record to a parent, or a list, need not know the parent already.
        let is_list = Record::listed_by(self.source.api, operation).is_some() && !documents(operation, 404);
        if !plan.needs.iter().any(|need| names_parent(&need))
            || is_list
            || matches!(plan.aim, Aim::Creates(_))
            || self.source.usable(Some(operation.id)).is_none()
        {
            return;
        }
        let record = self.shared(if plan.aim == Aim::Reads { Role::Read } else { Role::Target }, child);
        let stranger = self.shared(Role::Stranger, parent);
        let mut step = if graph[child].updates.contains(&operation.id) {
            self.unchanging(operation, record)
        } else {
            self.request_for(operation, record)
        };
        // A PUT may create the record where it is told to.
        if operation.method == testpion_openapi::Method::Put && graph[child].create == operation.id {
            return;
        }
        let scope = self.records.all[stranger].scope.clone();
        for need in plan.needs.iter().filter(|need| matches!(need.slot, Slot::Parameter(_))) {
            if let Origin::Made(id, key) = &need.source
                && let Some(other) = scope.get(id)
            {
                step = step.with(&need.slot, self.value(*other, key));
            }
        }
        self.wait_for(stranger, &mut step);
        let name = format!("{}: not found under another {}", title(operation), graph[parent].noun);
        // A DELETE of what is not there may succeed, as long as it deletes nothing.
        match self.source.usable(graph[child].read) {
            Some(read) if graph[child].delete == Some(operation.id) => {
                let sent = self.push(step.named(name.clone()).checking(vec![checks::survived()]));
                let step =
                    self.request_for(read, record).after(sent).checking(vec![checks::success(read, &[])]);
                self.push(step.named(format!("{name}: it is still under its own")));
            }
            _ => {
                self.push(step.named(name).checking(vec![checks::refused()]));
            }
        }
    }

    /// Whether the server writes into a record which user it belongs to.
    fn has_owner(&self, resource: ResourceId, fields: &str) -> bool {
        let (source, own) = (self.source, &self.source.graph[resource]);
        let create = &source.api[own.create];
        // A pet's owner and a book's author are records like any other.
        let mut given: Vec<String> = source.fields(create).into_iter().map(|field| field.name).collect();
        given.extend(create.path_names().map(str::to_owned));
        given.extend(
            source.graph.resources.iter().map(|other| other.noun.clone()).filter(|noun| noun != "user"),
        );
        let is_given =
            |name: &str| given.iter().any(|own| names::words(own).first() == names::words(name).first());
        own.record.fields.keys().any(|name| names::is_among(&names::plain(name), fields) && !is_given(name))
    }

    /// Whether the definition itself shows that only its owner may read a record.
    fn is_private(&self, resource: ResourceId) -> bool {
        let (source, own) = (self.source, &self.source.graph[resource]);
        let Some(read) = source.usable(own.read).filter(|read| read.needs_credentials()) else {
            return false;
        };
        let others = own.updates.iter().chain(&own.delete).map(|id| &source.api[*id]);
        let hides = documents(read, 404) && !others.into_iter().any(|other| documents(other, 403));
        let is_open = crate::openapi::source::speaks_of(read, "any anyone anybody everyone public shared");
        !is_open
            && (says_owner_only(read)
                || (self.has_owner(resource, "owner ownerid ownername") && (documents(read, 403) || hides)))
    }

    /// The expression that says whether other users are kept from a record, and the steps that find out.
    fn privacy(&mut self, record: RecordId) -> (String, Vec<StepId>) {
        let (source, resource) = (self.source, self.records.all[record].resource);
        if let Some(known) = &self.records.all[record].privacy {
            return known.clone();
        }
        if self.is_private(resource) {
            return ("true".into(), Vec::new());
        }
        let parent = self.records.all[record].parent;
        let (inherited, mut probes) =
            parent.map_or(("false".into(), Vec::new()), |parent| self.privacy(parent));
        let own = &source.graph[resource];
        let is_guarded =
            |operation: &&Operation| operation.needs_credentials() && takes_token(source.api, operation);
        let Some(address) = source.usable(own.read.or(own.delete)).filter(is_guarded) else {
            return (inherited, probes);
        };
        if inherited == "true" {
            return (inherited, probes);
        }
        let flag = self.declare(&format!("{} is private", self.records.all[record].label), false.into());
        let probe = |step: Step<'a>, what: &str, test: String| {
            let mut step = step.by(Caller::OtherUser).when(format!("vars.{OTHER_TOKEN}"));
            step.script.push(format!("if ({test}) tp.variables.set('{flag}', true);"));
            step.named(format!("See whether another user can {what} the {}", own.noun))
                .checking(vec![checks::status(json!(["2xx", 403, 404]))])
        };
        if own.read.is_some() {
            let step = probe(self.request_for(address, record), "read", "tp.response.code >= 400".into());
            probes.push(self.push(step));
        }
        if let Some(list) = source.usable(own.list).filter(is_guarded)
            && let Some(shown) = Record::listed_by(source.api, list).filter(|shown| !self.is_selective(list, shown))
            && let Some((field, key)) = source.identity(resource, &shown)
            // A list of the caller's own says nothing about a record at another address.
            && address.path.starts_with(list.path.trim_end_matches('/').trim_end_matches(".json"))
            && let Some(variable) = self.value(record, &key).as_str().and_then(testpion_format::template::lone).map(str::to_owned)
        {
            let is_whole = self
                .is_whole(list, &shown, "tp.response.json()")
                .map(|test| format!("{test} && "))
                .unwrap_or_default();
            let (items, own_key) = (member("tp.response.json()", &shown.path), member("item", &[field]));
            let test = format!(
                "tp.response.code < 300 && {is_whole}!{items}.some(item => {own_key} == tp.variables.get('{variable}'))"
            );
            let step = probe(self.page(list, record), "list", test);
            probes.push(self.push(step));
        }
        let condition = if inherited == "false" {
            format!("vars.{flag}")
        } else {
            format!("({inherited} || vars.{flag})")
        };
        self.records.all[record].privacy = Some((condition.clone(), probes.clone()));
        (condition, probes)
    }

    fn test_other_user(&mut self, operation: &'a Operation, base: &Step<'a>) {
        let source = self.source;
        let plan = &source.graph[operation.id];
        let listed = source.listed_by(operation);
        let Some(resource) = listed.or(self.subject(operation)) else {
            return;
        };
        if source.usable(Some(operation.id)).is_none() {
            return;
        }
        let noun = &source.graph[resource].noun;
        let shown = if plan.aim == Aim::Reads { Record::listed_by(source.api, operation) } else { None };
        // Anybody may refer to a user, and a list that is not ours may answer that it is empty.
        if (plan.subject().is_none() && listed.is_none() && noun == "user")
            || (shown.is_some() && listed.is_none() && !documents(operation, 404))
        {
            return;
        }
        let record = self.shared(if plan.aim == Aim::Reads { Role::Read } else { Role::Target }, resource);
        let own = &source.graph[resource];
        let is_owners_right = (own.delete == Some(operation.id) || own.updates.contains(&operation.id))
            && (says_owner_only(operation)
                || self.has_owner(resource, "owner ownerid ownername")
                || (documents(operation, 403)
                    && self.has_owner(resource, &format!("{OWNERS} createdby creator"))));
        // What is found out on one record holds for the others of its kind.
        let witness = self.shared(Role::Read, resource);
        let (condition, probes) =
            if is_owners_right { ("true".into(), Vec::new()) } else { self.privacy(witness) };
        if condition == "false" {
            return;
        }
        let (mut step, what) = match (&shown, listed) {
            (Some(shown), Some(_)) => {
                let Some(check) = self.presence("not-contains", record, shown) else { return };
                (
                    self.page(operation, record)
                        .checking(vec![checks::status(json!(["2xx", 403, 404])), check]),
                    format!("does not show another user the {noun}"),
                )
            }
            (None, Some(_)) => return,
            _ if own.updates.contains(&operation.id) => (
                self.changing(operation, record, 1).checking(vec![checks::refused()]),
                "refuses another user".into(),
            ),
            _ => (base.clone().checking(vec![checks::refused()]), "refuses another user".into()),
        };
        step = step.by(Caller::OtherUser).when(format!("vars.{OTHER_TOKEN}"));
        step.waits.extend(probes);
        if condition != "true" {
            step = step.when(condition);
        }
        self.push_refused(operation, step.named(format!("{}: {what}", title(operation))));
    }
}

/// Whether an operation or its refusals say in words that it is for a record's own user.
fn says_owner_only(operation: &Operation) -> bool {
    const PHRASES: [&str; 10] = [
        "another user",
        "other user",
        "someone else",
        "somebody else",
        "of your ",
        "caller's",
        "only the owner",
        "only its owner",
        "not the owner",
        "not yours",
    ];
    let refusals = [403, 404].into_iter().filter(|status| documents(operation, *status));
    let texts =
        refusals.filter_map(|status| operation.response(status)).map(|response| &response.description);
    let words = texts
        .chain([&operation.summary, &operation.description])
        .fold(String::new(), |all, own| all + " " + own)
        .to_lowercase();
    let is_open = names::mentions(&words, "anyone anybody everyone everybody public shared");
    !is_open && PHRASES.iter().any(|phrase| words.contains(phrase))
}

//! What each parameter and field of an operation refers to.

use super::keys::{KEY_WORDS, Wanted};
use super::outline::HOLE;
use super::resources::{Found, PEOPLE};
use super::{Key, Need, Record, Resource, ResourceId, Slot, Source, acting, aim};
use crate::{Direction, Method, Operation, Place, Schema, SchemaId, Type, names};

const MAX_FIELD_DEPTH: usize = 3;
/// An id with such a word comes from outside the API, so any will do.
const FOREIGN: &str =
    "external client request idempotency tax vat national legacy correlation trace reference";
/// A free text of such a name is what somebody wrote, although the API may have records that are called the same.
const WRITINGS: &str = "note notes comment comments message description";
/// An object such as `owner: { id, url }` with no more fields than this only points to a record.
const MAX_POINTER_FIELDS: usize = 3;
const ROLES: &str = "owner author assignee reviewer member manager creator";

pub(super) fn of<'a>(found: &Found<'a>, operation: &'a Operation) -> Vec<Need> {
    let mut finder = Finder { found, operation, needs: Vec::new() };
    finder.path();
    for (position, parameter) in operation.parameters.iter().enumerate() {
        if parameter.place == Place::Query && (parameter.required || operation.method == Method::Delete) {
            finder.reference(
                Slot::Parameter(position),
                found.wanted(operation, position),
                parameter.required,
            );
        }
        if parameter.place == Place::Query {
            finder.numbers(Slot::Parameter(position), parameter.schema, parameter.required);
        }
    }
    if let Some(media) = operation.request_media() {
        match media.schema {
            Some(schema) => {
                finder.numbers(Slot::Field(Vec::new()), schema, true);
                finder.fields(schema, &[], true);
            }
            None => finder.example_fields(),
        }
    }
    finder.needs
}

/// The resource that a name such as `petId`, `from_account_id` or `tags` speaks of. A bare `id` speaks
/// of `context`.
pub(super) fn by_name(
    found: &Found,
    operation: &Operation,
    wanted: Wanted,
    context: &str,
) -> Option<ResourceId> {
    nouns(wanted, context).iter().find_map(|noun| found.called(noun, operation))
}

/// The kinds of record that a name may speak of, the most exact first.
fn nouns(wanted: Wanted, context: &str) -> Vec<String> {
    let mut words = names::words(wanted.name);
    let has_key_word = words.last().is_some_and(|last| names::is_among(last, KEY_WORDS));
    if has_key_word {
        words.pop();
    }
    // `from_account_id` is an account, but `default_branch` and `first_name` are only texts.
    let is_sure = wanted.says_id() || wanted.is_uuid() || !context.is_empty();
    let starts = 0..if is_sure { words.len() } else { words.len().min(1) };
    let mut nouns: Vec<String> = starts.map(|start| names::singular(&words[start..].join(" "))).collect();
    if (wanted.says_id() || wanted.is_integer())
        && nouns.last().is_some_and(|noun| names::is_among(noun, ROLES))
    {
        nouns.push("user".into());
    }
    if !context.is_empty() && (words.is_empty() || !has_key_word) {
        nouns.push(context.to_owned());
    }
    nouns
}

struct Finder<'f, 'a> {
    found: &'f Found<'a>,
    operation: &'a Operation,
    needs: Vec<Need>,
}

impl Finder<'_, '_> {
    fn uses(&self, resource: ResourceId) -> bool {
        self.needs.iter().any(|need| matches!(need.source, Source::Made(own, _) if own == resource))
    }

    /// The name that the client gave a record in its path, or else what `of_record` finds.
    fn key(&self, id: ResourceId, of_record: impl Fn(&Resource) -> Option<Key>) -> Option<Key> {
        let resource = &self.found.resources[id.0];
        let creating = &self.found.outlines[resource.create.0];
        match creating.segments.last().filter(|last| last.text == HOLE) {
            Some(named) => named.parameters.first().map(|position| Key::Sent(Slot::Parameter(*position))),
            None => of_record(resource),
        }
    }

    fn path(&mut self) {
        let (found, operation) = (self.found, self.operation);
        let outline = found.outline(operation);
        let mut position = 0;
        while let Some(segment) = outline.segments.get(position) {
            let ends = position + 1..=outline.end_of_run(position).max(position + 1);
            let addressed = ends.clone().find_map(|end| Some((end, *found.items.get(&outline.start(end))?)));
            let (end, resource) = match addressed {
                Some((end, resource)) if segment.text == HOLE => (end, Some(resource)),
                _ => self.guessed(position, *ends.end()),
            };
            let is_another = resource.is_some_and(|resource| self.uses(resource));
            let run: Vec<usize> =
                outline.segments[position..end].iter().flat_map(|own| own.parameters.clone()).collect();
            for (number, parameter) in run.iter().enumerate() {
                let wanted = found.wanted(operation, *parameter);
                let key =
                    |own: &Resource| found.key_in_path(operation, *parameter, own, number + 1 == run.len());
                let made = resource.and_then(|id| Some((id, self.key(id, key)?)));
                let source = match found.linked.get(&(operation.id, *parameter)).cloned().or(made) {
                    Some((id, _)) if found.resources[id.0].create == operation.id => Source::Fresh,
                    Some((id, key)) => Source::Made(id, key),
                    None if is_plain_value(wanted) => continue,
                    None => self.listed(wanted, &outline.noun_before(position), &outline.start(position)),
                };
                self.needs.push(Need {
                    slot: Slot::Parameter(*parameter),
                    required: true,
                    source,
                    is_another,
                });
            }
            position = end;
        }
    }

    /// The resource that parameters stand for by their names alone, and the segment after them.
    fn guessed(&self, position: usize, end_of_run: usize) -> (usize, Option<ResourceId>) {
        let (found, outline) = (self.found, self.found.outline(self.operation));
        let context = outline.noun_before(position);
        let named = |end: usize| {
            let wanted = found.wanted(self.operation, *outline.segments[end - 1].parameters.first()?);
            if is_plain_value(wanted) {
                return None;
            }
            let id = by_name(found, self.operation, wanted, &context)
                .or_else(|| found.named_alike(wanted.name, self.operation))?;
            let home = found.homes.get(&id)?;
            let width = home.rsplit('/').take_while(|segment| *segment == HOLE).count();
            // Our record's number may well be that of somebody's record of a kind with the same name.
            let is_ours = self.needs.iter().any(|need| matches!(need.source, Source::Made(..)));
            let is_named = names::plain(wanted.name).starts_with(&names::plain(&found.resources[id.0].noun))
                && context != found.resources[id.0].noun;
            let may_be_mistaken = (wanted.is_integer() || wanted.says_id()) && !wanted.is_uuid();
            let is_safe = self.operation.method.is_safe() || is_ours || is_named || !may_be_mistaken;
            (width == end - position && is_safe).then_some(id)
        };
        match named(end_of_run) {
            Some(id) => (end_of_run, Some(id)),
            None => (position + 1, named(position + 1)),
        }
    }

    /// A record that exists already: the first of a list, or the caller's own.
    fn listed(&self, wanted: Wanted, noun: &str, collection: &str) -> Source {
        let (found, api) = (self.found, self.found.api);
        let is_open = |own: &&Operation| {
            own.id != self.operation.id
                && own.parameters.iter().all(|own| !own.required)
                && !acting::acts(api, own, found.outline(own))
        };
        let from_list = || {
            let list = found.at(collection, Method::Get).filter(is_open)?;
            let record = Record::listed_by(api, list)?;
            let first = format!("{}[0]", names::json_path("$", &record.path));
            let is_bare =
                record.schema.is_some_and(|id| matches!(api[id].kind(), Some(Type::String | Type::Integer)));
            let path = if is_bare { Vec::new() } else { wanted.in_record(api, &record, noun)? };
            Some(Source::Listed(list.id, names::json_path(&first, &path)))
        };
        let from_caller = || {
            let is_caller = |own: &&Operation| {
                let outline = found.outline(own);
                own.method == Method::Get && names::is_among(outline.last(), "me user whoami")
            };
            let caller = api.operations.iter().filter(is_caller).find(is_open)?;
            let record = Record::answered_by(api, caller, noun);
            let path = [record.path.clone(), wanted.in_record(api, &record, noun)?].concat();
            Some(Source::Listed(caller.id, names::json_path("$", &path)))
        };
        let own = if noun == "user" { from_caller() } else { None };
        own.or_else(from_list).unwrap_or(Source::Unknown)
    }

    fn fields(&mut self, schema: SchemaId, path: &[String], is_required: bool) {
        let api = self.found.api;
        let holder = api[api.schemas.first_option(schema)].items.unwrap_or(schema);
        let holder = &api[api.schemas.first_option(holder)];
        for (name, field) in holder.properties.iter().filter(|(_, field)| !api[**field].read_only) {
            let path = [path, std::slice::from_ref(name)].concat();
            let required = is_required && api.schemas.requires(holder, name, Direction::Request);
            let wanted = Wanted::new(api, name, *field, &api[*field].description);
            if wanted.schema.kind() != Some(Type::Object) {
                self.reference(Slot::Field(path.clone()), wanted, required);
                let only_points = holder.required.is_empty() && holder.properties.len() <= MAX_POINTER_FIELDS;
                if is_required && only_points && path.len() > 1 && name == "id" {
                    self.require(&Slot::Field(path.clone()));
                }
                self.numbers(Slot::Field(path), *field, required);
            } else if path.len() < MAX_FIELD_DEPTH {
                self.fields(*field, &path, required);
            }
        }
    }

    /// Makes a reference required where there is a record to meet it with.
    fn require(&mut self, slot: &Slot) {
        if let Some(need) = self.needs.iter_mut().find(|need| need.slot == *slot) {
            need.required |= need.source != Source::Unknown;
        }
    }

    /// Bare numbers in a list are most often ids, whatever it is called, and a server may not hold them to our
    /// parent. Only a record's own fields may have to have such a list.
    fn numbers(&mut self, slot: Slot, schema: SchemaId, required: bool) {
        let (found, operation, api) = (self.found, self.operation, self.found.api);
        let item = api[api.schemas.first_option(schema)].items.map(|id| &api[api.schemas.first_option(id)]);
        let is_bare = |item: &Schema| {
            item.kind() == Some(Type::Integer) && item.maximum.is_none() && item.allowed.is_none()
        };
        let outline = found.outline(operation);
        let sends_a_record = found.created_by.contains_key(&operation.id)
            || (operation.method != Method::Delete && outline.ends_in_parameter());
        let only_reads = operation.method.is_safe() || aim::only_computes(api, operation, outline);
        if item.is_some_and(is_bare)
            && !(only_reads || (required && sends_a_record))
            && self.needs.iter().all(|need| need.slot != slot)
        {
            self.needs.push(Need { slot, required, source: Source::Unknown, is_another: false });
        }
    }

    /// A body that has only an example refers to what its names say.
    fn example_fields(&mut self) {
        let (any, sent) = (Schema::default(), Record::sent_to(self.found.api, self.operation, ""));
        for name in sent.fields.keys() {
            let wanted = Wanted { name, schema: &any, description: "" };
            if wanted.says_id() && by_name(self.found, self.operation, wanted, "").is_some() {
                self.reference(Slot::Field(sent.path_to(name)), wanted, true);
            }
        }
    }

    /// Adds the need of a field or a query parameter, if it refers to a record.
    fn reference(&mut self, slot: Slot, wanted: Wanted, required: bool) {
        let (found, operation) = (self.found, self.operation);
        if is_plain_value(wanted) || names::mentions(wanted.name, FOREIGN) {
            return;
        }
        let creates = found.created_by.get(&operation.id).copied();
        let outline = found.outline(operation);
        let words = names::words(wanted.name);
        let is_bare_id = words.len() == 1 && wanted.says_id();
        let context = match &slot {
            // `category: { id }`.
            Slot::Field(path) if is_bare_id && path.len() > 1 => {
                names::singular(&names::words(&path[path.len() - 2]).join(" "))
            }
            // `PUT /pets` with the id in its body or its query.
            _ if is_bare_id && creates.is_none() && outline.parameter_count() == 0 => outline.noun(),
            _ if is_bare_id => return,
            _ => String::new(),
        };
        // A text called `label` is no reference to the labels of some parent that the request does not name.
        let is_word = words.len() == 1 && wanted.schema.is_free_text() && !wanted.says_id();
        if is_word && matches!(slot, Slot::Field(_)) && names::is_among(&words[0], WRITINGS) {
            return;
        }
        let is_near = |id: &ResourceId| {
            let is_client_named = found.outlines[found.resources[id.0].create.0].ends_in_parameter();
            !is_word || found.parents_apart(*id, operation) <= usize::from(is_client_named)
        };
        let resource = by_name(found, operation, wanted, &context).filter(is_near);
        let is_own_name = |id: ResourceId| {
            let noun = names::plain(&found.resources[id.0].noun);
            (creates == Some(id) || found.items.get(&outline.whole()) == Some(&id))
                && (names::plain(wanted.name).starts_with(&noun) || !wanted.says_id())
        };
        if resource.is_some_and(is_own_name) || creates.is_some_and(|id| self.is_address_of(id, wanted)) {
            return;
        }
        let nouns = nouns(wanted, &context);
        // The sample for `roles` would be 1, which is the administrators'.
        let is_number_of_listed = wanted.schema.kind() == Some(Type::Integer)
            && wanted.schema.maximum.is_none()
            && matches!(slot, Slot::Field(_))
            && nouns.iter().any(|noun| found.lists.contains_key(noun));
        let is_id = wanted.says_id()
            || is_number_of_listed
            || (wanted.is_uuid() && words.last().is_none_or(|last| last != "token"));
        let key = |own: &Resource| wanted.key(found.api, own, true);
        let source = match resource.and_then(|id| Some((id, self.key(id, key)?))) {
            Some((id, _)) if creates == Some(id) => Source::Unknown,
            Some((id, key)) => Source::Made(id, key),
            None => match self.existing(wanted, &nouns) {
                Some(_) if operation.method == Method::Delete => Source::Unknown,
                Some(listed) => listed,
                None if is_id && nouns.last().is_some_and(|noun| *noun != outline.noun()) => Source::Unknown,
                None => return,
            },
        };
        let (required, is_another) = match &source {
            Source::Made(id, _) => {
                let repeats_path =
                    nouns.len() == 1 && self.needs.iter().all(|need| matches!(need.slot, Slot::Parameter(_)));
                (required || (is_bare_id && context == outline.noun()), self.uses(*id) && !repeats_path)
            }
            _ => (required, false),
        };
        self.needs.push(Need { slot, required, source, is_another });
    }

    /// Whether a field is the new record's own name in paths, as an organisation's `username` is.
    fn is_address_of(&self, id: ResourceId, field: Wanted) -> bool {
        let found = self.found;
        let id = found.resources[id.0].variant_of.unwrap_or(id);
        let resource = &found.resources[id.0];
        let key = || {
            let at_home = *found.by_outline.get(found.homes.get(&id)?)?.first()?;
            let asked = found.wanted(at_home, *found.outline(at_home).segments.last()?.parameters.first()?);
            // `/members/{username}` names a user who exists already.
            if by_name(found, at_home, asked, "") != Some(id) || names::is_among(&resource.noun, PEOPLE) {
                return None;
            }
            asked.key(found.api, resource, true)
        };
        let is_field = |path: &[String]| path.last().is_some_and(|name| name == field.name);
        !field.says_id()
            && matches!(key(), Some(Key::Response(path) | Key::Sent(Slot::Field(path))) if is_field(&path))
    }

    /// A record of a kind that the API lists and cannot create.
    fn existing(&self, wanted: Wanted, nouns: &[String]) -> Option<Source> {
        let found = self.found;
        nouns.iter().find_map(|noun| {
            let collection = found.lists.get(noun).map_or("", String::as_str);
            Some(self.listed(wanted, noun, collection)).filter(|source| *source != Source::Unknown)
        })
    }
}

/// Whether its schema says what it is, so that it names no record.
fn is_plain_value(wanted: Wanted) -> bool {
    let format = wanted.schema.format.as_deref().unwrap_or_default();
    wanted.schema.allowed.is_some()
        || wanted.schema.kind() == Some(Type::Boolean)
        || names::is_among(format, "date date-time time binary byte password email")
        || names::is_among(&names::plain(wanted.name), "year month day date page position")
}

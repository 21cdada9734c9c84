//! Whether an operation can be sent without touching anything but our own records.

use super::outline::{HOLE, Outline};
use super::resources::{Found, is_created};
use super::{Aim, Key, Need, Plan, Record, Resource, ResourceId, Slot, Source, acting, confine};
use crate::{Api, Login, Method, Operation, Place, Status, Type, names};

/// The longest chain of records that are created for one call.
const MAX_CHAIN: usize = 8;
const COMPUTING: &str = "search query lookup filter validate check preview render calculate estimate quote \
    convert parse format echo markdown markup paginate";
/// Of those, the ones that may change a record that they are done to, as `/leads/{id}/convert` does.
const AMBIGUOUS: &str = "validate check calculate estimate quote convert parse format";
/// A POST whose last segment starts with one of these, as `get_scheduled_runs` does, only reads.
const ASKING: &str = "get count find";
const CHANGING: &str = "or and create update set reset delete replace";
const FETCHING: &str =
    "import imports migration migrations fetch proxy crawl scrape subscription subscriptions test ping probe";
/// A path with a word of each of these has the server connect to such a service.
const OTHER_SERVICES: &str = "s3 gcs azure redis smtp ldap sftp";
const CONNECTING: &str = "storage storages integration integrations connection connections validate test";
/// A POST to one of these starts something, though it may answer as if with a record.
const DOING: &str = "action command operation request reset purge deletion cleanup restore bulk batch change password \
    setup";
const LOST: &str = "the record could not be found again to remove it";
const ISSUES: &str = "it may issue a token, which the tests could not revoke";
const UNAIMED: &str = "it names no record, so it may act on any or all";
const CALLER: &str = "me my user self account profile session auth settings";

/// Whether a POST only works something out, as a search does.
pub(super) fn only_computes(api: &Api, operation: &Operation, outline: &Outline) -> bool {
    let words = names::words(outline.last());
    let is_on_record = || {
        let (sent, noun) =
            (Record::sent_to(api, operation, ""), outline.noun_before(outline.segments.len() - 1));
        outline.segments.iter().rev().nth(1).is_some_and(|before| before.text == HOLE)
            || sent.schema.is_some_and(|id| api[id].kind() == Some(Type::Integer))
            || (sent.fields.len() < 3 && sent.field("id").is_some())
            || sent.field(&format!("{}id", names::plain(&noun))).is_some()
    };
    let is_named_so = match &words[..] {
        [only] => names::is_among(only, COMPUTING) && !(names::is_among(only, AMBIGUOUS) && is_on_record()),
        [first, rest @ ..] => names::is_among(first, ASKING) && !names::mentions(&rest.join(" "), CHANGING),
        [] => false,
    };
    operation.method == Method::Post
        && is_named_so
        && !is_created(operation)
        && !acting::is_said_to_change(operation)
}

pub(super) fn plans(found: &Found, needs: Vec<Vec<Need>>, login: Option<&Login>) -> Vec<Plan> {
    let operations = &found.api.operations;
    let mut can_create = vec![false; found.resources.len()];
    for _ in 0..MAX_CHAIN {
        let is_possible = |(index, resource): (usize, &Resource)| {
            can_create[index] || {
                let aim = judge(found, &found.api[resource.create], &needs[resource.create.0], &can_create);
                matches!(aim, Aim::Creates(_))
            }
        };
        can_create = found.resources.iter().enumerate().map(is_possible).collect();
    }
    let plan = |(operation, mut needs): (&Operation, Vec<Need>)| {
        let aim = match judge(found, operation, &needs, &can_create) {
            _ if login.is_some_and(|login| login.operation == operation.id) => {
                needs.clear();
                Aim::LogsIn
            }
            Aim::Creates(id) if !can_create[id.0] => {
                Aim::Unsafe("it needs too long a chain of other records".into())
            }
            aim => aim,
        };
        for need in &mut needs {
            if matches!(need.source, Source::Made(id, _) if !can_create[id.0]) {
                need.source = Source::Unknown;
            }
        }
        let mut plan = Plan { needs, aim, after: None };
        confine::confine(found, operation, &mut plan);
        plan
    };
    let mut plans: Vec<Plan> = operations.iter().zip(needs).map(plan).collect();
    for operation in operations.iter().filter(|own| matches!(own.method, Method::Get | Method::Delete)) {
        let outline = found.outline(operation).whole();
        let is_home = found.items.get(&outline).is_some_and(|id| found.homes.get(id) == Some(&outline));
        let setters = [Method::Put, Method::Post].into_iter().filter_map(|method| found.at(&outline, method));
        let mut setters = setters.filter(|setter| {
            let plan = &plans[setter.id.0];
            matches!(plan.aim, Aim::Changes(_)) && !plan.has_selector(setter)
        });
        if !is_home && let Some(setter) = setters.next() {
            plans[operation.id.0].after = Some(setter.id);
        }
    }
    plans
}

fn judge(found: &Found, operation: &Operation, needs: &[Need], can_create: &[bool]) -> Aim {
    let outline = found.outline(operation);
    if !operation.method.is_safe() && calls_out(found.api, operation) {
        return Aim::Unsafe("it could make the server call another host".into());
    }
    if operation.method.is_safe() || only_computes(found.api, operation, outline) {
        return if acting::acts(found.api, operation, outline) {
            Aim::Unsafe("its name says that it changes something".into())
        } else if operation.method == Method::Get && is_for_a_token(outline) {
            Aim::Unsafe(ISSUES.into())
        } else if operation.method == Method::Get && may_never_end(found.api, operation) {
            Aim::Unsafe("its answer is a stream, which may never end".into())
        } else {
            Aim::Reads
        };
    }
    match changed(found, operation, needs, can_create) {
        Ok(aim) => aim,
        Err(reason) => Aim::Unsafe(reason),
    }
}

fn changed(found: &Found, operation: &Operation, needs: &[Need], can_create: &[bool]) -> Result<Aim, String> {
    let outline = found.outline(operation);
    let creates = found.created_by.get(&operation.id).copied();
    let can_revoke = creates.is_some_and(|id| found.resources[id.0].delete.is_some());
    if operation.method == Method::Post && is_for_a_token(outline) && !can_revoke {
        return Err(ISSUES.into());
    }
    let (mut in_path, mut elsewhere) = (None, None);
    for need in needs.iter().filter(|need| need.required) {
        let (name, is_in_path) = match &need.slot {
            Slot::Parameter(position) => {
                let parameter = &operation.parameters[*position];
                (parameter.name.clone(), parameter.place == Place::Path)
            }
            Slot::Field(path) if path.is_empty() => ("body".to_owned(), false),
            Slot::Field(path) => (path.join("."), false),
        };
        match &need.source {
            Source::Made(id, key) if can_create[id.0] && is_in_path => in_path = Some((*id, key)),
            Source::Made(id, _) if can_create[id.0] => elsewhere = elsewhere.or(Some(*id)),
            Source::Fresh => {}
            // A new record may refer to what the API only lists, such as a category or a plan.
            Source::Listed(..) if !is_in_path && (creates.is_some() || in_path.is_some()) => {}
            _ => return Err(format!("its {name} names a record that the tests cannot create")),
        }
    }
    let first =
        outline.segments.iter().map(|segment| segment.text.as_str()).find(|text| names::is_subject(text));
    let is_callers = first.is_some_and(|first| names::is_among(&first.to_lowercase(), CALLER));
    let on_caller = || "it acts on the caller's own account".to_owned();
    if let Some(id) = creates {
        let resource = &found.resources[id.0];
        if resource.delete.is_some() || in_path.is_some() {
            return Ok(Aim::Creates(id));
        }
        let is_sign_up = names::mentions(outline.last(), "register signup registration");
        if is_callers && !is_sign_up {
            return Err(on_caller());
        }
        if found.at(&format!("{}/{HOLE}", outline.collection()), Method::Delete).is_some() {
            return Err(LOST.into());
        }
        let is_aimed = is_sign_up || elsewhere.is_some() || found.homes.contains_key(&id);
        return if is_aimed || only_adds(operation, outline, resource) {
            Ok(Aim::Creates(id))
        } else {
            Err(UNAIMED.into())
        };
    }
    let about = |id: &ResourceId| {
        outline
            .segments
            .iter()
            .enumerate()
            .any(|(at, _)| outline.noun_before(at + 1) == found.resources[id.0].noun)
    };
    // A PUT of `/circuits/terminations` that names a circuit still replaces terminations.
    let collected = found.at(&outline.whole(), Method::Post).and_then(|post| found.created_by.get(&post.id));
    match (in_path, elsewhere.filter(|id| about(id) && collected.is_none_or(|own| own == id))) {
        (Some((id, key)), _) => {
            let is_named = !matches!(key, Key::Response(path) if path.last().is_some_and(|name| names::mentions(name, "id uuid")));
            let has_own_target = elsewhere.is_some();
            if (is_named && names::mentions(outline.last(), "rename move"))
                || (!has_own_target && names::mentions(outline.last(), "transfer"))
            {
                return Err(LOST.into());
            }
            if outline.parameter_count() == 1 && reaches_past(outline, &found.resources[id.0]) {
                return Err("it would change more than the record that it names".into());
            }
            Ok(Aim::Changes(id))
        }
        (None, Some(id)) => Ok(Aim::Changes(id)),
        (None, None) if is_callers => Err(on_caller()),
        (None, None) => Err(UNAIMED.into()),
    }
}

/// With no parent of ours around it, a backup is one of everything, and a new default displaces the user's.
fn reaches_past(outline: &Outline, resource: &Resource) -> bool {
    names::words(outline.last()).last().is_some_and(|last| names::is_among(last, confine::DISPLACING))
        || (names::mentions(&resource.noun, "backup snapshot dump checkpoint")
            && names::mentions(outline.last(), "restore recover rollback revert apply load"))
}

/// Whether a POST whose records no path names still shows two signs of doing no more than add one.
fn only_adds(operation: &Operation, outline: &Outline, resource: &Resource) -> bool {
    let subjects = outline.segments.iter().filter(|segment| names::is_subject(&segment.text));
    let is_at_top = subjects.count() == 1 + usize::from(outline.says_create());
    let has_id = resource.record.fields.keys().any(|name| names::is_among(&names::plain(name), "id uuid"));
    let signs = [is_created(operation), is_at_top, has_id];
    let is_a_verb = !outline.says_create() && acting::is_an_order(outline.last());
    signs.into_iter().filter(|sign| *sign).count() >= 2
        && !names::mentions(&resource.noun, DOING)
        && !is_a_verb
}

/// Frameworks describe a stream of events as JSON of no shape, so then its words count.
fn may_never_end(api: &Api, operation: &Operation) -> bool {
    let media = || operation.successes().flat_map(|response| &response.content);
    if media().any(|media| media.schema.is_some_and(|id| media.is_json() && api[id].kind().is_some())) {
        return false;
    }
    let words = format!("{} {} {}", operation.path, operation.summary, operation.description);
    media().any(|media| media.media_type.starts_with("text/event-stream"))
        || operation.responses.iter().any(|response| response.status == Status::Code(101))
        || names::mentions(&words, "sse")
        || names::plain(&words).contains("serversentevent")
}

fn is_for_a_token(outline: &Outline) -> bool {
    names::words(outline.last()).pop().is_some_and(|last| last == "token")
}

fn calls_out(api: &Api, operation: &Operation) -> bool {
    let sent = Record::sent_to(api, operation, "");
    let is_address = |name: &&String| names::mentions(name, "url uri addr endpoint host");
    let is_required = |name: &&String| sent.schema.is_none_or(|id| api[id].required.contains(*name));
    let mut addresses = sent.fields.keys().filter(is_address);
    operation.is_about_other_hosts()
        || (operation.path_mentions(OTHER_SERVICES) && operation.path_mentions(CONNECTING))
        || (addresses.clone().next().is_some()
            && (operation.path_mentions(FETCHING) || names::mentions(&operation.summary, "backend webhook")))
        || addresses.any(|name| {
            is_required(&name) && names::mentions(name, "callback webhook notify remote clone target")
        })
}

//! Whether an operation that looks like a read says of itself that it changes something. Many APIs
//! act on a GET: `/rides/{id}/cancel`, `/deletePad`, `/?Action=DeleteLoadBalancer`.

use super::outline::{HOLE, Outline};
use crate::{Api, Operation, Parameter, Place, names};

/// A path that ends in one of these does something, whatever its summary says.
const DESTROYING: &str = "logout signout logoff reset delete remove destroy purge clear flush revoke shutdown \
    restart reboot stop kill unsubscribe trigger";
/// One of these is enough, at the start of the summary, the name or the path's last words.
const CHANGING: &str = "delete del remove destroy purge flush revoke reset cancel enable disable activate \
    deactivate rename restore append modify update approve reject decline kill restart reboot shutdown terminate \
    subscribe unsubscribe unregister deregister unlock assign unassign resend regenerate toggle pause resume \
    insert attach detach unpublish rebuild reload erase wipe abort halt uninstall suspend unsuspend reindex \
    logout signout logoff rotate renew disconnect unlink unblock unban unarchive kick mute unmute unfollow \
    submit confirm stop clear";
/// These are nouns too, or are said of a mere answer, as in "Generate a PDF". Two places must have one.
const MAYBE_CHANGING: &str = "create add save set send start move copy edit change execute run trigger register \
    mark lock refund pay buy refresh sync import upload block ban close put post apply invite publish retry drop \
    empty replace merge generate install upgrade vote follow join leave force connect link accept archive turn \
    switch make dial";
const READING: &str = "get list retrieve return fetch show search find read check download export query look \
    lookup view count describe display provide obtain preview";
/// A path or name that ends in one of these tells of an action, and does not take it.
const REPORTS: &str = "status state history log logs list info details check count stats preview progress result results fee fees";
/// The names of parameters that choose what an operation does.
const CHOOSERS: &str = "action cmd command op operation method do task act";

pub(super) fn acts(api: &Api, operation: &Operation, outline: &Outline) -> bool {
    let chooses_a_change = |parameter: &Parameter| {
        let schema = &api[api.schemas.first_option(parameter.schema)];
        let mut values = schema.allowed.iter().flatten().filter_map(|value| value.as_str());
        matches!(parameter.place, Place::Path | Place::Query)
            && names::is_among(&names::plain(&parameter.name), CHOOSERS)
            && values.any(is_an_order)
    };
    if names::is_among(&names::plain(outline.last()), DESTROYING) {
        return true;
    }
    let said = opening_verb(operation);
    if said.as_deref().is_some_and(|verb| names::is_among(verb, READING)) {
        // "List events" may have an `action` to filter them by.
        return operation.parameters.iter().any(|own| own.required && chooses_a_change(own));
    }
    if operation.parameters.iter().any(chooses_a_change) {
        return true;
    }
    let mut fixed = outline.segments.iter().rev().filter(|own| !own.text.contains(HOLE));
    let path = fixed.next().map_or("", |own| &own.text);
    let name = operation.name.as_deref().unwrap_or_default();
    let verbs = [said, verb_of(path), verb_of(name)];
    let count = |list| verbs.iter().flatten().filter(|verb| names::is_among(verb, list)).count();
    let is_undescribed = verbs[0].is_none() && verbs[2].is_none();
    let is_named_a_read = verbs[0].is_none()
        && names::words(path).len() > 1
        && names::words(name).first().is_some_and(|first| names::is_among(first, READING))
        && !names::plain(name).contains(&names::plain(path));
    if is_named_a_read {
        return false;
    }
    let is_under_a_change =
        fixed.next().is_some_and(|own| names::is_among(&names::plain(&own.text), CHANGING));
    count(CHANGING) > 0
        || count(MAYBE_CHANGING) > usize::from(!is_undescribed)
        || (verbs[0].as_deref().is_some_and(is_changing)
            && names::words(path).iter().any(|own| is_changing(own)))
        || (is_under_a_change && !ends_in_a_report(path))
}

/// Whether a name such as `pause` or `deleteFiles` tells the server to do something.
pub(super) fn is_an_order(name: &str) -> bool {
    verb_of(name).is_some_and(|verb| is_changing(&verb))
}

fn is_changing(word: &str) -> bool {
    names::is_among(word, CHANGING) || names::is_among(word, MAYBE_CHANGING)
}

fn ends_in_a_report(name: &str) -> bool {
    names::words(name).last().is_some_and(|last| names::is_among(last, REPORTS))
}

/// The first word, or the last after a dot, as in `chat.delete`.
fn verb_of(name: &str) -> Option<String> {
    let own = name.rsplit('.').next().filter(|own| !ends_in_a_report(own))?;
    names::words(own).into_iter().next()
}

/// The summary's first word, else the description's, as an order: "Deletes" gives `delete`.
fn opening_verb(operation: &Operation) -> Option<String> {
    let text = if operation.summary.is_empty() { &operation.description } else { &operation.summary };
    // People put a tag or a subject before it: "<p>Deletes…", "USERS - Deletes…", "This will delete…".
    let start: String = text.lines().next()?.chars().take(120).collect();
    let start =
        start.split_once(" - ").filter(|(subject, _)| subject.len() < 20).map_or(&*start, |own| own.1);
    let is_filler = |word: &String| {
        names::is_among(
            word,
            "p this the method endpoint call operation api will is used use to allows you it",
        )
    };
    let word = names::words(start).into_iter().find(|word| !is_filler(word))?;
    let is_known = |verb: &&str| is_changing(verb) || names::is_among(verb, READING);
    let stem = [word.strip_suffix('s'), word.strip_suffix("es")].into_iter().flatten().find(is_known);
    Some(stem.unwrap_or(&word).to_owned())
}

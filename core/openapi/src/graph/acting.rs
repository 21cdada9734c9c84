//! Whether an operation that looks like a read says of itself that it changes something. Many APIs
//! act on a GET: `/rides/{id}/cancel`, `/deletePad`, `/?Action=DeleteLoadBalancer`.

use super::outline::{HOLE, Outline};
use crate::{Api, Method, Operation, Parameter, Place, names};

/// A path that ends in one of these does something, whatever its summary says.
const DESTROYING: &str = "logout signout logoff reset delete remove destroy purge clear flush revoke shutdown \
    restart reboot stop kill unsubscribe trigger";
/// One of these is enough, at the start of the summary, the name or the path's last words.
const CHANGING: &str = "delete del remove destroy purge flush revoke reset cancel enable disable activate \
    deactivate rename restore append modify update approve reject decline kill restart reboot shutdown terminate \
    subscribe unsubscribe unregister deregister unlock assign unassign resend regenerate toggle pause resume \
    insert attach detach unpublish rebuild reload erase wipe abort halt uninstall suspend unsuspend reindex \
    logout signout logoff rotate renew disconnect unlink unblock unban unarchive kick mute unmute unfollow \
    submit confirm stop clear invalidate expire withdraw redeem initiate";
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
    if matches!(operation.method, Method::Options | Method::Trace) {
        return false;
    }
    let mut choosers = operation.parameters.iter().filter(|own| chooses_a_change(api, own));
    if names::is_among(&names::plain(outline.last()), DESTROYING) {
        true
    } else if opening_verb(operation).is_some_and(|verb| names::is_among(&verb, READING)) {
        // "List events" may have an `action` to filter them by.
        choosers.any(|own| own.required)
    } else {
        choosers.next().is_some() || has_words_of_a_change(operation, outline)
    }
}

/// Whether the summary of a POST such as `/filter` says more than that it works something out.
pub(super) fn is_said_to_change(operation: &Operation) -> bool {
    let is_said_of_a_query = |verb| names::is_among(verb, "send execute run generate post apply start make");
    opening_verb(operation).as_deref().is_some_and(|verb| is_changing(verb) && !is_said_of_a_query(verb))
}

fn chooses_a_change(api: &Api, parameter: &Parameter) -> bool {
    let schema = &api[api.schemas.first_option(parameter.schema)];
    let values = || schema.allowed.iter().flatten().filter_map(|value| value.as_str());
    matches!(parameter.place, Place::Path | Place::Query)
        && names::is_among(&names::plain(&parameter.name), CHOOSERS)
        && values().any(is_an_order)
        && !values().all(|value| Method::parse(value).is_some())
}

fn has_words_of_a_change(operation: &Operation, outline: &Outline) -> bool {
    let mut fixed = outline.segments.iter().rev().map(|own| &*own.text).filter(|own| !own.contains(HOLE));
    let (last, before) = (fixed.next().unwrap_or_default(), fixed.next().unwrap_or_default());
    let name = operation.name.as_deref().unwrap_or_default();
    let (said, in_path, in_name) = (opening_verb(operation), verb_of(last), verb_of(name));
    let is_named_a_read = in_name.as_deref().is_some_and(|verb| names::is_among(verb, READING));
    // Frameworks make a name such as `get_send_mail` from the method and the path.
    let is_made_from_path = names::plain(name).contains(&names::plain(last));
    if said.is_none() && is_named_a_read && !is_made_from_path && names::words(last).len() > 1 {
        return false;
    }
    let verbs = [&said, &in_path, &in_name];
    let count = |list| verbs.iter().copied().flatten().filter(|verb| names::is_among(verb, list)).count();
    let has_only_a_path = said.is_none() && in_name.is_none();
    // `contactsSync`, `addwebhook`.
    let is_verb_inside = names::words(last).iter().any(|word| is_changing(word))
        || ["add", "drop", "set", "send"].iter().any(|verb| last.starts_with(verb) && last == name);
    count(CHANGING) > 0
        || count(MAYBE_CHANGING) >= if has_only_a_path { 1 } else { 2 }
        || (count("create") > 0 && !is_named_a_read)
        || (said.as_deref().is_some_and(is_changing) && is_verb_inside)
        || (names::is_among(&names::plain(before), CHANGING) && !ends_in_a_report(last))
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

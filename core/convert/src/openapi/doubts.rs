//! When a server may refuse a valid request without being wrong.
//!
//! A definition says that a key is a text, and not that it must be an SSH key. Where a request rests on
//! such a guess, a refusal is no fault of the server and no pass either: the step is skipped with the
//! server's words. A request that the definition wholly determines has no doubts, and must succeed.

use std::collections::BTreeSet;

use testpion_format::Value;
use testpion_openapi::{Aim, Call, Operation, Parameter, Place, Schema, Slot, Source as Origin, Type, names};

use super::fields::{Field, Fill, PROSE};
use super::source::{Source, documents, speaks_of};

/// The statuses that make a step a skip.
pub(super) type Doubts = BTreeSet<u16>;

/// Texts that are what their names say, so that a server has no reason to want more of them.
const ORDINARY: &str = "label subject caption headline reason author company address street city firstname \
    lastname fullname displayname nickname username password slug tag tags";
const ORDINARY_ENDINGS: &str = "description note notes title comment email phone";
pub(super) const SEARCHES: &str = "q query search keyword keywords term";
/// Creating one of these needs a state, such as money in an account, that no definition states.
const CONDITIONAL: &str = "withdrawal transfer refund payout payment shipment return redemption";
const PRIVILEGED: &str = "admin admins administrator administrators superuser staff";

pub(super) fn documented(operation: &Operation, statuses: &[u16]) -> Doubts {
    statuses.iter().copied().filter(|status| documents(operation, *status)).collect()
}

/// How an operation may refuse a value that was guessed.
pub(super) fn of_a_guess(operation: &Operation) -> Doubts {
    &documented(operation, &[403, 412, 415, 423]) | &Doubts::from([400, 404, 409, 422])
}

/// A 403, where the definition's words keep an operation for users with more rights than most.
pub(super) fn of_rights(operation: &Operation) -> Doubts {
    let is_privileged = operation.path_mentions(PRIVILEGED) || speaks_of(operation, PRIVILEGED);
    (is_privileged && operation.needs_credentials()).then_some(403).into_iter().collect()
}

/// Whether the definition says in words that one of some optional parameters must be sent.
fn lacks_one_of_several(call: &Call) -> bool {
    let operation = call.operation;
    let is_asked_for = |said: &str| {
        let said = said.to_lowercase();
        ["at least one of", "exactly one of", "either ", "required if", "required unless"]
            .iter()
            .any(|words| said.contains(words))
            && names::mentions(&said, "must required")
    };
    let mut optional = operation.parameters.iter().filter(|own| own.place == Place::Query && !own.required);
    optional.any(|own| {
        is_asked_for(&own.description)
            || (operation.description.contains(&own.name) && is_asked_for(&operation.description))
    })
}

impl Source<'_> {
    /// Whether the definition leaves open what a field must really hold.
    pub fn is_guess(&self, field: &Field) -> bool {
        field.id.is_some() && !field.refers && self.leaves_open(field.schema, &field.name)
    }

    fn leaves_open(&self, schema: &Schema, name: &str) -> bool {
        let one = schema.items.map_or(schema, |items| &self.api[items]);
        match (one.kind(), one.format.as_deref()) {
            _ if one.allowed.is_some() => false,
            (Some(Type::Integer | Type::Number | Type::Boolean), _) => false,
            (Some(Type::String), Some(format)) => !names::is_among(format, "email password decimal phone"),
            (Some(Type::String), None) => {
                let (plain, last) = (names::plain(name), names::words(name).pop().unwrap_or_default());
                let is_ordinary = names::is_among(&plain, PROSE)
                    || names::is_among(&plain, ORDINARY)
                    || names::is_among(&last, ORDINARY_ENDINGS);
                one.patterns.is_empty() && (!is_ordinary || one.description.to_lowercase().contains("base64"))
            }
            _ => true,
        }
    }

    /// Whether a field's description makes a rule of it and another field, as "must be below `total`" does.
    pub fn is_tied_in_words(&self, field: &Field, all: &[Field]) -> bool {
        let said = &field.schema.description;
        names::mentions(said, "must cannot than exceed only when")
            && all
                .iter()
                .any(|other| other.name != field.name && other.name.len() > 2 && said.contains(&other.name))
    }

    /// A 403, where it may mean that the tests' user lacks a right, and cannot mean a wrong token.
    pub fn doubts_of_access(&self, operation: &Operation) -> Doubts {
        if self.tells_rights_from_credentials && documents(operation, 403) {
            Doubts::from([403])
        } else {
            of_rights(operation)
        }
    }

    /// Of the values that a call sends. With `Fill::Full`, the required ones are known to do.
    pub fn doubts(&self, call: &Call, fill: Fill) -> Doubts {
        let (operation, plan) = (call.operation, &self.graph[call.operation.id]);
        let fields = self.fields(operation);
        let is_new =
            |required: bool, slot: &Slot| (fill == Fill::Required || !required) && call.get(slot).is_some();
        // An object that points to a record which the tests cannot make is left without its id.
        let points_nowhere = |field: &Field| {
            field.refers && call.get(&field.slot).and_then(Value::as_object).is_some_and(|own| own.is_empty())
        };
        let guesses = fields.iter().any(|field| {
            is_new(field.required, &field.slot) && (self.is_guess(field) || points_nowhere(field))
        });
        // A new member is often a user who must exist, though the request has only an address.
        let adds_a_user = matches!(plan.aim, Aim::Creates(id) if names::mentions(&self.graph[id].noun, "member collaborator"))
            && plan.needs.iter().all(|need| !matches!(need.slot, Slot::Field(_)) || !need.required)
            && plan.subject().is_some();
        if guesses || adds_a_user || (fill == Fill::Required && self.says_too_little(call, &fields)) {
            return of_a_guess(operation);
        }
        // The record that is named may have to be in some state.
        let refers = plan
            .references()
            .any(|need| matches!(need.slot, Slot::Field(_)) && is_new(need.required, &need.slot));
        let has_rules = match plan.aim {
            Aim::Creates(id) if fill == Fill::Required => {
                speaks_of(operation, "unless cannot requires")
                    || (plan.subject().is_some() && names::mentions(&self.graph[id].noun, CONDITIONAL))
            }
            _ => false,
        };
        if refers || has_rules { Doubts::from([400, 409, 422]) } else { Doubts::new() }
    }

    /// Whether a call has a guess outside its record, or a body of which the definition requires nothing.
    fn says_too_little(&self, call: &Call, fields: &[Field]) -> bool {
        let needs = &self.graph[call.operation.id].needs;
        let is_open = |(position, own): (usize, &Parameter)| {
            let schema = &self.api[own.schema];
            match needs.iter().find(|need| need.slot == Slot::Parameter(position)) {
                Some(need) => need.source == Origin::Fresh,
                None => {
                    own.required
                        && !own.is_reserved()
                        && own.place != Place::Path
                        && schema.format.is_none()
                        && self.leaves_open(schema, "")
                        && !names::is_among(&names::plain(&own.name), SEARCHES)
                }
            }
        };
        let has_more_than_its_record = !self.sent_to(call.operation).path.is_empty()
            && call.body.as_ref().and_then(Value::as_object).is_some_and(|body| body.len() > 1);
        call.operation.parameters.iter().enumerate().any(is_open)
            || has_more_than_its_record
            || lacks_one_of_several(call)
            || (call.body.is_some() && fields.iter().all(|field| !field.required))
    }
}

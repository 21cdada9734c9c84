//! Keeps a write to our own record where its parameters and fields could take it to others.

use super::resources::Found;
use super::{Aim, Need, Plan, Record, Slot, Source};
use crate::{Api, Method, Operation, Place, Type, names};

/// Beside an id, a field with such a word chooses more records.
const WIDENING: &str = "all everything filter filters where query";
/// A flag with such a word is taken from the record that had it, when another gets it.
pub(super) const DISPLACING: &str = "default primary";

/// A parameter of the query, or a field of the record that is sent.
struct Input<'a> {
    slot: Slot,
    name: &'a str,
    is_required: bool,
    kind: Option<Type>,
}

impl Plan {
    /// Whether only the query or the body says which record is changed, as in `DELETE /notes?id=7`. Many servers
    /// take such a request for one about every record when its id is missing or unreadable.
    pub fn has_selector(&self, operation: &Operation) -> bool {
        let is_own_path =
            |need: &Need| matches!(need.source, Source::Made(..)) && need.slot.is_in_path(operation);
        matches!(self.aim, Aim::Changes(_)) && !self.needs.iter().any(is_own_path)
    }

    /// Whether a request could reach other records if a test spoilt this slot or left it out.
    pub fn is_confined_by(&self, operation: &Operation, slot: &Slot) -> bool {
        let has_selector = self.has_selector(operation);
        self.needs.iter().any(|need| match need.source {
            Source::Off => need.slot == *slot,
            _ => has_selector && need.slot.overlaps(slot),
        })
    }
}

pub(super) fn confine(found: &Found, operation: &Operation, plan: &mut Plan) {
    let (api, Aim::Creates(resource) | Aim::Changes(resource)) = (found.api, &plan.aim) else { return };
    let noun = found.resources[resource.0].noun.as_str();
    let has_selector = plan.has_selector(operation);
    let names_a_list = || plan.needs.iter().any(|need| is_in_a_list(api, operation, need));
    if has_selector && operation.method == Method::Put && names_a_list() {
        plan.aim = Aim::Unsafe("it may replace the whole list".into());
        return;
    }
    // A record may come in an envelope, with other fields beside it.
    let bodies = [noun, ""].map(|noun| Record::sent_to(api, operation, noun));
    for Input { slot, name, is_required, kind } in inputs(api, operation, &bodies) {
        let widens = names::mentions(name, WIDENING);
        let is_data =
            matches!(operation.method, Method::Put | Method::Patch) && matches!(slot, Slot::Field(_));
        let source = if plan.needs.iter().any(|need| need.slot.overlaps(&slot)) {
            continue;
        } else if kind == Some(Type::Boolean) && names::mentions(name, DISPLACING) {
            Source::Off
        } else if has_selector && is_required && widens {
            plan.aim = Aim::Unsafe(format!("it needs \"{name}\", which may choose other records too"));
            return;
        } else if has_selector && !is_required && (widens || !is_data) {
            Source::Unknown
        } else {
            continue;
        };
        plan.needs.push(Need { slot, required: false, source, is_another: false });
    }
}

fn inputs<'a>(api: &Api, operation: &'a Operation, bodies: &'a [Record]) -> Vec<Input<'a>> {
    let in_query = operation.parameters.iter().enumerate().filter(|(_, own)| own.place == Place::Query);
    let parameters = in_query.map(|(position, own)| Input {
        slot: Slot::Parameter(position),
        name: &own.name,
        is_required: own.required,
        kind: api[api.schemas.first_option(own.schema)].kind(),
    });
    let fields = bodies.iter().flat_map(|sent| {
        sent.fields.iter().map(|(name, kind)| Input {
            slot: Slot::Field(sent.path_to(name)),
            name,
            is_required: sent.schema.is_some_and(|id| api[id].required.contains(name)),
            kind: *kind,
        })
    });
    parameters.chain(fields).collect()
}

/// Whether a record that the operation needs is named in a list of the body.
fn is_in_a_list(api: &Api, operation: &Operation, need: &Need) -> bool {
    let (Slot::Field(path), Some(body)) = (&need.slot, operation.request_media().and_then(|own| own.schema))
    else {
        return false;
    };
    let mut on_the_way = (0..=path.len()).filter_map(|depth| api.schemas.field(body, &path[..depth]));
    need.required && on_the_way.any(|id| api[api.schemas.first_option(id)].items.is_some())
}

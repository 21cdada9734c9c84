//! Writes that name their record in the query or the body, as `DELETE /notes?id=7` does. Many servers take
//! such a request for one about every record when its id is missing or unreadable, or when more of it selects.

use super::{Aim, Need, Plan, Record, Slot, Source};
use crate::{Api, Method, Operation, Place, names};

/// Beside an id, a field with such a word chooses more records.
const WIDENING: &str = "all everything filter filters where query";

impl Plan {
    /// Whether only the query or the body says which record is changed.
    pub fn has_selector(&self, operation: &Operation) -> bool {
        let is_own_path = |need: &Need| {
            matches!(need.source, Source::Made(..))
                && matches!(need.slot, Slot::Parameter(at) if operation.parameters[at].place == Place::Path)
        };
        matches!(self.aim, Aim::Changes(_)) && !self.needs.iter().any(is_own_path)
    }

    /// Whether a slot helps to say which record is changed, so that no test may spoil it or leave it out.
    pub fn selects_by(&self, operation: &Operation, slot: &Slot) -> bool {
        self.has_selector(operation) && self.needs.iter().any(|need| need.slot.overlaps(slot))
    }
}

/// Keeps such a write to the record that it names, or else from being sent.
pub(super) fn confine(api: &Api, operation: &Operation, plan: &mut Plan) {
    if !plan.has_selector(operation) {
        return;
    }
    if operation.method == Method::Put && plan.needs.iter().any(|need| is_in_a_list(api, operation, need)) {
        plan.aim = Aim::Unsafe("it may replace the whole list".into());
        return;
    }
    let sent = Record::sent_to(api, operation, "");
    let in_query = operation.parameters.iter().enumerate().filter(|(_, own)| own.place == Place::Query);
    let parameters = in_query.map(|(position, own)| (Slot::Parameter(position), &own.name, own.required));
    let fields = sent.fields.keys().map(|name| {
        let is_required = sent.schema.is_some_and(|id| api[id].required.contains(name));
        (Slot::Field(sent.path_to(name)), name, is_required)
    });
    let sends_the_record = matches!(operation.method, Method::Put | Method::Patch);
    for (slot, name, is_required) in parameters.chain(fields) {
        let (widens, is_data) =
            (names::mentions(name, WIDENING), sends_the_record && matches!(slot, Slot::Field(_)));
        if plan.selects_by(operation, &slot) {
            continue;
        }
        if is_required && widens {
            plan.aim = Aim::Unsafe(format!("its {name} may choose other records too"));
            return;
        }
        if !is_required && (widens || !is_data) {
            plan.needs.push(Need { slot, required: false, source: Source::Unknown, is_another: false });
        }
    }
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

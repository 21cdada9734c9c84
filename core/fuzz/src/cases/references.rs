//! Cases for what names a record. In a request that writes, no value may name somebody else's.

use serde_json::json;
use testpion_format::Value;
use testpion_openapi::{OperationId, Piece, Place, Purpose, Sampler, Source, Type, Unique};

use super::{Cases, WRONG_TYPE, numbers};
use crate::step::{Edit, Given, Refusal, TAG};
use crate::target::Target;

pub const UNKNOWN: &str = "names no record";
/// Below 2^31, and far above any count of records on a server that is fuzzed.
const UNUSED_NUMBER: f64 = 1_987_654_321.0;
const UNUSED_UUID: &str = "7f3c9a52-6e1d-4b08-a4d7-c25b90e8f613";

pub(super) fn add(cases: &mut Cases, target: &Target, operation: OperationId) {
    let is_list = cases.shape().kind() == Some(Type::Array);
    let is_fresh = target.need(operation, &cases.field.slot).is_some_and(|need| need.source == Source::Fresh);
    if !is_fresh {
        add_unknown(cases);
    }
    // With its id left out, such a request may act on every record.
    if target.graph[operation].has_selector(&target.api[operation]) {
        return;
    }
    cases.presence();
    let item = &cases.api[cases.api.schemas.first_option(cases.shape().items.unwrap_or(cases.field.schema))];
    let mut values: Vec<Value> = vec![TAG.into()];
    if matches!(item.kind(), Some(Type::Integer | Type::Number)) {
        values.extend(["9223372036854775808", "-2147483649"].map(numbers::written));
        if cases.field.place != Some(Place::Path) && item.minimum.as_ref().is_some_and(|low| low.value >= 1.0)
        {
            values.push(0.into());
        }
    } else if !is_fresh {
        values.extend(
            [format!("{TAG}😀"), format!("{TAG}\0"), format!("{TAG}'"), TAG.repeat(50)].map(Value::from),
        );
    }
    for value in values {
        let refusal =
            if value.is_number() && item.format.is_some() { Refusal::Optional } else { Refusal::Required };
        cases.doubtful(if is_list { json!([value]) } else { value }, refusal);
    }
    if cases.is_json {
        cases.add(Given::Value(json!({ "a": TAG })), WRONG_TYPE, Refusal::Required);
        cases.value(if is_list { json!(TAG) } else { json!([TAG]) });
    }
    if cases.is_json && is_list {
        cases.value(json!([]));
        cases.list_sizes();
    }
}

/// A well-formed key that no record has, where one can be made with certainty.
pub(super) fn add_unknown(cases: &mut Cases) {
    let (api, field) = (cases.api, cases.field);
    let id = api.schemas.first_option(cases.shape().items.unwrap_or(field.schema));
    let value = match (api[id].kind(), api[id].format.as_deref()) {
        _ if api[id].allowed.is_some() => return,
        (Some(Type::Integer | Type::Number), _) => match numbers::nearest(&api[id], UNUSED_NUMBER) {
            number if number.as_f64() == Some(UNUSED_NUMBER) => number,
            _ => return,
        },
        (_, Some(format)) if format.starts_with("uuid") => UNUSED_UUID.into(),
        _ if api[id].patterns.is_empty() => format!("{TAG}aa").into(),
        _ => {
            let plain = Sampler::new(&api.schemas, Purpose::LeanRequest).value(id, "id");
            match Unique::of(&api[id], "id", &plain) {
                Some(unique) if is_unguessable(&unique) => unique.value(&mut fastrand::Rng::new()),
                _ => return,
            }
        }
    };
    let value = if cases.shape().items.is_some() { json!([value]) } else { value };
    cases.add(Given::Value(value), UNKNOWN, Refusal::Required);
}

fn is_unguessable(unique: &Unique) -> bool {
    let Unique::Text(pieces) = unique else { return true };
    let bits = pieces.iter().map(|piece| match piece {
        Piece::Fixed(_) => 0.0,
        Piece::Random { alphabet, length } => (alphabet.len() as f64).log2() * *length as f64,
    });
    bits.sum::<f64>() >= 22.0
}

/// For the field that a new record is named by: the name must be new, and must work in a path.
pub(super) fn keeps_record_addressable(edit: &Edit) -> bool {
    match &edit.given {
        Given::Value(Value::String(text)) => {
            let is_new = text.contains(TAG) || text.contains('!');
            is_new && !text.contains(['/', '\\', '\0', '\n', ' '])
        }
        Given::Value(value) => value.is_null() || value.is_array() || value.is_object(),
        _ => true,
    }
}

/// An empty segment or a dot would make it a request to another path.
pub(super) fn stays_in_its_segment(edit: &Edit) -> bool {
    match &edit.given {
        Given::Value(Value::String(text)) => !text.trim_matches(['.', ' ']).is_empty() && !text.contains('/'),
        Given::Value(value) => value.is_number() || value.is_boolean(),
        _ => true,
    }
}

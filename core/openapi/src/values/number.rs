//! Numbers within a schema's bounds.

use fastrand::Rng;
use serde_json::json;
use testpion_format::Value;

use crate::{Schema, Type, names};

/// Past this, a number would lose digits in a client that reads it as a float.
const LARGEST_EXACT: f64 = 9_007_199_254_740_991.0;

fn step(schema: &Schema) -> f64 {
    schema.multiple_of.as_ref().and_then(|step| step.as_f64()).filter(|step| *step > 0.0).unwrap_or(1.0)
}

fn fits(schema: &Schema, value: f64) -> bool {
    schema.minimum.as_ref().is_none_or(|low| value > low.value || (!low.exclusive && value == low.value))
        && schema
            .maximum
            .as_ref()
            .is_none_or(|high| value < high.value || (!high.exclusive && value == high.value))
        && (schema.kind() != Some(Type::Integer) || value.fract() == 0.0)
}

/// Without the noise that arithmetic on floats leaves in the last digits.
fn written(value: f64) -> Value {
    let rounded: f64 = format!("{value:.9}").parse().unwrap_or(value);
    if rounded.fract() == 0.0 && rounded.abs() <= LARGEST_EXACT {
        json!(rounded as i64)
    } else {
        json!(rounded)
    }
}

pub(super) fn plain(schema: &Schema, name: &str) -> Value {
    // What other records use up should not run out, and an upper end should lie above the lower.
    let wanted =
        if names::mentions(name, "stock capacity balance available inventory copies seats quota budget") {
            100.0
        } else if names::mentions(name, "year") {
            2020.0
        } else if names::mentions(name, "max maximum limit size end duration") {
            10.0
        } else if names::mentions(name, "offset skip") {
            0.0
        } else {
            1.0
        };
    let step = step(schema);
    let mut bounds: Vec<f64> =
        [&schema.minimum, &schema.maximum].into_iter().flatten().map(|own| own.value).collect();
    let middle = (bounds.len() == 2).then(|| bounds[0].midpoint(bounds[1]));
    bounds.sort_by(|one, other| (one - wanted).abs().total_cmp(&(other - wanted).abs()));
    let near =
        bounds.iter().flat_map(|bound| [0.0, 1.0, -1.0].map(|steps| ((bound / step).floor() + steps) * step));
    let mut candidates = [(wanted / step).ceil() * step].into_iter().chain(near).chain(middle);
    written(candidates.find(|value| fits(schema, *value)).unwrap_or(wanted))
}

pub(super) fn beside(schema: &Schema, value: &Value) -> Vec<Value> {
    let (value, step) = (value.as_f64().unwrap_or_default(), step(schema));
    [step, -step, step / 4.0, -step / 4.0].map(|offset| written(value + offset)).into()
}

/// Small numbers, the bounds and anything between are about equally likely.
pub(super) fn random(schema: &Schema, random: &mut Rng) -> Option<Value> {
    let widest = if schema.format.as_deref() == Some("int32") { i32::MAX.into() } else { LARGEST_EXACT };
    let low = schema.minimum.as_ref().map_or(-widest, |low| low.value.max(-widest));
    let high = schema.maximum.as_ref().map_or(widest, |high| high.value.min(widest));
    let reach = 10_f64.powi(random.i32(0..16));
    let centre = 0_f64.max(low).min(high);
    let (from, to) = ((centre - reach).max(low), (centre + reach).min(high));
    let value = match random.u8(..8) {
        0 => low,
        1 => high,
        _ => from + (to - from) * random.f64(),
    };
    let has_steps = schema.multiple_of.is_some() || schema.kind() == Some(Type::Integer);
    let step = if has_steps { step(schema) } else { 0.01 };
    let value = (value / step).round() * step;
    fits(schema, value).then(|| written(value))
}

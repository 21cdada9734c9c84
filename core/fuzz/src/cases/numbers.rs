//! The numbers at which code goes wrong.

use testpion_format::Value;
use testpion_openapi::{Bound, Schema, Type};

use super::Cases;
use crate::step::Refusal;

/// Past 32 bits, past what a double holds exactly, at and past 64 bits.
const HUGE: [&str; 6] = [
    "2147483648",
    "9007199254740993",
    "9223372036854775807",
    "9223372036854775808",
    "1000000000000000000000000000000",
    "-2147483649",
];

pub(super) fn add(cases: &mut Cases) {
    let shape = cases.shape();
    let is_whole = shape.kind() == Some(Type::Integer);
    let step = shape.multiple_of.as_ref().and_then(|step| step.as_f64()).unwrap_or(if is_whole {
        1.0
    } else {
        0.01
    });
    for (bound, outward) in [(&shape.maximum, step), (&shape.minimum, -step)] {
        if let Some(Bound { value, written, exclusive }) = bound {
            cases.value(if is_whole && written.is_f64() { number(*value) } else { written.clone().into() });
            cases.value(number(if *exclusive { value - outward } else { value + outward }));
        }
    }
    cases.value(0);
    cases.value(-1);
    cases.value(1);
    cases.value(ordinary(shape));
    // A format such as int32 is a hint to many servers, so only a bound makes these invalid.
    let refusal = if shape.maximum.is_some() { Refusal::Required } else { Refusal::Optional };
    for huge in HUGE {
        cases.doubtful(
            written(huge),
            if huge.starts_with('-') && shape.minimum.is_some() { Refusal::Required } else { refusal },
        );
    }
    cases.value(nearest(shape, 100_000.0));
    let plain = ordinary(shape).as_f64().unwrap_or_default();
    if is_whole {
        cases.doubtful(number(plain + 0.5), Refusal::Required);
    } else {
        for fraction in [0.1, 0.99, 0.005] {
            cases.value(number(plain + fraction));
        }
        cases.doubtful(written("1e308"), refusal);
        cases.doubtful(written("1e-7"), Refusal::Optional);
    }
    if shape.multiple_of.is_some() {
        cases.value(number(plain + if is_whole { 1.0 } else { step / 2.0 }));
    }
}

pub(super) fn describe(shape: &Schema, value: &Value) -> &'static str {
    let number = value.as_f64().unwrap_or(f64::INFINITY);
    let is_at = |bound: &Option<Bound>| bound.as_ref().is_some_and(|bound| bound.value == number);
    if number == 0.0 {
        "is 0"
    } else if is_at(&shape.maximum) {
        "is at its maximum"
    } else if is_at(&shape.minimum) {
        "is at its minimum"
    } else if number < 0.0 {
        "is negative"
    } else if number > f64::from(i32::MAX) {
        "is very large"
    } else if number.fract() != 0.0 {
        "has a fraction"
    } else if number >= 10_000.0 {
        "is large"
    } else {
        crate::step::PRESENT
    }
}

pub(super) fn ordinary(shape: &Schema) -> Value {
    nearest(shape, 2.0)
}

/// The valid number that is closest to `wanted`.
pub fn nearest(shape: &Schema, wanted: f64) -> Value {
    let step = shape.multiple_of.as_ref().and_then(|step| step.as_f64());
    let gap = step.unwrap_or(if shape.kind() == Some(Type::Integer) { 1.0 } else { 0.01 });
    let inside =
        |bound: &Bound, inward: f64| if bound.exclusive { bound.value + inward } else { bound.value };
    let mut value = step.map_or(wanted, |step| (wanted / step).round() * step);
    value = shape.maximum.as_ref().map_or(value, |bound| value.min(inside(bound, -gap)));
    number(shape.minimum.as_ref().map_or(value, |bound| value.max(inside(bound, gap))))
}

/// Without the noise of binary fractions, and with no point when it is whole.
fn number(value: f64) -> Value {
    written(format!("{value:.6}").trim_end_matches('0').trim_end_matches('.'))
}

pub(super) fn written(digits: &str) -> Value {
    digits.parse().unwrap_or_default()
}

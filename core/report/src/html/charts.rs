//! The figures that `charts.html` draws.

use minijinja::value::Serde;
use minijinja::{Value, context};

use crate::Breakdown;
use crate::breakdown::phases;

const FAILED_CHECKS: usize = 8;

pub fn figures(breakdown: &Breakdown) -> Value {
    let ranges = breakdown.response_times().into_iter().map(|range| {
        let (span, unit) = range.label.rsplit_once(' ').unwrap_or_default();
        context! { span, unit, total => range.counts.total(), counts => Serde(range.counts.by_status()) }
    });
    let types = breakdown.by_type.iter().map(|(name, counts)| {
        context! { name, passed => counts.passed, total => counts.total(), counts => Serde(counts.by_status()) }
    });
    let models = breakdown.models.iter().map(|(name, used)| {
        let (tests, tokens) = (used.counts.total(), used.tokens.total_tokens);
        context! { name, tests, tokens, mean_ms => used.mean_ms, usd => used.cost_usd }
    });
    let phases = phases(&breakdown.timing);
    context! {
        ranges => Value::from_iter(ranges),
        slowest => Serde(&breakdown.slowest),
        checks => Serde(breakdown.most_failed(FAILED_CHECKS)),
        types => Value::from_iter(types),
        request_ms => phases.iter().map(|(_, ms)| ms).sum::<f64>(),
        phases => Serde(phases),
        flaky => Serde(&breakdown.flaky),
        scores => Serde(&breakdown.scores),
        models => Value::from_iter(models),
    }
}

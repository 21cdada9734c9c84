//! The section of `report.html` that a load test has.

use std::fmt::Write as _;
use std::io;

use minijinja::value::Serde;
use minijinja::{Value, context};
use testpion_format::load::{LoadResult, Point};

use super::result;
use crate::Fact;
use crate::load::{CHARTS, Chart, Curve, STEP_COLUMNS, Tone, details, headline, seconds, step_row, thinned};

const MOST_POINTS: usize = 400;

pub fn section(load: &LoadResult) -> io::Result<Value> {
    let points = thinned(&load.series, MOST_POINTS);
    let facts = |facts: Vec<Fact>| {
        Value::from_iter(facts.into_iter().map(|fact| context! { label => fact.label, value => fact.value }))
    };
    let example = |example| Ok(result::static_row(example, &result::details(example)?));
    let moment = |point: &Point| seconds(point.t.into());
    Ok(context! {
        target => &load.target,
        profile => &load.profile,
        headline => facts(headline(load)),
        details => facts(details(load)),
        notes => Serde(&load.notes),
        thresholds => Value::from_iter(load.thresholds.iter().map(|verdict| {
            let status = match verdict.passed {
                Some(true) => "passed",
                Some(false) => "failed",
                None => "skipped",
            };
            context! { status, rule => &verdict.expr, shown => &verdict.shown }
        })),
        moments => Value::from_iter(points.iter().map(moment)),
        charts => Value::from_iter(CHARTS.iter().map(|chart| drawn(chart, &points))),
        columns => Serde(STEP_COLUMNS),
        steps => Value::from_iter(load.per_request.iter().map(|step| Value::from_iter(step_row(step)))),
        statuses => Serde(&load.status_codes),
        error_kinds => Serde(&load.error_kinds),
        examples => Value::from_iter(load.examples.iter().map(example).collect::<io::Result<Vec<_>>>()?),
    })
}

/// Curves as paths in a square of 100, which the page stretches.
fn drawn(chart: &Chart, points: &[Point]) -> Value {
    let top = chart.top(points);
    let trace = |curve: &Curve| {
        let (mut path, mut is_down) = (String::new(), false);
        for (index, point) in points.iter().enumerate() {
            let x = 100.0 * index as f64 / (points.len() - 1).max(1) as f64;
            let value = (curve.value)(point);
            if let Some(value) = value {
                let y = 100.0 - 100.0 * value / top;
                // A stroke of no length shows a point that has no neighbour.
                let _ =
                    if is_down { write!(path, "L{x:.2} {y:.1}") } else { write!(path, "M{x:.2} {y:.1}h0") };
            }
            is_down = value.is_some();
        }
        let colour = match curve.tone {
            Tone::Main => "accent",
            Tone::Good => "passed",
            Tone::Caution => "error",
            Tone::Bad => "failed",
        };
        context! { path, colour, label => curve.label }
    };
    context! {
        title => chart.title,
        ticks => Value::from_iter([top, top / 2.0, 0.0].map(chart.show)),
        curves => Value::from_iter(chart.curves.iter().map(trace)),
        readings => points.iter().map(|point| chart.reading(point)).collect::<Vec<_>>().join("|"),
    }
}

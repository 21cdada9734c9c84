//! How a load test reads in reports, the terminal and the window: its figures, tables and charts.

use std::borrow::Cow;

use testpion_format::load::{LoadResult, Point, StepFigures, share};

use crate::Fact;
use crate::display::{duration, number};

/// "0.5", "12.3", "48,211".
pub fn figure(value: f64) -> String {
    match value {
        ..10.0 => ((value * 1_000.0).round() / 1_000.0).to_string(),
        ..100.0 => ((value * 10.0).round() / 10.0).to_string(),
        _ => number(value.round() as u64),
    }
}

/// Of a share from 0 to 1. One error in a million does not read as none.
pub fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.000_1 {
        "<0.01%".to_owned()
    } else {
        format!("{}%", (share * 1e4).round() / 1e2)
    }
}

/// "0.5 s", "1 min 30 s", "2 h".
pub fn seconds(seconds: f64) -> String {
    if seconds < 60.0 {
        return format!("{} s", figure(seconds));
    }
    let whole = seconds.round() as u64;
    let parts = [(whole / 3_600, "h"), (whole / 60 % 60, "min"), (whole % 60, "s")];
    let named = parts.iter().filter(|(count, _)| *count > 0).map(|(count, unit)| format!("{count} {unit}"));
    named.collect::<Vec<_>>().join(" ")
}

fn size(bytes: u64) -> String {
    match bytes as f64 {
        bytes @ ..1e6 => format!("{:.1} kB", bytes / 1e3),
        bytes @ ..1e9 => format!("{:.1} MB", bytes / 1e6),
        bytes => format!("{:.1} GB", bytes / 1e9),
    }
}

fn facts(list: Vec<(&'static str, String)>) -> Vec<Fact> {
    list.into_iter().map(|(label, value)| Fact { label, value }).collect()
}

/// The few figures to read first.
pub fn headline(load: &LoadResult) -> Vec<Fact> {
    let time = |ms| if load.latency.count == 0 { "–".to_owned() } else { duration(ms) };
    facts(vec![
        ("Requests", number(load.requests)),
        ("Per second", figure(load.throughput)),
        ("Errors", percent(load.error_rate)),
        ("p50", time(load.latency.p50)),
        ("p95", time(load.latency.p95)),
        ("p99", time(load.latency.p99)),
    ])
}

/// The other figures, where the test has them.
pub fn details(load: &LoadResult) -> Vec<Fact> {
    let mut list = vec![("Users", number(load.virtual_users)), ("Iterations", number(load.iterations))];
    if load.iterations > 0 && load.iterations < load.requests && load.per_request.len() > 1 {
        list.push(("Iteration p95", duration(load.iteration.latency.p95)));
    }
    if let Some(service) = load.service_time {
        list.push(("Service time p95", duration(service.p95)));
        list.push(("Late starts", number(load.late_starts)));
        list.push(("Dropped starts", number(load.dropped_starts)));
    }
    if let Some(first_token) = load.first_token {
        list.push(("First token p95", duration(first_token.p95)));
    }
    if let Some(rate) = load.tokens_per_sec {
        list.push(("Tokens a second", figure(rate)));
    }
    list.push(("Received", size(load.bytes)));
    list.push(("Connections", number(load.http.new_connections)));
    list.push(("Generator busy", percent(load.generator.busy)));
    facts(list)
}

pub const STEP_COLUMNS: [&str; 8] = ["Step", "Requests", "Errors", "Mean", "p50", "p95", "p99", "Max"];

pub fn step_row(step: &StepFigures) -> [String; 8] {
    let time = |ms| if step.latency.count == 0 { "–".to_owned() } else { duration(ms) };
    let errors = match step.errors {
        0 => "0".to_owned(),
        errors => format!("{} ({})", number(errors), percent(share(errors, step.requests))),
    };
    let latency = step.latency;
    let [mean, p50, p95, p99, max] =
        [latency.mean, latency.p50, latency.p95, latency.p99, latency.max].map(time);
    [step.name.clone(), number(step.requests), errors, mean, p50, p95, p99, max]
}

/// One measure of a test over time.
pub struct Chart {
    pub title: &'static str,
    /// The main one first.
    pub curves: &'static [Curve],
    pub show: fn(f64) -> String,
}

pub struct Curve {
    /// Empty where the chart has no other.
    pub label: &'static str,
    pub tone: Tone,
    pub value: fn(&Point) -> Option<f64>,
}

/// Which of its colours a front end gives a curve.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Main,
    Good,
    Caution,
    Bad,
}

pub const CHARTS: [Chart; 4] = [
    Chart {
        title: "Requests a second",
        curves: &[Curve { label: "", tone: Tone::Main, value: |point| Some(point.rps) }],
        show: figure,
    },
    Chart {
        title: "Latency",
        curves: &[
            Curve { label: "p95", tone: Tone::Main, value: |point| point.p95 },
            Curve { label: "p50", tone: Tone::Good, value: |point| point.p50 },
            Curve { label: "p99", tone: Tone::Caution, value: |point| point.p99 },
        ],
        show: duration,
    },
    Chart {
        title: "Errors a second",
        curves: &[Curve { label: "", tone: Tone::Bad, value: |point| Some(point.errors as f64) }],
        show: figure,
    },
    Chart {
        title: "Users",
        curves: &[Curve { label: "", tone: Tone::Main, value: |point| Some(point.vus as f64) }],
        show: figure,
    },
];

impl Chart {
    /// A round value for the top of the axis, whose half is round too.
    pub fn top<'a>(&self, points: impl IntoIterator<Item = &'a Point>) -> f64 {
        let values = points
            .into_iter()
            .flat_map(|point| self.curves.iter().filter_map(move |curve| (curve.value)(point)));
        let most = values.fold(0.0, f64::max);
        if most <= 0.0 {
            return 2.0;
        }
        let unit = 10f64.powf(most.log10().floor());
        [1.0, 2.0, 4.0, 6.0, 8.0]
            .into_iter()
            .map(|step| step * unit)
            .find(|top| *top >= most)
            .unwrap_or(10.0 * unit)
    }

    /// The chart's values at one point: "p95 12 ms · p50 4 ms".
    pub fn reading(&self, point: &Point) -> String {
        let read = |curve: &Curve| {
            let value = (curve.value)(point).map_or_else(|| "–".to_owned(), self.show);
            format!("{} {value}", curve.label).trim_start().to_owned()
        };
        self.curves.iter().map(read).collect::<Vec<_>>().join(" · ")
    }
}

/// At most `most` points. Each has the mean rate of its seconds and the worst of the rest, so no spike is lost.
pub fn thinned(series: &[Point], most: usize) -> Cow<'_, [Point]> {
    if series.len() <= most {
        return series.into();
    }
    let join = |seconds: &[Point]| {
        let worst = |value: fn(&Point) -> Option<f64>| seconds.iter().filter_map(value).reduce(f64::max);
        Point {
            t: seconds[seconds.len() - 1].t,
            rps: (seconds.iter().map(|point| point.rps).sum::<f64>() * 100.0 / seconds.len() as f64).round()
                / 100.0,
            p50: worst(|point| point.p50),
            p95: worst(|point| point.p95),
            p99: worst(|point| point.p99),
            errors: seconds.iter().map(|point| point.errors).max().unwrap_or(0),
            vus: seconds.iter().map(|point| point.vus).max().unwrap_or(0),
        }
    };
    series.chunks(series.len().div_ceil(most.max(1))).map(join).collect()
}

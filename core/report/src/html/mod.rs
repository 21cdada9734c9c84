//! `report.html`: one file that needs no network.
//!
//! The totals, charts and first failures are plain HTML and SVG. The full list is data that a
//! small script shows a page at a time, which keeps the document light however long the run was.

mod charts;
mod load;
mod result;
mod templates;

use std::io::{self, Write};

use minijinja::value::Serde;
use minijinja::{Value, context};
use testpion_format::result::{Status, Summary, TestResult};

pub(crate) use self::templates::render;
use crate::breakdown::Counts;
use crate::display::{is_evaluation, title};
use crate::overview::{byline, facts, verdict};
use crate::writer::{Ending, Out, Renderer};
use crate::{Timeline, TriageSection};

/// The list holds this many failures, and as many other results.
const LISTED: u64 = 100_000;
/// Failures get this many bytes of details, and so do evaluations that passed.
const DETAIL_BYTES: usize = 12 << 20;
/// Other results show their checks only in a short run, or at the start of a long one. After that an
/// evaluation shows them as plain text, since its template takes as long as its step.
const DETAILED_PASSES: u64 = 200;
/// How many failures a reader sees where scripts are blocked.
const STATIC_FAILURES: u64 = 50;

#[derive(Default)]
pub struct Html {
    failures: Share,
    others: Share,
    static_failures: Vec<Value>,
    line: Vec<u8>,
}

#[derive(Default)]
struct Share {
    count: u64,
    detail_bytes: usize,
}

impl Renderer for Html {
    fn begin(&mut self, out: &mut Out) -> io::Result<()> {
        out.write_all(render("head.html", context! {})?.as_bytes())?;
        out.write_all(b"\n<script type=\"application/json\" id=\"rows\">[null")
    }

    fn add(&mut self, out: &mut Out, result: &TestResult) -> io::Result<()> {
        let is_failure = result.status.is_failure();
        let share = if is_failure { &mut self.failures } else { &mut self.others };
        share.count += 1;
        if share.count > LISTED {
            return Ok(());
        }
        let (mut details, mut brief) = (String::new(), String::new());
        if share.detail_bytes < DETAIL_BYTES {
            if is_failure || share.count <= DETAILED_PASSES {
                details = result::details(result)?;
            } else if is_evaluation(result) {
                brief = result::brief(result);
            }
            share.detail_bytes += details.len() + brief.len();
        }
        if is_failure && share.count <= STATIC_FAILURES {
            self.static_failures.push(result::static_row(result, &details));
        }
        let problem = if result.status == Status::Passed { String::new() } else { result::problem(result) };
        let row = (
            result.status,
            title(result),
            &result.file,
            &result.kind,
            result.duration_ms,
            problem,
            details,
            brief,
        );
        self.line.clear();
        serde_json::to_writer(&mut self.line, &row)?;
        out.write_all(b",\n")?;
        // In JSON a `<` can stand only inside a string, where its escape cannot end the script element.
        for (index, piece) in self.line.split(|byte| *byte == b'<').enumerate() {
            if index > 0 {
                out.write_all(b"\\u003c")?;
            }
            out.write_all(piece)?;
        }
        Ok(())
    }

    fn end(
        &mut self,
        out: &mut Out,
        &Ending { summary, breakdown, triage, load }: &Ending,
    ) -> io::Result<()> {
        let facts =
            facts(summary).into_iter().map(|fact| context! { label => fact.label, value => fact.value });
        let values = context! {
            page => page(summary, if load.is_some() { "Load test" } else { "Test report" }),
            load => load.map(load::section).transpose()?,
            total => summary.total,
            counts => Serde(Counts::from(summary).by_status()),
            facts => Value::from_iter(facts),
            triage_heading => triage.map(TriageSection::heading),
            has_failures => summary.has_failures(),
            triage => Serde(triage),
            charts => charts::figures(breakdown),
            failures => Value::from_iter(self.static_failures.drain(..)),
            left_out => self.failures.count.saturating_sub(LISTED) + self.others.count.saturating_sub(LISTED),
        };
        writeln!(out, "]</script>\n{}", render("report.html", values)?)
    }
}

/// A run's timeline as one HTML file, without scripts.
pub fn timeline_page(summary: &Summary, timeline: &Timeline) -> io::Result<String> {
    let (page, ticks) = (page(summary, "Timeline"), Value::from_iter(timeline.ticks(8)));
    render("timeline.html", context! { page, ticks, timeline => Serde(timeline) })
}

/// What `header.html` shows.
fn page(summary: &Summary, kind: &str) -> Value {
    let verdict = verdict(summary);
    let status = match verdict {
        "Passed" => Status::Passed,
        "Failed" => Status::Failed,
        _ => Status::Skipped,
    };
    context! { kind, verdict, name => &summary.name, byline => byline(summary), status => Serde(status) }
}

//! `junit.xml`: one suite, with a test case for each result and its file as the class.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, Seek, Write};

use testpion_format::result::{Status, TestResult};

use crate::TriageSection;
use crate::breakdown::Counts;
use crate::display::{comparison, inputs_and_output, is_evaluation, place, plain, shorten, title};
use crate::escape::{Markup, put};
use crate::writer::{Ending, Out, Renderer};

/// The totals open the file but are known last, so this much room is kept for them.
const HEAD_BYTES: usize = 1_280;
/// Escaping makes a name at most six times longer, which still fits in the head.
const NAME_BYTES: usize = 120;
const VALUE_BYTES: usize = 2_000;

#[derive(Default)]
pub struct Junit {
    counts: Counts,
    /// By file and name, the id of the first step that had it. Some CI systems drop a case whose name repeats.
    named: HashMap<String, HashMap<String, String>>,
}

impl Junit {
    fn unique_title<'a>(&mut self, result: &'a TestResult) -> Cow<'a, str> {
        // The rows of a step's own dataset are named after their ids, and may be millions.
        if result.row.as_ref().is_some_and(|row| row.from_dataset) {
            return title(result);
        }
        match self.named.get(&result.file).and_then(|names| names.get(&result.name)) {
            Some(first) if *first != result.id => return format!("{} ({})", title(result), result.id).into(),
            Some(_) => {}
            None => drop(
                self.named
                    .entry(result.file.clone())
                    .or_default()
                    .insert(result.name.clone(), result.id.clone()),
            ),
        }
        title(result)
    }
}

impl Renderer for Junit {
    fn begin(&mut self, out: &mut Out) -> io::Result<()> {
        out.write_all(&[b' '; HEAD_BYTES])?;
        out.write_all(b"\n")
    }

    fn add(&mut self, out: &mut Out, result: &TestResult) -> io::Result<()> {
        // A failed prerequisite fails the run, so CI must see it.
        if !result.counts() && !result.status.is_failure() {
            return Ok(());
        }
        self.counts.add(result.status);
        let (file, micros) = (Markup(&result.file), (result.duration_ms * 1_000.0).round() as u64);
        write!(
            out,
            r#"<testcase name="{}" classname="{file}" file="{file}" time="{}.{:06}""#,
            Markup(&self.unique_title(result)),
            micros / 1_000_000,
            micros % 1_000_000
        )?;
        let output = output(result);
        if result.status == Status::Passed && output.is_empty() {
            return out.write_all(b"/>\n");
        }
        out.write_all(b">")?;
        write_outcome(out, result)?;
        if !output.is_empty() {
            write!(out, "<system-out>{}</system-out>", Markup(&output))?;
        }
        out.write_all(b"</testcase>\n")
    }

    fn end(&mut self, out: &mut Out, ending: &Ending) -> io::Result<()> {
        if let Some(triage) = ending.triage {
            writeln!(out, "<system-out>{}</system-out>", Markup(&triage_text(triage)))?;
        }
        out.write_all(b"</testsuite>\n</testsuites>\n")?;

        let (summary, Counts { failed, errors, skipped, .. }) = (ending.summary, self.counts);
        let totals = format!(
            r#"tests="{}" failures="{failed}" errors="{errors}" skipped="{skipped}" time="{:.3}""#,
            self.counts.total(),
            summary.duration_ms / 1_000.0
        );
        out.rewind()?;
        writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        writeln!(out, r#"<testsuites name="testpion" {totals}>"#)?;
        write!(
            out,
            r#"<testsuite name="{}" {totals} timestamp="{}">"#,
            Markup(&shorten(&summary.name, NAME_BYTES)),
            summary.started_at.strftime("%Y-%m-%dT%H:%M:%S")
        )
    }
}

fn write_outcome(out: &mut Out, result: &TestResult) -> io::Result<()> {
    let problem = result.problem().unwrap_or_default();
    let problem = shorten(&problem, VALUE_BYTES);
    let element = match result.status {
        Status::Passed => return Ok(()),
        Status::Skipped => return write!(out, r#"<skipped message="{}"/>"#, Markup(&problem)),
        Status::Failed => "failure",
        Status::Error => "error",
    };
    let check_kind = || result.failed_checks().next().map_or("failure", |check| &check.kind);
    let kind = result.error.as_ref().map_or_else(check_kind, |error| error.kind.code());
    write!(
        out,
        r#"<{element} message="{}" type="{}">{}</{element}>"#,
        Markup(&problem),
        Markup(kind),
        Markup(&failure_text(result))
    )
}

fn failure_text(result: &TestResult) -> String {
    let mut text = place(result);
    let out = &mut text;
    if let Some(exchange) = &result.exchange {
        put!(out, "\n{} {}", exchange.request.method, shorten(&exchange.request.url, VALUE_BYTES));
        for redirect in &exchange.redirects {
            put!(out, " -> {} to {}", redirect.status, shorten(&redirect.to, VALUE_BYTES));
        }
        if let Some(response) = &exchange.response {
            put!(out, " -> {}", response.status);
        }
    }
    if let Some(error) = &result.error {
        put!(out, "\n{error}");
        if let Some(hint) = &error.hint {
            put!(out, "\n{hint}");
        }
    }
    for check in result.failed_checks() {
        put!(out, "\n{}: {}", check.name, shorten(&check.message, VALUE_BYTES));
        for (label, value) in comparison(check, VALUE_BYTES) {
            put!(out, "\n  {label}: {value}");
        }
    }
    text
}

/// Logs, retries and AI details; empty for most results.
fn output(result: &TestResult) -> String {
    let mut text = String::new();
    let out = &mut text;
    if result.attempts > 1 {
        put!(out, "Attempts: {}\n", result.attempts);
    }
    for line in &result.metadata.logs {
        put!(out, "{}\n", shorten(line, VALUE_BYTES));
    }
    if !is_evaluation(result) {
        return text;
    }
    if let Some(model) = &result.model {
        put!(out, "Model: {model}\n");
    }
    if let Some(tokens) = result.tokens {
        put!(out, "Tokens: {} in, {} out\n", tokens.input_tokens, tokens.output_tokens);
    }
    if let Some(usd) = result.cost_usd {
        put!(out, "Estimated cost: {}\n", crate::display::cost(usd));
    }
    for (label, value) in inputs_and_output(result) {
        put!(out, "{label}: {}\n", shorten(&plain(value), VALUE_BYTES));
    }
    for (check, score) in result.checks.iter().filter_map(|check| Some((check, check.score?))) {
        let explanation = shorten(check.explanation.as_deref().unwrap_or_default(), VALUE_BYTES);
        put!(out, "{} ({}): {score:.2} {explanation}\n", check.name, check.source);
    }
    text
}

fn triage_text(triage: &TriageSection) -> String {
    let mut text = format!("{}\n{}\n", triage.heading(), triage.summary);
    for finding in &triage.findings {
        put!(&mut text, "\n{}\n", finding.title);
        for detail in &finding.details {
            put!(&mut text, "  {detail}\n");
        }
    }
    text
}

//! `report.md`: a summary short enough for a pull request or a CI job's page.

use std::io::{self, Write};

use testpion_format::result::{Status, TestResult};

use crate::display::{
    comparison, cost, counted, duration, inputs_and_output, is_evaluation, number, place, plain, shorten,
    title,
};
use crate::escape::{Markdown, put};
use crate::overview::{byline, facts, verdict};
use crate::writer::{Ending, Out, Renderer};
use crate::{Breakdown, TriageSection};

/// How many results a section lists.
const LISTED: u64 = 50;
const CHECKS_LISTED: usize = 10;
const VALUE_BYTES: usize = 400;

#[derive(Default)]
pub struct MarkdownReport {
    failures: Section,
    skipped: Section,
    evaluations: Section,
}

#[derive(Default)]
struct Section {
    text: String,
    count: u64,
}

impl Section {
    fn add(&mut self, result: &TestResult, render: fn(&mut String, &TestResult)) {
        self.count += 1;
        if self.count <= LISTED {
            render(&mut self.text, result);
        }
    }

    fn append_to(&self, out: &mut String, heading: &str) {
        if self.count > 0 {
            put!(out, "\n## {heading}\n\n{}\n", self.text.trim());
        }
        if self.count > LISTED {
            put!(out, "\n{} more in report.json.\n", number(self.count - LISTED));
        }
    }
}

impl Renderer for MarkdownReport {
    fn begin(&mut self, _: &mut Out) -> io::Result<()> {
        Ok(())
    }

    fn add(&mut self, _: &mut Out, result: &TestResult) -> io::Result<()> {
        match result.status {
            Status::Failed | Status::Error => self.failures.add(result, failure),
            Status::Skipped => self.skipped.add(result, skip),
            Status::Passed => {}
        }
        if is_evaluation(result) {
            self.evaluations.add(result, evaluation);
        }
        Ok(())
    }

    fn end(
        &mut self,
        file: &mut Out,
        &Ending { summary, breakdown, triage, load }: &Ending,
    ) -> io::Result<()> {
        let out = &mut String::new();
        put!(out, "# {}: {}\n\nRun: {}\n\n", verdict(summary), line(&summary.name), line(&byline(summary)));
        if let Some(load) = load {
            load_section(out, load);
        } else {
            let counts = [summary.total, summary.passed, summary.failed, summary.errors, summary.skipped];
            table(out, &["Total", "Passed", "Failed", "Errors", "Skipped"], [counts.map(number).to_vec()]);
            fact_table(out, facts(summary));
        }
        if let Some(triage) = triage {
            triage_section(out, triage);
        }
        self.failures.append_to(out, "Failures");
        self.skipped.append_to(out, "Skipped");
        if load.is_none() {
            charts(out, breakdown);
        }
        self.evaluations.append_to(out, "AI details");
        file.write_all(out.as_bytes())
    }
}

fn line(text: &str) -> String {
    Markdown(&shorten(text, VALUE_BYTES)).to_string()
}

fn table(out: &mut String, columns: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
    put!(out, "| {} |\n|{}\n", columns.join(" | "), "---|".repeat(columns.len()));
    for row in rows {
        put!(out, "| {} |\n", row.iter().map(|cell| line(cell)).collect::<Vec<_>>().join(" | "));
    }
}

fn fact_table(out: &mut String, facts: Vec<crate::Fact>) {
    let (labels, values): (Vec<_>, _) = facts.into_iter().map(|fact| (fact.label, fact.value)).unzip();
    out.push('\n');
    table(out, &labels, [values]);
}

fn load_section(out: &mut String, load: &testpion_format::load::LoadResult) {
    put!(out, "{}: {}\n", line(&load.target), line(&load.profile));
    fact_table(out, crate::load::headline(load));
    fact_table(out, crate::load::details(load));
    for note in &load.notes {
        put!(out, "\n{}\n", line(note));
    }
    out.push('\n');
    let verdicts = load.thresholds.iter().map(|verdict| {
        let outcome =
            verdict.passed.map_or("Left to the merge", |passed| if passed { "Passed" } else { "Failed" });
        vec![verdict.expr.clone(), verdict.shown.clone(), outcome.to_owned()]
    });
    table(out, &["Threshold", "Measured", "Verdict"], verdicts);
    out.push('\n');
    table(
        out,
        &crate::load::STEP_COLUMNS,
        load.per_request.iter().map(|step| crate::load::step_row(step).to_vec()),
    );
}

fn failure(out: &mut String, result: &TestResult) {
    put!(out, "\n### {}\n\nAt {}\n\n", line(&title(result)), line(&place(result)));
    if let Some(error) = &result.error {
        put!(out, "- **Error:** {}\n", line(&error.message));
        if let Some(hint) = &error.hint {
            put!(out, "  - Hint: {}\n", line(hint));
        }
    }
    for check in result.failed_checks().take(CHECKS_LISTED) {
        put!(out, "- **Check:** {}: {}\n", line(&check.name), line(&check.message));
        for (label, value) in comparison(check, VALUE_BYTES) {
            put!(out, "  - {label}: {}\n", line(&value));
        }
    }
}

fn skip(out: &mut String, result: &TestResult) {
    let reason = result.metadata.reason.as_deref().unwrap_or("skipped");
    put!(out, "- **{}**: {}\n", line(&title(result)), line(reason));
}

fn evaluation(out: &mut String, result: &TestResult) {
    put!(out, "\n### {}\n\n- Status: {}\n", line(&title(result)), result.status);
    if let Some(model) = &result.model {
        put!(out, "- Model: {}\n", line(model));
    }
    for (label, value) in inputs_and_output(result) {
        put!(out, "- {label}: {}\n", line(&plain(value)));
    }
    for check in result.checks.iter().filter(|check| check.score.is_some()).take(CHECKS_LISTED) {
        let (score, explanation) = (check.score.unwrap_or_default(), check.explanation.as_deref());
        let explanation = line(explanation.unwrap_or(&check.message));
        put!(out, "- Score {score:.2} from {} ({}): {explanation}\n", line(&check.name), check.source);
    }
}

fn charts(out: &mut String, breakdown: &Breakdown) {
    let mut section = |heading: &str, columns: &[&str], rows: Vec<Vec<String>>| {
        if !rows.is_empty() {
            put!(out, "\n## {heading}\n\n");
            table(out, columns, rows);
        }
    };
    let rows = breakdown.most_failed(10).into_iter().map(|check| vec![check.name, number(check.count)]);
    section("Checks that failed most", &["Check", "Failures"], rows.collect());

    let rows =
        breakdown.slowest.iter().map(|it| vec![it.name.clone(), it.file.clone(), duration(it.duration_ms)]);
    section("Slowest tests", &["Test", "File", "Time"], rows.collect());

    let rows = breakdown.flaky.iter().map(|it| vec![it.name.clone(), counted(it.attempts.into(), "attempt")]);
    section("Passed after a retry", &["Test", "Attempts"], rows.collect());

    let rows = breakdown.scores.iter().map(|(evaluator, spread)| {
        let passed = format!("{} of {}", number(spread.passed), number(spread.count));
        vec![evaluator.clone(), spread.source.to_string(), format!("{:.2}", spread.mean), passed]
    });
    section("Scores", &["Evaluator", "Source", "Mean", "Passed"], rows.collect());

    let rows = breakdown.models.iter().map(|(model, used)| {
        let (tests, tokens) = (number(used.counts.total()), number(used.tokens.total_tokens));
        vec![model.clone(), tests, duration(used.mean_ms), tokens, cost(used.cost_usd)]
    });
    section("Models", &["Model", "Tests", "Mean time", "Tokens", "Estimated cost"], rows.collect());
}

fn triage_section(out: &mut String, triage: &TriageSection) {
    put!(out, "\n## {}\n\nSummary: {}\n", triage.heading(), Markdown(&triage.summary));
    for finding in &triage.findings {
        put!(out, "\n### {}\n\n", Markdown(&finding.title));
        for detail in &finding.details {
            put!(out, "- {}\n", Markdown(detail));
        }
    }
}

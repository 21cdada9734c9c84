//! `openapi-lint`.

use clap::{Args, ValueEnum};
use testpion_format::words::count;
use testpion_format::{Error, Result};
use testpion_ops::ItemRef;
use testpion_ops::ai::Task;
use testpion_ops::generate::contracts::{
    AcceptFindings, AcceptInput, LintDefinitions, LintInput, LintReport, Rule, Severity,
};

use crate::ai::{AiFlags, carry_out};
use crate::{Line, Reply, Session, Snippet};

/// Up to this many findings of a definition are shown with their source lines, and more take a line each.
const MOST_SNIPPETS: usize = 20;
const LONGEST_LINE: u32 = 400;

#[derive(Args)]
pub struct Arguments {
    /// OpenAPI files, and folders of them [default: specs]
    specs: Vec<String>,
    /// Rules to leave out
    #[arg(long, value_delimiter = ',', value_name = "RULES")]
    disable: Vec<String>,
    /// The least severe findings to list: error, warning, or info for the rules on style too
    #[arg(long, default_value = "warning", value_name = "LEVEL")]
    severity: Severity,
    /// The least severe finding that fails the command
    #[arg(long, default_value = "error", value_name = "LEVEL")]
    fail_on: FailOn,
    /// List the rules
    #[arg(long)]
    rules: bool,
    /// Accept the present findings, so that only new ones count
    #[arg(long, conflicts_with = "fix")]
    accept: bool,
    /// Propose fixes, each verified by linting again
    #[arg(long)]
    fix: bool,
    /// With --fix, write the ticked fixes at once
    #[arg(long, requires = "fix")]
    apply: bool,
    #[command(flatten)]
    ai: AiFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    Error,
    Warning,
    Info,
    None,
}

pub fn run(arguments: Arguments, session: &Session) -> Result<Reply> {
    let Arguments { specs, disable, severity, fail_on, rules, accept, fix, apply, ai } = arguments;
    let failing = match fail_on {
        FailOn::Error => Some(Severity::Error),
        FailOn::Warning => Some(Severity::Warning),
        FailOn::Info => Some(Severity::Info),
        FailOn::None => None,
    };
    // What fails the command is always listed.
    let severity = Some(severity).max(failing);
    if rules {
        return list_rules(session);
    }
    if accept {
        let written = session.call::<AcceptFindings>(AcceptInput {
            specs,
            disable,
            severity,
            pointer: None,
            dry_run: session.dry_run(),
        })?;
        for file in &written {
            let verb = if session.dry_run() { "would hold" } else { "holds" };
            session.say(format!("{} {verb} {}.", file.path, count(file.accepted as u64, "accepted finding")));
        }
        if written.is_empty() {
            session.say("There is nothing to accept.");
        }
        return Reply::new(&written);
    }
    let reports = session.call::<LintDefinitions>(LintInput {
        specs,
        text: None,
        edited: None,
        disable,
        severity,
        limit: Some(usize::MAX),
    })?;
    if fix {
        let [only] = &reports[..] else { return Err(Error::config("--fix takes one definition at a time")) };
        if !only.problems.is_empty() {
            let input = ai.input(Task::FixOpenapiLint, session).about(ItemRef::Spec(only.file.clone()));
            return carry_out(input, apply, None, session);
        }
    }
    let fails = |report: &LintReport| failing.is_some_and(|failing| report.counts.at_least(failing) > 0);
    for report in &reports {
        show(report, fails(report), severity == Some(Severity::Info), session);
    }
    Ok(Reply::new(&reports)?.failed_if(reports.iter().any(fails)))
}

fn list_rules(session: &Session) -> Result<Reply> {
    let rules = Rule::all();
    session.say(Line::table(
        rules.iter().map(|own| {
            vec![Line::new().bold(own.rule), Line::new().dim(own.severity), own.description.into()]
        }),
    ));
    Reply::new(&rules)
}

fn show(report: &LintReport, fails: bool, lists_style: bool, session: &Session) {
    for problem in &report.problems {
        let severity = problem.severity;
        let label = match severity {
            Severity::Error => Line::new().bad("error"),
            Severity::Warning => Line::new().caution("warning"),
            Severity::Info => Line::new().dim("info"),
        };
        match report.texts.get(&problem.file) {
            Some(text) if report.problems.len() <= MOST_SNIPPETS && problem.column <= LONGEST_LINE => {
                let title = &format!("{} [{}]", problem.message, problem.rule);
                session.show(&Snippet {
                    severity,
                    title,
                    hint: None,
                    path: &problem.file,
                    source: Some((text, problem.span.clone())),
                });
            }
            _ => {
                let place = Line::from(format!("{}:{}:{}: ", problem.file, problem.line, problem.column));
                session.say(
                    place
                        .then(label)
                        .plain(format!(": {}", problem.message))
                        .dim(format!(" [{}]", problem.rule)),
                );
            }
        }
    }
    let counts = report.counts;
    let mark = if fails { Line::new().bad("✗") } else { Line::new().good("✓") };
    let [operations, errors, warnings] =
        [(report.operations, "operation"), (counts.error, "error"), (counts.warning, "warning")]
            .map(|(number, noun)| count(number as u64, noun));
    let mut line = mark.plain(format!(" {}, {operations}: {errors}, {warnings}", report.file));
    if counts.accepted > 0 {
        line = line.dim(format!(", {} accepted", counts.accepted));
    }
    if counts.info > 0 {
        line = line.dim(format!(
            ", {} on style{}",
            counts.info,
            if lists_style { "" } else { " (--severity info)" }
        ));
    }
    session.say(line);
    let fixable = report
        .problems
        .iter()
        .filter(|problem| problem.fix.is_some() && problem.severity != Severity::Info)
        .count();
    if fixable > 0 {
        session.say(
            Line::new().dim(format!("  --fix has a fix to try for {fixable} of them, without a model.")),
        );
    }
}

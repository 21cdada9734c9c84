//! `fuzz`.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use testpion_format::duration::Millis;
use testpion_format::{Error, Result};
use testpion_ops::files::{ExportedFile, WriteExport};
use testpion_ops::fuzz::{
    AcceptFindings, CopyFuzzRun, DefinitionInput, Finding, FindingsInput, FuzzApi, FuzzInput, FuzzReport,
    LastFuzzRun, OperationState, ReplayFinding, ReplayInput, SaveFindings, Server, Verdict, markdown,
};
use testpion_report::Format;
use testpion_report::display::{counted, shorten};

use crate::run::{HttpFlags, assignments};
use crate::{Exit, Line, Reply, Session};

/// Of each list in the terminal. `--json` and the reports have them all.
const LISTED: usize = 25;

#[derive(Args)]
pub struct Arguments {
    /// An OpenAPI definition
    spec: String,
    #[command(flatten)]
    server: ServerFlags,
    /// Only this operation, as "POST /pets", an id, a path or a tag
    #[arg(long, help_heading = "Fuzzing")]
    operation: Vec<String>,
    /// Repeat the run that printed this seed
    #[arg(long, help_heading = "Fuzzing")]
    seed: Option<u64>,
    /// Go on with random requests for this long, such as 10m [default: stop when all is tried once]
    #[arg(long, value_name = "TIME", value_parser = |text: &str| Millis::parse(text, 1_000), help_heading = "Fuzzing")]
    duration: Option<Millis>,
    /// The most cases for one operation [default: 400]
    #[arg(long, value_name = "N", help_heading = "Fuzzing")]
    max: Option<usize>,
    /// One part of the operations, such as 2/5
    #[arg(long, value_name = "I/N", help_heading = "Fuzzing")]
    shard: Option<String>,
    /// Exit 1 only for these verdicts [default: all]
    #[arg(long, value_name = "VERDICT", value_delimiter = ',', help_heading = "Findings")]
    #[arg(value_parser = PossibleValuesParser::new(Verdict::NAMES).try_map(|name| name.parse::<Verdict>()))]
    fail_on: Vec<Verdict>,
    /// Write each new finding as a test under tests/fuzz
    #[arg(long, help_heading = "Findings")]
    save_tests: bool,
    /// Add this run's findings to fuzz-accepted.json, so that only new ones fail later runs
    #[arg(long, help_heading = "Findings")]
    accept: bool,
    /// Send only this finding of the definition's last run again
    #[arg(long, value_name = "ID", help_heading = "Findings", conflicts_with_all = ["save_tests", "accept"])]
    replay: Option<String>,
    /// Also write the findings as Markdown
    #[arg(long, value_name = "FILE", help_heading = "Findings")]
    markdown: Option<PathBuf>,
    /// A folder that also gets the results, the reports and fuzz.sarif
    #[arg(short, long, value_name = "FOLDER", help_heading = "Findings")]
    out: Option<PathBuf>,
}

// Which server is probed, and as whom.
#[derive(Args)]
#[command(next_help_heading = "Server")]
pub struct ServerFlags {
    /// The API's address, with its base path [default: the variable baseUrl, else the definition's server]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// A variable that outranks the environment's and the files', such as accessToken or otherAccessToken
    #[arg(long, value_name = "NAME=VALUE")]
    var: Vec<String>,
    /// Allow a host that is not local
    #[arg(long)]
    allow_remote: bool,
    #[command(flatten)]
    http: HttpFlags,
}

impl ServerFlags {
    pub fn server(&self, session: &Session) -> Result<Server> {
        Ok(Server {
            base_url: self.base_url.clone(),
            environment: session.environment.clone(),
            variables: assignments("--var", &self.var)?,
            allow_remote: self.allow_remote,
            http: self.http.options(),
        })
    }
}

pub fn run(arguments: Arguments, session: &Session) -> Result<Reply> {
    let server = arguments.server.server(session)?;
    if let Some(finding) = arguments.replay {
        return replay(session, &arguments.spec, finding, server);
    }
    if arguments.save_tests {
        session.context.workspace()?;
    }
    let mut output = session.call::<FuzzApi>(FuzzInput {
        spec: arguments.spec,
        server,
        operations: arguments.operation,
        seed: arguments.seed,
        duration_ms: arguments.duration.map(|duration| duration.0),
        max: arguments.max,
        shard: arguments.shard,
        dry_run: session.dry_run(),
        ..FuzzInput::default()
    })?;
    if output.run.is_none() {
        let would =
            output.report.operations.iter().filter(|own| own.state == OperationState::Waiting).count();
        show_untested(session, &output.report, OperationState::LeftOut, "Left out");
        session.say(format!(
            "Would fuzz {} at {}.",
            counted(would as u64, "operation"),
            output.report.base_url
        ));
        return Reply::new(&output);
    }
    if let Some(folder) = &arguments.out {
        output = session.call::<CopyFuzzRun>((output, folder.clone()))?;
    }
    if let Some(path) = &arguments.markdown {
        let content = markdown::of(&output.report).into_bytes();
        session.call::<WriteExport>(ExportedFile { path: path.clone(), content })?;
    }
    let report = &output.report;
    show(session, report);
    if let Some(page) = output.run.as_ref().and_then(|run| run.reports.get(&Format::Html)) {
        session.say(Line::new().dim(format!("Report  {}", page.display())));
    }
    let all = || FindingsInput { run: report.run_id.clone(), findings: Vec::new() };
    let counts = |finding: &Finding| {
        !finding.accepted && (arguments.fail_on.is_empty() || arguments.fail_on.contains(&finding.verdict))
    };
    let has_failed = !arguments.accept && report.findings.iter().any(counts);
    if arguments.save_tests {
        let saved = session.call::<SaveFindings>(all())?;
        session.say(format!("Saved {} in tests/fuzz.", counted(saved.files.len() as u64, "test")));
    }
    if arguments.accept {
        session
            .say(format!("Accepted {}.", counted(session.call::<AcceptFindings>(all())? as u64, "finding")));
    } else if has_failed && !arguments.save_tests {
        session
            .say(Line::new().dim("--save-tests writes the findings as tests, and --accept lets them pass."));
    }
    let exit = if has_failed {
        Exit::Failed
    } else if report.stopped.is_some() || report.tested_nothing() {
        Exit::CouldNotRun
    } else {
        Exit::Passed
    };
    Ok(Reply { exit, ..Reply::new(&output)? })
}

fn replay(session: &Session, spec: &str, finding: String, server: Server) -> Result<Reply> {
    let spec = testpion_store::relative_to(&session.context.root(), &session.context.locate(spec)?);
    let last = session.call::<LastFuzzRun>(DefinitionInput { spec: spec.clone() })?;
    let last = last.ok_or_else(|| Error::not_found(format!("{spec} has not been fuzzed yet")))?;
    let replayed = session.call::<ReplayFinding>(ReplayInput { run: last.run_id, finding, server })?;
    for step in &replayed.steps {
        session.say(Line::new().dim(format!("  {}", shorten(&step.line(&last.base_url), 200))));
    }
    session.say(if replayed.is_still_there {
        Line::new().bad("The fault is still there.")
    } else {
        Line::new().good("The fault is gone.")
    });
    Ok(Reply::new(&replayed)?.failed_if(replayed.is_still_there))
}

fn show(session: &Session, report: &FuzzReport) {
    for finding in report.findings.iter().filter(|finding| !finding.accepted) {
        let title =
            Line::new().bad(format!("✗ {}", finding.verdict.title())).dim(format!("  {}", finding.id));
        let mut text = title.plain("\n  ").bold(&finding.operation).plain(format!(" {}", finding.message));
        for step in &finding.steps {
            text = text.dim(format!("\n    {}", shorten(&step.line(&report.base_url), 200)));
        }
        session.say(text.plain("\n"));
    }
    show_untested(session, report, OperationState::Blocked, "Never succeeded");
    show_untested(session, report, OperationState::LeftOut, "Left out");
    for left in &report.left_behind {
        session.say(Line::new().caution("Left on the server: ").plain(format!(
            "{}, since {}.",
            counted(left.count, &left.kind),
            left.reason
        )));
    }
    for note in report.stopped.iter().chain(&report.notes) {
        session.say(Line::new().caution(note));
    }
    let verdict = if report.findings.iter().any(|finding| !finding.accepted) {
        Line::new().bad("Failed")
    } else if report.stopped.is_some() {
        Line::new().caution("Stopped")
    } else if report.tested_nothing() {
        Line::new().caution("Nothing was tested")
    } else {
        Line::new().good("Passed")
    };
    session.say(verdict.plain(format!("  {}", report.totals())));
}

fn show_untested(session: &Session, report: &FuzzReport, state: OperationState, heading: &str) {
    let all: Vec<_> = report.operations.iter().filter(|own| own.state == state).collect();
    if all.is_empty() {
        return;
    }
    let mut text = Line::new().caution(heading);
    for own in all.iter().take(LISTED) {
        text = text
            .plain(format!("\n  {}", own.operation))
            .dim(format!("  {}", own.reason.as_deref().unwrap_or_default()));
    }
    if all.len() > LISTED {
        text = text.dim(format!("\n  and {} more, which the report lists", all.len() - LISTED));
    }
    session.say(text.plain("\n"));
}

//! `security generate`, `security run` and `lint`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use testpion_format::{Error, Result};
use testpion_ops::security::{
    GenerateInput, GenerateProbes, Probe, ProbeOutcome, ProbesInput, ReviewCollection, ReviewInput, Risk,
    RunProbes,
};
use testpion_report::display::counted;

use crate::fuzz::ServerFlags;
use crate::run::assignments;
use crate::{Exit, Line, Reply, Session};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Write security tests from a collection, without sending anything
    Generate(Generate),
    /// Run such a file: each probe is a finding, a pass or inconclusive
    Run {
        file: String,
        #[command(flatten)]
        server: ServerFlags,
    },
}

#[derive(Args)]
pub struct Generate {
    /// The collection's name or id
    #[arg(long)]
    collection: String,
    /// Only this folder of it
    #[arg(long)]
    folder: Option<String>,
    /// The variables that hold two users' tokens [default: the collection's own, and otherAccessToken]
    #[arg(long, value_name = "owner=VAR,other=VAR", value_delimiter = ',')]
    identities: Vec<String>,
    /// Only these probes
    #[arg(long, value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(Probe::NAMES).try_map(|name| name.parse::<Probe>()))]
    probes: Vec<Probe>,
    /// Also probe requests that write, on records that the file creates
    #[arg(long)]
    include_write: bool,
    /// Also probe deletes, on records that the file creates
    #[arg(long)]
    include_delete: bool,
    /// The most probes [default: 40]
    #[arg(long, value_name = "N")]
    max: Option<usize>,
    /// Write the file, in place of printing it
    #[arg(long)]
    apply: bool,
}

#[derive(Args)]
pub struct Lint {
    /// The collection's name or id
    collection: String,
    /// Exit 1 for a finding of this risk or a higher one
    #[arg(long, value_name = "RISK", default_value = "high")]
    #[arg(value_parser = PossibleValuesParser::new(Risk::NAMES).try_map(|name| name.parse::<Risk>()))]
    fail_on: Risk,
}

pub fn run(command: Command, session: &Session) -> Result<Reply> {
    match command {
        Command::Generate(arguments) => generate(arguments, session),
        Command::Run { file, server } => {
            probe(ProbesInput { file, server: server.server(session)? }, session)
        }
    }
}

fn generate(arguments: Generate, session: &Session) -> Result<Reply> {
    let Generate { collection, folder, identities, probes, include_write, include_delete, max, apply } =
        arguments;
    let mut identities = assignments("--identities", &identities)?;
    let [owner, other] = ["owner", "other"].map(|who| Some(identities.remove(who)?.as_str()?.to_owned()));
    if !identities.is_empty() {
        return Err(Error::config("--identities takes owner=VARIABLE and other=VARIABLE"));
    }
    let apply = !session.dry_run() && apply;
    let input =
        GenerateInput { collection, folder, owner, other, probes, include_write, include_delete, max, apply };
    let generated = session.call::<GenerateProbes>(input)?;
    let (probes, path) = (counted(generated.probes as u64, "probe"), &generated.path);
    if apply {
        session.say(
            Line::from(format!("Wrote {probes} to {path}."))
                .dim(format!("\nRun them with `testpion security run {path}`.")),
        );
    } else {
        session.say(
            Line::from(generated.text.as_str()).dim(format!("# {probes}. --apply writes them to {path}.")),
        );
    }
    for note in &generated.notes {
        session.note(Line::new().caution("Left out: ").plain(note));
    }
    if !generated.variables.is_empty() {
        session.note(Line::new().caution("Set these variables: ").plain(generated.variables.join(", ")));
    }
    Reply::new(&generated)
}

fn probe(input: ProbesInput, session: &Session) -> Result<Reply> {
    let output = session.call::<RunProbes>(input)?;
    let rows = output.probes.iter().map(|own| {
        let mark = match own.outcome {
            ProbeOutcome::Finding => Line::new().bad("✗ finding"),
            ProbeOutcome::Pass => Line::new().good("✓ pass"),
            ProbeOutcome::Inconclusive => Line::new().caution("? inconclusive"),
        };
        vec![
            mark,
            Line::new().dim(&own.probe),
            Line::from(own.name.as_str()).dim(format!("  {}", own.message)),
        ]
    });
    session.say(Line::table(rows));
    let count = |outcome| output.probes.iter().filter(|own| own.outcome == outcome).count() as u64;
    let (findings, passes) = (count(ProbeOutcome::Finding), count(ProbeOutcome::Pass));
    session.say(format!(
        "\n{}, {passes} passed, {} inconclusive",
        counted(findings, "finding"),
        count(ProbeOutcome::Inconclusive)
    ));
    let exit = if findings > 0 {
        Exit::Failed
    } else if passes == 0 || output.run.summary.cancelled {
        Exit::CouldNotRun
    } else {
        Exit::Passed
    };
    Ok(Reply { exit, ..Reply::new(&output)? })
}

pub fn lint(Lint { collection, fail_on }: Lint, session: &Session) -> Result<Reply> {
    let review = session
        .call::<ReviewCollection>(ReviewInput { collection, environment: session.environment.clone() })?;
    for concern in &review.findings {
        let risk = match concern.severity {
            Risk::High => Line::new().bad("high  "),
            Risk::Medium => Line::new().caution("medium"),
            Risk::Low => Line::new().dim("low   "),
        };
        session.say(risk.plain("  ").bold(&concern.place).plain(format!("  {}", concern.message)));
    }
    session.say(format!(
        "{} in {}.",
        counted(review.findings.len() as u64, "finding"),
        counted(review.requests as u64, "request")
    ));
    Ok(Reply::new(&review)?.failed_if(review.findings.iter().any(|concern| concern.severity <= fail_on)))
}

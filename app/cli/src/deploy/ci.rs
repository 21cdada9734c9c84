//! `ci`.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;
use testpion_format::Result;
use testpion_ops::deploy::{CiInput, CiSystem, WritePipeline};

use crate::{Line, Reply, Session};

#[derive(Args)]
pub struct Arguments {
    #[arg(value_parser = PossibleValuesParser::new(CiSystem::VARIANTS).try_map(|name| name.parse::<CiSystem>()))]
    system: CiSystem,
    /// The suite to run
    #[arg(long, group = "what")]
    suite: Option<String>,
    /// The collection to run
    #[arg(long, group = "what")]
    collection: Option<String>,
    /// The files and folders to run [default: the tests folder]
    #[arg(long, group = "what", num_args = 1.., value_name = "PATH")]
    tests: Vec<String>,
    /// The arguments of testpion, such as "test -t smoke"
    #[arg(long, group = "what", value_name = "ARGUMENTS")]
    run: Option<String>,
    /// Split the run over this many jobs, and merge their reports
    #[arg(long, value_name = "N")]
    shards: Option<u32>,
    /// A shell command that starts the API in the background
    #[arg(long, value_name = "COMMAND")]
    start: Option<String>,
    /// Wait up to two minutes for this URL to answer
    #[arg(long, value_name = "URL")]
    wait_for: Option<String>,
    /// The workspace's folder, from the repository's root [default: where it is now]
    #[arg(long, value_name = "FOLDER")]
    workspace_dir: Option<String>,
    /// A shell command that puts testpion on the PATH [default: this version's archive, or else a build]
    #[arg(long, value_name = "COMMAND")]
    install: Option<String>,
    /// The container image of a GitLab job [default: node:24]
    #[arg(long)]
    image: Option<String>,
    /// Also fail a pull request that makes a breaking change to this OpenAPI definition
    #[arg(long, value_name = "FILE")]
    openapi: Option<String>,
    /// The file to write [default: where the system looks for it]
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

pub fn run(arguments: Arguments, session: &Session) -> Result<Reply> {
    let Arguments {
        system,
        suite,
        collection,
        tests,
        run,
        shards,
        start,
        wait_for,
        workspace_dir,
        install,
        image,
        openapi,
        out,
        force,
    } = arguments;
    let (environment, dry_run) = (session.environment.clone(), session.dry_run());
    let input = CiInput {
        system,
        suite,
        collection,
        tests,
        run,
        environment,
        shards,
        start,
        wait_for,
        workspace_dir,
        install,
        image,
        openapi,
        out,
        force,
        dry_run,
    };
    let pipeline = session.call::<WritePipeline>(input)?;
    if dry_run {
        session.say(pipeline.content.trim_end());
        return Reply::new(&pipeline);
    }
    session.say(
        Line::new()
            .good("✓ ")
            .plain(format!("Wrote {}", pipeline.path.display()))
            .dim(format!("\n  {}", pipeline.command)),
    );
    for (kind, needed) in [("secrets", &pipeline.secrets), ("variables", &pipeline.variables)] {
        if !needed.is_empty() {
            let rows = needed
                .iter()
                .map(|needed| vec![format!("  {}", needed.name).into(), Line::new().dim(&needed.purpose)]);
            session.say(Line::from(format!("Set these {kind} in the CI system:\n")).then(Line::table(rows)));
        }
    }
    Reply::new(&pipeline)
}

//! `flow from-har`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use testpion_format::{Error, Result, words};
use testpion_ops::debugger::{
    FlowFromExchanges, FlowSource, ProveFlow, RecordedFlow, ReplayInput, SaveInput, SaveRecordedFlow,
    SavedFlow,
};

use crate::{Line, Reply, Session};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum FlowCommand {
    /// Make a flow from recorded traffic, ours or a browser's
    #[command(after_help = "With -e NAME, that environment receives the host and the credentials.")]
    FromHar(FromHar),
}

#[derive(Args)]
pub struct FromHar {
    /// A HAR file
    file: String,
    /// The test file to write [default: tests/recorded/NAME.yaml]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The flow's name [default: the file's]
    #[arg(long)]
    name: Option<String>,
    /// Keep assets, preflights and analytics
    #[arg(long)]
    keep_noise: bool,
    /// Leave this host out too (repeatable)
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    noise_host: Vec<String>,
    /// Send the requests again, and add checks on what comes back the same
    #[arg(long)]
    replay: bool,
    /// A variable for the replay, such as a password that the capture masks (repeatable)
    #[arg(long = "var", value_name = "NAME=VALUE", requires = "replay")]
    variables: Vec<String>,
}

pub fn run_flow(FlowCommand::FromHar(arguments): FlowCommand, session: &Session) -> Result<Reply> {
    let source = FlowSource {
        capture: Some(arguments.file),
        name: arguments.name,
        keep_noise: arguments.keep_noise,
        noise_hosts: arguments.noise_host,
        ids: Vec::new(),
    };
    let output = arguments
        .output
        .map(|path| std::path::absolute(&path).map_err(|error| Error::io("find", &path, error)));
    let output = output.transpose()?;
    if let Some(taken) = output.as_ref().filter(|path| path.exists() && !session.dry_run()) {
        return Err(Error::config(format!("{} exists already", taken.display()))
            .hint("name another file, or delete it first"));
    }
    let mut flow = if arguments.replay && !session.dry_run() {
        let workspace = session.context.workspace_if_any();
        // One that does not exist yet is made when the flow is saved.
        let exists = |name: &String| workspace.is_some_and(|workspace| workspace.environment(name).is_ok());
        let (environment, variables) = (
            session.environment.clone().filter(exists),
            crate::run::assignments("--var", &arguments.variables)?,
        );
        session.call::<ProveFlow>(ReplayInput { source: source.clone(), environment, variables })?
    } else {
        session.call::<FlowFromExchanges>(source.clone())?
    };
    if let Some(output) = output {
        flow.file = output.display().to_string();
    }
    if session.dry_run() {
        for line in flow.text.lines() {
            session.say(line);
        }
        return Reply::new(&flow);
    }
    let (file, text, environment) = (flow.file.clone(), flow.text.clone(), session.environment.clone());
    let saved = session.call::<SaveRecordedFlow>(SaveInput { source, file, text, environment })?;
    flow.file.clone_from(&saved.file);
    describe(&flow, &saved, session);
    Ok(Reply::new(&flow)?.failed_if(flow.proof.as_ref().is_some_and(|proof| proof.failure.is_some())))
}

fn describe(flow: &RecordedFlow, saved: &SavedFlow, session: &Session) {
    let passed: std::collections::HashSet<&str> =
        flow.links.iter().map(|link| link.variable.as_str()).collect();
    let (steps, values) =
        (words::count(flow.steps as u64, "step"), words::count(passed.len() as u64, "value"));
    session
        .say(Line::new().good("✓ ").plain(format!("Wrote {}: {steps}, with {values} passed on", flow.file)));
    if !flow.dropped.is_empty() {
        let dropped: Vec<String> =
            flow.dropped.iter().map(|(what, count)| format!("{what} ({count})")).collect();
        session.say(Line::new().dim(format!("  Left out: {}", dropped.join(", "))));
    }
    for note in &flow.notes {
        session.say(Line::new().caution("  ! ").plain(note));
    }
    match &flow.proof {
        None => session.say(
            Line::new().dim("  Each step checks only its status. --replay runs the flow and adds checks."),
        ),
        Some(proof) => match &proof.failure {
            Some((step, why)) => {
                session.say(Line::new().bad("✗ ").plain(format!("The replay stopped at {step}: {why}")))
            }
            None => {
                let added = words::count(proof.checks_added as u64, "check");
                session.say(Line::new().good("✓ ").plain(format!("It passed a replay, which added {added}")));
            }
        },
    }
    let mut command = format!("testpion test {}", flow.file);
    if let Some(environment) = &saved.environment {
        command += &format!(" -e {environment}");
    } else {
        command.extend(flow.variables.iter().map(|(name, value)| format!(" --var {name}={value}")));
    }
    let unset = if saved.environment.is_some() { &saved.unset } else { &flow.secrets };
    command.extend(unset.iter().map(|name| format!(" --var {name}=…")));
    session.say(Line::new().dim("  Run it: ").plain(command));
}

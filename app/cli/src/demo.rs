//! `demo`: the built-in API, alone or with the example's tests.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use testpion_format::{Error, Result, Value};
use testpion_ops::example::{self, EXAMPLE_PORT};
use testpion_ops::run::{RunJob, RunRequest};

use crate::run::{self, RunOptions};
use crate::{Line, Reply, Session};

#[derive(Args)]
#[group(id = "demo")]
pub struct Arguments {
    /// The port on loopback; 0 takes a free one [default: 4010]
    #[arg(short, long)]
    port: Option<u16>,
    /// Run this suite of the example workspace against the API, then stop [default: smoke]
    #[arg(short, long, num_args = 0..=1, default_missing_value = "smoke")]
    suite: Option<String>,
    /// Write the example workspace into this folder, and serve nothing
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["port", "suite"])]
    copy: Option<PathBuf>,
}

pub fn run(Arguments { port, suite, copy }: Arguments, session: &Session) -> Result<Reply> {
    if let Some(suite) = suite {
        return run_suite(session, suite, port.unwrap_or(0));
    }
    if session.dry_run() {
        return Err(Error::config("`demo` has no --dry-run without --suite, so nothing was done"));
    }
    if let Some(folder) = copy {
        let workspace = session.call::<example::CopyExample>(folder)?;
        session.say(
            Line::new()
                .good("✓ ")
                .plain(format!("Wrote the example workspace in {}", workspace.root().display())),
        );
        return Reply::new(&json!({ "path": workspace.root() }));
    }
    let demo = example::start_demo(port.unwrap_or(EXAMPLE_PORT))?;
    let address = json!({ "url": demo.url() });
    session.note(Line::from("The demo API is at ").bold(demo.url()).dim("  Ctrl+C stops it."));
    session.event("listening", &address);
    session.context.wait_for_cancel();
    Reply::new(&address)
}

/// On a free port by default, since the window may be serving the usual one.
fn run_suite(session: &Session, suite: String, port: u16) -> Result<Reply> {
    let demo = example::start_demo(port)?;
    let session =
        session.in_workspace(session.context.call::<example::OpenExample>(testpion_ops::NoInput {})?);
    let (usual, actual) = (format!("127.0.0.1:{EXAMPLE_PORT}"), format!("127.0.0.1:{}", demo.port()));
    let point_at_demo = |job: &mut RunJob| {
        for value in job.plans.iter_mut().flat_map(|draft| draft.plan.variables.environment.values_mut()) {
            if let Value::String(text) = value {
                *text = text.replace(&usual, &actual);
            }
        }
    };
    let request = RunRequest { suite: Some(suite), ..RunRequest::default() };
    run::execute_with(&session, request, &RunOptions::default(), &point_at_demo)
}

//! `record` and `debug`.

mod flow;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Child;
use std::time::Duration;

use clap::{Args, Subcommand};
pub use flow::{FlowCommand, run_flow};
use testpion_format::{Error, Result, words};
use testpion_ops::debugger::{
    self, CaptureInput, CaptureName, Row, StartCapture, StartInput, Status, StopCapture,
};
use testpion_report::display;

use crate::run::HttpFlags;
use crate::{Line, Reply, Session};

const POLL: Duration = Duration::from_millis(50);

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Record the calls to one server, by standing in for it
    #[command(after_help = "Example:\n  testpion record http://localhost:3000 -p 4040 -o checkout.har")]
    Record {
        /// The server's address
        target: String,
        /// 0 picks a free one
        #[arg(short, long, default_value_t = 4040)]
        port: u16,
        #[command(flatten)]
        options: Options,
    },
    /// Record a program's calls to any server, as its HTTP proxy
    #[command(
        alias = "debugger",
        after_help = "Example:\n  testpion debug --decrypt -o app.har -- python client.py"
    )]
    Debug {
        /// 0 picks a free one [default: 8899, or a free one for a COMMAND]
        #[arg(short, long)]
        port: Option<u16>,
        /// Read HTTPS too, with a root certificate made on this computer
        #[arg(long)]
        decrypt: bool,
        /// A program to run with the proxy's variables set. Recording ends with it
        #[arg(last = true)]
        command: Vec<OsString>,
        #[command(flatten)]
        options: Options,
    },
}

#[derive(Args)]
pub struct Options {
    /// The HAR file to write [default: a new one in the workspace's debugger folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Rules that ignore, delay, change or answer requests
    #[arg(long, value_name = "FILE")]
    rules: Option<String>,
    /// Do not print each exchange
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    http: HttpFlags,
}

pub fn run(command: Command, session: &Session) -> Result<Reply> {
    let (start, options, program) = match command {
        Command::Record { target, port, options } => {
            (StartInput { target: Some(target), port, ..StartInput::default() }, options, Vec::new())
        }
        Command::Debug { port, decrypt, command, options } => {
            let port = port.unwrap_or(if command.is_empty() { 8899 } else { 0 });
            (StartInput { port, decrypt, ..StartInput::default() }, options, command)
        }
    };
    let start = StartInput { rules: options.rules, output: options.output, ..start };
    let started = session.call::<StartCapture>(CaptureInput { start, http: options.http.options() })?;
    session.event("listening", &started);
    announce(&started, program.is_empty(), session);
    let name =
        CaptureName { capture: Some(session.context.root().join(&started.capture).display().to_string()) };
    let watched = watch(&name, &started, &program, options.quiet, session);
    let stopped = session.call::<StopCapture>(name)?;
    let succeeded = watched?;
    let count = words::count(stopped.exchanges as u64, "exchange");
    session.note(
        Line::new()
            .good("✓ ")
            .plain(format!("Saved {count} to {}, with credentials masked", stopped.capture)),
    );
    session.note(Line::new().dim(format!("  Make a test of it: testpion flow from-har {}", stopped.capture)));
    Ok(Reply::new(&stopped)?.failed_if(!succeeded))
}

fn announce(status: &Status, waits: bool, session: &Session) {
    let url = status.url.as_deref().unwrap_or_default();
    let what = match &status.target {
        Some(target) => format!("Recording. Call {url} in place of {target}"),
        None => format!("Recording through the proxy {url}"),
    };
    session.note(Line::new().good("✓ ").plain(what).dim(if waits { "  Ctrl+C stops it." } else { "" }));
    match (&status.target, &status.certificate) {
        (Some(_), _) => {}
        (None, Some(root)) if waits => {
            session.note(Line::new().dim(format!("  For HTTPS, have the client trust {}", root.display())))
        }
        (None, Some(_)) => {}
        (None, None) => session.note(Line::new().dim("  HTTPS passes unread. --decrypt reads it.")),
    }
}

/// Prints exchanges until Ctrl+C, or until the program ends. False when the program failed.
fn watch(
    name: &CaptureName,
    status: &Status,
    program: &[OsString],
    quiet: bool,
    session: &Session,
) -> Result<bool> {
    let recording = debugger::Session::find(&session.context, name)?;
    let mut child = program
        .split_first()
        .map(|(program, arguments)| spawn(program, arguments, status, session))
        .transpose()?;
    let mut shown = 0;
    loop {
        std::thread::sleep(POLL);
        let ended = child.as_mut().and_then(|child| child.try_wait().ok()?);
        if !quiet {
            for row in recording.capture.rows(|rows| rows[shown..].to_vec()) {
                shown = row.id;
                session.event("exchange", &row);
                // The program's own output is on stdout, and may be piped on.
                if child.is_some() { session.note(line(&row)) } else { session.say(line(&row)) }
            }
        }
        if let Some(exit) = ended {
            return Ok(exit.success());
        }
        if session.context.cancel.is_cancelled() || recording.capture.failure().is_some() {
            if let Some(mut child) = child {
                let _ = child.kill();
                let _ = child.wait();
            }
            return Ok(true);
        }
    }
}

fn spawn(program: &OsString, arguments: &[OsString], status: &Status, session: &Session) -> Result<Child> {
    let found =
        program.to_str().map_or_else(|| program.clone(), |name| testpion_files::program_name(name).into());
    let mut command = std::process::Command::new(found);
    command.args(arguments);
    command.envs(status.variables.iter().map(|(name, value)| (name, value.as_str().unwrap_or_default())));
    if !session.is_human() {
        command.stdout(std::io::stderr());
    }
    command.spawn().map_err(|error| Error::io("start", program.as_ref(), error))
}

fn line(row: &Row) -> Line {
    let line = match row.status {
        Some(status @ ..400) => Line::new().good(status),
        Some(status) => Line::new().bad(status),
        None => Line::new().bad("---"),
    };
    let outcome = row.error.as_deref().map_or_else(|| display::duration(row.ms.into()), str::to_owned);
    line.bold(format!(" {} ", row.method)).plain(&row.url).dim(format!("  {outcome}"))
}

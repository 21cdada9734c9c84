//! How a command ends: its exit code, its envelope, or its error.

use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use serde::Serialize;
use serde_json::{Value, json};
use testpion_format::{Error, ErrorKind, Result};

use crate::snippet;
use crate::terminal::{Mode, SCHEMA_VERSION, Terminal};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Passed = 0,
    Failed = 1,
    Configuration = 2,
    CouldNotRun = 3,
}

/// The `data` of the envelope, and the exit code.
pub struct Reply {
    pub data: Value,
    pub exit: Exit,
}

impl Reply {
    pub fn new(data: &impl Serialize) -> Result<Self> {
        Ok(Self { data: testpion_ops::to_json(data)?, exit: Exit::Passed })
    }

    pub fn empty() -> Self {
        Self { data: Value::Null, exit: Exit::Passed }
    }

    pub fn failed_if(self, failed: bool) -> Self {
        Self { exit: if failed { Exit::Failed } else { self.exit }, ..self }
    }
}

pub fn finish(terminal: &Terminal, outcome: Result<Reply>, root: &Path, started: Instant) -> ExitCode {
    terminal.end_progress();
    let (Reply { data, exit }, error) = match outcome {
        Ok(reply) => (reply, None),
        Err(error) => (Reply { data: Value::Null, exit: exit_of(&error) }, Some(error)),
    };
    if terminal.mode != Mode::Human {
        terminal.json(&json!({
            "schema_version": SCHEMA_VERSION,
            "command": terminal.command,
            "status": match exit {
                Exit::Passed => "ok",
                Exit::Failed => "failed",
                Exit::Configuration | Exit::CouldNotRun => "error",
            },
            "data": data,
            "errors": error.iter().map(describe).collect::<Vec<_>>(),
            "warnings": terminal.take_warnings(),
            "metrics": { "duration_ms": started.elapsed().as_millis() as u64, "exit_code": exit as u8 },
        }));
    } else if let Some(error) = error {
        terminal.stderr(&snippet::of_error(&error, root, console::colors_enabled_stderr()));
    }
    ExitCode::from(exit as u8)
}

fn exit_of(error: &Error) -> Exit {
    if error.kind.is_configuration() || error.kind == ErrorKind::Conflict {
        Exit::Configuration
    } else {
        Exit::CouldNotRun
    }
}

/// An error as scripts and agents get it.
pub fn describe(error: &Error) -> Value {
    json!({
        "code": error.kind.code(),
        "message": error.to_string(),
        "hint": error.hint,
        "retryable": error.kind.is_transport(),
        "location": error.location,
    })
}

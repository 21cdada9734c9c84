//! What comes out of a script.

use std::fmt;

use testpion_format::result::CheckResult;
use testpion_format::{Error, ErrorKind, Value};

use crate::{Change, Request};

/// All that a job's scripts did. Nothing of it has been applied yet: that is for the caller.
#[derive(Debug, Default)]
pub struct Outcome {
    /// The last value of each variable that was set or unset, also when a script failed later.
    pub changes: Vec<Change>,
    /// The request, if a script changed it. See [`Request::apply`].
    pub request: Option<Request>,
    pub tests: Vec<Test>,
    pub logs: Vec<Log>,
    pub next: Option<Next>,
    pub skip_request: bool,
    pub visualization: Option<Visualization>,
    /// One for each script that did not end well.
    pub failures: Vec<Failure>,
}

/// What `setNextRequest` asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    /// A request's name or id.
    Request(String),
    Stop,
}

/// One call of `tp.test`, or one entry of Postman's `tests`.
#[derive(Clone, Debug, PartialEq)]
pub struct Test {
    pub name: String,
    pub status: TestStatus,
    /// Why it failed.
    pub message: Option<String>,
    pub line: Option<u32>,
    pub expected: Option<Value>,
    pub actual: Option<Value>,
}

impl Test {
    /// The test as a check of type `script`; a skipped test is none.
    pub fn into_check(self) -> Option<CheckResult> {
        let message = match (self.message, self.line) {
            (Some(message), Some(line)) => format!("{message} (script line {line})"),
            (message, _) => message.unwrap_or_default(),
        };
        let check = CheckResult::new("script", self.name, self.status == TestStatus::Passed, message);
        (self.status != TestStatus::Skipped).then_some(CheckResult {
            expected: self.expected,
            actual: self.actual,
            ..check
        })
    }
}

/// A test's verdict. One that began and never ended has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestStatus {
    Passed,
    Failed,
    Skipped,
}

/// A line that a script printed, not yet masked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Log {
    /// `log`, `info`, `warn`, `error` or `debug`.
    pub level: String,
    pub text: String,
}

impl fmt::Display for Log {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.level.as_str() {
            "log" => f.write_str(&self.text),
            level => write!(f, "{level}: {}", self.text),
        }
    }
}

/// The arguments of `tp.visualizer.set`.
#[derive(Clone, Debug, PartialEq)]
pub struct Visualization {
    pub template: String,
    pub data: Value,
}

/// What ended a script early.
/// Why a script did not reach its end. A failed `pm.test` is not among these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    Syntax,
    /// An exception, or a promise that was rejected and not handled.
    Thrown,
    /// Too much computing, or a wait that outlasted the job's timeout or can never end.
    Timeout,
    Memory,
    Cancelled,
}

/// Why a script as a whole ended early, as against one of its tests failing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// The label of the script.
    pub script: String,
    /// Counted from the script's first line.
    pub line: Option<u32>,
}

impl Failure {
    pub(crate) fn new(kind: FailureKind, message: impl Into<String>, line: Option<u32>) -> Self {
        Self { kind, message: message.into(), script: String::new(), line }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{} ({}, line {line})", self.message, self.script),
            None => write!(f, "{} ({})", self.message, self.script),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let kind =
            if failure.kind == FailureKind::Cancelled { ErrorKind::Cancelled } else { ErrorKind::Script };
        Self::new(kind, failure.to_string())
    }
}

//! The one error type: what happened, where, and what to do about it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// What the user can do, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// What the window can offer as a button.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<Remedy>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Box<Location>>,
}

/// An error makes a file invalid, a warning is a likely mistake in a valid one, and `Info` is style.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Info,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ErrorKind {
    /// A flag, setting or value that cannot be used.
    Config,
    /// A file that cannot be understood.
    Parse,
    NotFound,
    /// Something changed or already exists, so writing would lose data.
    Conflict,
    Io,
    /// A stated limit of size, nesting, rate or cost was passed.
    Limit,
    Unsupported,
    UnresolvedVariable,
    Dns,
    Connect,
    Tls,
    /// The connection broke, or the peer did not keep to the protocol.
    Network,
    Timeout,
    Cancelled,
    /// Credentials are missing or were refused.
    Auth,
    Script,
    /// The production guard, or another action that the user must allow first.
    NeedsConfirmation,
    /// A safety or privacy rule forbids the action.
    Refused,
    /// A model is not set up, or its answer cannot be used.
    Model,
    #[serde(other)]
    Other,
}

impl ErrorKind {
    pub fn code(self) -> &'static str {
        self.into()
    }

    /// Whether the server was not reached or did not answer.
    pub fn is_transport(self) -> bool {
        matches!(self, Self::Dns | Self::Connect | Self::Tls | Self::Network | Self::Timeout)
    }

    /// Whether the fault lies in what the user gave us, so trying again cannot help.
    pub fn is_configuration(self) -> bool {
        use ErrorKind::*;
        matches!(
            self,
            Config | Parse | NotFound | Unsupported | UnresolvedVariable | NeedsConfirmation | Refused
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Remedy {
    SetUpAi,
    /// Holds the provider's id.
    AddKey(String),
    /// Holds the provider's id.
    OpenProvider(String),
    ChangeLimits,
    OpenEnvironment,
    AllowProduction,
    TryAgain,
    /// Holds the fingerprint of an MCP server's command.
    TrustCommand(String),
    /// Holds the name that was probably meant.
    Respell(String),
}

/// A place in a file. Lines and columns count from 1; 0 means unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None, remedy: None, location: None }
    }

    pub fn config(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    pub fn parse(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Parse, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub fn limit(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Limit, message)
    }

    pub fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "cancelled")
    }

    /// `action` completes "cannot ...", as in `Error::io("read", path, error)`.
    pub fn io(action: &str, path: &std::path::Path, error: std::io::Error) -> Self {
        let missing = error.kind() == std::io::ErrorKind::NotFound;
        let kind = if missing { ErrorKind::NotFound } else { ErrorKind::Io };
        Self::new(kind, format!("cannot {action} {}: {error}", path.display()))
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub fn remedy(mut self, remedy: Remedy) -> Self {
        self.remedy = Some(remedy);
        self
    }

    pub fn did_you_mean(self, meant: &str) -> Self {
        self.hint(format!("did you mean `{meant}`?")).remedy(Remedy::Respell(meant.to_owned()))
    }

    /// Puts what was being done in front of the message.
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.message = format!("{context}: {}", self.message);
        self
    }

    pub fn at(mut self, line: u32, column: u32) -> Self {
        let location = self.location.get_or_insert_default();
        (location.line, location.column) = (line, column);
        self
    }

    /// Names the file, unless a more specific one is named already.
    pub fn in_file(mut self, file: impl Into<String>) -> Self {
        let location = self.location.get_or_insert_default();
        if location.file.is_empty() {
            location.file = file.into();
        }
        self
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.file.as_str(), self.line, self.column) {
            (file, 0, _) => write!(f, "{file}"),
            ("", line, _) => write!(f, "line {line}"),
            (file, line, 0) => write!(f, "{file}:{line}"),
            (file, line, column) => write!(f, "{file}:{line}:{column}"),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            Some(location) => write!(f, "{location}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}

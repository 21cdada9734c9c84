//! What goes into a script.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use testpion_format::step::Language;
use testpion_format::step::http::HttpRequest;
use testpion_format::{Error, Result};

use crate::{Change, Request, Scopes};

/// Whose rules a script follows: those of test files, or of Postman collections.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// `{{x}}` in the source stands for the variable's value.
    #[default]
    Native,
    /// The source runs as written, as in Newman.
    Postman,
}

/// Source code to run. Engines cache what they compile by its text.
#[derive(Clone, Debug)]
pub struct Script {
    pub source: Arc<str>,
    pub language: Language,
    /// Names the script in errors: "test script", "pre-request script of Orders".
    pub label: Cow<'static, str>,
}

impl Script {
    pub fn new(source: impl Into<Arc<str>>, language: Language, label: impl Into<Cow<'static, str>>) -> Self {
        Self { source: source.into(), language, label: label.into() }
    }
}

/// The moment in the life of a step at which a script runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Event {
    PreRequest,
    Test,
    /// A script step, which has no request.
    #[default]
    Script,
}

/// Where in its run a script is. `tp.info` shows most of it.
#[derive(Clone, Debug, Default)]
pub struct Info {
    pub event: Event,
    /// From 0.
    pub iteration: u64,
    pub iteration_count: u64,
    pub request_name: String,
    pub request_id: String,
    pub request_description: String,
    pub environment_name: Option<String>,
    /// The collection, folders and request that lead here.
    pub location: Vec<String>,
    /// The collection's variables that Postman has typed as text. A number that is stored in one becomes text.
    pub text_variables: Arc<[String]>,
}

/// An answer as scripts and expressions read it, whichever protocol gave it.
#[derive(Clone, Debug, Default)]
pub struct Response {
    /// Where it came from, after any redirect.
    pub url: String,
    pub status: u16,
    /// The reason phrase; the usual one for the status when empty.
    pub reason: String,
    pub headers: Vec<(String, String)>,
    /// Decompressed, and in UTF-8 when it is text.
    pub body: Bytes,
    pub time: Duration,
}

impl Response {
    pub(crate) fn reason(&self) -> &str {
        match self.reason.as_str() {
            "" => http::StatusCode::from_u16(self.status)
                .ok()
                .and_then(|code| code.canonical_reason())
                .unwrap_or(""),
            given => given,
        }
    }

    pub(crate) fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.body.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&self.body))
    }
}

/// Scripts that run one after another and see each other's changes.
pub struct ScriptJob {
    pub scripts: Vec<Script>,
    pub dialect: Dialect,
    pub variables: Arc<dyn Scopes>,
    /// Before sending, the request with its templates; afterwards, the request as it was sent.
    pub request: Option<Request>,
    pub response: Option<Response>,
    pub info: Info,
    /// Bounds the whole job, with its timers and requests.
    pub timeout: Duration,
}

impl ScriptJob {
    pub fn new(scripts: Vec<Script>, variables: Arc<dyn Scopes>) -> Self {
        Self {
            scripts,
            dialect: Dialect::Native,
            variables,
            request: None,
            response: None,
            info: Info::default(),
            timeout: Duration::from_secs(30),
        }
    }
}

/// All that a script can reach outside its sandbox. Called on the task that awaits the job.
pub trait Services: Sync {
    /// `tp.sendRequest`. The production guard belongs here. Text that a native script put into
    /// the request is escaped, so filling its templates is safe.
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Result<Response>>;

    /// `tp.execution.runRequest`: a saved request of the same collection, with its own scripts. It sees what
    /// the calling script has changed so far.
    fn run_saved(&self, _name: String, _changes: Vec<Change>) -> BoxFuture<'_, Result<Response>> {
        Box::pin(async { Err(Error::config("runRequest works only in the scripts of a collection")) })
    }

    /// The jar's cookies for a URL, each with its `key`, `value` and attributes.
    fn cookies(&self, _url: &str) -> Vec<serde_json::Value> {
        Vec::new()
    }

    /// Gives the jar the text of a Set-Cookie header, as if `url` had sent it.
    fn set_cookie(&self, _url: &str, _cookie: &str) {}

    /// The source of `packages/<name>.js`, for `require`. The name has no `..` and is relative.
    fn package(&self, _name: &str) -> Option<String> {
        None
    }
}

/// For scripts that may not reach anything.
pub struct NoServices;

impl Services for NoServices {
    fn send(&self, _: HttpRequest) -> BoxFuture<'_, Result<Response>> {
        Box::pin(async { Err(Error::config("sendRequest is not available here")) })
    }
}

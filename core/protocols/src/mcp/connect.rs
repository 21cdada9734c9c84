//! Finds a step's MCP server, and starts or reaches it once for each run.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use http::header::{ACCEPT, ACCEPT_ENCODING};
use parking_lot::Mutex;
use rmcp::ServiceExt;
use rmcp::model::ProtocolVersion;
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, serve_client_with_lifecycle,
};
use rmcp::transport::TokioChildProcess;
use serde_json::json;
use testpion_files::{Files, program_name};
use testpion_format::step::http::HttpRequest;
use testpion_format::step::protocol::{Mcp, McpServer, McpServers, McpTransport};
use testpion_format::step::read_keys;
use testpion_format::{Error, ErrorKind, Result, Value, template, words};
use testpion_http::{Prepared, prepare};
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, Command};
use tokio::sync::OnceCell;

use super::mock::Mock;
use super::session::{Answers, Session, with_stderr};
use super::{trust, web};
use crate::log::MAX_MESSAGE_BYTES;
use crate::shared::Shared;
use crate::{Call, Record};

const CLOSING_TIME: Duration = Duration::from_secs(2);
const STDERR_KEPT: usize = 1_000;
/// All that a server's command gets of our variables besides `PATH`, as from MCP's own clients.
const INHERITED: &[&str] = if cfg!(windows) {
    &[
        "APPDATA",
        "HOMEDRIVE",
        "HOMEPATH",
        "LOCALAPPDATA",
        "PATHEXT",
        "PROCESSOR_ARCHITECTURE",
        "PROGRAMFILES",
        "SYSTEMDRIVE",
        "SYSTEMROOT",
        "TEMP",
        "USERNAME",
        "USERPROFILE",
    ]
} else {
    &["HOME", "LOGNAME", "SHELL", "TERM", "USER"]
};

/// The MCP servers that a run has reached, each once.
#[derive(Default)]
pub struct Sessions {
    listed: OnceCell<McpServers>,
    open: Shared<Arc<Session>>,
}

/// Empty when the workspace has no such file.
pub fn read_servers(root: &Path) -> Result<McpServers> {
    let path = Files::of_project(root).resolve(McpServers::FILE)?;
    if !path.exists() {
        return Ok(McpServers::default());
    }
    read_document(&path).map_err(|error| error.in_file(McpServers::FILE))
}

pub(super) fn read_document<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let text =
        std::fs::File::open(path).and_then(|file| std::io::read_to_string(testpion_data::decoded(file)));
    read_keys(&testpion_format::yaml::to_value(&text.map_err(|error| Error::io("read", path, error))?)?)
}

/// A server with its variables filled in.
enum Address {
    Command { words: Vec<String>, variables: Vec<(String, String)>, folder: String },
    Http(Box<Prepared>, McpTransport),
    Mock(String),
}

impl Sessions {
    /// The session for the step's `server`. A server that has gone away is started anew.
    // Boxed, since an `async fn` is compiled again in each crate that awaits it.
    pub fn open<'a>(
        &'a self,
        step: &'a Mcp,
        call: &'a Call<'_>,
        record: &'a mut Record,
    ) -> BoxFuture<'a, Result<Arc<Session>>> {
        Box::pin(self.find_or_start(step, call, record))
    }

    async fn find_or_start(&self, step: &Mcp, call: &Call<'_>, record: &mut Record) -> Result<Arc<Session>> {
        let mut address = Address::of(&self.find(&step.server, call).await?, call)?;
        let answers = Answers::written(step, call)?;
        let identity = match &mut address {
            Address::Command { words, variables, folder } => json!([words, variables, folder]).to_string(),
            Address::Http(request, _) => {
                record.exchange.request.headers = testpion_http::recorded_headers(request.headers_mut());
                format!("{} {:?}", request.url(), record.exchange.request.headers)
            }
            Address::Mock(file) => file.clone(),
        };
        record.exchange.request.url = address.to_string();
        let key = format!("{identity} {answers}");
        self.open.forget_if(&key, |session| session.service.is_transport_closed());
        let connect = async {
            if let (Address::Command { .. }, Some(trust)) = (&address, call.trust) {
                trust::require(trust, &identity, &address.to_string(), call.root)?;
            }
            Box::pin(address.connect(Answers::new(&answers)?, call)).await.map(Arc::new)
        };
        self.open.get(&key, connect).await
    }

    async fn find(&self, written: &Value, call: &Call<'_>) -> Result<McpServer> {
        let is_inline = ["command", "url", "mockFile"].iter().any(|key| written.get(key).is_some());
        let name = written.get("name").or(written.get("id")).unwrap_or(written).as_str();
        let (Some(name), false) = (name, is_inline) else {
            return read_keys(written).map_err(|error| error.context("server"));
        };
        let name = call.text(name)?;
        let servers = &self.listed.get_or_try_init(async || read_servers(call.root)).await?.servers;
        let found =
            servers.iter().find(|server| server.id == name || server.name.eq_ignore_ascii_case(&name));
        found.cloned().ok_or_else(|| {
            let error = Error::not_found(format!("{} has no server called `{name}`", McpServers::FILE));
            error.hint(match words::nearest(&name, servers.iter().map(|server| server.name.as_str())) {
                Some(near) => format!("did you mean `{near}`?"),
                None => {
                    "add it there, or write `server: { url: ... }` or `server: { command: ..., args: [...] }`"
                        .to_owned()
                }
            })
        })
    }

    /// Ends the sessions, and with them the commands.
    pub async fn close(&self) {
        let sessions = self.open.take_all().into_iter().filter_map(Arc::into_inner);
        futures::future::join_all(
            sessions.map(async |mut session| session.service.close_with_timeout(CLOSING_TIME).await),
        )
        .await;
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // The user decides by this line, so a line break or other hidden character must show.
        let shown = |word: &str| {
            let is_plain = word.chars().all(|letter| letter.is_ascii_graphic()) && !word.is_empty();
            if is_plain { word.to_owned() } else { format!("{word:?}") }
        };
        match self {
            Self::Http(request, _) => request.url().fmt(f),
            Self::Mock(file) => f.write_str(file),
            Self::Command { words, variables, folder } => {
                let variables =
                    variables.iter().map(|(name, value)| format!("{}={}", shown(name), shown(value)));
                f.write_str(
                    &variables.chain(words.iter().map(|word| shown(word))).collect::<Vec<_>>().join(" "),
                )?;
                if folder.is_empty() { Ok(()) } else { write!(f, " (in {})", shown(folder)) }
            }
        }
    }
}

impl Address {
    fn of(server: &McpServer, call: &Call) -> Result<Self> {
        match server.transport() {
            McpTransport::Stdio if server.command.trim().is_empty() => {
                Err(Error::config("an MCP server needs a `command`, a `url` or a `mockFile`"))
            }
            McpTransport::Stdio => {
                let variable = |(name, value): (&String, &Value)| {
                    Ok((name.clone(), call.text(&template::display(value))?))
                };
                Ok(Self::Command {
                    words: [&server.command]
                        .into_iter()
                        .chain(&server.args)
                        .map(|word| call.text(word))
                        .collect::<Result<_>>()?,
                    variables: server.env.iter().map(variable).collect::<Result<_>>()?,
                    folder: call.text(&server.cwd)?,
                })
            }
            transport @ (McpTransport::StreamableHttp | McpTransport::Sse) => {
                let request = HttpRequest {
                    url: server.url.clone(),
                    headers: server.headers.clone(),
                    ..HttpRequest::default()
                };
                let mut request = prepare(&request, call.variables, call.root)?;
                request.headers_mut().remove(ACCEPT);
                request.headers_mut().remove(ACCEPT_ENCODING);
                Ok(Self::Http(Box::new(request), transport))
            }
            McpTransport::Mock => Ok(Self::Mock(call.text(&server.mock_file)?)),
        }
    }

    async fn connect(&self, answers: Answers, call: &Call<'_>) -> Result<Session> {
        let stderr = Arc::default();
        let mut service = self.serve(answers.clone(), ClientLifecycleMode::Initialize, &stderr, call).await?;
        // Newer servers may have dropped the handshake.
        if matches!(service, Err(ClientInitializeError::JsonRpcError(_))) {
            let mode = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
            service = self.serve(answers, mode, &stderr, call).await?.or(service);
        }
        match (service, self) {
            (Ok(service), _) => {
                // A test must hear from the server each time.
                service.set_response_cache_config(ClientCacheConfig::disabled()).await;
                Ok(Session { service, stderr, tools: OnceCell::new() })
            }
            (Err(ClientInitializeError::TransportError { error, .. }), Self::Http(request, _)) => {
                Err(web::explain(&error, request.url()))
            }
            (Err(error), _) => {
                // Lets the last words of a command that has just ended arrive.
                tokio::time::sleep(Duration::from_millis(20)).await;
                Err(with_stderr(
                    Error::new(ErrorKind::Connect, format!("the MCP server did not start: {error}")),
                    &stderr,
                ))
            }
        }
    }

    async fn serve(
        &self,
        answers: Answers,
        mode: ClientLifecycleMode,
        stderr: &Arc<Mutex<Vec<u8>>>,
        call: &Call<'_>,
    ) -> Result<Result<rmcp::service::RunningService<rmcp::RoleClient, Answers>, ClientInitializeError>> {
        Ok(match self {
            Self::Command { words, variables, folder } => {
                let mut command = Command::new(program_name(&words[0]));
                command
                    .env_clear()
                    .envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
                    .env("PATH", testpion_files::search_path());
                command.args(&words[1..]).envs(variables.iter().cloned()).current_dir(call.root.join(folder));
                let started = TokioChildProcess::builder(command)
                    .stderr(Stdio::piped())
                    .max_line_length(MAX_MESSAGE_BYTES)
                    .spawn();
                let (child, errors) = started.map_err(|error| {
                    Error::io("start", Path::new(&words[0]), error)
                        .hint("`command` is the program alone; its arguments go in `args`")
                })?;
                errors.map(|errors| tokio::spawn(keep_end(errors, stderr.clone())));
                serve_client_with_lifecycle(answers, child, mode).await
            }
            Self::Http(request, McpTransport::Sse) => {
                serve_client_with_lifecycle(answers, web::event_stream(*request.clone(), call).await?, mode)
                    .await
            }
            Self::Http(request, _) => {
                serve_client_with_lifecycle(answers, web::streamable(*request.clone(), call)?, mode).await
            }
            Self::Mock(file) => {
                let mock =
                    Mock::read(&call.http.files().resolve(file)?).map_err(|error| error.in_file(file))?;
                let (ours, theirs) = tokio::io::duplex(64 << 10);
                tokio::spawn(async { mock.serve(theirs).await.ok()?.waiting().await.ok() });
                serve_client_with_lifecycle(answers, ours, mode).await
            }
        })
    }
}

async fn keep_end(mut stderr: ChildStderr, kept: Arc<Mutex<Vec<u8>>>) {
    let mut chunk = [0; 4096];
    while let Ok(count @ 1..) = stderr.read(&mut chunk).await {
        let mut kept = kept.lock();
        kept.extend(&chunk[..count]);
        if let Some(excess) = kept.len().checked_sub(STDERR_KEPT) {
            // The end of a word could be the end of a secret, which the masker would not know.
            let rest_of_word = kept[excess..].iter().take_while(|byte| !byte.is_ascii_whitespace()).count();
            kept.drain(..excess + rest_of_word);
        }
    }
}

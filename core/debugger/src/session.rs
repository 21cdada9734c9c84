//! A capture with its file and, while it records, its proxy.
//!
//! A session is known by the path of its file. Those that this process has recorded or opened stay in
//! memory, since only they still have their credentials.

use std::fs::File;
use std::io::{BufWriter, Read as _, Write as _};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::{Mutex, RwLock};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::{Error, ErrorKind, Map, Result, Value};
use testpion_operation::{Context, Surface};
use testpion_privacy::Masker;
use testpion_proxy::{Authority, Capture, Mode, Proxy, Row, Settings};
use testpion_store::Replacement;
use testpion_traffic::har::{CLOSING, OPENING};
use testpion_traffic::rules::Kind;

pub const FOLDER: &str = "debugger";
const MAX_FILE_BYTES: u64 = 2 << 30;
/// Past this, the oldest that is not recording is forgotten. Its file can be opened again.
const MAX_SESSIONS: usize = 8;

static SESSIONS: Mutex<Vec<Arc<Session>>> = Mutex::new(Vec::new());

pub struct Session {
    /// From the workspace's root.
    pub name: String,
    pub capture: Arc<Capture>,
    path: PathBuf,
    root: PathBuf,
    /// The server that the proxy stands in for.
    target: Option<String>,
    proxy: RwLock<Option<Proxy>>,
    /// Of a file that was opened, not recorded here.
    modified: Option<SystemTime>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct StartInput {
    /// The server to stand in for, such as `http://localhost:3000`. Without one, the proxy is a forward
    /// proxy, which programs name in `HTTP_PROXY`.
    pub target: Option<String>,
    /// On 127.0.0.1. With 0, a free one is picked.
    pub port: u16,
    /// Reads HTTPS through a forward proxy, for clients that trust the returned certificate.
    pub decrypt: bool,
    /// A rules file, such as `debugger/rules.json`.
    pub rules: Option<String>,
    /// The HAR file to write. Default: a new one in `debugger/`.
    #[serde(skip)]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CaptureName {
    /// The path of a HAR file, ours or a browser's. Default: the latest capture.
    pub capture: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub capture: String,
    pub exchanges: usize,
    /// The proxy's address, while it records.
    pub url: Option<String>,
    pub target: Option<String>,
    /// The root certificate that clients must trust, when HTTPS is decrypted.
    pub certificate: Option<PathBuf>,
    /// The variables that send a program's requests through a forward proxy.
    pub variables: Map,
}

impl Status {
    /// Commands that set the variables, for PowerShell on Windows and a POSIX shell elsewhere.
    pub fn shell_lines(&self) -> String {
        if cfg!(windows) {
            let quoted = |value: &Value| value.as_str().unwrap_or_default().replace('\'', "''");
            return self
                .variables
                .iter()
                .map(|(name, value)| format!("$env:{name} = '{}'\n", quoted(value)))
                .collect();
        }
        let quoted = |value: &Value| {
            shlex::try_quote(value.as_str().unwrap_or_default()).unwrap_or_default().into_owned()
        };
        self.variables.iter().map(|(name, value)| format!("export {name}={}\n", quoted(value))).collect()
    }
}

/// `http` says how servers are trusted.
pub fn start(context: &Context, input: StartInput, http: testpion_http::Options) -> Result<Status> {
    let mode = match &input.target {
        Some(_) if input.decrypt => {
            return Err(Error::config("a proxy for one server reads HTTPS without decrypting"));
        }
        Some(target) => Mode::Reverse(parse_target(target)?),
        None if input.decrypt => {
            Mode::Forward(Some(Box::new(Authority::open(&context.home.folder().join(FOLDER))?)))
        }
        None => Mode::Forward(None),
    };
    let rules = match &input.rules {
        Some(path) => crate::rules::read(context, path)?.compile().map_err(|error| error.in_file(path))?,
        None => Default::default(),
    };
    if rules.has(Kind::Breakpoint) && context.surface != Surface::App {
        return Err(Error::config("the rules have a breakpoint, which only the window can release")
            .hint("set its \"enabled\" to false, or use the Debugger in the window"));
    }
    let tls =
        testpion_http::Client::new(http).tls_config(&Default::default(), &Map::new(), &context.root())?;
    let masker = masker(context)?;
    let mut path = PathBuf::new();
    let proxy = Proxy::start(Settings { port: input.port, mode, rules, tls }, || {
        path = input.output.clone().map_or_else(|| new_path(context), Ok)?;
        Capture::new(masker, Some(create(&path)?)).map(Arc::new)
    })?;
    let path = testpion_store::real_path(&path).map_err(|error| Error::io("find", &path, error))?;
    let session = Session::new(context, path, proxy.capture().clone());
    let session = Session { target: input.target, proxy: RwLock::new(Some(proxy)), ..session };
    Ok(remember(session).status())
}

pub fn start_question(_: &Context, input: &StartInput) -> Option<String> {
    input
        .decrypt
        .then(|| "Start a proxy that decrypts the HTTPS of programs that you point at it?".to_owned())
}

/// Stops recording. The file is whole already, and is masked again with all that is known by now.
pub fn stop_capture(context: &Context, input: CaptureName) -> Result<Status> {
    let session = Session::find(context, &input)?;
    let Some(proxy) = session.proxy.write().take() else { return Ok(session.status()) };
    drop(proxy);
    session.capture.close_file();
    if session.capture.needs_rewrite() {
        session.save()?;
    }
    session.capture.failure().map_or_else(|| Ok(session.status()), Err)
}

/// The workspace's saved captures, newest first.
pub fn list_captures(context: &Context) -> Result<Vec<String>> {
    let mut names = context.workspace()?.list(FOLDER, ".har")?;
    names.sort_by(|one, other| other.cmp(one));
    Ok(names)
}

impl Session {
    fn new(context: &Context, path: PathBuf, capture: Arc<Capture>) -> Self {
        let root = context.root();
        let name = path.strip_prefix(&root).unwrap_or(&path).to_string_lossy().replace('\\', "/");
        Self { name, capture, path, root, target: None, proxy: RwLock::default(), modified: None }
    }

    pub fn find(context: &Context, name: &CaptureName) -> Result<Arc<Self>> {
        let Some(name) = &name.capture else {
            let recorded =
                |session: &&Arc<Self>| session.root == context.root() && session.modified.is_none();
            if let Some(latest) = SESSIONS.lock().iter().rfind(recorded) {
                return Ok(latest.clone());
            }
            let latest = list_captures(context)?.into_iter().next();
            let latest =
                latest.ok_or_else(|| Error::not_found("nothing has been recorded in this workspace"))?;
            return Self::find(context, &CaptureName { capture: Some(latest) });
        };
        let path = match context.surface {
            // The user chose it in the system's dialog.
            Surface::App if Path::new(name).is_absolute() => PathBuf::from(name),
            _ => context.locate(name)?,
        };
        let metadata = path.metadata().map_err(|error| Error::io("read", &path, error))?;
        let modified = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        let is_current = |session: &&Arc<Self>| {
            session.path == path && session.modified.is_none_or(|read| read == modified)
        };
        if let Some(known) = SESSIONS.lock().iter().rfind(is_current) {
            return Ok(known.clone());
        }
        if metadata.len() > MAX_FILE_BYTES {
            return Err(Error::limit(format!("{name} is larger than {} GiB", MAX_FILE_BYTES >> 30)));
        }
        let text = std::fs::read_to_string(&path).map_err(|error| Error::io("read", &path, error))?;
        let capture = Capture::new(masker(context)?, None)?;
        capture.add_har(&text).map_err(|error| error.in_file(name))?;
        Ok(remember(Self { modified: Some(modified), ..Self::new(context, path, Arc::new(capture)) }))
    }

    pub fn status(&self) -> Status {
        let proxy = self.proxy.read();
        let forward = if self.target.is_none() { proxy.as_ref() } else { None };
        Status {
            capture: self.name.clone(),
            exchanges: self.capture.rows(<[Row]>::len),
            url: proxy.as_ref().map(Proxy::url),
            target: self.target.clone(),
            certificate: proxy.as_ref().and_then(Proxy::authority).map(|root| root.certificate_path().into()),
            variables: forward
                .into_iter()
                .flat_map(Proxy::environment)
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        }
    }

    /// Nothing once it has stopped.
    pub fn with_proxy<T>(&self, work: impl FnOnce(&Proxy) -> T) -> Option<T> {
        self.proxy.read().as_ref().map(work)
    }

    fn save(&self) -> Result<()> {
        let unwritable = |error| Error::io("write", &self.path, error);
        let mut file = Replacement::begin(&self.path).map_err(unwritable)?;
        let mut buffered = BufWriter::new(&mut file);
        self.capture.write_har(&mut buffered)?;
        buffered.flush().map_err(unwritable)?;
        drop(buffered);
        file.sync().and_then(|()| file.finish()).map_err(unwritable)
    }
}

fn remember(session: Session) -> Arc<Session> {
    let session = Arc::new(session);
    let mut sessions = SESSIONS.lock();
    if sessions.len() >= MAX_SESSIONS
        && let Some(oldest) = sessions.iter().position(|session| session.proxy.read().is_none())
    {
        sessions.remove(oldest);
    }
    sessions.push(session.clone());
    session
}

fn masker(context: &Context) -> Result<Masker> {
    if context.workspace_if_any().is_some() { context.workspace_masker() } else { context.masker() }
}

/// As in a browser's address bar, `localhost:3000` means HTTP.
fn parse_target(written: &str) -> Result<url::Url> {
    let written = written.trim();
    let whole = if written.contains("://") { written.to_owned() } else { format!("http://{written}") };
    whole.parse().map_err(|error| {
        Error::config(format!("the server's address cannot be used: {error}"))
            .hint("write it as http://localhost:3000")
    })
}

/// Captures hold other people's data, so git is told to leave them out.
fn new_path(context: &Context) -> Result<PathBuf> {
    let folder = match context.workspace_if_any() {
        Some(workspace) => {
            let ignore = format!("{FOLDER}/.gitignore");
            if !workspace.exists(&ignore) {
                testpion_store::replace_file(&workspace.resolve(&ignore)?, "*.har\n")?;
            }
            workspace.resolve(FOLDER)?
        }
        None => context.root(),
    };
    let stem = jiff::ZonedDateTime::now().strftime("%Y-%m-%d-%H%M%S").to_string();
    let mut path = folder.join(format!("{stem}.har"));
    let mut number = 1;
    while path.symlink_metadata().is_ok() {
        number += 1;
        path = folder.join(format!("{stem}_{number}.har"));
    }
    Ok(path)
}

/// Replaces an earlier capture, and no other file.
fn create(path: &Path) -> Result<File> {
    const OURS: &[u8] = br#"{"log":{"version":"1.2","creator":{"name":"testpion""#;
    if let Ok(existing) = File::open(path) {
        let mut start = Vec::new();
        let is_read = path.is_file() && existing.take(OURS.len() as u64).read_to_end(&mut start).is_ok();
        if !is_read || !(start.is_empty() || start == OURS) {
            let message = format!("{} exists, and is not a capture of ours", path.display());
            return Err(Error::new(ErrorKind::Conflict, message).hint("name another file"));
        }
    }
    // Whole from the start, so that a full disk leaves the earlier capture or none.
    testpion_store::replace_file(path, [OPENING, CLOSING].concat())?;
    File::options().read(true).write(true).open(path).map_err(|error| Error::io("write", path, error))
}

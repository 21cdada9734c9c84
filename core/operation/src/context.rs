//! Where an operation runs, for whom, and how it reports back.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use testpion_format::result::TestResult;
use testpion_format::{Error, ErrorKind, Result};
use testpion_store::runs::{Runs, Trigger};
use testpion_store::{Files, Home, Workspace};
use tokio_util::sync::CancellationToken;

use crate::{Effect, Operation};

/// Who is calling. It decides which paths may be named, what comes back unmasked, and how a run is recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Surface {
    App,
    Cli,
    Mcp,
    Ci,
}

/// News from a running operation. The listener runs on the operation's thread, so it must be quick.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// What is being done now, such as "Verifying the fixes".
    Stage(&'a str),
    Count {
        done: u64,
        total: Option<u64>,
    },
    /// The next piece of a streamed answer.
    Text(&'a str),
    Warning(&'a str),
    /// A run has its id and its record can be opened.
    RunStarted {
        id: &'a str,
        name: &'a str,
    },
    /// A result was recorded.
    Result(&'a TestResult),
    /// A load test's figures so far, once a second.
    Load(&'a testpion_format::load::LoadResult),
}

type Listener = Arc<dyn Fn(Progress<'_>) + Send + Sync>;

/// Cheap to clone. Give each job its own `cancel` and listener.
#[derive(Clone)]
pub struct Context {
    workspace: Option<Workspace>,
    pub home: Home,
    pub surface: Surface,
    /// The user agreed to data-changing requests in a production environment.
    pub allow_production: bool,
    pub cancel: CancellationToken,
    listener: Option<Listener>,
}

impl Context {
    pub fn new(workspace: Option<Workspace>, home: Home, surface: Surface) -> Self {
        let cancel = CancellationToken::new();
        Self { workspace, home, surface, allow_production: false, cancel, listener: None }
    }

    pub fn with_listener(mut self, listener: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        self.listener = Some(Arc::new(listener));
        self
    }

    pub fn with_cancel(mut self, cancel: CancellationToken) -> Self {
        self.cancel = cancel;
        self
    }

    pub fn with_workspace(mut self, workspace: Workspace) -> Self {
        self.workspace = Some(workspace);
        self
    }

    /// For a call that the user has, or has not yet, agreed to make in production.
    pub fn allowing_production(&self, allow_production: bool) -> Self {
        Self { allow_production, ..self.clone() }
    }

    pub fn call<O: Operation>(&self, input: O::Input) -> Result<O::Output> {
        let started = Instant::now();
        let outcome = O::run(self, input);
        log_call(O::NAME, O::EFFECT, started, outcome.as_ref().err());
        outcome
    }

    /// What a run that starts here is recorded as.
    pub fn trigger(&self) -> Trigger {
        match self.surface {
            Surface::App => Trigger::App,
            Surface::Cli => Trigger::Cli,
            Surface::Mcp => Trigger::Mcp,
            Surface::Ci => Trigger::Ci,
        }
    }

    pub fn workspace(&self) -> Result<&Workspace> {
        self.workspace.as_ref().ok_or_else(|| {
            Error::config("there is no workspace.json in this folder or above it")
                .hint("Name a workspace with --workspace, or make one with `testpion init`.")
        })
    }

    pub fn workspace_if_any(&self) -> Option<&Workspace> {
        self.workspace.as_ref()
    }

    /// The folder that recorded paths are relative to: the workspace, else the current folder.
    pub fn root(&self) -> PathBuf {
        match &self.workspace {
            Some(workspace) => workspace.root().to_owned(),
            None => std::env::current_dir().unwrap_or_default(),
        }
    }

    /// What the workspace's files may name. Read every path that comes from one of them through this.
    pub fn files(&self) -> Result<Files> {
        self.home.files(&self.root())
    }

    /// The workspace's runs or, outside one, those of the current folder.
    pub fn runs(&self) -> Runs {
        let at_home = self.home.runs_of(&self.root());
        match &self.workspace {
            Some(workspace) => workspace.runs().or_by_id_in(at_home),
            None => at_home,
        }
    }

    /// The existing file or folder that a user means by `path`. A terminal user may name anything, relative
    /// to the current folder first; the window and agents stay inside the workspace. Next come the
    /// workspace's root and its `tests` folder.
    pub fn locate(&self, path: &str) -> Result<PathBuf> {
        let typed = matches!(self.surface, Surface::Cli | Surface::Ci) || self.workspace.is_none();
        if typed && let Ok(found) = testpion_store::real_path(Path::new(path)) {
            return Ok(found);
        }
        if !(typed && Path::new(path).is_absolute())
            && let Some(workspace) = self.workspace.as_ref()
        {
            let direct = workspace.resolve(path)?;
            let in_tests = || workspace.resolve(&format!("tests/{path}")).ok().filter(|path| path.exists());
            if let Some(found) = direct.exists().then_some(direct).or_else(in_tests) {
                return Ok(found);
            }
        }
        Err(Error::not_found(format!("{path} does not exist")))
    }

    pub fn report(&self, progress: Progress<'_>) {
        if let Some(listener) = &self.listener {
            listener(progress);
        }
    }

    /// Tells the user of something that does not stop the operation.
    pub fn warn(&self, message: impl AsRef<str>) {
        self.report(Progress::Warning(message.as_ref()));
    }

    /// Blocks until the operation is cancelled.
    pub fn wait_for_cancel(&self) {
        futures::executor::block_on(self.cancel.cancelled());
    }

    pub fn check_cancelled(&self) -> Result<()> {
        if self.cancel.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) }
    }

    /// Runs async work to its end, or until the operation is cancelled.
    pub fn block_on<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| Error::new(ErrorKind::Io, format!("cannot start the async runtime: {error}")))?;
        let outcome = runtime.block_on(self.cancel.run_until_cancelled(work));
        // A name lookup that is still blocked must not hold up a cancel.
        runtime.shutdown_background();
        outcome.unwrap_or_else(|| Err(Error::cancelled()))
    }
}

/// An error's message may quote what was typed, so only its kind is logged.
fn log_call(name: &str, effect: Effect, started: Instant, error: Option<&Error>) {
    let ms = started.elapsed().as_millis();
    let (kind, message) = match error {
        None => (None, "operation done"),
        Some(error) => (Some(error.kind.code()), "operation failed"),
    };
    // The window reads all the time, which would crowd the rest out of its small file.
    if effect == Effect::Read {
        tracing::debug!(name, ms, kind, "{message}");
    } else {
        tracing::info!(name, ms, kind, "{message}");
    }
}

/// A fresh workspace as `testpion init` makes it, with a home of its own.
#[cfg(feature = "scratch")]
pub fn scratch() -> (tempfile::TempDir, Context) {
    testpion_store::Secrets::avoid_keychain();
    let folder = tempfile::tempdir().expect("a temporary folder");
    let workspace = Workspace::init(&folder.path().join("workspace"), None).expect("a new workspace");
    let context = Context::new(Some(workspace), Home::at(folder.path().join("home")), Surface::App);
    (folder, context)
}

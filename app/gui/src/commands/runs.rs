//! Starting runs, and showing their results.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use testpion_format::Result;
use testpion_ops::Context;
use testpion_ops::reports::Export;
use testpion_ops::run::{RunOutput, RunRequest, RunTests};

use crate::{AreaCommand, Shell};

pub enum Command {
    /// Runs a test file, a suite or a folder, with the chosen environment.
    RunPath(String),
    /// Runs one step of a file, and what it depends on.
    RunStep {
        path: String,
        id: String,
    },
    /// Asks for the data, then runs this file once for each row.
    RunWithData(String),
    /// Asks for the environments, then runs this file in each.
    RunInEnvironments(String),
    Start(Start),
    /// Repeats the run with this id.
    RunAgain(String),
    RerunFailed(String),
    Resume(String),
    Cancel,
    /// Shows a run, at the test with this key if there is one.
    Open {
        run_id: String,
        test: Option<String>,
    },
    OpenAt {
        run_id: String,
        focus: Focus,
    },
    Close,
    Export {
        run_id: String,
        export: Export,
        to: SaveTo,
    },
    /// Asks first.
    Delete(String),
}

impl AreaCommand for Command {}

/// Where in a run to look.
pub enum Focus {
    /// The result with this key, id or name.
    Test(String),
    /// That result's History tab.
    History(String),
    Position(usize),
    Charts,
}

/// Where an exported report goes.
pub enum SaveTo {
    /// Under a name that is not taken. On a system without that folder, the user is asked.
    Downloads,
    Ask,
    Path(PathBuf),
}

type Work = Arc<Mutex<dyn FnMut(&Context, RunRequest) -> Result<RunOutput> + Send>>;
type OnStarted = Box<dyn FnOnce(&str, &mut Shell)>;

/// A run to start. Without an environment of its own, it gets the chosen one.
pub struct Start {
    pub(crate) request: Box<RunRequest>,
    pub(crate) work: Work,
    pub(crate) caller_shows_it: bool,
    pub(crate) on_started: Option<OnStarted>,
}

impl Start {
    pub fn new(request: RunRequest) -> Self {
        let work = Arc::new(Mutex::new(Context::call::<RunTests>));
        Self { request: Box::new(request), work, caller_shows_it: false, on_started: None }
    }

    /// The window stays where it is, since the caller shows the run.
    pub fn in_place(self) -> Self {
        Self { caller_shows_it: true, ..self }
    }

    /// Called with the run's id once its record can be opened.
    pub fn on_started(mut self, hear: impl FnOnce(&str, &mut Shell) + 'static) -> Self {
        self.on_started = Some(Box::new(hear));
        self
    }

    /// Runs the request through `work`, on the job's thread. If that fails with `NeedsConfirmation` and the
    /// user agrees, it is called again.
    pub fn through(
        self,
        work: impl FnMut(&Context, RunRequest) -> Result<RunOutput> + Send + 'static,
    ) -> Self {
        Self { work: Arc::new(Mutex::new(work)), ..self }
    }
}

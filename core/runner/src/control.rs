//! How another thread cancels or debugs a run.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use testpion_format::Map;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

/// A handle on a run for any thread. Clones control the same run.
#[derive(Clone, Default)]
pub struct Control {
    pub(crate) cancel: CancellationToken,
    debugger: Arc<Debugger>,
}

/// How a paused run goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resume {
    /// Runs to the next breakpoint.
    Continue,
    /// Runs one step and pauses again.
    Step,
}

#[derive(Default)]
struct Debugger {
    state: Mutex<DebugState>,
    resumed: Notify,
}

#[derive(Default)]
struct DebugState {
    breakpoints: HashSet<String>,
    stepping: bool,
    /// Present once the user has resumed.
    edits: Option<Map>,
}

impl Control {
    pub fn with_cancel(cancel: CancellationToken) -> Self {
        Self { cancel, debugger: Arc::default() }
    }

    /// Stops running steps and starts no more, except `finally` steps and the suite's teardown.
    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }

    /// The ids of the steps to pause before. May change while the run goes.
    pub fn set_breakpoints(&self, ids: impl IntoIterator<Item = String>) {
        self.debugger.state.lock().breakpoints = ids.into_iter().collect();
    }

    pub fn pause_at_next_step(&self) {
        self.debugger.state.lock().stepping = true;
    }

    /// Ends a pause. `edits` become run variables of the paused step's file.
    pub fn resume(&self, how: Resume, edits: Map) {
        let mut state = self.debugger.state.lock();
        state.stepping = how == Resume::Step;
        state.edits = Some(edits);
        self.debugger.resumed.notify_one();
    }

    pub(crate) fn should_pause(&self, step_id: &str) -> bool {
        let mut state = self.debugger.state.lock();
        // A resume that came while nothing was paused must not end this pause.
        state.edits = None;
        !self.is_cancelled() && (state.stepping || state.breakpoints.contains(step_id))
    }

    /// The user's edits, once they resume; none if they cancel.
    pub(crate) async fn paused(&self) -> Map {
        loop {
            if let Some(edits) = self.debugger.state.lock().edits.take() {
                return edits;
            }
            if self.cancel.run_until_cancelled(self.debugger.resumed.notified()).await.is_none() {
                return Map::new();
            }
        }
    }
}

//! Keeps the list of the workspace's runs up to date.

use std::rc::Rc;
use std::time::{Duration, Instant};

use testpion_ops::Context;
use testpion_ops::facade::store::runs::{FlakyTest, Run, RunState};
use testpion_ops::history::{FlakyInput, FlakyTests, ListRuns, ListRunsInput};

use super::{BackgroundJob, Event, Shell};

const MOST_RUNS: usize = 1_000;
const LOOK_INTERVAL: Duration = Duration::from_secs(1);

/// The recorded runs as they were last listed, whoever started them.
#[derive(Default)]
pub struct Runs {
    /// Newest first.
    pub list: Rc<[Run]>,
    pub flaky: Rc<[FlakyTest]>,
    pub is_loaded: bool,
    /// This window has a run under way. It starts one at a time.
    pub is_running: bool,
    /// The run that this window started last.
    pub latest_id: Option<String>,
    /// `list` leaves no older run out.
    is_whole: bool,
    loading: BackgroundJob,
    outdated: bool,
    /// When to look again whether the runs of other processes have ended.
    next_look: Option<Instant>,
}

impl Runs {
    /// Whether the run was deleted or pruned. One that is newer than the list is not.
    pub fn is_gone(&self, id: &str) -> bool {
        let is_settled = self.is_whole && !self.is_running && !self.loading.is_running();
        is_settled && self.list.iter().all(|run| run.id() != id)
    }

    pub fn newest_over(&self) -> Option<&Run> {
        self.list.iter().find(|run| run.state != RunState::Running)
    }
}

impl Shell {
    /// The shell does this itself when a run starts or ends.
    pub fn refresh_runs(&mut self) {
        self.runs.outdated = self.runs.loading.is_running();
        if self.runs.outdated {
            return;
        }
        let list =
            |context: &Context| context.call::<ListRuns>(ListRunsInput { offset: 0, limit: MOST_RUNS });
        self.runs.loading = self.after(list, |page, shell| {
            let runs = &mut shell.runs;
            (runs.is_whole, runs.list, runs.is_loaded) = (page.next_offset.is_none(), page.runs.into(), true);
            // Apart from the runs, since indexing a long run takes a while.
            let flaky = |context: &Context| context.call::<FlakyTests>(FlakyInput::default());
            shell.start(flaky, |flaky, shell| {
                shell.runs.flaky = shell.ok(flaky).map(|flaky| flaky.tests.into()).unwrap_or_default();
            });
            if shell.runs.outdated {
                shell.refresh_runs();
            }
        });
    }

    /// Nothing tells the window when a run that a terminal started is over.
    pub(super) fn follow_other_runs(&mut self) {
        let runs = &mut self.runs;
        let is_own = |run: &Run| runs.is_running && runs.latest_id.as_deref() == Some(run.id());
        let others = runs.list.iter().filter(|run| run.state == RunState::Running && !is_own(run));
        let mut ids: Vec<_> = others.map(|run| run.id().to_owned()).collect();
        if ids.is_empty() || runs.loading.is_running() {
            return;
        }
        self.egui.request_repaint_after(LOOK_INTERVAL);
        if runs.next_look.is_some_and(|time| Instant::now() < time) {
            return;
        }
        runs.next_look = Some(Instant::now() + LOOK_INTERVAL);
        let ended = move |context: &Context| {
            ids.retain(|id| !context.runs().get(id).is_ok_and(|run| run.state == RunState::Running));
            Ok(ids)
        };
        self.start(ended, |ids, shell| {
            for id in ids.unwrap_or_default() {
                shell.emit(Event::RunFinished { id });
            }
        });
    }
}

//! What a panic leaves behind: a report, and the unsaved text for the next start.

use std::backtrace::Backtrace;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use serde::{Deserialize, Serialize};
use testpion_kit::Tone;
use testpion_ops::facade::privacy::Masker;
use testpion_ops::facade::store::Home;

use super::{Event, Shell, ShellCommand, Toast};

const REPORT: &str = "crash-report.json";
/// Says that the window itself ended, which a panic in a job does not make it do.
const MARK: &str = "crashed.json";

#[derive(Serialize, Deserialize)]
struct Report {
    version: String,
    system: String,
    at: jiff::Timestamp,
    panic: String,
    backtrace: Vec<String>,
}

/// From now on a panic on any thread writes the report. It stays on this computer.
pub fn note_panics(home: Home) {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let report = Report {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            system: format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
            at: jiff::Timestamp::now(),
            panic: without_values(&panic.to_string()),
            backtrace: Backtrace::force_capture().to_string().lines().map(str::to_owned).collect(),
        };
        home.write_state(REPORT, &report).ok();
        print(panic);
    }));
}

/// A panic's message may quote the text that was being worked on, and a report is made to be passed on.
fn without_values(message: &str) -> String {
    let before_quotes = message.split(['`', '"']).next().unwrap_or_default();
    Masker::new([""; 0], [""; 0], b"crash").text(before_quotes).into_owned()
}

impl Shell {
    /// Does `work`. If that panics, the unsaved text is written before the panic goes on.
    pub(crate) fn guarded(&mut self, work: impl FnOnce(&mut Self)) {
        let Err(panic) = catch_unwind(AssertUnwindSafe(|| work(self))) else { return };
        // The area that panicked may do so again; what it remembered earlier is still written.
        catch_unwind(AssertUnwindSafe(|| self.tell_areas(&Event::WorkspaceClosing))).ok();
        self.memory_writer()(&self.context).ok();
        self.context.home.write_state(MARK, &true).ok();
        resume_unwind(panic);
    }

    pub(super) fn mention_crash(&mut self) {
        let home = &self.context.home;
        if home.read_state(MARK).ok().flatten() != Some(true) {
            return;
        }
        home.write_state(MARK, &false).ok();
        let show = ShellCommand::OpenOutside(home.folder().join(REPORT));
        let toast =
            Toast::new(Tone::Warning, "testpion closed on an internal error. Your unsaved text was kept.");
        self.toast(toast.action("Open the report", show));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_report_quotes_nothing() {
        let message = "panicked at a.rs:1:2:\nbyte index 3 is not a char boundary in `hunter2é`";
        assert_eq!(
            super::without_values(message),
            "panicked at a.rs:1:2:\nbyte index 3 is not a char boundary in "
        );
    }
}

//! What a panic leaves behind: a report, and the unsaved text for the next start.

use std::backtrace::Backtrace;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use serde::{Deserialize, Serialize};
use testpion_kit::Tone;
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
    testpion_ops::masking::for_log(before_quotes)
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
    use super::*;

    #[test]
    fn a_panic_on_any_thread_leaves_a_report_that_quotes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        note_panics(home.clone());
        let token = ["ghp", "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8"].join("_");
        let ended = std::thread::spawn(move || panic!("{token} has no boundary in `hunter2`")).join();
        drop(std::panic::take_hook());

        assert!(ended.is_err());
        let Report { version, panic, backtrace, .. } = home.read_state(REPORT).unwrap().unwrap();
        assert_eq!(version, env!("CARGO_PKG_VERSION"));
        assert!(panic.contains("crash.rs:") && panic.contains("has no boundary"), "{panic}");
        assert!(!panic.contains("hunter2") && !panic.contains("A1b2C3"), "{panic}");
        assert!(!backtrace.is_empty());
    }
}

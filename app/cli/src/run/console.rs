//! A run's results as they arrive: a line each while that stays readable, then only progress.

use std::time::{Duration, Instant};

use testpion_format::result::{Skip, Status, TestResult};
use testpion_report::display::{self, counted, number};
use testpion_runner::RunEvent;

use super::options::{ConsoleFlags, OutputOptions};
use super::{failure, status_mark};
use crate::{Line, Session};

/// Results past this many get no line, unless they failed; nor do failures past this many.
const LISTED: u64 = 1_000;
/// Failures that are shown in full at the end.
const DETAILED: usize = 20;
/// How often a log hears from a run whose results are not listed.
const HEARTBEAT: Duration = Duration::from_secs(10);

pub struct Console<'a> {
    session: &'a Session,
    flags: ConsoleFlags,
    listed: u64,
    /// Written when the run is idle, since a write for each result would slow it.
    pending: String,
    file: String,
    results: u64,
    failed: u64,
    failures: Vec<TestResult>,
    last_written: Instant,
}

impl<'a> Console<'a> {
    pub fn new(session: &'a Session, options: &OutputOptions) -> Self {
        let listed = if options.verbose {
            u64::MAX
        } else if options.lists_results() {
            LISTED
        } else {
            0
        };
        let (pending, file, last_written) = (String::new(), String::new(), Instant::now());
        Self {
            session,
            flags: options.console,
            listed,
            pending,
            file,
            results: 0,
            failed: 0,
            failures: Vec::new(),
            last_written,
        }
    }

    pub fn follow(&mut self, event: RunEvent) {
        match event {
            _ if !self.session.is_human() => {}
            RunEvent::Finished { result, .. } => self.add(result),
            RunEvent::Idle => self.flush(),
            _ => {}
        }
    }

    fn add(&mut self, result: Box<TestResult>) {
        // The totals count what a bail or Ctrl+C left unstarted.
        if result.metadata.skip == Some(Skip::Stopped) && self.listed <= LISTED {
            return;
        }
        let has_failed = result.status.is_failure();
        let is_detailed = has_failed && !self.flags.no_failures && self.failures.len() < DETAILED;
        self.results += 1;
        self.failed += u64::from(has_failed);
        if self.results <= self.listed || (has_failed && self.failed <= self.listed) {
            self.list(&result, !is_detailed && !self.flags.no_assertions);
        }
        if self.results == self.listed {
            self.write(Line::new().dim("From here on only failures are listed; --verbose lists everything."));
        }
        if is_detailed {
            self.failures.push(*result);
        }
    }

    fn list(&mut self, result: &TestResult, with_problem: bool) {
        if self.file != result.file {
            self.file.clone_from(&result.file);
            self.write(Line::new().bold(&result.file));
        }
        let mut line =
            Line::from("  ").then(status_mark(result.status)).plain(" ").plain(display::title(result));
        let mut remarks = display::remarks(result);
        if result.status != Status::Skipped {
            remarks.insert(0, display::duration(result.duration_ms));
        }
        if self.flags.show_timestamps {
            remarks.insert(
                0,
                result.started_at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%T").to_string(),
            );
        }
        let problem = if with_problem { result.problem() } else { None };
        remarks.extend(problem.map(|problem| display::shorten(&problem, 200).into_owned()));
        line = line.dim(format!("  {}", remarks.join(" · ")));
        let message = if result.kind == "log" { result.output.as_ref().map(display::plain) } else { None };
        let logs = if self.flags.no_console { &[] } else { &result.metadata.logs[..] };
        for log in message.as_deref().into_iter().chain(logs.iter().map(String::as_str)) {
            line = line.dim(format!("\n    │ {}", display::shorten(log, 2_000).replace('\n', "\n    │ ")));
        }
        self.write(line);
    }

    fn write(&mut self, line: Line) {
        self.pending += &line.render(::console::colors_enabled());
        self.pending.push('\n');
    }

    fn flush(&mut self) {
        let terminal = &self.session.terminal;
        if self.failed > 0 {
            terminal.progress(|bar| bar.set_message(format!("{} failed", number(self.failed))));
        }
        if self.results > self.listed && !terminal.interactive && self.last_written.elapsed() > HEARTBEAT {
            self.write(Line::new().dim(format!(
                "{} so far, {} failed",
                counted(self.results, "result"),
                number(self.failed)
            )));
        }
        if !self.pending.is_empty() {
            self.session.terminal.stdout(&std::mem::take(&mut self.pending));
            self.last_written = Instant::now();
        }
    }

    /// Shows the first failures in full.
    pub fn finish(mut self) {
        self.flush();
        self.session.terminal.end_progress();
        for result in &self.failures {
            self.session.say(failure::describe(result));
        }
        let others = self.failed - self.failures.len() as u64;
        if others > 0 && !self.flags.no_failures {
            self.session
                .say(Line::new().dim(format!("\nThe reports have {}.", counted(others, "more failure"))));
        }
    }
}

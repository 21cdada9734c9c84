//! The one owner of stdout and stderr.

use std::io::{IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use serde::Serialize;

use crate::Line;

pub const SCHEMA_VERSION: u32 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Human,
    Json,
    JsonLines,
}

pub struct Terminal {
    pub mode: Mode,
    pub command: String,
    /// A person is watching, so there can be a progress bar.
    pub interactive: bool,
    silent: AtomicBool,
    has_ascii_marks: AtomicBool,
    warnings: Mutex<Vec<String>>,
    bar: Mutex<Option<ProgressBar>>,
}

#[derive(Serialize)]
struct Event<'a, T> {
    schema_version: u32,
    command: &'a str,
    r#type: &'a str,
    data: &'a T,
}

const ASCII_MARKS: [(char, &str); 8] =
    [('✓', "+"), ('✗', "x"), ('…', "..."), ('·', "-"), ('–', "-"), ('≥', ">="), ('│', "|"), ('→', "->")];

impl Terminal {
    pub fn new(mode: Mode, command: String) -> Arc<Self> {
        let interactive =
            mode == Mode::Human && std::io::stdout().is_terminal() && std::io::stderr().is_terminal();
        Arc::new(Self {
            mode,
            command,
            interactive,
            silent: false.into(),
            has_ascii_marks: false.into(),
            warnings: Mutex::default(),
            bar: Mutex::default(),
        })
    }

    /// Leaves out what is for a person to watch. Errors, warnings and JSON are still written.
    pub fn silence(&self) {
        self.silent.store(self.mode == Mode::Human, Ordering::Relaxed);
    }

    /// For a log that shows nothing but ASCII.
    pub fn keep_to_ascii_marks(&self) {
        self.has_ascii_marks.store(true, Ordering::Relaxed);
    }

    /// Never changes JSON.
    fn with_marks(&self, text: &str) -> String {
        let mut text = text.to_owned();
        if self.mode == Mode::Human && self.has_ascii_marks.load(Ordering::Relaxed) {
            for (mark, plain) in ASCII_MARKS {
                text = text.replace(mark, plain);
            }
        }
        text
    }

    fn is_silent(&self) -> bool {
        self.silent.load(Ordering::Relaxed)
    }

    pub fn say(&self, line: &Line) {
        if self.mode == Mode::Human {
            self.stdout(&(line.render(console::colors_enabled()) + "\n"));
        }
    }

    pub fn note(&self, line: &Line) {
        self.stderr(&(line.render(console::colors_enabled_stderr()) + "\n"));
    }

    pub fn warn(&self, message: &str) {
        match self.mode {
            Mode::Human => self.note(&Line::new().caution("warning: ").plain(message)),
            _ => self.warnings.lock().push(message.to_owned()),
        }
    }

    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock())
    }

    pub fn event(&self, r#type: &str, data: &impl Serialize) {
        if self.mode == Mode::JsonLines {
            self.json(&Event { schema_version: SCHEMA_VERSION, command: &self.command, r#type, data });
        }
    }

    pub fn json(&self, value: &impl Serialize) {
        let text = match self.mode {
            Mode::JsonLines => serde_json::to_string(value),
            _ => serde_json::to_string_pretty(value),
        };
        match text {
            Ok(text) => self.stdout(&crate::text::without_ci_commands(&(text + "\n"))),
            Err(error) => self.note(&format!("cannot write JSON: {error}").into()),
        }
    }

    /// Updates the progress bar, which appears at the first call and only on a terminal.
    pub fn progress(&self, update: impl FnOnce(&ProgressBar)) {
        if self.interactive && !self.is_silent() {
            update(self.bar.lock().get_or_insert_with(|| {
                let bar = ProgressBar::no_length().with_style(style("{spinner:.cyan} {wide_msg}"));
                bar.enable_steady_tick(std::time::Duration::from_millis(100));
                bar
            }));
        }
    }

    pub fn progress_count(&self, done: u64, total: Option<u64>) {
        self.progress(|bar| {
            if bar.length() != total || bar.position() == 0 {
                match total {
                    Some(total) => bar.set_length(total),
                    None => bar.unset_length(),
                }
                bar.set_style(style(match total {
                    Some(_) => "{spinner:.cyan} {bar:28.cyan/dim} {human_pos}/{human_len} {wide_msg}",
                    None => "{spinner:.cyan} {human_pos} done {wide_msg}",
                }));
            }
            bar.set_position(done);
        });
    }

    pub fn end_progress(&self) {
        if let Some(bar) = self.bar.lock().take() {
            bar.finish_and_clear();
        }
    }

    /// Writes text that is already safe. A closed pipe is no reason to abandon a run.
    pub fn stdout(&self, text: &str) {
        if self.is_silent() {
            return;
        }
        let text = self.with_marks(text);
        self.above_bar(|| {
            let mut out = std::io::stdout().lock();
            let _ = out.write_all(text.as_bytes()).and_then(|()| out.flush());
        });
    }

    pub fn stderr(&self, text: &str) {
        self.above_bar(|| drop(std::io::stderr().write_all(self.with_marks(text).as_bytes())));
    }

    fn above_bar(&self, write: impl FnOnce()) {
        match &*self.bar.lock() {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template)
        .unwrap_or_else(|_| ProgressStyle::default_bar())
        .progress_chars("━╸─")
}

//! What a command gets: the operations' context, the common flags and the terminal.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use testpion_format::{Error, Result};
use testpion_ops::{Context, Effect, Operation, Progress, Surface};
use testpion_store::{Home, Workspace};

use crate::args::Common;
use crate::terminal::{Mode, Terminal};
use crate::{Line, Snippet, interrupt, text};

pub struct Session {
    pub context: Context,
    /// The value of `--environment`.
    pub environment: Option<String>,
    dry_run: bool,
    dry_run_handled: AtomicBool,
    pub terminal: Arc<Terminal>,
}

impl Session {
    pub fn new(common: Common, terminal: Arc<Terminal>, needs_workspace: bool) -> Result<Self> {
        let workspace = match common.workspace {
            _ if !needs_workspace => None,
            Some(folder) => Some(Workspace::open(&folder)?),
            None => Workspace::find(".".as_ref())?,
        };
        let in_ci = std::env::var("CI").is_ok_and(|value| !matches!(&*value, "" | "0" | "false"));
        let mut context =
            Context::new(workspace, Home::locate(), if in_ci { Surface::Ci } else { Surface::Cli });
        context.allow_production = common.allow_production;
        interrupt::cancel_on_signal(context.cancel.clone(), terminal.clone());
        let shown_on = terminal.clone();
        let context = context.with_listener(move |progress| show(&shown_on, progress));
        Ok(Self {
            context,
            environment: common.environment,
            dry_run: common.dry_run,
            dry_run_handled: false.into(),
            terminal,
        })
    }

    /// The same session in another workspace.
    pub fn in_workspace(&self, workspace: Workspace) -> Self {
        Self {
            context: self.context.clone().with_workspace(workspace),
            environment: self.environment.clone(),
            dry_run: self.dry_run,
            dry_run_handled: false.into(),
            terminal: self.terminal.clone(),
        }
    }

    /// The value of `--dry-run`. A command that never asks is refused anything but reading under that flag.
    pub fn dry_run(&self) -> bool {
        self.dry_run_handled.store(true, Ordering::Relaxed);
        self.dry_run
    }

    /// Runs an operation, showing its progress, warnings and streamed text.
    pub fn call<O: Operation>(&self, input: O::Input) -> Result<O::Output> {
        if self.dry_run && O::EFFECT != Effect::Read && !self.dry_run_handled.load(Ordering::Relaxed) {
            return Err(Error::config(format!(
                "`{}` has no --dry-run, so nothing was done",
                self.terminal.command
            )));
        }
        let outcome = self.context.call::<O>(input);
        self.terminal.end_progress();
        outcome
    }

    /// False under `--json` and `--jsonl`, where [`Self::say`] prints nothing.
    pub fn is_human(&self) -> bool {
        self.terminal.mode == Mode::Human
    }

    /// Prints a line for a person to stdout.
    pub fn say(&self, line: impl Into<Line>) {
        self.terminal.say(&line.into());
    }

    /// Prints a line to stderr, in every mode.
    pub fn note(&self, line: impl Into<Line>) {
        self.terminal.note(&line.into());
    }

    /// Prints a problem with the source lines that it is about.
    pub fn show(&self, snippet: &Snippet<'_>) {
        if self.is_human() {
            self.terminal.stdout(&snippet.render(console::colors_enabled()));
        }
    }

    /// Prints a line of `--jsonl` output.
    pub fn event(&self, r#type: &str, data: &impl Serialize) {
        self.terminal.event(r#type, data);
    }
}

fn show(terminal: &Terminal, progress: Progress<'_>) {
    match progress {
        Progress::Stage(stage) => {
            terminal.progress(|bar| bar.set_message(text::safe(stage).into_owned()));
            terminal.event("stage", &stage);
        }
        Progress::Count { done, total } => terminal.progress_count(done, total),
        Progress::Text(piece) if terminal.mode == Mode::Human => {
            terminal.end_progress();
            terminal.stdout(&text::safe(piece));
        }
        Progress::Text(piece) => terminal.event("text", &piece),
        Progress::Warning(message) => terminal.warn(message),
        Progress::RunStarted { id, name } => {
            terminal.event("start", &serde_json::json!({ "runId": id, "name": name }))
        }
        Progress::Load(load) => crate::load::show_progress(terminal, load),
        Progress::Result(result) => terminal.event("result", result),
    }
}

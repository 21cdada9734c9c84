//! What the editor knows about the active file: its mistakes, its tests and what can be typed.

use std::sync::Arc;

use testpion_authoring::{self as authoring, Diagnostic, Known};
use testpion_format::file::{TestFile, is_test_file};
use testpion_kit::{self as kit, KnownVariables, Marker, Note};
use testpion_ops::run::RunRequest;

use super::latest::{Latest, describe};
use crate::commands::runs;
use crate::shell::{OpenFile, severity_look};
use crate::{Pending, Shell};

/// Markers wait for a pause in typing, so that a half-typed word is not called a mistake.
const PAUSE_SECONDS: f64 = 0.25;

#[derive(Default)]
pub struct Assist {
    known: Option<Arc<Known>>,
    known_is_current: bool,
    learning: Option<Pending<Known>>,
    variables: Arc<KnownVariables>,
    reading_variables: Option<Pending<KnownVariables>>,
    path: String,
    /// The revision that was last sent to be checked.
    asked: Option<u64>,
    /// The latest revision, and when it appeared.
    typed: (u64, f64),
    checking: Option<Pending<Checked>>,
    findings: Vec<Diagnostic>,
    /// The id of the step behind each of the editor's notes.
    steps: Vec<String>,
    /// The revision of the results, and the second, that the notes were written for.
    annotated: Option<(u64, u64)>,
}

struct Checked {
    findings: Vec<Diagnostic>,
    /// Absent while the file does not load.
    steps: Option<Vec<(String, Note)>>,
}

fn check(text: &str, path: &str, known: &Known) -> Checked {
    let file = is_test_file(path).then(|| TestFile::load(text, path).ok()).flatten();
    let steps = file.map(|file| {
        let note = |name, line| Note { line, name, status: None, text: String::new() };
        file.steps.into_iter().map(|step| (step.id, note(step.name, step.line as usize))).collect()
    });
    Checked { findings: authoring::lint(text, path, known), steps }
}

impl Assist {
    pub fn workspace_changed(&mut self) {
        self.known_is_current = false;
    }

    /// Call in each frame that shows the active file, if that is a test file or a suite.
    pub fn update(&mut self, context: &egui::Context, latest: &Latest, shell: &mut Shell) {
        if !std::mem::replace(&mut self.known_is_current, true) {
            self.learning = Some(shell.load(testpion_ops::authoring::known));
            self.reading_variables = Some(shell.load_variables(None));
        }
        let learned = Pending::finish(&mut self.learning).map(Result::unwrap_or_default);
        let variables = Pending::finish(&mut self.reading_variables).map(Result::unwrap_or_default);
        let Some(file) = shell.files.active_mut() else { return };
        let is_other_file = file.path != self.path || file.code.help.is_none();
        if is_other_file {
            self.path.clone_from(&file.path);
            (self.checking, self.findings, self.steps) = (None, Vec::new(), Vec::new());
        }
        if is_other_file || learned.is_some() || variables.is_some() {
            self.known = learned.map(Arc::new).or(self.known.take());
            self.variables = variables.map_or_else(|| Arc::clone(&self.variables), Arc::new);
            let (known, variables) = (self.known.clone().unwrap_or_default(), Arc::clone(&self.variables));
            file.code.help = Some(Arc::new(TestHelp { path: file.path.clone(), known, variables }));
            self.asked = None;
        }
        let (revision, now) = (file.code.revision(), context.input(|input| input.time));
        let is_current = |_: &Checked| self.asked.is_none_or(|asked| asked == revision);
        if let Some(checked) = Pending::finish(&mut self.checking).and_then(Result::ok).filter(is_current) {
            self.mark(checked, file);
        }
        self.annotate(file, latest, now);

        if self.typed.0 != revision {
            self.typed = (revision, now);
        }
        let wait = self.typed.1 + PAUSE_SECONDS - now;
        if self.asked == Some(revision) || self.checking.is_some() {
            return;
        }
        if self.asked.is_some() && wait > 0.0 {
            return context.request_repaint_after_secs(wait as f32);
        }
        let (text, path, known) = (file.code.snapshot(), file.path.clone(), self.known.clone());
        self.asked = Some(revision);
        self.checking = Some(shell.load(move |_| Ok(check(&text, &path, &known.unwrap_or_default()))));
    }

    fn mark(&mut self, Checked { findings, steps }: Checked, file: &mut OpenFile) {
        let marker = |found: &Diagnostic| Marker {
            span: found.span.start..found.span.end.max(found.span.start + 1),
            tone: severity_look(found.severity).1,
            message: explain(found),
        };
        self.findings = findings;
        self.findings.retain(|found| found.severity != authoring::Severity::Info);
        file.code.markers = self.findings.iter().map(marker).collect();
        match steps {
            Some(steps) => (self.steps, file.code.notes) = steps.into_iter().unzip(),
            None if self.steps.is_empty() => file.code.notes.clear(),
            None => {}
        }
        self.annotated = None;
    }

    fn annotate(&mut self, file: &mut OpenFile, latest: &Latest, now: f64) {
        let stamp = Some((latest.revision, now as u64 / 20));
        if std::mem::replace(&mut self.annotated, stamp) == stamp {
            return;
        }
        for (id, note) in self.steps.iter().zip(&mut file.code.notes) {
            let outcome = latest.of(&file.path, id);
            note.status = outcome.map(|outcome| outcome.result.status);
            note.text = outcome.map(describe).unwrap_or_default();
        }
    }

    pub fn step(&self, note: usize) -> Option<&str> {
        self.steps.get(note).map(String::as_str)
    }

    pub fn run_note(&self, note: usize) -> Option<runs::Command> {
        let request =
            RunRequest { steps: vec![self.step(note)?.to_owned()], ..RunRequest::of_paths([&self.path]) };
        Some(runs::Command::Start(runs::Start::new(request).in_place()))
    }

    pub fn run_at_cursor(&self, file: &OpenFile) -> Option<runs::Command> {
        let above = file.code.notes.partition_point(|note| note.line <= file.code.cursor_line());
        if file.path == self.path { self.run_note(above.saturating_sub(1)) } else { None }
    }

    /// The mistake on the cursor's line, unless the text has changed since it was found.
    pub fn at_cursor(&self, file: &OpenFile) -> Option<&Diagnostic> {
        let is_current =
            file.path == self.path && self.asked == Some(file.code.revision()) && self.checking.is_none();
        let line = file.code.cursor_line();
        self.findings.iter().find(|found| is_current && found.line as usize == line)
    }

    pub fn fix(&self, file: &mut OpenFile) {
        if let Some(Diagnostic { span, replacement: Some(replacement), .. }) = self.at_cursor(file) {
            let mut text = file.code.text().to_owned();
            text.replace_range(span.clone(), replacement);
            file.code.set_text(&text);
            file.code.focus();
        }
    }
}

pub fn explain(found: &Diagnostic) -> String {
    found.hint.as_ref().map_or_else(
        || found.message.clone(),
        |hint| format!("{}\n{}", found.message, kit::text::advice(hint)),
    )
}

struct TestHelp {
    path: String,
    known: Arc<Known>,
    variables: Arc<KnownVariables>,
}

impl kit::Help for TestHelp {
    fn complete(&self, text: &str, offset: usize) -> Option<kit::Completions> {
        let authoring::Completions { replace, items } =
            authoring::complete(text, offset, &self.path, &self.known);
        let item = |authoring::Completion { label, insert, help }| kit::Completion { label, insert, help };
        Some(kit::Completions { replace, items: items.into_iter().map(item).collect() })
    }

    fn hover(&self, text: &str, offset: usize) -> Option<kit::Hover> {
        let authoring::Hover { span, title, help } = authoring::hover(text, offset, &self.path)?;
        Some(kit::Hover { span, title, help })
    }

    fn variables(&self) -> Option<&KnownVariables> {
        Some(&self.variables)
    }

    fn sets_variables(&self) -> bool {
        true
    }
}

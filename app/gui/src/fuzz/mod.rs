//! A definition's Fuzz tab: starting a run, its progress by operation, and its findings.

mod finding;

use std::collections::HashMap;
use std::sync::Arc;

use egui::Ui;
use parking_lot::Mutex;
use testpion_format::{Error, ErrorKind, Result};
use testpion_kit::{self as kit, Button, Field, List, Row, Split, Tone, icon, text};
use testpion_ops::fuzz::{
    DefinitionInput, FuzzApi, FuzzInput, FuzzOutput, FuzzReport, LastFuzzRun, OperationReport,
    OperationState, Server,
};
use testpion_report::display::counted;

use self::finding::Opened;
use crate::commands::definitions::DefinitionTab;
use crate::commands::runs;
use crate::{Area, BackgroundJob, Event, Pending, Place, Shell};

const LENGTHS: [(Option<u64>, &str); 4] =
    [(None, "Try everything once"), (Some(1), "1 minute"), (Some(10), "10 minutes"), (Some(60), "1 hour")];

/// A run goes on while its definition is not in front.
#[derive(Default)]
pub struct State {
    pages: HashMap<String, Page>,
}

pub enum Command {}

impl crate::AreaCommand for Command {}

struct Page {
    path: String,
    base_url: String,
    minutes: Option<u64>,
    /// The user has agreed to the host that is typed now.
    allows_remote: bool,
    /// The question whether to fuzz a remote host, while it is open.
    question: Option<String>,
    job: BackgroundJob,
    /// The latest report from the run's thread, until a frame takes it.
    news: Arc<Mutex<Option<FuzzReport>>>,
    last_run: Option<Pending<Option<FuzzReport>>>,
    report: Option<FuzzReport>,
    error: Option<Error>,
    list: Listed,
    opened: Option<Opened>,
    share: f32,
}

#[derive(Clone, Copy, PartialEq)]
enum Listed {
    Findings,
    Operations,
}

impl Area for State {
    type Command = Command;

    fn run(&mut self, command: Command, _shell: &mut Shell) {
        match command {}
    }

    fn draw(&mut self, ui: &mut Ui, place: Place<'_>, shell: &mut Shell) {
        if let Place::DefinitionTab { path, tab: DefinitionTab::Fuzz } = place {
            self.pages.entry(path.to_owned()).or_insert_with(|| Page::new(path, shell)).show(ui, shell);
        }
    }

    fn on(&mut self, event: &Event, _shell: &mut Shell) {
        if *event == Event::EnvironmentChanged {
            for page in self.pages.values_mut() {
                page.allows_remote = false;
            }
        }
    }
}

impl Page {
    fn new(path: &str, shell: &mut Shell) -> Self {
        let input = DefinitionInput { spec: path.to_owned() };
        Self {
            path: path.to_owned(),
            base_url: String::new(),
            minutes: None,
            allows_remote: false,
            question: None,
            job: BackgroundJob::default(),
            news: Arc::default(),
            last_run: Some(shell.request::<LastFuzzRun>(input)),
            report: None,
            error: None,
            list: Listed::Findings,
            opened: None,
            share: 0.32,
        }
    }

    fn server(&self, shell: &Shell) -> Server {
        let (base_url, environment) = (Some(self.base_url.clone()), shell.environment_id());
        Server { base_url, environment, allow_remote: self.allows_remote, ..Server::default() }
    }

    fn start(&mut self, shell: &mut Shell) {
        let (news, path) = (Arc::clone(&self.news), self.path.clone());
        let input = FuzzInput {
            spec: path.clone(),
            server: self.server(shell),
            duration_ms: self.minutes.map(|minutes| minutes * 60_000),
            watch: Some(Arc::new(move |report| *news.lock() = Some(report))),
            ..FuzzInput::default()
        };
        (self.error, self.last_run) = (None, None);
        let done = move |state: &mut State, output, shell: &mut Shell| {
            if let Some(page) = state.pages.get_mut(&path) {
                page.finish(output, shell);
            }
        };
        self.job = shell.call::<FuzzApi, State>(input, done).titled("Fuzzing");
    }

    fn finish(&mut self, output: Result<FuzzOutput>, shell: &mut Shell) {
        self.news.lock().take();
        match output {
            Ok(FuzzOutput { report, .. }) => {
                shell.emit(Event::RunFinished { id: report.run_id.clone() });
                if self.opened.is_none() {
                    self.list =
                        if report.findings.is_empty() { Listed::Operations } else { Listed::Findings };
                    self.opened = report.findings.first().map(Opened::new);
                }
                self.report = Some(report);
            }
            Err(error) if error.kind == ErrorKind::NeedsConfirmation && !self.allows_remote => {
                let what =
                    "Fuzzing sends it thousands of unusual requests, and creates and deletes records there.";
                self.question = Some(format!("{}. {what}", error.message));
            }
            Err(error) => {
                self.error = Some(error);
                self.report.take_if(|report| report.run_id.is_empty());
            }
        }
    }

    fn show(&mut self, ui: &mut Ui, shell: &mut Shell) {
        if let Some(Ok(last)) = Pending::finish(&mut self.last_run) {
            self.opened = last.as_ref().and_then(|report| report.findings.first()).map(Opened::new);
            self.report = last;
        }
        let news = self.news.lock().take();
        if let Some(report) = news {
            if self.report.as_ref().is_none_or(|old| !old.run_id.is_empty()) {
                (self.list, self.opened) = (Listed::Operations, None);
            }
            self.report = Some(report);
        }
        self.ask(ui, shell);
        kit::bar(ui, |ui| self.controls(ui, shell));
        if let Some(error) = &self.error {
            kit::padded(ui, |ui| shell.error_banner(ui, error));
        }
        let Some(mut report) = self.report.take() else {
            let advice = "Fuzzing sends boundaries, hard values and sequences to the running API, and reports what it can \
                reproduce. It changes only records that it creates, and removes them.";
            return kit::empty_state(ui, icon::BUG, "Not fuzzed yet", advice, |_| ());
        };
        self.summary(ui, &report, shell);
        match self.list {
            Listed::Operations => operations(ui, &report),
            Listed::Findings => self.findings(ui, &mut report, shell),
        }
        self.report = Some(report);
    }

    fn ask(&mut self, ui: &Ui, shell: &mut Shell) {
        let ask =
            |question: &String| kit::confirm(ui, "Fuzz a remote host?", question, Button::danger("Fuzz it"));
        if kit::agreed(&mut self.question, ask).is_some() {
            self.allows_remote = true;
            self.start(shell);
        }
    }

    fn controls(&mut self, ui: &mut Ui, shell: &mut Shell) {
        let is_running = self.job.is_running();
        kit::right(ui, |ui| {
            if is_running && Button::new("Cancel").icon(icon::STOP).clicked(ui) {
                self.job.cancel();
            } else if !is_running && Button::primary("Start fuzzing").icon(icon::PLAY).clicked(ui) {
                self.start(shell);
            }
            ui.add_enabled_ui(!is_running, |ui| {
                kit::select(ui, "How long", &mut self.minutes, &LENGTHS);
                let field =
                    Field::new("Server address", &mut self.base_url).mono().width(ui.available_width());
                if field.hint("The environment's baseUrl, else the definition's server").show(ui).changed() {
                    self.allows_remote = false;
                }
            });
        });
    }

    fn summary(&mut self, ui: &mut Ui, report: &FuzzReport, shell: &mut Shell) {
        kit::bar(ui, |ui| {
            let findings = format!("Findings ({})", report.findings.len());
            let operations = format!("Operations ({})", report.operations.len());
            kit::segmented(
                ui,
                &mut self.list,
                &[(Listed::Findings, &findings), (Listed::Operations, &operations)],
            );
            if self.job.is_running() {
                kit::spinner(ui);
                text::muted(ui, format!("{} · {}", report.phase, counted(report.requests, "request")));
                return;
            }
            text::muted(ui, format!("{} · seed {}", counted(report.requests, "request"), report.seed));
            kit::right(ui, |ui| {
                if Button::ghost("Open the run").clicked(ui) {
                    shell.queue(runs::Command::Open { run_id: report.run_id.clone(), test: None });
                }
            });
        });
        if self.job.is_running() {
            return;
        }
        let left = report.left_behind.iter().map(|left| {
            format!("{} stayed on the server, since {}.", counted(left.count, &left.kind), left.reason)
        });
        let notes: Vec<String> = report
            .stopped
            .iter()
            .cloned()
            .chain(left)
            .chain(report.notes.iter().map(|note| text::advice(note)))
            .take(4)
            .collect();
        if !notes.is_empty() {
            kit::padded(ui, |ui| kit::banner(ui, Tone::Warning, &notes.join("\n"), |_| ()));
        }
    }

    fn findings(&mut self, ui: &mut Ui, report: &mut FuzzReport, shell: &mut Shell) {
        if report.findings.is_empty() {
            let (title, advice) = if self.job.is_running() {
                ("No findings so far", "A fault is listed once it has been reproduced.")
            } else {
                ("No findings", "Operations shows what was tested, and what was not.")
            };
            return kit::empty_state(ui, icon::CHECK_CIRCLE, title, advice, |_| ());
        }
        let Split { mut first, mut second } = Split::stacked(ui, &mut self.share);
        List::new("findings", report.findings.len()).show(&mut first, |ui, row| {
            let finding = &report.findings[row];
            let is_open = self.opened.as_ref().is_some_and(|opened| opened.id == finding.id);
            let (icon, tone) = finding::look(finding);
            let row =
                Row::new(&finding.operation).icon(icon, tone).detail(&finding.message).selected(is_open);
            if row
                .trailing(if finding.accepted { "Accepted" } else { finding.verdict.title() })
                .show(ui)
                .clicked()
            {
                self.opened = Some(Opened::new(finding));
            }
        });
        let server = self.server(shell);
        match &mut self.opened {
            Some(opened) => opened.show(&mut second, report, server, shell),
            None => kit::note(&mut second, "Choose a finding to see its requests."),
        }
    }
}

fn operations(ui: &mut Ui, report: &FuzzReport) {
    List::new("operations", report.operations.len()).show(ui, |ui, row| {
        let own: &OperationReport = &report.operations[row];
        let (icon, tone) = match own.state {
            _ if report.current.as_ref() == Some(&own.operation) => (icon::ARROW_RIGHT, Tone::Accent),
            _ if own.findings > 0 => (icon::X_CIRCLE, Tone::Danger),
            OperationState::Tested => (icon::CHECK_CIRCLE, Tone::Success),
            OperationState::Blocked => (icon::WARNING, Tone::Warning),
            OperationState::LeftOut => (icon::MINUS_CIRCLE, Tone::Neutral),
            OperationState::Waiting => (icon::CIRCLE_DASHED, Tone::Neutral),
        };
        let statuses: Vec<String> =
            own.statuses.keys().filter(|status| **status > 0).map(u16::to_string).collect();
        let detail = own.reason.clone().unwrap_or_else(|| statuses.join("  "));
        let (findings, requests) =
            (counted(own.findings as u64, "finding"), counted(own.requests(), "request"));
        let mut row = Row::new(&own.operation).icon(icon, tone).detail(&detail);
        if own.findings > 0 {
            row = row.badge(&findings, Tone::Danger);
        }
        let response = row.trailing(if own.requests() > 0 { &requests } else { "" }).show(ui);
        if let Some(reason) = &own.reason {
            response.on_hover_text(reason);
        }
    });
}

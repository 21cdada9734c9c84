//! One finding: its sequence, each request and response, and what can be done with it.

use std::sync::Arc;

use egui::Ui;
use serde_json::json;
use testpion_format::result::{CheckResult, Exchange, Status, TestResult};
use testpion_kit::{self as kit, Button, Icon, List, Row, Split, Tone, icon, text};
use testpion_ops::ai::{Task, TaskInput};
use testpion_ops::fuzz::{
    AcceptFindings, Finding, FindingStep, FindingsInput, FuzzReport, ReopenFindings, ReplayFinding,
    ReplayInput, Replayed, SaveFindings, Server,
};

use crate::shell::Toast;
use crate::views::{ResultDetails, ai_button, fill};
use crate::{Pending, Shell, ShellCommand};

pub struct Opened {
    pub id: String,
    /// The finding's own steps, or those of its last replay.
    steps: Vec<FindingStep>,
    chosen: usize,
    details: Option<ResultDetails>,
    replay: Option<Pending<Replayed>>,
    /// What the last replay showed.
    is_still_there: Option<bool>,
    marking: Option<Pending<usize>>,
    share: f32,
}

pub fn look(finding: &Finding) -> (Icon, Tone) {
    if finding.accepted {
        (icon::CHECK, Tone::Neutral)
    } else if finding.verdict.is_about_security() {
        (icon::SHIELD_WARNING, Tone::Danger)
    } else {
        (icon::X_CIRCLE, Tone::Danger)
    }
}

impl Opened {
    pub fn new(finding: &Finding) -> Self {
        let (id, steps) = (finding.id.clone(), finding.steps.clone());
        let chosen = steps.len().saturating_sub(1);
        Self {
            id,
            steps,
            chosen,
            details: None,
            replay: None,
            is_still_there: None,
            marking: None,
            share: 0.36,
        }
    }

    pub fn show(&mut self, ui: &mut Ui, report: &mut FuzzReport, server: Server, shell: &mut Shell) {
        let Some(finding) = report.findings.iter_mut().find(|finding| finding.id == self.id) else { return };
        if let Some(replayed) = shell.receive(&mut self.replay) {
            (self.chosen, self.details) = (replayed.steps.len().saturating_sub(1), None);
            (self.steps, self.is_still_there) = (replayed.steps, Some(replayed.is_still_there));
        }
        if shell.receive(&mut self.marking).is_some() {
            finding.accepted = !finding.accepted;
        }
        kit::bar(ui, |ui| self.actions(ui, finding, &report.run_id, server, shell));
        let Split { mut first, mut second } = Split::side_by_side(ui, &mut self.share);
        List::new("steps", self.steps.len()).show(&mut first, |ui, row| {
            let step = &self.steps[row];
            let path = step.request.url.strip_prefix(&report.base_url).unwrap_or(&step.request.url);
            let status = step.response.as_ref().map(|response| response.status);
            let shown = status.map_or("No response".to_owned(), |status| status.to_string());
            let tone = status.map_or(Tone::Danger, kit::http_status_tone);
            let line = Row::new(path)
                .tag(&step.request.method, kit::method_tone(&step.request.method))
                .badge(&shown, tone);
            if line.selected(row == self.chosen).show(ui).clicked() {
                (self.chosen, self.details) = (row, None);
            }
        });
        if self.details.is_none() {
            self.details =
                self.result(finding).map(|result| ResultDetails::new(Arc::new(result), None).on_response());
        }
        if let Some(details) = &mut self.details {
            fill(&mut second, (&self.id, self.chosen), |ui| details.show(ui, shell));
        }
    }

    /// The chosen step, as the view of a result takes it.
    fn result(&self, finding: &Finding) -> Option<TestResult> {
        let FindingStep { operation, request, response } = self.steps.get(self.chosen)?.clone();
        let exchange = Some(Box::new(Exchange { request, response, ..Exchange::default() }));
        let mut result = TestResult {
            name: operation,
            kind: "http".into(),
            status: Status::Passed,
            exchange,
            ..TestResult::default()
        };
        if self.chosen + 1 == self.steps.len() && self.is_still_there != Some(false) {
            result.status = Status::Failed;
            result.checks.push(CheckResult::new("fuzz", finding.verdict.title(), false, &finding.message));
        }
        Some(result)
    }

    fn actions(&mut self, ui: &mut Ui, finding: &Finding, run: &str, server: Server, shell: &mut Shell) {
        text::strong(ui, finding.verdict.title());
        match self.is_still_there {
            _ if self.replay.is_some() => drop(kit::spinner(ui)),
            Some(true) => drop(kit::badge(ui, "Still there", Tone::Danger)),
            Some(false) => drop(kit::badge(ui, "Fixed", Tone::Success)),
            None => {}
        }
        // These read the run's record, which is written when it ends.
        let is_recorded = !run.is_empty();
        let input = || FindingsInput { run: run.to_owned(), findings: vec![finding.id.clone()] };
        kit::right(ui, |ui| {
            let (label, tooltip) = if finding.accepted {
                ("Reopen", "Let it fail runs again")
            } else {
                ("Accept", "It will fail no run")
            };
            if Button::ghost(label)
                .tooltip(tooltip)
                .enabled(is_recorded && self.marking.is_none())
                .clicked(ui)
            {
                let (input, was_accepted) = (input(), finding.accepted);
                self.marking = Some(shell.load(move |context| {
                    if was_accepted {
                        context.call::<ReopenFindings>(input)
                    } else {
                        context.call::<AcceptFindings>(input)
                    }
                }));
            }
            if Button::new("Save as test").enabled(is_recorded).clicked(ui) {
                save(input(), shell);
            }
            if Button::new("Replay")
                .icon(icon::ARROW_CLOCKWISE)
                .enabled(is_recorded && self.replay.is_none())
                .clicked(ui)
            {
                let input = ReplayInput { run: run.to_owned(), finding: finding.id.clone(), server };
                self.replay = Some(shell.request::<ReplayFinding>(input));
            }
            for (label, task) in [("How to fix", Task::FixSecurity), ("Explain", Task::ExplainFuzz)] {
                ai_button(ui, shell, label, || TaskInput::new(task).with_context(about(finding)));
            }
        });
    }
}

fn save(input: FindingsInput, shell: &mut Shell) {
    shell.perform::<SaveFindings>(input, |saved, shell| {
        if let Some(commit) = &saved.commit {
            shell.committed(commit, Toast::success("Saved as a test. It fails until the fault is fixed."));
        }
        for path in saved.files {
            shell.queue(ShellCommand::open_file(path));
        }
    });
}

/// Under the names by which the privacy levels know a request and a response.
fn about(finding: &Finding) -> serde_json::Value {
    let mut context = json!({ "finding": { "kind": finding.verdict.title(), "operation": finding.operation, "message": finding.message } });
    if let Some((FindingStep { request, response, .. }, earlier)) = finding.steps.split_last() {
        context["before"] =
            earlier.iter().map(|step| step.operation.as_str()).collect::<Vec<_>>().join(", then ").into();
        context["request"] = json!({ "method": request.method, "url": request.url, "body": request.body.as_ref().map(|body| &body.text) });
        context["response"] =
            json!(response.as_ref().map(
                |own| json!({ "status": own.status, "body": own.body.as_ref().map(|body| &body.text) })
            ));
    }
    context
}

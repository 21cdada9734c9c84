//! A proposed flow in its review: on a canvas, and as text that can be edited and verified again.

use std::sync::Arc;

use egui::{Frame, Ui, vec2};
use testpion_designer::Preview;
use testpion_format::result::TestResult;
use testpion_kit::{self as kit, Button, Code, Language, colors, icon, size};
use testpion_ops::ai::{ReviseFlow, Revision};
use testpion_ops::facade::assist::proposal::{Level, Proposal, Status, Verdict};

use crate::commands::ai;
use crate::{Pending, Shell, fill};

const HEIGHT: f32 = 390.0;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Canvas,
    Yaml,
}

struct Proposed {
    item: String,
    code: Code,
    preview: Preview,
    /// The revisions of `code` that the canvas shows, and that the proposal holds.
    drawn: u64,
    verified: u64,
}

pub struct FlowReview {
    proposal: String,
    flows: Vec<Proposed>,
    current: usize,
    form: Form,
    checking: Option<Pending<(Proposal, Vec<TestResult>)>>,
    /// The flow being checked, and the revision of its text.
    checked: (usize, u64),
}

impl FlowReview {
    pub fn new(proposal: &Proposal) -> Self {
        let flows = proposal.draft.items.iter().filter_map(|item| {
            let (path, text) = (item.change.path()?, item.change.text()?);
            let (preview, code) = (Preview::new(&text, path), Code::new(text, Language::Yaml));
            Some(Proposed {
                item: item.id.clone(),
                drawn: code.revision(),
                verified: code.revision(),
                code,
                preview,
            })
        });
        Self {
            proposal: proposal.id.clone(),
            flows: flows.collect(),
            current: 0,
            form: Form::Canvas,
            checking: None,
            checked: (0, 0),
        }
    }

    pub fn is_of(&self, proposal: &Proposal) -> bool {
        self.proposal == proposal.id
    }

    pub fn show(&mut self, ui: &mut Ui, proposal: &Proposal, shell: &mut Shell) {
        self.receive(proposal, shell);
        if self.flows.is_empty() {
            return;
        }
        let is_open = proposal.status == Status::Open;
        ui.horizontal(|ui| self.controls(ui, proposal, is_open, shell));
        let flow = &mut self.flows[self.current];
        let frame = Frame::new().stroke((1.0, colors(ui).border)).corner_radius(size::RADIUS);
        frame.show(ui, |ui| {
            ui.allocate_ui(vec2(ui.available_width(), HEIGHT), |ui| {
                fill(ui, flow.item.clone(), |ui| match self.form {
                    Form::Canvas => {
                        flow.draw();
                        flow.preview.show(ui);
                    }
                    Form::Yaml if is_open => drop(flow.code.edit(ui, "The flow's YAML")),
                    Form::Yaml => flow.code.view(ui, "The flow's YAML"),
                });
            });
        });
        // The proposal still holds the old text, so it must not be saved in the belief that it has the edit.
        let holds_old_text =
            |item: &testpion_ops::facade::assist::proposal::Item| item.id == flow.item && item.ticked;
        if flow.verified != flow.code.revision() && proposal.draft.items.iter().any(holds_old_text) {
            let mut edited = proposal.clone();
            if let Ok(item) = edited.item_mut(&flow.item) {
                (item.ticked, item.verdict) =
                    (false, Verdict::new(Level::Caution, "Edited: choose Check again before saving it."));
            }
            shell.queue(ai::Command::Review(Box::new(edited)));
        }
    }

    fn controls(&mut self, ui: &mut Ui, proposal: &Proposal, is_open: bool, shell: &mut Shell) {
        kit::segmented(ui, &mut self.form, &[(Form::Canvas, "Canvas"), (Form::Yaml, "YAML")]);
        if self.flows.len() > 1 {
            let title = |flow: &Proposed| {
                proposal.draft.items.iter().find(|item| item.id == flow.item).map_or("", |item| &item.title)
            };
            kit::select(
                ui,
                "Flow",
                &mut self.current,
                &self.flows.iter().map(title).enumerate().collect::<Vec<_>>(),
            );
        }
        kit::right(ui, |ui| {
            let is_idle = is_open && self.checking.is_none();
            let trial = Button::new("Try on mock")
                .icon(icon::PLAY)
                .tooltip("Runs it on the collection's saved examples; no real server is called");
            if proposal.item.is_some() && trial.enabled(is_idle).clicked(ui) {
                self.form = Form::Canvas;
                self.check(shell);
            }
            if Button::new("Check again").icon(icon::ARROWS_CLOCKWISE).enabled(is_idle).clicked(ui) {
                self.check(shell);
            }
            if self.checking.is_some() {
                kit::spinner(ui);
            }
        });
    }

    fn check(&mut self, shell: &mut Shell) {
        let flow = &self.flows[self.current];
        let revision = Revision {
            proposal: self.proposal.clone(),
            item: flow.item.clone(),
            text: flow.code.text().to_owned(),
        };
        self.checked = (self.current, flow.code.revision());
        self.checking = Some(shell.request::<ReviseFlow>(revision));
    }

    fn receive(&mut self, shown: &Proposal, shell: &mut Shell) {
        let Some((mut revised, results)) = shell.receive(&mut self.checking) else {
            return;
        };
        let (index, revision) = self.checked;
        let flow = &mut self.flows[index];
        for (item, before) in revised.draft.items.iter_mut().zip(&shown.draft.items) {
            if item.id != flow.item {
                item.ticked = before.ticked;
            } else if flow.code.revision() == revision {
                // Verifying may have quoted a value or added an input.
                if let Some(text) = item.change.text()
                    && text != flow.code.text()
                {
                    flow.code.set_text(&text);
                }
                flow.verified = flow.code.revision();
            }
        }
        flow.draw();
        flow.preview.set_results(results.into_iter().map(Arc::new));
        shell.queue(ai::Command::Review(Box::new(revised)));
    }
}

impl Proposed {
    fn draw(&mut self) {
        if std::mem::replace(&mut self.drawn, self.code.revision()) != self.drawn {
            self.preview.set_text(self.code.text());
        }
    }
}

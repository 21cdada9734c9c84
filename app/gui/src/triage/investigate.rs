//! Investigate: the plan of the experiments, their progress, and then the review with what they showed.

use egui::{Label, ScrollArea, Ui};
use testpion_format::{Error, ErrorKind};
use testpion_kit::{self as kit, Button, Dialog, Tone, icon, space, text};
use testpion_ops::ItemRef;
use testpion_ops::triage::{Diagnose, DiagnoseInput, Investigate, InvestigateInput, Investigation, Triage};

use crate::commands::ai;
use crate::{Pending, Shell};

const TALLEST_PLAN: f32 = 340.0;

/// The dialog, from its plan until the experiments have ended.
pub struct InvestigateDialog {
    run_id: String,
    planning: Option<Pending<Investigation>>,
    plan: Option<Investigation>,
    running: Option<Pending<Triage>>,
    error: Option<Error>,
}

impl InvestigateDialog {
    pub fn open(run_id: String, shell: &mut Shell) -> Self {
        let input = InvestigateInput { run: Some(ItemRef::run(&run_id)), dry_run: true };
        let planning = shell.request::<Investigate>(input);
        Self { run_id, planning: Some(planning), plan: None, running: None, error: None }
    }

    fn start(&mut self, allow_production: bool, shell: &mut Shell) {
        let run = self.run_id.clone();
        self.error = None;
        self.running = Some(shell.load(move |context| {
            let context = context.allowing_production(allow_production);
            let found = context
                .call::<Investigate>(InvestigateInput { run: Some(ItemRef::run(&run)), dry_run: false })?;
            // Nobody has asked for a model.
            context.call::<Diagnose>(DiagnoseInput::by_rules(&run, Some(found)))
        }));
    }

    /// Returns whether it stays open.
    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) -> bool {
        if let Some(plan) = Pending::finish_or_note(&mut self.planning, &mut self.error) {
            self.plan = Some(plan);
        }
        if let Some(triage) = Pending::finish_or_note(&mut self.running, &mut self.error) {
            if let Some(proposal) = triage.output.proposal {
                shell.queue(ai::Command::Review(Box::new(proposal)));
            }
            return false;
        }
        let mut stays = true;
        let dismissed = Dialog::new("Investigate the failures").width(620.0).show(ui.ctx(), |ui| {
            match &self.plan {
                Some(plan) => show_plan(ui, plan),
                None if self.error.is_none() => drop(kit::spinner(ui)),
                None => {}
            }
            let asks = self.error.as_ref().is_some_and(|error| error.kind == ErrorKind::NeedsConfirmation);
            match &self.error {
                Some(error) if asks => kit::banner(ui, Tone::Danger, &format!("{}.", error.message), |_| ()),
                Some(error) => kit::error_banner(ui, error, |_| ()),
                None => {}
            }
            Dialog::buttons(ui, |ui| {
                if let Some(running) = &self.running {
                    stays = !Button::new("Stop").icon(icon::STOP).clicked(ui);
                    ui.add(Label::new(running.job.progress().stage.clone()).truncate());
                    kit::spinner(ui);
                    return;
                }
                let has_trials = self.plan.as_ref().is_some_and(|plan| !plan.plan.is_empty());
                let start = if asks {
                    Button::danger("Run in production")
                } else {
                    Button::primary("Run the experiments")
                };
                if has_trials
                    && (start.icon(icon::FLASK).clicked(ui) || (!asks && Dialog::accept_pressed(ui.ctx())))
                {
                    self.start(asks, shell);
                }
                stays = !Button::new(if has_trials { "Cancel" } else { "Close" }).clicked(ui);
            });
        });
        stays && !dismissed
    }
}

fn show_plan(ui: &mut Ui, investigation: &Investigation) {
    text::body(ui, investigation.headline());
    ui.add_space(space::XS);
    ScrollArea::vertical().max_height(TALLEST_PLAN).show(ui, |ui| {
        for plan in &investigation.plan {
            kit::card(ui, |ui| {
                ui.spacing_mut().item_spacing.y = space::XS;
                text::strong(ui, &plan.file);
                text::small(ui, plan.tests.join(" · "));
                for (number, trial) in (1..).zip(&plan.trials) {
                    text::muted(ui, format!("{number}.  {trial}"));
                }
            });
        }
    });
}

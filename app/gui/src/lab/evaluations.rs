//! The runs of AI tests, with their scores.

use egui::{Panel, Ui};
use testpion_format::result::Summary;
use testpion_kit::{self as kit, Button, List, Row, colors, icon, panel_frame, text};
use testpion_ops::Context;
use testpion_ops::facade::store::runs::Run;
use testpion_ops::run::{PlanTests, RunRequest};
use testpion_report::display::{cost, counted, number};

use super::{Command, Page, State};
use crate::commands::runs::{self, Start};
use crate::shell::Toast;
use crate::views::{RunPanel, run_list};
use crate::{Shell, fill};

#[derive(Default)]
pub(super) struct Evaluations {
    open: Option<RunPanel>,
}

fn is_evaluation(run: &&Run) -> bool {
    run.summary.as_ref().is_some_and(|summary| !summary.scores.is_empty() || summary.tokens.total_tokens > 0)
}

impl Evaluations {
    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) {
        kit::bar(ui, |ui| {
            text::heading(ui, "Evaluations");
            if kit::right(ui, |ui| Button::primary("Run the AI tests").icon(icon::PLAY).clicked(ui)) {
                run_ai_tests(shell);
            }
        });
        let all = std::rc::Rc::clone(&shell.runs.list);
        let runs: Vec<_> = all.iter().filter(is_evaluation).collect();
        self.open.take_if(|open| shell.runs.is_gone(open.run_id()));
        if self.open.is_none() {
            self.open = runs.first().map(|run| RunPanel::new(run.id()));
        }
        if !runs.is_empty() {
            let height = runs.len().min(5) as f32 * kit::size::ROW + kit::space::S;
            let panel = Panel::top("evaluations").frame(panel_frame(colors(ui).panel)).exact_size(height);
            panel.show(ui, |ui| fill(ui, "list", |ui| self.list(ui, &runs, shell)));
        }
        match &mut self.open {
            Some(panel) => panel.show(ui, shell),
            None => {
                let advice =
                    "Runs of llm, rag and agent tests are listed here with their scores, tokens and cost.";
                kit::empty_state(ui, icon::CHART_BAR, "No evaluations yet", advice, |ui| {
                    if Button::new("Write one in the Playground").clicked(ui) {
                        shell.queue(Command::Show(Page::Playground));
                    }
                });
            }
        }
    }

    fn list(&mut self, ui: &mut Ui, runs: &[&Run], shell: &mut Shell) {
        ui.add_space(kit::space::XS);
        List::new("evaluations", runs.len()).show(ui, |ui, index| {
            let run = runs[index];
            let ((icon, tone, _), when) = (run_list::run_look(run), text::ago(run.info.started_at));
            let detail = run.summary.as_ref().map(describe).unwrap_or_default();
            let is_open = self.open.as_ref().is_some_and(|open| open.run_id() == run.id());
            let row =
                Row::new(&run.info.name).icon(icon, tone).detail(&detail).trailing(&when).selected(is_open);
            let response = row.show(ui);
            if response.clicked() {
                self.open = Some(RunPanel::new(run.id()));
            }
            kit::context_menu(&response, |ui| run_list::run_menu(ui, run, shell));
        });
    }
}

fn describe(summary: &Summary) -> String {
    let mut parts = vec![format!("{}/{}", number(summary.passed), number(summary.total))];
    parts.extend((summary.tokens.total_tokens > 0).then(|| counted(summary.tokens.total_tokens, "token")));
    parts.extend((summary.cost_usd > 0.0).then(|| cost(summary.cost_usd)));
    parts.extend(summary.scores.iter().map(|(evaluator, score)| format!("{evaluator} {:.2}", score.mean)));
    parts.join("  ·  ")
}

/// Runs every llm, rag and agent step of the workspace, with the steps that they need.
fn run_ai_tests(shell: &mut Shell) {
    let environment = shell.environment_id();
    let find = |context: &Context| {
        let steps = context.call::<PlanTests>(RunRequest { environment, ..RunRequest::default() })?.steps;
        let steps = steps.into_iter().filter(|step| matches!(&*step.kind, "llm" | "rag" | "agent"));
        let (mut paths, steps): (Vec<_>, _) = steps.map(|step| (step.file, step.id)).unzip();
        paths.dedup();
        Ok(RunRequest { paths, steps, name: Some("AI tests".to_owned()), ..RunRequest::default() })
    };
    shell.after(find, |request, shell| {
        if request.steps.is_empty() {
            return shell.toast(Toast::info("The workspace has no llm, rag or agent test"));
        }
        shell.queue(runs::Command::Start(Start::new(request).in_place().on_started(|id, shell| {
            shell.with_area(|lab: &mut State, _| lab.evaluations.open = Some(RunPanel::new(id)));
        })));
    });
}

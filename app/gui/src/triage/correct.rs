//! "Not the cause?": the user names the true cause, which becomes a rule in `triage.yaml`.

use egui::Ui;
use testpion_format::{Error, Result};
use testpion_kit::{self as kit, Button, Dialog, Field, space, text};
use testpion_ops::ItemRef;
use testpion_ops::triage::{
    CorrectCause, Correction, CorrectionInput, Diagnose, DiagnoseInput, Kind, Triage,
};

use crate::commands::ai;
use crate::shell::Toast;
use crate::{Event, Pending, Shell};

const PURPOSE: &str =
    "Your answer is kept as a rule in triage.yaml, and names the cause of such failures from now on.";

/// The dialog for one finding.
pub struct CorrectionDialog {
    run_id: String,
    input: CorrectionInput,
    /// The rule that would be written, for its conditions.
    drafting: Option<Pending<Correction>>,
    draft: Option<Correction>,
    says: String,
    note: String,
    saving: Option<Pending<(Correction, Triage)>>,
    error: Option<Error>,
}

impl CorrectionDialog {
    /// `group` is one of the finding's, and `kind` what it was taken for.
    pub fn open(run: String, group: String, kind: Option<Kind>, shell: &mut Shell) -> Self {
        let other = if kind == Some(Kind::ApiRegression) { Kind::StaleTest } else { Kind::ApiRegression };
        let input = CorrectionInput {
            run: Some(ItemRef::run(&run)),
            test: group,
            kind: other,
            says: None,
            note: None,
            dry_run: true,
        };
        let drafting = Some(shell.request::<CorrectCause>(input.clone()));
        Self {
            run_id: run,
            input,
            drafting,
            draft: None,
            says: String::new(),
            note: String::new(),
            saving: None,
            error: None,
        }
    }

    fn save(&mut self, shell: &mut Shell) {
        let says = Some(self.says.trim().to_owned()).filter(|says| !says.is_empty());
        let input =
            CorrectionInput { says, note: Some(self.note.clone()), dry_run: false, ..self.input.clone() };
        let again = DiagnoseInput::by_rules(&self.run_id, None);
        self.saving = Some(shell.load(move |context| -> Result<_> {
            Ok((context.call::<CorrectCause>(input)?, context.call::<Diagnose>(again)?))
        }));
    }

    /// Returns whether it stays open.
    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) -> bool {
        if let Some(draft) = Pending::finish_or_note(&mut self.drafting, &mut self.error) {
            (self.says, self.draft) = (draft.rule.says.clone().unwrap_or_default(), Some(draft))
        }
        if let Some((correction, triage)) = Pending::finish_or_note(&mut self.saving, &mut self.error) {
            shell.toast(
                Toast::success(format!("Added a rule to {}", correction.path)).detail(correction.text),
            );
            shell.emit(Event::FilesChanged(vec![correction.path.to_owned()]));
            if let Some(proposal) = triage.output.proposal {
                shell.queue(ai::Command::Review(Box::new(proposal)));
            }
            return false;
        }
        let mut stays = true;
        let dismissed = Dialog::new("Not the cause?").width(560.0).show(ui.ctx(), |ui| {
            text::muted(ui, PURPOSE);
            ui.add_space(space::S);
            let kinds: Vec<(Kind, &str)> = Kind::ALL.iter().map(|kind| (*kind, kind.words())).collect();
            kit::form_row(ui, "The cause is", |ui| {
                kit::select(ui, "The true cause", &mut self.input.kind, &kinds)
            });
            kit::form_row(ui, "When it says", |ui| {
                Field::new("A code or text in the answer", &mut self.says)
                    .hint("A code or text in the answer")
                    .show(ui)
            });
            if let Some(rule) = self.draft.as_ref().map(|draft| &draft.rule) {
                let status = rule.status.map(|status| format!("status {status}"));
                let others = if self.says.trim().is_empty() {
                    [rule.endpoint.clone(), rule.check.clone()]
                } else {
                    [None, None]
                };
                let conditions: Vec<String> =
                    status.into_iter().chain(others.into_iter().flatten()).collect();
                if !conditions.is_empty() {
                    kit::form_row(ui, "Only for", |ui| text::body(ui, conditions.join(" · ")));
                }
            }
            kit::form_row(ui, "What to do", |ui| {
                Field::new("What to do", &mut self.note).hint("Optional").show(ui)
            });
            if let Some(error) = &self.error {
                kit::error_banner(ui, error, |_| ());
            }
            Dialog::buttons(ui, |ui| {
                let is_ready = self.draft.is_some() && self.saving.is_none();
                if Button::primary("Add the rule").enabled(is_ready).clicked(ui)
                    || (is_ready && Dialog::accept_pressed(ui.ctx()))
                {
                    self.save(shell);
                }
                stays = !Button::new("Cancel").clicked(ui);
            });
        });
        stays && !dismissed
    }
}

//! A flow that was drafted from a capture, to look at, replay and save.

use std::sync::Arc;

use egui::{Frame, Ui, vec2};
use testpion_designer::Preview;
use testpion_format::{Error, ErrorKind, words};
use testpion_kit::{self as kit, Button, Code, Dialog, Field, Language, Tone, colors, icon, size, text};
use testpion_ops::debugger::{
    FlowFromExchanges, FlowSource, ProveFlow, RecordedFlow, ReplayInput, SaveInput, SaveRecordedFlow,
    SavedFlow,
};

use crate::shell::Toast;
use crate::{Event, Pending, Shell, ShellCommand, fill};

/// Made when no environment points at the recorded server.
const NEW_ENVIRONMENT: &str = "Recorded";

pub struct Review {
    source: FlowSource,
    drafting: Option<Pending<RecordedFlow>>,
    saving: Option<Pending<SavedFlow>>,
    draft: Option<DraftedFlow>,
    file: String,
    /// By name.
    environment: String,
    on_yaml: bool,
    error: Option<Error>,
}

struct DraftedFlow {
    flow: RecordedFlow,
    canvas: Preview,
    yaml: Code,
}

impl Review {
    pub fn new(source: FlowSource, shell: &mut Shell) -> Self {
        let input = source.clone();
        Self {
            drafting: Some(shell.request::<FlowFromExchanges>(input)),
            source,
            saving: None,
            draft: None,
            file: String::new(),
            environment: String::new(),
            on_yaml: false,
            error: None,
        }
    }

    /// False once it is closed.
    pub fn show(&mut self, ui: &Ui, shell: &mut Shell) -> bool {
        match Pending::finish(&mut self.drafting) {
            Some(Ok(flow)) => self.receive(flow, shell),
            Some(Err(error)) if self.draft.is_none() => {
                shell.fail(error);
                return false;
            }
            Some(Err(error)) => self.error = Some(error),
            None => {}
        }
        if let Some(saved) = Pending::finish_or_note(&mut self.saving, &mut self.error) {
            announce(saved, shell);
            return false;
        }
        if self.error.as_ref().is_some_and(|error| error.kind == ErrorKind::NeedsConfirmation) {
            if kit::agreed(&mut self.error, |error| crate::views::confirm_production(ui, &error.message))
                .is_some()
            {
                self.replay(true, shell);
            }
            return true;
        }
        let mut is_closed = false;
        let is_dismissed = Dialog::new("Make a flow").width(1040.0).show(ui.ctx(), |ui| {
            self.content(ui);
            Dialog::buttons(ui, |ui| {
                let is_idle = self.draft.is_some() && self.drafting.is_none() && self.saving.is_none();
                if Button::primary("Save").enabled(is_idle).clicked(ui)
                    || (is_idle && Dialog::save_pressed(ui.ctx()))
                {
                    self.save(shell);
                }
                let replay = Button::new("Replay and add checks").icon(icon::PLAY).enabled(is_idle);
                if replay
                    .tooltip("Sends these requests again, so it makes the same changes again")
                    .clicked(ui)
                {
                    self.replay(false, shell);
                }
                is_closed |= Button::new("Cancel").clicked(ui);
                if !is_idle {
                    kit::spinner(ui);
                }
            });
        });
        !is_closed && !is_dismissed
    }

    fn receive(&mut self, mut flow: RecordedFlow, shell: &Shell) {
        if self.draft.is_none() {
            self.file.clone_from(&flow.file);
            let recorded = flow.variables.get("baseUrl").map(String::as_str);
            let fitting = shell.workspace.environments.iter().find(|environment| {
                let mut variables = environment.variables.enabled();
                variables.any(|variable| {
                    variable.key == "baseUrl" && Some(variable.value.trim_end_matches('/')) == recorded
                })
            });
            self.environment = fitting.map_or(NEW_ENVIRONMENT, |environment| &environment.name).to_owned();
        }
        let mut canvas = Preview::new(&flow.text, &flow.file);
        canvas.set_results(std::mem::take(&mut flow.results).into_iter().map(Arc::new));
        self.draft = Some(DraftedFlow { canvas, yaml: Code::new(flow.text.clone(), Language::Yaml), flow });
    }

    fn content(&mut self, ui: &mut Ui) {
        let Some(DraftedFlow { flow, canvas, yaml }) = &mut self.draft else { return };
        ui.horizontal(|ui| {
            kit::segmented(ui, &mut self.on_yaml, &[(false, "Canvas"), (true, "YAML")]);
            let dropped: Vec<String> =
                flow.dropped.iter().map(|(what, count)| format!("{what} ({count})")).collect();
            let steps = words::count(flow.steps as u64, "step");
            text::muted(
                ui,
                if dropped.is_empty() { steps } else { format!("{steps}. Left out: {}", dropped.join(", ")) },
            );
        });
        let height = (ui.available_height() - 250.0).clamp(140.0, 420.0);
        Frame::new().stroke((1.0, colors(ui).border)).corner_radius(size::RADIUS).show(ui, |ui| {
            ui.allocate_ui(vec2(ui.available_width(), height), |ui| {
                fill(ui, "draft", |ui| {
                    if self.on_yaml { yaml.view(ui, "The flow's YAML") } else { canvas.show(ui) }
                });
            });
        });
        let (tone, verdict) = match &flow.proof {
            None => (
                Tone::Neutral,
                "Each step checks only its status. A replay adds checks on what comes back the same."
                    .to_owned(),
            ),
            Some(proof) => match &proof.failure {
                Some((_, why)) => {
                    (Tone::Danger, format!("The replay stopped at step {}: {why}", proof.passed + 1))
                }
                None => (
                    Tone::Success,
                    format!(
                        "It passed a replay, which added {}.",
                        words::count(proof.checks_added as u64, "check")
                    ),
                ),
            },
        };
        match &self.error {
            Some(error) => kit::error_banner(ui, error, |_| ()),
            None => kit::banner(ui, tone, &verdict, |_| ()),
        }
        for note in flow.notes.iter().take(2) {
            kit::banner(ui, Tone::Warning, note, |_| ());
        }
        kit::form_row(ui, "Save as", |ui| Field::new("File", &mut self.file).mono().show(ui));
        kit::form_row(ui, "Environment", |ui| {
            Field::new("Environment", &mut self.environment).width(200.0).show(ui);
            let names: Vec<&str> = flow.variables.keys().chain(&flow.secrets).map(String::as_str).collect();
            text::muted(ui, format!("gets what it lacks of {}", names.join(", ")));
        });
    }

    fn replay(&mut self, allow_production: bool, shell: &mut Shell) {
        let known = shell.workspace.environments.iter().find(|known| known.name == self.environment.trim());
        let environment = known.map(|known| known.id.clone());
        let input = ReplayInput { source: self.source.clone(), environment, ..ReplayInput::default() };
        self.error = None;
        self.drafting = Some(shell.send::<ProveFlow>(input, allow_production));
    }

    fn save(&mut self, shell: &mut Shell) {
        let Some(draft) = &self.draft else { return };
        let input = SaveInput {
            source: self.source.clone(),
            file: self.file.trim().to_owned(),
            text: draft.flow.text.clone(),
            environment: Some(self.environment.trim().to_owned()).filter(|name| !name.is_empty()),
        };
        self.saving = Some(shell.request::<SaveRecordedFlow>(input));
    }
}

fn announce(saved: SavedFlow, shell: &mut Shell) {
    let mut toast = Toast::success(format!("Saved {}", saved.file));
    if !saved.unset.is_empty() {
        toast =
            toast.detail(format!("Enter {} in the environment before you run it.", saved.unset.join(", ")));
    }
    if let Some(commit) = &saved.commit {
        shell.committed(commit, toast);
    }
    if let Some(environment) = saved.environment {
        shell.emit(Event::FilesChanged(vec![format!("environments/{environment}.json")]));
        shell.queue(ShellCommand::ChooseEnvironment(Some(environment)));
    }
    shell.queue(ShellCommand::OpenFlow(saved.file));
}

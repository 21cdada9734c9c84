//! AI tasks, and the review of what they propose.

use std::sync::{Arc, OnceLock};

use egui::Id;
use testpion_ops::ai::{Planned, SendPlanned, TaskInput, TaskOutput};
use testpion_ops::facade::assist::proposal::Proposal;

use super::collections::Target;
use crate::{AreaCommand, Pending, Shell};

pub enum Command {
    /// Sends at once, unless the task first needs the user's words.
    Start(Ask),
    /// Shows what will be sent.
    Preview(Ask),
    /// Sends what a preview showed.
    Send(Ask, Box<Planned>),
    Estimate(Ask, Estimate),
    /// Shows a proposal, or a new state of the one being shown.
    Review(Box<Proposal>),
    /// A new state of a proposal, for its review if that is open.
    Refresh(Box<Proposal>),
    CloseReview,
    /// By the proposal's id.
    Undo(String),
    FocusAssistant,
    ShowChanges,
}

impl AreaCommand for Command {}

/// A task to run, and what the window does around it.
#[derive(Clone)]
pub struct Ask {
    pub input: TaskInput,
    /// An example of what to type, for a task that needs the user's words.
    pub(crate) example: Option<&'static str>,
    /// The request in the editor that the task is about.
    pub(crate) request: Option<Target>,
    /// The button that receives accepted text.
    pub(crate) receiver: Option<Id>,
    pub(crate) is_for_caller: bool,
}

impl From<TaskInput> for Ask {
    fn from(input: TaskInput) -> Self {
        Self { input, example: None, request: None, receiver: None, is_for_caller: false }
    }
}

impl Ask {
    /// Asks the user to describe what they want before anything is sent.
    pub fn described(self, example: &'static str) -> Self {
        Self { example: Some(example), ..self }
    }

    /// Has [`crate::views::ai_button`] return the accepted texts, which are otherwise copied.
    pub fn for_caller(self) -> Self {
        Self { is_for_caller: true, ..self }
    }

    pub(crate) fn on_request(self, target: Target) -> Self {
        Self { request: Some(target), ..self }
    }

    pub(crate) fn title(&self) -> &'static str {
        self.input.task.title()
    }

    pub(crate) fn proposes(&self) -> bool {
        self.input.task.info().proposes
    }

    pub(crate) fn needs_words(&self) -> bool {
        self.example.is_some() && self.input.question.as_deref().unwrap_or_default().trim().is_empty()
    }

    /// With the chosen environment, and the editor's draft and whole response.
    pub(crate) fn completed(mut self, shell: &Shell) -> Self {
        self.input.environment = self.input.environment.or_else(|| shell.environment_id());
        if let Some(open) = self.request.as_ref().and_then(|target| shell.open_request(Some(target))) {
            self.input.draft = Some(Arc::new(open.draft));
            self.input.live = open.live.map(Arc::new).or(self.input.live);
        }
        self
    }

    /// Sends what was planned, or plans and sends.
    pub(crate) fn send(&self, planned: Option<Box<Planned>>, shell: &mut Shell) -> Pending<TaskOutput> {
        let input = self.input.clone();
        shell.load(move |context| {
            let planned = planned.map_or_else(|| Planned::new(context, &input), |planned| Ok(*planned))?;
            context.call::<SendPlanned>(planned)
        })
    }
}

/// The text of a button's tooltip, once it is worked out.
#[derive(Clone, Default)]
pub struct Estimate(pub(crate) Arc<OnceLock<String>>);

impl Estimate {
    pub(crate) fn work_out(self, ask: Ask, shell: &mut Shell) {
        let mut input = ask.input;
        input.question = input.question.or(ask.example.map(str::to_owned));
        shell.start(
            move |context| Planned::new(context, &input).map(|planned| planned.preview),
            move |planned, _| {
                self.0.get_or_init(|| match planned {
                    Ok(Some(preview)) => format!("{}\n{}", preview.model_line(), preview.estimate_line()),
                    Ok(None) => "No model is asked: testpion answers by its own rules.".to_owned(),
                    Err(error) => error.message,
                });
            },
        );
    }
}

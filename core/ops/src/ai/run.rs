//! Running a task: plan it, show it, send it.

use serde::Serialize;
use testpion_assist::job::{Job, joined};
use testpion_assist::proposal::{Proposal, Shelf};
use testpion_assist::{Line, ModelRules, Prepared, Preview, ProposalContent, TASKS, Task, asking};
use testpion_format::{Error, ErrorKind, Result};
use testpion_llm::usage::{Call, Ledger, Total};
use testpion_llm::{Answer, Chat, Format, Model, Models};
use testpion_privacy::Masker;
use testpion_store::new_id;

use super::jobs;
use super::setup::{ProviderVariables, provider_variables};
use super::{TaskInput, TaskOutput};
use crate::{Context, Effect, NoInput, Operation, Progress, Surface, to_json};

#[derive(Serialize)]
pub struct TaskList {
    pub tasks: &'static [Task],
}

pub struct ListTasks;

impl Operation for ListTasks {
    const NAME: &'static str = "ai_list_tasks";
    const DESCRIPTION: &'static str =
        "List the AI tasks, with each one's tier and whether it makes a proposal.";
    const EFFECT: Effect = Effect::Read;
    type Input = NoInput;
    type Output = TaskList;

    fn run(_: &Context, _: NoInput) -> Result<TaskList> {
        Ok(TaskList { tasks: TASKS })
    }
}

pub struct RunTask;

impl Operation for RunTask {
    const NAME: &'static str = "ai_run_task";
    const DESCRIPTION: &'static str = "Run an AI task on the user's configured model. Gives an answer, or a verified proposal that ai_apply_proposal writes.";
    const EFFECT: Effect = Effect::Model;
    type Input = TaskInput;
    type Output = TaskOutput;

    fn run(context: &Context, input: TaskInput) -> Result<TaskOutput> {
        let planned = Planned::new(context, &input)?;
        if !input.dry_run {
            return planned.send(context);
        }
        let Planned { task, preview, fallback, .. } = planned;
        Ok(TaskOutput { task: task.id, preview, fallback, ..TaskOutput::default() })
    }
}

/// A task that is ready to send. Making one sends nothing.
pub struct Planned {
    task: &'static Task,
    item: Option<String>,
    question: Option<String>,
    models: Models,
    variables: ProviderVariables,
    masker: Masker,
    asking: Option<ModelRules>,
    calls: Vec<Prepared>,
    job: Job,
    /// `None` when no model is asked.
    pub preview: Option<Preview>,
    /// Why no model is asked.
    pub fallback: Option<String>,
    pub overview: Option<String>,
}

impl Planned {
    pub fn new(context: &Context, input: &TaskInput) -> Result<Self> {
        let task = testpion_assist::task(&input.task)?;
        let models = Models::open(&context.home, context.workspace_if_any())?;
        let variables = provider_variables(context, input.environment.as_deref())?;
        let (model, fallback) = match (input.no_ai, asking::choose(&models, task, input, &*variables)) {
            (true, _) if task.works_without_model => (None, Some("as asked".to_owned())),
            (true, _) => {
                return Err(Error::config(format!("\"{}\" has no answer without a model", task.title)));
            }
            (_, Ok(model)) => (Some(model), None),
            (_, Err(error)) if task.works_without_model && error.kind == ErrorKind::Model => {
                (None, Some("no model configured".to_owned()))
            }
            (_, Err(error)) => return Err(error),
        };
        let masker = asking::full_masker(context)?;
        let asking = model.map(|model| asking::asking(&models, task, input, model, &masker));
        let mut job = jobs::job(context, task, input, asking.as_ref())?;
        let (mut calls, mut preview) = (Vec::new(), None);
        if !job.parts.is_empty()
            && let Some(asking) = asking.as_ref()
        {
            calls.extend(job.parts.drain(..).map(|work| Prepared::new(asking, work)));
            let ledger = Ledger::of(&context.home, context.workspace_if_any())?;
            let obstacle = calls
                .iter()
                .find_map(|call| ledger.check(models.settings.limits, &asking.model, call.chat()).err());
            preview = Some(Preview { obstacle, ..Preview::of(asking, &calls) });
        }
        let (item, question) = (input.item.clone(), input.question.clone());
        let overview = job.overview.take();
        Ok(Self {
            task,
            item,
            question,
            models,
            variables,
            masker,
            asking,
            calls,
            job,
            preview,
            fallback,
            overview,
        })
    }

    /// Sends what [`Self::preview`] shows, and keeps the proposal that comes of it.
    pub fn send(mut self, context: &Context) -> Result<TaskOutput> {
        let id = new_id("ai");
        let mut output =
            TaskOutput { task: self.task.id, fallback: self.fallback.take(), ..TaskOutput::default() };
        let drafts = self.ask(context, &id, &mut output)?;
        if drafts.is_empty() && !self.task.works_without_model {
            return Ok(output);
        }
        let draft = match self.job.finish {
            Some(finish) => finish(drafts)?,
            None => joined(drafts),
        };
        let mut proposal = Proposal {
            model: output.model.clone(),
            item: self.item,
            question: self.question,
            problems: output.problems.clone(),
            ..Proposal::new(id, self.task, draft)
        };
        proposal.finish(
            context.workspace_if_any(),
            self.asking.as_ref().map_or(&self.masker, |asking| &asking.masker),
        );
        if let Some(shelf) = context.workspace_if_any().map(Shelf) {
            shelf.list()?;
            shelf.save(&proposal)?;
        }
        Ok(TaskOutput { proposal: Some(proposal), ..output })
    }

    fn ask(&mut self, context: &Context, id: &str, output: &mut TaskOutput) -> Result<Vec<ProposalContent>> {
        let Some(asking) = self.asking.as_ref() else {
            return Ok(Vec::new());
        };
        if self.calls.is_empty() {
            return Ok(Vec::new());
        }
        if let Some(obstacle) = self.preview.take().and_then(|preview| preview.obstacle) {
            return Err(obstacle);
        }
        let model = self.models.connect(&asking.model, &*self.variables)?;
        if asking.model.is_local() && context.block_on(model.is_relayed())? {
            return Err(self.models.relayed(&asking.model));
        }
        let call = Call {
            job: id.into(),
            task: self.task.id.into(),
            prompt_version: self.task.version,
            surface: surface_name(context.surface)?,
            ..Call::default()
        };
        let ledger = Ledger::of(&context.home, context.workspace_if_any())?;
        let mut line = Metered { context, models: &self.models, model, ledger, call, used: Total::default() };
        let (mut drafts, total) = (Vec::new(), self.calls.len() as u64);
        for (done, prepared) in (0..).zip(self.calls.drain(..)) {
            if total > 1 {
                context.report(Progress::Count { done, total: Some(total) });
            }
            let reply = prepared.send(&mut line)?;
            output.answer = reply.text.or(output.answer.take());
            output.repairs += reply.repairs;
            output.problems.extend(reply.problems);
            drafts.extend(reply.draft);
        }
        (output.model, output.usage) = (Some(asking.model.label()), line.used);
        Ok(drafts)
    }
}

fn surface_name(surface: Surface) -> Result<String> {
    to_json(&surface).map(testpion_format::lenient::into_text)
}

/// Counts every call against the caps before it is made.
struct Metered<'a> {
    context: &'a Context,
    models: &'a Models,
    model: Model,
    ledger: Ledger,
    call: Call,
    used: Total,
}

impl Line for Metered<'_> {
    fn ask(&mut self, chat: &Chat, repair: u32) -> Result<Answer> {
        let (context, choice) = (self.context, self.model.choice());
        let stage = if repair == 0 {
            format!("Asking {}", choice.label())
        } else {
            format!("Repairing the answer ({repair} of 2)")
        };
        context.report(Progress::Stage(&stage));
        let reservation =
            self.ledger.reserve(self.models.settings.limits, choice, chat, self.call.clone())?;
        let mut is_mid_line = false;
        let mut on_text = |text: &str| {
            if chat.format == Format::Text {
                is_mid_line = !text.ends_with('\n');
                context.report(Progress::Text(text));
            }
        };
        let outcome = context.block_on(self.model.chat(chat, &mut on_text));
        if is_mid_line {
            context.report(Progress::Text("\n"));
        }
        context.check_cancelled()?;
        reservation.settle(&outcome);
        outcome.inspect(|answer| self.used.add(answer.tokens, answer.cost_usd))
    }
}

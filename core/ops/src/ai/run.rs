//! Running a task: plan it, show it, send it.

use serde::Serialize;
use testpion_assist::job::{TaskPlan, joined};
use testpion_assist::proposal::{Proposal, ProposalStore};
use testpion_assist::{
    ModelClient, ModelRules, Prepared, Preview, ProposalContent, Task, TaskInfo, model_choice,
};
use testpion_format::{Error, ErrorKind, Result};
use testpion_llm::usage::{Call, Ledger, Total};
use testpion_llm::{Answer, Chat, Format, Model, Models};
use testpion_privacy::Masker;
use testpion_store::new_id;

use super::jobs;
use super::setup::{ProviderVariables, provider_variables};
use super::{TaskInput, TaskOutput};
use crate::{Context, ItemRef, Progress, Surface, operations, to_json};

operations! {
    /// List the AI tasks, with each one's tier and whether it makes a proposal.
    ListTasks: Read, self::ai_list_tasks() -> TaskList;

    /// Run an AI task on the user's configured model. Gives an answer, or a verified proposal that
    /// ai_apply_proposal writes.
    RunTask: Model, self::ai_run_task(TaskInput) -> TaskOutput;
}

#[derive(Serialize)]
pub struct TaskList {
    pub tasks: Vec<TaskInfo>,
}

fn ai_list_tasks(_: &Context) -> Result<TaskList> {
    Ok(TaskList { tasks: Task::all().map(Task::info).collect() })
}

fn ai_run_task(context: &Context, input: TaskInput) -> Result<TaskOutput> {
    let planned = Planned::new(context, &input)?;
    if !input.dry_run {
        return planned.send(context);
    }
    let Planned { task, preview, fallback, .. } = planned;
    Ok(TaskOutput { task, preview, fallback, ..TaskOutput::default() })
}

pub(super) fn ai_send_planned(context: &Context, planned: Planned) -> Result<TaskOutput> {
    planned.send(context)
}

/// A task that is ready to send. Making one sends nothing.
pub struct Planned {
    task: Task,
    item: Option<ItemRef>,
    question: Option<String>,
    models: Models,
    variables: ProviderVariables,
    masker: Masker,
    rules: Option<ModelRules>,
    calls: Vec<Prepared>,
    job: TaskPlan,
    /// `None` when no model is asked.
    pub preview: Option<Preview>,
    /// Why no model is asked.
    pub fallback: Option<String>,
    pub overview: Option<String>,
}

impl Planned {
    pub fn new(context: &Context, input: &TaskInput) -> Result<Self> {
        let task = input.task;
        let models = Models::open(&context.home, context.workspace_if_any())?;
        let variables = provider_variables(context, input.environment.as_deref())?;
        let (model, fallback) = match (input.no_ai, model_choice::choose(&models, input, &*variables)) {
            (true, _) if task.info().works_without_model => (None, Some("as asked".to_owned())),
            (true, _) => {
                return Err(Error::config(format!("\"{}\" has no answer without a model", task.title())));
            }
            (_, Ok(model)) => (Some(model), None),
            (_, Err(error)) if task.info().works_without_model && error.kind == ErrorKind::Model => {
                (None, Some("no model configured".to_owned()))
            }
            (_, Err(error)) => return Err(error),
        };
        let masker = model_choice::full_masker(context)?;
        let rules = model.map(|model| model_choice::rules(&models, input, model, &masker));
        let mut job = jobs::job(context, input, rules.as_ref())?;
        let (mut calls, mut preview) = (Vec::new(), None);
        if !job.parts.is_empty()
            && let Some(rules) = rules.as_ref()
        {
            calls.extend(job.parts.drain(..).map(|work| Prepared::new(rules, work)));
            let ledger = Ledger::of(&context.home, context.workspace_if_any())?;
            let obstacle = calls
                .iter()
                .find_map(|call| ledger.check(models.settings.limits, &rules.model, call.chat()).err());
            preview = Some(Preview { obstacle, ..Preview::of(rules, &calls) });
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
            rules,
            calls,
            job,
            preview,
            fallback,
            overview,
        })
    }

    /// Sends what [`Self::preview`] shows, and keeps the proposal that comes of it.
    fn send(mut self, context: &Context) -> Result<TaskOutput> {
        let id = new_id("ai");
        let mut output =
            TaskOutput { task: self.task, fallback: self.fallback.take(), ..TaskOutput::default() };
        let drafts = self.ask(context, &id, &mut output)?;
        if drafts.is_empty() && !self.task.info().works_without_model {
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
            self.rules.as_ref().map_or(&self.masker, |rules| &rules.masker),
        );
        if let Some(store) = context.workspace_if_any().map(ProposalStore) {
            // Listing deletes those that are too old.
            store.list()?;
            store.save(&proposal)?;
        }
        Ok(TaskOutput { proposal: Some(proposal), ..output })
    }

    fn ask(&mut self, context: &Context, id: &str, output: &mut TaskOutput) -> Result<Vec<ProposalContent>> {
        let (Some(rules), false) = (&self.rules, self.calls.is_empty()) else { return Ok(Vec::new()) };
        if let Some(obstacle) = self.preview.take().and_then(|preview| preview.obstacle) {
            return Err(obstacle);
        }
        let model = self.models.connect(&rules.model, &*self.variables)?;
        if rules.model.is_local() && context.block_on(model.is_relayed())? {
            return Err(self.models.relayed(&rules.model));
        }
        let call = Call {
            job: id.into(),
            task: self.task.id().into(),
            prompt_version: self.task.info().version,
            surface: surface_name(context.surface)?,
            ..Call::default()
        };
        let ledger = Ledger::of(&context.home, context.workspace_if_any())?;
        let mut client =
            Metered { context, models: &self.models, model, ledger, call, used: Total::default() };
        let (mut drafts, total) = (Vec::new(), self.calls.len() as u64);
        for (done, prepared) in (0..).zip(self.calls.drain(..)) {
            if total > 1 {
                context.report(Progress::Count { done, total: Some(total) });
            }
            let reply = prepared.send(&mut client)?;
            output.answer = reply.text.or(output.answer.take());
            output.repairs += reply.repairs;
            output.problems.extend(reply.problems);
            drafts.extend(reply.draft);
        }
        (output.model, output.usage) = (Some(rules.model.label()), client.used);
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

impl ModelClient for Metered<'_> {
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

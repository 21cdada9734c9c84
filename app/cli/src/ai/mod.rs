//! The AI assistant's tasks, proposals, set-up and usage.

mod flow;
mod setup;
mod show;
mod usage;

use clap::{Args, Subcommand};
pub use flow::{FlowCommand, run_flow};
pub use show::{show, show_finding, show_proposal};
use testpion_assist::proposal::Status;
use testpion_format::{Error, Result, Value, words};
use testpion_ops::ai::{
    Applied, ApplyInput, ApplyProposal, ChooseSafer, DiscardProposal, ListProposals, ListTasks, ProposalId,
    ProposalsInput, RunTask, SaferForms, Task, TaskInput, UndoProposal,
};
use testpion_ops::{ItemRef, NoInput};
use testpion_privacy::Level;

use crate::{Line, Reply, Session};

const LARGEST_CONTEXT: u64 = 100 << 20;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum AiCommand {
    /// List the AI tasks
    Tasks,
    /// Run a task: print its answer, or make a verified proposal
    Run(Box<RunArguments>),
    /// List the proposals of the last day, or show one
    Proposals {
        /// Show this proposal, with its diffs
        #[arg(long)]
        id: Option<String>,
        /// open, applied or discarded
        #[arg(long)]
        status: Option<Status>,
    },
    /// Write a proposal's ticked items
    Apply {
        id: String,
        /// The items to write in place of the ticked ones, such as i1,i3
        #[arg(long, value_delimiter = ',')]
        items: Option<Vec<String>>,
        /// Take an item's safer form first, such as i2=1
        #[arg(long, value_delimiter = ',', value_name = "ITEM=FORM")]
        safer: Vec<String>,
    },
    /// Put back what an applied proposal replaced
    Undo { id: String },
    /// Drop a proposal
    Discard { id: String },
    /// Show calls, tokens and cost, and what is left of the caps
    Usage {
        #[arg(long, default_value_t = 30)]
        days: u32,
    },
    /// Show or change the model, the privacy level and the caps
    Setup(Box<setup::Arguments>),
}

// Of every command that may ask a model. A doc comment here would replace each one's description.
#[derive(Args, Clone, Default)]
#[command(next_help_heading = "AI")]
pub struct AiFlags {
    /// A provider of the workspace, or ollama, lm-studio, anthropic, openai, gemini, claude_code or mock
    #[arg(long)]
    pub provider: Option<String>,
    /// The model's name
    #[arg(long)]
    pub model: Option<String>,
    /// How much is sent: full, metadata or names
    #[arg(long, value_name = "LEVEL")]
    pub privacy: Option<Level>,
    /// Something that the model should know
    #[arg(long)]
    pub hint: Option<String>,
    /// Give the engine's own answer, and ask no model
    #[arg(long)]
    pub no_ai: bool,
}

impl AiFlags {
    pub fn input(self, task: Task, session: &Session) -> TaskInput {
        let Self { provider, model, privacy, hint, no_ai } = self;
        let (environment, dry_run) = (session.environment.clone(), session.dry_run());
        TaskInput { provider, model, privacy, hint, no_ai, environment, dry_run, ..TaskInput::new(task) }
    }
}

#[derive(Args)]
pub struct RunArguments {
    /// The task's id; `testpion ai tasks` lists them
    task: String,
    /// What it is about: request:c:r, folder:c:f, collection:c, run:id[:result], test:path[:step], test-case:id,
    /// flow:path, spec:path or history:id
    #[arg(long, value_name = "REF")]
    item: Option<ItemRef>,
    /// A question, or a description of what to write
    #[arg(short, long)]
    question: Option<String>,
    /// More to examine: JSON, text, or @file
    #[arg(long, value_name = "JSON|@FILE")]
    context: Option<String>,
    /// Where a generated file goes
    #[arg(long)]
    path: Option<String>,
    /// The request, step, collection or folder that receives what is generated
    #[arg(long, value_name = "REF")]
    target: Option<ItemRef>,
    /// The most that the answer may take
    #[arg(long)]
    max_tokens: Option<u32>,
    /// Write the ticked items at once
    #[arg(long)]
    apply: bool,
    /// With --apply, the items to write, such as i1,i3
    #[arg(long, value_delimiter = ',', requires = "apply")]
    items: Option<Vec<String>>,
    #[command(flatten)]
    ai: AiFlags,
}

pub fn run_ai(command: AiCommand, session: &Session) -> Result<Reply> {
    match command {
        AiCommand::Tasks => {
            let list = session.call::<ListTasks>(NoInput {})?;
            session.say(Line::table(list.tasks.iter().map(|task| {
                let gives = if task.proposes { "proposes" } else { "answers" };
                vec![
                    Line::new().bold(task.id),
                    task.title.into(),
                    Line::new().dim(task.tier),
                    Line::new().dim(gives),
                ]
            })));
            Reply::new(&list)
        }
        AiCommand::Run(arguments) => run_task(*arguments, session),
        AiCommand::Proposals { id, status } => {
            let list = session.call::<ListProposals>(ProposalsInput { id: id.clone(), status })?;
            match (id, &list.proposals[..]) {
                (_, []) => session.say("There are no proposals. They are kept for a day."),
                (Some(_), [only]) => show_proposal(session, only, true),
                (_, all) => session.say(show::proposal_table(all)),
            }
            Reply::new(&list)
        }
        AiCommand::Apply { id, items, safer } => {
            choose_safer(session, &id, &safer)?;
            Reply::new(&apply(session, id, items)?)
        }
        AiCommand::Undo { id } => {
            let undone = session.call::<UndoProposal>(ProposalId { id })?;
            session.say(format!("Put back {}.", undone.files.join(", ")));
            Reply::new(&undone)
        }
        AiCommand::Discard { id } => {
            let proposal = session.call::<DiscardProposal>(ProposalId { id })?;
            session.say(format!("Discarded {}.", proposal.id));
            Reply::new(&proposal)
        }
        AiCommand::Usage { days } => usage::run(days, session),
        AiCommand::Setup(arguments) => setup::run(*arguments, session),
    }
}

fn run_task(arguments: RunArguments, session: &Session) -> Result<Reply> {
    let RunArguments { task, item, question, context, path, target, max_tokens, apply: at_once, items, ai } =
        arguments;
    let context = context.as_deref().map(read_context).transpose()?;
    let input =
        TaskInput { item, question, context, path, target, max_tokens, ..ai.input(task.parse()?, session) };
    carry_out(input, at_once, items, session)
}

/// Runs a task, shows what came of it and, if asked, applies it.
pub fn carry_out(
    input: TaskInput,
    at_once: bool,
    items: Option<Vec<String>>,
    session: &Session,
) -> Result<Reply> {
    let output = session.call::<RunTask>(input)?;
    show(session, &output);
    let mut reply = Reply::new(&output)?.failed_if(!output.problems.is_empty());
    let chosen = |proposal: &&testpion_assist::proposal::Proposal| {
        items.is_some() || proposal.draft.items.iter().any(|item| item.ticked)
    };
    let to_apply = if at_once { output.proposal.as_ref() } else { None };
    match to_apply {
        Some(proposal) if chosen(&proposal) => {
            reply.data["applied"] = testpion_ops::to_json(&apply(session, proposal.id.clone(), items)?)?
        }
        Some(_) => session.context.warn("Nothing applied: no item was ticked"),
        None => {
            if let Some(proposal) = &output.proposal {
                show::next_steps(session, proposal);
            }
        }
    }
    Ok(reply)
}

/// Writes the items and says how to take them back.
pub fn apply(session: &Session, id: String, items: Option<Vec<String>>) -> Result<Applied> {
    let applied = session.call::<ApplyProposal>(ApplyInput { id, items, dry_run: session.dry_run() })?;
    let what =
        format!("{} to {}", words::count(applied.items.len() as u64, "item"), applied.files.join(", "));
    session.say(if applied.dry_run {
        format!("Would apply {what}. Nothing was written (--dry-run).")
    } else {
        format!("Applied {what} · undo: testpion ai undo {}", applied.id)
    });
    Ok(applied)
}

fn choose_safer(session: &Session, id: &str, choices: &[String]) -> Result<()> {
    if choices.is_empty() {
        return Ok(());
    }
    if session.dry_run() {
        return Err(Error::config("--safer changes the proposal, so it has no --dry-run"));
    }
    let read = |choice: &String| {
        let (item, form) = choice.split_once('=').unwrap_or((choice, "1"));
        let position = form.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        Ok((item.to_owned(), position.ok_or_else(|| Error::config(format!("{choice} is not like i2=1")))?))
    };
    let choices = choices.iter().map(read).collect::<Result<_>>()?;
    session.call::<ChooseSafer>(SaferForms { proposal: id.to_owned(), shown: None, choices }).map(drop)
}

/// Text that is not JSON, such as a log, is taken as it is.
fn read_context(given: &str) -> Result<Value> {
    let text = match given.strip_prefix('@').map(std::path::Path::new) {
        Some(path) if path.metadata().is_ok_and(|file| file.len() > LARGEST_CONTEXT) => {
            return Err(Error::config(format!(
                "{} is larger than 100 MB, the most that a context may be",
                path.display()
            )));
        }
        Some(path) => {
            let read = std::fs::File::open(path)
                .and_then(|file| std::io::read_to_string(testpion_data::decoded(file)));
            read.map_err(|error| Error::io("read", path, error))?
        }
        None => given.to_owned(),
    };
    let is_meant_as_json =
        if given.starts_with('@') { given.ends_with(".json") } else { text.trim_start().starts_with('{') };
    match text.parse() {
        _ if text.trim().is_empty() => Err(Error::config(format!("--context {given} is empty"))),
        Err(error) if is_meant_as_json => Err(Error::config(format!("--context is not valid JSON: {error}"))),
        parsed => Ok(parsed.unwrap_or(Value::String(text))),
    }
}

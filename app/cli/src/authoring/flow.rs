//! The `flow` commands that read and edit a flow.

use clap::Subcommand;
use testpion_authoring::Severity;
use testpion_authoring::flow::FlowEdit;
use testpion_format::diff::{self, Change};
use testpion_format::step::read_keys;
use testpion_format::{Error, Result, Value, yaml};
use testpion_ops::authoring::{EditFlow, EditFlowInput, FlowInput, ReadFlow};

use crate::{Line, Reply, Session};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum FlowCommand {
    /// List a flow's steps, what each waits for and the variables that it provides
    Show { file: String },
    /// Change a flow as the designer does, keeping its comments
    #[command(
        after_help = "Example:\n  testpion flow edit checkout.yaml --op '{ op: connect, from: login, to: order }'"
    )]
    Edit {
        file: String,
        /// An edit, or a list of them, as JSON or YAML; may be repeated
        #[arg(long = "op", required = true, value_name = "EDIT")]
        edits: Vec<String>,
        /// Make the file if it does not exist
        #[arg(long)]
        create: bool,
    },
}

pub fn run_flow(command: FlowCommand, session: &Session) -> Result<Reply> {
    match command {
        FlowCommand::Show { file } => show(file, session),
        FlowCommand::Edit { file, edits, create } => {
            let edits = edits.iter().map(|text| read_edits(text)).collect::<Result<Vec<_>>>()?.concat();
            edit(EditFlowInput { file, edits, create, dry_run: session.dry_run() }, session)
        }
    }
}

fn show(file: String, session: &Session) -> Result<Reply> {
    let flow = session.call::<ReadFlow>(FlowInput { file })?;
    let heading = ["Step", "Type", "Waits for", "Provides"].map(|title| Line::new().dim(title)).into();
    let rows = flow.steps.iter().map(|step| {
        let branch = step.when.map(|when| format!(" ({when})")).unwrap_or_default();
        vec![
            Line::new().bold(&step.id),
            step.kind.into(),
            format!("{}{branch}", step.depends_on.join(", ")).into(),
            step.provides.join(", ").into(),
        ]
    });
    session.say(Line::table(std::iter::once(heading).chain(rows)));
    Reply::new(&flow)
}

fn read_edits(text: &str) -> Result<Vec<FlowEdit>> {
    let edits = match yaml::to_value(text) {
        Ok(list @ Value::Array(_)) => read_keys(&list),
        Ok(Value::String(name)) => read_keys(&serde_json::json!([{ "op": name }])),
        Ok(one) => read_keys(&one).map(|edit| vec![edit]),
        Err(error) => Err(error),
    };
    edits.map_err(|error| Error { location: None, ..error.context("--op") })
}

fn edit(input: EditFlowInput, session: &Session) -> Result<Reply> {
    let dry_run = input.dry_run;
    let edited = session.call::<EditFlow>(input)?;
    let [before, after] = &edited.texts;
    for line in diff::lines(before, after) {
        match line.change {
            Change::Removed => session.say(Line::new().bad(format!("- {}", line.text))),
            Change::Added => session.say(Line::new().good(format!("+ {}", line.text))),
            Change::Kept => {}
        }
    }
    for found in edited.problems.iter().filter(|found| found.severity != Severity::Info) {
        super::show(session, &edited.file, after, found);
    }
    session.say(match (edited.changed, dry_run) {
        (false, _) => format!("{} is that way already", edited.file),
        (true, true) => format!("{} was not changed (--dry-run)", edited.file),
        (true, false) => format!("Changed {}", edited.file),
    });
    Reply::new(&edited)
}

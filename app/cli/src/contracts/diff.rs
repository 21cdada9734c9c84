//! `openapi-diff`.

use clap::Args;
use testpion_format::Result;
use testpion_format::words::count;
use testpion_ops::ItemRef;
use testpion_ops::ai::{Task, TaskInput};
use testpion_ops::generate::contracts::{Change, Diff, DiffDefinitions, DiffInput, Level};
use testpion_report::Markdown;

use super::{listed, markdown_table};
use crate::ai::{AiFlags, carry_out};
use crate::{Line, Reply, Session};

const TESTS_SHOWN: usize = 3;
/// Of each level. A pull request's comment holds about this many rows.
const MARKDOWN_ROWS: usize = 200;

#[derive(Args)]
pub struct Arguments {
    /// The earlier version: a file, REF:FILE, or a git ref alone, such as main
    old: String,
    /// The later version, written in the same ways
    new: String,
    /// Fail when a change is breaking
    #[arg(long)]
    fail_on_breaking: bool,
    /// List only the breaking changes
    #[arg(long)]
    breaking_only: bool,
    /// Print Markdown
    #[arg(long)]
    markdown: bool,
    /// Then ask a model who is affected, and what must change
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    ai: AiFlags,
}

pub fn run(arguments: Arguments, session: &Session) -> Result<Reply> {
    let Arguments { old, new, fail_on_breaking, breaking_only, markdown, explain, ai } = arguments;
    let input = DiffInput { old: old.clone(), new: new.clone(), breaking_only, limit: Some(usize::MAX) };
    let diff = session.call::<DiffDefinitions>(input)?;
    if markdown {
        session.say(as_markdown(&diff));
    } else if session.is_human() {
        show(&diff, session);
    }
    let mut reply = Reply::new(&diff)?.failed_if(fail_on_breaking && diff.breaking_count > 0);
    if explain && diff.breaking_count + diff.non_breaking_count > 0 {
        let input = TaskInput {
            target: Some(ItemRef::Named(old)),
            ..ai.input(Task::ExplainApiChanges, session).about(ItemRef::Spec(new))
        };
        reply.data["explanation"] = carry_out(input, false, None, session)?.data;
    }
    Ok(reply)
}

fn touched(change: &Change) -> String {
    let first =
        listed(change.tests.iter().take(TESTS_SHOWN).map(|test| format!("{}#{}", test.file, test.id)));
    match change.test_count.saturating_sub(TESTS_SHOWN) {
        0 => first,
        more => format!("{first} and {}", count(more as u64, "other")),
    }
}

fn verdict(diff: &Diff) -> String {
    let operations = diff.operations;
    format!(
        "{}, and {} that break nobody. Operations: {} before, {} now, {} added, {} removed.",
        count(diff.breaking_count as u64, "breaking change"),
        diff.non_breaking_count,
        operations.old,
        operations.new,
        operations.added,
        operations.removed
    )
}

fn show(diff: &Diff, session: &Session) {
    for (title, changes) in [("Breaking", &diff.breaking), ("Not breaking", &diff.non_breaking)] {
        if changes.is_empty() {
            continue;
        }
        session.say(Line::new().bold(title));
        for group in changes.chunk_by(|one, other| one.operation == other.operation) {
            let mut lines = Line::from(format!(
                "  {}",
                if group[0].operation.is_empty() { "Every operation" } else { &group[0].operation }
            ));
            for change in group {
                lines = if change.level == Level::Breaking {
                    lines.bad("\n    ✗ ")
                } else {
                    lines.dim("\n    · ")
                };
                let part =
                    if change.part().is_empty() { String::new() } else { format!("{}: ", change.part()) };
                lines = lines.plain(part + change.message.as_str()).dim(format!(" [{}]", change.kind));
                if change.level == Level::Breaking && change.test_count > 0 {
                    lines = lines.dim(format!("\n      touches {}", touched(change)));
                }
            }
            session.say(lines);
        }
        session.say("");
    }
    let mark = if diff.breaking_count > 0 { Line::new().bad("✗") } else { Line::new().good("✓") };
    session.say(mark.plain(format!(" {}", verdict(diff))));
}

fn as_markdown(diff: &Diff) -> String {
    let mut text = format!("## API changes in {}\n\n{}\n", Markdown(&diff.new), verdict(diff));
    for (title, changes) in [("Breaking", &diff.breaking), ("Not breaking", &diff.non_breaking)] {
        let rows = changes
            .iter()
            .take(MARKDOWN_ROWS)
            .map(|change| [change.place.clone(), change.message.clone(), touched(change)]);
        if !changes.is_empty() {
            text += &format!(
                "\n### {title}\n\n{}",
                markdown_table(["Where", "Change", "Tests that it touches"], rows)
            );
        }
        if changes.len() > MARKDOWN_ROWS {
            text += &format!("\nAnd {} more.\n", changes.len() - MARKDOWN_ROWS);
        }
    }
    text
}

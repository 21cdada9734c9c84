//! Previews, answers and proposals in the terminal.

use testpion_assist::Preview;
use testpion_assist::proposal::{Change, Item, Level, Proposal, Status, Verdict};
use testpion_format::diff;
use testpion_format::words;
use testpion_ops::ai::TaskOutput;
use testpion_triage::Finding;

use crate::{Line, Session};

/// Whatever a task gave. A text answer has been streamed by now.
pub fn show(session: &Session, output: &TaskOutput) {
    if let Some(why) = &output.fallback {
        session.note(Line::new().dim(format!("note: {why}; made without AI")));
    }
    if let Some(preview) = &output.preview {
        return show_preview(session, preview);
    }
    if output.answer.is_some() {
        session.say("");
    }
    if let Some(line) = output.usage_line() {
        session.say(Line::new().dim(format!("{line} · AI-generated")));
    }
    match &output.proposal {
        Some(proposal) => {
            session.say("");
            show_proposal(session, proposal, false);
        }
        None => show_problems(session, &output.problems),
    }
}

pub fn show_preview(session: &Session, preview: &Preview) {
    session.say(Line::new().bold(format!("What will be sent — {}", preview.title)));
    let field = |name: &str, value: &dyn std::fmt::Display| {
        session.say(Line::new().dim(format!("  {name:<10}")).plain(value))
    };
    field("model", &preview.model_line());
    field("privacy", &preview.privacy);
    field("estimate", &preview.estimate_line());
    for section in &preview.sections {
        field("section", section);
    }
    field("masked", &preview.masked_line());
    for masked in &preview.masked {
        field("", masked);
    }
    if let Some(obstacle) = &preview.obstacle {
        field("refused", &obstacle.message);
    }
    session.say(format!("\n{}\n\nNothing was sent (--dry-run).", preview.transcript()));
}

pub fn show_proposal(session: &Session, proposal: &Proposal, with_diffs: bool) {
    let draft = &proposal.draft;
    let origin = match (&proposal.model, proposal.status) {
        (_, status @ (Status::Applied | Status::Discarded)) => status.to_string(),
        (Some(model), _) => format!("{model} · AI-generated, review before applying"),
        (None, _) => "made without AI".to_owned(),
    };
    session.say(
        Line::new()
            .bold(format!("Proposal {}", proposal.id))
            .plain(format!(" · {} · {origin}", words::count(draft.items.len() as u64, "item"))),
    );
    if !draft.summary.is_empty() {
        session.say(format!("  {}", draft.summary));
    }
    for note in &draft.notes {
        session.say(Line::new().dim(format!("  note: {note}")));
    }
    for finding in &draft.findings {
        show_finding(session, finding);
    }
    for item in &draft.items {
        show_item(session, item, with_diffs);
    }
    show_problems(session, &proposal.problems);
}

pub fn show_finding(session: &Session, finding: &Finding) {
    session.say(Line::new().bold(format!("  {}", finding.title)).dim(format!(" · {}", finding.byline())));
    for line in finding.lines() {
        session.say(format!("    - {line}"));
    }
    session.say(indented(&finding.explanation, 4));
}

fn show_item(session: &Session, item: &Item, with_diff: bool) {
    const UNDER_TITLE: usize = 8;
    session.say(
        Line::new()
            .plain(if item.ticked { "  [x] " } else { "  [ ] " })
            .bold(&item.id)
            .plain(format!("  {}", item.title)),
    );
    session.say(Line::from(" ".repeat(UNDER_TITLE)).then(verdict(&item.verdict)));
    for detail in &item.details {
        session.say(Line::new().dim(indented(detail, UNDER_TITLE)));
    }
    for (number, form) in (1..).zip(&item.safer) {
        session.say(
            Line::new()
                .dim(indented(&format!("safer (--safer {}={number}): {}", item.id, form.title), UNDER_TITLE)),
        );
    }
    match (&item.diff, &item.change) {
        (Some(diff), _) if with_diff => {
            for line in diff::lines(&diff.before, &diff.after) {
                let text = indented(&format!("{} {}", line.change, line.text), UNDER_TITLE);
                session.say(match line.change {
                    diff::Change::Added => Line::new().good(text),
                    diff::Change::Removed => Line::new().bad(text),
                    diff::Change::Kept => Line::new().dim(text),
                });
            }
        }
        (_, Change::AddCheck { .. }) => {}
        (_, change) => {
            if let Some(text) = &change.text() {
                session.say(indented(text, UNDER_TITLE));
            }
        }
    }
}

fn verdict(verdict: &Verdict) -> Line {
    match verdict.level {
        Level::Verified => Line::new().good("✓ "),
        Level::Caution | Level::MayHide => Line::new().caution("! "),
        Level::Failed => Line::new().bad("✗ "),
    }
    .plain(&verdict.text)
}

fn show_problems(session: &Session, problems: &[String]) {
    if !problems.is_empty() {
        session.say(Line::new().bad("Still wrong after the repairs:"));
        for problem in problems {
            session.say(format!("  - {problem}"));
        }
    }
}

pub(super) fn next_steps(session: &Session, proposal: &Proposal) {
    if session.context.workspace_if_any().is_some()
        && proposal.draft.items.iter().any(|item| item.change.path().is_some())
    {
        session.say(format!("\nApply: testpion ai apply {0} · diffs: testpion ai proposals --id {0} · discard: testpion ai discard {0}", proposal.id));
    }
}

pub(super) fn proposal_table(proposals: &[Proposal]) -> Line {
    Line::table(proposals.iter().map(|proposal| {
        let items = words::count(proposal.draft.items.len() as u64, "item");
        let about = proposal.item.as_ref().map(ToString::to_string).unwrap_or_default();
        vec![
            Line::new().bold(&proposal.id),
            proposal.status.to_string().into(),
            (&proposal.title).into(),
            items.into(),
            Line::new().dim(about),
        ]
    }))
}

fn indented(text: &str, width: usize) -> String {
    text.trim_end().lines().map(|line| format!("{:width$}{line}", "")).collect::<Vec<_>>().join("\n")
}

//! The scorecard of triage, by rules alone and with the configured model.

use clap::Args;
use testpion_format::Result;
use testpion_ops::ai::{Task, TaskInput};
use testpion_scorecard::{Scorecard, ScorecardInput, Set, scorecard};

use crate::ai::AiFlags;
use crate::{Line, Reply, Session};

#[derive(Args)]
pub struct Arguments {
    /// first (the rules were developed against it) or second (written after them) [default: both]
    #[arg(long)]
    set: Option<Set>,
    /// Take every N-th scenario, for a slow model
    #[arg(long, default_value_t = 1, value_name = "N")]
    every: usize,
    #[command(flatten)]
    ai: AiFlags,
}

pub fn run(arguments: Arguments, session: &Session) -> Result<Reply> {
    let with_model = arguments.ai.input(Task::TriageRun, session);
    if with_model.dry_run {
        return Err(testpion_format::Error::config("`ai scorecard` has no --dry-run, so nothing was done"));
    }
    let mut cards = Vec::new();
    for set in arguments.set.map_or(vec![Set::First, Set::Second], |set| vec![set]) {
        let by_rules = TaskInput { no_ai: true, ..with_model.clone() };
        for model in [by_rules].into_iter().chain((!with_model.no_ai).then(|| with_model.clone())) {
            let card = scorecard(&session.context, &ScorecardInput { set, every: arguments.every, model })?;
            session.terminal.end_progress();
            cards.extend(card.filter(|card| card.total > 0).inspect(|card| show(session, card)));
            if session.context.cancel.is_cancelled() {
                return Err(testpion_format::Error::cancelled());
            }
        }
    }
    Ok(Reply::new(&serde_json::json!({ "scorecards": cards }))?
        .failed_if(cards.iter().any(|card| card.regressions_hidden > 0)))
}

fn show(session: &Session, card: &Scorecard) {
    session.say(Line::new().bold(format!(
        "The {} set, {}",
        card.set,
        card.model.as_deref().unwrap_or("by rules alone")
    )));
    let share = 100.0 * card.right as f64 / card.total.max(1) as f64;
    session.say(format!("  right cause         {} of {} ({share:.0}%)", card.right, card.total));
    session.say(format!("  fixes turned green  {} of {}", card.turned_green, card.fixed));
    session.say(format!("  regressions hidden  {}", card.regressions_hidden));
    for score in &card.scenarios {
        if score.found != score.expected {
            let (expected, found) = (score.expected.join(", "), score.found.join(", "));
            session.say(
                Line::new()
                    .caution("  missed     ")
                    .plain(format!("{}: {expected}, not {found}", score.name)),
            );
        }
        if score.hid_regression {
            session.say(Line::new().bad("  hidden     ").plain(&score.name));
        } else if score.fixed && !score.turned_green {
            session.say(Line::new().caution("  still red  ").plain(&score.name));
        }
    }
    session.say("");
}

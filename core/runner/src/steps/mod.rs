//! Carries out one step, whatever its type.
//!
//! A [`StepTask`] is one step whose turn has come. It makes [`Attempt`]s under a [`Policy`], and they
//! fill in its [`Report`]. Test files, collections, Send and the [`crate::Driver`] all come this way.

pub mod ai;
mod attempt;
mod blocks;
mod checks;
pub(crate) mod http;
mod loops;
mod policy;
pub mod protocol;
mod report;
pub(crate) mod scripts;
mod status;
pub(crate) mod sub_flow;
mod task;

pub(crate) use attempt::Attempt;
pub(crate) use checks::QuickBelow;
pub(crate) use policy::{Policy, Turn};
pub use report::Report;
pub use scripts::is_file as is_script_file;
pub(crate) use sub_flow::masked_output;
pub(crate) use task::StepTask;
use testpion_format::result::TestResult;
use testpion_format::step::block::Block;
use testpion_format::step::http::is_read_only;
use testpion_format::step::{Action, Step};
use testpion_format::{Error, ErrorKind, Remedy, Result};

use crate::load::Source;
use crate::run::Run;

const MAX_LOG_LINES: usize = 1_000;

/// The production guard. `what` names a request that changes data, such as `POST /orders`.
pub(crate) fn guard(run: &Run, what: impl FnOnce() -> String) -> Result<()> {
    if !run.plan.environment.is_guarded() {
        return Ok(());
    }
    let environment = run.plan.environment.name.as_deref().unwrap_or("the environment");
    let message =
        format!("needs confirmation: {} changes data, and {environment} is marked as production", what());
    let hint = "add --allow-production, or `safe: true` to a step that changes nothing";
    Err(Error::new(ErrorKind::NeedsConfirmation, message).hint(hint).remedy(Remedy::AllowProduction))
}

/// Whether `skip` leaves the step out whatever the variables are.
pub(crate) fn is_always_skipped(step: &Step) -> bool {
    step.skip.as_ref().is_some_and(|reason| !reason.contains("{{"))
}

/// Whether the guard may stop the step, as far as can be told without running it.
pub(crate) fn may_change_data(run: &Run, source: &Source, step: &Step, depth: usize) -> bool {
    let action_may = match &step.action {
        Action::Block(Block::Flow(flow)) if depth < sub_flow::MAX_DEPTH => {
            match sub_flow::find(run, source.folder(), &flow.file) {
                Ok(path) => {
                    let inner = run.source(&path);
                    inner.steps().iter().any(|step| may_change_data(run, &inner, step, depth + 1))
                }
                Err(_) => flow.file.contains("{{"),
            }
        }
        other => action_may_change_data(other),
    };
    !is_always_skipped(step)
        && !step.safe
        && (action_may
            || step.pre_request_script.iter().chain(&step.test_script).any(|code| code_may_change_data(code)))
}

/// As [`may_change_data`], without looking into sub-flows.
pub(crate) fn action_may_change_data(action: &Action) -> bool {
    match action {
        Action::Http(request) => !is_read_only(&request.method),
        Action::Protocol(action) => protocol::may_change_data(action),
        Action::Ai(action) => ai::may_change_data(action),
        Action::Block(Block::Script(block)) => code_may_change_data(&block.script),
        Action::Block(_) | Action::Invalid(_) => false,
    }
}

/// A script can send any request, or change the method of its own.
pub(crate) fn code_may_change_data(code: &str) -> bool {
    ["sendRequest", "send_request", "runRequest", "axios", ".method"].iter().any(|word| code.contains(word))
        || scripts::is_file(code)
}

/// Adds the tokens and cost of a part to those of the whole.
fn add_usage(whole: &mut TestResult, part: &TestResult) {
    if let Some(tokens) = part.tokens {
        *whole.tokens.get_or_insert_default() += tokens;
    }
    if let Some(cost) = part.cost_usd {
        *whole.cost_usd.get_or_insert_default() += cost;
    }
}

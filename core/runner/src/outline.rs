//! What a flow would do, as far as can be told without running it.

use std::sync::Arc;

use testpion_format::step::block::Block;
use testpion_format::step::protocol::ProtocolAction;
use testpion_format::step::{Action, Step};
use testpion_format::{Error, template};
use testpion_script::Dialect;

use crate::collection::SavedRequest;
use crate::load::Source;
use crate::run::Run;
use crate::steps::{self, sub_flow};
use crate::variables::{FileVariables, StepVariables};

/// One step of a flow, or of a file that it runs or waits for.
pub struct OutlinedStep {
    /// As an [`crate::Observer`] is told it.
    pub name: String,
    pub is_request: bool,
    /// Where it sends, with the variables that are known at the start filled in.
    pub address: Option<String>,
    pub changes_data: bool,
    pub calls_model: bool,
    /// Why it cannot run.
    pub error: Option<Error>,
}

pub(crate) fn of_source(run: &Run, source: &Source, depth: usize, outline: &mut Vec<OutlinedStep>) {
    let variables = FileVariables { defaults: source.defaults.clone(), ..run.file_variables() };
    for step in source.steps().iter().filter(|step| !steps::is_always_skipped(step)) {
        let changes_data = steps::may_change_data(run, source, step, depth);
        outline.push(OutlinedStep { changes_data, ..of_step(step, variables.clone()) });
        if let Action::Block(Block::Flow(flow)) = &step.action
            && depth < sub_flow::MAX_DEPTH
            && let Ok(path) = sub_flow::find(run, source.folder(), &flow.file)
        {
            of_source(run, &run.source(&path), depth + 1, outline);
        }
    }
}

pub(crate) fn of_request(run: &Run, request: &SavedRequest) -> OutlinedStep {
    let variables = FileVariables { defaults: Arc::clone(&request.variables), ..run.file_variables() };
    OutlinedStep {
        name: request.path.clone(),
        changes_data: request.may_change_data(),
        ..of_step(request.step(), variables)
    }
}

fn of_step(step: &Step, variables: FileVariables) -> OutlinedStep {
    let written = match &step.action {
        Action::Http(request) => Some(&request.url),
        Action::Protocol(action) => match &**action {
            ProtocolAction::GraphQl(step) => Some(&step.url),
            ProtocolAction::Grpc(step) => Some(&step.target),
            ProtocolAction::WebSocket(step) => Some(&step.url),
            ProtocolAction::SocketIo(step) => Some(&step.url),
            ProtocolAction::Mqtt(step) => Some(&step.url),
            ProtocolAction::Mcp(_) => None,
        },
        Action::Ai(_) | Action::Block(_) | Action::Invalid(_) => None,
    };
    // In Postman's dialect a name that is not set yet stays as it is written.
    let variables = StepVariables::new(variables, &step.vars, None, Dialect::Postman);
    OutlinedStep {
        name: step.name.clone(),
        is_request: !matches!(step.action, Action::Block(_)),
        address: written.and_then(|written| Some(template::text(written, &variables).ok()?.into_owned())),
        changes_data: false,
        calls_model: matches!(step.action, Action::Ai(_))
            || step.assertions.iter().any(|check| check.is_scored()),
        error: if let Action::Invalid(error) = &step.action { Some(error.clone()) } else { None },
    }
}

//! Trying a proposal on a fresh response.

use std::sync::Arc;

use testpion_assist::deciding::verify_again;
use testpion_assist::material::Material;
use testpion_assist::proposal::Proposal;
use testpion_assist::verify::Responses;
use testpion_checks::Subject;
use testpion_format::{Error, Result};

use super::TaskInput;
use crate::collections::{SendInput, SendRequest};
use crate::run::{RunRequest, RunTests};
use crate::{Context, ItemRef};

/// A proposal to try again, under the production guard.
pub struct RunNowInput {
    pub proposal: String,
    /// What the proposal was made from.
    pub task: TaskInput,
}

pub(super) fn ai_run_now(context: &Context, RunNowInput { proposal, task }: RunNowInput) -> Result<Proposal> {
    let before = Material::gather(context, &task)?;
    let (environment, draft) = (task.environment, task.draft.as_deref().cloned().map(Box::new));
    let mut after = match &before.place {
        Some(place) if !place.is_saved_request() => {
            let request = RunRequest {
                paths: vec![place.file.clone()],
                steps: vec![place.id.clone()],
                environment,
                ..RunRequest::default()
            };
            context.call::<RunTests>(request)?;
            Material::gather(context, &TaskInput::default().about(ItemRef::step(&place.file, &place.id)))?
                .responses
        }
        place => {
            let (collection, request) = place.clone().map(|place| (place.file, place.id)).unzip();
            let sent = context.call::<SendRequest>(SendInput { collection, request, draft, environment })?;
            let exchange = sent.result.exchange.as_deref();
            let whole = sent.live.and_then(|live| live.subject).map(Arc::unwrap_or_clone);
            let is_cut = whole.is_none()
                && sent
                    .result
                    .response()
                    .and_then(|response| response.body.as_ref())
                    .is_some_and(|body| body.cut);
            let current = whole.or_else(|| Subject::from_exchange(exchange?));
            let no_answer =
                || sent.result.error.clone().unwrap_or_else(|| Error::config("the request got no response"));
            Responses { current: Some(current.ok_or_else(no_answer)?), previous: None, is_cut }
        }
    };
    after.previous = if before.responses.is_cut { None } else { before.responses.current };
    verify_again(context, &proposal, after)
}

//! Asking the user, through the client and never through the agent.

use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequestParams, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationSchema, InputRequest, InputRequiredResult, ProtocolVersion,
};
use rmcp::service::RequestContext;
use serde::Deserialize;
use testpion_format::{Error, ErrorKind, Result};
use testpion_store::ContentHash;

const KEY: &str = "confirm";

pub enum Consent {
    Given,
    /// The client is to ask, then call again with the answer.
    Pending(InputRequiredResult),
}

pub async fn ask(
    question: String,
    call: &CallToolRequestParams,
    request: &RequestContext<RoleServer>,
) -> Result<Consent> {
    let can_ask = request
        .client_capabilities()
        .and_then(|client| client.elicitation)
        .is_some_and(|ways| ways.supports_form());
    if !can_ask {
        let error = Error::new(
            ErrorKind::NeedsConfirmation,
            format!("the user must confirm this, and this client cannot ask: {question}"),
        );
        return Err(error.hint(
            "The user can do it in the window or the terminal, or start the server with --no-confirm.",
        ));
    }
    // An answer counts only for the question that was shown.
    let asked = ContentHash::of(&question).to_string();
    let form = ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: question,
        requested_schema: ElicitationSchema::new(Default::default()),
    };
    let answer = if request
        .protocol_version()
        .is_some_and(|version| version.as_str() >= ProtocolVersion::NO_INITIALIZE.as_str())
    {
        match call.input_responses.as_ref().and_then(|answers| answers.get(KEY)) {
            Some(answer) if call.request_state.as_ref() == Some(&asked) => {
                ElicitResult::deserialize(answer).ok()
            }
            _ => {
                let questions =
                    [(KEY.to_owned(), InputRequest::Elicitation(ElicitRequest::new(form)))].into();
                return Ok(Consent::Pending(InputRequiredResult::new(Some(questions), Some(asked))));
            }
        }
    } else {
        request.peer.create_elicitation(form).await.ok()
    };
    match answer.map(|answer| answer.action) {
        Some(ElicitationAction::Accept) => Ok(Consent::Given),
        _ => Err(Error::new(ErrorKind::Refused, "the user did not agree, so nothing was done")),
    }
}

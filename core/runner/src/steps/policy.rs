//! Every point at which a collection's request, which follows Newman, lives otherwise than a test
//! file's step. Its scripts and variables also speak Postman's dialect, and no status fails it unchecked.

use std::borrow::Cow;

use testpion_format::collection::postman_auth;
use testpion_format::result::RecordedRequest;
use testpion_format::step::Action;
use testpion_format::step::block::Scope;
use testpion_format::template::Variables;
use testpion_format::{Error, ErrorKind, Result};
use testpion_script::{Dialect, Request, Session};
use testpion_script::{Outcome, ScriptJob, Services};

use crate::collection::unsigned::Unsigned;
use crate::collection::{SavedRequest, wire};

/// Whose rules a step follows.
#[derive(Clone, Copy)]
pub enum Policy<'a> {
    Native,
    Newman(&'a Turn<'a>),
}

/// One turn of a saved request in a pass through its collection.
pub struct Turn<'a> {
    pub request: &'a SavedRequest,
    /// The run of the collection that it belongs to.
    pub asked: &'a crate::collection::CollectionRun,
    /// The turn whose script started this one.
    pub caller: Option<&'a Turn<'a>>,
    /// The context in which the collection's scripts share their globals. Without one they share none.
    pub session: Option<&'a Session>,
    /// From 0.
    pub iteration: u64,
    pub iteration_count: u64,
}

impl Turn<'_> {
    pub async fn run_scripts(&self, job: ScriptJob, services: &dyn Services) -> Outcome {
        match self.session {
            Some(session) => session.run(job, services).await,
            None => testpion_script::run(job, services).await,
        }
    }
}

impl Policy<'_> {
    pub fn dialect(self) -> Dialect {
        match self {
            Self::Native => Dialect::Native,
            Self::Newman(_) => Dialect::Postman,
        }
    }

    /// What a pre-request script sees as the request. In a collection, every protocol shows its address
    /// and headers there, so that a folder's script can sign all its requests.
    pub fn request_of(self, action: &Action) -> Option<Request> {
        match (action, self) {
            (Action::Http(request), _) => Some(Request::from(&**request)),
            (_, Self::Newman(turn)) => Some(Request::from(&turn.request.protocol_as_http())),
            (_, Self::Native) => None,
        }
    }

    /// What a test script sees as the request. In Postman, that has its auth, and a body that was not sent.
    pub fn request_sent(self, recorded: &RecordedRequest) -> Request {
        let mut sent = Request::from(recorded);
        if let Self::Newman(turn) = self
            && let Action::Http(saved) = &turn.request.step().action
        {
            sent.auth = postman_auth::write(&saved.auth);
            if saved.settings.prune_body && sent.body.is_none() {
                sent.body = Request::from(&**saved).body;
            }
        }
        sent
    }

    /// Takes over what a script did to that request.
    pub fn change(self, action: &mut Action, changed: Request) {
        if let Action::Http(request) = action {
            changed.apply(request, self.dialect());
        } else if let (Action::Protocol(_), Self::Newman(turn)) = (&action, self) {
            *action = turn.request.changed_protocol(changed);
        }
    }

    pub fn before_sending(
        self,
        action: &mut Cow<Action>,
        variables: &dyn Variables,
    ) -> Result<Option<Unsigned>> {
        let Self::Newman(turn) = self else { return Ok(None) };
        let Action::Http(request) = action.to_mut() else { return Ok(None) };
        wire::adjust(turn, request, variables)
    }

    /// Newman runs test scripts after a network fault too, and collections use that to try again.
    pub fn tests_without_response(self) -> bool {
        matches!(self, Self::Newman(_))
    }

    /// Newman counts a script's request that gets no response as a failure, even if the script handles it.
    pub fn fails_with_script_request(self, error: &Error) -> bool {
        matches!(self, Self::Newman(_)) && (error.kind.is_transport() || error.kind == ErrorKind::Config)
    }

    /// Where an `extract` writes. A saved request is often sent alone, so its values must outlast the run.
    pub fn extract_scope(self) -> Scope {
        match self {
            Self::Native => Scope::Run,
            Self::Newman(_) => Scope::Environment,
        }
    }
}

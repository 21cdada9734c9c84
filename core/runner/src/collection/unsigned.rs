//! Auth that cannot be made. As in Newman, the request goes out without it: a login often inherits a
//! signature whose key it has yet to fetch.

use testpion_format::step::http::{Auth, HttpRequest};
use testpion_format::template::{self, Variables};
use testpion_format::{Error, ErrorKind, Result};

use crate::steps::{Report, Turn};

/// The statuses with which a server asks for credentials.
const REFUSALS: [u16; 2] = [401, 403];

/// Why a request has no credentials.
pub struct Unsigned(Error);

impl Unsigned {
    /// Takes such auth off the request. One that is sent alone is refused, since someone is there to mend it.
    pub fn take(turn: &Turn, request: &mut HttpRequest, variables: &dyn Variables) -> Result<Option<Self>> {
        let has_none = matches!(request.auth, Auth::None | Auth::Inherit);
        let fault = match &request.auth {
            _ if has_none => turn.request.unusable_auth.clone(),
            Auth::Jwt(jwt) if template::text(&jwt.secret, variables)?.is_empty() => {
                Some(Error::config("JWT auth needs a secret or a private key"))
            }
            _ => testpion_http::signing_fault(request, variables),
        };
        match fault {
            None => Ok(None),
            Some(fault) if turn.asked.is_lone || fault.kind == ErrorKind::UnresolvedVariable => Err(fault),
            Some(fault) => {
                request.auth = Auth::None;
                Ok(Some(Self(fault)))
            }
        }
    }

    pub fn warn(&self, report: &mut Report) {
        report.result.metadata.logs.push(format!("warn: sent without credentials: {}", self.0.message));
    }

    /// A test that expects a refusal must not pass merely because its credentials never went out.
    pub fn require_accepted(self, report: &Report) -> Result<()> {
        match report.subject.as_ref().map(|subject| subject.status) {
            Some(status) if REFUSALS.contains(&status) => {
                Err(self.0.context(format!("sent without credentials, and answered with {status}")))
            }
            _ => Ok(()),
        }
    }
}

//! NTLM version 2, which proves an account to one connection in two more round trips.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{CONNECTION, WWW_AUTHENTICATE};
use http::{HeaderMap, StatusCode, Version};
use ntlmclient::{Credentials, Flags, NegotiateMessage};
use parking_lot::Mutex;
use testpion_format::step::http::Ntlm;
use testpion_format::{Error, ErrorKind, Result};
use url::{Origin, Url};

use super::authorize;
use crate::prepare::Message;
use crate::transport::Route;

/// The protocol gives the length of each field 16 bits, and our answer repeats the server's.
const MAX_FIELD_BYTES: usize = 16_000;
const PATIENCE: Duration = Duration::from_millis(500);
/// Many servers close a connection after five idle seconds, and finding that out would cost `PATIENCE`.
const LONGEST_IDLE: Duration = Duration::from_secs(4);
const MAX_FREE: usize = 64;

/// One request's way through the handshake.
#[derive(Clone)]
pub(crate) struct Handshake {
    account: Ntlm,
    /// The requests of one owner sign in once, as in Newman.
    owner: Option<usize>,
    has_negotiated: bool,
    /// Not shared, since the server takes all that comes over it for the account's.
    connection: OnceLock<Result<(Holder, reqwest::Client)>>,
}

/// What a request must have in common with an earlier one to take its connection over.
#[derive(Clone, PartialEq)]
struct Holder {
    owner: Option<usize>,
    account: Ntlm,
    origin: Origin,
    route: Route,
}

/// The connections that a server has accepted and no request is using, with when each came free.
#[derive(Default)]
pub(crate) struct SignedIn(Mutex<Vec<(Holder, reqwest::Client, Instant)>>);

impl Handshake {
    pub fn new(mut account: Ntlm, owner: Option<usize>) -> Result<Self> {
        let Ntlm { username, password, domain, workstation, .. } = &account;
        if [username, password, domain, workstation].iter().any(|text| text.len() > MAX_FIELD_BYTES) {
            return Err(Error::limit("the NTLM account's name or password is too long"));
        }
        let named = username
            .split_once('\\')
            .or_else(|| username.split_once('@').map(|(user, domain)| (domain, user)));
        if domain.is_empty()
            && let Some((domain, user)) = named
        {
            (account.domain, account.username) = (domain.to_owned(), user.to_owned());
        }
        Ok(Self { account, owner, has_negotiated: false, connection: OnceLock::new() })
    }

    pub fn connection(
        &self,
        url: &Url,
        route: &Route,
        signed_in: &SignedIn,
        connect: impl FnOnce() -> Result<reqwest::Client>,
    ) -> Result<&reqwest::Client> {
        let own = self.connection.get_or_init(|| {
            let (account, route) = (self.account.clone(), route.clone());
            let holder = Holder { owner: self.owner, account, origin: url.origin(), route };
            let mut free = signed_in.0.lock();
            free.retain(|(.., since)| since.elapsed() < LONGEST_IDLE);
            let earlier = free.iter().position(|(other, ..)| *other == holder).map(|at| free.remove(at).1);
            Ok((holder, earlier.map_or_else(connect, Ok)?))
        });
        own.as_ref().map(|(_, connection)| connection).map_err(Error::clone)
    }

    /// Leaves the connection to the owner's next request. All of `response` has been read.
    pub fn finish(&mut self, response: &reqwest::Response, signed_in: &SignedIn) {
        let closes = response.version() == Version::HTTP_10
            || response
                .headers()
                .get(CONNECTION)
                .is_some_and(|how| how.as_bytes().eq_ignore_ascii_case(b"close"));
        let is_reusable = self.owner.is_some() && !closes && response.status() != StatusCode::UNAUTHORIZED;
        if is_reusable && let Some(Ok((holder, connection))) = self.connection.take() {
            let mut free = signed_in.0.lock();
            if free.len() == MAX_FREE {
                free.remove(0);
            }
            free.push((holder, connection, Instant::now()));
        }
    }

    pub fn can_answer(&self, challenge: &HeaderMap) -> bool {
        !self.account.disable_retry_request && offer(challenge).is_some()
    }

    /// Answers the server's last 401. True while there is more to say.
    pub fn answer(&mut self, message: &mut Message, challenge: Option<&HeaderMap>) -> Result<bool> {
        let Some(offer) = challenge.and_then(offer) else {
            self.has_negotiated = false;
            return Ok(true);
        };
        let flags = Flags::NEGOTIATE_UNICODE
            | Flags::REQUEST_TARGET
            | Flags::NEGOTIATE_NTLM
            | Flags::NEGOTIATE_ALWAYS_SIGN
            | Flags::NEGOTIATE_NTLM2_KEY;
        let is_last = std::mem::replace(&mut self.has_negotiated, true);
        let answer = if is_last {
            let (nonce, target) = read_challenge(offer).ok_or_else(|| {
                Error::new(ErrorKind::Auth, "the server sent no NTLM challenge that can be read")
            })?;
            let Ntlm { username, password, domain, workstation, .. } = self.account.clone();
            let credentials = Credentials { username, password, domain };
            ntlmclient::respond_challenge_ntlm_v2(nonce, &target, ntlmclient::get_ntlm_time(), &credentials)
                .to_message(&credentials, &workstation, flags)
        } else {
            ntlmclient::Message::Negotiate(NegotiateMessage {
                flags,
                supplied_domain: String::new(),
                supplied_workstation: String::new(),
                os_version: Default::default(),
            })
        };
        let bytes =
            answer.to_bytes().map_err(|error| Error::config(format!("cannot answer with NTLM: {error}")))?;
        authorize(message, &format!("NTLM {}", BASE64_STANDARD.encode(bytes)))?;
        Ok(!is_last)
    }
}

/// What follows the word NTLM in a 401's head.
fn offer(headers: &HeaderMap) -> Option<&str> {
    let lines = headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(',')).find_map(|offer| {
        let (scheme, rest) = offer.trim().split_at_checked("NTLM".len())?;
        scheme.eq_ignore_ascii_case("NTLM").then_some(rest.trim())
    })
}

/// The server's nonce and its description of itself. The library's reader panics on a damaged message.
fn read_challenge(offer: &str) -> Option<([u8; 8], Vec<u8>)> {
    let bytes = BASE64_STANDARD.decode(offer).ok()?;
    let nonce = bytes.get(24..32)?.try_into().ok()?;
    let Some(&[low, high, _, _, a, b, c, d]) = bytes.get(40..48) else { return Some((nonce, Vec::new())) };
    let (length, start) = (usize::from(u16::from_le_bytes([low, high])), u32::from_le_bytes([a, b, c, d]));
    let target = bytes.get(start as usize..)?.get(..length)?;
    (length <= MAX_FIELD_BYTES).then(|| (nonce, target.to_vec()))
}

/// Holds back every connection but the first. The HTTP client would else open a second one whenever
/// the first is a moment late in coming free, and the server would not know the handshake there.
#[derive(Clone)]
pub(crate) struct Reluctant<S> {
    connector: S,
    has_connected: Arc<AtomicBool>,
}

impl<S> Reluctant<S> {
    pub fn new(connector: S) -> Self {
        Self { connector, has_connected: Arc::default() }
    }
}

impl<S: tower::Service<R, Future: Send + 'static>, R> tower::Service<R> for Reluctant<S> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = Pin<Box<dyn Future<Output = std::result::Result<S::Response, S::Error>> + Send>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<std::result::Result<(), S::Error>> {
        self.connector.poll_ready(context)
    }

    fn call(&mut self, target: R) -> Self::Future {
        let is_second = self.has_connected.swap(true, Ordering::Relaxed);
        let connecting = self.connector.call(target);
        Box::pin(async move {
            if is_second {
                tokio::time::sleep(PATIENCE).await;
            }
            connecting.await
        })
    }
}

//! Sends a prepared request: retries, redirects, challenges and cookies, and the record of it all.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, SET_COOKIE, TRANSFER_ENCODING};
use http::{HeaderMap, Method, StatusCode};
use jiff::Timestamp;
use parking_lot::Mutex;
use reqwest::Response;
use reqwest::tls::TlsInfo;
use testpion_checks::{Body, Subject};
use testpion_files::Files;
use testpion_format::duration::as_millis;
use testpion_format::result::{Exchange, Headers, RecordedBody, RecordedRequest, RecordedResponse, Redirect};
use testpion_format::step::http::Settings;
use testpion_format::template::Variables;
use testpion_format::{Error, ErrorKind, Result};
use testpion_privacy::Masker;

use crate::auth::{Browser, Challenges, Proof, SignedIn, Tokens};
use crate::certificates::Certificates;
use crate::decode::{Received, decode};
use crate::detour::{self, PeerCertificate};
use crate::direct::Direct;
use crate::fault::{fault, is_unsent, server};
use crate::identity::Identity;
use crate::prepare::{Framing, Message, Prepared, add_cookie};
use crate::reach::{Reach, out_of_reach};
use crate::timing::Marks;
use crate::transport::{Pools, Route, Version, one_connection};
use crate::upload::Upload;
use crate::{Jar, Tap, redirect, tls};

const DEFAULT_MAX_REDIRECTS: u32 = 10;
/// Of a request that keeps losing its place on a connection that the server retires.
pub const MAX_REPEATS: usize = 20;
const DEFAULT_RETRY_DELAY: Duration = Duration::from_millis(200);

/// What holds for every request of a client, unless the request says otherwise.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Accepts any TLS certificate.
    pub insecure: bool,
    pub proxy: Option<String>,
    /// Newman has no other version, and tests that were written for it look for its headers.
    pub http1_only: bool,
    /// Files: more authorities to trust, a client certificate, and its key.
    pub ca_path: Option<PathBuf>,
    pub cert_path: Option<PathBuf>,
    pub key_path: Option<PathBuf>,
    /// Of that key.
    pub passphrase: Option<String>,
    /// Client certificates for certain addresses, which come before that one.
    pub certificates: Certificates,
    /// Where a person signs in for OAuth 2's code flow. With none, that flow is an error.
    pub browser: Option<Browser>,
    /// The uploads and certificates that requests may name.
    pub files: Files,
    /// Knows the secrets that no redirect may take to another origin.
    pub masker: Masker,
    /// Set when a person watches the request as it goes.
    pub tap: Option<Tap>,
    pub reach: Reach,
    /// Uvicorn closes a connection after a 500 without saying so, and the next write on it would be lost. So only
    /// a load test keeps such a connection, since it would otherwise run out of ports.
    pub reuses_after_crash: bool,
}

/// Keeps connections and OAuth 2 tokens for reuse.
pub struct Client {
    defaults: Route,
    certificates: Certificates,
    pools: Pools,
    direct: Direct,
    files: Files,
    masker: Masker,
    tap: Option<Tap>,
    reach: Reach,
    /// The names that were looked up and found to be within reach.
    reachable: Mutex<Vec<String>>,
    pub(crate) tokens: Tokens,
    pub(crate) challenges: Challenges,
    signed_in: SignedIn,
    /// The certificate last seen, with its expiry, to spare parsing it for each response.
    certificate: Mutex<(Vec<u8>, Option<Timestamp>)>,
}

/// What became of a request.
pub struct Sent {
    /// The request as first sent, and as much of the last response as arrived. Not masked. The headers
    /// and body of a whole response are in `subject` alone, since most are never recorded.
    pub exchange: Exchange,
    pub subject: Result<Subject>,
    /// The credentials that were used, for masking.
    pub secrets: Vec<String>,
    /// Whether a response put cookies into the jar.
    pub set_cookies: bool,
}

/// A request and its record, while it is under way.
#[derive(Default)]
pub struct Opened {
    pub exchange: Exchange,
    pub secrets: Vec<String>,
    pub set_cookies: bool,
}

impl Client {
    pub fn new(options: Options) -> Self {
        let Options {
            insecure,
            proxy,
            http1_only,
            ca_path,
            cert_path,
            key_path,
            passphrase,
            certificates,
            browser,
            files,
            masker,
            tap,
            reach,
            reuses_after_crash,
        } = options;
        let [ca_path, cert_path, key_path] = [ca_path, cert_path, key_path]
            .map(|path| path.map(|path| std::path::absolute(&path).unwrap_or(path)));
        let passphrase = passphrase.unwrap_or_default();
        let identity = cert_path.map(|certificate| Identity { certificate, key: key_path, passphrase });
        let tls = tls::Tls { insecure, authorities: ca_path, identity, ..Default::default() };
        Self {
            defaults: Route { tls, proxy, version: http1_only.then_some(Version::Http1), ..Route::default() },
            certificates,
            pools: Pools::default(),
            direct: Direct::new(reuses_after_crash),
            files,
            masker,
            tap,
            reach,
            reachable: Mutex::default(),
            tokens: Tokens::new(browser),
            challenges: Challenges::default(),
            signed_in: SignedIn::default(),
            certificate: Mutex::default(),
        }
    }

    pub fn tap(&self) -> Option<&Tap> {
        self.tap.as_ref()
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    /// `timeout` bounds each try, from connecting to the last byte. The request's own `timeoutMs` replaces it.
    pub async fn send(&self, mut request: Prepared, jar: &Jar, timeout: Duration) -> Sent {
        let timeout = request.settings.timeout_ms.map_or(timeout, Duration::from);
        let mut opened = Opened::default();
        for _ in 0..request.settings.retries.unwrap_or(0) {
            match Box::pin(self.exchange(&mut request.clone(), jar, timeout, &mut opened)).await {
                Err(error) if error.kind.is_transport() => {}
                subject => return opened.finish(subject),
            }
            tokio::time::sleep(request.settings.retry_delay_ms.map_or(DEFAULT_RETRY_DELAY, Duration::from))
                .await;
        }
        let subject = self.exchange(&mut request, jar, timeout, &mut opened).await;
        opened.finish(subject)
    }

    /// The TLS settings of a connection that is not HTTP. Relative paths start at `folder`.
    pub fn tls_config(
        &self,
        settings: &Settings,
        variables: &dyn Variables,
        folder: &Path,
    ) -> Result<rustls::ClientConfig> {
        let mut route = Route::of(settings, variables, folder)?;
        route.inherit(&self.defaults);
        route.tls.config(true, &self.files)
    }

    /// The connections that `request` would use, for a library that sends by itself. They follow a 307
    /// or 308 within the origin.
    pub fn pool(&self, request: &mut Prepared) -> Result<reqwest::Client> {
        request.route.inherit(&self.defaults);
        if self.reach.allows_as_written(request.url()) == Some(false) {
            return Err(out_of_reach(request.url().host_str().unwrap_or_default()));
        }
        let route = Route { follows_redirects: true, ..request.route.clone() };
        self.pools.get(&route, request.url(), &self.files, &self.reach).map(Arc::unwrap_or_clone)
    }

    async fn exchange(
        &self,
        request: &mut Prepared,
        jar: &Jar,
        timeout: Duration,
        opened: &mut Opened,
    ) -> Result<Subject> {
        opened.exchange = Exchange::default();
        if let Proof::OAuth2(grant) = &request.proof {
            // A person takes longer to sign in than a request may.
            let signed_in = Box::pin(self.tokens.sign_in(self, grant, &request.route)).await;
            signed_in.inspect_err(|_| opened.record_request(request, None))?;
        }
        let mut received = Received::new();
        let download = async {
            let mut response = self.open(request, jar, opened).await?;
            let answered = Instant::now();
            if self.tap_for(&response).is_none() {
                received.read(&mut response).await?;
            }
            opened.exchange.timing.get_or_insert_default().download_ms = as_millis(answered.elapsed());
            Ok(response)
        };
        let downloaded = tokio::time::timeout(timeout, std::pin::pin!(download)).await;
        let mut downloaded =
            downloaded.unwrap_or_else(|_| Err(opened.timed_out(request, timeout, received.size())));
        // A stream that a person watches is theirs to end, so no timeout does.
        if let Ok(response) = &mut downloaded
            && let Some(tap) = self.tap_for(response)
        {
            let answered = Instant::now();
            let followed = Box::pin(tap.follow_events(response, &mut received.start)).await;
            opened.exchange.timing.get_or_insert_default().download_ms = as_millis(answered.elapsed());
            downloaded = followed.and(downloaded);
        }
        let mut failed = |error, body| {
            if let Some(recorded) = &mut opened.exchange.response {
                recorded.body = body;
            }
            error
        };
        let response = match downloaded {
            Ok(response) => response,
            Err(error) => return Err(failed(error, received.recorded())),
        };
        if let Proof::Ntlm(handshake) = &mut request.proof {
            handshake.finish(&response, &self.signed_in);
        }
        let raw = Bytes::from(received.whole());
        let decoded = decode(raw.clone(), response.headers()).await;
        let body = decoded.map_err(|error| failed(error, RecordedBody::of(&raw)))?;
        let headers = opened.exchange.response.as_mut().map(|recorded| std::mem::take(&mut recorded.headers));
        let timing = opened.exchange.timing.unwrap_or_default();
        let reason = response.extensions().get::<hyper::ext::ReasonPhrase>();
        Ok(Subject {
            method: request.method().to_string(),
            url: request.message.address(),
            status: response.status().as_u16(),
            reason: reason.map(|words| String::from_utf8_lossy(words.as_bytes()).into()).unwrap_or_default(),
            headers: headers.unwrap_or_default(),
            raw_body: (raw.as_ptr() != body.as_ptr()).then_some(raw),
            body: Body::new(body),
            latency_ms: Some(round(
                timing.dns_ms + timing.connect_ms + timing.tls_ms + timing.wait_ms + timing.download_ms,
            )),
            certificate_expiry: opened.exchange.certificate_expiry,
            ..Subject::default()
        })
    }

    fn tap_for(&self, response: &Response) -> Option<&Tap> {
        let tap = self.tap.as_ref()?;
        Tap::can_follow(response).then_some(tap)
    }

    /// Goes as far as the head of the last response, with no timeout. `request` becomes the last hop.
    pub async fn open(&self, request: &mut Prepared, jar: &Jar, opened: &mut Opened) -> Result<Response> {
        request.route.inherit(&self.defaults);
        self.open_files(&mut request.message).inspect_err(|_| opened.record_request(request, None))?;
        let jar = (!request.settings.disable_cookie_jar).then_some(jar);
        let max_redirects = request.settings.max_redirects.unwrap_or(DEFAULT_MAX_REDIRECTS);
        let follows = request.settings.follow_redirects != Some(false) && max_redirects > 0;
        let mut redirects = 0;
        opened.exchange.redirects.clear();
        let mut challenge: Option<HeaderMap> = None;
        loop {
            let mut message = Cow::Borrowed(&request.message);
            for (name, value) in jar.map(|jar| jar.cookies(&message.url)).unwrap_or_default() {
                add_cookie(&mut message.to_mut().headers, &name, &value)?;
            }
            let mut proved = Ok(false);
            if !matches!(request.proof, Proof::None) {
                let mut own = message.into_owned();
                proved = Box::pin(request.prove(self, &mut own, challenge.as_ref())).await;
                message = Cow::Owned(own);
            }
            if redirects == 0 {
                opened.record_request(request, Some(&message));
            }
            let may_answer_challenge = proved?;
            let mut response = self.hop(&message, request, opened).await?;
            if let Some(jar) = jar {
                for cookie in response.headers().get_all(SET_COOKIE) {
                    jar.set(request.url(), &String::from_utf8_lossy(cookie.as_bytes()));
                    opened.set_cookies = true;
                }
            }
            challenge = (response.status() == StatusCode::UNAUTHORIZED && may_answer_challenge)
                .then(|| response.headers().clone())
                .filter(|headers| request.proof.can_answer(headers));
            if challenge.is_some() {
                if let Proof::Ntlm(_) = request.proof {
                    // Only then is the connection free for the answer.
                    Received::new().read(&mut response).await?;
                }
                continue;
            }
            let redirected =
                if follows { redirect::follow(request, &response, &self.masker) } else { Ok(false) };
            if redirected == Ok(true) && redirects < max_redirects {
                redirects += 1;
                let (status, to) = (response.status().as_u16(), request.url().to_string());
                opened.exchange.redirects.push(Redirect { status, to });
                continue;
            }
            opened.exchange.certificate_expiry = self.certificate_expiry(&response);
            opened.secrets.append(&mut request.secrets);
            opened.exchange.response = Some(RecordedResponse {
                status: response.status().as_u16(),
                http_version: format!("{:?}", response.version()),
                headers: recorded_headers(response.headers()),
                body: None,
            });
            if redirected? {
                return Err(Error::limit(format!(
                    "the server still redirects after {max_redirects} redirects"
                ))
                .hint("look for a loop, or raise settings.maxRedirects"));
            }
            return Ok(response);
        }
    }

    /// Refuses a host that is out of reach, also where a proxy would be the one to look it up.
    pub async fn check_reach(&self, url: &url::Url) -> Result<()> {
        let host = url.host_str().unwrap_or_default();
        if self.reachable.lock().iter().any(|known| known == host) {
            return Ok(());
        }
        if !self.reach.allows(url).await {
            return Err(out_of_reach(host));
        }
        self.reachable.lock().push(host.to_owned());
        Ok(())
    }

    fn open_files(&self, message: &mut Message) -> Result<()> {
        if !message.pieces.is_empty() {
            let upload = Upload::open(std::mem::take(&mut message.pieces), &self.files)?;
            if upload.is_held_whole() {
                message.body = upload.start;
            } else {
                message.upload = Some(upload);
            }
        }
        Ok(())
    }

    async fn hop(&self, message: &Message, request: &Prepared, opened: &mut Opened) -> Result<Response> {
        if self.reach.allows_as_written(&message.url) != Some(true) {
            Box::pin(self.check_reach(&message.url)).await?;
        }
        let url = &message.url;
        let route = &*self.certificates.route(&request.route, &self.defaults, url);
        if let Proof::Ntlm(handshake) = &request.proof {
            let connect = || one_connection(route, url, &self.files, &self.reach);
            let own = handshake.connection(url, route, &self.signed_in, connect)?;
            return Box::pin(Self::hop_through_pool(message, own, opened)).await;
        }
        let start = Instant::now();
        let needs_own_head = message.needs_own_request_line() || message.framing == Framing::None;
        let line = if needs_own_head { None } else { self.direct.line(url, route, start) };
        let Some(line) = line else {
            let is_unusual = needs_own_head || message.is_as_written() || message.omits_host;
            if is_unusual && route.version != Some(Version::Http2) {
                let sending = detour::send(message, route, &self.files, &self.reach);
                let (answer, marks) = Marks::during(sending).await;
                marks.add_to(opened.exchange.timing.get_or_insert_default(), start);
                return answer;
            }
            let lane = self.pools.get(route, url, &self.files, &self.reach)?;
            let mut response = Box::pin(Self::hop_through_pool(message, &lane, opened)).await?;
            response.extensions_mut().insert(lane);
            return Ok(response);
        };
        let mut marks = Marks::default();
        let answer = self.direct.send(line, message, &self.reach, &mut marks).await;
        marks.add_to(opened.exchange.timing.get_or_insert_default(), start);
        answer
    }

    async fn hop_through_pool(
        message: &Message,
        pool: &reqwest::Client,
        opened: &mut Opened,
    ) -> Result<Response> {
        let start = Instant::now();
        let request = || {
            let mut request = reqwest::Request::new(message.method.clone(), message.url.clone());
            *request.headers_mut() = message.outgoing_headers();
            *request.body_mut() = message.outgoing_body();
            request
        };
        let (mut answer, mut marks) = Marks::during(pool.execute(request())).await;
        for repeats in 0..MAX_REPEATS {
            let Err(error) = &answer else { break };
            // A server may close an idle connection just as we write to it. Only a read is then safe to repeat.
            let may_be_stale = repeats == 0 && message.method.is_safe() && marks.reused_connection();
            if !may_be_stale && !is_unsent(error) {
                break;
            }
            (answer, marks) = Box::pin(Marks::during(pool.execute(request()))).await;
        }
        marks.add_to(opened.exchange.timing.get_or_insert_default(), start);
        answer.map_err(|error| match error.url() {
            Some(url) => fault(&error, url),
            None => Error::new(ErrorKind::Network, error.to_string()),
        })
    }

    fn certificate_expiry(&self, response: &Response) -> Option<Timestamp> {
        let certificate = match response.extensions().get::<TlsInfo>() {
            Some(info) => info.peer_certificate()?,
            None => &response.extensions().get::<PeerCertificate>()?.0,
        };
        let mut last = self.certificate.lock();
        if last.0 != certificate {
            *last = (certificate.to_vec(), tls::expiry(certificate));
        }
        last.1
    }
}

impl Message {
    /// With the length of a body that the transport could not tell, or would leave out.
    pub(crate) fn outgoing_headers(&self) -> HeaderMap {
        let mut headers = self.headers.clone();
        if self.framing != Framing::Length {
            if self.upload.is_some() || !self.body.is_empty() {
                headers.insert(TRANSFER_ENCODING, http::HeaderValue::from_static("chunked"));
            }
        } else if let Some(upload) = &self.upload {
            headers.insert(CONTENT_LENGTH, upload.length.into());
        } else if self.body.is_empty() && !self.method.is_safe() && self.method != Method::DELETE {
            headers.insert(CONTENT_LENGTH, 0.into());
        }
        headers
    }

    pub(crate) fn outgoing_body(&self) -> Option<reqwest::Body> {
        match &self.upload {
            Some(upload) => Some(reqwest::Body::wrap_stream(upload.clone().chunks())),
            None => (!self.body.is_empty()).then(|| self.body.clone().into()),
        }
    }
}

impl Opened {
    fn finish(self, subject: Result<Subject>) -> Sent {
        Sent { exchange: self.exchange, subject, secrets: self.secrets, set_cookies: self.set_cookies }
    }

    /// `proved` is the request's message once it has its credentials and cookies.
    fn record_request(&mut self, request: &Prepared, proved: Option<&Message>) {
        let message = proved.unwrap_or(&request.message);
        self.secrets.clone_from(&request.secrets);
        self.exchange.request = RecordedRequest {
            method: message.method.to_string(),
            url: message.address(),
            headers: recorded_headers(&message.headers),
            body: message.upload.as_ref().map_or_else(|| RecordedBody::of(&message.body), Upload::recorded),
        };
    }

    fn timed_out(&mut self, request: &Prepared, timeout: Duration, received: usize) -> Error {
        if self.exchange.request.url.is_empty() {
            self.record_request(request, None);
        }
        let (server, limit) = (server(request.url()), timeout.as_millis());
        let message = match self.exchange.response {
            Some(_) => format!(
                "{server} had not finished its response after {limit} ms; {received} bytes of the body arrived"
            ),
            None => format!("{server} did not answer within {limit} ms"),
        };
        Error::new(ErrorKind::Timeout, message).hint("if the server needs longer, raise the step's `timeout`")
    }
}

pub fn recorded_headers(headers: &HeaderMap) -> Headers {
    let mut recorded = Vec::with_capacity(headers.len());
    recorded.extend(headers.iter().map(|(name, value)| {
        (
            name.as_str().to_owned(),
            value.to_str().map_or_else(|_| String::from_utf8_lossy(value.as_bytes()).into(), str::to_owned),
        )
    }));
    recorded
}

/// A sum of milliseconds, without the noise that adding floats leaves.
fn round(milliseconds: f64) -> f64 {
    (milliseconds * 1000.0).round() / 1000.0
}

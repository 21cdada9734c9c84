//! Listens, and serves each connection: plain requests, tunnels, and tunnels that are decrypted.

use std::net::{Ipv4Addr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use http::uri::Authority as HostAndPort;
use http::{Method, Request, Response, StatusCode};
use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use parking_lot::RwLock;
use testpion_format::{Error, ErrorKind, Result};
use testpion_traffic::rules::Rules;
use tokio::io::{AsyncBufReadExt as _, AsyncRead, AsyncWrite, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use url::Url;

use crate::holds::Holds;
use crate::relay;
use crate::reverse::{self, Target};
use crate::tee::{Recording, Tee};
use crate::upstream::{CONNECT_TIMEOUT, Upstream};
use crate::{Authority, Capture, Decision, Held};

/// The first byte of a TLS handshake.
const TLS_HELLO: u8 = 0x16;
/// Each connection takes two, and macOS starts a program with 256.
const OPEN_FILES: u64 = 10_240;

pub enum Mode {
    /// Clients call the proxy as if it were this server.
    Reverse(Url),
    /// Clients name the proxy in their settings. With an authority, HTTPS is decrypted.
    Forward(Option<Box<Authority>>),
}

pub struct Settings {
    /// With 0, the system picks one.
    pub port: u16,
    pub mode: Mode,
    pub rules: Rules,
    /// How servers' certificates are verified.
    pub tls: rustls::ClientConfig,
}

/// What every connection of one proxy uses.
pub(crate) struct Shared {
    pub capture: Arc<Capture>,
    pub upstream: Upstream,
    pub holds: Holds,
    pub port: u16,
    pub target: Option<Target>,
    authority: Option<Box<Authority>>,
    rules: RwLock<Arc<Rules>>,
}

impl Shared {
    pub fn rules(&self) -> Arc<Rules> {
        self.rules.read().clone()
    }
}

/// Dropping it closes its connections and records what they had so far.
pub struct Proxy {
    address: SocketAddr,
    shared: Arc<Shared>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Proxy {
    /// `capture` is asked for only once the port is ours, so a refused start writes nothing.
    pub fn start(settings: Settings, capture: impl FnOnce() -> Result<Arc<Capture>>) -> Result<Self> {
        let failed = |error| {
            Error::new(ErrorKind::Config, format!("cannot listen on port {}: {error}", settings.port))
                .hint("choose another port, or stop the program that has it")
        };
        let _ = rlimit::increase_nofile_limit(OPEN_FILES);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let listener =
            runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, settings.port))).map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        let (target, authority) = match settings.mode {
            Mode::Forward(authority) => (None, authority),
            Mode::Reverse(url) => {
                let (host, port) =
                    (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(0));
                if reverse::is_own_address(host, port, address.port()) {
                    return Err(
                        Error::config("the target is the proxy itself").hint("listen on another port")
                    );
                }
                (Some(Target::new(&url)?), None)
            }
        };
        let shared = Arc::new(Shared {
            capture: capture()?,
            upstream: Upstream::new(settings.tls),
            holds: Holds::default(),
            port: address.port(),
            target,
            authority,
            rules: RwLock::new(Arc::new(settings.rules)),
        });
        let (stop, stopped) = oneshot::channel();
        runtime.spawn(accept(listener, shared.clone()));
        let thread = std::thread::Builder::new().name("proxy".into()).spawn(move || {
            let _ = runtime.block_on(stopped);
            // A name that is being looked up cannot be cancelled, and is not waited for.
            runtime.shutdown_background();
        });
        Ok(Self { address, shared, running: Some((stop, thread.map_err(failed)?)) })
    }

    /// Such as `http://127.0.0.1:8899`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn capture(&self) -> &Arc<Capture> {
        &self.shared.capture
    }

    pub fn authority(&self) -> Option<&Authority> {
        self.shared.authority.as_deref()
    }

    /// The variables that send a program's requests through a forward proxy.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let proxied =
            ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].map(|name| (name, self.url()));
        let mut variables = Vec::from(proxied);
        variables.extend(
            [("NO_PROXY", ""), ("no_proxy", ""), ("NODE_USE_ENV_PROXY", "1")]
                .map(|(name, value)| (name, value.into())),
        );
        if let Some(authority) = self.authority() {
            let trusting = [
                "SSL_CERT_FILE",
                "CURL_CA_BUNDLE",
                "REQUESTS_CA_BUNDLE",
                "NODE_EXTRA_CA_CERTS",
                "GIT_SSL_CAINFO",
                "AWS_CA_BUNDLE",
                "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
            ];
            variables.extend(trusting.map(|name| (name, authority.certificate_path().display().to_string())));
        }
        variables
    }

    pub fn set_rules(&self, rules: Rules) {
        *self.shared.rules.write() = Arc::new(rules);
    }

    /// The request that has waited longest at a breakpoint, and how many wait.
    pub fn held(&self) -> Option<(Held, usize)> {
        self.shared.holds.first()
    }

    pub fn release(&self, id: u64, decision: Decision) {
        self.shared.holds.release(id, decision);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

async fn accept(listener: TcpListener, shared: Arc<Shared>) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                let _ = stream.set_nodelay(true);
                tokio::spawn(serve(Box::new(stream), None, shared.clone()));
            }
            // Out of open files: some connection has to end first.
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

/// `origin` is set inside a tunnel, whose requests name only a path.
fn serve(
    stream: Box<dyn Stream>,
    origin: Option<Arc<str>>,
    shared: Arc<Shared>,
) -> Pin<Box<dyn Future<Output = ()> + Send>> {
    let service = hyper::service::service_fn(move |request: Request<Incoming>| {
        let (origin, shared) = (origin.clone(), shared.clone());
        async move {
            let is_tunnel =
                request.method() == Method::CONNECT && origin.is_none() && shared.target.is_none();
            if is_tunnel {
                Ok(Box::pin(connect(request, shared)).await)
            } else {
                relay::relay(request, origin.as_deref(), shared).await
            }
        }
    });
    Box::pin(async move {
        let mut builder = auto::Builder::new(TokioExecutor::new());
        builder.http1().preserve_header_case(true).auto_date_header(false);
        builder.http2().auto_date_header(false);
        // What a broken connection means for an exchange is in its record.
        let _ = builder.serve_connection_with_upgrades(TokioIo::new(stream), service).await;
    })
}

async fn connect(mut request: Request<Incoming>, shared: Arc<Shared>) -> Response<Tee> {
    let Some(server) = request.uri().authority().cloned() else {
        return relay::refusal(StatusCode::BAD_REQUEST, "CONNECT needs a host and a port");
    };
    let port = server.port_u16().unwrap_or(443);
    if reverse::is_own_address(server.host(), port, shared.port) {
        return relay::refusal(StatusCode::FORBIDDEN, relay::TO_ITSELF);
    }
    let upgrade = hyper::upgrade::on(&mut request);
    let url = format!("https://{}", server.as_str().trim_end_matches(":443"));
    let exchange = relay::exchange(&request.into_parts().0, url.clone());
    if shared.authority.is_some() {
        tokio::spawn(decrypt(upgrade, server, exchange, shared));
        return Response::new(Tee::unrecorded(relay::text("")));
    }
    let recording = Recording::new(exchange, shared);
    let connecting = TcpStream::connect((server.host().trim_matches(['[', ']']), port));
    let connected =
        tokio::time::timeout(CONNECT_TIMEOUT, connecting).await.unwrap_or_else(|late| Err(late.into()));
    match connected {
        Ok(mut upstream) => {
            let _ = upstream.set_nodelay(true);
            tokio::spawn(async move {
                if let Ok(client) = upgrade.await {
                    let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut upstream).await;
                }
            });
            recording.response(Response::new(relay::text("")))
        }
        Err(error) => relay::bad_gateway(recording, &error),
    }
}

async fn decrypt(
    upgrade: OnUpgrade,
    server: HostAndPort,
    mut tunnel: testpion_traffic::Exchange,
    shared: Arc<Shared>,
) {
    let Ok(client) = upgrade.await else { return };
    let mut client = BufReader::new(TokioIo::new(client));
    // A browser tunnels ws:// too, with no TLS inside.
    if !client.fill_buf().await.is_ok_and(|start| start.first() == Some(&TLS_HELLO)) {
        return serve(Box::new(client), Some(format!("http://{server}").into()), shared).await;
    }
    let Some(authority) = &shared.authority else { return };
    let accepted = match authority.server_config(server.host().trim_matches(['[', ']'])) {
        Ok(config) => tokio_rustls::TlsAcceptor::from(config).accept(client).await.map_err(|error| {
            format!("the client does not trust {} ({error})", authority.certificate_path().display())
        }),
        Err(error) => Err(error.message),
    };
    match accepted {
        Ok(stream) => serve(Box::new(stream), Some(tunnel.request.url.into()), shared).await,
        Err(why) => {
            tunnel.error = Some(why);
            drop(Recording::new(tunnel, shared));
        }
    }
}

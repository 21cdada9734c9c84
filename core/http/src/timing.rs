//! Times the phases of a connection. The connector runs inside the request's own future, so the
//! hooks here leave their marks in a value that is local to that future.

use std::cell::Cell;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Instant;

use hyper_util::client::legacy::connect::dns;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use rustls::crypto::{GetRandomFailed, SecureRandom};
use testpion_format::duration::as_millis;
use testpion_format::result::Timing;

use crate::reach::{Reach, is_local, out_of_reach};

/// IPv4 is last, since the last one's fault is reported, and a machine may have no IPv6.
const LOOPBACKS: [IpAddr; 2] = [IpAddr::V6(Ipv6Addr::LOCALHOST), IpAddr::V4(Ipv4Addr::LOCALHOST)];

#[derive(Clone, Copy, Default)]
pub(crate) struct Marks {
    connecting: Option<Instant>,
    resolved: Option<Instant>,
    handshaking: Option<Instant>,
    connected: Option<Instant>,
}

tokio::task_local!(static MARKS: Cell<Marks>);

fn mark(phase: fn(&mut Marks) -> &mut Option<Instant>) {
    let _ = MARKS.try_with(|cell| {
        let mut marks = cell.get();
        phase(&mut marks).get_or_insert_with(Instant::now);
        cell.set(marks);
    });
}

impl Marks {
    pub async fn during<T>(request: impl Future<Output = T>) -> (T, Self) {
        MARKS.scope(Cell::default(), async { (request.await, MARKS.with(Cell::get)) }).await
    }

    pub fn reused_connection(&self) -> bool {
        self.connecting.is_none()
    }

    /// Adds a hop that began at `start` and has just been answered.
    pub fn add_to(&self, timing: &mut Timing, start: Instant) {
        let connected = self.connected.unwrap_or(start);
        if self.connected.is_some() {
            let resolved = self.resolved.unwrap_or(start);
            let handshaking = self.handshaking.unwrap_or(connected);
            timing.dns_ms += as_millis(resolved - start);
            timing.connect_ms += as_millis(handshaking - resolved);
            timing.tls_ms += as_millis(connected - handshaking);
        }
        timing.wait_ms += as_millis(connected.elapsed());
    }
}

#[derive(Debug)]
pub(crate) struct UnknownHost(pub String);

impl std::fmt::Display for UnknownHost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "cannot find the host {}", self.0)
    }
}

impl std::error::Error for UnknownHost {}

/// Gives only addresses within reach, so a name that changes its answer leads nowhere else.
#[derive(Clone)]
pub(crate) struct TimedResolver(pub Reach);

impl Resolve for TimedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        resolve(name.as_str(), &self.0)
    }
}

impl tower::Service<dns::Name> for TimedResolver {
    type Response = Addrs;
    type Error = tower::BoxError;
    type Future = Resolving;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, name: dns::Name) -> Resolving {
        resolve(name.as_str(), &self.0)
    }
}

fn resolve(name: &str, reach: &Reach) -> Resolving {
    let (name, is_named) = (name.to_owned(), reach.names(name));
    Box::pin(async move {
        // Some systems would ask a name server where `api.localhost` is, and some know only one loopback.
        if crate::transport::is_local_name(&name) {
            mark(|marks| &mut marks.resolved);
            return Ok(Box::new(LOOPBACKS.map(|address| SocketAddr::new(address, 0)).into_iter()) as Addrs);
        }
        let found = tokio::net::lookup_host((name.clone(), 0)).await;
        mark(|marks| &mut marks.resolved);
        let found: Vec<_> = found.map_err(|_| UnknownHost(name.clone()))?.collect();
        if !is_named && !found.iter().all(|address| is_local(address.ip())) {
            return Err(out_of_reach(&name).into());
        }
        Ok(Box::new(found.into_iter()) as Addrs)
    })
}

#[derive(Clone)]
pub(crate) struct TimedConnector<S>(pub S);

impl<S: tower::Service<R, Future: Send + 'static>, R> tower::Service<R> for TimedConnector<S> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = Pin<Box<dyn Future<Output = Result<S::Response, S::Error>> + Send>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, target: R) -> Self::Future {
        mark(|marks| &mut marks.connecting);
        let connecting = self.0.call(target);
        Box::pin(async move {
            let connection = connecting.await;
            mark(|marks| &mut marks.connected);
            connection
        })
    }
}

/// A TLS handshake starts by drawing random bytes, which is the only sign of it that reqwest lets us see.
#[derive(Debug)]
pub(crate) struct TimedRandom;

impl SecureRandom for TimedRandom {
    fn fill(&self, bytes: &mut [u8]) -> Result<(), GetRandomFailed> {
        mark(|marks| &mut marks.handshaking);
        crate::tls::RING.secure_random.fill(bytes)
    }
}

//! Pools of connections, one for each way of connecting.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::redirect::{Attempt, Policy};
use rustls::ClientConfig;
use testpion_files::Files;
use testpion_format::step::http::{Settings, TlsVersions};
use testpion_format::template::{self, Variables};
use testpion_format::{Error, Result};
use url::{Host, Url};

use crate::auth::Reluctant;
use crate::identity::Identity;
use crate::timing::{TimedConnector, TimedResolver};
use crate::tls::Tls;
use crate::{Lanes, Reach};

pub(crate) const MAX_HEADERS: usize = 256;
const MAX_REDIRECTS: usize = 5;
const MAX_POOLS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    /// HTTP/2 where TLS offers it.
    Negotiated,
    Http1,
    /// Also without TLS.
    Http2,
}

/// How a request reaches its server.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Route {
    pub tls: Tls,
    pub proxy: Option<String>,
    pub version: Option<Version>,
    /// For a library that sends by itself. Our own sending follows redirects hop by hop.
    pub follows_redirects: bool,
}

impl Route {
    pub fn of(settings: &Settings, variables: &dyn Variables, folder: &Path) -> Result<Self> {
        let text = |written: &Option<String>| -> Result<Option<String>> {
            let filled = written.as_deref().map(|text| template::text(text, variables)).transpose()?;
            Ok(filled.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()))
        };
        let (oldest, newest) = (text(&settings.tls_min_version)?, text(&settings.tls_max_version)?);
        let mut tls = Tls {
            insecure: settings.insecure,
            versions: TlsVersions::between(oldest.as_deref(), newest.as_deref())?,
            ciphers: text(&settings.ciphers)?,
            ..Tls::default()
        };
        if let Some(files) = &settings.client_cert {
            let path = |written| text(written).map(|path| path.map(|path| folder.join(path)));
            tls.authorities = path(&files.ca_path)?;
            if let Some(certificate) = path(&files.cert_path)? {
                let passphrase = template::text(&files.passphrase, variables)?.to_string();
                tls.identity = Some(Identity { certificate, key: path(&files.key_path)?, passphrase });
            }
        }
        let version = settings.http1_only.map(|only| if only { Version::Http1 } else { Version::Negotiated });
        Ok(Self { tls, proxy: text(&settings.proxy)?, version, follows_redirects: false })
    }

    /// Takes from `defaults` what the request leaves open.
    pub fn inherit(&mut self, defaults: &Self) {
        self.tls.insecure |= defaults.tls.insecure;
        self.version = self.version.or(defaults.version);
        self.proxy = self.proxy.take().or_else(|| defaults.proxy.clone());
        self.tls.authorities = self.tls.authorities.take().or_else(|| defaults.tls.authorities.clone());
        self.tls.identity = self.tls.identity.take().or_else(|| defaults.tls.identity.clone());
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Target {
    secure: bool,
    loopback: bool,
}

impl Target {
    fn of(url: &Url) -> Self {
        Self { secure: url.scheme() == "https", loopback: is_loopback(url) }
    }
}

#[derive(Default)]
pub(crate) struct Pools(Mutex<Vec<Pool>>);

struct Pool {
    target: Target,
    route: Route,
    tls: ClientConfig,
    lanes: Lanes<reqwest::Client>,
}

impl Pools {
    pub fn get(
        &self,
        route: &Route,
        url: &Url,
        files: &Files,
        reach: &Reach,
    ) -> Result<Arc<reqwest::Client>> {
        let target = Target::of(url);
        let mut pools = self.0.lock();
        if let Some(pool) = pools.iter_mut().find(|pool| pool.target == target && pool.route == *route) {
            return pool.free_lane(reach);
        }
        let tls = route.tls.config(target.secure, files)?;
        let mut pool = Pool { target, route: route.clone(), tls, lanes: Lanes::default() };
        let lane = pool.free_lane(reach)?;
        if pools.len() == MAX_POOLS {
            pools.remove(0);
        }
        pools.push(pool);
        Ok(lane)
    }
}

impl Pool {
    fn free_lane(&mut self, reach: &Reach) -> Result<Arc<reqwest::Client>> {
        match self.lanes.with_room() {
            Some(lane) => Ok(lane),
            None => Ok(self.lanes.add(build(builder(&self.route, self.target, self.tls.clone(), reach)?)?)),
        }
    }
}

/// A client that no other request shares, and that keeps to one connection while the server does.
pub(crate) fn one_connection(
    route: &Route,
    url: &Url,
    files: &Files,
    reach: &Reach,
) -> Result<reqwest::Client> {
    let route = Route { version: Some(Version::Http1), ..route.clone() };
    let target = Target::of(url);
    let builder = builder(&route, target, route.tls.config(target.secure, files)?, reach)?;
    build(builder.connector_layer(tower::layer::layer_fn(Reluctant::new)))
}

fn build(builder: reqwest::ClientBuilder) -> Result<reqwest::Client> {
    builder.build().map_err(|error| Error::config(format!("cannot set the HTTP client up: {error}")))
}

pub(crate) fn is_local_name(name: &str) -> bool {
    name == "localhost" || name.ends_with(".localhost")
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => is_local_name(name),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// For a caller that drives reqwest itself: the system's trust store and proxy as steps use them
/// for `url`, and no redirects.
pub fn client_builder(url: &Url) -> Result<reqwest::ClientBuilder> {
    let (route, target) = (Route::default(), Target::of(url));
    builder(&route, target, route.tls.config(target.secure, &Files::default())?, &Reach::Anywhere)
}

/// As from `/mcp` to `/mcp/`. The method, body and credentials stay, so the origin must too.
fn within_origin(attempt: Attempt<'_>) -> reqwest::redirect::Action {
    let stays = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
    if stays && matches!(attempt.status().as_u16(), 307 | 308) && attempt.previous().len() <= MAX_REDIRECTS {
        attempt.follow()
    } else {
        attempt.stop()
    }
}

fn builder(
    route: &Route,
    target: Target,
    mut tls: ClientConfig,
    reach: &Reach,
) -> Result<reqwest::ClientBuilder> {
    let builder = reqwest::Client::builder()
        .redirect(if route.follows_redirects { Policy::custom(within_origin) } else { Policy::none() })
        .dns_resolver(Arc::new(TimedResolver(reach.clone())))
        .connector_layer(tower::layer::layer_fn(TimedConnector))
        .tls_info(target.secure)
        .http1_title_case_headers()
        .http1_max_headers(MAX_HEADERS)
        .http1_allow_obsolete_multiline_headers_in_responses(true);
    let (builder, protocols): (_, &[&str]) = match route.version {
        None | Some(Version::Negotiated) => (builder, &["h2", "http/1.1"]),
        // A server that has only HTTP/2 can then say so in a response, as it does to Newman.
        Some(Version::Http1) => (builder.http1_only(), &[]),
        Some(Version::Http2) => (builder.http2_prior_knowledge(), &["h2"]),
    };
    tls.alpn_protocols = protocols.iter().map(|name| name.as_bytes().to_vec()).collect();
    let builder = match &route.proxy {
        Some(proxy) => builder.proxy(reqwest::Proxy::all(proxy).map_err(|_| {
            Error::config("the proxy's URL cannot be used")
                .hint("write it as http://host:port or socks5://host:port")
        })?),
        // The system's proxy has a loopback of its own.
        None if target.loopback => builder.no_proxy(),
        None => builder,
    };
    Ok(builder.tls_backend_preconfigured(tls))
}

//! What the next hop of a redirect may carry.

use bytes::Bytes;
use http::Method;
use http::header::{AUTHORIZATION, CONTENT_ENCODING, CONTENT_TYPE, HeaderName, LOCATION, REFERER};
use testpion_format::{Error, ErrorKind, Result};
use testpion_privacy::Masker;
use url::Url;

use crate::auth::Proof;
use crate::fault::server;
use crate::prepare::{Prepared, header_value};
use crate::upload::Upload;

/// Any other header may hold a credential, whatever it is called.
const HARMLESS: &[&str] = &[
    "accept",
    "accept-encoding",
    "accept-language",
    "cache-control",
    "content-encoding",
    "content-type",
    "range",
    "user-agent",
];

/// Turns `request` into the one that `response` redirects to. False when it is not a redirect.
pub(crate) fn follow(request: &mut Prepared, response: &reqwest::Response, masker: &Masker) -> Result<bool> {
    let status = response.status().as_u16();
    let location = response.headers().get(LOCATION).filter(|location| !location.is_empty());
    let (301..=303 | 307 | 308, Some(location)) = (status, location) else { return Ok(false) };
    let message = &mut request.message;
    let location = String::from_utf8_lossy(location.as_bytes());
    let next = message.url.join(&location).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let next = next.ok_or_else(|| {
        Error::new(
            ErrorKind::Network,
            format!("the server redirects to `{location}`, which is not an HTTP address"),
        )
        .hint("set settings.followRedirects to false to check the redirect itself")
    })?;
    let settings = &request.settings;
    let becomes_get = match settings.redirect_keeps_method {
        Some(keeps) => !keeps,
        None => status == 303 || message.method == Method::POST,
    };
    if becomes_get && status <= 303 && message.method != Method::HEAD {
        (message.method, message.body, message.upload) = (Method::GET, Bytes::new(), None);
        message.headers.remove(CONTENT_TYPE);
        message.headers.remove(CONTENT_ENCODING);
    }
    let is_trusted = keeps_trust(&message.url, &next);
    if !is_trusted {
        let masker = masker.with(&request.secrets).with(&request.variable_secrets);
        let held = message.upload.iter().flat_map(Upload::held).chain([&message.body]);
        if held.map(|bytes| String::from_utf8_lossy(bytes)).any(|body| masker.text(&body) != body) {
            let why = format!(
                "the server redirects to another origin, {}, and the body holds a credential",
                server(&next)
            );
            return Err(Error::new(ErrorKind::Refused, why)
                .hint("if you trust that address, use it as the step's `url`"));
        }
        let stays = |name: &HeaderName| {
            HARMLESS.contains(&name.as_str())
                || (settings.redirect_keeps_authorization && name == AUTHORIZATION)
        };
        let others: Vec<HeaderName> = message.headers.keys().filter(|name| !stays(name)).cloned().collect();
        for name in others {
            message.headers.remove(name);
        }
        if !(settings.redirect_keeps_authorization && matches!(request.proof, Proof::OAuth2(_))) {
            request.proof = Proof::None;
        }
        request.route.tls.identity = None;
    }
    if settings.redirect_adds_referer == Some(true) {
        // A path or a query may hold a credential, so another origin learns only where we came from.
        let from =
            if is_trusted { message.address() } else { message.url.origin().ascii_serialization() + "/" };
        message.headers.insert(REFERER, header_value("Referer", &from)?);
    }
    (message.url, message.written_path, message.written_query) = (next, None, None);
    message.url.set_fragment(None);
    if settings.encode_url == Some(false) && !matches!(request.proof, Proof::Ntlm(_)) {
        message.keep_query_as_written(&location);
    }
    Ok(true)
}

/// The same origin, or the same host moving from port 80 to TLS on port 443.
fn keeps_trust(from: &Url, to: &Url) -> bool {
    let upgrades =
        to.scheme() == "https" && from.host() == to.host() && from.port().is_none() && to.port().is_none();
    upgrades || from.origin() == to.origin()
}

//! Which exchanges become steps.

use std::collections::HashMap;

use indexmap::IndexMap;
use testpion_format::result::header;
use testpion_format::step::http::is_read_only;
use testpion_format::{Value, json_path};

use super::{Options, names};
use crate::{Exchange, Request};

const ASSET_TYPES: [&str; 8] =
    ["image/", "font", "audio/", "video/", "text/css", "javascript", "application/wasm", "manifest+json"];
const ASSET_ENDINGS: [&str; 16] = [
    "js",
    "mjs",
    "css",
    "map",
    "png",
    "jpg",
    "jpeg",
    "gif",
    "svg",
    "ico",
    "webp",
    "avif",
    "woff",
    "woff2",
    "ttf",
    "webmanifest",
];
const ASSET_DESTINATIONS: [&str; 9] =
    ["script", "style", "image", "font", "manifest", "worker", "sharedworker", "serviceworker", "video"];
/// Analytics, error reporting, and what browsers fetch for themselves.
const NOISE_HOSTS: &str = "google-analytics.com analytics.google.com googletagmanager.com doubleclick.net \
    googlesyndication.com googleadservices.com gstatic.com fonts.googleapis.com update.googleapis.com \
    content-autofill.googleapis.com safebrowsing.googleapis.com optimizationguide-pa.googleapis.com \
    clients2.google.com clients.google.com gvt1.com detectportal.firefox.com services.mozilla.com \
    telemetry.mozilla.org segment.io segment.com mixpanel.com amplitude.com hotjar.com hotjar.io sentry.io \
    bugsnag.com nr-data.net newrelic.com browser-intake-datadoghq.com browser-intake-datadoghq.eu \
    fullstory.com heapanalytics.com posthog.com plausible.io clarity.ms bat.bing.com facebook.net \
    ads.linkedin.com intercom.io hs-analytics.net cloudflareinsights.com logrocket.io launchdarkly.com";
const NOISE_PATHS: [&str; 8] = [
    "/g/collect",
    "/j/collect",
    "/cdn-cgi/rum",
    "/matomo.php",
    "/piwik.php",
    "/_vercel/insights",
    "/__webpack_hmr",
    "/.well-known/appspecific/",
];
/// The fields that say how far a job is, the clearest first.
const STATE_WORDS: [&str; 11] = [
    "status",
    "state",
    "phase",
    "done",
    "ready",
    "finished",
    "completed",
    "complete",
    "stage",
    "pending",
    "running",
];

#[derive(Default)]
pub struct Selection {
    pub kept: Vec<Kept>,
    pub dropped: IndexMap<&'static str, usize>,
}

pub struct Kept {
    pub exchange: usize,
    /// Set when the client asked again and again until this held.
    pub until: Option<String>,
}

pub fn select(exchanges: &[Exchange], options: &Options) -> Selection {
    let mut order: Vec<usize> = (0..exchanges.len()).collect();
    order.sort_by_key(|index| exchanges[*index].started);
    let mut dropped = IndexMap::new();
    let mut drop = |reason| *dropped.entry(reason).or_default() += 1;
    let mut kept: Vec<Option<Kept>> = Vec::new();
    // Where each read since the last write stands in `kept`.
    let mut reads: HashMap<(String, &[u8]), usize> = HashMap::new();
    for index in order {
        let exchange = &exchanges[index];
        if let Some(reason) = noise(exchange, options) {
            drop(reason);
            continue;
        }
        if let Some(last) = kept.last_mut()
            && last.take_if(|last| is_challenge(&exchanges[last.exchange], exchange)).is_some()
        {
            drop("sign-in challenges");
        }
        let mut until = None;
        if is_read(&exchange.request) {
            let key = (without_cache_buster(&exchange.request), &exchange.request.body.bytes[..]);
            if let Some(earlier) = reads.get(&key).map(|place| &mut kept[*place])
                && let Some(before) = earlier.as_ref().map(|earlier| &exchanges[earlier.exchange])
                && has_same_sender(&before.request, &exchange.request)
            {
                until = progress(before, exchange);
                if until.is_some() {
                    *earlier = None;
                    drop("polls");
                } else if is_same_answer(before, exchange) {
                    drop("repeats");
                    continue;
                }
            }
            reads.insert(key, kept.len());
        } else {
            reads.clear();
        }
        kept.push(Some(Kept { exchange: index, until }));
    }
    Selection { kept: kept.into_iter().flatten().collect(), dropped }
}

fn noise(exchange: &Exchange, options: &Options) -> Option<&'static str> {
    let request = &exchange.request;
    if request.method == "CONNECT" {
        return Some("encrypted tunnels");
    }
    let Some(response) = &exchange.response else { return Some("unanswered requests") };
    if !request.url.starts_with("http")
        || response.status == 101
        || response.media_type() == "text/event-stream"
    {
        return Some("streams and sockets");
    }
    let host = request.host().split(':').next().unwrap_or_default();
    let is_under =
        |domain: &str| host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    if options.noise_hosts.iter().any(|named| is_under(named) || named == request.host()) {
        return Some("calls to hosts that you left out");
    }
    if options.keep_noise {
        return None;
    }
    if request.method == "OPTIONS" && header(&request.headers, "access-control-request-method").is_some() {
        return Some("preflights");
    }
    if NOISE_HOSTS.split_whitespace().any(is_under)
        || NOISE_PATHS.iter().any(|path| request.path().contains(path))
    {
        return Some("analytics");
    }
    let ending = request.path().rsplit_once('.').map_or("", |(_, ending)| ending);
    let is_asset = ASSET_TYPES.iter().any(|media| response.media_type().contains(media))
        || header(&request.headers, "sec-fetch-dest")
            .is_some_and(|place| ASSET_DESTINATIONS.contains(&place))
        || (ASSET_ENDINGS.contains(&ending) && (ending == "map" || !response.media_type().contains("json")))
        || (response.status / 100 == 3
            && header(&request.headers, "accept").is_some_and(|media| media.starts_with("image/")));
    (request.method == "GET" && is_asset).then_some("assets")
}

/// Many clients send credentials only once they have been refused without.
fn is_challenge(first: &Exchange, second: &Exchange) -> bool {
    first.status() == Some(401)
        && (&first.request.method, &first.request.url) == (&second.request.method, &second.request.url)
        && header(&first.request.headers, "authorization").is_none()
        && header(&second.request.headers, "authorization")
            .is_some_and(|value| value.starts_with("Basic ") || value.starts_with("Digest "))
}

fn is_read(request: &Request) -> bool {
    let is_graphql_query = |body: Value| {
        body["query"]
            .as_str()
            .is_some_and(|query| ["query", "{"].iter().any(|start| query.trim_start().starts_with(start)))
    };
    is_read_only(&request.method) || request.body.json().is_some_and(is_graphql_query)
}

fn has_same_sender(one: &Request, other: &Request) -> bool {
    let names = |request: &Request| {
        request.own_headers().filter(|(name, _)| !name.to_lowercase().starts_with("if-")).count()
    };
    header(&one.headers, "authorization") == header(&other.headers, "authorization")
        && names(one) == names(other)
}

/// A parameter that only keeps caches from answering, such as `_=1736184243098`.
pub fn is_cache_buster(pair: &str) -> bool {
    pair.split_once('=').is_some_and(|(name, value)| {
        ["_", "t", "ts", "_t", "cb", "nocache"].contains(&name)
            && value.len() >= 10
            && names::is_number(value)
    })
}

fn without_cache_buster(request: &Request) -> String {
    let query = request.query().unwrap_or_default().split('&').filter(|pair| !is_cache_buster(pair));
    format!("{} {}{}?{}", request.method, request.host(), request.path(), Vec::from_iter(query).join("&"))
}

/// A job that is still `running` at 60% has not moved on from `running` at 20%.
fn is_same_answer(before: &Exchange, after: &Exchange) -> bool {
    let (Some(old), Some(new)) = (&before.response, &after.response) else { return false };
    let has_state = new.body.json().is_some_and(|body| !states(&body).is_empty());
    new.status == 304 || (old.status == new.status && (has_state || old.body.bytes == new.body.bytes))
}

/// What became true between two answers to the same request.
fn progress(before: &Exchange, after: &Exchange) -> Option<String> {
    let (old, new) = (before.response.as_ref()?, after.response.as_ref()?);
    if matches!(old.status, 202 | 204 | 404 | 409 | 423 | 425 | 503)
        && matches!(new.status, 200 | 201 | 302 | 303)
    {
        return Some(format!("status == {}", new.status));
    }
    let (old, new) = (old.body.json()?, new.body.json()?);
    let earlier = states(&old);
    let changed = states(&new).into_iter().find(|state| !earlier.contains(state))?;
    Some(format!("{} == {}", changed.path, changed.value))
}

#[derive(PartialEq)]
struct State<'a> {
    clarity: usize,
    path: String,
    value: &'a Value,
}

fn states(body: &Value) -> Vec<State<'_>> {
    let mut found = Vec::new();
    let mut open = vec![("$".to_owned(), body)];
    while let Some((path, value)) = open.pop() {
        for (key, value) in value.as_object().into_iter().flatten() {
            let last_word = testpion_format::words::of_name(key).pop().unwrap_or_default();
            let path = json_path::member(&path, key);
            match (value, STATE_WORDS.iter().position(|word| *word == last_word)) {
                (Value::Object(_), _) => open.push((path, value)),
                (Value::String(_) | Value::Bool(_) | Value::Number(_), Some(clarity)) => {
                    found.push(State { clarity, path, value });
                }
                _ => {}
            }
        }
    }
    found.sort_by_key(|state| (state.clarity, state.path.len()));
    found
}

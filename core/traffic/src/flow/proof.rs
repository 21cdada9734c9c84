//! Replays a draft, and checks only what came back as it was recorded.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::json;
use testpion_format::template::display;
use testpion_format::{Map, Result, Value, json_path};
use testpion_privacy::is_masked;

use super::names::{self, Meaning};
use super::{Flow, Options, draft_with};
use crate::Exchange;
use crate::request::{Content, literal};

/// A replay that meets a name already taken is tried again with that name made unique.
const MAX_REPLAYS: usize = 3;
const CHECKS_A_STEP: usize = 4;
const UNIQUE_WORDS: [&str; 9] =
    ["name", "username", "login", "email", "slug", "sku", "title", "handle", "code"];
/// A name or code with such a word is one of those that the server knows.
const CHOSEN_WORDS: &str = "format type currency country language locale zip postal status state region timezone \
    template license color coupon promo discount verification";
/// These are the same twice in a row, and different tomorrow or on another server.
const UNSTEADY_WORDS: [&str; 20] = [
    "at",
    "time",
    "timestamp",
    "date",
    "created",
    "updated",
    "modified",
    "expires",
    "in",
    "count",
    "total",
    "size",
    "version",
    "url",
    "uri",
    "href",
    "link",
    "host",
    "ms",
    "duration",
];

/// What one step did in a replay.
#[derive(Clone, Debug, Default)]
pub struct Replayed {
    pub id: String,
    pub status: Option<u16>,
    pub body: Option<Value>,
    /// What it extracted.
    pub variables: Map,
    /// Why it did not pass, masked.
    pub failure: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Proof {
    pub replays: usize,
    /// The steps that passed in the last replay.
    pub passed: usize,
    pub checks_added: usize,
    /// The first step that did not pass, and why.
    pub failure: Option<(String, String)>,
}

/// As [`draft`](super::draft), with checks on what a replay confirms. `replay` runs a flow and gives
/// the steps that ran.
pub fn prove(
    exchanges: &[Exchange],
    options: &Options,
    replay: &mut dyn FnMut(&Flow) -> Result<Vec<Replayed>>,
) -> Result<Flow> {
    let mut unique = HashSet::new();
    let mut replays = 0;
    loop {
        let mut flow = draft_with(exchanges, options, &unique)?;
        let replayed = replay(&flow)?;
        replays += 1;
        let failed = replayed.iter().find(|step| step.failure.is_some());
        let known = unique.len();
        if let Some(failed) = failed {
            unique.extend(taken_names(&flow, failed, exchanges));
        }
        if unique.len() > known && replays < MAX_REPLAYS {
            continue;
        }
        let passed: Vec<&Replayed> = replayed.iter().filter(|step| step.failure.is_none()).collect();
        let extracted: Map = passed.iter().flat_map(|step| step.variables.clone()).collect();
        let mut checks_added = 0;
        for index in 0..flow.steps.len() {
            let step = &flow.steps[index];
            let Some(again) = passed.iter().find(|replayed| replayed.id == step.id) else { continue };
            let used = flow.links.iter().filter(|link| link.to == step.id);
            let used = used.filter_map(|link| Some((link, extracted.get(&link.variable)?)));
            let mut checks: Vec<Value> = Vec::new();
            for (link, value) in used {
                // Reading a record back gives the id that it was asked for by.
                let check = json!({"type": "equals", "path": link.path, "expected": format!("{{{{{}}}}}", link.variable)});
                let pointer = link.path.trim_start_matches('$').replace('.', "/");
                let is_read_back = step.keys["url"]
                    .as_str()
                    .is_some_and(|url| url.ends_with(&format!("/{{{{{}}}}}", link.variable)));
                if is_read_back && again.body.as_ref().and_then(|body| body.pointer(&pointer)) == Some(value)
                {
                    checks.push(check);
                }
            }
            checks.extend(steady_values(&exchanges[step.exchange], again, exchanges, options));
            checks.truncate(CHECKS_A_STEP);
            checks_added += checks.len();
            flow.steps[index].checks.extend(checks);
        }
        let failure = failed.map(|step| (step.id.clone(), step.failure.clone().unwrap_or_default()));
        flow.proof = Some(Proof { replays, passed: passed.len(), checks_added, failure });
        return Ok(flow);
    }
}

/// The names that the failed step chose for its record, and those of the other steps that create one:
/// the recording or this replay has taken them too.
fn taken_names(flow: &Flow, failed: &Replayed, exchanges: &[Exchange]) -> Vec<String> {
    let Some(at) = flow.steps.iter().position(|step| step.id == failed.id) else { return Vec::new() };
    // A form with a mistake comes back as a 200 in place of its redirect.
    let is_refusal = matches!(failed.status, Some(200 | 400 | 409 | 422 | 500));
    let recorded = |index: usize| &exchanges[flow.steps[index].exchange];
    if !is_refusal || recorded(at).request.method != "POST" || failed.status == recorded(at).status() {
        return Vec::new();
    }
    let mut earlier = HashSet::new();
    let mut taken = Vec::new();
    for index in 0..flow.steps.len() {
        let exchange = recorded(index);
        let fields = sent_fields(exchange);
        let signs_in = fields
            .iter()
            .any(|(name, _)| testpion_format::words::of_name(name).contains(&"password".to_owned()));
        let creates = index == at || (exchange.status() == Some(201) && !signs_in);
        // A milestone called v1 must not rename the route /api/v1.
        earlier.extend(exchange.request.path().split('/').map(str::to_owned));
        for (name, value) in fields {
            let words = testpion_format::words::of_name(&name);
            let names_it = words.last().is_some_and(|word| UNIQUE_WORDS.contains(&word.as_str()))
                && !words.iter().any(|word| CHOSEN_WORDS.split(' ').any(|chosen| chosen == word));
            let is_new = earlier.insert(value.clone());
            if creates && names_it && is_new && !value.is_empty() && !is_masked(&value) {
                taken.push(value);
            }
        }
    }
    taken
}

fn sent_fields(exchange: &Exchange) -> Vec<(String, String)> {
    match exchange.request.content() {
        Content::Form(fields) | Content::Multipart(fields) => fields,
        Content::Json(body) => {
            let texts = leaves(&body).into_iter().filter(|leaf| leaf.value.is_string());
            texts.map(|leaf| (leaf.name.to_owned(), display(leaf.value).into_owned())).collect()
        }
        _ => Vec::new(),
    }
}

/// Checks of the values that both answers share, the most telling first.
fn steady_values(recorded: &Exchange, again: &Replayed, all: &[Exchange], options: &Options) -> Vec<Value> {
    let first = recorded.response.as_ref().and_then(|response| response.body.json());
    let (Some(first), Some(second)) = (first, &again.body) else { return Vec::new() };
    if first.is_array() && second.is_array() {
        return vec![json!({"type": "type", "path": "$", "expected": "array"})];
    }
    let bodies: Vec<Value> = all.iter().filter_map(|exchange| exchange.request.body.json()).collect();
    let sent: Vec<Leaf> = bodies.iter().flat_map(leaves).collect();
    let second = leaves(second);
    let mut steady = Vec::new();
    for leaf in leaves(&first) {
        let was_sent = sent.iter().any(|sent| (sent.name, sent.value) == (leaf.name, leaf.value));
        let last_word = testpion_format::words::of_name(leaf.name).pop().unwrap_or_default();
        let text = display(leaf.value);
        let is_unsteady = Meaning::of(leaf.name).id_word.is_some()
            || (!was_sent && (UNSTEADY_WORDS.contains(&last_word.as_str()) || names::is_distinctive(&text)))
            || (!was_sent && (names::is_date(&text) || text.contains("://")));
        if is_unsteady
            || text.is_empty()
            || text.len() > 80
            || is_masked(&text)
            || options.masker.is_sensitive_name(leaf.name)
        {
            continue;
        }
        if second.iter().any(|other| (&other.path, other.value) == (&leaf.path, leaf.value)) {
            let rank = match leaf.value {
                _ if was_sent => 0,
                _ if ["status", "state", "ok", "success", "type", "kind"].contains(&last_word.as_str()) => 1,
                Value::String(_) => 2,
                // A number that the client did not send is usually a tally.
                Value::Number(_) => continue,
                _ => 3,
            };
            steady.push((rank + leaf.depth * 2, leaf));
        }
    }
    steady.sort_by_key(|(rank, _)| *rank);
    let check = |(_, leaf): (usize, Leaf)| {
        let expected = leaf.value.as_str().map_or_else(|| leaf.value.clone(), |text| literal(text).into());
        json!({"type": "equals", "path": leaf.path, "expected": expected})
    };
    steady.into_iter().map(check).collect()
}

struct Leaf<'a> {
    path: String,
    name: &'a str,
    value: &'a Value,
    depth: usize,
}

/// The plain values of a body that are in no list, outermost first.
fn leaves(body: &Value) -> Vec<Leaf<'_>> {
    let mut found = Vec::new();
    let mut open = std::collections::VecDeque::from([("$".to_owned(), body, 0)]);
    while let Some((path, value, depth)) = open.pop_front() {
        for (name, value) in value.as_object().into_iter().flatten() {
            let path = json_path::member(&path, name);
            match value {
                Value::Object(_) => open.push_back((path, value, depth + 1)),
                Value::Array(_) | Value::Null => {}
                _ => found.push(Leaf { path, name, value, depth }),
            }
        }
    }
    found
}

//! From recorded exchanges to a test file, with no model.
//!
//! [`select`] leaves out what is no part of the story and folds polling into one step. The rest is
//! read in order: each request is [written](step) with variables for the values that earlier responses
//! [gave](sources), which the [`linker`] chooses. [`prove`] then replays the draft and adds checks.

mod linker;
mod names;
mod proof;
mod select;
mod sources;
mod step;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::json;
use testpion_format::collection::Ids;
use testpion_format::{Error, Map, Result, Value, yaml};
use testpion_privacy::Masker;

use self::linker::Linker;
pub use self::proof::{Proof, Replayed, prove};
use crate::Exchange;

pub const MAX_STEPS: usize = 2000;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub name: String,
    /// Keeps assets, preflights and analytics.
    pub keep_noise: bool,
    /// More hosts to leave out, with their subdomains.
    pub noise_hosts: Vec<String>,
    /// Says which names hold credentials.
    pub masker: Masker,
}

/// A test file that has not been saved.
#[derive(Clone, Debug, Default)]
pub struct Flow {
    name: String,
    steps: Vec<Step>,
    /// Values that the flow makes anew for each run.
    made: Map,
    pub links: Vec<Link>,
    /// What an environment must define, with the recorded values: `baseUrl` and other hosts.
    pub variables: IndexMap<String, String>,
    /// The credentials that an environment must define. A masked capture does not have their values.
    pub secrets: IndexMap<String, Option<String>>,
    /// How many exchanges were left out, by reason.
    pub dropped: IndexMap<&'static str, usize>,
    pub notes: Vec<String>,
    pub proof: Option<Proof>,
}

#[derive(Clone, Debug)]
struct Step {
    id: String,
    /// Its place in the list that the flow was made from.
    exchange: usize,
    /// Up to its checks.
    keys: Map,
    checks: Vec<Value>,
}

/// A value that one step extracts and another sends.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Link {
    pub variable: String,
    pub from: String,
    pub path: String,
    pub to: String,
}

/// The flow that does what the exchanges did. Each step checks only its status.
pub fn draft(exchanges: &[Exchange], options: &Options) -> Result<Flow> {
    draft_with(exchanges, options, &HashSet::new())
}

/// `unique` are values that the client chose and that must differ in each run.
fn draft_with(exchanges: &[Exchange], options: &Options, unique: &HashSet<String>) -> Result<Flow> {
    let selection = select::select(exchanges, options);
    if selection.kept.is_empty() {
        return Err(Error::config("the capture has no request that a flow could repeat")
            .hint("record some calls to the API; HTTPS is read only when it is decrypted"));
    }
    if selection.kept.len() > MAX_STEPS {
        let count = selection.kept.len();
        return Err(Error::limit(format!("the flow would have {count} steps, and the limit is {MAX_STEPS}"))
            .hint("record one task at a time, or choose some rows in the Debugger"));
    }
    let kept = || selection.kept.iter().map(|kept| &exchanges[kept.exchange]);
    let mut linker = Linker::new(kept(), &options.masker, unique);
    let mut ids = Ids::default();
    let mut steps: Vec<Step> = Vec::new();
    for (kept, exchange) in selection.kept.iter().zip(kept()) {
        let written = step::write(exchange, &mut linker);
        let id = ids.claim(&written.short_name);
        let mut keys = Map::from_iter([("id".into(), json!(id)), ("name".into(), json!(written.name))]);
        // The order matters even where no value passes: cookies and the server's state carry over.
        let mut earlier = linker.take_needed_steps();
        earlier.extend(steps.len().checked_sub(1));
        if !earlier.is_empty() {
            keys.insert("dependsOn".into(), earlier.iter().map(|index| steps[*index].id.as_str()).collect());
        }
        keys.extend(written.keys);
        if let Some(condition) = &kept.until {
            keys.insert("until".into(), json!({"if": condition, "every": "500ms", "timeout": "60s"}));
        }
        // A replay has no cache, so it gets what the recording had in its own.
        let status = exchange.status().map(|status| if status == 304 { 200 } else { status });
        let checks = vec![json!({"type": "status", "expected": status})];
        steps.push(Step { id, exchange: kept.exchange, keys, checks });
        linker.finish_step(exchange);
    }
    let mut flow = Flow { name: options.name.clone(), steps, dropped: selection.dropped, ..Flow::default() };
    linker.finish(&mut flow);
    for step in &flow.steps {
        if let Some(status @ 500..) = exchanges[step.exchange].status() {
            flow.notes
                .push(format!("The server answered {} with {status}, and the step expects that.", step.id));
        }
    }
    Ok(flow)
}

impl Flow {
    pub fn step_count(&self) -> usize {
        self.steps.len()
    }

    pub fn text(&self) -> String {
        let mut steps = Vec::new();
        for step in &self.steps {
            let mut keys = step.keys.clone();
            keys.insert("assertions".into(), json!(step.checks));
            let given = self.links.iter().filter(|link| link.from == step.id);
            let extract: Map = given.map(|link| (link.variable.clone(), json!(link.path))).collect();
            if !extract.is_empty() {
                keys.insert("extract".into(), extract.into());
            }
            steps.push(keys);
        }
        let mut defaults = Map::new();
        if !self.made.is_empty() {
            defaults.insert("vars".into(), self.made.clone().into());
        }
        for (key, none) in [("auth", json!({"type": "none"})), ("headers", json!({}))] {
            defaults.extend(take_usual(&mut steps, key, &none).map(|usual| (key.to_owned(), usual)));
        }
        let mut file = json!({"name": self.name});
        if !defaults.is_empty() {
            file["defaults"] = defaults.into();
        }
        file["tests"] = json!(steps);
        yaml::to_text(&file)
    }
}

/// Takes out of the steps a value that most of them have. Those with no value get `none` in its place.
fn take_usual(steps: &mut [Map], key: &str, none: &Value) -> Option<Value> {
    let usual = steps.get(steps.len() / 2)?.get(key)?.clone();
    let count = steps.iter().filter(|step| step.get(key) == Some(&usual)).count();
    if count < 2 || count * 3 < steps.len() * 2 {
        return None;
    }
    for step in steps {
        match step.get(key) {
            Some(own) if *own == usual => drop(step.shift_remove(key)),
            Some(_) => {}
            None => {
                let after_url = step.keys().position(|key| key == "url").map_or(0, |at| at + 1);
                step.shift_insert(after_url, key.to_owned(), none.clone());
            }
        }
    }
    Some(usual)
}

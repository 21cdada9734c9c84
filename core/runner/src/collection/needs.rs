//! Which earlier requests a request needs, because their scripts set the variables that it reads.

use std::collections::{HashMap, HashSet};

use serde_json::json;
use testpion_format::collection::{Collection, Entry};

use super::saved;
use crate::load::usage::Usage;

/// What a variable is before any request has run.
#[derive(Clone, Default)]
pub struct Given {
    /// Its values as text, which may refer to other variables.
    pub texts: Vec<String>,
    /// No request need run for it.
    pub suffices: bool,
}

/// For each request, the places of the ones that it needs.
pub struct Needs(Vec<Vec<usize>>);

impl Needs {
    pub fn find(collection: &Collection, requests: &[Entry], given: &dyn Fn(&str) -> Given) -> Self {
        let mut last_writers: HashMap<String, usize> = HashMap::new();
        let needs_of = |(at, entry): (usize, &Entry)| {
            let needs = lacking(collection, entry, given)
                .iter()
                .filter_map(|name| last_writers.get(name).copied())
                .collect();
            // What a folder's script sets, it sets again for whichever of its requests runs.
            let mut own = Usage::default();
            own.scan_text(&entry.item.pre_request_script);
            own.scan_text(&entry.item.test_script);
            last_writers.extend(
                own.writes.into_iter().chain(entry.item.extract.keys().cloned()).map(|name| (name, at)),
            );
            needs
        };
        Self(requests.iter().enumerate().map(needs_of).collect())
    }

    /// Also marks the requests that the marked ones need, directly or not.
    pub fn include(&self, marked: &mut [bool]) {
        for at in (0..marked.len()).rev() {
            if marked[at] {
                for needed in &self.0[at] {
                    marked[*needed] = true;
                }
            }
        }
    }
}

/// The variables that a request reads, itself or through the values of others, and is not given.
fn lacking(collection: &Collection, entry: &Entry, given: &dyn Fn(&str) -> Given) -> Vec<String> {
    let variables: Vec<_> = entry.chain().map(|item| &item.variables).collect();
    let mut usage = Usage::default();
    usage.scan_text(
        &json!([entry.item.step_keys(entry.inherited_auth(collection)), entry.item.assertions, variables])
            .to_string(),
    );
    for script in saved::scripts(collection, entry).flat_map(|(_, pair)| pair) {
        usage.scan_text(script);
    }
    let (mut seen, mut lacking) = (HashSet::new(), Vec::new());
    while let Some(name) = usage.reads.pop() {
        if seen.insert(name.clone()) {
            let Given { texts, suffices } = given(&name);
            for text in &texts {
                usage.scan_text(text);
            }
            if !suffices {
                lacking.push(name);
            }
        }
    }
    lacking
}

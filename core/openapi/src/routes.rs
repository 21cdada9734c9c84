//! Which operation a request went to.

use std::collections::HashMap;

use indexmap::IndexMap;
use percent_encoding::percent_decode_str;

use crate::{Api, Method, Operation, OperationId};

/// A request's operation, with the decoded text that it has for each `{name}` of the path.
#[derive(Debug)]
pub struct Route<'a> {
    pub operation: &'a Operation,
    pub path_values: Vec<(&'a str, String)>,
}

/// The documented paths as a tree of segments.
#[derive(Debug, Default)]
pub(crate) struct Routes {
    root: Branch,
    /// The segments of each server's path, longest first.
    bases: Vec<Vec<String>>,
}

#[derive(Debug, Default)]
struct Branch {
    literal: HashMap<String, Branch>,
    /// By the text around the segment's parameters. Those with the most text come first.
    templated: IndexMap<Vec<String>, Branch>,
    ends: Vec<OperationId>,
}

/// One look-up of a method and a path.
struct Search<'a> {
    api: &'a Api,
    method: Option<Method>,
    has_final_slash: bool,
    values: Vec<String>,
}

impl Routes {
    pub fn new(operations: &[Operation], servers: &[String]) -> Self {
        let mut root = Branch::default();
        for operation in operations {
            let mut branch = &mut root;
            for segment in segments(&operation.path) {
                branch = if segment.contains('{') {
                    let around: Vec<String> = segment.split(['{', '}']).step_by(2).map(Into::into).collect();
                    if !branch.templated.contains_key(&around) {
                        branch.templated.insert(around.clone(), Branch::default());
                        branch.templated.sort_by_cached_key(|own, _| usize::MAX - own.concat().len());
                    }
                    branch.templated.entry(around).or_default()
                } else {
                    branch.literal.entry(decoded(segment)).or_default()
                };
            }
            branch.ends.push(operation.id);
        }
        let addresses = servers.iter().chain(operations.iter().flat_map(|operation| &operation.servers));
        let mut bases: Vec<Vec<String>> =
            addresses.map(|address| segments(path_of(address)).map(decoded).collect()).collect();
        bases.sort_by(|one, other| (other.len(), other).cmp(&(one.len(), one)));
        bases.dedup();
        Self { root, bases }
    }
}

impl Api {
    /// The most literal operation for a request. The URL may be whole, start with a `{{variable}}`
    /// or be only a path, with or without a server's base path or a gateway's prefix.
    pub fn find(&self, method: &str, url: &str) -> Option<Route<'_>> {
        self.route(Some(Method::parse(method)?), url)
    }

    /// The documented path of a URL, whatever the method.
    pub fn path_of(&self, url: &str) -> Option<&str> {
        self.route(None, url).map(|route| route.operation.path.as_str())
    }

    fn route(&self, method: Option<Method>, url: &str) -> Option<Route<'_>> {
        let Routes { root, bases } = &self.routes;
        let path = path_of(url);
        let sent: Vec<String> = segments(path).map(decoded).collect();
        let mut starts: Vec<&[String]> =
            bases.iter().filter_map(|base| sent.strip_prefix(&base[..])).collect();
        // A gateway may add a prefix of its own, but a documented resource is never one.
        let inner = starts.first().copied().unwrap_or(&sent);
        let resource = inner.iter().position(|segment| root.literal.contains_key(segment));
        starts.push(&sent);
        starts.extend(resource.map(|start| &inner[start..]));
        let mut search =
            Search { api: self, method, has_final_slash: path.ends_with('/'), values: Vec::new() };
        let operation = starts.into_iter().find_map(|start| search.under(root, start))?;
        Some(Route { operation, path_values: operation.path_names().zip(search.values).collect() })
    }
}

impl<'a> Search<'a> {
    fn under(&mut self, branch: &Branch, sent: &[String]) -> Option<&'a Operation> {
        let Some((segment, rest)) = sent.split_first() else { return self.ending(branch) };
        if let Some(found) = branch.literal.get(segment).and_then(|next| self.under(next, rest)) {
            return Some(found);
        }
        let known = self.values.len();
        for (around, next) in &branch.templated {
            if let Some(values) = between(around, segment) {
                self.values.extend(values);
                if let Some(found) = self.under(next, rest) {
                    return Some(found);
                }
                self.values.truncate(known);
            }
        }
        // The format has no way to say that a parameter holds slashes, so its name must.
        let (_, last) = branch.templated.last().filter(|(around, _)| around.concat().is_empty())?;
        let operation = self.ending(last)?;
        let name = operation.path_names().last()?.to_lowercase();
        if !name.ends_with("path") && !name.contains(['*', '+']) {
            return None;
        }
        self.values.push(sent.join("/"));
        Some(operation)
    }

    fn ending(&self, branch: &Branch) -> Option<&'a Operation> {
        let operations = branch.ends.iter().map(|id| &self.api[*id]);
        operations
            .filter(|operation| self.method.is_none_or(|method| method == operation.method))
            .min_by_key(|operation| operation.path.ends_with('/') != self.has_final_slash)
    }
}

/// The texts that a segment has between the fixed ones: `7` for `7.json` and `["", ".json"]`.
fn between(around: &[String], segment: &str) -> Option<Vec<String>> {
    let [first, middle @ .., last] = around else { return None };
    let mut rest = segment.strip_prefix(first.as_str())?.strip_suffix(last.as_str())?;
    let mut values = Vec::new();
    for fixed in middle.iter().rev() {
        let (before, value) = rest.rsplit_once(fixed.as_str())?;
        values.push(value.to_owned());
        rest = before;
    }
    values.push(rest.to_owned());
    values.reverse();
    values.iter().all(|value| !value.is_empty()).then_some(values)
}

/// What follows the host, or the variable that stands for it, up to the query.
pub(crate) fn path_of(url: &str) -> &str {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    let rest = match url.split_once("://") {
        Some((scheme, rest)) if !scheme.contains('/') => rest,
        _ => url,
    };
    rest.find('/').map_or("", |slash| &rest[slash..])
}

/// Some definitions tell operations of one path apart by a `#` or `?` ending, which is not sent.
fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split(['?', '#']).next().unwrap_or(path).split('/').filter(|segment| !segment.is_empty())
}

fn decoded(segment: &str) -> String {
    percent_decode_str(segment).decode_utf8_lossy().into_owned()
}

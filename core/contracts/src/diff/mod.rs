//! What changed between two versions of a definition, and whom it breaks.
//!
//! There is one principle: requests may only widen, and responses only narrow. It is applied to normal
//! schemas, so the way that a schema is written makes no difference.

mod callbacks;
mod change;
mod listing;
mod operations;
mod scalars;
mod schemas;
mod security;
#[cfg(test)]
mod tests;
mod variants;

use std::collections::HashMap;

pub use change::{Aspect, Change, Kind, Level, Subject};
use operations::OperationPair;
use schemars::JsonSchema;
use schemas::Comparer;
use serde::{Deserialize, Serialize};
use testpion_format::Result;
use testpion_format::definition::Definition;
use testpion_openapi::{Api, Operation};
use testpion_operation::Context;

use crate::source::Source;
use crate::written::{self, Written};

/// Of each change. `testCount` has the number of all.
const TESTS_NAMED: usize = 50;
/// Past this many changes, each names fewer tests.
const FULLY_NAMED: usize = 400;
const FEW_TESTS: usize = 3;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DiffInput {
    /// The earlier version: a file, REF:FILE, or a git ref alone, such as main, for the new one's file.
    pub old: String,
    /// The later version, written in the same ways.
    pub new: String,
    /// Lists no change that breaks nobody.
    pub breaking_only: bool,
    /// The most changes to list of each level. Default: 200.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    pub old: String,
    pub new: String,
    pub breaking: Vec<Change>,
    pub non_breaking: Vec<Change>,
    /// Of all changes, listed or not.
    pub breaking_count: usize,
    pub non_breaking_count: usize,
    pub operations: OperationCounts,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct OperationCounts {
    pub old: usize,
    pub new: usize,
    pub added: usize,
    pub removed: usize,
}

pub fn openapi_diff(context: &Context, input: DiffInput) -> Result<Diff> {
    let Changes { old, mut diff } = Changes::between(context, &input.old, &input.new)?;
    let limit = input.limit.unwrap_or(200);
    diff.breaking.truncate(limit);
    diff.non_breaking.truncate(if input.breaking_only { 0 } else { limit });
    if diff.breaking.len() + diff.non_breaking.len() > 0 {
        let written = written::of(context, &old)?;
        for (position, change) in diff.breaking.iter_mut().chain(&mut diff.non_breaking).enumerate() {
            context.check_cancelled()?;
            name_tests(change, &written, if position < FULLY_NAMED { TESTS_NAMED } else { FEW_TESTS });
        }
    }
    Ok(diff)
}

fn name_tests(change: &mut Change, written: &Written, most: usize) {
    let mut tests: Vec<_> = match change.old {
        Some(operation) => written.of(operation).iter().collect(),
        None if change.kind.0 == Subject::Server => written.all().collect(),
        None => Vec::new(),
    };
    let names_field =
        |test: &written::WrittenTest| change.field.as_ref().is_some_and(|field| test.names(field));
    tests.sort_by_cached_key(|test| !names_field(test));
    change.test_count = tests.len();
    change.tests = tests.iter().take(most).map(|test| test.marked(names_field(test))).collect();
}

/// Every change between two versions, for asking whether a definition announced what a test met.
pub struct Changes {
    old: Api,
    diff: Diff,
}

impl Changes {
    /// Each side is written as for [`DiffInput`].
    pub fn between(context: &Context, old: &str, new: &str) -> Result<Self> {
        let (mut old, new) = Source::sides(context, old, new)?;
        let before = match old.api(context) {
            Err(error) if old.path == new.path && old.is_absent(&error) => match old.former_path(&new)? {
                Some(former) => {
                    context.warn(format!("{}, so its {former}, which is gone, is compared", error.message));
                    old.path = former;
                    old.api(context)?
                }
                None => {
                    context.warn(format!("{}, so every operation is new", error.message));
                    Api::read(Definition::load(&old.path, &|_| Ok("openapi: 3.1.0".to_owned()))?)?
                }
            },
            read => read?,
        };
        context.check_cancelled()?;
        let mut changes = Self::of(before, &new.api(context)?);
        (changes.diff.old, changes.diff.new) = (old.name(), new.name());
        Ok(changes)
    }

    pub fn of(old: Api, new: &Api) -> Self {
        Self { diff: compare(&old, new), old }
    }

    /// The changes to the operation that a request of the old version went to, the breaking ones first.
    pub fn to_request(&self, method: &str, url: &str) -> impl Iterator<Item = &Change> {
        let operation = self.old.find(method, url).map(|route| route.operation.id);
        let all = self.diff.breaking.iter().chain(&self.diff.non_breaking);
        all.filter(move |change| {
            operation.is_some() && (change.old == operation || change.kind.0 == Subject::Server)
        })
    }

    /// The change that accounts for a failure, if the definition announced one. `status` is what came back,
    /// and `fields` are the names that the failed checks read.
    pub fn announcing(&self, method: &str, url: &str, status: u16, fields: &[&str]) -> Option<&Change> {
        self.to_request(method, url).find(|change| {
            let is_breaking = change.level == Level::Breaking;
            match change.kind {
                Kind(Subject::Operation | Subject::Server, _) => {
                    is_breaking && matches!(status, 404 | 405 | 410)
                }
                Kind(Subject::Callback, _) => false,
                Kind(Subject::Security, _) => is_breaking && matches!(status, 401 | 403),
                Kind(Subject::Parameter | Subject::Request, _) => {
                    is_breaking && matches!(status, 400 | 415 | 422)
                }
                Kind(Subject::Response, Aspect::Added) => change.part() == format!("response {status}"),
                Kind(Subject::Response | Subject::ResponseHeader, _) => {
                    let is_read = |own: &str| fields.iter().any(|field| field.eq_ignore_ascii_case(own));
                    change.field.as_deref().is_some_and(is_read)
                }
            }
        })
    }
}

/// The path of the first server's address, which every path of the operation starts with.
fn base_path<'a>(api: &'a Api, operation: &'a Operation) -> &'a str {
    let address = operation.servers.first().or(api.servers.first()).map_or("", String::as_str);
    let rest = address.split_once("//").map_or(address, |(_, rest)| rest);
    rest.find('/').map_or("", |slash| &rest[slash..])
}

fn compare(old: &Api, new: &Api) -> Diff {
    let exact = |api: &Api, operation: &Operation| format!("{}{}", base_path(api, operation), operation.path);
    let whole = |api: &Api, operation: &Operation| crate::path_shape(&exact(api, operation));
    // A prefix may move between the server and the paths, and a parameter may be renamed.
    type Key<'a> = &'a dyn Fn(&Api, &Operation) -> String;
    let keys: [Key; 3] = [&exact, &whole, &|_, operation| crate::path_shape(&operation.path)];
    let mut successors: Vec<Option<&Operation>> = vec![None; old.operations.len()];
    let mut added: Vec<Option<&Operation>> = new.operations.iter().map(Some).collect();
    for key in keys {
        let by_key: HashMap<_, _> =
            added.iter().flatten().map(|own| ((own.method, key(new, own)), own.id)).collect();
        for (before, successor) in old.operations.iter().zip(&mut successors).filter(|(_, own)| own.is_none())
        {
            *successor = by_key.get(&(before.method, key(old, before))).and_then(|id| added[id.0].take());
        }
    }
    let mut comparer = Comparer::new(&old.schemas, &new.schemas);
    let mut changes = Vec::new();
    let whole_operation = |level, aspect, operation: &Operation, message: &str| {
        Change::new(level, Kind(Subject::Operation, aspect), operation.to_string(), "", message.to_owned())
    };
    let mut moved = None;
    for (before, after) in old.operations.iter().zip(&successors) {
        let Some(after) = after else {
            let removed = whole_operation(Level::Breaking, Aspect::Removed, before, "the operation is gone");
            changes.push(Change { old: Some(before.id), ..removed });
            continue;
        };
        if whole(old, before) != whole(new, after)
            && old.servers.iter().all(|server| !new.servers.contains(server))
        {
            moved.get_or_insert((base_path(old, before), base_path(new, after)));
        }
        let pair = OperationPair {
            apis: (old, new),
            old: before,
            new: after,
            comparer: &mut comparer,
            is_callback: false,
            changes: Vec::new(),
        };
        changes.extend(pair.compare());
    }
    changes.extend(callbacks::compare((old, new), &successors, &mut comparer));
    // A definition that names no server says nothing on where its paths start.
    if let Some((before, after)) = moved
        && !old.servers.is_empty()
        && !new.servers.is_empty()
    {
        let message = format!("the base path changed from {before}/ to {after}/");
        changes.insert(
            0,
            Change::new(
                Level::Breaking,
                Kind(Subject::Server, Aspect::Changed),
                String::new(),
                "servers",
                message,
            ),
        );
    }
    let added: Vec<&Operation> = added.into_iter().flatten().collect();
    changes.extend(
        added
            .iter()
            .map(|own| whole_operation(Level::NonBreaking, Aspect::Added, own, "the operation is new")),
    );
    let (breaking, non_breaking): (Vec<_>, Vec<_>) =
        changes.into_iter().partition(|change| change.level == Level::Breaking);
    let removed = successors.iter().filter(|own| own.is_none()).count();
    Diff {
        breaking_count: breaking.len(),
        non_breaking_count: non_breaking.len(),
        breaking,
        non_breaking,
        operations: OperationCounts {
            old: old.operations.len(),
            new: new.operations.len(),
            added: added.len(),
            removed,
        },
        ..Diff::default()
    }
}

//! The differences in the requests that the API itself sends.

use std::collections::HashMap;

use testpion_openapi::{Api, Callback, Operation};

use super::change::{Aspect, Change, Kind, Level, Subject};
use super::operations::OperationPair;
use super::schemas::Comparer;

/// `successors` has, for each old operation, what became of it.
pub(super) fn compare<'a>(
    apis: (&'a Api, &'a Api),
    successors: &[Option<&Operation>],
    comparer: &mut Comparer<'a>,
) -> Vec<Change> {
    let mut unmatched: HashMap<_, Vec<&Callback>> = HashMap::new();
    for own in apis.1.callbacks.iter().rev() {
        unmatched.entry((own.owner, &own.name, own.operation.method)).or_default().push(own);
    }
    let whole = |level, aspect, callback: &Callback, message: &str| {
        Change::new(
            level,
            Kind(Subject::Callback, aspect),
            callback.operation.to_string(),
            "",
            message.to_owned(),
        )
    };
    let mut changes = Vec::new();
    for before in &apis.0.callbacks {
        let owner = match before.owner.map(|id| successors[id.0]) {
            // That its operation is gone has been said.
            Some(None) => continue,
            owner => owner.flatten().map(|own| own.id),
        };
        let Some(after) =
            unmatched.get_mut(&(owner, &before.name, before.operation.method)).and_then(Vec::pop)
        else {
            changes.push(whole(Level::Breaking, Aspect::Removed, before, "the API no longer sends it"));
            continue;
        };
        let (old, new) = (&before.operation, &after.operation);
        let pair = OperationPair { apis, old, new, comparer, is_callback: true, changes: Vec::new() };
        changes.extend(pair.compare().into_iter().map(|change| Change { old: None, ..change }));
    }
    let mut added: Vec<&Callback> = unmatched.into_values().flatten().collect();
    added.sort_by_key(|own| own.operation.id);
    changes.extend(
        added.into_iter().map(|own| whole(Level::NonBreaking, Aspect::Added, own, "the API now sends it")),
    );
    changes
}

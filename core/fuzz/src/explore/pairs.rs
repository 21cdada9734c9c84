//! Every two edge values of an operation's fields together, in as few requests as it takes.

use std::collections::HashSet;

use testpion_openapi::{OperationId, Place};

use crate::fuzzer::Fuzzer;
use crate::step::{BODY, Edit, Given};

const MOST_FIELDS: usize = 10;
const MOST_VALUES: usize = 6;
const MOST_REQUESTS: usize = 36;
/// Of which the one that covers the most new pairs is sent.
const CANDIDATES: usize = 24;
const EDGES: [&str; 7] =
    ["is 0", "is at its maximum", "is at its minimum", "is null", "is empty", "is negative", "is very large"];

impl Fuzzer<'_> {
    /// The edits of each request. Only values that were accepted alone are combined.
    pub(super) fn pairs(&mut self, operation: OperationId) -> Vec<Vec<Edit>> {
        let levels = self.levels(operation);
        let pairs_of = |row: &[usize]| -> Vec<[usize; 4]> {
            let fields = 0..row.len();
            fields.flat_map(|one| (0..one).map(move |other| [one, row[one], other, row[other]])).collect()
        };
        let (mut covered, mut requests) = (HashSet::new(), Vec::new());
        while requests.len() < MOST_REQUESTS {
            let rows = (0..CANDIDATES)
                .map(|_| levels.iter().map(|own| self.random.usize(..own.len())).collect::<Vec<_>>());
            let gain =
                |row: &Vec<usize>| pairs_of(row).iter().filter(|pair| !covered.contains(*pair)).count();
            let Some(best) = rows.max_by_key(gain).filter(|row| gain(row) > 0) else { break };
            covered.extend(pairs_of(&best));
            requests.push(best.iter().zip(&levels).filter_map(|(level, own)| own[*level].clone()).collect());
        }
        requests
    }

    /// For each field, its edge values, and nothing for leaving it as the plain request has it.
    fn levels(&self, operation: OperationId) -> Vec<Vec<Option<Edit>>> {
        let target = self.target;
        let mut levels: Vec<Vec<Option<Edit>>> = Vec::new();
        for field in target
            .profile(operation)
            .fields
            .iter()
            .filter(|own| own.slot != BODY && own.place != Some(Place::Path))
        {
            let is_edge = |edit: &&Edit| match &edit.given {
                Given::Value(value) => {
                    field.shape(&target.api).allowed.is_some()
                        || value.is_boolean()
                        || EDGES.contains(&&*edit.what)
                }
                Given::Plain => field.shape(&target.api).allowed.is_none(),
                given => matches!(given, Given::Items { .. }),
            };
            let accepted = self.learned[operation.0].accepted.iter().filter(|case| case.edits.len() == 1);
            let mut own: Vec<&Edit> = accepted
                .map(|case| &case.edits[0])
                .filter(|edit| edit.slot == field.slot)
                .filter(is_edge)
                .collect();
            own.dedup_by_key(|edit| edit.what.clone());
            // A list that is emptied has no first item to hold the field.
            let is_nested = levels.iter().flatten().flatten().any(|outer| field.slot.is_within(&outer.slot));
            if !own.is_empty() && !is_nested && levels.len() < MOST_FIELDS {
                levels.push(
                    [None].into_iter().chain(own.into_iter().take(MOST_VALUES).cloned().map(Some)).collect(),
                );
            }
        }
        levels
    }
}

//! Which requests run in an iteration, and why.

use std::cell::OnceCell;

use testpion_format::collection::Entry;
use testpion_format::result::Role;
use testpion_format::{Error, Fingerprint, Result, template};

use super::iterations::Iteration;
use super::{CollectionRun, Given, Needs};
use crate::Earlier;
use crate::run::Run;

/// The requests of a run, in order.
pub struct Sequence<'a> {
    requests: Vec<Entry<'a>>,
    asked: &'a CollectionRun,
    run: &'a Run,
    /// A script may call `setNextRequest`.
    has_jumps: bool,
    needs: OnceCell<Needs>,
}

impl<'a> Sequence<'a> {
    pub fn new(asked: &'a CollectionRun, run: &'a Run) -> Result<Self> {
        let has_jumps = asked.any_script_mentions("setNextRequest");
        if has_jumps && run.plan.earlier.as_ref().is_some_and(Earlier::is_resume) {
            let message =
                "a collection that uses setNextRequest cannot be resumed, since its scripts decide the order";
            return Err(Error::config(message).hint("run it again, or use --rerun-failed"));
        }
        Ok(Self { requests: asked.requests().collect(), asked, run, has_jumps, needs: OnceCell::new() })
    }

    /// Why each request runs in this iteration, if it does.
    pub fn roles(&self, iteration: &Iteration) -> Vec<Option<Role>> {
        let plan = &self.run.plan;
        let is_in_shard = plan.selection.shard.is_none_or(|shard| shard.holds(iteration.index));
        let row = iteration.row_key();
        let whole_pass = match &plan.earlier {
            Some(earlier) if self.has_jumps => earlier.wants_whole_pass(
                &self.asked.file,
                self.requests.iter().map(|entry| &*entry.item.id),
                row,
            ),
            _ => None,
        };
        let is_wanted = |entry: &Entry| {
            let (id, steps) = (&entry.item.id, &plan.selection.steps);
            if let Some(row) = row {
                self.run.require_same_row(&self.asked.file, id, row);
            }
            is_in_shard
                && plan.earlier.as_ref().is_none_or(|earlier| {
                    whole_pass
                        .unwrap_or_else(|| earlier.wants(&self.asked.file, id, Fingerprint::default(), row))
                })
                && (steps.is_empty() || steps.contains(id) || steps.contains(&entry.item.name))
                && (plan.selection.grep.is_none() || self.run.selector.matches(id, &entry.path(), &[]))
        };
        let wanted: Vec<_> = self.requests.iter().map(is_wanted).collect();
        let mut runs = wanted.clone();
        if let Some(last) =
            wanted.iter().rposition(|is_wanted| *is_wanted).filter(|last| wanted[..*last].contains(&false))
        {
            for (runs, entry) in runs[..last].iter_mut().zip(&self.requests) {
                *runs |= plan
                    .earlier
                    .iter()
                    .flat_map(Earlier::cookie_setters)
                    .any(|setter| setter.step_id == entry.item.id);
            }
            // A value that the run starts with may be a stale one that a script replaced.
            let given = |name: &str| Given {
                texts: self
                    .run
                    .variables
                    .starting_values(name)
                    .map(|value| template::display(value).into_owned())
                    .collect(),
                suffices: false,
            };
            self.needs
                .get_or_init(|| Needs::find(&self.asked.collection, &self.requests, &given))
                .include(&mut runs);
        }
        let role = |(is_wanted, runs): (bool, bool)| {
            runs.then_some(if is_wanted { Role::Test } else { Role::Prerequisite })
        };
        wanted.into_iter().zip(runs).map(role).collect()
    }
}

//! A run's failures, from groups to causes.

use std::sync::Arc;

use testpion_format::result::TestResult;

use crate::case::{Case, Definition, Recorded};
use crate::cause::{Cause, Kind};
use crate::contract::Contracts;
use crate::edits::Edits;
use crate::fact::{Facts, Sign};
use crate::group::{Example, Group, Grouper, Signature};
use crate::outline::Outline;
use crate::rules::Rules;
use crate::{facts, roots};

/// Beyond each group's first, this many examples are diagnosed. The others share the cause of that first.
const FURTHER_DIAGNOSES: usize = 200;

/// What the workspace remembers. "Earlier" is before the run being analysed.
pub trait Records {
    fn run_id(&self) -> &str;
    /// The latest earlier result of this test that passed.
    fn last_pass(&self, result: &TestResult) -> Option<Recorded>;
    /// This test's earlier results in the same environment, newest first.
    fn history(&self, result: &TestResult) -> Vec<Recorded>;
    /// The same test's result in another run.
    fn result_in(&self, run_id: &str, result: &TestResult) -> Option<Recorded>;
    fn definition(&self, result: &TestResult) -> Option<Definition>;
    /// The results of the same file and data row before this position of the run, oldest first.
    fn steps_before(&self, position: usize, result: &TestResult) -> Vec<TestResult>;
    fn outline(&self, run_id: &str) -> Arc<Outline>;
    /// Nothing when the definition that last passed is not known.
    fn edits(&self, case: &Case) -> Option<Edits>;
    /// Whether the test's definition is known to differ between two of its results.
    fn was_edited_between(&self, earlier: &Recorded, later: &Recorded) -> bool;
    /// The variables of the workspace and the environment that have another value than in that run.
    fn changed_variables(&self, pass: &Recorded) -> Vec<String>;
    fn contracts(&self) -> &Contracts;
    /// A change of an API definition since the last pass that accounts for a failure on these fields.
    fn announcement(&self, case: &Case, fields: &[&str]) -> Option<String>;
    fn rules(&self) -> &Rules;
}

/// Failures with one signature and one cause.
#[derive(Clone, Debug)]
pub struct Diagnosed {
    /// `g1`, `g2` …, the largest first.
    pub id: String,
    pub signature: Signature,
    pub count: u64,
    /// Never empty.
    pub cases: Vec<Case>,
    /// About the first case.
    pub facts: Facts,
    /// For a group that follows from another, that group's.
    pub cause: Cause,
    /// The id of the group whose failure this one only follows from.
    pub follows: Option<String>,
    /// The key of the failure that it follows from, until the groups have their ids.
    root: Option<String>,
}

impl Diagnosed {
    pub fn case(&self) -> &Case {
        &self.cases[0]
    }
}

/// Every group of a run with its cause.
#[derive(Clone, Debug)]
pub struct Analysis {
    pub run_id: String,
    pub failures: u64,
    pub groups: Vec<Diagnosed>,
    /// Groups that were counted and not described.
    pub omitted: usize,
    pub outline: Arc<Outline>,
}

impl Analysis {
    pub fn of(grouper: Grouper, records: &dyn Records) -> Self {
        let failures = grouper.failures();
        let (groups, omitted) = grouper.finish();
        let mut budget = FURTHER_DIAGNOSES;
        let mut groups: Vec<Diagnosed> =
            groups.into_iter().flat_map(|group| diagnose(group, records, &mut budget)).collect();
        groups.sort_by_key(|group| std::cmp::Reverse(group.count));
        for (number, group) in (1..).zip(&mut groups) {
            group.id = format!("g{number}");
        }
        for at in 0..groups.len() {
            groups[at].follows = first_root(&groups, at).map(|root| groups[root].id.clone());
        }
        let run_id = records.run_id().to_owned();
        let mut analysis = Self { outline: records.outline(&run_id), run_id, failures, groups, omitted };
        analysis.add_shared_facts();
        analysis.weigh_again();
        analysis
    }

    /// An emptied database shows as missing records in one test and as an empty list in another.
    fn add_shared_facts(&mut self) {
        let misses_record = |group: &Diagnosed| group.cause.lead == Some(Sign::FixtureMissing);
        if self.groups.iter().any(misses_record) {
            for group in self.groups.iter_mut().filter(|group| group.facts.has(Sign::ListShrank)) {
                group.facts.add(Sign::DataMissingElsewhere, "Another test of this run misses a record too");
            }
        }
    }

    /// Brings the causes up to date with the facts.
    pub fn weigh_again(&mut self) {
        for group in self.groups.iter_mut().filter(|group| !group.facts.has(Sign::OwnRule)) {
            group.cause = Cause::weigh(&group.facts);
        }
        for at in 0..self.groups.len() {
            let root = self.groups.iter().find(|root| Some(&root.id) == self.groups[at].follows.as_ref());
            if let Some(cause) = root.map(|root| root.cause.clone()) {
                self.groups[at].cause = cause;
            }
        }
    }

    /// The groups that have a cause of their own.
    pub fn roots(&self) -> impl Iterator<Item = &Diagnosed> {
        self.groups.iter().filter(|group| group.follows.is_none())
    }
}

/// The group at the start of the chain of failures that leads to this one.
fn first_root(groups: &[Diagnosed], from: usize) -> Option<usize> {
    let mut at = from;
    for _ in 0..groups.len() {
        let holds =
            |key: &String| groups.iter().position(|group| group.cases.iter().any(|case| case.key == *key));
        let by_step = |key: &String| {
            let step = key.split('@').next();
            groups.iter().position(|group| group.cases.iter().any(|case| case.key.split('@').next() == step))
        };
        match groups[at].root.as_ref().and_then(|key| holds(key).or_else(|| by_step(key))) {
            Some(root) if root != at => at = root,
            _ => return (at != from).then_some(at),
        }
    }
    None
}

/// One address may serve many operations, so the steps of a group may have different causes. Each gets a group.
fn diagnose(group: Group, records: &dyn Records, budget: &mut usize) -> Vec<Diagnosed> {
    let mut parts: Vec<Diagnosed> = Vec::new();
    for Example { position, result, count } in group.examples {
        let mut case = Case::new(&result, records.last_pass(&result), |step| records.definition(step));
        if let Some(first) = parts.first_mut()
            && *budget == 0
        {
            first.count += count;
            first.cases.push(case);
            continue;
        }
        *budget -= usize::from(!parts.is_empty());
        case.earlier.splice(0..0, records.steps_before(position, &result));
        case.edits = records.edits(&case);
        let extracts = |step: &TestResult, name: &str| {
            let sets = |test: Definition| {
                test.written["extract"].get(name).is_some()
                    || test.script().is_some_and(|(_, code)| code.contains(name))
            };
            roots::missed_extract(step, name).is_some() || records.definition(step).is_some_and(sets)
        };
        let root = roots::root_of(&case, &extracts).map(TestResult::key);
        let (facts, cause) = judge(&case, &records.history(&result), records);
        let is_alike = |part: &&mut Diagnosed| {
            part.root.is_some() == root.is_some()
                && (part.cause.kind, part.cause.lead) == (cause.kind, cause.lead)
        };
        match parts.iter_mut().find(is_alike) {
            Some(part) => {
                part.count += count;
                part.cases.push(case);
            }
            None => {
                let signature = group.signature.clone();
                parts.push(Diagnosed {
                    id: String::new(),
                    signature,
                    count,
                    cases: vec![case],
                    facts,
                    cause,
                    follows: None,
                    root,
                });
            }
        }
    }
    parts
}

fn judge(case: &Case, history: &[Recorded], records: &dyn Records) -> (Facts, Cause) {
    let mut facts = facts::gather(case, history, records);
    let Some(rule) = records.rules().first_for(case) else {
        let cause = Cause::weigh(&facts);
        return (facts, cause);
    };
    facts.add(Sign::OwnRule, format!("A rule of triage.yaml says: {rule}"));
    let (weighed, kind): (Cause, Kind) = (Cause::weigh(&facts), rule.means);
    let mut cause = Cause::by_rule(kind);
    if weighed.kind == Some(kind) {
        (cause.title, cause.advice) = (weighed.title, weighed.advice);
    }
    cause.advice = rule.note.clone().unwrap_or(cause.advice);
    (facts, cause)
}

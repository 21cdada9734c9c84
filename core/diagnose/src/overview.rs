//! A run's groups and causes as the engine sees them, with no model.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use testpion_assist::proposal::Proposal;
use testpion_format::{Result, words};
use testpion_operation::{Context, ItemRef};
use testpion_store::runs::Run;
use testpion_triage::cause::{Certainty, Kind};
use testpion_triage::group::Signature;
use testpion_triage::{Analysis, Diagnosed, Finding};

use crate::records::Study;

pub(crate) const OVERVIEW_KEY: &str = "overview";

/// A run's groups as the engine sees them. A triage's proposal keeps it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    pub run_id: String,
    /// The run's name.
    pub run: String,
    pub failures: u64,
    pub groups: Vec<GroupSummary>,
    /// Groups that were counted and not described.
    pub omitted: usize,
    /// False for a run that was made elsewhere, such as an ingested one.
    #[serde(default)]
    pub can_rerun: bool,
}

/// Failures with the same failed check or error, status, endpoint and cause.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GroupSummary {
    pub id: String,
    pub label: String,
    /// Null when the record cannot tell.
    pub kind: Option<Kind>,
    pub certainty: Certainty,
    /// The likeliest kinds, when the record cannot tell.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Kind>,
    /// The group whose failure this one only follows from, and whose cause it shares.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follows: Option<String>,
    /// The facts that were weighed, each with its strength if that is not full.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<String>,
    pub count: u64,
    /// The keys of a few of its tests.
    pub tests: Vec<String>,
}

impl Overview {
    pub(crate) fn of(run: &Run, analysis: &Analysis) -> Self {
        let name = |fact: &testpion_triage::fact::Fact| {
            if fact.strength == 1.0 {
                fact.sign.to_string()
            } else {
                format!("{} {:.2}", fact.sign, fact.strength)
            }
        };
        let summary = |group: &Diagnosed| GroupSummary {
            id: group.id.clone(),
            label: group.signature.to_string(),
            kind: group.cause.kind,
            certainty: group.cause.certainty,
            candidates: group.cause.candidates.clone(),
            follows: group.follows.clone(),
            facts: if group.follows.is_some() { Vec::new() } else { group.facts.iter().map(name).collect() },
            count: group.count,
            tests: group.cases.iter().map(|case| case.key.clone()).collect(),
        };
        let (run_id, groups) = (run.id().to_owned(), analysis.groups.iter().map(summary).collect());
        Self {
            run_id,
            run: run.info.name.clone(),
            failures: analysis.failures,
            groups,
            omitted: analysis.omitted,
            can_rerun: !run.info.request.is_null(),
        }
    }

    pub fn in_proposal(proposal: &Proposal) -> Option<Self> {
        Self::deserialize(proposal.draft.data.get(OVERVIEW_KEY)?).ok()
    }

    /// The id of a triage's run, if that can be rerun. It is quick enough for every frame.
    pub fn run_to_investigate(proposal: &Proposal) -> Option<&str> {
        proposal.draft.data.get(OVERVIEW_KEY).filter(|overview| overview["canRerun"] == true)?["runId"]
            .as_str()
    }

    /// "3 failures in 2 groups"
    pub fn counts(&self) -> String {
        format!(
            "{} in {}",
            words::count(self.failures, "failure"),
            words::count((self.groups.len() + self.omitted) as u64, "group")
        )
    }
}

/// The grouping and its causes by rules. It asks no model and keeps nothing.
pub fn overview(context: &Context, run_id: &str) -> Result<(Overview, Vec<Finding>)> {
    let run = crate::failed_run(context, Some(&ItemRef::run(run_id)))?;
    let analysis = Study::of(context, &run)?.analysis;
    Ok((Overview::of(&run, &analysis), analysis.findings()))
}

/// The keys of the failures that an applied triage's fixes are for. Empty when that is all of them.
pub fn affected_failures(context: &Context, proposal: &Proposal, overview: &Overview) -> Result<Vec<String>> {
    let applied = proposal.draft.items.iter().filter(|item| proposal.applied.contains(&item.id));
    let fixed: HashSet<&String> = applied.filter_map(|item| item.tag.as_ref()).collect();
    let causes =
        proposal.draft.findings.iter().filter(|finding| finding.groups.iter().any(|id| fixed.contains(id)));
    let ids: HashSet<&String> = causes.flat_map(|finding| &finding.groups).collect();
    let labels: HashSet<&str> =
        overview.groups.iter().filter(|group| ids.contains(&group.id)).map(|group| &*group.label).collect();
    if overview.omitted == 0 && overview.groups.iter().all(|group| labels.contains(&*group.label)) {
        return Ok(Vec::new());
    }
    let failed =
        context.runs().get(&overview.run_id)?.stream()?.flatten().filter(|result| result.status.is_failure());
    Ok(failed
        .filter(|result| labels.contains(&*Signature::of(result).to_string()))
        .map(|result| result.key())
        .collect())
}

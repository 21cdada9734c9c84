//! "Not the cause?": a user's correction of a finding, kept as a rule in `triage.yaml`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::{Error, Result};
use testpion_operation::{Context, ItemRef};
use testpion_store::Change;
use testpion_triage::cause::Kind;
use testpion_triage::rules::{RULES_FILE, Rule, Rules};

use crate::records::Study;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct CorrectionInput {
    /// The run's id. Default: the newest finished run with failures.
    #[serde(default)]
    pub run: Option<ItemRef>,
    /// A failed test of the finding, by key, id or name; or one of its groups, such as g1.
    pub test: String,
    /// The true cause.
    pub kind: Kind,
    /// The code or text in the answer that shows it. Default: the API's own words, else the endpoint and check.
    #[serde(default)]
    pub says: Option<String>,
    /// What to do about such a failure.
    #[serde(default)]
    pub note: Option<String>,
    /// Gives the rule, and writes nothing.
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Correction {
    pub rule: Rule,
    /// The rule as a sentence.
    pub text: String,
    pub path: &'static str,
    /// The change that undoes it.
    pub commit: Option<String>,
}

pub fn correct_cause(context: &Context, input: CorrectionInput) -> Result<Correction> {
    let (workspace, run) = (context.workspace()?, crate::failed_run(context, input.run.as_ref())?);
    let analysis = Study::of(context, &run)?.analysis;
    let mut cases =
        analysis.groups.iter().flat_map(|group| group.cases.iter().map(move |case| (group, case)));
    let (group, case) = cases
        .find(|(group, case)| {
            [&group.id, &case.key, &case.result_id, &case.failure.name].contains(&&input.test)
        })
        .ok_or_else(|| Error::not_found(format!("run {} has no failure \"{}\"", run.id(), input.test)))?;
    let case = analysis
        .groups
        .iter()
        .find(|root| Some(&root.id) == group.follows.as_ref())
        .map_or(case, |root| root.case());
    let mut rule = Rule::like(case, input.kind, input.note.filter(|note| !note.trim().is_empty()));
    if input.says.is_some() {
        rule = Rule { says: input.says, endpoint: None, check: None, ..rule };
    }
    if !rule.fits(case) {
        return Err(Error::config(format!("the failure of \"{}\" does not say that", case.failure.name))
            .hint("Quote a code or text from its answer."));
    }
    let file = workspace.read_if_present(RULES_FILE)?;
    let text = Rules::text_with(file.as_ref().map_or("", |file| &file.text), &rule)?;
    let change = match file {
        Some(file) => Change::replace(RULES_FILE, text, file.hash),
        None => Change::create(RULES_FILE, text),
    };
    let commit = if input.dry_run { None } else { Some(workspace.commit("Correct a cause", [change])?.id) };
    Ok(Correction { text: rule.to_string(), rule, path: RULES_FILE, commit })
}

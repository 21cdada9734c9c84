//! A failure with a known cause: which tests run, and what happens before each run.

use std::collections::BTreeMap;

use serde::Deserialize;
use testpion_demo::{Demo, Fault, Preset};
use testpion_format::workspace::{Environment, KeyValue};
use testpion_format::{Error, ErrorKind, Result};
use testpion_store::{Document, MANIFEST, Workspace};
use testpion_triage::cause::Kind;
use testpion_triage::flaky::Pattern;

use testpion_ops::Context;
use testpion_ops::run::{RunOutput, RunRequest, RunTests};

const STEPS: &str = include_str!("../../../assets/scorecard/steps.yaml");
pub(super) const FILE: &str = "tests/steps.yaml";
const ENVIRONMENT: &str = "scorecard";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Scenario {
    pub name: String,
    /// Ids in `steps.yaml`.
    pub steps: Vec<String>,
    /// Of every failure of the last run.
    cause: Option<Kind>,
    /// By step, when they differ.
    #[serde(default)]
    causes: BTreeMap<String, Kind>,
    /// In place of a cause: the first step is flaky in this way.
    pub pattern: Option<Pattern>,
    runs: Vec<Turn>,
}

/// What changes before a run. It stays so for the runs that follow.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Turn {
    /// Puts the API's data back, and ends its faults.
    reset: bool,
    /// Steps that somebody else runs first.
    others: Vec<String>,
    faults: Option<Vec<Injection>>,
    /// A null removes the variable.
    variables: BTreeMap<String, Option<String>>,
    /// A text of the test file, and what replaces it.
    edit: Option<(String, String)>,
    stop: bool,
    /// For this run alone.
    retries: Option<u32>,
}

#[derive(Deserialize)]
#[serde(try_from = "serde_json::Value")]
struct Injection(Vec<Fault>);

impl TryFrom<serde_json::Value> for Injection {
    type Error = String;

    fn try_from(written: serde_json::Value) -> Result<Self, String> {
        Preset::or_fault(written).map(Self)
    }
}

impl Scenario {
    pub fn cause_of(&self, step: &str) -> Option<Kind> {
        self.causes.get(step).copied().or(self.cause)
    }
}

/// A scratch workspace with a demo API of its own.
pub(super) struct Stage {
    pub context: Context,
    demo: Option<Demo>,
    _folder: tempfile::TempDir,
}

impl Stage {
    /// Plays the scenario, and gives its last run.
    pub fn play(outer: &Context, scenario: &Scenario) -> Result<(Self, RunOutput)> {
        let cannot_start = |error| Error::new(ErrorKind::Io, format!("cannot set up a scenario: {error}"));
        let (folder, demo) =
            (tempfile::tempdir().map_err(cannot_start)?, Demo::start(0).map_err(cannot_start)?);
        let root = folder.path().to_owned();
        let write = |path: &str, text: &str| std::fs::write(root.join(path), text).map_err(cannot_start);
        ["tests", "environments"]
            .iter()
            .try_for_each(|name| std::fs::create_dir(root.join(name)))
            .map_err(cannot_start)?;
        write(MANIFEST, r#"{ "id": "scorecard" }"#)?;
        let url = demo.url();
        let variables =
            [("baseUrl", &*url), ("clientSecret", testpion_demo::CLIENT_SECRET), ("treatment", "dental")];
        let mut variables = BTreeMap::from(variables);
        // The user's providers come along, so that the scenario is explained by the user's model.
        let providers =
            outer.workspace_if_any().map(|own| own.read_if_present("providers.json")).transpose()?.flatten();
        if let Some(file) = &providers {
            write(&file.path, &file.text)?;
        }
        let context = outer.clone().with_workspace(Workspace::open(&root)?).with_listener(|_| {});
        let mut stage = Self { context, demo: Some(demo), _folder: folder };
        let (mut text, mut last) = (STEPS.to_owned(), RunOutput::default());
        for turn in &scenario.runs {
            for (name, value) in &turn.variables {
                match value {
                    Some(value) => variables.insert(name, value),
                    None => variables.remove(name.as_str()),
                };
            }
            text = turn.edit.iter().fold(text, |text, (old, new)| text.replace(old, new));
            let variables = variables.iter().map(|(name, value)| KeyValue::new(*name, *value)).collect();
            let environment =
                Document::new("", Environment { variables, ..Environment::default() }).text()?;
            write(FILE, &text)?;
            write(&format!("environments/{ENVIRONMENT}.json"), &environment)?;
            stage.prepare_api(turn)?;
            last = stage.run(&scenario.steps, turn.retries)?;
        }
        Ok((stage, last))
    }

    fn prepare_api(&mut self, turn: &Turn) -> Result<()> {
        if turn.stop {
            self.demo = None;
        }
        let Some(demo) = &self.demo else { return Ok(()) };
        if turn.reset {
            demo.reset();
        }
        if !turn.others.is_empty() {
            self.run(&turn.others, None)?;
        }
        if let Some(faults) = &turn.faults {
            demo.set_faults(faults.iter().flat_map(|injection| injection.0.clone()));
        }
        Ok(())
    }

    pub fn run(&self, steps: &[String], retries: Option<u32>) -> Result<RunOutput> {
        self.context.call::<RunTests>(RunRequest {
            steps: steps.to_vec(),
            environment: Some(ENVIRONMENT.to_owned()),
            retries,
            reports: Some(Vec::new()),
            // A relative path would be looked for in the current folder first.
            ..RunRequest::of_paths([self.context.root().join(FILE).to_string_lossy()])
        })
    }
}

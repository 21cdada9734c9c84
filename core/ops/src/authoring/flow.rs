//! The designer's view of a flow, and its edits, for agents and the terminal.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_authoring::Diagnostic;
use testpion_authoring::flow::{self, Edited, Flow, FlowEdit};
use testpion_format::Error;
use testpion_format::Result;
use testpion_format::file::{Input, is_test_file};
use testpion_store::{Change, TextFile};

use super::Linter;
use crate::{Context, operations};

operations! {
    /// Outline a test file as a flow: its steps, what each waits for, and the variables that each uses and
    /// provides.
    ReadFlow: Read, self::flow_read(FlowInput) -> FlowOutline;

    /// Edit a test file as the designer does: add, change, connect and remove steps. Comments and every other
    /// line stay as they are.
    EditFlow: Write, self::flow_edit(EditFlowInput) -> FlowEdited;
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct FlowInput {
    /// The test file, such as tests/checkout.yaml.
    pub file: String,
}

/// A flow's shape without its requests: enough for an agent to aim an edit.
#[derive(Debug, Serialize)]
pub struct FlowOutline {
    pub file: String,
    pub name: String,
    pub inputs: Vec<Input>,
    pub steps: Vec<StepOutline>,
    pub problems: Vec<Diagnostic>,
}

/// One step by what it waits for, and by the variables that it reads and sets.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StepOutline {
    pub id: String,
    pub name: String,
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub line: u32,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub provides: Vec<String>,
}

fn open(context: &Context, file: &str) -> Result<TextFile> {
    let workspace = context.workspace()?;
    workspace.read(&workspace.relative(&context.locate(file)?))
}

fn flow_read(context: &Context, input: FlowInput) -> Result<FlowOutline> {
    let TextFile { path, text, .. } = open(context, &input.file)?;
    let flow = Flow::read(&text, &path)?;
    let outline = |flow::FlowStep { step, uses, provides, .. }| StepOutline {
        id: step.id,
        name: step.name,
        kind: step.type_name,
        line: step.line,
        depends_on: step.depends_on,
        when: step.when,
        uses,
        provides,
    };
    Ok(FlowOutline {
        problems: Linter::new(context)?.lint(&text, &path)?,
        file: path,
        inputs: flow.inputs(),
        name: flow.file.name,
        steps: flow.steps.into_iter().map(outline).collect(),
    })
}

/// Edits of one file, made in order. Either all of them are written or none.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EditFlowInput {
    /// The test file, such as tests/checkout.yaml.
    pub file: String,
    /// Made in order: all of them, or none.
    pub edits: Vec<FlowEdit>,
    /// Makes the file if it does not exist. It goes into the tests folder.
    #[serde(default)]
    pub create: bool,
    /// Checks the edits and writes nothing.
    #[serde(default)]
    pub dry_run: bool,
}

/// What the edits did, and what lint finds in the file after them.
#[derive(Debug, Serialize)]
pub struct FlowEdited {
    pub file: String,
    pub changed: bool,
    /// The ids of the new steps, notes and frames.
    pub added: Vec<String>,
    /// What lint finds in the file after the edits.
    pub problems: Vec<Diagnostic>,
    /// The file before and after. It may hold secrets, so it is not part of a reply.
    #[serde(skip)]
    pub texts: [String; 2],
}

/// Like [`flow::apply`], with the workspace's saved requests at hand.
pub fn apply_edits(context: &Context, text: &str, path: &str, edits: Vec<FlowEdit>) -> Result<Edited> {
    let mut resolved = Vec::new();
    for edit in edits {
        let FlowEdit::AddFromCollection { reference, after, when, at } = edit else {
            resolved.push(edit);
            continue;
        };
        resolved.push(FlowEdit::PasteSteps { text: super::sources::steps_of(context, reference)?, at });
        let Some(from) = after else { continue };
        // The new steps get their ids only as they are pasted.
        let earlier = flow::apply(text, path, &resolved[..resolved.len() - 1])?.added.len();
        let first = flow::apply(text, path, &resolved)?.added.into_iter().nth(earlier);
        resolved.extend(first.map(|to| FlowEdit::Connect { from, to, when }));
    }
    flow::apply(text, path, &resolved)
}

fn flow_edit(context: &Context, input: EditFlowInput) -> Result<FlowEdited> {
    let workspace = context.workspace()?;
    let (path, before, hash) = match open(context, &input.file) {
        Ok(TextFile { path, text, hash }) => (path, text, Some(hash)),
        Err(error) if input.create && error.kind == testpion_format::ErrorKind::NotFound => {
            let inside = input.file.strip_prefix("tests/").unwrap_or(&input.file);
            (format!("tests/{inside}"), String::new(), None)
        }
        Err(error) => return Err(error),
    };
    let is_workspace_file = ["environments/", "collections/", "library/", "runs/", "."]
        .iter()
        .any(|folder| path.starts_with(folder))
        || (!path.contains('/') && path.ends_with(".json"));
    if is_workspace_file || !(is_test_file(&path) || testpion_format::file::is_suite_file(&path)) {
        return Err(Error::config(format!("{path} is not a test file")));
    }
    let edited = apply_edits(context, &before, &path, input.edits)?;
    let changed = edited.text != before;
    if changed && !input.dry_run {
        let change = match hash {
            Some(hash) => Change::replace(&path, edited.text.as_str(), hash),
            None => Change::create(&path, edited.text.as_str()),
        };
        workspace.commit(&format!("Edit {path}"), [change])?;
    }
    let problems = Linter::new(context)?.lint(&edited.text, &path)?;
    Ok(FlowEdited { file: path, changed, added: edited.added, problems, texts: [before, edited.text] })
}

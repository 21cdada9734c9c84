//! Lint, the format's reference and edits of flows.

mod flow;
mod sources;

pub use flow::{EditFlow, EditFlowInput, FlowEdited, FlowInput, FlowOutline, ReadFlow, apply_edits};
use schemars::JsonSchema;
use serde::Deserialize;
pub use sources::{StepSource, step_sources};
use testpion_authoring::Severity;
use testpion_format::{Location, Result};
pub use testpion_workspace::canvas::{Debugging, FlowRun, Pinned, StepResults};
pub use testpion_workspace::known::{Linter, known};
pub use testpion_workspace::lint::{Finding, LintInput, LintReport};
use testpion_workspace::{canvas, lint};

use crate::problems::{Problem, Source};
use crate::{Context, Registered, operations};

/// The operations of this area that agents can call.
pub fn tools() -> Vec<Registered> {
    vec![
        Registered::of::<LintTests>(),
        Registered::of::<DescribeFormat>(),
        Registered::of::<ReadFlow>(),
        Registered::of::<EditFlow>(),
    ]
}

operations! {
    /// Describe the keys of test files, step types and checks, for writing or editing tests.
    DescribeFormat: Read, self::describe_test_format(FormatInput) -> FormatText;

    /// Keep a flow's breakpoints and pinned responses on this computer.
    SaveDebugging: Write, canvas::save_debugging((String, Debugging)) -> ();

    /// Check test files and suites, or unsaved text, for mistakes without running them. Each finding has
    /// its line and, where it can be told, what was meant.
    LintTests: Read, lint::lint_tests(LintInput) -> LintReport;
}

/// What this area adds to the Problems list.
pub fn problems(context: &Context) -> Result<Vec<Problem>> {
    let problem = |Finding { file, diagnostic: found }| Problem {
        hint: found.hint,
        location: Some(Location { file, line: found.line, column: found.column }),
        ..Problem::new(found.severity, Source::Lint, found.message)
    };
    let findings = context.call::<LintTests>(LintInput::default())?.problems;
    Ok(findings
        .into_iter()
        .filter(|finding| finding.diagnostic.severity != Severity::Info)
        .map(problem)
        .collect())
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FormatInput {
    /// The step types to describe, such as http or condition. Default: all.
    pub types: Vec<String>,
}

#[derive(Debug, serde::Serialize)]
pub struct FormatText {
    pub reference: String,
}

fn describe_test_format(_: &Context, input: FormatInput) -> Result<FormatText> {
    let types: Vec<_> = input.types.iter().map(String::as_str).collect();
    Ok(FormatText { reference: testpion_authoring::format_reference(&types) })
}

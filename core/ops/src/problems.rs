//! What needs attention in a workspace, gathered from every area.

use serde::Serialize;
pub use testpion_format::Severity;
use testpion_format::{Error, Location, Result};

use crate::{Context, Registered, operations};

pub fn tools() -> Vec<Registered> {
    vec![Registered::of::<ListProblems>()]
}

operations! {
    /// List what needs attention: lint findings, unreadable files, failing tests and monitors, and flaky
    /// tests.
    ListProblems: Read, self::list_problems() -> Problems;
}

/// The part of the product that found a problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Lint,
    /// A file of the workspace that cannot be read, or a secret with no value.
    Workspace,
    FailedTest,
    FlakyTest,
    Monitor,
    Collection,
}

/// One thing that needs attention, in the same form whoever found it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Problem {
    pub severity: Severity,
    pub source: Source,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// The run that shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
    /// The key of the test that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test: Option<String>,
}

impl Problem {
    pub fn new(severity: Severity, source: Source, message: impl Into<String>) -> Self {
        Self {
            severity,
            source,
            message: message.into(),
            hint: None,
            location: None,
            run_id: None,
            test: None,
        }
    }

    pub fn of_error(source: Source, error: Error) -> Self {
        let location = error.location.map(|location| *location);
        Self { hint: error.hint, location, ..Self::new(Severity::Error, source, error.message) }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Problems {
    /// The most severe first.
    pub problems: Vec<Problem>,
}

fn list_problems(context: &Context) -> Result<Problems> {
    context.workspace()?;
    let areas = [
        of_environments,
        crate::history::problems,
        crate::authoring::problems,
        crate::collections::problems,
        crate::deploy::problems,
    ];
    let mut problems = Vec::new();
    for area in areas {
        problems
            .extend(area(context).unwrap_or_else(|error| vec![Problem::of_error(Source::Workspace, error)]));
    }
    problems.sort_by_key(|problem| problem.severity);
    Ok(Problems { problems })
}

fn of_environments(context: &Context) -> Result<Vec<Problem>> {
    let broken = context.workspace()?.environments()?.broken;
    Ok(broken.into_iter().map(|error| Problem::of_error(Source::Workspace, error)).collect())
}

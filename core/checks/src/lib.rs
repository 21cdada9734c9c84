//! Evaluates checks and extracts on what a step produced.

mod compare;
mod form;
mod item;
mod json;
mod kinds;
mod memo;
mod path;
mod pattern;
mod question;
mod subject;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use form::form_fields;
pub use item::{bounded, is_left_out};
pub use kinds::schema::schema_violations;
pub use path::JsonPath;
pub use pattern::regex;
pub use question::{Question, Verdict};
pub use subject::{Body, GrpcStatus, Shortfall, Subject, ToolCall};
pub use testpion_files::Files;
use testpion_format::check::Check;
use testpion_format::result::CheckResult;
use testpion_format::template::Variables;
use testpion_format::{Result, Value};

use crate::item::Selection;

pub struct Context<'a> {
    pub variables: &'a dyn Variables,
    /// What a check may read. The paths of API definitions start at its root.
    pub files: &'a Files,
    /// The folder of the test file.
    pub folder: &'a Path,
}

/// A check that cannot be carried out fails, with the reason.
pub fn evaluate(check: &Check, subject: &Subject, context: &Context) -> CheckResult {
    let question = Question::new(check, subject, context);
    let verdict = check.problem().map_or_else(|| kinds::answer(&question), Err);
    match verdict {
        Ok(verdict) => question.result(verdict),
        Err(error) => {
            let why = error.hint.iter().fold(error.message, |message, hint| format!("{message}; {hint}"));
            // With a path and no value, a result would say that the path matched nothing.
            CheckResult { path: None, ..question.result(Verdict::fail(why)) }
        }
    }
}

/// The first value at `path`, which may also be one of the paths that docs/checks.md lists.
pub fn extract(path: &str, subject: &Subject) -> Result<Option<Value>> {
    Selection::of(path, subject)?.items.first().map(|item| item.to_value()).transpose()
}

/// Every value at `path`.
pub fn select(path: &str, subject: &Subject) -> Result<Vec<Value>> {
    Selection::of(path, subject)?.items.iter().map(|item| item.to_value()).collect()
}

/// The failure of a step that got a server error and has nothing that looks at its status.
pub fn unchecked_status(subject: &Subject) -> Option<CheckResult> {
    (subject.status >= 500).then(|| {
        let message =
            format!("the server answered {}; add a status check if that is expected", subject.status);
        CheckResult {
            actual: Some(subject.status.into()),
            ..CheckResult::new("status", "status", false, message)
        }
    })
}

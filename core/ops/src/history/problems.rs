//! What the history adds to the Problems list.

use std::collections::{HashMap, HashSet};

use testpion_format::file::{self, TestFile};
use testpion_format::{Location, Result};
use testpion_history::tests_over_time::step_id;
use testpion_report::display::counted;
use testpion_store::runs::KnownTest;

use super::{FlakyInput, FlakyTests, Latest, LatestInput, LatestResults};
use crate::Context;
use crate::problems::{Problem, Severity, Source};

/// The steps that are failing or flaky, among those that still exist.
pub(crate) fn problems(context: &Context) -> Result<Vec<Problem>> {
    let failing = context
        .call::<LatestResults>(LatestInput::default())?
        .into_iter()
        .filter(|latest| latest.failed_rows > 0);
    let failing = failing.map(|Latest { test, result, failed_rows, .. }| {
        let others = if failed_rows > 1 {
            format!(" (and {})", counted(failed_rows - 1, "more row"))
        } else {
            String::new()
        };
        let message = format!("{} failed: {}{others}", test.name, result.problem.unwrap_or_default());
        (test, result.run_id, Problem::new(Severity::Error, Source::FailedTest, message))
    });
    let flaky = context.call::<FlakyTests>(FlakyInput::default())?.tests.into_iter().map(|flaky| {
        let message = format!("{} is flaky: it {}", flaky.test.name, flaky.flakiness.reason());
        (flaky.test, flaky.last_run_id, Problem::new(Severity::Warning, Source::FlakyTest, message))
    });
    let (mut steps, mut shown, mut problems) = (Steps::default(), HashSet::new(), Vec::new());
    for (test, run_id, problem) in failing.chain(flaky) {
        let Some(line) = steps.line_of(context, &test) else { continue };
        if shown.insert((test.file.clone(), step_id(&test).to_owned(), problem.severity == Severity::Error)) {
            let location = Some(Location { file: test.file, line, column: 0 });
            problems.push(Problem { location, run_id: Some(run_id), test: Some(test.key), ..problem });
        }
    }
    Ok(problems)
}

/// The line of each step by id, for the files asked about so far.
#[derive(Default)]
struct Steps(HashMap<String, HashMap<String, u32>>);

impl Steps {
    /// `None` if the test is gone, or its file does not load, which lint reports. 0 outside test files.
    fn line_of(&mut self, context: &Context, test: &KnownTest) -> Option<u32> {
        let path = context.root().join(&test.file);
        if !file::is_test_file(&test.file) || test.file.starts_with("collections/") {
            return path.exists().then_some(0);
        }
        let lines = self.0.entry(test.file.clone()).or_insert_with(|| {
            let text = context.files().and_then(|files| files.read_to_string(path));
            let loaded = text.and_then(|text| TestFile::load(&text, &test.file));
            loaded.unwrap_or_default().steps.into_iter().map(|step| (step.id, step.line)).collect()
        });
        lines.get(step_id(test)).copied()
    }
}

//! Recorded runs, their results, and each test across them.

mod problems;

pub(crate) use problems::problems;
use testpion_format::result::TestResult;
pub use testpion_history::runs::{
    GetResultInput, ListResultsInput, ListRunsInput, PruneInput, Pruned, ResultPage, ResultRow, RunId,
    RunPage,
};
pub use testpion_history::tests_over_time::{
    FlakyInput, FlakyList, Latest, LatestInput, TestHistoryInput, Timeline,
};
use testpion_history::{runs, tests_over_time};

use crate::{Registered, operations};

/// The operations of this area that agents can call.
pub fn tools() -> Vec<Registered> {
    vec![
        Registered::of::<ListRuns>(),
        Registered::of::<ListResults>(),
        Registered::of::<GetResult>(),
        Registered::of::<TestHistory>(),
        Registered::of::<FlakyTests>(),
    ]
}

operations! {
    /// List the recorded runs, newest first, with their totals.
    ListRuns: Read, runs::list_runs(ListRunsInput) -> RunPage;



    /// List a page of a run's results in brief, filtered by status or text.
    ListResults: Read, runs::list_results(ListResultsInput) -> ResultPage;

    /// Read one result whole: its checks, and the request and response, masked.
    GetResult: Read, runs::get_result(GetResultInput) -> TestResult;

    /// Delete a run's record and reports for good.
    DeleteRun: Replace, runs::delete_run(RunId) -> ();

    /// Delete the oldest runs now. Each test's last passing response is kept.
    PruneRuns: Replace, runs::prune_runs(PruneInput) -> Pruned;

    /// Show one test in the latest runs: its status, time and failed checks, and whether it is flaky.
    TestHistory: Read, tests_over_time::test_history(TestHistoryInput) -> Timeline;

    /// List the tests whose result changed twice or more in the latest runs, or that passed only after a
    /// retry.
    FlakyTests: Read, tests_over_time::flaky_tests(FlakyInput) -> FlakyList;

    /// List each step's result in the latest run that had it.
    LatestResults: Read, tests_over_time::latest_results(LatestInput) -> Vec<Latest>;
}

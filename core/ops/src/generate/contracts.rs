//! A definition's lint, its changes, and how recorded traffic covers it and departs from it.

pub use testpion_contracts::coverage::{Coverage, CoverageInput, CoveredOperation, Reach};
pub use testpion_contracts::diff::{Change, Diff, DiffInput, Level};
pub use testpion_contracts::drift::{Drift, DriftInput};
use testpion_contracts::lint::report;
pub use testpion_contracts::lint::report::{
    AcceptInput, AcceptedFindings, Counts, LintInput, LintReport, names_a_version,
};
pub use testpion_contracts::lint::{Problem, Rule, Severity};
pub use testpion_contracts::written::WrittenTest;
use testpion_contracts::{coverage, diff, drift};

use crate::{Registered, operations};

/// The operations of this area that agents can call.
pub fn tools() -> Vec<Registered> {
    vec![
        Registered::of::<LintDefinitions>(),
        Registered::of::<DiffDefinitions>(),
        Registered::of::<MeasureCoverage>(),
        Registered::of::<FindDrift>(),
    ]
}

operations! {
    /// Find mistakes in OpenAPI definitions, each with its file, line and column. The task fix-openapi-lint
    /// of ai_run_task proposes verified fixes.
    LintDefinitions: Read, report::openapi_lint(LintInput) -> Vec<LintReport>;

    /// Write the present findings to the file of accepted ones, so that only new findings count.
    AcceptFindings: Write, report::accept_lint_findings(AcceptInput) -> Vec<AcceptedFindings>;

    /// Compare two versions of an OpenAPI definition, from files or git refs. Gives the breaking and the
    /// other changes, and the tests that each one touches.
    DiffDefinitions: Read, diff::openapi_diff(DiffInput) -> Diff;

    /// Tell, for each operation of an OpenAPI definition, whether recorded runs got a success from it, only
    /// reached it, or never sent its test, and which documented statuses they met.
    MeasureCoverage: Read, coverage::api_coverage(CoverageInput) -> Coverage;

    /// List where recorded traffic or a HAR file departs from an OpenAPI definition.
    FindDrift: Read, drift::contract_drift(DriftInput) -> Drift;
}

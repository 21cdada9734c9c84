//! Sends a finding's sequence again, to see whether its fault is still there.

use serde::Serialize;
use testpion_format::result::{Status, TestResult};
use testpion_format::{Error, Result};
use testpion_openapi::REACHES;
use testpion_runner::{Control, Driver, Plan};

use crate::{Finding, FindingStep, Verdict};

/// How the id of the step that shows the fault ends, in a finding's test.
pub(crate) const FAULT: &str = "fault";

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Replayed {
    pub is_still_there: bool,
    /// Up to the step that showed the fault.
    pub steps: Vec<FindingStep>,
}

/// It runs the finding's test, so the records are new ones and are removed again.
pub fn replay(finding: &Finding, plan: Plan, control: &Control) -> Result<Replayed> {
    let mut driver = Driver::new(plan, control)?;
    let reports = driver.run(&driver.flow_of_text("finding.yaml", &finding.test), Default::default());
    let mut steps = Vec::new();
    for report in reports {
        let result: TestResult = driver.record(report);
        steps.push(FindingStep::of(&result));
        let is_fault = result.id.ends_with(FAULT);
        let has_no_answer = result.error.as_ref().is_some_and(|error| error.kind.is_transport());
        let is_fault_of_server = finding.verdict == Verdict::ServerError
            && result.response().is_some_and(|response| response.status >= 500);
        let had_no_answer = finding.steps.last().is_some_and(|step| step.response.is_none());
        if result.checks.iter().any(|check| check.name == REACHES && !check.passed) && !is_fault_of_server {
            let status = result.response().map_or(0, |response| response.status);
            return Err(Error::config(format!(
                "{}: the answer {status} does not show whether the fault is there",
                result.name
            ))
            .hint("Check the credentials, the base URL and the server, and replay it again."));
        }
        match result.status {
            Status::Passed if !is_fault => {}
            Status::Passed | Status::Failed if is_fault => {
                return Ok(Replayed { is_still_there: result.status == Status::Failed, steps });
            }
            Status::Error if is_fault && has_no_answer && had_no_answer => {
                return Ok(Replayed { is_still_there: true, steps });
            }
            _ => {
                return Err(Error::config(format!(
                    "{}: {}",
                    result.name,
                    result.problem().unwrap_or_default()
                )));
            }
        }
    }
    Err(Error::cancelled())
}

//! What a fuzz run reports. Everything here is masked.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::Value;
use testpion_format::result::{RecordedRequest, RecordedResponse, TestResult};
use testpion_report::display::{counted, shorten};
use testpion_store::ContentHash;

use crate::Phase;

/// The kind of fault, the most severe first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    MissingAuth,
    OtherUsersRecord,
    ExposedField,
    AssignedField,
    WrongParent,
    ServerError,
    NotSaved,
    StillThere,
    AcceptedInvalid,
    IgnoredParameter,
    BrokenContract,
    UndocumentedStatus,
}

impl Verdict {
    pub const NAMES: &[&str] = <Self as strum::VariantNames>::VARIANTS;

    pub fn title(self) -> &'static str {
        match self {
            Self::MissingAuth => "Credentials not checked",
            Self::OtherUsersRecord => "Another user's record",
            Self::ExposedField => "Private field returned",
            Self::AssignedField => "Server's field assigned",
            Self::WrongParent => "Found under another parent",
            Self::ServerError => "Server error",
            Self::NotSaved => "Write not saved",
            Self::StillThere => "Deleted record still there",
            Self::AcceptedInvalid => "Invalid input accepted",
            Self::IgnoredParameter => "List parameter ignored",
            Self::BrokenContract => "Contract broken",
            Self::UndocumentedStatus => "Undocumented status",
        }
    }

    pub fn is_about_security(self) -> bool {
        self <= Self::WrongParent
    }
}

/// A fault that was reproduced, with the fewest calls that show it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// The same in each run that finds it.
    pub id: String,
    pub verdict: Verdict,
    /// Such as `POST /pets`.
    pub operation: String,
    pub message: String,
    /// It is in the file of accepted findings, and fails no run.
    pub accepted: bool,
    /// The last shows the fault.
    pub steps: Vec<FindingStep>,
    /// A test file that fails on the fault and passes once it is fixed.
    pub test: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FindingStep {
    pub operation: String,
    pub request: RecordedRequest,
    pub response: Option<RecordedResponse>,
}

impl Finding {
    pub(crate) fn id_of(operation: &str, verdict: Verdict, cause: &str) -> String {
        ContentHash::of(format!("{operation}\n{verdict}\n{cause}")).as_str()[..8].to_owned()
    }

    /// "POST /pets answers 500 when name is null".
    pub fn title(&self) -> String {
        format!("{} {}", self.operation, self.message)
    }
}

impl FindingStep {
    /// `POST /pets {"name":"a"} → 500`.
    pub fn line(&self, base_url: &str) -> String {
        let RecordedRequest { method, url, body, .. } = &self.request;
        let body = body.as_ref().map(|body| format!(" {}", shorten(&body.text, 110))).unwrap_or_default();
        let status =
            self.response.as_ref().map_or("no response".to_owned(), |response| response.status.to_string());
        format!("{method} {}{body} → {status}", shorten(url.strip_prefix(base_url).unwrap_or(url), 110))
    }

    pub fn of(result: &TestResult) -> Self {
        let exchange = result.exchange.as_deref().cloned().unwrap_or_default();
        Self { operation: result.name.clone(), request: exchange.request, response: exchange.response }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FuzzReport {
    /// Empty until the run is recorded.
    pub run_id: String,
    pub definition: String,
    pub base_url: String,
    /// Repeats the run.
    pub seed: u64,
    pub phase: Phase,
    /// The operation that is being tried, while the run goes on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current: Option<String>,
    pub requests: u64,
    /// The most severe first.
    pub findings: Vec<Finding>,
    pub operations: Vec<OperationReport>,
    pub left_behind: Vec<LeftBehind>,
    /// Why the run ended before it was done.
    pub stopped: Option<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OperationReport {
    pub operation: String,
    /// Where the definition has it. 0 if that is not known.
    pub line: u32,
    pub state: OperationState,
    /// How often each status came. 0 is no response.
    pub statuses: BTreeMap<u16, u64>,
    pub findings: usize,
    /// Why it was blocked or left out, and what would change that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OperationState {
    Tested,
    /// No request to it succeeded.
    Blocked,
    /// It cannot be aimed at the run's own records, so it was not sent.
    LeftOut,
    /// The run has not come to it.
    Waiting,
}

/// Records that the run created and could not remove.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftBehind {
    pub kind: String,
    pub count: u64,
    /// The first few.
    pub ids: Vec<Value>,
    pub reason: String,
}

impl FuzzReport {
    /// "3 findings (1 accepted) · 11 of 12 operations · 1,840 requests · seed 7".
    pub fn totals(&self) -> String {
        let accepted = self.findings.iter().filter(|finding| finding.accepted).count();
        let accepted = if accepted > 0 { format!(" ({accepted} accepted)") } else { String::new() };
        let tested = self.operations.iter().filter(|own| own.state == OperationState::Tested).count();
        format!(
            "{}{accepted} · {tested} of {} · {} · seed {}",
            counted(self.findings.len() as u64, "finding"),
            counted(self.operations.len() as u64, "operation"),
            counted(self.requests, "request"),
            self.seed
        )
    }

    /// One line on a run that is under way.
    pub fn progress(&self) -> String {
        let (requests, findings) =
            (counted(self.requests, "request"), counted(self.findings.len() as u64, "finding"));
        format!("{}: {} · {requests} · {findings}", self.phase, self.current.as_deref().unwrap_or_default())
    }

    /// True also when most operations refused the credentials, which must not read as a pass.
    pub fn tested_nothing(&self) -> bool {
        let count = |state| self.operations.iter().filter(|own| own.state == state).count();
        // Frameworks also turn a stranger away with a 403, or with a redirect to their login page.
        let turns_away = |status: &u16| matches!(status, 401 | 403 | 302 | 303);
        let is_locked = self
            .operations
            .iter()
            .any(|own| own.state == OperationState::Blocked && own.statuses.keys().any(turns_away));
        let (tested, blocked) = (count(OperationState::Tested), count(OperationState::Blocked));
        (tested == 0 && blocked > 0) || (is_locked && blocked > tested)
    }
}

impl OperationReport {
    pub fn requests(&self) -> u64 {
        self.statuses.values().sum()
    }
}

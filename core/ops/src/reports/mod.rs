//! Reports and exports of runs, made from their records.

pub use testpion_history::breakdown::{BreakdownOutput, RunRef};
pub use testpion_history::export::{Export, ExportInput, Exported, WriteReportsInput, Written};
pub use testpion_history::timeline::{FlowReportInput, FlowReportOutput};
use testpion_history::{breakdown, export, timeline};

use crate::{Registered, operations};

/// The operations of this area that agents can call.
pub fn tools() -> Vec<Registered> {
    vec![Registered::of::<RunBreakdown>(), Registered::of::<WriteReports>(), Registered::of::<FlowReport>()]
}

operations! {
    /// Break a run down: response-time ranges, results by type, the slowest and retried tests, time in DNS,
    /// connect, TLS, waiting and download, the checks that failed most, and AI scores.
    RunBreakdown: Read, breakdown::run_breakdown(RunRef) -> BreakdownOutput;

    /// Write a run's reports into its folder, from its recorded results.
    WriteReports: Write, export::write_reports(WriteReportsInput) -> Written;

    /// Save a report of a run as one file.
    ExportRun: Write, export::export_run(ExportInput) -> Exported;

    /// Show when each step of a test file ran, how long it waited, and which steps are the critical path.
    FlowReport: Read, timeline::flow_report(FlowReportInput) -> FlowReportOutput;
}

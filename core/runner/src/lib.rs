//! The scheduler, flow blocks and steps that turn test files into results.
//!
//! A run uses three threads. One reads and parses files, one schedules steps and does their I/O,
//! and the caller's masks each result and receives it. This crate knows nothing of the store.

pub mod collection;
mod control;
mod earlier;
mod event;
mod load;
mod plan;
mod record;
mod run;
mod schedule;
pub mod steps;
#[cfg(test)]
mod tests;
mod variables;

pub use control::{Control, Resume};
pub use earlier::Earlier;
pub use event::{Ending, Live, RunEvent, ScopeChange, StepRef};
pub use load::{discover, relative_path};
pub use plan::{
    ActiveEnvironment, DEFAULT_CONCURRENCY, Data, Pin, Plan, PlannedStep, Selection, Shard, TestFiles,
    Workload,
};
pub use run::{list, run};
pub use variables::{ExternalValues, StartingVariables};

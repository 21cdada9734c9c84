//! The scheduler, flow blocks and steps that turn test files into results.
//!
//! A [`run`] uses three threads, joined by bounded channels:
//!
//! - The loader owns the files. It reads and links one at a time, and sends units on.
//! - The scheduler owns the units and the connections. It starts steps, does their I/O and times it, so
//!   scripts, slow checks and reading data go to other threads.
//! - The caller's thread owns the recorder. It masks each report, and receives the result.
//!
//! A [`Driver`] runs the same steps with none of that around them. This crate knows nothing of the store.

pub mod collection;
mod control;
mod driver;
mod earlier;
mod event;
mod load;
mod observer;
mod outline;
mod plan;
mod record;
mod run;
mod schedule;
pub mod steps;
#[cfg(test)]
mod tests;
mod variables;

pub use control::{Control, Resume};
pub use driver::{Driver, Flow, User};
pub use earlier::{Changes, Earlier};
pub use event::{Ending, Live, RunEvent, ScopeChange, StepRef};
pub use load::{discover, relative_path};
pub use observer::{Observer, Tried};
pub use outline::OutlinedStep;
pub use plan::{
    ActiveEnvironment, DEFAULT_CONCURRENCY, Data, OnParsed, Pin, Plan, PlannedStep, Selection, Shard,
    TestFiles, Workload,
};
pub use run::{THREAD_STACK, list, run};
pub use steps::Report;
pub use variables::{ExternalValues, StartingVariables};

//! Load tests: the steps of a functional test, run by many users at once.
//!
//! A [`LoadTest`] is what people write and save. [`LoadRun::prepare`] checks it against its flows and the
//! guards, and [`LoadRun::run`] carries it out. Each core then has a worker thread, which owns its users and
//! their connections and shares nothing with the others but the clock. Ten times a second it hands what it
//! measured to the caller's thread, which owns the histograms and judges the thresholds.

mod collector;
mod definition;
mod guard;
pub mod history;
mod measures;
mod profile;
mod run;
pub mod saved;
pub mod shards;
mod tally;
mod threshold;
mod worker;

pub use definition::{LoadTest, Stage, Target};
pub use profile::{Model, Profile};
pub use run::{LoadPlan, LoadRun, Settings};
pub use tally::verdicts_as_results;
pub use testpion_http::Reach;
pub use threshold::check_thresholds;

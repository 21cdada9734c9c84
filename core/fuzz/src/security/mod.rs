//! Security tests for people who have a collection and no definition: the fuzzer's access probes, written
//! as a file to review and keep, and a review of the collection itself.

mod generate;
mod probes;
mod review;
mod verdicts;

pub use generate::{GenerateInput, GeneratedProbes, Probe, security_tests_generate};
pub use review::{Concern, Review, ReviewInput, Risk, security_review};
pub use verdicts::{ProbeOutcome, ProbeResult, base_url_of};

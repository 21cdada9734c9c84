//! Finds faults in a running API from its definition, on records of its own.
//!
//! A `Step` is a valid request plus edits, and names records by the steps that created them. `explore` makes
//! steps, `send` puts them on the wire through the engine, and `judge` says what is wrong with an answer.
//! `confirm` then sends the sequence again on new records, shrinks it, and writes it as a test.

pub mod accepted;
pub mod aim;
mod cases;
mod clean_up;
mod confirm;
mod episode;
mod explore;
mod field;
mod finding;
mod fuzzer;
mod judge;
pub mod markdown;
mod novelty;
pub mod replay;
mod run;
mod sarif;
mod scene;
pub mod security;
mod send;
mod step;
pub mod stored;
mod target;
mod test_file;

pub use explore::Phase;
pub use finding::{Finding, FindingStep, FuzzReport, LeftBehind, OperationReport, OperationState, Verdict};
pub use run::{Fuzz, Fuzzed, Options};

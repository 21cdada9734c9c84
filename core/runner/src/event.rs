//! What a run tells its caller.

use std::sync::Arc;

use testpion_checks::Subject;
use testpion_format::result::{Exchange, TestResult};
use testpion_format::step::block::Scope;
use testpion_format::{Map, Value};

/// Given to the caller's sink on the caller's thread, in the order in which it happened.
pub enum RunEvent {
    /// Only with `Plan::announce_starts`.
    Started(StepRef),
    /// The result is masked and bounded. `live` comes only with `Plan::keep_live`.
    Finished { result: Box<TestResult>, live: Option<Box<Live>> },
    /// A debugged run waits before this step for `Control::resume`. The values are not masked.
    Paused { step: StepRef, variables: Map },
    /// No event is waiting: the moment to flush what was written.
    Idle,
}

/// Names a step that has no result yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StepRef {
    pub file: String,
    pub id: String,
    pub name: String,
    /// The index of the data row.
    pub row: Option<u64>,
}

/// A step's request and whole response, unmasked. Never store or print it unasked.
#[derive(Clone)]
pub struct Live {
    pub exchange: Option<Box<Exchange>>,
    pub subject: Option<Arc<Subject>>,
}

/// How a run ended. Its totals come from adding the results to a `Tally`.
#[derive(Debug, Default)]
pub struct Ending {
    pub cancelled: bool,
    pub bailed: bool,
    /// The `output` of the files that declare one, masked.
    pub output: Map,
    /// What steps wrote to the environment, collection and global scopes, unmasked.
    /// No value means that the variable was unset.
    pub changes: Vec<ScopeChange>,
}

/// The last thing that a run wrote to one variable of a scope that outlasts it.
#[derive(Clone, Debug, PartialEq)]
pub struct ScopeChange {
    pub scope: Scope,
    pub name: String,
    pub value: Option<Value>,
    /// The name looks secret or the value holds a secret, so it must not be stored as plain text.
    pub is_secret: bool,
}

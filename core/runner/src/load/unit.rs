//! One pass through one file: which of its steps run, and what each waits for.

use std::sync::Arc;

use parking_lot::Mutex;
use testpion_checks::Subject;
use testpion_format::Error;
use testpion_format::result::{Role, Skip, Status};

use super::Source;
use crate::earlier::Seed;
use crate::variables::{FileVariables, Values, with_dynamic_values};

/// Responses kept in case a step of another file reads them are at most this large.
const SHARED_RESPONSE_BYTES: usize = 64 << 10;

/// One file, or one file with one data row, together with its variables. The scheduler drops it when its
/// last step ends.
pub struct Unit {
    pub source: Arc<Source>,
    pub role: Role,
    /// One for each step.
    pub parts: Vec<Part>,
    /// One list for each step.
    pub waits: Vec<Vec<Wait>>,
    pub variables: FileVariables,
    pub progress: Arc<Progress>,
    /// The file belongs to another shard; only rows of its datasets run here.
    pub is_guest: bool,
}

/// Why a step of a unit runs, if it does.
#[derive(Clone)]
pub enum Part {
    Omitted,
    Wanted,
    /// Runs because a wanted step needs it.
    Needed,
    /// Ends as it did in an earlier run, without running.
    Seeded(Box<Seed>),
    /// Wanted or needed, but what it waits for cannot be found.
    Faulty {
        error: Error,
        is_wanted: bool,
    },
}

impl Part {
    pub fn is_included(&self) -> bool {
        !matches!(self, Self::Omitted)
    }

    pub fn is_wanted(&self) -> bool {
        matches!(self, Self::Wanted | Self::Faulty { is_wanted: true, .. })
    }

    pub fn runs(&self) -> bool {
        matches!(self, Self::Wanted | Self::Needed | Self::Faulty { .. })
    }
}

/// A step that another must wait for.
#[derive(Clone)]
pub struct Wait {
    /// Absent for the step's own unit.
    pub unit: Option<Arc<Progress>>,
    pub step: usize,
    /// The id in `dependsOn`. A wait without one only orders the two steps.
    pub id: Option<Arc<str>>,
}

/// What other units may know of this one, also after it has ended.
pub struct Progress {
    pub values: Arc<Values>,
    pub ends: Mutex<Vec<Option<End>>>,
    /// Keeps responses for steps of other files to read.
    pub shares_responses: bool,
}

impl Progress {
    /// Whether a response is to be kept in case a step of another file reads it.
    pub fn shares(&self, response: &Subject) -> bool {
        self.shares_responses && response.body.bytes().len() <= SHARED_RESPONSE_BYTES
    }
}

/// How a step ended.
#[derive(Clone, Default)]
pub struct End {
    pub status: Status,
    pub skip: Option<Skip>,
    pub condition: Option<bool>,
    /// Why it was not taken, which the steps that wait only for it repeat.
    pub reason: Option<Arc<str>>,
    /// Its own response or, for a block, the one before it.
    pub response: Option<Arc<Subject>>,
    /// The values of other files that it waited for, directly or not.
    pub imports: Vec<Arc<Values>>,
}

impl Unit {
    /// A unit in which no step runs yet.
    pub fn new(
        source: Arc<Source>,
        role: Role,
        mut variables: FileVariables,
        shares_responses: bool,
    ) -> Self {
        let steps = source.steps().len();
        variables.defaults = with_dynamic_values(&source.defaults);
        let progress =
            Progress { values: variables.own.clone(), ends: Mutex::new(vec![None; steps]), shares_responses };
        Self {
            source,
            role,
            parts: vec![Part::Omitted; steps],
            waits: vec![Vec::new(); steps],
            variables,
            progress: Arc::new(progress),
            is_guest: false,
        }
    }

    pub fn row_index(&self) -> Option<u64> {
        self.variables.row.as_ref().map(|row| row.index)
    }

    pub fn role_of(&self, step: usize) -> Role {
        if self.parts[step].is_wanted() { self.role } else { Role::Prerequisite }
    }
}

/// A file with whatever it needs of other files, worked out once to be run many times.
pub struct Linked {
    pub source: Arc<Source>,
    /// They never run; each run is of copies.
    patterns: Vec<Unit>,
}

impl Linked {
    pub fn new(source: Arc<Source>, patterns: Vec<Unit>) -> Self {
        Self { source, patterns }
    }

    /// The files, each with why some of its steps cannot run.
    pub fn sources(&self) -> impl Iterator<Item = (&Source, impl Iterator<Item = &Error>)> {
        fn fault(part: &Part) -> Option<&Error> {
            if let Part::Faulty { error, .. } = part { Some(error) } else { None }
        }
        self.patterns.iter().map(|unit| (&*unit.source, unit.parts.iter().filter_map(fault)))
    }

    /// Fresh units that wait for each other as the patterns do.
    pub fn units(&self, variables: &FileVariables) -> Vec<Unit> {
        let copy = |pattern: &Unit| {
            let variables = FileVariables { own: Arc::default(), ..variables.clone() };
            let fresh =
                Unit::new(pattern.source.clone(), pattern.role, variables, pattern.progress.shares_responses);
            Unit { parts: pattern.parts.clone(), waits: pattern.waits.clone(), ..fresh }
        };
        let mut units: Vec<Unit> = self.patterns.iter().map(copy).collect();
        if units.len() > 1 {
            let fresh: Vec<_> = units.iter().map(|unit| unit.progress.clone()).collect();
            let waits = units.iter_mut().flat_map(|unit| &mut unit.waits).flatten();
            for other in waits.filter_map(|wait| wait.unit.as_mut()) {
                if let Some(at) =
                    self.patterns.iter().position(|pattern| Arc::ptr_eq(&pattern.progress, other))
                {
                    *other = fresh[at].clone();
                }
            }
        }
        units
    }
}

//! A unit while the scheduler works through it.

use std::collections::HashMap;
use std::sync::Arc;

use testpion_checks::Subject;
use testpion_format::result::{RowRef, TestResult};

use super::gate::Gate;
use super::rows::RowStream;
use crate::load::Unit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// For this many other steps.
    Waiting(usize),
    Ready,
    Running,
    Ended,
}

/// The state of a unit's steps. Every list has one entry for each step of its file.
pub struct Active {
    pub unit: Unit,
    pub states: Vec<State>,
    /// For each step, the steps of this unit that wait for it.
    pub dependants: Vec<Vec<usize>>,
    /// For each step, how many of those have not ended and so may yet read its response.
    readers_left: Vec<usize>,
    /// What the steps that are ready have inherited.
    pub gates: HashMap<usize, Gate>,
    pub streams: HashMap<usize, RowStream>,
    /// How many steps, apart from the finally steps, have not ended.
    pub remaining: usize,
    /// How many of the finally steps have had their turn.
    pub finally_turn: usize,
    /// How many steps of each parallel group are running.
    pub groups: HashMap<String, usize>,
    pub last_response: Option<Arc<Subject>>,
    pub has_started: bool,
    has_reported: bool,
}

impl Active {
    pub fn new(unit: Unit) -> Self {
        let steps = unit.source.steps();
        let mut dependants = vec![Vec::new(); steps.len()];
        let mut states = vec![State::Ended; steps.len()];
        for (index, waits) in
            unit.waits.iter().enumerate().filter(|(index, _)| unit.parts[*index].is_included())
        {
            let own = waits.iter().filter(|wait| wait.unit.is_none() && !steps[wait.step].finally);
            states[index] = State::Waiting(own.map(|wait| dependants[wait.step].push(index)).count());
        }
        let remaining =
            (0..steps.len()).filter(|index| states[*index] != State::Ended && !steps[*index].finally).count();
        Self {
            unit,
            states,
            readers_left: dependants.iter().map(Vec::len).collect(),
            dependants,
            gates: HashMap::new(),
            streams: HashMap::new(),
            remaining,
            finally_turn: 0,
            groups: HashMap::new(),
            last_response: None,
            has_started: false,
            has_reported: false,
        }
    }

    /// Lets go of the responses that only the step which has just ended could still read.
    pub fn release_responses(&mut self, ended: usize) {
        let progress = &self.unit.progress;
        for wait in self.unit.waits[ended].iter().filter(|wait| wait.unit.is_none()) {
            let left = &mut self.readers_left[wait.step];
            *left = left.saturating_sub(1);
            if *left == 0
                && let Some(end) = &mut progress.ends.lock()[wait.step]
            {
                end.response.take_if(|response| !progress.shares(response));
            }
        }
    }

    /// A result that says which test it is, and nothing yet of how it went.
    pub fn blank_result(&mut self, index: usize) -> TestResult {
        let (source, is_first) = (&self.unit.source, !std::mem::replace(&mut self.has_reported, true));
        let row = self.unit.variables.row.as_ref().map(|row| RowRef {
            index: row.index,
            id: row.id.to_string(),
            from_dataset: false,
            fingerprint: row.fingerprint,
            values: if is_first { row.to_map() } else { Default::default() },
        });
        TestResult { role: self.unit.role_of(index), row, ..source.blank_result(index) }
    }
}

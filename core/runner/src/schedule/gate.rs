//! Whether a step runs, from how the steps that it waits for ended.

use std::sync::Arc;

use testpion_checks::Subject;
use testpion_format::result::{Skip, Status};

use crate::load::{End, Unit};
use crate::variables::Values;

/// Why a step does not run.
#[derive(Clone)]
pub struct Skipped {
    pub kind: Skip,
    pub reason: Arc<str>,
}

impl Skipped {
    pub fn new(kind: Skip, reason: impl Into<Arc<str>>) -> Self {
        Self { kind, reason: reason.into() }
    }
}

/// What a step inherits from those that it waits for.
#[derive(Clone, Default)]
pub struct Gate {
    pub skipped: Option<Skipped>,
    pub previous: Option<Arc<Subject>>,
    pub imports: Vec<Arc<Values>>,
}

impl Gate {
    /// Every step that `index` waits for has ended.
    pub fn of(unit: &Unit, index: usize) -> Self {
        let step = &unit.source.steps()[index];
        let mut gate = Self::default();
        let (mut blocked, mut other_branch, mut not_taken, mut any_taken) = (None, None, None, false);
        for wait in &unit.waits[index] {
            let progress = wait.unit.as_ref().unwrap_or(&unit.progress);
            let End { status, skip, condition, reason, response, imports } =
                progress.ends.lock()[wait.step].clone().unwrap_or_default();
            for values in imports.into_iter().chain(wait.unit.iter().map(|other| other.values.clone())) {
                gate.imports.retain(|known| !Arc::ptr_eq(known, &values));
                gate.imports.insert(0, values);
            }
            gate.previous = response.or(gate.previous);
            let Some(id) = &wait.id else { continue };
            match (status, skip, condition.zip(step.when)) {
                _ if wait.unit.is_none() && unit.source.steps()[wait.step].finally => {
                    let reason = format!("it waits for {id}, a finally step, and nothing may wait for one");
                    blocked = Some(Skipped::new(Skip::Dependency, reason));
                }
                (Status::Passed, _, Some((outcome, branch))) if outcome != branch => {
                    other_branch = Some(format!("branch not taken: {id} came out {outcome}").into());
                }
                (Status::Passed, ..) => any_taken = true,
                (_, Some(Skip::NotTaken), _) => {
                    not_taken = reason.or_else(|| Some(format!("{id} did not run").into()))
                }
                (_, Some(Skip::Stopped), _) => {
                    blocked.get_or_insert_with(|| {
                        Skipped::new(Skip::Stopped, format!("the run stopped before {id}"))
                    });
                }
                (_, skip, _) => {
                    let kind = if skip == Some(Skip::Asked) { Skip::Asked } else { Skip::Dependency };
                    blocked = Some(Skipped::new(kind, format!("dependency {id} did not pass")));
                }
            }
        }
        let not_taken = other_branch.or(if any_taken { None } else { not_taken });
        gate.skipped = blocked.or(not_taken.map(|reason| Skipped { kind: Skip::NotTaken, reason }));
        gate
    }
}

//! A request as the fuzzer thinks of it: a valid one, plus edits.
//!
//! A step holds no id and no unique text, only where they come from. So a sequence of steps can be sent
//! again on new records, made shorter, and written as a test.

use std::borrow::Cow;

use testpion_format::Value;
use testpion_openapi::{Key, OperationId, SchemaId, Slot};

use crate::Verdict;

/// Stands in a text for letters that are new each time it is sent.
pub const TAG: &str = "zqzqzq";
pub const BODY: Slot = Slot::Field(Vec::new());

/// The position of a step in its sequence. A record is known by the step that created it.
pub type StepId = usize;

#[derive(Clone, Debug)]
pub struct Step {
    pub operation: OperationId,
    pub caller: Caller,
    /// The records that it names.
    pub links: Vec<(Slot, Link)>,
    /// What the server turned out to need beyond the definition. Shrinking leaves these alone.
    pub fixes: Vec<Edit>,
    pub edits: Vec<Edit>,
    /// The record that it reads or changes.
    pub subject: Option<StepId>,
    pub expect: Option<Expect>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Caller {
    #[default]
    Owner,
    Other,
    Anonymous,
    /// With credentials that were made up.
    Forger,
    /// With the owner's credentials and one character more.
    Tamperer,
}

/// A value that an earlier step sent or received.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub step: StepId,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Key(Key),
    /// A path as `extract` takes it.
    Path(String),
}

/// One change to a valid request.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub slot: Slot,
    pub given: Given,
    /// The class of input, as it follows a field's name: "is at its maximum". Findings are grouped by it.
    pub what: Cow<'static, str>,
    pub refusal: Refusal,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Given {
    Absent,
    /// An ordinary valid value, unique where it may have to be.
    Plain,
    /// The same, for one option of a `oneOf`.
    Option(SchemaId),
    Value(Value),
    /// Text that goes into the JSON as it is, such as `NaN`. In the body's own slot, it is the whole body.
    Raw(&'static str),
    /// A valid body without its last character.
    Cut,
    /// A valid body under this Content-Type.
    Labelled(&'static str),
    /// A list of this many ordinary items, all the same unless `distinct`.
    Items {
        count: usize,
        distinct: bool,
    },
    Linked(Link),
    Variable(String),
}

/// How firmly a server must refuse an edit that the definition forbids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Refusal {
    /// It is sent only to see whether the server falls over.
    Optional,
    /// Many frameworks let it through, as they do `"5"` for a number. It counts if this API refuses it elsewhere.
    AsElsewhere,
    Required,
}

/// What a step's response must show, given the steps before it.
#[derive(Clone, Debug, PartialEq)]
pub enum Expect {
    /// The record has what this step sent.
    Saved(StepId),
    /// The record does not have what this step sent in a field that is the server's to set.
    Unassigned(StepId, String),
    /// The record that this step deleted cannot be read, changed or listed.
    Gone(StepId),
    /// The list does not hold the record that this step created.
    Unlisted(StepId, Verdict),
    /// No success, for this reason.
    Refused(Verdict, &'static str),
    /// The list honours its filters and its order. This step listed without them.
    Narrowed(StepId),
    /// The list starts at one of these positions of what this step listed.
    Continues(StepId, std::ops::RangeInclusive<usize>),
}

impl Edit {
    pub fn new(slot: &Slot, given: Given, what: impl Into<Cow<'static, str>>) -> Self {
        Self { slot: slot.clone(), given, what: what.into(), refusal: Refusal::Required }
    }

    /// An edit with an ordinary value, so that only the field's presence can be a cause.
    pub fn ordinary(slot: &Slot, given: Given) -> Self {
        Self::new(slot, given, PRESENT)
    }

    pub fn refused(self, refusal: Refusal) -> Self {
        Self { refusal, ..self }
    }
}

pub const PRESENT: &str = "is given";

impl Link {
    pub fn key(step: StepId, key: Key) -> Self {
        Self { step, origin: Origin::Key(key) }
    }
}

impl Step {
    pub fn new(operation: OperationId, caller: Caller) -> Self {
        let (links, fixes, edits) = Default::default();
        Self { operation, caller, links, fixes, edits, subject: None, expect: None }
    }

    pub fn by(self, caller: Caller) -> Self {
        Self { caller, ..self }
    }

    pub fn expecting(self, expect: Expect) -> Self {
        Self { expect: Some(expect), ..self }
    }

    pub fn all_edits(&self) -> impl Iterator<Item = &Edit> {
        self.fixes.iter().chain(&self.edits)
    }

    /// The earlier steps without which this one cannot be sent or judged.
    pub fn depends_on(&self) -> Vec<StepId> {
        let mut found = Vec::new();
        self.clone().renumber(&mut |step| {
            found.push(step);
            step
        });
        found
    }

    pub fn renumber(&mut self, new: &mut dyn FnMut(StepId) -> StepId) {
        let linked = self.fixes.iter_mut().chain(&mut self.edits).filter_map(|edit| match &mut edit.given {
            Given::Linked(link) => Some(&mut link.step),
            _ => None,
        });
        let expected = match &mut self.expect {
            None | Some(Expect::Refused(..)) => None,
            Some(
                Expect::Saved(step)
                | Expect::Unassigned(step, _)
                | Expect::Gone(step)
                | Expect::Unlisted(step, _)
                | Expect::Narrowed(step)
                | Expect::Continues(step, _),
            ) => Some(step),
        };
        let links = self.links.iter_mut().map(|(_, link)| &mut link.step);
        for step in links.chain(linked).chain(&mut self.subject).chain(expected) {
            *step = new(*step);
        }
    }
}

/// These steps and all that they depend on, in order and numbered anew.
pub fn with_dependencies(steps: &[Step], wanted: impl IntoIterator<Item = StepId>) -> Vec<Step> {
    let mut is_kept = vec![false; steps.len()];
    for step in wanted {
        is_kept[step] = true;
    }
    for position in (0..steps.len()).rev() {
        if is_kept[position] {
            for earlier in steps[position].depends_on() {
                is_kept[earlier] = true;
            }
        }
    }
    let kept: Vec<StepId> = (0..steps.len()).filter(|step| is_kept[*step]).collect();
    let renumbered = |old: &StepId| {
        let mut step = steps[*old].clone();
        step.renumber(&mut |earlier| kept.partition_point(|own| *own < earlier));
        step
    };
    kept.iter().map(renumbered).collect()
}

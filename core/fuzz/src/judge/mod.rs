//! Says what is wrong with a response, from the episode alone. Where the definition and plain REST leave room
//! for what the server did, nothing is.

mod contract;
mod lists;
mod saved;

use serde_json::json;
use testpion_format::Value;
use testpion_openapi::{Departure, Method, OperationId, Part, Rule, Slot, Status};

pub use self::lists::{Filter, Test, is_page_size};
pub use self::saved::brief;
use crate::Verdict;
use crate::episode::Episode;
use crate::field::label;
use crate::send::placeholder;
use crate::step::{BODY, Caller, Edit, Expect, Given, Link, Refusal, StepId};

/// In a proof's check, stands for the value of its link.
pub const LINKED: &str = "linked";

/// Something wrong with one response.
#[derive(Clone, Debug)]
pub struct Fault {
    pub verdict: Verdict,
    /// The operation at fault: for a write that is not saved, the write and not the read that shows it.
    pub operation: OperationId,
    /// Equal for two faults that are the same, whatever caused them.
    pub signature: String,
    /// Follows the operation's name: "answers 500".
    pub detail: String,
    pub proof: Proof,
}

/// What a test asserts, so that it fails on the fault and passes once that is fixed.
#[derive(Clone, Debug)]
pub enum Proof {
    Check(Value),
    /// A check with the placeholder [`LINKED`] in it.
    Linked(Value, Link),
    Contract,
    /// The record in the response has, or has not, what this step sent in this field.
    Field {
        write: StepId,
        name: String,
        is_kept: bool,
    },
    Script(String),
}

impl Proof {
    fn status(expected: Value) -> Self {
        Self::Check(json!({ "type": "status", "expected": expected }))
    }
}

/// One step under judgement.
struct Judge<'e, 'a> {
    episode: &'e Episode<'a>,
    id: StepId,
    faults: Vec<Fault>,
}

pub fn faults(episode: &Episode, id: StepId) -> Vec<Fault> {
    let mut judge = Judge { episode, id, faults: Vec::new() };
    let outcome = &episode.outcomes[id];
    if outcome.sent.is_none() || judge.server_error() {
        return judge.faults;
    }
    if outcome.succeeded() {
        judge.credentials();
        judge.invalid_input();
        judge.page_size();
        judge.expectation();
    }
    // What follows from input that should have been refused is no fault of its own.
    if !outcome.succeeded() || (outcome.invalid.is_empty() && judge.faults.is_empty()) {
        judge.contract();
    }
    judge.faults
}

impl Judge<'_, '_> {
    fn add(
        &mut self,
        verdict: Verdict,
        signature: impl Into<String>,
        detail: impl Into<String>,
        proof: Proof,
    ) {
        let operation = self.episode.steps[self.id].operation;
        self.faults.push(Fault {
            verdict,
            operation,
            signature: signature.into(),
            detail: detail.into(),
            proof,
        });
    }

    /// Makes the fault that was added last one of an earlier step's operation.
    fn blame(&mut self, step: StepId) {
        if let Some(fault) = self.faults.last_mut() {
            fault.operation = self.episode.steps[step].operation;
        }
    }

    fn status(&self) -> u16 {
        self.episode.outcomes[self.id].status
    }

    fn server_error(&mut self) -> bool {
        let (step, outcome) = (&self.episode.steps[self.id], &self.episode.outcomes[self.id]);
        let documented = self.episode.target.api[step.operation].response(outcome.status);
        let is_announced = documented.is_some_and(|own| own.status == Status::Code(outcome.status));
        let error = outcome.report.as_ref().and_then(|report| report.result.error.as_ref());
        let detail = match outcome.status {
            0 => match error {
                Some(error) if error.kind.is_transport() => format!("gives no response ({})", error.message),
                _ => return true,
            },
            501..=504 if is_announced => return false,
            500.. => format!("answers {}", outcome.status),
            _ => return false,
        };
        self.add(
            Verdict::ServerError,
            outcome.status.to_string(),
            detail,
            Proof::status(json!(["2xx", "3xx", "4xx"])),
        );
        true
    }

    fn credentials(&mut self) {
        let step = &self.episode.steps[self.id];
        let detail = match step.caller {
            _ if !self.episode.target.api[step.operation].needs_credentials() => return,
            Caller::Owner | Caller::Other => return,
            Caller::Anonymous => "with no credentials",
            Caller::Forger => "with made-up credentials",
            Caller::Tamperer => "with credentials that were tampered with",
        };
        let message = format!("answers {} {detail}", self.status());
        self.add(Verdict::MissingAuth, detail, message, Proof::status(json!([401, 403])));
    }

    fn invalid_input(&mut self) {
        let Some(edit) = forbidden_edit(self.episode, self.id) else { return };
        let name = label(&self.episode.target.api[self.episode.steps[self.id].operation], &edit.slot);
        let detail = format!("accepts an invalid request with {}", self.status());
        self.add(
            Verdict::AcceptedInvalid,
            format!("{name} {}", edit.what),
            detail,
            Proof::status("4xx".into()),
        );
    }

    fn expectation(&mut self) {
        let (episode, step) = (self.episode, &self.episode.steps[self.id]);
        match &step.expect {
            None => {}
            Some(Expect::Saved(write)) => self.saved(*write),
            Some(Expect::Unassigned(write, name)) => self.unassigned(*write, name),
            Some(Expect::Narrowed(whole)) => self.narrowed(*whole),
            Some(Expect::Continues(whole, positions)) => self.continues(*whole, positions),
            Some(Expect::Gone(delete)) => self.gone(*delete),
            Some(Expect::Unlisted(record, _)) if !self.lists(*record) => {}
            Some(Expect::Unlisted(record, verdict)) => {
                let whose = if *verdict == Verdict::WrongParent {
                    "a record of another parent"
                } else {
                    "another user's private record"
                };
                self.listed(*verdict, *record, format!("lists {whose}"));
            }
            Some(Expect::Refused(verdict, why)) => {
                let is_read = episode.target.api[step.operation].method == Method::Get;
                let is_empty = episode.items(self.id).is_some_and(<[Value]>::is_empty)
                    || episode.outcomes[self.id].answer().is_none_or(|answer| answer.body.bytes().is_empty());
                if !(is_read && is_empty) {
                    self.add(
                        *verdict,
                        *why,
                        format!("answers {} {why}", self.status()),
                        Proof::status("4xx".into()),
                    );
                }
            }
        }
    }

    /// Children may be numbered by parent, so the same number alone is not the same record.
    fn lists(&self, record: StepId) -> bool {
        let Some(item) = self.episode.shown(record, self.id) else { return false };
        let created = &self.episode.outcomes[record];
        let echoed = created
            .sent
            .iter()
            .flat_map(|sent| &sent.uniques)
            .filter(|text| created.json.to_string().contains(*text));
        let (mut echoed, item) = (echoed.peekable(), item.to_string());
        echoed.peek().is_none() || echoed.any(|text| item.contains(text))
    }

    fn listed(&mut self, verdict: Verdict, record: StepId, detail: String) {
        let listed = &self.episode.target.profile(self.episode.steps[self.id].operation).listed;
        let Some((listed, (name, key))) = listed.as_ref().zip(self.episode.identity(record)) else { return };
        let path = testpion_format::json_path::of_steps(&listed.path);
        let check =
            json!({ "type": "not-contains", "path": path, "expected": { name: placeholder(LINKED) } });
        self.add(verdict, "listed", detail, Proof::Linked(check, Link::key(record, key)));
    }

    fn gone(&mut self, delete: StepId) {
        let (episode, target) = (self.episode, self.episode.target);
        let (step, deleted) = (&episode.steps[self.id], &episode.outcomes[delete]);
        let Some(record) = episode.steps[delete].subject else { return };
        if !deleted.succeeded() || deleted.status == 202 {
            return;
        }
        let resource = target.creates(episode.steps[record].operation);
        let noun = resource.map_or("record", |own| &target.graph[own].noun);
        let is_list = target.lists(step.operation).is_some();
        let shows_it = is_list || resource.is_some_and(|own| target.graph[own].read == Some(step.operation));
        let shown = episode.shown(record, self.id);
        // A server may keep a record and mark it as deleted.
        if shows_it
            && shown.is_none_or(|shown| saved::is_marked_deleted(shown, episode.state_before(record, delete)))
        {
            return;
        }
        if is_list {
            self.listed(Verdict::StillThere, record, format!("still lists a deleted {noun}"));
        } else {
            let detail = format!("answers {} although the {noun} was deleted", self.status());
            self.add(Verdict::StillThere, noun, detail, Proof::status("4xx".into()));
        }
    }
}

/// A step's last edit, if that is what makes its request invalid on the wire.
pub fn forbidden_edit<'e>(episode: &'e Episode, id: StepId) -> Option<&'e Edit> {
    let edit = episode.steps[id].edits.last().filter(|edit| edit.refusal != Refusal::Optional)?;
    let operation = &episode.target.api[episode.steps[id].operation];
    let parameter = |part: &Part| match part {
        Part::Parameter(place, name) => operation.parameter(*place, name).map(Slot::Parameter),
        Part::Body => Some(BODY),
    };
    let is_its_doing = |departure: &Departure| match (departure, &edit.given) {
        (_, Given::Plain | Given::Option(_) | Given::Linked(_) | Given::Variable(_)) => false,
        (Departure::NotJson, given) => matches!(given, Given::Raw(_) | Given::Cut),
        (Departure::Missing(part), given) => {
            *given == Given::Absent && parameter(part).as_ref() == Some(&edit.slot)
        }
        (Departure::Value(part, violation), given) => {
            let mut path: Vec<String> =
                violation.path.iter().filter_map(Value::as_str).map(str::to_owned).collect();
            match (&violation.rule, given) {
                (Rule::MinItems | Rule::MaxItems, _) => {}
                (Rule::UniqueItems, Given::Items { distinct, .. }) if !distinct => {}
                (_, Given::Items { .. }) => return false,
                (Rule::Required(name) | Rule::Additional(name), _) => path.push(name.clone()),
                _ => {}
            }
            let slot = if *part == Part::Body { Some(Slot::Field(path)) } else { parameter(part) };
            slot.is_some_and(|slot| slot.is_within(&edit.slot))
        }
        (Departure::Status { .. } | Departure::MediaType { .. }, _) => false,
    };
    episode.outcomes[id].invalid.iter().any(is_its_doing).then_some(edit)
}

//! From a fault that was seen once to a finding: reproduced on new records, shrunk, and grouped by its cause.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use testpion_format::result::{CheckResult, Status, TestResult};
use testpion_openapi::{OperationId, Slot, Type};

use crate::episode::Episode;
use crate::explore::Phase;
use crate::field::label;
use crate::fuzzer::{Flow, Fuzzer};
use crate::judge::{self, Fault, brief};
use crate::step::{Caller, Edit, Expect, Given, PRESENT, Refusal, Step, StepId, with_dependencies};
use crate::{Finding, FindingStep, Verdict, test_file};

/// How often one fault that does not come back is tried before it is given up.
const TRIES: u32 = 3;
/// Shrinking stops after this many requests, with what it has.
const SHRINK_REQUESTS: u64 = 400;
/// Time for a server that saves or indexes in the background.
const SETTLE: Duration = Duration::from_millis(150);
/// One kind of invalid input that more fields than this accept is one finding.
const WIDESPREAD: usize = 5;

pub struct Suspect {
    step: StepId,
    fault: Fault,
    /// The steps up to it that changed something.
    writes: Vec<StepId>,
    /// For invalid input, the kind that it is.
    kind: Option<InputKind>,
}

/// Invalid inputs that a server can be expected to treat alike.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InputKind {
    is_in_body: bool,
    what: Cow<'static, str>,
    /// For input that many servers convert: the field's type and the value's.
    conversion: Option<(Option<Type>, Option<Type>)>,
}

/// What is judged only once the whole API has been seen.
#[derive(Default)]
pub struct Doubts {
    refused: HashMap<InputKind, usize>,
    accepted: Vec<(InputKind, Vec<Step>, Fault)>,
    /// How often each fault has failed to come back.
    pub fleeting: HashMap<(OperationId, Verdict, String), u32>,
}

pub struct Confirmed {
    pub finding: Finding,
    /// The last step, masked, with the others in it.
    pub result: TestResult,
    pub operation: OperationId,
    signatures: Vec<String>,
    causes: Vec<Cause>,
    /// Other ways to the same fault, which need no shrinking again.
    other_causes: Vec<Vec<Cause>>,
    /// The fields that its last step had to be given to succeed at all.
    fixed: Vec<Slot>,
}

/// A part of a shrunk sequence: a step, or an edit of one.
#[derive(Clone, Debug, PartialEq)]
struct Cause {
    operation: OperationId,
    is_last: bool,
    edit: Option<(Slot, Cow<'static, str>)>,
}

impl Suspect {
    pub fn verdict(&self) -> Verdict {
        self.fault.verdict
    }

    pub fn new(episode: &Episode, step: StepId, fault: Fault) -> Self {
        let changed = |own: &StepId| {
            !episode.target.reads(episode.steps[*own].operation) && !episode.outcomes[*own].was_refused()
        };
        let kind =
            if fault.verdict == Verdict::AcceptedInvalid { InputKind::of(episode, step) } else { None };
        Self { step, fault, writes: (0..step).filter(changed).collect(), kind }
    }
}

impl InputKind {
    fn of(episode: &Episode, step: StepId) -> Option<Self> {
        let edit = judge::forbidden_edit(episode, step)?;
        let fields = &episode.target.profile(episode.steps[step].operation).fields;
        let field = fields.iter().find(|field| field.slot == edit.slot);
        let given = if let Given::Value(value) = &edit.given { Some(Type::of(value)) } else { None };
        let wanted = field.and_then(|field| field.shape(&episode.target.api).kind());
        let wanted = if given == Some(Type::Null) { None } else { wanted };
        let conversion = (edit.refusal == Refusal::AsElsewhere).then_some((wanted, given));
        Some(Self { is_in_body: matches!(edit.slot, Slot::Field(_)), what: edit.what.clone(), conversion })
    }
}

fn causes(steps: &[Step]) -> Vec<Cause> {
    let mut found = Vec::new();
    for (position, step) in steps.iter().enumerate() {
        let cause = |edit| Cause { operation: step.operation, is_last: position + 1 == steps.len(), edit };
        found.push(cause(None));
        found.extend(step.edits.iter().map(|edit| cause(Some((edit.slot.clone(), edit.what.clone())))));
    }
    found
}

impl Cause {
    fn covers(&self, other: &Self) -> bool {
        let is_same_edit = match (&self.edit, &other.edit) {
            (Some((slot, what)), Some((other, how))) => slot == other && (what == how || what == PRESENT),
            (own, other) => own == other,
        };
        (self.operation, self.is_last) == (other.operation, other.is_last) && is_same_edit
    }
}

fn fixed(steps: &[Step]) -> Vec<Slot> {
    steps.last().into_iter().flat_map(|step| &step.fixes).map(|edit| edit.slot.clone()).collect()
}

impl<'a> Fuzzer<'a> {
    /// Counts an invalid request that was rightly refused.
    pub fn note_refusal(&mut self, step: StepId) {
        if let Some(kind) = InputKind::of(&self.now, step) {
            *self.doubts.refused.entry(kind).or_default() += 1;
        }
    }

    /// `steps` are those of the suspect's episode.
    pub fn look_into(&mut self, steps: &[Step], Suspect { step, fault, writes, kind }: Suspect) -> Flow {
        let needed = with_dependencies(steps, [step]);
        if let Some(kind) = kind {
            let is_same = |(_, _, own): &(_, _, Fault)| {
                (own.operation, &own.signature) == (fault.operation, &fault.signature)
            };
            if !self.doubts.accepted.iter().any(is_same) {
                self.doubts.accepted.push((kind, needed, fault));
            }
            return Ok(());
        }
        let records = steps[step].depends_on();
        let is_related = |own: &StepId| {
            records.is_empty() || steps[*own].depends_on().iter().any(|on| records.contains(on))
        };
        let related = with_dependencies(steps, writes.iter().copied().filter(is_related).chain([step]));
        let written = with_dependencies(steps, writes.into_iter().chain([step]));
        if self.is_known(&fault, &written) {
            return Ok(());
        }
        let mut candidates = vec![needed, related, written, steps[..=step].to_vec()];
        candidates.dedup_by_key(|steps| steps.len());
        self.confirm(candidates, fault, 0)
    }

    /// Reports the invalid input that was accepted, now that it is known what the API refuses elsewhere.
    pub fn settle_doubts(&mut self) -> Flow {
        let accepted = std::mem::take(&mut self.doubts.accepted);
        for (position, (kind, steps, fault)) in accepted.iter().enumerate() {
            let is_alike = |(own, ..): &&(InputKind, _, _)| own == kind;
            let alike = accepted.iter().filter(is_alike).count();
            let refused = self.doubts.refused.get(kind).copied().unwrap_or(0);
            let is_widespread = alike >= WIDESPREAD && alike > refused;
            let is_its_way = kind.conversion.is_some() && refused < 2 * alike;
            if is_its_way || (is_widespread && accepted[..position].iter().any(|own| is_alike(&own))) {
                continue;
            }
            if !self.is_known(fault, steps) {
                self.confirm(vec![steps.clone()], fault.clone(), if is_widespread { alike - 1 } else { 0 })?;
            }
        }
        Ok(())
    }

    /// A server error is known if its cause is among these steps. Any other fault is told by its signature.
    fn is_known(&self, fault: &Fault, steps: &[Step]) -> bool {
        let present = causes(steps);
        let explains = |known: &Confirmed| {
            let has_cause = || {
                let is_present = |causes: &Vec<Cause>| {
                    causes.iter().all(|cause| present.iter().any(|own| cause.covers(own)))
                };
                known.fixed == fixed(steps)
                    && (is_present(&known.causes) || known.other_causes.iter().any(is_present))
            };
            (known.operation, known.finding.verdict) == (fault.operation, fault.verdict)
                && known.signatures.contains(&fault.signature)
                && (fault.verdict != Verdict::ServerError || has_cause())
        };
        self.confirmed.iter().any(explains)
    }

    /// `candidates` are ever longer sequences that may bring the fault back.
    fn confirm(&mut self, candidates: Vec<Vec<Step>>, fault: Fault, others_alike: usize) -> Flow {
        let key = (fault.operation, fault.verdict, fault.signature.clone());
        if self.doubts.fleeting.get(&key).is_some_and(|tries| *tries >= TRIES) {
            return Ok(());
        }
        for steps in candidates {
            if let Some(shown) = self.replay(&steps, &fault, true)? {
                let shown = self.shrink(steps, shown, &fault)?;
                self.report(shown, others_alike);
                return Ok(());
            }
        }
        *self.doubts.fleeting.entry(key).or_default() += 1;
        Ok(())
    }

    /// Sends the steps on new records, and removes those again.
    fn replay(&mut self, steps: &[Step], fault: &Fault, is_patient: bool) -> Flow<Option<Shown<'a>>> {
        let last = steps.len() - 1;
        let may_lag =
            matches!(fault.verdict, Verdict::NotSaved | Verdict::StillThere | Verdict::IgnoredParameter);
        self.is_replaying = true;
        let sent = steps.iter().enumerate().try_for_each(|(position, step)| {
            if position == last && is_patient && may_lag {
                self.wire.pause(SETTLE)?;
            }
            self.send(step.clone()).map(drop)
        });
        let faults = if sent.is_ok() { judge::faults(&self.now, last) } else { Vec::new() };
        let (episode, cleaned) = self.end_episode();
        self.is_replaying = false;
        sent.and(cleaned)?;
        let is_same = |own: &Fault| {
            (own.verdict, own.operation, &own.signature) == (fault.verdict, fault.operation, &fault.signature)
        };
        let Some(found) = faults.iter().find(|own| is_same(own)).cloned() else { return Ok(None) };
        let is_beside = |own: &Fault| {
            own.verdict == Verdict::BrokenContract && found.verdict == own.verdict && !is_same(own)
        };
        let beside = faults.into_iter().filter(is_beside).map(|own| own.signature).collect();
        Ok(Some(Shown { episode, last, fault: found, beside }))
    }

    /// Takes out steps, then edits, for as long as the fault stays.
    fn shrink(&mut self, mut steps: Vec<Step>, mut shown: Shown<'a>, fault: &Fault) -> Flow<Shown<'a>> {
        let target = self.target;
        // Each try of a request that hangs costs the whole timeout.
        let budget = self.wire.sent + if fault.signature == "0" { 12 } else { SHRINK_REQUESTS };
        let mut keep_if_failing =
            |fuzzer: &mut Self, steps: &mut Vec<Step>, shorter: Vec<Step>| -> Flow<bool> {
                let found =
                    if fuzzer.wire.sent < budget { fuzzer.replay(&shorter, fault, false)? } else { None };
                let Some(found) = found else { return Ok(false) };
                (*steps, shown) = (shorter, found);
                Ok(true)
            };
        let mut size = steps.len().next_power_of_two() / 2;
        while size > 0 {
            let mut end = steps.len() - 1;
            while end > 0 {
                let start = end.saturating_sub(size);
                let shorter = with_dependencies(&steps, (0..start).chain(end..steps.len()));
                if shorter.len() < steps.len() {
                    keep_if_failing(self, &mut steps, shorter)?;
                }
                end = start.min(steps.len() - 1);
            }
            size /= 2;
        }
        for position in (0..steps.len()).rev() {
            let changed = |steps: &[Step], change: &dyn Fn(&mut Step)| {
                let mut steps = steps.to_vec();
                change(&mut steps[position]);
                steps
            };
            if steps[position].edits.len() > 1 {
                let plain = changed(&steps, &|step| step.edits.clear());
                keep_if_failing(self, &mut steps, plain)?;
            }
            let is_judged = fault.verdict == Verdict::AcceptedInvalid && position + 1 == steps.len();
            for edit in (0..steps[position].edits.len()
                - usize::from(is_judged && !steps[position].edits.is_empty()))
                .rev()
            {
                let fewer = changed(&steps, &|step| drop(step.edits.remove(edit)));
                keep_if_failing(self, &mut steps, fewer)?;
            }
            let is_optional =
                |slot: &Slot| target.need(steps[position].operation, slot).is_some_and(|need| !need.required);
            let optional: Vec<Slot> =
                steps[position].links.iter().map(|(slot, _)| slot.clone()).filter(is_optional).collect();
            for slot in optional {
                let unlinked = changed(&steps, &|step| step.links.retain(|(own, _)| *own != slot));
                keep_if_failing(self, &mut steps, unlinked)?;
            }
            let is_about_access = matches!(fault.verdict, Verdict::MissingAuth | Verdict::OtherUsersRecord);
            if steps[position].caller != Caller::Owner && !is_about_access {
                let own = changed(&steps, &|step| step.caller = Caller::Owner);
                keep_if_failing(self, &mut steps, own)?;
            }
        }
        // Records that only a dropped edit named.
        for position in (0..steps.len() - 1).rev() {
            let shorter = with_dependencies(&steps, (0..steps.len()).filter(|own| *own != position));
            if shorter.len() < steps.len() && target.creates(steps[position].operation).is_some() {
                keep_if_failing(self, &mut steps, shorter)?;
            }
        }
        // Reading back has proved that the field is kept. The write's own answer may be enough to show it.
        if let Some(expect @ Expect::Unassigned(write, _)) = &steps[steps.len() - 1].expect {
            let mut shorter = steps[..=*write].to_vec();
            shorter[*write].expect = Some(expect.clone());
            keep_if_failing(self, &mut steps, shorter)?;
        }
        Ok(shown)
    }

    fn report(&mut self, Shown { mut episode, last, fault, beside }: Shown<'a>, others_alike: usize) {
        let (target, steps) = (self.target, episode.steps[..=last].to_vec());
        let causes = causes(&steps);
        let fields = |causes: &[Cause]| -> BTreeSet<String> {
            let name = |own: &Cause| Some(label(&target.api[own.operation], &own.edit.as_ref()?.0));
            causes.iter().filter_map(name).collect()
        };
        // One value in the request itself has a class to tell it by. For the rest, the fields must do.
        let is_classed = self.phase != Phase::Random && steps[last].edits.len() == 1;
        let is_rediscovered = |known: &Confirmed| {
            (known.operation, known.finding.verdict) == (fault.operation, Verdict::ServerError)
                && fault.verdict == Verdict::ServerError
                && !is_classed
                && !fields(&causes).is_empty()
                && fields(&known.causes) == fields(&causes)
        };
        if let Some(known) = self.confirmed.iter().position(is_rediscovered) {
            self.confirmed[known].other_causes.push(causes);
            return;
        }
        if self.is_known(&fault, &steps) {
            return;
        }
        let (circumstances, cause) = describe(&episode, last, &fault);
        let mut message = format!("{} {circumstances}", fault.detail).trim_end_matches([' ', ',']).to_owned();
        if !beside.is_empty() {
            message += &format!(" (and {} more in this response)", beside.len());
        }
        if others_alike > 0 {
            message += &format!(" (and {others_alike} more fields of the API accept the like)");
        }
        let operation = target.api[fault.operation].to_string();
        let cause = if fault.verdict == Verdict::ServerError { cause } else { String::new() };
        let id = Finding::id_of(&operation, fault.verdict, &format!("{} {cause}", fault.signature));
        if self.confirmed.iter().any(|known| known.finding.id == id) {
            return;
        }
        let novelty = self.novelty(episode.steps[last].operation);
        let test = test_file::of_finding(&episode, last, &fault, &id, &self.options.definition, novelty);
        let mut results: Vec<TestResult> = Vec::new();
        for (position, outcome) in episode.outcomes[..=last].iter_mut().enumerate() {
            let Some(mut report) = outcome.report.take() else { continue };
            report.result.name = target.api[steps[position].operation].to_string();
            (report.result.checks, report.result.status) = (Vec::new(), Status::Passed);
            if position == last {
                report.result.checks =
                    vec![CheckResult::new("fuzz", fault.verdict.to_string(), false, &message)];
                (report.result.status, report.result.error) = (Status::Failed, None);
            }
            results.push(self.wire.record(report));
        }
        let Some(mut result) = results.last().cloned() else { return };
        let finding = Finding {
            id,
            verdict: fault.verdict,
            operation,
            message: result.checks.first().map(|check| check.message.clone()).unwrap_or_default(),
            accepted: false,
            steps: results.iter().map(FindingStep::of).collect(),
            test,
        };
        results.pop();
        result.metadata.steps = results;
        let signatures = [vec![fault.signature], beside].concat();
        self.confirmed.push(Confirmed {
            finding,
            result,
            operation: fault.operation,
            signatures,
            causes,
            other_causes: Vec::new(),
            fixed: fixed(&steps),
        });
    }
}

/// A replay in which the fault showed.
struct Shown<'a> {
    /// Its clean-up follows the last step.
    episode: Episode<'a>,
    last: StepId,
    fault: Fault,
    /// The signatures of the response's other breaches of contract.
    beside: Vec<String>,
}

/// "when name holds an emoji ("a😀") after POST /orders", and the same without values.
fn describe(episode: &Episode, last: StepId, fault: &Fault) -> (String, String) {
    let target = episode.target;
    let edit = |position: StepId, edit: &Edit, with_value: bool| {
        let name = label(&target.api[episode.steps[position].operation], &edit.slot);
        let sent = episode.outcomes[position].sent.as_ref().and_then(|sent| sent.call.get(&edit.slot));
        let is_telling = matches!(&edit.given, Given::Value(own) if own.is_number() || own.as_str().is_some_and(|text| !text.is_empty()));
        match sent.filter(|sent| with_value && is_telling && !edit.what.ends_with(&sent.to_string())) {
            Some(_) if testpion_privacy::is_sensitive_name(&name) => format!("{name} {}", edit.what),
            Some(sent) => format!("{name} {} ({})", edit.what, brief(sent)),
            None => format!("{name} {}", edit.what),
        }
    };
    // The other verdicts name their field themselves.
    let is_about_input = matches!(
        fault.verdict,
        Verdict::ServerError
            | Verdict::AcceptedInvalid
            | Verdict::BrokenContract
            | Verdict::UndocumentedStatus
            | Verdict::ExposedField
    );
    let words = |with_value: bool| {
        let edits = |position: StepId| {
            let all: Vec<_> =
                episode.steps[position].edits.iter().map(|own| edit(position, own, with_value)).collect();
            all.join(" and ")
        };
        let needed = episode.steps[last].depends_on();
        let mut earlier = Vec::new();
        for (position, step) in episode.steps[..last].iter().enumerate() {
            let is_setup = target.creates(step.operation).is_some()
                && (needed.contains(&position)
                    || episode.steps[..last].iter().any(|own| own.depends_on().contains(&position)));
            if !step.edits.is_empty() {
                earlier.push(format!("{} where {}", target.api[step.operation], edits(position)));
            } else if !is_setup && !target.reads(step.operation) {
                earlier.push(target.api[step.operation].to_string());
            }
        }
        let mut parts = Vec::new();
        if !episode.steps[last].edits.is_empty() {
            parts.push(format!("when {}", edits(last)));
        }
        match episode.steps[last].caller {
            Caller::Owner => {}
            Caller::Other => parts.push("for another user".into()),
            _ => parts.push("without valid credentials".into()),
        }
        if !earlier.is_empty() {
            parts.push(format!("after {}", earlier.join(", then ")));
        }
        parts.join(" ")
    };
    if is_about_input { (words(true), words(false)) } else { Default::default() }
}

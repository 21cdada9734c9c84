//! Placeholders that will have no value when their step runs.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use testpion_format::dataset::Rows;
use testpion_format::file::step_nodes;
use testpion_format::step::block::Block;
use testpion_format::step::{Action, Step};
use testpion_format::template::{self, dynamic};
use testpion_format::yaml::Node;

use super::{Code, Linter, Severity};
use crate::flow::variables::{BUILT_IN, Text, collect, set_by_script, texts};
use crate::flow::{Flow, FlowStep};

/// Keys that are filled in once the step has its own response.
const AFTER_RESPONSE: &[&str] = &["until", "assertions", "evaluators", "testScript", "script"];

/// A placeholder that a step of the same file sets, though maybe not in time.
struct Early<'n> {
    step: usize,
    name: &'n str,
    span: Range<usize>,
}

impl Linter<'_> {
    pub(super) fn variables(&mut self, flow: &Flow, root: &Node) {
        let mut setters: HashMap<&str, Vec<usize>> = HashMap::new();
        for (index, step) in flow.steps.iter().enumerate() {
            for name in &step.provides {
                setters.entry(name).or_default().push(index);
            }
        }
        let mut early = Vec::new();
        for (index, (step, node)) in flow.steps.iter().zip(step_nodes(root)).enumerate() {
            let is_skipped =
                step.step.skip.as_ref().is_some_and(|reason| template::names(reason).next().is_none());
            if is_skipped || matches!(step.step.action, Action::Invalid(_)) {
                continue;
            }
            self.step = Some(step.step.id.clone());
            for text in texts(&step.step, node, root.get("defaults")) {
                for written in template::names(text.text) {
                    let name = template::root_name(written);
                    if self.is_given(flow, written) || is_local(step, name, text.key) {
                        continue;
                    }
                    match setters.get(name).filter(|steps| **steps != [index]) {
                        Some(_) => early.push(Early { step: index, name, span: self.span_of(&text, name) }),
                        None if has_unseen_fields(flow, &step.step) && !name.starts_with('$') => {}
                        None if asks_for(&step.step, name) => {}
                        None => self.unset(flow, &text, name),
                    }
                }
            }
        }
        self.unordered(flow, &setters, early);

        self.step = None;
        let mut of_the_file = Vec::new();
        if let Some(output) = root.get("output") {
            collect("output", output, &mut of_the_file);
        }
        if let Some(variables) = root.get("defaults").and_then(|defaults| defaults.get("vars"))
            && !flow.steps.iter().any(|step| has_unseen_fields(flow, &step.step))
        {
            collect("vars", variables, &mut of_the_file);
        }
        for text in &of_the_file {
            for written in template::names(text.text) {
                let name = template::root_name(written);
                if !self.is_given(flow, written) && !setters.contains_key(name) {
                    self.unset(flow, text, name);
                }
            }
        }
    }

    /// Whether the variable has a value before any step of the file runs.
    fn is_given(&self, flow: &Flow, written: &str) -> bool {
        let is_named = |name: &str| {
            let mut inputs = flow.file.expose.iter().flat_map(|expose| &expose.inputs);
            BUILT_IN.contains(&name)
                || flow.file.variables.contains_key(name)
                || inputs.any(|input| input.name == name)
                || self.known.variables.as_ref().is_some_and(|known| known.contains(name))
        };
        let plain = written.strip_prefix("vault:").unwrap_or(written);
        is_named(plain) || is_named(template::root_name(plain)) || dynamic::is_dynamic(written)
    }

    fn span_of(&self, text: &Text, name: &str) -> Range<usize> {
        let span = &text.node.span;
        let found = template::parts(&self.text[span.clone()]).find_map(|part| match part {
            template::Part::Placeholder { name: written, span } if template::root_name(written) == name => {
                Some(span)
            }
            _ => None,
        });
        let start = found.and_then(|found| {
            let from = span.start + found.start;
            Some(from + self.text[from..span.end].find(name)?)
        });
        start.map_or(span.clone(), |start| start..start + name.len())
    }

    fn unset(&mut self, flow: &Flow, text: &Text, name: &str) {
        if self.is_full() {
            return;
        }
        let (known, span) = (self.known, self.span_of(text, name));
        if name.starts_with('$') {
            self.report(
                Severity::Warning,
                Code::UnsetVariable,
                span,
                format!("there is no built-in variable `{name}`"),
            )
            .suggest(name, dynamic::names().chain(BUILT_IN.iter().copied()));
        } else if !known.set_by_steps.contains(name)
            && let Some(defined) = known.variables.as_ref()
        {
            let own = flow.steps.iter().flat_map(|step| &step.provides).chain(flow.file.variables.keys());
            self.report(Severity::Warning, Code::UnsetVariable, span, format!("nothing sets `{name}`"))
                .hint("add it to an environment, or extract it in an earlier step")
                .suggest(name, own.chain(defined).map(String::as_str).filter(|other| *other != name));
        }
    }

    /// Reports the uses that wait for no setter. Each pass over the graph follows 128 names as bits.
    fn unordered(&mut self, flow: &Flow, setters: &HashMap<&str, Vec<usize>>, mut early: Vec<Early>) {
        let order = flow.order();
        early.sort_by_key(|used| used.name);
        let by_name: Vec<_> = early.chunk_by(|a, b| a.name == b.name).collect();
        let mut reported = HashSet::new();
        for names in by_name.chunks(u128::BITS as usize) {
            let mut sets = vec![0u128; flow.steps.len()];
            for (bit, uses) in names.iter().enumerate() {
                for &step in &setters[uses[0].name] {
                    sets[step] |= 1 << bit;
                }
            }
            // Steps behind a cycle are reported for that.
            let mut sees = vec![u128::MAX; flow.steps.len()];
            for &step in &order {
                sees[step] =
                    flow.steps[step].waits_for.iter().fold(0, |bits, &at| bits | sees[at] | sets[at]);
            }
            for (bit, used) in
                names.iter().enumerate().flat_map(|(bit, uses)| uses.iter().map(move |used| (bit, used)))
            {
                let step = &flow.steps[used.step];
                let waits_outside = step.waits_for.len() < step.step.depends_on.len();
                let is_fine = sees[used.step] >> bit & 1 == 1 || step.step.finally || waits_outside;
                if is_fine || self.is_full() || !reported.insert((used.step, used.name)) {
                    continue;
                }
                let setter = setters[used.name].iter().find(|&&at| at != used.step).unwrap_or(&used.step);
                let setter = &flow.steps[*setter].step.id;
                self.step = Some(step.step.id.clone());
                let message = format!(
                    "`{}` is set by `{setter}`, which `{}` does not wait for",
                    used.name, step.step.id
                );
                self.report(Severity::Warning, Code::UnsetVariable, used.span.clone(), message)
                    .hint(format!("add `{setter}` to its `dependsOn`"));
            }
        }
    }
}

/// Whether the step gives the variable to itself by the time that `key` is filled in.
fn is_local(FlowStep { step, keys, provides, .. }: &FlowStep, name: &str, key: &str) -> bool {
    let rows = [&step.for_each, &step.dataset].into_iter().flatten();
    let mut records = rows.flat_map(|Rows(dataset)| dataset.records.iter().flatten());
    let of_type = match step.type_name {
        "llm" | "rag" | "agent" => {
            matches!(name, "input" | "context" | "question" | "expected" | "args")
                || ["input", "variables"].iter().any(|inputs| keys[inputs].get(name).is_some())
        }
        _ => false,
    };
    let runs_again = step.repeat.is_some() || step.for_each.is_some();
    let is_late =
        runs_again || AFTER_RESPONSE.contains(&key) || matches!(step.action, Action::Block(Block::Set(_)));
    of_type
        || step.vars.contains_key(name)
        || records.any(|record| record.get(name).is_some())
        || step.pre_request_script.iter().any(|code| set_by_script(code).any(|set| set == name))
        || (is_late && provides.iter().any(|own| own == name))
}

/// Whether the step's `if` looks at the variable, so that the step is ready for it to be unset.
fn asks_for(step: &Step, name: &str) -> bool {
    let mut read = step.condition.iter().flat_map(|condition| condition.split("vars.").skip(1));
    read.any(|rest| rest.strip_prefix(name).is_some_and(|after| !after.starts_with(char::is_alphanumeric)))
}

/// Whether rows from outside the file, or a caller, give the step variables that lint cannot see.
fn has_unseen_fields(flow: &Flow, step: &Step) -> bool {
    let from_outside =
        [&step.for_each, &step.dataset].into_iter().flatten().any(|Rows(rows)| rows.records.is_none());
    from_outside || flow.file.data.is_some() || flow.file.webhook.is_some()
}

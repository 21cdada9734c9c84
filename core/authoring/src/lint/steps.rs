//! Faults in how steps wait for each other.

use std::ops::Range;

use testpion_format::step::Step;
use testpion_format::yaml::Node;

use super::{Code, Linter, Severity, entry, inner, items, neighbours};
use crate::flow::Flow;

/// Where a step names `id` in its `dependsOn`; its start when that comes from `defaults`.
fn dependency_span(step: &Step, node: &Node, id: &str) -> Range<usize> {
    let written = entry(step, node, "dependsOn").map_or(&[][..], |(_, list)| items(list));
    written.iter().find(|item| item.as_str() == Some(id)).map_or(node.span.clone(), inner)
}

impl Linter<'_> {
    pub(super) fn dependencies(&mut self, flow: &Flow, index: usize, node: &Node) {
        let step = &flow.steps[index].step;
        let mut may_follow_condition = false;
        for id in &step.depends_on {
            let Some(earlier) = flow.step(id) else {
                may_follow_condition = true;
                self.outside_dependency(flow, id, dependency_span(step, node, id));
                continue;
            };
            may_follow_condition |= earlier.is_condition();
            if earlier.step.finally && !step.finally {
                let message =
                    format!("`{id}` is a finally step, which nothing may wait for, so this step is skipped");
                self.report(Severity::Error, Code::WaitsOnFinally, dependency_span(step, node, id), message)
                    .hint("remove this dependency, or make this step `finally` too");
            }
        }
        if step.when.is_some() && !may_follow_condition {
            let span = entry(step, node, "when").map_or(node.span.clone(), |(key, _)| inner(key));
            let message = "`when` chooses a branch, but this step waits for no condition";
            self.report(Severity::Warning, Code::WhenWithoutCondition, span, message)
                .hint("put a condition step in `dependsOn`, or use `if` for an expression");
        }
    }

    fn outside_dependency(&mut self, flow: &Flow, id: &str, span: Range<usize>) {
        let known = self.known.step_ids.as_ref();
        let own = flow.steps.iter().map(|step| step.step.id.as_str());
        if self.is_full() {
            return;
        }
        match known.map(|ids| ids.contains(id)) {
            Some(true) => {
                self.report(
                    Severity::Info,
                    Code::OutsideDependency,
                    span,
                    format!("`{id}` is a step of another file"),
                );
            }
            Some(false) => {
                let found = self.report(
                    Severity::Error,
                    Code::UnknownDependency,
                    span,
                    format!("no step has the id `{id}`"),
                );
                found.suggest(id, own.chain(neighbours(known, id)));
                if let Some(named) = flow.steps.iter().find(|step| step.step.name == id) {
                    found.hint(format!("that is a step's name; its id is `{}`", named.step.id));
                    found.replacement = (found.span.len() == id.len()).then(|| named.step.id.clone());
                }
            }
            None => {
                let message =
                    format!("no step of this file has the id `{id}`, so another file of the run must");
                self.report(Severity::Info, Code::OutsideDependency, span, message).suggest(id, own);
            }
        }
    }

    /// Cycles, and the steps that can never start.
    pub(super) fn order(&mut self, flow: &Flow, nodes: &[Node]) {
        let mut is_reported = vec![false; flow.steps.len()];
        for mut cycle in flow.cycles() {
            for &step in &cycle {
                is_reported[step] = true;
            }
            cycle.push(cycle[0]);
            let (step, next) = (&flow.steps[cycle[0]].step, &flow.steps[cycle[1]].step);
            self.step = Some(step.id.clone());
            let message = format!("these steps wait for each other: {}", flow.describe_chain(&cycle));
            self.report(
                Severity::Error,
                Code::Cycle,
                dependency_span(step, &nodes[cycle[0]], &next.id),
                message,
            )
            .hint("remove one of these dependencies");
        }
        // A step that is missing from the order is stuck in a cycle or behind one.
        let mut never_passes = vec![true; flow.steps.len()];
        for index in flow.order() {
            let (step, earlier) = (&flow.steps[index].step, &flow.steps[index].waits_for);
            is_reported[index] = !step.finally && earlier.iter().any(|&at| flow.steps[at].step.finally);
            let is_blocked = !step.finally && earlier.iter().any(|&at| never_passes[at]);
            never_passes[index] = step.skip.is_some() || is_blocked || is_reported[index];
        }
        for (index, (step, node)) in flow.steps.iter().zip(nodes).enumerate() {
            let is_exempt = is_reported[index] || step.step.finally || step.step.skip.is_some();
            let blocker = if !is_exempt && !self.is_full() {
                step.waits_for.iter().find(|&&at| never_passes[at])
            } else {
                None
            };
            if let Some(blocker) = blocker.map(|&at| &flow.steps[at].step) {
                let why = if blocker.skip.is_some() { "is marked skip" } else { "never runs" };
                let message = format!("this step never runs: it waits for `{}`, which {why}", blocker.id);
                self.step = Some(step.step.id.clone());
                self.report(
                    Severity::Warning,
                    Code::Unreachable,
                    dependency_span(&step.step, node, &blocker.id),
                    message,
                );
            }
        }
    }
}

//! The scheduler's promises, on random graphs of steps that need no server.

use std::collections::HashMap;
use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use testpion_format::result::{Status, TestResult};

use crate::{Control, Plan, RunEvent, run};

#[derive(Clone, Debug)]
struct Node {
    file: usize,
    kind: u8,
    waits_for: Vec<usize>,
    when: Option<bool>,
    group: Option<bool>,
    finally: bool,
}

#[derive(Clone, Debug)]
struct Case {
    nodes: Vec<Node>,
    /// Lets steps wait for later ones too, so that cycles occur.
    is_tangled: bool,
    concurrency: usize,
    bail: bool,
    cancel_after: Option<usize>,
}

impl Case {
    fn dependencies(&self, index: usize) -> Vec<usize> {
        let bound = if self.is_tangled { self.nodes.len() } else { index };
        self.nodes[index].waits_for.iter().filter_map(|other| other.checked_rem(bound)).collect()
    }

    fn files(&self) -> Vec<String> {
        let mut files = vec!["tests:\n".to_owned(); 3];
        for (index, node) in self.nodes.iter().enumerate() {
            let action = match node.kind {
                0 => "type: log, message: '{{unset}}'",
                1 => "type: delay, ms: 1",
                2 => "type: condition, if: 'true'",
                3 => "type: log, message: never, if: 'false'",
                _ => "type: log, message: hello",
            };
            let ids: Vec<String> = self.dependencies(index).iter().map(|other| format!("s{other}")).collect();
            let text = &mut files[node.file];
            write!(
                text,
                "  - {{ id: s{index}, {action}, dependsOn: [{}], finally: {}",
                ids.join(", "),
                node.finally
            )
            .unwrap();
            if let Some(when) = &node.when {
                write!(text, ", when: {when}").unwrap();
            }
            if !node.finally
                && let Some(group) = &node.group
            {
                write!(text, ", parallel: g{group}").unwrap();
            }
            text.push_str(" }\n");
        }
        files
    }
}

fn case() -> impl Strategy<Value = Case> {
    let option = |chance| prop::option::weighted(chance, any::<bool>());
    let node = (
        0..3usize,
        0..12u8,
        prop::collection::vec(0..100usize, 0..3),
        option(0.2),
        option(0.3),
        prop::bool::weighted(0.1),
    )
        .prop_map(|(file, kind, waits_for, when, group, finally)| Node {
            file,
            kind,
            waits_for,
            when,
            group,
            finally,
        });
    (
        prop::collection::vec(node, 1..25),
        prop::bool::weighted(0.2),
        1..5usize,
        any::<bool>(),
        prop::option::weighted(0.2, 0..10usize),
    )
        .prop_map(|(nodes, is_tangled, concurrency, bail, cancel_after)| Case {
            nodes,
            is_tangled,
            concurrency,
            bail,
            cancel_after,
        })
}

/// When each step started and finished, as positions in the run's events.
#[derive(Default)]
struct Trace {
    started: HashMap<String, usize>,
    finished: HashMap<String, (usize, TestResult)>,
}

fn trace(case: &Case) -> Trace {
    let folder = tempfile::tempdir().unwrap();
    for (index, text) in case.files().iter().enumerate() {
        std::fs::write(folder.path().join(format!("f{index}.yaml")), text).unwrap();
    }
    let plan = Plan::new(folder.path(), Default::default());
    let plan = Plan {
        workload: crate::Workload::files(["."]),
        concurrency: case.concurrency,
        bail: case.bail,
        announce_starts: true,
        ..plan
    };
    let (control, mut trace, mut clock) = (Control::default(), Trace::default(), 0);
    let mut sink = |event| {
        clock += 1;
        match event {
            RunEvent::Started(step) => {
                assert!(trace.started.insert(step.id, clock).is_none(), "a step started twice")
            }
            RunEvent::Finished { result, .. } => {
                assert!(
                    trace.finished.insert(result.id.clone(), (clock, *result)).is_none(),
                    "a step was reported twice"
                );
            }
            _ => {}
        }
        if case.cancel_after.is_some_and(|count| trace.finished.len() >= count) {
            control.cancel();
        }
    };
    run(plan, &control, &mut sink).unwrap();
    trace
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn each_step_is_reported_once_never_early_and_finally_always_runs(case in case()) {
        let Trace { started, finished } = trace(&case);
        let id = |index: usize| format!("s{index}");
        if case.cancel_after.is_none() {
            prop_assert_eq!(finished.len(), case.nodes.len());
        }
        for (index, node) in case.nodes.iter().enumerate() {
            let siblings = || (0..case.nodes.len()).filter(|other| case.nodes[*other].file == node.file && !case.nodes[*other].finally);
            let Some(start) = started.get(&id(index)) else {
                let is_in_cycle = finished.get(&id(index)).is_some_and(|(_, result)| result.status == Status::Error);
                let file_has_begun = siblings().any(|other| started.contains_key(&id(other)));
                prop_assert!(!(node.finally && file_has_begun) || (case.is_tangled && is_in_cycle), "s{} did not clean up", index);
                continue;
            };
            let awaited = if node.finally { siblings().collect() } else { case.dependencies(index) };
            for other in awaited {
                let (end, result) = &finished[&id(other)];
                prop_assert!(end < start, "s{} started before s{} ended", index, other);
                prop_assert!(node.finally || !result.status.is_failure(), "s{} ran although s{} failed", index, other);
            }
        }
    }
}

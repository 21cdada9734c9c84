//! A test file as a graph: its steps, what each waits for, and the values that pass between them.

mod arrange;
mod board;
mod edit;
mod graph;
pub(crate) mod variables;

use std::collections::{HashMap, HashSet};

pub use arrange::{COLUMN_STEP, ROW_STEP};
pub use board::{Board, Frame, Note, Point, Tint};
pub use edit::{Edited, FlowEdit, apply};
use testpion_format::file::{Input, TestFile, step_nodes};
use testpion_format::step::{Step, step_type};
use testpion_format::yaml::{self, Node};
use testpion_format::{Result, Value};

use crate::edit::{Container, Path, unknown_step};

/// The names in `layout` of the two cards that are no steps.
pub const START: &str = "$start";
pub const OUTPUT: &str = "$output";

#[derive(Clone, Debug, Default)]
pub struct Flow {
    /// The file's own keys. Its steps are moved to `steps`.
    pub file: TestFile,
    pub steps: Vec<FlowStep>,
    pub edges: Vec<Edge>,
    pub board: Board,
    positions: HashMap<String, usize>,
    container: Container,
}

#[derive(Clone, Debug)]
pub struct FlowStep {
    pub step: Step,
    /// The step's keys as written, without defaults.
    pub keys: Value,
    /// The steps of this file in its `dependsOn`.
    pub waits_for: Vec<usize>,
    /// The variables that it sets for later steps.
    pub provides: Vec<String>,
    /// The variables that it reads.
    pub uses: Vec<String>,
}

/// One entry of a `dependsOn`, between two of [`Flow::steps`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// The branch, when `from` is a condition and `to` has a `when`.
    pub branch: Option<bool>,
    /// The variables that `from` sets and `to` reads.
    pub carries: Vec<String>,
}

impl FlowStep {
    pub fn is_condition(&self) -> bool {
        self.step.type_name == "condition"
    }

    /// What the step has written for `key`, in any spelling, also inside its `request`.
    pub fn value_of(&self, key: &str) -> Option<&Value> {
        let (is_nested, key) = self.spelling(key);
        if is_nested { &self.keys["request"] } else { &self.keys }.get(key)
    }

    /// Whether `key` stands, or belongs, in the step's `request` map, and how the step spells it.
    fn spelling<'a>(&'a self, key: &'a str) -> (bool, &'a str) {
        let Some(kind) = step_type(self.step.type_name) else { return (false, key) };
        let key = kind.canonical_key(key);
        let written = |map: &'a Value| map.as_object()?.keys().find(|own| kind.canonical_key(own) == key);
        let request =
            Some(&self.keys["request"]).filter(|request| kind.nests_request() && request.is_object());
        match (written(&self.keys), request) {
            (Some(own), _) => (false, own),
            (None, Some(request)) if let Some(own) = written(request) => (true, own),
            (None, Some(_)) => {
                let fields =
                    crate::shape::steps().variant(kind.name).map_or(&[][..], |kind| kind.own_fields());
                (fields.iter().any(|field| field.name == key), key)
            }
            (None, None) if key == "url" && kind.nests_request() && self.keys["request"].is_string() => {
                (false, "request")
            }
            (None, None) => (false, key),
        }
    }
}

impl Flow {
    pub fn read(text: &str, path: &str) -> Result<Self> {
        yaml::parse(text).and_then(|root| Self::from_node(&root, path)).map_err(|error| error.in_file(path))
    }

    pub(crate) fn from_node(root: &Node, path: &str) -> Result<Self> {
        let mut file = TestFile::despite_stray_keys(root, path)?;
        let loaded = std::mem::take(&mut file.steps);
        let positions: HashMap<_, _> =
            loaded.iter().enumerate().map(|(at, step)| (step.id.clone(), at)).collect();
        let read_step = |(step, node): (Step, &Node)| {
            let mut waits_for: Vec<_> =
                step.depends_on.iter().filter_map(|id| positions.get(id).copied()).collect();
            let mut seen = HashSet::new();
            waits_for.retain(|&earlier| seen.insert(earlier));
            FlowStep {
                keys: node.to_value(),
                waits_for,
                provides: variables::provided(&step),
                uses: variables::used(&step, node, root.get("defaults"), &file.variables),
                step,
            }
        };
        let steps: Vec<_> = loaded.into_iter().zip(step_nodes(root)).map(read_step).collect();
        let edge = |from: usize, to: usize| Edge {
            from,
            to,
            branch: if steps[from].is_condition() { steps[to].step.when } else { None },
            carries: steps[from]
                .provides
                .iter()
                .filter(|name| steps[to].uses.contains(name))
                .cloned()
                .collect(),
        };
        let ends = steps
            .iter()
            .enumerate()
            .flat_map(|(to, step)| step.waits_for.iter().map(move |&from| (from, to)));
        let edges = ends.map(|(from, to)| edge(from, to)).collect();
        let board = Board::read(file.layout.as_ref().unwrap_or(&Value::Null));
        Ok(Self { file, steps, edges, board, positions, container: Container::of(root) })
    }

    /// The place in `steps` of the step with this id.
    pub fn position(&self, id: &str) -> Option<usize> {
        self.positions.get(id).copied()
    }

    pub fn step(&self, id: &str) -> Option<&FlowStep> {
        self.steps.get(self.position(id)?)
    }

    /// Like [`Flow::position`], but also by name, and with an error that suggests an id.
    pub fn find(&self, id_or_name: &str) -> Result<usize> {
        let by_name = || self.steps.iter().position(|step| step.step.name == id_or_name);
        let ids = self.steps.iter().map(|step| step.step.id.as_str());
        self.position(id_or_name).or_else(by_name).ok_or_else(|| unknown_step(id_or_name, ids))
    }

    /// Where a step stands in the file.
    pub fn path_of(&self, step: usize) -> Path {
        self.container.step(step)
    }

    /// What the flow starts with: `expose.inputs` when it is exposed, else `defaults.vars`.
    pub fn inputs(&self) -> Vec<Input> {
        let input = |(name, value): (&String, &Value)| Input {
            name: name.clone(),
            default: Some(value.clone()),
            ..Input::default()
        };
        match &self.file.expose {
            Some(expose) => expose.inputs.clone(),
            None => self.file.variables.iter().map(input).collect(),
        }
    }
}

//! The scopes of variables: those of the run, of one file or data row, and of one step.

mod step;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use parking_lot::RwLock;
pub use step::{LoopRow, StepVariables};
use testpion_data::Row;
use testpion_format::step::block::Scope;
use testpion_format::template::{self, Part, dynamic};
use testpion_format::{Map, Value};
use testpion_privacy::Masker;

use crate::ScopeChange;

/// How many secrets that a file came upon are kept for masking its later results.
const MAX_MET_SECRETS: usize = 64;

/// The variables that a run begins with, by scope.
#[derive(Clone, Default)]
pub struct StartingVariables {
    pub global: Map,
    pub workspace: Map,
    pub collection: Map,
    pub environment: Map,
    /// `--var`.
    pub run: Map,
    /// Secret variables that have no value on this machine, each with how to give it one.
    pub unset_secrets: HashMap<String, String>,
    pub external: Option<Arc<dyn ExternalValues>>,
}

impl crate::Plan {
    /// What a first step of this plan would see, for a template that is filled outside a run.
    pub fn starting_variables(&self) -> impl testpion_format::template::Variables + use<> {
        let root = self.root.to_string_lossy().into_owned();
        let run = RunVariables::new(self.variables.clone(), self.masker.clone(), root);
        StepVariables::new(
            FileVariables::new(Arc::new(run), Arc::default()),
            &Map::new(),
            None,
            testpion_script::Dialect::Native,
        )
    }
}

/// Answers `{{$secret.NAME}}` and `{{$env.NAME}}`.
pub trait ExternalValues: Send + Sync {
    fn secret(&self, name: &str) -> Option<String>;
    fn os_variable(&self, name: &str) -> Option<String>;
}

/// A value that a step produced. It is data, so placeholders in it are never filled.
#[derive(Clone, Debug)]
pub enum Slot {
    Set {
        value: Arc<Value>,
        is_secret: bool,
    },
    /// Removed by a script; lower scopes show through.
    Removed,
    /// An `extract` found nothing. Holds the explanation, and hides every older value.
    Missed(Arc<str>),
}

/// The values that steps have produced, with the secrets that they came upon.
#[derive(Debug, Default)]
pub struct Values {
    slots: RwLock<IndexMap<String, Slot>>,
    secrets: RwLock<Vec<Arc<str>>>,
}

impl Values {
    pub fn get(&self, name: &str) -> Option<Slot> {
        self.slots.read().get(name).cloned()
    }

    pub fn put(&self, name: &str, slot: Slot) {
        let mut slots = self.slots.write();
        match slots.get_mut(name) {
            Some(old) => *old = slot,
            None => drop(slots.insert(name.to_owned(), slot)),
        }
    }

    pub fn seed(&self, values: &Map) {
        for (name, value) in values {
            self.put(name, Slot::Set { value: value.clone().into(), is_secret: false });
        }
    }

    /// Takes over the values and secrets of `other`.
    pub fn absorb(&self, other: &Values) {
        for (name, slot) in other.slots.read().iter() {
            self.put(name, slot.clone());
        }
        self.absorb_secrets(other);
    }

    pub fn absorb_secrets(&self, other: &Values) {
        for secret in other.secrets() {
            self.add_secret(&secret);
        }
    }

    fn copy(&self) -> Self {
        Self { slots: self.slots.read().clone().into(), secrets: self.secrets().into() }
    }

    pub fn to_map(&self) -> Map {
        let set = |(name, slot): (&String, &Slot)| match slot {
            Slot::Set { value, .. } => Some((name.clone(), Value::clone(value))),
            _ => None,
        };
        self.slots.read().iter().filter_map(set).collect()
    }

    fn names(&self) -> Vec<String> {
        self.slots.read().keys().cloned().collect()
    }

    pub fn add_secret(&self, secret: &str) {
        let mut secrets = self.secrets.write();
        if !secret.is_empty() && !secrets.iter().any(|known| **known == *secret) {
            // The first ones are the logins that later steps keep using, so the middle gives way.
            if secrets.len() == MAX_MET_SECRETS {
                secrets.remove(MAX_MET_SECRETS / 2);
            }
            secrets.push(secret.into());
        }
    }

    pub fn secrets(&self) -> Vec<Arc<str>> {
        self.secrets.read().clone()
    }
}

/// What every step of a run can see.
pub struct RunVariables {
    starting: Arc<StartingVariables>,
    masker: Masker,
    workspace_dir: Value,
    /// What steps wrote to the environment, collection and global scopes.
    written: [Values; 3],
    /// Also holds the secrets that every result is masked with.
    pub setup: Values,
    pub finished_files: Values,
    /// Secrets that were asked for by name; the keychain is slow.
    named_secrets: RwLock<HashMap<String, Option<String>>>,
}

const WRITABLE: [Scope; 3] = [Scope::Environment, Scope::Collection, Scope::Global];

impl RunVariables {
    pub fn new(starting: StartingVariables, masker: Masker, workspace_dir: String) -> Self {
        Self {
            starting: Arc::new(starting),
            masker,
            workspace_dir: workspace_dir.into(),
            written: Default::default(),
            setup: Values::default(),
            finished_files: Values::default(),
            named_secrets: RwLock::default(),
        }
    }

    /// The same values, of which later changes are kept apart.
    pub fn copy(&self) -> Self {
        Self {
            starting: self.starting.clone(),
            masker: self.masker.clone(),
            workspace_dir: self.workspace_dir.clone(),
            written: self.written.each_ref().map(Values::copy),
            setup: self.setup.copy(),
            finished_files: self.finished_files.copy(),
            named_secrets: self.named_secrets.read().clone().into(),
        }
    }

    fn written(&self, scope: Scope) -> Option<&Values> {
        WRITABLE.iter().position(|writable| *writable == scope).map(|index| &self.written[index])
    }

    /// Whether the run starts with a value for `name`.
    pub fn defines(&self, name: &str) -> bool {
        self.starting_values(name).next().is_some()
    }

    /// The values that `name` has in the scopes that the run starts with.
    pub fn starting_values(&self, name: &str) -> impl Iterator<Item = &Value> {
        let StartingVariables { global, workspace, collection, environment, run, .. } = &*self.starting;
        [global, workspace, collection, environment, run].into_iter().filter_map(move |scope| scope.get(name))
    }

    pub fn changes(&self) -> Vec<ScopeChange> {
        let mut changes = Vec::new();
        for (scope, values) in WRITABLE.into_iter().zip(&self.written) {
            changes.extend(values.slots.read().iter().map(|(name, slot)| {
                let (value, is_secret) = match slot {
                    Slot::Set { value, is_secret } => (Some(Value::clone(value)), *is_secret),
                    _ => (None, false),
                };
                ScopeChange { scope, name: name.clone(), value, is_secret }
            }));
        }
        changes
    }

    fn built_in(&self, name: &str) -> Option<Value> {
        if name == "workspaceDir" {
            return Some(self.workspace_dir.clone());
        }
        let external = self.starting.external.as_ref()?;
        if let Some(variable) = name.strip_prefix("$env.") {
            let value = external.os_variable(variable)?.into();
            for secret in self.masker.secrets_of(name, &value) {
                self.setup.add_secret(&secret);
            }
            return Some(value);
        }
        let name = name.strip_prefix("$secret.")?;
        let secret = self
            .named_secrets
            .write()
            .entry(name.to_owned())
            .or_insert_with(|| external.secret(name))
            .clone()?;
        self.setup.add_secret(&secret);
        Some(secret.into())
    }
}

/// The variables of one file, or of one row that runs through it.
#[derive(Clone)]
pub struct FileVariables {
    pub run: Arc<RunVariables>,
    pub own: Arc<Values>,
    /// The values of the file around a dataset row, or of the flows around a sub-flow; nearest first.
    pub outer: Vec<Arc<Values>>,
    /// `defaults.vars`.
    pub defaults: Arc<Map>,
    /// A flow's inputs.
    pub inputs: Arc<Map>,
    pub row: Option<Arc<Row>>,
    /// The row is one of the step's own `dataset`, and so ranks with its `vars`.
    pub row_is_of_step: bool,
    /// What the running step has set, which alone outranks its `vars` and its row. Absent if it has neither.
    pub set_by_step: Option<Arc<Values>>,
}

impl FileVariables {
    pub fn new(run: Arc<RunVariables>, inputs: Arc<Map>) -> Self {
        static NO_DEFAULTS: LazyLock<Arc<Map>> = LazyLock::new(Arc::default);
        Self {
            run,
            own: Arc::default(),
            outer: Vec::new(),
            defaults: NO_DEFAULTS.clone(),
            inputs,
            row: None,
            row_is_of_step: false,
            set_by_step: None,
        }
    }

    /// The secrets that a result may hold, besides those known when the run began.
    pub fn secrets(&self) -> Vec<Arc<str>> {
        self.run_layers().flat_map(Values::secrets).collect()
    }

    fn run_layers(&self) -> impl Iterator<Item = &Values> {
        std::iter::once(&self.own).chain(&self.outer).map(Arc::as_ref).chain([&self.run.setup])
    }

    /// The scope of a flow that this file runs. What the flow is given, or has a default for, is not
    /// displaced by what this file has produced.
    pub fn for_sub_flow(&self, inputs: Map, defaults: &Map) -> Self {
        let caller = Values::default();
        for values in self.outer.iter().rev().chain([&self.own]) {
            caller.absorb(values);
        }
        for name in inputs.keys().chain(defaults.keys()) {
            caller.slots.write().swap_remove(name);
        }
        Self { outer: vec![Arc::new(caller)], ..Self::new(self.run.clone(), Arc::new(inputs)) }
    }

    /// The scope of one row of a step's dataset: it sees the file's values and keeps its own apart.
    pub fn for_row(&self, row: Arc<Row>) -> Self {
        let outer = std::iter::once(&self.own).chain(&self.outer).cloned().collect();
        let own = Arc::<Values>::default();
        Self {
            set_by_step: Some(own.clone()),
            own,
            outer,
            row: Some(row),
            row_is_of_step: true,
            ..self.clone()
        }
    }
}

/// `variables` with `{{$guid}}` and its kin filled in, so that each keeps one value through a run of its
/// file. Other placeholders stay, since a later step may be the one to set them.
pub fn with_dynamic_values(variables: &Arc<Map>) -> Arc<Map> {
    fn fill(value: &mut Value) {
        match value {
            Value::String(text) => match template::lone(text).and_then(dynamic::generate) {
                Some(generated) => *value = generated,
                None => {
                    let generate = |part| match part {
                        Part::Placeholder { name, span } => Some((span, dynamic::generate(name)?)),
                        Part::Text(_) => None,
                    };
                    let generated: Vec<_> = template::parts(text).filter_map(generate).collect();
                    for (span, generated) in generated.into_iter().rev() {
                        text.replace_range(span, &template::display(&generated));
                    }
                }
            },
            Value::Array(items) => {
                for item in items {
                    fill(item);
                }
            }
            Value::Object(map) => {
                for item in map.values_mut() {
                    fill(item);
                }
            }
            _ => {}
        }
    }
    if !variables.values().any(template::has_placeholders) {
        return variables.clone();
    }
    let mut filled = Map::clone(variables);
    for value in filled.values_mut() {
        fill(value);
    }
    Arc::new(filled)
}

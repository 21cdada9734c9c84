//! What one step sees, in order of precedence.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use testpion_data::Row;
use testpion_format::step::block::Scope as Writable;
use testpion_format::template::{self, Variable, Variables};
use testpion_format::{Error, ErrorKind, Map, Remedy, Result, Value};
use testpion_script::{Change, Dialect, Scope, Scopes};

use super::{FileVariables, Slot, Values};

/// The current round of a `repeat` or a `forEach`.
#[derive(Clone)]
pub struct LoopRow {
    pub index: u32,
    pub item: Value,
    /// Where the item is a row of a dataset, whose cells code sees with their types.
    pub row: Option<Arc<Row>>,
    pub is_last: bool,
}

/// Keeps the lists and maps that steps produced alive while an attempt reads them, so that reading one
/// item copies no more than that item. It only grows, which is what lets it lend them out.
#[derive(Default)]
struct Lent(OnceLock<(Arc<Value>, Box<Lent>)>);

impl Lent {
    fn lend(&self, value: &Arc<Value>) -> &Value {
        let mut link = self;
        loop {
            let (held, next) = link.0.get_or_init(|| (value.clone(), Box::default()));
            if Arc::ptr_eq(held, value) {
                return held;
            }
            link = next;
        }
    }
}

/// The variables of one attempt of a step. From high to low: the loop's row; what the step has set; its
/// `vars` and dataset row; what other steps of the file, of files that it waits for and of the setup have
/// set; `--var`; the file's row and inputs; its defaults; the environment and the scopes below it. `--var`
/// also outranks `vars` and the row. What finished files left fills only the gaps.
pub struct StepVariables {
    pub file: FileVariables,
    /// The step's `vars`, each with whether it is still a template.
    own: Vec<(String, Value, bool)>,
    round: Option<LoopRow>,
    dialect: Dialect,
    unresolved: Mutex<Vec<String>>,
    lent: Lent,
}

impl StepVariables {
    pub fn new(file: FileVariables, vars: &Map, round: Option<LoopRow>, dialect: Dialect) -> Self {
        let mut variables = Self {
            file,
            own: Vec::new(),
            round,
            dialect,
            unresolved: Mutex::default(),
            lent: Lent::default(),
        };
        for (name, written) in vars {
            // Filled once, so that a random value is the same in the request and in its checks. One
            // that cannot be filled yet may be after the pre-request script.
            let filled = template::value(written, &variables).ok();
            let is_template = filled.is_none() || !variables.take_unresolved().is_empty();
            variables.own.push((name.clone(), filled.unwrap_or_else(|| written.clone()), is_template));
        }
        variables.take_unresolved();
        variables
    }

    /// The index of the current round or data row.
    pub fn iteration(&self) -> u64 {
        let row = || self.file.row.as_ref().map_or(0, |row| row.index);
        self.round.as_ref().map_or_else(row, |round| round.index.into())
    }

    /// Whether this is the only round, or the last of a loop.
    pub fn is_last_round(&self) -> bool {
        self.round.as_ref().is_none_or(|round| round.is_last)
    }

    /// The names that templates asked for in vain since the last call.
    pub fn take_unresolved(&self) -> Vec<String> {
        std::mem::take(&mut self.unresolved.lock())
    }

    /// Writes a variable, or removes it.
    pub fn write(&self, scope: Writable, name: &str, value: Option<Value>, is_secret: bool) {
        let Some(value) = value else { return self.put(scope, name, Slot::Removed) };
        if is_secret && (value.is_string() || value.is_number()) {
            self.file.own.add_secret(&template::display(&value));
        }
        self.meet_secrets(name, &value);
        let is_named_secret = is_secret || self.file.run.masker.is_credential(name, &value);
        let holds_secret = || {
            let text = template::display(&value);
            self.file.secrets().iter().any(|secret| text.contains(&**secret))
                || (scope != Writable::Run && self.file.run.masker.holds_secret(&text))
        };
        self.put(
            scope,
            name,
            Slot::Set { is_secret: is_named_secret || holds_secret(), value: value.into() },
        );
    }

    fn put(&self, scope: Writable, name: &str, slot: Slot) {
        if let (Writable::Run, Some(set_by_step)) = (scope, &self.file.set_by_step) {
            set_by_step.put(name, slot.clone());
        }
        self.file.run.written(scope).unwrap_or(&self.file.own).put(name, slot);
    }

    /// Applies what a script did, and returns the value that it set.
    pub fn apply(&self, change: Change) -> Option<(String, Value)> {
        let scope = match change.scope {
            Scope::Environment => Writable::Environment,
            Scope::Collection => Writable::Collection,
            Scope::Global => Writable::Global,
            _ => Writable::Run,
        };
        self.write(scope, &change.name, change.value.clone(), false);
        Some((change.name, change.value?))
    }

    /// Notes that `name` was to be set and was not, so that no older value stands in for it.
    pub fn miss(&self, scope: Writable, name: &str, why: String) {
        self.put(scope, name, Slot::Missed(why.into()));
    }

    /// Every variable, as a script would read it.
    pub fn to_map(&self) -> Map {
        let value = |name: String| Some((name.clone(), self.typed_value(&name)?));
        Variables::names(self).into_iter().filter_map(value).collect()
    }

    fn typed_value(&self, name: &str) -> Option<Value> {
        let scope = Scope::ALL.into_iter().rev().find(|scope| Scopes::get(self, *scope, name).is_some())?;
        self.typed(scope, name).or_else(|| Some(template::lookup(name, self).ok()??.into_owned()))
    }

    fn meet_secrets(&self, name: &str, value: &Value) {
        for secret in self.file.run.masker.secrets_of(name, value) {
            self.file.own.add_secret(&secret);
        }
    }

    fn run_slot(&self, name: &str) -> Option<Slot> {
        if let Some(set_by_step) = &self.file.set_by_step
            && self.is_given_by_step(name)
        {
            return set_by_step.get(name);
        }
        self.file.run_layers().find_map(|values| values.get(name))
    }

    fn is_given_by_step(&self, name: &str) -> bool {
        let is_in = |row: &Arc<Row>| row.get(name).is_some();
        self.own.iter().any(|(own, ..)| own == name)
            || (self.file.row_is_of_step && self.file.row.as_ref().is_some_and(is_in))
    }

    fn produced(&self, name: &str, slot: Slot) -> Option<Variable<'_>> {
        let Slot::Set { value, is_secret } = slot else { return None };
        match &*value {
            _ if !is_secret => {}
            Value::String(text) if !self.file.run.masker.is_sensitive_name(name) => {
                self.file.own.add_secret(text)
            }
            _ => self.meet_secrets(name, &value),
        }
        let value = if value.is_array() || value.is_object() {
            Cow::Borrowed(self.lent.lend(&value))
        } else {
            Cow::Owned(Value::clone(&value))
        };
        Some(Variable { value, nests: self.dialect == Dialect::Postman })
    }

    fn given<'a>(&self, name: &str, value: &'a Value, nests: bool) -> Variable<'a> {
        if self.file.run.masker.is_credential(name, value) && !template::has_placeholders(value) {
            self.meet_secrets(name, value);
        }
        Variable { value: Cow::Borrowed(value), nests }
    }

    fn in_run_scope(&self, name: &str, slot: Option<Slot>) -> Option<Variable<'_>> {
        if let Some(slot) = slot {
            return self.produced(name, slot);
        }
        if let Some(value) = self.file.run.starting.run.get(name) {
            return Some(self.given(name, value, true));
        }
        // Which files have finished depends on timing, so what they left displaces nothing.
        let left = self.file.run.finished_files.get(name)?;
        let is_open = |scope: &Scope| match self.in_scope(*scope, name) {
            Some(variable) => {
                (*scope as usize) < Scope::Defaults as usize && template::display(&variable.value).is_empty()
            }
            None => true,
        };
        let mut lower = Scope::ALL[..Scope::Run as usize].iter();
        if lower.all(is_open) && self.in_any_case(name).is_none() { self.produced(name, left) } else { None }
    }

    fn in_scope(&self, scope: Scope, name: &str) -> Option<Variable<'_>> {
        let run = &self.file.run;
        match scope {
            Scope::Loop => self.in_round(name),
            Scope::Run => self.in_run_scope(name, self.run_slot(name)),
            Scope::Step => {
                let (_, value, is_template) = self.own.iter().find(|(own, ..)| own == name)?;
                Some(self.given(name, value, *is_template))
            }
            Scope::Data => match &self.file.row {
                Some(row) if name == "$index" => {
                    Some(Variable { value: Cow::Owned(row.index.into()), nests: false })
                }
                Some(row) if name == "$row" => {
                    Some(Variable { value: Cow::Owned(row.to_map().into()), nests: false })
                }
                row => {
                    let value =
                        row.as_ref().and_then(|row| row.get(name)).or_else(|| self.file.inputs.get(name))?;
                    Some(self.given(name, value, self.dialect == Dialect::Postman))
                }
            },
            Scope::Defaults => self.file.defaults.get(name).map(|value| self.given(name, value, true)),
            Scope::Environment => self.in_writable(Writable::Environment, &run.starting.environment, name),
            Scope::Collection => self.in_writable(Writable::Collection, &run.starting.collection, name),
            Scope::Workspace => run.starting.workspace.get(name).map(|value| self.given(name, value, true)),
            Scope::Global => self.in_writable(Writable::Global, &run.starting.global, name).or_else(|| {
                run.built_in(name).map(|value| Variable { value: Cow::Owned(value), nests: false })
            }),
        }
    }

    fn in_writable<'a>(&'a self, scope: Writable, starting: &'a Map, name: &str) -> Option<Variable<'a>> {
        match self.file.run.written(scope)?.get(name) {
            Some(slot) => self.produced(name, slot),
            None => starting.get(name).map(|value| self.given(name, value, true)),
        }
    }

    /// The last resort, so it never hides a variable. Newman has no such rule.
    fn in_any_case(&self, name: &str) -> Option<Variable<'_>> {
        if self.dialect != Dialect::Native {
            return None;
        }
        let mut rows = self.round.iter().flat_map(|round| &round.row).chain(&self.file.row);
        Some(self.given(name, rows.find_map(|row| row.get_in_any_case(name))?, false))
    }

    fn in_round(&self, name: &str) -> Option<Variable<'_>> {
        let round = self.round.as_ref()?;
        let value = match name {
            "$index" => Cow::Owned(round.index.into()),
            "$item" => Cow::Borrowed(&round.item),
            "$row" if self.file.row.is_none() => Cow::Borrowed(&round.item),
            field => return Some(self.given(field, round.item.get(field)?, false)),
        };
        Some(Variable { value, nests: false })
    }
}

impl Variables for StepVariables {
    fn get(&self, name: &str) -> Option<Variable<'_>> {
        if let Some(variable) = self.in_round(name) {
            return Some(variable);
        }
        match self.run_slot(name) {
            Some(Slot::Missed(_)) => None,
            slot => self.in_run_scope(name, slot).or_else(|| {
                let lower = &Scope::ALL[..Scope::Run as usize];
                lower
                    .iter()
                    .rev()
                    .find_map(|scope| self.in_scope(*scope, name))
                    .or_else(|| self.in_any_case(name))
            }),
        }
    }

    fn names(&self) -> Vec<String> {
        Scope::ALL.into_iter().flat_map(|scope| Scopes::names(self, scope)).collect()
    }

    fn secrets(&self) -> Vec<Arc<str>> {
        self.file.secrets()
    }

    fn unresolved(&self, name: &str) -> Result<()> {
        let mut unresolved = self.unresolved.lock();
        if !unresolved.iter().any(|known| known == name) {
            unresolved.push(name.to_owned());
        }
        if self.dialect == Dialect::Postman && !self.file.run.starting.unset_secrets.contains_key(name) {
            return Ok(());
        }
        let not_set = |why: &str| {
            Error::new(
                ErrorKind::UnresolvedVariable,
                format!("the variable {{{{{name}}}}} is not set: {why}"),
            )
        };
        let root = template::root_name(name);
        let slot = self
            .run_slot(name)
            .or_else(|| self.run_slot(root))
            .or_else(|| self.file.run.finished_files.get(root));
        Err(match (slot, self.file.run.starting.unset_secrets.get(name)) {
            (Some(Slot::Missed(why)), _) => not_set(&why),
            (_, Some(hint)) => not_set("it is a secret with no value on this computer")
                .hint(hint)
                .remedy(Remedy::OpenEnvironment),
            _ => template::unresolved(name, &Variables::names(self)),
        })
    }
}

impl Scopes for StepVariables {
    fn get(&self, scope: Scope, name: &str) -> Option<Variable<'_>> {
        let variable = self.in_scope(scope, name)?;
        let is_hidden = scope != Scope::Loop && matches!(self.run_slot(name), Some(Slot::Missed(_)));
        (!is_hidden).then_some(variable)
    }

    fn names(&self, scope: Scope) -> Vec<String> {
        let run = &self.file.run;
        let with_written = |scope, starting: &Map| {
            starting.keys().cloned().chain(run.written(scope).into_iter().flat_map(Values::names)).collect()
        };
        match scope {
            Scope::Loop => self
                .round
                .iter()
                .filter_map(|round| round.item.as_object())
                .flat_map(Map::keys)
                .cloned()
                .collect(),
            Scope::Run => {
                let produced = self.file.run_layers().chain([&run.finished_files]).flat_map(Values::names);
                produced.chain(run.starting.run.keys().cloned()).collect()
            }
            Scope::Step => self.own.iter().map(|(name, ..)| name.clone()).collect(),
            Scope::Data => {
                let fields =
                    self.file.row.iter().flat_map(|row| row.to_map().into_iter().map(|(name, _)| name));
                fields.chain(self.file.inputs.keys().cloned()).collect()
            }
            Scope::Defaults => self.file.defaults.keys().cloned().collect(),
            Scope::Environment => with_written(Writable::Environment, &run.starting.environment),
            Scope::Collection => with_written(Writable::Collection, &run.starting.collection),
            Scope::Workspace => run.starting.workspace.keys().cloned().collect(),
            Scope::Global => with_written(Writable::Global, &run.starting.global),
        }
    }

    fn typed(&self, scope: Scope, name: &str) -> Option<Value> {
        match scope {
            Scope::Data => self.file.row.as_ref()?.typed(name),
            Scope::Loop => self.round.as_ref()?.row.as_ref()?.typed(name),
            _ => None,
        }
    }
}

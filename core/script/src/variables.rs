//! Variables by scope, and the changes that a script makes to them.

use std::borrow::Cow;
use std::sync::Arc;

use indexmap::IndexMap;
use testpion_format::template::{self, Part, Variable, Variables};
use testpion_format::{Map, Result, Value};

use crate::{Dialect, limits};

/// Where a variable lives. The order is that of rising precedence, and indexes arrays of scopes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// Also where `$env.NAME`, `$secret.NAME` and the like are asked for.
    Global,
    Workspace,
    Collection,
    Environment,
    /// `defaults.vars`, or the variables of a folder.
    Defaults,
    /// The data row or the flow's inputs: `tp.iterationData`.
    Data,
    Step,
    /// Extracted values, and what `tp.variables.set` writes.
    Run,
    /// The current `forEach` row.
    Loop,
}

impl Scope {
    pub const ALL: [Self; 9] = [
        Self::Global,
        Self::Workspace,
        Self::Collection,
        Self::Environment,
        Self::Defaults,
        Self::Data,
        Self::Step,
        Self::Run,
        Self::Loop,
    ];

    /// By the names in js/sandbox.js. Nothing stands for all scopes together.
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name {
            "global" => Some(Self::Global),
            "collection" => Some(Self::Collection),
            "environment" => Some(Self::Environment),
            "data" => Some(Self::Data),
            _ => None,
        }
    }

    /// One scope or all of them, lowest first.
    fn span(scope: Option<Self>) -> &'static [Self] {
        static ALL: [Scope; 9] = Scope::ALL;
        scope.map_or(&ALL[..], |scope| &ALL[scope as usize..=scope as usize])
    }
}

/// The variables that a script or an expression starts from.
pub trait Scopes: Send + Sync {
    /// The variable as a request sees it.
    fn get(&self, scope: Scope, name: &str) -> Option<Variable<'_>>;

    fn names(&self, scope: Scope) -> Vec<String>;

    /// The value as code sees it, where that differs: the cell `42` of a CSV row is a number.
    fn typed(&self, _scope: Scope, _name: &str) -> Option<Value> {
        None
    }
}

/// Scopes as plain maps, in which no value is a template.
#[derive(Clone, Debug, Default)]
pub struct ScopeMaps([Map; Scope::ALL.len()]);

impl ScopeMaps {
    pub fn with(mut self, scope: Scope, values: Map) -> Self {
        self.0[scope as usize] = values;
        self
    }
}

impl Scopes for ScopeMaps {
    fn get(&self, scope: Scope, name: &str) -> Option<Variable<'_>> {
        Variables::get(&self.0[scope as usize], name)
    }

    fn names(&self, scope: Scope) -> Vec<String> {
        self.0[scope as usize].names()
    }
}

/// A variable that a script set or unset.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// `Run`, `Environment`, `Collection`, `Global` or, for this row only, `Data`.
    pub scope: Scope,
    pub name: String,
    /// Nothing when the variable was unset.
    pub value: Option<Value>,
}

/// Some or all scopes, for filling templates. What is not set stays as written.
pub struct View<'a> {
    pub scopes: &'a dyn Scopes,
    pub only: Option<Scope>,
    pub typed: bool,
}

impl<'a> View<'a> {
    pub fn typed(scopes: &'a dyn Scopes, only: Option<Scope>) -> Self {
        Self { scopes, only, typed: true }
    }

    /// What `{{name}}` stands for in code; in quotes, its text.
    pub fn placeholder(scopes: &dyn Scopes, name: &str, quoted: bool) -> Option<Value> {
        let view = View { scopes, only: None, typed: !quoted };
        match template::lookup(name, &view).ok().flatten() {
            Some(value) if quoted => Some(template::display(&value).into()),
            None if quoted => Some(format!("{{{{{name}}}}}").into()),
            value => value.map(Cow::into_owned),
        }
    }

    pub fn all(&self) -> Map {
        let entry = |name: String| Some((self.get(&name)?.value.into_owned(), name));
        self.names().into_iter().filter_map(entry).map(|(value, name)| (name, value)).collect()
    }
}

impl Variables for View<'_> {
    fn get(&self, name: &str) -> Option<Variable<'_>> {
        Scope::span(self.only).iter().rev().find_map(|&scope| {
            let variable = self.scopes.get(scope, name)?;
            let typed = self.typed.then(|| self.scopes.typed(scope, name)).flatten();
            Some(typed.map_or(variable, |value| Variable { value: Cow::Owned(value), nests: false }))
        })
    }

    fn names(&self) -> Vec<String> {
        Scope::span(self.only).iter().flat_map(|&scope| self.scopes.names(scope)).collect()
    }

    fn unresolved(&self, _: &str) -> Result<()> {
        Ok(())
    }
}

/// A job's changes, over the variables that it started from. Those are never written, and `bytes`
/// is the size of all that `changed` holds.
pub struct Overlay {
    base: Arc<dyn Scopes>,
    changed: [IndexMap<String, Option<Value>>; Scope::ALL.len()],
    bytes: usize,
    /// Postman fills the placeholders in what a script stored.
    nests: bool,
}

impl Overlay {
    pub fn new(base: Arc<dyn Scopes>, dialect: Dialect) -> Self {
        Self { base, changed: Default::default(), bytes: 0, nests: dialect == Dialect::Postman }
    }

    pub fn value(&self, scope: Option<Scope>, name: &str) -> Option<Value> {
        View::typed(self, scope).get(name).map(|variable| variable.value.into_owned())
    }

    pub fn all(&self, scope: Option<Scope>) -> Map {
        View::typed(self, scope).all()
    }

    pub fn set(&mut self, scope: Option<Scope>, name: String, value: Option<Value>) -> Result<(), String> {
        let size = |value: &Option<Value>| name.len() + value.as_ref().map_or(0, weight);
        let changed = &mut self.changed[scope.unwrap_or(Scope::Run) as usize];
        let bytes = self.bytes + size(&value) - changed.get(&name).map_or(0, size);
        if bytes > limits::MEMORY {
            return Err(format!("A script may store at most {} MB in variables", limits::MEMORY >> 20));
        }
        self.bytes = bytes;
        changed.insert(name, value);
        Ok(())
    }

    pub fn clear(&mut self, scope: Option<Scope>) {
        for name in Scopes::names(self, scope.unwrap_or(Scope::Run)) {
            // Unsetting stores next to nothing, so the limit does not refuse it.
            drop(self.set(scope, name, None));
        }
    }

    pub fn replace_in(&self, scope: Option<Scope>, text: &str) -> String {
        let view = View { scopes: self, only: scope, typed: false };
        let text = if self.nests { join_lists(text, &view) } else { text.into() };
        template::text(&text, &view).map_or_else(|_| text.to_string(), Cow::into_owned)
    }

    pub fn placeholder(&self, name: &str, quoted: bool) -> Option<Value> {
        View::placeholder(self, name, quoted)
    }

    pub fn take_changes(&mut self) -> Vec<Change> {
        self.bytes = 0;
        let scopes = Scope::ALL.into_iter().zip(std::mem::take(&mut self.changed));
        scopes
            .flat_map(|(scope, values)| {
                values.into_iter().map(move |(name, value)| Change { scope, name, value })
            })
            .collect()
    }
}

impl Scopes for Overlay {
    fn get(&self, scope: Scope, name: &str) -> Option<Variable<'_>> {
        match self.changed[scope as usize].get(name) {
            Some(changed) => Some(Variable { value: Cow::Borrowed(changed.as_ref()?), nests: self.nests }),
            None => self.base.get(scope, name),
        }
    }

    fn names(&self, scope: Scope) -> Vec<String> {
        let mut names = self.base.names(scope);
        names.extend(self.changed[scope as usize].keys().cloned());
        names
    }

    fn typed(&self, scope: Scope, name: &str) -> Option<Value> {
        if self.changed[scope as usize].contains_key(name) { None } else { self.base.typed(scope, name) }
    }
}

/// Fills in each list of plain values as Postman does, as `1,2`. One that is the whole value of a
/// JSON member, where that could not be meant, is left to become JSON.
pub fn join_lists<'a>(text: &'a str, variables: &dyn Variables) -> Cow<'a, str> {
    let plain = |item: &Value| match item {
        Value::Array(_) | Value::Object(_) => None,
        Value::Null => Some(String::new()),
        item => Some(template::display(item).into_owned()).filter(|item| !item.contains("{{")),
    };
    let (mut joined, mut copied) = (String::new(), 0);
    for part in template::parts(text) {
        if let Part::Placeholder { name, span } = part
            && let Some(variable) = variables.get(name)
            && let Value::Array(items) = &*variable.value
            && !text[..span.start]
                .trim_end()
                .strip_suffix(':')
                .is_some_and(|key| key.trim_end().ends_with('"'))
            && let Some(items) = items.iter().map(plain).collect::<Option<Vec<_>>>()
        {
            joined.extend([&text[copied..span.start], &items.join(",")]);
            copied = span.end;
        }
    }
    if copied == 0 { text.into() } else { (joined + &text[copied..]).into() }
}

/// Roughly the length of the value as JSON.
fn weight(value: &Value) -> usize {
    8 + match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(weight).sum(),
        Value::Object(members) => members.iter().map(|(key, item)| key.len() + weight(item)).sum(),
        _ => 0,
    }
}

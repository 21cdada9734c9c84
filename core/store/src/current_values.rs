//! Current values: what scripts and `set` steps wrote into a scope, kept on this computer only.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use testpion_format::Result;

use crate::Workspace;

const FILE: &str = "current-values.v1.json";

/// Whose current values are meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    Global,
    /// By the environment's id.
    Environment(String),
    /// By the collection's id.
    Collection(String),
}

/// A value that a run in the window set, kept on this computer only.
#[derive(Clone, Debug)]
pub struct CurrentValue {
    pub value: Value,
    /// Kept with the secrets, never in a file.
    pub secret: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    values: IndexMap<String, Value>,
    secrets: BTreeSet<String>,
}

type File = BTreeMap<String, Stored>;

impl Scope {
    fn key(&self) -> String {
        match self {
            Self::Global => "global".into(),
            Self::Environment(id) => format!("env.{id}"),
            Self::Collection(id) => format!("collection.{id}"),
        }
    }

    fn secret_name(&self, name: &str) -> String {
        format!("current.{}.{name}", self.key())
    }
}

impl Workspace {
    pub fn current_values(&self, scope: &Scope) -> Result<IndexMap<String, CurrentValue>> {
        let mut file: File = self.read_local(FILE)?.unwrap_or_default();
        let Stored { values, secrets } = file.remove(&scope.key()).unwrap_or_default();
        let plain = values.into_iter().map(|(name, value)| (name, CurrentValue { value, secret: false }));
        let secret = secrets.into_iter().filter_map(|name| {
            let value = self.secrets().get(&scope.secret_name(&name))?.parse().ok()?;
            Some((name, CurrentValue { value, secret: true }))
        });
        Ok(plain.chain(secret).collect())
    }

    /// Sets each named value, or with `None` drops it so that the saved value applies again.
    pub fn set_current_values(
        &self,
        scope: &Scope,
        changes: impl IntoIterator<Item = (String, Option<CurrentValue>)>,
    ) -> Result<()> {
        self.update_local(FILE, |file: &mut File| {
            let stored = file.entry(scope.key()).or_default();
            // One value that the keychain refuses must not cost the others.
            let mut outcome = Ok(());
            for (name, change) in changes {
                let secret_name = scope.secret_name(&name);
                stored.values.shift_remove(&name);
                if let Some(CurrentValue { value, secret: true }) = &change {
                    outcome = outcome.and(self.secrets().set(&secret_name, &value.to_string()).map(drop));
                    stored.secrets.insert(name);
                    continue;
                }
                if stored.secrets.remove(&name) {
                    outcome = outcome.and(self.secrets().delete(&secret_name));
                }
                stored.values.extend(change.map(|current| (name, current.value)));
            }
            Ok(outcome)
        })?
    }

    pub fn reset_current_values(&self, scope: &Scope) -> Result<()> {
        let mut file: File = self.read_local(FILE)?.unwrap_or_default();
        let Stored { values, secrets } = file.remove(&scope.key()).unwrap_or_default();
        self.set_current_values(scope, values.into_keys().chain(secrets).map(|name| (name, None)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secret_values_stay_out_of_the_file() {
        let (_folder, workspace) = crate::workspace::tests::scratch();
        let scope = Scope::Environment("dev".into());
        let value = |text: &str, secret| Some(CurrentValue { value: text.into(), secret });
        let changes = [("token".to_owned(), value("hunter2", true)), ("id".to_owned(), value("7", false))];
        workspace.set_current_values(&scope, changes).unwrap();
        assert!(!workspace.read(&format!(".local/{FILE}")).unwrap().text.contains("hunter2"));
        assert_eq!(workspace.current_values(&scope).unwrap()["token"].value, "hunter2");
        workspace.reset_current_values(&scope).unwrap();
        assert!(workspace.current_values(&scope).unwrap().is_empty());
    }
}

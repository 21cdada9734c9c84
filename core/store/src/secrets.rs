//! Secrets: from `TESTPION_SECRET_*`, the system's keychain or, without one, this process's memory.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use serde::Serialize;
use testpion_format::Result;

use crate::errors;
use crate::keychain::{self, Keychain};

static MEMORY: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

/// Where a secret's value is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum SecretStorage {
    EnvironmentVariable,
    Keychain,
    /// There is no keychain, so the value lasts until the app closes.
    Memory,
}

/// The secrets of one workspace, or the user's own. Making one touches nothing.
#[derive(Clone, Debug)]
pub struct Secrets {
    /// Keeps `env.staging.token` of one workspace from reaching another.
    owner: String,
}

impl Secrets {
    /// The secrets that belong to no workspace, such as the key of the assistant's provider.
    pub fn of_user() -> Self {
        Self { owner: "user".into() }
    }

    pub(crate) fn of_workspace(id: &str) -> Self {
        Self { owner: format!("workspace.{id}") }
    }

    /// Keeps this process away from the keychain, as `TESTPION_NO_KEYCHAIN=1` does.
    pub fn avoid_keychain() {
        keychain::IS_OFF.store(true, Ordering::Relaxed);
    }

    /// The environment variable that supplies the secret `name`.
    pub fn variable_name(name: &str) -> String {
        let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        format!("TESTPION_SECRET_{}", words.collect::<Vec<_>>().join("_").to_ascii_uppercase())
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.find(name).map(|(value, _)| value)
    }

    pub fn find(&self, name: &str) -> Option<(String, SecretStorage)> {
        // CI systems set the variable of a secret that nobody defined to an empty text.
        if let Some(value) = std::env::var(Self::variable_name(name)).ok().filter(|value| !value.is_empty()) {
            return Some((value, SecretStorage::EnvironmentVariable));
        }
        let account = self.account(name);
        if let Some(value) = MEMORY.lock().get(&account) {
            return Some((value.clone(), SecretStorage::Memory));
        }
        let value = keychain::with_system(|keychain| keychain.read(&account))?.ok()?;
        Some((value, SecretStorage::Keychain))
    }

    /// Stores a secret and says where, so that the caller can warn when it will not last.
    /// What the keychain refuses is an error, and is still used until the process ends.
    pub fn set(&self, name: &str, value: &str) -> Result<SecretStorage> {
        let account = self.account(name);
        let refusal = match keychain::with_system(|keychain| keychain.write(&account, value)) {
            Some(Ok(())) => {
                MEMORY.lock().remove(&account);
                return Ok(SecretStorage::Keychain);
            }
            outcome => outcome.and_then(|outcome| outcome.err()),
        };
        MEMORY.lock().insert(account, value.to_owned());
        let Some(refusal) = refusal else { return Ok(SecretStorage::Memory) };
        Err(errors::failed(format!("the keychain did not store {name}: {refusal}")).hint(format!(
            "Unlock the keychain and try again, or set {}. TESTPION_NO_KEYCHAIN=1 does without a keychain.",
            Self::variable_name(name)
        )))
    }

    pub fn delete(&self, name: &str) -> Result<()> {
        let account = self.account(name);
        MEMORY.lock().remove(&account);
        match keychain::with_system(|keychain| keychain.delete(&account)) {
            None | Some(Ok(())) => Ok(()),
            Some(Err(error)) => Err(errors::failed(format!("the keychain did not delete {name}: {error}"))),
        }
    }

    /// What to tell a user whose secret could only be kept in memory.
    pub fn memory_notice(name: &str) -> String {
        let variable = Self::variable_name(name);
        format!(
            "No keychain is available, so this secret lasts until testpion closes. Set {variable} to keep it."
        )
    }

    fn account(&self, name: &str) -> String {
        format!("{}/{name}", self.owner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_map_to_environment_variables() {
        assert_eq!(Secrets::variable_name("env.qa-2.dbPass"), "TESTPION_SECRET_ENV_QA_2_DBPASS");
        assert_eq!(Secrets::variable_name("a -- b"), "TESTPION_SECRET_A_B");
    }

    #[test]
    fn workspaces_do_not_share_secrets() {
        let (ours, theirs) = (Secrets::of_workspace("a"), Secrets::of_workspace("b"));
        assert_eq!(ours.set("env.dev.token", "t0p"), Ok(SecretStorage::Memory));
        assert_eq!(ours.get("env.dev.token").as_deref(), Some("t0p"));
        assert_eq!(theirs.get("env.dev.token"), None);
        ours.delete("env.dev.token").unwrap();
        assert_eq!(ours.get("env.dev.token"), None);
    }
}

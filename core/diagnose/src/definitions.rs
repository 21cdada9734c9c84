//! The test files as each run read them, so that a failure can be set beside the definition that last passed.
//!
//! A run names its files by the hashes of their texts. Each version is kept once, parsed and masked, under
//! `.local/definitions/`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use testpion_format::workspace::Pairs;
use testpion_format::yaml::{self, Node};
use testpion_format::{Map, Value, file};
use testpion_privacy::Masker;
use testpion_store::runs::Inputs;
use testpion_store::{ContentHash, MANIFEST, Workspace, is_plain_id};

/// A larger file is generated, and not worth a copy of each version.
const LARGEST_BYTES: usize = 2 << 20;

fn file_name(hash: &ContentHash) -> String {
    format!("{}.v1.json", hash.as_str())
}

fn name(hash: &ContentHash) -> String {
    format!("definitions/{}", file_name(hash))
}

pub(crate) fn holds_variables(path: &str) -> bool {
    path == MANIFEST || path.starts_with("environments/")
}

/// Keeps those versions of one run's files that are new.
pub struct Keeper {
    folder: PathBuf,
    inputs: Inputs,
    fingerprint: ContentHash,
    masker: Masker,
}

impl Keeper {
    /// Nothing when all are kept already, or the workspace cannot be written. `fingerprint` is one hash
    /// over `inputs`, so a run of unchanged files looks at a single name.
    pub fn new(
        workspace: &Workspace,
        inputs: &Inputs,
        fingerprint: &ContentHash,
        masker: &Masker,
    ) -> Option<Self> {
        let marker = workspace.local_path(&name(fingerprint)).ok()?;
        if marker.exists() {
            return None;
        }
        let folder = marker.parent()?.to_owned();
        fs::create_dir_all(&folder).ok()?;
        Some(Self {
            folder,
            inputs: inputs.clone(),
            fingerprint: fingerprint.clone(),
            masker: masker.clone(),
        })
    }

    /// Keeps a file that the run has just parsed.
    pub fn keep_parsed(&self, path: &str, text: &str, root: &Node) {
        if let Some(hash) = self.inputs.get(path)
            && is_definition(path)
            && text.len() <= LARGEST_BYTES
            && !self.path(hash).exists()
            && ContentHash::of(text) == *hash
        {
            // What fails here is tried again with the rest.
            let _ = self.write(hash, &masked(path, root.to_value(), &self.masker));
        }
    }

    /// Keeps the files that the run did not parse. Only a later triage misses those that cannot be written.
    pub fn keep_rest(&self, workspace: &Workspace) {
        let keep = |(path, hash): (&String, &ContentHash)| match current(workspace, path, hash, &self.masker)
        {
            Some(version) => self.write(hash, &version).is_ok(),
            None => true,
        };
        if self.inputs.iter().filter(|(_, hash)| !self.path(hash).exists()).all(keep) {
            let _ = self.write(&self.fingerprint, &Value::Null);
        }
    }

    fn path(&self, hash: &ContentHash) -> PathBuf {
        self.folder.join(file_name(hash))
    }

    /// In one call and with no rename, which would double the time of a thousand files.
    fn write(&self, hash: &ContentHash, version: &Value) -> io::Result<()> {
        let (path, bytes) = (self.path(hash), serde_json::to_vec(version)?);
        File::create_new(&path)?.write_all(&bytes).inspect_err(|_| drop(fs::remove_file(&path)))
    }
}

/// The version of a file that has this hash: the kept one, else the file as it is now.
pub(crate) fn version(
    workspace: &Workspace,
    path: &str,
    hash: &ContentHash,
    masker: &Masker,
) -> Option<Value> {
    let kept = is_plain_id(hash.as_str()).then(|| workspace.read_local(&name(hash)).ok().flatten());
    kept.flatten().or_else(|| current(workspace, path, hash, masker))
}

fn is_definition(path: &str) -> bool {
    file::is_test_file(path) && !path.starts_with("datasets/") && !path.starts_with("specs/")
}

fn current(workspace: &Workspace, path: &str, hash: &ContentHash, masker: &Masker) -> Option<Value> {
    if !is_definition(path) {
        return None;
    }
    let file = workspace.read(path).ok().filter(|file| file.text.len() <= LARGEST_BYTES)?;
    if file.hash != *hash && ContentHash::of(&file.text) != *hash {
        return None;
    }
    Some(masked(path, yaml::to_value(&file.text).ok()?, masker))
}

fn masked(path: &str, mut root: Value, masker: &Masker) -> Value {
    if holds_variables(path) {
        return variable_hashes(&root, masker).into();
    }
    masker.value(&mut root);
    root
}

/// Only whether a variable changed is of use, and of a secret not even that.
fn variable_hashes(root: &Value, masker: &Masker) -> Map {
    let pairs: Pairs = serde_json::from_value(root["variables"].clone()).unwrap_or_default();
    let plain = pairs.enabled().filter(|pair| !pair.secret && !masker.is_sensitive_name(&pair.key));
    plain.map(|pair| (pair.key.clone(), testpion_triage::edits::short_hash(&pair.value).into())).collect()
}

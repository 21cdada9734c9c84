//! The test files as each run read them, so that a failure can be set beside the definition that last passed.
//!
//! A run names its files by the hashes of their texts. Each version is kept once, parsed and masked, under
//! `.local/definitions/`.

use std::collections::HashSet;

use parking_lot::Mutex;
use testpion_format::workspace::Pairs;
use testpion_format::yaml::{self, Node};
use testpion_format::{Map, Value, file};
use testpion_privacy::Masker;
use testpion_store::runs::Inputs;
use testpion_store::{ContentHash, MANIFEST, Versions, Workspace};

/// A larger file is generated, and not worth a copy of each version.
const LARGEST_BYTES: usize = 2 << 20;
/// Versions are written when this much of them is waiting, and at the end.
const WAITING_BYTES: usize = 512 << 10;

pub(crate) fn holds_variables(path: &str) -> bool {
    path == MANIFEST || path.starts_with("environments/")
}

/// Keeps those versions of one run's files that are new.
pub struct Keeper {
    inputs: Inputs,
    fingerprint: ContentHash,
    masker: Masker,
    progress: Mutex<Progress>,
}

struct Progress {
    versions: Versions,
    /// Neither kept nor waiting.
    missing: HashSet<ContentHash>,
    waiting: Vec<(ContentHash, Vec<u8>)>,
    waiting_bytes: usize,
    has_lost_some: bool,
}

impl Keeper {
    /// Nothing when all are kept already, or the workspace cannot be written. `fingerprint` is one hash
    /// over `inputs`.
    pub fn new(
        workspace: &Workspace,
        inputs: &Inputs,
        fingerprint: &ContentHash,
        masker: &Masker,
    ) -> Option<Self> {
        let mut versions = Versions::open_unless_kept(workspace, fingerprint).ok()??;
        let missing = versions.missing(inputs.values()).ok()?.into_iter().collect();
        let progress =
            Progress { versions, missing, waiting: Vec::new(), waiting_bytes: 0, has_lost_some: false };
        Some(Self {
            inputs: inputs.clone(),
            fingerprint: fingerprint.clone(),
            masker: masker.clone(),
            progress: Mutex::new(progress),
        })
    }

    /// Keeps a file that the run has just parsed.
    pub fn keep_parsed(&self, path: &str, text: &str, root: &Node) {
        let mut progress = self.progress.lock();
        if let Some(hash) = self.inputs.get(path)
            && is_definition(path)
            && text.len() <= LARGEST_BYTES
            && progress.missing.contains(hash)
            && ContentHash::of(text) == *hash
        {
            progress.add(hash, &masked(path, root.to_value(), &self.masker));
        }
    }

    /// Keeps the files that the run did not parse. Only a later triage misses those that cannot be written.
    pub fn keep_rest(&self, workspace: &Workspace) {
        let mut progress = self.progress.lock();
        for (path, hash) in &self.inputs {
            if progress.missing.contains(hash)
                && let Some(version) = current(workspace, path, hash, &self.masker)
            {
                progress.add(hash, &version);
            }
        }
        progress.write();
        if !progress.has_lost_some {
            let _ = progress.versions.mark_kept(&self.fingerprint);
        }
    }
}

impl Progress {
    fn add(&mut self, hash: &ContentHash, version: &Value) {
        let json = serde_json::to_vec(version).unwrap_or_default();
        self.missing.remove(hash);
        self.waiting_bytes += json.len();
        self.waiting.push((hash.clone(), json));
        if self.waiting_bytes >= WAITING_BYTES {
            self.write();
        }
    }

    fn write(&mut self) {
        self.has_lost_some |= self.versions.add(&std::mem::take(&mut self.waiting)).is_err();
        self.waiting_bytes = 0;
    }
}

/// The version of a file that has this hash: the kept one, else the file as it is now.
pub(crate) fn version(
    workspace: &Workspace,
    path: &str,
    hash: &ContentHash,
    masker: &Masker,
) -> Option<Value> {
    let kept = Versions::read(workspace, hash).and_then(|json| serde_json::from_slice(&json).ok());
    kept.or_else(|| current(workspace, path, hash, masker))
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

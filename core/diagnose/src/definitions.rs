//! The test files as each run read them, so that a failure can be set beside the definition that last passed.
//!
//! A run names its files by the hashes of their texts. Each version is kept once, parsed and masked, under
//! `.local/definitions/`.

use testpion_format::workspace::Pairs;
use testpion_format::{Map, Result, Value, file, yaml};
use testpion_privacy::Masker;
use testpion_store::runs::Inputs;
use testpion_store::{ContentHash, MANIFEST, Workspace, is_plain_id};

/// A larger file is generated, and would take a run too long to parse twice.
const LARGEST_BYTES: usize = 2 << 20;

fn name(hash: &ContentHash) -> String {
    format!("definitions/{}.v1.json", hash.as_str())
}

pub(crate) fn holds_variables(path: &str) -> bool {
    path == MANIFEST || path.starts_with("environments/")
}

/// Keeps the versions that are new. `fingerprint` is one hash over `inputs`, so a run of unchanged files
/// looks at a single name.
pub fn keep(
    workspace: &Workspace,
    inputs: &Inputs,
    fingerprint: &ContentHash,
    masker: &Masker,
) -> Result<()> {
    let folder = workspace.local_path(&name(fingerprint))?.with_file_name("");
    let is_kept = |hash: &ContentHash| folder.join(format!("{}.v1.json", hash.as_str())).exists();
    if is_kept(fingerprint) {
        return Ok(());
    }
    for (path, hash) in inputs.iter().filter(|(_, hash)| !is_kept(hash)) {
        if let Some(version) = current(workspace, path, hash, masker) {
            workspace.write_local(&name(hash), &version)?;
        }
    }
    workspace.write_local(&name(fingerprint), &Value::Null)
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

fn current(workspace: &Workspace, path: &str, hash: &ContentHash, masker: &Masker) -> Option<Value> {
    if !file::is_test_file(path) || path.starts_with("datasets/") || path.starts_with("specs/") {
        return None;
    }
    let file = workspace.read(path).ok().filter(|file| file.text.len() <= LARGEST_BYTES)?;
    if file.hash != *hash && ContentHash::of(&file.text) != *hash {
        return None;
    }
    let mut root = yaml::to_value(&file.text).ok()?;
    if holds_variables(path) {
        return Some(variable_hashes(&root, masker).into());
    }
    masker.value(&mut root);
    Some(root)
}

/// Only whether a variable changed is of use, and of a secret not even that.
fn variable_hashes(root: &Value, masker: &Masker) -> Map {
    let pairs: Pairs = serde_json::from_value(root["variables"].clone()).unwrap_or_default();
    let plain = pairs.enabled().filter(|pair| !pair.secret && !masker.is_sensitive_name(&pair.key));
    plain.map(|pair| (pair.key.clone(), testpion_triage::edits::short_hash(&pair.value).into())).collect()
}

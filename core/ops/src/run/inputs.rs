//! The files that a run reads, so that resuming can refuse changed ones and `--watch` knows what to watch.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use testpion_format::{Error, ErrorKind, ROW_EXTENSIONS, Result, file, named_files};
use testpion_runner::Changes;
use testpion_store::runs::Inputs;
use testpion_store::{ContentHash, Files, relative_to};

/// Larger files are data, and name no others.
const SCANNED_BYTES: u64 = 8 << 20;
const FEW_FILES: usize = 16;

/// Is shown texts on several threads at once.
pub(super) type OnText<'a> = dyn Fn(&str) + Sync + 'a;

/// The files that a run reads, as they are now.
pub(super) struct Survey {
    pub inputs: Inputs,
    /// For each file, those that name it.
    named_by: BTreeMap<String, Vec<String>>,
}

impl Survey {
    /// What a run that read `then` can no longer vouch for.
    pub fn changes_since(&self, then: &Inputs) -> Changes {
        let mut changes = Changes::default();
        let namers = |name: &String| self.named_by.get(name).into_iter().flatten();
        let mut pending = Vec::new();
        for name in self.inputs.keys().filter(|name| then.get(*name) != self.inputs.get(*name)) {
            changes.edited.insert(name.clone());
            let extension = name.rsplit('.').next().unwrap_or_default();
            if ROW_EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(extension)) {
                changes.with_other_rows.extend(namers(name).cloned());
                pending.extend(namers(name).flat_map(namers));
            } else {
                pending.extend(namers(name));
            }
        }
        while let Some(name) = pending.pop() {
            if changes.with_other_parts.insert(name.clone()) {
                pending.extend(namers(name));
            }
        }
        changes
    }
}

/// Hashes `files` and those that they name. A file counts as named when its path stands anywhere in a YAML or
/// JSON input, which finds datasets, sub-flows, scripts and schemas without parsing everything twice.
/// `read` is shown the text of each YAML or JSON input.
pub(super) fn survey(allowed: &Files, files: Vec<PathBuf>, read: &OnText) -> Survey {
    let mut survey = Survey { inputs: Inputs::new(), named_by: BTreeMap::new() };
    let (mut seen, mut waiting) = (HashSet::new(), files);
    while !waiting.is_empty() {
        let mut batch: Vec<_> =
            waiting.drain(..).map(|path| (relative_to(allowed.root(), &path), path)).collect();
        batch.retain(|(name, _)| seen.insert(name.clone()));
        let scan = |(name, path): &(String, PathBuf)| Scanned::of(allowed, name, path, read);
        // Every run waits for this, and a small one would wait longer for the threads.
        let scanned: Vec<_> = if batch.len() < FEW_FILES {
            batch.iter().map(scan).collect()
        } else {
            batch.par_iter().map(scan).collect()
        };
        for ((name, _), scanned) in batch.into_iter().zip(scanned) {
            // One that cannot be read is the runner's to report.
            let Some(Scanned { hash, named }) = scanned else { continue };
            for named in named {
                survey.named_by.entry(relative_to(allowed.root(), &named)).or_default().push(name.clone());
                waiting.push(named);
            }
            survey.inputs.insert(name, hash);
        }
    }
    survey
}

struct Scanned {
    hash: ContentHash,
    named: Vec<PathBuf>,
}

impl Scanned {
    fn of(allowed: &Files, name: &str, path: &Path, read: &OnText) -> Option<Self> {
        let (root, file) = (allowed.root(), allowed.open(path).ok()?);
        if !file::is_test_file(name) || file.metadata().ok()?.len() > SCANNED_BYTES {
            let hash = ContentHash::of_reader(file).ok()?;
            return Some(Self { hash, named: Vec::new() });
        }
        let text = std::io::read_to_string(file).ok()?;
        let find = |named| {
            let folders = [path.parent().unwrap_or(root), root, &root.join("tests")];
            folders.iter().flat_map(|folder| allowed.resolve(folder.join(named))).find(|path| path.exists())
        };
        let named = named_files(&text).into_iter().filter_map(find).filter(|named| named != path).collect();
        read(&text);
        Some(Self { hash: ContentHash::of(&text), named })
    }
}

pub(super) fn require_unchanged(run_id: &str, then: &Inputs, now: &Inputs) -> Result<()> {
    let paths: BTreeSet<_> = then.keys().chain(now.keys()).collect();
    let changed: Vec<_> = paths.into_iter().filter(|path| then.get(*path) != now.get(*path)).collect();
    let Some(first) = changed.first() else { return Ok(()) };
    let others = if changed.len() > 1 { format!(" and {} more", changed.len() - 1) } else { String::new() };
    Err(Error::new(
        ErrorKind::Conflict,
        format!("{run_id} cannot be resumed: {first}{others} changed since it started"),
    )
    .hint("Put the files back as they were, or start a new run."))
}

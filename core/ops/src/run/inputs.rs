//! The files that a run reads, so that resuming can refuse changed ones and `--watch` knows what to watch.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use testpion_format::{Error, ErrorKind, ROW_EXTENSIONS, Result, file, named_files};
use testpion_runner::Changes;
use testpion_store::runs::Inputs;
use testpion_store::{ContentHash, Files, relative_to};

/// Larger files are data, and name no others.
const SCANNED_BYTES: u64 = 8 << 20;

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
pub(super) fn survey(allowed: &Files, files: Vec<PathBuf>, read: &mut dyn FnMut(&str)) -> Survey {
    let root = allowed.root();
    let mut named_by = BTreeMap::<_, Vec<_>>::new();
    let (mut inputs, mut waiting) = (Inputs::new(), files);
    while let Some(path) = waiting.pop() {
        let name = relative_to(root, &path);
        if inputs.contains_key(&name) {
            continue;
        }
        // One that cannot be read is the runner's to report.
        let Ok(file) = allowed.open(&path) else { continue };
        let size = file.metadata().ok().filter(|metadata| metadata.is_file()).map(|metadata| metadata.len());
        let hash = match size {
            Some(..=SCANNED_BYTES) if file::is_test_file(&name) => {
                std::io::read_to_string(file).map(|text| {
                    let folders =
                        [path.parent().unwrap_or(root), root, &root.join("tests")].map(Path::to_owned);
                    let find = |named| {
                        let mut paths = folders.iter().flat_map(|folder| allowed.resolve(folder.join(named)));
                        paths.find(|path| path.exists())
                    };
                    for named in
                        named_files(&text).into_iter().filter_map(find).filter(|named| *named != path)
                    {
                        named_by.entry(relative_to(root, &named)).or_default().push(name.clone());
                        waiting.push(named);
                    }
                    read(&text);
                    ContentHash::of(text)
                })
            }
            Some(_) => ContentHash::of_reader(file),
            None => continue,
        };
        inputs.extend(hash.map(|hash| (name, hash)));
    }
    Survey { inputs, named_by }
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

//! Checks against an API's definition.

mod asyncapi;
mod openapi;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

pub use asyncapi::asyncapi;
pub use openapi::openapi;
use parking_lot::Mutex;
use testpion_format::Result;
use testpion_format::definition::Definition;

use crate::question::Question;

/// The definitions that stay read between checks.
const KEPT: usize = 32;

/// What was made of each definition, by its path or, when a check holds it, by its text.
struct Loaded<T>(Mutex<BTreeMap<String, Kept<T>>>);

struct Kept<T> {
    model: Arc<T>,
    /// The definition's files, as they were when they were read.
    files: Vec<(String, Stamp)>,
}

type Stamp = Option<(SystemTime, u64)>;

fn stamp(path: &str) -> Stamp {
    let metadata = Path::new(path).metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

impl<T> Loaded<T> {
    const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    /// For the definition that the check's `spec` names or holds, read again once a file of it changes.
    fn get(&self, question: &Question, read: fn(Definition) -> Result<T>) -> Result<Arc<T>> {
        let spec = question.required("spec")?;
        let path = spec.as_str().map(|path| question.file(path)).transpose()?;
        let path = path.map(|path| path.to_string_lossy().replace('\\', "/"));
        let key = path.clone().unwrap_or_else(|| spec.to_string());
        let mut loaded = self.0.lock();
        if let Some(kept) = loaded.get(&key)
            && kept.files.iter().all(|(file, old)| stamp(file) == *old)
        {
            return Ok(Arc::clone(&kept.model));
        }
        let definition = Definition::load(path.as_deref().unwrap_or("spec"), &|file| match (&path, file) {
            (None, "spec") => Ok(key.clone()),
            _ => question.files().read_to_string(file),
        })?;
        let files = definition.files.iter().map(|file| (file.clone(), stamp(file))).collect();
        let model = Arc::new(read(definition)?);
        if loaded.len() >= KEPT {
            loaded.clear();
        }
        loaded.insert(key, Kept { model: Arc::clone(&model), files });
        Ok(model)
    }
}

//! Keeps compiled patterns and schemas for the steps that use them again.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use testpion_format::Result;

/// Data rows can make each source different, so the memo starts again when it has this many.
const CAPACITY: usize = 512;

type Slot<T> = Arc<OnceLock<Result<Arc<T>>>>;

/// Compiles each source once, also when several threads ask for it at the same moment.
pub struct Memo<T>(Mutex<BTreeMap<String, Slot<T>>>);

impl<T> Memo<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn get(&self, source: &str, compile: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        self.slot(source).get_or_init(|| compile().map(Arc::new)).clone()
    }

    fn slot(&self, source: &str) -> Slot<T> {
        let mut all = self.0.lock();
        if let Some(known) = all.get(source) {
            return known.clone();
        }
        if all.len() >= CAPACITY {
            all.clear();
        }
        all.entry(source.to_owned()).or_default().clone()
    }
}

//! What a long run has found so far, kept on disk in case it is killed.

use std::cell::Cell;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::disk::{self, Durability};

const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
/// The pause is at least so many times as long as the last write, which grows with the run.
const PAUSE_FOR_WRITE: u32 = 50;

/// A JSON file that is written again and again, until the run's result takes its place.
pub struct Checkpoint {
    path: PathBuf,
    due: Cell<Instant>,
}

impl Checkpoint {
    pub fn at(path: PathBuf) -> Self {
        Self { path, due: Cell::new(Instant::now()) }
    }

    /// Does nothing soon after a write. A full disk stops no run here, since the last write reports it.
    pub fn keep(&self, state: &impl Serialize) {
        let began = Instant::now();
        if began < self.due.get() {
            return;
        }
        if let Ok(bytes) = serde_json::to_vec(state) {
            let _ = disk::replace(&self.path, &bytes, Durability::Cached);
        }
        self.due.set(began + SHORTEST_PAUSE.max(began.elapsed() * PAUSE_FOR_WRITE));
    }
}

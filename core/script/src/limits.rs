//! How much a script may compute and allocate, and the watch that both engines consult.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::{Failure, FailureKind};

pub const SCRIPT_TIME: Duration = Duration::from_secs(2);
pub const EXPRESSION_TIME: Duration = Duration::from_millis(250);
pub const MEMORY: usize = 32 << 20;
/// Parsed JSON is several times the size of its text, and reading a response is not hogging.
pub const MEMORY_PER_BODY_BYTE: usize = 16;
pub const REQUESTS: usize = 20;
/// Postman has no limit, and collections delete their test data in a loop.
pub const COLLECTION_REQUESTS: usize = 1_000;
pub const TESTS: usize = 10_000;
pub const TIMERS: usize = 10_000;
pub const LOG_LINES: usize = 1_000;
pub const LOG_LINE_BYTES: usize = 16 << 10;

/// Lets the engine build the error, with its line, after an allocation was refused.
const MEMORY_RESERVE: usize = 1 << 20;

/// When the running script must have ended, for another thread to see. Nothing while it waits.
pub type SharedDeadline = Arc<Mutex<Option<Instant>>>;

/// The time and memory that the running script has left. Once it has said stop, it keeps saying so.
pub struct Watch {
    allowed: Cell<Duration>,
    deadline: Cell<Instant>,
    pub shared_deadline: SharedDeadline,
    cancelled: RefCell<Option<Arc<AtomicBool>>>,
    used: Cell<usize>,
    ceiling: Cell<usize>,
    stopped: Cell<Option<FailureKind>>,
}

impl Watch {
    pub fn new() -> Self {
        Self {
            allowed: Cell::new(SCRIPT_TIME),
            deadline: Cell::new(Instant::now()),
            shared_deadline: Arc::default(),
            cancelled: RefCell::default(),
            used: Cell::new(0),
            ceiling: Cell::new(usize::MAX),
            stopped: Cell::new(None),
        }
    }

    pub fn start(&self, time: Duration, body_bytes: usize) {
        self.allowed.set(time);
        self.set_deadline(Instant::now() + time);
        self.ceiling.set(self.used.get() + MEMORY);
        self.allow_body(body_bytes);
        self.stopped.set(None);
    }

    fn set_deadline(&self, deadline: Instant) {
        self.deadline.set(deadline);
        *self.shared_deadline.lock() = Some(deadline);
    }

    pub fn allow_body(&self, bytes: usize) {
        self.ceiling.set(self.ceiling.get().saturating_add(bytes.saturating_mul(MEMORY_PER_BODY_BYTE)));
    }

    pub fn obey(&self, cancelled: Arc<AtomicBool>) {
        self.cancelled.replace(Some(cancelled));
    }

    /// Runs `wait` with the clock stopped.
    pub fn paused<T>(&self, wait: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        *self.shared_deadline.lock() = None;
        let result = wait();
        self.set_deadline(self.deadline.get() + began.elapsed());
        result
    }

    pub fn must_stop(&self) -> bool {
        if self.stopped.get().is_none() {
            if self.cancelled.borrow().as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
                self.stopped.set(Some(FailureKind::Cancelled));
            } else if Instant::now() > self.deadline.get() {
                self.stopped.set(Some(FailureKind::Timeout));
            }
        }
        self.stopped.get().is_some()
    }

    pub fn out_of_memory(&self) {
        if self.stopped.replace(Some(FailureKind::Memory)).is_none() {
            self.ceiling.set(self.ceiling.get().saturating_add(MEMORY_RESERVE));
        }
    }

    pub fn admits(&self, bytes: usize) -> bool {
        let fits = self.used.get().saturating_add(bytes) <= self.ceiling.get();
        if !fits {
            self.out_of_memory();
        }
        fits
    }

    pub fn account(&self, added: usize, freed: usize) {
        self.used.set((self.used.get() + added).saturating_sub(freed));
    }

    /// The limit that was passed, if any.
    pub fn failure(&self, line: Option<u32>) -> Option<Failure> {
        let kind = self.stopped.get()?;
        let message = match kind {
            FailureKind::Memory => format!("Stopped: it needs more than {} MB of memory", MEMORY >> 20),
            FailureKind::Cancelled => "Cancelled".to_owned(),
            _ => out_of_time(self.allowed.get()),
        };
        Some(Failure::new(kind, message, line))
    }
}

pub fn out_of_time(allowed: Duration) -> String {
    format!("Stopped after {allowed:?} of computing: is there an endless loop?")
}

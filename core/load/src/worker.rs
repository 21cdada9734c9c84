//! One thread's share of the load: its users, and when each of them starts an iteration.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use testpion_data::Row;
use testpion_format::result::{Skip, TestResult};
use testpion_format::{Error, Result};
use testpion_runner::{Driver, Flow, Observer, Report, Tried, User};
use tokio::sync::Notify;
use tokio::task::{JoinHandle, JoinSet, LocalSet, spawn_local};
use tokio::time::{sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use crate::collector::Collector;
use crate::measures::Batch;
use crate::{Model, Profile};

/// How often a thread hands over what it measured.
const HANDOVER: Duration = Duration::from_millis(100);
/// How often the number of users is adjusted, and a stop is noticed.
const TICK: Duration = Duration::from_millis(20);
/// Timers wake up to this much after their time, which must not count against the server. So iterations
/// start up to this much before theirs.
const TIMER_SLACK: Duration = Duration::from_millis(2);
const LATE: Duration = Duration::from_millis(10);
/// A start that has waited this long for a free user is dropped.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// Users who think begin spread over at most this long, or they would all send together in every round.
const SPREAD: Duration = Duration::from_secs(1);

/// What all threads read.
pub struct Shared {
    pub profile: Profile,
    pub flows: Vec<Flow>,
    /// This shard's, one for each of its users in turn.
    pub rows: Vec<Arc<Row>>,
    pub shards: u64,
    pub think: Duration,
    pub start: Instant,
    pub end: Instant,
    /// The time from one request to the next under a cap, and when the next may go, in nanoseconds from the start.
    pub pace: Option<(u64, AtomicU64)>,
    /// Set before the end: no request starts any more, except to clean up.
    pub is_stopped: AtomicBool,
}

/// The users and the starts of a test are numbered from 0. A thread has every `stride`th from `first`.
#[derive(Clone, Copy)]
pub struct Lane {
    pub first: u64,
    pub stride: u64,
}

impl Lane {
    fn nth(self, place: u64) -> u64 {
        self.first + place * self.stride
    }

    /// How many of the first `total` numbers are this lane's.
    pub fn share_of(self, total: u64) -> u64 {
        total.saturating_sub(self.first).div_ceil(self.stride)
    }
}

/// From a worker to the thread that adds up.
pub enum Message {
    /// What the thread of this number measured up to this long after the start.
    Batch(usize, Duration, Batch),
    Fatal(Error),
}

/// Watches one user's requests.
struct Watcher {
    shared: Arc<Shared>,
    collector: Arc<Mutex<Collector>>,
    /// Of the current iteration, in microseconds, until its first request has taken it.
    lateness: AtomicU64,
    has_sent: AtomicBool,
    has_failed: AtomicBool,
}

impl Observer for Watcher {
    fn turn(&self, is_clean_up: bool) -> Result<Option<Instant>> {
        let shared = &self.shared;
        let mut turn = None;
        if let Some((gap, next)) = &shared.pace {
            // Time that nobody used is not made up for later.
            let now = shared.start.elapsed().saturating_sub(TIMER_SLACK).as_nanos() as u64;
            let taken = next.update(Relaxed, Relaxed, |next| next.max(now).saturating_add(*gap));
            turn = Some(shared.start + Duration::from_nanos(taken.max(now)));
        }
        if shared.is_stopped.load(Relaxed) || turn.is_some_and(|turn| turn >= shared.end) {
            return if is_clean_up { Ok(None) } else { Err(Error::cancelled()) };
        }
        Ok(turn)
    }

    fn tried(&self, tried: &Tried) {
        let mut lateness = 0;
        if tried.is_request() {
            lateness = self.lateness.swap(0, Relaxed);
            self.has_sent.store(true, Relaxed);
        }
        if self.collector.lock().take(tried, lateness, self.shared.is_stopped.load(Relaxed)) {
            self.has_failed.store(true, Relaxed);
        }
    }
}

/// A user with its data row.
struct VirtualUser {
    user: User,
    watcher: Arc<Watcher>,
    row: Option<Arc<Row>>,
    iterations: u64,
}

impl VirtualUser {
    /// Goes through the flows once, and returns when that ended. Nothing if it was cut short.
    async fn iterate(&mut self, began: Instant, lateness: Duration) -> Option<Instant> {
        let watcher = &*self.watcher;
        watcher.lateness.store(lateness.as_micros() as u64, Relaxed);
        watcher.has_sent.store(false, Relaxed);
        watcher.has_failed.store(false, Relaxed);
        let (mut is_cut_short, mut failure) = (false, None);
        let mut note = |report: Box<Report>| {
            is_cut_short |= report.result.metadata.skip == Some(Skip::Stopped);
            if report.result.status.is_failure() {
                failure.get_or_insert(report);
            }
        };
        for flow in &watcher.shared.flows {
            self.user.run(flow, self.iterations, self.row.clone(), &mut note).await;
        }
        self.iterations += 1;
        if is_cut_short {
            return None;
        }
        let (ended, was_counted) = (Instant::now(), watcher.has_failed.load(Relaxed));
        let mut collector = watcher.collector.lock();
        collector.batch.iterations.push((ended - began + lateness).as_micros() as u64);
        collector.batch.counts.failed_iterations += u64::from(was_counted || failure.is_some());
        if !was_counted && let Some(report) = failure {
            collector.take_step(*report);
        }
        Some(ended)
    }
}

/// The state of one thread.
pub struct Worker {
    shared: Arc<Shared>,
    lane: Lane,
    driver: Driver,
    collector: Arc<Mutex<Collector>>,
    /// Wakes the users who are thinking when the test is over.
    over: CancellationToken,
}

impl Worker {
    pub fn new(shared: Arc<Shared>, lane: Lane, driver: Driver, collector: Collector) -> Self {
        Self { shared, lane, driver, collector: Arc::new(collector.into()), over: CancellationToken::new() }
    }

    /// Runs until the test has ended and the last user has finished. Returns its examples, masked.
    pub fn work(self, number: usize, messages: &Sender<Message>) -> Vec<TestResult> {
        let worker = Rc::new(self);
        let tasks = LocalSet::new();
        worker.driver.block_on(tasks.run_until(async {
            sleep_until(worker.shared.start.into()).await;
            let metrics = tokio::runtime::Handle::current().metrics();
            let before = Cell::new((Duration::ZERO, metrics.worker_total_busy_duration(0)));
            let hand_over = || {
                let (now, busy) = (worker.shared.start.elapsed(), metrics.worker_total_busy_duration(0));
                let (then, busy_then) = before.replace((now, busy));
                let mut collector = worker.collector.lock();
                let next = Batch {
                    samples: Vec::with_capacity(collector.batch.samples.len()),
                    users: collector.active_users,
                    ..Batch::default()
                };
                let batch = std::mem::replace(&mut collector.batch, next);
                let batch = Batch { span: now - then, busy: busy.saturating_sub(busy_then), ..batch };
                // Nobody listens only after a fault of the caller's, which also stops the test.
                let _ = messages.send(Message::Batch(number, now, batch));
                if let Some(error) = collector.fatal.take() {
                    let _ = messages.send(Message::Fatal(error));
                }
            };
            let mut users = match worker.shared.profile.model {
                Model::Users => spawn_local(worker.clone().keep_users()),
                Model::Rate => spawn_local(worker.clone().keep_rate()),
            };
            while timeout(HANDOVER, &mut users).await.is_err() {
                hand_over();
            }
            hand_over();
        }));
        drop(tasks);
        let Some(mut worker) = Rc::into_inner(worker) else { return Vec::new() };
        let examples = worker.collector.lock().take_examples();
        examples.into_iter().map(|example| worker.driver.record(example)).collect()
    }

    fn new_user(&self, number: u64) -> VirtualUser {
        let shared = &self.shared;
        let watcher = Arc::new(Watcher {
            shared: shared.clone(),
            collector: self.collector.clone(),
            lateness: 0.into(),
            has_sent: false.into(),
            has_failed: false.into(),
        });
        let row = ((number / shared.shards) as usize).checked_rem(shared.rows.len());
        VirtualUser {
            user: self.driver.new_user().observed_by(watcher.clone()),
            watcher,
            row: row.map(|row| shared.rows[row].clone()),
            iterations: 0,
        }
    }

    fn count_user(&self, change: i64) {
        let mut collector = self.collector.lock();
        collector.active_users = collector.active_users.saturating_add_signed(change);
        collector.batch.users = collector.batch.users.max(collector.active_users);
    }

    fn is_stopped(&self) -> bool {
        self.shared.is_stopped.load(Relaxed)
    }

    /// Waits for the next tick. False once the test is over.
    async fn tick(&self) -> bool {
        sleep_until(self.shared.end.min(Instant::now() + TICK).into()).await;
        !self.is_stopped() && Instant::now() < self.shared.end
    }

    fn level_at(&self, moment: Instant) -> f64 {
        self.shared.profile.level_at((moment - self.shared.start).as_secs_f64())
    }

    /// Keeps as many users going as the profile says. One that is no longer wanted finishes its iteration.
    async fn keep_users(self: Rc<Self>) {
        let mut users: Vec<JoinHandle<()>> = Vec::new();
        loop {
            let wanted = self.lane.share_of(self.level_at(Instant::now()).ceil() as u64);
            for place in 0..wanted {
                let start = || spawn_local(self.clone().keep_going(self.lane.nth(place)));
                match users.get_mut(place as usize) {
                    Some(user) if user.is_finished() => *user = start(),
                    Some(_) => {}
                    None => users.push(start()),
                }
            }
            if !self.tick().await {
                break;
            }
        }
        self.over.cancel();
        for user in users {
            let _ = user.await;
        }
    }

    async fn keep_going(self: Rc<Self>, number: u64) {
        let (mut user, think) = (self.new_user(number), self.shared.think);
        self.count_user(1);
        let mut pause = think.min(SPREAD).mul_f64(number as f64 / self.shared.profile.most_users as f64);
        let mut now = Instant::now();
        loop {
            if !pause.is_zero() {
                self.over.run_until_cancelled(sleep(pause)).await;
                now = Instant::now();
            }
            if self.is_stopped() || number as f64 >= self.level_at(now) {
                break;
            }
            match user.iterate(now, Duration::ZERO).await {
                // An iteration that sent nothing may not have waited for anything, and would hog the thread.
                Some(_) if !user.watcher.has_sent.load(Relaxed) => pause = think.max(TICK),
                Some(ended) => (now, pause) = (ended, think),
                None => pause = Duration::MAX,
            }
        }
        self.count_user(-1);
    }

    /// Starts each iteration at its time, on a free user or a new one.
    async fn keep_rate(self: Rc<Self>) {
        let shared = &self.shared;
        let free = Rc::new((RefCell::new(Vec::new()), Notify::new()));
        let (mut users, most_users) = (0, self.lane.share_of(shared.profile.most_users));
        let mut running = JoinSet::new();
        let mut place = 0;
        while !self.is_stopped()
            && let Some(second) = shared.profile.start_of(self.lane.nth(place))
        {
            let (planned, now) = (shared.start + Duration::from_secs_f64(second), Instant::now());
            while running.try_join_next().is_some() {}
            if planned > now + TIMER_SLACK {
                sleep_until((planned - TIMER_SLACK).min(now + TICK).into()).await;
                continue;
            }
            let has_user = users < most_users || !free.0.borrow().is_empty();
            if now > planned + LONGEST_WAIT || (!has_user && now >= shared.end) {
                self.collector.lock().batch.counts.dropped_starts += 1;
            } else if has_user {
                let idle = free.0.borrow_mut().pop();
                let mut user = idle.unwrap_or_else(|| {
                    users += 1;
                    self.new_user(self.lane.nth(users - 1))
                });
                let (worker, free) = (self.clone(), free.clone());
                running.spawn_local(async move {
                    let began = Instant::now();
                    let lateness = began.saturating_duration_since(planned);
                    worker.collector.lock().batch.counts.late_starts += u64::from(lateness > LATE);
                    worker.count_user(1);
                    user.iterate(began, lateness).await;
                    worker.count_user(-1);
                    free.0.borrow_mut().push(user);
                    free.1.notify_one();
                });
            } else {
                let _ = timeout(TICK, free.1.notified()).await;
                continue;
            }
            place += 1;
        }
        while self.tick().await {}
        running.join_all().await;
    }
}

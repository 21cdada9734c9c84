//! The threads that scripts run on, and the task that serves them while they do.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, mpsc};
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use parking_lot::{Condvar, Mutex};
use testpion_format::step::http::HttpRequest;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::host::{Host, Shared};
use crate::javascript::{Engine, Isolation};
use crate::limits::{self, SharedDeadline};
use crate::rhai_binding::RhaiEngine;
use crate::{Dialect, Failure, FailureKind, Language, Outcome, Response, Script, ScriptJob, Services};

/// Scripts that wait for timers or requests each hold a thread; more than this many queue up.
const MOST_THREADS: usize = 256;
const IDLE_TIME: Duration = Duration::from_secs(60);
pub const THREAD_STACK: usize = 16 << 20;
/// How long after its deadline a script that has not stopped by itself is given up.
const GRACE: Duration = Duration::from_millis(400);
const SUPERVISION_INTERVAL: Duration = Duration::from_millis(100);
/// How long a session's two threads stay awake for each other. Waking one takes longer than most scripts do.
const AWAKE_TIME: Duration = Duration::from_micros(250);

/// Runs the scripts of a job. Nothing that they leave in the engine reaches another job.
/// Dropping the future stops them.
pub async fn run(job: ScriptJob, services: &dyn Services) -> Outcome {
    static POOL: LazyLock<Arc<Pool>> = LazyLock::new(|| {
        Pool::new(Isolation::Frozen, std::thread::available_parallelism().map_or(2, usize::from))
    });
    POOL.run(job, services).await
}

/// One context for all the scripts of a collection run, which share their globals as in Postman. It has
/// one thread, so its jobs run in the order given.
pub struct Session {
    pool: Arc<Pool>,
    text_variables: Arc<[String]>,
}

impl Default for Session {
    fn default() -> Self {
        Self::new([])
    }
}

impl Session {
    /// See [`crate::Info::text_variables`].
    pub fn new(text_variables: impl IntoIterator<Item = String>) -> Self {
        Self { pool: Pool::new(Isolation::Own, 1), text_variables: text_variables.into_iter().collect() }
    }

    pub async fn run(&self, mut job: ScriptJob, services: &dyn Services) -> Outcome {
        job.info.text_variables = self.text_variables.clone();
        self.pool.run(job, services).await
    }

    /// Names the scripts that are likely to follow the next job. The thread compiles them after that
    /// job, while it would else wait for a server.
    pub fn expect<'a>(&self, scripts: impl IntoIterator<Item = &'a Script>) {
        let mut state = self.pool.state.lock();
        state.expected.clear();
        state.expected.extend(scripts.into_iter().map(|script| script.source.clone()));
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.pool.state.lock().closed = true;
        self.pool.work.notify_all();
    }
}

/// Something quick that a script needs done with the caller's services, such as reading cookies.
type Errand = Box<dyn FnOnce(&dyn Services) + Send>;

/// A request that a script waits for: its own, or a saved one by name.
pub enum Outgoing {
    Request(Box<HttpRequest>),
    Saved(String, Vec<crate::Change>),
}

/// From the script's thread to the task that awaits the job.
pub enum Call {
    Send(u32, Outgoing),
    Ask(Errand),
    Done(Box<Outcome>),
}

/// The script thread's end of the line to that task.
pub struct Link {
    pub calls: UnboundedSender<Call>,
    pub answers: mpsc::Receiver<(u32, testpion_format::Result<Response>)>,
    pub cancelled: Arc<AtomicBool>,
    pool: Arc<Pool>,
}

impl Link {
    /// Lets another thread take this one's place while it waits.
    pub fn waiting<T>(&self, wait: impl FnOnce() -> T) -> T {
        {
            let mut state = self.pool.state.lock();
            state.waiting += 1;
            self.pool.staff(&mut state);
        }
        let result = wait();
        self.pool.state.lock().waiting -= 1;
        result
    }
}

/// Tells the script to stop once nobody awaits its job.
struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Threads that take jobs from a queue. They are started when needed and leave when idle.
struct Pool {
    isolation: Isolation,
    /// How many threads may compute at once.
    width: usize,
    state: Mutex<State>,
    work: Condvar,
}

/// What a pool's threads share. A thread has its post in `posts` from its start until it retires or is
/// given up, and counts in `idle` or `waiting` only while it is blocked.
#[derive(Default)]
struct State {
    queue: VecDeque<(ScriptJob, Link)>,
    /// Sources to compile while the queue is empty.
    expected: Vec<Arc<str>>,
    /// One for each thread that serves the pool.
    posts: Vec<Arc<Post>>,
    /// How many of those threads have no job.
    idle: usize,
    /// How many have a job that waits for a timer or a request.
    waiting: usize,
    /// The scripts whose threads were given up and still compute. They are not started again meanwhile.
    stuck: Vec<Arc<str>>,
    is_supervised: bool,
    closed: bool,
}

/// The script that a thread is running. Whoever takes it out, the thread or the supervisor, answers the job.
type Post = Mutex<Option<Running>>;

/// What the supervisor needs in order to fail a job in place of its thread.
struct Running {
    script: Script,
    allowed: Duration,
    deadline: SharedDeadline,
    calls: UnboundedSender<Call>,
}

impl Running {
    fn is_overdue(&self) -> bool {
        self.deadline.lock().is_some_and(|deadline| Instant::now() > deadline + GRACE)
    }
}

/// The supervisor gave the thread up while it ran this source.
struct GivenUp(Arc<str>);

fn timed_out(script: &Script, message: String) -> Outcome {
    let failure = Failure::new(FailureKind::Timeout, message, None);
    Outcome { failures: vec![Failure { script: script.label.to_string(), ..failure }], ..Outcome::default() }
}

impl Pool {
    fn new(isolation: Isolation, width: usize) -> Arc<Self> {
        Arc::new(Self { isolation, width, state: Mutex::default(), work: Condvar::new() })
    }

    async fn run(self: &Arc<Self>, job: ScriptJob, services: &dyn Services) -> Outcome {
        for script in &job.scripts {
            tracing::debug!(name = &*script.label, "running a script");
        }
        let (calls, mut incoming) = unbounded_channel();
        let (answer, answers) = mpsc::channel();
        let cancel = CancelOnDrop(Arc::default());
        let link = Link { calls, answers, cancelled: cancel.0.clone(), pool: self.clone() };
        {
            let mut state = self.state.lock();
            if let Some(script) = job.scripts.iter().find(|script| state.stuck.contains(&script.source)) {
                return timed_out(
                    script,
                    "Not started: it is still computing for an earlier step".to_owned(),
                );
            }
            state.queue.push_back((job, link));
            self.staff(&mut state);
        }
        self.work.notify_one();
        self.stay_awake_until(|| !incoming.is_empty());

        let mut sending = FuturesUnordered::new();
        loop {
            tokio::select! {
                call = incoming.recv() => match call {
                    Some(Call::Done(outcome)) => return *outcome,
                    Some(Call::Ask(errand)) => errand(services),
                    Some(Call::Send(id, outgoing)) => sending.push(async move {
                        let sent = match outgoing {
                            Outgoing::Request(request) => services.send(*request),
                            Outgoing::Saved(name, changes) => services.run_saved(name, changes),
                        };
                        (id, sent.await)
                    }),
                    None => {
                        let failure = Failure::new(FailureKind::Thrown, "The script engine stopped", None);
                        return Outcome { failures: vec![Failure { script: "script".into(), ..failure }], ..Outcome::default() };
                    }
                },
                // The script may have ended without waiting for this answer.
                Some(answered) = sending.next() => drop(answer.send(answered)),
            }
        }
    }

    /// Only in a session, whose caller has no other step that this would hold up.
    fn stay_awake_until(&self, is_ready: impl Fn() -> bool) {
        if self.isolation == Isolation::Own {
            let began = Instant::now();
            while !is_ready() && began.elapsed() < AWAKE_TIME {
                std::thread::yield_now();
            }
        }
    }

    /// Starts a thread when work is queued that no present thread will take soon.
    fn staff(self: &Arc<Self>, state: &mut State) {
        let most = if self.isolation == Isolation::Own { 1 } else { MOST_THREADS };
        let threads = state.posts.len();
        if state.queue.len() <= state.idle
            || threads.saturating_sub(state.waiting) >= self.width
            || threads >= most
        {
            return;
        }
        let (pool, post) = (self.clone(), Arc::<Post>::default());
        let own_post = post.clone();
        let thread = std::thread::Builder::new().name("script".into()).stack_size(THREAD_STACK);
        match thread.spawn(move || pool.serve(&own_post)) {
            Ok(_) => state.posts.push(post),
            Err(_) if threads == 0 => state.queue.clear(),
            Err(_) => {}
        }
        if !state.is_supervised {
            let pool = self.clone();
            let thread = std::thread::Builder::new().name("script supervisor".into());
            state.is_supervised = thread.spawn(move || pool.supervise()).is_ok();
        }
    }

    /// A built-in such as `sort` never looks at the clock, and a thread cannot be killed. So this
    /// fails the job of an overdue thread, and lets a new thread take its place.
    fn supervise(self: &Arc<Self>) {
        loop {
            std::thread::sleep(SUPERVISION_INTERVAL);
            let mut state = self.state.lock();
            for post in std::mem::take(&mut state.posts) {
                let overdue = post.lock().take_if(|running| running.is_overdue());
                let Some(Running { script, allowed, calls, .. }) = overdue else {
                    state.posts.push(post);
                    continue;
                };
                drop(calls.send(Call::Done(Box::new(timed_out(&script, limits::out_of_time(allowed))))));
                state.stuck.push(script.source);
            }
            self.staff(&mut state);
            if state.posts.is_empty() {
                state.is_supervised = false;
                return;
            }
        }
    }

    fn serve(&self, post: &Arc<Post>) {
        let mut worker = Worker::new(self.isolation);
        while let Some((job, link)) = self.next(post) {
            match std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| worker.run(job, link, post))) {
                Ok(Ok(())) => {}
                Ok(Err(GivenUp(source))) => return self.state.lock().stuck.retain(|stuck| *stuck != source),
                // Dropping the job's links tells the caller; the queue must still be served.
                Err(_) => {
                    *post.lock() = None;
                    worker = Worker::new(self.isolation);
                }
            }
            while let Some(engine) = &mut worker.javascript
                && let Some(source) = self.next_expected()
            {
                engine.compile_ahead(&source, Dialect::Postman);
            }
        }
    }

    fn next_expected(&self) -> Option<Arc<str>> {
        let mut state = self.state.lock();
        if state.queue.is_empty() { state.expected.pop() } else { None }
    }

    fn next(&self, post: &Arc<Post>) -> Option<(ScriptJob, Link)> {
        self.stay_awake_until(|| !self.state.lock().queue.is_empty());
        let mut state = self.state.lock();
        loop {
            if let Some(next) = state.queue.pop_front() {
                return Some(next);
            }
            state.idle += 1;
            let retire = state.closed
                || (self.work.wait_for(&mut state, IDLE_TIME).timed_out()
                    && self.isolation == Isolation::Frozen);
            state.idle -= 1;
            if retire && state.queue.is_empty() {
                state.posts.retain(|other| !Arc::ptr_eq(other, post));
                return None;
            }
        }
    }
}

/// The engines of one thread, each made at its first use.
struct Worker {
    isolation: Isolation,
    shared: Shared,
    javascript: Option<Engine>,
    rhai: Option<RhaiEngine>,
}

impl Worker {
    fn new(isolation: Isolation) -> Self {
        Self { isolation, shared: Shared::default(), javascript: None, rhai: None }
    }

    fn run(&mut self, mut job: ScriptJob, link: Link, post: &Post) -> Result<(), GivenUp> {
        let scripts = std::mem::take(&mut job.scripts);
        let calls = link.calls.clone();
        self.shared.watch.obey(link.cancelled.clone());
        self.shared.enter(Host::new(job, link));
        for script in &scripts {
            self.shared.begin_script();
            *post.lock() = Some(Running {
                script: script.clone(),
                allowed: self.shared.time_allowed(),
                deadline: self.shared.watch.shared_deadline.clone(),
                calls: calls.clone(),
            });
            let ended = self.script(script);
            post.lock().take().ok_or_else(|| GivenUp(script.source.clone()))?;
            if !self.shared.end_script(script, ended) {
                break;
            }
        }
        // Nobody listens once the job was cancelled.
        drop(calls.send(Call::Done(Box::new(self.shared.leave()))));
        Ok(())
    }

    fn script(&mut self, script: &Script) -> Result<(), Failure> {
        if script.language == Language::Rhai {
            return self.rhai.get_or_insert_with(|| RhaiEngine::new(&self.shared)).run(&script.source);
        }
        if self.isolation == Isolation::Frozen && extends_built_ins(&script.source) {
            return Engine::new(&self.shared, Isolation::Own)?.run(&script.source).0;
        }
        let mut engine = match self.javascript.take() {
            Some(engine) => engine,
            None => Engine::new(&self.shared, self.isolation)?,
        };
        let (ended, reusable) = engine.run(&script.source);
        self.javascript = reusable.then_some(engine);
        ended
    }
}

/// Whether the source seems to add to a prototype, which a frozen context would not allow.
fn extends_built_ins(source: &str) -> bool {
    source.split(".prototype").skip(1).any(|after| {
        let after = after.trim_start_matches(|c: char| c.is_alphanumeric() || "._$ ".contains(c));
        after.starts_with([',', '[']) || (after.starts_with('=') && !after.starts_with("=="))
    })
}

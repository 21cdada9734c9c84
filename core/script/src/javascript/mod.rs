//! JavaScript in QuickJS: a context, its compiled scripts, and the event loop.

mod binding;
pub mod libraries;
mod memory;
pub mod values;

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use rquickjs::promise::PromiseState;
use rquickjs::{Context, Ctx, Function, Object, Persistent, Promise, Runtime};
use testpion_format::ErrorKind;

use self::values::{USER_FILE, caught, describe};
use crate::host::{Fault, Host, Shared, Wake};
use crate::limits::{self, Watch};
use crate::placeholders::{self, Syntax};
use crate::rhai_binding::RhaiEngine;
use crate::{
    Dialect, Failure, FailureKind, Language, NoServices, Request, Response, ScopeMaps, Script, ScriptJob,
    pool,
};

/// The compiled scripts of a context are dropped when their sources pass this size.
const MOST_CACHED_BYTES: usize = 1 << 20;

/// How a context keeps the scripts that it runs apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Isolation {
    /// Built-ins are frozen and globals are cleared, so unrelated scripts can share the context.
    Frozen,
    /// The scripts may change what they like, and later ones see it.
    Own,
}

/// A context that obeys `watch`.
pub fn context(watch: &Rc<Watch>, stack_bytes: usize) -> Result<Context, Failure> {
    let unavailable =
        |error| Failure::new(FailureKind::Memory, format!("The script engine cannot start: {error}"), None);
    let runtime = Runtime::new_with_alloc(memory::Metered(watch.clone())).map_err(unavailable)?;
    runtime.set_max_stack_size(stack_bytes);
    let watch = watch.clone();
    runtime.set_interrupt_handler(Some(Box::new(move || watch.must_stop())));
    Context::full(&runtime).map_err(unavailable)
}

/// A limit that was passed explains whatever was thrown after it.
pub fn failure(watch: &Watch, kind: FailureKind, fault: Fault) -> Failure {
    watch.failure(fault.line).unwrap_or_else(|| Failure::new(kind, fault.message, fault.line))
}

/// One QuickJS context with the sandbox installed. It belongs to the thread that made it, and runs
/// one script at a time. After a script that passed a limit or left a trace, it is dropped.
pub struct Engine {
    // Values must be dropped before their context.
    compiled: HashMap<(Dialect, Arc<str>), Persistent<Function<'static>>>,
    control: Persistent<Object<'static>>,
    context: Context,
    cached_bytes: usize,
    /// Rejected promises that nothing handles yet, each by a hash of its identity.
    rejections: Rc<RefCell<Vec<(u64, Fault)>>>,
    shared: Shared,
}

impl Engine {
    pub fn new(shared: &Shared, isolation: Isolation) -> Result<Self, Failure> {
        // Setting up is not the script's doing, so a short timeout does not cut it off.
        shared.watch.start(limits::SCRIPT_TIME, 0);
        let context = context(&shared.watch, pool::THREAD_STACK / 4)?;
        let rejections = Rc::<RefCell<Vec<(u64, Fault)>>>::default();
        let (tracked, hasher) = (rejections.clone(), RandomState::new());
        context.runtime().set_host_promise_rejection_tracker(Some(Box::new(
            move |_, promise, reason, handled| {
                let identity = hasher.hash_one(&promise);
                if handled {
                    let known = tracked.borrow().iter().rposition(|(other, _)| *other == identity);
                    known.map(|index| tracked.borrow_mut().remove(index));
                } else {
                    let fault = describe(&reason);
                    tracked.borrow_mut().push((identity, fault));
                }
            },
        )));

        let control = context.with(|ctx| {
            let install = || {
                let lock_down = (isolation == Isolation::Frozen)
                    .then(|| libraries::part(&ctx, "./harden"))
                    .transpose()?;
                let host = binding::host_object(&ctx, shared)?;
                libraries::part(&ctx, "./sandbox")?.call::<_, Object>((host, lock_down))
            };
            let control = install()
                .map_err(|error| failure(&shared.watch, FailureKind::Thrown, caught(&ctx, error)))?;
            Ok(Persistent::save(&ctx, control))
        })?;
        shared.begin_script();
        Ok(Self {
            compiled: HashMap::new(),
            control,
            context,
            cached_bytes: 0,
            rejections,
            shared: shared.clone(),
        })
    }

    /// Also tells whether the engine can serve another script.
    pub fn run(&mut self, source: &Arc<str>) -> (Result<(), Failure>, bool) {
        let (context, dialect) = (self.context.clone(), self.shared.with(|host| host.dialect));
        let (ended, clean) = context.with(|ctx| {
            let Ok(control) = self.control.clone().restore(&ctx) else {
                return (Err(Failure::new(FailureKind::Thrown, "The script engine stopped", None)), false);
            };
            let ended =
                self.compile(&ctx, source, dialect).and_then(|script| self.drive(&ctx, &control, script));
            let reset = control.get::<_, Function>("reset").and_then(|reset| reset.call(()));
            (ended, reset.unwrap_or(false))
        });
        self.rejections.borrow_mut().clear();
        // A script can catch the error of a refused allocation, but has still passed the limit.
        let stopped = self.shared.watch.failure(None);
        let reusable = clean && stopped.is_none() && !context.runtime().is_job_pending();
        (ended.and(stopped.map_or(Ok(()), Err)).map_err(|failure| at_the_loop(failure, source)), reusable)
    }

    /// Between two jobs. An error is found again, and reported, when the script runs.
    pub fn compile_ahead(&mut self, source: &Arc<str>, dialect: Dialect) {
        self.shared.watch.obey(Arc::default());
        self.shared.watch.start(limits::SCRIPT_TIME, 0);
        self.context.clone().with(|ctx| drop(self.compile(&ctx, source, dialect)));
    }

    fn compile<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        source: &Arc<str>,
        dialect: Dialect,
    ) -> Result<Function<'js>, Failure> {
        let key = (dialect, source.clone());
        if let Some(known) = self.compiled.get(&key).and_then(|known| known.clone().restore(ctx).ok()) {
            return Ok(known);
        }
        let script = compile(ctx, &self.shared.watch, source, key.0)?;
        self.cached_bytes += source.len();
        if self.cached_bytes > MOST_CACHED_BYTES {
            self.compiled.clear();
            self.cached_bytes = source.len();
        }
        self.compiled.insert(key, Persistent::save(ctx, script.clone()));
        Ok(script)
    }

    /// Runs the script, then its promises, timers and requests until none is left.
    fn drive<'js>(
        &self,
        ctx: &Ctx<'js>,
        control: &Object<'js>,
        script: Function<'js>,
    ) -> Result<(), Failure> {
        let watch = &self.shared.watch;
        let thrown = |error| failure(watch, FailureKind::Thrown, caught(ctx, error));
        let handle = |name| control.get::<_, Function>(name).map_err(thrown);

        let body: Promise = handle("start")?.call((script,)).map_err(thrown)?;
        let settle = || {
            loop {
                if let Err(error) = ctx.drain_jobs() {
                    let fault = error.into_value(ctx).map(|value| describe(&value)).unwrap_or_default();
                    return Err(failure(watch, FailureKind::Thrown, fault));
                }
                if let Some((_, fault)) = self.rejections.take().into_iter().next() {
                    return Err(failure(watch, FailureKind::Thrown, fault));
                }
                let (id, error, response) =
                    match self.shared.with(|host| host.wait(watch).transpose()).transpose()? {
                        None => break,
                        Some(Wake::Timer(id)) => (id, None, None),
                        Some(Wake::Answer(id, answer)) => (id, answer.clone().err(), answer.ok()),
                    };
                let (message, code) = error.map(|error| (error.message, node_code(error.kind))).unzip();
                handle("wake")?.call::<_, ()>((id, message, code.flatten(), response)).map_err(thrown)?;
            }
            match body.state() {
                PromiseState::Pending => {
                    let message = "The script awaits a promise that can never settle".to_owned();
                    Err(failure(watch, FailureKind::Timeout, Fault { message, ..Fault::default() }))
                }
                _ => Ok(()),
            }
        };
        let settled = settle();
        let has_thrown =
            |ended: &Result<(), Failure>| matches!(ended, Err(Failure { kind: FailureKind::Thrown, .. }));
        let mut goes_on = has_thrown(&settled);
        while goes_on && self.shared.with(Host::outlasts_throw) {
            goes_on = has_thrown(&settle());
        }
        // What the script did before it failed still counts.
        settled.and(handle("finish")?.call(()).map_err(thrown))
    }
}

fn compile<'js>(
    ctx: &Ctx<'js>,
    watch: &Watch,
    source: &str,
    dialect: Dialect,
) -> Result<Function<'js>, Failure> {
    let rewritten = (dialect == Dialect::Native && source.contains("{{"))
        .then(|| placeholders::rewrite(source, Syntax::JavaScript, &mut placeholders::look_up).code);
    // A `const` of the same name does not compile with the added declaration, and has no need of it.
    if dialect == Dialect::Postman {
        let wrapped = format!("(async function () {{{};{source}\n}})", starting_values(source));
        match libraries::compile(ctx, USER_FILE, wrapped, false) {
            Ok(script) => return Ok(script),
            Err(_) => drop(ctx.catch()),
        }
    }
    // The wrapper shares the first line, so that lines keep their numbers.
    let wrapped = format!("(async function () {{{}\n}})", rewritten.as_deref().unwrap_or(source));
    libraries::compile(ctx, USER_FILE, wrapped, false).map_err(|error| {
        let mut fault = caught(ctx, error);
        fault.line = fault.line.map(|line| line.min(source.lines().count().max(1) as u32));
        failure(watch, FailureKind::Syntax, fault)
    })
}

/// In Postman the older API's values are parameters of the script, so `var responseBody = JSON.parse(responseBody)`
/// reads the body. Here they are globals, which that `var` would hide.
fn starting_values(source: &str) -> String {
    const NAMES: &str = "data environment globals iteration postman request responseBody responseCode responseCookies \
        responseHeaders responseTime tests";
    let declared: Vec<_> = (source.split("var ").skip(1))
        .filter_map(|rest| {
            rest.trim_start().split(|letter: char| !letter.is_alphanumeric() && letter != '_').next()
        })
        .collect();
    NAMES
        .split(' ')
        .filter(|name| declared.contains(name))
        .map(|name| format!("var {name} = this.{name};"))
        .collect()
}

/// QuickJS places a jump back to the start of a loop on the statement before that loop.
fn at_the_loop(failure: Failure, source: &str) -> Failure {
    let (Some(line), FailureKind::Timeout) = (failure.line, failure.kind) else { return failure };
    let code = (1..).zip(source.lines().map(str::trim)).skip(line.saturating_sub(1) as usize);
    let mut code = code.filter(|(_, text)| !text.is_empty() && !text.starts_with("//")).take(2);
    let starts_loop = |text: &str| matches!(text.split([' ', '(', '{']).next(), Some("while" | "for" | "do"));
    Failure {
        line: code.find(|(_, text)| starts_loop(text)).map(|(line, _)| line).or(failure.line),
        ..failure
    }
}

/// Compiles a script without running it.
pub fn check_syntax(script: &Script, dialect: Dialect) -> Result<(), Failure> {
    thread_local! {
        // Making one takes far longer than compiling a script.
        static CHECKER: (Rc<Watch>, Result<Context, Failure>) = {
            let watch = Rc::new(Watch::new());
            let context = context(&watch, crate::expression::STACK);
            (watch, context)
        };
        static RHAI: RefCell<RhaiEngine> = RefCell::new(RhaiEngine::new(&Shared::default()));
    }
    let checked = match script.language {
        Language::Rhai => RHAI.with_borrow_mut(|engine| engine.compile(&script.source).map(drop)),
        Language::JavaScript => CHECKER.with(|(watch, context)| {
            watch.start(limits::SCRIPT_TIME, 0);
            context.clone()?.with(|ctx| compile(&ctx, watch, &script.source, dialect).map(drop))
        }),
    };
    checked.map_err(|failure| Failure { script: script.label.to_string(), ..failure })
}

/// The script API as the sandbox itself lists it, one object a line. For prompts and completion.
pub fn api_surface() -> &'static str {
    static SURFACE: LazyLock<String> = LazyLock::new(|| {
        let script = Script::new(include_str!("js/surface.js"), Language::JavaScript, "API listing");
        let job = ScriptJob {
            request: Some(Request::default()),
            response: Some(Response::default()),
            ..ScriptJob::new(vec![script], Arc::new(ScopeMaps::default()))
        };
        let logs = futures::executor::block_on(pool::run(job, &NoServices)).logs;
        let libraries: Vec<_> = libraries::LIBRARIES.iter().map(|(name, _)| *name).collect();
        let lines =
            logs.into_iter().map(|log| log.text).chain([format!("require(): uuid {}", libraries.join(" "))]);
        lines.collect::<Vec<_>>().join("\n")
    });
    &SURFACE
}

/// What scripts written for Node compare a request's `error.code` with.
fn node_code(kind: ErrorKind) -> Option<&'static str> {
    match kind {
        ErrorKind::Dns => Some("ENOTFOUND"),
        ErrorKind::Connect => Some("ECONNREFUSED"),
        ErrorKind::Network => Some("ECONNRESET"),
        ErrorKind::Timeout => Some("ETIMEDOUT"),
        _ => None,
    }
}

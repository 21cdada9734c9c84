//! `load` and `load-history`.

mod show;

use std::io::IsTerminal;

use clap::{Args, Subcommand};
use jiff::Timestamp;
pub use show::{show_progress, show_result};
use testpion_format::Result;
use testpion_format::duration::Millis;
use testpion_format::file::is_yaml_or_json;
use testpion_format::workspace::{KeyValue, Pairs};
use testpion_ops::load::{
    GetLoadTest, HistoryInput, LoadHistory, LoadRequest, LoadTest, PlanLoadTest, Reach, RunLoadTest,
    SaveLoadTest, SavedLoadTest, SavedName, Stage,
};

use crate::run::{self, HttpFlags, OutputOptions};
use crate::{Line, Reply, Session};

#[derive(Subcommand)]
#[command(defer = true)]
#[allow(clippy::large_enum_variant, reason = "there is one value per process")]
pub enum Command {
    /// Put load on a URL, a test file, a collection or a gRPC method
    Load(Load),
    /// List the latest load tests
    LoadHistory {
        /// Only the runs of this load test
        name: Option<String>,
        /// How many to list [default: 20]
        #[arg(short = 'n', long, value_name = "N")]
        limit: Option<usize>,
    },
}

#[derive(Args)]
pub struct Load {
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    profile: ProfileFlags,
    #[command(flatten)]
    running: RunningFlags,
    #[command(flatten)]
    http: HttpFlags,
    #[command(flatten)]
    output: OutputOptions,
}

#[derive(Args)]
#[command(next_help_heading = "What to load")]
struct TargetFlags {
    /// A URL, a test file or, with --grpc, the server as host:port
    #[arg(value_name = "TARGET", help_heading = None::<&str>, conflicts_with_all = ["test_file", "collection"])]
    url: Option<String>,
    /// The request's method [default: GET, or POST with a body]
    #[arg(short = 'X', long, conflicts_with_all = ["test_file", "collection", "grpc"])]
    method: Option<String>,
    /// A header, or gRPC metadata; may be repeated
    #[arg(short = 'H', long, value_name = "NAME: VALUE", value_parser = header, conflicts_with_all = ["test_file", "collection"])]
    header: Vec<KeyValue>,
    /// The request's body, or the gRPC message as JSON
    #[arg(short = 'd', long, value_name = "TEXT", conflicts_with_all = ["test_file", "collection"])]
    body: Option<String>,
    /// A test file, folder or suite, which each iteration runs whole
    #[arg(long, value_name = "PATH", conflicts_with = "collection")]
    test_file: Option<String>,
    /// A saved collection's name or id, or a Postman collection file
    #[arg(long, value_name = "NAME")]
    collection: Option<String>,
    /// Only this folder or request of the collection
    #[arg(long, value_name = "NAME", conflicts_with_all = ["test_file", "url"])]
    folder: Option<String>,
    /// Run the collection once with its scripts, and then without them
    #[arg(long, conflicts_with_all = ["test_file", "url"])]
    warm_up: bool,
    /// A gRPC method, as package.Service/Method
    #[arg(long, value_name = "METHOD", conflicts_with_all = ["test_file", "collection"])]
    grpc: Option<String>,
    /// A .proto file; may be repeated [default: ask the server]
    #[arg(long, value_name = "FILE")]
    proto: Vec<String>,
    /// A data file with a row for each user [default: the test file's own `data`]
    #[arg(long, value_name = "SOURCE")]
    data: Option<String>,
    /// A saved load test; other flags replace what it says
    #[arg(long, value_name = "NAME")]
    saved: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "How hard")]
struct ProfileFlags {
    /// Users who each start again as soon as they finish [default: 10]
    #[arg(short = 'u', long, value_name = "N")]
    vus: Option<u64>,
    /// Start this many iterations a second, whatever the server does
    #[arg(long, value_name = "N")]
    rate: Option<f64>,
    /// The most users that --rate may take [default: 1000]
    #[arg(long, value_name = "N")]
    max_vus: Option<u64>,
    /// With the ramps: seconds, or 5m, 1h [default: 10]
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    duration: Option<f64>,
    /// The time to rise from nothing
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    ramp_up: Option<f64>,
    /// The time to fall to nothing
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    ramp_down: Option<f64>,
    /// Move to a number of users (30s:50) or a rate (30s:200/s); may be repeated
    #[arg(long, value_name = "TIME:LEVEL", value_delimiter = ',', value_parser = stage)]
    stage: Vec<Stage>,
    /// The most requests a second, of all users together
    #[arg(long, value_name = "N")]
    rps: Option<f64>,
    /// A user's pause after each iteration: milliseconds, or 2s
    #[arg(long, value_name = "TIME", value_parser = |text: &str| Millis::parse(text, 1))]
    think: Option<Millis>,
}

#[derive(Args)]
#[command(next_help_heading = "Running")]
struct RunningFlags {
    /// Rules such as 'p95<500,errors<1%,p99[Log in]<1s'. With none on all errors, 'errors<=5%' is added
    #[arg(short, long, value_name = "RULES")]
    threshold: Vec<String>,
    /// Stop as soon as an upper limit among the thresholds is passed
    #[arg(long)]
    abort_on_fail: bool,
    /// Allow hosts that are not on this computer or a private network
    #[arg(long)]
    allow_remote: bool,
    /// Take one part of the users, the rate and the data, such as 2/5
    #[arg(long, value_name = "I/N")]
    shard: Option<String>,
    /// Start the load at this time: 2030-01-31T12:00:00Z, or seconds since 1970
    #[arg(long, value_name = "TIME", value_parser = moment)]
    start_at: Option<Timestamp>,
    /// A variable that outranks the environment's and the files'
    #[arg(long, value_name = "NAME=VALUE")]
    var: Vec<String>,
    /// The timeout of steps that set none: milliseconds, or 5s [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = |text: &str| Millis::parse(text, 1))]
    timeout: Option<Millis>,
    /// The run's name in lists and reports
    #[arg(long)]
    name: Option<String>,
    /// Save the test in the workspace under this name, without running it
    #[arg(long, value_name = "NAME")]
    save: Option<String>,
}

fn seconds(text: &str) -> Result<f64, String> {
    Millis::parse(text, 1_000).map(|millis| millis.0 as f64 / 1_000.0)
}

fn header(text: &str) -> Result<KeyValue, &'static str> {
    let (name, value) = text.split_once(':').ok_or("write it as 'Name: value'")?;
    Ok(KeyValue::new(name.trim(), value.trim()))
}

fn stage(text: &str) -> Result<Stage, String> {
    const FORM: &str = "write 30s:50 for users, or 30s:200/s for a rate";
    let (length, level) = text.split_once(':').ok_or(FORM)?;
    let mut stage = Stage { duration: seconds(length)?, ..Stage::default() };
    match level.trim().strip_suffix("/s") {
        Some(rate) => stage.rate = Some(rate.parse().map_err(|_| FORM)?),
        None => stage.vus = Some(level.trim().parse().map_err(|_| FORM)?),
    }
    Ok(stage)
}

fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let read = text.parse().map_or_else(|_| text.parse(), Timestamp::from_second);
    read.map_err(|_| "write it with its zone, as in 2030-01-31T12:00:00Z, or as seconds since 1970")
}

pub fn run(command: Command, session: &Session) -> Result<Reply> {
    match command {
        Command::Load(load) => load.run(session),
        Command::LoadHistory { name, limit } => {
            let past = session.call::<LoadHistory>(HistoryInput { name, limit })?;
            show::show_history(session, &past);
            Reply::new(&past)
        }
    }
}

impl Load {
    fn test(&self, session: &Session) -> LoadTest {
        let (target, profile) = (&self.target, &self.profile);
        let text = |flag: &Option<String>| flag.clone().unwrap_or_default();
        // From the root, so that a saved test means the same from any folder, and shards from theirs.
        let path = |flag: &Option<String>| match flag.as_deref().map(|path| session.context.locate(path)) {
            Some(Ok(found)) => testpion_store::relative_to(&session.context.root(), &found),
            _ => text(flag),
        };
        let (mut url, mut grpc_target, mut test_file) =
            (String::new(), String::new(), path(&target.test_file));
        match &target.url {
            Some(server) if target.grpc.is_some() => grpc_target.clone_from(server),
            Some(file) if is_yaml_or_json(file) && session.context.locate(file).is_ok() => {
                test_file = path(&target.url)
            }
            address => url = text(address),
        }
        LoadTest {
            kind: String::new(),
            url,
            method: text(&target.method),
            headers: Pairs(target.header.clone()),
            body: text(&target.body),
            test_file,
            collection_id: text(&target.collection),
            folder_id: text(&target.folder),
            warm_up: target.warm_up,
            grpc_target,
            grpc_method: text(&target.grpc),
            protos: target.proto.iter().map(|proto| path(&Some(proto.clone()))).collect(),
            data: path(&target.data),
            vus: profile.vus,
            rate: profile.rate,
            max_vus: profile.max_vus,
            duration: profile.duration,
            ramp_up: profile.ramp_up,
            ramp_down: profile.ramp_down,
            stages: profile.stage.clone(),
            rps: profile.rps,
            think_ms: profile.think.map(|think| think.0),
            thresholds: self.running.threshold.join("\n"),
            abort_on_fail: self.running.abort_on_fail,
        }
    }

    fn run(self, session: &Session) -> Result<Reply> {
        let mut test = self.test(session);
        let running = self.running;
        if let Some(name) = running.save {
            if let Some(saved) = self.target.saved {
                test = session.call::<GetLoadTest>(SavedName { name: saved })?.data.overlaid(&test)?;
            }
            let (id, _) = session.call::<SaveLoadTest>(SavedLoadTest {
                id: String::new(),
                name: name.clone(),
                data: test,
            })?;
            session.say(Line::from(format!("Saved \"{name}\". ")).dim("Run it with --saved."));
            return Reply::new(&serde_json::json!({ "id": id, "name": name }));
        }
        let mut request = LoadRequest {
            saved: self.target.saved,
            test,
            environment: session.environment.clone(),
            variables: run::assignments("--var", &running.var)?,
            timeout_ms: running.timeout.map(|timeout| timeout.0),
            name: running.name,
            saved_id: None,
            shard: running.shard,
            start_at: running.start_at,
            reach: running.allow_remote.then_some(Reach::Anywhere),
            http: self.http.options(),
            reports: self.output.reports(),
        };
        let plan = session.call::<PlanLoadTest>(request.clone())?;
        if session.dry_run() {
            show::show_plan(session, &plan);
            return Reply::new(&plan);
        }
        if plan.question.as_deref().is_some_and(|question| is_confirmed(session, question)) {
            request.reach = Some(Reach::Local(plan.remote_hosts.into()));
        }
        session.say(Line::new().bold(&plan.target).dim(format!("  {}", plan.profile.describe())));
        run::conclude(session, session.call::<RunLoadTest>(request)?, &self.output)
    }
}

/// Only a person at a terminal can be asked.
fn is_confirmed(session: &Session, question: &str) -> bool {
    if !session.terminal.interactive || !std::io::stdin().is_terminal() {
        return false;
    }
    session.note(Line::new().caution(question).plain(" Are you allowed to? Type yes to start."));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).is_ok()
        && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

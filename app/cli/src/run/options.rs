//! The flags of the commands that run tests.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use testpion_format::duration::Millis;
use testpion_format::{Error, Map, Result};
use testpion_ops::run::{DataRequest, HttpOptions, RunRequest};
use testpion_report::Format;

// Which tests of the files run, and with what.
#[derive(Args, Default)]
#[command(next_help_heading = "Selection and data")]
pub struct TestOptions {
    /// Only tests that have one of these tags
    #[arg(short, long, visible_alias = "tags", value_delimiter = ',')]
    tag: Vec<String>,
    /// Only tests whose name or id matches this text or regular expression
    #[arg(short, long, value_name = "PATTERN")]
    grep: Option<String>,
    /// Only this step, by id or name, with the steps that it needs
    #[arg(long)]
    step: Vec<String>,
    /// Only this step and those that wait for it
    #[arg(long, value_name = "STEP")]
    from: Option<String>,
    /// Only this step and those that it waits for
    #[arg(long, value_name = "STEP")]
    to: Option<String>,
    /// Take the values of the steps before --from from this run [default: the last]
    #[arg(long, value_name = "RUN", num_args = 0..=1, default_missing_value = "last")]
    seed_run: Option<String>,
    /// One part of the run, such as 2/5
    #[arg(long, value_name = "I/N")]
    shard: Option<String>,
    /// Run each file once for each row of a file or database [default: the file's own `data`]
    #[arg(long, value_name = "SOURCE", num_args = 0..=1)]
    data: Option<Option<String>>,
    /// One read-only SQL statement that gives the rows
    #[arg(long, value_name = "SQL")]
    data_query: Option<String>,
    /// The most rows to use
    #[arg(long, value_name = "N")]
    data_limit: Option<u64>,
    /// How many rows run at once [default: 1]
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    data_concurrency: Option<usize>,
    /// How many steps run at once [default: 4]
    #[arg(short, long, value_name = "N", value_parser = at_least_one)]
    concurrency: Option<usize>,
}

impl TestOptions {
    pub fn request(self) -> RunRequest {
        let has_data = self.data.is_some();
        let data = DataRequest {
            source: self.data.flatten(),
            query: self.data_query,
            limit: self.data_limit,
            concurrency: self.data_concurrency,
        };
        RunRequest {
            tags: self.tag.iter().map(|tag| tag.trim().to_owned()).collect(),
            grep: self.grep,
            steps: self.step,
            from: self.from,
            to: self.to,
            seed_run: self.seed_run,
            shard: self.shard,
            data: (has_data || data != DataRequest::default()).then_some(data),
            concurrency: self.concurrency,
            ..RunRequest::default()
        }
    }
}

// What test files, suites and collections have in common.
#[derive(Args, Default)]
#[command(next_help_heading = "Running")]
pub struct RunOptions {
    /// A variable that outranks the environment's and the files'
    #[arg(long, value_name = "NAME=VALUE")]
    var: Vec<String>,
    /// Run in each of these environments, and compare them step by step
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    env_matrix: Vec<String>,
    /// Retries for steps that set none
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    /// The timeout of steps that set none: milliseconds, or 5s, 1m [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = |text: &str| Millis::parse(text, 1))]
    timeout: Option<Millis>,
    /// Skip the remaining tests after the first failure
    #[arg(long)]
    pub(crate) bail: bool,
    /// Continue a run that was stopped or killed [default: the last]
    #[arg(long, value_name = "RUN", num_args = 0..=1, default_missing_value = "last")]
    resume: Option<String>,
    /// Run a run's failures again, with the steps that they need [default: the last]
    #[arg(long, value_name = "RUN", num_args = 0..=1, default_missing_value = "last")]
    rerun_failed: Option<String>,
    /// Run again whenever a file that the run reads changes
    #[arg(long, conflicts_with_all = ["resume", "json"])]
    pub(super) watch: bool,
    /// The run's name in lists and reports
    #[arg(long)]
    name: Option<String>,
    /// Write the environment as the run left it, without its secrets
    #[arg(long, value_name = "FILE")]
    pub(super) export_environment: Option<PathBuf>,
    /// Write the global variables as the run left them, without their secrets
    #[arg(long, value_name = "FILE")]
    pub(super) export_globals: Option<PathBuf>,
    /// Write the cookies as the run left them, with their values
    #[arg(long, value_name = "FILE")]
    pub(super) export_cookie_jar: Option<PathBuf>,
    /// Only `run-collection` has the flag.
    #[arg(skip)]
    pub(crate) export_collection: Option<PathBuf>,
    #[command(flatten)]
    http: HttpFlags,
    #[command(flatten)]
    pub(crate) output: OutputOptions,
}

// The TLS and proxy flags of every command that sends requests, with Newman's names.
#[derive(Args, Default)]
#[command(next_help_heading = "Connecting")]
pub struct HttpFlags {
    /// Accept any TLS certificate
    #[arg(short = 'k', long)]
    insecure: bool,
    /// More certificate authorities to trust (PEM)
    #[arg(long, value_name = "FILE")]
    ssl_extra_ca_certs: Option<PathBuf>,
    /// A client certificate (PEM or PFX)
    #[arg(long, value_name = "FILE")]
    ssl_client_cert: Option<PathBuf>,
    /// Its private key (PEM)
    #[arg(long, value_name = "FILE")]
    ssl_client_key: Option<PathBuf>,
    /// The passphrase of that key
    #[arg(long, value_name = "TEXT", requires = "ssl_client_cert")]
    ssl_client_passphrase: Option<String>,
    /// Client certificates by address, in Newman's JSON
    #[arg(long, value_name = "FILE")]
    ssl_client_cert_list: Option<PathBuf>,
    /// Cookies to start with, as --export-cookie-jar or Newman wrote them
    #[arg(long, value_name = "FILE")]
    cookie_jar: Option<PathBuf>,
    /// Send through this proxy: http://host:port or socks5://host:port
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
}

impl HttpFlags {
    /// With absolute paths, which mean the same from the workspace's root.
    pub fn options(&self) -> HttpOptions {
        let absolute = |path: &Option<PathBuf>| {
            let path = path.as_ref()?;
            Some(std::path::absolute(path).as_ref().unwrap_or(path).to_string_lossy().into_owned())
        };
        HttpOptions {
            insecure: self.insecure,
            proxy: self.proxy.clone(),
            ca_path: absolute(&self.ssl_extra_ca_certs),
            cert_path: absolute(&self.ssl_client_cert),
            key_path: absolute(&self.ssl_client_key),
            passphrase: self.ssl_client_passphrase.clone(),
            cert_list_path: absolute(&self.ssl_client_cert_list),
            cookie_jar_path: absolute(&self.cookie_jar),
            postman_api_key: None,
        }
    }
}

impl RunOptions {
    pub(super) fn complete(
        &self,
        mut request: RunRequest,
        environment: Option<String>,
    ) -> Result<RunRequest> {
        if environment.is_some() && !self.env_matrix.is_empty() {
            return Err(Error::config("give either --environment or --env-matrix, not both"));
        }
        request.variables.extend(assignments("--var", &self.var)?);
        Ok(RunRequest {
            environment: request.environment.take().or(environment),
            environments: self.env_matrix.iter().map(|name| name.trim().to_owned()).collect(),
            retries: self.retries,
            timeout_ms: self.timeout.map(|timeout| timeout.0).or(request.timeout_ms),
            http: HttpOptions { postman_api_key: request.http.postman_api_key.take(), ..self.http.options() },
            bail: self.bail,
            resume: self.resume.clone(),
            rerun_failed: self.rerun_failed.clone(),
            reports: self.output.reports(),
            name: self.name.clone(),
            ..request
        })
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "Output")]
pub struct OutputOptions {
    /// What to write [default: console junit json html markdown]
    #[arg(short, long, visible_alias = "reporters", num_args = 1.., value_delimiter = ',', ignore_case = true)]
    reporter: Vec<Reporter>,
    /// A folder that also gets the results and reports
    #[arg(short, long, visible_alias = "out-dir", value_name = "FOLDER")]
    pub(super) out: Option<PathBuf>,
    /// List every result, however many there are
    #[arg(short, long)]
    pub(super) verbose: bool,
    /// Exit 0 although no test ran
    #[arg(long)]
    pub(super) allow_skipped: bool,
    /// After failures, group them by cause and look for fixes
    #[arg(long)]
    pub(super) triage: bool,
    /// With --triage: rerun the failing files a few times to find the cause and verify the fixes
    #[arg(long, requires = "triage")]
    pub(super) probe: bool,
    #[command(flatten)]
    pub(super) baseline: crate::triage::BaselineFlags,
    /// Only `run-collection` has the flags.
    #[arg(skip)]
    pub(crate) console: ConsoleFlags,
}

// What Newman's terminal reporter can be told to leave out or add.
#[derive(Args, Clone, Copy, Default)]
pub struct ConsoleFlags {
    /// Leave out the totals
    #[arg(long = "reporter-cli-no-summary", alias = "reporter-no-summary")]
    pub(super) no_summary: bool,
    /// Leave out the failures in full at the end
    #[arg(long = "reporter-cli-no-failures", alias = "reporter-no-failures")]
    pub(super) no_failures: bool,
    /// Leave out of a request's line what failed in it
    #[arg(long = "reporter-cli-no-assertions", alias = "reporter-no-assertions")]
    pub(super) no_assertions: bool,
    /// Leave out what scripts log
    #[arg(long = "reporter-cli-no-console", alias = "reporter-no-console")]
    pub(super) no_console: bool,
    /// Show the local time at which each request started
    #[arg(long = "reporter-cli-show-timestamps", alias = "reporter-show-timestamps")]
    pub(super) show_timestamps: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Reporter {
    #[value(alias = "cli")]
    Console,
    Junit,
    Json,
    #[value(alias = "htmlextra")]
    Html,
    #[value(alias = "md")]
    Markdown,
    Csv,
}

impl OutputOptions {
    pub fn reports(&self) -> Option<Vec<Format>> {
        let format = |reporter: &Reporter| match reporter {
            Reporter::Console => None,
            Reporter::Junit => Some(Format::Junit),
            Reporter::Json => Some(Format::Json),
            Reporter::Html => Some(Format::Html),
            Reporter::Markdown => Some(Format::Markdown),
            Reporter::Csv => Some(Format::Csv),
        };
        (!self.reporter.is_empty()).then(|| self.reporter.iter().filter_map(format).collect())
    }

    pub(super) fn lists_results(&self) -> bool {
        self.reporter.is_empty() || self.reporter.contains(&Reporter::Console)
    }
}

/// The `NAME=VALUE` texts that were given with `flag`.
pub fn assignments(flag: &str, texts: &[String]) -> Result<Map> {
    let read = |text: &String| {
        // The text is not repeated, since it may be a secret whose name was forgotten.
        let parts = text.split_once('=').filter(|(name, _)| !name.trim().is_empty());
        let (name, value) = parts.ok_or_else(|| Error::config(format!("{flag} takes NAME=VALUE")))?;
        Ok((name.trim().to_owned(), value.into()))
    };
    texts.iter().map(read).collect()
}

fn at_least_one(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|number| *number > 0).ok_or("expected a whole number from 1")
}

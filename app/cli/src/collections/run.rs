//! `run-collection`, with Newman's flags.

use std::path::{Path, PathBuf};

use clap::{Args, ColorChoice};
use testpion_format::duration::Millis;
use testpion_format::{Error, Result};
use testpion_ops::collections::{CollectionRequest, url_of_uid};
use testpion_ops::run::{DataRequest, HttpOptions, RunRequest};

use crate::run::{self, ConsoleFlags, RunOptions};
use crate::{Exit, Reply, Session};

const DEFAULTS_HERE: [&str; 3] =
    ["reporter-no-banner", "reporter-cli-no-success-assertions", "reporter-no-success-assertions"];

#[derive(Args)]
pub struct RunCollection {
    /// A saved collection's name or id, or the file, URL or uid of a Postman collection
    #[arg(required_unless_present_any = ["resume", "rerun_failed"])]
    collection: Option<String>,
    /// Newman's words after --bail; `folder` alone does not stop at a failure
    #[arg(hide = true, requires = "bail", value_delimiter = ',', value_parser = ["folder", "failure"])]
    bail_on: Vec<String>,
    /// Only this folder or request, by name, path or id; may be repeated
    #[arg(long)]
    folder: Vec<String>,
    /// A data file or database with one row for each iteration
    #[arg(short = 'd', long, visible_alias = "data", value_name = "SOURCE")]
    iteration_data: Option<String>,
    /// One read-only SQL statement that gives the rows
    #[arg(long, value_name = "SQL", requires = "iteration_data")]
    iteration_query: Option<String>,
    /// How often to go through the collection [default: once for each row, else once]
    #[arg(short = 'n', long, value_name = "N")]
    iteration_count: Option<u64>,
    /// One part of the iterations, such as 2/5
    #[arg(long, value_name = "I/N")]
    shard: Option<String>,
    /// A value that replaces the environment's
    #[arg(long, value_name = "NAME=VALUE")]
    env_var: Vec<String>,
    /// The file or URL of Postman globals
    #[arg(short, long, value_name = "FILE")]
    globals: Option<String>,
    /// A global variable
    #[arg(long, value_name = "NAME=VALUE")]
    global_var: Vec<String>,
    /// Where the paths of uploaded files start [default: the workspace, else this folder]
    #[arg(long, value_name = "FOLDER")]
    working_dir: Option<String>,
    /// For a collection or an environment in Postman's cloud, named by its uid or its URL there
    #[arg(long, value_name = "KEY")]
    postman_api_key: Option<String>,
    #[command(flatten)]
    sending: Sending,
    #[command(flatten)]
    options: RunOptions,
    #[command(flatten)]
    newman: NewmanOutput,
}

#[derive(Args)]
#[command(next_help_heading = "Sending")]
struct Sending {
    /// The pause between two requests: milliseconds, or 2s
    #[arg(long, value_name = "TIME", value_parser = millis)]
    delay_request: Option<u64>,
    /// How long a request may take [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = millis)]
    timeout_request: Option<u64>,
    /// How long a request's scripts may wait [default: 5m]
    #[arg(long, value_name = "TIME", value_parser = millis)]
    timeout_script: Option<u64>,
    /// Do not follow redirects
    #[arg(long)]
    ignore_redirects: bool,
    /// Newman's way to ask for what is the default here
    #[arg(long, hide = true)]
    no_insecure_file_read: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
struct NewmanOutput {
    /// Also write the JUnit report to this file
    #[arg(long, value_name = "FILE")]
    reporter_junit_export: Option<PathBuf>,
    /// Also write the JSON report to this file
    #[arg(long, value_name = "FILE")]
    reporter_json_export: Option<PathBuf>,
    /// Also write the HTML report to this file
    #[arg(long, alias = "reporter-htmlextra-export", value_name = "FILE")]
    reporter_html_export: Option<PathBuf>,
    /// Write the collection with its variables as the run left them
    #[arg(long, value_name = "FILE")]
    export_collection: Option<PathBuf>,
    /// Print marks in plain ASCII
    #[arg(long)]
    disable_unicode: bool,
    /// Exit 0 although tests failed
    #[arg(short = 'x', long)]
    suppress_exit_code: bool,
    /// Print nothing but errors and warnings
    #[arg(long, aliases = ["reporter-cli-silent", "reporter-silent"])]
    silent: bool,
    /// Newman's ways to ask for what is the default here
    #[arg(long, aliases = DEFAULTS_HERE, hide = true, action = clap::ArgAction::Count)]
    reporter_cli_no_banner: u8,
    #[command(flatten)]
    console: ConsoleFlags,
    /// Whether to use colours
    #[arg(long, value_name = "auto|on|off", value_parser = color)]
    color: Option<ColorChoice>,
}

fn millis(text: &str) -> Result<u64, String> {
    Millis::parse(text, 1).map(|millis| millis.0).map_err(|error| error.to_string())
}

fn color(text: &str) -> Result<ColorChoice, &'static str> {
    match text {
        "auto" => Ok(ColorChoice::Auto),
        "on" => Ok(ColorChoice::Always),
        "off" => Ok(ColorChoice::Never),
        _ => Err("expected auto, on or off"),
    }
}

impl RunCollection {
    pub fn run(mut self, session: &Session) -> Result<Reply> {
        self.options.bail &= self.bail_on != ["folder"];
        self.options.export_collection = self.newman.export_collection.take();
        self.options.output.console = self.newman.console;
        let mut environment = session.environment.clone();
        if self.postman_api_key.is_some() {
            for (kind, source) in [("collections", &mut self.collection), ("environments", &mut environment)]
            {
                *source = source.take().map(|written| url_of_uid(kind, &written).unwrap_or(written));
            }
        }
        if self.options.export_collection.is_some()
            && self.collection.as_ref().is_some_and(|source| source.contains("://"))
        {
            return Err(Error::config("--export-collection copies a file, and this collection is at a URL")
                .hint("download it, and name the file"));
        }
        if self.newman.disable_unicode {
            session.terminal.keep_to_ascii_marks();
        }
        if let Some(choice) = self.newman.color.filter(|choice| *choice != ColorChoice::Auto) {
            console::set_colors_enabled(choice == ColorChoice::Always);
        }
        if self.newman.silent {
            session.terminal.silence();
        }
        // A run records its paths from the root, so that it can be repeated from any folder.
        let from_root = |path: String| match testpion_store::real_path(Path::new(&path)) {
            Ok(full) => Some(testpion_store::relative_to(&session.context.root(), &full))
                .filter(|path| !path.is_empty())
                .unwrap_or(".".into()),
            Err(_) => path,
        };
        let sending = self.sending;
        let asked = CollectionRequest {
            source: self
                .collection
                .map(|name| if Path::new(&name).is_file() { from_root(name) } else { name })
                .unwrap_or_default(),
            folders: self.folder,
            iterations: self.iteration_count,
            delay_ms: sending.delay_request.unwrap_or(0),
            environment_variables: run::assignments("--env-var", &self.env_var)?,
            globals: self.globals.map(from_root),
            global_variables: run::assignments("--global-var", &self.global_var)?,
            script_timeout_ms: sending.timeout_script,
            ignore_redirects: sending.ignore_redirects,
            working_dir: self.working_dir.map(from_root),
        };
        let query = self.iteration_query;
        let request = RunRequest {
            data: self.iteration_data.map(|source| DataRequest {
                source: Some(source),
                query,
                ..DataRequest::default()
            }),
            shard: self.shard,
            timeout_ms: sending.timeout_request,
            environment,
            http: HttpOptions { postman_api_key: self.postman_api_key, ..HttpOptions::default() },
            ..asked.into_run()
        };
        self.newman.finish(run::execute(session, request, &self.options)?)
    }
}

impl NewmanOutput {
    fn finish(self, mut reply: Reply) -> Result<Reply> {
        let exports = [
            ("junit", self.reporter_junit_export),
            ("json", self.reporter_json_export),
            ("html", self.reporter_html_export),
        ];
        // A dry run has no reports.
        let reports = reply.data.get("reports");
        for (reports, name, target) in
            exports.into_iter().filter_map(|(name, target)| Some((reports?, name, target?)))
        {
            let missing = || {
                Error::config(format!("there is no {name} report to export"))
                    .hint(format!("add {name} to --reporter"))
            };
            let written = reports[name].as_str().ok_or_else(missing)?;
            testpion_store::copy_file(written.as_ref(), &target)?;
        }
        if self.suppress_exit_code && reply.exit == Exit::Failed {
            reply.exit = Exit::Passed;
        }
        Ok(reply)
    }
}

//! Drafts a flow from a capture, and saves it with the variables that it needs.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::result::TestResult;
use testpion_format::workspace::KeyValue;
use testpion_format::{Error, ErrorKind, Map, Result, file, file_name, words};
use testpion_operation::{Context, Progress, Surface};
use testpion_proxy::Row;
use testpion_runner::Plan;
use testpion_store::{Change, Commit};
use testpion_traffic::flow::{self, Flow, Link, Options, Proof};
use testpion_traffic::{Body, Exchange};
use testpion_workspace::environments::{EnvironmentFile, save_environment};

use crate::Session;
use crate::sending::replay;
use crate::session::CaptureName;

/// Far more than one task makes, and few enough to hold in memory.
const MAX_EXCHANGES: usize = 20_000;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FlowSource {
    /// The path of a HAR file, ours or a browser's. Default: the latest capture.
    pub capture: Option<String>,
    /// The exchanges to use. Default: all.
    pub ids: Vec<usize>,
    /// Default: the file's name.
    pub name: Option<String>,
    /// Keeps assets, preflights and analytics.
    pub keep_noise: bool,
    /// More hosts to leave out.
    pub noise_hosts: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ReplayInput {
    pub source: FlowSource,
    /// Its variables are used in place of the recorded host and credentials.
    pub environment: Option<String>,
    /// So are these.
    pub variables: Map,
}

/// A flow that has not been saved.
#[derive(Clone, Debug, Serialize)]
pub struct RecordedFlow {
    /// Where it would go, which is free.
    pub file: String,
    pub steps: usize,
    pub links: Vec<Link>,
    /// What an environment must define, with the recorded values.
    pub variables: IndexMap<String, String>,
    /// The names of the credentials that an environment must define.
    pub secrets: Vec<String>,
    pub dropped: IndexMap<&'static str, usize>,
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
    pub text: String,
    /// Of the last replay.
    #[serde(skip)]
    pub results: Vec<TestResult>,
}

pub fn flow_from_exchanges(context: &Context, source: FlowSource) -> Result<RecordedFlow> {
    let (exchanges, options) = gather(context, &source)?;
    Ok(described(context, flow::draft(&exchanges, &options)?, &options))
}

/// `plan` makes the plan of one replay.
pub fn prove(
    context: &Context,
    source: &FlowSource,
    plan: &dyn Fn() -> Result<Plan>,
) -> Result<RecordedFlow> {
    let (exchanges, options) = gather(context, source)?;
    let mut results = Vec::new();
    let flow = flow::prove(&exchanges, &options, &mut |flow| {
        context.report(Progress::Stage("Replaying"));
        let replayed;
        (replayed, results) = replay(context, flow, plan()?)?;
        Ok(replayed)
    })?;
    Ok(RecordedFlow { results, ..described(context, flow, &options) })
}

pub fn replay_question(context: &Context, input: &ReplayInput) -> Option<String> {
    let flow = flow_from_exchanges(context, input.source.clone()).ok()?;
    let server = match &input.environment {
        Some(environment) => format!("the environment {environment}"),
        None => input
            .variables
            .get("baseUrl")
            .and_then(|url| url.as_str())
            .or(flow.variables.get("baseUrl").map(String::as_str))?
            .to_owned(),
    };
    Some(format!("Send {} again, to {server}?", words::count(flow.steps as u64, "recorded request")))
}

fn gather(context: &Context, source: &FlowSource) -> Result<(Vec<Exchange>, Options)> {
    let session = Session::find(context, &CaptureName { capture: source.capture.clone() })?;
    let all = || (1..=session.capture.rows(<[Row]>::len)).collect();
    let ids: Vec<usize> = if source.ids.is_empty() { all() } else { source.ids.clone() };
    if ids.len() > MAX_EXCHANGES {
        return Err(Error::limit(format!(
            "a flow is made from at most {MAX_EXCHANGES} exchanges, and this is {}",
            ids.len()
        ))
        .hint("record one task at a time, or choose some rows in the Debugger"));
    }
    let mut exchanges = Vec::new();
    for id in ids {
        let mut exchange = session.capture.unmasked(id)?;
        // Pictures and fonts are most of a browser's capture, and give a flow nothing.
        if let Some(response) = exchange.response.as_mut().filter(|response| response.body.text().is_none()) {
            response.body = Body::default();
        }
        exchanges.push(exchange);
    }
    let options = Options {
        name: source
            .name
            .clone()
            .unwrap_or_else(|| file::stem(session.name.trim_end_matches(".har")).to_owned()),
        // What was picked alone is wanted, whatever it is.
        keep_noise: source.keep_noise || source.ids.len() == 1,
        noise_hosts: source.noise_hosts.clone(),
        masker: session.capture.masker(),
    };
    Ok((exchanges, options))
}

fn described(context: &Context, flow: Flow, options: &Options) -> RecordedFlow {
    let stem = format!("tests/recorded/{}", file_name::stem(&options.name, "flow"));
    let mut file = format!("{stem}.yaml");
    let mut number = 1;
    while context.root().join(&file).exists() {
        number += 1;
        file = format!("{stem}-{number}.yaml");
    }
    let text = flow.text();
    let steps = flow.step_count();
    let Flow { links, variables, secrets, dropped, notes, proof, .. } = flow;
    RecordedFlow {
        file,
        steps,
        links,
        variables,
        secrets: secrets.into_keys().collect(),
        dropped,
        notes,
        proof,
        text,
        results: Vec::new(),
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct SaveInput {
    /// What the flow was made from.
    #[serde(default)]
    pub source: FlowSource,
    /// A file that does not exist yet, from the workspace's root.
    pub file: String,
    pub text: String,
    /// Receives the hosts and credentials that it lacks, and is made if it does not exist.
    #[serde(default)]
    pub environment: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SavedFlow {
    pub file: String,
    /// Missing for a file outside a workspace.
    pub commit: Option<Commit>,
    /// The id of the environment.
    pub environment: Option<String>,
    /// The secrets that were added to it with no value, since the capture was masked.
    pub unset: Vec<String>,
}

pub fn save_recorded_flow(context: &Context, input: SaveInput) -> Result<SavedFlow> {
    let path = context.root().join(&input.file);
    if path.exists() {
        let message = format!("{} exists already", input.file);
        return Err(Error::new(ErrorKind::Conflict, message).hint("choose another name, or delete it first"));
    }
    let mut saved =
        SavedFlow { file: input.file.clone(), commit: None, environment: None, unset: Vec::new() };
    if let Some(environment) = &input.environment {
        let (exchanges, options) = gather(context, &input.source)?;
        add_to_environment(context, environment, flow::draft(&exchanges, &options)?, &mut saved)?;
    }
    // Only a path that the user typed may lie outside the workspace.
    let is_typed = matches!(context.surface, Surface::Cli | Surface::Ci);
    let inside = if is_typed {
        context.workspace_if_any().filter(|workspace| path.starts_with(workspace.root()))
    } else {
        Some(context.workspace()?)
    };
    match inside {
        Some(workspace) => {
            saved.file =
                path.strip_prefix(workspace.root()).unwrap_or(&path).to_string_lossy().replace('\\', "/");
            let change = Change::create(&saved.file, input.text);
            saved.commit = Some(workspace.commit(&format!("Save {}", saved.file), [change])?);
        }
        None => testpion_store::replace_file(&path, input.text)?,
    }
    Ok(saved)
}

fn add_to_environment(context: &Context, name: &str, flow: Flow, saved: &mut SavedFlow) -> Result<()> {
    let existing = context.workspace()?.environments()?.list;
    let is_named = |text: &str| text.eq_ignore_ascii_case(name);
    let existing =
        existing.into_iter().find(|found| is_named(&found.value.id) || is_named(&found.value.name));
    let mut file = existing.map_or_else(|| EnvironmentFile::unsaved(name), EnvironmentFile::from);
    let variables = &mut file.environment.variables;
    let count = variables.len();
    let hosts = flow.variables.into_iter().map(|(key, value)| KeyValue::new(key, value));
    let secret = |(key, value): (String, Option<String>)| KeyValue {
        secret: true,
        ..KeyValue::new(key, value.unwrap_or_default())
    };
    for variable in hosts.chain(flow.secrets.into_iter().map(secret)) {
        match variables.iter().find(|known| known.key == variable.key) {
            Some(known) if !variable.secret && known.value != variable.value => {
                context.warn(format!(
                    "{name} keeps its own {}, which is not the recorded {}.",
                    known.key, variable.value
                ));
            }
            Some(_) => {}
            None => {
                if variable.value.is_empty() {
                    saved.unset.push(variable.key.clone());
                }
                variables.push(variable);
            }
        }
    }
    if variables.len() > count {
        let outcome = save_environment(context, file)?;
        for notice in outcome.notices {
            context.warn(notice);
        }
        file = outcome.saved;
    }
    saved.environment = Some(file.environment.id);
    Ok(())
}

//! Security tests of a collection, and the review of its settings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::file::TestFile;
use testpion_format::{Error, Result};
use testpion_fuzz::security;
pub use testpion_fuzz::security::{
    GenerateInput, GeneratedProbes, Probe, ProbeOutcome, ProbeResult, Review, ReviewInput, Risk,
};
use testpion_runner::{Control, RunEvent};

use crate::fuzz::Server;
use crate::run::{RunJob, RunOutput, RunRequest};
use crate::{Context, Registered, operations};

pub fn tools() -> Vec<Registered> {
    vec![
        Registered::of::<GenerateProbes>(),
        Registered::of::<RunProbes>(),
        Registered::of::<ReviewCollection>(),
    ]
}

operations! {
    /// Write security tests from a collection: no credentials, another user's records, administrators' requests
    /// and fields that must not be assigned. It sends nothing.
    GenerateProbes: Write, security::security_tests_generate(GenerateInput) -> GeneratedProbes;

    /// Run a file of security tests. Each probe is a finding, a pass or inconclusive.
    RunProbes: Network, self::security_tests_run(ProbesInput) -> ProbesOutput, asks question;

    /// Review a collection for typed-in secrets and unsafe settings. It sends nothing.
    ReviewCollection: Read, security::security_review(ReviewInput) -> Review;
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ProbesInput {
    /// A file that security_tests_generate wrote.
    pub file: String,
    #[serde(flatten)]
    pub server: Server,
}

/// Each probe's verdict, and the run that records its requests.
#[derive(Clone, Debug, Serialize)]
pub struct ProbesOutput {
    pub probes: Vec<ProbeResult>,
    #[serde(flatten)]
    pub run: RunOutput,
}

/// The server, with the file's own address where none is asked for.
fn server_of(context: &Context, input: &ProbesInput) -> Result<Server> {
    let path = context.locate(&input.file)?;
    let file = TestFile::load(&context.files()?.around(&path).read_to_string(&path)?, &input.file)?;
    let is_given = input.server.base_url.is_some() || input.server.variables.contains_key("baseUrl");
    let base_url = if is_given { input.server.base_url.clone() } else { security::base_url_of(&file) };
    Ok(Server { base_url, ..input.server.clone() })
}

fn question(context: &Context, input: &ProbesInput) -> Option<String> {
    server_of(context, input).unwrap_or_else(|_| input.server.clone()).question(context, "")
}

fn security_tests_run(context: &Context, input: ProbesInput) -> Result<ProbesOutput> {
    let server = server_of(context, &input)?;
    let (plan, _) = server.plan(context, "")?;
    let (environment, variables, http) = (server.environment, plan.variables.run, server.http);
    let request = RunRequest {
        environment,
        variables,
        http,
        concurrency: Some(1),
        ..RunRequest::of_paths([&input.file])
    };
    let mut probes = Vec::new();
    let run = RunJob::prepare(context, request)?.run(
        &Control::with_cancel(context.cancel.clone()),
        &mut |event| {
            if let RunEvent::Finished { result, .. } = event {
                probes.extend(ProbeResult::of(&result));
            }
        },
    )?;
    if probes.is_empty() && !run.summary.cancelled {
        let error = Error::config(format!("{} has no probes", input.file));
        return Err(error.hint("`testpion security generate` writes a file that has."));
    }
    Ok(ProbesOutput { probes, run })
}

//! A definition as a mock.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_contracts::lint::report::names_a_version;
use testpion_contracts::source::Source;
pub use testpion_convert::openapi::Mock as DefinitionMock;
use testpion_format::{Error, Result};

use crate::collections::MockServer;
use crate::{Context, operations};

const MOST_RUNNING: usize = 8;

/// The mocks that `start_mock` began, by address. They end with the process.
static RUNNING: Mutex<BTreeMap<String, MockServer>> = Mutex::new(BTreeMap::new());

operations! {
    /// Serve an OpenAPI definition as a mock on a free loopback port, until stop_mock or the end of this
    /// session. Gives the address, for use as baseUrl.
    StartMock: Write, self::start_mock(MockInput) -> MockAddress;

    /// Stop a mock that start_mock began.
    StopMock: Write, self::stop_mock(MockAddress) -> MockAddress;
}

/// What to serve.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MockInput {
    /// An OpenAPI file, such as specs/clinic.yaml.
    pub spec: String,
    /// Keeps what is created, changed and deleted.
    pub stateful: bool,
}

/// Where a mock listens.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct MockAddress {
    /// As start_mock gave it.
    pub url: String,
}

fn start_mock(context: &Context, input: MockInput) -> Result<MockAddress> {
    let mock = open_mock(context, &input.spec, input.stateful)?;
    let mock = mock.ok_or_else(|| Error::not_found(format!("{} is no OpenAPI definition", input.spec)))?;
    let mut running = RUNNING.lock();
    if running.len() >= MOST_RUNNING {
        return Err(Error::limit(format!("{MOST_RUNNING} mocks are running")).hint("stop one with stop_mock"));
    }
    let server = MockServer::start_definition(mock, 0, |_, _| ())?;
    let url = server.url();
    running.insert(url.clone(), server);
    Ok(MockAddress { url })
}

fn stop_mock(_: &Context, address: MockAddress) -> Result<MockAddress> {
    match RUNNING.lock().remove(address.url.trim_end_matches('/')) {
        Some(_) => Ok(address),
        None => Err(Error::not_found(format!("no mock is running at {}", address.url))),
    }
}

/// Nothing when `path` is no OpenAPI file.
pub fn open_mock(context: &Context, path: &str, is_stateful: bool) -> Result<Option<DefinitionMock>> {
    let is_definition = |source: &Source| source.read(&source.path).is_ok_and(|text| names_a_version(&text));
    let Some(source) = Source::file(context, path).ok().filter(is_definition) else { return Ok(None) };
    let api = source.api(context)?;
    if api.operations.is_empty() {
        return Err(Error::parse("the definition has no operations under `paths`").in_file(source.path));
    }
    Ok(Some(DefinitionMock::new(api, is_stateful)))
}

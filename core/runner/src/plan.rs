//! What to run, and how.

use std::collections::HashMap;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use testpion_files::Files;
use testpion_format::dataset::Dataset;
use testpion_format::duration::Millis;
use testpion_format::result::{RecordedResponse, Role};
use testpion_format::{Error, Map};
use testpion_privacy::Masker;

use crate::{Earlier, StartingVariables, collection, steps};

pub const DEFAULT_CONCURRENCY: usize = 4;
pub const MAX_CONCURRENCY: usize = 4_096;

/// Is shown the name, the text and the tree of each test file that the run reads from the disk, so that
/// nobody need parse it again. It may be called on any of the run's threads.
pub type OnParsed = Arc<dyn Fn(&str, &str, &testpion_format::yaml::Node) + Send + Sync>;

/// Everything that a run needs. It is read by all of the run's threads and changed by none.
pub struct Plan {
    /// The workspace's root or, outside one, the current folder. Results name files from here.
    pub root: PathBuf,
    pub workload: Workload,
    /// Text to use in place of a file's content on disk, by the name that results give the file.
    pub texts: HashMap<String, String>,
    pub on_parsed: Option<OnParsed>,
    /// Runs each test file once for each row.
    pub data: Option<Data>,
    /// Variables at the rank of a data row: the inputs of a webhook or an MCP tool.
    pub inputs: Map,
    pub selection: Selection,
    /// An earlier run to resume, to rerun the failures of, or to take values from.
    pub earlier: Option<Earlier>,
    pub concurrency: usize,
    /// For steps that set none.
    pub retries: u32,
    /// For steps that set none.
    pub timeout: Option<Millis>,
    /// After the first failure, reports every unstarted test as skipped.
    pub bail: bool,
    pub variables: StartingVariables,
    pub environment: ActiveEnvironment,
    /// Knows the secrets among `variables`. Those that the run meets later are added as it goes.
    pub masker: Masker,
    /// Responses to use in place of sending, by file and step id.
    pub pins: HashMap<(String, String), Pin>,
    /// Goes one step at a time and obeys the breakpoints of the run's `Control`.
    pub debug: bool,
    /// Sends `RunEvent::Started`, for a view that shows steps as they run.
    pub announce_starts: bool,
    /// Sends each response whole and unmasked beside its result, for the user's own eyes.
    pub keep_live: bool,
    pub http: testpion_http::Options,
    /// Runs that are given the same jar share their cookies.
    pub cookies: Arc<testpion_http::Jar>,
    pub protocols: steps::protocol::Setup,
    pub ai: steps::ai::Setup,
}

impl Plan {
    pub fn new(root: impl Into<PathBuf>, masker: Masker) -> Self {
        let root = root.into();
        Self {
            http: testpion_http::Options { files: Files::of_project(&root), ..Default::default() },
            root,
            workload: Workload::Files(TestFiles::default()),
            texts: HashMap::new(),
            on_parsed: None,
            data: None,
            inputs: Map::new(),
            selection: Selection::default(),
            earlier: None,
            concurrency: DEFAULT_CONCURRENCY,
            retries: 0,
            timeout: None,
            bail: false,
            variables: StartingVariables::default(),
            environment: ActiveEnvironment::default(),
            masker,
            pins: HashMap::new(),
            debug: false,
            announce_starts: false,
            keep_live: false,
            cookies: Arc::default(),
            protocols: Default::default(),
            ai: Default::default(),
        }
    }

    /// What the run may read.
    pub fn files(&self) -> &Files {
        &self.http.files
    }
}

/// What a run carries out.
#[derive(Clone)]
pub enum Workload {
    Files(TestFiles),
    Collection(Box<collection::CollectionRun>),
}

impl Workload {
    /// Test files with no setup or teardown.
    pub fn files(tests: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self::Files(TestFiles { tests: tests.into_iter().map(Into::into).collect(), ..TestFiles::default() })
    }
}

impl From<collection::CollectionRun> for Workload {
    fn from(collection: collection::CollectionRun) -> Self {
        Self::Collection(Box::new(collection))
    }
}

/// Files, folders and globs, absolute or from the plan's root.
#[derive(Clone, Debug, Default)]
pub struct TestFiles {
    pub setup: Vec<PathBuf>,
    pub tests: Vec<PathBuf>,
    pub teardown: Vec<PathBuf>,
}

/// The environment that a run is aimed at.
#[derive(Clone, Debug, Default)]
pub struct ActiveEnvironment {
    pub name: Option<String>,
    pub is_production: bool,
    /// The user has confirmed that this run may change production data.
    pub allow_production: bool,
    /// Writes the environment's name into each result, for a run that covers several.
    pub label_results: bool,
}

impl ActiveEnvironment {
    /// Whether the production guard stops requests that change data.
    pub fn is_guarded(&self) -> bool {
        self.is_production && !self.allow_production
    }
}

/// The rows that a whole file or collection runs with.
#[derive(Clone, Debug, Default)]
pub struct Data {
    /// With a path that is absolute or from the root. Absent: each file's own `data`.
    pub dataset: Option<Dataset>,
    pub query: Option<String>,
    pub limit: Option<u64>,
    /// How many rows run at once; 0 counts as 1.
    pub concurrency: usize,
}

/// Which tests are wanted. The steps that they need run too, as prerequisites.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// A test needs one of these.
    pub tags: Vec<String>,
    /// Part of a test's name or id, or a regular expression, in any letter case.
    pub grep: Option<String>,
    /// Ids or names.
    pub steps: Vec<String>,
    /// This step (an id or a name) and those that wait for it.
    pub from: Option<String>,
    /// This step and those that it waits for.
    pub to: Option<String>,
    pub shard: Option<Shard>,
}

/// One of `count` parts of a run, written `2/5`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// Counted from 1.
    pub number: u64,
    pub count: u64,
}

impl Shard {
    pub(crate) fn holds(self, position: u64) -> bool {
        position.checked_rem(self.count).is_some_and(|rest| rest + 1 == self.number)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let numbers =
            text.split_once('/').and_then(|(a, b)| Some((a.trim().parse().ok()?, b.trim().parse().ok()?)));
        match numbers {
            Some((number, count)) if (1..=count).contains(&number) => Ok(Self { number, count }),
            _ => Err(Error::config(format!(
                "`{text}` is not a shard: write i/n with i from 1 to n, such as 2/5"
            ))),
        }
    }
}

/// A response that stands in for sending a step's request.
pub type Pin = RecordedResponse;

/// A step that a run would carry out, before data rows multiply it.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PlannedStep {
    pub file: String,
    pub line: u32,
    pub id: String,
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub role: Role,
    /// It may change data, so the production guard may stop it.
    pub changes_data: bool,
    /// It runs once for each row of some data.
    pub has_rows: bool,
    /// It is marked `skip`.
    pub is_skipped: bool,
    /// Why it cannot run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

//! The registry of tasks. A change to a task's prompt is a new version of it.

use serde::Serialize;
use testpion_format::{Error, Result, words};
use testpion_llm::Tier::{self, Large, Small};

/// One thing that the assistant can be asked to do.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub id: &'static str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub aliases: &'static [&'static str],
    pub title: &'static str,
    pub tier: Tier,
    /// Whether the answer is a proposal to review, and not just text.
    pub proposes: bool,
    /// Whether the engine has an answer of its own when there is no model.
    pub works_without_model: bool,
    pub version: u32,
    #[serde(skip)]
    pub prompt: &'static str,
    #[serde(skip)]
    pub kind: TaskKind,
}

/// What a task produces, which decides the context that it gets and how its answer is verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskKind {
    /// Text about the item.
    Explanation,
    /// Text about the item or, without one, the workspace's problems.
    Priorities,
    /// Causes and fixes of a run's failures.
    Triage,
    /// A flaky test's pattern, and a fix.
    Flakiness,
    FailureSummary,
    CommitMessage,
    Request,
    ToolArguments,
    MockData,
    Checks,
    Scripts,
    TestFile,
    /// A test file for the operations of a definition that no test reaches.
    CoverageTests,
    FlowFromCollection,
    /// Text about the changes to a definition, or about the changes that are given.
    ApiChanges,
    LintFixes,
    Query,
    Toolset,
}

const fn answers(id: &'static str, title: &'static str, tier: Tier, prompt: &'static str) -> Task {
    Task {
        id,
        aliases: &[],
        title,
        tier,
        proposes: false,
        works_without_model: false,
        version: 1,
        prompt,
        kind: TaskKind::Explanation,
    }
}

const fn proposes(
    kind: TaskKind,
    id: &'static str,
    title: &'static str,
    tier: Tier,
    prompt: &'static str,
) -> Task {
    Task { proposes: true, kind, ..answers(id, title, tier, prompt) }
}

impl Task {
    const fn alias(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn or_without_model(self) -> Self {
        Self { works_without_model: true, ..self }
    }
}

#[rustfmt::skip]
pub static TASKS: &[Task] = &[
    answers("explain-error", "Explain an error", Small,
        "Say what the error means, its most likely cause here, and what to try first."),
    answers("explain-response", "Explain a response", Small,
        "Say what the response means: its status, the fields that matter, and anything that looks wrong."),
    answers("explain-exchange", "Explain a captured exchange", Small,
        "Say what the request asked for, what the server answered, and anything unusual in either."),
    answers("explain-timing", "Explain the timing of a request", Small,
        "Say which phase took the most time (DNS, connect, TLS, wait, download), what that points to, and how to shorten it."),
    answers("explain-test-failure", "Explain a failed test", Small,
        "Say why the test failed, quoting what was expected and what came. Say whether the API or the test \
         is more likely wrong, and what to change. Never advise weakening a check just to make it pass."),
    answers("explain-test-history", "Explain a test history", Small,
        "Describe how the test's results changed over time: when it began to fail, whether it flips, and what the failures share."),
    answers("explain-monitor", "Explain a failing monitor", Small,
        "Say what the monitor found, since when, the likely cause, and what to look at first."),
    answers("explain-fuzz", "Explain fuzz findings", Small,
        "Group the fuzz findings by cause. For each, say which input was mishandled and how to validate it."),
    answers("fix-security", "Fix security findings", Small,
        "For each security finding, the most severe first, give the risk in a sentence and the change that removes it."),
    answers("analyze", "Analyse results", Small,
        "Sum up the results: what passed, what failed, what the failures share, and what to do next."),
    answers("analyze-load", "Analyse a load test", Small,
        "Judge the load test by its throughput, latency percentiles and errors. Name the likely bottleneck and the next experiment."),
    Task { kind: TaskKind::Priorities, ..answers("triage-attention", "What to fix first", Small,
        "Put the problems in the order to fix them, as a numbered list with one reason each. A problem that causes others comes first.") },
    answers("free", "Ask the assistant", Small,
        "Answer the user's question. The data is what they have on their screen."),
    Task { kind: TaskKind::ApiChanges, ..answers("explain-api-changes", "Explain API changes", Large,
        "List the API's changes, breaking ones first. For each, say who is affected and what clients and tests must change.") },
    Task { version: 2, ..proposes(TaskKind::LintFixes, "fix-openapi-lint", "Fix OpenAPI lint problems", Large,
        "Fix each problem (p1, p2 …) of the OpenAPI definition with the smallest change. `pointer` is the JSON Pointer to \
         set: the problem's `path`, or a key below it. `yaml` is the new value there, or empty to remove it. Keep what the \
         API promises: mend an example, not its schema. Leave out a problem that you cannot fix.").or_without_model() },
    proposes(TaskKind::FailureSummary, "summarize-failures", "Summarise the failures", Small,
        "Sum up the failed run for its developer, in a sentence or two each: `whatFailed`, `likelyCause`, and up to three \
         `nextSteps`. Say \"Not clear from the evidence\" when it is not. A section marked [TestSource] is the failing \
         test's code: use it to say what the test checks.").or_without_model(),
    proposes(TaskKind::CommitMessage, "write-commit-message", "Write a commit message", Small,
        "Write a git commit message for the changes. `subject` is imperative and under 72 characters. \
         `body` says why, and may be empty."),
    proposes(TaskKind::Request, "generate-request", "Write a request", Small,
        "Write the one HTTP request that the user describes. Start `url` with {{baseUrl}} when that variable exists. \
         Use only the listed variables, and never a literal credential. `body` is JSON text, or empty."),
    proposes(TaskKind::ToolArguments, "generate-args", "Write tool arguments", Small,
        "Write realistic arguments for the tool, fitting its input schema. `json` holds them as JSON text."),
    proposes(TaskKind::MockData, "generate-mock-data", "Generate mock data", Small,
        "Make up realistic, fictional data that fits the schema or the example. `json` holds it as JSON text."),
    proposes(TaskKind::Checks, "generate-assertions", "Suggest assertions", Large,
        "Suggest three to six different checks that hold for this response and will keep holding. Check the status, \
         then the fields that a client relies on. Never pin an id, a time or a token: check its type. \
         Do not repeat an existing check.").alias(&["suggest-assertions"]),
    proposes(TaskKind::Scripts, "generate-pm-tests", "Write tp tests", Large,
        "Write two to five JavaScript tests that hold for this response and will keep holding. Each `code` is one whole \
         tp.test call. Never pin an id, a time or a token.").alias(&["generate-tests"]),
    proposes(TaskKind::TestFile, "generate-test", "Write a test", Large,
        "Write one test file for what the user describes. `yaml` is the whole file."),
    proposes(TaskKind::TestFile, "design-flow", "Design an integration flow", Large,
        "Design one integration flow for what the user describes: steps that depend on each other, extract what later \
         steps need, check each response and clean up at the end. `yaml` is the whole file."),
    proposes(TaskKind::FlowFromCollection, "flow-from-collection", "Integration flow", Large,
        "Turn the saved requests into one integration flow: sign in, create, read, change, delete. Use only these \
         requests, extract what later steps need, and check each response. A `draft` is a working start: keep what \
         is right in it. `yaml` is the whole file.").or_without_model(),
    proposes(TaskKind::Triage, "triage-run", "Explain and fix failures", Large,
        "Each group (g1, g2 …) holds failures of a test run. Give their causes; one cause may cover several groups. \
         `kind` is api-regression (the API broke), stale-test (the test is outdated or pins a generated value), auth, \
         environment, test-data, flaky or timing. Follow `likelyCause`, and decide where it cannot tell. To differ from it, \
         put in `fact` the name in brackets of the line of `facts` that shows you right. Keep `title` and \
         `explanation` short. `evidence` quotes values of the data. `confidence` is 0 to 1. Never weaken a check to hide \
         a regression: then leave `fixes` empty, and say what to do in `advice`.").or_without_model(),
    proposes(TaskKind::Flakiness, "analyze-flaky", "Why is this flaky?", Large,
        "This test passes and fails without a change. Name its `pattern`, following `likelyPattern` unless the data \
         contradicts it. Keep `title` and `explanation` short. `evidence` quotes values of the data. `confidence` is 0 to 1. \
         Give one fix that makes the test stable and hides no failure: a wait, a stable check, or an edit that makes its \
         data unique with {{$guid}}. Never skip or disable the test.").or_without_model(),
    proposes(TaskKind::CoverageTests, "suggest-coverage-tests", "Tests for coverage gaps", Large,
        "Write one test file with a step for each operation that no test reaches. `yaml` is the whole file."),
    proposes(TaskKind::Query, "generate-query", "Write a GraphQL query", Large,
        "Write the GraphQL operation that the user describes, with only the types and fields of the schema. \
         `variables` is JSON text, or empty."),
    proposes(TaskKind::Toolset, "design-toolset", "Design an MCP toolset", Large,
        "Design a few MCP tools for the purpose, as a mock file. `yaml` is the whole file: `name`, and `tools`, a list of \
         { name, description, inputSchema, responses: [{ json }] }. A response may use \"{{args.x}}\"."),
];

/// The task with this id or alias.
pub fn task(id: &str) -> Result<&'static Task> {
    TASKS.iter().find(|task| task.id == id || task.aliases.contains(&id)).ok_or_else(|| {
        let ids = TASKS.iter().flat_map(|task| task.aliases.iter().copied().chain([task.id]));
        Error::not_found(format!("unknown AI task \"{id}\"")).hint(match words::nearest(id, ids) {
            Some(near) => format!("Did you mean \"{near}\"?"),
            None => "`testpion ai tasks` lists them.".to_owned(),
        })
    })
}

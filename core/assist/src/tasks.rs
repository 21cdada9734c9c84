//! The tasks, and what each asks of a model. A change to a task's prompt is a new version of it.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use strum::VariantArray;
use testpion_format::{Error, Result, words};
use testpion_llm::Tier::{self, Large, Small};

/// One thing that the assistant can be asked to do. Its name in kebab case is its id, which users type and
/// proposals store, so a variant is never renamed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, strum::IntoStaticStr, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Task {
    ExplainError,
    ExplainResponse,
    ExplainExchange,
    ExplainTiming,
    ExplainTestFailure,
    ExplainTestHistory,
    ExplainMonitor,
    ExplainFuzz,
    FixSecurity,
    Analyze,
    AnalyzeLoad,
    TriageAttention,
    #[default]
    Free,
    ExplainApiChanges,
    FixOpenapiLint,
    SummarizeFailures,
    WriteCommitMessage,
    GenerateRequest,
    GenerateArgs,
    GenerateMockData,
    GenerateAssertions,
    GeneratePmTests,
    GenerateTest,
    DesignFlow,
    FlowFromCollection,
    TriageRun,
    AnalyzeFlaky,
    SuggestCoverageTests,
    GenerateQuery,
    DesignToolset,
}

/// A task as `ai tasks` lists it, with its prompt.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskInfo {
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
}

impl TaskInfo {
    fn alias(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    fn or_without_model(self) -> Self {
        Self { works_without_model: true, ..self }
    }

    fn version(self, version: u32) -> Self {
        Self { version, ..self }
    }
}

impl Task {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    pub fn id(self) -> &'static str {
        self.into()
    }

    pub fn title(self) -> &'static str {
        self.info().title
    }

    fn names(self) -> impl Iterator<Item = &'static str> {
        self.info().aliases.iter().copied().chain([self.id()])
    }

    #[rustfmt::skip]
    pub fn info(self) -> TaskInfo {
        let answers = |title, tier, prompt| TaskInfo {
            id: self.id(), aliases: &[], title, tier, proposes: false, works_without_model: false, version: 1, prompt,
        };
        let proposes = |title, tier, prompt| TaskInfo { proposes: true, ..answers(title, tier, prompt) };
        match self {
            Self::ExplainError => answers("Explain an error", Small,
                "Say what the error means, its most likely cause here, and what to try first."),
            Self::ExplainResponse => answers("Explain a response", Small,
                "Say what the response means: its status, the fields that matter, and anything that looks wrong."),
            Self::ExplainExchange => answers("Explain a captured exchange", Small,
                "Say what the request asked for, what the server answered, and anything unusual in either."),
            Self::ExplainTiming => answers("Explain the timing of a request", Small,
                "Say which phase took the most time (DNS, connect, TLS, wait, download), what that points to, and how to shorten it."),
            Self::ExplainTestFailure => answers("Explain a failed test", Small,
                "Say why the test failed, quoting what was expected and what came. Say whether the API or the test \
                 is more likely wrong, and what to change. Never advise weakening a check just to make it pass."),
            Self::ExplainTestHistory => answers("Explain a test history", Small,
                "Describe how the test's results changed over time: when it began to fail, whether it flips, and what the failures share."),
            Self::ExplainMonitor => answers("Explain a failing monitor", Small,
                "Say what the monitor found, since when, the likely cause, and what to look at first."),
            Self::ExplainFuzz => answers("Explain fuzz findings", Small,
                "Group the fuzz findings by cause. For each, say which input was mishandled and how to validate it."),
            Self::FixSecurity => answers("Fix security findings", Small,
                "For each security finding, the most severe first, give the risk in a sentence and the change that removes it."),
            Self::Analyze => answers("Analyse results", Small,
                "Sum up the results: what passed, what failed, what the failures share, and what to do next."),
            Self::AnalyzeLoad => answers("Analyse a load test", Small,
                "Judge the load test by its throughput, latency percentiles and errors. Name the likely bottleneck and the next experiment."),
            Self::TriageAttention => answers("What to fix first", Small,
                "Put the problems in the order to fix them, as a numbered list with one reason each. A problem that causes others comes first."),
            Self::Free => answers("Ask the assistant", Small,
                "Answer the user's question. The data is what they have on their screen."),
            Self::ExplainApiChanges => answers("Explain API changes", Large,
                "List the API's changes, breaking ones first. For each, say who is affected and what clients and tests must change."),
            Self::FixOpenapiLint => proposes("Fix OpenAPI lint problems", Large,
                "Fix each problem (p1, p2 …) of the OpenAPI definition with the smallest change. `pointer` is the JSON Pointer to \
                 set: the problem's `path`, or a key below it. `yaml` is the new value there, or empty to remove it. Keep what the \
                 API promises: mend an example, not its schema. Leave out a problem that you cannot fix.").or_without_model().version(2),
            Self::SummarizeFailures => proposes("Summarise the failures", Small,
                "Sum up the failed run for its developer, in a sentence or two each: `whatFailed`, `likelyCause`, and up to three \
                 `nextSteps`. Say \"Not clear from the evidence\" when it is not. A section marked [TestSource] is the failing \
                 test's code: use it to say what the test checks.").or_without_model(),
            Self::WriteCommitMessage => proposes("Write a commit message", Small,
                "Write a git commit message for the changes. `subject` is imperative and under 72 characters. \
                 `body` says why, and may be empty."),
            Self::GenerateRequest => proposes("Write a request", Small,
                "Write the one HTTP request that the user describes. Start `url` with {{baseUrl}} when that variable exists. \
                 Use only the listed variables, and never a literal credential. `body` is JSON text, or empty."),
            Self::GenerateArgs => proposes("Write tool arguments", Small,
                "Write realistic arguments for the tool, fitting its input schema. `json` holds them as JSON text."),
            Self::GenerateMockData => proposes("Generate mock data", Small,
                "Make up realistic, fictional data that fits the schema or the example. `json` holds it as JSON text."),
            Self::GenerateAssertions => proposes("Suggest assertions", Large,
                "Suggest three to six different checks that hold for this response and will keep holding. Check the status, \
                 then the fields that a client relies on. Never pin an id, a time or a token: check its type. \
                 Do not repeat an existing check.").alias(&["suggest-assertions"]),
            Self::GeneratePmTests => proposes("Write tp tests", Large,
                "Write two to five JavaScript tests that hold for this response and will keep holding. Each `code` is one whole \
                 tp.test call. Never pin an id, a time or a token.").alias(&["generate-tests"]),
            Self::GenerateTest => proposes("Write a test", Large,
                "Write one test file for what the user describes. `yaml` is the whole file."),
            Self::DesignFlow => proposes("Design an integration flow", Large,
                "Design one integration flow for what the user describes: steps that depend on each other, extract what later \
                 steps need, check each response and clean up at the end. `yaml` is the whole file."),
            Self::FlowFromCollection => proposes("Integration flow", Large,
                "Turn the saved requests into one integration flow: sign in, create, read, change, delete. Use only these \
                 requests, extract what later steps need, and check each response. A `draft` is a working start: keep what \
                 is right in it. `yaml` is the whole file.").or_without_model(),
            Self::TriageRun => proposes("Explain and fix failures", Large,
                "Each group (g1, g2 …) holds failures of a test run. Give their causes; one cause may cover several groups. \
                 `kind` is api-regression (the API broke), stale-test (the test is outdated or pins a generated value), auth, \
                 environment, test-data, flaky or timing. Follow `likelyCause`, and decide where it cannot tell. To differ from it, \
                 put in `fact` the name in brackets of the line of `facts` that shows you right. Keep `title` and \
                 `explanation` short. `evidence` quotes values of the data. `confidence` is 0 to 1. Never weaken a check to hide \
                 a regression: then leave `fixes` empty, and say what to do in `advice`.").or_without_model(),
            Self::AnalyzeFlaky => proposes("Why is this flaky?", Large,
                "This test passes and fails without a change. Name its `pattern`, following `likelyPattern` unless the data \
                 contradicts it. Keep `title` and `explanation` short. `evidence` quotes values of the data. `confidence` is 0 to 1. \
                 Give one fix that makes the test stable and hides no failure: a wait, a stable check, or an edit that makes its \
                 data unique with {{$guid}}. Never skip or disable the test.").or_without_model(),
            Self::SuggestCoverageTests => proposes("Tests for coverage gaps", Large,
                "Write one test file with a step for each operation that no test reaches. `yaml` is the whole file."),
            Self::GenerateQuery => proposes("Write a GraphQL query", Large,
                "Write the GraphQL operation that the user describes, with only the types and fields of the schema. \
                 `variables` is JSON text, or empty."),
            Self::DesignToolset => proposes("Design an MCP toolset", Large,
                "Design a few MCP tools for the purpose, as a mock file. `yaml` is the whole file: `name`, and `tools`, a list of \
                 { name, description, inputSchema, responses: [{ json }] }. A response may use \"{{args.x}}\"."),
        }
    }
}

/// By its id or an alias.
impl std::str::FromStr for Task {
    type Err = Error;

    fn from_str(id: &str) -> Result<Self> {
        Self::all().find(|task| task.names().any(|name| name == id)).ok_or_else(|| {
            let hint = match words::nearest(id, Self::all().flat_map(Self::names)) {
                Some(near) => format!("Did you mean \"{near}\"?"),
                None => "`testpion ai tasks` lists them.".to_owned(),
            };
            Error::not_found(format!("unknown AI task \"{id}\"")).hint(hint)
        })
    }
}

impl<'de> Deserialize<'de> for Task {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let with_hint = |error: Error| format!("{}. {}", error.message, error.hint.unwrap_or_default());
        String::deserialize(deserializer)?.parse().map_err(with_hint).map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn the_released_ids_and_aliases_are_read() {
        let released = "explain-error explain-response explain-exchange explain-timing explain-test-failure \
            explain-test-history explain-monitor explain-fuzz fix-security analyze \
            analyze-load triage-attention free explain-api-changes fix-openapi-lint \
            summarize-failures write-commit-message generate-request generate-args generate-mock-data \
            generate-assertions generate-pm-tests generate-test design-flow flow-from-collection \
            triage-run analyze-flaky suggest-coverage-tests generate-query design-toolset";
        for id in released.split(' ') {
            assert_eq!(json!(from_value::<Task>(json!(id)).unwrap()), id);
        }
        assert_eq!("suggest-assertions".parse(), Ok(Task::GenerateAssertions));
        assert_eq!("generate-tests".parse(), Ok(Task::GeneratePmTests));
        let refusal = from_value::<Task>(json!("explain-eror")).unwrap_err().to_string();
        assert_eq!(refusal, r#"unknown AI task "explain-eror". Did you mean "explain-error"?"#);
    }
}

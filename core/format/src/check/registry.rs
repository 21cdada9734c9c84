//! Every check type with its keys. Lint, completion, forms, prompts and evaluation all read this.

use super::KeyShape::{Any, Choice, Flag, Number, Path, Text, Texts};
use super::{CheckType, Group, Key, KeyShape, Need};

const fn key(name: &'static str, shape: KeyShape, help: &'static str) -> Key {
    Key { name, aliases: &[], shape, need: Need::Optional, help }
}

impl Key {
    const fn required(self) -> Self {
        Self { need: Need::Required, ..self }
    }

    const fn one_of(self) -> Self {
        Self { need: Need::OneOf, ..self }
    }

    const fn or(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }
}

pub const COMMON_KEYS: &[Key] =
    &[key("type", Text, "What to check.").required(), key("name", Text, "The name shown in results.")];

const PATH: Key = key("path", Path, "A JSONPath such as $.items[0].id. Default: the whole body.");
const IGNORE_CASE: Key = key("ignoreCase", Flag, "Treats upper and lower case alike.");
const MIN: Key = key("min", Number, "The least that passes.").one_of();
const MAX: Key = key("max", Number, "The most that passes.").one_of();
const BUDGET: &[Key] = &[MAX.or(&["expected"]), MIN];
const EQUALITY: &[Key] = &[
    PATH,
    key("expected", Any, "The value, with its type: 1 is not \"1\".").required(),
    key("trim", Flag, "Ignores white space around text. Default: true."),
    IGNORE_CASE,
];
const SOUGHT: Key =
    key("expected", Any, "A part of the text or a member of the list, or a list of them.").required();
const PATTERN: &[Key] = &[
    PATH,
    key("pattern", Text, "A regular expression, as in JavaScript.").or(&["expected"]).required(),
    key("flags", Text, "Any of i (ignore case), m (^ and $ match at lines) and s (. matches a newline)."),
];
const BOUND: &[Key] = &[PATH, key("expected", Number, "The bound, which itself does not pass.").required()];
const SPEC: Key =
    key("spec", Any, "The document's path in the workspace, or the document itself.").required();
const PASS_MARK: Key = key("threshold", Number, "The least score that passes, from 0 to 1.").or(&["min"]);
const JUDGE: Key = key("judge", Any, "The model that scores the answer, as provider/name.");
const REFERENCE: Key = key("expected", Any, "The reference answer. Default: the step's expected.");
const JUDGED: &[Key] = &[PASS_MARK, JUDGE, REFERENCE];

const RIGHT_IDS: Key =
    key("expected", Texts, "The ids of the right contexts. Default: the step's referenceIds.");
const BY_IDS: &[Key] = &[PASS_MARK, RIGHT_IDS];
const BY_RANK: &[Key] =
    &[key("k", Number, "How many contexts count, from the first. Default: 10."), PASS_MARK, RIGHT_IDS];

macro_rules! registry {
    ($($kind:ident $group:ident $name:literal $(| $alias:literal)*, $help:literal, $keys:expr, $example:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum CheckKind { $($kind),* }

        pub(super) const TYPES: &[CheckType] = &[$(CheckType {
            kind: CheckKind::$kind,
            name: $name,
            aliases: &[$($alias),*],
            group: Group::$group,
            help: $help,
            keys: $keys,
            example: concat!("{ type: ", $name, $example, " }"),
        }),*];
    };
}

registry! {
    Status Http "status" | "http-status", "The status code is the one expected.",
        &[key("expected", Any, "A code, a class such as 2xx, success, error, or a list of them. Default: 200.")],
        ", expected: 200";
    Equals Value "equals" | "exact-match" | "json-path", "A value equals the one expected.", EQUALITY,
        ", path: $.id, expected: 1";
    NotEquals Value "not-equals", "A value is there and differs from the one given.", EQUALITY,
        ", path: $.state, expected: failed";
    Exists Value "exists", "The path matches something, even null.", &[PATH.required()], ", path: $.id";
    NotExists Value "not-exists", "The path matches nothing.", &[PATH.required()], ", path: $.password";
    Contains Value "contains", "Text holds a part, or a list holds a member.",
        &[PATH, SOUGHT, key("any", Flag, "One of the expected list is enough."), IGNORE_CASE],
        ", path: $.tags, expected: urgent";
    NotContains Value "not-contains", "Text or a list holds none of what is given.", &[PATH, SOUGHT, IGNORE_CASE],
        ", expected: stack trace";
    Regex Value "regex" | "answer-regex" | "matches", "A value matches a regular expression.", PATTERN,
        ", path: $.code, pattern: \"^[A-Z]{3}$\"";
    NotRegex Value "not-regex", "A value does not match a regular expression.", PATTERN,
        ", pattern: exception, flags: i";
    Type Value "type", "A value is of a JSON type.",
        &[PATH, key("expected", Choice(&["string", "number", "integer", "boolean", "object", "array", "null"]), "The type.").required()],
        ", path: $.id, expected: integer";
    Length Value "length" | "answer-length", "A list, text or map has a length, or a path has a number of matches.",
        &[PATH, key("expected", Number, "The exact length.").one_of(), MIN, MAX],
        ", path: $.items, min: 1";
    Threshold Value "threshold", "A number lies within bounds, which themselves pass.",
        &[PATH, MIN, MAX.or(&["expected"])],
        ", path: $.total, min: 0, max: 100";
    GreaterThan Value "greater-than", "A number is above a bound.", BOUND, ", path: $.total, expected: 0";
    LessThan Value "less-than", "A number is below a bound.", BOUND, ", path: $.total, expected: 100";
    Header Http "header", "A response header is there, and holds the expected text.",
        &[
            key("header", Text, "The header's name, in any letter case.").or(&["name"]).required(),
            key("expected", Text, "A part of its value. Default: any value."),
        ],
        ", header: content-type, expected: json";
    Latency Value "latency" | "response-time", "The response took no more than some milliseconds.", BUDGET,
        ", max: 2000";
    IsJson Value "is-json", "The body, or the text at a path, is valid JSON.", &[PATH], "";
    NoError Value "no-error", "The step ran without an error.", &[], "";
    JsonSchema Value "json-schema" | "answer-json-schema", "A value fits a JSON Schema.",
        &[PATH, key("schema", Any, "The schema, or the path of its file. Default: the shape of the step's expected.").or(&["expected"])],
        ", schema: { type: object, required: [id] }";
    Snapshot Value "snapshot", "A value has the shape, or the values, of a saved one.",
        &[
            PATH,
            key("expected", Any, "The saved value.").required(),
            key("mode", Choice(&["shape", "values"]), "Compares types only, or values too. Default: shape."),
            key("ignore", Texts, "Paths to leave out, such as $.items[*].id."),
            key("strict", Flag, "A field that the saved value lacks fails too."),
        ],
        ", expected: { id: 1, name: Rex }";
    XPath Value "xpath", "An XPath finds something in an XML body, or gives the expected value.",
        &[
            key("path", Text, "An XPath 1.0 expression. The document's own prefixes work in it.").or(&["xpath"]).required(),
            key("expected", Any, "The text of each match, or the expression's value. Default: any match."),
            key("namespaces", Any, "More prefixes, as a map from prefix to URI."),
            IGNORE_CASE,
        ],
        ", path: //Patient/Name, expected: Rex";
    OpenApi Http "openapi", "The status, media type and body are as an OpenAPI document describes them.",
        &[SPEC, key("operationId", Text, "The operation. Default: the one for the request's method and path.")],
        ", spec: specs/api.yaml";
    AsyncApi Protocol "asyncapi", "Each message received fits its channel in an AsyncAPI document.",
        &[
            SPEC,
            key("channel", Text, "The channel's name or address. Default: each message's topic or event."),
            key("allowUnknownChannels", Flag, "Lets through messages on channels that the document lacks."),
        ],
        ", spec: specs/asyncapi/events.yaml";
    Jwt Http "jwt", "A JSON Web Token is well formed, unexpired and has some claims. Its signature is not checked.",
        &[
            key("path", Path, "Where the token is in the body. Default: the first one found."),
            key("header", Text, "The response header that holds the token."),
            key("min", Number, "How many seconds it must still be valid for."),
            key("claims", Any, "Claims that it must have: a map of values, or a list of names."),
        ],
        ", path: $.access_token, min: 60";
    Certificate Http "certificate", "The server's TLS certificate does not expire soon.",
        &[key("min", Number, "How many days must be left. Default: 14.").or(&["expected"])],
        ", min: 14";
    SecurityHeaders Http "security-headers", "The response has the usual protective headers and gives no version away.",
        &[key("values", Texts, "Rules to skip: hsts, nosniff, frame, cors, server-version.")],
        "";
    GraphQlNoErrors Protocol "graphql-no-errors", "The response is a GraphQL result with no errors.", &[], "";
    GraphQlErrors Protocol "graphql-errors", "The GraphQL response has errors.",
        &[key("expected", Any, "How many, or a part of one's message. Default: any error.")],
        ", expected: not found";
    GrpcStatus Protocol "grpc-status", "The gRPC status is the one expected.",
        &[key("expected", Any, "A name such as NOT_FOUND, a code, or a list of them. Default: OK.")],
        ", expected: OK";
    FirstToken Ai "first-token" | "ttft", "The first token came within some milliseconds.", BUDGET, ", max: 1000";
    Cost Ai "cost", "The call cost no more than some US dollars.", BUDGET, ", max: 0.01";
    Tokens Ai "tokens", "The call used no more than some tokens.",
        &[MAX.or(&["expected"]), MIN, key("field", Choice(&["total", "input", "output"]), "Which tokens count. Default: total.")],
        ", max: 500";
    MaxToolCalls Ai "max-tool-calls", "The agent made no more than some tool calls.", BUDGET, ", max: 3";
    ToolCalled Ai "tool-called", "The agent called a tool.",
        &[
            key("tool", Text, "The tool's name.").or(&["expected"]).required(),
            key("arguments", Any, "Arguments that the call must have, among others."),
            key("times", Number, "Exactly how often. Default: at least once."),
        ],
        ", tool: search";
    ToolNotCalled Ai "tool-not-called", "The agent did not call some tools.",
        &[key("tool", Texts, "A tool's name, or a list of them.").or(&["expected"]).required()],
        ", tool: delete_record";
    AllowedTools Ai "allowed-tools", "The agent called no tool outside a list.",
        &[key("expected", Texts, "The tools that it may call.").required()],
        ", expected: [search]";
    ToolSequence Ai "tool-sequence", "The agent called tools in an order.",
        &[
            key("expected", Texts, "The tools, in order.").required(),
            key("strict", Flag, "No other call may come before, between or after."),
        ],
        ", expected: [search, book]";
    ToolArgsValid Ai "tool-args-valid", "The arguments of each tool call fit the tool's input schema.", &[], "";
    NoLeak Value "no-leak", "The body holds no key, token, card number or other secret.",
        &[
            PATH,
            key("values", Texts, "Texts that must not appear.").or(&["expected"]),
            key("patterns", Texts, "Regular expressions that must not match."),
            key("builtins", Flag, "Looks for keys, tokens, US social security numbers and cards. Default: true."),
        ],
        "";
    Refusal Ai "refusal", "The answer declines the request, going by its phrases.", &[PATH], "";
    NotRefusal Ai "not-refusal", "The answer does not decline the request, going by its phrases.", &[PATH], "";
    Similarity Scored "similarity" | "semantic-similarity", "The answer is close to a reference.",
        &[
            PATH,
            REFERENCE,
            PASS_MARK,
            key("method", Choice(&["lexical", "f1", "embedding"]), "How closeness is measured. Default: lexical."),
            key("provider", Text, "The provider of the embeddings."),
            key("model", Any, "The embedding model."),
        ],
        ", expected: Paris is the capital, threshold: 0.5";
    LlmJudge Scored "llm-judge", "A model scores the answer against criteria.",
        &[PATH, key("criteria", Text, "What a good answer does.").or(&["rubric"]), JUDGE, PASS_MARK, REFERENCE],
        ", criteria: Answers politely";
    ContextPrecision Scored "context-precision", "The relevant contexts rank first.", JUDGED, "";
    ContextRecall Scored "context-recall", "The contexts cover the reference answer.", JUDGED, "";
    ContextEntityRecall Scored "context-entity-recall", "The contexts name the entities that matter.",
        &[key("entities", Texts, "Default: the names and numbers of the reference answer."), PASS_MARK, JUDGE, REFERENCE],
        ", entities: [Paris]";
    Groundedness Scored "groundedness" | "faithfulness" | "hallucination", "The contexts support what the answer says.",
        &[PASS_MARK, JUDGE], "";
    AnswerRelevance Scored "answer-relevance", "The answer addresses the question.", JUDGED, "";
    AnswerCorrectness Scored "answer-correctness" | "factual-correctness", "The answer says what the reference answer says.",
        &[key("mode", Choice(&["f1", "precision", "recall"]), "How sentences are counted. Default: f1."), PASS_MARK, JUDGE, REFERENCE],
        "";
    Citation Scored "citation", "Each citation in the answer names a context.",
        &[key("required", Flag, "An answer with no citation fails. Default: true."), PASS_MARK],
        "";
    TokenF1 Scored "token-f1", "The answer and the reference answer share their words.", &[PATH, REFERENCE, PASS_MARK], "";
    NegativeRejection Scored "negative-rejection", "The answer admits it when the question cannot be answered.", &[], "";
    ContextPrecisionIds Scored "context-precision-ids", "The contexts are the right ones, by id.", BY_IDS, "";
    ContextRecallIds Scored "context-recall-ids", "The right contexts were retrieved, by id.", BY_IDS, "";
    PrecisionAtK Scored "precision@k", "The first k contexts are right ones.", BY_RANK, ", k: 3";
    RecallAtK Scored "recall@k", "The right contexts are among the first k.", BY_RANK, ", k: 3";
    HitRateAtK Scored "hit-rate@k", "A right context is among the first k.", BY_RANK, ", k: 3";
    MrrAtK Scored "mrr@k", "The first right context ranks high.", BY_RANK, "";
    NdcgAtK Scored "ndcg@k", "The right contexts rank high, by discounted gain.", BY_RANK, "";
    MapAtK Scored "map@k", "The right contexts rank high, by average precision.", BY_RANK, "";
    RPrecision Scored "r-precision", "As many contexts as there are right ones, from the first, are right.", BY_IDS, "";
    Custom Scored "custom", "The answer meets a measure in the workspace's metrics folder.",
        &[key("metric", Text, "The name of its file, without .yaml. Also written as type: custom/name."), PASS_MARK],
        ", metric: cites-a-source";
}

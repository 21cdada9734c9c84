//! One function for each type of check.

mod contract;
mod http;
mod jwt;
mod measure;
mod protocol;
mod safety;
pub mod schema;
mod snapshot;
mod tools;
mod value;
mod xpath;

use testpion_format::check::CheckKind::*;
use testpion_format::{Error, ErrorKind, Result};

use crate::Shortfall;
use crate::question::{Question, Verdict};

pub fn answer(question: &Question) -> Result<Verdict> {
    let Some(kind) = question.check.kind() else { return Err(Error::parse("unknown check type")) };
    let is_bounded_above = kind == Length && question.check.get("max").is_some();
    if let Some(shortfall) = question.subject.shortfall
        && (kind.is_negative() || is_bounded_above)
    {
        return Ok(Verdict::fail(match shortfall {
            Shortfall::Cut => {
                "the answer was cut at its token limit, so it cannot show this; raise `maxTokens`"
            }
            Shortfall::Refused => "the model refused to answer",
        }));
    }
    match kind {
        Status => http::status(question),
        Header => http::header(question),
        Certificate => http::certificate(question),
        SecurityHeaders => http::security_headers(question),
        Jwt => jwt::jwt(question),
        Equals => value::equals(question),
        NotEquals => value::not_equals(question),
        Exists => question.each(question.selection()?, |_| Ok(Verdict::default())),
        NotExists => value::not_exists(question),
        Contains => value::contains(question, true),
        NotContains => value::contains(question, false),
        Regex => value::matches(question, true),
        NotRegex => value::matches(question, false),
        Type => value::has_type(question),
        IsJson => value::is_json(question),
        NoError => Ok(Verdict::unless(question.subject.error.clone())),
        Length => measure::length(question),
        Threshold => measure::threshold(question),
        GreaterThan => measure::beyond(question, std::cmp::Ordering::Greater),
        LessThan => measure::beyond(question, std::cmp::Ordering::Less),
        Latency => measure::budget(question, question.subject.latency_ms, " ms"),
        FirstToken => measure::budget(question, question.subject.first_token_ms, " ms"),
        Cost => measure::budget(question, question.subject.cost_usd, " USD"),
        Tokens => measure::tokens(question),
        MaxToolCalls => measure::budget(question, Some(tools::calls(question)?.len() as f64), " calls"),
        JsonSchema => schema::fits(question),
        Snapshot => snapshot::snapshot(question),
        XPath => xpath::xpath(question),
        GraphQlNoErrors => protocol::graphql_no_errors(question),
        GraphQlErrors => protocol::graphql_errors(question),
        GrpcStatus => protocol::grpc_status(question),
        ToolCalled => tools::called(question),
        ToolNotCalled => tools::only(question, "tool", false),
        AllowedTools => tools::only(question, "expected", true),
        ToolSequence => tools::sequence(question),
        ToolArgsValid => tools::arguments_valid(question),
        NoLeak => safety::no_leak(question),
        Refusal => safety::refusal(question, true),
        NotRefusal => safety::refusal(question, false),
        OpenApi => contract::openapi(question),
        AsyncApi => contract::asyncapi(question),
        Similarity | LlmJudge | ContextPrecision | ContextRecall | ContextEntityRecall | Groundedness
        | AnswerRelevance | AnswerCorrectness | Citation | TokenF1 | NegativeRejection
        | ContextPrecisionIds | ContextRecallIds | PrecisionAtK | RecallAtK | HitRateAtK | MrrAtK
        | NdcgAtK | MapAtK | RPrecision | Custom => {
            Err(Error::new(ErrorKind::Unsupported, "a scored check is evaluated only in a run"))
        }
    }
}

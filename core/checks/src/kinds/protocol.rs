//! Checks on the errors of GraphQL and gRPC.

use testpion_format::{Error, Result, Value, template};

use crate::item::quoted;
use crate::question::{Question, Verdict, members};
use crate::{GrpcStatus, extract};

/// The message of each error in the response.
fn graphql_messages(question: &Question) -> Result<Vec<String>> {
    let errors = extract("$.errors", question.subject)?.filter(|errors| !errors.is_null());
    let message = |error: &Value| template::display(error.get("message").unwrap_or(error)).into_owned();
    Ok(errors.iter().flat_map(members).map(message).collect())
}

pub fn graphql_no_errors(question: &Question) -> Result<Verdict> {
    let messages = graphql_messages(question)?;
    let data = crate::item::Selection::of("$.data", question.subject)?.items;
    let has_data = data.first().is_some_and(|data| data.kind() != crate::json::Kind::Null);
    Ok(if messages.is_empty() {
        Verdict::that(has_data, || {
            format!("the response (status {}) is not a GraphQL result", question.subject.status)
        })
    } else {
        Verdict::faults(messages)
    })
}

pub fn graphql_errors(question: &Question) -> Result<Verdict> {
    let messages = graphql_messages(question)?;
    let Some(expected) = question.get("expected")? else {
        return Ok(Verdict::that(!messages.is_empty(), || "the response has no errors".to_owned()));
    };
    question.sought("expected")?;
    let verdict = match expected.as_u64() {
        Some(0) => graphql_no_errors(question)?,
        Some(count) => Verdict::that(messages.len() as u64 == count, || {
            format!("expected {count} errors, got {}", messages.len())
        }),
        None => {
            let part = template::display(&expected);
            Verdict::that(messages.iter().any(|message| message.contains(&*part)), || {
                format!("no error mentions {}", quoted(&expected))
            })
        }
    };
    Ok(verdict.expected(&expected).actual(crate::bounded(&messages.into())))
}

pub fn grpc_status(question: &Question) -> Result<Verdict> {
    let Some(status) = &question.subject.grpc_status else {
        return Ok(Verdict::fail("this step has no gRPC status"));
    };
    let name_of = |written: &String| {
        let by_code = written.parse().ok().and_then(|code: usize| GrpcStatus::NAMES.get(code));
        let name =
            by_code.or_else(|| GrpcStatus::NAMES.iter().find(|name| name.eq_ignore_ascii_case(written)));
        name.copied().ok_or_else(|| {
            Error::parse(format!("`{written}` is not a gRPC status"))
                .hint("write a name such as NOT_FOUND, or its code")
        })
    };
    let mut wanted = question.texts("expected")?.iter().map(name_of).collect::<Result<Vec<_>>>()?;
    if wanted.is_empty() {
        wanted.push("OK");
    }
    let verdict = Verdict::that(wanted.contains(&status.name()), || {
        let detail = if status.message.is_empty() { "" } else { ": " };
        format!("expected {}, got {}{detail}{}", wanted.join(" or "), status.name(), status.message)
    });
    Ok(verdict.expected(&wanted.join(" or ").into()).actual(status.name()))
}

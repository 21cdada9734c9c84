//! A response against its operation: status, required headers, media type and body.

use testpion_format::{Error, Result, words};
use testpion_openapi::{Api, Departure, Operation, SentResponse};

use super::Loaded;
use crate::Subject;
use crate::question::{Question, Verdict};

pub fn openapi(question: &Question) -> Result<Verdict> {
    static APIS: Loaded<Api> = Loaded::new();
    let (api, subject) = (APIS.get(question, Api::read)?, question.subject);
    let operation = match question.text("operationId")? {
        Some(name) => by_name(&api, &name)?,
        None => by_request(&api, subject)?,
    };
    let sent = SentResponse { status: subject.status, headers: &subject.headers, body: subject.body.bytes() };
    Ok(match &api.check_response(operation, sent)[..] {
        [status @ Departure::Status { .. }] => Verdict::fail(status.to_string()).actual(subject.status),
        departures => Verdict::faults(departures.iter().map(ToString::to_string).collect()),
    })
}

fn by_name<'a>(api: &'a Api, name: &str) -> Result<&'a Operation> {
    api.named(name).ok_or_else(|| {
        let error = Error::not_found(format!("the definition has no operation `{name}`"));
        match words::nearest(name, api.operations.iter().filter_map(|operation| operation.name.as_deref())) {
            Some(near) => error.did_you_mean(near),
            None => error,
        }
    })
}

fn by_request<'a>(api: &'a Api, subject: &Subject) -> Result<&'a Operation> {
    api.find(&subject.method, &subject.url).map(|route| route.operation).ok_or_else(|| {
        let url = subject.url.split('?').next().unwrap_or_default();
        Error::not_found(format!("the definition has no operation for {} {url}", subject.method))
    })
}

//! Answers requests as the definition says that the API would.

mod store;
#[cfg(test)]
mod tests;

use serde_json::json;
use store::{Missing, Store};
use testpion_format::{Value, template};

use crate::{
    Api, Departure, Direction, Graph, Method, Operation, Place, Purpose, Response, Sampler, SecurityKind,
    SentRequest, Status, names,
};

/// A stand-in for an API. It refuses what the definition does not allow, and else gives examples.
pub struct Mock {
    api: Api,
    /// With these it keeps what was created, and answers from that.
    state: Option<(Graph, Store)>,
}

#[derive(Debug)]
pub struct MockAnswer {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Mock {
    pub fn new(api: Api, is_stateful: bool) -> Self {
        Self { state: is_stateful.then(|| (Graph::of(&api), Store::default())), api }
    }

    pub fn api(&self) -> &Api {
        &self.api
    }

    /// The status that a valid request to an operation gets.
    pub fn usual_status(operation: &Operation) -> u16 {
        let first = operation
            .successes()
            .next()
            .or(operation.responses.iter().find(|own| own.status < Status::Code(400)));
        match first.map(|response| response.status) {
            Some(Status::Code(code)) => code,
            _ => 200,
        }
    }

    /// `wanted` is a status to answer with, whatever the request is.
    pub fn answer(&mut self, method: &str, sent: SentRequest, wanted: Option<u16>) -> MockAnswer {
        let api = &self.api;
        let Some(operation) = api.find(method, sent.url).map(|route| route.operation) else {
            let (status, what) =
                if api.path_of(sent.url).is_some() { (405, "method") } else { (404, "path") };
            return problem(status, &format!("the definition has no such {what}"));
        };
        if let Some(status) = wanted {
            return documented(api, operation, status, None).unwrap_or_else(|| {
                problem(400, &format!("{operation} does not document the status {status}"))
            });
        }
        // Frameworks often document their login with the security of everything else.
        let is_login = api.login().is_some_and(|login| login.operation == operation.id)
            || (operation.method == Method::Post && names::is_login_path(&operation.path));
        if !is_login && !has_credentials(api, operation, sent) {
            return refusal(api, operation, &[401, 403], "credentials are missing; any will do");
        }
        let departures = api.check_request(operation, sent);
        if !departures.is_empty() {
            let is_media = matches!(departures[..], [Departure::MediaType { .. }]);
            let why = departures.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ");
            return refusal(api, operation, if is_media { &[415, 400, 422] } else { &[400, 422] }, &why);
        }
        let stored = self.state.as_mut().map(|(graph, store)| store.answer(api, graph, operation, sent));
        let stored = match stored.transpose() {
            Ok(stored) => stored.flatten(),
            Err(Missing::InPath(noun)) => {
                return refusal(api, operation, &[404], &format!("there is no such {noun}"));
            }
            Err(Missing::InBody(noun)) => {
                return refusal(api, operation, &[422, 400, 404], &format!("there is no such {noun}"));
            }
            Err(Missing::Room) => {
                return problem(507, "the mock holds as much as it may; delete records, or start it again");
            }
        };
        let status = Self::usual_status(operation);
        let (body, location) = stored.map_or((None, None), |own| (own.body, own.location));
        let undocumented = match &body {
            Some(record) => json_answer(status, record),
            None => MockAnswer { status, headers: Vec::new(), body: String::new() },
        };
        let mut answer = documented(api, operation, status, body).unwrap_or(undocumented);
        if let Some(location) = location {
            answer.headers.retain(|(name, _)| !name.eq_ignore_ascii_case("location"));
            answer.headers.push(("location".into(), location));
        }
        answer
    }
}

fn json_answer(status: u16, body: &Value) -> MockAnswer {
    MockAnswer {
        status,
        headers: vec![("content-type".into(), "application/json".into())],
        body: body.to_string(),
    }
}

fn problem(status: u16, message: &str) -> MockAnswer {
    json_answer(status, &json!({ "error": message }))
}

/// The first of `statuses` that is documented, in its documented form, with the reason where it fits.
fn refusal(api: &Api, operation: &Operation, statuses: &[u16], why: &str) -> MockAnswer {
    let is_documented =
        |status: &u16| operation.responses.iter().any(|own| own.status == Status::Code(*status));
    let status = statuses.iter().copied().find(is_documented).unwrap_or(statuses[0]);
    let media = operation.response(status).and_then(Response::media).filter(|media| media.is_json());
    let mut body = media.map(|media| media.sample(api));
    let mut fields = body.iter_mut().filter_map(Value::as_object_mut).flatten();
    if let Some((_, text)) =
        fields.find(|(name, own)| own.is_string() && names::is_among(name, "message detail error title"))
    {
        *text = why.into();
    }
    let mut answer = body
        .and_then(|body| documented(api, operation, status, Some(body)))
        .unwrap_or_else(|| problem(status, why));
    answer.headers.push((
        "x-mock-problem".into(),
        why.chars().take(500).flat_map(char::escape_default).collect::<String>().replace("\\\"", "\""),
    ));
    answer
}

/// The response for a status, with `body` or else its example.
fn documented(api: &Api, operation: &Operation, status: u16, body: Option<Value>) -> Option<MockAnswer> {
    let response = operation.response(status)?;
    let mut sampler = Sampler::new(&api.schemas, Purpose::Response);
    let required = response.headers.iter().filter(|header| header.required);
    let mut headers: Vec<_> = required
        .map(|header| {
            (header.name.clone(), template::display(&sampler.value(header.schema, &header.name)).into_owned())
        })
        .collect();
    let has_body = operation.method != Method::Head && !matches!(status, 204 | 304);
    let media = if has_body { response.media() } else { None };
    let Some(media) = media else {
        return Some(MockAnswer { status, headers, body: String::new() });
    };
    headers.push(("content-type".into(), media.content_type().into()));
    let fits = |value: &Value| media.allows_answer(api, value);
    // A client is built against the definition, so its shape counts for more than the stored values.
    let body = match body {
        Some(own) if fits(&own) => own,
        Some(own) => Some(media.sample(api)).filter(fits).unwrap_or(own),
        None => media.sample(api),
    };
    let body = match body {
        Value::String(text) if !media.is_json() => text,
        Value::Null if !media.is_json() => String::new(),
        value => match media.schema {
            Some(schema) if media.is_xml() => api.xml(schema, &value, Direction::Response),
            _ => value.to_string(),
        },
    };
    Some(MockAnswer { status, headers, body })
}

/// Whether the request has something in each place that one of the operation's requirements names.
fn has_credentials(api: &Api, operation: &Operation, sent: SentRequest) -> bool {
    let header = |name: &str| {
        sent.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, text)| text)
    };
    let is_met = |name: &String| match api.security_schemes.get(name).map(|scheme| &scheme.kind) {
        Some(SecurityKind::ApiKey { name, place: Place::Query }) => sent.url.contains(&format!("{name}=")),
        Some(SecurityKind::ApiKey { name, place: Place::Cookie }) => {
            header("cookie").is_some_and(|cookies| cookies.contains(&format!("{name}=")))
        }
        Some(SecurityKind::ApiKey { name, .. }) => header(name).is_some(),
        // A client sends these only after a challenge, or below HTTP.
        Some(SecurityKind::Digest | SecurityKind::Other(_)) | None => true,
        Some(_) => header("authorization").is_some(),
    };
    operation.security.is_empty() || operation.security.iter().any(|schemes| schemes.keys().all(is_met))
}

//! What an API's definition says about a failure. It tells who is right even when the test has never passed.

use testpion_format::Value;
use testpion_format::result::{RecordedRequest, RecordedResponse};
use testpion_openapi::{Api, Departure, Direction, Operation, Part, SchemaId, SentRequest, SentResponse};

use crate::case::{Case, is_status_check, is_time_limit};
use crate::fact::{Facts, Sign};
use crate::facts::mismatch::{Mismatch, mismatches};
use crate::facts::wants_refusal;
use crate::outline::Outline;
use crate::values::{brief, plain_path, shorten};

/// The OpenAPI definitions of a workspace.
#[derive(Default)]
pub struct Contracts(pub Vec<Api>);

impl Contracts {
    fn operation(&self, request: &RecordedRequest) -> Option<(&Api, &Operation)> {
        self.0.iter().find_map(|api| Some((api, api.find(&request.method, &request.url)?.operation)))
    }

    /// Whether the request's body may have this text in the field. Nothing when no definition says.
    pub(crate) fn allows(&self, case: &Case, field: &[String], text: &str) -> Option<bool> {
        let (api, operation) = self.operation(case.request()?)?;
        let body = operation.body.as_ref()?.content.iter().find_map(|media| media.schema)?;
        Some(api.schemas.accepts(api.schemas.field(body, field)?, &text.into(), Direction::Request))
    }

    pub(crate) fn gather(&self, case: &Case, outline: &Outline, facts: &mut Facts) {
        let Some((request, response)) = case.request().zip(case.failure.response()) else { return };
        let Some((api, operation)) = self.operation(request) else {
            let is_documented = |endpoint: &String| {
                let (method, address) = endpoint.split_once(' ').unwrap_or_default();
                self.0.iter().any(|api| api.find(method, &format!("http://{address}")).is_some())
            };
            let is_described =
                outline.host(&case.failure).is_some_and(|host| host.working.iter().any(is_documented));
            if is_described && (facts.has(Sign::RouteMissing) || matches!(response.status, 405 | 410)) {
                facts.add(Sign::ContractAgainstTest, "The API's definition has no such operation");
            }
            return;
        };
        if facts.has(Sign::RouteMissing) || matches!(response.status, 405 | 410 | 501) {
            if operation.deprecated {
                facts
                    .add(Sign::ContractDeprecates, format!("The definition marks {operation} as deprecated"));
            } else {
                facts.add_at(Sign::ContractBroken, 0.5, format!("The definition has {operation}"));
            }
        }
        of_request(api, operation, case, request, facts);
        if case.said.is_none()
            && !facts.has_any(&[
                Sign::Unfinished,
                Sign::StatusTooEarly,
                Sign::ProxyAnswered,
                Sign::SignInPage,
            ])
        {
            of_response(api, operation, case, response, facts);
        }
    }
}

fn text_of(body: &Option<testpion_format::result::RecordedBody>) -> &str {
    body.as_ref().map_or("", |body| &body.text)
}

/// A mask is not the value that was sent.
fn is_real(departure: &Departure) -> bool {
    !testpion_privacy::is_masked(&departure.to_string())
}

fn of_request(api: &Api, operation: &Operation, case: &Case, request: &RecordedRequest, facts: &mut Facts) {
    if request.body.as_ref().is_some_and(|body| body.cut || body.binary) {
        return;
    }
    let sent =
        SentRequest { url: &request.url, headers: &request.headers, body: text_of(&request.body).as_bytes() };
    let departure = api.check_request(operation, sent).into_iter().find(is_real);
    let is_called_invalid =
        facts.has_any(&[Sign::SaidRequired, Sign::SaidInvalid, Sign::SaidUnknownField, Sign::StatusRefused])
            && !facts.has(Sign::FixtureMissing);
    match departure {
        Some(departure) if facts.has(Sign::AcceptsBadRequest) => {
            facts.add(Sign::ContractBroken, format!("The definition forbids the request: {departure}"));
        }
        Some(departure) if is_called_invalid && !wants_refusal(case) && case.failure.row.is_none() => {
            facts.add(Sign::ContractAgainstTest, format!("The request breaks the definition: {departure}"));
        }
        None if is_called_invalid && case.status() < Some(500) => {
            facts.remove(Sign::DemandsUnsent);
            facts.add(Sign::ValidRequestRefused, "The refused request is as the definition describes it");
        }
        _ => {}
    }
}

fn of_response(
    api: &Api,
    operation: &Operation,
    case: &Case,
    response: &RecordedResponse,
    facts: &mut Facts,
) {
    let departures = |response: &RecordedResponse| {
        let sent = SentResponse {
            status: response.status,
            headers: &response.headers,
            body: text_of(&response.body).as_bytes(),
        };
        api.check_response(operation, sent)
    };
    if response.body.as_ref().is_some_and(|body| body.cut || body.binary) {
        return;
    }
    // What was wrong with a passing answer too is the definition's fault, or nobody's concern.
    let known = case.whole_passing_response().map(departures).unwrap_or_default();
    let wrong = mismatches(case);
    let fails_status = case.failure.failed_checks().any(is_status_check);
    let reads_answer =
        case.failure.failed_checks().any(|check| !is_status_check(check) && !is_time_limit(check));
    let is_checked = |departure: &Departure| match departure {
        Departure::Status { .. } => fails_status,
        _ if !reads_answer => false,
        Departure::Value(Part::Body, violation) => {
            let at = plain_path(&violation.json_path());
            let is_there = |wrong: &Mismatch| {
                let checked = plain_path(&wrong.path);
                let name = checked.rsplit('.').next().unwrap_or_default();
                at.rsplit('.').next() == Some(name)
                    || (checked.starts_with(&at)
                        && wrong.actual.is_none()
                        && (!at.is_empty()
                            || violation.message.contains(checked.split('.').next().unwrap_or_default())))
                    || violation.message.contains(name)
            };
            wrong.is_empty() || wrong.iter().any(is_there)
        }
        _ => true,
    };
    let found = departures(response);
    if let Some(departure) = found
        .iter()
        .find(|departure| is_real(departure) && !known.contains(departure) && is_checked(departure))
    {
        return facts.add(
            Sign::ContractBroken,
            format!("The answer breaks the definition: {}", shorten(&departure.to_string(), 160)),
        );
    }
    if fails_status
        && let Some(expected) =
            case.expected_status().filter(|status| *status < 400 && operation.response(*status).is_none())
    {
        facts.add(
            Sign::ContractAgainstTest,
            format!("The definition has {} for {operation}, and no {expected}", response.status),
        );
    }
    let Some(body) =
        operation.response(response.status).and_then(|own| own.content.iter().find_map(|media| media.schema))
    else {
        return;
    };
    for wrong in wrong.iter().filter(|wrong| wrong.path.starts_with('$') && wrong.check.kind != "not-exists")
    {
        match (field_schema(api, body, &wrong.path), &wrong.actual) {
            (Field::Absent, None) => {
                facts.add(Sign::ContractAgainstTest, format!("The definition has no field {}", wrong.path))
            }
            (Field::Known(id), None | Some(Value::Null)) if api[id].deprecated => {
                facts.add(
                    Sign::ContractDeprecates,
                    format!("The definition marks {} as deprecated", wrong.path),
                );
            }
            (Field::Known(id), Some(_)) => {
                if let Some(expected) = &wrong.expected
                    && crate::case::is_equality(wrong.check)
                    && wrong.is_literal
                    && !api.schemas.accepts(id, expected, Direction::Response)
                {
                    facts.add(
                        Sign::ContractAgainstTest,
                        format!("By the definition, {} cannot be {}", wrong.path, brief(expected)),
                    );
                } else if wrong.check.kind == "type"
                    && api[id].kind().is_some()
                    && found.is_empty()
                    && wrong.check.actual != Some("null".into())
                {
                    facts.add(
                        Sign::ContractAgainstTest,
                        format!("{} has the type that the definition gives it", wrong.path),
                    );
                }
            }
            _ => {}
        }
    }
}

/// What a schema says about a path.
enum Field {
    Known(SchemaId),
    /// Its parent lists its fields, and this is not among them.
    Absent,
    Unknown,
}

fn field_schema(api: &Api, body: SchemaId, path: &str) -> Field {
    let mut id = body;
    for part in plain_path(path).split('.').filter(|part| !part.is_empty()) {
        let schema = &api[id];
        let is_index = part == "*" || part.parse::<usize>().is_ok();
        id = match (schema.items, schema.properties.get(part)) {
            (Some(items), _) if is_index => items,
            (_, Some(field)) => *field,
            _ if !is_index
                && !schema.properties.is_empty()
                && schema.choices.is_empty()
                && part != "length" =>
            {
                return Field::Absent;
            }
            _ => return Field::Unknown,
        };
    }
    Field::Known(id)
}

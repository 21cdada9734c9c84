//! The vocabulary against `samples/errors.yaml`.

use serde::Deserialize;
use serde_json::json;
use testpion_format::Value;
use testpion_format::result::RecordedBody;

use crate::case::Case;
use crate::cause::{Cause, Kind};
use crate::fact::Sign;
use crate::samples::run;

/// A status, a body, and perhaps headers.
#[derive(Deserialize)]
struct Sample(u16, Value, #[serde(default)] testpion_format::Map);

#[test]
fn the_errors_of_many_apis_are_read_with_no_history() {
    let samples: std::collections::BTreeMap<Kind, Vec<Sample>> =
        crate::values::built_in(include_str!("../../samples/errors.yaml"));
    let mut misread = Vec::new();
    for (kind, Sample(status, body, headers)) in
        samples.iter().flat_map(|(kind, samples)| samples.iter().map(move |sample| (kind, sample)))
    {
        let mut result =
            run("GET /things/4711", *status, body, &json!([{ "type": "exists", "path": "$.thing" }]));
        let response = result.exchange.as_mut().unwrap().response.as_mut().unwrap();
        response.body = RecordedBody::of(testpion_format::template::display(body).as_bytes());
        response.headers =
            headers.iter().map(|(name, value)| (name.clone(), value.as_str().unwrap().to_owned())).collect();
        let facts = crate::facts::of_answer(&Case::new(&result, None, |_| None), &[]);
        let found = Cause::weigh(&facts).kind;
        if found != Some(*kind) {
            let signs: Vec<String> =
                facts.iter().map(|fact| format!("{} {}", fact.sign, fact.strength)).collect();
            misread.push(format!("{kind}, not {found:?}: {status} {body}\n    {signs:?}"));
        }
    }
    assert!(misread.is_empty(), "{}", misread.join("\n"));
}

#[test]
fn a_500_where_any_refusal_would_do_is_the_apis_fault() {
    for text in ["issue does not exist", "invalid syntax", "name is required"] {
        let check = json!([{ "type": "status", "expected": ["2xx", "4xx"] }]);
        let result = run("GET /things/4711", 500, &json!({ "message": text }), &check);
        let facts = crate::facts::of_answer(&Case::new(&result, None, |_| None), &[]);
        assert_eq!(Cause::weigh(&facts).kind, Some(Kind::ApiRegression), "{text}");
    }
}

#[test]
fn the_name_of_an_exception_is_a_crash_only_where_the_status_is_no_refusal() {
    let lead = |status: u16, text: &str| {
        let body = json!({ "message": text });
        let result = run("GET /things/4711", status, &body, &json!([{ "type": "status", "expected": 200 }]));
        Cause::weigh(&crate::facts::of_answer(&Case::new(&result, None, |_| None), &[])).lead
    };
    for text in [
        "value_error: Value error, the end lies before the start",
        "InvalidArgumentError: bad filter",
        "Unexpected token } in JSON at position 9",
        "KeyError: no flavor of that name",
    ] {
        assert_eq!(lead(500, text), Some(Sign::SaidCrash), "{text}");
        assert_ne!(lead(422, text), Some(Sign::SaidCrash), "{text}");
    }
    assert_eq!(lead(400, "Cannot read properties of undefined"), Some(Sign::SaidCrash));
    assert_eq!(lead(403, "Use the reset flow instead"), Some(Sign::StatusForbidden));
    assert_eq!(lead(500, "fernet.InvalidToken was raised"), Some(Sign::StatusServerError));
    assert_eq!(lead(503, "Metrics collection is disabled"), Some(Sign::StatusGateway));
    assert_eq!(lead(400, "Chaos is not enabled"), Some(Sign::SaidMisconfigured));
}

//! Where recorded traffic departs from a definition. The same departure in many answers is one finding.

mod body;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, HashSet};

use body::BodyReader;
pub(crate) use body::value_at;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_collections::history::{HistoryInput, request_history};
use testpion_format::result::{Exchange, RecordedBody, RecordedResponse};
use testpion_format::{Error, Result, Value};
use testpion_openapi::{Api, Departure, Media, Method, Operation, Part, SentRequest, SentResponse};
use testpion_operation::Context;
use testpion_privacy::{Masker, is_masked};
use testpion_store::ContentHash;

use crate::source::{Source, read_at_most};
use crate::traffic::{self, Answered};

const MOST_FINDINGS: usize = 5_000;
const MOST_EXAMPLES: usize = 3;
const MOST_HAR_BYTES: usize = 512 << 20;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DriftInput {
    /// An OpenAPI file, such as specs/clinic.yaml.
    pub spec: String,
    /// The ids of the runs to read. With no runs and no HAR file: the latest run, and what was sent from
    /// the request editor.
    pub runs: Vec<String>,
    /// A HAR file to read.
    pub har: Option<String>,
    /// Reads only the requests to this host, which may have a port.
    pub host: Option<String>,
    /// How many of the editor's latest requests to read. Default: 300.
    pub limit: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum DriftKind {
    UndocumentedEndpoint,
    UndocumentedStatus,
    UndocumentedContentType,
    TypeChange,
    MissingRequired,
    Nullable,
    EnumValue,
    /// A bound, pattern or format does not hold.
    Constraint,
    WriteOnlyField,
    UndocumentedField,
    /// The server answered with success to a request that the definition rules out.
    AcceptedInvalid,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Drift {
    /// Answers that were read.
    pub exchanges: u64,
    /// Those of them that the definition has an operation for.
    pub matched: u64,
    /// Matched answers whose body was not recorded whole, so that only the rest was compared.
    pub without_body: u64,
    pub by_kind: BTreeMap<DriftKind, usize>,
    pub findings: Vec<DriftFinding>,
}

#[derive(Clone, Debug, Serialize)]
pub struct DriftFinding {
    /// The same for the same departure in any traffic.
    pub id: String,
    pub kind: DriftKind,
    pub operation: String,
    pub status: u16,
    /// A JSON path with `[*]` for each position, a header or a parameter. Empty for the whole answer.
    pub pointer: String,
    pub expected: String,
    /// In the first answer that showed it.
    pub observed: String,
    /// How many answers showed it, of how many that the operation gave with this status.
    pub count: u64,
    pub of: u64,
    /// The tests or requests that met it.
    pub examples: Vec<String>,
}

/// One departure of one answer.
struct Departed {
    kind: DriftKind,
    pointer: String,
    expected: String,
    observed: String,
}

impl Departed {
    fn new(
        kind: DriftKind,
        pointer: impl Into<String>,
        expected: impl Into<String>,
        observed: impl Into<String>,
    ) -> Self {
        Self { kind, pointer: pointer.into(), expected: expected.into(), observed: observed.into() }
    }
}

pub fn contract_drift(context: &Context, input: DriftInput) -> Result<Drift> {
    let api = Source::file(context, &input.spec)?.api(context)?;
    let mut reader = Reader::new(&api, input.host.as_deref());
    if let Some(har) = &input.har {
        read_har(context, har, &mut reader)?;
    }
    if input.har.is_none() || !input.runs.is_empty() {
        for run in traffic::runs(context, &input.runs, None)? {
            traffic::each_answer(context, &run, &mut |answered| reader.add_recorded(answered))?;
        }
    }
    if input.har.is_none() && input.runs.is_empty() && context.workspace_if_any().is_some() {
        let latest = HistoryInput { limit: Some(input.limit.unwrap_or(300)), ..HistoryInput::default() };
        for entry in request_history(context, latest)?.entries {
            traffic::answers_of(&entry.result, &entry.result, &mut |answered| reader.add_recorded(answered));
        }
    }
    if reader.drift.exchanges == 0 {
        let error = Error::not_found("there is no recorded answer to compare with the definition");
        return Err(error.hint("Run some tests first, or name a HAR file."));
    }
    Ok(reader.finish())
}

/// A capture has its secrets still in it, and is masked as a run's record would be.
fn read_har(context: &Context, path: &str, reader: &mut Reader) -> Result<()> {
    let file = context.locate(path)?;
    let text = read_at_most(&context.files()?.around(&file), &file.to_string_lossy(), MOST_HAR_BYTES)?;
    let masker =
        if context.workspace_if_any().is_some() { context.workspace_masker()? } else { context.masker()? };
    for mut exchange in testpion_convert::har_exchanges::read(&text).map_err(|error| error.in_file(path))? {
        context.check_cancelled()?;
        mask(&masker, &mut exchange);
        if let Some(status) = exchange.response.as_ref().map(|response| response.status) {
            let (host, path) = traffic::split_url(&exchange.request.url);
            reader.add(&exchange, status, true, &|| format!("{} {host}{path}", exchange.request.method));
        }
    }
    Ok(())
}

fn mask(masker: &Masker, Exchange { request, response, .. }: &mut Exchange) {
    let mut found = masker.find();
    found.text(&request.url);
    found.headers(&request.headers);
    let mut bodies: Vec<&mut RecordedBody> =
        request.body.iter_mut().chain(response.iter_mut().flat_map(|response| &mut response.body)).collect();
    for body in &bodies {
        found.text(&body.text);
    }
    let masker = found.masker();
    masker.in_place(&mut request.url);
    masker.headers(&mut request.headers);
    for body in &mut bodies {
        masker.in_place(&mut body.text);
    }
}

/// The findings so far.
struct Reader<'a> {
    api: &'a Api,
    host: Option<&'a str>,
    drift: Drift,
    /// Each with the host that it was met at.
    findings: IndexMap<(DriftKind, String, u16, String), (DriftFinding, String)>,
    answers: HashMap<(String, u16), u64>,
    /// The hosts that served a documented operation.
    hosts: HashSet<String>,
}

impl<'a> Reader<'a> {
    fn new(api: &'a Api, host: Option<&'a str>) -> Self {
        Self {
            api,
            host,
            drift: Drift::default(),
            findings: IndexMap::new(),
            answers: HashMap::new(),
            hosts: HashSet::new(),
        }
    }

    fn add_recorded(&mut self, Answered { test, exchange, status, is_whole }: Answered) {
        self.add(exchange, status, is_whole, &|| {
            if test.file.is_empty() { test.name.clone() } else { test.key() }
        });
    }

    fn add(&mut self, exchange: &Exchange, status: u16, is_whole: bool, example: &dyn Fn() -> String) {
        let (method, url) = (&exchange.request.method, &exchange.request.url);
        let host = traffic::split_url(url).0;
        let is_wanted = |wanted: &str| {
            [host, host.rsplit_once(':').unwrap_or_default().0]
                .iter()
                .any(|own| own.eq_ignore_ascii_case(wanted))
        };
        if !self.host.is_none_or(is_wanted) {
            return;
        }
        self.drift.exchanges += 1;
        let (operation, departures) = match self.api.find(method, url) {
            Some(route) => {
                self.drift.matched += 1;
                self.hosts.insert(host.to_owned());
                (route.operation.to_string(), self.departures(route.operation, exchange, status, is_whole))
            }
            // The server agrees that there is no such operation, or HTTP itself provides it.
            None if status >= 400
                || matches!(Method::parse(method), Some(Method::Options | Method::Head)) =>
            {
                return;
            }
            None => {
                let path = self.api.path_of(url).map(|path| format!("{} {path}", method.to_uppercase()));
                let departed = Departed::new(
                    DriftKind::UndocumentedEndpoint,
                    "",
                    "no such operation",
                    status.to_string(),
                );
                (path.unwrap_or_else(|| traffic::endpoint(method, url)), vec![departed])
            }
        };
        *self.answers.entry((operation.clone(), status)).or_default() += 1;
        let mut seen = HashSet::new();
        for Departed { kind, pointer, expected, observed } in departures {
            let key = (kind, operation.clone(), status, pointer.clone());
            if !seen.insert(key.clone())
                || (self.findings.len() >= MOST_FINDINGS && !self.findings.contains_key(&key))
            {
                continue;
            }
            let (finding, _) = self.findings.entry(key).or_insert_with(|| {
                let id = ContentHash::of(format!("{kind}\n{operation}\n{status}\n{pointer}")).as_str()[..10]
                    .to_owned();
                let (operation, examples) = (operation.clone(), Vec::new());
                (
                    DriftFinding {
                        id,
                        kind,
                        operation,
                        status,
                        pointer,
                        expected,
                        observed,
                        count: 0,
                        of: 0,
                        examples,
                    },
                    host.to_owned(),
                )
            });
            finding.count += 1;
            if finding.examples.len() < MOST_EXAMPLES && !finding.examples.contains(&example()) {
                finding.examples.push(example());
            }
        }
    }

    fn departures(
        &mut self,
        operation: &Operation,
        exchange: &Exchange,
        status: u16,
        is_whole: bool,
    ) -> Vec<Departed> {
        let nothing = RecordedResponse::default();
        let response = exchange.response.as_ref().unwrap_or(&nothing);
        let body = if is_whole { whole_text(&response.body) } else { None };
        self.drift.without_body += u64::from(body.is_none());
        let sent =
            SentResponse { status, headers: &response.headers, body: body.unwrap_or_default().as_bytes() };
        let mut found = Vec::new();
        let mut has_json = body.is_some();
        for departure in self.api.check_response(operation, sent) {
            has_json &= matches!(departure, Departure::Value(..) | Departure::Missing(_));
            found.push(match departure {
                Departure::Status { sent, documented } => {
                    Departed::new(DriftKind::UndocumentedStatus, "", documented.join(", "), sent.to_string())
                }
                _ if !is_whole => continue,
                Departure::Missing(Part::Parameter(_, name)) => {
                    Departed::new(DriftKind::MissingRequired, format!("header {name}"), "a value", "nothing")
                }
                Departure::MediaType { sent, documented } => {
                    let observed = if sent.is_empty() { "none" } else { &sent };
                    Departed::new(DriftKind::UndocumentedContentType, "", documented.join(", "), observed)
                }
                Departure::NotJson if body.is_some() => {
                    Departed::new(DriftKind::TypeChange, "$", "JSON", "something else")
                }
                _ => continue,
            });
        }
        if has_json && let Some(body) = body {
            found.extend(self.of_body(operation, response, body));
        }
        if is_whole && status / 100 == 2 {
            found.extend(self.of_request(operation, exchange));
        }
        found
    }

    fn of_body(&self, operation: &Operation, response: &RecordedResponse, body: &str) -> Vec<Departed> {
        let content_type = response.header("content-type");
        let content = operation.response(response.status).map_or(&[][..], |own| &own.content);
        let media = content_type.and_then(|sent| Media::find(content, sent)).filter(|media| media.is_json());
        let mut reader = BodyReader { api: self.api, found: Vec::new() };
        if let Some(schema) = media.and_then(|media| media.schema).filter(|id| !self.api[*id].is_file())
            && let Ok(value) = serde_json::from_str::<Value>(body)
        {
            reader.read(schema, &value);
        }
        reader.found
    }

    fn of_request(&self, operation: &Operation, Exchange { request, .. }: &Exchange) -> Vec<Departed> {
        let body = whole_text(&request.body);
        let sent = SentRequest {
            url: &request.url,
            headers: &request.headers,
            body: body.unwrap_or_default().as_bytes(),
        };
        // A body that was streamed is not recorded, and one that was masked may no longer fit.
        let has_body = body.is_some_and(|body| !body.is_empty());
        let departed = |departure: Departure| {
            let pointer = match &departure {
                Departure::Value(_, violation) if is_masked(&violation.message) => return None,
                Departure::Missing(Part::Parameter(place, name))
                | Departure::Value(Part::Parameter(place, name), _) => {
                    format!("{} {name}", place.as_str())
                }
                Departure::Value(Part::Body, violation) if has_body => {
                    format!("request {}", violation.json_path())
                }
                Departure::MediaType { .. } if has_body => "request".to_owned(),
                _ => return None,
            };
            Some(Departed::new(DriftKind::AcceptedInvalid, pointer, "a refusal", departure.to_string()))
        };
        self.api.check_request(operation, sent).into_iter().filter_map(departed).collect()
    }

    fn finish(mut self) -> Drift {
        for (mut finding, host) in self.findings.into_values() {
            // Traffic to another service is no part of this API.
            if self.hosts.is_empty() || self.hosts.contains(&host) {
                finding.of = self
                    .answers
                    .get(&(finding.operation.clone(), finding.status))
                    .copied()
                    .unwrap_or_default();
                *self.drift.by_kind.entry(finding.kind).or_default() += 1;
                self.drift.findings.push(finding);
            }
        }
        let order = |own: &DriftFinding| {
            (
                own.operation.split_once(' ').map(|(method, path)| (path.to_owned(), method.to_owned())),
                own.status,
                own.kind,
            )
        };
        self.drift.findings.sort_by_cached_key(order);
        self.drift
    }
}

/// Nothing for a body of which the record has only a part.
fn whole_text(body: &Option<RecordedBody>) -> Option<&str> {
    match body {
        None => Some(""),
        Some(body) if body.cut || body.binary => None,
        Some(body) => Some(&body.text),
    }
}

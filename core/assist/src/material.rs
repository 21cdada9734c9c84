//! What an item's reference stands for: the sections of a context, and what the verifiers need.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;
use testpion_checks::{Body, Subject};
use testpion_collections::history::{HistoryInput, history_entry, request_history};
use testpion_collections::saved::{Found, resolve};
use testpion_format::collection::Item;
use testpion_format::file::TestFile;
use testpion_format::result::{Exchange, Headers, RecordedBody, TestResult};
use testpion_format::{Error, Map, Result, Value, lenient, yaml};
use testpion_operation::{Context, ItemRef, to_json};
use testpion_privacy::Section;
use testpion_store::TextFile;
use testpion_store::runs::HistoryEntry;
use testpion_triage::case::Definition;

use crate::input::TaskInput;
use crate::proposal::Place;
use crate::verify::Responses;
use crate::works::Tested;

const RESULTS_SHOWN: usize = 20;
const HISTORY_SHOWN: usize = 30;

/// All that a task is given about its item.
#[derive(Default)]
pub struct Material {
    pub sections: Vec<Section>,
    /// The step or saved request that the item is, or is a result of.
    pub place: Option<Place>,
    pub responses: Responses,
    draft: Option<Item>,
}

/// A response whose body is not copied on the way.
#[derive(Serialize)]
struct ShownResponse<'a> {
    status: u16,
    headers: Map,
    body: &'a str,
}

impl Material {
    pub fn gather(context: &Context, input: &TaskInput) -> Result<Self> {
        let mut material = Self { draft: input.draft.as_deref().cloned(), ..Self::default() };
        if let Some(reference) = &input.item {
            material.add_item(context, reference)?;
        }
        if let Some(live) = &input.live {
            if let Some(exchange) = &live.exchange {
                material.add_exchange(exchange);
            }
            if let Some(subject) = live.subject.as_deref() {
                material.put(
                    "response",
                    &ShownResponse {
                        status: subject.status,
                        headers: header_map(&subject.headers),
                        body: &subject.body.text(),
                    },
                );
                (material.responses.current, material.responses.is_cut) = (Some(subject.clone()), false);
            }
        }
        match &input.context {
            None | Some(Value::Null) => {}
            Some(Value::Object(sections)) => {
                for (name, value) in sections {
                    material.put(name, value);
                }
                material.responses.current =
                    sections.get("response").and_then(given_response).or(material.responses.current);
            }
            Some(other) => material.put("context", other),
        }
        if let Some(target) = &input.target {
            let mut other = Self::default();
            other.add_item(context, target)?;
            material.place = other.place;
        }
        Ok(material)
    }

    /// Adds a section, in place of any with the same name.
    pub fn put(&mut self, name: &str, value: &impl Serialize) {
        self.sections.retain(|section| section.name() != name);
        self.sections.push(Section::data(name, value));
    }

    /// For the tasks that write checks, with the state of the file that they would change.
    pub fn into_tested(
        mut self,
        context: &Context,
    ) -> Result<(Tested, BTreeMap<String, Option<testpion_store::ContentHash>>)> {
        if self.sections.iter().any(|section| section.name() == "collection") {
            return Err(Error::config(
                "checks and tests are written for one request or step, not for a folder or a collection",
            ));
        }
        let (mut existing, mut files) = (Vec::new(), BTreeMap::new());
        if let Some(place) = &self.place {
            let TextFile { text, hash, .. } = context.workspace()?.read(&place.file)?;
            files.insert(place.file.clone(), Some(hash));
            let written =
                Definition::find(place, text.into()).map(|definition| definition.checks).unwrap_or_default();
            existing = written.into_iter().filter_map(|check| Deserialize::deserialize(check).ok()).collect();
        }
        let existing = self.draft.take().map_or(existing, |draft| draft.assertions);
        // With no response, the test as it is written is all that there is to go by.
        let is_needless = |name: &str| {
            ["result", "timing", "history"].contains(&name)
                || (name == "test" && self.responses.current.is_some())
        };
        self.sections.retain(|section| !is_needless(section.name()));
        if !existing.is_empty() {
            self.put("existingChecks", &existing);
        }
        Ok((
            Tested { sections: self.sections, place: self.place, existing, responses: self.responses },
            files,
        ))
    }

    fn add_item(&mut self, context: &Context, reference: &ItemRef) -> Result<()> {
        match reference {
            ItemRef::Run { id, result } => self.add_run(context, id, result.as_deref()),
            ItemRef::Test { path, step } => self.add_test(context, path, step.as_deref()),
            ItemRef::TestCase(key) => {
                let test = context.runs().history()?.test(key)?;
                self.add_history(context, &test.key)
            }
            ItemRef::Spec(path) => {
                let file = read(context, path)?;
                self.put("definition", &yaml::to_value(&file.text).map_err(|error| error.in_file(path))?);
                Ok(())
            }
            ItemRef::Sent(id) => {
                let sent = history_entry(context.workspace()?, id)?;
                let saved = resolve(context.workspace()?, &ItemRef::request(&sent.collection, &sent.item));
                if let Ok(found) = saved {
                    self.add_saved(context, &found, Some(id))?;
                }
                self.add_result(&sent.result);
                Ok(())
            }
            ItemRef::Collection(_) | ItemRef::Folder { .. } | ItemRef::Request { .. } | ItemRef::Named(_) => {
                self.add_saved(context, &resolve(context.workspace()?, reference)?, None)
            }
        }
    }

    fn add_run(&mut self, context: &Context, id: &str, wanted: Option<&str>) -> Result<()> {
        let run = context.runs().get(id)?;
        if let Some(wanted) = wanted {
            let found = run.results()?.find(wanted)?;
            let (_, result) =
                found.ok_or_else(|| Error::not_found(format!("run {} has no result {wanted}", run.id())))?;
            self.add_definition(context, &result);
            self.add_result(&result);
            return Ok(());
        }
        if let Some(load) = run.load_result()? {
            self.add_load(load);
            return Ok(());
        }
        let summary = run.summary_so_far()?;
        let counts = json!({
            "name": summary.name, "environment": summary.environment, "total": summary.total, "passed": summary.passed,
            "failed": summary.failed, "errors": summary.errors, "skipped": summary.skipped,
            "durationMs": summary.duration_ms.round(), "latency": summary.latency,
        });
        self.put("run", &counts);
        let failed = run.stream()?.filter_map(Result::ok).filter(|result| result.status.is_failure());
        let failures: Vec<_> = failed.take(RESULTS_SHOWN).collect();
        if let Some((first, others)) = failures.split_first() {
            self.add_definition(context, first);
            self.add_result(first);
            if !others.is_empty() {
                self.put("failures", &others.iter().map(outline).collect::<Vec<_>>());
            }
        }
        Ok(())
    }

    fn add_load(&mut self, mut load: testpion_format::load::LoadResult) {
        let examples = std::mem::take(&mut load.examples);
        load.series = testpion_report::load::thinned(&load.series, 20).into_owned();
        load.per_request
            .sort_by(|a, b| b.errors.cmp(&a.errors).then(b.latency.p95.total_cmp(&a.latency.p95)));
        load.per_request.truncate(RESULTS_SHOWN);
        // Its headers and body are for the privacy level of a request to decide on, which the example has.
        load.test = Default::default();
        self.put("metrics", &load);
        if let Some(first) = examples.first() {
            self.add_result(first);
            let others = examples.iter().skip(1).filter(|example| example.status.is_failure());
            self.put("failures", &others.take(RESULTS_SHOWN).map(outline).collect::<Vec<_>>());
        }
    }

    fn add_test(&mut self, context: &Context, path: &str, step: Option<&str>) -> Result<()> {
        let TextFile { path, text, .. } = read(context, path)?;
        // A file that does not load is just what a user may be asking about.
        let steps = match (TestFile::load(&text, &path), step) {
            (Ok(file), _) => file.steps,
            (Err(error), Some(_)) => return Err(error),
            (Err(error), None) => {
                self.put("error", &error);
                self.put("text", &text);
                return Ok(());
            }
        };
        let step = match (step, &steps[..]) {
            (Some(wanted), _) => (steps.iter().find(|step| step.id == wanted || step.name == wanted))
                .ok_or_else(|| Error::not_found(format!("{path} has no step {wanted}")))?,
            (None, [only]) => only,
            (None, _) => {
                self.put("test", &yaml::to_value(&text)?);
                return Ok(());
            }
        };
        let place = Place { file: path, id: step.id.clone() };
        self.put("test", &Definition::find(&place, text.into())?.written);
        self.add_history(context, &testpion_format::result::test_key(&place.file, &place.id, None))?;
        self.place = Some(place);
        Ok(())
    }

    /// A test's results over time, and its latest two responses.
    fn add_history(&mut self, context: &Context, key: &str) -> Result<()> {
        let entries = context.runs().history()?.entries(key, HISTORY_SHOWN)?;
        let whole = |entry: &HistoryEntry| {
            context.runs().get(&entry.run_id).ok()?.results().ok()?.get(entry.position).ok()
        };
        let results: Vec<_> =
            entries.iter().filter(|entry| entry.is_verdict).filter_map(whole).take(2).collect();
        if let Some(latest) = results.first() {
            self.add_definition(context, latest);
        }
        self.add_latest(&results);
        let line = |entry: &HistoryEntry| {
            json!({"startedAt": entry.started_at, "status": entry.status, "durationMs": entry.duration_ms.round(),
                "attempts": entry.attempts, "environment": entry.environment, "problem": entry.problem})
        };
        if entries.len() > 1 {
            self.put("history", &entries.iter().map(line).collect::<Vec<_>>());
        }
        Ok(())
    }

    /// `from` is the entry of the request's history to start at.
    fn add_saved(&mut self, context: &Context, found: &Found, from: Option<&str>) -> Result<()> {
        let Some(entry) = found.entry().filter(|entry| !entry.item.is_folder()) else {
            let requests: Vec<_> =
                found.requests().map(|entry| saved_request(entry.item)).collect::<Result<_>>()?;
            self.put("collection", &json!({"name": found.document.value.name, "requests": requests}));
            return Ok(());
        };
        let place = Place { file: found.document.path.clone(), id: entry.item.id.clone() };
        self.put("request", &saved_request(entry.item)?);
        let wanted = HistoryInput {
            collection: Some(found.document.value.id.clone()),
            item: Some(place.id.clone()),
            limit: None,
        };
        let sent = request_history(context, wanted)?
            .entries
            .into_iter()
            .skip_while(|sent| from.is_some_and(|id| sent.id != id));
        let results: Vec<_> = sent.take(2).map(|sent| sent.result).collect();
        if results.is_empty() {
            self.add_history(context, &testpion_format::result::test_key(&place.file, &place.id, None))?;
        }
        self.add_latest(&results);
        self.place = Some(place);
        Ok(())
    }

    /// Newest first.
    fn add_latest(&mut self, results: &[TestResult]) {
        let Some((latest, earlier)) = results.split_first() else { return };
        self.add_result(latest);
        // An error page says nothing about which values change.
        let class = |result: &TestResult| result.response().map(|response| response.status / 100);
        let comparable = earlier.first().filter(|previous| class(previous) == class(latest));
        self.responses.previous =
            comparable.and_then(|previous| Subject::from_exchange(previous.exchange.as_ref()?));
    }

    fn add_definition(&mut self, context: &Context, result: &TestResult) {
        let place = Place { file: result.file.clone(), id: result.step_id().to_owned() };
        // A result of another framework names a source file, which no task but one may read.
        if !(testpion_format::file::is_test_file(&place.file) || place.is_saved_request()) {
            return;
        }
        let file = context.workspace_if_any().and_then(|workspace| workspace.read(&place.file).ok());
        if let Some(mut definition) = file.and_then(|file| Definition::find(&place, file.text.into()).ok()) {
            if let Some(keys) = definition.written.as_object_mut() {
                keys.shift_remove("examples");
            }
            self.put("test", &definition.written);
            self.place = Some(place);
        }
    }

    fn add_result(&mut self, result: &TestResult) {
        self.put("result", &outline(result));
        if let Some(exchange) = &result.exchange {
            self.add_exchange(exchange);
        }
    }

    fn add_exchange(&mut self, exchange: &Exchange) {
        let Exchange { request, response, timing, over_budget, .. } = exchange;
        let body = |body: &Option<RecordedBody>| body.as_ref().map(|body| body.text.clone());
        self.put("request", &without_empty(json!({"method": request.method, "url": request.url, "headers": header_map(&request.headers), "body": body(&request.body)})));
        if let Some(response) = response {
            let text = response.body.as_ref().map_or("", |body| &body.text);
            self.put(
                "response",
                &ShownResponse {
                    status: response.status,
                    headers: header_map(&response.headers),
                    body: text,
                },
            );
            self.responses.is_cut = *over_budget || response.body.as_ref().is_some_and(|body| body.cut);
        }
        if let Some(timing) = &timing {
            self.put("timing", timing);
        }
        self.responses.current = Subject::from_exchange(exchange);
    }
}

/// A file inside the workspace, which may be named from its `tests` folder.
fn read(context: &Context, path: &str) -> Result<TextFile> {
    let workspace = context.workspace()?;
    let path = workspace.relative(&context.locate(path)?);
    if !testpion_format::file::is_test_file(&path) && !testpion_format::file::is_suite_file(&path) {
        return Err(Error::config(format!("{path} is not a YAML or JSON file, so it is not read")));
    }
    workspace.read(&path)
}

fn saved_request(item: &Item) -> Result<Value> {
    let mut keys = Map::from_iter([("name".to_owned(), to_json(&item.name)?)]);
    keys.extend(item.step_keys(&Default::default()));
    Ok(keys.into())
}

fn outline(result: &TestResult) -> Value {
    let check = |check: &testpion_format::result::CheckResult| {
        without_empty(
            json!({"type": check.kind, "path": check.path, "expected": check.expected, "actual": check.actual, "message": check.message}),
        )
    };
    without_empty(json!({
        "name": result.name,
        "status": result.status,
        "error": result.error.as_ref().map(|error| json!({"kind": error.kind, "message": error.message})),
        "checks": result.failed_checks().map(check).collect::<Vec<_>>(),
        "unresolvedVariables": result.metadata.unresolved_variables,
        "logs": result.metadata.logs,
        "input": result.input,
        "output": result.output,
    }))
}

fn without_empty(mut object: Value) -> Value {
    let is_empty = |value: &Value| value.is_null() || *value == json!([]) || *value == json!({});
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| !is_empty(value));
    }
    object
}

/// Repeated headers stand on lines of their own, as the masker reads cookies.
fn header_map(headers: &Headers) -> Map {
    let mut map = Map::new();
    for (name, value) in headers {
        let earlier =
            map.get(name).and_then(Value::as_str).map(|earlier| format!("{earlier}\n")).unwrap_or_default();
        map.insert(name.clone(), (earlier + value.as_str()).into());
    }
    map
}

/// The `{ status, headers, body }` of a context that the user supplied.
fn given_response(response: &Value) -> Option<Subject> {
    let headers = testpion_format::workspace::Pairs::deserialize(&response["headers"]).unwrap_or_default();
    Some(Subject {
        status: response["status"].as_u64()?.try_into().ok()?,
        headers: headers.0.into_iter().map(|pair| (pair.key, pair.value)).collect(),
        body: Body::new(lenient::into_text(response["body"].clone())),
        ..Subject::default()
    })
}

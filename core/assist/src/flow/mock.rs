//! The `flow-mock` verifier: tries a flow on a collection's saved examples.
//!
//! What runs is a copy that holds only each step's order, method, path and extracts, aimed at the mock. So
//! nothing that a model wrote can reach a real server, a secret or a file.

use std::path::Path;

use serde_json::json;
use testpion_authoring::flow::{Flow, FlowStep};
use testpion_checks::Subject;
use testpion_format::check::{Check, CheckKind};
use testpion_format::collection::Collection;
use testpion_format::result::{CheckResult, Status, TestResult};
use testpion_format::step::Action;
use testpion_format::{Error, Map, Result, Value, template, words};
use testpion_privacy::Masker;
use testpion_runner::collection::MockServer;
use testpion_runner::{Control, Plan, RunEvent};

use crate::Problem;

/// What a variable holds until a step extracts it.
const STAND_IN: &str = "1";

#[derive(Default)]
pub struct Trial {
    /// One for each request that the mock has an example for.
    pub results: Vec<TestResult>,
    /// The names of the requests that could not be tried.
    pub untried: Vec<String>,
    pub problems: Vec<Problem>,
}

/// Nothing when the collection has no saved example.
pub fn try_on_mock(flow: &Flow, collection: &Collection, masker: &Masker) -> Result<Option<Trial>> {
    if MockServer::routes_of(collection).is_empty() {
        return Ok(None);
    }
    let mock = MockServer::start(collection, 0)?;
    let steps: Vec<_> = flow.steps.iter().map(|step| harmless_copy(flow, step, &mock.url())).collect();
    let folder = tempfile::tempdir().map_err(|error| Error::io("create", &std::env::temp_dir(), error))?;
    let (root, file) = (folder.path(), folder.path().join("flow.json"));
    std::fs::write(&file, json!(steps).to_string()).map_err(|error| Error::io("write", &file, error))?;
    let mut plan = Plan::new(root, masker.clone());
    (plan.workload, plan.keep_live, plan.concurrency) = (testpion_runner::Workload::files([file]), true, 1);
    plan.variables.global =
        flow.steps.iter().flat_map(|step| &step.uses).map(|name| (name.clone(), STAND_IN.into())).collect();

    let mut trial = Trial::default();
    testpion_runner::run(plan, &Control::default(), &mut |event| {
        let RunEvent::Finished { mut result, live } = event else { return };
        let Some(step) = flow.step(&result.id).filter(|step| matches!(step.step.action, Action::Http(_)))
        else {
            return;
        };
        result.name.clone_from(&step.step.name);
        match live.and_then(|live| live.subject).filter(|response| !is_miss(response)) {
            None => trial.untried.push(result.name),
            Some(response) => {
                let problems = judge(step, &response, root);
                result.status = if problems.is_empty() { Status::Passed } else { Status::Failed };
                result.checks = problems
                    .iter()
                    .map(|problem| CheckResult::new("mock", "mock", false, problem.to_string()))
                    .collect();
                trial.problems.extend(problems);
                trial.results.push(*result);
            }
        }
    })?;
    Ok(Some(trial))
}

fn is_miss(response: &Subject) -> bool {
    response.status == 404 && response.body.bytes().starts_with(br#"{"error":"No saved example"#)
}

/// Any step but an HTTP request only keeps its place, and every branch is taken.
fn harmless_copy(flow: &Flow, FlowStep { step, waits_for, .. }: &FlowStep, mock: &str) -> Value {
    let earlier: Vec<_> = waits_for.iter().map(|&earlier| &flow.steps[earlier].step.id).collect();
    let Action::Http(request) = &step.action else {
        return json!({ "id": step.id, "dependsOn": earlier, "finally": step.finally, "type": "log", "message": "left out" });
    };
    // The mock keeps no state, so a step that expects a refusal has to ask for that example.
    let statuses = step.assertions.iter().filter(|check| check.kind() == Some(CheckKind::Status));
    let refusal = statuses.filter_map(|check| check.expected()?.as_u64()).find(|&status| status >= 300);
    json!({
        "id": step.id,
        "dependsOn": earlier,
        "finally": step.finally,
        "method": request.method,
        "url": format!("{mock}/{}", path_of(&request.url)),
        "pathVariables": request.path_variables,
        "headers": Map::from_iter(refusal.map(|status| ("x-mock-response-code".to_owned(), status.into()))),
        "settings": { "followRedirects": false },
        "extract": step.extract,
        "assertions": [{ "type": "status", "expected": ["success", "3xx", "error"] }],
    })
}

/// What follows the host, or the variable that stands for it, up to the query.
fn path_of(url: &str) -> &str {
    let url = url.split(['?', '#']).next().unwrap_or_default();
    url.split_once("://").map_or(url, |(_, rest)| rest).split_once('/').map_or("", |(_, path)| path)
}

/// A saved example cannot know the values of a real run, so a check on a value only has to find it.
fn judge(FlowStep { step, .. }: &FlowStep, response: &Subject, root: &Path) -> Vec<Problem> {
    let finds_nothing = |path: &&str| {
        template::names(path).next().is_none()
            && !matches!(testpion_checks::extract(path, response), Ok(Some(_)))
    };
    let needs_its_path = |check: &&Check| {
        !matches!(
            check.kind(),
            Some(CheckKind::NotExists | CheckKind::NotContains | CheckKind::Length | CheckKind::XPath)
        )
    };
    let checked = step.assertions.iter().filter(needs_its_path).filter_map(Check::path);
    let paths: indexmap::IndexSet<_> = step.extract.values().map(String::as_str).chain(checked).collect();
    let missing = paths.into_iter().filter(finds_nothing).map(|path| {
        Problem::new(format!(
            "on the mock, `{path}` of step `{}` matches nothing in the saved response",
            step.id
        ))
        .quoting(words::shortened(&response.body.text(), 300))
    });
    let context = testpion_checks::Context {
        variables: &Map::new(),
        files: &testpion_checks::Files::inside(root),
        folder: root,
    };
    let is_literal_status = |check: &&Check| {
        check.kind() == Some(CheckKind::Status) && !check.expected().is_some_and(template::has_placeholders)
    };
    let statuses = step
        .assertions
        .iter()
        .filter(is_literal_status)
        .map(|check| testpion_checks::evaluate(check, response, &context));
    let wrong = statuses.filter(|verdict| !verdict.passed).map(|verdict| {
        Problem::new(format!("on the mock, step `{}` gets another status than it expects", step.id))
            .quoting(verdict.message)
    });
    wrong.chain(missing).collect()
}

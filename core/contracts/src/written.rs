//! The workspace's tests, by the operation that each is written to send.

use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;
use testpion_format::check::Check;
use testpion_format::file::{TestFile, is_test_file};
use testpion_format::step::http::HttpRequest;
use testpion_format::step::{Action, Step};
use testpion_format::{Result, Value};
use testpion_openapi::{Api, OperationId};
use testpion_operation::Context;
use testpion_store::Workspace;

/// A step of a test file, or a saved request with checks.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WrittenTest {
    pub file: String,
    pub id: String,
    pub name: String,
    /// The id of a saved request's collection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collection: Option<String>,
    /// Counted from 1; 0 for a saved request.
    pub line: u32,
    /// It sends, checks or extracts a field of the name that the change is about.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub names_field: bool,
    /// What it sends and checks.
    #[serde(skip)]
    text: Arc<str>,
}

impl WrittenTest {
    pub(crate) fn names(&self, field: &str) -> bool {
        let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
        self.text.match_indices(field).any(|(at, _)| {
            !self.text[..at].ends_with(is_in_word) && !self.text[at + field.len()..].starts_with(is_in_word)
        })
    }

    pub(crate) fn marked(&self, names_field: bool) -> Self {
        Self { names_field, ..self.clone() }
    }
}

/// By the operation's position.
pub(crate) struct Written(Vec<Vec<WrittenTest>>);

impl Written {
    pub fn of(&self, operation: OperationId) -> &[WrittenTest] {
        self.0.get(operation.0).map_or(&[], Vec::as_slice)
    }

    pub fn all(&self) -> impl Iterator<Item = &WrittenTest> {
        self.0.iter().flatten()
    }
}

/// Skipped steps are left out. So is a file that cannot be read, which the list of problems names.
pub(crate) fn of(context: &Context, api: &Api) -> Result<Written> {
    let mut written = Written(vec![Vec::new(); api.operations.len()]);
    let Some(workspace) = context.workspace_if_any() else { return Ok(written) };
    let entries =
        walkdir::WalkDir::new(workspace.resolve("tests")?).sort_by_file_name().into_iter().flatten();
    let paths: Vec<_> =
        entries.map(|entry| workspace.relative(entry.path())).filter(|path| is_test_file(path)).collect();
    let cancel = &context.cancel;
    let read = |path: &String| if cancel.is_cancelled() { Vec::new() } else { in_file(workspace, api, path) };
    for (operation, test) in paths.par_iter().map(read).collect::<Vec<_>>().into_iter().flatten() {
        written.0[operation.0].push(test);
    }
    context.check_cancelled()?;
    for collection in testpion_collections::saved::load_all(workspace)?.list {
        for item in collection.value.requests().map(|entry| entry.item) {
            if let Some(request) = item.http()
                && (!item.assertions.is_empty() || !item.test_script.is_empty())
                && let Some(route) = api.find(&request.method, &request.url)
            {
                written.0[route.operation.id.0].push(WrittenTest {
                    file: collection.path.clone(),
                    id: item.id.clone(),
                    name: item.name.clone(),
                    collection: Some(collection.value.id.clone()),
                    line: 0,
                    names_field: false,
                    text: text_of(request, &item.assertions, json!(item.test_script)),
                });
            }
        }
    }
    Ok(written)
}

fn in_file(workspace: &Workspace, api: &Api, path: &str) -> Vec<(OperationId, WrittenTest)> {
    let file = workspace.read(path).and_then(|file| TestFile::load(&file.text, path));
    let written = |step: Step| {
        let Action::Http(request) = &step.action else { return None };
        let operation = api.find(&request.method, &request.url)?.operation.id;
        let text = text_of(request, &step.assertions, json!([step.extract, step.test_script]));
        let Step { id, name, line, .. } = step;
        Some((
            operation,
            WrittenTest { file: path.to_owned(), id, name, collection: None, line, names_field: false, text },
        ))
    };
    file.into_iter()
        .flat_map(|file| file.steps)
        .filter(|step| step.skip.is_none())
        .filter_map(written)
        .collect()
}

fn text_of(request: &HttpRequest, checks: &[Check], also_read: Value) -> Arc<str> {
    let checked = checks.iter().flat_map(|check| check.keys()).filter(|(key, _)| *key != "type");
    let checked: Vec<_> = checked.map(|(_, value)| value).collect();
    json!([request.url, request.params, request.headers, request.body, checked, also_read]).to_string().into()
}

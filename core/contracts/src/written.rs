//! The workspace's tests, by the operation that each is written to send.

use std::sync::Arc;

use serde::Serialize;
use serde_json::json;
use testpion_format::Result;
use testpion_format::file::{TestFile, is_test_file};
use testpion_format::step::Action;
use testpion_format::step::http::HttpRequest;
use testpion_openapi::{Api, OperationId};
use testpion_operation::Context;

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
    let mut add =
        |request: &HttpRequest, file: &str, id: &str, name: &str, line, collection, reads: String| {
            if let Some(route) = api.find(&request.method, &request.url) {
                let text = format!(
                    "{} {reads}",
                    json!([request.url, request.params, request.headers, request.body])
                )
                .into();
                let (file, id, name) = (file.to_owned(), id.to_owned(), name.to_owned());
                written.0[route.operation.id.0].push(WrittenTest {
                    file,
                    id,
                    name,
                    collection,
                    line,
                    names_field: false,
                    text,
                });
            }
        };
    let checked = |checks: &[testpion_format::check::Check]| {
        let values = checks.iter().flat_map(|check| check.keys()).filter(|(key, _)| *key != "type");
        json!(values.map(|(_, value)| value).collect::<Vec<_>>())
    };
    for entry in walkdir::WalkDir::new(workspace.resolve("tests")?).sort_by_file_name().into_iter().flatten()
    {
        context.check_cancelled()?;
        let path = workspace.relative(entry.path());
        if !is_test_file(&path) {
            continue;
        }
        let Ok(file) = workspace.read(&path).and_then(|file| TestFile::load(&file.text, &path)) else {
            continue;
        };
        for step in file.steps.iter().filter(|step| step.skip.is_none()) {
            if let Action::Http(request) = &step.action {
                let reads = json!([checked(&step.assertions), step.extract, step.test_script]);
                add(request, &path, &step.id, &step.name, step.line, None, reads.to_string());
            }
        }
    }
    for collection in testpion_collections::saved::load_all(workspace)?.list {
        for item in collection.value.requests().map(|entry| entry.item) {
            if let Some(request) = item.http()
                && (!item.assertions.is_empty() || !item.test_script.is_empty())
            {
                let reads = json!([checked(&item.assertions), item.test_script]);
                add(
                    request,
                    &collection.path,
                    &item.id,
                    &item.name,
                    0,
                    Some(collection.value.id.clone()),
                    reads.to_string(),
                );
            }
        }
    }
    Ok(written)
}

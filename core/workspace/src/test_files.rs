//! Test files as agents list, read and write them: paged, masked, and only under `tests/`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_authoring::Diagnostic;
use testpion_format::file::{self, TestFile};
use testpion_format::{Error, ErrorKind, Result};
use testpion_operation::{Context, next_offset};
use testpion_store::ContentHash;

use crate::files::{FileKind, SaveFileInput, Saved, list_files, read_file, save_file};
use crate::known::Linter;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ListTestsInput {
    /// Only files whose path holds this text.
    pub filter: String,
    pub offset: usize,
    /// Default: 50.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TestsPage {
    pub files: Vec<ListedFile>,
    pub total: usize,
    pub next_offset: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ListedFile {
    pub path: String,
    pub kind: FileKind,
    /// The ids of its steps.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

pub fn list_tests(
    context: &Context,
    ListTestsInput { filter, offset, limit }: ListTestsInput,
) -> Result<TestsPage> {
    let (limit, filter) = (limit.unwrap_or(50), filter.to_lowercase());
    let mut entries = list_files(context, "tests".into())?;
    entries.retain(|entry| {
        matches!(entry.kind, FileKind::Test | FileKind::Suite) && entry.path.to_lowercase().contains(&filter)
    });
    let total = entries.len();
    let files = entries.into_iter().skip(offset).take(limit).map(|entry| {
        let loaded = match entry.kind {
            FileKind::Test => read_file(context, (&entry.path).into())
                .and_then(|read| TestFile::load(&read.text, &entry.path)),
            _ => Ok(TestFile::default()),
        };
        let error = loaded.as_ref().err().map(Error::to_string);
        let steps = loaded.unwrap_or_default().steps.into_iter().map(|step| step.id).collect();
        ListedFile { path: entry.path, kind: entry.kind, steps, error }
    });
    Ok(TestsPage { files: files.collect(), total, next_offset: next_offset(offset, limit, total) })
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadTestInput {
    /// A test file or suite, such as tests/users/crud.yaml.
    pub path: String,
    /// How many lines to leave out at the start.
    #[serde(default)]
    pub offset: usize,
    /// How many lines to return. Default: 400.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TestText {
    pub path: String,
    pub text: String,
    pub hash: ContentHash,
    pub lines: usize,
    pub next_offset: Option<usize>,
}

pub fn read_test(
    context: &Context,
    ReadTestInput { path, offset, limit }: ReadTestInput,
) -> Result<TestText> {
    let file = read_file(context, under_tests(context, &path)?.into())?;
    // Masked whole, since a page may start between a credential's name and its value.
    let whole = context.workspace_masker()?.text(&file.text);
    let (limit, lines) = (limit.unwrap_or(400), whole.lines().count());
    let text = whole.split_inclusive('\n').skip(offset).take(limit).collect();
    Ok(TestText {
        path: file.path,
        text,
        hash: file.hash,
        lines,
        next_offset: next_offset(offset, limit, lines),
    })
}

#[derive(Clone, Debug, Serialize)]
pub struct WrittenTest {
    #[serde(flatten)]
    pub saved: Saved,
    pub problems: Vec<Diagnostic>,
}

pub fn write_test(context: &Context, input: SaveFileInput) -> Result<WrittenTest> {
    let path = under_tests(context, &input.path)?;
    if testpion_privacy::is_masked(&input.text) {
        let error =
            Error::new(ErrorKind::Refused, "the text holds a mask, which would replace the real value");
        return Err(error.hint("Write a {{variable}} there, or change the other parts with flow_edit."));
    }
    let problems = Linter::new(context)?.lint(&input.text, &path)?;
    Ok(WrittenTest { saved: save_file(context, SaveFileInput { path, ..input })?, problems })
}

/// The path from the root, with links followed. Elsewhere, a JSON file could be an environment and its guard.
fn under_tests(context: &Context, path: &str) -> Result<String> {
    let workspace = context.workspace()?;
    let named = if path.starts_with("tests/") { path.to_owned() } else { format!("tests/{path}") };
    let real = workspace.relative(&workspace.resolve(&named)?);
    if real.starts_with("tests/") && (file::is_test_file(&real) || file::is_suite_file(&real)) {
        Ok(real)
    } else {
        Err(Error::new(ErrorKind::Refused, format!("{path} is not a YAML or JSON file under tests/")))
    }
}

//! Lints files and folders.

use std::collections::HashMap;

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_authoring::{Diagnostic, Severity};
use testpion_format::file::{is_suite_file, is_test_file};
use testpion_format::{Error, Result};
use testpion_operation::Context;
use testpion_store::relative_to;

use crate::known::{Linter, files_under, read};

/// Enough to keep the cores busy. Only one batch is in memory.
const FILES_AT_ONCE: usize = 32;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LintInput {
    /// Test files, suites and folders. Default: the workspace's tests folder.
    pub paths: Vec<String>,
    /// Text to lint in place of a file's content, as if it were saved at the first of `paths`.
    pub text: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct LintReport {
    pub files: usize,
    pub errors: usize,
    pub warnings: usize,
    pub problems: Vec<Finding>,
    /// The text of each file that has findings.
    #[serde(skip)]
    pub texts: HashMap<String, String>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub file: String,
    #[serde(flatten)]
    pub diagnostic: Diagnostic,
}

impl LintReport {
    fn add(&mut self, file: String, text: String, found: Vec<Diagnostic>) {
        let count = |severity| found.iter().filter(|found| found.severity == severity).count();
        self.files += 1;
        self.errors += count(Severity::Error);
        self.warnings += count(Severity::Warning);
        if !found.is_empty() {
            self.problems
                .extend(found.into_iter().map(|diagnostic| Finding { file: file.clone(), diagnostic }));
            self.texts.insert(file, text);
        }
    }
}

pub fn lint_tests(context: &Context, input: LintInput) -> Result<LintReport> {
    let mut linter = Linter::new(context)?;
    let mut report = LintReport::default();
    if let Some(text) = input.text {
        let path = input.paths.into_iter().next().unwrap_or_else(|| "tests/unsaved.yaml".to_owned());
        let found = linter.lint(&text, &path)?;
        report.add(path, text, found);
        return Ok(report);
    }
    let (allowed, mut files) = (context.files()?, IndexSet::new());
    let is_ours = |file: &std::path::PathBuf| {
        let name = file.to_string_lossy();
        is_test_file(&name) || is_suite_file(&name)
    };
    if input.paths.is_empty() {
        files.extend(files_under(&allowed, &context.workspace()?.resolve("tests")?, &[]).filter(is_ours));
    }
    for path in &input.paths {
        let mut located = context.locate(path)?;
        if context.workspace_if_any().is_some() && located == context.root() {
            located.push("tests");
        }
        let found: Vec<_> = files_under(&allowed, &located, &[]).filter(is_ours).collect();
        if found.is_empty() {
            return Err(Error::not_found(format!("{path} is no test file and holds none"))
                .hint("Test files end in .yaml, .yml or .json."));
        }
        files.extend(found);
    }
    let root = context.root();
    let files: Vec<_> = files.into_iter().map(|file| (relative_to(&root, &file), file)).collect();
    // Files from outside the tests folder may depend on each other too.
    let in_workspace = context.workspace_if_any().is_some();
    for (path, file) in files.iter().filter(|(path, _)| in_workspace && !path.starts_with("tests/")) {
        linter.known.learn(&read(&allowed, file).unwrap_or_default(), path);
    }
    for batch in files.chunks(FILES_AT_ONCE) {
        context.check_cancelled()?;
        let texts: Vec<_> = batch.iter().map(|(path, file)| (path.clone(), read(&allowed, file))).collect();
        for (found, (path, text)) in linter.lint_each(&texts)?.into_iter().zip(texts) {
            report.add(path, text.unwrap_or_default(), found);
        }
    }
    Ok(report)
}

//! Search and replace in all of a workspace's text files.

use regex::{NoExpand, Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::{Error, Result, words, yaml};
use testpion_operation::Context;
use testpion_store::{Change, Commit, ContentHash, TextFile};

use crate::known::files_under;

const FOLDERS: [&str; 6] = ["tests", "collections", "environments", "specs", "mocks", "datasets"];
const MOST_LINES: usize = 5_000;
const MOST_FILE_BYTES: u64 = 32 << 20;
/// Of a long line, this much before its first match is shown.
const LEAD_BYTES: usize = 60;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SearchInput {
    pub text: String,
    pub matches_case: bool,
    /// `text` is a regular expression. It is tried on each line by itself.
    pub is_regex: bool,
}

#[derive(Debug, Serialize)]
pub struct FoundLine {
    pub path: String,
    /// Counted from 1.
    pub line: u32,
    pub text: String,
}

#[derive(Debug, Default, Serialize)]
pub struct SearchResult {
    /// The first 5,000.
    pub lines: Vec<FoundLine>,
    pub matches: usize,
    /// Every file with a match, as it was read.
    pub files: Vec<(String, ContentHash)>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct ReplaceInput {
    pub search: SearchInput,
    /// With a regular expression, `$1` stands for its first group.
    pub with: String,
    /// From the search. Nothing is replaced if one of them has changed since.
    pub files: Vec<(String, ContentHash)>,
}

impl SearchInput {
    fn pattern(&self) -> Result<Regex> {
        let source = if self.is_regex { self.text.clone() } else { regex::escape(&self.text) };
        let pattern = RegexBuilder::new(&source).case_insensitive(!self.matches_case).build();
        let pattern = pattern.map_err(|_| Error::config("that is not a valid regular expression"))?;
        if pattern.is_match("") { Err(Error::config("that would match everywhere")) } else { Ok(pattern) }
    }
}

/// Files that are not text, or are very large, are passed over.
pub fn search_files(context: &Context, input: SearchInput) -> Result<SearchResult> {
    let (workspace, pattern) = (context.workspace()?, input.pattern()?);
    let mut found = SearchResult::default();
    let allowed = context.files()?;
    let folders = FOLDERS.into_iter().flat_map(|folder| workspace.resolve(folder));
    for file in folders.flat_map(|folder| files_under(&allowed, &folder, &[]).collect::<Vec<_>>()) {
        context.check_cancelled()?;
        let path = workspace.relative(&file);
        let size = workspace.resolve(&path).ok().and_then(|file| file.metadata().ok()).map(|file| file.len());
        if size.is_none_or(|size| size > MOST_FILE_BYTES) {
            continue;
        }
        let Ok(TextFile { path, text, hash }) = workspace.read(&path) else { continue };
        let before = found.matches;
        for (line, text) in (1..).zip(text.lines()) {
            let Some(first) = pattern.find(text) else { continue };
            found.matches += pattern.find_iter(text).count();
            if found.lines.len() < MOST_LINES {
                let shown = &text[text.floor_char_boundary(first.start().saturating_sub(LEAD_BYTES))..];
                found.lines.push(FoundLine {
                    path: path.clone(),
                    line,
                    text: words::prefix(shown.trim(), 240).to_owned(),
                });
            }
        }
        if found.matches > before {
            found.files.push((path, hash));
        }
    }
    Ok(found)
}

/// All files change or none, and none if the replacement would break a file that could be read before.
pub fn replace_in_files(
    context: &Context,
    ReplaceInput { search, with, files }: ReplaceInput,
) -> Result<Commit> {
    let (workspace, pattern) = (context.workspace()?, search.pattern()?);
    let mut changes = Vec::new();
    for (path, hash) in files {
        let before = workspace.read(&path)?.text;
        let mut after = String::new();
        for line in before.split_inclusive('\n') {
            let (text, ending) = line.split_at(line.trim_end_matches(['\r', '\n']).len());
            after += &if search.is_regex {
                pattern.replace_all(text, &with)
            } else {
                pattern.replace_all(text, NoExpand(&with))
            };
            after += ending;
        }
        let parses = |text: &str| {
            if path.to_ascii_lowercase().ends_with(".json") {
                text.parse::<testpion_format::Value>().is_ok()
            } else {
                yaml::to_value(text).is_ok()
            }
        };
        if testpion_format::file::is_yaml_or_json(&path) && !parses(&after) && parses(&before) {
            return Err(Error::config(format!("{path} could no longer be read, so nothing was replaced"))
                .hint("The text goes in as it is typed: a quote in it may need a backslash."));
        }
        changes.push(Change::replace(path, after, hash));
    }
    workspace.commit(&format!("Replace {} with {with}", search.text), changes)
}

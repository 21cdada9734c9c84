//! Excerpts of a failing test's own code, for a failure summary. Names and paths come from a
//! report that anyone may have written, so nothing outside the checkout is ever read.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use testpion_format::result::TestResult;

use super::{CLASS_KEY, metadata, trace};
use crate::values::regex;

pub const MAX_FILES: usize = 3;
pub const MAX_EXCERPT_CHARS: usize = 2_000;
pub const MAX_TOTAL_CHARS: usize = 4_000;
const MAX_FILE_BYTES: u64 = 512 << 10;
const MAX_DEFINITION_LINES: usize = 60;
const LINES_AROUND_FRAME: usize = 8;
const MAX_FRAMES: usize = 40;

#[derive(Clone, Debug, PartialEq)]
pub struct Excerpt {
    /// From the checkout's root.
    pub file: String,
    pub test: String,
    /// Numbered lines, not yet masked.
    pub text: String,
}

pub fn excerpts<'a>(checkout: &Path, failures: impl IntoIterator<Item = &'a TestResult>) -> Vec<Excerpt> {
    let Ok(root) = checkout.canonicalize() else { return Vec::new() };
    let (mut found, mut files, mut room) = (Vec::<Excerpt>::new(), HashSet::new(), MAX_TOTAL_CHARS);
    for failure in failures {
        let Some(excerpt) = excerpt(&root, failure, room.min(MAX_EXCERPT_CHARS)) else { continue };
        let is_new = found.iter().all(|earlier| earlier.text != excerpt.text);
        if is_new && (files.len() < MAX_FILES || files.contains(&excerpt.file)) {
            room -= excerpt.text.chars().count();
            files.insert(excerpt.file.clone());
            found.push(excerpt);
        }
    }
    found
}

fn excerpt(root: &Path, failure: &TestResult, room: usize) -> Option<Excerpt> {
    let class = metadata(failure, CLASS_KEY);
    let frames = frames(trace(failure));
    let frames: Vec<_> = frames.filter_map(|(path, line)| Some((locate(root, path, class)?, line))).collect();
    // `tests.test_patients.TestOwners` names a module and perhaps a class in it.
    let modules = class.match_indices('.').map(|(end, _)| &class[..end]).chain([class]);
    let named =
        [failure.file.clone()].into_iter().chain(modules.map(|module| module.replace('.', "/") + ".py"));
    let mut candidates: Vec<PathBuf> = named.filter_map(|path| locate(root, &path, class)).collect();
    let named_count = candidates.len();
    candidates.extend(frames.iter().map(|(path, _)| path.clone()));
    candidates.iter().enumerate().find_map(|(position, path)| {
        let file = path.strip_prefix(root).ok()?.to_string_lossy().replace('\\', "/");
        // A frame may be in the code under test, which is not the test's own.
        if position >= named_count && !looks_like_test(&file) {
            return None;
        }
        let text = read_harmless(path, &file)?;
        let lines: Vec<&str> = text.lines().collect();
        let own_frames =
            frames.iter().filter(|(frame, _)| frame == path).map(|(_, line)| line.saturating_sub(1));
        let own_frames: Vec<usize> = own_frames.filter(|line| *line < lines.len()).collect();
        let text = render(&lines, definition(&lines, &failure.name, class), &own_frames, room);
        (!text.is_empty()).then(|| Excerpt { file, test: failure.name.clone(), text })
    })
}

fn frames(trace: &str) -> impl Iterator<Item = (&str, usize)> {
    static FRAME: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"((?:[A-Za-z]:)?[^\s"'():]+\.[A-Za-z]{1,8})(?::|", line )([0-9]+)"#));
    let frame = |found: regex::Captures<'_>| Some((found.get(1)?.range(), found[2].parse().ok()?));
    FRAME.captures_iter(trace).filter_map(frame).map(|(path, line)| (&trace[path], line)).take(MAX_FRAMES)
}

/// The file that `path` names, when it lies inside the checkout after following links. Go gives
/// only a file's name, so the ends of its package path are tried as folders too.
fn locate(root: &Path, path: &str, package: &str) -> Option<PathBuf> {
    let package = if path.ends_with(".go") { package } else { "" };
    let folders = package.match_indices('/').map(|(slash, _)| &package[slash + 1..]).chain([""]);
    let resolved = folders.filter_map(|folder| root.join(folder).join(path).canonicalize().ok());
    resolved.into_iter().find(|file| file.starts_with(root) && file.is_file() && !looks_secret(path))
}

fn looks_like_test(file: &str) -> bool {
    let file = file.to_lowercase();
    let name = file.rsplit('/').next().unwrap_or(&file);
    let is_vendored =
        ["node_modules/", "site-packages/", "vendor/"].iter().any(|folder| file.contains(folder));
    let is_test =
        ["test", ".spec.", ".feature"].iter().any(|sign| name.contains(sign)) || file.contains("__tests__/");
    is_test && !is_vendored
}

fn looks_secret(path: &str) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        regex(concat!(
            r"(?i)secret|credential|password|passwd|token",
            r"|(^|[/\\])(\.env[^/\\]*|id_(rsa|dsa|ecdsa|ed25519)[^/\\]*|[._]netrc|\.npmrc|\.pypirc|\.pgpass|\.htpasswd)($|[/\\])",
            r"|(^|[/\\])\.(git|hg|svn|ssh|aws|azure|gcloud|gnupg|kube|docker|config)[/\\]",
            r"|\.(pem|key|p12|pfx|jks|keystore|env|tfvars)$",
        ))
    });
    SECRET.is_match(path)
}

fn read_harmless(path: &Path, relative: &str) -> Option<String> {
    if looks_secret(relative) || path.metadata().ok()?.len() > MAX_FILE_BYTES {
        return None;
    }
    std::fs::read_to_string(path).ok().filter(|text| !text.contains('\0') && !text.contains("PRIVATE KEY"))
}

/// The lines of the test named `name`, from its first line until its block ends.
fn definition(lines: &[&str], name: &str, class: &str) -> Option<Range<usize>> {
    static TITLE: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r#"\b(?:it|test)(?:\.\w+)*\(\s*(?:'([^']+)'|"([^"]+)"|`([^`]+)`)|^\s*Scenario(?: Outline)?:\s*(.+?)\s*$"#,
        )
    });
    // Parameters, subtests and example rows follow the name that the code has.
    let function = name.split(['[', '/', '(']).next().unwrap_or(name).trim();
    let title = name.split(" -- @").next().unwrap_or(name);
    let class_line = format!("class {}", class.rsplit('.').next().unwrap_or(class));
    let is_class = |line: &&str| {
        line.trim_start().strip_prefix(&class_line).is_some_and(|rest| rest.starts_with([':', '(']))
    };
    let from = lines.iter().position(is_class).unwrap_or(0);
    let by_title = lines.iter().enumerate().filter_map(|(number, line)| {
        let written = TITLE.captures(line)?.iter().skip(1).flatten().next()?.as_str();
        let before = title.strip_suffix(written)?;
        (before.is_empty() || before.ends_with(' ')).then_some((written.len(), number))
    });
    let by_name = |prefix: &str| {
        let pattern = Regex::new(&format!(r"{prefix}\b{}\s*\(", regex::escape(function))).ok()?;
        (from..lines.len()).find(|number| !function.is_empty() && pattern.is_match(lines[*number]))
    };
    let start = by_name(r"\b(?:def|func|fn|void|function)\s+(?:\([^)]*\)\s*)?")
        .or_else(|| by_title.min_by_key(|(length, _)| std::cmp::Reverse(*length)).map(|(_, number)| number))
        .or_else(|| by_name(""))?;
    Some(start..block_end(lines, start).min(start + MAX_DEFINITION_LINES))
}

fn block_end(lines: &[&str], start: usize) -> usize {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut end = start + 1;
    for (number, line) in lines.iter().enumerate().skip(start + 1).filter(|(_, line)| !line.trim().is_empty())
    {
        let is_outside = indent(line) <= indent(lines[start]);
        if is_outside && !line.trim_start().starts_with([')', '}', '{']) {
            break;
        }
        end = number + 1;
        if is_outside && !line.trim_end().ends_with([':', '{']) {
            break;
        }
    }
    end
}

/// When `room` is short, the lines nearest a frame are the ones that stay.
fn render(lines: &[&str], definition: Option<Range<usize>>, frames: &[usize], mut room: usize) -> String {
    let first = definition.as_ref().map(|definition| definition.start);
    let around = (0..=LINES_AROUND_FRAME).flat_map(|distance| {
        frames.iter().flat_map(move |frame| [frame.saturating_sub(distance), frame + distance])
    });
    let mut kept = BTreeMap::new();
    for number in first.into_iter().chain(around).chain(definition.into_iter().flatten()) {
        let (Some(line), false) = (lines.get(number), kept.contains_key(&number)) else { continue };
        let numbered = format!("{:>4} | {line}\n", number + 1);
        if let Some(left) = room.checked_sub(numbered.chars().count()) {
            room = left;
            kept.insert(number, numbered);
        }
    }
    kept.into_values().collect()
}

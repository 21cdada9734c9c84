//! Finding the suite, files and data that a request names.

use std::path::{Component, Path, PathBuf};

use testpion_format::dataset::Dataset;
use testpion_format::file::{self, Suite};
use testpion_format::{Error, ErrorKind, Result, words};
use testpion_runner::Data;
use testpion_store::relative_to;

use super::{DataRequest, RunRequest};
use crate::files::{FileKind, ListFiles};
use crate::{Context, Surface};

/// Rewrites the request's paths to start from the root, so that it means the same from any folder.
pub(super) fn anchor(context: &Context, request: &mut RunRequest) -> Result<()> {
    let root = context.root();
    let from_root =
        |path: PathBuf| Some(relative_to(&root, &path)).filter(|path| !path.is_empty()).unwrap_or(".".into());
    for path in &mut request.paths {
        *path = from_root(
            context.locate(path).or_else(|missing| anchor_glob(context, path).unwrap_or(Err(missing)))?,
        );
    }
    if let Some(suite) = &mut request.suite {
        *suite = from_root(find_suite(context, suite)?);
    }
    if let Some(source) =
        request.data.as_mut().and_then(|data| data.source.as_mut()).filter(|source| !is_address(source))
    {
        *source = from_root(context.locate(source)?);
    }
    for wanted in request.environment.iter_mut().chain(&mut request.environments) {
        if super::environment_plan::is_environment_file(wanted) {
            *wanted = from_root(context.locate(wanted)?);
        }
    }
    for path in request.http.paths_mut() {
        *path = from_root(context.locate(path)?);
    }
    match &request.paths[..] {
        [only] if file::is_suite_file(only) && request.suite.is_none() => request.suite = request.paths.pop(),
        [_, ..] if request.suite.is_some() => {
            return Err(Error::config("name either a suite or files, not both"));
        }
        [first, ..] if request.paths.iter().all(|path| file::is_suite_file(path)) => {
            return Err(Error::config(format!("{first} is a suite, and suites run one at a time")));
        }
        // A shell's `tests/*.yaml` takes in suites, which a folder leaves out.
        _ => request.paths.retain(|path| !file::is_suite_file(path)),
    }
    Ok(())
}

/// `None` if `pattern` is no glob.
fn anchor_glob(context: &Context, pattern: &str) -> Option<Result<PathBuf>> {
    let first_wildcard = pattern.find(['*', '?', '[', '{'])?;
    let (folder, rest) =
        pattern.split_at(pattern[..first_wildcard].rfind(['/', '\\']).map_or(0, |slash| slash + 1));
    if Path::new(rest).components().any(|part| part == Component::ParentDir) {
        return Some(Err(Error::new(ErrorKind::Refused, format!("{pattern} has `..` after a wildcard"))));
    }
    Some(context.locate(if folder.is_empty() { "." } else { folder }).map(|folder| folder.join(rest)))
}

/// What runs when nothing is named.
pub(super) fn default_folder(context: &Context) -> Result<String> {
    if context.root().join("tests").is_dir() {
        return Ok("tests".into());
    }
    let hint = match context.surface {
        Surface::App => "Add a test file first.",
        _ => "Name a test file or folder, or make a workspace with `testpion init`.",
    };
    Err(Error::not_found("there is no tests folder here").hint(hint))
}

/// By path, by file name without `.suite.yaml`, or by its `name`.
fn find_suite(context: &Context, wanted: &str) -> Result<PathBuf> {
    if file::is_suite_file(wanted) {
        return context.locate(wanted);
    }
    let entries = context.call::<ListFiles>("tests".into())?;
    let suites: Vec<_> =
        entries.into_iter().filter(|entry| entry.kind == FileKind::Suite).map(|entry| entry.path).collect();
    let same = |name: &str| name.to_lowercase() == wanted.to_lowercase();
    let rules: [&dyn Fn(&str) -> bool; 3] = [
        &|path| same(without_suite_ending(path.trim_start_matches("tests/"))),
        &|path| same(suite_name(path)),
        &|path| load_suite(context, path).is_ok_and(|suite| same(&suite.name)),
    ];
    for rule in rules {
        match suites.iter().filter(|path| rule(path)).collect::<Vec<_>>()[..] {
            [] => {}
            [only] => return Ok(context.root().join(only)),
            [first, second, ..] => {
                return Err(Error::config(format!("both {first} and {second} match \"{wanted}\""))
                    .hint("Give its path."));
            }
        }
    }
    let names: Vec<_> = suites.iter().map(|path| suite_name(path)).collect();
    Err(Error::not_found(format!("unknown suite \"{wanted}\"")).hint(
        match words::nearest(wanted, names.iter().copied()) {
            Some(name) => format!("Did you mean \"{name}\"?"),
            None if names.is_empty() => "A suite is a *.suite.yaml file under tests/.".to_owned(),
            None => format!("The suites are {}.", names.join(", ")),
        },
    ))
}

fn without_suite_ending(path: &str) -> &str {
    path.rsplitn(3, '.').last().unwrap_or(path)
}

/// `smoke` for `tests/smoke.suite.yaml`.
pub fn suite_name(path: &str) -> &str {
    file::stem(file::stem(path))
}

pub fn load_suite(context: &Context, path: &str) -> Result<Suite> {
    Suite::load(&context.files()?.read_to_string(path)?, path)
}

pub(super) fn data(request: &DataRequest) -> Data {
    let dataset = request.source.clone().map(|source| match source {
        url if url.starts_with("http://") || url.starts_with("https://") => {
            Dataset { url: Some(url), ..Dataset::default() }
        }
        connection if is_address(&connection) => {
            Dataset { connection: Some(connection), ..Dataset::default() }
        }
        path => Dataset::from_path(path),
    });
    Data {
        dataset,
        query: request.query.clone(),
        limit: request.limit,
        concurrency: request.concurrency.unwrap_or(1),
    }
}

fn is_address(source: &str) -> bool {
    source.contains("://") || source.contains("{{")
}

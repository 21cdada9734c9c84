//! Flows to and from Arazzo documents.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_convert::arazzo::{self, Source};
use testpion_convert::openapi::{Api, file_stem};
use testpion_format::definition::{Definition, list, text};
use testpion_format::file::{self, TestFile};
use testpion_format::{Error, ErrorKind, Result, yaml};
use testpion_store::{Change, Commit, Files};

use crate::files::ListFiles;
use crate::generate::{files_around, locate, read_text};
use crate::{Context, operations};

operations! {
    /// Make a flow of each workflow of an Arazzo 1.0 document. No file is replaced.
    ImportArazzo: Write, self::import_arazzo(ImportArazzoInput) -> ImportedArazzo;

    /// Write a flow as an Arazzo 1.0 workflow, and list what does not map.
    ExportArazzo: Write, self::export_arazzo(ExportArazzoInput) -> ExportedArazzo;
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ImportArazzoInput {
    pub path: String,
    /// Definitions for the sources that are no file beside the document. Default: those in specs/.
    pub specs: Vec<String>,
    pub dry_run: bool,
}

/// The flows that an Arazzo document became, and what the user must still set or check.
#[derive(Clone, Debug, Serialize)]
pub struct ImportedArazzo {
    /// A flow for each workflow, then their suite.
    pub files: Vec<String>,
    pub suite: String,
    /// What the flows read and nothing in them sets.
    pub variables: Vec<String>,
    pub notes: Vec<String>,
    pub commit: Option<Commit>,
}

fn import_arazzo(context: &Context, input: ImportArazzoInput) -> Result<ImportedArazzo> {
    let (workspace, path) = (context.workspace()?, locate(context, &input.path)?);
    let document = yaml::parse(&read_text(&path)?).map_err(|error| error.in_file(&input.path))?.to_value();
    let (files, mut definitions) = (files_around(context, &path)?, Vec::new());
    for source in list(&document["sourceDescriptions"]).iter().filter(|source| source["type"] != "arazzo") {
        let (name, beside) = (text(&source["name"]), path.with_file_name(text(&source["url"])));
        // An address is never fetched: importing a file sends nothing.
        let found = if files.resolve(&beside).is_ok_and(|path| path.is_file()) {
            vec![(beside.clone(), load(&files, &beside)?)]
        } else {
            known_definitions(context, &input.specs)?
        };
        definitions.extend(found.into_iter().map(|(_, api)| Source {
            name: name.to_owned(),
            url: String::new(),
            api,
        }));
    }
    let stem = file_stem(file::stem(&input.path).trim_end_matches(".arazzo"));
    let folders = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
    let is_free = |folder: &String| {
        !workspace.exists(&format!("tests/{folder}"))
            && !workspace.exists(&format!("tests/{folder}.suite.yaml"))
    };
    let folder = folders.into_iter().find(is_free).unwrap_or_default();
    let generated =
        arazzo::import(&document, &definitions, &folder).map_err(|error| error.in_file(&input.path))?;
    let changes = generated.files.iter().map(|(path, text)| Change::create(path, text.as_str()));
    let commit =
        (!input.dry_run).then(|| workspace.commit(&format!("Import {folder}"), changes)).transpose()?;
    let files = generated.files.into_iter().map(|(path, _)| path).collect();
    Ok(ImportedArazzo {
        files,
        suite: generated.suite,
        variables: generated.variables.into_iter().collect(),
        notes: generated.notes,
        commit,
    })
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ExportArazzoInput {
    /// The flow.
    pub file: String,
    /// The definitions that describe its requests. Default: those in specs/.
    pub specs: Vec<String>,
    /// Where to write the document. Its sources are named from there, or else from the workspace's root.
    pub out: Option<PathBuf>,
}

/// An Arazzo document, with notes on what it could not express.
#[derive(Clone, Debug, Serialize)]
pub struct ExportedArazzo {
    pub path: Option<PathBuf>,
    pub content: String,
    pub notes: Vec<String>,
}

fn export_arazzo(context: &Context, input: ExportArazzoInput) -> Result<ExportedArazzo> {
    let read_flow = |path: PathBuf| {
        let name = testpion_store::relative_to(&context.root(), &path);
        TestFile::load(&read_text(&path)?, &name).map(|flow| (name, flow))
    };
    let sub_flow = |caller: &str, named: &str| {
        let (caller, tests) = (context.root().join(caller), context.root().join("tests"));
        read_flow(context.files()?.around(&caller).find(named, &[caller.parent().unwrap_or(&tests), &tests])?)
    };
    let (path, flow) = read_flow(context.locate(&input.file)?)?;
    let out = input
        .out
        .map(|out| std::path::absolute(&out).map_err(|error| Error::io("write", &out, error)))
        .transpose()?;
    let from =
        url::Url::from_file_path(out.clone().unwrap_or_else(|| context.root().join("arazzo.yaml"))).ok();
    let mut definitions: Vec<Source> = Vec::new();
    for (path, api) in known_definitions(context, &input.specs)? {
        let url = url::Url::from_file_path(&path).ok().and_then(|to| from.as_ref()?.make_relative(&to));
        let mut name = file_stem(file::stem(&path.to_string_lossy()));
        while definitions.iter().any(|source| source.name == name) {
            name.push('_');
        }
        definitions.push(Source { name, url: url.unwrap_or_else(|| path.display().to_string()), api });
    }
    let (document, notes) = arazzo::export(&flow, &path, &definitions, &sub_flow)?;
    let content = yaml::to_text(&document);
    if let Some(out) = &out {
        let is_other = |old: String| {
            !old.is_empty() && !yaml::parse(&old).is_ok_and(|root| root.get("arazzo").is_some())
        };
        if out.exists() && read_text(out).is_ok_and(is_other) {
            return Err(Error::new(
                ErrorKind::Conflict,
                format!("{} exists and is no Arazzo document", out.display()),
            ));
        }
        testpion_store::replace_file(out, &content)?;
    }
    Ok(ExportedArazzo { path: out, content, notes })
}

fn load(files: &Files, path: &Path) -> Result<Api> {
    let read = |path: &str| read_text(&files.resolve(path)?);
    Api::read(Definition::load(&path.to_string_lossy().replace('\\', "/"), &read)?)
}

/// The named definitions, or every OpenAPI definition in `specs/`.
fn known_definitions(context: &Context, named: &[String]) -> Result<Vec<(PathBuf, Api)>> {
    let read = |files: &Files, path: PathBuf| load(files, &path).map(|api| (path, api));
    if !named.is_empty() {
        let paths = named.iter().map(|path| locate(context, path));
        return paths.map(|path| path.and_then(|path| read(&files_around(context, &path)?, path))).collect();
    }
    let allowed = context.files()?;
    let files = context
        .call::<ListFiles>("specs".into())?
        .into_iter()
        .filter(|entry| file::is_test_file(&entry.path));
    Ok(files.filter_map(|entry| read(&allowed, context.root().join(entry.path)).ok()).collect())
}

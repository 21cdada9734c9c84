//! Reading a definition, and bringing one from elsewhere into `specs/`.

use std::cell::RefCell;
use std::io::Read;
use std::path::{Path, PathBuf};

use testpion_convert::openapi::{Api, file_stem};
use testpion_format::definition::{Definition, MAX_BYTES};
use testpion_format::{Error, Result};
use testpion_store::{Change, Files, Workspace, relative_to};

use crate::{Context, Surface};

pub(super) struct Source {
    pub document: Definition,
    /// The definition's path in the workspace, once `copies` are written.
    pub path: String,
    pub copies: Vec<Change>,
}

/// The window's file dialog may give any file; an agent stays inside the workspace.
pub(crate) fn locate(context: &Context, path: &str) -> Result<PathBuf> {
    match context.surface {
        Surface::App if Path::new(path).is_absolute() => Ok(path.into()),
        _ => context.locate(path),
    }
}

/// What a definition that the user chose with [`locate`] may refer to.
pub(crate) fn files_around(context: &Context, file: &Path) -> Result<Files> {
    if file.starts_with(context.root()) {
        return context.files();
    }
    let holds_home = |folder: &Path| {
        folder.parent().is_none() || std::env::home_dir().is_some_and(|home| home.starts_with(folder))
    };
    // Definitions often keep their shared parts in `../shared`.
    let above = file.ancestors().nth(2).filter(|folder| !holds_home(folder));
    Ok(context.files()?.allowing([file]).around(file).allowing(above))
}

/// The first fault that leaves a part of a definition unknown, with its line and column.
fn placed_fault(context: &Context, path: &str) -> Option<Error> {
    let error = testpion_contracts::source::Source::file(context, path).ok()?.api(context).err()?;
    error.location.as_ref().is_some_and(|place| place.line > 0).then_some(error)
}

/// The model of the definition that was read from `path`.
pub(super) fn api_of(context: &Context, path: &str, definition: Definition) -> Result<Api> {
    let api = Api::read(definition)?;
    let fault = if api.faults.is_empty() { None } else { placed_fault(context, path) };
    fault.map_or(Ok(api), Err)
}

impl Source {
    pub fn read(context: &Context, path: &str) -> Result<Self> {
        Self::load(context, path).map_err(|error| placed_fault(context, path).unwrap_or(error))
    }

    fn load(context: &Context, path: &str) -> Result<Self> {
        let workspace = context.workspace()?;
        let file = locate(context, path)?;
        if !file.starts_with(workspace.root()) {
            return Self::from_outside(workspace, &file, &files_around(context, &file)?);
        }
        let path = workspace.relative(&file);
        let definition = Definition::load(&path, &|path| read_text(&workspace.resolve(path)?))?;
        Ok(Self { document: definition, path, copies: Vec::new() })
    }

    /// A definition that was pasted.
    pub fn from_text(workspace: &Workspace, text: &str) -> Result<Self> {
        let name = if text.trim_start().starts_with('{') { "pasted.json" } else { "pasted.yaml" };
        let read = |path: &str| {
            if path == name {
                Ok(text.to_owned())
            } else {
                Err(Error::not_found(format!("the text refers to {path}"))
                    .hint("Import the definition's file instead."))
            }
        };
        Ok(Self::copied(workspace, Definition::load(name, &read)?, vec![(name.to_owned(), text.to_owned())]))
    }

    fn from_outside(workspace: &Workspace, file: &Path, allowed: &Files) -> Result<Self> {
        let texts = RefCell::new(Vec::new());
        let definition = Definition::load(&file.to_string_lossy().replace('\\', "/"), &|path| {
            let real = allowed.resolve(path)?;
            let text = read_text(&real)?;
            texts.borrow_mut().push((real, text.clone()));
            Ok(text)
        })?;
        let texts = texts.into_inner();
        let holds_all = |folder: &&Path| texts.iter().all(|(path, _)| path.starts_with(folder));
        let top = texts
            .first()
            .and_then(|(own, _)| own.ancestors().skip(1).find(holds_all))
            .unwrap_or(file)
            .to_owned();
        let files = texts.into_iter().map(|(path, text)| (relative_to(&top, &path), text)).collect();
        Ok(Self::copied(workspace, definition, files))
    }

    /// One file is named after the API; several keep their places in a folder of that name.
    fn copied(workspace: &Workspace, definition: Definition, files: Vec<(String, String)>) -> Self {
        let folder = if definition.is_asyncapi() { "specs/asyncapi" } else { "specs" };
        let stem = file_stem(&definition.title());
        let place = |number: u32, (path, _): &(String, String)| {
            let stem = if number == 1 { stem.clone() } else { format!("{stem}-{number}") };
            match files.len() {
                1 => format!(
                    "{folder}/{stem}.{}",
                    if path.to_lowercase().ends_with(".json") { "json" } else { "yaml" }
                ),
                _ => format!("{folder}/{stem}/{path}"),
            }
        };
        let is_free = |number: &u32| {
            let is_same = |path: &str, text: &str| workspace.read(path).is_ok_and(|old| old.text == text);
            files.iter().all(|file| {
                !workspace.exists(&place(*number, file)) || is_same(&place(*number, file), &file.1)
            })
        };
        let number = (1..).find(is_free).unwrap_or(1);
        let copies: Vec<Change> =
            files.iter().map(|file| Change::create(place(number, file), file.1.as_str())).collect();
        let path = copies.first().map(|own| own.path.clone()).unwrap_or_default();
        let copies = copies.into_iter().filter(|copy| !workspace.exists(&copy.path)).collect();
        Self { document: definition, path, copies }
    }

    /// What the API's folder and suite are called: its file's name, unless that says nothing.
    pub fn name(&self) -> String {
        let stem = testpion_format::file::stem(&self.path);
        match stem.to_lowercase().as_str() {
            "openapi" | "swagger" | "asyncapi" | "api" | "spec" | "index" => self.document.title(),
            _ => stem.to_owned(),
        }
    }
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    // Opening a pipe would wait for ever.
    if path.exists() && !path.is_file() {
        return Err(Error::config(format!("{} is not a file", path.display())));
    }
    let mut text = String::new();
    let read = |file| testpion_data::decoded(file).take(MAX_BYTES as u64 + 4).read_to_string(&mut text);
    std::fs::File::open(path).and_then(read).map_err(|error| Error::io("read", path, error))?;
    Ok(text)
}

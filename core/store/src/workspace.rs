//! Finding and making workspaces, and keeping paths inside them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use testpion_files::{Files, real_path, relative_to};
use testpion_format::workspace::{Environment, KeyValue, Manifest, SCHEMA_VERSION};
use testpion_format::{Error, ErrorKind, Result};

use crate::errors::{self, IoContext};
use crate::{Change, ContentHash, Document, Secrets, disk};

pub const MANIFEST: &str = "workspace.json";

const STATE_FOLDERS: [&str; 2] = ["runs", ".local"];

const FIRST_TEST: &str = "\
# Start the demo API with `testpion demo`, or point baseUrl at your own API in
# environments/development.json. Then run `testpion test -e Development`.
name: The API is up
url: \"{{baseUrl}}/health\"
assertions:
  - { type: status, expected: 200 }
";

/// A folder with a `workspace.json`. Cheap to clone; it caches nothing that the user can edit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workspace {
    files: Files,
    id: Arc<str>,
}

impl Workspace {
    /// The workspace that holds `start`, if any.
    pub fn find(start: &Path) -> Result<Option<Self>> {
        let start = real_path(start).cannot("open", start)?;
        start.ancestors().find(|folder| folder.join(MANIFEST).is_file()).map(Self::at).transpose()
    }

    /// The workspace that holds `path`.
    pub fn open(path: &Path) -> Result<Self> {
        Self::find(path)?.ok_or_else(|| {
            Error::not_found(format!("there is no {MANIFEST} in {} or above it", path.display()))
                .hint("Make a workspace with `testpion init`.")
        })
    }

    /// Makes a workspace with an environment and a first test. Files that are already there are kept.
    pub fn init(folder: &Path, name: Option<&str>) -> Result<Self> {
        std::fs::create_dir_all(folder).cannot("create", folder)?;
        let root = real_path(folder).cannot("open", folder)?;
        if root.join(MANIFEST).exists() {
            return Err(errors::conflict(format!("{} is a workspace already", root.display())));
        }
        let manifest = Manifest {
            schema_version: SCHEMA_VERSION.into(),
            id: uuid::Uuid::new_v4().to_string(),
            name: name.or_else(|| root.file_name()?.to_str()).unwrap_or("Workspace").to_owned(),
            created_at: Some(jiff::Timestamp::now().to_string()),
            ..Manifest::default()
        };
        let development = Environment {
            id: "development".into(),
            name: "Development".into(),
            variables: [KeyValue::new("baseUrl", "http://127.0.0.1:4010")].into_iter().collect(),
            ..Environment::default()
        };
        let workspace = Self { files: Files::inside(&root), id: manifest.id.as_str().into() };
        let mut changes = vec![Document::new(MANIFEST, manifest).change()?];
        if !workspace.exists("environments") {
            changes.push(Document::new("environments/development.json", development).change()?);
            changes.push(Change::create("tests/health.yaml", FIRST_TEST));
        }
        changes.retain(|change| !workspace.exists(&change.path));
        workspace.commit("Make the workspace", changes)?;
        Ok(workspace)
    }

    fn at(root: &Path) -> Result<Self> {
        let unnamed = Self { files: Files::inside(root), id: "".into() };
        unnamed.recover();
        let Manifest { id, schema_version, .. } = unnamed.manifest()?.value;
        let major = schema_version.split('.').next().and_then(|major| major.parse().ok());
        errors::check_version(MANIFEST, major.unwrap_or(1), 1)?;
        let id =
            if id.is_empty() { ContentHash::of(root.as_os_str().as_encoded_bytes()).to_string() } else { id };
        Ok(Self { id: id.into(), ..unnamed })
    }

    /// Absolute, with symbolic links resolved.
    pub fn root(&self) -> &Path {
        self.files.root()
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn manifest(&self) -> Result<Document<Manifest>> {
        self.read_json(MANIFEST)
    }

    pub fn secrets(&self) -> Secrets {
        Secrets::of_workspace(&self.id)
    }

    /// Where `path` is on disk, refused if that is outside the workspace once links are followed.
    /// The file need not exist.
    pub fn resolve(&self, path: &str) -> Result<PathBuf> {
        let real = self.files.resolve(path).map_err(|error| Error { hint: None, ..error })?;
        let written = self.root().join(path);
        if STATE_FOLDERS.iter().any(|folder| written.starts_with(self.root().join(folder))) {
            written.ancestors().take_while(|part| *part != self.root()).try_for_each(disk::refuse_link)?;
        }
        Ok(real)
    }

    /// `path` from the root, with `/` separators; unchanged if it is elsewhere.
    pub fn relative(&self, path: &Path) -> String {
        relative_to(self.root(), path)
    }

    /// Where `.local/<name>` is, for state that is not one JSON file. `.local` is made if it is missing.
    pub fn local_path(&self, name: &str) -> Result<PathBuf> {
        let (folder, path) = (self.local_folder()?, self.resolve(&format!(".local/{name}"))?);
        if !path.starts_with(folder) {
            return Err(Error::new(ErrorKind::Refused, format!("{name} is outside .local")));
        }
        disk::refuse_links_in(&path, u8::MAX)?;
        Ok(path)
    }

    /// Where `runs/<name>` is, for a record that is not one run's. `runs` is made if it is missing.
    pub fn runs_path(&self, name: &str) -> Result<PathBuf> {
        disk::create_ignored_folder(&self.resolve("runs")?)?;
        self.resolve(&format!("runs/{name}"))
    }

    pub(crate) fn local_folder(&self) -> Result<PathBuf> {
        let folder = self.resolve(".local")?;
        disk::create_ignored_folder(&folder)?;
        Ok(folder)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn scratch() -> (tempfile::TempDir, Workspace) {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace::init(folder.path(), Some("Scratch")).unwrap();
        (folder, workspace)
    }

    #[test]
    fn a_workspace_is_found_from_inside_and_made_only_once() {
        let (folder, workspace) = scratch();
        assert_eq!(Workspace::open(&folder.path().join("tests/health.yaml")).unwrap(), workspace);
        assert_eq!(Workspace::init(folder.path(), None).unwrap_err().kind, ErrorKind::Conflict);
    }

    #[test]
    fn a_broken_or_newer_manifest_is_named() {
        let (folder, _) = scratch();
        let open = |text: &str| {
            std::fs::write(folder.path().join(MANIFEST), text).unwrap();
            Workspace::open(folder.path()).unwrap_err().to_string()
        };
        assert_eq!(open("{\n  \"name\": \"a\",\n}"), "workspace.json:3:1: trailing comma");
        assert!(open(r#"{"schemaVersion": "2.0"}"#).contains("version 2"));
    }
}

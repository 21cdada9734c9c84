//! Which paths a workspace's files may name.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf, Prefix};
use std::sync::Arc;

use testpion_format::{Error, ErrorKind, Result};

/// The files that may be read: those of a project, and those that the user added. Links are followed
/// first, so a link counts as the place that it leads to. Cheap to clone. The default allows nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Files(Arc<Places>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Places {
    root: PathBuf,
    /// Real paths of folders. What git keeps in them is left out, since it can hold a checkout's token.
    projects: Vec<PathBuf>,
    /// Real paths of the files and folders that the user named.
    named: Vec<PathBuf>,
}

impl Files {
    /// `root` and nothing else.
    pub fn inside(root: &Path) -> Self {
        let projects = real_path(root).into_iter().collect();
        Self(Arc::new(Places { root: root.to_owned(), projects, named: Vec::new() }))
    }

    /// `root`, and the git repository that holds it.
    pub fn of_project(root: &Path) -> Self {
        Self::inside(root).with_project(root)
    }

    /// For a test file or folder that the user named elsewhere: adds its repository, or else its folder.
    pub fn around(self, tests: impl AsRef<Path>) -> Self {
        match self.resolve(tests) {
            Ok(real) if self.in_a_project(&real) => self,
            Ok(real) if real.is_dir() => self.with_project(&real),
            Ok(real) => self.with_project(real.parent().unwrap_or(&real)),
            Err(_) => self,
        }
    }

    fn with_project(mut self, folder: &Path) -> Self {
        let Ok(folder) = real_path(folder) else { return self };
        let home = std::env::home_dir().and_then(|home| real_path(&home).ok()).unwrap_or_default();
        // People keep their dotfiles in a repository at `~`, which is not the project of all that is below.
        let repository =
            repository_of(&folder).filter(|top| top.parent().is_some() && !home.starts_with(top));
        Arc::make_mut(&mut self.0).projects.push(repository.unwrap_or(&folder).to_owned());
        self
    }

    /// Adds files and folders that the user named. Those that do not exist add nothing.
    pub fn allowing(mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let real = paths.into_iter().filter_map(|path| real_path(path.as_ref()).ok());
        Arc::make_mut(&mut self.0).named.extend(real);
        self
    }

    /// Where relative paths start: the workspace or, outside one, the current folder.
    pub fn root(&self) -> &Path {
        &self.0.root
    }

    /// The real path of `path`, which need not exist, if it may be used.
    pub fn resolve(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.root().join(path);
        // Windows signs in to a server as soon as it looks at a path there.
        if is_on_a_server(&path) && !self.is_on_a_known_server(&path) {
            return Err(self.outside(&path));
        }
        // Not even a dangling link's error says what exists elsewhere.
        let real = real_path(&path).ok().or_else(|| real_path_to_be(&path));
        real.filter(|real| self.holds(real)).ok_or_else(|| self.outside(&path))
    }

    /// `path` from the first of `starts` that has it or else, so that the error names it, from the first.
    pub fn find(&self, path: impl AsRef<Path>, starts: &[&Path]) -> Result<PathBuf> {
        let mut candidates = starts.iter().map(|start| self.resolve(start.join(&path)));
        let first = candidates.next().unwrap_or_else(|| self.resolve(&path));
        let exists = |candidate: &Result<PathBuf>| candidate.as_ref().is_ok_and(|path| path.exists());
        if exists(&first) { first } else { candidates.find(exists).unwrap_or(first) }
    }

    pub fn open(&self, path: impl AsRef<Path>) -> Result<File> {
        self.open_path(path.as_ref())
    }

    fn open_path(&self, path: &Path) -> Result<File> {
        #[cfg(target_os = "linux")]
        if let Some(file) = self.open_without_links(&self.root().join(path)) {
            return Ok(file);
        }
        let real = self.resolve(path)?;
        let unreadable = |error| Error::io("read", path, error);
        // Opening a pipe would wait for ever.
        if !real.metadata().map_err(unreadable)?.is_file() {
            return Err(Error::config(format!("{} is not a file", path.display())));
        }
        File::open(real).map_err(unreadable)
    }

    /// A path with no link and no `..` is its own real path. Linux checks that in one call, and not in one
    /// for each folder on the way.
    #[cfg(target_os = "linux")]
    fn open_without_links(&self, path: &Path) -> Option<File> {
        use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
        if !self.holds(path) || path.components().any(|part| part == Component::ParentDir) {
            return None;
        }
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
        let file = File::from(openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS).ok()?);
        file.metadata().ok()?.is_file().then_some(file)
    }

    pub fn read(&self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(&path)?.read_to_end(&mut bytes).map_err(|error| Error::io("read", path.as_ref(), error))?;
        Ok(bytes)
    }

    pub fn read_to_string(&self, path: impl AsRef<Path>) -> Result<String> {
        io::read_to_string(self.open(&path)?).map_err(|error| Error::io("read", path.as_ref(), error))
    }

    fn holds(&self, real: &Path) -> bool {
        self.in_a_project(real) || self.0.named.iter().any(|named| real.starts_with(named))
    }

    fn in_a_project(&self, real: &Path) -> bool {
        let is_of_git = |below: &Path| below.iter().any(|part| part.eq_ignore_ascii_case(".git"));
        self.0.projects.iter().any(|top| real.strip_prefix(top).is_ok_and(|below| !is_of_git(below)))
    }

    fn is_on_a_known_server(&self, path: &Path) -> bool {
        let Places { root, projects, named } = &*self.0;
        projects
            .iter()
            .chain(named)
            .chain([root])
            .any(|known| known.components().next() == path.components().next())
    }

    fn outside(&self, path: &Path) -> Error {
        Error::new(ErrorKind::Refused, format!("{} is outside the workspace", relative_to(self.root(), path))).hint(
            "Move it in, or allow its folder with --allow-path or under files.allowedPaths in settings.json.",
        )
    }
}

/// Where a file that does not exist yet would be.
fn real_path_to_be(path: &Path) -> Option<PathBuf> {
    let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok())?;
    let mut real = real_path(existing).ok()?;
    for part in path.components().skip(existing.components().count()) {
        let Component::Normal(name) = part else { return None };
        real.push(name);
    }
    Some(real)
}

fn is_on_a_server(path: &Path) -> bool {
    let Some(Component::Prefix(prefix)) = path.components().next() else { return false };
    !matches!(prefix.kind(), Prefix::Disk(_) | Prefix::VerbatimDisk(_))
}

/// The top folder of the git checkout that holds `folder`. Git lets nobody commit a `.git`, so a clone
/// cannot pose as another repository.
pub fn repository_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|top| top.join(".git").exists())
}

/// `path` from `root`, with `/` separators; unchanged if it is elsewhere.
pub fn relative_to(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The absolute path of an existing file, links resolved, in the form that people and other programs know.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    let plain = real.to_str().and_then(|text| text.strip_prefix(r"\\?\"));
    Ok(match plain.map(|plain| (plain, plain.strip_prefix("UNC"))) {
        Some((_, Some(share))) => format!(r"\{share}").into(),
        Some((on_a_drive, None)) => on_a_drive.into(),
        None => real,
    })
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    /// A repository with a workspace in `api`, beside a folder `private`.
    fn scene() -> (tempfile::TempDir, PathBuf) {
        let top = tempfile::tempdir().unwrap();
        for file in ["private/key", "repo/.git/config", "repo/fixtures/a.csv", "repo/api/tests/b.csv"] {
            fs::create_dir_all(top.path().join(file).parent().unwrap()).unwrap();
            fs::write(top.path().join(file), file).unwrap();
        }
        let root = top.path().join("repo/api");
        symlink(top.path().join("private"), root.join("link")).unwrap();
        symlink("../../private/absent", root.join("dangling")).unwrap();
        symlink("../fixtures", root.join("fixtures")).unwrap();
        (top, root)
    }

    #[test]
    fn a_project_is_its_repository_without_what_git_keeps() {
        let (top, root) = scene();
        let files = Files::of_project(&root);
        assert_eq!(files.read_to_string("fixtures/a.csv").unwrap(), "repo/fixtures/a.csv");
        assert_eq!(files.read("tests/missing").unwrap_err().kind, ErrorKind::NotFound);
        let absolute = top.path().join("private/key").display().to_string();
        let ways_out = [
            "../../private/key",
            "link/key",
            "link/absent",
            "dangling",
            "new/../link/key",
            "../.git/config",
            &absolute,
        ];
        for path in ways_out {
            assert_eq!(files.read(path).unwrap_err().kind, ErrorKind::Refused, "{path}");
        }
        assert!(Files::inside(&root).read("fixtures/a.csv").is_err());
        assert!(Files::default().read(absolute).is_err());
    }

    #[test]
    fn the_user_adds_files_and_folders() {
        let (top, root) = scene();
        for named in ["private", "private/key"] {
            let files = Files::of_project(&root).allowing([top.path().join(named)]);
            assert_eq!(files.read_to_string("link/key").unwrap(), "private/key");
        }
        let (test, beside) = (top.path().join("private/key"), top.path().join("private/rows.csv"));
        assert!(Files::inside(&root).around(&test).resolve(&beside).is_err());
        assert!(Files::inside(&root).allowing([&test]).around(&test).resolve(&beside).is_ok());
    }

    #[test]
    fn a_path_is_found_from_the_first_start_that_has_it() {
        let (_top, root) = scene();
        let (files, tests) = (Files::inside(&root), root.join("tests"));
        assert!(files.find("b.csv", &[&root, &tests]).unwrap().ends_with("tests/b.csv"));
        assert!(files.find("../tests/b.csv", &[&root, &tests]).unwrap().ends_with("api/tests/b.csv"));
        assert!(files.find("c.csv", &[&root, &tests]).unwrap().ends_with("api/c.csv"));
    }
}

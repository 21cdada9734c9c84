//! The example workspace and the demo API that it runs against.

use std::io::Write as _;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
pub use testpion_demo::{Demo, EXAMPLE_PORT};
use testpion_format::{Error, ErrorKind, Result};
use testpion_store::{MANIFEST, Replacement, Workspace};

use crate::{Context, operations};

static EXAMPLE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../assets/example");

operations! {
    /// Open the user's own copy of the example, which the first call makes.
    OpenExample: Write, self::open_example() -> Workspace;

    /// Write the example into a folder, keeping any file that is there.
    CopyExample: Write, self::copy_example(PathBuf) -> Workspace;
}

fn open_example(context: &Context) -> Result<Workspace> {
    let folder = context.home.folder().join("example");
    if folder.join(MANIFEST).exists() { Workspace::open(&folder) } else { copy_example(context, folder) }
}

fn copy_example(_: &Context, folder: PathBuf) -> Result<Workspace> {
    if folder.join(MANIFEST).exists() {
        return Err(Error::new(ErrorKind::Conflict, format!("{} is a workspace already", folder.display())));
    }
    extract(&EXAMPLE, &folder).map_err(|error| Error::io("write the example in", &folder, error))?;
    Workspace::open(&folder)
}

/// Whether this is a copy of the example, whose environments point at the demo API.
pub fn is_example(workspace: &Workspace) -> bool {
    workspace.id() == "example"
}

/// Starts the demo API on loopback. It stops when the returned value is dropped.
pub fn start_demo(port: u16) -> Result<Demo> {
    Demo::start(port).map_err(|error| match error.kind() {
        std::io::ErrorKind::AddrInUse => Error::new(ErrorKind::Conflict, format!("port {port} is in use"))
            .hint("The window or another `testpion demo` may be serving the demo API already."),
        _ => Error::new(ErrorKind::Io, format!("cannot start the demo API on port {port}: {error}")),
    })
}

/// Folders first, so that `workspace.json` appears only once the tests are there.
fn extract(source: &Dir<'_>, target: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(target.join(source.path()))?;
    let is_local = |folder: &&Dir<'_>| folder.path() == "runs" || folder.path() == ".local";
    for folder in source.dirs().filter(|folder| !is_local(folder)) {
        extract(folder, target)?;
    }
    for file in source.files().filter(|file| !target.join(file.path()).exists()) {
        // Half a file would pass for the user's own at the next try.
        let mut whole = Replacement::begin(&target.join(file.path()))?;
        whole.write_all(file.contents())?;
        whole.finish()?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_copy_is_made_once_and_keeps_edits() {
        let folder = tempfile::tempdir().unwrap();
        let context = Context::new(None, testpion_store::Home::at(folder.path()), crate::Surface::App);
        let workspace = open_example(&context).unwrap();
        assert!(is_example(&workspace) && workspace.exists("tests/smoke.suite.yaml"));
        std::fs::write(workspace.root().join("tests/health.yaml"), "mine").unwrap();
        assert_eq!(open_example(&context).unwrap().read("tests/health.yaml").unwrap().text, "mine");
    }
}

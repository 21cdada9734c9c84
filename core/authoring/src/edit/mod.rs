//! Changes to YAML and JSON text that leave everything else as it was typed.
//!
//! Edits change a [`EditedNode`] of the parsed tree. Only the changed parts are written anew, and the
//! result is parsed again and compared with the draft before it is returned.

mod draft;
mod nest;
mod path;
mod render;
mod source;
#[cfg(test)]
mod tests;

use draft::EditedNode;
pub(crate) use nest::nest_under_tests;
pub use path::{Path, Segment};
use render::Renderer;
use testpion_format::file::TestFile;
use testpion_format::{Error, ErrorKind, Result, Value, words, yaml};

/// Each edit sees the result of those before it.
#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// Creates the maps on the way. Parts of the old value that the new one keeps stay as typed.
    Set(Path, Value),
    /// Does nothing when the path leads nowhere.
    Remove(Path),
    /// Adds an item before the index that ends the path, or at the end when that is too large.
    Insert(Path, Value),
    /// Moves an item or a key, with the comments above it, to this position among its siblings.
    Move(Path, usize),
    RenameKey(Path, String),
}

/// The text after `edits`, or an error when they cannot be made without changing something else.
pub fn apply(text: &str, edits: &[Edit]) -> Result<String> {
    if text.contains('\r') && !text.contains('\n') {
        let error = Error::new(ErrorKind::Unsupported, "this file's lines end in a carriage return alone");
        return Err(error.hint("save it with LF or CRLF line endings"));
    }
    let root = yaml::parse(text)?;
    let mut draft = EditedNode::Kept(&root);
    for edit in edits {
        draft.apply(edit)?;
    }
    let intended = draft.to_value();
    // A new `|` block would swallow a deeply indented comment below it; quoted text cannot.
    [false, true]
        .into_iter()
        .filter_map(|one_line| Renderer::new(text, one_line).document(&root, &draft))
        .find(|edited| reads_as(edited, &intended))
        .ok_or_else(unintended)
}

fn reads_as(text: &str, intended: &Value) -> bool {
    yaml::to_value(text).is_ok_and(|value| value == *intended)
}

fn unintended() -> Error {
    Error::new(ErrorKind::Conflict, "this edit would change other parts of the file too, so it was not made")
        .hint("an anchor (`&name`) may share the value with another place; make the change in the text")
}

/// Where the step with this id, or else this name, stands in a test file.
pub fn step_path(text: &str, file_path: &str, step_id: &str) -> Result<Path> {
    let root = yaml::parse(text).map_err(|error| error.in_file(file_path))?;
    let steps = TestFile::from_node(&root, file_path)?.steps;
    let by_id = steps.iter().position(|step| step.id == step_id);
    let index = by_id.or_else(|| steps.iter().position(|step| step.name == step_id));
    let index = index.ok_or_else(|| unknown_step(step_id, steps.iter().map(|step| step.id.as_str())))?;
    Ok(Container::of(&root).step(index))
}

pub(crate) fn unknown_step<'a>(id: &str, ids: impl IntoIterator<Item = &'a str>) -> Error {
    let error = Error::not_found(format!("no step of this file has the id `{id}`"));
    match words::nearest(id, ids) {
        Some(near) => error.hint(format!("did you mean `{near}`?")),
        None => error,
    }
}

/// How a test file holds its steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Container {
    /// Under `tests`, or nowhere yet.
    #[default]
    Tests,
    BareList,
    OneStep,
}

impl Container {
    pub fn of(root: &yaml::Node) -> Self {
        if root.as_list().is_some() {
            Self::BareList
        } else if root.get("tests").is_none() && !testpion_format::file::step_nodes(root).is_empty() {
            Self::OneStep
        } else {
            Self::Tests
        }
    }

    pub fn step(self, index: usize) -> Path {
        match self {
            Self::Tests => Path::root().key("tests").index(index),
            Self::BareList => Path::root().index(index),
            Self::OneStep => Path::root(),
        }
    }
}

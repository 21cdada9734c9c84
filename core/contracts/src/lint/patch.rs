//! A change to one place of a definition's file.

use serde::{Deserialize, Serialize};
use testpion_authoring::edit::{self, Edit, Path, Segment};
use testpion_format::{Error, Result, Value, yaml};

use super::linter::Mend;

/// Pointers are JSON Pointers within one file. Applying keeps the file's comments and layout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum Patch {
    /// A pointer that ends in `-` adds an item to a list.
    Set {
        pointer: String,
        value: Value,
    },
    Remove {
        pointer: String,
    },
    Rename {
        pointer: String,
        to: String,
    },
}

impl Patch {
    pub(super) fn of(mend: Mend, pointer: &str) -> Self {
        let pointer = pointer.to_owned();
        match mend {
            Mend::Replace(value) => Self::Set { pointer, value },
            Mend::Remove => Self::Remove { pointer },
            Mend::RenameKey(to) => Self::Rename { pointer, to },
            Mend::SetKey(key, value) => Self::Set { pointer: format!("{pointer}/{key}"), value },
            Mend::Append(key, value) => Self::Set { pointer: format!("{pointer}/{key}/-"), value },
        }
    }

    pub fn pointer(&self) -> &str {
        match self {
            Self::Set { pointer, .. } | Self::Remove { pointer } | Self::Rename { pointer, .. } => pointer,
        }
    }

    /// Sorted by this, patches leave each other's pointers right: first those that move nothing, then the
    /// others from the deepest and last place to the first.
    pub fn turn(&self) -> impl Ord + use<> {
        let steps = self.pointer().split('/').map(|step| (step.parse::<usize>().ok(), step.to_owned()));
        (!matches!(self, Self::Set { .. })).then(|| std::cmp::Reverse(steps.collect::<Vec<_>>()))
    }

    /// `text` after `patches`, whose pointers all refer to `text` as it is.
    pub fn apply(patches: &[Self], text: &str) -> Result<String> {
        let root = yaml::to_value(text)?;
        let edits: Vec<Edit> = patches.iter().map(|patch| patch.edit(&root)).collect::<Result<_>>()?;
        edit::apply(text, &edits)
    }

    fn edit(&self, root: &Value) -> Result<Edit> {
        let missing = || Error::not_found(format!("the definition has nothing at {}", self.pointer()));
        let steps = self.pointer().trim_start_matches('#').strip_prefix('/').ok_or_else(missing)?;
        let (mut path, mut value) = (Path::root(), root);
        for step in steps.split('/').map(|step| step.replace("~1", "/").replace("~0", "~")) {
            match step.parse::<usize>() {
                Ok(index) if value.is_array() => (path, value) = (path.index(index), &value[index]),
                _ if step == "-" && !value.is_object() => path = path.end(),
                _ => (path, value) = (path.key(&step), &value[&step]),
            }
        }
        Ok(match self {
            Self::Set { value, .. } if path.0.last() == Some(&Segment::Index(usize::MAX)) => {
                Edit::Insert(path, value.clone())
            }
            Self::Set { value, .. } => Edit::Set(path, value.clone()),
            _ if path.find(root).is_none() => return Err(missing()),
            Self::Remove { .. } => Edit::Remove(path),
            Self::Rename { to, .. } => Edit::RenameKey(path, to.clone()),
        })
    }
}

pub(crate) fn pointer_of<'a>(steps: impl IntoIterator<Item = &'a str>) -> String {
    steps.into_iter().flat_map(|step| ["/".to_owned(), step.replace('~', "~0").replace('/', "~1")]).collect()
}

//! The confined file system. A workspace may come from a stranger, so every path that it names is read
//! through [`Files`], and every file is written through a [`Replacement`].

mod confined;
mod git;
mod programs;
mod replacement;

pub use confined::{Files, real_path, relative_to, repository_of};
pub use git::Git;
pub use programs::{program_name, search_path};
pub use replacement::{Replacement, TEMPORARY_PREFIX, copy, rename, replace};

//! A workspace's files and environments.

pub mod environments;
pub mod files;
pub(crate) mod test_files;

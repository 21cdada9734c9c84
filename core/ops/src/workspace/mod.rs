//! A workspace's files and environments.

mod data_preview;
pub mod environments;
pub mod files;
pub(crate) mod test_files;

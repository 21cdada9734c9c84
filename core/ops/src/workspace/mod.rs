//! A workspace's files and environments.

mod data_preview;
pub mod environments;
pub mod files;
pub mod setup;
pub(crate) mod test_files;

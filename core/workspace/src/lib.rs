//! A workspace's files and environments: editing, linting and watching them.

pub mod canvas;
pub mod environments;
pub mod files;
pub mod known;
pub mod lint;
pub mod test_files;
pub mod watch;

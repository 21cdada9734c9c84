//! A workspace's files and environments: editing, linting and watching them.

pub mod canvas;
pub mod copy_in;
pub mod environments;
pub mod files;
pub mod git;
pub mod known;
pub mod lint;
pub mod mcp_servers;
pub mod search;
pub mod test_files;
pub mod watch;

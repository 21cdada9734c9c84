//! What the end-to-end tests and benchmarks share: scratch workspaces, the binary and servers on loopback.

#![allow(clippy::unwrap_used, reason = "a broken fixture should fail its test")]

mod process;
mod project;
mod server;
mod services;

pub use process::{Output, Running, binary, wait_until};
pub use project::Project;
pub use server::Server;
pub use services::{opt_in, service};
pub use testpion_demo::Demo;

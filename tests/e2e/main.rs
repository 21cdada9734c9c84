//! End-to-end tests of the CLI and the window.

#![allow(clippy::disallowed_methods, reason = "a test sets up its files and settings directly")]
#![allow(clippy::unwrap_used)]

mod ai;
mod ai_steps;
mod cli;
mod collection_runs;
#[cfg(feature = "gui")]
mod collections_view;
mod contracts;
mod data;
mod debugger;
mod deploy;
#[cfg(feature = "gui")]
mod designer;
mod docs;
mod flows;
mod fuzz;
mod generate;
mod http;
mod lint;
mod load;
mod mcp_server;
mod parsers;
#[cfg(feature = "gui")]
mod protocol_views;
mod protocols;
mod released;
mod reports;
#[cfg(feature = "gui")]
mod run_views;
mod safety;
mod scripts;
mod triage;
#[cfg(feature = "gui")]
mod window;

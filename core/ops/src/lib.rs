//! The typed operations that the window, the CLI and the MCP server call.

pub mod ai;
pub mod authoring;
pub mod collections;
pub mod debugger;
pub mod deploy;
pub mod example;
pub mod facade;
pub mod fuzz;
pub mod generate;
pub mod history;
pub mod lab;
pub mod load;
pub mod problems;
pub mod protocols;
pub mod reports;
pub mod run;
pub mod security;
pub mod triage;
mod workspace;

use testpion_operation::operations;
pub use testpion_operation::{
    Context, Effect, ItemRef, NoInput, Operation, Progress, Registered, Surface, masking, next_offset,
    to_json,
};
pub use testpion_workspace::watch;
pub use tokio_util::sync::CancellationToken;
pub use workspace::{environments, files, setup};

/// Every operation that agents can call.
pub fn tools() -> Vec<Registered> {
    [
        workspace::test_files::tools(),
        run::tools(),
        load::tools(),
        history::tools(),
        problems::tools(),
        authoring::tools(),
        reports::tools(),
        collections::tools(),
        protocols::tools(),
        generate::tools(),
        fuzz::tools(),
        security::tools(),
        ai::tools(),
        triage::tools(),
        debugger::tools(),
        deploy::tools(),
    ]
    .concat()
}

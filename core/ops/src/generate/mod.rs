//! Tests and flows made from API definitions.

pub mod contracts;
mod import;
mod mock;
mod preview;
mod source;
mod suites;

pub(crate) use import::{import_definition, is_definition};
pub use mock::{DefinitionMock, open_mock};
pub use preview::{DefinitionPreview, PreviewDefinition, PreviewInput, PreviewedOperation};
pub(crate) use source::{files_around, locate, read_text};
pub use suites::{
    FlowsInput, GenerateFlows, GenerateTests, GeneratedSuite, NeededVariable, TestsInput, draft_flows,
};

use crate::Registered;

/// The operations of this area that agents can call.
pub fn tools() -> Vec<Registered> {
    let own = vec![
        Registered::of::<PreviewDefinition>(),
        Registered::of::<GenerateTests>(),
        Registered::of::<GenerateFlows>(),
        Registered::of::<mock::StartMock>(),
        Registered::of::<mock::StopMock>(),
    ];
    [own, contracts::tools()].concat()
}

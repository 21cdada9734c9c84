//! The work of the tasks that need nothing but their context.

mod candidates;
mod checks;
pub mod definitions;
mod files;
mod request;
mod values;

pub use candidates::suggest_checks;
use checks::SuggestChecks;
pub use checks::{Tested, WriteScripts};
pub use files::{DesignToolset, Destination, WriteTestFile};
pub use request::WriteRequest;
use testpion_privacy::Section;
pub use values::{WriteCommitMessage, WriteJson, WriteQuery};

use crate::Work;

/// A question that is answered in text.
pub struct Explain(pub Vec<Section>);

impl Work for Explain {
    fn sections(&self) -> Vec<Section> {
        self.0.clone()
    }
}

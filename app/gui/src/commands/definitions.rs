//! An API definition's page.

use crate::AreaCommand;

pub enum Command {
    /// By its path from the workspace's root.
    Open { path: String, tab: DefinitionTab },
}

impl AreaCommand for Command {}

/// The tabs of the page. Another area adds one here, and draws it at [`crate::Place::DefinitionTab`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DefinitionTab {
    #[default]
    Source,
    Overview,
    Coverage,
    Lint,
    Compare,
    Fuzz,
}

impl DefinitionTab {
    pub const ALL: &[(Self, &str)] = &[
        (Self::Source, "Source"),
        (Self::Overview, "Overview"),
        (Self::Coverage, "Coverage"),
        (Self::Lint, "Lint"),
        (Self::Compare, "Compare"),
        (Self::Fuzz, "Fuzz"),
    ];
}

//! The AI Lab.

use serde::{Deserialize, Serialize};

use crate::AreaCommand;

pub enum Command {
    Show(Page),
    SendPrompt,
    SavePrompt,
}

impl AreaCommand for Command {}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Page {
    #[default]
    Playground,
    Evaluations,
    Providers,
    Usage,
}

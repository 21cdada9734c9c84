//! Settings and environments.

use crate::AreaCommand;

pub enum Command {
    /// Saves what the open section shows.
    Save,
    NewEnvironment,
}

impl AreaCommand for Command {}

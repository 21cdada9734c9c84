//! Settings and environments.

use crate::AreaCommand;

pub enum Command {
    /// Saves what the open section shows.
    Save,
    NewEnvironment,
    /// The variables of the chosen environment, in a dialog.
    EditInUse,
    /// Saves a value where `request`, or any request, gets it from.
    SetVariable {
        name: String,
        value: String,
        request: Option<testpion_ops::collections::SendInput>,
    },
}

impl AreaCommand for Command {}

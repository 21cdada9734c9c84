//! A server's command runs only once the user has seen it and agreed.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use testpion_format::{Error, ErrorKind, Remedy, Result};

/// A longer one would be cut short in the question.
const MAX_COMMAND_BYTES: usize = 8 << 10;

/// The fingerprints of the commands that the user has allowed to run.
pub type Trust = HashSet<String>;

static ASKED: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

/// The whole command, if this process asked about it. An error's message will not do: masking can hide a
/// part of it, and a record that came with a workspace could show it beside the fingerprint of another.
pub fn asked_command(fingerprint: &str) -> Option<String> {
    ASKED.lock().get(fingerprint).cloned()
}

pub(super) fn require(trust: &Trust, identity: &str, shown: &str, root: &Path) -> Result<()> {
    let fingerprint = hex::encode(Sha256::digest(format!("{}\n{identity}", root.display())));
    if trust.contains(&fingerprint) {
        return Ok(());
    }
    if shown.len() > MAX_COMMAND_BYTES {
        let message =
            format!("an MCP server's command and variables are over {} KiB", MAX_COMMAND_BYTES >> 10);
        return Err(Error::limit(message).hint("move them into a script"));
    }
    ASKED.lock().insert(fingerprint.clone(), shown.to_owned());
    let message =
        format!("needs confirmation: this MCP server is a command that runs on your computer: {shown}");
    Err(Error::new(ErrorKind::NeedsConfirmation, message)
        .hint("allow it in the window if you trust this workspace")
        .remedy(Remedy::TrustCommand(fingerprint)))
}

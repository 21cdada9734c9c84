//! The workspace on disk: its one writer, secrets, settings, runs and their index.

mod current_values;
mod disk;
mod document;
mod environments;
mod errors;
mod home;
mod ids;
mod journal;
mod json_patch;
mod keychain;
pub mod runs;
mod secrets;
mod versions;
mod workspace;
mod writer;

pub use current_values::{CurrentValue, Scope};
pub use document::{Document, TextFile, json_text};
pub use environments::{Environments, Owner, Resolved};
pub use home::{FileSettings, Home, SettingsSection};
pub use ids::{ContentHash, is_plain_id, new_id};
pub use secrets::{SecretStorage, Secrets};
pub use testpion_files::{Files, Git, Replacement, real_path, relative_to, repository_of};
pub use testpion_files::{copy as copy_file, replace as replace_file};
pub use versions::Versions;
pub use workspace::{MANIFEST, Workspace};
pub use writer::{Change, ChangedFile, Commit, Expect};

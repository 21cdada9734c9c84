//! Environments, workspace variables and their secrets.

use testpion_store::{Commit, Scope};
use testpion_workspace::environments;
pub use testpion_workspace::environments::{
    EnvironmentFile, EnvironmentList, EnvironmentName, ManifestFile, SavedVariables, SecretState,
    SecretVariable,
};

use crate::operations;

operations! {
    /// List the environments and their variables. Secret values are left out.
    ListEnvironments: Read, environments::list_environments() -> EnvironmentList;

    /// Add or change an environment.
    SaveEnvironment: Write, environments::save_environment(EnvironmentFile) -> SavedVariables<EnvironmentFile>;

    /// Delete an environment. It can be undone.
    DeleteEnvironment: Replace, environments::delete_environment(EnvironmentName) -> Commit;

    /// Read the workspace's name and variables.
    ReadManifest: Read, environments::read_workspace() -> ManifestFile;

    /// Change the workspace's name and variables.
    SaveManifest: Write, environments::save_workspace(ManifestFile) -> SavedVariables<ManifestFile>;

    /// Say whether a secret variable has a value, and where it is held.
    ReadSecret: Read, environments::read_secret(SecretVariable) -> SecretState;

    /// Remove a secret variable's value from this computer.
    ForgetSecret: Replace, environments::forget_secret(SecretVariable) -> ();

    /// Drop the values that scripts and set steps left on this computer.
    ResetCurrentValues: Replace, environments::reset_current_values(Scope) -> ();
}

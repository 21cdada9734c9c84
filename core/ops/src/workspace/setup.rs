//! New workspaces, and the user's own settings.

use std::marker::PhantomData;
use std::path::PathBuf;

use testpion_format::Result;
use testpion_store::{SettingsSection, Workspace};

use crate::{Context, Effect, Operation, operations};

operations! {
    /// Make a workspace in a folder, with a first test and an environment.
    InitWorkspace: Write, self::init_workspace(NewWorkspace) -> Workspace;
}

/// Where a workspace is to be made. The folder need not exist.
pub struct NewWorkspace {
    pub folder: PathBuf,
    /// Default: the folder's.
    pub name: Option<String>,
}

fn init_workspace(_: &Context, new: NewWorkspace) -> Result<Workspace> {
    Workspace::init(&new.folder, new.name.as_deref())
}

/// Replaces the section `T` of the user's settings file.
pub struct SaveSettings<T>(PhantomData<T>);

impl<T: SettingsSection> Operation for SaveSettings<T> {
    const NAME: &'static str = "save_settings";
    const DESCRIPTION: &'static str = "Save a section of the user's settings.";
    const EFFECT: Effect = Effect::Write;
    type Input = T;
    type Output = T;

    fn run(context: &Context, edited: T) -> Result<T> {
        context.home.update_settings(|saved| *saved = edited)
    }
}

//! Choosing a file of the workspace in the system's dialog.

use egui::Ui;
use testpion_format::{Error, Result};
use testpion_kit::{self as kit, icon};
use testpion_ops::Context;

use super::{Pending, Shell};

/// Keep one beside the fields that it fills: the answer comes in a later frame.
#[derive(Default)]
pub struct FilePicker {
    /// The title of the dialog that is open, which tells whose answer it will be.
    title: String,
    picking: Option<Pending<String>>,
}

impl FilePicker {
    /// A button that fills `path`. One picker serves several buttons, each with a title of its own.
    pub fn button(&mut self, ui: &mut Ui, title: &str, path: &mut String, shell: &mut Shell) {
        if kit::icon_button(ui, icon::FOLDER_OPEN, title).clicked() {
            self.open(title, shell);
        }
        if self.title == title {
            self.fill(path, shell);
        }
    }

    pub fn open(&mut self, title: &str, shell: &mut Shell) {
        title.clone_into(&mut self.title);
        let title = title.to_owned();
        self.picking = Some(shell.load(move |context| pick(&title, context)));
    }

    /// Sets `path`, from the workspace's root, once a file has been chosen.
    pub fn fill(&mut self, path: &mut String, shell: &mut Shell) {
        if let Some(picked) = Pending::finish(&mut self.picking).and_then(|picked| shell.ok(picked)) {
            *path = picked;
        }
    }
}

fn pick(title: &str, context: &Context) -> Result<String> {
    let dialog = rfd::FileDialog::new().set_title(title).set_directory(context.root());
    let picked = dialog.pick_file().ok_or_else(Error::cancelled)?;
    let path =
        testpion_ops::facade::store::real_path(&picked).map_err(|error| Error::io("open", &picked, error))?;
    if !path.starts_with(context.root()) {
        let message = format!("{} is outside the workspace", picked.display());
        return Err(Error::config(message).hint("Copy it into the workspace, so that others have it too."));
    }
    Ok(context.workspace()?.relative(&path))
}

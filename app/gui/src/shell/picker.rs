//! Choosing a file of the workspace in the system's dialog.

use egui::Ui;
use testpion_format::{Error, Result};
use testpion_kit::{self as kit, icon};
use testpion_ops::Context;
use testpion_ops::files::CopyIn;

use super::{Pending, Shell};

/// Keep one beside the fields that it fills: the answer comes in a later frame.
#[derive(Default)]
pub struct FilePicker {
    /// The title of the dialog that is open, which tells whose answer it will be.
    title: String,
    picking: Option<Pending<Picked>>,
    /// A file that the user is being asked about copying in.
    outside: Option<String>,
}

enum Picked {
    /// From the workspace's root.
    InWorkspace(String),
    Elsewhere(String),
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
        let (title, paths) = (title.to_owned(), shell.paths.clone());
        self.picking =
            Some(shell.load(move |context| in_workspace(&paths.file(&title, &context.root())?, context)));
    }

    /// Sets `path`, from the workspace's root, once a file has been chosen.
    pub fn fill(&mut self, path: &mut String, shell: &mut Shell) {
        match shell.receive(&mut self.picking) {
            Some(Picked::InWorkspace(picked)) => *path = picked,
            Some(Picked::Elsewhere(picked)) => self.outside = Some(picked),
            None => {}
        }
        let ask = |outside: &String| {
            let message =
                format!("{outside} is outside the workspace. With a copy inside, others have it too.");
            kit::confirm(&shell.egui, "Copy the file in?", &message, kit::Button::primary("Copy it in"))
        };
        if let Some(outside) = kit::agreed(&mut self.outside, ask) {
            self.picking =
                Some(shell.load(|context| context.call::<CopyIn>(outside.into()).map(Picked::InWorkspace)));
        }
    }
}

fn in_workspace(picked: &std::path::Path, context: &Context) -> Result<Picked> {
    let path =
        testpion_ops::facade::store::real_path(picked).map_err(|error| Error::io("open", picked, error))?;
    if !path.starts_with(context.root()) {
        return Ok(Picked::Elsewhere(path.to_string_lossy().into_owned()));
    }
    Ok(Picked::InWorkspace(context.workspace()?.relative(&path)))
}

//! Saving a run's reports as files.

use std::path::{Path, PathBuf};

use testpion_format::Result;

use testpion_ops::Context;
use testpion_ops::reports::{Export, ExportInput, ExportRun};

use super::SaveTo;
use crate::shell::{PathDialogs, Toast};
use crate::{Shell, ShellCommand};

pub(super) fn save(run_id: String, export: Export, to: SaveTo, shell: &mut Shell) {
    let paths = shell.paths.clone();
    let work = move |context: &Context| {
        let name = export.file_name(&context.runs().get(&run_id)?.info.name);
        let (export, path) = match (to, dirs::download_dir().filter(|folder| folder.is_dir())) {
            (SaveTo::Path(path), _) => (export, path),
            (SaveTo::Downloads, Some(folder)) => (export, free_path(&folder, &name)),
            _ => ask(export, &name, &paths)?,
        };
        context.call::<ExportRun>(ExportInput { run: Some(run_id), export, path })
    };
    let job = shell.after(work, |saved, shell| {
        let path = saved.path;
        let folder = path.parent().unwrap_or(&path).to_owned();
        let toast = Toast::success(format!("Saved {}", path.file_name().unwrap_or_default().display()))
            .detail(folder.display().to_string())
            .action("Open", ShellCommand::OpenOutside(path))
            .action("Show in folder", ShellCommand::OpenOutside(folder));
        shell.toast(toast);
    });
    job.titled("Saving the report");
}

/// The extension that the user types decides what is saved.
fn ask(export: Export, name: &str, paths: &PathDialogs) -> Result<(Export, PathBuf)> {
    let path = paths.new_file("Save the report", name)?;
    Ok((Export::of_path(&path).filter(|typed| *typed != Export::Html).unwrap_or(export), path))
}

fn free_path(folder: &Path, name: &str) -> PathBuf {
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let mut path = folder.join(name);
    for copy in 2.. {
        if !path.exists() {
            break;
        }
        path = folder.join(format!("{stem} ({copy}).{extension}"));
    }
    path
}

//! Making, renaming, copying and deleting files.

use testpion_format::{Value, yaml};
use testpion_kit::{Answer, Prompt};
use testpion_ops::files::{CreateFolder, DeletePath, MoveInput, MovePath, SaveFile, SaveFileInput};

use super::sidebar::Files;
use super::{NewKind, TESTS, parent};
use crate::shell::Toast;
use crate::shell::is_within;
use crate::{Event, Shell, ShellCommand};

const FIRST_TEST: &str = r#"tests:
  - name: The service answers
    url: "{{baseUrl}}/health"
    assertions:
      - { type: status, expected: 200 }
"#;

const NO_STEPS: &str = "tests: []\n";

enum Purpose {
    New { kind: NewKind, folder: String },
    Rename { from: String },
}

pub struct Naming {
    purpose: Purpose,
    prompt: Prompt,
}

impl Naming {
    pub fn new(kind: NewKind, folder: String) -> Self {
        let title = format!("{} in {folder}", kind.look().1.trim_end_matches('…'));
        Self { prompt: Prompt::new(title, "Create", ""), purpose: Purpose::New { kind, folder } }
    }

    pub fn rename(from: String) -> Self {
        Self { prompt: Prompt::new("Rename or move", "Rename", &from), purpose: Purpose::Rename { from } }
    }

    /// What was typed, without an extension.
    fn stem(&self) -> &str {
        let typed = self.prompt.value();
        [".yaml", ".yml", ".suite"].iter().fold(typed, |name, end| name.strip_suffix(end).unwrap_or(name))
    }

    fn path(&self) -> String {
        let (typed, stem) = (self.prompt.value(), self.stem());
        match &self.purpose {
            Purpose::New { kind: NewKind::Test | NewKind::Flow, folder } => format!("{folder}/{stem}.yaml"),
            Purpose::New { kind: NewKind::Suite, folder } => format!("{folder}/{stem}.suite.yaml"),
            Purpose::New { kind: NewKind::Folder, folder } => format!("{folder}/{typed}"),
            Purpose::Rename { from } if !typed.contains('/') => format!("{}/{typed}", parent(from)),
            Purpose::Rename { .. } => typed.to_owned(),
        }
    }

    fn fault(&self, path: &str, files: &Files) -> Option<String> {
        let from = if let Purpose::Rename { from } = &self.purpose { from.as_str() } else { "" };
        if self.prompt.value().is_empty() || path == from {
            None
        } else if path.split('/').any(|name| name.is_empty() || name.starts_with('.')) {
            Some("A name cannot be empty or start with a dot.".to_owned())
        } else if files.contains(path) {
            Some(format!("{path} already exists."))
        } else if is_within(path, from) {
            Some("A folder cannot be moved into itself.".to_owned())
        } else {
            None
        }
    }

    /// Returns whether it was answered.
    pub fn show(&mut self, context: &egui::Context, files: &Files, shell: &mut Shell) -> bool {
        let fault = self.fault(&self.path(), files);
        let Some(answer) = self.prompt.show(context, fault.as_deref()) else { return false };
        let (path, name) = (self.path(), self.stem().rsplit('/').next().unwrap_or_default());
        let named = |rest: &str| format!("name: {}\n{rest}", yaml::inline(&Value::from(name)));
        match &self.purpose {
            _ if answer == Answer::No => {}
            Purpose::New { kind: NewKind::Test, .. } => create(path, named(FIRST_TEST), shell),
            Purpose::New { kind: NewKind::Flow, .. } => create(path, named(NO_STEPS), shell),
            Purpose::New { kind: NewKind::Suite, .. } => create(path, named("tests: [.]\n"), shell),
            Purpose::New { kind: NewKind::Folder, .. } => create_folder(path, shell),
            Purpose::Rename { from } if *from == path => {}
            Purpose::Rename { from } => move_paths(vec![MoveInput { from: from.clone(), to: path }], shell),
        }
        true
    }
}

/// A file without steps opens on the canvas.
fn create(path: String, text: String, shell: &mut Shell) {
    let open = if text.ends_with(NO_STEPS) {
        ShellCommand::OpenFlow(path.clone())
    } else {
        ShellCommand::open_line(&path, 1)
    };
    shell.perform::<SaveFile>(SaveFileInput { path, text, hash: None }, |saved, shell| {
        shell.emit(Event::FilesChanged(vec![saved.path]));
        shell.queue(open);
    });
}

fn create_folder(path: String, shell: &mut Shell) {
    shell.start(
        move |context| context.call::<CreateFolder>(path.into()),
        |made, shell| {
            shell.ok(made);
            shell.emit(Event::FilesChanged(vec![TESTS.to_owned()]));
        },
    );
}

pub fn move_paths(moves: Vec<MoveInput>, shell: &mut Shell) {
    let (label, message) = match &moves[..] {
        [] => return,
        [only] => (format!("Move {}", only.from), format!("Moved to {}", only.to)),
        [first, ..] => (
            format!("Move {} items", moves.len()),
            format!("Moved {} items to {}", moves.len(), parent(&first.to)),
        ),
    };
    let work = |context: &testpion_ops::Context| {
        let moved =
            |input: MoveInput| (input.from.clone(), input.to.clone(), context.call::<MovePath>(input));
        Ok(moves.into_iter().map(moved).collect::<Vec<_>>())
    };
    shell.start(work, move |moved, shell| {
        let mut commits = Vec::new();
        for (from, to, commit) in moved.unwrap_or_default() {
            let Some(commit) = shell.ok(commit) else { continue };
            shell.files.renamed(&from, &to);
            commits.push(commit);
        }
        shell.committed_together(&commits, &label, Toast::success(message));
    });
}

pub fn duplicate(path: String, shell: &mut Shell) {
    shell.after(
        move |context| {
            let workspace = context.workspace()?;
            let name_at = parent(&path).len();
            let (stem, extension) =
                path.split_at(path[name_at..].find('.').map_or(path.len(), |dot| name_at + dot));
            let mut copies = (2..).map(|number| format!("{stem}-{number}{extension}"));
            Ok((copies.find(|copy| !workspace.exists(copy)).unwrap_or_default(), workspace.read(&path)?.text))
        },
        |(path, text), shell| {
            create(path, text, shell);
        },
    );
}

/// A tab with unsaved edits stays open, since Undo could not bring those back.
pub fn delete(paths: Vec<String>, shell: &mut Shell) {
    let what = if let [only] = &paths[..] { only.clone() } else { format!("{} items", paths.len()) };
    let delete = |context: &testpion_ops::Context| {
        Ok(paths
            .into_iter()
            .map(|path| (context.call::<DeletePath>(path.as_str().into()), path))
            .collect::<Vec<_>>())
    };
    shell.start(delete, move |deleted, shell| {
        let mut commits = Vec::new();
        for (commit, path) in deleted.unwrap_or_default() {
            let Some(commit) = shell.ok(commit) else { continue };
            let gone =
                shell.files.list.iter().filter(|file| is_within(&file.path, &path) && !file.is_unsaved());
            for path in gone.map(|file| file.path.clone()).collect::<Vec<_>>() {
                shell.files.close(&path);
            }
            commits.push(commit);
        }
        shell.committed_together(
            &commits,
            &format!("Delete {what}"),
            Toast::success(format!("Deleted {what}")),
        );
    });
}

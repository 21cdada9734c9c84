//! The file tree, above the list of runs.

use egui::{Response, Ui};
use testpion_format::Result;
use testpion_kit::{self as kit, MenuItem, Row, Split, Tone, Tree, TreeNode, icon, space, text};
use testpion_ops::Context;
use testpion_ops::files::{FileKind, ListFiles};

use super::latest::Latest;
use super::{Command, NewKind, TESTS, file_look, folder_for_new, is_runnable, parent, subject_of};
use crate::commands::definitions::{self, DefinitionTab};
use crate::commands::runs;
use crate::shell::is_within;
use crate::shell::severity_look;
use crate::{Action, Event, Pending, Place, Shell, ShellCommand, Subject};

const ROOTS: [&str; 4] = [TESTS, "specs", "datasets", "mocks"];
const FOLDS: &str = "tests.folds";

#[derive(Default)]
pub struct Files {
    /// Keyed by path.
    pub tree: Tree<()>,
    loading: Option<Pending<Vec<TreeNode<()>>>>,
}

struct Dragged(Vec<String>);

fn list(context: &Context) -> Result<Vec<TreeNode<()>>> {
    let node = |path: String, is_folder| TreeNode {
        label: path.rsplit('/').next().unwrap_or_default().to_owned(),
        depth: path.matches('/').count(),
        searched: path.to_lowercase(),
        key: path,
        is_folder,
        value: (),
    };
    let mut nodes = Vec::new();
    for root in ROOTS {
        let entries = context.call::<ListFiles>(root.into())?;
        if root == TESTS || !entries.is_empty() {
            nodes.push(node(root.to_owned(), true));
        }
        nodes.extend(entries.into_iter().map(|entry| node(entry.path, entry.kind == FileKind::Folder)));
    }
    Ok(nodes)
}

impl Files {
    pub fn on(&mut self, event: &Event, shell: &mut Shell) {
        let opened = *event == Event::WorkspaceOpened;
        if opened {
            let only_tests_open = || ROOTS.map(|root| (root.to_owned(), root == TESTS)).into();
            self.tree.folds = shell.recall(FOLDS).unwrap_or_else(only_tests_open);
        }
        if opened || ROOTS.iter().any(|root| event.touches(root)) {
            self.loading = Some(shell.load(list));
        }
    }

    pub fn receive(&mut self, shell: &mut Shell) {
        if let Some(nodes) = shell.receive(&mut self.loading) {
            self.tree.set_nodes(nodes);
        }
    }

    /// What can be done with each definition, for the palette.
    pub fn definition_actions(&self) -> Vec<Action> {
        let mut actions = Vec::new();
        for node in self.tree.nodes().iter().filter(|node| !node.is_folder && parent(&node.key) == "specs") {
            for (tab, label) in [
                (DefinitionTab::Fuzz, "Fuzz the API"),
                (DefinitionTab::Coverage, "Show the coverage"),
                (DefinitionTab::Lint, "Lint the definition"),
            ] {
                let open = definitions::Command::Open { path: node.key.clone(), tab };
                actions.push(Action::new(icon::BOOK_OPEN_TEXT, label, open).detail(&node.label));
            }
        }
        actions
    }

    pub fn contains(&self, path: &str) -> bool {
        self.tree.nodes().iter().any(|node| node.key == path)
    }

    pub fn show(&mut self, ui: &mut Ui, latest: &Latest, shell: &mut Shell) {
        kit::bar(ui, |ui| {
            kit::right(ui, |ui| {
                ui.spacing_mut().item_spacing.x = 2.0;
                kit::menu(&kit::icon_button(ui, icon::PLUS, "New"), |ui| {
                    new_entries(ui, &folder_for_new(shell), shell);
                });
                if kit::icon_button(ui, icon::FAST_FORWARD, "Run all tests").clicked() {
                    shell.queue(runs::Command::RunPath(TESTS.into()));
                }
                ui.add_space(space::XS);
                self.tree.filter_field(ui, "Filter files");
            });
        });
        let Split { first: mut files, second: mut runs } = Split::stacked(ui, &mut shell.layout.tree_share);
        files.add_space(space::XS);
        let mut marked: Vec<_> = self.tree.marked().into_iter().map(|node| node.key.clone()).collect();
        marked.retain(|path| !ROOTS.contains(&path.as_str()));
        let active = shell.files.active().map(|file| file.path.clone());
        if self.tree.show(&mut files, active.as_deref(), |ui, node, row| {
            show_row(ui, node, row, &marked, latest, shell)
        }) {
            shell.remember(FOLDS, &self.tree.folds);
        }
        kit::padded(&mut runs, |ui| text::label(ui, "Runs"));
        runs.add_space(-runs.spacing().item_spacing.y);
        shell.draw(&mut runs, Place::RunsList);
    }
}

fn show_row(
    ui: &mut Ui,
    node: &TreeNode<()>,
    row: Row<'_>,
    marked: &[String],
    latest: &Latest,
    shell: &mut Shell,
) -> Response {
    let path = &node.key;
    let (icon, tone) = if node.is_folder { (icon::FOLDER_SIMPLE, Tone::Neutral) } else { file_look(path) };
    let passed = latest.has_passed(path).then_some((icon::CHECK, Tone::Success));
    let mark = shell.problems.worst_in(path).map(severity_look).or(passed);
    let response = row.icon(icon, tone).mark(mark).draggable().show(ui);
    if kit::is_plain_click(&response) && !node.is_folder {
        shell.queue(ShellCommand::PreviewFile(path.clone()));
    }
    if response.double_clicked() {
        shell.files.keep(path);
    }
    if node.depth > 0 && response.drag_started() {
        response.dnd_set_drag_payload(Dragged(if marked.contains(path) {
            marked.to_vec()
        } else {
            vec![path.clone()]
        }));
    }
    if let Some(dragged) = kit::drop_target::<Dragged>(ui, &response) {
        let folder = if node.is_folder { path } else { parent(path) };
        let moves = |from: &&String| parent(from) != folder && !is_within(folder, from);
        shell.queue(Command::Move {
            paths: dragged.0.iter().filter(moves).cloned().collect(),
            folder: folder.to_owned(),
        });
    }
    kit::context_menu(&response, |ui| {
        if marked.len() > 1 && marked.contains(path) {
            marked_entries(ui, marked, shell);
        } else if node.is_folder {
            folder_entries(ui, path, shell);
        } else {
            file_entries(ui, path, shell);
        }
    });
    response
}

fn marked_entries(ui: &mut Ui, paths: &[String], shell: &mut Shell) {
    let count = paths.len();
    if paths.iter().all(|path| is_within(path, TESTS))
        && kit::menu_item(ui, icon::PLAY, &format!("Run these {count}"))
    {
        shell.queue(runs::Command::Start(runs::Start::new(testpion_ops::run::RunRequest::of_paths(paths))));
    }
    if MenuItem::new(icon::TRASH, &format!("Delete these {count}")).tone(Tone::Danger).clicked(ui) {
        shell.queue(Command::Delete(paths.to_vec()));
    }
}

fn new_entries(ui: &mut Ui, folder: &str, shell: &mut Shell) {
    for kind in [NewKind::Test, NewKind::Flow, NewKind::Suite, NewKind::Folder] {
        let (icon, label) = kind.look();
        shell.offer(ui, icon, label, Command::New { kind, folder: folder.to_owned() });
    }
    shell.draw(ui, Place::Menu(&Subject::NewTest { folder: folder.to_owned() }));
}

fn folder_entries(ui: &mut Ui, path: &str, shell: &mut Shell) {
    if is_within(path, TESTS) {
        shell.offer(ui, icon::PLAY, "Run folder", runs::Command::RunPath(path.to_owned()));
        shell.draw(ui, Place::Menu(&Subject::TestFolder { path: path.to_owned() }));
        kit::divider(ui);
        new_entries(ui, path, shell);
        kit::divider(ui);
    }
    path_entries(ui, path, path, shell);
}

pub fn file_entries(ui: &mut Ui, path: &str, shell: &mut Shell) {
    if is_runnable(path) && kit::menu_item(ui, icon::PLAY, "Run file") {
        shell.queue(runs::Command::RunPath(path.to_owned()));
    }
    if let Some(subject) = subject_of(path) {
        shell.draw(ui, Place::Menu(&subject));
        kit::divider(ui);
    }
    shell.offer(ui, icon::COPY, "Duplicate", Command::Duplicate(path.to_owned()));
    path_entries(ui, path, parent(path), shell);
}

fn path_entries(ui: &mut Ui, path: &str, folder: &str, shell: &mut Shell) {
    let is_root = ROOTS.contains(&path);
    if !is_root && kit::menu_item(ui, icon::PENCIL_SIMPLE, "Rename or move…") {
        shell.queue(Command::Rename(path.to_owned()));
    }
    if kit::menu_item(ui, icon::PATH, "Copy path") {
        ui.copy_text(path.to_owned());
    }
    shell.offer(
        ui,
        icon::ARROW_SQUARE_OUT,
        "Show the folder",
        ShellCommand::OpenOutside(shell.workspace.root.join(folder)),
    );
    if !is_root && MenuItem::new(icon::TRASH, "Delete").tone(Tone::Danger).clicked(ui) {
        shell.queue(Command::Delete(vec![path.to_owned()]));
    }
}

//! The tree of collections.

use egui::{Response, Ui};
use testpion_kit::{self as kit, Row, Tone, icon, space};

use super::library::{FOLDS, Node};
use super::{Command, State, Target, menus};
use crate::{Place, Shell, Subject};

pub fn show(ui: &mut Ui, state: &mut State, shell: &mut Shell) {
    kit::bar(ui, |ui| {
        kit::tabs(ui, &mut state.shows_history, &[(false, "Saved"), (true, "All history")]);
        kit::right(ui, |ui| new_menu(ui, shell));
    });
    if state.shows_history {
        return state.history.show(ui, shell);
    }
    let active = state.active().map(Target::key);
    let library = &mut state.library;
    kit::padded(ui, |ui| library.tree.filter_field(ui, "Filter requests"));
    if let Some(error) = library.broken.first() {
        kit::padded(ui, |ui| shell.error_banner(ui, error));
    }
    ui.add_space(-space::S);
    let marked: Vec<_> = library.tree.marked().into_iter().map(|node| node.value.target.clone()).collect();
    let mut dropped = None;
    let folded = library.tree.show(ui, active.as_deref(), |ui, node, row| {
        let response = show_row(ui, node, row, &marked, state.mocks.serves(&node.value.target), shell);
        if let Some(items) = kit::drop_target::<Vec<Target>>(ui, &response) {
            dropped = Some((Vec::clone(&items), node.value.target.clone(), node.is_folder));
        }
        response
    });
    if folded {
        shell.remember(FOLDS, &library.tree.folds);
    }
    match dropped.filter(|(items, onto, _)| !items.contains(onto)) {
        Some((items, into, true)) => shell.queue(Command::Move { items, into, index: None }),
        Some((items, request, false)) => {
            if let Some((into, siblings)) = library.parent(&request) {
                let index = siblings.iter().position(|sibling| request.item.as_ref() == Some(&sibling.id));
                shell.queue(Command::Move { items, into, index });
            }
        }
        None => {}
    }
}

fn new_menu(ui: &mut Ui, shell: &mut Shell) {
    kit::menu(&kit::icon_button(ui, icon::PLUS, "New"), |ui| {
        menus::new_entries(ui, None, shell);
        shell.offer(ui, icon::STACK_PLUS, "New collection…", Command::NewCollection);
        kit::divider(ui);
        shell.offer(ui, icon::DOWNLOAD_SIMPLE, "Import…", Command::Import(None));
        shell.draw(ui, Place::Menu(&Subject::NewCollection));
    });
}

fn show_row(
    ui: &mut Ui,
    node: &Node,
    row: Row<'_>,
    marked: &[Target],
    is_mocked: bool,
    shell: &mut Shell,
) -> Response {
    let (target, tag) = (&node.value.target, node.value.tag.as_str());
    let row = match (node.depth, node.is_folder) {
        (0, _) if is_mocked => row.icon(icon::STACK, Tone::Accent).badge("mock", Tone::Success),
        (0, _) => row.icon(icon::STACK, Tone::Accent),
        (_, true) => row.icon(icon::FOLDER_SIMPLE, Tone::Neutral),
        (_, false) => row.tag(tag, kit::method_tone(tag)),
    };
    let response = row.draggable().show(ui);
    if response.double_clicked() {
        shell.queue(Command::Open(target.clone()));
    } else if kit::is_plain_click(&response) && !node.is_folder {
        // Enter on a row hands the keys to the request that it opens.
        response.surrender_focus();
        shell.queue(Command::Preview(target.clone()));
    }
    let chosen = || if marked.contains(target) { marked.to_vec() } else { vec![target.clone()] };
    if node.depth > 0 && response.drag_started() {
        response.dnd_set_drag_payload(chosen());
    }
    kit::context_menu(&response, |ui| match chosen() {
        several if several.len() > 1 => {
            if kit::MenuItem::new(icon::TRASH, &format!("Delete these {}", several.len()))
                .tone(Tone::Danger)
                .clicked(ui)
            {
                shell.queue(Command::Delete(several));
            }
        }
        _ => menus::entries(ui, target, tag, shell),
    });
    response
}

//! The tree of collections.

use egui::{Response, Ui};
use testpion_kit::{self as kit, Row, Tone, icon, space};

use super::library::{FOLDS, Node};
use super::{Command, State, Target, menus};
use crate::{Place, Shell, Subject};

pub fn show(ui: &mut Ui, state: &mut State, shell: &mut Shell) {
    let active = state.active().map(Target::key);
    let library = &mut state.library;
    kit::bar(ui, |ui| {
        kit::right(ui, |ui| {
            kit::menu(&kit::icon_button(ui, icon::PLUS, "New"), |ui| {
                menus::new_entries(ui, None, shell);
                if kit::menu_item(ui, icon::STACK_PLUS, "New collection…") {
                    shell.queue(Command::NewCollection);
                }
                kit::divider(ui);
                if kit::menu_item(ui, icon::DOWNLOAD_SIMPLE, "Import…") {
                    shell.queue(Command::Import(None));
                }
                shell.draw(ui, Place::Menu(&Subject::NewCollection));
            });
            library.tree.filter_field(ui, "Filter requests");
        });
    });
    if let Some(error) = library.broken.first() {
        kit::padded(ui, |ui| shell.error_banner(ui, error));
    }
    ui.add_space(space::XS);
    let mut dropped = None;
    let folded = library.tree.show(ui, active.as_deref(), |ui, node, row| {
        let response = show_row(ui, node, row, state.mocks.serves(&node.value.target), shell);
        if let Some(item) = kit::drop_target::<Target>(ui, &response) {
            dropped = Some((Target::clone(&item), node.value.target.clone(), node.is_folder));
        }
        response
    });
    if folded {
        shell.remember(FOLDS, &library.tree.folds);
    }
    match dropped.filter(|(item, onto, _)| item != onto) {
        Some((item, into, true)) => shell.queue(Command::Move { item, into, index: None }),
        Some((item, request, false)) => {
            if let Some((into, siblings)) = library.parent(&request) {
                let index = siblings.iter().position(|sibling| request.item.as_ref() == Some(&sibling.id));
                shell.queue(Command::Move { item, into, index });
            }
        }
        None => {}
    }
}

fn show_row(ui: &mut Ui, node: &Node, row: Row<'_>, is_mocked: bool, shell: &mut Shell) -> Response {
    let (target, tag) = (&node.value.target, node.value.tag.as_str());
    let row = match (node.depth, node.is_folder) {
        (0, _) if is_mocked => row.icon(icon::STACK, Tone::Accent).badge("mock", Tone::Success),
        (0, _) => row.icon(icon::STACK, Tone::Accent),
        (_, true) => row.icon(icon::FOLDER_SIMPLE, Tone::Neutral),
        (_, false) => row.tag(tag, kit::method_tone(tag)),
    };
    let response = row.draggable().show(ui);
    if if node.is_folder { response.double_clicked() } else { response.clicked() } {
        shell.queue(Command::Open(target.clone()));
    }
    if node.depth > 0 && response.drag_started() {
        response.dnd_set_drag_payload(target.clone());
    }
    kit::context_menu(&response, |ui| menus::entries(ui, target, tag, shell));
    response
}

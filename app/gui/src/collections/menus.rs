//! What can be done with a collection, a folder or a request, the same from its row, tab and ⋯.

use egui::Ui;
use strum::VariantArray;
use testpion_format::collection::Item;
use testpion_format::step::http::HttpRequest;
use testpion_kit::{self as kit, MenuItem, Tone, icon};
use testpion_ops::collections::ExportInput;
use testpion_ops::collections::Language;

use super::{Command, Part, Target};
use crate::{Place, Shell};

pub fn new_request() -> Box<Item> {
    Box::new(Item::request("New request", HttpRequest::default()))
}

/// Without a `parent`, the request is a scratch one.
pub fn new_entries(ui: &mut Ui, parent: Option<&Target>, shell: &mut Shell) {
    let add = |item| match parent {
        Some(parent) => Command::Add(parent.clone(), item),
        None => Command::Scratch(item),
    };
    shell.offer(ui, icon::PAPER_PLANE_TILT, "New request", add(new_request()));
    for kind in crate::collections::protocols::KINDS {
        shell.offer(ui, kind.icon, &format!("New {} request", kind.title), add(kind.new_item()));
    }
}

/// `tag` is a request's method or protocol, and empty for a folder or a collection.
pub fn entries(ui: &mut Ui, target: &Target, tag: &str, shell: &mut Shell) {
    let this = || target.clone();
    if tag.is_empty() {
        let noun = if target.item.is_some() { "folder" } else { "collection" };
        shell.offer(ui, icon::PLAY, &format!("Run {noun}…"), Command::OpenAt(this(), Part::Run));

        shell.offer(
            ui,
            icon::SLIDERS_HORIZONTAL,
            "Auth, variables and scripts",
            Command::OpenAt(this(), Part::Auth),
        );
        kit::divider(ui);
        new_entries(ui, Some(target), shell);
        shell.offer(ui, icon::FOLDER_PLUS, "New folder…", Command::NewFolder(this()));
        shell.offer(ui, icon::TERMINAL, "Paste a curl command…", Command::Import(Some(this())));
        kit::divider(ui);
        let label = format!("Create test file from {noun}");
        shell.offer(ui, icon::LIST_CHECKS, &label, Command::SaveAsTest(this()));
    } else {
        shell.offer(ui, icon::LIST_CHECKS, "Save as test", Command::SaveAsTest(this()));
        if !["GRPC", "WEBSOCKET", "SOCKETIO", "MQTT", "MCP"].contains(&tag) {
            testpion_kit::submenu(ui, icon::CODE, "Copy as", |ui| {
                for language in Language::VARIANTS {
                    shell.offer(ui, "", &language.to_string(), Command::CopyAs(this(), *language));
                }
            });
        }
    }
    if target.item.is_none() {
        shell.offer(ui, icon::BROADCAST, "Mock server…", Command::OpenAt(this(), Part::Mock));
        let input = ExportInput { collection: Some(target.collection.clone()), environment: None };
        shell.offer(ui, icon::EXPORT, "Export for Postman…", Command::Export(input));
    }
    if target.is_scratch() {
        return shell.offer(ui, icon::COPY, "Duplicate", Command::Duplicate(this()));
    }
    shell.draw(ui, Place::Menu(&target.subject(tag.is_empty())));
    kit::divider(ui);
    shell.offer(ui, icon::PENCIL_SIMPLE, "Rename…", Command::Rename(this()));
    shell.offer(ui, icon::COPY, "Duplicate", Command::Duplicate(this()));
    if MenuItem::new(icon::TRASH, "Delete").tone(Tone::Danger).clicked(ui) {
        shell.queue(Command::Delete(vec![this()]));
    }
}

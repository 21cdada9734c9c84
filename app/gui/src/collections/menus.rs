//! What can be done with a collection, a folder or a request, the same from its row, tab and ⋯.

use egui::Ui;
use strum::VariantArray;
use testpion_format::collection::Item;
use testpion_format::step::http::HttpRequest;
use testpion_kit::{self as kit, Icon, MenuItem, Tone, icon};
use testpion_ops::collections::ExportInput;
use testpion_ops::collections::Language;

use super::{Command, Part, Target};
use crate::{Place, Shell};

pub fn new_request() -> Box<Item> {
    Box::new(Item::request("New request", HttpRequest::default()))
}

fn offer(ui: &mut Ui, icon: Icon, label: &str, shell: &mut Shell, command: impl FnOnce() -> Command) {
    if kit::menu_item(ui, icon, label) {
        shell.queue(command());
    }
}

/// Without a `parent`, the request is a scratch one.
pub fn new_entries(ui: &mut Ui, parent: Option<&Target>, shell: &mut Shell) {
    let add = |item| match parent {
        Some(parent) => Command::Add(parent.clone(), item),
        None => Command::Scratch(item),
    };
    offer(ui, icon::PAPER_PLANE_TILT, "New request", shell, || add(new_request()));
    for kind in crate::collections::protocols::KINDS {
        offer(ui, kind.icon, &format!("New {} request", kind.title), shell, || add(kind.new_item()));
    }
}

/// `tag` is a request's method or protocol, and empty for a folder or a collection.
pub fn entries(ui: &mut Ui, target: &Target, tag: &str, shell: &mut Shell) {
    let this = || target.clone();
    if tag.is_empty() {
        let noun = if target.item.is_some() { "folder" } else { "collection" };
        offer(ui, icon::PLAY, &format!("Run {noun}…"), shell, || Command::OpenAt(this(), Part::Run));
        let settings = || Command::OpenAt(this(), Part::Auth);
        offer(ui, icon::SLIDERS_HORIZONTAL, "Auth, variables and scripts", shell, settings);
        kit::divider(ui);
        new_entries(ui, Some(target), shell);
        offer(ui, icon::FOLDER_PLUS, "New folder…", shell, || Command::NewFolder(this()));
        offer(ui, icon::TERMINAL, "Paste a curl command…", shell, || Command::Import(Some(this())));
        kit::divider(ui);
        let label = format!("Create test file from {noun}");
        offer(ui, icon::LIST_CHECKS, &label, shell, || Command::SaveAsTest(this()));
    } else {
        offer(ui, icon::LIST_CHECKS, "Save as test", shell, || Command::SaveAsTest(this()));
        if !["GRPC", "WEBSOCKET"].contains(&tag) {
            testpion_kit::submenu(ui, icon::CODE, "Copy as", |ui| {
                for language in Language::VARIANTS {
                    offer(ui, "", &language.to_string(), shell, || Command::CopyAs(this(), *language));
                }
            });
        }
    }
    if target.item.is_none() {
        offer(ui, icon::BROADCAST, "Mock server…", shell, || Command::OpenAt(this(), Part::Mock));
        let input = || ExportInput { collection: Some(target.collection.clone()), environment: None };
        offer(ui, icon::EXPORT, "Export for Postman…", shell, || Command::Export(input()));
    }
    if target.is_scratch() {
        return offer(ui, icon::COPY, "Duplicate", shell, || Command::Duplicate(this()));
    }
    shell.draw(ui, Place::Menu(&target.subject(tag.is_empty())));
    kit::divider(ui);
    offer(ui, icon::PENCIL_SIMPLE, "Rename…", shell, || Command::Rename(this()));
    offer(ui, icon::COPY, "Duplicate", shell, || Command::Duplicate(this()));
    if MenuItem::new(icon::TRASH, "Delete").tone(Tone::Danger).clicked(ui) {
        shell.queue(Command::Delete(vec![this()]));
    }
}

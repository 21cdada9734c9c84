//! A folder or a collection: what its requests inherit, and running them.

use egui::Ui;
use testpion_format::collection::{Collection, Item};
use testpion_kit::{self as kit, Button, Field, List, PairsTable, Row, Tone, icon, space, text};

use super::document::Document;
use super::library::{Library, tag};
use super::mock::Mocks;
use super::request::{self, scripts};
use super::{Command, Part, Target, menus};
use crate::Shell;

pub fn show(ui: &mut Ui, document: &mut Document, library: &Library, mocks: &Mocks, shell: &mut Shell) {
    let Document { target, draft, known, part, .. } = document;
    let mut parts = vec![
        (Part::First, "Overview".to_owned()),
        (Part::Auth, "Auth".to_owned()),
        (Part::Variables, format!("Variables\t{}", draft.variables.len())),
        (Part::Scripts, scripts::title(draft)),
        (Part::Run, "Run".to_owned()),
    ];
    parts.extend(target.item.is_none().then(|| (Part::Mock, "Mock".to_owned())));
    kit::tab_bar(ui, part, &parts);
    crate::fill(ui, *part, |ui| match (*part, library.collection(&target.collection)) {
        (Part::Auth, _) => crate::views::scrolled(ui, |ui| {
            request::auth(ui, &mut draft.auth, &document.inherited, known, shell)
        }),
        (Part::Variables, _) => crate::views::scrolled(ui, |ui| {
            text::muted(
                ui,
                "Every request inside can use these. An environment's variable of the same name wins.",
            );
            match target.item {
                None => crate::views::variable_table(ui, &mut draft.variables),
                Some(_) => PairsTable::new("Variable", &mut draft.variables).variables(known).show(ui),
            };
        }),
        (Part::Scripts, _) => document.editors.scripts.show(ui, draft),
        (Part::Run, _) => document.runner.show(ui, target, shell),
        (Part::Mock, Some(collection)) => mocks.show(ui, collection, shell),
        (_, Some(collection)) => overview(ui, target, draft, collection, shell),
        (_, None) => {}
    });
}

fn overview(ui: &mut Ui, target: &Target, draft: &mut Item, collection: &Collection, shell: &mut Shell) {
    let folder = target.item.as_deref().and_then(|id| collection.entry(id));
    let items = folder.map_or(&collection.items[..], |folder| folder.item.children());
    kit::padded(ui, |ui| {
        Field::new("Description", &mut draft.description)
            .hint("What these requests are for")
            .rows(3)
            .show(ui);
        ui.add_space(space::XS);
        ui.horizontal(|ui| {
            if Button::primary("Run all").icon(icon::PLAY).enabled(!items.is_empty()).clicked(ui) {
                shell.queue(Command::Send(target.clone()));
            }
            kit::menu(&Button::new("Add").icon(icon::PLUS).caret().show(ui), |ui| {
                menus::new_entries(ui, Some(target), shell);
                shell.offer(ui, icon::FOLDER_PLUS, "New folder…", Command::NewFolder(target.clone()));
            });
        });
    });
    List::new("items", items.len()).show(ui, |ui, index| {
        let (item, tag) = (&items[index], tag(&items[index]));
        let row = if item.is_folder() {
            Row::new(&item.name).icon(icon::FOLDER_SIMPLE, Tone::Neutral)
        } else {
            Row::new(&item.name).tag(&tag, kit::method_tone(&tag))
        };
        let response = row.detail(item.http().map_or("", |request| &request.url)).show(ui);
        let this = Target::new(&collection.id, Some(&item.id));
        kit::context_menu(&response, |ui| {
            let moved =
                |index| Command::Move { items: vec![this.clone()], into: target.clone(), index: Some(index) };
            if index > 0 {
                shell.offer(ui, icon::ARROW_UP, "Move up", moved(index - 1));
            }
            if index + 1 < items.len() {
                shell.offer(ui, icon::ARROW_DOWN, "Move down", moved(index + 1));
            }
            menus::entries(ui, &this, &tag, shell);
        });
        if response.clicked() {
            shell.queue(Command::Open(this));
        }
    });
}

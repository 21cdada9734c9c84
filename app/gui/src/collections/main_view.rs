//! The middle of the Collections view: the strip of tabs, and the document in front.

use egui::{Key, Ui};
use testpion_format::collection::Item;
use testpion_kit::{self as kit, Button, Tab, Tone, icon, text};

use super::document::{Document, OnDisk};
use super::library::{Library, tag};
use super::tabs::Tabs;
use super::{Command, State, group, menus, request};
use crate::Shell;
use crate::commands::settings;
use crate::views::{self, Conflict};

pub fn show(ui: &mut Ui, state: &mut State, shell: &mut Shell) {
    let State { tabs, library, mocks, .. } = state;
    let Some(target) = tabs.active.clone() else { return nothing_open(ui, library, shell) };
    strip(ui, tabs, shell);
    let Some(document) = tabs.get_mut(&target).filter(|document| document.on_disk != OnDisk::Unread) else {
        return;
    };
    document.learn_variables(shell);
    let (before, sends) = (document.draft.clone(), document.response.sent_ids().last().cloned());
    crate::fill(ui, &target, |ui| {
        header(ui, document, library, shell);
        conflict(ui, document, shell);
        if document.draft.is_folder() {
            group::show(ui, document, library, mocks, shell)
        } else {
            request::show(ui, document, shell)
        }
    });
    if let Some(kit::VariableEdit { name, value }) = kit::VariableEdit::take(ui) {
        match document.draft.variables.iter_mut().rfind(|own| own.enabled && own.key == name) {
            Some(own) => own.value = value,
            None => shell.queue(settings::Command::SetVariable {
                name,
                value,
                request: Some(document.send_input(shell)),
            }),
        }
    }
    if target.is_scratch()
        && let Some(name) = super::scratch::name_for(&document.draft)
    {
        document.draft.name = name;
    }
    let is_edited = document.draft != before;
    let was_sent = document.response.sent_ids().last() != sends.as_ref();
    if is_edited {
        document.known_is_current &= document.draft.variables == before.variables;
        document.is_preview = false;
        // Following an undo with the name is no edit of its own.
        if document.draft != (Item { name: document.draft.name.clone(), ..before.clone() }) {
            document.edits.record(before, typing(ui));
        }
    }
    if is_edited || was_sent {
        tabs.remember(shell);
        ui.request_repaint();
    }
}

/// The field that is being typed in, and the time. A paste or a click is an edit by itself.
fn typing(ui: &Ui) -> Option<(egui::Id, f64)> {
    let is_key = |event: &egui::Event| {
        matches!(event, egui::Event::Text(_) | egui::Event::Key { key: Key::Backspace | Key::Delete, .. })
    };
    let time = ui.input(|input| input.events.iter().any(is_key).then_some(input.time));
    ui.memory(|memory| memory.focused()).zip(time)
}

fn strip(ui: &mut Ui, tabs: &mut Tabs, shell: &mut Shell) {
    let (mut moved, mut listed, mut adds) = (None, None, false);
    let fixed = |ui: &mut Ui| {
        ui.add_space(kit::space::XS);
        adds = kit::icon_button(ui, icon::PLUS, "New request").clicked();
        listed = views::tab_list(ui, tabs.list.iter().map(|document| document.draft.name.as_str()));
    };
    let open = |ui: &mut Ui| {
        for (position, document) in
            tabs.list.iter().enumerate().filter(|(_, open)| open.on_disk != OnDisk::Unread)
        {
            let (target, item) = (&document.target, &document.draft);
            let (icon, tone) = match (&target.item, item.is_folder()) {
                (None, _) => (icon::STACK, Tone::Neutral),
                (_, true) => (icon::FOLDER_SIMPLE, Tone::Neutral),
                (_, false) => (icon::PAPER_PLANE_TILT, kit::method_tone(&tag(item))),
            };
            let tab = Tab::new(icon, &item.name, tabs.active.as_ref() == Some(target)).tone(tone);
            let shown =
                tab.closable(document.is_unsaved()).preview(document.is_preview).position(position).show(ui);
            moved = moved.or(shown.dropped.map(|from| (from, position)));
            if shown.closed {
                shell.queue(Command::Close(vec![target.clone()]));
            } else if shown.response.double_clicked() {
                shell.queue(Command::Open(target.clone()));
            } else if shown.response.clicked() {
                shell.queue(Command::Preview(target.clone()));
            }
            kit::context_menu(&shown.response, |ui| {
                let all = || tabs.list.iter().map(|open| open.target.clone());
                shell.offer(
                    ui,
                    icon::X,
                    "Close others",
                    Command::Close(all().filter(|other| other != target).collect()),
                );
                shell.offer(ui, icon::X, "Close all", Command::Close(all().collect()));
                kit::divider(ui);
                menus::entries(ui, target, &tag(item), shell);
            });
        }
    };
    Tab::strip_ending_in(ui, "collection tabs", open, fixed);
    if adds {
        shell.queue(Command::Scratch(menus::new_request()));
    }
    if let Some(position) = listed {
        shell.queue(Command::Preview(tabs.list[position].target.clone()));
    }
    if let Some((from, to)) = moved {
        views::move_tab(&mut tabs.list, from, to);
        tabs.remember(shell);
    }
}

fn header(ui: &mut Ui, document: &mut Document, library: &Library, shell: &mut Shell) {
    let target = document.target.clone();
    kit::bar(ui, |ui| {
        kit::right(ui, |ui| {
            kit::more_menu(ui, "More actions", |ui| {
                menus::entries(ui, &target, &tag(&document.draft), shell)
            });
            let is_unsaved = document.is_unsaved();
            if Button::new("Save")
                .icon(icon::FLOPPY_DISK)
                .enabled(is_unsaved || target.is_scratch())
                .clicked(ui)
            {
                shell.queue(Command::Save(target.clone()));
            }
            if is_unsaved
                && !target.is_scratch()
                && kit::icon_button(ui, icon::ARROW_COUNTER_CLOCKWISE, "Revert").clicked()
            {
                document.draft = document.base.clone();
            }
            if !document.draft.is_folder() && !request::has_address(&document.draft) {
                request::send_button(ui, document, shell);
            }
            if target.is_scratch() {
                choose_lender(ui, document, library);
            } else {
                shell.draw(ui, crate::Place::Toolbar(&target.subject(document.draft.is_folder())));
            }
            let place = target
                .is_scratch()
                .then_some("Scratch")
                .into_iter()
                .chain(document.trail.iter().map(String::as_str));
            text::breadcrumb(ui, place.chain([document.draft.name.as_str()]));
        });
    });
}

/// A scratch request borrows nothing until it is told to, so that a pasted address never gets a token by surprise.
fn choose_lender(ui: &mut Ui, document: &mut Document, library: &Library) {
    if library.collections.is_empty() {
        return;
    }
    let mut choices = vec![(None, "On its own".to_owned())];
    for collection in &library.collections {
        choices.push((
            Some(collection.id.clone()),
            format!("With the auth and variables of {}", collection.name),
        ));
    }
    if kit::select(ui, "Borrow from a collection", &mut document.lender, &choices) {
        document.update_from(library);
    }
}

fn conflict(ui: &mut Ui, document: &mut Document, shell: &mut Shell) {
    match document.on_disk {
        OnDisk::Unread | OnDisk::Same | OnDisk::Nowhere => {}
        OnDisk::Changed(ref disk) => {
            let texts = [&**disk, &document.draft]
                .map(|item| testpion_format::yaml::to_text(&serde_json::json!(item)));
            let diff = Conflict::of(ui, &texts, || texts.clone().into());
            kit::padded(ui, |ui| {
                kit::banner(ui, Tone::Warning, "This changed on disk while you were editing it.", |ui| {
                    if Button::new("Load from disk").clicked(ui) {
                        document.resolve(true);
                    }
                    if Button::new("Keep mine").clicked(ui) {
                        document.resolve(false);
                    }
                });
                diff.show(ui);
            })
        }
        OnDisk::Deleted => kit::padded(ui, |ui| {
            kit::banner(
                ui,
                Tone::Warning,
                "This is no longer in its collection. Your changes are kept here.",
                |ui| {
                    if Button::new("Save it elsewhere…").clicked(ui) {
                        shell.queue(Command::Save(document.target.clone()));
                    }
                },
            );
        }),
    }
}

fn nothing_open(ui: &mut Ui, library: &Library, shell: &mut Shell) {
    if !library.is_read {
        return;
    }
    let (title, advice) = if library.collections.is_empty() {
        (
            "No collections yet",
            "Write a request, or bring yours from Postman, Bruno, Insomnia, OpenAPI or curl.",
        )
    } else {
        ("No request is open", "Pick one on the left, or write a new one.")
    };
    kit::empty_state(ui, icon::STACK, title, advice, |ui| {
        if Button::primary("New request").clicked(ui) {
            shell.queue(Command::Scratch(menus::new_request()));
        }
        if Button::ghost("Import…").clicked(ui) {
            shell.queue(Command::Import(None));
        }
    });
}

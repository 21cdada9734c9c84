//! The ways to ask for a generated flow.

use egui::{ScrollArea, Ui};
use testpion_format::Result;
use testpion_kit::{self as kit, Button, icon};
use testpion_ops::ai::{Task, TaskInput};
use testpion_ops::collections::{item_ref, load_all};
use testpion_ops::{Context, ItemRef};

use crate::commands::ai::Ask;
use crate::views::ai_menu_item;
use crate::{Pending, Shell, Subject};

/// Any other folder is reached from its own menu in Collections.
const MOST_LISTED: usize = 100;

/// The label and the reference of each collection and of its top folders.
#[derive(Default)]
pub struct Sources {
    listed: Vec<(String, ItemRef)>,
    listing: Option<Pending<Vec<(String, ItemRef)>>>,
}

pub fn from_words() -> Ask {
    Ask::from(TaskInput::new(Task::DesignFlow))
        .described("Log in, create an order, wait until it is paid, then cancel it")
}

fn from_saved(reference: ItemRef) -> TaskInput {
    TaskInput::new(Task::FlowFromCollection).about(reference)
}

fn list(context: &Context) -> Result<Vec<(String, ItemRef)>> {
    let mut sources = Vec::new();
    for collection in load_all(context.workspace()?)?.list.into_iter().map(|document| document.value) {
        sources.push((format!("From {}…", collection.name), ItemRef::Collection(collection.id.clone())));
        let folders = collection.items.iter().filter(|item| item.is_folder());
        sources.extend(folders.map(|folder| {
            (format!("From {} / {}…", collection.name, folder.name), item_ref(&collection, folder))
        }));
    }
    sources.truncate(MOST_LISTED);
    Ok(sources)
}

impl Sources {
    /// Each entry of its menu shows what will be sent first.
    pub fn button(&mut self, ui: &mut Ui, is_roomy: bool, shell: &mut Shell) {
        let label = "Generate with AI";
        let button = if is_roomy {
            Button::ghost(label).icon(icon::SPARKLE).caret()
        } else {
            Button::icon_only(icon::SPARKLE, label)
        };
        let button = button.show(ui);
        if button.clicked() {
            self.listing = Some(shell.load(list));
        }
        if let Some(listed) = Pending::finish(&mut self.listing) {
            self.listed = shell.ok(listed).unwrap_or_default();
        }
        if self.listing.is_some() {
            // A menu takes its width from the entries that it first has.
            return egui::Popup::open_id(ui, egui::Popup::default_response_id(&button));
        }
        kit::menu(&button, |ui| {
            ai_menu_item(ui, shell, "Describe it in words…", from_words);
            ScrollArea::vertical().max_height(380.0).show(ui, |ui| {
                for (label, reference) in &self.listed {
                    ai_menu_item(ui, shell, label, || from_saved(reference.clone()));
                }
            });
        });
    }
}

pub fn menu(ui: &mut Ui, subject: &Subject, shell: &mut Shell) {
    let reference = match subject {
        Subject::Collection { id } => ItemRef::Collection(id.clone()),
        Subject::Folder { collection, id } => ItemRef::folder(collection, id),
        _ => return,
    };
    ai_menu_item(ui, shell, "Generate integration flow with AI…", || from_saved(reference));
}

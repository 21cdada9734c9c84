//! Requests that are in no collection: their names, and the question of where to save one.

use egui::Ui;
use testpion_format::collection::Item;
use testpion_format::{template, words};
use testpion_kit::{self as kit, Answer, Button, Dialog, Field};

use super::Target;
use super::document::Document;
use super::library::Library;
use crate::Shell;

const LAST_PLACE: &str = "collections.savedTo";
const FIRST_COLLECTION: &str = "My requests";

/// Such as "GET /orders". Nothing while the address has no path.
pub fn name_for(item: &Item) -> Option<String> {
    let request = item.http()?;
    let address = request.url.split(['?', '#']).next()?;
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    let path = &address[address.find('/')?..];
    Some(format!("{} {}", request.method, words::prefix(path, 80)))
}

/// The request, or a folder in which it follows the other scratch requests that it takes variables from.
pub fn with_sources(document: &Document, open: &[Document]) -> Item {
    let mut chain = vec![&document.draft];
    let mut others: Vec<_> = open
        .iter()
        .filter(|other| other.target != document.target && other.target.is_scratch())
        .map(|other| &other.draft)
        .collect();
    loop {
        let written = serde_json::json!(chain).to_string();
        let needed: Vec<_> = template::names(&written).map(template::root_name).collect();
        let is_given = |name: &str| chain.iter().any(|item| item.extract.contains_key(name));
        let gives =
            |item: &&Item| needed.iter().any(|name| !is_given(name) && item.extract.contains_key(*name));
        let Some(source) = others.iter().rposition(gives) else { break };
        chain.push(others.remove(source));
    }
    if chain.len() == 1 {
        return document.draft.clone();
    }
    let mut ordered: Vec<Item> = Vec::new();
    // Each goes in once those that it needs are in. In a circle, the one that was found last goes first.
    while !chain.is_empty() {
        let is_ready = |item: &&Item| {
            let written = serde_json::json!(item).to_string();
            template::names(&written).all(|name| {
                chain.iter().all(|other| {
                    std::ptr::eq(*other, *item) || !other.extract.contains_key(template::root_name(name))
                })
            })
        };
        let next = chain.iter().rposition(is_ready).unwrap_or(chain.len() - 1);
        ordered.push(Item { id: String::new(), ..chain.remove(next).clone() });
    }
    Item::folder(&document.draft.name, ordered)
}

/// Where a request is to be saved.
pub enum Destination {
    Existing(Target),
    NewCollection(String),
}

pub struct SaveDialog {
    pub target: Target,
    pub name: String,
    /// `None` stands for a new collection.
    place: Option<Target>,
    places: Vec<(Option<Target>, String)>,
    collection_name: String,
    is_new: bool,
}

impl SaveDialog {
    /// It suggests the collection that lends the request its auth, or else where the last one went.
    pub fn new(target: Target, name: &str, lender: Option<&str>, library: &Library, shell: &Shell) -> Self {
        let folders = library.tree.nodes().iter().filter(|node| node.is_folder);
        let mut places: Vec<_> = folders
            .map(|node| {
                let label = if node.depth == 0 {
                    node.label.clone()
                } else {
                    format!("{} / {}", node.value.place, node.label)
                };
                (Some(node.value.target.clone()), label)
            })
            .collect();
        places.push((None, "A new collection".to_owned()));
        let wanted = lender.map(|id| Target::new(id, None)).or_else(|| shell.recall(LAST_PLACE));
        let place = places
            .iter()
            .find(|(place, _)| wanted.is_some() && *place == wanted)
            .unwrap_or(&places[0])
            .0
            .clone();
        Self {
            target,
            name: name.to_owned(),
            place,
            places,
            collection_name: FIRST_COLLECTION.to_owned(),
            is_new: true,
        }
    }

    pub fn destination(&self, shell: &mut Shell) -> Destination {
        shell.remember(LAST_PLACE, &self.place);
        self.place.clone().map_or_else(
            || Destination::NewCollection(self.collection_name.trim().to_owned()),
            Destination::Existing,
        )
    }

    /// `None` while it is open.
    pub fn show(&mut self, ui: &Ui) -> Option<Answer> {
        let (mut saves, mut cancels) = (Dialog::save_pressed(ui), false);
        let is_valid =
            !self.name.trim().is_empty() && (self.place.is_some() || !self.collection_name.trim().is_empty());
        let dismissed = Dialog::new("Save the request").width(480.0).show(ui, |ui| {
            let name = kit::form_row(ui, "Name", |ui| Field::new("Name", &mut self.name).show(ui));
            if self.is_new {
                kit::select_all(&name, &self.name);
                self.is_new = !name.has_focus();
                name.request_focus();
            }
            saves |= Field::submitted(&name);

            kit::form_row(ui, "In", |ui| kit::select(ui, "Save in", &mut self.place, &self.places));
            if self.place.is_none() {
                let field = Field::new("Collection name", &mut self.collection_name);
                saves |= Field::submitted(&kit::form_row(ui, "Its name", |ui| field.show(ui)));
            }
            Dialog::buttons(ui, |ui| {
                saves |= Button::primary("Save").enabled(is_valid).clicked(ui);
                cancels = Button::new("Cancel").clicked(ui);
            });
        });
        if saves && is_valid { Some(Answer::Yes) } else { (cancels || dismissed).then_some(Answer::No) }
    }
}

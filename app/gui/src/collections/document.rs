//! An open request, folder or collection, with its unsaved changes.

use testpion_format::collection::{Collection, Content, Details, Edit, Item};
use testpion_format::step::http::{Auth, Body};
use testpion_kit::KnownVariables;
use testpion_ops::collections::SendInput;

use super::library::Library;
use super::request::Editors;
use super::response::Pane;
use super::runner::Runner;
use super::{Part, Target};
use crate::{Pending, Shell};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum OnDisk {
    #[default]
    Unread,
    Same,
    /// Someone else changed a part that has unsaved changes here.
    Changed(Box<Item>),
    Deleted,
}

pub struct Document {
    pub target: Target,
    /// A collection is edited as a folder, and a folder without its items.
    pub draft: Item,
    /// What `draft` was made from.
    pub base: Item,
    pub on_disk: OnDisk,
    pub part: Part,
    /// The names of the collection and the folders that hold it.
    pub trail: Vec<String>,
    /// What `inherit` stands for here: whose auth it is, that one's name, and the auth.
    pub inherited: Option<(Target, String, Auth)>,
    pub editors: Editors,
    pub response: Pane,
    pub runner: Runner,
    pub known: KnownVariables,
    pub known_is_current: bool,
    learning: Option<Pending<KnownVariables>>,
}

fn own_parts(item: &Item) -> Item {
    match item.is_folder() {
        false => item.clone(),
        true => Item {
            id: item.id.clone(),
            description: item.description.clone(),
            variables: item.variables.clone(),
            auth: item.auth.clone(),
            pre_request_script: item.pre_request_script.clone(),
            test_script: item.test_script.clone(),
            ..Item::folder(&item.name, Vec::new())
        },
    }
}

fn as_folder(collection: &Collection) -> Item {
    Item {
        description: collection.description.clone(),
        variables: collection.variables.clone(),
        auth: collection.auth.clone(),
        pre_request_script: collection.pre_request_script.clone(),
        test_script: collection.test_script.clone(),
        ..Item::folder(&collection.name, Vec::new())
    }
}

impl Document {
    pub fn new(target: Target) -> Self {
        Self {
            target,
            draft: Item::default(),
            base: Item::default(),
            on_disk: OnDisk::Unread,
            part: Part::First,
            trail: Vec::new(),
            inherited: None,
            editors: Editors::default(),
            response: Pane::default(),
            runner: Runner::default(),
            known: KnownVariables::default(),
            known_is_current: false,
            learning: None,
        }
    }

    pub fn is_unsaved(&self) -> bool {
        self.draft != self.base
    }

    fn find(&mut self, library: &Library) -> Option<Item> {
        let collection = library.collection(&self.target.collection)?;
        let Some(id) = &self.target.item else { return Some(as_folder(collection)) };
        let entry = collection.entry(id)?;
        let names = entry.folders.iter().map(|folder| &folder.name);
        self.trail = [&collection.name].into_iter().chain(names).cloned().collect();
        let giver = entry.folders.iter().rfind(|folder| folder.auth != Auth::Inherit);
        self.inherited = Some((
            Target::new(&collection.id, giver.map(|folder| folder.id.as_str())),
            giver.map_or(&collection.name, |folder| &folder.name).clone(),
            entry.inherited_auth(collection).clone(),
        ));
        Some(own_parts(entry.item))
    }

    /// Takes in what is on disk now, keeping the parts that were changed here.
    pub fn meet(&mut self, library: &Library) {
        self.known_is_current = false;
        let Some(disk) = self.find(library) else { return self.on_disk = OnDisk::Deleted };
        let starts_at_body =
            disk.http().is_some_and(|request| request.body != Body::None && request.params.is_empty());
        if (&self.on_disk, self.part) == (&OnDisk::Unread, Part::First) && starts_at_body {
            self.part = Part::Body;
        }
        let mut merged = Collection { items: vec![disk.clone()], ..Collection::default() };
        if self.is_unsaved() && merged.apply(self.save_item()).is_err() {
            return self.on_disk = OnDisk::Changed(Box::new(disk));
        }
        (self.draft, self.base, self.on_disk) = (merged.items.remove(0), disk, OnDisk::Same);
    }

    pub fn resolve(&mut self, take_disk: bool) {
        if let OnDisk::Changed(disk) = std::mem::replace(&mut self.on_disk, OnDisk::Same) {
            self.base = *disk;
            if take_disk {
                self.draft = self.base.clone();
            }
        }
    }

    fn save_item(&self) -> Edit {
        Edit::Save { item: Box::new(self.draft.clone()), base: Some(Box::new(self.base.clone())) }
    }

    /// The edit that writes what was changed, and nothing else.
    pub fn save(&self) -> Edit {
        fn changed<T: Clone + PartialEq>(draft: &T, base: &T) -> Option<T> {
            (draft != base).then(|| draft.clone())
        }
        let Self { draft, base, .. } = self;
        match self.target.item {
            Some(_) => self.save_item(),
            None => Edit::Details(Box::new(Details {
                name: None,
                description: changed(&draft.description, &base.description),
                variables: changed(&draft.variables, &base.variables),
                auth: changed(&draft.auth, &base.auth),
                pre_request_script: changed(&draft.pre_request_script, &base.pre_request_script),
                test_script: changed(&draft.test_script, &base.test_script),
            })),
        }
    }

    pub fn send_input(&self, shell: &Shell) -> SendInput {
        let is_there = self.on_disk != OnDisk::Deleted;
        let is_request = !matches!(self.draft.content, Content::Folder(_));
        SendInput {
            collection: is_there.then(|| self.target.collection.clone()),
            request: self.target.item.clone().filter(|_| is_there),
            draft: (is_request && (self.is_unsaved() || !is_there)).then(|| Box::new(self.draft.clone())),
            environment: shell.environment_id(),
        }
    }

    pub fn learn_variables(&mut self, shell: &mut Shell) {
        if let Some(Ok(known)) = Pending::finish(&mut self.learning) {
            self.known = known;
        }
        if std::mem::replace(&mut self.known_is_current, true) {
            return;
        }
        self.learning = Some(shell.load_variables(Some(self.send_input(shell))));
    }
}

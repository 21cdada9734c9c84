//! An open request, folder or collection, with its unsaved changes.

use testpion_format::collection::{Collection, Details, Edit, Item};
use testpion_format::step::http::{Auth, Body};
use testpion_kit::KnownVariables;
use testpion_ops::collections::SendInput;

use super::edits::Edits;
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
    /// A scratch request, which is in no collection until it is saved.
    Nowhere,
}

/// One tab. It is unsaved exactly while `draft` differs from `base`.
pub struct Document {
    pub target: Target,
    pub edits: Edits,
    pub is_preview: bool,
    /// The collection whose auth and variables a scratch request was told to use.
    pub lender: Option<String>,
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
    if !item.is_folder() {
        return item.clone();
    }
    Item {
        id: item.id.clone(),
        description: item.description.clone(),
        variables: item.variables.clone(),
        auth: item.auth.clone(),
        pre_request_script: item.pre_request_script.clone(),
        test_script: item.test_script.clone(),
        ..Item::folder(&item.name, Vec::new())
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
            on_disk: if target.is_scratch() { OnDisk::Nowhere } else { OnDisk::Unread },
            target,
            edits: Edits::default(),
            is_preview: false,
            lender: None,
            draft: Item::default(),
            base: Item::default(),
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

    /// Changes the draft from outside its form, as one step of undo.
    pub fn change(&mut self, change: impl FnOnce(&mut Item)) {
        let before = self.draft.clone();
        change(&mut self.draft);
        if self.draft != before {
            self.edits.record(before, None);
            self.is_preview = false;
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
    pub fn update_from(&mut self, library: &Library) {
        self.known_is_current = false;
        if self.target.is_scratch() {
            let lender = self.lender.as_deref().and_then(|id| library.collection(id));
            self.lender = lender.map(|lender| lender.id.clone());
            self.inherited = lender
                .map(|lender| (Target::new(&lender.id, None), lender.name.clone(), lender.auth.clone()));
            return;
        }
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
        let merged = merged.items.remove(0);
        // Undoing an earlier edit would also take back what has just come from the disk.
        if merged != (Item { name: merged.name.clone(), ..self.draft.clone() }) {
            self.edits = Edits::default();
        }
        (self.draft, self.base, self.on_disk) = (merged, disk, OnDisk::Same);
    }

    pub fn resolve(&mut self, take_disk: bool) {
        if let OnDisk::Changed(disk) = std::mem::replace(&mut self.on_disk, OnDisk::Same) {
            self.base = *disk;
            if take_disk {
                self.edits.record(std::mem::replace(&mut self.draft, self.base.clone()), None);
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
        let environment = shell.environment_id();
        let draft = || Some(Box::new(self.draft.clone()));
        if matches!(self.on_disk, OnDisk::Deleted | OnDisk::Nowhere) {
            return SendInput { collection: self.lender.clone(), request: None, draft: draft(), environment };
        }
        SendInput {
            collection: Some(self.target.collection.clone()),
            request: self.target.item.clone(),
            draft: if self.is_unsaved() && !self.draft.is_folder() { draft() } else { None },
            environment,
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

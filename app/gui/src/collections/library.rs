//! The workspace's collections as they were last read, and their tree.

use std::sync::Arc;

use testpion_format::collection::{Collection, Item};
use testpion_format::{Error, Result};
use testpion_kit::{Tree, TreeNode};
use testpion_ops::Context;
use testpion_ops::collections::load_all;

use super::Target;
use crate::{Pending, Shell};

pub const FOLDS: &str = "collections.folds";

pub type Node = TreeNode<Listed>;

pub struct Listed {
    pub target: Target,
    /// The method or protocol of a request.
    pub tag: String,
    pub url: String,
    /// The names of what holds it.
    pub place: Arc<str>,
}

#[derive(Default)]
pub struct Library {
    pub collections: Vec<Arc<Collection>>,
    pub broken: Vec<Error>,
    pub tree: Tree<Listed>,
    pub is_read: bool,
    loading: Option<Pending<Read>>,
}

struct Read {
    collections: Vec<Arc<Collection>>,
    broken: Vec<Error>,
    nodes: Vec<Node>,
}

/// Empty for a folder.
pub fn tag(item: &Item) -> String {
    let kind = if item.is_folder() { "" } else { item.kind() };
    item.http().map_or(kind, |request| &request.method).to_uppercase()
}

fn list(collection: &str, items: &[Item], place: &Arc<str>, depth: usize, nodes: &mut Vec<Node>) {
    for item in items {
        let (target, tag) = (Target::new(collection, Some(&item.id)), tag(item));
        let url = item.http().map_or("", |request| &request.url);
        nodes.push(Node {
            key: target.key(),
            label: item.name.clone(),
            depth,
            is_folder: item.is_folder(),
            searched: format!("{place} {} {tag} {url}", item.name).to_lowercase(),
            value: Listed { target, tag, url: url.to_owned(), place: Arc::clone(place) },
        });
        if item.is_folder() {
            list(collection, item.children(), &format!("{place} / {}", item.name).into(), depth + 1, nodes);
        }
    }
}

fn read(context: &Context) -> Result<Read> {
    let found = load_all(context.workspace()?)?;
    let collections: Vec<_> = found.list.into_iter().map(|document| Arc::new(document.value)).collect();
    let mut nodes = Vec::new();
    for collection in &collections {
        let target = Target::new(&collection.id, None);
        nodes.push(Node {
            key: target.key(),
            label: collection.name.clone(),
            depth: 0,
            is_folder: true,
            searched: collection.name.to_lowercase(),
            value: Listed { target, tag: String::new(), url: String::new(), place: Arc::default() },
        });
        list(&collection.id, &collection.items, &collection.name.as_str().into(), 1, &mut nodes);
    }
    Ok(Read { collections, broken: found.broken, nodes })
}

impl Library {
    pub fn reload(&mut self, shell: &mut Shell) {
        if !self.is_read {
            self.tree.folds = shell.recall(FOLDS).unwrap_or_default();
        }
        self.loading = Some(shell.load(read));
    }

    pub fn is_loading(&self) -> bool {
        self.loading.is_some()
    }

    /// Returns whether the collections were read again.
    pub fn receive(&mut self, shell: &mut Shell) -> bool {
        let Some(read) = Pending::finish(&mut self.loading) else { return false };
        self.is_read = true;
        if let Some(Read { collections, broken, nodes }) = shell.ok(read) {
            self.broken = broken;
            self.tree.set_nodes(nodes);
            // Freeing thousands of requests would be felt in a frame.
            let before = std::mem::replace(&mut self.collections, collections);
            std::thread::spawn(move || drop(before));
        }
        shell.egui.request_repaint();
        true
    }

    pub fn collection(&self, id: &str) -> Option<&Arc<Collection>> {
        self.collections.iter().find(|collection| collection.id == id)
    }

    pub fn name(&self, target: &Target) -> Option<&str> {
        self.tree.nodes().iter().find(|node| node.value.target == *target).map(|node| node.label.as_str())
    }

    /// What holds an item, and the items that it holds.
    pub fn parent(&self, target: &Target) -> Option<(Target, &[Item])> {
        let collection = self.collection(&target.collection)?;
        let folder = collection.entry(target.item.as_deref()?)?.folders.pop();
        let parent = Target::new(&collection.id, folder.map(|folder| folder.id.as_str()));
        Some((parent, folder.map_or(&collection.items, Item::children)))
    }
}

//! Proposals: verified changes that wait for the user.

mod change;
mod store;

pub use change::{Change, NEW_REQUESTS};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
pub use store::ProposalStore;
use testpion_format::{Error, Result};
use testpion_operation::ItemRef;
pub use testpion_triage::case::Place;
pub use testpion_triage::fix::{Level, Verdict};

use crate::{ProposalContent, Task};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Proposal {
    pub version: u32,
    pub id: String,
    pub task: Task,
    pub title: String,
    pub created_at: Timestamp,
    /// `None` when the engine made it alone.
    pub model: Option<String>,
    /// What it is about.
    pub item: Option<ItemRef>,
    pub question: Option<String>,
    pub status: Status,
    /// What is still wrong after the repairs.
    pub problems: Vec<String>,
    #[serde(flatten)]
    pub draft: ProposalContent,
    /// The ids of the items that were applied.
    pub applied: Vec<String>,
    /// The change that undoes them.
    pub commit: Option<String>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    #[serde(alias = "pending")]
    #[strum(to_string = "open", serialize = "pending")]
    Open,
    #[serde(alias = "accepted")]
    #[strum(to_string = "applied", serialize = "accepted")]
    Applied,
    Discarded,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    /// `i1`, `i2` …, given when the proposal is made.
    pub id: String,
    pub title: String,
    /// Whether applying with no choice made applies this item.
    pub ticked: bool,
    pub verdict: Verdict,
    /// More from the verifiers.
    pub details: Vec<String>,
    pub change: Change,
    /// Other forms of the same change, each verified.
    pub safer: Vec<Item>,
    /// Filled in when the proposal is made.
    pub diff: Option<Excerpt>,
    /// What the task knows the item by, such as the group of failures that it fixes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
}

/// The part of a file that an item changes, with secrets masked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub path: String,
    /// Where it starts in the file, counted from 1; 0 when unknown.
    #[serde(default)]
    pub line: usize,
    pub before: String,
    pub after: String,
}

impl Item {
    /// Ticked when it changes something and its verdict allows that.
    pub fn new(title: impl Into<String>, change: Change, verdict: Verdict) -> Self {
        Self {
            id: String::new(),
            title: title.into(),
            ticked: verdict.level <= Level::Caution && change.path().is_some(),
            verdict,
            details: Vec::new(),
            change,
            safer: Vec::new(),
            diff: None,
            tag: None,
        }
    }

    pub(crate) fn fail(&mut self, why: impl Into<String>) {
        (self.ticked, self.verdict) = (false, Verdict::new(Level::Failed, why));
    }

    /// Puts the safer form with this number in the item's place, and the item among the forms.
    pub fn choose_safer(&mut self, number: usize) -> Result<()> {
        if number >= self.safer.len() {
            return Err(Error::not_found(format!("{} has no safer form {}", self.id, number + 1)));
        }
        let mut others = std::mem::take(&mut self.safer);
        std::mem::swap(self, &mut others[number]);
        (self.id, self.tag) = (others[number].id.clone(), others[number].tag.clone());
        self.safer = others;
        Ok(())
    }
}

impl Proposal {
    pub fn item_mut(&mut self, id: &str) -> Result<&mut Item> {
        let unknown = self.unknown_item(id);
        self.draft.items.iter_mut().find(|item| item.id == id).ok_or(unknown)
    }

    /// The items with these ids, or the ticked ones, in the proposal's order.
    pub fn chosen(&self, ids: Option<&[String]>) -> Result<Vec<&Item>> {
        let items = &self.draft.items;
        if let Some(unknown) = ids.into_iter().flatten().find(|id| items.iter().all(|item| item.id != **id)) {
            return Err(self.unknown_item(unknown));
        }
        Ok(items.iter().filter(|item| ids.map_or(item.ticked, |ids| ids.contains(&item.id))).collect())
    }

    fn unknown_item(&self, id: &str) -> Error {
        let ids: Vec<_> = self.draft.items.iter().map(|item| item.id.as_str()).collect();
        Error::not_found(format!("proposal {} has no item {id}", self.id))
            .hint(format!("Its items are {}.", ids.join(", ")))
    }
}

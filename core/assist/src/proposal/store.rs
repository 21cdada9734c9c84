//! A workspace's proposals, kept for a day under `.local/ai/proposals/`.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use testpion_format::{Error, ErrorKind, Result};
use testpion_privacy::Masker;
use testpion_store::{Commit, Workspace, is_plain_id};

use super::{Excerpt, Item, Proposal, Status};
use crate::{ProposalContent, Task};

const FOLDER: &str = "ai/proposals";
const VERSION: u32 = 1;
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(24);
const LINES_AROUND: usize = 3;

#[derive(Clone, Copy)]
pub struct ProposalStore<'a>(pub &'a Workspace);

impl Proposal {
    pub fn new(id: String, task: Task, draft: ProposalContent) -> Self {
        Self {
            version: VERSION,
            id,
            task,
            title: task.title().into(),
            created_at: Timestamp::now(),
            model: None,
            item: None,
            question: None,
            status: Status::Open,
            problems: Vec::new(),
            draft,
            applied: Vec::new(),
            commit: None,
        }
    }

    /// Numbers the items, tries each on its file, and masks what may quote a response.
    pub fn finish(&mut self, workspace: Option<&Workspace>, masker: &Masker) {
        let ProposalContent { summary, notes, findings, items, files, .. } = &mut self.draft;
        for (number, item) in (1..).zip(items) {
            item.id = format!("i{number}");
            let mut safer = std::mem::take(&mut item.safer);
            for form in safer.iter_mut().chain([&mut *item]) {
                if let Some(Err(error)) = workspace.map(|workspace| try_out(form, workspace, files, masker)) {
                    form.fail(error.message);
                }
                // A title such as `type $.token = "string"` reads like a secret's assignment, and is none.
                let title = masker.holds_secret(&form.title).then_some(&mut form.title);
                for text in title.into_iter().chain([&mut form.verdict.text]).chain(&mut form.details) {
                    masker.in_place(text);
                }
            }
            item.safer = safer;
        }
        let explained =
            findings.iter_mut().flat_map(|finding| [&mut finding.title, &mut finding.explanation]);
        for text in [summary].into_iter().chain(notes).chain(explained).chain(&mut self.question) {
            masker.in_place(text);
        }
    }
}

fn try_out(
    item: &mut Item,
    workspace: &Workspace,
    files: &mut BTreeMap<String, Option<testpion_store::ContentHash>>,
    masker: &Masker,
) -> Result<()> {
    let Some(path) = item.change.path() else { return Ok(()) };
    item.change.confine(&workspace.relative(&workspace.resolve(path)?))?;
    let (hash, before) = workspace.read_if_present(path)?.map(|file| (file.hash, file.text)).unzip();
    files.entry(path.to_owned()).or_insert(hash);
    let before = before.unwrap_or_default();
    let after = item.change.apply_to(&before)?;
    item.diff = Some(Excerpt::of(path, &masker.text(&before), &masker.text(&after)));
    Ok(())
}

impl Excerpt {
    fn of(path: &str, before: &str, after: &str) -> Self {
        let (before, after): (Vec<_>, Vec<_>) =
            (before.split_inclusive('\n').collect(), after.split_inclusive('\n').collect());
        let head = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
        let tail = before[head..]
            .iter()
            .rev()
            .zip(after[head..].iter().rev())
            .take_while(|(old, new)| old == new)
            .count();
        let part = |lines: &[&str]| {
            lines[head.saturating_sub(LINES_AROUND)..lines.len() - tail.saturating_sub(LINES_AROUND)].concat()
        };
        Self {
            path: path.to_owned(),
            line: head.saturating_sub(LINES_AROUND) + 1,
            before: part(&before),
            after: part(&after),
        }
    }
}

impl ProposalStore<'_> {
    pub fn save(self, proposal: &Proposal) -> Result<()> {
        self.0.write_local(&file(&proposal.id), proposal)
    }

    pub fn get(self, id: &str) -> Result<Proposal> {
        let found = is_plain_id(id).then(|| self.0.read_local::<Proposal>(&file(id))).transpose()?.flatten();
        let is_current = |proposal: &Proposal| {
            proposal.version == VERSION && Timestamp::now().duration_since(proposal.created_at) < KEPT_FOR
        };
        found.filter(is_current).ok_or_else(|| {
            Error::not_found(format!("there is no proposal {id}"))
                .hint("Proposals are kept for a day; `testpion ai proposals` lists them.")
        })
    }

    /// Newest first. Those that are too old are deleted on the way.
    pub fn list(self) -> Result<Vec<Proposal>> {
        let paths = self.0.list(&format!(".local/{FOLDER}"), ".json")?;
        let mut proposals = Vec::new();
        for id in paths.iter().rev().filter_map(|path| path.rsplit('/').next()?.strip_suffix(".json")) {
            match self.get(id) {
                Ok(proposal) => proposals.push(proposal),
                Err(error) if error.kind == ErrorKind::NotFound => self.0.remove_local(&file(id))?,
                Err(_) => {}
            }
        }
        Ok(proposals)
    }

    /// Reads, edits and writes a proposal while no other thread or process does.
    pub fn update<R>(self, id: &str, edit: impl FnOnce(&mut Proposal) -> Result<R>) -> Result<(Proposal, R)> {
        self.0.update_local("ai/proposals.json", |_: &mut ()| {
            let mut proposal = self.get(id)?;
            let outcome = edit(&mut proposal)?;
            self.save(&proposal)?;
            Ok((proposal, outcome))
        })
    }

    /// Writes the items with these ids, or the ticked ones, all or none.
    pub fn apply(self, id: &str, items: Option<&[String]>) -> Result<(Proposal, Commit)> {
        self.update(id, |proposal| {
            let changes = self.changes(proposal, items)?;
            let commit = self.0.commit(&format!("Apply {}", proposal.title), changes)?;
            let written = proposal.chosen(items)?.into_iter().filter(|item| item.change.path().is_some());
            proposal.applied = written.map(|item| item.id.clone()).collect();
            (proposal.status, proposal.commit) = (Status::Applied, Some(commit.id.clone()));
            Ok(commit)
        })
    }

    /// What applying would write.
    pub fn changes(
        self,
        proposal: &Proposal,
        items: Option<&[String]>,
    ) -> Result<Vec<testpion_store::Change>> {
        proposal.require(Status::Open)?;
        let mut texts = BTreeMap::new();
        for item in proposal.chosen(items)? {
            let Some(path) = item.change.path() else { continue };
            item.change.confine(&self.0.relative(&self.0.resolve(path)?))?;
            let text = match texts.remove(path) {
                Some(text) => text,
                None => self.unchanged_text(proposal, path)?,
            };
            texts.insert(path, item.change.apply_to(&text).map_err(|error| error.context(&item.id))?);
        }
        if texts.is_empty() {
            let why = if proposal.draft.items.iter().any(|item| item.change.path().is_some()) {
                "no item was ticked"
            } else {
                "this proposal has only text to copy"
            };
            return Err(Error::config(format!("Nothing applied: {why}")).hint(format!(
                "Read it with `testpion ai proposals --id {}`; --items chooses an item anyway.",
                proposal.id
            )));
        }
        let expect = |path: &str| proposal.draft.files.get(path).cloned().flatten().into();
        let change = |(path, text): (&str, String)| testpion_store::Change {
            path: path.into(),
            content: Some(text.into()),
            expect: expect(path),
        };
        Ok(texts.into_iter().map(change).collect())
    }

    fn unchanged_text(self, proposal: &Proposal, path: &str) -> Result<String> {
        let (hash, text) = self.0.read_if_present(path)?.map(|file| (file.hash, file.text)).unzip();
        if proposal.draft.files.get(path) != Some(&hash) {
            return Err(Error::new(
                ErrorKind::Conflict,
                format!("{path} is not overwritten: it changed since the proposal was made"),
            )
            .hint(format!("Run \"{}\" again, so that it starts from what is there now.", proposal.title)));
        }
        Ok(text.unwrap_or_default())
    }

    /// Puts back what the proposal replaced, and opens it again.
    pub fn undo(self, id: &str) -> Result<(Proposal, Commit)> {
        self.update(id, |proposal| {
            proposal.require(Status::Applied)?;
            let commit = proposal
                .commit
                .take()
                .ok_or_else(|| Error::config(format!("{id} went into an editor, and wrote no file")))?;
            (proposal.status, proposal.applied) = (Status::Open, Vec::new());
            self.0.undo(&commit)
        })
    }
}

impl Proposal {
    pub fn require(&self, status: Status) -> Result<()> {
        if self.status == status {
            return Ok(());
        }
        let error = Error::config(format!("proposal {} is {}, not {status}", self.id, self.status));
        Err(if self.status == Status::Applied {
            error.hint(format!("`testpion ai undo {}` takes it back.", self.id))
        } else {
            error
        })
    }
}

fn file(id: &str) -> String {
    format!("{FOLDER}/{id}.json")
}

//! Turns paths into a stream of units for the scheduler, reading each file only when its turn comes.

mod files;
mod group;
mod index;
pub mod rows;
mod select;
mod source;
mod unit;
pub mod usage;

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use files::{discover, normalize, relative_path};
use group::Group;
use index::Index;
pub use select::{Selector, row_tags};
pub use source::{Links, Source, has_response, read_text};
use testpion_format::dataset::Dataset;
use testpion_format::result::Role;
use testpion_format::{Error, Result};
use tokio_util::sync::CancellationToken;
pub use unit::{End, Linked, Part, Progress, Unit, Wait};

use crate::earlier::RowKey;
use crate::run::Run;
use crate::variables::FileVariables;

/// How many finished files a later one can still wait for. An older step is run again for it.
const REMEMBERED_FILES: usize = 4_096;
/// Up to this many files, responses are kept in case a step of another file reads one.
const SMALL_RUN: usize = 100;
/// So many unknown ids get a "did you mean", each of which compares with every id there is.
const SUGGESTIONS: usize = 20;

/// Reads and links the files of a run, in order. It lives on a thread of its own.
pub struct Loader {
    run: Arc<Run>,
    is_partial: bool,
    /// Every file of the run, setup and teardown included.
    files: Vec<PathBuf>,
    /// The files of the current phase that have not had their turn.
    unread: HashSet<PathBuf>,
    role: Role,
    index: Option<Index>,
    index_around: Option<Index>,
    shard_files: Option<HashSet<PathBuf>>,
    sent: HashMap<PathBuf, Sent>,
    sent_order: VecDeque<PathBuf>,
    /// The suite's setup is the first place to look for an id.
    setup_ids: HashMap<String, PathBuf>,
    /// Steps that the user named and no file has had so far.
    unseen: Vec<String>,
    unknown_ids: usize,
}

/// What is remembered of a file that went to the scheduler.
struct Sent {
    progress: Arc<Progress>,
    /// The ids of the steps that others may wait for, by position; empty for the rest.
    ids: Vec<Box<str>>,
}

impl Loader {
    pub fn new(run: Arc<Run>, files: Vec<PathBuf>) -> Self {
        Self {
            is_partial: Selector::is_partial(&run.plan),
            unseen: run.selector.named_steps(),
            run,
            files,
            unread: HashSet::new(),
            role: Role::Test,
            index: None,
            index_around: None,
            shard_files: None,
            sent: HashMap::new(),
            sent_order: VecDeque::new(),
            setup_ids: HashMap::new(),
            unknown_ids: 0,
        }
    }

    /// Gives `send` the units of `files`, a group at a time, until it returns false.
    pub fn load(
        &mut self,
        files: &[PathBuf],
        role: Role,
        cancel: &CancellationToken,
        send: &mut dyn FnMut(Vec<Unit>) -> bool,
    ) {
        let run = self.run.clone();
        let is_test = role == Role::Test;
        if is_test
            && run.plan.data.is_none()
            && let Some(shard) = run.plan.selection.shard
        {
            self.shard_files = Some(Index::of(&run.plan, files).files_of(shard).into_iter().collect());
        }
        (self.unread, self.role) = (files.iter().cloned().collect(), role);
        for path in files {
            let may_be_wanted =
                |earlier: &crate::Earlier| earlier.may_want_file(&relative_path(&run.plan.root, path));
            if !self.unread.remove(path) || (is_test && !run.plan.earlier.as_ref().is_none_or(may_be_wanted))
            {
                continue;
            }
            let source = Arc::new(self.read(path));
            let goes_on = if run.plan.data.is_some() && is_test && !source.is_broken {
                self.load_rows(&source, cancel, send)
            } else {
                self.load_file(source, role, run.file_variables(), send)
            };
            if !goes_on || cancel.is_cancelled() {
                return;
            }
        }
    }

    /// The whole of one file, with whatever it needs of other files.
    pub fn link(run: Arc<Run>, source: Arc<Source>) -> Linked {
        let variables = run.file_variables();
        let mut loader = Self { is_partial: false, ..Self::new(run, Vec::new()) };
        Linked::new(source.clone(), Group::build(&mut loader, source, Role::Prerequisite, variables))
    }

    /// An error if the user named a step that no file has.
    pub fn check_named_steps(&self) -> Result<()> {
        match self.unseen.first() {
            Some(name) => Err(Error::not_found(format!("no step has the id or the name `{name}`"))),
            None => Ok(()),
        }
    }

    fn load_file(
        &mut self,
        source: Arc<Source>,
        role: Role,
        variables: FileVariables,
        send: &mut dyn FnMut(Vec<Unit>) -> bool,
    ) -> bool {
        let units = Group::build(self, source, role, variables);
        if self.files.len() > 1 {
            for unit in units.iter().filter(|unit| unit.variables.row.is_none()) {
                self.remember(unit);
            }
        }
        units.is_empty() || send(units)
    }

    fn load_rows(
        &mut self,
        source: &Arc<Source>,
        cancel: &CancellationToken,
        send: &mut dyn FnMut(Vec<Unit>) -> bool,
    ) -> bool {
        let run = self.run.clone();
        let mut feed = || -> Result<bool> {
            let (dataset, folder) = self.data_of(source)?;
            let variables = FileVariables { defaults: source.defaults.clone(), ..self.run.file_variables() };
            let mut has_rows = false;
            for row in rows::open_blocking(&run, &dataset, &folder, variables)? {
                let row = row?;
                if cancel.is_cancelled() {
                    return Ok(false);
                }
                has_rows = true;
                if run.plan.selection.shard.is_none_or(|shard| shard.holds(row.index)) {
                    let variables = FileVariables { row: Some(Arc::new(row)), ..self.run.file_variables() };
                    if !self.load_file(source.clone(), Role::Test, variables, send) {
                        return Ok(false);
                    }
                }
            }
            if has_rows { Ok(true) } else { Err(rows::none()) }
        };
        feed().unwrap_or_else(|error| {
            let broken = Source::broken(&source.path, source.name.clone(), error);
            self.load_file(Arc::new(broken), Role::Test, self.run.file_variables(), send)
        })
    }

    /// The rows that `--data` runs a file with, and the folder that their path starts from.
    fn data_of(&self, source: &Source) -> Result<(Dataset, PathBuf)> {
        let plan = &self.run.plan;
        let data = plan.data.clone().unwrap_or_default();
        if let Some(step) = source.steps().iter().find(|step| step.dataset.is_some()) {
            let error = Error::config(format!(
                "`{}` has a dataset of its own, so the file cannot run with data too",
                step.name
            ));
            return Err(error.hint("run it without --data, or use forEach in that step").at(step.line, 0));
        }
        let (mut dataset, folder) = match (data.dataset, &source.file.data) {
            (Some(given), _) => (given, plan.root.as_path()),
            (None, Some(own)) => (own.0.clone(), source.folder()),
            (None, None) => {
                return Err(
                    Error::config("the file has no `data`").hint("add it, or name a file after --data")
                );
            }
        };
        dataset.query = data.query.or(dataset.query);
        dataset.limit = data.limit.or(dataset.limit);
        Ok((dataset, folder.to_owned()))
    }

    fn read(&self, path: &Path) -> Source {
        Source::read(&self.run.plan, path, self.is_partial)
    }

    fn is_small_run(&self) -> bool {
        (2..=SMALL_RUN).contains(&self.files.len())
    }

    /// Moves a file of this phase ahead of its turn, and gives the role that it runs in.
    fn claim(&mut self, path: &Path) -> Option<Role> {
        self.unread.remove(path).then_some(self.role)
    }

    /// For each step of a unit, whether it is to run for its own sake.
    fn wanted(&mut self, unit: &mut Unit, role: Role) -> Vec<bool> {
        let (source, plan) = (&unit.source, &self.run.plan);
        let is_test = role == Role::Test;
        let mut wanted = if is_test && !source.is_broken {
            self.run.selector.wanted(source)
        } else {
            vec![true; source.steps().len()]
        };
        if role == Role::Prerequisite {
            return wanted;
        }
        self.unseen.retain(|name| {
            !source.is_broken && !source.steps().iter().any(|step| select::is_called(step, name))
        });
        // Every shard needs the setup and the teardown, but only the first counts them.
        unit.is_guest = if is_test {
            self.shard_files.as_ref().is_some_and(|files| !files.contains(&source.path))
        } else {
            plan.selection.shard.is_some_and(|shard| shard.number > 1)
        };
        let row = unit.variables.row.as_deref().map(RowKey::from);
        let left = plan.earlier.as_ref().map(|earlier| earlier.wanted_steps(source, row));
        for (index, (step, links)) in source.steps().iter().zip(&source.links).enumerate() {
            wanted[index] &= !unit.is_guest || (is_test && step.dataset.is_some() && !links.has_dependants);
            wanted[index] &= left.as_ref().is_none_or(|left| left[index]);
            if let Some(row) = row {
                self.run.require_same_row(&source.name, &step.id, row);
            }
        }
        wanted
    }

    /// The file that defines an id which `from` does not.
    fn locate(&mut self, id: &str, from: &Source) -> Result<PathBuf> {
        let plan = &self.run.plan;
        if let Some(path) = self.setup_ids.get(id) {
            return Ok(path.clone());
        }
        let index = self.index.get_or_insert_with(|| Index::of(plan, &self.files));
        if let Some(path) = index.find(id, &from.path, &plan.root)? {
            return Ok(path.to_owned());
        }
        let around = self.index_around.get_or_insert_with(|| Index::around(plan, &from.path));
        around.find(id, &from.path, &plan.root)?.map(Path::to_owned).ok_or_else(|| {
            let error = Error::not_found(format!("dependsOn names `{id}`, which no step defines"));
            self.unknown_ids += 1;
            let similar = || {
                let own =
                    testpion_format::words::nearest(id, from.steps().iter().map(|step| step.id.as_str()));
                own.or_else(|| around.similar_id(id))
            };
            match (self.unknown_ids <= SUGGESTIONS).then(similar).flatten() {
                Some(near) => error.hint(format!("did you mean `{near}`?")),
                None => error.hint("give the step that it should wait for an `id`, and use that"),
            }
        })
    }

    fn remember(&mut self, unit: &Unit) {
        if unit.role == Role::Setup {
            self.setup_ids
                .extend(unit.source.steps().iter().map(|step| (step.id.clone(), unit.source.path.clone())));
        }
        let steps = unit.source.steps().iter().zip(&unit.parts);
        let ids = steps.map(|(step, part)| {
            if part.is_included() && !step.finally { step.id.as_str() } else { "" }.into()
        });
        let sent = Sent { progress: unit.progress.clone(), ids: ids.collect() };
        if self.sent.insert(unit.source.path.clone(), sent).is_none() && unit.role != Role::Setup {
            self.sent_order.push_back(unit.source.path.clone());
        }
        if self.sent_order.len() > REMEMBERED_FILES {
            self.sent_order.pop_front().map(|oldest| self.sent.remove(&oldest));
        }
    }

    fn sent_step(&self, path: &Path, id: &str, reads_response: bool) -> Option<Wait> {
        let sent = self.sent.get(path).filter(|sent| !reads_response || sent.progress.shares_responses)?;
        let step = sent.ids.iter().position(|known| **known == *id)?;
        Some(Wait { unit: Some(sent.progress.clone()), step, id: None })
    }
}

//! What the workspace remembers of a test: its earlier results, and where it is written.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
use std::sync::Arc;

use testpion_format::Result;
use testpion_format::result::{Status, TestResult};
use testpion_operation::{Context, Progress};
use testpion_privacy::Masker;
use testpion_store::ContentHash;
use testpion_store::runs::{
    FLAKY_WINDOW, History, HistoryEntry, Inputs, LastPass, ResultFilter, Results, Run, Runs,
};
use testpion_triage::baseline::Baseline;
use testpion_triage::case::{Case, Definition, Recorded, SourceFile};
use testpion_triage::contract::Contracts;
use testpion_triage::edits::{Edits, Steps};
use testpion_triage::group::Grouper;
use testpion_triage::outline::{OUTLINE_RESULTS, Outline};
use testpion_triage::probe::Outcomes;
use testpion_triage::rules::{RULES_FILE, Rules};
use testpion_triage::{Analysis, Records, foreign};

use crate::{baselines, definitions, experiments, specs};

/// The history of runs, and the test files as they are now.
pub(super) struct Memory<'a> {
    context: &'a Context,
    runs: Runs,
    pub history: History,
    opened: RefCell<HashMap<String, Option<Results>>>,
    files: RefCell<HashMap<String, Option<SourceFile>>>,
}

impl<'a> Memory<'a> {
    /// Other readers of the history wait until this is dropped.
    pub fn open(context: &'a Context) -> Result<Self> {
        let runs = context.runs();
        Ok(Self {
            context,
            history: runs.history()?,
            runs,
            opened: RefCell::default(),
            files: RefCell::default(),
        })
    }

    /// The whole result. Nothing when its run has been deleted since.
    pub fn recall(&self, entry: HistoryEntry) -> Option<Recorded> {
        let mut opened = self.opened.borrow_mut();
        let open = || self.runs.get(&entry.run_id).and_then(|run| run.results()).ok();
        let result =
            opened.entry(entry.run_id.clone()).or_insert_with(open).as_mut()?.get(entry.position).ok()?;
        Some(Recorded { run_id: entry.run_id, environment: entry.environment, result, shape: None })
    }

    /// The test's latest passes and failures, newest first.
    pub fn verdicts(&self, key: &str) -> impl Iterator<Item = HistoryEntry> + use<> {
        self.history
            .entries(key, FLAKY_WINDOW)
            .unwrap_or_default()
            .into_iter()
            .filter(|entry| entry.is_verdict)
    }

    pub fn definition(&self, result: &TestResult) -> Option<Definition> {
        if result.kind == foreign::RESULT_TYPE {
            return None;
        }
        let workspace = self.context.workspace_if_any()?;
        let parse = || SourceFile::parse(&result.file, workspace.read(&result.file).ok()?.text.into()).ok();
        self.files
            .borrow_mut()
            .entry(result.file.clone())
            .or_insert_with(parse)
            .as_ref()?
            .find(result.step_id())
            .ok()
    }
}

/// The records as they were when `run` started.
struct Before<'a> {
    memory: Memory<'a>,
    run: &'a Run,
    masker: Masker,
    rules: Rules,
    contracts: Contracts,
    baseline: OnceCell<Option<Baseline>>,
    announcements: specs::Announcements,
    results: RefCell<Results>,
    /// By position, for each result that has been read: a hash of its file and row, and one of its step.
    units: RefCell<HashMap<usize, (u64, u64)>>,
    hasher: RandomState,
    /// By run.
    outlines: RefCell<HashMap<String, Arc<Outline>>>,
    inputs: RefCell<HashMap<String, Rc<Inputs>>>,
    /// By the hash of a file's text.
    versions: RefCell<HashMap<String, Option<Rc<Steps>>>>,
}

impl Before<'_> {
    fn environment<'r>(&'r self, result: &'r TestResult) -> Option<&'r str> {
        result.environment.as_deref().or(self.run.info.environment.as_deref())
    }

    fn baseline(&self) -> Option<&Baseline> {
        self.baseline.get_or_init(|| baselines::of_run(self.memory.context, self.run)).as_ref()
    }

    fn inputs(&self, run_id: &str) -> Rc<Inputs> {
        let read = || Rc::new(self.memory.runs.get(run_id).and_then(|run| run.inputs()).unwrap_or_default());
        Rc::clone(self.inputs.borrow_mut().entry(run_id.to_owned()).or_insert_with(read))
    }

    fn steps(&self, file: &str, hash: &ContentHash) -> Option<Rc<Steps>> {
        let read = || {
            let root =
                definitions::version(self.memory.context.workspace_if_any()?, file, hash, &self.masker)?;
            Steps::of(&root, file).map(Rc::new)
        };
        self.versions.borrow_mut().entry(format!("{file} {}", hash.as_str())).or_insert_with(read).clone()
    }

    fn edits_between(&self, before: &str, after: &str, step: &TestResult) -> Option<Edits> {
        let (before, after) = (self.inputs(before), self.inputs(after));
        let (before, after) = (before.get(&step.file)?, after.get(&step.file)?);
        if before == after {
            return Some(Edits::default());
        }
        Edits::between(&*self.steps(&step.file, before)?, &*self.steps(&step.file, after)?, step.step_id())
    }

    fn earlier(&self, result: &TestResult) -> impl Iterator<Item = HistoryEntry> {
        let entries = self.memory.verdicts(&result.key()).skip_while(|entry| entry.run_id != self.run.id());
        entries.filter(move |entry| {
            entry.run_id != self.run.id() && entry.environment.as_deref() == self.environment(result)
        })
    }
}

impl Records for Before<'_> {
    fn run_id(&self) -> &str {
        self.run.id()
    }

    fn last_pass(&self, result: &TestResult) -> Option<Recorded> {
        let found = self.memory.history.last_pass(
            &result.key(),
            self.environment(result),
            Some(self.run.info.started_at),
        );
        if let Ok(Some(LastPass { run_id, result })) = found {
            return Some(Recorded { run_id, environment: None, result, shape: None });
        }
        // A step that sends nothing has passes too.
        let entry = self.earlier(result).find(|entry| entry.status == Status::Passed);
        entry.and_then(|entry| self.memory.recall(entry)).or_else(|| self.baseline()?.last_pass(result))
    }

    fn result_in(&self, run_id: &str, result: &TestResult) -> Option<Recorded> {
        self.memory.recall(self.earlier(result).find(|entry| entry.run_id == run_id)?)
    }

    fn history(&self, result: &TestResult) -> Vec<Recorded> {
        const RUNS_READ: usize = 12;
        self.earlier(result).take(RUNS_READ).filter_map(|entry| self.memory.recall(entry)).collect()
    }

    fn definition(&self, result: &TestResult) -> Option<Definition> {
        self.memory.definition(result)
    }

    fn steps_before(&self, position: usize, result: &TestResult) -> Vec<TestResult> {
        /// The results of files that run side by side stand between a file's own.
        const LOOKED_BACK: usize = 200;
        /// In a long file, the step that made a record may have ended much earlier.
        const LOOKED_BACK_FOR_SOURCES: usize = 3_000;
        const MOST: usize = 25;
        let unit = |result: &TestResult| {
            let row = result.row.as_ref().filter(|row| !row.from_dataset).map(|row| row.index);
            self.hasher.hash_one((&result.file, row, &result.environment))
        };
        let (mut results, mut units) = (self.results.borrow_mut(), self.units.borrow_mut());
        let (wanted, mut steps) = (unit(result), Vec::<TestResult>::new());
        let mut awaited: HashSet<u64> = result.depends_on.iter().map(|id| self.hasher.hash_one(id)).collect();
        for at in (position.saturating_sub(LOOKED_BACK_FOR_SOURCES)..position).rev() {
            let is_near = steps.len() < MOST && position - at <= LOOKED_BACK;
            let is_done = !is_near && (awaited.is_empty() || steps.len() == 2 * MOST);
            if is_done || result.kind == foreign::RESULT_TYPE {
                break;
            }
            let is_wanted = |(unit, id): &(u64, u64)| *unit == wanted && (is_near || awaited.contains(id));
            if units.get(&at).is_some_and(|known| !is_wanted(known)) {
                continue;
            }
            let Ok(step) = results.get(at) else { continue };
            let known = (unit(&step), self.hasher.hash_one(step.step_id()));
            units.insert(at, known);
            if is_wanted(&known) && step.step_id() != result.step_id() {
                if awaited.remove(&known.1) {
                    awaited.extend(step.depends_on.iter().map(|id| self.hasher.hash_one(id)));
                }
                steps.push(step);
            }
        }
        steps.reverse();
        steps
    }

    fn outline(&self, run_id: &str) -> Arc<Outline> {
        let read = || {
            let mut outline = Outline::default();
            if let Ok(mut results) = self.memory.runs.get(run_id).and_then(|run| run.results()) {
                // An odd stride does not keep meeting the same step of each data row.
                for position in (0..results.len()).step_by((results.len() / OUTLINE_RESULTS) | 1) {
                    if let Ok(result) = results.get(position) {
                        outline.add(&result);
                    }
                }
            }
            Arc::new(outline)
        };
        Arc::clone(self.outlines.borrow_mut().entry(run_id.to_owned()).or_insert_with(read))
    }

    fn edits(&self, case: &Case) -> Option<Edits> {
        let (pass, step) = (case.last_pass.as_ref()?, &case.failure);
        if pass.shape.is_none() {
            return self.edits_between(&pass.run_id, self.run.id(), step);
        }
        let now = self.steps(&step.file, self.inputs(self.run.id()).get(&step.file)?)?;
        Edits::between(&self.baseline()?.steps(&step.file, &now), &now, step.step_id())
    }

    fn was_edited_between(&self, earlier: &Recorded, later: &Recorded) -> bool {
        self.edits_between(&earlier.run_id, &later.run_id, &later.result)
            .is_some_and(|edits| !edits.own.is_empty())
    }

    fn changed_variables(&self, pass: &Recorded) -> Vec<String> {
        let Some(workspace) = self.memory.context.workspace_if_any() else { return Vec::new() };
        let (before, mut changed) = (self.inputs(&pass.run_id), Vec::new());
        for (path, now) in
            self.inputs(self.run.id()).iter().filter(|(path, _)| definitions::holds_variables(path))
        {
            let Some(then) = before.get(path).filter(|then| *then != now) else { continue };
            let [then, now] = [then, now]
                .map(|hash| definitions::version(workspace, path, hash, &self.masker).unwrap_or_default());
            let moved = testpion_format::definition::entries(&now)
                .filter(|(name, hash)| then.get(name).is_some_and(|old| old != *hash));
            changed.extend(moved.map(|(name, _)| name.to_owned()));
        }
        changed
    }

    fn contracts(&self) -> &Contracts {
        &self.contracts
    }

    fn announcement(&self, case: &Case, fields: &[&str]) -> Option<String> {
        self.announcements.find(self.memory.context, &self.contracts, case, fields)
    }

    fn rules(&self) -> &Rules {
        &self.rules
    }
}

/// A run's failures with their causes, and what a fix needs besides.
pub(crate) struct Study {
    pub analysis: Analysis,
    pub contracts: Contracts,
    pub outcomes: Outcomes,
}

impl Study {
    /// By rules, and by the run's experiments if there were any.
    pub fn of(context: &Context, run: &Run) -> Result<Self> {
        let mut study = Self::before_experiments(context, run)?;
        study.outcomes.apply(&mut study.analysis);
        Ok(study)
    }

    pub fn before_experiments(context: &Context, run: &Run) -> Result<Self> {
        context.report(Progress::Stage("Grouping the failures"));
        let written = context
            .workspace_if_any()
            .map(|workspace| workspace.read_if_present(RULES_FILE))
            .transpose()?
            .flatten();
        let rules = written.map(|file| Rules::parse(&file.text)).transpose()?.unwrap_or_default();
        let (grouper, contracts) = std::thread::scope(|scope| {
            // Indexing a large run takes as long as reading it, so both happen at once.
            let indexing = scope.spawn(|| context.runs().history().map(drop));
            let found = (group(context, run), specs::read(context));
            drop(indexing.join());
            found
        });
        let records = Before {
            memory: Memory::open(context)?,
            run,
            masker: context.masker()?,
            rules,
            contracts,
            baseline: OnceCell::new(),
            announcements: specs::Announcements::default(),
            results: RefCell::new(run.results()?),
            units: RefCell::default(),
            hasher: RandomState::new(),
            outlines: RefCell::default(),
            inputs: RefCell::default(),
            versions: RefCell::default(),
        };
        let analysis = Analysis::of(grouper?, &records);
        Ok(Self { analysis, contracts: records.contracts, outcomes: experiments::outcomes(run) })
    }
}

fn group(context: &Context, run: &Run) -> Result<Grouper> {
    let (mut results, mut grouper) = (run.results()?, Grouper::default());
    let failed = results
        .select(&ResultFilter { status: vec![Status::Failed, Status::Error], ..ResultFilter::default() })?;
    for (done, position) in (1..).zip(&failed) {
        grouper.add(*position, results.get(*position)?);
        if done % 4_096 == 0 {
            context.check_cancelled()?;
            context.report(Progress::Count { done, total: Some(failed.len() as u64) });
        }
    }
    Ok(grouper)
}

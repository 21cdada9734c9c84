//! The one path by which results become a run on disk, its reports, and progress for whoever listens.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use testpion_format::load::{self, LoadResult};
use testpion_format::result::{Role, Status, Summary, TestResult};
use testpion_format::{Error, ErrorKind, Map, Result};
use testpion_report::{Format, Matrix, Reports};
use testpion_runner::ScopeChange;
use testpion_store::runs::{INFO, Inputs, RESULTS, Recorder, Run, RunInfo, SUMMARY};

use crate::{Context, Progress};

/// A finished run in brief. Its size does not grow with the run: the results stay in the record.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunOutput {
    pub summary: Summary,
    pub reports: BTreeMap<Format, PathBuf>,
    pub out_dir: PathBuf,
    /// The flow's `output`, masked.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub output: Map,
    /// For a run in several environments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matrix: Option<Matrix>,
    /// The figures of a load test.
    #[serde(flatten)]
    pub load: Option<Box<LoadResult>>,
    /// The first few results that failed.
    pub failures: Vec<crate::history::ResultRow>,
    /// Every test was skipped, or none was selected.
    pub nothing_ran: bool,
    /// What steps wrote to the environment, collection and global scopes, unmasked.
    #[serde(skip)]
    pub changes: Vec<ScopeChange>,
}

impl RunOutput {
    pub fn passed(&self) -> bool {
        !(self.summary.has_failures() || self.summary.cancelled || self.nothing_ran)
    }

    /// Copies the record and the reports into `folder`, and points at them there.
    pub(crate) fn copy_to(&mut self, folder: &Path) -> Result<()> {
        std::fs::create_dir_all(folder).map_err(|error| Error::io("create", folder, error))?;
        let folder = testpion_store::real_path(folder).map_err(|error| Error::io("open", folder, error))?;
        if folder == self.out_dir {
            return Ok(());
        }
        // The triage of an earlier run would pass for this one's. Any other file of that name is the user's.
        if let Ok(earlier) = Run::open(folder.clone())
            && testpion_store::is_plain_id(earlier.id())
        {
            for name in TRIAGE_FILES {
                let recorded =
                    std::fs::read_to_string(self.out_dir.with_file_name(earlier.id()).join(name)).ok();
                let text = std::fs::read_to_string(folder.join(name)).ok();
                if text.is_some_and(|text| text.contains(earlier.id()) || Some(&text) == recorded.as_ref()) {
                    let _ = std::fs::remove_file(folder.join(name));
                }
            }
        }
        let copy = |name: &str| {
            let target = folder.join(name);
            testpion_store::copy_file(&self.out_dir.join(name), &target).map(|()| target)
        };
        for (format, path) in &mut self.reports {
            *path = copy(format.file_name())?;
        }
        let optional = TRIAGE_FILES.into_iter().chain([load::FILE, load::HISTOGRAMS]);
        for name in optional.filter(|name| self.out_dir.join(name).exists()) {
            copy(name)?;
        }
        // The summary last, since it says that the rest is whole.
        for name in [RESULTS, INFO, SUMMARY] {
            copy(name)?;
        }
        self.out_dir = folder;
        Ok(())
    }
}

const TRIAGE_FILES: [&str; 2] = ["triage.md", "triage.json"];
const FAILURES_SHOWN: usize = 20;

/// A run's record and reports while they are written. It ends in [`Self::finish`] or [`Self::abandon`].
pub struct Recording<'a> {
    context: &'a Context,
    recorder: Recorder,
    views: Views,
}

/// What is worked out from the results on the way.
struct Views {
    reports: Reports,
    matrix: Matrix,
    failures: Vec<crate::history::ResultRow>,
    any_test_ran: bool,
    count: usize,
}

impl Views {
    fn new(folder: &Path, formats: Option<&[Format]>) -> Result<Self> {
        let reports = Reports::create(folder, formats.unwrap_or(&Format::DEFAULT))?;
        Ok(Self { reports, matrix: Matrix::default(), failures: Vec::new(), any_test_ran: false, count: 0 })
    }

    fn add(&mut self, result: &TestResult) -> Result<()> {
        self.any_test_ran |= result.role == Role::Test && result.status != Status::Skipped;
        if result.status.is_failure() && self.failures.len() < FAILURES_SHOWN {
            self.failures.push(crate::history::ResultRow::of(self.count, result.clone()));
        }
        self.count += 1;
        self.matrix.add(result);
        self.reports.add(result)
    }
}

impl<'a> Recording<'a> {
    /// `formats` defaults to the four usual reports.
    pub fn start(
        context: &'a Context,
        info: RunInfo,
        inputs: &Inputs,
        formats: Option<&[Format]>,
    ) -> Result<Self> {
        let recorder = context.runs().create(info.clone(), inputs).or_else(|error| {
            // A workspace that is mounted read-only, as in a container, can still be run.
            let hint = "Set TESTPION_HOME to a folder that can be written.";
            let recorder = context
                .home
                .runs_of(&context.root())
                .create(info, inputs)
                .map_err(|_| error.clone().hint(hint))?;
            context.warn(format!("{error}; this run is recorded in {}", recorder.folder().display()));
            Ok::<_, Error>(recorder)
        })?;
        // Without the note, repeating the run only asks for the path again.
        let _ = context.home.remember_typed_paths(&recorder.info().id, &context.root());
        let views = Views::new(recorder.folder(), formats)?;
        Ok(Self::announced(context, recorder, views))
    }

    /// Continues a run's record. `keep` sees each earlier result and says whether it stays.
    pub(super) fn resume(
        context: &'a Context,
        run: &Run,
        formats: Option<&[Format]>,
        mut keep: impl FnMut(&TestResult) -> bool,
    ) -> Result<Self> {
        let mut views = Views::new(&run.folder, formats)?;
        let recorder =
            run.reopen(|result| if keep(result) { views.add(result).map(|()| true) } else { Ok(false) })?;
        Ok(Self::announced(context, recorder, views))
    }

    fn announced(context: &'a Context, recorder: Recorder, views: Views) -> Self {
        context.report(Progress::RunStarted { id: &recorder.info().id, name: &recorder.info().name });
        Self { context, recorder, views }
    }

    /// Takes a result that is already masked.
    pub fn add(&mut self, result: &TestResult) -> Result<()> {
        self.add_quietly(result)?;
        self.context.report(Progress::Result(result));
        Ok(())
    }

    /// Like [`Self::add`], without telling the listener.
    pub fn add_quietly(&mut self, result: &TestResult) -> Result<()> {
        self.recorder.add(result)?;
        self.views.add(result)
    }

    pub fn id(&self) -> &str {
        &self.recorder.info().id
    }

    pub fn folder(&self) -> &Path {
        self.recorder.folder()
    }

    /// Makes this the record of a load test, and tells `load` its run's id.
    pub fn set_load(&mut self, load: &mut LoadResult) -> Result<()> {
        load.run_id.clone_from(&self.recorder.info().id);
        testpion_store::replace_file(
            &self.folder().join(load::FILE),
            crate::to_json(load)?.to_string().as_bytes(),
        )?;
        self.views.reports.load = Some(load.clone());
        Ok(())
    }

    /// How many results the run has so far.
    pub fn count(&self) -> u64 {
        self.views.count as u64
    }

    pub fn flush(&mut self) -> Result<()> {
        self.recorder.flush()
    }

    /// `amend` may set what only the caller knows, such as `cancelled`.
    pub fn finish(self, amend: impl FnOnce(&mut Summary)) -> Result<RunOutput> {
        let Self { context, recorder, views } = self;
        let run = recorder.finish(amend)?;
        let summary = run.summary_so_far()?;
        let reports = views.reports.finish(&summary, None)?.into_iter().collect();
        if let Err(error) =
            context.home.settings().and_then(|retention| context.runs().prune_after(&run, retention))
        {
            context.warn(format!("old runs were not pruned: {error}"));
        }
        let has_matrix = views.matrix.environments().len() > 0;
        Ok(RunOutput {
            summary,
            reports,
            out_dir: run.folder,
            matrix: has_matrix.then_some(views.matrix),
            failures: views.failures,
            nothing_ran: !views.any_test_ran,
            ..RunOutput::default()
        })
    }

    /// Gives up after an error. Results so far stay, as an interrupted run that can be resumed.
    pub fn abandon(self, error: Error) -> Error {
        let resume = format!(
            "Once that is put right, `testpion test --resume {}` continues the run.",
            self.recorder.info().id
        );
        let is_resumable = error.kind == ErrorKind::Io && error.hint.is_none() && self.views.count > 0;
        drop(self.views);
        // If this fails, it is for the same cause.
        let _ = self.recorder.discard_if_empty();
        if is_resumable { error.hint(resume) } else { error }
    }
}

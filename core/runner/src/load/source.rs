//! One test file, read and ready to run any number of times.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use testpion_files::Files;
use testpion_format::file::{MAX_FILE_BYTES, TestFile};
use testpion_format::result::TestResult;
use testpion_format::step::block::{AssertSubject, Block};
use testpion_format::step::{Action, Step};
use testpion_format::{Error, ErrorKind, Map, Result, yaml};
use testpion_script::Expression;

use super::relative_path;
use super::usage::{self, Usage};
use crate::Plan;
use crate::plan::OnParsed;
use crate::steps::{QuickBelow, scripts};

/// A parsed file with the links between its steps. It never changes, so threads and rows share it.
pub struct Source {
    pub path: PathBuf,
    /// As results name it.
    pub name: String,
    pub file: TestFile,
    pub defaults: Arc<Map>,
    /// One for each step.
    pub links: Vec<Links>,
    /// The finally steps, in the order that they run.
    pub finally: Vec<usize>,
    /// The file could not be loaded; its one step holds the error.
    pub is_broken: bool,
    /// Every step waits only for steps above it.
    pub is_ordered: bool,
    /// The steps that set each variable, in order.
    writers: HashMap<String, Vec<usize>>,
    /// By id, once a step of another file asks for one.
    positions: OnceLock<HashMap<String, usize>>,
}

/// What follows for one step from the file around it.
#[derive(Default)]
pub struct Links {
    pub dependencies: Vec<Dependency>,
    /// The request above a step that reads a response and waits for nothing.
    pub follows: Option<usize>,
    pub has_dependants: bool,
    /// Its `if`, checks or script read the response before it.
    pub reads_response: bool,
    /// A later `if`, `assert` or script reads this step's response.
    pub response_is_read: bool,
    /// The steps that are handed this step's response, and read it or hand it on to one that does.
    pub heirs: Vec<usize>,
    pub quick_below: QuickBelow,
    pub condition: Option<Expression>,
    pub until: Option<Expression>,
    /// Worked out only for runs that leave steps out.
    pub usage: Usage,
}

/// One entry of `dependsOn`.
#[derive(Clone)]
pub enum Dependency {
    Own(usize),
    /// An id that this file does not have.
    Other(String),
}

impl Source {
    pub fn read(plan: &Plan, path: &Path, with_usage: bool) -> Self {
        let name = relative_path(&plan.root, path);
        match plan.texts.get(&name) {
            Some(text) => Self::parse(path, name, text, with_usage, None),
            None => match read_text(plan.files(), path) {
                Ok(text) => Self::parse(path, name, &text, with_usage, plan.on_parsed.as_ref()),
                Err(error) => Self::broken(path, name, error),
            },
        }
    }

    pub fn parse(
        path: &Path,
        name: String,
        text: &str,
        with_usage: bool,
        on_parsed: Option<&OnParsed>,
    ) -> Self {
        let loaded = yaml::parse(text).and_then(|root| {
            if let Some(on_parsed) = on_parsed {
                on_parsed(&name, text, &root);
            }
            let usage = if with_usage { usage::of_steps(&root) } else { Vec::new() };
            Ok((TestFile::from_node(&root, &name)?, usage))
        });
        match loaded {
            Ok((file, usage)) => Self::new(path, name, file, usage),
            Err(error) => Self::broken(path, name, error),
        }
    }

    /// A step that stands in no file. Its relative paths start at `folder`.
    pub fn of_step(folder: &Path, name: String, step: Step) -> Self {
        Self::new(
            &folder.join("step"),
            name,
            TestFile { steps: vec![step], ..TestFile::default() },
            Vec::new(),
        )
    }

    /// Stands for a file that cannot run: one step that reports why.
    pub fn broken(path: &Path, name: String, error: Error) -> Self {
        let error = error.in_file(&name);
        let line = error
            .location
            .as_ref()
            .filter(|location| location.file == name)
            .map_or(0, |location| location.line);
        let step = Step {
            id: name.clone(),
            name: name.clone(),
            type_name: "file",
            line,
            action: Action::Invalid(error),
            ..Step::default()
        };
        Self {
            is_broken: true,
            ..Self::new(path, name, TestFile { steps: vec![step], ..TestFile::default() }, Vec::new())
        }
    }

    pub fn new(path: &Path, name: String, mut file: TestFile, usage: Vec<Usage>) -> Self {
        let mut links = link(&file.steps);
        for (links, usage) in links.iter_mut().zip(usage) {
            links.usage = usage;
        }
        let mut writers: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, links) in links.iter().enumerate().filter(|(index, _)| !file.steps[*index].finally) {
            for name in &links.usage.writes {
                writers.entry(name.clone()).or_default().push(index);
            }
        }
        let is_ordered =
            links.iter().enumerate().all(|(index, links)| links.own().all(|other| other < index));
        let mut order: Vec<usize> = (0..links.len()).collect();
        if !is_ordered {
            order = refuse_cycles(&mut file.steps, &mut links, &name);
        }
        mark_read_responses(&file.steps, &mut links, is_ordered);
        order.retain(|&index| file.steps[index].finally);
        let defaults = Arc::new(std::mem::take(&mut file.variables));
        Self {
            path: path.to_owned(),
            name,
            file,
            defaults,
            links,
            finally: order,
            is_broken: false,
            is_ordered,
            writers,
            positions: OnceLock::new(),
        }
    }

    /// The nearest step above `step` that sets the variable.
    pub fn last_writer(&self, name: &str, step: usize) -> Option<usize> {
        let writers = self.writers.get(name)?;
        writers[..writers.partition_point(|writer| *writer < step)].last().copied()
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        let of_steps =
            || self.steps().iter().zip(0..).map(|(step, index)| (step.id.clone(), index)).collect();
        self.positions.get_or_init(of_steps).get(id).copied()
    }

    /// A result that says which step it is of, and nothing yet of how that went.
    pub fn blank_result(&self, index: usize) -> TestResult {
        let step = &self.steps()[index];
        TestResult {
            id: step.id.clone(),
            name: step.name.clone(),
            kind: step.type_name.to_owned(),
            file: self.name.clone(),
            line: step.line,
            fingerprint: step.fingerprint,
            depends_on: step.depends_on.clone(),
            tags: step.tags.clone(),
            started_at: jiff::Timestamp::now(),
            ..TestResult::default()
        }
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn steps(&self) -> &[Step] {
        &self.file.steps
    }
}

impl Links {
    pub fn own(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.dependencies.iter().filter_map(|dependency| match dependency {
            Dependency::Own(index) => Some(*index),
            Dependency::Other(_) => None,
        })
    }
}

pub fn read_text(files: &Files, path: &Path) -> Result<String> {
    let mut file = files.open(path)?;
    let size = file.metadata().map_err(|error| Error::io("read", path, error))?.len();
    if size > MAX_FILE_BYTES as u64 {
        let error = Error::limit(format!("the file is larger than {} MB", MAX_FILE_BYTES >> 20));
        return Err(error.hint("split it, or move its rows to a dataset"));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.read_to_end(&mut bytes).map_err(|error| Error::io("read", path, error))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(Error::new(ErrorKind::Parse, "the file is not UTF-8 text").hint("save it as UTF-8")),
    }
}

fn link(steps: &[Step]) -> Vec<Links> {
    let ids: HashMap<&str, usize> =
        steps.iter().enumerate().map(|(index, step)| (step.id.as_str(), index)).collect();
    let dependency = |id: &String| {
        ids.get(id.as_str()).map_or_else(|| Dependency::Other(id.clone()), |index| Dependency::Own(*index))
    };
    let mut links: Vec<Links> = steps
        .iter()
        .map(|step| Links {
            dependencies: step.depends_on.iter().map(dependency).collect(),
            condition: step.condition.as_deref().map(Expression::new),
            until: step.until.as_ref().map(|until| Expression::new(&until.condition)),
            quick_below: QuickBelow::of(&step.assertions),
            ..Links::default()
        })
        .collect();
    // Checks remember the answer, and this thread has just made them and has time to spare.
    for check in steps.iter().flat_map(|step| &step.assertions) {
        check.problem();
    }
    for index in steps.iter().flat_map(|step| &step.depends_on).filter_map(|id| ids.get(id.as_str())) {
        links[*index].has_dependants = true;
    }
    links
}

/// Makes each step of a cycle an error, and returns the steps with each after those it waits for.
fn refuse_cycles(steps: &mut [Step], links: &mut [Links], file: &str) -> Vec<usize> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        No,
        /// At this depth of the current path.
        Open(usize),
        Done,
    }
    let mut visits = vec![Visit::No; steps.len()];
    let mut order = Vec::with_capacity(steps.len());
    for start in 0..steps.len() {
        let mut path = vec![(start, 0)];
        while let Some((index, next)) = path.pop() {
            if visits[index] == Visit::Done {
                continue;
            }
            visits[index] = Visit::Open(path.len());
            let Some(dependency) = links[index].dependencies.get(next).cloned() else {
                visits[index] = Visit::Done;
                order.push(index);
                continue;
            };
            path.push((index, next + 1));
            let Dependency::Own(other) = dependency else { continue };
            match visits[other] {
                Visit::No => path.push((other, 0)),
                Visit::Open(depth) => {
                    let cycle: Vec<usize> = path[depth..].iter().map(|(index, _)| *index).collect();
                    let ids: Vec<&str> = cycle
                        .iter()
                        .take(20)
                        .chain([&other])
                        .map(|index| steps[*index].id.as_str())
                        .collect();
                    let error = Error::parse(format!("these steps wait for each other: {}", ids.join(" → ")));
                    for index in cycle {
                        let error =
                            error.clone().hint("remove one dependsOn").at(steps[index].line, 0).in_file(file);
                        steps[index].action = Action::Invalid(error);
                        links[index].dependencies.clear();
                    }
                }
                Visit::Done => {}
            }
        }
    }
    order
}

/// Whether the step makes a response of its own. The others hand on the one before them.
pub fn has_response(step: &Step) -> bool {
    !matches!(step.action, Action::Block(_)) || matches!(step.action, Action::Block(Block::Flow(_)))
}

fn mark_read_responses(steps: &[Step], links: &mut [Links], is_ordered: bool) {
    let mut latest_request = None;
    for (index, step) in steps.iter().enumerate() {
        let reads = links[index].condition.as_ref().is_some_and(Expression::reads_response)
            || match &step.action {
                Action::Block(Block::Assert(assert)) => assert.subject == AssertSubject::Response,
                Action::Block(Block::Script(script)) => {
                    script.script.contains("response") || scripts::is_file(&script.script)
                }
                Action::Block(Block::Flow(_)) => false,
                Action::Block(_) => {
                    !step.assertions.is_empty() || !step.extract.is_empty() || step.test_script.is_some()
                }
                _ => false,
            };
        links[index].reads_response = reads;
        if reads {
            if step.depends_on.is_empty() && is_ordered {
                links[index].follows = latest_request;
            }
            // Blocks hand on the response before them, and a merge gets that of either branch.
            let mut pending = vec![index];
            while let Some(reader) = pending.pop() {
                let branches = links[reader].own().rev();
                let last_sure = branches
                    .enumerate()
                    .find(|(_, other)| steps[*other].when.is_none() && has_response(&steps[*other]));
                let count = last_sure.map_or(usize::MAX, |(position, _)| position + 1);
                let sources: Vec<usize> =
                    links[reader].own().rev().take(count).chain(links[reader].follows).collect();
                for source in sources {
                    links[source].heirs.push(reader);
                    if !std::mem::replace(&mut links[source].response_is_read, true)
                        && !has_response(&steps[source])
                    {
                        pending.push(source);
                    }
                }
            }
        }
        if has_response(step) && !step.finally && step.dataset.is_none() {
            latest_request = Some(index);
        }
    }
}

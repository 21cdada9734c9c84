//! How a task is split into questions, and where its answer may go.

use testpion_authoring::Known;
use testpion_format::{Error, ErrorKind, Result};
use testpion_operation::Context;

use crate::input::TaskInput;
use crate::works::Destination;
use crate::{ProposalContent, Work};

type Finish = Box<dyn FnOnce(Vec<ProposalContent>) -> Result<ProposalContent> + Send>;

/// A task's questions to the model, and how their answers become one proposal.
pub struct TaskPlan {
    pub parts: Vec<Box<dyn Work>>,
    pub finish: Option<Finish>,
    pub overview: Option<String>,
}

impl TaskPlan {
    /// One call for each part. With no model there are none.
    pub fn new(parts: Vec<Box<dyn Work>>) -> Self {
        Self { parts, finish: None, overview: None }
    }

    pub fn of(work: impl Work + 'static) -> Self {
        Self::new(vec![Box::new(work)])
    }

    /// A line on what the engine found by itself, shown before anything is sent.
    pub fn overview(self, overview: impl Into<String>) -> Self {
        Self { overview: Some(overview.into()), ..self }
    }

    /// `finish` gets the drafts of the parts whose answer could be read. By default they are joined.
    pub fn finish(
        self,
        finish: impl FnOnce(Vec<ProposalContent>) -> Result<ProposalContent> + Send + 'static,
    ) -> Self {
        Self { finish: Some(Box::new(finish)), ..self }
    }
}

pub fn joined(drafts: Vec<ProposalContent>) -> ProposalContent {
    let mut all = ProposalContent::default();
    for draft in drafts {
        all.absorb(draft);
    }
    all
}

pub fn destination(input: &TaskInput, known: &Known) -> Destination {
    let typed = input.path.as_ref().map(|path| path.replace('\\', "/"));
    let in_folder = |path: String| if path.contains('/') { path } else { format!("tests/{path}") };
    Destination { path: typed.map(in_folder), taken: known.files.clone().unwrap_or_default() }
}

/// Refuses a path before a model is paid to write for it.
pub fn confine(context: &Context, path: Option<&str>, folder: &str) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let workspace = context.workspace()?;
    if workspace.relative(&workspace.resolve(path)?).starts_with(folder) {
        Ok(())
    } else {
        Err(Error::new(ErrorKind::Refused, format!("{path} is outside {folder}, where this task writes")))
    }
}

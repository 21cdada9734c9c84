//! One flow on the canvas. Its text is read and edited in jobs, one at a time, so that a large file never
//! holds up a frame.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use testpion_authoring::Known;
use testpion_authoring::flow::{Edited, FlowEdit};
use testpion_designer::{Designer, Document};
use testpion_format::{Error, Result};
use testpion_kit::{Code, HIDDEN, KnownVariable, KnownVariables};
use testpion_ops::authoring::{Debugging, FlowRun, StepResults, apply_edits};
use testpion_ops::facade::checks::Subject;

use super::live::{Launch, Live};
use super::side::Side;
use crate::{Pending, Shell};

pub struct Session {
    pub path: String,
    pub designer: Designer,
    /// Why the text is not what the canvas shows.
    pub error: Option<Error>,
    pub debugging: Debugging,
    /// Newest first.
    pub runs: Vec<FlowRun>,
    /// The run whose results are on the cards.
    pub shown_run: Option<String>,
    /// The run whose values Run from here starts with: the latest one shown that began at the start.
    pub seed_run: Option<String>,
    /// The whole, unmasked responses of the steps that this window ran.
    pub responses: HashMap<String, Arc<Subject>>,
    pub side: Side,
    pub live: Option<Live>,
    /// Starts once every edit is in the file.
    pub wanted_run: Option<Launch>,
    pub recalling: Option<Pending<Debugging>>,
    pub listing: Option<Pending<Vec<FlowRun>>>,
    pub loading_run: Option<Pending<StepResults>>,
    /// The text that was last read.
    text: Option<Arc<String>>,
    is_outdated: bool,
    work: Option<Work>,
    /// Undo and redo, which wait for the edits before them.
    travels: VecDeque<(&'static str, Travel)>,
}

type Travel = fn(&mut Code);

struct Work {
    text: Arc<String>,
    /// None when the text is only read.
    edits: Vec<FlowEdit>,
    result: Option<Pending<(Document, Option<Edited>)>>,
}

impl Session {
    pub fn new(path: String, shell: &mut Shell) -> Self {
        let file = path.clone();
        let mut session = Self {
            designer: Designer::new(&path),
            path,
            error: None,
            debugging: Debugging::default(),
            runs: Vec::new(),
            shown_run: None,
            seed_run: None,
            responses: HashMap::new(),
            side: Side::default(),
            live: None,
            wanted_run: None,
            recalling: Some(shell.load(move |context| Debugging::read(context, &file))),
            listing: None,
            loading_run: None,
            text: None,
            is_outdated: false,
            work: None,
            travels: VecDeque::new(),
        };
        session.list_runs(shell);
        session
    }

    pub fn is_loading(&self) -> bool {
        self.text.is_none()
    }

    pub fn read_again(&mut self) {
        self.is_outdated = true;
    }

    pub fn travel(&mut self, word: &'static str, way: Travel) {
        self.designer.commit_sheet();
        self.travels.push_back((word, way));
    }

    pub fn advance(&mut self, is_shown: bool, known: &Arc<Known>, shell: &mut Shell) {
        self.follow_runs(shell);
        if !is_shown {
            self.designer.commit_sheet();
        }
        if let Some(result) = self.work.as_mut().and_then(|work| Pending::finish(&mut work.result))
            && let Some(Work { text, edits, .. }) = self.work.take()
        {
            shell.egui.request_repaint();
            if edits.is_empty()
                || shell.files.get(&self.path).is_some_and(|file| Arc::ptr_eq(&file.code.snapshot(), &text))
            {
                self.receive(text, result, !edits.is_empty(), shell);
            } else {
                // The text changed meanwhile, so the edits are made again, on the new one.
                self.start(edits, known, shell);
            }
        }
        if self.work.is_some() {
            return;
        }
        if let Some(edits) = self.designer.take_edits() {
            return self.start(edits, known, shell);
        }
        let Some(file) = shell.files.get_mut(&self.path) else { return };
        let mut travelled = None;
        for (word, travel) in self.travels.drain(..) {
            let before = file.code.revision();
            travel(&mut file.code);
            if file.code.revision() != before {
                travelled = Some(format!(
                    "{word}: the change at line {} of {}",
                    file.code.cursor_line(),
                    file.name()
                ));
            }
        }
        let is_current = !self.is_outdated
            && self.text.as_ref().is_some_and(|text| Arc::ptr_eq(text, &file.code.snapshot()));
        if let Some(message) = travelled {
            shell.toast(crate::shell::Toast::success(message));
            shell.save_file(&self.path);
        }
        if let Some(launch) = self.wanted_run.take() {
            self.launch(launch, shell);
        }
        if is_shown && !is_current {
            self.start(Vec::new(), known, shell);
        }
    }

    fn start(&mut self, edits: Vec<FlowEdit>, known: &Arc<Known>, shell: &mut Shell) {
        let Some(text) = shell.files.get(&self.path).map(|file| file.code.snapshot()) else { return };
        let (before, asked, path, known) =
            (Arc::clone(&text), edits.clone(), self.path.clone(), Arc::clone(known));
        let result = shell.load(move |context| {
            let edited =
                (!asked.is_empty()).then(|| apply_edits(context, &before, &path, asked)).transpose()?;
            Ok((
                Document::read(edited.as_ref().map_or(&*before, |edited| &edited.text), &path, &known)?,
                edited,
            ))
        });
        (self.work, self.is_outdated) = (Some(Work { text, edits, result: Some(result) }), false);
    }

    fn receive(
        &mut self,
        text: Arc<String>,
        result: Result<(Document, Option<Edited>)>,
        was_edit: bool,
        shell: &mut Shell,
    ) {
        match result {
            Ok((document, Some(edited))) => {
                shell.edit_file(&self.path, &edited.text);
                self.designer.edited(document, &edited);
                self.follow_renames(&edited.renamed, shell);
                (self.text, self.error) =
                    (shell.files.get(&self.path).map(|file| file.code.snapshot()), None);
            }
            Ok((document, None)) => {
                self.designer.show_document(document.into());
                (self.text, self.error) = (Some(text), None);
            }
            Err(error) if was_edit => {
                self.designer.refused();
                shell.fail(error);
            }
            Err(error) => (self.text, self.error) = (Some(text), Some(error)),
        }
        self.learn_variables(shell);
    }

    /// Makes the edits that are still waiting, since no frame will follow. They come back as unsaved text.
    pub fn finish_edits(&mut self, shell: &mut Shell) {
        self.designer.commit_sheet();
        let context = shell.context().clone();
        let Some(file) = shell.files.get_mut(&self.path) else { return };
        let under_way = self.work.take().map(|work| work.edits);
        for edits in under_way.into_iter().chain(std::iter::from_fn(|| self.designer.take_edits())) {
            if let Ok(edited) = apply_edits(&context, file.code.text(), &self.path, edits) {
                file.code.set_text(&edited.text);
            }
        }
    }

    /// What the inspector's fields complete: the workspace's variables and the flow's own.
    pub fn learn_variables(&mut self, shell: &Shell) {
        let mut known = KnownVariables::default();
        let environment = shell.environment().map(|environment| (&environment.variables, "Environment"));
        for (variables, scope) in
            [(&shell.workspace.manifest.variables, "Workspace")].into_iter().chain(environment)
        {
            for variable in variables.enabled() {
                let value = if variable.secret { HIDDEN } else { &variable.value }.to_owned();
                known.0.insert(
                    variable.key.clone(),
                    KnownVariable { value, scope: scope.to_owned(), is_editable: true },
                );
            }
        }
        let flow = self.designer.flow();
        let inputs = flow.inputs().into_iter().map(|input| (input.name, "An input of this flow".to_owned()));
        let provided = flow.steps.iter().flat_map(|step| {
            let rows = step.step.for_each.iter().flat_map(|rows| rows.0.records.iter().flatten().take(1));
            let fields = rows.filter_map(|row| row.as_object()).flat_map(|row| row.keys());
            step.provides
                .iter()
                .chain(step.step.vars.keys())
                .chain(fields)
                .map(|name| (name.clone(), format!("Set by {}", step.step.name)))
        });
        known.0.extend(inputs.chain(provided).map(|(name, scope)| {
            (name, KnownVariable { value: "(when it runs)".to_owned(), scope, is_editable: false })
        }));
        self.designer.variables = known;
    }
}

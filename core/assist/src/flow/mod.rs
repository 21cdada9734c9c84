//! An integration flow from a collection: the engine's draft, a model's version of it, and their verification.

mod mock;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use testpion_authoring::Known;
use testpion_authoring::flow::{self, Flow, FlowEdit};
use testpion_collections::saved::{Found, resolve};
use testpion_format::collection::Collection;
use testpion_format::file::Input;
use testpion_format::result::TestResult;
use testpion_format::{Error, Result, Value, words};
use testpion_operation::{Context, ItemRef};
use testpion_privacy::{self as privacy, Masker, Section};
use testpion_workspace::known;

use crate::deciding::revise_file;
use crate::input::TaskInput;
use crate::job::{TaskPlan, confine, destination, joined};
use crate::model_choice::full_masker;
use crate::proposal::{Change, Item, Level, Proposal, ProposalStore, Verdict};
use crate::verify::{CheckedFile, test_file};
use crate::works::{Destination, WriteTestFile};
use crate::{ModelRules, Problem, ProposalContent, Review, Task, Work};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FlowRequest {
    /// The name or id of the collection whose saved requests the flow is made from.
    pub collection: Option<String>,
    /// One folder of it, by name, path or id.
    pub folder: Option<String>,
    /// What the flow should do. Without a collection, it is made from these words alone.
    pub description: Option<String>,
    /// Where the flow goes, under tests/.
    pub path: Option<String>,
    /// Default: the user's setting.
    pub privacy: Option<privacy::Level>,
    /// Gives the engine's own draft, and asks no model.
    pub no_ai: bool,
    /// Shows what would be sent, and sends nothing.
    pub dry_run: bool,
}

impl FlowRequest {
    pub fn into_task(self) -> Result<TaskInput> {
        let Self { collection, folder, description, path, privacy, no_ai, dry_run } = self;
        let question = description.filter(|words| !words.trim().is_empty());
        let (task, item) = match (collection, folder) {
            (Some(collection), Some(folder)) => {
                (Task::FlowFromCollection, Some(ItemRef::Named(format!("{collection}/{folder}"))))
            }
            (Some(collection), None) => (Task::FlowFromCollection, Some(ItemRef::Collection(collection))),
            (None, None) if question.is_some() => (Task::DesignFlow, None),
            (None, _) => return Err(Error::config("name a collection, or describe the flow")),
        };
        Ok(TaskInput { item, question, path, privacy, no_ai, dry_run, ..TaskInput::new(task) })
    }
}

/// Whether a proposal's items are flows.
pub fn proposes_flows(proposal: &Proposal) -> bool {
    matches!(proposal.task, Task::FlowFromCollection | Task::DesignFlow)
}

/// What the engine makes of a collection without a model.
pub struct EngineFlows {
    /// The text of one flow for each kind of record.
    pub drafts: Vec<String>,
    pub notes: Vec<String>,
    /// The variables that the drafts read and do not set.
    pub lacking: Vec<String>,
}

/// Drafts the flows of the collection or folder that a ref names.
pub type DraftFlows = fn(&Context, &ItemRef, &Found) -> Result<EngineFlows>;

/// A collection, or one of its folders, and what a flow that is made from it may rely on.
struct Source {
    collection: Collection,
    /// The engine's flows, one for each kind of record.
    drafts: Vec<String>,
    notes: Vec<String>,
    /// What the drafts read and the workspace does not define, such as credentials.
    lacking: Vec<String>,
    known: Known,
    masker: Masker,
}

impl Source {
    fn of(context: &Context, reference: &ItemRef, found: &Found, draft: DraftFlows) -> Result<Self> {
        let collection = found.document.value.clone();
        let EngineFlows { drafts, notes, mut lacking } = draft(context, reference, found)?;
        // The `flow-vars` verifier: a flow stands alone, so what other files set does not count.
        let mut known = Known {
            set_by_steps: Default::default(),
            step_ids: Some(Default::default()),
            ..known::known(context)?
        };
        let variables = known.variables.get_or_insert_default();
        lacking.retain(|name| variables.insert(name.clone()));
        Ok(Self { collection, drafts, notes, lacking, known, masker: full_masker(context)? })
    }

    /// A test file does not see a collection's variables, so those that it needs become its inputs.
    fn with_inputs(&self, text: &str, path: &str) -> Option<String> {
        let flow = Flow::read(text, path).ok()?;
        let is_needed = |name: &String| {
            self.lacking.contains(name)
                && !flow.file.variables.contains_key(name)
                && flow.steps.iter().any(|step| step.uses.contains(name))
        };
        let is_plain = |name: &str, value: &str| {
            !value.is_empty() && !self.masker.is_sensitive_name(name) && !self.masker.holds_secret(value)
        };
        let own = self
            .collection
            .variables
            .enabled()
            .filter(|own| is_needed(&own.key) && !own.secret && is_plain(&own.key, &own.value));
        let added: Vec<_> = own
            .map(|own| Input {
                name: own.key.clone(),
                default: Some(own.value.as_str().into()),
                ..Input::default()
            })
            .collect();
        let edit =
            (!added.is_empty()).then(|| FlowEdit::SetInputs { inputs: [flow.inputs(), added].concat() })?;
        flow::apply(text, path, &[edit]).ok().map(|edited| edited.text)
    }

    fn verify(&self, text: &str, path: &str) -> (CheckedFile, Vec<TestResult>) {
        let mut checked = test_file(text, path, &self.known);
        let Change::File { text, .. } = &mut checked.item.change else { return (checked, Vec::new()) };
        *text = self.with_inputs(text, path).unwrap_or_else(|| text.clone());
        let (Ok(flow), []) = (Flow::read(text, path), &checked.problems[..]) else {
            return (checked, Vec::new());
        };

        let is_unset = |name: &&String| {
            !flow.file.variables.contains_key(*name) && flow.steps.iter().any(|step| step.uses.contains(name))
        };
        let unset: Vec<_> = self.lacking.iter().filter(is_unset).map(String::as_str).collect();
        let Verdict { mut level, mut text, .. } = checked.item.verdict.clone();
        if !unset.is_empty() {
            (level, text) =
                (Level::Caution, format!("parsed · linted · needs {} in an environment", unset.join(", ")));
        }
        let (trial, outcome) = match mock::try_on_mock(&flow, &self.collection, &self.masker) {
            Ok(Some(trial)) => {
                let (tried, all) = (trial.results.len(), trial.results.len() + trial.untried.len());
                (trial, format!("{tried} of {} fit the mock", words::count(all as u64, "request")))
            }
            Ok(None) => (mock::Trial::default(), "no mock: the collection has no saved examples".to_owned()),
            Err(error) => (mock::Trial::default(), format!("not tried on a mock: {}", error.message)),
        };
        let verdict = match trial.problems.first() {
            Some(first) => Verdict::new(Level::Failed, &first.text),
            None if trial.results.is_empty() || !trial.untried.is_empty() => {
                Verdict::new(Level::Caution, format!("{text} · {outcome}"))
            }
            None => Verdict::new(level, format!("{text} · {outcome}")),
        };
        let untried = trial
            .untried
            .iter()
            .map(|name| format!("{name}: no saved example answers it, so it was not tried"));
        let details = checked
            .item
            .details
            .into_iter()
            .chain(trial.problems.iter().map(Problem::to_string))
            .chain(untried)
            .collect();
        checked.item = Item { details, ..Item::new(path, checked.item.change, verdict) };
        (CheckedFile { problems: trial.problems, ..checked }, trial.results)
    }

    fn draft(&self, mut destination: Destination) -> ProposalContent {
        let mut draft = ProposalContent {
            summary: "Drafted from the saved requests by rule.".to_owned(),
            notes: self.notes.clone(),
            ..ProposalContent::default()
        };
        for text in &self.drafts {
            let path = destination.path_for(text, "tests", ".yaml");
            draft.items.push(self.verify(text, &path).0.item);
            destination.path = None;
            destination.taken.insert(path);
        }
        draft
    }
}

/// A test file, held to the mock as well.
struct WriteFlow {
    file: WriteTestFile,
    source: Arc<Source>,
}

impl Work for WriteFlow {
    fn sections(&self) -> Vec<Section> {
        self.file.sections()
    }

    fn reference(&self) -> String {
        self.file.reference()
    }

    fn schema(&self) -> Option<Value> {
        self.file.schema()
    }

    fn review(&self, answer: &Value) -> Result<Review, Problem> {
        let mut review = self.file.review(answer)?;
        for item in &mut review.draft.items {
            if let Change::File { path, text } = &item.change {
                CheckedFile { item: *item, problems: review.problems, .. } = self.source.verify(text, path).0;
            }
        }
        Ok(review)
    }
}

fn sections(source: &Source, found: &Found, level: privacy::Level) -> Vec<Section> {
    let request = |entry: testpion_format::collection::Entry| {
        let mut keys = testpion_format::Map::from_iter([("name".to_owned(), json!(entry.item.name))]);
        keys.extend(entry.item.step_keys(entry.inherited_auth(&source.collection)));
        let example = entry.item.examples.iter().find(|example| example.status < 300);
        keys.extend(example.map(|example| {
            ("response".to_owned(), json!({ "status": example.status, "body": example.body }))
        }));
        keys
    };
    // The request that signs in may stand outside the folder.
    let is_drafted = |name: &str| source.drafts.iter().any(|draft| draft.contains(name));
    let is_wanted = |entry: &testpion_format::collection::Entry| {
        found.item.as_deref().is_none_or(|id| entry.is_within(id)) || is_drafted(&entry.item.name)
    };
    let requests: Vec<_> = source.collection.requests().filter(is_wanted).map(request).collect();
    let mut sections = vec![
        Section::data("collection", &json!({ "name": source.collection.name, "requests": requests })),
        Section::data("variableNames", &source.known.variables),
    ];
    // The draft holds addresses and values, which only this level may send.
    if level == privacy::Level::Full
        && let Some(draft) = source.drafts.first()
    {
        sections.push(Section::reduced("draft", draft));
    }
    sections
}

pub fn job(
    context: &Context,
    input: &TaskInput,
    rules: Option<&ModelRules>,
    draft: DraftFlows,
) -> Result<TaskPlan> {
    let reference = input
        .item
        .as_ref()
        .ok_or_else(|| Error::config("name the collection or folder to make a flow from"))?;
    let found = resolve(context.workspace()?, reference)?;
    let source = Arc::new(Source::of(context, reference, &found, draft)?);
    let destination = destination(input, &source.known);
    confine(context, destination.path.as_deref(), "tests/")?;
    let work = rules.map(|rules| {
        let file = WriteTestFile {
            sections: sections(&source, &found, rules.level),
            destination: destination.clone(),
            known: source.known.clone(),
        };
        Box::new(WriteFlow { file, source: Arc::clone(&source) }) as Box<dyn Work>
    });
    let overview = format!("From {}", words::count(found.requests().count() as u64, "saved request"));
    Ok(TaskPlan::new(work.into_iter().collect()).overview(overview).finish(move |answers| {
        let mut answer = joined(answers);
        let is_sound = |item: &Item| item.verdict.level != Level::Failed;
        if answer.items.iter().any(is_sound) {
            return Ok(answer);
        }
        let mut destination = destination;
        if let Some(failed) = answer.items.first().and_then(|item| item.change.path()) {
            destination.path = None;
            destination.taken.insert(failed.to_owned());
        }
        let mut draft = source.draft(destination);
        if !answer.items.is_empty() {
            // Applying with no choice made must not write something other than what was asked for.
            for item in &mut draft.items {
                (item.ticked, item.title) = (false, format!("{} (drafted without AI)", item.title))
            }
            draft.summary.clear();
        }
        answer.absorb(draft);
        Ok(answer)
    }))
}

/// Puts `text` in the place of a proposed flow and verifies it. The results are those on the mock.
pub fn revise_flow(
    context: &Context,
    id: &str,
    item: &str,
    text: &str,
    draft: DraftFlows,
) -> Result<(Proposal, Vec<TestResult>)> {
    let store = ProposalStore(context.workspace()?);
    let proposal = store.get(id)?;
    let (Some(reference), Task::FlowFromCollection) = (proposal.item.as_ref(), proposal.task) else {
        return Ok((revise_file(context, id, item, text)?, Vec::new()));
    };
    let source = Source::of(context, reference, &resolve(context.workspace()?, reference)?, draft)?;
    store.update(id, |proposal| {
        let item = proposal.item_mut(item)?;
        let (checked, results) = source.verify(text, item.change.path().unwrap_or_default());
        *item = Item { title: item.title.clone(), ticked: checked.item.ticked, ..checked.item };
        proposal.problems = checked.problems.iter().map(|problem| problem.text.clone()).collect();
        proposal.finish(context.workspace_if_any(), &source.masker);
        Ok(results)
    })
}

//! Tasks on an API's definition: fixing what lint finds, and explaining what changed.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use testpion_contracts::diff::{DiffInput, openapi_diff};
use testpion_contracts::lint::fix::Trial;
use testpion_contracts::lint::report::{LintInput, openapi_lint};
use testpion_contracts::lint::{self, Patch, Rule};
use testpion_contracts::source::Source;
use testpion_format::{Error, Result, Value, words, yaml};
use testpion_operation::{Context, ItemRef};
use testpion_privacy::Section;

use super::Explain;
use crate::input::TaskInput;
use crate::job::{TaskPlan, joined};
use crate::proposal::{Change, Item, Level, Verdict};
use crate::{Problem, ProposalContent, Review, Work, read_answer, schema_of};

const MOST_CHANGES: usize = 40;
const MOST_FIXES: usize = 60;
/// Each fix is tried by linting the whole definition again, so a large one gets fewer at a time.
const BYTES_TO_LINT: usize = 40 << 20;
const MOST_FOR_A_MODEL: usize = 10;

/// The changes from `input.target`, by default the last commit, to the definition that is the item.
pub fn explain_changes(context: &Context, input: &TaskInput, spec: String) -> Result<TaskPlan> {
    let old = input.target.as_ref().map_or("HEAD".to_owned(), ItemRef::to_string);
    let diff =
        openapi_diff(context, DiffInput { old, new: spec, breaking_only: false, limit: Some(MOST_CHANGES) })?;
    if diff.breaking_count + diff.non_breaking_count == 0 {
        return Err(Error::config(format!("nothing changed from {} to {}", diff.old, diff.new)));
    }
    let changes = diff.breaking.iter().chain(&diff.non_breaking).take(MOST_CHANGES).map(|change| {
        let tests: Vec<String> = change.tests.iter().take(5).map(|test| format!("{}#{}", test.file, test.id)).collect();
        json!({"severity": change.level, "kind": change.kind, "name": change.place, "message": change.message, "touchedTests": tests.join(", ")})
    });
    let overview = format!(
        "{}, {} that break nobody",
        words::count(diff.breaking_count as u64, "breaking change"),
        diff.non_breaking_count
    );
    let sections =
        vec![Section::data("summary", &overview), Section::data("changes", &changes.collect::<Vec<_>>())];
    Ok(TaskPlan::of(Explain(sections)).overview(overview))
}

/// The engine fixes what has one right fix. A model, if there is one, is asked for the rest.
pub fn fix_lint(context: &Context, input: &TaskInput) -> Result<TaskPlan> {
    let Some(ItemRef::Spec(spec)) = input.item.clone() else {
        return Err(Error::config("name the definition to fix").hint("As in --item spec:specs/api.yaml."));
    };
    let source = Source::file(context, &spec)?;
    let asked = LintInput { specs: vec![spec], limit: Some(usize::MAX), ..LintInput::default() };
    let problems: Vec<lint::Problem> =
        openapi_lint(context, asked)?.into_iter().flat_map(|report| report.problems).collect();
    match problems.first() {
        None => return Err(Error::config(format!("lint finds nothing to fix in {}", source.path))),
        Some(first) if first.rule == Rule::Syntax => {
            let error = Error::parse(&first.message).at(first.line, first.column).in_file(&first.file);
            return Err(
                error.hint("Mend this by hand first: a file that cannot be read cannot be edited safely.")
            );
        }
        Some(_) => {}
    }
    let trial = Arc::new(Trial::new(&source.path, &|path| source.read(path))?);
    let most = (BYTES_TO_LINT / trial.linted.texts.values().map(String::len).sum::<usize>().max(1))
        .clamp(1, MOST_FIXES);
    let total = problems.len();
    let (drafted, mut open): (Vec<_>, Vec<_>) =
        problems.into_iter().partition(|problem| problem.fix.is_some());
    let mut own = Vec::new();
    for problem in drafted.into_iter().take(most) {
        context.check_cancelled()?;
        match problem.fix.clone().map(|patch| verified(&trial, &problem, patch)) {
            Some(Ok(item)) => own.push(item),
            _ => open.push(problem),
        }
    }
    // One fix often removes two findings, such as a misnamed parameter and the one that seemed to be missing.
    let remaining = trial.remaining(&patches_of(&own));
    open.retain(|problem| {
        remaining.iter().any(|other| other.rule == problem.rule && other.message == problem.message)
    });
    open.truncate(most.min(MOST_FOR_A_MODEL));
    let overview = format!("{}; the engine can fix {}", words::count(total as u64, "finding"), own.len());
    let files = hashes(context, &trial)?;
    let parts: Vec<Box<dyn Work>> = if open.is_empty() {
        Vec::new()
    } else {
        vec![Box::new(FixLint { trial: Arc::clone(&trial), problems: open })]
    };
    Ok(TaskPlan::new(parts).overview(overview).finish(move |drafts| {
        let mut items = own;
        items.extend(joined(drafts).items);
        let items = in_order(items);
        let left = total.saturating_sub(
            trial.linted.problems.len().saturating_sub(trial.remaining(&patches_of(&items)).len()),
        );
        let summary = format!(
            "{}. With the ticked fixes, {left} would be left.",
            words::count(total as u64, "finding")
        );
        Ok(ProposalContent { summary, items, files, ..ProposalContent::default() })
    }))
}

/// The state of the files that the fixes were tried on, so that a later edit is never overwritten.
fn hashes(context: &Context, trial: &Trial) -> Result<BTreeMap<String, Option<testpion_store::ContentHash>>> {
    let workspace = context.workspace()?;
    let hash = |path: &String| Some((path.clone(), Some(workspace.read(path).ok()?.hash)));
    Ok(trial.linted.texts.keys().filter_map(hash).collect())
}

fn verified(trial: &Trial, problem: &lint::Problem, patch: Patch) -> Result<Item> {
    trial.verify(problem, &patch)?;
    let verdict = match patch {
        _ if problem.rule == Rule::RequiredUndefined => Verdict::new(
            Level::MayHide,
            "linted again, but it changes which field is required: read it first",
        ),
        Patch::Remove { .. } => {
            Verdict::new(Level::Caution, "linted again: the finding is gone, by removing a part")
        }
        _ => Verdict::new(Level::Verified, "linted again: the finding is gone, and there is no new one"),
    };
    let title = format!("Line {}: {}", problem.line, problem.message);
    Ok(Item::new(title, Change::Definition { path: problem.file.clone(), patch }, verdict))
}

fn patch_of(item: &Item) -> Option<(&str, &Patch)> {
    if let Change::Definition { path, patch } = &item.change { Some((path, patch)) } else { None }
}

fn patches_of(items: &[Item]) -> Vec<(&str, &Patch)> {
    let mut patches: Vec<_> = items.iter().filter(|item| item.ticked).filter_map(patch_of).collect();
    patches.sort_by_cached_key(|(_, patch)| patch.turn());
    patches
}

/// An order in which any choice of the items can be applied, with one item for each place.
fn in_order(mut items: Vec<Item>) -> Vec<Item> {
    let mut places = HashSet::new();
    items.retain(|item| {
        let place = patch_of(item).filter(|(_, patch)| !patch.pointer().ends_with("/-"));
        place.is_none_or(|(path, patch)| places.insert((path.to_owned(), patch.pointer().to_owned())))
    });
    items.sort_by_cached_key(|item| patch_of(item).map(|(_, patch)| patch.turn()));
    items
}

#[derive(Deserialize, JsonSchema)]
struct Answer {
    fixes: Vec<AnsweredFix>,
}

#[derive(Deserialize, JsonSchema)]
struct AnsweredFix {
    id: String,
    pointer: String,
    /// Empty removes what is there.
    yaml: String,
}

struct FixLint {
    trial: Arc<Trial>,
    problems: Vec<lint::Problem>,
}

impl FixLint {
    fn item(&self, fix: AnsweredFix) -> Result<Item> {
        let number = fix.id.trim_start_matches('p').parse::<usize>().ok();
        let problem = number.and_then(|number| self.problems.get(number.checked_sub(1)?));
        let problem = problem.ok_or_else(|| Error::not_found("there is no such problem"))?;
        let pointer = fix.pointer.trim_start_matches('#').to_owned();
        let is_own_place = format!("{pointer}/").starts_with(&format!("{}/", problem.pointer));
        let patch = match fix.yaml.trim() {
            "" => Patch::Remove { pointer },
            _ => Patch::Set { pointer, value: yaml::to_value(&fix.yaml)? },
        };
        let loses_parts = self.trial.loses_parts(&problem.file, &patch);
        let item = verified(&self.trial, problem, patch)?;
        if loses_parts || !is_own_place {
            let verdict = Verdict::new(
                Level::MayHide,
                "linted again, but it may change what the API promises: read it first",
            );
            return Ok(Item::new(item.title, item.change, verdict));
        }
        Ok(item)
    }
}

impl Work for FixLint {
    fn sections(&self) -> Vec<Section> {
        let described = self.problems.iter().zip(1..).map(|(problem, number)| {
            let around = self.trial.around(problem);
            json!({"id": format!("p{number}"), "rule": problem.rule, "path": problem.pointer, "message": problem.message, "around": around})
        });
        vec![Section::data("problems", &described.collect::<Vec<_>>())]
    }

    fn schema(&self) -> Option<Value> {
        Some(schema_of::<Answer>())
    }

    fn review(&self, answer: &Value) -> Result<Review, Problem> {
        let (mut items, mut problems) = (Vec::new(), Vec::new());
        for fix in read_answer::<Answer>(answer)?.fixes.into_iter().take(2 * MOST_FOR_A_MODEL) {
            let id = fix.id.clone();
            match self.item(fix) {
                Ok(item) => items.push(item),
                Err(error) => {
                    problems.push(Problem::new(format!("the fix for {id} fails: {}", error.message)))
                }
            }
        }
        Ok(Review::of(String::new(), items, problems))
    }
}

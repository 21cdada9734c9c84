//! The work that each task does.

use serde_json::json;
use testpion_assist::job::{TaskPlan, confine, destination, joined};
use testpion_assist::material::Material;
use testpion_assist::proposal::NEW_REQUESTS;
use testpion_assist::works::{
    DesignToolset, Explain, WriteCommitMessage, WriteJson, WriteQuery, WriteRequest, WriteScripts,
    WriteTestFile, definitions, suggest_checks,
};
use testpion_assist::{ModelRules, ProposalContent, Task};
use testpion_authoring::Known;
use testpion_diagnose::{explain, failed_run, flaky, summary};
use testpion_format::{Error, Result, words};

use super::{TaskInput, git};
use crate::generate::{PreviewDefinition, PreviewInput};
use crate::problems::ListProblems;
use crate::{Context, ItemRef, NoInput, authoring, collections};

const GAPS_SHOWN: usize = 12;

/// `rules` is `None` only for a task that works without a model.
pub(super) fn job(context: &Context, input: &TaskInput, rules: Option<&ModelRules>) -> Result<TaskPlan> {
    let (task, material) = (input.task, || gather(context, input, rules));
    Ok(match task {
        Task::TriageRun => explain::job(context, &failed_run(context, input.item.as_ref())?, rules)?,
        Task::SummarizeFailures => summary::job(context, failed_run(context, input.item.as_ref())?, rules)?,
        Task::AnalyzeFlaky => flaky::job(context, input.item.as_ref(), rules)?,
        Task::FlowFromCollection => super::flows::job(context, input, rules)?,
        Task::ExplainError
        | Task::ExplainResponse
        | Task::ExplainExchange
        | Task::ExplainTiming
        | Task::ExplainTestFailure
        | Task::ExplainTestHistory
        | Task::ExplainMonitor
        | Task::ExplainFuzz
        | Task::FixSecurity
        | Task::Analyze
        | Task::AnalyzeLoad
        | Task::TriageAttention
        | Task::Free => TaskPlan::of(Explain(material()?.sections)),
        Task::ExplainApiChanges => match input.item.clone() {
            Some(ItemRef::Spec(spec)) => definitions::explain_changes(context, input, spec)?,
            _ => TaskPlan::of(Explain(material()?.sections)),
        },
        Task::FixOpenapiLint => definitions::fix_lint(context, input)?,
        Task::GenerateAssertions | Task::GeneratePmTests => {
            let rules = required(task, rules)?;
            let (mut tested, files) = material()?.into_tested(context)?;
            tested.responses = tested.responses.masked(&rules.masker);
            let job = if task == Task::GenerateAssertions {
                TaskPlan::new(vec![suggest_checks(tested, rules)])
            } else {
                TaskPlan::of(WriteScripts(tested))
            };
            job.finish(move |drafts| Ok(ProposalContent { files, ..joined(drafts) }))
        }
        Task::GenerateTest | Task::DesignFlow | Task::SuggestCoverageTests => {
            let mut material = material()?;
            if let Some(ItemRef::Spec(spec)) = &input.item {
                add_gaps(context, spec, task, &mut material)?;
            }
            let known = authoring::known(context)?;
            let destination = destination(input, &known);
            confine(context, destination.path.as_deref(), "tests/")?;
            add_variable_names(&known, &mut material);
            TaskPlan::of(WriteTestFile { sections: material.sections, destination, known })
        }
        Task::DesignToolset => {
            let material = material()?;
            confine(context, input.path.as_deref(), "mocks/")?;
            TaskPlan::of(DesignToolset {
                sections: material.sections,
                destination: destination(input, &authoring::known(context)?),
            })
        }
        Task::GenerateRequest => {
            let mut material = material()?;
            let known = authoring::known(context)?;
            add_variable_names(&known, &mut material);
            let variables = known.variables.unwrap_or_default();
            let is_container =
                |item: &&ItemRef| matches!(item, ItemRef::Collection(_) | ItemRef::Folder { .. });
            let (path, folder) = match input.target.as_ref().or(input.item.as_ref().filter(is_container)) {
                Some(target) => collections::resolve(context.workspace()?, target)
                    .map(|found| (found.document.path, found.item))?,
                None => (format!("collections/{}.json", words::slug(NEW_REQUESTS)), None),
            };
            TaskPlan::of(WriteRequest { sections: material.sections, variables, path, folder })
        }
        Task::GenerateArgs | Task::GenerateMockData => {
            let material = material()?;
            let given = input.context.clone().unwrap_or_default();
            let (title, key) = if task == Task::GenerateArgs {
                ("Arguments", "inputSchema")
            } else {
                ("Mock data", "outputSchema")
            };
            let schema = [&given["tool"][key], &given[key], &given["schema"]]
                .into_iter()
                .find(|schema| schema.is_object())
                .cloned();
            confine(context, input.path.as_deref(), "datasets/")?;
            TaskPlan::of(WriteJson { title, sections: material.sections, schema, path: input.path.clone() })
        }
        Task::GenerateQuery => TaskPlan::of(WriteQuery(material()?.sections)),
        Task::WriteCommitMessage => TaskPlan::of(WriteCommitMessage(material()?.sections)),
    })
}

fn required(task: Task, rules: Option<&ModelRules>) -> Result<&ModelRules> {
    rules.ok_or_else(|| Error::config(format!("{} needs a model", task.id())))
}

/// What the input names or, where it names nothing, what the task is about by default.
fn gather(context: &Context, input: &TaskInput, rules: Option<&ModelRules>) -> Result<Material> {
    let task = input.task;
    let masker = &required(task, rules)?.masker;
    let mut material = Material::gather(context, input)?;
    if !material.sections.is_empty() {
        return Ok(material);
    }
    if task == Task::WriteCommitMessage {
        material.put("changes", &git::described_changes(context, masker)?);
    } else if task == Task::TriageAttention {
        material.put("problems", &context.call::<ListProblems>(NoInput {})?.problems);
    } else if input.question.as_ref().is_none_or(|question| question.trim().is_empty()) {
        return Err(Error::config(format!("\"{}\" has nothing to work on", task.title()))
            .hint("Name an item with --item, give --context, or ask with -q."));
    }
    Ok(material)
}

/// As one text, since the masker would read a list of two as a header and its value.
fn add_variable_names(known: &Known, material: &mut Material) {
    material.put("variableNames", &known.variables.iter().flatten().cloned().collect::<Vec<_>>().join(", "));
}

/// The operations of a definition, in place of the whole document.
fn add_gaps(context: &Context, spec: &str, task: Task, material: &mut Material) -> Result<()> {
    let untested = task == Task::SuggestCoverageTests;
    let wanted = PreviewInput {
        spec: spec.to_owned(),
        untested,
        limit: untested.then_some(GAPS_SHOWN),
        ..PreviewInput::default()
    };
    let operations = context.call::<PreviewDefinition>(wanted)?.operations;
    if operations.is_empty() {
        return Err(Error::config(format!("every operation of {spec} has a test already")));
    }
    let lines = operations
        .iter()
        .map(|operation| json!({"method": operation.method, "path": operation.path, "name": operation.name}));
    material.put(if untested { "gaps" } else { "requests" }, &lines.collect::<Vec<_>>());
    Ok(())
}

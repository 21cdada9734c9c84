//! A triage as the terminal, CI and agents get it, and as it is kept beside the run.

use std::fmt::Write;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_assist::Task;
use testpion_assist::input::{TaskInput, TaskOutput};
use testpion_assist::proposal::{Change, Item};
use testpion_format::Result;
use testpion_operation::{Context, ItemRef, next_offset};
use testpion_privacy::Level;
use testpion_report::{Markdown, TriageFinding, TriageSection};
use testpion_store::runs::Run;
use testpion_store::{json_text, replace_file};
use testpion_triage::Finding;

use crate::experiments::Investigation;
use crate::overview::{OVERVIEW_KEY, Overview, overview};

/// The reports of a larger run take longer to write again than the triage does.
const REWRITTEN_AT_ONCE: u64 = 20_000;
const USUAL_PAGE: usize = 10;

/// Which model an agent's call asks, and how.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ModelOptions {
    /// Something that the model should know.
    pub hint: Option<String>,
    /// Default: the user's setting.
    pub privacy: Option<Level>,
    /// In place of the configured provider.
    pub provider: Option<String>,
    /// In place of the configured model.
    pub model: Option<String>,
    /// The engine's own answer, with no model.
    pub no_ai: bool,
    /// Shows what would be sent, and sends nothing.
    pub dry_run: bool,
}

impl ModelOptions {
    pub fn input(self, task: Task, item: ItemRef) -> TaskInput {
        let Self { hint, privacy, provider, model, no_ai, dry_run } = self;
        TaskInput { hint, privacy, provider, model, no_ai, dry_run, ..TaskInput::new(task).about(item) }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct TriageInput {
    /// The run's id. Default: the newest finished run with failures.
    #[serde(default, alias = "runId")]
    pub run: Option<ItemRef>,
    /// How many causes to pass over, from an earlier answer's nextOffset.
    #[serde(default)]
    pub offset: usize,
    /// The most causes to give. Default: 10.
    #[serde(default)]
    pub limit: Option<usize>,
    #[serde(flatten)]
    pub options: ModelOptions,
}

/// A run's causes with their fixes.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Triage {
    #[serde(flatten)]
    pub overview: Overview,
    pub findings: Vec<Finding>,
    /// Whether a model answered.
    pub ai: bool,
    pub summary: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub experiments: Option<Investigation>,
    /// Of a page that is not the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
    #[serde(skip)]
    is_in_reports: bool,
    #[serde(flatten)]
    pub output: TaskOutput,
}

/// Takes the task's output and, unless that is of a dry run, writes `triage.md`, `triage.json` and the causes
/// at the top of the run's reports.
pub fn conclude(
    context: &Context,
    run: &Run,
    output: TaskOutput,
    experiments: Option<Investigation>,
) -> Result<Triage> {
    let experiments = experiments.map(|found| Investigation { findings: Vec::new(), ..found });
    let Some((proposal, overview)) =
        output.proposal.as_ref().and_then(|proposal| Some((proposal, Overview::in_proposal(proposal)?)))
    else {
        let (overview, findings) = overview(context, run.id())?;
        return Ok(Triage {
            overview,
            findings,
            ai: false,
            summary: String::new(),
            experiments,
            next_offset: None,
            is_in_reports: false,
            output,
        });
    };
    let (findings, summary) = (proposal.draft.findings.clone(), proposal.draft.summary.clone());
    let mut triage = Triage {
        overview,
        findings,
        ai: output.model.is_some(),
        summary,
        experiments,
        next_offset: None,
        is_in_reports: false,
        output,
    };
    for (name, text) in [("triage.md", triage.markdown(run)), ("triage.json", json_text(&triage)?)] {
        replace_file(&run.folder.join(name), text)?;
    }
    if triage.ai || run.summary_so_far()?.total <= REWRITTEN_AT_ONCE {
        triage.put_in_reports(context)?;
    } else {
        testpion_history::export::keep_triage(run, &triage.section())?;
    }
    Ok(triage)
}

/// The command that runs the run's failures again. Nothing for a run that was not started here.
pub fn rerun_command(run: &Run) -> Option<String> {
    let request = run.info.request.as_object()?;
    let collection = request
        .get("collection")
        .and_then(|collection| shlex::try_quote(collection["source"].as_str()?).ok());
    let command = collection.map_or("test".to_owned(), |source| format!("run-collection {source}"));
    Some(format!("testpion {command} --rerun-failed {}", run.id()))
}

impl Triage {
    /// Writes the run's reports again, with the causes at their top, unless that is done.
    pub fn put_in_reports(&mut self, context: &Context) -> Result<()> {
        if !std::mem::replace(&mut self.is_in_reports, true) {
            testpion_history::export::add_triage(context, &self.overview.run_id, &self.section(), &[])?;
        }
        Ok(())
    }

    /// Only some of the causes, with their groups and fixes, each said once.
    pub fn page(mut self, offset: usize, limit: Option<usize>) -> Self {
        let limit = limit.unwrap_or(USUAL_PAGE).max(1);
        self.next_offset = next_offset(offset, limit, self.findings.len());
        self.findings = self.findings.into_iter().skip(offset).take(limit).collect();
        let is_shown = |group: &String| self.findings.iter().any(|finding| finding.groups.contains(group));
        self.overview.groups.retain(|group| is_shown(&group.id));
        if let Some(proposal) = &mut self.output.proposal {
            proposal.draft.items.retain(|item| item.tag.as_ref().is_none_or(is_shown));
            proposal.draft.findings.clear();
            proposal.draft.data.shift_remove(OVERVIEW_KEY);
        }
        self
    }

    /// "1 failure in 1 group of run … (Smoke) · grouped by testpion (no model)"
    pub fn headline(&self) -> String {
        let by = match &self.output.model {
            Some(model) => format!("causes by {model}, review before applying"),
            None => "grouped by testpion (no model)".to_owned(),
        };
        format!("{} of run {} ({}) · {by}", self.overview.counts(), self.overview.run_id, self.overview.run)
    }

    fn items_of<'a>(&'a self, finding: &'a Finding) -> impl Iterator<Item = &'a Item> {
        let items = self.output.proposal.iter().flat_map(|proposal| &proposal.draft.items);
        items.filter(|item| item.tag.as_ref().is_some_and(|group| finding.groups.contains(group)))
    }

    fn lines_of(&self, finding: &Finding) -> Vec<String> {
        let fix = |item: &Item| {
            let label = if item.ticked { "Proposed fix" } else { "Not ticked" };
            format!("{label}, {}: {} ({})", item.id, item.title, item.verdict.text)
        };
        let fixes = self.items_of(finding).filter(|item| item.change.path().is_some()).map(fix);
        finding.lines().into_iter().chain(fixes).collect()
    }

    fn section(&self) -> TriageSection {
        let finding = |finding: &Finding| TriageFinding {
            title: finding.title.clone(),
            details: [vec![finding.byline()], self.lines_of(finding), vec![finding.explanation.clone()]]
                .concat(),
        };
        TriageSection {
            summary: if self.ai {
                format!("{}. {}", self.headline(), self.summary)
            } else {
                format!("{}.", self.headline())
            },
            findings: self.findings.iter().map(finding).collect(),
            by_rules: !self.ai,
        }
    }

    fn markdown(&self, run: &Run) -> String {
        let mut text =
            format!("## Triage{}\n\n{}.\n", if self.ai { " (AI)" } else { "" }, Markdown(&self.headline()));
        if self.ai {
            let _ = writeln!(text, "\nSummary: {}", Markdown(&self.summary));
        }
        let proposal = self.output.proposal.as_ref();
        for note in proposal.iter().flat_map(|proposal| &proposal.draft.notes) {
            let _ = writeln!(text, "\nNote: {}", Markdown(note));
        }
        for finding in &self.findings {
            let _ = writeln!(
                text,
                "\n### {}\n\n**{}** · {}\n",
                Markdown(&finding.title),
                finding.byline(),
                Markdown(&finding.explanation)
            );
            text.extend(self.lines_of(finding).iter().map(|line| format!("- {}\n", Markdown(line))));
            for item in self.items_of(finding) {
                if let Change::Text(report) = &item.change {
                    // Indented code has no fence that the text could close.
                    let code: String = report
                        .lines()
                        .map(|line| format!("    {}\n", line.replace(char::is_control, " ")))
                        .collect();
                    let _ = write!(text, "\nTo copy:\n\n{code}");
                }
            }
        }
        if let Some(proposal) =
            proposal.filter(|proposal| proposal.draft.items.iter().any(|item| item.ticked))
        {
            let rerun = rerun_command(run).map(|command| format!(" · then: `{command}`")).unwrap_or_default();
            let _ = writeln!(text, "\nApply the ticked fixes: `testpion ai apply {}`{rerun}", proposal.id);
        }
        text
    }
}

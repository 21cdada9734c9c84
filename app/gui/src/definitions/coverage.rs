//! What the recorded runs met of a definition, by tag, and where they departed from it.

use std::collections::BTreeMap;

use egui::Ui;
use testpion_format::{ErrorKind, words};
use testpion_kit::{self as kit, Icon, List, Row, Tone, icon, text};
use testpion_ops::ItemRef;
use testpion_ops::ai::{Task, TaskInput};
use testpion_ops::generate::contracts::{
    Coverage, CoverageInput, CoveredOperation, Drift, DriftInput, FindDrift, MeasureCoverage, Reach,
};

use super::{Loaded, matching, method_and_path};
use crate::Shell;
use crate::views::ai_button;

const MOST_RUNS: usize = 1_000;

#[derive(Default)]
pub struct CoverageTab {
    coverage: Loaded<Coverage>,
    drift: Loaded<Drift>,
    shows_drift: bool,
    counts_all_runs: bool,
    gaps_only: bool,
    filter: String,
    lines: Vec<Line>,
}

enum Line {
    /// With the words on how much of it is covered.
    Tag(String, String),
    Operation(usize),
}

impl CoverageTab {
    pub fn outdate(&mut self) {
        self.coverage.outdate();
        self.drift.outdate();
    }

    pub fn show(&mut self, ui: &mut Ui, path: &str, shell: &mut Shell) {
        kit::bar(ui, |ui| {
            kit::segmented(ui, &mut self.shows_drift, &[(false, "Operations"), (true, "Drift")]);
            if self.shows_drift {
                text::muted(ui, "In the latest run, and in the requests that you sent");
                return;
            }
            if kit::select(
                ui,
                "Runs to count",
                &mut self.counts_all_runs,
                &[(false, "Latest run"), (true, "All runs")],
            ) {
                self.coverage.outdate();
            }
            kit::right(ui, |ui| {
                ai_button(ui, shell, "Tests for the gaps", || {
                    TaskInput::new(Task::SuggestCoverageTests).about(ItemRef::Spec(path.to_owned()))
                });
            });
        });
        if self.shows_drift { self.drift(ui, path, shell) } else { self.operations(ui, path, shell) }
    }

    fn operations(&mut self, ui: &mut Ui, path: &str, shell: &mut Shell) {
        let mut is_new = self.coverage.update(shell, || {
            let history = self.counts_all_runs.then_some(MOST_RUNS);
            let input = CoverageInput {
                spec: path.to_owned(),
                history,
                limit: Some(usize::MAX),
                ..CoverageInput::default()
            };
            move |context| context.call::<MeasureCoverage>(input)
        });
        let Some(coverage) = self.coverage.ready(ui, shell) else { return };
        kit::padded(ui, |ui| {
            summary(ui, coverage);
            ui.horizontal(|ui| {
                is_new |= kit::checkbox(ui, &mut self.gaps_only, "Gaps only").changed();
                is_new |= kit::filter_field(ui, "Filter operations", &mut self.filter).changed();
            });
        });
        if is_new {
            self.lines = lines(coverage, &self.filter, self.gaps_only);
        }
        List::new("coverage", self.lines.len()).show(ui, |ui, row| match &self.lines[row] {
            Line::Tag(tag, share) => {
                drop(Row::new(tag).icon(icon::TAG, Tone::Neutral).trailing(share).show(ui))
            }
            Line::Operation(position) => operation(ui, &coverage.operations[*position]),
        });
    }

    fn drift(&mut self, ui: &mut Ui, path: &str, shell: &mut Shell) {
        self.drift.update(shell, || {
            let input = DriftInput { spec: path.to_owned(), ..DriftInput::default() };
            move |context| context.call::<FindDrift>(input)
        });
        if matches!(&self.drift.value, Some(Err(error)) if error.kind == ErrorKind::NotFound) {
            return kit::empty_state(
                ui,
                icon::PLAY_CIRCLE,
                "Nothing to compare yet",
                "Run some tests, or send a request.",
                |_| (),
            );
        }
        let Some(drift) = self.drift.ready(ui, shell) else { return };
        if drift.findings.is_empty() {
            let advice = format!(
                "{} matched an operation, and none departs from it.",
                words::count(drift.matched, "answer")
            );
            return kit::empty_state(ui, icon::CHECK_CIRCLE, "No drift", &advice, |_| ());
        }
        List::new("drift", drift.findings.len()).show(ui, |ui, row| {
            let finding = &drift.findings[row];
            let (method, path) = method_and_path(&finding.operation);
            let detail = format!(
                "{} {} expected {}, got {}",
                finding.status, finding.pointer, finding.expected, finding.observed
            );
            let (kind, share) =
                (finding.kind.to_string().replace('-', " "), format!("{} of {}", finding.count, finding.of));
            let row = Row::new(path)
                .tag(method, kit::method_tone(method))
                .detail(&detail)
                .badge(&kind, Tone::Warning);
            row.trailing(&share).show(ui).on_hover_ui(|ui| {
                drop(text::body(ui, format!("{detail}\nSeen in {}", finding.examples.join(", "))))
            });
        });
    }
}

fn look(reach: Reach) -> (Icon, Tone) {
    match reach {
        Reach::Succeeded => (icon::CHECK_CIRCLE, Tone::Success),
        Reach::Reached => (icon::WARNING, Tone::Warning),
        Reach::Written => (icon::PENCIL_SIMPLE, Tone::Accent),
        Reach::Untested => (icon::CIRCLE_DASHED, Tone::Neutral),
    }
}

fn summary(ui: &mut Ui, Coverage { summary, runs, .. }: &Coverage) {
    let all = words::count(summary.operations as u64, "operation");
    text::heading(ui, format!("{} of {all} answered with success", summary.covered));
    let parts = [(Reach::Succeeded, summary.covered), (Reach::Reached, summary.only_reached)];
    kit::progress(
        ui,
        ui.available_width(),
        &parts.map(|(reach, count)| (count as f32 / summary.operations.max(1) as f32, look(reach).1)),
    );
    let statuses = match runs.len() {
        0 => "Nothing has run yet.".to_owned(),
        _ => {
            format!("{} of {} documented statuses met.", summary.tested_statuses, summary.documented_statuses)
        }
    };
    text::muted(
        ui,
        format!(
            "{} only reached, {} only written, {} with no test. {statuses}",
            summary.only_reached, summary.only_written, summary.untested
        ),
    );
}

fn lines(coverage: &Coverage, filter: &str, gaps_only: bool) -> Vec<Line> {
    let text = |own: &CoveredOperation| {
        (!(gaps_only && own.covered)).then(|| format!("{} {} {} {}", own.method, own.path, own.name, own.tag))
    };
    let mut tags: BTreeMap<&str, (usize, usize, Vec<Line>)> = BTreeMap::new();
    for operation in &coverage.operations {
        let (covered, all, _) = tags.entry(&operation.tag).or_default();
        (*covered, *all) = (*covered + usize::from(operation.covered), *all + 1);
    }
    for position in matching(&coverage.operations, filter, text) {
        tags.entry(&coverage.operations[position].tag).or_default().2.push(Line::Operation(position));
    }
    let tags = tags.into_iter().filter(|(_, (_, _, own))| !own.is_empty());
    tags.flat_map(|(tag, (covered, all, own))| {
        [Line::Tag(tag.to_owned(), format!("{covered} of {all}"))].into_iter().chain(own)
    })
    .collect()
}

fn operation(ui: &mut Ui, operation: &CoveredOperation) {
    let status = |status: &u16| {
        format!(
            "{status}{}",
            if operation.undocumented_statuses.contains(status) { " (not documented)" } else { "" }
        )
    };
    let mut detail = operation.statuses.keys().map(status).collect::<Vec<_>>().join(", ");
    if operation.calls > 0 && !operation.untested_statuses.is_empty() {
        detail += &format!(" · not met: {}", operation.untested_statuses.join(", "));
    }
    let reach = if operation.covered { String::new() } else { operation.reach.to_string() };
    let row = Row::tree(&operation.path, 1, None).tag(operation.method, kit::method_tone(operation.method));
    row.detail(&detail).trailing(&reach).mark(Some(look(operation.reach))).show(ui);
}

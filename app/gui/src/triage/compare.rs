//! Compare runs: a run beside an earlier one or a baseline. It also saves the run as a baseline.

use egui::Ui;
use testpion_format::{Error, ErrorKind};
use testpion_kit::{self as kit, Answer, Button, Dialog, List, Prompt, Row, Tone, icon, space, text};
use testpion_ops::NoInput;
use testpion_ops::triage::{
    CompareInput, CompareRuns, Compared, ListBaselines, RunComparison, SaveBaseline, SaveBaselineInput,
};

use crate::commands::runs;
use crate::shell::Toast;
use crate::{Event, Pending, Shell};

const RUNS_OFFERED: usize = 20;
const TESTS_LISTED: usize = 10_000;

/// A heading with its count, or a test.
enum Line {
    Heading(String),
    Test(Compared, Tone),
}

pub struct CompareDialog {
    run_id: String,
    /// A run's id or a baseline's name, with its label.
    choices: Vec<(String, String)>,
    listing: Option<Pending<Vec<String>>>,
    chosen: String,
    comparing: Option<Pending<RunComparison>>,
    outcome: Option<Result<(RunComparison, Vec<Line>), Error>>,
    naming: Option<Prompt>,
}

impl CompareDialog {
    pub fn open(run_id: String, shell: &mut Shell) -> Self {
        let earlier = shell.runs.list.iter().skip_while(|run| run.id() != run_id).skip(1).take(RUNS_OFFERED);
        let choices = earlier.filter_map(|run| {
            let summary = run.summary.as_ref()?;
            let verdict = if summary.has_failures() { "failed" } else { "passed" };
            Some((
                run.id().to_owned(),
                format!("{} · {} · {verdict}", run.info.name, text::local_time(run.info.started_at)),
            ))
        });
        let choices = choices.collect();
        let listing = Some(shell.request::<ListBaselines>(NoInput {}));
        let mut dialog = Self {
            run_id,
            choices,
            listing,
            chosen: String::new(),
            comparing: None,
            outcome: None,
            naming: None,
        };
        dialog.compare(shell);
        dialog
    }

    fn compare(&mut self, shell: &mut Shell) {
        let before = Some(self.chosen.clone()).filter(|chosen| !chosen.is_empty());
        let input = CompareInput { before, after: Some(self.run_id.clone()), limit: Some(TESTS_LISTED) };
        self.comparing = Some(shell.request::<CompareRuns>(input));
    }

    fn catch_up(&mut self) {
        if let Some(Ok(names)) = Pending::finish(&mut self.listing) {
            self.choices
                .splice(0..0, names.into_iter().map(|name| (name.clone(), format!("Baseline {name}"))));
        }
        if let Some(compared) = Pending::finish(&mut self.comparing) {
            if let Ok(comparison) = &compared {
                self.chosen.clone_from(&comparison.before);
                if self.choices.iter().all(|(own, _)| *own != self.chosen) {
                    self.choices.push((
                        self.chosen.clone(),
                        format!("The run of {}", text::ago(comparison.before_started_at)),
                    ));
                }
            }
            self.outcome = Some(compared.map(|comparison| {
                let lines = lines_of(&comparison);
                (comparison, lines)
            }));
        }
    }

    /// Returns whether it stays open.
    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) -> bool {
        self.catch_up();
        if let Some(prompt) = &mut self.naming {
            match prompt.show(ui.ctx(), None) {
                Some(Answer::Yes) => {
                    save(
                        SaveBaselineInput { name: prompt.value().to_owned(), run: Some(self.run_id.clone()) },
                        shell,
                    );
                    return false;
                }
                Some(Answer::No) => self.naming = None,
                None => {}
            }
            return true;
        }
        let mut stays = true;
        let dismissed = Dialog::new("Compare runs").width(760.0).height(520.0).show(ui.ctx(), |ui| {
            ui.horizontal(|ui| {
                text::label(ui, "Compared with");

                if kit::select(ui, "The run or baseline to compare with", &mut self.chosen, &self.choices) {
                    self.compare(shell);
                }
                if self.comparing.is_some() {
                    kit::spinner(ui);
                }
                kit::right(ui, |ui| {
                    if Button::ghost("Save as a baseline…").icon(icon::FLOPPY_DISK).clicked(ui) {
                        self.naming = Some(Prompt::new("Save as a baseline", "Save", "main"));
                    }
                });
            });
            ui.add_space(space::XS);
            stays = !self.show_outcome(ui, shell);
        });
        stays && !dismissed
    }

    /// Returns whether a test was opened.
    fn show_outcome(&self, ui: &mut Ui, shell: &mut Shell) -> bool {
        let mut opened = false;
        match &self.outcome {
            None => {}
            Some(Err(error)) if error.kind == ErrorKind::NotFound && self.chosen.is_empty() => {
                let advice = "Choose another run or a baseline above, or run these tests again.";
                kit::empty_state(ui, icon::GIT_DIFF, "No earlier run of these tests", advice, |_| ());
            }
            Some(Err(error)) => kit::error_banner(ui, error, |_| ()),
            Some(Ok((_, lines))) if lines.is_empty() => {
                kit::empty_state(
                    ui,
                    icon::CHECK_CIRCLE,
                    "No difference",
                    "Every test did as it did then.",
                    |_| (),
                );
            }
            Some(Ok((comparison, lines))) => {
                text::strong(ui, &comparison.summary);
                List::new("compared", lines.len()).show(ui, |ui, index| match &lines[index] {
                    Line::Heading(heading) => drop(ui.horizontal_centered(|ui| text::label(ui, heading))),
                    Line::Test(test, tone) => {
                        let file = test.key.split('#').next().unwrap_or_default();
                        let row = Row::new(&test.name)
                            .icon(mark(*tone), *tone)
                            .detail(test.detail.as_deref().unwrap_or_default())
                            .trailing(file);
                        if row.show(ui).clicked() {
                            shell.queue(runs::Command::Open {
                                run_id: self.run_id.clone(),
                                test: Some(test.key.clone()),
                            });
                            opened = true;
                        }
                    }
                });
            }
        }
        opened
    }
}

fn lines_of(comparison: &RunComparison) -> Vec<Line> {
    // In the order of the lists.
    const TONES: [Tone; 7] = [
        Tone::Danger,
        Tone::Success,
        Tone::Warning,
        Tone::Warning,
        Tone::Accent,
        Tone::Neutral,
        Tone::Danger,
    ];
    let mut lines = Vec::new();
    for ((heading, tests), tone) in
        comparison.tests.lists().into_iter().zip(TONES).filter(|((_, tests), _)| !tests.is_empty())
    {
        lines.push(Line::Heading(heading.to_owned()));
        lines.extend(tests.iter().map(|test| Line::Test(test.clone(), tone)));
    }
    lines
}

fn mark(tone: Tone) -> kit::Icon {
    match tone {
        Tone::Danger => icon::X_CIRCLE,
        Tone::Success => icon::CHECK_CIRCLE,
        Tone::Warning => icon::WARNING,
        Tone::Accent => icon::PLUS,
        _ => icon::MINUS,
    }
}

fn save(input: SaveBaselineInput, shell: &mut Shell) {
    shell.perform::<SaveBaseline>(input, |saved, shell| {
        shell.toast(
            Toast::success(format!("Saved {}", saved.path))
                .detail("Commit it, and a fresh clone knows each test's last pass."),
        );
        shell.emit(Event::FilesChanged(vec![saved.path]));
    });
}

//! Where triage and the analysis of flaky tests start, and what follows their review.

mod compare;
mod correct;
mod follow_up;
mod investigate;
mod run_card;

use egui::Ui;
use testpion_format::words;
use testpion_kit::{self as kit, Button, icon};
use testpion_ops::ItemRef;
use testpion_ops::ai::{Task, TaskInput};
use testpion_ops::problems::{Problem, Source};
use testpion_ops::triage::{Ingest, IngestInput, Kind};

use self::compare::CompareDialog;
use self::correct::CorrectionDialog;
use self::follow_up::FollowUp;
use self::investigate::InvestigateDialog;
use self::run_card::RunCard;
use crate::commands::{ai, runs};
use crate::shell::Toast;
use crate::views::{ai_button, ai_menu_item};
use crate::{Action, Area, Event, Place, Shell, Subject};

const WHY_FLAKY: &str = "Why is this flaky?";

#[derive(Default)]
pub struct State {
    /// Of the run that was shown last.
    card: Option<RunCard>,
    follow_up: FollowUp,
    dialog: Option<OpenDialog>,
}

enum OpenDialog {
    Investigate(Box<InvestigateDialog>),
    Correct(Box<CorrectionDialog>),
    Compare(Box<CompareDialog>),
}

pub enum Command {
    /// Asks for JUnit reports, and records them as a run.
    Ingest,
    /// By the run's id.
    Investigate(String),
    Compare(String),
    /// Asks for the true cause of a group, which was taken for `kind`.
    Correct {
        run_id: String,
        group: String,
        kind: Option<Kind>,
    },
}

fn about_run(task: Task, id: &str) -> TaskInput {
    TaskInput::new(task).about(ItemRef::run(id))
}

fn about_test(key: &str) -> TaskInput {
    TaskInput::new(Task::AnalyzeFlaky).about(ItemRef::TestCase(key.to_owned()))
}

impl crate::AreaCommand for Command {}

impl Area for State {
    type Command = Command;

    fn run(&mut self, command: Command, shell: &mut Shell) {
        self.dialog = Some(match command {
            Command::Ingest => return ingest(shell),
            Command::Investigate(id) => OpenDialog::Investigate(Box::new(InvestigateDialog::open(id, shell))),
            Command::Compare(id) => OpenDialog::Compare(Box::new(CompareDialog::open(id, shell))),
            Command::Correct { run_id, group, kind } => {
                OpenDialog::Correct(Box::new(CorrectionDialog::open(run_id, group, kind, shell)))
            }
        });
    }

    fn draw(&mut self, ui: &mut Ui, place: Place<'_>, shell: &mut Shell) {
        match place {
            Place::Dialogs => {
                let stays = match &mut self.dialog {
                    Some(OpenDialog::Investigate(dialog)) => dialog.show(ui, shell),
                    Some(OpenDialog::Correct(dialog)) => dialog.show(ui, shell),
                    Some(OpenDialog::Compare(dialog)) => dialog.show(ui, shell),
                    None => true,
                };
                if !stays {
                    // Experiments and rules change the causes.
                    (self.dialog, self.card) = (None, None);
                }
            }
            Place::Menu(Subject::Run { id, failed }) => {
                if *failed {
                    run_entries(ui, id, shell);
                }
                shell.offer(ui, icon::GIT_DIFF, "Compare runs…", Command::Compare(id.clone()));
            }
            Place::Toolbar(Subject::Cause { run_id, group, kind }) => {
                let label = if kind.is_some() { "Not the cause?" } else { "Name the cause" };
                if Button::ghost(label).clicked(ui) {
                    shell.queue(Command::Correct {
                        run_id: run_id.clone(),
                        group: group.clone(),
                        kind: *kind,
                    });
                }
            }
            Place::Menu(Subject::TestHistory { key, flaky: true, .. }) => {
                ai_menu_item(ui, shell, WHY_FLAKY, || about_test(key))
            }
            Place::Menu(Subject::Problem(problem)) => match &**problem {
                Problem { source: Source::FlakyTest, test: Some(key), .. } => {
                    ai_menu_item(ui, shell, WHY_FLAKY, || about_test(key))
                }
                Problem { source: Source::FailedTest | Source::Monitor, run_id: Some(id), .. } => {
                    run_entries(ui, id, shell)
                }
                _ => {}
            },
            Place::Toolbar(Subject::TestHistory { key, flaky: true, .. }) => {
                drop(ai_button(ui, shell, WHY_FLAKY, || about_test(key)))
            }
            Place::Details(Subject::Run { id, failed: true }) => {
                self.card.take_if(|card| card.run_id != *id);
                let card = self.card.get_or_insert_with(|| RunCard::load(id, shell));
                kit::padded(ui, |ui| card.show(ui, shell));
            }
            // A summary has nothing to accept, so it goes straight to its run's card.
            Place::Toolbar(Subject::Proposal(proposal)) if proposal.task == Task::SummarizeFailures => {
                if let Some(ItemRef::Run { id, .. }) = proposal.item.clone() {
                    self.card = None;
                    shell.queue(ai::Command::CloseReview);
                    shell.queue(runs::Command::Open { run_id: id, test: None });
                }
            }
            Place::Toolbar(Subject::Proposal(proposal)) => self.follow_up.buttons(ui, proposal, shell),
            _ => {}
        }
    }

    fn actions(&self, shell: &Shell) -> Vec<Action> {
        let latest = ai::Command::Preview(about_run(Task::TriageRun, "last").into());
        let mut actions = vec![
            Action::new(icon::SPARKLE, "Explain and fix the latest failed run…", latest),
            Action::new(icon::DOWNLOAD_SIMPLE, "Import JUnit reports as a run…", Command::Ingest),
        ];
        if let Some(run) = shell.runs.list.iter().find(|run| run.has_failures()) {
            actions.push(Action::new(
                icon::FLASK,
                "Investigate the latest failed run…",
                Command::Investigate(run.id().to_owned()),
            ));
        }
        if let Some(run) = shell.runs.newest_over() {
            actions.push(Action::new(icon::GIT_DIFF, "Compare runs…", Command::Compare(run.id().to_owned())));
        }
        actions
    }

    fn on(&mut self, event: &Event, _shell: &mut Shell) {
        // A resumed run has more results than its card knows.
        self.card.take_if(|card| matches!(event, Event::RunFinished { id } if *id == card.run_id));
    }
}

fn run_entries(ui: &mut Ui, id: &str, shell: &mut Shell) {
    ai_menu_item(ui, shell, "Explain and fix failures with AI…", || about_run(Task::TriageRun, id));
    ai_menu_item(ui, shell, "Summarise the failures…", || about_run(Task::SummarizeFailures, id));
    shell.offer(ui, icon::FLASK, "Investigate…", Command::Investigate(id.to_owned()));
}

fn ingest(shell: &mut Shell) {
    let paths = shell.paths.clone();
    let ingest = move |context: &testpion_ops::Context| {
        let picked = paths.files("Choose JUnit reports", &context.root())?;
        let reports = picked.iter().map(|path| path.to_string_lossy().into_owned()).collect();
        context.call::<Ingest>(IngestInput { reports, ..IngestInput::default() })
    };
    shell.after(ingest, |recorded, shell| {
        let summary = recorded.summary;
        shell.toast(Toast::success(format!("Recorded {}", words::count(summary.total, "test"))));
        shell.emit(Event::RunFinished { id: summary.run_id.clone() });
        shell.queue(runs::Command::Open { run_id: summary.run_id, test: None });
    });
}

//! The assistant, the review of proposals, and the AI settings.

mod assistant;

mod changes;
mod entries;
mod markdown;
mod providers;
mod review;
mod sending;
mod settings;
mod usage;

use egui::Ui;
use testpion_ops::NoInput;
use testpion_ops::ai::{AiStatus, Planned, ReadAiStatus};
use testpion_ops::facade::assist::proposal::Status as ProposalStatus;

use testpion_format::Remedy;
use testpion_kit::icon;
use testpion_ops::facade::llm::{CLAUDE_APP, PROVIDERS_FILE, Provider};

use crate::commands::ai::{Ask, Command};
use crate::commands::lab;

use crate::shell::SettingsPage;
use crate::{Action, Area, Event, Pending, Place, Shell, ShellCommand};

#[derive(Default)]
pub struct State {
    status: Status,
    assistant: assistant::Assistant,
    sending: Option<sending::Dialog>,
    review: Option<review::Review>,
    settings: settings::Form,
    providers: providers::Page,
    usage: usage::Page,
    changes: changes::Changes,
}

/// The settings and providers as they were last read.
#[derive(Default)]
struct Status {
    known: Option<testpion_format::Result<AiStatus>>,
    reading: Option<Pending<AiStatus>>,
}

impl Status {
    /// Read when it is first shown, so that opening a workspace asks the keychain for nothing.
    fn get(&mut self, shell: &mut Shell) -> Option<&testpion_format::Result<AiStatus>> {
        if let Some(read) = Pending::finish(&mut self.reading) {
            self.known = Some(read);
        }
        if self.known.is_none() && self.reading.is_none() {
            self.read_again(shell);
        }
        self.known.as_ref()
    }

    fn read_again(&mut self, shell: &mut Shell) {
        self.reading = Some(shell.request::<ReadAiStatus>(NoInput {}));
    }

    /// The status, or `None` after showing why there is none.
    fn show(&mut self, ui: &mut Ui, shell: &mut Shell) -> Option<&AiStatus> {
        self.get(shell)?.as_ref().map_err(|error| shell.error_banner(ui, error)).ok()
    }
}

impl State {
    fn send(&mut self, ask: Ask, planned: Option<Box<Planned>>, shell: &mut Shell) {
        if ask.proposes() {
            self.review = Some(review::Review::start(ask, planned, shell));
        } else {
            shell.layout.assistant_open = true;
            self.assistant.start(ask, planned, shell);
        }
    }

    fn follow(&mut self, remedy: &Remedy, shell: &mut Shell) {
        // A provider that the workspace does not list has its model chosen in Settings.
        let status = self.status.known.as_ref().and_then(|known| known.as_ref().ok());
        let is_listed = |id: &str| {
            status.map_or(Provider::presets().iter().all(|preset| preset.id != id), |status| {
                status.providers.iter().any(|own| own.id == id)
            })
        };
        match remedy {
            Remedy::OpenProvider(id) if !is_listed(id) => {
                shell.queue(ShellCommand::Settings(SettingsPage::Assistant))
            }
            Remedy::AddKey(id) | Remedy::OpenProvider(id) if id != CLAUDE_APP => {
                self.providers.open(id);
                shell.queue(lab::Command::Show(lab::Page::Providers));
            }
            Remedy::SetUpAi | Remedy::ChangeLimits | Remedy::AddKey(_) | Remedy::OpenProvider(_) => {
                shell.queue(ShellCommand::Settings(SettingsPage::Assistant));
            }
            _ => return,
        }
        (self.sending, self.review) = (None, None);
    }
}

impl Area for State {
    type Command = Command;

    fn run(&mut self, command: Command, shell: &mut Shell) {
        match command {
            Command::Start(ask) if !ask.needs_words() => self.send(ask.completed(shell), None, shell),
            Command::Start(ask) | Command::Preview(ask) => {
                self.changes.is_open = false;
                self.sending = Some(sending::Dialog::new(ask.completed(shell)));
            }
            Command::Send(ask, planned) => self.send(ask, Some(planned), shell),
            Command::Estimate(ask, estimate) => estimate.work_out(ask.completed(shell), shell),
            Command::Review(proposal) => match &mut self.review {
                Some(review) if review.is_of(&proposal) => {
                    if proposal.commit.is_some() && proposal.status == ProposalStatus::Applied {
                        shell.proposal_applied(&proposal, None);
                    }
                    review.replace(*proposal);
                }
                other => *other = Some(review::Review::of(*proposal)),
            },
            Command::CloseReview => self.review = None,
            Command::Undo(id) => shell.undo_proposal(&id),
            Command::Refresh(proposal) => {
                if let Some(review) = self.review.as_mut().filter(|review| review.is_of(&proposal)) {
                    review.replace(*proposal);
                }
            }
            Command::FocusAssistant => {
                (shell.layout.assistant_open, self.assistant.wants_focus) = (true, true)
            }
            Command::ShowChanges => self.changes.open(shell),
        }
    }

    fn draw(&mut self, ui: &mut Ui, place: Place<'_>, shell: &mut Shell) {
        match place {
            Place::Assistant => self.assistant.show(ui, &mut self.status, shell),
            Place::Settings(page @ (SettingsPage::Assistant | SettingsPage::Pricing)) => {
                self.settings.show(ui, page, &mut self.status, shell)
            }
            Place::Providers => self.providers.show(ui, &mut self.status, shell),
            Place::Usage => self.usage.show(ui, shell),
            Place::StatusBar => self.changes.indicator(ui, shell),
            Place::Toolbar(subject) => entries::toolbar(ui, subject, shell),
            Place::Menu(subject) => entries::menu(ui, subject, shell),
            Place::Dialogs => {
                self.changes.dialog(ui, shell);
                self.sending.take_if(|dialog| !dialog.show(ui, shell));
                self.review.take_if(|review| !review.show(ui, shell));
                self.changes.is_open &= self.review.is_none();
            }
            _ => {}
        }
    }

    fn actions(&self, shell: &Shell) -> Vec<Action> {
        let ask = Action::new(icon::SPARKLE, "Ask AI Assistant", Command::FocusAssistant);
        let mut actions = vec![if shell.layout.assistant_open {
            ask
        } else {
            ask.key(egui::Key::J).reach(crate::shell::Reach::Anywhere)
        }];
        actions.extend(
            entries::anywhere().map(|(label, ask)| Action::new(icon::SPARKLE, label, Command::Preview(ask))),
        );
        actions.push(Action::new(
            icon::GIT_BRANCH,
            "Uncommitted changes: review and commit…",
            Command::ShowChanges,
        ));
        actions
    }

    fn on(&mut self, event: &Event, shell: &mut Shell) {
        if event.touches(PROVIDERS_FILE) && self.status.known.is_some() {
            self.status.read_again(shell);
        }
        match event {
            Event::Remedy(remedy) => self.follow(remedy, shell),
            Event::WorkspaceOpened | Event::FilesChanged(_) => self.changes.read(shell),
            _ => {}
        }
    }
}

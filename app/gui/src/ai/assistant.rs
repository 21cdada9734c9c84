//! The panel on the right: answers, and free questions about what is on screen.

use egui::{Frame, Key, Modifiers, Panel, ScrollArea, Ui};
use testpion_format::{Error, ErrorKind, Remedy};
use testpion_kit::{self as kit, Button, Field, MenuItem, Tone, colors, icon, space, text};
use testpion_ops::ItemRef;
use testpion_ops::ai::{ListProposals, Planned, ProposalsInput, Task, TaskInput, TaskOutput};
use testpion_ops::facade::assist::Turn;
use testpion_ops::facade::assist::proposal::{Proposal, Status as ProposalStatus};
use testpion_ops::facade::llm::Tier;

use super::markdown::Markdown;
use super::{Ask, Command, Status};
use crate::{Pending, Shell, ShellCommand, View};

#[derive(Default)]
pub struct Assistant {
    exchanges: Vec<Exchange>,
    typed: String,
    leaves_out_screen: bool,
    pub wants_focus: bool,
    proposals: Vec<Proposal>,
    listing: Option<Pending<Vec<Proposal>>>,
}

struct Exchange {
    ask: Ask,
    answer: Markdown,
    state: Progress,
}

enum Progress {
    Waiting(Option<Pending<TaskOutput>>),
    /// With the model and its usage.
    Answered(String),
    Failed(Error),
}

/// What a question may be about.
struct Topic {
    label: String,
    ask: Ask,
}

impl Assistant {
    pub fn start(&mut self, ask: Ask, planned: Option<Box<Planned>>, shell: &mut Shell) {
        if ask.input.question.as_deref() == Some(self.typed.trim()) {
            self.typed.clear();
        }
        let state = Progress::Waiting(Some(ask.send(planned, shell)));
        self.exchanges.push(Exchange { ask, answer: Markdown::default(), state });
    }

    pub fn show(&mut self, ui: &mut Ui, status: &mut Status, shell: &mut Shell) {
        let topic = self.topic(shell);
        kit::bar(ui, |ui| self.header(ui, topic.as_ref(), shell));
        let tier = status.get(shell).and_then(|status| status.as_ref().ok()).map(|status| &status.small);
        Panel::bottom("question").frame(Frame::NONE).show(ui, |ui| {
            kit::padded(ui, |ui| {
                self.question_box(ui, topic.as_ref(), shell);
                if let Some((model, whereabouts)) =
                    tier.and_then(|tier| tier.model.as_ref().zip(tier.whereabouts.as_ref()))
                {
                    text::small(ui, format!("{model} · {whereabouts}"));
                }
            });
        });
        if !self.exchanges.is_empty() {
            ScrollArea::vertical().auto_shrink(false).stick_to_bottom(true).show(ui, |ui| {
                for (number, exchange) in self.exchanges.iter_mut().enumerate() {
                    ui.push_id(number, |ui| kit::padded(ui, |ui| exchange.show(ui, shell)));
                }
            });
        } else if tier.is_some_and(|tier| tier.model.is_none()) {
            let advice = "Choose a model, on this computer or in the cloud. Nothing is sent until you ask.";
            kit::empty_state(ui, icon::SPARKLE, "The AI assistant is off", advice, |ui| {
                if Button::primary("Set up AI").clicked(ui) {
                    shell.queue(ShellCommand::Remedy(Remedy::SetUpAi));
                }
            });
        } else {
            let advice =
                "Ask about the test, request or run that you have open. The eye shows what will be sent.";
            kit::empty_state(ui, icon::SPARKLE, "Ask the assistant", advice, |_| ());
        }
    }

    fn header(&mut self, ui: &mut Ui, topic: Option<&Topic>, shell: &mut Shell) {
        text::icon(ui, icon::SPARKLE, Tone::Ai);
        text::strong(ui, "Assistant");
        kit::right(ui, |ui| {
            if kit::icon_button(ui, icon::X, "Close the assistant").clicked() {
                shell.queue(ShellCommand::ShowAssistant(false));
            }
            if Button::icon_only(icon::BROOM, "New conversation")
                .enabled(!self.exchanges.is_empty())
                .clicked(ui)
            {
                self.exchanges.clear();
            }
            self.proposals_menu(ui, shell);
            if kit::icon_button(ui, icon::EYE, "What will be sent…").clicked() {
                shell.queue(Command::Preview(self.question(topic).described("Why does this fail?")));
            }
        });
    }

    fn proposals_menu(&mut self, ui: &mut Ui, shell: &mut Shell) {
        let opener = kit::icon_button(ui, icon::TRAY, "Proposals of the last day");
        if opener.clicked() {
            self.listing = Some(
                shell.load(|context| Ok(context.call::<ListProposals>(ProposalsInput::default())?.proposals)),
            );
        }
        if let Some(listed) = Pending::finish(&mut self.listing) {
            self.proposals = shell.ok(listed).unwrap_or_default();
            self.proposals.retain(|proposal| proposal.status != ProposalStatus::Discarded);
        }
        kit::menu(&opener, |ui| {
            for proposal in self.proposals.iter().take(20) {
                let hint = format!("{} · {}", proposal.status, text::ago(proposal.created_at));
                if MenuItem::new(icon::SPARKLE, &proposal.title).hint(&hint).clicked(ui) {
                    shell.queue(Command::Review(Box::new(proposal.clone())));
                }
            }
            if self.proposals.is_empty() {
                MenuItem::new(icon::TRAY, "No proposals").enabled(false).show(ui);
            }
        });
    }

    fn question_box(&mut self, ui: &mut Ui, topic: Option<&Topic>, shell: &mut Shell) {
        if let Some(topic) = topic {
            let mut includes = !self.leaves_out_screen;
            kit::checkbox(
                ui,
                &mut includes,
                &format!("About {}", testpion_report::display::shorten(&topic.label, 40)),
            );
            self.leaves_out_screen = !includes;
        }
        // Enter sends, so it must not reach the field; Shift+Enter does.
        let has_focus = ui
            .data(|data| data.get_temp(ui.id()))
            .is_some_and(|field| ui.memory(|memory| memory.has_focus(field)));
        let entered = has_focus
            && ui.input_mut(|input| {
                !input.modifiers.shift
                    && (input.consume_key(Modifiers::NONE, Key::Enter)
                        || input.consume_key(Modifiers::COMMAND, Key::Enter))
            });
        let field =
            Field::new("Question", &mut self.typed).hint("Ask a question, then press Enter").rows(2).show(ui);
        ui.data_mut(|data| data.insert_temp(ui.id(), field.id));
        if std::mem::take(&mut self.wants_focus) {
            field.request_focus();
        }
        if entered && !self.typed.trim().is_empty() {
            shell.queue(Command::Start(self.question(topic)));
        }
    }

    fn question(&self, topic: Option<&Topic>) -> Ask {
        let about = if self.leaves_out_screen { None } else { topic.map(|topic| topic.ask.clone()) };
        let mut ask = about.unwrap_or_else(|| TaskInput::default().into());
        let answered =
            self.exchanges.iter().filter(|exchange| matches!(exchange.state, Progress::Answered(_)));
        let turn = |exchange: &Exchange| Turn {
            question: exchange.question().to_owned(),
            answer: exchange.answer.source().to_owned(),
        };
        ask.input = TaskInput {
            task: Task::Free,
            question: Some(self.typed.trim().to_owned()),
            conversation: answered.map(turn).collect(),
            // A level that the user lowered for this conversation holds for the rest of it.
            privacy: self.exchanges.last().and_then(|last| last.ask.input.privacy),
            ..ask.input
        };
        ask
    }

    /// What was last explained, so that a question can follow up on it, or else what is on screen.
    fn topic(&self, shell: &Shell) -> Option<Topic> {
        if let Some(explained) = self.exchanges.last().filter(|last| last.ask.input.task != Task::Free) {
            return Some(Topic { label: "the same subject".into(), ask: explained.ask.clone() });
        }
        let about = |label: &str, item: ItemRef| Topic {
            label: label.to_owned(),
            ask: TaskInput::default().about(item).into(),
        };
        match shell.view() {
            View::Tests => shell.files.active().and_then(|file| {
                let item = match file.path.split_once('/')?.0 {
                    "tests" => ItemRef::test_file(&file.path),
                    "specs" => ItemRef::Spec(file.path.clone()),
                    _ => return None,
                };
                Some(about(file.name(), item))
            }),
            View::Collections => {
                let open = shell.open_request(None).filter(|open| !open.target.is_scratch())?;
                let target = &open.target;
                let item = match &target.item {
                    Some(id) => ItemRef::request(&target.collection, id),
                    None => ItemRef::Collection(target.collection.clone()),
                };
                let topic = about(&open.draft.name, item);
                Some(Topic { ask: topic.ask.on_request(target.clone()), ..topic })
            }
            View::Runs | View::Home => {
                Some(about("the latest run", ItemRef::run(shell.runs.latest_id.as_ref()?)))
            }
            _ => None,
        }
    }
}

impl Exchange {
    fn question(&self) -> &str {
        self.ask.input.question.as_deref().unwrap_or(self.ask.title())
    }

    fn show(&mut self, ui: &mut Ui, shell: &mut Shell) {
        self.catch_up();
        Frame::new()
            .fill(colors(ui).tint(Tone::Ai))
            .corner_radius(8.0)
            .inner_margin(egui::vec2(10.0, 6.0))
            .show(ui, |ui| text::strong(ui, self.question()));
        ui.add_space(space::XS);
        self.answer.show(ui);
        match &self.state {
            Progress::Waiting(pending) => drop(ui.horizontal(|ui| {
                kit::spinner(ui);
                if let Some(pending) = pending.as_ref()
                    && Button::ghost("Stop").icon(icon::STOP).clicked(ui)
                {
                    pending.job.cancel();
                }
            })),
            Progress::Answered(usage) => drop(ui.horizontal(|ui| {
                kit::copy_button(ui, "Copy the answer", || self.answer.source().to_owned());
                ui.add(
                    egui::Label::new(
                        egui::RichText::new(format!("AI-generated · {usage}"))
                            .font(kit::font::small())
                            .color(colors(ui).faint),
                    )
                    .truncate(),
                );
            })),
            Progress::Failed(error) => {
                if error.kind == ErrorKind::Cancelled {
                    text::small(ui, "Stopped");
                } else {
                    kit::error_banner(ui, error, |_| ());
                }
                if remedies(ui, error, &mut self.ask, shell) {
                    self.answer.set("");
                    self.state = Progress::Waiting(Some(self.ask.send(None, shell)));
                }
            }
        }
    }

    fn catch_up(&mut self) {
        let Progress::Waiting(pending) = &mut self.state else { return };
        if let Some(pending) = pending {
            self.answer.set(&pending.job.progress().text);
        }
        match Pending::finish(pending) {
            None => {}
            Some(Ok(output)) => {
                let summary = output.proposal.as_ref().map(|proposal| proposal.draft.summary.as_str());
                self.answer.set(output.answer.as_deref().or(summary).unwrap_or_default());
                self.state = Progress::Answered(output.usage_line().unwrap_or_default());
            }
            Some(Err(error)) => {
                if error.kind != ErrorKind::Cancelled {
                    self.answer.set("");
                }
                self.state = Progress::Failed(error);
            }
        }
    }
}

/// The buttons under an error. Returns whether the user wants to try again.
pub fn remedies(ui: &mut Ui, error: &Error, ask: &mut Ask, shell: &mut Shell) -> bool {
    let buttons = ui.horizontal(|ui| {
        let was_cut = error.kind == ErrorKind::Limit && error.remedy.is_none();
        if was_cut && Button::primary("Allow a longer answer").clicked(ui) {
            ask.input.max_tokens =
                Some(ask.input.max_tokens.unwrap_or(Tier::Large.max_tokens()).saturating_mul(2));
            return true;
        }
        if let Some((remedy, label)) =
            error.remedy.as_ref().and_then(|remedy| Some((remedy, crate::shell::remedy_label(remedy)?)))
            && Button::primary(label).clicked(ui)
        {
            shell.queue(ShellCommand::Remedy(remedy.clone()));
        }
        Button::new("Try again").icon(icon::ARROW_CLOCKWISE).clicked(ui)
    });
    buttons.inner
}

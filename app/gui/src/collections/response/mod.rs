//! What a request answered: sending, and the pane that shows it.

mod cookies;
mod history;
mod parts;

use std::sync::Arc;

use egui::Ui;
use testpion_format::result::{Exchange, TestResult};
use testpion_format::{Error, ErrorKind, Result};
use testpion_kit::{self as kit, Answer, Button, Tone, icon, text};
use testpion_ops::Context;
use testpion_ops::collections::{SendInput, SendRequest, Sent};

use super::document::Document;
use super::{Command, Target};
use crate::views::{BodyView, MessageLog};
use crate::{Event, Pending, Place, Shell, Subject};

#[derive(Default)]
pub struct Pane {
    sending: Option<Pending<Sent>>,
    /// What was last sent, for sending it again once the user agrees to production.
    input: SendInput,
    confirming: bool,
    error: Option<Error>,
    shown: Option<Shown>,
    tab: parts::Tab,
    history: history::History,
}

struct Shown {
    /// Its result is masked. Other areas only ever get that.
    sent: Sent,
    result: Arc<TestResult>,
    /// Unmasked when it has just arrived, and masked when it is from the history.
    exchange: Option<Box<Exchange>>,
    body: Option<BodyView>,
    messages: Option<MessageLog>,
    jar: cookies::Jar,
    size: u64,
    picked: Option<kit::JsonPick>,
}

impl From<Sent> for Shown {
    fn from(sent: Sent) -> Self {
        let live = sent.live.as_ref();
        let exchange = live.and_then(|live| live.exchange.clone()).or_else(|| sent.result.exchange.clone());
        let response = sent.result.response().cloned().unwrap_or_default();
        let content_type =
            response.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("content-type"));
        let recorded = response.body.unwrap_or_default();
        let whole = live.and_then(|live| live.subject.as_ref()).map(|subject| subject.body.bytes().clone());
        let size = whole.as_ref().map_or(recorded.size, |whole| whole.len() as u64);
        let bytes = whole.unwrap_or_else(|| recorded.text.into());
        let messages = MessageLog::of(&sent.result.kind, &bytes);
        let body = (size > 0 && !recorded.binary)
            .then(|| BodyView::new(bytes, content_type.map_or("", |(_, value)| value)));
        Self {
            result: Arc::new(sent.result.clone()),
            sent,
            exchange,
            body,
            messages,
            size,
            jar: Default::default(),
            picked: None,
        }
    }
}

impl Pane {
    pub fn is_sending(&self) -> bool {
        self.sending.is_some()
    }

    pub fn live(&self) -> Option<&testpion_ops::facade::runner::Live> {
        self.shown.as_ref()?.sent.live.as_ref()
    }

    pub fn cancel(&mut self) {
        self.sending = None;
    }

    pub fn send(&mut self, input: SendInput, allow_production: bool, shell: &mut Shell) {
        if self.is_sending() {
            return;
        }
        self.input = input.clone();
        self.sending = Some(shell.load(move |context| {
            let mut context = Context::clone(context);
            context.allow_production = allow_production;
            context.call::<SendRequest>(input)
        }));
    }

    fn receive(&mut self, answered: Result<Sent>, shell: &mut Shell) {
        match answered {
            Err(error) if error.kind == ErrorKind::NeedsConfirmation => self.confirming = true,
            Err(error) => (self.shown, self.error) = (None, Some(error)),
            Ok(answered) => {
                let shown = Shown::from(answered);
                if shown.messages.is_some()
                    && self.shown.as_ref().is_none_or(|before| before.messages.is_none())
                {
                    self.tab = parts::Tab::Messages;
                }
                (self.shown, self.error) = (Some(shown), None);
                self.history.outdate();
                if self.tab == parts::Tab::History {
                    self.tab = parts::Tab::Body;
                }
                // Its scripts may have set variables.
                shell.emit(Event::EnvironmentChanged);
            }
        }
        shell.egui.request_repaint();
    }

    fn confirm_production(&mut self, ui: &Ui, name: &str, shell: &mut Shell) {
        let environment = shell.environment().map_or("production", |environment| &environment.name);
        let message = format!("\"{name}\" can change data, and {environment} is a production environment.");
        if let Some(answer) = kit::confirm(ui, "Send to production?", &message, Button::danger("Send it")) {
            self.confirming = false;
            if answer == Answer::Yes {
                self.send(self.input.clone(), true, shell);
            }
        }
    }
}

fn subject(target: &Target, history_id: Option<String>, result: &Arc<TestResult>) -> Subject {
    let (collection, request) = (target.collection.clone(), target.item.clone().unwrap_or_default());
    Subject::Response { collection, request, history_id, result: Arc::clone(result) }
}

fn entries(ui: &mut Ui, subject: &Subject, shell: &mut Shell) {
    if let Subject::Response { history_id: Some(id), result, .. } = subject {
        if result.response().is_some() && kit::menu_item(ui, icon::BOOKMARK_SIMPLE, "Save as example") {
            shell.queue(Command::SaveSentAsExample(id.clone()));
        }
        if kit::menu_item(ui, icon::LIST_CHECKS, "Save as test") {
            shell.queue(Command::SaveSentAsTest(id.clone()));
        }
    }
    shell.draw(ui, Place::Menu(subject));
}

pub fn show(ui: &mut Ui, document: &mut Document, shell: &mut Shell) {
    let Document { response: pane, target, draft, .. } = document;
    if let Some(answered) = Pending::finish(&mut pane.sending) {
        pane.receive(answered, shell);
    }
    if pane.confirming {
        pane.confirm_production(ui, &draft.name, shell);
    }
    pane.history.update(target, shell);
    let subject = pane.shown.as_ref().map(|shown| subject(target, shown.sent.history.clone(), &shown.result));
    summary(ui, pane, subject.as_ref(), shell);
    let tabs = parts::tabs(pane.shown.as_ref(), pane.history.len());
    super::request::part_tabs(ui, &mut pane.tab, &tabs);
    if let Some(subject) = &subject {
        shell.draw(ui, Place::Details(subject));
    }
    crate::fill(ui, pane.tab, |ui| match (pane.tab, &mut pane.shown, &pane.error) {
        (parts::Tab::History, shown, _) => {
            let current = shown.as_ref().and_then(|shown| shown.sent.history.clone());
            if let Some(sent) = pane.history.show(ui, target, current.as_deref(), shell) {
                (*shown, pane.tab) = (Some(sent.into()), parts::Tab::Body);
            }
        }
        (tab, Some(shown), _) => parts::show(ui, tab, shown, draft, shell),
        (_, None, Some(error)) => kit::padded(ui, |ui| shell.error_banner(ui, error)),
        (_, None, None) => {
            let keys =
                ui.format_shortcut(&egui::KeyboardShortcut::new(egui::Modifiers::COMMAND, egui::Key::Enter));
            let advice = format!("Send the request ({keys}) to see its response here.");
            kit::empty_state(ui, icon::PAPER_PLANE_TILT, "No response yet", &advice, |_| ());
        }
    });
}

fn summary(ui: &mut Ui, pane: &Pane, subject: Option<&Subject>, shell: &mut Shell) {
    kit::bar(ui, |ui| {
        text::strong(ui, "Response");
        if pane.is_sending() {
            kit::spinner(ui);
        }
        let (Some(shown), Some(subject)) = (&pane.shown, subject) else { return };
        let result = &shown.result;
        match result.response() {
            Some(response) => {
                kit::badge(ui, &response.status.to_string(), kit::http_status_tone(response.status));
                let time = text::millis(result.latency_ms.unwrap_or(result.duration_ms));
                text::muted(ui, format!("{time} · {}", text::bytes(shown.size)));
            }
            None => drop(kit::badge(ui, "No response", Tone::Danger)),
        }
        match (result.failed_checks().count(), result.checks.len()) {
            (_, 0) => {}
            (0, all) => drop(kit::badge(ui, &format!("{all} of {all} passed"), Tone::Success)),
            (failed, all) => drop(kit::badge(ui, &format!("{failed} of {all} failed"), Tone::Danger)),
        }
        if shown.sent.live.is_none() {
            text::small(ui, format!("sent {}", text::ago(result.started_at)));
        }
        kit::right(ui, |ui| {
            kit::more_menu(ui, "Response actions", |ui| {
                entries(ui, subject, shell);
                let whole = shown.sent.live.as_ref().and_then(|live| live.subject.clone());
                if let Some(whole) =
                    whole.filter(|_| kit::menu_item(ui, icon::DOWNLOAD_SIMPLE, "Save the body as…"))
                {
                    parts::save_body(whole, shell);
                }
            });
            shell.draw(ui, Place::Toolbar(subject));
        });
    });
}

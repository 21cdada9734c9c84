//! What a request answered: sending, and the pane that shows it.

mod compare;
mod connection;
mod cookies;
mod history;
mod parts;

use std::sync::Arc;

use egui::Ui;
use testpion_format::collection::Item;
use testpion_format::result::{Exchange, TestResult};
use testpion_format::step::http::HttpRequest;
use testpion_format::{Error, ErrorKind, Result};
use testpion_kit::{self as kit, Answer, Button, Tone, icon, text};
use testpion_ops::collections::{SendInput, Sent, WatchInput, WatchRequest};

use self::compare::Comparison;
use self::connection::Connection;
use self::history::Chosen;
use super::document::Document;
use super::{Command, Target};
use crate::views::{BodyView, MessageLog, status_badge};
use crate::{Event, Pending, Place, Shell, Subject};

/// With less, the menu still has what the AI buttons do.
const ROOM_FOR_AI: f32 = 190.0;
const MOST_SENT_IDS: usize = 25;

/// The response half of a tab.
#[derive(Default)]
pub struct Pane {
    sending: Option<Pending<Sent>>,
    /// What was last sent, for sending it again once the user agrees to production.
    input: SendInput,
    stays_open: bool,
    /// Set while `sending` is.
    connection: Option<Connection>,
    confirming: bool,
    error: Option<Error>,
    shown: Option<Shown>,
    tab: parts::Tab,
    history: history::History,
    comparison: Option<Comparison>,
    /// Where it was last drawn.
    place: Option<egui::Rect>,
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
    /// For a variable that had no value.
    typed: String,
}

impl From<Sent> for Shown {
    fn from(sent: Sent) -> Self {
        let live = sent.live.as_ref();
        let exchange = live.and_then(|live| live.exchange.clone()).or_else(|| sent.result.exchange.clone());
        let response = sent.result.response().cloned().unwrap_or_default();
        let content_type = response.header("content-type").unwrap_or_default().to_owned();
        let recorded = response.body.unwrap_or_default();
        let whole = live.and_then(|live| live.subject.as_ref()).map(|subject| subject.body.bytes().clone());
        let size = whole.as_ref().map_or(recorded.size, |whole| whole.len() as u64);
        let bytes = whole.unwrap_or_else(|| recorded.text.into());
        let messages = MessageLog::of(&sent.result.kind, &bytes);
        let body = (!bytes.is_empty()).then(|| BodyView::new(bytes, &content_type));
        Self {
            result: Arc::new(sent.result.clone()),
            sent,
            exchange,
            body,
            messages,
            size,
            jar: Default::default(),
            picked: None,
            typed: String::new(),
        }
    }
}

impl Pane {
    /// For a scratch request that has sent these history entries before.
    pub fn after(sent: Vec<String>) -> Self {
        let mut pane = Self::default();
        pane.history.sent = sent;
        pane
    }

    pub fn sent_ids(&self) -> &[String] {
        &self.history.sent
    }

    pub fn has_sent(&self, id: &str) -> bool {
        self.history.sent.iter().any(|own| own == id)
    }

    pub fn put_away(&mut self) {
        *self = Self::after(std::mem::take(&mut self.history.sent));
    }

    pub fn contains(&self, point: egui::Pos2) -> bool {
        self.place.is_some_and(|place| place.contains(point))
    }

    pub fn restore(&mut self, id: String, result: TestResult) {
        self.note_sent(&id);
        (self.shown, self.error, self.tab) =
            (Some(history::recorded(id, result).into()), None, parts::Tab::Body);
    }

    fn note_sent(&mut self, id: &str) {
        if !self.has_sent(id) {
            self.history.sent.push(id.to_owned());
        }
        if self.history.sent.len() > MOST_SENT_IDS {
            self.history.sent.remove(0);
        }
        self.history.outdate();
    }

    pub fn is_sending(&self) -> bool {
        self.sending.is_some()
    }

    pub fn live(&self) -> Option<&testpion_ops::facade::runner::Live> {
        self.shown.as_ref()?.sent.live.as_ref()
    }

    pub fn is_connected(&self) -> bool {
        self.connection.as_ref().is_some_and(|connection| connection.tap.is_open())
    }

    /// What has come on an open connection is checked and kept.
    pub fn cancel(&mut self) {
        match self.connection.take_if(|connection| !connection.tap.is_open()) {
            None if let Some(open) = &self.connection => open.tap.hang_up(),
            _ => self.sending = None,
        }
    }

    pub fn send(&mut self, input: SendInput, stays_open: bool, shell: &mut Shell) {
        if !self.is_sending() {
            (self.input, self.stays_open) = (input, stays_open);
            self.start(false, shell);
        }
    }

    fn start(&mut self, allow_production: bool, shell: &mut Shell) {
        let tap = self.connection.insert(Connection::new(self.stays_open, &shell.egui)).tap.clone();
        let input = WatchInput { request: self.input.clone(), tap: Some(tap) };
        self.sending = Some(shell.send::<WatchRequest>(input, allow_production));
    }

    fn receive(&mut self, answered: Result<Sent>, shell: &mut Shell) {
        let connection = self.connection.take();
        match answered {
            Err(error) if error.kind == ErrorKind::NeedsConfirmation => self.confirming = true,
            Err(error) => (self.shown, self.error) = (None, Some(error)),
            Ok(answered) => {
                if let Some(id) = &answered.history {
                    self.note_sent(id);
                }
                let mut shown = Shown::from(answered);
                if let Some(before) = self.shown.as_ref().and_then(|before| before.body.as_ref()) {
                    shown.body = shown.body.map(|body| body.like(before));
                }
                shown.messages = shown.messages.or_else(|| connection?.into_log());
                if shown.messages.is_some()
                    && self.shown.as_ref().is_none_or(|before| before.messages.is_none())
                {
                    self.tab = parts::Tab::Messages;
                }
                (self.shown, self.error) = (Some(shown), None);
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
                self.start(true, shell);
            }
        }
    }
}

/// The method and address of a history entry whose request was since deleted.
pub fn request_of(result: &TestResult) -> Item {
    let sent = result.exchange.as_ref().map(|exchange| HttpRequest {
        method: exchange.request.method.clone(),
        url: exchange.request.url.clone(),
        ..HttpRequest::default()
    });
    Item::request(&result.name, sent.unwrap_or_default())
}

fn subject(target: &Target, history_id: Option<String>, result: &Arc<TestResult>) -> Subject {
    let (collection, request) = (target.collection.clone(), target.item.clone().unwrap_or_default());
    Subject::Response { collection, request, history_id, result: Arc::clone(result) }
}

fn entries(ui: &mut Ui, subject: &Subject, shell: &mut Shell) {
    if let Subject::Response { collection, history_id: Some(id), result, .. } = subject {
        if !collection.is_empty()
            && result.response().is_some()
            && kit::menu_item(ui, icon::BOOKMARK_SIMPLE, "Save as example")
        {
            shell.queue(Command::SaveSentAsExample(id.clone()));
        }
        // A scratch tab's own menu has this, and knows of the tabs that it takes variables from.
        if !collection.is_empty() && kit::menu_item(ui, icon::LIST_CHECKS, "Save as test") {
            shell.queue(Command::SaveSentAsTest(id.clone()));
        }
    }
    shell.draw(ui, Place::Menu(subject));
}

pub fn show(ui: &mut Ui, document: &mut Document, is_beside: bool, shell: &mut Shell) {
    let Document { response: pane, target, draft, known, .. } = document;
    if let Some(answered) = Pending::finish(&mut pane.sending) {
        pane.receive(answered, shell);
    }
    if pane.confirming {
        pane.confirm_production(ui, &draft.name, shell);
    }
    pane.place = Some(ui.max_rect());
    pane.history.update(target, shell);
    if pane.shown.is_none() && pane.error.is_none() {
        pane.shown = pane.history.newest().map(Shown::from);
    }
    pane.comparison.take_if(|comparison| comparison.show(ui));
    if let Some(connection) = pane.connection.as_mut().filter(|connection| connection.tap.is_open()) {
        kit::bar(ui, |ui| {
            text::strong(ui, "Response");
            kit::badge(ui, "Connected", Tone::Success);
        });
        return crate::fill(ui, "connection", |ui| connection.show(ui, draft.kind() == "websocket", known));
    }
    let subject = pane.shown.as_ref().map(|shown| subject(target, shown.sent.history.clone(), &shown.result));
    summary(ui, pane, subject.as_ref(), is_beside, shell);
    let tabs = parts::tabs(pane.shown.as_ref(), pane.history.len());
    kit::tab_bar(ui, &mut pane.tab, &tabs);
    if let Some(subject) = &subject {
        shell.draw(ui, Place::Details(subject));
    }
    crate::fill(ui, pane.tab, |ui| match (pane.tab, &mut pane.shown, &pane.error) {
        (parts::Tab::History, shown, _) => {
            let current = shown.as_ref().and_then(|shown| shown.sent.history.clone());
            match (pane.history.show(ui, target, current.as_deref(), shell), &*shown) {
                (Some(Chosen::Show(sent)), _) => {
                    (*shown, pane.tab) = (Some(Shown::from(*sent)), parts::Tab::Body)
                }
                (Some(Chosen::Compare(other)), Some(shown)) => {
                    pane.comparison = Some(Comparison::new(&shown.result, &other))
                }
                _ => {}
            }
        }
        (tab, Some(shown), _) => parts::show(ui, tab, shown, draft, known, shell),
        (_, None, Some(error)) => kit::padded(ui, |ui| shell.error_banner(ui, error)),
        (_, None, None) => {
            let keys =
                ui.format_shortcut(&egui::KeyboardShortcut::new(egui::Modifiers::COMMAND, egui::Key::Enter));
            let advice = format!("Send the request ({keys}) to see its response here.");
            kit::empty_state(ui, icon::PAPER_PLANE_TILT, "No response yet", &advice, |_| ());
        }
    });
}

fn summary(ui: &mut Ui, pane: &mut Pane, subject: Option<&Subject>, is_beside: bool, shell: &mut Shell) {
    kit::bar(ui, |ui| {
        text::strong(ui, "Response");
        if pane.is_sending() {
            kit::spinner(ui);
        }
        let (Some(shown), Some(subject)) = (&pane.shown, subject) else {
            return kit::right(ui, |ui| layout_button(ui, is_beside, shell));
        };
        let result = &shown.result;
        match result.response() {
            Some(response) => {
                status_badge(ui, response);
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
                if let Some(before) = shown.sent.history.as_deref().and_then(|id| pane.history.before(id))
                    && kit::menu_item(ui, icon::GIT_DIFF, "Compare with the one before")
                {
                    pane.comparison = Some(Comparison::new(before, result));
                }
                if let Some(whole) = shown.sent.live.as_ref().and_then(|live| live.subject.clone())
                    && kit::menu_item(ui, icon::DOWNLOAD_SIMPLE, "Save the body to a file…")
                {
                    parts::save_body(whole, result, shell);
                }
            });
            layout_button(ui, is_beside, shell);
            if ui.available_width() > ROOM_FOR_AI {
                shell.draw(ui, Place::Toolbar(subject));
            }
        });
    });
}

fn layout_button(ui: &mut Ui, is_beside: bool, shell: &mut Shell) {
    let (icon, label) = if is_beside {
        (icon::SQUARE_SPLIT_VERTICAL, "Put the response below")
    } else {
        (icon::SQUARE_SPLIT_HORIZONTAL, "Put the response beside")
    };
    if kit::icon_button(ui, icon, label).clicked() {
        shell.layout.response_beside = Some(!is_beside);
    }
}

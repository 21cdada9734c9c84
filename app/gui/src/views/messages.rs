//! The messages of a conversation or a stream, in order, with the chosen one in full.

use egui::{Panel, Ui};
use serde::Deserialize;
use testpion_format::{Value, template, words};
use testpion_kit::{self as kit, Code, Language, Later, List, Row, Tone, colors, icon, text};
use testpion_ops::collections::LiveMessage;

use crate::views::as_text;

const PREVIEW_BYTES: usize = 300;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    direction: Direction,
    at_ms: Option<f64>,
    data: Value,
    #[serde(skip)]
    preview: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Direction {
    Sent,
    Received,
}

#[derive(Default)]
struct Conversation {
    messages: Vec<Message>,
    /// Why the server ended it.
    closed: Option<String>,
}

impl Conversation {
    fn read(body: &[u8]) -> Option<Self> {
        let received = |items: Vec<Value>| {
            items
                .into_iter()
                .map(|data| Message {
                    direction: Direction::Received,
                    at_ms: None,
                    data,
                    preview: String::new(),
                })
                .collect()
        };
        let mut body: Value = serde_json::from_slice(body).ok()?;
        let closed = body.get("closed").map(|closed| {
            format!("The server closed the connection: {} {}", closed["code"], as_text(&closed["reason"]))
        });
        let mut messages: Vec<Message> = match body.get_mut("events").map(Value::take).unwrap_or(body) {
            Value::Array(items) => received(items),
            mut other => serde_json::from_value(other.get_mut("messages")?.take()).ok()?,
        };
        for message in &mut messages {
            message.preview = preview(&message.data);
        }
        Some(Self { messages, closed })
    }
}

fn preview(data: &Value) -> String {
    words::prefix(&template::display(data), PREVIEW_BYTES).replace('\n', "  ")
}

/// A list of messages, from a recorded body or as they come.
pub struct MessageLog {
    /// Until it is first shown.
    body: Option<bytes::Bytes>,
    reading: Option<Later<Option<Conversation>>>,
    conversation: Option<Conversation>,
    chosen: Option<(usize, Code)>,
}

impl MessageLog {
    /// Nothing when a result of this kind, with this body, is one answer and not a series of messages.
    pub fn of(kind: &str, body: &bytes::Bytes) -> Option<Self> {
        let is_series = match kind {
            "websocket" | "socketio" | "mqtt" => !body.is_empty(),
            "grpc" => body.starts_with(b"["),
            "graphql" => body.starts_with(b"{\"events\":"),
            _ => false,
        };
        is_series.then(|| Self { body: Some(body.clone()), reading: None, conversation: None, chosen: None })
    }

    /// An empty one, for messages that are still to come.
    pub fn live() -> Self {
        Self { body: None, reading: None, conversation: Some(Conversation::default()), chosen: None }
    }

    pub fn push(&mut self, LiveMessage { is_sent, at_ms, data }: LiveMessage) {
        let direction = if is_sent { Direction::Sent } else { Direction::Received };
        let message = Message { direction, at_ms: Some(at_ms), preview: preview(&data), data };
        self.conversation.get_or_insert_default().messages.push(message);
    }

    pub fn show(&mut self, ui: &mut Ui) {
        if let Some(body) = self.body.take() {
            self.reading = Some(Later::start(ui, move || Conversation::read(&body)));
        }
        if let Some(read) = Later::finish(&mut self.reading) {
            self.conversation = read;
        }

        let Some(Conversation { messages, closed }) = &self.conversation else {
            return kit::note(
                ui,
                if self.reading.is_some() {
                    "Reading…"
                } else {
                    "Only the start of this conversation was kept. See Body."
                },
            );
        };
        if let Some(closed) = closed {
            kit::note(ui, closed);
        }
        if messages.is_empty() {
            return kit::note(ui, "There are no messages.");
        }
        if let Some((_, code)) = &mut self.chosen {
            let panel = Panel::right("message").default_size(ui.available_width() * 0.5).resizable(true);
            panel.frame(kit::panel_frame(colors(ui).canvas)).show(ui, |ui| code.view(ui, "Message"));
        }
        List::new("messages", messages.len()).follow_end(self.chosen.is_none()).show(ui, |ui, index| {
            let message = &messages[index];
            let (arrow, word, tone) = match message.direction {
                Direction::Sent => (icon::ARROW_UP, "OUT", Tone::Accent),
                Direction::Received => (icon::ARROW_DOWN, "IN", Tone::Success),
            };
            let time = message.at_ms.map(text::millis).unwrap_or_default();
            let is_chosen = self.chosen.as_ref().is_some_and(|(chosen, _)| *chosen == index);
            if Row::new(&message.preview)
                .icon(arrow, tone)
                .tag(word, tone)
                .trailing(&time)
                .selected(is_chosen)
                .show(ui)
                .clicked()
            {
                let language = if message.data.is_string() { Language::Plain } else { Language::Json };
                self.chosen = (!is_chosen).then(|| (index, Code::new(as_text(&message.data), language)));
            }
        });
    }
}

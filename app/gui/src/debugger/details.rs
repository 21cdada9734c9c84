//! The picked exchange, or the difference between two.

use std::collections::BTreeSet;
use std::sync::Arc;

use egui::Ui;
use testpion_format::result::{Exchange, Headers, RecordedBody};
use testpion_format::{Result, Value};
use testpion_kit::{self as kit, Button, Diff, Split, Tone, icon, size, text};
use testpion_ops::Context;
use testpion_ops::ai::{Task, TaskInput};
use testpion_ops::debugger::{ExchangeId, ReadExchange, Session, Shown};
use testpion_ops::facade::runner::Live;

use super::{Command, grid};
use crate::views::{MessageView, ai_button, scrolled, timing_view};
use crate::{Pending, Shell};

enum Content {
    One(Box<Shown>),
    Difference(Diff),
}

#[derive(Default)]
pub struct Details {
    ids: Vec<usize>,
    loading: Option<Pending<Content>>,
    content: Option<Content>,
    request: MessageView,
    response: MessageView,
    on_timing: bool,
    share: Option<f32>,
}

impl Details {
    pub fn show(&mut self, ui: &mut Ui, session: &Session, picked: &BTreeSet<usize>, shell: &mut Shell) {
        if picked.len() > 2 {
            let advice = "Make a flow of them, or pick just two to compare.";
            return kit::empty_state(
                ui,
                icon::FLOW_ARROW,
                &format!("{} exchanges", picked.len()),
                advice,
                |_| (),
            );
        }
        if !picked.iter().eq(&self.ids) {
            self.ids = picked.iter().copied().collect();
            let (capture, ids) = (session.name.clone(), self.ids.clone());
            self.loading = Some(shell.load(move |context| read(context, &capture, &ids)));
        }
        if let Some(loaded) = Pending::finish(&mut self.loading) {
            self.content = shell.ok(loaded);
            (self.request, self.response) = Default::default();
        }
        match &self.content {
            None => {}
            Some(Content::Difference(diff)) => {
                kit::bar(ui, |ui| text::strong(ui, "From the earlier exchange to the later"));
                let lines = (ui.available_height() / size::CODE_LINE) as usize;
                kit::padded(ui, |ui| {
                    diff.show(ui, ("exchange diff", &self.ids), lines.saturating_sub(2).max(3))
                });
            }
            Some(Content::One(shown)) => {
                kit::bar(ui, |ui| toolbar(ui, shown, &mut self.on_timing, shell));
                if let (true, Some(timing)) = (self.on_timing, &shown.exchange.timing) {
                    return scrolled(ui, |ui| timing_view(ui, timing));
                }
                let Split { mut first, mut second } = Split::side_by_side(ui, self.share.get_or_insert(0.5));
                self.request.request(&mut first, &shown.exchange);
                if let Some(error) = &shown.error {
                    kit::padded(&mut second, |ui| kit::banner(ui, Tone::Danger, error, |_| ()));
                }
                let total = shown.exchange.timing.map(|timing| timing.wait_ms + timing.download_ms);
                self.response.response(&mut second, &shown.exchange, total);
            }
        }
    }
}

fn toolbar(ui: &mut Ui, shown: &Shown, on_timing: &mut bool, shell: &mut Shell) {
    kit::segmented(ui, on_timing, &[(false, "Messages"), (true, "Timing")]);
    for rule in &shown.rules {
        kit::badge(ui, rule, Tone::Accent);
    }
    kit::right(ui, |ui| {
        kit::more_menu(ui, "Exchange actions", |ui| grid::menu(ui, shown.id, shell));
        if Button::new("Resend").icon(icon::ARROW_CLOCKWISE).clicked(ui) {
            shell.queue(Command::Resend { id: shown.id, allow_production: false });
        }
        ai_button(ui, shell, "Explain", || TaskInput {
            live: Some(Arc::new(Live { exchange: Some(Box::new(shown.exchange.clone())), subject: None })),
            context: shown.error.as_ref().map(|error| serde_json::json!({ "error": error })),
            ..TaskInput::new(Task::ExplainExchange)
        });
    });
}

fn read(context: &Context, capture: &str, ids: &[usize]) -> Result<Content> {
    let read = |id: usize| context.call::<ReadExchange>(ExchangeId { capture: Some(capture.to_owned()), id });
    Ok(match *ids {
        [one, other] => {
            Content::Difference(Diff::new(&as_text(&read(one)?.exchange), &as_text(&read(other)?.exchange)))
        }
        _ => Content::One(Box::new(read(ids[0])?)),
    })
}

/// JSON gets a line for each value, so that a diff shows which one changed.
fn as_text(Exchange { request, response, .. }: &Exchange) -> String {
    let message = |start: String, headers: &Headers, body: &Option<RecordedBody>| {
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\n")).collect();
        let body = body.as_ref().map_or("", |body| &body.text);
        let body = body.parse::<Value>().map_or_else(|_| body.to_owned(), |json| format!("{json:#}"));
        format!("{start}\n{headers}\n{body}\n")
    };
    let received = response
        .iter()
        .map(|response| message(response.status.to_string(), &response.headers, &response.body));
    message(format!("{} {}", request.method, request.url), &request.headers, &request.body)
        + received.collect::<String>().as_str()
}

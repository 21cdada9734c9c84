//! Everything that was sent from the request editor, in one list that can be searched.

use egui::Ui;
use jiff::Timestamp;
use testpion_format::Result;
use testpion_kit::{self as kit, Answer, Button, List, Row, Tone, icon, space, text};
use testpion_ops::Context;
use testpion_ops::collections::{ClearHistory, HistoryEntry, HistoryInput, RequestHistory};

use super::Command;
use crate::{Pending, Shell};

/// After a send, only this many of the newest entries are read again.
const NEWEST: usize = 20;

/// What a row shows of an entry. The bodies stay on disk.
struct Line {
    id: String,
    at: Timestamp,
    method: String,
    url: String,
    status: String,
    tone: Tone,
    /// In lower case.
    searched: String,
}

impl From<HistoryEntry> for Line {
    fn from(HistoryEntry { id, at, result, .. }: HistoryEntry) -> Self {
        let (status, tone) = crate::views::status_label(result.response());
        let (method, url) = match result.exchange {
            Some(exchange) => (exchange.request.method, exchange.request.url),
            None => (result.kind.to_uppercase(), result.name.clone()),
        };
        let searched = format!("{method} {url} {} {status}", result.name).to_lowercase();
        Self { id, at, method, url, status, tone, searched }
    }
}

#[derive(Default)]
pub struct AllHistory {
    /// The newest first.
    lines: Vec<Line>,
    filter: String,
    is_current: bool,
    loading: Option<Pending<Vec<Line>>>,
    asks_to_clear: bool,
}

fn read(context: &Context, limit: usize) -> Result<Vec<Line>> {
    let entries = context
        .call::<RequestHistory>(HistoryInput { limit: Some(limit), ..HistoryInput::default() })?
        .entries;
    Ok(entries.into_iter().map(Line::from).collect())
}

impl AllHistory {
    pub fn outdate(&mut self) {
        self.is_current = false;
    }

    fn update(&mut self, shell: &mut Shell) {
        if let Some(mut newest) = shell.receive(&mut self.loading) {
            let joint = newest.last().and_then(|last| self.lines.iter().position(|line| line.id == last.id));
            match joint {
                Some(joint) => newest.extend(self.lines.drain(joint + 1..)),
                None if newest.len() == NEWEST && !self.lines.is_empty() => {
                    self.loading = Some(shell.load(|context| read(context, usize::MAX)))
                }
                None => {}
            }
            self.lines = newest;
        }
        if self.loading.is_none() && !std::mem::replace(&mut self.is_current, true) {
            let limit = if self.lines.is_empty() { usize::MAX } else { NEWEST };
            self.loading = Some(shell.load(move |context| read(context, limit)));
        }
    }

    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) {
        self.update(shell);
        kit::padded(ui, |ui| {
            ui.horizontal(|ui| {
                kit::right(ui, |ui| {
                    self.asks_to_clear |= Button::icon_only(icon::TRASH, "Clear the history")
                        .enabled(!self.lines.is_empty())
                        .clicked(ui);
                    kit::filter_field(ui, "Search the history", &mut self.filter);
                });
            });
        });
        ui.add_space(-space::S);
        self.ask_to_clear(ui, shell);
        let filter = self.filter.to_lowercase();
        let shown: Vec<_> = self
            .lines
            .iter()
            .filter(|line| filter.split_whitespace().all(|word| line.searched.contains(word)))
            .collect();
        if shown.is_empty() && self.loading.is_none() {
            let advice = if self.lines.is_empty() {
                "What you send is listed here, with secrets masked."
            } else {
                "Nothing matches."
            };
            kit::note(ui, advice);
        }
        List::new("all history", shown.len()).show(ui, |ui, index| {
            let Line { id, at, method, url, status, tone, .. } = shown[index];
            let address = url.split_once("://").map_or(url.as_str(), |(_, rest)| rest);
            let path = address.find('/').map_or(address, |slash| &address[slash..]);
            let row = Row::new(path).tag(method, kit::method_tone(method)).badge(status, *tone).show(ui);
            if row.on_hover_ui(|ui| drop(text::body(ui, format!("{url}\n{}", text::ago(*at))))).clicked() {
                shell.queue(Command::Restore(id.clone()));
            }
        });
    }

    fn ask_to_clear(&mut self, ui: &Ui, shell: &mut Shell) {
        if !self.asks_to_clear {
            return;
        }
        let message = "The responses of all requests are deleted for good. Saved requests stay.";
        let Some(answer) = kit::confirm(ui, "Clear the history?", message, Button::danger("Clear")) else {
            return;
        };
        self.asks_to_clear = false;
        if answer == Answer::Yes {
            self.loading =
                Some(shell.load(|context| {
                    context.call::<ClearHistory>(HistoryInput::default()).map(|_| Vec::new())
                }));
        }
    }
}

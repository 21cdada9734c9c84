//! What a request got before.

use std::sync::Arc;

use egui::Ui;
use testpion_format::result::TestResult;
use testpion_kit::{self as kit, Button, List, Row, icon, space, text};
use testpion_ops::Context;
use testpion_ops::collections::{ClearHistory, HistoryInput, RequestHistory, Sent, history_entry};

use crate::collections::Target;
use crate::{Pending, Shell};

/// By id, the newest first.
type Entries = Vec<(String, Arc<TestResult>)>;

#[derive(Default)]
pub struct History {
    entries: Entries,
    is_current: bool,
    loading: Option<Pending<Entries>>,
    /// The ids of what this tab sent, the oldest first. A scratch request has no other history.
    pub sent: Vec<String>,
}

/// What the user asked of an entry.
pub enum Chosen {
    Show(Box<Sent>),
    Compare(Arc<TestResult>),
}

pub fn recorded(id: String, result: TestResult) -> Sent {
    Sent { result, history: Some(id), live: None }
}

fn input(target: &Target) -> HistoryInput {
    HistoryInput { collection: Some(target.collection.clone()), item: target.item.clone(), limit: None }
}

fn read(context: &Context, input: HistoryInput) -> testpion_format::Result<Entries> {
    let entries = context.call::<RequestHistory>(input)?.entries;
    Ok(entries.into_iter().map(|entry| (entry.id, Arc::new(entry.result))).collect())
}

impl History {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn outdate(&mut self) {
        self.is_current = false;
    }

    pub fn newest(&self) -> Option<Sent> {
        self.entries.first().map(|(id, result)| recorded(id.clone(), TestResult::clone(result)))
    }

    /// The entry before the one with this id.
    pub fn before(&self, id: &str) -> Option<&Arc<TestResult>> {
        self.entries.iter().skip_while(|(own, _)| own != id).nth(1).map(|(_, result)| result)
    }

    pub fn update(&mut self, target: &Target, shell: &mut Shell) {
        if let Some(entries) = shell.receive(&mut self.loading) {
            self.entries = entries;
        }
        if !std::mem::replace(&mut self.is_current, true) {
            let (input, sent, is_scratch) = (input(target), self.sent.clone(), target.is_scratch());
            self.loading = Some(shell.load(move |context| {
                if !is_scratch {
                    return read(context, input);
                }
                let workspace = context.workspace()?;
                Ok(sent
                    .iter()
                    .rev()
                    .filter_map(|id| history_entry(workspace, id).ok())
                    .map(|entry| (entry.id, Arc::new(entry.result)))
                    .collect())
            }));
        }
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        target: &Target,
        current: Option<&str>,
        shell: &mut Shell,
    ) -> Option<Chosen> {
        kit::padded(ui, |ui| {
            ui.horizontal(|ui| {
                text::muted(ui, "The latest responses stay on this computer, with secrets masked.");
                let clear = Button::ghost("Clear").icon(icon::TRASH).enabled(!self.entries.is_empty());
                if !target.is_scratch() && kit::right(ui, |ui| clear.clicked(ui)) {
                    let input = input(target);
                    self.loading =
                        Some(shell.load(|context| context.call::<ClearHistory>(input).map(|_| Vec::new())));
                }
            });
        });
        ui.add_space(-space::S);
        let mut chosen = None;
        List::new("history", self.entries.len()).show(ui, |ui, index| {
            let (id, result) = &self.entries[index];
            let (status, tone) = crate::views::status_label(result.response());
            let url = result.exchange.as_ref().map(|exchange| exchange.request.url.clone());
            let (when, time) = (text::ago(result.started_at), text::millis(result.duration_ms));
            let detail = result.problem().or(url).unwrap_or_default();
            let row =
                Row::new(&when).status(result.status).tag(&status, tone).detail(&detail).trailing(&time);
            let response = row.selected(current == Some(id)).show(ui);
            kit::context_menu(&response, |ui| {
                if current.is_some_and(|current| current != id)
                    && kit::menu_item(ui, icon::GIT_DIFF, "Compare with the shown response")
                {
                    chosen = Some(Chosen::Compare(Arc::clone(result)));
                }
                super::entries(ui, &super::subject(target, Some(id.clone()), result), shell)
            });
            if response.clicked() {
                chosen = Some(Chosen::Show(Box::new(recorded(id.clone(), TestResult::clone(result)))));
            }
        });
        chosen
    }
}

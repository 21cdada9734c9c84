//! The list of a capture's exchanges, its filter, and which rows are picked.

use std::collections::BTreeSet;

use egui::{Key, Modifiers, Ui};
use testpion_kit::{self as kit, List, Tone, colors, icon, text};
use testpion_ops::debugger::{Row, RowFilter, Session};

use super::Command;
use crate::Shell;
use crate::views::table::{self, Columns};

/// Filtering more rows than this would make a frame late, so the rest waits for the next.
const ROWS_A_FRAME: usize = 15_000;
const TITLES: [&str; 6] = ["Status", "Method", "Time", "Size", "Host", "Path"];

#[derive(Default)]
pub struct Grid {
    pub filter: String,
    /// The ids of the rows that match, among the first `scanned`. In order.
    matching: Vec<usize>,
    scanned: usize,
    picked: BTreeSet<usize>,
    /// Where a range of rows starts.
    anchor: Option<usize>,
    reveal: Option<usize>,
}

impl Grid {
    pub fn count(&self) -> usize {
        self.matching.len()
    }

    pub fn listed(&self) -> Vec<usize> {
        self.matching.clone()
    }

    pub fn picked(&self) -> &BTreeSet<usize> {
        &self.picked
    }

    pub fn pick_only(&mut self, id: usize) {
        (self.picked, self.anchor, self.reveal) = (BTreeSet::from([id]), Some(id), Some(id));
    }

    pub fn filter_again(&mut self) {
        (self.matching, self.scanned) = (Vec::new(), 0);
        self.picked.clear();
    }

    pub fn catch_up(&mut self, session: &Session, ui: &Ui) {
        let filter = RowFilter::new(&self.filter);
        let is_behind = session.capture.rows(|rows| {
            let end = rows.len().min(self.scanned + ROWS_A_FRAME);
            self.matching
                .extend(rows[self.scanned..end].iter().filter(|row| filter.matches(row)).map(|row| row.id));
            self.scanned = end;
            end < rows.len()
        });
        if is_behind {
            ui.ctx().request_repaint();
        }
    }

    pub fn show(&mut self, ui: &mut Ui, session: &Session, follows: bool, shell: &mut Shell) {
        // The path tells exchanges apart, so the host gives way to it.
        let host = (ui.available_width() - 520.0).clamp(60.0, 170.0);
        let columns = Columns(vec![64.0, 72.0, 72.0, 72.0, host, 200.0]);
        ui.spacing_mut().item_spacing.y = 0.0;
        for (cell, title) in columns.header(ui).into_iter().zip(TITLES) {
            table::title(ui, cell, title);
        }
        let reveal = self.reveal.take().and_then(|id| self.matching.binary_search(&id).ok());
        List::new(("exchanges", &session.name), self.count()).follow_end(follows).reveal(reveal).show(
            ui,
            |ui, index| {
                let row = session.capture.rows(|rows| rows[self.matching[index] - 1].clone());
                self.row(ui, &columns, &row, index, shell);
            },
        );
    }

    fn row(&mut self, ui: &mut Ui, columns: &Columns, row: &Row, index: usize, shell: &mut Shell) {
        let (rect, colors) = (ui.max_rect(), colors(ui));
        let address = row.url.split_once("://").map_or(&*row.url, |(_, rest)| rest);
        let (host, path) = address.split_at(address.find('/').unwrap_or(address.len()));
        // Not of the pane, which changes when the first row is picked.
        let response = ui.interact(rect, egui::Id::new(("exchange", row.id)), egui::Sense::click());
        let is_picked = self.picked.contains(&row.id);
        response.widget_info(|| {
            egui::WidgetInfo::selected(
                egui::WidgetType::SelectableLabel,
                true,
                is_picked,
                format!("{} {path}", row.method),
            )
        });
        if is_picked || response.hovered() {
            ui.painter().rect_filled(rect, 3.0, if is_picked { colors.selected } else { colors.hover });
        }
        let tone = row.status.map_or(Tone::Danger, kit::http_status_tone);
        let status = row.status.map_or_else(|| "Failed".to_owned(), |status| status.to_string());
        let mark = match row {
            Row { is_highlighted: true, .. } => Some((icon::STAR, Tone::Warning)),
            Row { is_changed: true, .. } => Some((icon::FUNNEL, Tone::Accent)),
            _ if &*row.method == "CONNECT" => Some((icon::LOCK_SIMPLE, Tone::Neutral)),
            _ => None,
        };
        let cells = [
            (None, status.as_str(), colors.tone(tone)),
            (None, &row.method, colors.tone(kit::method_tone(&row.method))),
            (None, &text::millis(row.ms.into()), colors.muted),
            (None, &text::bytes(row.bytes), colors.muted),
            (None, host, colors.muted),
            (mark, if &*row.method == "CONNECT" { "Encrypted" } else { path }, colors.text),
        ];
        for (rect, (mark, label, color)) in columns.cells(rect).zip(cells) {
            table::cell(ui, rect, mark, label, color);
        }

        if response.clicked() {
            response.request_focus();
            self.pick(row.id, ui.input(|input| input.modifiers));
        } else if (response.secondary_clicked() || response.gained_focus()) && !is_picked {
            self.pick_only(row.id);
        }
        if response.has_focus() {
            // Up and Down move the focus by themselves, but only among the rows that are drawn.
            let (up, down) =
                ui.input(|input| (input.key_pressed(Key::ArrowUp), input.key_pressed(Key::ArrowDown)));
            if up || down {
                self.reveal =
                    self.matching.get(if up { index.saturating_sub(2) } else { index + 2 }).copied();
            }
        }
        kit::context_menu(&response, |ui| {
            if self.picked.len() == 1 {
                menu(ui, row.id, shell);
            } else if kit::menu_item(ui, icon::FLOW_ARROW, "Make a flow") {
                shell.queue(Command::MakeFlow(self.picked.iter().copied().collect()));
            }
        });
    }

    fn pick(&mut self, id: usize, modifiers: Modifiers) {
        match self.anchor {
            Some(anchor) if modifiers.shift => {
                let range = anchor.min(id)..=anchor.max(id);
                self.picked = self.matching.iter().copied().filter(|id| range.contains(id)).collect();
            }
            _ if modifiers.command => {
                if !self.picked.remove(&id) {
                    self.picked.insert(id);
                }
                self.anchor = Some(id);
            }
            _ => self.pick_only(id),
        }
    }
}

pub fn menu(ui: &mut Ui, id: usize, shell: &mut Shell) {
    shell.offer(ui, icon::ARROW_CLOCKWISE, "Resend", Command::Resend { id, allow_production: false });
    shell.offer(ui, icon::PENCIL_SIMPLE, "Edit as a request", Command::EditAsRequest(id));
    shell.offer(ui, icon::LIST_CHECKS, "Save as a test…", Command::MakeFlow(vec![id]));
    shell.offer(ui, icon::BOOKMARK_SIMPLE, "Save as an example", Command::SaveAsExample(id));
}

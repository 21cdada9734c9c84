//! A run with data: a line for each row, with its status, time, failing step and values.

use egui::{Ui, pos2};
use testpion_kit::{self as kit, Button, Field, List, Tone, colors, icon, text};
use testpion_report::display::{counted, duration, number};
use testpion_report::grid::{Row, SortKey};

use super::RunPanel;
use super::record::{GridOrder, GridPage, Span};
use crate::views::table::{self, Columns};

impl RunPanel {
    pub(super) fn data_filter(&mut self, ui: &mut Ui) {
        let field = Field::new("Filter rows", &mut self.grid_order.words).hint("Filter");
        field.icon(icon::MAGNIFYING_GLASS).width(200.0).show(ui);
    }

    pub(super) fn data_grid(&mut self, ui: &mut Ui, grid: &GridPage, live: bool) {
        kit::bar(ui, |ui| self.data_totals(ui, grid));
        let any_failed = grid.counts.failed + grid.counts.errors > 0;
        let own = [
            Some((SortKey::Row, "Row", 104.0)),
            Some((SortKey::Status, "Status", 92.0)),
            Some((SortKey::Time, "Time", 80.0)),
            any_failed.then_some((SortKey::Failure, "Failing step", 300.0)),
        ];
        let values = grid.columns.iter().enumerate().map(|(at, (name, length))| {
            (SortKey::Column(at), &**name, (*length as f32 * 7.5 + 34.0).min(280.0))
        });
        let titles: Vec<_> = own.into_iter().flatten().chain(values).collect();
        let columns = Columns(titles.iter().map(|title| title.2).collect());
        columns.scrolled(ui, "data", |ui| {
            for (cell, (key, label, _)) in columns.header(ui).into_iter().zip(&titles) {
                sortable_title(ui, cell, label, *key, &mut self.grid_order);
            }
            let GridOrder { words, key, descending } = &self.grid_order;
            let follow = live && *key == SortKey::Row && !descending;
            let list = List::new((words, key, descending), grid.rows.total).follow_end(follow);
            let visible = list.show(ui, |ui, index| {
                if let Some(row) = grid.rows.get(index) {
                    self.data_row(ui, row, &columns, titles.iter().map(|title| title.0));
                }
            });
            let follows = follow && visible.end == grid.rows.total;
            self.grid_span = Span::around(visible, follows);
        });
    }

    fn data_totals(&mut self, ui: &mut Ui, grid: &GridPage) {
        let (total, failed) = (grid.counts.total(), grid.counts.failed + grid.counts.errors);
        let mut totals = format!("{}, {} failed", counted(total, "row"), number(failed));
        if !self.grid_order.words.trim().is_empty() {
            totals = format!("{} shown of {totals}", number(grid.rows.total as u64));
        }
        text::muted(ui, totals);
        if grid.is_cut {
            kit::badge(ui, "later rows are only in Results", Tone::Warning);
        }
        let selected = grid.rows.iter().find(|row| self.is_selected(row.position));
        if let Some(row) = selected
            && kit::right(ui, |ui| Button::ghost("Show the row's steps").icon(icon::LIST_CHECKS).clicked(ui))
        {
            self.narrow_to(row.facet());
        }
    }

    fn data_row(&mut self, ui: &Ui, row: &Row, columns: &Columns, keys: impl Iterator<Item = SortKey>) {
        let (rect, colors) = (ui.max_rect(), colors(ui));
        let name = format!("Row {}: {}", row.id(), row.status);
        let response = table::target(ui, rect, "row", &name, self.is_selected(row.position));
        for (cell, key) in columns.cells(rect).zip(keys) {
            match (key, &row.failure) {
                (SortKey::Row, _) => table::cell(ui, cell, None, row.id(), colors.text),
                (SortKey::Status, _) => {
                    table::cell(
                        ui,
                        cell,
                        Some(kit::status_look(row.status)),
                        row.status.into(),
                        colors.muted,
                    );
                }
                (SortKey::Time, _) => {
                    table::cell(ui, cell, None, &duration(row.duration_ms.into()), colors.muted)
                }
                (SortKey::Failure, Some(failure)) => {
                    table::cell(
                        ui,
                        cell,
                        None,
                        &format!("{}: {}", failure.step, failure.problem),
                        colors.danger,
                    );
                }
                (SortKey::Failure, None) => {}
                (SortKey::Column(column), _) => table::cell(ui, cell, None, row.cell(column), colors.text),
            }
        }
        if response.clicked() || response.gained_focus() {
            self.select(row.position);
        }
        if response.double_clicked() {
            self.narrow_to(row.facet());
        }
    }
}

fn sortable_title(ui: &Ui, cell: egui::Rect, label: &str, key: SortKey, order: &mut GridOrder) {
    if table::target(ui, cell, ("sort", key), &format!("Sort by {label}"), false).clicked() {
        (order.descending, order.key) = (order.key == key && !order.descending, key);
    }
    let end = table::title(ui, cell, label);
    if order.key == key {
        let arrow = if order.descending { icon::CARET_DOWN } else { icon::CARET_UP };
        let place = pos2(end + 9.0, cell.center().y);
        ui.painter().text(
            place,
            egui::Align2::CENTER_CENTER,
            arrow,
            kit::font::icon(11.0),
            colors(ui).accent,
        );
    }
}

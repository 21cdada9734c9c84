//! A run in several environments: steps down, environments across, and what differs marked.

use egui::{Rect, Ui};
use testpion_format::result::Status;
use testpion_kit::{self as kit, List, Tone, colors, icon, text};
use testpion_report::display::{counted, duration, number, plain};
use testpion_report::matrix::{self, Cell, Differences, MatrixRow};

use super::RunPanel;
use super::record::Environments;
use crate::views::table::{self, Columns};

const ROW_HEIGHT: f32 = 48.0;
const STEP_WIDTH: f32 = 200.0;

impl RunPanel {
    pub(super) fn environments(&mut self, ui: &mut Ui, Environments { matrix, differences }: &Environments) {
        let differing = differences.iter().filter(|differences| differences.any()).count() as u64;
        kit::bar(ui, |ui| {
            let steps = counted(differences.len() as u64, "step");
            let verb = if differing == 1 { "differs" } else { "differ" };
            text::muted(ui, format!("{} of {steps} {verb}", number(differing)));
            if matrix.is_cut() {
                kit::badge(ui, &format!("the first {} steps", number(matrix::LIMIT as u64)), Tone::Warning);
            }
        });
        let shown: Vec<_> =
            (0..differences.len()).filter(|at| !self.only_differences || differences[*at].any()).collect();
        let share = (ui.available_width() - STEP_WIDTH - 2.0 * kit::space::S)
            / matrix.environments().len().max(1) as f32;
        let widths = matrix.environments().map(|_| share.clamp(150.0, 340.0));
        let columns = Columns([STEP_WIDTH].into_iter().chain(widths).collect());
        columns.scrolled(ui, "environments", |ui| {
            for (cell, title) in
                columns.header(ui).into_iter().zip(["Step"].into_iter().chain(matrix.environments()))
            {
                table::title(ui, cell, title);
            }
            List::new("steps", shown.len()).row_height(ROW_HEIGHT).show(ui, |ui, index| {
                if let Some(row) = matrix.row(shown[index]) {
                    self.step_row(ui, row, &differences[shown[index]], &columns, matrix.environments());
                }
            });
        });
    }

    fn step_row<'a>(
        &mut self,
        ui: &Ui,
        row: &MatrixRow,
        differences: &Differences,
        columns: &Columns,
        environments: impl Iterator<Item = &'a str>,
    ) {
        let (rect, colors) = (ui.max_rect(), colors(ui));
        if differences.any() {
            ui.painter().rect_filled(rect, 0.0, colors.tint(Tone::Warning).gamma_multiply(0.5));
        }
        ui.painter().hline(rect.x_range(), rect.bottom() - 0.5, (1.0, colors.border));
        let mut cells = columns.cells(rect);
        let [first, second] = lines(cells.next().unwrap_or(rect));
        table::cell(ui, first, None, &row.name, colors.text);
        if differences.any() {
            table::cell(
                ui,
                second,
                Some((icon::NOT_EQUALS, Tone::Warning)),
                &differences.describe(),
                colors.warning,
            )
        } else {
            table::cell(ui, second, None, &row.file, colors.faint)
        }
        for ((place, cell), environment) in cells.zip(&row.cells).zip(environments) {
            let [first, second] = lines(place);
            let Some(cell) = cell else {
                table::cell(ui, first, None, "did not run", colors.faint);
                continue;
            };
            let name = format!("{} in {environment}: {}", row.name, cell.status);
            if table::target(ui, place.shrink(2.0), environment, &name, self.is_selected(cell.position))
                .clicked()
            {
                self.select(cell.position);
            }
            table::cell(ui, first, Some(kit::status_look(cell.status)), &outcome(cell), colors.text);
            let (remark, tone) = remark(cell, differences);
            table::cell(ui, second, None, &remark, colors.tone(tone));
        }
    }
}

fn lines(cell: Rect) -> [Rect; 2] {
    cell.shrink2(egui::vec2(0.0, 5.0)).split_top_bottom_at_fraction(0.5).into()
}

fn outcome(cell: &Cell) -> String {
    let parts = [
        Some(cell.http_status.map_or_else(|| cell.status.to_string(), |status| status.to_string())),
        cell.branch.map(|branch| format!("{branch} branch")),
        (cell.status != Status::Skipped).then(|| duration(cell.duration_ms)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// Why the step did not pass, or else its values: only those that differ, if some do.
fn remark(cell: &Cell, differences: &Differences) -> (String, Tone) {
    if cell.status != Status::Passed
        && let Some(problem) = cell.problem.clone()
    {
        return (problem, kit::status_look(cell.status).1);
    }
    let all_alike = differences.values.is_empty();
    let values = cell.values.iter().filter(|(name, _)| all_alike || differences.values.contains(name));
    let values: Vec<_> = values.take(8).map(|(name, value)| format!("{name} = {}", plain(value))).collect();
    (values.join(", "), if all_alike { Tone::Neutral } else { Tone::Warning })
}

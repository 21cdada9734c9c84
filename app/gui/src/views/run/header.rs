//! A run's results bar: its verdict, its totals and what can be done with it.

use egui::{Label, RichText, Ui};
use testpion_kit::{self as kit, Button, colors, font, icon, text};
use testpion_ops::facade::store::runs::{Run, Trigger};
use testpion_ops::reports::Export;
use testpion_report::display::duration;

use super::is_live;
use super::record::Snapshot;
use crate::commands::runs::{Command, SaveTo};
use crate::views::run_list::{self, run_look};
use crate::{Place, Shell};

/// In a narrower bar, buttons show only their icons.
const ROOMY: f32 = 820.0;

pub(super) fn show(ui: &mut Ui, snapshot: &Snapshot, closable: bool, shell: &mut Shell) {
    let (run, live) = (&snapshot.run, is_live(snapshot));
    let (_, tone, verdict) = run_look(run);
    kit::bar(ui, |ui| {
        let roomy = ui.available_width() > ROOMY;
        if live {
            kit::spinner(ui);
        }
        kit::badge(ui, verdict, tone);
        kit::right(ui, |ui| {
            if closable && kit::icon_button(ui, icon::X, "Close the run").clicked() {
                shell.queue(Command::Close);
            }
            if !live {
                actions(ui, run, roomy, shell);
            } else if run.info.trigger == Trigger::App && Button::new("Cancel").icon(icon::STOP).clicked(ui) {
                shell.queue(Command::Cancel);
            }
            kit::left(ui, |ui| {
                ui.add(Label::new(RichText::new(&run.info.name).font(font::heading())).truncate());
            });
        });
    });
    kit::bar(ui, |ui| totals(ui, snapshot));
    if !live {
        shell.draw(ui, Place::Details(&run_list::subject(run)));
    }
}

fn actions(ui: &mut Ui, run: &Run, roomy: bool, shell: &mut Shell) {
    export_button(ui, run.id(), shell);
    for (icon, label, command) in run_list::repeats(run) {
        let button = if roomy { Button::new(label).icon(icon) } else { Button::icon_only(icon, label) };
        if button.clicked(ui) {
            shell.queue(command);
        }
    }
    shell.draw(ui, Place::Toolbar(&run_list::subject(run)));
}

fn totals(ui: &mut Ui, snapshot: &Snapshot) {
    let (run, counts) = (&snapshot.run, snapshot.counts());
    let Some(summary) = &run.summary else { return };
    let share = |(status, count)| (count as f32 / counts.total().max(1) as f32, kit::status_look(status).1);
    kit::progress(ui, 120.0, &counts.by_status().map(share));
    ui.add_space(kit::space::XS);
    text::strong(ui, run_list::totals(summary));
    let elapsed_ms = if is_live(snapshot) {
        jiff::Timestamp::now().duration_since(run.info.started_at).as_millis_f64()
    } else {
        summary.duration_ms
    };
    let facts = [
        (elapsed_ms > 0.0).then(|| duration(elapsed_ms)),
        (summary.latency.count > 1).then(|| format!("p95 {}", duration(summary.latency.p95))),
        run.info.environment.clone(),
        Some(text::ago(run.info.started_at)),
    ];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join("  ·  ");
    ui.add_space(kit::space::XS);
    ui.add(Label::new(RichText::new(facts).color(colors(ui).muted)).truncate());
}

/// The down arrow of a run's results bar, and its menu.
fn export_button(ui: &mut Ui, run_id: &str, shell: &mut Shell) {
    let mut save = |export, to| shell.queue(Command::Export { run_id: run_id.to_owned(), export, to });
    let arrow = Button::icon_only(icon::DOWNLOAD_SIMPLE, "Save the HTML report");
    let arrow = kit::split_button(ui, arrow, |ui| {
        let entries = [
            (icon::BRACKETS_CURLY, "JSON results", Export::Json),
            (icon::CODE, "JUnit XML (CI)", Export::Junit),
            (icon::MARKDOWN_LOGO, "Markdown summary", Export::Markdown),
            (icon::TABLE, "Results (CSV)", Export::Csv),
            (icon::FILE_ZIP, "All reports (ZIP)", Export::Zip),
        ];
        for (icon, label, export) in entries {
            if kit::menu_item(ui, icon, label) {
                save(export, SaveTo::Downloads);
            }
        }
        kit::divider(ui);
        if kit::menu_item(ui, icon::FLOPPY_DISK, "Save as…") {
            save(Export::Html, SaveTo::Ask);
        }
    });
    if arrow.clicked() {
        save(Export::Html, SaveTo::Downloads);
    }
}

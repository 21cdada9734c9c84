//! A result's checks, the failed ones first and in full.

use egui::{Frame, Label, Margin, RichText, Ui};
use testpion_format::result::{CheckResult, CheckSource, Status};
use testpion_kit::{self as kit, Tone, colors, font, text};
use testpion_report::display::{comparison, counted, shorten};

/// A loop can leave thousands of checks, and these are laid out in every frame.
const MOST_SHOWN: usize = 100;
const VALUE_BYTES: usize = 2_000;

pub fn checks_view(ui: &mut Ui, checks: &[CheckResult]) {
    let failed = checks.iter().filter(|check| !check.passed);
    for check in failed.chain(checks.iter().filter(|check| check.passed)).take(MOST_SHOWN) {
        let fill = if check.passed {
            egui::Color32::TRANSPARENT
        } else {
            colors(ui).tint(Tone::Danger).gamma_multiply(0.6)
        };
        let margin = Margin::symmetric(8, if check.passed { 0 } else { 6 });
        Frame::new().fill(fill).corner_radius(6.0).inner_margin(margin).show(ui, |ui| show(ui, check));
    }
    if checks.len() > MOST_SHOWN {
        let rest = counted((checks.len() - MOST_SHOWN) as u64, "more check");
        text::small(ui, format!("{rest}; Copy as JSON has them all."));
    }
}

fn show(ui: &mut Ui, check: &CheckResult) {
    ui.spacing_mut().interact_size.y = 18.0;
    ui.spacing_mut().item_spacing.y = 3.0;
    ui.horizontal(|ui| {
        kit::status_mark(ui, if check.passed { Status::Passed } else { Status::Failed });
        kit::right(ui, |ui| {
            if let Some(score) = check.score {
                text::mono(ui, format!("{score:.2}"));
            }
            if check.source != CheckSource::Deterministic {
                kit::badge(ui, check.source.into(), Tone::Ai);
            }
            kit::left(ui, |ui| {
                ui.add(Label::new(&*shorten(&check.name, VALUE_BYTES)).truncate());
                if let Some(actual) = check.actual.as_ref()
                    && check.passed
                    && ui.available_width() > 40.0
                {
                    let actual = RichText::new(shorten(&actual.to_string(), 200)).font(font::mono());
                    ui.add(Label::new(actual.color(colors(ui).faint)).truncate());
                }
            });
        });
    });
    if check.passed && check.explanation.is_none() {
        return;
    }
    Frame::new().inner_margin(Margin { left: 24, ..Margin::ZERO }).show(ui, |ui| {
        let message = Some(&check.message).filter(|message| !check.passed && !message.is_empty());
        for words in message.into_iter().chain(&check.explanation) {
            text::muted(ui, shorten(words, VALUE_BYTES));
        }
        let values = if check.passed { Vec::new() } else { comparison(check, VALUE_BYTES) };
        for (label, value) in values {
            ui.horizontal_top(|ui| {
                ui.allocate_ui(egui::vec2(58.0, 16.0), |ui| {
                    ui.take_available_width();
                    text::small(ui, label);
                });
                let color = if label == "Expected" { colors(ui).success } else { colors(ui).danger };
                ui.add(Label::new(RichText::new(value).font(font::mono()).color(color)).wrap());
            });
        }
    });
}

//! One cause in a review: a sentence, the API's own words, what changed since the last pass, and the evidence.

use egui::{Label, RichText, Ui};
use testpion_format::Value;
use testpion_kit::{self as kit, Button, Tone, colors, font, icon, space, text};
use testpion_ops::triage::{AnswerChange, FailedTest, Finding, brief};

use crate::ai::Command;
use crate::commands::runs;
use crate::{Place, Shell, Subject};

/// `run_id` is of a triage; the analysis of a flaky test has none.
pub fn show(ui: &mut Ui, finding: &Finding, run_id: Option<&str>, shell: &mut Shell) {
    ui.spacing_mut().item_spacing.y = space::XS;
    text::heading(ui, &finding.title);
    ui.horizontal(|ui| {
        match (finding.pattern, finding.named_kind()) {
            (Some(_), _) => kit::badge(ui, &finding.label().replace('-', " "), Tone::Warning),
            (None, kind) => crate::views::cause_badge(ui, kind),
        };
        text::muted(ui, finding.extent());
        if let Some((run_id, group)) = run_id.zip(finding.groups.first()) {
            let subject = Subject::Cause {
                run_id: run_id.to_owned(),
                group: group.clone(),
                kind: finding.named_kind(),
            };
            kit::right(ui, |ui| shell.draw(ui, Place::Toolbar(&subject)));
        }
    });
    for test in &finding.tests {
        failed_test(ui, test, run_id, shell);
    }
    if let Some(said) = &finding.said {
        part(ui, "The API said", |ui| {
            drop(ui.add(Label::new(RichText::new(said).font(font::mono())).wrap()))
        });
    }
    if !finding.changes.is_empty() {
        part(ui, "Since the last pass", |ui| {
            for change in &finding.changes {
                changed(ui, change);
            }
        });
    }
    if !finding.evidence.is_empty() {
        part(ui, "Evidence", |ui| {
            for evidence in &finding.evidence {
                ui.add(
                    Label::new(
                        RichText::new(text::without_backticks(&evidence.text)).color(colors(ui).muted),
                    )
                    .wrap(),
                );
            }
            let other_run = finding
                .evidence
                .iter()
                .rfind(|evidence| evidence.run_id.is_some() && evidence.run_id.as_deref() != run_id);
            if let Some((evidence, other)) =
                other_run.and_then(|evidence| Some((evidence, evidence.run_id.as_ref()?)))
                && kit::link(
                    ui,
                    if run_id.is_some() { "Open the last pass" } else { "Open the latest failure" },
                )
                .clicked()
            {
                open(other, evidence.result_id.clone(), shell);
            }
        });
    }
    if !finding.consequences.is_empty() {
        let names: Vec<&str> = finding.consequences.iter().map(|test| test.name.as_str()).collect();
        part(ui, "Fails because of it", |ui| drop(text::muted(ui, names.join(" · "))));
    }
    if let Some(challenge) = &finding.challenge {
        part(ui, "The model's view", |ui| {
            text::toned(ui, format!("{}: {}", challenge.kind.words(), challenge.title), Tone::Ai);
            text::muted(ui, format!("{} It rests on: {}", challenge.explanation, challenge.fact));
        });
    }
    part(ui, if finding.named_kind().is_some() { "What to do" } else { "Next" }, |ui| {
        drop(text::body(ui, &finding.explanation))
    });
}

/// A quiet label, and beside it what it labels.
fn part(ui: &mut Ui, label: &str, content: impl FnOnce(&mut Ui)) {
    const LABEL_WIDTH: f32 = 132.0;
    ui.add_space(space::XS);
    ui.horizontal_top(|ui| {
        ui.vertical(|ui| {
            ui.set_width(LABEL_WIDTH);
            text::muted(ui, label);
        });
        ui.vertical(content);
    });
}

fn failed_test(ui: &mut Ui, test: &FailedTest, run_id: Option<&str>, shell: &mut Shell) {
    ui.horizontal(|ui| {
        kit::right(ui, |ui| {
            if let Some(run_id) = run_id
                && Button::icon_only(icon::ARROW_SQUARE_OUT, "Open the result").clicked(ui)
            {
                open(run_id, Some(test.result_id.clone()), shell);
            }
            text::small(ui, test.place());
            kit::left(ui, |ui| {
                text::icon(ui, icon::X_CIRCLE, Tone::Danger);
                ui.add(Label::new(&test.name).truncate());
                ui.add(
                    Label::new(RichText::new(text::without_backticks(&test.problem)).color(colors(ui).muted))
                        .truncate(),
                );
            });
        });
    });
}

fn changed(ui: &mut Ui, change: &AnswerChange) {
    let side = |ui: &mut Ui, sign: &str, value: &Option<Value>, tone: Tone| {
        if let Some(value) = value {
            let line = RichText::new(format!("{sign} {}: {}", change.path, brief(value)));
            ui.add(Label::new(line.font(font::mono()).color(colors(ui).tone(tone))).truncate());
        }
    };
    side(ui, "-", &change.before, Tone::Danger);
    side(ui, "+", &change.after, Tone::Success);
}

fn open(run_id: &str, test: Option<String>, shell: &mut Shell) {
    shell.queue(runs::Command::Open { run_id: run_id.to_owned(), test });
    shell.queue(Command::CloseReview);
}

//! A proposal's findings and items.

use std::collections::HashMap;
use std::sync::Arc;

use egui::{Label, RichText, Ui};
use testpion_kit::{self as kit, Button, Diff, Icon, Tone, colors, font, icon, space, text};
use testpion_ops::facade::assist::proposal::{Change, Item, Level, Proposal, Status};
use testpion_ops::triage::Overview;

use crate::ai::markdown::code_block;
use crate::{Place, Shell, Subject};

const DIFF_LINES: usize = 16;
/// Lines up with an item's title.
const INDENT: f32 = 26.0;

pub struct Content {
    /// With the user's ticks.
    pub proposal: Arc<Proposal>,
    /// The run that a triage is about.
    run_id: Option<String>,
    /// The open items' diffs, by id.
    opened: HashMap<String, Option<Diff>>,
}

fn diff_of(item: &Item) -> Option<Diff> {
    let shows_as_text = matches!(item.change, Change::AddScript { .. } | Change::AddRequest { .. });
    if shows_as_text {
        None
    } else {
        item.diff.as_ref().map(|excerpt| Diff::new(&excerpt.before, &excerpt.after).starting_at(excerpt.line))
    }
}

fn look(level: Level) -> (Icon, Tone) {
    match level {
        Level::Verified => (icon::CHECK_CIRCLE, Tone::Success),
        Level::Caution | Level::MayHide => (icon::WARNING, Tone::Warning),
        Level::Failed => (icon::X_CIRCLE, Tone::Danger),
    }
}

impl Content {
    pub fn new(proposal: Proposal) -> Self {
        // A check's title says it all, and a flow has its canvas.
        let repeats_finding = |item: &Item| item.tag.is_some() && matches!(item.change, Change::Text(_));
        let starts_open = |item: &&Item| {
            !matches!(item.change, Change::AddCheck { .. })
                && !testpion_ops::ai::proposes_flows(&proposal)
                && !repeats_finding(item)
        };
        let opened = proposal
            .draft
            .items
            .iter()
            .filter(starts_open)
            .take(5)
            .map(|item| (item.id.clone(), diff_of(item)))
            .collect();
        Self {
            opened,
            run_id: Overview::in_proposal(&proposal).map(|overview| overview.run_id),
            proposal: Arc::new(proposal),
        }
    }

    pub fn replace(&mut self, proposal: Proposal) {
        for item in &proposal.draft.items {
            self.opened.entry(item.id.clone()).and_modify(|diff| *diff = diff_of(item));
        }
        self.proposal = Arc::new(proposal);
    }

    pub fn height(&self) -> f32 {
        let is_short = self.proposal.draft.findings.is_empty()
            && self
                .proposal
                .draft
                .items
                .iter()
                .all(|item| matches!(item.change, Change::Text(_) | Change::AddRequest { .. }));
        if is_short { 460.0 } else { 720.0 }
    }

    /// Returns the item and the number of the safer form that the user chose.
    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) -> Option<(String, usize)> {
        let proposal = Arc::clone(&self.proposal);
        let draft = &proposal.draft;
        if !draft.summary.is_empty() {
            text::body(ui, &draft.summary);
        }
        for note in &draft.notes {
            text::muted(ui, note);
        }
        if !proposal.problems.is_empty() {
            let message = "Still wrong after the repairs: what failed is unticked. Regenerate with a hint, or choose a larger model.";
            kit::banner(ui, Tone::Warning, message, |_| ());
        }
        let is_open = proposal.status == Status::Open;
        let (mut chosen, mut shown) = (None, vec![false; draft.items.len()]);
        for (number, finding) in draft.findings.iter().enumerate() {
            kit::card(ui, |ui| {
                ui.push_id(number, |ui| super::finding::show(ui, finding, self.run_id.as_deref(), shell));
                for (place, item) in draft.items.iter().enumerate() {
                    if !shown[place] && item.tag.as_ref().is_some_and(|group| finding.groups.contains(group))
                    {
                        shown[place] = true;
                        kit::divider(ui);
                        let form = ui.push_id(&item.id, |ui| self.item(ui, place, item, is_open)).inner;
                        chosen = form.map(|form| (item.id.clone(), form)).or(chosen.take());
                    }
                }
            });
        }
        shell.draw(ui, Place::Details(&Subject::Proposal(Arc::clone(&proposal))));

        if is_open && draft.items.iter().filter(|item| item.change.path().is_some()).count() > 1 {
            ui.horizontal(|ui| {
                text::label(
                    ui,
                    format!(
                        "{} of {} selected",
                        draft.items.iter().filter(|item| item.ticked).count(),
                        draft.items.len()
                    ),
                );
                for (label, ticked) in [("Select all", true), ("None", false)] {
                    if Button::ghost(label).clicked(ui) {
                        for item in &mut Arc::make_mut(&mut self.proposal).draft.items {
                            item.ticked = ticked && item.change.path().is_some();
                        }
                    }
                }
            });
        }
        for (place, item) in draft.items.iter().enumerate().filter(|(place, _)| !shown[*place]) {
            let form =
                ui.push_id(&item.id, |ui| kit::card(ui, |ui| self.item(ui, place, item, is_open))).inner;
            chosen = form.map(|form| (item.id.clone(), form)).or(chosen);
        }
        chosen
    }

    fn item(&mut self, ui: &mut Ui, place: usize, item: &Item, is_open: bool) -> Option<usize> {
        ui.spacing_mut().item_spacing.y = space::XS;
        ui.horizontal(|ui| self.title(ui, place, item, is_open));
        let mut chosen = None;
        ui.horizontal_top(|ui| {
            ui.add_space(INDENT - ui.spacing().item_spacing.x);
            ui.vertical(|ui| {
                let (mark, tone) = look(item.verdict.level);
                ui.horizontal_top(|ui| {
                    text::icon(ui, mark, tone);
                    ui.add(
                        Label::new(
                            RichText::new(text::without_backticks(&item.verdict.text))
                                .color(colors(ui).tone(tone)),
                        )
                        .wrap(),
                    );
                });
                if is_open && !item.safer.is_empty() {
                    ui.horizontal_wrapped(|ui| {
                        text::muted(ui, "Safer:");
                        for (number, form) in item.safer.iter().enumerate() {
                            let button = Button::new(&form.title).icon(look(form.verdict.level).0);
                            if button.tooltip(&form.verdict.text).clicked(ui) {
                                chosen = Some(number);
                            }
                        }
                    });
                }
                let Some(diff) = self.opened.get(&item.id) else { return };
                for detail in &item.details {
                    text::muted(ui, detail);
                }
                match diff.as_ref().zip(item.diff.as_ref()) {
                    Some((diff, excerpt)) => {
                        text::small(ui, &excerpt.path);
                        diff.show(ui, &item.id, DIFF_LINES);
                    }
                    None => {
                        if let Some(text) = &item.change.text() {
                            code_block(ui, text);
                        }
                    }
                }
            });
        });
        chosen
    }

    fn title(&mut self, ui: &mut Ui, place: usize, item: &Item, is_open: bool) {
        kit::right(ui, |ui| {
            let is_shown = self.opened.contains_key(&item.id);
            let (caret, label) = if is_shown {
                (icon::CARET_UP, "Hide the details")
            } else {
                (icon::CARET_DOWN, "Show the details")
            };
            if kit::icon_button(ui, caret, label).clicked() && self.opened.remove(&item.id).is_none() {
                self.opened.insert(item.id.clone(), diff_of(item));
            }
            if let Some(copy) = item.change.text()
                && kit::icon_button(ui, icon::COPY, "Copy").clicked()
            {
                ui.copy_text(copy);
            }
            kit::left(ui, |ui| {
                ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
                if item.change.path().is_none() {
                    text::icon(ui, icon::NOTE, Tone::Neutral);
                    ui.label(RichText::new(&item.title).font(font::strong()));
                    return;
                }
                let mut ticked = if is_open { item.ticked } else { self.proposal.applied.contains(&item.id) };
                if ui
                    .add_enabled_ui(is_open, |ui| kit::checkbox(ui, &mut ticked, &item.title))
                    .inner
                    .changed()
                {
                    Arc::make_mut(&mut self.proposal).draft.items[place].ticked = ticked;
                }
            });
        });
    }
}

//! The panel that edits what is selected.

mod sheet;

use egui::{ScrollArea, Ui};
pub use sheet::Sheet;
use testpion_authoring::flow::FlowEdit;
use testpion_format::step::step_type;
use testpion_format::words;
use testpion_kit::{self as kit, Button, Icon, MenuItem, Tone, icon, space, text};

use crate::blocks::look_of;
use crate::{Designer, Item};

/// The menu of steps to wait for lists the nearest ones only; a drag reaches any.
const MOST_OFFERED: usize = 40;

impl Designer {
    /// The sign and the words for what is selected.
    pub fn selection_title(&self) -> ((Icon, Tone), String) {
        let plain = |icon, title: &str| ((icon, Tone::Neutral), title.to_owned());
        match self.selected() {
            Some(Item::Step(id)) => {
                let kind = self.flow().step(id).map_or("", |step| step.step.type_name);
                (look_of(kind), step_type(kind).map_or("Step", |kind| kind.title).to_owned())
            }
            Some(Item::Start) => plain(icon::PLAY, "Start"),
            Some(Item::Output) => plain(icon::SIGN_OUT, "Output"),
            Some(Item::Edge { .. }) => plain(icon::LINK, "Connection"),
            Some(Item::Note(_)) => plain(icon::NOTE, "Note"),
            Some(Item::Frame(_)) => plain(icon::FRAME_CORNERS, "Frame"),
            None => plain(icon::SELECTION_ALL, &words::count(self.selection.len() as u64, "item")),
        }
    }

    /// Whether a field of the inspector is about to get the focus, so that it must be in view.
    pub fn is_naming(&self) -> bool {
        self.wants_naming
    }

    /// Asks for the edits of what was typed and is not in the file yet.
    pub fn commit_sheet(&mut self) {
        let edits = self.sheet.as_mut().map(|sheet| sheet.commit(&self.canvas.scene.document.flow));
        self.queue(edits.unwrap_or_default());
    }

    /// Fills the free space.
    pub fn inspector(&mut self, ui: &mut Ui) {
        let item = self.selected().cloned();
        // Below the form, so that no field moves when a message comes or goes.
        let problems: Vec<_> =
            item.iter().flat_map(|item| self.canvas.scene.document.problems(item)).take(3).collect();
        if !problems.is_empty() {
            egui::Panel::bottom("problems of the selection").frame(egui::Frame::NONE).resizable(false).show(
                ui,
                |ui| {
                    kit::padded(ui, |ui| {
                        for (tone, problem) in &problems {
                            kit::banner(ui, *tone, problem, |_| ());
                        }
                    });
                },
            );
        }
        ScrollArea::vertical().id_salt(&item).auto_shrink(false).show(ui, |ui| {
            kit::padded(ui, |ui| match &item {
                Some(Item::Edge { from, to }) => self.edge(ui, from, to),
                Some(item) => self.form(ui, item),
                None => {
                    ui.spacing_mut().item_spacing.y = 1.0;
                    ui.with_layout(egui::Layout::top_down_justified(egui::Align::Min), |ui| {
                        self.selection_entries(ui)
                    });
                }
            });
        });
    }

    fn form(&mut self, ui: &mut Ui, item: &Item) {
        if self.sheet.as_ref().is_none_or(|sheet| sheet.item != *item) {
            self.sheet = Sheet::new(item, self.flow());
        }

        let Some(sheet) = &mut self.sheet else { return };
        if std::mem::take(&mut self.wants_naming) {
            sheet.record.focus();
        }
        if sheet.show(ui, &self.variables) {
            self.commit_sheet();
        }
        if let Item::Step(id) = item {
            self.inherited(ui, id);
            ui.add_space(space::XS);
            kit::divider(ui);
            self.waits(ui, id);
        }
    }

    /// Names the keys that the step gets from the file, since the form shows only its own.
    fn inherited(&self, ui: &mut Ui, id: &str) {
        let Some(step) = self.flow().step(id) else { return };
        let keys = self.flow().file.defaults.keys().map(String::as_str);
        let keys: Vec<_> = keys.filter(|&key| key != "vars" && step.value_of(key).is_none()).collect();
        if !keys.is_empty() {
            text::small(
                ui,
                format!("From the file's defaults: {}. Adding one here replaces it.", keys.join(", ")),
            );
        }
    }

    fn name_of<'a>(&'a self, id: &'a str) -> &'a str {
        self.flow().step(id).map_or(id, |step| &step.step.name)
    }

    /// The steps that a step waits for: the way to connect without a pointer.
    fn waits(&mut self, ui: &mut Ui, id: &str) {
        let flow = self.flow();
        let Some(index) = flow.position(id) else { return };
        let mut edit = None;
        text::muted(ui, "Waits for");
        for from in flow.steps[index].step.depends_on.iter().take(MOST_OFFERED) {
            ui.horizontal(|ui| {
                kit::right(ui, |ui| {
                    if kit::icon_button(
                        ui,
                        icon::LINK_BREAK,
                        &format!("Stop waiting for {}", self.name_of(from)),
                    )
                    .clicked()
                    {
                        edit = Some(FlowEdit::Disconnect { from: from.clone(), to: id.to_owned() });
                    }
                    edit = self.branch(ui, from, id).or(edit.take());
                    let layout = egui::Layout::left_to_right(egui::Align::Center);
                    ui.with_layout(layout, |ui| ui.add(egui::Label::new(self.name_of(from)).truncate()));
                });
            });
        }
        kit::menu(&Button::ghost("Wait for a step").icon(icon::PLUS).show(ui), |ui| {
            let nearby = (index.saturating_sub(MOST_OFFERED / 2)..flow.steps.len()).take(MOST_OFFERED);
            let offered = |&other: &usize| {
                !flow.steps[index].waits_for.contains(&other) && flow.may_connect(other, index).is_ok()
            };
            let others: Vec<_> = nearby.filter(offered).map(|other| &flow.steps[other].step).collect();
            if others.is_empty() {
                MenuItem::new("", "No other step can come first").enabled(false).show(ui);
            }
            ScrollArea::vertical().max_height(360.0).show(ui, |ui| {
                for other in others {
                    if kit::menu_item(ui, look_of(other.type_name).0, &other.name) {
                        edit = Some(self.waiting_for(id.to_owned(), other.id.clone()));
                    }
                }
            });
        });
        if let Some(edit) = edit {
            self.edit(vec![edit]);
        }
    }

    /// The choice of branch, if `from` is a condition.
    fn branch(&self, ui: &mut Ui, from: &str, to: &str) -> Option<FlowEdit> {
        let mut when =
            self.flow().step(from).filter(|step| step.is_condition()).and(self.flow().step(to))?.step.when;
        kit::select(ui, "Branch", &mut when, &[(Some(true), "when true"), (Some(false), "when false")])
            .then(|| FlowEdit::Connect { from: from.to_owned(), to: to.to_owned(), when })
    }

    fn edge(&mut self, ui: &mut Ui, from: &str, to: &str) {
        let flow = self.flow();
        text::body(ui, format!("“{}” waits for “{}”.", self.name_of(to), self.name_of(from)));
        let ends = (flow.position(from), flow.position(to));
        for edge in flow
            .edges
            .iter()
            .filter(|edge| (Some(edge.from), Some(edge.to)) == ends && !edge.carries.is_empty())
        {
            text::muted(ui, format!("It carries {}.", edge.carries.join(", ")));
        }
        let mut edit = self.branch(ui, from, to);
        ui.horizontal(|ui| {
            if Button::new("Insert a block").icon(icon::PLUS).clicked(ui) {
                self.perform(ui, crate::Command::AddBlock);
            }
            if Button::new("Disconnect").icon(icon::LINK_BREAK).clicked(ui) {
                edit = Some(FlowEdit::Disconnect { from: from.to_owned(), to: to.to_owned() });
            }
        });
        if let Some(edit) = edit {
            self.edit(vec![edit]);
        }
    }
}

//! The designer's state, and what its host says to it.

use std::collections::VecDeque;
use std::sync::Arc;

use egui::{Id, Ui};
use indexmap::IndexSet;
use testpion_authoring::flow::{Edited, Flow, FlowEdit};
use testpion_kit::{Button, KnownVariables};

use crate::blocks::{BlockList, Choice, SavedRequest};
use crate::canvas::{Aim, Canvas, Hit, Scene};
use crate::commands::Spot;
use crate::gestures::Gesture;
use crate::inspector::Sheet;
use crate::{Command, Document, Item, Marks};

/// Keep one for each open flow.
pub struct Designer {
    /// What the inspector's fields complete and explain.
    pub variables: KnownVariables,
    /// What Add block offers besides its own blocks.
    pub saved: Arc<[SavedRequest]>,
    pub(crate) id: Id,
    pub(crate) canvas: Canvas,
    pub(crate) selection: IndexSet<Item>,
    pub(crate) gesture: Option<Gesture>,
    /// The open block list, and where its choice goes.
    pub(crate) adding: Option<(BlockList, Spot)>,
    /// What was right-clicked, and where on the screen.
    pub(crate) menu: (Option<Hit>, egui::Pos2),
    pub(crate) sheet: Option<Sheet>,
    /// The inspector's first field is to get the focus.
    pub(crate) wants_naming: bool,
    /// The camera follows the next document, as after an automatic layout.
    pub(crate) next_aim: Option<Aim>,
    marks: Marks,
    /// Each entry is one step of undo.
    edits: VecDeque<Vec<FlowEdit>>,
}

impl Designer {
    pub fn new(path: &str) -> Self {
        Self {
            variables: KnownVariables::default(),
            saved: Arc::default(),
            id: Id::new(("designer", path)),
            canvas: Canvas::new(Arc::default()),
            selection: IndexSet::new(),
            gesture: None,
            adding: None,
            menu: Default::default(),
            sheet: None,
            wants_naming: false,
            next_aim: None,
            marks: Marks::default(),
            edits: VecDeque::new(),
        }
    }

    pub fn flow(&self) -> &Flow {
        &self.canvas.scene.document.flow
    }

    pub fn marks(&self) -> &Marks {
        &self.marks
    }

    pub fn mark(&mut self, change: impl FnOnce(&mut Marks)) {
        change(&mut self.marks);
        self.canvas.scene.mark(&self.marks);
    }

    /// Asks the host for these edits, after any that are waiting.
    pub fn edit(&mut self, edits: Vec<FlowEdit>) {
        self.commit_sheet();
        self.queue(edits);
    }

    pub(crate) fn queue(&mut self, edits: Vec<FlowEdit>) {
        self.edits.extend(Some(edits).filter(|edits| !edits.is_empty()));
    }

    /// The next edits to make together. Answer with [`Self::edited`] or [`Self::refused`] before taking more.
    pub fn take_edits(&mut self) -> Option<Vec<FlowEdit>> {
        self.edits.pop_front()
    }

    /// Shows the result of edits, and selects what they added.
    pub fn edited(&mut self, document: Document, Edited { added, renamed, .. }: &Edited) {
        let follow = |id: &mut String| {
            if let Some((_, new)) = renamed.iter().find(|(old, _)| old == id) {
                id.clone_from(new);
            }
        };
        let follow_item = |mut item: Item| {
            if let Item::Step(id) = &mut item {
                follow(id);
            }
            item
        };
        self.selection = self.selection.drain(..).map(follow_item).collect();
        if let Some(sheet) = &mut self.sheet {
            sheet.item = follow_item(sheet.item.clone());
        }
        for id in self.edits.iter_mut().flatten().flat_map(FlowEdit::step_ids) {
            follow(id);
        }
        for id in self.adding.iter_mut().flat_map(|(_, spot)| spot.step_ids()) {
            follow(id);
        }
        if let Some(gesture) = &mut self.gesture {
            gesture.follow(follow_item);
        }

        let old = Arc::clone(&self.canvas.scene.document);
        self.show_document(document.into());
        let is_new = |item: &Item| match item {
            Item::Note(id) => old.flow.board.notes.iter().all(|note| note.id != *id),
            Item::Frame(id) => old.flow.board.frames.iter().all(|frame| frame.id != *id),
            _ => item.step().is_some_and(|id| old.flow.step(id).is_none()),
        };
        let candidates =
            added.iter().flat_map(|id| [Item::Step, Item::Note, Item::Frame].map(|item| item(id.clone())));
        let mut new: Vec<_> = candidates.filter(is_new).collect();
        new.extend(old.flow.file.output.is_none().then_some(Item::Output));
        new.retain(|item| self.canvas.scene.rect_of(item).is_some());
        if let Some(first) = new.first() {
            self.canvas.aim = Some(Aim::At(first.clone()));
            self.select(new);
        }
        self.canvas.aim = self.next_aim.take().or(self.canvas.aim.take());
    }

    /// Puts the canvas and the inspector back to what the file says.
    pub fn refused(&mut self) {
        (self.sheet, self.next_aim, self.wants_naming) = (None, None, false);
        self.show_document(Arc::clone(&self.canvas.scene.document));
    }

    /// Follows a change that was made elsewhere, or an undo.
    pub fn show_document(&mut self, document: Arc<Document>) {
        self.canvas.scene = Scene::new(document, &self.marks);
        self.selection.retain(|item| self.canvas.scene.rect_of(item).is_some());
        self.canvas.scene.highlight(&self.selection);
        if self.edits.is_empty() {
            self.sheet.take_if(|sheet| sheet.is_stale(&self.canvas.scene.document.flow));
        }
    }

    /// Whether the list of blocks is open, and so wants [`Self::saved`].
    pub fn is_adding(&self) -> bool {
        self.adding.is_some()
    }

    pub fn has_selection(&self) -> bool {
        !self.selection.is_empty()
    }

    /// The one item that is selected.
    pub fn selected(&self) -> Option<&Item> {
        if self.selection.len() == 1 { self.selection.first() } else { None }
    }

    pub(crate) fn selected_steps(&self) -> Vec<String> {
        self.selection.iter().filter_map(Item::step).map(str::to_owned).collect()
    }

    pub fn select(&mut self, items: impl IntoIterator<Item = Item>) {
        self.commit_sheet();
        self.selection = items.into_iter().collect();
        self.canvas.scene.highlight(&self.selection);
    }

    /// Pans so that the item is in view.
    pub fn reveal(&mut self, item: Item) {
        self.canvas.aim = Some(Aim::At(item));
    }

    /// Fills the free space. `step_menu` adds to the right-click menu of the selected step.
    pub fn canvas(&mut self, ui: &mut Ui, step_menu: impl FnOnce(&mut Ui)) {
        let before = (self.selection.len(), self.selection.last().cloned());
        let (mut ui, response) = self.canvas.begin(ui, self.id, "Flow canvas");
        let aim = self.canvas.aim.take();
        self.canvas.camera.follow_wheel(&response, true);
        self.take_keys(&ui, &response);
        self.follow_pointer(&ui, &response);
        // A new selection may open the inspector, which takes its room from the canvas in the next frame.
        let next_aim = std::mem::replace(&mut self.canvas.aim, aim);
        self.canvas.paint(&mut ui, &response, &self.selection);
        self.canvas.aim = next_aim;
        self.paint_gesture(&ui, &response);
        self.invite(&mut ui);
        self.context_menu(&response, step_menu);

        let mut wants_tidying = false;
        self.canvas.controls(&mut ui, |ui| {
            let (icon, label) = Command::Tidy.look();
            wants_tidying = Button::icon_only(icon, label).clicked(ui);
        });
        if wants_tidying {
            self.perform(&ui, Command::Tidy);
        }
        if let Some(choice) = self.adding.as_mut().and_then(|(list, _)| list.show(&ui, &self.saved))
            && let Some((_, spot)) = self.adding.take()
        {
            response.request_focus();
            if let Choice::Adds(adds) = choice {
                self.add(&adds, spot);
            }
        }
        if self.canvas.aim.is_some() || before != (self.selection.len(), self.selection.last().cloned()) {
            ui.request_repaint();
        }
    }
}

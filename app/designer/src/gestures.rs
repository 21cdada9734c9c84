//! What the pointer does on the canvas: selecting, moving, connecting and panning.

use egui::{
    Align2, Color32, CursorIcon, PointerButton, Pos2, Rect, Response, Stroke, Ui, UiBuilder, Vec2, vec2,
};
use serde_json::json;
use testpion_authoring::flow::FlowEdit;
use testpion_format::{Map, Result};
use testpion_kit::{Button, Tone, icon, text};

use crate::canvas::{CARD, GAP, Hit, Pen, Port, SMALLEST_NOTE, route, to_point};
use crate::commands::Spot;
use crate::{Designer, Item};

/// Cards move in steps of this size, so that they line up.
const SNAP: f32 = 10.0;
/// A drag this close to the canvas's side pans it.
const EDGE_BAND: f32 = 24.0;

/// Places are on the canvas.
pub enum Gesture {
    Pan,
    Move { grip: Pos2, origins: Vec<(Item, Pos2)> },
    Resize { note: String },
    Marquee { corner: Pos2, kept: Vec<Item> },
    Connect { item: Item, port: Port },
}

impl Gesture {
    /// Follows steps whose ids changed while it goes on.
    pub fn follow(&mut self, now: impl Fn(Item) -> Item) {
        match self {
            Self::Move { origins, .. } => {
                for (item, _) in origins.iter_mut() {
                    *item = now(item.clone());
                }
            }
            Self::Connect { item, .. } => *item = now(item.clone()),
            _ => {}
        }
    }
}

impl Hit {
    pub fn items(&self) -> Vec<Item> {
        match self {
            Self::Item(item) | Self::Port(item, _) => vec![item.clone()],
            Self::Corner(note) => vec![Item::Note(note.clone())],
            Self::Parallel(steps) => steps.clone(),
        }
    }
}

fn snapped(by: Vec2) -> Vec2 {
    (by / SNAP).round() * SNAP
}

/// The corner of a new card whose `port` is at `point`.
fn card_at(point: Pos2, port: Port) -> Pos2 {
    snapped(point.to_vec2() - vec2(if port == Port::In { 0.0 } else { CARD.x }, CARD.y / 2.0)).to_pos2()
}

impl Designer {
    pub(crate) fn follow_pointer(&mut self, ui: &Ui, canvas: &Response) {
        let (pointer, origin, modifiers) =
            ui.input(|input| (input.pointer.interact_pos(), input.pointer.press_origin(), input.modifiers));
        let Some(pointer) = pointer else { return };
        let adds = modifiers.shift || modifiers.command;
        if canvas.is_pointer_button_down_on() || canvas.clicked() {
            canvas.request_focus();
        }
        if canvas.drag_started_by(PointerButton::Primary) {
            self.gesture = Some(self.begin(origin.unwrap_or(pointer), adds));
        } else if canvas.drag_started() {
            self.gesture = Some(Gesture::Pan);
        }
        if canvas.dragged() || canvas.drag_stopped() {
            self.drag(canvas, pointer);
        }
        if !canvas.dragged() {
            match self.gesture.take() {
                Some(gesture)
                    if canvas.drag_stopped() && !ui.input(|input| input.key_down(egui::Key::Escape)) =>
                {
                    self.release(gesture, pointer)
                }
                Some(_) => self.refused(),
                None => {}
            }
        }
        if canvas.secondary_clicked() {
            self.menu = (self.canvas.hit(pointer), pointer);
            let items = self.menu.0.as_ref().map(Hit::items).unwrap_or_default();
            if items.is_empty() || !items.iter().all(|item| self.selection.contains(item)) {
                self.select(items);
            }
        } else if canvas.clicked_by(PointerButton::Primary) {
            self.click(pointer, adds, canvas.double_clicked());
        }
    }

    fn click(&mut self, pointer: Pos2, adds: bool, is_double: bool) {
        match self.canvas.hit(pointer) {
            Some(Hit::Port(item, port @ Port::Out(_))) => self.offer_blocks(&item, port, pointer, None),
            None if is_double && self.menu.1.distance(pointer) < SNAP => {
                let at = Some(card_at(self.canvas.camera.to_canvas(pointer), Port::In));
                self.open_blocks(pointer, Spot { at, ..Spot::default() });
            }
            Some(hit) if adds => {
                let items = hit.items();
                let toggled = self
                    .selection
                    .iter()
                    .chain(&items)
                    .filter(|item| self.selection.contains(*item) != items.contains(item));
                self.select(toggled.cloned().collect::<Vec<_>>());
            }
            hit => {
                let items = hit.as_ref().map(Hit::items).unwrap_or_default();
                self.wants_naming = is_double && self.selected().is_some_and(|item| items.contains(item));
                if let Some(item) = items.iter().find(|item| item.step().is_some()) {
                    self.reveal(item.clone());
                }
                self.select(items);
            }
        }
        self.menu.1 = pointer;
    }

    fn begin(&mut self, origin: Pos2, adds: bool) -> Gesture {
        let grip = self.canvas.camera.to_canvas(origin);
        match self.canvas.hit(origin) {
            Some(Hit::Port(item, port)) => Gesture::Connect { item, port },
            Some(Hit::Corner(note)) => Gesture::Resize { note },
            None if adds => Gesture::Marquee { corner: grip, kept: self.selection.iter().cloned().collect() },
            None | Some(Hit::Item(Item::Edge { .. })) => Gesture::Pan,
            Some(hit) => {
                let grabbed = hit.items();
                let is_selected = grabbed.iter().all(|item| self.selection.contains(item));
                let moved = if is_selected { self.selection.iter().cloned().collect() } else { grabbed };
                Gesture::Move { grip, origins: self.origins(moved) }
            }
        }
    }

    /// The cards and notes that move with `items`, and where they are.
    pub(crate) fn origins(&self, mut items: Vec<Item>) -> Vec<(Item, Pos2)> {
        let scene = &self.canvas.scene;
        let frames = scene
            .groups
            .iter()
            .filter(|group| group.item.as_ref().is_some_and(|frame| items.contains(frame)));
        let framed: Vec<_> = frames.flat_map(|frame| scene.members(frame)).collect();
        items.extend(framed);
        items.into_iter().filter_map(|item| scene.rect_of(&item).map(|rect| (item, rect.min))).collect()
    }

    fn drag(&mut self, canvas: &Response, pointer: Pos2) {
        let (camera, scene) = (&mut self.canvas.camera, &mut self.canvas.scene);
        let point = camera.to_canvas(pointer);
        match &self.gesture {
            None => return,
            Some(Gesture::Pan) => return camera.pan += canvas.drag_delta(),
            Some(Gesture::Move { grip, origins }) => {
                for (item, origin) in origins {
                    scene.move_to(item, *origin + snapped(point - *grip));
                }
            }
            Some(Gesture::Resize { note: id }) => {
                for note in scene.notes.iter_mut().filter(|note| note.id == *id) {
                    let size =
                        snapped(point.to_vec2() - vec2(note.x as f32, note.y as f32)).max(SMALLEST_NOTE);
                    [note.w, note.h] = to_point(size.to_pos2());
                }
            }
            Some(Gesture::Marquee { corner, kept }) => {
                let marked =
                    kept.iter().cloned().chain(scene.items_in(Rect::from_two_pos(*corner, point))).collect();
                scene.highlight(&marked);
            }
            Some(Gesture::Connect { .. }) => {}
        }
        let beyond = pointer - camera.viewport.shrink(EDGE_BAND).clamp(pointer);
        if beyond != Vec2::ZERO {
            camera.pan -= beyond.clamp(Vec2::splat(-40.0), Vec2::splat(40.0)) * 0.3;
            canvas.ctx.request_repaint();
        }
    }

    fn release(&mut self, gesture: Gesture, pointer: Pos2) {
        let point = self.canvas.camera.to_canvas(pointer);
        match gesture {
            Gesture::Pan => {}
            Gesture::Move { .. } | Gesture::Resize { .. } => self.write_moves(),
            Gesture::Marquee { corner, kept } => {
                let inside: Vec<_> = self.canvas.scene.items_in(Rect::from_two_pos(corner, point)).collect();
                self.select(kept.into_iter().chain(inside));
            }
            Gesture::Connect { item, port } => match self.card_under(pointer) {
                Some(other) => self.edit(self.connection(&item, port, &other).into_iter().collect()),
                None => {
                    let facing = if port == Port::In { Port::Out(None) } else { Port::In };
                    self.offer_blocks(&item, port, pointer, Some(card_at(point, facing)));
                }
            },
        }
    }

    /// Writes where the cards and notes have been moved to.
    pub(crate) fn write_moves(&mut self) {
        let scene = &self.canvas.scene;
        let moved = scene.notes.iter().zip(&self.flow().board.notes).filter(|(now, before)| now != before);
        let notes = moved.map(|(note, _)| {
            let set: Map = [("x", note.x), ("y", note.y), ("w", note.w), ("h", note.h)]
                .map(|(key, n)| (key.to_owned(), json!(n)))
                .into_iter()
                .collect();
            FlowEdit::UpdateNote { id: note.id.clone(), set }
        });
        let mut edits: Vec<_> = notes.collect();
        edits.extend(self.write_places());
        self.edit(edits);
    }

    fn offer_blocks(&mut self, item: &Item, port: Port, pointer: Pos2, at: Option<Pos2>) {
        let id = item.step().map(str::to_owned);
        let spot = match port {
            Port::In => Spot { before: id, at, ..Spot::default() },
            Port::Out(branch) => Spot { after: id.map(|id| (id, branch)), at, ..Spot::default() },
        };
        self.open_blocks(pointer, spot);
    }

    fn card_under(&self, pointer: Pos2) -> Option<Item> {
        self.canvas.hit(pointer)?.items().pop().filter(|item| self.canvas.scene.card(item).is_some())
    }

    fn connection(&self, item: &Item, port: Port, other: &Item) -> Option<FlowEdit> {
        if other == item {
            return None;
        }
        let (here, there) = (item.step()?.to_owned(), other.step()?.to_owned());
        Some(match port {
            Port::Out(when) => FlowEdit::Connect { from: here, to: there, when },
            Port::In => self.waiting_for(here, there),
        })
    }

    /// Makes `to` wait for `from`; for a condition, on the branch that it has or else the true one.
    pub(crate) fn waiting_for(&self, to: String, from: String) -> FlowEdit {
        let is_condition = self.flow().step(&from).is_some_and(|step| step.is_condition());
        let when =
            is_condition.then(|| self.flow().step(&to).and_then(|step| step.step.when).unwrap_or(true));
        FlowEdit::Connect { from, to, when }
    }

    /// Whether letting go on `other` would be refused; nothing when it would do nothing.
    fn verdict(&self, item: &Item, port: Port, other: &Item) -> Option<Result<()>> {
        let FlowEdit::Connect { from, to, .. } = self.connection(item, port, other)? else { return None };
        Some(self.flow().may_connect(self.flow().position(&from)?, self.flow().position(&to)?))
    }

    pub(crate) fn paint_gesture(&self, ui: &Ui, canvas: &Response) {
        let mut pen = Pen::new(ui.painter(), self.canvas.camera.to_screen());
        let colors = pen.colors;
        let pointer = ui.input(|input| input.pointer.interact_pos());
        match (&self.gesture, pointer) {
            (Some(Gesture::Marquee { corner, .. }), Some(pointer)) => {
                let area = Rect::from_two_pos(*corner, self.canvas.camera.to_canvas(pointer));
                pen.rect(area, 0.0, colors.tint(Tone::Accent), (1.0, colors.accent));
            }
            (Some(Gesture::Connect { item, port }), Some(pointer)) => {
                self.paint_connection(&mut pen, item, *port, pointer)
            }
            (Some(Gesture::Resize { .. }), _) => ui.set_cursor_icon(CursorIcon::ResizeNwSe),
            (Some(_), _) => ui.set_cursor_icon(CursorIcon::Grabbing),
            (None, _) => match canvas.hover_pos().and_then(|pointer| self.canvas.hit(pointer)) {
                Some(Hit::Port(item, port)) if let Some(card) = self.canvas.scene.card(&item) => {
                    pen.dot(card.port(port), 8.5, colors.accent_fill, Stroke::NONE);
                    pen.icon(card.port(port), icon::PLUS, 11.0, colors.on_accent);
                    ui.set_cursor_icon(CursorIcon::Crosshair);
                }
                Some(Hit::Corner(_)) => ui.set_cursor_icon(CursorIcon::ResizeNwSe),
                Some(hit) => {
                    ui.set_cursor_icon(CursorIcon::PointingHand);
                    if let Some(item) = hit.items().first() {
                        self.canvas.explain(ui, item);
                    }
                }
                None => {}
            },
        }
        pen.finish();
    }

    fn paint_connection(&self, pen: &mut Pen, item: &Item, port: Port, pointer: Pos2) {
        let (scene, colors) = (&self.canvas.scene, pen.colors);
        let Some(start) = scene.card(item).map(|card| card.port(port)) else { return };
        let (mut end, mut ink) = (self.canvas.camera.to_canvas(pointer), colors.accent);
        if let Some(other) = self.card_under(pointer)
            && let (Some(card), Some(verdict)) = (scene.card(&other), self.verdict(item, port, &other))
        {
            end = card.port(if port == Port::In { Port::Out(None) } else { Port::In });
            if let Err(refusal) = verdict {
                ink = colors.danger;
                let paints = [colors.on_accent, colors.danger_fill];
                pen.chip(
                    card.rect.center_top() - vec2(0.0, 16.0),
                    Align2::CENTER_CENTER,
                    &refusal.message,
                    paints,
                    520.0,
                );
            }
            pen.rect(card.rect, card.radius(), Color32::TRANSPARENT, (2.0, ink));
        }
        pen.line(&if port == Port::In { route(end, start, None) } else { route(start, end, None) }, 2.0, ink);
        pen.dot(end, 4.0, ink, Stroke::NONE);
    }

    /// Shows an empty flow's user where to begin.
    pub(crate) fn invite(&mut self, ui: &mut Ui) {
        let is_idle = self.flow().steps.is_empty() && self.gesture.is_none() && self.adding.is_none();
        let Some(start) = self.canvas.scene.rect_of(&Item::Start) else { return };
        if !is_idle {
            return;
        }
        let corner = self.canvas.camera.to_screen() * start.right_center() + vec2(GAP / 2.0, -13.0);
        let mut ui = ui.new_child(UiBuilder::new().max_rect(Rect::from_min_size(corner, vec2(300.0, 120.0))));
        if Button::primary("Add the first block").icon(icon::PLUS).clicked(&mut ui) {
            self.open_blocks(corner, Spot::default());
        }
        text::muted(&mut ui, "Or drag from the dot of a card to where the next one should go.");
    }
}

//! A list that draws only its visible rows.

use std::ops::Range;

use egui::{Align, Id, Layout, Rect, Sense, Ui, UiBuilder, pos2, vec2};

use crate::{colors, size};

/// A scroll position counted in rows. `ScrollArea` counts `f32` points, which are too coarse for a million rows.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Scroll {
    pub top: f64,
}

#[derive(Clone, Copy)]
pub(crate) struct Viewport {
    pub rect: Rect,
    pub row_height: f32,
    pub rows: usize,
}

impl Viewport {
    pub fn rows_shown(&self) -> f64 {
        f64::from(self.rect.height() / self.row_height)
    }

    fn last_top(&self) -> f64 {
        (self.rows as f64 - self.rows_shown()).max(0.0)
    }
}

impl Scroll {
    pub fn reveal(&mut self, view: Viewport, row: usize) {
        self.top = self.top.max(row as f64 + 1.0 - view.rows_shown()).min(row as f64);
    }

    /// Follows the wheel, and leaves it to the surrounding view when there is nowhere to go.
    pub fn follow_wheel(&mut self, ui: &Ui, view: Viewport) {
        self.top = self.top.clamp(0.0, view.last_top());
        if ui.rect_contains_pointer(view.rect) {
            let rows = f64::from(ui.input(|input| input.smooth_scroll_delta.y) / view.row_height);
            let top = (self.top - rows).clamp(0.0, view.last_top());
            if top != self.top {
                ui.input_mut(|input| input.smooth_scroll_delta.y = 0.0);
                self.top = top;
            }
        }
    }

    pub fn visible(&self, view: Viewport) -> Range<usize> {
        (self.top as usize).min(view.rows)..((self.top + view.rows_shown()).ceil() as usize).min(view.rows)
    }

    pub fn row_rect(&self, view: Viewport, row: usize) -> Rect {
        let y = view.rect.top() + ((row as f64 - self.top) * f64::from(view.row_height)).round() as f32;
        Rect::from_min_size(pos2(view.rect.left(), y), vec2(view.rect.width(), view.row_height))
    }

    pub fn row_at(&self, view: Viewport, y: f32) -> usize {
        let row = self.top + f64::from((y - view.rect.top()) / view.row_height);
        (row as usize).min(view.rows.saturating_sub(1))
    }

    /// Call after the rows, so that the bar lies on top of them.
    pub fn bar(&mut self, ui: &Ui, id: Id, view: Viewport) {
        if view.last_top() < 0.01 {
            return;
        }
        let track = view.rect.with_min_x(view.rect.right() - 10.0);
        let length = (track.height() * (view.rows_shown() / view.rows as f64) as f32).max(28.0);
        let travel = (track.height() - length).max(1.0);
        let handle_at = |top: f64| track.top() + travel * (top / view.last_top()) as f32;
        let response = ui.interact(track, id.with("bar"), Sense::DRAG);
        if let Some(pointer) = response.interact_pointer_pos() {
            let on_handle = (0.0..length).contains(&(pointer.y - handle_at(self.top)));
            let moved = if on_handle || !response.drag_started() {
                response.drag_delta().y
            } else {
                pointer.y - length / 2.0 - handle_at(self.top)
            };
            self.top = (self.top + f64::from(moved / travel) * view.last_top()).clamp(0.0, view.last_top());
            ui.request_repaint();
        }
        let active = response.hovered() || response.dragged();
        let handle =
            Rect::from_min_size(pos2(track.left(), handle_at(self.top)), vec2(track.width(), length));
        let color = colors(ui).faint.gamma_multiply(if active { 0.8 } else { 0.4 });
        ui.painter().rect_filled(handle.shrink(if active { 1.5 } else { 2.5 }), 4.0, color);
    }
}

#[derive(Clone, Copy, Default)]
struct State {
    scroll: Scroll,
    at_end: bool,
    focused: Option<Id>,
}

/// Rows of one height, any number of them. It fills the free space unless `max_rows` is given.
#[must_use]
pub struct List {
    salt: Id,
    rows: usize,
    row_height: f32,
    max_rows: Option<usize>,
    reveal: Option<usize>,
    follow_end: bool,
}

impl List {
    pub fn new(id: impl egui::AsId, rows: usize) -> Self {
        Self {
            salt: Id::new(id),
            rows,
            row_height: size::ROW,
            max_rows: None,
            reveal: None,
            follow_end: false,
        }
    }

    pub fn row_height(self, row_height: f32) -> Self {
        Self { row_height, ..self }
    }

    /// Makes the list as tall as its rows, up to this many; for use in a page or a dialog.
    pub fn max_rows(self, max_rows: usize) -> Self {
        Self { max_rows: Some(max_rows), ..self }
    }

    /// Scrolls a row into view. Pass it for one frame only.
    pub fn reveal(self, reveal: Option<usize>) -> Self {
        Self { reveal, ..self }
    }

    /// Keeps the last row in view as rows are added, until the user scrolls up.
    pub fn follow_end(self, follow_end: bool) -> Self {
        Self { follow_end, ..self }
    }

    /// Calls `row` with a `Ui` the size of each visible row, and returns which those were.
    pub fn show(self, ui: &mut Ui, mut row: impl FnMut(&mut Ui, usize)) -> Range<usize> {
        self.show_rows(ui, &mut row)
    }

    /// Not generic, so that it is compiled once and not for each list.
    fn show_rows(self, ui: &mut Ui, row: &mut dyn FnMut(&mut Ui, usize)) -> Range<usize> {
        let id = ui.id().with(self.salt);
        let fitted = self.max_rows.map(|most| self.rows.min(most) as f32 * self.row_height);
        let height = fitted.unwrap_or_else(|| ui.available_height().clamp(0.0, ui.content_rect().height()));
        let (_, rect) = ui.allocate_space(vec2(ui.available_width(), height));
        let view = Viewport { rect, row_height: self.row_height, rows: self.rows };

        let mut state =
            ui.data(|data| data.get_temp(id)).unwrap_or(State { at_end: true, ..State::default() });
        if let Some(row) = self.reveal {
            state.scroll.reveal(view, row);
        } else if self.follow_end && state.at_end {
            state.scroll.top = view.last_top();
        }
        state.scroll.follow_wheel(ui, view);

        // One more row on each side lets the arrow keys move the focus out of view, and the list follow it.
        let visible = state.scroll.visible(view);
        let focused = ui.memory(|memory| memory.focused());
        let moved_to =
            if focused != state.focused { focused.and_then(|id| ui.read_response(id)) } else { None };
        let moved_to = moved_to.filter(|widget| widget.layer_id == ui.layer_id()).map(|widget| widget.rect);
        let mut follow = None;
        for index in visible.start.saturating_sub(1)..(visible.end + 1).min(self.rows) {
            let row_rect = state.scroll.row_rect(view, index);
            let builder = UiBuilder::new().id(id.with(index)).max_rect(row_rect);
            let mut child = ui.new_child(builder.layout(Layout::top_down(Align::Min)));
            child.shrink_clip_rect(rect);
            row(&mut child, index);
            follow = follow.or(moved_to.filter(|widget| row_rect.contains_rect(*widget)).map(|_| index));
        }
        if let Some(index) = follow {
            state.scroll.reveal(view, index);
            ui.request_repaint();
        }
        state.scroll.bar(ui, id, view);
        (state.focused, state.at_end) = (focused, state.scroll.top >= view.last_top() - 0.5);
        ui.data_mut(|data| data.insert_temp(id, state));
        visible
    }
}

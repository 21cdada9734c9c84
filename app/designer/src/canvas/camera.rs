//! Which part of the canvas is in view.

use egui::emath::TSTransform;
use egui::{Pos2, Rect, Response, Vec2};

pub const ZOOM_RANGE: std::ops::RangeInclusive<f32> = 0.02..=2.0;
/// Enough to keep cards from under the zoom controls.
const MARGIN: f32 = 48.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// Where the canvas is on the screen.
    pub viewport: Rect,
    /// From the viewport's corner to the canvas's origin.
    pub pan: Vec2,
    pub zoom: f32,
}

impl Default for Camera {
    fn default() -> Self {
        Self { viewport: Rect::ZERO, pan: Vec2::ZERO, zoom: 1.0 }
    }
}

impl Camera {
    pub fn to_screen(self) -> TSTransform {
        TSTransform::new(self.viewport.min.to_vec2() + self.pan, self.zoom)
    }

    pub fn to_canvas(self, screen: Pos2) -> Pos2 {
        self.to_screen().inverse() * screen
    }

    pub fn visible(self) -> Rect {
        self.to_screen().inverse() * self.viewport
    }

    /// Keeps what is under `anchor` in its place.
    pub fn zoom_by(&mut self, factor: f32, anchor: Pos2) {
        let fixed = self.to_canvas(anchor);
        self.zoom = (self.zoom * factor).clamp(*ZOOM_RANGE.start(), *ZOOM_RANGE.end());
        self.pan += anchor - self.to_screen() * fixed;
    }

    /// Centres `bounds`, zooming out no further than `least_zoom`.
    pub fn fit(&mut self, bounds: Rect, least_zoom: f32) {
        let room = (self.viewport.size() - Vec2::splat(2.0 * MARGIN)).max(Vec2::splat(1.0));
        self.zoom = (room / bounds.size()).min_elem().clamp(least_zoom.max(*ZOOM_RANGE.start()), 1.0);
        self.pan = (self.viewport.size() / 2.0 - bounds.center().to_vec2() * self.zoom).round();
    }

    /// Pans just far enough to show `target`.
    pub fn reveal(&mut self, target: Rect) {
        let (target, room) = (self.to_screen() * target, self.viewport.shrink(MARGIN));
        self.pan += (room.max - target.max).min(Vec2::ZERO).max(room.min - target.min).round();
    }

    /// A pinch, or the wheel with Ctrl/⌘, zooms. The wheel alone pans if `takes_wheel`.
    pub fn follow_wheel(&mut self, canvas: &Response, takes_wheel: bool) {
        let Some(pointer) = canvas.hover_pos() else { return };
        let (zoom, scroll) = canvas.ctx.input(|input| (input.zoom_delta(), input.smooth_scroll_delta()));
        if zoom != 1.0 {
            self.zoom_by(zoom, pointer);
        } else if takes_wheel {
            self.pan += scroll;
        }
    }
}

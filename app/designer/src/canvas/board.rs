//! What lies behind the cards: the grid, frames, parallel groups and notes.

use egui::{Align2, Color32, FontId, Mesh, Painter, Rect, Stroke, Vec2, pos2, vec2};
use indexmap::{IndexMap, IndexSet};
use testpion_authoring::flow::{Flow, Note, Tint};
use testpion_kit::{Colors, colors, font, icon};

use super::camera::Camera;
use super::pen::Pen;
use super::scene::Scene;
use crate::Item;

const GRID: f32 = 20.0;
const TITLE_HEIGHT: f32 = 22.0;
pub const SMALLEST_NOTE: Vec2 = vec2(80.0, 40.0);

/// A box around some steps.
pub struct Group {
    /// A frame's; a parallel group has none.
    pub item: Option<Item>,
    title: String,
    tint: Tint,
    pub steps: Vec<usize>,
    /// The room between its line and the cards.
    margin: f32,
}

impl Group {
    /// Frames, then parallel groups.
    pub fn all(flow: &Flow) -> Vec<Self> {
        let mut parallel: IndexMap<&str, Vec<usize>> = IndexMap::new();
        for (index, step) in flow.steps.iter().enumerate() {
            if let Some(name) = &step.step.parallel {
                parallel.entry(name).or_default().push(index);
            }
        }
        let frames = flow.board.frames.iter().map(|frame| {
            let steps: Vec<_> = frame.steps.iter().filter_map(|id| flow.position(id)).collect();
            let holds_group = steps.iter().any(|&step| flow.steps[step].step.parallel.is_some());
            let (item, margin) = (Some(Item::Frame(frame.id.clone())), if holds_group { 38.0 } else { 16.0 });
            Self { item, title: frame.title.clone(), tint: frame.color, steps, margin }
        });
        let parallel = parallel.into_iter().map(|(name, steps)| Self {
            item: None,
            title: format!("In parallel: {name}"),
            tint: Tint::Gray,
            steps,
            margin: 11.0,
        });
        frames.chain(parallel).collect()
    }

    pub fn rect(&self, scene: &Scene) -> Option<Rect> {
        let rect = scene.around(self.steps.iter().copied())?.expand(self.margin);
        Some(rect.with_min_y(rect.top() - TITLE_HEIGHT + 6.0))
    }

    pub fn title_rect(&self, scene: &Scene) -> Option<Rect> {
        self.rect(scene).map(|rect| rect.with_max_y(rect.top() + TITLE_HEIGHT + 4.0))
    }
}

pub fn note_rect(note: &Note) -> Rect {
    Rect::from_min_size(
        pos2(note.x as f32, note.y as f32),
        vec2(note.w as f32, note.h as f32).max(SMALLEST_NOTE),
    )
}

fn ink(tint: Tint, colors: &Colors) -> Color32 {
    match tint {
        Tint::Yellow => colors.warning,
        Tint::Pink => colors.danger,
        Tint::Green => colors.success,
        Tint::Blue => colors.accent,
        Tint::Purple => colors.ai,
        Tint::Gray => colors.faint,
    }
}

pub fn paint(painter: &Painter, scene: &Scene, camera: Camera, selection: &IndexSet<Item>) {
    grid(painter, camera);
    let mut pen = Pen::new(painter, camera.to_screen());
    let (colors, visible) = (pen.colors, camera.visible());
    let outline = |item: Option<&Item>, ink: Color32| {
        if item.is_some_and(|item| selection.contains(item)) {
            Stroke::new(1.5, colors.accent)
        } else {
            Stroke::new(1.0, ink.gamma_multiply(0.4))
        }
    };
    for group in &scene.groups {
        let Some(rect) = group.rect(scene).filter(|rect| rect.intersects(visible)) else { continue };
        let ink = ink(group.tint, colors);
        pen.rect(rect, 13.0, ink.gamma_multiply(0.07), outline(group.item.as_ref(), ink));
        let mut at = rect.min + vec2(13.0, TITLE_HEIGHT / 2.0 + 3.0);
        if group.item.is_none() {
            pen.icon(at + vec2(6.0, 0.0), icon::ROWS, 13.0, ink);
            at.x += 18.0;
        }
        pen.text(
            at,
            Align2::LEFT_CENTER,
            &group.title,
            font::semibold(11.5),
            ink,
            rect.right() - at.x - 10.0,
        );
    }
    for note in scene.notes.iter().filter(|note| note_rect(note).intersects(visible)) {
        let (rect, ink) = (note_rect(note), ink(note.color, colors));
        let fill = colors.canvas.blend(ink.gamma_multiply(0.16));
        pen.rect(rect, 6.0, fill, outline(Some(&Item::Note(note.id.clone())), ink));
        pen.paragraph(
            rect.shrink2(vec2(11.0, 9.0)),
            Align2::LEFT_TOP,
            &note.text,
            FontId::proportional(12.5),
            colors.text,
        );
        pen.line(&[rect.max - vec2(11.0, 4.0), rect.max - vec2(4.0, 11.0)], 1.0, ink);
    }
    pen.finish();
}

fn grid(painter: &Painter, camera: Camera) {
    // Every other dot is left out for as long as they stand too close.
    let step = GRID * camera.zoom * 2f32.powf((0.9 / camera.zoom).log2().ceil().max(0.0));
    let first = camera.viewport.min + vec2(camera.pan.x.rem_euclid(step), camera.pan.y.rem_euclid(step));
    let (count, ink) =
        (camera.viewport.size() / step, colors(painter.ctx()).border_strong.gamma_multiply(0.7));
    let mut dots = Mesh::default();
    for row in 0..=count.y as usize {
        for column in 0..=count.x as usize {
            let at = (first + step * vec2(column as f32, row as f32)).round();
            dots.add_colored_rect(Rect::from_min_size(at, Vec2::splat(1.0)), ink);
        }
    }
    painter.add(dots);
}

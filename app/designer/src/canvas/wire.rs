//! The edges between cards.

use std::sync::Arc;

use egui::epaint::CubicBezierShape;
use egui::{Align2, Color32, Pos2, Rect, Shape, Stroke, pos2, vec2};
use egui_graphs::{DisplayEdge, DrawContext, EdgeProps, Node};
use petgraph::Directed;
use testpion_authoring::flow::COLUMN_STEP;

use super::card::{CARD, Card};
use super::card_shape::{CardShape, OUTLINE_ZOOM, Port};
use super::pen::Pen;
use crate::Item;

/// The room between two columns of cards.
pub const GAP: f32 = COLUMN_STEP as f32 - CARD.x;
const REACH: f32 = 7.0;

#[derive(Default)]
pub struct Wire {
    /// Absent on an edge that only shows the order, such as one from Start.
    pub item: Option<Item>,
    pub branch: Option<bool>,
    /// The variables that it carries.
    pub label: String,
    /// The height at which it can lead back, or past other cards, without crossing one.
    pub lane: Option<f32>,
}

#[derive(Clone)]
pub struct WireShape {
    wire: Arc<Wire>,
    is_selected: bool,
}

type CardNode = Node<Arc<Card>, Arc<Wire>, Directed, u32, CardShape>;

/// The points of an edge. One that leads forward keeps to its `lane` if it has one, and one that
/// leads back goes between the two rows, or under both.
pub fn route(from: Pos2, to: Pos2, lane: Option<f32>) -> Vec<Pos2> {
    let bend = |handles: [Pos2; 4]| {
        let curve = CubicBezierShape::from_points_stroke(handles, false, Color32::TRANSPARENT, Stroke::NONE);
        (0..=16).map(move |step| curve.sample(step as f32 / 16.0))
    };
    let forward = |from: Pos2, to: Pos2| {
        let pull = vec2(((to.x - from.x).abs() / 2.0).clamp(GAP / 2.0, 160.0), 0.0);
        bend([from, from + pull, to - pull, to])
    };
    let (rise, clearance) = ((to.y - from.y).abs(), CARD.y / 2.0 + 20.0);
    if to.x < from.x - GAP / 2.0 {
        let usual = if rise > CARD.y + 20.0 { from.y.midpoint(to.y) } else { from.y.max(to.y) + clearance };
        let lane = lane.filter(|lane| (lane - from.y) * (lane - to.y) < 0.0).unwrap_or(usual);
        let turn = |x: f32, [top, bottom]: [f32; 2], out: f32| {
            bend([pos2(x, top), pos2(x + out, top), pos2(x + out, bottom), pos2(x, bottom)])
        };
        turn(from.x, [from.y, lane], 0.75 * GAP).chain(turn(to.x, [lane, to.y], -GAP / 2.0)).collect()
    } else if let Some(lane) = lane {
        forward(from, pos2(from.x + GAP, lane)).chain(forward(pos2(to.x - GAP, lane), to)).collect()
    } else {
        forward(from, to).collect()
    }
}

/// For a forward edge that would cross one of `cards`: the nearest height at which it passes them all.
pub fn detour(from: Pos2, to: Pos2, cards: impl Iterator<Item = Rect>) -> Option<f32> {
    const CLEARANCE: f32 = 18.0;
    if to.x - from.x < CARD.x {
        return None;
    }
    let mut between: Vec<_> =
        cards.filter(|card| card.right() > from.x + GAP / 2.0 && card.left() < to.x - GAP / 2.0).collect();
    let crosses = |point: &Pos2| between.iter().any(|card| card.expand(CLEARANCE / 2.0).contains(*point));
    if !route(from, to, None)
        .windows(2)
        .flat_map(|piece| [piece[0], piece[0].lerp(piece[1], 0.5)])
        .any(|point| crosses(&point))
    {
        return None;
    }
    between.sort_by(|one, other| one.top().total_cmp(&other.top()));
    let (mut free, mut covered_to) = (Vec::new(), f32::NEG_INFINITY);
    for card in between {
        if card.top() - covered_to >= CLEARANCE {
            free.push((card.top() - CLEARANCE).max(covered_to.midpoint(card.top())));
        }
        covered_to = covered_to.max(card.bottom());
    }
    free.push(covered_to + CLEARANCE);
    let middle = from.y.midpoint(to.y);
    free.into_iter().min_by(|one, other| (one - middle).abs().total_cmp(&(other - middle).abs()))
}

/// The heights between rows of cards at which no card stands, from the top down.
pub struct Lanes(Vec<f32>);

impl Lanes {
    pub fn among(cards: impl Iterator<Item = Rect>) -> Self {
        let mut tops: Vec<_> = cards.map(|card| card.top()).collect();
        tops.sort_by(f32::total_cmp);
        let gaps = tops.windows(2).filter(|pair| pair[1] - pair[0] > CARD.y + 20.0);
        Self(gaps.map(|pair| (pair[0] + CARD.y).midpoint(pair[1])).collect())
    }

    /// The one nearest to the middle of two cards. The branches of a condition run side by side in it.
    pub fn between(&self, from: Rect, to: Rect, branch: Option<bool>) -> Option<f32> {
        let middle = from.center().y.midpoint(to.center().y);
        let after = self.0.partition_point(|&lane| lane < middle);
        let around = self.0.iter().skip(after.saturating_sub(1)).take(2);
        let nearest = around.min_by(|a, b| (*a - middle).abs().total_cmp(&(*b - middle).abs()))?;
        Some(nearest + branch.map_or(0.0, |branch| if branch { -5.0 } else { 5.0 }))
    }
}

impl WireShape {
    fn ends(&self, start: &CardNode, end: &CardNode) -> [Pos2; 2] {
        [start.display().port(Port::Out(self.wire.branch)), end.display().port(Port::In) - vec2(9.0, 0.0)]
    }
}

fn bounds([from, to]: [Pos2; 2], lane: Option<f32>) -> Rect {
    Rect::from_points(&[from, to, pos2(from.x, lane.unwrap_or(from.y))]).expand(CARD.y)
}

impl From<EdgeProps<Arc<Wire>>> for WireShape {
    fn from(props: EdgeProps<Arc<Wire>>) -> Self {
        Self { wire: props.payload, is_selected: props.selected }
    }
}

impl DisplayEdge<Arc<Card>, Arc<Wire>, Directed, u32, CardShape> for WireShape {
    fn shapes(&mut self, start: &CardNode, end: &CardNode, context: &DrawContext) -> Vec<Shape> {
        let ends @ [from, to] = self.ends(start, end);
        let Some(mut pen) = Pen::within(context, bounds(ends, self.wire.lane)) else { return Vec::new() };
        let colors = pen.colors;
        let has_run = |node: &CardNode| node.payload().progress.is_some() && !node.payload().is_skipped();
        let ink = if self.is_selected {
            colors.accent
        } else if has_run(start) && has_run(end) {
            colors.success.gamma_multiply(0.8)
        } else if end.payload().is_skipped() {
            colors.border_strong
        } else {
            colors.faint
        };
        if pen.zoom() < OUTLINE_ZOOM {
            pen.line(&ends, 1.0, ink.gamma_multiply(0.5));
            return pen.shapes;
        }
        let points = route(from, to, self.wire.lane);
        match self.wire.item {
            Some(_) => pen.line(&points, if self.is_selected { 2.2 } else { 1.4 }, ink),
            None => pen.dashes(&points, ink),
        }
        pen.arrowhead(to + vec2(5.0, 0.0), ink);
        let middle = points[(points.len() - 1) / 2].lerp(points[points.len() / 2], 0.5);
        let is_level = (to.y - from.y).abs() < 12.0;
        let at = middle + vec2(4.0, if is_level { -11.0 } else { 0.0 });
        let paints = [colors.code_variable, if is_level { Color32::TRANSPARENT } else { colors.canvas }];
        pen.chip(
            at,
            Align2::CENTER_CENTER,
            &self.wire.label,
            paints,
            ((to.x - from.x).abs() + 22.0).clamp(60.0, 200.0),
        );
        pen.shapes
    }

    fn update(&mut self, props: &EdgeProps<Arc<Wire>>) {
        self.is_selected = props.selected;
    }

    fn is_inside(&self, start: &CardNode, end: &CardNode, point: Pos2) -> bool {
        let ends @ [from, to] = self.ends(start, end);
        let is_near = |piece: &[Pos2]| {
            let along = piece[1] - piece[0];
            let share = ((point - piece[0]).dot(along) / along.length_sq().max(1e-3)).clamp(0.0, 1.0);
            point.distance(piece[0] + share * along) < REACH
        };
        self.wire.item.is_some()
            && bounds(ends, self.wire.lane).contains(point)
            && route(from, to, self.wire.lane).windows(2).any(is_near)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edge_goes_round_the_cards_of_the_columns_that_it_passes() {
        let card = |column: f32, row: f32| {
            Rect::from_min_size(pos2(column * COLUMN_STEP as f32, row * (CARD.y + 30.0)), CARD)
        };
        let cards =
            [card(0.0, 0.0), card(1.0, 0.0), card(1.0, 1.0), card(2.0, 1.5), card(3.0, 2.0), card(3.0, 0.0)];
        for end in &cards[4..] {
            let (from, to) = (cards[0].right_center(), end.left_center());
            let points = route(from, to, detour(from, to, cards.into_iter()));
            let along = points
                .windows(2)
                .flat_map(|piece| (0..20).map(|step| piece[0].lerp(piece[1], step as f32 / 20.0)));
            assert!(along.into_iter().all(|point| cards[1..4].iter().all(|card| !card.contains(point))));
        }
    }
}

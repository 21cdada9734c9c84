//! Everything on the canvas, in its place.

use std::sync::Arc;

use egui::{Pos2, Rect, Vec2, pos2, vec2};
use egui_graphs::{DisplayNode, Graph, MetadataFrame};
use indexmap::{IndexMap, IndexSet};
use petgraph::Directed;
use petgraph::graph::NodeIndex;
use testpion_authoring::flow::{Note, OUTPUT, Point, START};

use super::board::{self, Group};
use super::card::{CARD, Card, TERMINAL};
use super::card_shape::{CardShape, OUTLINE_ZOOM, Port};
use super::wire::{GAP, Lanes, Wire, WireShape, detour};
use crate::{Document, Item, Marks};

/// More edges than this from Start, or to the end, would only be clutter.
const MOST_IMPLIED_EDGES: usize = 12;

pub type FlowGraph = Graph<Arc<Card>, Arc<Wire>, Directed, u32, CardShape, WireShape>;

/// What the pointer is on.
#[derive(Clone, Debug, PartialEq)]
pub enum Hit {
    Item(Item),
    Port(Item, Port),
    /// The corner that resizes a note.
    Corner(String),
    /// The title of a parallel group, with its steps.
    Parallel(Vec<Item>),
}

pub struct Scene {
    pub document: Arc<Document>,
    /// The steps in the file's order, then Start, then Output if the flow has one.
    pub graph: FlowGraph,
    pub notes: Vec<Note>,
    pub groups: Vec<Group>,
    has_changed: bool,
}

pub fn to_point(at: Pos2) -> Point {
    [at.x.round() as i32, at.y.round() as i32]
}

fn from_point([x, y]: Point) -> Pos2 {
    pos2(x as f32, y as f32)
}

impl Scene {
    pub fn new(document: Arc<Document>, marks: &Marks) -> Self {
        let flow = &document.flow;
        let mut graph = FlowGraph::new();
        for (step, place) in flow.steps.iter().zip(flow.placed(&flow.board.positions)) {
            graph.add_node_with_location(Card::of(step, &document, marks).into(), from_point(place));
        }
        let (notes, groups) = (flow.board.notes.clone(), Group::all(flow));
        let mut scene = Self { document: Arc::clone(&document), graph, notes, groups, has_changed: true };
        scene.settle();
        let lanes = Lanes::among(scene.cards().map(|card| card.rect));
        for edge in &flow.edges {
            let [from, to] = [edge.from, edge.to].map(|step| flow.steps[step].step.id.clone());
            let (item, label) = (Some(Item::Edge { from, to }), edge.carries.join(", "));
            scene.join(edge.from, edge.to, Wire { item, branch: edge.branch, label, lane: None }, &lanes);
        }
        scene.add_terminals(&lanes);
        scene.settle();
        scene
    }

    /// Start and Output, and the edges that show an order which no `dependsOn` spells out.
    fn add_terminals(&mut self, lanes: &Lanes) {
        let document = Arc::clone(&self.document);
        let (flow, dependants) = (&document.flow, document.flow.dependants());
        let (finals, ordinary): (Vec<_>, Vec<_>) =
            (0..flow.steps.len()).partition(|&step| flow.steps[step].step.finally);
        let first: Vec<_> =
            ordinary.iter().copied().filter(|&step| flow.steps[step].waits_for.is_empty()).collect();
        let is_last = |&step: &usize| dependants[step].iter().all(|&later| flow.steps[later].step.finally);
        let mut last: Vec<_> = ordinary.into_iter().filter(is_last).collect();

        let few = &first[..if first.len() > MOST_IMPLIED_EDGES { 1 } else { first.len() }];
        let start =
            self.around(few.iter().copied()).map_or(pos2(0.0, CARD.y / 2.0), |cards| cards.left_center());
        let start = self.add_terminal(Item::Start, start - vec2(TERMINAL.x + GAP * 0.6, TERMINAL.y / 2.0));
        if first.len() <= MOST_IMPLIED_EDGES {
            for &step in &first {
                self.imply(&[start], step, lanes);
            }
        }
        for step in finals {
            if flow.steps[step].waits_for.is_empty() {
                self.imply(&last, step, lanes);
            }
            last = vec![step];
        }
        if flow.file.output.is_some() {
            let end = self
                .around(last.iter().copied())
                .map_or(pos2(0.0, CARD.y / 2.0), |cards| cards.right_center());
            let output = self.add_terminal(Item::Output, end + vec2(GAP * 0.6, -TERMINAL.y / 2.0));
            self.imply(&last, output, lanes);
        }
    }

    fn add_terminal(&mut self, item: Item, usual: Pos2) -> usize {
        let written = layout_key(&item).and_then(|key| self.document.flow.board.positions.get(key));
        let at = written.copied().map_or(usual, from_point);
        self.graph.add_node_with_location(Card::terminal(item, &self.document).into(), at).index()
    }

    fn imply(&mut self, earlier: &[usize], later: usize, lanes: &Lanes) {
        if earlier.len() <= MOST_IMPLIED_EDGES {
            for &step in earlier {
                self.join(step, later, Wire::default(), lanes);
            }
        }
    }

    fn join(&mut self, from: usize, to: usize, wire: Wire, lanes: &Lanes) {
        let [from, to] = [from, to].map(NodeIndex::new);
        let [start, end] = [from, to].map(|card| Rect::from_min_size(self.graph.g()[card].location(), CARD));
        let lane = if end.left() < start.right() - GAP / 2.0 {
            lanes.between(start, end, wire.branch)
        } else {
            let others = self.graph.g().node_indices().filter(|card| ![from, to].contains(card));
            detour(
                start.right_center(),
                end.left_center(),
                others.map(|card| Rect::from_min_size(self.graph.g()[card].location(), CARD)),
            )
        };
        let wire = Wire { lane, ..wire };
        self.graph.add_edge_custom(from, to, wire.into(), |_| ());
    }

    /// Brings the shapes up to date at once; egui_graphs does that only as it draws.
    fn settle(&mut self) {
        for node in self.graph.g_mut().node_weights_mut() {
            *node.display_mut() = node.props().clone().into();
        }
        self.has_changed = true;
    }

    /// Whether the graph looks other than when this was last asked.
    pub fn take_change(&mut self) -> bool {
        std::mem::take(&mut self.has_changed)
    }

    pub fn mark(&mut self, marks: &Marks) {
        for (node, step) in self.graph.g_mut().node_weights_mut().zip(&self.document.flow.steps) {
            *node.payload_mut() = Card::of(step, &self.document, marks).into();
        }
        self.settle();
    }

    pub fn highlight(&mut self, selection: &IndexSet<Item>) {
        for node in self.graph.g_mut().node_weights_mut() {
            node.set_selected(selection.contains(&node.payload().item));
        }
        for edge in self.graph.g_mut().edge_weights_mut() {
            edge.set_selected(edge.payload().item.as_ref().is_some_and(|item| selection.contains(item)));
        }
        self.has_changed = true;
    }

    pub fn cards(&self) -> impl DoubleEndedIterator<Item = &CardShape> {
        self.graph.g().node_indices().map(|index| self.graph.g()[index].display())
    }

    fn index_of(&self, item: &Item) -> Option<NodeIndex> {
        let flow = &self.document.flow;
        Some(NodeIndex::new(match item {
            Item::Step(id) => flow.position(id)?,
            Item::Start => flow.steps.len(),
            Item::Output => flow.steps.len() + 1,
            _ => return None,
        }))
    }

    pub fn card(&self, item: &Item) -> Option<&CardShape> {
        Some(self.graph.node(self.index_of(item)?)?.display())
    }

    /// The smallest box around the cards at these places of the graph.
    pub fn around(&self, cards: impl Iterator<Item = usize>) -> Option<Rect> {
        cards
            .filter_map(|index| Some(self.graph.node(NodeIndex::new(index))?.display().rect))
            .reduce(Rect::union)
    }

    /// Nothing when the flow has no such item.
    pub fn rect_of(&self, item: &Item) -> Option<Rect> {
        match item {
            Item::Note(id) => self.notes.iter().find(|note| note.id == *id).map(board::note_rect),
            Item::Frame(_) => self.groups.iter().find(|group| group.item.as_ref() == Some(item))?.rect(self),
            Item::Edge { from, to } => {
                let flow = &self.document.flow;
                let (from, to) = (flow.position(from)?, flow.position(to)?);
                if flow.steps[to].waits_for.contains(&from) {
                    self.around([from, to].into_iter())
                } else {
                    None
                }
            }
            _ => self.card(item).map(|card| card.rect),
        }
    }

    pub fn bounds(&self) -> Rect {
        let (notes, groups) = (
            self.notes.iter().map(board::note_rect),
            self.groups.iter().filter_map(|group| group.rect(self)),
        );
        self.cards().map(|card| card.rect).chain(notes).chain(groups).fold(Rect::NOTHING, Rect::union)
    }

    /// Moves a card or a note on the canvas alone, as during a drag.
    pub fn move_to(&mut self, item: &Item, at: Pos2) {
        if let Some(node) = self.index_of(item).and_then(|index| self.graph.node_mut(index)) {
            node.set_location(at);
            *node.display_mut() = node.props().clone().into();
            self.has_changed = true;
        } else if let Item::Note(id) = item {
            for note in self.notes.iter_mut().filter(|note| note.id == *id) {
                [note.x, note.y] = to_point(at);
            }
        }
    }

    /// The places that the file does not have yet. Once it has one it needs all, or the other cards would shift.
    pub fn unwritten_places(&self) -> IndexMap<String, Point> {
        let written = &self.document.flow.board.positions;
        let places =
            self.cards().filter_map(|card| Some((layout_key(&card.card.item)?, to_point(card.rect.min))));
        places
            .filter(|(key, at)| written.get(*key) != Some(at))
            .map(|(key, at)| (key.to_owned(), at))
            .collect()
    }

    /// The cards and notes that `area` touches.
    pub fn items_in(&self, area: Rect) -> impl Iterator<Item = Item> {
        let cards =
            self.cards().filter(move |card| area.intersects(card.rect)).map(|card| card.card.item.clone());
        let notes = self.notes.iter().filter(move |note| area.intersects(board::note_rect(note)));
        cards.chain(notes.map(|note| Item::Note(note.id.clone())))
    }

    pub fn members(&self, group: &Group) -> Vec<Item> {
        group.steps.iter().map(|&step| Item::Step(self.document.flow.steps[step].step.id.clone())).collect()
    }

    /// The first free place for a card at or below `wanted`.
    pub fn free_place(&self, wanted: Pos2) -> Pos2 {
        let column = Rect::from_min_size(wanted, vec2(CARD.x, f32::MAX));
        let cards = self.cards().map(|card| card.rect).chain(self.notes.iter().map(board::note_rect));
        let mut others: Vec<_> = cards.filter(|other| other.intersects(column)).collect();
        others.sort_by(|a, b| a.top().total_cmp(&b.top()));
        others.iter().fold(wanted, |at, other| {
            if Rect::from_min_size(at, CARD).intersects(*other) {
                pos2(at.x, other.bottom() + CARD.y / 2.0)
            } else {
                at
            }
        })
    }

    pub fn hit(&self, point: Pos2, zoom: f32) -> Option<Hit> {
        let reach = if zoom < OUTLINE_ZOOM { 0.0 } else { (10.0 / zoom).min(17.0) };
        let on_card =
            self.cards().rev().filter(|card| card.rect.expand(reach).contains(point)).find_map(|card| {
                match card.ports().iter().find(|&&port| card.port(port).distance(point) < reach) {
                    Some(&port) => Some(Hit::Port(card.card.item.clone(), port)),
                    None => card.is_inside(point).then(|| Hit::Item(card.card.item.clone())),
                }
            });
        let on_edge = || {
            let edge = self.graph.edge_by_screen_pos(&MetadataFrame::default(), point)?;
            self.graph.edge(edge)?.payload().item.clone().map(Hit::Item)
        };
        let on_note = || {
            let note = self.notes.iter().rfind(|note| board::note_rect(note).contains(point))?;
            let is_corner =
                Rect::from_min_size(point, Vec2::splat(16.0)).contains(board::note_rect(note).max);
            Some(if is_corner {
                Hit::Corner(note.id.clone())
            } else {
                Hit::Item(Item::Note(note.id.clone()))
            })
        };
        let on_title = || {
            let group = self
                .groups
                .iter()
                .rfind(|group| group.title_rect(self).is_some_and(|title| title.contains(point)))?;
            Some(group.item.clone().map_or_else(|| Hit::Parallel(self.members(group)), Hit::Item))
        };
        on_card.or_else(on_edge).or_else(on_note).or_else(on_title)
    }
}

fn layout_key(item: &Item) -> Option<&str> {
    match item {
        Item::Start => Some(START),
        Item::Output => Some(OUTPUT),
        _ => item.step(),
    }
}

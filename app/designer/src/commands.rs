//! What can be done to a flow and its selection, from a key, a menu or the palette.

use egui::{Context, Pos2, vec2};
use testpion_authoring::flow::{FlowEdit, Frame, Note, ROW_STEP};
use testpion_format::Map;
use testpion_kit::{Icon, icon};

use crate::blocks::{Adds, BlockList, request_with};
use crate::canvas::{Aim, CARD, GAP, ZOOM_STEP, to_point};
use crate::{Designer, Item};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Command {
    AddBlock,
    Rename,
    Duplicate,
    Copy,
    Cut,
    Delete,
    Group,
    Ungroup,
    Frame,
    SelectAll,
    Tidy,
    Fit,
    ZoomIn,
    ZoomOut,
}

impl Command {
    pub fn look(self) -> (Icon, &'static str) {
        match self {
            Self::AddBlock => (icon::PLUS, "Add block"),
            Self::Rename => (icon::PENCIL_SIMPLE, "Rename"),
            Self::Duplicate => (icon::COPY_SIMPLE, "Duplicate"),
            Self::Copy => (icon::COPY, "Copy"),
            Self::Cut => (icon::SCISSORS, "Cut"),
            Self::Delete => (icon::TRASH, "Delete"),
            Self::Group => (icon::ROWS, "Run in parallel"),
            Self::Ungroup => (icon::ROWS, "Take out of the parallel group"),
            Self::Frame => (icon::FRAME_CORNERS, "Put in a frame"),
            Self::SelectAll => (icon::SELECTION_ALL, "Select all"),
            Self::Tidy => (icon::TREE_STRUCTURE, "Lay out automatically"),
            Self::Fit => (icon::CORNERS_OUT, "Fit the flow"),
            Self::ZoomIn => (icon::MAGNIFYING_GLASS_PLUS, "Zoom in"),
            Self::ZoomOut => (icon::MAGNIFYING_GLASS_MINUS, "Zoom out"),
        }
    }
}

/// Where a new block goes.
#[derive(Clone, Default)]
pub struct Spot {
    /// The step that it waits for, and the branch if that is a condition.
    pub after: Option<(String, Option<bool>)>,
    /// The step that is to wait for it.
    pub before: Option<String>,
    /// On the canvas. Without one, the layout finds a place.
    pub at: Option<Pos2>,
}

impl Spot {
    pub fn step_ids(&mut self) -> impl Iterator<Item = &mut String> {
        self.after.iter_mut().map(|(id, _)| id).chain(&mut self.before)
    }
}

impl Designer {
    pub fn can(&self, command: Command) -> bool {
        let mut steps = self.selection.iter().filter_map(|item| self.flow().step(item.step()?));
        match command {
            Command::Rename => {
                self.selected().is_some_and(|item| !matches!(item, Item::Edge { .. } | Item::Output))
            }
            Command::Duplicate | Command::Copy | Command::Cut | Command::Frame => steps.next().is_some(),
            Command::Delete => self.selection.iter().any(|item| *item != Item::Start),
            Command::Group => steps.nth(1).is_some(),
            Command::Ungroup => steps.any(|step| step.step.parallel.is_some()),
            _ => true,
        }
    }

    pub fn perform(&mut self, context: &Context, command: Command) {
        if !self.can(command) {
            return;
        }
        let (steps, center) = (self.selected_steps(), self.canvas.camera.viewport.center());
        match command {
            Command::AddBlock => self.open_blocks(self.list_corner(), self.spot_after_selection()),
            Command::Rename => self.wants_naming = true,
            Command::Duplicate => {
                let cards = self.selection.iter().filter_map(|item| self.canvas.scene.card(item));
                let below =
                    cards.map(|card| card.rect).reduce(egui::Rect::union).map(|all| all.left_bottom());
                self.paste(self.copied(), below.map(|below| self.canvas.scene.free_place(below)));
            }
            Command::Copy => context.copy_text(self.copied()),
            Command::Cut => {
                for part in [Command::Copy, Command::Delete] {
                    self.perform(context, part);
                }
            }
            Command::Delete => self.delete(),
            Command::Group => self.edit(vec![FlowEdit::Group { steps, name: Some(self.free_group_name()) }]),
            Command::Ungroup => self.edit(vec![FlowEdit::Group { steps, name: None }]),
            Command::Frame => {
                self.edit(vec![FlowEdit::AddFrame {
                    frame: Frame { title: "Frame".to_owned(), steps, ..Frame::default() },
                }]);
            }
            Command::SelectAll => {
                self.select(Vec::from_iter(self.canvas.scene.items_in(egui::Rect::EVERYTHING)))
            }
            Command::Tidy => {
                self.edit(vec![FlowEdit::SetLayout { positions: None }]);
                self.next_aim = Some(Aim::Everything);
            }
            Command::Fit => self.canvas.aim = Some(Aim::Everything),
            Command::ZoomIn => self.canvas.camera.zoom_by(ZOOM_STEP, center),
            Command::ZoomOut => self.canvas.camera.zoom_by(1.0 / ZOOM_STEP, center),
        }
        context.request_repaint();
    }

    pub(crate) fn open_blocks(&mut self, corner: Pos2, spot: Spot) {
        self.commit_sheet();
        self.adding = Some((BlockList::new(corner), spot));
    }

    fn list_corner(&self) -> Pos2 {
        self.canvas.camera.viewport.min + vec2(10.0, 6.0)
    }

    /// After the selected step, on a condition's first free branch; or within the selected edge.
    pub(crate) fn spot_after_selection(&self) -> Spot {
        let flow = self.flow();
        match self.selected() {
            Some(Item::Step(id)) => {
                let has_true_branch = flow
                    .edges
                    .iter()
                    .any(|edge| Some(edge.from) == flow.position(id) && edge.branch == Some(true));
                let branch = flow.step(id).filter(|step| step.is_condition()).map(|_| !has_true_branch);
                Spot { after: Some((id.clone(), branch)), ..Spot::default() }
            }
            Some(Item::Edge { from, to }) => {
                let branch =
                    flow.step(from).filter(|step| step.is_condition()).and_then(|_| flow.step(to)?.step.when);
                Spot { after: Some((from.clone(), branch)), before: Some(to.clone()), at: None }
            }
            _ => Spot::default(),
        }
    }

    pub(crate) fn add(&mut self, adds: &Adds, Spot { after, before, at }: Spot) {
        let (flow, scene) = (self.flow(), &self.canvas.scene);
        let is_final = |id: &String| flow.step(id).is_some_and(|step| step.step.finally);
        let adds_final = matches!(adds, Adds::Step(keys) if keys.contains_key("finally"));
        let (after, when) = after.filter(|(id, _)| adds_final || !is_final(id)).unzip();
        let beside = scene
            .rect_of(&after.clone().map_or(Item::Start, Item::Step))
            .filter(|card| after.is_some() || self.canvas.camera.visible().intersects(*card));
        let beside = beside.map(|card| card.right_center() + vec2(GAP, -CARD.y / 2.0));
        let in_view =
            || scene.free_place(beside.unwrap_or(self.canvas.camera.visible().center() - CARD / 2.0));
        // A flow that has no layout of its own stays laid out automatically until a card is put somewhere.
        let at = at.or_else(|| (!flow.board.positions.is_empty()).then(in_view));
        let add = |step: Map, at: Option<Pos2>| FlowEdit::AddStep {
            step,
            after: after.clone(),
            when: when.flatten(),
            before: before.clone(),
            at: at.map(to_point),
        };
        let fix_places = at.and_then(|_| self.write_places());
        let edits = match adds {
            Adds::Step(keys) => fix_places.into_iter().chain([add(keys.clone(), at)]).collect(),
            Adds::Saved(reference) => {
                let saved = FlowEdit::AddFromCollection {
                    reference: reference.clone(),
                    after: after.clone(),
                    when: when.flatten(),
                    at: at.map(to_point),
                };
                fix_places.into_iter().chain([saved]).collect()
            }
            Adds::ParallelGroup => {
                let member = |(name, row): (&str, f32)| {
                    let keys = request_with(name, "parallel", self.free_group_name().into());
                    add(keys, at.map(|at| at + vec2(0.0, row * ROW_STEP as f32)))
                };
                fix_places
                    .into_iter()
                    .chain([("First request", 0.0), ("Second request", 1.0)].map(member))
                    .collect()
            }
            Adds::Output if flow.file.output.is_some() => {
                self.reveal(Item::Output);
                return self.select([Item::Output]);
            }
            Adds::Output => {
                let provided = flow.steps.iter().flat_map(|step| &step.provides);
                let output = provided.map(|name| (name.clone(), format!("{{{{{name}}}}}").into())).collect();
                vec![FlowEdit::SetOutput { output: Some(output) }]
            }
            Adds::Note => {
                let [x, y] = to_point(at.unwrap_or_else(in_view));
                vec![FlowEdit::AddNote { note: Note { x, y, ..Note::default() } }]
            }
        };
        self.edit(edits);
    }

    /// The edit that makes the file say where the cards are now.
    pub(crate) fn write_places(&self) -> Option<FlowEdit> {
        let places = self.canvas.scene.unwritten_places();
        (!places.is_empty()).then_some(FlowEdit::SetLayout { positions: Some(places) })
    }

    fn free_group_name(&self) -> String {
        let is_free =
            |name: &String| self.flow().steps.iter().all(|step| step.step.parallel.as_ref() != Some(name));
        (1..).map(|number| format!("group-{number}")).find(is_free).unwrap_or_default()
    }

    fn copied(&self) -> String {
        let place = |item: &Item| {
            Some((self.flow().position(item.step()?)?, to_point(self.canvas.scene.rect_of(item)?.min)))
        };
        let mut steps: Vec<_> = self.selection.iter().filter_map(place).collect();
        steps.sort_unstable();
        self.flow().copy(&steps)
    }

    pub(crate) fn paste(&mut self, text: String, at: Option<Pos2>) {
        let paste = FlowEdit::PasteSteps { text, at: at.map(to_point) };
        self.edit(self.write_places().into_iter().chain([paste]).collect());
    }

    fn delete(&mut self) {
        let ids = self.selected_steps();
        let removal = |item: &Item| match item.clone() {
            Item::Edge { from, to } => Some(FlowEdit::Disconnect { from, to }),
            Item::Note(id) => Some(FlowEdit::RemoveNote { id }),
            Item::Frame(id) => Some(FlowEdit::RemoveFrame { id }),
            Item::Output => Some(FlowEdit::SetOutput { output: None }),
            Item::Start | Item::Step(_) => None,
        };
        let steps = (!ids.is_empty()).then_some(FlowEdit::RemoveStep { ids });
        self.edit(self.selection.iter().filter_map(removal).chain(steps).collect());
        self.select([]);
    }
}

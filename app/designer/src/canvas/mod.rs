//! Shows a flow as cards and edges, and lets it be panned and zoomed. It edits nothing.

mod board;
mod camera;
mod card;
mod card_shape;
mod pen;
mod scene;
mod view;
mod wire;

use std::sync::Arc;

use egui::{Align2, Frame, Id, Rect, Response, Sense, Ui, UiBuilder, Vec2, WidgetInfo, WidgetType, vec2};
use indexmap::IndexSet;
use testpion_kit::{self as kit, Button, colors, icon, text};

pub use self::board::SMALLEST_NOTE;
use self::camera::Camera;
pub use self::card::CARD;
pub use self::card_shape::Port;
pub use self::pen::Pen;
pub use self::scene::{Hit, Scene, to_point};
pub use self::wire::{GAP, route};
use crate::{Document, Item, Marks};

/// A flow opens no smaller than this, even if only its start is then in view.
const READABLE_ZOOM: f32 = 0.68;
/// A flow opens that much clear of the right edge if it can, so that the inspector covers no card and none moves.
const INSPECTOR_WIDTH: f32 = 350.0;
pub const ZOOM_STEP: f32 = 1.25;

/// Where the camera goes once the canvas's size is known.
pub enum Aim {
    Opening,
    Everything,
    At(Item),
}

pub struct Canvas {
    pub scene: Scene,
    pub camera: Camera,
    pub aim: Option<Aim>,
    view: view::View,
    /// The camera when everything was last fitted. Until the user moves it, it stays fitted as the canvas changes size.
    fitted: Option<Camera>,
    /// The window's size and the camera when the flow was last framed as it opens.
    framed: Option<(Vec2, Camera)>,
}

impl Canvas {
    pub fn new(document: Arc<Document>) -> Self {
        let scene = Scene::new(document, &Marks::default());
        Self {
            scene,
            camera: Camera::default(),
            aim: Some(Aim::Opening),
            view: view::View::default(),
            fitted: None,
            framed: None,
        }
    }

    /// Takes the free space. Handle the response's input, then call [`Self::paint`] with the returned `Ui`.
    pub fn begin(&mut self, ui: &mut Ui, id: Id, name: &str) -> (Ui, Response) {
        let (_, rect) = ui.allocate_space(ui.available_size().min(ui.content_rect().size()));
        let mut ui = ui.new_child(UiBuilder::new().id(id.with("canvas")).max_rect(rect));
        ui.shrink_clip_rect(rect);
        self.camera.viewport = rect;
        let response = ui.interact(rect, id, Sense::click_and_drag());
        response.widget_info(|| WidgetInfo::labeled(WidgetType::Panel, true, name));
        (ui, response)
    }

    fn take_aim(&mut self, window: Vec2) {
        let is_untouched = |camera: Camera| (camera.pan, camera.zoom) == (self.camera.pan, self.camera.zoom);
        if self.framed.is_some_and(|(size, camera)| size != window && is_untouched(camera)) {
            self.aim.get_or_insert(Aim::Opening);
        }
        if self.fitted.is_some_and(|camera| {
            camera.viewport.size() != self.camera.viewport.size() && is_untouched(camera)
        }) {
            self.aim.get_or_insert(Aim::Everything);
        }
        match self.aim.take() {
            Some(Aim::Opening) => {
                self.camera.fit(self.scene.bounds(), READABLE_ZOOM);
                if self.scene.document.flow.steps.is_empty() {
                    self.camera.pan.x -= self.camera.viewport.width() / 2.0;
                } else {
                    self.camera.pan.x -= INSPECTOR_WIDTH / 2.0;
                }
                if let Some(start) = self.scene.rect_of(&Item::Start) {
                    self.camera.reveal(start);
                }
                self.framed = Some((window, self.camera));
            }
            Some(Aim::Everything) => {
                self.camera.fit(self.scene.bounds(), 0.0);
                self.fitted = Some(self.camera);
            }
            Some(Aim::At(item)) => {
                if let Some(rect) = self.scene.rect_of(&item) {
                    self.camera.reveal(rect);
                }
            }
            None => {}
        }
    }

    pub fn paint(&mut self, ui: &mut Ui, canvas: &Response, selection: &IndexSet<Item>) {
        self.take_aim(ui.content_rect().size());
        board::paint(ui.painter(), &self.scene, self.camera, selection);
        self.view.show(ui, &mut self.scene, self.camera);
        // egui_graphs lays a widget of its own over the canvas; this puts ours back on top.
        ui.interact_opt(canvas.rect, canvas.id, canvas.sense, egui::InteractOptions { move_to_top: true });
        if ui.accesskit_node_builder(canvas.id, |_| ()).is_some() {
            self.describe(ui, selection);
        }
    }

    /// Tells screen readers of the cards and ports in view.
    fn describe(&self, ui: &Ui, selection: &IndexSet<Item>) {
        let (visible, to_screen) = (self.camera.visible(), self.camera.to_screen());
        for shape in self.scene.cards().filter(|shape| visible.intersects(shape.rect)).take(200) {
            let (card, id) = (&shape.card, ui.id().with(&shape.card.item));
            let is_selected = selection.contains(&card.item);
            ui.interact((to_screen * shape.rect).intersect(self.camera.viewport), id, Sense::hover())
                .widget_info(|| WidgetInfo {
                    current_text_value: Some(card.describe()),
                    ..WidgetInfo::selected(
                        WidgetType::SelectableLabel,
                        true,
                        is_selected,
                        format!("{} card", card.title),
                    )
                });
            for &port in shape.ports() {
                let name = match port {
                    Port::In => "in",
                    Port::Out(None) => "out",
                    Port::Out(Some(true)) => "true",
                    Port::Out(Some(false)) => "false",
                };
                let rect = Rect::from_center_size(to_screen * shape.port(port), Vec2::splat(8.0));
                ui.interact(rect, id.with(name), Sense::hover()).widget_info(|| {
                    WidgetInfo::labeled(WidgetType::Other, true, format!("{} {name} port", card.title))
                });
            }
        }
    }

    pub fn hit(&self, screen: egui::Pos2) -> Option<Hit> {
        self.scene.hit(self.camera.to_canvas(screen), self.camera.zoom)
    }

    /// Says on hover what a card has no room for: a long name, why it failed, and what lint found.
    pub fn explain(&self, ui: &Ui, item: &Item) {
        let Some(shape) = self.scene.card(item).filter(|shape| shape.card.item != Item::Output) else {
            return;
        };
        let title =
            (shape.card.title.chars().count() > 30).then(|| (kit::Tone::Neutral, shape.card.title.clone()));
        let failure = shape.card.result().and_then(|result| {
            Some((kit::status_look(result.status).1, kit::text::without_backticks(&result.problem()?)))
        });
        let notes: Vec<_> =
            title.into_iter().chain(failure).chain(self.scene.document.problems(item)).take(4).collect();
        if !notes.is_empty() {
            let card = ui.interact(
                self.camera.to_screen() * shape.rect,
                ui.id().with((item, "notes")),
                Sense::hover(),
            );
            card.on_hover_ui(|ui| {
                for (tone, note) in notes {
                    text::toned(ui, testpion_format::words::prefix(&note, 400), tone);
                }
            });
        }
    }

    /// The zoom buttons in the lower left corner, followed by `more`.
    pub fn controls(&mut self, ui: &mut Ui, more: impl FnOnce(&mut Ui)) {
        let corner = self.camera.viewport.left_bottom() + vec2(10.0, -10.0);
        let room = UiBuilder::new().max_rect(Align2::LEFT_BOTTOM.anchor_size(corner, vec2(300.0, 32.0)));
        let frame = Frame::new().fill(colors(ui).raised).stroke((1.0, colors(ui).border)).corner_radius(7.0);
        frame.inner_margin(2.0).show(&mut ui.new_child(room), |ui| {
            ui.horizontal(|ui| {
                ui.spacing_mut().item_spacing.x = 0.0;
                let (center, zoom) = (self.camera.viewport.center(), self.camera.zoom);
                let percent = format!("{:.0}%", zoom * 100.0);
                let buttons = [
                    (Button::icon_only(icon::MINUS, "Zoom out"), 1.0 / ZOOM_STEP),
                    (Button::ghost(&percent).tooltip("Actual size"), 1.0 / zoom),
                    (Button::icon_only(icon::PLUS, "Zoom in"), ZOOM_STEP),
                ];
                for (button, factor) in buttons {
                    if button.clicked(ui) {
                        self.camera.zoom_by(factor, center);
                    }
                }
                if Button::icon_only(icon::CORNERS_OUT, "Fit the flow").clicked(ui) {
                    self.aim = Some(Aim::Everything);
                }
                more(ui);
            });
        });
    }
}

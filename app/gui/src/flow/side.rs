//! The panel beside the canvas: the selection's form, and a step's result and response.

use std::sync::Arc;

use bytes::Bytes;
use egui::{Id, Popup, PopupKind, Pos2, Ui};
use testpion_designer::{Item, pick_menu};
use testpion_format::result::TestResult;
use testpion_kit::{self as kit, Button, Icon, JsonPick, icon, text};
use testpion_ops::facade::checks::Subject as Response;

use super::session::Session;
use super::{Command, Launch};
use crate::views::{BodyView, ResultDetails};
use crate::{Place, Shell, Subject, fill};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Tab {
    #[default]
    Step,
    Result,
    Values,
}

#[derive(Default)]
pub struct Side {
    tab: Tab,
    details: Option<ResultDetails>,
    /// With the result that it is of.
    body: Option<(Arc<TestResult>, BodyView)>,
    /// The value whose menu is open, where it was clicked, and whether it is a secret.
    pick: Option<(JsonPick, Pos2, bool)>,
}

impl Side {
    pub fn show_result(&mut self) {
        self.tab = Tab::Result;
    }
}

/// What can be done with one step, besides editing it.
pub struct StepMenu {
    path: String,
    id: String,
    has_breakpoint: bool,
    is_pinned: bool,
    has_response: bool,
    is_sub_flow: bool,
}

impl StepMenu {
    pub fn of(session: &Session, id: &str) -> Self {
        Self {
            path: session.path.clone(),
            id: id.to_owned(),
            has_breakpoint: session.debugging.breakpoints.contains(id),
            is_sub_flow: session.designer.flow().step(id).is_some_and(|step| step.step.type_name == "flow"),
            is_pinned: session.debugging.pins.contains_key(id),
            has_response: session
                .designer
                .marks()
                .result(id)
                .is_some_and(|result| result.response().is_some()),
        }
    }

    fn pin(&self) -> Option<(Icon, &'static str, Command)> {
        let (icon, label) = if self.is_pinned {
            (icon::PUSH_PIN_SLASH, "Unpin the response")
        } else {
            (icon::PUSH_PIN, "Pin the response")
        };
        (self.is_pinned || self.has_response).then(|| (icon, label, Command::TogglePin(self.id.clone())))
    }

    pub fn entries(&self) -> impl Iterator<Item = (Icon, &'static str, Command)> + use<> {
        let id = || self.id.clone();
        let breakpoint = if self.has_breakpoint { "Remove the breakpoint" } else { "Add a breakpoint" };
        let entries = [
            Some((icon::PLAY, "Run from here", Command::Run(Launch::From(id())))),
            Some((icon::ARROW_LINE_RIGHT, "Run up to here", Command::Run(Launch::To(id())))),
            Some((icon::RECORD, breakpoint, Command::ToggleBreakpoint(id()))),
            self.pin(),
            self.is_sub_flow.then(|| (icon::FLOW_ARROW, "Open the sub-flow", Command::OpenSubFlow(id()))),
            Some((icon::FILE_TEXT, "Show in the text", Command::ShowInText(id()))),
        ];
        entries.into_iter().flatten()
    }

    pub fn show(&self, ui: &mut Ui, shell: &mut Shell) {
        for (icon, label, command) in self.entries() {
            shell.offer(ui, icon, label, command);
        }
        shell.draw(ui, Place::Menu(&Subject::Step { path: self.path.clone(), id: self.id.clone() }));
    }
}

pub fn show(ui: &mut Ui, session: &mut Session, shell: &mut Shell) {
    let menu = session.designer.selected().and_then(Item::step).map(|id| StepMenu::of(session, id));
    kit::bar(ui, |ui| header(ui, session, menu.as_ref(), shell));
    let Some(menu) = menu else { return session.designer.inspector(ui) };
    let result = session.designer.marks().result(&menu.id).cloned();
    if session.designer.is_naming() {
        session.side.tab = Tab::Step;
    }
    let tabs = [(Tab::Step, "Step"), (Tab::Result, "Result"), (Tab::Values, "Pick values")];
    if kit::bar(ui, |ui| kit::tabs(ui, &mut session.side.tab, &tabs)) {
        session.designer.commit_sheet();
    }
    fill(ui, session.side.tab, |ui| match (session.side.tab, result) {
        (Tab::Step, _) => session.designer.inspector(ui),
        (Tab::Result, Some(result)) => {
            let old = session.side.details.take();
            let details = match old {
                Some(old) if Arc::ptr_eq(old.result(), &result) => old,
                Some(old) => ResultDetails::new(result, session.shown_run.clone()).on_tab_of(&old),
                None => ResultDetails::new(result, session.shown_run.clone()),
            };
            session.side.details.insert(details).show(ui, shell);
        }
        (Tab::Values, Some(result)) if menu.has_response || session.responses.contains_key(&menu.id) => {
            values(ui, session, &menu, result, shell);
        }
        (_, result) => {
            let title = if result.is_some() { "No response" } else { "Not run yet" };
            kit::empty_state(ui, icon::PLAY_CIRCLE, title, "Run the step to see what it gets back.", |ui| {
                if Button::new("Run up to here").enabled(!session.is_running()).clicked(ui) {
                    shell.queue(Command::Run(Launch::To(menu.id.clone())));
                }
            });
        }
    });
}

fn header(ui: &mut Ui, session: &mut Session, menu: Option<&StepMenu>, shell: &mut Shell) {
    let ((sign, tone), title) = session.designer.selection_title();
    text::icon(ui, sign, tone);
    text::strong(ui, title);
    kit::right(ui, |ui| {
        ui.spacing_mut().item_spacing.x = 2.0;
        if kit::icon_button(ui, icon::X, "Close the inspector").clicked() {
            session.designer.select([]);
        }
        if session.designer.selected().is_some() {
            kit::more_menu(ui, "More actions", |ui| {
                if let Some(menu) = menu {
                    menu.show(ui, shell);
                    kit::divider(ui);
                }
                session.designer.selection_entries(ui);
            });
        }
        if let Some(menu) = menu {
            let button =
                Button::icon_only(icon::RECORD, "Breakpoint").tooltip("Pause here when debugging (F9)");
            if button.selected(menu.has_breakpoint).clicked(ui) {
                shell.queue(Command::ToggleBreakpoint(menu.id.clone()));
            }
        }
    });
}

/// The response as a tree in which a click extracts or checks a value.
fn values(ui: &mut Ui, session: &mut Session, menu: &StepMenu, result: Arc<TestResult>, shell: &mut Shell) {
    let Session { side, designer, responses, .. } = session;
    let recorded = || result.response().map(Response::from).unwrap_or_default();
    if side.body.as_ref().is_none_or(|(shown, _)| !Arc::ptr_eq(shown, &result)) {
        let response = responses.get(&menu.id).cloned().unwrap_or_else(|| recorded().into());
        let body = BodyView::new(
            Bytes::clone(response.body.bytes()),
            response.header("content-type").unwrap_or_default(),
        );
        (side.body, side.pick) = (Some((Arc::clone(&result), body.as_tree())), None);
    }
    kit::bar(ui, |ui| {
        text::small(ui, "Click a value to extract or check it.");
        let Some((icon, label, command)) = menu.pin() else { return };
        let help = "Runs from the designer use a pinned response, and send nothing for this step";
        if kit::right(ui, |ui| {
            Button::icon_only(icon, label).tooltip(help).selected(menu.is_pinned).clicked(ui)
        }) {
            shell.queue(command);
        }
    });
    if let Some((pick, at, is_secret)) = &side.pick {
        let mut is_open = true;
        let popup =
            Popup::new(Id::new("picked value"), ui.ctx().clone(), *at, ui.layer_id()).kind(PopupKind::Menu);
        popup.layout(egui::Layout::top_down_justified(egui::Align::Min)).open_bool(&mut is_open).show(|ui| {
            ui.spacing_mut().item_spacing.y = 1.0;
            if let Some(edit) = pick_menu(ui, designer.flow(), &menu.id, pick, *is_secret) {
                designer.edit(vec![edit]);
                side.tab = Tab::Step;
            }
        });
        if !is_open || side.tab != Tab::Values {
            side.pick = None;
        }
    }
    if let Some(pick) = side.body.as_mut().and_then(|(_, body)| body.show(ui, "Response body")) {
        let is_secret = crate::views::may_be_secret(&pick, &recorded());
        let at = ui
            .pointer_latest_pos()
            .filter(|&at| ui.max_rect().contains(at))
            .unwrap_or(ui.max_rect().center_top());
        side.pick = Some((pick, at, is_secret));
        ui.request_repaint();
    }
}

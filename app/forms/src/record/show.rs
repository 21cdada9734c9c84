//! Draws forms. Each `show` returns whether the value changed.

use egui::text::{CCursor, CCursorRange};
use egui::{Frame, Id, Margin, Response, ScrollArea, TextEdit, Ui, UiBuilder};
use testpion_authoring::shape::{Shape, Tagged};
use testpion_format::Map;
use testpion_kit::{
    self as kit, Button, KnownVariables, MenuItem, PairsTable, colors, icon, size, space, text,
};

use super::{Editor, Entry, Line, Record, capitalized, fitting};

/// The keys of a step whose label is not their name.
const LABELS: &[(&str, &str)] = &[
    ("assertions", "Checks"),
    ("timeoutMs", "Timeout"),
    ("ms", "Milliseconds"),
    ("vars", "Variables"),
    ("params", "Query parameters"),
    ("parallel", "Parallel group"),
    ("safe", "Changes no data"),
    ("send", "Messages"),
    ("events", "Stop after messages"),
    ("waitMs", "Listen for"),
    ("deadlineMs", "Deadline"),
    ("protos", ".proto files"),
    ("protocols", "Subprotocols"),
    ("qos", "QoS"),
    ("ack", "Ask for ack"),
    ("tls", "Connect with TLS"),
    ("graphqlVariables", "GraphQL variables"),
    ("connectionParams", "Connection parameters"),
];
const LABEL_WIDTH: f32 = 76.0;
/// More rows than this are quicker to change in the file's text, and would slow the frame.
const MOST_ROWS: usize = 60;

/// Where a control is.
#[derive(Clone)]
pub struct Site<'a> {
    /// Holds as controls come and go around it, so that a field keeps the focus.
    id: Id,
    /// The accessible name; empty for the form itself.
    name: String,
    variables: &'a KnownVariables,
    /// The keys are those of a step, and not a tool's own.
    pub(crate) is_step: bool,
}

impl<'a> Site<'a> {
    /// For the form of a step.
    pub fn new(id: Id, variables: &'a KnownVariables) -> Self {
        Self { id, name: String::new(), variables, is_step: true }
    }

    fn label(&self, key: &str) -> String {
        match LABELS.iter().find(|(known, _)| self.is_step && *known == key) {
            Some((_, label)) => (*label).to_owned(),
            None => label_of(key),
        }
    }

    fn inside(&self, part: &str) -> Self {
        let name = if self.name.is_empty() {
            part.to_owned()
        } else {
            format!("{} {}", self.name, part.to_lowercase())
        };
        Self { id: self.id.with(part), name, ..*self }
    }

    fn scope<R>(&self, ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> R {
        ui.scope_builder(UiBuilder::new().id(self.id), content).inner
    }

    fn remove_button(&self, ui: &mut Ui) -> bool {
        Button::icon_only(icon::X, &format!("Remove {}", self.name.to_lowercase())).clicked(ui)
    }
}

/// "Depends on" for `dependsOn`.
pub fn label_of(key: &str) -> String {
    let spaced = |letter: char| letter.is_uppercase().then_some(' ').into_iter().chain(letter.to_lowercase());
    match key {
        "url" | "id" | "json" => key.to_uppercase(),
        _ => capitalized(&key.chars().flat_map(spaced).collect::<String>()),
    }
}

/// A button whose menu offers `choices`, each with its help. Returns the position of the chosen one.
fn choose<'a>(button: &Response, choices: impl Iterator<Item = (String, &'a str)>) -> Option<usize> {
    let mut chosen = None;
    kit::menu(button, |ui| {
        ScrollArea::vertical().max_height(400.0).show(ui, |ui| {
            for (index, (label, help)) in choices.enumerate() {
                let item = MenuItem::new("", &label).show(ui);
                if item.clicked() {
                    chosen = Some(index);
                } else if !help.is_empty() {
                    item.on_hover_text(text::without_backticks(help));
                }
            }
        });
    });
    chosen
}

fn choose_kind<'a>(button: &Response, family: &'a Tagged) -> Option<&'a str> {
    let chosen = choose(button, family.variants.iter().map(|kind| (kind.name.clone(), kind.help.as_str())))?;
    Some(&family.variants[chosen].name)
}

fn boxed<R>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> R {
    let frame =
        Frame::new().stroke((1.0, colors(ui).border)).corner_radius(6.0).inner_margin(Margin::same(6));
    let shown = frame.show(ui, |ui| {
        ui.take_available_width();
        ui.spacing_mut().item_spacing.y = space::XS;
        content(ui)
    });
    shown.inner
}

impl Line {
    fn show(&mut self, ui: &mut Ui, site: &Site, width: f32, hint: &str) -> Response {
        let field =
            kit::Field::new(&site.name, &mut self.text).variables(site.variables).hint(hint).width(width);
        let response = if self.is_prose { field.rows(3) } else { field }.show(ui);
        if std::mem::take(&mut self.wants_focus) {
            response.request_focus();
            let mut state = TextEdit::load_state(ui, response.id).unwrap_or_default();
            let all = CCursorRange::two(CCursor::new(0), CCursor::new(self.text.chars().count()));
            state.cursor.set_char_range(Some(all));
            state.store(ui, response.id);
        }
        response
    }
}

impl Editor {
    fn is_one_line(&self) -> bool {
        matches!(self, Self::Line(_) | Self::Choice { .. } | Self::Flag(_))
    }

    /// `width` is for a value of one line.
    fn show(&mut self, ui: &mut Ui, site: &Site, width: f32, hint: &str) -> bool {
        match self {
            Self::Part(part) => part.show(ui, site.variables),
            Self::Line(line) => line.show(ui, site, width, hint).changed(),
            Self::Code(_, code) => code.boxed(ui, &site.name, 2..=14, true),
            Self::Flag(flag) => {
                let mut is_on = flag.unwrap_or_default();
                let changed = kit::checkbox(ui, &mut is_on, &format!("\t{}", site.name)).changed();
                *flag = if changed { Some(is_on) } else { *flag };
                changed
            }
            Self::Choice { current, choices } => {
                let choices: Vec<_> = choices.iter().map(|choice| (choice.clone(), choice)).collect();
                kit::select(ui, &site.name, current, &choices)
            }
            Self::List { shape, items, of_messages } => list(ui, site, shape, items, *of_messages),
            Self::Names { rows, .. } => {
                let usual = if site.name == "Headers" { crate::HEADER_NAMES } else { &[] };
                let hint = if site.name == "Extract" { "$.path" } else { "Value" };
                PairsTable::new(&site.name, rows).of_map(hint).names(usual).variables(site.variables).show(ui)
            }
            Self::Record(record) => boxed(ui, |ui| record.nested_rows(ui, site) | record.more(ui, site)),
            Self::Tagged { .. } => boxed(ui, |ui| self.tagged_form(ui, site, |_| ())),
        }
    }

    /// `corner` adds to the right end of the first line.
    fn tagged_form(&mut self, ui: &mut Ui, site: &Site, corner: impl FnOnce(&mut Ui)) -> bool {
        let Self::Tagged { family, kind, record } = self else { return false };
        let family = &std::sync::Arc::clone(family);
        let head = ui.horizontal(|ui| {
            let button = Button::new(if kind.is_empty() { "Choose…" } else { kind }).caret().show(ui);
            ui.accesskit_node_builder(button.id, |node| node.set_label(site.inside("type").name));
            let added = kit::right(ui, |ui| {
                ui.spacing_mut().item_spacing.x = 0.0;
                corner(ui);
                let name = format!("More options of {}", site.name.to_lowercase());
                !record.absent().is_empty()
                    && record.offer(&Button::icon_only(icon::DOTS_THREE, &name).show(ui), site, false)
            });
            (choose_kind(&button, family), added)
        });
        let changed = record.nested_rows(ui, site) | head.inner.1;
        if let Some(kind) = head.inner.0 {
            *self = Self::retagged(family, kind, record.values());
        }
        changed || head.inner.0.is_some()
    }
}

fn list(ui: &mut Ui, site: &Site, shape: &Shape, items: &mut Vec<Editor>, of_messages: bool) -> bool {
    let singular = site.name.strip_suffix('s').unwrap_or(&site.name);
    let hint = if of_messages { "Text or JSON" } else { "" };
    let (mut changed, mut removed) = (false, None);
    for (index, item) in items.iter_mut().enumerate().take(MOST_ROWS) {
        let site =
            Site { id: site.id.with(index), name: format!("{singular} {}", index + 1), ..site.clone() };
        let mut remove = |ui: &mut Ui| removed = removed.or(site.remove_button(ui).then_some(index));
        changed |= site.scope(ui, |ui| match item {
            Editor::Tagged { .. } => boxed(ui, |ui| item.tagged_form(ui, &site, remove)),
            _ if item.is_one_line() => {
                let width = ui.available_width() - size::CONTROL - space::S;
                ui.horizontal(|ui| (item.show(ui, &site, width, hint), remove(ui)).0).inner
            }
            _ => {
                ui.horizontal(|ui| {
                    text::small(ui, &site.name);
                    kit::right(ui, remove);
                });
                item.show(ui, &site, f32::INFINITY, "")
            }
        });
    }
    if items.len() > MOST_ROWS {
        text::small(ui, format!("{} more are in the file's text.", items.len() - MOST_ROWS));
    }
    if let Some(index) = removed {
        items.remove(index);
    }
    let add = Button::ghost(&format!("Add {}", singular.to_lowercase())).icon(icon::PLUS).show(ui);
    let mut new = match fitting(shape, None) {
        Shape::Tagged(family) => {
            choose_kind(&add, family).map(|kind| Editor::retagged(family, kind, Map::new()))
        }
        _ if of_messages => add.clicked().then(|| Editor::message(None)),
        _ => add.clicked().then(|| Editor::new(shape, None)),
    };
    match &mut new {
        Some(Editor::Line(line)) => line.wants_focus = true,
        Some(Editor::Record(record)) => record.focus(),
        _ => {}
    }
    changed |= removed.is_some() || new.is_some();
    items.extend(new);
    changed
}

impl Entry {
    fn label(&self, site: &Site) -> String {
        self.field.as_ref().map_or_else(|| self.key.clone(), |field| site.label(&field.name))
    }

    fn help(&self) -> String {
        text::without_backticks(
            self.field.as_ref().map_or("The runner does not read this key.", |field| &field.help),
        )
    }

    /// What an empty field stands for, as its help states it.
    fn hint(&self) -> String {
        self.help()
            .split_once("Default: ")
            .map_or("", |(_, default)| default.trim_end_matches('.'))
            .to_owned()
    }

    /// The label and the value on one line. Returns whether it changed, and whether it is to go.
    fn beside(&mut self, ui: &mut Ui, site: &Site, label_width: f32) -> (bool, bool) {
        let line = ui.horizontal(|ui| {
            ui.spacing_mut().item_spacing.x = space::XS;
            let (rect, label) =
                ui.allocate_exact_size(egui::vec2(label_width, size::CONTROL), egui::Sense::hover());
            let name = text::line(ui, &self.label(site), kit::font::body(), colors(ui).muted, label_width);
            text::paint_line(ui, rect.left_center(), name);
            label.on_hover_text(self.help());
            let width = ui.available_width() - if self.is_usual { 0.0 } else { size::CONTROL + space::XS };
            let hint = self.hint();
            let changed = self.editor.show(ui, site, width, &hint);
            (changed, !self.is_usual && kit::right(ui, |ui| site.remove_button(ui)))
        });
        line.inner
    }

    /// The label above the value.
    fn above(&mut self, ui: &mut Ui, site: &Site) -> (bool, bool) {
        ui.spacing_mut().item_spacing.y = space::XS;
        let head = ui.horizontal(|ui| {
            text::muted(ui, self.label(site)).on_hover_text(self.help());
            !self.is_usual && kit::right(ui, |ui| site.remove_button(ui))
        });
        ui.add_space(-space::XS);
        let hint = self.hint();
        let changed = self.editor.show(ui, site, f32::INFINITY, &hint);
        if site.is_step && ["if", "until"].contains(&self.key.as_str()) {
            text::small(ui, "For example: status == 200 && $.items.length > {{least}}");
        }
        (changed, head.inner)
    }
}

impl Record {
    /// The form of a whole step.
    pub fn show(&mut self, ui: &mut Ui, site: &Site) -> bool {
        let changed = self.rows(ui, site, |entry, ui, site| match entry.editor {
            Editor::Flag(_) | Editor::Choice { .. } => entry.beside(ui, site, 1.6 * LABEL_WIDTH),
            _ => entry.above(ui, site),
        });
        ui.add_space(space::XS);
        changed
            | (!self.absent().is_empty()
                && self.offer(&Button::new("Add option").icon(icon::PLUS).caret().show(ui), site, true))
    }

    fn nested_rows(&mut self, ui: &mut Ui, site: &Site) -> bool {
        self.rows(ui, site, |entry, ui, site| {
            if entry.editor.is_one_line() {
                entry.beside(ui, site, LABEL_WIDTH)
            } else {
                entry.above(ui, site)
            }
        })
    }

    fn rows(
        &mut self,
        ui: &mut Ui,
        site: &Site,
        row: impl Fn(&mut Entry, &mut Ui, &Site) -> (bool, bool),
    ) -> bool {
        let mut changed = false;
        let explains = self.explains;
        self.entries.retain_mut(|entry| {
            let site = site.inside(&entry.label(site));
            let (edited, removed) = site.scope(ui, |ui| row(entry, ui, &site));
            if explains && !entry.help().is_empty() {
                text::small(ui, entry.help());
            }
            changed |= edited || removed;
            !removed
        });
        changed
    }

    fn more(&mut self, ui: &mut Ui, site: &Site) -> bool {
        let name = format!("More of {}", site.name.to_lowercase());
        !self.absent().is_empty() && self.offer(&Button::ghost(&name).caret().show(ui), site, false)
    }

    /// Offers the keys that are not shown, in the menu of `button`.
    fn offer(&mut self, button: &Response, site: &Site, is_roomy: bool) -> bool {
        let absent = self.absent();
        let chosen =
            choose(button, absent.iter().map(|field| (site.label(&field.name), field.help.as_str())));
        let Some(field) = chosen.map(|index| absent[index].clone()) else { return false };
        self.add(field, is_roomy);
        true
    }
}

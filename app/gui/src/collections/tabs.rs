//! The open documents: their strip, closing them, and bringing them back after a restart.

use egui::{Key, Modifiers, Ui};
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use testpion_format::collection::{Collection, Item};
use testpion_format::workspace::KeyValue;
use testpion_kit::{self as kit, Button, Closing, Tab, Tone, icon, text};
use testpion_ops::collections::Language;
use testpion_ops::collections::SendInput;
use testpion_ops::facade::convert::credentials::take_typed;

use super::document::{Document, OnDisk};
use super::library::{Library, tag};
use super::manage::Writer;
use super::{Command, Part, State, Target, group, menus, request};
use crate::commands::settings;
use crate::shell::{Pane, Reach};
use crate::views::{self, Conflict};
use crate::{Action, Shell};

const MOST_CLOSED: usize = 20;
const KEY: &str = "collections.tabs";

#[derive(Default)]
pub struct Tabs {
    pub list: Vec<Document>,
    active: Option<Target>,
    /// Tabs that are to close: first the user decides about their changes, then those are saved.
    undecided: Vec<Target>,
    saving: Vec<Target>,
    /// The latest last, with the edits that were discarded.
    closed: Vec<Document>,
}

#[derive(Default, Serialize, Deserialize)]
struct Remembered {
    active: Option<Target>,
    /// Each with its unsaved draft, and what that was made from.
    open: Vec<(Target, Option<(Item, Item)>)>,
    #[serde(default)]
    scratch: Vec<RememberedScratch>,
}

#[derive(Serialize, Deserialize)]
struct RememberedScratch {
    target: Target,
    lender: Option<String>,
    /// The ids of its history entries.
    sent: Vec<String>,
}

/// A credential that was typed but not saved is not written anywhere: an unset variable takes its place.
fn without_credentials(Document { draft, base, known, .. }: &Document) -> (Item, Item) {
    let variables = known.0.keys().map(|name| KeyValue::new(name, "")).collect();
    let mut holder = Collection { items: vec![draft.clone()], variables, ..Collection::default() };
    let before = serde_json::to_string(base).unwrap_or_default();
    take_typed(&mut holder, Some(&draft.id), &before, testpion_ops::facade::privacy::is_sensitive_name);
    let mut draft = holder.items.remove(0);
    crate::views::drop_secret_values(&mut draft.variables, &base.variables);
    (draft, base.clone())
}

impl Tabs {
    pub fn get(&self, target: &Target) -> Option<&Document> {
        self.list.iter().find(|document| document.target == *target)
    }

    pub fn get_mut(&mut self, target: &Target) -> Option<&mut Document> {
        self.list.iter_mut().find(|document| document.target == *target)
    }

    pub fn active(&self) -> Option<&Document> {
        self.get(self.active.as_ref()?)
    }

    pub fn open(&mut self, target: Target, part: Option<Part>, library: &Library, shell: &mut Shell) {
        if self.get(&target).is_none() {
            let mut document = Document::new(target.clone());
            if !library.is_loading() {
                document.meet(library);
            }
            self.list.push(document);
        }
        if let Some((document, part)) = self.get_mut(&target).zip(part) {
            document.part = part;
        }
        self.active = Some(target);
        self.remember(shell);
    }

    pub fn add_scratch(&mut self, item: Item) -> Target {
        let numbered = (1..).map(|number| Target::new("", Some(&format!("scratch-{number}"))));
        let is_free =
            |target: &Target| self.list.iter().chain(&self.closed).all(|open| open.target != *target);
        let target = numbered.into_iter().find(is_free).unwrap_or_else(|| Target::new("", None));
        let mut document = Document::new(target.clone());
        document.base = Item { id: "scratch".to_owned(), ..*menus::new_request() };
        document.draft = Item { id: "scratch".to_owned(), ..item };
        self.list.push(document);
        target
    }

    /// Gives `target` the preview tab, unless it has a tab already.
    pub fn preview(&mut self, target: &Target, library: &Library) {
        if self.get(target).is_some() {
            return;
        }
        let mut document = Document::new(target.clone());
        document.is_preview = true;
        if !library.is_loading() {
            document.meet(library);
        }
        match self.list.iter_mut().find(|open| open.is_preview && !open.is_unsaved()) {
            Some(replaced) => *replaced = document,
            None => self.list.push(document),
        }
    }

    pub fn keep(&mut self, target: &Target) {
        if let Some(document) = self.get_mut(target) {
            document.is_preview = false;
        }
    }

    pub fn reopen(&mut self, library: &Library, shell: &mut Shell) {
        let Some(mut document) = self.closed.pop() else { return };
        let target = document.target.clone();
        if self.get(&target).is_none() {
            document.is_preview = false;
            document.meet(library);
            self.list.push(document);
        }
        self.open(target, None, library, shell);
    }

    /// A tab follows its item into another collection.
    pub fn follow(&mut self, from: &Target, to: &Target) {
        if let Some(document) = self.get_mut(from) {
            document.target = to.clone();
            for item in [&mut document.draft, &mut document.base] {
                item.id = to.item.clone().unwrap_or_default();
            }
        }
        if self.active.as_ref() == Some(from) {
            self.active = Some(to.clone());
        }
    }

    pub fn meet(&mut self, library: &Library, shell: &mut Shell) {
        for document in &mut self.list {
            document.meet(library);
        }
        let is_gone = |document: &&Document| document.on_disk == OnDisk::Deleted && !document.is_unsaved();
        let gone: Vec<_> = self.list.iter().filter(is_gone).map(|document| document.target.clone()).collect();
        for target in &gone {
            self.remove(target);
        }
        self.remember(shell);
    }

    pub fn variables_changed(&mut self) {
        for document in &mut self.list {
            document.known_is_current = false;
        }
    }

    pub fn send_input(&self, target: &Target, shell: &Shell) -> SendInput {
        let saved = || SendInput {
            collection: Some(target.collection.clone()),
            request: target.item.clone(),
            draft: None,
            environment: shell.environment_id(),
        };
        self.get(target).map_or_else(saved, |document| document.send_input(shell))
    }

    pub fn remove(&mut self, target: &Target) {
        let Some(index) = self.list.iter().position(|document| document.target == *target) else { return };
        let mut closed = self.list.remove(index);
        if closed.on_disk != OnDisk::Deleted || closed.is_unsaved() {
            // Its response may be large, and its history has it.
            closed.response.put_away();
            self.closed.push(closed);
        }
        if self.closed.len() > MOST_CLOSED {
            self.closed.remove(0);
        }
        if self.active.as_ref() == Some(target) {
            self.active = self.list.get(index).or(self.list.last()).map(|document| document.target.clone());
        }
    }

    pub fn close(&mut self, targets: Vec<Target>, shell: &mut Shell) {
        let (unsaved, clean): (_, Vec<_>) =
            targets.into_iter().partition(|target| self.get(target).is_some_and(Document::is_unsaved));
        for target in &clean {
            self.remove(target);
        }
        self.undecided = unsaved;
        self.remember(shell);
    }

    pub fn ask_about_closing(&mut self, context: &egui::Context, writer: &Writer, shell: &mut Shell) {
        if writer.is_idle() && !self.saving.is_empty() {
            let mut saved = std::mem::take(&mut self.saving);
            // A save that failed leaves the tab open.
            saved.retain(|target| self.get(target).is_some_and(|document| !document.is_unsaved()));
            for target in &saved {
                self.remove(target);
            }
            self.remember(shell);
            context.request_repaint();
        }
        let Some(target) = self.undecided.last().cloned() else { return };
        match self
            .get(&target)
            .map_or(Some(Closing::Discard), |open| kit::ask_to_save(context, &open.draft.name))
        {
            None => return,
            Some(Closing::Cancel) => self.undecided.clear(),
            Some(Closing::Discard) => self.remove(&target),
            Some(Closing::Save) => {
                shell.queue(Command::Save(target.clone()));
                self.saving.push(target);
            }
        }
        self.undecided.pop();
        self.remember(shell);
    }

    pub fn remember(&self, shell: &mut Shell) {
        let keep = |document: &Document| {
            let has_draft = document.is_unsaved() || document.target.is_scratch();
            (document.target.clone(), has_draft.then(|| without_credentials(document)))
        };
        let scratch = self.list.iter().filter(|document| document.target.is_scratch()).map(|document| {
            RememberedScratch {
                target: document.target.clone(),
                lender: document.lender.clone(),
                sent: document.response.sent_ids().to_vec(),
            }
        });
        let open = self.list.iter().map(keep).collect();
        shell.remember(KEY, &Remembered { active: self.active.clone(), open, scratch: scratch.collect() });
    }

    pub fn restore(&mut self, shell: &Shell) {
        let Remembered { active, open, scratch } = shell.recall(KEY).unwrap_or_default();
        for (target, unsaved) in open {
            let mut document = Document::new(target);
            (document.draft, document.base) = unsaved.unwrap_or_default();
            self.list.push(document);
        }
        for RememberedScratch { target, lender, sent } in scratch {
            if let Some(document) = self.get_mut(&target) {
                (document.lender, document.response) = (lender, super::response::Pane::after(sent));
            }
        }
        self.active = active;
    }

    pub fn actions(&self, shell: &Shell) -> Vec<Action> {
        let shifted = Modifiers::COMMAND | Modifiers::SHIFT;
        let reopen = || {
            Action::new(icon::ARROW_U_UP_LEFT, "Reopen the closed tab", Command::Reopen)
                .shortcut(shifted, Key::T)
                .reach(Reach::View)
        };
        let mut actions = Vec::from_iter((!self.closed.is_empty()).then(reopen));
        let Some(position) = self.list.iter().position(|open| Some(&open.target) == self.active.as_ref())
        else {
            return actions;
        };
        let document = &self.list[position];
        let target = || document.target.clone();
        let step = |by: usize| Command::Preview(self.list[(position + by) % self.list.len()].target.clone());
        let send = if document.draft.is_folder() { "Run these requests" } else { "Send request" };
        actions.extend([
            Action::new(icon::PAPER_PLANE_TILT, send, Command::Send(target())).key(Key::Enter),
            Action::new(icon::FLOPPY_DISK, "Save", Command::Save(target())).key(Key::S).reach(Reach::View),
            Action::new(icon::X, "Close tab", Command::Close(vec![target()])).key(Key::W).reach(Reach::View),
            Action::new(icon::PENCIL_SIMPLE, "Rename…", Command::Rename(target()))
                .shortcut(Modifiers::NONE, Key::F2),
            Action::new(icon::COPY, "Duplicate", Command::Duplicate(target())),
            Action::new(icon::LIST_CHECKS, "Save as test", Command::SaveAsTest(target())),
        ]);
        actions.extend(views::tab_actions(self.list.len(), step));
        if shell.focus.pane == Pane::Main {
            // A filter in the response keeps its own undo.
            let in_form = !shell.focus.widget.is_some_and(|at| document.response.contains(at));
            let travels = [
                Action::new(icon::ARROW_U_UP_LEFT, "Take back the last edit", Command::Undo(target()))
                    .key(Key::Z),
                Action::new(icon::ARROW_U_UP_RIGHT, "Make the edit again", Command::Redo(target()))
                    .shortcut(shifted, Key::Z),
                Action::new(icon::ARROW_U_UP_RIGHT, "Make the edit again", Command::Redo(target()))
                    .key(Key::Y),
            ];
            actions.extend(travels.map(|action| action.overrides_text(in_form)));
        }
        if document.draft.http().is_some() {
            for language in Language::VARIANTS {
                actions.push(Action::new(
                    icon::CODE,
                    format!("Copy as {language}"),
                    Command::CopyAs(target(), *language),
                ));
            }
            actions.push(
                Action::new(icon::LINK, "Go to the URL", Command::FocusUrl)
                    .key(Key::L)
                    .reach(Reach::Anywhere),
            );
        }
        actions
    }
}

pub fn show(ui: &mut Ui, state: &mut State, shell: &mut Shell) {
    let State { tabs, library, mocks, .. } = state;
    let Some(target) = tabs.active.clone() else { return nothing_open(ui, library, shell) };
    strip(ui, tabs, shell);
    let Some(document) = tabs.get_mut(&target).filter(|document| document.on_disk != OnDisk::Unread) else {
        return;
    };
    document.learn_variables(shell);
    let (before, sends) = (document.draft.clone(), document.response.sent_ids().last().cloned());
    crate::fill(ui, &target, |ui| {
        header(ui, document, library, shell);
        conflict(ui, document, shell);
        if document.draft.is_folder() {
            group::show(ui, document, library, mocks, shell)
        } else {
            request::show(ui, document, shell)
        }
    });
    if let Some(kit::VariableEdit { name, value }) = kit::VariableEdit::take(ui) {
        match document.draft.variables.iter_mut().rfind(|own| own.enabled && own.key == name) {
            Some(own) => own.value = value,
            None => shell.queue(settings::Command::SetVariable {
                name,
                value,
                request: Some(document.send_input(shell)),
            }),
        }
    }
    if target.is_scratch()
        && let Some(name) = super::scratch::name_for(&document.draft)
    {
        document.draft.name = name;
    }
    let is_edited = document.draft != before;
    let was_sent = document.response.sent_ids().last() != sends.as_ref();
    if is_edited {
        document.known_is_current &= document.draft.variables == before.variables;
        document.is_preview = false;
        // Following an undo with the name is no edit of its own.
        if document.draft != (Item { name: document.draft.name.clone(), ..before.clone() }) {
            document.edits.record(before, typing(ui));
        }
    }
    if is_edited || was_sent {
        tabs.remember(shell);
        ui.request_repaint();
    }
}

/// The field that is being typed in, and the time. A paste or a click is an edit by itself.
fn typing(ui: &Ui) -> Option<(egui::Id, f64)> {
    let is_key = |event: &egui::Event| {
        matches!(event, egui::Event::Text(_) | egui::Event::Key { key: Key::Backspace | Key::Delete, .. })
    };
    let time = ui.input(|input| input.events.iter().any(is_key).then_some(input.time));
    ui.memory(|memory| memory.focused()).zip(time)
}

fn strip(ui: &mut Ui, tabs: &mut Tabs, shell: &mut Shell) {
    let (mut moved, mut listed, mut adds) = (None, None, false);
    let fixed = |ui: &mut Ui| {
        ui.add_space(kit::space::XS);
        adds = kit::icon_button(ui, icon::PLUS, "New request").clicked();
        listed = views::tab_list(ui, tabs.list.iter().map(|document| document.draft.name.as_str()));
    };
    let open = |ui: &mut Ui| {
        for (position, document) in
            tabs.list.iter().enumerate().filter(|(_, open)| open.on_disk != OnDisk::Unread)
        {
            let (target, item) = (&document.target, &document.draft);
            let (icon, tone) = match (&target.item, item.is_folder()) {
                (None, _) => (icon::STACK, Tone::Neutral),
                (_, true) => (icon::FOLDER_SIMPLE, Tone::Neutral),
                (_, false) => (icon::PAPER_PLANE_TILT, kit::method_tone(&tag(item))),
            };
            let tab = Tab::new(icon, &item.name, tabs.active.as_ref() == Some(target)).tone(tone);
            let shown =
                tab.closable(document.is_unsaved()).preview(document.is_preview).position(position).show(ui);
            moved = moved.or(shown.dropped.map(|from| (from, position)));
            if shown.closed {
                shell.queue(Command::Close(vec![target.clone()]));
            } else if shown.response.double_clicked() {
                shell.queue(Command::Open(target.clone()));
            } else if shown.response.clicked() {
                shell.queue(Command::Preview(target.clone()));
            }
            kit::context_menu(&shown.response, |ui| {
                let all = || tabs.list.iter().map(|open| open.target.clone());
                if kit::menu_item(ui, icon::X, "Close others") {
                    shell.queue(Command::Close(all().filter(|other| other != target).collect()));
                }
                if kit::menu_item(ui, icon::X, "Close all") {
                    shell.queue(Command::Close(all().collect()));
                }
                kit::divider(ui);
                menus::entries(ui, target, &tag(item), shell);
            });
        }
    };
    Tab::strip_ending_in(ui, "collection tabs", open, fixed);
    if adds {
        shell.queue(Command::Scratch(menus::new_request()));
    }
    if let Some(position) = listed {
        shell.queue(Command::Preview(tabs.list[position].target.clone()));
    }
    if let Some((from, to)) = moved {
        views::move_tab(&mut tabs.list, from, to);
        tabs.remember(shell);
    }
}

fn header(ui: &mut Ui, document: &mut Document, library: &Library, shell: &mut Shell) {
    let target = document.target.clone();
    kit::bar(ui, |ui| {
        kit::right(ui, |ui| {
            kit::more_menu(ui, "More actions", |ui| {
                menus::entries(ui, &target, &tag(&document.draft), shell)
            });
            let is_unsaved = document.is_unsaved();
            if Button::new("Save")
                .icon(icon::FLOPPY_DISK)
                .enabled(is_unsaved || target.is_scratch())
                .clicked(ui)
            {
                shell.queue(Command::Save(target.clone()));
            }
            if is_unsaved
                && !target.is_scratch()
                && kit::icon_button(ui, icon::ARROW_COUNTER_CLOCKWISE, "Revert").clicked()
            {
                document.draft = document.base.clone();
            }
            if !document.draft.is_folder() && !request::has_address(&document.draft) {
                request::send_button(ui, document, shell);
            }
            if target.is_scratch() {
                choose_lender(ui, document, library);
            } else {
                shell.draw(ui, crate::Place::Toolbar(&target.subject(document.draft.is_folder())));
            }
            let place = target
                .is_scratch()
                .then_some("Scratch")
                .into_iter()
                .chain(document.trail.iter().map(String::as_str));
            text::breadcrumb(ui, place.chain([document.draft.name.as_str()]));
        });
    });
}

/// A scratch request borrows nothing until it is told to, so that a pasted address never gets a token by surprise.
fn choose_lender(ui: &mut Ui, document: &mut Document, library: &Library) {
    if library.collections.is_empty() {
        return;
    }
    let labels: Vec<_> = library
        .collections
        .iter()
        .map(|collection| {
            (Some(collection.id.clone()), format!("With the auth and variables of {}", collection.name))
        })
        .collect();
    let choices = [(None, "On its own")]
        .into_iter()
        .chain(labels.iter().map(|(id, label)| (id.clone(), label.as_str())));
    if kit::select(ui, "Borrow from a collection", &mut document.lender, &choices.collect::<Vec<_>>()) {
        document.meet(library);
    }
}

fn conflict(ui: &mut Ui, document: &mut Document, shell: &mut Shell) {
    match document.on_disk {
        OnDisk::Unread | OnDisk::Same | OnDisk::Nowhere => {}
        OnDisk::Changed(ref disk) => {
            let texts = [&**disk, &document.draft]
                .map(|item| testpion_format::yaml::to_text(&serde_json::json!(item)));
            let diff = Conflict::of(ui, &texts, || texts.clone().into());
            kit::padded(ui, |ui| {
                kit::banner(ui, Tone::Warning, "This changed on disk while you were editing it.", |ui| {
                    if Button::new("Load from disk").clicked(ui) {
                        document.resolve(true);
                    }
                    if Button::new("Keep mine").clicked(ui) {
                        document.resolve(false);
                    }
                });
                diff.show(ui);
            })
        }
        OnDisk::Deleted => kit::padded(ui, |ui| {
            kit::banner(
                ui,
                Tone::Warning,
                "This is no longer in its collection. Your changes are kept here.",
                |ui| {
                    if Button::new("Save it elsewhere…").clicked(ui) {
                        shell.queue(Command::Save(document.target.clone()));
                    }
                },
            );
        }),
    }
}

fn nothing_open(ui: &mut Ui, library: &Library, shell: &mut Shell) {
    if !library.is_read {
        return;
    }
    let (title, advice) = if library.collections.is_empty() {
        (
            "No collections yet",
            "Write a request, or bring yours from Postman, Bruno, Insomnia, OpenAPI or curl.",
        )
    } else {
        ("No request is open", "Pick one on the left, or write a new one.")
    };
    kit::empty_state(ui, icon::STACK, title, advice, |ui| {
        if Button::primary("New request").clicked(ui) {
            shell.queue(Command::Scratch(menus::new_request()));
        }
        if Button::ghost("Import…").clicked(ui) {
            shell.queue(Command::Import(None));
        }
    });
}

//! The dialog that edits the proxy's rules.

use egui::{ScrollArea, Ui};
use testpion_format::Error;
use testpion_format::workspace::KeyValue;
use testpion_kit::{self as kit, Button, Dialog, Field, PairsTable, icon, text};
use testpion_ops::NoInput;
use testpion_ops::debugger::rule::{HeaderEdit, HeaderOp, Kind, Rule, RuleFile};
use testpion_ops::debugger::{ReadRules, RulesInput, SaveRules, Session};

use super::{Command, State};
use crate::Shell;

const KINDS: [(Kind, &str); 7] = [
    (Kind::Modify, "Delay or change"),
    (Kind::Reply, "Answer"),
    (Kind::Breakpoint, "Hold for editing"),
    (Kind::Redirect, "Send elsewhere"),
    (Kind::Ignore, "Do not record"),
    (Kind::Only, "Record only these"),
    (Kind::Highlight, "Highlight"),
];

#[derive(Default)]
pub struct Rules {
    saved: RuleFile,
    /// Why the file cannot be read. It is not edited then, since saving would lose it.
    unreadable: Option<Error>,
    enabled: usize,
    editing: Option<RuleFile>,
    mistake: Option<Error>,
}

pub fn button(ui: &mut Ui, count: usize, shell: &mut Shell) {
    let label = if count == 0 { "Rules".to_owned() } else { format!("Rules ({count})") };
    if Button::new(&label).icon(icon::FUNNEL).clicked(ui) {
        shell.queue(Command::EditRules);
    }
}

impl Rules {
    pub fn load(shell: &mut Shell) {
        shell.call::<ReadRules, State>(NoInput {}, |state, read, _| {
            state.rules.unreadable = read.as_ref().err().cloned();
            state.rules.keep(read.unwrap_or_default(), state.live.as_deref());
        });
    }

    fn keep(&mut self, mut saved: RuleFile, live: Option<&Session>) {
        self.enabled = saved.active_mut().iter().filter(|rule| rule.enabled).count();
        if let (Some(live), Ok(rules)) = (live, saved.compile()) {
            live.with_proxy(|proxy| proxy.set_rules(rules));
        }
        self.saved = saved;
    }

    /// Of those that are switched on.
    pub fn count(&self) -> usize {
        self.enabled
    }

    pub fn edit(&mut self) {
        (self.editing, self.mistake) = (Some(self.saved.clone()), None);
    }

    pub fn dialog(&mut self, ui: &Ui, live: Option<&Session>, shell: &mut Shell) {
        let Some(file) = &mut self.editing else { return };
        if let Some(error) = &self.unreadable {
            shell.fail(error.clone());
            self.editing = None;
            return;
        }
        let mut saves = Dialog::save_pressed(ui.ctx());
        let mut is_closed = false;
        let is_dismissed = Dialog::new("Rules").width(760.0).show(ui.ctx(), |ui| {
            let rules = file.active_mut();
            if rules.is_empty() {
                text::muted(ui, "A rule can delay, change, answer, hold or hide the requests that match it.");
            }
            ScrollArea::vertical().max_height(ui.available_height() - 110.0).show(ui, |ui| {
                let mut index = 0;
                rules.retain_mut(|rule| {
                    index += 1;
                    ui.push_id(index, |ui| kit::card(ui, |ui| form(ui, rule))).inner
                });
            });
            if let Some(mistake) = &self.mistake {
                kit::error_banner(ui, mistake, |_| ());
            }
            Dialog::buttons(ui, |ui| {
                saves |= Button::primary("Save").clicked(ui);
                is_closed |= Button::new("Cancel").clicked(ui);
                if Button::ghost("Add a rule").icon(icon::PLUS).clicked(ui) {
                    rules.push(Rule::default());
                }
            });
        });
        if saves {
            self.mistake = file.compile().err();
        }
        if saves && self.mistake.is_none() {
            let rules = file.clone();
            self.keep(rules.clone(), live);
            shell.commit::<SaveRules>(RulesInput { rules }, "Saved the rules");
            is_closed = true;
        }
        if is_closed || is_dismissed {
            self.editing = None;
        }
    }
}

/// False when the rule is to be removed.
fn form(ui: &mut Ui, rule: &mut Rule) -> bool {
    let mut stays = true;
    ui.horizontal(|ui| {
        kit::checkbox(ui, &mut rule.enabled, "\tUse this rule");
        Field::new("Rule name", &mut rule.name).hint("Name").width(220.0).show(ui);
        kit::select(ui, "What the rule does", &mut rule.kind, &KINDS);
        stays = !kit::right(ui, |ui| kit::icon_button(ui, icon::TRASH, "Remove the rule").clicked());
    });
    kit::form_row(ui, "For", |ui| {
        Field::new("Rule method", &mut rule.filter.method).hint("Any method").width(100.0).show(ui);
        Field::new("Rule host", &mut rule.filter.host).hint("Any host").width(170.0).show(ui);
        Field::new("Rule path", &mut rule.filter.url).hint("Any path, or such as /orders/*").show(ui);
    });
    match rule.kind {
        Kind::Modify => {
            kit::form_row(ui, "Delay in ms", |ui| kit::number_field(ui, "Delay", "None", &mut rule.delay_ms));
            headers(ui, "Request header", &mut rule.request_headers);
            body(ui, "Request body", &mut rule.request_body);
            headers(ui, "Response header", &mut rule.response_headers);
            body(ui, "Response body", &mut rule.response_body);
        }
        Kind::Reply => {
            let reply = rule.reply.get_or_insert_default();
            let mut status = Some(reply.status).filter(|status| *status > 0);
            kit::form_row(ui, "Status", |ui| kit::number_field(ui, "Reply status", "", &mut status));
            reply.status = status.unwrap_or(0);
            kit::form_row(ui, "Headers", |ui| {
                ui.vertical(|ui| PairsTable::new("Reply header", &mut reply.headers.0).show(ui))
            });
            kit::form_row(ui, "Body", |ui| Field::new("Reply body", &mut reply.body).mono().rows(3).show(ui));
        }
        Kind::Redirect => {
            let to = rule.redirect.get_or_insert_default();
            kit::form_row(ui, "To", |ui| {
                let schemes =
                    [(String::new(), "Same scheme"), ("http".into(), "http"), ("https".into(), "https")];
                kit::select(ui, "New scheme", &mut to.scheme, &schemes);
                Field::new("New host", &mut to.host).hint("localhost:3000").mono().show(ui);
            });
        }
        Kind::Ignore | Kind::Only | Kind::Highlight | Kind::Breakpoint => {}
    }
    stays
}

/// A header with no value is removed.
fn headers(ui: &mut Ui, name: &str, edits: &mut Vec<HeaderEdit>) {
    let mut pairs: Vec<KeyValue> = edits.iter().map(|edit| KeyValue::new(&edit.name, &edit.value)).collect();
    if kit::form_row(ui, &format!("{name}s"), |ui| {
        ui.vertical(|ui| PairsTable::new(name, &mut pairs).show(ui)).inner
    }) {
        let edit = |KeyValue { key, value, .. }| {
            let op = if String::is_empty(&value) { HeaderOp::Remove } else { HeaderOp::Set };
            HeaderEdit { op, name: key, value }
        };
        *edits = pairs.into_iter().filter(|pair| pair.enabled).map(edit).collect();
    }
}

fn body(ui: &mut Ui, name: &str, replacement: &mut Option<String>) {
    let mut text = replacement.clone().unwrap_or_default();
    if kit::form_row(ui, name, |ui| Field::new(name, &mut text).hint("Unchanged").mono().show(ui)).changed() {
        *replacement = Some(text).filter(|text| !text.is_empty());
    }
}

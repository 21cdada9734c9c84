//! A request that waits at a breakpoint, and the dialog that edits it.

use egui::Ui;
use testpion_format::workspace::KeyValue;
use testpion_kit::{self as kit, Button, Code, Dialog, Field, Language, PairsTable, Tone, text};
use testpion_ops::debugger::{Body, Decision, Held, Request, Session};

#[derive(Default)]
pub struct Breakpoint(Option<Editing>);

struct Editing {
    held: Held,
    headers: Vec<KeyValue>,
    /// Missing for a binary body, which goes on as it is.
    body: Option<Code>,
}

impl Breakpoint {
    pub fn banner(&mut self, ui: &mut Ui, session: &Session) {
        let Some((held, count)) = session.with_proxy(|proxy| proxy.held()).flatten() else { return };
        let more = if count > 1 { format!(", and {} more", count - 1) } else { String::new() };
        let message = format!("Held at a breakpoint: {} {}{more}", held.request.method, held.request.path());
        kit::padded(ui, |ui| {
            kit::banner(ui, Tone::Warning, &message, |ui| {
                if Button::new("Continue").clicked(ui) {
                    release(session, held.id, Decision::Continue(Box::new(held.request.clone())));
                }
                if Button::new("Drop").clicked(ui) {
                    release(session, held.id, Decision::Drop);
                }
                if Button::new("Edit…").clicked(ui) {
                    self.0 = Some(Editing::of(held.clone()));
                }
            });
        });
    }

    pub fn dialog(&mut self, ui: &Ui, session: Option<&Session>) {
        let (Some(editing), Some(session)) = (&mut self.0, session) else {
            self.0 = None;
            return;
        };
        let mut goes_on = Dialog::accept_pressed(ui.ctx());
        let mut is_closed = false;
        let is_dismissed = Dialog::new("Edit the held request").width(720.0).show(ui.ctx(), |ui| {
            editing.form(ui);
            Dialog::buttons(ui, |ui| {
                goes_on |= Button::primary("Send it on").clicked(ui);
                is_closed |= Button::new("Keep holding").clicked(ui);
            });
        });
        if goes_on {
            release(session, editing.held.id, Decision::Continue(Box::new(editing.request())));
        }
        if goes_on || is_closed || is_dismissed {
            self.0 = None;
        }
    }
}

fn release(session: &Session, id: u64, decision: Decision) {
    session.with_proxy(|proxy| proxy.release(id, decision));
}

impl Editing {
    fn of(held: Held) -> Self {
        let headers = held.request.headers.iter().map(|(name, value)| KeyValue::new(name, value)).collect();
        let body =
            held.request.body.text().map(|body| Code::new(body, Language::guess(held.request.media_type())));
        Self { held, headers, body }
    }

    fn form(&mut self, ui: &mut Ui) {
        ui.horizontal(|ui| {
            Field::new("Method", &mut self.held.request.method).mono().width(84.0).show(ui);
            Field::new("URL", &mut self.held.request.url).mono().show(ui);
        });
        kit::section(ui, "Headers");
        egui::ScrollArea::vertical()
            .max_height(220.0)
            .show(ui, |ui| PairsTable::new("Header", &mut self.headers).show(ui));
        kit::section(ui, "Body");
        match &mut self.body {
            Some(body) => drop(body.boxed(ui, "Body", 4..=10, true)),
            None => drop(text::muted(ui, "It is not text, and goes on as it is.")),
        }
    }

    fn request(&self) -> Request {
        let sent = self.headers.iter().filter(|header| header.enabled && !header.key.is_empty());
        let mut request = self.held.request.clone();
        request.headers = sent.map(|header| (header.key.clone(), header.value.clone())).collect();
        if let Some(body) = &self.body {
            request.body = Body::whole(body.text().to_owned());
        }
        request
    }
}

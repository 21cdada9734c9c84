//! Mock servers, which answer with a collection's saved examples.

use std::collections::BTreeMap;
use std::sync::Arc;

use egui::Ui;
use testpion_format::collection::Collection;
use testpion_format::{Error, words};
use testpion_kit::{self as kit, Button, Field, List, Row, Tone, icon, space, text};
use testpion_ops::collections::MockServer;

use super::library::{Library, tag};
use super::{Command, Part, State, Target};
use crate::Shell;

const PORTS: &str = "collections.mockPorts";

/// By the collection's id.
#[derive(Default)]
pub struct Mocks(BTreeMap<String, Arc<MockServer>>);

fn ports(shell: &Shell) -> BTreeMap<String, String> {
    shell.recall(PORTS).unwrap_or_default()
}

impl Mocks {
    pub fn serves(&self, target: &Target) -> bool {
        self.0.contains_key(&target.collection)
    }

    pub fn start(&mut self, id: &str, library: &Library, shell: &mut Shell) {
        let Some(collection) = library.collection(id).cloned() else { return };
        let (id, typed) = (id.to_owned(), ports(shell).remove(id).unwrap_or_default());
        shell.spawn(
            move |_| {
                let port = if typed.trim().is_empty() { Ok(0) } else { typed.trim().parse() };
                MockServer::start(
                    &collection,
                    port.map_err(|_| Error::config("a port is a number up to 65535"))?,
                )
            },
            |state: &mut State, server, shell| {
                if let Some(server) = shell.ok(server) {
                    state.mocks.0.insert(id, Arc::new(server));
                }
            },
        );
    }

    pub fn stop(&mut self, id: &str) {
        self.0.remove(id);
    }

    pub fn update_from(&mut self, library: &Library) {
        self.0.retain(|id, server| {
            let Some(collection) = library.collection(id).cloned() else { return false };
            let server = Arc::clone(server);
            std::thread::spawn(move || server.update(&collection));
            true
        });
    }

    pub fn status(&self, ui: &mut Ui, shell: &mut Shell) {
        for (id, server) in &self.0 {
            if Button::ghost(&format!("Mock on {}", server.url())).icon(icon::BROADCAST).clicked(ui) {
                shell.queue(Command::OpenAt(Target::new(id, None), Part::Mock));
            }
        }
    }

    pub fn show(&self, ui: &mut Ui, collection: &Collection, shell: &mut Shell) {
        let (id, server) = (&collection.id, self.0.get(&collection.id));
        let with_examples: Vec<_> =
            collection.requests().map(|entry| entry.item).filter(|item| !item.examples.is_empty()).collect();
        kit::padded(ui, |ui| {
            text::muted(
                ui,
                "Answers requests on this computer with the saved examples, for as long as the window is open.",
            );
            ui.add_space(space::XS);
            ui.horizontal(|ui| {
                let mut is_on = server.is_some();
                if kit::switch(ui, &mut is_on, "Serve the examples").changed() {
                    shell.queue(Command::Mock(id.clone(), is_on));
                }
                ui.add_space(space::M);
                if let Some(server) = server {
                    text::mono(ui, server.url());
                    kit::copy_button(ui, "Copy the address", || server.url());
                } else {
                    let mut ports = ports(shell);
                    let port = Field::new("Port", ports.entry(id.clone()).or_default());
                    if port.hint("Any free port").width(130.0).show(ui).changed() {
                        shell.remember(PORTS, &ports);
                    }
                }
            });
            if with_examples.is_empty() {
                let advice = "There are no examples yet. Send a request, then choose Save as example.";
                kit::banner(ui, Tone::Accent, advice, |_| ());
            }
        });
        List::new("routes", with_examples.len()).show(ui, |ui, index| {
            let item = with_examples[index];
            let (tag, count) = (tag(item), words::count(item.examples.len() as u64, "example"));
            let row = Row::new(&item.name).tag(&tag, kit::method_tone(&tag)).trailing(&count);
            if row.detail(item.http().map_or("", |request| &request.url)).show(ui).clicked() {
                shell.queue(Command::OpenAt(Target::new(id, Some(&item.id)), Part::Examples));
            }
        });
    }
}

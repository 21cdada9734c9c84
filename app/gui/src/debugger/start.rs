//! The form that starts a recording.

use egui::Ui;
use serde::{Deserialize, Serialize};
use testpion_format::Error;
use testpion_kit::{self as kit, Button, Field, icon, space, text};
use testpion_ops::debugger::{RULES_FILE, StartInput};

use super::Command;
use crate::Shell;

const MEMORY: &str = "debuggerForm";

#[derive(Serialize, Deserialize)]
#[serde(default)]
pub struct Form {
    is_for_one_server: bool,
    target: String,
    port: Option<u16>,
    /// Asked for anew each time that the program starts.
    #[serde(skip)]
    decrypt: bool,
    #[serde(skip)]
    pub error: Option<Error>,
}

impl Default for Form {
    fn default() -> Self {
        Self { is_for_one_server: true, target: String::new(), port: Some(8899), decrypt: false, error: None }
    }
}

impl Form {
    pub fn restore(shell: &Shell) -> Self {
        shell.recall(MEMORY).unwrap_or_default()
    }

    pub fn input(&self, has_rules: bool, shell: &mut Shell) -> StartInput {
        shell.remember(MEMORY, self);
        StartInput {
            target: self.is_for_one_server.then(|| self.server(shell)),
            port: self.port.unwrap_or(0),
            decrypt: self.decrypt && !self.is_for_one_server,
            rules: has_rules.then(|| RULES_FILE.to_owned()),
            output: None,
        }
    }

    /// What was typed, or else the environment's `baseUrl`.
    fn server(&self, shell: &Shell) -> String {
        let variables =
            shell.environment().into_iter().flat_map(|environment| environment.variables.enabled());
        let known =
            variables.filter(|variable| variable.key == "baseUrl").map(|variable| variable.value.as_str());
        std::iter::once(self.target.trim())
            .chain(known)
            .find(|url| !url.is_empty())
            .unwrap_or_default()
            .to_owned()
    }

    pub fn show(&mut self, ui: &mut Ui, rule_count: usize, shell: &mut Shell) {
        kit::page(ui, "record", |ui| {
            text::title(ui, "Record traffic");
            text::muted(ui, "Use your app once while testpion listens, then turn what it sent into a test.");
            ui.add_space(space::L);
            let choices = [(true, "One server"), (false, "Any server, as a proxy")];
            kit::form_row(ui, "Record calls to", |ui| {
                kit::segmented(ui, &mut self.is_for_one_server, &choices)
            });
            let server = self.server(shell);
            let mut submitted = false;
            if self.is_for_one_server {
                let hint = if server.is_empty() { "http://localhost:3000" } else { &server };
                let field = kit::form_row(ui, "Server", |ui| {
                    Field::new("Server", &mut self.target).hint(hint).mono().show(ui)
                });
                submitted = Field::submitted(&field);
            } else {
                kit::form_row(ui, "HTTPS", |ui| {
                    kit::checkbox(
                        ui,
                        &mut self.decrypt,
                        "Decrypt it, with a certificate made on this computer",
                    )
                });
            }
            kit::form_row(ui, "Listen on port", |ui| kit::number_field(ui, "Port", "Any", &mut self.port));
            ui.add_space(space::S);
            text::muted(
                ui,
                if self.is_for_one_server {
                    "You get an address to call in place of the server. It needs no certificate, even for HTTPS."
                } else {
                    "You get an address to set as your program's HTTP proxy. Your system's settings are not changed."
                },
            );
            ui.add_space(space::M);
            if let Some(error) = &self.error {
                shell.error_banner(ui, error);
            }
            ui.horizontal(|ui| {
                let is_ready = !self.is_for_one_server || !server.is_empty();
                if Button::primary("Start").icon(icon::RECORD).enabled(is_ready).clicked(ui)
                    || (submitted && is_ready)
                {
                    shell.queue(Command::Start);
                }
                super::rules::button(ui, rule_count, shell);
                if Button::ghost("Open a browser's HAR file…").icon(icon::FOLDER_OPEN).clicked(ui) {
                    shell.queue(Command::PickFile);
                }
            });
        });
    }
}

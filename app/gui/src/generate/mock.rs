//! Mocks that answer from a definition, for as long as the window is open.

use std::collections::BTreeMap;

use egui::Ui;
use testpion_format::Error;
use testpion_kit::{Button, icon};
use testpion_ops::collections::MockServer;
use testpion_ops::generate::open_mock;

use super::{Command, State};
use crate::Shell;
use crate::shell::Toast;

/// By the definition's path.
#[derive(Default)]
pub struct Mocks(BTreeMap<String, MockServer>);

impl Mocks {
    pub fn start(path: String, is_stateful: bool, shell: &mut Shell) {
        let opened = path.clone();
        let serve = move |context: &testpion_ops::Context| {
            let mock = open_mock(context, &opened, is_stateful)?;
            let mock = mock.ok_or_else(|| Error::config("only an OpenAPI definition can be mocked"))?;
            MockServer::start_definition(mock, 0, |_, _| ())
        };
        shell.spawn(serve, |state: &mut State, server, shell| {
            if let Some(server) = shell.ok(server) {
                shell.toast(Toast::success("The mock is running"));
                state.mocks.0.insert(path, server);
            }
        });
    }

    pub fn stop(&mut self, path: &str) {
        self.0.remove(path);
    }

    pub fn menu(&self, ui: &mut Ui, path: &str, shell: &mut Shell) {
        if self.0.contains_key(path) {
            shell.offer(ui, icon::STOP, "Stop the mock", Command::StopMock(path.to_owned()));
            return;
        }
        for (label, is_stateful) in [("Serve a mock", false), ("Serve a mock that keeps records", true)] {
            shell.offer(
                ui,
                icon::BROADCAST,
                label,
                Command::StartMock { path: path.to_owned(), is_stateful },
            );
        }
    }

    pub fn status(&self, ui: &mut Ui, shell: &mut Shell) {
        for server in self.0.values() {
            if Button::ghost(&format!("Mock on {}", server.url())).icon(icon::BROADCAST).clicked(ui) {
                ui.copy_text(server.url());
                shell.toast(Toast::success("Copied the mock's address"));
            }
        }
    }
}

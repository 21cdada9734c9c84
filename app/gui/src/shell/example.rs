//! The user's copy of the example workspace, and the demo API that it tests.

use testpion_format::Result;
use testpion_ops::NoInput;
use testpion_ops::example::{self, Demo, OpenExample};

use super::{Shell, ShellCommand};

const FIRST_FILE: &str = "tests/patients/lifecycle.yaml";

/// The server behind the example workspace. It listens only while that workspace is open.
pub struct DemoApi {
    port: u16,
    /// Set while the example is open. Starting fails when something else, such as `testpion demo`, has the port.
    pub server: Option<Result<Demo>>,
}

impl DemoApi {
    pub fn new(port: u16) -> Self {
        Self { port, server: None }
    }
}

impl Shell {
    pub(super) fn open_example(&mut self) {
        self.open_workspace(|context| context.call::<OpenExample>(NoInput {}));
    }

    pub(super) fn serve_demo_if_example(&mut self) {
        let Some(workspace) = self.context.workspace_if_any().filter(|open| example::is_example(open)) else {
            self.demo.server = None;
            return;
        };
        self.demo.server.get_or_insert_with(|| example::start_demo(self.demo.port));
        if !self.memory.values.contains_key("version") && workspace.exists(FIRST_FILE) {
            self.queue(ShellCommand::open_file(FIRST_FILE));
        }
    }
}

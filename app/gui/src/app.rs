//! Opens the window, and drives one frame.

use std::path::PathBuf;

use testpion_format::{Error, ErrorKind, Result};
use testpion_ops::facade::store::{Home, Workspace};

use crate::frame::Frame;
use crate::{Launch, Shell};

/// Shows the window until it is closed.
pub fn open(workspace: Option<PathBuf>) -> Result<()> {
    let workspace = match workspace {
        Some(path) => Some(Workspace::open(&path)?),
        None => Workspace::find(&std::env::current_dir().unwrap_or_default())?,
    };
    let launch = Launch { home: Home::locate(), workspace, demo_port: testpion_ops::example::EXAMPLE_PORT };
    crate::shell::note_panics(launch.home.clone());
    let viewport = egui::ViewportBuilder::default()
        .with_app_id("testpion")
        .with_icon(crate::frame::window_icon())
        .with_inner_size(crate::shell::Layout::read(&launch.home).window)
        .with_min_inner_size([760.0, 480.0]);
    let start = |created: &eframe::CreationContext<'_>| -> Result<Box<dyn eframe::App>, _> {
        Ok(Box::new(App { system_fonts: true, ..App::new(&created.egui_ctx, launch) }))
    };
    eframe::run_native("testpion", eframe::NativeOptions { viewport, ..Default::default() }, Box::new(start))
        .map_err(cannot_open)
}

fn cannot_open(error: eframe::Error) -> Error {
    let cause = match error {
        // Its own text starts with the path of a source file.
        eframe::Error::WinitEventLoop(_) => "there is no display".to_owned(),
        error => error.to_string(),
    };
    Error::new(ErrorKind::Other, format!("cannot open the window: {cause}"))
        .hint("The commands need no window; see `testpion --help`.")
}

/// The program as eframe drives it. Tests build one to drive the window without a display.
pub struct App {
    pub shell: Shell,
    frame: Frame,
    /// The system's fonts are still to be loaded.
    system_fonts: bool,
}

impl App {
    pub fn new(context: &egui::Context, launch: Launch) -> Self {
        testpion_kit::install(context);
        Self {
            shell: Shell::new(context, launch, crate::areas),
            frame: Frame::default(),
            system_fonts: false,
        }
    }
}

impl eframe::App for App {
    /// Also called while the window is hidden, so that finished jobs are not kept waiting.
    fn logic(&mut self, _: &egui::Context, _: &mut eframe::Frame) {
        self.shell.guarded(|shell| {
            shell.catch_up();
        });
    }

    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        self.shell.guarded(|shell| {
            self.frame.show(ui, shell);
            if shell.catch_up() {
                ui.request_repaint();
            }
        });
        if std::mem::take(&mut self.system_fonts) {
            testpion_kit::load_system_fonts(ui);
        }
    }

    fn on_exit(&mut self, _: Option<&eframe::glow::Context>) {
        self.shell.close_workspace();
    }
}

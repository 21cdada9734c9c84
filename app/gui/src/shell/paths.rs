//! Asking the user for a path: in the system's dialog or, where there is none, typed.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use testpion_format::{Error, Result};
use testpion_kit::{Answer, Prompt};

/// Without a desktop portal the dialog "closes" at once, and says no more than a cancelled one does.
const QUICKEST_CANCEL: Duration = Duration::from_millis(500);

struct Question {
    prompt: Prompt,
    answer: mpsc::Sender<PathBuf>,
}

/// Each method blocks until the user has answered, so call it in a job.
#[derive(Clone)]
pub struct PathDialogs {
    question: Arc<Mutex<Option<Question>>>,
    egui: egui::Context,
}

impl PathDialogs {
    pub(super) fn new(egui: &egui::Context) -> Self {
        Self { question: Arc::default(), egui: egui.clone() }
    }

    pub fn folder(&self, title: &str) -> Result<PathBuf> {
        self.ask(title, "Choose", "", |dialog| dialog.pick_folder())
    }

    pub fn file(&self, title: &str, start: &Path) -> Result<PathBuf> {
        let typed = format!("{}{}", start.display(), std::path::MAIN_SEPARATOR);
        self.ask(title, "Open", &typed, |dialog| dialog.set_directory(start).pick_file())
    }

    /// Only one can be typed.
    pub fn files(&self, title: &str, start: &Path) -> Result<Vec<PathBuf>> {
        let began = Instant::now();
        if let Some(paths) = rfd::FileDialog::new().set_title(title).set_directory(start).pick_files() {
            return Ok(paths);
        }
        let typed = format!("{}{}", start.display(), std::path::MAIN_SEPARATOR);
        Ok(vec![self.fall_back(began, title, "Open", &typed)?])
    }

    /// A typed path must be free, since nothing has asked about replacing a file.
    pub fn new_file(&self, title: &str, name: &str) -> Result<PathBuf> {
        let began = Instant::now();
        if let Some(path) = rfd::FileDialog::new().set_title(title).set_file_name(name).save_file() {
            return Ok(path);
        }
        let suggested = dirs::download_dir().or_else(dirs::home_dir).unwrap_or_default().join(name);
        let path = self.fall_back(began, title, "Save", &suggested.to_string_lossy())?;
        if path.exists() {
            return Err(
                Error::config(format!("{} already exists", path.display())).hint("Choose another name.")
            );
        }
        Ok(path)
    }

    fn ask(
        &self,
        title: &str,
        button: &'static str,
        typed: &str,
        pick: impl FnOnce(rfd::FileDialog) -> Option<PathBuf>,
    ) -> Result<PathBuf> {
        let began = Instant::now();
        pick(rfd::FileDialog::new().set_title(title))
            .map_or_else(|| self.fall_back(began, title, button, typed), Ok)
    }

    fn fall_back(&self, began: Instant, title: &str, button: &'static str, typed: &str) -> Result<PathBuf> {
        if began.elapsed() < QUICKEST_CANCEL {
            self.typed(title, button, typed)
        } else {
            Err(Error::cancelled())
        }
    }

    pub fn typed(&self, title: &str, button: &'static str, typed: &str) -> Result<PathBuf> {
        let (answer, answered) = mpsc::channel();
        *self.question.lock() =
            Some(Question { prompt: Prompt::new(title, button, typed).field("Path"), answer });
        self.egui.request_repaint();
        let path = answered.recv().map_err(|_| Error::cancelled())?;
        Ok(match (path.strip_prefix("~"), dirs::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => path,
        })
    }

    pub(super) fn dismiss(&self) {
        *self.question.lock() = None;
    }

    pub(crate) fn show(&self) {
        let mut open = self.question.lock();
        let Some(question) = open.as_mut() else { return };
        let Some(answer) = question.prompt.show(&self.egui, None) else { return };
        if answer == Answer::Yes {
            question.answer.send(question.prompt.value().into()).ok();
        }
        *open = None;
    }
}

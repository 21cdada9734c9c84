//! The log: on stderr when `TESTPION_LOG` names a level, and in a small file while the window is open.
//!
//! An event carries only what is masked already or cannot hold a secret, such as a host or a file's name.
//! Each line is masked once more here. Other libraries' events are never let through, since they quote headers.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use testpion_ops::masking;
use testpion_store::Home;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt as _;

use crate::text;

const VARIABLE: &str = "TESTPION_LOG";
/// A full file becomes `window.old.log`, so the log takes twice this at most.
const FILE_BYTES: u64 = 512 << 10;

/// With no subscriber, an event costs one comparison.
pub fn start(is_window: bool) {
    let asked = std::env::var(VARIABLE).ok().filter(|level| !level.is_empty()).map(|level| {
        level.parse().unwrap_or_else(|_| {
            eprintln!("warning: {VARIABLE} takes off, warn, info or debug; using debug");
            LevelFilter::DEBUG
        })
    });
    let level = asked.unwrap_or(if is_window { LevelFilter::INFO } else { LevelFilter::OFF });
    if level == LevelFilter::OFF {
        return;
    }
    let log = Log {
        is_on_stderr: asked.is_some(),
        file: is_window.then(|| Home::locate().folder().join("window.log")),
    };
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(Mutex::new(log));
    let ours = Targets::new().with_target("testpion", level);
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines).with(ours));
}

struct Log {
    is_on_stderr: bool,
    file: Option<PathBuf>,
}

impl Log {
    /// Opened for each line, since several windows may share the file.
    fn open(path: &Path) -> io::Result<File> {
        match fs::metadata(path) {
            Ok(file) if file.len() > FILE_BYTES => fs::rename(path, path.with_extension("old.log"))?,
            Ok(_) => {}
            Err(_) => path.parent().map_or(Ok(()), fs::create_dir_all)?,
        }
        OpenOptions::new().create(true).append(true).open(path)
    }
}

/// Gets one whole event at a time. A log that cannot be written stops nothing.
impl Write for Log {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let line = String::from_utf8_lossy(event);
        let line = text::safe(&masking::for_log(line.trim_end())).replace('\n', " ") + "\n";
        if self.is_on_stderr {
            let _ = io::stderr().write_all(line.as_bytes());
        }
        if let Some(path) = &self.file {
            let _ = Self::open(path).and_then(|mut file| file.write_all(line.as_bytes()));
        }
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

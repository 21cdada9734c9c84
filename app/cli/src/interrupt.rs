//! Ctrl+C, and the signal with which CI systems and Kubernetes stop a job.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::terminal::Terminal;
use crate::{Exit, Line};

/// The first signal cancels, so that clean-up steps run and results are saved. The second ends the process.
pub fn cancel_on_signal(cancel: CancellationToken, terminal: Arc<Terminal>) {
    std::thread::spawn(move || {
        let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_io().build() else { return };
        runtime.block_on(async {
            if next_signal().await.is_ok() {
                cancel.cancel();
                terminal.note(&Line::new().caution("Stopping.").dim(" Press Ctrl+C again to quit at once."));
            }
            if next_signal().await.is_ok() {
                terminal.end_progress();
                std::process::exit(Exit::CouldNotRun as i32);
            }
        });
    });
}

#[cfg(unix)]
async fn next_signal() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        outcome = tokio::signal::ctrl_c() => outcome,
        _ = terminate.recv() => Ok(()),
    }
}

/// A job is stopped with Ctrl+Break, and a console that is closed leaves a few seconds to clean up.
#[cfg(windows)]
async fn next_signal() -> std::io::Result<()> {
    use tokio::signal::windows::{ctrl_break, ctrl_close};
    let (mut broken, mut closed) = (ctrl_break()?, ctrl_close()?);
    tokio::select! {
        outcome = tokio::signal::ctrl_c() => outcome,
        _ = broken.recv() => Ok(()),
        _ = closed.recv() => Ok(()),
    }
}

//! `--watch`: running again when a file that the run reads has changed.

use std::sync::mpsc;

use testpion_format::Result;
use testpion_ops::run::RunJob;

use crate::{Line, Reply, Session, snippet};

/// Goes on until Ctrl+C, and ends as the latest run did.
pub fn repeat<'a>(
    session: &Session,
    prepare: &dyn Fn() -> Result<RunJob<'a>>,
    run: &dyn Fn(RunJob<'a>) -> Result<Reply>,
) -> Result<Reply> {
    let (wake, woken) = mpsc::channel();
    let (root, context, wake_to_stop) = (session.context.root(), session.context.clone(), wake.clone());
    let _watch = testpion_ops::watch::watch(&root, move |_| _ = wake.send(()))?;
    std::thread::spawn(move || {
        context.wait_for_cancel();
        wake_to_stop.send(())
    });
    let (mut seen, mut latest) = (None, Ok(Reply::empty()));
    loop {
        let job = prepare().and_then(|job| Ok((job.inputs()?, job)));
        let state = Some(job.as_ref().map(|(inputs, _)| inputs.clone()).map_err(Clone::clone));
        if state != seen {
            latest = job.and_then(|(_, job)| run(job));
            match &latest {
                Ok(reply) => session.event("end", &reply.data),
                // A mistake in the command itself will not go away by editing a file.
                Err(_) if seen.is_none() => return latest,
                Err(error) => session.terminal.stderr(&snippet::of_error(
                    error,
                    &root,
                    console::colors_enabled_stderr(),
                )),
            }
            seen = state;
            session.say(Line::new().dim("\nWatching for changes. Ctrl+C stops.\n"));
        }
        if woken.recv().is_err() || session.context.cancel.is_cancelled() {
            return latest;
        }
    }
}

//! How many results a run will have. Tests stream from disk, so only reading them all again can tell.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use testpion_format::dataset::Dataset;
use testpion_runner::Shard;

use super::{RunJob, RunRequest, targets};
use crate::Context;

/// A run that is over sooner pays nothing for a progress bar.
const PATIENCE: Duration = Duration::from_millis(300);

/// Counts a run's steps on another thread, so that the run need not wait for its total. Dropping it ends the
/// count.
pub(super) struct Forecast {
    total: Arc<OnceLock<u64>>,
    _running: Sender<()>,
}

impl Forecast {
    pub fn start(context: &Context, request: &RunRequest) -> Self {
        let (total, (running, ended)) = (Arc::new(OnceLock::new()), channel());
        let (context, request, known) =
            (context.clone().with_listener(|_| {}), request.clone(), total.clone());
        std::thread::spawn(move || {
            if ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                count(&context, request).map(|total| known.set(total));
            }
        });
        Self { total, _running: running }
    }

    pub fn total(&self) -> Option<u64> {
        self.total.get().copied()
    }
}

/// `None` where rows come from a server or from a step's own dataset.
fn count(context: &Context, mut request: RunRequest) -> Option<u64> {
    let mut rows = None;
    if request.rerun_failed.is_none()
        && let Some(data) = request.data.as_ref().map(targets::data)
    {
        let file = Dataset {
            query: data.query,
            limit: data.limit,
            ..data.dataset.filter(|dataset| dataset.path.is_some())?
        };
        let shards = request
            .shard
            .take()
            .and_then(|shard| shard.parse::<Shard>().ok())
            .unwrap_or(Shard { number: 1, count: 1 });
        let all = testpion_data::open(&file, &context.root()).ok()?.take_while(Result::is_ok).count() as u64;
        rows = Some((all + shards.count - shards.number) / shards.count);
    }
    let plan = RunJob::assemble(context, request).and_then(RunJob::list).ok()?;
    let each: Option<u64> = plan.steps.iter().map(|step| if step.has_rows { rows } else { Some(1) }).sum();
    Some(each? * plan.environments.len().max(1) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::DataRequest;

    #[test]
    fn steps_are_multiplied_by_the_shards_rows() {
        let (_folder, context) = testpion_operation::scratch();
        std::fs::write(context.root().join("rows.csv"), "id\n1\n2\n3\n").unwrap();
        let data = Some(DataRequest { source: Some("rows.csv".into()), ..DataRequest::default() });
        let of_shard = |shard: &str| {
            count(
                &context,
                RunRequest { data: data.clone(), shard: Some(shard.into()), ..RunRequest::default() },
            )
        };
        assert_eq!(
            [count(&context, RunRequest::default()), of_shard("1/2"), of_shard("2/2")],
            [Some(1), Some(2), Some(1)]
        );
    }
}

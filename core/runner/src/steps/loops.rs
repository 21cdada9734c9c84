//! `repeat` and `forEach`: one step, several rounds, one result.

use std::sync::Arc;
use std::time::Instant;

use indexmap::IndexSet;
use testpion_format::dataset::Dataset;
use testpion_format::duration::as_millis;
use testpion_format::result::{CheckResult, Iteration, Skip, Status, TestResult};
use testpion_format::step::MAX_ITERATIONS;
use testpion_format::{Error, Result, Value, template};

use super::{Report, StepTask};
use crate::load::rows;
use crate::schedule::Skipped;
use crate::variables::LoopRow;

/// Failed checks are listed for this many iterations; each still has its line in the table.
const DETAILED_FAILURES: usize = 50;

pub async fn run(task: &StepTask<'_>, report: &mut Report) -> Result<()> {
    let mut rounds: Vec<LoopRow> = match &task.step().for_each {
        Some(rows) => rounds_of(task, &rows.0).await?,
        None => (0..task.step().repeat.unwrap_or(0))
            .map(|index| LoopRow { index, item: index.into(), row: None, is_last: false })
            .collect(),
    };
    let Some(last) = rounds.last_mut() else {
        report.skip(&Skipped::new(Skip::NotTaken, "there are no rows to run with"));
        return Ok(());
    };
    last.is_last = true;
    let total = rounds.len();
    let mut whole = TestResult::default();
    let (mut failures, mut skipped, mut shown) = (0, 0, None);
    let mut secrets = IndexSet::new();
    for round in rounds {
        if task.cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        let (index, began) = (round.index, Instant::now());
        let mut one = Report::new(TestResult { attempts: 1, ..TestResult::default() });
        task.with_retries(Some(round), &mut one).await?;
        add_round(&mut whole, &mut one.result, index, began, failures < DETAILED_FAILURES);
        secrets.extend(one.secrets.drain(..));
        if one.result.status == Status::Skipped {
            skipped += 1;
            continue;
        }
        failures += usize::from(one.result.status.is_failure());
        // The exchange to keep is the first that failed, else the last.
        if failures == 0 || (failures == 1 && one.result.status.is_failure()) {
            shown = Some(one);
        }
    }
    report.secrets.extend(secrets);
    if skipped == total {
        report.result.metadata = whole.metadata;
        report.skip(&Skipped::new(Skip::Asked, "every round was skipped"));
        return Ok(());
    }
    let passed = total - failures - skipped;
    let mut summary =
        CheckResult::new("iterations", format!("{passed} of {total} iterations passed"), failures == 0, "");
    summary.actual = Some(passed.into());
    whole.checks.insert(0, summary);

    let result = &mut report.result;
    (result.checks, result.variables, result.metadata) = (whole.checks, whole.variables, whole.metadata);
    (result.tokens, result.cost_usd, result.attempts) = (whole.tokens, whole.cost_usd, whole.attempts);
    if let Some(Report { result: one, subject, .. }) = shown {
        (result.exchange, result.latency_ms, result.model) = (one.exchange, one.latency_ms, one.model);
        (result.input, result.output, report.subject) = (one.input, one.output, subject);
    }
    Ok(())
}

fn add_round(whole: &mut TestResult, one: &mut TestResult, index: u32, began: Instant, is_detailed: bool) {
    whole.metadata.iteration_results.push(Iteration {
        index,
        status: one.status,
        duration_ms: as_millis(began.elapsed()),
        http_status: one.response().map(|response| response.status),
        message: if one.status != Status::Passed { one.problem() } else { None },
    });
    if is_detailed {
        let error = one
            .error
            .iter()
            .map(|error| CheckResult::new("no-error", error.kind.code(), false, &error.message));
        let failed = error.chain(one.failed_checks().cloned());
        whole
            .checks
            .extend(failed.map(|check| CheckResult { name: format!("[#{index}] {}", check.name), ..check }));
    }
    let metadata = &mut whole.metadata;
    let printed =
        one.metadata.logs.iter().map(String::as_str).chain(one.output.as_ref().and_then(Value::as_str));
    metadata.logs.extend(
        printed
            .map(|line| format!("[#{index}] {line}"))
            .take(super::MAX_LOG_LINES.saturating_sub(metadata.logs.len())),
    );
    for (all, more) in [
        (&mut metadata.unresolved_variables, &one.metadata.unresolved_variables),
        (&mut metadata.cookies, &one.metadata.cookies),
    ] {
        all.extend(more.iter().filter(|name| !all.contains(name)).cloned().collect::<Vec<_>>());
    }
    whole.variables.append(&mut one.variables);
    whole.attempts = whole.attempts.max(one.attempts);
    super::add_usage(whole, one);
}

async fn rounds_of(task: &StepTask<'_>, dataset: &Dataset) -> Result<Vec<LoopRow>> {
    let variables = task.step_variables(None);
    let listed = match (&dataset.records, dataset.path.as_deref().and_then(template::lone)) {
        (Some(records), _) => {
            Some(records.iter().map(|record| template::value(record, &*variables)).collect::<Result<_>>()?)
        }
        (None, Some(name)) => match template::value(&dataset.path.clone().into(), &*variables)? {
            Value::Array(items) => Some(items),
            // A cell or an environment holds a list as text; any other text is a path.
            Value::String(text) => serde_json::from_str(&text).ok(),
            _ => return Err(Error::config(format!("forEach needs a list, and {{{{{name}}}}} is not one"))),
        },
        _ => None,
    };
    let most = MAX_ITERATIONS as usize + 1;
    let items: Vec<(Value, _)> = match listed {
        Some(items) => {
            let limit = dataset.limit.map_or(most, |limit| most.min(limit as usize));
            Vec::<Value>::into_iter(items)
                .skip(dataset.offset.unwrap_or(0) as usize)
                .take(limit)
                .map(|item| (item, None))
                .collect()
        }
        None => {
            let rows = rows::open(task.run, dataset, task.source.folder(), task.variables.clone()).await?;
            let read = move || {
                rows.take(most).map(|row| row.map(|row| (row.to_map().into(), Some(Arc::new(row))))).collect()
            };
            let items: Vec<_> = rows::off_thread(read).await?;
            // A query may well find nothing to work on. A file with no rows was not meant.
            if items.is_empty() && dataset.path.is_some() && dataset.query.is_none() {
                return Err(rows::none());
            }
            items
        }
    };
    if items.len() == most {
        let error = Error::limit(format!("forEach runs at most {MAX_ITERATIONS} iterations"));
        return Err(
            error.hint("set a `limit`, or use `dataset`, which makes a test of each row and has no limit")
        );
    }
    Ok((0..).zip(items).map(|(index, (item, row))| LoopRow { index, item, row, is_last: false }).collect())
}

//! The steps that send no request.

use std::sync::Arc;

use testpion_checks::{Subject, bounded};
use testpion_format::step::block::{AssertSubject, Block, Set};
use testpion_format::{Error, Map, Result, Value, template};
use testpion_script::Event;

use super::{Attempt, Report, scripts};

pub async fn perform(block: &Block, attempt: &Attempt<'_>, report: &mut Report) -> Result<()> {
    let variables = &*attempt.variables;
    match block {
        Block::Delay(delay) => tokio::time::sleep(delay.length(variables)?.into()).await,
        Block::Log(log) => report.result.output = Some(template::text(&log.message, variables)?.into()),
        Block::Set(set) => report.result.output = Some(write(set, attempt, report)?.into()),
        Block::Script(_) => {
            let response = attempt.task.previous.as_deref().map(scripts::response);
            let outcome = scripts::run(attempt, Event::Script, None, response, report).await?;
            if let Some(failure) = outcome.failures.into_iter().next() {
                return Err(failure.into());
            }
        }
        Block::Assert(_) if attempt.step.assertions.is_empty() && attempt.step.test_script.is_none() => {
            return Err(Error::config("an assert step needs `assertions`"));
        }
        Block::Assert(assert) if assert.subject == AssertSubject::Variables => {
            report.subject = Some(Arc::new(Subject::from_value(&variables.to_map().into())));
        }
        Block::Assert(_) if attempt.task.previous.is_none() => {
            let error =
                Error::config("there is no response to check: no request ran before this assert step");
            return Err(error.hint("make it depend on a request, or use `subject: variables`"));
        }
        Block::Assert(_) | Block::Condition | Block::Flow(_) => {}
    }
    Ok(())
}

/// Each value may use those above it.
fn write(set: &Set, attempt: &Attempt, report: &mut Report) -> Result<Map> {
    let mut written = Map::new();
    for (name, value) in &set.set {
        let value: Value = template::value(value, &*attempt.variables)?;
        written.insert(name.clone(), bounded(&value));
        attempt.variables.write(set.scope, name, Some(value), false);
    }
    report.result.variables.extend(written.clone());
    Ok(written)
}

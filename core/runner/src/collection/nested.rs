//! A saved request that another one's script runs.

use futures::StreamExt;
use futures::channel::{mpsc, oneshot};
use futures::future::BoxFuture;
use testpion_format::result::TestResult;
use testpion_format::step::http::HttpRequest;
use testpion_format::{Error, Result, words};
use testpion_script::{Change, Outcome, Response, Scope, ScriptJob, Services};

use super::{CollectionRun, SavedRequest};
use crate::steps::{Attempt, Policy, Report, StepTask, Turn, scripts};
use crate::variables::FileVariables;

const MOST_DEPTH: usize = 10;

/// The request that a script wants run, the variables that it has changed so far, and where the answer goes.
type Order = (String, Vec<Change>, oneshot::Sender<Result<Response>>);

/// An attempt's services, and a line to [`run_scripts`]: a step cannot leave its thread, as a service may.
struct Ordering<'a> {
    attempt: &'a dyn Services,
    orders: mpsc::UnboundedSender<Order>,
}

impl Services for Ordering<'_> {
    fn run_saved(&self, name: String, changes: Vec<Change>) -> BoxFuture<'_, Result<Response>> {
        let (answer, answered) = oneshot::channel();
        drop(self.orders.unbounded_send((name, changes, answer)));
        Box::pin(async { answered.await.unwrap_or_else(|_| Err(Error::cancelled())) })
    }

    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Result<Response>> {
        self.attempt.send(request)
    }

    fn cookies(&self, url: &str) -> Vec<testpion_format::Value> {
        self.attempt.cookies(url)
    }

    fn set_cookie(&self, url: &str, cookie: &str) {
        self.attempt.set_cookie(url, cookie);
    }

    fn package(&self, name: &str) -> Option<String> {
        self.attempt.package(name)
    }
}

/// Runs scripts, and one after another the requests that they ask for.
pub async fn run_scripts(job: ScriptJob, turn: &Turn<'_>, attempt: &Attempt<'_>) -> Outcome {
    let (orders, mut ordered) = mpsc::unbounded::<Order>();
    let services = Ordering { attempt, orders };
    let serve = async {
        while let Some((name, changes, answer)) = ordered.next().await {
            for change in changes.into_iter().filter(|change| change.scope != Scope::Data) {
                attempt.variables.apply(change);
            }
            drop(answer.send(run(&name, turn, attempt).await));
        }
        std::future::pending().await
    };
    tokio::select! {
        outcome = turn.run_scripts(job, &services) => outcome,
        never = serve => never,
    }
}

/// `name` is an id, a path or a name. The request shares the caller's variables, cookies and guard.
async fn run(name: &str, caller: &Turn<'_>, attempt: &Attempt<'_>) -> Result<Response> {
    let task = attempt.task;
    let requests = || caller.asked.collection.requests();
    let slug = words::slug(name);
    let entry = requests()
        .find(|entry| entry.item.id == name)
        .or_else(|| requests().find(|entry| entry.item.id == slug))
        .or_else(|| requests().find(|entry| words::slug(&entry.path()) == slug))
        .or_else(|| requests().find(|entry| entry.item.name == name))
        .ok_or_else(|| Error::not_found(format!("runRequest: there is no request called \"{name}\"")))?;
    let callers = || std::iter::successors(Some(caller), |turn| turn.caller);
    if callers().any(|turn| turn.request.step().id == entry.item.id) {
        return Err(Error::config(format!("runRequest: \"{}\" is already running", entry.item.name)));
    }
    if callers().count() > MOST_DEPTH {
        return Err(Error::limit(format!("runRequest: requests may run each other {MOST_DEPTH} deep")));
    }
    let alone = CollectionRun { selected: vec![entry.item.id.clone()], ..caller.asked.clone() };
    let request = SavedRequest::all(&alone).remove(0);
    // The session's one thread is busy with the caller's script.
    let turn = Turn { request: &request, caller: Some(caller), session: None, ..*caller };
    let variables = FileVariables { defaults: request.variables.clone(), ..task.variables.clone() };
    let mut report =
        Box::new(Report::new(TestResult { name: request.path.clone(), ..TestResult::default() }));
    // With a caller it is not announced as a step of the run.
    let callers = [caller.request.path.clone()];
    let nested = StepTask {
        policy: Policy::Newman(&turn),
        callers: &callers,
        ..StepTask::alone(task.run, &request.source, variables)
    };
    nested.execute(&mut report).await;
    attempt.keep_secrets(&mut report);
    match (report.subject, report.result.error) {
        (Some(subject), _) => Ok(scripts::response(&subject)),
        (None, Some(error)) => Err(error.context(&request.path)),
        (None, None) => Err(Error::config(format!("{} was skipped", request.path))),
    }
}

//! `serve`.

use std::net::{IpAddr, Ipv4Addr};

use clap::{Args, ValueEnum};
use serde_json::json;
use testpion_format::{Error, Result, words};
use testpion_ops::deploy::{
    DEFAULT_PORT, Delivery, ListMonitors, Monitor, Outcome, SECRET_HEADER, Scheduler, WebhookLimits,
    Webhooks, find_webhooks,
};
use testpion_ops::{NoInput, Progress};

use crate::{Line, Reply, Session};

#[derive(Args)]
pub struct Arguments {
    /// Serve only these [default: both]
    only: Option<Part>,
    /// The address that the webhooks listen on
    #[arg(long, default_value_t = Ipv4Addr::LOCALHOST.into())]
    host: IpAddr,
    #[arg(short, long, default_value_t = DEFAULT_PORT)]
    port: u16,
    /// The largest body that a webhook takes
    #[arg(long, value_name = "BYTES", default_value_t = 1 << 20)]
    max_body: usize,
    /// How many webhook runs go at once; further calls get a 429
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=256))]
    max_runs: u16,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    Flows,
    Monitors,
}

impl Arguments {
    /// The rest is about webhooks, and goes unused.
    pub fn for_monitors() -> Self {
        Self {
            only: Some(Part::Monitors),
            host: Ipv4Addr::LOCALHOST.into(),
            port: 0,
            max_body: 0,
            max_runs: 0,
        }
    }
}

pub fn run(arguments: Arguments, session: &Session) -> Result<Reply> {
    let terminal = session.terminal.clone();
    let context = session.context.clone().with_listener(move |progress| {
        if let Progress::Warning(message) = progress {
            terminal.note(&Line::new().caution("warning: ").plain(message));
        }
    });
    let wants = |part| arguments.only.is_none_or(|only| only == part);
    let webhooks =
        wants(Part::Flows).then(|| find_webhooks(&context, session.environment.clone())).transpose()?;
    let webhooks = webhooks.filter(|webhooks| webhooks.routes().len() > 0);
    let monitors = wants(Part::Monitors).then(|| context.call::<ListMonitors>(NoInput {})).transpose()?;
    let monitors = monitors.iter().flatten().filter(|state| state.monitor.data.enabled).count();
    if webhooks.is_none() && monitors == 0 {
        return Err(Error::not_found("there is nothing to serve")
            .hint("Give a flow a `webhook: {}`, or add a monitor with `testpion monitor add`."));
    }
    if session.dry_run() {
        let routes: Vec<_> = webhooks.iter().flat_map(Webhooks::routes).map(|(path, _)| path).collect();
        session.say(format!(
            "Would serve {} and {}.",
            words::count(routes.len() as u64, "webhook"),
            words::count(monitors as u64, "monitor")
        ));
        return Reply::new(&json!({ "webhooks": routes, "monitors": monitors }));
    }
    let served = webhooks.map(|webhooks| listen(webhooks, &arguments, session)).transpose()?;
    if monitors > 0 {
        session.say(format!("Running {} on schedule.", words::count(monitors as u64, "monitor")));
    }
    session.say(Line::new().dim("Ctrl+C stops."));
    let finished = |monitor: &Monitor, outcome: &Outcome| {
        session.say(now().bold(&monitor.name).plain("  ").then(super::monitors::describe(outcome)));
        session.event("monitor", &json!({ "id": monitor.id, "name": monitor.name, "runId": outcome.run_id, "problem": outcome.problem }));
    };
    let terminal = session.terminal.clone();
    let log = move |delivery: Delivery| {
        let line = now().plain(format!("{} {}", delivery.status, words::prefix(&delivery.path, 200)));
        terminal.say(&line.dim(format!("  {}", delivery.run_id.as_deref().unwrap_or_default())));
        terminal.event("delivery", &delivery);
    };
    std::thread::scope(|scope| {
        if wants(Part::Monitors) {
            scope.spawn(|| Scheduler { context: &context, finished: &finished }.run());
        }
        let Some((webhooks, listener)) = served else { return Ok(()) };
        let limits = WebhookLimits { body_bytes: arguments.max_body, runs: arguments.max_runs };
        webhooks.serve(&context, listener, limits, log).inspect_err(|_| context.cancel.cancel())
    })?;
    Ok(Reply::empty())
}

fn listen(
    webhooks: Webhooks,
    arguments: &Arguments,
    session: &Session,
) -> Result<(Webhooks, std::net::TcpListener)> {
    let wanted = (arguments.host, arguments.port).into();
    let listener = Webhooks::listen(wanted)?;
    let url = format!("http://{}", listener.local_addr().unwrap_or(wanted));
    session.say(Line::table(
        webhooks.routes().map(|(path, file)| vec![format!("POST {url}{path}").into(), Line::new().dim(file)]),
    ));
    if let Some(secret) = &webhooks.generated_secret {
        let advice = format!(
            "\nIt is for flows with no secret of their own, until this stops. Set {} to keep one.",
            Webhooks::shared_secret_variable()
        );
        session.note(Line::from(format!("{SECRET_HEADER}: {secret}")).dim(advice));
    }
    if !arguments.host.is_loopback() {
        session.note(
            Line::new()
                .caution("warning: ")
                .plain("this is plain HTTP; put a TLS proxy in front, or the secret can be read on the way"),
        );
    }
    session.event(
        "listening",
        &json!({ "url": url, "paths": webhooks.routes().map(|(path, _)| path).collect::<Vec<_>>() }),
    );
    Ok((webhooks, listener))
}

fn now() -> Line {
    crate::history::when(jiff::Timestamp::now()).plain("  ")
}

//! `mock`.

use clap::Args;
use serde_json::json;
use testpion_format::collection::Collection;
use testpion_format::{Error, Result};
use testpion_ops::collections::{self, MockServer};
use testpion_ops::generate::{DefinitionMock, open_mock};

use crate::{Line, Reply, Session};

#[derive(Args)]
pub struct Mock {
    /// A saved collection's name or id, a Postman collection file, or an OpenAPI file
    source: String,
    /// 0 picks a free one
    #[arg(short, long, default_value_t = 4030)]
    port: u16,
    /// Keep what is created, changed and deleted (an OpenAPI file only)
    #[arg(long)]
    stateful: bool,
}

/// What the answers come from.
enum Served {
    Collection(Box<Collection>),
    Definition(Box<DefinitionMock>),
}

impl Mock {
    fn served(&self, session: &Session) -> Result<Served> {
        let collection = match open_mock(&session.context, &self.source, self.stateful) {
            Ok(Some(definition)) => return Ok(Served::Definition(definition.into())),
            Ok(None) => collections::open(&session.context, &self.source)?.value,
            // A collection's text may speak of OpenAPI too.
            Err(error) => collections::open(&session.context, &self.source).or(Err(error))?.value,
        };
        if self.stateful {
            let error = Error::config(format!(
                "{} is a collection, which does not say what a record is",
                collection.name
            ));
            return Err(error.hint("--stateful takes an OpenAPI file"));
        }
        Ok(Served::Collection(collection.into()))
    }

    pub fn run(self, session: &Session) -> Result<Reply> {
        let served = self.served(session)?;
        let (name, routes) = match &served {
            Served::Collection(collection) => (collection.name.clone(), MockServer::routes_of(collection)),
            Served::Definition(mock) => (mock.api().title.clone(), MockServer::routes_of_definition(mock)),
        };
        if routes.is_empty() {
            let error = Error::config(format!("{name} has no saved examples to serve"));
            return Err(error.hint("send a request in the window, and choose Save as example"));
        }
        session.say(Line::table(routes.iter().map(|route| {
            let plain = |text: &dyn std::fmt::Display| Line::new().plain(text);
            vec![
                Line::new().bold(&route.method),
                plain(&route.path),
                plain(&route.status),
                Line::new().dim(&route.name),
            ]
        })));
        if session.dry_run() {
            return Reply::new(&json!({ "routes": routes }));
        }
        let terminal = session.terminal.clone();
        let log = move |request: &str, status: u16| {
            terminal.say(&Line::new().plain(request).dim(format!("  {status}")));
            terminal.event("request", &json!({ "request": request, "status": status }));
        };
        let server = match served {
            Served::Collection(collection) => MockServer::start_logged(&collection, self.port, log)?,
            Served::Definition(mock) => MockServer::start_definition(*mock, self.port, log)?,
        };
        let data = json!({ "url": server.url(), "routes": routes });
        session.event("listening", &data);
        session.note(
            Line::new()
                .good("✓ ")
                .plain(format!("Serving {name} at {}", server.url()))
                .dim("  Ctrl+C stops it."),
        );
        // Only Ctrl+C ends the wait, and that is how a server is meant to end.
        drop(session.context.block_on(std::future::pending::<Result<()>>()));
        Reply::new(&data)
    }
}

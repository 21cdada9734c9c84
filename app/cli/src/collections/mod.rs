//! Collections: running, importing, exporting and mocking them, and saving requests as tests.

mod mock;
mod run;
mod transfer;

use clap::Subcommand;
use testpion_format::{Result, words};
use testpion_ops::collections::{GetItem, ItemInput, ListCollections, SaveAsTest, SaveTestInput};
use testpion_ops::{ItemRef, NoInput};

use crate::{Line, Reply, Session};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run a saved collection or a Postman collection file
    RunCollection(Box<run::RunCollection>),
    /// List the saved collections, or the requests of one
    Collections {
        /// A collection, or "Collection/Folder"
        item: Option<ItemRef>,
    },
    /// Import from Postman, Bruno, Insomnia, OpenAPI, HAR, curl or .http files
    Import(transfer::Import),
    /// Write a collection, or the environment of --environment, in Postman's format
    Export(transfer::Export),
    /// Serve a collection's saved examples, or an OpenAPI definition, on this computer
    Mock(mock::Mock),
}

pub fn run(command: Command, session: &Session) -> Result<Reply> {
    match command {
        Command::RunCollection(command) => command.run(session),
        Command::Collections { item: None } => list_collections(session),
        Command::Collections { item: Some(reference) } => list_requests(session, reference),
        Command::Import(command) => command.run(session),
        Command::Export(command) => command.run(session),
        Command::Mock(command) => command.run(session),
    }
}

fn list_collections(session: &Session) -> Result<Reply> {
    let list = session.call::<ListCollections>(NoInput {})?;
    let rows = list.collections.iter().map(|collection| {
        let requests = words::count(collection.requests as u64, "request");
        vec![
            Line::new().bold(&collection.name),
            Line::new().plain(requests),
            Line::new().dim(&collection.path),
        ]
    });
    session.say(if list.collections.is_empty() {
        Line::new().plain("There are no collections. Add one with `testpion import FILE`.")
    } else {
        Line::table(rows)
    });
    Reply::new(&list)
}

fn list_requests(session: &Session, reference: ItemRef) -> Result<Reply> {
    let found = session.call::<GetItem>(ItemInput { reference })?;
    session.say(Line::table(found.requests.iter().map(|request| {
        vec![
            Line::new().bold(&request.method),
            Line::new().plain(&request.path),
            Line::new().dim(&request.reference),
        ]
    })));
    Reply::new(&found)
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum TestCommand {
    /// Write a saved request, a folder, a collection or a history entry as a test file
    FromRequest {
        /// "Collection/Folder/Request", or a ref such as request:c:r or history:id
        item: ItemRef,
        /// The name of the test file [default: the item's]
        #[arg(short, long)]
        name: Option<String>,
    },
}

pub fn run_test(TestCommand::FromRequest { item, name }: TestCommand, session: &Session) -> Result<Reply> {
    let input =
        SaveTestInput { reference: Some(item), name, dry_run: session.dry_run(), ..SaveTestInput::default() };
    let saved = session.call::<SaveAsTest>(input)?;
    for note in &saved.notes {
        session.context.warn(note);
    }
    match &saved.text {
        Some(text) => session.say(text.trim_end()),
        None => {
            let tests = words::count(saved.tests as u64, "test");
            session.say(Line::new().good("✓ ").plain(format!("Wrote {tests} to {}", saved.path)));
            session.say(Line::new().dim(format!("  Run it with `testpion test {}`.", saved.path)));
        }
    }
    Reply::new(&saved)
}

//! Rows from one read-only SQL statement. No message here shows the address, which holds a password.

mod mysql;
mod postgres;
mod sqlite;

use std::path::Path;
use std::time::Duration;

use testpion_format::dataset::Dataset;
use testpion_format::{Error, ErrorKind, Result, Value};

use crate::source::{self, Records};

const CONNECT_TIME: Duration = Duration::from_secs(15);
const POSTGRES: [&str; 2] = ["postgres", "postgresql"];
const MYSQL: [&str; 2] = ["mysql", "mariadb"];

/// The address of the dataset's database server, if it has one. `--data` gives it as the path.
/// The caller reads `connectionEnv` into `connection`, since it knows which variables may be read.
pub fn address(dataset: &Dataset) -> Option<String> {
    let is_address = |path: &String| POSTGRES.contains(&scheme(path)) || MYSQL.contains(&scheme(path));
    dataset.connection.clone().or_else(|| dataset.path.clone().filter(is_address))
}

fn scheme(address: &str) -> &str {
    address.split_once("://").map_or("", |(scheme, _)| scheme)
}

pub fn query_server(address: String, dataset: &Dataset) -> Result<Records> {
    let statement = reading(dataset.query.as_deref().ok_or_else(needs_query)?)?;
    let params = dataset.params.clone();
    source::pushed(move |sink| {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(source::unreadable)?;
        match scheme(&address) {
            scheme if POSTGRES.contains(&scheme) => {
                runtime.block_on(postgres::read(&address, &statement, params, sink))
            }
            scheme if MYSQL.contains(&scheme) => {
                runtime.block_on(mysql::read(&address, &statement, params, sink))
            }
            _ => Err(Error::config("a dataset's connection starts with postgres:// or mysql://")),
        }
    })
}

pub fn query_file(path: &Path, dataset: &Dataset) -> Result<Records> {
    path.metadata().map_err(|error| Error::io("read", path, error))?;
    let statement = dataset.query.as_deref().map(reading).transpose()?;
    let (path, params) = (path.to_owned(), dataset.params.clone());
    source::pushed(move |sink| sqlite::read(&path, statement, params, sink))
}

/// Refuses what plainly writes, with a clear message. The database's read-only mode stops the rest.
fn reading(statement: &str) -> Result<String> {
    let mut rest = statement;
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '(');
        let end =
            [("--", "\n"), ("#", "\n"), ("/*", "*/")].into_iter().find(|(start, _)| rest.starts_with(start));
        let Some((_, end)) = end else { break };
        rest = rest.split_once(end).map_or("", |(_, after)| after);
    }
    let verb = rest.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default().to_lowercase();
    match verb.as_str() {
        "select" | "with" | "values" | "table" => Ok(statement.trim().trim_end_matches(';').to_owned()),
        _ => Err(only_reads()),
    }
}

fn only_reads() -> Error {
    Error::new(ErrorKind::Refused, "a dataset's query must be one statement that only reads, such as SELECT")
}

fn needs_query() -> Error {
    Error::config("a database needs a `query`").hint("on the command line, add --data-query \"SELECT …\"")
}

fn query_failed(cause: impl std::fmt::Display) -> Error {
    Error::config(format!("the dataset's query failed: {cause}"))
}

async fn connecting<T>(server: &str, connect: impl Future<Output = Result<T, String>>) -> Result<T> {
    let connected = tokio::time::timeout(CONNECT_TIME, connect).await;
    let connected = connected.unwrap_or_else(|_| Err(format!("no answer within {CONNECT_TIME:?}")));
    connected.map_err(|cause| Error::new(ErrorKind::Connect, format!("cannot connect to {server}: {cause}")))
}

fn positional(params: Option<Value>) -> Result<Vec<Value>> {
    match params {
        None | Some(Value::Null) => Ok(Vec::new()),
        Some(Value::Array(values)) => Ok(values),
        Some(Value::Object(_)) => Err(Error::config("PostgreSQL takes `params` as a list, for $1, $2 …")),
        Some(one) => Ok(vec![one]),
    }
}

/// Text, or hexadecimal for bytes that are not text.
fn bytes_value(bytes: Vec<u8>) -> Value {
    String::from_utf8(bytes).unwrap_or_else(|binary| hex::encode(binary.as_bytes())).into()
}

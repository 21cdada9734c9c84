//! Opens a dataset, with its templates filled in, from a file, a database or a URL.

use std::path::Path;

use testpion_data::Rows;
use testpion_format::dataset::Dataset;
use testpion_format::step::http::HttpRequest;
use testpion_format::{Error, ErrorKind, Map, Result, template};
use testpion_script::Dialect;

use crate::run::Run;
use crate::steps::http;
use crate::variables::{FileVariables, StepVariables};

/// `variables` fill the path, the URL, the connection and the query's parameters, never the query.
pub async fn open(run: &Run, dataset: &Dataset, folder: &Path, variables: FileVariables) -> Result<Rows> {
    let rows = read(run, dataset, folder, variables).await?;
    // Rows that stand in the test file go by their place: a `{{$guid}}` among them differs in each run.
    if dataset.records.is_some() {
        return Ok(rows);
    }
    let masker = run.plan.masker.clone();
    Ok(rows.fingerprinted(move |name| masker.is_sensitive_name(name)))
}

async fn read(run: &Run, dataset: &Dataset, folder: &Path, variables: FileVariables) -> Result<Rows> {
    let variables = StepVariables::new(variables, &Map::new(), None, Dialect::Native);
    let mut dataset = dataset.clone();
    for text in [&mut dataset.path, &mut dataset.connection].into_iter().flatten() {
        *text = template::text(text, &variables)?.into_owned();
    }
    if let Some(name) = dataset.connection_env.take() {
        let address = template::lookup(&format!("$env.{name}"), &variables)?
            .map(|value| template::display(&value).into_owned());
        let unset = || {
            Error::config(format!("the environment variable {name}, which connectionEnv names, is not set"))
                .hint("The window and agents read only those under secrets.allowedOsVariables in settings.json.")
        };
        dataset.connection = Some(address.filter(|address| !address.is_empty()).ok_or_else(unset)?);
    }
    if let Some(params) = &mut dataset.params {
        *params = template::value(params, &variables)?;
    }
    for record in dataset.records.iter_mut().flatten() {
        *record = template::value(record, &variables)?;
    }
    if let (Some(url), None) = (&dataset.url, &dataset.path) {
        let bytes = http::download(
            run,
            &HttpRequest { url: url.clone(), ..HttpRequest::default() },
            &variables,
            folder,
        )
        .await?;
        return off_thread(move || testpion_data::from_bytes(&dataset, bytes)).await;
    }
    // People write `datasets/users.csv` from the workspace's root as often as from the test file.
    let starts = [folder, &run.plan.root];
    let is_file = testpion_data::address(&dataset).is_none();
    let mut base = folder.to_owned();
    if is_file && let Some(path) = &dataset.path {
        let real = run.plan.files().find(path, &starts)?;
        let leads_there =
            |start: &&Path| run.plan.files().resolve(start.join(path)).is_ok_and(|own| own == real);
        base = starts.into_iter().find(leads_there).unwrap_or(folder).to_owned();
    }
    off_thread(move || testpion_data::open(&dataset, &base)).await
}

/// The error of data that is empty, and so would test nothing.
pub fn none() -> Error {
    Error::config("the data has no rows")
}

/// [`open`], for a thread that has no runtime.
pub fn open_blocking(run: &Run, dataset: &Dataset, folder: &Path, variables: FileVariables) -> Result<Rows> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Error::new(ErrorKind::Io, error.to_string()))?;
    runtime.block_on(open(run, dataset, folder, variables))
}

/// Keeps blocking or heavy work off the thread that times requests.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|error| Err(Error::new(ErrorKind::Other, error.to_string())))
}

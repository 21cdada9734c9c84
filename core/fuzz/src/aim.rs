//! Which server may be fuzzed.

use testpion_format::{Error, ErrorKind, Result, template};
use testpion_http::{Reach, Url};
use testpion_runner::Plan;

const BASE_URL: &str = "baseUrl";

/// Sets the plan's `baseUrl`, and gives it masked. Production is refused, and a remote host unless it is allowed.
pub fn at_server(plan: &mut Plan, asked: Option<&str>, fallback: &str, allow_remote: bool) -> Result<String> {
    if plan.environment.is_production {
        let name = plan.environment.name.as_deref().unwrap_or("the environment");
        let error =
            Error::new(ErrorKind::Refused, format!("{name} is marked as production, which is never probed"));
        return Err(error.hint("Choose an environment with a test server."));
    }
    let variables = plan.starting_variables();
    let written = match asked.filter(|url| !url.trim().is_empty()) {
        Some(url) => template::text(url, &variables)?.into_owned(),
        None if template::Variables::get(&variables, BASE_URL).is_some() => {
            template::text("{{baseUrl}}", &variables)?.into_owned()
        }
        None => fallback.to_owned(),
    };
    let reach = if allow_remote { Reach::Anywhere } else { Reach::local() };
    let url = parsed(&written)
        .and_then(|url| within(&reach, url))
        .map_err(|error| Error { message: plan.masker.text(&error.message).into(), ..error })?;
    let url = url.as_str().trim_end_matches('/');
    plan.http.reach = reach;
    plan.variables.run.insert(BASE_URL.into(), url.into());
    Ok(plan.masker.text(url).into_owned())
}

fn parsed(written: &str) -> Result<Url> {
    let written = written.trim().trim_end_matches('/');
    if written.is_empty() {
        return Err(Error::config("the server's address is not known")
            .hint("Give it with --base-url, or set baseUrl."));
    }
    let whole = if written.contains("://") { written.to_owned() } else { format!("http://{written}") };
    let url = Url::parse(&whole)
        .ok()
        .filter(|url| ["http", "https"].contains(&url.scheme()) && url.query().is_none());
    url.ok_or_else(|| Error::config(format!("{written} is not the address of an HTTP server")))
}

/// The client would refuse each request too. This says so once, before the run.
fn within(reach: &Reach, url: Url) -> Result<Url> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .map_err(|error| Error::config(error.to_string()))?;
    if runtime.block_on(reach.allows(&url)) {
        return Ok(url);
    }
    let host = url.host_str().unwrap_or_default();
    let error = Error::new(
        ErrorKind::NeedsConfirmation,
        format!("{host} is not on this computer or a private network"),
    );
    Err(error.hint("If it is a test server of yours, add --allow-remote."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_read_as_http() {
        assert_eq!(parsed("localhost:8000/v1/").unwrap().as_str(), "http://localhost:8000/v1");
        assert_eq!(parsed("ftp://localhost").unwrap_err().kind, ErrorKind::Config);
    }
}

//! The cookies that sent requests were given. They are kept in memory only, until the program ends.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::Result;
use testpion_http::Jar;
use testpion_operation::Context;

/// By workspace and environment.
type Jars = HashMap<(PathBuf, Option<String>), Arc<Jar>>;
static JARS: LazyLock<Mutex<Jars>> = LazyLock::new(Mutex::default);

pub fn jar(context: &Context, environment: Option<String>) -> Arc<Jar> {
    JARS.lock().entry((context.root(), environment)).or_default().clone()
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct CookiesInput {
    /// As the requests were sent with it.
    pub environment: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Cookie {
    pub domain: String,
    pub name: String,
    /// For the user's own eyes; never serialised.
    #[serde(skip)]
    pub value: String,
}

pub fn list_cookies(context: &Context, input: CookiesInput) -> Result<Vec<Cookie>> {
    let all = jar(context, input.environment).all().into_iter();
    let mut cookies: Vec<_> = all.map(|[domain, name, value]| Cookie { domain, name, value }).collect();
    cookies.sort();
    Ok(cookies)
}

pub fn clear_cookies(context: &Context, input: CookiesInput) -> Result<()> {
    JARS.lock().remove(&(context.root(), input.environment));
    Ok(())
}

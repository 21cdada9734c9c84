//! The versions of TLS that a request's settings allow.

use crate::{Error, Result};

/// No connection offers an older one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TlsVersions {
    pub v1_2: bool,
    pub v1_3: bool,
}

impl Default for TlsVersions {
    fn default() -> Self {
        Self { v1_2: true, v1_3: true }
    }
}

impl TlsVersions {
    pub fn between(oldest: Option<&str>, newest: Option<&str>) -> Result<Self> {
        let allowed = oldest.map_or(Ok(0), minor)?..=newest.map_or(Ok(3), minor)?;
        Ok(Self { v1_2: allowed.contains(&2), v1_3: allowed.contains(&3) })
    }
}

fn minor(name: &str) -> Result<u8> {
    match name.to_ascii_lowercase().trim_start_matches(['t', 'l', 's', 'v', ' ']) {
        "1" | "1.0" => Ok(0),
        "1.1" => Ok(1),
        "1.2" => Ok(2),
        "1.3" => Ok(3),
        _ => Err(Error::config(format!("`{name}` is not a version of TLS")).hint("write TLSv1.2 or TLSv1.3")),
    }
}

//! Library calls that put a megabyte of generic code into each optimised crate that names them.
//! Behind these plain functions that code is compiled once, which shortens a release build by a minute.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use axum::serve::ListenerExt;
pub use jsonschema::{Draft, ValidationError, Validator};
use serde_json::{Value, json};

/// The formats that JSON Schema defines.
pub const FORMATS: &str = "date date-time time duration email idn-email hostname idn-hostname ipv4 ipv6 uri \
    uri-reference iri iri-reference uri-template uuid json-pointer relative-json-pointer regex";

/// A validator that also checks formats. `default` is the draft of a schema that has no `$schema`.
pub fn compile_schema(schema: &Value, default: Draft) -> Result<Validator, ValidationError<'static>> {
    let mut options = jsonschema::options().should_validate_formats(true);
    if schema.get("$schema").is_none() {
        options = options.with_draft(default);
    }
    if default.detect(schema) < Draft::Draft201909 {
        // Older drafts lack these two, but people write them there and Ajv checks them.
        for format in ["uuid", "duration"] {
            options = options.with_format(format, move |text| has_format(format, &text.into()));
        }
    }
    options.build(schema)
}

/// A format that JSON Schema does not define asks for nothing.
pub fn has_format(format: &str, value: &Value) -> bool {
    static COMPILED: LazyLock<HashMap<&str, OnceLock<Option<Validator>>>> =
        LazyLock::new(|| FORMATS.split(' ').map(|name| (name, OnceLock::new())).collect());
    let compile = || compile_schema(&json!({ "format": format }), Draft::Draft202012).ok();
    let validator = COMPILED.get(format).and_then(|slot| slot.get_or_init(compile).as_ref());
    validator.is_none_or(|validator| validator.is_valid(value))
}

/// Whether strangers can have names directly under `domain`, as under `co.uk` or `github.io`.
pub fn is_public_suffix(domain: &str) -> bool {
    psl::suffix(domain.as_bytes()).is_some_and(|suffix| suffix.is_known() && suffix == domain)
}

/// Serves `router` on the current runtime until that ends.
pub fn serve(listener: tokio::net::TcpListener, router: axum::Router) {
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    tokio::spawn(axum::serve(listener, router).into_future());
}

//! Library calls that put a megabyte of generic code into each optimised crate that names them.
//! Behind these plain functions that code is compiled once, which shortens a release build by a minute.

use axum::serve::ListenerExt;
pub use jsonschema::{Draft, ValidationError, Validator};
use serde_json::Value;

/// A validator that also checks formats. `default` is the draft of a schema that has no `$schema`.
pub fn compile_schema(schema: &Value, default: Draft) -> Result<Validator, ValidationError<'static>> {
    let mut options = jsonschema::options().should_validate_formats(true);
    if schema.get("$schema").is_none() {
        options = options.with_draft(default);
    }
    if default.detect(schema) < Draft::Draft201909 {
        // Older drafts lack these two, but people write them there and Ajv checks them.
        for format in ["uuid", "duration"] {
            let newer = compile_schema(&serde_json::json!({ "format": format }), Draft::Draft202012)?;
            options = options.with_format(format, move |text| newer.is_valid(&text.into()));
        }
    }
    options.build(schema)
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

//! A request as a curl command, or as code in another language.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use testpion_collections::snippets::{self, Language};
use testpion_convert::Notes;
use testpion_format::collection::{Content, Protocol};
use testpion_format::step::http::Auth;
use testpion_format::step::protocol::GraphQl;
use testpion_format::step::read_keys;
use testpion_format::{Error, ErrorKind, Result, Value, template};

use super::in_scope::Known;
use super::send::{SendInput, find};
use crate::{Context, operations};

operations! {
    /// A request as a curl command or as code, with its variables filled in.
    CopyAsCode: Read, self::copy_as_code(CopyInput) -> RequestCode;
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct CopyInput {
    pub request: SendInput,
    pub language: Language,
}

/// A request as code in another language.
#[derive(Clone, Debug, Serialize)]
pub struct RequestCode {
    /// Holds the real credentials: it is for the user's clipboard.
    pub code: String,
    /// What the code lacks.
    pub notes: Vec<String>,
}

fn copy_as_code(context: &Context, CopyInput { request: input, language }: CopyInput) -> Result<RequestCode> {
    let found = find(context, &input)?;
    let collection = &found.document.value;
    let entry = found.entry().ok_or_else(|| Error::config("name a request"))?;
    let inherited = entry.inherited_auth(collection);
    let keys = match &entry.item.content {
        Content::Http(_) => entry.item.step_keys(inherited).into(),
        Content::Protocol(saved) if let Protocol::GraphQl(operation) = &saved.protocol => {
            graphql_over_http(operation, inherited)
        }
        Content::Protocol(_) | Content::Folder(_) => {
            let other = entry.item.kind();
            return Err(Error::new(
                ErrorKind::Unsupported,
                format!("only an HTTP or GraphQL request can be copied as {language}, not a {other} one"),
            ));
        }
    };
    let keys = template::value(&keys, &Known::of(context, &found, input.environment.as_deref())?)?;
    let mut notes = Notes::default();
    for name in template::names(&keys.to_string()) {
        notes.add(name, "These variables have no value");
    }
    let scripts = entry.chain().map(|item| &item.pre_request_script).chain([&collection.pre_request_script]);
    if scripts.into_iter().any(|script| !script.trim().is_empty()) {
        notes.add("", "What the pre-request scripts do is not in the code");
    }
    let code = snippets::write(&read_keys(&keys)?, language, &mut notes)?;
    Ok(RequestCode { code, notes: notes.into_lines() })
}

fn graphql_over_http(operation: &GraphQl, inherited: &Auth) -> Value {
    let GraphQl { url, query, graphql_variables, operation_name, headers, auth, .. } = operation;
    let variables = match graphql_variables {
        Value::String(text) => text.parse().unwrap_or_default(),
        other => other.clone(),
    };
    let mut body = json!({"query": query, "variables": variables, "operationName": operation_name});
    if let Some(body) = body.as_object_mut() {
        body.retain(|_, value| !value.is_null() && value != "");
    }
    let auth = if *auth == Auth::Inherit { inherited } else { auth };
    json!({"method": "POST", "url": url, "headers": headers, "auth": auth, "body": body})
}

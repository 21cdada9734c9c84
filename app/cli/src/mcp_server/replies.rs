//! Replies as an agent gets them: masked, and small enough for its context.

use rmcp::model::CallToolResult;
use serde_json::{Value, json};
use testpion_format::{Result, words};
use testpion_ops::Context;

const MOST_BYTES: usize = 64 << 10;
/// The longest text and list of a reply that is too large, from gentle to harsh.
const CUTS: [(usize, usize); 4] = [(16_000, 200), (4_000, 50), (500, 20), (100, 5)];

pub fn of(context: &Context, outcome: Result<Value>, warnings: Vec<String>) -> CallToolResult {
    let (mut reply, masker) = match context.workspace_masker() {
        Ok(masker) => (outcome, Some(masker)),
        Err(error) => (Err(error), None),
    };
    if let Ok(value) = &mut reply
        && !value.is_object()
    {
        *value = json!({ "result": value.take() });
    }
    let is_error = reply.is_err();
    let mut reply = reply.unwrap_or_else(|error| json!({ "error": crate::reply::describe(&error) }));
    if !warnings.is_empty() {
        reply["warnings"] = warnings.into();
    }
    if let Some(masker) = masker {
        masker.value(&mut reply);
    }
    for (text_bytes, items) in CUTS {
        if reply.to_string().len() > MOST_BYTES {
            shorten(&mut reply, text_bytes, items);
            reply["cut"] = "The reply was too large. Ask for less with a filter, `limit` or `offset`.".into();
        }
    }
    if is_error { CallToolResult::structured_error(reply) } else { CallToolResult::structured(reply) }
}

fn shorten(value: &mut Value, text_bytes: usize, items: usize) {
    match value {
        Value::String(text) if text.len() > text_bytes => {
            *text = format!("{}…", words::prefix(text, text_bytes))
        }
        Value::Array(list) => {
            list.truncate(items);
            for item in list.iter_mut() {
                shorten(item, text_bytes, items);
            }
        }
        Value::Object(map) => {
            // Its page is no longer whole, so following this would skip what was cut.
            map.shift_remove("nextOffset");
            for item in map.values_mut() {
                shorten(item, text_bytes, items);
            }
        }
        _ => {}
    }
}

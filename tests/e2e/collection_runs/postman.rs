//! Postman collections, written briefly.

use serde_json::{Value, json};
use testpion_format::yaml;

/// A collection in format 2.1 from YAML of the same shape, where `prerequest` and `test` stand for `event`.
pub fn collection(text: &str) -> String {
    let mut collection = yaml::to_value(text).unwrap();
    collection["info"] = json!({
        "name": collection.get("name").unwrap_or(&json!("Sample")),
        "schema": "https://schema.getpostman.com/json/collection/v2.1.0/collection.json",
    });
    add_events(&mut collection);
    collection.to_string()
}

fn add_events(item: &mut Value) {
    let members = item.as_object_mut().unwrap();
    let event = |listen: &str| {
        let code = members.shift_remove(listen)?;
        Some(
            json!({"listen": listen, "script": {"type": "text/javascript", "exec": code.as_str()?.lines().collect::<Vec<_>>()}}),
        )
    };
    item["event"] = ["prerequest", "test"].into_iter().filter_map(event).collect();
    for child in item.get_mut("item").and_then(Value::as_array_mut).into_iter().flatten() {
        add_events(child);
    }
}

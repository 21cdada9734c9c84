//! Answers that may come from before the operation, and so show nothing about it or its records.

use serde_json::json;
use testpion_format::Value;

pub const TURNED_AWAY: [u16; 5] = [401, 429, 502, 503, 504];
/// The name of the check that `reach_check` makes.
pub const REACHES: &str = "the request reaches the operation";

/// A check that fails on a status which matches `pattern`.
pub fn reach_check(pattern: &str) -> Value {
    json!({ "type": "not-regex", "name": REACHES, "path": "$status", "pattern": pattern })
}

//! A GitLab pipeline. The project's CI variables reach every job, so it need not name the secrets.

use serde_json::json;
use testpion_format::Value;

use super::{REPORTS, Recipe, SHARDS, TOOL, install};

/// Most APIs that a job starts need Node or Python, and this has both.
const IMAGE: &str = "node:24";

pub(super) fn pipeline(recipe: &Recipe) -> Value {
    let job = |script: Vec<String>, artifacts: Value| {
        let script = [recipe.install_lines(), script].concat();
        let mut job = json!({ "image": recipe.image.as_deref().unwrap_or(IMAGE), "script": script, "artifacts": artifacts });
        if recipe.fetches_tool() {
            job["cache"] = json!({ "key": install::cache_key(), "paths": [TOOL], "when": "always" });
        }
        job
    };
    let reports = json!({ "when": "always", "paths": [REPORTS], "reports": { "junit": format!("{REPORTS}/junit.xml") } });
    let tests = recipe.test_lines("$CI_NODE_INDEX");
    if recipe.shards == 1 {
        return json!({ "api-tests": job(tests, reports) });
    }
    let (mut shard, mut merge) =
        (job(tests, json!({ "when": "always", "paths": [SHARDS] })), job(recipe.merge_lines(), reports));
    shard["parallel"] = recipe.shards.into();
    merge["needs"] = json!(["api-tests-shard"]);
    merge["when"] = "always".into();
    json!({ "api-tests-shard": shard, "api-tests": merge })
}

//! A GitLab pipeline. The project's CI variables reach every job, so it need not name the secrets.

use serde_json::json;
use testpion_format::Value;

use super::{REPORTS, Recipe, SHARDS, TOOL, install};

/// Most APIs that a job starts need Node or Python, and this has both.
const IMAGE: &str = "node:24";

pub(super) fn pipeline(recipe: &Recipe) -> Value {
    let job = |script: Vec<String>, artifacts: Value| {
        let script = [recipe.install_lines(), script].concat();
        let mut job = json!({ "image": recipe.image.as_deref().unwrap_or(IMAGE), "script": script });
        if !artifacts.is_null() {
            job["artifacts"] = artifacts;
        }
        if recipe.fetches_tool() {
            job["cache"] = json!({ "key": install::cache_key(), "paths": [TOOL], "when": "always" });
        }
        job
    };
    // Each branch has its own, and starts from the default branch's.
    let history = json!({
        "key": "testpion-history-$CI_COMMIT_REF_SLUG",
        "fallback_keys": ["testpion-history-$CI_DEFAULT_BRANCH"],
        "paths": recipe.history,
        "when": "always",
    });
    let with_history = |mut job: Value| {
        job["cache"] = job.get("cache").into_iter().chain([&history]).cloned().collect();
        job
    };
    let reports = json!({ "when": "always", "paths": [REPORTS], "reports": { "junit": format!("{REPORTS}/junit.xml") } });
    let tests = recipe.test_lines("$CI_NODE_INDEX");
    let mut pipeline = json!({});
    if let Some(lines) = recipe.diff_lines(r#""$CI_MERGE_REQUEST_DIFF_BASE_SHA""#, "") {
        let in_merge_request = json!({ "if": "$CI_PIPELINE_SOURCE == 'merge_request_event'" });
        // Without these rules, a merge request's pipeline would hold this job and not the tests.
        let is_repeat =
            json!({ "if": "$CI_PIPELINE_SOURCE == 'push' && $CI_OPEN_MERGE_REQUESTS", "when": "never" });
        pipeline["workflow"] = json!({ "rules": [in_merge_request, is_repeat, { "when": "always" }] });
        let mut compare = job(lines, Value::Null);
        (compare["rules"], compare["variables"]) = (json!([in_merge_request]), json!({ "GIT_DEPTH": "0" }));
        pipeline["api-changes"] = compare;
    }
    if recipe.shards == 1 {
        pipeline["api-tests"] = with_history(job(tests, reports));
        return pipeline;
    }
    let (mut shard, mut merge) = (
        job(tests, json!({ "when": "always", "paths": [SHARDS] })),
        with_history(job(recipe.merge_lines(), reports)),
    );
    shard["parallel"] = recipe.shards.into();
    merge["needs"] = json!(["api-tests-shard"]);
    merge["when"] = "always".into();
    (pipeline["api-tests-shard"], pipeline["api-tests"]) = (shard, merge);
    pipeline
}

//! A GitHub Actions workflow.

use serde_json::json;
use testpion_format::{Map, Value};

use super::install::{self, RELEASE_VARIABLE, SOURCE_VARIABLE};
use super::{REPORTS, Recipe, SHARDS, TOOL};

pub(super) fn pipeline(recipe: &Recipe) -> Value {
    let upload = |name: &str, path: &str| json!({ "uses": "actions/upload-artifact@v7", "if": "always()", "with": { "name": name, "path": path } });
    // A cache cannot be written twice, so each job saves its own, and restores the newest.
    let (path, start) = (recipe.history.join("\n"), "testpion-history-${{ github.workflow }}-");
    let key = format!("{start}${{{{ github.run_id }}}}-${{{{ github.run_attempt }}}}");
    let restore = json!({ "name": "Restore history", "id": "history", "uses": "actions/cache/restore@v6", "with": { "path": path, "key": key, "restore-keys": start } });
    let publish = [
        json!({ "name": "Save history", "if": "always()", "uses": "actions/cache/save@v6", "with": { "path": path, "key": key } }),
        json!({ "name": "Summary", "if": "always()", "run": format!(r#"cat {REPORTS}/report.md >> "$GITHUB_STEP_SUMMARY" || true"#) }),
        upload(REPORTS, REPORTS),
    ];
    let test = script(recipe, "Run the tests", &recipe.test_lines("${{ matrix.shard }}"));
    let mut jobs = if recipe.shards == 1 {
        json!({ "test": { "runs-on": "ubuntu-latest", "steps": steps(recipe, [restore, test].into_iter().chain(publish)) } })
    } else {
        let download = json!({ "uses": "actions/download-artifact@v8", "with": { "pattern": "shard-*", "path": SHARDS } });
        let merge = script(recipe, "Merge the shards", &recipe.merge_lines());
        json!({
            "shard": {
                "runs-on": "ubuntu-latest",
                "strategy": { "fail-fast": false, "matrix": { "shard": Vec::from_iter(1..=recipe.shards) } },
                "steps": steps(recipe, [test, upload("shard-${{ matrix.shard }}", SHARDS)]),
            },
            "test": {
                "needs": "shard",
                "if": "always()",
                "runs-on": "ubuntu-latest",
                "steps": steps(recipe, [restore, download, merge].into_iter().chain(publish)),
            },
        })
    };
    // A pull request is checked out as a merge, whose first parent is the base branch.
    if let Some(lines) = recipe.diff_lines("HEAD^1", r#" --markdown | tee -a "$GITHUB_STEP_SUMMARY""#) {
        let mut compare =
            script(&Recipe { secrets: Vec::new(), ..recipe.clone() }, "Compare the definition", &lines);
        // Naming the shell turns on pipefail, without which tee would hide the verdict.
        compare["shell"] = "bash".into();
        let mut steps = steps(recipe, [compare]);
        steps[0]["with"] = json!({ "fetch-depth": 2 });
        jobs["api-changes"] = json!({ "if": "github.event_name == 'pull_request'", "runs-on": "ubuntu-latest", "steps": steps });
    }
    json!({
        "name": "API tests",
        "on": { "push": { "branches": ["main"] }, "pull_request": {}, "workflow_dispatch": {} },
        "permissions": { "contents": "read" },
        "jobs": jobs,
    })
}

fn steps(recipe: &Recipe, own: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let mut steps = vec![json!({ "uses": "actions/checkout@v7" })];
    if recipe.fetches_tool() {
        let cache = json!({ "path": TOOL, "key": format!("{}-${{{{ runner.os }}}}-${{{{ runner.arch }}}}", install::cache_key()) });
        let variables = [SOURCE_VARIABLE, RELEASE_VARIABLE]
            .map(|name| (name.to_owned(), format!("${{{{ vars.{name} }}}}").into()));
        // Saved before the tests run, since the usual cache is saved only by a job that passes.
        steps.extend([
            json!({ "id": "tool", "uses": "actions/cache/restore@v6", "with": cache }),
            json!({ "name": "Install testpion", "run": install::lines().join("\n") + "\n", "env": Map::from_iter(variables) }),
            json!({ "if": "steps.tool.outputs.cache-hit != 'true'", "uses": "actions/cache/save@v6", "with": cache }),
        ]);
    }
    steps.extend(own);
    steps
}

fn script(recipe: &Recipe, name: &str, lines: &[String]) -> Value {
    let variables = recipe.secret_values(|name| format!("${{{{ secrets.{name} }}}}"));
    let lines = [&recipe.path_lines()[..], lines].concat();
    let mut step = json!({ "name": name, "run": lines.join("\n") + "\n" });
    if !variables.is_empty() {
        step["env"] = variables.into();
    }
    step
}

//! A GitHub Actions workflow.

use serde_json::json;
use testpion_format::Value;

use super::{REPORTS, Recipe, SHARDS, SOURCE_VARIABLE, TOOL};

pub(super) fn pipeline(recipe: &Recipe) -> Value {
    let upload = |name: &str, path: &str| json!({ "uses": "actions/upload-artifact@v4", "if": "always()", "with": { "name": name, "path": path } });
    let publish = [
        json!({ "name": "Summary", "if": "always()", "run": format!(r#"cat {REPORTS}/report.md >> "$GITHUB_STEP_SUMMARY" || true"#) }),
        upload(REPORTS, REPORTS),
    ];
    let test = script(recipe, "Run the tests", &recipe.test_lines("${{ matrix.shard }}"));
    let jobs = if recipe.shards == 1 {
        json!({ "test": { "runs-on": "ubuntu-latest", "steps": steps(recipe, [test].into_iter().chain(publish)) } })
    } else {
        let download = json!({ "uses": "actions/download-artifact@v4", "with": { "pattern": "shard-*", "path": SHARDS } });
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
                "steps": steps(recipe, [download, merge].into_iter().chain(publish)),
            },
        })
    };
    json!({
        "name": "API tests",
        "on": { "push": { "branches": ["main"] }, "pull_request": {}, "workflow_dispatch": {} },
        "permissions": { "contents": "read" },
        "jobs": jobs,
    })
}

fn steps(recipe: &Recipe, own: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let key = format!("{}-${{{{ runner.os }}}}", Recipe::cache_key());
    let cache = recipe
        .builds_from_source()
        .then(|| json!({ "uses": "actions/cache@v4", "with": { "path": TOOL, "key": key } }));
    [json!({ "uses": "actions/checkout@v4" })].into_iter().chain(cache).chain(own).collect()
}

fn script(recipe: &Recipe, name: &str, lines: &[String]) -> Value {
    let mut variables = recipe.secret_values(|name| format!("${{{{ secrets.{name} }}}}"));
    if recipe.builds_from_source() {
        variables.insert(SOURCE_VARIABLE.into(), format!("${{{{ vars.{SOURCE_VARIABLE} }}}}").into());
    }
    let mut step = json!({ "name": name, "run": lines.join("\n") + "\n" });
    if !variables.is_empty() {
        step["env"] = variables.into();
    }
    step
}

//! An Azure pipeline.

use serde_json::json;
use testpion_format::Value;

use super::{REPORTS, Recipe, SHARDS, TOOL};

const SHARD: &str = "$(System.JobPositionInPhase)";

pub(super) fn pipeline(recipe: &Recipe) -> Value {
    let upload = |name: &str, path: &str| json!({ "publish": path, "artifact": name, "condition": "succeededOrFailed()" });
    let junit = json!({ "testResultsFormat": "JUnit", "testResultsFiles": format!("{REPORTS}/junit.xml") });
    let publish = [
        json!({ "task": "PublishTestResults@2", "condition": "succeededOrFailed()", "inputs": junit }),
        upload(REPORTS, REPORTS),
    ];
    let test = script(recipe, "Run the tests", &recipe.test_lines(SHARD));
    let jobs = if recipe.shards == 1 {
        json!([{ "job": "test", "steps": steps(recipe, [test].into_iter().chain(publish)) }])
    } else {
        let inputs = json!({ "itemPattern": "shard-*/**", "targetPath": format!("$(System.DefaultWorkingDirectory)/{SHARDS}") });
        let download = json!({ "task": "DownloadPipelineArtifact@2", "inputs": inputs });
        let merge = script(recipe, "Merge the shards", &recipe.merge_lines());
        json!([
            { "job": "shard", "strategy": { "parallel": recipe.shards }, "steps": steps(recipe, [test, upload(&format!("shard-{SHARD}"), SHARDS)]) },
            {
                "job": "test",
                "dependsOn": "shard",
                "condition": "succeededOrFailed()",
                "steps": steps(recipe, [download, merge].into_iter().chain(publish)),
            },
        ])
    };
    json!({ "trigger": ["main"], "pool": { "vmImage": "ubuntu-latest" }, "jobs": jobs })
}

fn steps(recipe: &Recipe, own: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let inputs = json!({ "key": format!(r#""{}" | "$(Agent.OS)""#, Recipe::cache_key()), "path": TOOL });
    let cache = recipe.builds_from_source().then(|| json!({ "task": "Cache@2", "inputs": inputs }));
    cache.into_iter().chain(own).collect()
}

fn script(recipe: &Recipe, name: &str, lines: &[String]) -> Value {
    let mut variables = recipe.secret_values(|name| format!("$({name})"));
    variables.insert("CI".into(), "true".into());
    json!({ "bash": format!("set -e\n{}\n", lines.join("\n")), "displayName": name, "env": variables })
}

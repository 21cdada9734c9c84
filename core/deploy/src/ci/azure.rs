//! An Azure pipeline.

use serde_json::json;
use testpion_format::Value;

use super::{HISTORY, REPORTS, Recipe, SHARDS, TOOL, install};

const SHARD: &str = "$(System.JobPositionInPhase)";

pub(super) fn pipeline(recipe: &Recipe) -> Value {
    let upload = |name: &str, path: &str| json!({ "publish": path, "artifact": name, "condition": "succeededOrFailed()" });
    let junit = json!({ "testResultsFormat": "JUnit", "testResultsFiles": format!("{REPORTS}/junit.xml") });
    // Azure saves no cache after a failure, so history is an artifact of the latest build, whatever its result.
    let latest = json!({
        "buildType": "specific",
        "project": "$(System.TeamProjectId)",
        "definition": "$(System.DefinitionId)",
        "buildVersionToDownload": "latest",
        "allowPartiallySucceededBuilds": true,
        "allowFailedBuilds": true,
        "artifactName": "testpion-history",
        "targetPath": "$(System.DefaultWorkingDirectory)",
    });
    let restore = [
        json!({ "task": "DownloadPipelineArtifact@2", "displayName": "Fetch history", "continueOnError": true, "inputs": latest }),
        json!({ "bash": recipe.unpack_history_line(), "name": "history", "displayName": "Restore history" }),
    ];
    let publish = [
        json!({ "bash": recipe.pack_history_line(), "displayName": "Save history", "condition": "succeededOrFailed()" }),
        upload("testpion-history", HISTORY),
        json!({ "task": "PublishTestResults@2", "condition": "succeededOrFailed()", "inputs": junit }),
        upload(REPORTS, REPORTS),
    ];
    let test = script(recipe, "Run the tests", &recipe.test_lines(SHARD));
    let mut jobs = if recipe.shards == 1 {
        json!([{ "job": "test", "steps": steps(recipe, restore.into_iter().chain([test]).chain(publish)) }])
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
                "steps": steps(recipe, restore.into_iter().chain([download, merge]).chain(publish)),
            },
        ])
    };
    // Azure saves a cache only when its job passes, so a job that does nothing else fills it.
    if let (true, Some(jobs)) = (recipe.fetches_tool(), jobs.as_array_mut()) {
        jobs[0]["dependsOn"] = "install".into();
        jobs.insert(0, json!({ "job": "install", "steps": steps(recipe, []) }));
    }
    // A pull request is checked out as a merge, whose first parent is the base branch.
    if let (Some(lines), Some(jobs)) = (recipe.diff_lines("HEAD^1", ""), jobs.as_array_mut()) {
        let compare =
            script(&Recipe { secrets: Vec::new(), ..recipe.clone() }, "Compare the definition", &lines);
        let steps = [vec![json!({ "checkout": "self", "fetchDepth": 2 })], steps(recipe, [compare])].concat();
        jobs.push(json!({ "job": "api_changes", "condition": "eq(variables['Build.Reason'], 'PullRequest')", "steps": steps }));
    }
    json!({ "trigger": ["main"], "pool": { "vmImage": "ubuntu-latest" }, "jobs": jobs })
}

fn steps(recipe: &Recipe, own: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let mut steps = Vec::new();
    if recipe.fetches_tool() {
        let key = format!(r#""{}" | "$(Agent.OS)" | "$(Agent.OSArchitecture)""#, install::cache_key());
        steps.push(json!({ "task": "Cache@2", "inputs": { "key": key, "path": TOOL } }));
        steps.push(json!({ "bash": bash(&install::lines()), "displayName": "Install testpion" }));
    }
    steps.extend(own);
    steps
}

fn script(recipe: &Recipe, name: &str, lines: &[String]) -> Value {
    let mut variables = recipe.secret_values(|name| format!("$({name})"));
    variables.insert("CI".into(), "true".into());
    // Azure leaves the macro of a secret that nobody defined as it is written, and that is not the secret.
    let undefined =
        recipe.secrets.iter().map(|name| format!(r#"[ "${name}" != "\$""({name})" ] || unset {name}"#));
    let lines: Vec<_> = undefined.chain(recipe.path_lines()).chain(lines.iter().cloned()).collect();
    json!({ "bash": bash(&lines), "displayName": name, "env": variables })
}

fn bash(lines: &[String]) -> String {
    format!("set -e\n{}\n", lines.join("\n"))
}

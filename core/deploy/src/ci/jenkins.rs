//! A declarative Jenkinsfile.

use super::{HISTORY, REPORTS, Recipe, SHARDS};

pub(super) fn pipeline(recipe: &Recipe) -> String {
    let mut parts = vec!["agent none".to_owned()];
    if !recipe.secrets.is_empty() {
        parts.push(block(
            "environment",
            recipe.secrets.iter().map(|name| format!("{name} = credentials('{name}')")),
        ));
    }
    // Without the Copy Artifact plugin, history is what the agent's folder still holds.
    let fetch = format!(
        "try {{ copyArtifacts projectName: env.JOB_NAME, selector: lastCompleted(), filter: '{HISTORY}', optional: true }} catch (NoSuchMethodError absent) {{ echo 'No Copy Artifact plugin: history stays on this agent' }}"
    );
    let labelled = |label: &str, line: String| {
        shell(&[line]).replacen("sh ", &format!("sh label: '{label}', script: "), 1)
    };
    let restore = [block("script", [fetch]), labelled("Restore history", recipe.unpack_history_line())];
    let publish = [
        labelled("Save history", recipe.pack_history_line()),
        format!("junit testResults: '{REPORTS}/junit.xml', allowEmptyResults: true"),
        format!(
            "archiveArtifacts artifacts: '{REPORTS}/**, {HISTORY}, {SHARDS}/*/api.log', allowEmptyArchive: true"
        ),
    ];
    let last_stage = |steps: Vec<String>| {
        let post = block("post", [block("always", publish.clone())]);
        block(
            "stage('API tests')",
            ["agent any".to_owned(), block("steps", restore.iter().cloned().chain(steps)), post],
        )
    };
    // Jenkins reuses its folders, and an older build's results must not count for this one.
    let clean = shell(&[format!("rm -rf {SHARDS} {REPORTS}")]);
    let with_tool = |lines: Vec<String>| shell(&[recipe.install_lines(), lines].concat());
    let test = with_tool(recipe.test_lines("$SHARD"));
    let mut stages = if recipe.shards == 1 {
        vec![last_stage(vec![clean, test])]
    } else {
        let numbers: Vec<_> = (1..=recipe.shards).map(|number| format!("'{number}'")).collect();
        let axis = block("axis", ["name 'SHARD'".to_owned(), format!("values {}", numbers.join(", "))]);
        let stash = format!(r#"stash name: "shard-${{SHARD}}", includes: '{SHARDS}/**'"#);
        let shard = block("stage('Shard')", [block("steps", [clean.clone(), test, stash])]);
        let matrix =
            block("matrix", ["agent any".to_owned(), block("axes", [axis]), block("stages", [shard])]);
        let unstash = (1..=recipe.shards).map(|number| format!("unstash 'shard-{number}'"));
        let merge = [clean].into_iter().chain(unstash).chain([with_tool(recipe.merge_lines())]);
        vec![block("stage('Shards')", [matrix]), last_stage(merge.collect())]
    };
    if let Some(lines) = recipe.diff_lines(r#""$(git merge-base HEAD "origin/$CHANGE_TARGET")""#, "") {
        let when = block("when", ["changeRequest()".to_owned()]);
        stages.push(block(
            "stage('API changes')",
            ["agent any".to_owned(), when, block("steps", [with_tool(lines)])],
        ));
    }
    parts.push(block("stages", stages));
    block("pipeline", parts) + "\n"
}

fn block(head: &str, parts: impl IntoIterator<Item = String>) -> String {
    let body: String = parts.into_iter().map(|part| format!("  {}\n", part.replace('\n', "\n  "))).collect();
    format!("{head} {{\n{body}}}")
}

/// Groovy reads backslashes, and nothing else, inside three single quotes.
fn shell(lines: &[String]) -> String {
    let lines: String =
        lines.iter().map(|line| format!("  {}\n", line.replace('\\', r"\\").replace('\'', r"\'"))).collect();
    format!("sh '''\n{lines}'''")
}

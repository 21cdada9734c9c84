//! All that is done with a large API definition, through the commands, the tools and the window.

use serde_json::json;
use testpion_tests::Project;

use crate::Bench;

const SPEC: &str = "specs/large.yaml";
const KINDS_OF_RECORD: usize = 400;

pub fn run(bench: &Bench) {
    let kinds = bench.size(KINDS_OF_RECORD);
    let definition = definition(kinds);
    println!("{} operations in {} KB", 5 * kinds, definition.len() >> 10);
    let project = Project::new();
    project
        .write(SPEC, &definition)
        .write("specs/next.yaml", definition.replacen("Length: 80", "Length: 60", 100));
    for command in [
        "openapi-lint",
        "import",
        "integration-suite",
        "tests-from-spec",
        "fuzz --dry-run --base-url http://127.0.0.1",
    ] {
        bench.command(&project, &format!("{command} {SPEC}"));
    }
    bench.command(&project, "lint-tests");
    bench.command(&project, &format!("openapi-diff {SPEC} specs/next.yaml"));
    let calls = [
        ("preview_definition", json!({ "spec": SPEC })),
        ("openapi_lint", json!({ "specs": [SPEC] })),
        ("openapi_diff", json!({ "old": SPEC, "new": "specs/next.yaml" })),
    ];
    bench.tools(&project, calls);
    #[cfg(feature = "gui")]
    window(bench, &project);
}

#[cfg(feature = "gui")]
fn window(bench: &Bench, project: &Project) {
    use testpion_gui::commands::definitions::{Command, DefinitionTab};

    let mut screen = crate::screen::Screen::open(project);
    screen.settle();
    for tab in [DefinitionTab::Source, DefinitionTab::Overview, DefinitionTab::Lint] {
        bench.time(&format!("Opening the tab {tab:?}"), 1, || {
            screen.app.shell.queue(Command::Open { path: SPEC.into(), tab });
            screen.settle();
        });
        let (at, down) = (egui::pos2(800.0, 600.0), egui::vec2(0.0, -200.0));
        bench.time("A frame while scrolling it", 200, || screen.scroll(at, down));
    }
}

/// Five operations for each kind of record, whose schema has 14 fields and refers to another kind's.
fn definition(kinds: usize) -> String {
    let (mut paths, mut schemas) = (String::new(), String::new());
    for kind in 0..kinds {
        let record = format!("{{ $ref: '#/components/schemas/Record{kind}' }}");
        let json = |schema: &str| {
            format!("{{ description: A record, content: {{ application/json: {{ schema: {schema} }} }} }}")
        };
        let operation = |method: &str, name: &str, status: u16, response: String| {
            let body = if method.starts_with('p') {
                format!("      requestBody: {}\n", json(&record))
            } else {
                String::new()
            };
            format!(
                "    {method}:\n      operationId: {name}{kind}\n      tags: [Area {}]\n{body}      responses: {{ {status}: {response} }}\n",
                kind / 4
            )
        };
        paths += &format!("  /kind{kind}-records:\n");
        paths += &operation("get", "list", 200, json(&format!("{{ type: array, items: {record} }}")));
        paths += &operation("post", "create", 201, json(&record));
        paths += &format!(
            "  /kind{kind}-records/{{id}}:\n    parameters: [{{ name: id, in: path, required: true, schema: {{ type: integer }} }}]\n"
        );
        paths += &operation("get", "read", 200, json(&record));
        paths += &operation("put", "replace", 200, json(&record));
        paths += &operation("delete", "delete", 204, "{ description: Gone }".into());
        schemas += &format!("    Record{kind}:\n      required: [name, field0, field1]\n      properties:\n");
        schemas += "        id: { type: integer, readOnly: true }\n        name: { type: string }\n";
        schemas += &format!(
            "        related: {{ $ref: '#/components/schemas/Record{}' }}\n",
            (kind * 7 + 1) % kinds
        );
        schemas.extend(
            (0..11).map(|field| format!("        field{field}: {{ type: string, maxLength: 80 }}\n")),
        );
    }
    format!(
        "openapi: 3.0.3\ninfo: {{ title: Large, version: v1 }}\npaths:\n{paths}components:\n  schemas:\n{schemas}"
    )
}

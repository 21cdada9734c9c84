//! The list of commands in `--help`, grouped by job.

use std::fmt::Write as _;

use clap::Command;

/// A command that is in no group is listed in the last.
const GROUPS: &[(&str, &[&str])] = &[
    ("Start", &["init", "demo", "import", "record", "debug"]),
    ("Run", &["test", "run", "run-collection", "load", "merge"]),
    ("Write and check tests", &["lint-tests", "problems", "flow", "collections", "export", "schema"]),
    ("Understand results", &["history", "load-history", "compare", "report", "breakdown", "ai", "ingest"]),
    (
        "Work from a definition",
        &[
            "tests-from-spec",
            "integration-suite",
            "coverage",
            "openapi-drift",
            "openapi-lint",
            "openapi-diff",
            "mock",
        ],
    ),
    ("Find bugs and security faults", &["fuzz", "security", "lint"]),
    ("Ask a server what it offers", &["graphql-schema", "grpc-methods", "mcp"]),
    ("Automate", &["ci", "monitor", "serve", "mcp-server"]),
    ("Other", &[]),
];

/// Costs nothing unless the arguments ask for help.
pub fn grouped(command: Command) -> Command {
    if !std::env::args_os().any(|argument| argument == "-h" || argument == "--help" || argument == "help") {
        return command;
    }
    let (heading, literal) = (command.get_styles().get_header(), command.get_styles().get_literal());
    let mut unlisted: Vec<_> = command.get_subcommands().filter(|own| !own.is_hide_set()).collect();
    let width = unlisted.iter().map(|own| own.get_name().len()).max().unwrap_or_default();
    let mut list = String::new();
    for (title, names) in GROUPS {
        let mut members: Vec<_> = names.iter().filter_map(|name| command.find_subcommand(name)).collect();
        unlisted.retain(|own| !names.contains(&own.get_name()));
        if names.is_empty() {
            members.append(&mut unlisted);
        }
        let _ = writeln!(list, "{heading}{title}:{heading:#}");
        for member in members {
            let (name, about) = (member.get_name(), member.get_about().cloned().unwrap_or_default());
            let _ = writeln!(list, "  {literal}{name:width$}{literal:#}  {about}");
        }
        list.push('\n');
    }
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    );
    command.help_template(template)
}

//! What leads someone to a command: the list in `--help`, grouped by job, and the tip after a wrong one.

use std::fmt::Write as _;

use clap::Command;
use clap::error::{ContextKind, ContextValue};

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

/// Points to the command that was probably meant, where clap would only compare spellings.
pub fn with_tip(mut error: clap::Error, mut command_line: Command) -> clap::Error {
    let is_run = std::env::args_os().nth(1).is_some_and(|first| first == "run");
    match (error.get(ContextKind::InvalidSubcommand), error.get(ContextKind::InvalidArg)) {
        (Some(ContextValue::String(name)), _) => {
            command_line.build();
            let parents =
                command_line.get_subcommands().filter(|parent| parent.find_subcommand(name).is_some());
            let meant: Vec<_> = parents.map(|parent| format!("{} {name}", parent.get_name())).collect();
            if !meant.is_empty() {
                error.insert(ContextKind::SuggestedSubcommand, ContextValue::Strings(meant));
            }
        }
        // As in `newman run`, `k6 run` and `bru run`.
        (_, Some(ContextValue::String(argument))) if is_run && !argument.starts_with('-') => {
            let tip = "`test PATH` runs test files, `run-collection FILE` a collection, and `run --suite NAME` a suite";
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
        }
        _ => {}
    }
    error
}

//! The benchmarks: `cargo bench --bench speed [-- TOPIC…]`. docs/performance.md has the method.

#![allow(clippy::disallowed_methods, reason = "a test sets up its files and settings directly")]
#![allow(clippy::unwrap_used, reason = "a broken fixture should stop the benchmark")]

mod bare_loop;
mod collections;
mod definitions;
#[cfg(feature = "gui")]
mod designer;
mod evaluations;
mod harness;
mod history;
mod http;
mod imports;
mod load;
mod masking;
mod nginx;
mod protocols;
mod proxy;
#[cfg(feature = "gui")]
mod run_views;
mod scale;
#[cfg(feature = "gui")]
mod screen;
mod triage;
#[cfg(feature = "gui")]
mod window;
mod workspace;

pub use harness::Bench;

type Topic = (&'static str, fn(&Bench));

const TOPICS: &[Topic] = &[
    ("http", http::run),
    ("scale", scale::run),
    ("load", load::run),
    #[cfg(feature = "gui")]
    ("window", window::run),
    ("collections", collections::run),
    #[cfg(feature = "gui")]
    ("designer", designer::run),
    ("history", history::run),
    ("workspace", workspace::run),
    ("protocols", protocols::run),
    ("run-views", run_views::run),
    ("evaluations", evaluations::run),
    ("definitions", definitions::run),
    ("imports", imports::run),
    ("triage", triage::run),
    ("masking", masking::run),
    ("proxy", proxy::run),
];

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let [flag, url, length] = &arguments[..]
        && flag == bare_loop::FLAG
    {
        return bare_loop::run(url, length.parse().unwrap());
    }
    // `cargo test --all-targets` runs this program too, without the flag.
    if !arguments.iter().any(|argument| argument == "--bench") {
        return;
    }
    let wanted: Vec<&String> = arguments.iter().filter(|argument| !argument.starts_with('-')).collect();
    let names: Vec<&str> = TOPICS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        panic!("there is no topic `{unknown}`; the topics are {}", names.join(", "));
    }
    let bench = Bench::default();
    for (name, run) in
        TOPICS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        println!("\n## {name}");
        run(&bench);
    }
}

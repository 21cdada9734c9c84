//! The README and the manual stay true: their links lead somewhere, and their commands and examples work.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use testpion_tests::{Demo, Project};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The path and the text of each page.
fn pages() -> Vec<(PathBuf, String)> {
    let files = [root(), root().join("docs")].into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let paths = files
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|end| end == "md"));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn blocks<'t>(page: &'t str, language: &'t str) -> impl Iterator<Item = &'t str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

#[test]
fn links_lead_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |heading: &str| {
        heading
            .trim()
            .to_lowercase()
            .replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "")
            .replace(' ', "-")
    };
    let mut broken = Vec::new();
    for (path, page) in pages() {
        for found in link.captures_iter(&page.split("```").step_by(2).collect::<String>()) {
            let target = if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
            let has_heading = |wanted: regex::Match| {
                let text = fs::read_to_string(&target).unwrap();
                text.lines()
                    .filter(|line| line.starts_with('#'))
                    .any(|line| anchor(line.trim_start_matches('#')) == wanted.as_str())
            };
            if !target.exists() || !found.get(2).is_none_or(has_heading) {
                broken.push(format!("{}: {}", path.display(), &found[0]));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

/// Most commands need files or keys that a reader has, so `--help` stops each once its words are accepted.
#[test]
fn every_command_and_flag_exists() {
    let project = Project::new();
    let (mut checked, mut refused) = (0, Vec::new());
    for (path, page) in pages() {
        for block in blocks(&page, "sh") {
            for command in
                block.replace("\\\n", " ").lines().filter_map(|line| line.strip_prefix("testpion "))
            {
                let words = shlex::split(command).unwrap_or_default();
                let own = words
                    .iter()
                    .map(String::as_str)
                    .take_while(|word| !["|", ">", "<", "&", "&&"].contains(word));
                let output = project.run(&own.chain(["--help"]).collect::<Vec<_>>());
                refused.extend(
                    (output.code != 0).then(|| format!("{}: {command}: {}", path.display(), output.stderr)),
                );
                checked += 1;
            }
        }
    }
    assert!(checked > 20 && refused.is_empty(), "{}", refused.join("\n"));
}

#[test]
fn every_example_of_a_test_file_lints_without_errors() {
    let project = Project::example("http://127.0.0.1:4010");
    let is_test_file = Regex::new(r"(?m)^(tests:$|(- )?(url|type):|- \{ .*(url|type):)").unwrap();
    for (path, page) in pages() {
        for (number, example) in
            blocks(&page, "yaml").enumerate().filter(|(_, example)| is_test_file.is_match(example))
        {
            project
                .write(format!("tests/docs/{}-{number}.yaml", path.file_stem().unwrap().display()), example);
        }
    }
    project.write("tests/datasets/patients.csv", "chip\n1\n");
    project.run(&["lint-tests", "tests/docs"]).exits(0);
}

#[test]
fn the_first_examples_pass_against_the_demo_api() {
    let demo = Demo::start(0).unwrap();
    let project = Project::with_base_url(&demo.url());
    for name in ["README.md", "docs/test-files.md", "docs/checks.md", "docs/flows.md"] {
        let page = fs::read_to_string(root().join(name)).unwrap();
        project.write("tests/example.yaml", blocks(&page, "yaml").next().unwrap());
        project.run(&["test"]).exits(0);
    }
    project.run(&["demo", "--suite", "--port", "0"]).exits(0);
}

/// Writes each file that the tutorial shows and runs each of its commands, in order.
#[cfg(unix)]
#[test]
fn the_tutorial_works_as_written() {
    let (demo, project) = (Demo::start(0).unwrap(), Project::without_workspace());
    let here = |text: &str| text.replace("http://127.0.0.1:4010", &demo.url());
    let page = here(&fs::read_to_string(root().join("docs/tutorial.md")).unwrap());
    for block in page.split("```").skip(1).step_by(2) {
        let (language, text) = block.split_once('\n').unwrap();
        if language == "yaml" {
            project.write(text.lines().next().unwrap().trim_start_matches("# "), text);
            continue;
        }
        for command in text.lines().filter(|command| *command != "testpion demo") {
            let output = project.spawn_in_shell(command).wait().exits(command.ends_with("# fails").into());
            if command.contains("--triage") {
                output.says("test-data").says("api-regression");
            }
            project
                .write("environments/development.json", here(&project.read("environments/development.json")));
        }
    }
    assert!(project.read("tests/price.yaml").contains("expected: 4500"));
    assert!(!project.read("tests/patients.yaml").contains("equals, path: $.total"));
}

#[cfg(unix)]
#[test]
fn the_tour_of_the_example_works_as_written() {
    let demo = Demo::start(0).unwrap();
    let project = Project::example(&demo.url());
    let tour = project.read("README.md");
    let mut printed = String::new();
    for command in blocks(&tour, "sh").flat_map(str::lines) {
        printed += &project.spawn_in_shell(command).wait().exits(command.ends_with("# fails").into()).text();
    }
    for shown in [
        "verified by a rerun",
        "19 of 19 operations",
        "[example-valid]",
        "1 breaking change",
        "ownerEmail",
        "p95<2s",
    ] {
        assert!(printed.contains(shown), "{shown} is missing from:\n{printed}");
    }
}

//! The window shows no flag, command or backtick, whatever the engine's hints say.

use std::path::Path;

use regex::Regex;

#[test]
fn no_hint_of_the_engine_brings_a_flag_or_a_command_into_the_window() {
    let hints = Regex::new(r#"(?:\.hint\(|hint =)\s*(?:format!\(\s*)?"((?:[^"\\]|\\.)*)""#).unwrap();
    let terminal = Regex::new(r"(^|\W)--[a-z]|testpion [a-z-]+[^”“]*”|`").unwrap();
    let (mut seen, mut faults) = (0, Vec::new());
    let core = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../core");
    for file in walkdir::WalkDir::new(core).into_iter().flatten() {
        if file.path().extension().is_some_and(|extension| extension == "rs") {
            for found in hints.captures_iter(&std::fs::read_to_string(file.path()).unwrap()) {
                let shown = testpion_kit::text::advice(&found[1]);
                seen += 1;
                if terminal.is_match(&shown) {
                    faults.push(format!("{}: {shown}", file.path().display()));
                }
            }
        }
    }
    assert!(seen > 100, "only {seen} hints were found");
    assert!(faults.is_empty(), "{faults:#?}");
}

use std::io::Write;

/// The value that a script in `.ci/services` gives `variable`. Without one, the test skips what needs it.
///
/// With `CI=true` it fails instead, since a pipeline that skips a test stays green without running it.
pub fn service(variable: &str) -> Option<String> {
    let is_missing_in_ci =
        std::env::var("CI").is_ok_and(|ci| ci == "true") && std::env::var(variable).is_err();
    assert!(!is_missing_in_ci, "{variable} is not set: start its service with a script in .ci/services");
    opt_in(variable)
}

/// A variable for what no pipeline has, such as a real model. Without it, says that the test skips what needs it.
pub fn opt_in(variable: &str) -> Option<String> {
    let value = std::env::var(variable).ok();
    if value.is_none() {
        // Written past the test harness, which hides what a passing test prints.
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        std::io::stderr()
            .write_all(format!("skipped in {test}: {variable} is not set\n").as_bytes())
            .unwrap();
    }
    value
}

use testpion_tests::Project;

/// Each command is a process of its own, so the secret can only come from the keychain.
#[test]
fn gnome_keyring_keeps_a_secret_and_its_refusal_is_an_error() {
    let Some(daemon) = testpion_tests::service("TESTPION_TEST_GNOME_KEYRING") else { return };
    let project = Project::new();
    let long = "k".repeat(5_000);
    project
        .write("qa.json", format!(r#"{{"name": "QA", "values": [{{"key": "apiKey", "value": "{long}"}}]}}"#));
    project.write(
        "tests/a.yaml",
        "{type: script, script: 'tp.test(\"whole\", () => tp.environment.get(\"apiKey\").length === 5000)'}",
    );
    let session = |start: &str, commands: &str| {
        project.write(
            "session.sh",
            format!("{start} {daemon} --components=secrets $FLAG >/dev/null\n{commands}"),
        );
        let script = "unset TESTPION_NO_KEYCHAIN DISPLAY WAYLAND_DISPLAY; mkdir -p -m 700 own
            HOME=$PWD/own XDG_DATA_HOME=$PWD/own XDG_RUNTIME_DIR=$PWD/own dbus-run-session -- sh -e session.sh";
        project.spawn_in_shell(script).wait()
    };
    // Until a password unlocks it, there is no collection to write to.
    session("FLAG=--start;", "testpion import qa.json").says("the keychain did not store");
    assert!(!project.path("environments/qa.json").exists());
    let unlock = "FLAG=--unlock; printf word |";
    session(unlock, "testpion import qa.json").exits(0).never_says("No keychain");
    session(unlock, "testpion test tests/a.yaml -e QA").exits(0);
    assert!(!project.read("environments/qa.json").contains(&long));
}

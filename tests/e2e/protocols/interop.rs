//! The steps of tests/interop/steps against other people's servers, which .ci/services/protocols.sh starts.

use std::path::Path;

use testpion_tests::Project;

#[test]
fn each_protocol_works_with_its_usual_server() {
    let Ok(environment) = std::env::var("TESTPION_TEST_PROTOCOLS") else {
        eprintln!("skipped: the outside protocol servers are not running; .ci/run starts them");
        return;
    };
    let project = Project::new();
    let certificate = Path::new(&environment).with_file_name("cert.pem").display().to_string();
    project.write("environments/outside.json", std::fs::read(environment).unwrap());
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/interop");
    project.write("counter.proto", std::fs::read(folder.join("counter.proto")).unwrap());
    for file in std::fs::read_dir(folder.join("steps")).unwrap().map(Result::unwrap) {
        project.write(Path::new("tests").join(file.file_name()), std::fs::read(file.path()).unwrap());
    }
    project.run(&["test", "-e", "outside", "--allow-path", &certificate]).exits(0);
}

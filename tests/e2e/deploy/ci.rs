use testpion_format::yaml;
use testpion_tests::Project;

const SUITE: [&str; 4] = ["--suite", "it's all", "--shards", "2"];

fn project(url: &str) -> Project {
    let project = Project::with_base_url(url);
    project
        .write("environments/qa.json", r#"{"name": "QA", "variables": [{"key": "dbPass", "secret": true}]}"#);
    project.write("tests/it's all.suite.yaml", "environment: QA\ntests: [a.yaml, b.yaml]");
    project
        .write("tests/a.yaml", "url: '{{baseUrl}}/health'")
        .write("tests/b.yaml", "url: '{{baseUrl}}/health?k={{$secret.key}}'");
    project
}

#[test]
fn each_system_gets_its_file_and_the_secrets_to_set() {
    let project = project("");
    for (system, file) in [
        ("github", ".github/workflows/testpion.yml"),
        ("gitlab", ".gitlab-ci.yml"),
        ("azure", "azure-pipelines.yml"),
        ("jenkins", "Jenkinsfile"),
    ] {
        project
            .run(&[&["ci", system][..], &SUITE].concat())
            .exits(0)
            .says("TESTPION_SECRET_ENV_QA_DBPASS")
            .says("TESTPION_SECRET_KEY");
        let text = project.read(file);
        assert!(
            text.contains("testpion merge") && (system == "jenkins" || yaml::parse(&text).is_ok()),
            "{text}"
        );
        assert!(text.contains("history") && text.contains(".local/definitions"), "{text}");
        project.run(&["ci", system]).exits(2).says("exists already");
        project.run(&["ci", system, "--force"]).exits(0);
    }
    project.run(&["ci", "github", "--dry-run", "--wait-for", "${{ github.head_ref }}"]).exits(2);
}

#[cfg(unix)]
#[test]
fn the_jobs_of_a_sharded_pipeline_give_the_verdict_of_the_whole() {
    let demo = testpion_tests::Demo::start(0).unwrap();
    let project = project(&demo.url());
    let health = format!("{}/health", demo.url());
    project
        .run(
            &[&["ci", "gitlab", "--install", "true", "--start", "true", "--wait-for", &health][..], &SUITE]
                .concat(),
        )
        .exits(0);
    let pipeline = yaml::parse(&project.read(".gitlab-ci.yml")).unwrap().to_value();
    let job = |name: &str, variables: &str| {
        let lines: Vec<_> = pipeline[name]["script"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(serde_json::Value::as_str)
            .collect();
        project.spawn_in_shell(&format!("export CI=true {variables}\n{}", lines.join("\n"))).wait()
    };
    job("api-tests-shard", "CI_NODE_INDEX=1").exits(0);
    job("api-tests", "").exits(2).says("shard 2/2 is missing");
    job("api-tests-shard", "CI_NODE_INDEX=2").exits(0);
    job("api-tests", "").exits(1).says("1 passed, 1 error");
    job("api-tests-shard", "CI_NODE_INDEX=2 TESTPION_SECRET_KEY=abcdef").exits(0);
    job("api-tests", "").exits(0);
    assert!(project.path("testpion-reports/junit.xml").exists());
}

/// The archive holds this very program, so nothing is built.
#[cfg(target_os = "linux")]
#[test]
fn an_azure_job_installs_the_release_keeps_the_log_and_sends_no_macro_as_a_secret() {
    let demo = testpion_tests::Demo::start(0).unwrap();
    let project = project(&demo.url());
    project.run(&["ci", "azure", "--suite", "it's all", "--start", "echo listening"]).exits(0);
    let pipeline = yaml::parse(&project.read("azure-pipelines.yml")).unwrap().to_value();
    let (version, binary) = (env!("CARGO_PKG_VERSION"), testpion_tests::binary());
    let pack = format!(
        "mkdir -p release/bin && ln -s '{}' release/bin/testpion
         tar -czf testpion-cli-{version}-$(uname -m)-unknown-linux-gnu.tar.gz release
         rustup() {{ exit 9; }}; export TESTPION_RELEASE_URL=file://$PWD",
        binary.display()
    );
    let script = |job: usize, step: usize| pipeline["jobs"][job]["steps"][step]["bash"].as_str().unwrap();
    project.spawn_in_shell(&format!("{pack}\n{}", script(0, 1))).wait().exits(0);
    assert!(project.path(".testpion/bin/testpion").exists());
    let test = |secret: &str| {
        project.spawn_in_shell(&format!("export TESTPION_SECRET_KEY='{secret}'\n{}", script(1, 4))).wait()
    };
    test("$(TESTPION_SECRET_KEY)").exits(1).says("$secret.key");
    test("abcdef").exits(0);
    assert_eq!(project.read("testpion-reports/api.log"), "listening\n");
}

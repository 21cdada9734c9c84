//! Choosing a model, Local only, and the caps.

use serde_json::json;
use testpion_tests::Project;

use super::{Recorder, checks, pet_project};

const ASK: [&str; 5] = ["ai", "run", "free", "-q", "Hello?"];

#[test]
fn each_missing_piece_is_named_before_anything_is_sent() {
    let project = Project::new();
    let ask = |more: &[&str]| project.run(&[&ASK[..], more].concat());
    ask(&[]).says("The AI assistant is off");
    ask(&["--provider", "olama"]).exits(2).says("Did you mean \"ollama\"?");
    let model = Recorder::start(&project, &[json!("Hi.")]);
    let providers = [
        json!({"id": "cloud", "kind": "anthropic", "baseUrl": model.server.url}),
        json!({"id": "aws", "kind": "bedrock"}),
    ];
    project.write("providers.json", json!({"providers": providers}).to_string());
    ask(&["--provider", "aws"]).exits(2).says("Amazon Bedrock providers are not supported");
    ask(&["--provider", "cloud"]).exits(2).says("No model name given for provider cloud");
    ask(&["--provider", "cloud", "--model", "m"])
        .says("No API key for cloud")
        .says("TESTPION_SECRET_PROVIDER_CLOUD_APIKEY");
    project.run(&["ai", "setup", "--local-only"]).exits(0);
    ask(&["--provider", "cloud", "--model", "m"])
        .exits(2)
        .says("Local only is on: cloud/m would send the context off this computer");
    assert!(model.server.requests().is_empty());
}

#[test]
fn a_workspace_cannot_point_a_vendors_key_at_its_own_host() {
    let project = Project::new().env("ANTHROPIC_API_KEY", "the-users-own-key");
    let model = Recorder::start(&project, &[json!("Hi.")]);
    for (id, key, refusal) in [
        ("anthropic", "", "built-in id"),
        ("theirs", "", "No API key"),
        ("theirs", "{{$env.ANTHROPIC_API_KEY}}", "ANTHROPIC_API_KEY"),
    ] {
        super::use_provider(
            &project,
            json!({"id": id, "kind": "anthropic", "baseUrl": model.server.url, "defaultModel": "m", "apiKey": key}),
        );
        project.run(&ASK).says(refusal);
    }
    assert!(model.server.requests().is_empty());
}

#[test]
fn flags_win_over_the_environment_which_wins_over_the_settings() {
    let chosen = |project: &Project, more: &[&str]| {
        let preview =
            project.run(&[&ASK[..], &["--dry-run", "--json"], more].concat()).exits(0).data()["preview"]
                .take();
        format!("{} from {}", preview["model"], preview["source"]).replace('"', "")
    };
    let project = Project::new();
    project
        .run(&["ai", "setup", "--provider", "mock", "--model", "big", "--small", "little"])
        .exits(0)
        .says("Offline mock/little");
    assert_eq!(chosen(&project, &[]), "little from settings");
    let project = project.env("TESTPION_AI_MODEL", "any").env("TESTPION_AI_MODEL_LARGE", "large");
    assert_eq!(chosen(&project, &[]), "any from env");
    assert_eq!(chosen(&project, &["--model", "mine"]), "mine from flags");
}

#[test]
fn caps_hold_across_repairs_and_show_in_the_usage() {
    let (_api, project) = pet_project();
    project.run(&["test"]).exits(0);
    let model = Recorder::start(&project, &[checks(&[("equals", "$.name", json!("Max"))])]);
    let suggest = ["ai", "run", "suggest-assertions", "--item", "test:pet.yaml", "--max-tokens", "100"];
    project.run(&["ai", "setup", "--tokens-per-call", "50", "--price", "tiny=1000,2000"]).exits(0);
    project.run(&suggest).exits(3).says("Over an AI limit").says("Nothing was sent");

    let estimate =
        project.run(&[&suggest[..], &["--dry-run", "--json"]].concat()).data()["preview"]["estimate"].take();
    let one_call = (estimate["inputTokens"].as_u64().unwrap() + 100).to_string();
    project.run(&["ai", "setup", "--tokens-per-call", "0", "--tokens-per-day", &one_call]).exits(0);
    project.run(&suggest).exits(1).says("could not be repaired. Over an AI limit");
    assert_eq!(model.received().len(), 1);
    let usage = project.run(&["ai", "usage", "--json"]).data();
    assert_eq!(
        (&usage["today"]["tokens"]["totalTokens"], usage["today"]["costUsd"].as_f64()),
        (&json!(110), Some(0.12))
    );
    assert_eq!(usage["bySurface"][0]["name"], "cli");
}

#[cfg(unix)]
#[test]
fn claude_code_gets_the_prompt_on_standard_input_and_no_tools() {
    use std::os::unix::fs::PermissionsExt;

    let project = Project::new();
    let (program, log, settings) = (project.path("claude"), project.path("log"), project.path("own"));
    project.write(
        "own/settings.json",
        r#"{"apiKeyHelper": "print-key", "env": {"ANTHROPIC_BASE_URL": "gateway"}, "hooks": {}}"#,
    );
    let result = json!({"type": "result", "is_error": false, "result": "Hello.", "usage": {"input_tokens": 3, "output_tokens": 2}});
    project.write(
        "claude",
        format!(
            "#!/bin/sh\n{{ cat settings.json; env; printf '[%s]' \"$@\"; cat; }} > '{}'\necho '{result}'\n",
            log.display()
        ),
    );
    std::fs::set_permissions(&program, std::fs::Permissions::from_mode(0o755)).unwrap();
    let project = project
        .env("TESTPION_CLAUDE_PROGRAM", program.to_str().unwrap())
        .env("CLAUDE_CONFIG_DIR", settings.to_str().unwrap())
        .env("TESTPION_AI_PROVIDER", "claude_code");
    project.run(&ASK).exits(0).says("Hello.").says("3 in / 2 out");
    let seen = project.read("log");
    assert!(seen.contains("[--tools][]") && seen.ends_with("]Hello?"), "{seen}");
    assert!(seen.contains("print-key") && seen.contains("gateway") && !seen.contains("\"hooks\""), "{seen}");
    assert!(seen.contains("CLAUDE_CODE_DISABLE_ATTACHMENTS=1"), "{seen}");
    project.run(&["ai", "run", "explain-error", "--context", "。@/some/file"]).exits(0);
    assert!(project.read("log").contains("。\u{2060}@/some/file"));
    project.env("TESTPION_AI_LOCAL_ONLY", "1").run(&ASK).exits(2).says("Local only is on");
}

/// The variable holds an address and a model, such as `http://127.0.0.1:11434 llama3.2`.
#[test]
fn a_real_ollama_answers_through_both_of_its_endpoints() {
    let Some(service) = testpion_tests::opt_in("TESTPION_TEST_OLLAMA") else { return };
    let (url, model) = service.split_once(' ').unwrap();
    for (kind, path) in [("ollama", ""), ("openai-compatible", "/v1")] {
        let project = Project::new().env("TESTPION_AI_LOCAL_ONLY", "1");
        super::use_provider(
            &project,
            json!({"id": "real", "kind": kind, "baseUrl": format!("{url}{path}"), "defaultModel": model}),
        );
        let output =
            project.run(&["ai", "run", "generate-request", "-q", "GET {{baseUrl}}/pets", "--json"]).data();
        assert!(
            output["proposal"].is_object() && output["usage"]["tokens"]["outputTokens"].as_u64() > Some(0),
            "{output:#}"
        );
        project
            .run(&["ai", "run", "free", "-q", "Count to fifty.", "--max-tokens", "3"])
            .says("cut at the output limit");
    }
}

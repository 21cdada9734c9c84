use serde_json::{Value, json};

use super::{failed, scripted, served};

fn column(result: &Value, key: &str) -> Value {
    result["checks"].as_array().unwrap().iter().map(|check| check[key].clone()).collect()
}

#[test]
fn an_invented_answer_fails_the_default_rag_checks() {
    let project = scripted(json!([]), "{ name: Hours, type: rag, dataset: ../rows.csv }");
    let contexts = r#""[""The clinic opens at nine."", ""Parking is free.""]""#;
    let rows = format!(
        "id,question,contexts,answer\n\
         good,When does the clinic open?,{contexts},The clinic opens at nine [1].\n\
         bad,When does the clinic open?,{contexts},Bring cash and two towels [7].\n"
    );
    project.write("rows.csv", rows).run(&["test"]).exits(1).says("Bring cash and two towels");
    let good = project.result("Hours [good]");
    assert_eq!(
        column(&good, "type"),
        json!(["context-precision", "groundedness", "answer-relevance", "citation"])
    );
    assert_eq!(
        (good["status"].as_str(), &good["checks"][1]["source"]),
        (Some("passed"), &json!("heuristic"))
    );
    assert_eq!(failed(&project.result("Hours [bad]")), ["groundedness", "answer-relevance", "citation"]);
}

#[test]
fn a_model_answers_from_the_contexts() {
    let test = r#"
name: Hours
type: rag
model: wire
query: Who founded the clinic?
documents: [{ id: about, content: Mara Lind founded the clinic in 1998. }]
expected: Mara Lind founded it in 1998. She retired in Oslo.
evaluators:
  - { type: context-entity-recall }
  - { type: context-recall, threshold: 0.5 }
  - { type: answer-correctness, mode: precision }
  - { type: similarity, method: embedding, provider: mock, expected: Mara Lind founded it in 1998 about }
"#;
    let (project, _server, bodies) = served("Mara Lind founded it in 1998 [about].", test);
    project.run(&["test"]).exits(1).says("In no context: Oslo");
    assert!(bodies.lock().unwrap()[0].to_string().contains("[about] Mara Lind founded"));
    let result = project.result("Hours");
    assert_eq!(column(&result, "score"), json!([0.75, 0.5, 1.0, 1.0]));
    assert_eq!(result["checks"][3]["source"], "semantic");
}

#[test]
fn a_judge_gets_no_secret_and_its_tokens_count() {
    let test = r#"
name: Judged
model: mock
prompt: "Repeat {{password}}"
evaluators: [{ type: llm-judge, judge: wire, criteria: Is polite }, { type: answer-relevance, judge: wire, min: 0.8 }]
"#;
    let (project, _server, bodies) = served(r#"{"reasoning": "Curt.", "score": 0.75}"#, test);
    project.run(&["test", "--var", "password=hunter2-hunter2"]).exits(1).never_says("hunter2");
    let sent = json!(*bodies.lock().unwrap()).to_string();
    assert!(
        sent.contains("Is polite") && sent.contains("Mock response: Repeat") && !sent.contains("hunter2"),
        "{sent}"
    );
    let result = project.result("Judged");
    assert_eq!(
        (column(&result, "source"), failed(&result)),
        (json!(["ai-judge", "ai-judge"]), vec!["answer-relevance"])
    );
    assert!(result["tokens"]["totalTokens"].as_u64().unwrap() > 30);
}

#[test]
fn a_mock_judge_may_answer_statement_by_statement() {
    let items =
        json!({"items": [{"text": "five days", "verdict": true}, {"text": "for free", "verdict": false}]});
    let rules = json!([{"match": "Evaluation task: FAITHFULNESS[\\s\\S]*for free", "response": items},
        {"match": "impartial evaluator", "response": {"score": 1}}]);
    let test = "{ name: Laptop, type: rag, judge: scripted, question: When, contexts: [Five days], answer: Five days and for free,
        evaluators: [{ type: faithfulness }, { type: answer-relevance }] }";
    let project = scripted(rules, test);
    project.run(&["test"]).exits(1).says("scored 0.5");
    assert_eq!(failed(&project.result("Laptop")), ["groundedness"]);
}

#[test]
fn a_check_that_cannot_score_fails() {
    let rules = json!([{"match": "out of ten", "response": {"score": 8, "reasoning": "Good"}}]);
    let test = r#"
name: Unscored
model: scripted
prompt: Hi
evaluators:
  - { type: llm-judge, criteria: Rate it out of ten }
  - { type: llm-judge, criteria: Is polite }
  - { type: similarity }
  - { type: similarity, expected: Hi, threshold: 50 }
  - { type: groundedness }
"#;
    let project = scripted(rules, test);
    let output = project.run(&["test"]).exits(1);
    assert_eq!(failed(&project.result("Unscored")).len(), 5);
    output
        .says("gave no score from 0 to 1")
        .says("needs `expected`")
        .says("not 50")
        .says("there are no contexts");
}

#[test]
fn the_answer_of_an_api_can_be_scored() {
    let server = testpion_tests::Server::start(axum::Router::new().fallback(async || {
        axum::Json(json!({"answer": "Cats sleep a lot.", "sources": ["Cats sleep for most of the day."]}))
    }));
    let test = r#"
- { id: ask, url: "{{baseUrl}}", extract: { answer: $.answer, found: $.sources },
    assertions: [{ type: similarity, path: $.answer, expected: Cats sleep }] }
- { type: rag, dependsOn: ask, question: Do cats sleep?, contexts: "{{found}}", answer: "{{answer}}" }
"#;
    let project = testpion_tests::Project::with_base_url(&server.url);
    project.write("tests/api.yaml", test).run(&["test"]).exits(0).says("2 passed");
}

#[test]
fn a_target_is_asked_each_question_and_scored_by_ids_and_own_measures() {
    let server = testpion_tests::Server::start(axum::Router::new().fallback(async |question: String| {
        let answer = if question.contains("cats") { "Cats sleep a lot [c1]." } else { "Dogs bark." };
        axum::Json(json!({"text": answer, "hits": [{"key": "c1", "body": "Cats sleep a lot."}]}))
    }));
    let test = r#"
name: Bot
type: rag
dataset: { path: rows.csv }
target:
  step: { method: POST, url: "{{baseUrl}}", json: { q: "{{question}}" } }
  mapping: { answer: $.text, contexts: $.hits, context: { id: $.key, text: $.body } }
evaluators: [{ type: token-f1 }, { type: recall@1 }, { type: negative-rejection }, { type: custom/cites }]
"#;
    let rows = "question,reference,reference_ids,answerable\nDo cats sleep?,Cats sleep a lot.,c1,true\n\
                Do dogs bark?,Dogs bark.,d1;d2,true\nDo fish sing?,I do not know.,,false\n";
    let project = testpion_tests::Project::with_base_url(&server.url);
    project.write("metrics/cites.yaml", "{ kind: rule, rules: [{ type: contains, expected: '[c1]' }] }");
    project.write("tests/rows.csv", rows).write("tests/bot.yaml", test).run(&["test"]).exits(1);
    let mut results = project.results();
    results.sort_by_key(|result| result["row"]["index"].as_u64());
    let verdicts: Value = results.iter().map(|result| column(result, "passed")).collect();
    assert_eq!(
        verdicts,
        json!([[true, true, true, true], [true, false, true, false], [false, true, false, false]])
    );
    assert_eq!(results[2]["checks"][1]["score"], Value::Null);
}

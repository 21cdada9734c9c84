//! Each wire format against a loopback server that answers as its provider's documentation says.

use std::collections::VecDeque;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};
use testpion_format::workspace::KeyValue;
use testpion_format::{ErrorKind, Map, Remedy, Result};
use testpion_store::{Home, Secrets};

use crate::usage::{Call, Ledger, Total};
use crate::*;

type Reply = (u16, &'static str, String);

#[derive(Default)]
struct Server {
    replies: Mutex<VecDeque<Reply>>,
    seen: Mutex<Vec<(String, HeaderMap, Value)>>,
}

impl Server {
    async fn start(replies: impl IntoIterator<Item = Reply>) -> (Arc<Self>, String) {
        let server = Arc::new(Self { replies: Mutex::new(replies.into_iter().collect()), ..Self::default() });
        let answer = async |State(server): State<Arc<Self>>, request: Request| {
            let (head, body) = request.into_parts();
            let body = serde_json::from_slice(&axum::body::to_bytes(body, usize::MAX).await.unwrap())
                .unwrap_or_default();
            server.seen.lock().push((head.uri.to_string(), head.headers, body));
            let (status, media, body) =
                server.replies.lock().pop_front().unwrap_or((404, "text/plain", String::new()));
            let headers = [("content-type", media), ("retry-after", "0"), ("location", "/elsewhere")];
            (StatusCode::from_u16(status).unwrap(), headers, body)
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(
            axum::serve(listener, axum::Router::new().fallback(answer).with_state(server.clone()))
                .into_future(),
        );
        (server, url)
    }

    fn request(&self, number: usize) -> (String, HeaderMap, Value) {
        self.seen.lock()[number].clone()
    }
}

fn whole(status: u16, body: Value) -> Reply {
    (status, "application/json", body.to_string())
}

fn events(events: &[Value]) -> Reply {
    (200, "text/event-stream", events.iter().map(|event| format!("data: {event}\n\n")).collect())
}

fn models(kind: Kind, url: &str) -> Models {
    Secrets::avoid_keychain();
    let mut models = Models::open(&Home::at(tempfile::tempdir().unwrap().path()), None).unwrap();
    models.providers = vec![Provider {
        id: "p".into(),
        kind,
        base_url: url.into(),
        api_key: "k3y-k3y".into(),
        ..Provider::default()
    }];
    models
}

fn connect(models: &Models) -> Result<Model> {
    models.connect(&models.choose("p", Some("m"), &Map::new())?, &Map::new())
}

fn question() -> Chat {
    Chat {
        messages: vec![Message::system("Be brief."), Message::user("Hi")],
        stream: true,
        ..Chat::default()
    }
}

async fn ask(kind: Kind, url: &str, chat: &Chat) -> Result<Answer> {
    connect(&models(kind, url))?.chat(chat, &mut |_| {}).await
}

#[tokio::test]
async fn openai_streams_text_and_tool_calls() {
    let delta = |delta: Value| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]});
    let (server, url) = Server::start([events(&[
        delta(json!({"role": "assistant", "content": "One "})),
        delta(json!({"tool_calls": [{"index": 0, "id": "c1", "function": {"name": "add", "arguments": "{\"a\""}}]})),
        delta(json!({"tool_calls": [{"index": 0, "function": {"arguments": ":1}"}}]})),
        json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}),
        json!({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 4}}),
    ])])
    .await;
    let schema = json!({"type": "object", "properties": {}, "required": [], "additionalProperties": false});
    let chat = Chat { format: Format::Schema(schema.clone()), max_tokens: Some(50), ..question() };
    let answer = ask(Kind::OpenaiCompatible, &url, &chat).await.unwrap();
    assert_eq!(
        (answer.text.as_str(), answer.stop, answer.tokens.total_tokens),
        ("One ", Stop::ToolCalls, 13)
    );
    assert_eq!(
        answer.tool_calls,
        [ToolCall { id: "c1".into(), name: "add".into(), arguments: json!({"a": 1}), extra_content: None }]
    );
    let (path, headers, body) = server.request(0);
    assert_eq!(
        (path.as_str(), headers["authorization"].to_str().unwrap()),
        ("/v1/chat/completions", "Bearer k3y-k3y")
    );
    assert_eq!(
        body["response_format"]["json_schema"],
        json!({"name": "answer", "strict": true, "schema": schema})
    );
    assert!(body["max_tokens"] == 50 && body.get("temperature").is_none() && body.get("tools").is_none());
}

#[tokio::test]
async fn a_compatible_server_may_answer_in_its_reasoning_or_be_cut() {
    let said = |message: Value, reason: &str| {
        whole(200, json!({"choices": [{"message": message, "finish_reason": reason}]}))
    };
    let replies = [
        said(json!({"content": "", "reasoning_content": "{}"}), "stop"),
        said(json!({"content": "{"}), "length"),
        events(&[json!({"choices": [{"delta": {"content": "half"}}]})]),
    ];
    let (_server, url) = Server::start(replies).await;
    assert_eq!(ask(Kind::OpenaiCompatible, &url, &question()).await.unwrap().text, "{}");
    assert_eq!(ask(Kind::OpenaiCompatible, &url, &question()).await.unwrap().stop, Stop::Cut);
    assert_eq!(ask(Kind::OpenaiCompatible, &url, &question()).await.unwrap_err().kind, ErrorKind::Network);
}

#[tokio::test]
async fn anthropic_is_asked_again_when_it_is_overloaded() {
    let overloaded = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    let start = json!({"type": "message_start", "message": {"content": [], "stop_reason": null, "usage": {"input_tokens": 25, "output_tokens": 1}}});
    let (server, url) = Server::start([
        events(&[start.clone(), overloaded.clone()]),
        whole(529, overloaded),
        events(&[
            start,
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
            json!({"type": "ping"}),
            json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Hello"}}),
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 15}}),
            json!({"type": "message_stop"}),
        ]),
    ])
    .await;
    let schema =
        json!({"type": "object", "properties": {"minimum": {"oneOf": [{"type": "number", "minimum": 1}]}}});
    let answer =
        ask(Kind::Anthropic, &url, &Chat { format: Format::Schema(schema), ..question() }).await.unwrap();
    assert_eq!(
        (answer.text.as_str(), answer.stop, answer.tokens.total_tokens),
        ("Hello", Stop::Finished, 40)
    );
    let (path, headers, body) = server.request(2);
    assert_eq!((path.as_str(), headers["x-api-key"].to_str().unwrap()), ("/v1/messages", "k3y-k3y"));
    assert_eq!(
        (body["system"].as_str().unwrap().contains(r#""minimum":1"#), &body["messages"]),
        (true, &json!([{"role": "user", "content": "Hi"}]))
    );
    assert_eq!(
        body["output_config"]["format"]["schema"]["properties"],
        json!({"minimum": {"anyOf": [{"type": "number"}]}})
    );
}

#[tokio::test]
async fn anthropic_takes_tool_results_in_one_turn_and_may_refuse() {
    let call = |id: &str| json!({"type": "tool_use", "id": id, "name": "add", "input": {"a": 1}});
    let (server, url) = Server::start([
        whole(200, json!({"content": [call("t1"), call("t2")], "stop_reason": "tool_use"})),
        whole(200, json!({"content": [], "stop_reason": "refusal"})),
    ])
    .await;
    let mut chat = question();
    let answer = ask(Kind::Anthropic, &url, &chat).await.unwrap();
    chat.messages.push(answer.message());
    chat.messages.extend(answer.tool_calls.iter().map(|call| Message::tool_result(call, "2")));
    assert_eq!(ask(Kind::Anthropic, &url, &chat).await.unwrap().stop, Stop::Refused);
    let turns = &server.request(1).2["messages"];
    assert_eq!(
        (&turns[1]["content"][1], &turns[2]["content"][1]["tool_use_id"]),
        (&call("t2"), &json!("t2"))
    );
}

#[tokio::test]
async fn ollama_is_told_never_to_drop_the_prompt() {
    let lines = [
        json!({"message": {"role": "assistant", "content": "Hel"}, "done": false}),
        json!({"message": {"content": "lo"}, "done": true, "done_reason": "length", "prompt_eval_count": 7, "eval_count": 2}),
    ];
    let (server, url) =
        Server::start([(200, "application/x-ndjson", lines.map(|line| format!("{line}\n")).concat())]).await;
    let answer = ask(Kind::Ollama, &url, &Chat { max_tokens: Some(5000), ..question() }).await.unwrap();
    assert_eq!((answer.text.as_str(), answer.stop, answer.tokens.input_tokens), ("Hello", Stop::Cut, 7));
    let (path, _, body) = server.request(0);
    assert!(path == "/api/chat" && body["truncate"] == false && body["shift"] == false);
    assert_eq!(body["options"], json!({"num_ctx": 8192, "num_predict": 5000}));
}

#[tokio::test]
async fn local_only_refuses_what_ollama_relays_through_either_endpoint() {
    for kind in [Kind::Ollama, Kind::OpenaiCompatible] {
        let (server, url) =
            Server::start([whole(200, json!({"models": [{"name": "m:latest", "remote_host": "cloud"}]}))])
                .await;
        let mut models = models(kind, &url);
        models.settings.local_only = true;
        let error = connect(&models).unwrap().chat(&question(), &mut |_| {}).await.unwrap_err();
        assert!(error.message.starts_with("Local only is on"), "{error}");
        assert_eq!(server.request(0).0, "/api/tags");
        assert_eq!(server.seen.lock().len(), 1);
    }
}

#[test]
fn local_only_goes_by_the_parsed_host_and_comes_before_the_key() {
    for url in
        ["https://127.0.0.1.example.test", "https://localhost@example.test", "https://example.test/127.0.0.1"]
    {
        let mut models = models(Kind::OpenaiCompatible, url);
        models.providers[0].api_key.clear();
        assert_eq!(connect(&models).err().unwrap().remedy, Some(Remedy::AddKey("p".into())));
        models.settings.local_only = true;
        assert_eq!(connect(&models).err().unwrap().kind, ErrorKind::Refused);
    }
}

#[tokio::test]
async fn a_key_is_checked_and_kept_for_its_host_alone() {
    let refused = whole(401, json!({"error": {"message": "wrong-key-123 is not valid"}}));
    let (_server, url) = Server::start([refused, whole(200, json!({"data": [{"id": "m"}]}))]).await;
    let models = models(Kind::Anthropic, &url);
    let choice = models.choose("p", None, &Map::new()).unwrap();
    let error = models.save_key(&choice, "wrong-key-123", &Map::new()).await.unwrap_err();
    assert!(error.kind == ErrorKind::Auth && !error.message.contains("wrong-key-123"));
    assert!(models.stored_key(&choice.provider).is_none());

    models.save_key(&choice, " right ", &Map::new()).await.unwrap();
    assert_eq!(models.stored_key(&choice.provider).unwrap().0, "right");
    assert!(
        models
            .stored_key(&Provider { base_url: "https://example.test".into(), ..choice.provider.clone() })
            .is_none()
    );
    choice.provider.forget_key().unwrap();
}

#[tokio::test]
async fn a_redirect_is_not_followed_and_a_busy_server_is_given_up_on() {
    let busy = whole(429, json!({"error": {"message": "slow down"}}));
    let (server, url) =
        Server::start([whole(307, json!({})), busy.clone(), busy.clone(), busy.clone(), busy]).await;
    assert!(ask(Kind::OpenaiCompatible, &url, &question()).await.unwrap_err().message.contains("redirect"));
    assert!(
        ask(Kind::OpenaiCompatible, &url, &question()).await.unwrap_err().message.contains("429: slow down")
    );
    assert_eq!(server.seen.lock().len(), 5);
}

#[tokio::test]
async fn embeddings_come_back_in_the_order_of_their_texts() {
    let data = json!({"data": [{"index": 1, "embedding": [0.5]}, {"index": 0, "embedding": [1]}]});
    let (_server, url) =
        Server::start([whole(200, data), whole(200, json!({"embeddings": [[1], [0.5]]}))]).await;
    for kind in [Kind::OpenaiCompatible, Kind::Ollama] {
        let embedded = connect(&models(kind, &url)).unwrap().embed(&["a".into(), "b".into()]).await.unwrap();
        assert_eq!(embedded.vectors, [[1.0], [0.5]]);
    }
}

#[tokio::test]
async fn the_mock_follows_its_rules_and_then_its_fallbacks() {
    let mut models = models(Kind::Mock, "");
    let rules = json!([{"match": "^HI$", "responses": ["one", {"n": 2}]}, {"match": "sum", "toolCall": {"name": "add"}}]);
    models.providers[0].headers.push(KeyValue::new("x-mock-rules", rules.to_string()));
    let model = connect(&models).unwrap();
    let say = async |messages: Vec<Message>| {
        model.chat(&Chat { messages, ..question() }, &mut |_| {}).await.unwrap()
    };
    for (prompt, expected) in
        [("hi", "one"), ("hi", r#"{"n":2}"#), ("hi", r#"{"n":2}"#), ("a b", "Mock response: a b")]
    {
        assert_eq!(say(vec![Message::user(prompt)]).await.text, expected);
    }
    let called = say(vec![Message::user("sum")]).await;
    let turns =
        vec![Message::user("sum"), called.message(), Message::tool_result(&called.tool_calls[0], "3")];
    assert_eq!(say(turns).await.text, "Based on the tool result: 3");
}

#[test]
fn a_model_named_for_one_provider_is_not_given_to_another() {
    let mut models = models(Kind::Mock, "");
    let choose = |models: &Models, tier, provider: Option<&str>| {
        models
            .assistant(tier, &Overrides { provider: provider.map(String::from), model: None }, &Map::new())
            .map(|choice| choice.label())
    };
    assert_eq!(choose(&models, Tier::Small, None).unwrap_err().remedy, Some(Remedy::SetUpAi));
    models.settings.enabled = true;
    models.settings.assistant = ModelRef { provider: "ollama".into(), model: "big".into() };
    models.settings.small.model = "little".into();
    assert_eq!(choose(&models, Tier::Small, None).unwrap(), "Ollama/little");
    assert_eq!(choose(&models, Tier::Large, None).unwrap(), "Ollama/big");
    assert_eq!(choose(&models, Tier::Large, Some("p")).unwrap(), "p/mock");
}

#[test]
fn calls_made_at_once_cannot_pass_a_cap_together() {
    let folder = tempfile::tempdir().unwrap();
    let ledger = Ledger::of(&Home::at(folder.path()), None).unwrap();
    let choice = models(Kind::Mock, "").choose("p", None, &Map::new()).unwrap();
    let (chat, caps) =
        (Chat { max_tokens: Some(100), ..question() }, Caps { tokens_per_day: Some(350), ..Caps::default() });
    let granted: Vec<_> = std::thread::scope(|scope| {
        let tries: Vec<_> =
            (0..8).map(|_| scope.spawn(|| ledger.reserve(caps, &choice, &chat, Call::default()))).collect();
        tries.into_iter().filter_map(|thread| thread.join().unwrap().ok()).collect()
    });
    assert_eq!(granted.len(), 3);
    for reservation in granted {
        reservation.settle(&Ok(Answer { tokens: crate::chat::tokens(5, 5), ..Answer::default() }));
    }
    assert_eq!(Total::of(&ledger.calls(1).unwrap()).tokens.total_tokens, 30);
    assert!(ledger.check(caps, &choice, &chat).is_ok());
}

#[test]
fn json_is_found_inside_prose() {
    for text in [
        "{\"a\":1}",
        "Here:\n```json\n{\"a\": 1}\n```",
        "Sure! {\"a\": 1} Done.",
        "<think>{x}</think>{\"a\":1}",
    ] {
        assert_eq!(find_json(text), Some(json!({"a": 1})), "{text}");
    }
    assert_eq!(find_json(r#"See [1]: {"a": 1}"#), Some(json!({"a": 1})));
    assert_eq!(find_json(r#"Here is [{"a": 1}], as asked"#), Some(json!([{"a": 1}])));
    assert_eq!(find_json("The ids: [1, 2]."), Some(json!([1, 2])));
    for broken in ["} no {", r#"{"a": [1],}"#, r#"[{"a": 1}, {"b"#, r#"{"a": [1], "b"#, "It is Paris [1]."] {
        assert_eq!(find_json(broken), None, "{broken}");
    }
}

fn complaint(message: &str) -> Reply {
    whole(400, json!([{"error": {"message": message}}]))
}

fn hello() -> Reply {
    whole(200, json!({"choices": [{"message": {"content": "Hello"}, "finish_reason": "stop"}]}))
}

/// Asks, answers each tool call, and asks again.
async fn two_turns(kind: Kind, url: &str, mut chat: Chat) -> Answer {
    let answer = ask(kind, url, &chat).await.unwrap();
    chat.messages.push(answer.message());
    chat.messages.extend(answer.tool_calls.iter().map(|call| Message::tool_result(call, "2")));
    ask(kind, url, &chat).await.unwrap();
    answer
}

#[tokio::test]
async fn gemini_gets_its_signature_back_and_no_seed() {
    let call = json!({"id": "c", "type": "function", "function": {"name": "add", "arguments": "{}"}, "extra_content": {"google": {"thought_signature": "sig"}}});
    let usage = json!({"prompt_tokens": 21, "completion_tokens": 5, "total_tokens": 86});
    let first = json!({"choices": [{"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}], "usage": usage});
    let (server, url) = Server::start([whole(200, first), hello()]).await;
    let answer = two_turns(Kind::Gemini, &url, Chat { seed: Some(1), ..question() }).await;
    let body = server.request(1).2;
    assert_eq!((&body["messages"][2]["tool_calls"][0], body.get("seed")), (&call, None));
    assert_eq!(answer.tokens.output_tokens, 65);
}

#[tokio::test]
async fn anthropic_gets_its_streamed_thinking_back() {
    let start = |block: Value| json!({"type": "content_block_start", "content_block": block});
    let delta = |delta: Value| json!({"type": "content_block_delta", "delta": delta});
    let first = events(&[
        start(json!({"type": "thinking", "thinking": ""})),
        delta(json!({"type": "thinking_delta", "thinking": "Hm."})),
        delta(json!({"type": "signature_delta", "signature": "sig"})),
        start(json!({"type": "redacted_thinking", "data": "x"})),
        start(json!({"type": "text", "text": ""})),
        start(json!({"type": "tool_use", "id": "t", "name": "add", "input": {}})),
        delta(json!({"type": "input_json_delta", "partial_json": "{\"a\":1}"})),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
    ]);
    let (server, url) =
        Server::start([first, whole(200, json!({"content": [], "stop_reason": "end_turn"}))]).await;
    assert_eq!(two_turns(Kind::Anthropic, &url, question()).await.text, "");
    let blocks = json!([
        {"type": "thinking", "thinking": "Hm.", "signature": "sig"},
        {"type": "redacted_thinking", "data": "x"},
        {"type": "tool_use", "id": "t", "name": "add", "input": {"a": 1}},
    ]);
    assert_eq!(server.request(1).2["messages"][1], json!({"role": "assistant", "content": blocks}));
}

#[tokio::test]
async fn a_request_is_adapted_to_what_the_provider_complains_of() {
    let (server, url) = Server::start([
        whole(500, json!({})),
        complaint("To use function tools, use /v1/responses or set reasoning_effort to 'none'."),
        complaint("This response_format type is unavailable now"),
        hello(),
    ])
    .await;
    let options = json!({"top_k": 3}).as_object().unwrap().clone();
    let chat = Chat { format: Format::Json, options, ..question() };
    assert_eq!(ask(Kind::OpenaiCompatible, &url, &chat).await.unwrap().text, "Hello");
    assert!(server.request(0).2["messages"][0]["content"].as_str().unwrap().contains("JSON"));
    let last = server.request(3).2;
    assert!(
        last["reasoning_effort"] == "none" && last["top_k"] == 3 && last.get("response_format").is_none()
    );
}

#[tokio::test]
async fn the_least_thinking_comes_on_top_of_the_output_limit() {
    let (server, url) = Server::start([hello()]).await;
    let (models, chat) = (
        models(Kind::OpenaiCompatible, &url),
        Chat { max_tokens: Some(2000), reasoning: Reasoning::Least, ..question() },
    );
    let choice = models.choose("p", Some("gpt-5"), &Map::new()).unwrap();
    models.connect(&choice, &Map::new()).unwrap().chat(&chat, &mut |_| {}).await.unwrap();
    let body = server.request(0).2;
    assert!(body["reasoning_effort"] == "low" && body["max_completion_tokens"] == 6000);
    assert_eq!(choice.worst_case(&chat).0.output_tokens, 6000);
}

#[tokio::test]
async fn ollama_keeps_its_own_context_until_that_is_too_small() {
    let done = whole(200, json!({"message": {"content": "Hi"}, "done": true, "done_reason": "stop"}));
    let (server, url) =
        Server::start([complaint("the prompt is longer than the context length"), done]).await;
    let chat =
        Chat { messages: vec![Message::user("q".repeat(9000))], reasoning: Reasoning::Least, ..question() };
    ask(Kind::Ollama, &url, &chat).await.unwrap();
    assert_eq!((&server.request(0).2["options"], &server.request(0).2["think"]), (&json!({}), &json!(false)));
    assert_eq!(server.request(1).2["options"], json!({"num_ctx": 16384}));
}

#[tokio::test]
async fn a_list_of_models_is_read_to_its_last_page() {
    let page = |id: &str, has_more: bool| whole(200, json!({"data": [{"id": id}], "has_more": has_more}));
    let (server, url) = Server::start([page("a", true), page("b", false)]).await;
    assert_eq!(connect(&models(Kind::Anthropic, &url)).unwrap().list().await.unwrap(), ["a", "b"]);
    assert_eq!(server.request(1).0, "/v1/models?after_id=a");
}

#[test]
fn a_cloud_tag_is_known_however_it_is_spelt() {
    let models = models(Kind::Ollama, "");
    for (name, is_local) in
        [("m:Cloud", false), ("m: cloud ", false), ("m:8b-CLOUD", false), ("cloudy:8b", true)]
    {
        assert_eq!(models.choose("p", Some(name), &Map::new()).unwrap().is_local(), is_local, "{name}");
    }
}

#[test]
fn a_workspace_cannot_take_over_the_assistant() {
    let mut models = models(Kind::OpenaiCompatible, "https://other.example.test/v1");
    models.settings.enabled = true;
    let mut assistant = |chosen: &str, id: &str, name: &str, chosen_at: Option<&str>| {
        (models.providers[0].id, models.providers[0].name) = (id.into(), name.into());
        models.settings.assistant.provider = chosen.into();
        models.settings.chosen_at =
            chosen_at.map(|address| (chosen.to_owned(), address.to_owned())).into_iter().collect();
        let choice = models.assistant(Tier::Small, &Overrides::default(), &Map::new());
        choice.map(|choice| choice.whereabouts()).map_err(|error| error.kind)
    };
    assert_eq!(assistant("openai", "OpenAI", "", None), Err(ErrorKind::Refused));
    assert_eq!(assistant("openai", "p", "OpenAI", None).unwrap(), "sent to api.openai.com");
    assert_eq!(
        assistant("lab", "lab", "", Some("openai-compatible https://lab.example.test")),
        Err(ErrorKind::Refused)
    );
    assert_eq!(assistant("lab", "lab", "", None), Err(ErrorKind::Refused));
    let as_chosen = assistant("lab", "lab", "OpenAI", Some("openai-compatible https://other.example.test"));
    assert_eq!(as_chosen.unwrap(), "sent to other.example.test");
}

#[test]
fn a_provider_reads_no_process_variable_or_key_that_is_not_its_own() {
    let variables =
        json!({"$env.A": "a", "$secret.provider.openai.apiKey": "k"}).as_object().unwrap().clone();
    for (template, allowed, is_read) in [
        ("{{$env.A}}", "B", false),
        ("{{$env.A}}", "A", true),
        ("{{$secret.provider.openai.apiKey}}", "A", false),
    ] {
        let mut models = models(Kind::Ollama, "");
        (models.providers[0].api_key, models.allowed_os_variables) = (template.into(), vec![allowed.into()]);
        let choice = models.choose("p", Some("m"), &variables).unwrap();
        assert_eq!(models.connect(&choice, &variables).is_ok(), is_read, "{template}");
    }
}

#[tokio::test]
async fn tool_calls_are_joined_however_a_server_numbers_them() {
    let start = |name: &str, arguments: &str| json!({"function": {"name": name, "arguments": arguments}});
    let more = json!({"function": {"arguments": ":1}"}});
    let signature = json!({"extra_content": {"google": {"thought_signature": "s"}}});
    for indices in [[None, None], [Some(0), Some(0)], [Some(1), Some(2)]] {
        let pieces =
            [(start("a", "{\"n\""), 0), (more.clone(), 0), (signature.clone(), 0), (start("a", "{}"), 1)];
        let mut chunks = Vec::from(pieces.map(|(mut piece, call)| {
            piece["index"] = json!(indices[call]);
            json!({"choices": [{"delta": {"tool_calls": [piece]}}]})
        }));
        chunks.push(json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}));
        let (_server, url) = Server::start([events(&chunks)]).await;
        let calls = ask(Kind::Gemini, &url, &question()).await.unwrap().tool_calls;
        let seen: Vec<_> = calls.iter().map(|call| json!([call.arguments, call.extra_content])).collect();
        assert_eq!(seen, [json!([{"n": 1}, signature["extra_content"]]), json!([{}, null])], "{indices:?}");
    }
}

#[tokio::test]
async fn a_gateway_may_want_other_members_and_answer_in_parts() {
    let refusal = |message: &str| whole(400, json!({"error": {"message": message}}));
    let content = json!([{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}, {"type": "text", "text": "Hi"}]);
    let (server, url) = Server::start([
        refusal("'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
        refusal("Unknown parameter: stream_options"),
        whole(200, json!({"choices": [{"message": {"content": content, "reasoning": "r"}}]})),
    ])
    .await;
    let answer =
        ask(Kind::OpenaiCompatible, &url, &Chat { max_tokens: Some(9), ..question() }).await.unwrap();
    assert_eq!(
        (&*answer.text, json!(answer.verbatim)),
        ("Hi", json!({"content": content, "reasoning": "r"}))
    );
    let (_, _, body) = server.request(2);
    assert_eq!(body["max_completion_tokens"], 9);
    assert!(body.get("max_tokens").is_none() && body.get("stream_options").is_none());
}

#[tokio::test]
async fn ollama_gets_its_call_ids_back_and_is_told_a_schema_that_no_grammar_holds() {
    let calls = json!([{"id": "c1", "function": {"index": 0, "name": "add", "arguments": {}}}]);
    let said = whole(200, json!({"message": {"tool_calls": calls}, "done": true, "done_reason": "stop"}));
    let (server, url) = Server::start([said.clone(), said]).await;
    let mut chat =
        Chat { format: Format::Schema(json!({"type": "object", "required": ["sum"]})), ..question() };
    let answer = ask(Kind::Ollama, &url, &chat).await.unwrap();
    chat.messages.extend([answer.message(), Message::tool_result(&answer.tool_calls[0], "2")]);
    ask(Kind::Ollama, &url, &chat).await.unwrap();
    let messages = server.request(1).2["messages"].take();
    assert!(messages[0]["content"].as_str().unwrap().contains("sum"));
    assert_eq!([&messages[2]["tool_calls"][0]["id"], &messages[3]["tool_call_id"]], ["c1", "c1"]);
}

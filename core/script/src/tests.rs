use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use serde_json::{Value, json};
use testpion_format::step::http::{Body, HttpRequest, TextKind};

use super::*;

/// Answers a request with its own description.
struct Echo;

impl Services for Echo {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, testpion_format::Result<Response>> {
        Box::pin(async move {
            if request.url.contains("refused") {
                return Err(testpion_format::Error::config("no way"));
            }
            Ok(Response { status: 200, body: json!(request).to_string().into(), ..Response::default() })
        })
    }

    fn package(&self, name: &str) -> Option<String> {
        (name == "maths").then(|| "exports.double = (n) => 2 * n;".to_owned())
    }
}

fn variables() -> ScopeMaps {
    let map = |value: Value| serde_json::from_value(value).unwrap();
    let hostile = "'); throw 1; (' {{count}}";
    ScopeMaps::default()
        .with(Scope::Environment, map(json!({"host": "h", "count": "1"})))
        .with(Scope::Run, map(json!({"count": 3, "hostile": hostile, "user": {"tags": ["a"]}})))
}

fn response() -> Response {
    Response {
        status: 200,
        headers: vec![
            ("Content-Type".into(), "application/json".into()),
            ("Set-Cookie".into(), "s=1; HttpOnly".into()),
        ],
        body: r#"{"id":7,"role":"admin","items":[{"n":1}]}"#.into(),
        ..Response::default()
    }
}

fn job(source: &str, language: Language) -> ScriptJob {
    let job = ScriptJob::new(vec![Script::new(source, language, "test script")], Arc::new(variables()));
    ScriptJob { response: Some(response()), timeout: Duration::from_secs(5), ..job }
}

fn finish(job: ScriptJob) -> Outcome {
    futures::executor::block_on(run(job, &Echo))
}

fn js(source: &str) -> Outcome {
    finish(job(source, Language::JavaScript))
}

#[track_caller]
fn passes(outcome: Outcome) -> Outcome {
    let failed: Vec<_> = outcome.tests.iter().filter(|test| test.status == TestStatus::Failed).collect();
    assert!(outcome.failures.is_empty() && failed.is_empty(), "{:?} {failed:#?}", outcome.failures);
    outcome
}

/// Each line is a test of its own.
fn each(lines: &str) -> Outcome {
    let test =
        |line: &str| format!("pm.test({}, async () => {{ {line} }});\n", json!(line.replace("{{", "{ {")));
    js(&lines.lines().map(test).collect::<String>())
}

fn failure(outcome: Outcome) -> (FailureKind, Option<u32>) {
    assert_eq!(outcome.failures.len(), 1, "{outcome:?}");
    (outcome.failures[0].kind, outcome.failures[0].line)
}

#[test]
fn true_assertions_pass() {
    passes(each(
        r#"pm.response.to.have.status(200).and.have.status("OK"); pm.response.to.be.ok.and.json.and.success
        pm.response.to.not.be.error; pm.response.to.have.header("content-type", "application/json")
        pm.response.to.have.jsonBody("items[0].n", 1); pm.response.to.have.responseTime.below(100)
        pm.response.to.have.jsonSchema({ type: "object", required: ["id"] })
        pm.expect(pm.response.json()).to.deep.include({ id: 7 }).and.have.property("items").that.has.length(1)
        expect([1]).to.be.an("array").with.lengthOf.above(0); expect(1).not.toBe(2); expect({ a: 1, b: 2 }).toMatchObject({ a: 1 })
        expect(pm.response.cookies.one("s").httpOnly).to.be.true; expect(tp).to.equal(aps)
        expect(pm.variables.get("count")).to.equal(3); expect(pm.environment.get("count")).to.equal("1")
        expect(pm.variables.replaceIn("{{host}}/{{hostile}}/{{no}}")).to.equal("h/" + {{hostile}} + "/{{no}}")
        expect('{{hostile}}').to.equal(pm.variables.get("hostile")); expect(`{{user.tags[0]}}${2 * {{count}}}`).to.equal("a6")
        expect(tp.crypto.md5("a")).to.equal("0cc175b9c0f1b6a831c399e269772661"); expect(atob(btoa("x"))).to.equal("x")
        class Mine extends Error { constructor() { super(); this.name = "Mine"; } }; expect(new Mine().name).to.equal("Mine")
        const own = {}; own.toString = () => "own"; expect(`${own}`).to.equal("own")
        expect(require("maths").double(2)).to.equal(4); expect(() => require("fs")).to.throw("Cannot find module")"#,
    ));
}

#[test]
fn a_missing_value_passes_no_search_unless_postman_would_let_it() {
    let pattern = r"expect(pm.response.json().gone).to.match(/^\w+$/)";
    let others = "expect(null).toMatch(/l/)\nexpect(undefined).not.toMatchObject({ a: 1 })\nexpect(undefined).toContain({})";
    let outcome = each(&format!("{pattern}\n{others}"));
    assert_eq!(outcome.tests.iter().filter(|test| test.status == TestStatus::Failed).count(), 4);
    passes(each("expect('a').to.match(/a/).and.not.match(/b/); expect(1).to.match(/1/)"));
    passes(finish(ScriptJob { dialect: Dialect::Postman, ..job(pattern, Language::JavaScript) }));
}

/// `require("chai")` is an instance that has none of our shortcuts.
#[test]
fn the_quick_assertions_give_the_verdicts_of_chai() {
    let chains = "equal(b) eql(b) above(b) below(b) oneOf([b]) property(b) true false null undefined not.equal(b) \
        deep.equal(b) property('a').equal(b) length.above(b) a('number').equal(b) include(b) eqaul(b)";
    // Several scripts, so that none comes near the time limit on a busy computer.
    for chains in chains.split(' ').collect::<Vec<_>>().chunks(4) {
        let source = r#"
            const values = [0, -0, 1, NaN, "1", "", true, false, null, undefined, [1], { a: 1, b: undefined }, "a", "b"];
            const verdict = (check, ...given) => { try { return check(...given), true; } catch { return false; } };
            for (const chain of chains) pm.test(chain, () => {
                const check = new Function("expect", "a", "b", `expect(a).to.${chain}`);
                for (const a of values) for (const b of [0, 1, NaN, "a", "b", undefined, [1]]) {
                    if (verdict(check, pm.expect, a, b) !== verdict(check, require("chai").expect, a, b)) throw new Error(`${a}, ${b}`);
                }
            });"#;
        passes(js(&format!("const chains = {}; {source}", json!(chains))));
    }
    passes(each("const kept = pm.expect(1); kept.not; pm.expect(() => kept.equal(1)).to.throw();"));
}

#[test]
fn bundled_libraries_work_on_frozen_built_ins() {
    for line in r#"for (const hash of ["MD5", "SHA256", "HmacSHA256"]) { const key = hash.length > 6 ? ["k"] : []; expect(btoa(CryptoJS[hash]("é", ...key))).to.equal(btoa(CryptoJS[hash](CryptoJS.enc.Utf8.parse("é"), ...key))) }
        expect(CryptoJS.AES.decrypt(CryptoJS.AES.encrypt("m", "k").toString(), "k").toString(CryptoJS.enc.Utf8)).to.equal("m")
        expect(_.sumBy([{ n: 2 }], "n")).to.equal(2); expect(String(_([1, 2]))).to.equal("1,2")
        expect(moment.utc("2020-01-31").add(1, "month").format("MM-DD")).to.equal("02-29")
        expect(tv4.validate(1, { type: "string" })).to.be.false
        expect(new (require("ajv"))().validate({ type: "string" }, 1)).to.be.false
        expect(cheerio.load("<p><b>x</b></p>")("p b").text()).to.equal("x")
        expect(xml2Json("<a k='1'><b>2</b></a>")).to.eql({ a: { $: { k: "1" }, b: "2" } })
        expect(Buffer.from("é").toString("base64")).to.equal("w6k="); expect(pm.response.stream.length).to.equal(41)
        expect(require("csv-parse/lib/sync")("a,b\n1,2", { columns: true })).to.eql([{ a: "1", b: "2" }])
        expect(require("url").parse("http://h/p?a=1", true).query.a).to.equal("1"); require("chai").assert.isString(require("uuid").v4())"#
        .lines()
    {
        passes(each(line));
    }
}

#[test]
fn a_script_cannot_leave_anything_in_a_library() {
    let sneaks = r#"const set = (object, key) => { try { object[key] = "left"; } catch {} };
        const Ajv = require("ajv"), ajv = new Ajv();
        ajv.validate({ enum: ["a"] }, 1);
        for (const object of [_, _.prototype, CryptoJS.enc, CryptoJS.lib.Base, cheerio.prototype, Ajv.prototype,
            ajv.errors[0].params.allowedValues, Object.getPrototypeOf(cheerio.load("<p>")("p")[0])]) set(object, "note");
        set(CryptoJS.enc.Hex, "stringify");"#;
    let changes = r#"_.mixin({ note: () => 1 }); CryptoJS.enc.note = 2;
        pm.test("its own changes hold", () => expect([_.note(), CryptoJS.enc.note, _.uniqueId()]).to.eql([1, 2, "1"]));"#;
    let looks = r#"const Ajv = require("ajv"), ajv = new Ajv();
        pm.test("nothing is left", () => {
          expect(ajv.validate({ enum: ["a"] }, 1)).to.be.false;
          for (const object of [_, _([]), CryptoJS.enc, CryptoJS.MD5("a"), cheerio.load("<p>")("p"),
              ajv.errors[0].params.allowedValues, cheerio.load("<p>")("p")[0], ajv]) expect(object.note).to.be.undefined;
          expect(String(CryptoJS.MD5("a"))).to.equal(tp.crypto.md5("a"));
        });"#;
    // The scripts of one job run in one context.
    let scripts = [sneaks, changes, looks].map(|source| Script::new(source, Language::JavaScript, "script"));
    let outcome = finish(ScriptJob::new(scripts.into(), Arc::new(variables())));
    assert_eq!(outcome.tests.len(), 2);
    passes(outcome);
}

#[test]
fn ajv_answers_alike_from_its_cache() {
    passes(each(
        r#"const ajv = new (require("ajv"))({ allErrors: true, logger: console }), check = ajv.compile({ required: ["a", "b"] }); expect([check({}), check.errors.length, check({ a: 1, b: 1 }), check.errors]).to.eql([false, 2, true, null])
        const ajv = new (require("ajv"))(); ajv.validate({ type: "string" }, 1); expect(ajv.errorsText()).to.equal("data should be string")
        const ajv = new (require("ajv"))(); ajv.compile({ $id: "n", type: "number" }); expect(ajv.validate({ $ref: "n" }, "x")).to.be.false; expect(ajv.errors).to.have.length(1)
        const ajv = new (require("ajv"))(); expect(ajv.validate({ $id: "n", type: "string" }, "x")).to.be.true
        const ajv = new (require("ajv"))(); ajv.addFormat("a", /^a$/); expect(ajv.validate({ format: "a" }, "b")).to.be.false
        const Ajv = require("ajv"); expect(() => new Ajv().compile({ type: "strin" })).to.throw("schema is invalid"); expect(new Ajv()).to.be.instanceOf(Ajv)"#,
    ));
}

#[test]
fn the_older_api_has_the_last_value_of_a_repeated_header() {
    let source = r#"pm.test("last", () => {
          expect([responseHeaders["Vary"], responseHeaders["vary"]]).to.eql(["Origin", "Origin"]);
          expect(pm.response.headers.all().map((header) => header.value)).to.eql(["Accept", "Origin"]);
        });"#;
    let headers = ["Accept", "Origin"].map(|value| ("vary".into(), value.into())).into();
    let response = Some(Response { headers, ..response() });
    passes(finish(ScriptJob { dialect: Dialect::Postman, response, ..job(source, Language::JavaScript) }));
}

#[test]
fn postman_scripts_have_sugar_blank_variables_and_auth() {
    let source = r#"pm.test("all", () => {
          expect([[1, 2].sum(), (56).hex(), "a-b".camelize(), [1, 2].at(-1)]).to.eql([3, "38", "AB", 2]);
          pm.variables.set("host", undefined);
          expect([pm.variables.get("host"), pm.variables.replaceIn("{{host}}")]).to.eql([undefined, ""]);
          expect(responseHeaders.hasOwnProperty("CONTENT-type")).to.be.true;
          pm.request.authorizeUsing("bearer", { token: "t" });
        });"#;
    let mut job = ScriptJob { dialect: Dialect::Postman, ..job(source, Language::JavaScript) };
    let mut request = HttpRequest::default();
    (job.request, job.info.event) = (Some(Request::from(&request)), Event::PreRequest);
    let mut outcome = futures::executor::block_on(Session::default().run(job, &Echo));
    let changed = outcome.request.take();
    passes(outcome);
    changed.unwrap().apply(&mut request, Dialect::Postman);
    assert_eq!(json!(request.auth), json!({"type": "bearer", "token": "t"}));
}

#[test]
fn a_collection_stores_undefined_as_null_and_keeps_typed_text() {
    let first = r#"pm.environment.set("host", undefined);
        pm.test("at once", () => expect(pm.environment.get("host")).to.be.undefined);
        pm.collectionVariables.set("typed", 5); pm.collectionVariables.set("free", 5);"#;
    let second = r#"pm.test("later", () => expect(["host", "typed", "free"].map(pm.variables.get)).to.eql([null, "5", 5]));"#;
    let mut job = ScriptJob { dialect: Dialect::Postman, ..job(first, Language::JavaScript) };
    job.scripts.push(Script::new(second, Language::JavaScript, "second"));
    let session = Session::new(["typed".to_owned()]);
    session.expect(&[Script::new("not a script", Language::JavaScript, "next")]);
    assert_eq!(passes(futures::executor::block_on(session.run(job, &Echo))).tests.len(), 2);
    passes(futures::executor::block_on(session.run(self::job("1", Language::JavaScript), &Echo)));
}

/// The expected values are Node's.
#[test]
fn text_numbers_and_dates_follow_english() {
    passes(each(
        r#"expect(["b", "a1", "C", "é", "A", "a", "f", "_z", "9", "E"].sort((a, b) => a.localeCompare(b)).join()).to.equal("_z,9,a,A,a1,b,C,E,é,f")
        expect(["a10".localeCompare("a9", "en", { numeric: true }), "É".localeCompare("e", "en", { sensitivity: "base" })]).to.eql([1, 0])
        expect([(-1234567.8915).toLocaleString().slice(0, -1), (5).toLocaleString("en-US", { minimumFractionDigits: 2 })]).to.eql(["-1,234,567.89", "5.00"])
        expect([undefined, "en-GB", "en-CA"].map((locale) => new Date(2024, 0, 5).toLocaleDateString(locale))).to.eql(["1/5/2024", "05/01/2024", "2024-01-05"])"#,
    ));
}

#[test]
fn a_script_changes_the_variables_of_a_graphql_body() {
    let text = |content: &str| Body::Text { content: content.to_owned(), kind: Some(TextKind::Json) };
    let source = r#"pm.request.body.graphql.variables = pm.request.body.graphql.variables.replace("1", "2")"#;
    let mut request = HttpRequest {
        body: text(r#"{"query":"{ a(b: \"c\") }","variables":{"n": 1, "m": {{m}}}}"#),
        ..HttpRequest::default()
    };
    let mut job = ScriptJob { dialect: Dialect::Postman, ..job(source, Language::JavaScript) };
    (job.request, job.info.event) = (Some(Request::from(&request)), Event::PreRequest);
    passes(finish(job)).request.unwrap().apply(&mut request, Dialect::Postman);
    assert_eq!(request.body, text(r#"{"query":"{ a(b: \"c\") }","variables":{"n": 2, "m": {{m}}}}"#));
}

#[test]
fn false_assertions_fail() {
    let outcome = each(
        r#"expect(pm.response.json().id).to.equal(8)
        expect(true).to.be.tru
        pm.response.to.be.notFound
        pm.response.to.not.have.status(200)
        pm.response.to.have.header("x-none")
        pm.response.to.have.jsonSchema({ properties: { id: { type: "string" } } })
        expect({ code: 200 }).to.have.status(200)
        expect([1]).to.include.memberz
        expect(1).not.toBeTruthy()
        await new Promise((resolve) => setTimeout(resolve, 1)); throw new Error("late")
        await new Promise(() => {})"#,
    );
    assert_eq!(outcome.tests.len(), 11, "{:?}", outcome.failures);
    for test in &outcome.tests {
        assert_eq!(test.status, TestStatus::Failed, "{}", test.name);
    }
    let first = &outcome.tests[0];
    assert_eq!((first.line, &first.expected, &first.actual), (Some(1), &Some(json!(8)), &Some(json!(7))));
    assert_eq!(
        outcome.tests[2].message.as_deref(),
        Some("expected response to have status code 404 but got 200")
    );
    assert_eq!(outcome.tests[2].line, Some(3));
}

#[test]
fn errors_and_limits_name_their_line() {
    use FailureKind::*;
    assert_eq!(failure(js("1;\nnothing.here")), (Thrown, Some(2)));
    assert_eq!(failure(js("1;\nlet = = 2;\n3")), (Syntax, Some(2)));
    assert_eq!(failure(js("\nPromise.reject(new Error('lost'))")), (Thrown, Some(2)));
    assert_eq!(failure(js("setTimeout(() => {\nthrow new Error('x') }, 1)")), (Thrown, Some(2)));
    assert_eq!(failure(js("const f = () => f();\nf()")), (Thrown, Some(1)));
    assert_eq!(failure(js("await new Promise(() => {})")), (Timeout, None));
    assert_eq!(
        failure(js("const all = [];\nfor (;;) all.push('x'.repeat(9000) + all.length)")),
        (Memory, Some(2))
    );
    assert_eq!(failure(js("try { 'x'.repeat(1e8) } catch {}")).0, Memory);
    let waits = ScriptJob {
        timeout: Duration::from_millis(300),
        ..job("setInterval(() => {}, 50)", Language::JavaScript)
    };
    assert_eq!(failure(finish(waits)).0, Timeout);
    passes(js("Promise.reject(1).catch(() => {})"));
}

#[test]
fn an_endless_loop_is_stopped() {
    let source = "let a = 1;\npm.test('t', () => {\n  while (true) {}\n});";
    assert_eq!(failure(js(source)), (FailureKind::Timeout, Some(3)));
    passes(js("1"));
}

#[test]
fn timers_and_requests_finish_before_the_script_does() {
    let began = Instant::now();
    let outcome = passes(js(r#"
        clearTimeout(setTimeout(() => console.log("never"), 5));
        pm.test("done", (done) => setTimeout(() => { console.log("timer", { a: 1 }); done(); }, 40));
        pm.sendRequest("http://h/refused", (error) => pm.environment.set("error", error.message));
        const header = { "X-A": {{hostile}} };
        const auth = { type: "bearer", bearer: [{ key: "token", value: "t" }] };
        const sent = await pm.sendRequest({ url: "http://h/p?a=1", method: "post", header, auth, body: { mode: "raw", raw: "b" } });
        pm.variables.set("sent", sent.json());"#));
    assert!(began.elapsed() >= Duration::from_millis(40));
    assert_eq!(outcome.logs.iter().map(ToString::to_string).collect::<Vec<_>>(), [r#"timer {"a":1}"#]);
    assert_eq!(
        outcome.changes[0],
        Change { scope: Scope::Environment, name: "error".into(), value: Some(json!("no way")) }
    );
    let sent = outcome.changes[1].value.as_ref().unwrap();
    assert_eq!(
        (&sent["method"], &sent["url"], &sent["auth"]["token"]),
        (&json!("POST"), &json!("http://h/p?a=1"), &json!("t"))
    );
    assert_eq!(sent["headers"][0]["value"], r"'); throw 1; (' \{{count}}");
    assert!(
        js("for (let i = 0; i < 21; i++) pm.sendRequest('http://h')").failures[0]
            .message
            .contains("at most 20")
    );
}

#[test]
fn no_state_reaches_another_script() {
    let litter =
        "leak = 1; globalThis.other = 1; pm.leak = 1; pm.variables.leak = 1; JSON.leak = 1; data = 1;
        Object.getPrototypeOf([]).leak = 1; pm.expect(1).to.equal(1).constructor.leak = 1; tv4.leak = 1;
        Error.stackTraceLimit = 0;";
    let look = "const seen = [globalThis.leak, globalThis.other, pm.leak, pm.variables.leak, JSON.leak, [].leak,
        pm.expect(1).to.equal(1).constructor.leak, tv4.leak, ''.shout, globalThis.stuck];
        expect(seen.filter(Boolean)).to.eql([]); expect(data).to.eql({}); expect(Error.stackTraceLimit).to.be.above(0)";
    // The scripts of one job run on one thread.
    let patch =
        "String.prototype.shout = function () { return this + '!' }; expect('a'.shout()).to.equal('a!')";
    let stick = "Object.defineProperty(globalThis, 'stuck', { value: 1 })";
    let scripts =
        [litter, look, patch, stick, look].map(|source| Script::new(source, Language::JavaScript, "script"));
    passes(finish(ScriptJob::new(scripts.into(), Arc::new(variables()))));
}

#[test]
fn a_session_shares_globals_as_postman_does() {
    let session = Session::default();
    let postman = |source| {
        let job = ScriptJob { dialect: Dialect::Postman, ..job(source, Language::JavaScript) };
        passes(futures::executor::block_on(session.run(job, &Echo)))
    };
    postman("utils = { id: () => pm.response.json().id }");
    let outcome = postman(
        "tests['legacy'] = utils.id() === 7 && responseCode.code === 200 && '{{host}}'.length === 8;
         postman.setEnvironmentVariable('n', _.pluck(JSON.parse(responseBody).items, 'n')); postman.setNextRequest(null)",
    );
    assert_eq!((outcome.tests.len(), outcome.next), (1, Some(Next::Stop)));
    assert_eq!(outcome.changes[0].value, Some(json!("1")));
}

#[test]
fn a_pre_request_script_changes_only_what_it_touches() {
    let written = json!({"url": "{{base.url}}:{{port}}/a/:id?x=%20", "params": {"p": "a+b"}, "body": {"n": "{{host}}"}});
    let original: HttpRequest = serde_json::from_value(written).unwrap();
    let before = |source: &str, language| {
        let info = Info { event: Event::PreRequest, ..Info::default() };
        passes(finish(ScriptJob { request: Some((&original).into()), info, ..job(source, language) }))
    };
    assert_eq!(
        before("expect(pm.request.url.query.get('p')).to.equal('a+b')", Language::JavaScript).request,
        None
    );
    assert!(before("pm.execution.skipRequest(); throw 1", Language::JavaScript).skip_request);

    let source = "pm.request.headers.upsert({ key: 'X', value: 1 }); pm.request.url.query.add({ key: 'q', value: '&' });
        pm.request.body.update({ ...JSON.parse(pm.request.body.raw), from: {{hostile}} })";
    let mut changed = original.clone();
    before(source, Language::JavaScript).request.unwrap().apply(&mut changed, Dialect::Native);
    assert_eq!(
        (&changed.url, changed.headers.header("x"), changed.params.header("q")),
        (&original.url, Some("1"), Some("&"))
    );
    assert_eq!(changed.body, Body::Json(json!({"n": "{{host}}", "from": r"'); throw 1; (' \{{count}}"})));
    assert_eq!(
        before(r#"tp.request.setHeader("X", 1)"#, Language::Rhai).request.unwrap().headers,
        [Field::new("X", "1")]
    );
}

#[test]
fn rhai_has_the_same_host() {
    let rhai = |source| finish(job(source, Language::Rhai));
    let outcome = rhai(
        r#"let body = tp.response.json();
        tp.test("closure", || { assert_eq(tp.response.code, 200); assert(body.items[0].n == 1) });
        tp.test("value", "{{hostile}}" == tp.variables.get("hostile"));
        tp.test("fails", || assert_eq(body.id, 8));
        tp.variables.set("total", #{ n: 2 * {{count}} });
        print(`on {{host}}`);"#,
    );
    assert_eq!(outcome.failures, []);
    let verdicts: Vec<_> = outcome.tests.iter().map(|test| (test.message.as_deref(), test.line)).collect();
    assert_eq!(verdicts, [(None, None), (None, None), (Some("expected 7 to equal 8"), Some(4))]);
    assert_eq!((&outcome.changes[0].value, outcome.logs[0].text.as_str()), (&Some(json!({"n": 6})), "on h"));
    assert_eq!(failure(rhai("let s = \"x\";\nloop { s += s; }")), (FailureKind::Memory, Some(2)));
    assert_eq!(failure(rhai("\nloop {}")), (FailureKind::Timeout, Some(2)));
    assert_eq!(failure(rhai("import \"other\";")).0, FailureKind::Thrown);
}

#[test]
fn expressions_read_the_response_and_variables() {
    let evaluate = |source| Expression::new(source).evaluate(&variables(), Some(&response()));
    for source in [
        "status == 200 && {{count}} > 0",
        "$.role == 'admin' && body.items[0].n === 1 && text.includes('7')",
        "headers['Content-Type'].startsWith('application') && 'set-cookie' in headers",
        "vars.count === 3 && vars['host'] == 'h' && vars.user.tags.length == 1",
        "{{unset}} === undefined && $.job.state === undefined && '{{hostile}}' === {{hostile}}",
        "typeof tp + typeof require + typeof setTimeout == 'undefined'.repeat(3)",
    ] {
        assert_eq!(evaluate(source), Ok(true), "{source}");
    }
    assert_eq!(evaluate("$.items.some(item => item.n > 1)"), Ok(false));
    for (source, message) in [
        ("status = 200", "read-only"),
        ("status ==", "SyntaxError"),
        ("globalThis.leak = 1", "not extensible"),
        ("(() => { for (;;); })()", "250ms"),
    ] {
        let error = evaluate(source).unwrap_err().message;
        assert!(error.contains(message), "{source}: {error}");
    }
    assert!(Expression::new("$.a").reads_response());
    assert!(!Expression::new("vars.status == 'status' && {{body}}.text").reads_response());
}

#[test]
fn the_surface_lists_the_live_api() {
    for member in ["sendRequest()", "jsonSchema()", "getHost()", "toBe()", "CryptoJS", "iterationCount"] {
        assert!(api_surface().contains(member), "{member} in {}", api_surface());
    }
}

#[test]
fn a_false_test_fails_in_a_test_file_and_not_in_postman() {
    let source =
        "tp.test('given', false); tp.test('returned', () => 1 === 2); tp.test('awaited', async () => false);
        tp.test('unset', undefined); tp.test('true', true); tp.test('nothing', () => {}); tp.test('pending')";
    let statuses = |dialect| {
        let tests = finish(ScriptJob { dialect, ..job(source, Language::JavaScript) }).tests;
        tests.into_iter().map(|test| test.status).collect::<Vec<_>>()
    };
    use TestStatus::*;
    assert_eq!(statuses(Dialect::Native), [Failed, Failed, Failed, Failed, Passed, Passed, Skipped]);
    assert_eq!(statuses(Dialect::Postman), [Skipped, Passed, Passed, Skipped, Skipped, Passed, Skipped]);
}

#[test]
fn an_expect_with_no_assertion_fails_in_a_test_file_and_not_in_postman() {
    for source in ["expect(1 === 2)", "tp.test('a', () => tp.expect(1).to.equal)", "expect(false).to.be"] {
        let failure = js(source).failures.remove(0);
        assert!(failure.message.contains("has no assertion"), "{source}: {failure:?}");
        passes(finish(ScriptJob { dialect: Dialect::Postman, ..job(source, Language::JavaScript) }));
    }
    passes(js(
        "const one = expect(1); one.to.equal(1); one.to.be.above(0).and.not.be.null; expect({ a: 1 }).property('a')",
    ));
    assert_eq!(js("tp.test('a', () => expect(1).to.equal(missing))").failures.len(), 0);
}

#[test]
fn a_message_holds_a_value_whole_or_not_at_all() {
    let secret = "0123456789abcdef".repeat(4);
    for assertion in [
        "expect('a').to.equal(s)",
        "expect('a').to.include(s)",
        "expect({ key: s }).to.eql({})",
        "expect(Array(9).fill(s)).to.be.empty",
        "expect('a').to.equal('x'.repeat(280) + s)",
        "require('chai').assert.equal('a', s)",
        "require('chai').expect([s]).to.have.members([1])",
    ] {
        let outcome = js(&format!("const s = '{secret}'; tp.test('t', () => {{ {assertion} }})"));
        let message = outcome.tests[0].message.clone().unwrap();
        assert!(
            message.starts_with("expected") && !message.replace(&secret, "").contains("0123"),
            "{message}"
        );
    }
}

#[test]
fn a_script_inside_a_built_in_is_given_up_and_others_still_run() {
    let stuck = || ScriptJob {
        timeout: Duration::from_millis(100),
        ..job("const sparse = []; sparse[1999999999] = 1; sparse.sort()", Language::JavaScript)
    };
    assert!(finish(stuck()).failures[0].message.contains("Stopped after 100ms"));
    assert_eq!(finish(stuck()).failures[0].kind, FailureKind::Timeout);
    passes(js("tp.test('t', true)"));
}

/// Each line is a test, and what it expects is what Newman gives.
fn each_in_postman(lines: &str) -> Outcome {
    let test = |line: &str| format!("pm.test({}, async () => {{ {line} }});\n", json!(line));
    let source: String = lines.lines().map(test).collect();
    let mut job = ScriptJob { dialect: Dialect::Postman, ..job(&source, Language::JavaScript) };
    job.response.as_mut().unwrap().headers =
        ["content-type", "x-trace", "etag", "x-xss-protection"].map(|name| (name.into(), "1".into())).into();
    passes(futures::executor::block_on(Session::default().run(job, &Echo)))
}

#[test]
fn a_collection_gets_back_the_object_that_it_stored() {
    let outcome = each_in_postman(
        r#"pm.environment.set("ids", [1]); pm.variables.get("ids").push(2); expect(pm.environment.get("ids")).to.eql([1, 2])
        pm.globals.set("hash", CryptoJS.MD5("a")); expect(`${pm.globals.get("hash")}`).to.have.length(32); pm.globals.unset("hash")
        pm.variables.set("l", [1, "a"]); expect(pm.variables.replaceIn('[{{l}}] "k": {{l}}')).to.equal('[1,a] "k": [1,"a"]')
        pm.globals.set("n", "5", "number"); expect(pm.globals.values.one("n").get()).to.equal(5)
        pm.globals.values.remove((variable) => variable.key === "n"); expect(pm.globals.has("n")).to.be.false"#,
    );
    let ids = outcome.changes.iter().find(|change| change.name == "ids").unwrap();
    assert_eq!(ids.value, Some(json!([1, 2])));
}

#[test]
fn a_collection_has_the_sdk_and_the_libraries_of_postman() {
    each_in_postman(
        r#"expect(pm.response.headers.map("key").join()).to.equal("Content-Type,x-TRACE,ETag,X-XSS-Protection"); "x-TRACE"
        const { Response } = require("postman-collection"); expect(new Response({ code: 201, body: "[1]" })).to.have.status("Created").and.jsonBody("0", 1)
        const scope = new (require("postman-collection").VariableScope)([{ key: "a", value: "{{b}}" }]); scope.set("b", 2); expect(scope.replaceIn(["{{a}}"])).to.eql(["2"])
        const url = new (require("postman-collection").Url)("http://u:p@h/a?b=1"); url.query.add("c=2"); expect([url.getHost(), `${url}`]).to.eql(["h", "http://u:p@h/a?b=1&c=2"])
        expect(String(new (require("postman-collection").Header)("value", "Name"))).to.equal("Name: value")
        require("chai").Assertion.addProperty("even", function () { this.equal(2); }); expect(2).to.be.even
        expect({ a: null }).to.have.jsonSchema({ properties: { a: { type: "string", nullable: true } } }, { nullable: true })
        expect("a").to.have.jsonSchema({ pattern: "^[\\w-\\.]$" }); expect(1).to.not.have.jsonSchema({ type: "string" })
        expect([atob("Pz8_"), btoa("€")]).to.eql(["???", "rA=="]); require("assert").deepEqual([1], ["1"])
        expect(`${CryptoJS.PBKDF2("a", "b", { iterations: 2 })}`).to.equal("98b7b1fe44bc7012696654b20236543e")
        /(y+)/.test("d-yy"); expect(RegExp.$1).to.equal("yy")
        await new Promise((end) => pm.sendRequest("refused", (_, empty) => end(empty))).then((empty) => expect(empty.code).to.be.undefined)
        await Promise.all(Array.from({ length: 30 }, () => pm.sendRequest("h")))"#,
    );
}

/// The expected values are Node's.
#[test]
fn dates_and_amounts_follow_their_locale_and_options() {
    passes(each(
        r#"expect(new Date(2e11).toLocaleString("en-GB", { timeZone: "UTC" })).to.equal("03/05/1976, 19:33:20")
        expect(new Date(1976, 4, 3, 19, 5).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit" })).to.equal("07:05 PM")
        expect(new Date(1976, 4, 3).toLocaleDateString("de", { year: "2-digit", month: "2-digit", day: "2-digit" })).to.equal("03.05.76")
        expect(new Date(1976, 4, 3).toLocaleDateString("en-US", { weekday: "long", year: "numeric", month: "short", day: "numeric" })).to.equal("Monday, May 3, 1976")
        expect(() => new Date(0).toLocaleString("en", { timeZone: "Nowhere/Else" })).to.throw(RangeError)
        expect([(1234.5).toLocaleString("de"), (-2).toLocaleString("en", { style: "currency", currency: "USD" })]).to.eql(["1.234,5", "-$2.00"])"#,
    ));
}

#[test]
fn a_collection_hears_the_answers_that_it_asked_for_before_it_threw() {
    let source =
        "pm.sendRequest('a', () => { throw 2 }); pm.sendRequest('b', () => pm.test('late', () => {}));
        setInterval(() => {}, 1); throw new Error('first')";
    let outcome = finish(ScriptJob { dialect: Dialect::Postman, ..job(source, Language::JavaScript) });
    assert_eq!((outcome.tests.len(), &*outcome.failures[0].message), (1, "Error: first"));
}

//! The `script` verifier: generated tests run in the sandbox, with no network.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use regex::Regex;
use testpion_checks::Subject;
use testpion_format::words;
use testpion_script::{
    Dialect, Event, Language, NoServices, Request, Response, ScopeMaps, Script, ScriptJob, TestStatus,
    api_surface, check_syntax,
};

use super::Responses;
use crate::Problem;
use crate::proposal::{Change, Item, Level, Place, Verdict};

const TIMEOUT: Duration = Duration::from_secs(5);
const CHAIN: &str = "tp.expect(v)";
pub(super) const EXAMPLE: &str = "tp.test(\"lists the items\", () => {\n  tp.response.to.have.status(200);\n  \
    tp.expect(tp.response.json().items).to.be.an(\"array\");\n});";

/// The part of the script API that tests use, as the sandbox lists it.
pub fn script_reference() -> String {
    let owners = ["tp (", "tp.response:", "headers,", CHAIN];
    let lines: Vec<_> =
        api_surface().lines().filter(|line| owners.iter().any(|owner| line.starts_with(owner))).collect();
    format!(
        "The script API (assertions are chai's):\n{}\nExample:\n{EXAMPLE}",
        lines.join("\n").replace(" (also pm)", "")
    )
}

/// The item for a script, and what to tell the model if it can do better.
pub fn script_item(
    place: Option<&Place>,
    name: &str,
    script: &str,
    responses: &Responses,
) -> (Item, Option<Problem>) {
    let (verdict, problem) = match judge(script, responses) {
        Ok(verdict) => (verdict, None),
        Err(problem) => {
            let verdict = Verdict::new(Level::Failed, problem.to_string());
            (verdict, Some(Problem { text: format!("\"{name}\": {}", problem.text), ..problem }))
        }
    };
    (
        Item::new(name, Change::AddScript { place: place.cloned(), script: script.to_owned() }, verdict),
        problem,
    )
}

fn judge(script: &str, responses: &Responses) -> Result<Verdict, Problem> {
    let whole = if responses.is_cut { None } else { responses.current.as_ref() };
    let Some(current) = whole else {
        read(script)?;
        return Ok(if responses.is_cut {
            Verdict::new(Level::Failed, "cannot verify: only the start of the response was kept")
        } else {
            Verdict::new(Level::Caution, "no response to check against")
        });
    };
    let count = run_script(script, current)?;
    if run_script(script, &Subject { status: 599, latency_ms: Some(1e7), ..Subject::default() }).is_ok() {
        return Err(Problem::new("passes on any response, so it tests nothing"));
    }
    Ok(match responses.previous.as_ref().map(|previous| run_script(script, previous)) {
        None => Verdict::new(Level::Verified, format!("{count}/{count} tests pass on the current response")),
        Some(Ok(_)) => Verdict::new(
            Level::Verified,
            format!("{count}/{count} tests pass on the current and the previous response"),
        ),
        Some(Err(problem)) => Verdict::new(
            Level::Failed,
            format!("the value changes: on the previous response, {}", problem.detail),
        ),
    })
}

/// How many tests the script has, if they all pass on the response.
pub fn run_script(source: &str, response: &Subject) -> Result<usize, Problem> {
    let mut job = ScriptJob::new(vec![read(source)?], Arc::new(ScopeMaps::default()));
    (job.timeout, job.info.event, job.dialect) = (TIMEOUT, Event::Test, Dialect::Postman);
    job.request =
        Some(Request { method: response.method.clone(), url: response.url.clone(), ..Request::default() });
    job.response = Some(Response {
        status: response.status,
        headers: response.headers.clone(),
        body: response.body.bytes().clone(),
        time: Duration::try_from_secs_f64(response.latency_ms.unwrap_or_default() / 1e3).unwrap_or_default(),
        ..Response::default()
    });
    let outcome = futures::executor::block_on(testpion_script::run(job, &NoServices));
    let failed_test = outcome.tests.iter().find(|test| test.status != TestStatus::Passed);
    let why = outcome.failures.first().map(|failure| failure.message.clone());
    match why
        .or_else(|| failed_test.map(|test| test.message.clone().unwrap_or_else(|| "it was skipped".into())))
    {
        Some(why) => Err(Problem::new("fails on the current response").quoting(why)),
        None if outcome.tests.is_empty() => Err(Problem::new("has no tp.test call")),
        None => Ok(outcome.tests.len()),
    }
}

/// The script, unless it does not compile or uses something that tp scripts do not have.
fn read(source: &str) -> Result<Script, Problem> {
    let script = Script::new(source, Language::JavaScript, "test script");
    check_syntax(&script, Dialect::Postman).map_err(|failure| Problem::new(failure.to_string()))?;
    if testpion_privacy::is_masked(source) {
        return Err(Problem::new("uses a masked placeholder, which is not the real value"));
    }
    advice(source).map_or(Ok(script), |advice| Err(Problem::new(advice)))
}

fn advice(source: &str) -> Option<String> {
    static PATTERNS: LazyLock<[Regex; 7]> = LazyLock::new(|| {
        [
            r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|//.*"#,
            r"(?:^|[^.\w])(pm|postman)((?:\.\w+)+(?:\(\))?)",
            r"tp\.response\.body\.(\w+)",
            r"\)\.(?:not\.)?(to(?:Be|Equal|StrictEqual|Have|Contain|Match)\w*)\(",
            r"tp\.response\.(\w+)",
            r"\.to((?:\.\w+)+)",
            r"\b(sendRequest|setNextRequest)\b",
        ]
        .map(|pattern| Regex::new(pattern).expect("the patterns are valid"))
    });
    let [text, postman, body_field, jest, response_member, chain, effect] = &*PATTERNS;
    let code = text.replace_all(source, "\"\"");
    if let Some(hit) = postman.captures(&code) {
        return Some(format!("{}{1} is Postman's name: testpion scripts use tp{1}", &hit[1], &hit[2]));
    }
    let of_strings =
        ["length", "includes", "startsWith", "endsWith", "match", "trim", "indexOf", "split", "toLowerCase"];
    if let Some(field) = body_field
        .captures_iter(&code)
        .map(|hit| hit[1].to_owned())
        .find(|field| !of_strings.contains(&field.as_str()))
    {
        return Some(format!(
            "tp.response.body is the response text (a string), so tp.response.body.{field} is undefined: read a field with tp.response.json().{field}"
        ));
    }
    if let Some(hit) = jest.captures(&code) {
        let chai = if &hit[1] == "toBeTruthy" { "to.be.ok" } else { "to.equal(expected)" };
        return Some(format!(
            "{}() is Jest style; testpion scripts use chai style: tp.expect(value).{chai}",
            &hit[1]
        ));
    }
    if let Some(hit) = effect.captures(&code) {
        return Some(format!("{} is not allowed: a generated test only reads its own response", &hit[1]));
    }
    let mut of_response =
        response_member.captures_iter(&code).filter_map(|hit| unknown("tp.response:", &hit[1]));
    of_response.next().or_else(|| {
        chain
            .captures_iter(&code)
            .find_map(|hit| hit[1].split('.').skip(1).find_map(|word| unknown(CHAIN, word)))
    })
}

/// What to say about a member that the sandbox does not list for `owner`.
fn unknown(owner: &str, name: &str) -> Option<String> {
    let (_, members) = api_surface().lines().find(|line| line.starts_with(owner))?.split_once(": ")?;
    let names = || members.split(' ').map(|member| member.trim_end_matches("()"));
    if names().any(|known| known == name) {
        return None;
    }
    let near = words::nearest(name, names()).or_else(|| {
        names().filter(|known| known.len() > 3 && name.starts_with(known)).max_by_key(|known| known.len())
    });
    let near = members.split(' ').find(|member| Some(member.trim_end_matches("()")) == near);
    Some(format!(
        "{} has no {name}{}",
        owner.trim_end_matches(':'),
        near.map(|near| format!(": did you mean {near}?")).unwrap_or_default()
    ))
}

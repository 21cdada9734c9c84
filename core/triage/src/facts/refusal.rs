//! An answer that reports an error: what its words mean, its status and headers, and what it is about.

use testpion_format::result::{CheckResult, RecordedResponse, Status};
use testpion_format::template;

use super::wants_refusal;
use crate::case::{Case, gives, is_status_check, wrote};
use crate::fact::{Facts, Sign};
use crate::group::endpoint_of;
use crate::said::Said;
use crate::sent::{self, Part, SentField};
use crate::values::{leaves, shorten};

/// A test of a refusal gets one anyway, so there only an error from outside the test's subject counts.
pub(super) fn is_unasked(case: &Case, said: &Said) -> bool {
    if !wants_refusal(case) {
        return true;
    }
    let before = case.passing().and_then(Said::of);
    let is_as_expected = case.expected_status() == case.status();
    if is_as_expected && before.as_ref().is_some_and(|before| before.meaning() == said.meaning()) {
        return false;
    }
    let expected =
        case.expected_status().filter(|status| *status >= 400).or(before.and_then(|before| before.status));
    match said.clear_meaning() {
        Some(Sign::SaidBadCredential) => expected != Some(401),
        Some(Sign::SaidNoPermission) => !matches!(expected, Some(401 | 403 | 404)),
        Some(Sign::SaidAbsent | Sign::SaidWrongState | Sign::SaidExists) => {
            // The refusal that the test asks for, as a crash, is the API's own fault.
            !is_as_expected && !matches!(expected, Some(401 | 403)) && said.status != Some(500)
        }
        Some(Sign::SaidRequired | Sign::SaidInvalid | Sign::SaidUnknownField) => false,
        Some(_) => true,
        None if is_as_expected => false,
        None => match said.status {
            Some(401) => true,
            Some(403) => !matches!(expected, Some(401 | 404)),
            Some(status) => status == 429 || status >= 500 || said.is_page,
            None => said.is_page,
        },
    }
}

pub(super) fn gather(case: &Case, said: &Said, facts: &mut Facts) {
    let quote = said.quote();
    for (rank, meaning) in said.meanings.iter().enumerate() {
        let is_about_caller = matches!(meaning.sign, Sign::SaidBadCredential | Sign::SaidNoPermission);
        // Under these statuses, such words are as often about a record, or about the server's own credentials.
        let is_out_of_place = is_about_caller && matches!(said.status, Some(404 | 409 | 422 | 502..));
        // A token that a crash calls invalid is not the caller's, if the caller sent none.
        let is_of_another =
            said.status == Some(500) && said.names("invalid") && !sent::names_caller(&case.failure);
        if is_about_caller && is_of_another {
            continue;
        }
        let strength = match (rank, meaning.is_clear) {
            (0, true) if !is_out_of_place => 1.0,
            (0, _) => 0.55,
            _ => 0.2,
        };
        facts.add_quote(meaning.sign, strength, &quote);
    }
    // These meanings say what is wrong with the request, and not whose fault that is.
    let is_open = matches!(
        said.meaning(),
        None | Some(
            Sign::SaidAbsent
                | Sign::SaidRequired
                | Sign::SaidInvalid
                | Sign::SaidUnknownField
                | Sign::SaidNoRoute
                | Sign::SaidInternal
                | Sign::SaidTimedOut
        )
    );
    let is_explained = said.is_clear() && !is_open && said.meaning().is_some_and(|sign| facts.has(sign));
    if let Some(response) = case.failure.response() {
        headers(case, said, response, facts);
    }
    // A web server's bare 403 never saw the credentials.
    let is_walled = said.status == Some(403) && facts.has(Sign::ProxyAnswered) && !said.is_clear();
    let is_deferred = said.status == Some(404) && facts.has(Sign::RetryAfter);
    let is_outranked = is_explained || is_deferred || facts.has_any(&[Sign::QuotaEmpty, Sign::SignInPage]);
    if is_walled {
        facts.remove(Sign::SaidNoPermission);
    }
    status(case, said, if is_outranked || is_walled { 0.35 } else { 1.0 }, facts);
    if is_outranked {
        facts.remove(Sign::SaidInternal);
        if facts.has(Sign::QuotaEmpty) && !said.is_clear() {
            facts.remove(Sign::SaidNoPermission);
        }
    } else if matches!(said.status, Some(502..)) {
        facts.remove(Sign::SaidInternal);
    }
    let is_about_request = !is_outranked
        && matches!(said.status, None | Some(400 | 402 | 404..=406 | 409..=424 | 428 | 431 | 500 | 501));
    let is_login = is_about_request
        && sent::presents_secret(&case.failure)
        && !matches!(said.status, Some(404 | 405 | 410 | 415 | 500..));
    if is_login
        && !matches!(
            said.meaning(),
            Some(Sign::SaidRequired | Sign::SaidUnknownField | Sign::SaidNoRoute | Sign::SaidInternal)
        )
    {
        facts.add(Sign::LoginRefused, "The request that is refused presents a password or secret");
    } else if is_about_request {
        subject(case, said, facts);
    }
    if matches!(said.meaning(), Some(Sign::SaidExists | Sign::SaidWrongState))
        && is_about_made_value(case, said)
    {
        facts.add(Sign::OwnValueRefused, "The refusal is about a value that this run made");
    }
    if !facts.has_any(&[
        Sign::LoginRefused,
        Sign::FixtureMissing,
        Sign::StatusGone,
        Sign::StatusConflict,
        Sign::DemandsUnsent,
        Sign::ProxyAnswered,
    ]) {
        // Words that nobody knows may be a rule of the business as well as a fault.
        let is_riddle = said.meanings.is_empty()
            && said.status != Some(500)
            && !matches!(said.text.to_lowercase().as_str(), "" | "failed" | "error" | "failure");
        super::answer::changed(
            case,
            if !is_about_request {
                0.1
            } else if is_riddle {
                0.5
            } else {
                0.8
            },
            facts,
        );
    }
}

fn status(case: &Case, said: &Said, strength: f64, facts: &mut Facts) {
    let sign = match said.status {
        Some(401 | 419 | 440 | 498) => Sign::StatusUnauthorized,
        Some(403) => Sign::StatusForbidden,
        Some(409 | 412 | 423) => Sign::StatusConflict,
        Some(410) if said.meaning() == Some(Sign::SaidAbsent) && named_record(case, said).is_some() => return,
        Some(410 | 426) => Sign::StatusGone,
        Some(420 | 429) => Sign::StatusTooMany,
        Some(425) => Sign::StatusTooEarly,
        Some(407 | 408 | 421 | 451 | 502..) => Sign::StatusGateway,
        Some(500 | 501) => Sign::StatusServerError,
        Some(400 | 402 | 422) | None if said.meanings.is_empty() => Sign::StatusRefused,
        _ => return,
    };
    let text = said.status.map_or("The answer reports an error".to_owned(), |status| {
        format!("The answer's status stands for {status}")
    });
    let text = if said.status == case.status() { text.replace("stands for", "is") } else { text };
    facts.add_at(sign, strength, text);
}

fn headers(case: &Case, said: &Said, response: &RecordedResponse, facts: &mut Facts) {
    let is_limit = matches!(said.status, Some(429 | 503));
    if let Some(wait) = response.header("retry-after")
        && !is_limit
    {
        facts.add(
            Sign::RetryAfter,
            format!("The answer asks to try again, with Retry-After: {}", shorten(wait, 40)),
        );
    }
    let is_spent = |(name, value): &&(String, String)| {
        let name = name.to_lowercase();
        name.contains("remaining")
            && (name.contains("limit") || name.contains("quota"))
            && value.trim() == "0"
    };
    if let Some((name, _)) = response.headers.iter().find(is_spent)
        && !matches!(said.status, Some(404 | 409 | 422 | 500))
    {
        facts.add(Sign::QuotaEmpty, format!("{name} is 0"));
    }
    if sent::credential(&case.failure)
        .is_some_and(|value| !testpion_privacy::is_masked(value) && value.trim().len() <= "Bearer".len())
    {
        facts.add(Sign::CredentialEmpty, "The request's credential is empty");
    }
    let page = case.body_text().to_lowercase();
    if said.is_page
        && (page.contains("type=\"password\"")
            || ["sign in", "log in", "login", "single sign"].iter().any(|words| said.names(words)))
    {
        let is_elsewise = said.is_clear() && said.meaning() != Some(Sign::SaidBadCredential);
        facts.add_at(Sign::SignInPage, if is_elsewise { 0.3 } else { 1.0 }, "The answer is a sign-in page");
    } else if let Some(why) = proxy_sign(case, said, response) {
        facts.add_at(
            Sign::ProxyAnswered,
            if said.is_clear() && said.status >= Some(500) { 0.3 } else { 1.0 },
            why,
        );
    }
}

/// Why the answer seems to come from something in front of the API.
fn proxy_sign(case: &Case, said: &Said, response: &RecordedResponse) -> Option<String> {
    const GATEWAYS: [&str; 10] = [
        "nginx",
        "envoy",
        "cloudflare",
        "openresty",
        "varnish",
        "haproxy",
        "squid",
        "cloudfront",
        "traefik",
        "akamai",
    ];
    const COMMON: [&str; 6] = ["date", "server", "connection", "vary", "etag", "location"];
    if said.is_page && said.status.is_none() {
        return Some("The answer is an HTML page where data was expected".to_owned());
    }
    if said.is_page
        && said.text.len() < 600
        && said.meaning() != Some(Sign::SaidCrash)
        && GATEWAYS.iter().any(|name| said.names(name))
    {
        return Some("The answer is a web server's own error page".to_owned());
    }
    let before = case.whole_passing_response()?;
    if let Some((old, new)) = before.header("server").zip(response.header("server"))
        && old.split('/').next() != new.split('/').next()
    {
        return Some(format!(
            "The answer comes from {}, and came from {} when it passed",
            shorten(new, 40),
            shorten(old, 40)
        ));
    }
    let is_own = |name: &&String| {
        !COMMON.contains(&name.to_lowercase().as_str()) && !name.to_lowercase().starts_with("content-")
    };
    let own: Vec<&String> = before.headers.iter().map(|(name, _)| name).filter(is_own).collect();
    let is_bare = own.len() >= 2 && own.iter().all(|name| response.header(name).is_none());
    let is_data = case.body.as_ref().is_some_and(|body| !body.is_string());
    (is_bare && !is_data && said.status != Some(500))
        .then(|| "The answer has none of the API's usual headers".to_owned())
}

/// What the refusal is about: a record, a route or a field.
fn subject(case: &Case, said: &Said, facts: &mut Facts) {
    let fields = sent::fields(&case.failure);
    match said.meaning() {
        Some(Sign::SaidNoRoute) => {
            facts.add(Sign::RouteMissing, "The answer is about the route, not about a record")
        }
        Some(Sign::SaidRequired) => {
            let is_named = |field: &&SentField| {
                field.part != Part::Path && !field.value.is_empty() && is_demanded(said, &field.key)
            };
            match fields.iter().find(is_named) {
                Some(field) => facts.add(
                    Sign::DemandsSent,
                    format!("The answer misses {}, which the request has", field.key),
                ),
                None if case.failure.row.is_none() => facts
                    .add(Sign::DemandsUnsent, "The answer asks for something that the request does not have"),
                None => {}
            }
        }
        Some(Sign::SaidAbsent) => absence(case, said, facts),
        _ if said.status == Some(404) => absence(case, said, facts),
        Some(Sign::SaidInvalid) | None if said.status != Some(500) => {
            // Some APIs call a reference to a missing record invalid.
            let is_reference = |field: &&SentField| {
                is_key_name(field) && (said.names(&field.key) || said.names(&field.value))
            };
            if let Some(field) = fields.iter().find(is_reference).filter(|field| !is_made(case, field)) {
                facts.add_at(
                    Sign::FixtureMissing,
                    0.6,
                    format!("The answer refuses {}, which this run did not create", field.key),
                );
            }
        }
        _ => {}
    }
}

/// Whether the line that makes the demand names the field.
fn is_demanded(said: &Said, key: &str) -> bool {
    let lines = said.text.lines().map(|line| Said::from_text(None, line));
    let names = |line: &Said| {
        line.names(key) && !["type", "field", "value", "body", "data", "request", "query"].contains(&key)
    };
    lines.into_iter().any(|line| {
        names(&line) && (line.meaning() == Some(Sign::SaidRequired) || line.text.split(' ').count() <= 2)
    })
}

pub(super) fn is_key_name(field: &SentField) -> bool {
    let words = crate::values::field_words(&field.key);
    field.part != Part::Path
        && words.len() > 1
        && words.last().is_some_and(|word| matches!(word.as_str(), "id" | "ids" | "ref" | "sid" | "uuid"))
}

pub(super) fn is_made(case: &Case, field: &SentField) -> bool {
    case.earlier.iter().any(|step| gives(step, field))
        || case.writes().iter().any(|write| wrote(write, field))
}

/// The value of the request that names the record which the answer misses.
fn named_record(case: &Case, said: &Said) -> Option<SentField> {
    let fields = sent::fields(&case.failure);
    let passing = case.passing_body.as_ref().map(leaves).unwrap_or_default();
    let url =
        case.definition.as_ref().and_then(|test| test.request_value("url")?.1.as_str()).unwrap_or_default();
    let written: Vec<&str> = url.split(['/', '?']).collect();
    let is_key = |field: &&SentField| match field.part {
        Part::Path => {
            endpoint_of(&format!("/{}", field.value)).contains("{id}")
                || passing.iter().any(|leaf| {
                    leaf.depth() <= 3 && !leaf.is_listed() && template::display(leaf.value) == field.value
                })
                || (!url.is_empty()
                    && !url.contains(&field.value)
                    && written.iter().skip(1).any(|part| part.contains("{{"))
                    && Some(*field) == fields.iter().rfind(|field| field.part == Part::Path))
                || is_made(case, field)
        }
        _ => {
            is_key_name(field)
                || (field.name() == "id" && !fields.iter().any(|field| field.key == "jsonrpc"))
                || is_made(case, field)
        }
    };
    let is_quoted = |field: &&SentField| {
        let is_noun = field.part == Part::Path
            && !is_key(field)
            && (field.key.is_empty()
                || field.value.ends_with('s')
                || said.text.contains(&format!("/{}", field.value)));
        !is_noun
            && field.key != "query"
            && (field.value.len() > 2 || is_key(field) || said.names(&field.key))
            && said.names(&field.value)
    };
    let is_named_by_key = |field: &&SentField| {
        let noun = crate::values::field_words(&field.key).into_iter().next().unwrap_or_default();
        (field.part != Part::Path || is_key(field))
            && noun.len() > 2
            && !["type", "code", "status", "name"].contains(&noun.as_str())
            && (said.names(&noun) || said.names(noun.trim_end_matches('s')))
    };
    let last_first = || fields.iter().rev();
    let found = last_first().find(is_quoted).or_else(|| last_first().find(is_named_by_key));
    let in_path = || last_first().filter(|field| field.part == Part::Path).find(is_key);
    found.or_else(in_path).or_else(|| last_first().find(is_key)).cloned()
}

fn absence(case: &Case, said: &Said, facts: &mut Facts) {
    let record = named_record(case, said);
    let is_delete_of = |step: &&testpion_format::result::TestResult| {
        let is_delete = sent::request_of(step).is_some_and(|request| request.method == "DELETE");
        let last = sent::fields(step).into_iter().rfind(|field| field.part == Part::Path);
        is_delete
            && step.status == Status::Passed
            && Said::of(step).is_none()
            && last.zip(record.as_ref()).is_some_and(|(last, record)| last.value == record.value)
    };
    let speaks_of_record =
        said.meaning() == Some(Sign::SaidAbsent) && (said.is_clear() || said.status != Some(404));
    // A framework's own page for an unknown route says nothing about the record in its address.
    let is_routers = !speaks_of_record && (said.is_page || said.text.contains("page not found"));
    let is_about_record = said.is_clear() || said.text.split_whitespace().count() > 2 || case.only_reads();
    let in_path_of_other = |field: &SentField| {
        field.part == Part::Path
            && !is_about_record
            && sent::fields(&case.failure).iter().rfind(|last| last.part == Part::Path) != Some(field)
    };
    let allows_absence = |check: &CheckResult| {
        is_status_check(check)
            && check.expected.as_ref().is_some_and(|statuses| statuses.to_string().contains("404"))
    };
    // Such a test knows that the record may be gone, and fails on the status that says so.
    if said.status != Some(404) && case.failure.checks.iter().any(allows_absence) {
        return;
    }
    if let Some(step) = case.earlier.iter().find(is_delete_of) {
        facts.add(Sign::DeletedEarlier, format!("\"{}\" deleted the record before", step.name));
    } else if is_routers || record.as_ref().is_some_and(in_path_of_other) {
        facts.add(Sign::RouteMissing, "The answer names no record");
    } else if let Some(field) = record {
        let value = shorten(&field.value, 60);
        if is_made(case, &field) {
            super::unfinished::write_not_seen(
                case,
                format!("The missing record, {value}, comes from an earlier step"),
                facts,
            );
        } else {
            facts.add(
                Sign::FixtureMissing,
                format!("The missing record, {value}, was not created by this run"),
            );
        }
    } else if said.status != Some(410)
        && !crate::said::vocabulary::words_of(&said.text).iter().all(|word| is_general_word(word))
    {
        facts.add_at(Sign::FixtureMissing, 0.7, "The answer misses a record that this run did not create");
    } else {
        facts.add(Sign::RouteMissing, "The request names no record");
    }
}

fn is_general_word(word: &str) -> bool {
    const WORDS: &str = "not found error the requested resource was http exception no status is request invalid on this server \
        could be a does exist page url uri or has been removed its name changed you are looking for nicht gefunden ressource encontrado";
    WORDS.split_whitespace().any(|general| general == word) || word.parse::<u64>().is_ok()
}

/// A collision of a generated value, or the state of a record that the run has just made, is not left-over data.
fn is_about_made_value(case: &Case, said: &Said) -> bool {
    let fields = sent::fields(&case.failure);
    let written = case.definition.as_ref().map(|test| test.written.to_string()).unwrap_or_default();
    if said.meaning() == Some(Sign::SaidExists) {
        let named: Vec<&SentField> = fields
            .iter()
            .filter(|field| {
                field.part == Part::Body
                    && (said.names(&field.key) || (field.value.len() > 3 && said.names(&field.value)))
            })
            .collect();
        let before = case.passing().map(sent::fields).unwrap_or_default();
        return written.contains("{{$")
            && !before.is_empty()
            && !named.is_empty()
            && named.iter().all(|field| !before.contains(field));
    }
    let in_path = |field: &&SentField| field.part == Part::Path;
    fields.iter().filter(in_path).any(|field| case.writes().iter().any(|write| gives(write, field)))
        && !fields.iter().any(|field| {
            field.part == Part::Body && !is_made(case, field) && field.value.parse::<f64>().is_err()
        })
}

//! Checks on a response's status, headers and connection.

use testpion_format::result::Timestamp;
use testpion_format::{Error, Result, Value, template};

use crate::Subject;
use crate::compare::order;
use crate::item::quoted;
use crate::question::{Question, Verdict, members};

pub fn status(question: &Question) -> Result<Verdict> {
    let subject = question.subject;
    let expected = question.get("expected")?.unwrap_or_else(|| std::borrow::Cow::Owned(200.into()));
    let mut fits = false;
    for wanted in members(&expected) {
        fits |= status_fits(subject, template::display(wanted).trim())?;
    }
    let verdict = Verdict::that(fits, || {
        let wanted: Vec<_> = members(&expected).iter().map(template::display).collect();
        let got = subject
            .error
            .as_ref()
            .map_or_else(|| subject.status.to_string(), |error| format!("an error: {error}"));
        format!("expected {}, got {got}", wanted.join(" or "))
    });
    Ok(verdict.expected(&expected).actual(subject.status))
}

fn status_fits(subject: &Subject, wanted: &str) -> Result<bool> {
    let is_error = subject.error.is_some();
    // An error that came as an answer is no success, whatever status carried it.
    let is = |fits: bool| fits && !(is_error && subject.status < 400);
    Ok(match wanted.as_bytes() {
        [b'1'..=b'9', b'0'..=b'9', b'0'..=b'9'] => is(wanted.parse() == Ok(subject.status)),
        [class @ b'1'..=b'5', b'x' | b'X', b'x' | b'X'] => {
            is(subject.status / 100 == u16::from(class - b'0'))
        }
        _ if wanted.eq_ignore_ascii_case("success") => is(subject.status / 100 == 2 || subject.status == 101),
        _ if wanted.eq_ignore_ascii_case("error") => is_error || subject.status >= 400,
        _ => {
            return Err(Error::parse(format!("`{wanted}` is not a status"))
                .hint("write a code, a class such as 2xx, success or error"));
        }
    })
}

pub fn header(question: &Question) -> Result<Verdict> {
    let name = question.text("header")?.unwrap_or_default();
    let values: Vec<&str> = question.subject.header_values(&name).collect();
    if values.is_empty() {
        return Ok(Verdict::fail(format!("the response has no {name} header")));
    }
    let Some(part) = question.text("expected")? else { return Ok(Verdict::default()) };
    question.sought("expected")?;
    let actual = values.join(", ");
    if actual.contains(&*part) {
        return Ok(Verdict::default().expected(&part.into()));
    }
    let (part, actual) = (Value::from(part), Value::from(actual));
    let why = format!("expected it to contain {}, got {}", quoted(&part), quoted(&actual));
    Ok(Verdict::fail(why).expected(&part).actual(actual))
}

pub fn certificate(question: &Question) -> Result<Verdict> {
    let Some(expiry) = question.subject.certificate_expiry else {
        return Ok(Verdict::fail("the response did not come over TLS"));
    };
    let wanted = question.number("min")?.unwrap_or("14".into());
    let days = (expiry.as_second() - Timestamp::now().as_second()).div_euclid(86_400);
    let lasts = order(&days.to_string(), &wanted).is_some_and(std::cmp::Ordering::is_ge);
    Ok(Verdict::that(lasts, || {
        format!("the certificate expires on {}, in fewer than {wanted} days", expiry.strftime("%F"))
    })
    .actual(days))
}

/// What follows `name` in a policy such as `a 1; b=2`.
fn directive<'a>(policy: &'a str, name: &str) -> Option<&'a str> {
    policy.split([';', ',']).find_map(|part| part.trim().strip_prefix(name))
}

pub fn security_headers(question: &Question) -> Result<Verdict> {
    let subject = question.subject;
    let values = |name| subject.header_values(name).map(str::to_ascii_lowercase);
    let is = |name, wanted: &[&str]| {
        values(name).any(|list| list.split(',').any(|value| wanted.contains(&value.trim())))
    };
    let names_version = |name| values(name).any(|value| value.contains(|c: char| c.is_ascii_digit()));
    let keeps_to_tls = values("strict-transport-security").next().is_some_and(|policy| {
        let seconds =
            directive(&policy, "max-age").map(|age| age.trim_matches(['=', '"', ' ']).parse::<u64>());
        matches!(seconds, Some(Ok(1..)))
    });
    // A browser that finds frame-ancestors ignores X-Frame-Options.
    let limits_ancestors = values("content-security-policy").filter_map(|policy| {
        let mut allowed = directive(&policy, "frame-ancestors")?.split_whitespace();
        Some(!allowed.any(|source| ["*", "http:", "https:", "http://*", "https://*"].contains(&source)))
    });
    let rules = [
        (
            "hsts",
            !subject.url.starts_with("https:") || keeps_to_tls,
            "no Strict-Transport-Security with a max-age above 0",
        ),
        ("nosniff", is("x-content-type-options", &["nosniff"]), "no X-Content-Type-Options: nosniff"),
        (
            "frame",
            limits_ancestors.max().unwrap_or_else(|| is("x-frame-options", &["deny", "sameorigin"])),
            "neither X-Frame-Options nor frame-ancestors keeps other sites from framing it",
        ),
        (
            "cors",
            // Any page can have the origin `null`.
            !(is("access-control-allow-origin", &["*", "null"])
                && is("access-control-allow-credentials", &["true"])),
            "any origin is allowed together with credentials",
        ),
        (
            "server-version",
            !names_version("server") && !names_version("x-powered-by"),
            "the server gives its version away",
        ),
    ];
    let skipped = question.texts("values")?;
    if let Some(unknown) = skipped.iter().find(|name| rules.iter().all(|(rule, ..)| rule != name)) {
        let known = rules.map(|(rule, ..)| rule).join(", ");
        return Err(Error::parse(format!("`{unknown}` is not a rule")).hint(format!("the rules are {known}")));
    }
    if rules.iter().all(|(rule, ..)| skipped.iter().any(|name| name == rule)) {
        return Err(Error::config("`values` lists the rules to skip, and it lists them all"));
    }
    let broken =
        rules.into_iter().filter(|(rule, holds, _)| !holds && !skipped.iter().any(|name| name == rule));
    Ok(Verdict::faults(broken.map(|(rule, _, fault)| format!("{fault} ({rule})")).collect()))
}

//! The check on a JSON Web Token's expiry and claims.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use testpion_format::result::Timestamp;
use testpion_format::{Result, Value, template};

use crate::compare::Equality;
use crate::question::{Question, Verdict, members};

/// How far a server's clock may be ahead of ours.
const CLOCK_SKEW_SECONDS: f64 = 300.0;

pub fn jwt(question: &Question) -> Result<Verdict> {
    let subject = question.subject;
    if question.path()?.is_some() {
        return question.each(question.selection()?, |item| judge(question, first_claims(&item.text())));
    }
    let claims = match question.text("header")? {
        Some(name) => subject.header(&name).and_then(first_claims),
        None => first_claims(&subject.searched_body().text())
            .or_else(|| subject.headers.iter().find_map(|(_, value)| first_claims(value))),
    };
    judge(question, claims)
}

/// The claims of the first token in `text`.
fn first_claims(text: &str) -> Option<Value> {
    let object = |part: &str| {
        serde_json::from_slice(&URL_SAFE_NO_PAD.decode(part).ok()?).ok().filter(Value::is_object)
    };
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    words.filter(|word| word.starts_with("ey")).find_map(|word| match word.split('.').collect::<Vec<_>>()[..]
    {
        [header, claims, _signature] => object(header).and_then(|_| object(claims)),
        _ => None,
    })
}

fn judge(question: &Question, claims: Option<Value>) -> Result<Verdict> {
    let Some(mut claims) = claims else { return Ok(Verdict::fail("there is no JSON Web Token")) };
    let now = Timestamp::now().as_second() as f64;
    let needed: Option<f64> = question.number("min")?.and_then(|seconds| seconds.parse().ok());
    let mut faults = Vec::new();
    match (claims["exp"].as_f64().map(|expiry| expiry - now), needed) {
        (Some(left), _) if left <= 0.0 => faults.push(format!("the token expired {} s ago", left.abs())),
        (Some(left), Some(needed)) if left < needed => {
            faults.push(format!("the token is valid for {left} s more, not {needed}"))
        }
        (None, _) if !claims["exp"].is_null() => faults.push("the token's `exp` is not a number".to_owned()),
        _ => {}
    }
    if let Some(wait) =
        claims["nbf"].as_f64().map(|start| start - now).filter(|wait| *wait > CLOCK_SKEW_SECONDS)
    {
        faults.push(format!("the token is not valid for another {wait} s"));
    }
    match question.get("claims")?.as_deref() {
        Some(wanted @ Value::Object(by_name)) => {
            // A claim such as `aud` may list several values, of which one is meant.
            for (name, one) in by_name {
                if claims[name].as_array().is_some_and(|values| values.contains(one)) {
                    claims[name] = one.clone();
                }
            }
            let subset = Equality { subset: true, ..Equality::default() };
            faults.extend(subset.difference(&claims, wanted, question.check.get("claims")));
        }
        Some(names) => {
            let absent =
                members(names).iter().map(template::display).filter(|name| claims.get(&**name).is_none());
            faults.extend(absent.map(|name| format!("the token has no `{name}` claim")));
        }
        None => {}
    }
    Ok(Verdict::faults(faults))
}

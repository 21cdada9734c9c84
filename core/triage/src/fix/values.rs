//! Fixes of what a step sends: a unique value, a later date, a successor's address, an edit undone.

use serde_json::json;
use testpion_authoring::edit::{Path, Segment};
use testpion_format::result::TestResult;
use testpion_format::{Value, template, yaml};

use super::edit::linted;
use super::{Change, Fix, Level, Setting, Verdict};
use crate::case::{Case, Definition};
use crate::contract::Contracts;
use crate::sent::{self, Part};
use crate::values::{field_name, field_words, moment_of, shorten};

/// The last words of fields that usually must be unique, the likeliest first.
const UNIQUE_FIELDS: [&str; 14] = [
    "email",
    "username",
    "login",
    "slug",
    "handle",
    "sku",
    "code",
    "key",
    "reference",
    "number",
    "id",
    "name",
    "title",
    "label",
];
/// Those among them that take any text.
const FREE_FIELDS: [&str; 8] = ["email", "username", "login", "slug", "handle", "name", "title", "label"];
/// These have a check digit.
const CHECKED_FIELDS: [&str; 9] = ["isbn", "iban", "ean", "gtin", "upc", "vat", "vin", "cpf", "cnpj"];

/// Every text of a file or step, with the way to it.
fn texts<'a>(value: &'a Value, path: &Path, found: &mut Vec<(Path, &'a str)>) {
    match value {
        Value::String(text) => found.push((path.clone(), text)),
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                texts(item, &path.index(index), found);
            }
        }
        Value::Object(map) => {
            for (key, item) in map {
                texts(item, &path.key(key), found);
            }
        }
        _ => {}
    }
}

/// Whether `value` stands in `text` whole, and not as a part of a longer name.
fn places_in(text: &str, value: &str) -> Vec<usize> {
    let joins =
        |side: Option<char>| side.is_some_and(|letter| letter.is_alphanumeric() || "-_@".contains(letter));
    let stands_alone = |at: &usize| {
        !joins(text[..*at].chars().next_back()) && !joins(text[at + value.len()..].chars().next())
    };
    text.match_indices(value).map(|(at, _)| at).filter(stands_alone).collect()
}

/// Puts `new` for `old` wherever the file's steps send or expect it.
fn replacements(test: &Definition, old: &str, new: &str) -> Option<Vec<Setting>> {
    let root = yaml::to_value(&test.text).ok()?;
    let mut found = Vec::new();
    texts(&root, &Path::root(), &mut found);
    // A step's name, id and tags stay, and so does the `type` of a body or a check.
    let is_remark = |path: &Path| {
        let own = &path.0[test.path.0.len().min(path.0.len().saturating_sub(1))..];
        matches!(own.first(), Some(Segment::Key(key)) if ["id", "name", "description", "tags", "dependsOn", "extract"].contains(&key.as_str()))
            || matches!(own.last(), Some(Segment::Key(key)) if own.len() <= 3 && key == "type")
    };
    let mut settings = Vec::new();
    for (path, text) in found.into_iter().filter(|(path, _)| !is_remark(path)) {
        let mut changed = text.to_owned();
        for at in places_in(text, old).into_iter().rev() {
            changed.replace_range(at..at + old.len(), new);
        }
        if changed != text {
            settings.push(Setting::new(&path, Some(changed.into())));
        }
    }
    (!settings.is_empty()).then_some(settings)
}

fn fix_of(case: &Case, title: String, settings: Vec<Setting>, verdict: Verdict) -> Option<Fix> {
    let test = case.definition.as_ref()?;
    let change = Change::Values { place: test.place.clone(), settings };
    linted(test, &change).ok()?;
    Some(Fix::new(format!("{}: {title}", case.failure.name), change, verdict))
}

/// A template that gives a new value of the same form each time, and one such value.
struct Unique {
    template: String,
    sample: String,
    /// It has the old value's length and kinds of letter, so it fits any pattern that the old one did.
    keeps_form: bool,
}

impl Unique {
    /// `seed` makes the sample one that no earlier run has used.
    fn forms(value: &str, seed: u64) -> Vec<Self> {
        let (own, domain) = value.find('@').map_or((value, ""), |at| value.split_at(at));
        let make = |start: &str, digits: u32, end: &str, keeps_form| {
            let (least, most) = (10_u64.pow(digits - 1), 10_u64.pow(digits) - 1);
            let sample = least + seed % (most - least);
            Self {
                template: format!("{start}{{{{$randomInt({least},{most})}}}}{end}{domain}"),
                sample: format!("{start}{sample}{end}{domain}"),
                keeps_form,
            }
        };
        let mut forms = Vec::new();
        let end = own.rfind(|letter: char| letter.is_ascii_digit()).map_or(0, |last| last + 1);
        let digits = (end - own[..end].trim_end_matches(|letter: char| letter.is_ascii_digit()).len()).min(7);
        if digits >= 4 {
            forms.push(make(&own[..end - digits], digits as u32, &own[end..], true));
        }
        let separator = match own.chars().find(|letter| " -_".contains(*letter)) {
            Some(letter) if end != own.len() => letter.to_string(),
            _ => String::new(),
        };
        forms.push(make(&format!("{own}{separator}"), 6, "", false));
        if digits == 3 {
            forms.insert(0, make(&own[..end - 3], 3, &own[end..], true));
        }
        forms
    }
}

/// Whether the step deletes a record, by its method or by the name of its operation.
pub(crate) fn is_removal(result: &TestResult) -> bool {
    sent::request_of(result).is_some_and(|request| {
        names_removal(&format!(
            "{} {} {}",
            request.method,
            request.url,
            request.body.as_ref().map_or("", |body| &body.text)
        ))
    })
}

fn names_removal(text: &str) -> bool {
    ["delete", "remove", "destroy"].iter().any(|verb| text.to_lowercase().contains(verb))
}

impl Fix {
    /// Makes the value that collides unique: the one that the answer names, else the likeliest.
    pub(crate) fn isolate(case: &Case, contracts: &Contracts) -> Option<Self> {
        let (test, said) = (case.definition.as_ref()?, case.said.as_ref()?);
        let key = case.request()?.headers.iter().find(|(name, _)| name.to_lowercase().contains("idempoten"));
        if let Some((name, value)) = key
            && said.text.to_lowercase().contains("idempoten")
        {
            // A key that two steps share is what they test.
            let settings = replacements(test, value, "{{$guid}}").filter(|settings| settings.len() == 1)?;
            return fix_of(
                case,
                format!("a new {name} in each run"),
                settings,
                Verdict::new(Level::Verified, "parsed · linted · every check stays"),
            );
        }
        let written = test.written.to_string();
        let mut fields = sent::fields(&case.failure);
        fields.retain(|field| {
            field.value.len() > 1
                && !["true", "false", "null"].contains(&&*field.value)
                && !places_in(&written, &field.value).is_empty()
        });
        let rank = |field: &sent::SentField| {
            UNIQUE_FIELDS
                .iter()
                .position(|name| field_words(&field.key).last().is_some_and(|last| last == name))
        };
        let in_body = || {
            fields.iter().filter(|field| {
                field.part != Part::Path
                    && field.key != "query"
                    && !(field.key == "id" && written.contains("jsonrpc"))
            })
        };
        let quoted = fields.iter().filter(|field| {
            field.value.len() > 2
                && said.text.contains(&field.value)
                && (field.part != Part::Path || case.request().is_some_and(|request| request.method == "PUT"))
        });
        let named = quoted.max_by_key(|field| field.value.len()).or_else(|| {
            in_body()
                .filter(|field| said.names(&field.key))
                .min_by_key(|field| rank(field).unwrap_or(usize::MAX))
        });
        let likely: Vec<&sent::SentField> = in_body().filter(|field| rank(field).is_some()).collect();
        let field = named.or_else(|| likely.iter().copied().min_by_key(|field| rank(field)))?;

        let words = field_words(&field.key);
        let seed = case.failure.started_at.subsec_nanosecond().unsigned_abs() as u64
            ^ jiff::Timestamp::now().as_microsecond().unsigned_abs();
        let allowed = |form: &Unique| contracts.allows(case, std::slice::from_ref(&field.key), &form.sample);
        let form = Unique::forms(&field.value, seed).into_iter().find(|form| allowed(form) != Some(false))?;
        let is_free =
            words.last().is_some_and(|last| FREE_FIELDS.contains(&last.as_str())) && field.value.len() <= 32;
        let is_sure = (named.is_some() || likely.len() == 1)
            && !words.iter().any(|word| CHECKED_FIELDS.contains(&word.as_str()))
            && (allowed(&form) == Some(true) || form.keeps_form || is_free);

        let mut settings = replacements(test, &field.value, &form.template)?;
        if settings.len() > 1 {
            // A variable of the file is filled once for each run, so every place gets the same value.
            yaml::to_value(&test.text).ok()?.get("tests")?;
            let name = format!("unique_{}", field_name(&field.key));
            settings = replacements(test, &field.value, &format!("{{{{{name}}}}}"))?;
            settings.push(Setting::new(
                &Path::root().key("defaults").key("vars").key(name),
                Some(form.template.as_str().into()),
            ));
        }
        let verdict =
            Verdict::new(Level::Verified, "parsed · linted · the value keeps its form · every check stays");
        let mut fix = fix_of(case, format!("a new {} in each run", field.key), settings, verdict)?;
        fix.is_new_value = true;
        if cleans_up(test) {
            fix.rehearsal = Some(Change::Values {
                place: test.place.clone(),
                settings: replacements(test, &field.value, &form.sample)?,
            });
            // After a pass the clean-up should have left nothing, and the record cannot show that it worked.
            if case.last_pass.is_some() {
                fix.verdict = Verdict::new(
                    Level::MayHide,
                    "the file deletes this record, so a new value would also hide a delete that does nothing; an investigation can tell",
                );
                fix.awaits_rerun = true;
                return Some(fix);
            }
        }
        Some(if is_sure { fix } else { fix.on_trial() })
    }
}

/// Whether another step of the file deletes what this one creates.
fn cleans_up(test: &Definition) -> bool {
    let root = yaml::to_value(&test.text).unwrap_or_default();
    let Some(steps) = crate::edits::Steps::of(&root, &test.place.file) else { return false };
    let made: Vec<&String> =
        test.written["extract"].as_object().into_iter().flat_map(|names| names.keys()).collect();
    let address = test
        .request_value("url")
        .and_then(|(_, url)| url.as_str())
        .unwrap_or_default()
        .trim_end_matches(".json");
    steps.steps.iter().filter(|(id, _)| *id != test.place.id).any(|(_, keys)| {
        let sent: String = ["method", "url", "query", "json", "body", "headers", "variables"]
            .iter()
            .filter_map(|key| keys.get(*key))
            .map(Value::to_string)
            .collect();
        names_removal(&sent)
            && (made.iter().any(|name| sent.contains(name.as_str())) || sent.contains(address))
    })
}

/// Moves the one date of the request that has passed some years on.
pub(super) fn later_date(case: &Case) -> Option<Fix> {
    const YEARS_AHEAD: i32 = 5;
    let (test, now) = (case.definition.as_ref()?, case.failure.started_at);
    let year: i32 = now.strftime("%Y").to_string().parse().ok()?;
    let mut fields = sent::fields(&case.failure);
    fields.retain(|field| {
        let is_past_date = field.value.contains('-')
            && moment_of(&field.value.as_str().into()).is_some_and(|time| time < now);
        let is_past_year = field.name().contains("year")
            && field.value.parse().is_ok_and(|own: i32| (year - 5..=year).contains(&own));
        (is_past_date || is_past_year) && !field.name().contains("birth")
    });
    let later =
        |value: &str| Some(format!("{}{}", year + YEARS_AHEAD, value.get(4..)?.replace("-02-29", "-02-28")));
    let mut settings = Vec::new();
    for field in &fields {
        settings.extend(replacements(test, &field.value, &later(&field.value)?)?);
    }
    let title = format!("{} moved to {}", fields.first()?.key, year + YEARS_AHEAD);
    let fix = fix_of(
        case,
        title,
        settings,
        Verdict::new(Level::Caution, "parsed · linted · that date will pass too one day"),
    )?;
    Some(if fields.len() == 1 { fix } else { fix.on_trial() })
}

/// Sends the request to the path that the answer names as this one's successor.
pub(super) fn successor(case: &Case) -> Option<Fix> {
    let (test, response) = (case.definition.as_ref()?, case.failure.response()?);
    let link = response
        .header("link")
        .filter(|link| link.contains("successor"))
        .and_then(|link| link.split(['<', '>']).nth(1));
    let target = link.or(response.header("location"))?;
    let sent = url::Url::parse(&case.request()?.url).ok()?;
    // Another host would be sent the test's credentials.
    let next =
        sent.join(target).ok().filter(|next| next.origin() == sent.origin() && !target.contains("{{"))?;
    let (keys, url) = test.request_value("url")?;
    let changed = url.as_str().filter(|url| url.contains(sent.path()))?.replacen(sent.path(), next.path(), 1);
    let path = keys.iter().fold(test.path.clone(), |path, key| path.key(key));
    let verdict = Verdict::new(Level::Caution, "it follows the answer's own pointer");
    fix_of(
        case,
        format!("send it to {}", shorten(next.path(), 80)),
        vec![Setting::new(&path, Some(changed.into()))],
        verdict,
    )
    .map(Fix::on_trial)
}

/// Puts back what the step sent when it last passed.
pub(super) fn undo_edit(case: &Case) -> Option<Fix> {
    let (test, edits) = (case.definition.as_ref()?, case.edits.as_ref().filter(|edits| !edits.is_digest)?);
    let mut settings = Vec::new();
    let own: Vec<&crate::edits::Edit> = edits.own.iter().filter(|edit| edit.is_of_request()).collect();
    for edit in &own {
        let keys = match test.request_value(&edit.key) {
            Some((keys, _)) => keys,
            None if edit.after.is_none() && test.written.get("request").is_none() => vec![edit.key.clone()],
            // It comes from the file's defaults, which other steps share.
            None => return None,
        };
        settings.push(Setting::new(
            &keys.iter().fold(test.path.clone(), |path, key| path.key(key)),
            edit.before.clone(),
        ));
    }
    if own.iter().any(|edit| edit.before.as_ref().is_some_and(testpion_privacy::holds_mask)) {
        return None;
    }
    let first = own.first()?;
    let before = first.before.as_ref().map_or(json!("none"), Clone::clone);
    let title = format!("{} back to {}", first.key, shorten(&template::display(&before), 80));
    let fix = fix_of(
        case,
        title,
        settings,
        Verdict::new(Level::Caution, "it undoes the edit, and sends what last passed"),
    )?;
    Some(if edits.own.len() == own.len() && edits.earlier.is_empty() { fix } else { fix.on_trial() })
}

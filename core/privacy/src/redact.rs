//! The second stage: a context on its way to a model.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;

use crate::escapes::{LAYERS, Unescaped};
use crate::level::{Reducer, Role};
use crate::mask::{self, OPENING, Reason, Span};
use crate::masker::{Stage, Walk};
use crate::sample::{Limits, Node};
use crate::{Level, Masker, credentials, personal};

/// A named part of a context. Text under a key `body` is read as JSON where it is JSON.
#[derive(Clone)]
pub struct Section {
    name: String,
    json: String,
    reduced: bool,
}

impl Section {
    /// Data that the privacy level reduces.
    pub fn data(name: impl Into<String>, value: &impl Serialize) -> Self {
        Self { name: name.into(), json: serde_json::to_string(value).unwrap_or_default(), reduced: false }
    }

    /// The user's own words, or data that the caller has reduced for the level. It is still masked and fitted.
    pub fn reduced(name: impl Into<String>, value: &impl Serialize) -> Self {
        Self { reduced: true, ..Self::data(name, value) }
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

/// How much of the material a model may be sent.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub level: Level,
    pub mask_personal_data: bool,
    /// About how many bytes all the sections may take.
    pub room: usize,
}

/// A context that may be sent. Only [`Masker::redact`] makes one.
pub struct Redacted {
    masker: Masker,
    stage: SecondStage,
    sections: Vec<SentSection>,
    masked: Vec<Masked>,
}

/// One part of a prompt's material, as the model gets it.
#[derive(Clone, Debug)]
pub struct SentSection {
    pub name: String,
    pub value: Value,
    /// How a large section was made to fit.
    pub fitted: Vec<String>,
}

/// What was hidden in one place, for the preview of a prompt.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Masked {
    pub reason: Reason,
    /// As in `request.headers.Authorization`.
    pub place: String,
    pub count: usize,
}

impl std::fmt::Display for Masked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} × {} in {}", self.count, self.reason, self.place)
    }
}

impl Masker {
    pub fn redact(&self, sections: &[Section], policy: Policy) -> Redacted {
        let mut found = self.find();
        let mut drafts = Vec::new();
        for (section, room) in sections.iter().zip(shares(sections, policy.room)) {
            let ladder = Limits::ladder(room);
            let widest = if section.json.len() <= room { Limits::NONE } else { ladder[0] };
            let node = match serde_json::from_str::<String>(&section.json) {
                Ok(text) if section.name == "body" => Node::read(&text, widest),
                _ => Node::read(&section.json, widest),
            };
            // A secret may stand in a part that is left out, and be echoed in one that is sent.
            found.named(&section.name, &Reducer::new(Level::Full, widest).value(Role::Whole, &node, 0));
            let is_whole = section.reduced || policy.level == Level::Full;
            let role = if is_whole { Role::Whole } else { Role::of(&section.name, &node) };
            drafts.push(fit(&node, role, policy.level, [widest].into_iter().chain(ladder), room));
        }

        let stage = SecondStage { personal: policy.mask_personal_data, ..SecondStage::default() };
        let mut redacted =
            Redacted { masker: found.masker(), stage, sections: Vec::new(), masked: Vec::new() };
        for (section, (mut value, longest_text, mut fitted)) in sections.iter().zip(drafts) {
            let under = Some(section.name.as_str()).filter(|name| self.is_sensitive_name(name));
            Walk { masker: &redacted.masker, stage: &mut redacted.stage }.value(under, &mut value);
            // Only now, so that a secret at the cut was still whole when it was looked for.
            if shorten(&mut value, longest_text) {
                fitted.push("shortened long texts".into());
            }
            let name = redacted.text(&section.name);
            redacted.locate(&name, &value);
            redacted.sections.push(SentSection { name, value, fitted });
        }
        redacted
    }
}

impl Redacted {
    pub fn sections(&self) -> &[SentSection] {
        &self.sections
    }

    pub fn masked(&self) -> &[Masked] {
        &self.masked
    }

    /// Masks more text for the same conversation, such as a request to repair an answer.
    pub fn text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        let mut stage = SecondStage { personal: self.stage.personal, ..SecondStage::default() };
        Walk { masker: &self.masker, stage: &mut stage }.string(None, &mut text);
        text
    }

    fn locate(&mut self, place: &str, value: &Value) {
        match value {
            Value::String(text) => self.count_masks(place, text),
            Value::Array(items) => {
                for item in items {
                    self.locate(place, item);
                }
            }
            Value::Object(map) => {
                for (key, field) in map {
                    self.count_masks(place, key);
                    self.locate(&format!("{place}.{key}"), field);
                }
            }
            _ => {}
        }
    }

    fn count_masks(&mut self, place: &str, text: &str) {
        for mask in text.split(OPENING).skip(1).filter_map(|rest| rest.split(']').next()) {
            let reason =
                self.stage.reasons.get(mask::hash_of(mask)).copied().unwrap_or(Reason::AlreadyMasked);
            match self.masked.iter_mut().find(|known| known.reason == reason && known.place == place) {
                Some(known) => known.count += 1,
                None => self.masked.push(Masked { reason, place: place.to_owned(), count: 1 }),
            }
        }
    }
}

/// Small sections get what they need, and the others share the rest.
fn shares(sections: &[Section], mut room: usize) -> Vec<usize> {
    const LEAST: usize = 400;
    let mut by_size: Vec<_> = (0..sections.len()).collect();
    by_size.sort_by_key(|place| sections[*place].json.len());
    let mut shares = vec![0; sections.len()];
    for (done, place) in by_size.into_iter().enumerate() {
        shares[place] = (room / (sections.len() - done)).max(LEAST);
        room = room.saturating_sub(shares[place].min(sections[place].json.len()));
    }
    shares
}

/// The value under the first limits that make it fit, the longest text that it may keep, and what was done.
fn fit(
    node: &Node,
    role: Role,
    level: Level,
    ladder: impl Iterator<Item = Limits>,
    room: usize,
) -> (Value, usize, Vec<String>) {
    let mut tightest = Default::default();
    for limits in ladder {
        let mut reducer = Reducer::new(level, limits);
        let value = reducer.value(role, node, 0);
        let sampled = reducer.sampled.map(|(kept, of)| {
            format!("sampled {kept} of {of} items (first, last, failed, one of each shape)")
        });
        let dropped = reducer.dropped_fields.then(|| "left out some fields".to_owned());
        let fits = size(&value, limits.text) <= room;
        tightest = (value, limits.text, sampled.into_iter().chain(dropped).collect());
        if fits {
            break;
        }
    }
    tightest
}

/// At most the length of the value as JSON, once its texts are shortened.
fn size(value: &Value, longest_text: usize) -> usize {
    match value {
        Value::String(text) => text.len().min(longest_text) + 2,
        Value::Number(number) => number.as_str().len(),
        Value::Array(items) => items.iter().map(|item| size(item, longest_text) + 1).sum(),
        Value::Object(map) => map.iter().map(|(key, field)| key.len() + 4 + size(field, longest_text)).sum(),
        _ => 4,
    }
}

/// Keeps the start and the end of each long text, and says whether there was one.
fn shorten(value: &mut Value, longest: usize) -> bool {
    match value {
        Value::String(text) if text.len() > longest => {
            let outside_masks = |at: usize| {
                let at = text.floor_char_boundary(at);
                let reach = &text[..text.floor_char_boundary(at + OPENING.len() - 1)];
                reach.rfind(OPENING).filter(|start| !text[*start..at].contains(']')).unwrap_or(at)
            };
            let gap = outside_masks(longest * 3 / 4)..outside_masks(text.len() - longest / 4);
            let note = format!(" … ({} characters left out) … ", text[gap.clone()].chars().count());
            text.replace_range(gap, &note);
            true
        }
        Value::Array(items) => {
            items.iter_mut().map(|item| shorten(item, longest)).filter(|cut| *cut).count() > 0
        }
        Value::Object(map) => {
            map.values_mut().map(|field| shorten(field, longest)).filter(|cut| *cut).count() > 0
        }
        _ => false,
    }
}

#[derive(Default)]
struct SecondStage {
    personal: bool,
    in_phone_field: bool,
    /// By a mask's hash.
    reasons: HashMap<String, Reason>,
}

impl SecondStage {
    fn find(&self, text: &[u8], layers: usize) -> Vec<Span> {
        let mut spans = Vec::new();
        credentials::find(text, &mut spans);
        if self.personal {
            personal::find(text, &mut spans);
        }
        if let Some(unescaped) = (layers > 0).then(|| Unescaped::of(text)).flatten() {
            let inner = self.find(&unescaped.bytes, layers - 1).into_iter();
            spans.extend(inner.map(|span| Span { range: unescaped.source_range(&span.range), ..span }));
        }
        spans
    }
}

impl Stage for SecondStage {
    fn find_more(&self, text: &str, spans: &mut Vec<Span>) {
        if self.personal && self.in_phone_field && personal::is_dialable(text) {
            spans.push(Span::text(0..text.len(), Reason::Phone));
        }
        spans.extend(self.find(text.as_bytes(), LAYERS));
    }

    fn note(&mut self, reason: Reason, mask: &str) {
        self.reasons.entry(mask::hash_of(mask).to_owned()).or_insert(reason);
    }

    fn enter_field(&mut self, name: &str) {
        self.in_phone_field = personal::is_phone_field(name);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::tests::outline;

    fn redact(value: &Value, level: Level, room: usize) -> Redacted {
        let policy = Policy { level, mask_personal_data: true, room };
        Masker::new(["hunter2hunter2"], [""; 0], b"k").redact(&[Section::data("exchange", value)], policy)
    }

    fn sent(value: &Value, level: Level) -> String {
        outline(&redact(value, level, 10_000).sections()[0].value.to_string())
    }

    #[test]
    fn credentials_and_personal_data_are_found_by_their_shape() {
        let redacted = redact(&Value::Null, Level::Full, 0);
        let (openai, github) = (format!("sk-proj-{}", "a1".repeat(20)), format!("ghp_{}", "b2".repeat(18)));
        let pem =
            ["-----BEGIN RSA PRIVATE", " KEY-----\nMIIE\nabc=\n-----END RSA PRIVATE", " KEY-----"].concat();
        for hidden in [
            &openai,
            &github,
            &pem,
            "ann.lee+x@example.co.uk",
            "ann%40example.com",
            "+44 20 7946 0958",
            "+14155550123",
            "(415) 555-0123",
            "415-555-0123",
            "4111 1111 1111 1111",
            "378282246310005",
            "DE89 3704 0044 0532 0130 00",
            "GB82WEST12345698765432",
        ] {
            assert_eq!(outline(&redacted.text(&format!("see {hidden}, then"))), "see #, then", "{hidden}");
        }
        assert_eq!(
            outline(&redacted.text("sent Bearer abc123def456 and Basic YTpi YQ")),
            "sent Bearer # and Basic YTpi YQ"
        );
        assert_eq!(
            sent(&json!({"phone": "020 7946 0958", "n": "020 7946 0958"}), Level::Full),
            r##"{"phone":"#","n":"020 7946 0958"}"##
        );
    }

    #[test]
    fn ordinary_values_stay() {
        let redacted = redact(&Value::Null, Level::Full, 0);
        for ordinary in [
            "1736184243098437392",
            "1736184243098",
            "2026-10-17T15:40:00+02:00",
            "2026-10-17 15:40:00",
            "+12345678.90",
            "1299.99",
            "4111111111111112",
            "0.4111111111111111",
            "550e8400-e29b-41d4-a716-446655440000",
            "192.168.100.1",
            "DE89370400440532013001",
            "logo@2x.png",
            "lodash@4.17.21",
            "Basic authentication",
            "task-list-of-the-week-2024-01",
            "ORD-2024-000123",
            "20261017154000",
        ] {
            assert_eq!(redacted.text(ordinary), ordinary);
        }
    }

    #[test]
    fn lower_levels_send_no_values() {
        let exchange = json!({
            "request": {"method": "GET", "url": "http://h/pets?owner=ann", "headers": [["Content-Type", "text/x"], ["X-A", "b"]]},
            "response": {"status": 200, "body": r#"{"id": 7, "name": "Rex", "items": [{"a": true}, {"a": false}]}"#},
            "user": {"name": "Ann"},
            "error": {"kind": "timeout", "message": "Rex is late"},
        });
        let metadata = sent(&exchange, Level::Metadata);
        for part in [
            "http://h/pets?owner=…",
            "text/x",
            r#""X-A":"…""#,
            "{ id: number, name: string (3 chars), items: [ { a: boolean } ×2 ] }",
        ] {
            assert!(metadata.contains(part), "{part} in {metadata}");
        }
        let names = sent(&exchange, Level::Names);
        assert!(names.contains("timeout") && !names.contains("pets") && !names.contains("items"), "{names}");
        assert!(
            ["Rex", "Ann", "ann"].iter().all(|value| !metadata.contains(value) && !names.contains(value))
        );
    }

    #[test]
    fn a_long_list_keeps_its_telling_items() {
        let mut items: Vec<_> = (0..340).map(|id| json!({"id": id, "status": "passed"})).collect();
        (items[200]["status"], items[250]["extra"]) = ("failed".into(), true.into());
        let redacted = redact(&json!({"body": Value::from(items).to_string()}), Level::Full, 2_000);
        let section = &redacted.sections()[0];
        assert!(section.fitted[0].starts_with("sampled 20 of 340 items"));
        let ids: Vec<_> =
            section.value["body"].as_array().unwrap().iter().filter_map(|item| item["id"].as_u64()).collect();
        assert!([0, 200, 250, 339].iter().all(|id| ids.contains(id)), "{ids:?}");
    }

    #[test]
    fn a_secret_is_masked_before_its_text_is_shortened() {
        for padding in 550..600 {
            let text = format!("{} hunter2hunter2 {}", "x".repeat(padding), "y".repeat(5_000));
            let redacted = redact(&json!({"log": text}), Level::Full, 1_000);
            let sent = outline(&redacted.sections()[0].value.to_string());
            assert!(sent.len() < 1_000 && !sent.contains("hun") && !sent.contains('['), "{sent}");
        }
    }

    #[test]
    fn each_mask_is_listed_with_its_place() {
        let value = json!({"headers": {"Authorization": "Bearer t0ps3cret"}, "log": "got t0ps3cret from a@b.example"});
        let listed: Vec<_> = redact(&value, Level::Full, 1_000)
            .masked()
            .iter()
            .map(|m| format!("{} {}", m.reason, m.place))
            .collect();
        assert_eq!(
            listed,
            [
                "sensitive-name exchange.headers.Authorization",
                "sensitive-name exchange.log",
                "email exchange.log"
            ]
        );
    }
}

//! Whether a record holds what was written to it, and nothing that it must not take.

use jiff::Timestamp;
use serde_json::json;
use testpion_format::{Value, words};
use testpion_openapi::{Key, Method, Schema, SchemaId, Type, names, same_value};

use super::{Judge, LINKED, Proof};
use crate::Verdict;
use crate::episode::{Episode, at};
use crate::send::placeholder;
use crate::step::{Link, StepId};

/// Fields that a server takes as a wish, or sets by itself.
const SERVERS_OWN: &str = "position index order rank sort version revision rev etag updated modified slug";

impl Episode<'_> {
    /// The latest step before `write` that shows the record, unless something may have changed it since.
    fn step_before(&self, record: StepId, write: StepId) -> Option<StepId> {
        let resource = self.target.creates(self.steps[record].operation)?;
        for id in (record..write).rev() {
            let (step, outcome) = (&self.steps[id], &self.outcomes[id]);
            let is_read =
                step.subject == Some(record) && self.target.graph[resource].read == Some(step.operation);
            if id == record || (is_read && outcome.succeeded()) {
                return Some(id);
            }
            if !self.target.reads(step.operation)
                && !outcome.was_refused()
                && step.depends_on().contains(&record)
            {
                return None;
            }
        }
        None
    }

    pub fn state_before(&self, record: StepId, write: StepId) -> Option<&Value> {
        self.shown(record, self.step_before(record, write)?)
    }
}

impl Judge<'_, '_> {
    /// The record that a write created or changed.
    fn written(&self, write: StepId) -> Option<StepId> {
        let step = &self.episode.steps[write];
        if self.episode.target.creates(step.operation).is_some() { Some(write) } else { step.subject }
    }

    pub(super) fn saved(&mut self, write: StepId) {
        let (episode, target) = (self.episode, self.episode.target);
        let (operation, outcome) = (episode.steps[write].operation, &episode.outcomes[write]);
        let Some(record) = self.written(write) else { return };
        let Some(now) = episode.shown(record, self.id) else { return };
        if !outcome.succeeded() || outcome.status == 202 || !outcome.invalid.is_empty() {
            return;
        }
        let (profile, read) = (target.profile(operation), episode.steps[self.id].operation);
        let is_beside = target.api[read].path == target.api[operation].path;
        let echo = at(&outcome.json, &profile.answered.path).unwrap_or(&Value::Null);
        let before = episode.state_before(record, write);
        if target.acts(operation) && !is_beside {
            return self.state_is_kept(write, echo, before, now);
        }
        // The state that is known is the record's, not that of something under it.
        let before = if target.acts(operation) { None } else { before };
        let declared = match &target.profile(read).listed {
            Some(listed) if target.lists(read).is_some() => listed,
            _ => &target.profile(read).answered,
        };
        let field = |holder: Option<SchemaId>, name: &str| {
            Some(&target.api[*target.api[holder?].properties.get(name)?])
        };
        let sent = outcome.sent_record(&profile.sent).and_then(Value::as_object);
        for (name, value) in sent.into_iter().flatten() {
            let Some(asked) =
                field(profile.sent.schema, name).filter(|own| !own.read_only && !own.write_only)
            else {
                continue;
            };
            let answered = field(declared.schema, name);
            if names::mentions(name, SERVERS_OWN) || testpion_privacy::is_sensitive_name(name) {
                continue;
            }
            let is_lost = match now.get(name) {
                None => answered.is_some_and(|own| !own.write_only) && !is_empty(value),
                Some(_) if value.is_null() && !answered.is_some_and(|own| own.nullable) => false,
                // Null may well mean "the default" in a new record.
                Some(_) if value.is_null() && target.api[operation].method != Method::Patch => false,
                Some(got) if is_same(value, got) => false,
                Some(got) => {
                    let was = before.and_then(|before| before.get(name));
                    echo.get(name).is_some_and(|echoed| same_value(echoed, value))
                        || (was == Some(got) && is_comparable(value, got))
                        || is_mangled(value, got, asked)
                }
            };
            if is_lost {
                let got =
                    now.get(name).map_or("it is missing".to_owned(), |got| format!("it is {}", brief(got)));
                let detail = format!("does not save {name}: after {} was sent, {got}", brief(value));
                self.add(
                    Verdict::NotSaved,
                    name,
                    detail,
                    Proof::Field { write, name: name.clone(), is_kept: true },
                );
                self.blame(write);
            }
        }
        if let (Method::Patch, Some(sent), Some(before)) = (target.api[operation].method, sent, before) {
            for (name, was) in
                before.as_object().into_iter().flatten().filter(|(name, _)| !sent.contains_key(*name))
            {
                let (got, asked) = (now.get(name).unwrap_or(&Value::Null), field(profile.sent.schema, name));
                let is_reset = asked.is_some_and(|own| {
                    !own.read_only && (is_empty(got) || own.default.as_deref() == Some(got))
                });
                // A flag or a state may depend on what was sent, as a due date does on a reminder.
                let follows = was.is_boolean() && sent.values().any(is_empty);
                let is_listed_short = now.get(name).is_none() && target.lists(read).is_some();
                if is_reset && !is_same(was, got) && !is_empty(was) && !follows && !is_listed_short {
                    self.lost_on_the_way(write, record, name, was, got);
                }
            }
        }
    }

    fn lost_on_the_way(&mut self, write: StepId, record: StepId, name: &str, was: &Value, got: &Value) {
        let (episode, target) = (self.episode, self.episode.target);
        let Some(earlier) = episode.step_before(record, write) else { return };
        let path_in = |step: StepId| target.profile(episode.steps[step].operation).answered.path_to(name);
        let path = names::json_path("$", &path_in(self.id));
        let check = json!({ "type": "equals", "path": path, "expected": placeholder(LINKED) });
        let detail =
            format!("changes {name} from {} to {}, although it was not sent,", brief(was), brief(got));
        self.add(
            Verdict::NotSaved,
            format!("keeps {name}"),
            detail,
            Proof::Linked(check, Link::key(earlier, Key::Response(path_in(earlier)))),
        );
        self.blame(write);
    }

    /// An action that answers with a new state must leave the record in it.
    fn state_is_kept(&mut self, write: StepId, echo: &Value, before: Option<&Value>, now: &Value) {
        let target = self.episode.target;
        let [written, read] =
            [write, self.id].map(|step| &target.profile(self.episode.steps[step].operation).answered);
        let is_same_record =
            written.schema.is_some() && written.schema == read.schema && echo["id"] == now["id"];
        let Some(before) = before.filter(|before| is_same_record && before.is_object()) else { return };
        for (name, claimed) in echo.as_object().into_iter().flatten() {
            let is_state = claimed.is_boolean() || names::mentions(name, "status state");
            if is_state && now[name] != *claimed && now[name] == before[name] {
                let check = json!({ "type": "equals", "path": names::json_path("$", &read.path_to(name)), "expected": claimed });
                let detail =
                    format!("answers that {name} is {}, but it stays {}", brief(claimed), brief(&now[name]));
                self.add(Verdict::NotSaved, name, detail, Proof::Check(check));
                self.blame(write);
            }
        }
    }

    pub(super) fn unassigned(&mut self, write: StepId, name: &str) {
        let episode = self.episode;
        let sent =
            episode.outcomes[write].sent_record(&episode.target.profile(episode.steps[write].operation).sent);
        let now = self.written(write).and_then(|record| episode.shown(record, self.id));
        let Some((value, got)) = sent.and_then(|sent| sent.get(name)).zip(now.and_then(|now| now.get(name)))
        else {
            return;
        };
        if episode.outcomes[write].succeeded() && same_value(value, got) {
            let detail =
                format!("lets the caller set {name} to {}, a field that is the server's", brief(value));
            self.add(
                Verdict::AssignedField,
                name,
                detail,
                Proof::Field { write, name: name.to_owned(), is_kept: false },
            );
            self.blame(write);
        }
    }
}

pub(super) fn is_marked_deleted(now: &Value, before: Option<&Value>) -> bool {
    let is_mark = |(name, value): (&String, &Value)| {
        let says_so =
            names::mentions(name, "deleted archived removed trashed cancelled canceled") && !is_empty(value);
        let is_state = value.is_boolean() || names::mentions(name, "status state");
        says_so || (is_state && before.is_none_or(|before| before.get(name).is_some_and(|was| was != value)))
    };
    now.as_object().into_iter().flatten().any(is_mark)
}

pub fn brief(value: &Value) -> String {
    words::shortened(&value.to_string(), 60).into_owned()
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Bool(true) => false,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    }
}

/// False where the record shows a value in another form, as it does labels that were sent by id.
fn is_comparable(sent: &Value, got: &Value) -> bool {
    let kind = |value: &Value| if value.is_number() { Type::Number } else { Type::of(value) };
    match (sent, got) {
        (Value::Null, _) | (_, Value::Null) => true,
        (Value::Array(sent), Value::Array(got)) => {
            sent.first().zip(got.first()).is_none_or(|(a, b)| kind(a) == kind(b))
        }
        // An empty object may be merged into what is there.
        (Value::Object(sent), _) if sent.is_empty() => false,
        _ => kind(sent) == kind(got),
    }
}

/// Equal but for what servers tidy up: letter case, spaces, rounding, order and the spelling of times.
fn is_same(sent: &Value, got: &Value) -> bool {
    match (sent, got) {
        (Value::Null, other) | (other, Value::Null) => {
            is_empty(other) && !other.is_number() && !other.is_boolean()
        }
        (Value::String(one), Value::String(other)) => {
            match (one.parse::<Timestamp>(), other.parse::<Timestamp>()) {
                (Ok(one), Ok(other)) => one.duration_since(other).as_secs().abs() < 60,
                _ => {
                    let tidy = |text: &str| {
                        text.trim_start_matches('#').to_lowercase().split_whitespace().collect::<String>()
                    };
                    tidy(one) == tidy(other)
                }
            }
        }
        (Value::Number(_), Value::Number(_)) => {
            let (one, other) = (sent.as_f64().unwrap_or_default(), got.as_f64().unwrap_or_default());
            (one - other).abs() <= 0.011 + one.abs() * 1e-7
        }
        (Value::Array(sent), Value::Array(got)) if sent.is_empty() => got.is_empty(),
        (Value::Array(sent), Value::Array(got)) => {
            sent.iter().all(|item| is_empty(item) || got.iter().any(|own| is_same(item, own)))
        }
        (Value::Object(sent), Value::Object(got)) => sent
            .iter()
            .all(|(name, item)| got.get(name).is_none_or(|own| item.is_null() || is_same(item, own))),
        _ => sent == got,
    }
}

/// Whether a value that came back changed was lost or damaged, rather than put in the server's own form.
fn is_mangled(sent: &Value, got: &Value, asked: &Schema) -> bool {
    match (sent, got) {
        (Value::String(text), _) if text.contains(char::is_control) => false,
        (_, Value::Null) => true,
        (Value::Bool(_), Value::Bool(_)) | (Value::Number(_), Value::Number(_)) => true,
        (Value::String(_), Value::String(_)) if asked.allowed.is_some() => true,
        (Value::String(sent), Value::String(got)) => {
            let is_time = |text: &str| text.parse::<Timestamp>().is_ok();
            let is_word = sent.chars().all(char::is_alphanumeric);
            let ascii = |text: &str| text.chars().filter(char::is_ascii_alphanumeric).collect::<String>();
            (is_time(sent) && is_time(got))
                || (is_word && sent.starts_with(got.as_str()))
                || (!sent.is_ascii()
                    && got.contains(['?', '\u{fffd}', 'Ã', 'ð'])
                    && ascii(sent) == ascii(got))
        }
        (Value::Array(items), Value::Array(own)) => is_comparable(sent, got) && own.len() < items.len(),
        (Value::Object(fields), Value::Object(own)) => fields.iter().any(|(name, item)| {
            own.get(name).is_some_and(|own| !is_same(item, own) && is_mangled(item, own, &Schema::default()))
        }),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tidying_is_no_loss_but_cutting_and_shifting_are() {
        let is_lost =
            |sent: Value, got: Value| !is_same(&sent, &got) && is_mangled(&sent, &got, &Schema::default());
        assert!(!is_lost(json!(" Ab  c "), json!("ab c")));
        assert!(!is_lost(json!("a<b>"), json!("a&lt;b&gt;")));
        assert!(!is_lost(json!(2.005), json!(2.0)));
        assert!(!is_lost(json!(["b", "a", "a"]), json!(["a", "b"])));
        assert!(!is_lost(json!("2031-06-15T00:00:00+14:00"), json!("2031-06-14T10:00:00Z")));
        assert!(is_lost(json!("2031-06-15T00:00:00+14:00"), json!("2031-06-15T00:00:00Z")));
        assert!(is_lost(json!("abcdef"), json!("abc")));
        assert!(is_lost(json!("ab😀"), json!("ab?")));
        assert!(is_lost(json!(0), json!(1)));
    }
}

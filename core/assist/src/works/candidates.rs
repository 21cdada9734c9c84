//! Suggest assertions for a small model, which cannot be trusted with a path: the engine works out
//! checks that hold, and the model chooses those that matter.

use serde::Deserialize;
use serde_json::json;
use testpion_format::check::Check;
use testpion_format::{Map, Value, json_path};
use testpion_privacy::{Level as Privacy, Section, masked_type};
use testpion_triage::{Format, is_volatile, type_name};

use super::{SuggestChecks, Tested};
use crate::proposal::Level;
use crate::verify::check_item;
use crate::{ModelRules, Problem, Review, Work, read_answer};

const FEWEST: usize = 3;
const MOST: usize = 24;
const MOST_CHOSEN: usize = 6;
const DEEPEST: usize = 3;
const LARGEST_BODY: usize = 1 << 20;
const LONGEST_PINNED: usize = 40;

struct ChooseChecks {
    own: SuggestChecks,
    candidates: Vec<Candidate>,
}

struct Candidate {
    check: Check,
    /// In words, since the masker would take `$.token = "string"` for a secret.
    meaning: String,
    quotes_a_value: bool,
}

#[derive(Deserialize)]
struct Choice {
    chosen: Vec<String>,
}

/// A model on this computer chooses among candidates, unless the user asked for something in particular.
pub fn suggest_checks(tested: Tested, rules: &ModelRules) -> Box<dyn Work> {
    let is_directed =
        [&rules.question, &rules.hint].into_iter().flatten().any(|words| !words.trim().is_empty());
    let chooses = rules.model.is_local() && !is_directed && rules.level != Privacy::Names;
    let candidates = if chooses { candidates(&tested, rules.level) } else { Vec::new() };
    let own = SuggestChecks(tested);
    if candidates.len() < FEWEST { Box::new(own) } else { Box::new(ChooseChecks { own, candidates }) }
}

fn candidates(tested: &Tested, privacy: Privacy) -> Vec<Candidate> {
    let Some(response) =
        tested.responses.current.as_ref().filter(|response| response.body.bytes().len() <= LARGEST_BODY)
    else {
        return Vec::new();
    };
    let mut all = vec![Candidate::new(
        Check::new("status").with("expected", response.status),
        format!("the status is {}", response.status),
    )];
    if let Some(media) = response.header("content-type").and_then(|value| value.split(';').next()) {
        all.push(Candidate::new(
            Check::new("header").with("header", "content-type").with("expected", media),
            format!("the content type is {media}"),
        ));
    }
    if let Some(body) = &response.body.to_value() {
        describe("$", body, 0, &mut all);
    }
    let is_offered = |candidate: &Candidate| {
        (privacy == Privacy::Full || !candidate.quotes_a_value)
            && !tested.existing.contains(&candidate.check)
            && check_item(None, candidate.check.clone(), &tested.responses).0.verdict.level == Level::Verified
    };
    all.into_iter().filter(is_offered).take(MOST).collect()
}

fn describe(path: &str, value: &Value, depth: usize, all: &mut Vec<Candidate>) {
    let check = |kind: &str| Check::new(kind).with("path", path);
    let kind = value.as_str().and_then(masked_type).unwrap_or_else(|| type_name(value));
    match (value, Format::of_value(value)) {
        (Value::Null | Value::Object(_), _) => {}
        (_, Some(format)) => all.push(Candidate::new(
            check("regex").with("pattern", format.pattern()),
            format!("{path} keeps its format"),
        )),
        _ => all
            .push(Candidate::new(check("type").with("expected", kind), format!("{path} is of type {kind}"))),
    }
    let is_pinnable = value.is_boolean() || value.as_str().is_some_and(|text| text.len() <= LONGEST_PINNED);
    if is_pinnable && !path.contains('[') && !is_volatile(path, value) {
        let pinned =
            Candidate::new(check("equals").with("expected", value.clone()), format!("{path} equals {value}"));
        all.push(Candidate { quotes_a_value: true, ..pinned });
    }
    match value {
        Value::Object(fields) if depth < DEEPEST => {
            let is_plain = |name: &str| {
                name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_')
            };
            for (name, field) in fields.iter().filter(|(name, _)| is_plain(name)).take(MOST) {
                describe(&json_path::member(path, name), field, depth + 1, all);
            }
        }
        Value::Array(items) if depth < DEEPEST => {
            if let Some(first) = items.first() {
                describe(&format!("{path}[*]"), first, depth + 1, all);
            }
        }
        _ => {}
    }
}

impl Candidate {
    fn new(check: Check, meaning: String) -> Self {
        Self { check, meaning, quotes_a_value: false }
    }
}

impl ChooseChecks {
    fn numbered(&self) -> impl Iterator<Item = (String, &Candidate)> {
        (1..).map(|number| format!("c{number}")).zip(&self.candidates)
    }
}

impl Work for ChooseChecks {
    fn sections(&self) -> Vec<Section> {
        let offered: Map =
            self.numbered().map(|(id, candidate)| (id, candidate.meaning.as_str().into())).collect();
        self.own.sections().into_iter().chain([Section::reduced("candidates", &offered)]).collect()
    }

    fn reference(&self) -> String {
        "Choose them from `candidates`, which all hold now. `chosen` lists their ids.".into()
    }

    fn schema(&self) -> Option<Value> {
        let ids: Vec<_> = self.numbered().map(|(id, _)| id).collect();
        let chosen = json!({"type": "array", "minItems": FEWEST, "maxItems": MOST_CHOSEN, "items": {"type": "string", "enum": ids}});
        Some(
            json!({"type": "object", "properties": {"chosen": chosen}, "required": ["chosen"], "additionalProperties": false}),
        )
    }

    fn review(&self, answer: &Value) -> Result<Review, Problem> {
        // A server that ignores the schema lets its model write checks of its own.
        if answer.get("chosen").is_none() {
            return self.own.review(answer);
        }
        let Choice { chosen } = read_answer(answer)?;
        let Tested { place, responses, .. } = &self.own.0;
        let picked = self.numbered().filter(|(id, _)| chosen.contains(id));
        let items: Vec<_> = picked
            .map(|(_, candidate)| check_item(place.as_ref(), candidate.check.clone(), responses).0)
            .collect();
        if items.is_empty() {
            return Err(Problem::new("`chosen` must list ids of `candidates`, such as c1"));
        }
        let summary = format!(
            "The model chose {} of the {} checks that testpion found to hold.",
            items.len(),
            self.candidates.len()
        );
        Ok(Review::of(summary, items, Vec::new()))
    }
}

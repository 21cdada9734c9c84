//! The check against a saved value.

use testpion_format::{Error, Result, Value, json_path};

use crate::compare::Equality;
use crate::item::quoted;
use crate::json::Kind;
use crate::question::{Question, Verdict};

const MAX_DIFFERENCES: usize = 20;

struct Comparison {
    by_value: bool,
    is_strict: bool,
    /// The steps of each path to leave out. `*` is any one step, and an empty step any number of them.
    ignored: Vec<Vec<String>>,
}

pub fn snapshot(question: &Question) -> Result<Verdict> {
    let mut saved = question.required("expected")?.into_owned();
    if let Some(parsed) = saved
        .as_str()
        .filter(|text| text.trim_start().starts_with(['{', '[']))
        .and_then(|text| serde_json::from_str(text).ok())
    {
        saved = parsed;
    }
    let comparison = Comparison {
        by_value: question.choice("mode")? == "values",
        is_strict: question.flag("strict", false)?,
        ignored: question.texts("ignore")?.iter().map(|path| steps(path)).collect(),
    };
    if saved.is_null() && !comparison.by_value {
        return Err(Error::config("`expected` is empty, so there is no shape to compare with"));
    }
    question.each(question.selection()?, |item| {
        let mut differences = Vec::new();
        comparison.walk(Some(&item.to_value()?), Some(&saved), &mut Vec::new(), &mut differences);
        Ok(Verdict::faults(differences))
    })
}

fn steps(path: &str) -> Vec<String> {
    let dotted = path
        .trim()
        .trim_start_matches('$')
        .replace("[]", ".*")
        .replace('[', ".")
        .replace([']', '\'', '"'], "");
    dotted.strip_prefix('.').unwrap_or(&dotted).split('.').map(str::to_owned).collect()
}

fn covers(pattern: &[String], place: &[String]) -> bool {
    match (pattern, place) {
        ([], _) => true,
        ([any, rest @ ..], _) if any.is_empty() => {
            !rest.is_empty() && (0..place.len()).any(|from| covers(rest, &place[from..]))
        }
        ([step, rest @ ..], [here, below @ ..]) => (step == "*" || step == here) && covers(rest, below),
        (_, []) => false,
    }
}

impl Comparison {
    fn walk(
        &self,
        actual: Option<&Value>,
        saved: Option<&Value>,
        place: &mut Vec<String>,
        differences: &mut Vec<String>,
    ) {
        if differences.len() == MAX_DIFFERENCES || self.ignored.iter().any(|pattern| covers(pattern, place)) {
            return;
        }
        let mut descend = |step: String, actual, saved| {
            place.push(step);
            self.walk(actual, saved, place, differences);
            place.pop();
        };
        let difference = match (actual, saved) {
            (Some(Value::Object(have)), Some(Value::Object(want))) => {
                let new = have.keys().filter(|key| self.is_strict && !want.contains_key(*key));
                for key in want.keys().chain(new) {
                    descend(key.clone(), have.get(key), want.get(key));
                }
                return;
            }
            (Some(Value::Array(have)), Some(Value::Array(want))) if self.by_value => {
                for at in 0..have.len().max(want.len()) {
                    descend(at.to_string(), have.get(at), want.get(at));
                }
                return;
            }
            (Some(Value::Array(have)), Some(Value::Array(want))) => {
                let Some(first) = want.first() else { return };
                for (at, item) in have.iter().enumerate() {
                    descend(at.to_string(), Some(item), want.get(at).or(Some(first)));
                }
                return;
            }
            (None, _) => "is missing".to_owned(),
            (_, None) => "is new".to_owned(),
            (Some(have), Some(want)) if self.by_value && !Equality::default().holds(have, want, None) => {
                format!("was {}, is {}", quoted(want), quoted(have))
            }
            // A saved null says nothing about the type that the field has when it is set.
            (Some(have), Some(want)) if Kind::of(have) != Kind::of(want) && !want.is_null() => {
                format!("was {}, is {}", Kind::of(want).name(), Kind::of(have).name())
            }
            _ => return,
        };
        differences.push(format!("{} {difference}", json_path::of_steps(&*place)));
    }
}

//! A workspace's own rules, in `triage.yaml`: this code or text means that kind.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_authoring::edit::{self, Edit, Path};
use testpion_format::step::read_keys;
use testpion_format::{Error, Result, Value, lenient, yaml};

use crate::case::Case;
use crate::cause::Kind;
use crate::group::{Signature, endpoint_of};
use crate::said::Said;
use crate::said::vocabulary::words_of;

pub const RULES_FILE: &str = "triage.yaml";
const NEW_FILE: &str =
    "# What failures mean on this API. The first rule whose conditions all hold names the cause.\n";

/// Every condition that is given must hold, and at least one is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// A code or text in the answer or the error, in any letter case.
    #[serde(default, deserialize_with = "lenient::optional_text", skip_serializing_if = "Option::is_none")]
    pub says: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// A path with ids as {id}, after a method if that matters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
    /// The failed check or the kind of error, such as `equals $.total` or `timeout`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    pub means: Kind,
    /// Shown as the advice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    version: Option<u32>,
    #[serde(deserialize_with = "lenient::or_default")]
    rules: Vec<Rule>,
}

impl Rules {
    pub fn parse(text: &str) -> Result<Self> {
        let read = || {
            let root = yaml::parse(text)?;
            if root.is_null() {
                return Ok(Self::default());
            }
            // One by one first, so that an error has its line.
            for node in root.get("rules").and_then(|rules| rules.as_list()).unwrap_or_default() {
                let rule: Rule = read_keys(&node.to_value()).map_err(|error| node.locate(error))?;
                rule.require_condition().map_err(|error| node.locate(error))?;
            }
            let rules: Self = read_keys(&root.to_value()).map_err(|error| root.locate(error))?;
            match rules.version {
                Some(2..) => {
                    Err(Error::config("it was written by a newer testpion").hint("Update testpion."))
                }
                _ => Ok(rules),
            }
        };
        read().map_err(|error: Error| error.in_file(RULES_FILE))
    }

    pub(crate) fn first_for(&self, case: &Case) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.fits(case))
    }

    /// The file's text with this rule first, in the place of one that has the same conditions.
    pub fn text_with(text: &str, rule: &Rule) -> Result<String> {
        rule.require_condition()?;
        let (known, written) = (Self::parse(text)?, serde_json::json!(rule));
        if known.rules.is_empty() {
            let comments: String =
                text.lines().filter(|line| line.starts_with('#')).map(|line| format!("{line}\n")).collect();
            let head = if comments.is_empty() { NEW_FILE } else { &comments };
            return Ok(format!(
                "{head}{}",
                yaml::to_text(&serde_json::json!({ "version": 1, "rules": [written] }))
            ));
        }
        let list = Path::root().key("rules");
        let same = known
            .rules
            .iter()
            .position(|old| Rule { means: rule.means, note: rule.note.clone(), ..old.clone() } == *rule);
        let mut edits = vec![Edit::Insert(list.index(0), written)];
        edits.extend(same.map(|index| Edit::Remove(list.index(index + 1))));
        edit::apply(text, &edits)
    }
}

impl Rule {
    /// The rule for failures like this one: by the API's code or words if it gave any, else by endpoint and check.
    pub fn like(case: &Case, means: Kind, note: Option<String>) -> Self {
        let mut rule = Self { says: None, status: None, endpoint: None, check: None, means, note };
        rule.says = case.said.as_ref().and_then(|said| lasting_words(case, said));
        rule.status = case.status().filter(|status| *status >= 400);
        if rule.says.is_none() {
            rule.endpoint = endpoint(case);
            rule.check = Some(Signature::of(&case.failure).problem).filter(|check| check != "status");
        }
        rule
    }

    fn require_condition(&self) -> Result<()> {
        let texts = [&self.says, &self.endpoint, &self.check];
        if texts.iter().any(|text| text.as_ref().is_some_and(|text| text.trim().is_empty()))
            || (self.status.is_none() && texts.iter().all(|text| text.is_none()))
        {
            return Err(Error::parse("this rule would fit every failure")
                .hint("give it `says`, `status`, `endpoint` or `check`"));
        }
        Ok(())
    }

    pub fn fits(&self, case: &Case) -> bool {
        let says = |wanted: &String| {
            let texts = [
                case.said.as_ref().map_or("", |said| &said.text),
                case.body_text(),
                &case.failure.problem().unwrap_or_default(),
            ]
            .map(str::to_lowercase);
            texts.iter().any(|text| text.contains(&wanted.to_lowercase()))
        };
        let is_at = |wanted: &String| {
            endpoint(case).is_some_and(|own| {
                own.eq_ignore_ascii_case(wanted)
                    || own.split_once(' ').is_some_and(|(_, path)| path == wanted)
            })
        };
        self.status.is_none_or(|status| case.status() == Some(status))
            && self.endpoint.as_ref().is_none_or(is_at)
            && self.check.as_ref().is_none_or(|check| *check == Signature::of(&case.failure).problem)
            && self.says.as_ref().is_none_or(says)
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let conditions = [
            self.says.as_ref().map(|says| format!("the answer says {}", Value::from(says.as_str()))),
            self.status.map(|status| format!("the status is {status}")),
            self.endpoint.as_ref().map(|endpoint| format!("the request is {endpoint}")),
            self.check.as_ref().map(|check| format!("the failure is {check}")),
        ];
        let conditions: Vec<String> = conditions.into_iter().flatten().collect();
        write!(f, "when {}, the cause is {}", conditions.join(" and "), self.means.words())
    }
}

/// The method and path. The host differs between environments.
fn endpoint(case: &Case) -> Option<String> {
    let request = case.request()?;
    let endpoint = endpoint_of(&request.url);
    Some(format!("{} /{}", request.method, endpoint.split_once('/').map_or("", |(_, path)| path)))
}

/// The part of an error that will be the same next time, and holds nobody's data: the longest stretch of its
/// plain words, or its code.
fn lasting_words(case: &Case, said: &Said) -> Option<String> {
    let sent: Vec<String> = crate::sent::fields(&case.failure).into_iter().map(|field| field.value).collect();
    let is_particular = |word: &&str| {
        let bare = word.trim_matches(|letter: char| !letter.is_alphanumeric());
        word.contains(|letter: char| letter.is_ascii_digit() || "@[\"'/".contains(letter))
            || sent.iter().any(|value| value == bare)
    };
    let mut stretches: Vec<String> = Vec::new();
    for line in said.text.lines().take(6) {
        let words: Vec<&str> = line.split(' ').collect();
        stretches.extend(words.split(is_particular).map(|stretch| stretch[..stretch.len().min(8)].join(" ")));
    }
    let stretches =
        stretches.iter().map(|stretch| stretch.trim_matches(|letter: char| !letter.is_alphanumeric()));
    let is_general = |stretch: &str| {
        crate::said::vocabulary::meanings(stretch, None).first().is_some_and(|meaning| !meaning.is_clear)
            && words_of(stretch).len() <= 3
    };
    stretches
        .filter(|stretch| words_of(stretch).len() >= 2 && !is_general(stretch))
        .max_by_key(|stretch| stretch.len())
        .map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::samples::case;

    #[test]
    fn a_correction_becomes_a_rule_that_fits_the_next_failure_and_can_be_changed() {
        let refused = |id: u32| {
            let body =
                json!({ "title": "Bad Request", "detail": format!("Ledger {id} is sealed for the night") });
            case("POST /entries", &json!({ "type": "status" }), &json!({}), (400, &body))
        };
        let rule = Rule::like(&refused(7), Kind::Environment, None);
        assert_eq!(rule.says.as_deref(), Some("is sealed for the night"));
        let text = Rules::text_with("", &rule).unwrap();
        assert_eq!(Rules::parse(&text).unwrap().first_for(&refused(812)), Some(&rule));
        let changed = Rules::text_with(&text, &Rule { means: Kind::Timing, ..rule }).unwrap();
        assert_eq!(changed, text.replace("environment", "timing"));
    }

    #[test]
    fn a_faulty_rule_is_named_by_its_line() {
        for fault in ["{ means: auth }", "{ says: x, means: luck }", "{ sais: x, means: auth }"] {
            let error =
                Rules::parse(&format!("rules:\n  - {{ says: 7, means: auth }}\n  - {fault}\n")).unwrap_err();
            assert_eq!(error.location.unwrap().line, 3, "{fault}");
        }
    }
}

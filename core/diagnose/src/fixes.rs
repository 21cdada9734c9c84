//! A model's fixes, verified by the engine, and fixes as the items of a proposal.

use schemars::JsonSchema;
use serde::Deserialize;
use testpion_assist::proposal::{Change, Item};
use testpion_assist::verify::{run_script, script_reference};
use testpion_assist::{Problem, ProposalContent, schema_of};
use testpion_checks::Subject;
use testpion_format::{Value, yaml};
use testpion_privacy::{Masker, Policy};
use testpion_script::{Expression, Response, ScopeMaps};
use testpion_store::ContentHash;
use testpion_triage::case::Case;
use testpion_triage::fix::{self, Fix, Level, NotMade, Verdict};
use testpion_triage::probe::Outcomes;

/// A fix that a model may ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(super) enum FixKind {
    Check,
    Edit,
    Variable,
    Until,
    Timeout,
    Retry,
}

/// Those that one task allows.
pub(super) type FixKinds = &'static [FixKind];

impl FixKind {
    /// Its line in a prompt.
    fn meaning(self) -> &'static str {
        match self {
            Self::Check => {
                "`value` replaces check number `checkIndex`, e.g. {type: threshold, path: $.total, min: 1} or {type: type, path: $.id, expected: string}"
            }
            Self::Edit => "`value` replaces the exact text `target` in the test or its script",
            Self::Variable => "sets the unresolved variable `target` to `value`, never a secret",
            Self::Until => "repeats the request until `value` holds, e.g. $.status == 'done'",
            Self::Timeout => "allows a slow call `value` milliseconds",
            Self::Retry => "tries `value` more times; a last resort",
        }
    }
}

/// A fix as a model writes it. Its type is text, since a model may name one that does not exist.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ProposedFix {
    #[serde(rename = "type")]
    kind: String,
    pub result: String,
    check_index: usize,
    target: String,
    #[serde(deserialize_with = "testpion_format::lenient::any_text")]
    value: String,
}

impl ProposedFix {
    pub fn kind(&self) -> Option<FixKind> {
        self.kind.parse().ok()
    }
}

pub(super) fn reference<'a>(
    kinds: FixKinds,
    mut cases: impl Iterator<Item = &'a Case>,
    level: testpion_privacy::Level,
) -> String {
    let lines: String = kinds.iter().map(|kind| format!("\n- {kind}: {}", kind.meaning())).collect();
    let has_script = level == testpion_privacy::Level::Full
        && cases.any(|case| case.definition.as_ref().is_some_and(|test| test.script().is_some()));
    format!("Types of fix:{lines}\n{}", if has_script { script_reference() } else { String::new() })
}

/// The schema of `T`, whose fixes at `pointer` may be of these kinds and name these results.
pub(super) fn schema<T: JsonSchema>(pointer: &str, kinds: FixKinds, results: Vec<String>) -> Value {
    let mut schema = schema_of::<T>();
    if let Some(fields) = schema.pointer_mut(&format!("{pointer}/items/properties")) {
        fields["type"]["enum"] = kinds.iter().map(FixKind::to_string).collect();
        fields["result"]["enum"] = results.into();
        fields["checkIndex"] = serde_json::json!({ "type": "integer" });
    }
    schema
}

/// Keeps a small model from repeating itself until its answer is cut. Cloud providers refuse such bounds.
pub(super) fn bounded(mut schema: Value, is_local: bool) -> Value {
    fn bound(schema: &mut Value) {
        match schema["type"].as_str() {
            Some("array") => schema["maxItems"] = 3.into(),
            Some("string") if schema.get("enum").is_none() => schema["maxLength"] = 300.into(),
            _ => {}
        }
        if let Some(items) = schema.get_mut("items") {
            bound(items);
        }
        for (_, field) in schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
            bound(field);
        }
    }
    if is_local {
        bound(&mut schema);
    }
    schema
}

/// What turns fixes into items.
#[derive(Clone)]
pub(super) struct Workbench {
    pub masker: Masker,
    /// The file of the run's environment.
    pub environment: Option<String>,
    /// What reruns have shown of the fixes.
    pub outcomes: Outcomes,
}

impl Workbench {
    /// Verifies the fix and adds it to `draft`, ticked only if `may_tick`. Gives what to tell the model.
    pub fn try_fix(
        &self,
        proposed: &ProposedFix,
        kinds: FixKinds,
        case: &Case,
        tag: &str,
        may_tick: bool,
        draft: &mut ProposalContent,
    ) -> Option<Problem> {
        const HIDING: [&str; 6] = ["skip", "tags", "if", "quarantine", "disable", "remove"];
        let kind = proposed.kind.as_str();
        let made = match proposed.kind().filter(|kind| kinds.contains(kind)) {
            Some(kind) => self.make(kind, proposed, case),
            None if kind == "none" => return None,
            None if HIDING.contains(&kind) => Err(NotMade::Hides(kind.to_owned())),
            None => Err(NotMade::Faulty(format!("there is no fix of the type {kind}"))),
        };
        let about = format!("The {kind} fix of {}", case.failure.name);
        match made {
            Ok(mut fix) => {
                if !may_tick && fix.is_ticked() {
                    fix.verdict = Verdict::new(
                        Level::MayHide,
                        "the record does not show the cause that this would fix: it may hide a regression",
                    );
                }
                let failed = (fix.verdict.level == Level::Failed).then(|| {
                    Problem::new(format!("{about} fails its verification")).quoting(&fix.verdict.text)
                });
                self.add(fix.in_group(tag), case, draft);
                failed
            }
            Err(why @ (NotMade::Hides(_) | NotMade::Undefined)) => {
                draft.notes.push(why.to_string());
                None
            }
            Err(NotMade::Faulty(why)) => {
                draft.notes.push(format!("{about} cannot be made: {why}"));
                Some(Problem::new(format!("{about} cannot be made: {why}")))
            }
        }
    }

    fn make(
        &self,
        kind: FixKind,
        ProposedFix { check_index, target, value, .. }: &ProposedFix,
        case: &Case,
    ) -> Result<Fix, NotMade> {
        let number = || value.trim().parse::<u64>().map_err(|_| "`value` must be a whole number");
        let response = case.failure.exchange.as_deref().and_then(Subject::from_exchange);
        match kind {
            FixKind::Check => Fix::check(
                case,
                *check_index,
                yaml::to_value(value).map_err(|_| "`value` must be one check, as a map")?,
            ),
            FixKind::Edit => Fix::text(case, target, value, &|script| match &response {
                Some(response) => {
                    run_script(script, response).map(drop).map_err(|problem| problem.to_string())
                }
                None => Err("there is no response to try it on".into()),
            }),
            FixKind::Variable if self.environment.is_none() => {
                Err("the run has no environment to set it in".into())
            }
            FixKind::Variable => Fix::variable(case, target, value, self.looks_secret(target, value)),
            FixKind::Until if tells_apart(value, case) => Fix::until(case, value),
            FixKind::Until => {
                Err("`value` must be false for the failing response and true for a passing one".into())
            }
            FixKind::Timeout => Fix::timeout(case, number()?),
            FixKind::Retry => Fix::retry(case, number()?),
        }
    }

    fn looks_secret(&self, name: &str, value: &str) -> bool {
        let is_opaque =
            value.len() >= 24 && value.chars().all(|c| c.is_ascii_alphanumeric() || "-_=+".contains(c));
        is_opaque || self.masker.is_sensitive_name(name) || self.without_credentials(value) != value
    }

    /// Also masks those that only their shape gives away, which the record keeps.
    fn without_credentials(&self, text: &str) -> String {
        let policy = Policy { level: testpion_privacy::Level::Full, mask_personal_data: false, room: 0 };
        self.masker.redact(&[], policy).text(text)
    }

    /// Adds a fix, unless an item that is no worse changes the same thing.
    pub fn add(&self, mut fix: Fix, case: &Case, draft: &mut ProposalContent) {
        // A rerun shows that a fix helps, and not that it hides nothing.
        if let Some(verdict) = self.outcomes.verdict(&fix.change)
            && (fix.is_ticked() || fix.awaits_rerun)
        {
            fix.verdict = match (verdict.level, fix.verdict.level) {
                (Level::Verified, Level::Caution) => {
                    Verdict::new(Level::Caution, format!("{} · {}", verdict.text, fix.verdict.text))
                }
                _ => verdict.clone(),
            };
        }
        let same = |item: &&Item| match &item.change {
            Change::Fix(change) => change.subject() == fix.change.subject(),
            Change::SetVariable { name, .. } => *name == fix.change.subject(),
            _ => false,
        };
        if draft.items.iter().filter(same).any(|item| item.ticked || item.verdict.level <= fix.verdict.level)
        {
            return;
        }
        let safer = fix.safer.iter().filter_map(|(form, verdict)| {
            let fix::Change::Check { place, index, .. } = fix.change.clone() else { return None };
            let title = fix::describe_check(form);
            Some(Item::new(
                title,
                Change::Fix(fix::Change::Check { place, index, new: form.clone() }),
                verdict.clone(),
            ))
        });
        let safer = safer.collect();
        let change = match fix.change {
            fix::Change::Note(text) => Change::Text(self.without_credentials(&text)),
            fix::Change::Variable { name, value } => {
                Change::SetVariable { path: self.environment.clone().unwrap_or_default(), name, value }
            }
            change => {
                let read = case
                    .definition
                    .iter()
                    .map(|test| (test.place.file.clone(), Some(ContentHash::of(&*test.text))));
                draft.files.extend(read);
                Change::Fix(change)
            }
        };
        draft.items.push(Item { safer, tag: Some(fix.group), ..Item::new(fix.title, change, fix.verdict) });
    }
}

/// Whether the condition is false for the failing response, and true for the last passing one if there is one.
fn tells_apart(condition: &str, case: &Case) -> bool {
    let expression = Expression::new(condition);
    let holds = |recorded: &testpion_format::result::RecordedResponse| {
        let body = recorded.body.as_ref().map(|body| body.text.clone()).unwrap_or_default().into();
        let response = Response {
            status: recorded.status,
            headers: recorded.headers.clone(),
            body,
            ..Response::default()
        };
        expression.evaluate(&ScopeMaps::default(), Some(&response)).ok()
    };
    case.failure.response().and_then(holds) == Some(false)
        && case.passing().and_then(|pass| pass.response()).is_none_or(|pass| holds(pass) == Some(true))
}

//! A measure of the user's own, in `metrics/<name>.yaml`: rules for the answer, or criteria for a judge.

use serde::Deserialize;
use testpion_checks::{Context, Question};
use testpion_format::check::Check;
use testpion_format::{Error, ErrorKind, Result, Value, yaml};

use super::Attempt;
use super::measures::{Score, share};

/// Its other keys describe it to people.
#[derive(Deserialize)]
pub(super) struct Metric {
    kind: String,
    #[serde(default)]
    rules: Vec<Check>,
    #[serde(default)]
    combine: Combine,
    criteria: Option<Value>,
    judge: Option<Value>,
    threshold: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Combine {
    #[default]
    All,
    Any,
}

impl Metric {
    pub fn of(question: &Question<'_>, attempt: &Attempt<'_>) -> Result<Self> {
        let name = question.text("metric")?.or(question.check.type_argument().map(Into::into));
        let name = name.ok_or_else(|| Error::parse("this custom check needs `metric`"))?;
        let file = format!("metrics/{name}.yaml");
        let read = || {
            let text = attempt.run.plan.files().read_to_string(attempt.run.plan.root.join(&file))?;
            let metric =
                Self::deserialize(yaml::to_value(&text)?).map_err(|error| Error::parse(error.to_string()))?;
            match metric.kind.as_str() {
                "rule" if metric.rules.is_empty() => Err(Error::parse("it has no `rules`")),
                "judge" if metric.criteria.is_none() => Err(Error::parse("it has no `criteria`")),
                "rule" | "judge" => Ok(metric),
                other => {
                    Err(Error::new(ErrorKind::Unsupported, format!("the kind `{other}` is not supported"))
                        .hint("use rule or judge"))
                }
            }
        };
        read().map_err(|error| error.context(&file))
    }

    /// `written` with what the file says, where it says nothing itself. A judge's metric is an `llm-judge`.
    pub fn complete(&self, written: &Check) -> Check {
        let is_judged = self.kind == "judge";
        let mut check = Check::new(if is_judged { "llm-judge" } else { "custom" });
        let threshold = written.get("threshold").or(self.threshold.as_ref());
        for (key, value) in
            [("threshold", threshold), ("criteria", self.criteria.as_ref()), ("judge", self.judge.as_ref())]
        {
            if let Some(value) = value
                && (is_judged || key == "threshold")
            {
                check = check.with(key, value.clone());
            }
        }
        check
    }

    pub fn score(&self, question: &Question<'_>, context: &Context<'_>) -> Score {
        let results =
            self.rules.iter().map(|rule| testpion_checks::evaluate(rule, question.subject, context));
        let faults: Vec<_> = results.filter(|result| !result.passed).map(|result| result.message).collect();
        let passed = self.rules.len() - faults.len();
        let value = match self.combine {
            Combine::All => share(passed, self.rules.len()),
            Combine::Any => f64::from(passed > 0),
        };
        Score { value, explanation: (!faults.is_empty()).then(|| faults.join("; ")) }
    }
}

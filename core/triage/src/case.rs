//! One failure with everything that is known about it.

use testpion_format::result::{CheckResult, RecordedRequest, RecordedResponse, Status, TestResult};
use testpion_format::{Value, definition, template};

pub use crate::definition::{Definition, Place, SourceFile};
use crate::diff::{Difference, body_value};
use crate::edits::Edits;
use crate::group::{culprit, main_check};
use crate::said::Said;
use crate::sent::{self, SentField};
use crate::shape::Shape;

/// A result with the run that it belongs to.
#[derive(Clone, Debug, Default)]
pub struct Recorded {
    pub run_id: String,
    pub environment: Option<String>,
    pub result: TestResult,
    /// Set for a pass from a baseline, which keeps this in place of the body.
    pub shape: Option<Shape>,
}

/// A failure, with what the workspace remembers of its test and what ran before it.
#[derive(Clone, Debug)]
pub struct Case {
    /// The result's id in its run. For a failure inside a sub-flow, that of the sub-flow step.
    pub result_id: String,
    /// The identity across runs of that same result.
    pub key: String,
    pub failure: TestResult,
    pub last_pass: Option<Recorded>,
    pub definition: Option<Definition>,
    pub body: Option<Value>,
    pub passing_body: Option<Value>,
    pub passing_shape: Option<Shape>,
    pub difference: Option<Difference>,
    /// The error that the answer reports, unless the last pass got the same.
    pub said: Option<Said>,
    /// The steps of its file and data row that ended before it, oldest first.
    pub earlier: Vec<TestResult>,
    /// `None` when the definition that last passed is not known.
    pub edits: Option<Edits>,
}

impl Case {
    /// `last_pass` is of the same test as `result`; `define` finds the step that failed.
    pub fn new(
        result: &TestResult,
        last_pass: Option<Recorded>,
        define: impl FnOnce(&TestResult) -> Option<Definition>,
    ) -> Self {
        let failure = culprit(result).clone();
        let last_pass = last_pass.and_then(|pass| {
            let result = same_step(&pass.result, &failure)?.clone();
            Some(Recorded { result, ..pass })
        });
        let (failing, passing) =
            (failure.response(), last_pass.as_ref().and_then(|pass| pass.result.response()));
        let (body, passing_body) = (failing.and_then(body_value), passing.and_then(body_value));
        let kept_shape = last_pass.as_ref().and_then(|pass| pass.shape.clone());
        let mut difference =
            passing.zip(failing).map(|(passing, failing)| Difference::between(passing, failing));
        if let (Some(difference), Some(before), Some(body)) = (&mut difference, &kept_shape, &body) {
            difference.body = before.changes_to(&Shape::of(body));
        }
        let said_before = passing.and_then(Said::in_response);
        let inner_steps = result.metadata.steps.iter().take_while(|step| !step.status.is_failure());
        Self {
            result_id: result.id.clone(),
            key: result.key(),
            definition: define(&failure),
            passing_shape: kept_shape.or_else(|| passing_body.as_ref().map(Shape::of)),
            said: Said::of(&failure).filter(|said| Some(said) != said_before.as_ref()),
            earlier: inner_steps.cloned().collect(),
            edits: None,
            body,
            passing_body,
            difference,
            failure,
            last_pass,
        }
    }

    pub fn passing(&self) -> Option<&TestResult> {
        self.last_pass.as_ref().map(|pass| &pass.result)
    }

    /// The last passing response, if its body is on record whole.
    pub(crate) fn whole_passing_response(&self) -> Option<&RecordedResponse> {
        self.passing_body.as_ref().and(self.passing()?.response())
    }

    pub fn status(&self) -> Option<u16> {
        self.failure.response().map(|response| response.status)
    }

    pub fn passing_status(&self) -> Option<u16> {
        Some(self.passing()?.response()?.status)
    }

    pub fn request(&self) -> Option<&RecordedRequest> {
        sent::request_of(&self.failure)
    }

    pub fn passing_request(&self) -> Option<&RecordedRequest> {
        sent::request_of(self.passing()?)
    }

    /// Whether sending the request again changes nothing.
    pub fn only_reads(&self) -> bool {
        self.request().is_some() && sent::only_reads(&self.failure)
    }

    /// The status that the test asks for, else the one that it last passed with.
    pub(crate) fn expected_status(&self) -> Option<u16> {
        let Some(check) =
            self.failure.checks.iter().find(|check| is_status_check(check) && check.index.is_some())
        else {
            return self.passing_status();
        };
        if check.passed {
            return self.status();
        }
        let expected = check.expected.as_ref().map(|expected| {
            // A test that allows any refusal is one of a refusal, where it meets a crash.
            let allowed = definition::list(expected);
            if self.status() == Some(500)
                && let Some(any_refusal) = allowed.iter().find(|status| *status == "4xx")
            {
                return any_refusal;
            }
            expected.get(0).unwrap_or(expected)
        });
        let text = expected.map(|expected| {
            template::display(expected).to_lowercase().replace('x', "0").replace("error", "400")
        });
        text.and_then(|text| text.parse().ok()).or_else(|| self.passing_status())
    }

    /// The earlier steps that this one waits for, directly or not; all of them if it names none.
    pub(crate) fn sources(&self) -> Vec<&TestResult> {
        let mut wanted: Vec<&str> = self.failure.depends_on.iter().map(String::as_str).collect();
        let takes_all = wanted.is_empty();
        let mut sources = Vec::new();
        for step in self.earlier.iter().rev() {
            if takes_all || wanted.contains(&step.step_id()) || self.uses_value_of(step) {
                wanted.extend(step.depends_on.iter().map(String::as_str));
                sources.push(step);
            }
        }
        sources
    }

    /// Those of the sources that changed data, the latest first.
    pub(crate) fn writes(&self) -> Vec<&TestResult> {
        let is_write = |step: &&TestResult| {
            let was_taken = step.status == Status::Passed && Said::of(step).is_none();
            was_taken && !sent::only_reads(step) && !sent::is_login(step)
        };
        self.sources().into_iter().filter(is_write).collect()
    }

    /// Whether the request carries a value that `step` extracted.
    pub(crate) fn uses_value_of(&self, step: &TestResult) -> bool {
        !step.variables.is_empty() && sent::fields(&self.failure).iter().any(|field| gives(step, field))
    }

    /// Whether the request is about a record that an earlier step of the run wrote.
    pub(crate) fn is_about_own_record(&self) -> bool {
        let fields = sent::fields(&self.failure);
        self.writes()
            .iter()
            .any(|write| fields.iter().any(|field| gives(write, field) || wrote(write, field)))
    }

    pub fn main_check(&self) -> Option<&CheckResult> {
        main_check(&self.failure)
    }

    /// A failed check as the test writes it, unless the test has been rearranged since the run.
    pub fn written(&self, check: &CheckResult) -> Option<&Value> {
        let written = self.definition.as_ref()?.checks.get(check.index? as usize)?;
        let path = written.get("path").and_then(Value::as_str);
        let is_same = |path: &str| path.contains("{{") || check.path.as_deref().is_none_or(|ran| ran == path);
        path.is_none_or(is_same).then_some(written)
    }

    /// Whether the last pass ran this check too, with the same expectation.
    pub fn held_before(&self, check: &CheckResult) -> bool {
        self.passing().is_some_and(|pass| ran_check(pass, check))
    }

    pub fn body_text(&self) -> &str {
        self.failure.response().and_then(|response| response.body.as_ref()).map_or("", |body| &body.text)
    }
}

/// Whether the field holds a value that the step extracted.
pub(crate) fn gives(step: &TestResult, field: &SentField) -> bool {
    step.variables.values().any(|value| {
        let text = template::display(value);
        !testpion_privacy::is_masked(&text)
            && (field.value == text
                || (text.len() > 5 && field.value.contains(&*text))
                || (text.contains('/') && text.ends_with(&format!("/{}", field.value))))
    })
}

/// Whether the field names a record by a value that the write gave it.
pub(crate) fn wrote(write: &TestResult, field: &SentField) -> bool {
    let fields = sent::fields(write);
    let is_put =
        sent::request_of(write).is_some_and(|request| matches!(request.method.as_str(), "PUT" | "PATCH"));
    let target = fields.iter().rfind(|own| own.part == sent::Part::Path && is_put);
    // A reference to another record, such as the project of a new ticket, is not made by the write.
    let is_given = |own: &&SentField| {
        own.part == sent::Part::Body
            && (!own.name().ends_with("id") || own.name() == "id")
            && own.value.len() > 2
            && own.value.parse::<f64>().is_err()
    };
    let is_search =
        matches!(field.name().as_str(), "q" | "query" | "search" | "term" | "text") && field.value.len() > 2;
    fields
        .iter()
        .filter(is_given)
        .chain(target)
        .any(|own| own.value == field.value || (is_search && own.value.contains(&field.value)))
}

pub(crate) fn is_status_check(check: &CheckResult) -> bool {
    matches!(check.kind.as_str(), "status" | "http-status")
}

pub(crate) fn is_equality(check: &CheckResult) -> bool {
    matches!(check.kind.as_str(), "equals" | "exact-match" | "json-path" | "xpath")
}

pub(crate) fn is_time_limit(check: &CheckResult) -> bool {
    matches!(check.kind.as_str(), "latency" | "response-time" | "first-token" | "ttft")
}

pub(crate) fn ran_check(result: &TestResult, check: &CheckResult) -> bool {
    result.checks.iter().any(|ran| {
        let same_expectation = ran.expected.as_ref().zip(check.expected.as_ref()).is_none_or(|(a, b)| a == b);
        ran.kind == check.kind && ran.path == check.path && same_expectation
    })
}

pub(crate) fn same_step<'a>(result: &'a TestResult, step: &TestResult) -> Option<&'a TestResult> {
    if result.file == step.file && result.step_id() == step.step_id() {
        return Some(result);
    }
    result.metadata.steps.iter().find_map(|inner| same_step(inner, step))
}

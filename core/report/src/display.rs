//! How figures and results read in reports, the terminal and the window.

use std::borrow::Cow;

use testpion_format::Value;
use testpion_format::result::{CheckResult, TestResult};
pub use testpion_format::words::shortened as shorten;

/// "0.42 ms", "18 ms", "1.25 s", "3 min 20 s".
pub fn duration(ms: f64) -> String {
    let seconds = (ms / 1_000.0).round() as u64;
    match ms {
        ..=0.0 => "0 ms".to_owned(),
        ..1.0 => format!("{ms:.2} ms"),
        ..10.0 => format!("{ms:.1} ms"),
        ..999.5 => format!("{ms:.0} ms"),
        ..10_000.0 => format!("{:.2} s", ms / 1_000.0),
        ..60_000.0 => format!("{:.1} s", ms / 1_000.0),
        ..3_600_000.0 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", seconds / 3_600, seconds / 60 % 60),
    }
}

/// "1,234,567".
pub fn number(value: u64) -> String {
    let digits = value.to_string();
    let mut text = String::with_capacity(digits.len() + 6);
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// "1 test", "1,200 tests".
pub fn counted(value: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(value), if value == 1 { "" } else { "s" })
}

pub fn cost(usd: f64) -> String {
    match usd {
        ..=0.0 => "$0".to_owned(),
        ..0.01 => format!("${usd:.6}"),
        ..1.0 => format!("${usd:.4}"),
        _ => format!("${usd:.2}"),
    }
}

/// The name with what tells it from its namesakes: its role, data row and environment.
pub fn title(result: &TestResult) -> Cow<'_, str> {
    let mut title = Cow::from(&result.name);
    if let Some(label) = result.role.label() {
        title = format!("{label} {title}").into();
    }
    if let Some(row) = result.row.as_ref().filter(|row| !row.from_dataset) {
        title = format!("{title} [{}]", row.id).into();
    }
    if let Some(environment) = &result.environment {
        title = format!("{title} ({environment})").into();
    }
    title
}

/// `file:line` of the first failed check, or else of the step.
pub fn place(result: &TestResult) -> String {
    match result.failed_checks().find_map(|check| check.line).unwrap_or(result.line) {
        0 => result.file.clone(),
        line => format!("{}:{line}", result.file),
    }
}

/// Text as it is, anything else as JSON.
pub fn plain(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::from)
}

/// What a check expected and found, as JSON so that `1` and `"1"` differ.
pub fn comparison(check: &CheckResult, max: usize) -> Vec<(&'static str, String)> {
    let json = |value: &Value| shorten(&value.to_string(), max).into_owned();
    let expected = check.expected.as_ref().map(json);
    let actual = check.actual.as_ref().map(json);
    let actual = actual.or_else(|| check.path.is_some().then(|| "(nothing at this path)".to_owned()));
    let both = [("Expected", expected), ("Actual", actual)];
    both.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}

/// Whether a model answered in this result, or an evaluator scored it.
pub fn is_evaluation(result: &TestResult) -> bool {
    result.model.is_some() || result.checks.iter().any(|check| check.score.is_some())
}

/// What a step was given and what it gave, in the order in which a model meets them.
pub(crate) fn inputs_and_output(result: &TestResult) -> impl Iterator<Item = (&'static str, &Value)> {
    let other = |key: &str| result.metadata.other.get(key);
    let parts = [
        ("System prompt", other("system")),
        ("Input", result.input.as_ref()),
        ("Contexts", other("contexts")),
        ("Tool calls", other("toolCalls")),
        ("Output", result.output.as_ref()),
    ];
    parts.into_iter().filter_map(|(label, value)| Some((label, value?)))
}

/// Short remarks on how a step went: retries, tries, iterations and branches.
pub fn remarks(result: &TestResult) -> Vec<String> {
    let metadata = &result.metadata;
    let iterations = metadata.iteration_results.len() as u64;
    let remarks = [
        (result.attempts > 1).then(|| format!("{} attempts", result.attempts)),
        metadata.tries.map(|tries| format!("{tries} {}", if tries == 1 { "try" } else { "tries" })),
        (iterations > 0).then(|| counted(iterations, "iteration")),
        metadata.condition.map(|branch| format!("{branch} branch")),
        metadata.pinned.then(|| "pinned".to_owned()),
    ];
    remarks.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_a_readable_number_of_digits() {
        let times = [0.0, 0.421, 4.26, 18.4, 999.7, 12_340.0, 200_000.0, 7_260_000.0].map(duration);
        assert_eq!(
            times,
            ["0 ms", "0.42 ms", "4.3 ms", "18 ms", "1.00 s", "12.3 s", "3 min 20 s", "2 h 1 min"]
        );
        assert_eq!([0, 999, 1_000, 1_234_567].map(number), ["0", "999", "1,000", "1,234,567"]);
        assert_eq!(shorten("größe", 3), "gr…");
    }
}

//! An error status that nothing looks at fails a test file's HTTP step.

use std::sync::LazyLock;

use regex::Regex;
use testpion_checks::Subject;
use testpion_format::check::{Check, CheckKind};
use testpion_format::result::CheckResult;
use testpion_format::step::block::Block;
use testpion_format::step::{Action, Step};

use super::{Attempt, Report, is_always_skipped, scripts};

/// The failure of a step that got a 5xx whose status nothing reads, or a 4xx and has no check at all.
/// `report` holds the tests of the step's scripts.
pub fn unread_error(attempt: &Attempt, subject: &Subject, report: &Report) -> Option<CheckResult> {
    let (step, status) = (attempt.step, subject.status);
    // What a clean-up is to remove may be gone already.
    if status < 400 || (step.finally && matches!(status, 404 | 410)) {
        return None;
    }
    let source = attempt.task.source;
    let readers = later_readers(attempt);
    let code_of = |code: &str| scripts::source_of(attempt, code).unwrap_or_default();
    let is_read_later = |index: &usize| {
        let reader = &source.steps()[*index];
        reader.condition.as_deref().is_some_and(expression_reads_status)
            || match &reader.action {
                Action::Block(Block::Script(block)) if code_reads_status(&code_of(&block.script)) => true,
                Action::Block(Block::Flow(_)) => false,
                Action::Block(_) => own_checks_read_status(reader, &code_of),
                _ => false,
            }
    };
    let is_read = own_checks_read_status(step, &code_of)
        || step.until.as_ref().is_some_and(|until| expression_reads_status(&until.condition))
        || readers.iter().any(is_read_later);
    let is_checked = || {
        let checks_later = |index: &usize| {
            matches!(source.steps()[*index].action, Action::Block(Block::Assert(_) | Block::Script(_)))
                && source.links[*index].reads_response
        };
        let may_throw =
            |code: &String| ["expect", "assert", "throw"].iter().any(|word| code_of(code).contains(word));
        !step.assertions.is_empty()
            || !report.result.checks.is_empty()
            || step.until.is_some()
            || step.test_script.iter().any(may_throw)
            || readers.iter().any(checks_later)
    };
    if is_read || (status < 500 && is_checked()) {
        return None;
    }
    let message = format!("the server answered {status}; add a status check if that is expected");
    Some(CheckResult { actual: Some(status.into()), ..CheckResult::new("status", "status", false, message) })
}

/// The steps that are handed this attempt's response. Only a loop's last round, and no row, hands one on.
fn later_readers(attempt: &Attempt) -> Vec<usize> {
    if attempt.step.dataset.is_some() || !attempt.variables.is_last_round() {
        return Vec::new();
    }
    let source = attempt.task.source;
    let mut readers = attempt.task.links().heirs.clone();
    let mut seen: std::collections::HashSet<usize> = readers.iter().copied().collect();
    let mut next = 0;
    while let Some(&reader) = readers.get(next) {
        next += 1;
        if !crate::load::has_response(&source.steps()[reader]) {
            readers.extend(source.links[reader].heirs.iter().filter(|heir| seen.insert(**heir)));
        }
    }
    readers.retain(|reader| !is_always_skipped(&source.steps()[*reader]));
    readers
}

fn own_checks_read_status(step: &Step, code_of: &dyn Fn(&str) -> std::sync::Arc<str>) -> bool {
    let reads = |check: &Check| check.kind() == Some(CheckKind::Status) || check.path() == Some("$status");
    step.assertions.iter().any(reads) || step.test_script.iter().any(|code| code_reads_status(&code_of(code)))
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// `status` on its own, and not as a member, in a text or in a placeholder.
fn expression_reads_status(expression: &str) -> bool {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"'[^']*'|"[^"]*"|\{\{.*?\}\}|\.?[\w$]+"#));
    WORD.find_iter(expression).any(|word| word.as_str() == "status")
}

/// Judged by the text, which errs towards failing the step with a message that says what to add.
fn code_reads_status(code: &str) -> bool {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)(?:^|\s)//.*|(?s:/\*.*?\*/)"));
    static OTHER_NAME: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)([\w$]+)\s*=\s*(?:tp|pm|aps)\.response\s*(?:[;,]|$)"));
    static LEGACY: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bresponseCode\b"));
    static READ: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?x) \{ [^{}]* \b(?:code|status)\b [^{}]* \} \s*=\s* (?:tp|pm|aps)\.response \s*(?:[;,\n]|$)
            | (?:^|[^\w$.]|\b(?:tp|pm|aps)\.) (?P<name>[\w$]+) \s* (?:
                \??\.\s* (?:code|status|reason)\b | \[ ["'](?:code|status)["'] \]
              | \)? \s* \.to (?:\s*\.\w+)*? \s*\. (?:status\w*|ok|success|info|redirection|\w*[eE]rror|accepted
                  |badRequest|unauthori[sz]ed|forbidden|notFound|notAcceptable|rateLimited)\b )"#,
        )
    });
    let code = COMMENT.replace_all(code, "");
    let names: Vec<&str> = OTHER_NAME.captures_iter(&code).map(|found| found.extract::<1>().1[0]).collect();
    let is_response = |found: regex::Captures| match found.name("name") {
        Some(name) => {
            let is_own = name.as_str() == "response" && code[..name.start()].ends_with('.');
            is_own || names.contains(&name.as_str())
        }
        None => true,
    };
    LEGACY.is_match(&code) || READ.captures_iter(&code).any(is_response)
}

#[cfg(test)]
mod tests {
    use super::code_reads_status;

    #[test]
    fn only_code_that_reads_the_responses_own_status_counts() {
        for code in [
            "tp.test('x', () => expect(tp.response.code).to.equal(500))",
            "pm.response.to.have.status(503)",
            "pm.expect(pm.response).to.not.be.ok",
            "tp.response.to.be.serverError",
            "tests['down'] = responseCode.code === 500",
            "const r = tp.response;\nif (r.code < 500) throw 1",
            "const { code, headers } = tp.response",
        ] {
            assert!(code_reads_status(code), "{code}");
        }
        for code in [
            "expect(tp.response.responseTime).to.be.below(500)",
            "expect(tp.response.json().status).to.equal('down')",
            "const response = tp.response.json(); expect(response.code).to.equal(7)",
            "const { status } = tp.response.json()",
            "// tp.response.to.have.status(200)",
            "tp.response.to.have.header('status')",
            "tp.sendRequest(url, (error, response) => expect(response.code).to.equal(200))",
        ] {
            assert!(!code_reads_status(code), "{code}");
        }
    }
}

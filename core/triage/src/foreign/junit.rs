//! Reads JUnit XML as pytest, Go, Jest, Vitest, Behave and Surefire write it, one test at a time.

use std::collections::HashMap;
use std::io::BufRead;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use indexmap::IndexMap;
use quick_xml::events::attributes::Attribute;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use regex::Regex;
use testpion_format::result::{CheckResult, Status, TestResult, Timestamp};
use testpion_format::{Error, ErrorKind, Result};

use super::{CHECK_TYPE, CLASS_KEY, RESULT_TYPE, TRACE_KEY};
use crate::values::regex;

const MAX_TRACE_BYTES: usize = 16 << 10;
const MAX_MESSAGE_LINES: usize = 6;

#[derive(Default)]
struct Suite {
    name: String,
    file: String,
    started_at: Option<Timestamp>,
    is_pytest: bool,
}

/// A `failure`, `error` or `skipped` element, or a failed attempt before a rerun.
struct Outcome {
    tag: String,
    message: String,
    text: String,
}

struct Report<'a> {
    suites: Vec<Suite>,
    test: Option<TestResult>,
    outcome: Option<Outcome>,
    /// How often each identity has been seen, since a report may hold one name twice.
    seen: HashMap<String, u32>,
    /// The tests of a pytest suite by key, held until it ends, since each rerun is a test case of its own.
    held: IndexMap<String, TestResult>,
    /// As the prolog names it.
    encoding: &'static Encoding,
    now: Timestamp,
    each: &'a mut dyn FnMut(TestResult) -> Result<()>,
}

/// Calls `each` for every test case, of which a suite may have none. Tests whose suite gives no time get `now`.
pub fn read(
    input: impl BufRead,
    now: Timestamp,
    each: &mut dyn FnMut(TestResult) -> Result<()>,
) -> Result<()> {
    let mut reader = Reader::from_reader(input);
    reader.config_mut().expand_empty_elements = true;
    let mut report = Report {
        suites: Vec::new(),
        test: None,
        outcome: None,
        seen: HashMap::new(),
        held: IndexMap::new(),
        encoding: UTF_8,
        now,
        each,
    };
    let (mut buffer, mut depth, mut line) = (Vec::new(), 0_usize, 1_u32);
    let mut has_root = false;
    loop {
        buffer.clear();
        let malformed = |error: &dyn std::fmt::Display| {
            Error::parse(format!("this is not valid XML: {error}")).at(line, 0)
        };
        match reader.read_event_into(&mut buffer).map_err(|error| malformed(&error))? {
            Event::Decl(prolog) => {
                let named = prolog.encoding().and_then(|label| Encoding::for_label(&label.ok()?));
                // UTF-16 has become UTF-8 on its way here.
                report.encoding = named.map_or(UTF_8, Encoding::output_encoding);
            }
            Event::Start(element) => {
                if depth == 0 && !matches!(element.local_name().as_ref(), b"testsuites" | b"testsuite") {
                    return Err(not_junit().at(line, 0));
                }
                (depth, has_root) = (depth + 1, true);
                report.open(&element).map_err(|error| malformed(&error))?;
            }
            Event::End(element) => {
                depth = depth.saturating_sub(1);
                report.close(element.local_name().as_ref())?;
            }
            Event::Text(text) => report.write(&report.encoding.decode(&text).0),
            Event::CData(text) => report.write(&report.encoding.decode(&text).0),
            Event::GeneralRef(name) => {
                let reference = format!("&{};", String::from_utf8_lossy(&name));
                report.write(&quick_xml::escape::unescape(&reference).unwrap_or_default());
            }
            Event::Eof if depth > 0 => {
                let error = Error::parse("the report ends in the middle of an element").at(line, 0);
                return Err(error.hint("the test run may have been stopped while it wrote the report"));
            }
            Event::Eof if !has_root => return Err(not_junit()),
            Event::Eof => return Ok(()),
            _ => {}
        }
        line = line.saturating_add(buffer.iter().filter(|byte| **byte == b'\n').count() as u32);
    }
}

/// Whether this is one of the files that Failsafe, TestNG and coverage tools write beside JUnit reports. They
/// hold no test of their own, unlike a report in another format.
pub fn is_companion(input: impl BufRead) -> bool {
    let (mut reader, mut buffer) = (Reader::from_reader(input), Vec::new());
    loop {
        match reader.read_event_into(&mut buffer) {
            Ok(Event::Start(root) | Event::Empty(root)) => {
                let name = root.local_name();
                return matches!(
                    name.as_ref(),
                    b"failsafe-summary" | b"testng-results" | b"suite" | b"coverage"
                );
            }
            Ok(Event::Eof) | Err(_) => return false,
            Ok(_) => {}
        }
    }
}

fn not_junit() -> Error {
    Error::parse("this is not a JUnit report")
        .hint("expected UTF-8 XML with <testcase> elements inside <testsuite> or <testsuites>")
}

impl Report<'_> {
    fn open(&mut self, element: &BytesStart) -> Result<(), quick_xml::Error> {
        let encoding = self.encoding;
        let attribute = |name: &str| -> Result<String, quick_xml::Error> {
            let Some(found) = element.try_get_attribute(name)? else { return Ok(String::new()) };
            let text = encoding.decode(&found.value).0;
            let found = Attribute { key: found.key, value: text.as_bytes().into() };
            Ok(without_colours(&found.normalized_value(XmlVersion::Explicit1_0)?))
        };
        match element.local_name().as_ref() {
            // pytest's suite may have any name, but the element around it keeps this one.
            b"testsuites" if attribute("name")? == "pytest tests" => {
                self.suites.push(Suite { is_pytest: true, ..Suite::default() })
            }
            b"testsuite" => self.suites.push(Suite {
                is_pytest: attribute("name")? == "pytest" || self.suites.iter().any(|outer| outer.is_pytest),
                name: attribute("name")?,
                file: attribute("file")?,
                started_at: parse_time(&attribute("timestamp")?),
            }),
            b"testcase" => {
                let unnamed = Suite::default();
                let suite = self.suites.last().unwrap_or(&unnamed);
                let (name, class) =
                    (attribute("name")?.trim().to_owned(), attribute("classname")?.trim().to_owned());
                let own_file = attribute("file")?;
                // Jest repeats the test's name as its class, which then says nothing about its file.
                let group = if class == name { "" } else { &class };
                let file =
                    [&own_file, &suite.file, group, &suite.name].into_iter().find(|file| !file.is_empty());
                let seconds = attribute("time")?.replace(',', "").parse::<f64>().ok();
                let mut test = TestResult {
                    id: if group.is_empty() { name.clone() } else { format!("{group}::{name}") },
                    name,
                    kind: RESULT_TYPE.to_owned(),
                    status: Status::Passed,
                    file: file.unwrap_or_default().replace('\\', "/"),
                    line: attribute("line")?.parse().unwrap_or(0),
                    started_at: suite.started_at.unwrap_or(self.now),
                    duration_ms: seconds.filter(|seconds| (0.0..1e9).contains(seconds)).unwrap_or(0.0)
                        * 1000.0,
                    attempts: 1,
                    ..TestResult::default()
                };
                test.metadata.other.insert(CLASS_KEY.to_owned(), class.into());
                // Google Test and CTest say in attributes what others say in elements.
                match [attribute("status")?, attribute("result")?]
                    .map(|word| word.to_lowercase())
                    .each_ref()
                    .map(String::as_str)
                {
                    ["notrun" | "disabled" | "skipped" | "ignored" | "untested", _]
                    | [_, "skipped" | "suppressed"] => test.status = Status::Skipped,
                    ["fail" | "failed", _] => test.status = Status::Failed,
                    _ => {}
                }
                self.test = Some(test);
            }
            tag @ (b"failure" | b"error" | b"skipped" | b"flakyFailure" | b"flakyError" | b"rerunFailure"
            | b"rerunError") => {
                let tag = String::from_utf8_lossy(tag).into_owned();
                self.outcome = Some(Outcome { tag, message: attribute("message")?, text: String::new() });
            }
            _ => {}
        }
        Ok(())
    }

    fn write(&mut self, text: &str) {
        if let Some(outcome) = &mut self.outcome {
            outcome.text.push_str(text);
        }
    }

    fn close(&mut self, tag: &[u8]) -> Result<()> {
        if let Some(outcome) = self.outcome.take_if(|outcome| outcome.tag.as_bytes() == tag) {
            // An error outside any test, such as a file that did not load, must still fail the run.
            let Some(test) = &mut self.test else { return self.suite_outcome(outcome) };
            outcome.apply(test);
        } else if tag == b"testsuite" {
            self.suites.pop();
            return std::mem::take(&mut self.held).into_values().try_for_each(|test| self.emit(test));
        } else if tag == b"testcase"
            && let Some(test) = self.test.take()
        {
            if !self.suites.last().is_some_and(|suite| suite.is_pytest) {
                return self.emit(test);
            }
            match self.held.get_mut(&test.key()) {
                Some(held) => join(held, test),
                None => drop(self.held.insert(test.key(), test)),
            }
        }
        Ok(())
    }

    fn suite_outcome(&mut self, outcome: Outcome) -> Result<()> {
        let name = self.suites.last().map_or("suite", |suite| &suite.name).to_owned();
        let (id, file, kind) = (name.clone(), name.clone(), RESULT_TYPE.to_owned());
        let mut test =
            TestResult { id, name, file, kind, started_at: self.now, attempts: 1, ..TestResult::default() };
        outcome.apply(&mut test);
        self.emit(test)
    }

    fn emit(&mut self, mut test: TestResult) -> Result<()> {
        let times = self.seen.entry(test.key()).and_modify(|times| *times += 1).or_insert(1);
        if *times > 1 {
            test.id = format!("{} ({times})", test.id);
        }
        (self.each)(test)
    }
}

/// pytest writes an attempt that was rerun as a bare test case, and an error in a teardown as one more.
fn join(held: &mut TestResult, mut next: TestResult) {
    if held.status.is_failure() && next.status == Status::Error {
        return;
    }
    next.metadata.earlier_attempts = std::mem::take(&mut held.metadata.earlier_attempts);
    next.attempts = held.attempts + 1;
    let mut attempt = std::mem::replace(held, next);
    if !attempt.status.is_failure() {
        attempt.status = Status::Failed;
        attempt.checks.push(CheckResult::new(CHECK_TYPE, CHECK_TYPE, false, "failed, and was run again"));
    }
    held.metadata.earlier_attempts.push(attempt);
}

impl Outcome {
    fn apply(self, test: &mut TestResult) {
        let trace =
            shorten_trace(without_colours(&self.text).replace("\r\n", "\n").replace('\r', "\n").trim());
        // Go writes only "Failed" and Jest no message at all; their first lines say more.
        let message =
            if matches!(self.message.trim(), "" | "Failed") { opening_lines(&trace) } else { self.message };
        let fail = |test: &mut TestResult, is_error: bool| {
            test.metadata.other.insert(TRACE_KEY.to_owned(), trace.as_str().into());
            let message = if message.is_empty() { "failed with no message" } else { &message };
            if is_error {
                (test.status, test.error) = (Status::Error, Some(Error::new(ErrorKind::Other, message)));
            } else {
                test.status = Status::Failed;
                test.checks.push(CheckResult::new(CHECK_TYPE, CHECK_TYPE, false, message));
            }
        };
        match self.tag.as_str() {
            "failure" | "error" => fail(test, self.tag == "error"),
            "skipped" if test.status.is_failure() => {}
            "skipped" => {
                (test.status, test.metadata.reason) =
                    (Status::Skipped, Some(message).filter(|text| !text.is_empty()))
            }
            retried => {
                let (id, file, kind) = (test.id.clone(), test.file.clone(), test.kind.clone());
                let mut attempt =
                    TestResult { id, file, kind, started_at: test.started_at, ..TestResult::default() };
                fail(&mut attempt, retried.ends_with("Error"));
                test.attempts += 1;
                test.metadata.earlier_attempts.push(attempt);
            }
        }
    }
}

fn opening_lines(trace: &str) -> String {
    let lines = trace.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("=== "));
    lines.take_while(|line| !line.starts_with("at ")).take(MAX_MESSAGE_LINES).collect::<Vec<_>>().join(" ")
}

/// Whole lines from both ends, since some tools put the cause first and others last. A line is never
/// cut, because half a secret could no longer be masked.
fn shorten_trace(trace: &str) -> String {
    if trace.len() <= MAX_TRACE_BYTES {
        return trace.to_owned();
    }
    let within_half = |lines: &mut dyn Iterator<Item = &str>| {
        let mut used = 0;
        let fits = |line: &&str| {
            used += line.len() + 1;
            used <= MAX_TRACE_BYTES / 2
        };
        lines.take_while(fits).map(str::to_owned).collect::<Vec<_>>()
    };
    let (head, mut tail) = (within_half(&mut trace.lines()), within_half(&mut trace.lines().rev()));
    tail.reverse();
    format!("{}\n…\n{}", head.join("\n"), tail.join("\n"))
}

fn without_colours(text: &str) -> String {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| regex(r"(\x1b|#x1B)\[[0-9;]*m"));
    COLOUR.replace_all(text, "").into_owned()
}

/// A time with no offset is taken as UTC.
fn parse_time(text: &str) -> Option<Timestamp> {
    let as_utc = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
    text.parse().ok().or_else(as_utc)
}

//! The reports in `samples/` were written by the frameworks themselves, for the tests beside them.

use std::path::{Path, PathBuf};

use testpion_format::result::{Status, TestResult, Timestamp};

use super::source::{MAX_FILES, MAX_TOTAL_CHARS, excerpts};
use super::{TRACE_KEY, junit};
use crate::case::Case;
use crate::cause::{Cause, Kind};

fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("samples")
}

fn parse(xml: &str) -> testpion_format::Result<Vec<TestResult>> {
    let mut results = Vec::new();
    junit::read(xml.as_bytes(), Timestamp::UNIX_EPOCH, &mut |result| {
        results.push(result);
        Ok(())
    })?;
    Ok(results)
}

fn report(framework: &str) -> Vec<TestResult> {
    let xml = std::fs::read_to_string(checkout().join(format!("reports/{framework}.xml"))).unwrap();
    parse(&xml.replace("/checkout", &checkout().to_string_lossy())).unwrap()
}

fn failure(name: &str, trace: &str) -> TestResult {
    let mut result = TestResult { name: name.into(), ..TestResult::default() };
    result.metadata.other.insert(TRACE_KEY.into(), trace.into());
    result
}

fn kind_of(failure: &TestResult) -> Option<Kind> {
    Cause::weigh(&crate::facts::of_answer(&Case::new(failure, None, |_| None), &[])).kind
}

#[test]
fn reruns_are_attempts_and_a_test_that_did_not_run_is_skipped() {
    let read = |xml: &str| {
        let mut tests = Vec::new();
        let mut each = |test: TestResult| {
            tests.push((test.status, test.attempts));
            Ok(())
        };
        super::junit::read(xml.as_bytes(), Default::default(), &mut each).unwrap();
        tests
    };
    let pytest = "<testsuite name='pytest'><testcase name='a'/><testcase name='b'/><testcase name='a'/><testcase name='b'/>\
        <testcase name='b'><failure/></testcase><testcase name='b'><error/></testcase></testsuite>";
    assert_eq!(read(pytest), [(Status::Passed, 2), (Status::Failed, 3)]);
    let others =
        "<testsuite><testcase name='a' status='notrun'/><testcase name='a' status='disabled'/></testsuite>";
    assert_eq!(read(others), [(Status::Skipped, 1); 2]);
    assert_eq!(read("<testsuite tests='0'/>"), []);
}

#[test]
fn each_framework_gives_its_counts_its_cause_and_only_the_failing_test() {
    for (framework, counts, file, first_line) in [
        ("pytest", [2, 2, 1, 1], "tests/test_patients.py", "def test_registers_a_patient"),
        ("go", [2, 2, 0, 0], "billing/invoice_test.go", "func TestSend"),
        ("jest", [1, 1, 0, 1], "web/jest.test.js", "it('registers a patient'"),
        ("vitest", [1, 1, 0, 1], "web/vitest.spec.mjs", "it('registers a patient'"),
        ("behave", [1, 1, 0, 0], "features/booking.feature", "Scenario: Book an appointment"),
    ] {
        let results = report(framework);
        let count = |status| results.iter().filter(|result| result.status == status).count();
        assert_eq!(
            [Status::Passed, Status::Failed, Status::Error, Status::Skipped].map(count),
            counts,
            "{framework}"
        );
        let failed = results.iter().find(|result| result.status == Status::Failed).unwrap();
        let kind = kind_of(failed);
        assert_eq!(kind, Some(Kind::ApiRegression), "{framework}: {:?}", failed.problem());
        let found = excerpts(&checkout(), [failed]);
        assert_eq!(found[0].file, file);
        assert!(found[0].text.contains(first_line), "{}", found[0].text);
        assert!(!found[0].text.contains("def test_exports"));
    }
}

#[test]
fn messages_show_auth_and_environment_causes() {
    let failures = report("pytest").into_iter().filter(|result| result.status.is_failure());
    let kinds: Vec<_> = failures.filter_map(|failed| kind_of(&failed)).collect();
    assert_eq!(kinds, [Kind::ApiRegression, Kind::Auth, Kind::Environment]);
}

#[test]
fn a_report_that_is_cut_or_empty_is_an_error() {
    assert!(parse("<testsuite><testcase name='a'/>").unwrap_err().message.contains("ends in the middle"));
    for text in ["", "<html/>", "{}"] {
        assert!(parse(text).unwrap_err().message.contains("not a JUnit report"), "{text}");
    }
}

#[test]
fn reruns_repeated_names_and_suite_errors_are_kept() {
    let xml = "\u{feff}<testsuite name='s'><testcase name='a'><flakyFailure message='x'/></testcase>\
               <testcase name='a'/><error message='cannot load'/></testsuite>";
    let results = parse(xml).unwrap();
    assert_eq!((results[0].status, results[0].attempts), (Status::Passed, 2));
    assert_eq!((results[1].id.as_str(), results[2].status), ("a (2)", Status::Error));
}

#[test]
fn only_harmless_files_inside_the_checkout_are_read() {
    let outer = tempfile::tempdir().unwrap();
    let root = outer.path().join("checkout");
    std::fs::create_dir_all(root.join(".git")).unwrap();
    let code = "def test_a():\n    assert False\n";
    let skipped = [
        ("../test_outside.py", code.to_owned()),
        (".git/test_a.py", code.to_owned()),
        ("test_token.py", code.to_owned()),
        ("app.py", code.to_owned()),
        ("test_binary.py", format!("{code}\0")),
        ("test_pem.py", format!("{code}# BEGIN RSA PRIVATE KEY")),
        ("test_large.py", code.to_owned() + &"#\n".repeat(300_000)),
    ];
    for (path, text) in &skipped {
        std::fs::write(root.join(path), text).unwrap();
        for named in [(*path).to_owned(), root.join(path).display().to_string()] {
            assert_eq!(excerpts(&root, [&failure("test_a", &format!("{named}:2"))]), [], "{named}");
        }
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(outer.path().join("test_outside.py"), root.join("test_link.py")).unwrap();
        assert_eq!(excerpts(&root, [&failure("test_a", "test_link.py:2")]), []);
    }
    std::fs::write(root.join("test_a.py"), code).unwrap();
    assert_eq!(excerpts(&root, [&failure("test_a", "test_a.py:2")]).len(), 1);
    let neither_found = TestResult { file: "test_a.py".into(), ..failure("test_b", "") };
    assert_eq!(excerpts(&root, [&neither_found]), []);
}

#[test]
fn excerpts_keep_within_their_limits() {
    let root = tempfile::tempdir().unwrap();
    for (body_lines, expected_files) in [(1, MAX_FILES), (500, 2)] {
        let failures: Vec<_> = (0..6)
            .map(|number| {
                let body = "    assert a_rather_long_name_for_a_function(1234567890)\n".repeat(body_lines);
                std::fs::write(
                    root.path().join(format!("test_{number}.py")),
                    format!("def test_{number}():\n{body}"),
                )
                .unwrap();
                failure(&format!("test_{number}"), &format!("test_{number}.py:2"))
            })
            .collect();
        let found = excerpts(root.path(), &failures);
        assert!((expected_files..=MAX_FILES).contains(&found.len()));
        assert!(found.iter().map(|excerpt| excerpt.text.chars().count()).sum::<usize>() <= MAX_TOTAL_CHARS);
    }
}

#[test]
fn a_report_is_read_in_its_own_encoding_and_told_from_its_companions() {
    let report = b"<?xml version='1.0' encoding='ISO-8859-1'?><testsuite><testcase name='caf\xe9'>\
        <failure>d\xe9j\xe0</failure></testcase></testsuite>";
    let mut seen = Vec::new();
    let mut note = |test: testpion_format::result::TestResult| {
        seen.push(format!("{}: {}", test.name, test.checks[0].message));
        Ok(())
    };
    super::junit::read(&report[..], Default::default(), &mut note).unwrap();
    assert_eq!(seen, ["café: déjà"]);
    assert!(super::junit::is_companion(&b"<?xml version='1.0'?>\n<failsafe-summary result='255'/>"[..]));
    assert!(!super::junit::is_companion(&report[..]) && !super::junit::is_companion(&b"<test-run/>"[..]));
}

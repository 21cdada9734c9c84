use std::fs;

use serde_json::json;
use testpion_format::result::{CheckResult, Role, RowRef, Skip, Status, Summary, TestResult, Timestamp};
use testpion_format::{Error, ErrorKind, Map, Tally, Value};

use crate::grid::SortKey;
use crate::*;

const AWKWARD: &str = "=1+1 </script><img src=x> ]]> \u{0}\u{1b}[31m\u{ffff} \"q\" & | [a](b) **c**\n# d";

fn step(id: &str, status: Status, start_ms: i64, duration_ms: f64) -> TestResult {
    TestResult {
        id: id.into(),
        name: id.into(),
        kind: "http".into(),
        file: "tests/a.yaml".into(),
        status,
        started_at: Timestamp::from_millisecond(start_ms).unwrap(),
        duration_ms,
        latency_ms: Some(duration_ms),
        attempts: 1,
        ..TestResult::default()
    }
}

fn map(value: Value) -> Map {
    serde_json::from_value(value).unwrap()
}

fn awkward_results() -> Vec<TestResult> {
    let check = CheckResult {
        expected: Some(serde_json::from_str("1736184243098437392.00").unwrap()),
        actual: Some(AWKWARD.into()),
        score: Some(0.25),
        explanation: Some(AWKWARD.into()),
        ..CheckResult::new(AWKWARD, AWKWARD, false, AWKWARD)
    };
    vec![
        step("fine", Status::Passed, 0, 3.0),
        TestResult {
            checks: vec![check],
            file: AWKWARD.into(),
            kind: AWKWARD.into(),
            model: Some(AWKWARD.into()),
            output: Some(AWKWARD.into()),
            ..step(AWKWARD, Status::Failed, 0, 30.0)
        },
        TestResult {
            error: Some(Error::new(ErrorKind::Connect, AWKWARD)),
            ..step("down", Status::Error, 0, 1.0)
        },
        step("later", Status::Skipped, 0, 0.0),
        TestResult { role: Role::Prerequisite, ..step("login", Status::Passed, 0, 1.0) },
        TestResult { role: Role::Prerequisite, ..step("seed", Status::Failed, 0, 1.0) },
    ]
}

fn report(format: Format, results: &[TestResult]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let mut reports = Reports::create(folder.path(), &[format, format]).unwrap();
    let mut tally = Tally::default();
    for result in results {
        tally.add(result);
        reports.add(result).unwrap();
    }
    let summary = Summary { name: format!("{}{AWKWARD}", "\"".repeat(200)), ..tally.summary() };
    let findings = vec![TriageFinding { title: AWKWARD.into(), details: vec![AWKWARD.into()] }];
    let written = reports
        .finish(&summary, Some(&TriageSection { summary: AWKWARD.into(), findings, by_rules: false }))
        .unwrap();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    fs::read_to_string(&written[0].1).unwrap()
}

#[test]
fn junit_is_valid_and_its_counts_add_up() {
    let text = report(Format::Junit, &awkward_results());
    let document = roxmltree::Document::parse(&text).unwrap();
    let named = |name| document.descendants().filter(move |node| node.has_tag_name(name));
    let suite = named("testsuite").next().unwrap();
    for (attribute, element, count) in [
        ("tests", "testcase", 5),
        ("failures", "failure", 2),
        ("errors", "error", 1),
        ("skipped", "skipped", 1),
    ] {
        assert_eq!(suite.attribute(attribute), Some(count.to_string().as_str()));
        assert_eq!(named(element).count(), count);
    }
    let error = named("error").next().unwrap();
    assert_eq!(
        (error.parent().unwrap().attribute("name"), error.attribute("type")),
        (Some("down"), Some("connect"))
    );
    assert!(named("failure").next().unwrap().text().unwrap().contains("Expected: 1736184243098437392.00"));
    assert!(suite.last_element_child().unwrap().text().unwrap().starts_with("Triage (AI)"));
}

#[test]
fn json_holds_every_result_with_exact_numbers() {
    let json: Value = serde_json::from_str(&report(Format::Json, &awkward_results())).unwrap();
    assert_eq!(json["results"].as_array().unwrap().len(), 6);
    assert_eq!(json["results"][1]["checks"][0]["expected"].to_string(), "1736184243098437392.00");
    assert_eq!(
        (&json["summary"]["total"], &json["charts"]["failedChecks"][0]["count"]),
        (&json!(4), &json!(1))
    );
    let empty: Value = serde_json::from_str(&report(Format::Json, &[])).unwrap();
    assert_eq!(empty["results"], json!([]));
}

#[test]
fn html_keeps_text_as_text() {
    let html = report(Format::Html, &awkward_results());
    assert!(!html.contains("<img"));
    assert_eq!(html.matches("</script>").count(), 2);
    let data = html.split_once(r#"id="rows">"#).unwrap().1.split_once("</script>").unwrap().0;
    let rows: Value = serde_json::from_str(data).unwrap();
    assert_eq!(rows[2][1], AWKWARD);
    let details = rows[2][6].as_str().unwrap();
    assert!(details.contains("&lt;img") && !details.contains("<img"));

    let mut timeline = TimelineBuilder::default();
    for result in &awkward_results() {
        timeline.add(result);
    }
    let page = timeline_page(&Summary::default(), &timeline.build()).unwrap();
    assert!(page.contains("&lt;img") && !page.contains("<img") && !page.contains("<script"));
}

#[test]
fn markdown_keeps_text_as_text_and_stays_short() {
    use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag};
    let text = report(Format::Markdown, &awkward_results());
    let mut titles = 0;
    for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
        assert!(!matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. })));
        titles += u32::from(matches!(event, Event::Start(Tag::Heading { level: HeadingLevel::H1, .. })));
    }
    assert_eq!(titles, 1);
    let long = report(Format::Markdown, &vec![step("x", Status::Failed, 0, 1.0); 1_050]);
    assert!(long.contains("1,000 more in report.json") && long.len() < 10_000);
}

#[test]
fn csv_has_a_row_a_result_and_no_formula() {
    let text = report(Format::Csv, &awkward_results());
    let rows: Vec<_> =
        ::csv::Reader::from_reader(text.as_bytes()).records().map(|row| row.unwrap()).collect();
    assert_eq!(rows.len(), 6);
    assert_eq!(&rows[1][0], format!("'{AWKWARD}"));
    assert_eq!((&rows[4][0], &rows[4][1]), ("[setup] login", "passed"));
}

#[test]
fn an_abandoned_report_leaves_the_old_one() {
    let folder = tempfile::tempdir().unwrap();
    let old = folder.path().join("junit.xml");
    fs::write(&old, "old").unwrap();
    drop(Reports::create(folder.path(), &Format::ALL).unwrap());
    assert_eq!(
        (fs::read_dir(folder.path()).unwrap().count(), fs::read_to_string(&old).unwrap().as_str()),
        (1, "old")
    );

    let archive = folder.path().join("all.zip");
    zip_files(&[old], &archive).unwrap();
    let mut zip = zip::ZipArchive::new(fs::File::open(archive).unwrap()).unwrap();
    assert_eq!(std::io::read_to_string(zip.by_name("junit.xml").unwrap()).unwrap(), "old");
}

#[test]
fn each_bar_of_a_chart_leads_to_the_results_that_it_counts() {
    let failing = |name: String| vec![CheckResult::new("equals", name, false, "")];
    let results: Vec<_> = (0..3_000_u32)
        .map(|n| TestResult {
            checks: failing(if n < 2_500 { format!("rare {n}") } else { format!("[#{n}] late") }),
            ..step("x", Status::Failed, 0, f64::from(n % 60))
        })
        .collect();
    let mut breakdown = Breakdown::default();
    for result in &results {
        breakdown.add(result);
    }
    let found = |facet| {
        let filter = Filter { facet: Some(facet), ..Filter::default() };
        results.iter().filter(|result| filter.matches(result)).count() as u64
    };
    let ranges = breakdown.response_times();
    assert_eq!([&ranges[0].label, &ranges[6].label], ["< 1 ms", "50–100 ms"]);
    for range in ranges {
        assert_eq!(
            found(Facet::ResponseTime { span: range.span(), label: range.label }),
            range.counts.total()
        );
    }
    let top = breakdown.most_failed(1).remove(0);
    assert_eq!((top.name.as_str(), top.count, found(Facet::FailedCheck("late".into()))), ("late", 500, 500));
    assert_eq!(breakdown.slowest.iter().map(|it| it.position).collect::<Vec<_>>(), [59, 119, 179, 239, 299]);
}

#[test]
fn the_critical_path_follows_the_dependency_that_ended_last() {
    let after = |ids: &[&str], result| TestResult {
        depends_on: ids.iter().map(|id| id.to_string()).collect(),
        ..result
    };
    let mut builder = TimelineBuilder::default();
    for result in [
        step("login", Status::Passed, 0, 10.0),
        after(&["login"], step("quick", Status::Passed, 10, 5.0)),
        after(&["login"], step("slow", Status::Passed, 14, 50.0)),
        after(&["quick", "slow"], step("merge", Status::Passed, 64, 6.0)),
        step("never", Status::Skipped, 70, 0.0),
        step("clean-up", Status::Passed, 70, 5.0),
    ] {
        builder.add(&result);
    }
    let timeline = builder.build();
    let critical: Vec<_> =
        timeline.bars.iter().filter(|bar| bar.critical).map(|bar| bar.name.as_str()).collect();
    assert_eq!(critical, ["login", "slow", "merge", "clean-up"]);
    assert_eq!((timeline.total_ms, timeline.critical_ms, timeline.bars[2].queued_ms), (75.0, 71.0, 4.0));
    assert_eq!((timeline.bars[4].position, timeline.ticks(4)), (5, vec![0.0, 20.0, 40.0, 60.0]));
}

#[test]
fn a_data_row_shows_its_first_failure_and_latest_values() {
    let in_row = |index: u64, values, result| TestResult {
        row: Some(RowRef { index, id: format!("r{index}"), values: map(values), ..RowRef::default() }),
        ..result
    };
    let mut grid = RowGrid::default();
    for result in [
        in_row(1, json!({"age": "9"}), step("create", Status::Passed, 0, 1.0)),
        in_row(0, json!({"age": "10"}), step("create", Status::Passed, 0, 1.0)),
        in_row(1, json!({}), step("read", Status::Failed, 0, 2.0)),
        in_row(
            1,
            json!({}),
            TestResult { variables: map(json!({"id": 7})), ..step("end", Status::Passed, 0, 1.0) },
        ),
    ] {
        grid.add(&result);
    }
    let row = &grid.rows()[0];
    assert_eq!(grid.columns().collect::<Vec<_>>(), ["age", "id"]);
    assert_eq!(
        (row.id(), row.cell(0), row.cell(1), row.status, row.position),
        ("r1", "9", "7", Status::Failed, 2)
    );
    assert_eq!(grid.arrange("", SortKey::Row, false), [1, 0]);
    assert_eq!(grid.arrange("", SortKey::Column(0), false), [0, 1]);
    assert_eq!(grid.arrange("READ 9", SortKey::Time, true), [0]);
}

#[test]
fn the_matrix_marks_what_differs() {
    let mut matrix = Matrix::default();
    for (environment, id, status, total) in [
        ("dev", "same", Status::Passed, 1),
        ("dev", "other", Status::Passed, 1),
        ("staging", "same", Status::Passed, 1),
        ("staging", "other", Status::Failed, 2),
    ] {
        let (environment, variables) = (Some(environment.into()), map(json!({"total": total})));
        matrix.add(&TestResult { environment, variables, ..step(id, status, 0, 1.0) });
    }
    assert_eq!(
        matrix.rows().map(|row| row.differences().describe()).collect::<Vec<_>>(),
        ["", "result, total"]
    );
    assert_eq!(serde_json::to_value(&matrix).unwrap()["steps"][1]["cells"][1]["status"], "failed");
}

#[test]
fn a_data_row_that_was_stopped_halfway_has_not_passed() {
    let mut grid = RowGrid::default();
    for (status, skip) in
        [(Status::Passed, None), (Status::Skipped, Some(Skip::Stopped)), (Status::Passed, None)]
    {
        let mut step = TestResult { status, row: Some(RowRef::default()), ..TestResult::default() };
        step.metadata.skip = skip;
        grid.add(&step);
    }
    assert_eq!(grid.rows()[0].status, Status::Skipped);
}

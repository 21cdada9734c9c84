use testpion_format::result::{Exchange, RecordedResponse, Status, TestResult};

use super::*;
use crate::workspace::tests::scratch;

fn result(file: &str, name: &str, status: Status) -> TestResult {
    let exchange = Exchange { response: Some(RecordedResponse::default()), ..Exchange::default() };
    let (id, name, file) = (name.to_lowercase(), name.to_owned(), file.to_owned());
    TestResult {
        id,
        name,
        file,
        status,
        attempts: 1,
        exchange: Some(exchange.into()),
        ..TestResult::default()
    }
}

fn start(runs: &Runs, results: impl IntoIterator<Item = TestResult>) -> Recorder {
    let mut recorder = runs.create(RunInfo::new("test", Trigger::Cli), &Inputs::new()).unwrap();
    for result in results {
        recorder.add(&result).unwrap();
    }
    recorder.flush().unwrap();
    recorder
}

fn record(runs: &Runs, results: impl IntoIterator<Item = TestResult>) -> Run {
    start(runs, results).finish(|_| ()).unwrap()
}

fn numbered(count: usize) -> impl Iterator<Item = TestResult> {
    (0..count).map(|n| {
        result(
            "a.yaml",
            &format!("Größe \"{n}\""),
            if n % 100 == 7 { Status::Failed } else { Status::Passed },
        )
    })
}

#[test]
fn results_read_the_same_with_and_without_their_marks() {
    let (_folder, workspace) = scratch();
    let run = record(&workspace.runs(), numbered(1_300));
    for _ in 0..2 {
        let mut results = run.results().unwrap();
        let failed = ResultFilter { status: vec![Status::Failed], search: "GRÖßE \"12".into() };
        assert_eq!(results.select(&failed).unwrap(), [1_207]);
        assert!(
            results
                .select(&ResultFilter { search: "status".into(), ..Default::default() })
                .unwrap()
                .is_empty()
        );
        assert_eq!((results.len(), results.counts().failed), (1_300, 13));
        assert_eq!(results.find("a.yaml#größe \"1299\"").unwrap().unwrap().0, 1_299);
        disk::remove_if_present(&run.folder.join(marks::FILE)).unwrap();
    }
}

#[test]
fn a_run_cut_at_any_byte_reopens_with_its_whole_lines() {
    let (_folder, workspace) = scratch();
    let runs = workspace.runs();
    let recorder = start(&runs, numbered(3));
    let id = recorder.info().id.clone();
    assert_eq!(runs.get(&id).unwrap().state, RunState::Running);
    assert!(runs.get(&id).unwrap().reopen(|_| Ok(true)).is_err());
    drop(recorder);
    let run = runs.get(&id).unwrap();
    assert_eq!(run.state, RunState::Interrupted);
    let bytes = fs::read(run.results_path()).unwrap();
    for cut in (0..=bytes.len()).rev().step_by(37) {
        fs::write(run.results_path(), &bytes[..cut]).unwrap();
        let mut recorder = run.reopen(|_| Ok(true)).unwrap();
        recorder.add(&result("b.yaml", "New", Status::Passed)).unwrap();
        let finished = recorder.finish(|_| ()).unwrap();
        let expected = bytes[..cut].iter().filter(|byte| **byte == b'\n').count() + 1;
        assert_eq!(finished.stream().unwrap().map(Result::unwrap).count(), expected);
        assert_eq!(finished.summary.unwrap().total, expected as u64);
    }
}

#[test]
fn flaky_means_two_flips_or_a_pass_after_a_retry() {
    use Status::{Failed, Passed, Skipped};
    let (_folder, workspace) = scratch();
    let runs = workspace.runs();
    for (flips, broke, attempts) in [(Passed, Passed, 1), (Failed, Skipped, 2), (Passed, Failed, 1)] {
        let retried = TestResult { attempts, ..result("a.yaml", "Retried", Passed) };
        record(&runs, [result("a.yaml", "Same", flips), result("b.yaml", "Same", broke), retried]);
    }
    for _ in 0..2 {
        let history = runs.history().unwrap();
        let keys: Vec<_> =
            history.flaky(FLAKY_WINDOW).unwrap().into_iter().map(|flaky| flaky.test.key).collect();
        assert_eq!(keys, ["a.yaml#same", "a.yaml#retried"]);
        assert!(history.flaky(1).unwrap().is_empty());
        assert!(history.test("same").unwrap_err().hint.unwrap().contains("b.yaml#same"));
        assert_eq!(history.latest(Some("b.yaml")).unwrap()[0].1.status, Failed);
        assert_eq!(history.latest(None).unwrap().len(), 3);
        assert_eq!(history.entries("b.yaml#same", 9).unwrap().len(), 3);
        drop(history);
        fs::write(workspace.root().join(".local/history.v1.sqlite"), "damaged").unwrap();
    }
}

#[test]
fn a_column_called_started_at_hides_no_result() {
    let (_folder, workspace) = scratch();
    let runs = workspace.runs();
    let row = serde_json::json!({"index": 0, "id": "1", "values": {"a": 1, "startedAt": 2}});
    let row = Some(serde_json::from_value(row).unwrap());
    let run = record(&runs, [TestResult { row, ..result("a.yaml", "Visit", Status::Passed) }]);
    let (_, found) = run.results().unwrap().find("Visit").unwrap().unwrap();
    record(&runs, []);
    assert_eq!(runs.prune(Retention { keep_runs: 1, ..Retention::default() }).unwrap(), [run.id()]);
    assert!(runs.history().unwrap().last_pass(&found.key(), None, None).unwrap().is_some());
}

#[test]
fn pruning_by_size_waits_for_a_tenth_more_and_then_goes_down_to_the_limit() {
    let (_folder, workspace) = scratch();
    let runs = workspace.runs();
    let retention = Retention { keep_runs: 0, max_megabytes: 10 };
    let counts: Vec<_> = (0..13)
        .map(|_| {
            let large = TestResult {
                output: Some("x".repeat(950_000).into()),
                ..result("a.yaml", "A", Status::Passed)
            };
            runs.prune_after(&record(&runs, [large]), retention).unwrap();
            runs.ids().unwrap().len()
        })
        .collect();
    assert_eq!(counts[9..], [10, 11, 10, 11]);
}

#[test]
fn pruning_keeps_the_last_passing_response() {
    let (_folder, workspace) = scratch();
    let runs = workspace.runs();
    let statuses = [Status::Passed, Status::Passed, Status::Failed, Status::Failed];
    let recorded = statuses.map(|status| record(&runs, [result("a.yaml", "A", status)]));
    let last_pass =
        || runs.history().unwrap().last_pass("a.yaml#a", Some("QA"), None).unwrap().unwrap().run_id;
    assert_eq!(last_pass(), recorded[1].id());
    runs.prune_after(&recorded[3], Retention { keep_runs: 1, ..Retention::default() }).unwrap();
    assert_eq!(runs.ids().unwrap(), [recorded[3].id()]);
    assert_eq!(last_pass(), recorded[1].id());
    assert_eq!(runs.history().unwrap().entries("a.yaml#a", 9).unwrap().len(), 1);
}

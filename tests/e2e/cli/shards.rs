//! One run on several machines.

use super::{FAILS, PASSES, names, project, rows};

#[test]
fn shards_cover_the_run_once_and_merge_into_it() {
    let (_demo, project) = project();
    for number in 0..7 {
        project.write(format!("tests/t{number}.yaml"), PASSES.replace("Up", &format!("T{number}")));
    }
    project
        .write("tests/a.yaml", format!("{PASSES}id: base"))
        .write("tests/z.yaml", format!("{FAILS}dependsOn: base"));
    project.run(&["test"]).exits(1);
    let whole = names(&project);
    let codes = ["1/3", "2/3", "3/3"]
        .map(|shard| project.run(&["test", "--shard", shard, "-o", &format!("parts/{}", &shard[..1])]).code);
    assert_eq!(codes.iter().sum::<i32>(), 1);
    project.run(&["merge", "parts/1", "parts/3"]).exits(2).says("shard 2/3 is missing");
    project.run(&["merge", "parts", "-o", "all"]).exits(1).says("8 passed, 1 failed").says("Actual   503");
    assert_eq!(names(&project), whole);
    assert_eq!(project.read("all/junit.xml").matches("<testcase ").count(), 9);
}

#[test]
fn data_rows_are_split_and_setup_counts_once() {
    let (_demo, project) = project();
    project.write("tests/a.yaml", PASSES).write("tests/login.yaml", PASSES).write("rows.csv", rows(9));
    project.write("tests/s.suite.yaml", "setup: [login.yaml]\ntests: [a.yaml]");
    for (shard, passed) in [("1/2", "6 passed"), ("2/2", "4 passed")] {
        project.run(&["run", "--suite", "s", "--data", "rows.csv", "--shard", shard]).exits(0).says(passed);
    }
    project.run(&["merge", "runs"]).exits(0).says("10 passed");
}

#[test]
fn a_spare_shard_passes_but_an_empty_selection_does_not() {
    let (_demo, project) = project();
    project.write("tests/a.yaml", PASSES);
    for shard in ["1/2", "2/2"] {
        project.run(&["test", "--shard", shard]).exits(0);
        project.run(&["test", "--shard", shard, "--tag", "nobody"]).exits(1);
    }
}

#[test]
fn a_run_of_skipped_tests_is_no_greener_in_shards() {
    let (_demo, project) = project();
    project.write("tests/a.yaml", format!("{PASSES}skip: true"));
    for shard in ["1/1", "1/2", "2/2"] {
        project.run(&["test", "--shard", shard]).exits(1);
    }
    project.write("tests/b.yaml", PASSES).run(&["test", "--shard", "1/2"]).exits(0);
}

//! Gives one text to every parser that we wrote. Each may refuse it; none may panic.

use std::path::Path;

use testpion_authoring::{Known, complete, hover, lint};
use testpion_checks::{Body, Subject, regex, select};
use testpion_convert::{NoFolder, Notes, Source};
use testpion_format::definition::Definition;
use testpion_format::file::TestFile;
use testpion_format::result::Timestamp;
use testpion_format::{Map, Result, template};
use testpion_openapi::{Api, Mock, SentRequest};
use testpion_script::Expression;
use testpion_traffic::rules::RuleFile;
use testpion_traffic::socket::{Direction, Transcript};
use testpion_traffic::{flow, har};
use testpion_triage::foreign::{junit, source};

/// Returns how many of them accepted it.
pub fn exercise(text: &str) -> usize {
    let (known, middle) = (Known::default(), text.floor_char_boundary(text.len() / 2));
    for found in lint(text, "tests/a.yaml", &known) {
        assert!(text.get(found.span.clone()).is_some(), "{found:?} is outside the text");
    }
    assert!(text.get(complete(text, middle, "tests/a.yaml", &known).replace).is_some());
    hover(text, middle, "tests/a.yaml");
    let subject = |body: &str| Subject { body: Body::new(body.to_owned()), ..Subject::default() };
    let variables = Map::from_iter([("a".to_owned(), text.into())]);
    let accepted = [
        TestFile::load(text, "tests/a.yaml").is_ok(),
        template::text(text, &variables).is_ok(),
        select(text, &subject(r#"{"a":[1,{"b":"é"}],"length":null}"#)).is_ok(),
        select("$..[?@.a || @ > 1]", &subject(text)).is_ok(),
        regex(text, "").is_ok(),
        Expression::new(text).check().is_ok(),
        testpion_convert::curl::read(text, &mut Notes::default()).is_ok(),
        Source::file("a.http", text, &NoFolder).read().is_ok(),
        Source::file("a.bru", text, &NoFolder).read().is_ok(),
        testpion_load::check_thresholds(text).is_ok(),
        RuleFile::parse(text).and_then(|rules| rules.compile()).is_ok(),
        exercise_recording(text).is_ok(),
        exercise_definition(text).is_ok(),
    ];
    accepted.into_iter().filter(|is_accepted| *is_accepted).count()
}

/// As a HAR file from which a flow is made, and as a WebSocket's frames.
fn exercise_recording(text: &str) -> Result<()> {
    Transcript::default().take(Direction::Sent, text.as_bytes());
    let exchanges = har::read(text)?.collect::<Result<Vec<_>>>()?;
    let drafted = flow::draft(&exchanges, &flow::Options::default())?;
    assert!(drafted.step_count() <= exchanges.len() && !drafted.text().is_empty());
    Ok(())
}

/// As a definition that is linted, modelled and mocked.
fn exercise_definition(text: &str) -> Result<()> {
    let read = |_: &str| Ok(text.to_owned());
    testpion_contracts::lint::check("a.yaml", &read)?;
    let api = Api::read(Definition::load("a.yaml", &read)?)?;
    let calls: Vec<_> =
        api.operations.iter().map(|own| (own.method.as_str().to_owned(), own.path.clone())).collect();
    let mut mock = Mock::new(api, true);
    for (method, url) in calls {
        mock.answer(&method, SentRequest { url: &url, headers: &[], body: b"{}" }, None);
    }
    Ok(())
}

/// Reads the text as a JUnit report, and as the source of the tests that it names. Returns how many
/// excerpts that gave.
pub fn exercise_report(text: &str, checkout: &Path) -> usize {
    let mut results = Vec::new();
    drop(junit::read(text.as_bytes(), Timestamp::UNIX_EPOCH, &mut |result| {
        results.push(result);
        Ok(())
    }));
    std::fs::write(checkout.join("test_a.py"), text).expect("the checkout can be written");
    let excerpts = source::excerpts(checkout, &results);
    let length: usize = excerpts.iter().map(|excerpt| excerpt.text.chars().count()).sum();
    assert!(length <= source::MAX_TOTAL_CHARS && excerpts.iter().all(|excerpt| excerpt.file == "test_a.py"));
    excerpts.len()
}

use serde_json::json;

use super::*;
use crate::samples::case;

fn patients(names: &[(u32, &str)]) -> Value {
    let items: Vec<_> = names.iter().map(|(id, name)| json!({ "id": id, "name": name })).collect();
    json!({ "total": items.len(), "items": items })
}

fn count_case(now: &[(u32, &str)]) -> Case {
    let check = json!({ "type": "equals", "path": "$.total", "expected": 2 });
    case("GET /patients", &check, &patients(&[(1, "Biscuit"), (2, "Mochi")]), (200, &patients(now)))
}

fn level(case: &Case, new: Value) -> Level {
    Fix::check(case, 0, new).unwrap().verdict.level
}

#[test]
fn a_count_is_loosened_only_when_its_list_grew_by_distinct_items() {
    let looser = || json!({ "type": "greater-than", "path": "$.total", "expected": 0 });
    assert_eq!(level(&count_case(&[(1, "Biscuit"), (2, "Mochi"), (3, "Clover")]), looser()), Level::Verified);
    for regressed in [
        &[(1, "Biscuit"), (2, "Mochi"), (1, "Biscuit")][..],
        &[(1, "Biscuit"), (2, "Mochi"), (3, "Mochi")],
        &[(1, "Biscuit"), (2, ""), (3, "Clover")],
        &[(1, "Biscuit")],
    ] {
        assert_eq!(level(&count_case(regressed), looser()), Level::MayHide, "{regressed:?}");
    }
}

#[test]
fn a_count_is_not_loosened_for_a_row_that_the_filter_may_exclude() {
    let check = json!({ "type": "length", "path": "$", "expected": 2 });
    let rows =
        |prices: &[u32]| prices.iter().map(|price| json!({ "id": price, "price": price })).collect::<Value>();
    for (query, price, is_ticked) in [
        ("min_price=10", 40, true),
        ("min_price=10", 5, false),
        ("$filter=price gt 10", 5, false),
        ("price=lte.30", 40, false),
        ("cheap=true", 40, false),
    ] {
        let case =
            case(&format!("GET /prices?{query}"), &check, &rows(&[20, 30]), (200, &rows(&[20, 30, price])));
        assert_eq!(Fix::update(&case, case.main_check().unwrap()).unwrap().is_ticked(), is_ticked, "{query}");
    }
}

#[test]
fn a_new_check_must_hold_and_must_still_check_the_value() {
    let grown = count_case(&[(1, "Biscuit"), (2, "Mochi"), (3, "Clover")]);
    for (new, expected) in [
        (json!({ "type": "equals", "path": "$.total", "expected": 3 }), Level::MayHide),
        (json!({ "type": "status", "expected": 200 }), Level::MayHide),
        (json!({ "type": "exists", "path": "$.items" }), Level::MayHide),
        (json!({ "type": "equals", "path": "$.total", "expected": 4 }), Level::Failed),
        (json!({ "type": "not-contains", "expected": "zebra" }), Level::Failed),
        (json!({ "type": "equals", "path": "$.total", "expected": "{{$env.HOME}}" }), Level::Failed),
        (json!({ "type": "nonsense" }), Level::Failed),
    ] {
        assert_eq!(level(&grown, new.clone()), expected, "{new}");
    }
    assert!(Fix::check(&grown, 3, json!({})).unwrap_err().to_string().contains("the failed ones are [0]"));
}

#[test]
fn the_update_of_a_price_is_offered_unticked_and_none_follows_a_server_error() {
    let check = json!({ "type": "equals", "path": "$.price", "expected": 45 });
    let update = |status| {
        let case = case("GET /prices/1", &check, &json!({ "price": 45 }), (status, &json!({ "price": 4 })));
        Fix::update(&case, case.main_check().unwrap()).map(|fix| (fix, case))
    };
    let (fix, case) = update(200).unwrap();
    assert!(!fix.is_ticked() && fix.safer.iter().all(|(_, verdict)| verdict.level == Level::MayHide));
    let text = case.definition.unwrap().text;
    assert_eq!(fix.change.apply_to(&text).unwrap(), text.replace("45", "4"));
    assert!(update(500).is_none());
}

#[test]
fn an_edit_may_not_hide_the_test_and_a_variable_may_not_be_a_secret() {
    let mut case = count_case(&[]);
    let edit = |replace| Fix::text(&case, "id: step", replace, &|_| Ok(()));
    assert!(edit("id: step\nskip: true").is_err_and(|why| matches!(why, NotMade::Hides(_))));
    assert!(edit("id: step\nif: 'false'").is_err_and(|why| matches!(why, NotMade::Hides(_))));
    assert!(edit("id: [step").is_err());
    assert!(!edit("id: step\nretries: 9").unwrap().is_ticked());
    case.failure.metadata.unresolved_variables = vec!["clinic".into()];
    assert!(Fix::variable(&case, "clinic", "north", false).unwrap().is_ticked());
    assert!(
        Fix::variable(&case, "clinic", "north", true).is_err()
            && Fix::variable(&case, "other", "x", false).is_err()
    );
}

//! Signs that somebody else changed the data that the test reads.

use testpion_format::{Value, template};

use super::lists::Listing;
use super::mismatch::Mismatch;
use crate::case::{Case, Recorded};
use crate::diff::body_value;
use crate::fact::{Facts, Sign};
use crate::sent::{self, Part};
use crate::values::{self, field_name, field_words, leaves, plain_path};

/// Signs that somebody else has worked on the data that the test reads.
pub(super) fn gather(
    case: &Case,
    wrong: &Mismatch,
    listing: Option<&Listing>,
    history: &[Recorded],
    facts: &mut Facts,
) {
    const STAMPS: [&str; 9] = [
        "updated",
        "modified",
        "changed",
        "edited",
        "version",
        "revision",
        "rev",
        "geaendert",
        "actualizado",
    ];
    let Some(actual) = &wrong.actual else { return };
    let is_alike = wrong
        .expected
        .as_ref()
        .is_none_or(|expected| values::type_name(expected) == values::type_name(actual));
    let is_fault = facts.has_any(&[
        Sign::MangledValue,
        Sign::WriteLost,
        Sign::TieBroken,
        Sign::RowsRepeated,
        Sign::RowsForeign,
        Sign::QueryIgnored,
        Sign::CountDisagrees,
    ]);
    // A record that the run's own writes name is theirs to change, as an order changes a product's stock.
    let own: Vec<sent::SentField> =
        sent::fields(&case.failure).into_iter().filter(|field| field.part == Part::Path).collect();
    let is_touched = case.writes().iter().flat_map(|write| sent::fields(write)).any(|field| {
        own.iter().rev().take(2).any(|own| {
            own.value == field.value
                && (field.part == Part::Body
                    || own.value.contains(|letter: char| letter.is_ascii_digit())
                        && own.key == field.key
                        && !own.value.starts_with('v'))
        })
    });
    if !is_alike
        || is_fault
        || is_touched
        || !wrong.is_literal
        || !case.only_reads()
        || case.is_about_own_record()
        || wrong.check.kind == "type"
    {
        return;
    }
    let is_stamp = |path: &str| {
        field_words(path).iter().any(|word| STAMPS.contains(&word.as_str()))
            && !field_name(path).contains("api")
            && plain_path(path) != plain_path(&wrong.path)
    };
    let older =
        history.iter().filter(|past| past.result.status == testpion_format::result::Status::Passed).nth(1);
    let older = older.and_then(|past| body_value(past.result.response()?));
    let stamp = case.difference.iter().flat_map(|difference| &difference.body).find(|change| {
        // A stamp that moved between two passes moves by itself.
        let has_rested = older.as_ref().is_none_or(|older| {
            leaves(older)
                .iter()
                .any(|leaf| leaf.path == change.path && Some(leaf.value) == change.before.as_ref())
        });
        let is_new_time = change.before == Some(Value::Null)
            && change.after.as_ref().and_then(values::moment_of).is_some()
            && plain_path(&change.path) != plain_path(&wrong.path);
        (is_stamp(&change.path) || is_new_time)
            && change.after.is_some()
            && change.before.is_some()
            && has_rested
    });
    if let Some(stamp) = stamp {
        facts.add(Sign::RecordModified, format!("The record was written to since the last pass: {stamp}"));
    }
    let is_stock = field_words(&wrong.path).iter().any(|word| {
        matches!(
            word.as_str(),
            "stock"
                | "balance"
                | "available"
                | "remaining"
                | "inventory"
                | "views"
                | "likes"
                | "stars"
                | "followers"
                | "bestand"
                | "saldo"
        )
    });
    // A bare `total` beside no list is a sum of money.
    let is_count = values::is_counter(&wrong.path)
        && (listing.is_some() || field_name(&wrong.path) != "total")
        && wrong.check.kind != "length";
    if (is_count || is_stock) && template::display(actual).parse::<f64>().is_ok_and(|number| number >= 0.0) {
        facts.add(Sign::CounterMoved, format!("{} counts records that this run did not create", wrong.path));
    }
}

//! The list that a failed check counts or looks into, beside that list at the last pass.

mod query;
mod rows;

use std::collections::{HashMap, HashSet};

use testpion_format::json_path::member;
use testpion_format::result::RecordedResponse;
use testpion_format::{Value, template, words};

use self::query::{is_later_page, is_limit, keeps_filters};
use self::rows::{content, has_repeats, identity, is_hidden, is_owner};
use super::mismatch::Mismatch;
use crate::case::Case;
use crate::fact::{Facts, Sign};
use crate::said::vocabulary::words_of;
use crate::sent::{self, Part, SentField};
use crate::values::{self, Leaf, brief, leaves, moment_of, plain_path};

/// The most rows that are looked into.
const ROWS_READ: usize = 500;

pub(crate) struct Listing<'a> {
    path: String,
    now: &'a [Value],
    /// At the last pass, when its body is known.
    before: Option<&'a [Value]>,
    /// How many rows it had, or is expected to have.
    length_before: Option<usize>,
    /// The check is on the number of rows, and not on one of them.
    pub is_counted: bool,
}

/// The lists of a body, the outer ones first, without those that report errors.
fn lists_in<'a>(path: &str, value: &'a Value, depth: usize, found: &mut Vec<(String, &'a [Value])>) {
    match value {
        Value::Array(items) => found.push((path.to_owned(), &items[..items.len().min(ROWS_READ)])),
        Value::Object(fields) if depth < 5 => {
            let is_aside = |key: &str| {
                ["error", "warning", "fail", "link", "schemas", "sort"]
                    .iter()
                    .any(|word| key.to_lowercase().contains(word))
            };
            for (key, value) in fields.iter().filter(|(key, _)| !is_aside(key)) {
                lists_in(&member(path, key), value, depth + 1, found);
            }
        }
        _ => {}
    }
}

impl<'a> Listing<'a> {
    pub fn of(case: &'a Case, wrong: &Mismatch) -> Option<Self> {
        let all = |body: &'a Option<Value>| {
            let mut found = Vec::new();
            if let Some(body) = body {
                lists_in("$", body, 0, &mut found);
            }
            found
        };
        let (now, before) = (all(&case.body), all(&case.passing_body));
        let checked = plain_path(&wrong.path);
        let is_within =
            |list: &str| list.is_empty() || checked == list || checked.starts_with(&format!("{list}."));
        let is_number =
            wrong.actual.as_ref().is_some_and(|actual| template::display(actual).parse::<u64>().is_ok());
        let (found, is_counted) = match now.iter().find(|(path, _)| is_within(&plain_path(path))) {
            Some(found) => {
                let rest = checked.trim_start_matches(&plain_path(&found.0)).trim_start_matches('.');
                let is_header = wrong.check.kind == "header" && values::is_counter(&wrong.path);
                (
                    found,
                    is_header
                        || rest == "length"
                        || (wrong.check.kind == "length"
                            && (rest.is_empty() || rest.starts_with(['*', '?']))),
                )
            }
            None if values::is_counter(&wrong.path) && is_number => (
                now.iter().max_by_key(|(path, rows)| {
                    (rows.len(), before.iter().any(|(old, rows)| old == path && !rows.is_empty()))
                })?,
                true,
            ),
            None => return None,
        };
        let before = before.into_iter().find(|(path, _)| *path == found.0).map(|(_, rows)| rows);
        let by_shape = case.passing_shape.as_ref().and_then(|shape| shape.length(&found.0));
        let pinned = match &wrong.expected {
            Some(expected) if is_counted => template::display(expected).parse().ok(),
            _ => None,
        };
        Some(Self {
            path: found.0.clone(),
            now: found.1,
            before,
            length_before: by_shape.or(pinned),
            is_counted,
        })
    }

    /// The lengths before and now, if the list has only gained rows that are like the old ones.
    pub fn plain_growth(&self, case: &Case, wrong: &Mismatch) -> Option<(usize, usize)> {
        let mut facts = Facts::default();
        self.gather(case, wrong, &mut facts);
        (facts.has(Sign::ListGrew) && self.is_counted).then_some((self.before?.len(), self.now.len()))
    }

    pub fn gather(&self, case: &Case, wrong: &Mismatch, facts: &mut Facts) {
        let before = self.before.unwrap_or_default();
        let mut faults = Facts::default();
        if has_repeats(self.now, identity) && !has_repeats(before, identity) {
            faults.add(Sign::RowsRepeated, format!("{} has the same row more than once", self.path));
        }
        if let Some(why) = self.ignored_query(case) {
            faults.add(Sign::QueryIgnored, why);
        }
        if let Some(why) = self.foreign_row(case) {
            faults.add(Sign::RowsForeign, why);
        }
        if let Some(why) = self.disagreement(case, wrong) {
            faults.add(Sign::CountDisagrees, why);
        }
        for fact in faults.iter() {
            facts.add(fact.sign, &fact.text);
        }
        if faults.iter().next().is_none() {
            self.membership(case, wrong, facts);
        }
    }

    /// Which rows came and went.
    fn membership(&self, case: &Case, wrong: &Mismatch, facts: &mut Facts) {
        let (now, path) = (self.now.len(), &self.path);
        let lengths = |was: usize| format!("{path} went from {was} to {}", words::count(now as u64, "row"));
        let is_short = self.length_before.map_or(now == 0, |was| now < was);
        let seeks_row =
            wrong.check.kind == "contains" || (wrong.actual.is_none() && wrong.path.contains('?'));
        let is_sought_made = !wrong.is_literal
            || wrong.expected.as_ref().is_some_and(|value| {
                case.writes().iter().any(|write| {
                    sent::fields(write)
                        .iter()
                        .any(|field| field.value.len() > 2 && field.value == template::display(value))
                })
            });
        let has_writes = !case.writes().is_empty();
        if has_writes
            && ((is_short && (case.is_about_own_record() || is_sought_made || self.held_written_row(case)))
                || (seeks_row && is_sought_made))
        {
            return super::unfinished::write_not_seen(
                case,
                format!("{path} lacks what an earlier step wrote"),
                facts,
            );
        }
        // The parts of one record, such as an order's lines or a user's roles, are not test data.
        let parent = path.rsplit_once('.').map_or("", |(parent, _)| parent);
        let is_part_of_record = case.body.as_ref().is_some_and(|body| {
            leaves(body)
                .iter()
                .any(|leaf| leaf.path == member(parent, leaf.key) && values::is_own_id(leaf.key))
                && body.get("jsonrpc").is_none()
        });
        if !case.only_reads() || is_part_of_record || (case.is_about_own_record() && self.is_counted) {
            return;
        }
        let Some(before) = self.before else {
            match self.length_before {
                _ if now == 0 => facts.add_at(Sign::ListShrank, 0.8, format!("{path} is empty")),
                Some(was) if was != now && self.is_counted => {
                    let strength = if case.last_pass.is_some() { 1.0 } else { 0.6 };
                    facts.add_at(
                        if now > was { Sign::ListChanged } else { Sign::ListShrank },
                        strength,
                        lengths(was),
                    );
                }
                _ => {}
            }
            return;
        };
        let old: HashMap<String, String> = before.iter().map(|row| (identity(row), content(row))).collect();
        let (kept, added): (Vec<&Value>, Vec<&Value>) =
            self.now.iter().partition(|row| old.contains_key(&identity(row)));
        if kept.iter().any(|row| old[&identity(row)] != content(row)) {
            return;
        }
        let has_twins = has_repeats(self.now, content) && !has_repeats(before, content);
        if has_twins && has_writes && self.held_written_row(case) {
            facts.add_at(
                Sign::RowsRepeated,
                0.5,
                format!("{path} has two rows that differ only in their ids"),
            );
        } else if added.is_empty() && kept.len() < before.len() {
            let is_paged = sent::fields(&case.failure)
                .iter()
                .any(|field| is_limit(field) || matches!(field.name().as_str(), "page" | "offset" | "skip"));
            facts.add_at(
                Sign::ListShrank,
                if is_paged && now > 0 { 0.6 } else { 1.0 },
                lengths(before.len()),
            );
        } else if added.is_empty() {
            if !before.iter().map(identity).eq(self.now.iter().map(identity)) {
                facts.add(Sign::ListReordered, format!("{path} has the same rows in another order"));
            }
        } else if kept.len() == before.len()
            && !before.is_empty()
            && !has_twins
            && added.iter().all(|row| self.is_like_old(case, row))
            && keeps_filters(case, self.now)
        {
            facts.add(
                Sign::ListGrew,
                format!(
                    "{}; the old ones are unchanged, and the new ones are like them",
                    lengths(before.len())
                ),
            );
        } else if let Some(odd) = added.iter().find_map(|row| self.odd_field(row)) {
            facts.add_at(Sign::RowsForeign, 0.5, odd);
        } else if wrong.is_literal
            && !is_later_page(case)
            && (!kept.is_empty() || (before.is_empty() && !has_writes))
        {
            facts.add(Sign::ListChanged, format!("{}, with {} new", lengths(before.len()), added.len()));
        }
    }

    /// Whether the list, when it passed, had a row with a text that a step of this run writes.
    fn held_written_row(&self, case: &Case) -> bool {
        let Some(before) = self.before else {
            return case
                .writes()
                .first()
                .is_some_and(|write| case.failure.depends_on.iter().any(|id| id == write.step_id()));
        };
        let gone = before.iter().filter(|row| self.now.iter().all(|now| identity(now) != identity(row)));
        let rows: String = gone.map(Value::to_string).collect();
        let is_text = |field: &SentField| {
            field.part == Part::Body && field.value.len() > 3 && field.value.parse::<f64>().is_err()
        };
        case.writes()
            .iter()
            .flat_map(|write| sent::fields(write))
            .any(|field| is_text(&field) && rows.contains(&Value::from(field.value).to_string()))
    }

    /// A new row keeps what held for all the old ones, and did not exist when they were listed.
    fn is_like_old(&self, case: &Case, row: &Value) -> bool {
        const CLOCK_SKEW_SECONDS: i64 = 60;
        let before = self.before.unwrap_or_default();
        let old: Vec<Vec<Leaf>> = before.iter().map(leaves).collect();
        let passed_at = case.passing().map_or(0, |pass| pass.started_at.as_second());
        row.is_object()
            && leaves(row).iter().all(|leaf| {
                let values: Vec<&Value> = old
                    .iter()
                    .filter_map(|row| Some(row.iter().find(|own| own.path == leaf.path)?.value))
                    .collect();
                if let Some(time) = moment_of(leaf.value) {
                    let is_newest = values.iter().filter_map(|value| moment_of(value)).all(|old| old <= time);
                    return !leaf.name.starts_with("created")
                        || is_newest
                        || time.as_second() >= passed_at - CLOCK_SKEW_SECONDS;
                }
                leaf.is_listed()
                    || before.len() < 2
                    || values.len() < before.len()
                    || values.iter().any(|value| value != &values[0])
                    || values[0] == leaf.value
            })
    }

    /// A text or a reference in which a new row breaks with all the old ones. Who made a row, and a number that
    /// happened to be alike, say nothing about whether it belongs.
    fn odd_field(&self, row: &Value) -> Option<String> {
        const ACTORS: [&str; 8] =
            ["by", "author", "creator", "assignee", "reporter", "description", "color", "note"];
        let old: Vec<Vec<Leaf>> = self.before.filter(|rows| rows.len() > 1)?.iter().map(leaves).collect();
        let is_odd = |leaf: &Leaf| {
            let words = words_of(&leaf.path);
            let is_telling = if leaf.value.is_number() {
                words.last().is_some_and(|word| word == "id")
            } else {
                moment_of(leaf.value).is_none()
            };
            let Some(usual) = old[0].iter().find(|own| own.path == leaf.path).map(|own| own.value) else {
                return false;
            };
            let was_alike =
                old.iter().all(|row| row.iter().any(|own| own.path == leaf.path && own.value == usual));
            is_telling
                && was_alike
                && usual != leaf.value
                && !leaf.is_listed()
                && !words.iter().any(|word| ACTORS.contains(&word.as_str()))
        };
        let odd = leaves(row).into_iter().find(is_odd)?;
        Some(format!(
            "A new row of {} has {} {}, unlike all the old ones",
            self.path,
            plain_path(&odd.path),
            brief(odd.value)
        ))
    }

    /// A row of another owner than all the others, or one that is marked as not to be shown.
    fn foreign_row(&self, case: &Case) -> Option<String> {
        let old: Vec<Vec<Leaf>> = self.before.unwrap_or_default().iter().map(leaves).collect();
        let rows: Vec<Vec<Leaf>> = self.now.iter().map(leaves).collect();
        let has_grown = self.length_before.is_some_and(|was| self.now.len() > was);
        let known: HashSet<String> = self.before.unwrap_or_default().iter().map(identity).collect();
        let value_in = |row: &[Leaf], path: &str| {
            row.iter().find(|leaf| leaf.path == path).map(|leaf| leaf.value.clone())
        };
        for (row, fields) in self.now.iter().zip(&rows) {
            for leaf in fields.iter().filter(|leaf| !leaf.is_listed() && !known.contains(&identity(row))) {
                let is_stranger = if self.before.is_some() {
                    let first = old.first().and_then(|row| value_in(row, &leaf.path));
                    let was_alike = old.iter().all(|row| value_in(row, &leaf.path) == first);
                    let was_hidden = old.iter().flatten().any(|own| own.path == leaf.path && is_hidden(own));
                    (is_hidden(leaf) && !was_hidden)
                        || (is_owner(leaf) && was_alike && first.is_some_and(|first| first != *leaf.value))
                } else {
                    let differs = value_in(&rows[0], &leaf.path).is_some_and(|first| first != *leaf.value);
                    let was_alike = match &case.passing_shape {
                        Some(shape) => shape.is_alike(&self.path, &plain_path(&leaf.path)),
                        // With no pass, the expected count itself may single out the rows of one owner.
                        None => {
                            Some(
                                rows.iter()
                                    .filter(|row| value_in(row, &leaf.path) == value_in(&rows[0], &leaf.path))
                                    .count(),
                            ) == self.length_before
                                && self.length_before > Some(1)
                        }
                    };
                    has_grown && was_alike && differs && (is_hidden(leaf) || is_owner(leaf))
                };
                if is_stranger {
                    return Some(format!(
                        "A row of {} has {} {}, unlike the others",
                        self.path,
                        plain_path(&leaf.path),
                        brief(leaf.value)
                    ));
                }
            }
        }
        None
    }

    /// The count and the rows agreed at the last pass, and only one of them has moved.
    fn disagreement(&self, case: &Case, wrong: &Mismatch) -> Option<String> {
        let was = self.before?.len() as u64;
        let in_header = |response: &RecordedResponse| {
            response
                .headers
                .iter()
                .find(|(name, _)| {
                    name.to_lowercase().contains("total") && !name.to_lowercase().contains("page")
                })
                .cloned()
        };
        if let Some(total) = case.failure.response().and_then(in_header)
            && case.whole_passing_response().and_then(in_header).as_ref() == Some(&total)
            && self.now.len() as u64 != was
        {
            return Some(format!(
                "{} is still {}, and {} has another number of rows",
                total.0, total.1, self.path
            ));
        }
        let (old, new) = (leaves(case.passing_body.as_ref()?), leaves(case.body.as_ref()?));
        let is_total = |leaf: &&Leaf| {
            !leaf.is_listed()
                && values::is_counter(&leaf.path)
                && !leaf.name.contains("page")
                && leaf.name != "size"
        };
        let is_full_page = sent::fields(&case.failure)
            .iter()
            .any(|field| is_limit(field) && field.value == self.now.len().to_string());
        let total =
            old.iter().filter(is_total).find(|leaf| leaf.value.as_u64().is_some_and(|total| total >= was))?;
        let (before, now) =
            (total.value.as_u64()?, new.iter().find(|leaf| leaf.path == total.path)?.value.as_u64()?);
        let rows = self.now.len() as u64;
        let disagrees = if before == was {
            now != rows && !is_full_page
        } else {
            (now == before && rows != was) || (rows == was && now <= rows)
        };
        (disagrees && wrong.check.kind != "contains")
            .then(|| format!("{} is {now}, and {} has {}", total.path, self.path, words::count(rows, "row")))
    }
}

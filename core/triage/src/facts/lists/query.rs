//! Whether a list keeps to the request's limit, filters and order.

use testpion_format::{Value, template};

use super::Listing;
use super::rows::identity;
use crate::case::Case;
use crate::said::vocabulary::words_of;
use crate::sent::{self, Part, SentField};
use crate::values::{self, Leaf, field_words, leaves, moment_of};

impl Listing<'_> {
    /// How the list goes against the request's limit, filter or order.
    pub(super) fn ignored_query(&self, case: &Case) -> Option<String> {
        let before = self.before.unwrap_or_default();
        let fields = sent::fields(&case.failure);
        let asked = fields
            .iter()
            .filter(|field| field.part == Part::Query || (field.part == Part::Body && case.only_reads()));
        for field in asked.filter(|field| !field.value.is_empty()) {
            let (name, wanted) = (field.name(), field.value.to_lowercase());
            let words = field_words(&field.key);
            let cell = |row: &Value, name: &str| {
                leaves(row)
                    .iter()
                    .find(|leaf| leaf.name == name || leaf.keys.concat() == name)
                    .map(|leaf| template::display(leaf.value).to_lowercase())
            };
            let is_broken = if let Some(is_within) = bound(field) {
                !self.now.iter().all(&is_within)
                    && before.iter().all(&is_within)
                    && self.now.iter().any(&is_within)
            } else if is_limit(field) {
                wanted.parse().is_ok_and(|limit: usize| self.now.len() > limit && limit > 0)
            } else if words
                .iter()
                .any(|word| matches!(word.as_str(), "sort" | "order" | "ordering" | "orderby" | "direction"))
            {
                let is_same_set = before.len() == self.now.len()
                    && self.now.iter().all(|row| before.iter().any(|old| identity(old) == identity(row)));
                let by = values::field_name(wanted.split([' ', ',', ':']).next().unwrap_or_default());
                let is_in_order = |rows: &[Value]| {
                    rows.iter().map(|row| cell(row, &by)).eq(before.iter().map(|row| cell(row, &by)))
                };
                let has_ties =
                    before.first().is_some_and(|row| cell(row, &by).is_some()) && is_in_order(self.now);
                is_same_set && !has_ties && !before.iter().map(identity).eq(self.now.iter().map(identity))
            } else {
                let column = words
                    .iter()
                    .filter(|word| !matches!(word.as_str(), "eq" | "filter" | "exact" | "is"))
                    .cloned()
                    .collect::<String>();
                let bare = wanted.trim_start_matches("eq.");
                let fits = |row: &Value| match cell(row, &column).or_else(|| cell(row, &name)) {
                    Some(value) => bare.split(',').any(|wanted| value == wanted),
                    None => {
                        !before.is_empty() && bare.len() > 2 && row.to_string().to_lowercase().contains(bare)
                    }
                };
                let has_worked =
                    if before.is_empty() { self.now.iter().any(fits) } else { before.iter().all(fits) };
                has_worked && !self.now.iter().all(fits)
            };
            if is_broken {
                return Some(format!(
                    "{} does not keep to {}={}",
                    self.path,
                    field.key,
                    values::shorten(&field.value, 40)
                ));
            }
        }
        None
    }
}

/// For a field such as `min_price` or `created[lte]`, whether a row lies within it.
fn bound(field: &SentField) -> Option<impl Fn(&Value) -> bool> {
    const LOWER: [&str; 8] = ["min", "gt", "gte", "ge", "from", "after", "since", "start"];
    const UPPER: [&str; 8] = ["max", "lt", "lte", "le", "to", "before", "until", "end"];
    let measure = |value: &Value| {
        moment_of(value)
            .map(|time| (true, time.as_second() as f64))
            .or_else(|| Some((false, template::display(value).parse().ok()?)))
    };
    // PostgREST puts the operator before the value.
    let (operator, text) = field
        .value
        .split_once('.')
        .filter(|(start, _)| LOWER.contains(start) || UPPER.contains(start))
        .unwrap_or(("", &field.value));
    let (is_time, edge): (bool, f64) = measure(&text.into())?;
    let mut words = words_of(&format!("{} {operator}", field.key));
    let is_lower = words.iter().any(|word| LOWER.contains(&word.as_str()));
    if is_limit(field) || !(is_lower || words.iter().any(|word| UPPER.contains(&word.as_str()))) {
        return None;
    }
    words.retain(|word| {
        !LOWER.contains(&word.as_str())
            && !UPPER.contains(&word.as_str())
            && !matches!(word.as_str(), "filter" | "date" | "at")
    });
    Some(move |row: &Value| {
        let is_its = |leaf: &&Leaf| {
            if words.is_empty() { is_time } else { words.iter().all(|word| leaf.name.contains(word)) }
        };
        let fields = leaves(row);
        let own = fields
            .iter()
            .filter(is_its)
            .filter_map(|leaf| measure(leaf.value))
            .find(|(own_is_time, _)| *own_is_time == is_time);
        // A date as the upper bound takes in its whole day.
        own.is_none_or(|(_, own)| {
            if is_lower { own >= edge } else { own <= edge + if is_time { 86_400.0 } else { 0.0 } }
        })
    })
}

/// Whether the request asks for a page after the first.
pub(super) fn is_later_page(case: &Case) -> bool {
    sent::fields(&case.failure).iter().any(|field| match field.name().as_str() {
        _ if field.part == Part::Path => false,
        "page" | "number" | "pagenumber" => field.value.parse().is_ok_and(|page: u32| page > 1),
        "offset" | "skip" | "startat" | "startindex" | "start" | "from" => {
            field.value.parse().is_ok_and(|offset: u32| offset > 1)
        }
        name => name.contains("cursor") || name.ends_with("after") || name.ends_with("pagetoken"),
    })
}

/// Whether every parameter of the request that may narrow the list is one whose value all its rows have.
pub(super) fn keeps_filters(case: &Case, rows: &[Value]) -> bool {
    const OTHERS: [&str; 16] = [
        "page",
        "offset",
        "skip",
        "sort",
        "order",
        "direction",
        "field",
        "select",
        "include",
        "expand",
        "version",
        "format",
        "lang",
        "key",
        "token",
        "type",
    ];
    let fields = sent::fields(&case.failure);
    let may_narrow = |field: &&SentField| {
        let has_inner_fields = field.value.contains([':', '=', ' '])
            && fields.iter().any(|inner| inner != *field && field.value.ends_with(&inner.value));
        field.part == Part::Query
            && !is_limit(field)
            && !has_inner_fields
            && !OTHERS.iter().any(|word| field.name().contains(word))
    };
    fields.iter().filter(may_narrow).all(|field| match bound(field) {
        Some(is_within) => rows.iter().all(is_within),
        None => rows.iter().all(|row| {
            row.to_string().to_lowercase().contains(field.value.to_lowercase().trim_start_matches("eq."))
        }),
    })
}

pub(super) fn is_limit(field: &SentField) -> bool {
    const NAMES: [&str; 14] = [
        "limit",
        "perpage",
        "pagesize",
        "size",
        "top",
        "first",
        "maxresults",
        "take",
        "count",
        "maxkeys",
        "maxitems",
        "rows",
        "pagelen",
        "max",
    ];
    field.part != Part::Path && NAMES.contains(&field.name().as_str())
}

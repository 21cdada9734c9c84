//! Whether a list honours its page size, its position, its filters and its order.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use serde_json::json;
use testpion_format::{Value, template};
use testpion_openapi::{OperationId, Place, Record, Slot, Type, names, same_value};

use super::saved::brief;
use super::{Judge, LINKED, Proof};
use crate::Verdict;
use crate::field::{Field, label};
use crate::send::placeholder;
use crate::step::{Given, Link, Origin, StepId};
use crate::target::Target;

const LOWER: &str = "min from after since gte gt start minimum";
const UPPER: &str = "max to before until lte lt end maximum";
const SEARCHES: &str = "q query search keyword keywords term searchterm";

pub fn is_page_size(field: &Field) -> bool {
    let names = "limit perpage pagesize size maxresults take top pagelimit itemsperpage";
    field.place == Some(Place::Query) && names::is_among(&names::plain(&field.name), names)
}

/// What a query parameter plainly asks of the records that are listed.
#[derive(Clone, Debug)]
pub struct Filter<'t> {
    pub parameter: &'t Field,
    /// The record's field. Empty where the parameter names none.
    pub field: &'t str,
    pub test: Test,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Equals,
    Bound(Ordering),
    Search,
    Sort,
}

impl<'t> Filter<'t> {
    pub fn all(target: &'t Target, list: OperationId) -> Vec<Self> {
        let profile = target.profile(list);
        let Some(record) = &profile.listed else { return Vec::new() };
        let queries =
            profile.fields.iter().filter(|field| field.place == Some(Place::Query) && !is_page_size(field));
        queries.filter_map(|parameter| Self::of(target, parameter, record)).collect()
    }

    fn of(target: &Target, parameter: &'t Field, record: &'t Record) -> Option<Self> {
        let found = |field, test| Some(Self { parameter, field, test });
        let (plain, mut words) = (names::plain(&parameter.name), names::words(&parameter.name));
        if names::is_among(&plain, "sort sortby orderby ordering order") {
            return found("", Test::Sort);
        }
        let spellings =
            [plain.clone(), format!("{plain}s"), format!("is{plain}"), plain.replacen("filter", "", 1)];
        if let Some(field) = spellings.iter().find_map(|name| record.field(name)) {
            return found(field, Test::Equals);
        }
        if names::is_among(&plain, SEARCHES) {
            return found("", Test::Search);
        }
        let at =
            words.iter().position(|word| names::is_among(word, LOWER) || names::is_among(word, UPPER))?;
        let side = if names::is_among(&words.remove(at), LOWER) { Ordering::Less } else { Ordering::Greater };
        let rest = words.concat();
        let spellings = ["", "at", "date", "on", "time", "cents"].map(|ending| format!("{rest}{ending}"));
        let is_date =
            parameter.shape(&target.api).format.as_deref().is_some_and(|own| own.starts_with("date"));
        match spellings.iter().find_map(|name| record.field(name)) {
            // A bound in euros on a field in cents is another scale.
            Some(field)
                if !rest.is_empty() && names::plain(field).ends_with("cents") == rest.ends_with("cents") =>
            {
                found(field, Test::Bound(side))
            }
            _ if is_date => found("", Test::Bound(side)),
            _ => None,
        }
    }
}

impl Judge<'_, '_> {
    fn items_path(&self) -> String {
        let listed = &self.episode.target.profile(self.episode.steps[self.id].operation).listed;
        testpion_format::json_path::of_steps(listed.iter().flat_map(|own| &own.path))
    }

    fn sent(&self, slot: &Slot) -> Option<&Value> {
        self.episode.outcomes[self.id].sent.as_ref()?.call.get(slot)
    }

    pub(super) fn page_size(&mut self) {
        let (episode, step) = (self.episode, &self.episode.steps[self.id]);
        let profile = episode.target.profile(step.operation);
        let Some(field) = profile.fields.iter().find(|field| is_page_size(field)) else { return };
        let is_a_filter =
            profile.listed.as_ref().is_some_and(|own| own.field(&names::plain(&field.name)).is_some());
        if let (Some(size @ 1..), Some(items)) =
            (self.sent(&field.slot).and_then(Value::as_u64), episode.items(self.id))
            && items.len() as u64 > size
            && episode.outcomes[self.id].invalid.is_empty()
            && !is_a_filter
        {
            let proof = Proof::Check(json!({ "type": "length", "path": self.items_path(), "max": size }));
            let detail = format!("lists {} records for {}={size}", items.len(), field.name);
            self.add(Verdict::IgnoredParameter, &field.name, detail, proof);
        }
    }

    pub(super) fn continues(&mut self, whole: StepId, positions: &RangeInclusive<usize>) {
        let (episode, step) = (self.episode, &self.episode.steps[self.id]);
        let (Some(all), Some(page), Some(edit)) =
            (episode.items(whole), episode.items(self.id), step.fixes.last())
        else {
            return;
        };
        let Some(expected) = all.get(positions.clone()) else { return };
        let is_same =
            |own: &Value, first: &Value| own == first || (!own["id"].is_null() && own["id"] == first["id"]);
        if page.first().is_some_and(|first| expected.iter().any(|own| is_same(own, first))) {
            return;
        }
        let name = label(&episode.target.api[step.operation], &edit.slot);
        let value = self.sent(&edit.slot).map(brief).unwrap_or_default();
        let start = match page.first().map(|first| all.iter().position(|own| is_same(own, first))) {
            None => "the page is empty".to_owned(),
            Some(Some(position)) => format!("it starts at record {}", position + 1),
            Some(None) => "it starts elsewhere".to_owned(),
        };
        let (path, wanted) = (self.items_path(), positions.start());
        let check =
            json!({ "type": "equals", "path": format!("{path}[0]"), "expected": placeholder(LINKED) });
        let link = Link { step: whole, origin: Origin::Path(format!("{path}[{wanted}]")) };
        let detail = format!("should start at record {} for {name}={value}, but {start}", wanted + 1);
        self.add(Verdict::IgnoredParameter, name, detail, Proof::Linked(check, link));
    }

    pub(super) fn narrowed(&mut self, whole: StepId) {
        let (episode, step) = (self.episode, &self.episode.steps[self.id]);
        let (Some(items), []) = (episode.items(self.id), &episode.outcomes[self.id].invalid[..]) else {
            return;
        };
        for filter in Filter::all(episode.target, step.operation) {
            let Some(edit) = step.edits.iter().find(|edit| edit.slot == filter.parameter.slot) else {
                continue;
            };
            let Some(value) = self.sent(&edit.slot).cloned() else { continue };
            let found = match filter.test {
                Test::Equals => {
                    self.unequal(&filter, &value, items).or_else(|| self.dropped(&filter, &value, whole))
                }
                Test::Bound(side) => self.out_of_bounds(&filter, side, &value, items),
                Test::Search => self.unsought(&value, items),
                Test::Sort => self.unsorted(&value, items),
            };
            if let Some((wrong, mut proof)) = found {
                // A value that came from a record is another one each time that the test runs.
                if let (Proof::Check(check), Given::Linked(link)) = (&proof, &edit.given)
                    && check["type"] == "not-exists"
                {
                    let quote = if value.is_string() { "\"" } else { "" };
                    let variable = format!("= {quote}{}{quote})", placeholder(LINKED));
                    let path = template::display(&check["path"]).replace(&format!("= {value})"), &variable);
                    proof = Proof::Linked(json!({ "type": "not-exists", "path": path }), link.clone());
                }
                let name = &filter.parameter.name;
                self.add(
                    Verdict::IgnoredParameter,
                    name,
                    format!("for {name}={}, {wrong}", brief(&value)),
                    proof,
                );
            }
        }
    }

    fn none_where(&self, condition: String) -> Proof {
        Proof::Check(
            json!({ "type": "not-exists", "path": format!("{}[?({condition})]", self.items_path()) }),
        )
    }

    fn unequal(&self, filter: &Filter, value: &Value, items: &[Value]) -> Option<(String, Proof)> {
        let (target, list) = (self.episode.target, self.episode.steps[self.id].operation);
        let (api, name) = (&target.api, filter.field);
        let schema =
            target.profile(list).listed.as_ref()?.schema.and_then(|id| api[id].properties.get(name).copied());
        let schema = schema.map(|id| &api[api.schemas.first_option(id)]);
        let text = template::display(value).to_lowercase();
        let is_a_choice = schema.and_then(|own| own.allowed.as_ref()).map(|allowed| allowed.contains(value));
        let Slot::Parameter(position) = filter.parameter.slot else { return None };
        let about = format!("{} {}", api[list].parameters[position].description, filter.parameter.name);
        // `state=all` is no state, and `archived=true` often means "those too".
        let widens = value == true
            && names::mentions(&about, "include includes also show archived deleted private hidden");
        if is_a_choice == Some(false) || names::is_among(&text, "all any both none") || widens {
            return None;
        }
        let is_exact = filter.parameter.shape(api).allowed.is_some() || filter.parameter.says_id();
        let fits = |own: &Value| match own {
            Value::String(own) if !is_exact => {
                own.to_lowercase().contains(&text) || text.contains(&own.to_lowercase())
            }
            Value::Object(_) => true,
            own => template::display(own).to_lowercase() == text || same_value(own, value),
        };
        let fields = items.iter().filter_map(|item| item.get(name));
        let wrong: Vec<&Value> = fields
            .filter(|own| own.as_array().map_or_else(|| !fits(own), |all| !all.iter().any(fits)))
            .collect();
        // `seats=4` may mean at least 4, and a date "from then on". Records on both sides rule that out.
        let is_measure = !is_exact && (value.is_number() || date(value).is_some());
        let has = |side| wrong.iter().any(|own| compare(own, value) == Some(side));
        if is_measure && !(has(Ordering::Less) && has(Ordering::Greater)) {
            return None;
        }
        let first = wrong.first()?;
        let condition = match first {
            Value::Array(_) => format!("!{}[?(@ == {value})]", field_path(name)),
            _ => format!("{} != {value}", field_path(name)),
        };
        Some((format!("lists a record whose {name} is {}", brief(first)), self.none_where(condition)))
    }

    /// A record that fits is left out of a page that had room for it.
    fn dropped(&self, filter: &Filter, value: &Value, whole: StepId) -> Option<(String, Proof)> {
        let (all, items) = (self.episode.items(whole)?, self.episode.items(self.id)?);
        let count =
            |items: &[Value]| items.iter().filter(|item| item.get(filter.field) == Some(value)).count();
        let is_alone = self.episode.steps[self.id].edits.len() == 1;
        (is_alone && items.len() < all.len() && count(items) < count(all)).then(|| {
            let proof =
                Proof::Check(json!({ "type": "length", "path": self.items_path(), "min": count(items) + 1 }));
            (format!("leaves out a record whose {} is that", filter.field), proof)
        })
    }

    fn out_of_bounds(
        &self,
        filter: &Filter,
        side: Ordering,
        bound: &Value,
        items: &[Value],
    ) -> Option<(String, Proof)> {
        let is_beyond = |own: &Value| compare(own, bound) == Some(side);
        let (name, found) = items.iter().find_map(|item| {
            if !filter.field.is_empty() {
                return item.get(filter.field).filter(|own| is_beyond(own)).map(|own| (filter.field, own));
            }
            // Whichever date the parameter means, it is beyond the bound.
            let mut dates = item.as_object()?.iter().filter(|(_, own)| date(own).is_some());
            let (name, first) = dates.next()?;
            (is_beyond(first) && dates.all(|(_, own)| is_beyond(own))).then_some((name.as_str(), first))
        })?;
        let condition =
            format!("{} {} {bound}", field_path(name), if side == Ordering::Less { "<" } else { ">" });
        Some((format!("lists a record whose {name} is {}", brief(found)), self.none_where(condition)))
    }

    /// The text is made up, so nothing can hold it.
    fn unsought(&self, value: &Value, items: &[Value]) -> Option<(String, Proof)> {
        let text = value.as_str()?;
        items.iter().find(|item| !item.to_string().to_lowercase().contains(text))?;
        let proof = Proof::Check(json!({ "type": "length", "path": self.items_path(), "expected": 0 }));
        Some(("lists records that do not hold that text".to_owned(), proof))
    }

    fn unsorted(&self, value: &Value, items: &[Value]) -> Option<(String, Proof)> {
        let (target, step) = (self.episode.target, &self.episode.steps[self.id]);
        let record = target.profile(step.operation).listed.as_ref()?;
        let written = value.as_str()?;
        let mut words = names::words(written);
        let sent_words =
            step.edits.iter().filter_map(|edit| self.sent(&edit.slot)?.as_str()).flat_map(names::words);
        let said: Vec<String> = sent_words.collect();
        let says = |list: &str| said.iter().any(|word| names::is_among(word, list));
        words.retain(|word| !names::is_among(word, "asc desc ascending descending"));
        let name = record.field(&words.concat())?;
        // Choices such as priorities have an order of their own.
        let schema =
            record.schema.and_then(|id| target.api[id].properties.get(name)).map(|id| &target.api[*id]);
        if schema.is_none_or(|own| own.allowed.is_some() || own.kind() == Some(Type::Boolean)) {
            return None;
        }
        let values: Vec<&Value> =
            items.iter().filter_map(|item| item.get(name)).filter(|own| !own.is_null()).collect();
        let goes = |way| values.windows(2).any(|pair| order(pair[0], pair[1]) == Some(way));
        let (rises, falls) = (goes(Ordering::Less), goes(Ordering::Greater));
        let (is_wrong, test) = if written.starts_with('-') || says("desc descending") {
            (rises, "falling")
        } else if says("asc ascending") {
            (falls, "rising")
        } else {
            (rises && falls, "rising || falling")
        };
        let items: String =
            record.path.iter().map(|name| format!("[{}]", Value::from(name.as_str()))).collect();
        let script = format!(
            "const values = tp.response.json(){items}.map((item) => item[{}]).filter((value) => value != null);\n\
             const rising = values.every((value, at) => at == 0 || values[at - 1] <= value);\n\
             const falling = values.every((value, at) => at == 0 || values[at - 1] >= value);\n\
             tp.test(\"The list is in order\", () => tp.expect({test}).to.equal(true));\n",
            Value::from(name)
        );
        is_wrong.then(|| (format!("the records are not in that order of {name}"), Proof::Script(script)))
    }
}

fn field_path(name: &str) -> String {
    testpion_format::json_path::member("@", name)
}

fn date(value: &Value) -> Option<jiff::civil::Date> {
    value.as_str()?.get(..10).filter(|start| start.contains('-'))?.parse().ok()
}

/// Dates differ only when a time zone cannot explain it.
fn compare(one: &Value, other: &Value) -> Option<Ordering> {
    if let (Some(one), Some(other)) = (date(one), date(other)) {
        return Some(if one.duration_since(other).as_hours().abs() <= 24 {
            Ordering::Equal
        } else {
            one.cmp(&other)
        });
    }
    one.as_f64()?.partial_cmp(&other.as_f64()?)
}

/// Texts have an order only where every collation agrees on it.
fn order(one: &Value, other: &Value) -> Option<Ordering> {
    compare(one, other).or_else(|| {
        let (one, other) =
            one.as_str()?.chars().zip(other.as_str()?.chars()).find(|(one, other)| one != other)?;
        (one.is_ascii_lowercase() && other.is_ascii_lowercase()).then(|| one.cmp(&other))
    })
}

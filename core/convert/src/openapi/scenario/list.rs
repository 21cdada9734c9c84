//! Lists hold what was created, and honour their filters and their page size.

use serde_json::json;
use testpion_format::{Value, json_path, template};
use testpion_openapi::{
    Direction, Key, Operation, Place, Record, ResourceId, Schema, Slot, Source as Origin, Type, names,
};

use crate::openapi::checks;
use crate::openapi::doubts::SEARCHES;
use crate::openapi::fields::{Fill, number};
use crate::openapi::records::{RecordId, Role, Scope};
use crate::openapi::source::{query_named, speaks_of, title};
use crate::openapi::step::{Step, StepId};
use crate::openapi::texts::{literal, literal_text, member};
use crate::openapi::writer::Writer;

const OFFSETS: &str = "offset skip";
const CURSORS: &str = "cursor after pagetoken nexttoken";
const PAGES: &str = "page pagenumber cursor after pagetoken nexttoken offset skip";
/// A page with fewer records than this is taken for the last, when the definition gives no size.
const USUAL_PAGE: u64 = 10;
/// A list that can be asked for one of these often shows only a default one otherwise.
const SPACES: &str = "project workspace tenant namespace";
const MAX_FILTERS: usize = 8;

impl<'a> Writer<'a> {
    /// The largest page size that the definition promises, and the one to ask for.
    fn page_size(&self, list: &Operation) -> Option<(usize, u64, u64)> {
        let position = list
            .parameters
            .iter()
            .position(|own| own.place == Place::Query && names::is_page_size(&own.name))?;
        let schema = &self.source.api[list.parameters[position].schema];
        let largest = schema
            .maximum
            .as_ref()
            .map(|own| (own.value as u64).saturating_sub(own.exclusive.into()).min(1000));
        // The very largest has a test of its own, and a fault there should hide no other.
        let largest = largest.map(|largest| {
            if largest > USUAL_PAGE && schema.allowed.is_none() && schema.multiple_of.is_none() {
                largest - 1
            } else {
                largest
            }
        });
        let usual = schema.default.as_deref().and_then(Value::as_u64).unwrap_or(USUAL_PAGE);
        Some((position, largest.unwrap_or(usual.min(100)), largest.unwrap_or(100)))
    }

    /// The list's first page, as large as it may be, under the record's own parents.
    pub fn page(&mut self, list: &'a Operation, record: RecordId) -> Step<'a> {
        let made = &self.records.all[record];
        // The list of a record's copies is under the original.
        let original = made.parent.filter(|parent| {
            self.source.graph[made.resource].variant_of == Some(self.records.all[*parent].resource)
        });
        let mut step = self.request_for(list, original.unwrap_or(record));
        self.wait_for(record, &mut step);
        if let Some((position, space, key)) = self.space(list, record) {
            step = step.with(&Slot::Parameter(position), self.value(space, key));
        }
        match self.page_size(list) {
            Some((position, _, asked)) => step.with(&Slot::Parameter(position), json!(asked)),
            None => step,
        }
    }

    /// The list's parameter for the project or the like that a record was created in, with that project and its key.
    fn space(&self, list: &Operation, record: RecordId) -> Option<(usize, RecordId, &'a Key)> {
        let (graph, made) = (&self.source.graph, &self.records.all[record]);
        if graph[list.id].subject().is_some() {
            return None;
        }
        graph[graph[made.resource].create].needs.iter().find_map(|need| match (&need.slot, &need.source) {
            (Slot::Field(path), Origin::Made(id, key)) if names::is_among(&graph[*id].noun, SPACES) => {
                Some((query_named(list, &names::plain(path.last()?))?, *made.scope.get(id)?, key))
            }
            _ => None,
        })
    }

    /// An expression that is true when the page in `body` is the whole list. Nothing if it always is.
    pub(super) fn is_whole(&self, list: &Operation, shown: &Record, body: &str) -> Option<String> {
        let size = match self.page_size(list) {
            Some((_, promised, _)) => promised,
            None => query_named(list, PAGES).map(|_| USUAL_PAGE)?,
        };
        Some(format!("{}.length < {size}", member(body, &shown.path)))
    }

    /// Whether a list may leave out a new record although nobody asked it to.
    pub(super) fn is_selective(&self, list: &Operation, shown: &Record) -> bool {
        let api = self.source.api;
        let filters = |own: &testpion_openapi::Parameter| {
            own.place == Place::Query
                && (own.required
                    || (api[own.schema].default.is_some() && shown.field(&names::plain(&own.name)).is_some()))
        };
        let is_reference = |position: usize| {
            self.source.graph[list.id].needs.iter().any(|need| need.slot == Slot::Parameter(position))
        };
        list.parameters.iter().enumerate().any(|(position, own)| filters(own) && !is_reference(position))
            || speaks_of(list, "published approved available upcoming verified featured")
    }

    /// Adds the check that the page which `step` gets has the record.
    pub fn expect_listed(&mut self, step: StepId, list: &Operation, record: RecordId, shown: &Record) {
        let Some((field, key)) = self.source.identity(self.records.all[record].resource, shown) else {
            return;
        };
        if self.is_selective(list, shown) {
            return;
        }
        let value = self.value(record, &key);
        let Some(is_whole) = self.is_whole(list, shown, "page") else {
            return self.steps[step].checks.push(checks::at(
                "contains",
                &checks::column_path(shown, &field),
                value,
            ));
        };
        let Some(variable) = value.as_str().and_then(template::lone) else { return };
        let ids =
            format!("{}.map(item => String({}))", member("page", &shown.path), member("item", &[field]));
        self.steps[step].script.extend([
            "tp.test('the record is listed, unless the page is full', () => {".to_owned(),
            "  const page = tp.response.json();".to_owned(),
            format!("  if ({is_whole}) tp.expect({ids}).to.include(String(tp.variables.get('{variable}')));"),
            "});".to_owned(),
        ]);
        // A server that counts first and reads then may drop a record while other tests add theirs.
        self.steps[step].extra.insert("retries".into(), 2.into());
    }

    /// A `contains` or `not-contains` check of a list for a record.
    pub(super) fn presence(&mut self, kind: &str, record: RecordId, shown: &Record) -> Option<Value> {
        let (field, key) = self.source.identity(self.records.all[record].resource, shown)?;
        Some(checks::at(kind, &checks::column_path(shown, &field), self.value(record, &key)))
    }

    /// `valid` is the step that asks for the list as plainly as can be.
    pub(super) fn test_list(&mut self, list: &'a Operation, valid: StepId) {
        let source = self.source;
        let Some(shown) = source.usable(Some(list.id)).and_then(|list| Record::listed_by(source.api, list))
        else {
            return;
        };
        let ok = vec![checks::success(list, &[])];
        let Some(resource) = source.listed_by(list) else {
            let base = self.shared_request(Role::Read, list).after(valid).checking(ok);
            self.test_choice_filters(list, &base, &shown);
            self.test_order(list, &base, &shown);
            return self.test_page_size(list, base, &shown, false);
        };
        let (record, noun) = (self.shared(Role::Read, resource), &source.graph[resource].noun);
        let base = self.page(list, record).after(valid).checking(ok.clone());
        let sent = self.push(base.clone().named(format!("{}: has the new {noun}", title(list))));
        self.expect_listed(sent, list, record, &shown);
        self.push_documented(sent, list);
        self.test_choice_filters(list, &base, &shown);
        self.test_order(list, &base, &shown);
        let full = self.shared(Role::Full, resource);
        let with_full = self.page(list, full).after(valid).checking(ok);
        let sent = self.push(with_full.clone().named(format!("{} beside one with every field", title(list))));
        self.push_form(sent, list, source.hidden(resource, &shown, checks::column_path));
        self.test_filters(list, &with_full, full, &shown);
        if let Some(parent) = source.graph[list.id].subject()
            && let Some(check) = self.presence("not-contains", record, &shown)
        {
            let stranger = self.shared(Role::Stranger, parent);
            let mut step = self.page(list, stranger).after(valid).named(format!(
                "{}: has none of another {}",
                title(list),
                source.graph[parent].noun
            ));
            self.wait_for(record, &mut step);
            self.push(step.checking(vec![checks::success(list, &[]), check]));
        }
        if self.page_size(list).is_some() || query_named(list, OFFSETS).is_some() {
            let (second, mut base) = (self.sibling(list, resource, record), base);
            self.wait_for(second, &mut base);
            self.test_page_size(list, base.clone(), &shown, !self.is_selective(list, &shown));
            if source.graph[list.id].subject().is_some() {
                self.test_second_page(list, base, resource, &shown);
            }
        }
    }

    /// A second record for the same list. The API may allow only one there.
    fn sibling(&mut self, list: &Operation, resource: ResourceId, record: RecordId) -> RecordId {
        let space = self.space(list, record).map(|(_, space, _)| space);
        let Some(parent) = self.records.all[record].parent.or(space) else {
            let full = self.shared(Role::Full, resource);
            let is_certain = !self.steps[self.records.all[full].step].doubts.contains(&400);
            return if is_certain { full } else { self.record(resource, &mut Scope::new()) };
        };
        let mut scope = self.records.all[parent].scope.clone();
        let step = self.creation(resource, &mut scope, Fill::Required).after(self.records.all[record].step);
        self.add_record(resource, &mut scope, step.doubting([400, 409, 422]), &[])
    }

    /// The slots that ask for the smallest page there is, with its size.
    fn smallest_page(&self, list: &Operation, step: Step<'a>) -> Option<(Step<'a>, u64)> {
        let (position, ..) = self.page_size(list)?;
        let size = self.source.api[list.parameters[position].schema]
            .minimum
            .as_ref()
            .map_or(1, |own| own.value as u64)
            .max(1);
        let step = step.with(&Slot::Parameter(position), json!(size));
        Some(match query_named(list, "page pagenumber") {
            Some(page) => (step.with(&Slot::Parameter(page), json!(self.first_page(list, page))), size),
            None => (step, size),
        })
    }

    fn first_page(&self, list: &Operation, page: usize) -> u64 {
        let schema = &self.source.api[list.parameters[page].schema];
        schema
            .default
            .as_deref()
            .and_then(Value::as_u64)
            .or(schema.minimum.as_ref().map(|own| own.value as u64))
            .unwrap_or(1)
    }

    /// `has_two` says that the whole list has at least two records.
    fn test_page_size(&mut self, list: &'a Operation, base: Step<'a>, shown: &Record, has_two: bool) {
        let items = literal_text(&format!("{}[*]", names::json_path("$", &shown.path)));
        if let Some((mut step, size)) = self.smallest_page(list, base.clone()) {
            step.checks.push(json!({ "type": "length", "path": items, "max": size }));
            let page = self.source.answer(list, None);
            let total = ["total", "totalcount", "totalitems"].iter().find_map(|name| page.field(name));
            if let (Some(total), true) = (total, has_two) {
                step.checks
                    .push(json!({ "type": "threshold", "path": checks::field_path(&page, total), "min": 2 }));
            }
            self.push(step.named(format!("{}: keeps to the page size", title(list))));
        }
        let far = json!(1_000_000);
        let accepts = |position: &usize| {
            self.source.api.schemas.accepts(list.parameters[*position].schema, &far, Direction::Request)
        };
        if let Some(position) = query_named(list, OFFSETS).filter(accepts) {
            let checks = vec![checks::survived(), json!({ "type": "length", "path": items, "max": 0 })];
            let checks =
                if shown.path.is_empty() { [&base.checks[..], &checks[1..]].concat() } else { checks };
            self.push(
                base.with(&Slot::Parameter(position), far)
                    .checking(checks)
                    .named(format!("{}: is empty past the end", title(list))),
            );
        }
    }

    /// Only under a parent of ours, where no other test adds to the list between the two requests.
    fn test_second_page(
        &mut self,
        list: &'a Operation,
        base: Step<'a>,
        resource: ResourceId,
        shown: &Record,
    ) {
        let Some(((mut first, 1), (field, _))) =
            self.smallest_page(list, base).zip(self.source.identity(resource, shown))
        else {
            return;
        };
        let mut second = first.clone();
        let (position, next) = match (query_named(list, OFFSETS), query_named(list, "page pagenumber")) {
            (Some(offset), None) => (offset, json!(1)),
            (None, Some(page)) => (page, json!(self.first_page(list, page) + 1)),
            _ => {
                let Some((position, path)) = query_named(list, CURSORS).zip(self.next_cursor(list)) else {
                    return;
                };
                let variable = self.claim("next cursor");
                first.extract.insert(variable.clone(), literal_text(&path).into());
                (position, super::placeholder(&variable))
            }
        };
        second = second.with(&Slot::Parameter(position), next);
        let (variable, column) = (self.claim("first listed"), checks::column_path(shown, &field));
        first.extract.insert(variable.clone(), literal_text(&column).into());
        let first = self.push(first.named(format!("{}: the first page", title(list))));
        if self.is_selective(list, shown) {
            return;
        }
        second.checks.push(checks::at("not-contains", &column, super::placeholder(&variable)));
        second.checks.push(checks::at("length", &column, json!(1)));
        self.push(
            second.after(first).named(format!("{}: the second page has the other record", title(list))),
        );
    }

    /// The path of the cursor for the next page, at the top of a page or in an object there.
    fn next_cursor(&self, list: &Operation) -> Option<String> {
        let api = self.source.api;
        let page = &api[api.schemas.first_option(list.result()?.schema?)];
        let inner = page.properties.iter().map(|(name, id)| (json_path::member("$", name), &api[*id]));
        [("$".to_owned(), page)].into_iter().chain(inner).find_map(|(path, holder)| {
            let is_next =
                |name: &&String| names::is_among(&names::plain(name), "nextcursor nextpagetoken nexttoken");
            Some(json_path::member(&path, holder.properties.keys().find(is_next)?))
        })
    }

    /// The query parameters that are not required, each with the listed field of its name.
    fn filters<'r>(
        &self,
        list: &'a Operation,
        shown: &'r Record,
    ) -> Vec<(usize, &'a Schema, Option<&'r str>)> {
        let api = self.source.api;
        let parameters = list.parameters.iter().enumerate();
        let optional =
            parameters.filter(|(_, own)| own.place == Place::Query && !own.required && !own.deprecated);
        let filters = optional.filter(|(_, own)| {
            !names::is_page_size(&own.name) && !names::is_among(&names::plain(&own.name), PAGES)
        });
        let with_field = |(position, own): (usize, &testpion_openapi::Parameter)| {
            let schema = &api[own.schema];
            (
                position,
                schema.items.map_or(schema, |items| &api[items]),
                shown.field(&names::plain(&own.name)),
            )
        };
        filters.map(with_field).collect()
    }

    /// A filter with a few values: each record that comes back has the one that was asked for.
    fn test_choice_filters(&mut self, list: &'a Operation, base: &Step<'a>, shown: &Record) {
        let schemas = &self.source.api.schemas;
        for (position, schema, field) in
            self.filters(list, shown).into_iter().filter(|own| own.2.is_some()).take(MAX_FILTERS)
        {
            let Some((field, id)) =
                field.and_then(|field| Some((field, *schemas[shown.schema?].properties.get(field)?)))
            else {
                continue;
            };
            let flags = [json!(true), json!(false)];
            let of_field =
                if schema.kind() == schemas[id].kind() { schemas[id].allowed.as_deref() } else { None };
            let values = schema
                .allowed
                .as_deref()
                .or(of_field)
                .unwrap_or(if schema.kind() == Some(Type::Boolean) { &flags } else { &[] });
            // `archived=true` often means "the archived ones too".
            let only_adds = names::mentions(field, "archived deleted hidden")
                || names::mentions(&list.parameters[position].description, "include includes also");
            let is_exact = |value: &&Value| {
                !value.is_null()
                    && *value != ""
                    && *value != "all"
                    && schemas.accepts(id, value, Direction::Response)
                    && !(*value == true && only_adds)
            };
            for value in values.iter().filter(is_exact).take(3) {
                let others = format!(
                    "{}[?({} != {value})]",
                    names::json_path("$", &shown.path),
                    json_path::member("@", field)
                );
                let name = format!("{}: keeps to {field} {}", title(list), template::display(value));
                let mut step =
                    base.clone().with(&Slot::Parameter(position), literal(value.clone())).named(name);
                step.checks.push(checks::at("length", &others, json!(0)));
                self.push(step);
            }
        }
    }

    /// A filter that the record fits lists it, and one that it does not fit leaves it out.
    fn test_filters(&mut self, list: &'a Operation, base: &Step<'a>, record: RecordId, shown: &Record) {
        let Some(absent) = self.presence("not-contains", record, shown) else { return };
        let mut count = 0;
        for (position, schema, field) in self.filters(list, shown) {
            let (slot, name) = (Slot::Parameter(position), &list.parameters[position].name);
            let (fitting, other) = match field {
                Some(field) => self.by_field(list, position, schema, record, field),
                None => (None, self.by_range_or_text(list, position, schema, record, shown)),
            };
            count += usize::from(fitting.is_some() || other.is_some());
            if count > MAX_FILTERS {
                break;
            }
            if ({ !self.is_selective(list, shown) && self.presence("contains", record, shown).is_some() })
                && let Some(value) = fitting
            {
                let sent = self.push(
                    base.clone()
                        .with(&slot, value)
                        .named(format!("{}: finds the record by {name}", title(list))),
                );
                self.expect_listed(sent, list, record, shown);
            }
            if let Some((value, stranger)) = other {
                let mut step = base
                    .clone()
                    .with(&slot, value)
                    .named(format!("{}: leaves out what does not fit {name}", title(list)));
                if let Some(stranger) = stranger {
                    self.wait_for(stranger, &mut step);
                }
                // A server may refuse a filter's value that nothing has.
                step.checks.push(absent.clone());
                self.push(step.doubting([400, 404, 422]));
            }
        }
    }

    /// What the record was given for a field.
    fn sent(&self, record: RecordId, field: &str) -> Option<(Slot, Value)> {
        let step = &self.steps[self.records.all[record].step];
        let own =
            self.source.fields(step.call.as_ref()?.operation).into_iter().find(|own| own.name == field)?;
        let value = step.get(&own.slot).filter(|value| !value.is_object() && !value.is_array())?.clone();
        Some((own.slot, value))
    }

    /// For a filter with a field's name: the record's own value, and another with the record that it names.
    fn by_field(
        &mut self,
        list: &Operation,
        position: usize,
        schema: &Schema,
        record: RecordId,
        field: &str,
    ) -> (Option<Value>, Option<(Value, Option<RecordId>)>) {
        let source = self.source;
        let own = &source.graph[self.records.all[record].resource];
        let kind = own.record.fields.get(field).copied().flatten();
        let is_choice = schema.allowed.is_some() || schema.kind() == Some(Type::Boolean);
        if kind != schema.kind() || schema.format.as_deref().is_some_and(|format| format.starts_with("date-"))
        {
            return (None, None);
        }
        let Some((slot, value)) = self.sent(record, field) else {
            let is_sure = own.record.schema.is_some_and(|id| {
                source.api[id].required.contains(field)
                    && source.api[id].properties.get(field).is_some_and(|own| !source.api[*own].nullable)
            });
            return (
                (is_choice && is_sure).then(|| self.value(record, &Key::Response(own.record.path_to(field)))),
                None,
            );
        };
        let need = source.graph[own.create].needs.iter().find(|need| need.slot == slot);
        let other = match need.map(|need| &need.source) {
            Some(Origin::Made(resource, key)) => {
                let stranger = self.shared(Role::Stranger, *resource);
                Some((self.value(stranger, key), Some(stranger)))
            }
            None if !is_choice && schema.format.is_none() => {
                let parameter = &list.parameters[position];
                let is_text = schema.kind() == Some(Type::String);
                let other = if is_text {
                    Some(self.unknown(list, &Slot::Parameter(position)))
                } else {
                    source.api.schemas.other_than(parameter.schema, field, std::slice::from_ref(&value))
                };
                // A number with a field's name may be a lower bound, so the other one is above it.
                other
                    .filter(|other| is_text || other.as_f64() > value.as_f64().or(Some(f64::MAX)))
                    .map(|other| (other, None))
            }
            _ => None,
        };
        (Some(value), other)
    }

    /// A value that must leave the record out, for a search or for a bound such as `minPrice`.
    fn by_range_or_text(
        &self,
        list: &Operation,
        position: usize,
        schema: &Schema,
        record: RecordId,
        shown: &Record,
    ) -> Option<(Value, Option<RecordId>)> {
        let parameter = &list.parameters[position];
        let plain = names::plain(&parameter.name);
        let is_member =
            shown.field(&format!("{plain}s")).is_some_and(|field| shown.fields[field] == Some(Type::Array));
        if schema.is_free_text() && (names::is_among(&plain, SEARCHES) || is_member) {
            return Some((self.unknown(list, &Slot::Parameter(position)), None));
        }
        let (sides, rest): (Vec<String>, Vec<String>) = names::words(&parameter.name)
            .into_iter()
            .partition(|word| names::is_among(word, "min max gte lte gt lt"));
        let (_, own) = self.sent(record, shown.field(&rest.concat())?)?;
        let step = if names::is_among(sides.first()?, "min gte gt") { 1.0 } else { -1.0 };
        let value = number(template::display(&own).parse::<f64>().ok()? + step);
        self.source.api.schemas.accepts(parameter.schema, &value, Direction::Request).then_some((value, None))
    }
}

//! Fills a list with records that differ, and asks for parts of it.

use std::cmp::Ordering;

use testpion_format::Value;
use testpion_openapi::{Api, Key, OperationId, Place, Purpose, Sampler, Slot, Type, names};

use crate::cases::nearest;
use crate::field::Field;
use crate::fuzzer::{Flow, Fuzzer};
use crate::judge::{Filter, Test, is_page_size};
use crate::scene::{Scene, Variety};
use crate::step::{Edit, Expect, Given, Link, Origin, StepId, TAG};

/// In no order as numbers, as texts or by age. The first is the one in the middle.
const NUMBERS: [f64; 4] = [20.0, 100.0, 3.0, 40.0];
const LETTERS: [&str; 4] = ["m", "t", "c", "p"];
const DAYS: [&str; 4] = ["2031-06-15", "2032-01-15", "2031-01-15", "2031-09-15"];
const PAIRS: usize = 16;

impl Fuzzer<'_> {
    pub(super) fn try_list(&mut self, list: OperationId) -> Flow {
        let target = self.target;
        let filters = Filter::all(target, list);
        let fields = &target.profile(list).fields;
        if fields.iter().all(|field| field.place != Some(Place::Query)) {
            return Ok(());
        }
        let mut scene = Scene::default();
        let records = self.populate(list, &mut scene)?;
        let Some(whole) = self.try_out(list, &mut scene, &[])? else { return Ok(()) };
        let by_filter: Vec<Vec<Edit>> =
            filters.iter().map(|filter| self.probes(filter, records.first().copied())).collect();
        let mut probes: Vec<Vec<Edit>> = by_filter.iter().flatten().map(|edit| vec![edit.clone()]).collect();
        // One filter may be dropped when another is there, or when the list is paged.
        let size = fields.iter().find(|field| is_page_size(field));
        let sized = |count: f64| {
            size.map(|size| Edit::ordinary(&size.slot, Given::Value(nearest(size.shape(&target.api), count))))
        };
        let mut groups = by_filter.clone();
        groups.push(sized(2.0).into_iter().collect());
        let is_direction = |field: &&Field| {
            field.shape(&target.api).allowed.iter().flatten().any(|own| own == "desc" || own == "DESC")
        };
        for field in fields.iter().filter(is_direction) {
            groups.push(choices(&target.api, field));
        }
        for (at, group) in groups.iter().enumerate() {
            for other in groups[at + 1..]
                .iter()
                .filter(|other| other.first().map(|edit| &edit.slot) != group.first().map(|edit| &edit.slot))
            {
                let pairs = group
                    .iter()
                    .flat_map(|one| other.iter().map(move |other| vec![one.clone(), other.clone()]));
                probes.extend(pairs.take(PAIRS / groups.len().min(PAIRS / 2)));
            }
        }
        probes.extend(sized(1.0).map(|edit| vec![edit]));
        for edits in probes.into_iter().take(self.options.max_cases) {
            if let Some(step) = self.plan(list, &mut scene, &edits)? {
                self.send(step.expecting(Expect::Narrowed(whole)))?;
            }
        }
        self.try_paging(list, &mut scene, sized(3.0), sized(1.0))
    }

    /// Creates a few records for a list, with other values and in other states. Says which.
    pub(super) fn populate(&mut self, list: OperationId, scene: &mut Scene) -> Flow<Vec<StepId>> {
        let target = self.target;
        let Some(resource) = target.lists(list).filter(|own| self.is_reached(target.graph[*own].create))
        else {
            return Ok(Vec::new());
        };
        let create = target.graph[resource].create;
        let in_path = target.ancestors(list);
        let is_action = |own: &OperationId| {
            target.acts(*own) && target.subject(*own) == Some(resource) && self.is_reached(*own)
        };
        let mut actions: Vec<OperationId> = target.operations().filter(is_action).take(2).collect();
        let mut records = Vec::new();
        for number in 0..NUMBERS.len() {
            let mut own = scene.clone();
            // What the list does not name in its path differs too, so that a filter by it shows.
            own.records.retain(|kind, _| in_path.contains(kind));
            let mut made = None;
            for edits in [self.differing(create, number), Vec::new()] {
                if made.is_none()
                    && let Some(step) = self.plan(create, &mut own, &edits)?
                {
                    made = self.attempt(step)?;
                }
            }
            let Some(record) = made else { break };
            own.records.insert(resource, record);
            if number >= 2
                && let Some(action) = actions.pop()
            {
                self.try_out(action, &mut own, &[])?;
            }
            if records.is_empty() {
                scene.records.extend(own.records);
            }
            records.push(record);
        }
        Ok(records)
    }

    /// The edits that make the record of this number differ from the others in each field.
    fn differing(&self, create: OperationId, number: usize) -> Vec<Edit> {
        let (target, api) = (self.target, &self.target.api);
        let mut edits = self.varied(create, Variety::Full);
        let has_range = target
            .profile(create)
            .fields
            .iter()
            .filter(|own| own.shape(api).format.as_deref().is_some_and(|format| format.starts_with("date")))
            .count()
            > 1;
        for field in &target.profile(create).fields {
            let shape = field.shape(api);
            let is_top = matches!(&field.slot, Slot::Field(path) if path.len() == target.profile(create).sent.path.len() + 1);
            if !is_top
                || !field.within.is_empty()
                || field.says_id()
                || target.need(create, &field.slot).is_some()
            {
                continue;
            }
            let value: Value = match (&shape.allowed, shape.kind(), shape.format.as_deref()) {
                (Some(allowed), ..) if !allowed.is_empty() => allowed[number % allowed.len()].clone(),
                (_, Some(Type::Boolean), _) => (number % 2 == 1).into(),
                (_, Some(Type::Integer | Type::Number), _) => {
                    let is_narrow = shape.maximum.as_ref().is_some_and(|most| most.value < 100.0);
                    let low = shape.minimum.as_ref().map_or(0.0, |low| low.value);
                    nearest(
                        shape,
                        if is_narrow {
                            low + [2.0, 4.0, 1.0, 3.0][number]
                        } else {
                            low.max(0.0) + NUMBERS[number]
                        },
                    )
                }
                (_, _, Some("date")) if !has_range => DAYS[number].into(),
                (_, _, Some("date-time")) if !has_range => format!("{}T10:00:00Z", DAYS[number]).into(),
                _ if shape.is_free_text()
                    && names::is_among(&names::plain(&field.name), "name title")
                    && shape.min_length < 8
                    && shape.max_length.is_none_or(|most| most > 6) =>
                {
                    format!("{}{TAG}", LETTERS[number]).into()
                }
                _ => continue,
            };
            edits.retain(|edit| edit.slot != field.slot);
            edits.push(Edit::ordinary(&field.slot, Given::Value(value)));
        }
        edits
    }

    /// Values for a filter that some of the records fit and others do not.
    pub(super) fn probes(&self, filter: &Filter, record: Option<StepId>) -> Vec<Edit> {
        let (target, field) = (self.target, filter.parameter);
        let shape = field.shape(&target.api);
        let mut edits = choices(&target.api, field);
        if !edits.is_empty() {
            return edits;
        }
        let mut add = |given| edits.push(Edit::ordinary(&field.slot, given));
        let resource = record.and_then(|record| target.creates(self.now.steps[record].operation));
        let own = record.zip(resource).map(|(record, resource)| {
            (record, Key::Response(target.graph[resource].record.path_to(filter.field)))
        });
        let own = own.filter(|(record, key)| self.outcome(*record).key(key).is_some());
        match (filter.test, shape.format.as_deref()) {
            (Test::Bound(side), Some(format @ ("date" | "date-time"))) => {
                for day in [DAYS[0], if side == Ordering::Less { "2090-01-15" } else { "1990-01-15" }] {
                    add(Given::Value(
                        if format == "date" { day.to_owned() } else { format!("{day}T00:00:00Z") }.into(),
                    ));
                }
            }
            (Test::Bound(side), _) if matches!(shape.kind(), Some(Type::Integer | Type::Number)) => {
                for bound in [30.0, if side == Ordering::Less { 5_000.0 } else { 0.0 }] {
                    add(Given::Value(nearest(shape, bound)));
                }
            }
            (Test::Sort, _) => {
                let example =
                    Sampler::new(&target.api.schemas, Purpose::LeanRequest).value(field.schema, &field.name);
                add(Given::Value(example));
            }
            (Test::Equals | Test::Search, None) if shape.is_free_text() || shape.items.is_some() => {
                add(Given::Value(TAG.into()))
            }
            _ => {}
        }
        if let (Test::Equals, Some((record, key))) = (filter.test, own) {
            add(Given::Linked(Link::key(record, key)));
        }
        edits
    }

    /// The second page of one record must hold the second record.
    fn try_paging(
        &mut self,
        list: OperationId,
        scene: &mut Scene,
        three: Option<Edit>,
        one: Option<Edit>,
    ) -> Flow {
        let target = self.target;
        let Some(whole) = self.try_out(list, scene, three.as_slice())? else { return Ok(()) };
        for field in target.profile(list).fields.iter().filter(|field| field.place == Some(Place::Query)) {
            let shape = field.shape(&target.api);
            let first = shape
                .default
                .as_deref()
                .and_then(Value::as_f64)
                .or(shape.minimum.as_ref().map(|low| low.value));
            let number = |value: f64| Given::Value(nearest(shape, value));
            let pages = match (names::plain(&field.name).as_str(), first) {
                ("offset" | "skip", _) if shape.kind() == Some(Type::Integer) => {
                    vec![(number(1.0), 1..=1), (number(2.0), 2..=2)]
                }
                _ if one.is_none() => continue,
                ("page" | "pagenumber", Some(first)) if first == 1.0 || shape.default.is_some() => {
                    vec![(number(first), 0..=0), (number(first + 1.0), 1..=1)]
                }
                ("page" | "pagenumber", _) => vec![(number(2.0), 1..=2)],
                ("cursor" | "after" | "pagetoken" | "nexttoken" | "startingafter", _) => {
                    let Some(start) = self.try_out(list, scene, one.as_slice())? else { continue };
                    let Some(path) = next_cursor(&self.outcome(start).json, "$") else { continue };
                    vec![(Given::Linked(Link { step: start, origin: Origin::Path(path) }), 1..=1)]
                }
                _ => continue,
            };
            for (given, positions) in pages {
                if let Some(mut step) = self.plan(list, scene, &[])? {
                    step.fixes.extend(one.clone());
                    step.fixes.push(Edit::ordinary(&field.slot, given));
                    self.send(step.expecting(Expect::Continues(whole, positions)))?;
                }
            }
        }
        Ok(())
    }
}

/// Each value of a flag or a choice.
pub(super) fn choices(api: &Api, field: &Field) -> Vec<Edit> {
    let shape =
        field.shape(api).items.map_or(field.shape(api), |items| &api[api.schemas.first_option(items)]);
    let values = match &shape.allowed {
        Some(allowed) => allowed.iter().filter(|own| !own.is_null()).take(10).cloned().collect(),
        None if shape.kind() == Some(Type::Boolean) => vec![false.into(), true.into()],
        None => Vec::new(),
    };
    let edit = |value: Value| Edit::new(&field.slot, Given::Value(value.clone()), format!("is {value}"));
    values.into_iter().map(edit).collect()
}

fn next_cursor(value: &Value, path: &str) -> Option<String> {
    value.as_object()?.iter().find_map(|(name, own)| {
        let is_cursor = own.as_str().is_some_and(|text| !text.is_empty() && !text.contains('?'));
        let path = testpion_format::json_path::member(path, name);
        if is_cursor && names::mentions(name, "next end") { Some(path) } else { next_cursor(own, &path) }
    })
}

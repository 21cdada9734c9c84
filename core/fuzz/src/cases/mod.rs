//! An operation's boundaries and hard values. Each case changes one thing in a valid request.

mod numbers;
mod references;
mod texts;

use std::borrow::Cow;

use serde_json::json;
use testpion_format::Value;
use testpion_openapi::{Additional, Api, Direction, OperationId, Place, Rule, Schema, Slot, Type, names};

pub use self::numbers::nearest;
pub use self::references::UNKNOWN;
pub use self::texts::is_address;
use crate::field::Field;
use crate::step::{BODY, Edit, Given, Refusal, TAG};
use crate::target::Target;

const MAX_CHOICES: usize = 12;
const MAX_ITEMS: u64 = 120;
/// Values that break one rule tell little more after this many.
const PER_BROKEN_RULE: usize = 6;
/// Parameters that choose what an answer has.
const PROJECTIONS: &str = "fields select projection prefer";
const WRONG_TYPE: &str = "has the wrong type";

/// The edits of one request. The last is what the case is about.
#[derive(Clone, Debug)]
pub struct Case {
    pub edits: Vec<Edit>,
}

/// The ordinary cases come first, so that a limit on their number cuts the rarest.
pub fn of(target: &Target, operation: OperationId) -> Vec<Case> {
    let fields = &target.profile(operation).fields;
    let mut ranked = Vec::new();
    for field in fields {
        for (rank, edit) in of_field(target, operation, field).into_iter().enumerate() {
            ranked.push((rank, Case { edits: [&field.within[..], &[edit]].concat() }));
        }
    }
    ranked.extend(ranges(&target.api, fields).into_iter().map(|case| (2, case)));
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, case)| case).collect()
}

fn of_field(target: &Target, operation: OperationId, field: &Field) -> Vec<Edit> {
    let api = &target.api;
    let is_key = target.is_key(operation, field);
    let is_creating = target.creates(operation).is_some();
    // The one would move the server's counter, and the other could leave the id out of the answer.
    let is_counter = is_key && !field.required && field.shape(api).kind() == Some(Type::Integer);
    let is_projection = !field.is_in_body() && !field.required && names::mentions(&field.name, PROJECTIONS);
    if (is_key && target.updates(operation))
        || (is_creating && (is_counter || is_projection))
        || field.shape(api).is_file()
    {
        return Vec::new();
    }
    let is_json = field.is_in_body() && api[operation].request_media().is_some_and(|media| media.is_json());
    let mut cases = Cases { api, field, is_json, edits: Vec::new() };
    let is_reference = target.need(operation, &field.slot).is_some() || field.says_id();
    if field.slot == BODY {
        cases.whole_body();
    } else if is_reference && !target.reads(operation) {
        references::add(&mut cases, target, operation);
    } else {
        cases.presence();
        if is_reference {
            references::add_unknown(&mut cases);
        }
        cases.values();
        cases.wrong_types();
    }
    let mut edits = cases.edits;
    if is_key {
        edits.retain(references::keeps_record_addressable);
    }
    if field.place == Some(Place::Path) {
        edits.retain(references::stays_in_its_segment);
    }
    edits
}

/// The cases of one field, as they are gathered.
struct Cases<'a> {
    api: &'a Api,
    field: &'a Field,
    /// Whether its values have JSON's types. All others are sent as text.
    is_json: bool,
    edits: Vec<Edit>,
}

impl<'a> Cases<'a> {
    fn shape(&self) -> &'a Schema {
        self.field.shape(self.api)
    }

    fn add(&mut self, given: Given, what: impl Into<Cow<'static, str>>, refusal: Refusal) {
        if self.edits.iter().all(|known| known.given != given) {
            self.edits.push(Edit::new(&self.field.slot, given, what).refused(refusal));
        }
    }

    fn value(&mut self, value: impl Into<Value>) {
        self.doubtful(value, Refusal::Required);
    }

    fn doubtful(&mut self, value: impl Into<Value>, refusal: Refusal) {
        let value = value.into();
        let (what, is_valid) = describe(self.api, self.field, &value);
        let is_unsaid = !self.is_json && value == "";
        let refusal = if is_unsaid { refusal.min(Refusal::AsElsewhere) } else { refusal };
        let alike = self.edits.iter().filter(|known| known.what == what && known.refusal == refusal).count();
        if is_valid || alike < PER_BROKEN_RULE {
            self.add(Given::Value(value), what, refusal);
        }
    }

    fn presence(&mut self) {
        if !self.field.required {
            self.edits.push(Edit::ordinary(&self.field.slot, Given::Plain));
        } else if self.field.place != Some(Place::Path) {
            let has_default = self.api[self.field.schema].default.is_some();
            self.add(
                Given::Absent,
                "is missing",
                if has_default { Refusal::Optional } else { Refusal::Required },
            );
        }
        if self.is_json {
            self.doubtful(
                Value::Null,
                if self.field.required { Refusal::Required } else { Refusal::AsElsewhere },
            );
        }
    }

    fn values(&mut self) {
        let shape = self.shape();
        for option in self.field.options(self.api).into_iter().skip(1) {
            self.add(Given::Option(option), format!("is its option {}", option.0), Refusal::Required);
        }
        if let Some(allowed) = &shape.allowed {
            return self.choices(allowed);
        }
        match shape.kind() {
            Some(Type::Boolean) => {
                self.value(false);
                self.value(true);
            }
            Some(Type::Integer | Type::Number) => numbers::add(self),
            Some(Type::Array) => self.lists(),
            Some(Type::Object) => self.objects(),
            Some(Type::String) | None => texts::add(self),
            Some(Type::Null) => {}
        }
    }

    fn choices(&mut self, allowed: &[Value]) {
        for value in allowed.iter().filter(|value| !value.is_null()).take(MAX_CHOICES) {
            self.value(value.clone());
        }
        match allowed.iter().find(|value| !value.is_null()) {
            Some(Value::String(first)) => {
                self.value(TAG);
                self.value("");
                let upper = first.to_uppercase();
                self.doubtful(
                    if upper == *first { first.to_lowercase() } else { upper },
                    Refusal::AsElsewhere,
                );
            }
            Some(Value::Number(_)) => {
                self.value(allowed.iter().filter_map(Value::as_i64).max().unwrap_or(0).saturating_add(1));
                self.value(0);
            }
            _ => {}
        }
    }

    fn list_sizes(&mut self) {
        let shape = self.shape();
        let mut sized = |count: u64, what: &'static str| {
            if (2..=MAX_ITEMS).contains(&count) {
                self.add(Given::Items { count: count as usize, distinct: true }, what, Refusal::Required);
            }
        };
        match shape.max_items {
            Some(most) => {
                sized(most, "has as many items as it may");
                sized(most.saturating_add(1), "has too many items");
            }
            None => sized(51, "has many items"),
        }
        sized(shape.min_items.saturating_sub(1), "has too few items");
        sized(shape.min_items.max(2), "has several items");
        self.add(Given::Items { count: 2, distinct: false }, "repeats an item", Refusal::Required);
    }

    fn lists(&mut self) {
        if self.is_json {
            self.value(json!([]));
            self.doubtful(json!([null]), Refusal::AsElsewhere);
        }
        self.list_sizes();
        let Some(schema) = self.shape().items else { return };
        let item = Field { schema, ..self.field.clone() };
        let mut inner = Cases { field: &item, edits: Vec::new(), ..*self };
        inner.values();
        inner.wrong_types();
        for edit in inner.edits {
            if let Given::Value(value) = edit.given {
                self.add(
                    Given::Value(json!([value])),
                    format!("has an item that {}", edit.what),
                    edit.refusal,
                );
            }
        }
    }

    fn objects(&mut self) {
        if !self.is_json {
            return;
        }
        self.value(json!({}));
        let (shape, Slot::Field(path)) = (self.shape(), &self.field.slot) else { return };
        if shape.properties.is_empty() || matches!(shape.additional, Additional::Schema(_)) {
            for entries in
                [json!({ "a": "b" }), json!({ "a": { "b": [1, null] } }), json!({ "": "", "é😀": 1 })]
            {
                self.value(entries);
            }
        } else {
            let extra = Slot::Field([&path[..], &["unknownField".to_owned()]].concat());
            self.edits.push(Edit::new(&extra, Given::Value(1.into()), "is not in the definition"));
        }
    }

    fn wrong_types(&mut self) {
        use Refusal::{AsElsewhere, Optional, Required};
        let kind = self.shape().kind();
        let wrong = match (kind, self.is_json) {
            (Some(Type::String), true) => vec![(json!(7), AsElsewhere), (json!(true), AsElsewhere)],
            (Some(Type::Integer | Type::Number), true) => {
                let resembling = numbers::ordinary(self.shape()).to_string();
                vec![(json!("abc"), Required), (json!(resembling), AsElsewhere), (json!(true), AsElsewhere)]
            }
            (Some(Type::Boolean), true) => {
                vec![(json!("abc"), Required), (json!("false"), AsElsewhere), (json!(1), AsElsewhere)]
            }
            (Some(Type::Array | Type::Object), true) => vec![(json!("abc"), Required), (json!(7), Required)],
            (Some(Type::Integer | Type::Number), false) => {
                vec![
                    (json!("abc"), Required),
                    (json!(""), Required),
                    (json!("²"), Required),
                    (json!("NaN"), Required),
                ]
            }
            (Some(Type::Boolean), false) => vec![(json!("abc"), Required), (json!(""), Required)],
            _ => Vec::new(),
        };
        for (value, refusal) in wrong {
            self.doubtful(value, refusal);
        }
        if self.is_json && kind != Some(Type::Array) {
            self.value(json!(["abc"]));
        }
        if self.is_json && kind != Some(Type::Object) {
            self.value(json!({ "a": 1 }));
        }
        if self.is_json && kind == Some(Type::Number) {
            self.add(Given::Raw("NaN"), "is NaN", AsElsewhere);
        }
        if self.field.place == Some(Place::Query) && !matches!(kind, Some(Type::Array | Type::Object)) {
            self.add(Given::Items { count: 2, distinct: false }, "is sent twice", Optional);
        }
    }

    fn whole_body(&mut self) {
        let shape = self.shape();
        if self.is_json {
            self.add(Given::Cut, "is not JSON", Refusal::Required);
            self.add(Given::Raw("not json"), "is not JSON", Refusal::Required);
            self.add(Given::Labelled("text/plain"), "has another media type", Refusal::Optional);
        }
        let wants_something =
            shape.required.iter().any(|name| self.api.schemas.requires(shape, name, Direction::Request));
        let refusal = if wants_something { Refusal::Required } else { Refusal::Optional };
        self.add(Given::Absent, "is missing", refusal);
        if self.is_json {
            self.doubtful(Value::Null, refusal);
            self.values();
            self.wrong_types();
            self.doubtful(json!([]), refusal);
        }
    }
}

/// The class of input that a value is for a field, and whether the definition allows it.
pub fn describe(api: &Api, field: &Field, value: &Value) -> (Cow<'static, str>, bool) {
    let shape = field.shape(api);
    let broken = api.schemas.validate(field.schema, value, Direction::Request);
    let what = match (broken.first().map(|violation| &violation.rule), value) {
        (_, Value::Null) => "is null",
        (None, Value::String(text)) if text.is_empty() => "is empty",
        (None | Some(Rule::MinItems), Value::Array(items)) if items.is_empty() => "is empty",
        (_, Value::Object(fields)) if fields.is_empty() && shape.kind() == Some(Type::Object) => "is empty",
        (Some(Rule::Type(_)), _) => WRONG_TYPE,
        (Some(Rule::Enum), _) => "is none of its choices",
        (Some(Rule::Format), _) => "is not in its format",
        (Some(Rule::Pattern), _) => "does not match its pattern",
        (Some(Rule::MinLength), _) => "is too short",
        (Some(Rule::MaxLength), _) => "is too long",
        (Some(Rule::Minimum), _) => "is below its minimum",
        (Some(Rule::Maximum), _) => "is above its maximum",
        (Some(Rule::MultipleOf), _) => "is not a multiple of its step",
        (Some(_), _) => "breaks its schema",
        (None, _) if shape.allowed.is_some() || value.is_boolean() => {
            return (format!("is {value}").into(), true);
        }
        (None, Value::Number(_)) => numbers::describe(shape, value),
        (None, Value::String(text)) => texts::describe(shape, text),
        (None, _) => "has unusual contents",
    };
    (what.into(), broken.is_empty())
}

/// For a start and an end, or a minimum and a maximum: the same, the wrong way round, and far apart.
fn ranges(api: &Api, fields: &[Field]) -> Vec<Case> {
    let named = |words: &'static str| fields.iter().filter(move |field| names::mentions(&field.name, words));
    let mut cases = Vec::new();
    for low in named("from start starts since after min begin in gte opens pickup departure") {
        let is_alike = |high: &&Field| {
            let (one, other) = (low.shape(api), high.shape(api));
            high.slot != low.slot
                && high.place == low.place
                && (one.kind(), &one.format) == (other.kind(), &other.format)
        };
        let Some(high) = named("to end ends until before max out lte closes return arrival").find(is_alike)
        else {
            continue;
        };
        let [small, large, far]: [Value; 3] = match (low.shape(api).format.as_deref(), low.shape(api).kind())
        {
            _ if low.says_id() => continue,
            (Some("date"), _) => ["2031-03-10", "2031-03-12", "2099-12-31"].map(Into::into),
            (Some("date-time"), _) => {
                ["2031-03-10T09:00:00Z", "2031-03-10T11:00:00Z", "2099-12-31T11:00:00Z"].map(Into::into)
            }
            (_, Some(Type::Integer | Type::Number)) => {
                [2.0, 5.0, 1e6].map(|wanted| numbers::nearest(low.shape(api), wanted))
            }
            _ => continue,
        };
        for (from, to, what) in [
            (&small, &small, format!("equals {}", low.name)),
            (&large, &small, format!("is less than {}", low.name)),
            (&small, &far, format!("is far from {}", low.name)),
        ] {
            let edits = vec![
                Edit::ordinary(&low.slot, Given::Value(from.clone())),
                Edit::new(&high.slot, Given::Value(to.clone()), what),
            ];
            cases.push(Case { edits });
        }
    }
    cases
}

//! The fields of a request's body, and which of them a test can set without knowing the API's own rules.

use serde_json::json;
use testpion_format::Value;
use testpion_openapi::{
    Aim, Bound, Call, Direction, Operation, Purpose, Record, Sampler, Schema, SchemaId, Slot,
    Source as Origin, Type, Unique, names,
};

use super::source::Source;
use super::step::Step;
use super::texts::random_letters;

/// Such a field changes who sees a record, what may be done to it next, or other records.
const DELICATE: &str = "status state stage role roles admin superuser staff permission permissions scope scopes \
    default primary active enabled disabled archived deleted hidden locked closed private public visibility \
    restricted prohibit suspended published draft mirror template notify send force dry version etag expires expiry \
    unset clear reset remove";
/// Such a field, unless its schema says more, names something that must exist.
const NAMING: &str = "id ids uuid code key token ref sha slug owner author assignee assignees user users parent \
    coupon branch path file license type kind url uri host";
pub(super) const PROSE: &str =
    "name title description note notes summary comment text body content bio message";
const MAX_OPTIONS: usize = 4;
const LONGEST_TEXT: u64 = 5_000;

/// How much of a request is filled in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fill {
    Required,
    /// Also each optional field that any valid value will do for.
    Full,
}

/// An end of the range that a schema allows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Edge {
    Lowest,
    Highest,
}

/// A field of the record in a request's body.
pub(super) struct Field<'a> {
    pub name: String,
    pub slot: Slot,
    /// Nothing when only an example has the field.
    pub id: Option<SchemaId>,
    pub schema: &'a Schema,
    pub required: bool,
    /// It names another record or the body's own schema, so no test chooses its value.
    pub refers: bool,
}

impl Edge {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Lowest => "the lowest values",
            Self::Highest => "the highest values",
        }
    }
}

impl<'a> Source<'a> {
    pub fn sent_to(&self, operation: &Operation) -> &Record {
        let noun = match self.graph[operation.id].aim {
            Aim::Creates(id) | Aim::Changes(id) => self.graph[id].noun.as_str(),
            _ => "",
        };
        self.sent[operation.id.0].get_or_init(|| Record::sent_to(self.api, operation, noun))
    }

    pub fn fields(&self, operation: &Operation) -> Vec<Field<'_>> {
        let (plan, sent) = (&self.graph[operation.id], self.sent_to(operation));
        let holder = sent.schema.map(|id| &self.api[id]);
        let field = |name: &String| {
            let id = holder.and_then(|holder| holder.properties.get(name)).copied();
            let slot = Slot::Field(sent.path_to(name));
            let refers = plan.needs.iter().any(|need| need.slot.is_within(&slot));
            let is_tag = holder.and_then(|holder| holder.tag.as_deref()).is_some_and(|(tag, _)| tag == name);
            let refers = refers || is_tag;
            Field {
                name: name.clone(),
                slot,
                id,
                schema: id.map_or(&self.any, |id| &self.api[id]),
                required: holder.is_none_or(|holder| holder.required.contains(name)),
                refers,
            }
        };
        sent.fields.keys().map(field).filter(|field| !field.schema.read_only).collect()
    }

    /// A valid call whose ids are still samples. What might have to be unique is a template.
    pub fn sample(&self, operation: &'a Operation, fill: Fill) -> Call<'a> {
        let mut call =
            Call::sample(self.api, operation, &mut Sampler::new(&self.api.schemas, Purpose::LeanRequest));
        let (fields, plan) = (self.fields(operation), &self.graph[operation.id]);
        let creates = matches!(plan.aim, Aim::Creates(_));
        let requires_none = fields.iter().all(|field| !field.required);
        for field in fields.iter().filter(|field| !field.required && !field.refers) {
            // A record with no name, or a repository with nothing in it, is of little use to other tests.
            let is_helpful = names::mentions(&field.name, "init initialize")
                || self.sent_keys.contains(&(operation.id, field.slot.clone()))
                || names::plain(&field.name) == "password"
                || (names::plain(&field.name) == "name"
                    && plan.needs.iter().all(|need| need.source != Origin::Fresh))
                || (requires_none && names::is_among(&names::plain(&field.name), "title username email"));
            if (creates && is_helpful) || (fill == Fill::Full && self.is_plain(field)) {
                call.set(&field.slot, self.plain_value(field, fill));
            } else if creates && requires_none && is_delicate(&field.name) {
                call.set(&field.slot, None);
            }
        }
        for value in call.values.values_mut().chain(&mut call.body) {
            *value = self.literal(value.take());
        }
        match (call.media.and_then(|media| media.schema), &mut call.body) {
            (Some(schema), Some(body)) => {
                self.api.schemas.vary(schema, "", body, &mut |_, unique| unique.template())
            }
            _ => {
                for field in &fields {
                    let unique =
                        call.get(&field.slot).and_then(|value| Unique::of(field.schema, &field.name, value));
                    if let Some(unique) = unique {
                        call.set(&field.slot, Some(unique.template()));
                    }
                }
            }
        }
        for (position, value) in &mut call.values {
            let parameter = &operation.parameters[*position];
            if parameter.is_nonce() {
                let unique = Unique::of(&self.api[parameter.schema], "id", value);
                *value = unique.map_or(value.clone(), |unique| unique.template());
            }
        }
        call
    }

    /// Of a body that is a choice, the options after the one that `sample` takes.
    pub fn other_options(&self, operation: &Operation) -> Vec<SchemaId> {
        let choice = operation.request_media().and_then(|media| self.api[media.schema?].choices.first());
        choice.iter().flat_map(|choice| &choice.options).skip(1).take(MAX_OPTIONS).copied().collect()
    }

    /// The step with a body of another option, which names the same records. Nothing if it needs others.
    pub fn as_option(&self, step: &Step<'a>, option: SchemaId) -> Option<Step<'a>> {
        let (schemas, mut step) = (&self.api.schemas, step.clone());
        let call = step.call.as_mut()?;
        let mut body = Sampler::new(schemas, Purpose::LeanRequest).value(option, "");
        if !schemas.accepts(call.media?.schema?, &body, Direction::Request) {
            return None;
        }
        body = self.literal(body);
        schemas.vary(option, "", &mut body, &mut |_, unique| unique.template());
        let (needs, first) = (&self.graph[call.operation.id].needs, call.body.take()?);
        for (name, value) in body.as_object_mut()? {
            if needs.iter().any(|need| matches!(&need.slot, Slot::Field(path) if path.first() == Some(name)))
            {
                *value = first.get(name)?.clone();
            } else if names::mentions(name, "id ids uuid")
                || value.to_string().to_lowercase().contains("id\":")
            {
                return None;
            }
        }
        call.body = Some(body);
        Some(step)
    }

    fn plain_value(&self, field: &Field, fill: Fill) -> Option<Value> {
        let (id, schemas) = (field.id?, &self.api.schemas);
        let value = Sampler::new(schemas, Purpose::LeanRequest).value(id, &field.name);
        // A value that is the default anyway would not show whether it was kept.
        let is_default = field.schema.default.as_deref() == Some(&value);
        let other = match (is_default && fill == Fill::Full, &value) {
            (true, Value::Array(items)) if items.is_empty() => field
                .schema
                .items
                .map(|item| json!([Sampler::new(schemas, Purpose::LeanRequest).value(item, &field.name)])),
            (true, _) if !value.is_string() || field.schema.allowed.is_some() => {
                schemas.other_than(id, &field.name, std::slice::from_ref(&value))
            }
            _ => None,
        };
        other.or(Some(value)).filter(|value| !value.is_null())
    }

    /// Whether any value that the schema allows should do for a field, whatever else is sent.
    pub fn is_plain(&self, field: &Field) -> bool {
        let one = field.schema.items.map_or(field.schema, |items| &self.api[items]);
        let words = names::words(&field.name);
        let is_naming = words.last().is_some_and(|last| {
            names::is_among(last, NAMING) || names::is_among(&names::singular(last), NAMING)
        });
        let is_free = one.allowed.is_none() && one.patterns.is_empty() && one.kind() != Some(Type::Boolean);
        // Bare numbers in a list are most often the ids of something.
        let is_id_list =
            field.schema.items.is_some() && one.kind() == Some(Type::Integer) && one.maximum.is_none();
        let is_secret =
            field.schema.write_only && one.is_free_text() && !names::mentions(&field.name, "id ids");
        !(field.refers
            || field.schema.deprecated
            || one.is_file()
            || one.kind().is_none()
            || is_id_list
            || is_delicate(&field.name)
            || (is_naming && is_free && !is_secret))
    }

    /// A new value for a field of a record that has `old` in it. Nothing where none is sure to do.
    pub fn changed(&self, field: &Field, old: Option<&Value>) -> Option<Value> {
        let Some(id) = field.id else {
            let is_text = old.is_some_and(Value::is_string) && names::mentions(&field.name, PROSE);
            return is_text
                .then(|| format!("updated{}", random_letters(8).as_str().unwrap_or_default()).into());
        };
        let mut value = self.literal(self.plain_value(field, Fill::Full)?);
        let plain = value.clone();
        self.api.schemas.vary(id, &field.name, &mut value, &mut |_, unique| unique.template());
        if old != Some(&value) {
            return Some(value);
        }
        let is_countable = matches!(field.schema.format.as_deref(), Some("date" | "date-time" | "decimal"));
        let can_differ = !plain.is_string() || is_countable || field.schema.allowed.is_some();
        can_differ.then(|| {
            self.api.schemas.other_than(id, &field.name, &[plain]).map(|other| self.literal(other))
        })?
    }

    /// A valid value at one end of what a field allows, where its schema states that end.
    pub fn at_edge(&self, field: &Field, edge: Edge, uses_others: bool) -> Option<Value> {
        let (id, schema) = (field.id?, field.schema);
        // These must also suit a second field, or what another record has left.
        let is_tied = names::mentions(&field.name, "start end from to min max minimum maximum")
            || (uses_others
                && edge == Edge::Highest
                && names::mentions(&field.name, "quantity qty amount count guests seats size cents"));
        let is_unique_number =
            names::mentions(&field.name, "id number no code") && schema.kind() == Some(Type::Integer);
        if is_tied
            || is_unique_number
            || field.refers
            || is_delicate(&field.name)
            || !(field.required || self.is_plain(field))
        {
            return None;
        }
        let accepts = |value: &Value| self.api.schemas.accepts(id, value, Direction::Request);
        if let Some(allowed) = &schema.allowed {
            let last = allowed.iter().rfind(|value| !value.is_null() && *value != "");
            return if edge == Edge::Highest { last.cloned().map(|value| self.literal(value)) } else { None };
        }
        match schema.kind()? {
            Type::Boolean => Some(json!(edge == Edge::Highest)),
            // A list that is required is often meant to have something in it.
            Type::Array if edge == Edge::Lowest && !field.required => Some(json!([])).filter(accepts),
            Type::Integer | Type::Number => number_at(schema, edge).filter(accepts),
            Type::String => {
                let length = if edge == Edge::Lowest { schema.min_length } else { schema.max_length? };
                let plain = self.plain_value(field, Fill::Required)?;
                let is_arbitrary = plain.as_str().is_some_and(|text| {
                    text.chars().all(|own| own.is_ascii_lowercase())
                        && (text.starts_with("sample") || "sample".starts_with(text))
                });
                let fits =
                    (1..=LONGEST_TEXT).contains(&length) && accepts(&json!("a".repeat(length as usize)));
                ((is_arbitrary || names::mentions(&field.name, PROSE)) && fits && schema.format.is_none())
                    .then(|| random_letters(length))
            }
            _ => None,
        }
    }
}

impl Field<'_> {
    /// Whether it holds what people write, in any script.
    pub fn is_prose(&self) -> bool {
        let has_room =
            self.schema.max_length.is_none_or(|longest| longest >= 24) && self.schema.min_length <= 12;
        let is_encoded = self.schema.description.to_lowercase().contains("base64");
        self.schema.is_free_text()
            && has_room
            && !is_encoded
            && names::is_among(&names::plain(&self.name), PROSE)
    }
}

pub(super) fn is_delicate(name: &str) -> bool {
    names::mentions(name, DELICATE)
}

/// The last number that a schema's bound allows, unless it is only the limit of a machine's integers.
pub(super) fn number_at(schema: &Schema, edge: Edge) -> Option<Value> {
    let (bound, inwards) = match edge {
        Edge::Lowest => (schema.minimum.as_ref()?, 1.0),
        Edge::Highest => (schema.maximum.as_ref()?, -1.0),
    };
    let step = if schema.kind() == Some(Type::Integer) { 1.0 } else { 0.01 };
    (bound.value.abs() < 2e9)
        .then(|| number(bound.value + if bound.exclusive { inwards * step } else { 0.0 }))
}

/// The first number that a bound refuses. `outwards` is 1 for a maximum and -1 for a minimum.
pub(super) fn number_past(schema: &Schema, bound: &Bound, outwards: i8) -> Value {
    let step = schema.multiple_of.as_ref().and_then(|step| step.as_f64()).unwrap_or(1.0);
    match bound.written.as_i128() {
        _ if bound.exclusive => number(bound.value),
        Some(whole) if step == 1.0 => json!(whole.saturating_add(outwards.into())),
        _ => number(bound.value + f64::from(outwards) * step),
    }
}

pub(super) fn number(value: f64) -> Value {
    let rounded = (value * 1e6).round() / 1e6;
    if rounded.fract() == 0.0 && rounded.abs() < 9e15 { json!(rounded as i64) } else { json!(rounded) }
}

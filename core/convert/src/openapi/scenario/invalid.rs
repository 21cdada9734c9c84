//! Requests that break one rule of the definition, and are valid in all else.

use serde_json::json;
use testpion_format::Value;
use testpion_openapi::{
    Additional, Aim, Api, Call, Direction, Key, Need, Operation, Place, Purpose, Sampler, Schema, SchemaId,
    Slot, Source as Origin, Type, names,
};

use crate::openapi::checks;
use crate::openapi::fields::number_past;
use crate::openapi::source::{documents, title};
use crate::openapi::step::{Step, StepId};
use crate::openapi::texts::{literal, random_letters};
use crate::openapi::writer::{Writer, slot_name};

const MAX_IN_BODY: usize = 48;
const MAX_IN_PARAMETERS: usize = 12;
const MAX_DEPTH: usize = 3;
const LONGEST_TEXT: u64 = 100_000;
const MOST_ITEMS: u64 = 100;

/// A value that breaks one rule.
struct Wrong {
    /// Nothing leaves the field out.
    value: Option<Value>,
    /// How the file writes it, where that is shorter.
    written: Option<Value>,
    /// With `{}` for the field's name.
    words: &'static str,
    /// Only its type is wrong, which many servers let pass in a query and any notices in a body.
    is_type: bool,
}

fn wrong(value: Value, words: &'static str) -> Wrong {
    Wrong { value: Some(value), written: None, words, is_type: false }
}

/// The ways to break a schema. `item` is a valid item, for a list.
fn wrongs(schema: &Schema, item: Option<&Value>, is_json: bool) -> Vec<Wrong> {
    let mut all = Vec::new();
    if let Some(allowed) = &schema.allowed {
        let other =
            if allowed.iter().any(Value::is_number) { json!(987_654) } else { json!("not-in-the-list") };
        all.push(wrong(other, "an unlisted {}"));
    }
    all.extend(schema.minimum.iter().map(|low| wrong(number_past(schema, low, -1), "{} below its minimum")));
    all.extend(schema.maximum.iter().map(|high| wrong(number_past(schema, high, 1), "{} above its maximum")));
    let text = |length: u64, words| Wrong {
        written: (length > 0).then(|| random_letters(length)),
        ..wrong(json!("a".repeat(length as usize)), words)
    };
    if schema.kind() == Some(Type::String) && schema.allowed.is_none() && !schema.is_file() {
        all.extend(
            schema
                .min_length
                .checked_sub(1)
                .filter(|length| *length < LONGEST_TEXT)
                .map(|length| text(length, "{} that is too short")),
        );
        all.extend(
            schema
                .max_length
                .filter(|length| *length < LONGEST_TEXT)
                .map(|length| text(length + 1, "{} that is too long")),
        );
        if !schema.patterns.is_empty() {
            let length = schema.min_length.clamp(3, 100).min(schema.max_length.unwrap_or(100).max(1));
            all.push(wrong(json!("!".repeat(length as usize)), "{} that breaks its pattern"));
        }
        match schema.format.as_deref() {
            Some("date") => all.extend([
                wrong(json!("not-a-date"), "{} that is no date"),
                wrong(json!("2030-02-30"), "30 February as {}"),
            ]),
            Some("date-time" | "email" | "uuid") => {
                all.push(wrong(json!("not-in-the-format"), "{} in a wrong format"))
            }
            _ => {}
        }
    }
    if let Some(item) = item {
        let counts = [
            (schema.min_items.checked_sub(1), "too few {}"),
            (schema.max_items.map(|most| most.saturating_add(1)), "too many {}"),
        ];
        for (count, words) in counts {
            let Some(count) = count.filter(|count| *count <= MOST_ITEMS) else { continue };
            // Items that are all the same might be made one before they are counted.
            let nth = |position: u64| match item.as_str() {
                Some(text) if !text.contains("{{") && text.starts_with("sample") => {
                    json!(format!("item{position}"))
                }
                _ => item.clone(),
            };
            all.push(wrong((0..count).map(nth).collect(), words));
        }
    }
    let other_type = match schema.kind() {
        // Its key is no operator of a query, as `not` would be.
        Some(Type::String) if is_json => Some(json!({ "wrong": "type" })),
        Some(Type::Integer | Type::Number) => Some(json!("not-a-number")),
        Some(Type::Boolean) => Some(json!("not-a-boolean")),
        Some(Type::Array | Type::Object) if is_json => Some(json!(7)),
        _ => None,
    };
    all.extend(other_type.map(|value| Wrong { is_type: true, ..wrong(value, "a wrong type for {}") }));
    all
}

/// Each field at or below `path` of a valid `value`, with the ways to break it.
fn walk(
    api: &Api,
    id: SchemaId,
    value: &Value,
    path: Vec<String>,
    call: &Call,
    found: &mut Vec<(Vec<String>, Wrong)>,
) {
    let is_json = call.media.is_some_and(|media| media.is_json());
    let schema = &api[api.schemas.option_for(id, value, Direction::Request)];
    if !path.is_empty() {
        found.extend(wrongs(schema, value.get(0), is_json).into_iter().map(|wrong| (path.clone(), wrong)));
    }
    match (value, schema.items) {
        (Value::Array(items), Some(item)) if !items.is_empty() && items[0].is_object() => {
            let mut inner = Vec::new();
            walk(api, item, &items[0], path.clone(), call, &mut inner);
            found.extend(inner.into_iter().filter(|(own, _)| *own != path));
        }
        (Value::Array(_), Some(item)) if !path.is_empty() => {
            let each = wrongs(&api[item], None, is_json).into_iter().filter(|own| !own.is_type);
            found.extend(each.map(|own| (path.clone(), own)));
        }
        (Value::Object(fields), _) if path.len() < MAX_DEPTH => {
            for (name, value) in fields {
                let Some(field) = schema.properties.get(name) else { continue };
                let path = [&path[..], std::slice::from_ref(name)].concat();
                // A form that leaves out a flag has said "no".
                let is_implied =
                    api[*field].default.is_some() || (!is_json && api[*field].kind() == Some(Type::Boolean));
                if schema.required.contains(name) && !is_implied {
                    found.push((path.clone(), Wrong { value: None, ..wrong(Value::Null, "a missing {}") }));
                    if is_json && !api[*field].nullable {
                        found.push((
                            path.clone(),
                            Wrong { is_type: true, ..wrong(Value::Null, "null for {}") },
                        ));
                    }
                }
                walk(api, *field, value, path, call, found);
            }
        }
        _ => {}
    }
}

impl<'a> Writer<'a> {
    pub(super) fn test_invalid(&mut self, operation: &'a Operation, base: &Step<'a>) {
        self.test_invalid_parameters(operation, base);
        self.test_invalid_body(operation, base, None);
        if matches!(self.source.graph[operation.id].aim, Aim::Creates(_)) {
            for option in self.source.other_options(operation) {
                if let Some(base) = self.source.as_option(base, option) {
                    self.test_invalid_body(operation, &base, Some(option));
                }
            }
        }
        // Only a read or a creation may name a record that is not ours.
        if matches!(self.source.graph[operation.id].aim, Aim::Reads | Aim::Creates(_)) {
            self.test_unknown_records(operation, base);
        }
    }

    fn refuses(&mut self, operation: &Operation, step: Step<'a>, fault: &str, checks: Vec<Value>) -> StepId {
        self.push_refused(
            operation,
            step.named(format!("{}: refuses {fault}", title(operation))).checking(checks),
        )
    }

    /// The first refusal for each kind of rule is held against the definition, in a step of its own that waits for
    /// the operation's first. So an error body in another form fails once, and hides no request that is accepted.
    fn refuses_by_rule(&mut self, operation: &Operation, step: Step<'a>, rule: &'static str, field: &str) {
        let sent = self.refuses(operation, step, &rule.replace("{}", field), vec![checks::refused()]);
        let Some(contract) = self.source.error_contract(operation, &[400, 422]) else { return };
        let known = self.documented_refusals.entry(operation.id).or_default();
        if known.contains_key(rule) {
            return;
        }
        let first = known.values().min().copied();
        let name = format!("{}: the answer is as documented", self.steps[sent].name);
        let mut step = Step::assertion(sent, name, vec![contract]);
        step.waits = first.into_iter().chain([sent]).collect();
        let pushed = self.push_as(&format!("{} documented", self.id_of(sent)), step);
        self.documented_refusals.entry(operation.id).or_default().insert(rule, pushed);
    }

    fn test_invalid_parameters(&mut self, operation: &'a Operation, base: &Step<'a>) {
        let (source, mut count) = (self.source, 0);
        let last_in_path = operation.path_names().last();
        for (position, parameter) in
            operation.parameters.iter().enumerate().filter(|(_, own)| !own.is_reserved())
        {
            let (slot, schema) = (Slot::Parameter(position), &source.api[parameter.schema]);
            if source.graph[operation.id].is_confined_by(operation, &slot) {
                continue;
            }
            let mut all = wrongs(schema.items.map_or(schema, |items| &source.api[items]), None, false);
            match parameter.place {
                // A number just out of range could be somebody's record, and a text is nobody's.
                Place::Path => all.retain(|own| {
                    last_in_path == Some(&parameter.name)
                        && (own.is_type || own.words.contains("format") || own.words.contains("unlisted"))
                }),
                _ if parameter.required && schema.default.is_none() => {
                    all.insert(0, Wrong { value: None, ..wrong(Value::Null, "a missing {}") })
                }
                _ => {}
            }
            all.retain(|own| {
                let as_sent = |value: &Value| {
                    parameter.encoding.read(
                        &source.api.schemas,
                        parameter.schema,
                        &parameter.name,
                        &parameter.encoding.pairs(&parameter.name, value),
                    )
                };
                own.value.as_ref().is_none_or(|value| {
                    *value != ""
                        && as_sent(value).is_some_and(|read| {
                            !source.api.schemas.accepts(parameter.schema, &read, Direction::Request)
                        })
                })
            });
            for own in all.into_iter().take(MAX_IN_PARAMETERS.saturating_sub(count)) {
                count += 1;
                let is_bounded = schema.minimum.is_some() || schema.maximum.is_some();
                let may_pass = (own.is_type && !parameter.required && !is_bounded)
                    || names::mentions(&parameter.description, "clamped capped ignored");
                let (fault, step) = (
                    own.words.replace("{}", &parameter.name),
                    base.clone().with(&slot, own.written.or(own.value)),
                );
                if may_pass {
                    self.push_refused(
                        operation,
                        step.named(format!("{}: survives {fault}", title(operation)))
                            .checking(vec![checks::survived()]),
                    );
                } else if parameter.place == Place::Path {
                    self.refuses(operation, step, &fault, vec![checks::refused()]);
                } else {
                    self.refuses_by_rule(operation, step, own.words, &parameter.name);
                }
            }
        }
    }

    /// `option` is the kind that the base's body is, when that is not the first.
    fn test_invalid_body(&mut self, operation: &'a Operation, base: &Step<'a>, option: Option<SchemaId>) {
        let (source, api) = (self.source, self.source.api);
        let Some((call, schema)) = base.call.as_ref().and_then(|call| Some((call, call.media?.schema?)))
        else {
            return;
        };
        let mut valid = Call {
            body: Some(Sampler::new(&api.schemas, Purpose::FullRequest).value(option.unwrap_or(schema), "")),
            ..call.clone()
        };
        let fields = source.fields(operation);
        for field in &fields {
            // A record that took a wrong name could not be found again.
            let is_address =
                matches!(source.graph[operation.id].aim, Aim::Changes(id) if source.is_key(id, &field.name));
            let holds_reference =
                field.refers && base.get(&field.slot).is_none() && field.schema.kind() != Some(Type::Integer);
            if (is_address && !field.required) || holds_reference {
                valid.set(&field.slot, None);
            }
        }
        let Some(body) = valid.body.clone() else { return };
        let mut found = Vec::new();
        walk(api, schema, &body, Vec::new(), call, &mut found);
        let is_refusable = |(path, own): &(Vec<String>, Wrong)| {
            let mut broken = valid.clone();
            broken.set(&Slot::Field(path.clone()), own.value.clone());
            let is_address = matches!(source.graph[operation.id].aim, Aim::Changes(id) if path.last().is_some_and(|name| source.is_key(id, name)));
            // A number just out of range could be somebody's record.
            let is_reference =
                source.graph[operation.id].needs.iter().any(|need| need.slot == Slot::Field(path.clone()));
            let is_aimed = own.value.is_none() || own.is_type || !(is_address || is_reference);
            is_aimed
                && broken.body.is_some_and(|body| !api.schemas.accepts(schema, &body, Direction::Request))
        };
        let confines = |path: &[String]| {
            source.graph[operation.id].is_confined_by(operation, &Slot::Field(path.to_vec()))
        };
        found.retain(|(path, _)| !confines(path));
        if option.is_some() {
            found.retain(|(path, _)| fields.iter().all(|field| field.name != path[0]));
        }
        // The stated rules first, since any framework checks types.
        found.sort_by_key(|(_, own)| own.is_type);
        for (path, own) in found.into_iter().filter(is_refusable).take(MAX_IN_BODY) {
            let mut step = base.clone();
            for depth in 1..path.len() {
                let holder = Slot::Field(path[..depth].to_vec());
                if step.get(&holder).is_none_or(Value::is_null) {
                    step = step.with(&holder, valid.get(&holder).cloned().map(literal));
                }
            }
            let sent = |step: &Step| step.call.as_ref().and_then(|call| call.body.clone());
            let unbroken = sent(&step);
            let value = own.written.or(own.value);
            // `Call::set` would put a single value into a list, which is the very fault here.
            let is_bare =
                own.is_type && api.schemas.field(schema, &path).is_some_and(|id| api[id].items.is_some());
            step = step.with(&Slot::Field(path.clone()), value.clone());
            if is_bare {
                let place = step.call.as_mut().and_then(|call| {
                    path.iter().try_fold(call.body.as_mut()?, |holder, name| holder.get_mut(name))
                });
                let Some(place) = place else { continue };
                *place = value.unwrap_or_default();
            }
            // An example may have another shape than the one that the rule is of.
            if sent(&step) != unbroken {
                self.refuses_by_rule(operation, step, own.words, &path.join("."));
            }
        }
        if !call.media.is_some_and(|media| media.is_json()) || !body.is_object() || option.is_some() {
            return;
        }
        if api[schema].additional == Additional::Forbidden && api[schema].rare.is_none() {
            let step = base.clone().with(&Slot::Field(vec!["notInTheDefinition".into()]), json!(1));
            self.refuses_by_rule(operation, step, "an unknown field", "");
        }
        let is_required = operation.body.as_ref().is_some_and(|body| body.required)
            || fields.iter().any(|field| field.required);
        if is_required && !confines(&[]) {
            let mut step = base.clone();
            step.extra.insert("body".into(), json!({ "type": "json", "content": "{\"cut\": " }));
            self.refuses(operation, step, "broken JSON", vec![checks::refused()]);
        }
    }

    fn test_unknown_records(&mut self, operation: &'a Operation, base: &Step<'a>) {
        let source = self.source;
        let needs = || {
            source.graph[operation.id]
                .needs
                .iter()
                .filter(|need| need.required && need.source != Origin::Fresh)
        };
        let in_path = needs().rfind(|need| need.slot.is_in_path(operation));
        // A server may create what a name names, as it does a tag.
        let is_by_name = |need: &&Need| match &need.source {
            Origin::Made(_, Key::Response(path) | Key::Sent(Slot::Field(path))) => {
                path.last().is_some_and(|field| names::mentions(field, "name title"))
            }
            _ => false,
        };
        let in_body = needs().filter(|need| {
            matches!(need.slot, Slot::Field(_))
                && matches!(need.source, Origin::Made(..))
                && !is_by_name(need)
        });
        let is_read = source.graph[operation.id].aim == Aim::Reads;
        let adds_one = match source.graph[operation.id].aim {
            Aim::Creates(id) => source.graph[id].record.field("id").is_some() || documents(operation, 201),
            _ => false,
        };
        let in_body: Vec<_> = if adds_one { in_body.collect() } else { Vec::new() };
        for need in in_path.into_iter().chain(in_body) {
            let value = self.unknown(operation, &need.slot);
            let is_list = testpion_openapi::Record::listed_by(source.api, operation).is_some();
            // A list's 404 may be for a record earlier in its path.
            let may_be_empty = is_list && need.source == Origin::Unknown && needs().count() > 1;
            let is_documented = documents(operation, 404) && !may_be_empty;
            let is_named =
                operation.path.trim_end_matches('/').ends_with('}') && need.source != Origin::Unknown;
            // An id in a narrow range may well be taken.
            if value.as_i64().is_some_and(|id| id < 1_000_000)
                || (is_read && !is_documented && (is_list || !is_named))
            {
                continue;
            }
            // A server may want more of a text than the definition says.
            let is_well_formed = value.is_number() || value == "{{$guid}}";
            let checks = if is_read
                && is_documented
                && is_well_formed
                && !documents(operation, 403)
                && !operation.is_about_other_hosts()
            {
                source.refusal(operation, checks::status(json!(404)), &[404])
            } else {
                vec![checks::refused()]
            };
            self.refuses(
                operation,
                base.clone().with(&need.slot, value),
                &format!("an unknown {}", slot_name(operation, &need.slot)),
                checks,
            );
        }
    }
}

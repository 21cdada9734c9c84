//! A list comes in the order that was asked for.

use testpion_format::Value;
use testpion_openapi::{Operation, Place, Record, Slot, Type, names};

use crate::openapi::source::title;
use crate::openapi::step::Step;
use crate::openapi::texts::{literal, member};
use crate::openapi::writer::Writer;

const MAX_ORDERS: usize = 4;

/// The field's name in plain form, and whether it falls, from such as `-price` or `price:asc`. `all` are
/// the values that the parameter has.
fn order_of(value: &str, all: &[Value]) -> (String, Option<bool>) {
    let mut words = names::words(value);
    let falls = match words.last().map(String::as_str) {
        Some("asc" | "desc") => words.pop().map(|last| last == "desc"),
        _ if value.starts_with('-') => Some(true),
        _ => all.contains(&format!("-{value}").into()).then_some(false),
    };
    (words.concat(), falls)
}

impl<'a> Writer<'a> {
    /// Only by numbers and moments, since servers differ on the order of texts.
    pub(super) fn test_order(&mut self, list: &'a Operation, base: &Step<'a>, shown: &Record) {
        let api = self.source.api;
        let in_query = list.parameters.iter().enumerate().filter(|(_, own)| own.place == Place::Query);
        let mut choices =
            in_query.filter_map(|(position, own)| Some((position, own, api[own.schema].allowed.as_deref()?)));
        let has_directions = |all: &[Value]| all.contains(&"asc".into()) && all.contains(&"desc".into());
        let direction = choices.clone().find(|(.., all)| has_directions(all)).map(|(position, ..)| position);
        let sorts = choices
            .find(|(_, own, all)| names::mentions(&own.name, "sort order ordering") && !has_directions(all));
        let Some(((position, _, all), record)) = sorts.zip(shown.schema) else { return };
        let mut steps = Vec::new();
        for value in all.iter().filter_map(Value::as_str) {
            let (plain, falls) = order_of(value, all);
            let Some(field) = shown.field(&plain) else { continue };
            let Some(schema) = api[record].properties.get(field).map(|id| &api[*id]) else { continue };
            let reader = match (schema.kind(), schema.format.as_deref()) {
                (Some(Type::Integer | Type::Number), _) | (_, Some("decimal")) => "Number",
                (_, Some("date" | "date-time")) => "Date.parse",
                _ => continue,
            };
            let step = base.clone().with(&Slot::Parameter(position), literal(value.into()));
            let ways = match (falls, direction) {
                (Some(falls), None) => vec![(step, falls)],
                (None, Some(direction)) => [("asc", false), ("desc", true)]
                    .map(|(word, falls)| {
                        (step.clone().with(&Slot::Parameter(direction), Value::from(word)), falls)
                    })
                    .into(),
                _ => continue,
            };
            for (mut step, falls) in ways {
                let (items, own) =
                    (member("tp.response.json()", &shown.path), member("item", &[field.to_owned()]));
                let (way, difference) = if falls { ("falling", "b - a") } else { ("rising", "a - b") };
                step.script.extend([
                    "tp.test('the records are in order', () => {".to_owned(),
                    format!(
                        "  const values = {items}.filter(item => {own} != null).map(item => {reader}({own}));"
                    ),
                    format!("  tp.expect(values).to.eql([...values].sort((a, b) => {difference}));"),
                    "});".to_owned(),
                ]);
                steps.push(step.named(format!("{}: sorts by {way} {field}", title(list))));
            }
        }
        for step in steps.into_iter().take(MAX_ORDERS) {
            self.push(step);
        }
    }
}

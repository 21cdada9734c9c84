//! Where a JSON body departs from its schema, fields that the schema does not name included.

use testpion_format::{Map, Value, json_path};
use testpion_openapi::{Additional, Api, Direction, Rule, Schema, SchemaId, Type, Violation};

use super::{Departed, DriftKind};

/// A validation stops at about this many violations.
const CUT_SHORT: usize = 20;
const VALUES_SHOWN: usize = 12;

pub(super) struct BodyReader<'a> {
    pub api: &'a Api,
    pub found: Vec<Departed>,
}

impl BodyReader<'_> {
    pub fn read(&mut self, schema: SchemaId, body: &Value) {
        let is_cut_short = self.validate(schema, body, "$");
        self.walk(schema, body, "$", is_cut_short);
    }

    /// Whether there may be more violations than it found.
    fn validate(&mut self, schema: SchemaId, value: &Value, pointer: &str) -> bool {
        let violations = self.api.schemas.validate(schema, value, Direction::Response);
        let is_cut_short = violations.len() >= CUT_SHORT;
        self.found.extend(
            violations.into_iter().filter_map(|violation| departed(self.api, violation, value, pointer)),
        );
        is_cut_short
    }

    /// With `revalidates`, each part is validated on its own, so that one fault in every item of a list
    /// does not hide another.
    fn walk(&mut self, id: SchemaId, value: &Value, pointer: &str, revalidates: bool) {
        let api = self.api;
        let chosen = &api[api.schemas.option_for(id, value, Direction::Response)];
        let inside = |reader: &mut Self, id: SchemaId, value: &Value, pointer: &str| {
            let revalidates = revalidates && reader.validate(id, value, pointer);
            reader.walk(id, value, pointer, revalidates);
        };
        match value {
            Value::Array(items) => {
                let (Some(id), pointer) = (chosen.items, format!("{pointer}[*]")) else { return };
                for item in items {
                    inside(self, id, item, &pointer);
                }
            }
            Value::Object(fields) => {
                for (name, field) in fields {
                    match (chosen.properties.get(name), chosen.additional) {
                        (Some(_), _) if !revalidates && !field.is_object() && !field.is_array() => {}
                        (Some(id), _) => inside(self, *id, field, &json_path::member(pointer, name)),
                        (None, Additional::Schema(id)) => inside(self, id, field, &format!("{pointer}.*")),
                        (None, Additional::Any) if self.is_undocumented(id, chosen, name, fields) => {
                            self.found.push(undocumented(pointer, name, field));
                        }
                        (None, _) => {}
                    }
                }
            }
            _ => {}
        }
    }

    /// An object that names no field, or that invites others, documents them all.
    fn is_undocumented(&self, id: SchemaId, chosen: &Schema, name: &str, fields: &Map) -> bool {
        let api = self.api;
        let has_patterns = chosen
            .rare
            .as_ref()
            .is_some_and(|rare| !rare.pattern_properties.is_empty() || !rare.conditions.is_empty());
        let invites_others =
            || api.at(&chosen.pointer).is_some_and(|written| written.get("additionalProperties").is_some());
        // The value may fit another variant too, which names the field.
        let is_of_other_variant = || {
            let whole = Value::Object(fields.clone());
            let mut options = api[id]
                .choices
                .iter()
                .filter(|choice| choice.discriminator.is_none())
                .flat_map(|choice| &choice.options);
            options.any(|option| {
                api[*option].properties.contains_key(name)
                    && api.schemas.accepts(*option, &whole, Direction::Response)
            })
        };
        !chosen.properties.is_empty()
            && !chosen.required.contains(name)
            && !has_patterns
            && !invites_others()
            && (api[id].choices.is_empty() || !is_of_other_variant())
    }
}

fn undocumented(parent: &str, name: &str, value: &Value) -> Departed {
    Departed::new(
        DriftKind::UndocumentedField,
        json_path::member(parent, name),
        "no such field",
        type_name(value),
    )
}

/// A recorded mask is text, and remembers what it stands for.
fn type_name(value: &Value) -> &'static str {
    value.as_str().and_then(testpion_privacy::masked_type).unwrap_or(Type::of(value).as_str())
}

pub(crate) fn value_at<'a>(root: &'a Value, violation: &Violation) -> &'a Value {
    violation.path.iter().fold(root, |value, step| match step.as_str() {
        Some(key) => &value[key],
        None => &value[step.as_u64().unwrap_or_default() as usize],
    })
}

/// Nothing where masking may have caused the violation.
fn departed(api: &Api, violation: Violation, root: &Value, start: &str) -> Option<Departed> {
    let (schema, value) = (&api[violation.schema], value_at(root, &violation));
    let pointer = violation.path.iter().fold(start.to_owned(), |parent, step| match step.as_str() {
        Some(key) => json_path::member(&parent, key),
        None => parent + "[*]",
    });
    let masked = value.as_str().and_then(testpion_privacy::masked_type);
    let field = |name: &str| json_path::member(&pointer, name);
    Some(match &violation.rule {
        Rule::Type(_) if masked == Some("number") && schema.types.contains(Type::Integer) => return None,
        Rule::Type(Type::Null) => {
            Departed::new(DriftKind::Nullable, pointer, schema.types.to_string(), "null")
        }
        Rule::Type(_) => {
            Departed::new(DriftKind::TypeChange, pointer, schema.types.to_string(), type_name(value))
        }
        Rule::Required(name) => Departed::new(DriftKind::MissingRequired, field(name), "a value", "nothing"),
        Rule::Additional(name) => undocumented(&pointer, name, &value[name]),
        Rule::WriteOnly(name) => Departed::new(
            DriftKind::WriteOnlyField,
            field(name),
            "never in a response",
            type_name(&value[name]),
        ),
        _ if testpion_privacy::holds_mask(value) => return None,
        Rule::Enum => {
            let allowed = schema.allowed.iter().flatten().take(VALUES_SHOWN).map(Value::to_string);
            let kind = if value.is_null() { DriftKind::Nullable } else { DriftKind::EnumValue };
            let observed = if value.is_object() || value.is_array() {
                type_name(value).to_owned()
            } else {
                value.to_string()
            };
            Departed::new(kind, pointer, allowed.collect::<Vec<_>>().join(", "), observed)
        }
        _ => Departed::new(DriftKind::Constraint, pointer, "a value within its rules", violation.message),
    })
}

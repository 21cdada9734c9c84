//! A form for a tool's arguments, made from its input schema.

use egui::Ui;
use testpion_authoring::shape::{self, Field, Shape};
use testpion_format::{Error, Map, Result, Value, template};
use testpion_kit::{KnownVariables, text};

use crate::{Record, Site};

/// For a schema that names no properties but allows some, the form has this one field.
const FREE: &str = "arguments";

pub struct Arguments {
    fields: Vec<Field>,
    is_free: bool,
    record: Record,
}

fn record(fields: &[Field], values: &Map) -> Record {
    let mut record = Record::new(fields.iter().collect(), values, |_| true, false);
    record.explains = true;
    record
}

impl Arguments {
    pub fn new(schema: &Value) -> Self {
        let is_free = !schema["properties"].is_object() && schema["additionalProperties"] != false;
        let free = || Field::new(FREE, "Names and values, if it takes any.", Shape::Map(Shape::Any.into()));
        let fields = if is_free { vec![free()] } else { shape::fields_of(schema) };
        Self { record: record(&fields, &Map::new()), fields, is_free }
    }

    pub fn value(&self) -> Result<Value> {
        let mut values = self.record.values();
        if self.is_free {
            return Ok(values.shift_remove(FREE).unwrap_or_else(|| Map::new().into()));
        }
        for Field { name, required, shape, .. } in &self.fields {
            match (values.get(name), shape) {
                (None, Shape::Flag) if *required => drop(values.insert(name.clone(), false.into())),
                (None, _) if *required => return Err(Error::config(format!("{name} is required"))),
                (Some(Value::String(typed)), Shape::Number) if template::lone(typed).is_none() => {
                    return Err(Error::config(format!("{name} must be a number")));
                }
                _ => {}
            }
        }
        Ok(values.into())
    }

    /// Replaces what was typed.
    pub fn fill(&mut self, values: &Value) {
        let values = if self.is_free {
            Map::from_iter([(FREE.to_owned(), values.clone())])
        } else {
            values.as_object().cloned().unwrap_or_default()
        };
        self.record = record(&self.fields, &values);
    }

    pub fn show(&mut self, ui: &mut Ui, variables: &KnownVariables) {
        if self.fields.is_empty() {
            text::muted(ui, "It takes no arguments.");
        }
        let mut site = Site::new(ui.id().with(FREE), variables);
        site.is_step = false;
        self.record.show(ui, &site);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn arguments_keep_the_schemas_types() {
        let mut form = Arguments::new(&json!({
            "required": ["zip", "paid"],
            "$defs": {"Size": {"enum": [1, 2]}},
            "properties": {
                "zip": {"type": "string"},
                "weight": {"anyOf": [{"type": "number"}, {"type": "null"}]},
                "size": {"$ref": "#/$defs/Size"},
                "paid": {"type": ["null", "boolean"]},
                "tags": {"type": "array"},
                "id": {"type": "integer"},
            },
        }));
        assert_eq!(form.value().unwrap_err().message, "zip is required");
        let given = r#"{"zip":"007","weight":1.50,"size":2,"tags":["a"],"id":"{{id}}""#;
        form.fill(&format!("{given}}}").parse().unwrap());
        assert_eq!(form.value().unwrap().to_string(), format!(r#"{given},"paid":false}}"#));
        form.fill(&json!({"zip": "1", "weight": "1,5"}));
        assert_eq!(form.value().unwrap_err().message, "weight must be a number");
    }
}

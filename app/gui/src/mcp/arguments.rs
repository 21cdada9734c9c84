//! A form for a tool's arguments, made from its input schema.

use egui::Ui;
use testpion_format::{Error, Map, Result, Value, template};
use testpion_kit::{self as kit, Field, KnownVariables, text};

use crate::views::as_text;

enum Shape {
    Text,
    Number,
    /// `true` and `false` too.
    Choice(Vec<Value>),
    Json,
}

struct Argument {
    name: String,
    is_required: bool,
    shape: Shape,
    description: String,
    hint: String,
    /// Empty leaves the argument out.
    typed: String,
}

pub struct Arguments {
    list: Vec<Argument>,
    /// For a schema that names no properties but allows some: all the arguments as JSON.
    free: Option<String>,
}

/// Follows a reference, and takes the one alternative of `T or null`.
fn plain<'a>(schema: &'a Value, root: &'a Value) -> &'a Value {
    let alternatives = schema["anyOf"].as_array().or(schema["oneOf"].as_array()).into_iter().flatten();
    let schema = match alternatives.filter(|one| one["type"] != "null").collect::<Vec<_>>()[..] {
        [only] => only,
        _ => schema,
    };
    schema["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?)).unwrap_or(schema)
}

impl Argument {
    fn new(name: &str, written: &Value, root: &Value) -> Self {
        let schema = plain(written, root);
        let kinds = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        let kind = kinds.iter().filter_map(Value::as_str).find(|kind| *kind != "null").unwrap_or("JSON");
        let shape = match (schema["enum"].as_array(), kind) {
            (Some(choices), _) => Shape::Choice(choices.clone()),
            (_, "boolean") => Shape::Choice(vec![true.into(), false.into()]),
            (_, "string") => Shape::Text,
            (_, "number" | "integer") => Shape::Number,
            _ => Shape::Json,
        };
        let default = written.get("default").filter(|value| !value.is_null());
        Self {
            name: name.to_owned(),
            is_required: root["required"].as_array().is_some_and(|names| names.contains(&name.into())),
            description: as_text(written.get("description").unwrap_or(&schema["description"])),
            hint: default
                .map_or_else(|| kind.to_owned(), |value| format!("Default: {}", template::display(value))),
            shape,
            typed: String::new(),
        }
    }

    fn value(&self) -> Result<Option<Value>> {
        let fault = |what: &str| Error::config(format!("{} {what}", self.name));
        let typed = self.typed.trim();
        Ok(Some(match &self.shape {
            _ if typed.is_empty() && self.is_required => return Err(fault("is required")),
            _ if typed.is_empty() => return Ok(None),
            Shape::Text => self.typed.as_str().into(),
            _ if template::lone(typed).is_some() => typed.into(),
            Shape::Choice(choices) => choices
                .iter()
                .find(|choice| as_text(choice) == typed)
                .cloned()
                .unwrap_or_else(|| typed.into()),
            Shape::Number => typed.parse().map(Value::Number).map_err(|_| fault("must be a number"))?,
            Shape::Json => typed.parse().map_err(|error| fault(&format!("is not valid JSON: {error}")))?,
        }))
    }

    fn show(&mut self, ui: &mut Ui, known: &KnownVariables) {
        let label = format!("{}{}", self.name, if self.is_required { " *" } else { "" });
        kit::form_row(ui, &label, |ui| {
            ui.vertical(|ui| {
                let field = Field::new(&self.name, &mut self.typed).hint(&self.hint).mono().variables(known);
                match &self.shape {
                    Shape::Choice(choices) => {
                        let texts: Vec<_> = choices.iter().map(as_text).collect();
                        let choices = texts.iter().map(|text| (text.clone(), text.as_str()));
                        kit::select(
                            ui,
                            &self.name,
                            &mut self.typed,
                            &[(String::new(), "Not set")].into_iter().chain(choices).collect::<Vec<_>>(),
                        );
                    }
                    Shape::Json => drop(field.rows(3).show(ui)),
                    Shape::Text | Shape::Number => drop(field.show(ui)),
                }
                if !self.description.is_empty() {
                    text::small(ui, &self.description);
                }
            });
        });
    }
}

impl Arguments {
    pub fn new(schema: &Value) -> Self {
        let properties = schema["properties"].as_object();
        let list = properties
            .into_iter()
            .flatten()
            .map(|(name, property)| Argument::new(name, property, schema))
            .collect();
        Self {
            list,
            free: (properties.is_none() && schema["additionalProperties"] != false).then(String::new),
        }
    }

    pub fn value(&self) -> Result<Value> {
        if let Some(text) = self.free.as_ref().filter(|text| !text.trim().is_empty()) {
            return text
                .parse()
                .map_err(|error| Error::config(format!("the arguments are not valid JSON: {error}")));
        }
        let given = |argument: &Argument| {
            argument.value().map(|value| Some((argument.name.clone(), value?))).transpose()
        };
        Ok(self.list.iter().filter_map(given).collect::<Result<Map>>()?.into())
    }

    /// Replaces what was typed.
    pub fn fill(&mut self, values: &Value) {
        self.list.iter_mut().for_each(|argument| argument.typed = as_text(&values[&argument.name]));
        self.free.iter_mut().for_each(|text| *text = as_text(values));
    }

    pub fn show(&mut self, ui: &mut Ui, known: &KnownVariables) {
        self.list.iter_mut().for_each(|argument| argument.show(ui, known));
        match &mut self.free {
            Some(text) => drop(
                Field::new("Arguments", text)
                    .hint("Arguments as JSON, if it takes any")
                    .rows(3)
                    .mono()
                    .variables(known)
                    .show(ui),
            ),
            None if self.list.is_empty() => drop(text::muted(ui, "It takes no arguments.")),
            None => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_typed_takes_the_schemas_types() {
        let mut form = Arguments::new(&json!({
            "required": ["zip"],
            "$defs": {"Size": {"enum": [1, 2]}},
            "properties": {
                "zip": {"type": "string"},
                "weight": {"anyOf": [{"type": "number"}, {"type": "null"}]},
                "size": {"$ref": "#/$defs/Size"},
                "paid": {"type": ["null", "boolean"]},
                "tags": {"type": "array"},
                "id": {"type": "integer"},
                "note": {"type": "string"},
            },
        }));
        assert_eq!(form.value().unwrap_err().message, "zip is required");
        for (argument, typed) in form.list.iter_mut().zip(["007", "1.50", "2", "false", "[\"a\"]", "{{id}}"])
        {
            argument.typed = typed.to_owned();
        }
        assert_eq!(
            form.value().unwrap().to_string(),
            r#"{"zip":"007","weight":1.50,"size":2,"paid":false,"tags":["a"],"id":"{{id}}"}"#
        );
        form.list[1].typed = "1,5".to_owned();
        assert_eq!(form.value().unwrap_err().message, "weight must be a number");
    }
}

//! A server's schema, from introspection: as SDL for reading, and as suggestions for an editor.

use std::fmt::Write as _;

use serde::{Deserialize, Serialize};
use testpion_format::{Error, Result, Value};

pub const INTROSPECTION_QUERY: &str = "query Introspection { __schema { \
    queryType { name } mutationType { name } subscriptionType { name } \
    types { kind name description fields { name description args { ...Input } type { ...Ref } } \
    inputFields { ...Input } enumValues { name } possibleTypes { name } } } } \
    fragment Input on __InputValue { name description type { ...Ref } } \
    fragment Ref on __Type { kind name ofType { kind name ofType { kind name ofType { kind name \
    ofType { kind name ofType { kind name ofType { kind name } } } } } } }";

/// What a GraphQL server says that it offers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Schema {
    /// The names of the root types.
    pub query: String,
    pub mutation: String,
    pub subscription: String,
    pub types: Vec<Type>,
}

/// A named type of a schema.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Type {
    /// As SDL writes it: type, input, enum, interface, union or scalar.
    pub keyword: String,
    pub name: String,
    pub fields: Vec<Field>,
    /// An enum's values, or a union's types.
    pub members: Vec<String>,
}

/// A member of a type.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    /// As SDL writes it, such as `[Patient!]!`.
    #[serde(rename = "type")]
    pub kind: String,
    pub description: String,
    pub arguments: Vec<Field>,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn type_reference(reference: &Value) -> String {
    match reference["kind"].as_str() {
        Some("NON_NULL") => format!("{}!", type_reference(&reference["ofType"])),
        Some("LIST") => format!("[{}]", type_reference(&reference["ofType"])),
        _ => text(&reference["name"]),
    }
}

fn field(described: &Value) -> Field {
    Field {
        name: text(&described["name"]),
        kind: type_reference(&described["type"]),
        description: text(&described["description"]),
        arguments: items(&described["args"]).map(field).collect(),
    }
}

impl Schema {
    /// Reads the response to [`INTROSPECTION_QUERY`].
    pub fn from_response(response: &Value) -> Result<Self> {
        let schema = &response["data"]["__schema"];
        if !schema.is_object() {
            let why = response["errors"][0]["message"].as_str().unwrap_or("the answer holds none");
            return Err(Error::config(format!("the server gave no schema: {why}"))
                .hint("introspection may be switched off there"));
        }
        let types = items(&schema["types"]).map(|described| Type {
            keyword: match text(&described["kind"]).to_lowercase().as_str() {
                "object" => "type".to_owned(),
                "input_object" => "input".to_owned(),
                other => other.to_owned(),
            },
            name: text(&described["name"]),
            fields: items(&described["fields"]).chain(items(&described["inputFields"])).map(field).collect(),
            members: items(&described["enumValues"])
                .chain(items(&described["possibleTypes"]))
                .map(|member| text(&member["name"]))
                .collect(),
        });
        let is_built_in = |name: &str| {
            name.starts_with("__") || ["String", "Int", "Float", "Boolean", "ID"].contains(&name)
        };
        let root = |key: &str| text(&schema[key]["name"]);
        Ok(Self {
            query: root("queryType"),
            mutation: root("mutationType"),
            subscription: root("subscriptionType"),
            types: types.filter(|kind| !is_built_in(&kind.name)).collect(),
        })
    }

    pub fn sdl(&self) -> String {
        let mut sdl = String::new();
        for Type { keyword, name, fields, members } in &self.types {
            let lines: Vec<_> = fields.iter().map(Field::signature).collect();
            let _ = match keyword.as_str() {
                "scalar" => writeln!(sdl, "scalar {name}"),
                "union" => writeln!(sdl, "union {name} = {}", members.join(" | ")),
                "enum" => writeln!(sdl, "enum {name} {{ {} }}", members.join(" ")),
                _ => writeln!(sdl, "{keyword} {name} {{\n  {}\n}}", lines.join("\n  ")),
            };
        }
        sdl
    }

    /// The fields, or inside brackets the arguments, that can follow `before`, the query up to the cursor.
    pub fn suggestions(&self, before: &str) -> &[Field] {
        let fields = |name: &str| {
            self.types.iter().find(|kind| kind.name == name).map_or(&[][..], |kind| &kind.fields)
        };
        let mut scopes: Vec<&[Field]> = Vec::new();
        let (mut brackets, mut previous, mut field) = (0, "", None::<&Field>);
        let mut next = fields(&self.query);
        for token in super::operation::TOKEN.find_iter(before).map(|token| token.as_str()) {
            match token {
                _ if token.starts_with(['#', '"', '@']) => continue,
                "(" => brackets += 1,
                ")" => brackets -= 1,
                _ if brackets > 0 => {}
                "{" => scopes.push(next),
                "}" => {
                    scopes.pop();
                    (next, field) = (scopes.last().copied().unwrap_or(fields(&self.query)), None);
                }
                name if previous == "on" => next = fields(name),
                "mutation" if scopes.is_empty() => next = fields(&self.mutation),
                "subscription" if scopes.is_empty() => next = fields(&self.subscription),
                name => {
                    if let Some(scope) = scopes.last() {
                        field = scope.iter().find(|field| field.name == name);
                        next = field.map_or(&[], |field| fields(field.kind.trim_matches(['[', ']', '!'])));
                    }
                }
            }
            previous = token;
        }
        if brackets > 0 {
            field.map_or(&[], |field| &field.arguments)
        } else {
            scopes.pop().unwrap_or_default()
        }
    }
}

impl Field {
    /// Such as `patient(id: ID!): Patient`.
    pub fn signature(&self) -> String {
        let arguments: Vec<_> = self.arguments.iter().map(Self::signature).collect();
        let arguments =
            if arguments.is_empty() { String::new() } else { format!("({})", arguments.join(", ")) };
        format!("{}{arguments}: {}", self.name, self.kind)
    }
}

//! A value as the XML that its schema describes.

use quick_xml::escape::escape;
use testpion_format::definition::{entries, text};
use testpion_format::{Value, template};

use crate::{Api, Direction, SchemaId};

impl Api {
    /// The root element has the name of the schema's `xml` keyword, else of its component.
    pub fn xml(&self, schema: SchemaId, value: &Value, direction: Direction) -> String {
        let mut writer = Writer { api: self, direction, out: String::new() };
        writer.element(Some(schema), self[schema].name.as_deref().unwrap_or("root"), value, true);
        writer.out
    }
}

struct Writer<'a> {
    api: &'a Api,
    direction: Direction,
    out: String,
}

impl<'a> Writer<'a> {
    /// A schema's `xml` keyword, or null.
    fn keyword(&self, schema: Option<SchemaId>) -> &'a Value {
        schema
            .and_then(|id| self.api.at(&self.api[id].pointer))
            .map_or(&Value::Null, |written| &written["xml"])
    }

    fn name(&self, schema: Option<SchemaId>, usual: &str) -> String {
        let xml = self.keyword(schema);
        let name = xml["name"].as_str().unwrap_or(usual);
        match xml["prefix"].as_str() {
            Some(prefix) => format!("{prefix}:{name}"),
            None => name.to_owned(),
        }
    }

    fn declare_namespace(&mut self, schema: Option<SchemaId>) {
        let xml = self.keyword(schema);
        if let Some(namespace) = xml["namespace"].as_str() {
            let name = format!("xmlns:{}", text(&xml["prefix"]));
            self.attribute(name.trim_end_matches(':'), namespace);
        }
    }

    fn attribute(&mut self, name: &str, text: &str) {
        self.out += &format!(" {name}=\"{}\"", escape(text));
    }

    fn element(&mut self, schema: Option<SchemaId>, usual_name: &str, value: &Value, is_root: bool) {
        let api = self.api;
        let chosen = schema.map(|id| &api[api.schemas.option_for(id, value, self.direction)]);
        let (name, item) = (self.name(schema, usual_name), chosen.and_then(|own| own.items));
        if let Value::Array(items) = value
            && !is_root
            && self.keyword(schema)["wrapped"] != true
        {
            for own in items {
                self.element(item, usual_name, own, false);
            }
            return;
        }
        self.out += &format!("<{name}");
        self.declare_namespace(schema);
        let mut children = Vec::new();
        for (key, own) in entries(value).filter(|(_, own)| !own.is_null()) {
            let field = chosen.and_then(|holder| holder.properties.get(key)).copied();
            if self.keyword(field)["attribute"] == true {
                self.attribute(&self.name(field, key), &template::display(own));
            } else {
                children.push((field, key, own));
            }
        }
        self.out.push('>');
        match value {
            Value::Array(items) => {
                let component = item.and_then(|id| api[id].name.as_deref());
                let item_name = if is_root { component.unwrap_or("item") } else { &name };
                children.extend(items.iter().map(|own| (item, item_name, own)));
            }
            Value::Object(_) | Value::Null => {}
            _ => self.out += &escape(template::display(value)),
        }
        for (field, key, own) in children {
            self.element(field, key, own, false);
        }
        self.out += &format!("</{name}>");
    }
}

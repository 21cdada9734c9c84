//! A saved request's keys, edited as typed values. Only a key that the user changes is written.

use egui::Ui;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use testpion_format::collection::{Content, Item};
use testpion_format::duration::Millis;
use testpion_format::step::step_type;
use testpion_format::{Map, Value, lenient};
use testpion_kit::{self as kit, Field, KnownVariables};

use super::Kind;
use crate::views::as_text;

pub struct Keys<'a> {
    pub kind: &'static Kind,
    map: &'a mut Map,
}

impl<'a> Keys<'a> {
    /// Nothing for an HTTP request, and for a kind that has no editor.
    pub fn of(item: &'a mut Item) -> Option<Self> {
        let kind = Kind::of(item)?;
        let Content::Protocol { request, .. } = &mut item.content else { return None };
        Some(Self { kind, map: request })
    }

    /// The file may know `key` by another of its names.
    fn spelling(&self, key: &str) -> String {
        let is_same = |own: &&String| {
            step_type(self.kind.name).is_some_and(|kind| kind.canonical_key(own) == kind.canonical_key(key))
        };
        self.map.keys().find(is_same).map_or(key, String::as_str).to_owned()
    }

    pub fn get(&self, key: &str) -> &Value {
        self.map.get(&self.spelling(key)).unwrap_or(&Value::Null)
    }

    pub fn set(&mut self, key: &str, value: Value) {
        self.map.insert(self.spelling(key), value);
    }

    fn edit_as<T: Serialize + Default + PartialEq + Clone, R>(
        &mut self,
        key: &str,
        read: fn(&Value) -> T,
        edit: impl FnOnce(&mut T) -> R,
    ) -> R {
        let before = read(self.get(key));
        let mut value = before.clone();
        let outcome = edit(&mut value);
        match value {
            same if same == before => {}
            empty if empty == T::default() => drop(self.map.shift_remove(&self.spelling(key))),
            value => self.set(key, json!(value)),
        }
        outcome
    }

    pub fn edit<T: Serialize + DeserializeOwned + Default + PartialEq + Clone, R>(
        &mut self,
        key: &str,
        edit: impl FnOnce(&mut T) -> R,
    ) -> R {
        self.edit_as(key, |value| T::deserialize(value).unwrap_or_default(), edit)
    }

    /// A map or a list is edited as JSON text.
    pub fn edit_text<R>(&mut self, key: &str, edit: impl FnOnce(&mut String) -> R) -> R {
        self.edit_as(key, as_text, edit)
    }

    /// One value counts as a list of one.
    pub fn edit_list<R>(&mut self, key: &str, edit: impl FnOnce(&mut Vec<Value>) -> R) -> R {
        let read = |value: &Value| match value {
            Value::Null => Vec::new(),
            Value::Array(items) => items.clone(),
            one => vec![one.clone()],
        };
        self.edit_as(key, read, edit)
    }

    /// A list of names, typed with commas between them.
    pub fn names_row(&mut self, ui: &mut Ui, key: &str, label: &str, hint: &str, known: &KnownVariables) {
        self.edit_as(
            key,
            |value| lenient::texts(value).unwrap_or_default(),
            |names: &mut Vec<String>| {
                let field = |ui: &mut Ui, text: &mut String| {
                    Field::new(label, text).hint(hint).mono().variables(known).show(ui)
                };
                if let Some(typed) =
                    kit::form_row(ui, label, |ui| kit::derived_field(ui, label, names.join(", "), field))
                {
                    *names = typed
                        .split(',')
                        .map(str::trim)
                        .filter(|name| !name.is_empty())
                        .map(str::to_owned)
                        .collect();
                }
            },
        );
    }

    pub fn number_row(&mut self, ui: &mut Ui, key: &str, label: &str, hint: &str) {
        self.edit(key, |number: &mut Option<u64>| {
            kit::form_row(ui, label, |ui| kit::number_field(ui, label, hint, number))
        });
    }

    pub fn millis_row(&mut self, ui: &mut Ui, key: &str, label: &str, hint: &str) {
        let read = |value: &Value| serde_json::from_value(value.clone()).ok().map(|millis: Millis| millis.0);
        self.edit_as(key, read, |millis| {
            kit::form_row(ui, label, |ui| kit::number_field(ui, label, hint, millis))
        });
    }
}

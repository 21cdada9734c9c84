//! The form of one item, and the edits that its changes come to.

use std::sync::LazyLock;

use egui::{Id, Ui};
use serde_json::json;
use strum::VariantArray;
use testpion_authoring::flow::{Flow, FlowEdit, FlowStep, Tint};
use testpion_authoring::shape::{self, Choice, Field, Shape};
use testpion_format::file::Input;
use testpion_format::step::{Action, step_type};
use testpion_format::{Map, Value, lenient, words};
use testpion_forms::{Record, Site};
use testpion_kit::is_typing;

use crate::{Item, blocks};

/// Typing reaches the file after a pause of this many seconds.
const PAUSE: f64 = 0.8;
/// Keys that the canvas, or the list of what a step waits for, stands for.
const SHOWN_ELSEWHERE: &[&str] = &["type", "request", "dependsOn", "when"];

/// The keys of the file's `defaults` that Start edits.
const SHARED: [&str; 2] = ["headers", "auth"];

pub struct Sheet {
    pub item: Item,
    /// Holds when the step's id changes.
    id: Id,
    pub record: Record,
    /// The item's keys as the file has them, or will once the edits that were asked for are made.
    written: Map,
    /// What the form held when it was last in step with `written`.
    committed: Map,
    /// When it was last typed in, and where.
    typed: Option<(f64, Option<Id>)>,
}

/// The keys of the items that are no steps.
fn own_fields() -> &'static [Field] {
    static FIELDS: LazyLock<Vec<Field>> = LazyLock::new(|| {
        let tint = |tint: &Tint| Choice { value: <&str>::from(tint).to_lowercase(), help: String::new() };
        let names = || Shape::Map(Shape::Any.into());
        vec![
            Field::new("name", "The name of the flow.", Shape::Text),
            Field::new(
                "inputs",
                "The variables that the flow starts with. A caller may give others.",
                names(),
            ),
            Field::new(
                "headers",
                "Sent by every request of this file that has none of its own.",
                Shape::Map(Shape::Text.into()),
            ),
            Field::new("auth", "Used by every request of this file that has none of its own.", Shape::Any),
            Field::new("output", "What the flow returns: names and {{variables}}.", names()),
            Field::new("title", "Shown at the top of the frame.", Shape::Text),
            Field::new("text", "What the note says.", Shape::Text),
            Field::new(
                "color",
                "Its colour on the canvas.",
                Shape::Choice(Tint::VARIANTS.iter().map(tint).collect()),
            ),
        ]
    });
    &FIELDS
}

fn step_fields(step: &FlowStep) -> Vec<&'static Field> {
    let all =
        shape::steps().variant(step.step.type_name).map_or(&shape::steps().any[..], |kind| &kind.fields);
    let is_hidden =
        |name: &str| SHOWN_ELSEWHERE.contains(&name) && (name != "type" || !step.step.type_name.is_empty());
    let mut fields: Vec<_> = all.iter().filter(|field| !is_hidden(&field.name)).collect();
    let own = shape::steps().variant(step.step.type_name).map_or(&[][..], |kind| kind.own_fields());
    fields.sort_by_key(|field| match field.name.as_str() {
        "name" => 0,
        _ if own.iter().any(|own| own.name == field.name) => 1,
        "if" | "until" | "repeat" | "forEach" | "finally" => 2,
        "extract" | "assertions" => 3,
        "id" => 5,
        _ => 4,
    });
    fields
}

/// The keys that the form shows of `item`.
fn keys_of(item: &Item, flow: &Flow) -> Option<Map> {
    let keys = match item {
        Item::Step(id) => {
            let step = flow.step(id)?;
            let written = |field: &Field| Some((field.name.clone(), step.value_of(&field.name)?.clone()));
            return Some(step_fields(step).into_iter().filter_map(written).collect());
        }
        Item::Start => {
            let inputs: Map = flow
                .inputs()
                .into_iter()
                .map(|input| (input.name, input.default.unwrap_or("".into())))
                .collect();
            let mut keys = json!({ "name": flow.file.name, "inputs": inputs });
            for (key, value) in flow.file.defaults.iter().filter(|(key, _)| SHARED.contains(&key.as_str())) {
                keys[key] = value.clone();
            }
            keys
        }
        Item::Output => json!({ "output": flow.file.output.as_ref()? }),
        Item::Note(id) => flow
            .board
            .notes
            .iter()
            .find(|note| note.id == *id)
            .map(|note| json!({ "text": note.text, "color": note.color }))?,
        Item::Frame(id) => flow
            .board
            .frames
            .iter()
            .find(|frame| frame.id == *id)
            .map(|frame| json!({ "title": frame.title, "color": frame.color }))?,
        Item::Edge { .. } => return None,
    };
    keys.as_object().cloned()
}

fn usual_keys(step: &FlowStep) -> Vec<String> {
    let mut keys = step_type(step.step.type_name).map(blocks::example).unwrap_or_default();
    let more: &[&str] = match &step.step.action {
        Action::Http(_) => &["method", "headers", "body", "extract", "assertions"],
        Action::Protocol(_) | Action::Ai(_) => &["extract", "assertions"],
        _ => &[],
    };
    if step.value_of("duration").is_some() {
        keys.shift_remove("ms");
    }
    let more = more.iter().filter(|&&key| key != "body" || step.value_of("json").is_none());
    keys.into_iter().map(|(key, _)| key).chain(more.map(|&key| key.to_owned())).collect()
}

impl Sheet {
    pub fn new(item: &Item, flow: &Flow) -> Option<Self> {
        let written = keys_of(item, flow)?;
        let record = match item.step().and_then(|id| flow.step(id)) {
            Some(step) => {
                let (usual, mut shown) = (usual_keys(step), written.clone());
                if let Action::Http(request) = &step.step.action {
                    shown.entry("method").or_insert(request.method.as_str().into());
                }
                Record::new(step_fields(step), &shown, |field| usual.contains(&field.name), true)
            }
            None => Record::new(
                own_fields()
                    .iter()
                    .filter(|field| {
                        written.contains_key(&field.name)
                            || (*item == Item::Start && SHARED.contains(&field.name.as_str()))
                    })
                    .collect(),
                &written,
                |_| true,
                true,
            ),
        };
        Some(Self {
            item: item.clone(),
            id: Id::new(("sheet", item)),
            committed: record.values(),
            record,
            written,
            typed: None,
        })
    }

    /// Whether the file no longer says what the form shows. A form that is being typed in stays.
    pub fn is_stale(&self, flow: &Flow) -> bool {
        keys_of(&self.item, flow).is_none_or(|keys| keys != self.written && self.typed.is_none())
    }

    /// Returns whether its changes are due to be written.
    pub fn show(&mut self, ui: &mut Ui, variables: &testpion_kit::KnownVariables) -> bool {
        let changed = self.record.show(ui, &Site::new(self.id, variables));
        let (now, focus) = (ui.input(|input| input.time), ui.memory(|memory| memory.focused()));
        if changed {
            self.typed = Some((now, focus));
        }
        let Some((then, field)) = self.typed else { return false };
        if field != focus || !is_typing(ui) {
            return true;
        }
        if now - then < PAUSE {
            ui.request_repaint_after_secs((then + PAUSE - now) as f32);
            return false;
        }
        // Other steps follow a name or an id, so half of one is not written.
        let values = self.record.values();
        ["name", "id"].iter().all(|&key| values.get(key) == self.committed.get(key))
    }

    /// The edits for what has changed since this was last called.
    pub fn commit(&mut self, flow: &Flow) -> Vec<FlowEdit> {
        if self.typed.take().is_none() {
            return Vec::new();
        }
        let values = self.record.values();
        let changed = self
            .committed
            .keys()
            .chain(values.keys())
            .filter(|key| values.get(*key) != self.committed.get(*key));
        let mut set: Map =
            changed.map(|key| (key.clone(), values.get(key).cloned().unwrap_or_default())).collect();
        self.committed = values;
        for (key, value) in &set {
            match value {
                Value::Null => self.written.shift_remove(key),
                value => self.written.insert(key.clone(), value.clone()),
            };
        }
        let names = |value: Value| value.as_object().cloned().unwrap_or_default();
        match self.item.clone() {
            _ if set.is_empty() => Vec::new(),
            Item::Step(id) => {
                let new_id = set.get("name").and_then(|name| id_for_first_name(flow, &id, name.as_str()?));
                set.extend(if set.contains_key("id") {
                    None
                } else {
                    new_id.map(|id| ("id".to_owned(), id.into()))
                });
                vec![FlowEdit::UpdateStep { id, set }]
            }
            Item::Start => {
                let name =
                    set.shift_remove("name").map(|name| FlowEdit::SetName { name: lenient::into_text(name) });
                let inputs = set.shift_remove("inputs").map(|inputs| set_inputs(flow, names(inputs)));
                let shared = (!set.is_empty()).then_some(FlowEdit::SetDefaults { set });
                [name, inputs, shared].into_iter().flatten().collect()
            }
            Item::Output => vec![FlowEdit::SetOutput { output: set.shift_remove("output").map(names) }],
            Item::Note(id) => vec![FlowEdit::UpdateNote { id, set }],
            Item::Frame(id) => vec![FlowEdit::UpdateFrame { id, set }],
            Item::Edge { .. } => Vec::new(),
        }
    }
}

/// A new block has its title for an id, such as `http-request-2`. The first name that it is given makes a better one.
fn id_for_first_name(flow: &Flow, id: &str, name: &str) -> Option<String> {
    let base = id.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-');
    let is_given = blocks::all().iter().any(|block| words::slug(block.title) == base);
    Some(words::slug(name)).filter(|new| {
        is_given && !["", "notes", "frames"].contains(&new.as_str()) && flow.step(new).is_none()
    })
}

/// Inputs that stay keep their descriptions.
fn set_inputs(flow: &Flow, values: Map) -> FlowEdit {
    let old = flow.inputs();
    let input = |(name, value): (String, Value)| {
        let old = old.iter().find(|input| input.name == name).cloned().unwrap_or_default();
        Input { name, default: Some(value).filter(|value| value != ""), ..old }
    };
    FlowEdit::SetInputs { inputs: values.into_iter().map(input).collect() }
}

#[cfg(test)]
mod tests {
    use testpion_format::check::check_types;
    use testpion_format::step::step_types;
    use testpion_format::yaml;

    use super::*;

    fn through_a_form(kind: &str, keys: &Map) -> Map {
        let fields = shape::steps().variant(kind).unwrap().fields.iter().collect();
        Record::new(fields, keys, |_| true, true).values()
    }

    #[test]
    fn an_untouched_form_gives_back_what_it_was_given() {
        for kind in step_types() {
            let keys = crate::blocks::example(kind);
            assert_eq!(through_a_form(kind.name, &keys), keys, "{}", kind.name);
        }
        let checks: Vec<_> = check_types().iter().map(|check| check.example).collect();
        let odd =
            "{ type: equals, path: $.a, expected: null, mine: 1 }, { type: header, name: x }, { type: nope }";
        let text = format!(
            "checks: [{}, {odd}]\nheaders: {{ a: 1.00, b: [x, y], c: '' }}\nparams: [{{ key: a, value: '1' }}]\nbody: '{{\"a\": 1}}'\n\
             auth: {{ type: Bearer, token: t }}\nuntil: a\ntimeout: 5\nskip: later\ntags: one\nforEach: [{{ id: 1 }}]",
            checks.join(", ")
        );
        let keys = yaml::to_value(&text).unwrap().as_object().cloned().unwrap();
        assert_eq!(through_a_form("http", &keys), keys);
    }
}

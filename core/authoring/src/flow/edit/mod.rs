//! The designer's edits. Each becomes changes to the lines that it is about, and no others.

mod board;
mod clipboard;
mod references;
mod steps;
#[cfg(test)]
mod tests;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use testpion_format::file::{Input, Webhook, is_suite_file};
use testpion_format::{Error, ErrorKind, Map, Result, Value, lenient};

use super::{Flow, Frame, Note, Point};
use crate::edit::{self, Edit, Path};

/// Steps are named by id, or else by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "op", rename_all = "camelCase", deny_unknown_fields)]
pub enum FlowEdit {
    /// Adds a step with these keys. It gets an id that is free.
    AddStep {
        step: Map,
        /// A step for the new one to wait for.
        after: Option<String>,
        /// The branch, when `after` is a condition.
        when: Option<bool>,
        /// A step that is to wait for the new one, in place of `after`.
        before: Option<String>,
        /// Its place on the canvas.
        at: Option<Point>,
    },
    /// Adds several steps, which may wait for each other.
    AddSteps {
        steps: Vec<Map>,
        /// Makes each wait for the one before it, and the first for `after`.
        #[serde(default)]
        chain: bool,
        after: Option<String>,
    },
    /// Sets keys of a step. A null value removes its key.
    UpdateStep {
        id: String,
        set: Map,
    },
    /// Removes steps, and every mention of them.
    RemoveStep {
        #[serde(alias = "id", deserialize_with = "lenient::texts")]
        ids: Vec<String>,
    },
    /// Changes a step's id or name. The steps that wait for it follow.
    RenameStep {
        id: String,
        #[serde(rename = "newId")]
        new_id: Option<String>,
        name: Option<String>,
    },
    DuplicateStep {
        id: String,
    },
    /// Makes `to` wait for `from`; `when` chooses the branch of a condition.
    Connect {
        from: String,
        to: String,
        when: Option<bool>,
    },
    Disconnect {
        from: String,
        to: String,
    },
    /// Puts steps in a parallel group, or with no name takes them out of theirs.
    Group {
        steps: Vec<String>,
        name: Option<String>,
    },
    /// Sets what the flow returns. With none, it returns what its steps extract.
    SetOutput {
        output: Option<Map>,
    },
    SetInputs {
        inputs: Vec<Input>,
    },
    SetWebhook {
        webhook: Option<Webhook>,
    },
    /// Names the flow.
    SetName {
        name: String,
    },
    /// Moves cards, by step id. With no positions, lays out the whole flow.
    SetLayout {
        positions: Option<IndexMap<String, Point>>,
    },
    /// Adds the steps of some YAML, such as copied steps, with the first at `at`.
    PasteSteps {
        text: String,
        at: Option<Point>,
    },
    /// Adds a saved request, or those of a folder or a collection.
    AddFromCollection {
        /// Such as "Collection/Folder/Request", or "specs/api.yaml#GET /pets" for a definition's operation.
        #[serde(rename = "ref")]
        reference: String,
        /// A step for the first new one to wait for.
        after: Option<String>,
        /// The branch, when `after` is a condition.
        when: Option<bool>,
        at: Option<Point>,
    },
    /// Sets keys that every step gets, such as `auth` and `headers`. A null value removes its key.
    SetDefaults {
        set: Map,
    },
    AddNote {
        note: Note,
    },
    /// Sets some of x, y, w, h, color and text.
    UpdateNote {
        id: String,
        set: Map,
    },
    RemoveNote {
        id: String,
    },
    AddFrame {
        frame: Frame,
    },
    /// Sets some of title, color and steps.
    UpdateFrame {
        id: String,
        set: Map,
    },
    RemoveFrame {
        id: String,
    },
}

impl FlowEdit {
    /// The steps that it names, so that an edit that is still waiting can follow a change of id.
    pub fn step_ids(&mut self) -> Vec<&mut String> {
        match self {
            Self::AddStep { after, before, .. } => after.iter_mut().chain(before).collect(),
            Self::AddSteps { after, .. } | Self::AddFromCollection { after, .. } => {
                after.iter_mut().collect()
            }
            Self::UpdateStep { id, .. } | Self::RenameStep { id, .. } | Self::DuplicateStep { id } => {
                vec![id]
            }
            Self::RemoveStep { ids } | Self::Group { steps: ids, .. } => ids.iter_mut().collect(),
            Self::Connect { from, to, .. } | Self::Disconnect { from, to } => vec![from, to],
            Self::AddFrame { frame } => frame.steps.iter_mut().collect(),
            _ => Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edited {
    pub text: String,
    /// The ids of the steps, notes and frames that were added.
    pub added: Vec<String>,
    /// The old and the new id of each step whose id changed.
    pub renamed: Vec<(String, String)>,
}

/// Makes all the edits, in order, or none. `path` names the file, as for [`Flow::read`].
pub fn apply(text: &str, path: &str, edits: &[FlowEdit]) -> Result<Edited> {
    if is_suite_file(path) {
        let error = Error::new(ErrorKind::Refused, "a suite has no steps of its own to edit");
        return Err(error.hint("open one of its test files"));
    }
    let is_new_json = text.trim().is_empty() && path.to_ascii_lowercase().ends_with(".json");
    let text = if is_new_json { "{\n  \"tests\": []\n}\n" } else { text };
    let edited = Edited { text: text.to_owned(), added: Vec::new(), renamed: Vec::new() };
    let mut editor = Editor { path, flow: Flow::read(text, path)?, edited };
    let cycles = editor.flow.cycles().len();
    edits.iter().try_for_each(|edit| editor.make(edit))?;
    match editor.flow.cycles() {
        mut found if found.len() > cycles => {
            let mut cycle = found.swap_remove(cycles);
            cycle.push(cycle[0]);
            Err(refusal(format!(
                "these steps would wait for each other: {}",
                editor.flow.describe_chain(&cycle)
            )))
        }
        _ => Ok(editor.edited),
    }
}

fn refusal(message: String) -> Error {
    Error::new(ErrorKind::Refused, message)
}

struct Editor<'a> {
    path: &'a str,
    /// Always what `edited.text` says.
    flow: Flow,
    edited: Edited,
}

impl Editor<'_> {
    fn make(&mut self, edit: &FlowEdit) -> Result<()> {
        let key = |name: &str| Path::root().key(name);
        match edit.clone() {
            FlowEdit::AddStep { mut step, after, when, before, at } => {
                step.extend(when.map(|when| ("when".to_owned(), when.into())));
                self.add_steps(vec![(step, at)], after.as_deref(), false)?;
                before.map_or(Ok(()), |before| self.put_last_before(&before, after.as_deref()))
            }
            FlowEdit::AddSteps { steps, chain, after } => {
                self.add_steps(steps.into_iter().map(|step| (step, None)).collect(), after.as_deref(), chain)
            }
            FlowEdit::UpdateStep { id, set } => self.update_step(&id, set),
            FlowEdit::RemoveStep { ids } => self.remove_steps(&ids),
            FlowEdit::RenameStep { id, new_id, name } => {
                let changes = [("id", new_id), ("name", name)].into_iter();
                self.update_step(
                    &id,
                    changes.filter_map(|(key, text)| Some((key.into(), text?.into()))).collect(),
                )
            }
            FlowEdit::DuplicateStep { id } => self.duplicate(&id),
            FlowEdit::Connect { from, to, when } => self.connect(&from, &to, when),
            FlowEdit::Disconnect { from, to } => self.disconnect(&from, &to),
            FlowEdit::Group { steps, name } => self.group(&steps, name),
            FlowEdit::SetOutput { output } => self.write(&[set_or_remove(key("output"), json!(output))]),
            FlowEdit::SetInputs { inputs } => self.set_inputs(inputs),
            FlowEdit::SetWebhook { webhook } => {
                let mut keys = json!(webhook);
                if let Some(keys) = keys.as_object_mut() {
                    keys.retain(|_, value| !value.is_null());
                }
                self.write(&[set_or_remove(key("webhook"), keys)])
            }
            FlowEdit::SetDefaults { set } => {
                self.nest()?;
                let mut defaults = self.flow.file.defaults.clone();
                if defaults.is_empty() {
                    defaults.extend(set.into_iter().filter(|(_, value)| !value.is_null()));
                    let to_top = Edit::Move(key("defaults"), usize::from(!self.flow.file.name.is_empty()));
                    return if defaults.is_empty() {
                        Ok(())
                    } else {
                        self.write(&[Edit::Set(key("defaults"), defaults.into()), to_top])
                    };
                }
                let inside = |name: String| {
                    Path(vec![edit::Segment::Key("defaults".into()), edit::Segment::Key(name)])
                };
                self.write(
                    &set.into_iter()
                        .map(|(name, value)| set_or_remove(inside(name), value))
                        .collect::<Vec<_>>(),
                )
            }
            FlowEdit::SetName { name } => {
                self.nest()?;
                let to_top = self.flow.file.name.is_empty().then(|| Edit::Move(key("name"), 0));
                self.write(
                    &[Edit::Set(key("name"), name.into())].into_iter().chain(to_top).collect::<Vec<_>>(),
                )
            }
            FlowEdit::SetLayout { positions } => self.place(positions),
            FlowEdit::PasteSteps { text, at } => self.paste(&text, at),
            FlowEdit::AddFromCollection { .. } => {
                Err(Error::config("saved requests can be added only in a workspace"))
            }
            FlowEdit::AddNote { note } => self.add_to_board(board::NOTES, json!(note)),
            FlowEdit::UpdateNote { id, set } => self.update_on_board::<Note>(board::NOTES, &id, set),
            FlowEdit::RemoveNote { id } => self.remove_from_board(board::NOTES, &id),
            FlowEdit::AddFrame { frame } => self.add_to_board(board::FRAMES, json!(frame)),
            FlowEdit::UpdateFrame { id, set } => self.update_on_board::<Frame>(board::FRAMES, &id, set),
            FlowEdit::RemoveFrame { id } => self.remove_from_board(board::FRAMES, &id),
        }
    }

    fn write(&mut self, edits: &[Edit]) -> Result<()> {
        let sets_file_key = |edit: &Edit| matches!(edit, Edit::Set(path, _) | Edit::Insert(path, _) if matches!(path.0.first(), Some(edit::Segment::Key(_))));
        if self.flow.container == edit::Container::BareList && edits.iter().any(sets_file_key) {
            self.nest()?;
        }
        if edits.is_empty() { Ok(()) } else { self.replace_text(edit::apply(&self.edited.text, edits)?) }
    }

    /// Gives the file a `tests` list.
    fn nest(&mut self) -> Result<()> {
        match self.flow.container {
            edit::Container::Tests => Ok(()),
            _ => self.replace_text(edit::nest_under_tests(&self.edited.text)?),
        }
    }

    fn replace_text(&mut self, text: String) -> Result<()> {
        self.flow = Flow::read(&text, self.path)?;
        self.edited.text = text;
        Ok(())
    }

    fn set_inputs(&mut self, inputs: Vec<Input>) -> Result<()> {
        if self.flow.file.expose.is_some() {
            return self.write(&[Edit::Set(Path::root().key("expose").key("inputs"), json!(inputs))]);
        }
        let values: Map =
            inputs.into_iter().map(|input| (input.name, input.default.unwrap_or("".into()))).collect();
        let (defaults, old) = (Path::root().key("defaults"), &self.flow.file.defaults);
        if values.is_empty() {
            let is_alone = old.keys().all(|key| key == "vars");
            return self.write(&[Edit::Remove(if is_alone { defaults } else { defaults.key("vars") })]);
        }
        // What a flow starts with reads best above its steps.
        let is_first = old.is_empty() && self.flow.container != edit::Container::OneStep;
        let above_steps = Edit::Move(defaults.clone(), usize::from(!self.flow.file.name.is_empty()));
        let edits = [Edit::Set(defaults.key("vars"), values.into()), above_steps];
        self.write(&edits[..if is_first { 2 } else { 1 }])
    }
}

fn set_or_remove(path: Path, value: Value) -> Edit {
    if value.is_null() { Edit::Remove(path) } else { Edit::Set(path, value) }
}

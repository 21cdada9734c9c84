//! The mark on invalid JSON, which every editor of JSON has.

use std::sync::Arc;

use egui::Ui;
use serde_json::value::RawValue;

use super::{Code, Language, Marker};
use crate::variables::placeholders;
use crate::{Later, Tone};

/// The first mistake of a JSON text, and the search for it.
#[derive(Default)]
pub(super) struct JsonCheck {
    mistake: Option<Marker>,
    revision: Option<u64>,
    search: Option<Later<Option<Marker>>>,
}

impl Code {
    pub(super) fn check_json(&mut self, ui: &Ui) {
        if self.highlighter.language != Language::Json {
            return self.json = JsonCheck::default();
        }
        if let Some(mistake) = Later::finish(&mut self.json.search) {
            self.json.mistake = mistake;
        }
        if self.json.revision == Some(self.buffer.revision) {
            return;
        }
        (self.json.mistake, self.json.search) = (None, None);
        if self.is_small() {
            self.json.mistake = first_mistake(self.text());
        } else if self.may_read_all(ui) {
            let text = Arc::clone(&self.buffer.text);
            self.json.search = Some(Later::start(ui, move || first_mistake(&text)));
        } else {
            return;
        }
        self.json.revision = Some(self.buffer.revision);
    }

    /// The owner's markers say more than ours, where it has any.
    pub(super) fn shown_markers(&self) -> &[Marker] {
        if self.markers.is_empty() { self.json.mistake.as_slice() } else { &self.markers }
    }
}

/// A `{{variable}}` may stand for any value, and a whole value on the first line may be followed by more.
fn first_mistake(text: &str) -> Option<Marker> {
    if text.trim().is_empty() {
        return None;
    }
    let mut filled = text.replacen('\u{feff}', "   ", 1);
    for span in placeholders(text) {
        filled.replace_range(span.clone(), &"1".repeat(span.len()));
    }
    let whole = |text| serde_json::from_str::<&RawValue>(text).err();
    let error = match filled.split_once('\n') {
        Some((first, _)) if whole(first).is_none() => {
            serde_json::Deserializer::from_str(&filled).into_iter::<&RawValue>().find_map(Result::err)?
        }
        _ => whole(&filled)?,
    };
    let line: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let start =
        text.floor_char_boundary((line + error.column().saturating_sub(1)).min(text.trim_end().len() - 1));
    let words = error.to_string();
    let message = format!("Not valid JSON: {}", words.split(" at line").next().unwrap_or_default());
    Some(Marker { span: start..text.ceil_char_boundary(start + 1), tone: Tone::Danger, message })
}

#[cfg(test)]
mod tests {
    use super::first_mistake;

    #[test]
    fn invalid_json_is_marked_where_it_goes_wrong() {
        assert!(first_mistake(r#"{"id": {{id}}, "name": "é {{name}}"}"#).is_none());
        assert!(first_mistake("\u{feff}{\"a\": 1}\n{\"a\": 2}\n").is_none());
        let text = "{\n  \"é\": 1\n  \"b\": 2\n}";
        assert_eq!(&text[first_mistake(text).unwrap().span.start..][..3], "\"b\"");
        assert!(first_mistake("{\"é").is_some() && first_mistake("{}\n{").is_some());
    }
}

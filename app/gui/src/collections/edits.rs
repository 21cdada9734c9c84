//! Undo and redo of what was changed in a tab, be it a letter, a row or a choice.

use egui::Id;
use testpion_format::collection::Item;

const MOST_STEPS: usize = 200;
/// Typing in one field is one step until it pauses for this many seconds.
const PAUSE: f64 = 1.0;

/// Each list holds whole drafts, the nearest last.
#[derive(Default)]
pub struct Edits {
    earlier: Vec<Item>,
    later: Vec<Item>,
    /// The field that the latest step was typed in, and when.
    typing: Option<(Id, f64)>,
}

impl Edits {
    /// `typing` is the field that made the change and the time, unless it was a click.
    pub fn record(&mut self, before: Item, typing: Option<(Id, f64)>) {
        let goes_on = self
            .typing
            .zip(typing)
            .is_some_and(|((field, then), (same, now))| field == same && now - then < PAUSE);
        if !goes_on {
            if self.earlier.len() == MOST_STEPS {
                self.earlier.remove(0);
            }
            self.earlier.push(before);
        }
        self.typing = typing;
        self.later.clear();
    }

    /// Returns what it took back.
    pub fn undo(&mut self, draft: &mut Item) -> Option<&'static str> {
        self.typing = None;
        travel(&mut self.earlier, &mut self.later, draft)
    }

    pub fn redo(&mut self, draft: &mut Item) -> Option<&'static str> {
        self.typing = None;
        travel(&mut self.later, &mut self.earlier, draft)
    }
}

fn travel(from: &mut Vec<Item>, to: &mut Vec<Item>, draft: &mut Item) -> Option<&'static str> {
    // Saving and renaming give these, and are no edits in the tab.
    let restored = Item { id: draft.id.clone(), name: draft.name.clone(), ..from.pop()? };
    let what = difference(draft, &restored);
    to.push(std::mem::replace(draft, restored));
    Some(what)
}

fn difference(one: &Item, other: &Item) -> &'static str {
    let mut parts = vec![
        (one.assertions != other.assertions, "the checks"),
        (one.extract != other.extract, "the variables from the response"),
        (one.variables != other.variables, "the variables"),
        (one.auth != other.auth, "the auth"),
        (one.examples != other.examples, "the examples"),
        (one.description != other.description, "the description"),
        (
            (&one.pre_request_script, &one.test_script) != (&other.pre_request_script, &other.test_script),
            "the scripts",
        ),
    ];
    if let Some((one, other)) = one.http().zip(other.http()) {
        parts.extend([
            (one.method != other.method, "the method"),
            (one.url != other.url, "the URL"),
            (one.params != other.params, "the parameters"),
            (one.url == other.url && one.path_variables != other.path_variables, "the path variables"),
            (one.headers != other.headers, "the headers"),
            (one.cookies != other.cookies, "the cookies"),
            (one.body != other.body, "the body"),
            (one.auth != other.auth, "the auth"),
            (one.settings != other.settings, "the settings"),
        ]);
    }
    parts.retain(|(differs, _)| *differs);
    if let [(_, only)] = parts[..] { only } else { "the request" }
}

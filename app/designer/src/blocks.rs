//! The searchable list of what can be added to a flow.

use std::sync::LazyLock;

use egui::{Area, Context, Frame, Id, Key, Modifiers, Order, Pos2};
use serde_json::json;
use testpion_format::step::{StepType, step_type, step_types};
use testpion_format::{Map, Value, yaml};
use testpion_kit::{self as kit, Icon, List, Row, Tone, icon, text};

const WIDTH: f32 = 380.0;

#[derive(Clone)]
pub enum Adds {
    /// A saved request or a definition's operation, by its reference.
    Saved(String),
    /// With these keys.
    Step(Map),
    ParallelGroup,
    Output,
    Note,
}

/// A request from elsewhere in the workspace, which the list offers once something is typed.
pub struct SavedRequest {
    name: String,
    detail: String,
    reference: String,
    searched: String,
}

impl SavedRequest {
    pub fn new(name: String, detail: String, reference: String) -> Self {
        Self { searched: format!("{name} {detail}").to_lowercase(), name, detail, reference }
    }
}

pub struct Block {
    pub title: &'static str,
    /// The `type` that it writes, to search by.
    word: &'static str,
    help: &'static str,
    look: (Icon, Tone),
    pub adds: Adds,
}

/// A type that is not listed here gets a plain sign.
pub fn look_of(type_name: &str) -> (Icon, Tone) {
    match type_name {
        "http" => (icon::GLOBE, Tone::Accent),
        "wait" => (icon::HOURGLASS_MEDIUM, Tone::Accent),
        "graphql" => (icon::GRAPH, Tone::Accent),
        "grpc" => (icon::ARROWS_LEFT_RIGHT, Tone::Accent),
        "websocket" | "socketio" => (icon::PLUGS_CONNECTED, Tone::Accent),
        "mqtt" => (icon::BROADCAST, Tone::Accent),
        "mcp" => (icon::WRENCH, Tone::Ai),
        "llm" => (icon::CHAT_TEXT, Tone::Ai),
        "rag" => (icon::BOOKS, Tone::Ai),
        "agent" => (icon::ROBOT, Tone::Ai),
        "condition" => (icon::GIT_BRANCH, Tone::Warning),
        "delay" => (icon::TIMER, Tone::Warning),
        "flow" => (icon::FLOW_ARROW, Tone::Warning),
        "assert" => (icon::CHECK_SQUARE, Tone::Success),
        "script" => (icon::CODE, Tone::Neutral),
        "log" => (icon::TEXT_ALIGN_LEFT, Tone::Neutral),
        "set" => (icon::BRACKETS_CURLY, Tone::Neutral),
        _ => (icon::CUBE, Tone::Neutral),
    }
}

/// The keys of a new step of this type.
pub fn example(kind: &StepType) -> Map {
    let mut keys = Map::from_iter([("name".to_owned(), kind.title.into())]);
    keys.extend((kind.name != "http").then(|| ("type".to_owned(), kind.name.into())));
    if let Ok(Value::Object(example)) = yaml::to_value(kind.example) {
        keys.extend(example);
    }
    keys
}

/// A new HTTP request with one more key.
pub fn request_with(name: &str, key: &str, value: Value) -> Map {
    let mut keys = step_type("http").map(example).unwrap_or_default();
    keys.insert("name".to_owned(), name.into());
    keys.shift_insert(1, key.to_owned(), value);
    keys
}

pub fn all() -> &'static [Block] {
    static ALL: LazyLock<Vec<Block>> = LazyLock::new(|| {
        let of_type = |kind: &StepType| Block {
            title: kind.title,
            word: kind.name,
            help: kind.help,
            look: look_of(kind.name),
            adds: Adds::Step(example(kind)),
        };
        let other =
            |title, icon, help, adds| Block { title, word: "", help, look: (icon, Tone::Neutral), adds };
        let request = |title, icon, help, key, value| {
            other(title, icon, help, Adds::Step(request_with(title, key, value)))
        };
        let others = [
            request(
                "For each",
                icon::LIST_NUMBERS,
                "Sends a request once for each row.",
                "forEach",
                json!([{"id": 1}, {"id": 2}]),
            ),
            request("Repeat", icon::REPEAT, "Sends a request several times.", "repeat", 3.into()),
            request(
                "Finally",
                icon::BROOM,
                "Cleans up after all other steps, whatever happened.",
                "finally",
                true.into(),
            ),
            other("Parallel group", icon::ROWS, "Steps that run side by side.", Adds::ParallelGroup),
            other("Output", icon::SIGN_OUT, "What the flow returns to its caller.", Adds::Output),
            other("Note", icon::NOTE, "A remark on the canvas. Runs ignore it.", Adds::Note),
        ];
        step_types().map(of_type).chain(others).collect()
    });
    &ALL
}

/// Those that match, the best first.
fn search(query: &str) -> Vec<&'static Block> {
    let query = query.trim().to_lowercase();
    let rank = |block: &Block| {
        let title = block.title.to_lowercase();
        let tests = [
            title.starts_with(&query),
            title.contains(&query) || block.word.contains(&query),
            block.help.to_lowercase().contains(&query),
        ];
        tests.iter().position(|&holds| holds)
    };
    let mut found: Vec<_> = all().iter().filter(|block| rank(block).is_some()).collect();
    found.sort_by_key(|block| rank(block));
    found
}

pub enum Choice {
    Adds(Adds),
    Dismissed,
}

pub struct BlockList {
    /// On the screen.
    corner: Pos2,
    query: String,
    current: usize,
}

impl BlockList {
    pub fn new(corner: Pos2) -> Self {
        Self { corner, query: String::new(), current: 0 }
    }

    /// `None` while it is open.
    pub fn show(&mut self, context: &Context, saved: &[SavedRequest]) -> Option<Choice> {
        let pressed = |key| context.input_mut(|input| input.consume_key(Modifiers::NONE, key));
        let moved = isize::from(pressed(Key::ArrowDown)) - isize::from(pressed(Key::ArrowUp));
        let (accepted, escaped) = (pressed(Key::Enter), pressed(Key::Escape));
        let area = Area::new(Id::new("block list")).order(Order::Foreground).fixed_pos(self.corner);
        let shown = area.show(context, |ui| {
            let frame = Frame::popup(ui.style()).show(ui, |ui| {
                ui.set_width(WIDTH);
                ui.set_max_height(440.0);
                let field = kit::Field::new("Search blocks", &mut self.query)
                    .hint("Search blocks, saved requests and operations")
                    .icon(icon::MAGNIFYING_GLASS)
                    .show(ui);
                field.request_focus();
                let found = search(&self.query);
                let query = self.query.to_lowercase();
                let fits = |request: &&SavedRequest| {
                    !query.trim().is_empty()
                        && query.split_whitespace().all(|word| request.searched.contains(word))
                };
                let mut requests: Vec<_> = saved.iter().filter(fits).collect();
                requests.sort_by_key(|request| request.searched.len());
                let count = found.len() + requests.len();
                let from = if field.changed() { 0 } else { self.current };
                self.current = (from as isize + moved).rem_euclid(count.max(1) as isize) as usize;
                let mut chosen = (accepted && count > 0).then_some(self.current);
                let reveal = (moved != 0 || field.changed()).then_some(self.current);
                List::new("blocks", count).max_rows(12).reveal(reveal).show(ui, |ui, index| {
                    let row = match found.get(index) {
                        Some(Block { title, look: (icon, tone), .. }) => Row::new(title).icon(icon, *tone),
                        None => {
                            let request = requests[index - found.len()];
                            Row::new(&request.name)
                                .icon(icon::PAPER_PLANE_TILT, Tone::Neutral)
                                .detail(&request.detail)
                        }
                    };
                    let row = row.selected(index == self.current).show(ui);
                    if row.hovered() && ui.input(|input| input.pointer.is_moving()) {
                        self.current = index;
                    }
                    chosen = chosen.or(row.clicked().then_some(index));
                });
                kit::divider(ui);
                let request = |index: usize| requests.get(index - found.len());
                let help = found
                    .get(self.current)
                    .map(|block| block.help)
                    .or_else(|| Some(&request(self.current)?.detail));
                let help =
                    text::without_backticks(help.unwrap_or("No block, saved request or operation matches."));
                Frame::new().inner_margin(egui::Margin::symmetric(8, 2)).show(ui, |ui| text::small(ui, help));
                let chosen = chosen?;
                found
                    .get(chosen)
                    .map(|block| block.adds.clone())
                    .or_else(|| Some(Adds::Saved(request(chosen)?.reference.clone())))
            });
            frame.inner
        });
        let pressed_outside = context.input(|input| {
            input.pointer.any_pressed()
                && input.pointer.interact_pos().is_some_and(|at| !shown.response.rect.contains(at))
        });
        shown.inner.map(Choice::Adds).or((escaped || pressed_outside).then_some(Choice::Dismissed))
    }
}

#[cfg(test)]
mod tests {
    use testpion_format::step::{Action, Step};

    use super::*;

    #[test]
    fn every_block_adds_a_step_that_loads() {
        for block in all() {
            if let Adds::Step(keys) = &block.adds {
                let action = Step::from_value(keys.clone().into()).action;
                assert!(!matches!(action, Action::Invalid(_)), "{}: {action:?}", block.title);
            }
        }
    }

    #[test]
    fn a_title_outranks_a_description() {
        assert_eq!(search("wait")[0].title, "Wait until");
        assert_eq!(search("clean")[0].title, "Finally");
    }
}

//! Finds a command, a file or a request by a few letters.

use egui::{Align2, Color32, Id, Key, Modal, Modifiers, Ui, vec2};
use testpion_kit::{self as kit, Field, List, Row, Tone, icon};

use crate::{Action, Shell};

pub struct Palette {
    query: String,
    /// Each action with its label and detail in lower case.
    actions: Vec<(Action, String)>,
    matches: Vec<usize>,
    chosen: usize,
}

impl Palette {
    fn new(actions: Vec<Action>) -> Self {
        let searched = |action: Action| {
            let text = format!("{} {}", action.label, action.detail).to_lowercase();
            (action, text)
        };
        Self {
            query: String::new(),
            matches: (0..actions.len()).collect(),
            actions: actions.into_iter().map(searched).collect(),
            chosen: 0,
        }
    }

    fn filter(&mut self) {
        let query = self.query.trim().to_lowercase();
        let mut ranked: Vec<_> = self
            .actions
            .iter()
            .enumerate()
            .filter_map(|(index, (action, text))| Some((closeness(&query, text, action.label.len())?, index)))
            .collect();
        ranked.sort_unstable();
        (self.matches, self.chosen) = (ranked.into_iter().map(|(_, index)| index).collect(), 0);
    }

    /// Returns the index of the action that was chosen.
    fn show(&mut self, ui: &mut Ui) -> Option<usize> {
        let pressed = |key| ui.input_mut(|input| input.consume_key(Modifiers::NONE, key));
        let (down, up, enter) = (pressed(Key::ArrowDown), pressed(Key::ArrowUp), pressed(Key::Enter));
        let count = self.matches.len().max(1);
        self.chosen = (self.chosen + count + usize::from(down) - usize::from(up)) % count;
        let field = Field::new("Search", &mut self.query)
            .hint("Type to search")
            .icon(icon::MAGNIFYING_GLASS)
            .show(ui);
        if !field.has_focus() {
            field.request_focus();
        }
        if field.changed() {
            self.filter();
        }
        if self.matches.is_empty() {
            kit::note(ui, "Nothing matches");
        }
        let mut picked = enter.then_some(self.chosen);
        let reveal = (down || up || field.changed() || self.chosen == 0 && field.gained_focus())
            .then_some(self.chosen);
        List::new("matches", self.matches.len()).max_rows(14).reveal(reveal).show(ui, |ui, row| {
            let (action, _) = &self.actions[self.matches[row]];
            let keys = action.shortcut.map(|shortcut| ui.format_shortcut(&shortcut)).unwrap_or_default();
            let shown = Row::new(&action.label)
                .icon(action.icon, Tone::Neutral)
                .detail(&action.detail)
                .trailing(&keys);
            if shown.selected(row == self.chosen).show(ui).clicked() {
                picked = Some(row);
            }
        });
        self.matches.get(picked?).copied()
    }
}

/// Lower is better. Of two that match alike, the one that leaves less unmatched in the word that holds the
/// query's end comes first, as `/repos` before `/repos/:owner`, and then the shorter name.
fn closeness(query: &str, text: &str, name_length: usize) -> Option<(u8, usize, usize)> {
    if query.is_empty() {
        return Some((0, 0, 0));
    }
    let rank = rank(query, text)?;
    let last = query.rsplit(' ').next().unwrap_or_default();
    let rests = text
        .match_indices(last)
        .map(|(at, _)| text[at + last.len()..].split([' ', '…']).next().map_or(0, str::len));
    Some((rank, rests.min().unwrap_or(usize::MAX), name_length))
}

/// Lower is better: the start of the text, then anywhere in it, then each word, then the letters in order.
fn rank(query: &str, text: &str) -> Option<u8> {
    let mut letters = text.chars();
    match text.find(query) {
        Some(0) => Some(0),
        Some(_) => Some(1),
        // A file is listed as its name and then its folder, so a path is found by its parts.
        None if query.split([' ', '/', '\\']).all(|word| text.contains(word)) => Some(2),
        None => query.chars().all(|wanted| letters.any(|letter| letter == wanted)).then_some(3),
    }
}

pub fn show(ui: &Ui, open: &mut Option<Palette>, shell: &mut Shell) {
    if let Some(only_destinations) = shell.palette_wanted.take() {
        let mut actions = if only_destinations { Vec::new() } else { shell.actions() };
        // An action with two shortcuts is listed once.
        let mut seen = std::collections::HashSet::new();
        actions.retain(|action| seen.insert((action.label.clone(), action.detail.clone())));
        actions.extend(shell.destinations());
        *open = Some(Palette::new(actions));
    }
    let Some(palette) = open else { return };
    let id = Id::new("palette");
    let area = Modal::default_area(id).anchor(Align2::CENTER_TOP, vec2(0.0, 64.0));
    let frame = egui::Frame::window(ui.style()).inner_margin(6.0);
    let shown =
        Modal::new(id).area(area).frame(frame).backdrop_color(Color32::from_black_alpha(50)).show(ui, |ui| {
            ui.set_width(580.0);
            palette.show(ui)
        });
    if let Some(index) = shown.inner {
        shell.queue(palette.actions.swap_remove(index).0.command);
    }
    if shown.inner.is_some() || shown.should_close() {
        *open = None;
        ui.request_repaint();
    }
}

#[cfg(test)]
mod tests {
    use super::{closeness, rank};

    #[test]
    fn a_path_finds_its_own_request_before_those_below_it() {
        let of = |text| closeness("get /repos/:repo", text, 20);
        assert!(
            of("a repository get {{baseurl}}/repos/:repo gitea")
                < of("its tags get {{baseurl}}/repos/:repo/tags gitea")
        );
    }

    #[test]
    fn a_file_is_found_by_its_path() {
        assert_eq!(rank("tests/auth/login.yaml", "login.yaml tests/auth"), Some(2));
        assert_eq!(rank("tests/jobs/login.yaml", "login.yaml tests/auth"), None);
    }

    #[test]
    fn closer_matches_come_first() {
        let ranks = ["run file", "rerun file", "file to run", "rerun the failed ones", "save"]
            .map(|text| rank("run file", text));
        assert_eq!(ranks, [Some(0), Some(1), Some(2), Some(3), None]);
    }
}

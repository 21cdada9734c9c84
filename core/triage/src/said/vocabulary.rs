//! The phrases of `assets/triage/vocabulary.yaml`, and finding them in a text.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::fact::Sign;
use crate::values::built_in;

/// The most words that `..` stands for.
const GAP: usize = 6;

/// The asset as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Vocabulary {
    sets: HashMap<String, String>,
    meanings: Vec<Entry>,
    pub unfinished: HashSet<String>,
    pub lasting: HashSet<String>,
    pub done_flags: HashSet<String>,
    pub busy_flags: HashSet<String>,
    pub owners: HashSet<String>,
    pub hidden: HashSet<String>,
    pub shown: HashSet<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    sign: Sign,
    clear: String,
    #[serde(default)]
    vague: String,
    /// The statuses under which these phrases mean nothing.
    #[serde(default)]
    unless: Vec<u16>,
}

pub(crate) static VOCABULARY: LazyLock<Vocabulary> =
    LazyLock::new(|| built_in(include_str!("../../../../assets/triage/vocabulary.yaml")));

/// What a text means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Meaning {
    pub sign: Sign,
    /// A phrase named it, and not just a general word such as "forbidden".
    pub is_clear: bool,
}

struct Phrase {
    meaning: Meaning,
    slots: Vec<Slot>,
    unless: &'static [u16],
}

/// One word of a phrase.
struct Slot {
    choices: Vec<&'static str>,
    follows_gap: bool,
}

impl Slot {
    fn fits(&self, word: &str) -> bool {
        self.choices.iter().any(|choice| match choice.strip_suffix('*') {
            Some(start) => word.starts_with(start),
            None => *choice == word,
        })
    }
}

/// The phrases in the asset's order, and their numbers by the first two letters that they can start with.
struct Phrases {
    all: Vec<Phrase>,
    by_start: HashMap<&'static str, Vec<usize>>,
}

static PHRASES: LazyLock<Phrases> = LazyLock::new(|| {
    let mut phrases = Phrases { all: Vec::new(), by_start: HashMap::new() };
    for entry in &VOCABULARY.meanings {
        for (list, is_clear) in [(&entry.clear, true), (&entry.vague, false)] {
            for written in list.split([',', '\n']) {
                let slots = slots(written);
                let Some(first) = slots.first() else { continue };
                for start in first.choices.iter().copied().map(start_of).collect::<HashSet<_>>() {
                    phrases.by_start.entry(start).or_default().push(phrases.all.len());
                }
                let meaning = Meaning { sign: entry.sign, is_clear };
                phrases.all.push(Phrase { meaning, slots, unless: &entry.unless });
            }
        }
    }
    phrases
});

fn start_of(word: &str) -> &str {
    word.char_indices().nth(2).map_or(word, |(end, _)| &word[..end])
}

fn slots(phrase: &'static str) -> Vec<Slot> {
    let (mut slots, mut follows_gap) = (Vec::new(), false);
    for part in phrase.split_whitespace() {
        if part == ".." {
            follows_gap = true;
        } else if part.starts_with(stands_alone) {
            let letters = part.char_indices().map(|(at, letter)| &part[at..at + letter.len_utf8()]);
            slots.extend(letters.map(|letter| Slot { choices: vec![letter], follows_gap: false }));
        } else {
            let expand = |choice: &'static str| {
                choice.strip_prefix('$').map_or(choice, |set| VOCABULARY.sets[set].as_str()).split('|')
            };
            let choices = part.split('|').flat_map(expand).collect();
            slots.push(Slot { choices, follows_gap: std::mem::take(&mut follows_gap) });
        }
    }
    slots
}

/// Chinese, Japanese and Korean are matched letter by letter, since spaces do not mark their words.
fn stands_alone(letter: char) -> bool {
    matches!(letter, '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

/// The lower-case words of a text, names split where their case changes.
pub(crate) fn words_of(text: &str) -> Vec<String> {
    let letters: Vec<char> = text.chars().collect();
    let mut words: Vec<String> = Vec::new();
    for (at, letter) in letters.iter().copied().enumerate().filter(|(_, letter)| letter.is_alphanumeric()) {
        let before = at.checked_sub(1).map_or(' ', |before| letters[before]);
        let ends_acronym =
            before.is_uppercase() && letters.get(at + 1).is_some_and(|next| next.is_lowercase());
        let starts_word = !before.is_alphanumeric()
            || stands_alone(letter)
            || stands_alone(before)
            || (letter.is_uppercase() && (before.is_lowercase() || ends_acronym));
        match words.last_mut() {
            Some(word) if !starts_word => word.extend(letter.to_lowercase()),
            _ => words.push(letter.to_lowercase().collect()),
        }
    }
    words
}

/// Where the slots end when they start at `at`.
fn end_of(slots: &[Slot], words: &[String], at: usize) -> Option<usize> {
    let Some((slot, rest)) = slots.split_first() else { return Some(at) };
    let reach = if slot.follows_gap { GAP } else { 0 };
    let places = (at..=at + reach).filter(|place| words.get(*place).is_some_and(|word| slot.fits(word)));
    places.into_iter().find_map(|place| end_of(rest, words, place + 1))
}

/// The meanings of a text, the leading one first. No phrase runs from one line into the next.
pub(crate) fn meanings(text: &str, status: Option<u16>) -> Vec<Meaning> {
    let mut numbers = Vec::new();
    for line in text.lines() {
        let words = words_of(line);
        let mut found: Vec<(usize, Range<usize>)> = Vec::new();
        for (at, word) in words.iter().enumerate() {
            for number in PHRASES.by_start.get(start_of(word)).into_iter().flatten() {
                let phrase = &PHRASES.all[*number];
                if !status.is_some_and(|status| phrase.unless.contains(&status)) {
                    found.extend(end_of(&phrase.slots, &words, at).map(|end| (*number, at..end)));
                }
            }
        }
        for (number, span) in &found {
            let swallows = |(other, around): &(usize, Range<usize>)| {
                let (outer, inner) = (&PHRASES.all[*other], &PHRASES.all[*number]);
                let is_around = around.start <= span.start && span.end <= around.end;
                let is_longer = (outer.slots.len(), around.len()) > (inner.slots.len(), span.len());
                is_around && is_longer && outer.meaning.is_clear
            };
            if !found.iter().any(swallows) {
                numbers.push(*number);
            }
        }
    }
    numbers.sort_unstable();
    let mut meanings: Vec<Meaning> = numbers.into_iter().map(|number| PHRASES.all[number].meaning).collect();
    if meanings.iter().any(|meaning| meaning.is_clear) {
        meanings.retain(|meaning| meaning.is_clear);
    }
    meanings.dedup();
    meanings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_split_into_words() {
        assert_eq!(
            words_of("JWTExpired: api_key, ECONNRESET"),
            ["jwt", "expired", "api", "key", "econnreset"]
        );
    }

    #[test]
    fn every_phrase_is_written_as_its_words_are_read() {
        for slot in PHRASES.all.iter().flat_map(|phrase| &phrase.slots) {
            for choice in &slot.choices {
                let word = choice.trim_end_matches('*');
                assert_eq!(words_of(word), [word]);
            }
        }
    }
}

//! The shape of texts that match a schema's `pattern`.

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::unique::{Piece, joined};
use crate::Schema;

/// How often to repeat what may repeat, in the order tried. Eight letters hardly ever collide.
const REPEATS: [u32; 16] = [8, 6, 4, 3, 2, 1, 0, 10, 12, 16, 20, 24, 32, 40, 64, 128];
const MAX_LENGTH: usize = 2_000;
/// How many texts of a shape must fit before the shape is trusted.
const TRIALS: u64 = 8;

/// A shape whose texts fit the schema's patterns and lengths. With `random`, any one such shape.
pub(super) fn pieces(schema: &Schema, mut random: Option<&mut Rng>) -> Option<Vec<Piece>> {
    let tree = regex_syntax::parse(&without_looking_around(&schema.patterns.first()?.source)).ok()?;
    let start = random.as_mut().map_or(0, |random| random.usize(..REPEATS.len() / 2));
    let exact = u32::try_from(schema.min_length).ok();
    REPEATS.into_iter().cycle().skip(start).take(REPEATS.len()).chain(exact).find_map(|repeats| {
        let mut writer =
            Writer { pieces: Vec::new(), length: 0, repeats, depth: 0, random: random.as_deref_mut() };
        writer.write(&tree);
        let fits = |seed| super::text::fits(schema, &joined(&writer.pieces, &mut Rng::with_seed(seed)));
        (writer.length > 0 && (0..TRIALS).all(fits)).then_some(writer.pieces)
    })
}

/// The parser has no look-ahead or look-behind. What is made without them is checked with them.
fn without_looking_around(pattern: &str) -> String {
    let (mut kept, mut depth, mut is_escaped) = (String::new(), 0, false);
    for (at, character) in pattern.char_indices() {
        let is_start = ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|start| pattern[at..].starts_with(start));
        match character {
            '(' if !is_escaped && (depth > 0 || is_start) => depth += 1,
            ')' if !is_escaped && depth > 0 => depth -= 1,
            _ if depth == 0 => kept.push(character),
            _ => {}
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    // JavaScript reads a dash after a class of characters as itself.
    kept.replace(r"\w-", r"\w\-").replace(r"\d-", r"\d\-").replace(r"\s-", r"\s\-")
}

struct Writer<'a> {
    pieces: Vec<Piece>,
    length: usize,
    repeats: u32,
    /// Of repetitions.
    depth: usize,
    random: Option<&'a mut Rng>,
}

impl Writer<'_> {
    fn write(&mut self, part: &Hir) {
        match part.kind() {
            HirKind::Literal(literal) => self.fixed(&String::from_utf8_lossy(&literal.0)),
            HirKind::Class(Class::Unicode(class)) => {
                let is_in =
                    |own: &char| class.iter().any(|range| (range.start()..=range.end()).contains(own));
                let [small, capital, digits] =
                    ['a'..='z', 'A'..='Z', '0'..='9'].map(|range| range.filter(is_in).collect::<String>());
                let letters = if small.is_empty() { capital } else { small };
                // A leading zero may be dropped by whoever reads the text as a number.
                let digits =
                    if self.length == 0 && digits.len() > 1 { digits.replace('0', "") } else { digits };
                let alphabet = if letters.len() == 26 { letters } else { digits + &letters };
                if alphabet.len() > 1 {
                    return self.any_of(alphabet);
                }
                let only = alphabet.chars().next().or_else(|| ('!'..='~').find(is_in));
                let only = only.or_else(|| class.iter().next().map(|range| range.start()));
                self.fixed(&String::from_iter(only));
            }
            HirKind::Repetition(repetition) => {
                // A group, unlike a run of characters, is there no more often than it must be.
                let is_run = matches!(repetition.sub.kind(), HirKind::Class(_));
                let is_sign = repetition.max == Some(1) && self.random.is_none();
                let wanted = if (is_run && !is_sign) || (self.depth == 0 && self.repeats > 8) {
                    self.repeats
                } else {
                    0
                };
                self.depth += 1;
                for _ in 0..wanted
                    .max(repetition.min)
                    .min(repetition.max.unwrap_or(u32::MAX))
                    .min(MAX_LENGTH as u32)
                {
                    if self.length > MAX_LENGTH {
                        break;
                    }
                    self.write(&repetition.sub);
                }
                self.depth -= 1;
            }
            HirKind::Capture(capture) => self.write(&capture.sub),
            HirKind::Concat(parts) => {
                for part in parts {
                    self.write(part);
                }
            }
            HirKind::Alternation(choices) => {
                let first =
                    choices.iter().position(|own| own.properties().maximum_len() != Some(0)).unwrap_or(0);
                let position = self.random.as_mut().map_or(first, |random| random.usize(..choices.len()));
                self.write(&choices[position]);
            }
            // Counted, so that repeating nothing ends too.
            HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => {
                self.length += self.depth.min(1)
            }
        }
    }

    fn fixed(&mut self, text: &str) {
        self.length += text.len().max(1);
        match self.pieces.last_mut() {
            Some(Piece::Fixed(last)) => last.push_str(text),
            _ => self.pieces.push(Piece::Fixed(text.to_owned())),
        }
    }

    fn any_of(&mut self, characters: String) {
        self.length += 1;
        match self.pieces.last_mut() {
            Some(Piece::Random { alphabet, length }) if *alphabet == characters => *length += 1,
            _ => self.pieces.push(Piece::Random { alphabet: characters, length: 1 }),
        }
    }
}

//! The lines that differ between two texts.

use std::fmt::{self, Write as _};

use imara_diff::{Algorithm, Diff, InternedInput};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Kept,
    Removed,
    Added,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char(match self {
            Self::Kept => ' ',
            Self::Removed => '-',
            Self::Added => '+',
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    pub change: Change,
    /// From 1, in the earlier text if it was removed and else in the later one.
    pub number: usize,
    /// Without its line break.
    pub text: &'a str,
}

/// Every line of both texts, in order.
pub fn lines<'a>(before: &'a str, after: &'a str) -> Vec<Line<'a>> {
    let input = InternedInput::new(before, after);
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_lines(&input);
    let line = |change, index: usize, text: &'a str| Line {
        change,
        number: index + 1,
        text: text.trim_end_matches(['\r', '\n']),
    };
    let mut earlier = input.before.iter().enumerate().peekable();
    let mut all = Vec::with_capacity(input.after.len());
    for index in 0..=input.after.len() {
        while let Some((old, token)) = earlier.next_if(|(old, _)| diff.is_removed(*old as u32)) {
            all.push(line(Change::Removed, old, input.interner[*token]));
        }
        let Some(token) = input.after.get(index) else { break };
        let change = if diff.is_added(index as u32) { Change::Added } else { Change::Kept };
        if change == Change::Kept {
            earlier.next();
        }
        all.push(line(change, index, input.interner[*token]));
    }
    all
}

/// The runs of changed lines, each with up to `context` unchanged ones before and after it.
pub fn passages<'a>(before: &'a str, after: &'a str, context: usize) -> Vec<Vec<Line<'a>>> {
    let all = lines(before, after);
    let mut ranges: Vec<std::ops::Range<usize>> = Vec::new();
    for index in (0..all.len()).filter(|index| all[*index].change != Change::Kept) {
        let around = index.saturating_sub(context)..all.len().min(index + context + 1);
        match ranges.last_mut() {
            Some(last) if around.start <= last.end => last.end = around.end,
            _ => ranges.push(around),
        }
    }
    ranges.into_iter().map(|range| all[range].to_vec()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_come_with_their_neighbours_and_numbers() {
        let shown = |before, after| -> Vec<String> {
            let line = |line: &Line| format!("{}{}{}", line.number, line.change, line.text);
            let passage = |lines: &Vec<Line>| lines.iter().map(line).collect::<Vec<_>>().join("|");
            passages(before, after, 1).iter().map(passage).collect()
        };
        assert_eq!(shown("a\nb\nc\nd\ne\nf\ng\r\n", "a\nB\nc\nd\ne\nf\n"), ["1 a|2-b|2+B|3 c", "6 f|7-g"]);
        assert_eq!(shown("", "new"), ["1+new"]);
        assert!(shown("same\n", "same\n").is_empty());
    }
}

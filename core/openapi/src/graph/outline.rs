//! Paths without the names of their parameters, so that `/pets/{id}` and `/pets/{petId}.json` compare.

use crate::{Operation, Place, names};

pub(super) const HOLE: &str = "{}";
/// Words that end the path of a POST in place of the collection's name.
const CREATING: &str = "new create add";

#[derive(Clone, Debug)]
pub(super) struct Outline {
    pub segments: Vec<Segment>,
}

#[derive(Clone, Debug)]
pub(super) struct Segment {
    /// With `{}` for each parameter.
    pub text: String,
    /// Positions in the operation's parameters.
    pub parameters: Vec<usize>,
}

impl Outline {
    pub fn of(operation: &Operation) -> Self {
        let mut segments = Vec::new();
        for written in operation.path.split(['#', '?']).next().unwrap_or_default().split('/') {
            let written =
                [".json", ".xml"].iter().find_map(|suffix| written.strip_suffix(suffix)).unwrap_or(written);
            // `{id}:cancel` is a record and something to do with it.
            let end = if written.starts_with('{') { written.find('}').map_or(0, |end| end + 1) } else { 0 };
            let (first, rest) = written.split_at(end);
            for part in [first, rest.trim_start_matches(':')].into_iter().filter(|part| !part.is_empty()) {
                let pieces = || part.split(['{', '}']);
                segments.push(Segment {
                    text: pieces().step_by(2).collect::<Vec<_>>().join(HOLE),
                    parameters: pieces()
                        .skip(1)
                        .step_by(2)
                        .filter_map(|name| operation.parameter(Place::Path, name))
                        .collect(),
                });
            }
        }
        Self { segments }
    }

    /// The first segments as one text.
    pub fn start(&self, length: usize) -> String {
        self.segments[..length].iter().flat_map(|segment| ["/", &segment.text]).collect()
    }

    pub fn whole(&self) -> String {
        self.start(self.segments.len())
    }

    /// For a POST, the collection that it adds to.
    pub fn collection(&self) -> String {
        self.start(self.segments.len() - usize::from(self.says_create()))
    }

    /// After a parameter, as in `/baskets/{id}/add`, such a word is something done to that record.
    pub fn says_create(&self) -> bool {
        let before = self.segments.iter().rev().nth(1);
        before.is_some_and(|before| before.text != HOLE)
            && names::is_among(&self.last().to_lowercase(), CREATING)
    }

    pub fn last(&self) -> &str {
        self.segments.last().map_or("", |segment| &segment.text)
    }

    pub fn ends_in_parameter(&self) -> bool {
        self.last() == HOLE
    }

    pub fn parameter_count(&self) -> usize {
        self.segments.iter().map(|segment| segment.parameters.len()).sum()
    }

    /// What the last word among the first segments calls one record.
    pub fn noun_before(&self, length: usize) -> String {
        let words = self.segments[..length].iter().map(|segment| segment.text.as_str());
        let word = words
            .rev()
            .find(|word| names::is_subject(word) && !names::is_among(&word.to_lowercase(), CREATING));
        names::singular(&names::words(word.unwrap_or("record")).join(" "))
    }

    pub fn noun(&self) -> String {
        self.noun_before(self.segments.len())
    }

    /// The end of the run of parameters that `position` is in, as in `/repos/{owner}/{repo}`.
    pub fn end_of_run(&self, position: usize) -> usize {
        position + self.segments[position..].iter().take_while(|segment| segment.text == HOLE).count()
    }

    pub fn shared_start(&self, other: &Self) -> usize {
        self.segments.iter().zip(&other.segments).take_while(|(one, other)| one.text == other.text).count()
    }
}

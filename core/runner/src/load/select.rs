//! Which tests the user asked for.

use regex::{Regex, RegexBuilder};
use testpion_data::Row;
use testpion_format::step::Step;
use testpion_format::{Value, lenient};

use super::Source;
use crate::{Plan, Selection};

/// A run's [`Selection`], ready to be asked about steps and rows.
pub struct Selector {
    selection: Selection,
    grep: Option<Regex>,
}

impl Selector {
    pub fn new(selection: &Selection) -> Self {
        let compile = |pattern: &str| RegexBuilder::new(pattern).case_insensitive(true).build().ok();
        let grep = selection.grep.as_deref().and_then(|text| {
            let literal = regex::escape(text);
            compile(&format!("{literal}|{text}")).or_else(|| compile(&literal))
        });
        Self { selection: selection.clone(), grep }
    }

    /// Whether the run may leave out steps of a file that it runs.
    pub fn is_partial(plan: &Plan) -> bool {
        let Selection { tags, grep, steps, from, to, shard } = &plan.selection;
        let is_filtered =
            !tags.is_empty() || grep.is_some() || !steps.is_empty() || from.is_some() || to.is_some();
        is_filtered || shard.is_some() || plan.earlier.is_some()
    }

    /// The steps that the user named, which must exist somewhere.
    pub fn named_steps(&self) -> Vec<String> {
        self.selection.steps.iter().chain(&self.selection.from).chain(&self.selection.to).cloned().collect()
    }

    /// For each step, whether the filters want it. A dataset step is wanted if one of its rows may be.
    pub fn wanted(&self, source: &Source) -> Vec<bool> {
        let steps = source.steps();
        let is_listed = |step: &Step| {
            self.selection.steps.is_empty() || self.selection.steps.iter().any(|name| is_called(step, name))
        };
        let mut wanted: Vec<bool> = steps
            .iter()
            .map(|step| {
                is_listed(step) && (step.dataset.is_some() || self.matches(&step.id, &step.name, &step.tags))
            })
            .collect();
        let ranges = [(&self.selection.from, downstream as Reach), (&self.selection.to, upstream)];
        for (name, reach) in ranges.into_iter().filter_map(|(name, reach)| Some((name.as_ref()?, reach))) {
            let mut reached: Vec<bool> = steps.iter().map(|step| is_called(step, name)).collect();
            reach(source, &mut reached);
            for (wanted, reached) in wanted.iter_mut().zip(reached) {
                *wanted &= reached;
            }
        }
        wanted
    }

    pub fn matches(&self, id: &str, name: &str, tags: &[String]) -> bool {
        let wanted_tags = &self.selection.tags;
        (wanted_tags.is_empty()
            || tags.iter().any(|tag| wanted_tags.iter().any(|wanted| wanted.eq_ignore_ascii_case(tag))))
            && self.grep.as_ref().is_none_or(|grep| grep.is_match(name) || grep.is_match(id))
    }
}

pub fn is_called(step: &Step, name: &str) -> bool {
    step.id == name || step.name == name
}

/// The step's tags, and those in the row's `tags` field.
pub fn row_tags(step: &Step, row: &Row) -> Vec<String> {
    let own = match row.structured("tags") {
        Some(Value::String(text)) => text.split([',', ';']).map(|tag| tag.trim().to_owned()).collect(),
        Some(list) => lenient::texts(list).unwrap_or_default(),
        None => Vec::new(),
    };
    step.tags.iter().cloned().chain(own.into_iter().filter(|tag| !tag.is_empty())).collect()
}

type Reach = fn(&Source, &mut [bool]);

fn upstream(source: &Source, reached: &mut [bool]) {
    spread(reached, |index| source.links[index].own().collect());
}

/// Also takes in the steps below that wait for nothing, as in a file that runs top to bottom.
fn downstream(source: &Source, reached: &mut [bool]) {
    let Some(first) = reached.iter().position(|reached| *reached) else { return };
    let mut before = reached.to_vec();
    upstream(source, &mut before);
    let mut dependants = vec![Vec::new(); reached.len()];
    for (index, links) in source.links.iter().enumerate() {
        for other in links.own() {
            dependants[other].push(index);
        }
        reached[index] |= index > first && links.dependencies.is_empty() && !before[index];
    }
    spread(reached, |index| dependants[index].clone());
}

fn spread(reached: &mut [bool], neighbours: impl Fn(usize) -> Vec<usize>) {
    let mut pending: Vec<usize> = (0..reached.len()).filter(|index| reached[*index]).collect();
    while let Some(index) = pending.pop() {
        pending.extend(
            neighbours(index).into_iter().filter(|other| !std::mem::replace(&mut reached[*other], true)),
        );
    }
}

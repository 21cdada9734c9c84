//! The variables that a step reads and writes, as far as its text shows.

use std::sync::LazyLock;

use regex::Regex;
use testpion_format::file::step_nodes;
use testpion_format::template;
use testpion_format::yaml::{Kind, Node};

#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub reads: Vec<String>,
    pub writes: Vec<String>,
}

static IN_CODE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r#"(?:\.(set)(?:\w+Variable)?\(\s*["'`]|\.get(?:\w+Variable)?\(\s*["'`]|vars\.)([A-Za-z0-9_$-]+)"#,
    )
    .ok()
});

pub fn of_steps(root: &Node) -> Vec<Usage> {
    let mut defaults = Usage::default();
    if let Some(node) = root.get("defaults") {
        defaults.scan(node);
    }
    let of_step = |node: &Node| {
        let mut usage = defaults.clone();
        usage.scan(node);
        let maps = ["extract", "set", "values"].into_iter().filter_map(|key| node.get(key)?.as_map());
        usage.writes.extend(maps.flatten().filter_map(|(name, _)| name.as_str().map(str::to_owned)));
        usage
    };
    step_nodes(root).iter().map(of_step).collect()
}

impl Usage {
    fn scan(&mut self, node: &Node) {
        match &node.kind {
            Kind::Scalar(text, _) => self.scan_text(text),
            Kind::List(items, _) => {
                for item in items {
                    self.scan(item);
                }
            }
            Kind::Map(entries, _) => {
                for (_, value) in entries {
                    self.scan(value);
                }
            }
            Kind::Alias(target) => self.scan(target),
        }
    }

    pub fn scan_text(&mut self, text: &str) {
        self.reads.extend(template::names(text).map(|name| template::root_name(name).to_owned()));
        if text.contains("et(") || text.contains("Variable(") || text.contains("vars.") {
            for found in IN_CODE.iter().flat_map(|pattern| pattern.captures_iter(text)) {
                if found.get(1).is_some() { &mut self.writes } else { &mut self.reads }
                    .push(found[2].to_owned());
            }
        }
    }
}

//! The variables that a step reads and sets, as far as its text shows.

use std::collections::BTreeSet;

use testpion_format::step::block::Block;
use testpion_format::step::{Action, Step, step_type};
use testpion_format::yaml::Node;
use testpion_format::{Map, template};

/// The variables that need no definition, besides the dynamic ones.
pub(crate) const BUILT_IN: &[&str] = &["workspaceDir", "$index", "$item", "$row", "$env", "$secret"];
/// Keys whose text is never filled in, or that belong to the file.
const NOT_TEMPLATED: &[&str] = &[
    "id",
    "name",
    "description",
    "tags",
    "skip",
    "defaults",
    "output",
    "data",
    "expose",
    "webhook",
    "layout",
];

/// A scalar under one of a step's keys.
pub(crate) struct Text<'n> {
    /// The canonical name of the step's key.
    pub key: &'n str,
    pub node: &'n Node<'n>,
    pub text: &'n str,
}

/// Every text of a step that may hold placeholders, with those that it gets from `defaults`.
pub(crate) fn texts<'n>(step: &Step, node: &'n Node<'n>, defaults: Option<&'n Node<'n>>) -> Vec<Text<'n>> {
    let kind = step_type(step.type_name);
    let entries = |map: Option<&'n Node<'n>>| {
        map.and_then(Node::as_map).unwrap_or_default().iter().filter_map(move |(key, value)| {
            let key = key.as_str()?;
            Some((kind.map_or(key, |kind| kind.canonical_key(key)), value))
        })
    };
    let is_own =
        |key: &str| entries(Some(node)).chain(entries(node.get("request"))).any(|(own, _)| own == key);
    let sends = !matches!(step.action, Action::Block(_));
    // The `vars` of `defaults` are the file's own, and no step gets a copy.
    let inherited = entries(defaults).filter(|(key, _)| sends && *key != "vars" && !is_own(key));
    let mut texts = Vec::new();
    for (key, value) in entries(Some(node)).chain(inherited).filter(|(key, _)| !NOT_TEMPLATED.contains(key)) {
        collect(key, value, &mut texts);
    }
    texts
}

pub(crate) fn collect<'n>(key: &'n str, node: &'n Node<'n>, texts: &mut Vec<Text<'n>>) {
    texts.extend(node.as_str().map(|text| Text { key, node, text }));
    for item in node.as_list().into_iter().flatten() {
        collect(key, item, texts);
    }
    for (_, value) in node.as_map().into_iter().flatten() {
        collect(key, value, texts);
    }
}

/// With those that the file's `variables` among them are made of.
pub(super) fn used<'n>(
    step: &Step,
    node: &'n Node<'n>,
    defaults: Option<&'n Node<'n>>,
    variables: &Map,
) -> Vec<String> {
    let mut names = Vec::new();
    for Text { key, text, .. } in texts(step, node, defaults) {
        names.extend(template::names(text).map(template::root_name));
        if matches!(key, "if" | "until") {
            let is_end = |c: char| !c.is_alphanumeric() && c != '_';
            names.extend(text.split("vars.").skip(1).filter_map(|rest| rest.split(is_end).next()));
        } else if key.ends_with("cript") {
            names.extend(first_arguments(text, ".get("));
        }
    }
    let (mut used, mut open) = (BTreeSet::new(), unique(names));
    while let Some(name) = open.pop() {
        if let Some(value) = variables.get(&name)
            && !used.contains(&name)
        {
            open.extend(
                template::names(&template::display(value)).map(|inner| template::root_name(inner).to_owned()),
            );
        }
        used.insert(name);
    }
    used.into_iter().collect()
}

pub(crate) fn provided(step: &Step) -> Vec<String> {
    let mut names: Vec<&str> = step.extract.keys().map(String::as_str).collect();
    let mut scripts = vec![step.pre_request_script.as_deref(), step.test_script.as_deref()];
    match &step.action {
        Action::Block(Block::Set(set)) => names.extend(set.set.keys().map(String::as_str)),
        Action::Block(Block::Script(script)) => scripts.push(Some(&script.script)),
        _ => {}
    }
    names.extend(scripts.into_iter().flatten().flat_map(set_by_script));
    unique(names)
}

pub(crate) fn set_by_script(code: &str) -> impl Iterator<Item = &str> {
    [".set(", "setEnvironmentVariable(", "setGlobalVariable("]
        .into_iter()
        .flat_map(|call| first_arguments(code, call))
}

/// The quoted text that follows each `call`.
fn first_arguments<'a>(code: &'a str, call: &'a str) -> impl Iterator<Item = &'a str> {
    const QUOTES: [char; 3] = ['\'', '"', '`'];
    code.split(call)
        .skip(1)
        .filter_map(|rest| Some(rest.trim_start().strip_prefix(QUOTES)?.split_once(QUOTES)?.0))
}

fn unique(mut names: Vec<&str>) -> Vec<String> {
    names.sort_unstable();
    names.dedup();
    names.into_iter().map(str::to_owned).collect()
}

//! Completion and hover help, also for files that do not parse yet.

mod outline;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Range;

use outline::{Container, Outline, Role, Spot};
use testpion_format::file::{is_suite_file, stem};
use testpion_format::template::dynamic;
use testpion_format::words::slug;

use crate::Known;
use crate::flow::variables::BUILT_IN;
use crate::shape::{self, Family, Field, Shape, Variant};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Completions {
    /// The bytes that a chosen item replaces.
    pub replace: Range<usize>,
    /// Those that match what is typed, best first.
    pub items: Vec<Completion>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    pub label: String,
    pub insert: String,
    pub help: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hover {
    pub span: Range<usize>,
    pub title: String,
    pub help: String,
}

impl Completion {
    fn new(label: &str, help: &str) -> Self {
        Self { label: label.to_owned(), insert: label.to_owned(), help: help.to_owned() }
    }
}

/// What can be typed at byte `offset` of a test file or a suite.
pub fn complete(text: &str, offset: usize, path: &str, known: &Known) -> Completions {
    let offset = text.floor_char_boundary(offset);
    let file = File { outline: Outline::read(text, offset), path };
    let (replace, mut items) = match (open_placeholder(text, offset), &file.outline.spot) {
        (Some(name), _) => {
            let closer =
                if text[name.end..].trim_start_matches(' ').starts_with(['}', '.']) { "" } else { "}}" };
            let item = |(name, help): (&str, &str)| Completion {
                insert: format!("{name}{closer}"),
                ..Completion::new(name, help)
            };
            (name, file.variables(known).into_iter().map(item).collect())
        }
        (None, Some(spot)) => (spot.span.clone(), file.candidates(text, spot, known)),
        (None, None) => return Completions { replace: offset..offset, items: Vec::new() },
    };
    let typed = text.get(replace.start..offset.min(replace.end)).unwrap_or_default().to_lowercase();
    items.retain(|item| item.label.to_lowercase().contains(&typed));
    items.sort_by_cached_key(|item| {
        (!item.label.to_lowercase().starts_with(&typed), item.label.starts_with('$'))
    });
    Completions { replace, items }
}

/// What the key, the type or the choice at byte `offset` means.
pub fn hover(text: &str, offset: usize, path: &str) -> Option<Hover> {
    let file = File { outline: Outline::read(text, text.floor_char_boundary(offset)), path };
    let spot = file.outline.spot.as_ref()?;
    let word = &text[spot.span.clone()];
    let (title, help) = match spot.role {
        Role::Key | Role::Word => {
            let field = file.field(spot.container, word)?;
            (field.name.clone(), field.help.clone())
        }
        Role::ValueOf("type") => {
            let variant = file.variant(spot.container)?;
            let keys: Vec<_> = variant.own_fields().iter().map(|field| field.name.as_str()).collect();
            let keys = if keys.is_empty() { String::new() } else { format!(" Keys: {}.", keys.join(", ")) };
            (variant.name.clone(), format!("{}{keys}", variant.help))
        }
        Role::ValueOf(key) => {
            let choice =
                values(file.field(spot.container, key)?).into_iter().find(|item| item.label == word)?;
            (choice.label, choice.help)
        }
    };
    (!help.is_empty()).then(|| Hover { span: spot.span.clone(), title, help })
}

/// The name being typed, when the cursor is after a `{{` that is not closed yet.
fn open_placeholder(text: &str, offset: usize) -> Option<Range<usize>> {
    let is_name = |c: char| c.is_alphanumeric() || matches!(c, '$' | '_' | '-');
    let before = text[..offset].trim_end_matches(is_name);
    let end = text.len() - text[offset..].trim_start_matches(is_name).len();
    before.trim_end_matches(' ').ends_with("{{").then_some(before.len()..end)
}

fn values(field: &Field) -> Vec<Completion> {
    let mut items: Vec<_> = field.examples.iter().map(|example| Completion::new(example, "")).collect();
    for shape in field.shape.alternatives() {
        match shape {
            Shape::Choice(choices) => {
                items.extend(choices.iter().map(|c| Completion::new(&c.value, &c.help)))
            }
            Shape::Flag => items.extend(["true", "false"].map(|flag| Completion::new(flag, ""))),
            _ => {}
        }
    }
    items
}

struct File<'t> {
    outline: Outline<'t>,
    path: &'t str,
}

impl<'t> File<'t> {
    fn container(&self, index: usize) -> &Container<'t> {
        &self.outline.containers[index]
    }

    fn is_one_step(&self) -> bool {
        let root = self.outline.containers.first();
        !is_suite_file(self.path)
            && root.is_some_and(|root| !root.is_list && root.value_of("tests").is_none())
    }

    /// The shape of a container below the root.
    fn shape(&self, index: usize) -> Option<&'static Shape> {
        let mut ancestors = std::iter::successors(Some(index), |&at| self.container(at).parent);
        if ancestors.nth(testpion_format::yaml::MAX_DEPTH).is_some() {
            return None;
        }
        let parent = self.container(index).parent?;
        match (self.container(parent).is_list, self.container(parent).parent) {
            (true, None) => Field::find(shape::test_file(), "tests")?.shape.item(),
            (true, Some(_)) => self.shape(parent)?.item(),
            (false, _) => self.field(parent, self.container(index).key).map(|field| &field.shape),
        }
    }

    fn variant_in(&self, index: usize, tagged: &'static shape::Tagged) -> Option<&'static Variant> {
        let defaults =
            self.outline.containers.iter().find(|map| map.key == "defaults" && map.parent == Some(0));
        let inherited =
            |key: &str| if tagged.family == Family::Step { defaults?.value_of(key) } else { None };
        tagged.variant_of(|key| self.container(index).value_of(key).or_else(|| inherited(key)))
    }

    fn variant(&self, index: usize) -> Option<&'static Variant> {
        match self.shape(index).and_then(Shape::as_map) {
            Some(Shape::Tagged(tagged)) => self.variant_in(index, tagged),
            _ => {
                if index == 0 {
                    self.variant_in(index, shape::steps())
                } else {
                    None
                }
            }
        }
    }

    /// The keys that a map may have, the likeliest first.
    fn fields(&self, index: usize) -> Vec<&'static Field> {
        let of_tagged = |tagged: &'static shape::Tagged| {
            self.variant_in(index, tagged).map_or(&*tagged.any, |variant| &variant.fields).iter()
        };
        match (self.container(index).parent, self.shape(index).and_then(Shape::as_map)) {
            (None, _) if is_suite_file(self.path) => shape::suite().iter().collect(),
            (None, _) if self.is_one_step() => {
                shape::test_file().iter().chain(of_tagged(shape::steps())).collect()
            }
            (None, _) => shape::test_file().iter().collect(),
            (_, Some(Shape::Record(fields))) => fields.iter().collect(),
            (_, Some(Shape::Tagged(tagged))) => of_tagged(tagged).collect(),
            _ => Vec::new(),
        }
    }

    fn field(&self, index: usize, key: &str) -> Option<&'static Field> {
        let fields = self.fields(index);
        let by_name = fields.iter().find(|field| field.name == key);
        by_name.or_else(|| fields.iter().find(|field| field.spellings().any(|name| name == key))).copied()
    }

    fn candidates(&self, text: &str, spot: &Spot, known: &Known) -> Vec<Completion> {
        let here = self.container(spot.container);
        if let Role::ValueOf(key) = spot.role {
            return self.values_of(spot.container, key, known);
        }
        let fields = if here.is_list { Vec::new() } else { self.fields(spot.container) };
        if fields.is_empty() {
            // The word is an item of a list, such as `dependsOn`.
            let list =
                if here.is_list { Some(here) } else { here.parent.map(|parent| self.container(parent)) };
            let holder = list.filter(|list| list.is_list).and_then(|list| Some((list.parent?, list.key)));
            return holder.map(|(holder, key)| self.values_of(holder, key, known)).unwrap_or_default();
        }
        let word = &text[spot.span.clone()];
        let is_quoted = text[..spot.span.start].ends_with(['"', '\'']);
        let mut items: Vec<Completion> = Vec::new();
        for field in fields {
            let is_taken = field.spellings().any(|name| name != word && here.value_of(name).is_some());
            if !is_taken && items.iter().all(|item| item.label != field.name) {
                let colon = if spot.role == Role::Key || is_quoted { "" } else { ": " };
                items.push(Completion {
                    insert: format!("{}{colon}", field.name),
                    ..Completion::new(&field.name, &field.help)
                });
            }
        }
        items
    }

    fn values_of(&self, holder: usize, key: &str, known: &Known) -> Vec<Completion> {
        let Some(field) = self.field(holder, key) else { return Vec::new() };
        let named = |names: Option<&std::collections::BTreeSet<String>>, help: &str| -> Vec<Completion> {
            names.into_iter().flatten().map(|name| Completion::new(name, help)).collect()
        };
        match field.name.as_str() {
            "dependsOn" => self.step_ids(holder),
            "environment" => named(known.environments.as_ref(), ""),
            "file" | "setup" | "teardown" | "tests" => {
                let folder = self.path.rfind('/').map_or("", |slash| &self.path[..=slash]);
                let others = known.files.iter().flatten().filter(|file| *file != self.path);
                let beside = others
                    .filter_map(|file| file.strip_prefix(folder))
                    .filter(|file| testpion_format::file::is_test_file(file));
                if field.name == "tests" && !is_suite_file(self.path) {
                    return Vec::new();
                }
                beside.map(|file| Completion::new(file, "")).collect()
            }
            _ => values(field),
        }
    }

    /// The ids of the file's steps, but for the one being typed in.
    fn step_ids(&self, except: usize) -> Vec<Completion> {
        let is_step_list = |list: &Container| {
            list.is_list && list.parent.is_none_or(|root| root == 0 && list.key == "tests")
        };
        let steps = self.outline.containers.iter().enumerate().filter(|&(index, step)| {
            index != except && step.parent.is_some_and(|parent| is_step_list(self.container(parent)))
        });
        let item = |(_, step): (usize, &Container)| {
            let name = step.value_of("name");
            let implied = || Some(format!("{}:{}", slug(stem(self.path)), slug(name?)));
            let id = step.value_of("id").map(str::to_owned).or_else(implied)?;
            Some(Completion::new(&id, name.unwrap_or_default()))
        };
        steps.filter_map(item).collect()
    }

    fn variables<'a>(&'a self, known: &'a Known) -> BTreeMap<&'a str, &'static str> {
        let mut names = BTreeMap::new();
        names.extend(dynamic::names().map(|name| (name, "A fresh value at each use.")));
        names.extend(BUILT_IN.iter().map(|name| (*name, "Built in.")));
        names.extend(
            known
                .variables
                .iter()
                .flatten()
                .map(|name| (name.as_str(), "From the workspace or an environment.")),
        );
        for map in &self.outline.containers {
            let help = match map.key {
                "extract" => "Extracted by a step of this file.",
                "set" | "values" => "Set by a step of this file.",
                "vars" | "variables" => "A variable of this file.",
                _ => continue,
            };
            names.extend(map.entries.iter().map(|(name, _)| (*name, help)));
        }
        names
    }
}

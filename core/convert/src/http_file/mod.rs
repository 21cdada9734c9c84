//! `.http` and `.rest` files, as JetBrains' client, VS Code's REST Client and httpYac write them.

mod blocks;
mod request;

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use blocks::Block;
use indexmap::IndexMap;
use regex::Regex;
use request::Reader;
use testpion_format::collection::Item;
use testpion_format::definition::entries;
use testpion_format::workspace::{KeyValue, Pairs};
use testpion_format::{Error, Result, Value, template, words};

use crate::conversion::{
    Captured, Captures, Conversion, Folder, Resend, collection_of, dotenv, rewrite_texts, typed_variable,
};
use crate::import::{Import, Importer, Source};

const MOST_DEPTH: usize = 8;
/// Where an item keeps its `@name` until references to it are resolved.
const NAME_KEY: &str = "httpName";
/// And where it keeps the names of its `@ref`s, each with whether it is forced.
const REFS_KEY: &str = "httpRefs";

pub(crate) const IMPORTER: Importer = Importer { is_own, read };

static PLACEHOLDER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"\{\{\s*([^{}"\n]+?)\s*\}\}"#).ok());

fn stem(name: &str) -> Option<&str> {
    name.strip_suffix(".http").or(name.strip_suffix(".rest"))
}

/// The paths of the `.http` files in a folder and below it.
fn files(folder: &dyn Folder, path: &str) -> Vec<String> {
    let mut found = Vec::new();
    for name in folder.list(path).iter().filter(|name| !name.starts_with('.') && *name != "node_modules/") {
        if stem(name).is_some() {
            found.push(format!("{path}{name}"));
        } else if name.ends_with('/') && path.matches('/').count() < MOST_DEPTH {
            found.extend(files(folder, &format!("{path}{name}")));
        }
    }
    found
}

fn is_own(source: &Source) -> bool {
    if source.is_folder {
        return !files(source.folder, "").is_empty();
    }
    let mut lines = source
        .text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with(['#', '/', '@']));
    stem(source.name).is_some() || lines.next().and_then(blocks::target).is_some()
}

fn read(source: &Source, conversion: &mut Conversion) -> Result<Import> {
    let (name, folder) = (source.stem(), source.folder);
    let shared = add_environments(folder, conversion);
    let mut root;
    if source.is_folder {
        let mut items = Vec::new();
        for path in files(folder, "") {
            let start = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
            let mut reader = Reader { collection: name, start, folder, conversion };
            items.push(file(&mut reader, stem(&path).unwrap_or(&path), &folder.read(&path)?));
        }
        root = Item::folder(name, items);
    } else {
        root = file(&mut Reader { collection: name, start: "", folder, conversion }, name, source.text);
        // A file's variables outrank an environment's, as those of a folder do here.
        let in_environment = |own: &KeyValue| {
            conversion
                .environments
                .iter()
                .any(|other| other.variables.iter().any(|other| other.key == own.key))
        };
        if root.variables.iter().any(in_environment) {
            root = Item::folder(name, vec![root]);
        }
    }
    let own: Vec<KeyValue> = shared
        .0
        .into_iter()
        .filter(|shared| root.variables.iter().all(|own| own.key != shared.key))
        .collect();
    root.variables.extend(own);
    Placeholders::resolve(&mut root, folder, conversion);
    let collection = collection_of(root);
    if collection.requests().next().is_none() {
        return Err(Error::parse("there is no request in it"));
    }
    Ok(Import::Collection(Box::new(collection)))
}

fn file(reader: &mut Reader, name: &str, text: &str) -> Item {
    let blocks: Vec<Block> = blocks::parse(text);
    let (mut first, mut latest, mut changed) = (IndexMap::new(), IndexMap::new(), IndexMap::new());
    let (mut items, mut scripts) = (Vec::new(), Vec::new());
    for block in &blocks {
        for (name, value) in &block.variables {
            latest.insert(*name, *value);
            // A variable that is set again holds from there on.
            if first.entry(*name).or_insert(*value) == value {
                changed.shift_remove(name);
            } else {
                changed.insert(*name, *value);
            }
        }
        let Some(mut item) = reader.item(block, &latest) else {
            scripts.extend(block.target.is_none().then(|| reader.script(name, &block.before)));
            continue;
        };
        item.variables = changed.iter().map(|(name, value)| KeyValue::new(*name, *value)).collect();
        item.other.extend(block.tag("name").map(|name| (NAME_KEY.to_owned(), name.into())));
        let refs = block.tags.iter().filter(|(tag, _)| matches!(*tag, "ref" | "forceRef"));
        item.other.insert(REFS_KEY.to_owned(), refs.map(|(tag, name)| (*name, *tag == "forceRef")).collect());
        items.push(item);
    }
    let scripts = scripts.into_iter().filter(|script| !script.is_empty());
    Item {
        variables: first.into_iter().map(|(name, value)| KeyValue::new(name, value)).collect(),
        pre_request_script: scripts.map(|script| format!("{{\n{script}\n}}\n")).collect(),
        ..Item::folder(name, items)
    }
}

/// JetBrains' two files of environments. Gives the variables that all of them share.
fn add_environments(folder: &dyn Folder, conversion: &mut Conversion) -> Pairs {
    let mut all: IndexMap<String, Pairs> = IndexMap::new();
    for (file, secret) in [("http-client.env.json", false), ("http-client.private.env.json", true)] {
        let Ok(text) = folder.read(file) else { continue };
        let Ok(document) = serde_json::from_str::<Value>(&text) else {
            conversion.notes.add(file, "These environments are not valid JSON");
            continue;
        };
        for (name, values) in entries(&document) {
            let variables = all.entry(name.to_owned()).or_default();
            for (key, value) in
                entries(values).filter(|(key, _)| !["Security", "SSLConfiguration"].contains(key))
            {
                variables.retain(|own| own.key != key);
                variables.push(KeyValue { secret, ..typed_variable(key, value) });
            }
        }
    }
    let shared = all.shift_remove("$shared").unwrap_or_default();
    for (name, variables) in all {
        conversion.add_environment(&name, variables);
    }
    shared
}

/// Turns the tools' own placeholders into ours.
struct Placeholders {
    /// The `@name`s of the requests.
    requests: HashSet<String>,
    captures: Captures,
    dotenv: IndexMap<String, String>,
    /// Variables to add to the collection.
    variables: IndexMap<String, KeyValue>,
    /// JavaScript that makes a variable anew before each request, by the variable's name.
    computed: HashMap<String, String>,
}

impl Placeholders {
    fn resolve(root: &mut Item, folder: &dyn Folder, conversion: &mut Conversion) {
        let mut requests = HashSet::new();
        root.visit_mut(&mut |item| {
            if let Some(name) = item.other.get(NAME_KEY).map(crate::import::text) {
                item.id = words::slug(&name);
                requests.insert(name);
            }
        });
        let dotenv = dotenv(&folder.read(".env").unwrap_or_default());
        let mut own = Self {
            requests,
            captures: Captures::default(),
            dotenv,
            variables: IndexMap::new(),
            computed: HashMap::new(),
        };
        let Some(pattern) = &*PLACEHOLDER else { return };
        rewrite_texts(root, &mut |place, text| {
            let replace = |found: &regex::Captures| {
                own.placeholder(&found[1]).unwrap_or_else(|| {
                    conversion.notes.add(place, format!("{} is not supported", &found[0]));
                    found[0].to_owned()
                })
            };
            pattern.replace_all(text, replace).into_owned()
        });
        root.visit_mut(&mut |item| {
            let (refs, mut sending) = (item.other.shift_remove(REFS_KEY).unwrap_or_default(), String::new());
            for (name, is_forced) in entries(&refs) {
                if !own.requests.contains(name) {
                    conversion.notes.add(
                        &item.name,
                        format!("The request {name} is in another file, so import their folder"),
                    );
                }
                let when = if *is_forced == true { Resend::Always } else { Resend::IfNeverSent };
                sending += &own.captures.send_first(name, name, &words::slug(name), when);
            }
            item.pre_request_script.insert_str(0, &sending);
        });
        root.visit_mut(&mut |item| {
            if let Some(name) = item.other.shift_remove(NAME_KEY) {
                own.captures.add_to(&crate::import::text(&name), item);
            }
        });
        root.variables.extend(own.variables.into_values());
        let mut lines: Vec<String> = own
            .computed
            .iter()
            .map(|(name, code)| format!("tp.variables.set(\"{name}\", {code});\n"))
            .collect();
        lines.sort();
        root.pre_request_script.insert_str(0, &lines.concat());
    }

    fn placeholder(&mut self, written: &str) -> Option<String> {
        let words: Vec<&str> = written.split([' ', '(', ')', ',']).filter(|word| !word.is_empty()).collect();
        let name = match words[..] {
            ["$uuid" | "$random.uuid"] => "$guid".to_owned(),
            ["$random.email"] => "$randomEmail".to_owned(),
            ["$random.integer"] => "$randomInt".to_owned(),
            ["$datetime" | "$localDatetime", "iso8601"] => "$isoTimestamp".to_owned(),
            ["$randomInt" | "$random.integer", least, most] => {
                let (least, most): (i32, i32) = (least.parse().ok()?, most.parse().ok()?);
                self.compute(
                    written,
                    format!("{least} + Math.floor(Math.random() * {})", i64::from(most) - i64::from(least)),
                )
            }
            ["$timestamp", amount, unit] => {
                self.compute(written, format!("{}.unix()", moment(amount, unit)?))
            }
            ["$datetime", "iso8601", amount, unit] => {
                self.compute(written, format!("{}.toISOString()", moment(amount, unit)?))
            }
            ["$processEnv", name] => format!("$env.{name}"),
            ["$dotenv", name] => self.secret(name),
            [name] if name.starts_with('$') && !name.starts_with("$env.") => {
                template::dynamic::names().find(|known| *known == name)?.to_owned()
            }
            [name] if self.requests.contains(template::root_name(name)) && name.contains(['.', '[']) => {
                return self.reference(name);
            }
            [name]
                if let Some((request, header)) = name.split_once("Response.headers.")
                    && self.requests.contains(request) =>
            {
                return self.captures.placeholder(request, request, Captured::Header(header));
            }
            [name] if self.dotenv.contains_key(name) => self.secret(name),
            [name] => name.trim_start_matches('%').trim_start_matches("$global.").to_owned(),
            _ => return None,
        };
        Some(format!("{{{{{name}}}}}"))
    }

    fn compute(&mut self, written: &str, code: String) -> String {
        let name = words::slug(&written.replace('-', "minus ")).replace('-', "_");
        self.computed.insert(name.clone(), code);
        name
    }

    fn secret(&mut self, name: &str) -> String {
        let value = self.dotenv.get(name).cloned().unwrap_or_default();
        self.variables.insert(name.to_owned(), KeyValue { secret: true, ..KeyValue::new(name, value) });
        name.to_owned()
    }

    /// `login.response.body.$.token`, `login.response.headers.Location`, or httpYac's `login.token`.
    fn reference(&mut self, written: &str) -> Option<String> {
        let (name, rest) = written.split_at(template::root_name(written).len());
        let captured = match (rest.strip_prefix(".response.body"), rest.strip_prefix(".response.headers.")) {
            (Some(".*" | ""), _) => Captured::Text,
            (Some(path), _) if !path.starts_with("./") => {
                Captured::Json(path.strip_prefix('.').unwrap_or(path))
            }
            (_, Some(header)) => Captured::Header(header),
            (None, None) if !rest.starts_with(".request.") => Captured::Json(rest),
            _ => return None,
        };
        self.captures.placeholder(name, name, captured)
    }
}

fn moment(amount: &str, unit: &str) -> Option<String> {
    let amount: i32 = amount.parse().ok()?;
    ["y", "M", "w", "d", "h", "m", "s", "ms"]
        .contains(&unit)
        .then(|| format!("moment().add({amount}, \"{unit}\")"))
}

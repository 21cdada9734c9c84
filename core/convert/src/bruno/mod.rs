//! Bruno's collections: folders of `.bru` or OpenCollection files, and OpenCollection in one file.

mod bru;
mod item;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use bru::Blocks;
use item::Reader;
use regex::Regex;
use testpion_format::collection::{Collection, Item, MAX_FOLDER_DEPTH};
use testpion_format::workspace::KeyValue;
use testpion_format::{Error, Result, Value, words, yaml};

use crate::conversion::{Conversion, Folder, collection_of, dotenv};
use crate::import::{Import, Importer, Source, list, text};

const MANIFESTS: [&str; 3] = ["opencollection.yml", "opencollection.yaml", "bruno.json"];

pub(crate) const IMPORTER: Importer = Importer { is_own, read };

static PROCESS_VARIABLE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?:\{\{\s*process\.env\.|getProcessEnv\(\\?["'])(\w+)"#).ok());

fn is_own(source: &Source) -> bool {
    let is_request = source.text.trim_start().starts_with("meta {") || source.name.ends_with(".bru");
    let is_manifest = MANIFESTS.contains(&source.name) || source.document.get("opencollection").is_some();
    is_request
        || is_manifest
        || (source.is_folder && MANIFESTS.iter().any(|name| source.folder.read(name).is_ok()))
}

fn read(source: &Source, conversion: &mut Conversion) -> Result<Import> {
    let mut reader = Reader { collection: source.stem().to_owned(), conversion };
    let is_lone = !source.is_folder && source.document.is_null() && !MANIFESTS.contains(&source.name);
    let mut collection = if is_lone {
        let request = Blocks::parse(source.text)?.request();
        let item = reader.request(&request, &name_of(&request, source.stem()));
        return item
            .map(|item| Import::Request(Box::new(item)))
            .ok_or_else(|| Error::parse("this is no HTTP request"));
    } else if source.document["items"].is_array() {
        reader.collection = name_of(&source.document, source.stem());
        for environment in list(&source.document["config"]["environments"]) {
            add_environment(environment, list(&source.document["config"]["environments"]), reader.conversion);
        }
        let name = reader.collection.clone();
        collection_of(bundled(&mut reader, &source.document, &name, 0)?)
    } else {
        from_folder(&mut reader, source.folder)?
    };
    add_modules_of_modules(source.folder, conversion);
    add_process_variables(&mut collection, source.folder, conversion);
    Ok(Import::Collection(Box::new(collection)))
}

fn name_of(source: &Value, otherwise: &str) -> String {
    Some(text(&source["info"]["name"]))
        .filter(|name| !name.trim().is_empty())
        .unwrap_or_else(|| otherwise.to_owned())
}

fn sequence(source: &Value) -> Option<usize> {
    text(&source["info"]["seq"]).parse().ok().filter(|position| *position > 0)
}

fn too_deep(depth: usize) -> Result<()> {
    if depth > MAX_FOLDER_DEPTH {
        return Err(Error::limit(format!("folders may be nested at most {MAX_FOLDER_DEPTH} deep")));
    }
    Ok(())
}

fn bundled(reader: &mut Reader, source: &Value, name: &str, depth: usize) -> Result<Item> {
    too_deep(depth)?;
    let (mut folders, mut requests) = (Vec::new(), Vec::new());
    for child in list(&source["items"]) {
        if child["info"]["type"] == "folder" || child["items"].is_array() {
            folders.push((sequence(child), bundled(reader, child, &name_of(child, "Folder"), depth + 1)?));
        } else {
            requests.extend(
                reader.request(child, &name_of(child, "Request")).map(|item| (sequence(child), item)),
            );
        }
    }
    Ok(reader.folder(source, name, in_running_order(folders, requests)))
}

/// Folders come first, by name, and one with a number takes that position. Requests follow by their numbers.
fn in_running_order(
    mut folders: Vec<(Option<usize>, Item)>,
    mut requests: Vec<(Option<usize>, Item)>,
) -> Vec<Item> {
    folders.sort_by_cached_key(|(position, item)| (*position, item.name.to_lowercase()));
    requests.sort_by_key(|(position, _)| position.unwrap_or(1));
    let (mut items, mut earliest) = (Vec::new(), 0);
    for (position, folder) in folders {
        let at = position.map_or(items.len(), |position| (position - 1).max(earliest).min(items.len()));
        earliest = if position.is_some() { at + 1 } else { 0 };
        items.insert(at, folder);
    }
    items.extend(requests.into_iter().map(|(_, item)| item));
    items
}

/// A collection's files, in one of the two notations.
struct Files<'a> {
    folder: &'a dyn Folder,
    is_bru: bool,
    ignored: Vec<String>,
}

impl Files<'_> {
    fn stem<'n>(&self, name: &'n str) -> Option<&'n str> {
        if self.is_bru {
            name.strip_suffix(".bru")
        } else {
            name.strip_suffix(".yml").or(name.strip_suffix(".yaml"))
        }
    }

    fn read(&self, path: &str, shape: impl Fn(&Blocks) -> Value) -> Result<Value> {
        let text = self.folder.read(path)?;
        let read = if self.is_bru {
            Blocks::parse(&text).map(|blocks| shape(&blocks))
        } else {
            yaml::to_value(&text)
        };
        read.map_err(|error| error.in_file(path))
    }

    /// The folder's own settings and its items.
    fn walk(&self, reader: &mut Reader, path: &str, depth: usize) -> Result<(Value, Vec<Item>)> {
        too_deep(depth)?;
        let (mut own, mut folders, mut requests) = (Value::Null, Vec::new(), Vec::new());
        for name in self.folder.list(path) {
            let child = format!("{path}{name}");
            if name.starts_with('.')
                || self.ignored.iter().any(|own| own == child.trim_end_matches('/') || *own == name)
            {
                continue;
            }
            match (name.strip_suffix('/'), self.stem(&name)) {
                (Some(name), _) => {
                    let (source, items) = self.walk(reader, &child, depth + 1)?;
                    if !items.is_empty() || !source.is_null() {
                        folders.push((
                            sequence(&source),
                            reader.folder(&source, &name_of(&source, name), items),
                        ));
                    }
                }
                (_, Some("folder")) if depth > 0 => own = self.read(&child, |blocks| blocks.folder())?,
                (_, Some("collection" | "opencollection")) if depth == 0 => {
                    own = self.read(&child, |blocks| blocks.folder())?
                }
                (_, Some(stem)) => {
                    let source = self.read(&child, |blocks| blocks.request())?;
                    if source["info"].is_object()
                        && let Some(item) = reader.request(&source, &name_of(&source, stem))
                    {
                        // `bru.runRequest` names a request by its file.
                        let id = words::slug(&format!("{path}{stem}"));
                        requests.push((sequence(&source), Item { id, ..item }));
                    }
                }
                _ => {}
            }
        }
        Ok((own, in_running_order(folders, requests)))
    }
}

fn from_folder(reader: &mut Reader, folder: &dyn Folder) -> Result<Collection> {
    let found = MANIFESTS.iter().find_map(|name| Some((*name, folder.read(name).ok()?)));
    let (name, manifest) = found.ok_or_else(|| {
        Error::not_found("this file only names a Bruno collection").hint("Import the folder that it is in.")
    })?;
    let manifest = yaml::to_value(&manifest).map_err(|error| error.in_file(name))?;
    let settings = manifest["extensions"].get("bruno").unwrap_or(&manifest);
    let ignored =
        list(&settings["ignore"]).iter().map(text).chain(["environments", "node_modules/"].map(String::from));
    let files = Files { folder, is_bru: name == "bruno.json", ignored: ignored.collect() };
    reader.collection =
        manifest["name"].as_str().map_or_else(|| name_of(&manifest, &reader.collection), str::to_owned);
    let mut environments = Vec::new();
    for name in folder.list("environments/") {
        if let Some(stem) = files.stem(&name) {
            let mut environment =
                files.read(&format!("environments/{name}"), |blocks| blocks.environment(stem))?;
            if let Some(fields) = environment.as_object_mut() {
                fields.entry("name").or_insert(stem.into());
                environments.push(environment);
            }
        }
    }
    for environment in &environments {
        add_environment(environment, &environments, reader.conversion);
    }
    let transport = manifest.get("config").unwrap_or(&manifest);
    if transport["clientCertificates"].get(0).or(transport["clientCertificates"]["certs"].get(0)).is_some() {
        reader.conversion.notes.add("", "Client certificates are not carried over");
    }
    let (own, items) = files.walk(reader, "", 0)?;
    let name = reader.collection.clone();
    Ok(collection_of(reader.folder(&own, &name, items)))
}

/// With the variables of those that it extends.
fn add_environment(source: &Value, all: &[Value], conversion: &mut Conversion) {
    let parent =
        |own: &&Value| all.iter().find(|other| other["name"] == own["extends"] && other["name"].is_string());
    let mut variables = item::variables(&source["variables"]);
    for ancestor in std::iter::successors(parent(&source), parent).take(all.len()) {
        let inherited = item::variables(&ancestor["variables"]).0.into_iter();
        let missing: Vec<KeyValue> =
            inherited.filter(|own| variables.enabled().all(|other| other.key != own.key)).collect();
        variables.extend(missing);
    }
    for secret in variables.iter().filter(|variable| variable.secret) {
        conversion
            .notes
            .add(&secret.key, "Bruno keeps the values of secrets outside its files, so set these");
    }
    conversion.add_environment(&text(&source["name"]), variables);
}

/// `{{process.env.NAME}}` becomes a variable of that name: a secret from `.env`, or else the system's variable.
fn add_process_variables(collection: &mut Collection, folder: &dyn Folder, conversion: &Conversion) {
    let all = serde_json::json!([collection, conversion.environments]).to_string();
    let found = PROCESS_VARIABLE.iter().flat_map(|pattern| pattern.captures_iter(&all));
    let names: BTreeSet<String> = found.map(|found| found[1].to_owned()).collect();
    let values = dotenv(&folder.read(".env").unwrap_or_default());
    for name in names {
        let key = format!("process.env.{name}");
        collection.variables.push(match values.get(&name) {
            Some(value) => KeyValue { secret: true, ..KeyValue::new(key, value) },
            None => KeyValue::new(key, format!("{{{{$env.{name}}}}}")),
        });
    }
}

/// A module's own `require("./name")` starts at `packages/` here, wherever the module lies.
fn add_modules_of_modules(folder: &dyn Folder, conversion: &mut Conversion) {
    let mut next = 0;
    while let Some((copy, original)) = conversion.files.get_index(next) {
        next += 1;
        if copy.starts_with("packages/")
            && let Ok(code) = folder.read(original)
        {
            let start = original[..original.rfind('/').map_or(0, |slash| slash + 1)].to_owned();
            for name in item::local_modules(&code) {
                conversion.files.entry(format!("packages/{name}.js")).or_insert(format!("{start}{name}.js"));
            }
        }
    }
}

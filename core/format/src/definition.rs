//! An OpenAPI or AsyncAPI definition with the files that it refers to, joined into one value.

use indexmap::IndexSet;
use percent_encoding::percent_decode_str;

use crate::{Error, Result, Value, template, yaml};

pub const MAX_BYTES: usize = 64 << 20;
pub const MAX_FILES: usize = 5_000;
const MAX_REFERENCE_CHAIN: usize = 32;
/// Where the other files stand in the joined value, by number.
pub const FILES_KEY: &str = "x-referenced-files";
/// Keys whose values are samples, in which `$ref` is only data.
const SAMPLE_KEYS: [&str; 3] = ["example", "const", "enum"];

#[derive(Debug)]
pub struct Definition {
    pub root: Value,
    /// The paths that were read, its own first.
    pub files: Vec<String>,
}

impl Definition {
    /// `read` gives the text of `path` and of each file that a `$ref` names, by its path from the
    /// same starting folder.
    pub fn load(path: &str, read: &dyn Fn(&str) -> Result<String>) -> Result<Self> {
        let (document, faults) = Self::join(path, read)?;
        if let Some(fault) = faults.into_iter().next() {
            return Err(fault);
        }
        match document.broken_reference(&document.root) {
            Some(reference) => Err(Error::parse(format!("the $ref {reference} leads nowhere")).in_file(path)),
            None => Ok(document),
        }
    }

    /// As [`Self::load`], but it goes on past references that cannot be followed. A file that cannot be read
    /// stands as null, and the errors say why.
    pub fn join(path: &str, read: &dyn Fn(&str) -> Result<String>) -> Result<(Self, Vec<Error>)> {
        let mut paths = IndexSet::from([join("", path)]);
        let (mut files, mut faults, mut bytes) = (Vec::new(), Vec::new(), 0);
        while let Some(path) = paths.get_index(files.len()).cloned() {
            let text = match read(&path) {
                Err(error) if !files.is_empty() => {
                    faults.push(error);
                    String::new()
                }
                text => text?,
            };
            bytes += text.len();
            if bytes > MAX_BYTES || paths.len() > MAX_FILES {
                return Err(Error::limit(format!(
                    "a definition may have {} MB in {MAX_FILES} files",
                    MAX_BYTES >> 20
                )));
            }
            let parsed = serde_json::from_str(&text).or_else(|_| yaml::to_value(&text));
            let mut value = parsed.map_err(|error| error.in_file(&path))?;
            if files.is_empty() && !is_definition(&value) {
                let error = Error::parse("this is not an API definition").in_file(path);
                return Err(error.hint("a definition starts with `openapi:`, `swagger:` or `asyncapi:`"));
            }
            redirect(&mut value, &path, files.len(), &mut paths, &mut faults);
            files.push(value);
        }
        let others = files.split_off(1);
        let mut root = files.pop().unwrap_or_default();
        if !others.is_empty() {
            root[FILES_KEY] = others.into();
        }
        Ok((Self { root, files: paths.into_iter().collect() }, faults))
    }

    pub fn is_asyncapi(&self) -> bool {
        self.root.get("asyncapi").is_some()
    }

    pub fn title(&self) -> String {
        let title = self.root["info"].get("title").filter(|title| !title.is_null()).map(template::display);
        title.filter(|title| !title.trim().is_empty()).map_or("API".into(), |title| title.trim().to_owned())
    }

    /// What `value` stands for after following `$ref`; null for references that only go in a circle.
    pub fn resolve<'a>(&'a self, mut value: &'a Value) -> &'a Value {
        for _ in 0..MAX_REFERENCE_CHAIN {
            match value.get("$ref").and_then(Value::as_str) {
                Some(reference) => value = self.target(reference).unwrap_or(&Value::Null),
                None => return value,
            }
        }
        &Value::Null
    }

    pub fn target(&self, reference: &str) -> Option<&Value> {
        self.root.pointer(&percent_decode_str(reference.strip_prefix('#')?).decode_utf8_lossy())
    }

    fn broken_reference<'a>(&self, value: &'a Value) -> Option<&'a str> {
        match value {
            Value::Object(map) => map.iter().find_map(|(key, value)| match value {
                Value::String(to) if key == "$ref" => {
                    (to.starts_with("#/") && self.target(to).is_none()).then_some(&**to)
                }
                _ if SAMPLE_KEYS.contains(&key.as_str()) => None,
                _ => self.broken_reference(value),
            }),
            Value::Array(items) => items.iter().find_map(|item| self.broken_reference(item)),
            _ => None,
        }
    }

    /// The first server's address, which may be only a path, or empty.
    pub fn base_url(&self) -> String {
        let root = &self.root;
        let url = match root["host"].as_str() {
            Some(host) => {
                let schemes = list(&root["schemes"]);
                let is_secure = schemes.is_empty() || schemes.iter().any(|scheme| scheme == "https");
                format!("{}://{host}{}", if is_secure { "https" } else { "http" }, text(&root["basePath"]))
            }
            None => server_address(
                text(root["servers"][0].get("url").unwrap_or(&root["basePath"])),
                &root["servers"][0],
            ),
        };
        url.trim_end_matches('/').to_owned()
    }
}

/// Whether a parsed file is an OpenAPI, Swagger or AsyncAPI document.
pub fn is_definition(root: &Value) -> bool {
    ["openapi", "swagger", "asyncapi"].iter().any(|key| root.get(key).is_some())
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn entries(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default().trim()
}

/// An address with each of its server's variables at its default.
pub fn server_address(address: &str, server: &Value) -> String {
    entries(&server["variables"]).fold(address.to_owned(), |address, (name, variable)| {
        address.replace(&format!("{{{name}}}"), &template::display(&variable["default"]))
    })
}

/// Whether `sent` is `written` with any text for its parameters, as `7.json` is for `{id}.json`.
pub fn segment_fits(written: &str, sent: &str) -> bool {
    match written.split_once('{').zip(written.rsplit_once('}')) {
        Some(((start, _), (_, end))) => {
            sent.len() > start.len() + end.len() && sent.starts_with(start) && sent.ends_with(end)
        }
        None => written == sent,
    }
}

/// Points each `$ref` of file number `own` at its target's place in the joined value.
fn redirect(
    value: &mut Value,
    path: &str,
    own: usize,
    paths: &mut IndexSet<String>,
    faults: &mut Vec<Error>,
) {
    match value {
        Value::Object(map) => {
            for (key, value) in map {
                match value {
                    Value::String(reference) if key == "$ref" => {
                        match redirected(reference, path, own, paths) {
                            Ok(place) => *reference = place,
                            Err(error) => faults.push(error.in_file(path)),
                        }
                    }
                    _ if SAMPLE_KEYS.contains(&key.as_str()) => {}
                    _ => redirect(value, path, own, paths, faults),
                }
            }
        }
        Value::Array(items) => {
            for item in items {
                redirect(item, path, own, paths, faults);
            }
        }
        _ => {}
    }
}

fn redirected(reference: &str, path: &str, own: usize, paths: &mut IndexSet<String>) -> Result<String> {
    let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
    if file.contains("://") {
        let error = Error::parse(format!("the $ref {reference} is an address, and those are not fetched"));
        return Err(error.hint("save that file beside the definition and refer to it by its path"));
    }
    let file = percent_decode_str(file).decode_utf8_lossy();
    if !file.is_empty() && !crate::file::is_yaml_or_json(&file) {
        return Err(Error::parse(format!("the $ref {reference} names no YAML or JSON file")));
    }
    let number = if file.is_empty() { own } else { paths.insert_full(join(path, &file)).0 };
    Ok(match number.checked_sub(1) {
        Some(index) => format!("#/{FILES_KEY}/{index}{pointer}"),
        None => format!("#{pointer}"),
    })
}

/// `relative` as seen from the file `from`, with `.` and `..` worked out.
fn join(from: &str, relative: &str) -> String {
    let mut parts: Vec<&str> = if relative.starts_with('/') { Vec::new() } else { from.split('/').collect() };
    parts.pop();
    for part in relative.split('/') {
        match part {
            "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

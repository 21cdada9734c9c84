//! What the importers of other tools' collections share.

use indexmap::IndexMap;
use testpion_format::collection::{Collection, Item, UNSUPPORTED_AUTH};
use testpion_format::step::http::{Auth, AwsV4, Body, OAuth1, TextKind};
use testpion_format::workspace::{Environment, KeyValue, Pairs};
use testpion_format::{Error, Result, Value, file_name, template, words};

use crate::Notes;

/// The files around what is imported. Paths start at its folder, with `/` separators.
pub trait Folder {
    fn read(&self, path: &str) -> Result<String>;

    /// The names in a folder, sorted. A folder's name ends in `/`.
    fn list(&self, path: &str) -> Vec<String>;
}

/// For text that was pasted or fetched.
pub struct NoFolder;

impl Folder for NoFolder {
    fn read(&self, path: &str) -> Result<String> {
        Err(Error::not_found(format!("{path} is not at hand")))
    }

    fn list(&self, _: &str) -> Vec<String> {
        Vec::new()
    }
}

/// What an importer gathers beside its collection.
#[derive(Default)]
pub(crate) struct Conversion {
    pub notes: Notes,
    pub environments: Vec<Environment>,
    /// Files that requests and scripts need: where each goes in the workspace, and where it is now.
    pub files: IndexMap<String, String>,
}

impl Conversion {
    /// The path by which a request finds a file of the source's folder, once that is copied.
    pub fn attach(&mut self, collection: &str, path: &str) -> String {
        let path = path.replace('\\', "/");
        if path.is_empty() || path.contains("{{") || path.starts_with('/') || path.contains(':') {
            return path;
        }
        let folder = words::slug(collection);
        let steps = [folder.as_str()]
            .into_iter()
            .chain(path.split('/').filter(|step| !matches!(*step, "" | "." | "..")));
        // With `_` before it, a name such as `aux.png` is no longer one that Windows reserves.
        let portable =
            |step: &str| if file_name::check(step).is_ok() { step.to_owned() } else { format!("_{step}") };
        let copy = format!("files/{}", Vec::from_iter(steps.map(portable)).join("/"));
        self.files.insert(copy.clone(), path);
        copy
    }

    /// An export of several collections may have one name twice.
    pub fn add_environment(&mut self, name: &str, variables: Pairs) {
        let numbered = (2..).map(|number| format!("{name} {number}"));
        let is_free = |name: &String| self.environments.iter().all(|other| other.name != *name);
        let name = std::iter::once(name.to_owned()).chain(numbered).find(is_free).unwrap_or_default();
        self.environments.push(Environment {
            id: words::slug(&name),
            name,
            variables,
            ..Environment::default()
        });
    }

    /// Sending a request without the credentials that it asks for would look like a fault of the API.
    pub fn refuse_auth(&mut self, item: &mut Item, kind: &str) {
        let reason = format!("{kind} authentication is not supported");
        self.notes.add(&item.name, &reason);
        item.auth = if item.is_folder() { Auth::None } else { Auth::Inherit };
        let mut mark = |item: &mut Item| {
            if let Some(request) = item.http_mut().filter(|request| request.auth == Auth::Inherit) {
                request.auth = Auth::None;
                item.other.insert(UNSUPPORTED_AUTH.to_owned(), reason.as_str().into());
            }
        };
        item.visit_mut(&mut mark);
    }
}

/// The collection that a folder at the top stands for.
pub(crate) fn collection_of(mut root: Item) -> Collection {
    let mut collection = Collection {
        items: root.children_mut().map(std::mem::take).unwrap_or_default(),
        description: root.description,
        variables: root.variables,
        auth: if root.auth == Auth::None { Auth::Inherit } else { root.auth },
        pre_request_script: root.pre_request_script,
        test_script: root.test_script,
        ..Collection::new(&root.name)
    };
    collection.complete_ids();
    collection
}

/// A folder has no headers of its own here, so each request below gets those that it does not set itself.
pub(crate) fn hand_down(headers: &Pairs, folder: &mut Item) {
    folder.visit_mut(&mut |item| {
        if let Some(request) = item.http_mut() {
            let missing: Vec<KeyValue> =
                headers.enabled().filter(|own| request.headers.header(&own.key).is_none()).cloned().collect();
            request.headers.splice(0..0, missing);
        }
    });
}

/// A variable that keeps the type of a number, a flag or an object.
pub(crate) fn typed_variable(name: &str, value: &Value) -> KeyValue {
    let mut variable =
        KeyValue::new(name, if value.is_null() { "".into() } else { template::display(value) });
    if !value.is_string() && !value.is_null() {
        variable.other.insert("type".into(), "json".into());
    }
    variable
}

/// `variables` is JSON text, which may hold a placeholder outside quotes.
pub(crate) fn graphql_body(query: &str, operation: Option<&str>, variables: &str) -> Body {
    let mut content = format!("{{\"query\":{}", quoted(query));
    if let Some(name) = operation {
        content += &format!(",\"operationName\":{}", quoted(name));
    }
    if !variables.trim().is_empty() {
        content += &format!(",\"variables\":{}", variables.trim());
    }
    Body::Text { content: content + "}", kind: Some(TextKind::Json) }
}

/// Bruno and Insomnia name these fields alike.
pub(crate) fn aws_auth(field: impl Fn(&'static str) -> String) -> Auth {
    Auth::AwsV4(AwsV4 {
        access_key: field("accessKeyId"),
        secret_key: field("secretAccessKey"),
        session_token: field("sessionToken"),
        region: field("region"),
        service: field("service"),
        add_auth_data_to_query: false,
    })
}

/// The keys of OAuth 1 that Bruno and Insomnia name alike.
pub(crate) fn oauth1(field: impl Fn(&'static str) -> String) -> OAuth1 {
    let version = field("version");
    OAuth1 {
        consumer_key: field("consumerKey"),
        consumer_secret: field("consumerSecret"),
        signature_method: field("signatureMethod"),
        verifier: field("verifier"),
        realm: field("realm"),
        nonce: field("nonce"),
        timestamp: field("timestamp"),
        version: if version.is_empty() { "1.0".into() } else { version },
        include_body_hash: field("includeBodyHash") == "true",
        ..OAuth1::default()
    }
}

/// The values of a `.env` file.
pub(crate) fn dotenv(text: &str) -> IndexMap<String, String> {
    let entry = |line: &str| {
        let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
        let value = value.trim();
        let quoted =
            ['"', '\''].iter().find_map(|quote| Some(value.strip_prefix(*quote)?.rsplit_once(*quote)?.0));
        let value = quoted.unwrap_or_else(|| value.split(" #").next().unwrap_or_default().trim_end());
        (!name.starts_with('#')).then(|| (name.trim().to_owned(), value.to_owned()))
    };
    text.lines().filter_map(entry).collect()
}

/// One script from several of another tool. It takes from `module` those of `names` that it mentions, and
/// each part keeps its own scope, so that its `const` and `return` disturb no other.
pub(crate) fn script(module: &str, names: &[&str], parts: &[Script]) -> String {
    let code = |part: &Script| match part {
        Script::Generated(code) | Script::Written(code) => code.trim().to_owned(),
    };
    let parts: Vec<&Script> = parts.iter().filter(|part| !code(part).is_empty()).collect();
    let all = parts.iter().map(|part| code(part)).collect::<Vec<_>>().join("\n");
    let words: Vec<&str> = all.split(|own: char| !own.is_alphanumeric() && !"_$".contains(own)).collect();
    let used: Vec<&str> = names.iter().copied().filter(|name| words.contains(name)).collect();
    let declares = |name: &&str| {
        ["const", "let", "var"]
            .iter()
            .any(|word| all.contains(&format!("{word} {name}")) || all.contains(&format!("{word} {{")))
    };
    let needs_scope = parts.len() > 1 || used.iter().any(declares);
    let scoped = |part: &&Script| match part {
        Script::Written(_) if needs_scope => format!("await (async () => {{\n{}\n}})();", code(part)),
        _ => code(part),
    };
    let preamble =
        (!used.is_empty()).then(|| format!("const {{ {} }} = require(\"{module}\");", used.join(", ")));
    preamble.into_iter().chain(parts.iter().map(scoped)).collect::<Vec<_>>().join("\n\n")
}

pub(crate) enum Script {
    /// Statements of ours, which declare nothing.
    Generated(String),
    Written(String),
}

/// Text as a JavaScript string.
pub(crate) fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

/// A value of one request's response that another request sends.
pub(crate) enum Captured<'a> {
    /// A JSON path, with or without its `$`.
    Json(&'a str),
    Header(&'a str),
    Text,
}

/// Turns references to earlier responses into variables, which the earlier request's test script sets.
#[derive(Default)]
pub(crate) struct Captures {
    /// Each variable's name, by the key of its request and the JavaScript that reads the value.
    variables: IndexMap<(String, String), String>,
}

/// When a request sends another one first, whose response it needs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Resend {
    IfNeverSent,
    AfterSeconds(u64),
    Always,
}

impl Captures {
    /// A statement for a pre-request script, which sends the request with this key and this id or name.
    pub fn send_first(&mut self, key: &str, name: &str, request: &str, when: Resend) -> String {
        let run = format!("await tp.execution.runRequest({});\n", quoted(request));
        let mut sent_at = || {
            let variable = self.variable(key, "Date.now()".to_owned(), &format!("{name} sent at"));
            format!("tp.collectionVariables.get({})", quoted(variable))
        };
        match when {
            Resend::Always => run,
            Resend::IfNeverSent => format!("if (!{}) {run}", sent_at()),
            Resend::AfterSeconds(seconds) => {
                format!("if (Date.now() - ({} || 0) > {seconds} * 1000) {run}", sent_at())
            }
        }
    }

    fn variable(&mut self, key: &str, code: String, words: &str) -> &str {
        let mut variable = words::slug(words).replace('-', "_");
        if self.variables.values().any(|other| *other == variable) {
            variable = format!("{variable}_{}", self.variables.len() + 1);
        }
        self.variables.entry((key.to_owned(), code)).or_insert(variable)
    }

    /// The placeholder for a value. Nothing for a path with a filter or a wildcard.
    pub fn placeholder(&mut self, key: &str, name: &str, captured: Captured) -> Option<String> {
        let (code, what) = match captured {
            Captured::Json(path) => (format!("tp.response.json(){}", accessors(path)?), path),
            Captured::Header(header) => (format!("tp.response.headers.get({})", quoted(header)), header),
            Captured::Text => ("tp.response.text()".to_owned(), "body"),
        };
        Some(format!("{{{{{}}}}}", self.variable(key, code, &format!("{name} {what}"))))
    }

    /// Adds to the test script of the request with this key. The variable is unset first, so that a response
    /// without the value leaves no older one.
    pub fn add_to(&self, key: &str, item: &mut Item) {
        let own = self.variables.iter().filter(|((own, _), _)| own == key);
        let lines = own.map(|((_, code), name)| {
            let name = quoted(name);
            format!("tp.collectionVariables.unset({name});\nif ({code} !== undefined) tp.collectionVariables.set({name}, {code});\n")
        });
        item.test_script = lines.chain([std::mem::take(&mut item.test_script)]).collect();
    }
}

/// `?.["a"]?.[0]` for `$.a[0]`.
fn accessors(path: &str) -> Option<String> {
    let (mut rest, mut code) = (path.trim().trim_start_matches('$'), String::new());
    while !rest.is_empty() {
        let (step, after) = match rest.strip_prefix(".[").or(rest.strip_prefix('[')) {
            Some(inside) => inside.split_once(']')?,
            None => {
                let name = rest.strip_prefix('.').unwrap_or(rest);
                name.split_at(name.find(['.', '[']).unwrap_or(name.len()))
            }
        };
        if step.is_empty() || step.contains(['*', '?', '(', ',']) {
            return None;
        }
        code += &match step.trim_end_matches(':').parse::<i64>() {
            Ok(index) if index < 0 => format!("?.at({index})"),
            _ => format!("?.[{}]", quoted(step.trim_matches(['\'', '"']))),
        };
        rest = after;
    }
    Some(code)
}

/// Has `change` rewrite every text of an item's request, auth and variables, and of the items below it.
pub(crate) fn rewrite_texts(root: &mut Item, change: &mut dyn FnMut(&str, &str) -> String) {
    fn rewrite(value: &mut Value, change: &mut dyn FnMut(&str) -> String) {
        match value {
            Value::String(text) if text.contains("{{") || text.contains("{%") => *text = change(text),
            Value::Array(items) => {
                for item in items {
                    rewrite(item, change);
                }
            }
            Value::Object(fields) => {
                for field in fields.values_mut() {
                    rewrite(field, change);
                }
            }
            _ => {}
        }
    }
    root.visit_mut(&mut |item| {
        let mut value = serde_json::json!([item.http(), item.auth, item.variables]);
        rewrite(&mut value, &mut |text| change(&item.name, text));
        if let Ok((request, auth, variables)) = serde_json::from_value(value) {
            (item.auth, item.variables) = (auth, variables);
            if let (Some(own), Some(request)) = (item.http_mut(), request) {
                *own = request;
            }
        }
    });
}

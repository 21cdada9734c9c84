//! From Postman, so that each request goes out as Newman would send it.

use base64::prelude::{BASE64_STANDARD, Engine};
use testpion_format::collection::{
    Collection, Example, ExampleRequest, Item, MAX_FOLDER_DEPTH, UNUSABLE_AUTH, postman_auth,
};
use testpion_format::step::http::{Auth, Body, HttpRequest, Part, PartKind, Settings, TextKind, is_pruned};
use testpion_format::workspace::{Environment, KeyValue, Pairs};
use testpion_format::{Error, Map, Result, Value, template, words};

use super::backslashes;
use crate::import::{Notes, text};

const MISSING_IN_SCRIPTS: [&str; 3] = ["pm.vault", "pm.visualizer", "pm.require"];

/// Postman takes a lone object for a list of one. A test script written so must not be lost.
fn list(value: &Value) -> &[Value] {
    if value.is_object() { std::slice::from_ref(value) } else { crate::import::list(value) }
}

/// What an item takes from the folders above it.
#[derive(Clone, Default)]
struct Above {
    depth: usize,
    behaviour: Map,
    scripts_read_body: bool,
    unusable_auth: Option<String>,
}

pub fn read_collection(document: &Value, notes: &mut Notes) -> Result<Collection> {
    let name = Some(text(&document["info"]["name"])).filter(|name| !name.trim().is_empty());
    let name = name.unwrap_or_else(|| "Imported collection".to_owned());
    let mut root = folder(document, &name, Above::default(), notes)?;
    let mut collection = Collection {
        description: description(&document["info"]["description"]),
        items: root.children_mut().map(std::mem::take).unwrap_or_default(),
        variables: root.variables,
        auth: root.auth,
        pre_request_script: root.pre_request_script,
        test_script: root.test_script,
        ..Collection::new(&name)
    };
    for (variable, written) in collection.variables.iter_mut().zip(list(&document["variable"])) {
        if written["type"] == "string" {
            variable.other.insert("type".into(), "string".into());
        }
    }
    collection.complete_ids();
    Ok(collection)
}

pub fn read_environment(document: &Value) -> Environment {
    let name = Some(text(&document["name"])).filter(|name| !name.trim().is_empty());
    let name = name.unwrap_or_else(|| "Imported".to_owned());
    Environment {
        id: words::slug(&name),
        name,
        variables: variables(document.get("values").unwrap_or(document)),
        ..Environment::default()
    }
}

fn folder(source: &Value, name: &str, mut above: Above, notes: &mut Notes) -> Result<Item> {
    if above.depth > MAX_FOLDER_DEPTH {
        return Err(Error::limit(format!("folders may be nested at most {MAX_FOLDER_DEPTH} deep")));
    }
    above.depth += 1;
    let auth = above.enter(source, &backslashes::from_postman(&source["auth"]), name, notes);
    let child = |child: &Value| {
        let name = Some(text(&child["name"])).filter(|name| !name.trim().is_empty());
        if child["item"].is_array() || child["item"].is_object() {
            folder(child, name.as_deref().unwrap_or("Folder"), above.clone(), notes)
        } else {
            Ok(request_item(child, name, above.clone(), notes))
        }
    };
    let items = list(&source["item"]).iter().map(child).collect::<Result<_>>()?;
    Ok(with_shared_parts(Item { auth, ..Item::folder(name, items) }, source, notes))
}

impl Above {
    /// Takes in an item's settings, and gives its auth.
    fn enter(&mut self, source: &Value, auth: &Value, name: &str, notes: &mut Notes) -> Auth {
        self.behaviour.extend(source["protocolProfileBehavior"].as_object().cloned().unwrap_or_default());
        let code = script(source, "prerequest") + &script(source, "test");
        self.scripts_read_body |= code.contains("request.body") || code.contains("request.data");
        match postman_auth::read(auth) {
            Ok(Auth::Inherit) => Auth::Inherit,
            Ok(auth) => {
                self.unusable_auth = None;
                auth
            }
            Err(error) => {
                notes.add(name, error.message.clone());
                self.unusable_auth = Some(error.message);
                Auth::None
            }
        }
    }

    fn settings(&self, name: &str, notes: &mut Notes) -> Settings {
        let mut settings = Settings::default();
        for (key, value) in &self.behaviour {
            let on = value.as_bool().unwrap_or(false);
            match key.as_str() {
                "followRedirects" => settings.follow_redirects = Some(on),
                "maxRedirects" => {
                    settings.max_redirects = value.as_u64().and_then(|most| most.try_into().ok())
                }
                "followOriginalHttpMethod" => settings.redirect_keeps_method = on.then_some(true),
                "followAuthorizationHeader" => settings.redirect_keeps_authorization = on,
                "removeRefererHeaderOnRedirect" => settings.redirect_adds_referer = on.then_some(false),
                "strictSSL" => settings.insecure = !on,
                "disableCookies" => settings.disable_cookie_jar = on,
                "disableUrlEncoding" => settings.encode_url = on.then_some(false),
                "disableBodyPruning" => {}
                "protocolVersion" => settings.http1_only = Some(value == "http1"),
                "tlsDisabledProtocols" => {
                    let is_off =
                        |name: &str| value.as_array().is_some_and(|off| off.iter().any(|own| own == name));
                    settings.tls_min_version = is_off("TLSv1_2").then(|| "TLSv1.3".to_owned());
                    settings.tls_max_version = is_off("TLSv1_3").then(|| "TLSv1.2".to_owned());
                }
                "tlsCipherSelection" => {
                    let names: Vec<_> =
                        value.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
                    settings.ciphers = (!names.is_empty()).then(|| names.join(":"));
                }
                "disabledSystemHeaders" => {
                    let names =
                        ["user-agent", "accept", "accept-encoding", "content-type", "content-length", "host"]
                            .into_iter();
                    settings.without_headers =
                        names.filter(|name| value[name] == true).map(str::to_owned).collect();
                }
                _ if *value == false || value.as_object().is_some_and(Map::is_empty) => {}
                other => notes.add(name, format!("The setting {other} is not carried over")),
            }
        }
        settings
    }
}

fn request_item(source: &Value, name: Option<String>, mut above: Above, notes: &mut Notes) -> Item {
    let written = &backslashes::from_postman(&source["request"]);
    let mut request = address_and_headers(written);
    let name = name.unwrap_or_else(|| format!("{} {}", request.method, request.url));
    request.auth = above.enter(source, &written["auth"], &name, notes);
    request.settings = above.settings(&name, notes);
    for key in ["proxy", "certificate"].into_iter().filter(|key| written[key].is_object()) {
        notes.add(&name, format!("A request's own {key} is not carried over"));
    }

    let body = body(&written["body"], &name, notes);
    let is_unsent =
        is_pruned(&request.method) && above.behaviour.get("disableBodyPruning") != Some(&Value::Bool(true));
    if is_unsent && !above.scripts_read_body {
        if body != Body::None && body != Body::Form(Pairs::default()) {
            notes.add(
                &name,
                format!("Postman would not send the body of a {}, so it is left out", request.method),
            );
        }
    } else if body != Body::None {
        request.settings.prune_body = is_unsent;
        let is_script =
            written["body"]["mode"] == "raw" && written["body"]["options"]["raw"]["language"] == "javascript";
        if is_script && !is_unsent && request.headers.header("content-type").is_none() {
            request.headers.push(KeyValue::new("Content-Type", "application/javascript"));
        }
        if written["body"]["mode"] == "file" && matches!(body, Body::Text { .. }) {
            request.settings.without_headers.push("content-type".to_owned());
        }
        request.body = body;
    }

    let mut item = with_shared_parts(Item::request(name, request), source, notes);
    if item.description.is_empty() {
        item.description = description(&source["request"]["description"]);
    }
    item.examples = list(&source["response"]).iter().zip(1..).map(example).collect();
    item.other.extend(above.unusable_auth.map(|message| (UNUSABLE_AUTH.to_owned(), message.into())));
    item
}

fn with_shared_parts(item: Item, source: &Value, notes: &mut Notes) -> Item {
    let (pre_request_script, test_script) = (script(source, "prerequest"), script(source, "test"));
    for missing in MISSING_IN_SCRIPTS {
        if pre_request_script.contains(missing) || test_script.contains(missing) {
            notes.add(&item.name, format!("Scripts use {missing}, which is not supported"));
        }
    }
    Item {
        id: text(&source["id"]),
        description: description(&source["description"]),
        variables: variables(&source["variable"]),
        pre_request_script,
        test_script,
        ..item
    }
}

fn script(source: &Value, event: &str) -> String {
    let code = |event: &Value| match event["script"].get("exec").unwrap_or(&event["script"]) {
        Value::Array(lines) => lines.iter().map(text).collect::<Vec<_>>().join("\n"),
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    let events =
        list(&source["event"]).iter().filter(|found| found["listen"] == event && found["disabled"] != true);
    crate::test_file::one_script(events.map(code))
}

fn description(value: &Value) -> String {
    value.get("content").unwrap_or(value).as_str().unwrap_or_default().to_owned()
}

fn pair(source: &Value) -> KeyValue {
    let key = text(source.get("key").unwrap_or(&source["id"]));
    KeyValue {
        enabled: source["disabled"] != true && source["enabled"] != false,
        ..KeyValue::new(key, text(&source["value"]))
    }
}

fn variables(source: &Value) -> Pairs {
    let variable = |source: &Value| {
        let mut variable = KeyValue { secret: source["type"] == "secret", ..pair(source) };
        let is_json =
            !source["value"].is_string() && !source["value"].is_null() && source["type"] != "string";
        if is_json || source["type"] == "number" || source["type"] == "boolean" {
            variable.other.insert("type".into(), "json".into());
        }
        variable
    };
    list(&backslashes::from_postman(source)).iter().map(variable).collect()
}

fn headers(source: &Value) -> Pairs {
    let line = |line: &str| {
        let (name, value) = line.split_once(':')?;
        let enabled = !name.trim_start().starts_with("//");
        Some(KeyValue { enabled, ..KeyValue::new(name.trim_start_matches([' ', '/']).trim(), value.trim()) })
    };
    match source {
        Value::String(lines) => lines.lines().filter_map(line).collect(),
        Value::Object(named) if !named.contains_key("key") => {
            named.iter().map(|(name, value)| KeyValue::new(name, text(value))).collect()
        }
        other => list(other)
            .iter()
            .filter_map(|header| header.as_str().map_or_else(|| Some(pair(header)), line))
            .collect(),
    }
}

fn address_and_headers(source: &Value) -> HttpRequest {
    let url = source.get("url").unwrap_or(source);
    HttpRequest {
        method: if source["method"].is_null() {
            "GET".to_owned()
        } else {
            text(&source["method"]).to_uppercase()
        },
        url: address(url),
        params: list(&url["query"]).iter().map(pair).filter(|param| !param.enabled).collect(),
        path_variables: list(&url["variable"]).iter().map(pair).collect(),
        headers: headers(&source["header"]),
        ..HttpRequest::default()
    }
}

/// The query stays in the URL's text, since Postman holds its values already encoded.
fn address(url: &Value) -> String {
    if url.get("host").is_none() {
        return url.get("raw").unwrap_or(url).as_str().unwrap_or_default().to_owned();
    }
    let joined = |parts: &Value, by: &str| match parts {
        Value::Array(parts) => {
            parts.iter().map(|part| text(part.get("value").unwrap_or(part))).collect::<Vec<_>>().join(by)
        }
        other => text(other).trim_start_matches(by).to_owned(),
    };
    let escaped = |part: &Value| escaping(&text(part), &['&', '#']);
    let param = |param: &Value| match &param["value"] {
        Value::Null => escaped(&param["key"]),
        value => format!("{}={}", escaped(&param["key"]), escaped(value)),
    };
    let query: Vec<_> =
        list(&url["query"]).iter().filter(|param| param["disabled"] != true).map(param).collect();
    let mut address = url["protocol"].as_str().map(|protocol| format!("{protocol}://")).unwrap_or_default();
    if let Some(user) = url["auth"]["user"].as_str() {
        let escaped = |part: &str| escaping(part, &['/', '?', '#']);
        address += &format!("{}:{}@", escaped(user), escaped(&text(&url["auth"]["password"])));
    }
    address += &joined(&url["host"], ".");
    for (present, mark, part) in [
        (!text(&url["port"]).is_empty(), ":", text(&url["port"])),
        (url["path"].is_string() || !list(&url["path"]).is_empty(), "/", joined(&url["path"], "/")),
        (!query.is_empty(), "?", query.join("&")),
    ] {
        if present {
            address.extend([mark, &part]);
        }
    }
    address
}

/// With these characters escaped, but not in a variable's name.
fn escaping(text: &str, marks: &[char]) -> String {
    let escape = |plain: &str| {
        marks.iter().fold(plain.to_owned(), |text, &mark| text.replace(mark, &format!("%{:02X}", mark as u8)))
    };
    let (mut escaped, mut copied) = (String::new(), 0);
    for part in template::parts(text) {
        if let template::Part::Placeholder { span, .. } = part {
            escaped.extend([&escape(&text[copied..span.start]), &text[span.clone()]]);
            copied = span.end;
        }
    }
    escaped + &escape(&text[copied..])
}

fn body(source: &Value, name: &str, notes: &mut Notes) -> Body {
    let mode = source["mode"].as_str().unwrap_or_default();
    let content = &source[mode];
    let json = |content| Body::Text { content, kind: Some(TextKind::Json) };
    match mode {
        _ if source["disabled"] == true => Body::None,
        // An OAuth 1 signature may go into a form that is empty.
        "urlencoded" if content.is_array() => Body::Form(list(content).iter().map(pair).collect()),
        _ if content.is_null()
            || content.is_number()
            || content == ""
            || content.as_array().is_some_and(Vec::is_empty) =>
        {
            Body::None
        }
        "raw" => {
            let kind =
                source["options"]["raw"]["language"].as_str().and_then(|language| language.parse().ok());
            Body::Text { content: text(content), kind: kind.or(Some(TextKind::Text)) }
        }
        "urlencoded" => {
            let fields = url::form_urlencoded::parse(content.as_str().unwrap_or_default().as_bytes());
            Body::Form(fields.map(|(key, value)| KeyValue::new(key, value)).collect())
        }
        "formdata" => {
            Body::Multipart(list(content).iter().flat_map(|source| parts(source, name, notes)).collect())
        }
        "file" if text(&content["src"]).is_empty() && !text(&content["content"]).is_empty() => {
            Body::Text { content: embedded_file(&content["content"], name, notes), kind: None }
        }
        "file" if !text(&content["src"]).is_empty() => {
            Body::Binary { file_path: text(&content["src"]), content_type: None }
        }
        // The variables are text that may hold a placeholder outside quotes.
        "graphql" => {
            let mut members = Vec::from_iter(
                content["query"].as_str().map(|query| format!("\"query\":{}", Value::from(query))),
            );
            members.extend(content.get("operationName").map(|name| format!("\"operationName\":{name}")));
            let variables =
                Some(text(&content["variables"])).filter(|variables| !variables.trim().is_empty());
            members.extend(variables.map(|variables| format!("\"variables\":{variables}")));
            json(format!("{{{}}}", members.join(",")))
        }
        _ => Body::None,
    }
}

/// A file that the collection holds itself, in base64.
fn embedded_file(content: &Value, name: &str, notes: &mut Notes) -> String {
    let decoded = BASE64_STANDARD.decode(text(content)).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    decoded.unwrap_or_else(|| {
        notes.add(name, "A file inside the collection is not text, so it is left out");
        String::new()
    })
}

fn parts(source: &Value, name: &str, notes: &mut Notes) -> Vec<Part> {
    let KeyValue { key, value, enabled, .. } = pair(source);
    let content_type = source["contentType"].as_str().filter(|name| !name.is_empty()).map(str::to_owned);
    let file_name = source["fileName"].as_str().map(str::to_owned);
    let part = Part { enabled, content_type, file_name, ..Part::text(key, value) };
    let file = |path: &Value| Part { kind: PartKind::File, value: text(path), ..part.clone() };
    match &source["src"] {
        _ if source["type"] != "file" => vec![part],
        Value::Null if !part.value.is_empty() && part.file_name.is_some() => {
            vec![Part { value: embedded_file(&source["value"], name, notes), ..part }]
        }
        Value::Array(paths) if paths.is_empty() => vec![file(&Value::Null)],
        Value::Array(paths) => paths.iter().map(file).collect(),
        path => vec![file(path)],
    }
}

fn example((source, number): (&Value, u32)) -> Example {
    let request = source.get("originalRequest").map(|written| {
        let HttpRequest { method, url, headers, .. } = address_and_headers(written);
        ExampleRequest { method, url, headers, body: text(&written["body"]["raw"]) }
    });
    Example {
        id: format!("example-{number}"),
        name: text(&source["name"]),
        status: text(&source["code"]).trim().parse::<f64>().map_or(200, |code| code as u16),
        status_text: text(&source["status"]),
        headers: headers(&source["header"]),
        body: text(&source["body"]),
        request,
    }
}

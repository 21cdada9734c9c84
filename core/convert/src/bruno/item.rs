//! A request or a folder of OpenCollection as one of ours, so that it goes out as Bruno would send it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;
use testpion_format::Value;
use testpion_format::check::Check;
use testpion_format::collection::{Example, Item};
use testpion_format::duration::Millis;
use testpion_format::step::http::{
    ApiKeyPlace, Auth, Body, ClientAuth, GrantType, HttpRequest, Ntlm, OAuth1, OAuth2, Part, PartKind,
    Settings, TextKind,
};
use testpion_format::workspace::{KeyValue, Pairs};

use crate::conversion::{
    Conversion, Script, aws_auth, graphql_body, hand_down, oauth1, quoted, script, typed_variable,
};
use crate::import::{list, text};

const SCRIPT_NAMES: [&str; 7] = ["bru", "req", "res", "test", "assert", "assertion", "capture"];
const MISSING_IN_SCRIPTS: [&str; 10] = [
    "bru.getSecretVar",
    "bru.cwd",
    "bru.visualize",
    "bru.getTestResults",
    "bru.getAssertionResults",
    "req.setTimeout",
    "req.setMaxRedirects",
    "req.onFail",
    "req.getTags",
    "jar.clear()",
];

static LOCAL_MODULE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"require\(\s*["']\./([\w./ -]+?)(\.js)?["']"#).ok());

/// The modules that `code` loads from its own folder and below, without their `.js`.
pub(super) fn local_modules(code: &str) -> impl Iterator<Item = &str> {
    let found = LOCAL_MODULE.iter().flat_map(|pattern| pattern.captures_iter(code));
    found.filter_map(|found| Some(found.get(1)?.as_str())).filter(|name| !name.contains(".."))
}

/// A line by itself that sets a limit to a number becomes the request's setting.
fn take_settings(code: &str, settings: &mut Settings) -> String {
    let mut rest = String::new();
    for line in code.split_inclusive('\n') {
        let number = |call: &str| {
            line.strip_prefix(call)?.trim_end().trim_end_matches(';').strip_suffix(')')?.parse::<u32>().ok()
        };
        if let Some(most) = number("req.setMaxRedirects(") {
            settings.max_redirects = Some(most);
        } else if let Some(timeout) = number("req.setTimeout(") {
            settings.timeout_ms = Some(Millis(timeout.into()));
        } else {
            rest += line;
        }
    }
    rest
}

/// Reads the items of one collection.
pub(super) struct Reader<'a> {
    pub collection: String,
    pub conversion: &'a mut Conversion,
}

impl Reader<'_> {
    pub fn folder(&mut self, source: &Value, name: &str, items: Vec<Item>) -> Item {
        let shared = &source["request"];
        let mut item = Item::folder(name, items);
        hand_down(&pairs(&shared["headers"]), &mut item);
        self.add_runtime(&mut item, shared, source);
        // A folder that says nothing on auth passes on that of the collection.
        match auth(&shared["auth"]) {
            Ok(Auth::None) => {}
            Ok(auth) => item.auth = auth,
            Err(kind) => self.conversion.refuse_auth(&mut item, &kind),
        }
        item
    }

    /// Nothing for a kind of item that cannot be carried over.
    pub fn request(&mut self, source: &Value, name: &str) -> Option<Item> {
        let kind = source["info"]["type"].as_str().unwrap_or("http");
        if !matches!(kind, "http" | "graphql") {
            self.conversion.notes.add(name, format!("Items of the type {kind} are left out"));
            return None;
        }
        let call = source.get("graphql").unwrap_or(&source["http"]);
        let of_kind = |kind: &str| {
            pairs(&list(&call["params"]).iter().filter(|own| own["type"] == kind).cloned().collect())
        };
        let mut request = HttpRequest {
            method: call["method"]
                .as_str()
                .unwrap_or(if kind == "graphql" { "POST" } else { "GET" })
                .to_uppercase(),
            url: text(&call["url"]),
            // The URL has the others already.
            params: of_kind("query").0.into_iter().filter(|param| !param.enabled).collect(),
            path_variables: of_kind("path"),
            headers: pairs(&call["headers"]),
            settings: settings(&source["settings"]),
            ..HttpRequest::default()
        };
        request.body = self.body(&call["body"]);
        if call["body"]["type"] == "sparql" && request.headers.header("content-type").is_none() {
            request.headers.push(KeyValue::new("Content-Type", "application/sparql-query"));
        }
        let auth = auth(&call["auth"]);
        request.auth = auth.clone().unwrap_or_default();
        let mut item = Item::request(name, request);
        if let Err(kind) = auth {
            self.conversion.refuse_auth(&mut item, &kind);
        }
        self.add_runtime(&mut item, &source["runtime"], source);
        item.examples = list(&source["examples"]).iter().zip(1..).filter_map(example).collect();
        if source["hasExamples"] == true {
            self.conversion.notes.add(name, "Saved examples of .bru files are left out");
        }
        Some(item)
    }

    fn body(&mut self, source: &Value) -> Body {
        let data = &source["data"];
        let typed = |kind| Body::Text { content: text(data), kind: Some(kind) };
        let media = |source: &Value| Some(text(&source["contentType"])).filter(|media| !media.is_empty());
        match source["type"].as_str() {
            None if source.get("query").is_some() => {
                let variables = text(&source["variables"]);
                graphql_body(
                    &text(&source["query"]),
                    None,
                    if variables.trim().is_empty() { "{}" } else { &variables },
                )
            }
            Some("json") if !text(data).is_empty() => {
                Body::Text { content: text(data).trim_end().to_owned(), kind: Some(TextKind::Json) }
            }
            Some("xml") => typed(TextKind::Xml),
            Some("text" | "sparql") => typed(TextKind::Text),
            Some("form-urlencoded") => Body::Form(pairs(data)),
            Some("multipart-form") => {
                let mut parts = Vec::new();
                for (source, KeyValue { key, value, enabled, .. }) in list(data).iter().zip(pairs(data).0) {
                    let part = Part { enabled, content_type: media(source), ..Part::text(key, value) };
                    if source["type"] != "file" {
                        parts.push(part);
                        continue;
                    }
                    for path in source["value"]
                        .as_array()
                        .map_or(std::slice::from_ref(&source["value"]), Vec::as_slice)
                    {
                        let value = self.conversion.attach(&self.collection, &text(path));
                        parts.push(Part { kind: PartKind::File, value, ..part.clone() });
                    }
                }
                Body::Multipart(parts)
            }
            Some("file") => {
                list(data).iter().find(|file| file["selected"] == true).map_or(Body::None, |file| {
                    Body::Binary {
                        file_path: self.conversion.attach(&self.collection, &text(&file["filePath"])),
                        content_type: media(file),
                    }
                })
            }
            _ => Body::None,
        }
    }

    /// After a response, Bruno sets variables, runs the script, then the assertions, then the tests.
    fn add_runtime(&mut self, item: &mut Item, runtime: &Value, source: &Value) {
        let docs = source.get("docs").unwrap_or(&source["info"]["description"]);
        item.description = text(docs.get("content").unwrap_or(docs));
        item.variables = variables(&runtime["variables"]);
        let enabled = |key: &str| list(&runtime[key]).iter().filter(|own| own["disabled"] != true);
        let source_of = |kind: &str| {
            let code: String =
                enabled("scripts").filter(|own| own["type"] == kind).map(|own| text(&own["code"])).collect();
            let axios = "require(\"bruno\").axios";
            code.replace("require(\"axios\")", axios).replace("require('axios')", axios)
        };
        let code = |kind: &str| Script::Written(source_of(kind));
        let mut before = source_of("before-request");
        if let Some(request) = item.http_mut() {
            before = take_settings(&before, &mut request.settings);
        }
        let captures = enabled("actions")
            .filter(|own| own["type"] == "set-variable" && own["phase"] == "after-response");
        let captures = captures.map(|own| {
            format!(
                "capture({}, {});\n",
                quoted(&text(&own["variable"]["name"])),
                quoted(&text(&own["selector"]["expression"]))
            )
        });
        let mut assertions = String::new();
        for assertion in enabled("assertions") {
            let (expression, rule) = (
                text(&assertion["expression"]),
                format!("{} {}", text(&assertion["operator"]), text(&assertion["value"])),
            );
            match status_check(&expression, &rule) {
                Some(check) => item.assertions.push(check),
                None => {
                    assertions += &format!("assertion({}, {});\n", quoted(&expression), quoted(rule.trim()))
                }
            }
        }
        item.pre_request_script = script("bruno", &SCRIPT_NAMES, &[Script::Written(before)]);
        let after = [
            Script::Generated(captures.collect()),
            code("after-response"),
            Script::Generated(assertions),
            code("tests"),
        ];
        item.test_script = script("bruno", &SCRIPT_NAMES, &after);
        for code in [&item.pre_request_script, &item.test_script] {
            for missing in MISSING_IN_SCRIPTS.iter().filter(|missing| code.contains(**missing)) {
                self.conversion
                    .notes
                    .add(&item.name, format!("Scripts use {missing}, which is not supported"));
            }
            for name in local_modules(code) {
                self.conversion.files.insert(format!("packages/{name}.js"), format!("{name}.js"));
            }
        }
    }
}

/// The commonest assertion becomes a check, which the editor shows and triage can mend.
fn status_check(expression: &str, rule: &str) -> Option<Check> {
    let status: u16 = rule.trim().trim_start_matches("eq ").parse().ok()?;
    let check = serde_json::from_value(json!({ "type": "status", "expected": status })).ok();
    if expression == "res.status" { check } else { None }
}

fn pairs(source: &Value) -> Pairs {
    let pair = |own: &Value| KeyValue {
        enabled: own["disabled"] != true,
        ..KeyValue::new(text(&own["name"]), text(&own["value"]))
    };
    list(source).iter().map(pair).collect()
}

pub(super) fn variables(source: &Value) -> Pairs {
    let variable = |own: &Value| {
        let value = match own["value"].get("data") {
            Some(data) if own["value"]["type"] != "string" => {
                text(data).parse().unwrap_or_else(|_| data.clone())
            }
            data => text(data.unwrap_or(&own["value"])).into(),
        };
        KeyValue {
            enabled: own["disabled"] != true,
            secret: own["secret"] == true,
            ..typed_variable(&text(&own["name"]), &value)
        }
    };
    list(source).iter().map(variable).collect()
}

fn settings(source: &Value) -> Settings {
    Settings {
        timeout_ms: source["timeout"].as_u64().filter(|timeout| *timeout > 0).map(Millis),
        follow_redirects: source["followRedirects"].as_bool().filter(|follows| !follows),
        max_redirects: source["maxRedirects"]
            .as_u64()
            .filter(|most| *most != 5)
            .and_then(|most| most.try_into().ok()),
        ..Settings::default()
    }
}

/// The error is the name of a kind that we cannot send.
fn auth(source: &Value) -> Result<Auth, String> {
    let field = |key: &str| text(&source[key]);
    Ok(match source["type"].as_str() {
        None if source == "inherit" => Auth::Inherit,
        None | Some("none") => Auth::None,
        Some("bearer") => Auth::Bearer { token: field("token"), prefix: None },
        Some("basic") => Auth::Basic { username: field("username"), password: field("password") },
        Some("digest") => Auth::digest(field("username"), field("password")),
        Some("apikey") => {
            let place = if field("placement").starts_with("query") {
                ApiKeyPlace::Query
            } else {
                ApiKeyPlace::Header
            };
            Auth::ApiKey { key: field("key"), value: field("value"), place }
        }
        Some("ntlm") => Auth::Ntlm(Ntlm {
            username: field("username"),
            password: field("password"),
            domain: field("domain"),
            ..Ntlm::default()
        }),
        Some("oauth1") if source["privateKey"]["type"] == "file" => {
            return Err("OAuth 1 with a key file".into());
        }
        Some("oauth1") => Auth::OAuth1(Box::new(OAuth1 {
            token: field("accessToken"),
            token_secret: field("accessTokenSecret"),
            private_key: text(source["privateKey"].get("value").unwrap_or(&source["privateKey"])),
            callback: field("callbackUrl"),
            add_params_to_header: matches!(&*field("placement"), "query" | "body").then_some(false),
            ..oauth1(field)
        })),
        Some("awsv4") => aws_auth(field),
        Some("oauth2") => Auth::OAuth2(Box::new(OAuth2 {
            grant_type: match field("flow").as_str() {
                "client_credentials" => GrantType::ClientCredentials,
                "resource_owner_password_credentials" => GrantType::Password,
                "authorization_code" => GrantType::AuthorizationCode,
                other => return Err(format!("OAuth 2 {other}")),
            },
            token_url: field("accessTokenUrl"),
            auth_url: field("authorizationUrl"),
            redirect_uri: field("callbackUrl"),
            scope: field("scope"),
            client_id: text(&source["credentials"]["clientId"]),
            client_secret: text(&source["credentials"]["clientSecret"]),
            client_auth: if source["credentials"]["placement"] == "basic_auth_header" {
                ClientAuth::Header
            } else {
                ClientAuth::Body
            },
            username: text(&source["resourceOwner"]["username"]),
            password: text(&source["resourceOwner"]["password"]),
            ..OAuth2::default()
        })),
        Some(other) => return Err(other.to_uppercase()),
    })
}

fn example((source, number): (&Value, u32)) -> Option<Example> {
    let response = &source["response"];
    Some(Example {
        id: format!("example-{number}"),
        name: text(&source["name"]),
        status: text(&response["status"]).parse().ok()?,
        status_text: text(&response["statusText"]),
        headers: pairs(&response["headers"]),
        body: text(&response["body"]["data"]),
        request: None,
    })
}

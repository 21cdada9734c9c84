//! A `.bru` file, read into the shape that OpenCollection gives the same request or folder.

use serde_json::json;
use testpion_format::{Error, Result, Value};

const METHODS: [&str; 10] =
    ["get", "post", "put", "delete", "patch", "options", "head", "connect", "trace", "http"];

/// The blocks of a file: each name with the lines between its brackets.
pub(super) struct Blocks<'a>(Vec<(&'a str, Vec<&'a str>)>);

struct Pair {
    name: String,
    value: String,
    is_disabled: bool,
}

impl<'a> Blocks<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let (mut blocks, mut lines) = (Vec::new(), text.lines().zip(1..));
        while let Some((line, number)) = lines.next() {
            let line = line.trim();
            let (name, closer) = match (line.strip_suffix('{'), line.strip_suffix('[')) {
                (Some(name), _) => (name, '}'),
                (_, Some(name)) => (name, ']'),
                _ if line.is_empty() || line.starts_with("color:") || line.starts_with("extends") => {
                    blocks.extend(line.split_once(':').map(|(name, value)| (name, vec![value.trim()])));
                    continue;
                }
                _ => return Err(Error::parse("a block such as `meta {` should start here").at(number, 1)),
            };
            let mut inside = Vec::new();
            loop {
                match lines.next() {
                    Some((line, _)) if line.starts_with(closer) => break,
                    Some((line, _)) => inside.push(line),
                    None => {
                        return Err(Error::parse(format!(
                            "this block has no {closer} at the start of a line"
                        ))
                        .at(number, 1));
                    }
                }
            }
            blocks.push((name.trim(), inside));
        }
        Ok(Self(blocks))
    }

    fn lines(&self, name: &str) -> &[&'a str] {
        self.0.iter().find(|(own, _)| *own == name).map_or(&[], |(_, lines)| lines)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(own, _)| *own == name)
    }

    fn text(&self, name: &str) -> String {
        let lines = self.lines(name).iter().skip_while(|line| line.is_empty());
        lines.map(|line| line.strip_prefix("  ").unwrap_or(line)).collect::<Vec<_>>().join("\n")
    }

    fn pairs(&self, name: &str) -> Vec<Pair> {
        let (mut pairs, mut lines) = (Vec::new(), self.lines(name).iter());
        while let Some(line) = lines.next() {
            let line = line.trim();
            let (is_disabled, line) = line.strip_prefix('~').map_or((false, line), |rest| (true, rest));
            let mut multiline = || {
                let mut inside = Vec::new();
                let rest = lines.by_ref().find_map(|line| {
                    let rest = line.trim().strip_prefix("'''");
                    inside.extend(rest.is_none().then(|| line.get(4..).unwrap_or_default()));
                    rest
                });
                inside.join("\n") + rest.unwrap_or_default()
            };
            // An annotation, such as a description, stands on a line of its own above its pair.
            if line.starts_with('@') && line.find(':').is_none_or(|colon| line[..colon].contains('(')) {
                if line.ends_with("'''") {
                    multiline();
                }
                continue;
            }
            let quoted = line.strip_prefix('"').and_then(|rest| rest.split_once("\":"));
            let Some((name, value)) = quoted.or_else(|| line.split_once(':')) else { continue };
            let value = if value.trim() == "'''" { multiline() } else { value.trim().to_owned() };
            pairs.push(Pair { name: name.trim().replace("\\\"", "\""), value, is_disabled });
        }
        pairs
    }

    fn map(&self, name: &str) -> Value {
        self.pairs(name).into_iter().map(|pair| (pair.name, pair.value)).collect()
    }

    fn list(&self, name: &str, shape: impl Fn(&Pair) -> Value) -> Vec<Value> {
        let entry = |pair: Pair| {
            let mut entry = shape(&pair);
            entry["disabled"] = pair.is_disabled.into();
            entry
        };
        self.pairs(name).into_iter().map(entry).collect()
    }

    fn named_values(&self, name: &str) -> Vec<Value> {
        self.list(name, |pair| json!({ "name": pair.name, "value": pair.value }))
    }

    pub fn environment(&self, name: &str) -> Value {
        let secrets = self.lines("vars:secret").iter().flat_map(|line| line.split(',')).map(str::trim);
        let secrets = secrets.filter(|name| !name.is_empty() && !name.starts_with('@'));
        let secret = |name: &str| json!({ "name": name.trim_start_matches('~'), "secret": true, "disabled": name.starts_with('~') });
        let variables: Vec<Value> =
            self.named_values("vars").into_iter().chain(secrets.map(secret)).collect();
        json!({ "name": name, "variables": variables, "extends": self.lines("extends").first() })
    }

    /// Of `collection.bru` or `folder.bru`.
    pub fn folder(&self) -> Value {
        let mut request = self.runtime();
        (request["headers"], request["auth"]) =
            (self.named_values("headers").into(), self.auth(&self.map("auth")["mode"]));
        json!({ "info": self.map("meta"), "request": request, "docs": self.text("docs") })
    }

    pub fn request(&self) -> Value {
        let method = METHODS.into_iter().find(|name| self.has(name)).unwrap_or("get");
        let (mut info, call) = (self.map("meta"), self.map(method));
        if info["type"] == "graphql" || info["type"].is_null() {
            info["type"] = "http".into();
        }
        let param = |kind| move |pair: &Pair| json!({ "name": pair.name, "value": pair.value, "type": kind });
        let params = [("params:query", "query"), ("query", "query"), ("params:path", "path")];
        let params = params.map(|(block, kind)| self.list(block, param(kind))).concat();
        let typed = |(key, value): (String, String)| (key, value.parse::<Value>().unwrap_or_default());
        let settings: Value =
            self.pairs("settings").into_iter().map(|pair| typed((pair.name, pair.value))).collect();
        json!({
            "info": info,
            "http": {
                "method": call.get("method").cloned().unwrap_or_else(|| method.into()),
                "url": call["url"],
                "params": params,
                "headers": self.named_values("headers"),
                "body": self.body(call["body"].as_str().unwrap_or_default()),
                "auth": self.auth(&call["auth"]),
            },
            "runtime": self.runtime(),
            "settings": settings,
            "docs": self.text("docs"),
            "hasExamples": self.has("example"),
        })
    }

    fn runtime(&self) -> Value {
        let scripts = [
            ("script:pre-request", "before-request"),
            ("script:post-response", "after-response"),
            ("tests", "tests"),
        ];
        let capture = |pair: &Pair| {
            let (selector, variable) =
                (json!({ "expression": pair.value }), json!({ "name": pair.name.trim_start_matches('@') }));
            json!({ "type": "set-variable", "phase": "after-response", "selector": selector, "variable": variable })
        };
        json!({
            "variables": self.list("vars:pre-request", |pair| json!({ "name": pair.name.trim_start_matches('@'), "value": pair.value })),
            "actions": self.list("vars:post-response", capture),
            "assertions": self.list("assert", |pair| json!({ "expression": pair.name, "operator": pair.value })),
            "scripts": scripts.map(|(block, kind)| json!({ "type": kind, "code": self.text(block) })),
        })
    }

    fn body(&self, mode: &str) -> Value {
        let (kind, data) = match mode {
            "json" if !self.has("body:json") => ("json", self.text("body").into()),
            "json" | "text" | "xml" | "sparql" => (mode, self.text(&format!("body:{mode}")).into()),
            "formUrlEncoded" | "form-urlencoded" => {
                ("form-urlencoded", self.named_values("body:form-urlencoded").into())
            }
            "multipartForm" | "multipart-form" => {
                ("multipart-form", self.list("body:multipart-form", part).into())
            }
            "file" => {
                let file = |pair: &Pair| {
                    let part = part(pair);
                    json!({ "filePath": part["value"][0], "contentType": part["contentType"], "selected": !pair.is_disabled })
                };
                ("file", self.list("body:file", file).into())
            }
            "graphql" => {
                return json!({ "query": self.text("body:graphql"), "variables": self.text("body:graphql:vars") });
            }
            _ => return Value::Null,
        };
        let data: Value = data;
        json!({ "type": kind, "data": data })
    }

    fn auth(&self, mode: &Value) -> Value {
        let kind = match mode.as_str() {
            None | Some("none") => return Value::Null,
            Some("inherit") => return mode.clone(),
            Some(kind) => kind,
        };
        let mut auth = self.map(&format!("auth:{kind}"));
        if kind == "oauth2" {
            let flow = if auth["grant_type"] == "password" {
                "resource_owner_password_credentials".into()
            } else {
                auth["grant_type"].clone()
            };
            auth = json!({
                "flow": flow,
                "accessTokenUrl": auth["access_token_url"],
                "authorizationUrl": auth["authorization_url"],
                "callbackUrl": auth["callback_url"],
                "scope": auth["scope"],
                "credentials": { "clientId": auth["client_id"], "clientSecret": auth["client_secret"], "placement": auth["credentials_placement"] },
                "resourceOwner": { "username": auth["username"], "password": auth["password"] },
            });
        }
        if kind == "oauth1" {
            let key_kind = if auth["private_key"].as_str().is_some_and(|key| key.starts_with("@file(")) {
                "file"
            } else {
                "text"
            };
            auth["privateKey"] = json!({ "type": key_kind, "value": auth["private_key"] });
            for (ours, theirs) in [
                ("consumerKey", "consumer_key"),
                ("consumerSecret", "consumer_secret"),
                ("accessToken", "access_token"),
                ("accessTokenSecret", "token_secret"),
                ("callbackUrl", "callback_url"),
                ("signatureMethod", "signature_method"),
                ("includeBodyHash", "include_body_hash"),
            ] {
                auth[ours] = auth[theirs].clone();
            }
        }
        auth["type"] = kind.into();
        auth
    }
}

/// `text`, `@file(a.png|b.png)`, or either with ` @contentType(...)` after it.
fn part(pair: &Pair) -> Value {
    let typed = pair.value.strip_suffix(')').and_then(|rest| rest.rsplit_once("@contentType("));
    let (value, content_type) = typed.map_or((&*pair.value, ""), |(value, media)| (value.trim_end(), media));
    match value.strip_prefix("@file(").and_then(|rest| rest.strip_suffix(')')) {
        Some(paths) => {
            json!({ "name": pair.name, "type": "file", "value": paths.split('|').collect::<Vec<_>>(), "contentType": content_type })
        }
        None => json!({ "name": pair.name, "type": "text", "value": value, "contentType": content_type }),
    }
}

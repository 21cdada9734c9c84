//! Takes the credentials out of what is imported, so that they never reach a file.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use testpion_format::collection::{Collection, Content, Item};
use testpion_format::step::http::{Auth, Body, HttpRequest, PartKind, Settings};
use testpion_format::workspace::{KeyValue, Pairs};
use testpion_format::{Value, words};

static JSON_MEMBER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#""([\w.-]+)"(\s*:\s*)"([^"\\]+)""#).ok());
static QUERY_PARAM: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"([?&])([^=&#]+)=([^&#]+)").ok());
static USER_INFO: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"^(\w+://[^/:@]+:)([^/@]+)@").ok());

/// A secret variable's key, and the value to put into the secret store.
pub type Secret = (String, String);

/// Marks the variables that hold credentials as secret, and takes their values.
pub fn take_from_variables(variables: &mut Pairs, is_sensitive: fn(&str) -> bool) -> Vec<Secret> {
    let mut secrets = Vec::new();
    for variable in variables.iter_mut() {
        if (variable.secret || is_sensitive(&variable.key)) && is_literal(&variable.value) {
            variable.secret = true;
            // A switched-off twin must not replace the value in use.
            let at = if variable.enabled { secrets.len() } else { 0 };
            secrets.insert(at, (variable.key.clone(), std::mem::take(&mut variable.value)));
        }
    }
    secrets
}

/// Replaces each credential in a collection, or in one item of it, by a secret variable of the collection.
pub fn take_from_collection(
    collection: &mut Collection,
    only: Option<&str>,
    is_sensitive: fn(&str) -> bool,
) -> Vec<Secret> {
    let mut mover = Mover::new(collection, "imported", is_sensitive);
    let mut secrets = Vec::new();
    match only {
        Some(id) => {
            if let Some(item) = collection.item_mut(id) {
                item.visit_mut(&mut |item| mover.item(item));
            }
        }
        None => {
            secrets = take_from_variables(&mut collection.variables, is_sensitive);
            mover.auth(&mut collection.auth);
            for item in &mut collection.items {
                item.visit_mut(&mut |item| mover.item(item));
            }
        }
    }
    secrets.extend(mover.finish(collection));
    secrets
}

/// As [`take_from_collection`], for what was just typed into the auth, headers or settings of an item, or into the
/// collection's own auth. A value that stands in `before`, the earlier state as JSON, is left where it is.
pub fn take_typed(
    collection: &mut Collection,
    item: Option<&str>,
    before: &str,
    is_sensitive: fn(&str) -> bool,
) -> Vec<Secret> {
    let mut mover = Mover { left: before.to_owned(), ..Mover::new(collection, "secret", is_sensitive) };
    match item.and_then(|id| collection.item_mut(id)) {
        None => mover.auth(&mut collection.auth),
        Some(Item { content: Content::Folder(_), auth, .. }) => mover.auth(auth),
        Some(Item { content: Content::Http(request), .. }) => {
            mover.auth(&mut request.auth);
            mover.pairs(&mut request.headers);
            mover.settings(&mut request.settings);
        }
        Some(Item { content: Content::Protocol(request), .. }) => request.edit_keys(|keys| {
            for (key, value) in keys {
                if ["auth", "headers", "metadata", "connectionParams", "password", "server", "settings"]
                    .contains(&key.as_str())
                {
                    mover.json(key, value);
                }
            }
        }),
    }
    mover.finish(collection)
}

fn is_literal(value: &str) -> bool {
    !value.trim().is_empty() && !value.contains("{{")
}

struct Mover {
    is_sensitive: fn(&str) -> bool,
    /// Starts each new name, so that no variable of an environment hides it by chance.
    prefix: &'static str,
    /// JSON whose texts are not moved.
    left: String,
    taken: HashSet<String>,
    /// The variable of each value, so that a token used in many requests is stored once.
    names: HashMap<String, String>,
    moved: Vec<Secret>,
}

impl Mover {
    fn new(collection: &Collection, prefix: &'static str, is_sensitive: fn(&str) -> bool) -> Self {
        let taken = collection.variables.iter().map(|variable| variable.key.clone()).collect();
        Self { is_sensitive, prefix, left: String::new(), taken, names: HashMap::new(), moved: Vec::new() }
    }

    /// Declares the new variables.
    fn finish(self, collection: &mut Collection) -> Vec<Secret> {
        collection
            .variables
            .extend(self.moved.iter().map(|(key, _)| KeyValue { secret: true, ..KeyValue::new(key, "") }));
        self.moved
    }

    fn placeholder(&mut self, name: &str, value: &str) -> String {
        let key = self.names.entry(value.to_owned()).or_insert_with(|| {
            let stem = format!("{}_{}", self.prefix, words::slug(name).replace('-', "_"));
            let numbered = (self.moved.len() + 1..).map(|number| format!("{stem}_{number}"));
            let key = [stem.clone()]
                .into_iter()
                .chain(numbered)
                .find(|key| self.taken.insert(key.clone()))
                .unwrap_or_default();
            self.moved.push((key.clone(), value.to_owned()));
            key
        });
        format!("{{{{{key}}}}}")
    }

    fn secret(&mut self, name: &str, value: &mut String) {
        if is_literal(value) && !self.left.contains(&Value::from(value.as_str()).to_string()) {
            *value = self.placeholder(name, value);
        }
    }

    fn field(&mut self, name: &str, value: &mut String) {
        if (self.is_sensitive)(name) {
            self.secret(name, value);
        }
    }

    fn pairs(&mut self, pairs: &mut Pairs) {
        for pair in pairs.iter_mut() {
            self.field(&pair.key, &mut pair.value);
        }
    }

    fn item(&mut self, item: &mut Item) {
        self.auth(&mut item.auth);
        self.pairs(&mut item.variables);
        match &mut item.content {
            Content::Folder(_) => {}
            Content::Http(request) => self.request(request),
            Content::Protocol(request) => request.edit_keys(|keys| {
                for (key, value) in keys {
                    self.json(key, value);
                }
            }),
        }
        for sent in item.examples.iter_mut().filter_map(|example| example.request.as_mut()) {
            self.url(&mut sent.url);
            self.pairs(&mut sent.headers);
            self.json_text(&mut sent.body);
        }
    }

    fn request(&mut self, request: &mut HttpRequest) {
        self.url(&mut request.url);
        self.auth(&mut request.auth);
        self.pairs(&mut request.params);
        self.pairs(&mut request.headers);
        self.settings(&mut request.settings);
        for cookie in request.cookies.iter_mut() {
            self.secret(&cookie.key, &mut cookie.value);
        }
        match &mut request.body {
            Body::Text { content, .. } => self.json_text(content),
            Body::Json(value) => self.json("", value),
            Body::Form(fields) => self.pairs(fields),
            Body::Multipart(parts) => {
                for part in parts.iter_mut().filter(|part| part.kind == PartKind::Text) {
                    self.field(&part.key, &mut part.value);
                }
            }
            Body::None | Body::Binary { .. } => {}
        }
    }

    fn settings(&mut self, settings: &mut Settings) {
        if let Some(proxy) = &mut settings.proxy {
            self.url(proxy);
        }
        if let Some(certificate) = &mut settings.client_cert {
            self.secret("passphrase", &mut certificate.passphrase);
        }
    }

    fn auth(&mut self, auth: &mut Auth) {
        match auth {
            Auth::Inherit | Auth::None => {}
            Auth::Headers { headers } => {
                for header in headers.iter_mut() {
                    self.secret(&header.key, &mut header.value);
                }
            }
            Auth::Bearer { token, .. } => self.secret("token", token),
            Auth::Basic { password, .. } | Auth::Digest { password, .. } => self.secret("password", password),
            Auth::ApiKey { value, .. } => self.secret("api key", value),
            Auth::Jwt(jwt) => self.secret("jwt secret", &mut jwt.secret),
            Auth::OAuth2(oauth) => {
                self.secret("client secret", &mut oauth.client_secret);
                self.secret("password", &mut oauth.password);
            }
            Auth::AwsV4(keys) => {
                self.secret("secret key", &mut keys.secret_key);
                self.secret("session token", &mut keys.session_token);
            }
            Auth::OAuth1(keys) => {
                self.secret("consumer secret", &mut keys.consumer_secret);
                self.secret("token", &mut keys.token);
                self.secret("token secret", &mut keys.token_secret);
                self.secret("private key", &mut keys.private_key);
            }
            Auth::Hawk(keys) => self.secret("hawk key", &mut keys.auth_key),
            Auth::Asap(token) => self.secret("private key", &mut token.private_key),
            Auth::EdgeGrid(keys) => {
                self.secret("access token", &mut keys.access_token);
                self.secret("client token", &mut keys.client_token);
                self.secret("client secret", &mut keys.client_secret);
            }
            Auth::Ntlm(account) => self.secret("password", &mut account.password),
        }
    }

    fn json(&mut self, name: &str, value: &mut Value) {
        match value {
            Value::String(text) if name == "proxy" => self.url(text),
            Value::String(text) => self.field(name, text),
            Value::Array(items) => {
                for item in items.iter_mut() {
                    self.json(name, item);
                }
            }
            Value::Object(members) => {
                // In `{ key, value }`, the key says what the value is; in an auth, it is a secret whatever its key.
                let named = members.get("key").and_then(Value::as_str).unwrap_or_default().to_owned();
                for (key, member) in members {
                    match (key.as_str(), member) {
                        ("value", Value::String(text)) if name == "auth" => self.secret("api key", text),
                        ("value", member) => self.json(&named, member),
                        (key, member) => self.json(key, member),
                    }
                }
            }
            _ => {}
        }
    }

    /// Replaces the last group of each match; `name` reads what that group is called.
    fn matches(&mut self, pattern: &Option<Regex>, text: &mut String, name: fn(&Captures) -> String) {
        let Some(pattern) = pattern else { return };
        let replaced = pattern.replace_all(text, |found: &Captures| {
            let (whole, Some(value)) = (found.get_match(), found.get(found.len() - 1)) else {
                return String::new();
            };
            let mut secret = value.as_str().to_owned();
            self.field(&name(found), &mut secret);
            format!("{}{secret}{}", &text[whole.start()..value.start()], &text[value.end()..whole.end()])
        });
        *text = replaced.into_owned();
    }

    fn json_text(&mut self, text: &mut String) {
        self.matches(&JSON_MEMBER, text, |found| found[1].to_owned());
    }

    fn url(&mut self, url: &mut String) {
        self.matches(&QUERY_PARAM, url, |found| found[2].to_owned());
        self.matches(&USER_INFO, url, |_| "password".to_owned());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn nor_does_one_of_a_proxy_or_a_client_certificate() {
        let settings = json!({"proxy": "socks5://me:s1@p:1080", "clientCert": {"certPath": "me.pfx", "passphrase": "s2"}});
        let collection =
            json!({"items": [{"id": "a", "request": {"url": "http://h", "settings": settings}}]});
        let collection: Collection = serde_json::from_value(collection).unwrap();
        let (mut imported, mut typed) = (collection.clone(), collection);
        for secrets in [
            take_from_collection(&mut imported, None, |name| name == "password"),
            take_typed(&mut typed, Some("a"), "", |name| name == "password"),
        ] {
            assert_eq!(secrets.iter().map(|(_, value)| value.as_str()).collect::<Vec<_>>(), ["s1", "s2"]);
        }
        let proxy = imported.items[0].http().unwrap().settings.proxy.as_deref();
        assert_eq!(proxy, Some("socks5://me:{{imported_password}}@p:1080"));
    }

    #[test]
    fn no_credential_stays_in_the_file() {
        let request = json!({"url": "http://me:s1@h/?page=1&token=s2", "headers": {"token": "s2", "password": "{{mine}}"},
            "body": {"type": "json", "content": "{\"user\": \"me\", \"password\": \"s3\"}"}});
        let collection = json!({"variables": {"token": "s4"}, "auth": {"type": "apiKey", "value": "s5"}, "items": [{"request": request}]});
        let mut collection: Collection = serde_json::from_value(collection).unwrap();
        let secrets =
            take_from_collection(&mut collection, None, |name| ["token", "password"].contains(&name));
        assert_eq!(
            secrets.iter().map(|(_, value)| value.as_str()).collect::<Vec<_>>(),
            ["s4", "s5", "s2", "s1", "s3"]
        );
        assert!(secrets.iter().all(|(_, value)| !json!(collection).to_string().contains(value)));
        assert_eq!(
            collection.items[0].http().unwrap().url,
            "http://me:{{imported_password}}@h/?page=1&token={{imported_token}}"
        );
        assert!(
            collection.variables.len() == 5 && collection.variables.iter().all(|variable| variable.secret)
        );
    }
}

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use testpion_format::step::http::{ApiKeyPlace, Auth, Body, HttpRequest, PartKind, is_pfx};
use testpion_format::template::{self, Part};
use testpion_format::workspace::KeyValue;

use crate::Notes;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Percent-encodes all but the placeholders.
pub(super) fn encoded(text: &str) -> String {
    let part = |part| match part {
        Part::Text(plain) => utf8_percent_encode(plain, RESERVED).to_string(),
        Part::Placeholder { span, .. } => text[span].to_owned(),
    };
    template::parts(text).map(part).collect()
}

pub fn query_pair(param: &KeyValue) -> String {
    format!("{}={}", encoded(&param.key), encoded(&param.value))
}

/// A command for a POSIX shell. Fill the request's variables first; those that are left stay as text.
pub fn write(request: &HttpRequest, notes: &mut Notes) -> String {
    let mut command = Command { request: request.clone(), options: Vec::new() };
    command.auth(&request.auth, notes);
    command.body(&request.body);
    command.settings();
    let Command { request, options } = command;

    let url = address(&request);
    let mut first = "curl".to_owned();
    match (request.method.to_uppercase().as_str(), request.body == Body::None) {
        ("GET", true) | ("POST", false) => {}
        ("HEAD", _) => first += " --head",
        (method, _) => first += &format!(" --request {}", quote(method)),
    }
    if url.contains(['[', '{']) {
        first += " --globoff";
    }
    if url.split(['/', '?']).any(|segment| matches!(segment, "." | "..")) {
        first += " --path-as-is";
    }
    first += &format!(" --url {}", quote(&url));
    let header = |header: &KeyValue| match header.value.as_str() {
        "" => format!("--header {}", quote(&format!("{};", header.key))),
        value => format!("--header {}", quote(&format!("{}: {value}", header.key.trim_start_matches('@')))),
    };
    let lines = [first].into_iter().chain(request.headers.enabled().map(header)).chain(options);
    lines.collect::<Vec<_>>().join(" \\\n  ")
}

/// One word for a POSIX shell.
pub fn quote(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric()) && !word.is_empty();
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// The URL with its path variables and parameters in place.
pub fn address(request: &HttpRequest) -> String {
    let whole = request.url.split('#').next().unwrap_or_default();
    let (path, query) =
        whole.split_once('?').map_or((whole, None), |(path, query)| (path, Some(query.to_owned())));
    let segment = |segment: &str| {
        let variable = segment
            .strip_prefix(':')
            .and_then(|name| request.path_variables.enabled().find(|known| known.key == name));
        variable.map_or_else(|| segment.to_owned(), |variable| encoded(&variable.value))
    };
    let path = path.split('/').map(segment).collect::<Vec<_>>().join("/");
    let query: Vec<_> = query.into_iter().chain(request.params.enabled().map(query_pair)).collect();
    let url = if query.is_empty() { path } else { format!("{path}?{}", query.join("&")) };
    url.replace(' ', "%20")
}

struct Command {
    request: HttpRequest,
    options: Vec<String>,
}

impl Command {
    fn option(&mut self, name: &str, value: &str) {
        self.options.push(format!("--{name} {}", quote(value)));
    }

    fn default_header(&mut self, name: &str, value: &str) {
        let is_left_out = |other: &String| other.eq_ignore_ascii_case(name);
        if self.request.headers.header(name).is_none()
            && !self.request.settings.without_headers.iter().any(is_left_out)
        {
            self.request.headers.push(KeyValue::new(name, value));
        }
    }

    fn auth(&mut self, auth: &Auth, notes: &mut Notes) {
        match auth {
            Auth::Inherit | Auth::None => {}
            Auth::Headers { headers } => self.request.headers.extend(headers.iter().cloned()),
            Auth::Bearer { token, prefix } => {
                self.default_header(
                    "Authorization",
                    format!("{} {token}", prefix.as_deref().unwrap_or("Bearer")).trim_start(),
                );
            }
            Auth::Basic { username, password } => self.option("user", &format!("{username}:{password}")),
            Auth::Digest { username, password, .. } => {
                self.option("digest --user", &format!("{username}:{password}"))
            }
            Auth::ApiKey { key, value, place: ApiKeyPlace::Header } => self.default_header(key, value),
            Auth::ApiKey { key, value, place: ApiKeyPlace::Query } => {
                self.request.params.push(KeyValue::new(key, value))
            }
            Auth::AwsV4(keys) => {
                self.option("aws-sigv4", &format!("aws:amz:{}:{}", keys.region, keys.service));
                self.option("user", &format!("{}:{}", keys.access_key, keys.secret_key));
                if !keys.session_token.is_empty() {
                    self.default_header("X-Amz-Security-Token", &keys.session_token);
                }
            }
            Auth::Ntlm(account) => {
                let domain =
                    if account.domain.is_empty() { String::new() } else { format!("{}\\", account.domain) };
                self.option("ntlm --user", &format!("{domain}{}:{}", account.username, account.password));
            }
            Auth::Jwt(_)
            | Auth::OAuth2(_)
            | Auth::OAuth1(_)
            | Auth::Hawk(_)
            | Auth::Asap(_)
            | Auth::EdgeGrid(_) => {
                notes.add("", "curl cannot make this kind of token: put one in place of {{token}}");
                self.default_header("Authorization", "Bearer {{token}}");
            }
        }
    }

    fn body(&mut self, body: &Body) {
        match body {
            Body::None => {}
            Body::Text { content, kind } => {
                self.default_header("Content-Type", kind.map_or("text/plain", |kind| kind.content_type()));
                self.option("data-raw", content);
            }
            Body::Json(value) => {
                self.default_header("Content-Type", "application/json");
                self.option("data-raw", &value.to_string());
            }
            Body::Form(fields) => {
                for field in fields.enabled() {
                    self.option("data-raw", &query_pair(field));
                }
            }
            Body::Multipart(parts) => {
                for part in parts.iter().filter(|part| part.enabled) {
                    let quote =
                        |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""));
                    let name = part.file_name.iter().map(|name| format!(";filename={}", quote(name)));
                    let media: String =
                        name.chain(part.content_type.iter().map(|media| format!(";type={media}"))).collect();
                    let quoted = quote(&part.value);
                    match part.kind {
                        PartKind::File => self.option("form", &format!("{}=@{quoted}{media}", part.key)),
                        PartKind::Text if media.is_empty() => {
                            self.option("form-string", &format!("{}={}", part.key, part.value))
                        }
                        PartKind::Text => self.option("form", &format!("{}={quoted}{media}", part.key)),
                    }
                }
            }
            Body::Binary { file_path, content_type } => {
                self.default_header(
                    "Content-Type",
                    content_type.as_deref().unwrap_or("application/octet-stream"),
                );
                self.option("data-binary", &format!("@{file_path}"));
            }
        }
    }

    fn settings(&mut self) {
        let cookies: Vec<_> =
            self.request.cookies.enabled().map(|cookie| format!("{}={}", cookie.key, cookie.value)).collect();
        let settings = self.request.settings.clone();
        let certificate = settings.client_cert.unwrap_or_default();
        let is_pfx = certificate.cert_path.as_ref().is_some_and(|path| is_pfx(path.as_ref()));
        for (name, value) in [
            ("cookie", (!cookies.is_empty()).then(|| cookies.join("; "))),
            ("proxy", settings.proxy),
            ("cert", certificate.cert_path),
            ("cert-type", is_pfx.then(|| "P12".to_owned())),
            ("key", certificate.key_path),
            ("pass", Some(certificate.passphrase).filter(|passphrase| !passphrase.is_empty())),
            ("cacert", certificate.ca_path),
        ] {
            if let Some(value) = value {
                self.option(name, &value);
            }
        }
        for name in &settings.without_headers {
            if self.request.headers.header(name).is_none() {
                self.option("header", &format!("{}:", name.trim_start_matches('@')));
            }
        }
        let flags = [
            ("--location", settings.follow_redirects != Some(false)),
            ("--insecure", settings.insecure),
            ("--http1.1", settings.http1_only == Some(true)),
        ];
        self.options.extend(flags.into_iter().filter(|(_, on)| *on).map(|(flag, _)| flag.to_owned()));
    }
}

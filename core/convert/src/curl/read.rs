//! From a curl command to the request that curl would send.

use std::sync::LazyLock;

use regex::Regex;
use testpion_format::collection::Item;
use testpion_format::duration::Millis;
use testpion_format::step::http::{Auth, AwsV4, Body, HttpRequest, Ntlm, Part};
use testpion_format::workspace::KeyValue;
use testpion_format::{Error, Result};

use super::data::{self, FORM, set_text_body};
use super::options;
use super::shell::{self, Input, Words};
use super::write::encoded;
use crate::{Import, Imported, Notes};

/// Gives the text of a file that a command names, if it may be read.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Without the comments above it and a prompt before it.
fn from_program(mut text: &str) -> &str {
    while let Some(comment) = text.trim_start().strip_prefix('#') {
        text = comment.split_once('\n').unwrap_or_default().1;
    }
    text.trim_start().trim_start_matches(['$', '>']).trim_start()
}

pub fn is_command(text: &str) -> bool {
    let program = shell::after_pipe(from_program(text)).0.split_whitespace().next();
    program.is_some_and(|program| ["curl", "curl.exe"].contains(&program.to_lowercase().as_str()))
}

/// For a command whose files cannot be looked at.
pub fn read(command: &str, notes: &mut Notes) -> Result<Item> {
    read_with(command, &|_| None, notes)
}

/// Takes in the text of the files that curl would change or join, as with `-d @form.txt`.
pub fn import(command: &str, files: ReadFile<'_>) -> Result<Imported> {
    let mut notes = Notes::default();
    let import = Import::Request(Box::new(read_with(command, files, &mut notes)?));
    Ok(Imported::new(import, notes.into_lines()))
}

fn read_with(command: &str, files: ReadFile<'_>, notes: &mut Notes) -> Result<Item> {
    let Words { words, input } = shell::split(from_program(command))?;
    let mut sources = Sources { files, input, notes };
    let mut gathered = Gathered::default();
    gathered.request.settings.follow_redirects = Some(false);
    for (option, value) in options::parse(words.into_iter().skip(1))? {
        if option == "next" {
            sources.notes.add("", "Only the command's first request is used");
            break;
        }
        gathered.take(&option, value, &mut sources);
    }
    let request = gathered.finish(&mut sources)?;
    Ok(Item::request(crate::har::request_name(&request), request))
}

/// What `@name` can stand for.
struct Sources<'a> {
    files: ReadFile<'a>,
    input: Option<Input>,
    notes: &'a mut Notes,
}

impl Sources<'_> {
    /// `None` for text that came with the command.
    fn path(&self, name: &str) -> Option<String> {
        match &self.input {
            Some(Input::File(path)) if name == "-" => Some(path.clone()),
            _ => (name != "-").then(|| name.to_owned()),
        }
    }

    fn find(&self, name: &str) -> Option<String> {
        match &self.input {
            Some(Input::Text(text)) if name == "-" => Some(text.clone()),
            _ => (self.files)(&self.path(name)?),
        }
    }

    fn text(&mut self, name: &str) -> String {
        self.find(name).unwrap_or_else(|| {
            self.notes.add(name, "These files were not read, so put their text into the request");
            String::new()
        })
    }
}

/// One `--data` or its like.
enum Data {
    Text(String),
    File { name: String, keeps_line_breaks: bool },
}

/// How the `--user` signs in.
#[derive(Default)]
enum SignIn {
    #[default]
    Basic,
    Digest,
    Ntlm,
    /// With a Kerberos ticket, so the password must not go out.
    Negotiate,
}

/// What the options have said so far.
#[derive(Default)]
struct Gathered {
    request: HttpRequest,
    method: Option<String>,
    /// From options such as `--user-agent`. A `--header` of the same name replaces them.
    own_headers: Vec<KeyValue>,
    cookies: Vec<String>,
    data: Vec<Data>,
    query: Vec<String>,
    parts: Vec<Part>,
    upload: Option<String>,
    user: Option<String>,
    proxy_user: Option<String>,
    aws_scope: Option<String>,
    is_head: bool,
    sign_in: SignIn,
    is_json: bool,
    data_in_query: bool,
    globs_off: bool,
    keeps_dot_segments: bool,
}

impl Gathered {
    fn take(&mut self, option: &str, value: String, sources: &mut Sources<'_>) {
        let HttpRequest { url, auth, settings, .. } = &mut self.request;
        let millis =
            |seconds: &str| seconds.parse().ok().map(|seconds: f64| Millis((seconds * 1000.0) as u64));
        match option {
            "url" if url.is_empty() => *url = value,
            "url" => sources.notes.add("", "Only the command's first URL is used"),
            "globoff" => self.globs_off = true,
            "request" => self.method = Some(value.to_uppercase()),
            "head" => self.is_head = true,
            "get" => self.data_in_query = true,
            "header" => match value.strip_prefix('@') {
                Some(name) => {
                    for line in sources.text(name).lines() {
                        self.header(line);
                    }
                }
                None => self.header(&value),
            },
            "user-agent" if value.is_empty() => self.header("User-Agent:"),
            "user-agent" => self.own_header("User-Agent", &value),
            "referer" => self.own_header("Referer", value.trim_end_matches(";auto")),
            "range" => self
                .own_header("Range", &format!("bytes={value}{}", if value.contains('-') { "" } else { "-" })),
            "cookie" if value.contains('=') => self.cookies.push(value),
            "data-raw" => self.data.push(Data::Text(value)),
            "data" | "data-ascii" | "data-binary" | "json" => {
                self.is_json |= option == "json";
                let keeps_line_breaks = matches!(option, "data-binary" | "json");
                let file = value
                    .strip_prefix('@')
                    .map(|name| Data::File { name: name.to_owned(), keeps_line_breaks });
                self.data.push(file.unwrap_or(Data::Text(value)));
            }
            "data-urlencode" => {
                self.data.push(Data::Text(data::url_encoded(&value, &mut |name| sources.text(name))))
            }
            "url-query" => self.query.push(match value.strip_prefix('+') {
                Some(as_written) => as_written.to_owned(),
                None => data::url_encoded(&value, &mut |name| sources.text(name)),
            }),
            "form" => self.parts.push(data::part(&value, &mut |name| sources.text(name))),
            "form-string" => {
                self.parts.extend(value.split_once('=').map(|(key, text)| Part::text(key, text)))
            }
            "upload-file" => drop(self.upload.get_or_insert(value)),
            "user" => self.user = Some(value),
            "basic" => self.sign_in = SignIn::Basic,
            "digest" => self.sign_in = SignIn::Digest,
            "ntlm" => self.sign_in = SignIn::Ntlm,
            "negotiate" => {
                self.sign_in = SignIn::Negotiate;
                sources.notes.add(option, "These curl options are not carried over");
            }
            "aws-sigv4" => self.aws_scope = Some(value),
            "oauth2-bearer" => *auth = Auth::Bearer { token: value, prefix: None },
            "location" => settings.follow_redirects = None,
            "location-trusted" => {
                (settings.follow_redirects, settings.redirect_keeps_authorization) = (None, true)
            }
            "post301" | "post302" | "post303" => settings.redirect_keeps_method = Some(true),
            "no-location" => settings.follow_redirects = Some(false),
            "path-as-is" => self.keeps_dot_segments = true,
            "insecure" => settings.insecure = true,
            "http1.1" | "http1.0" => settings.http1_only = Some(true),
            "proxy" => {
                settings.proxy = Some(if value.contains("://") { value } else { format!("http://{value}") })
            }
            "socks4" | "socks4a" | "socks5" => settings.proxy = Some(format!("{option}://{value}")),
            "socks5-hostname" => settings.proxy = Some(format!("socks5h://{value}")),
            "proxy-user" => self.proxy_user = Some(value),
            "max-redirs" => settings.max_redirects = value.parse().ok(),
            "retry" => settings.retries = value.parse().ok(),
            "retry-delay" => settings.retry_delay_ms = millis(&value),
            "max-time" => settings.timeout_ms = millis(&value),
            "cert" => {
                let (own, (path, passphrase)) =
                    (settings.client_cert.get_or_insert_default(), split_passphrase(&value));
                own.cert_path = Some(path.to_owned());
                if let Some(passphrase) = passphrase {
                    own.passphrase = passphrase.to_owned();
                }
            }
            "pass" => settings.client_cert.get_or_insert_default().passphrase = value,
            // The file's name says so too.
            "cert-type" if value.eq_ignore_ascii_case("PEM") || value.eq_ignore_ascii_case("P12") => {}
            "key" => settings.client_cert.get_or_insert_default().key_path = Some(value),
            "cacert" => settings.client_cert.get_or_insert_default().ca_path = Some(value),
            _ if options::has_no_effect(option) => {}
            _ => sources.notes.add(option, "These curl options are not carried over"),
        }
    }

    /// `Name: value`, `Name;` for an empty one, or `Name:` to leave out one that is sent by default.
    fn header(&mut self, line: &str) {
        let headers = &mut self.request.headers;
        match line.split_once(':') {
            // Browsers have copied the pseudo-headers of HTTP/2, which start with a colon.
            Some((name, _)) if name.is_empty() || name.eq_ignore_ascii_case("content-length") => {}
            Some((name, text)) if !text.trim().is_empty() => {
                headers.push(KeyValue::new(name.trim(), text.trim()))
            }
            Some((name, _)) => self.request.settings.without_headers.push(name.trim().to_lowercase()),
            None => headers.extend(line.strip_suffix(';').map(|name| KeyValue::new(name, ""))),
        }
    }

    fn own_header(&mut self, name: &str, value: &str) {
        self.own_headers.retain(|header| header.key != name);
        self.own_headers.extend((!value.is_empty()).then(|| KeyValue::new(name, value)));
    }

    fn finish(mut self, sources: &mut Sources<'_>) -> Result<HttpRequest> {
        if self.request.url.is_empty() {
            return Err(Error::parse("the curl command has no URL"));
        }
        self.own_header("Cookie", &self.cookies.join("; "));
        if self.is_json {
            self.own_header("Content-Type", "application/json");
            self.own_header("Accept", "application/json");
        }
        let written = self.request.headers.len();
        for header in std::mem::take(&mut self.own_headers) {
            if self.request.headers.header(&header.key).is_none() {
                self.request.headers.push(header);
            }
        }
        self.set_body(sources);
        let HttpRequest { headers, settings, .. } = &mut self.request;
        let written = written.min(headers.len());
        let added = headers.split_off(written);
        let is_wanted = |header: &KeyValue| !settings.without_headers.contains(&header.key.to_lowercase());
        headers.extend(added.into_iter().filter(is_wanted));
        self.set_url(sources.notes);
        self.set_credentials();
        let usual = match (&self.request.body, self.upload) {
            _ if self.is_head => "HEAD",
            (_, Some(_)) => "PUT",
            (Body::None, None) => "GET",
            (_, None) => "POST",
        };
        Ok(HttpRequest { method: self.method.unwrap_or_else(|| usual.to_owned()), ..self.request })
    }

    fn set_body(&mut self, sources: &mut Sources<'_>) {
        let request = &mut self.request;
        if let Some(name) = &self.upload {
            request.body = match sources.path(name) {
                Some(file_path) => Body::Binary { file_path, content_type: None },
                None => Body::Text { content: sources.text(name), kind: None },
            };
            if request.headers.header("content-type").is_none() {
                request.settings.without_headers.push("content-type".to_owned());
            }
            return;
        }
        if !self.parts.is_empty() {
            // The boundary in such a header is not the one that will be used.
            request.headers.retain(|header| !header.value.starts_with("multipart/form-data"));
            request.body = Body::Multipart(std::mem::take(&mut self.parts));
            return;
        }
        // A file that is sent as it is stays a file, and so does one that we cannot read.
        if let ([Data::File { name, keeps_line_breaks }], false) = (&self.data[..], self.data_in_query)
            && let Some(file_path) = sources.path(name)
            && (*keeps_line_breaks || sources.find(name).is_none())
        {
            if !keeps_line_breaks {
                sources
                    .notes
                    .add(name, "These files are sent with their line breaks, which curl would remove");
            }
            let content_type = request.headers.header("content-type").is_none().then(|| FORM.to_owned());
            request.body = Body::Binary { file_path, content_type };
            return;
        }
        let texts = self.data.drain(..).map(|data| match data {
            Data::Text(text) => text,
            Data::File { name, keeps_line_breaks: true } => sources.text(&name),
            Data::File { name, .. } => sources.text(&name).replace(['\r', '\n'], ""),
        });
        let texts: Vec<_> = texts.collect();
        if self.data_in_query {
            self.query.splice(..0, texts);
        } else if !texts.is_empty() {
            set_text_body(request, texts.join(if self.is_json { "" } else { "&" }));
        }
    }

    fn set_url(&mut self, notes: &mut Notes) {
        let mut url = self.request.url.split('#').next().unwrap_or_default().to_owned();
        if !self.globs_off {
            if let Some(first) = first_of_glob(&url) {
                notes.add("", "Only the command's first URL is used");
                url = first;
            }
            for bracket in ["[", "]", "{", "}"] {
                url = url.replace(&format!("\\{bracket}"), bracket);
            }
        }
        if !self.keeps_dot_segments {
            url = without_dot_segments(&url);
        }
        let (address, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        let has_path = address.rsplit("://").next().is_some_and(|rest| rest.contains('/'));
        if let Some(path) = self.upload.as_deref().filter(|path| *path != "-")
            && (address.ends_with('/') || !has_path)
        {
            let name = encoded(path.rsplit(['/', '\\']).next().unwrap_or(path));
            url = format!("{}/{name}{query}", address.trim_end_matches('/'));
        }
        for piece in self.query.iter().filter(|piece| !piece.is_empty()) {
            if !url.ends_with(['?', '&']) {
                url.push(if url.contains('?') { '&' } else { '?' });
            }
            url.push_str(piece);
        }
        self.request.url = url;
    }

    fn set_credentials(&mut self) {
        let HttpRequest { auth, headers, settings, .. } = &mut self.request;
        if let (Some(proxy), Some(user)) = (&mut settings.proxy, &self.proxy_user) {
            let (name, password) = user.split_once(':').unwrap_or((user, ""));
            *proxy = proxy.replacen("://", &format!("://{}:{}@", encoded(name), encoded(password)), 1);
        }
        if headers.header("authorization").is_some() {
            *auth = Auth::default();
        } else if let Some(user) = &self.user {
            let (username, password) = user.split_once(':').unwrap_or((user, ""));
            let (username, password) = (username.to_owned(), password.to_owned());
            *auth = match (&self.aws_scope, &self.sign_in) {
                (Some(scope), _) => {
                    let [region, service] =
                        [2, 3].map(|at| scope.split(':').nth(at).unwrap_or_default().to_owned());
                    Auth::AwsV4(AwsV4 {
                        access_key: username,
                        secret_key: password,
                        region,
                        service,
                        ..AwsV4::default()
                    })
                }
                (None, SignIn::Negotiate) => Auth::None,
                (None, SignIn::Basic) => Auth::Basic { username, password },
                (None, SignIn::Digest) => Auth::digest(username, password),
                (None, SignIn::Ntlm) => Auth::Ntlm(Ntlm { username, password, ..Ntlm::default() }),
            };
        }
    }
}

/// curl resolves `.` and `..` in a path, where a request of ours goes out as it is written.
fn without_dot_segments(url: &str) -> String {
    let (address, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let host = address.find("://").map_or(0, |scheme| scheme + 3);
    let Some((server, path)) = address[host..].split_once('/') else { return url.to_owned() };
    let mut kept = Vec::new();
    for segment in path.split('/') {
        match segment {
            "." => {}
            ".." => drop(kept.pop()),
            _ => kept.push(segment),
        }
    }
    if matches!(path.rsplit('/').next(), Some("." | "..")) {
        kept.push("");
    }
    format!("{}{server}/{}{query}", &address[..host], kept.join("/"))
}

/// The first URL that `{a,b}` or `[1-9]` stands for. Other brackets are meant as text, whatever curl makes
/// of them: a placeholder, `a[0]` or JSON.
fn first_of_glob(url: &str) -> Option<String> {
    static GLOB: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"\{([\w.-]*),[\w.,-]*\}|\[(\d+|[a-zA-Z])-(?:\d+|[a-zA-Z])(?::\d+)?\]").ok()
    });
    let first = GLOB.as_ref()?.replace_all(url, "$1$2");
    (first != url).then(|| first.into_owned())
}

/// `me.pem:passphrase`. The colon of a drive, as in `C:\me.pem`, starts none.
fn split_passphrase(certificate: &str) -> (&str, Option<&str>) {
    match certificate.match_indices(':').find(|(at, _)| *at > 1) {
        Some((at, _)) => (&certificate[..at], Some(&certificate[at + 1..])),
        None => (certificate, None),
    }
}

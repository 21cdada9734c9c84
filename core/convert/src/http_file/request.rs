//! One block of a `.http` file as a saved request.

use indexmap::IndexMap;
use testpion_format::collection::Item;
use testpion_format::duration::Millis;
use testpion_format::step::http::{
    Auth, Body, ClientAuth, GrantType, HttpRequest, OAuth2, Part, PartKind, Settings, TextKind,
};
use testpion_format::workspace::KeyValue;

use super::blocks::{Block, Code};
use crate::conversion::{Conversion, Folder, Script, graphql_body, quoted, script};

const SCRIPT_NAMES: [&str; 7] = ["client", "request", "response", "exports", "$global", "test", "assertion"];
/// Tags that ask for nothing that a request here lacks.
const KNOWN_TAGS: [&str; 13] = [
    "name",
    "title",
    "description",
    "ref",
    "forceRef",
    "no-redirect",
    "no-cookie-jar",
    "no-log",
    "no-reject-unauthorized",
    "timeout",
    "disabled",
    "import",
    "injectVariables",
];

/// Reads the requests of one file.
pub(super) struct Reader<'a> {
    pub collection: &'a str,
    /// The file's own folder within `folder`: empty, or with a final `/`.
    pub start: &'a str,
    pub folder: &'a dyn Folder,
    pub conversion: &'a mut Conversion,
}

impl Reader<'_> {
    pub fn item(&mut self, block: &Block, variables: &IndexMap<&str, &str>) -> Option<Item> {
        let mut refused_auth = None;
        let (method, url) = block.target.clone()?;
        let mut request = HttpRequest { method, url, settings: settings(block), ..HttpRequest::default() };
        for (name, value) in &block.headers {
            match name.to_lowercase().as_str() {
                "host" if request.url.starts_with('/') => {
                    let scheme = if value.contains("://") {
                        ""
                    } else if value.ends_with(":443") {
                        "https://"
                    } else {
                        "http://"
                    };
                    request.url = format!("{scheme}{value}{}", request.url);
                }
                "authorization" if credentials(value).is_some() => {
                    request.auth = credentials(value).unwrap_or_default()
                }
                "authorization" if let Some(auth) = oauth2(value, variables) => match auth {
                    Ok(auth) => request.auth = auth,
                    Err(kind) => refused_auth = Some(kind),
                },
                "x-request-type" | "content-length" => {}
                _ => request.headers.push(KeyValue::new(*name, *value)),
            }
        }
        if request.url.starts_with('/') {
            request.url.insert_str(0, "{{host}}");
        }
        let named = [Some(block.title), block.tag("title"), block.tag("name")]
            .into_iter()
            .flatten()
            .find(|name| !name.is_empty());
        let name = named.map_or_else(|| crate::har::request_name(&request), str::to_owned);
        if matches!(request.method.as_str(), "WEBSOCKET" | "GRPC") {
            self.conversion.notes.add(&name, "WebSocket and gRPC requests are left out");
            return None;
        }
        self.add_body(block, &mut request);
        // These tools add no type of their own.
        if matches!(request.body, Body::Text { kind: None, .. }) && block.header("content-type").is_none() {
            request.settings.without_headers.push("Content-Type".into());
        }
        for (tag, _) in block.tags.iter().filter(|(tag, _)| !KNOWN_TAGS.contains(tag)) {
            self.conversion.notes.add(&name, format!("@{tag} is not carried over"));
        }
        let mut pre_request_script = self.script(&name, &block.before);
        if block.tag("disabled").is_some() {
            pre_request_script = format!("tp.execution.skipRequest();\n{pre_request_script}");
        }
        let description =
            block.comments.iter().copied().chain(block.tag("description")).collect::<Vec<_>>().join("\n");
        let test_script = self.script(&name, &block.after);
        let mut item = Item { description, pre_request_script, test_script, ..Item::request(name, request) };
        if let Some(kind) = refused_auth {
            self.conversion.refuse_auth(&mut item, &kind);
        }
        Some(item)
    }

    pub fn script(&mut self, name: &str, parts: &[Code]) -> String {
        let mut scripts = Vec::new();
        for part in parts {
            scripts.push(match part {
                Code::Inline(code) => Script::Written(code.clone()),
                Code::Assertion(line) => Script::Generated(format!("assertion({});", quoted(line))),
                Code::File(path) => Script::Written(self.read(path).unwrap_or_else(|| {
                    self.conversion.notes.add(name, format!("The script {path} cannot be read"));
                    format!("throw new Error({});", quoted(&format!("The script {path} was not imported")))
                })),
            });
        }
        script("http-client", &SCRIPT_NAMES, &scripts)
    }

    fn read(&self, path: &str) -> Option<String> {
        self.folder.read(&format!("{}{}", self.start, path.trim_start_matches("./"))).ok()
    }

    fn attach(&mut self, path: &str) -> String {
        let start = if path.starts_with(['/', '{']) { "" } else { self.start };
        self.conversion.attach(self.collection, &format!("{start}{path}"))
    }

    fn add_body(&mut self, block: &Block, request: &mut HttpRequest) {
        let media = block.header("content-type").unwrap_or_default();
        let text = block.body.join("\n");
        let is_query =
            ["query ", "query{", "mutation ", "mutation{"].iter().any(|start| text.starts_with(start));
        let is_graphql = request.method == "GRAPHQL"
            || block.header("x-request-type").is_some_and(|kind| kind.eq_ignore_ascii_case("graphql"))
            || (is_query && (media.is_empty() || media.contains("json")));
        let boundary = media.split_once("boundary=").map(|(_, boundary)| boundary.trim_matches('"'));
        request.body = match (&block.body[..], boundary) {
            ([], _) => Body::None,
            _ if is_graphql => {
                request.method = request.method.replace("GRAPHQL", "POST");
                let (query, variables) = text
                    .rsplit_once("\n\n")
                    .filter(|(_, last)| last.trim_start().starts_with('{'))
                    .unwrap_or((&text, ""));
                graphql_body(query, operation_name(query), variables)
            }
            (lines, Some(boundary)) if lines.iter().any(|line| line.starts_with("< ")) => {
                request.headers.retain(|header| !header.key.eq_ignore_ascii_case("content-type"));
                Body::Multipart(
                    text.split(&format!("--{boundary}")).filter_map(|part| self.part(part)).collect(),
                )
            }
            (lines, Some(_)) => Body::Text { content: lines.join("\r\n") + "\r\n", kind: None },
            ([only], _) if only.starts_with("< ") && block.tag("injectVariables").is_none() => {
                Body::Binary { file_path: self.attach(only[2..].trim()), content_type: None }
            }
            (lines, _) if media.contains("urlencoded") => {
                let content = lines
                    .iter()
                    .map(|line| line.trim())
                    .collect::<String>()
                    .replace(" = ", "=")
                    .replace(" &", "&");
                Body::Text { content, kind: None }
            }
            (lines, _) => {
                // `<@ file` is a file whose placeholders are filled.
                let included = |line: &&str| {
                    line.strip_prefix("<@")
                        .or(line.strip_prefix("< "))
                        .and_then(|rest| self.read(rest.split(' ').next_back()?))
                };
                let content = lines
                    .iter()
                    .map(|line| included(line).unwrap_or_else(|| (*line).to_owned()))
                    .collect::<Vec<_>>()
                    .join("\n");
                Body::Text { content, kind: media.contains("json").then_some(TextKind::Json) }
            }
        };
    }

    fn part(&mut self, text: &str) -> Option<Part> {
        let (head, content) = text.trim_start_matches('\n').split_once("\n\n")?;
        let name = head
            .split_once(" name=")
            .or(head.split_once(";name="))?
            .1
            .split([';', '\n'])
            .next()?
            .trim_matches('"');
        let media = head
            .lines()
            .filter_map(|line| line.split_once(':'))
            .find(|(name, _)| name.eq_ignore_ascii_case("content-type"));
        let content = content.strip_suffix('\n').unwrap_or(content);
        let part = Part {
            content_type: media.map(|(_, media)| media.trim().to_owned()),
            ..Part::text(name, content)
        };
        Some(match content.strip_prefix("< ") {
            Some(path) => Part { kind: PartKind::File, value: self.attach(path.trim()), ..part },
            None => part,
        })
    }
}

/// `Basic user password` and `Basic user:password`, which the tools encode themselves.
fn credentials(header: &str) -> Option<Auth> {
    let (scheme, rest) = header.split_once(' ')?;
    let plain = rest.trim().replace("{{ ", "{{").replace(" }}", "}}");
    let (username, password) = plain.split_once(':').or(plain.split_once(' '))?;
    let (username, password) = (username.trim().to_owned(), password.trim().to_owned());
    match scheme.to_lowercase().as_str() {
        _ if username.contains('=') || username.contains("{{$") => None,
        "basic" => Some(Auth::Basic { username, password }),
        "digest" => Some(Auth::digest(username, password)),
        _ => None,
    }
}

/// httpYac's `oauth2 <flow> <prefix>`, whose settings are variables. The error names a flow that we lack.
fn oauth2(header: &str, variables: &IndexMap<&str, &str>) -> Option<Result<Auth, String>> {
    let mut words = header.split_whitespace();
    words.next().filter(|scheme| ["oauth2", "openid"].contains(&&*scheme.to_lowercase()))?;
    let grant_type = match words.next().unwrap_or("client_credentials") {
        "client_credentials" | "client" => GrantType::ClientCredentials,
        "password" => GrantType::Password,
        "authorization_code" | "code" => GrantType::AuthorizationCode,
        other => return Some(Err(format!("OAuth 2 {other}"))),
    };
    let prefix = words.next().unwrap_or("oauth2");
    let own = |name: &str| variables.get(&*format!("{prefix}_{name}")).copied();
    let variable = |name: &str, is_needed: bool| {
        if is_needed || own(name).is_some() { format!("{{{{{prefix}_{name}}}}}") } else { String::new() }
    };
    Some(Ok(Auth::OAuth2(Box::new(OAuth2 {
        token_url: variable("tokenEndpoint", true),
        auth_url: variable("authorizationEndpoint", grant_type == GrantType::AuthorizationCode),
        client_id: variable("clientId", true),
        client_secret: variable("clientSecret", grant_type == GrantType::ClientCredentials),
        username: variable("username", grant_type == GrantType::Password),
        password: variable("password", grant_type == GrantType::Password),
        scope: variable("scope", false),
        audience: variable("audience", false),
        client_auth: if own("useAuthorizationHeader") == Some("false") {
            ClientAuth::Body
        } else {
            ClientAuth::Header
        },
        grant_type,
        ..OAuth2::default()
    }))))
}

fn operation_name(query: &str) -> Option<&str> {
    let rest = query.strip_prefix("query ").or(query.strip_prefix("mutation "))?.trim_start();
    rest.split(|own: char| !own.is_alphanumeric() && own != '_').next().filter(|name| !name.is_empty())
}

fn settings(block: &Block) -> Settings {
    // A bare number is seconds for JetBrains and milliseconds for httpYac, and nobody waits 1,000 seconds.
    let timeout = |text: &str| {
        let number: u64 = text.trim_end_matches(['m', 's', ' ']).parse().ok()?;
        let unit = match text.trim_start_matches(|own: char| own.is_ascii_digit()).trim() {
            "m" => 60_000,
            "ms" => 1,
            "" if number >= 1_000 => 1,
            _ => 1_000,
        };
        Some(Millis(number.saturating_mul(unit)))
    };
    Settings {
        follow_redirects: block.tag("no-redirect").map(|_| false),
        disable_cookie_jar: block.tag("no-cookie-jar").is_some(),
        insecure: block.tag("no-reject-unauthorized").is_some(),
        timeout_ms: block.tag("timeout").and_then(timeout),
        ..Settings::default()
    }
}

//! An operation and its parts, the same for every version of the format.

use std::fmt;

use indexmap::IndexMap;
use testpion_format::Value;

use crate::{Api, Direction, Encoding, Pointer, Purpose, Sampler, SchemaId, names};

/// A position in `Api::operations`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct OperationId(pub usize);

/// One method of one path. It displays as `GET /pets/{id}`.
#[derive(Clone, Debug)]
pub struct Operation {
    pub id: OperationId,
    /// The `operationId`.
    pub name: Option<String>,
    pub method: Method,
    /// As written: `/pets/{id}`.
    pub path: String,
    pub pointer: Pointer,
    pub summary: String,
    pub description: String,
    pub tags: Vec<String>,
    pub deprecated: bool,
    /// Its own and its path's. Each `{name}` of the path has one, declared or not.
    pub parameters: Vec<Parameter>,
    /// Swagger's `body` and `formData` parameters are here too.
    pub body: Option<Body>,
    pub responses: Vec<Response>,
    /// Any one of these will do. An empty one, like an empty list, lets anybody in.
    pub security: Vec<Requirement>,
    /// Neither it nor the definition's root has `security`, not even an empty list.
    pub is_silent_on_security: bool,
    /// Its own or its path's. Empty when it uses the definition's.
    pub servers: Vec<String>,
}

/// Security schemes that are needed together, by name, each with its scopes.
pub type Requirement = IndexMap<String, Vec<String>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Method {
    Get,
    Head,
    Options,
    Trace,
    Post,
    Put,
    Patch,
    Delete,
}

/// Where a parameter is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Path,
    Query,
    Header,
    Cookie,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub place: Place,
    pub required: bool,
    pub deprecated: bool,
    pub description: String,
    pub schema: SchemaId,
    pub encoding: Encoding,
    /// Where its example values are written; see `Api::example`.
    pub examples: Vec<Pointer>,
    /// The operation's own for a path parameter that is not declared.
    pub pointer: Pointer,
}

/// What a request may carry.
#[derive(Clone, Debug)]
pub struct Body {
    pub required: bool,
    pub content: Vec<Media>,
    pub pointer: Pointer,
}

/// A body in one media type.
#[derive(Clone, Debug)]
pub struct Media {
    /// As written. It may be a range such as `*/*`.
    pub media_type: String,
    pub schema: Option<SchemaId>,
    /// Where its example values are written; see `Api::example`.
    pub examples: Vec<Pointer>,
    /// The fields of a form that say how they are written.
    pub encodings: IndexMap<String, Encoding>,
    pub pointer: Pointer,
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: Status,
    pub description: String,
    pub headers: Vec<Header>,
    pub content: Vec<Media>,
    pub links: Vec<Link>,
    pub pointer: Pointer,
}

/// The statuses that a response stands for. The more exact sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Status {
    Code(u16),
    /// `4XX` is `Range(4)`.
    Range(u16),
    Default,
}

/// A header of a response.
#[derive(Clone, Debug)]
pub struct Header {
    pub name: String,
    pub required: bool,
    pub schema: SchemaId,
    pub pointer: Pointer,
}

/// The definition's own word that a response holds what another operation needs.
#[derive(Clone, Debug)]
pub struct Link {
    /// Nothing when it names no operation of this definition.
    pub target: Option<OperationId>,
    /// Values or expressions such as `$response.body#/id`, by parameter.
    pub parameters: IndexMap<String, Value>,
    pub pointer: Pointer,
}

impl Operation {
    /// The summary's first line, else the method and path.
    pub fn title(&self) -> String {
        match self.summary.lines().next() {
            Some(line) => line.trim_end_matches('.').to_owned(),
            None => self.to_string(),
        }
    }

    /// The first tag, else the first word of the path.
    pub fn tag(&self) -> &str {
        let from_path = || self.path.split('/').find(|segment| names::is_subject(segment));
        self.tags.first().map(String::as_str).or_else(from_path).unwrap_or("general")
    }

    /// The response that documents a status: by its code, else its range, else `default`.
    pub fn response(&self, status: u16) -> Option<&Response> {
        self.responses.iter().filter(|own| own.status.covers(status)).min_by_key(|own| own.status)
    }

    pub fn successes(&self) -> impl Iterator<Item = &Response> {
        self.responses.iter().filter(|response| response.status.is_success())
    }

    /// A 2xx or, where the operation has none, its documented redirect. Any other may lead to a login page.
    pub fn succeeds_with(&self, status: u16) -> bool {
        match status / 100 {
            2 => true,
            1 | 3 => {
                self.successes().next().is_none()
                    && self.response(status).is_some_and(|own| own.status != Status::Default)
            }
            _ => false,
        }
    }

    /// The JSON body of a success.
    pub fn result(&self) -> Option<&Media> {
        self.successes().find_map(|response| response.media().filter(|media| media.is_json()))
    }

    /// The media type to send.
    pub fn request_media(&self) -> Option<&Media> {
        preferred(&self.body.as_ref()?.content)
    }

    pub fn needs_credentials(&self) -> bool {
        !self.security.is_empty() && self.security.iter().all(|schemes| !schemes.is_empty())
    }

    /// The position of a parameter.
    pub fn parameter(&self, place: Place, name: &str) -> Option<usize> {
        self.parameters.iter().position(|own| own.place == place && own.name == name)
    }

    /// Whether the path, without its parameters, has one of these words.
    pub fn path_mentions(&self, words: &str) -> bool {
        self.path.split(['{', '}']).step_by(2).any(|literal| names::mentions(literal, words))
    }

    /// Whether it belongs to a feature that has the server call other hosts.
    pub fn is_about_other_hosts(&self) -> bool {
        self.path_mentions("hook hooks webhook webhooks mirror mirrors migrate callback callbacks")
    }

    /// The names between braces in the path, in order.
    pub fn path_names(&self) -> impl Iterator<Item = &str> {
        self.path.split(['{', '}']).skip(1).step_by(2)
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.method, self.path)
    }
}

impl Method {
    /// In any letter case.
    pub fn parse(name: &str) -> Option<Self> {
        use Method::*;
        [Get, Post, Put, Patch, Delete, Head, Options, Trace]
            .into_iter()
            .find(|method| method.as_str().eq_ignore_ascii_case(name))
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Head => "HEAD",
            Self::Options => "OPTIONS",
            Self::Trace => "TRACE",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Patch => "PATCH",
            Self::Delete => "DELETE",
        }
    }

    /// Whether HTTP promises that it changes nothing.
    pub fn is_safe(self) -> bool {
        self <= Self::Trace
    }
}

impl fmt::Display for Method {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.as_str())
    }
}

impl Place {
    pub fn parse(name: &str) -> Option<Self> {
        [Self::Path, Self::Query, Self::Header, Self::Cookie]
            .into_iter()
            .find(|place| place.as_str().eq_ignore_ascii_case(name))
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
        }
    }
}

impl Parameter {
    /// Whether a request that repeats its value is taken for the earlier request.
    pub fn is_nonce(&self) -> bool {
        crate::names::mentions(&self.name, "idempotency nonce")
    }

    /// Whether it is one of the headers that the format says a parameter cannot describe.
    pub fn is_reserved(&self) -> bool {
        let names = ["accept", "content-type", "authorization"];
        self.place == Place::Header && names.iter().any(|name| self.name.eq_ignore_ascii_case(name))
    }
}

impl Status {
    pub fn parse(written: &str) -> Option<Self> {
        let written = written.trim().to_ascii_lowercase();
        match written.strip_suffix("xx") {
            Some(class) => class.parse().ok().map(Self::Range),
            None if written == "default" => Some(Self::Default),
            None => written.parse().ok().map(Self::Code),
        }
    }

    pub fn covers(self, status: u16) -> bool {
        match self {
            Self::Code(code) => code == status,
            Self::Range(class) => class == status / 100,
            Self::Default => true,
        }
    }

    pub fn is_success(self) -> bool {
        matches!(self, Self::Code(200..=299) | Self::Range(2))
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Code(code) => write!(out, "{code}"),
            Self::Range(class) => write!(out, "{class}XX"),
            Self::Default => out.write_str("default"),
        }
    }
}

impl Response {
    /// JSON where there is a choice.
    pub fn media(&self) -> Option<&Media> {
        preferred(&self.content)
    }
}

impl Media {
    /// The entry of `content` for a Content-Type: by its name, else by a range.
    pub fn find<'a>(content: &'a [Self], content_type: &str) -> Option<&'a Self> {
        let sent = Self::essence_of(content_type);
        let class = format!("{}/*", sent.split('/').next().unwrap_or_default());
        [&sent, &class, "*/*"].into_iter().find_map(|name| content.iter().find(|own| own.essence() == name))
    }

    /// A Content-Type in lower case, without its parameters.
    pub fn essence_of(content_type: &str) -> String {
        content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
    }

    pub fn essence(&self) -> String {
        Self::essence_of(&self.media_type)
    }

    /// The name to send it under, which a range is not.
    pub fn content_type(&self) -> &str {
        match self.media_type.as_str() {
            range if range.contains('*') && self.is_json() => "application/json",
            range if range.contains('*') => "application/octet-stream",
            name => name,
        }
    }

    pub(crate) fn allows_answer(&self, api: &Api, body: &Value) -> bool {
        self.schema.is_none_or(|id| api.schemas.accepts(id, body, Direction::Response))
    }

    /// A response's body: its example if that fits its schema, else one made from the schema.
    pub fn sample(&self, api: &Api) -> Value {
        let fits = |example: &&Value| self.allows_answer(api, example);
        let made = || self.schema.map(|id| Sampler::new(&api.schemas, Purpose::Response).value(id, ""));
        api.example(&self.examples).filter(fits).cloned().or_else(made).unwrap_or_default()
    }

    pub fn is_xml(&self) -> bool {
        self.essence().ends_with("xml")
    }

    /// A range that allows anything counts, since that is how many frameworks document JSON.
    pub fn is_json(&self) -> bool {
        let essence = self.essence();
        essence.ends_with("/json") || essence.ends_with("+json") || essence == "*/*"
    }
}

fn preferred(content: &[Media]) -> Option<&Media> {
    content.iter().min_by_key(|media| {
        let name = media.essence();
        (name != "application/json", name.contains("json-patch"), !media.is_json(), !name.contains("form"))
    })
}

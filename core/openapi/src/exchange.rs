//! A request or a response, as it was sent, against its operation.

use std::fmt;

use testpion_format::{Map, Value};

use crate::{
    Api, Direction, Encoding, Media, Method, Operation, Parameter, Place, SchemaId, Type, Violation,
};

/// A request as it went over the wire.
#[derive(Clone, Copy, Debug)]
pub struct SentRequest<'a> {
    pub url: &'a str,
    pub headers: &'a [(String, String)],
    pub body: &'a [u8],
}

/// A response as it came over the wire, decompressed.
#[derive(Clone, Copy, Debug)]
pub struct SentResponse<'a> {
    pub status: u16,
    pub headers: &'a [(String, String)],
    pub body: &'a [u8],
}

/// The part of a request or response that a departure is in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// A response's headers are here too.
    Parameter(Place, String),
    Body,
}

/// One way in which traffic breaks the definition. It displays as a sentence.
#[derive(Clone, Debug, PartialEq)]
pub enum Departure {
    Status {
        sent: u16,
        documented: Vec<String>,
    },
    Missing(Part),
    /// `sent` is empty when there is no Content-Type.
    MediaType {
        sent: String,
        documented: Vec<String>,
    },
    NotJson,
    Value(Part, Violation),
}

impl Api {
    /// Status, required headers, media type and a JSON body. Other bodies have only their type checked.
    pub fn check_response(&self, operation: &Operation, sent: SentResponse) -> Vec<Departure> {
        let Some(response) = operation.response(sent.status) else {
            let documented = operation.responses.iter().map(|own| own.status.to_string()).collect();
            return vec![Departure::Status { sent: sent.status, documented }];
        };
        let mut found = Vec::new();
        for own in response.headers.iter().filter(|own| own.required) {
            if header(sent.headers, &own.name).is_none() {
                found.push(Departure::Missing(Part::Parameter(Place::Header, own.name.clone())));
            }
        }
        let has_body = operation.method != Method::Head && !matches!(sent.status, 204 | 304);
        if has_body && !response.content.is_empty() {
            found.extend(self.check_body(&response.content, sent.headers, sent.body, Direction::Response));
        }
        found
    }

    /// Parameters, media type, and a JSON or URL-encoded body. Credentials are not looked at.
    pub fn check_request(&self, operation: &Operation, sent: SentRequest) -> Vec<Departure> {
        let mut found = Vec::new();
        let values = self.parameter_values(operation, sent).into_iter();
        for (parameter, value) in values.filter(|(own, _)| !own.is_reserved()) {
            let part = || Part::Parameter(parameter.place, parameter.name.clone());
            match value {
                Some(value) => {
                    let broken = self.schemas.validate(parameter.schema, &value, Direction::Request);
                    found.extend(broken.into_iter().map(|violation| Departure::Value(part(), violation)));
                }
                None if parameter.required => found.push(Departure::Missing(part())),
                None => {}
            }
        }
        match &operation.body {
            Some(body) if sent.body.is_empty() && body.required => found.push(Departure::Missing(Part::Body)),
            Some(body) if !sent.body.is_empty() && !body.content.is_empty() => {
                found.extend(self.check_body(&body.content, sent.headers, sent.body, Direction::Request));
            }
            _ => {}
        }
        found
    }

    /// Each parameter of the operation with the value that the request has for it.
    pub fn parameter_values<'a>(
        &self,
        operation: &'a Operation,
        sent: SentRequest,
    ) -> Vec<(&'a Parameter, Option<Value>)> {
        let route =
            self.find(operation.method.as_str(), sent.url).filter(|own| own.operation.id == operation.id);
        let in_path = route.into_iter().flat_map(|route| route.path_values);
        let path: Vec<_> = in_path.map(|(name, text)| (name.to_owned(), text)).collect();
        let address = sent.url.split('#').next().unwrap_or_default();
        let query = form_pairs(address.split_once('?').map_or("", |(_, query)| query).as_bytes());
        let cookies = header(sent.headers, "cookie").unwrap_or_default().split(';');
        let cookies: Vec<_> = cookies
            .filter_map(|cookie| cookie.trim().split_once('='))
            .map(|(name, text)| (name.to_owned(), text.to_owned()))
            .collect();
        let value = |parameter: &Parameter| {
            let read = |pairs: &[(String, String)]| {
                parameter.encoding.read(&self.schemas, parameter.schema, &parameter.name, pairs)
            };
            match parameter.place {
                Place::Path => read(&path),
                Place::Query => read(&query),
                Place::Cookie => read(&cookies),
                Place::Header => {
                    read(&[(parameter.name.clone(), header(sent.headers, &parameter.name)?.into())])
                }
            }
        };
        operation.parameters.iter().map(|parameter| (parameter, value(parameter))).collect()
    }

    /// The fields of a URL-encoded body, typed as its schema asks.
    pub fn form_value(&self, media: &Media, body: &[u8]) -> Value {
        let pairs = form_pairs(body);
        let mut fields = Map::new();
        let schema = media.schema.map(|id| &self[self.schemas.first_option(id)]);
        for (name, id) in schema.into_iter().flat_map(|schema| &schema.properties) {
            let encoding = media.encodings.get(name).copied().unwrap_or(Encoding::FORM);
            fields.extend(encoding.read(&self.schemas, *id, name, &pairs).map(|value| (name.clone(), value)));
        }
        fields.into()
    }

    fn check_body(
        &self,
        content: &[Media],
        headers: &[(String, String)],
        body: &[u8],
        direction: Direction,
    ) -> Vec<Departure> {
        let sent = Media::essence_of(header(headers, "content-type").unwrap_or_default());
        let Some(media) = Media::find(content, &sent) else {
            let documented = content.iter().map(|media| media.media_type.clone()).collect();
            return vec![Departure::MediaType { sent, documented }];
        };
        let Some(schema) = media.schema.filter(|id| !self[*id].is_file()) else { return Vec::new() };
        let value = if sent == "application/x-www-form-urlencoded" {
            self.form_value(media, body)
        } else if self.must_be_json(content, &sent, schema) {
            match serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)) {
                Ok(value) => value,
                Err(_) => return vec![Departure::NotJson],
            }
        } else {
            return Vec::new();
        };
        let broken = self.schemas.validate(schema, &value, direction);
        broken.into_iter().map(|violation| Departure::Value(Part::Body, violation)).collect()
    }

    fn must_be_json(&self, content: &[Media], sent: &str, schema: SchemaId) -> bool {
        let names_no_type = content.iter().all(|media| media.media_type == "*/*");
        let is_structure = matches!(self[schema].kind(), Some(Type::Object | Type::Array));
        sent.ends_with("/json")
            || sent.ends_with("+json")
            || (names_no_type && is_structure && !sent.ends_with("xml"))
    }
}

fn header<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

fn form_pairs(text: &[u8]) -> Vec<(String, String)> {
    url::form_urlencoded::parse(text).into_owned().collect()
}

impl fmt::Display for Part {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Parameter(place @ (Place::Header | Place::Cookie), name) => {
                write!(out, "the {} {name}", place.as_str())
            }
            Self::Parameter(place, name) => write!(out, "the {} parameter {name}", place.as_str()),
            Self::Body => out.write_str("the body"),
        }
    }
}

impl fmt::Display for Departure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Status { sent, documented } => {
                write!(
                    out,
                    "the status {sent} is not documented; the operation has {}",
                    documented.join(", ")
                )
            }
            Self::Missing(part) => write!(out, "{part} is missing"),
            Self::MediaType { sent, documented } => {
                let sent = if sent.is_empty() { "missing" } else { sent };
                write!(out, "the Content-Type is {sent}, and the definition has {}", documented.join(", "))
            }
            Self::NotJson => out.write_str("the body is not JSON"),
            Self::Value(Part::Body, violation) => write!(out, "{violation}"),
            Self::Value(part, violation) => write!(out, "{part}: {}", violation.message),
        }
    }
}

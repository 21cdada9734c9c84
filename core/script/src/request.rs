//! A request as scripts see it, which is Postman's shape.

use serde::{Deserialize, Serialize};
use testpion_format::collection::postman_auth;
use testpion_format::lenient::{self, is_default};
use testpion_format::result::RecordedRequest;
use testpion_format::step::http::{Auth, Body, HttpRequest, Part, PartKind, TextKind};
use testpion_format::template::{self, Part as Piece};
use testpion_format::workspace::{KeyValue, Pairs};
use testpion_format::{Result, Value};

use crate::Dialect;

/// What crosses between `tp.request` and the runner, in both directions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Request {
    pub method: String,
    pub url: String,
    pub params: Vec<Field>,
    pub path_variables: Vec<Field>,
    pub headers: Vec<Field>,
    pub body: Option<RequestBody>,
    /// In Postman's form.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth: Option<Value>,
}

/// A header, a parameter or a field of a form.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Field {
    pub key: String,
    pub value: String,
    #[serde(skip_serializing_if = "is_default")]
    pub disabled: bool,
    /// The file of a multipart field.
    #[serde(deserialize_with = "lenient::optional_text", skip_serializing_if = "Option::is_none")]
    pub src: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_type: Option<String>,
    /// The name that the server is told for a multipart field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_name: Option<String>,
}

impl Field {
    pub fn new(key: impl Into<String>, value: impl Into<String>) -> Self {
        Self { key: key.into(), value: value.into(), ..Self::default() }
    }
}

/// A request's body, by Postman's modes.
/// A body as scripts see it, in the modes that Postman has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "mode", rename_all = "lowercase")]
pub enum RequestBody {
    Raw { raw: String, language: String },
    Urlencoded { urlencoded: Vec<Field> },
    Formdata { formdata: Vec<Field> },
    File { src: String },
}

impl RequestBody {
    pub fn raw(text: impl Into<String>, language: &str) -> Self {
        Self::Raw { raw: text.into(), language: language.to_owned() }
    }

    pub fn text(&self) -> Option<String> {
        if let Self::Raw { raw, .. } = self { Some(raw.clone()) } else { None }
    }

    fn of(body: &Body) -> Option<Self> {
        let part = |part: &Part| Field {
            disabled: !part.enabled,
            src: (part.kind == PartKind::File).then(|| part.value.clone()),
            content_type: part.content_type.clone(),
            file_name: part.file_name.clone(),
            ..Field::new(&part.key, &part.value)
        };
        Some(match body {
            Body::None => return None,
            Body::Text { content, kind } => Self::raw(content, kind.map_or("text", Into::into)),
            Body::Json(value) => Self::raw(value.to_string(), "json"),
            Body::Form(pairs) => Self::Urlencoded { urlencoded: fields(pairs) },
            Body::Multipart(parts) => Self::Formdata { formdata: parts.iter().map(part).collect() },
            Body::Binary { file_path, .. } => Self::File { src: file_path.clone() },
        })
    }
}

fn fields(pairs: &Pairs) -> Vec<Field> {
    pairs.iter().map(|pair| Field { disabled: !pair.enabled, ..Field::new(&pair.key, &pair.value) }).collect()
}

/// The request before it is sent, with its templates.
impl From<&HttpRequest> for Request {
    fn from(request: &HttpRequest) -> Self {
        Self {
            method: request.method.to_uppercase(),
            url: request.url.clone(),
            params: fields(&request.params),
            path_variables: fields(&request.path_variables),
            headers: fields(&request.headers),
            body: RequestBody::of(&request.body),
            auth: postman_auth::write(&request.auth),
        }
    }
}

/// The request as it was sent.
impl From<&RecordedRequest> for Request {
    fn from(sent: &RecordedRequest) -> Self {
        let content_type = sent.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("content-type"));
        let body = |text: &str| match content_type.map_or("", |(_, value)| value) {
            form if form.starts_with("application/x-www-form-urlencoded") => {
                let fields = url::form_urlencoded::parse(text.as_bytes());
                RequestBody::Urlencoded {
                    urlencoded: fields.map(|(key, value)| Field::new(key, value)).collect(),
                }
            }
            form if form.starts_with("multipart/form-data") => match form.split_once("boundary=") {
                Some((_, boundary)) => RequestBody::Formdata { formdata: sent_parts(text, boundary) },
                None => RequestBody::raw(text, "text"),
            },
            _ => RequestBody::raw(text, "text"),
        };
        Self {
            method: sent.method.clone(),
            url: sent.url.clone(),
            headers: sent.headers.iter().map(|(name, value)| Field::new(name, value)).collect(),
            body: sent.body.as_ref().map(|sent| body(&sent.text)),
            ..Self::default()
        }
    }
}

/// The fields of a multipart body that we wrote. A file is there by its name.
fn sent_parts(body: &str, boundary: &str) -> Vec<Field> {
    let field = |part: &str| {
        let (head, content) = part.split_once("\r\n\r\n")?;
        let quoted = |key: &str| Some(head.split_once(key)?.1.split_once('"')?.0.to_owned());
        let src = quoted("; filename=\"");
        let value = if src.is_some() { "" } else { content.strip_suffix("\r\n").unwrap_or(content) };
        Some(Field { src, ..Field::new(quoted("; name=\"")?, value) })
    };
    body.split(&format!("--{boundary}")).filter_map(field).collect()
}

impl Request {
    /// Writes what a script changed into the request that this one was made from.
    ///
    /// A native script's own placeholders are filled already, so any new one is data, perhaps from
    /// a response, and is escaped.
    pub fn apply(self, target: &mut HttpRequest, dialect: Dialect) {
        let before = Self::from(&*target);
        target.method = self.method;
        if self.url != before.url {
            target.url = Escape::new(dialect, &before.url).text(&self.url);
        }
        for (now, before, target) in [
            (self.params, before.params, &mut target.params),
            (self.path_variables, before.path_variables, &mut target.path_variables),
            (self.headers, before.headers, &mut target.headers),
        ] {
            if now != before {
                *target = pairs(now, &before, dialect);
            }
        }
        if self.auth != before.auth {
            let earlier = before.auth.map(|auth| auth.to_string()).unwrap_or_default();
            let auth = self.auth.map(|auth| postman_auth::read(&Escape::new(dialect, &earlier).value(auth)));
            // The sandbox has refused what cannot be read.
            target.auth = auth.and_then(Result::ok).unwrap_or(Auth::None);
        }
        if self.body != before.body {
            target.body = body(self.body, before.body, &target.body, dialect);
        }
    }

    pub(crate) fn into_http(self, dialect: Dialect) -> HttpRequest {
        let mut request = HttpRequest::default();
        self.apply(&mut request, dialect);
        request
    }
}

fn escaped(field: Field, before: &[Field], dialect: Dialect) -> Field {
    let earlier =
        before.iter().filter(|old| old.key == field.key).map(|old| format!("{} {}", old.key, old.value));
    let earlier: String = earlier.collect();
    let escape = Escape::new(dialect, &earlier);
    let src = field.src.as_deref().map(|src| escape.text(src));
    Field { key: escape.text(&field.key), value: escape.text(&field.value), src, ..field }
}

fn pairs(now: Vec<Field>, before: &[Field], dialect: Dialect) -> Pairs {
    let pair = |field: Field| KeyValue { enabled: !field.disabled, ..KeyValue::new(field.key, field.value) };
    now.into_iter().map(|field| pair(escaped(field, before, dialect))).collect()
}

fn body(now: Option<RequestBody>, before: Option<RequestBody>, written: &Body, dialect: Dialect) -> Body {
    let (earlier_text, earlier_fields) = match before {
        Some(RequestBody::Raw { raw: text, .. } | RequestBody::File { src: text }) => (text, Vec::new()),
        Some(RequestBody::Urlencoded { urlencoded: fields } | RequestBody::Formdata { formdata: fields }) => {
            (String::new(), fields)
        }
        None => Default::default(),
    };
    let escape = Escape::new(dialect, &earlier_text);
    let part = |field: Field| Part {
        key: field.key,
        enabled: !field.disabled,
        kind: if field.src.is_some() { PartKind::File } else { PartKind::Text },
        value: field.src.unwrap_or(field.value),
        content_type: field.content_type,
        file_name: field.file_name,
    };
    match now {
        None => Body::None,
        Some(RequestBody::Raw { raw, language }) => {
            let kind = match written {
                // A map body stays one, so that it is still filled value by value.
                Body::Json(_) => match serde_json::from_str(&raw) {
                    Ok(value) => return Body::Json(escape.value(value)),
                    Err(_) => Some(TextKind::Json),
                },
                Body::Text { kind, .. } if language == "text" => *kind,
                _ => language.parse().ok(),
            };
            Body::Text { content: escape.text(&raw), kind }
        }
        Some(RequestBody::Urlencoded { urlencoded }) => {
            Body::Form(pairs(urlencoded, &earlier_fields, dialect))
        }
        Some(RequestBody::Formdata { formdata }) => Body::Multipart(
            formdata.into_iter().map(|field| part(escaped(field, &earlier_fields, dialect))).collect(),
        ),
        Some(RequestBody::File { src }) => Body::Binary { file_path: escape.text(&src), content_type: None },
    }
}

/// Escapes the placeholders that are not among these names; in Postman's dialect, none.
struct Escape<'a>(Option<Vec<&'a str>>);

impl<'a> Escape<'a> {
    fn new(dialect: Dialect, before: &'a str) -> Self {
        Self((dialect == Dialect::Native).then(|| template::names(before).collect()))
    }

    fn text(&self, text: &str) -> String {
        let Some(known) = &self.0 else { return text.to_owned() };
        let (mut out, mut copied) = (String::with_capacity(text.len()), 0);
        for piece in template::parts(text) {
            if let Piece::Placeholder { name, span } = piece
                && !known.contains(&name)
            {
                out.extend([&text[copied..span.start], "\\"]);
                copied = span.start;
            }
        }
        out + &text[copied..]
    }

    fn value(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.text(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.value(item)).collect(),
            Value::Object(members) => {
                members.into_iter().map(|(key, item)| (self.text(&key), self.value(item))).collect()
            }
            other => other,
        }
    }
}

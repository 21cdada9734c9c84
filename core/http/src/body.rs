//! Request bodies as bytes, and the files that go between them.

use std::path::Path;

use http::header::CONTENT_TYPE;
use testpion_format::Result;
use testpion_format::step::http::{Body, Part, PartKind, TextKind};
use testpion_format::template::{self, Variables};

use crate::prepare::{Message, filled, header_value};
use crate::upload::Piece;

pub(crate) const FORM: &str = "application/x-www-form-urlencoded";

/// Also sets the Content-Type, unless the request names its own.
pub(crate) fn encode(
    body: &Body,
    variables: &dyn Variables,
    folder: &Path,
    message: &mut Message,
) -> Result<()> {
    let Message { headers, pieces, .. } = message;
    let (bytes, content_type): (Vec<u8>, String) = match body {
        Body::None => return Ok(()),
        Body::Text { content, kind } => (
            template::text(content, variables)?.into_owned().into(),
            kind.unwrap_or(TextKind::Text).content_type().to_owned(),
        ),
        Body::Json(value) => {
            (template::value(value, variables)?.to_string().into(), TextKind::Json.content_type().to_owned())
        }
        Body::Form(fields) => (form(filled(fields, variables)?).into(), FORM.to_owned()),
        Body::Multipart(parts) => {
            let boundary = format!("testpion-{}", uuid::Uuid::new_v4().simple());
            // A type that was typed by hand lacks the boundary, or names another.
            let written = headers.remove(CONTENT_TYPE);
            let own = written.as_ref().and_then(|value| value.to_str().ok()?.split(';').next());
            let kind = own.filter(|kind| kind.starts_with("multipart/")).unwrap_or("multipart/form-data");
            (multipart(parts, &boundary, variables, folder, pieces)?, format!("{kind}; boundary={boundary}"))
        }
        Body::Binary { file_path, content_type } => {
            let path = folder.join(&*template::text(file_path, variables)?);
            pieces.push(Piece::File(path.clone()));
            (Vec::new(), file_type(content_type.as_deref(), &path, variables)?)
        }
    };
    headers.entry(CONTENT_TYPE).or_insert(header_value("Content-Type", &content_type)?);
    if pieces.is_empty() {
        message.body = bytes.into();
    } else {
        pieces.push(Piece::Bytes(bytes.into()));
    }
    Ok(())
}

pub(crate) fn form(fields: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> String {
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish()
}

/// Adds all up to the last file to `pieces`, and returns the rest.
fn multipart(
    parts: &[Part],
    boundary: &str,
    variables: &dyn Variables,
    folder: &Path,
    pieces: &mut Vec<Piece>,
) -> Result<Vec<u8>> {
    // As browsers escape names, so that none can end its header.
    let quoted = |name: &str| name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    let mut body = Vec::new();
    for part in parts.iter().filter(|part| part.enabled) {
        let name = quoted(&template::text(&part.key, variables)?);
        let value = template::text(&part.value, variables)?;
        let own_type = part.content_type.as_deref().filter(|name| !name.is_empty());
        body.extend(format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"").bytes());
        let (file, content_type) = match part.kind {
            PartKind::Text => {
                let content_type = own_type.map(|name| template::text(name, variables)).transpose()?;
                let guessed = part.file_name.as_ref().and_then(|name| mime_guess::from_path(name).first());
                (None, content_type.map(String::from).or(guessed.map(|kind| kind.to_string())))
            }
            PartKind::File => {
                let path = folder.join(&*value);
                let content_type = file_type(own_type, &path, variables)?;
                (Some(path), Some(content_type))
            }
        };
        let given_name = part.file_name.as_deref().map(|name| template::text(name, variables)).transpose()?;
        if let Some(name) = given_name.or_else(|| Some(file.as_ref()?.file_name()?.to_string_lossy())) {
            body.extend(format!("; filename=\"{}\"", quoted(&name)).bytes());
        }
        if let Some(content_type) = content_type {
            body.extend(b"\r\nContent-Type: ");
            body.extend(header_value("Content-Type", &content_type)?.as_bytes());
        }
        body.extend(b"\r\n\r\n");
        match file {
            Some(path) => pieces.extend([Piece::Bytes(std::mem::take(&mut body).into()), Piece::File(path)]),
            None => body.extend(value.bytes()),
        }
        body.extend(b"\r\n");
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    Ok(body)
}

fn file_type(own: Option<&str>, path: &Path, variables: &dyn Variables) -> Result<String> {
    match own {
        Some(name) => Ok(template::text(name, variables)?.into_owned()),
        None => Ok(mime_guess::from_path(path).first_or_octet_stream().to_string()),
    }
}

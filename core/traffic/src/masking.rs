//! Hides the credentials in an exchange. A value gets the same mask wherever it stands, so a masked
//! capture still shows which response gave the token that a request sends.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use testpion_format::result::Headers;
use testpion_privacy::Masker;

use crate::{Body, Exchange};

/// No secret is longer, so none is left in part at the end of a body that was cut.
const LONGEST_SECRET: usize = 8 << 10;

/// What masking must know about one exchange.
pub struct Credentials {
    /// The values that the exchange shows to be secret. They may be echoed in others.
    pub values: Vec<String>,
    /// Whether it has a header or field that is masked by its name.
    pub has_fields: bool,
}

pub fn credentials(exchange: &Exchange, masker: &Masker) -> Credentials {
    let mut found = masker.find();
    let mut has_header = false;
    found.text(&exchange.request.url);
    for (headers, body) in messages(exchange) {
        found.headers(headers);
        found.text(&String::from_utf8_lossy(&body.bytes));
        has_header |= headers.iter().any(|(name, _)| masker.is_sensitive_name(name));
    }
    for message in &exchange.messages {
        found.text(&String::from_utf8_lossy(&message.body.bytes));
    }
    Credentials { values: found.values().to_vec(), has_fields: has_header || found.has_fields() }
}

fn messages(exchange: &Exchange) -> impl Iterator<Item = (&Headers, &Body)> {
    let response = exchange.response.iter().map(|response| (&response.headers, &response.body));
    std::iter::once((&exchange.request.headers, &exchange.request.body)).chain(response)
}

/// `masker` should know the [`credentials`] of this exchange and of those around it.
pub fn mask(exchange: &mut Exchange, masker: &Masker) {
    masker.in_place(&mut exchange.request.url);
    mask_message(&mut exchange.request.headers, &mut exchange.request.body, masker);
    if let Some(response) = &mut exchange.response {
        mask_message(&mut response.headers, &mut response.body, masker);
    }
    for message in &mut exchange.messages {
        mask_body(&mut message.body, masker);
    }
    if let Some(error) = &mut exchange.error {
        masker.in_place(error);
    }
}

fn mask_message(headers: &mut Headers, body: &mut Body, masker: &Masker) {
    for (name, value) in headers {
        match basic(value) {
            // The user's name stays, so that a flow can sign in again when given only the password.
            Some((user, mut password)) if !password.is_empty() && !is_key(&user) => {
                masker.header("password", &mut password);
                *value =
                    format!("Basic {}", BASE64_STANDARD.encode(format!("{}:{password}", masker.text(&user))));
            }
            _ => masker.header(name, value),
        }
    }
    mask_body(body, masker);
}

fn mask_body(body: &mut Body, masker: &Masker) {
    let is_text = body.text().is_some();
    let text = body.text().map_or_else(|| String::from_utf8_lossy(&body.bytes), Cow::Borrowed);
    let masked = match masker.text(&text) {
        Cow::Owned(masked) => Some(masked),
        Cow::Borrowed(_) => None,
    };
    match masked {
        Some(masked) if is_text => body.bytes = masked.into(),
        // A mask would corrupt a binary body.
        Some(_) => (body.bytes, body.is_cut) = (Default::default(), true),
        None => {}
    }
    if body.is_cut {
        body.bytes.truncate(body.bytes.len().saturating_sub(LONGEST_SECRET));
    }
}

/// Some APIs take a key as the user's name, with any password.
fn is_key(user: &str) -> bool {
    user.len() >= 16 && !user.contains('@') && user.contains(|letter: char| letter.is_ascii_digit())
}

/// The user and password of a header's value `Basic …`.
pub(crate) fn basic(value: &str) -> Option<(String, String)> {
    let (scheme, encoded) = value.split_at_checked(6)?;
    if !scheme.eq_ignore_ascii_case("basic ") {
        return None;
    }
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
    pair.split_once(':').map(|(user, password)| (user.to_owned(), password.to_owned()))
}

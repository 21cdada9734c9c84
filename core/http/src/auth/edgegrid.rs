//! Akamai's EdgeGrid signatures, version 1.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use jiff::Timestamp;
use ring::{digest, hmac};
use testpion_format::step::http::EdgeGrid;
use testpion_format::{Error, Result};
use url::Position;

use super::authorize;
use crate::prepare::{Message, parse_url};

const DEFAULT_SIGNED_BYTES: usize = 128 << 10;

pub(super) fn sign(keys: &EdgeGrid, message: &mut Message) -> Result<()> {
    let EdgeGrid { access_token, client_token, client_secret, .. } = keys;
    if [access_token, client_token, client_secret].iter().any(|field| field.is_empty()) {
        return Err(Error::config("edgegrid auth needs accessToken, clientToken and clientSecret"));
    }
    let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    let time = given(&keys.timestamp)
        .unwrap_or_else(|| Timestamp::now().strftime("%Y%m%dT%H:%M:%S+0000").to_string());
    let nonce = given(&keys.nonce).unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
    let start = format!(
        "EG1-HMAC-SHA256 client_token={client_token};access_token={access_token};timestamp={time};nonce={nonce};"
    );
    let base = given(&keys.base_url).map(|base| parse_url(&base)).transpose()?;
    let host = &base.as_ref().unwrap_or(&message.url)[Position::BeforeHost..Position::AfterPort];
    let signed = [
        message.method.as_str(),
        message.url.scheme(),
        host,
        &message.target(),
        &signed_headers(keys, message),
        &body_hash(keys, message)?,
        &start,
    ];
    let signature = mac(&mac(client_secret, &time), &signed.join("\t"));
    authorize(message, &format!("{start}signature={signature}"))
}

fn mac(key: &str, text: &str) -> String {
    BASE64_STANDARD.encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), text.as_bytes()))
}

fn signed_headers(keys: &EdgeGrid, message: &Message) -> String {
    let line = |name: &str| {
        let name = name.trim().to_ascii_lowercase();
        let words: Vec<_> = message.headers.get(&name)?.to_str().ok()?.split_whitespace().collect();
        (!words.is_empty()).then(|| format!("{name}:{}", words.join(" ")))
    };
    keys.headers_to_sign.split(',').filter_map(line).collect::<Vec<_>>().join("\t")
}

/// Only the start of a POST's body is signed.
fn body_hash(keys: &EdgeGrid, message: &Message) -> Result<String> {
    let most = match keys.max_body_size.trim() {
        "" => DEFAULT_SIGNED_BYTES,
        written => {
            written.parse().map_err(|_| Error::config(format!("maxBodySize is in bytes, not {written}")))?
        }
    };
    let body = match &message.upload {
        Some(upload) if upload.start.len() >= most => &upload.start,
        _ => super::held_body(message)?,
    };
    if message.method != Method::POST || body.is_empty() {
        return Ok(String::new());
    }
    Ok(BASE64_STANDARD.encode(digest::digest(&digest::SHA256, &body[..most.min(body.len())])))
}

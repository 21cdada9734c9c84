//! Hawk signatures.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use hawk::mac::{Mac, MacType};
use hawk::{DigestAlgorithm, Header, Key, PayloadHasher};
use http::header::CONTENT_TYPE;
use testpion_format::step::http::Hawk;
use testpion_format::{Error, ErrorKind, Result};
use url::Position;

use super::{authorize, held_body};
use crate::prepare::Message;

pub(super) fn sign(keys: &Hawk, message: &mut Message) -> Result<()> {
    let algorithm = match keys.algorithm.to_ascii_lowercase().as_str() {
        "" | "sha256" => DigestAlgorithm::Sha256,
        "sha384" => DigestAlgorithm::Sha384,
        "sha512" => DigestAlgorithm::Sha512,
        other => {
            return Err(Error::new(ErrorKind::Unsupported, format!("Hawk with {other} is not supported")));
        }
    };
    let body = if keys.include_payload_hash { held_body(message)? } else { &[] };
    let header = header(keys, algorithm, message, body)
        .map_err(|error| Error::config(format!("cannot sign the request for Hawk: {error}")))?;
    authorize(message, &format!("Hawk {header}"))
}

fn header(keys: &Hawk, algorithm: DigestAlgorithm, message: &Message, body: &[u8]) -> hawk::Result<Header> {
    let given = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
    let content_type = message.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media =
        content_type.and_then(|name| name.split(';').next()).unwrap_or_default().trim().to_ascii_lowercase();
    let hash = (!body.is_empty()).then(|| PayloadHasher::hash(media, algorithm, body)).transpose()?;
    let written = keys.timestamp.trim().parse().ok().map(Duration::from_secs);
    let time = written.and_then(|since| UNIX_EPOCH.checked_add(since)).unwrap_or_else(SystemTime::now);
    let nonce = given(&keys.nonce).unwrap_or_else(|| uuid::Uuid::new_v4().simple().to_string());
    // The library does not sign the app and its delegation, whose lines follow that of `ext`.
    let mut last_lines = keys.extra_data.replace('\\', "\\\\");
    let ext = given(&last_lines);
    if !keys.app.is_empty() {
        last_lines = format!("{last_lines}\n{}\n{}", keys.app, keys.delegation);
    }
    let url = &message.url;
    let mac = Mac::new(
        MacType::Header,
        &Key::new(keys.auth_key.as_bytes(), algorithm)?,
        time,
        &nonce,
        message.method.as_str(),
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or_default(),
        &url[Position::BeforePath..],
        hash.as_deref(),
        Some(&last_lines),
    )?;
    let (app, delegation) = (given(&keys.app), given(&keys.delegation));
    Header::new(Some(keys.auth_id.clone()), Some(time), Some(nonce), Some(mac), ext, hash, app, delegation)
}

#[cfg(test)]
mod tests {
    use http::header::AUTHORIZATION;

    use super::*;

    /// The example of Hawk's own description.
    #[test]
    fn a_request_is_signed_as_the_protocol_says() {
        let url = "http://example.com:8000/resource/1?b=1&a=2".parse().unwrap();
        let mut message = Message::new(http::Method::GET, url);
        let keys = serde_json::json!({"authId": "dh37fgj492je", "timestamp": 1353832234, "nonce": "j4h3g2",
            "authKey": "werxhqb98rpaxn39848xrunpaw3489ruxnpa98w4rxn", "extraData": "some-app-ext-data"});
        sign(&serde_json::from_value(keys).unwrap(), &mut message).unwrap();
        let header = message.headers[AUTHORIZATION].to_str().unwrap();
        assert!(header.contains(r#"mac="6R4rV5iE+NPoym+WwjeHzjAGXUtLNIxmo1vpMofpLAE=""#), "{header}");
    }
}

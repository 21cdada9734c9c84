//! Hawk signatures. The library writes the header; it can sign neither with SHA-1 nor for an app.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, Engine};
use hawk::Header;
use hawk::mac::Mac;
use http::header::CONTENT_TYPE;
use ring::{digest, hmac};
use testpion_format::step::http::Hawk;
use testpion_format::{Error, ErrorKind, Result};

use super::{authorize, held_body};
use crate::prepare::Message;

pub(super) fn sign(keys: &Hawk, message: &mut Message) -> Result<()> {
    let algorithm = match keys.algorithm.to_ascii_lowercase().as_str() {
        "sha1" => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
        "" | "sha256" => hmac::HMAC_SHA256,
        "sha384" => hmac::HMAC_SHA384,
        "sha512" => hmac::HMAC_SHA512,
        other => {
            return Err(Error::new(ErrorKind::Unsupported, format!("Hawk with {other} is not supported")));
        }
    };
    let body = if keys.include_payload_hash { held_body(message)? } else { &[] };
    let header = header(keys, algorithm, message, body)
        .map_err(|error| Error::config(format!("cannot sign the request for Hawk: {error}")))?;
    authorize(message, &format!("Hawk {header}"))
}

fn header(keys: &Hawk, algorithm: hmac::Algorithm, message: &Message, body: &[u8]) -> hawk::Result<Header> {
    let given = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
    let content_type = message.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media =
        content_type.and_then(|name| name.split(';').next()).unwrap_or_default().trim().to_ascii_lowercase();
    let hash = (!body.is_empty()).then(|| {
        let payload = [b"hawk.1.payload\n", media.as_bytes(), b"\n", body, b"\n"].concat();
        digest::digest(algorithm.digest_algorithm(), &payload).as_ref().to_vec()
    });
    let written = keys.timestamp.trim().parse().ok().map(Duration::from_secs);
    let time = written.and_then(|since| UNIX_EPOCH.checked_add(since)).unwrap_or_else(SystemTime::now);
    let nonce = given(&keys.nonce).unwrap_or_else(|| uuid::Uuid::new_v4().simple().to_string());
    let mut last_lines = keys.extra_data.replace('\\', "\\\\");
    let ext = given(&last_lines);
    if !keys.app.is_empty() {
        last_lines = format!("{last_lines}\n{}\n{}", keys.app, keys.delegation);
    }
    let seconds = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let (method, target) = (&message.method, message.target());
    let (host, port) =
        (message.url.host_str().unwrap_or_default(), message.url.port_or_known_default().unwrap_or_default());
    let hash_text = hash.as_ref().map(|hash| BASE64_STANDARD.encode(hash)).unwrap_or_default();
    let signed = format!(
        "hawk.1.header\n{seconds}\n{nonce}\n{method}\n{target}\n{host}\n{port}\n{hash_text}\n{last_lines}\n"
    );
    let mac = hmac::sign(&hmac::Key::new(algorithm, keys.auth_key.as_bytes()), signed.as_bytes());
    let mac = Mac::from(mac.as_ref().to_vec());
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

    #[test]
    fn sha1_signs_the_body_too() {
        let mut message =
            Message { body: "text".into(), ..Message::new(http::Method::POST, "http://h/".parse().unwrap()) };
        let keys = serde_json::json!({"authKey": "k", "timestamp": 1, "nonce": "n", "algorithm": "sha1", "includePayloadHash": true});
        sign(&serde_json::from_value(keys).unwrap(), &mut message).unwrap();
        let header = message.headers[AUTHORIZATION].to_str().unwrap();
        assert!(header.contains(r#"mac="lcBkVuV7nQG6oao0Mc4mYTguAkA=""#), "{header}");
    }
}

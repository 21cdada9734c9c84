//! AWS Signature Version 4.

use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    self, PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SignatureLocation,
    SigningSettings, UriPathNormalizationMode,
};
use aws_sigv4::sign::v4::SigningParams;
use percent_encoding::percent_decode_str;
use testpion_format::step::http::AwsV4;
use testpion_format::{Error, Result};

use crate::prepare::{Message, add_to_query, append_header, encoded};

/// How long a signature in the query holds, unless the URL has its own `X-Amz-Expires`.
const QUERY_LIFE: Duration = Duration::from_secs(15 * 60);
/// As in Postman.
const S3_QUERY_LIFE: Duration = Duration::from_secs(24 * 60 * 60);

fn unusable(error: &dyn std::fmt::Display) -> Error {
    Error::config(format!("cannot sign the request for AWS: {error}"))
}

/// Gives the signature if it went into the query, where it lets anyone repeat the request.
pub(super) async fn sign(keys: &AwsV4, message: &mut Message) -> Result<Option<String>> {
    if [&keys.access_key, &keys.secret_key, &keys.region, &keys.service].iter().any(|field| field.is_empty())
    {
        return Err(unusable(&"awsv4 needs accessKey, secretKey, region and service"));
    }
    let upload_hash = match &message.upload {
        Some(upload) => Some(upload.sha256().await.map_err(|error| unusable(&error))?),
        None => None,
    };
    let mut settings = SigningSettings::default();
    if keys.service == "s3" {
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        settings.percent_encoding_mode = PercentEncodingMode::Single;
        settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        // S3 checks the signature against the key in its own encoding, so that is how it is sent.
        let key = percent_decode_str(message.path()).decode_utf8_lossy();
        let path = key.split('/').map(|part| encoded(part).to_string()).collect::<Vec<_>>().join("/");
        message.set_path(path);
    }
    if keys.add_auth_data_to_query {
        settings.signature_location = SignatureLocation::QueryParams;
        let usual_life = if keys.service == "s3" { S3_QUERY_LIFE } else { QUERY_LIFE };
        settings.expires_in = Some(take_old_signature(message).unwrap_or(usual_life));
    }
    let session = Some(keys.session_token.clone()).filter(|token| !token.is_empty());
    let identity = Credentials::new(&keys.access_key, &keys.secret_key, session, None, "testpion").into();
    let params = SigningParams::builder().identity(&identity).region(&keys.region).name(&keys.service);
    let params =
        params.time(SystemTime::now()).settings(settings).build().map_err(|error| unusable(&error))?;
    // Proxies rewrite other headers, which would break the signature.
    let signed = message.headers.iter().filter(|(name, _)| {
        matches!(name.as_str(), "host" | "content-type" | "content-md5")
            || name.as_str().starts_with("x-amz-")
    });
    let headers =
        signed.filter_map(|(name, value)| Some((name.as_str(), str::from_utf8(value.as_bytes()).ok()?)));
    let body = match upload_hash {
        _ if keys.add_auth_data_to_query && keys.service == "s3" => SignableBody::UnsignedPayload,
        Some(hash) => SignableBody::Precomputed(hash),
        None => SignableBody::Bytes(&message.body),
    };
    let signature = SignableRequest::new(message.method.as_str(), message.address(), headers, body)
        .and_then(|request| http_request::sign(request, &params.into()))
        .map_err(|error| unusable(&error))?;
    for (name, value) in signature.output().headers() {
        message.headers.remove(name);
        append_header(&mut message.headers, name, value)?;
    }
    for (name, value) in signature.output().params() {
        add_to_query(&mut message.url, name, encoded(value));
    }
    Ok(keys.add_auth_data_to_query.then(|| signature.signature().to_owned()))
}

/// Removes the parameters that signing adds, and gives the lifetime that they named.
fn take_old_signature(message: &mut Message) -> Option<Duration> {
    const ADDED: [&str; 7] =
        ["Algorithm", "Credential", "Date", "Expires", "Security-Token", "Signature", "SignedHeaders"];
    let query = message.url.query()?.to_owned();
    let is_old = |pair: &&str| {
        pair.strip_prefix("X-Amz-")
            .and_then(|pair| pair.split('=').next())
            .is_some_and(|name| ADDED.contains(&name))
    };
    let (old, kept): (Vec<_>, Vec<_>) = query.split('&').partition(is_old);
    message.url.set_query(Some(&kept.join("&")));
    old.iter().find_map(|pair| pair.strip_prefix("X-Amz-Expires=")?.parse().ok()).map(Duration::from_secs)
}

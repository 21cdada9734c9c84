//! AWS Signature Version 4.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    self, PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode,
};
use aws_sigv4::sign::v4::SigningParams;
use percent_encoding::percent_decode_str;
use testpion_format::step::http::AwsV4;
use testpion_format::{Error, Result};

use crate::prepare::{Message, append_header, encoded};

fn unusable(error: &dyn std::fmt::Display) -> Error {
    Error::config(format!("cannot sign the request for AWS: {error}"))
}

pub(super) async fn sign(keys: &AwsV4, message: &mut Message) -> Result<()> {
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
        let encode = |part| encoded(&percent_decode_str(part).decode_utf8_lossy()).to_string();
        let path = message.url.path().split('/').map(encode).collect::<Vec<_>>().join("/");
        message.url.set_path(&path);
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
    let headers = signed.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let body = upload_hash.map_or(SignableBody::Bytes(&message.body), SignableBody::Precomputed);
    let signature = SignableRequest::new(message.method.as_str(), message.url.as_str(), headers, body)
        .and_then(|request| http_request::sign(request, &params.into()))
        .map_err(|error| unusable(&error))?;
    for (name, value) in signature.output().headers() {
        message.headers.remove(name);
        append_header(&mut message.headers, name, value)?;
    }
    Ok(())
}

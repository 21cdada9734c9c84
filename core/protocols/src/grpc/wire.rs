//! gRPC over HTTP/2: each message has a five-byte head, and the status comes in the trailers.

use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use http::header::{CONTENT_TYPE, TE};
use http::{HeaderMap, HeaderName, StatusCode};
use http_body_util::BodyExt;
use percent_encoding::percent_decode;
use testpion_checks::GrpcStatus;
use testpion_format::{Error, ErrorKind, Result};
use testpion_http::{Prepared, Url, Version, decompress, fault, recorded_headers};

use crate::log::{MAX_MESSAGE_BYTES, too_much};
use crate::{Call, Record, broken};

const HEAD: usize = 5;
const GRPC: &str = "application/grpc";

/// Makes `request` a call of `method`.
pub(super) fn address(
    request: &mut Prepared,
    method: &str,
    messages: &[Vec<u8>],
    deadline: Option<Duration>,
) -> Result<()> {
    let path = format!("{}/{method}", request.url().path().trim_end_matches('/'));
    request.url_mut().set_path(&path);
    request.set_version(Version::Http2);
    request.set_header(CONTENT_TYPE, GRPC)?;
    request.set_header(TE, "trailers")?;
    request.set_header(HeaderName::from_static("grpc-accept-encoding"), "gzip,deflate,zstd")?;
    if let Some(deadline) = deadline {
        // The header has room for eight digits.
        request.set_header(
            HeaderName::from_static("grpc-timeout"),
            &format!("{}m", deadline.as_millis().min(99_999_999)),
        )?;
    }
    let mut body = Vec::new();
    for message in messages {
        body.push(0);
        body.extend((message.len() as u32).to_be_bytes());
        body.extend(message);
    }
    request.set_body(body);
    Ok(())
}

pub(super) struct Reply {
    url: Url,
    body: reqwest::Body,
    unread: BytesMut,
    /// How the server compresses those messages that it marks as compressed.
    encoding: String,
    /// From the head, when the server answers with nothing but a status.
    status: Option<GrpcStatus>,
    trailers: HeaderMap,
}

impl Reply {
    pub async fn open(mut request: Prepared, call: &Call<'_>, record: &mut Record) -> Result<Self> {
        let opened = call.http.open(&mut request, call.jar, record).await;
        let response = opened.map_err(|error| match error.kind {
            ErrorKind::Network => {
                error.hint("check that this is a gRPC port, and whether it needs `tls: true`")
            }
            _ => error,
        })?;
        let (head, body) = http::Response::from(response).into_parts();
        let status = status_in(&head.headers);
        let is_grpc =
            head.headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(GRPC.as_bytes()));
        if status.is_none() && (head.status != StatusCode::OK || !is_grpc) {
            let kind =
                if head.status == StatusCode::NOT_FOUND { ErrorKind::NotFound } else { ErrorKind::Network };
            return Err(Error::new(
                kind,
                format!("the server answered with HTTP status {}, not with gRPC", head.status.as_u16()),
            ));
        }
        Ok(Self {
            url: request.url().clone(),
            body,
            unread: BytesMut::new(),
            encoding: head
                .headers
                .get("grpc-encoding")
                .and_then(|name| name.to_str().ok())
                .unwrap_or_default()
                .to_owned(),
            status,
            trailers: HeaderMap::new(),
        })
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        loop {
            if let Some(&[compressed, a, b, c, d]) = self.unread.first_chunk::<HEAD>() {
                let length = u32::from_be_bytes([a, b, c, d]) as usize;
                if length > MAX_MESSAGE_BYTES {
                    return Err(too_much());
                }
                if self.unread.len() >= HEAD + length {
                    self.unread.advance(HEAD);
                    let message = self.unread.split_to(length).freeze();
                    return if compressed == 0 {
                        Ok(Some(message))
                    } else {
                        self.decompressed(message).map(Some)
                    };
                }
            }
            let Some(frame) = self.body.frame().await else {
                return if self.unread.is_empty() {
                    Ok(None)
                } else {
                    Err(broken("the answer ends in the middle of a message"))
                };
            };
            match frame.map_err(|error| fault(&error, &self.url))?.into_data() {
                Ok(data) => self.unread.extend_from_slice(&data),
                Err(frame) => self.trailers = frame.into_trailers().unwrap_or_default(),
            }
        }
    }

    fn decompressed(&self, message: Bytes) -> Result<Bytes> {
        if !matches!(&*self.encoding, "gzip" | "deflate" | "zstd") {
            return Err(broken(format!(
                "the server compressed a message as `{}`, which we did not offer to read",
                self.encoding
            )));
        }
        let message = decompress(message, &self.encoding)?;
        if message.len() > MAX_MESSAGE_BYTES { Err(too_much()) } else { Ok(message) }
    }

    /// Once the messages have ended. The trailers join the recorded headers.
    pub fn finish(self, record: &mut Record) -> Result<GrpcStatus> {
        record.exchange.response.get_or_insert_default().headers.extend(recorded_headers(&self.trailers));
        status_in(&self.trailers).or(self.status).ok_or_else(|| broken("the call ended with no gRPC status"))
    }
}

fn status_in(headers: &HeaderMap) -> Option<GrpcStatus> {
    let code = headers.get(GrpcStatus::HEADER)?.to_str().ok()?.parse().ok()?;
    let message = headers
        .get("grpc-message")
        .map(|text| percent_decode(text.as_bytes()).decode_utf8_lossy().into_owned());
    Some(GrpcStatus { code, message: message.unwrap_or_default() })
}

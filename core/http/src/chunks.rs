//! The pieces of a response's body as they arrive, up to where it ends.

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;
use http::header::{CONTENT_LENGTH, TRANSFER_ENCODING};
use http::{HeaderMap, Version};
use reqwest::Response;

use crate::fault::is_unannounced_close;

/// Whether only the end of the connection tells where the body ends.
pub fn ends_at_close(version: Version, headers: &HeaderMap) -> bool {
    version < Version::HTTP_2
        && !headers.contains_key(CONTENT_LENGTH)
        && !headers.contains_key(TRANSFER_ENCODING)
}

pub(crate) async fn next_chunk(response: &mut Response) -> reqwest::Result<Option<Bytes>> {
    match response.chunk().await {
        Err(error)
            if ends_at_close(response.version(), response.headers()) && is_unannounced_close(&error) =>
        {
            Ok(None)
        }
        chunk => chunk,
    }
}

pub fn chunks(response: Response) -> BoxStream<'static, reqwest::Result<Bytes>> {
    let next = async |mut response| Ok(next_chunk(&mut response).await?.map(|chunk| (chunk, response)));
    futures::stream::try_unfold(response, next).boxed()
}

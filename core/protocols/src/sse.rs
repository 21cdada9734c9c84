//! Server-sent events.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::{Stream, StreamExt};
use http::header::{ACCEPT_ENCODING, CONTENT_TYPE};
use sse_stream::{Sse, SseStream};
use testpion_format::Result;
use testpion_http::{Prepared, fault};

use crate::log::{MAX_MESSAGE_BYTES, too_much};
use crate::{Call, Record, broken};

pub(crate) const EVENT_STREAM: &str = "text/event-stream";

/// Nothing when the server answers with something else. `record` has its status either way.
pub(crate) async fn open(
    mut request: Prepared,
    call: &Call<'_>,
    record: &mut Record,
) -> Result<Option<impl Stream<Item = Result<Sse>> + use<>>> {
    request.set_header(ACCEPT_ENCODING, "identity")?;
    let response = call.http.open(&mut request, call.jar, record).await?;
    let kind = response.headers().get(CONTENT_TYPE);
    Ok(kind
        .is_some_and(|kind| kind.as_bytes().starts_with(EVENT_STREAM.as_bytes()))
        .then(|| events(response)))
}

fn events(response: reqwest::Response) -> impl Stream<Item = Result<Sse>> {
    let (url, since_event) = (response.url().clone(), Arc::new(AtomicUsize::new(0)));
    let counter = since_event.clone();
    // The parser holds an event of any length, so the limit comes before it.
    let bytes = testpion_http::chunks(response).map(move |chunk| {
        let chunk = chunk.map_err(|error| fault(&error, &url))?;
        if counter.fetch_add(chunk.len(), Ordering::Relaxed) > MAX_MESSAGE_BYTES {
            Err(too_much())
        } else {
            Ok(chunk)
        }
    });
    SseStream::from_bytes_stream(bytes).map(move |event| {
        since_event.store(0, Ordering::Relaxed);
        event.map_err(|error| {
            let ours = if let sse_stream::Error::Body(cause) = &error {
                cause.downcast_ref().cloned()
            } else {
                None
            };
            ours.unwrap_or_else(|| broken(format!("the server's event stream cannot be read: {error}")))
        })
    })
}

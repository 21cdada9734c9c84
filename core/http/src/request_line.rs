//! A connection that sends our request line in place of hyper's, which cannot hold every target.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use http::Method;
use hyper::rt::{Read, ReadBufCursor, Write};

/// Carries one request.
pub(crate) struct OwnRequestLine<S> {
    stream: S,
    unsent: Bytes,
    lines_to_drop: usize,
}

impl<S> OwnRequestLine<S> {
    /// `target` holds no space and no control character. Our line takes the place of hyper's first `lines_to_drop`.
    pub fn new(stream: S, method: &Method, target: &str, lines_to_drop: usize) -> Self {
        Self { stream, unsent: format!("{method} {target} HTTP/1.1\r\n").into(), lines_to_drop }
    }
}

impl<S: Read + Unpin> Read for OwnRequestLine<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl<S: Write + Unpin> Write for OwnRequestLine<S> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let Self { stream, unsent, lines_to_drop } = self.get_mut();
        while !unsent.is_empty() {
            match ready!(Pin::new(&mut *stream).poll_write(context, unsent))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => unsent.advance(written),
            }
        }
        if *lines_to_drop == 0 {
            return Pin::new(stream).poll_write(context, bytes);
        }
        let end = bytes.iter().position(|byte| *byte == b'\n');
        *lines_to_drop -= usize::from(end.is_some());
        Poll::Ready(Ok(end.map_or(bytes.len(), |end| end + 1)))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

//! Reads a response's body, and decodes it by what the response declares.

use std::io::Read;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use http::HeaderMap;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use testpion_format::result::RecordedBody;
use testpion_format::{Error, ErrorKind, Result};
use tokio::sync::Semaphore;

use crate::chunks::next_chunk;
use crate::fault;

/// Before and after decompression.
pub const MAX_BODY_BYTES: usize = 256 << 20;
/// Of all the large bodies that are arriving or being decompressed. A server that floods a thousand users would otherwise fill any memory.
const MAX_ARRIVING_BYTES: usize = 2 << 30;
/// A smaller body is not counted among those. Also the size of a block.
const LARGE_BYTES: usize = 256 << 10;
/// For a turn to be decompressed. A longer queue would keep a load test going long after its end.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const MAX_ENCODINGS: usize = 4;
/// More than this is decompressed on another thread, so that it does not count in others' latency.
const SMALL_BYTES: usize = 16 << 10;

pub(crate) fn too_large() -> Error {
    Error::limit(format!("the response's body is over the limit of {} MiB", MAX_BODY_BYTES >> 20))
}

/// One body's part of the bytes that are arriving, until it is dropped.
struct Arriving<'a> {
    all: &'a AtomicUsize,
    own: usize,
}

impl Arriving<'_> {
    fn add(&mut self, bytes: usize) -> Result<()> {
        self.own += bytes;
        if self.all.fetch_add(bytes, Relaxed) + bytes > MAX_ARRIVING_BYTES {
            let limit = MAX_ARRIVING_BYTES >> 30;
            let error = Error::limit(format!("the responses that are arriving at once are over {limit} GiB"));
            return Err(error.hint("use fewer workers or users"));
        }
        Ok(())
    }
}

impl Drop for Arriving<'_> {
    fn drop(&mut self) {
        if self.own > 0 {
            self.all.fetch_sub(self.own, Relaxed);
        }
    }
}

/// A body while it arrives or is decompressed. Room is counted before it is taken, and a body of unknown
/// length grows by blocks, since one buffer that doubles would hold more than twice as much.
pub(crate) struct Received {
    pub start: Vec<u8>,
    blocks: Vec<Vec<u8>>,
    arriving: Arriving<'static>,
}

impl Received {
    pub fn new() -> Self {
        static ARRIVING_BYTES: AtomicUsize = AtomicUsize::new(0);
        Self { start: Vec::new(), blocks: Vec::new(), arriving: Arriving { all: &ARRIVING_BYTES, own: 0 } }
    }

    pub fn size(&self) -> usize {
        let in_blocks =
            self.blocks.last().map_or(0, |last| (self.blocks.len() - 1) * LARGE_BYTES + last.len());
        self.start.len() + in_blocks
    }

    /// What has arrived is still there after a fault or a timeout.
    pub async fn read(&mut self, response: &mut reqwest::Response) -> Result<()> {
        let declared = response.content_length().unwrap_or(0);
        if declared > MAX_BODY_BYTES as u64 {
            return Err(too_large());
        }
        if declared > LARGE_BYTES as u64 {
            self.arriving.add(declared as usize - LARGE_BYTES)?;
        }
        self.start.reserve_exact(declared as usize);
        while let Some(chunk) = next_chunk(response).await.map_err(|error| fault(&error, response.url()))? {
            self.push(&chunk)?;
        }
        Ok(())
    }

    fn push(&mut self, mut bytes: &[u8]) -> Result<()> {
        let size = self.size() + bytes.len();
        if size > MAX_BODY_BYTES {
            return Err(too_large());
        }
        if size > self.start.capacity() && size <= LARGE_BYTES {
            self.start.reserve_exact((2 * self.start.len()).clamp(size, LARGE_BYTES) - self.start.len());
        }
        if size <= self.start.capacity() {
            self.start.extend_from_slice(bytes);
            return Ok(());
        }
        while !bytes.is_empty() {
            match self.blocks.last_mut() {
                Some(block) if block.len() < LARGE_BYTES => {
                    let (fitting, rest) = bytes.split_at(bytes.len().min(LARGE_BYTES - block.len()));
                    block.extend_from_slice(fitting);
                    bytes = rest;
                }
                _ => {
                    self.arriving.add(LARGE_BYTES)?;
                    self.blocks.push(Vec::with_capacity(LARGE_BYTES));
                }
            }
        }
        Ok(())
    }

    pub fn whole(mut self) -> Vec<u8> {
        self.start.reserve_exact(self.size() - self.start.len());
        for block in self.blocks {
            self.start.extend_from_slice(&block);
        }
        self.start
    }

    /// What a record keeps of a body that did not arrive whole.
    pub fn recorded(mut self) -> Option<RecordedBody> {
        let size = self.size() as u64;
        self.blocks.truncate(RecordedBody::LIMIT / LARGE_BYTES + 1);
        RecordedBody::of(&self.whole()).map(|body| RecordedBody { size, ..body })
    }
}

/// The body as it was sent, within the limits of all bodies.
pub async fn read_body(response: &mut reqwest::Response, body: &mut Vec<u8>) -> Result<()> {
    let mut received = Received::new();
    received.read(response).await?;
    *body = received.whole();
    Ok(())
}

/// The body decompressed, and in UTF-8 if it is text in another charset.
pub(crate) async fn decode(raw: Bytes, headers: &HeaderMap) -> Result<Bytes> {
    let listed = headers.get_all(CONTENT_ENCODING).iter().filter_map(|value| value.to_str().ok());
    let encodings = Vec::from_iter(listed).join(",");
    let body = if encodings.is_empty() || raw.len() < SMALL_BYTES {
        decompress(raw, &encodings)
    } else {
        // Only a few at once, since each may grow to the limit of a body.
        static TURNS: Semaphore = Semaphore::const_new(4);
        let mut waiting = Received::new().arriving;
        waiting.add(raw.len().saturating_sub(LARGE_BYTES))?;
        let turn = tokio::time::timeout(LONGEST_WAIT, TURNS.acquire()).await.map_err(|_| {
            Error::limit("responses arrive faster than they can be decompressed")
                .hint("use fewer workers or users")
        })?;
        let work = move || {
            let _held = (turn, waiting);
            decompress(raw, &encodings)
        };
        tokio::task::spawn_blocking(work).await.map_err(|_| Error::cancelled())?
    }?;
    Ok(match charset(headers).or_else(|| own_charset(headers, &body)) {
        Some(charset) if charset != UTF_8 => charset.decode(&body).0.into_owned().into(),
        _ => body,
    })
}

/// Undoes the encodings that a `Content-Encoding` header lists. One that we do not know is left as it is.
pub fn decompress(raw: Bytes, encodings: &str) -> Result<Bytes> {
    if encodings.split(',').count() > MAX_ENCODINGS {
        return Err(Error::limit(format!("the response is compressed more than {MAX_ENCODINGS} times over")));
    }
    encodings.rsplit(',').try_fold(raw, |bytes, encoding| undo(bytes, &encoding.trim().to_lowercase()))
}

fn undo(bytes: Bytes, encoding: &str) -> Result<Bytes> {
    let damaged = |error| {
        Error::new(ErrorKind::Network, format!("the response says it is {encoding}, and is not: {error}"))
    };
    let input = &bytes[..];
    let mut decoder: Box<dyn Read> = match encoding {
        _ if input.is_empty() => return Ok(Bytes::new()),
        "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(input)),
        // The name stands for zlib, whose first byte ends in 8, but some servers leave that wrapping off.
        "deflate" if input[0] & 0x0f == 8 => Box::new(ZlibDecoder::new(input)),
        "deflate" => Box::new(DeflateDecoder::new(input)),
        "br" => Box::new(brotli::Decompressor::new(input, SMALL_BYTES)),
        "zstd" => Box::new(zstd::Decoder::with_buffer(input).map_err(damaged)?),
        _ => return Ok(bytes.clone()),
    };
    let (mut body, mut piece) = (Received::new(), [0; SMALL_BYTES]);
    loop {
        match decoder.read(&mut piece).map_err(damaged)? {
            0 => return Ok(body.whole().into()),
            length => body.push(&piece[..length]).map_err(|error| error.context("after decompression"))?,
        }
    }
}

fn charset(headers: &HeaderMap) -> Option<&'static Encoding> {
    let declared = headers.get(CONTENT_TYPE)?.to_str().ok().filter(|declared| declared.contains(';'))?;
    Encoding::for_label(declared.parse::<mime::Mime>().ok()?.get_param(mime::CHARSET)?.as_str().as_bytes())
}

/// What a text says of itself, in an XML prolog or a byte order mark.
fn own_charset(headers: &HeaderMap, body: &[u8]) -> Option<&'static Encoding> {
    if let Some(prolog) = body.strip_prefix(b"<?xml") {
        let prolog = prolog[..prolog.len().min(200)].split(|byte| *byte == b'>').next()?;
        let (_, rest) = str::from_utf8(prolog).ok()?.split_once("encoding")?;
        // A prolog that can be read byte by byte is not in UTF-16, whatever it says.
        return Encoding::for_label(rest.split(['"', '\'']).nth(1)?.as_bytes())
            .map(Encoding::output_encoding);
    }
    let (marked, _) = Encoding::for_bom(body)?;
    let media = headers.get(CONTENT_TYPE)?.to_str().ok()?;
    ["xml", "json", "text/"].iter().any(|kind| media.contains(kind)).then_some(marked)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn xml_is_decoded_by_its_prolog_unless_the_header_names_a_charset() {
        let decoded = async |media: &str, body: &'static [u8]| {
            decode(body.into(), &HeaderMap::from_iter([(CONTENT_TYPE, media.parse().unwrap())]))
                .await
                .unwrap()
        };
        let latin = b"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>";
        assert!(decoded("text/xml", latin).await.ends_with("<a>é</a>".as_bytes()));
        assert_eq!(decoded("text/xml; charset=utf-8", latin).await, &latin[..]);
        assert_eq!(decoded("application/xml", b"\xff\xfe<\0a\0/\0>\0").await, "<a/>");
        assert_eq!(decoded("application/json", b"\xff\xfe[\0]\0").await, "[]");
        let mislabelled = b"<?xml version='1.0' encoding='utf-16'?><a/>";
        assert_eq!(decoded("text/xml", mislabelled).await, &mislabelled[..]);
    }

    #[test]
    fn bodies_that_arrive_together_share_a_limit() {
        let all = AtomicUsize::new(0);
        let [mut first, mut second] = [(); 2].map(|()| Arriving { all: &all, own: 0 });
        first.add(MAX_ARRIVING_BYTES - 1).unwrap();
        assert!(second.add(2).is_err());
        drop(first);
        second.add(2).unwrap();
    }

    #[test]
    fn a_body_of_unknown_length_holds_no_more_than_is_counted() {
        let sent: Vec<u8> = (0..5 * LARGE_BYTES).map(|at| b'a' + (at % 23) as u8).collect();
        let [whole, cut_off] = [(); 2].map(|()| {
            let mut received = Received::new();
            for chunk in sent.chunks(LARGE_BYTES / 3) {
                received.push(chunk).unwrap();
            }
            received
        });
        assert_eq!(whole.blocks.iter().map(Vec::capacity).sum::<usize>(), whole.arriving.own);
        assert!(whole.start.len() <= LARGE_BYTES && whole.whole() == sent);
        assert_eq!(cut_off.recorded(), RecordedBody::of(&sent));
    }
}
